//! Function blocks.

use super::constants::{signed, value_id};
use super::instruction::{BinaryOp, CastOp, Inst, Op, RmwOp};
use super::module::{ATTACHMENTS, BLOCK_WORDS, CONSTANTS, RECORD_WORDS, SYMBOLS};
use super::stream::{Block, Entry};
use super::{Attachment, Body, List, Module, Type, TypeId, Value, ValueId, ValueKind, malformed};
use crate::error::{Result, bail, ensure, error};

const DECLARE_BLOCKS: u32 = 1;
const DEBUG_LOCATION_AGAIN: u32 = 33;
const DEBUG_LOCATION: u32 = 35;

impl Module<'_> {
    /// Decodes a function, unless that has been done.
    pub(crate) fn read_body(&mut self, index: usize) -> Result<Body> {
        let function = &self.functions[index];
        if let Some(body) = &function.body {
            return Ok(body.clone());
        }
        let (Some(block), Type::Function { parameters, .. }) = (function.block, self[function.ty]) else {
            bail!(Unsupported, "the function {} is not defined in this module", self.string(function.name));
        };
        ensure!(parameters.len <= 256, Limit, "a function has more than 256 parameters");
        self.budget.spend(RECORD_WORDS * parameters.len as usize)?;
        let first_value = self.values.len() as ValueId;
        let arguments = self.lists[parameters.range()].iter();
        self.values.extend(arguments.map(|&ty| Value { ty: TypeId(ty), kind: ValueKind::Argument }));
        let body = Decoder { shift: first_value - self.shared_values, module: self, highest: 0, block_count: 0 }
            .body(block, first_value)?;
        self.functions[index].body = Some(body.clone());
        Ok(body)
    }
}

struct Decoder<'m, 'a> {
    module: &'m mut Module<'a>,
    shift: u32,
    /// The highest value that an operand has named.
    highest: ValueId,
    block_count: u64,
}

/// The part of a record that has not been read.
struct Fields<'r>(&'r [u64]);

impl Fields<'_> {
    #[inline(always)]
    fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| malformed("instruction"))
    }

    #[inline(always)]
    fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }
}

impl Decoder<'_, '_> {
    fn body(mut self, block: Block, first_value: ValueId) -> Result<Body> {
        let mut reader = self.module.stream.enter(block);
        let mut starts = Vec::with_capacity((block.bits() / 512).min(1024) + 2);
        starts.push(self.module.insts.len() as u32);
        let mut symbols = None;
        loop {
            let read = match reader.next()? {
                Entry::End => break,
                Entry::Record(DECLARE_BLOCKS) => Fields(reader.record()).next().map(|count| {
                    self.block_count = self.block_count.max(count);
                }),
                Entry::Record(DEBUG_LOCATION | DEBUG_LOCATION_AGAIN) => Ok(()),
                Entry::Record(code) => self.instruction(code, reader.record(), reader.offset as u32).map(|op| {
                    if op.is_terminator() {
                        starts.push(self.module.insts.len() as u32);
                    }
                }),
                Entry::Block(block) => self.module.budget.spend(BLOCK_WORDS).and_then(|()| match block.id {
                    CONSTANTS if starts == [self.module.insts.len() as u32] => {
                        let read = self.module.read_constants(block, self.shift);
                        starts[0] = self.module.insts.len() as u32;
                        read
                    }
                    CONSTANTS => Err(error!(Invalid, "constants follow a function's instructions")),
                    ATTACHMENTS => self.attachments(block, starts[0]),
                    SYMBOLS => {
                        symbols = Some(block);
                        Ok(())
                    }
                    _ => Ok(()),
                }),
            };
            read.map_err(|error| error.at(reader.offset))?;
        }

        let module = self.module;
        let insts = starts[0] as usize..module.insts.len();
        let blocks = starts.len() as u64 - 1;
        if blocks == 0 || blocks != self.block_count || starts.last() != Some(&(insts.end as u32)) {
            return Err(error!(Invalid, "a function does not have the blocks that it declares").at(reader.offset));
        }
        if self.highest as usize >= module.values.len() {
            return Err(error!(Invalid, "an instruction uses a value that is never defined").at(reader.offset));
        }
        let values = first_value..module.values.len() as ValueId;
        Ok(Body { values, insts, blocks: List::append(&mut module.lists, starts), symbols })
    }

