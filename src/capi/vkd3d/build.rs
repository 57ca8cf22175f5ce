//! Part of the build script: makes `libvkd3d-shader.so.1` from `forwarder.rs`.
//!
//! Cargo cannot, because it gives every shared library a version script of its own, without version names.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const FOLDER: &str = "src/capi/vkd3d";

pub fn build() {
    let variable = |name: &str| env::var(name).unwrap_or_default();
    if variable("CARGO_FEATURE_CAPI").is_empty() || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    for file in ["abi.rs", "forwarder.rs", "forwarder.map"] {
        println!("cargo::rerun-if-changed={FOLDER}/{file}");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let object = out.join("forwarder.o");
    run(Command::new(variable("RUSTC"))
        .args(["--edition=2024", "--crate-type=lib", "--emit=obj", "-O", "-Cpanic=abort", "-Ccodegen-units=1"])
        .args(["--target", &variable("TARGET"), &format!("{FOLDER}/forwarder.rs"), "-o"])
        .arg(&object));
    run(Command::new(env::var("RUSTC_LINKER").unwrap_or("cc".into()))
        .args((variable("CARGO_CFG_TARGET_ARCH") == "x86").then_some("-m32"))
        .args(["-shared", "-s", "-Wl,-z,defs,-soname,libvkd3d-shader.so.1,-rpath,$ORIGIN:$ORIGIN/.."])
        .arg(format!("-Wl,--version-script={FOLDER}/forwarder.map"))
        .arg(&object)
        .args(["-ldl", "-o"])
        .arg(out.join("libvkd3d-shader.so.1")));
}

fn run(command: &mut Command) {
    let status = command.status();
    assert!(status.as_ref().is_ok_and(|status| status.success()), "{command:?} failed: {status:?}");
}
