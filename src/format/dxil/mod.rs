//! DXIL: an LLVM module whose metadata describes a shader.

mod cbuffer;
mod disassemble;
mod entry;
pub(crate) mod opcode;
mod resource;

pub(crate) use cbuffer::{Layouts, Member};
pub(crate) use disassemble::disassemble;
pub(crate) use entry::{Element, EntryPoint, exported_name};
pub(crate) use resource::{CLASSES, Resource, ResourceKind, Shape};

use super::Span;
use super::bitcode::{Module, Node};
use crate::error::{Result, bail, ensure, error};
use crate::{ShaderModel, Stage};

/// The bitcode in a `DXIL`, `STAT` or `ILDB` chunk, after the program header.
pub(crate) fn bitcode(chunk: Span<'_>) -> Result<Span<'_>> {
    let [_version, _size, magic, _dxil_version, offset, size] = chunk.words(0, "the DXIL program header")?;
    if magic.to_le_bytes() != *b"DXIL" {
        return Err(error!(Invalid, "the DXIL program header lacks its magic number").at(chunk.offset + 8));
    }
    chunk.slice((offset as usize).saturating_add(8), size as usize, "the DXIL bitcode")
}

/// What the metadata of a module says. Names are [`Module::string`]s.
#[derive(Debug)]
pub(crate) struct Shader {
    pub stage: Stage,
    pub model: ShaderModel,
    /// One, unless the stage is [`Stage::Library`].
    pub entry_points: Vec<EntryPoint>,
    /// DXC strips the names from the `DXIL` chunk, and keeps them in the module of the `STAT` chunk.
    pub resources: Vec<Resource>,
    /// Whether 16-bit types have exactly 16 bits. If not, they are minimum-precision types.
    pub native_16_bit: bool,
    /// Whether all arithmetic is to be done as written.
    pub all_precise: bool,
}

impl Shader {
    pub(crate) fn read(module: &Module) -> Result<Self> {
        const DISABLE_MATH_REFACTORING: u64 = 1 << 1;
        const NATIVE_LOW_PRECISION: u64 = 1 << 23;
        let profile = module.named_metadata("dx.shaderModel").get(0);
        let (Some(prefix), Some(major), Some(minor)) =
            (profile.get(0).string(), profile.get(1).int(), profile.get(2).int())
        else {
            bail!(Invalid, "the bitcode is not DXIL: it has no shader model");
        };
        let stage = match &*prefix {
            "vs" => Stage::Vertex,
            "ps" => Stage::Pixel,
            "gs" => Stage::Geometry,
            "hs" => Stage::Hull,
            "ds" => Stage::Domain,
            "cs" => Stage::Compute,
            "ms" => Stage::Mesh,
            "as" => Stage::Amplification,
            "lib" => Stage::Library,
            _ => bail!(Unsupported, "the shader kind {prefix:?}"),
        };

        let records = module.named_metadata("dx.entryPoints");
        let entry_points = entry::read_all(module, records, stage)?;
        ensure!(stage == Stage::Library || entry_points.len() == 1, Invalid, "a shader must have one entry point");

        let flags = records.get(0).get(4).tagged(0).bits().unwrap_or(0);
        Ok(Self {
            stage,
            model: ShaderModel::new(major as u8, minor as u8),
            entry_points,
            resources: resource::read_all(module.named_metadata("dx.resources").get(0))?,
            native_16_bit: flags & NATIVE_LOW_PRECISION != 0,
            all_precise: flags & DISABLE_MATH_REFACTORING != 0,
        })
    }
}

/// The first `N` operands from `start` on, which must be integers.
fn ints<const N: usize>(node: Node, start: usize, what: &str) -> Result<[u32; N]> {
    let mut values = [0; N];
    for (index, value) in values.iter_mut().enumerate() {
        *value = node.get(start + index).int().ok_or_else(|| error!(Invalid, "malformed metadata for {what}"))?;
    }
    Ok(values)
}

/// `DXIL::ComponentType`: the type of a signature element, a texel or a constant buffer member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Component(pub u8);

impl Component {
    pub(crate) fn is_float(self) -> bool {
        matches!(self.0, 8..=16)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self.0, 2 | 4 | 6)
    }

    pub(crate) fn bits(self) -> u32 {
        match self.0 {
            2 | 3 | 8 | 11 | 12 => 16,
            6 | 7 | 10 | 15 | 16 => 64,
            _ => 32,
        }
    }

    /// Its name in HLSL.
    pub(crate) fn name(self, native_16_bit: bool) -> &'static str {
        match self.0 {
            2 if !native_16_bit => "min16int",
            3 if !native_16_bit => "min16uint",
            8 | 11 | 12 if !native_16_bit => "min16float",
            1 => "bool",
            2 => "int16_t",
            3 => "uint16_t",
            4 => "int",
            6 => "int64_t",
            7 => "uint64_t",
            8 | 11 | 12 => "half",
            9 | 13 | 14 => "float",
            10 | 15 | 16 => "double",
            _ => "uint",
        }
    }
}
