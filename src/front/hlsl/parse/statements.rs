//! Statements.

use std::collections::BTreeSet;

use super::Parser;
use crate::front::hlsl::names::word;
use crate::front::hlsl::source::{Position, Result, fail, require};
use crate::front::hlsl::tree::{Attribute, Case, Effects, ExprKind, Hint, If, Loop, Program, Region, Statement};
use crate::front::hlsl::types::Scalar;

/// The innermost loop or switch around a statement.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Enclosing {
    #[default]
    Nothing,
    Loop {
        has_continue: bool,
    },
    Switch,
}

impl Parser<'_> {
    /// Statements in braces, in the present scope.
    pub(super) fn statements(&mut self, code: &mut Vec<Statement>) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            self.recovering(|this| this.statement(code))?;
        }
        Ok(())
    }

    /// The statement that an `if` or a loop controls.
    fn controlled(&mut self) -> Result<Vec<Statement>> {
        let mut code = Vec::new();
        self.nested(|this| this.scoped(|this| this.statement(&mut code)))?;
        Ok(code)
    }

    fn statement(&mut self, code: &mut Vec<Statement>) -> Result<()> {
        let attributes = self.attributes()?;
        let token = self.peek();
        let statement = match token.word() {
            Some(word::IF) => self.conditional(&attributes)?,
            Some(word::FOR | word::WHILE | word::DO) => self.repetition(&attributes, code)?,
            Some(word::SWITCH) => self.nested(Self::switch)?,
            Some(word::BREAK | word::CONTINUE | word::RETURN | word::DISCARD) => self.jump()?,
            Some(word::TYPEDEF) => return self.typedef(),
            _ if token.is("{") => return self.nested(|this| this.scoped(|this| this.statements(code))),
            _ => return self.simple_statement(false, code),
        };
        code.push(statement);
        Ok(())
    }

    /// A declaration, an expression or nothing, with its semicolon.
    fn simple_statement(&mut self, is_counter: bool, code: &mut Vec<Statement>) -> Result<()> {
        if self.starts_declaration() {
            let (ty, modifiers) = self.modified_type(true)?;
            return self.variables(ty, modifiers, is_counter, code);
        }
        if !self.peek().is(";") {
            code.push(Statement::Expression(self.expression()?));
        }
        self.expect(";")
    }

    fn jump(&mut self) -> Result<Statement> {
        let token = self.next();
        self.check.effects |= Effects::EXIT;
        let statement = match (token.word(), self.enclosing) {
            (Some(word::BREAK), Enclosing::Nothing) => fail!(token.at, "'break' is outside any loop or switch"),
            (Some(word::BREAK), _) => Statement::Break,
            (Some(word::CONTINUE), Enclosing::Loop { .. }) => {
                self.enclosing = Enclosing::Loop { has_continue: true };
                Statement::Continue
            }
            (Some(word::CONTINUE), _) => fail!(token.at, "'continue' must be in a loop, and not in a switch within it"),
            (Some(word::DISCARD), _) => {
                self.check.effects |= Effects::MEMORY;
                Statement::Discard(token.at)
            }
            _ if self.peek().is(";") => {
                require!(self.result.is_void(), token.at, "this function must return a value");
                Statement::Return(None)
            }
            _ => {
                require!(!self.result.is_void(), token.at, "a void function cannot return a value");
                let value = self.expression()?;
                Statement::Return(Some(self.check.convert(value, self.result)?))
            }
        };
        self.expect(";").map(|()| statement)
    }

    /// Runs `parse` and tells what the code that it reads does.
    fn region<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Region)> {
        let outer = std::mem::take(&mut self.check.effects);
        let (first, outer_variables) =
            (self.check.program.assignments.len(), self.check.program.variables.len() as u32);
        let parsed = parse(self)?;
        let assignments = first..self.check.program.assignments.len();
        let region = Region { effects: self.check.effects, assignments, outer_variables };
        self.check.effects |= outer;
        Ok((parsed, region))
    }

    fn attribute<'a>(&self, attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
        attributes.iter().find(|attribute| self.check.text(attribute.name).eq_ignore_ascii_case(name))
    }

    fn hint(&self, attributes: &[Attribute], keep: &[&str], remove: &str) -> Result<Hint> {
        Ok(match (keep.iter().find_map(|name| self.attribute(attributes, name)), self.attribute(attributes, remove)) {
            (Some(kept), Some(_)) => fail!(kept.at, "this attribute contradicts [{remove}]"),
            (Some(_), None) => Hint::Keep,
            (None, Some(_)) => Hint::Remove,
            (None, None) => Hint::None,
        })
    }

    fn conditional(&mut self, attributes: &[Attribute]) -> Result<Statement> {
        let hint = self.hint(attributes, &["branch"], "flatten")?;
        self.cursor += 1;
        let condition = self.parenthesized()?;
        let condition = self.check.condition(condition)?;
        let ((then, otherwise), region) = self.region(|this| {
            Ok((this.controlled()?, if this.eat_word(word::ELSE) { this.controlled()? } else { Vec::new() }))
        })?;
        Ok(Statement::If(Box::new(If { condition, then, otherwise, hint, region })))
    }

    fn repetition(&mut self, attributes: &[Attribute], code: &mut Vec<Statement>) -> Result<Statement> {
        let hint = self.hint(attributes, &["loop", "fastopt"], "unroll")?;
        let count = self.attribute(attributes, "unroll").and_then(|unroll| unroll.arguments.first());
        let most_iterations = count.map(|&count| self.check.integer(count)).transpose()?;
        let most_iterations = most_iterations.filter(|&most| most > 0).map(|most| most as u32);
        let keyword = self.next();
        if keyword.word() == Some(word::FOR) {
            // As in FXC, what is declared here stays visible after the loop.
            self.expect("(")?;
            self.simple_statement(true, code)?;
        }
        self.check.program.loops += 1;
        let mut found = Loop {
            number: self.check.program.loops - 1,
            at: keyword.at,
            condition: None,
            step: None,
            body: Vec::new(),
            tests_first: keyword.word() != Some(word::DO),
            hint,
            most_iterations,
            has_continue: false,
            region: Region::default(),
        };
        let outer = std::mem::replace(&mut self.enclosing, Enclosing::Loop { has_continue: false });
        let unrolls = u32::from(hint == Hint::Remove);
        self.check.unrolled_loops += unrolls;
        let parsed = self.region(|this| this.loop_parts(keyword.word() == Some(word::FOR), &mut found));
        self.check.unrolled_loops -= unrolls;
        found.has_continue = std::mem::replace(&mut self.enclosing, outer) == Enclosing::Loop { has_continue: true };
        found.region = parsed?.1;
        found.condition = found.condition.map(|condition| self.check.condition(condition)).transpose()?;

        Ok(Statement::Loop(Box::new(found)))
    }

    fn loop_parts(&mut self, is_for: bool, found: &mut Loop) -> Result<()> {
        if is_for {
            for (part, close) in [(&mut found.condition, ";"), (&mut found.step, ")")] {
                *part = if self.peek().is(close) { None } else { Some(self.expression()?) };
                self.expect(close)?;
            }
        } else if found.tests_first {
            found.condition = Some(self.parenthesized()?);
        }
        found.body = self.controlled()?;
        if !found.tests_first {
            if !self.eat_word(word::WHILE) {
                return Err(self.expected("'while'"));
            }
            found.condition = Some(self.parenthesized()?);
            self.expect(";")?;
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<Statement> {
        let at = self.next().at;
        let selector = self.parenthesized()?;
        let selector = self.check.convert(selector, Scalar::Int.into())?;
        self.expect("{")?;
        let outer = std::mem::replace(&mut self.enclosing, Enclosing::Switch);
        let cases = self.scoped(|this| this.cases(at));
        self.enclosing = outer;
        Ok(Statement::Switch(selector, cases?))
    }

    fn cases(&mut self, at: Position) -> Result<Vec<Case>> {
        let is_label = |this: &Self| matches!(this.peek().word(), Some(word::CASE | word::DEFAULT));
        let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
        require!(is_label(self), at, "a switch must start with a case");
        while !self.eat("}") {
            let (at, mut case) = (self.at(), Case { values: Vec::new(), is_default: false, body: Vec::new() });
            while is_label(self) {
                let label = self.next();
                let value = if label.word() == Some(word::CASE) { Some(self.expression()?) } else { None };
                let value = value.map(|value| self.check.integer(value)).transpose()?.map(|value| value as u32);
                require!(seen.insert(value), label.at, "this case is repeated");
                case.values.extend(value);
                case.is_default |= value.is_none();
                self.expect(":")?;
            }
            let errors = self.error_count();
            while !is_label(self) && !self.peek().is("}") {
                self.recovering(|this| this.statement(&mut case.body))?;
            }
            let ends = leaves(&self.check.program, &case.body) || self.error_count() > errors;
            require!(ends, at, "this case must end in break or return");
            // Later cases see these variables without having passed their declarations.
            for statement in &case.body {
                if let Statement::Declare(variable) = *statement
                    && !self.check.program.is_constant(variable)
                {
                    self.check.program.variables[variable.0 as usize].is_assigned = true;
                }
            }
            cases.push(case);
        }
        Ok(cases)
    }
}

/// Whether control never reaches the end of `code`.
fn leaves(program: &Program, code: &[Statement]) -> bool {
    code.iter().any(|statement| match statement {
        Statement::If(branch) => match program[branch.condition].kind {
            ExprKind::Literal(value) => leaves(program, if value != 0.0 { &branch.then } else { &branch.otherwise }),
            _ => leaves(program, &branch.then) && leaves(program, &branch.otherwise),
        },
        other => matches!(other, Statement::Break | Statement::Continue | Statement::Return(_)),
    })
}
