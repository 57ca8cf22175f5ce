//! SM4 and SM5 tokens to IR.
//!
//! Each component of an `r#` or `o#` register is a builder variable, so a move costs nothing and a value keeps the
//! type that it was made with until a use needs another. Only the components that an instruction writes are computed.
//! Subroutines are inlined, and the instances of a hull shader's phases are unrolled.

mod arithmetic;
mod arrays;
mod declare;
mod flow;
mod hull;
mod io;
mod linkage;
mod loops;
pub(crate) mod meanings;
mod memory;
mod operand;
mod ports;
mod shared;
mod texture;

use crate::Stage;
use crate::error::{Result, ensure, error};
use crate::format::container::Container;
use crate::format::sm4::{CHUNK_TAGS, Instruction, Opcode, Operand, Program, fields};
use crate::ir::{Builder, Denormals, Entry, Flags, Value, Var};
use crate::options::Options;

const MAX_TEMPS: u32 = 4096;
/// The most instructions that are visited, counting each inlined copy and each look ahead through a loop.
const MAX_STEPS: usize = 1 << 21;

/// Builds the module for a container with SM4/5 code. `program` only lends its memory.
pub(crate) fn translate(container: Container, program: &mut Program, options: &Options, b: &mut Builder) -> Result<()> {
    let (_, chunk) = container.find(CHUNK_TAGS).ok_or_else(|| error!(Invalid, "the container has no shader code"))?;
    program.decode(chunk)?;
    (b.module.stage, b.module.model) = (program.stage, program.model);
    b.begin_entry(Entry { stage: program.stage, denormals: Denormals::Flush, ..Entry::default() });

    let mut translator = Translator::new(container, program, options, b)?;
    translator.bind_outputs()?;
    if program.stage == Stage::Hull {
        translator.hull_shader()?;
    } else {
        translator.declare_all(0..program.instructions.len())?;
        translator.run(0, None)?;
        translator.finish();
    }
    b.end_entry()
}

struct Translator<'a> {
    b: &'a mut Builder,
    program: &'a Program,
    options: &'a Options,
    /// The instruction that is being translated.
    instruction: &'a Instruction,
    declared: declare::Declarations,
    io: io::Io<'a>,
    flow: flow::Flow,
    loops: loops::Scan,
    /// `r0.x`. The other temps follow it.
    temps: Var,
    temp_count: u32,
    /// Whether all arithmetic is precise, as it is without `refactoringAllowed`.
    precise: bool,
    /// The instance of the hull shader's fork or join phase.
    phase_instance: Value,
    steps: usize,
}

impl<'a> Translator<'a> {
    fn new(container: Container<'a>, program: &'a Program, options: &'a Options, b: &'a mut Builder) -> Result<Self> {
        let counts = program.instructions.iter().filter(|instruction| instruction.opcode == Opcode::DclTemps);
        let temp_count = counts.filter_map(|dcl| program.literals(dcl).first().copied()).max().unwrap_or(0);
        ensure!(temp_count <= MAX_TEMPS, Limit, "the shader has {temp_count} temps, more than {MAX_TEMPS}");
        Ok(Self {
            temps: b.variables(4 * temp_count as usize),
            io: io::Io::new(container, program.stage, b)?,
            b,
            program,
            options,
            instruction: &const { Instruction::new(Opcode::Nop, 0) },
            declared: Default::default(),
            flow: Default::default(),
            loops: Default::default(),
            temp_count,
            precise: true,
            phase_instance: Value::NONE,
            steps: 0,
        })
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        ensure!(self.steps <= MAX_STEPS, Limit, "inlining and loop analysis take more than {MAX_STEPS} steps");
        Ok(())
    }

    /// The first `N` words after the current instruction's operands.
    fn literals<const N: usize>(&self) -> Result<[u32; N]> {
        let words = self.program.literals(self.instruction).first_chunk().copied();
        words.ok_or_else(|| error!(Invalid, "{} is too short", self.instruction.opcode))
    }

    /// Takes the flags of the arithmetic that follows from the current instruction.
    #[inline]
    fn set_flags(&mut self, operands: &[Operand]) {
        let precise = self.precise || self.instruction.has(fields::PRECISE);
        let relaxed = operands.first().is_some_and(|destination| destination.precision != 0);
        self.b.flags = Flags::PRECISE.when(precise) | Flags::RELAXED.when(relaxed);
    }

    /// Translates the current instruction, which is neither a declaration nor control flow.
    #[inline(always)]
    fn compute(&mut self, operands: &[Operand]) -> Result<()> {
        use Opcode::*;
        self.set_flags(operands);
        let opcode = self.instruction.opcode;
        match opcode {
            Nop | DebugBreak => Ok(()),
            Emit | Cut | EmitThenCut | EmitStream | CutStream | EmitThenCutStream => self.emit_or_cut(operands),
            EvalCentroid | EvalSampleIndex | EvalSnapped => self.evaluate(operands),
            Sample | SampleB | SampleC | SampleCLz | SampleD | SampleL | Gather4 | Gather4C | Gather4Po
            | Gather4PoC | SampleClS | SampleBClS | SampleCClS | SampleCLzS | SampleDClS | SampleLS | Gather4S
            | Gather4CS | Gather4PoS | Gather4PoCS => self.sample(operands),
            Ld | LdMs | LdUavTyped | LdS | LdMsS | LdUavTypedS => self.load_texel(operands),
            StoreUavTyped => self.store_texel(operands),
            ResInfo | BufInfo | SampleInfo | SamplePos | Lod => self.query(operands),
            LdRaw | LdStructured | LdRawS | LdStructuredS => self.load_words(operands),
            StoreRaw | StoreStructured => self.store_words(operands),
            ImmAtomicAlloc | ImmAtomicConsume => self.update_counter(operands),
            _ if (AtomicAnd..=ImmAtomicUMin).contains(&opcode) => self.atomic(operands),
            Sync => self.sync(),
            _ => self.arithmetic(operands),
        }
    }
}
