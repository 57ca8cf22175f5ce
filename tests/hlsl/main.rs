//! The HLSL compiler, as far as it shows without running a shader. `tests/shaders/hlsl` runs them.

mod command;
mod diagnostics;
mod limits;
mod output;
mod preprocessor;
mod registers;

use dxlate::{Error, HlslOptions, compile_hlsl};
use serde_json::Value;

const RED: &str = "float4 main() : SV_Target { return float4(1, 0, 0, 1); }\n";

fn try_compile(profile: &str, source: &str) -> Result<Vec<u8>, Error> {
    compile_hlsl(source.as_bytes(), &HlslOptions::new(profile)).map(|shader| shader.code)
}

fn compile(profile: &str, source: &str) -> Vec<u8> {
    try_compile(profile, source).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused(profile: &str, source: &str, expected: &str) {
    let error = try_compile(profile, source).err().unwrap_or_else(|| panic!("this compiles: {source}"));
    assert!(error.message().contains(expected), "expected `{expected}` in:\n{error}");
}

fn reflect(bytecode: &[u8]) -> Value {
    serde_json::to_value(dxlate::reflect(bytecode, &Default::default()).unwrap()).unwrap()
}

/// What `describe` makes of each item of a list in a reflection, with spaces between.
fn listed(list: &Value, describe: impl Fn(&Value) -> String) -> String {
    list.as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ").replace('"', "")
}
