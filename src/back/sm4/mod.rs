//! IR to SM4 and SM5 tokens, for the HLSL compiler.
//!
//! One walk over the code. Each value becomes a list of *words*: one-component operands that say where its bits are.
//! Constants, inputs, swizzles, casts and sign changes only rearrange words and cost no instruction. Anything else is
//! computed into free components of a temp, which stay taken until the last use that [`usage`] found.
//!
//! It takes what the HLSL front end makes: no `Continue`, no case that falls through, arrays of 32-bit vectors of which
//! only the constant ones have initial values, and an index into a resource only in shader model 5.1.

mod access;
mod arithmetic;
mod declare;
mod flow;
mod io;
mod summary;
mod temps;
#[cfg(test)]
mod tests;
mod usage;

use std::ops::Range;

use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::container::rdef::Definitions;
use crate::format::container::signature::Element;
use crate::format::sm4::{Instruction, Opcode, Operand, Program};
use crate::ir::{Effect, Module, Op, Scalar, Value};

/// Direct3D sets no limit, but memory does.
const MAX_INSTRUCTIONS: usize = 1 << 18;

/// Where the 32-bit parts of a value are. A double has two.
type Words = Vec<Operand>;

/// The chunks of a container. `signatures` are the input, output and patch constant signatures.
pub(crate) fn write(
    module: &Module,
    live: &[bool],
    signatures: [Vec<Element>; 3],
    definitions: &Definitions,
) -> Result<Vec<([u8; 4], Vec<u8>)>> {
    let entry = &module.entries[0];
    let mut writer = Writer {
        module,
        definitions,
        program: Program::new(module.stage, module.model),
        lines: Vec::new(),
        now: 0,
        values: vec![Words::new(); module.insts.len()],
        usage: Default::default(),
        temps: Default::default(),
        flow: Default::default(),
        io: io::Io::new(signatures),
        storage: declare::Storage::new(module, live)?,
    };
    let mut phases = Vec::new();
    if module.stage == Stage::Hull {
        let patch = patch_part(module, entry.code.clone());
        if entry.output_vertices > 0 {
            let end = patch.unwrap_or(entry.code.end);
            phases.extend(writer.phase(Some(Opcode::HsControlPointPhase), entry.code.start..end)?);
        }
        if let Some(start) = patch {
            phases.extend(writer.phase(Some(Opcode::HsForkPhase), start + 1..module.end_of(start))?);
        }
    } else {
        phases = writer.phase(None, entry.code.clone())?;
    }
    writer.declare_shader(entry);
    writer.lines.append(&mut phases);
    writer.finish()
}

/// The `If` that holds a hull shader's patch constant function: the last at the top level.
fn patch_part(module: &Module, code: Range<usize>) -> Option<usize> {
    let mut last = None;
    let mut at = code.start;
    while at < code.end {
        if let op @ (Op::If | Op::Loop | Op::Block | Op::Switch) = module.insts[at].op {
            last = (op == Op::If).then_some(at);
            at = module.end_of(at);
        }
        at += 1;
    }
    last
}

/// An instruction that is not yet in its place.
struct Line {
    instruction: Instruction,
    operands: Vec<Operand>,
    literals: Vec<u32>,
}

struct Writer<'a> {
    module: &'a Module,
    definitions: &'a Definitions,
    /// Until the end, it holds only the operands of computed indices.
    program: Program,
    lines: Vec<Line>,
    /// The place of the instruction that is being written.
    now: usize,
    /// For each instruction. A handle has its index, and a sparse read has its feedback after its result.
    values: Vec<Words>,
    usage: usage::Usage,
    temps: temps::Temps,
    flow: flow::Flow,
    io: io::Io<'a>,
    storage: declare::Storage,
}

