//! `dxlate compile`

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use dxlate::{ErrorKind, HlslOptions};

use crate::options::{self, OptionArgs};
use crate::{Usage, files};

/// FXC's and DXC's flags that take a value, joined to them or not.
const VALUE_FLAGS: [(&str, &str); 5] =
    [("Fo", "--output"), ("T", "--profile"), ("E", "--entry"), ("D", "--define"), ("I", "--include")];
const SWITCHES: [(&str, &str); 6] = [
    ("Zpr", "--row-major"),
    ("Zpc", "--column-major"),
    ("Gec", "--backwards-compatible"),
    ("WX", "--warnings-are-errors"),
    ("P", "--preprocess"),
    ("spirv", "--spirv"),
];
/// Flags that build scripts pass, and that make no difference here.
const IGNORED: [&str; 16] = [
    "nologo",
    "Od",
    "O0",
    "O1",
    "O2",
    "O3",
    "Zi",
    "Ges",
    "Gfa",
    "Gfp",
    "Vd",
    "Qstrip_debug",
    "Qstrip_reflect",
    "Qstrip_priv",
    "all_resources_bound",
    "enable_unbounded_descriptor_tables",
];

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

/// The command line, with FXC's flags after `compile` in the spelling that the parser knows.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if arguments.get(1).is_none_or(|command| command != "compile") {
        return arguments;
    }
    let mut is_value = false;
    for argument in arguments.split_off(2) {
        // `/Data/a.hlsl` is a file, not a definition.
        let is_file = |text: &str| {
            text.starts_with('/') && Path::new(text).parent().is_some_and(|it| it.parent().is_some() && it.is_dir())
        };
        let flag =
            argument.to_str().filter(|text| !is_value && !is_file(text)).and_then(|text| text.strip_prefix(['-', '/']));
        let flag = flag.unwrap_or_default();
        let joined = VALUE_FLAGS.iter().find_map(|(short, long)| Some((long, flag.strip_prefix(short)?)));
        is_value = flag == "o" || joined.is_some_and(|(_, value)| value.is_empty());
        match (SWITCHES.iter().find(|(short, _)| *short == flag), joined) {
            _ if IGNORED.contains(&flag) => {}
            (Some((_, long)), _) | (None, Some((long, ""))) => arguments.push(long.into()),
            (None, Some((long, value))) => arguments.push(format!("{long}={}", value.trim_start_matches('=')).into()),
            (None, None) => arguments.push(argument),
        }
    }
    arguments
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
            options.spirv = Some(self.options.resolver(options::settings())?.options());
        }
        let output = self.output.as_ref().and_then(|output| output.canonicalize().ok());
        ensure!(
            output.is_none() || output != self.input.canonicalize().ok(),
            Usage("the output would overwrite the input".into())
        );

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
