//! An entry point: its function, its execution modes, and the ops that belong to one stage.

use rspirv::spirv::{ExecutionMode as Mode, ExecutionModel as Model, Op as Spv};

use super::assembler::string;
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Builtin, Denormals, Domain, Inst, Op, Partitioning, Primitive, Scalar, Storage, Type};
use crate::{EntryPoint, Feature, ShaderModel, Stage};

pub(super) const GROUP_STAGES: &[Stage] = &[Stage::Compute, Stage::Mesh, Stage::Amplification];
const MAX_NAME: usize = 4096;
const MAX_ENTRIES: usize = 4096;

/// What is known about the entry point that is being written.
#[derive(Default)]
pub(super) struct State {
    pub index: usize,
    /// Its execution modes, each with its operands.
    modes: Vec<(Mode, [u32; 3], usize)>,
    /// Without demote: a flag that stands for it until the shader ends.
    pub discarded: Option<Id>,
    /// With demote: the same flag, for a shader that asks whether a lane is a helper.
    pub demoted: Option<Id>,
    /// The vertices so far, where a geometry shader could make too many.
    emitted: Option<Id>,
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

    pub(super) fn mode<const N: usize>(&mut self, mode: Mode, operands: [u32; N]) {
        let mode = (mode, std::array::from_fn(|i| operands.get(i).copied().unwrap_or(0)), N);
        if !self.state.modes.contains(&mode) {
            self.state.modes.push(mode);
        }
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
        self.state = State { index, modes: Vec::with_capacity(8), ..State::default() };
        self.asm.interface.clear();
        self.flow.reset();
        self.descriptors.begin_entry();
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
        // Validators count a task payload once for each name of a function, so there each name gets a function.
        let apart = alias.is_some() && self.declared_array(Storage::TaskPayload).is_some();
        for name in alias.into_iter().chain([name]) {
            let function = if apart { self.wrap(function, false) } else { function };
            let operands = string(name).chain(self.asm.interface.iter().copied());
            self.asm.entry_points.put_all(Spv::EntryPoint, [model as u32, function], operands);
            for &(mode, operands, count) in self.state.modes.iter().filter(|_| apart || Some(name) != alias) {
                self.asm.modes.put_all(Spv::ExecutionMode, [function, mode as u32], operands.into_iter().take(count));
            }
        }
        let thread_group = GROUP_STAGES.contains(&entry.stage).then_some(entry.thread_group);
        let summary =
            EntryPoint { name: name.to_owned(), stage: entry.stage, thread_group, wave_size: entry.wave_size };
        self.interface.entry_points.push(summary);
    }

    /// Adds the modes that the entry point declares.
    fn stage_modes(&mut self) -> Model {
        let entry = self.entry;
        if GROUP_STAGES.contains(&entry.stage) {
            let threads = entry.thread_group.into_iter().try_fold(1, u32::checked_mul);
            self.require(matches!(threads, Some(1..=1024)), "a thread group must have 1 to 1024 threads");
            self.mode(Mode::LocalSize, entry.thread_group);
        }
        let (model, feature) = match entry.stage {
            Stage::Vertex => (Model::Vertex, None),
            Stage::Compute => (Model::GLCompute, None),
            Stage::Pixel => {
                self.mode(Mode::OriginUpperLeft, []);
                if entry.early_depth_stencil {
                    self.mode(Mode::EarlyFragmentTests, []);
                }
                (Model::Fragment, None)
            }
            Stage::Geometry => {
                self.geometry_modes();
                (Model::Geometry, Some(Feature::GeometryShader))
            }
            Stage::Hull | Stage::Domain => {
                self.tessellation_modes();
                let model =
                    if entry.stage == Stage::Hull { Model::TessellationControl } else { Model::TessellationEvaluation };
                (model, Some(Feature::TessellationShader))
            }
            Stage::Mesh => {
                self.require(
                    entry.output_vertices.max(entry.output_primitives) <= 256,
                    "a mesh has at most 256 vertices and primitives",
                );
                self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
                self.mode(Mode::OutputPrimitivesEXT, [entry.output_primitives.max(1)]);
                self.mode(
                    if entry.output_primitive == Primitive::Lines {
                        Mode::OutputLinesEXT
                    } else {
                        Mode::OutputTrianglesEXT
                    },
                    [],
                );
                (Model::MeshEXT, Some(Feature::MeshShader))
            }
            Stage::Amplification => (Model::TaskEXT, Some(Feature::TaskShader)),
            Stage::RayGeneration => (Model::RayGenerationKHR, Some(Feature::RayTracingPipeline)),
            Stage::Intersection => (Model::IntersectionKHR, Some(Feature::RayTracingPipeline)),
            Stage::AnyHit => (Model::AnyHitKHR, Some(Feature::RayTracingPipeline)),
            Stage::ClosestHit => (Model::ClosestHitKHR, Some(Feature::RayTracingPipeline)),
            Stage::Miss => (Model::MissKHR, Some(Feature::RayTracingPipeline)),
            Stage::Callable => (Model::CallableKHR, Some(Feature::RayTracingPipeline)),
            Stage::Library => {
                self.require(false, "an entry point has no stage");
                (Model::Vertex, None)
            }
        };
        feature.into_iter().for_each(|feature| self.asm.need(feature));
        model
    }

