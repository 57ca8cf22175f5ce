//! Control flow. A phi is a temp that is taken where its region opens, and written on each edge.

use std::collections::BTreeSet;

use super::temps::component;
use super::{Words, Writer};
use crate::Stage;
use crate::error::{Result, bail, ensure, error};
use crate::format::sm4::{File, Opcode, Operand, Select, fields};
use crate::ir::{Inst, Op, Scalar, Value, barrier};

/// Direct3D's limit.
const MAX_DEPTH: usize = 64;

struct Region {
    op: Op,
    start: usize,
    end: usize,
    /// How many edges have reached its end.
    exits: usize,
    /// It is an `if` without an `else`.
    can_be_skipped: bool,
}

#[derive(Default)]
pub(super) struct Flow {
    open: Vec<Region>,
    has_left: bool,
}

impl Writer<'_> {
    fn needed_phis(&self, join: usize) -> Vec<Value> {
        self.module.phis(join).filter(|phi| self.usage.is_needed(phi.index())).collect()
    }

    fn allocate_phis(&mut self, join: usize) -> Result<()> {
        for phi in self.needed_phis(join) {
            let is_double = self.module[phi].ty.scalar() == Scalar::F64;
            let words = self.allocate(1 + usize::from(is_double), is_double);
            self.temps.keep(&words, self.usage.last_use(phi.index()));
            self.values[phi.index()] = words;
            self.temps.check()?;
        }
        Ok(())
    }

    /// Gives the phis at `join` their inputs on one edge; `None` is the last.
    fn take_edge(&mut self, join: usize, edge: Option<usize>) {
        let (mut to, mut from) = (Words::new(), Words::new());
        for phi in self.needed_phis(join) {
            let (inputs, scalar) = (self.module.phi_inputs(&self.module[phi]), self.module[phi].ty.scalar());
            let lane = inputs[edge.unwrap_or(inputs.len() - 1)];
            let words = self.words(phi);
            match self.module.lane_constant(lane, scalar) {
                Some(bits) => {
                    let bits = if scalar == Scalar::Bool { bits.wrapping_neg() } else { bits };
                    from.extend((0..words.len()).map(|i| Operand::scalar((bits >> (32 * i)) as u32)));
                }
                None if scalar == Scalar::Bool && self.module[lane.value()].ty.scalar() != scalar => {
                    let number = self.component_words(lane.value(), lane.component());
                    from.extend(self.calculate(Opcode::INe, &[&number, &[Operand::scalar(0)]]));
                }
                None => from.extend(self.component_words(lane.value(), lane.component())),
            }
            to.extend(words);
        }
        // The moves happen at once, so a phi that is also an input is set aside first.
        let place = |word: &Operand| (word.words[0], component(word));
        let written: BTreeSet<_> = to.iter().map(place).collect();
        for (own, word) in to.iter().zip(&mut from) {
            if word.file == File::Temp && place(word) != place(own) && written.contains(&place(word)) {
                *word = self.gathered(&[*word])[0];
            }
        }
        self.copy(&to, &from);
    }

    /// Leaves for the end of the innermost region that is one of `ops`.
    fn leave(&mut self, ops: &[Op]) -> Result<()> {
        if std::mem::replace(&mut self.flow.has_left, true) {
            return Ok(());
        }
        let region = self.flow.open.iter_mut().rfind(|region| ops.contains(&region.op));
        let region = region.ok_or_else(|| error!(Internal, "a jump has no region to leave"))?;
        region.exits += 1;
        let (end, edge) = (region.end, region.exits - 1);
        self.take_edge(end, Some(edge));
        Ok(())
    }

    fn test(&mut self, opcode: Opcode, condition: Value) {
        let words = self.words(condition);
        // The test can do a comparison with zero itself.
        let compared =
            self.sole_definition(&words).and_then(|line| match (line.instruction.opcode, &line.operands[..]) {
                (opcode @ (Opcode::INe | Opcode::IEq), &[_, tested, zero]) if zero == Operand::scalar(0) => {
                    Some((tested, opcode == Opcode::INe))
                }
                _ => None,
            });
        self.lines.pop_if(|_| compared.is_some());
        let (tested, nonzero) = compared.unwrap_or_else(|| (self.source(&words, 1, false), true));
        self.push(opcode, fields::NONZERO.with(nonzero.into()), &[tested], &[]);
    }

    pub(super) fn control(&mut self, at: usize) -> Result<()> {
        let inst = &self.module.insts[at];
        match inst.op {
            Op::Else => {
                self.leave(&[Op::If])?;
                self.emit(Opcode::Else, &[]);
                self.flow.has_left = false;
            }
            Op::Case => {
                ensure!(std::mem::take(&mut self.flow.has_left), Internal, "a case falls through");
                let case = &self.module.cases[inst.imm as usize];
                for &number in &self.module.literals[case.literals.clone()] {
                    self.emit(Opcode::Case, &[Operand::scalar(number)]);
                }
                if case.default {
                    self.emit(Opcode::Default, &[]);
                }
            }
            Op::End => self.close_region()?,
            Op::Break => {
                self.leave(&[Op::Loop, Op::Block, Op::Switch])?;
                self.emit(Opcode::Break, &[]);
            }
            Op::Return => {
                self.emit(Opcode::Ret, &[]);
                self.flow.has_left = true;
            }
            _ => self.open_region(at, inst)?,
        }
        Ok(())
    }

    fn open_region(&mut self, start: usize, inst: &Inst) -> Result<()> {
        ensure!(self.flow.open.len() < MAX_DEPTH, Limit, "control flow is nested more than {MAX_DEPTH} deep");
        let end = self.module.end_of(start);
        let can_be_skipped = inst.op == Op::If && inst.imm as usize == end;
        self.allocate_phis(end)?;
        match inst.op {
            Op::If => {
                if can_be_skipped {
                    // The edge that skips the body has no code of its own.
                    self.take_edge(end, None);
                }
                self.test(Opcode::If, inst.args[0]);
            }
            Op::Loop => {
                self.allocate_phis(start)?;
                self.take_edge(start, Some(0));
                self.emit(Opcode::Loop, &[]);
            }
            // A switch with one case is the cheapest thing that `break` can leave.
            Op::Block => {
                self.emit(Opcode::Switch, &[Operand::scalar(0)]);
                self.emit(Opcode::Default, &[]);
            }
            _ => {
                let selector = self.source(&self.words(inst.args[0]), 1, false);
                self.emit(Opcode::Switch, &[selector]);
                self.flow.has_left = true;
            }
        }
        self.flow.open.push(Region { op: inst.op, start, end, exits: 0, can_be_skipped });
        Ok(())
    }

    fn close_region(&mut self) -> Result<()> {
        let Some(&Region { op, start, .. }) = self.flow.open.last() else { bail!(Internal, "an end has no region") };
        let falls_off = !self.flow.has_left;
        match op {
            Op::If => {
                self.leave(&[op])?;
                self.close_if();
            }
            Op::Loop => {
                if falls_off {
                    self.take_edge(start, None);
                }
                self.emit(Opcode::EndLoop, &[]);
            }
            _ => {
                self.leave(&[op])?;
                if falls_off {
                    self.emit(Opcode::Break, &[]);
                }
                self.emit(Opcode::EndSwitch, &[]);
            }
        }
        self.flow.has_left = self.flow.open.pop().is_some_and(|region| region.exits == 0 && !region.can_be_skipped);
        Ok(())
    }

    /// Writes `endif`, unless the `if` holds only a `break`, which has a conditional form.
    fn close_if(&mut self) {
        if let [.., test, jump] = &mut self.lines[..]
            && (test.instruction.opcode, jump.instruction.opcode) == (Opcode::If, Opcode::Break)
        {
            test.instruction.opcode = Opcode::BreakC;
            self.lines.pop();
        } else {
            self.emit(Opcode::EndIf, &[]);
        }
    }

    /// Ops that have an effect on the thread or its primitive, and no result.
    pub(super) fn effect(&mut self, inst: &Inst) {
        let stream = [Operand::register(File::Stream, &[inst.imm], Select::None)];
        let has_streams = self.module.model.major >= 5;
        match inst.op {
            Op::Discard => self.test(Opcode::Discard, inst.args[0]),
            // The boundary between phases is a hull shader's barrier.
            Op::Barrier if self.module.stage == Stage::Hull && inst.imm == barrier::THREADS => {}
            Op::Barrier => {
                let has = |bit: u32| u32::from(inst.imm & bit != 0);
                let flags = fields::SYNC_THREADS.with(has(barrier::THREADS))
                    | fields::SYNC_SHARED.with(has(barrier::SHARED))
                    | fields::SYNC_UAV_GROUP.with(has(barrier::UAV_GROUP) & !has(barrier::UAV_DEVICE))
                    | fields::SYNC_UAV_GLOBAL.with(has(barrier::UAV_DEVICE));
                self.push(Opcode::Sync, flags, &[], &[]);
            }
            Op::EmitVertex if has_streams => _ = self.emit(Opcode::EmitStream, &stream),
            Op::CutStrip if has_streams => _ = self.emit(Opcode::CutStream, &stream),
            Op::EmitVertex => _ = self.emit(Opcode::Emit, &[]),
            _ => _ = self.emit(Opcode::Cut, &[]),
        }
    }
}
