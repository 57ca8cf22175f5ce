//! LLVM 3.7 bitcode, as far as DXIL uses it.
//!
//! [`Module::parse`] reads the tables and steps over the function blocks; [`Module::read_body`] decodes one on demand.
//! Everything lands in a few flat arrays. Each index in them has been checked, so later code may index freely, but
//! nothing says that operands have the types that their instruction needs.

mod constants;
mod function;
mod instruction;
mod metadata;
mod module;
mod print;
mod stream;
mod types;

use std::borrow::Cow;
use std::ops::{Index, Range};

pub(crate) use instruction::{BinaryOp, CastOp, Inst, Op, RmwOp};
pub(crate) use metadata::Node;
pub(crate) use types::Type;

use metadata::Metadata;

use crate::error::{Error, error};
use crate::format::Budget;

/// An index into the type table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TypeId(pub u32);

/// A value. Unlike LLVM's numbers, these are unique across functions.
pub(crate) type ValueId = u32;

/// A run in one of the module's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct List {
    start: u32,
    len: u32,
}

impl List {
    fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self { start: start as u32, len: (pool.len() - start) as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A string in the module's pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Text(List);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    pub ty: TypeId,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ValueKind {
    /// An index into [`Module::globals`].
    Global(u32),
    /// An index into [`Module::functions`].
    Function(u32),
    Undef,
    /// Zero in every scalar, or the null pointer.
    Null,
    /// An integer, zero-extended, or the bits of a float.
    Bits(u64),
    /// Values in [`Module::list`].
    Aggregate(List),
    /// Scalars in [`Module::data`].
    Data(List),
    /// A constant expression, as an index into [`Module::insts`].
    Expression(u32),
    Argument,
    /// The result of this instruction.
    Inst(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Global {
    pub name: Text,
    /// The type of its contents.
    pub ty: TypeId,
    pub address_space: u32,
    pub constant: bool,
    pub initializer: Option<ValueId>,
    linkage: u8,
    unnamed_address: bool,
    /// One more than the logarithm of the alignment, or 0.
    align: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Text,
    pub ty: TypeId,
    linkage: u8,
    /// One more than its index among the attribute sets, or 0.
    attributes: u32,
    /// Where the body lies; a declaration has none.
    block: Option<stream::Block>,
    body: Option<Body>,
}

impl Function {
    pub(crate) fn is_defined(&self) -> bool {
        self.block.is_some()
    }
}

/// A decoded function.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    /// Its arguments, constants and results, in that order.
    pub values: Range<ValueId>,
    /// Its part of [`Module::insts`], without its constant expressions.
    pub insts: Range<usize>,
    /// In [`Module::list`], where each basic block starts in [`Module::insts`], and where the last one ends.
    pub blocks: List,
    symbols: Option<stream::Block>,
}

/// A key with or without a value.
#[derive(Clone, Copy, Debug)]
enum Attribute {
    Known(u64, Option<u64>),
    Named(Text, Text),
}

/// Metadata that hangs on an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attachment {
    /// An index into [`Module::insts`].
    pub inst: u32,
    pub kind: u32,
    node: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Module<'a> {
    stream: stream::Stream<'a>,
    budget: Budget,
    types: Vec<types::Entry>,
    pub values: Vec<Value>,
    /// How many of `values` belong to no function.
    shared_values: u32,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub insts: Vec<Inst>,
    /// In the order of their instructions.
    attachments: Vec<Attachment>,
    metadata: Vec<Metadata>,
    named_metadata: Vec<(Text, List)>,
    metadata_kinds: Vec<(u32, Text)>,
    /// The group that each belongs to, its place (0 for the result, all ones for the function), and the attribute.
    attributes: Vec<(u32, u32, Attribute)>,
    /// Lists of groups.
    attribute_sets: Vec<List>,
    triple: Text,
    data_layout: Text,
    lists: Vec<u32>,
    data: Vec<u64>,
    text: Vec<u8>,
}

impl Module<'_> {
    #[inline]
    pub(crate) fn list(&self, list: List) -> &[u32] {
        &self.lists[list.range()]
    }

    pub(crate) fn data(&self, list: List) -> &[u64] {
        &self.data[list.range()]
    }

    pub(crate) fn bytes(&self, text: Text) -> &[u8] {
        &self.text[text.0.range()]
    }

    pub(crate) fn string(&self, text: Text) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(text))
    }

    /// The bits of a scalar constant. Undefined reads as zero.
    #[inline]
    pub(crate) fn scalar(&self, value: ValueId) -> Option<u64> {
        match self[value].kind {
            ValueKind::Bits(bits) => Some(bits),
            ValueKind::Null | ValueKind::Undef => Some(0),
            _ => None,
        }
    }

    /// The bits of scalar member `index` of a constant aggregate.
    pub(crate) fn member(&self, aggregate: ValueId, index: usize) -> Option<u64> {
        match self[aggregate].kind {
            ValueKind::Aggregate(members) => self.scalar(*self.list(members).get(index)?),
            ValueKind::Data(data) => self.data(data).get(index).copied(),
            ValueKind::Null | ValueKind::Undef => Some(0),
            _ => None,
        }
    }

    /// What hangs on the instruction with this index.
    pub(crate) fn attachments_of(&self, inst: u32) -> impl Iterator<Item = &Attachment> {
        let first = self.attachments.partition_point(|attachment| attachment.inst < inst);
        self.attachments[first..].iter().take_while(move |attachment| attachment.inst == inst)
    }

    /// The value of a function's string attribute.
    pub(crate) fn attribute(&self, function: &Function, key: &str) -> Option<&[u8]> {
        self.attributes_at(function.attributes, u32::MAX).find_map(|attribute| match attribute {
            Attribute::Named(name, value) if self.bytes(name) == key.as_bytes() => Some(self.bytes(value)),
            _ => None,
        })
    }

    fn attributes_at(&self, set: u32, place: u32) -> impl Iterator<Item = Attribute> {
        let groups = self.attribute_sets.get((set as usize).wrapping_sub(1)).map_or(&[][..], |&set| self.list(set));
        self.attributes.iter().filter(move |row| row.1 == place && groups.contains(&row.0)).map(|row| row.2)
    }

    fn intern(&mut self, characters: &[u64]) -> Text {
        Text(List::append(&mut self.text, characters.iter().map(|&character| character as u8)))
    }
}

impl Index<ValueId> for Module<'_> {
    type Output = Value;

    #[inline]
    fn index(&self, id: ValueId) -> &Value {
        &self.values[id as usize]
    }
}

#[cold]
fn malformed(what: &str) -> Error {
    error!(Invalid, "malformed {what} record in the bitcode")
}
