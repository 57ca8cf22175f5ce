//! Writes SPIR-V in one walk over the IR.
//!
//! Variables, types and constants are declared at their first use, and a feature is recorded where it is needed, so
//! the module holds only what the live code uses. Binding numbers, descriptor types and the repairs for where SPIR-V
//! differs from Direct3D are all decided here.
//!
//! As in the builder, a fault is kept and reported at the end. The builder has typed the ops of regular form; the
//! operands of the others are checked as they are written.

mod arithmetic;
mod arrays;
mod assembler;
mod atomics;
mod buffers;
mod builtins;
mod control;
mod conversions;
mod descriptor_types;
mod descriptors;
mod direct;
mod entry;
mod features;
mod images;
mod modes;
mod placement;
mod ports;
mod primitives;
mod queries;
mod rays;
mod stream_output;
mod waves;
mod wiring;

use rspirv::spirv::Op as Spv;

use self::assembler::{Assembler, Id};
use crate::error::{Error, Result, bail, error};
use crate::ir::{Entry, Inst, Lane, Module, Op, Scalar, Type, Value};
use crate::{Feature, Features, Interface, Options, Stage, Translation};

/// The highest id that every driver must take.
const MAX_ID: Id = 0x3f_ffff;
/// Phis, and the tables that each entry point of a library declares anew, take many words and few ids.
const MAX_WORDS: usize = 1 << 25;

/// What the writer keeps from one shader to the next. All of it is emptied before use.
#[derive(Default)]
pub(crate) struct Memory {
    asm: Assembler,
    ids: Vec<Id>,
    flow: control::Flow,
    modes: modes::Modes,
    wiring: wiring::Wiring,
    descriptors: descriptors::Descriptors,
}

impl Memory {
    /// A measure of the memory that it holds, in items of a few words.
    pub fn size(&self) -> usize {
        (self.asm.code.0.capacity() + self.asm.globals.0.capacity()) / 8
    }
}

struct Writer<'a> {
    module: &'a Module,
    live: &'a [bool],
    options: &'a Options,
    entry: &'a Entry,
    asm: &'a mut Assembler,
    /// The id of each value that has been written.
    ids: &'a mut [Id],
    flow: &'a mut control::Flow,
    modes: &'a mut modes::Modes,
    wiring: &'a mut wiring::Wiring,
    descriptors: &'a mut descriptors::Descriptors,
    state: entry::State,
    interface: Interface,
    fault: Option<Error>,
}

/// Writes the instructions of `module` that `live` keeps.
pub(crate) fn write(module: &Module, live: &[bool], options: &Options, memory: &mut Memory) -> Result<Translation> {
    let Memory { asm, ids, flow, modes, wiring, descriptors } = memory;
    let entry = module.entries.first().ok_or_else(|| error!(Unsupported, "the library has no entry point"))?;
    asm.reset(features::version(&options.target));
    ids.clear();
    ids.resize(module.insts.len(), 0);
    descriptors.reset();
    let interface = Interface { stage: module.stage, model: module.model, ..Interface::default() };
    let state = entry::State::default();
    let mut writer = Writer {
        module,
        live,
        options,
        entry,
        asm,
        ids,
        flow,
        modes,
        wiring,
        descriptors,
        state,
        interface,
        fault: None,
    };
    for index in 0..module.entries.len() {
        writer.entry_point(index);
    }
    writer.finish()
}

