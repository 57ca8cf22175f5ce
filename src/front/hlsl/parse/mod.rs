//! The grammar. HLSL cannot be parsed without knowing which names are types, so parsing and checking are one pass.

mod declarations;
mod effects;
mod expressions;
mod statements;
mod types;

use super::Settings;
use super::check::Checker;
use super::lexer::{Kind, Token};
use super::limits::{self, Depth};
use super::names::{Name, Names, word};
use super::source::{Diagnostic, Position, Result, fault};
use super::tree::Program;
use super::types::Type;
use crate::ErrorKind;

struct Parser<'a> {
    /// Ends with [`Kind::End`].
    tokens: Vec<Token>,
    cursor: usize,
    check: Checker<'a>,
    /// The result of the function whose body is being read.
    result: Type,
    /// What `break` and `continue` would leave.
    enclosing: statements::Enclosing,
}

/// Adds the errors that parsing can go on from to `diagnostics`.
pub(super) fn parse(
    tokens: Vec<Token>,
    names: Names,
    settings: Settings,
    diagnostics: &mut Vec<Diagnostic>,
    depth: Depth,
) -> Result<Program> {
    let check = Checker::new(names, settings, diagnostics, depth);
    let mut parser = Parser { tokens, cursor: 0, check, result: Type::Void, enclosing: Default::default() };
    while parser.peek().kind != Kind::End {
        parser.recovering(Parser::global)?;
    }
    parser.check.settle_early_calls()?;
    Ok(parser.check.program)
}

impl Parser<'_> {
    #[inline]
    fn peek(&self) -> Token {
        self.tokens[self.cursor]
    }

    fn ahead(&self, count: usize) -> Token {
        self.tokens[(self.cursor + count).min(self.tokens.len() - 1)]
    }

    fn at(&self) -> Position {
        self.peek().at
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.cursor += usize::from(token.kind != Kind::End);
        token
    }

    #[inline]
    fn eat(&mut self, punctuator: &str) -> bool {
        let found = self.peek().is(punctuator);
        self.cursor += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: Name) -> bool {
        let found = self.peek().kind == Kind::Word(word);
        self.cursor += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, punctuator: &str) -> Result<()> {
        if self.eat(punctuator) { Ok(()) } else { Err(self.expected(&format!("'{punctuator}'"))) }
    }

    fn word(&mut self) -> Result<Name> {
        let name = self.peek().word().ok_or_else(|| self.expected("a name"))?;
        self.cursor += 1;
        Ok(name)
    }

    #[cold]
    fn expected(&self, what: &str) -> Box<Diagnostic> {
        match self.peek() {
            Token { kind: Kind::End, at, .. } => fault!(at, "expected {what}, but the source ends"),
            Token { kind: Kind::Stray(stray), at, .. } => {
                fault!(at, "expected {what}, not {stray:?} (U+{:04X})", stray as u32)
            }
            token => fault!(token.at, "expected {what}, not '{}'", token.spelling(&self.check.program.names)),
        }
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.check.depth;
        self.check.depth = outer.deeper(self.at())?;
        let result = parse(self);
        self.check.depth = outer;
        result
    }

    /// Runs `parse` in a scope of its own.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check.scopes.open();
        let result = parse(self);
        self.check.scopes.close();
        result
    }

    /// Reads items with commas between them, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn error_count(&self) -> usize {
        self.check.diagnostics.iter().filter(|diagnostic| diagnostic.kind.is_some()).count()
    }

    /// Parses a statement or a declaration. If it is wrong, notes that and moves past it.
    fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.cursor;
        let Err(error) = parse(self) else { return Ok(()) };
        let is_last = self.error_count() + 1 >= limits::DIAGNOSTICS || self.peek().kind == Kind::End;
        if error.kind == Some(ErrorKind::Limit) || is_last {
            return Err(error);
        }
        self.check.diagnostics.push(*error);
        let failed_at = std::mem::replace(&mut self.cursor, start);
        self.skip_construct(failed_at);
        Ok(())
    }

    /// Moves to the end of the first statement that reaches `past`.
    fn skip_construct(&mut self, past: usize) {
        let (start, mut braces, mut parentheses) = (self.cursor, 0u32, 0u32);
        loop {
            let token = self.peek();
            if token.kind == Kind::End || (token.is("}") && braces == 0 && self.cursor > start) {
                return;
            }
            self.cursor += 1;
            match token.punctuator() {
                b"{" => (braces, parentheses) = (braces + 1, 0),
                b"}" => braces = braces.saturating_sub(1),
                b"(" => parentheses += 1,
                b")" => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            let ends = token.is("}") || (token.is(";") && parentheses == 0);
            if ends && braces == 0 && self.cursor >= past && self.peek().word() != Some(word::ELSE) {
                return;
            }
        }
    }
}
