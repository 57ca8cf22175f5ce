//! D3D9 tokens to IR.
//!
//! Every register is four variables. Inputs are loaded at the start and outputs stored at the end, where the
//! fixed-function state is applied. Subroutines are inlined.

mod arithmetic;
mod constants;
mod flow;
mod io;
mod registers;
mod state;
mod texture;

use crate::error::{Result, ensure};
use crate::format::sm1::{Instruction, Opcode, Program, Signature, Version};
use crate::ir::{Builder, Entry, Lane, Op, Packing, Scalar, Value, Var};
use crate::options::D3d9Options;

/// The most instructions in a shader, with each call counted in full.
const MAX_INSTRUCTIONS: usize = 1 << 18;

/// The four components of a register.
type Lanes = [Lane; 4];

struct Reader<'a> {
    b: &'a mut Builder,
    options: &'a D3d9Options,
    version: Version,
    signature: &'a Signature,
    /// The first variable of the registers.
    registers: Var,
    constants: constants::Constants<'a>,
    /// The texture and the sampler of each `s#` that has been used.
    handles: [[Value; 2]; 16],
    /// The open branches, loops and calls.
    frames: Vec<flow::Frame>,
}

/// What the front end keeps from one shader to the next. All of it is emptied before use.
#[derive(Default)]
pub(crate) struct Memory {
    code: Vec<Instruction>,
    signature: Signature,
    definitions: constants::Definitions,
}

pub(crate) fn translate(bytecode: &[u8], memory: &mut Memory, options: &D3d9Options, b: &mut Builder) -> Result<()> {
    let (program, Memory { code, signature, definitions }) = (Program::parse(bytecode)?, memory);
    let (version, mut decoder) = (program.version, program.decoder());
    code.clear();
    signature.clear();
    definitions.clear();
    for count in 0.. {
        // Decoded in place, because an instruction is large. What is no code is taken off again.
        let at = code.len();
        code.push(Instruction::default());
        let instruction = &mut code[at];
        if !decoder.next(instruction)? {
            code.pop();
            break;
        }
        ensure_length(count)?;
        signature.add(instruction, version)?;
        match instruction.opcode {
            Opcode::Def | Opcode::DefI | Opcode::DefB => definitions.add(instruction, version)?,
            Opcode::Dcl | Opcode::Nop | Opcode::Phase => {}
            _ => continue,
        }
        code.pop();
    }

    (b.module.stage, b.module.model) = (version.stage(), version.model());
    b.begin_entry(Entry { stage: version.stage(), ..Entry::default() });
    let registers = b.variables(4 * registers::COUNT);
    let (constants, handles, frames) = (constants::Constants::new(definitions), Default::default(), Vec::new());
    let mut reader = Reader { b, options, version, signature, registers, constants, handles, frames };
    reader.load_inputs()?;
    reader.run(code)?;
    reader.store_outputs()?;
    b.end_entry()
}

fn ensure_length(count: usize) -> Result<()> {
    ensure!(
        count < MAX_INSTRUCTIONS,
        Limit,
        "the shader has more than {MAX_INSTRUCTIONS} instructions, counting calls"
    );
    Ok(())
}

impl Reader<'_> {
    /// The components of `value`; the last stands for those that it lacks.
    #[inline]
    fn lanes(&self, value: Value) -> Lanes {
        self.b.lanes(value)
    }

    /// The `lanes` in `mask`, as one value.
    #[inline]
    fn pack(&mut self, lanes: Lanes, mask: u8, scalar: Scalar) -> Value {
        self.b.pack(lanes, mask, scalar)
    }

    /// The reverse of [`pack`](Self::pack). The lanes outside `mask` hold any of the others.
    #[inline]
    fn unpack(&self, value: Value, mask: u8) -> Lanes {
        Packing::of(mask).unpack(self.b.lanes(value))
    }

    fn saturate(&mut self, lanes: Lanes, mask: u8) -> Lanes {
        let value = self.pack(lanes, mask, Scalar::F32);
        let value = self.b.op(Op::Saturate, [value]);
        self.unpack(value, mask)
    }

    fn floats(&mut self, numbers: [f32; 4]) -> Lanes {
        numbers.map(|number| {
            let value = self.b.f32(number);
            self.b.lane(value, 0)
        })
    }

    /// `number` in each component of a value like `like`.
    fn like(&mut self, like: Value, number: f32) -> Value {
        self.b.constant(self.b.ty(like).with(Scalar::F32), number.to_bits().into())
    }

    fn with(&mut self, op: Op, a: Value, number: f32) -> Value {
        self.b.op_imm(op, a, number.to_bits().into())
    }

    /// Runs an instruction that is no flow control, and `partner`, which is co-issued with it.
    fn execute(&mut self, instruction: &Instruction, partner: Option<&Instruction>) -> Result<()> {
        let result = self.compute(instruction)?;
        if let Some(partner) = partner {
            let result = self.compute(partner).and_then(|result| self.write(partner, result));
            result.map_err(|error| error.at(partner.offset))?;
        }
        self.write(instruction, result)
    }
}
