//! Root signatures of versions 1.0 and 1.1, between their C structures and [`RootSignature`].

use super::abi::{
    Code, Messages, RootContents, RootParameter, RootSignatureDescription, RootTable, VersionedRootSignature,
};
use super::{INVALID_ARGUMENT, container, respond};
use crate::capi::boundary::{allocate, array, free};
use crate::error::{Result, ensure, error};
use crate::format::container::root_signature::{visibility, visibility_number};
use crate::root_signature::{Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version};

const TABLE: u32 = 0;

pub(super) unsafe extern "C" fn parse_root_signature(
    dxbc: *const Code,
    out: *mut VersionedRootSignature,
    messages: Messages,
) -> i32 {
    unsafe {
        out.write(std::mem::zeroed());
        respond(messages, INVALID_ARGUMENT, || {
            let signature = container::open(*dxbc, true)?.root_signature()?;
            let signature = signature.ok_or_else(|| error!(Invalid, "the container has no root signature"))?;
            // The ABI ends at 1.1, which holds all of 1.2 but the flags of static samplers.
            let fits = signature.static_samplers.iter().all(|sampler| sampler.flags == 0);
            ensure!(fits, Unsupported, "a static sampler with flags");
            let version = signature.version.min(Version::V1_1);
            to_c(&signature.convert(version)).map(|signature| out.write(signature))
        })
    }
}

pub(super) unsafe extern "C" fn convert_root_signature(
    out: *mut VersionedRootSignature,
    version: u32,
    source: *const VersionedRootSignature,
) -> i32 {
    unsafe {
        respond(std::ptr::null_mut(), INVALID_ARGUMENT, || {
            ensure!(version != (*source).version, Options, "the root signature has that version already");
            to_c(&from_c(&*source)?.convert(abi_version(version)?)).map(|signature| out.write(signature))
        })
    }
}

pub(super) unsafe extern "C" fn serialize_root_signature(
    source: *const VersionedRootSignature,
    out: *mut Code,
    messages: Messages,
) -> i32 {
    unsafe {
        out.write(std::mem::zeroed());
        respond(messages, INVALID_ARGUMENT, || Code::new(&from_c(&*source)?.serialize()?).map(|code| out.write(code)))
    }
}

pub(super) unsafe extern "C" fn free_root_signature(signature: *mut VersionedRootSignature) {
    unsafe {
        let VersionedRootSignature { version, description } = signature.replace(std::mem::zeroed());
        if abi_version(version).is_ok() {
            let parameters = array(description.parameters, description.parameter_count as usize);
            parameters.iter().filter(|p| p.kind == TABLE).for_each(|p| free(p.contents.table.ranges.cast()));
            free(description.parameters.cast());
            free(description.samplers.cast());
        }
    }
}

fn abi_version(number: u32) -> Result<Version> {
    let version = Version::from_number(number).ok().filter(|&version| version <= Version::V1_1);
    version.ok_or_else(|| error!(Unsupported, "root signature version {number:#x}"))
}

/// The first `N` of `words`, with zeros for those that it lacks.
fn resized<const N: usize>(words: &[u32]) -> [u32; N] {
    std::array::from_fn(|i| words.get(i).copied().unwrap_or(0))
}

unsafe fn from_c(&VersionedRootSignature { version, description }: &VersionedRootSignature) -> Result<RootSignature> {
    let version = abi_version(version)?;
    let parameter = |parameter: &RootParameter| {
        let kind = if parameter.kind == TABLE {
            let RootTable { range_count, ranges } = unsafe { parameter.contents.table };
            let ranges =
                unsafe { array(ranges, range_count as usize * version.range_words()) }.chunks(version.range_words());
            ParameterKind::Table(ranges.map(|words| Range::from_words(resized(words), version)).collect::<Result<_>>()?)
        } else {
            ParameterKind::from_words(parameter.kind, unsafe { parameter.contents.words }, version)?
        };
        Ok(Parameter { stage: visibility(parameter.visibility)?, kind })
    };
    let parameters = unsafe { array(description.parameters, description.parameter_count as usize) };
    let samplers = unsafe { array(description.samplers, description.sampler_count as usize) };
    Ok(RootSignature {
        version,
        flags: description.flags,
        parameters: parameters.iter().map(parameter).collect::<Result<_>>()?,
        static_samplers: samplers
            .iter()
            .map(|words| StaticSampler::from_words(resized(words)))
            .collect::<Result<_>>()?,
    })
}

fn to_c(signature: &RootSignature) -> Result<VersionedRootSignature> {
    let version = signature.version;
    let parameter = |parameter: &Parameter| {
        let (kind, words) = parameter.kind.to_words()?;
        let mut contents = RootContents { words };
        if let ParameterKind::Table(ranges) = &parameter.kind {
            let mut words = Vec::new();
            for range in ranges {
                words.extend(&range.to_words(version)?[..version.range_words()]);
            }
            contents.table = RootTable { range_count: ranges.len() as u32, ranges: allocate(&words)? };
        }
        Ok(RootParameter { kind, contents, visibility: visibility_number(parameter.stage)? })
    };
    let parameters: Vec<_> = signature.parameters.iter().map(parameter).collect::<Result<_>>()?;
    let samplers = signature.static_samplers.iter().map(|sampler| sampler.to_words().map(|words| resized(&words)));
    let samplers: Vec<_> = samplers.collect::<Result<_>>()?;
    let description = RootSignatureDescription {
        parameter_count: parameters.len() as u32,
        parameters: allocate(&parameters)?,
        sampler_count: samplers.len() as u32,
        samplers: allocate(&samplers)?,
        flags: signature.flags,
    };
    Ok(VersionedRootSignature { version: version as u32, description })
}
