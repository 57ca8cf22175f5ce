//! Many entries as one file: a header, each entry after its length, and a length of zero.
//!
//! A pack holds no paths. An entry's place follows from its key, so an import cannot write outside the cache.

use std::io::{self, Read, Write};

use super::entry::MAX_SIZE;
use super::{Entry, Fault};

const MAGIC: [u8; 4] = *b"DXLP";
const VERSION: u32 = 1;

/// Writes a pack, and gives the number of entries in it.
pub fn write(mut out: impl Write, entries: impl IntoIterator<Item = Entry>) -> io::Result<usize> {
    out.write_all(&[MAGIC, VERSION.to_le_bytes()].concat())?;
    let mut count = 0;
    for entry in entries {
        out.write_all(&(entry.bytes().len() as u32).to_le_bytes())?;
        out.write_all(entry.bytes())?;
        count += 1;
    }
    out.write_all(&[0; 4])?;
    out.flush()?;
    Ok(count)
}

/// Reads a pack, and hands `each` every entry, checked in full, or its fault. An error is a fault of the pack as a
/// whole, after which nothing more can be read.
pub fn read(mut input: impl Read, mut each: impl FnMut(Result<Entry, Fault>) -> io::Result<()>) -> io::Result<()> {
    if !matches!(word(&mut input), Ok(MAGIC)) {
        return Err(invalid("this is not a pack from `dxlate cache export`"));
    }
    let version = u32::from_le_bytes(word(&mut input)?);
    if version != VERSION {
        return Err(invalid(&format!("the pack's format is version {version}, which this dxlate does not read")));
    }
    loop {
        let size = match u32::from_le_bytes(word(&mut input)?) as usize {
            0 => return Ok(()),
            size if size > MAX_SIZE => return Err(invalid("the pack is damaged: a length is larger than any entry")),
            size => size,
        };
        each(Entry::parse(bytes(&mut input, size)?).and_then(|entry| entry.verify().map(|()| entry)))?;
    }
}

fn word(input: &mut impl Read) -> io::Result<[u8; 4]> {
    let bytes = bytes(input, 4)?;
    Ok(std::array::from_fn(|i| bytes[i]))
}

/// Allocates for what is there, not for what `size` claims.
fn bytes(input: &mut impl Read, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(size as u64).read_to_end(&mut bytes)? < size {
        return Err(invalid("the pack is cut short"));
    }
    Ok(bytes)
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}
