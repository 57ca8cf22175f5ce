//! `dxlate disasm` and `dxlate reflect`

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::options::OptionArgs;
use crate::{files, output};

#[derive(clap::Args)]
pub struct DisasmArgs {
    /// D3D9, DXBC or DXIL bytecode, or SPIR-V
    input: PathBuf,
    /// Where to write the text
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// Print dxlate's own IR, as the SPIR-V writer gets it
    #[arg(long)]
    ir: bool,
    /// Print the SPIR-V that the bytecode translates to
    #[arg(long, conflicts_with = "ir")]
    spirv: bool,
    #[command(flatten)]
    options: OptionArgs,
}

impl DisasmArgs {
    pub fn run(self) -> Result<()> {
        let (resolver, code) = (self.options.resolver()?, files::read(&self.input)?);
        let text = || -> Result<String> {
            if self.ir {
                let (bytecode, options) = resolver.resolve(&code)?;
                return Ok(dxlate::ir_text(bytecode, &options)?);
            }
            Ok(if self.spirv { dxlate::disassemble(&resolver.translate(&code)?) } else { dxlate::disassemble(&code) }?)
        };
        files::write(&self.output, text().with_context(|| self.input.display().to_string())?.as_bytes())
    }
}

#[derive(clap::Args)]
pub struct ReflectArgs {
    /// D3D9, DXBC or DXIL bytecode
    input: PathBuf,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: OptionArgs,
}

impl ReflectArgs {
    pub fn run(self) -> Result<()> {
        let (resolver, code) = (self.options.resolver()?, files::read(&self.input)?);
        let reflection =
            resolver.resolve(&code).and_then(|(bytecode, options)| Ok(dxlate::reflect(bytecode, &options)?));
        let reflection = reflection.with_context(|| self.input.display().to_string())?;
        output::print(if self.json { output::json(&reflection)? } else { reflection.to_string() })
    }
}
