//! Reading and writing files, with errors that name them. `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process;

use anyhow::{Context, Result, ensure};

use crate::Usage;

/// Far past any shader, and keeps a disk image or `/dev/zero` from filling the memory.
const MAX_INPUT: u64 = 256 << 20;

pub fn is_stdio(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_stdio(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(64 << 10);
    let read = open(path)?.take(MAX_INPUT + 1).read_to_end(&mut bytes);
    let size = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(size as u64 <= MAX_INPUT, "{} is larger than {} MiB", path.display(), MAX_INPUT >> 20);
    Ok(bytes)
}

/// Also makes the folders on the way.
pub fn create(path: &Path) -> Result<Box<dyn Write>> {
    if is_stdio(path) {
        return Ok(Box::new(io::stdout()));
    }
    let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
    Ok(Box::new(file.with_context(|| format!("cannot write {}", path.display()))?))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = create(path)?;
    file.write_all(bytes).and_then(|()| file.flush()).with_context(|| format!("cannot write {}", path.display()))
}

/// Puts a new file at `path` in one step, so that programs which have the old one open or mapped are not disturbed.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let temporary = path.with_extension(format!("{}.tmp", process::id()));
    let written = (|| {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&temporary, bytes)?;
        fs::set_permissions(&temporary, fs::Permissions::from_mode(0o644))?;
        fs::rename(&temporary, path)
    })();
    written.inspect_err(|_| _ = fs::remove_file(&temporary)).with_context(|| format!("cannot write {}", path.display()))
}

pub fn refuse_to_overwrite(input: &Path, output: &Path) -> Result<()> {
    let same = output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output));
    ensure!(!same, Usage("the output would overwrite the input".into()));
    Ok(())
}
