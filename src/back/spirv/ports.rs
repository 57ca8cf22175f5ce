//! Reads and writes ports through their wires, and gives system values their Direct3D meaning.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::wiring::{Shape, Variable, Wires};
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

    /// The index into a variable's array over vertices, kept within it; 0 if it has none.
    fn vertex(&mut self, variable: &Variable, vertex: Value, is_store: bool) -> Id {
        self.require(
            variable.vertices.is_some() == vertex.is_some(),
            "an input or output lacks its vertex index, or has one too many",
        );
        let Some(last) = variable.vertices.map(|count| u64::from(count - 1)) else { return 0 };
        if let Some(known) = self.module.constant(vertex) {
            return self.asm.u32(known.min(last) as u32);
        }
        let id = self.typed(vertex, Type::I32);
        // Drivers expect a hull shader's own invocation as it is, and a mesh shader may not write out of range.
        if is_store || self.module.upper_bound(vertex) <= last {
            return id;
        }
        let last = self.asm.u32(last as u32);
        self.asm.glsl(Glsl::UMin, Type::I32, [id, last])
    }

    /// A pointer to a whole vector or to one `element`, and the type behind it.
    fn port_pointer(&mut self, variable: &Variable, vertex: Id, column: u8, element: Option<u8>) -> (Id, Id) {
        let ty =
            self.asm.ty_signed(if element.is_some() { variable.ty.component() } else { variable.ty }, variable.signed);
        let column = if variable.shape == Shape::Matrix { self.asm.u32(column.into()) } else { 0 };
        let indexed = variable.ty.width() > 1 || variable.shape != Shape::Plain;
        let element = element.filter(|_| indexed).map_or(0, |element| self.asm.u32(element.into()));
        (self.asm.chain(variable.class, ty, variable.id, [vertex, column, element]), ty)
    }

    pub(super) fn load_port(&mut self, inst: &Inst) -> Id {
        let (port, ty) = (&self.module.ports[inst.imm as usize], inst.ty);
        let readable = if port.output { inst.op == Op::LoadOutput } else { inst.op != Op::LoadOutput };
        self.require(readable && ty == port.ty, "an input is read as what it is not");
        if port.builtin == Some(Builtin::IsHelperLane) {
            return self.is_helper();
        }
        let Wires { range, direct } = self.wires(inst.imm as usize);
        let value = match self.wiring.wires[range.clone()] {
            _ if direct != 0 && inst.op == Op::LoadInput && !inst.args[0].is_some() => {
                self.asm.op(Spv::Load, ty, [direct])
            }
            [only] if self.wiring.is_whole(only, ty) => self.read_wire(inst, only.variable, None),
            _ => {
                let mut parts = [self.asm.zero(ty.component()); 4];
                for at in range {
                    let wire = self.wiring.wires[at];
                    for (lane, element) in wire.strands() {
                        parts[lane] = self.read_wire(inst, wire.variable, Some(element));
                    }
                }
                self.asm.construct(ty, &parts[..ty.width()])
            }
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
            return self.asm.zero(Type::BOOL);
        }
        // The built-in and a flag of our own: old drivers crash on the volatile read that would see a demote.
        let helper = self.system_value(Builtin::IsHelperLane);
        let Some(discarded) = self.state.discarded.or(self.state.demoted) else { return helper };
        let discarded = self.asm.op(Spv::Load, Type::BOOL, [discarded]);
        self.asm.op(Spv::LogicalOr, Type::BOOL, [helper, discarded])
    }

    fn read_wire(&mut self, inst: &Inst, variable: usize, element: Option<u8>) -> Id {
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
        let value = if port.builtin.is_some() { self.adjust_output(port, ty, only.unwrap_or(0), value) } else { value };

        let Wires { range, direct } = self.wires(inst.imm as usize);
        if direct != 0 && only.is_none() && !vertex.is_some() {
            self.asm.code.put(Spv::Store, [direct, value]);
            return 0;
        }
        for at in range {
            let wire = self.wiring.wires[at];
            if only.is_none() && self.wiring.is_whole(wire, ty) {
                self.write_wire(wire.variable, vertex, None, ty, value);
                continue;
            }
            for (lane, element) in wire.strands().filter(|&(lane, _)| only.is_none_or(|only| only == lane)) {
                let part = self.asm.extract(ty, value, lane);
                self.write_wire(wire.variable, vertex, Some(element), ty.component(), part);
            }
        }
        0
    }

    fn write_wire(&mut self, variable: usize, vertex: Value, element: Option<u8>, ty: Type, mut value: Id) {
        let variable = self.wiring.variables[variable];
        let vertex = self.vertex(&variable, vertex, true);
        let (pointer, stored) = self.port_pointer(&variable, vertex, 0, element);
        if stored != self.asm.ty(ty) {
            value = self.asm.op_of(Spv::Bitcast, stored, [value]);
        }
        self.asm.code.put(Spv::Store, [pointer, value]);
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
