//! The `dxlate` command. Exit status: 0 done, 1 bad or unsupported input, 2 wrong usage.

#![forbid(unsafe_code)]

mod batch;
mod cache;
mod compile;
mod doctor;
mod files;
mod fxc;
mod inspect;
mod install;
mod library;
mod loader;
mod options;
mod output;
mod run;
mod translate;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use output::note;

/// Translates Direct3D shader bytecode to SPIR-V, ahead of time or as a Vulkan layer
#[derive(Parser)]
#[command(name = "dxlate", version)]
enum Command {
    /// Run a program with the layer on, without installing anything
    Run(run::Args),
    /// Put the library and its manifests where the Vulkan loader finds them
    Install(install::Args),
    /// Remove what `install` put there
    Uninstall(install::Args),
    /// Check the loader, the layer, the devices and the cache, and say how to mend them
    Doctor(doctor::Args),
    /// Translate a file of bytecode, or a folder of them, to SPIR-V
    Translate(translate::Args),
    /// Compile HLSL to D3D9 or DXBC bytecode, or to SPIR-V
    Compile(compile::Args),
    /// Show a shader's stage, signatures, bindings and the Vulkan features that it needs
    Reflect(inspect::ReflectArgs),
    /// Print bytecode or SPIR-V as text
    Disasm(inspect::DisasmArgs),
    /// Look into, check, move or fill the shader cache
    Cache(cache::Args),
    /// Print the translation options that are in effect, as --options-file reads them
    Options(options::OptionArgs),
    /// Print the layer's manifest, for packagers
    #[command(hide = true)]
    Manifest {
        library: PathBuf,
        #[arg(long)]
        explicit: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Run(args) => args.run(),
            Self::Install(args) => args.install(),
            Self::Uninstall(args) => args.uninstall(),
            Self::Doctor(args) => args.run(),
            Self::Translate(args) => args.run(),
            Self::Compile(args) => args.run(),
            Self::Reflect(args) => args.run(),
            Self::Disasm(args) => args.run(),
            Self::Cache(args) => args.run(),
            Self::Options(args) => args.print(),
            Self::Manifest { library, explicit } => output::print(loader::manifest(&library, !explicit)?),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "dxlate", &mut script);
                output::print(script)
            }
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = Command::parse_from(fxc::respell(std::env::args_os())).run() else { return ExitCode::SUCCESS };
    // A reader such as `head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    note!("{error:#}");
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// A mistake in the arguments that only shows after they are parsed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);
