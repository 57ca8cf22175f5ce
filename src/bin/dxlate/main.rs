//! The `dxlate` command. Exit status: 0 done, 1 bad or unsupported input, 2 wrong usage.

#![forbid(unsafe_code)]

mod batch;
mod files;
mod options;
mod output;
mod translate;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use output::note;

/// Translates Direct3D shader bytecode to SPIR-V, ahead of time or as a Vulkan layer
#[derive(Parser)]
#[command(name = "dxlate", version)]
enum Command {
    /// Translate a file of bytecode, or a folder of them, to SPIR-V
    Translate(translate::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Translate(args) => args.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "dxlate", &mut script);
                files::write("-".as_ref(), &script)
            }
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = Command::parse().run() else { return ExitCode::SUCCESS };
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
