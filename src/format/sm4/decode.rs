//! Tokens to a [`Program`].

use super::{File, Instruction, MAX_INDEX_DEPTH, Opcode, Operand, Program, STAGES, Select, append};
use crate::ShaderModel;
use crate::error::{Result, bail, ensure, error};
use crate::format::Span;

const EXTENDED: u32 = 1 << 31;
const CONTROLS: u32 = 0x00ff_f800;
const MAX_WORDS: usize = 1 << 22;
/// How many records of each kind keep their memory for the next program.
const KEPT: usize = 1 << 16;

/// What the low 12 bits of an operand token select. They are too irregular to branch on.
static SELECTS: [Option<Select>; 1 << 12] = {
    let (mut all, mut bits) = ([None; 1 << 12], 0);
    while bits < all.len() {
        let selection = (bits >> 4) as u8;
        all[bits] = match (bits & 3, bits >> 2 & 3) {
            (0, _) => Some(Select::None),
            (1, _) => Some(Select::Scalar),
            (2, 0) => Some(Select::Mask(selection & 15)),
            (2, 1) => Some(Select::Swizzle(selection)),
            (2, 2) => Some(Select::One(selection & 3)),
            _ => None,
        };
        bits += 1;
    }
    all
};

/// The words of one instruction that are still to be read.
struct Words<'a>(&'a [[u8; 4]]);

impl Words<'_> {
    #[inline]
    fn next(&mut self) -> Result<u32> {
        let Some((word, rest)) = self.0.split_first() else {
            bail!(Invalid, "an instruction is too short for its operands")
        };
        self.0 = rest;
        Ok(u32::from_le_bytes(*word))
    }
}

fn empty<T>(records: &mut Vec<T>) {
    records.clear();
    records.shrink_to(KEPT);
}

/// Most operands are an `r#`, `v#` or `o#` with one constant index and no modifier.
#[inline(always)]
fn plain_register(token: u32, index: u32) -> Option<Operand> {
    const ONE_INDEX: u32 = 1 << 8;
    let &file = [File::Temp, File::Input, File::Output].get((token >> 12).wrapping_sub(ONE_INDEX) as usize)?;
    Some(Operand { file, select: SELECTS[token as usize & 0xfff]?, rank: 1, words: [index, 0, 0, 0], ..Operand::NULL })
}

impl Program {
    /// Replaces the contents with those of a `SHDR` or `SHEX` chunk. The memory is kept and used again.
    pub(crate) fn decode(&mut self, chunk: Span) -> Result<()> {
        let [version, length] = chunk.words(0, "the program header")?;
        let Some(&(stage, _)) = STAGES.get(version as usize >> 16) else {
            return Err(error!(Unsupported, "DXBC program type {:#x}", version >> 16).at(chunk.offset));
        };
        let model = ShaderModel::new(version as u8 >> 4, version as u8 & 15);
        if !matches!((model.major, model.minor), (4 | 5, 0 | 1)) {
            return Err(error!(Invalid, "DXBC has no shader model {model}").at(chunk.offset));
        }
        let body = chunk.slice(8, (length as usize).wrapping_sub(2).saturating_mul(4), "the program")?;
        ensure!(length as usize <= MAX_WORDS, Limit, "the program is longer than {MAX_WORDS} words");

        let Self { stage: own_stage, model: own_model, instructions, operands, relatives, literals } = self;
        (*own_stage, *own_model) = (stage, model);
        empty(instructions);
        empty(operands);
        empty(relatives);
        empty(literals);

        let (mut words, _) = body.bytes.as_chunks();
        while !words.is_empty() {
            let offset = body.offset + body.bytes.len() - 4 * words.len();
            let length = self.decode_instruction(words, offset as u32).map_err(|error| error.at(offset))?;
            words = &words[length..];
        }
        Ok(())
    }

