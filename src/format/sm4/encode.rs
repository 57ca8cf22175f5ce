//! A [`Program`] to tokens.

use super::{Instruction, Opcode, Operand, Program, Select};
use crate::Stage;
use crate::format::container::signature::{self, Element, SignatureKind};

const EXTENDED: u32 = 1 << 31;
const MAX_SHORT_LENGTH: usize = 127;

impl Program {
    /// The chunks that every container of this program has: its signatures, then its code.
    pub(crate) fn chunks(&self, [input, output, patch]: &[Vec<Element>; 3]) -> Vec<([u8; 4], Vec<u8>)> {
        let mut chunks =
            vec![signature::write(SignatureKind::Input, input), signature::write(SignatureKind::Output, output)];
        if matches!(self.stage, Stage::Hull | Stage::Domain) {
            chunks.push(signature::write(SignatureKind::Patch, patch));
        }
        chunks.push(self.encode());
        chunks
    }

    fn encode(&self) -> ([u8; 4], Vec<u8>) {
        let version = (self.stage_code() as u32) << 16 | u32::from(self.model.major << 4 | self.model.minor);
        let mut words = vec![version, 0];
        for instruction in &self.instructions {
            self.encode_instruction(instruction, &mut words);
        }
        words[1] = words.len() as u32;
        let tag = if self.model.major >= 5 || self.stage == Stage::Compute { b"SHEX" } else { b"SHDR" };
        (*tag, words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    fn encode_instruction(&self, instruction: &Instruction, words: &mut Vec<u32>) {
        let (opcode, start) = (instruction.opcode, words.len());
        words.push(opcode as u32 | instruction.controls);

        let [u, v, w] = instruction.texel_offset.map(|offset| offset as u32 & 15);
        let offset_token = if u | v | w == 0 { 0 } else { 1 | u << 9 | v << 13 | w << 17 };
        let [dimension, return_types] = instruction.resource_tokens;
        for token in [offset_token, dimension, return_types].into_iter().filter(|&token| token != 0) {
            let previous = words.len() - 1;
            words[previous] |= EXTENDED;
            words.push(token);
        }

        let literals = self.literals(instruction);
        let (before, after) = literals.split_at(if opcode == Opcode::FCall { literals.len() } else { 0 });
        words.extend(before);
        for operand in self.operands(instruction) {
            self.encode_operand(operand, words);
        }
        words.extend(after);

        let length = words.len() - start;
        if opcode == Opcode::CustomData || length > MAX_SHORT_LENGTH {
            words[start] |= if opcode.has_long_form() { EXTENDED } else { 0 };
            words.insert(start + 1, length as u32 + 1);
        } else {
            words[start] |= (length as u32) << 24;
        }
    }

    fn encode_operand(&self, operand: &Operand, words: &mut Vec<u32>) {
        let start = words.len();
        let selection = match operand.select {
            Select::None => 0,
            Select::Scalar => 1,
            Select::Mask(mask) => 2 | u32::from(mask) << 4,
            Select::Swizzle(swizzle) => 2 | 1 << 2 | u32::from(swizzle) << 4,
            Select::One(component) => 2 | 2 << 2 | u32::from(component) << 4,
        };
        words.push(selection | (operand.file as u32) << 12 | u32::from(operand.rank) << 20);

        let modifiers = u32::from(operand.negate) << 6
            | u32::from(operand.absolute) << 7
            | u32::from(operand.precision) << 14
            | u32::from(operand.non_uniform) << 17;
        if modifiers != 0 {
            words[start] |= EXTENDED;
            words.push(1 | modifiers);
        }

        words.extend(&operand.words[..operand.immediate_len()]);
        for i in 0..usize::from(operand.rank) {
            let (constant, relative) = (operand.words[i], operand.relative[i]);
            if constant != 0 || relative.is_none() {
                words.push(constant);
            }
            if let Some(relative) = relative {
                words[start] |= if constant == 0 { 2 } else { 3 } << (22 + 3 * i);
                self.encode_operand(self.relative(relative), words);
            }
        }
    }
}
