//! `dxlate translate`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::options::OptionArgs;
use crate::{Usage, batch, files};

#[derive(clap::Args)]
pub struct Args {
    /// D3D9, DXBC or DXIL bytecode, or a folder that is searched for it
    input: PathBuf,
    /// The SPIR-V file, or a folder in which NAME.EXT becomes NAME.EXT.spv
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    options: OptionArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let resolver = self.options.resolver()?;
        let translate = |payload: &[u8], output: &Path| files::write(output, &resolver.translate(payload)?);
        let in_folder = |name: &Path| {
            let mut path = self.output.join(name).into_os_string();
            path.push(".spv");
            PathBuf::from(path)
        };

        if self.input.is_dir() {
            let is_file = files::is_stdio(&self.output) || self.output.is_file();
            ensure!(!is_file, Usage(format!("{} is a folder, so the output must be one", self.input.display())));
            return batch::each_shader(&self.input, "translated", |name, code| translate(code, &in_folder(name)));
        }
        let wants_folder = self.output.is_dir() || self.output.as_os_str().as_encoded_bytes().ends_with(b"/");
        let output = match self.input.file_name() {
            Some(name) if wants_folder => in_folder(name.as_ref()),
            _ => self.output.clone(),
        };
        files::refuse_to_overwrite(&self.input, &output)?;
        translate(&files::read(&self.input)?, &output).with_context(|| self.input.display().to_string())
    }
}
