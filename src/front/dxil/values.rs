//! What stands for an LLVM value in the IR, and the types of scalars.
//!
//! Minimum-precision types, and integers of a width that the IR lacks, live in the next larger type. The upper bits of
//! such an integer are junk until an operation that reads them asks for an [extension](Translator::extended).

use super::Translator;
use super::handle::Handle;
use super::memory::Pointer;
use crate::error::{Result, bail, ensure, error};
use crate::format::bitcode::{self, Type as Llvm, TypeId, ValueId, ValueKind};
use crate::ir::{Bounds, Op, Scalar, Type, Value, Var};

/// Constant expressions can refer to themselves.
const MAX_CONSTANT_DEPTH: u32 = 8;

/// The part of an item that is known while translating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Undefined,
    /// A scalar or a vector.
    Plain,
    /// A struct whose members are the components of the first part, and whose last member may be the second part.
    Members,
    /// A struct whose members divide the bits of a constant buffer's row.
    Row,
    /// The first part is an index into the array.
    Pointer(Pointer),
    /// The first part is an index into the range of registers, or into the heap.
    Handle(Handle),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Item {
    pub kind: Kind,
    pub parts: [Value; 2],
    /// The variables that hold the parts, if the item outlives its region. `parts` then only give their types.
    pub home: Option<Var>,
}

impl Item {
    #[inline]
    pub(super) fn new(kind: Kind, value: Value) -> Self {
        Self { kind, parts: [value, Value::NONE], home: None }
    }

    /// The item as one of several that a phi or a select chooses from: it promises nothing about its index.
    pub(super) fn chosen(mut self) -> Self {
        match &mut self.kind {
            Kind::Pointer(pointer) => pointer.bounds = Bounds::Checked,
            Kind::Handle(handle) => handle.non_uniform = true,
            _ => {}
        }
        self
    }

    pub(super) fn members(vector: Value, last: Value) -> Self {
        Self { kind: Kind::Members, parts: [vector, last], home: None }
    }
}

impl From<Value> for Item {
    #[inline]
    fn from(value: Value) -> Self {
        Self::new(Kind::Plain, value)
    }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn define(&mut self, id: ValueId, mut item: Item) {
        let Some(uses) = self.uses.get(id as usize) else { return };
        if uses.escapes() {
            self.save(&mut item);
        }
        self.items[id as usize] = item;
    }

    pub(super) fn types_of(&self, item: Item) -> [Type; 2] {
        item.parts.map(|part| self.b.ty(part))
    }

    /// Whether a phi or a select can choose between two items.
    pub(super) fn check_alike(&self, a: Item, b: Item) -> Result<()> {
        let alike = a.kind == b.kind && self.types_of(a) == self.types_of(b);
        ensure!(alike, Unsupported, "a choice at run time between different resources, arrays or types");
        Ok(())
    }

    #[inline]
    pub(super) fn item(&mut self, id: ValueId) -> Result<Item> {
        let item = self.items[id as usize];
        match item.kind {
            Kind::Undefined => self.constant(id, 0),
            _ if item.home.is_some() => Ok(self.restore(item)),
            _ => Ok(item),
        }
    }

    /// A scalar or a vector.
    #[inline]
    pub(super) fn value(&mut self, id: ValueId) -> Result<Value> {
        match self.items[id as usize] {
            Item { kind: Kind::Plain, parts, home: None } => Ok(parts[0]),
            _ => self.distant_value(id),
        }
    }

    #[inline(never)]
    fn distant_value(&mut self, id: ValueId) -> Result<Value> {
        let item = self.item(id)?;
        ensure!(item.kind == Kind::Plain, Invalid, "an operand is not a number");
        Ok(item.parts[0])
    }

    #[inline]
    pub(super) fn values<const N: usize>(&mut self, ids: [ValueId; N]) -> Result<[Value; N]> {
        let mut values = [Value::NONE; N];
        for (value, id) in values.iter_mut().zip(ids) {
            *value = self.value(id)?;
        }
        Ok(values)
    }

