//! The bitstream container: blocks, abbreviations and records of integers.

use std::ops::Range;

use crate::error::{Error, Result, bail, ensure, error};
use crate::format::Span;

pub(super) const BLOCK_INFO: u32 = 0;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
/// LLVM writes a few dozen for a block, with at most nine fields.
const MAX_ABBREVIATIONS: usize = 64;
const MAX_FIELDS: u64 = 32;
/// An operand may take one bit of the input, and takes 64 of memory.
const MAX_OPERANDS: usize = 1 << 24;

/// How one field of an abbreviated record is stored.
#[derive(Clone, Copy, Debug)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Vbr(u32),
    Char6,
    /// A count, then that many of the field that follows.
    Array,
    Blob,
}

/// For 12 bits that start with a VBR6 number of one or two chunks: the number, then four bits of its length. Else 0.
static SHORT_VBR6: [u16; 1 << 12] = {
    let (mut all, mut bits) = ([0; 1 << 12], 0u16);
    while bits < 1 << 12 {
        all[bits as usize] = match bits & 0o4040 {
            0o4040 => 0,
            0o0040 => (bits & 31 | bits >> 6 << 5) << 4 | 12,
            _ => (bits & 31) << 4 | 6,
        };
        bits += 1;
    }
    all
};

/// A position in the stream. Past the end it reads zeros, which [`Reader::next`] notices once a record.
#[derive(Clone, Copy, Debug, Default)]
struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(self) -> u64 {
        let byte = self.at / 8;
        let word = match self.bytes.get(byte..byte + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().unwrap_or_default()),
            None => last_word(self.bytes, byte),
        };
        word >> (self.at % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    #[inline(always)]
    fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
            if chunk & more == 0 || shift >= 64 {
                return value;
            }
        }
    }

    /// Most of a module is these. Their lengths are too irregular to predict, so up to four chunks take no branch.
    #[inline(always)]
    fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        let last_chunks = !word & 0o40404040;
        if last_chunks == 0 {
            return self.vbr(6);
        }
        self.at += last_chunks.trailing_zeros() as usize + 1;
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        let pairs = chunks & 0o00370037 | (chunks & 0o37003700) >> 1;
        pairs & 0x3ff | pairs >> 12 << 10
    }

    /// A run of the same. Nearly all are short, and then one read serves four.
    #[inline(always)]
    fn all_vbr6(&mut self, numbers: &mut [u64]) {
        let (mut word, mut end) = (0, 0);
        for number in numbers {
            if self.at + 12 > end {
                (word, end) = (self.peek(), self.at + 57);
            }
            match SHORT_VBR6[word as usize & 0xfff] {
                0 => (*number, end) = (self.vbr6(), 0),
                short => {
                    *number = (short >> 4).into();
                    word >>= short & 15;
                    self.at += usize::from(short & 15);
                }
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> u64 {
        match field {
            Field::Literal(value) => value,
            Field::Fixed(width) => self.fixed(width),
            Field::Vbr(6) => self.vbr6(),
            Field::Vbr(width) => self.vbr(width),
            _ => CHAR6[self.fixed(6) as usize].into(),
        }
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A block whose header has been read. It can be entered now, later or never.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub id: u32,
    code_width: u32,
    start: usize,
    end: usize,
}

impl Block {
    pub(super) fn bits(self) -> usize {
        self.end - self.start
    }
}

pub(super) enum Entry {
    /// A record with this code. Its operands are in [`Reader::record`].
    Record(u32),
    /// A nested block, which the reader has already stepped over.
    Block(Block),
    End,
}

/// What all blocks share: the bytes, and the abbreviations that the block info gives to each kind of block.
#[derive(Debug, Default)]
pub(super) struct Stream<'a> {
    input: Span<'a>,
    fields: Vec<Field>,
    /// A block id and a range of `fields`.
    shared: Vec<(u32, Range<usize>)>,
}

/// Reads the entries of one block.
pub(super) struct Reader<'a> {
    bits: Bits<'a>,
    block: Block,
    abbreviations: Vec<Range<usize>>,
    fields: Vec<Field>,
    /// The operands of the last record, and after them stale ones, so that no record pays to grow it.
    buffer: Vec<u64>,
    length: usize,
    base: usize,
    /// The byte offset of the last entry in the whole input.
    pub offset: usize,
}

impl<'a> Stream<'a> {
    /// The stream and its first block.
    pub(super) fn new(input: Span<'a>) -> Result<(Self, Block)> {
        if !input.bytes.starts_with(b"BC\xc0\xde") {
            return Err(error!(Invalid, "the DXIL program is not LLVM bitcode").at(input.offset));
        }
        let stream = Self { input, fields: Vec::with_capacity(64), shared: Vec::with_capacity(32) };
        let mut top = stream.enter(Block { id: u32::MAX, code_width: 2, start: 32, end: input.bytes.len() * 8 });
        match top.next()? {
            Entry::Block(block) => Ok((stream, block)),
            _ => Err(error!(Invalid, "the bitcode has no module").at(top.offset)),
        }
    }

    pub(super) fn enter(&self, block: Block) -> Reader<'a> {
        let mut reader = Reader {
            bits: Bits { bytes: self.input.bytes, at: block.start },
            block,
            abbreviations: Vec::with_capacity(16),
            fields: Vec::with_capacity(48),
            buffer: vec![0; 96],
            length: 0,
            base: self.input.offset,
            offset: self.input.offset,
        };
        for (_, range) in self.shared.iter().filter(|shared| shared.0 == block.id) {
            reader.abbreviations.push(reader.fields.len()..reader.fields.len() + range.len());
            reader.fields.extend_from_slice(&self.fields[range.clone()]);
        }
        reader
    }

    pub(super) fn read_block_info(&mut self, block: Block) -> Result<()> {
        const SET_BLOCK: u64 = 1;
        let mut reader = self.enter(block);
        let mut bits = reader.bits;
        let mut subject = BLOCK_INFO;
        while bits.at < block.end {
            match bits.fixed(block.code_width) {
                0 => return Ok(()),
                2 => {
                    ensure!(self.shared.len() < MAX_ABBREVIATIONS, Limit, "the block info has too many abbreviations");
                    self.shared.push((subject, define(&mut bits, &mut self.fields)?));
                }
                3 => {
                    if let (SET_BLOCK, &[id]) = (reader.unabbreviated(&mut bits)?, reader.record()) {
                        subject = id as u32;
                    }
                }
                _ => bail!(Invalid, "the block info holds more than abbreviations"),
            }
        }
        Err(overrun())
    }
}

