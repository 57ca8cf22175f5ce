//! Writes shaders to `DXLATE_DUMP_DIR`.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use super::log::{Log, warning};
use super::settings::Settings;
use crate::cache::ShaderHash;
use crate::format::Tag;
use crate::format::container::Container;

pub(super) struct Dumper {
    dir: Option<PathBuf>,
    replace_dir: Option<PathBuf>,
    warned: AtomicBool,
}

impl Dumper {
    pub fn new(settings: &Settings) -> Self {
        Self { dir: settings.dump_dir.clone(), replace_dir: settings.replace_dir.clone(), warned: false.into() }
    }

    /// Comes before translation, so that the shader is on disk whatever happens next.
    pub fn bytecode(&self, log: &Log, hash: ShaderHash, bytecode: &[u8], enveloped_options: &str) {
        if self.dir.is_some() {
            self.write(log, hash, extension(bytecode), bytecode);
            if !enveloped_options.is_empty() {
                self.write(log, hash, "options.txt", enveloped_options.as_bytes());
            }
        }
    }

    pub fn spirv(&self, log: &Log, hash: ShaderHash, extension: &str, spirv: &[u32]) {
        if self.dir.is_some() {
            self.write(log, hash, extension, &spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        }
    }

    pub fn refusal(&self, log: &Log, hash: ShaderHash, cause: impl Display) {
        self.write(log, hash, "error.txt", format!("{cause}\n").as_bytes());
    }

    fn write(&self, log: &Log, hash: ShaderHash, extension: &str, contents: &[u8]) {
        let Some(dir) = &self.dir else { return };
        let path = dir.join(format!("{hash}.{extension}"));
        // Where one folder serves both ends, a file that is there may hold the user's edits.
        let shared =
            || self.replace_dir.as_ref().is_some_and(|other| other.canonicalize().ok() == dir.canonicalize().ok());
        if path.exists() && shared() {
            return;
        }
        if let Err(cause) = fs::create_dir_all(dir).and_then(|()| fs::write(&path, contents))
            && !self.warned.swap(true, Ordering::Relaxed)
        {
            warning!(log, "{hash}: cannot dump to {}: {cause}", path.display());
        }
    }
}

fn extension(bytecode: &[u8]) -> &'static str {
    let holds_dxil = || Container::parse(bytecode).is_ok_and(|container| container.find(&[b"DXIL"]).is_some());
    match Tag::of(bytecode) {
        Some(Tag::D3d9) => "d3dbc",
        Some(Tag::Bitcode) => "dxil",
        Some(Tag::Container) if holds_dxil() => "dxil",
        Some(Tag::Container) => "dxbc",
        Some(Tag::Envelope) | None => "bin",
    }
}
