//! How large an integer can be, by a short look at what made it. It spares bounds checks and masks.

use super::{Builtin, Inst, Module, Op, Value};

impl Module {
    /// A number that no component of the integer `value` exceeds, unsigned.
    pub fn upper_bound(&self, value: Value) -> u64 {
        self.bound(value, 5)
    }

    fn bound(&self, value: Value, depth: u32) -> u64 {
        let Inst { op, ty, imm, args: [a, b, c, _], .. } = self[value];
        let all = ty.scalar().mask();
        let Some(depth) = depth.checked_sub(1) else { return self.constant(value).unwrap_or(all) };
        let bound = |value| self.bound(value, depth);
        let shift = || self.uniform_constant(b).map(|count| count as u32 & (ty.scalar().bits() - 1));
        let found = match op {
            Op::Const | Op::ConstVector => self.constants(value).and_then(|parts| parts.into_iter().max()),
            Op::And | Op::UMin => Some(bound(a).min(bound(b))),
            Op::Or | Op::Xor => Some(u64::MAX.unbounded_shr((bound(a) | bound(b)).leading_zeros())),
            Op::IAdd => bound(a).checked_add(bound(b)),
            Op::IMul => bound(a).checked_mul(bound(b)),
            Op::Shl => shift().and_then(|count| bound(a).checked_mul(1 << count)),
            Op::UShr => Some(bound(a) >> shift().unwrap_or(0)),
            Op::UDiv => self.uniform_constant(b).and_then(|divisor| bound(a).checked_div(divisor)),
            Op::URem => self.uniform_constant(b).and_then(|divisor| divisor.checked_sub(1)),
            Op::UBitExtract => self.uniform_constant(c).map(|width| (1 << (width & 31)) - 1),
            Op::Select => Some(bound(b).max(bound(c))),
            Op::Extract => self.input_bound(a, Some(imm as usize)).or_else(|| Some(bound(a))),
            Op::UConvert => Some(bound(a)),
            _ => self.input_bound(value, None),
        };
        found.map_or(all, |found| found.min(all))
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
