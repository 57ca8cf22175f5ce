//! The user's folders, by the XDG Base Directory Specification.

use std::env;
use std::path::PathBuf;

/// A variable that holds an absolute path. Any other counts as unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// `$XDG_CACHE_HOME`, or its default.
pub fn cache_home() -> Option<PathBuf> {
    variable_or_in_home("XDG_CACHE_HOME", ".cache")
}

/// `$XDG_CONFIG_HOME`, or its default.
pub fn config_home() -> Option<PathBuf> {
    variable_or_in_home("XDG_CONFIG_HOME", ".config")
}

/// `$XDG_DATA_HOME`, or its default.
pub fn data_home() -> Option<PathBuf> {
    variable_or_in_home("XDG_DATA_HOME", ".local/share")
}

fn variable_or_in_home(name: &str, default: &str) -> Option<PathBuf> {
    path_variable(name).or_else(|| Some(path_variable("HOME")?.join(default)))
}
