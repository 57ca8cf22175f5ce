//! Times dxlate in-process beside vkd3d-shader and dxil-spirv, and times what drivers make of each one's output.

#[path = "../../tests/common/mod.rs"]
mod common;

mod descriptors;
mod dxil_spirv;
mod hlsl;
mod outputs;
mod pipelines;
mod run;
mod threads;
mod translate;
mod vkd3d;

use std::env;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;

/// Times dxlate beside other translators.
#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// Passed by `cargo bench`
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Mode {
    /// Translation time and output size for a folder of bytecode
    Translate(translate::Args),
    /// HLSL compilation time, beside vkd3d-shader's
    Hlsl(hlsl::Args),
    /// Throughput on two threads against one
    Threads(threads::Args),
    /// The driver's time to create compute pipelines from each translator's output
    Pipelines(pipelines::Args),
    /// The device's time to run one compute shader from each translator's output
    Run(run::Workload),
}

fn main() {
    match Args::parse().mode {
        Some(Mode::Translate(args)) => translate::compare(&args),
        Some(Mode::Hlsl(args)) => hlsl::compare(&args),
        Some(Mode::Threads(args)) => threads::compare(&args),
        Some(Mode::Pipelines(args)) => pipelines::compare(&args),
        Some(Mode::Run(workload)) => run::compare(&workload),
        None => println!("compare needs shaders to work on: see `cargo bench --bench compare -- --help`"),
    }
}

/// This program again, with `more` arguments and with pipes to it.
fn rerun(more: &[&str]) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(env::args_os().skip(1)).args(more).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn time<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (start.elapsed(), result)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
