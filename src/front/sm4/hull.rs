//! Hull shaders, whose phases become one function:
//!
//! ```text
//! the control point phase, or a copy of the input
//! barrier                      if a later phase reads the output control points
//! if this is invocation 0 { each instance of each fork and join phase, in order }
//! ```

use super::Translator;
use super::io::Bank;
use crate::error::{Result, ensure};
use crate::format::sm4::{File, Instruction, Opcode};
use crate::ir::{Builtin, Op, Type, Value, barrier};

/// Each instance writes a component of its own, and there are no more than these.
const MAX_INSTANCES: u32 = 128;

fn starts_phase(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, Opcode::HsControlPointPhase | Opcode::HsForkPhase | Opcode::HsJoinPhase)
}

impl Translator<'_> {
    pub(super) fn hull_shader(&mut self) -> Result<()> {
        let program = self.program;
        let code = &program.instructions;
        let next_phase = |from: usize| code[from..].iter().position(starts_phase).map_or(code.len(), |i| from + i);
        let mut start = next_phase(0);
        self.declare_all(0..start)?;

        let invocation = self.b.system_value(Builtin::InvocationId);
        if code.get(start).is_some_and(|marker| marker.opcode == Opcode::HsControlPointPhase) {
            let end = next_phase(start + 1);
            self.declare_all(start..end)?;
            self.inline(start + 1)?;
            start = end;
        } else {
            self.io.passes_through = true;
            self.copy_inputs(invocation);
        }
        self.flush(Bank::Output(0), invocation);

        let mut operands = code[start..].iter().flat_map(|instruction| program.operands(instruction));
        if !self.io.passes_through && operands.any(|operand| operand.file == File::OutputControlPoint) {
            self.b.emit(Op::Barrier, Type::VOID, barrier::THREADS, []);
        }

        self.io.output_bank = Bank::Patch;
        let is_first = self.b.op_imm(Op::IEq, invocation, 0);
        self.b.begin_if(is_first);
        while start < code.len() {
            let end = next_phase(start + 1);
            self.patch_phase(start..end).map_err(|error| error.at(code[start].offset as usize))?;
            start = end;
        }
        self.flush(Bank::Patch, Value::NONE);
        self.b.end();
        Ok(())
    }

    fn patch_phase(&mut self, phase: std::ops::Range<usize>) -> Result<()> {
        let code = &self.program.instructions[phase.clone()];
        ensure!(code[0].opcode != Opcode::HsControlPointPhase, Invalid, "the control point phase is not the first");
        self.declare_all(phase.clone())?;
        let is_count =
            |dcl: &&Instruction| matches!(dcl.opcode, Opcode::DclHsForkInstanceCount | Opcode::DclHsJoinInstanceCount);
        let count =
            code.iter().find(is_count).and_then(|dcl| self.program.literals(dcl).first()).map_or(1, |&count| count);
        ensure!(count <= MAX_INSTANCES, Invalid, "a phase has {count} instances, more than {MAX_INSTANCES}");
        (0..count.max(1)).try_for_each(|instance| {
            self.phase_instance = self.b.u32(instance);
            self.inline(phase.start + 1)
        })
    }
}
