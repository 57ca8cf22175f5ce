//! From a tagged payload to SPIR-V, by way of the settings, replacements, the cache and dumps.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::counts::{Counts, Outcome};
use super::dump::Dumper;
use super::log::{Level, Log, debug, error, info, warning};
use super::replace::{self, Replacement};
use super::settings::Settings;
pub(super) use crate::cache::Shader as Translated;
use crate::cache::{BUILD_ID, Cache, Key, Recipe, ShaderHash, Summary};
use crate::options::RootSignatureSource;
use crate::{Error, Features, Interface, Options, Target, envelope};

/// A shader or a pipeline must not reach the driver. The log has been told why.
#[derive(Clone, Copy, Debug)]
pub(super) struct Refused;

/// What shaders are translated for on one device.
pub(super) struct Profile {
    /// With every feature that the device supports, so that cache keys do not depend on what an application enables.
    target: Target,
    /// The features that are on. The rare shader that wants another is translated again without it.
    enabled: Features,
    /// The settings' options for `target`.
    recipe: Arc<Recipe>,
}

impl Profile {
    pub fn new(settings: &Settings, target: Target, enabled: Features) -> Self {
        Self { target, enabled, recipe: Arc::new(Recipe::new(settings.options(target))) }
    }
}

/// What is kept of a shader, in case a pipeline needs it translated otherwise.
pub(super) struct Shader {
    /// That of the application's bytecode, even when it has been replaced.
    pub hash: ShaderHash,
    pub origin: Origin,
    /// Empty for [`Origin::ReplacedSpirv`].
    pub bytecode: Vec<u8>,
    recipe: Arc<Recipe>,
    summary: Summary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Application,
    ReplacedBytecode,
    ReplacedSpirv,
}

impl Shader {
    pub fn options(&self) -> &Options {
        self.recipe.options()
    }

    pub fn interface(&self) -> &Interface {
        self.summary.interface()
    }
}

/// Serves all the devices of an instance.
pub(super) struct Translator {
    pub settings: Settings,
    pub log: Log,
    cache: Option<Cache>,
    dumper: Dumper,
    counts: Counts,
    warned_of_cache: AtomicBool,
}

impl Translator {
    pub fn new(settings: Settings, log: Log) -> Self {
        let (cache, dumper) = (settings.cache(), Dumper::new(&settings));
        Self { settings, log, cache, dumper, counts: Counts::default(), warned_of_cache: AtomicBool::new(false) }
    }

    /// Translates what the application gave as `pCode`, or what the user has put in its place.
    pub fn load(&self, payload: &[u8], profile: &Profile) -> Result<(Shader, Translated), Refused> {
        self.log.catch_up();
        self.counts.timed(|| {
            let opened = envelope::split(payload);
            let (bytecode, enveloped) = *opened.as_ref().unwrap_or(&(payload, ""));
            let hash = ShaderHash::of(bytecode);
            self.dumper.bytecode(&self.log, hash, bytecode, enveloped);
            let prepare = |bytecode: &[u8], origin| {
                let recipe = self.recipe(bytecode, hash, enveloped, profile)?;
                let translated = self.translate(bytecode, hash, origin, &recipe, profile)?;
                let shader =
                    Shader { hash, origin, bytecode: bytecode.to_vec(), recipe, summary: translated.summary() };
                Ok((shader, translated))
            };
            if let Some(replaced) = self.replacement(bytecode, hash, profile, prepare) {
                return Ok(replaced);
            }
            let prepared = opened.and_then(|_| prepare(bytecode, Origin::Application));
            let (shader, translated) = prepared.map_err(|cause| self.refuse(hash, cause))?;
            self.dumper.spirv(&self.log, hash, "spv", translated.spirv());
            Ok((shader, translated))
        })
    }

    /// Translates `shader` again, with the options that a pipeline calls for.
    pub fn reload(&self, shader: &Shader, options: Options, profile: &Profile) -> Result<Translated, Refused> {
        self.counts.timed(|| {
            let translated =
                self.translate(&shader.bytecode, shader.hash, shader.origin, &Recipe::new(options), profile);
            let translated = translated.map_err(|cause| self.refuse(shader.hash, cause))?;
            self.dumper.spirv(&self.log, shader.hash, "repaired.spv", translated.spirv());
            Ok(translated)
        })
    }

    /// Tells the user why the shader `hash` goes no further.
    pub fn refuse(&self, hash: ShaderHash, cause: impl Display) -> Refused {
        self.counts.add(Outcome::Refused);
        self.dumper.refusal(&self.log, hash, &cause);
        error!(self.log, "{hash}: {cause}");
        Refused
    }

    /// Most shaders share the device's recipe, which saves digesting their options.
    fn recipe(&self, bytecode: &[u8], hash: ShaderHash, text: &str, profile: &Profile) -> Result<Arc<Recipe>, Error> {
        let ordinary = text.is_empty()
            && self.settings.shader_options(hash).is_none()
            && profile.recipe.options().root_signature == RootSignatureSource::None;
        if ordinary {
            return Ok(Arc::clone(&profile.recipe));
        }
        Ok(Arc::new(Recipe::new(self.settings.options_for(bytecode, hash, text, profile.target)?)))
    }

