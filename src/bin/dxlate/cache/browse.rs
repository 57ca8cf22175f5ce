//! `dxlate cache list`, `stats` and `dump`

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use dxlate::cache::{Key, Record, Store};
use rayon::prelude::*;
use serde_json::json;

use crate::files;
use crate::output::{self, counted, note, say, size};

#[derive(clap::Args)]
pub struct Filter {
    /// Only shaders whose hash, or entries whose key, starts like this
    hash: Option<String>,
    /// Only this stage: vertex, pixel, compute and so on
    #[arg(long, value_parser = parse_stage)]
    stage: Option<dxlate::Stage>,
    /// Only this shader model, such as 5.1, or 6 for all of 6.x
    #[arg(long)]
    model: Option<String>,
    /// Only those of programs whose name contains this
    #[arg(long)]
    program: Option<String>,
}

fn parse_stage(name: &str) -> Result<dxlate::Stage, serde_json::Error> {
    serde_json::from_value(name.to_lowercase().into())
}

/// An entry without its SPIR-V.
pub struct Row {
    pub key: Key,
    record: Record,
    spirv_size: u64,
    stored_size: u64,
}

impl Filter {
    /// The entries that pass, newest first.
    pub fn select(&self, store: &Store) -> Result<Vec<Row>> {
        let (mut rows, damaged) = rows(store)?;
        if damaged > 0 {
            note!("passing over {}; see `dxlate cache verify`", counted(damaged, "damaged entry"));
        }
        rows.retain(|row| self.passes(row));
        rows.sort_by(|a, b| (b.record.created, &a.record.hash, a.key).cmp(&(a.record.created, &b.record.hash, b.key)));
        Ok(rows)
    }

    fn passes(&self, Row { key, record, .. }: &Row) -> bool {
        let model = record.interface.model;
        let hash = self.hash.as_deref().map(str::to_lowercase);
        hash.is_none_or(|start| record.hash.starts_with(&start) || key.to_string().starts_with(&start))
            && self.stage.is_none_or(|stage| stage == record.interface.stage)
            && self
                .model
                .as_ref()
                .is_none_or(|wanted| [model.to_string(), model.major.to_string()].contains(&wanted.replace('_', ".")))
            && self.program.as_ref().is_none_or(|part| record.program.to_lowercase().contains(&part.to_lowercase()))
    }
}

/// The entries that can be read, and how many cannot.
fn rows(store: &Store) -> Result<(Vec<Row>, usize)> {
    let keys: Vec<Key> = store.files()?.iter().filter_map(|file| file.key).collect();
    let row = |&key: &Key| {
        let entry = store.entry(&key).ok()?;
        let (spirv_size, stored_size) = (entry.spirv_size() as u64, entry.bytes().len() as u64);
        Some(Row { key, record: entry.record().ok()?, spirv_size, stored_size })
    };
    let rows: Vec<Row> = keys.par_iter().filter_map(row).collect();
    let damaged = keys.len() - rows.len();
    Ok((rows, damaged))
}

impl Row {
    fn age(&self) -> u64 {
        UNIX_EPOCH.elapsed().as_ref().map_or(0, Duration::as_secs).saturating_sub(self.record.created)
    }

    fn json(&self) -> serde_json::Value {
        let Record { hash, bytecode_size, program, created, interface, .. } = &self.record;
        json!({
            "hash": hash,
            "key": self.key.to_string(),
            "stage": interface.stage,
            "model": interface.model.to_string(),
            "bytecode_size": bytecode_size,
            "spirv_size": self.spirv_size,
            "stored_size": self.stored_size,
            "program": program,
            "created": created,
            "age": self.age(),
            "this_build": self.record.is_of_this_build(),
        })
    }
}

pub fn list(store: &Store, filter: &Filter, json: bool) -> Result<()> {
    let rows = filter.select(store)?;
    if json {
        return output::print(output::json(&rows.iter().map(Row::json).collect::<Vec<_>>())?);
    }
    if rows.is_empty() {
        note!("no entries to list in {}", store.dir().display());
        return Ok(());
    }
    say!("HASH              STAGE          MODEL   BYTECODE     SPIR-V     STORED    AGE  PROGRAM")?;
    rows.iter().try_for_each(|row| {
        let Record { hash, interface, program, .. } = &row.record;
        let (hash, program) = (printable(hash), printable(program));
        let [bytecode, spirv, stored] = [row.record.bytecode_size as u64, row.spirv_size, row.stored_size].map(size);
        let (stage, model, age) = (interface.stage, interface.model, age(row.age()));
        let build = if row.record.is_of_this_build() { "" } else { " (another build)" };
        say!("{hash:16}  {stage:14} {model:5} {bytecode:>10} {spirv:>10} {stored:>10} {age:>6}  {program}{build}")
    })
}

