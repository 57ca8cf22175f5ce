//! Wave and quad operations.

use rspirv::spirv::{GroupOperation, Op as Spv, Scope};

use super::{Id, Writer};
use crate::ir::{Builtin, Inst, Op, Reduction, Scalar, Type, Value};
use crate::{Feature, Stage};

const BALLOT: Type = Scalar::I32.x(4);

fn reduction(kind: Reduction, scalar: Scalar) -> Option<Spv> {
    let (float, logical) = (scalar.is_float(), scalar == Scalar::Bool);
    Some(match kind {
        Reduction::And if logical => Spv::GroupNonUniformLogicalAnd,
        Reduction::Or if logical => Spv::GroupNonUniformLogicalOr,
        Reduction::Xor if logical => Spv::GroupNonUniformLogicalXor,
        Reduction::Sum if float => Spv::GroupNonUniformFAdd,
        Reduction::Product if float => Spv::GroupNonUniformFMul,
        Reduction::Min if float => Spv::GroupNonUniformFMin,
        Reduction::Max if float => Spv::GroupNonUniformFMax,
        _ if !scalar.is_integer() => return None,
        Reduction::Sum => Spv::GroupNonUniformIAdd,
        Reduction::Product => Spv::GroupNonUniformIMul,
        Reduction::Min => Spv::GroupNonUniformSMin,
        Reduction::Max => Spv::GroupNonUniformSMax,
        Reduction::UMin => Spv::GroupNonUniformUMin,
        Reduction::UMax => Spv::GroupNonUniformUMax,
        Reduction::And => Spv::GroupNonUniformBitwiseAnd,
        Reduction::Or => Spv::GroupNonUniformBitwiseOr,
        Reduction::Xor => Spv::GroupNonUniformBitwiseXor,
    })
}