    #[inline]
    pub(super) fn typed(&mut self, id: ValueId, ty: Type) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.b.ty(value) == ty, Invalid, "an operand has the type {:?} and not {ty:?}", self.b.ty(value));
        Ok(value)
    }

    #[inline]
    pub(super) fn int(&mut self, id: ValueId) -> Result<Value> {
        self.typed(id, Type::I32)
    }

    /// A vector of one to four operands of type `scalar`.
    pub(super) fn vector(&mut self, ids: &[ValueId], scalar: Scalar) -> Result<Value> {
        let mut parts = [Value::NONE; 4];
        for (part, &id) in parts.iter_mut().zip(ids) {
            *part = self.typed(id, scalar.x(1))?;
        }
        Ok(self.b.construct(&parts[..ids.len().min(4)]))
    }

    /// The one of `count` values that `index` names, or zero out of range. A constant index reads only that one.
    #[inline]
    pub(super) fn pick(
        &mut self,
        index: Value,
        count: usize,
        mut read: impl FnMut(&mut Self, usize) -> Value,
    ) -> Value {
        match self.b.module.constant(index) {
            Some(index) if index < count as u64 => read(self, index as usize),
            _ => {
                let values: Vec<_> = (0..count).map(|index| read(self, index)).collect();
                self.b.choose(index, &values)
            }
        }
    }

    /// An operand that must be a constant.
    #[inline]
    pub(super) fn immediate(&self, id: ValueId) -> Result<u32> {
        self.module.scalar(id).map(|bits| bits as u32).ok_or_else(|| error!(Invalid, "an operand must be a constant"))
    }

    pub(super) fn is_undefined(&self, id: ValueId) -> bool {
        matches!(self.module[id].kind, ValueKind::Undef)
    }

    /// Makes a constant or a global at its first use. Undefined values are zero, as games expect.
    #[inline(never)]
    fn constant(&mut self, id: ValueId, depth: u32) -> Result<Item> {
        let module = self.module;
        let bitcode::Value { ty, kind } = module[id];
        let item = match (kind, module[ty]) {
            (ValueKind::Bits(bits), _) => self.scalar_constant(ty, bits)?.into(),
            (ValueKind::Global(index), _) => self.global(id, &module.globals[index as usize])?,
            (ValueKind::Expression(index), _) => {
                let inst = &module.insts[index as usize];
                ensure!(depth < MAX_CONSTANT_DEPTH, Limit, "a constant is nested more than {MAX_CONSTANT_DEPTH} deep");
                self.work.spend(module.operands(inst).len())?;
                for &operand in module.operands(inst) {
                    if self.items[operand as usize].kind == Kind::Undefined {
                        self.constant(operand, depth + 1)?;
                    }
                }
                let item = self.instruction(inst)?;
                // What did not fold belongs to the current region.
                if !self.b.module.is_constant(item.parts[0]) {
                    return Ok(item);
                }
                item
            }
            (ValueKind::Argument | ValueKind::Inst(_), _) => bail!(Invalid, "a value is used before its definition"),
            (ValueKind::Function(_), _) => bail!(Unsupported, "the address of a function"),
            (_, Llvm::Vector { element, len: len @ 1..=4 }) => {
                let mut parts = [Value::NONE; 4];
                for (index, part) in parts[..len as usize].iter_mut().enumerate() {
                    let bits =
                        module.member(id, index).ok_or_else(|| error!(Invalid, "a constant vector is too short"))?;
                    *part = self.scalar_constant(element, bits)?;
                }
                self.b.construct(&parts[..len as usize]).into()
            }
            (ValueKind::Null | ValueKind::Undef, _) => self.scalar_constant(ty, 0)?.into(),
            _ => bail!(Unsupported, "an array or struct as an operand"),
        };
        self.items[id as usize] = item;
        Ok(item)
    }

    pub(super) fn scalar_constant(&mut self, ty: TypeId, bits: u64) -> Result<Value> {
        let scalar = self.scalar(ty)?;
        let bits = self.widen_bits(ty, bits);
        Ok(self.b.constant(scalar.x(1), bits))
    }

    /// The bits of a scalar constant in the type that holds it.
    pub(super) fn widen_bits(&self, ty: TypeId, bits: u64) -> u64 {
        match self.module[ty] {
            Llvm::Float(16) if !self.shader.native_16_bit => half_to_float(bits as u16).to_bits().into(),
            Llvm::Int(width) => ((bits << (64 - width)) as i64 >> (64 - width)) as u64,
            _ => bits,
        }
    }

    /// The type that holds an LLVM scalar, or the components of a vector.
    #[inline]
    pub(super) fn scalar(&self, ty: TypeId) -> Result<Scalar> {
        let native = self.shader.native_16_bit;
        Ok(match self.component(ty) {
            Llvm::Int(1) => Scalar::Bool,
            Llvm::Int(16) if native => Scalar::I16,
            Llvm::Int(..=32) => Scalar::I32,
            Llvm::Int(_) => Scalar::I64,
            Llvm::Float(16) if native => Scalar::F16,
            Llvm::Float(..=32) => Scalar::F32,
            Llvm::Float(_) => Scalar::F64,
            Llvm::Vector { len, .. } => bail!(Unsupported, "a vector of {len} components"),
            _ => bail!(Unsupported, "a pointer, a resource or an aggregate in place of a number"),
        })
    }

    #[inline]
    pub(super) fn component(&self, ty: TypeId) -> Llvm {
        match self.module[ty] {
            Llvm::Vector { element, len: 1..=4 } => self.module[element],
            other => other,
        }
    }

    /// The width of an integer operand, if it is narrower than the type that holds it.
    #[inline]
    pub(super) fn narrow_width(&self, id: ValueId) -> Option<u32> {
        match self.component(self.module[id].ty) {
            Llvm::Int(16) if self.shader.native_16_bit => None,
            Llvm::Int(width) if width % 32 != 0 => Some(width),
            _ => None,
        }
    }

    /// An integer operand with all its bits meaningful. A boolean becomes an `i32`.
    #[inline]
    pub(super) fn extended(&mut self, id: ValueId, signed: bool) -> Result<Value> {
        let value = self.value(id)?;
        Ok(self.narrow_width(id).map_or(value, |width| self.extend(value, width, signed)))
    }

    pub(super) fn extend(&mut self, value: Value, width: u32, signed: bool) -> Value {
        let ty = self.b.ty(value);
        if ty.scalar() == Scalar::Bool {
            let [one, zero] =
                [if signed { u64::MAX } else { 1 }, 0].map(|bits| self.b.constant(ty.with(Scalar::I32), bits));
            self.b.select(value, one, zero)
        } else if signed {
            let spare = ty.scalar().bits().saturating_sub(width).into();
            let top = self.b.op_imm(Op::Shl, value, spare);
            self.b.op_imm(Op::SShr, top, spare)
        } else {
            self.b.op_imm(Op::And, value, (1 << width) - 1)
        }
    }

    /// `value` in another size if it is of the same family, and otherwise its bits as that type.
    #[inline]
    pub(super) fn resize(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let from = self.b.ty(value).scalar();
        if from == to {
            value
        } else if to == Scalar::Bool || from.bits() == to.bits() {
            self.b.reinterpret(value, to)
        } else if from.is_float() && to.is_float() {
            self.b.convert(Op::FConvert, value, to)
        } else {
            let bits = self.b.reinterpret(value, from.integer());
            let resized = self.b.convert(if signed { Op::SConvert } else { Op::UConvert }, bits, to.integer());
            self.b.reinterpret(resized, to)
        }
    }

    /// An operand as the 32-bit type of its family, which is how textures and ports hold it.
    #[inline]
    pub(super) fn widened(&mut self, id: ValueId, signed: bool) -> Result<Value> {
        let value = self.extended(id, signed)?;
        let to = if self.b.ty(value).scalar().is_float() { Scalar::F32 } else { Scalar::I32 };
        Ok(self.resize(value, to, signed))
    }
}

fn half_to_float(half: u16) -> f32 {
    let (exponent, mantissa) = (u32::from(half >> 10 & 31), u32::from(half & 0x3ff));
    let magnitude = match exponent {
        0 => mantissa as f32 / (1 << 24) as f32,
        31 => f32::from_bits(0xff << 23 | mantissa << 13),
        _ => f32::from_bits((exponent + 112) << 23 | mantissa << 13),
    };
    f32::from_bits(magnitude.to_bits() | u32::from(half >> 15) << 31)
}
