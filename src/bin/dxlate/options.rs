//! The flags that set translation options.

use std::path::PathBuf;

use anyhow::{Context, Result};
use dxlate::Options;
use dxlate::options::{Key, RootSignatureSource};

use crate::{Usage, files};

#[derive(clap::Args)]
pub struct OptionArgs {
    /// Set an option, such as vulkan=1.1 or bindings=per-stage (--help lists them all)
    #[arg(short = 'O', long = "option", value_name = "KEY=VALUE", long_help = option_help())]
    options: Vec<String>,
    /// Read options from a file, one KEY=VALUE on a line; -O wins over it
    #[arg(long, value_name = "FILE")]
    options_file: Option<PathBuf>,
    /// Derive the bindings from the serialized root signature in this file
    #[arg(long, value_name = "FILE")]
    root_signature: Option<PathBuf>,
}

impl OptionArgs {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        if let Some(path) = &self.options_file {
            let name = || path.display().to_string();
            options.apply(&String::from_utf8(files::read(path)?).with_context(name)?).with_context(name)?;
        }
        options.apply(&self.options.join("\n")).map_err(|error| Usage(error.to_string()))?;
        if let Some(path) = &self.root_signature {
            options.root_signature = RootSignatureSource::Serialized(files::read(path)?);
        }
        Ok(options)
    }
}

fn option_help() -> String {
    let keys = Key::all().map(|key| format!("\n{}: {}\n    {}", key.name(), key.values(), key.help()));
    format!("Set an option; may be repeated. The keys are:\n{}", keys.collect::<String>())
}
