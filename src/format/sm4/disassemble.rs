//! A [`Program`] as text, in FXC's notation. Unlike FXC's, the text keeps every bit of each constant.

use std::fmt::{self, Display, Formatter, Write};

use super::fields::{self, Field};
use super::signature_text::{Signatures, Tables};
use super::{CHUNK_TAGS, File, Instruction, Opcode, Operand, Program, STAGES, Select};
use crate::error::{Result, error};
use crate::format::container::Container;

/// Deeper blocks are not indented further, so that the text stays in proportion to the input.
const MAX_INDENT: usize = 64;

/// The signatures, as comments, and the code of an SM4/5 container.
pub(crate) fn disassemble(bytes: &[u8]) -> Result<String> {
    let container = Container::parse(bytes)?;
    let (_, chunk) = container.find(CHUNK_TAGS).ok_or_else(|| error!(Invalid, "the container has no SM4/5 code"))?;
    let mut program = Program::default();
    program.decode(chunk)?;
    Ok(format!("{}{program}", Tables(Signatures::read(container)?, program.stage)))
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}_{}_{}", STAGES[self.stage_code()].1, self.model.major, self.model.minor)?;
        let mut depth = 0usize;
        for instruction in &self.instructions {
            use Opcode::{Else, EndIf, EndLoop, EndSwitch, If, Loop, Switch};
            depth = depth.saturating_sub(matches!(instruction.opcode, Else | EndIf | EndLoop | EndSwitch).into());
            write!(f, "{:1$}", "", 2 * depth.min(MAX_INDENT))?;
            Line { program: self, instruction, f, separator: " " }.write()?;
            writeln!(f)?;
            depth += usize::from(matches!(instruction.opcode, Else | If | Loop | Switch));
        }
        Ok(())
    }
}

/// One instruction being written.
struct Line<'a, 'f> {
    program: &'a Program,
    instruction: &'a Instruction,
    f: &'a mut Formatter<'f>,
    /// What goes before the next item.
    separator: &'static str,
}

impl Line<'_, '_> {
    fn write(&mut self) -> fmt::Result {
        use Opcode::*;
        let (instruction, opcode) = (self.instruction, self.instruction.opcode);
        let mut literals = self.program.literals(instruction);
        if opcode == CustomData {
            return self.custom_data(literals);
        }
        self.mnemonic()?;

        let mut space = None;
        if opcode.declares_range() && self.program.has_ranges() {
            (space, literals) = literals.split_last().map_or((None, literals), |(space, rest)| (Some(space), rest));
        }
        match (opcode, literals) {
            (DclResource | DclUavTyped, [types, ..]) => write!(self.f, " {}", ReturnTypes(*types))?,
            (DclInputPs | DclInputPsSgv | DclInputPsSiv, _) => self.words(opcode.keywords(), " ", " ")?,
            _ => {}
        }
        for (operand, &kind) in self.program.operands(instruction).iter().zip(opcode.info().operands) {
            self.item("")?;
            self.operand(operand, kind)?;
        }
        match (opcode, literals) {
            (DclResource | DclUavTyped | DclInputPs, _) => {}
            (DclGlobalFlags, _) => self.words(opcode.keywords(), " ", " | ")?,
            (DclInputControlPointCount | DclOutputControlPointCount, _) => {
                self.item(instruction.get(fields::CONTROL_POINTS))?;
            }
            (DclIndexableTemp, [index, len, width]) => self.item(format_args!("x{index}[{len}], {width}"))?,
            (DclIndexRange, [count]) => write!(self.f, " {count}")?,
            (DclHsMaxTessFactor, [bits]) => self.item(format_args!("l({})", Number(*bits, b'f')))?,
            (DclFunctionBody, [body]) => self.item(format_args!("fb{body}"))?,
            (DclFunctionTable, [table, _, bodies @ ..]) => self.list(format_args!("ft{table}"), "fb", bodies)?,
            (DclInterface, [id, calls, lengths, tables @ ..]) => {
                self.list(format_args!("fp{id}[{}][{calls}]", lengths >> 16), "ft", tables)?;
            }
            (FCall, [site]) => write!(self.f, "[{site}]")?,
            (_, [name]) if opcode.names_system_value() => self.item(Name(&fields::SYSTEM_VALUES, *name))?,
            (DclConstantBuffer, [size]) => {
                write!(self.f, "[{size}]")?;
                self.words(opcode.keywords(), ", ", ", ")?;
            }
            _ if opcode.is_declaration() => {
                literals.iter().try_for_each(|literal| self.item(literal))?;
                self.words(opcode.keywords(), self.separator, ", ")?;
            }
            _ => {}
        }
        space.map_or(Ok(()), |space| self.item(format_args!("space={space}")))
    }

