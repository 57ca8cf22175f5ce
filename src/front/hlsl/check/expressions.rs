//! Operators, members and assignments.

use super::Checker;
use crate::front::hlsl::methods::Method;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Position, Result, fail, fault, require};
use crate::front::hlsl::tree::{BinaryOp, Effects, ExprId, ExprKind, Modifiers, Storage, UnaryOp};
use crate::front::hlsl::types::{Access, Dimension, Numeric, ObjectKind, Scalar, Shape, Type};

impl Checker<'_> {
    pub fn name(&mut self, name: Name, at: Position) -> Result<ExprId> {
        if !self.is_local(name)
            && let Some(this) = self.scopes.variable(word::THIS)
            && let Type::Struct(id) = self.program[this].ty
            && self.program.types[id].fields.iter().any(|field| field.name == name)
        {
            let this = self.add(ExprKind::Variable(this), Type::Struct(id), at);
            return self.member(this, name, at);
        }
        match self.scopes.variable(self.resolve(name)) {
            Some(variable) => {
                let expression = self.add(ExprKind::Variable(variable), self.program[variable].ty, at);
                Ok(self.open_buffer(expression))
            }
            None if self.in_state_block => Ok(self.add(ExprKind::Nothing, Scalar::Int.into(), at)),
            None => fail!(at, "'{}' is not declared", self.text(name)),
        }
    }

    /// A `ConstantBuffer<T>` stands for its `T`.
    fn open_buffer(&mut self, resource: ExprId) -> ExprId {
        match self.program.types.as_object(self.type_of(resource)) {
            Some(object) if matches!(object.kind, ObjectKind::ConstantBuffer | ObjectKind::TextureBuffer) => {
                let contents = ExprKind::Contents { resource, coordinates: None, level: None };
                self.add(contents, object.element, self.program[resource].at)
            }
            _ => resource,
        }
    }

    pub fn member(&mut self, base: ExprId, name: Name, at: Position) -> Result<ExprId> {
        let (ty, text) = (self.type_of(base), self.text(name));
        let found = match ty {
            Type::Numeric(numeric) => parse_swizzle(numeric, text.as_bytes())
                .map(|(picks, width)| (ExprKind::Swizzle(base, picks), Numeric::wide(numeric.scalar, width).into())),
            Type::Struct(id) => (self.program.types[id].fields.iter().rfind(|field| field.name == name))
                .map(|field| (ExprKind::Field(base, field.start.components), field.ty)),
            Type::Array(id) if text == "Length" => {
                Some((ExprKind::Literal(self.program.types[id].length.into()), Scalar::Uint.into()))
            }
            Type::Object(id) => match self.program.types[id].kind {
                ObjectKind::Typed(dimension, _) if text == "Length" && !dimension.is_cube() => {
                    let size = Numeric::wide(Scalar::Uint, dimension.extents());
                    Some((ExprKind::Method(Method::Size, base, Vec::new()), size.into()))
                }
                ObjectKind::Structured(_) if text == "Length" => {
                    Some((ExprKind::Method(Method::Size, base, Vec::new()), Scalar::Uint.into()))
                }
                _ => None,
            },
            _ => None,
        };
        let (kind, ty) = found.ok_or_else(|| fault!(at, "'{}' has no member '{text}'", self.program.spell(ty)))?;
        Ok(self.add(kind, ty, at))
    }

    /// `base[index]`, or with a level `base.mips[level][index]`.
    pub fn index(&mut self, base: ExprId, index: ExprId, level: Option<ExprId>) -> Result<ExprId> {
        let (ty, at) = (self.type_of(base), self.program[index].at);
        if let Some(object) = self.program.types.as_object(ty) {
            let width = match object.kind {
                ObjectKind::Typed(dimension, _) if !dimension.is_cube() => dimension.coordinates(),
                ObjectKind::Structured(_) => 1,
                _ => fail!(at, "'{}' cannot be indexed", self.program.spell(ty)),
            };
            require!(self.numeric(index)?.count() <= width.into(), at, "expected {width} coordinates");
            let coordinates = Some(self.convert(index, Numeric::wide(Scalar::Uint, width).into())?);
            let level = level.map(|level| self.convert(level, Scalar::Uint.into())).transpose()?;
            return Ok(self.add(ExprKind::Contents { resource: base, coordinates, level }, object.element, at));
        }

        let element = match ty {
            Type::Array(id) => self.program.types[id].element,
            Type::Numeric(Numeric { shape: Shape::Matrix, scalar, columns, .. }) => {
                Numeric::vector(scalar, columns).into()
            }
            Type::Numeric(Numeric { scalar, shape: Shape::Vector, .. }) => scalar.into(),
            // FXC lets through what its own intrinsics return.
            Type::Numeric(numeric) if matches!(self.program[base].kind, ExprKind::Intrinsic(..)) => numeric.into(),
            _ => fail!(at, "'{}' cannot be indexed", self.program.spell(ty)),
        };
        require!(self.numeric(index)?.shape == Shape::Scalar, at, "an index must be a scalar");
        let is_unsigned = self.numeric(index)?.scalar.storage() == Scalar::Uint;
        let index = self.convert(index, if is_unsigned { Scalar::Uint } else { Scalar::Int }.into())?;
        if matches!(ty, Type::Array(_))
            && !self.program[index].is_constant
            && self.unrolled_loops == 0
            && let Some(variable) = self.program.variable_of(base)
        {
            self.program.variables[variable.0 as usize].is_indexed = true;
        }
        let element = self.add(ExprKind::Index(base, index), element, at);
        Ok(self.open_buffer(element))
    }

    /// Whether `base` has a `mips` or `sample` member of this name.
    pub fn has_levels(&self, base: ExprId, name: Name) -> bool {
        match self.program.types.object_kind(self.type_of(base)) {
            Some(ObjectKind::Typed(dimension, Access::Read)) if dimension != Dimension::Buffer => {
                self.text(name) == if dimension.is_multisampled() { "sample" } else { "mips" }
            }
            _ => false,
        }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: ExprId, at: Position) -> Result<ExprId> {
        let numeric = self.numeric(operand)?;
        let scalar = match (op, numeric.scalar) {
            (UnaryOp::Not, _) => Scalar::Bool,
            (UnaryOp::Complement, scalar) if scalar.is_float() => fail!(at, "'~' needs an integer"),
            (_, scalar) => promoted(scalar),
        };
        let ty = numeric.with(scalar).into();
        if let (UnaryOp::Negate, ExprKind::Literal(value)) = (op, &self.program[operand].kind)
            && (scalar.is_float() || (scalar == Scalar::Int && *value > 0.0))
        {
            return Ok(self.add(ExprKind::Literal(-value), ty, at));
        }
        let operand = self.convert(operand, ty)?;
        Ok(self.add(ExprKind::Unary(op, operand), ty, at))
    }

    /// The type in which `left op right` is computed.
    fn operand_type(&self, op: BinaryOp, left: ExprId, right: ExprId, at: Position) -> Result<Numeric> {
        let common = self.common_type(&[left, right], at)?;
        require!(!op.is_bitwise() || !common.scalar.is_float(), at, "bitwise operators need integers");
        Ok(common.with(match op {
            BinaryOp::And | BinaryOp::Or => Scalar::Bool,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => promoted(self.numeric(left)?.scalar),
            BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => {
                common.scalar
            }
            _ => promoted(common.scalar),
        }))
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, at: Position) -> Result<ExprId> {
        let ty = self.operand_type(op, left, right, at)?;
        let kind = ExprKind::Binary(op, self.convert(left, ty.into())?, self.convert(right, ty.into())?);
        Ok(self.add(kind, if op.compares() { ty.with(Scalar::Bool) } else { ty }.into(), at))
    }

    pub fn select(&mut self, [condition, a, b]: [ExprId; 3], at: Position) -> Result<ExprId> {
        let test = self.numeric(condition)?;
        let (ty, test) = match (self.type_of(a), self.type_of(b)) {
            (Type::Numeric(_), Type::Numeric(_)) => {
                let mut common = self.common_type(&[a, b], at)?;
                if test.count() > 1 && common.count() == 1 {
                    common = test.with(common.scalar);
                }
                let fits = test.count() == 1 || (test.rows, test.columns) == (common.rows, common.columns);
                require!(fits, at, "the condition's shape is not that of the values");
                (common.into(), if test.count() == 1 { Numeric::scalar(Scalar::Bool) } else { test.with(Scalar::Bool) })
            }
            (first, second) => {
                require!(self.program.types.same(first, second), at, "the two values have different types");
                require!(test.count() == 1, at, "the condition must be a scalar");
                (first, Numeric::scalar(Scalar::Bool))
            }
        };
        let operands = [self.convert(condition, test.into())?, self.convert(a, ty)?, self.convert(b, ty)?];
        Ok(self.add(ExprKind::Select(operands), ty, at))
    }

    /// The condition of a statement.
    pub fn condition(&mut self, expression: ExprId) -> Result<ExprId> {
        require!(self.numeric(expression)?.count() == 1, self.program[expression].at, "a condition must be a scalar");
        self.convert(expression, Scalar::Bool.into())
    }

    pub fn assign(&mut self, target: ExprId, value: ExprId, at: Position) -> Result<ExprId> {
        self.write_to(target, self.settings.is_d3d9())?;
        let value = self.convert(value, self.type_of(target))?;
        Ok(self.add(ExprKind::Assign { target, value }, self.type_of(target), at))
    }

    pub fn update(
        &mut self,
        target: ExprId,
        op: BinaryOp,
        operand: ExprId,
        yields_old: bool,
        at: Position,
    ) -> Result<ExprId> {
        self.write_to(target, false)?;
        let ty = self.operand_type(op, target, operand, at)?.into();
        self.require_conversion(ty, self.type_of(target), at)?;
        let operand = self.convert(operand, ty)?;
        Ok(self.add(ExprKind::Update { target, op, operand, yields_old }, self.type_of(target), at))
    }

    /// Checks that `target` can be written to, and records that it is.
    pub(super) fn write_to(&mut self, mut target: ExprId, mut may_convert: bool) -> Result<()> {
        let (at, types) = (self.program[target].at, &self.program.types);
        while let ExprKind::Convert(inner) = self.program[target].kind
            && !self.program.is_view(target)
        {
            let (to, from) = (self.numeric(target)?, self.numeric(inner)?);
            require!(may_convert && to.count() == from.count(), at, "the result of this cast cannot be written to");
            (target, may_convert) = (inner, self.settings.is_d3d9());
        }
        loop {
            target = match self.program[target].kind {
                ExprKind::Swizzle(base, picks) => {
                    let picks = &picks[..types.count(self.type_of(target)) as usize];
                    let repeats = (1..picks.len()).any(|i| picks[..i].contains(&picks[i]));
                    require!(!repeats, at, "a swizzle that repeats a component cannot be written to");
                    base
                }
                ExprKind::Field(base, _) | ExprKind::Index(base, _) => base,
                ExprKind::Convert(base) if self.program.is_view(target) => base,
                ExprKind::Contents { resource, .. } => {
                    let is_writable = matches!(
                        types.object_kind(self.type_of(resource)),
                        Some(ObjectKind::Typed(_, access) | ObjectKind::Structured(access)) if access != Access::Read
                    );
                    require!(is_writable, at, "'{}' is read-only", self.program.spell(self.type_of(resource)));
                    self.effects |= Effects::MEMORY;
                    return Ok(());
                }
                ExprKind::Variable(id) => {
                    let variable = &mut self.program.variables[id.0 as usize];
                    let name = &self.program.names[variable.name];
                    let is_uniform =
                        matches!(variable.storage, Storage::Uniform(_)) && !self.settings.backwards_compatible;
                    require!(!variable.modifiers.has(Modifiers::CONST), at, "'{name}' is constant");
                    require!(
                        !is_uniform,
                        at,
                        "'{name}' is a uniform; writing to it needs backwards compatibility (-Gec)"
                    );
                    variable.is_assigned = true;
                    if variable.storage == Storage::GroupShared {
                        self.effects |= Effects::MEMORY;
                    }
                    self.program.assignments.push(id);
                    return Ok(());
                }
                ExprKind::Nothing if self.in_state_block => return Ok(()),
                _ => fail!(at, "this cannot be written to"),
            };
        }
    }

    /// A value of `ty` from the components of `parts`.
    pub fn construct(&mut self, ty: Type, parts: Vec<ExprId>, at: Position) -> Result<ExprId> {
        let (wanted, given) = (self.program.types.count(ty), self.count_components(&parts));
        require!(u64::from(wanted) == given, at, "'{}' has {wanted} components, not {given}", self.program.spell(ty));
        let has_objects = |ty: Type| ty.numeric().is_none() && self.program.types.size(ty).has_objects;
        if has_objects(ty) || parts.iter().any(|&part| has_objects(self.type_of(part))) {
            self.charge(ty, at)?;
            let types = &self.program.types;
            let given = parts.iter().flat_map(|&part| types.components(self.type_of(part)).map(move |ty| (part, ty)));
            for ((part, from), to) in given.zip(types.components(ty)) {
                let is_placeholder =
                    matches!(self.program[part].kind, ExprKind::Nothing) && matches!(from, Type::Object(_));
                if !is_placeholder && !self.component_converts(from, to) {
                    let (from, to) = (self.program.spell(from), self.program.spell(to));
                    fail!(self.program[part].at, "cannot convert '{from}' to '{to}'");
                }
            }
        }
        Ok(self.add(ExprKind::Construct(parts), ty, at))
    }

    pub(super) fn count_components(&self, parts: &[ExprId]) -> u64 {
        parts.iter().map(|&part| u64::from(self.program.types.count(self.type_of(part)))).sum()
    }
}

/// Arithmetic on booleans is done on integers.
pub(super) fn promoted(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::Int } else { scalar }
}

/// The components that `text` picks, and how many.
fn parse_swizzle(of: Numeric, text: &[u8]) -> Option<([u8; 4], u8)> {
    let (size, first) = match (of.shape, text) {
        (Shape::Matrix, [b'_', b'm', ..]) => (4, b'0'),
        (Shape::Matrix, _) => (3, b'1'),
        _ => (1, 0),
    };
    let letters = if b"xyzw".contains(text.first()?) { b"xyzw" } else { b"rgba" };
    let mut picks = [0; 4];
    for (index, part) in text.chunks(size).enumerate() {
        let (row, column) = match *part {
            [letter] if size == 1 => (0, letters.iter().position(|&other| other == letter)? as u8),
            [b'_', b'm', row, column] | [b'_', row, column] if part.len() == size => {
                (row.checked_sub(first)?, column.checked_sub(first)?)
            }
            _ => return None,
        };
        *picks.get_mut(index)? = (row < of.rows && column < of.columns).then(|| row * of.columns + column)?;
    }
    Some((picks, (text.len() / size) as u8))
}
