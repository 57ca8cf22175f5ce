//! `dxlate compile`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use dxlate::{ErrorKind, HlslOptions};

use crate::options::OptionArgs;
use crate::{Usage, files};

#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "FXC's spellings work too, with - or /: /T /E /D /I /Fo /Zpr /Zpc /Gec /WX /P."
)]
pub struct Args {
    /// The HLSL source
    input: PathBuf,
    /// Such as vs_3_0 or ps_5_0
    #[arg(short = 'T', long, required_unless_present = "preprocess")]
    profile: Option<String>,
    /// The function to compile
    #[arg(short = 'E', long, default_value = "main")]
    entry: String,
    /// The bytecode, or SPIR-V if the name ends in .spv; without it the source is only checked
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Define a macro, as 1 unless a value is given
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Look for included files here too
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Make matrices row-major unless the source says otherwise
    #[arg(long, overrides_with = "column_major")]
    row_major: bool,
    /// Make matrices column-major, as is the default
    #[arg(long)]
    column_major: bool,
    /// Allow D3D9's tex2D, semantics and writable uniforms in shader models 4 and 5
    #[arg(long)]
    backwards_compatible: bool,
    /// Fail if there is a warning
    #[arg(long)]
    warnings_are_errors: bool,
    /// Write the source with its includes and macros expanded
    #[arg(long)]
    preprocess: bool,
    /// Write SPIR-V, whatever the name of the output
    #[arg(long)]
    spirv: bool,
    #[command(flatten)]
    options: OptionArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut options = HlslOptions::new(self.profile.unwrap_or_default());
        options.entry_point = self.entry;
        options.path = Some(self.input.clone());
        options.include_dirs = self.include;
        options.row_major = self.row_major;
        options.backwards_compatible = self.backwards_compatible;
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            options.defines.push((name.into(), value.into()));
        }
        if self.spirv || self.output.as_ref().is_some_and(|output| output.extension().is_some_and(|it| it == "spv")) {
            options.spirv = Some(self.options.resolver()?.options());
        }
        if let Some(output) = &self.output {
            files::refuse_to_overwrite(&self.input, output)?;
        }

        let source = files::read(&self.input)?;
        let failed = |error: dxlate::Error| match error.kind() {
            ErrorKind::Options => Usage(error.message().into()).into(),
            // Diagnostics stand on lines of their own, where editors look for them.
            _ if error.message().contains('\n') => {
                report(error.message());
                anyhow::anyhow!("{} did not compile", self.input.display())
            }
            _ => anyhow::Error::from(error).context(self.input.display().to_string()),
        };
        if self.preprocess {
            let text = dxlate::preprocess_hlsl(&source, &options).map_err(failed)?;
            return files::write(self.output.as_deref().unwrap_or("-".as_ref()), text.as_bytes());
        }
        let shader = dxlate::compile_hlsl(&source, &options).map_err(failed)?;
        if !shader.warnings.is_empty() {
            report(&shader.warnings);
            if self.warnings_are_errors {
                bail!("{} has warnings, which count as errors", self.input.display());
            }
        }
        self.output.map_or(Ok(()), |output| files::write(&output, &shader.code))
    }
}

fn report(diagnostics: &str) {
    _ = writeln!(std::io::stderr(), "{diagnostics}");
}
