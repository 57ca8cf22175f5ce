//! Text to tokens.

use super::limits;
use super::names::{Name, Names};
use super::source::{Position, Result, fail, require};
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
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] | [b':', b':', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = word_length(rest.as_bytes());
                (Kind::Word(names.intern(&rest[..length])), length)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let length = number_length(rest.as_bytes());
                (Kind::Number(names.intern(&rest[..length])), length)
            }
            [b'"', body @ ..] => match string_length(body) {
                Ok(length) => (Kind::String(names.intern(&rest[1..=length])), length + 2),
                Err(length) => (Kind::Stray('"'), length + 1),
            },
            bytes => match punctuator_length(bytes) {
                0 => rest.chars().next().map_or((Kind::End, 0), |stray| (Kind::Stray(stray), stray.len_utf8())),
                length => (Kind::Punctuator(Punctuator::new(&bytes[..length])), length),
            },
        };
        let (at, most) = (
            Position(self.start + from as u32),
            if rest.starts_with('"') { limits::STRING_BYTES } else { limits::WORD_BYTES },
        );
        require!(length <= most, Limit: at, "this is longer than {most} bytes");
        self.offset += length;
        let starts_line = std::mem::take(&mut self.starts_line) || kind == Kind::End;
        Ok(Token { starts_line, follows_space: from > before, ..Token::new(kind, at) })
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

/// As in FXC, `outer::inner` is one word.
fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += text[length..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        match text[length..] {
            [b':', b':', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => length += 2,
            _ => return length,
        }
    }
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

/// How far it is to the closing quote or, failing that, to the end of the line.
fn string_length(body: &[u8]) -> std::result::Result<usize, usize> {
    let mut length = 0;
    loop {
        length += match &body[length..] {
            [b'"', ..] => return Ok(length),
            [] | [b'\n' | b'\r', ..] => return Err(length),
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            _ => 1,
        };
    }
}

fn punctuator_length(text: &[u8]) -> usize {
    match text {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'#'), second, ..] if first == second => 2,
        [first, ..] if b"(),;.{}[]=+-*/<>:?%&|^!~#".contains(first) => 1,
        _ => 0,
    }
}

/// The low 32 bits of an integer literal, and whether its suffix makes it unsigned.
pub(super) fn parse_integer(text: &str) -> Option<(u32, bool)> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, rest) = match digits.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => (16, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = rest
        .chars()
        .try_fold(0u32, |value, digit| Some(value.wrapping_mul(radix).wrapping_add(digit.to_digit(radix)?)));
    Some((value.filter(|_| !rest.is_empty())?, text[digits.len()..].contains(['u', 'U'])))
}
