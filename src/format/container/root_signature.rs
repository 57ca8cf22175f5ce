//! `RTS0`: serialized root signatures of versions 1.0 to 1.2.
//!
//! Numbers and flags keep the values of the `D3D12_*` enums that they are named after.

use serde::Serialize;

use super::Container;
use super::write::Writer;
use crate::error::{Result, bail, ensure, error};
use crate::format::{Span, Tag};
use crate::{Error, Register, RegisterClass, Stage};

/// Of parameters, of static samplers, and of the ranges of all tables together.
const MAX_RECORDS: usize = 4096;

const DESCRIPTORS_VOLATILE: u32 = 1;
const DATA_VOLATILE: u32 = 2;

/// By `D3D12_DESCRIPTOR_RANGE_TYPE`.
const RANGE_CLASSES: [RegisterClass; 4] =
    [RegisterClass::Srv, RegisterClass::Uav, RegisterClass::ConstantBuffer, RegisterClass::Sampler];
/// By `D3D12_ROOT_PARAMETER_TYPE`, from 2 on.
const ROOT_CLASSES: [RegisterClass; 3] = [RegisterClass::ConstantBuffer, RegisterClass::Srv, RegisterClass::Uav];
/// By `D3D12_SHADER_VISIBILITY`.
const VISIBILITIES: [Option<Stage>; 8] = {
    use Stage::*;
    [None, Some(Vertex), Some(Hull), Some(Domain), Some(Geometry), Some(Pixel), Some(Amplification), Some(Mesh)]
};

/// A D3D12 root signature.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RootSignature {
    /// The layout that it is serialized in.
    pub version: Version,
    /// `D3D12_ROOT_SIGNATURE_FLAGS`
    pub flags: u32,
    /// The root parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The static samplers, in order.
    pub static_samplers: Vec<StaticSampler>,
}

/// A version of the serialized form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum Version {
    /// Has no flags: all is volatile.
    #[serde(rename = "1.0")]
    V1_0 = 1,
    /// Adds flags to ranges and root descriptors.
    #[serde(rename = "1.1")]
    V1_1,
    /// Adds flags to static samplers.
    #[serde(rename = "1.2")]
    V1_2,
}

/// A root parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The one stage that sees it, or `None` for all.
    pub stage: Option<Stage>,
    /// What it holds.
    #[serde(flatten)]
    pub kind: ParameterKind,
}

/// What a root parameter holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ParameterKind {
    /// A descriptor table.
    Table(Vec<Range>),
    /// A constant buffer of `count` 32-bit values.
    Constants { register: Register, count: u32 },
    /// One buffer, with its `D3D12_ROOT_DESCRIPTOR_FLAGS`.
    Descriptor { register: Register, flags: u32 },
}

/// Consecutive registers in a descriptor table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Range {
    /// The first.
    pub register: Register,
    /// How many, or `u32::MAX` for all that follow.
    pub count: u32,
    /// `D3D12_DESCRIPTOR_RANGE_FLAGS`
    pub flags: u32,
    /// Where in the table it starts, or `u32::MAX` for right after the range before.
    pub offset: u32,
}

/// The fields of a `D3D12_STATIC_SAMPLER_DESC1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct StaticSampler {
    pub register: Register,
    /// The one stage that sees it, or `None` for all.
    pub stage: Option<Stage>,
    pub filter: u32,
    /// For u, v and w.
    pub address: [u32; 3],
    pub mip_lod_bias: f32,
    pub max_anisotropy: u32,
    pub comparison: u32,
    pub border_color: u32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub flags: u32,
}

