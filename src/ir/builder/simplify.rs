//! Identities that are applied while building. Most undo what untyped registers and masks for booleans bring in.

use super::Builder;
use crate::ir::{Inst, Op, Scalar, Value};

impl Builder {
    /// A simpler value for `inst`, if there is one. It may also rewrite `inst`.
    #[inline(always)]
    pub(super) fn simplify(&mut self, inst: &mut Inst, count: usize) -> Option<Value> {
        let [a, b, ..] = inst.args;
        // Most float arithmetic gets no further than this.
        let has_identities = match inst.op {
            Op::FAdd => self.module[a].op == Op::FNeg || self.module[b].op == Op::FNeg,
            Op::FMul | Op::FMad | Op::Fma | Op::FSub | Op::FDiv | Op::FMin | Op::FMax | Op::FMulZ | Op::FMadZ => false,
            _ => true,
        };
        self.fold(inst, count).or_else(|| if has_identities { self.apply_identities(inst) } else { None })
    }

    fn apply_identities(&mut self, inst: &mut Inst) -> Option<Value> {
        use Op::*;
        if matches!(inst.op, IAdd | IMul | And | Or | Xor | IEq | INe) && self.module.is_constant(inst.args[0]) {
            inst.args.swap(0, 1);
        }
        let [a, b, ..] = inst.args;
        match inst.op {
            IAdd | ISub | IMul | UDiv | URem | UMin | Shl | UShr | SShr | ULt => self.simplify_integer(inst),
            And | Or | Xor => self.simplify_logic(inst.op, a, b),
            BitCount | BitReverse | FirstBitLow | UFirstBitHigh | SFirstBitHigh => self.expand_bit_scan(inst.op, a),
            UBitExtract | SBitExtract | BitInsert => self.expand_bit_field(inst),
            Not => self.simplify_not(a),
            IEq | INe => {
                let condition = self.unmask(a).filter(|_| self.module.uniform_constant(b) == Some(0))?;
                Some(if inst.op == INe { condition } else { self.op(Not, [condition]) })
            }
            FAdd if self.module[b].op == FNeg => Some(self.op(FSub, [a, self.module[b].args[0]])),
            FAdd if self.module[a].op == FNeg => Some(self.op(FSub, [b, self.module[a].args[0]])),
            FNeg if self.module[a].op == FNeg => Some(self.module[a].args[0]),
            FAbs | Saturate if self.module[a].op == inst.op => Some(a),
            Any | All if self.ty(a).width() == 1 => Some(a),
            Dot | DotZ if self.ty(a).width() == 1 => Some(self.op(if inst.op == Dot { FMul } else { FMulZ }, [a, b])),
            _ => None,
        }
    }

