//! Walks the code: branches, loops, and calls, which are inlined.

use super::arithmetic::X;
use super::registers::{self, INPUTS, OUTPUTS};
use super::{Reader, ensure_length};
use crate::error::{Result, bail, ensure, error};
use crate::format::sm1::{File, Instruction, Opcode};
use crate::ir::{Label, Op, Scalar, Type, Value, Var, components};

/// D3D9 itself allows 24 branches, 4 loops and 4 calls.
const MAX_DEPTH: usize = 64;
const MAX_ITERATIONS: u64 = 255;

/// Something that is open.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    Then,
    Else,
    /// `left` counts down, and the variable after it is `aL`. A `rep` has no `step`.
    Loop {
        label: Label,
        left: Var,
        step: Option<Value>,
    },
    /// `exit` is there if the body can return early.
    Call {
        start: usize,
        resume: usize,
        conditional: bool,
        exit: Option<Label>,
    },
}

/// For each register that can be written, a mask of components.
type Written = [u8; INPUTS];

/// What must be known of the whole code before any of it is read.
struct Outline {
    /// By label, where each subroutine starts, or 0.
    starts: Vec<usize>,
    /// What all subroutines together write.
    written: Written,
    has_nested_return: bool,
}

impl Outline {
    fn of(code: &[Instruction]) -> Self {
        let mut outline = Self { starts: Vec::new(), written: [0; INPUTS], has_nested_return: false };
        let mut depth = 0;
        for (at, instruction) in code.iter().enumerate() {
            depth += nesting(instruction.opcode);
            match instruction.opcode {
                Opcode::Ret => outline.has_nested_return |= depth != 0,
                Opcode::Label => {
                    let label = usize::from(instruction.src[0].reg.index);
                    outline.starts.resize(outline.starts.len().max(label + 1), 0);
                    (outline.starts[label], depth) = (at + 1, 0);
                }
                _ if !outline.starts.is_empty() => note_write(&mut outline.written, instruction),
                _ => {}
            }
        }
        outline
    }

    /// What the loop whose body starts `code` writes.
    fn loop_writes(&self, code: &[Instruction]) -> Written {
        let (mut written, mut depth) = ([0; INPUTS], 0);
        for instruction in code {
            depth += nesting(instruction.opcode);
            match instruction.opcode {
                _ if depth < 0 => break,
                Opcode::Label => break,
                Opcode::Call | Opcode::CallNz => {
                    written.iter_mut().zip(self.written).for_each(|(all, more)| *all |= more)
                }
                _ => note_write(&mut written, instruction),
            }
        }
        written
    }
}

fn nesting(opcode: Opcode) -> i32 {
    match opcode {
        Opcode::If | Opcode::IfC | Opcode::Loop | Opcode::Rep => 1,
        Opcode::EndIf | Opcode::EndLoop | Opcode::EndRep => -1,
        _ => 0,
    }
}

fn note_write(written: &mut Written, Instruction { dst, .. }: &Instruction) {
    if dst.relative.is_some() {
        written[OUTPUTS..][..16].iter_mut().for_each(|mask| *mask |= dst.mask);
    } else if let Some(slot) = registers::slot(dst.reg) {
        written[slot] |= dst.mask;
    }
}