impl RootSignature {
    /// Reads a container that holds a root signature, be it a shader or a root signature alone, or a bare `RTS0` chunk.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if Tag::of(bytes) != Some(Tag::Container) {
            return Self::from_chunk(Span::new(bytes));
        }
        Container::parse(bytes)?.root_signature()?.ok_or_else(|| error!(Invalid, "the container has no root signature"))
    }

    fn from_chunk(chunk: Span) -> Result<Self> {
        let [version, parameter_count, parameters, sampler_count, samplers, flags] =
            chunk.words(0, "the root signature's header")?;
        let version = Version::from_number(version).map_err(|error| error.at(chunk.offset))?;
        let mut ranges_left = MAX_RECORDS;
        let parameters = records(chunk, parameters, parameter_count, 3, MAX_RECORDS)?
            .map(|record| Parameter::read(chunk, record, version, &mut ranges_left))
            .collect::<Result<_>>()?;
        let static_samplers = records(chunk, samplers, sampler_count, version.sampler_words(), MAX_RECORDS)?
            .map(StaticSampler::from_words)
            .collect::<Result<_>>()?;
        Ok(Self { version, flags, parameters, static_samplers })
    }

    /// The same root signature in another version. Flags that the version cannot hold go back to what it implies.
    pub fn convert(mut self, version: Version) -> Self {
        self.version = version;
        if version < Version::V1_2 {
            self.static_samplers.iter_mut().for_each(|sampler| sampler.flags = 0);
        }
        if version == Version::V1_0 {
            self.parameters.iter_mut().for_each(|parameter| parameter.kind.make_volatile());
        }
        self
    }

    /// A container with this root signature alone, as `D3D12SerializeVersionedRootSignature` writes it.
    pub fn serialize(&self) -> Result<Vec<u8>, Error> {
        Ok(super::write(&[(*b"RTS0", self.to_chunk()?)]))
    }

    pub(crate) fn to_chunk(&self) -> Result<Vec<u8>> {
        let mut out = Writer::default();
        out.reserve(6);
        let headers = out.reserve(3 * self.parameters.len());
        for (index, parameter) in self.parameters.iter().enumerate() {
            let start = out.end();
            let kind = parameter.kind.write(&mut out, self.version)?;
            out.set(headers + 12 * index, &[kind, visibility_number(parameter.stage)?, start]);
        }
        let samplers = out.end();
        for sampler in &self.static_samplers {
            out.push(&sampler.to_words()?[..self.version.sampler_words()]);
        }
        out.set(0, &[self.version as u32, self.parameters.len() as u32, headers as u32]);
        out.set(12, &[self.static_samplers.len() as u32, samplers, self.flags]);
        Ok(out.0)
    }
}

impl Container<'_> {
    pub(crate) fn root_signature(self) -> Result<Option<RootSignature>> {
        self.find(&[b"RTS0"]).map(|(_, chunk)| RootSignature::from_chunk(chunk)).transpose()
    }
}

impl Version {
    pub(crate) fn from_number(number: u32) -> Result<Self> {
        let known = [Self::V1_0, Self::V1_1, Self::V1_2].into_iter().find(|&version| version as u32 == number);
        known.ok_or_else(|| error!(Unsupported, "root signature version {number:#x}; 1.0 to 1.2 are known"))
    }

    pub(crate) fn range_words(self) -> usize {
        if self == Self::V1_0 { 5 } else { 6 }
    }

    fn sampler_words(self) -> usize {
        if self == Self::V1_2 { 14 } else { 13 }
    }
}

impl Parameter {
    fn read(chunk: Span, [kind, stage, at]: [u32; 3], version: Version, ranges_left: &mut usize) -> Result<Self> {
        let what = "a root parameter";
        let [first, second] = chunk.words(at as usize, what)?;
        let kind = if kind == 0 {
            let ranges = records(chunk, second, first, version.range_words(), *ranges_left)?;
            *ranges_left -= first as usize;
            ParameterKind::Table(ranges.map(|words| Range::from_words(words, version)).collect::<Result<_>>()?)
        } else {
            let has_third = kind == 1 || version > Version::V1_0;
            let [third] = if has_third { chunk.words(at as usize + 8, what)? } else { [0] };
            ParameterKind::from_words(kind, [first, second, third], version)?
        };
        Ok(Self { stage: visibility(stage)?, kind })
    }
}

impl ParameterKind {
    /// Constants or a root descriptor, by its `D3D12_ROOT_PARAMETER_TYPE`.
    pub(crate) fn from_words(kind: u32, [index, space, third]: [u32; 3], version: Version) -> Result<Self> {
        let register = |class| Register::new(class, space, index);
        let flags = if version == Version::V1_0 { DATA_VOLATILE } else { third };
        Ok(match kind {
            1 => Self::Constants { register: register(RegisterClass::ConstantBuffer), count: third },
            2..=4 => Self::Descriptor { register: register(ROOT_CLASSES[kind as usize - 2]), flags },
            _ => bail!(Invalid, "root parameter type {kind:#x} is unknown"),
        })
    }

    /// Its `D3D12_ROOT_PARAMETER_TYPE` and, unless it is a table, its words.
    pub(crate) fn to_words(&self) -> Result<(u32, [u32; 3])> {
        Ok(match *self {
            Self::Table(_) => (0, [0; 3]),
            Self::Constants { register, count } => (1, [register.index, register.space, count]),
            Self::Descriptor { register, flags } => {
                (2 + class_number(&ROOT_CLASSES, register)?, [register.index, register.space, flags])
            }
        })
    }