    /// Decodes the instruction that `rest` starts with, and gives its length.
    #[inline]
    fn decode_instruction(&mut self, rest: &[[u8; 4]], offset: u32) -> Result<usize> {
        let mut words = Words(rest);
        let token = words.next()?;
        let Some(&(opcode, ref info)) = Opcode::lookup(token & 0x7ff) else {
            bail!(Invalid, "opcode {} does not exist", token & 0x7ff)
        };
        let mut instruction = Instruction { offset, ..Instruction::new(opcode, token & CONTROLS) };
        let mut extended = token & EXTENDED != 0;
        let (header, length) = if opcode == Opcode::CustomData || extended && opcode.has_long_form() {
            extended = false;
            (2, words.next()? as usize)
        } else {
            (1, token as usize >> 24 & 0x7f)
        };
        let Some(body) = rest.get(header..length) else {
            bail!(Invalid, "{opcode} is {length} words long, and {} are left", rest.len())
        };
        words = Words(body);

        while extended {
            let token = words.next()?;
            extended = token & EXTENDED != 0;
            match token & 0x3f {
                0 => {}
                1 => instruction.texel_offset = [9, 13, 17].map(|shift| ((token >> shift << 4) as i8) >> 4),
                2 => instruction.resource_tokens[0] = token & !EXTENDED,
                3 => instruction.resource_tokens[1] = token & !EXTENDED,
                kind => bail!(Invalid, "extended opcode type {kind} does not exist"),
            }
        }

        // `fcall` alone has its literal before its operand.
        let mut literals = Words(words.0);
        if opcode == Opcode::FCall {
            words.next()?;
            literals.0 = &literals.0[..1];
        }
        let first = self.operands.len() as u32;
        for _ in info.operands {
            if let [token, index, rest @ ..] = words.0
                && let Some(operand) = plain_register(u32::from_le_bytes(*token), u32::from_le_bytes(*index))
            {
                self.operands.push(operand);
                words.0 = rest;
                continue;
            }
            let operand = self.decode_operand(&mut words, 0)?;
            self.operands.push(operand);
        }
        instruction.operands = [first, self.operands.len() as u32];
        if opcode != Opcode::FCall {
            literals = words;
        }
        if !literals.0.is_empty() {
            instruction.literals = append(&mut self.literals, literals.0.iter().map(|word| u32::from_le_bytes(*word)));
        }
        self.instructions.push(instruction);
        Ok(length)
    }

    #[inline(always)]
    fn decode_operand(&mut self, words: &mut Words, depth: u32) -> Result<Operand> {
        let token = words.next()?;
        let Some(&(file, _)) = File::ALL.get(token as usize >> 12 & 0xff) else {
            bail!(Invalid, "register type {} does not exist", token >> 12 & 0xff)
        };
        let Some(select) = SELECTS[token as usize & 0xfff] else {
            bail!(Invalid, "operand token {token:#010x} selects its components in no known way")
        };
        let mut operand = Operand { file, select, rank: (token >> 20 & 3) as u8, ..Operand::NULL };

        let mut extension = token;
        while extension & EXTENDED != 0 {
            extension = words.next()?;
            if extension & 0x3f == 1 {
                operand.negate = extension >> 6 & 1 != 0;
                operand.absolute = extension >> 7 & 1 != 0;
                operand.precision = (extension >> 14 & 7) as u8;
                operand.non_uniform = extension >> 17 & 1 != 0;
            }
        }

        if file.is_immediate() {
            ensure!(operand.rank == 0, Invalid, "an immediate operand has an index");
            for i in 0..operand.immediate_len() {
                operand.words[i] = words.next()?;
            }
        }
        for i in 0..usize::from(operand.rank) {
            match token >> (22 + 3 * i) & 7 {
                0 => operand.words[i] = words.next()?,
                form => (operand.words[i], operand.relative[i]) = self.decode_index(words, form, depth)?,
            }
        }
        Ok(operand)
    }

    /// Decodes an index that is not a plain 32-bit constant.
    #[inline(never)]
    fn decode_index(&mut self, words: &mut Words, form: u32, depth: u32) -> Result<(u32, Option<super::Relative>)> {
        let constant = match form {
            2 => 0,
            3 => words.next()?,
            1 | 4 => {
                ensure!(words.next()? == 0, Invalid, "an index does not fit in 32 bits");
                words.next()?
            }
            _ => bail!(Invalid, "index representation {form} does not exist"),
        };
        if form == 1 {
            return Ok((constant, None));
        }
        ensure!(depth < MAX_INDEX_DEPTH, Limit, "register indices nest more than {MAX_INDEX_DEPTH} deep");
        let relative = self.decode_operand(words, depth + 1)?;
        Ok((constant, Some(self.add_relative(relative))))
    }
}