    fn geometry_modes(&mut self) {
        let entry = self.entry;
        self.require(
            entry.output_vertices <= 1024 && entry.instances <= 32,
            "a geometry shader has at most 1024 vertices and 32 instances",
        );
        if entry.input_vertices != 0 && entry.input_vertices != entry.input_primitive.vertices() {
            self.fail(error!(Unsupported, "Vulkan has no geometry shaders that take patches"));
        }
        let input = match entry.input_primitive {
            Primitive::Points => Mode::InputPoints,
            Primitive::Lines => Mode::InputLines,
            Primitive::Triangles => Mode::Triangles,
            Primitive::LinesAdjacency => Mode::InputLinesAdjacency,
            Primitive::TrianglesAdjacency => Mode::InputTrianglesAdjacency,
        };
        let output = match entry.output_primitive {
            Primitive::Points => Mode::OutputPoints,
            Primitive::Lines | Primitive::LinesAdjacency => Mode::OutputLineStrip,
            Primitive::Triangles | Primitive::TrianglesAdjacency => Mode::OutputTriangleStrip,
        };
        self.mode(input, []);
        self.mode(output, []);
        self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
        self.mode(Mode::Invocations, [entry.instances.max(1)]);
    }

    fn tessellation_modes(&mut self) {
        let entry = self.entry;
        self.require(entry.input_vertices.max(entry.output_vertices) <= 32, "a patch has at most 32 control points");
        match entry.domain {
            Some(Domain::Isolines) => self.mode(Mode::Isolines, []),
            Some(Domain::Triangles) => self.mode(Mode::Triangles, []),
            Some(Domain::Quads) => self.mode(Mode::Quads, []),
            None => {}
        }
        if entry.stage == Stage::Domain {
            return;
        }
        self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
        match entry.partitioning {
            Some(Partitioning::FractionalOdd) => self.mode(Mode::SpacingFractionalOdd, []),
            Some(Partitioning::FractionalEven) => self.mode(Mode::SpacingFractionalEven, []),
            _ => self.mode(Mode::SpacingEqual, []),
        }
        self.mode(if entry.counter_clockwise { Mode::VertexOrderCcw } else { Mode::VertexOrderCw }, []);
        if entry.output_primitive == Primitive::Points {
            self.mode(Mode::PointMode, []);
        }
    }

    /// Asks for Direct3D's treatment of NaN, infinity and denormals, as far as the device offers it.
    fn float_modes(&mut self) {
        let single = match self.entry.denormals {
            Denormals::Any => None,
            Denormals::Flush => Some((Feature::DenormFlush32, Mode::DenormFlushToZero)),
            Denormals::Preserve => Some((Feature::DenormPreserve32, Mode::DenormPreserve)),
        };
        let sizes = [
            (Scalar::F16, Feature::InfNanPreserve16, Some((Feature::DenormPreserve16, Mode::DenormPreserve))),
            (Scalar::F32, Feature::InfNanPreserve32, single),
            (Scalar::F64, Feature::InfNanPreserve64, Some((Feature::DenormPreserve64, Mode::DenormPreserve))),
        ];
        for (scalar, specials, denormals) in sizes {
            if !self.asm.has_type(scalar) {
                continue;
            }
            if self.try_feature(specials) {
                self.mode(Mode::SignedZeroInfNanPreserve, [scalar.bits()]);
            }
            if let Some((feature, mode)) = denormals
                && self.has(Feature::DenormIndependence)
                && self.try_feature(feature)
            {
                self.mode(mode, [scalar.bits()]);
            }
        }
    }

