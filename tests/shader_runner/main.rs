//! Runs `.shader_test` files through the layer: those under `tests/shaders`, or an outside suite.
//! `docs/testing.md` describes the format.

#[path = "../common/mod.rs"]
mod common;

mod bind;
mod command;
mod compile;
mod d3d9;
mod draw;
mod model;
mod probe;
mod report;
mod resource;
mod session;
mod supervise;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use common::text;
use compile::Compiler;
use model::Format;

/// Runs `.shader_test` files through the layer.
#[derive(Parser)]
struct Args {
    /// Runs only the files whose path contains one of these
    filters: Vec<String>,
    /// The file or folder of tests
    #[arg(long, default_value = "tests/shaders")]
    folder: PathBuf,
    /// Runs only these bytecode formats
    #[arg(long, value_delimiter = ',')]
    format: Vec<Format>,
    /// Runs HLSL only as this compiler builds it
    #[arg(long)]
    compiler: Option<Compiler>,
    /// Brings the bytecode beside each test up to date
    #[arg(long, conflicts_with = "cache")]
    record: bool,
    /// Keeps bytecode in this folder, and compiles what is missing there
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The compiler for SM6
    #[arg(long, default_value = "dxc", value_name = "PATH")]
    dxc: PathBuf,
    /// The compiler for SM2 to SM5.1
    #[arg(long, default_value = "vkd3d-compiler", value_name = "PATH")]
    vkd3d_compiler: PathBuf,
    /// Validation messages whose ID contains one of these are no failure
    #[arg(long, value_delimiter = ',', value_name = "ID")]
    allow: Vec<String>,
    /// Also lists the failures that the suite marks as vkd3d's own
    #[arg(long)]
    verbose: bool,
    /// Lists the runs and makes none
    #[arg(long)]
    list: bool,
    /// Makes this a child process that starts at the given run
    #[arg(long, hide = true)]
    worker: Option<usize>,
    /// Flags that `cargo test` users pass to every test binary
    #[arg(long, short = 'q', hide = true, action = clap::ArgAction::Count)]
    #[arg(aliases = ["no-capture", "quiet", "show-output", "exact", "include-ignored"])]
    nocapture: u8,
    #[arg(long, hide = true, aliases = ["color", "skip"])]
    test_threads: Vec<String>,
}

/// One pass over one file.
struct Run {
    path: PathBuf,
    format: Format,
    compiler: Compiler,
}

impl Args {
    fn runs(&self) -> Vec<Run> {
        let mut paths = common::files(&self.folder, &["shader_test"]);
        let chosen = |path: &PathBuf| self.filters.iter().any(|filter| path.to_string_lossy().contains(filter));
        paths.retain(|path| self.filters.is_empty() || chosen(path));
        let passes = [
            (Format::D3d9, Compiler::Recorded),
            (Format::Dxbc, Compiler::Recorded),
            (Format::Dxil, Compiler::Recorded),
            (Format::D3d9, Compiler::Dxlate),
            (Format::Dxbc, Compiler::Dxlate),
        ];
        let passes = passes.iter().filter(|(format, compiler)| {
            (self.format.is_empty() || self.format.contains(format))
                && self.compiler.is_none_or(|only| only == *compiler)
        });
        let runs =
            |path: PathBuf| passes.clone().map(move |&(format, compiler)| Run { path: path.clone(), format, compiler });
        paths.into_iter().flat_map(runs).collect()
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    let runs = args.runs();
    if args.list {
        runs.iter().for_each(|run| println!("{} {} {}: test", run.path.display(), run.format, run.compiler));
    } else if let Some(first) = args.worker {
        supervise::work(&args, &runs, first);
    } else if !supervise::supervise(&args, &runs).finish() {
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
