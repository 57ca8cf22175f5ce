//! Where the Vulkan loader looks for layer manifests.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dxlate::xdg;

/// The manifest for `library`. The implicit one answers to `DXLATE_ENABLE`; the explicit one is for loaders before
/// 1.3.247, which pass over an implicit layer in `VK_INSTANCE_LAYERS`.
pub fn manifest(library: &Path, implicit: bool) -> Result<String> {
    let path = library.to_str().with_context(|| format!("a manifest cannot name {}: not UTF-8", library.display()))?;
    Ok(dxlate::layer::manifest(path, implicit))
}

/// The manifest's place below a folder of the search path. Builds for other architectures have other names.
pub fn manifest_path(dir: &Path, implicit: bool) -> PathBuf {
    let kind = if implicit { "implicit" } else { "explicit" };
    dir.join(format!("vulkan/{kind}_layer.d/VkLayer_dxlate.{}.json", env::consts::ARCH))
}

/// `$XDG_CONFIG_DIRS`, or its default.
pub fn config_dirs() -> OsString {
    env::var_os("XDG_CONFIG_DIRS").filter(|dirs| !dirs.is_empty()).unwrap_or("/etc/xdg".into())
}

/// `$XDG_DATA_DIRS`, or its default.
pub fn data_dirs() -> OsString {
    env::var_os("XDG_DATA_DIRS").filter(|dirs| !dirs.is_empty()).unwrap_or("/usr/local/share:/usr/share".into())
}

/// The folders that the loader searches, in its order.
pub fn search_path() -> Vec<PathBuf> {
    let mut dirs = Vec::from_iter(xdg::config_home());
    dirs.extend(env::split_paths(&config_dirs()));
    dirs.push("/etc".into());
    dirs.extend(xdg::data_home());
    dirs.extend(env::split_paths(&data_dirs()));
    dirs
}
