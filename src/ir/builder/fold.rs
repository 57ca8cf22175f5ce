//! Constant folding. It uses only operations that IEEE 754 defines exactly, so every host agrees.

use super::Builder;
use crate::ir::{Form, Inst, Op, Scalar, Value};

impl Builder {
    /// The value of `inst`, if its `count` operands are constants and the result does not depend on the device.
    #[inline(always)]
    pub(super) fn fold(&mut self, inst: &Inst, count: usize) -> Option<Value> {
        if inst.args[..count].iter().all(|&arg| self.module.is_constant(arg)) {
            self.fold_constants(inst)
        } else {
            None
        }
    }

    fn fold_constants(&mut self, inst: &Inst) -> Option<Value> {
        let from = self.ty(inst.args[0]);
        let operands = inst.args.map(|arg| self.module.constants(arg).unwrap_or_default());
        let mut results = [0; 4];
        if let Form::Reduce(..) = inst.op.form() {
            let mut parts = operands[0][..from.width()].iter();
            results[0] = match inst.op {
                Op::Any => parts.any(|&part| part != 0).into(),
                Op::All => parts.all(|&part| part != 0).into(),
                _ => return None,
            };
        } else {
            for (i, result) in results[..from.width()].iter_mut().enumerate() {
                let args = operands.map(|operand| operand[i]);
                *result = match from.scalar() {
                    Scalar::F32 => float(inst.op, inst.ty.scalar(), args.map(|bits| f32::from_bits(bits as u32)))?,
                    Scalar::F16 | Scalar::F64 => return None,
                    scalar => integer(inst.op, scalar, inst.ty.scalar(), args)?,
                };
            }
        }
        Some(self.constants(inst.ty.scalar(), &results[..inst.ty.width()]))
    }
}

fn integer(op: Op, from: Scalar, to: Scalar, [a, b, c, _]: [u64; 4]) -> Option<u64> {
    let unused = 64 - from.bits();
    let signed = |bits: u64| (bits << unused) as i64 >> unused;
    let count = b as u32 & (from.bits() - 1);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::INeg | Op::Mask => a.wrapping_neg(),
        Op::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
        Op::URem => a.checked_rem(b).unwrap_or(u64::MAX),
        Op::SDiv => signed(a).checked_div(signed(b))? as u64,
        Op::SRem => signed(a).checked_rem(signed(b))? as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed(a).min(signed(b)) as u64,
        Op::SMax => signed(a).max(signed(b)) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::UShr => a >> count,
        Op::SShr => (signed(a) >> count) as u64,
        Op::UBitExtract => a >> count & ((1 << (c & 31)) - 1),
        Op::BitCount => a.count_ones().into(),
        Op::IEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::UGe => (a >= b).into(),
        Op::SLt => (signed(a) < signed(b)).into(),
        Op::SGe => (signed(a) >= signed(b)).into(),
        Op::UConvert => a,
        Op::SConvert => signed(a) as u64,
        Op::UToF if to == Scalar::F32 => (a as f32).to_bits().into(),
        Op::SToF if to == Scalar::F32 => (signed(a) as f32).to_bits().into(),
        _ => return None,
    })
}

fn float(op: Op, to: Scalar, args: [f32; 4]) -> Option<u64> {
    let [a, b, c, _] = args;
    // Whether denormals are flushed is the device's business, and a NaN's bits differ between hosts.
    let portable = |value: f32| !value.is_subnormal() && !value.is_nan();
    let result = match op {
        Op::FNeg => return Some((a.to_bits() ^ 1 << 31).into()),
        Op::FAbs => return Some((a.to_bits() & !(1 << 31)).into()),
        _ if !args.into_iter().all(portable) => return None,
        Op::FEq => return Some((a == b).into()),
        Op::FNe => return Some((a != b).into()),
        Op::FLt => return Some((a < b).into()),
        Op::FGe => return Some((a >= b).into()),
        Op::FToU if to == Scalar::I32 => return Some((a as u32).into()),
        Op::FToS if to == Scalar::I32 => return Some((a as i32 as u32).into()),
        Op::FConvert if to == Scalar::F64 => return Some(f64::from(a).to_bits()),
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul | Op::FMulZ => a * b,
        Op::FDiv => a / b,
        Op::FMad | Op::FMadZ if portable(a * b) => a * b + c,
        Op::Rcp => 1.0 / a,
        Op::Sqrt => a.sqrt(),
        Op::Saturate if a <= 0.0 => 0.0,
        Op::Saturate => a.min(1.0),
        Op::FMin if a < b => a,
        Op::FMax if a >= b => a,
        Op::FMin | Op::FMax => b,
        Op::RoundEven => a.round_ties_even(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        _ => return None,
    };
    portable(result).then(|| result.to_bits().into())
}
