//! `vkd3d_shader_compile`: bytecode to an envelope or to SPIR-V, and HLSL to bytecode.

use std::env;

use super::abi::{Code, CompileInfo, HlslInfo, Messages, PreprocessInfo};
use super::{INVALID_SHADER, KNOWN_KINDS, options, respond, scan};
use crate::capi::boundary::{text, word_bytes};
use crate::error::{Result, bail, ensure, error};
use crate::{HlslOptions, envelope, reflect};

const SOURCE_TPF: u32 = 1;
const SOURCE_HLSL: u32 = 2;
const SOURCE_D3D9: u32 = 3;
const SOURCE_DXIL: u32 = 4;

const TARGET_SPIRV: u32 = 1;
const TARGET_ASSEMBLY: u32 = 3;
const TARGET_D3D9: u32 = 4;
const TARGET_TPF: u32 = 5;

const OPTION_MATRIX_ORDER: u32 = 7;
const OPTION_BACKWARD_COMPATIBILITY: u32 = 8;

fn targets(source: u32) -> &'static [u32] {
    match source {
        SOURCE_TPF | SOURCE_D3D9 | SOURCE_DXIL => &[TARGET_SPIRV, TARGET_ASSEMBLY],
        SOURCE_HLSL => &[TARGET_SPIRV, TARGET_ASSEMBLY, TARGET_D3D9, TARGET_TPF],
        _ => &[],
    }
}

unsafe fn give(list: &'static [u32], count: *mut u32) -> *const u32 {
    unsafe { count.write(list.len() as u32) };
    list.as_ptr()
}

pub(super) unsafe extern "C" fn get_supported_source_types(count: *mut u32) -> *const u32 {
    unsafe { give(&[SOURCE_TPF, SOURCE_HLSL, SOURCE_D3D9, SOURCE_DXIL], count) }
}

pub(super) unsafe extern "C" fn get_supported_target_types(source: u32, count: *mut u32) -> *const u32 {
    unsafe { give(targets(source), count) }
}

pub(super) unsafe extern "C" fn compile(info: *const CompileInfo, out: *mut Code, messages: Messages) -> i32 {
    unsafe { respond(messages, INVALID_SHADER, || Code::new(&output(&*info)?).map(|code| out.write(code))) }
}

pub(super) unsafe extern "C" fn preprocess(info: *const CompileInfo, out: *mut Code, messages: Messages) -> i32 {
    unsafe {
        respond(messages, INVALID_SHADER, || {
            let text = crate::preprocess_hlsl(unterminated((*info).source.get()), &hlsl_options(&*info))?;
            Code::new(text.as_bytes()).map(|code| out.write(code))
        })
    }
}

unsafe fn output(info: &CompileInfo) -> Result<Vec<u8>> {
    let (source, target) = (info.source_type, info.target_type);
    ensure!(targets(source).contains(&target), Unsupported, "compiling source type {source} to target type {target}");
    let bytecode = unsafe { bytecode(info) }?;
    let shader = reflect::declarations(&bytecode)?;
    let output = match target {
        TARGET_SPIRV => {
            let mut options = unsafe { options::read(info, &shader) }?;
            word_bytes(&if layer_is_on() {
                envelope::wrap(&bytecode, &options)?
            } else {
                options.target = unsafe { options::target(info) };
                crate::translate(&bytecode, &options)?.spirv
            })
        }
        TARGET_ASSEMBLY => crate::disassemble(&bytecode)?.into_bytes(),
        _ if (target == TARGET_D3D9) == (shader.model.major < 4) => bytecode.clone(),
        _ => bail!(Options, "target type {target} cannot hold shader model {}", shader.model),
    };
    unsafe { scan::fill(info, &bytecode, &shader) }?;
    Ok(output)
}

/// The source, compiled if it is HLSL.
pub(super) unsafe fn bytecode(info: &CompileInfo) -> Result<Vec<u8>> {
    if let Some((kind, _)) = unsafe { info.chain() }.find(|(kind, _)| !KNOWN_KINDS.contains(kind)) {
        bail!(Unsupported, "the chained structure of type {kind}");
    }
    let source = unsafe { info.source.get() };
    if info.source_type != SOURCE_HLSL {
        return Ok(source.to_vec());
    }
    let hlsl = unsafe { info.find::<HlslInfo>() }.ok_or_else(|| error!(Options, "HLSL needs a profile"))?;
    let mut options = unsafe { hlsl_options(info) };
    options.profile = unsafe { text(hlsl.profile) }.unwrap_or_default().into();
    options.entry_point = unsafe { text(hlsl.entry_point) }.unwrap_or("main".into()).into();
    Ok(crate::compile_hlsl(unterminated(source), &options)?.code)
}

/// Callers, libvkd3d among them, pass the `sizeof` a string literal.
fn unterminated(source: &[u8]) -> &[u8] {
    source.strip_suffix(&[0]).unwrap_or(source)
}

unsafe fn hlsl_options(info: &CompileInfo) -> HlslOptions {
    let mut options = HlslOptions::new("");
    unsafe {
        options.path = text(info.source_name).map(|name| (*name).into());
        options.row_major = info.option(OPTION_MATRIX_ORDER) == Some(1);
        options.backwards_compatible = info.option(OPTION_BACKWARD_COMPATIBILITY).is_some_and(|flags| flags & 1 != 0);
        let macros = info.find::<PreprocessInfo>().map_or(&[][..], |preprocess| preprocess.macros.get());
        let owned = |string| text(string).unwrap_or_default().into_owned();
        options.defines = macros.iter().map(|define| (owned(define.name), owned(define.value))).collect();
    }
    options
}

fn layer_is_on() -> bool {
    let asked_for = env::var("DXLATE_ENABLE").is_ok_and(|value| value == "1")
        || env::var("VK_INSTANCE_LAYERS").is_ok_and(|layers| layers.contains("VK_LAYER_DXLATE_translate"));
    asked_for && env::var_os("DXLATE_DISABLE").is_none()
}
