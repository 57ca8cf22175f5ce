//! Arithmetic and vectors. Most ops are one instruction; the rest mend what SPIR-V leaves undefined.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Flags, Inst, Op, Scalar, Type, Value};
use crate::{Feature, Stage};

/// The instruction that means just what an op means.
enum Direct {
    Core(Spv),
    Glsl(Glsl),
    None,
}

fn direct(op: Op, logical: bool) -> Direct {
    use Direct::Core;
    match (op, logical) {
        (Op::And, true) => Core(Spv::LogicalAnd),
        (Op::Or, true) => Core(Spv::LogicalOr),
        (Op::Xor | Op::INe, true) => Core(Spv::LogicalNotEqual),
        (Op::IEq, true) => Core(Spv::LogicalEqual),
        (Op::Not, true) => Core(Spv::LogicalNot),
        (op, _) => match op {
            Op::Any => Core(Spv::Any),
            Op::All => Core(Spv::All),
            Op::FAdd => Core(Spv::FAdd),
            Op::FSub => Core(Spv::FSub),
            Op::FMul => Core(Spv::FMul),
            Op::FDiv => Core(Spv::FDiv),
            Op::FRem => Core(Spv::FRem),
            Op::Dot => Core(Spv::Dot),
            Op::FNeg => Core(Spv::FNegate),
            Op::FEq => Core(Spv::FOrdEqual),
            Op::FNe => Core(Spv::FUnordNotEqual),
            Op::FLt => Core(Spv::FOrdLessThan),
            Op::FGe => Core(Spv::FOrdGreaterThanEqual),
            Op::IsNan => Core(Spv::IsNan),
            Op::IsInf => Core(Spv::IsInf),
            Op::IAdd => Core(Spv::IAdd),
            Op::ISub => Core(Spv::ISub),
            Op::IMul => Core(Spv::IMul),
            Op::INeg => Core(Spv::SNegate),
            Op::SDiv => Core(Spv::SDiv),
            Op::And => Core(Spv::BitwiseAnd),
            Op::Or => Core(Spv::BitwiseOr),
            Op::Xor => Core(Spv::BitwiseXor),
            Op::Not => Core(Spv::Not),
            Op::BitReverse => Core(Spv::BitReverse),
            Op::BitCount => Core(Spv::BitCount),
            Op::IEq => Core(Spv::IEqual),
            Op::INe => Core(Spv::INotEqual),
            Op::ULt => Core(Spv::ULessThan),
            Op::UGe => Core(Spv::UGreaterThanEqual),
            Op::SLt => Core(Spv::SLessThan),
            Op::SGe => Core(Spv::SGreaterThanEqual),
            Op::UToF => Core(Spv::ConvertUToF),
            Op::SToF => Core(Spv::ConvertSToF),
            Op::FConvert => Core(Spv::FConvert),
            Op::UConvert => Core(Spv::UConvert),
            Op::SConvert => Core(Spv::SConvert),
            Op::Fma => Direct::Glsl(Glsl::Fma),
            Op::FAbs => Direct::Glsl(Glsl::FAbs),
            Op::FMin => Direct::Glsl(Glsl::NMin),
            Op::FMax => Direct::Glsl(Glsl::NMax),
            Op::Sqrt => Direct::Glsl(Glsl::Sqrt),
            Op::Rsq => Direct::Glsl(Glsl::InverseSqrt),
            Op::Exp2 => Direct::Glsl(Glsl::Exp2),
            Op::Log2 => Direct::Glsl(Glsl::Log2),
            Op::Sin => Direct::Glsl(Glsl::Sin),
            Op::Cos => Direct::Glsl(Glsl::Cos),
            Op::Tan => Direct::Glsl(Glsl::Tan),
            Op::Asin => Direct::Glsl(Glsl::Asin),
            Op::Acos => Direct::Glsl(Glsl::Acos),
            Op::Atan => Direct::Glsl(Glsl::Atan),
            Op::Sinh => Direct::Glsl(Glsl::Sinh),
            Op::Cosh => Direct::Glsl(Glsl::Cosh),
            Op::Tanh => Direct::Glsl(Glsl::Tanh),
            Op::Frac => Direct::Glsl(Glsl::Fract),
            Op::RoundEven => Direct::Glsl(Glsl::RoundEven),
            Op::Floor => Direct::Glsl(Glsl::Floor),
            Op::Ceil => Direct::Glsl(Glsl::Ceil),
            Op::Trunc => Direct::Glsl(Glsl::Trunc),
            Op::UMin => Direct::Glsl(Glsl::UMin),
            Op::UMax => Direct::Glsl(Glsl::UMax),
            Op::SMin => Direct::Glsl(Glsl::SMin),
            Op::SMax => Direct::Glsl(Glsl::SMax),
            Op::FirstBitLow => Direct::Glsl(Glsl::FindILsb),
            _ => Direct::None,
        },
    }
}

