//! Source files, positions in them, and messages that point at those positions.

use std::fmt::{self, Write};
use std::path::PathBuf;

use super::limits;
use crate::ErrorKind;

/// A byte in one of the [`Sources`], as if they were laid end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position(pub u32);

#[derive(Debug)]
pub(super) struct Diagnostic {
    /// `None` for a warning.
    pub kind: Option<ErrorKind>,
    pub at: Position,
    pub message: String,
    /// A second place that has a part in it.
    pub note: Option<(Position, &'static str)>,
}

pub(super) type Result<T> = std::result::Result<T, Box<Diagnostic>>;

impl Diagnostic {
    #[cold]
    #[inline(never)]
    pub(super) fn new(kind: Option<ErrorKind>, at: Position, message: fmt::Arguments) -> Box<Self> {
        Box::new(Self { kind, at, message: message.to_string(), note: None })
    }

    pub(super) fn with_note(mut self: Box<Self>, at: Position, note: &'static str) -> Box<Self> {
        self.note = Some((at, note));
        self
    }
}

/// Adds a warning, unless there is enough to read already.
pub(super) fn warn(diagnostics: &mut Vec<Diagnostic>, at: Position, message: fmt::Arguments) {
    if diagnostics.len() < limits::DIAGNOSTICS {
        diagnostics.push(*Diagnostic::new(None, at, message));
    }
}

/// `fault!(at, "...")` makes an error; `fault!(Limit: at, "...")` one of another [`ErrorKind`].
macro_rules! fault {
    ($kind:ident: $at:expr, $($message:tt)+) => {
        $crate::front::hlsl::source::Diagnostic::new(Some($crate::ErrorKind::$kind), $at, format_args!($($message)+))
    };
    ($($rest:tt)+) => { $crate::front::hlsl::source::fault!(Invalid: $($rest)+) };
}

/// Returns a [`fault!`].
macro_rules! fail {
    ($($fault:tt)+) => { return Err($crate::front::hlsl::source::fault!($($fault)+)) };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($fault:tt)+) => {
        match $condition {
            true => {}
            false => $crate::front::hlsl::source::fail!($($fault)+),
        }
    };
}

pub(super) use {fail, fault, require};

pub(super) struct File {
    pub path: PathBuf,
    pub text: String,
    /// The position of its first byte.
    pub start: u32,
    /// Where each line after the first starts; filled in on first need.
    line_starts: std::sync::OnceLock<Vec<u32>>,
    /// `#line` directives: from this line on, lines have this number and file name.
    pub renumberings: Vec<(u32, u32, String)>,
}

#[derive(Default)]
pub(super) struct Sources {
    pub(super) files: Vec<File>,
}

impl Sources {
    /// Adds a file and returns its index. `at` is the place that asked for it.
    pub(super) fn add(&mut self, path: PathBuf, bytes: &[u8], at: Position) -> Result<usize> {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() as u32 + 1);
        let fits = start as usize + bytes.len() <= limits::SOURCE_BYTES;
        let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let bytes = if fits && !is_utf16 { bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes) } else { &[] };
        let text = String::from_utf8_lossy(bytes).into_owned();
        self.files.push(File { path, text, start, line_starts: Default::default(), renumberings: Vec::new() });
        require!(fits, Limit: at, "the source is larger than {} MiB", limits::SOURCE_BYTES >> 20);
        require!(!is_utf16, Position(start), "the file is UTF-16; save it as UTF-8");
        Ok(self.files.len() - 1)
    }

    /// The file and the zero-based line that hold `at`, and where in the file that line starts.
    pub(super) fn line_of(&self, at: Position) -> (&File, u32, usize) {
        let file = &self.files[self.files.partition_point(|file| file.start <= at.0) - 1];
        let starts = file.line_starts.get_or_init(|| {
            let bytes = file.text.as_bytes();
            let ends_line = |i: usize| bytes[i] == b'\n' || (bytes[i] == b'\r' && bytes.get(i + 1) != Some(&b'\n'));
            (0..bytes.len()).filter(|&i| ends_line(i)).map(|i| i as u32 + 1).collect()
        });
        let line = starts.partition_point(|&start| start <= at.0 - file.start);
        (file, line as u32, line.checked_sub(1).map_or(0, |previous| starts[previous] as usize))
    }

    /// The file name and line number of `at`, as `#line` has left them.
    pub(super) fn locate(&self, at: Position) -> (String, u32) {
        let (file, line, _) = self.line_of(at);
        match file.renumberings[..file.renumberings.partition_point(|(from, ..)| *from <= line)].last() {
            Some((from, number, name)) => (name.clone(), number.saturating_add(line - from)),
            None => (file.path.display().to_string(), line + 1),
        }
    }

    /// The diagnostics in the form that editors and build tools recognise.
    pub(super) fn render(&self, diagnostics: &[Diagnostic]) -> String {
        let mut text = String::new();
        for Diagnostic { kind, at, message, note } in diagnostics {
            self.quote(&mut text, *at, if kind.is_some() { "error" } else { "warning" }, message);
            if let Some((at, note)) = note {
                self.quote(&mut text, *at, "note", note);
            }
        }
        text.truncate(text.trim_end().len());
        text
    }

    fn quote(&self, text: &mut String, at: Position, label: &str, message: &str) {
        /// How much of a line is shown on each side of the position.
        const CONTEXT: usize = 120;
        let (file, _, line_start) = self.line_of(at);
        let (name, line) = self.locate(at);
        let offset = (at.0 - file.start) as usize;
        let before = file.text.get(line_start..offset).unwrap_or_default();
        let after = file.text.get(offset..).unwrap_or_default().chars().take_while(|c| !matches!(c, '\r' | '\n'));
        let column = before.chars().count();
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let shown: String = before.chars().skip(column.saturating_sub(CONTEXT)).chain(after.take(CONTEXT)).collect();
        let (shown, message) = (shown.replace(char::is_control, " "), message.chars().map(printable));
        let caret = column.min(CONTEXT) + 1;
        let message: String = message.collect();
        _ = writeln!(text, "{name}:{line}:{}: {label}: {message}\n  {shown}\n  {:>caret$}", column + 1, '^');
    }
}
