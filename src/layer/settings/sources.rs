//! The three places that Vulkan users put a layer's settings.

use std::ffi::{CStr, OsString, c_void};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use ash::vk;

use crate::layer::{NAME, chain};
use crate::xdg;

pub(super) const FILE_NAME: &str = "vk_layer_settings.txt";

pub(in crate::layer) struct Assignment {
    /// In lower case, without any prefix.
    pub key: String,
    pub value: OsString,
    pub source: Source,
}

pub(in crate::layer) enum Source {
    Application,
    File { path: PathBuf, line: usize },
    Variable(String),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Application => f.write_str("a VkLayerSettingEXT"),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => f.write_str(name),
        }
    }
}

/// `DXLATE_KEY`, which wins, and the long form that every Khronos layer takes. An empty variable counts as unset.
pub(super) fn from_environment() -> impl Iterator<Item = Assignment> {
    ["VK_DXLATE_TRANSLATE_", "DXLATE_"].into_iter().flat_map(|prefix| {
        env::vars_os().filter(|(_, value)| !value.is_empty()).filter_map(move |(name, value)| {
            let name = name.into_string().ok()?;
            let key = name.strip_prefix(prefix)?.to_ascii_lowercase();
            Some(Assignment { key, value, source: Source::Variable(name) })
        })
    })
}

/// Reads the first there is of: `VK_LAYER_SETTINGS_PATH`, the working folder's file, and Vulkan Configurator's.
pub(super) fn from_file() -> Result<Vec<Assignment>, String> {
    let named = env::var_os("VK_LAYER_SETTINGS_PATH").map(PathBuf::from);
    let named = named.map(|path| if path.is_dir() { path.join(FILE_NAME) } else { path });
    let configured = xdg::data_home().map(|data| data.join("vulkan/settings.d").join(FILE_NAME));
    let candidates = [named, Some(FILE_NAME.into()), configured];
    let Some(path) = candidates.into_iter().flatten().find(|path| path.is_file()) else { return Ok(Vec::new()) };
    match fs::read_to_string(&path) {
        Ok(text) if text.contains('\0') => Err(format!("{} is ignored: it is not UTF-8 text", path.display())),
        Ok(text) => Ok(from_text(&text, &path)),
        Err(cause) => Err(format!("{} is ignored: {cause}", path.display())),
    }
}

/// The lines of the form `dxlate_translate.key = value`. The others belong to other layers.
pub(super) fn from_text(text: &str, path: &Path) -> Vec<Assignment> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let assignment = |(index, line): (usize, &str)| {
        let comment = line.match_indices('#').find(|&(at, _)| at == 0 || line[..at].ends_with(char::is_whitespace));
        let line = &line[..comment.map_or(line.len(), |(at, _)| at)];
        let (name, value) = line.split_once('=').unwrap_or((line, ""));
        Some(Assignment {
            key: name.trim().to_ascii_lowercase().strip_prefix("dxlate_translate.")?.to_owned(),
            value: value.trim().trim_matches('"').into(),
            source: Source::File { path: path.to_owned(), line: index + 1 },
        })
    };
    lines.enumerate().filter_map(assignment).collect()
}

/// The settings for this layer in every `VkLayerSettingsCreateInfoEXT` of a chain.
pub(in crate::layer) unsafe fn from_create_info(chain: *const c_void) -> Vec<Assignment> {
    let string = |pointer: *const std::ffi::c_char| Some(CStr::from_ptr(pointer.as_ref()?).to_string_lossy());
    chain::find_all(chain, vk::StructureType::LAYER_SETTINGS_CREATE_INFO_EXT)
        .map(|node| &*node.cast::<vk::LayerSettingsCreateInfoEXT>())
        .flat_map(|info| chain::array(info.p_settings, info.setting_count))
        .filter(|setting| string(setting.p_layer_name).is_some_and(|layer| layer == NAME))
        .filter_map(|setting| {
            let key = string(setting.p_setting_name)?.to_ascii_lowercase();
            let value = values(setting).join(if key == "cache_read_only" { ":" } else { ";" }).into();
            Some(Assignment { key, value, source: Source::Application })
        })
        .collect()
}

unsafe fn values(setting: &vk::LayerSettingEXT) -> Vec<String> {
    unsafe fn numbers<T: ToString>(setting: &vk::LayerSettingEXT) -> Vec<String> {
        chain::array::<T>(setting.p_values.cast(), setting.value_count).iter().map(T::to_string).collect()
    }
    match setting.ty {
        vk::LayerSettingTypeEXT::BOOL32 | vk::LayerSettingTypeEXT::UINT32 => numbers::<u32>(setting),
        vk::LayerSettingTypeEXT::INT32 => numbers::<i32>(setting),
        vk::LayerSettingTypeEXT::INT64 => numbers::<i64>(setting),
        vk::LayerSettingTypeEXT::UINT64 => numbers::<u64>(setting),
        vk::LayerSettingTypeEXT::FLOAT32 => numbers::<f32>(setting),
        vk::LayerSettingTypeEXT::FLOAT64 => numbers::<f64>(setting),
        vk::LayerSettingTypeEXT::STRING => chain::strings(setting.p_values.cast(), setting.value_count)
            .map(|value| value.to_string_lossy().into_owned())
            .collect(),
        _ => Vec::new(),
    }
}
