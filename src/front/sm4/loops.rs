//! Looks ahead through a loop for the registers that it writes, and for the type that each is left with.
//!
//! The builder needs a loop's phis before its body. A wrong guess at a type costs two casts, and is never unsafe.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Translator;
use super::flow::starts_routine;
use super::operand::{is_modified, written};
use crate::error::{Result, bail};
use crate::format::sm4::{File, Instruction, Opcode, Operand, fields};
use crate::ir::{Label, Scalar, Var, components};

#[derive(Default)]
pub(super) struct Scan {
    /// The variables that the open loops write. Each loop has those from where it began.
    log: Vec<Var>,
    /// For each variable, the type of its last write so far.
    types: Vec<Option<Scalar>>,
    /// For the loops that were scanned and are not yet built, by their place: what they carry, as a part of `carried`.
    ahead: BTreeMap<usize, Range<usize>>,
    carried: Vec<(Var, Scalar)>,
}

/// A loop whose end the scan has not reached.
struct OpenLoop {
    start: usize,
    log_start: usize,
    calls: bool,
}

impl Scan {
    fn note(&mut self, var: Var, scalar: Scalar) {
        let index = var.0 as usize;
        if index >= self.types.len() {
            self.types.resize(index + 1, None);
        }
        self.types[index] = Some(scalar);
        self.log.push(var);
    }

    /// Records what a loop carries, and leaves that in the log, once each, for the loop around it. Gives how much.
    fn close(&mut self, open: &OpenLoop) -> usize {
        let first = self.carried.len();
        for var in self.log.drain(open.log_start..) {
            self.carried.extend(self.types[var.0 as usize].take().map(|scalar| (var, scalar)));
        }
        for at in first..self.carried.len() {
            let (var, scalar) = self.carried[at];
            self.note(var, scalar);
        }
        self.ahead.insert(open.start, first..self.carried.len());
        self.carried.len() - first
    }
}

impl Translator<'_> {
    /// Opens the loop whose `loop` instruction is at `start`.
    pub(super) fn begin_loop(&mut self, start: usize) -> Result<Label> {
        if !self.loops.ahead.contains_key(&start) {
            self.scan_nest(start)?;
        }
        let carried = self.loops.ahead.remove(&start).unwrap_or_default();
        Ok(self.b.begin_loop(self.loops.carried[carried].iter().copied()))
    }

    /// Scans the loop at `start` and, in the same pass, all those inside it.
    fn scan_nest(&mut self, start: usize) -> Result<()> {
        let code = &self.program.instructions;
        let mut open: Vec<OpenLoop> = Vec::new();
        for (at, instruction) in (start..).zip(&code[start..]).take_while(|(_, next)| !starts_routine(next.opcode)) {
            self.scan(instruction)?;
            match (instruction.opcode, open.last_mut()) {
                (Opcode::Loop, _) => open.push(OpenLoop { start: at, log_start: self.loops.log.len(), calls: false }),
                (Opcode::Call | Opcode::CallC | Opcode::FCall, Some(innermost)) if !innermost.calls => {
                    innermost.calls = true;
                    self.spend(code.len())?;
                    let mut subroutines = code.iter().skip_while(|instruction| instruction.opcode != Opcode::Label);
                    subroutines.try_for_each(|instruction| self.scan(instruction))?;
                }
                (Opcode::EndLoop, Some(innermost)) => {
                    let count = self.loops.close(innermost);
                    self.spend(count)?;
                    open.pop();
                }
                _ => {}
            }
            if open.is_empty() {
                self.loops.log.drain(..).for_each(|var| self.loops.types[var.0 as usize] = None);
                return Ok(());
            }
        }
        bail!(Invalid, "a loop has no end")
    }

    fn scan(&mut self, instruction: &Instruction) -> Result<()> {
        self.spend(1)?;
        let (info, operands) = (instruction.opcode.info(), self.program.operands(instruction));
        for (destination, &letter) in operands[..info.destinations].iter().zip(info.operands) {
            let (first, registers) = match destination.file {
                File::Temp => (self.temp(destination), 1),
                File::Output if destination.relative[0].is_some() => (Ok(self.io.outputs()), super::io::REGISTERS),
                File::IndexableTemp => match (self.short_array(destination), destination.words[1] as usize) {
                    (Some((first, len)), _) if destination.relative[1].is_some() => (Ok(first), len),
                    (Some((first, len)), register) if register < len => (Ok(first.nth(4 * register)), 1),
                    _ => continue,
                },
                File::Null | File::Uav | File::Shared => continue,
                _ => (self.io.output(destination), 1),
            };
            self.spend(registers - 1)?;
            let first = first.map_err(|error| error.at(instruction.offset as usize))?;
            for component in components(written(destination)) {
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
        moved.iter().find_map(|source| {
            let register = match (source.file, self.short_array(source)) {
                _ if is_modified(source) => return Some(Scalar::F32),
                (File::Immediate, _) => return None,
                (File::Temp, _) => self.temp(source).ok()?,
                (_, Some((first, len))) => first.nth(4 * (source.words[1] as usize).min(len - 1)),
                _ => return Some(Scalar::F32),
            };
            self.type_so_far(register.nth(source.select.swizzle()[component].into()))
        })
    }

    fn type_so_far(&self, var: Var) -> Option<Scalar> {
        let before_loop = || self.b.lane_scalar(self.b.get_lane(var));
        // What is a boolean now may be any number later.
        let scalar = self.loops.types.get(var.0 as usize).copied().flatten().or_else(before_loop)?;
        Some(if scalar == Scalar::F32 { scalar } else { Scalar::I32 })
    }
}
