//! The module block: globals, function headers, attributes and symbols.

use super::stream::{BLOCK_INFO, Block, Entry, Stream};
use super::{Attribute, Function, Global, List, Module, Type, TypeId, Value, ValueKind, malformed};
use crate::error::{Result, bail, ensure, error};
use crate::format::{Budget, Span};

const MODULE: u32 = 8;
const ATTRIBUTE_SETS: u32 = 9;
const ATTRIBUTE_GROUPS: u32 = 10;
pub(super) const CONSTANTS: u32 = 11;
const FUNCTION: u32 = 12;
pub(super) const SYMBOLS: u32 = 14;
const METADATA: u32 = 15;
pub(super) const ATTACHMENTS: u32 = 16;
const TYPES: u32 = 17;

const MAX_BYTES: usize = 16 << 20;
/// An abbreviation can put a long record into three bits, so the size of the input does not bound that of the pools.
const EXPANSION: Budget = Budget::new("the bitcode expands to", 1 << 25, "words");
/// What a record costs besides its operands, and what it costs to enter a block.
pub(super) const RECORD_WORDS: usize = 16;
pub(super) const BLOCK_WORDS: usize = 256;
/// Looking an attribute up goes through all of them.
const MAX_ATTRIBUTES: usize = 1024;

impl<'a> Module<'a> {
    /// Reads everything but the bodies of functions.
    pub(crate) fn parse(input: Span<'a>) -> Result<Self> {
        ensure!(input.bytes.len() <= MAX_BYTES, Limit, "the bitcode is larger than {} MiB", MAX_BYTES >> 20);
        let (stream, block) = Stream::new(input)?;
        if block.id != MODULE {
            return Err(error!(Unsupported, "the bitcode is not that of LLVM 3.7, which DXIL uses").at(input.offset));
        }
        // What typical shaders need, so that the arrays seldom grow.
        let estimate = (input.bytes.len() / 6).min(1 << 16);
        let mut module = Self {
            stream,
            budget: EXPANSION,
            types: Vec::with_capacity(128),
            values: Vec::with_capacity(estimate),
            functions: Vec::with_capacity(32),
            insts: Vec::with_capacity(estimate),
            metadata: Vec::with_capacity(192),
            lists: Vec::with_capacity(3 * estimate),
            text: Vec::with_capacity(2048),
            ..Self::default()
        };
        module.add_built_in_types()?;
        module.read_module(block)?;
        module.check_references().map_err(|error| error.at(input.offset))?;
        Ok(module)
    }

    fn read_module(&mut self, block: Block) -> Result<()> {
        let mut reader = self.stream.enter(block);
        // Function blocks come in the order of the headers that promise a body.
        let mut defined = std::collections::VecDeque::new();
        loop {
            let entry = reader.next()?;
            let words = if let Entry::Record(_) = entry { RECORD_WORDS + reader.record().len() } else { BLOCK_WORDS };
            self.budget.spend(words)?;
            let read = match entry {
                Entry::End => break,
                Entry::Record(8) => self.read_function_header(reader.record()).map(|index| defined.extend(index)),
                Entry::Record(code) => self.read_module_record(code, reader.record()),
                Entry::Block(block) => match block.id {
                    BLOCK_INFO => self.stream.read_block_info(block),
                    ATTRIBUTE_SETS => self.for_each_record(block, Self::read_attribute_set),
                    ATTRIBUTE_GROUPS => self.for_each_record(block, Self::read_attribute_group),
                    CONSTANTS => self.read_constants(block, 0),
                    FUNCTION => match defined.pop_front() {
                        Some(index) => {
                            self.functions[index].block = Some(block);
                            Ok(())
                        }
                        None => Err(error!(Invalid, "a function body has no header")),
                    },
                    SYMBOLS => self.for_each_record(block, Self::read_symbol),
                    METADATA => self.read_metadata(block),
                    TYPES if self.values.is_empty() => self.read_types(block),
                    _ => Ok(()),
                },
            };
            read.map_err(|error| error.at(reader.offset))?;
        }
        self.shared_values = self.values.len() as u32;
        Ok(())
    }

