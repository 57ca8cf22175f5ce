//! Tokens to instructions. Every register that comes out exists; whether it suits its place is the caller's question.

use super::ctab::ConstantTable;
use super::{
    COISSUE, COMMENT, Dst, END, File, Instruction, Modifier, Opcode, PARAMETER, PREDICATED, Reg, Relative, Src,
    Swizzle, Test, Version,
};
use crate::error::{Result, bail, ensure, error};
use crate::format::Span;

/// A token stream whose version has been read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program<'a> {
    pub version: Version,
    tokens: &'a [[u8; 4]],
}

impl<'a> Program<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let [token] = Span::new(bytes).words(0, "the version token")?;
        let version = Version::from_token(token)
            .ok_or_else(|| error!(Invalid, "{token:#010x} is not the version of a D3D9 shader").at(0))?;
        Ok(Self { version, tokens: bytes.as_chunks().0 })
    }

    /// The instructions up to the end token. After an error it gives nothing more.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Result<Instruction>> + use<'a> {
        let mut decoder = Some(self.decoder());
        std::iter::from_fn(move || {
            let mut instruction = Instruction::default();
            let more = decoder.as_mut()?.next(&mut instruction);
            decoder.take_if(|_| more != Ok(true));
            more.map(|more| more.then_some(instruction)).transpose()
        })
    }

    pub(crate) fn decoder(&self) -> Decoder<'a> {
        Decoder { program: *self, at: 1 }
    }

    /// The `CTAB` among the comments that come before the first instruction.
    pub(crate) fn constant_table(&self) -> Result<Option<ConstantTable>> {
        let mut reader = self.decoder();
        while let Some(comment) = reader.comment()? {
            if let Some(bytes) = comment.bytes.strip_prefix(b"CTAB") {
                return ConstantTable::parse(Span { bytes, offset: comment.offset + 4 }).map(Some);
            }
        }
        Ok(None)
    }
}

/// A place in a [`Program`].
#[derive(Clone, Debug)]
pub(crate) struct Decoder<'a> {
    program: Program<'a>,
    at: usize,
}

impl<'a> Decoder<'a> {
    #[inline]
    fn peek(&self) -> Result<u32> {
        match self.program.tokens.get(self.at) {
            Some(token) => Ok(u32::from_le_bytes(*token)),
            None => Err(error!(Invalid, "the shader stops without an end token").at(self.at * 4)),
        }
    }

    #[inline]
    fn token(&mut self) -> Result<u32> {
        let token = self.peek()?;
        self.at += 1;
        Ok(token)
    }

