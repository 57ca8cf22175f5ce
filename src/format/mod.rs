//! Bytes to records and back. Nothing here knows the IR.

pub(crate) mod bitcode;
pub(crate) mod container;
pub(crate) mod dxil;
pub(crate) mod sm1;
pub(crate) mod sm4;
pub(crate) mod spirv;

use std::borrow::Cow;

use crate::error::{Error, Result, ensure, error};

/// What the first word of a payload says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    /// A `DXBC` container, with SM4/5 tokens or DXIL.
    Container,
    /// A D3D9 token stream.
    D3d9,
    /// DXIL without a container.
    Bitcode,
    /// Options around one of the others.
    Envelope,
}

impl Tag {
    pub(crate) fn of(payload: &[u8]) -> Option<Self> {
        match payload.first_chunk()? {
            b"DXBC" => Some(Self::Container),
            b"DXLT" => Some(Self::Envelope),
            b"BC\xc0\xde" => Some(Self::Bitcode),
            [_, _, 0xfe | 0xff, 0xff] => Some(Self::D3d9),
            _ => None,
        }
    }
}

/// A piece of the input that knows where it lies, so that errors can give an offset.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span<'a> {
    pub bytes: &'a [u8],
    /// Where `bytes` starts in the whole input.
    pub offset: usize,
}

impl<'a> Span<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    /// The `len` bytes at `at`. `what` names them if they are not there.
    pub(crate) fn slice(self, at: usize, len: usize, what: &str) -> Result<Self> {
        match self.bytes.get(at..).and_then(|rest| rest.get(..len)) {
            Some(bytes) => Ok(Self { bytes, offset: self.offset + at }),
            None => Err(self.cut_short(at, what)),
        }
    }

    /// The `N` little-endian words at `at`.
    pub(crate) fn words<const N: usize>(self, at: usize, what: &str) -> Result<[u32; N]> {
        let (words, _) = self.slice(at, N * 4, what)?.bytes.as_chunks();
        Ok(std::array::from_fn(|i| u32::from_le_bytes(words[i])))
    }

    /// The zero-terminated string at `at`.
    pub(crate) fn string(self, at: usize, what: &str) -> Result<Cow<'a, str>> {
        let string = self.bytes.get(at..).and_then(|rest| std::ffi::CStr::from_bytes_until_nul(rest).ok());
        Ok(string.ok_or_else(|| self.cut_short(at, what))?.to_string_lossy())
    }

    fn cut_short(self, at: usize, what: &str) -> Error {
        error!(Invalid, "{what} runs past the end of the data").at(self.offset + at.min(self.bytes.len()))
    }
}

/// The longest name of an entry point or a semantic. Many records may share one, and each gets a copy.
const MAX_NAME: usize = 4096;

/// Bounds the time or memory that a small input can ask for.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    spent: usize,
    limit: usize,
    subject: &'static str,
    unit: &'static str,
}

impl Budget {
    /// The refusal reads "`subject` more than `limit` `unit`".
    pub(crate) const fn new(subject: &'static str, limit: usize, unit: &'static str) -> Self {
        Self { spent: 0, limit, subject, unit }
    }

    #[inline]
    pub(crate) fn spend(&mut self, amount: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(amount);
        if self.spent <= self.limit { Ok(()) } else { Err(self.refusal()) }
    }

    #[cold]
    fn refusal(&self) -> Error {
        error!(Limit, "{} more than {} {}", self.subject, self.limit, self.unit)
    }
}

fn check_name(name: &[u8]) -> Result<()> {
    ensure!(name.len() <= MAX_NAME, Limit, "a name is longer than {MAX_NAME} bytes");
    Ok(())
}

/// How HLSL writes a scalar, vector or matrix. `RDEF` and the constant table number these classes alike.
pub(crate) fn type_name(scalar: &str, class: u16, rows: u16, columns: u16) -> String {
    match class {
        1 => format!("{scalar}{columns}"),
        2 => format!("row_major {scalar}{rows}x{columns}"),
        3 => format!("{scalar}{rows}x{columns}"),
        _ => scalar.into(),
    }
}
