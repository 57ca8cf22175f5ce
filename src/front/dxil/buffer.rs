//! Constant, raw, structured and typed buffers; atomics and counters.

use super::Translator;
use super::handle::Access;
use super::operation::Call;
use super::values::{Item, Kind};
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::ValueId;
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Atomic, Op, ResourceKind, Scalar, Type, Value};

/// In the order of `DXIL::AtomicBinOpCode`.
const ATOMICS: [Atomic; 9] = {
    use Atomic::*;
    [Add, And, Or, Xor, SMin, SMax, UMin, UMax, Exchange]
};

impl Translator<'_> {
    pub(super) fn load_constant(&mut self, call: &Call) -> Result<Item> {
        let [buffer, place] = call.args()?;
        let (buffer, place) = (self.access(buffer)?.handle, self.int(place)?);
        if call.opcode == Opcode::CBufferLoadLegacy {
            return Ok(Item::new(Kind::Row, self.b.load_constant(buffer, place)));
        }
        let scalar = self.scalar(call.ty)?;
        let bytes = u64::from(scalar.bits() / 8);
        let (row, within) = (self.b.op_imm(Op::UShr, place, 4), self.b.op_imm(Op::And, place, 15));
        let (row, index) = (self.b.load_constant(buffer, row), self.b.op_imm(Op::UShr, within, bytes.ilog2().into()));
        Ok(self.pick(index, 16 / bytes as usize, |this, index| this.row_member(row, index, scalar)).into())
    }

    /// The `index`th `scalar` in the 128 bits of a row.
    #[inline]
    pub(super) fn row_member(&mut self, row: Value, index: usize, scalar: Scalar) -> Value {
        match scalar.bits() {
            32 => self.b.scalar(self.b.lane(row, index), scalar),
            16 => {
                let word = self.b.extract(row, index / 2);
                let halves = self.b.bitcast(word, scalar.x(2));
                self.b.extract(halves, index % 2)
            }
            _ => {
                let words = self.b.swizzle(row, &[index % 2 * 2, index % 2 * 2 + 1]);
                self.b.bitcast(words, scalar.x(1))
            }
        }
    }

    /// The element, if the buffer is structured, and the byte offset.
    fn buffer_address(&mut self, buffer: Access, [first, second]: [ValueId; 2]) -> Result<[Value; 2]> {
        let first = self.int(first)?;
        Ok(match buffer.kind {
            ResourceKind::StructuredBuffer => [first, self.int(second)?],
            ResourceKind::RawBuffer if self.is_texture_buffer(buffer) => {
                [Value::NONE, self.b.op_imm(Op::Shl, first, 4)]
            }
            ResourceKind::RawBuffer => [Value::NONE, first],
            kind => bail!(Invalid, "a buffer operation is given a {kind:?}"),
        })
    }

    pub(super) fn load_buffer(&mut self, call: &Call) -> Result<Item> {
        let [buffer, first, second] = call.args()?;
        let buffer = self.access(buffer)?;
        // Vulkan cannot tell whether a buffer's page is mapped.
        let mapped = self.b.u32(u32::MAX);
        if buffer.kind == ResourceKind::TypedBuffer {
            let index = self.int(first)?;
            let texel = self.b.load_texel(buffer.handle, index, Value::NONE, Value::NONE, false);
            return Ok(Item::members(self.split_wide_texel(texel), mapped));
        }
        let [element, offset] = self.buffer_address(buffer, [first, second])?;
        let scalar = self.scalar(self.module.member_type(call.ty, 0)?)?;
        ensure!(scalar != Scalar::Bool, Invalid, "a buffer cannot hold an i1");
        // Only what is read is loaded: the rest may lie past the end of the buffer.
        let mask = if call.opcode == Opcode::RawBufferLoad { self.immediate(call.arg(3)?)? as u8 } else { 15 };
        let width = (call.members & mask & 15 | 1).ilog2() as usize + 1;
        Ok(Item::members(self.b.load_buffer(buffer.handle, element, offset, scalar.x(width)), mapped))
    }

    pub(super) fn store_buffer(&mut self, call: &Call) -> Result<Item> {
        let [buffer, first, second, values @ .., mask] = call.args::<8>()?;
        let (buffer, mut mask) = (self.access(buffer)?, self.immediate(mask)? & 15);
        if buffer.kind == ResourceKind::TypedBuffer {
            let index = self.int(first)?;
            return self.store_texel(buffer, index, Value::NONE, values);
        }
        let [element, offset] = self.buffer_address(buffer, [first, second])?;
        let scalar = self.scalar(self.module[values[0]].ty)?;
        ensure!(scalar != Scalar::Bool, Invalid, "a buffer cannot hold an i1");
        while mask != 0 {
            let start = mask.trailing_zeros();
            let end = start + (mask >> start).trailing_ones();
            let run = self.vector(&values[start as usize..end as usize], scalar)?;
            let offset = self.b.op_imm(Op::IAdd, offset, (start * scalar.bits() / 8).into());
            self.b.store_buffer(buffer.handle, element, offset, run);
            mask &= !0 << end;
        }
        Ok(Item::default())
    }

    pub(super) fn atomic(&mut self, call: &Call) -> Result<Value> {
        let ty = self.scalar(call.ty)?.x(1);
        let (kind, resource, place, value, comparand) = if call.opcode == Opcode::AtomicBinOp {
            let [resource, kind, place @ .., value] = call.args::<6>()?;
            let kind = self.immediate(kind)?;
            let Some(&kind) = ATOMICS.get(kind as usize) else {
                bail!(Invalid, "atomic operation {kind} does not exist")
            };
            (kind, resource, place, value, Value::NONE)
        } else {
            let [resource, place @ .., comparand, value] = call.args::<6>()?;
            (Atomic::CompareExchange, resource, place, value, self.typed(comparand, ty)?)
        };
        ensure!(matches!(ty.scalar(), Scalar::I32 | Scalar::I64), Invalid, "an atomic on the type {ty:?}");
        let (value, mut access) = (self.typed(value, ty)?, self.access(resource)?);
        let address = if access.kind.is_untyped() {
            self.buffer_address(access, [place[0], place[1]])?
        } else {
            if ty != Type::I32 {
                access = self.wide_access(resource)?;
            }
            [self.coordinates(access, &place, Scalar::I32)?, Value::NONE]
        };
        Ok(self.b.atomic(kind, access.handle, address, value, comparand))
    }

    pub(super) fn update_counter(&mut self, call: &Call) -> Result<Value> {
        let [buffer, step] = call.args()?;
        let (buffer, step) = (self.access(buffer)?, self.immediate(step)? as i8);
        Ok(self.b.update_counter(buffer.handle, step > 0))
    }
}
