//! Text to tokens.

use super::names::{Name, Names};
use super::source::{Position, Result, fail};
use super::types::Major;

/// An operator or separator, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Punctuator([u8; 3], u8);

impl Punctuator {
    #[inline]
    fn new(text: &[u8]) -> Self {
        Self(std::array::from_fn(|i| text.get(i).copied().unwrap_or(0)), text.len() as u8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word(Name),
    /// A digit and whatever clings to it; the parser decides whether that is a number.
    Number(Name),
    /// What stands between the quotes.
    String(Name),
    Punctuator(Punctuator),
    /// A character that has no use in HLSL.
    Stray(char),
    /// Marks the end of a macro's expansion, inside the preprocessor.
    EndOfMacro(Name),
    End,
}

impl Kind {
    #[inline]
    pub(super) fn punctuator(text: &str) -> Self {
        Self::Punctuator(Punctuator::new(text.as_bytes()))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub at: Position,
    pub starts_line: bool,
    pub follows_space: bool,
    /// A macro's name met inside its own expansion, which is never replaced.
    pub inert: bool,
    /// What `#pragma pack_matrix` says here.
    pub major: Option<Major>,
}

impl Token {
    pub(super) fn new(kind: Kind, at: Position) -> Self {
        Self { kind, at, starts_line: false, follows_space: false, inert: false, major: None }
    }

    #[inline]
    pub(super) fn is(&self, punctuator: &str) -> bool {
        self.kind == Kind::punctuator(punctuator)
    }

    /// The text of a punctuator; empty for any other token.
    #[inline]
    pub(super) fn punctuator(&self) -> &[u8] {
        match &self.kind {
            Kind::Punctuator(Punctuator(bytes, length)) => &bytes[..usize::from(*length)],
            _ => &[],
        }
    }

    pub(super) fn word(&self) -> Option<Name> {
        if let Kind::Word(name) = self.kind { Some(name) } else { None }
    }

    pub(super) fn spelling(&self, names: &Names) -> String {
        match self.kind {
            Kind::Word(name) | Kind::Number(name) => names[name].to_owned(),
            Kind::String(name) => format!("\"{}\"", &names[name]),
            Kind::Stray(character) => character.to_string(),
            _ => String::from_utf8_lossy(self.punctuator()).into_owned(),
        }
    }
}

/// A cursor in one text.
#[derive(Clone, Copy)]
pub(super) struct Lexer {
    /// The position of the text's first byte.
    start: u32,
    offset: usize,
    starts_line: bool,
}

impl Lexer {
    pub(super) fn new(start: u32) -> Self {
        Self { start, offset: 0, starts_line: true }
    }

    pub(super) fn next(&mut self, text: &str, names: &mut Names) -> Result<Token> {
        let before = self.offset;
        self.skip_space(text.as_bytes())?;
        let (from, rest) = (self.offset, &text[self.offset..]);
        let (kind, length) = match rest.as_bytes() {
            [] => (Kind::End, 0),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = rest.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(rest.len());
                (Kind::Word(names.intern(&rest[..length])), length)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let length = number_length(rest.as_bytes());
                (Kind::Number(names.intern(&rest[..length])), length)
            }
            [b'"', body @ ..] if string_length(body).is_some() => {
                let length = string_length(body).unwrap_or_default();
                (Kind::String(names.intern(&rest[1..=length])), length + 2)
            }
            bytes => match punctuator_length(bytes) {
                0 => rest.chars().next().map_or((Kind::End, 0), |stray| (Kind::Stray(stray), stray.len_utf8())),
                length => (Kind::Punctuator(Punctuator::new(&bytes[..length])), length),
            },
        };
        self.offset += length;
        let starts_line = std::mem::take(&mut self.starts_line) || kind == Kind::End;
        Ok(Token { starts_line, follows_space: from > before, ..Token::new(kind, Position(self.start + from as u32)) })
    }

    fn skip_space(&mut self, text: &[u8]) -> Result<()> {
        loop {
            self.offset += match &text[self.offset..] {
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => 1,
                [b'\n' | b'\r', ..] => {
                    self.starts_line = true;
                    1
                }
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', b'\n' | b'\r', ..] => 2,
                rest @ [b'/', b'/', ..] => {
                    let is_continued = |i: usize| matches!(rest[..=i], [.., b'\\', _] | [.., b'\\', b'\r', b'\n']);
                    (2..rest.len())
                        .find(|&i| matches!(rest[i], b'\n' | b'\r') && !is_continued(i))
                        .unwrap_or(rest.len())
                }
                [b'/', b'*', body @ ..] => match body.windows(2).position(|pair| pair == b"*/") {
                    Some(length) => length + 4,
                    None => fail!(Position(self.start + self.offset as u32), "this comment is never closed"),
                },
                _ => return Ok(()),
            };
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn number_length(text: &[u8]) -> usize {
    let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let mut takes_point = !is_hex;
    let mut length = 0;
    loop {
        length += match &text[length..] {
            // `1.xxx` is a swizzle of 1.
            [b'.', b'x' | b'r', ..] => return length,
            [b'.', b'#', b'I', b'N', b'F', ..] if takes_point => 5,
            [b'.', ..] if takes_point => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !is_hex => 3,
            [byte, ..] if is_word_byte(*byte) => 1,
            _ => return length,
        };
        takes_point &= text[length - 1].is_ascii_digit();
    }
}

/// How far it is to the closing quote, if the line has one.
fn string_length(body: &[u8]) -> Option<usize> {
    let mut length = 0;
    loop {
        match body.get(length)? {
            b'"' => return Some(length),
            b'\n' | b'\r' => return None,
            b'\\' => length += if body[length + 1..].starts_with(b"\r\n") { 3 } else { 2 },
            _ => length += 1,
        }
        if length > LONGEST_STRING {
            return None;
        }
    }
}

const LONGEST_STRING: usize = 16 << 10;

fn punctuator_length(text: &[u8]) -> usize {
    match text {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'#' | b':'), second, ..] if first == second => 2,
        [first, ..] if b"(),;.{}[]=+-*/<>:?%&|^!~#".contains(first) => 1,
        _ => 0,
    }
}

/// The value of an integer literal, and whether its suffix makes it unsigned.
pub(super) fn parse_integer(text: &str) -> Option<(u64, bool)> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    Some((value.ok()?, text[digits.len()..].contains(['u', 'U'])))
}
