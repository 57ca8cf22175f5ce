//! The C interfaces: our own, which `include/dxlate.h` documents, and the stand-in for vkd3d-shader.

mod boundary;
#[cfg(target_os = "linux")]
pub(crate) mod vkd3d;

use std::ffi::{c_char, c_int, c_void};

use crate::error::Result;
use crate::{Binding, DescriptorType, ErrorKind, RegisterClass, envelope};
use boundary::{allocate_text, array, free, guard, text, word_bytes};

/// `dxlate_buffer`
#[repr(C)]
struct Buffer {
    data: *mut c_void,
    size: usize,
}

fn status(kind: ErrorKind) -> c_int {
    match kind {
        ErrorKind::Invalid => 1,
        ErrorKind::Unsupported => 2,
        ErrorKind::MissingFeature => 3,
        ErrorKind::Options => 4,
        ErrorKind::Limit => 5,
        ErrorKind::Internal => 6,
    }
}

/// Defines a function with the arguments that the header describes, from one that takes bytes and the options' text.
macro_rules! export {
    ($name:ident, $work:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            code: *const u8,
            size: usize,
            options: *const c_char,
            out: Option<&mut Buffer>,
        ) -> c_int {
            // SAFETY: the header asks for `size` bytes at `code`, and for a C string or null.
            respond(out, || unsafe { $work(array(code, size), &text(options).unwrap_or_default()) })
        }
    };
}

export!(dxlate_translate, translate);
export!(dxlate_envelope, wrap);
export!(dxlate_reflect, reflect);
export!(dxlate_bindings, bindings);

fn respond(out: Option<&mut Buffer>, work: impl FnOnce() -> Result<Vec<u8>>) -> c_int {
    let Some(out) = out else { return status(ErrorKind::Options) };
    let (code, bytes) = match guard(work) {
        Ok(bytes) => (0, bytes),
        Err(error) => (status(error.kind()), error.to_string().into_bytes()),
    };
    let (code, data, size) = match allocate_text(&bytes) {
        Ok(data) => (code, data.cast(), bytes.len()),
        Err(error) => (status(error.kind()), std::ptr::null_mut(), 0),
    };
    *out = Buffer { data, size };
    code
}

fn translate(code: &[u8], options: &str) -> Result<Vec<u8>> {
    Ok(word_bytes(&crate::translate(code, &options.parse()?)?.spirv))
}

fn wrap(code: &[u8], options: &str) -> Result<Vec<u8>> {
    Ok(word_bytes(&envelope::wrap_text(code, options)?))
}

fn reflect(code: &[u8], options: &str) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec_pretty(&crate::reflect(code, &options.parse()?)?).expect("its maps have string keys"))
}

fn bindings(code: &[u8], options: &str) -> Result<Vec<u8>> {
    let bindings = crate::translate(code, &options.parse()?)?.interface.bindings;
    Ok(word_bytes(&bindings.iter().flat_map(binding_words).collect::<Vec<_>>()))
}

/// `dxlate_binding`
fn binding_words(&Binding { register, heap, set, binding, count, descriptor_type, .. }: &Binding) -> [u32; 8] {
    let descriptor_type = match descriptor_type {
        DescriptorType::Sampler => 0,
        DescriptorType::CombinedImageSampler => 1,
        DescriptorType::SampledImage => 2,
        DescriptorType::StorageImage => 3,
        DescriptorType::UniformTexelBuffer => 4,
        DescriptorType::StorageTexelBuffer => 5,
        DescriptorType::UniformBuffer => 6,
        DescriptorType::StorageBuffer => 7,
        DescriptorType::AccelerationStructure => 1_000_150_000,
    };
    let class = match register.class {
        RegisterClass::Srv => 't',
        RegisterClass::Sampler => 's',
        RegisterClass::ConstantBuffer => 'b',
        RegisterClass::Uav => 'u',
        RegisterClass::Counter => 'c',
    };
    [set, binding, count.unwrap_or(0), descriptor_type, class.into(), register.space, register.index, heap.into()]
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxlate_free(buffer: Option<&mut Buffer>) {
    if let Some(buffer) = buffer {
        // SAFETY: the header asks for a buffer that `respond` filled, or an empty one.
        unsafe { free(buffer.data) };
        *buffer = Buffer { data: std::ptr::null_mut(), size: 0 };
    }
}

#[unsafe(no_mangle)]
extern "C" fn dxlate_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
