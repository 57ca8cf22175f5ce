//! The `DXLT` envelope: options for one shader, around its untouched bytecode.
//!
//! It travels in `pCode`, so it reaches the layer through every entry point and every tool in between.
//! All numbers are 32 bits wide and little-endian:
//!
//! | offset | contents |
//! | --- | --- |
//! | 0 | the letters `DXLT` |
//! | 4 | the version, 1 |
//! | 8 | the length of the options in bytes |
//! | 12 | the length of the bytecode in bytes |
//! | 16 | the options as [`Options::apply`] reads them, in UTF-8, then zeros up to a multiple of 4 bytes |
//! | after them | the bytecode, then zeros up to a multiple of 4 bytes |

use std::borrow::Cow;

use crate::error::{Result, ensure, error};
use crate::format::{Span, Tag};
use crate::{Error, Options};

const VERSION: u32 = 1;
const HEADER_SIZE: usize = 16;

/// Wraps `bytecode` with those of `options` that differ from the default. The words are ready for `pCode`.
///
/// They are set on top of the options of whoever translates, except that they can only narrow the target.
pub fn wrap(bytecode: &[u8], options: &Options) -> Result<Vec<u32>, Error> {
    wrap_text(bytecode, &options.to_string())
}

/// Like [`wrap`], with options in their text form, which can also ask for a default value.
pub fn wrap_text(bytecode: &[u8], options: &str) -> Result<Vec<u32>, Error> {
    options.parse::<Options>()?;
    check_contents(bytecode)?;
    let length = |bytes: &[u8]| u32::try_from(bytes.len()).map_err(|_| error!(Limit, "an envelope holds under 4 GiB"));
    let mut words = vec![u32::from_le_bytes(*b"DXLT"), VERSION, length(options.as_bytes())?, length(bytecode)?];
    for chunk in options.as_bytes().chunks(4).chain(bytecode.chunks(4)) {
        words.push(u32::from_le_bytes(std::array::from_fn(|i| chunk.get(i).copied().unwrap_or(0))));
    }
    Ok(words)
}

fn check_contents(bytecode: &[u8]) -> Result<()> {
    let is_bytecode = Tag::of(bytecode).is_some_and(|tag| tag != Tag::Envelope);
    ensure!(is_bytecode, Invalid, "an envelope must hold D3D9, DXBC or DXIL bytecode");
    Ok(())
}

/// The bytecode in `payload` and the text of its options. Anything that is no envelope is returned as it is.
#[doc(hidden)]
pub fn split(payload: &[u8]) -> Result<(&[u8], &str), Error> {
    if Tag::of(payload) != Some(Tag::Envelope) {
        return Ok((payload, ""));
    }
    let payload = Span::new(payload);
    let [_, version, text_size, bytecode_size] = payload.words(0, "the envelope header")?;
    ensure!(version == VERSION, Unsupported, "envelope version {version}; this dxlate reads version {VERSION}");
    let text = payload.slice(HEADER_SIZE, text_size as usize, "the envelope's text")?.bytes;
    let start = HEADER_SIZE + text.len().next_multiple_of(4);
    let bytecode = payload.slice(start, bytecode_size as usize, "the envelope's bytecode")?.bytes;
    check_contents(bytecode).map_err(|error| error.at(start))?;
    let text = str::from_utf8(text)
        .map_err(|fault| error!(Invalid, "the envelope's text is not UTF-8").at(HEADER_SIZE + fault.valid_up_to()))?;
    Ok((bytecode, text))
}

/// The bytecode in `payload` and the options that hold for it: `options`, with those of an envelope on top and a
/// root signature turned into rules.
#[doc(hidden)]
pub fn open<'a, 'o>(payload: &'a [u8], options: &'o Options) -> Result<(&'a [u8], Cow<'o, Options>), Error> {
    let (bytecode, text) = split(payload)?;
    let mut merged = Cow::Borrowed(options);
    if !text.is_empty() {
        let merged = merged.to_mut();
        merged.apply(text)?;
        // An envelope cannot give a device what it lacks.
        merged.target = merged.target.within(options.target);
    }
    crate::root_signature::resolve(bytecode, &mut merged)?;
    Ok((bytecode, merged))
}
