//! Variables, buffers and functions.

use super::Parser;
use crate::front::hlsl::check::{Declarator, TypeName};
use crate::front::hlsl::limits;
use crate::front::hlsl::names::{Name, word};

use crate::front::hlsl::source::{Position, Result, fail, fault, require};
use crate::front::hlsl::tree::{
    Attribute, Buffer, BufferId, Effects, Function, FunctionId, Modifiers, Placement, Reservation, Semantic, Statement,
    Storage, VariableId,
};
use crate::front::hlsl::types::Type;

impl Parser<'_> {
    /// One declaration outside any function.
    pub(super) fn global(&mut self) -> Result<()> {
        // These matter only to effects.
        let is_modifier = matches!(self.peek().word(), Some(word::SINGLE | word::SHARED));
        if is_modifier
            && matches!(self.ahead(1).word(), Some(word::CBUFFER | word::TBUFFER))
            && self.check.find_type(word::SINGLE).is_none()
        {
            self.cursor += 1;
        }
        match self.peek().word() {
            _ if self.eat(";") => return Ok(()),
            Some(word::CBUFFER | word::TBUFFER) => return self.nested(Self::buffer),
            Some(word::NAMESPACE) => return self.nested(Self::namespace),
            Some(word::TYPEDEF) => return self.typedef(),
            Some(name) if name == word::FXGROUP || self.check.is_technique(name) => return self.technique(),
            _ => {}
        }
        let attributes = self.attributes()?;
        let (ty, modifiers) = self.modified_type(true)?;
        if self.ahead(1).is("(") {
            return self.function(attributes, ty, modifiers);
        }
        require!(attributes.is_empty(), attributes[0].at, "a variable cannot have attributes");
        self.variables(ty, modifiers, false, &mut Vec::new())
    }

    /// Declarations in braces.
    fn globals(&mut self) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            self.recovering(Self::global)?;
        }
        Ok(())
    }

    /// Runs `parse` inside the namespace or structure whose full name is `owner`.
    pub(super) fn inside(&mut self, owner: Name, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let most = limits::NAMESPACE_BYTES;
        let fits = self.check.text(owner).len() <= most;
        require!(fits, Limit: self.at(), "the full name of this scope is longer than {most} bytes");
        self.check.namespaces.push(owner);
        let result = parse(self);
        self.check.namespaces.pop();
        result
    }

    fn namespace(&mut self) -> Result<()> {
        self.cursor += 1;
        let name = self.word()?;
        let name = self.check.qualify(name);
        self.inside(name, Self::globals)
    }

    fn buffer(&mut self) -> Result<()> {
        let is_texture = self.next().word() == Some(word::TBUFFER);
        let (at, name, placement) = (self.at(), self.word()?, self.placement()?);
        self.annotations()?;
        let letter = if is_texture { b't' } else { b'b' };
        // Direct3D 9 has no buffers, and code that serves it too often says `register(c0)` here.
        if let Some(wrong) =
            placement.reservations.iter().find(|it| it.letter != letter && !self.check.settings.is_d3d9())
        {
            fail!(wrong.at, "this buffer needs a '{}' register", char::from(letter));
        }
        let buffers = &mut self.check.program.buffers;
        let outer = std::mem::replace(&mut self.check.buffer, BufferId(buffers.len() as u32));
        buffers.push(Buffer { name, at, is_texture, placement });
        let result = self.globals();
        self.check.buffer = outer;
        result
    }

    pub(super) fn typedef(&mut self) -> Result<()> {
        let at = self.next().at;
        let (ty, modifiers) = self.modified_type(false)?;
        let allowed = Modifiers::CONST | Modifiers::PRECISE | Modifiers::UNORM | Modifiers::SNORM | Modifiers::VOLATILE;
        require!(modifiers.without(allowed) == Modifiers::default(), at, "a typedef cannot have this modifier");
        loop {
            let (at, name, ty) = (self.at(), self.word()?, self.array_suffix(ty)?);
            require!(!self.check.is_open_array(ty), at, "this array needs a length");
            // As in C, `typedef struct S S` is no redefinition.
            let is_repeated = match (ty, self.check.find_type(name)) {
                (Type::Struct(new), Some(TypeName::Declared(Type::Struct(old), _))) => new == old,
                _ => false,
            };
            if !is_repeated {
                self.check.bind_type(name, ty, modifiers, at)?;
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    pub(super) fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut attributes: Vec<Attribute> = Vec::new();
        while self.eat("[") {
            let (at, name, mut arguments) = (self.at(), self.word()?, Vec::new());
            if self.eat("(") {
                arguments = self.arguments()?;
                require!(!arguments.is_empty(), at, "an attribute with parentheses needs arguments");
            }
            self.expect("]")?;
            require!(attributes.len() < limits::MEMBERS, Limit: at, "more than {} attributes", limits::MEMBERS);
            require!(attributes.iter().all(|other| other.name != name), at, "this attribute is repeated");
            attributes.push(Attribute { name, at, arguments });
        }
        Ok(attributes)
    }

    pub(super) fn declarator(&mut self, ty: Type, modifiers: Modifiers) -> Result<Declarator> {
        let (at, name, ty) = (self.at(), self.word()?, self.array_suffix(ty)?);
        Ok(Declarator { name, at, ty, modifiers, placement: self.placement()? })
    }

    /// The rest of a declaration of variables, after its type.
    pub(super) fn variables(
        &mut self,
        ty: Type,
        modifiers: Modifiers,
        is_counter: bool,
        code: &mut Vec<Statement>,
    ) -> Result<()> {
        if matches!(ty, Type::Struct(id) if self.check.program.types[id].name.is_some()) && self.eat(";") {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(ty, modifiers)?;
            self.annotations()?;
            // The name is bound after its initializer is read, and even if that is wrong, to spare further errors.
            let initializer = self.eat("=").then(|| self.initializer());
            let id = self.check.variable(declarator, is_counter)?;
            match initializer.transpose()? {
                Some((parts, braced)) => self.check.initialize(id, parts, braced)?,
                None => {
                    self.state_blocks(self.check.program[id].ty)?;
                    self.check.leave_uninitialized(id)?;
                }
            }
            if self.check.program[id].storage == Storage::Local {
                code.push(Statement::Declare(id));
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn placement(&mut self) -> Result<Placement> {
        let mut placement = Placement::default();
        while self.eat(":") {
            let (at, name) = (self.at(), self.word()?);
            match name {
                word::REGISTER => self.reservation(&mut placement)?,
                word::PACKOFFSET => placement.packoffset = self.packoffset()?,
                _ => placement.semantic = Some(self.semantic(name, at)?),
            }
        }
        Ok(placement)
    }

    fn semantic(&mut self, word: Name, at: Position) -> Result<Semantic> {
        let whole = self.check.text(word).to_owned();
        let (text, is_centroid) = match whole.rsplit_once('_') {
            Some((plain, suffix)) if suffix.eq_ignore_ascii_case("centroid") => (plain, true),
            _ => (whole.as_str(), false),
        };
        let (name, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let index = if digits.is_empty() { Ok(0) } else { digits.parse::<u16>() };
        let index = index.map_err(|_| fault!(at, "this semantic's index is too large"))?.into();
        Ok(Semantic { name: self.check.program.names.intern(name), index, is_centroid, at })
    }

    /// `([profile,] t3[offset] [, space1])`
    fn reservation(&mut self, placement: &mut Placement) -> Result<()> {
        let at = self.at();
        self.expect("(")?;
        let parts = self.list(")", |this| {
            let name = this.word()?;
            let offset = if this.peek().is("[") { this.bracketed().and_then(|it| this.check.integer(it))? } else { 0 };
            Ok((this.check.text(name).to_owned(), offset))
        })?;
        let space = |text: &str| {
            text.get(..5).filter(|it| it.eq_ignore_ascii_case("space")).and_then(|_| text[5..].parse().ok())
        };
        let (parts, space) = match parts.split_last().and_then(|((last, _), rest)| Some((rest, space(last)?))) {
            Some((rest, space)) => (rest, space),
            None => (&parts[..], 0),
        };
        require!(space == 0 || self.check.settings.has_spaces(), at, "register spaces need shader model 5.1");
        let (applies, (register, offset)) = match parts {
            [register] => (Some(true), register),
            [(profile, _), register] => (self.check.settings.matches(profile), register),
            _ => fail!(at, "expected a register, such as t0"),
        };
        let Some(applies) = applies else { fail!(at, "expected a profile before the register") };
        let (letter, rest) = (register.as_bytes()[0].to_ascii_lowercase(), &register[1..]);
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let is_whole = digits.len() == rest.len() || (letter == b'c' && !digits.is_empty());
        let index = if digits.is_empty() { Some(0) } else { digits.parse::<u32>().ok() };
        let index = index.filter(|_| is_whole).and_then(|index| u32::try_from(i64::from(index) + offset).ok());
        // As in FXC, nonsense is an error only where a register is needed.
        let (letter, index) = index.map_or((b'?', 0), |index| (letter, index));
        if applies {
            if let Some(other) = placement.reservation(letter) {
                require!((other.index, other.space) == (index, space), at, "this contradicts an earlier register");
            } else {
                placement.reservations.push(Reservation { letter, index, space, at });
            }
        }
        Ok(())
    }

    /// `(c3.y)`, in bytes; nothing for Direct3D 9, which has no buffers.
    fn packoffset(&mut self) -> Result<Option<u32>> {
        self.expect("(")?;
        let (at, register) = (self.at(), self.word()?);
        let component = if self.eat(".") { Some(self.word()?) } else { None };
        self.expect(")")?;
        let row = self.check.text(register).strip_prefix(['c', 'C']).and_then(|digits| match digits {
            "" => Some(0),
            _ => digits.parse::<u16>().ok(),
        });
        let letters = ["x", "y", "z", "w", "r", "g", "b", "a"];
        let column = component.map_or(Some(0), |name| letters.iter().position(|&it| it == self.check.text(name)));
        match (row, column) {
            _ if self.check.settings.is_d3d9() => Ok(None),
            (Some(row), Some(column)) => Ok(Some(u32::from(row) * 16 + column as u32 % 4 * 4)),
            _ => fail!(at, "expected an offset such as c3 or c3.y"),
        }
    }

    fn function(&mut self, attributes: Vec<Attribute>, result: Type, modifiers: Modifiers) -> Result<()> {
        let (at, name) = (self.at(), self.word()?);
        self.check.check_name(name, at)?;
        let name = self.check.qualify(name);
        let owner = self.check.text(name).rsplit_once("::").and_then(|(owner, _)| self.check.program.names.find(owner));
        let this = match owner.and_then(|owner| self.check.find_type(owner)) {
            Some(TypeName::Declared(ty, _)) if !modifiers.has(Modifiers::STATIC) => Some(ty),
            _ => None,
        };
        let parameters = self.scoped(|parser| parser.parameters(this, at))?;
        let Placement { semantic, packoffset, .. } = self.placement()?;
        require!(packoffset.is_none(), at, "a function cannot have a packoffset");

        // Until its body is known, it may do anything.
        let effects = Effects::MEMORY | Effects::EARLY_CALL;
        let function = Function { name, at, result, modifiers, semantic, parameters, attributes, body: None, effects };
        let is_defined = self.peek().is("{");
        let id = self.check.function(function, is_defined)?;
        match owner {
            _ if !is_defined => self.expect(";"),
            Some(owner) => self.inside(owner, |parser| parser.scoped(|parser| parser.body(id))),
            None => self.scoped(|parser| parser.body(id)),
        }
    }

    fn parameters(&mut self, this: Option<Type>, at: Position) -> Result<Vec<VariableId>> {
        self.expect("(")?;
        if self.ahead(1).is(")") {
            self.eat_word(word::VOID);
        }
        let mut parameters = self.list(")", Self::parameter)?;
        require!(parameters.len() <= limits::MEMBERS, Limit: at, "more than {} parameters", limits::MEMBERS);
        if let Some(ty) = this {
            let (modifiers, placement) = Default::default();
            parameters.insert(0, self.check.parameter(Declarator { name: word::THIS, at, ty, modifiers, placement })?);
        }
        Ok(parameters)
    }

    fn parameter(&mut self) -> Result<VariableId> {
        let (at, (ty, modifiers)) = (self.at(), self.modified_type(true)?);
        let declarator = match self.peek().word() {
            Some(_) => self.declarator(ty, modifiers)?,
            None => Declarator { name: word::EMPTY, at, ty, modifiers, placement: Placement::default() },
        };
        let id = self.check.parameter(declarator)?;
        if self.eat("=") {
            let (parts, braced) = self.initializer()?;
            self.check.initialize(id, parts, braced)?;
        }
        Ok(id)
    }

    fn body(&mut self, id: FunctionId) -> Result<()> {
        self.check.bind_parameters(id)?;
        (self.result, self.check.effects) = (self.check.program[id].result, Effects::default());
        let mut body = Vec::new();
        self.statements(&mut body)?;
        let program = &mut self.check.program;
        let function = &mut program.functions[id.0 as usize];
        (function.body, function.effects) = (Some(body), self.check.effects);
        // A method that changes its object hands it back.
        if let Some(first) = function.parameters.first().map(|first| &mut program.variables[first.0 as usize])
            && first.name == word::THIS
            && first.is_assigned
        {
            first.modifiers |= Modifiers::OUT;
        }
        Ok(())
    }
}
