//! From HLSL to bytecode or SPIR-V.

use std::path::PathBuf;

use crate::error::{Result, error};
use crate::format::{container, sm1};
use crate::front::hlsl::{self, Depth, Settings, Tables};
use crate::pipeline::Compiler;
use crate::{Error, ErrorKind, Options, ShaderModel, Stage, back};

/// How much of the caller's stack the compiler may use.
const CALLER_STACK: usize = 128 << 10;
/// The stack of the thread that takes over from there. Only what is touched takes memory.
const LARGE_STACK: usize = 64 << 20;

/// How to compile HLSL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HlslOptions {
    /// Such as `vs_3_0` or `ps_5_0`.
    pub profile: String,
    /// The function to compile; `main` at first.
    pub entry_point: String,
    /// The source's file: messages name it, and `#include` looks beside it.
    pub path: Option<PathBuf>,
    /// Macros that are defined before the first line, each with its value.
    pub defines: Vec<(String, String)>,
    /// Where else `#include` looks. With none of these and no `path`, no file is ever read.
    pub include_dirs: Vec<PathBuf>,
    /// Matrices are row-major unless the source says otherwise, as with FXC's `/Zpr`.
    pub row_major: bool,
    /// Direct3D 9's `tex2D`, semantics and writable uniforms work in shader models 4 and 5, as with FXC's `/Gec`.
    pub backwards_compatible: bool,
    /// Gives SPIR-V, made with these options, in place of bytecode.
    pub spirv: Option<Options>,
}

impl HlslOptions {
    /// Options for compiling `main` to bytecode of this profile.
    pub fn new(profile: impl Into<String>) -> Self {
        Self {
            profile: profile.into(),
            entry_point: "main".into(),
            path: None,
            defines: Vec::new(),
            include_dirs: Vec::new(),
            row_major: false,
            backwards_compatible: false,
            spirv: None,
        }
    }
}

/// A compiled shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compilation {
    /// D3D9 tokens for shader models 2 and 3, a DXBC container for 4 and 5, or the SPIR-V that was asked for.
    pub code: Vec<u8>,
    /// Each with its place and its source line; empty if there are none.
    pub warnings: String,
}

/// Compiles one entry point of an HLSL source. The message of an error lists every fault that was found.
///
/// ```
/// let source = b"float4 main() : SV_Target { return float4(1, 0, 0, 1); }";
/// let shader = dxlate::compile_hlsl(source, &dxlate::HlslOptions::new("ps_5_0"))?;
/// assert!(shader.code.starts_with(b"DXBC"));
/// # Ok::<(), dxlate::Error>(())
/// ```
pub fn compile_hlsl(source: &[u8], options: &HlslOptions) -> Result<Compilation, Error> {
    let settings = Settings::new(options)?;
    let (mut code, warnings) = with_enough_stack(|depth| {
        Compiler::with(0, |compiler| {
            let (tables, warnings) = hlsl::translate(source, options, settings, &mut compiler.builder, depth)?;
            Ok((write(compiler, tables, options, settings)?, warnings))
        })
    })?;
    // The rules of Direct3D 9's state, and of root signatures, live where their bytecode is read.
    if let Some(spirv) = options.spirv.as_ref().filter(|_| !settings.for_spirv) {
        code = bytes(&crate::translate(&code, spirv)?.spirv);
    }
    Ok(Compilation { code, warnings })
}

/// `source` with its directives carried out and its macros expanded.
#[doc(hidden)]
pub fn preprocess_hlsl(source: &[u8], options: &HlslOptions) -> Result<String, Error> {
    with_enough_stack(|depth| hlsl::expand(source, options, depth))
}

fn write(compiler: &mut Compiler, tables: Tables, options: &HlslOptions, settings: Settings) -> Result<Vec<u8>> {
    match tables {
        Tables::Spirv => Ok(bytes(&compiler.spirv(options.spirv.as_ref().unwrap_or(&Options::default()))?.spirv)),
        Tables::D3d9(table) => {
            let ((module, live), ShaderModel { major, minor }) = (compiler.finish()?, settings.model);
            back::sm1::write(module, live, sm1::Version { pixel: settings.stage == Stage::Pixel, major, minor }, &table)
        }
        Tables::Dxbc { signatures, definitions, root_signature } => {
            let (module, live) = compiler.finish()?;
            let mut chunks = back::sm4::write(module, live, signatures, &definitions)?;
            chunks.extend(root_signature.map(|chunk| (*b"RTS0", chunk)));
            Ok(container::write(&chunks))
        }
    }
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Runs `job` here, and again on a large stack if the source nests too deeply for this one.
fn with_enough_stack<T: Send>(job: impl Fn(Depth) -> Result<T> + Sync) -> Result<T> {
    match job(Depth::new(CALLER_STACK)) {
        Err(error) if error.kind() == ErrorKind::Limit && error.message().contains(Depth::STACK_IS_LOW) => {}
        result => return result,
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(LARGE_STACK);
        let thread = thread.spawn_scoped(scope, || job(Depth::new(LARGE_STACK - CALLER_STACK)));
        let thread =
            thread.map_err(|cause| error!(Limit, "{}, and no thread can be started: {cause}", Depth::STACK_IS_LOW))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
