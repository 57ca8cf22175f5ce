//! How large an integer can be, by a short look at what made it. It spares bounds checks and masks.

use super::{Builtin, Inst, Module, Op, Value};

/// How many instructions one question may look at.
const STEPS: u32 = 48;

/// A scalar that is known not to exceed a number, unsigned.
pub(super) type Limit = (Value, u64);

struct Search<'a> {
    module: &'a Module,
    limits: &'a [Limit],
    steps: u32,
}

impl Module {
    /// A number that no component of the integer `value` exceeds, unsigned.
    pub fn upper_bound(&self, value: Value) -> u64 {
        self.upper_bound_within(value, &[])
    }

    /// The same where `limits` hold.
    pub(super) fn upper_bound_within(&self, value: Value, limits: &[Limit]) -> u64 {
        Search { module: self, limits, steps: STEPS }.bound(value)
    }

    /// What follows if the boolean `condition` is `truth`.
    pub(super) fn limit(&self, condition: Value, truth: bool) -> Option<Limit> {
        let Inst { op, args: [a, b, ..], .. } = self[condition];
        match (op, truth) {
            (Op::ULt, true) | (Op::UGe, false) => Some((a, self.constant(b)?.checked_sub(1)?)),
            (Op::ULt, false) | (Op::UGe, true) => Some((b, self.constant(a)?)),
            (Op::IEq, true) | (Op::INe, false) => Some((a, self.constant(b)?)),
            _ => None,
        }
    }

    fn input_bound(&self, value: Value, component: Option<usize>) -> Option<u64> {
        let port = self.ports.get(self[value].imm as usize).filter(|_| self[value].op == Op::LoadInput)?;
        let size = self.entries[port.entry].thread_group.map(u64::from);
        match port.builtin? {
            Builtin::ThreadInGroup => component.map_or(size.into_iter().max(), |i| size.get(i).copied()),
            Builtin::ThreadInGroupFlat => size.into_iter().try_fold(1, u64::checked_mul),
            _ => None,
        }?
        .checked_sub(1)
    }
}

/// All the bits that a number up to `bound` may have.
fn possible_bits(bound: u64) -> u64 {
    u64::MAX.unbounded_shr(bound.leading_zeros())
}

impl Search<'_> {
    fn bound(&mut self, value: Value) -> u64 {
        if let Some(parts) = self.module.constants(value) {
            return parts.into_iter().fold(0, u64::max);
        }
        let known = self.limits.iter().filter(|limit| limit.0 == value).map(|limit| limit.1);
        known.chain(self.computed(value)).fold(self.module[value].ty.scalar().mask(), u64::min)
    }

    /// What the operands of `value` allow. It may be past the type's range, which then says nothing.
    fn computed(&mut self, value: Value) -> Option<u64> {
        self.steps = self.steps.checked_sub(1)?;
        let module = self.module;
        let Inst { op, ty, imm, args: [a, b, c, _], .. } = module[value];
        let constant = || module.uniform_constant(b);
        let shift = || constant().map(|count| count as u32 & (ty.scalar().bits() - 1));
        Some(match op {
            Op::And => {
                let bound = self.bound(a);
                bound.min(constant().map_or_else(|| self.bound(b), |mask| mask & possible_bits(bound)))
            }
            Op::UMin => self.bound(a).min(self.bound(b)),
            Op::Or | Op::Xor => {
                let (a, b) = (self.bound(a), self.bound(b));
                possible_bits(a | b).min(a.saturating_add(b))
            }
            Op::IAdd => self.bound(a).checked_add(self.bound(b))?,
            Op::IMul => self.bound(a).checked_mul(self.bound(b))?,
            Op::Shl => shift().and_then(|count| self.bound(a).checked_mul(1 << count))?,
            Op::UShr => self.bound(a) >> shift().unwrap_or(0),
            Op::UDiv => constant().and_then(|divisor| self.bound(a).checked_div(divisor))?,
            Op::URem => constant()?.checked_sub(1)?,
            Op::UBitExtract => (1 << (module.uniform_constant(c)? & 31)) - 1,
            Op::Select => self.bound(b).max(self.bound(c)),
            Op::Extract => module.input_bound(a, Some(imm as usize)).unwrap_or_else(|| self.bound(a)),
            Op::UConvert => self.bound(a),
            _ => module.input_bound(value, None)?,
        })
    }
}
