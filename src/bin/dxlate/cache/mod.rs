//! `dxlate cache`

mod browse;

use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dxlate::cache::{Entry, Fault, Key, Recipe, Record, ShaderHash, Store, pack, parse_size};

use crate::options::{self, OptionArgs, Resolver};
use crate::output::{counted, note, say};
use crate::{batch, files};
use browse::Filter;

#[derive(clap::Args)]
pub struct Args {
    /// The cache folder [default: DXLATE_CACHE_DIR, else ~/.cache/dxlate]
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The most disk that it may take, such as 500M [default: DXLATE_CACHE_SIZE, else 1G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    size_limit: Option<u64>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the entries, newest first
    List {
        #[command(flatten)]
        filter: Filter,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Sum up the cache
    Stats {
        /// Print JSON instead of text
        #[arg(long)]
        json: bool,
    },
    /// Print or write the SPIR-V, its disassembly and the reflection of entries
    Dump {
        #[command(flatten)]
        filter: Filter,
        /// A folder for HASH.spv, HASH.spvasm and HASH.json, or one file with such an extension
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Check every entry; the exit status is 1 if a damaged one remains
    Verify {
        /// Remove the damaged ones
        #[arg(long)]
        remove: bool,
    },
    /// Remove all entries, and no other file
    Clear,
    /// Write entries to one file
    Export {
        /// The pack to write
        file: PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
    /// Add the entries of a file from `export`
    Import {
        /// The pack to read
        file: PathBuf,
    },
    /// Translate a folder of bytecode ahead of time, for the first Vulkan device unless told otherwise
    Fill {
        /// A folder that is searched for bytecode
        folder: PathBuf,
        /// Ask no device: the options describe it, as `dxlate options --device 0` prints them
        #[arg(long, conflicts_with = "device")]
        no_device: bool,
        #[command(flatten)]
        options: OptionArgs,
    },
}

impl Args {
    pub fn run(self) -> Result<()> {
        let settings = options::settings();
        let config = settings.cache_config();
        let dir = self.dir.or(config.dir);
        let dir = dir.context("there is no cache: it is turned off, or HOME is not set; name a folder with --dir")?;
        let size_limit = self.size_limit.unwrap_or(config.size_limit);
        let store = Store::new(dir, size_limit);
        match self.action {
            Action::List { filter, json } => browse::list(&store, &filter, json),
            Action::Stats { json } => browse::stats(&store, size_limit, json),
            Action::Dump { filter, output } => browse::dump(&store, &filter, output.as_deref()),
            Action::Verify { remove } => verify(&store, remove),
            Action::Clear => say!("removed {} from {}", counted(store.clear()?, "entry"), store.dir().display()),
            Action::Export { file, filter } => export(&store, &filter, &file),
            Action::Import { file } => import(&store, &file),
            Action::Fill { folder, no_device, mut options } => {
                options.device = options.device.or((!no_device).then_some(0));
                fill(&store, &folder, &options.resolver_on(settings)?)
            }
        }
    }
}

fn verify(store: &Store, remove: bool) -> Result<()> {
    let (mut good, mut damaged) = (0, 0);
    for file in store.files()? {
        let Some(key) = file.key else { continue };
        match store.entry(&key).and_then(|entry| entry.verify()) {
            Ok(()) => good += 1,
            Err(Fault::Io(_)) if !file.path.exists() => {} // Another process has evicted it.
            Err(fault) => {
                note!("{}: {fault}", file.path.display());
                damaged += 1;
                if remove {
                    file.remove().with_context(|| format!("cannot remove {}", file.path.display()))?;
                }
            }
        }
    }
    say!("{}, {damaged} damaged{}", counted(good, "good entry"), if remove { " and removed" } else { "" })?;
    ensure!(remove || damaged == 0, "damaged entries are never used; --remove removes them");
    Ok(())
}

fn export(store: &Store, filter: &Filter, file: &Path) -> Result<()> {
    let rows = filter.select(store)?;
    let entries = rows.iter().filter_map(|row| store.entry(&row.key).ok());
    let count = pack::write(BufWriter::new(files::create(file)?), entries);
    let count = count.with_context(|| format!("cannot write {}", file.display()))?;
    note!("exported {}", counted(count, "entry"));
    Ok(())
}

fn import(store: &Store, file: &Path) -> Result<()> {
    let (mut keys, mut damaged, mut other_builds) = (Vec::new(), 0, 0);
    let read = pack::read(BufReader::new(files::open(file)?), |entry| {
        match entry {
            Ok(entry) => {
                store.put(&entry)?;
                keys.push(entry.key());
                other_builds += usize::from(entry.record().is_ok_and(|record| !record.is_of_this_build()));
            }
            Err(fault) => {
                damaged += 1;
                note!("passing over entry {}: {fault}", keys.len() + damaged);
            }
        }
        Ok(())
    });
    note!("imported {}", counted(keys.len(), "entry"));
    if other_builds > 0 {
        note!("{other_builds} of them come from another build of dxlate, and this one will not use them");
    }
    let kept = settle(store, &keys);
    read.with_context(|| format!("cannot import {}", file.display()))?;
    ensure!(damaged == 0, "{} has {}", file.display(), counted(damaged, "damaged entry"));
    kept
}

fn fill(store: &Store, folder: &Path, resolver: &Resolver) -> Result<()> {
    let keys = parking_lot::Mutex::new(Vec::new());
    let filled = batch::each_shader(folder, "cached", |_, payload| {
        let (bytecode, options) = resolver.resolve(payload)?;
        let (hash, recipe) = (ShaderHash::of(bytecode), Recipe::new(options));
        let key = Key::new(&hash, &recipe);
        if store.get(&key).is_none() {
            let shader = dxlate::translate(bytecode, recipe.options())?;
            store.put(&Entry::new(key, &shader.spirv, &Record::new(hash, bytecode.len(), shader.interface))?)?;
        }
        keys.lock().push(key);
        Ok(())
    });
    filled.and(settle(store, &keys.into_inner()))
}

/// Ends a run of writes. Someone who asked for these entries must hear if they did not all fit.
fn settle(store: &Store, keys: &[Key]) -> Result<()> {
    store.settle();
    let evicted = keys.iter().filter(|key| store.entry(key).is_err()).count();
    ensure!(evicted == 0, "{} did not fit; raise DXLATE_CACHE_SIZE", counted(evicted, "entry"));
    Ok(())
}
