//! Ray-tracing pipelines and ray queries.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv, StorageClass};

use super::descriptors::View;
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Inst, Op, RayProperty, ResourceKind, Scalar, Storage, Type, Value};
use crate::{Feature, Stage};

/// The types of a ray's origin, t min, direction and t max.
const RAY: [Type; 4] = [Scalar::F32.x(3), Type::F32, Scalar::F32.x(3), Type::F32];
/// The ray flags that skip all triangles or all procedural primitives.
const SKIP_PRIMITIVES: u64 = 0x300;
const FORCE_MICROMAP_STATE: u64 = 0x400;
const MAX_RAY_QUERIES: u32 = 1024;

impl Writer<'_> {
    /// The scene, then `items`: integers that start with the flags, and last the ray.
    fn ray_operands(&mut self, scene: Value, items: &[Value]) -> Vec<Id> {
        if self.resource(scene, "traced", |it| it.kind == ResourceKind::AccelerationStructure).is_none() {
            return Vec::new();
        }
        match self.module.constant(items[0]) {
            Some(flags) if flags & FORCE_MICROMAP_STATE != 0 => {
                self.fail(error!(Unsupported, "opacity micromaps, which the ray flags {flags:#x} ask for"));
            }
            Some(flags) if flags & SKIP_PRIMITIVES != 0 => self.asm.need(Feature::RayPrimitiveCulling),
            Some(_) => {}
            None => _ = self.try_feature(Feature::RayPrimitiveCulling),
        }
        let access = self.access(scene, View::Own);
        let types = std::iter::repeat_n(Type::I32, items.len() - RAY.len()).chain(RAY);
        [self.load_descriptor(&access)]
            .into_iter()
            .chain(items.iter().zip(types).map(|(&item, ty)| self.typed(item, ty)))
            .collect()
    }

    /// The array that `inst` hands to another shader.
    fn outgoing(&mut self, inst: &Inst, kinds: [Storage; 2]) -> Id {
        let suits = self.module.arrays.get(inst.imm as usize).is_some_and(|array| kinds.contains(&array.storage));
        if self.require(suits, "what is passed to another shader is no payload") {
            self.array_variable(inst.imm as usize)
        } else {
            0
        }
    }

    pub(super) fn ray_pipeline(&mut self, inst: &Inst) -> Id {
        use Stage::*;
        let [first, second, ..] = inst.args;
        match inst.op {
            Op::TraceRay => {
                self.require_stage(&[RayGeneration, ClosestHit, Miss], inst.op);
                let mut operands = self.ray_operands(first, &self.module.list::<9>(second));
                operands.push(self.outgoing(inst, [Storage::RayPayload, Storage::IncomingRayPayload]));
                self.asm.code.put_all(Spv::TraceRayKHR, [], operands);
                0
            }
            Op::CallShader => {
                self.require_stage(&[RayGeneration, ClosestHit, Miss, Callable], inst.op);
                let operands = [
                    self.typed(first, Type::I32),
                    self.outgoing(inst, [Storage::CallableData, Storage::IncomingCallableData]),
                ];
                self.asm.code.put(Spv::ExecuteCallableKHR, operands);
                0
            }
            Op::ReportHit => {
                self.require_stage(&[Intersection], inst.op);
                let operands = [self.typed(first, Type::F32), self.typed(second, Type::I32)];
                self.asm.op(Spv::ReportIntersectionKHR, Type::BOOL, operands)
            }
            op => {
                self.require_stage(&[AnyHit], op);
                self.terminate(if op == Op::IgnoreHit { Spv::IgnoreIntersectionKHR } else { Spv::TerminateRayKHR }, [])
            }
        }
    }

    /// A pointer to the ray query `number`.
    fn query_pointer(&mut self, number: Value) -> Id {
        let count = self.module.ray_queries;
        let known = self.module.constant(number);
        if !self
            .require(count <= MAX_RAY_QUERIES && known.unwrap_or(0) < count.into(), "a ray query was never allocated")
        {
            return 0;
        }
        self.asm.need(Feature::RayQuery);
        let ty = self.asm.declare_type(Spv::TypeRayQueryKHR, []);
        if self.state.ray_queries.is_empty() {
            let is_query = |op| {
                matches!(
                    op,
                    Op::RayQueryStart | Op::RayQueryProceed | Op::RayQueryAbort | Op::RayQueryCommit | Op::RayQueryGet
                )
            };
            let chosen_at_run_time =
                self.code().any(|inst| is_query(inst.op) && !self.module.is_constant(inst.args[0]));
            let (ty, variables) =
                if chosen_at_run_time && count > 1 { (self.asm.array(ty, Some(count), 0), 1) } else { (ty, count) };
            self.state.ray_queries =
                (0..variables).map(|_| self.asm.variable(StorageClass::Private, ty, None)).collect();
        }
        if self.state.ray_queries.len() == count as usize {
            return self.state.ray_queries[known.unwrap_or(0) as usize];
        }
        let limits = [self.typed(number, Type::I32), self.asm.u32(count - 1)];
        let index = self.asm.glsl(Glsl::UMin, Type::I32, limits);
        self.asm.chain(StorageClass::Private, ty, self.state.ray_queries[0], [index])
    }

    pub(super) fn ray_query(&mut self, inst: &Inst) -> Id {
        let [number, second, third, _] = inst.args;
        let query = self.query_pointer(number);
        match inst.op {
            Op::RayQueryStart => {
                let operands = self.ray_operands(second, &self.module.list::<6>(third));
                self.asm.code.put_all(Spv::RayQueryInitializeKHR, [query], operands);
            }
            Op::RayQueryProceed => return self.asm.op(Spv::RayQueryProceedKHR, Type::BOOL, [query]),
            Op::RayQueryAbort => self.asm.code.put(Spv::RayQueryTerminateKHR, [query]),
            Op::RayQueryCommit if second.is_some() => {
                let t = self.typed(second, Type::F32);
                self.asm.code.put(Spv::RayQueryGenerateIntersectionKHR, [query, t]);
            }
            Op::RayQueryCommit => self.asm.code.put(Spv::RayQueryConfirmIntersectionKHR, [query]),
            _ => return self.ray_property(RayProperty::from_imm(inst.imm), query, second, third),
        }
        0
    }

    fn ray_property(&mut self, property: RayProperty, query: Id, committed: Value, column: Value) -> Id {
        let ty = property.ty();
        let op = match property {
            RayProperty::Flags => return self.asm.op(Spv::RayQueryGetRayFlagsKHR, ty, [query]),
            RayProperty::TMin => return self.asm.op(Spv::RayQueryGetRayTMinKHR, ty, [query]),
            RayProperty::WorldOrigin => return self.asm.op(Spv::RayQueryGetWorldRayOriginKHR, ty, [query]),
            RayProperty::WorldDirection => return self.asm.op(Spv::RayQueryGetWorldRayDirectionKHR, ty, [query]),
            RayProperty::CandidateIsOpaque => {
                return self.asm.op(Spv::RayQueryGetIntersectionCandidateAABBOpaqueKHR, ty, [query]);
            }
            RayProperty::Type => Spv::RayQueryGetIntersectionTypeKHR,
            RayProperty::T => Spv::RayQueryGetIntersectionTKHR,
            RayProperty::InstanceIndex => Spv::RayQueryGetIntersectionInstanceIdKHR,
            RayProperty::InstanceId => Spv::RayQueryGetIntersectionInstanceCustomIndexKHR,
            RayProperty::RecordOffset => Spv::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
            RayProperty::GeometryIndex => Spv::RayQueryGetIntersectionGeometryIndexKHR,
            RayProperty::PrimitiveIndex => Spv::RayQueryGetIntersectionPrimitiveIndexKHR,
            RayProperty::Barycentrics => Spv::RayQueryGetIntersectionBarycentricsKHR,
            RayProperty::FrontFace => Spv::RayQueryGetIntersectionFrontFaceKHR,
            RayProperty::ObjectOrigin => Spv::RayQueryGetIntersectionObjectRayOriginKHR,
            RayProperty::ObjectDirection => Spv::RayQueryGetIntersectionObjectRayDirectionKHR,
            RayProperty::ObjectToWorld => Spv::RayQueryGetIntersectionObjectToWorldKHR,
            RayProperty::WorldToObject => Spv::RayQueryGetIntersectionWorldToObjectKHR,
        };
        let operands = [query, self.asm.u32(u32::from(self.module.constant(committed) == Some(1)))];
        if !matches!(property, RayProperty::ObjectToWorld | RayProperty::WorldToObject) {
            return self.asm.op(op, ty, operands);
        }
        let column = self.module.constant(column).filter(|&column| column < 4);
        self.require(column.is_some(), "a transform's column must be a constant below 4");
        let vector = self.asm.ty(ty);
        let matrix = self.asm.declare_type(Spv::TypeMatrix, [vector, 4]);
        let matrix = self.asm.op_of(op, matrix, operands);
        self.asm.op(Spv::CompositeExtract, ty, [matrix, column.unwrap_or(0) as u32])
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::Op;
    use crate::pipeline::Compiler;
    use crate::{ErrorKind, Options};

    /// HLSL names the flag only from SM6.9, so it is put into the IR of an older shader.
    #[test]
    fn the_flag_for_opacity_micromaps_is_refused_by_name() {
        let (bytecode, options) = (include_bytes!("../../../tests/dxil/rays.dxil"), Options::default());
        let error = Compiler::with(bytecode.len(), |compiler| {
            compiler.read(bytecode, &options).unwrap();
            let module = &mut compiler.builder.module;
            let trace = module.insts.iter().find(|inst| inst.op == Op::TraceRay).unwrap();
            let [flags] = module.list(trace.args[1]);
            module.insts[flags.index()].imm |= 0x400;
            compiler.spirv(&options).unwrap_err()
        });
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_eq!(error.message(), "opacity micromaps, which the ray flags 0x402 ask for");
    }
}
