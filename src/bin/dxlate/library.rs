//! Finds, or else builds, the shared library that goes with this command.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use dxlate::cache::BUILD_ID;

use crate::output::note;

pub const FILE_NAME: &str = "libdxlate.so";

/// The folder of a prefix that holds the library. A 32-bit build has one of its own.
pub const LIB_DIR: &str = if cfg!(target_pointer_width = "64") { "lib" } else { "lib32" };

/// Looks where Cargo, the tarball and the .deb put it.
pub fn beside_command() -> Option<PathBuf> {
    let command = env::current_exe().ok()?;
    let (bin, prefix) = (command.parent()?, command.parent()?.parent()?);
    let arch = if cfg!(target_arch = "x86") { "i386" } else { env::consts::ARCH };
    // `cargo test` renews only the one in `deps`.
    let dirs = [bin.join("deps"), bin.into(), prefix.join(LIB_DIR), prefix.join(format!("lib/{arch}-linux-gnu"))];
    dirs.into_iter().map(|dir| dir.join(FILE_NAME)).find(|path| path.is_file())
}

/// Whether the library at `path` has the same translator as this command.
pub fn is_this_build(path: &Path) -> bool {
    fs::read(path).is_ok_and(|bytes| bytes.windows(BUILD_ID.len()).any(|window| window == BUILD_ID.as_bytes()))
}

/// Builds the library in `dir`, unless it is there. `cargo install` copies only the command, but keeps the source.
pub fn build(dir: &Path) -> Result<PathBuf> {
    let library = dir.join(FILE_NAME);
    if library.is_file() {
        return Ok(library);
    }
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    ensure!(
        source.join("Cargo.toml").is_file(),
        "{FILE_NAME} is not beside the command, and the source in {} is gone; install dxlate again",
        source.display()
    );
    note!("building {FILE_NAME} from {}; this takes a few minutes", source.display());
    let target = dir.join(format!("target-{}", process::id()));
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--lib", "--no-default-features", "--features", "layer,capi"]);
    let status = cargo.arg("--target-dir").arg(&target).current_dir(source).status().context("cannot run cargo")?;
    let built = fs::rename(target.join("release").join(FILE_NAME), &library);
    _ = fs::remove_dir_all(target);
    ensure!(status.success() && built.is_ok(), "cargo could not build {FILE_NAME}");
    Ok(library)
}
