//! The `dxlate` command, run as a user would, in a home folder of its own.

#![cfg(feature = "cli")]

mod cache;
mod files;
mod setup;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const DXLATE: &str = env!("CARGO_BIN_EXE_dxlate");
const VERTEX: &str = "vs_3_0\ndcl_position v0\ndcl_position o0\nmul o0, v0, c3\n";
const PIXEL: &str =
    "ps_5_0\ndcl_constantbuffer cb2[1], immediateIndexed\ndcl_output o0.xyzw\nmov o0.xyzw, cb2[0].xyzw\nret\n";

/// A home folder, with a space and a non-ASCII letter in its name. It is also the working folder.
struct Home(TempDir);

/// What a command did.
#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Home {
    /// It holds `shaders/a.d3dbc` and `shaders/sub földer/b.dxbc`.
    fn new() -> Self {
        let home = Self(TempDir::with_prefix("dxlate höme ").unwrap());
        home.write("shaders/a.d3dbc", dxlate::assemble(VERTEX).unwrap());
        home.write("shaders/sub földer/b.dxbc", dxlate::assemble(PIXEL).unwrap());
        fs::create_dir(home.path("tmp")).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Runs a line of shell, in which `dxlate` is the command under test.
    fn sh(&self, line: &str) -> Ran {
        let mut command = Command::new("timeout");
        command.args(["600", "sh", "-c", line]).current_dir(self.0.path()).env_clear();
        let driver = ["LD_LIBRARY_PATH", "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LAYER_PATH"];
        command.envs(driver.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("PATH", format!("{}:{}", Path::new(DXLATE).parent().unwrap().display(), env::var("PATH").unwrap()));
        command.env("HOME", self.0.path()).env("TMPDIR", self.path("tmp")).env("MESA_SHADER_CACHE_DISABLE", "true");
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code().unwrap(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Checks the exit status, and that the output has each of `parts`.
    #[track_caller]
    fn expect(&self, line: &str, status: i32, parts: &[&str]) -> Ran {
        let ran = self.sh(line);
        let has_all = parts.iter().all(|part| ran.out.contains(part) || ran.err.contains(part));
        assert!(ran.status == status && has_all, "`{line}` gave {}:\n{}{}", ran.status, ran.out, ran.err);
        ran
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.expect(line, 0, &[]).out).unwrap()
    }
}

/// What the library makes of `listing`.
fn spirv(listing: &str, options: &str) -> Vec<u8> {
    let translation = dxlate::translate(&dxlate::assemble(listing).unwrap(), &options.parse().unwrap()).unwrap();
    bytemuck::cast_slice(&translation.spirv).to_vec()
}

#[test]
fn wrong_usage_is_status_2() {
    let home = Home::new();
    for arguments in ["", "frobnicate", "run", "translate shaders", "cache", "cache list --stage toaster", "disasm a b"]
    {
        home.expect(&format!("dxlate {arguments}"), 2, &[]);
    }
    home.expect("dxlate translate shaders -o out -O vulkan=9", 2, &["vulkan", "1.3"]);
    home.expect("dxlate translate shaders -o shaders/a.d3dbc", 2, &["the output must be one"]);
    home.expect("dxlate translate shaders/a.d3dbc -o ./shaders/a.d3dbc", 2, &["overwrite"]);
}

#[test]
fn help_and_completions_name_what_there_is() {
    let home = Home::new();
    home.expect("dxlate --version", 0, &[env!("CARGO_PKG_VERSION")]);
    home.expect("dxlate translate --help", 0, &["flip_y: true or false"]);
    for shell in ["bash", "zsh", "fish"] {
        home.expect(&format!("dxlate completions {shell}"), 0, &["disasm", "options-file"]);
    }
}
