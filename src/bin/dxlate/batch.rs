//! Work on every shader in a folder: on all cores, with progress, going on past failures.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::files;
use crate::output::{counted, note};

/// A file named like this is meant to be bytecode, so it is a failure if it is not.
const BYTECODE_EXTENSIONS: [&str; 10] = ["bc", "bin", "cso", "d3dbc", "dxbc", "dxil", "dxlt", "fxo", "pso", "vso"];

/// Calls `work` with the path below `folder` and the contents of each shader. `done` is the verb for the summary.
pub fn each_shader(folder: &Path, done: &str, work: impl Fn(&Path, &[u8]) -> Result<()> + Sync) -> Result<()> {
    let mut failures = Vec::new();
    let mut paths: Vec<PathBuf> = Vec::new();
    for child in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        match child {
            Ok(child) if child.file_type().is_file() => paths.push(child.into_path()),
            Ok(_) => {}
            Err(error) => failures.push(error.to_string()),
        }
    }

    let progress = ProgressBar::new(paths.len() as u64); // It hides itself unless it has a terminal.
    let one = |path: &Path| -> Result<bool> {
        if !is_shader(path)? {
            return Ok(false);
        }
        let worked = work(path.strip_prefix(folder)?, &files::read(path)?);
        worked.map(|()| true).map_err(|error| error.context(path.display().to_string()))
    };
    let results: Vec<_> = paths.par_iter().map(|path| one(path)).inspect(|_| progress.inc(1)).collect();
    progress.finish_and_clear();

    let count = |wanted| results.iter().filter(|result| result.as_ref().is_ok_and(|&was| was == wanted)).count();
    let (succeeded, skipped) = (count(true), count(false));
    failures.extend(results.iter().filter_map(|result| Some(format!("{:#}", result.as_ref().err()?))));
    failures.iter().for_each(|failure| note!("{failure}"));

    let mut summary = format!("{done} {}", counted(succeeded, "shader"));
    if skipped > 0 {
        summary += &format!(", skipped {} without bytecode", counted(skipped, "file"));
    }
    ensure!(failures.is_empty(), "{summary}, {} failed", failures.len());
    ensure!(succeeded > 0, "there is no Direct3D bytecode in {}", folder.display());
    note!("{summary}");
    Ok(())
}

/// Reads only the first word, since a game's folder has large files of other kinds.
fn is_shader(path: &Path) -> Result<bool> {
    let extension = path.extension().unwrap_or_default();
    if BYTECODE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Ok(true);
    }
    let mut tag = [0; 4];
    Ok(files::open(path)?.read_exact(&mut tag).is_ok() && dxlate::is_bytecode(&tag))
}
