//! The layer's settings: its own, every option of the translator, and options for single shaders.

pub(super) mod sources;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use self::sources::{Assignment, Source};
use super::log::Level;
use crate::cache::{self, Cache, ShaderHash};
use crate::options::Key;
use crate::{Error, Options, Target, envelope, root_signature, xdg};

/// What the user and the application have asked of the layer.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(super) log: Level,
    pub(super) log_file: Option<PathBuf>,
    pub(super) summary: bool,
    cache: bool,
    cache_dir: Option<PathBuf>,
    cache_size: u64,
    cache_read_only: Vec<PathBuf>,
    pub(super) dump_dir: Option<PathBuf>,
    pub(super) replace_dir: Option<PathBuf>,
    pub(super) robustness: bool,
    pub(super) repairs: bool,
    options: Options,
    /// The text of further options, by the hash of the shader that they are for.
    shader_options: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            log: Level::Warning,
            log_file: None,
            summary: false,
            cache: true,
            cache_dir: None,
            cache_size: cache::DEFAULT_SIZE_LIMIT,
            cache_read_only: Vec::new(),
            dump_dir: None,
            replace_dir: None,
            robustness: true,
            repairs: true,
            options: Options::default(),
            shader_options: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The settings of the environment and of `vk_layer_settings.txt`, and a complaint about each bad one.
    pub fn from_environment() -> (Self, Vec<String>) {
        Self::load(Vec::new())
    }

    /// The default settings, changed by `text` in the form of `vk_layer_settings.txt`, and the complaints about it.
    pub fn from_text(text: &str) -> (Self, Vec<String>) {
        Self::from_assignments(sources::from_text(text, Path::new(sources::FILE_NAME)))
    }

    /// The environment wins over the file, and the file over the application.
    pub(super) fn load(mut assignments: Vec<Assignment>) -> (Self, Vec<String>) {
        let unreadable = sources::from_file().map(|found| assignments.extend(found)).err();
        assignments.extend(sources::from_environment());
        let (settings, mut complaints) = Self::from_assignments(assignments);
        complaints.extend(unreadable);
        (settings, complaints)
    }

    fn from_assignments(assignments: Vec<Assignment>) -> (Self, Vec<String>) {
        let mut settings = Self::default();
        let mut complaints = Vec::new();
        for Assignment { key, value, source } in assignments {
            match settings.set(&key, &value) {
                // Other programs have variables of this prefix, and Vulkan says to ignore an application's unknown names.
                Ok(false) if matches!(source, Source::File { .. }) => {
                    complaints.push(format!("{source} is ignored: there is no setting {key:?}"));
                }
                Ok(_) => {}
                Err(fault) => complaints.push(format!("{source} is ignored: {fault}")),
            }
        }
        (settings, complaints)
    }

    /// Gives false if there is no such setting.
    fn set(&mut self, key: &str, value: &OsStr) -> Result<bool, String> {
        let text = value.to_string_lossy();
        let text = text.trim();
        let switch = || choose(key, text, &SWITCH);
        match key {
            "log" => self.log = choose(key, text, &LEVELS)?,
            "log_file" => self.log_file = path(value),
            "summary" => self.summary = switch()?,
            "cache" => self.cache = switch()?,
            "cache_dir" => self.cache_dir = path(value),
            "cache_size" => self.cache_size = cache::parse_size(text).map_err(|fault| format!("{key}: {fault}"))?,
            "cache_read_only" => self.cache_read_only = env::split_paths(value).filter_map(path).collect(),
            "dump_dir" => self.dump_dir = path(value),
            "replace_dir" => self.replace_dir = path(value),
            "robustness" => self.robustness = switch()?,
            "repairs" => self.repairs = switch()?,
            _ if Key::find(key).is_some() => self.options.set(key, text).map_err(|error| error.message().to_owned())?,
            _ => {
                let Some(hash) = key.strip_prefix("options_") else { return Ok(false) };
                if hash.len() != 16 || !hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                    return Err(format!("{hash:?} is not the hash of a shader, which has 16 hex digits"));
                }
                text.parse::<Options>().map_err(|error| error.message().to_owned())?;
                self.shader_options.insert(hash.to_owned(), text.to_owned());
            }
        }
        Ok(true)
    }

    /// Where the cache is. When it is off, there are no folders.
    pub fn cache_config(&self) -> cache::Config {
        let default_dir = || Some(xdg::cache_home()?.join("dxlate"));
        cache::Config {
            dir: self.cache_dir.clone().or_else(default_dir).filter(|_| self.cache),
            size_limit: self.cache_size,
            read_only: if self.cache { self.cache_read_only.clone() } else { Vec::new() },
        }
    }

    /// The cache, unless it is off.
    pub fn cache(&self) -> Option<Cache> {
        self.cache.then(|| Cache::new(self.cache_config()))
    }

    /// The options for a shader that has none of its own.
    pub fn options(&self, target: Target) -> Options {
        Options { target: self.options.target.within(target), ..self.options.clone() }
    }

    /// The options that the settings give, for the command to add its own.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    pub(super) fn shader_options(&self, hash: ShaderHash) -> Option<&str> {
        if self.shader_options.is_empty() {
            return None;
        }
        self.shader_options.get(&hash.to_string()).map(String::as_str)
    }

    /// The bytecode in `payload` and the options that the layer translates it with: the settings', then those of its
    /// envelope, then those for its hash.
    pub fn resolve<'a>(&self, payload: &'a [u8], target: Target) -> Result<(&'a [u8], Options), Error> {
        let (bytecode, text) = envelope::split(payload)?;
        Ok((bytecode, self.options_for(bytecode, ShaderHash::of(bytecode), text, target)?))
    }

    pub(super) fn options_for(
        &self,
        bytecode: &[u8],
        hash: ShaderHash,
        enveloped: &str,
        target: Target,
    ) -> Result<Options, Error> {
        let mut options = self.options(target);
        options.apply(enveloped)?;
        options.apply(self.shader_options(hash).unwrap_or_default())?;
        options.target = options.target.within(target);
        let mut options = Cow::Owned(options);
        root_signature::resolve(bytecode, &mut options)?;
        Ok(options.into_owned())
    }

    /// Everything here that decides what a shader is translated to.
    pub(super) fn fingerprint(&self) -> String {
        format!("{} {:?} {:?} {}", self.options, self.shader_options, self.replace_dir, self.repairs)
    }
}