impl Reader<'_> {
    /// The next record or block. Abbreviations are taken in on the way.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Entry> {
        loop {
            let mut bits = self.bits;
            self.offset = self.base + bits.at / 8;
            let code = match bits.fixed(self.block.code_width) {
                3 => self.unabbreviated(&mut bits),
                id @ 4.. => self.abbreviated(id as usize - 4, &mut bits),
                id => {
                    self.bits = bits;
                    match self.control(id).map_err(|error| error.at(self.offset))? {
                        Some(entry) => return Ok(entry),
                        None => continue,
                    }
                }
            };
            self.bits = bits;
            return match code {
                Ok(code) if bits.at <= self.block.end => Ok(Entry::Record(code as u32)),
                Ok(_) => Err(overrun().at(self.offset)),
                Err(error) => Err(error.at(self.offset)),
            };
        }
    }

    #[inline(always)]
    pub(super) fn record(&self) -> &[u64] {
        &self.buffer[..self.length]
    }

    #[inline(always)]
    fn unabbreviated(&mut self, bits: &mut Bits) -> Result<u64> {
        let (code, count) = (bits.vbr6(), bits.vbr6());
        bits.all_vbr6(self.reserve(0, count, bits.at)?);
        Ok(code)
    }

    #[inline(always)]
    fn abbreviated(&mut self, index: usize, bits: &mut Bits) -> Result<u64> {
        let Some(range) = self.abbreviations.get(index) else { bail!(Invalid, "abbreviation {index} is not defined") };
        let code = bits.scalar(self.fields[range.start]);
        let fields = &self.fields[range.start + 1..range.end];
        self.length = fields.len();
        for (index, &field) in fields.iter().enumerate() {
            match field {
                Field::Array => {
                    let (count, element) = (bits.vbr6(), fields[index + 1]);
                    for operand in self.reserve(index, count, bits.at)? {
                        *operand = bits.scalar(element);
                    }
                    break;
                }
                Field::Blob => {
                    let count = bits.vbr6();
                    bits.align();
                    for operand in self.reserve(index, count, bits.at)? {
                        *operand = bits.fixed(8);
                    }
                    bits.align();
                    break;
                }
                _ => self.buffer[index] = bits.scalar(field),
            }
        }
        Ok(code)
    }

    /// Room for `count` more operands, each of which takes at least a bit of the block.
    #[inline(always)]
    fn reserve(&mut self, start: usize, count: u64, at: usize) -> Result<&mut [u64]> {
        ensure!(count <= self.block.end.saturating_sub(at) as u64, Invalid, "a record runs past the end of its block");
        self.length = start + count as usize;
        if self.buffer.len() < self.length {
            grow(&mut self.buffer, self.length)?;
        }
        Ok(&mut self.buffer[start..self.length])
    }

    #[inline(never)]
    fn control(&mut self, id: u64) -> Result<Option<Entry>> {
        match id {
            _ if self.bits.at > self.block.end => Err(overrun()),
            0 => Ok(Some(Entry::End)),
            1 => self.block_header().map(|block| Some(Entry::Block(block))),
            _ => {
                ensure!(self.abbreviations.len() < MAX_ABBREVIATIONS, Limit, "a block has too many abbreviations");
                self.abbreviations.push(define(&mut self.bits, &mut self.fields)?);
                Ok(None)
            }
        }
    }

    fn block_header(&mut self) -> Result<Block> {
        let bits = &mut self.bits;
        let (id, code_width) = (bits.vbr(8) as u32, bits.vbr(4));
        bits.align();
        let length = bits.fixed(32) * 32;
        ensure!((2..=32).contains(&code_width), Invalid, "a block has abbreviation numbers of {code_width} bits");
        ensure!(bits.at as u64 + length <= self.block.end as u64, Invalid, "a bitcode block is cut short");
        let block = Block { id, code_width: code_width as u32, start: bits.at, end: bits.at + length as usize };
        bits.at = block.end;
        Ok(block)
    }
}

