//! The ops with which geometry, mesh and amplification shaders make primitives.

use rspirv::spirv::Op as Spv;

use super::{Id, Writer};
use crate::ir::{Inst, Op, Storage, Type};
use crate::{Feature, Stage};

impl Writer<'_> {
    pub(super) fn may_emit_too_many(&self) -> bool {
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

    pub(super) fn primitive(&mut self, inst: &Inst) -> Id {
        let [x, y, z, _] = inst.args;
        match (inst.op, self.state.emitted) {
            (Op::SetMeshOutputs, _) => {
                self.require_stage(&[Stage::Mesh], inst.op);
                // A shader that declares none has room for one, which DXC lets it use.
                let fits =
                    |count, most: u32| self.module.constant(count).is_none_or(|count| count <= most.max(1).into());
                let both = fits(x, self.entry.output_vertices) && fits(y, self.entry.output_primitives);
                self.require(both, "a mesh has more vertices or primitives than it declares");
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
