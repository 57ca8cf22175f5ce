//! Reads and writes ports through their wires, and gives system values their Direct3D meaning.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::wiring::{Shape, Variable, Wire};
use super::{Id, Writer};
use crate::ir::{Builtin, Inst, Op, Port, Sampling, Scalar, Type, Value};
use crate::{Feature, Stage};

impl Writer<'_> {
    /// Reads a system value for the writer's own use.
    pub(super) fn system_value(&mut self, builtin: Builtin) -> Id {
        let Some(variable) = self.builtin_variable(&Port::builtin(builtin, false), builtin) else { return 0 };
        self.asm.op(Spv::Load, builtin.ty(), [self.wiring.variables[variable].id])
    }

    pub(super) fn default_point_size(&mut self) {
        if let Some(variable) = self.wiring.point_size {
            let one = self.asm.float(Type::F32, 1.0);
            self.asm.code.put(Spv::Store, [variable, one]);
        }
    }

    /// The index into a variable's array over vertices, kept within it.
    fn vertex(&mut self, variable: &Variable, vertex: Value, is_store: bool) -> Option<Id> {
        self.require(
            variable.vertices.is_some() == vertex.is_some(),
            "an input or output lacks its vertex index, or has one too many",
        );
        let last = u64::from(variable.vertices? - 1);
        if let Some(known) = self.module.constant(vertex) {
            return Some(self.asm.u32(known.min(last) as u32));
        }
        let id = self.typed(vertex, Type::I32);
        // Drivers expect a hull shader's own invocation as it is, and a mesh shader may not write out of range.
        if is_store || self.module.upper_bound(vertex) <= last {
            return Some(id);
        }
        let last = self.asm.u32(last as u32);
        Some(self.asm.glsl(Glsl::UMin, Type::I32, [id, last]))
    }

    /// A pointer to a whole vector or to one `element`, and the type behind it.
    fn port_pointer(
        &mut self,
        variable: &Variable,
        vertex: Option<Id>,
        column: u8,
        element: Option<usize>,
    ) -> (Id, Id) {
        let ty =
            self.asm.ty_signed(if element.is_some() { variable.ty.component() } else { variable.ty }, variable.signed);
        let column = (variable.shape == Shape::Matrix).then(|| self.asm.u32(column.into()));
        let indexed = variable.ty.width() > 1 || variable.shape != Shape::Plain;
        let element = element.filter(|_| indexed).map(|element| self.asm.u32(element as u32));
        (self.asm.chain(variable.class, ty, variable.id, [vertex, column, element].into_iter().flatten()), ty)
    }

    /// Whether `wires` join all lanes of a `ty`, in order, to all of one vector.
    fn is_whole(&self, wires: &[Wire], ty: Type) -> bool {
        let Some(first) = wires.first() else { return false };
        let variable = &self.wiring.variables[first.variable];
        let straight = |(i, wire): (usize, &Wire)| (wire.lane, wire.element, wire.variable) == (i, i, first.variable);
        !matches!(variable.shape, Shape::Array(_))
            && [wires.len(), variable.ty.width()] == [ty.width(); 2]
            && wires.iter().enumerate().all(straight)
    }

    pub(super) fn load_port(&mut self, inst: &Inst) -> Id {
        let (port, ty) = (&self.module.ports[inst.imm as usize], inst.ty);
        let readable = if port.output { inst.op == Op::LoadOutput } else { inst.op != Op::LoadOutput };
        self.require(readable && ty == port.ty, "an input is read as what it is not");
        if port.builtin == Some(Builtin::IsHelperLane) {
            return self.is_helper();
        }
        let wires = self.wires(inst.imm as usize);
        let value = if self.is_whole(&self.wiring.wires[wires.clone()], ty) {
            self.read_wire(inst, self.wiring.wires[wires.start].variable, None)
        } else {
            let mut parts = [self.asm.constant(ty.component(), 0); 4];
            for wire in wires.rev() {
                let Wire { lane, variable, element } = self.wiring.wires[wire];
                parts[lane] = self.read_wire(inst, variable, Some(element));
            }
            self.asm.construct(ty, &parts[..ty.width()])
        };
        match port.builtin {
            Some(builtin @ (Builtin::VertexId | Builtin::InstanceId)) => {
                let base = self.system_value(if builtin == Builtin::VertexId {
                    Builtin::StartVertex
                } else {
                    Builtin::StartInstance
                });
                self.asm.op(Spv::ISub, ty, [value, base])
            }
            Some(Builtin::Position) if self.entry.stage == Stage::Pixel => {
                let value = self.pixel_centre(port, value);
                self.change_lane(ty, value, 3usize.wrapping_sub(port.component.into()), |w, reciprocal| {
                    let one = w.asm.float(Type::F32, 1.0);
                    w.asm.op(Spv::FDiv, Type::F32, [one, reciprocal])
                })
            }
            _ => value,
        }
    }

    /// At sample rate Vulkan gives the sample's position, and Direct3D does so only for an input that asks for it.
    fn pixel_centre(&mut self, port: &Port, mut position: Id) -> Id {
        if !self.state.runs_per_sample || port.sampling == Sampling::Sample {
            return position;
        }
        for lane in 0..2usize.saturating_sub(port.component.into()) {
            position = self.change_lane(port.ty, position, lane, |w, coordinate| {
                let terms = [w.asm.glsl(Glsl::Floor, Type::F32, [coordinate]), w.asm.float(Type::F32, 0.5)];
                w.asm.op(Spv::FAdd, Type::F32, terms)
            });
        }
        position
    }

    /// `value` with `change` applied to `lane`, if it has that lane.
    fn change_lane(&mut self, ty: Type, value: Id, lane: usize, change: impl FnOnce(&mut Self, Id) -> Id) -> Id {
        if lane >= ty.width() {
            return value;
        }
        let old = self.asm.extract(ty, value, lane);
        let new = change(self, old);
        if ty.width() == 1 { new } else { self.asm.op(Spv::CompositeInsert, ty, [new, value, lane as u32]) }
    }

    fn is_helper(&mut self) -> Id {
        if self.entry.stage != Stage::Pixel {
            return self.asm.constant(Type::BOOL, 0);
        }
        // The built-in and a flag of our own: old drivers crash on the volatile read that would see a demote.
        let helper = self.system_value(Builtin::IsHelperLane);
        let Some(discarded) = self.state.discarded.or(self.state.demoted) else { return helper };
        let discarded = self.asm.op(Spv::Load, Type::BOOL, [discarded]);
        self.asm.op(Spv::LogicalOr, Type::BOOL, [helper, discarded])
    }

    fn read_wire(&mut self, inst: &Inst, variable: usize, element: Option<usize>) -> Id {
        let (variable, port) = (self.wiring.variables[variable], &self.module.ports[inst.imm as usize]);
        let plain = matches!(inst.op, Op::LoadInput | Op::LoadOutput);
        let vertex = self.vertex(&variable, if plain { inst.args[0] } else { Value::NONE }, false);
        let (pointer, stored) = self.port_pointer(&variable, vertex, port.slot, element);
        let ty = if element.is_some() { inst.ty.component() } else { inst.ty };
        // What is not interpolated is the same everywhere in the pixel.
        let value = if plain || !variable.ty.scalar().is_float() {
            self.asm.op_of(Spv::Load, stored, [pointer])
        } else {
            self.evaluate(inst, ty.with(Scalar::F32), pointer)
        };
        if stored == self.asm.ty(ty) { value } else { self.asm.op(Spv::Bitcast, ty, [value]) }
    }

    fn evaluate(&mut self, inst: &Inst, ty: Type, pointer: Id) -> Id {
        self.require_stage(&[Stage::Pixel], inst.op);
        self.asm.need(Feature::SampleRateShading);
        self.asm.capability(Capability::InterpolationFunction);
        let (op, operand) = match inst.op {
            Op::EvalSample => (Glsl::InterpolateAtSample, Type::I32),
            Op::EvalOffset => (Glsl::InterpolateAtOffset, Scalar::F32.x(2)),
            _ => return self.asm.glsl(Glsl::InterpolateAtCentroid, ty, [pointer]),
        };
        let operand = self.typed(inst.args[0], operand);
        self.asm.glsl(op, ty, [pointer, operand])
    }

    pub(super) fn store_port(&mut self, inst: &Inst) -> Id {
        let (port, [vertex, value, component, _]) = (&self.module.ports[inst.imm as usize], inst.args);
        let only = self.module.constant(component).map(|lane| lane as usize);
        self.require(port.output && only.is_none_or(|lane| lane < port.ty.width()), "a store goes to no output");
        let ty = if only.is_some() { port.ty.component() } else { port.ty };
        let value = self.typed(value, ty);
        let value = self.adjust_output(port, ty, only.unwrap_or(0), value);

        let mut wires = self.wires(inst.imm as usize);
        while !wires.is_empty() {
            let rest = &self.wiring.wires[wires.clone()];
            let (wire, run) = (rest[0], rest.iter().take_while(|wire| wire.variable == rest[0].variable).count());
            let whole = only.is_none() && self.is_whole(&rest[..run], ty);
            wires.start += if whole { run } else { 1 };
            if only.is_some_and(|lane| lane != wire.lane) {
                continue;
            }
            let variable = self.wiring.variables[wire.variable];
            let (mut part, part_ty) =
                if whole { (value, ty) } else { (self.asm.extract(ty, value, wire.lane), ty.component()) };
            let vertex = self.vertex(&variable, vertex, true);
            let (pointer, stored) = self.port_pointer(&variable, vertex, 0, (!whole).then_some(wire.element));
            if stored != self.asm.ty(part_ty) {
                part = self.asm.op_of(Spv::Bitcast, stored, [part]);
            }
            self.asm.code.put(Spv::Store, [pointer, part]);
        }
        0
    }

    /// What is stored for `value`, which holds the lanes of `port` from `first` on.
    fn adjust_output(&mut self, port: &Port, ty: Type, first: usize, value: Id) -> Id {
        let pipeline = &self.options.pipeline;
        match (port.builtin, self.entry.max_tess_factor) {
            (Some(Builtin::Position), _) if pipeline.flip_y && self.entry.stage != Stage::Hull => {
                let lane = 1usize.wrapping_sub(first + usize::from(port.component));
                self.change_lane(ty, value, lane, |w, y| w.asm.op(Spv::FNegate, Type::F32, [y]))
            }
            (Some(Builtin::Depth | Builtin::DepthGreaterEqual | Builtin::DepthLessEqual), _)
                if !pipeline.unclamped_depth =>
            {
                self.saturate(ty, value)
            }
            // The tessellator itself clamps to 64.
            (Some(Builtin::EdgeFactor | Builtin::InsideFactor), Some(most)) if most < 64.0 => {
                let operands = [value, self.asm.float(ty, 0.0), self.asm.float(ty, most.max(1.0).into())];
                self.asm.glsl(Glsl::NClamp, ty, operands)
            }
            _ => value,
        }
    }
}
