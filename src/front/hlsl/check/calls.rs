//! Calls of functions, intrinsics and methods.

use super::Checker;
use super::conversions::cost;
use super::expressions::promoted;
use crate::front::hlsl::intrinsics::{self, Atomic, Extent, Intrinsic, Operands, Returns, Signature};
use crate::front::hlsl::methods::{self, Form, Lookup, Method, Role};
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Diagnostic, Position, Result, fail, fault, require};
use crate::front::hlsl::tree::{Effects, ExprId, ExprKind, FunctionId, Modifiers, Storage, VariableId};
use crate::front::hlsl::types::{Numeric, ObjectKind, Scalar, Shape, Type};

impl Checker<'_> {
    pub fn call(&mut self, name: Name, mut arguments: Vec<ExprId>, at: Position) -> Result<ExprId> {
        let full = self.resolve(name);
        if self.scopes.functions(full).first().is_some_and(|&function| self.is_method(function)) {
            arguments.insert(0, self.name(word::THIS, at)?);
        }
        if let Some(function) = self.choose_overload(full, &arguments, at)? {
            return self.call_function(function, arguments, at);
        }
        let text = match self.text(name) {
            "asuint" if arguments.len() == 3 => "asuint of a double",
            text => text,
        };
        if let Some((intrinsic, signature)) = intrinsics::find(text) {
            let model = signature.model;
            require!(self.settings.model >= model, at, "'{text}' needs shader model {model}");
            self.call_intrinsic(intrinsic, signature, arguments, at)
        } else if let Some(atomic) = Atomic::named(text) {
            self.call_atomic(atomic, arguments, at)
        } else if let Some((&sampler, rest)) = arguments.split_first()
            && let Some(form) = methods::find_combined(text, rest.len())
        {
            let kind = self.program.types.object_kind(self.type_of(sampler));
            let fits = matches!((kind, form.method), (Some(ObjectKind::Sampler(declared)), Method::Combined(used, _))
                if declared.is_none_or(|declared| declared == used));
            require!(fits, at, "'{text}' cannot sample a '{}'", self.program.spell(self.type_of(sampler)));
            self.apply(form, sampler, rest, at)
        } else if matches!(text, "abort" | "errorf" | "printf")
            || (text.starts_with("Process") && text.contains("TessFactors"))
        {
            fail!(Unsupported: at, "the intrinsic '{text}' is not supported")
        } else if self.scopes.functions(full).is_empty() {
            fail!(at, "there is no function '{text}'")
        } else {
            Err(self.no_overload(full, &arguments, at))
        }
    }

    fn no_overload(&self, name: Name, arguments: &[ExprId], at: Position) -> Box<Diagnostic> {
        let types: Vec<_> = arguments.iter().map(|&argument| self.program.spell(self.type_of(argument))).collect();
        fault!(at, "no function '{}' takes ({})", self.text(name), types.join(", "))
    }

    fn is_method(&self, function: FunctionId) -> bool {
        self.program[function].parameters.first().is_some_and(|&first| self.program[first].name == word::THIS)
    }

    fn choose_overload(&mut self, name: Name, arguments: &[ExprId], at: Position) -> Result<Option<FunctionId>> {
        let (mut best, mut rival) = (None, None);
        for index in 0..self.scopes.functions(name).len() {
            let function = self.scopes.functions(name)[index];
            match (self.call_cost(function, arguments, at)?, best) {
                (None, _) => {}
                (Some(cost), Some((least, _))) if cost > least => {}
                (Some(cost), Some((least, _))) if cost == least => rival = Some(function),
                (Some(cost), _) => (best, rival) = (Some((cost, function)), None),
            }
        }
        if let Some(rival) = rival {
            let fault = fault!(at, "this call of '{}' is ambiguous", self.text(name));
            return Err(fault.with_note(self.program[rival].at, "one of the candidates"));
        }
        Ok(best.map(|(_, function)| function))
    }

    /// What the conversions for a call would lose; `None` if there are none that work.
    fn call_cost(&mut self, function: FunctionId, arguments: &[ExprId], at: Position) -> Result<Option<[u32; 5]>> {
        self.spend(self.program[function].parameters.len(), at)?;
        let parameters = &self.program[function].parameters;
        let has_default = |&parameter: &VariableId| self.program[parameter].initializer.is_some();
        if !parameters.get(arguments.len()..).is_some_and(|rest| rest.iter().all(has_default)) {
            return Ok(None);
        }
        let mut total = [0; 5];
        for (index, &argument) in arguments.iter().enumerate() {
            let parameter = &self.program[self.program[function].parameters[index]];
            let (from, to, is_out) = (self.type_of(argument), parameter.ty, parameter.modifiers.has(Modifiers::OUT));
            if !self.converts(from, to, at)? || (is_out && !self.converts(to, from, at)?) {
                return Ok(None);
            }
            let each = match (from, to) {
                (Type::Numeric(from), Type::Numeric(to)) => cost(from, to),
                _ => [0, 0, 0, (!self.program.types.same(from, to)).into(), 0],
            };
            total = std::array::from_fn(|i| total[i] + each[i]);
        }
        Ok(Some(total))
    }

    fn call_function(&mut self, function: FunctionId, mut arguments: Vec<ExprId>, at: Position) -> Result<ExprId> {
        for index in 0..self.program[function].parameters.len() {
            let parameter = &self.program[self.program[function].parameters[index]];
            match arguments.get_mut(index) {
                None => arguments.extend(parameter.initializer),
                Some(argument) if parameter.modifiers.has(Modifiers::OUT) => self.write_to(*argument, true)?,
                Some(argument) => *argument = self.convert(*argument, parameter.ty)?,
            }
        }
        let effects = self.program[function].effects;
        if effects.has(Effects::EARLY_CALL) && self.is_method(function) {
            // A loop around the call must know now what may be written.
            self.program.assignments.extend(self.program.variable_of(arguments[0]));
            self.early_calls.push((function, arguments[0]));
        }
        self.effects |= effects.without(Effects::EXIT) | Effects::CALL;
        Ok(self.add(ExprKind::Call(function, arguments), self.program[function].result, at))
    }

    /// Once all bodies are known, records the writes of methods that were called before theirs was.
    pub fn settle_early_calls(&mut self) -> Result<()> {
        loop {
            let program = &self.program;
            let writes = |call: &mut (FunctionId, ExprId)| program[program[call.0].parameters[0]].is_assigned;
            let writing: Vec<_> = self.early_calls.extract_if(.., writes).collect();
            let Some(&(_, first)) = writing.first() else { return Ok(()) };
            self.spend(self.early_calls.len(), self.program[first].at)?;
            for (method, object) in writing {
                let this = self.program[method].parameters[0];
                self.program.variables[this.0 as usize].modifiers |= Modifiers::OUT;
                self.write_to(object, true)?;
            }
        }
    }

    pub fn call_method(
        &mut self,
        object: ExprId,
        name: Name,
        mut arguments: Vec<ExprId>,
        at: Position,
    ) -> Result<ExprId> {
        let ty = self.type_of(object);
        if let Some(found) = self.program.types.as_object(ty)
            && let Some(form) = methods::find(found, self.text(name), arguments.len())
        {
            return self.apply(form, object, &arguments, at);
        }
        let owner = self.program.spell(ty);
        let full = self.program.names.find(&format!("{owner}::{}", self.text(name))).unwrap_or(word::EMPTY);
        let Some(&first) = self.scopes.functions(full).first() else {
            fail!(at, "'{owner}' has no method '{}'", self.text(name));
        };
        if self.is_method(first) {
            arguments.insert(0, object);
        }
        let function = self.choose_overload(full, &arguments, at)?;
        let function = function.ok_or_else(|| self.no_overload(full, &arguments, at))?;
        self.call_function(function, arguments, at)
    }

    fn apply(&mut self, form: Form, object: ExprId, arguments: &[ExprId], at: Position) -> Result<ExprId> {
        let (least, most, given) = (form.required, form.parameters.len(), arguments.len());
        require!(given >= least, at, "expected at least {least} arguments, not {given}");
        require!(given <= most, at, "expected at most {most} arguments, not {given}");
        let is_signed = match form.method {
            Method::Interlocked(Atomic::Min | Atomic::Max) => self.compares_signed(arguments[1])?,
            _ => false,
        };
        let parameters = &form.parameters[..given];
        let has = |role| parameters.iter().any(|&(other, _)| other == role);
        let mut operands = Vec::with_capacity(given);
        for (&(role, ty), &argument) in parameters.iter().zip(arguments) {
            operands.push(match role {
                Role::Sampler => {
                    let fits = match self.program.types.object_kind(self.type_of(argument)) {
                        Some(ObjectKind::Sampler(_)) => !has(Role::Reference),
                        Some(ObjectKind::ComparisonSampler) => {
                            has(Role::Reference) || matches!(form.method, Method::LevelOfDetail { .. })
                        }
                        _ => false,
                    };
                    let wanted = if has(Role::Reference) { "SamplerComparisonState" } else { "SamplerState" };
                    require!(fits, self.program[argument].at, "expected a {wanted}");
                    (role, argument)
                }
                Role::Status | Role::Output => (role, self.output(argument, ty)?),
                Role::Value if is_signed => (role, self.convert(argument, Scalar::Int.into())?),
                _ => (role, self.convert(argument, ty)?),
            });
        }
        self.effects |= match form.method {
            _ if has(Role::Level) || has(Role::GradientX) => Effects::default(),
            Method::Combined(_, Lookup::Level) | Method::SampleCmpLevelZero | Method::Gather(_) => Effects::default(),
            Method::Load | Method::Dimensions { .. } => Effects::default(),
            Method::Sample | Method::Combined(..) | Method::LevelOfDetail { .. } => Effects::GRADIENT,
            _ => Effects::MEMORY,
        };
        Ok(self.add(ExprKind::Method(form.method, object, operands), form.result, at))
    }

    /// A raw buffer has no type, so the value decides whether a minimum or a maximum is signed.
    fn compares_signed(&self, value: ExprId) -> Result<bool> {
        Ok(match self.program[value].kind {
            ExprKind::Literal(number) => number < 0.0,
            _ => !matches!(self.numeric(value)?.scalar.storage(), Scalar::Uint | Scalar::Bool),
        })
    }

    /// An argument that receives a `ty`.
    fn output(&mut self, argument: ExprId, ty: Type) -> Result<ExprId> {
        self.write_to(argument, true)?;
        self.require_conversion(ty, self.type_of(argument), self.program[argument].at)?;
        Ok(argument)
    }

    fn call_atomic(&mut self, atomic: Atomic, mut arguments: Vec<ExprId>, at: Position) -> Result<ExprId> {
        let inputs = 1 + atomic.operands();
        let least = inputs + usize::from(matches!(atomic, Atomic::Exchange | Atomic::CompareExchange));
        let most = inputs + usize::from(atomic != Atomic::CompareStore);
        require!((least..=most).contains(&arguments.len()), at, "expected {most} arguments, not {}", arguments.len());
        require!(self.settings.model.major >= 5, at, "atomic operations need shader model 5.0");
        let target = self.numeric(arguments[0])?;
        let is_integer = matches!(target.scalar, Scalar::Int | Scalar::Uint);
        let fits = is_integer || (atomic == Atomic::Exchange && target.scalar == Scalar::Float);
        require!(fits && target.shape == Shape::Scalar, at, "the destination must be an int or a uint");
        let variable = self.program.variable_of(arguments[0]);
        let is_shared = variable.is_none_or(|variable| self.program[variable].storage == Storage::GroupShared);
        require!(is_shared, at, "the destination must be in a UAV or in groupshared memory");
        self.write_to(arguments[0], false)?;
        for (index, argument) in arguments.iter_mut().enumerate().skip(1) {
            // As in FXC, a float becomes an int for a minimum or a maximum, and otherwise a uint.
            let scalar = match atomic {
                _ if !is_integer => target.scalar,
                Atomic::Min | Atomic::Max => Scalar::Int,
                _ => Scalar::Uint,
            };
            *argument = match index < inputs {
                true => self.convert(*argument, scalar.into())?,
                false => self.output(*argument, target.into())?,
            };
        }
        Ok(self.add(ExprKind::Intrinsic(Intrinsic::Interlocked(atomic), arguments), Type::Void, at))
    }

    fn call_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        signature: Signature,
        mut arguments: Vec<ExprId>,
        at: Position,
    ) -> Result<ExprId> {
        let wanted = signature.inputs + signature.outputs;
        require!(arguments.len() == wanted, at, "expected {wanted} arguments, not {}", arguments.len());
        let (inputs, outputs) = arguments.split_at_mut(signature.inputs);
        let scalar = match (signature.operands, self.common_scalar(inputs)?) {
            _ if inputs.is_empty() => Scalar::Uint,
            (Operands::Of(scalar), _) => scalar,
            (Operands::Floats, Scalar::Double) => Scalar::Float,
            (Operands::Floats | Operands::Reals, common) if common.is_float() => common,
            (Operands::Floats | Operands::Reals, _) => Scalar::Float,
            (Operands::Numbers, common) if intrinsic == Intrinsic::Transpose => common,
            (Operands::Numbers, common) => promoted(common),
            (Operands::Integers, common) if common.is_integer() => common,
            (Operands::Integers, _) => Scalar::Uint,
            (Operands::Bits, Scalar::Bool | Scalar::Double) => fail!(at, "only 32-bit numbers can be reinterpreted"),
            (Operands::Bits, common) => common,
        };
        let ty = if signature.extent == Extent::Special {
            self.shape_special(intrinsic, scalar, inputs, at)?
        } else {
            let ty = self.shape(signature.extent, inputs, at)?.with(scalar);
            for input in inputs {
                *input = self.convert(*input, ty.into())?;
            }
            ty
        };
        for &mut output in outputs {
            self.output(output, ty.into())?;
        }
        use Intrinsic::*;
        let result = match signature.returns {
            Returns::Same => ty.into(),
            Returns::Each(scalar) => ty.with(scalar).into(),
            Returns::One => scalar.into(),
            Returns::Wide(scalar, width) => Numeric::wide(scalar, width).into(),
            Returns::Void => Type::Void,
        };
        if matches!(intrinsic, Ddx | Ddy | DdxCoarse | DdyCoarse | DdxFine | DdyFine | Fwidth) {
            self.effects |= Effects::GRADIENT;
        } else if signature.inputs == 0 || intrinsic == Clip {
            self.effects |= Effects::MEMORY;
        }
        Ok(self.add(ExprKind::Intrinsic(intrinsic, arguments), result, at))
    }

    fn shape(&self, extent: Extent, inputs: &[ExprId], at: Position) -> Result<Numeric> {
        for &input in inputs.iter().filter(|_| extent != Extent::Any) {
            let given = self.numeric(input)?;
            let fits = match extent {
                Extent::Exactly(1) => given.shape == Shape::Scalar,
                Extent::Exactly(width) => {
                    given.shape == Shape::Scalar || (given.shape == Shape::Vector && given.columns >= width)
                }
                _ => given.shape != Shape::Matrix,
            };
            require!(
                fits,
                self.program[input].at,
                "this function does not take a '{}'",
                self.program.spell(given.into())
            );
        }
        match extent {
            Extent::Exactly(width) => Ok(Numeric::wide(Scalar::Float, width)),
            _ => self.smallest_shape(inputs, at),
        }
    }

    /// Unlike an operator, an intrinsic cuts each dimension by itself, and does not mix vectors with matrices.
    fn smallest_shape(&self, inputs: &[ExprId], at: Position) -> Result<Numeric> {
        inputs.iter().try_fold(Numeric::scalar(Scalar::Float), |common, &input| {
            let next = self.numeric(input)?;
            Ok(match (common.shape, next.shape) {
                (Shape::Scalar, _) => next,
                (_, Shape::Scalar) => common,
                (a, b) if a == b => {
                    Numeric { rows: common.rows.min(next.rows), columns: common.columns.min(next.columns), ..common }
                }
                _ => fail!(at, "this function cannot mix vectors and matrices"),
            })
        })
    }

    /// Converts the inputs of an intrinsic whose shapes follow a rule of their own, and gives the result's.
    fn shape_special(
        &mut self,
        intrinsic: Intrinsic,
        scalar: Scalar,
        inputs: &mut [ExprId],
        at: Position,
    ) -> Result<Numeric> {
        let first = self.numeric(inputs[0])?.with(scalar);
        let (types, result) = match intrinsic {
            Intrinsic::Mul => {
                let (a, b, result) = product_shapes(first, self.numeric(inputs[1])?.with(scalar));
                ([a, b, b], result)
            }
            Intrinsic::Transpose | Intrinsic::Determinant if first.shape == Shape::Vector => {
                fail!(at, "expected a matrix")
            }
            Intrinsic::Transpose => ([first; 3], Numeric { rows: first.columns, columns: first.rows, ..first }),
            Intrinsic::Determinant => {
                let size = first.rows.min(first.columns);
                ([Numeric::matrix(scalar, size, size); 3], first)
            }
            Intrinsic::Refract => {
                self.shape(Extent::Vector, &inputs[2..], at)?;
                let ty = self.shape(Extent::Vector, &inputs[..2], at)?.with(scalar);
                ([ty, ty, Numeric::scalar(scalar)], ty)
            }
            Intrinsic::Msad4 => ([1, 2, 4].map(|width| Numeric::wide(scalar, width)), first),
            _ => {
                let width = if intrinsic == Intrinsic::EvaluateSnapped { 2 } else { 1 };
                ([first, Numeric::wide(Scalar::Int, width), first], first)
            }
        };
        for (input, ty) in inputs.iter_mut().zip(types) {
            *input = self.convert(*input, ty.into())?;
        }
        Ok(result)
    }
}

/// The shapes of the operands and of the result of `mul`.
fn product_shapes(a: Numeric, b: Numeric) -> (Numeric, Numeric, Numeric) {
    let scalar = a.scalar;
    let inner = a.columns.min(if b.shape == Shape::Vector { b.columns } else { b.rows });
    let (vector, left, right) =
        (Numeric::vector(scalar, inner), Numeric { columns: inner, ..a }, Numeric { rows: inner, ..b });
    match (a.shape, b.shape) {
        (Shape::Scalar, _) => (a, b, b),
        (_, Shape::Scalar) => (a, b, a),
        (Shape::Vector, Shape::Vector) => (vector, vector, Numeric::scalar(scalar)),
        (Shape::Vector, Shape::Matrix) => (vector, right, Numeric::vector(scalar, b.columns)),
        (Shape::Matrix, Shape::Vector) => (left, vector, Numeric::vector(scalar, a.rows)),
        (Shape::Matrix, Shape::Matrix) => (left, right, Numeric::matrix(scalar, a.rows, b.columns)),
    }
}
