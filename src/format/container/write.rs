//! Writing containers and their chunks.

use super::{HEADER_SIZE, checksum};

/// A signed container of these tags and contents, in this order.
pub(crate) fn write<T: AsRef<[u8]>>(chunks: &[([u8; 4], T)]) -> Vec<u8> {
    let mut out = Writer(b"DXBC".to_vec());
    out.push(&[0, 0, 0, 0, 1, 0, chunks.len() as u32]);
    out.reserve(chunks.len());
    for (index, (tag, contents)) in chunks.iter().enumerate() {
        let start = out.push(&[u32::from_le_bytes(*tag), contents.as_ref().len() as u32]);
        out.set(HEADER_SIZE + 4 * index, &[start]);
        out.push_bytes(contents.as_ref());
    }
    out.set(24, &[out.end()]);
    out.set(4, &checksum::of(&out.0[checksum::START..]));
    out.0
}

/// Bytes whose records point at each other by offset. It always ends on a multiple of 4.
#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    pub(super) fn end(&self) -> u32 {
        self.0.len() as u32
    }

    /// Appends words, and returns where they start.
    pub(super) fn push(&mut self, words: &[u32]) -> u32 {
        let start = self.end();
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        start
    }

    /// Appends bytes, with the filler that Microsoft's compiler uses, and returns where they start.
    pub(super) fn push_bytes(&mut self, bytes: &[u8]) -> u32 {
        let start = self.end();
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0xab);
        start
    }

    pub(super) fn push_string(&mut self, string: &str) -> u32 {
        self.push_bytes(&[string.as_bytes(), &[0]].concat())
    }

    /// Appends `count` words for [`set`](Self::set) to fill, and returns where they start.
    pub(super) fn reserve(&mut self, count: usize) -> usize {
        let start = self.0.len();
        self.0.resize(start + 4 * count, 0);
        start
    }

    pub(super) fn set(&mut self, at: usize, words: &[u32]) {
        let (slots, _) = self.0[at..].as_chunks_mut();
        slots.iter_mut().zip(words).for_each(|(slot, word)| *slot = word.to_le_bytes());
    }

    /// Appends a table with `stride` words for each item, and returns where it starts. `record` makes an item's
    /// words, of which those past `stride` are left out, and may append what they point at.
    pub(super) fn push_table<T, const N: usize>(
        &mut self,
        items: &[T],
        stride: usize,
        mut record: impl FnMut(&mut Self, &T) -> [u32; N],
    ) -> u32 {
        let start = self.reserve(stride * items.len());
        for (index, item) in items.iter().enumerate() {
            let words = record(self, item);
            self.set(start + 4 * stride * index, &words[..stride]);
        }
        start as u32
    }
}
