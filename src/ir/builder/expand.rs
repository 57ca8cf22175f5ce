//! Bit operations that no target has as they stand, as simpler ones. Doing it here lets their constants fold.

use super::Builder;
use crate::ir::{Inst, Op, Scalar, Value};

impl Builder {
    /// A count, search or reversal of bits on integers of 16 or 64 bits, as those on 32.
    pub(super) fn expand_bit_scan(&mut self, op: Op, value: Value) -> Option<Value> {
        let scalar = self.ty(value).scalar();
        if scalar == Scalar::I32 {
            return None;
        }
        if op == Op::SFirstBitHigh {
            let sign = self.op_imm(Op::SShr, value, u64::from(scalar.bits() - 1));
            let differing = self.op(Op::Xor, [value, sign]);
            return self.expand_bit_scan(Op::UFirstBitHigh, differing);
        }
        let mut low = self.convert(Op::UConvert, value, Scalar::I32);
        if scalar == Scalar::I16 {
            if matches!(op, Op::BitReverse | Op::UFirstBitHigh) {
                low = self.op_imm(Op::Shl, low, 16);
            }
            let result = self.op(op, [low]);
            return Some(if op == Op::BitReverse { self.convert(Op::UConvert, result, scalar) } else { result });
        }
        let high = self.op_imm(Op::UShr, value, 32);
        let high = self.convert(Op::UConvert, high, Scalar::I32);
        let [low, high] = [low, high].map(|half| self.op(op, [half]));
        Some(match op {
            Op::BitCount => self.op(Op::IAdd, [low, high]),
            Op::BitReverse => {
                let [low, high] = [low, high].map(|half| self.convert(Op::UConvert, half, scalar));
                let low = self.op_imm(Op::Shl, low, 32);
                self.op(Op::Or, [low, high])
            }
            // "None" is all ones, which both steps leave alone.
            _ => {
                let (near, far) = if op == Op::FirstBitLow { (low, high) } else { (high, low) };
                let far = self.op_imm(Op::Or, far, 32);
                self.op(Op::UMin, [near, far])
            }
        })
    }

    /// A bit field whose place differs between components, as shifts and masks.
    pub(super) fn expand_bit_field(&mut self, inst: &Inst) -> Option<Value> {
        let [value, field, ..] = inst.args;
        let [offset, width] =
            if inst.op == Op::BitInsert { [inst.args[2], inst.args[3]] } else { [inst.args[1], inst.args[2]] };
        if inst.ty.width() == 1 || [offset, width].into_iter().all(|it| self.module.uniform_constant(it).is_some()) {
            return None;
        }
        let ones = self.constant(inst.ty, u64::MAX);
        let above = self.op(Op::Shl, [ones, width]);
        let mask = self.op(Op::Not, [above]);
        Some(match inst.op {
            Op::UBitExtract => {
                let shifted = self.op(Op::UShr, [value, offset]);
                self.op(Op::And, [shifted, mask])
            }
            Op::SBitExtract => {
                let (shifted, unused) = (self.op(Op::SShr, [value, offset]), self.op(Op::INeg, [width]));
                let field = self.op(Op::And, [shifted, mask]);
                let raised = self.op(Op::Shl, [field, unused]);
                self.op(Op::SShr, [raised, unused])
            }
            _ => {
                let [mask, field] = [mask, field].map(|it| self.op(Op::Shl, [it, offset]));
                let keep = self.op(Op::Not, [mask]);
                let parts = [self.op(Op::And, [field, mask]), self.op(Op::And, [value, keep])];
                self.op(Op::Or, parts)
            }
        })
    }
}
