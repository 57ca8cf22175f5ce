//! The rules of the language. The parser hands over each construct as it reads it, and gets its checked form back.

mod calls;
mod conversions;
mod declarations;
mod expressions;
mod scopes;

pub(super) use declarations::Declarator;
pub(super) use scopes::TypeName;

use super::limits::{self, Depth};
use super::names::{Name, Names, word};
use super::source::{Diagnostic, Position, Result, fail, require};
use super::tree::{Buffer, BufferId, Effects, Expr, ExprId, ExprKind, FunctionId, Placement, Program};
use super::types::{Scalar, Type};
use super::{Settings, lower};
use scopes::Scopes;

pub(super) struct Checker<'a> {
    pub program: Program,
    pub settings: Settings,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub depth: Depth,
    pub scopes: Scopes,
    /// What the code since the start of the innermost branch, loop or function does.
    pub effects: Effects,
    /// The buffer that takes the uniforms now being declared.
    pub buffer: BufferId,
    /// The namespaces and structures that enclose the code, each with its full name.
    pub namespaces: Vec<Name>,
    /// Inside an effect's state block any name is a value.
    pub in_state_block: bool,
    /// How many loops around the code will be unrolled.
    pub unrolled_loops: u32,
    /// The calls, each with its object, of methods that may yet turn out to change it.
    early_calls: Vec<(FunctionId, ExprId)>,
    /// Spent so far on constants and on comparing types.
    work: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn new(names: Names, settings: Settings, diagnostics: &'a mut Vec<Diagnostic>, depth: Depth) -> Self {
        let buffer = |name| Buffer { name, at: Position(0), is_texture: false, placement: Placement::default() };
        let buffers = vec![buffer(word::GLOBALS), buffer(word::PARAMS)];
        Self {
            scopes: Scopes::new(names.len()),
            program: Program { names, buffers, expressions: Vec::with_capacity(256), ..Program::default() },
            settings,
            diagnostics,
            depth,
            effects: Effects::default(),
            buffer: BufferId::GLOBALS,
            namespaces: Vec::new(),
            in_state_block: false,
            unrolled_loops: 0,
            early_calls: Vec::new(),
            work: 0,
        }
    }

    pub(super) fn text(&self, name: Name) -> &str {
        &self.program.names[name]
    }

    pub(super) fn type_of(&self, expression: ExprId) -> Type {
        self.program[expression].ty
    }

    pub(super) fn spend(&mut self, work: usize, at: Position) -> Result<()> {
        self.work += work;
        require!(self.work <= limits::WORK, Limit: at, "the source handles more than {} scalars", limits::WORK);
        Ok(())
    }

    pub(super) fn add(&mut self, kind: ExprKind, ty: Type, at: Position) -> ExprId {
        let constant = |operand: &ExprId| self.program[*operand].is_constant;
        let is_constant = match &kind {
            ExprKind::Literal(_) | ExprKind::String(_) | ExprKind::Nothing => true,
            ExprKind::Variable(variable) => self.program.is_constant(*variable),
            ExprKind::Field(a, _) | ExprKind::Swizzle(a, _) | ExprKind::Convert(a) | ExprKind::Unary(_, a) => {
                constant(a)
            }
            ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) | ExprKind::Comma(a, b) => constant(a) && constant(b),
            ExprKind::Select(operands) => operands.iter().all(constant),
            ExprKind::Construct(operands) => operands.iter().all(constant),
            ExprKind::Intrinsic(_, operands) => !ty.is_void() && !operands.is_empty() && operands.iter().all(constant),
            _ => false,
        };
        self.program.expressions.push(Expr { kind, ty, at, is_constant });
        ExprId(self.program.expressions.len() as u32 - 1)
    }

    pub(super) fn literal(&mut self, value: f64, scalar: Scalar, at: Position) -> ExprId {
        self.add(ExprKind::Literal(value), scalar.into(), at)
    }

    /// The value of a constant expression, as an integer.
    pub(super) fn integer(&mut self, expression: ExprId) -> Result<i64> {
        let at = self.program[expression].at;
        let scalar = self.numeric(expression)?.scalar.storage();
        let expression = self.convert(expression, if scalar == Scalar::Uint { scalar } else { Scalar::Int }.into())?;
        match self.program[expression] {
            Expr { kind: ExprKind::Literal(value), .. } => Ok(value as i64),
            Expr { is_constant: true, .. } => {
                let bits = lower::constant(&self.program, expression, self.depth, &mut self.work)?[0];
                Ok(if scalar == Scalar::Uint { bits as i64 } else { (bits as i32).into() })
            }
            _ => fail!(at, "this must be a constant"),
        }
    }
}