    fn simplify_integer(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, ..] = inst.args;
        if inst.op == Op::IAdd && self.module[b].op == Op::INeg {
            return Some(self.op(Op::ISub, [a, self.module[b].args[0]]));
        }
        if inst.op == Op::IAdd && self.module[a].op == Op::INeg {
            return Some(self.op(Op::ISub, [b, self.module[a].args[0]]));
        }
        // How FXC writes `a & !mask`.
        if let (Op::ISub, Inst { op: Op::And, args: [whole, mask, ..], .. }) = (inst.op, self.module[b])
            && whole == a
            && self.module.is_constant(mask)
        {
            let kept = self.op(Op::Not, [mask]);
            return Some(self.op(Op::And, [a, kept]));
        }
        let constant = self.module.uniform_constant(b)?;
        match (inst.op, constant) {
            (Op::IAdd | Op::ISub | Op::Shl | Op::UShr | Op::SShr, 0) | (Op::IMul | Op::UDiv, 1) => Some(a),
            (Op::IMul, 0) => Some(b),
            (Op::ISub, _) => Some(self.op_imm(Op::IAdd, a, constant.wrapping_neg())),
            (Op::IAdd, _) if self.module[a].op == Op::IAdd => {
                let [base, offset, ..] = self.module[a].args;
                Some(self.op_imm(Op::IAdd, base, self.module.uniform_constant(offset)?.wrapping_add(constant)))
            }
            (Op::URem, _) if constant.is_power_of_two() => Some(self.op_imm(Op::And, a, constant - 1)),
            _ => None,
        }
    }

    /// The boolean that `value` is the mask of.
    fn unmask(&self, value: Value) -> Option<Value> {
        let inst = &self.module[value];
        (inst.op == Op::Mask).then_some(inst.args[0])
    }

    fn simplify_logic(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let constant = self.module.uniform_constant(b);
        let (zero, ones) = (constant == Some(0), constant == Some(ty.scalar().mask()));
        match (op, self.unmask(a), self.unmask(b)) {
            (Op::And, ..) if ones || a == b => Some(a),
            (Op::Or | Op::Xor, ..) if zero => Some(a),
            (Op::And, ..) if zero => Some(b),
            (Op::Or, ..) if ones || a == b => Some(b),
            (Op::Xor, ..) if ones => Some(self.op(Op::Not, [a])),
            (_, Some(a), Some(b)) => {
                let condition = self.op(op, [a, b]);
                Some(self.op(Op::Mask, [condition]))
            }
            (Op::And, Some(condition), None) | (Op::And, None, Some(condition)) => {
                let kept = if self.unmask(a).is_some() { b } else { a };
                let zero = self.zero(ty);
                Some(self.select(condition, kept, zero))
            }
            _ => None,
        }
    }

    fn simplify_not(&mut self, value: Value) -> Option<Value> {
        let Inst { op, args: [a, b, ..], .. } = self.module[value];
        let opposite = match op {
            Op::Not => return Some(a),
            Op::Mask => {
                let condition = self.op(Op::Not, [a]);
                return Some(self.op(Op::Mask, [condition]));
            }
            Op::IEq => Op::INe,
            Op::INe => Op::IEq,
            Op::ULt => Op::UGe,
            Op::UGe => Op::ULt,
            Op::SLt => Op::SGe,
            Op::SGe => Op::SLt,
            Op::FEq => Op::FNe,
            Op::FNe => Op::FEq,
            _ => return None,
        };
        Some(self.op(opposite, [a, b]))
    }

    /// A conversion of a choice between constants, as a choice between converted ones.
    pub(super) fn convert_choice(&mut self, conversion: Inst) -> Option<Value> {
        let Inst { op: Op::Select, args: [condition, a, b, _], .. } = self.module[conversion.args[0]] else {
            return None;
        };
        let mut convert = |value| self.fold(&Inst::new(conversion.op, conversion.ty, 0, [value]), 1);
        let (a, b) = (convert(a)?, convert(b)?);
        Some(self.select(condition, a, b))
    }

    pub(super) fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(known) = self.module.uniform_constant(condition) {
            return Some(if known != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if self.module[condition].op == Op::Not {
            return Some(self.select(self.module[condition].args[0], b, a));
        }
        let ty = self.ty(a);
        if self.module.uniform_constant(a) == Some(ty.scalar().mask()) && self.module.uniform_constant(b) == Some(0) {
            return matches!(ty.scalar(), Scalar::Bool | Scalar::I32).then(|| self.reinterpret(condition, ty.scalar()));
        }
        // Choose first and cast once.
        let source = |value: Value| {
            let inst = &self.module[value];
            Some(self.ty(inst.args[0])).filter(|from| inst.op == Op::Bitcast && from.width() == ty.width())
        };
        let inner = source(a).or(source(b))?;
        if ![a, b].into_iter().all(|value| source(value) == Some(inner) || self.module.is_constant(value)) {
            return None;
        }
        let (a, b) = (self.bitcast(a, inner), self.bitcast(b, inner));
        let chosen = self.pure(Inst::new(Op::Select, inner, 0, [condition, a, b]));
        Some(self.bitcast(chosen, ty))
    }
}
