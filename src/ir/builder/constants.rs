//! Constants. They belong to no region, and each is nearly always made once.

use super::Builder;
use crate::ir::{Inst, Op, Scalar, Type, Value};

const SLOT_BITS: u32 = 12;

/// For each hash, the scalar constant that was made last.
///
/// It needs no emptying. A slot is checked against the instruction that it names, and what an earlier module left
/// cannot pass: an equal constant in this one would have taken the slot.
pub(super) struct Scalars(Box<[Value; 1 << SLOT_BITS]>);

impl Default for Scalars {
    fn default() -> Self {
        Self(Box::new([Value::NONE; 1 << SLOT_BITS]))
    }
}

impl Builder {
    /// A constant with `bits` in every component; nothing for `Type::VOID`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        if ty.scalar() == Scalar::Void {
            return Value::NONE;
        }
        let scalar = self.scalar_constant(ty.component(), bits & ty.scalar().mask());
        let part = |i| if i < ty.width() { scalar } else { Value::NONE };
        if ty.width() == 1 { scalar } else { self.vector_constant(ty, [scalar, scalar, part(2), part(3)]) }
    }

    #[inline(always)]
    fn scalar_constant(&mut self, ty: Type, bits: u64) -> Value {
        let high = if bits >> 32 == 0 { Value::NONE } else { self.high_half(bits) };
        let key = (bits as u32 ^ high.0).wrapping_add((ty.index() as u32) << 16);
        let slot = (key.wrapping_mul(0x9e37_79b9) >> (32 - SLOT_BITS)) as usize;
        let known = self.scalars.0[slot];
        match self.module.insts.get(known.index()) {
            Some(it) if (it.op, it.ty, it.imm, it.args[0]) == (Op::Const, ty, bits as u32, high) => known,
            _ => self.new_scalar(slot, ty, bits as u32, high),
        }
    }

    #[inline(never)]
    fn new_scalar(&mut self, slot: usize, ty: Type, low: u32, high: Value) -> Value {
        self.scalars.0[slot] = self.push(Inst::new(Op::Const, ty, low, [high]));
        self.scalars.0[slot]
    }

    pub(super) fn vector_constant(&mut self, ty: Type, parts: [Value; 4]) -> Value {
        let is_uniform = parts.iter().all(|&part| part == parts[0] || !part.is_some());
        self.share(Inst::new(Op::ConstVector, ty, is_uniform.into(), parts), 0)
    }

    #[cold]
    fn high_half(&mut self, bits: u64) -> Value {
        self.u32((bits >> 32) as u32)
    }

    /// A constant of one to four components.
    pub fn constants(&mut self, scalar: Scalar, bits: &[u64]) -> Value {
        let Some((&first, rest)) = bits.split_first() else { return self.mistyped(Op::ConstVector, &[]) };
        if scalar == Scalar::Void || rest.iter().all(|&bits| bits == first) {
            return self.constant(scalar.x(bits.len().min(4)), first);
        }
        let mut parts = [Value::NONE; 4];
        for (part, &bits) in parts.iter_mut().zip(bits) {
            *part = self.scalar_constant(scalar.x(1), bits & scalar.mask());
        }
        self.vector_constant(scalar.x(bits.len().min(4)), parts)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(ty, 0)
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.scalar_constant(Type::I32, value.into())
    }

    pub fn f32(&mut self, value: f32) -> Value {
        self.scalar_constant(Type::F32, value.to_bits().into())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }
}
