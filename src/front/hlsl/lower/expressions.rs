//! Expressions and conversions.

use super::places::{Place, Root};
use super::{Lower, ir_scalar};
use crate::front::hlsl::source::{Result, require};
use crate::front::hlsl::tree::{BinaryOp, Expr, ExprId, ExprKind};
use crate::front::hlsl::types::{Numeric, Scalar, Shape, Type};
use crate::ir::{self, Lane, Op, Value};

impl<'a> Lower<'a> {
    /// Puts the components of `expression` on the stack.
    pub(super) fn push_expression(&mut self, expression: ExprId) -> Result<()> {
        let Expr { ty, at, .. } = self.program[expression];
        let outer = std::mem::replace(&mut self.at, at);
        self.spend(1 + self.count(ty))?;
        self.nested(|this| this.evaluate(expression))?;
        self.at = outer;
        Ok(())
    }

    fn evaluate(&mut self, expression: ExprId) -> Result<()> {
        let program = self.program;
        let (Expr { kind, ty, .. }, start) = (&program[expression], self.stack.len());
        match *kind {
            ExprKind::Literal(value) => self.push_literal(value, *ty),
            ExprKind::String(_) | ExprKind::Nothing => self.stack.resize(start + self.count(*ty), Lane::ZERO),
            ExprKind::Variable(_)
            | ExprKind::Field(..)
            | ExprKind::Swizzle(..)
            | ExprKind::Index(..)
            | ExprKind::Contents { .. } => {
                return self.push_place(expression);
            }
            ExprKind::Convert(inner) => {
                self.push_expression(inner)?;
                self.convert(program[inner].ty, *ty);
            }
            ExprKind::Construct(ref parts) => return self.construct(parts, *ty),
            ExprKind::Unary(op, operand) => return self.unary(op, operand),
            ExprKind::Binary(op, left, right) => {
                self.push_expression(left)?;
                self.push_expression(right)?;
                return self.binary(op, program[left].ty);
            }
            ExprKind::Select(operands) => return self.select(operands),
            ExprKind::Assign { target, value } => {
                self.push_expression(value)?;
                return self.assign(target);
            }
            ExprKind::Update { target, op, operand, yields_old } => {
                return self.update(target, op, operand, yields_old);
            }
            ExprKind::Comma(first, second) => {
                self.push_expression(first)?;
                self.stack.truncate(start);
                return self.push_expression(second);
            }
            ExprKind::Call(function, ref arguments) => return self.call(function, arguments),
            ExprKind::Intrinsic(intrinsic, ref arguments) => return self.intrinsic(intrinsic, arguments, *ty),
            ExprKind::Method(method, object, ref arguments) => return self.method(method, object, arguments, *ty),
        }
        Ok(())
    }

    /// The constant with `value` in each component.
    pub(super) fn number(&mut self, ty: ir::Type, value: f64) -> Value {
        let bits = match ty.scalar() {
            ir::Scalar::F32 => (value as f32).to_bits().into(),
            ir::Scalar::F64 => value.to_bits(),
            _ => value as i64 as u64,
        };
        self.b.constant(ty, bits)
    }

    fn push_literal(&mut self, value: f64, ty: Type) {
        let constant = self.number(ir_scalar(ty).x(1), value);
        self.stack.resize(self.stack.len() + self.count(ty), self.b.lane(constant, 0));
    }

    fn construct(&mut self, parts: &[ExprId], ty: Type) -> Result<()> {
        let (program, start) = (self.program, self.stack.len());
        for &part in parts {
            self.push_expression(part)?;
        }
        let given = parts.iter().flat_map(|&part| program.types.components(program[part].ty));
        let is_alike =
            |part: &ExprId| program[*part].ty.numeric().zip(ty.numeric()).is_some_and(|(a, b)| a.scalar == b.scalar);
        if !parts.iter().all(is_alike) {
            self.convert_each(start, given, program.types.components(ty));
        }
        Ok(())
    }

    fn select(&mut self, operands: [ExprId; 3]) -> Result<()> {
        let start = self.stack.len();
        for operand in operands {
            self.push_expression(operand)?;
        }
        let ty = self.program[operands[1]].ty;
        let (tests, count) = (self.count(self.program[operands[0]].ty), self.count(ty));
        if let Some(numeric) = ty.numeric().filter(|_| tests > 1) {
            let scalars = [ir::Scalar::Bool, ir_scalar(ty), ir_scalar(ty)];
            return self.componentwise(numeric, scalars, |this, [test, a, b]| Ok([this.b.select(test, a, b)]));
        }
        let test = self.b.scalar(self.stack[start], ir::Scalar::Bool);
        self.choose(test, ty);
        self.stack.remove(self.stack.len() - count - 1);
        Ok(())
    }

    /// Replaces the two values of type `ty` on the stack by the first if `test` holds, else by the second.
    pub(super) fn choose(&mut self, test: Value, ty: Type) {
        let count = self.count(ty);
        let start = self.stack.len() - 2 * count;
        for (first, width, scalar) in self.leaves(ty) {
            let (a, b) = (self.vector(start + first, width, scalar), self.vector(start + count + first, width, scalar));
            let chosen = self.b.select(test, a, b);
            self.overwrite(start + first, chosen);
        }
        self.stack.truncate(start + count);
    }

