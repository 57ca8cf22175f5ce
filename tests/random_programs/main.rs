//! Runs random programs on the device, and compares the results with an independent evaluation.
//!
//! `DXLATE_TEST_SEEDS=100..2000` runs other programs than the usual few.

#[path = "../common/mod.rs"]
mod common;

mod evaluate;
mod program;
mod write;

use std::path::Path;
use std::{env, fs};

use ash::vk;
use common::{Bind, Constants, Failure, Gpu};
use dxlate::{HlslOptions, Options};
use program::{Generator, INTEGERS, Statement, THREADS};

fn run(gpu: &Gpu, code: &[u8], program: &[Statement], input: &[u32]) -> Result<(), Failure> {
    let data = gpu.buffer(&common::bytes(input));
    let layout = gpu.layout(&[Bind::one(0, 384, vk::DescriptorType::STORAGE_BUFFER, data.descriptor())]);
    gpu.dispatch(&gpu.module(code)?, &layout, &Constants::default(), [1; 3])?;
    let output = common::words(&data.read());
    for (thread, (input, actual)) in input.chunks(write::STRIDE / 4).zip(output.chunks(write::STRIDE / 4)).enumerate() {
        let expected = evaluate::evaluate(program, &input[..4 * INTEGERS]);
        if actual != expected {
            return Err(
                format!("thread {thread} began with {input:x?}\n     got {actual:x?}\nexpected {expected:x?}").into()
            );
        }
    }
    Ok(())
}

/// `write` gives the text that is kept when a program fails.
fn check(
    name: &str,
    write: fn(&[Statement]) -> String,
    build: impl Fn(&[Statement]) -> Result<Vec<u8>, dxlate::Error>,
) {
    let seeds = env::var("DXLATE_TEST_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let gpu = Gpu::new();
    let mut failures = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut generator = Generator(fastrand::Rng::with_seed(seed));
        let program = generator.program();
        let input = Vec::from_iter((0..THREADS * write::STRIDE / 4).map(|_| generator.0.u32(..)));
        let code = build(&program).map_err(|error| Failure::Error(error.to_string()));
        if let Err(failure) = code.and_then(|code| run(&gpu, &code, &program, &input)) {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{seed}.txt"));
            fs::write(&path, write(&program)).unwrap();
            failures.push(format!("seed {seed} ({}): {failure}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn assembly() {
    check("assembly", write::assembly, |program| dxlate::assemble(&write::assembly(program)));
}

fn compile(program: &[Statement], spirv: Option<Options>) -> Result<Vec<u8>, dxlate::Error> {
    let mut options = HlslOptions::new("cs_5_0");
    options.spirv = spirv;
    Ok(dxlate::compile_hlsl(write::hlsl(program).as_bytes(), &options)?.code)
}

#[test]
fn hlsl_to_dxbc() {
    check("dxbc", write::hlsl, |program| compile(program, None));
}

#[test]
fn hlsl_to_spirv() {
    check("spirv", write::hlsl, |program| compile(program, Some(Options::default())));
}

#[test]
fn hlsl_through_dxc() {
    let Some(dxc) = env::var_os("DXC") else { return common::skip("set DXC to the path of DXC") };
    check("dxil", write::hlsl, |program| {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["program.hlsl", "program.dxil"].map(|name| folder.path().join(name));
        std::fs::write(&input, write::hlsl(program)).unwrap();
        let mut dxc = std::process::Command::new(&dxc);
        dxc.args(["-T", "cs_6_0", "-HV", "2018", "-no-warnings", "-Vd", "-O3", "-Fo"]).args([&output, &input]);
        assert!(dxc.status().expect("DXC does not start").success(), "DXC refused the program");
        Ok(std::fs::read(output).unwrap())
    });
}
