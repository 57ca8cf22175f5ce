//! The names of shaders and of their translations.

use std::fmt;

use crate::{Features, Options, Target};

/// Changes whenever the translator's source does.
pub const BUILD_ID: &str = env!("DXLATE_BUILD_ID");

/// The BLAKE3 hash of a shader's bytecode. Its first 16 hex digits name the shader in logs, dumps and listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShaderHash([u8; 32]);

impl ShaderHash {
    /// Hashes `bytecode` as Vulkan would get it, padded with zeros to whole words.
    pub fn of(bytecode: &[u8]) -> Self {
        Self(match bytecode.len() % 4 {
            0 => blake3::hash(bytecode).into(),
            odd => blake3::Hasher::new().update(bytecode).update(&[0; 4][odd..]).finalize().into(),
        })
    }
}

impl fmt::Display for ShaderHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex()[..16])
    }
}

/// Options, with a digest of everything but the bytecode that decides the output. Make one and use it for many shaders.
#[derive(Clone, Debug)]
pub struct Recipe {
    options: Options,
    digest: [u8; 32],
}

impl Recipe {
    /// Digests `options` and the translator's build.
    pub fn new(options: Options) -> Self {
        // The pattern names every field and the derived `Debug` shows all within, so no new option can miss the key.
        let Options { target, bindings, root_signature, pipeline, d3d9, workarounds } = &options;
        let Target { vulkan, features: Features(features), max_sets } = target;
        let parts = (changed(bindings), root_signature, changed(pipeline), changed(d3d9), changed(workarounds));
        let text = format!("{BUILD_ID} {vulkan:?} {features:x} {max_sets} {parts:?}");
        Self { digest: blake3::hash(text.as_bytes()).into(), options }
    }

    /// The options to translate with.
    pub fn options(&self) -> &Options {
        &self.options
    }
}

/// Every shader in an envelope needs a recipe of its own, and the defaults are kilobytes of text.
fn changed<T: Default + PartialEq>(part: &T) -> Option<&T> {
    (*part != T::default()).then_some(part)
}

/// Names one translation: a payload under a [`Recipe`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub(super) u128);

impl Key {
    /// The key for the payload that hashes to `payload`.
    pub fn new(payload: &ShaderHash, recipe: &Recipe) -> Self {
        let hash = blake3::keyed_hash(&recipe.digest, &payload.0);
        Self(u128::from_be_bytes(std::array::from_fn(|i| hash.as_bytes()[i])))
    }

    /// Which of the 256 folders holds the entry.
    pub(super) fn folder(self) -> u8 {
        self.0.to_be_bytes()[0]
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}
