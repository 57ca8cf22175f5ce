//! Modifiers, type names and structures.

use super::Parser;
use crate::front::hlsl::check::TypeName;
use crate::front::hlsl::lexer::Kind;
use crate::front::hlsl::limits;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Position, Result, fail, require};
use crate::front::hlsl::tree::{BinaryOp, Modifiers};
use crate::front::hlsl::types::builtin::Builtin;
use crate::front::hlsl::types::{Access, Field, Major, Numeric, Object, ObjectKind, Patch, Scalar, Shape, Type};

fn modifier(name: Name) -> Option<Modifiers> {
    Some(match name {
        word::CONST => Modifiers::CONST,
        word::STATIC => Modifiers::STATIC,
        word::UNIFORM => Modifiers::UNIFORM,
        word::EXTERN => Modifiers::EXTERN,
        word::SHARED => Modifiers::SHARED,
        word::GROUPSHARED => Modifiers::GROUPSHARED,
        word::VOLATILE => Modifiers::VOLATILE,
        word::PRECISE => Modifiers::PRECISE,
        word::INLINE => Modifiers::INLINE,
        word::EXPORT => Modifiers::EXPORT,
        word::IN => Modifiers::IN,
        word::OUT => Modifiers::OUT,
        word::INOUT => Modifiers::IN | Modifiers::OUT,
        word::ROW_MAJOR => Modifiers::ROW_MAJOR,
        word::COLUMN_MAJOR => Modifiers::COLUMN_MAJOR,
        word::UNORM => Modifiers::UNORM,
        word::SNORM => Modifiers::SNORM,
        word::LINEAR => Modifiers::LINEAR,
        word::CENTROID => Modifiers::CENTROID,
        word::NOINTERPOLATION => Modifiers::NOINTERPOLATION,
        word::NOPERSPECTIVE => Modifiers::NOPERSPECTIVE,
        word::SAMPLE => Modifiers::SAMPLE,
        word::GLOBALLYCOHERENT => Modifiers::GLOBALLYCOHERENT,
        word::POINT => Modifiers::POINT,
        word::LINE => Modifiers::LINE,
        word::TRIANGLE => Modifiers::TRIANGLE,
        word::LINEADJ => Modifiers::LINEADJ,
        word::TRIANGLEADJ => Modifiers::TRIANGLEADJ,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether a type or a reserved modifier starts with this word.
    pub(super) fn starts_type(&mut self, name: Name) -> bool {
        match name {
            word::VOID | word::STRUCT | word::CLASS | word::UNSIGNED | word::VECTOR | word::MATRIX => true,
            _ if name.is_reserved() => modifier(name).is_some(),
            _ => self.check.find_type(name).is_some(),
        }
    }

    pub(super) fn starts_declaration(&mut self) -> bool {
        let (Some(name), next) = (self.peek().word(), self.ahead(1)) else { return false };
        next.word().is_some()
            || (next.is("<") || next.is("{")) && !self.check.is_variable(name) && self.starts_type(name)
    }

    fn modifiers(&mut self) -> Result<Modifiers> {
        let mut modifiers = Modifiers::default();
        while let Some(name) = self.peek().word()
            && let Some(found) = modifier(name)
            && (name.is_reserved() || self.check.find_type(name).is_none())
        {
            require!(!modifiers.has(found), self.at(), "'{}' is repeated", self.check.text(name));
            modifiers |= found;
            self.cursor += 1;
        }
        Ok(modifiers)
    }

    /// A type with its modifiers. A matrix that has no majority yet gets the default one if that `settles` it.
    pub(super) fn modified_type(&mut self, settles: bool) -> Result<(Type, Modifiers)> {
        let (token, mut modifiers) = (self.peek(), self.modifiers()?);
        let (mut ty, inherited) = self.nested(Self::base_type)?;
        let stated = match (modifiers.has(Modifiers::ROW_MAJOR), modifiers.has(Modifiers::COLUMN_MAJOR)) {
            (true, true) => fail!(token.at, "a matrix cannot be both row_major and column_major"),
            (true, _) => Some(Major::Row),
            (_, column) => column.then_some(Major::Column),
        };
        if let Type::Numeric(Numeric { shape: Shape::Matrix, major, .. }) = &mut ty {
            require!(stated.zip(*major).is_none_or(|(a, b)| a == b), token.at, "this type has the other majority");
            *major = stated.or(*major).or(token.major).or(settles.then_some(Major::Column));
        } else {
            require!(stated.is_none(), token.at, "only a matrix can be row_major or column_major");
        }
        modifiers = modifiers.without(Modifiers::ROW_MAJOR | Modifiers::COLUMN_MAJOR) | inherited;
        if self.eat_word(word::CONST) {
            modifiers |= Modifiers::CONST;
        }
        Ok((ty, modifiers))
    }

    fn base_type(&mut self) -> Result<(Type, Modifiers)> {
        let (at, name) = (self.at(), self.peek().word().ok_or_else(|| self.expected("a type"))?);
        self.cursor += 1;
        let ty = match name {
            word::VOID => Type::Void,
            word::STRUCT | word::CLASS => self.structure(at)?,
            word::INTERFACE => fail!(Unsupported: at, "interfaces (class linkage) are not supported"),
            word::VECTOR | word::MATRIX if self.eat("<") => self.numeric_template(name == word::MATRIX)?.into(),
            word::UNSIGNED => match self.nested(Self::base_type)?.0 {
                Type::Numeric(numeric @ Numeric { scalar: Scalar::Int, .. }) => numeric.with(Scalar::Uint).into(),
                _ => fail!(at, "only int can be unsigned"),
            },
            _ => match self.check.find_type(name) {
                Some(TypeName::Declared(ty, modifiers)) => return Ok((ty, modifiers)),
                Some(TypeName::Builtin(Builtin::Numeric(numeric))) => numeric.into(),
                Some(TypeName::Builtin(Builtin::Object(kind))) => self.object_template(kind, at)?,
                Some(TypeName::Builtin(Builtin::Patch(patch))) => self.patch_template(patch, at)?,
                None => fail!(at, "'{}' is not a type", self.check.text(name)),
            },
        };
        Ok((ty, Modifiers::default()))
    }

    /// A comma and a number from 1 to `most`.
    fn template_number(&mut self, most: u32) -> Result<u32> {
        self.expect(",")?;
        let (at, value) = (self.at(), self.binary(BinaryOp::ShiftRight.precedence())?);
        let value = self.check.integer(value)?;
        require!((1..=most.into()).contains(&value), at, "expected a number from 1 to {most}, not {value}");
        Ok(value as u32)
    }

    /// Takes one `>`, even out of a `>>`.
    fn close_template(&mut self) -> Result<()> {
        if self.peek().is(">>") {
            self.tokens[self.cursor].kind = Kind::punctuator(">");
            return Ok(());
        }
        self.expect(">")
    }

    fn numeric_template(&mut self, is_matrix: bool) -> Result<Numeric> {
        let at = self.at();
        let Type::Numeric(Numeric { shape: Shape::Scalar, scalar, .. }) = self.modified_type(true)?.0 else {
            fail!(at, "expected a scalar type");
        };
        let first = self.template_number(4)? as u8;
        let numeric = match is_matrix {
            true => Numeric::matrix(scalar, first, self.template_number(4)? as u8),
            false => Numeric::vector(scalar, first),
        };
        self.close_template().map(|()| numeric)
    }

    fn patch_template(&mut self, patch: Patch, at: Position) -> Result<Type> {
        self.expect("<")?;
        let (element, length) = (self.modified_type(true)?.0, self.template_number(limits::ARRAY_LENGTH)?);
        self.close_template()?;
        self.check.program.types.array(element, length, Some(patch), at)
    }

    pub(super) fn plain_object(&mut self, kind: ObjectKind) -> Type {
        self.check.program.types.object(Object {
            kind,
            element: Type::Void,
            modifiers: Modifiers::default(),
            samples: 0,
        })
    }

    fn object_template(&mut self, kind: ObjectKind, at: Position) -> Result<Type> {
        use ObjectKind::*;
        if matches!(kind, Sampler(_) | ComparisonSampler | Raw(_) | Effect(_)) {
            return Ok(self.plain_object(kind));
        }
        let (mut element, mut modifiers, mut samples) =
            (Numeric::vector(Scalar::Float, 4).into(), Modifiers::default(), 0);
        if self.peek().is("<") || !matches!(kind, Typed(_, Access::Read)) {
            self.expect("<")?;
            (element, modifiers) = self.modified_type(true)?;
            if matches!(kind, Typed(dimension, _) if dimension.is_multisampled()) && self.peek().is(",") {
                samples = self.template_number(128)?;
            }
            self.close_template()?;
        }
        let types = &self.check.program.types;
        let size = types.size(element);
        let fits = match (kind, element) {
            _ if size.has_objects || element.is_void() => false,
            (Typed(..), Type::Numeric(numeric)) => numeric.count() * numeric.scalar.bytes() <= 16,
            (Typed(..), Type::Struct(_)) => (1..=4).contains(&size.components) && !size.has_doubles,
            (Typed(..), _) => false,
            (ConstantBuffer | TextureBuffer, _) => matches!(element, Type::Struct(_)),
            _ => true,
        };
        require!(fits, at, "this kind of object cannot hold a '{}'", self.check.program.spell(element));
        Ok(self.check.program.types.object(Object { kind, element, modifiers, samples }))
    }

    /// `element` with any `[n]` that follow. The first may be left open.
    pub(super) fn array_suffix(&mut self, mut element: Type) -> Result<Type> {
        let mut lengths = Vec::new();
        while self.peek().is("[") {
            let at = self.at();
            if self.ahead(1).is("]") {
                require!(lengths.is_empty(), at, "only the first length of an array can be left out");
                self.cursor += 2;
                lengths.push((0, at));
                continue;
            }
            let (length, most) = (self.bracketed()?, limits::ARRAY_LENGTH);
            let length = self.check.integer(length)?;
            require!((1..=most.into()).contains(&length), at, "an array has from 1 to {most} elements, not {length}");
            lengths.push((length as u32, at));
        }
        for (length, at) in lengths.into_iter().rev() {
            element = self.check.program.types.array(element, length, None, at)?;
        }
        Ok(element)
    }

    /// What follows the word `struct`.
    fn structure(&mut self, at: Position) -> Result<Type> {
        let name = if self.peek().is("{") { None } else { Some(self.word()?) };
        if let Some(name) = name.filter(|_| !self.peek().is("{") && !self.peek().is(":")) {
            let ty = self.struct_named(name, at)?;
            require!(self.check.program.spell(ty).ends_with(self.check.text(name)), at, "this names a typedef");
            return Ok(ty);
        }
        let mut fields = Vec::new();
        if self.eat(":") {
            let (at, base) = (self.at(), self.word()?);
            if let Type::Struct(base) = self.struct_named(base, at)? {
                fields.clone_from(&self.check.program.types[base].fields);
                self.check.spend(fields.len() * size_of::<Field>() / 4, at)?;
            }
        }
        self.expect("{")?;
        let (inherited, mut methods) = (fields.len(), Vec::new());
        while !self.eat("}") {
            let start = self.cursor;
            if !self.eat(";") && !self.fields(&mut fields, inherited)? {
                methods.push(start);
                self.skip_construct(self.cursor);
            }
        }
        let full = name.map(|name| self.check.qualify(name));
        let ty = self.check.program.types.structure(full, fields, at)?;
        if let Some(name) = name {
            self.check.bind_type(name, ty, Modifiers::default(), at)?;
        }

        // Methods are read last, as they can use every field.
        let end = self.cursor;
        for start in methods {
            let owner = full.filter(|_| self.check.scopes.level() == 0);
            let Some(owner) = owner else { fail!(at, "only a named global structure can have methods") };
            self.cursor = start;
            self.inside(owner, |this| this.recovering(Self::global))?;
        }
        self.cursor = end;
        Ok(ty)
    }

    fn struct_named(&mut self, name: Name, at: Position) -> Result<Type> {
        match self.check.find_type(name) {
            Some(TypeName::Declared(ty @ Type::Struct(_), _)) => Ok(ty),
            _ => fail!(at, "'{}' is not a structure", self.check.text(name)),
        }
    }

    /// Reads one declaration of fields. Returns false, having read a part, at a method or a static member.
    fn fields(&mut self, fields: &mut Vec<Field>, inherited: usize) -> Result<bool> {
        let head = self.tokens[self.cursor..].iter().take_while(|token| token.word().is_some()).count();
        if self.ahead(head).is("(") || self.peek().word() == Some(word::STATIC) {
            return Ok(false);
        }
        let (ty, modifiers) = self.modified_type(true)?;
        loop {
            let declarator = self.declarator(ty, modifiers)?;
            let field = self.check.field(declarator)?;
            require!(fields.len() < limits::MEMBERS, Limit: field.at, "more than {} fields", limits::MEMBERS);
            if let Some(other) = fields[inherited..].iter().find(|other| other.name == field.name) {
                return Err(self.check.redefinition(field.name, field.at, other.at));
            }
            fields.push(field);
            if !self.eat(",") {
                return self.expect(";").map(|()| true);
            }
        }
    }
}
