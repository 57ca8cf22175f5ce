//! Ray tracing: the stages of a ray pipeline, and ray queries.
//!
//! DXIL passes payloads and attributes as pointers to ordinary memory, and Vulkan keeps them in storage of their own,
//! so they are copied around each call.

use super::Translator;
use super::memory::{Address, Pointer};
use super::operation::Call;
use super::values::Item;
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{TypeId, ValueId};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Array, ArrayId, Bounds, Op, RayProperty, Scalar, Storage, Type, Value};

const MAX_QUERIES: usize = 256;
/// Direct3D allows 32 bytes of attributes.
const MAX_ATTRIBUTE_WORDS: u32 = 8;

#[derive(Default)]
pub(super) struct Rays {
    /// For each ray query object, the flags that its type adds to every ray.
    query_flags: Vec<u32>,
    /// The current entry point's, in pairs of words, since a triangle's are an `f32x2`.
    pub attributes: Option<ArrayId>,
}

impl Translator<'_> {
    /// What an entry point of a ray pipeline is called with. `types` are those that its parameters point to.
    pub(super) fn ray_arguments(&mut self, types: &[TypeId]) -> Result<Vec<Item>> {
        let storage =
            if self.stage == Stage::Callable { Storage::IncomingCallableData } else { Storage::IncomingRayPayload };
        match (self.stage, types) {
            (Stage::Miss | Stage::Callable, &[payload]) => {
                let payload = self.allocate(storage, payload, None)?;
                Ok(vec![self.start_of(payload)])
            }
            (Stage::AnyHit | Stage::ClosestHit, &[payload, attributes]) => {
                let (payload, attributes) = (self.allocate(storage, payload, None)?, self.read_attributes(attributes)?);
                Ok(vec![self.start_of(payload), self.start_of(attributes)])
            }
            (_, []) => Ok(Vec::new()),
            (stage, _) => bail!(Invalid, "a {stage} shader has {} parameters", types.len()),
        }
    }

    /// The attribute array with room for a `ty`, and a local array of that many words.
    fn attributes(&mut self, ty: TypeId) -> Result<(ArrayId, Address, usize)> {
        let words = self.size_of(ty, true);
        ensure!(words <= 2 * MAX_ATTRIBUTE_WORDS, Invalid, "hit attributes are larger than 32 bytes");
        let empty = || Array::new(Storage::HitAttribute, Scalar::F32.x(2), 1);
        let id = *self.rays.attributes.get_or_insert_with(|| self.b.add_array(empty()));
        let array = &mut self.b.module.arrays[id.0 as usize];
        array.len = array.len.max(words.div_ceil(2));
        Ok((id, (self.allocate_words(Storage::Local, words), self.b.u32(0)), words as usize))
    }

    fn read_attributes(&mut self, ty: TypeId) -> Result<Pointer> {
        let (attributes, local, words) = self.attributes(ty)?;
        for word in 0..words {
            let index = self.b.u32(word as u32 / 2);
            let pair = self.b.load_array(attributes, index, Bounds::Checked);
            let value = self.b.extract(pair, word % 2);
            self.store_element(local, word, value);
        }
        Ok(local.0)
    }

    fn write_attributes(&mut self, pointer: ValueId) -> Result<()> {
        let (source, ty) = (self.address(pointer)?, self.module.pointee(self.module[pointer].ty)?.0);
        let (attributes, local, words) = self.attributes(ty)?;
        self.copy(source, local, ty)?;
        for word in 0..words {
            let (index, value) = (self.b.u32(word as u32 / 2), self.load_element(local, word));
            self.b.store_array(attributes, index, Some(word % 2), value, Bounds::Checked);
        }
        Ok(())
    }

    /// The origin, the least t, the direction and the greatest t, from the eight arguments at `start`.
    fn ray(&mut self, call: &Call, start: usize) -> Result<[Value; 4]> {
        let ids = call.args_from::<8>(start)?;
        let (origin, direction) = (self.vector(&ids[..3], Scalar::F32)?, self.vector(&ids[4..7], Scalar::F32)?);
        Ok([origin, self.typed(ids[3], Type::F32)?, direction, self.typed(ids[7], Type::F32)?])
    }

    pub(super) fn ray_pipeline(&mut self, call: &Call) -> Result<Item> {
        match call.opcode {
            Opcode::TraceRay => {
                let scene = self.access(call.arg(0)?)?.handle;
                let mut operands =
                    call.args_from::<5>(1)?.into_iter().map(|id| self.int(id)).collect::<Result<Vec<_>>>()?;
                operands.extend(self.ray(call, 6)?);
                let operands = self.b.list(&operands);
                self.call_with_payload(Op::TraceRay, Storage::RayPayload, call.arg(14)?, [scene, operands])?;
            }
            Opcode::CallShader => {
                let shader = self.int(call.arg(0)?)?;
                self.call_with_payload(Op::CallShader, Storage::CallableData, call.arg(1)?, [shader, Value::NONE])?;
            }
            Opcode::ReportHit => {
                let [t, kind, attributes] = call.args()?;
                let operands = [self.typed(t, Type::F32)?, self.int(kind)?];
                self.write_attributes(attributes)?;
                return Ok(self.b.emit(Op::ReportHit, Type::BOOL, 0, operands).into());
            }
            Opcode::IgnoreHit => _ = self.b.emit(Op::IgnoreHit, Type::VOID, 0, []),
            _ => _ = self.b.emit(Op::AcceptHitAndEndSearch, Type::VOID, 0, []),
        }
        Ok(Item::default())
    }

    fn call_with_payload(&mut self, op: Op, storage: Storage, pointer: ValueId, operands: [Value; 2]) -> Result<()> {
        let (own, ty) = (self.address(pointer)?, self.module.pointee(self.module[pointer].ty)?.0);
        let passed = (self.allocate(storage, ty, None)?, self.b.u32(0));
        self.copy(own, passed, ty)?;
        self.b.emit(op, Type::VOID, passed.0.array.0, operands);
        self.copy(passed, own, ty)
    }

    pub(super) fn ray_query(&mut self, call: &Call) -> Result<Item> {
        if call.opcode == Opcode::AllocateRayQuery {
            ensure!(self.rays.query_flags.len() < MAX_QUERIES, Limit, "more than {MAX_QUERIES} ray query objects");
            self.rays.query_flags.push(self.immediate(call.arg(0)?)?);
            self.b.module.ray_queries += 1;
            return Ok(self.b.u32(self.b.module.ray_queries - 1).into());
        }
        let Some(last) = self.b.module.ray_queries.checked_sub(1) else {
            bail!(Invalid, "a ray query was not allocated")
        };
        let query = self.int(call.arg(0)?)?;
        let query = self.b.op_imm(Op::UMin, query, last.into());
        let (op, operands) = match call.opcode {
            Opcode::QueryProceed => return Ok(self.b.emit(Op::RayQueryProceed, Type::BOOL, 0, [query]).into()),
            Opcode::QueryTraceRayInline => (Op::RayQueryStart, self.start_query(call, query)?),
            Opcode::QueryAbort => (Op::RayQueryAbort, [Value::NONE; 2]),
            Opcode::QueryCommitNonOpaqueTriangleHit => (Op::RayQueryCommit, [Value::NONE; 2]),
            Opcode::QueryCommitProceduralPrimitiveHit => {
                (Op::RayQueryCommit, [self.typed(call.arg(1)?, Type::F32)?, Value::NONE])
            }
            _ => return self.ask_query(call, query).map(Item::from),
        };
        self.b.emit(op, Type::VOID, 0, [query, operands[0], operands[1]]);
        Ok(Item::default())
    }

    fn start_query(&mut self, call: &Call, query: Value) -> Result<[Value; 2]> {
        let [_, scene, flags, mask] = call.args()?;
        let (scene, flags, mask) = (self.access(scene)?.handle, self.int(flags)?, self.int(mask)?);
        let all_fixed: Vec<_> = self.rays.query_flags.iter().map(|&flags| self.b.u32(flags)).collect();
        self.work.spend(all_fixed.len())?;
        let fixed = self.b.choose(query, &all_fixed);
        let flags = self.b.op(Op::Or, [flags, fixed]);
        let [origin, t_min, direction, t_max] = self.ray(call, 4)?;
        Ok([scene, self.b.list(&[flags, mask, origin, t_min, direction, t_max])])
    }

    fn ask_query(&mut self, call: &Call, query: Value) -> Result<Value> {
        let (property, committed) = query_property(call.opcode);
        let (ty, committed) = (property.ty(), self.b.bool(committed));
        let ask = |this: &mut Self, column: Value| {
            this.b.emit(Op::RayQueryGet, ty, property as u32, [query, committed, column])
        };
        let answer = match property {
            RayProperty::ObjectToWorld | RayProperty::WorldToObject => {
                self.matrix_column(call.arg(2)?, |this, column| {
                    let column = this.b.u32(column.into());
                    ask(this, column)
                })?
            }
            _ => ask(self, Value::NONE),
        };
        if ty.width() > 1 {
            let component = self.index(call.arg(1)?)?;
            return Ok(self.component_at(answer, component));
        }
        Ok(if property == RayProperty::CandidateIsOpaque { self.b.op(Op::Not, [answer]) } else { answer })
    }

    /// The column `index` of a transform, of which `read` gives any one.
    pub(super) fn matrix_column(
        &mut self,
        index: ValueId,
        mut read: impl FnMut(&mut Self, u8) -> Value,
    ) -> Result<Value> {
        let index = self.index(index)?;
        Ok(match self.b.module.constant(index) {
            Some(column @ ..4) => read(self, column as u8),
            _ => {
                let columns = [0, 1, 2, 3].map(|column| read(self, column));
                self.b.choose(index, &columns)
            }
        })
    }
}

