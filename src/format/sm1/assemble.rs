//! Text to tokens: the reverse of the disassembler, so that tests can be written in assembly.

use super::disassemble::{COMPONENTS, DIMENSIONS};
use super::{Dst, Encoder, File, Instruction, Modifier, Opcode, Reg, Relative, Src, Swizzle, Test, Version};
use crate::error::{Result, error};
use crate::options::{SamplerDimension, Semantic};

/// Assembles a D3D9 shader. Only the notation is checked, not the rules of the profile.
pub fn assemble(text: &str) -> Result<Vec<u8>> {
    let lines =
        text.trim_start_matches('\u{feff}').lines().map(|line| line.split([';', '/']).next().unwrap_or(line).trim());
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    let version = lines.next().and_then(|(_, line)| version(line));
    let version = version.ok_or_else(|| error!(Invalid, "the text does not start with a version such as vs_2_0"))?;
    let mut encoder = Encoder::new(version);
    for (number, line) in lines {
        let instruction = instruction(&line.to_ascii_lowercase(), version);
        encoder.push(&instruction.ok_or_else(|| error!(Invalid, "line {number} is no {version} instruction: {line}"))?);
    }
    Ok(encoder.finish())
}

fn version(text: &str) -> Option<Version> {
    let [stage @ ("vs" | "ps"), major, minor] = text.split(['_', '.']).collect::<Vec<_>>()[..] else { return None };
    let minor = match minor {
        "x" => 1,
        "sw" => 255,
        _ => minor.parse().ok()?,
    };
    Some(Version { pixel: stage == "ps", major: major.parse().ok()?, minor })
}

fn instruction(line: &str, version: Version) -> Option<Instruction> {
    let (coissue, line) = line.strip_prefix('+').map_or((false, line), |rest| (true, rest.trim_start()));
    let (predicate, line) = match line.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((predicate, rest)) => (Some(src(predicate)?), rest.trim_start()),
        None => (None, line),
    };
    let (word, operands) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let operands = operands.replace(char::is_whitespace, "");
    let operands: Vec<_> = operands.split_terminator(',').collect();
    let mut suffixes = word.split('_');
    let (name, control) = match suffixes.next()? {
        "texldp" => ("texld", Instruction::PROJECT),
        "texldb" => ("texld", Instruction::BIAS),
        name => (name, 0),
    };
    let count = |opcode: Opcode| usize::from(opcode.has_dst()) + opcode.sources(version) + opcode.literals();
    let opcode = Opcode::all().find(|&opcode| opcode.name(version) == name && count(opcode) == operands.len())?;

    let mut operands = operands.into_iter();
    let dst = if opcode.has_dst() { dst(operands.next()?)? } else { Dst::default() };
    let mut instruction = Instruction { opcode, control, coissue, predicate, ..Instruction::declare(dst, None) };
    for (i, text) in operands.enumerate() {
        match opcode {
            Opcode::Def => instruction.literal[i] = text.parse::<f32>().ok()?.to_bits(),
            Opcode::DefI => instruction.literal[i] = text.parse::<i32>().ok()?.cast_unsigned(),
            Opcode::DefB => instruction.literal[i] = text.parse::<bool>().ok()?.into(),
            _ => instruction.src[i] = src(text)?,
        }
    }
    suffixes.try_for_each(|text| suffix(text, &mut instruction))?;
    Some(instruction)
}

fn suffix(text: &str, instruction: &mut Instruction) -> Option<()> {
    let dst = &mut instruction.dst;
    if let Some((flag, _)) = Dst::FLAG_NAMES.iter().find(|row| row.1 == text) {
        dst.flags |= flag;
    } else if let Some(&(test, _)) = Test::NAMES.iter().find(|row| row.1 == text) {
        instruction.control = test as u8;
    } else if let Some(shift) = ["d8", "d4", "d2", "x1", "x2", "x4", "x8"].iter().position(|&name| name == text) {
        dst.shift = shift as i8 - 3;
    } else if dst.reg.file == File::Sampler {
        let dimensions = [SamplerDimension::D2, SamplerDimension::Cube, SamplerDimension::Volume];
        let dimension = dimensions[DIMENSIONS.iter().position(|&name| name == text)?];
        instruction.literal = Instruction::declare_sampler(*dst, dimension).literal;
    } else {
        let semantic = Semantic::from_name(text).filter(|_| instruction.opcode == Opcode::Dcl)?;
        instruction.literal = Instruction::declare(*dst, Some(semantic)).literal;
    }
    Some(())
}

fn dst(text: &str) -> Option<Dst> {
    let (reg, relative, components) = register(text)?;
    Some(Dst { relative, ..Dst::new(reg, components.iter().fold(0, |mask, component| mask | 1 << component)) })
}

fn src(text: &str) -> Option<Src> {
    // Later rows have the longer spellings.
    let &(modifier, before, after) =
        Modifier::NAMES.iter().rev().filter(|row| text.starts_with(row.1)).find(|row| text.contains(row.2))?;
    let (reg, relative, components) = register(&text[before.len()..].replacen(after, "", 1))?;
    let last = *components.last()?;
    let swizzle = Swizzle::new(std::array::from_fn(|i| components.get(i).copied().unwrap_or(last)));
    Some(Src { reg, swizzle, modifier, relative })
}

/// Reads `c4[a0.x].xy` or `c[a0.x+4].xy`.
fn register(text: &str) -> Option<(Reg, Option<Relative>, Vec<u8>)> {
    let (name, rest) = text.split_at(text.find(['[', '.']).unwrap_or(text.len()));
    let (address, rest) = rest.strip_prefix('[').map_or(Some(("", rest)), |rest| rest.split_once(']'))?;
    let (mut reg, mut relative) = (Reg::from_name(name)?, None);
    for term in address.split_terminator('+') {
        match term.strip_prefix("a0.") {
            Some(letter) => relative = Some(Relative::Address(component(letter.parse().ok()?)?)),
            None if term == "al" => relative = Some(Relative::Loop),
            None => reg.index = reg.index.checked_add(term.parse().ok()?)?,
        }
    }
    // A token has 11 bits for the number, and `c#` has four banks.
    if reg.index >= 2048 && !reg.exists() {
        return None;
    }
    let letters = if rest.is_empty() { "xyzw" } else { rest.strip_prefix('.').filter(|letters| letters.len() <= 4)? };
    Some((reg, relative, letters.chars().map(component).collect::<Option<_>>()?))
}

fn component(letter: char) -> Option<u8> {
    COMPONENTS.iter().position(|&name| name == letter).or("rgba".find(letter)).map(|i| i as u8)
}
