//! Expressions and initializers.

use super::Parser;
use crate::front::hlsl::lexer::{Kind, parse_integer};
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Position, Result, fail, require};
use crate::front::hlsl::tree::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::front::hlsl::types::builtin::STRING;
use crate::front::hlsl::types::{Scalar, Type};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.eat(",") {
            let right = self.assignment()?;
            left =
                self.check.add(ExprKind::Comma(left, right), self.check.type_of(right), self.check.program[right].at);
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let left = self.binary(0)?;
        let token = self.peek();
        if self.eat("?") {
            let then = self.nested(Self::expression)?;
            self.expect(":")?;
            let otherwise = self.nested(Self::assignment)?;
            return self.check.select([left, then, otherwise], token.at);
        }
        let [operator @ .., b'='] = token.punctuator() else { return Ok(left) };
        self.cursor += 1;
        let right = self.nested(Self::assignment)?;
        match BinaryOp::spelled(operator) {
            Some(op) => self.check.update(left, op, right, false, token.at),
            None => self.check.assign(left, right, token.at),
        }
    }

    /// An expression of operators that bind more tightly than `above`.
    pub(super) fn binary(&mut self, above: u8) -> Result<ExprId> {
        let mut left = self.unary()?;
        while let Some(op) = BinaryOp::spelled(self.peek().punctuator()).filter(|op| op.precedence() > above) {
            let at = self.next().at;
            let right = self.binary(op.precedence())?;
            left = self.check.binary(op, left, right, at)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<ExprId> {
        let token = self.peek();
        if token.is("(") && self.is_cast() {
            return self.nested(Self::cast);
        }
        if !matches!(token.punctuator(), b"+" | b"-" | b"!" | b"~" | b"++" | b"--") {
            let primary = self.nested(Self::primary)?;
            return self.postfix(primary);
        }
        self.cursor += 1;
        let operand = self.nested(Self::unary)?;
        match token.punctuator() {
            b"+" => Ok(operand),
            b"-" => self.check.unary(UnaryOp::Negate, operand, token.at),
            b"!" => self.check.unary(UnaryOp::Not, operand, token.at),
            b"~" => self.check.unary(UnaryOp::Complement, operand, token.at),
            _ => self.step(operand, token.is("++"), false, token.at),
        }
    }

    fn step(&mut self, target: ExprId, is_up: bool, yields_old: bool, at: Position) -> Result<ExprId> {
        let one = self.check.literal(1.0, Scalar::Int, at);
        self.check.update(target, if is_up { BinaryOp::Add } else { BinaryOp::Subtract }, one, yields_old, at)
    }

    fn is_cast(&mut self) -> bool {
        let Some(name) = self.ahead(1).word().filter(|&name| !self.check.is_variable(name)) else { return false };
        let after = match self.ahead(2).is("<") {
            true => (3..64).find(|&offset| self.ahead(offset).is(">")).map_or(2, |close| close + 1),
            false => 2,
        };
        !self.ahead(after).is("(") && self.starts_type(name)
    }

    fn cast(&mut self) -> Result<ExprId> {
        let at = self.next().at;
        let (ty, _) = self.modified_type(true)?;
        let ty = self.array_suffix(ty)?;
        require!(!self.check.is_open_array(ty), at, "this array needs a length");
        self.expect(")")?;
        let operand = self.unary()?;
        self.check.cast(operand, ty, at)
    }

    fn postfix(&mut self, mut base: ExprId) -> Result<ExprId> {
        // Each suffix is a level of nesting for whatever walks the tree later.
        let mut depth = self.check.depth;
        loop {
            let token = self.peek();
            base = match token.punctuator() {
                b"." => self.nested(|this| this.member(base))?,
                b"[" => {
                    let index = self.nested(Self::bracketed)?;
                    self.check.index(base, index, None)?
                }
                b"++" | b"--" => {
                    self.cursor += 1;
                    self.step(base, token.is("++"), true, token.at)?
                }
                _ => return Ok(base),
            };
            depth = depth.deeper(token.at)?;
        }
    }

    fn member(&mut self, base: ExprId) -> Result<ExprId> {
        self.cursor += 1;
        let (at, name) = (self.at(), self.word()?);
        if self.eat("(") {
            let arguments = self.arguments()?;
            self.check.call_method(base, name, arguments, at)
        } else if self.check.has_levels(base, name) {
            let (level, index) = (self.bracketed()?, self.bracketed()?);
            self.check.index(base, index, Some(level))
        } else {
            self.check.member(base, name, at)
        }
    }

    pub(super) fn bracketed(&mut self) -> Result<ExprId> {
        self.expect("[")?;
        let index = self.expression()?;
        self.expect("]").map(|()| index)
    }

    pub(super) fn parenthesized(&mut self) -> Result<ExprId> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    /// What follows the opening parenthesis of a call.
    pub(super) fn arguments(&mut self) -> Result<Vec<ExprId>> {
        self.list(")", Self::assignment)
    }

    fn primary(&mut self) -> Result<ExprId> {
        let token = self.peek();
        match token.kind {
            Kind::Number(text) => self.number(text),
            Kind::String(text) => self.string(text),
            Kind::Word(name) => self.named(name),
            _ if token.is("(") => self.parenthesized(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn named(&mut self, name: Name) -> Result<ExprId> {
        let at = self.at();
        let is_call = self.ahead(1).is("(");
        if !name.is_reserved() && !is_call && self.check.is_variable(name) {
            self.cursor += 1;
            return self.check.name(name, at);
        }
        if self.starts_type(name) {
            let (ty, _) = self.modified_type(true)?;
            self.expect("(")?;
            require!(ty.numeric().is_some(), at, "only scalars, vectors and matrices have constructors");
            let parts = self.arguments()?;
            return self.check.construct(ty, parts, at);
        }
        if let Some(value) = self.effect_value(name)? {
            return Ok(value);
        }
        if name.is_reserved() && !matches!(name, word::TRUE | word::FALSE | word::NULL) {
            return Err(self.expected("an expression"));
        }
        self.cursor += 1;
        match name {
            word::TRUE | word::FALSE => Ok(self.check.literal(f64::from(name == word::TRUE), Scalar::Bool, at)),
            word::NULL => Ok(self.check.add(ExprKind::Nothing, Type::Null, at)),
            _ if self.eat("(") => {
                let arguments = self.arguments()?;
                self.check.call(name, arguments, at)
            }
            _ => self.check.name(name, at),
        }
    }

    fn string(&mut self, mut text: Name) -> Result<ExprId> {
        let at = self.next().at;
        if matches!(self.peek().kind, Kind::String(_)) {
            let mut joined = self.check.text(text).to_owned();
            self.check.spend(joined.len(), at)?;
            while let Kind::String(more) = self.peek().kind {
                self.check.spend(self.check.text(more).len(), at)?;
                joined += self.check.text(more);
                self.cursor += 1;
            }
            text = self.check.program.names.intern(&joined);
        }
        let ty = self.plain_object(STRING);
        Ok(self.check.add(ExprKind::String(text), ty, at))
    }

    fn number(&mut self, name: Name) -> Result<ExprId> {
        let (at, text) = (self.next().at, self.check.text(name));
        let (value, scalar) = match parse_integer(text) {
            Some((value, true)) => (f64::from(value), Scalar::Uint),
            // As in C, a bit pattern that is too large for an int is a uint.
            Some((value, false)) if text.starts_with('0') && value > i32::MAX as u32 => {
                (f64::from(value), Scalar::Uint)
            }
            Some((value, false)) => (f64::from(value as i32), Scalar::Int),
            None => match parse_float(text) {
                Some(float) => float,
                None => fail!(at, "'{text}' is not a number"),
            },
        };
        Ok(self.check.literal(value, scalar, at))
    }

    /// An expression, or a list in braces flattened; and whether it was a list.
    pub(super) fn initializer(&mut self) -> Result<(Vec<ExprId>, bool)> {
        let (mut parts, braced) = (Vec::new(), self.peek().is("{"));
        self.initializer_parts(&mut parts)?;
        Ok((parts, braced))
    }

    fn initializer_parts(&mut self, parts: &mut Vec<ExprId>) -> Result<()> {
        if !self.eat("{") {
            parts.push(self.assignment()?);
            return Ok(());
        }
        loop {
            self.nested(|this| this.initializer_parts(parts))?;
            if !self.eat(",") || self.peek().is("}") {
                return self.expect("}");
            }
        }
    }
}

fn parse_float(text: &str) -> Option<(f64, Scalar)> {
    let (digits, scalar) = match text.as_bytes() {
        [b'1', b'.', b'#', ..] => return Some((f64::INFINITY, Scalar::Float)),
        [.., b'h' | b'H'] => (&text[..text.len() - 1], Scalar::Half),
        [.., b'l' | b'L'] => (&text[..text.len() - 1], Scalar::Double),
        [.., b'f' | b'F'] => return Some((text[..text.len() - 1].parse::<f32>().ok()?.into(), Scalar::Float)),
        _ if text.contains(['.', 'e', 'E']) => (text, Scalar::Float),
        _ => return None,
    };
    Some((digits.parse().ok()?, scalar))
}