impl Writer<'_> {
    #[inline]
    pub(super) fn vector(&mut self, inst: &Inst) -> Id {
        let Inst { ty, imm, args: [x, y, z, w], .. } = *inst;
        let a = self.id(x);
        match (inst.op, ty.width()) {
            (Op::Extract, _) => self.asm.op(Spv::CompositeExtract, ty, [a, imm]),
            (Op::Bitcast, _) => self.asm.op(Spv::Bitcast, ty, [a]),
            (Op::Mask, _) => self.reinterpret(a, ty.with(Scalar::Bool), Scalar::I32),
            (Op::Select, _) => {
                let operands = [a, self.id(y), self.id(z)];
                self.asm.op(Spv::Select, ty, operands)
            }
            (Op::Construct, width) => {
                let parts = [x, y, z, w].map(|part| if part.is_some() { self.id(part) } else { 0 });
                self.asm.construct(ty, &parts[..width])
            }
            (Op::Shuffle, width) => {
                let b = if y.is_some() { self.id(y) } else { a };
                let first_width = self.module[x].ty.width() as u32;
                let [p, q, r, s] = imm.to_le_bytes().map(u32::from).map(|pick| (pick & 3) + (pick >> 2) * first_width);
                match width {
                    2 => self.asm.op(Spv::VectorShuffle, ty, [a, b, p, q]),
                    3 => self.asm.op(Spv::VectorShuffle, ty, [a, b, p, q, r]),
                    _ => self.asm.op(Spv::VectorShuffle, ty, [a, b, p, q, r, s]),
                }
            }
            _ => self.spec_constant(imm, ty, self.module.constant(x).unwrap_or(0) as u32),
        }
    }

    pub(super) fn spec_constant(&mut self, number: u32, ty: Type, default: u32) -> Id {
        let type_id = self.asm.ty(ty);
        let (id, new) = self.asm.intern(Spv::SpecConstant, [number, type_id]);
        if new {
            match (ty, default) {
                (Type::BOOL, 0) => self.asm.globals.put(Spv::SpecConstantFalse, [type_id, id]),
                (Type::BOOL, _) => self.asm.globals.put(Spv::SpecConstantTrue, [type_id, id]),
                _ => self.asm.globals.put(Spv::SpecConstant, [type_id, id, default]),
            }
            self.asm.decorate_with(id, Decoration::SpecId, number);
        }
        id
    }

    #[inline]
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Id {
        let Inst { op, ty, args: [x, y, z, _], .. } = *inst;
        let (a, b) = (self.id(x), if y.is_some() { self.id(y) } else { 0 });
        let id = match (direct(op, self.module[x].ty.scalar() == Scalar::Bool), b) {
            (Direct::Core(op), 0) => self.asm.op(op, ty, [a]),
            (Direct::Core(op), _) => self.asm.op(op, ty, [a, b]),
            (Direct::Glsl(op), 0) => self.asm.glsl(op, ty, [a]),
            (Direct::Glsl(op), _) if !z.is_some() => self.asm.glsl(op, ty, [a, b]),
            (Direct::Glsl(op), _) => {
                let c = self.id(z);
                self.asm.glsl(op, ty, [a, b, c])
            }
            (Direct::None, _) if ty.scalar().is_float() => self.float_sequence(inst, a, b),
            (Direct::None, _) => self.integer_sequence(inst, a, b),
        };
        if inst.flags != Flags::NONE {
            self.qualify(inst, id);
        }
        id
    }

    fn qualify(&mut self, inst: &Inst, id: Id) {
        use Op::*;
        let contracts = matches!(inst.op, FAdd | FSub | FMul | FDiv | FMad | Fma | Dot | FMulZ | FMadZ | DotZ);
        if contracts && inst.flags.contains(Flags::PRECISE) {
            self.asm.decorate(id, Decoration::NoContraction);
        }
        if inst.flags.contains(Flags::RELAXED)
            && self.options.workarounds.relaxed_precision
            && inst.ty.scalar() == Scalar::F32
        {
            self.asm.decorate(id, Decoration::RelaxedPrecision);
        }
    }

    fn float_sequence(&mut self, inst: &Inst, a: Id, b: Id) -> Id {
        let ty = inst.ty;
        let (a, b) =
            if matches!(inst.op, Op::FMulZ | Op::FMadZ | Op::DotZ) { self.zero_wins(inst, a, b) } else { (a, b) };
        match inst.op {
            Op::FMulZ => self.asm.op(Spv::FMul, ty, [a, b]),
            Op::DotZ => self.asm.op(Spv::Dot, ty, [a, b]),
            Op::FMad | Op::FMadZ => {
                let (c, precise) = (self.id(inst.args[2]), inst.flags.contains(Flags::PRECISE));
                // Positions must agree between shaders whether the D3D compiler wrote `mad` or `mul` and `add`.
                if !precise && matches!(self.entry.stage, Stage::Pixel | Stage::Compute) {
                    return self.asm.glsl(Glsl::Fma, ty, [a, b, c]);
                }
                let product = self.asm.op(Spv::FMul, ty, [a, b]);
                self.qualify(inst, product);
                self.asm.op(Spv::FAdd, ty, [product, c])
            }
            Op::Saturate => self.saturate(ty, a),
            Op::Rcp => {
                let one = self.asm.float(ty, 1.0);
                self.asm.op(Spv::FDiv, ty, [one, a])
            }
            _ => self.derivative(inst, a),
        }
    }

    pub(super) fn saturate(&mut self, ty: Type, value: Id) -> Id {
        let operands = [value, self.asm.float(ty, 0.0), self.asm.float(ty, 1.0)];
        self.asm.glsl(Glsl::NClamp, ty, operands)
    }

    /// The factors of a D3D9 product, each made zero where the other is. Drivers know this pattern.
    fn zero_wins(&mut self, inst: &Inst, a: Id, b: Id) -> (Id, Id) {
        let [x, y, ..] = inst.args;
        let ty = self.module[x].ty;
        let mut tame = |value: Value, id: Id, other: Value, other_id: Id| {
            let all = |value, test: fn(f32) -> bool| {
                let parts = self.module.constants(value);
                parts.is_some_and(|parts| parts[..ty.width()].iter().all(|&bits| test(f32::from_bits(bits as u32))))
            };
            if value == other || all(value, f32::is_finite) || self.is_finite(value) || all(other, f32::is_normal) {
                return id;
            }
            let zero = self.asm.constant(ty, 0);
            let is_zero = self
                .recall([other, Value::NONE], |w| w.asm.op(Spv::FOrdEqual, ty.with(Scalar::Bool), [other_id, zero]));
            self.asm.op(Spv::Select, ty, [is_zero, zero, id])
        };
        (tame(x, a, y, b), tame(y, b, x, a))
    }

    fn is_finite(&self, value: Value) -> bool {
        let Inst { op, args: [source, other, ..], .. } = self.module[value];
        let bounded = |value| matches!(self.module[value].op, Op::Saturate | Op::UToF | Op::SToF);
        bounded(value) || matches!(op, Op::Extract | Op::Shuffle | Op::FNeg) && !other.is_some() && bounded(source)
    }

    fn derivative(&mut self, inst: &Inst, mut value: Id) -> Id {
        let op = match inst.op {
            Op::Ddx => Spv::DPdx,
            Op::Ddy => Spv::DPdy,
            Op::DdxCoarse => Spv::DPdxCoarse,
            Op::DdyCoarse => Spv::DPdyCoarse,
            Op::DdxFine => Spv::DPdxFine,
            Op::DdyFine => Spv::DPdyFine,
            op => return self.fail(error!(Internal, "{op:?} has no SPIR-V")),
        };
        // A thread group of broken quads is against the rules, yet shaders ship with one. It samples level 0 too.
        if super::entry::GROUP_STAGES.contains(&self.entry.stage) && !self.has_derivatives() {
            return self.asm.constant(inst.ty, 0);
        }
        self.need_derivatives();
        if !matches!(op, Spv::DPdx | Spv::DPdy) {
            self.asm.capability(Capability::DerivativeControl);
        }
        // Vulkan has derivatives of 32 bits only.
        let single = inst.ty.with(Scalar::F32);
        if inst.ty != single {
            value = self.asm.op(Spv::FConvert, single, [value]);
        }
        value = self.asm.op(op, single, [value]);
        if inst.ty != single { self.asm.op(Spv::FConvert, inst.ty, [value]) } else { value }
    }

    fn integer_sequence(&mut self, inst: &Inst, a: Id, b: Id) -> Id {
        let Inst { op, ty, args: [_, y, ..], .. } = *inst;
        match op {
            Op::Shl | Op::UShr | Op::SShr => {
                let count = self.low_bits(y, ty.scalar().bits() - 1);
                let shift = [Spv::ShiftLeftLogical, Spv::ShiftRightLogical, Spv::ShiftRightArithmetic];
                self.asm.op(shift[op as usize - Op::Shl as usize], ty, [a, count])
            }
            Op::UDiv | Op::URem => {
                let op = if op == Op::UDiv { Spv::UDiv } else { Spv::UMod };
                if self.module.constants(y).is_some_and(|parts| !parts[..ty.width()].contains(&0)) {
                    return self.asm.op(op, ty, [a, b]);
                }
                let (zero, ones) = (self.asm.constant(ty, 0), self.asm.constant(ty, u64::MAX));
                let by_zero = self.asm.op(Spv::IEqual, ty.with(Scalar::Bool), [b, zero]);
                let divisor = self.asm.op(Spv::Select, ty, [by_zero, ones, b]);
                let result = self.asm.op(op, ty, [a, divisor]);
                self.asm.op(Spv::Select, ty, [by_zero, ones, result])
            }
            // Vulkan leaves `OpSRem` undefined for negative operands.
            Op::SRem => {
                let quotient = self.asm.op(Spv::SDiv, ty, [a, b]);
                let whole = self.asm.op(Spv::IMul, ty, [quotient, b]);
                self.asm.op(Spv::ISub, ty, [a, whole])
            }
            Op::UMulHi | Op::SMulHi => {
                let half = self.asm.ty(ty);
                let pair = self.asm.declare_type(Spv::TypeStruct, [half, half]);
                let product =
                    self.asm.op_of(if op == Op::UMulHi { Spv::UMulExtended } else { Spv::SMulExtended }, pair, [a, b]);
                self.asm.op(Spv::CompositeExtract, ty, [product, 1])
            }
            Op::UFirstBitHigh | Op::SFirstBitHigh => {
                let place =
                    self.asm.glsl(if op == Op::UFirstBitHigh { Glsl::FindUMsb } else { Glsl::FindSMsb }, ty, [a]);
                // For 0 to 31 this is 31 - place; the sign of "none" restores all ones.
                let from_top = self.asm.op_imm(Spv::BitwiseXor, ty, place, 31);
                let none = self.asm.op_imm(Spv::ShiftRightArithmetic, ty, place, 31);
                self.asm.op(Spv::BitwiseOr, ty, [from_top, none])
            }
            Op::UBitExtract | Op::SBitExtract => {
                let [offset, width] = self.bit_field(y, inst.args[2]);
                self.asm.op(
                    if op == Op::UBitExtract { Spv::BitFieldUExtract } else { Spv::BitFieldSExtract },
                    ty,
                    [a, offset, width],
                )
            }
            Op::BitInsert => {
                let [offset, width] = self.bit_field(inst.args[2], inst.args[3]);
                self.asm.op(Spv::BitFieldInsert, ty, [a, b, offset, width])
            }
            Op::Dot4U8 | Op::Dot4S8 if ty.width() == 1 && self.try_feature(Feature::IntegerDotProduct) => {
                self.asm.op(if op == Op::Dot4U8 { Spv::UDot } else { Spv::SDot }, ty, [a, b, 0])
            }
            _ => self.sum_over_bytes(inst, a, b),
        }
    }

    /// `value & mask`, where `mask` is one less than a power of two.
    fn low_bits(&mut self, value: Value, mask: u32) -> Id {
        let id = self.id(value);
        if self.module.upper_bound(value) <= mask.into() {
            return id;
        }
        self.asm.op_imm(Spv::BitwiseAnd, self.module[value].ty, id, mask.into())
    }

    /// The scalar offset and width of a field that stays within 32 bits. The builder has expanded other vectors.
    fn bit_field(&mut self, offset: Value, width: Value) -> [Id; 2] {
        if let (Some(offset), Some(width)) = (self.module.uniform_constant(offset), self.module.uniform_constant(width))
        {
            let offset = offset as u32 & 31;
            return [offset, (width as u32 & 31).min(32 - offset)].map(|n| self.asm.u32(n));
        }
        let fits = self.module.upper_bound(offset).min(31) + self.module.upper_bound(width).min(31) <= 32;
        let (offset, width) = (self.low_bits(offset, 31), self.low_bits(width, 31));
        if fits {
            return [offset, width];
        }
        let size = self.asm.u32(32);
        let room = self.asm.op(Spv::ISub, Type::I32, [size, offset]);
        [offset, self.asm.glsl(Glsl::UMin, Type::I32, [width, room])]
    }

    /// `Msad`, and packed dot products for devices that lack them.
    fn sum_over_bytes(&mut self, inst: &Inst, a: Id, b: Id) -> Id {
        let ty = inst.ty;
        let extract = if inst.op == Op::Dot4S8 { Spv::BitFieldSExtract } else { Spv::BitFieldUExtract };
        let (zero, eight) = (self.asm.constant(ty, 0), self.asm.u32(8));
        let mut sum = if inst.op == Op::Msad { self.id(inst.args[2]) } else { zero };
        for byte in 0..4 {
            let offset = self.asm.u32(8 * byte);
            let [a, b] = [a, b].map(|word| self.asm.op(extract, ty, [word, offset, eight]));
            let term = if inst.op == Op::Msad {
                let difference = self.asm.op(Spv::ISub, ty, [a, b]);
                let distance = self.asm.glsl(Glsl::SAbs, ty, [difference]);
                let masked = self.asm.op(Spv::IEqual, ty.with(Scalar::Bool), [a, zero]);
                self.asm.op(Spv::Select, ty, [masked, zero, distance])
            } else {
                self.asm.op(Spv::IMul, ty, [a, b])
            };
            sum = self.asm.op(Spv::IAdd, ty, [sum, term]);
        }
        sum
    }
}
