//! What a shader reads and writes. Below shader model 3 few registers are declared, so this takes a scan of the code.

use super::{Dst, File, Instruction, Opcode, Program, Reg, Version};
use crate::error::{Result, bail, ensure};
use crate::options::{SamplerDimension, Semantic, Usage};

/// The usage of each input of a D3D8 vertex shader, which declares none.
const D3D8_INPUTS: [(Usage, u8); 16] = {
    use Usage::*;
    #[rustfmt::skip]
    let inputs = [
        (Position, 0), (BlendWeight, 0), (BlendIndices, 0), (Normal, 0), (PointSize, 0), (Color, 0), (Color, 1),
        (TexCoord, 0), (TexCoord, 1), (TexCoord, 2), (TexCoord, 3), (TexCoord, 4), (TexCoord, 5), (TexCoord, 6),
        (TexCoord, 7), (Position, 1),
    ];
    inputs
};
/// Sixteen registers of four components.
const MAX_ELEMENTS: usize = 64;

/// The components of an input or output register that carry one semantic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub reg: Reg,
    pub mask: u8,
    pub semantic: Semantic,
    pub centroid: bool,
}

/// The registers through which a shader meets the pipeline.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    /// `vPos` and `vFace` are not among them.
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
    /// What each sampler is declared as.
    pub dimensions: [Option<SamplerDimension>; 16],
    /// Bit `n` says that `sn` is sampled.
    pub samplers: u16,
    /// One more than the highest `c#`, `i#` and `b#` that is read, those that the shader defines included.
    pub constants: [u16; 3],
}

impl Signature {
    pub(crate) fn scan(program: &Program) -> Result<Self> {
        let mut signature = Self::default();
        for instruction in program.instructions() {
            signature.add(&instruction?, program.version)?;
        }
        Ok(signature)
    }

    /// Empties it, and keeps its memory.
    pub(crate) fn clear(&mut self) {
        let Self { inputs, outputs, dimensions, samplers, constants } = self;
        inputs.clear();
        outputs.clear();
        (*dimensions, *samplers, *constants) = Default::default();
    }

    /// Takes note of the next instruction.
    #[inline]
    pub(crate) fn add(&mut self, instruction: &Instruction, version: Version) -> Result<()> {
        let Instruction { opcode, dst, .. } = *instruction;
        match opcode {
            Opcode::Dcl => return self.declare(instruction, version).map_err(|error| error.at(instruction.offset)),
            Opcode::Def | Opcode::DefI | Opcode::DefB => return Ok(()),
            Opcode::TexKill => self.read(dst.reg, version),
            _ if version.is_ps_1() => self.texture_stage(instruction, version),
            _ if dst.reg.file != File::Temp => self.write(dst),
            _ => {}
        }
        for src in instruction.sources(version) {
            if src.reg.file != File::Temp && !(src.reg.file == File::Texture && version.has_texture_stages()) {
                self.read(src.reg, version);
            }
        }
        if let Some((_, rows)) = opcode.matrix_size() {
            let first = instruction.src[1].reg;
            let rows = (1..rows).map(|row| Reg::new(first.file, first.index + u16::from(row)));
            rows.filter(|reg| reg.exists()).for_each(|reg| self.read(reg, version));
        }
        Ok(())
    }

    fn declare(&mut self, dcl: &Instruction, version: Version) -> Result<()> {
        let Dst { reg, mask, flags, .. } = dcl.dst;
        let semantic = match reg.file {
            File::Sampler => {
                self.dimensions[usize::from(reg.index)] = dcl.dimension();
                return Ok(());
            }
            File::Misc => return Ok(()),
            File::Input | File::Texture if version.pixel && version.major < 3 => implied_input(reg, version),
            File::Input | File::Output => dcl.semantic(),
            _ => bail!(Invalid, "{reg} cannot be declared"),
        };
        let Some(semantic) = semantic else { bail!(Invalid, "{reg} is declared with an unknown usage") };
        let elements = if reg.file == File::Output { &mut self.outputs } else { &mut self.inputs };
        ensure!(elements.len() < MAX_ELEMENTS, Invalid, "there are more declarations than registers");
        elements.push(Element { reg, mask, semantic, centroid: flags & Dst::CENTROID != 0 });
        Ok(())
    }

    fn read(&mut self, reg: Reg, version: Version) {
        match reg.file {
            File::Const => self.constants[0] = self.constants[0].max(reg.index + 1),
            File::ConstInt => self.constants[1] = self.constants[1].max(reg.index + 1),
            File::ConstBool => self.constants[2] = self.constants[2].max(reg.index + 1),
            File::Sampler => self.samplers |= 1 << reg.index,
            File::Input | File::Texture if !self.inputs.iter().any(|input| input.reg == reg) => {
                let element = |semantic| Element { reg, mask: 0xf, semantic, centroid: false };
                self.inputs.extend(implied_input(reg, version).map(element));
            }
            _ => {}
        }
    }

    fn write(&mut self, Dst { reg, mask, .. }: Dst) {
        let (usage, index) = match reg.file {
            File::RasterOut => ([Usage::Position, Usage::Fog, Usage::PointSize][usize::from(reg.index)], 0),
            File::AttributeOut | File::ColorOut => (Usage::Color, reg.index as u8),
            File::TexCoordOut => (Usage::TexCoord, reg.index as u8),
            File::DepthOut => (Usage::Depth, 0),
            _ => return,
        };
        match self.outputs.iter_mut().find(|output| output.reg == reg) {
            Some(output) => output.mask |= mask,
            None => self.outputs.push(Element { reg, mask, semantic: Semantic::new(usage, index), centroid: false }),
        }
    }

    /// In ps_1_x the destination's number also names a sampler and a set of coordinates, and `r0` is the result.
    fn texture_stage(&mut self, instruction: &Instruction, version: Version) {
        use Opcode::*;
        let Instruction { opcode, dst, .. } = *instruction;
        let (coordinates, samples) = match opcode {
            TexLd | TexBem | TexBemL | TexM3x2Tex | TexM3x3Tex | TexM3x3Spec | TexM3x3VSpec | TexDp3Tex => (true, true),
            TexReg2Ar | TexReg2Gb | TexReg2Rgb => (false, true),
            TexCrd | TexM3x2Pad | TexM3x3Pad | TexM3x2Depth | TexDp3 | TexM3x3 => (true, false),
            _ => (false, false),
        };
        if coordinates && dst.reg.file == File::Texture {
            self.read(dst.reg, version);
        }
        if samples && dst.reg.index < 16 {
            self.samplers |= 1 << dst.reg.index;
        }
        self.write(Dst::new(Reg::new(File::ColorOut, 0), 0xf));
        if matches!(opcode, TexM3x2Depth | TexDepth) {
            self.write(Dst::new(Reg::DEPTH, 1));
        }
    }
}

/// The semantic of an input that needs no declaration to have one.
fn implied_input(reg: Reg, version: Version) -> Option<Semantic> {
    let (usage, index) = match reg.file {
        File::Texture => (Usage::TexCoord, reg.index as u8),
        _ if !version.pixel => D3D8_INPUTS[usize::from(reg.index)],
        _ if version.major < 3 => (Usage::Color, reg.index as u8),
        _ => return None,
    };
    Some(Semantic::new(usage, index))
}
