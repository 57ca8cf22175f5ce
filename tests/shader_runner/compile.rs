//! From a shader's text to its bytecode.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use crate::model::{Format, Model, Stage};
use crate::text::{Result, Words};
use crate::{Args, Run, common};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Compiler {
    /// vkd3d-compiler or DXC, by way of stored bytecode
    Recorded,
    /// dxlate's own
    Dxlate,
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["recorded", "dxlate"][*self as usize])
    }
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub row_major: bool,
    pub backcompat: bool,
    pub native_16_bit: bool,
}

#[derive(Clone)]
pub enum Source {
    Hlsl(String),
    /// Made from assembly or hexadecimal words.
    Bytecode(Format, Result<Vec<u8>>),
}

impl Source {
    pub fn assembly(text: &str) -> Self {
        let bytecode = dxlate::assemble(text).map_err(|error| error.to_string());
        let is_d3d9 = bytecode.as_ref().is_ok_and(|bytecode| !bytecode.starts_with(b"DXBC"));
        Self::Bytecode(if is_d3d9 { Format::D3d9 } else { Format::Dxbc }, bytecode)
    }

    pub fn hex<'a>(format: Format, lines: impl Iterator<Item = Words<'a>>) -> Self {
        let word = |word| u32::from_str_radix(word, 16).map_err(|_| format!("`{word}` is not hexadecimal"));
        let words: Result<Vec<_>> = lines.flatten().map(word).collect();
        Self::Bytecode(format, words.map(|words| common::bytes(&words)))
    }
}

/// One compilation of HLSL.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub source: &'a str,
    pub stage: Stage,
    pub model: Model,
    pub flags: Flags,
}

impl Request<'_> {
    pub fn with_dxlate(self) -> Result<Vec<u8>> {
        let mut options = dxlate::HlslOptions::new(self.stage.profile(self.model));
        options.row_major = self.flags.row_major;
        options.backwards_compatible = self.flags.backcompat && self.model < Model(51);
        dxlate::compile_hlsl(self.source.as_bytes(), &options)
            .map(|shader| shader.code)
            .map_err(|error| error.to_string())
    }

    /// The flags that vkd3d's own runner gives to the same compiler.
    fn arguments(self) -> Vec<String> {
        let Flags { row_major, backcompat, native_16_bit } = self.flags;
        let backcompat = backcompat && self.model < Model(51);
        let flags: &[_] = match self.model.format() {
            Format::Dxil => &[
                (true, "-Qstrip_reflect"),
                (true, "-Qstrip_debug"),
                (true, "-flegacy-macro-expansion"),
                (true, "-flegacy-resource-reservation"),
                (row_major, "-Zpr"),
                (native_16_bit, "-enable-16bit-types"),
                (true, "-T"),
            ],
            format => &[
                (format == Format::D3d9, "-bd3dbc"),
                (format == Format::Dxbc, "-bdxbc-tpf"),
                (row_major, "--matrix-storage-order=row"),
                (backcompat, "--semantic-compat-map"),
                (true, "-xhlsl"),
                (true, "-p"),
            ],
        };
        let flags = flags.iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        flags.chain([self.stage.profile(self.model)]).collect()
    }
}

/// The output must have `pass` in it and not `fail`, unless the source is to be refused.
pub fn check_preprocessor(source: &str, refused: bool) -> Result<()> {
    match (dxlate::preprocess_hlsl(source.as_bytes(), &dxlate::HlslOptions::new("ps_4_0")), refused) {
        (Ok(text), false) if text.contains("pass") && !text.contains("fail") => Ok(()),
        (Ok(text), _) => Err(format!("the preprocessor gave `{}`", text.trim())),
        (Err(error), false) => Err(error.to_string()),
        (Err(_), true) => Ok(()),
    }
}

/// A folder of the outside compilers' output, named by a hash of what went in.
pub struct Store<'a> {
    args: &'a Args,
    folder: PathBuf,
    used: BTreeSet<PathBuf>,
}

impl<'a> Store<'a> {
    pub fn new(args: &'a Args, run: &Run) -> Self {
        let folder = args.cache.clone().unwrap_or_else(|| run.path.with_extension("bytecode"));
        Self { args, folder, used: BTreeSet::new() }
    }

    pub fn get(&mut self, request: Request<'_>) -> Result<Vec<u8>> {
        let arguments = request.arguments();
        let hash = blake3::hash(format!("{}\n{}", arguments.join(" "), request.source).as_bytes());
        let name =
            format!("{}-{}.{}", request.stage.profile(request.model), &hash.to_hex()[..12], request.model.format());
        let path = self.folder.join(name);
        self.used.insert(path.clone());
        if let Ok(bytecode) = fs::read(&path) {
            return Ok(bytecode);
        }
        if let Ok(refusal) = fs::read_to_string(path.with_extension("refused")) {
            return Err(refusal);
        }
        if !self.args.record && self.args.cache.is_none() {
            return Err(format!("{} is missing: run with --record", path.display()));
        }
        self.compile(request, &arguments, &path).map_err(|error| format!("cannot run the HLSL compiler: {error}"))?
    }

    fn compile(&self, request: Request<'_>, arguments: &[String], path: &Path) -> std::io::Result<Result<Vec<u8>>> {
        fs::create_dir_all(&self.folder)?;
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let [input, output] = ["shader.hlsl", "output"].map(|name| scratch.path().join(name));
        fs::write(&input, request.source)?;
        let (program, output_flag) = match request.model.format() {
            Format::Dxil => (&self.args.dxc, "-Fo"),
            _ => (&self.args.vkd3d_compiler, "-o"),
        };
        let result = Command::new(program).args(arguments).arg(output_flag).arg(&output).arg(&input).output()?;
        if result.status.success() {
            fs::rename(output, path)?;
            return fs::read(path).map(Ok);
        }
        let messages = String::from_utf8_lossy(&result.stderr).replace(&*input.to_string_lossy(), "shader");
        let refusal = format!("{} refused the shader: {}", program.display(), messages.trim_end());
        if self.args.cache.is_some() {
            fs::write(path.with_extension("refused"), &refusal)?;
        }
        Ok(Err(refusal))
    }

    /// Deletes the recorded files of `format` that nothing has asked for.
    pub fn prune(self, format: Format) {
        if self.folder.is_dir() {
            let files = common::files(&self.folder, &[&format.to_string()]);
            files.iter().filter(|path| !self.used.contains(*path)).for_each(|path| fs::remove_file(path).unwrap());
        }
    }
}
