//! The arithmetic among the `dx.op` calls.

use super::Translator;
use super::operation::Call;
use super::values::Item;
use crate::error::{Result, bail};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Op, Scalar, Type, Value};

/// The IR's op for an operation that only passes its arguments on.
fn plain_op(opcode: Opcode) -> Option<Op> {
    Some(match opcode {
        Opcode::FAbs => Op::FAbs,
        Opcode::Saturate => Op::Saturate,
        Opcode::IsNaN => Op::IsNan,
        Opcode::IsInf => Op::IsInf,
        Opcode::Cos => Op::Cos,
        Opcode::Sin => Op::Sin,
        Opcode::Tan => Op::Tan,
        Opcode::Acos => Op::Acos,
        Opcode::Asin => Op::Asin,
        Opcode::Atan => Op::Atan,
        Opcode::Hcos => Op::Cosh,
        Opcode::Hsin => Op::Sinh,
        Opcode::Htan => Op::Tanh,
        Opcode::Exp => Op::Exp2,
        Opcode::Frc => Op::Frac,
        Opcode::Log => Op::Log2,
        Opcode::Sqrt => Op::Sqrt,
        Opcode::Rsqrt => Op::Rsq,
        Opcode::RoundNearest => Op::RoundEven,
        Opcode::RoundDown => Op::Floor,
        Opcode::RoundUp => Op::Ceil,
        Opcode::RoundToZero => Op::Trunc,
        Opcode::Countbits => Op::BitCount,
        Opcode::FirstbitLo => Op::FirstBitLow,
        Opcode::FMax => Op::FMax,
        Opcode::FMin => Op::FMin,
        Opcode::IMax => Op::SMax,
        Opcode::IMin => Op::SMin,
        Opcode::UMax => Op::UMax,
        Opcode::UMin => Op::UMin,
        Opcode::FMad => Op::FMad,
        Opcode::Fma => Op::Fma,
        Opcode::Msad => Op::Msad,
        Opcode::DerivCoarseX => Op::DdxCoarse,
        Opcode::DerivCoarseY => Op::DdyCoarse,
        Opcode::DerivFineX => Op::DdxFine,
        Opcode::DerivFineY => Op::DdyFine,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn math(&mut self, call: &Call) -> Result<Item> {
        use Opcode::*;
        let value = match (plain_op(call.opcode), call.opcode) {
            (Some(op), FMax | FMin) => {
                let operands = self.values(call.args::<2>()?)?;
                self.b.op(op, operands)
            }
            (Some(op), FMad | Fma | Msad) => {
                let operands = self.values(call.args::<3>()?)?;
                self.b.op(op, operands)
            }
            (Some(op), IMax | IMin | UMax | UMin) => {
                let ([a, b], signed) = (call.args()?, matches!(call.opcode, IMax | IMin));
                let operands = [self.extended(a, signed)?, self.extended(b, signed)?];
                self.b.op(op, operands)
            }
            // Lavapipe crashes on these in 16 bits, and 32 are at least as exact.
            (Some(op), Cos | Sin | Tan | Hcos | Hsin | Htan | Exp | Log) => {
                let operand = self.widened(call.arg(0)?, false)?;
                let result = self.b.op(op, [operand]);
                self.resize(result, self.scalar(call.ty)?, false)
            }
            (Some(op), _) => {
                let operand = self.extended(call.arg(0)?, false)?;
                self.b.op(op, [operand])
            }
            (_, Dot2) => self.dot::<2>(call)?,
            (_, Dot3) => self.dot::<3>(call)?,
            (_, Dot4) => self.dot::<4>(call)?,
            (_, IMad | UMad) => {
                let [a, b, c] = self.values(call.args()?)?;
                let product = self.b.op(Op::IMul, [a, b]);
                self.b.op(Op::IAdd, [product, c])
            }
            (_, Ibfe | Ubfe) => {
                let [width, offset, value] = self.values(call.args()?)?;
                self.b.op(if call.opcode == Ibfe { Op::SBitExtract } else { Op::UBitExtract }, [value, offset, width])
            }
            (_, Bfi) => {
                let [width, offset, field, base] = self.values(call.args()?)?;
                self.b.op(Op::BitInsert, [base, field, offset, width])
            }
            (_, IsFinite | IsNormal) => self.classify(call)?,
            (_, Bfrev | FirstbitHi | FirstbitSHi) => self.count_from_top(call)?,
            _ => return self.two_results(call),
        };
        Ok(value.into())
    }

    fn dot<const N: usize>(&mut self, call: &Call) -> Result<Value> {
        let (scalar, a, b) = (self.scalar(call.ty)?, call.args::<N>()?, call.args_from::<N>(N)?);
        let vectors = [self.vector(&a, scalar)?, self.vector(&b, scalar)?];
        Ok(self.b.op(Op::Dot, vectors))
    }

    /// By the exponent's bits, which no driver's fast math can assume away.
    fn classify(&mut self, call: &Call) -> Result<Value> {
        let value = self.value(call.arg(0)?)?;
        let scalar = self.b.ty(value).scalar();
        let mask = match scalar {
            Scalar::F16 => 0x7c00,
            Scalar::F32 => 0x7f80_0000,
            _ => 0x7ff << 52,
        };
        let bits = self.b.reinterpret(value, scalar.integer());
        let exponent = self.b.op_imm(Op::And, bits, mask);
        let finite = self.b.op_imm(Op::INe, exponent, mask);
        if call.opcode == Opcode::IsFinite {
            return Ok(finite);
        }
        let large = self.b.op_imm(Op::INe, exponent, 0);
        Ok(self.b.op(Op::And, [finite, large]))
    }

    /// The operations for which it matters where the top bit of a narrow integer is.
    fn count_from_top(&mut self, call: &Call) -> Result<Value> {
        let id = call.arg(0)?;
        let value = self.extended(id, call.opcode == Opcode::FirstbitSHi)?;
        let op = match call.opcode {
            Opcode::Bfrev => Op::BitReverse,
            Opcode::FirstbitHi => Op::UFirstBitHigh,
            _ => Op::SFirstBitHigh,
        };
        let result = self.b.op(op, [value]);
        let Some(width) = self.narrow_width(id) else { return Ok(result) };
        let spare = self.b.ty(value).scalar().bits().saturating_sub(width).into();
        if op == Op::BitReverse {
            return Ok(self.b.op_imm(Op::UShr, result, spare));
        }
        let place = self.b.op_imm(Op::ISub, result, spare);
        Ok(self.b.op_imm(Op::SMax, place, u64::MAX))
    }

    fn two_results(&mut self, call: &Call) -> Result<Item> {
        let [a, b] = call.args()?;
        let operands @ [a, b] = [self.int(a)?, self.int(b)?];
        let mut both = |first, second| Item::members(self.b.op(first, operands), self.b.op(second, operands));
        Ok(match call.opcode {
            Opcode::IMul => both(Op::SMulHi, Op::IMul),
            Opcode::UMul => both(Op::UMulHi, Op::IMul),
            Opcode::UDiv => both(Op::UDiv, Op::URem),
            Opcode::USubb => both(Op::ISub, Op::ULt),
            _ => {
                let sum = self.b.op(Op::IAdd, [a, b]);
                Item::members(sum, self.b.op(Op::ULt, [sum, a]))
            }
        })
    }

    /// Conversions, and arithmetic on values that share a word.
    pub(super) fn packing(&mut self, call: &Call) -> Result<Item> {
        use Opcode::*;
        let first = call.arg(0)?;
        let value = match call.opcode {
            MakeDouble => {
                let halves = self.vector(&call.args::<2>()?, Scalar::I32)?;
                self.b.bitcast(halves, Scalar::F64.x(1))
            }
            SplitDouble => {
                let value = self.value(first)?;
                return Ok(Item::members(self.b.bitcast(value, Scalar::I32.x(2)), Value::NONE));
            }
            Dot2AddHalf => {
                let mut sum = self.value(first)?;
                let [ax, ay, bx, by] = call.args_from(1)?;
                for [a, b] in [[ax, bx], [ay, by]] {
                    let operands = [self.widened(a, false)?, self.widened(b, false)?, sum];
                    sum = self.b.op(Op::FMad, operands);
                }
                sum
            }
            Dot4AddI8Packed | Dot4AddU8Packed => {
                let [sum, a, b] = self.values(call.args()?)?;
                let dot = self.b.op(if call.opcode == Dot4AddI8Packed { Op::Dot4S8 } else { Op::Dot4U8 }, [a, b]);
                self.b.op(Op::IAdd, [sum, dot])
            }
            Unpack4x8 => {
                let op = if self.immediate(first)? == 0 { Op::UBitExtract } else { Op::SBitExtract };
                let (packed, width) = (self.int(call.arg(1)?)?, self.b.u32(8));
                let bytes = [0, 8, 16, 24].map(|offset| {
                    let offset = self.b.u32(offset);
                    self.b.op(op, [packed, offset, width])
                });
                return Ok(Item::members(self.b.construct(&bytes), Value::NONE));
            }
            Pack4x8 => self.pack_bytes(call)?,
            LegacyF32ToF16 | LegacyF16ToF32 => {
                let value = self.value(first)?;
                self.b.op(if call.opcode == LegacyF32ToF16 { Op::F32ToF16 } else { Op::F16ToF32 }, [value])
            }
            LegacyDoubleToFloat | LegacyDoubleToSInt32 | LegacyDoubleToUInt32 => {
                let op = [Op::FConvert, Op::FToS, Op::FToU][call.opcode as usize - LegacyDoubleToFloat as usize];
                let (value, to) = (self.value(first)?, self.scalar(call.ty)?);
                self.b.convert(op, value, to)
            }
            _ => self.bitcast(first, call.ty)?,
        };
        Ok(value.into())
    }

    fn pack_bytes(&mut self, call: &Call) -> Result<Value> {
        let range = match self.immediate(call.arg(0)?)? {
            0 => None,
            1 => Some((0, 255)),
            2 => Some((-128i64 as u64, 127)),
            mode => bail!(Invalid, "packing mode {mode} does not exist"),
        };
        let (mut packed, width) = (self.b.zero(Type::I32), self.b.u32(8));
        for (offset, id) in (0..).step_by(8).zip(call.args_from::<4>(1)?) {
            let (mut byte, offset) = (self.widened(id, true)?, self.b.u32(offset));
            if let Some((low, high)) = range {
                byte = self.b.op_imm(Op::SMax, byte, low);
                byte = self.b.op_imm(Op::SMin, byte, high);
            }
            packed = self.b.op(Op::BitInsert, [packed, byte, offset, width]);
        }
        Ok(packed)
    }
}
