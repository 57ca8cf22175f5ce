//! Printing that does not panic when the reader has gone.

/// Writes a line to standard error, after the command's name.
macro_rules! note {
    ($($message:tt)*) => {{
        use std::io::Write;
        _ = writeln!(std::io::stderr(), "dxlate: {}", format_args!($($message)*));
    }};
}

pub(crate) use note;

/// `1 file`, `2 files`, `3 entries`.
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}
