//! LLVM's instructions on numbers, vectors and structs.

use super::Translator;
use super::values::{Item, Kind};
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{BinaryOp, CastOp, Inst, Op as Llvm, Type, TypeId, ValueId};
use crate::ir::{Flags, Op, Scalar, Value};

impl Translator<'_> {
    /// Any instruction but a call, a phi or a branch.
    #[inline]
    pub(super) fn instruction(&mut self, inst: &Inst) -> Result<Item> {
        let module = self.module;
        Ok(match (inst.op, module.operands(inst)) {
            (Llvm::Binary(op), &[a, b]) => self.binary(inst, op, a, b)?.into(),
            (Llvm::ExtractValue, &[aggregate]) => self.member(inst, aggregate)?.into(),
            (Llvm::Compare(predicate @ ..16), &[a, b]) => self.compare_floats(predicate, a, b)?.into(),
            (Llvm::Compare(predicate), &[a, b]) => self.compare_integers(predicate, a, b)?.into(),
            (Llvm::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast), &[pointer])
                if module.pointer_to(inst.ty).is_some() =>
            {
                self.item(pointer)?
            }
            (Llvm::Cast(op), &[value]) => self.cast(op, value, inst.ty)?.into(),
            (Llvm::Select, &[condition, a, b]) => self.select(condition, a, b)?,
            (Llvm::ExtractElement, &[vector, index]) => {
                let (vector, index) = (self.value(vector)?, self.index(index)?);
                self.component_at(vector, index).into()
            }
            (Llvm::InsertElement, &[vector, value, index]) => self.insert_element(vector, value, index)?.into(),
            (Llvm::Shuffle, &[a, b, mask]) => self.shuffle(a, b, mask)?.into(),
            (Llvm::InsertValue, _) => bail!(Unsupported, "the insertvalue instruction, which DXIL does not have"),
            (Llvm::Phi, _) => bail!(Invalid, "a phi is not at the start of its block"),
            _ => self.memory_instruction(inst)?,
        })
    }

    /// Says how the float arithmetic that follows may be done.
    #[inline]
    pub(super) fn set_precision(&mut self, ty: TypeId, precise: bool) {
        let relaxed = !self.shader.native_16_bit && matches!(self.module[ty], Type::Float(16));
        self.b.flags = Flags::PRECISE.when(precise || self.shader.all_precise) | Flags::RELAXED.when(relaxed);
    }

    #[inline]
    fn binary(&mut self, inst: &Inst, op: BinaryOp, a: ValueId, b: ValueId) -> Result<Value> {
        const FAST: u8 = 1;
        let operands = self.values([a, b])?;
        let scalar = self.b.ty(operands[0]).scalar();
        if !scalar.is_float() {
            return self.integer_binary(op, [a, b], operands);
        }
        self.set_precision(inst.ty, inst.flags & FAST == 0);
        let op = match op {
            BinaryOp::Sub if self.b.module.constant(operands[0]) == Some(1 << (scalar.bits() - 1)) => {
                return Ok(self.b.op(Op::FNeg, [operands[1]]));
            }
            BinaryOp::Add => Op::FAdd,
            BinaryOp::Sub => Op::FSub,
            BinaryOp::Mul => Op::FMul,
            BinaryOp::SDiv => Op::FDiv,
            BinaryOp::SRem => Op::FRem,
            _ => bail!(Invalid, "{} cannot take floats", op.name()),
        };
        Ok(self.b.op(op, operands))
    }

    fn integer_binary(&mut self, op: BinaryOp, [a, b]: [ValueId; 2], mut operands: [Value; 2]) -> Result<Value> {
        let is_bool = self.b.ty(operands[0]).scalar() == Scalar::Bool;
        // The second of each pair says how to extend narrow operands, if their upper bits matter.
        let (op, signed) = match op {
            BinaryOp::Add | BinaryOp::Sub if is_bool => (Op::Xor, None),
            BinaryOp::Mul if is_bool => (Op::And, None),
            BinaryOp::Add => (Op::IAdd, None),
            BinaryOp::Sub => (Op::ISub, None),
            BinaryOp::Mul => (Op::IMul, None),
            BinaryOp::And => (Op::And, None),
            BinaryOp::Or => (Op::Or, None),
            BinaryOp::Xor => (Op::Xor, None),
            BinaryOp::Shl => (Op::Shl, None),
            BinaryOp::UDiv => (Op::UDiv, Some(false)),
            BinaryOp::URem => (Op::URem, Some(false)),
            BinaryOp::LShr => (Op::UShr, Some(false)),
            BinaryOp::SDiv => (Op::SDiv, Some(true)),
            BinaryOp::SRem => (Op::SRem, Some(true)),
            BinaryOp::AShr => (Op::SShr, Some(true)),
        };
        if let (Some(signed), false) = (signed, is_bool) {
            operands = [self.extended(a, signed)?, self.extended(b, signed)?];
        }
        Ok(self.b.op(op, operands))
    }

    /// The predicate's bits say whether it holds when equal (1), greater (2), less (4) and unordered (8).
    fn compare_floats(&mut self, predicate: u8, a: ValueId, b: ValueId) -> Result<Value> {
        let [a, b] = self.values([a, b])?;
        let unordered = predicate & 8 != 0;
        let ordered = match if unordered { !predicate & 7 } else { predicate } {
            0 => self.b.zero(self.b.ty(a).with(Scalar::Bool)),
            1 if unordered => return Ok(self.b.op(Op::FNe, [a, b])),
            1 => self.b.op(Op::FEq, [a, b]),
            2 => self.b.op(Op::FLt, [b, a]),
            3 => self.b.op(Op::FGe, [a, b]),
            4 => self.b.op(Op::FLt, [a, b]),
            5 => self.b.op(Op::FGe, [b, a]),
            6 => {
                let sides = [self.b.op(Op::FLt, [a, b]), self.b.op(Op::FLt, [b, a])];
                self.b.op(Op::Or, sides)
            }
            _ => {
                let nans = [a, b].map(|value| self.b.op(Op::IsNan, [value]));
                let either = self.b.op(Op::Or, nans);
                self.b.op(Op::Not, [either])
            }
        };
        Ok(if unordered { self.b.op(Op::Not, [ordered]) } else { ordered })
    }

    fn compare_integers(&mut self, predicate: u8, a: ValueId, b: ValueId) -> Result<Value> {
        let signed = predicate >= 38;
        let [a, b] = match self.narrow_width(a) {
            Some(1) if predicate < 34 => self.values([a, b])?,
            _ => [self.extended(a, signed)?, self.extended(b, signed)?],
        };
        let (less, at_least) = if signed { (Op::SLt, Op::SGe) } else { (Op::ULt, Op::UGe) };
        Ok(match predicate {
            32 => self.b.op(Op::IEq, [a, b]),
            33 => self.b.op(Op::INe, [a, b]),
            34 | 38 => self.b.op(less, [b, a]),
            35 | 39 => self.b.op(at_least, [a, b]),
            36 | 40 => self.b.op(less, [a, b]),
            _ => self.b.op(at_least, [b, a]),
        })
    }

    fn cast(&mut self, op: CastOp, id: ValueId, ty: TypeId) -> Result<Value> {
        let to = self.scalar(ty)?;
        let (op, value) = match op {
            CastOp::Bitcast => return self.bitcast(id, ty),
            CastOp::Trunc => (Op::UConvert, self.value(id)?),
            CastOp::ZExt => (Op::UConvert, self.extended(id, false)?),
            CastOp::SExt => (Op::SConvert, self.extended(id, true)?),
            CastOp::UiToFp => (Op::UToF, self.extended(id, false)?),
            CastOp::SiToFp => (Op::SToF, self.extended(id, true)?),
            CastOp::FpToUi => (Op::FToU, self.value(id)?),
            CastOp::FpToSi => (Op::FToS, self.value(id)?),
            CastOp::FpTrunc | CastOp::FpExt => (Op::FConvert, self.value(id)?),
            _ => bail!(Unsupported, "the {} instruction, which DXIL does not have", op.name()),
        };
        if to == Scalar::Bool {
            let integer = self.b.convert(op, value, Scalar::I32);
            let bit = self.b.op_imm(Op::And, integer, 1);
            return Ok(self.b.reinterpret(bit, to));
        }
        Ok(self.b.convert(op, value, to))
    }

    pub(super) fn bitcast(&mut self, id: ValueId, ty: TypeId) -> Result<Value> {
        let (value, to) = (self.value(id)?, self.scalar(ty)?);
        // A minimum-precision half has no bits of its own.
        Ok(match (self.component(self.module[id].ty), self.component(ty), self.shader.native_16_bit) {
            (Type::Float(16), Type::Int(16), false) => self.b.op(Op::F32ToF16, [value]),
            (Type::Int(16), Type::Float(16), false) => self.b.op(Op::F16ToF32, [value]),
            _ => self.b.bitcast(value, to.x(self.module.scalar_count(ty) as usize)),
        })
    }

    fn select(&mut self, condition: ValueId, a: ValueId, b: ValueId) -> Result<Item> {
        let (condition, mut a, b) = (self.value(condition)?, self.item(a)?.chosen(), self.item(b)?.chosen());
        self.check_alike(a, b)?;
        for (a, b) in a.parts.iter_mut().zip(b.parts).filter(|(_, b)| b.is_some()) {
            *a = self.b.select(condition, *a, b);
        }
        Ok(a)
    }

    #[inline]
    fn member(&mut self, inst: &Inst, aggregate: ValueId) -> Result<Value> {
        let &[index] = self.module.literals(inst) else { bail!(Unsupported, "a nested struct as an operand") };
        let (Item { kind, parts: [vector, last], .. }, to) = (self.item(aggregate)?, self.scalar(inst.ty)?);
        let is_last = index.checked_add(1) == Some(self.module.scalar_count(self.module[aggregate].ty));
        match kind {
            Kind::Row => Ok(self.row_member(vector, index as usize, to)),
            Kind::Members if is_last && last.is_some() => Ok(self.resize(last, to, false)),
            Kind::Members if (index as usize) < self.b.ty(vector).width() => {
                let member = self.b.extract(vector, index as usize);
                Ok(if to == Scalar::F16 { self.half_of_texel(member) } else { self.resize(member, to, false) })
            }
            Kind::Members => Ok(self.b.zero(to.x(1))),
            _ => bail!(Invalid, "extractvalue is given no struct"),
        }
    }

    /// An integer operand of any size as an `i32`.
    pub(super) fn index(&mut self, id: ValueId) -> Result<Value> {
        let index = self.extended(id, true)?;
        ensure!(self.b.ty(index).width() == 1, Unsupported, "a vector of indices");
        Ok(self.b.convert(Op::SConvert, index, Scalar::I32))
    }

    /// `vector[index]`, or zero out of range.
    pub(super) fn component_at(&mut self, vector: Value, index: Value) -> Value {
        self.pick(index, self.b.ty(vector).width(), |this, component| this.b.extract(vector, component))
    }

    fn insert_element(&mut self, vector: ValueId, value: ValueId, index: ValueId) -> Result<Value> {
        let ([vector, value], index) = (self.values([vector, value])?, self.index(index)?);
        let parts = [0, 1, 2, 3].map(|component| {
            let (is_it, old) = (self.b.op_imm(Op::IEq, index, component as u64), self.b.extract(vector, component));
            self.b.select(is_it, value, old)
        });
        Ok(self.b.construct(&parts[..self.b.ty(vector).width()]))
    }

    fn shuffle(&mut self, a: ValueId, b: ValueId, mask: ValueId) -> Result<Value> {
        let [a, b, mask] = self.values([a, b, mask])?;
        let Some(picks) = self.b.module.constants(mask) else { bail!(Invalid, "a shuffle's mask is no constant") };
        let width = self.b.ty(a).width();
        let parts =
            picks.map(|pick| self.b.extract(if (pick as usize) < width { a } else { b }, pick as usize % width));
        Ok(self.b.construct(&parts[..self.b.ty(mask).width()]))
    }
}
