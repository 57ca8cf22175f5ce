//! The `DXBC` container: a header and a table of tagged chunks.

mod checksum;
pub(crate) mod rdef;
pub(crate) mod requirements;
pub(crate) mod root_signature;
pub(crate) mod signature;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use write::write;

use super::Span;
use crate::error::{Result, error};

const HEADER_SIZE: usize = 32;

/// A container whose chunk table has been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Container<'a> {
    /// The container without any padding that follows it.
    pub whole: Span<'a>,
    chunk_count: usize,
}

impl<'a> Container<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let input = Span::new(bytes);
        let [_, _, _, _, _, version, size, chunk_count] = input.words(0, "the container header")?;
        if version != 1 {
            return Err(error!(Invalid, "container version {version:#x} is not 1").at(20));
        }
        if size as usize > bytes.len() {
            let length = bytes.len();
            return Err(error!(Invalid, "the container is cut short: it has {length} of {size} bytes").at(length));
        }
        let whole = input.slice(0, size as usize, "the container")?;
        let container = Self { whole, chunk_count: chunk_count as usize };
        (0..container.chunk_count).try_for_each(|index| container.chunk_at(index).map(drop))?;
        Ok(container)
    }

    fn chunk_at(self, index: usize) -> Result<([u8; 4], Span<'a>)> {
        let [start] = self.whole.words(HEADER_SIZE + 4 * index, "the chunk table")?;
        let [tag, size] = self.whole.words(start as usize, "a chunk header")?;
        Ok((tag.to_le_bytes(), self.whole.slice(start as usize + 8, size as usize, "a chunk")?))
    }

    /// The checksum in the header.
    #[cfg(any(test, feature = "capi"))]
    pub(crate) fn checksum(self) -> [u32; 4] {
        self.whole.words(4, "the checksum").unwrap_or_default()
    }

    /// Whether the checksum is right. Translation never asks, since unsigned shaders are in common use.
    #[cfg(any(test, feature = "capi"))]
    pub(crate) fn is_signed(self) -> bool {
        self.whole.bytes.get(checksum::START..).is_some_and(|data| checksum::of(data) == self.checksum())
    }

    /// Each chunk's tag and contents.
    pub(crate) fn chunks(self) -> impl Iterator<Item = ([u8; 4], Span<'a>)> {
        (0..self.chunk_count).filter_map(move |index| self.chunk_at(index).ok())
    }

    /// The first chunk that has one of `tags`.
    pub(crate) fn find(self, tags: &[&[u8; 4]]) -> Option<([u8; 4], Span<'a>)> {
        self.chunks().find(|(tag, _)| tags.contains(&tag))
    }
}
