//! Instructions to tokens.

use super::ctab::ConstantTable;
use super::{COISSUE, COMMENT, END, Instruction, Opcode, PREDICATED, Reg, Relative, Src, Swizzle, Version};
use crate::error::{Result, ensure};

/// Writes a token stream.
pub(crate) struct Encoder {
    version: Version,
    tokens: Vec<u32>,
}

impl Encoder {
    pub(crate) fn new(version: Version) -> Self {
        Self { version, tokens: vec![version.token()] }
    }

    pub(crate) fn constant_table(&mut self, table: &ConstantTable) -> Result<()> {
        let words = table.to_words(self.version);
        let len = words.len() + 1;
        ensure!(len < 0x8000, Limit, "the constant table takes {} bytes, and a shader has room for 131068", len * 4);
        self.tokens.extend([COMMENT | (len as u32) << 16, u32::from_le_bytes(*b"CTAB")]);
        self.tokens.extend(words);
        Ok(())
    }

    pub(crate) fn push(&mut self, instruction: &Instruction) {
        let Instruction { opcode, dst, .. } = *instruction;
        let start = self.tokens.len();
        self.tokens.push(u32::from(opcode.code()) | u32::from(instruction.control) << 16);
        if instruction.coissue {
            self.tokens[start] |= COISSUE;
        }
        if opcode == Opcode::Dcl {
            self.tokens.push(instruction.literal[0]);
        }
        if opcode.has_dst() {
            self.operand(dst.reg, dst.mask | dst.flags << 4, dst.shift.cast_unsigned() & 0xf, dst.relative);
        }
        if let Some(predicate) = &instruction.predicate {
            self.tokens[start] |= PREDICATED;
            self.src(predicate);
        }
        for src in instruction.sources(self.version) {
            self.src(src);
        }
        self.tokens.extend(&instruction.literal[..opcode.literals()]);
        if self.version.major >= 2 {
            self.tokens[start] |= ((self.tokens.len() - start - 1) as u32) << 24;
        }
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.tokens.into_iter().chain([END]).flat_map(u32::to_le_bytes).collect()
    }

    fn src(&mut self, src: &Src) {
        self.operand(src.reg, src.swizzle.0, src.modifier as u8, src.relative);
    }

    fn operand(&mut self, reg: Reg, components: u8, modifier: u8, relative: Option<Relative>) {
        let flag = if relative.is_some() { Relative::FLAG } else { 0 };
        self.tokens.push(reg.token() | flag | u32::from(components) << 16 | u32::from(modifier) << 24);
        match relative.filter(|_| self.version.major >= 2) {
            Some(Relative::Address(component)) => self.operand(Reg::ADDRESS, Swizzle::splat(component).0, 0, None),
            Some(Relative::Loop) => self.operand(Reg::LOOP, Swizzle::IDENTITY.0, 0, None),
            None => {}
        }
    }
}
