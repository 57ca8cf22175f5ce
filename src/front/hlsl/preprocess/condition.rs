//! The expressions of `#if` and `#elif`. As in FXC, they are computed in unsigned 32-bit integers.

use super::Preprocessor;
use crate::front::hlsl::lexer::{Kind, Token, parse_integer};
use crate::front::hlsl::limits::Depth;
use crate::front::hlsl::names::{Names, word};
use crate::front::hlsl::source::{Position, Result, fail, fault, require};
use crate::front::hlsl::tree::BinaryOp;

impl Preprocessor<'_> {
    pub(super) fn evaluate(&mut self, mut line: &[Token], at: Position) -> Result<bool> {
        // The operand of `defined` must not be expanded.
        let mut tokens = Vec::with_capacity(line.len());
        while let Some((&token, rest)) = line.split_first() {
            line = rest;
            if token.word() != Some(word::DEFINED) {
                tokens.push(token);
                continue;
            }
            let name;
            (name, line) = match rest {
                [open, name, close, rest @ ..] if open.is("(") && close.is(")") => (name.word(), rest),
                [name, rest @ ..] => (name.word(), rest),
                [] => (None, rest),
            };
            let name = name.ok_or_else(|| fault!(token.at, "expected the name of a macro after 'defined'"))?;
            tokens.push(Token::new(Kind::Number(if self.is_defined(name) { word::ONE } else { word::ZERO }), token.at));
        }
        let tokens = self.expand_all(&tokens, at)?;
        let mut condition = Condition { tokens: &tokens, names: self.names, at };
        let value = condition.ternary(self.depth)?;
        require!(condition.tokens.is_empty(), condition.tokens[0].at, "expected an operator");
        Ok(value != 0)
    }
}

struct Condition<'a> {
    tokens: &'a [Token],
    names: &'a Names,
    at: Position,
}

impl Condition<'_> {
    fn eat(&mut self, punctuator: &str) -> bool {
        self.tokens.first().is_some_and(|token| token.is(punctuator)) && self.tokens.split_off_first().is_some()
    }

    fn ternary(&mut self, depth: Depth) -> Result<u32> {
        let depth = depth.deeper(self.at)?;
        let condition = self.binary(0, depth)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.ternary(depth)?;
        require!(self.eat(":"), self.at, "expected ':' in the condition");
        let otherwise = self.ternary(depth)?;
        Ok(if condition != 0 { then } else { otherwise })
    }

    fn binary(&mut self, above: u8, depth: Depth) -> Result<u32> {
        let mut left = self.unary(depth)?;
        while let Some(op) = self.tokens.first().and_then(|token| BinaryOp::spelled(token.punctuator()))
            && op.precedence() > above
        {
            self.tokens = &self.tokens[1..];
            let right = self.binary(op.precedence(), depth)?;
            left = match op {
                BinaryOp::Add => left.wrapping_add(right),
                BinaryOp::Subtract => left.wrapping_sub(right),
                BinaryOp::Multiply => left.wrapping_mul(right),
                BinaryOp::Divide => left.checked_div(right).unwrap_or(0),
                BinaryOp::Remainder => left.checked_rem(right).unwrap_or(0),
                BinaryOp::ShiftLeft => left.wrapping_shl(right),
                BinaryOp::ShiftRight => left.wrapping_shr(right),
                BinaryOp::BitAnd => left & right,
                BinaryOp::BitOr => left | right,
                BinaryOp::BitXor => left ^ right,
                BinaryOp::Less => (left < right).into(),
                BinaryOp::LessOrEqual => (left <= right).into(),
                BinaryOp::Greater => (left > right).into(),
                BinaryOp::GreaterOrEqual => (left >= right).into(),
                BinaryOp::Equal => (left == right).into(),
                BinaryOp::NotEqual => (left != right).into(),
                BinaryOp::And => (left != 0 && right != 0).into(),
                BinaryOp::Or => (left != 0 || right != 0).into(),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, depth: Depth) -> Result<u32> {
        let depth = depth.deeper(self.at)?;
        let Some(token) = self.tokens.split_off_first() else { fail!(self.at, "the condition ends too early") };
        Ok(match (token.kind, token.punctuator()) {
            (Kind::Word(name), _) => (name == word::TRUE).into(),
            (Kind::Number(text), _) => match parse_integer(&self.names[text]) {
                Some((value, _)) => value,
                None => fail!(token.at, "a condition takes only integers"),
            },
            (_, b"+") => self.unary(depth)?,
            (_, b"-") => self.unary(depth)?.wrapping_neg(),
            (_, b"~") => !self.unary(depth)?,
            (_, b"!") => (self.unary(depth)? == 0).into(),
            (_, b"(") => {
                let value = self.ternary(depth)?;
                require!(self.eat(")"), token.at, "this parenthesis is never closed");
                value
            }
            _ => fail!(token.at, "expected a value in the condition"),
        })
    }
}