impl Writer<'_> {
    /// A subgroup instruction: the scope, then `operands`.
    fn subgroup<const N: usize>(&mut self, feature: Feature, op: Spv, ty: Type, operands: [u32; N]) -> Id {
        self.asm.need(feature);
        self.state.uses_waves = true;
        let (ty, scope) = (self.asm.ty(ty), self.asm.u32(Scope::Subgroup as u32));
        self.asm.op_all(op, ty, [scope].into_iter().chain(operands))
    }

    /// The value that lanes exchange.
    fn exchanged(&mut self, inst: &Inst) -> Id {
        let ty = self.module[inst.args[0]].ty;
        if matches!(ty.scalar(), Scalar::I16 | Scalar::I64 | Scalar::F16) {
            self.asm.need(Feature::SubgroupExtendedTypes);
        }
        self.typed(inst.args[0], if inst.op == Op::WaveAllEqual { ty.component() } else { inst.ty })
    }

    pub(super) fn wave(&mut self, inst: &Inst) -> Id {
        use Feature::{SubgroupArithmetic, SubgroupBallot, SubgroupBasic, SubgroupClock, SubgroupVote};
        let Inst { op, ty, args: [first, second, ..], .. } = *inst;
        let scan = if matches!(op, Op::WavePrefix | Op::BallotCountBelow) {
            GroupOperation::ExclusiveScan
        } else {
            GroupOperation::Reduce
        };
        let operand = match op {
            Op::Clock => return self.subgroup(SubgroupClock, Spv::ReadClockKHR, Scalar::I32.x(2), []),
            Op::WaveIsFirst => return self.subgroup(SubgroupBasic, Spv::GroupNonUniformElect, Type::BOOL, []),
            Op::WaveAny | Op::WaveAll | Op::WaveBallot => self.typed(first, Type::BOOL),
            Op::BallotCount | Op::BallotCountBelow | Op::BallotFirst => self.typed(first, BALLOT),
            _ => self.exchanged(inst),
        };
        match op {
            Op::WaveAny => self.subgroup(SubgroupVote, Spv::GroupNonUniformAny, ty, [operand]),
            Op::WaveAll => self.subgroup(SubgroupVote, Spv::GroupNonUniformAll, ty, [operand]),
            Op::WaveAllEqual => self.subgroup(SubgroupVote, Spv::GroupNonUniformAllEqual, ty, [operand]),
            Op::WaveBallot => self.subgroup(SubgroupBallot, Spv::GroupNonUniformBallot, BALLOT, [operand]),
            Op::BallotFirst => self.subgroup(SubgroupBallot, Spv::GroupNonUniformBallotFindLSB, Type::I32, [operand]),
            Op::BallotCount | Op::BallotCountBelow => {
                self.subgroup(SubgroupBallot, Spv::GroupNonUniformBallotBitCount, Type::I32, [scan as u32, operand])
            }
            Op::WaveReadFirst | Op::WaveReadAt if self.module.is_constant(first) => operand,
            Op::WaveReadFirst => self.subgroup(SubgroupBallot, Spv::GroupNonUniformBroadcastFirst, ty, [operand]),
            Op::WaveReadAt => self.read_lane(ty, operand, second),
            _ => match reduction(Reduction::from_imm(inst.imm), ty.scalar()) {
                Some(op) => self.subgroup(SubgroupArithmetic, op, ty, [scan as u32, operand]),
                None => self.fail(crate::error::error!(Invalid, "a wave reduction cannot take {ty:?}")),
            },
        }
    }

    fn read_lane(&mut self, ty: Type, value: Id, lane: Value) -> Id {
        let (feature, op, lane) = match self.place_in_own_quad(lane) {
            Some(place) => (Feature::SubgroupQuad, Spv::GroupNonUniformQuadBroadcast, self.asm.u32(place)),
            None if self.module.is_constant(lane) => {
                (Feature::SubgroupBallot, Spv::GroupNonUniformBroadcast, self.typed(lane, Type::I32))
            }
            None => (Feature::SubgroupShuffle, Spv::GroupNonUniformShuffle, self.typed(lane, Type::I32)),
        };
        self.subgroup(feature, op, ty, [value, lane])
    }

    /// `place`, if `lane` is `WaveGetLaneIndex() & !3 | place` and a quad broadcast, which is cheaper, can serve.
    fn place_in_own_quad(&self, lane: Value) -> Option<u32> {
        let module = self.module;
        let with_constant = |value: Value, op| {
            let Inst { op: own, args: [operand, constant, ..], .. } = module[value];
            module.constant(constant).filter(|_| own == op).map(|bits| (operand, bits as u32))
        };
        let (first, place) = with_constant(lane, Op::Or).filter(|&(_, place)| place < 4).unwrap_or((lane, 0));
        // For the last place the mask changes nothing, and compilers drop it.
        let masked = with_constant(first, Op::And).filter(|&(_, mask)| mask == !3);
        let index = masked.map(|(index, _)| index).or((place == 3).then_some(first))?;
        let Inst { op: Op::LoadInput, imm: port, .. } = module[index] else { return None };
        let is_lane_index = module.ports[port as usize].builtin == Some(Builtin::LaneIndex);
        (is_lane_index && self.entry.stage == Stage::Compute && self.has(Feature::SubgroupQuad)).then_some(place)
    }

    pub(super) fn quad(&mut self, inst: &Inst) -> Id {
        // From SM6.6 the quads of a thread group are those of its derivatives.
        if self
            .group_quads()
            .is_some_and(|(feature, _)| feature == Feature::ComputeDerivativeQuads && self.has(feature))
        {
            self.need_derivatives();
        }
        let (ty, value) = (inst.ty, self.exchanged(inst));
        let swap = |w: &mut Self, value, direction| {
            let direction = w.asm.u32(direction);
            w.subgroup(Feature::SubgroupQuad, Spv::GroupNonUniformQuadSwap, ty, [value, direction])
        };
        match (inst.op, self.module.constant(inst.args[1])) {
            (Op::QuadSwap, _) if self.require(inst.imm < 3, "a quad has no such direction") => {
                swap(self, value, inst.imm)
            }
            (Op::QuadAny | Op::QuadAll, _) => (0..2).fold(value, |value, direction| {
                let other = swap(self, value, direction);
                self.asm.op(if inst.op == Op::QuadAny { Spv::LogicalOr } else { Spv::LogicalAnd }, ty, [value, other])
            }),
            (_, Some(lane)) => {
                let lane = self.asm.u32(lane as u32 & 3);
                self.subgroup(Feature::SubgroupQuad, Spv::GroupNonUniformQuadBroadcast, ty, [value, lane])
            }
            // A broadcast needs the same lane in all quads.
            _ => {
                let operands = [
                    self.system_value(Builtin::LaneIndex),
                    self.typed(inst.args[1], Type::I32),
                    self.asm.u32(0),
                    self.asm.u32(2),
                ];
                let lane = self.asm.op(Spv::BitFieldInsert, Type::I32, operands);
                self.subgroup(Feature::SubgroupShuffle, Spv::GroupNonUniformShuffle, ty, [value, lane])
            }
        }
    }
}