    /// Calls `read` with the code and operands of each record in a block that has no blocks of interest inside.
    pub(super) fn for_each_record(
        &mut self,
        block: Block,
        mut read: impl FnMut(&mut Self, u32, &[u64]) -> Result<()>,
    ) -> Result<()> {
        let mut reader = self.stream.enter(block);
        loop {
            match reader.next()? {
                Entry::Record(code) => {
                    self.budget.spend(RECORD_WORDS + reader.record().len())?;
                    read(self, code, reader.record()).map_err(|error| error.at(reader.offset))?;
                }
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }

    pub(super) fn try_list(&mut self, numbers: &[u64], convert: impl Fn(&Self, u64) -> Result<u32>) -> Result<List> {
        let start = self.lists.len() as u32;
        for &number in numbers {
            self.lists.push(convert(self, number)?);
        }
        Ok(List { start, len: numbers.len() as u32 })
    }

    fn read_module_record(&mut self, code: u32, record: &[u64]) -> Result<()> {
        match (code, record) {
            (1, &[version]) => ensure!(version == 1, Unsupported, "bitcode version {version}: DXIL has version 1"),
            (2, _) => self.triple = self.intern(record),
            (3, _) => self.data_layout = self.intern(record),
            (7, &[ty, flags, initializer, linkage, align, ref rest @ ..]) => {
                let ty = self.type_id(ty)?;
                let explicit_type = flags & 2 != 0;
                let (ty, address_space) = if explicit_type { (ty, (flags >> 2) as u32) } else { self.pointee(ty)? };
                self.add_symbol(ty, address_space, ValueKind::Global(self.globals.len() as u32))?;
                self.globals.push(Global {
                    name: Default::default(),
                    ty,
                    address_space,
                    constant: flags & 1 != 0,
                    initializer: (initializer as u32).checked_sub(1),
                    linkage: linkage as u8,
                    unnamed_address: rest.get(3) == Some(&1),
                    align: align as u8,
                });
            }
            (7, _) => return Err(malformed("global variable")),
            (9 | 14, _) => bail!(Unsupported, "an alias, which DXIL does not have"),
            _ => {}
        }
        Ok(())
    }

    /// The function's index, if it has a body.
    fn read_function_header(&mut self, record: &[u64]) -> Result<Option<usize>> {
        let &[ty, _, declaration, linkage, attributes, ..] = record else { return Err(malformed("function")) };
        let ty = self.type_id(ty)?;
        let ty = if let Type::Pointer { to, .. } = self[ty] { to } else { ty };
        ensure!(matches!(self[ty], Type::Function { .. }), Invalid, "a function does not have a function's type");
        let index = self.functions.len();
        self.add_symbol(ty, 0, ValueKind::Function(index as u32))?;
        let (name, linkage, attributes) = (Default::default(), linkage as u8, attributes as u32);
        self.functions.push(Function { name, ty, linkage, attributes, block: None, body: None });
        Ok((declaration == 0).then_some(index))
    }

    fn add_symbol(&mut self, to: TypeId, address_space: u32, kind: ValueKind) -> Result<()> {
        let ty = self.add_type(Type::Pointer { to, address_space })?;
        self.values.push(Value { ty, kind });
        Ok(())
    }

    fn read_symbol(&mut self, code: u32, record: &[u64]) -> Result<()> {
        let (1, &[value, ref name @ ..]) = (code, record) else { return Ok(()) };
        let name = self.intern(name);
        match self.values.get(value as usize).map(|value| value.kind) {
            Some(ValueKind::Global(index)) => self.globals[index as usize].name = name,
            Some(ValueKind::Function(index)) => self.functions[index as usize].name = name,
            _ => return Err(malformed("symbol")),
        }
        Ok(())
    }

    fn read_attribute_set(&mut self, _code: u32, groups: &[u64]) -> Result<()> {
        ensure!(groups.len() <= 64, Limit, "an attribute set has more than 64 groups");
        self.attribute_sets.push(List::append(&mut self.lists, groups.iter().map(|&group| group as u32)));
        Ok(())
    }

    fn read_attribute_group(&mut self, _code: u32, record: &[u64]) -> Result<()> {
        let &[group, place, ref rest @ ..] = record else { return Err(malformed("attribute")) };
        let mut rest = rest;
        while !rest.is_empty() {
            let attribute;
            (attribute, rest) = match *rest {
                [0, key, ref rest @ ..] => (Attribute::Known(key, None), rest),
                [1, key, value, ref rest @ ..] => (Attribute::Known(key, Some(value)), rest),
                [kind @ (3 | 4), ref rest @ ..] => {
                    let (key, rest) = until_zero(rest);
                    let (value, rest) = if kind == 4 { until_zero(rest) } else { (&[][..], rest) };
                    (Attribute::Named(self.intern(key), self.intern(value)), rest)
                }
                _ => return Err(malformed("attribute")),
            };
            ensure!(self.attributes.len() < MAX_ATTRIBUTES, Limit, "more than {MAX_ATTRIBUTES} attributes");
            self.attributes.push((group as u32, place as u32, attribute));
        }
        Ok(())
    }

    /// Initializers and metadata may name what is defined after them.
    fn check_references(&self) -> Result<()> {
        for initializer in self.globals.iter().filter_map(|global| global.initializer) {
            ensure!(initializer < self.shared_values, Invalid, "the initializer of a global is not defined");
        }
        self.check_metadata()
    }
}

fn until_zero(characters: &[u64]) -> (&[u64], &[u64]) {
    let end = characters.iter().position(|&character| character == 0).unwrap_or(characters.len());
    (&characters[..end], characters.get(end + 1..).unwrap_or_default())
}
