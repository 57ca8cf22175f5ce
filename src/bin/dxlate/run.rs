//! `dxlate run`

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use anyhow::{Context, Result, bail, ensure};

use crate::install::Layout;
use crate::output::note;
use crate::{files, library, loader};

#[derive(clap::Args)]
pub struct Args {
    /// Also stand in for libvkd3d-shader, so that vkd3d and Wine have dxlate translate their shaders
    #[arg(long)]
    vkd3d: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Args {
    /// Becomes the program, so that its signals and its exit status are its own.
    pub fn run(self) -> Result<()> {
        let mut command = Command::new(&self.command[0]);
        with_layer(&mut command, self.vkd3d)?;
        let error = command.args(&self.command[1..]).exec();
        note!("cannot run {}: {error}", self.command[0].display());
        process::exit(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }) // As a shell does.
    }
}

/// Sets the environment in which the loader finds this build of the layer and turns it on.
pub fn with_layer(command: &mut Command, vkd3d: bool) -> Result<()> {
    let private = private_dir()?;
    let installed = || Some(Layout::new(None).ok()?.library).filter(|path| library::is_this_build(path));
    let library = match library::beside_command().or_else(installed) {
        Some(library) => library,
        None => library::build(&private.join(digest(concat!(env!("CARGO_MANIFEST_DIR"), env!("DXLATE_BUILD_ID")))))?,
    };

    // Against an installed copy, new loaders take the first manifest that they find and old ones the last.
    let manifest = loader::manifest(&library, true)?;
    let base = private.join(digest(&manifest));
    let (first, last) = (base.join("first"), base.join("last"));
    for dir in [&first, &last] {
        files::replace(&loader::manifest_path(dir, true), manifest.as_bytes())?;
    }
    command.env("XDG_CONFIG_DIRS", join(first.as_ref(), &loader::config_dirs()));
    command.env("XDG_DATA_DIRS", join(&loader::data_dirs(), last.as_ref()));
    // Where this is set, new loaders look nowhere else.
    if env::var_os("VK_IMPLICIT_LAYER_PATH").is_some() {
        prepend(command, "VK_IMPLICIT_LAYER_PATH", &loader::manifest_path(&first, true));
    }
    command.env("DXLATE_ENABLE", "1");
    if vkd3d { stand_in_for_vkd3d(command, &base.join("vkd3d"), &library) } else { Ok(()) }
}

/// The stand-in is a small forwarder, which looks for the real library beside itself.
fn stand_in_for_vkd3d(command: &mut Command, dir: &Path, library: &Path) -> Result<()> {
    let stand_in = dir.join("libvkd3d-shader.so.1");
    files::replace(&stand_in, dxlate::VKD3D_STAND_IN)?;
    match symlink(library, dir.join(library::FILE_NAME)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => bail!("cannot write to {}: {error}", dir.display()),
        _ => prepend(command, "LD_LIBRARY_PATH", dir),
    }
    // A program's RPATH wins over LD_LIBRARY_PATH, but not over this list, which spaces also separate.
    if !stand_in.as_os_str().as_encoded_bytes().contains(&b' ') {
        prepend(command, "LD_PRELOAD", &stand_in);
    }
    Ok(())
}

fn prepend(command: &mut Command, variable: &str, path: &Path) {
    let others = env::var_os(variable).filter(|others| !others.is_empty());
    command.env(variable, others.map_or(path.into(), |others| join(path.as_ref(), &others)));
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].into()
}

fn join(first: &OsStr, second: &OsStr) -> OsString {
    [first, second].join(":".as_ref())
}

/// A folder that outlives the command, since a launcher may start the game and exit. Nobody else may write to it: a
/// manifest names code to load.
fn private_dir() -> Result<PathBuf> {
    let user = fs::metadata("/proc/self").context("cannot read /proc/self")?.uid();
    let runtime = dxlate::xdg::path_variable("XDG_RUNTIME_DIR").filter(|dir| is_private(dir, user));
    let dir = std::path::absolute(runtime.unwrap_or_else(env::temp_dir))?.join(format!("dxlate-run-{user}"));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
    made.with_context(|| format!("cannot make {}; set TMPDIR to a folder that can be written", dir.display()))?;
    ensure!(is_private(&dir, user), "{} is not yours alone; remove it or set TMPDIR", dir.display());
    ensure!(env::join_paths([&dir]).is_ok(), "the loader cannot search {}, which has a colon", dir.display());
    Ok(dir)
}

fn is_private(dir: &Path, user: u32) -> bool {
    fs::symlink_metadata(dir).is_ok_and(|meta| meta.is_dir() && meta.uid() == user && meta.mode() & 0o022 == 0)
}
