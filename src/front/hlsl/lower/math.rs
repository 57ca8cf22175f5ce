//! The intrinsics that work on each component by itself.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_2, PI};

use super::Lower;
use super::arithmetic::for_scalar;
use crate::Stage;
use crate::front::hlsl::intrinsics::Intrinsic::{self, *};
use crate::front::hlsl::source::Result;
use crate::front::hlsl::types::Scalar;
use crate::ir::{self, Op, Value};

/// Abramowitz and Stegun 4.4.45: acos(x) / sqrt(1 - x) on 0..1, the highest power first. FXC uses these two.
const ACOS: [f32; 4] = [-0.018_729_3, 0.074_261, -0.212_114_4, 1.570_728_8];
/// Abramowitz and Stegun 4.4.47: atan(x) / x on 0..1, in powers of x squared.
const ATAN: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];

/// How many of the smallest half make 1.
const HALF_STEPS: f32 = (1 << 24) as f32;

impl Lower<'_> {
    /// `number` in each component of a vector like `like`.
    pub(super) fn like(&mut self, like: Value, number: f32) -> Value {
        self.number(self.b.ty(like), number.into())
    }

    fn scale(&mut self, value: Value, factor: f32) -> Value {
        let factor = self.like(value, factor);
        self.mul(value, factor)
    }

    /// `number - value`
    pub(super) fn subtract_from(&mut self, number: f32, value: Value) -> Value {
        let number = self.like(value, number);
        self.sub(number, value)
    }

    pub(super) fn is_negative(&mut self, value: Value) -> Value {
        let zero = self.like(value, 0.0);
        self.op(Op::FLt, [value, zero])
    }

    /// `value`, negated where `test` holds.
    fn negate_if(&mut self, test: Value, value: Value) -> Value {
        let negated = self.op(Op::FNeg, [value]);
        self.b.select(test, negated, value)
    }

    /// `value`, or `number - value` where `test` holds.
    fn mirror_if(&mut self, test: Value, number: f32, value: Value) -> Value {
        let mirrored = self.subtract_from(number, value);
        self.b.select(test, mirrored, value)
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        coefficients.iter().fold(self.like(x, 0.0), |sum, &coefficient| {
            let coefficient = self.like(x, coefficient);
            self.mad(sum, x, coefficient)
        })
    }

    fn exp(&mut self, x: Value) -> Value {
        let scaled = self.scale(x, LOG2_E);
        self.op(Op::Exp2, [scaled])
    }

    fn acos(&mut self, x: Value) -> Value {
        let size = self.op(Op::FAbs, [x]);
        let factor = self.polynomial(size, &ACOS);
        let rest = self.subtract_from(1.0, size);
        let root = self.op(Op::Sqrt, [rest]);
        let (angle, is_negative) = (self.mul(factor, root), self.is_negative(x));
        self.mirror_if(is_negative, PI, angle)
    }

    fn atan2(&mut self, y: Value, x: Value) -> Value {
        let (height, width) = (self.op(Op::FAbs, [y]), self.op(Op::FAbs, [x]));
        let (least, most) = (self.op(Op::FMin, [height, width]), self.op(Op::FMax, [height, width]));
        let ratio = self.op(Op::FDiv, [least, most]);
        let square = self.mul(ratio, ratio);
        let factor = self.polynomial(square, &ATAN);
        let (angle, is_steep) = (self.mul(factor, ratio), self.op(Op::FLt, [width, height]));
        let (angle, is_left) = (self.mirror_if(is_steep, FRAC_PI_2, angle), self.is_negative(x));
        let (angle, is_below) = (self.mirror_if(is_left, PI, angle), self.is_negative(y));
        self.negate_if(is_below, angle)
    }

    pub(super) fn power(&mut self, base: Value, exponent: Value) -> Value {
        // As in FXC, a small whole power is a product, and so takes a negative base.
        match self.b.module.uniform_constant(exponent).map(|bits| f32::from_bits(bits as u32)) {
            Some(0.0) => self.like(base, 1.0),
            Some(whole @ (1.0 | 2.0 | 3.0 | 4.0 | 5.0 | 6.0 | 8.0)) => {
                (0..(whole as u32).ilog2()).rev().fold(base, |power, bit| {
                    let square = self.mul(power, power);
                    if whole as u32 >> bit & 1 == 1 { self.mul(square, base) } else { square }
                })
            }
            _ => self.fold_power(base, exponent).unwrap_or_else(|| {
                let log = self.op(Op::Log2, [base]);
                let scaled = self.mul(log, exponent);
                self.op(Op::Exp2, [scaled])
            }),
        }
    }

    fn hyperbolic(&mut self, intrinsic: Intrinsic, x: Value) -> Value {
        if intrinsic == Tanh {
            // Written so that a large x gives 1, not infinity over infinity.
            let (twice, one) = (self.add(x, x), self.like(x, 1.0));
            let grown = self.exp(twice);
            let (two, sum) = (self.like(x, 2.0), self.add(grown, one));
            let part = self.op(Op::FDiv, [two, sum]);
            return self.sub(one, part);
        }
        let negated = self.op(Op::FNeg, [x]);
        let (up, down) = (self.exp(x), self.exp(negated));
        let twice = if intrinsic == Sinh { self.sub(up, down) } else { self.add(up, down) };
        self.scale(twice, 0.5)
    }

    fn classify(&mut self, intrinsic: Intrinsic, x: Value) -> Value {
        if self.settings.is_d3d9() {
            let (size, largest) = (self.op(Op::FAbs, [x]), self.like(x, f32::MAX));
            return match intrinsic {
                IsNan => self.op(Op::FNe, [x, x]),
                IsInf => self.op(Op::FLt, [largest, size]),
                _ => self.op(Op::FGe, [largest, size]),
            };
        }
        let bits = self.b.reinterpret(x, ir::Scalar::I32);
        let (size, infinity) =
            (self.b.op_imm(Op::And, bits, 0x7fff_ffff), self.b.constant(self.b.ty(bits), 0x7f80_0000));
        match intrinsic {
            IsNan => self.op(Op::ULt, [infinity, size]),
            IsInf => self.op(Op::IEq, [size, infinity]),
            _ => self.op(Op::ULt, [size, infinity]),
        }
    }

    /// `f16tof32`, for shader model 4, which has no instruction for it.
    fn widen_half(&mut self, half: Value) -> Value {
        let size = self.b.op_imm(Op::And, half, 0x7fff);
        let (is_tiny, is_finite) = (self.b.op_imm(Op::ULt, size, 0x400), self.b.op_imm(Op::ULt, size, 0x7c00));
        let shifted = self.b.op_imm(Op::Shl, size, 13);
        let (normal, endless) =
            (self.b.op_imm(Op::IAdd, shifted, 112 << 23), self.b.op_imm(Op::Or, shifted, 0x7f80_0000));
        let steps = self.convert_value(size, Scalar::Uint, Scalar::Float);
        let tiny = self.scale(steps, 1.0 / HALF_STEPS);
        let (tiny, large) = (self.b.reinterpret(tiny, ir::Scalar::I32), self.b.select(is_finite, normal, endless));
        let (size, sign) = (self.b.select(is_tiny, tiny, large), self.b.op_imm(Op::And, half, 0x8000));
        let sign = self.b.op_imm(Op::Shl, sign, 16);
        self.op(Op::Or, [size, sign])
    }

    /// `f32tof16`, likewise. It rounds toward zero.
    fn narrow_to_half(&mut self, x: Value) -> Value {
        let (bits, magnitude) = (self.b.reinterpret(x, ir::Scalar::I32), self.op(Op::FAbs, [x]));
        let (size, steps) = (self.b.op_imm(Op::And, bits, 0x7fff_ffff), self.scale(magnitude, HALF_STEPS));
        let (shifted, tiny) =
            (self.b.op_imm(Op::UShr, size, 13), self.convert_value(steps, Scalar::Float, Scalar::Uint));
        let rebased = self.b.op_imm(Op::ISub, shifted, 112 << 10);
        let normal = self.b.op_imm(Op::UMin, rebased, 0x7bff);
        let [infinity, nan] = [0x7c00, 0x7fff].map(|bits| self.b.constant(self.b.ty(size), bits));
        let classes = [(0x7f80_0001, infinity), (0x7f80_0000, normal), (113 << 23, tiny)];
        let half = classes.into_iter().fold(nan, |above, (bound, below)| {
            let is_below = self.b.op_imm(Op::ULt, size, bound);
            self.b.select(is_below, below, above)
        });
        let sign = self.b.op_imm(Op::UShr, bits, 16);
        let sign = self.b.op_imm(Op::And, sign, 0x8000);
        self.op(Op::Or, [half, sign])
    }

    fn derivative(&mut self, op: Op, x: Value) -> Result<Value> {
        self.require_stage(Stage::Pixel, "a derivative")?;
        Ok(self.op(op, [x]))
    }

    pub(super) fn of_one(&mut self, intrinsic: Intrinsic, scalar: Scalar, x: Value) -> Result<Value> {
        let op = match intrinsic {
            Ceil => Op::Ceil,
            Cos => Op::Cos,
            Exp2 => Op::Exp2,
            Floor => Op::Floor,
            Frac => Op::Frac,
            Log2 => Op::Log2,
            Round => Op::RoundEven,
            Rsqrt => Op::Rsq,
            Sin => Op::Sin,
            Sqrt => Op::Sqrt,
            Trunc => Op::Trunc,
            Saturate => Op::Saturate,
            Rcp => Op::Rcp,
            F16ToF32 if self.settings.model.major < 5 => return Ok(self.widen_half(x)),
            F32ToF16 if self.settings.model.major < 5 => return Ok(self.narrow_to_half(x)),
            F16ToF32 => Op::F16ToF32,
            F32ToF16 => Op::F32ToF16,
            CountBits => Op::BitCount,
            FirstBitLow => Op::FirstBitLow,
            ReverseBits => Op::BitReverse,
            Abs if scalar.is_float() => Op::FAbs,
            Ddx => return self.derivative(Op::Ddx, x),
            Ddy => return self.derivative(Op::Ddy, x),
            DdxCoarse => return self.derivative(Op::DdxCoarse, x),
            DdyCoarse => return self.derivative(Op::DdyCoarse, x),
            DdxFine => return self.derivative(Op::DdxFine, x),
            DdyFine => return self.derivative(Op::DdyFine, x),
            Fwidth => {
                let (across, down) = (self.derivative(Op::Ddx, x)?, self.derivative(Op::Ddy, x)?);
                let (across, down) = (self.op(Op::FAbs, [across]), self.op(Op::FAbs, [down]));
                return Ok(self.add(across, down));
            }
            _ => return Ok(self.composed_of_one(intrinsic, scalar, x)),
        };
        Ok(self.op(op, [x]))
    }

    fn composed_of_one(&mut self, intrinsic: Intrinsic, scalar: Scalar, x: Value) -> Value {
        match intrinsic {
            Acos => self.acos(x),
            Asin => {
                let acos = self.acos(x);
                self.subtract_from(FRAC_PI_2, acos)
            }
            Atan => {
                let one = self.like(x, 1.0);
                self.atan2(x, one)
            }
            Tan => {
                let parts = [Op::Sin, Op::Cos].map(|op| self.op(op, [x]));
                self.op(Op::FDiv, parts)
            }
            Sinh | Cosh | Tanh => self.hyperbolic(intrinsic, x),
            Degrees => self.scale(x, 180.0 / PI),
            Radians => self.scale(x, PI / 180.0),
            Exp => self.exp(x),
            Log | Log10 => {
                let log2 = self.op(Op::Log2, [x]);
                self.scale(log2, if intrinsic == Log { LN_2 } else { LOG10_2 })
            }
            IsFinite | IsInf | IsNan => self.classify(intrinsic, x),
            Abs if scalar.storage() == Scalar::Int => {
                let negated = self.op(Op::INeg, [x]);
                self.op(Op::SMax, [x, negated])
            }
            Sign => {
                let (zero, less) = (self.b.zero(self.b.ty(x)), for_scalar(scalar, [Op::FLt, Op::SLt, Op::ULt]));
                let signs = [[zero, x], [x, zero]].map(|operands| {
                    let test = self.op(less, operands);
                    self.convert_value(test, Scalar::Bool, Scalar::Int)
                });
                self.op(Op::ISub, signs)
            }
            FirstBitHigh => {
                let from_top =
                    self.op(for_scalar(scalar, [Op::SFirstBitHigh, Op::SFirstBitHigh, Op::UFirstBitHigh]), [x]);
                let (is_none, from_bottom) =
                    (self.b.op_imm(Op::IEq, from_top, u32::MAX.into()), self.b.op_imm(Op::Xor, from_top, 31));
                self.b.select(is_none, from_top, from_bottom)
            }
            ColorToUbyte4 => {
                let swapped = self.b.swizzle(x, &[2, 1, 0, 3]);
                let scaled = self.scale(swapped, 255.001_95);
                self.convert_value(scaled, Scalar::Float, Scalar::Int)
            }
            AsFloat => self.b.reinterpret(x, ir::Scalar::F32),
            AsInt | AsUint => self.b.reinterpret(x, ir::Scalar::I32),
            CheckAccess => self.convert_value(x, Scalar::Uint, Scalar::Bool),
            _ => x,
        }
    }

    pub(super) fn of_two(&mut self, intrinsic: Intrinsic, scalar: Scalar, [a, b]: [Value; 2]) -> Value {
        match intrinsic {
            Atan2 => self.atan2(a, b),
            Fmod => self.op(Op::FRem, [a, b]),
            Ldexp => {
                let factor = self.op(Op::Exp2, [b]);
                self.mul(a, factor)
            }
            Pow => self.power(a, b),
            Step => {
                let test = self.op(Op::FGe, [b, a]);
                self.convert_value(test, Scalar::Bool, Scalar::Float)
            }
            Max => self.op(for_scalar(scalar, [Op::FMax, Op::SMax, Op::UMax]), [a, b]),
            _ => self.op(for_scalar(scalar, [Op::FMin, Op::SMin, Op::UMin]), [a, b]),
        }
    }

    pub(super) fn of_three(&mut self, intrinsic: Intrinsic, scalar: Scalar, [a, b, c]: [Value; 3]) -> Value {
        match intrinsic {
            Lerp => {
                let span = self.sub(b, a);
                self.mad(c, span, a)
            }
            Smoothstep => {
                let parts = [c, b].map(|end| self.sub(end, a));
                let ratio = self.op(Op::FDiv, parts);
                let ratio = self.op(Op::Saturate, [ratio]);
                let (slope, square) = (self.polynomial(ratio, &[-2.0, 3.0]), self.mul(ratio, ratio));
                self.mul(slope, square)
            }
            Clamp => {
                let raised = self.of_two(Max, scalar, [a, b]);
                self.of_two(Min, scalar, [raised, c])
            }
            Fma => self.op(Op::Fma, [a, b, c]),
            _ if scalar.storage() == Scalar::Float => self.op(Op::FMad, [a, b, c]),
            _ => self.mad(a, b, c),
        }
    }

    /// The results of `modf`, `frexp` and `sincos`, in the order that they are written.
    pub(super) fn two_of_one(&mut self, intrinsic: Intrinsic, x: Value) -> [Value; 2] {
        match intrinsic {
            Modf => {
                let whole = self.op(Op::Trunc, [x]);
                [self.sub(x, whole), whole]
            }
            Frexp => {
                let (size, zero, one) = (self.op(Op::FAbs, [x]), self.like(x, 0.0), self.like(x, 1.0));
                let exponent = if self.settings.is_d3d9() {
                    let log = self.op(Op::Log2, [size]);
                    let whole = self.op(Op::Floor, [log]);
                    self.add(whole, one)
                } else {
                    let bits = self.b.reinterpret(size, ir::Scalar::I32);
                    let biased = self.b.op_imm(Op::UShr, bits, 23);
                    let exponent = self.b.op_imm(Op::ISub, biased, 126);
                    self.convert_value(exponent, Scalar::Int, Scalar::Float)
                };
                let is_zero = self.op(Op::FEq, [x, zero]);
                let exponent = self.b.select(is_zero, zero, exponent);
                let negated = self.op(Op::FNeg, [exponent]);
                [self.of_two(Ldexp, Scalar::Float, [x, negated]), exponent]
            }
            _ => [Op::Sin, Op::Cos].map(|op| self.op(op, [x])),
        }
    }
}