impl Reader<'_> {
    pub(super) fn run(&mut self, code: &[Instruction]) -> Result<()> {
        let outline = Outline::of(code);
        let main = outline.has_nested_return.then(|| self.b.begin_block());
        let (mut at, mut count) = (0, 0);
        loop {
            ensure_length(count)?;
            count += 1;
            let inside = matches!(self.frames.last(), Some(Frame::Then | Frame::Else | Frame::Loop { .. }));
            match code.get(at) {
                Some(instruction) if instruction.opcode == Opcode::Ret && inside => {
                    let exit = self.frames.iter().rev().find_map(|frame| match frame {
                        Frame::Call { exit, .. } => *exit,
                        _ => None,
                    });
                    exit.or(main).into_iter().for_each(|exit| self.b.exit(exit));
                    at += 1;
                }
                Some(instruction) if !matches!(instruction.opcode, Opcode::Ret | Opcode::Label) => {
                    let next = self.step(code, at, &outline).and_then(|next| self.b.check().map(|()| next));
                    at = next.map_err(|error| error.at(instruction.offset))?;
                }
                last => match self.frames.pop() {
                    None => break,
                    Some(Frame::Call { resume, conditional, exit, .. }) => {
                        (0..usize::from(conditional) + usize::from(exit.is_some())).for_each(|_| self.b.end());
                        at = resume;
                    }
                    Some(_) => {
                        let offset = last.or(code.last()).map_or(0, |last| last.offset);
                        return Err(error!(Invalid, "an if or a loop is not closed").at(offset));
                    }
                },
            }
        }
        if main.is_some() {
            self.b.end();
        }
        Ok(())
    }

    /// Reads the instruction at `at`, and gives the place of the next.
    #[inline]
    fn step(&mut self, code: &[Instruction], at: usize, outline: &Outline) -> Result<usize> {
        use Opcode::*;
        let instruction = &code[at];
        match instruction.opcode {
            If | IfC => {
                let condition = self.branch_condition(instruction)?;
                self.open(Frame::Then)?;
                self.b.begin_if(condition);
            }
            Else | EndIf | EndLoop | EndRep => self.close(instruction.opcode)?,
            Loop | Rep => self.begin_loop(instruction, outline.loop_writes(&code[at + 1..]))?,
            Break | BreakC | BreakP => {
                let innermost = self.frames.iter().rfind(|frame| !matches!(frame, Frame::Then | Frame::Else));
                let Some(&Frame::Loop { label, .. }) = innermost else { bail!(Invalid, "a break is outside a loop") };
                let condition = self.branch_condition(instruction)?;
                self.b.exit_if(condition, label);
            }
            Call | CallNz => return self.call(instruction, at + 1, outline),
            _ => {
                let partner = code.get(at + 1).filter(|next| next.coissue && self.version.is_ps_1());
                self.execute(instruction, partner)?;
                return Ok(at + 1 + usize::from(partner.is_some()));
            }
        }
        Ok(at + 1)
    }

    fn branch_condition(&mut self, instruction: &Instruction) -> Result<Value> {
        let own = match instruction.opcode {
            Opcode::IfC | Opcode::BreakC => self.test(instruction, X)?,
            Opcode::If | Opcode::BreakP => self.condition(&instruction.src[0], X)?,
            Opcode::CallNz => self.condition(&instruction.src[1], X)?,
            _ => self.b.bool(true),
        };
        let Some(predicate) = &instruction.predicate else { return Ok(own) };
        self.condition(predicate, X).map(|predicate| self.b.op(Op::And, [own, predicate]))
    }

    fn open(&mut self, frame: Frame) -> Result<()> {
        ensure!(self.frames.len() < MAX_DEPTH, Limit, "branches, loops and calls nest more than {MAX_DEPTH} deep");
        self.frames.push(frame);
        Ok(())
    }

    fn close(&mut self, opcode: Opcode) -> Result<()> {
        match (opcode, self.frames.pop()) {
            (Opcode::Else, Some(Frame::Then)) => {
                self.frames.push(Frame::Else);
                self.b.begin_else();
                return Ok(());
            }
            (Opcode::EndIf, Some(Frame::Then | Frame::Else))
            | (Opcode::EndRep, Some(Frame::Loop { step: None, .. })) => {}
            (Opcode::EndLoop, Some(Frame::Loop { left, step: Some(step), .. })) => {
                let counter = self.b.get(left.nth(1), Type::I32);
                let counter = self.b.op(Op::IAdd, [counter, step]);
                self.b.set(left.nth(1), counter);
            }
            _ => bail!(Invalid, "{} closes nothing", opcode.name(self.version)),
        }
        self.b.end();
        Ok(())
    }

    fn begin_loop(&mut self, instruction: &Instruction, written: Written) -> Result<()> {
        let has_counter = instruction.opcode == Opcode::Loop;
        let src = instruction.src[usize::from(has_counter)];
        let control = self.integer_constant(src.reg)?;
        let [count, start, step] =
            [0, 1, 2].map(|i| self.b.scalar(control[usize::from(src.swizzle.get(i))], Scalar::I32));
        let (left, count) = (self.b.variables(2), self.b.op_imm(Op::UMin, count, MAX_ITERATIONS));
        self.b.set(left, count);
        self.b.set(left.nth(1), start);

        let first = self.registers;
        let registers = written.into_iter().enumerate().flat_map(|(slot, mask)| {
            components(mask).map(move |i| (first.nth(4 * slot + i), registers::scalar_of(slot)))
        });
        let counters = (0..=usize::from(has_counter)).map(|i| (left.nth(i), Scalar::I32));
        let label = self.b.begin_loop(counters.chain(registers));
        let count = self.b.get(left, Type::I32);
        let (done, count) = (self.b.op_imm(Op::IEq, count, 0), self.b.op_imm(Op::ISub, count, 1));
        self.b.exit_if(done, label);
        self.b.set(left, count);
        self.open(Frame::Loop { label, left, step: has_counter.then_some(step) })
    }

    /// `aL` of the innermost `loop`, which may be a caller's.
    pub(super) fn loop_counter(&mut self) -> Value {
        match self.frames.iter().rfind(|frame| matches!(frame, Frame::Loop { step: Some(_), .. })) {
            Some(Frame::Loop { left, .. }) => self.b.get(left.nth(1), Type::I32),
            _ => self.b.u32(0),
        }
    }

    fn call(&mut self, instruction: &Instruction, resume: usize, outline: &Outline) -> Result<usize> {
        let label = instruction.src[0].reg;
        let start =
            outline.starts.get(usize::from(label.index)).filter(|&&start| start != 0 && label.file == File::Label);
        let Some(&start) = start else { bail!(Invalid, "there is no subroutine {label}") };
        let is_open =
            self.frames.iter().any(|frame| matches!(frame, Frame::Call { start: open, .. } if *open == start));
        ensure!(!is_open, Invalid, "the subroutine {label} calls itself");
        let conditional = instruction.opcode == Opcode::CallNz || instruction.predicate.is_some();
        if conditional {
            self.branch_condition(instruction).map(|condition| self.b.begin_if(condition))?;
        }
        let exit = outline.has_nested_return.then(|| self.b.begin_block());
        self.open(Frame::Call { start, resume, conditional, exit })?;
        Ok(start)
    }
}