impl Writer<'_> {
    fn finish(mut self) -> Result<Translation> {
        self.check_size();
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        self.list_bindings()?;
        let target = &self.options.target;
        if self.asm.version == 0x0001_0400 {
            self.asm.need(Feature::Spirv14);
        }
        let missing = self.asm.features.difference(target.features);
        if missing != Features::NONE {
            let names: Vec<_> = missing.iter().map(Feature::name).collect();
            bail!(MissingFeature, "the {} shader needs {}", self.module.stage, names.join(" and "));
        }
        self.interface.features = self.asm.features;
        Ok(Translation { spirv: self.asm.finish(), interface: self.interface })
    }

    /// Refuses a module that has grown too large. False if there is any fault, and so no reason to go on.
    #[inline]
    fn check_size(&mut self) -> bool {
        if self.asm.bound() > MAX_ID || self.asm.code.0.len() + self.asm.globals.0.len() > MAX_WORDS {
            self.fail(error!(Limit, "the SPIR-V needs more than {MAX_ID} ids or {MAX_WORDS} words"));
        }
        self.fault.is_none()
    }

    /// Keeps the first fault, and gives an id to go on with.
    #[cold]
    fn fail(&mut self, fault: Error) -> Id {
        self.fault.get_or_insert(fault);
        0
    }

    /// Refuses the shader unless `condition` holds; `rule` says what it broke.
    #[inline]
    fn require(&mut self, condition: bool, rule: &str) -> bool {
        if !condition {
            self.fail(error!(Invalid, "{rule}"));
        }
        condition
    }

    fn require_stage(&mut self, stages: &[Stage], what: impl std::fmt::Debug) {
        if !stages.contains(&self.entry.stage) {
            self.fail(error!(Invalid, "a {} shader cannot use {what:?}", self.entry.stage));
        }
    }

    /// Whether the target has `feature`.
    fn has(&self, feature: Feature) -> bool {
        self.options.target.features.contains(feature)
    }

    /// Uses `feature` if the target has it.
    fn try_feature(&mut self, feature: Feature) -> bool {
        if self.has(feature) {
            self.asm.need(feature);
        }
        self.has(feature)
    }

    #[inline(always)]
    fn id(&mut self, value: Value) -> Id {
        match self.ids[value.index()] {
            0 => self.constant(value),
            id => id,
        }
    }

    /// Any id will do for an operand that is left out.
    #[inline(always)]
    fn id_if_any(&mut self, value: Value) -> Id {
        let id = self.ids[value.index()];
        if id | u32::from(!value.is_some()) == 0 { self.constant(value) } else { id }
    }

    /// The id of an operand that must be a `ty`.
    #[inline]
    fn typed(&mut self, value: Value, ty: Type) -> Id {
        let found = self.module[value].ty;
        if found == ty {
            self.id(value)
        } else {
            self.fail(error!(Invalid, "an operand is {found:?} where {ty:?} is needed"))
        }
    }

    /// The id of an `i32` operand, or of 0 if it is left out.
    fn index_or_zero(&mut self, value: Value) -> Id {
        if value.is_some() { self.typed(value, Type::I32) } else { self.asm.u32(0) }
    }

    /// Declares a constant, at its first use.
    #[inline(never)]
    fn constant(&mut self, value: Value) -> Id {
        let inst = &self.module[value];
        // The builder seldom repeats a constant, so only those that the writer too is likely to need are looked up.
        let id = match (self.module.constant(value), inst.op) {
            (Some(bits @ ..64), _) => self.asm.constant(inst.ty, bits),
            (Some(bits), _) => self.asm.new_scalar(inst.ty, bits),
            (None, Op::ConstVector) if self.module.uniform_constant(value) == Some(0) => self.asm.zero(inst.ty),
            (None, Op::ConstVector) => {
                let [x, y, z, w] = inst.args;
                let parts = [self.id(x), self.id(y), self.id_if_any(z), self.id_if_any(w)];
                self.asm.new_vector(inst.ty, parts)
            }
            _ => return self.fail(error!(Invalid, "an operand is missing")),
        };
        self.ids[value.index()] = id;
        id
    }

    /// A lane as a `scalar`.
    fn lane(&mut self, lane: Lane, scalar: Scalar) -> Id {
        let from = self.module[lane.value()].ty;
        if from == scalar.x(1) {
            return self.id(lane.value());
        }
        if let Some(bits) = self.module.lane_constant(lane, scalar) {
            return self.asm.constant(scalar.x(1), bits);
        }
        let id = self.id(lane.value());
        let id = self.asm.extract(from, id, lane.component());
        self.reinterpret(id, from.component(), scalar)
    }

    fn reinterpret(&mut self, id: Id, from: Type, to: Scalar) -> Id {
        match (from.scalar(), to) {
            (same, _) if same == to => id,
            (Scalar::Bool, _) => {
                let (ones, zero) = (self.asm.constant(from.with(to), u64::MAX), self.asm.zero(from.with(to)));
                self.asm.op(Spv::Select, from.with(to), [id, ones, zero])
            }
            (scalar, Scalar::Bool) => {
                let bits = self.reinterpret(id, from, scalar.integer());
                let zero = self.asm.zero(from.with(scalar.integer()));
                self.asm.op(Spv::INotEqual, from.with(to), [bits, zero])
            }
            (scalar, _) if scalar.bits() == to.bits() => self.asm.op(Spv::Bitcast, from.with(to), [id]),
            _ => self.fail(error!(Invalid, "a variable holds {from:?} and is read as {:?}", to.x(1))),
        }
    }

    /// Writes the code of the current entry point.
    fn body(&mut self) {
        let (module, code) = (self.module, self.entry.code.clone());
        for (at, (inst, &live)) in code.clone().zip(module.insts[code.clone()].iter().zip(&self.live[code])) {
            if live && !matches!(inst.op, Op::Const | Op::ConstVector | Op::List | Op::Handle | Op::Phi | Op::Nop) {
                self.ids[at] = self.direct(inst).unwrap_or_else(|| self.instruction(at, inst));
            }
        }
    }

    /// Writes one instruction, and gives its result if it has one.
    #[inline(always)]
    fn instruction(&mut self, at: usize, inst: &Inst) -> Id {
        use Op::*;
        match inst.op {
            Extract | Shuffle | Mask | SpecConstant => self.vector(inst),
            FToU | FToS | F32ToF16 | F16ToF32 => self.conversion(inst),
            LoadInput | LoadOutput | EvalCentroid | EvalSample | EvalOffset => self.load_port(inst),
            StoreOutput => self.store_port(inst),
            EmitVertex | CutStrip | SetMeshOutputs | DispatchMesh => self.primitive(inst),
            LoadConstant => self.load_constant(inst),
            LoadBuffer => self.load_buffer(inst),
            LoadTexel => self.load_texel(at, inst),
            Sample => self.sample(at, inst),
            StoreBuffer | StoreTexel | Atomic | IncrementCounter | DecrementCounter => self.write_resource(inst),
            Resident | CalculateLod | TextureSize | MipCount | SampleCount | SamplePosition | BufferSize => {
                self.query(inst)
            }
            LoadArray | StoreArray | AtomicArray => self.access_array(inst),
            Barrier => self.barrier(inst.imm),
            Discard => self.discard(inst),
            Clock | WaveIsFirst | WaveAny | WaveAll | WaveAllEqual | WaveBallot | BallotCount | BallotCountBelow
            | BallotFirst | WaveReadFirst | WaveReadAt | WaveReduce | WavePrefix => self.wave(inst),
            QuadReadAt | QuadSwap | QuadAny | QuadAll => self.quad(inst),
            TraceRay | ReportHit | CallShader | IgnoreHit | AcceptHitAndEndSearch => self.ray_pipeline(inst),
            RayQueryStart | RayQueryProceed | RayQueryAbort | RayQueryCommit | RayQueryGet => self.ray_query(inst),
            If | Else | Loop | Block | Switch | Case | End | Break | Continue | Return => self.control(at, inst),
            _ => self.arithmetic(inst),
        }
    }
}
