//! Calls of intrinsics.

use super::{Lower, ir_scalar};
use crate::Stage;
use crate::front::hlsl::intrinsics::Intrinsic::{self, *};
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::ExprId;
use crate::front::hlsl::types::{Numeric, Scalar, Type};
use crate::ir::{self, Lane, Op, Value, barrier};

impl Lower<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], result: Type) -> Result<()> {
        let (inputs, outputs) = match intrinsic {
            Interlocked(atomic) => return self.interlocked(atomic, arguments),
            _ if arguments.is_empty() => return self.without_arguments(intrinsic),
            Modf | Frexp | Sincos | SplitDouble => arguments.split_at(1),
            _ => (arguments, &[][..]),
        };
        let start = self.stack.len();
        for &input in inputs {
            self.push_expression(input)?;
        }
        self.apply(intrinsic, inputs, start)?;
        let ty = self.program[inputs[0]].ty;
        let ty = ty.numeric().filter(|_| intrinsic == SplitDouble).map_or(ty, |shape| shape.with(Scalar::Uint).into());
        for &output in outputs.iter().rev() {
            self.output(output, ty)?;
        }
        self.stack.truncate(start + self.count(result));
        Ok(())
    }

    /// Replaces the inputs, which lie on the stack from `start` on, by the results.
    fn apply(&mut self, intrinsic: Intrinsic, inputs: &[ExprId], start: usize) -> Result<()> {
        let program = self.program;
        let numeric = |index: usize| program[inputs[index]].ty.numeric().unwrap_or(Numeric::scalar(Scalar::Int));
        let (shape, end) = (numeric(0), self.stack.len());
        let (scalar, held, count) = (shape.scalar, ir_scalar(shape), shape.count() as usize);
        match (intrinsic, inputs.len()) {
            (Mul, _) => return self.product(shape, numeric(1)),
            (Transpose, _) => {
                let (rows, columns) = (usize::from(shape.rows), usize::from(shape.columns));
                (0..count).for_each(|index| self.stack.push(self.stack[start + index % rows * columns + index / rows]));
            }
            (Determinant, _) => {
                let size = usize::from(shape.rows);
                let determinant = self.determinant(start, size, 0, &[0, 1, 2, 3][..size]);
                self.push(determinant);
            }
            (All | Any | Clip, _) => self.test_all(intrinsic, shape, start)?,
            (AsDouble, _) => {
                for index in start..start + count {
                    let double = self.join_double([self.stack[index], self.stack[index + count]]);
                    self.stack.push(double);
                }
            }
            (SplitDouble, _) => {
                for index in 0..2 * count {
                    let double = self.vector(start + index % count, 1, held);
                    let halves = self.b.bitcast(double, ir::Scalar::I32.x(2));
                    self.stack.push(self.b.lane(halves, index / count));
                }
            }
            (EvaluateCentroid | EvaluateAtCentroid | EvaluateAtSample | EvaluateSnapped, _) => {
                self.evaluate_attribute(intrinsic, start, count)?;
            }
            (Dot | Length | Noise | Distance | Normalize | Reflect | FaceForward | Refract | Cross | Dst | Lit, _)
            | (Msad4 | TargetSamplePosition | NonUniform, _) => {
                let mut operands = [Value::NONE; 3];
                for index in (0..inputs.len()).rev() {
                    operands[index] = self.pop(numeric(index).into());
                }
                let value = self.of_vectors(intrinsic, operands)?;
                self.push(value);
                return Ok(());
            }
            (Modf | Frexp | Sincos, _) => {
                return self.componentwise(shape, [held], |this, [x]| Ok(this.two_of_one(intrinsic, x)));
            }
            (_, 1) => return self.componentwise(shape, [held], |this, [x]| Ok([this.of_one(intrinsic, scalar, x)?])),
            (_, 2) => {
                return self.componentwise(shape, [held; 2], |this, all| Ok([this.of_two(intrinsic, scalar, all)]));
            }
            _ => return self.componentwise(shape, [held; 3], |this, all| Ok([this.of_three(intrinsic, scalar, all)])),
        }
        self.stack.drain(start..end);
        Ok(())
    }

    fn test_all(&mut self, intrinsic: Intrinsic, shape: Numeric, start: usize) -> Result<()> {
        let (reduce, join) = if intrinsic == All { (Op::All, Op::And) } else { (Op::Any, Op::Or) };
        let (mut total, width) = (self.b.bool(intrinsic == All), usize::from(shape.columns));
        for row in 0..usize::from(shape.rows) {
            let row = self.vector(start + row * width, width, ir_scalar(shape));
            let tests = if intrinsic == Clip { self.is_negative(row) } else { row };
            let test = self.op(reduce, [tests]);
            total = self.op(join, [total, test]);
        }
        if intrinsic == Clip {
            self.require_stage(Stage::Pixel, "clip")?;
            self.b.discard(total);
        }
        self.push(total);
        Ok(())
    }

    /// `vector` times the scalar `factor`.
    fn times(&mut self, vector: Value, factor: Value) -> Value {
        let factor = self.b.splat(factor, self.b.ty(vector).width());
        self.mul(vector, factor)
    }

    fn length(&mut self, vector: Value) -> Value {
        let square = self.dot(vector, vector);
        if self.b.ty(vector).width() == 1 { self.op(Op::FAbs, [vector]) } else { self.op(Op::Sqrt, [square]) }
    }

    fn of_vectors(&mut self, intrinsic: Intrinsic, [a, b, c]: [Value; 3]) -> Result<Value> {
        Ok(match intrinsic {
            Dot => self.dot(a, b),
            Length => self.length(a),
            Distance => {
                let difference = self.sub(a, b);
                self.length(difference)
            }
            Normalize => {
                let square = self.dot(a, a);
                let factor = self.op(Op::Rsq, [square]);
                self.times(a, factor)
            }
            Reflect => {
                let dot = self.dot(a, b);
                let twice = self.add(dot, dot);
                let back = self.op(Op::FNeg, [twice]);
                let back = self.times(b, back);
                self.add(a, back)
            }
            FaceForward => {
                let dot = self.dot(b, c);
                let (faces, negated) = (self.is_negative(dot), self.op(Op::FNeg, [a]));
                self.b.select(faces, a, negated)
            }
            Refract => self.refract(a, b, c),
            Cross => {
                let [first, second] = [[[1, 2, 0], [2, 0, 1]], [[2, 0, 1], [1, 2, 0]]].map(|[left, right]| {
                    let (left, right) = (self.b.swizzle(a, &left), self.b.swizzle(b, &right));
                    self.mul(left, right)
                });
                let negated = self.op(Op::FNeg, [second]);
                self.add(negated, first)
            }
            Dst => {
                let (scalar, product) = (self.b.ty(a).scalar(), self.mul(a, b));
                let one = self.number(scalar.x(1), 1.0);
                let lanes = [self.b.lane(one, 0), self.b.lane(product, 1), self.b.lane(a, 2), self.b.lane(b, 3)];
                self.b.gather(&lanes, scalar)
            }
            Lit => {
                let (zero, one) = (self.b.f32(0.0), self.b.f32(1.0));
                let (diffuse, shine) = (self.op(Op::FMax, [a, zero]), self.power(b, c));
                let tests = [a, b].map(|dot| self.is_negative(dot));
                let is_dark = self.op(Op::Or, tests);
                let specular = self.b.select(is_dark, zero, shine);
                self.b.construct(&[one, diffuse, specular, one])
            }
            Msad4 => {
                let (low, high) = (self.b.swizzle(b, &[0; 4]), self.b.swizzle(b, &[1; 4]));
                let shifts = [[0, 8, 16, 24], [31, 23, 15, 7]].map(|counts| self.b.constants(ir::Scalar::I32, &counts));
                let (low, high) = (self.op(Op::UShr, [low, shifts[0]]), self.op(Op::Shl, [high, shifts[1]]));
                let high = self.b.op_imm(Op::Shl, high, 1);
                let (reference, windows) = (self.b.splat(a, 4), self.op(Op::Or, [low, high]));
                self.op(Op::Msad, [reference, windows, c])
            }
            TargetSamplePosition => self.sample_position(Value::NONE, a)?,
            NonUniform => {
                self.objects.non_uniform.insert(a);
                a
            }
            _ => fail!(Unsupported: self.at, "noise is only for texture shaders, which are not supported"),
        })
    }

    fn refract(&mut self, ray: Value, normal: Value, index: Value) -> Value {
        let cosine = self.dot(ray, normal);
        let (cosine_squared, index_squared) = (self.mul(cosine, cosine), self.mul(index, index));
        let sine_squared = self.subtract_from(1.0, cosine_squared);
        let bent = self.mul(index_squared, sine_squared);
        let rest = self.subtract_from(1.0, bent);
        let root = self.op(Op::Sqrt, [rest]);
        let along = self.mad(index, cosine, root);
        let (ray, normal) = (self.times(ray, index), self.times(normal, along));
        let (refracted, is_total, zero) = (self.sub(ray, normal), self.is_negative(rest), self.like(ray, 0.0));
        self.b.select(is_total, zero, refracted)
    }

    pub(super) fn sample_position(&mut self, texture: Value, sample: Value) -> Result<Value> {
        self.require_model(4, 1, "a sample's position")?;
        let count = self.b.emit(Op::SampleCount, ir::Type::I32, 0, [texture]);
        Ok(self.b.emit(Op::SamplePosition, ir::Scalar::F32.x(2), 0, [count, sample]))
    }

    fn evaluate_attribute(&mut self, intrinsic: Intrinsic, start: usize, count: usize) -> Result<()> {
        self.require_stage(Stage::Pixel, "evaluating an attribute")?;
        let (op, operand) = match intrinsic {
            EvaluateAtSample => (Op::EvalSample, self.vector(start + count, 1, ir::Scalar::I32)),
            EvaluateSnapped => {
                // Sixteenths of a pixel, in four bits with a sign.
                let steps = self.vector(start + count, 2, ir::Scalar::I32);
                let raised = self.b.op_imm(Op::Shl, steps, 28);
                let steps = self.b.op_imm(Op::SShr, raised, 28);
                let steps = self.convert_value(steps, Scalar::Int, Scalar::Float);
                let step = self.like(steps, 1.0 / 16.0);
                (Op::EvalOffset, self.op(Op::FMul, [steps, step]))
            }
            _ => (Op::EvalCentroid, Value::NONE),
        };
        for index in start..start + count {
            let value = self.evaluate_lane(op, operand, self.stack[index])?;
            self.push(value);
        }
        Ok(())
    }

    /// `lane` is an input, or a choice among inputs that an index has made.
    fn evaluate_lane(&mut self, op: Op, operand: Value, lane: Lane) -> Result<Value> {
        self.spend(1)?;
        let ir::Inst { op: source, ty, imm, args, .. } = self.b.module[lane.value()];
        if source == Op::Select {
            let [test, a, b] = [0, 1, 2].map(|index| self.b.lane(args[index], lane.component()));
            let [a, b] = [a, b].map(|lane| self.nested(|this| this.evaluate_lane(op, operand, lane)));
            let test = self.b.scalar(test, ir::Scalar::Bool);
            return Ok(self.b.select(test, a?, b?));
        }
        let is_input =
            source == Op::LoadInput && ty.scalar().is_float() && self.b.port(ir::PortId(imm)).builtin.is_none();
        require!(is_input, self.at, "only an interpolated input of the shader can be evaluated");
        let value = self.b.emit(op, ty, imm, [operand]);
        Ok(self.b.extract(value, lane.component()))
    }

    fn without_arguments(&mut self, intrinsic: Intrinsic) -> Result<()> {
        let bits = match intrinsic {
            TargetSampleCount => {
                self.require_stage(Stage::Pixel, "GetRenderTargetSampleCount")?;
                let count = self.b.emit(Op::SampleCount, ir::Type::I32, 0, []);
                self.push(count);
                return Ok(());
            }
            AllBarrier => barrier::SHARED | barrier::UAV_DEVICE,
            AllBarrierSync => barrier::SHARED | barrier::UAV_DEVICE | barrier::THREADS,
            DeviceBarrier => barrier::UAV_DEVICE,
            DeviceBarrierSync => barrier::UAV_DEVICE | barrier::THREADS,
            GroupBarrier => barrier::SHARED,
            _ => barrier::SHARED | barrier::THREADS,
        };
        if bits != barrier::UAV_DEVICE {
            self.require_stage(Stage::Compute, "this barrier")?;
        }
        self.b.emit(Op::Barrier, ir::Type::VOID, bits, []);
        Ok(())
    }
}