    fn replacement(
        &self,
        original: &[u8],
        hash: ShaderHash,
        profile: &Profile,
        prepare: impl Fn(&[u8], Origin) -> Result<(Shader, Translated), Error>,
    ) -> Option<(Shader, Translated)> {
        let is_translation = |spirv: &[u8]| {
            // As a replacement of itself it passes by the cache, the log and the counts.
            prepare(original, Origin::ReplacedBytecode).is_ok_and(|(_, ours)| {
                ours.spirv().iter().flat_map(|word| word.to_le_bytes()).eq(spirv.iter().copied())
            })
        };
        let path = replace::find(self.settings.replace_dir.as_ref()?, hash, is_translation)?;
        let prepared = replace::read(&path, original).and_then(|replacement| match replacement {
            Replacement::Bytecode(bytecode) => Ok(prepare(&bytecode, Origin::ReplacedBytecode)?),
            Replacement::Spirv(translation) => {
                let translated = Translated::from(translation);
                let (recipe, summary) = (Arc::clone(&profile.recipe), translated.summary());
                Ok((Shader { hash, origin: Origin::ReplacedSpirv, bytecode: Vec::new(), recipe, summary }, translated))
            }
        });
        let path = path.display();
        match &prepared {
            Ok(_) => {
                self.counts.add(Outcome::Replaced);
                warning!(self.log, "{hash}: replaced by {path}");
            }
            Err(cause) => warning!(self.log, "{hash}: the original is used in place of {path}: {cause}"),
        }
        prepared.ok()
    }

    fn translate(
        &self,
        bytecode: &[u8],
        hash: ShaderHash,
        origin: Origin,
        recipe: &Recipe,
        profile: &Profile,
    ) -> Result<Translated, Error> {
        let translate = |recipe: &Recipe| match origin {
            Origin::Application => self.translate_cached(bytecode, hash, recipe),
            _ => translate_contained(bytecode, recipe.options()),
        };
        let translated = translate(recipe)?;
        let off = profile.target.features.difference(profile.enabled);
        if off == Features::NONE || translated.features().difference(profile.enabled) == Features::NONE {
            return Ok(translated);
        }
        let mut options = recipe.options().clone();
        options.target.features = options.target.features.difference(off);
        translate(&Recipe::new(options))
    }

    fn translate_cached(&self, bytecode: &[u8], hash: ShaderHash, recipe: &Recipe) -> Result<Translated, Error> {
        let key = Key::new(&hash, recipe);
        if self.log.wants(Level::Debug) {
            let options = Options { target: Target::default(), ..recipe.options().clone() }.to_string();
            debug!(self.log, "{hash}: cache key {key}, options {:?}", options.trim_end());
        }
        let (translated, outcome, how) = match self.cache.as_ref().and_then(|cache| cache.get(&key)) {
            Some(translated) => (translated, Outcome::Hit, "cache hit"),
            None => {
                let translated = translate_contained(bytecode, recipe.options())?;
                if let Some(cache) = &self.cache {
                    cache.put(key, hash, bytecode.len(), &translated);
                }
                (translated, Outcome::Miss, "translated")
            }
        };
        self.counts.add(outcome);
        if self.log.wants(Level::Info) {
            let Interface { stage, model, .. } = translated.interface();
            info!(self.log, "{hash}: {stage} shader, model {model}, {} bytes: {how}", bytecode.len());
        }
        Ok(translated)
    }

    /// A digest of all that decides, besides the shader and the device, what the driver is given.
    pub fn identity(&self) -> [u8; 32] {
        blake3::hash(format!("{BUILD_ID} {}", self.settings.fingerprint()).as_bytes()).into()
    }

    /// Waits until the cache's writes are on disk.
    pub fn flush(&self) {
        if let Some(Err(cause)) = self.cache.as_ref().map(Cache::flush)
            && !self.warned_of_cache.swap(true, Relaxed)
        {
            warning!(self.log.postponed(), "{cause}");
        }
    }

    /// Flushes, and logs the summary if it is wanted.
    pub fn finish(&self) {
        self.flush();
        let totals = self.counts.take();
        if self.settings.summary || (self.log.wants(Level::Info) && totals.shaders() > 0) {
            self.log.print(format_args!("summary: {totals}"));
        }
    }
}

/// A bug in the translator costs one shader, and is reported under that shader's hash.
fn translate_contained(bytecode: &[u8], options: &Options) -> Result<Translated, Error> {
    let outcome = catch_unwind(AssertUnwindSafe(|| crate::translate(bytecode, options)));
    Ok(outcome.map_err(|_| crate::error::error!(Internal, "the translator panicked"))??.into())
}