    fn write(&self, out: &mut Writer, version: Version) -> Result<u32> {
        let (kind, words) = self.to_words()?;
        match self {
            Self::Table(ranges) => {
                let samplers = ranges.iter().filter(|range| range.register.class == RegisterClass::Sampler).count();
                let mixed = samplers != 0 && samplers != ranges.len();
                ensure!(!mixed, Invalid, "a descriptor table mixes samplers with other descriptors");
                out.push(&[ranges.len() as u32, out.end() + 8]);
                for range in ranges {
                    out.push(&range.to_words(version)?[..version.range_words()]);
                }
            }
            Self::Descriptor { .. } if version == Version::V1_0 => _ = out.push(&words[..2]),
            _ => _ = out.push(&words),
        }
        Ok(kind)
    }

    fn make_volatile(&mut self) {
        match self {
            Self::Table(ranges) => ranges.iter_mut().for_each(|range| range.flags = volatile(range.register.class)),
            Self::Descriptor { flags, .. } => *flags = DATA_VOLATILE,
            Self::Constants { .. } => {}
        }
    }
}

/// The flags that version 1.0 implies for a range. Samplers point at no data.
fn volatile(class: RegisterClass) -> u32 {
    if class == RegisterClass::Sampler { DESCRIPTORS_VOLATILE } else { DESCRIPTORS_VOLATILE | DATA_VOLATILE }
}

impl Range {
    pub(crate) fn from_words([kind, count, index, space, fifth, sixth]: [u32; 6], version: Version) -> Result<Self> {
        let class = RANGE_CLASSES.get(kind as usize).copied();
        let class = class.ok_or_else(|| error!(Invalid, "descriptor range type {kind:#x} is unknown"))?;
        let (flags, offset) = if version == Version::V1_0 { (volatile(class), fifth) } else { (fifth, sixth) };
        Ok(Self { register: Register::new(class, space, index), count, flags, offset })
    }

    /// The first [`Version::range_words`] count.
    pub(crate) fn to_words(self, version: Version) -> Result<[u32; 6]> {
        let Self { register, count, flags, offset } = self;
        let fifth = if version == Version::V1_0 { offset } else { flags };
        Ok([class_number(&RANGE_CLASSES, register)?, count, register.index, register.space, fifth, offset])
    }
}

impl StaticSampler {
    pub(crate) fn from_words(words: [u32; 14]) -> Result<Self> {
        let [filter, u, v, w, bias, max_anisotropy, comparison, border_color, min, max, index, space, stage, flags] =
            words;
        Ok(Self {
            register: Register::new(RegisterClass::Sampler, space, index),
            stage: visibility(stage)?,
            filter,
            address: [u, v, w],
            mip_lod_bias: f32::from_bits(bias),
            max_anisotropy,
            comparison,
            border_color,
            min_lod: f32::from_bits(min),
            max_lod: f32::from_bits(max),
            flags,
        })
    }

    pub(crate) fn to_words(self) -> Result<[u32; 14]> {
        let Self { register, filter, address: [u, v, w], max_anisotropy, comparison, border_color, flags, .. } = self;
        let [bias, min, max] = [self.mip_lod_bias, self.min_lod, self.max_lod].map(f32::to_bits);
        let (index, space, stage) = (register.index, register.space, visibility_number(self.stage)?);
        Ok([filter, u, v, w, bias, max_anisotropy, comparison, border_color, min, max, index, space, stage, flags])
    }
}

/// `count` records of `size` words each. The words that they lack read as 0.
fn records<const N: usize>(
    chunk: Span,
    at: u32,
    count: u32,
    size: usize,
    limit: usize,
) -> Result<impl Iterator<Item = [u32; N]>> {
    ensure!(count as usize <= limit, Limit, "a root signature has more than {MAX_RECORDS} entries of one kind");
    let at = if count == 0 { 0 } else { at as usize };
    let (words, _) = chunk.slice(at, 4 * size * count as usize, "a table of the root signature")?.bytes.as_chunks();
    Ok(words.chunks(size).map(|record| std::array::from_fn(|i| record.get(i).map_or(0, |&w| u32::from_le_bytes(w)))))
}

pub(crate) fn visibility(number: u32) -> Result<Option<Stage>> {
    VISIBILITIES.get(number as usize).copied().ok_or_else(|| error!(Invalid, "shader visibility {number} is unknown"))
}

pub(crate) fn visibility_number(stage: Option<Stage>) -> Result<u32> {
    let number = VISIBILITIES.iter().position(|&known| known == stage).map(|number| number as u32);
    number.ok_or_else(|| error!(Invalid, "nothing can be visible to the {} stage alone", stage.unwrap_or_default()))
}

fn class_number(classes: &[RegisterClass], register: Register) -> Result<u32> {
    let number = classes.iter().position(|&class| class == register.class).map(|number| number as u32);
    number.ok_or_else(|| error!(Invalid, "{register} cannot stand in this place of a root signature"))
}