    fn attachments(&mut self, block: Block, first_inst: u32) -> Result<()> {
        self.module.for_each_record(block, |module, _, record| {
            // A record of even length is about the function itself.
            if let (&[inst, ref pairs @ ..], 1) = (record, record.len() % 2) {
                let inst = first_inst.saturating_add(inst as u32);
                let in_order = module.attachments.last().is_none_or(|last| last.inst < inst);
                ensure!(in_order && (inst as usize) < module.insts.len(), Invalid, "metadata hangs on no instruction");
                let pairs = pairs.as_chunks().0.iter();
                module.attachments.extend(pairs.map(|&[kind, node]| Attachment {
                    inst,
                    kind: kind as u32,
                    node: node as u32,
                }));
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn instruction(&mut self, code: u32, record: &[u64], offset: u32) -> Result<Op> {
        self.module.budget.spend(RECORD_WORDS + record.len())?;
        let fields = &mut Fields(record);
        let start = self.module.lists.len();
        let mut flags = 0;
        let mut literals = 0;
        let (op, ty) = match code {
            2 => {
                let ty = self.typed(fields)?;
                self.relative(fields.next()?);
                let op = BinaryOp::decode(fields.next()?)?;
                flags = fields.optional().unwrap_or(0);
                (Op::Binary(op), ty)
            }
            34 => {
                literals = 1;
                (Op::Call, self.call(fields)?)
            }
            26 | 27 => {
                let aggregate = self.typed(fields)?;
                if code == 27 {
                    self.typed(fields)?;
                }
                let mut member = aggregate;
                for &index in fields.0 {
                    member = self.module.member_type(member, index)?;
                    self.module.lists.push(index as u32);
                }
                literals = fields.0.len();
                if code == 26 { (Op::ExtractValue, member) } else { (Op::InsertValue, aggregate) }
            }
            3 => {
                self.typed(fields)?;
                let ty = self.module.type_id(fields.next()?)?;
                (Op::Cast(CastOp::decode(fields.next()?)?), ty)
            }
            9 | 28 => {
                let ty = self.typed(fields)?;
                self.relative(fields.next()?);
                let op = Op::compare(fields.next()?)?;
                flags = fields.optional().unwrap_or(0);
                match self.module[ty] {
                    Type::Vector { len, .. } => {
                        (op, self.module.add_type(Type::Vector { element: Module::BOOL, len })?)
                    }
                    _ => (op, Module::BOOL),
                }
            }
            29 => {
                let ty = self.typed(fields)?;
                self.relative(fields.next()?);
                self.typed(fields)?;
                self.module.lists[start..].rotate_right(1);
                (Op::Select, ty)
            }
            _ => self.less_common(code, fields, &mut flags, &mut literals)?,
        };

        let module = &mut *self.module;
        let mut result = Inst::NO_RESULT;
        if !matches!(module[ty], Type::Void) {
            result = module.values.len() as ValueId;
            module.values.push(Value { ty, kind: ValueKind::Inst(module.insts.len() as u32) });
        }
        let operands = List { start: start as u32, len: (module.lists.len() - start - literals) as u32 };
        module.insts.push(Inst { op, flags: flags as u8, ty, result, operands, literals: literals as u32, offset });
        Ok(op)
    }

    fn less_common(
        &mut self,
        code: u32,
        fields: &mut Fields,
        flags: &mut u64,
        literals: &mut usize,
    ) -> Result<(Op, TypeId)> {
        let start = self.module.lists.len();
        Ok(match (code, fields.0) {
            (11, &[_] | &[_, _, _]) => {
                if let Some(&condition) = fields.0.get(2) {
                    self.relative(condition);
                }
                *literals = self.blocks(fields.0.iter().take(2))?;
                (Op::Br, Module::VOID)
            }
            (16, &[ty, ref incoming @ ..]) => {
                let incoming = incoming.as_chunks::<2>().0;
                for &[value, _] in incoming {
                    self.relative(signed(value));
                }
                *literals = self.blocks(incoming.iter().map(|[_, block]| block))?;
                (Op::Phi, self.module.type_id(ty)?)
            }
            (12, &[_, selector, default, ref cases @ ..]) => {
                let cases = cases.as_chunks::<2>().0;
                self.relative(selector);
                for &[value, _] in cases {
                    self.absolute(value as u32);
                }
                *literals = self.blocks([&default].into_iter().chain(cases.iter().map(|[_, block]| block)))?;
                (Op::Switch, Module::VOID)
            }
            (10, rest) => {
                if !rest.is_empty() {
                    self.typed(fields)?;
                }
                (Op::Ret, Module::VOID)
            }
            (15, _) => (Op::Unreachable, Module::VOID),
            (6 | 7, _) => {
                let vector = self.typed(fields)?;
                if code == 7 {
                    self.relative(fields.next()?);
                }
                self.typed(fields)?;
                let element = self.module.member_type(vector, 0)?;
                if code == 6 { (Op::ExtractElement, element) } else { (Op::InsertElement, vector) }
            }
            (8, _) => {
                let vector = self.typed(fields)?;
                self.relative(fields.next()?);
                let mask = self.typed(fields)?;
                let (element, len) = (self.module.member_type(vector, 0)?, self.module.scalar_count(mask));
                (Op::Shuffle, self.module.add_type(Type::Vector { element, len })?)
            }
            (43, &[in_bounds, _, ref rest @ ..]) => {
                fields.0 = rest;
                let pointer = self.typed(fields)?;
                while !fields.0.is_empty() {
                    self.typed(fields)?;
                }
                let (mut to, address_space) = self.module.pointee(pointer)?;
                for &index in self.module.lists[start..].iter().skip(2) {
                    let defined = (index as usize) < self.module.values.len();
                    let constant = if defined { self.module.scalar(index) } else { None };
                    to = self.module.member_type(to, constant.unwrap_or(u64::MAX))?;
                }
                let ty = self.module.add_type(Type::Pointer { to, address_space })?;
                (Op::GetElementPtr { in_bounds: in_bounds != 0 }, ty)
            }
            (19, &[ty, _, count, alignment]) => {
                self.absolute(count as u32);
                *flags = alignment & 31;
                let (to, explicit_type) = (self.module.type_id(ty)?, alignment & 64 != 0);
                let ty = if explicit_type { self.module.add_type(Type::Pointer { to, address_space: 0 })? } else { to };
                (Op::Alloca, ty)
            }
            (20 | 41, _) => {
                let pointer = self.typed(fields)?;
                let has_type = fields.0.len() % 2 == 1;
                let ty = if has_type { self.module.type_id(fields.next()?)? } else { self.module.pointee(pointer)?.0 };
                *flags = fields.next()?;
                (Op::Load { volatile: fields.next()? != 0 }, ty)
            }
            (44 | 45, _) => {
                self.typed(fields)?;
                self.typed(fields)?;
                *flags = fields.next()?;
                (Op::Store { volatile: fields.next()? != 0 }, Module::VOID)
            }
            (38, _) => {
                let pointer = self.typed(fields)?;
                self.relative(fields.next()?);
                let (op, _volatile) = (RmwOp::decode(fields.next()?)?, fields.next()?);
                *flags = fields.next()?;
                (Op::AtomicRmw(op), self.module.pointee(pointer)?.0)
            }
            (46, _) => {
                self.typed(fields)?;
                let ty = self.typed(fields)?;
                self.relative(fields.next()?);
                let _volatile = fields.next()?;
                *flags = fields.next()?;
                // The members of the result's type are stored as literals.
                *literals = 2;
                let members = List::append(&mut self.module.lists, [ty.0, Module::BOOL.0]);
                (Op::CmpXchg, self.module.add_type(Type::Struct { name: None, members, packed: false })?)
            }
            (36, &[ordering, _]) => {
                *flags = ordering;
                (Op::Fence, Module::VOID)
            }
            (11 | 12 | 16 | 19 | 36 | 43, _) => return Err(malformed("instruction")),
            _ => bail!(Unsupported, "LLVM instruction record {code}, which DXIL does not have"),
        })
    }

    #[inline(always)]
    fn call(&mut self, fields: &mut Fields) -> Result<TypeId> {
        const EXPLICIT_TYPE: u64 = 1 << 15;
        let attributes = fields.next()?;
        if fields.next()? & EXPLICIT_TYPE != 0 {
            fields.next()?;
        }
        let callee = self.typed(fields)?;
        let Type::Function { result, parameters } = self.module[self.module.pointee(callee)?.0] else {
            bail!(Invalid, "a call to something that is no function");
        };
        ensure!(fields.0.len() == parameters.len as usize, Invalid, "a call has the wrong number of arguments");
        // The arguments of the debug intrinsics, which start with metadata, are not values.
        if !self.module.types_in(parameters).next().is_some_and(|ty| matches!(self.module[ty], Type::Metadata)) {
            for &argument in fields.0 {
                self.relative(argument);
            }
        }
        self.module.lists.push(attributes as u32);
        Ok(result)
    }

    /// Adds an operand whose type follows it only if it is defined later, and gives that type.
    #[inline(always)]
    fn typed(&mut self, fields: &mut Fields) -> Result<TypeId> {
        let id = self.relative(fields.next()?);
        match self.module.values.get(id as usize) {
            Some(value) => Ok(value.ty),
            None => self.module.type_id(fields.next()?),
        }
    }

    /// Adds the operand that lies `distance` before the next value.
    #[inline(always)]
    fn relative(&mut self, distance: u64) -> ValueId {
        self.absolute((self.module.values.len() as u32 - self.shift).wrapping_sub(distance as u32))
    }

    #[inline(always)]
    fn absolute(&mut self, number: u32) -> ValueId {
        let id = value_id(number, self.module.shared_values, self.shift);
        self.highest = self.highest.max(id);
        self.module.lists.push(id);
        id
    }

    fn blocks<'n>(&mut self, numbers: impl Iterator<Item = &'n u64>) -> Result<usize> {
        let start = self.module.lists.len();
        for &number in numbers {
            ensure!(number < self.block_count, Invalid, "block {number} does not exist");
            self.module.lists.push(number as u32);
        }
        Ok(self.module.lists.len() - start)
    }
}
