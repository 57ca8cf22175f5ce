//! An entry point: its function, and how the module announces it.

use rspirv::spirv::{ExecutionMode as Mode, ExecutionModel as Model, Op as Spv};

use super::assembler::string;
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Builtin, Inst, Op, Type};
use crate::{EntryPoint, Feature, Stage};

pub(super) const GROUP_STAGES: &[Stage] = &[Stage::Compute, Stage::Mesh, Stage::Amplification];
const MAX_NAME: usize = 4096;
const MAX_ENTRIES: usize = 4096;

/// What is known about the entry point that is being written.
#[derive(Default)]
pub(super) struct State {
    pub index: usize,
    /// Without demote: a flag that stands for it until the shader ends.
    pub discarded: Option<Id>,
    /// With demote: the same flag, for a shader that asks whether a lane is a helper.
    pub demoted: Option<Id>,
    /// The vertices so far, where a geometry shader could make too many.
    pub emitted: Option<Id>,
    pub arrays: Vec<Id>,
    /// A variable for each ray query; or, where one is chosen at run time, an array of them.
    pub ray_queries: Vec<Id>,
    /// The residency code of each sparse read.
    pub residency: rustc_hash::FxHashMap<usize, Id>,
    pub sample_positions: Option<Id>,
    pub orders_uavs: bool,
    pub uses_waves: bool,
    pub runs_per_sample: bool,
}

impl Writer<'_> {
    /// The live instructions of the entry point.
    pub(super) fn code(&self) -> impl Iterator<Item = &Inst> {
        self.entry.code.clone().filter(|&at| self.live[at]).map(|at| &self.module.insts[at])
    }

    pub(super) fn entry_point(&mut self, index: usize) {
        if index == MAX_ENTRIES {
            self.fail(error!(Limit, "the library has more than {MAX_ENTRIES} entry points"));
        }
        if self.fault.is_some() {
            return;
        }
        // Each entry point has variables of its own, which makes its interface plain to see.
        self.entry = &self.module.entries[index];
        self.state = State { index, ..State::default() };
        self.modes.clear();
        self.asm.interface.clear();
        self.flow.reset();
        self.descriptors.begin_entry(self.module.resources.len());
        let model = self.stage_modes();
        let pixel = self.entry.stage == Stage::Pixel;
        let asks = || self.module.ports.iter().any(|port| port.builtin == Some(Builtin::IsHelperLane));
        if pixel && (!self.has(Feature::Demote) || asks()) && self.code().any(|inst| inst.op == Op::Discard) {
            let flag = Some(self.private_zero(Type::BOOL));
            *if self.has(Feature::Demote) { &mut self.state.demoted } else { &mut self.state.discarded } = flag;
        }
        if self.entry.stage == Stage::Geometry && self.may_emit_too_many() {
            self.state.emitted = Some(self.private_zero(Type::I32));
        }

        let mut function = self.function(|w| {
            w.declare_ports();
            w.clear_shared_memory();
            if w.entry.stage != Stage::Geometry {
                w.default_point_size();
            }
            w.body();
        });
        let ordered = pixel && self.descriptors.any_ordered(self.module);
        if ordered || self.state.discarded.is_some() {
            function = self.wrap(function, ordered);
        }
        self.qualify_uavs();
        self.float_modes();
        self.wave_modes();
        self.announce(model, function);
    }

    fn function(&mut self, body: impl FnOnce(&mut Self)) -> Id {
        let void = self.asm.ty(Type::VOID);
        let signature = self.asm.declare_type(Spv::TypeFunction, [void]);
        let (function, first) = (self.asm.op_of(Spv::Function, void, [0, signature]), self.asm.fresh());
        self.label(first);
        body(self);
        self.asm.code.put(Spv::FunctionEnd, []);
        function
    }

    /// A function around `inner`, for what must happen once however `inner` returns.
    fn wrap(&mut self, inner: Id, ordered: bool) -> Id {
        if ordered && self.state.runs_per_sample {
            self.asm.need(Feature::SampleInterlock);
            self.mode(Mode::SampleInterlockOrderedEXT, []);
        } else if ordered {
            self.asm.need(Feature::PixelInterlock);
            self.mode(Mode::PixelInterlockOrderedEXT, []);
        }
        self.function(|w| {
            if ordered {
                w.asm.code.put(Spv::BeginInvocationInterlockEXT, []);
            }
            w.asm.op(Spv::FunctionCall, Type::VOID, [inner]);
            if ordered {
                w.asm.code.put(Spv::EndInvocationInterlockEXT, []);
            }
            if let Some(discarded) = w.state.discarded {
                let discarded = w.asm.op(Spv::Load, Type::BOOL, [discarded]);
                let kill = if w.asm.version >= 0x0001_0600 { Spv::TerminateInvocation } else { Spv::Kill };
                w.when(discarded, Type::VOID, |w| w.terminate(kill, []));
            }
            w.terminate(Spv::Return, []);
        })
    }

    fn announce(&mut self, model: Model, function: Id) {
        let entry = self.entry;
        let name = if entry.name.is_empty() { "main" } else { &entry.name };
        let taken = self.interface.entry_points.iter().any(|other| other.name == name);
        self.require(!taken && !name.contains('\0'), "an entry point's name is used twice or has a zero byte");
        if name.len() > MAX_NAME || self.asm.interface.len() > 60_000 {
            self.fail(error!(Limit, "an entry point has a name of more than {MAX_NAME} bytes, or too many variables"));
        }
        let alias = (self.module.stage != Stage::Library && name != "main").then_some("main");
        // Validators count a task payload or a cull output once for each name of a function, so there each name has one.
        let apart = alias.is_some() && matches!(entry.stage, Stage::Mesh | Stage::Amplification);
        for name in alias.into_iter().chain([name]) {
            let function = if apart { self.wrap(function, false) } else { function };
            let operands = string(name).chain(self.asm.interface.iter().copied());
            self.asm.entry_points.put_all(Spv::EntryPoint, [model as u32, function], operands);
            for &(mode, [x, y, z], count) in self.modes.iter().filter(|_| apart || Some(name) != alias) {
                self.asm.modes.put_first(Spv::ExecutionMode as u32, [function, mode as u32, x, y, z], 2 + count);
            }
        }
        let thread_group = GROUP_STAGES.contains(&entry.stage).then_some(entry.thread_group);
        let summary =
            EntryPoint { name: name.to_owned(), stage: entry.stage, thread_group, wave_size: entry.wave_size };
        self.interface.entry_points.push(summary);
    }
}
