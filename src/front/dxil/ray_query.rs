//! Ray queries. A query object is a number.

use super::Translator;
use super::operation::Call;
use super::values::Item;
use crate::error::{Result, bail, ensure};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Op, RayProperty, Type, Value};

const MAX_QUERIES: usize = 256;

impl Translator<'_> {
    pub(super) fn ray_query(&mut self, call: &Call) -> Result<Item> {
        if call.opcode == Opcode::AllocateRayQuery {
            ensure!(self.query_flags.len() < MAX_QUERIES, Limit, "more than {MAX_QUERIES} ray query objects");
            self.query_flags.push(self.immediate(call.arg(0)?)?);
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
        let all_fixed: Vec<_> = self.query_flags.iter().map(|&flags| self.b.u32(flags)).collect();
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
                let column = self.index(call.arg(2)?)?;
                self.pick(column, 4, |this, column| {
                    let column = this.b.u32(column as u32);
                    ask(this, column)
                })
            }
            _ => ask(self, Value::NONE),
        };
        if ty.width() > 1 {
            let component = self.index(call.arg(1)?)?;
            return Ok(self.component_at(answer, component));
        }
        Ok(if property == RayProperty::CandidateIsOpaque { self.b.op(Op::Not, [answer]) } else { answer })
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
