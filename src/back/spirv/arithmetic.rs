//! The arithmetic that is not [one instruction](super::direct), mostly because SPIR-V leaves undefined what D3D defines.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Flags, Inst, Op, Scalar, Type, Value};
use crate::{Feature, Stage};

/// What is known of every component of a factor in a D3D9 product.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Factor {
    Any,
    Finite,
    /// Finite and not zero.
    Ordinary,
}

impl Writer<'_> {
    #[inline]
    pub(super) fn vector(&mut self, inst: &Inst) -> Id {
        let Inst { op, ty, imm, args: [x, y, ..], .. } = *inst;
        let a = self.id(x);
        match op {
            Op::Extract => self.asm.op(Spv::CompositeExtract, ty, [a, imm]),
            Op::Mask => self.reinterpret(a, ty.with(Scalar::Bool), Scalar::I32),
            Op::Shuffle => {
                let b = if y.is_some() { self.id(y) } else { a };
                // SPIR-V counts the second vector's components on from the first's.
                let unused = 4 - self.module[x].ty.width() as u32;
                let [p, q, r, s] = (imm - (imm >> 2 & 0x0101_0101) * unused).to_le_bytes().map(u32::from);
                let (type_id, id) = (self.asm.ty(ty), self.asm.fresh());
                self.asm.code.put_first(Spv::VectorShuffle as u32, [type_id, id, a, b, p, q, r, s], 4 + ty.width());
                id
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
        let (a, b) = (self.id(inst.args[0]), self.id_if_any(inst.args[1]));
        let id = if inst.ty.scalar().is_float() {
            self.float_sequence(inst, a, b)
        } else {
            self.integer_sequence(inst, a, b)
        };
        if inst.flags != Flags::NONE {
            self.qualify(inst, id);
        }
        id
    }

    pub(super) fn qualify(&mut self, inst: &Inst, id: Id) {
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
        let [x_kind, y_kind] = [x, y].map(|factor| self.factor_kind(factor));
        let mut tame = |id: Id, kind, other: Value, other_id: Id, other_kind| {
            if x == y || kind != Factor::Any || other_kind == Factor::Ordinary {
                return id;
            }
            let zero = self.asm.zero(ty);
            let is_zero = self
                .recall([other, Value::NONE], |w| w.asm.op(Spv::FOrdEqual, ty.with(Scalar::Bool), [other_id, zero]));
            self.asm.op(Spv::Select, ty, [is_zero, zero, id])
        };
        (tame(a, x_kind, y, b, y_kind), tame(b, y_kind, x, a, x_kind))
    }

    #[inline]
    fn factor_kind(&self, value: Value) -> Factor {
        let Inst { op, ty, args: [source, other, ..], .. } = self.module[value];
        let bounded = |op| matches!(op, Op::Saturate | Op::UToF | Op::SToF);
        if let Some(parts) = self.module.constants(value) {
            let all = |test: fn(f32) -> bool| parts[..ty.width()].iter().all(|&bits| test(f32::from_bits(bits as u32)));
            return if all(f32::is_normal) {
                Factor::Ordinary
            } else if all(f32::is_finite) {
                Factor::Finite
            } else {
                Factor::Any
            };
        }
        let passes_on = matches!(op, Op::Extract | Op::Shuffle | Op::FNeg) && !other.is_some();
        if bounded(op) || passes_on && bounded(self.module[source].op) { Factor::Finite } else { Factor::Any }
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
        if self.has_broken_quads() {
            return self.asm.zero(inst.ty);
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
                let (zero, ones) = (self.asm.zero(ty), self.asm.constant(ty, u64::MAX));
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
        let (zero, eight) = (self.asm.zero(ty), self.asm.u32(8));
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