impl Writer<'_> {
    fn push(&mut self, opcode: Opcode, controls: u32, operands: &[Operand], literals: &[u32]) -> &mut Instruction {
        let instruction = Instruction::new(opcode, controls);
        self.lines.push(Line { instruction, operands: operands.to_vec(), literals: literals.to_vec() });
        let last = self.lines.len() - 1;
        &mut self.lines[last].instruction
    }

    fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> &mut Instruction {
        self.push(opcode, 0, operands, &[])
    }

    fn words(&self, value: Value) -> Words {
        self.values[value.index()].iter().copied().take(self.module[value].ty.bytes() as usize / 4).collect()
    }

    /// A shader, or a phase of a hull shader: its own declarations, then the code that has the effects of `part`.
    fn phase(&mut self, marker: Option<Opcode>, part: Range<usize>) -> Result<Vec<Line>> {
        self.usage = usage::Usage::of(self.module, part.clone());
        (self.temps, self.flow) = Default::default();
        self.io.start_phase(self.module, marker == Some(Opcode::HsForkPhase));

        for at in 0..part.end {
            if self.usage.is_needed(at) {
                let is_portable = at >= part.start || self.module.insts[at].op.effect() == Effect::Pure;
                ensure!(is_portable, Internal, "a hull shader's patch constants depend on its control point code");
                self.now = at;
                self.instruction(at)?;
                ensure!(
                    self.lines.len() <= MAX_INSTRUCTIONS,
                    Limit,
                    "the shader has more than {MAX_INSTRUCTIONS} instructions"
                );
            }
        }
        if self.lines.last().is_none_or(|line| line.instruction.opcode != Opcode::Ret) {
            self.emit(Opcode::Ret, &[]);
        }

        let mut code = std::mem::take(&mut self.lines);
        if let Some(marker) = marker {
            self.emit(marker, &[]);
        }
        self.declare_io()?;
        self.declare_locals()?;
        self.lines.append(&mut code);
        Ok(std::mem::take(&mut self.lines))
    }

    fn instruction(&mut self, at: usize) -> Result<()> {
        use Op::*;
        let inst = &self.module.insts[at];
        let scalar = inst.ty.scalar();
        ensure!(scalar.bits() == 32 || scalar == Scalar::F64, Unsupported, "SM4 and SM5 have no type {:?}", inst.ty);
        let words = match inst.op {
            // A phi was given its temp where its region opened.
            Nop | List | Phi => return Ok(()),
            If | Else | Loop | Block | Switch | Case | End | Break | Return => return self.control(at),
            LoadInput | LoadOutput | EvalCentroid | EvalSample | EvalOffset => self.load_port(inst)?,
            StoreOutput => return self.store_port(inst),
            EmitVertex | CutStrip | Barrier | Discard => {
                self.effect(inst);
                return Ok(());
            }
            Handle | LoadConstant | LoadBuffer | StoreBuffer | LoadTexel | StoreTexel | Atomic | IncrementCounter
            | DecrementCounter | Sample | Resident | CalculateLod | TextureSize | MipCount | SampleCount
            | SamplePosition | BufferSize | LoadArray | StoreArray | AtomicArray => self.access(inst)?,
            _ => self.arithmetic(inst)?,
        };
        self.temps.keep(&words, self.usage.last_use(at));
        self.values[at] = words;
        self.temps.check()
    }

    fn finish(mut self) -> Result<Vec<([u8; 4], Vec<u8>)>> {
        let (model, stage) = (self.module.model, self.module.stage);
        let requirements = self.requirements();
        let flags = self.global_flags(requirements);
        // A hull shader's flags follow its `hs_decls`.
        self.lines.insert(usize::from(stage == Stage::Hull), flags);
        if let Some(line) = self.lines.iter().find(|line| summary::first_model(line.instruction.opcode) > model) {
            let opcode = line.instruction.opcode;
            bail!(Unsupported, "{opcode} needs shader model {}", summary::first_model(opcode));
        }
        let statistics = self.statistics();
        for line in &self.lines {
            self.program.push(line.instruction, &line.operands, &line.literals);
        }
        let mut chunks = vec![(*b"RDEF", self.definitions.write())];
        chunks.extend(self.program.chunks(&self.io.signatures));
        chunks.extend((requirements != 0).then(|| (*b"SFI0", requirements.to_le_bytes().into())));
        chunks.push((*b"STAT", statistics));
        Ok(chunks)
    }
}
