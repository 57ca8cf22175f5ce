//! The disk cache: one immutable, checksummed file per translation. `docs/cache.md` has the formats.
//!
//! There is no index, lock or shared counter, so nothing is read at start-up and any number of processes can share a
//! folder. Whatever goes wrong with an entry is a miss.

mod entry;
mod evict;
mod key;
pub mod pack;
mod shader;
mod store;
mod writer;

use std::io;
use std::path::PathBuf;

pub use entry::{Entry, Fault, Record};
pub use key::{BUILD_ID, Key, Recipe, ShaderHash};
pub use shader::{Shader, Summary};
pub use store::{Store, StoredFile};
use writer::{Job, Writer};

/// How much disk a cache takes unless told otherwise.
pub const DEFAULT_SIZE_LIMIT: u64 = 1 << 30;

/// Where translations are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// The folder that is read and written, if any.
    pub dir: Option<PathBuf>,
    /// How many bytes of disk `dir` may take.
    pub size_limit: u64,
    /// Further folders, which are only read.
    pub read_only: Vec<PathBuf>,
}

/// The cache as a running program uses it: look-ups at once, writes in the background.
pub struct Cache {
    writer: Option<Writer>,
    read_only: Vec<Store>,
}

impl Cache {
    /// Touches no file.
    pub fn new(config: Config) -> Self {
        // The program may change its working folder later.
        let absolute = |dir: PathBuf| std::path::absolute(&dir).unwrap_or(dir);
        Self {
            writer: config.dir.map(absolute).map(|dir| Writer::new(Store::new(dir, config.size_limit))),
            read_only: config.read_only.into_iter().map(absolute).map(Store::read_only).collect(),
        }
    }

    /// The translation that was stored under `key`.
    pub fn get(&self, key: &Key) -> Option<Shader> {
        // The queue comes first: a job leaves it only once its file is in place.
        let own = self.writer.as_ref().and_then(|writer| writer.queued(key).or_else(|| writer.store().get(key)));
        own.or_else(|| self.read_only.iter().find_map(|store| store.get(key)))
    }

    /// Stores `shader`, the translation of the `bytecode_size` bytes that `hash` names. It does not wait for the disk.
    pub fn put(&self, key: Key, hash: ShaderHash, bytecode_size: usize, shader: &Shader) {
        if let Some(writer) = &self.writer {
            writer.push(Job { key, hash, bytecode_size, shader: shader.clone() });
        }
    }

    /// Finishes the queued writes, and gives the first that failed since the last call. Dropping the cache does too.
    pub fn flush(&self) -> io::Result<()> {
        self.writer.as_ref().map_or(Ok(()), Writer::flush)
    }
}

/// Reads a size such as `65536`, `500M`, `1.5 GiB` or `2gb`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let shift = match unit {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match (number.trim_end().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 => Ok((number * (1u64 << shift) as f64) as u64),
        _ => Err(format!("{text:?} is not a size: write it like 65536, 500M or 1.5G")),
    }
}