/// What an operation asks, and whether about the committed hit.
fn query_property(opcode: Opcode) -> (RayProperty, bool) {
    use {Opcode::*, RayProperty as Property};
    let (property, committed) = match opcode {
        QueryRayFlags => return (Property::Flags, false),
        QueryRayTMin => return (Property::TMin, false),
        QueryWorldRayOrigin => return (Property::WorldOrigin, false),
        QueryWorldRayDirection => return (Property::WorldDirection, false),
        QueryCandidateProceduralPrimitiveNonOpaque => return (Property::CandidateIsOpaque, false),
        QueryCandidateType | QueryCommittedStatus => (Property::Type, QueryCommittedStatus),
        QueryCandidateTriangleRayT | QueryCommittedRayT => (Property::T, QueryCommittedRayT),
        QueryCandidateObjectToWorld3x4 | QueryCommittedObjectToWorld3x4 => {
            (Property::ObjectToWorld, QueryCommittedObjectToWorld3x4)
        }
        QueryCandidateWorldToObject3x4 | QueryCommittedWorldToObject3x4 => {
            (Property::WorldToObject, QueryCommittedWorldToObject3x4)
        }
        QueryCandidateTriangleFrontFace | QueryCommittedTriangleFrontFace => {
            (Property::FrontFace, QueryCommittedTriangleFrontFace)
        }
        QueryCandidateTriangleBarycentrics | QueryCommittedTriangleBarycentrics => {
            (Property::Barycentrics, QueryCommittedTriangleBarycentrics)
        }
        QueryCandidateInstanceIndex | QueryCommittedInstanceIndex => {
            (Property::InstanceIndex, QueryCommittedInstanceIndex)
        }
        QueryCandidateInstanceID | QueryCommittedInstanceID => (Property::InstanceId, QueryCommittedInstanceID),
        QueryCandidateGeometryIndex | QueryCommittedGeometryIndex => {
            (Property::GeometryIndex, QueryCommittedGeometryIndex)
        }
        QueryCandidatePrimitiveIndex | QueryCommittedPrimitiveIndex => {
            (Property::PrimitiveIndex, QueryCommittedPrimitiveIndex)
        }
        QueryCandidateObjectRayOrigin | QueryCommittedObjectRayOrigin => {
            (Property::ObjectOrigin, QueryCommittedObjectRayOrigin)
        }
        QueryCandidateObjectRayDirection | QueryCommittedObjectRayDirection => {
            (Property::ObjectDirection, QueryCommittedObjectRayDirection)
        }
        _ => (Property::RecordOffset, QueryCommittedInstanceContributionToHitGroupIndex),
    };
    (property, opcode == committed)
}
