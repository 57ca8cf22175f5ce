//! Looks ahead through a loop for the registers that it writes, and for the type that each is left with.
//!
//! The builder needs a loop's phis before its body. A wrong guess at a type costs two casts, and is never unsafe.

use super::Translator;
use super::flow::starts_routine;
use super::operand::{is_modified, written};
use crate::error::Result;
use crate::format::sm4::{File, Instruction, Opcode, Operand, fields};
use crate::ir::{Label, Scalar, Var};

#[derive(Default)]
pub(super) struct Scan {
    written: Vec<Var>,
    /// For each variable, the type of its last write in the loop.
    types: Vec<Option<Scalar>>,
}

impl Scan {
    fn note(&mut self, var: Var, scalar: Scalar) {
        let index = var.0 as usize;
        if index >= self.types.len() {
            self.types.resize(index + 1, None);
        }
        if self.types[index].replace(scalar).is_none() {
            self.written.push(var);
        }
    }
}

impl Translator<'_> {
    /// Opens the loop whose `loop` instruction is at `start`.
    pub(super) fn begin_loop(&mut self, start: usize) -> Result<Label> {
        let code = &self.program.instructions;
        let (mut depth, mut calls) = (0, false);
        for instruction in code[start..].iter().take_while(|instruction| !starts_routine(instruction.opcode)) {
            match instruction.opcode {
                Opcode::Loop => depth += 1,
                Opcode::EndLoop if depth == 1 => break,
                Opcode::EndLoop => depth -= 1,
                Opcode::Call | Opcode::CallC | Opcode::FCall => calls = true,
                _ => {}
            }
            self.scan(instruction)?;
        }
        if calls {
            self.spend(code.len())?;
            let mut subroutines = code.iter().skip_while(|instruction| instruction.opcode != Opcode::Label);
            subroutines.try_for_each(|instruction| self.scan(instruction))?;
        }
        self.spend(self.loops.written.len())?;
        let Scan { written, types } = &mut self.loops;
        let label = self.b.begin_loop(written.iter().map(|&var| (var, types[var.0 as usize].unwrap_or(Scalar::I32))));
        written.drain(..).for_each(|var| types[var.0 as usize] = None);
        Ok(label)
    }

    fn scan(&mut self, instruction: &Instruction) -> Result<()> {
        self.spend(1)?;
        let (info, operands) = (instruction.opcode.info(), self.program.operands(instruction));
        for (destination, &letter) in operands[..info.destinations].iter().zip(info.operands) {
            let (first, registers) = match destination.file {
                File::Temp => (self.temp(destination), 1),
                File::Output if destination.relative[0].is_some() => (Ok(self.io.outputs()), super::io::REGISTERS),
                File::Null | File::IndexableTemp | File::Uav | File::Shared => continue,
                _ => (self.io.output(destination), 1),
            };
            self.spend(registers - 1)?;
            let first = first.map_err(|error| error.at(instruction.offset as usize))?;
            for component in (0..4).filter(|component| written(destination) >> component & 1 != 0) {
                let scalar = match letter {
                    b'f' => Some(Scalar::F32),
                    b'_' => self.untyped_result(instruction, operands, component),
                    _ => Some(Scalar::I32),
                };
                for var in (0..registers).map(|register| first.nth(4 * register + component)) {
                    self.loops.note(var, scalar.or(self.type_so_far(var)).unwrap_or(Scalar::I32));
                }
            }
        }
        Ok(())
    }

    /// A guess at what a move or a load leaves in `component`. A constant suits any type.
    fn untyped_result(&self, instruction: &Instruction, operands: &[Operand], component: usize) -> Option<Scalar> {
        let moved = match instruction.opcode {
            _ if instruction.has(fields::SATURATE) => return Some(Scalar::F32),
            Opcode::Mov => &operands[1..],
            Opcode::MovC | Opcode::SwapC => &operands[operands.len() - 2..],
            Opcode::LdRaw | Opcode::LdStructured => return Some(Scalar::I32),
            _ => return Some(Scalar::F32),
        };
        moved.iter().find_map(|source| match self.temp(source) {
            _ if is_modified(source) => Some(Scalar::F32),
            Ok(temp) if source.file == File::Temp => {
                self.type_so_far(temp.nth(source.select.swizzle()[component].into()))
            }
            _ => (source.file != File::Immediate).then_some(Scalar::F32),
        })
    }

    fn type_so_far(&self, var: Var) -> Option<Scalar> {
        let before_loop = || self.b.lane_scalar(self.b.get_lane(var));
        // What is a boolean now may be any number later.
        let scalar = self.loops.types.get(var.0 as usize).copied().flatten().or_else(before_loop)?;
        Some(if scalar == Scalar::F32 { scalar } else { Scalar::I32 })
    }
}