    fn wave_modes(&mut self) {
        if self.state.uses_waves && self.try_feature(Feature::MaximalReconvergence) {
            self.mode(Mode::MaximallyReconvergesKHR, []);
        }
        if self.entry.full_quads && self.entry.stage == Stage::Pixel && self.try_feature(Feature::QuadControl) {
            self.mode(Mode::RequireFullQuadsKHR, []);
        }
        if self.entry.wave_size.is_some() {
            self.asm.need(Feature::SubgroupSizeControl);
        }
    }

    /// Whether the stage has derivatives.
    pub(super) fn has_derivatives(&self) -> bool {
        self.entry.stage == Stage::Pixel || self.group_quads().is_some()
    }

    /// How SM6.6 makes quads of a thread group.
    pub(super) fn group_quads(&self) -> Option<(Feature, Mode)> {
        match self.entry.thread_group {
            _ if !GROUP_STAGES.contains(&self.entry.stage) || self.module.model < ShaderModel::new(6, 6) => None,
            [x, 1, 1] if x % 4 == 0 => Some((Feature::ComputeDerivativeLinear, Mode::DerivativeGroupLinearKHR)),
            [x, y, _] if x % 2 == 0 && y % 2 == 0 => {
                Some((Feature::ComputeDerivativeQuads, Mode::DerivativeGroupQuadsKHR))
            }
            _ => None,
        }
    }

    /// Such a thread group may not take derivatives, yet shaders ship that do. Theirs are 0, and so is the level.
    pub(super) fn has_broken_quads(&self) -> bool {
        GROUP_STAGES.contains(&self.entry.stage) && !self.has_derivatives()
    }

    pub(super) fn need_derivatives(&mut self) {
        self.require(
            self.has_derivatives(),
            "derivatives need a pixel shader, or an SM6.6 thread group of whole quads",
        );
        if let Some((feature, mode)) = self.group_quads() {
            self.asm.need(feature);
            self.mode(mode, []);
        }
    }

    fn may_emit_too_many(&self) -> bool {
        let (mut emits, mut loop_end) = (0, 0);
        for at in self.entry.code.clone() {
            match self.module.insts[at].op {
                Op::Loop => loop_end = loop_end.max(self.module.end_of(at)),
                Op::EmitVertex if at < loop_end => return true,
                Op::EmitVertex => emits += 1,
                _ => {}
            }
        }
        emits > self.entry.output_vertices
    }

    /// The ops that make primitives.
    pub(super) fn primitive(&mut self, inst: &Inst) -> Id {
        let [x, y, z, _] = inst.args;
        match (inst.op, self.state.emitted) {
            (Op::SetMeshOutputs, _) => {
                self.require_stage(&[Stage::Mesh], inst.op);
                let counts = [x, y].map(|count| self.typed(count, Type::I32));
                self.asm.code.put(Spv::SetMeshOutputsEXT, counts);
                0
            }
            (Op::DispatchMesh, _) => {
                self.require_stage(&[Stage::Amplification], inst.op);
                let [x, y, z] = [x, y, z].map(|count| self.typed(count, Type::I32));
                match self.only_array(Storage::TaskPayload) {
                    Some(payload) => self.terminate(Spv::EmitMeshTasksEXT, [x, y, z, payload]),
                    None => self.terminate(Spv::EmitMeshTasksEXT, [x, y, z]),
                }
            }
            (Op::EmitVertex, Some(emitted)) => {
                let (count, most) =
                    (self.asm.op(Spv::Load, Type::I32, [emitted]), self.asm.u32(self.entry.output_vertices));
                let has_room = self.asm.op(Spv::ULessThan, Type::BOOL, [count, most]);
                self.when(has_room, Type::VOID, |w| {
                    let count = w.asm.add(count, 1);
                    w.asm.code.put(Spv::Store, [emitted, count]);
                    w.emit_or_cut(inst)
                })
            }
            _ => self.emit_or_cut(inst),
        }
    }

    fn emit_or_cut(&mut self, inst: &Inst) -> Id {
        self.require_stage(&[Stage::Geometry], inst.op);
        self.require(inst.imm < 4, "there are only four streams");
        let emit = inst.op == Op::EmitVertex;
        if emit {
            self.default_point_size();
        }
        if inst.imm != 0 || self.asm.features.contains(Feature::GeometryStreams) {
            self.asm.need(Feature::GeometryStreams);
            let stream = self.asm.u32(inst.imm);
            self.asm.code.put(if emit { Spv::EmitStreamVertex } else { Spv::EndStreamPrimitive }, [stream]);
        } else {
            self.asm.code.put(if emit { Spv::EmitVertex } else { Spv::EndPrimitive }, []);
        }
        0
    }
}
