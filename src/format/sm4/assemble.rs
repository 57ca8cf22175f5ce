//! FXC's notation to a container. It lets tests state exactly the bytecode that they mean.

use super::fields::{self, Field};
use super::signature_text::Signatures;
use super::{File, Instruction, MAX_INDEX_DEPTH, Opcode, Operand, Program, STAGES, Select};
use crate::ShaderModel;
use crate::error::{Result, error};

/// Assembles a listing. Signatures come from FXC's comment tables, or else from the declarations.
pub(crate) fn assemble(text: &str) -> Result<Vec<u8>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = (1..).zip(text.lines().map(|line| line.split("//").next().unwrap_or(line).trim()));
    let profile = lines.find(|(_, line)| !line.is_empty()).map_or("", |(_, line)| line);
    let mut program = parse_profile(profile).ok_or_else(|| error!(Invalid, "`{profile}` is no SM4 or SM5 profile"))?;
    while let Some((number, line)) = lines.next() {
        let (mut statement, mut open) = (line.to_owned(), open_braces(line));
        while open > 0 {
            let Some((_, line)) = lines.next() else { break };
            statement.push_str(line);
            open += open_braces(line);
        }
        let mut parser = Parser { rest: &statement, program: &mut program };
        if !statement.is_empty() && parser.instruction().is_none() {
            return Err(error!(Invalid, "line {number}: cannot assemble `{line}` (stopped at `{}`)", parser.rest));
        }
    }
    let Signatures(signatures) = Signatures::parse(text, &program)?;
    Ok(crate::format::container::write(&program.chunks(&signatures)))
}

fn open_braces(line: &str) -> isize {
    line.matches('{').count() as isize - line.matches('}').count() as isize
}

fn parse_profile(profile: &str) -> Option<Program> {
    let &[prefix, major @ ("4" | "5"), minor @ ("0" | "1")] = &profile.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (stage, _) = STAGES.iter().find(|(_, name)| *name == prefix)?;
    Some(Program::new(*stage, ShaderModel::new(major.parse().ok()?, minor.parse().ok()?)))
}

fn parse_integer(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or(text.parse().ok().map(i32::cast_unsigned)),
    }
}

/// A token has room for three indices.
fn encodable(operand: Operand) -> Option<Operand> {
    (operand.rank <= 3).then_some(operand)
}

