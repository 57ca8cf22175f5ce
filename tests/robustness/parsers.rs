//! Feeds any bytes to each of dxlate's parsers. A panic is a failure, and SPIR-V that comes out is returned.
//!
//! The seeded tests and the targets under `fuzz/` both call these.

use dxlate::cache::{Entry, pack};
use dxlate::layer::Settings;
use dxlate::root_signature::{RootSignature, Version};
use dxlate::{Error, ErrorKind, HlslOptions, Options};
use twox_hash::XxHash3_64;

pub type Spirv = Option<Vec<u32>>;

/// A refusal is fine, unless it is for a bug of ours.
fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}

/// Any bytecode. Translation never looks at a container's checksum.
pub fn shader(bytes: &[u8]) -> Spirv {
    Some(accepted(dxlate::translate(bytes, &Options::default()))?.spirv)
}

/// Signatures, reflection data and the other chunks that translation passes over.
pub fn container(bytes: &[u8]) -> Spirv {
    accepted(dxlate::reflect(bytes, &Options::default()));
    accepted(dxlate::disassemble(bytes));
    None
}

pub fn d3d9(bytes: &[u8]) -> Spirv {
    accepted(dxlate::link_d3d9(bytes, bytes));
    container(bytes);
    shader(bytes)
}

pub fn root_signature(bytes: &[u8]) -> Spirv {
    let signature = accepted(RootSignature::parse(bytes))?;
    accepted(signature.bind(&mut Default::default()));
    for version in [Version::V1_0, Version::V1_1] {
        let written = accepted(signature.clone().convert(version).serialize())?;
        RootSignature::parse(&written).expect("what was written can be read");
    }
    None
}

/// Options may name a target or a pipeline that the validator is not told about, so no SPIR-V is returned.
pub fn envelope(bytes: &[u8]) -> Spirv {
    shader(bytes);
    None
}

/// A profile's six letters, then the source. What compiles must be bytecode that dxlate reads.
pub fn hlsl(bytes: &[u8]) -> Spirv {
    let (profile, source) = bytes.split_at_checked(6)?;
    let code = accepted(dxlate::compile_hlsl(source, &HlslOptions::new(String::from_utf8_lossy(profile))))?.code;
    let translation = dxlate::translate(&code, &Options::default());
    Some(accepted(translation.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Invalid, "{error}")))?.spirv)
}

pub fn settings(bytes: &[u8]) -> Spirv {
    let text = String::from_utf8_lossy(bytes);
    Settings::from_text(&text);
    let canonical = accepted(text.parse::<Options>())?.to_string();
    assert_eq!(canonical.parse::<Options>().expect("canonical text can be read").to_string(), canonical);
    None
}

fn mend_entry(entry: &mut [u8]) {
    if let Some((header, checked)) = entry.split_first_chunk_mut::<16>() {
        header[8..].copy_from_slice(&XxHash3_64::oneshot(checked).to_le_bytes());
    }
}

pub fn cache_entry(bytes: &[u8]) -> Spirv {
    let mut bytes = bytes.to_vec();
    mend_entry(&mut bytes);
    let entry = Entry::parse(bytes).ok()?;
    _ = (entry.spirv(), entry.record());
    None
}

pub fn cache_pack(bytes: &[u8]) -> Spirv {
    let mut bytes = bytes.to_vec();
    let mut rest = bytes.get_mut(8..).unwrap_or_default();
    while let Some((size, after)) = rest.split_first_chunk_mut()
        && let Some((entry, after)) = after.split_at_mut_checked(u32::from_le_bytes(*size) as usize)
    {
        mend_entry(entry);
        rest = after;
    }
    _ = pack::read(&bytes[..], |_| Ok(()));
    None
}
