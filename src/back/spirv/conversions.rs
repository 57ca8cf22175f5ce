//! The conversions whose edges Direct3D defines and SPIR-V does not.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::assembler::Assembler;
use super::{Id, Writer};
use crate::ir::{Inst, Interval, Op, Scalar, Type};

const PAIR: Type = Scalar::F32.x(2);

impl Writer<'_> {
    pub(super) fn conversion(&mut self, inst: &Inst) -> Id {
        let (from, value) = (self.module[inst.args[0]].ty, self.id(inst.args[0]));
        let each = match inst.op {
            Op::F32ToF16 => to_half,
            Op::F16ToF32 => from_half,
            op => {
                let known = self.module.interval(inst.args[0]);
                return to_integer(self.asm, value, known, from, inst.ty, op == Op::FToS);
            }
        };
        self.asm.build(inst.ty, |asm, i| {
            let component = asm.extract(from, value, i);
            each(asm, component)
        })
    }
}

/// Saturates, and gives 0 for NaN. It takes only the steps that what is `known` of the value calls for.
fn to_integer(asm: &mut Assembler, mut value: Id, known: Interval, mut from: Type, to: Type, signed: bool) -> Id {
    if from.scalar() == Scalar::F16 {
        from = from.with(Scalar::F32); // A half cannot hold the limits.
        value = asm.op(Spv::FConvert, from, [value]);
    }
    let bools = to.with(Scalar::Bool);
    let largest = to.scalar().mask() >> u32::from(signed);
    let past_largest = (u128::from(largest) + 1) as f64;
    let smallest = if signed { -past_largest } else { 0.0 };

    let mut raised = value;
    if known.low <= smallest - 1.0 || known.nan && !signed {
        let low = asm.float(from, smallest);
        raised = asm.glsl(Glsl::NMax, from, [value, low]);
    }
    let mut result = asm.op(if signed { Spv::ConvertFToS } else { Spv::ConvertFToU }, to, [raised]);
    if known.high >= past_largest {
        let high = asm.float(from, past_largest);
        let (too_high, largest) = (asm.op(Spv::FOrdGreaterThanEqual, bools, [value, high]), asm.constant(to, largest));
        result = asm.op(Spv::Select, to, [too_high, largest, result]);
    }
    if known.nan && signed {
        let (is_nan, zero) = (asm.op(Spv::IsNan, bools, [value]), asm.zero(to));
        result = asm.op(Spv::Select, to, [is_nan, zero, result]);
    }
    result
}

fn from_half(asm: &mut Assembler, bits: Id) -> Id {
    let pair = asm.glsl(Glsl::UnpackHalf2x16, PAIR, [bits]);
    asm.extract(PAIR, pair, 0)
}

/// `PackHalf2x16` may round either way. Where it went away from zero, to infinity too, this takes one step back.
fn to_half(asm: &mut Assembler, value: Id) -> Id {
    let zero = asm.zero(Type::F32);
    let pair = asm.construct(PAIR, &[value, zero]);
    let bits = asm.glsl(Glsl::PackHalf2x16, Type::I32, [pair]);
    // Masking the sign here also keeps drivers from folding the round trip away.
    let magnitude = asm.op_imm(Spv::BitwiseAnd, Type::I32, bits, 0x7fff);
    let (rounded, exact) = (from_half(asm, magnitude), asm.glsl(Glsl::FAbs, Type::F32, [value]));
    let overshot = asm.op(Spv::FOrdGreaterThan, Type::BOOL, [rounded, exact]);
    let lower = asm.op_imm(Spv::ISub, Type::I32, bits, 1);
    asm.op(Spv::Select, Type::I32, [overshot, lower, bits])
}
