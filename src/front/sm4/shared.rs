//! `g#`, the memory of a thread group.
//!
//! It is an array of words. Where the code names each member of a structure by a constant, it is an array of rows of
//! words instead, in the same layout: drivers then see which accesses cannot overlap, and compile much sooner.

use super::Translator;
use super::declare::Declared;
use super::operand::{picks, written};
use crate::error::{Result, ensure};
use crate::format::sm4::{File, Instruction, Opcode, Operand};
use crate::ir::{Array, ArrayId, Bounds, Lane, Op, Storage, Type, Value};

/// Twice what Direct3D allows. Larger declarations stay flat, where the limit on arrays sees all their words.
const MAX_BYTES_IN_ROWS: u32 = 64 << 10;

/// Adjacent words of a `g#`.
struct Place {
    array: ArrayId,
    /// The row, or else the first word.
    index: Value,
    /// The highest `index` at which they fit.
    last: u64,
    column: Option<usize>,
}

impl Translator<'_> {
    pub(super) fn declare_shared(&mut self, register: &Operand, bytes: u32, stride: u32) -> Result<()> {
        let id = register.words[0];
        ensure!(bytes > 0 && (bytes | stride) & 3 == 0, Invalid, "g{id} is not a whole number of words");
        let mut array = Array::new(Storage::Shared, Type::I32, bytes / 4);
        if stride > 4 && bytes <= MAX_BYTES_IN_ROWS {
            self.spend(self.program.instructions.len() / 8)?;
            if self.program.instructions.iter().all(|instruction| self.stays_in_row(instruction, id, stride)) {
                (array.len, array.columns) = (bytes / stride, stride / 4);
            }
        }
        let array = self.b.add_array(array);
        self.declared.insert(File::Shared, id, Declared::Array(array, stride))
    }

    /// Whether `instruction` leaves `g{id}` alone, or moves members at a constant offset within one structure.
    fn stays_in_row(&self, instruction: &Instruction, id: u32, stride: u32) -> bool {
        let is_it = |operand: &Operand| operand.file == File::Shared && operand.words[0] == id;
        let (offset, last) = match (instruction.opcode, self.program.operands(instruction)) {
            (Opcode::LdStructured, [destination, _, offset, memory]) if is_it(memory) => {
                (offset, picks(memory.select, written(destination)).iter().copied().max().unwrap_or(0) as u32)
            }
            (Opcode::StoreStructured, [memory, _, offset, _]) if is_it(memory) => {
                (offset, memory.select.mask().checked_ilog2().unwrap_or(0))
            }
            (opcode, operands) => return opcode.is_declaration() || !operands.iter().any(is_it),
        };
        let plain = Operand::scalar(offset.words[0]);
        *offset == plain && offset.words[0] / 4 + last < stride / 4
    }

    /// The array for a `g#` that is not in rows, and the index of the word at an address.
    pub(super) fn shared_word(&mut self, memory: &Operand, [element, offset]: [Value; 2]) -> Result<(ArrayId, Value)> {
        let (array, stride) = self.declared.array(memory)?;
        let word = self.b.op_imm(Op::UShr, offset, 2);
        if !element.is_some() {
            return Ok((array, word));
        }
        let start = self.b.op_imm(Op::IMul, element, (stride / 4).into());
        Ok((array, self.b.op(Op::IAdd, [start, word])))
    }

    fn place(&mut self, memory: &Operand, [element, offset]: [Value; 2], count: usize) -> Result<Place> {
        let (array, _) = self.declared.array(memory)?;
        let Array { len, columns, .. } = self.b.module.arrays[array.0 as usize];
        if let Some(offset) = self.b.module.constant(offset).filter(|_| columns != 0) {
            return Ok(Place { array, index: element, last: (len - 1).into(), column: Some(offset as usize / 4) });
        }
        ensure!(count <= len as usize, Invalid, "an access of {count} words is larger than its shared memory");
        let (_, index) = self.shared_word(memory, [element, offset])?;
        Ok(Place { array, index, last: u64::from(len) - count as u64, column: None })
    }

    /// The index and the column of the word `n` words on.
    fn nth_word(&mut self, place: &Place, n: usize) -> (Value, Option<usize>) {
        match place.column {
            Some(column) => (place.index, Some(column + n)),
            None => (self.b.op_imm(Op::IAdd, place.index, n as u64), None),
        }
    }

    /// Out of range the value is undefined, so any words of the array will do.
    pub(super) fn load_shared(&mut self, memory: &Operand, address: [Value; 2], lanes: &mut [Lane]) -> Result<()> {
        let mut place = self.place(memory, address, lanes.len())?;
        if self.b.upper_bound(place.index) > place.last {
            place.index = self.b.op_imm(Op::UMin, place.index, place.last);
        }
        for (n, lane) in lanes.iter_mut().enumerate() {
            let (index, column) = self.nth_word(&place, n);
            let column = column.map_or(Value::NONE, |column| self.b.u32(column as u32));
            let word = self.b.emit(Op::LoadArray, Type::I32, place.array.0, [index, Value::NONE, column]);
            *lane = self.b.lane(word, 0);
        }
        Ok(())
    }

    pub(super) fn store_shared(&mut self, memory: &Operand, address: [Value; 2], words: Value) -> Result<()> {
        let count = self.b.ty(words).width();
        let place = self.place(memory, address, count)?;
        let always = self.b.upper_bound(place.index) <= place.last;
        let fits = if always { self.b.bool(true) } else { self.b.op_imm(Op::ULt, place.index, place.last + 1) };
        self.b.begin_if(fits);
        for n in 0..count {
            let ((index, column), word) = (self.nth_word(&place, n), self.b.extract(words, n));
            self.b.store_array(place.array, index, column, word, Bounds::Trusted);
        }
        self.b.end();
        Ok(())
    }
}