    fn item(&mut self, item: impl Display) -> fmt::Result {
        write!(self.f, "{}{item}", std::mem::replace(&mut self.separator, ", "))
    }

    fn list(&mut self, head: impl Display, prefix: &str, members: &[u32]) -> fmt::Result {
        write!(self.f, " {head} = {{")?;
        self.separator = "";
        members.iter().try_for_each(|member| self.item(format_args!("{prefix}{member}")))?;
        self.f.write_char('}')
    }

    fn words(&mut self, fields: &[Field], mut before: &'static str, between: &'static str) -> fmt::Result {
        for field in fields {
            let value = self.instruction.get(*field);
            if field.names.get(value as usize) != Some(&"") {
                write!(self.f, "{}{}", std::mem::replace(&mut before, between), Name(field.names, value))?;
            }
        }
        Ok(())
    }

    fn mnemonic(&mut self) -> fmt::Result {
        let instruction = self.instruction;
        let (opcode, (dimension, stride, return_types)) = (instruction.opcode, instruction.described_resource());
        let has_offset = instruction.texel_offset != [0; 3];
        let offset_suffix = if has_offset { "_aoffimmi" } else { "" };
        write!(self.f, "{opcode}{offset_suffix}{}", if dimension != 0 { "_indexable" } else { "" })?;
        if has_offset {
            let [u, v, w] = instruction.texel_offset;
            write!(self.f, "({u},{v},{w})")?;
        }
        if dimension != 0 {
            write!(self.f, "({}", Name(fields::DIMENSION.names, dimension))?;
            match stride {
                0 => self.f.write_char(')')?,
                _ => write!(self.f, ", stride={stride})")?,
            }
        }
        if return_types != 0 {
            ReturnTypes(return_types).fmt(self.f)?;
        }
        self.words(opcode.suffixes(), "_", "_")?;
        if opcode == Opcode::DclResource && matches!(instruction.get(fields::DIMENSION), 4 | 9) {
            write!(self.f, "({})", instruction.get(fields::SAMPLE_COUNT))?;
        }
        match instruction.get(fields::PRECISE) as u8 {
            _ if !opcode.has_result() => Ok(()),
            0 => Ok(()),
            15 => self.f.write_str(" [precise]"),
            mask => write!(self.f, " [precise({})]", Letters(Select::Mask(mask))),
        }
    }

    fn custom_data(&mut self, words: &[u32]) -> fmt::Result {
        let class = self.instruction.get(fields::CUSTOM_CLASS);
        if class != fields::IMMEDIATE_BUFFER_CLASS {
            return write!(self.f, "// custom data of class {class}, {} words", words.len());
        }
        self.f.write_str("dcl_immediateConstantBuffer {")?;
        for (i, row) in words.chunks(4).enumerate() {
            self.separator = if i == 0 { " { " } else { ",\n                              { " };
            row.iter().try_for_each(|&word| self.item(Number(word, b'_')))?;
            self.f.write_char('}')?;
        }
        self.f.write_str(" }")
    }

    fn operand(&mut self, operand: &Operand, kind: u8) -> fmt::Result {
        let bar = if operand.absolute { "|" } else { "" };
        write!(self.f, "{}{bar}", if operand.negate { "-" } else { "" })?;
        if operand.file.is_immediate() {
            self.immediate(operand, kind)?;
        } else {
            self.register(operand)?;
        }
        self.f.write_str(bar)?;
        if operand.precision != 0 {
            write!(self.f, " {{{}}}", Name(&fields::PRECISIONS, operand.precision.into()))?;
        }
        self.f.write_str(if operand.non_uniform { " {nonuniform}" } else { "" })
    }

