//! The flags that set translation options, and `dxlate options`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use dxlate::layer::Settings;
use dxlate::layer::survey::Vulkan;
use dxlate::options::{Key, RootSignatureSource};
use dxlate::{Options, Target, VulkanVersion};

use crate::output::{self, note};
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
    /// Use only the features of this Vulkan device, as `dxlate doctor` numbers them
    #[arg(long, value_name = "NUMBER")]
    pub device: Option<usize>,
}

/// Gives each shader the options that the layer would, with the flags on top of the layer's settings.
pub struct Resolver {
    settings: Settings,
    target: Target,
}

impl Resolver {
    /// The bytecode in `payload`, and the options for it.
    pub fn resolve<'a>(&self, payload: &'a [u8]) -> Result<(&'a [u8], Options)> {
        Ok(self.settings.resolve(payload, self.target)?)
    }

    /// The options for a shader that has none of its own.
    pub fn options(&self) -> Options {
        self.settings.options(self.target)
    }

    pub fn translate(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let (bytecode, options) = self.resolve(payload)?;
        Ok(bytemuck::cast_slice(&dxlate::translate(bytecode, &options)?.spirv).to_vec())
    }
}

impl OptionArgs {
    pub fn resolver(&self) -> Result<Resolver> {
        self.resolver_on(settings())
    }

    pub fn resolver_on(&self, mut settings: Settings) -> Result<Resolver> {
        let options = settings.options_mut();
        if let Some(path) = &self.options_file {
            let name = || path.display().to_string();
            options.apply(&String::from_utf8(files::read(path)?).with_context(name)?).with_context(name)?;
        }
        options.apply(&self.options.join("\n")).map_err(|error| Usage(error.to_string()))?;
        if let Some(path) = &self.root_signature {
            options.root_signature = RootSignatureSource::Serialized(files::read(path)?);
        }
        let target = match self.device {
            Some(index) => device_target(index, options.target.vulkan)?,
            None => options.target,
        };
        Ok(Resolver { settings, target })
    }

    /// Prints the options that differ from the default, as `--options-file` reads them.
    pub fn print(&self) -> Result<()> {
        output::print(self.resolver()?.options().to_string())
    }
}

/// The layer's settings, from the environment and `vk_layer_settings.txt`.
pub fn settings() -> Settings {
    let (settings, complaints) = Settings::from_environment();
    complaints.iter().for_each(|complaint| note!("{complaint}"));
    settings
}

fn device_target(index: usize, version: VulkanVersion) -> Result<Target> {
    let vulkan = Vulkan::open(false).map_err(anyhow::Error::msg).context("cannot ask the device for its features")?;
    let devices = vulkan.devices();
    let Some(device) = devices.get(index) else {
        let names: Vec<_> =
            devices.iter().enumerate().map(|(index, device)| format!("{index} is {}", device.name)).collect();
        bail!("there is no Vulkan device {index}; {}", names.join(", "));
    };
    device.target(version).with_context(|| format!("{} lacks Vulkan 1.1", device.name))
}

fn option_help() -> String {
    let keys = Key::all().map(|key| format!("\n{}: {}\n    {}", key.name(), key.values(), key.help()));
    format!("Set an option; may be repeated. The keys are:\n{}", keys.collect::<String>())
}