/// Reads one statement. A `None` leaves `rest` at the fault.
struct Parser<'a> {
    rest: &'a str,
    program: &'a mut Program,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.trim_start().strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (word, rest) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        self.rest = rest;
        word
    }

    fn numeral(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
    }

    fn integer(&mut self) -> Option<u32> {
        parse_integer(self.take(|c| c.is_ascii_alphanumeric() || c == '-'))
    }

    /// The bits of an integer, or of a float if it is written as one.
    fn number(&mut self) -> Option<u32> {
        let numeral = self.numeral();
        parse_integer(numeral).or_else(|| numeral.parse().ok().map(f32::to_bits))
    }

    fn double(&mut self) -> Option<[u32; 2]> {
        let numeral = self.numeral();
        let bits = match numeral.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok()?,
            None => numeral.trim_end_matches('l').parse::<f64>().ok()?.to_bits(),
        };
        Some([bits as u32, (bits >> 32) as u32])
    }

    fn list<T>(&mut self, [open, close]: [&str; 2], item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Some(items)
    }

    fn prefixed(&mut self, prefix: &str) -> Option<u32> {
        self.expect(prefix)?;
        self.integer()
    }

    fn bracketed(&mut self) -> Option<u32> {
        let integer = self.prefixed("[")?;
        self.expect("]").map(|()| integer)
    }

    /// Takes the longest of `names` that comes next, and gives its position.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let rest = self.rest.trim_start();
        let matches = (0..).zip(names).filter(|(_, name)| !name.is_empty() && rest.starts_with(**name));
        let (code, name) = matches.max_by_key(|(_, name)| name.len())?;
        self.rest = &rest[name.len()..];
        Some(code)
    }

    fn field(&mut self, fields: &[Field]) -> Option<u32> {
        fields.iter().find_map(|field| self.name(field.names).map(|value| field.with(value)))
    }

    fn return_types(&mut self) -> Option<u32> {
        let types = self.list(["(", ")"], |parser| parser.name(&fields::RETURN_TYPES))?;
        (types.len() == 4).then(|| types.iter().rev().fold(0, |token, code| token << 4 | code))
    }

    fn instruction(&mut self) -> Option<()> {
        if self.eat("dcl_immediateConstantBuffer") {
            let rows = self.list(["{", "}"], |parser| parser.list(["{", "}"], Self::number))?;
            let class = fields::CUSTOM_CLASS.with(fields::IMMEDIATE_BUFFER_CLASS);
            self.program.push(Instruction::new(Opcode::CustomData, class), &[], &rows.concat());
            return self.rest.is_empty().then_some(());
        }
        let mut instruction = self.mnemonic()?;
        let opcode = instruction.opcode;
        let (mut operands, mut literals) = (Vec::new(), self.leading_literals(&mut instruction)?);
        let mut space = 0;
        while !self.rest.trim().is_empty() {
            if let Some(bits) = self.field(opcode.keywords()) {
                instruction.controls |= bits;
                self.eat("|");
            } else if operands.len() < opcode.info().operands.len() {
                let is_masked = opcode.is_declaration() || operands.len() < opcode.info().destinations;
                let mut operand = self.operand(is_masked, 0)?;
                // The last bracket of these is no index but a size, or a call site.
                if opcode == Opcode::FCall || opcode == Opcode::DclConstantBuffer && self.program.has_ranges() {
                    operand.rank = operand.rank.checked_sub(1)?;
                    literals.push(std::mem::take(&mut operand.words[usize::from(operand.rank)]));
                }
                if opcode == Opcode::DclConstantBuffer || opcode.declares_range() && self.program.has_ranges() {
                    operand.select = Select::XYZW;
                }
                operands.push(encodable(operand)?);
            } else if self.eat("space=") {
                space = self.integer()?;
            } else if opcode.names_system_value() {
                literals.push(self.name(&fields::SYSTEM_VALUES)?);
            } else {
                literals.push(self.integer().filter(|_| opcode.is_declaration())?);
            }
            self.eat(",");
        }
        if opcode.declares_range() && self.program.has_ranges() {
            literals.push(space);
        }
        (operands.len() == opcode.info().operands.len()).then(|| self.program.push(instruction, &operands, &literals))
    }

    fn mnemonic(&mut self) -> Option<Instruction> {
        let starts = |opcode: &Opcode| {
            let rest = self.rest.strip_prefix(opcode.info().name);
            rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        // `ld_s` must not take the start of `ld_sat`, so a mnemonic ends at a word's end.
        let opcode = Opcode::all().filter(starts).max_by_key(|opcode| opcode.info().name.len())?;
        self.expect(opcode.info().name)?;
        let mut instruction = Instruction::new(opcode, 0);
        let (has_offset, is_indexable) = (self.eat("_aoffimmi"), self.eat("_indexable"));
        if has_offset {
            let offsets: [u32; 3] = self.list(["(", ")"], Self::integer)?.try_into().ok()?;
            instruction.texel_offset = offsets.map(|offset| offset as i8);
        }
        if is_indexable {
            self.expect("(")?;
            let dimension = self.name(fields::DIMENSION.names)?;
            let stride = if self.eat(",") { self.prefixed("stride=")? } else { 0 };
            self.expect(")")?;
            instruction.describe_resource(dimension, stride, self.return_types()?);
        }
        while self.eat("_") {
            instruction.controls |= self.field(opcode.suffixes())?;
        }
        if opcode == Opcode::DclResource && self.rest.starts_with('(') {
            instruction.controls |= fields::SAMPLE_COUNT.with(*self.list(["(", ")"], Self::integer)?.first()?);
        }
        if self.eat("[precise") {
            let mask = if self.eat("(") { self.select(true)?.mask() } else { 15 };
            self.eat(")");
            self.expect("]")?;
            instruction.controls |= fields::PRECISE.with(mask.into());
        }
        Some(instruction)
    }

    /// Reads what the declarations that have a syntax of their own start with.
    fn leading_literals(&mut self, instruction: &mut Instruction) -> Option<Vec<u32>> {
        Some(match instruction.opcode {
            Opcode::DclResource | Opcode::DclUavTyped => vec![self.return_types()?],
            Opcode::DclIndexableTemp => vec![self.prefixed("x")?, self.bracketed()?, self.prefixed(",")?],
            Opcode::DclHsMaxTessFactor => vec![self.operand(false, 0)?.words[0]],
            Opcode::DclFunctionBody => vec![self.prefixed("fb")?],
            Opcode::DclFunctionTable => {
                let table = self.prefixed("ft")?;
                self.expect("=")?;
                let bodies = self.list(["{", "}"], |parser| parser.prefixed("fb"))?;
                [vec![table, bodies.len() as u32], bodies].concat()
            }
            Opcode::DclInterface => {
                let (id, len, calls) = (self.prefixed("fp")?, self.bracketed()?, self.bracketed()?);
                self.expect("=")?;
                let tables = self.list(["{", "}"], |parser| parser.prefixed("ft"))?;
                [vec![id, calls, len << 16 | tables.len() as u32], tables].concat()
            }
            Opcode::DclInputControlPointCount | Opcode::DclOutputControlPointCount => {
                instruction.controls |= fields::CONTROL_POINTS.with(self.integer()?);
                Vec::new()
            }
            _ => Vec::new(),
        })
    }

    fn operand(&mut self, is_masked: bool, depth: u32) -> Option<Operand> {
        let (negate, absolute) = (self.eat("-"), self.eat("|"));
        let mut operand = if self.eat("l(") {
            match self.list(["", ")"], Self::number)?[..] {
                [value] => Operand::scalar(value),
                ref values => Operand::vector(values.try_into().ok()?),
            }
        } else if self.eat("d(") {
            let words = self.list(["", ")"], Self::double)?.concat().into_iter().cycle().take(4).collect::<Vec<_>>();
            Operand { file: File::Immediate64, ..Operand::vector(words.try_into().ok()?) }
        } else {
            self.register(is_masked, depth)?
        };
        (operand.negate, operand.absolute) = (negate, absolute);
        if absolute {
            self.expect("|")?;
        }
        while self.eat("{") {
            if self.eat("nonuniform") {
                operand.non_uniform = true;
            } else {
                operand.precision = self.name(&fields::PRECISIONS)? as u8;
            }
            self.expect("}")?;
        }
        Some(operand)
    }

    fn register(&mut self, is_masked: bool, depth: u32) -> Option<Operand> {
        let name = self.take(|c| c.is_ascii_alphabetic());
        let &(file, _) = File::ALL.iter().find(|(file, own)| !file.is_immediate() && own.eq_ignore_ascii_case(name))?;
        let mut indices = Vec::new();
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            indices.push((self.integer()?, None));
        }
        while self.eat("[") {
            if self.rest.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
                indices.push((self.integer()?, None));
            } else {
                let relative = encodable((depth < MAX_INDEX_DEPTH).then(|| self.operand(false, depth + 1))??)?;
                let constant = if self.eat("+") { self.integer()? } else { 0 };
                indices.push((constant, Some(self.program.add_relative(relative))));
            }
            if self.eat(":") {
                indices.push((if self.eat("*") { u32::MAX } else { self.integer()? }, None));
            }
            self.expect("]")?;
        }
        let select = match file {
            _ if self.eat(".") => self.select(is_masked)?,
            File::Depth | File::DepthGreaterEqual | File::DepthLessEqual | File::StencilRef => Select::Scalar,
            File::OutputCoverage | File::InputCoverage | File::InnerCoverage | File::PrimitiveId => Select::Scalar,
            File::OutputControlPointId if !is_masked => Select::Scalar,
            _ => Select::None,
        };
        let mut operand = Operand { file, select, rank: indices.len() as u8, ..Operand::NULL };
        for (i, (constant, relative)) in indices.into_iter().enumerate() {
            *operand.words.get_mut(i)? = constant;
            if relative.is_some() {
                *operand.relative.get_mut(i)? = relative;
            }
        }
        Some(operand)
    }

    fn select(&mut self, is_masked: bool) -> Option<Select> {
        let letters = self.take(|c| c.is_ascii_alphabetic()).chars();
        let components: Vec<u8> = letters.map(|letter| "xyzw".find(letter).map(|i| i as u8)).collect::<Option<_>>()?;
        Some(match components[..] {
            [_, ..] if is_masked => Select::Mask(components.iter().fold(0, |mask, i| mask | 1 << i)),
            [one] => Select::One(one),
            [x, y] => Select::from_swizzle([x, y, y, y]),
            [x, y, z] => Select::from_swizzle([x, y, z, z]),
            _ => Select::from_swizzle(components.try_into().ok()?),
        })
    }
}
