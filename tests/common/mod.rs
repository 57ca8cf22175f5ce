//! A small Vulkan application for tests: the real loader, the layer that was just built, and the validation layer.
//!
//! ```ignore
//! let gpu = Gpu::new();
//! let data = gpu.buffer(&[0; 16]);
//! let layout = gpu.layout(&[Bind::one(0, 384, vk::DescriptorType::STORAGE_BUFFER, data.descriptor())]);
//! gpu.dispatch(&gpu.module(bytecode)?, &layout, &Constants::default(), [1, 1, 1])?;
//! assert_eq!(words(&data.read()), [1, 2, 3, 4]);
//! ```
//! Dropping the `Gpu` fails the test if the validation layer has said anything.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod descriptor;
mod device;
mod draw;
mod instance;
mod pipeline;
mod resource;
mod scene;
pub mod text;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use descriptor::{Bind, Descriptor, Layout, descriptor_type};
pub use device::{Gpu, Owned};
pub use draw::{Draw, Geometry, State, VertexInput};
pub use instance::{Instance, Message, Setup, library_path};
pub use pipeline::{Constants, Module};
pub use resource::{Buffer, Image, ImageInfo};
pub use scene::{Placement, Scene};

/// Why something could not be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The device lacks a feature, which the text names.
    Skip(String),
    /// Anything else.
    Error(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Skip(text) | Self::Error(text)) = self;
        f.write_str(text)
    }
}

impl From<String> for Failure {
    fn from(text: String) -> Self {
        Self::Error(text)
    }
}

/// Says that a test, or a part of it, did not run. The test harness does not capture this.
#[expect(clippy::explicit_write, reason = "`eprintln!` would be captured")]
pub fn skip(reason: impl fmt::Display) {
    let thread = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {reason}", thread.name().unwrap_or_default()).unwrap();
}

/// The value, or `None` after a loud skip. Any other failure panics.
#[track_caller]
pub fn or_skip<T>(result: Result<T, Failure>) -> Option<T> {
    match result {
        Ok(value) => return Some(value),
        Err(Failure::Skip(reason)) => skip(reason),
        Err(Failure::Error(error)) => panic!("{error}"),
    }
    None
}

/// Little-endian words, the last padded with zeros.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))).collect()
}

/// The inverse of [`words`].
pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The files at or under `path` that have one of `extensions`, in order of name.
pub fn files(path: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    if path.is_file() {
        let wanted = extensions.iter().any(|extension| path.extension() == Some(extension.as_ref()));
        return Vec::from_iter(wanted.then(|| path.to_owned()));
    }
    let entries = path.read_dir().unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut found: Vec<_> = entries.flat_map(|entry| files(&entry.unwrap().path(), extensions)).collect();
    found.sort();
    found
}

/// The header and the text of each shader in the `.shader_test` files under `folder`.
pub fn shader_sources(folder: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for path in files(folder, &["shader_test"]) {
        let file = std::fs::read_to_string(path).unwrap();
        let shaders = text::sections(&file).into_iter().filter(|section| section.header.contains(" shader"));
        found.extend(shaders.map(|section| (section.header.to_owned(), section.source())));
    }
    found
}
