//! Why a shader was refused.

use std::fmt;

/// Whose problem an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules of its format.
    Invalid,
    /// The input is well formed but uses something that dxlate does not translate.
    Unsupported,
    /// The target lacks a Vulkan feature that the shader needs.
    MissingFeature,
    /// The options are wrong, or cannot serve this shader.
    Options,
    /// The input is past one of the documented limits.
    Limit,
    /// A bug in dxlate.
    Internal,
}

/// A refusal, with its cause and, where there is one, the byte offset in the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>); // Boxed, so that a `Result` travels in registers.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    message: String,
    offset: Option<usize>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), offset: None }))
    }

    /// Records where in the input the fault lies, unless a more exact place is already known.
    #[cold]
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Whose problem this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the kind and the offset.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The byte offset of the fault, from the start of the bytecode.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ErrorKind::Invalid => "invalid input",
            ErrorKind::Unsupported => "unsupported",
            ErrorKind::MissingFeature => "missing Vulkan feature",
            ErrorKind::Options => "bad options",
            ErrorKind::Limit => "over a limit",
            ErrorKind::Internal => "bug in dxlate",
        };
        write!(f, "{kind}: {}", self.message)?;
        self.offset.map_or(Ok(()), |offset| write!(f, " (at byte offset {offset})"))
    }
}

/// `error!(Invalid, "register r{index} is not declared")` makes an [`Error`].
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::error::bail!($($error)+);
        }
    };
}

pub(crate) use {bail, ensure, error};