/// Text from an imported entry must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

fn age(seconds: u64) -> String {
    let units = [(24 * 60 * 60, 'd'), (60 * 60, 'h'), (60, 'm')];
    let (length, unit) = units.into_iter().find(|&(length, _)| seconds >= length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}

pub fn stats(store: &Store, size_limit: u64, json: bool) -> Result<()> {
    let (rows, damaged) = rows(store)?;
    let disk_size: u64 = store.files()?.iter().map(|file| file.disk_size).sum();
    let spirv_size: u64 = rows.iter().map(|row| row.spirv_size).sum();
    let stored_size: u64 = rows.iter().map(|row| row.stored_size).sum();
    let other_builds = rows.iter().filter(|row| !row.record.is_of_this_build()).count();
    let tally = |name: fn(&Record) -> String| {
        let mut counts = BTreeMap::<String, usize>::new();
        rows.iter().for_each(|row| *counts.entry(name(&row.record)).or_default() += 1);
        counts
    };
    let stages = tally(|record| record.interface.stage.to_string());
    let models = tally(|record| record.interface.model.to_string());
    let programs = tally(|record| printable(&record.program));

    if json {
        return output::print(output::json(&json!({
            "dir": store.dir().to_string_lossy(), "entries": rows.len(), "damaged": damaged, "other_builds": other_builds,
            "disk_size": disk_size, "size_limit": size_limit, "spirv_size": spirv_size, "stored_size": stored_size,
            "stages": stages, "models": models, "programs": programs,
        }))?);
    }
    say!("folder    {}", store.dir().display())?;
    say!("entries   {} ({other_builds} from other builds), and {damaged} damaged", rows.len())?;
    say!("disk      {} of {}", size(disk_size), size(size_limit))?;
    say!("SPIR-V    {}, stored in {}", size(spirv_size), size(stored_size))?;
    for (title, counts) in [("stages", stages), ("models", models), ("programs", programs)] {
        let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{name}: {count}")).collect();
        say!("{title:9} {}", if counts.is_empty() { "none".into() } else { counts.join(", ") })?;
    }
    Ok(())
}

pub fn dump(store: &Store, filter: &Filter, output: Option<&Path>) -> Result<()> {
    const FORMS: [&str; 3] = ["spv", "spvasm", "json"];
    let rows = filter.select(store)?;
    ensure!(!rows.is_empty(), "no entry in {} matches; see `dxlate cache list`", store.dir().display());
    let contents = |row: &Row, form: &str| -> Result<Vec<u8>> {
        let spirv = || anyhow::Ok(bytemuck::cast_slice(&store.entry(&row.key)?.spirv()?).to_vec());
        match form {
            "spv" => spirv(),
            "spvasm" => Ok(dxlate::disassemble(&spirv()?)?.into()),
            _ => Ok(output::json(&row.record)?.into()),
        }
    };

    let Some(output) = output.filter(|path| !files::is_stdio(path)) else {
        return rows
            .iter()
            .try_for_each(|row| output::print([contents(row, "json")?, contents(row, "spvasm")?].concat()));
    };
    if let Some(form) = FORMS.into_iter().find(|&form| output.extension().is_some_and(|extension| extension == form)) {
        let [row] = &rows[..] else {
            let keys: Vec<_> = rows.iter().take(4).map(|row| row.key.to_string()).collect();
            bail!("{} entries match; give a folder, or the key of one, such as {}", rows.len(), keys.join(", "));
        };
        return files::write(output, &contents(row, form)?);
    }

    let mut names = HashSet::new();
    for row in &rows {
        // Older translations of a shader go by their keys, as does a hash that would not make a plain file name.
        let hash = &row.record.hash;
        let is_hash = hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let name = if is_hash && names.insert(hash) { hash.clone() } else { row.key.to_string() };
        FORMS
            .iter()
            .try_for_each(|form| files::write(&output.join(format!("{name}.{form}")), &contents(row, form)?))?;
    }
    note!("wrote {} to {}", counted(rows.len(), "entry"), output.display());
    Ok(())
}
