//! Raw and structured memory; atomics, counters and barriers.

use super::Translator;
use super::declare::Declared;
use super::operand::{first, picks, written};
use crate::error::{Result, bail, ensure};
use crate::format::sm4::{File, Opcode, Operand, fields};
use crate::ir::{Atomic, Bounds, Lane, Op, ResourceKind, Scalar, Type, Value, barrier};

impl Translator<'_> {
    /// The resource that a `t#`, `u#`, `s#` or `cb#` operand names.
    pub(super) fn handle(&mut self, operand: &Operand) -> Result<Value> {
        if operand.relative[0].is_some() {
            return self.instance_resource(operand);
        }
        let Declared::Resource(resource, handle) = self.declared.get(operand.file, operand.words[0])? else {
            bail!(Invalid, "{} needs a resource, not {}", self.instruction.opcode, operand.file.name())
        };
        if handle.is_some() {
            return Ok(handle);
        }
        let register = self.index(operand, 1)?;
        let first = self.b.module.resources[resource.0 as usize].register.index;
        let index = self.b.op_imm(Op::ISub, register, first.into());
        let marks = |relative| self.program.relative(relative).non_uniform;
        Ok(self.b.handle(resource, index, operand.non_uniform || operand.relative[1].is_some_and(marks)))
    }

    pub(super) fn kind(&self, handle: Value) -> ResourceKind {
        self.b.module.resources[self.b.module[handle].imm as usize].kind
    }

    /// `[element?, byte offset]`, from the one or two operands of a raw or a structured access.
    fn address(&mut self, operands: &[Operand]) -> Result<[Value; 2]> {
        Ok(match operands {
            [element, offset] => [self.read_int(element)?, self.read_int(offset)?],
            _ => [Value::NONE, self.read_int(&operands[0])?],
        })
    }

    pub(super) fn load_words(&mut self, operands: &[Operand]) -> Result<()> {
        let (destinations, sources) = operands.split_at(self.instruction.opcode.info().destinations);
        let (address, memory) = (&sources[..sources.len() - 1], &sources[sources.len() - 1]);
        let [element, offset] = self.address(address)?;
        let picks = picks(memory.select, written(&destinations[0]));
        let (low, high) = (picks.iter().min().map_or(0, |&i| i), picks.iter().max().map_or(0, |&i| i));
        let offset = self.b.op_imm(Op::IAdd, offset, 4 * low as u64);
        let mut lanes = [Lane::ZERO; 4];
        if memory.file == File::Shared {
            self.load_shared(memory, [element, offset], &mut lanes[low..=high])?;
        } else {
            let buffer = self.handle(memory)?;
            let words = self.b.load_buffer(buffer, element, offset, Scalar::I32.x(high - low + 1));
            lanes[low..=high].copy_from_slice(&self.first_lanes(words, high - low + 1));
        }
        self.write_swizzled(&destinations[0], memory, lanes)?;
        // Vulkan cannot ask whether a storage buffer is resident.
        destinations[1..].iter().try_for_each(|status| {
            let mapped = self.b.bool(true);
            self.write(status, mapped)
        })
    }

    pub(super) fn store_words(&mut self, operands: &[Operand]) -> Result<()> {
        let (memory, source) = (&operands[0], &operands[operands.len() - 1]);
        let [element, offset] = self.address(&operands[1..operands.len() - 1])?;
        let mask = memory.select.mask();
        let count = mask.count_ones() as usize;
        ensure!(mask != 0 && mask == first(count), Invalid, "a store's mask is not x, xy, xyz or xyzw");
        let words = self.read_bits(source, mask, Scalar::I32)?;
        if memory.file == File::Shared {
            return self.store_shared(memory, [element, offset], words);
        }
        let buffer = self.handle(memory)?;
        self.b.store_buffer(buffer, element, offset, words);
        Ok(())
    }

    pub(super) fn atomic(&mut self, operands: &[Operand]) -> Result<()> {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let kind = match opcode {
            AtomicAnd | ImmAtomicAnd => Atomic::And,
            AtomicOr | ImmAtomicOr => Atomic::Or,
            AtomicXor | ImmAtomicXor => Atomic::Xor,
            AtomicIAdd | ImmAtomicIAdd => Atomic::Add,
            AtomicIMin | ImmAtomicIMin => Atomic::SMin,
            AtomicIMax | ImmAtomicIMax => Atomic::SMax,
            AtomicUMin | ImmAtomicUMin => Atomic::UMin,
            AtomicUMax | ImmAtomicUMax => Atomic::UMax,
            AtomicCmpStore | ImmAtomicCmpExch => Atomic::CompareExchange,
            _ => Atomic::Exchange,
        };
        let (results, operands) = operands.split_at(opcode.info().destinations - 1);
        let (memory, address) = (&operands[0], &operands[1]);
        let value = self.read_int(&operands[operands.len() - 1])?;
        let comparand = if kind == Atomic::CompareExchange { self.read_int(&operands[2])? } else { Value::NONE };

        let untyped_address = |this: &mut Self, structured: bool| -> Result<_> {
            let x = this.read_int(address)?;
            Ok(if structured { [x, this.read(address, 0b10, Scalar::I32)?] } else { [Value::NONE, x] })
        };
        let old = if memory.file == File::Shared {
            let address = untyped_address(self, self.declared.array(memory)?.1 != 0)?;
            let (array, index) = self.shared_word(memory, address)?;
            self.b.atomic_array(kind, array, index, [value, comparand], Bounds::Checked)
        } else {
            let resource = self.handle(memory)?;
            let address = match self.kind(resource) {
                shape if shape.is_untyped() => untyped_address(self, shape == ResourceKind::StructuredBuffer)?,
                shape => [self.read(address, first(shape.coordinates()), Scalar::I32)?, Value::NONE],
            };
            self.b.atomic(kind, resource, address, value, comparand)
        };
        results.iter().try_for_each(|result| self.write(result, old))
    }

    pub(super) fn update_counter(&mut self, operands: &[Operand]) -> Result<()> {
        let buffer = self.handle(&operands[1])?;
        let count = self.b.update_counter(buffer, self.instruction.opcode == Opcode::ImmAtomicAlloc);
        self.write(&operands[0], count)
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        let flags = [
            (fields::SYNC_THREADS, barrier::THREADS),
            (fields::SYNC_SHARED, barrier::SHARED),
            (fields::SYNC_UAV_GROUP, barrier::UAV_GROUP),
            (fields::SYNC_UAV_GLOBAL, barrier::UAV_DEVICE),
        ];
        let bits = flags.into_iter().map(|(field, bit)| self.instruction.get(field) * bit).sum();
        if bits != 0 {
            self.b.emit(Op::Barrier, Type::VOID, bits, []);
        }
        Ok(())
    }
}
