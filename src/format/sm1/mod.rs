//! The token stream of shader models 1 to 3: a version, instructions and comments, an end token.

mod assemble;
pub(crate) mod ctab;
mod decode;
mod disassemble;
mod encode;
pub(crate) mod linkage;
mod opcode;
mod operand;
mod signature;

use std::fmt;

pub use assemble::assemble;
pub(crate) use decode::Program;
pub(crate) use disassemble::disassemble;
pub(crate) use encode::Encoder;
pub(crate) use opcode::{Opcode, Test};
pub(crate) use operand::{Dst, File, Modifier, Reg, Relative, Src, Swizzle};
pub(crate) use signature::{Element, Signature};

use crate::options::{SamplerDimension, Semantic, Usage};
use crate::{ShaderModel, Stage};

const END: u32 = 0xffff;
const COMMENT: u32 = 0xfffe;
const PREDICATED: u32 = 1 << 28;
const COISSUE: u32 = 1 << 30;
/// Set in every token of an instruction but the first.
const PARAMETER: u32 = 1 << 31;

/// The first token. The `2_x` profiles have the minor version 1, and the `_sw` profiles 255.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub pixel: bool,
    pub major: u8,
    pub minor: u8,
}

impl Version {
    fn from_token(token: u32) -> Option<Self> {
        let [minor, major, kind @ (0xfe | 0xff), 0xff] = token.to_le_bytes() else { return None };
        let pixel = kind == 0xff;
        let known =
            matches!((major, minor), (1 | 2, 0 | 1) | (3, 0) | (2 | 3, 255)) || pixel && major == 1 && minor <= 4;
        known.then_some(Self { pixel, major, minor })
    }

    pub(crate) fn token(self) -> u32 {
        u32::from_le_bytes([self.minor, self.major, 0xfe | u8::from(self.pixel), 0xff])
    }

    pub(crate) fn stage(self) -> Stage {
        if self.pixel { Stage::Pixel } else { Stage::Vertex }
    }

    pub(crate) fn model(self) -> ShaderModel {
        ShaderModel::new(self.major, self.minor)
    }

    pub(crate) fn is_ps_1(self) -> bool {
        self.pixel && self.major == 1
    }

    /// Whether `t#` starts as a coordinate and is overwritten by what is sampled there, as it is up to ps_1_3.
    pub(crate) fn has_texture_stages(self) -> bool {
        self.is_ps_1() && self.minor < 4
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}_", if self.pixel { "ps" } else { "vs" }, self.major)?;
        match (self.major, self.minor) {
            (2, 1) => f.write_str("x"),
            (_, 255) => f.write_str("sw"),
            (_, minor) => write!(f, "{minor}"),
        }
    }
}

/// One instruction. Operands that its opcode does not have are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    /// A [`Test`], or the kind of a `texld`.
    pub control: u8,
    /// Whether it runs together with the instruction before it.
    pub coissue: bool,
    pub predicate: Option<Src>,
    pub dst: Dst,
    pub src: [Src; 4],
    /// The value of a `def`, `defi` or `defb`, or the usage token of a `dcl`.
    pub literal: [u32; 4],
    /// Where it starts, in bytes.
    pub offset: usize,
}

impl Instruction {
    /// The `control` of `texldp`.
    pub(crate) const PROJECT: u8 = 1;
    /// The `control` of `texldb`.
    pub(crate) const BIAS: u8 = 2;

    pub(crate) fn new(opcode: Opcode, dst: Dst, sources: &[Src]) -> Self {
        let mut src = [Src::default(); 4];
        src[..sources.len()].copy_from_slice(sources);
        Self { opcode, dst, src, ..Self::default() }
    }

    /// `dcl_semantic dst`, or a bare `dcl dst`.
    pub(crate) fn declare(dst: Dst, semantic: Option<Semantic>) -> Self {
        let usage = semantic.map_or(0, |semantic| semantic.usage as u32 | u32::from(semantic.index) << 16);
        Self { literal: [PARAMETER | usage, 0, 0, 0], ..Self::new(Opcode::Dcl, dst, &[]) }
    }

    pub(crate) fn declare_sampler(dst: Dst, dimension: SamplerDimension) -> Self {
        Self { literal: [PARAMETER | (dimension as u32 + 2) << 27, 0, 0, 0], ..Self::new(Opcode::Dcl, dst, &[]) }
    }

    pub(crate) fn sources(&self, version: Version) -> &[Src] {
        &self.src[..self.opcode.sources(version)]
    }

    /// The semantic of a `dcl`.
    pub(crate) fn semantic(&self) -> Option<Semantic> {
        let (usage, _) = Usage::NAMES.get(self.literal[0] as usize & 0x1f)?;
        Some(Semantic::new(*usage, (self.literal[0] >> 16) as u8 & 0xf))
    }

    /// The kind of texture in the `dcl` of a sampler.
    pub(crate) fn dimension(&self) -> Option<SamplerDimension> {
        match self.literal[0] >> 27 & 0xf {
            2 => Some(SamplerDimension::D2),
            3 => Some(SamplerDimension::Cube),
            4 => Some(SamplerDimension::Volume),
            _ => None,
        }
    }
}
