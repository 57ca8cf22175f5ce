//! Shader model 4 and 5 tokens: the contents of a container's `SHDR` or `SHEX` chunk.
//!
//! A [`Program`] is the token stream as flat records. The decoder and the assembler make one; the encoder and the
//! disassembler take one. Only the shape of the stream is checked here, not what it means.

mod assemble;
mod decode;
mod disassemble;
mod encode;
pub(crate) mod fields;
mod opcode;
mod operand;
mod signature_text;
#[cfg(test)]
mod tests;

use std::num::NonZeroU32;

pub(crate) use assemble::assemble;
pub(crate) use disassemble::disassemble;
use fields::Field;
pub(crate) use opcode::Opcode;
pub(crate) use operand::{File, Operand, Relative, Select};

use crate::{ShaderModel, Stage};

/// The tags of the chunk that holds the tokens.
pub(crate) const CHUNK_TAGS: &[&[u8; 4]] = &[b"SHEX", b"SHDR"];

/// How deep indices may nest, as in `cb0[x0[r0.x].y]`.
const MAX_INDEX_DEPTH: u32 = 4;

/// The stages and their profile prefixes, by their code in the version token.
const STAGES: [(Stage, &str); 6] = [
    (Stage::Pixel, "ps"),
    (Stage::Vertex, "vs"),
    (Stage::Geometry, "gs"),
    (Stage::Hull, "hs"),
    (Stage::Domain, "ds"),
    (Stage::Compute, "cs"),
];

/// One instruction or declaration. Its operands and literal words lie in the [`Program`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    /// The `_aoffimmi` texel offset.
    pub texel_offset: [i8; 3],
    /// The opcode token's own fields, in place.
    pub controls: u32,
    /// The `_indexable` tokens, which repeat a resource's dimension and return type; 0 where absent.
    resource_tokens: [u32; 2],
    /// Where it starts in the input, in bytes.
    pub offset: u32,
    operands: [u32; 2],
    literals: [u32; 2],
}

impl Instruction {
    pub(crate) const fn new(opcode: Opcode, controls: u32) -> Self {
        let none = [0; 2];
        Self {
            opcode,
            texel_offset: [0; 3],
            controls,
            resource_tokens: none,
            offset: 0,
            operands: none,
            literals: none,
        }
    }

    #[inline]
    pub(crate) fn get(&self, field: Field) -> u32 {
        field.get(self.controls)
    }

    #[inline]
    pub(crate) fn has(&self, flag: Field) -> bool {
        self.get(flag) != 0
    }

    /// What [`describe_resource`](Self::describe_resource) takes.
    pub(crate) fn described_resource(&self) -> (u32, u32, u32) {
        let [shape, return_types] = self.resource_tokens;
        (shape >> 6 & 31, shape >> 11 & 0xfff, return_types >> 6)
    }

    /// Sets the `_indexable` tokens from a [`fields::DIMENSION`], a structure stride and a return type token.
    pub(crate) fn describe_resource(&mut self, dimension: u32, stride: u32, return_types: u32) {
        self.resource_tokens = [2 | dimension << 6 | (stride & 0xfff) << 11, 3 | return_types << 6];
    }
}

/// A whole token stream. Every instruction has the operands that the opcode table gives it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub stage: Stage,
    pub model: ShaderModel,
    pub instructions: Vec<Instruction>,
    operands: Vec<Operand>,
    relatives: Vec<Operand>,
    literals: Vec<u32>,
}

impl Program {
    pub(crate) fn new(stage: Stage, model: ShaderModel) -> Self {
        Self { stage, model, ..Self::default() }
    }

    /// Whether resources are declared as ranges in spaces.
    #[inline]
    pub(crate) fn has_ranges(&self) -> bool {
        self.model >= ShaderModel::new(5, 1)
    }

    #[inline]
    pub(crate) fn operands(&self, instruction: &Instruction) -> &[Operand] {
        let [start, end] = instruction.operands;
        &self.operands[start as usize..end as usize]
    }

    /// The words of an instruction that are not operands: counts, strides, names, data.
    #[inline]
    pub(crate) fn literals(&self, instruction: &Instruction) -> &[u32] {
        let [start, end] = instruction.literals;
        &self.literals[start as usize..end as usize]
    }

    #[inline]
    pub(crate) fn relative(&self, relative: Relative) -> &Operand {
        &self.relatives[relative.0.get() as usize - 1]
    }

    pub(crate) fn add_relative(&mut self, operand: Operand) -> Relative {
        let relative = Relative(NonZeroU32::MIN.saturating_add(self.relatives.len() as u32));
        self.relatives.push(operand);
        relative
    }

    pub(crate) fn push(&mut self, mut instruction: Instruction, operands: &[Operand], literals: &[u32]) {
        debug_assert_eq!(operands.len(), instruction.opcode.info().operands.len(), "{}", instruction.opcode);
        instruction.operands = append(&mut self.operands, operands.iter().copied());
        instruction.literals = append(&mut self.literals, literals.iter().copied());
        self.instructions.push(instruction);
    }

    fn stage_code(&self) -> usize {
        STAGES.iter().position(|(stage, _)| *stage == self.stage).expect("SM4 and SM5 have six stages")
    }
}

/// Adds `items` to a pool, and gives where they start and end.
#[inline]
fn append<T>(pool: &mut Vec<T>, items: impl Iterator<Item = T>) -> [u32; 2] {
    let start = pool.len() as u32;
    pool.extend(items);
    [start, pool.len() as u32]
}