fn define(bits: &mut Bits, fields: &mut Vec<Field>) -> Result<Range<usize>> {
    let count = bits.vbr(5);
    ensure!((1..=MAX_FIELDS).contains(&count), Invalid, "an abbreviation has {count} fields");
    let start = fields.len();
    for index in 0..count {
        let encoding = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
        let field = match encoding {
            None => Field::Literal(bits.vbr(8)),
            Some(encoding @ (1 | 2)) => match (encoding, bits.vbr(5)) {
                (_, 0) => Field::Literal(0),
                (1, width @ ..=32) => Field::Fixed(width as u32),
                (2, width @ 2..=32) => Field::Vbr(width as u32),
                (_, width) => bail!(Invalid, "an abbreviation has a field of {width} bits"),
            },
            Some(3) if index > 0 && index + 2 == count => Field::Array,
            Some(4) => Field::Char6,
            Some(5) if index > 0 && index + 1 == count => Field::Blob,
            Some(encoding) => bail!(Invalid, "an abbreviation cannot have encoding {encoding} there"),
        };
        fields.push(field);
    }
    if let [.., Field::Array, Field::Blob | Field::Literal(_)] = fields[start..] {
        bail!(Invalid, "an abbreviation has an array of elements without a width");
    }
    Ok(start..fields.len())
}

#[cold]
fn grow(buffer: &mut Vec<u64>, length: usize) -> Result<()> {
    ensure!(length <= MAX_OPERANDS, Limit, "a record has more than {MAX_OPERANDS} operands");
    buffer.resize(length, 0);
    Ok(())
}

#[cold]
fn overrun() -> Error {
    error!(Invalid, "a bitcode block has no end")
}

#[cfg(test)]
mod tests {
    use super::Bits;

    #[test]
    fn the_branchless_vbr6_agrees_with_the_loop() {
        let mut random = fastrand::Rng::with_seed(6);
        let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(512).collect();
        for at in 0..bytes.len() * 8 + 16 {
            let (mut fast, mut plain) = (Bits { bytes: &bytes, at }, Bits { bytes: &bytes, at });
            assert_eq!((fast.vbr6(), fast.at), (plain.vbr(6), plain.at));
            let mut run = [0; 20];
            fast.all_vbr6(&mut run);
            assert_eq!((run, fast.at), (run.map(|_| plain.vbr(6)), plain.at));
        }
    }
}
