//! Metadata: the table, and a view for walking it.

use std::borrow::Cow;

use super::stream::Block;
use super::{List, Module, Text, ValueId, malformed};
use crate::error::{Result, ensure};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Metadata {
    String(Text),
    Value(ValueId),
    /// Each operand is one more than an index into the table, or 0 for null.
    Tuple {
        operands: List,
        distinct: bool,
    },
    /// Debug information, of which only the record code is kept.
    Debug(u32),
}

impl<'a> Module<'a> {
    pub(super) fn read_metadata(&mut self, block: Block) -> Result<()> {
        let mut name = Text::default();
        self.for_each_record(block, |module, code, record| {
            let mut list =
                |bias: u32| List::append(&mut module.lists, record.iter().map(|&id| (id as u32).saturating_add(bias)));
            match (code, record) {
                (1, _) => {
                    let text = module.intern(record);
                    module.metadata.push(Metadata::String(text));
                }
                (2, &[_, value]) => module.metadata.push(Metadata::Value(value as ValueId)),
                (3 | 5, _) => {
                    let operands = list(0);
                    module.metadata.push(Metadata::Tuple { operands, distinct: code == 5 });
                }
                (4, _) => name = module.intern(record),
                (6, &[kind, ref name @ ..]) => {
                    ensure!(module.metadata_kinds.len() < 256, Limit, "more than 256 kinds of metadata");
                    let name = module.intern(name);
                    module.metadata_kinds.push((kind as u32, name));
                }
                (10, _) => {
                    let operands = list(1);
                    module.named_metadata.push((name, operands));
                }
                (7 | 12..=32, _) => module.metadata.push(Metadata::Debug(code)),
                _ => return Err(malformed("metadata")),
            }
            Ok(())
        })
    }

    pub(super) fn check_metadata(&self) -> Result<()> {
        let defined = |metadata: &Metadata| !matches!(*metadata, Metadata::Value(id) if id >= self.shared_values);
        ensure!(self.metadata.iter().all(defined), Invalid, "metadata names a value that is not defined");
        Ok(())
    }

    /// The list of nodes with this name; null if there is none.
    pub(crate) fn named_metadata(&self, name: &str) -> Node<'_> {
        let named = self.named_metadata.iter().find(|named| self.bytes(named.0) == name.as_bytes());
        Node { module: self, metadata: named.map(|named| Metadata::Tuple { operands: named.1, distinct: false }) }
    }

    /// The number by which attachments refer to a kind of metadata.
    pub(crate) fn metadata_kind(&self, name: &str) -> Option<u32> {
        self.metadata_kinds.iter().find(|kind| self.bytes(kind.1) == name.as_bytes()).map(|kind| kind.0)
    }

    fn node(&self, operand: u32) -> Node<'_> {
        Node { module: self, metadata: self.metadata.get((operand as usize).wrapping_sub(1)).copied() }
    }
}

/// A piece of metadata, or null. Asking for what is not there gives null or `None`, so that paths can be chained.
#[derive(Clone, Copy)]
pub(crate) struct Node<'m> {
    module: &'m Module<'m>,
    metadata: Option<Metadata>,
}

impl<'m> Node<'m> {
    pub(crate) fn is_null(self) -> bool {
        self.metadata.is_none()
    }

    fn operands(self) -> &'m [u32] {
        match self.metadata {
            Some(Metadata::Tuple { operands, .. }) => self.module.list(operands),
            _ => &[],
        }
    }

    pub(crate) fn get(self, index: usize) -> Self {
        self.module.node(self.operands().get(index).copied().unwrap_or(0))
    }

    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = Self> {
        self.operands().iter().map(move |&operand| self.module.node(operand))
    }

    /// In a tuple of alternating tags and values, the value of `tag`. No such tuple of DXIL's has 64 tags.
    pub(crate) fn tagged(self, tag: u32) -> Self {
        let mut pairs = self.operands().as_chunks::<2>().0.iter().take(64);
        self.module.node(pairs.find(|pair| self.module.node(pair[0]).int() == Some(tag)).map_or(0, |pair| pair[1]))
    }

    pub(crate) fn value(self) -> Option<ValueId> {
        match self.metadata? {
            Metadata::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The bits of a scalar constant.
    pub(crate) fn bits(self) -> Option<u64> {
        self.module.scalar(self.value()?)
    }

    pub(crate) fn int(self) -> Option<u32> {
        self.bits().map(|bits| bits as u32)
    }

    pub(crate) fn text(self) -> Option<Text> {
        match self.metadata? {
            Metadata::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn string(self) -> Option<Cow<'m, str>> {
        self.text().map(|text| self.module.string(text))
    }
}
