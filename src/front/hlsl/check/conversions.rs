//! Which types convert to which, and the types that operands meet in.

use super::Checker;

use crate::front::hlsl::source::{Position, Result, fail, fault, warn};
use crate::front::hlsl::tree::{ExprId, ExprKind};
use crate::front::hlsl::types::{Numeric, Scalar, Shape, Type};

fn is_grid(numeric: Numeric) -> bool {
    numeric.rows > 1 && numeric.columns > 1
}

fn numeric_converts(from: Numeric, to: Numeric) -> bool {
    if from.count() == 1 || to.count() == 1 {
        true
    } else if from.shape == to.shape {
        from.rows >= to.rows && from.columns >= to.columns
    } else {
        from.count() == to.count() || (from.count() > to.count() && !is_grid(from) && to.rows == 1)
    }
}

/// The shape in which `a` and `b` are combined, with the scalar of either.
pub(super) fn common_shape(a: Numeric, b: Numeric) -> Option<Numeric> {
    if a.count() == 1 && (b.count() > 1 || a.shape == Shape::Scalar) {
        Some(b)
    } else if b.count() == 1 {
        Some(a)
    } else if a.shape == b.shape {
        [(a, b), (b, a)].into_iter().find(|(x, y)| x.rows <= y.rows && x.columns <= y.columns).map(|(x, _)| x)
    } else {
        let fits = a.count() == b.count() || !(is_grid(a) || is_grid(b));
        fits.then_some(if a.count() <= b.count() { a } else { b })
    }
}

/// What a conversion loses, the worst first, so that sums of these order overloads.
pub(super) fn cost(from: Numeric, to: Numeric) -> [u32; 5] {
    let class = |scalar: Scalar| (scalar.is_float(), scalar.is_integer());
    let precision = |scalar: Scalar| match scalar {
        Scalar::Min12Int | Scalar::Min16Int | Scalar::Min16Uint | Scalar::Min10Float | Scalar::Min16Float => 0,
        Scalar::Half => 1,
        Scalar::Double => 3,
        _ => 2,
    };
    [
        to.count() < from.count(),
        class(from.scalar) != class(to.scalar),
        precision(to.scalar) < precision(from.scalar),
        from.scalar != to.scalar,
        to.count() > from.count(),
    ]
    .map(u32::from)
}

