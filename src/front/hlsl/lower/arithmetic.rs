//! Operators, and products of vectors and matrices.

use super::{Lower, ir_scalar};
use crate::front::hlsl::source::{Result, fail};
use crate::front::hlsl::tree::{BinaryOp, ExprId, UnaryOp};
use crate::front::hlsl::types::{Numeric, Scalar, Shape, Type};
use crate::ir::{self, Flags, Lane, Op, Value};

/// Some lanes of the stack, evenly spaced: a row or a column.
#[derive(Clone, Copy)]
struct Line {
    start: usize,
    step: usize,
    width: usize,
}

impl Line {
    fn places(self) -> impl Iterator<Item = usize> {
        (0..self.width).map(move |index| self.start + index * self.step)
    }
}

/// The float, signed or unsigned one of `ops`.
pub(super) fn for_scalar(scalar: Scalar, [float, signed, unsigned]: [Op; 3]) -> Op {
    match scalar.storage() {
        Scalar::Float | Scalar::Double => float,
        Scalar::Int => signed,
        _ => unsigned,
    }
}

impl Lower<'_> {
    fn line(&mut self, line: Line, scalar: ir::Scalar) -> Value {
        let mut lanes = [Lane::ZERO; 4];
        for (lane, place) in lanes.iter_mut().zip(line.places()) {
            *lane = self.stack[place];
        }
        self.b.gather(&lanes[..line.width], scalar)
    }

    /// Whether a line is part of one vector, so that it costs no moves.
    fn is_whole(&self, line: Line) -> bool {
        line.places().all(|place| self.stack[place].value() == self.stack[line.start].value())
    }

    /// Replaces `N` operands of this shape on the stack by `M` results, which `compute` makes a vector at a time.
    pub(super) fn componentwise<const N: usize, const M: usize>(
        &mut self,
        shape: Numeric,
        scalars: [ir::Scalar; N],
        mut compute: impl FnMut(&mut Self, [Value; N]) -> Result<[Value; M]>,
    ) -> Result<()> {
        let (rows, columns, count) = (usize::from(shape.rows), usize::from(shape.columns), shape.count() as usize);
        let start = self.stack.len() - N * count;
        let by_column = rows > 1 && self.is_whole(Line { start, step: columns, width: rows });
        let (lines, distance, step, width) =
            if by_column { (columns, 1, columns, rows) } else { (rows, columns, 1, columns) };
        self.stack.resize(start + N.max(M) * count, Lane::ZERO);
        for index in 0..lines {
            let line = |operand: usize| Line { start: start + operand * count + index * distance, step, width };
            let operands = std::array::from_fn(|operand| self.line(line(operand), scalars[operand]));
            for (result, value) in compute(self, operands)?.into_iter().enumerate() {
                for (component, place) in line(result).places().enumerate() {
                    self.stack[place] = self.b.lane(value, component);
                }
            }
        }
        self.stack.truncate(start + M * count);
        Ok(())
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId) -> Result<()> {
        self.push_expression(operand)?;
        let Some(shape) = self.program[operand].ty.numeric() else { return Ok(()) };
        let op = if op == UnaryOp::Negate { for_scalar(shape.scalar, [Op::FNeg, Op::INeg, Op::INeg]) } else { Op::Not };
        self.componentwise(shape, [ir_scalar(shape)], |this, [a]| Ok([this.op(op, [a])]))
    }

    /// Combines the two values of type `ty` on the stack.
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Type) -> Result<()> {
        let Some(shape) = ty.numeric() else { return Ok(()) };
        self.componentwise(shape, [ir_scalar(ty); 2], |this, [a, b]| Ok([this.operate(op, shape.scalar, a, b)?]))
    }

    fn operate(&mut self, op: BinaryOp, scalar: Scalar, a: Value, b: Value) -> Result<Value> {
        use Op::*;
        let pick = |ops| for_scalar(scalar, ops);
        let (less, at_least) = (pick([FLt, SLt, ULt]), pick([FGe, SGe, UGe]));
        if op.is_bitwise() && scalar != Scalar::Bool && !(self.b.module.is_constant(a) && self.b.module.is_constant(b))
        {
            self.require_model(4, 0, "a bitwise operator")?;
        }
        let (op, operands) = match op {
            BinaryOp::Add => return Ok(self.add(a, b)),
            BinaryOp::Multiply => return Ok(self.mul(a, b)),
            BinaryOp::Subtract => return Ok(self.sub(a, b)),
            BinaryOp::Divide | BinaryOp::Remainder => return self.divide(op, scalar, a, b),
            BinaryOp::ShiftLeft => (Shl, [a, b]),
            BinaryOp::ShiftRight => (pick([SShr, SShr, UShr]), [a, b]),
            BinaryOp::Less => (less, [a, b]),
            BinaryOp::Greater => (less, [b, a]),
            BinaryOp::GreaterOrEqual => (at_least, [a, b]),
            BinaryOp::LessOrEqual => (at_least, [b, a]),
            BinaryOp::Equal => (pick([FEq, IEq, IEq]), [a, b]),
            BinaryOp::NotEqual => (pick([FNe, INe, INe]), [a, b]),
            BinaryOp::BitAnd | BinaryOp::And => (And, [a, b]),
            BinaryOp::BitOr | BinaryOp::Or => (Or, [a, b]),
            BinaryOp::BitXor => (Xor, [a, b]),
        };
        Ok(self.op(op, operands))
    }

    fn divide(&mut self, op: BinaryOp, scalar: Scalar, a: Value, b: Value) -> Result<Value> {
        let divisor = self.b.module.constants(b);
        let by_zero = divisor.is_some_and(|parts| parts[..self.b.ty(b).width()].contains(&0));
        // Direct3D 9 has no literal for an infinity.
        if by_zero && (!scalar.is_float() || (self.settings.is_d3d9() && self.b.module.is_constant(a))) {
            fail!(self.at, "this divides by zero");
        }
        let power = self.b.module.uniform_constant(b).filter(|divisor| divisor.is_power_of_two());
        Ok(match (op, power) {
            (BinaryOp::Divide, Some(power)) if scalar.storage() == Scalar::Uint && !self.settings.is_d3d9() => {
                self.b.op_imm(Op::UShr, a, power.ilog2().into())
            }
            (BinaryOp::Divide, _) => self.op(for_scalar(scalar, [Op::FDiv, Op::SDiv, Op::UDiv]), [a, b]),
            // The builder would make a mask of an unsigned remainder, and Direct3D 9 has no bits.
            _ if self.settings.is_d3d9() => self.op(for_scalar(scalar, [Op::FRem, Op::SRem, Op::SRem]), [a, b]),
            _ => self.op(for_scalar(scalar, [Op::FRem, Op::SRem, Op::URem]), [a, b]),
        })
    }

    fn is_float(&self, value: Value) -> bool {
        self.b.ty(value).scalar().is_float()
    }

    /// Whether `value` is the constant `number`, and arithmetic with it may be simplified.
    fn is_just(&self, value: Value, number: f32) -> bool {
        self.b.ty(value).scalar() == ir::Scalar::F32
            && self.b.module.uniform_constant(value) == Some(number.to_bits().into())
            && !self.b.flags.contains(Flags::PRECISE)
    }

    /// The factors of `value`, if it is a product that may be fused with a sum.
    fn factors(&self, value: Value) -> Option<[Value; 2]> {
        let inst = &self.b.module[value];
        let may_fuse =
            inst.op == Op::FMul && inst.ty.scalar() == ir::Scalar::F32 && !inst.flags.contains(Flags::PRECISE);
        may_fuse.then(|| [inst.args[0], inst.args[1]])
    }

    pub(super) fn add(&mut self, a: Value, b: Value) -> Value {
        match (self.factors(a), self.factors(b)) {
            _ if !self.is_float(a) => self.op(Op::IAdd, [a, b]),
            _ if self.is_just(a, 0.0) => b,
            _ if self.is_just(b, 0.0) => a,
            (_, Some([x, y])) => self.op(Op::FMad, [x, y, a]),
            (Some([x, y]), _) => self.op(Op::FMad, [x, y, b]),
            _ => self.op(Op::FAdd, [a, b]),
        }
    }

    pub(super) fn sub(&mut self, a: Value, b: Value) -> Value {
        match (self.factors(a), self.factors(b)) {
            _ if !self.is_float(a) => self.op(Op::ISub, [a, b]),
            (Some([x, y]), None) => {
                let negated = self.op(Op::FNeg, [b]);
                self.op(Op::FMad, [x, y, negated])
            }
            _ => self.op(Op::FSub, [a, b]),
        }
    }

    pub(super) fn mul(&mut self, a: Value, b: Value) -> Value {
        if self.is_just(a, 1.0) || self.is_just(b, 0.0) {
            b
        } else if self.is_just(b, 1.0) || self.is_just(a, 0.0) {
            a
        } else {
            self.op(if self.is_float(a) { Op::FMul } else { Op::IMul }, [a, b])
        }
    }

    pub(super) fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.mul(a, b);
        self.add(c, product)
    }

    pub(super) fn dot(&mut self, a: Value, b: Value) -> Value {
        let is_constant = self.b.module.is_constant(a) && self.b.module.is_constant(b);
        if self.b.ty(a).scalar() == ir::Scalar::F32 && !is_constant {
            return self.op(Op::Dot, [a, b]);
        }
        let products = self.mul(a, b);
        (1..self.b.ty(a).width()).fold(self.b.extract(products, 0), |sum, index| {
            let next = self.b.extract(products, index);
            self.add(sum, next)
        })
    }

    /// `mul` of the two values on the stack.
    pub(super) fn product(&mut self, a: Numeric, b: Numeric) -> Result<()> {
        let (start, second) =
            (self.stack.len() - (a.count() + b.count()) as usize, self.stack.len() - b.count() as usize);
        if a.shape == Shape::Scalar || b.shape == Shape::Scalar {
            let (shape, factor) = if a.shape == Shape::Scalar { (b, start) } else { (a, second) };
            let factor = self.stack.remove(factor);
            self.stack.resize(start + 2 * shape.count() as usize, factor);
            return self.binary(BinaryOp::Multiply, shape.into());
        }

        let (rows, inner, scalar) = (usize::from(a.rows), usize::from(a.columns), ir_scalar(a));
        let (columns, end) = (b.count() as usize / inner, self.stack.len());
        let left_row = |row| Line { start: start + row * inner, step: 1, width: inner };
        let left_column = |column| Line { start: start + column, step: inner, width: rows };
        let right_row = |row| Line { start: second + row * columns, step: 1, width: columns };
        let right_column = |column| Line { start: second + column, step: columns, width: inner };
        // Take the form that reads the matrices as they lie in registers.
        if columns == 1 && rows > 1 && self.is_whole(left_column(0)) {
            let sum = self.weighted_sum(right_column(0), left_column, scalar);
            self.push(sum);
        } else {
            for row in 0..rows {
                if columns > 1 && !self.is_whole(right_column(0)) {
                    let sum = self.weighted_sum(left_row(row), right_row, scalar);
                    self.push(sum);
                    continue;
                }
                let left = self.line(left_row(row), scalar);
                for column in 0..columns {
                    let right = self.line(right_column(column), scalar);
                    let dot = self.dot(left, right);
                    self.push(dot);
                }
            }
        }
        self.stack.drain(start..end);
        Ok(())
    }

    fn weighted_sum(&mut self, weights: Line, term: impl Fn(usize) -> Line, scalar: ir::Scalar) -> Value {
        let mut sum = Value::NONE;
        for (index, start) in weights.places().enumerate() {
            let weight = self.line(Line { start, step: 0, width: term(index).width }, scalar);
            let term = self.line(term(index), scalar);
            sum = if index == 0 { self.mul(weight, term) } else { self.mad(weight, term, sum) };
        }
        sum
    }

    /// The determinant of what these rows and columns leave of the square matrix at `start`.
    pub(super) fn determinant(&mut self, start: usize, size: usize, row: usize, columns: &[usize]) -> Value {
        let mut sum = Value::NONE;
        for (index, &column) in columns.iter().enumerate() {
            let mut term = self.vector(start + row * size + column, 1, ir::Scalar::F32);
            if columns.len() > 1 {
                let minor =
                    self.determinant(start, size, row + 1, &[&columns[..index], &columns[index + 1..]].concat());
                term = self.mul(term, minor);
            }
            sum = match index {
                0 => term,
                2 => self.add(sum, term),
                _ => self.sub(sum, term),
            };
        }
        sum
    }
}
