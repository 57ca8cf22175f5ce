//! Constant blocks.

use super::instruction::{BinaryOp, CastOp, Inst, Op};
use super::stream::Block;
use super::{List, Module, Type, TypeId, Value, ValueId, ValueKind, malformed};
use crate::error::{Result, bail, ensure};

/// The type of constants until a record sets another.
const DEFAULT_TYPE: Type = Type::Int(32);

impl Module<'_> {
    /// `shift` turns the numbers of a function's own values into [`ValueId`]s.
    pub(super) fn read_constants(&mut self, block: Block, shift: u32) -> Result<()> {
        let first_operand = self.lists.len();
        let mut ty = None;
        self.for_each_record(block, |module, code, record| {
            if let (1, &[number]) = (code, record) {
                ty = Some(module.type_id(number)?);
                return Ok(());
            }
            let ty = match ty {
                Some(ty) => ty,
                None => *ty.insert(module.add_type(DEFAULT_TYPE)?),
            };
            let kind = module.read_constant(ty, code, record, shift)?;
            module.values.push(Value { ty, kind });
            Ok(())
        })?;
        let defined = self.values.len() as u32;
        ensure!(self.lists[first_operand..].iter().all(|&id| id < defined), Invalid, "a constant is not defined");
        Ok(())
    }

    #[inline]
    fn read_constant(&mut self, ty: TypeId, code: u32, record: &[u64], shift: u32) -> Result<ValueKind> {
        let (op, operands) = match (code, record, self[ty]) {
            (2, ..) => return Ok(ValueKind::Null),
            (3, ..) => return Ok(ValueKind::Undef),
            (4, &[value], Type::Int(width)) => return Ok(ValueKind::Bits(signed(value) & u64::MAX >> (64 - width))),
            (6, &[bits], Type::Float(width)) => return Ok(ValueKind::Bits(bits & u64::MAX >> (64 - width))),
            (7, ..) => return Ok(ValueKind::Aggregate(self.value_list(record.iter(), shift))),
            (8 | 9 | 22, ..) => {
                let terminator = (code == 9).then_some(0);
                return Ok(ValueKind::Data(List::append(&mut self.data, record.iter().copied().chain(terminator))));
            }
            (10, &[op, left, right, ..], _) => {
                (Op::Binary(BinaryOp::decode(op)?), self.value_list([left, right].iter(), shift))
            }
            (11, &[op, _, value], _) => (Op::Cast(CastOp::decode(op)?), self.value_list([value].iter(), shift)),
            (12 | 20, [_, _, ..], _) => {
                // Pairs of a type and a value, after the pointee's type if the count is odd.
                let values = record[record.len() % 2..].iter().skip(1).step_by(2);
                (Op::GetElementPtr { in_bounds: code == 20 }, self.value_list(values, shift))
            }
            (13, [_, _, _], _) => (Op::Select, self.value_list(record.iter(), shift)),
            (17, &[_, left, right, predicate], _) => {
                (Op::compare(predicate)?, self.value_list([left, right].iter(), shift))
            }
            (5 | 14..=16 | 18 | 19 | 21 | 23, ..) => {
                bail!(Unsupported, "constant record {code}, which DXIL does not have")
            }
            _ => return Err(malformed("constant")),
        };
        let result = self.values.len() as ValueId;
        self.insts.push(Inst { op, flags: 0, ty, result, operands, literals: 0, offset: 0 });
        Ok(ValueKind::Expression(self.insts.len() as u32 - 1))
    }

    fn value_list<'n>(&mut self, numbers: impl Iterator<Item = &'n u64>, shift: u32) -> List {
        let shared = self.shared_values;
        List::append(&mut self.lists, numbers.map(|&number| value_id(number as u32, shared, shift)))
    }
}

/// The id of the value that the bitcode calls `number`.
#[inline(always)]
pub(super) fn value_id(number: u32, shared: u32, shift: u32) -> ValueId {
    if number < shared { number } else { number.saturating_add(shift) }
}

/// Undoes the encoding that keeps the sign in the lowest bit.
#[inline]
pub(super) fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 0 => encoded >> 1,
        _ => (encoded >> 1).wrapping_neg(),
    }
}
