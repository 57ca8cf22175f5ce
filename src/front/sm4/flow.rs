//! The walk through the code: branches, loops, switches and calls.

use super::Translator;
use super::arithmetic::is_arithmetic;
use super::declare::Declared;
use super::operand::X;
use crate::error::{Result, bail, ensure, error};
use crate::format::sm4::{File, Opcode, Operand, fields};
use crate::ir::{Label, Op, Scalar, Value};

/// Direct3D's own limit. It also stops recursion, which Direct3D forbids.
const MAX_CALL_DEPTH: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    If,
    Loop(Label),
    Switch(Label),
}

#[derive(Default)]
pub(super) struct Flow {
    open: Vec<Region>,
    /// How many of `open` belong to callers.
    base: usize,
    /// What `ret` leaves: a subroutine or a hull shader phase, or else the shader.
    body: Option<Label>,
    call_depth: u32,
    /// The numbers of the `case`s that share the next body, and whether `default` does.
    cases: Vec<u32>,
    default: bool,
}

impl Flow {
    fn innermost(&self, pick: impl Fn(Region) -> Option<Label>, opcode: Opcode) -> Result<Label> {
        let label = self.open[self.base..].iter().rev().find_map(|&region| pick(region));
        label.ok_or_else(|| error!(Invalid, "{opcode} has nothing to leave"))
    }
}

/// Whether `opcode` ends the routine before it.
pub(super) fn starts_routine(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Label | Opcode::HsControlPointPhase | Opcode::HsForkPhase | Opcode::HsJoinPhase)
}

impl Translator<'_> {
    /// Translates the routine whose first instruction is at `start`. Its `ret` leaves `body`, or else the shader.
    pub(super) fn run(&mut self, start: usize, body: Option<Label>) -> Result<()> {
        let caller = (self.flow.base, self.flow.body);
        (self.flow.base, self.flow.body) = (self.flow.open.len(), body);
        let program = self.program;
        for (at, instruction) in program.instructions.iter().enumerate().skip(start) {
            self.instruction = instruction;
            let (opcode, operands) = (instruction.opcode, program.operands(instruction));
            let done = match opcode {
                _ if is_arithmetic(opcode) => {
                    self.set_flags(operands);
                    self.arithmetic(operands)
                }
                _ if starts_routine(opcode) => break,
                Opcode::Ret if self.flow.open.len() == self.flow.base => break,
                Opcode::Call | Opcode::CallC => self.call(operands),
                Opcode::FCall => self.call_interface(&operands[0]),
                _ => self.step(at, operands),
            };
            done.and_then(|()| self.spend(1))
                .and_then(|()| self.b.check())
                .map_err(|error| error.at(instruction.offset as usize))?;
        }
        ensure!(self.flow.open.len() == self.flow.base, Invalid, "the code ends inside an if, a loop or a switch");
        (self.flow.base, self.flow.body) = caller;
        Ok(())
    }

    /// Inlines the routine at `start`.
    pub(super) fn inline(&mut self, start: usize) -> Result<()> {
        ensure!(self.flow.call_depth < MAX_CALL_DEPTH, Limit, "calls are nested more than {MAX_CALL_DEPTH} deep");
        self.spend(1)?;
        self.flow.call_depth += 1;
        let body = self.b.begin_block();
        self.run(start, Some(body))?;
        self.b.end();
        self.flow.call_depth -= 1;
        Ok(())
    }

    pub(super) fn call_label(&mut self, file: File, id: u32) -> Result<()> {
        let Declared::Routine(start) = self.declared.get(file, id)? else {
            bail!(Invalid, "{}{id} is no subroutine", file.name())
        };
        self.inline(start)
    }

    fn call(&mut self, operands: &[Operand]) -> Result<()> {
        let (condition, label) = operands.split_at(operands.len() - 1);
        let condition = self.condition(condition)?;
        self.b.begin_if(condition);
        self.call_label(label[0].file, label[0].words[0])?;
        self.b.end();
        Ok(())
    }

    /// The `_z` or `_nz` test of the operand; true if there is none.
    fn condition(&mut self, operands: &[Operand]) -> Result<Value> {
        let [tested] = operands else { return Ok(self.b.bool(true)) };
        let nonzero = self.read(tested, X, Scalar::Bool)?;
        Ok(if self.instruction.has(fields::NONZERO) { nonzero } else { self.b.op(Op::Not, [nonzero]) })
    }

    // Kept out of `run`, so that nested calls need little stack.
    #[inline(never)]
    fn step(&mut self, at: usize, operands: &[Operand]) -> Result<()> {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        match opcode {
            If => {
                let condition = self.condition(operands)?;
                self.b.begin_if(condition);
                self.flow.open.push(Region::If);
            }
            Else => {
                ensure!(self.flow.open[self.flow.base..].last() == Some(&Region::If), Invalid, "else has no if");
                self.b.begin_else();
            }
            Loop => {
                let label = self.begin_loop(at)?;
                self.flow.open.push(Region::Loop(label));
            }
            Switch => {
                let selector = self.read_int(&operands[0])?;
                self.flow.open.push(Region::Switch(self.b.begin_switch(selector)));
            }
            Case | Default => self.case(at, operands)?,
            EndIf | EndLoop | EndSwitch => {
                let closed = (self.flow.open.len() > self.flow.base).then(|| self.flow.open.pop()).flatten();
                let pairs = matches!(
                    (opcode, closed),
                    (EndIf, Some(Region::If)) | (EndLoop, Some(Region::Loop(_))) | (EndSwitch, Some(Region::Switch(_)))
                );
                ensure!(pairs, Invalid, "{opcode} does not match what is open");
                self.b.end();
            }
            Break | Continue | Ret | Abort => self.jump()?,
            BreakC | ContinueC | RetC => {
                let condition = self.condition(operands)?;
                self.b.begin_if(condition);
                self.jump()?;
                self.b.end();
            }
            Discard => {
                let condition = self.condition(operands)?;
                self.b.discard(condition);
            }
            _ if opcode.is_declaration() => {}
            _ => self.compute(operands)?,
        }
        Ok(())
    }

    fn case(&mut self, at: usize, operands: &[Operand]) -> Result<()> {
        let flow = &mut self.flow;
        ensure!(matches!(flow.open[flow.base..].last(), Some(Region::Switch(_))), Invalid, "a case has no switch");
        match operands {
            [number] if number.file == File::Immediate => flow.cases.push(number.words[0]),
            [] => flow.default = true,
            _ => bail!(Invalid, "a case is not a constant"),
        }
        let next = self.program.instructions.get(at + 1);
        if !next.is_some_and(|next| matches!(next.opcode, Opcode::Case | Opcode::Default)) {
            self.b.begin_case(&flow.cases, std::mem::take(&mut flow.default));
            flow.cases.clear();
        }
        Ok(())
    }

    fn jump(&mut self) -> Result<()> {
        let opcode = self.instruction.opcode;
        let a_loop = |region| if let Region::Loop(label) = region { Some(label) } else { None };
        let breakable = |region| if let Region::Switch(label) = region { Some(label) } else { a_loop(region) };
        match (opcode, self.flow.body) {
            (Opcode::Break | Opcode::BreakC, _) => self.b.exit(self.flow.innermost(breakable, opcode)?),
            (Opcode::Continue | Opcode::ContinueC, _) => self.b.continue_loop(self.flow.innermost(a_loop, opcode)?),
            // It stops the draw under a debugger, and does nothing otherwise.
            (Opcode::Abort, _) => {}
            (_, Some(body)) => self.b.exit(body),
            (_, None) => self.finish(),
        }
        Ok(())
    }
}
