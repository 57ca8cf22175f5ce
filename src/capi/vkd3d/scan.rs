//! `vkd3d_shader_scan`: a shader's descriptors and signatures.

use std::ffi::c_char;

use super::abi::{
    Code, CompileInfo, DescriptorInfo, Messages, ScanDescriptors, ScanSignatures, Signature, SignatureElement,
};
use super::{CLASSES, INVALID_ARGUMENT, INVALID_SHADER, List, compile, respond};
use crate::capi::boundary::{allocate_text, free, text};
use crate::error::Result;
use crate::format::Tag;
use crate::format::container::Container;
use crate::format::container::signature::{self, SignatureKind};
use crate::reflect::{self, Element, Resource, ResourceKind};
use crate::{Reflection, RegisterClass};

pub(super) unsafe extern "C" fn scan(info: *const CompileInfo, messages: Messages) -> i32 {
    unsafe {
        respond(messages, INVALID_SHADER, || {
            let bytecode = compile::bytecode(&*info)?;
            fill(&*info, &bytecode, &reflect::declarations(&bytecode)?)
        })
    }
}

/// Fills the scan structures that are chained to `info`.
pub(super) unsafe fn fill(info: &CompileInfo, bytecode: &[u8], shader: &Reflection) -> Result<()> {
    if let Some(out) = unsafe { info.find_mut::<ScanDescriptors>() } {
        let descriptors: Vec<_> = shader.resources.iter().map(descriptor).collect();
        unsafe { (*out).descriptors = List::new(&descriptors)? };
    }
    if let Some(out) = unsafe { info.find_mut::<ScanSignatures>() } {
        let kinds = [SignatureKind::Input, SignatureKind::Output, SignatureKind::Patch];
        let reflected = [&shader.inputs, &shader.outputs, &shader.patch_constants];
        for (index, (kind, reflected)) in kinds.into_iter().zip(reflected).enumerate() {
            let rows = match Tag::of(bytecode) {
                Some(Tag::Container) => Container::parse(bytecode)?.signature(kind)?,
                _ => reflected.iter().map(|element| d3d9_row(element, kind)).collect(),
            };
            unsafe { (*out).signatures[index] = to_signature(&rows, kind)? };
        }
    }
    Ok(())
}

fn descriptor(resource: &Resource) -> DescriptorInfo {
    use ResourceKind::*;
    let class = resource.register.class;
    let resource_type = match resource.kind {
        SamplerState | SamplerComparisonState | RaytracingAccelerationStructure => 0,
        ConstantBuffer | TextureBuffer | Buffer | ByteAddressBuffer | StructuredBuffer => 1,
        Texture1D => 2,
        Texture2D | FeedbackTexture2D => 3,
        Texture2DMS => 4,
        Texture3D => 5,
        TextureCube => 6,
        Texture1DArray => 7,
        Texture2DArray | FeedbackTexture2DArray => 8,
        Texture2DMSArray => 9,
        TextureCubeArray => 10,
    };
    let data_type = match resource.component_type {
        Some("unorm float") => 1,
        Some("snorm float") => 2,
        Some("int" | "int16_t" | "int64_t") => 3,
        Some("float" | "half") => 5,
        Some("double") => 7,
        _ => 4,
    };
    // By bit. Declarations do not say whether a UAV is read, so any may be.
    let flags = [
        resource.has_counter,
        class == RegisterClass::Uav,
        resource.kind == SamplerComparisonState,
        false,
        resource.kind == ByteAddressBuffer,
    ];
    DescriptorInfo {
        class: CLASSES.iter().position(|&known| known == class).unwrap_or(0) as u32,
        space: resource.register.space,
        index: resource.register.index,
        resource_type,
        data_type,
        flags: flags.iter().rfold(0, |bits, &flag| bits << 1 | u32::from(flag)),
        count: resource.count.unwrap_or(u32::MAX),
    }
}

fn d3d9_row(element: &Element, kind: SignatureKind) -> signature::Element<'_> {
    signature::Element {
        stream: 0,
        semantic: element.semantic.as_str().into(),
        semantic_index: element.semantic_index,
        system_value: 0,
        component_type: 3,
        register: element.register.unwrap_or(u32::MAX),
        mask: element.mask,
        usage_mask: if kind == SignatureKind::Input { element.mask } else { 0 },
        min_precision: 0,
    }
}

fn to_signature(rows: &[signature::Element], kind: SignatureKind) -> Result<Signature> {
    let element = |row: &signature::Element| {
        Ok(SignatureElement {
            semantic: allocate_text(row.semantic.as_bytes())?,
            semantic_index: row.semantic_index,
            stream: row.stream,
            system_value: row.system_value,
            component_type: row.component_type,
            register: row.register,
            mask: row.mask.into(),
            used_mask: if kind == SignatureKind::Output { row.mask & !row.usage_mask } else { row.usage_mask }.into(),
            min_precision: row.min_precision,
        })
    };
    List::new(&rows.iter().map(element).collect::<Result<Vec<_>>>()?)
}

pub(super) unsafe extern "C" fn parse_input_signature(
    dxbc: *const Code,
    out: *mut Signature,
    messages: Messages,
) -> i32 {
    unsafe {
        respond(messages, INVALID_ARGUMENT, || {
            let rows = super::container::open(*dxbc, true)?.signature(SignatureKind::Input)?;
            to_signature(&rows, SignatureKind::Input).map(|signature| out.write(signature))
        })
    }
}

pub(super) unsafe extern "C" fn find_signature_element(
    signature: *const Signature,
    name: *const c_char,
    index: u32,
    stream: u32,
) -> *const SignatureElement {
    let name_of = |string| unsafe { text(string) }.unwrap_or_default();
    let found = unsafe { (*signature).get() }.iter().find(|element| {
        (element.semantic_index, element.stream) == (index, stream)
            && name_of(element.semantic).eq_ignore_ascii_case(&name_of(name))
    });
    found.map_or(std::ptr::null(), |element| element)
}

/// For each input, the place of its output or else the number of outputs, then its register and its mask.
pub(super) unsafe extern "C" fn build_varying_map(
    outputs: *const Signature,
    inputs: *const Signature,
    count: *mut u32,
    map: *mut [u32; 3],
) {
    unsafe {
        for (index, input) in (*inputs).get().iter().enumerate() {
            let output = find_signature_element(outputs, input.semantic, input.semantic_index, 0);
            let place = if output.is_null() { (*outputs).count } else { output.offset_from((*outputs).items) as u32 };
            map.add(index).write([place, input.register, input.mask]);
        }
        count.write((*inputs).count);
    }
}

pub(super) unsafe extern "C" fn free_shader_signature(signature: *mut Signature) {
    unsafe {
        (*signature).get().iter().for_each(|element| free(element.semantic.cast()));
        (*signature).free();
    }
}

pub(super) unsafe extern "C" fn free_scan_signature_info(info: *mut ScanSignatures) {
    unsafe { (*info).signatures.iter_mut().for_each(|signature| free_shader_signature(signature)) };
}

pub(super) unsafe extern "C" fn free_scan_descriptor_info(info: *mut ScanDescriptors) {
    unsafe { (*info).descriptors.free() };
}