    fn immediate(&mut self, operand: &Operand, kind: u8) -> fmt::Result {
        let words = &operand.words[..operand.immediate_len()];
        let outer = std::mem::replace(&mut self.separator, "(");
        self.f.write_str(operand.file.name())?;
        if operand.file == File::Immediate {
            words.iter().try_for_each(|&word| self.item(Number(word, kind)))?;
        } else {
            for &[low, high] in words.as_chunks().0 {
                match f64::from_bits(u64::from(high) << 32 | u64::from(low)) {
                    value if value.is_finite() => self.item(format_args!("{value:?}l"))?,
                    value => self.item(format_args!("{:#018x}", value.to_bits()))?,
                }
            }
        }
        self.separator = outer;
        self.f.write_char(')')
    }

    fn register(&mut self, operand: &Operand) -> fmt::Result {
        use File::*;
        let (file, opcode) = (operand.file, self.instruction.opcode);
        let is_range = self.program.has_ranges() && matches!(file, Resource | Sampler | ConstantBuffer | Uav);
        if is_range || opcode == Opcode::DclConstantBuffer {
            self.f.write_str(&file.name().to_uppercase())?;
        } else {
            self.f.write_str(file.name())?;
        }
        if is_range && opcode.declares_range() {
            return match operand.words {
                [id, first, u32::MAX, _] => write!(self.f, "{id}[{first}:*]"),
                [id, first, last, _] => write!(self.f, "{id}[{first}:{last}]"),
            };
        }
        let is_array = matches!(file, ImmediateBuffer | This | InputControlPoint | OutputControlPoint)
            || file == Input && operand.rank == 2;
        for (i, (constant, relative)) in
            operand.words.iter().zip(operand.relative).take(operand.rank.into()).enumerate()
        {
            if let Some(relative) = relative {
                self.f.write_char('[')?;
                self.operand(self.program.relative(relative), b'i')?;
                write!(self.f, " + {constant}]")?;
            } else if i == 0 && !is_array {
                write!(self.f, "{constant}")?;
            } else {
                write!(self.f, "[{constant}]")?;
            }
        }
        match operand.select {
            Select::None | Select::Scalar | Select::Mask(0) => Ok(()),
            _ if opcode.declares_range() => Ok(()),
            select => write!(self.f, ".{}", Letters(select)),
        }
    }
}

/// The components of a selection, as `xyzw`.
pub(super) struct Letters(pub Select);

impl Display for Letters {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let components: Vec<u8> = match self.0 {
            Select::Swizzle(_) => self.0.swizzle().into(),
            select => (0..4).filter(|i| select.mask() >> i & 1 != 0).collect(),
        };
        f.pad(&components.iter().map(|&i| ['x', 'y', 'z', 'w'][usize::from(i)]).collect::<String>())
    }
}

/// The word for a code, or the code where it has none.
struct Name<'a>(&'a [&'a str], u32);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0.get(self.1 as usize) {
            Some(name) if !name.is_empty() => f.write_str(name),
            _ => self.1.fmt(f),
        }
    }
}

struct ReturnTypes(u32);

impl Display for ReturnTypes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [x, y, z, w] = [0, 4, 8, 12].map(|shift| Name(&fields::RETURN_TYPES, self.0 >> shift & 15));
        write!(f, "({x},{y},{z},{w})")
    }
}

/// A constant, and the opcode table's letter for how it is used.
struct Number(u32, u8);

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(bits, kind) = *self;
        let (float, integer) = (f32::from_bits(bits), bits as i32);
        if kind == b'f' && float.is_finite() || kind == b'_' && float.is_normal() {
            let fixed = format!("{float:.6}");
            let is_exact = fixed.parse().is_ok_and(|parsed: f32| parsed.to_bits() == bits);
            if is_exact { f.write_str(&fixed) } else { write!(f, "{float:?}") }
        } else if kind != b'f' && (-9999..=9999).contains(&integer) {
            integer.fmt(f)
        } else {
            write!(f, "{bits:#010x}")
        }
    }
}
