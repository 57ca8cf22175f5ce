//! Printing that does not panic when the reader has gone.

/// Writes a line to standard error, after the command's name.
macro_rules! note {
    ($($message:tt)*) => {{
        use std::io::Write;
        // In one write, so that the lines of two commands in a pipeline do not mix.
        _ = std::io::stderr().write_all(format!("dxlate: {}\n", format_args!($($message)*)).as_bytes());
    }};
}

/// Writes a line to standard output, and gives a `Result`.
macro_rules! say {
    ($($message:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($message)*).map_err(anyhow::Error::from)
    }};
}

pub(crate) use {note, say};

/// Writes `text` to standard output.
pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    crate::files::write("-".as_ref(), text.as_ref())
}

/// `1 file`, `2 files`, `3 entries`.
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// `812 B`, `3.4 KiB`, `1.0 GiB`.
pub fn size(bytes: u64) -> String {
    let unit = bytes.checked_ilog(1024).unwrap_or(0).min(4) as usize;
    match unit {
        0 => format!("{bytes} B"),
        _ => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * unit)) as f64, ["KiB", "MiB", "GiB", "TiB"][unit - 1]),
    }
}

/// Indented JSON, with a line end.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