    /// The first component, the width and the scalar of each vector, matrix row and object in `ty`.
    pub(super) fn leaves(&self, ty: Type) -> impl Iterator<Item = (usize, usize, ir::Scalar)> + use<'a> {
        self.program.types.members(ty).flat_map(|member| {
            let (rows, width) =
                member.ty.numeric().map_or((1, 1), |numeric| (numeric.rows.into(), numeric.columns.into()));
            (0..rows).map(move |row| (member.start.components as usize + row * width, width, ir_scalar(member.ty)))
        })
    }

    fn overwrite(&mut self, start: usize, value: Value) {
        for component in 0..self.b.ty(value).width() {
            self.stack[start + component] = self.b.lane(value, component);
        }
    }

    fn update(&mut self, target: ExprId, op: BinaryOp, operand: ExprId, yields_old: bool) -> Result<()> {
        let (ty, common, start) = (self.program[target].ty, self.program[operand].ty, self.stack.len());
        let count = self.count(ty);
        self.push_expression(operand)?;
        let (place, old) = (self.target(target)?, self.stack.len());
        self.load(&place)?;
        self.stack.extend_from_within(old..);
        self.convert(ty, common);
        self.stack.extend_from_within(start..old);
        self.binary(op, common)?;
        self.convert(common, ty);
        self.store(&place)?;
        self.stack.truncate(old + if yields_old { count } else { 2 * count });
        self.stack.drain(start..self.stack.len() - count);
        Ok(())
    }

    /// Where a write to `target` goes, through any casts.
    pub(super) fn target(&mut self, mut target: ExprId) -> Result<Place> {
        while let ExprKind::Convert(inner) = self.program[target].kind
            && !self.program.is_view(target)
        {
            target = inner;
        }
        let place = self.place(target)?;
        require!(!matches!(place.root, Root::Stack(_)), self.at, "this cannot be written to");
        Ok(place)
    }

    /// Writes the value on the stack, which has the type of `target`, and leaves it there.
    pub(super) fn assign(&mut self, target: ExprId) -> Result<()> {
        let (program, end) = (self.program, self.stack.len());
        let count = self.count(program[target].ty);
        let place = self.target(target)?;
        self.stack.extend_from_within(end - count..end);
        self.convert(program[target].ty, place.ty);
        self.store(&place)?;
        self.stack.truncate(end);
        Ok(())
    }

    /// Takes a value of type `ty` off the stack and hands it to the argument of an `out` parameter.
    pub(super) fn output(&mut self, target: ExprId, ty: Type) -> Result<()> {
        let start = self.stack.len() - self.count(ty);
        self.convert(ty, self.program[target].ty);
        self.assign(target)?;
        self.stack.truncate(start);
        Ok(())
    }

    /// Converts the value on the stack.
    pub(super) fn convert(&mut self, from: Type, to: Type) {
        let types = &self.program.types;
        let (have, want) = (self.count(from), self.count(to));
        let start = self.stack.len() - have;
        if let (Type::Numeric(from), Type::Numeric(to)) = (from, to) {
            return self.convert_numeric(start, from, to);
        } else if types.same(from, to) {
            return;
        }
        if have == 1 {
            self.stack.resize(start + want, self.stack[start]);
        }
        self.stack.truncate(start + want);
        self.convert_each(start, types.components(from).chain(std::iter::repeat(from)), types.components(to));
    }

    fn convert_numeric(&mut self, start: usize, from: Numeric, to: Numeric) {
        let (columns, kept) = (usize::from(to.columns), from.count().min(to.count()) as usize);
        if from.shape == Shape::Matrix && to.shape == Shape::Matrix {
            for index in 0..kept {
                self.stack[start + index] =
                    self.stack[start + index / columns * usize::from(from.columns) + index % columns];
            }
        }
        self.stack.truncate(start + kept);
        if ir_scalar(from) != ir_scalar(to) {
            let width = columns.min(kept);
            for first in (start..start + kept).step_by(width) {
                self.convert_lanes(first, width, from.scalar, to.scalar);
            }
        }
        self.stack.resize(start + to.count() as usize, self.stack[start]);
    }

    /// Converts the lanes from `start` on, one by one, but neighbours of one type together.
    fn convert_each(&mut self, mut start: usize, from: impl Iterator<Item = Type>, to: impl Iterator<Item = Type>) {
        let scalar = |ty: Type| ty.numeric().map_or(Scalar::Uint, |numeric| numeric.scalar);
        let mut pairs = to.zip(from).map(|(to, from)| (scalar(from), scalar(to))).peekable();
        while let Some(pair) = pairs.next() {
            let width = 1 + (1..4).map_while(|_| pairs.next_if_eq(&pair)).count();
            if ir_scalar(pair.0) != ir_scalar(pair.1) {
                self.convert_lanes(start, width, pair.0, pair.1);
            }
            start += width;
        }
    }

    fn convert_lanes(&mut self, start: usize, width: usize, from: Scalar, to: Scalar) {
        let value = self.vector(start, width, ir_scalar(from));
        let value = self.convert_value(value, from, to);
        self.overwrite(start, value);
    }

    pub(super) fn convert_value(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let (target, ty) = (ir_scalar(to), self.b.ty(value));
        let op = match (from.storage(), to.storage()) {
            _ if ty.scalar() == target => return value,
            (_, Scalar::Bool) => return self.b.op_imm(if from.is_float() { Op::FNe } else { Op::INe }, value, 0),
            (Scalar::Bool, _) => {
                let [one, zero] = [1.0, 0.0].map(|number| self.number(ty.with(target), number));
                return self.b.select(value, one, zero);
            }
            (Scalar::Int, _) => Op::SToF,
            (Scalar::Uint, _) => Op::UToF,
            (_, Scalar::Int) => Op::FToS,
            (_, Scalar::Uint) => Op::FToU,
            _ => Op::FConvert,
        };
        self.fold_conversion(op, value, target).unwrap_or_else(|| self.b.convert(op, value, target))
    }
}
