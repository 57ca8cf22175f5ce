//! Bytes to records and back. Nothing here knows the IR.

pub(crate) mod bitcode;
pub(crate) mod container;
pub(crate) mod dxil;
pub(crate) mod sm1;
pub(crate) mod sm4;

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
    pub(crate) fn slice(self, at: usize, len: usize, what: &str) -> crate::error::Result<Self> {
        match self.bytes.get(at..).and_then(|rest| rest.get(..len)) {
            Some(bytes) => Ok(Self { bytes, offset: self.offset + at }),
            None => Err(self.cut_short(at, what)),
        }
    }

    /// The `N` little-endian words at `at`.
    pub(crate) fn words<const N: usize>(self, at: usize, what: &str) -> crate::error::Result<[u32; N]> {
        let (words, _) = self.slice(at, N * 4, what)?.bytes.as_chunks();
        Ok(std::array::from_fn(|i| u32::from_le_bytes(words[i])))
    }

    /// The zero-terminated string at `at`.
    pub(crate) fn string(self, at: usize, what: &str) -> crate::error::Result<std::borrow::Cow<'a, str>> {
        let string = self.bytes.get(at..).and_then(|rest| std::ffi::CStr::from_bytes_until_nul(rest).ok());
        Ok(string.ok_or_else(|| self.cut_short(at, what))?.to_string_lossy())
    }

    fn cut_short(self, at: usize, what: &str) -> crate::Error {
        crate::error::error!(Invalid, "{what} runs past the end of the data").at(self.offset + at.min(self.bytes.len()))
    }
}