    /// Takes the comment that stands here, if one does.
    #[inline]
    fn comment(&mut self) -> Result<Option<Span<'a>>> {
        let token = self.peek()?;
        if token & (PARAMETER | 0xffff) != COMMENT {
            return Ok(None);
        }
        let (start, len) = (self.at + 1, token as usize >> 16);
        self.at = start + len;
        Span::new(self.program.tokens.as_flattened()).slice(start * 4, len * 4, "a comment").map(Some)
    }

    /// Fills in `instruction`, which has its default value, where it lies. False at the end token.
    #[inline(always)]
    pub(crate) fn next(&mut self, instruction: &mut Instruction) -> Result<bool> {
        while self.comment()?.is_some() {}
        let offset = self.at * 4;
        let token = self.token()?;
        if token != END {
            instruction.offset = offset;
            self.instruction(token, instruction).map_err(|error| error.at(offset))?;
        }
        Ok(token != END)
    }

    #[inline(always)]
    fn instruction(&mut self, token: u32, instruction: &mut Instruction) -> Result<()> {
        let (version, start) = (self.program.version, self.at);
        let Some(opcode) = Opcode::from_code(token as u16) else {
            bail!(Invalid, "unknown opcode {}", token as u16);
        };
        (instruction.opcode, instruction.control) = (opcode, (token >> 16) as u8);
        instruction.coissue = token & COISSUE != 0;
        match opcode.plain_sources() {
            Some(count) if token & PREDICATED == 0 => {
                instruction.dst = self.dst()?;
                self.sources(&mut instruction.src[..count])?;
            }
            _ => self.any_operands(token, instruction)?,
        }

        // Shader model 1 has no length field.
        let (stated, len) = (token as usize >> 24 & 0xf, self.at - start);
        if version.major >= 2 && stated != len {
            bail!(Invalid, "{} states a length of {stated} tokens and has {len}", opcode.name(version));
        }
        Ok(())
    }

    #[inline(always)]
    fn any_operands(&mut self, token: u32, instruction: &mut Instruction) -> Result<()> {
        let (version, Instruction { opcode, control, .. }) = (self.program.version, *instruction);
        ensure!(opcode.exists_in(version), Invalid, "{version} has no instruction {}", opcode.name(version));
        ensure!(!opcode.has_test() || Test::from_control(control).is_some(), Invalid, "unknown comparison {control}");
        if opcode == Opcode::Dcl {
            instruction.literal[0] = self.token()?;
        }
        if opcode.has_dst() {
            instruction.dst = self.dst()?;
        }
        if token & PREDICATED != 0 {
            instruction.predicate = Some(self.src()?);
        }
        self.sources(&mut instruction.src[..opcode.sources(version)])?;
        for word in &mut instruction.literal[..opcode.literals()] {
            *word = self.token()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn sources(&mut self, sources: &mut [Src]) -> Result<()> {
        for src in sources {
            *src = self.src()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn dst(&mut self) -> Result<Dst> {
        let (token, reg, relative) = self.register()?;
        let [_, _, bits, shift] = token.to_le_bytes();
        Ok(Dst { reg, mask: bits & 0xf, flags: bits >> 4, shift: (shift << 4).cast_signed() >> 4, relative })
    }

    #[inline(always)]
    fn src(&mut self) -> Result<Src> {
        let (token, reg, relative) = self.register()?;
        let Some(&(modifier, ..)) = Modifier::NAMES.get(token as usize >> 24 & 0xf) else {
            bail!(Invalid, "unknown source modifier {}", token >> 24 & 0xf);
        };
        Ok(Src { reg, swizzle: Swizzle((token >> 16) as u8), modifier, relative })
    }

    #[inline(always)]
    fn register(&mut self) -> Result<(u32, Reg, Option<Relative>)> {
        let token = self.token()?;
        // Most operands are a plain r#, v# or c#, whose files every version has.
        if let Some(&file) = [File::Temp, File::Input, File::Const].get((token >> 28 ^ PARAMETER >> 28) as usize)
            && let reg = Reg::new(file, token as u16)
            && reg.index < 2048
            && reg.exists()
        {
            return Ok((token, reg, None));
        }
        // The parts are joined here: read back whole from a call that stored them one by one, they stall the CPU.
        let reg = self.any_register(token)?;
        let relative = if token & Relative::FLAG == 0 { None } else { Some(self.relative()?) };
        Ok((token, reg, relative))
    }

    #[inline(never)]
    fn any_register(&self, token: u32) -> Result<Reg> {
        let version = self.program.version;
        ensure!(token & PARAMETER != 0, Invalid, "{token:#010x} stands where an operand should");
        let Some(reg) = Reg::from_token(token, version) else {
            bail!(Invalid, "{version} has no register of the kind in operand {token:#010x}");
        };
        ensure!(reg.exists(), Invalid, "there is no register {reg}");
        Ok(reg)
    }

    #[inline(never)]
    fn relative(&mut self) -> Result<Relative> {
        let version = self.program.version;
        if version.major == 1 && !version.pixel {
            return Ok(Relative::Address(0));
        }
        let token = self.token()?;
        match Reg::from_token(token, version).map(|reg| reg.file) {
            Some(File::Address) => Ok(Relative::Address((token >> 16) as u8 & 3)),
            Some(File::Loop) => Ok(Relative::Loop),
            _ => bail!(Invalid, "a relative address is neither a0 nor aL"),
        }
    }
}