impl Checker<'_> {
    pub(super) fn numeric(&self, expression: ExprId) -> Result<Numeric> {
        let (ty, at) = (self.type_of(expression), self.program[expression].at);
        ty.numeric().ok_or_else(|| fault!(at, "expected a scalar, vector or matrix, not '{}'", self.program.spell(ty)))
    }

    /// Accounts for a walk over the components of `ty`.
    pub(super) fn charge(&mut self, ty: Type, at: Position) -> Result<()> {
        self.spend(self.program.types.count(ty) as usize, at)
    }

    pub(super) fn converts(&mut self, from: Type, to: Type, at: Position) -> Result<bool> {
        Ok(match (from, to) {
            (Type::Numeric(from), Type::Numeric(to)) => numeric_converts(from, to),
            (Type::Null, Type::Object(_)) => true,
            (Type::Void, _) => false,
            _ if self.program.types.same(from, to) => true,
            (Type::Object(_), Type::Object(_)) => self.component_converts(from, to),
            (Type::Array(_) | Type::Struct(_), Type::Array(_) | Type::Struct(_)) => {
                self.charge(from, at)?;
                let types = &self.program.types;
                types.count(from) == types.count(to)
                    && types.components(from).zip(types.components(to)).all(|(a, b)| types.same(a, b))
            }
            _ => false,
        })
    }

    pub(super) fn component_converts(&self, from: Type, to: Type) -> bool {
        use crate::front::hlsl::types::ObjectKind::Sampler;
        let types = &self.program.types;
        match (from, to) {
            (Type::Numeric(_), Type::Numeric(_)) | (Type::Null, Type::Object(_)) => true,
            (Type::Object(a), Type::Object(b)) => match (types[a].kind, types[b].kind) {
                (Sampler(None), Sampler(_)) | (Sampler(_), Sampler(None)) => true,
                (kind, other) => kind == other && types.same(types[a].element, types[b].element),
            },
            _ => false,
        }
    }

    fn casts(&mut self, from: Type, to: Type, at: Position) -> Result<bool> {
        if self.converts(from, to, at)? {
            return Ok(true);
        }
        self.charge(to, at)?;
        let types = &self.program.types;
        let (have, want) = (types.count(from), types.count(to));
        let needs_all = from.numeric().is_some_and(is_grid) || to.numeric().is_some_and(|to| to.rows > 1);
        Ok(match (from, to) {
            (Type::Numeric(_), Type::Numeric(_)) | (Type::Void | Type::Null, _) => false,
            (Type::Numeric(_), _) if have == 1 => !types.size(to).has_objects,
            _ if have < want || (needs_all && have != want) => false,
            _ => types.components(from).zip(types.components(to)).all(|(a, b)| self.component_converts(a, b)),
        })
    }

    pub fn cast(&mut self, expression: ExprId, to: Type, at: Position) -> Result<ExprId> {
        let from = self.type_of(expression);
        if !to.is_void() && !self.casts(from, to, at)? {
            fail!(at, "cannot cast '{}' to '{}'", self.program.spell(from), self.program.spell(to));
        }
        Ok(self.add(ExprKind::Convert(expression), to, at))
    }

    pub(super) fn require_conversion(&mut self, from: Type, to: Type, at: Position) -> Result<()> {
        if !self.converts(from, to, at)? {
            fail!(at, "cannot convert '{}' to '{}'", self.program.spell(from), self.program.spell(to));
        }
        Ok(())
    }

    /// The implicit conversion of `expression` to `to`.
    pub fn convert(&mut self, expression: ExprId, to: Type) -> Result<ExprId> {
        let (from, at) = (self.type_of(expression), self.program[expression].at);
        if self.program.types.same(from, to) && !to.is_void() {
            return Ok(expression);
        }
        self.require_conversion(from, to, at)?;
        if let (Type::Numeric(source), Type::Numeric(target)) = (from, to) {
            // A literal keeps all its digits when it becomes a double.
            if let ExprKind::Literal(value) = self.program[expression].kind
                && (target.scalar.is_float() || (target.scalar.is_integer() && f64::from(value as u16) == value))
            {
                return Ok(self.add(ExprKind::Literal(value), to, at));
            }
            if target.count() < source.count() {
                let (from, to) = (self.program.spell(from), self.program.spell(to));
                warn(self.diagnostics, at, format_args!("'{from}' is cut down to '{to}'"));
            }
        }
        Ok(self.add(ExprKind::Convert(expression), to, at))
    }

    pub(super) fn common_scalar(&self, operands: &[ExprId]) -> Result<Scalar> {
        let (mut common, mut has_float_literal) = (Scalar::Bool, false);
        for &operand in operands {
            let scalar = self.numeric(operand)?.scalar;
            // A literal takes the precision of the other operands.
            if scalar == Scalar::Float && matches!(self.program[operand].kind, ExprKind::Literal(_)) {
                has_float_literal = true;
            } else {
                common = common.max(scalar);
            }
        }
        Ok(if has_float_literal && !common.is_float() { Scalar::Float } else { common })
    }

    pub(super) fn common_type(&self, operands: &[ExprId], at: Position) -> Result<Numeric> {
        let mut common = Numeric::scalar(Scalar::Bool);
        for &operand in operands {
            let next = self.numeric(operand)?;
            let Some(shape) = common_shape(common, next) else {
                let (a, b) = (self.program.spell(common.into()), self.program.spell(next.into()));
                fail!(at, "the shapes of '{a}' and '{b}' do not match");
            };
            common = shape;
        }
        Ok(common.with(self.common_scalar(operands)?))
    }
}