/// Each value's spellings. The first is the one that messages give.
type Choices<T, const N: usize> = [(&'static [&'static str], T); N];

const SWITCH: Choices<bool, 2> = [(&["true", "1", "on", "yes"], true), (&["false", "0", "off", "no"], false)];

const LEVELS: Choices<Level, 5> = [
    (&["off", "none", "0"], Level::Off),
    (&["error"], Level::Error),
    (&["warn", "warning"], Level::Warning),
    (&["info", "1"], Level::Info),
    (&["debug", "trace"], Level::Debug),
];

fn choose<T: Copy, const N: usize>(key: &str, text: &str, choices: &Choices<T, N>) -> Result<T, String> {
    let chosen = choices.iter().find(|(words, _)| words.iter().any(|word| word.eq_ignore_ascii_case(text)));
    chosen.map(|&(_, value)| value).ok_or_else(|| {
        format!("{key}: {text:?} is not allowed; it takes one of {}", choices.map(|(words, _)| words[0]).join(", "))
    })
}

/// No shell has seen a path from the settings file, so `~` is expanded here.
fn path(value: impl AsRef<Path>) -> Option<PathBuf> {
    let path = value.as_ref();
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => (!path.as_os_str().is_empty()).then(|| path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_gives_real_settings_with_their_defaults() {
        let manifest: serde_json::Value = serde_json::from_str(&crate::layer::manifest("x", true)).unwrap();
        for setting in manifest["layer"]["features"]["settings"].as_array().unwrap() {
            let (key, default) = (setting["key"].as_str().unwrap(), &setting["default"]);
            let default = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
            let mut settings = Settings::default();
            assert_eq!(settings.set(key, default.as_ref()), Ok(true), "{key}");
            assert_eq!(format!("{settings:?}"), format!("{:?}", Settings::default()), "{key}");
            assert_eq!(setting["env"], format!("DXLATE_{}", key.to_uppercase()));
        }
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "dxlate_translate.log = info\ndxlate_translate.dump_dir = /a b#1\ndxlate_translate.flip_y = true\n";
        let (settings, _) = Settings::from_text(clean);
        assert_eq!((settings.log, settings.options.pipeline.flip_y), (Level::Info, true));
        assert_eq!(settings.dump_dir, Some("/a b#1".into()));
        for text in [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            clean.replace(" = ", "\t=").replace('\n', "  # why\n\n"),
            clean.replace("/a b#1", "\"/a b#1\"").replace("dxlate_translate.log = info", "DXLATE_translate.LOG=INFO"),
            format!("# dxlate_translate.cache = false\nkhronos_validation.log = x\n{}", clean.trim_end()),
        ] {
            let (variant, complaints) = Settings::from_text(&text);
            assert_eq!((format!("{variant:?}"), complaints), (format!("{settings:?}"), vec![]), "{text:?}");
        }
    }

    #[test]
    fn complaints_give_the_line_and_the_values_allowed() {
        let text = "dxlate_translate.log = loud\ndxlate_translate.lgo = info\ndxlate_translate.options_12 = flip_y";
        let (settings, complaints) = Settings::from_text(text);
        assert_eq!(settings.log, Level::Warning);
        assert_eq!(
            complaints,
            [
                "vk_layer_settings.txt:1 is ignored: log: \"loud\" is not allowed; it takes one of off, error, warn, info, debug",
                "vk_layer_settings.txt:2 is ignored: there is no setting \"lgo\"",
                "vk_layer_settings.txt:3 is ignored: \"12\" is not the hash of a shader, which has 16 hex digits",
            ]
        );
    }
}
