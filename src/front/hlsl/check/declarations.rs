//! Variables, parameters, fields and functions.

use super::Checker;
use crate::front::hlsl::limits;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Position, Result, fail, require};
use crate::front::hlsl::tree::{
    BufferId, ExprId, ExprKind, Function, FunctionId, Modifiers, Placement, Storage, Variable, VariableId,
};
use crate::front::hlsl::types::builtin::STRING;
use crate::front::hlsl::types::{Field, ObjectKind, Size, Type};

/// A name with all that its declaration says about it, the initializer aside.
pub(in crate::front::hlsl) struct Declarator {
    pub name: Name,
    pub at: Position,
    pub ty: Type,
    pub modifiers: Modifiers,
    pub placement: Placement,
}

impl Checker<'_> {
    /// The kind of an object, or of the objects in an array.
    fn element_kind(&self, ty: Type) -> Option<ObjectKind> {
        self.program.types.object_kind(self.program.types.innermost(ty).0)
    }

    pub fn is_open_array(&self, ty: Type) -> bool {
        self.program.types.as_array(ty).is_some_and(|array| array.length == 0)
    }

    /// The rules that all declarations share. `what` is being declared, and cannot be `forbidden`.
    fn check_declarator(&mut self, declarator: &mut Declarator, forbidden: Modifiers, what: &str) -> Result<()> {
        let Declarator { name, at, ty, modifiers, .. } = *declarator;
        self.check_name(name, at)?;
        require!(!self.program.types.innermost(ty).0.is_void(), at, "{what} cannot be void");
        require!(!modifiers.has(forbidden), at, "'{}' has a modifier that {what} cannot have", self.text(name));
        if self.program.types.as_array(ty).is_some_and(|array| array.patch.is_some()) {
            declarator.modifiers |= Modifiers::CONST;
        }
        Ok(())
    }

    /// Away from the global scope, a `ConstantBuffer<T>` is just a `T`.
    fn check_inner(&mut self, declarator: &mut Declarator, forbidden: Modifiers, what: &str) -> Result<()> {
        self.check_declarator(declarator, forbidden, what)?;
        require!(declarator.placement.packoffset.is_none(), declarator.at, "{what} cannot have a packoffset");
        if let Some(object) = self.program.types.as_object(declarator.ty)
            && matches!(object.kind, ObjectKind::ConstantBuffer | ObjectKind::TextureBuffer)
        {
            declarator.ty = object.element;
        }
        Ok(())
    }

    pub fn field(&mut self, mut declarator: Declarator) -> Result<Field> {
        let forbidden = Modifiers::GLOBAL | Modifiers::IN | Modifiers::OUT | Modifiers::PRIMITIVE;
        self.check_inner(&mut declarator, forbidden, "a field")?;
        let Declarator { name, at, ty, modifiers, placement } = declarator;
        require!(!self.is_open_array(ty), at, "this array needs a length");
        Ok(Field { name, at, ty, modifiers, semantic: placement.semantic, start: Size::default() })
    }

    pub fn parameter(&mut self, mut declarator: Declarator) -> Result<VariableId> {
        let forbidden = Modifiers::STATIC | Modifiers::EXTERN | Modifiers::SHARED | Modifiers::GROUPSHARED;
        self.check_inner(&mut declarator, forbidden, "a parameter")?;
        let Declarator { at, ty, modifiers, .. } = declarator;
        require!(!self.is_open_array(ty), at, "this array needs a length");
        require!(self.element_kind(ty) != Some(STRING), at, "a parameter cannot be a string");
        if modifiers.has(Modifiers::OUT) {
            let is_only_const = modifiers.has(Modifiers::CONST) && !modifiers.has(Modifiers::IN);
            require!(!is_only_const && !modifiers.has(Modifiers::UNIFORM), at, "an output cannot be const or uniform");
        } else {
            declarator.modifiers |= Modifiers::IN;
        }
        self.add_variable(declarator, Storage::Local, false)
    }

    pub fn variable(&mut self, mut declarator: Declarator, is_counter: bool) -> Result<VariableId> {
        let forbidden = Modifiers::IN | Modifiers::OUT | Modifiers::PRIMITIVE | Modifiers::INLINE | Modifiers::EXPORT;
        let Declarator { at, ty, modifiers, .. } = declarator;
        let storage = match self.scopes.level() {
            _ if modifiers.has(Modifiers::GROUPSHARED) => Storage::GroupShared,
            _ if modifiers.has(Modifiers::STATIC) => Storage::Static,
            0 => Storage::Uniform(self.buffer),
            _ => Storage::Local,
        };
        if self.scopes.level() > 0 {
            self.check_inner(&mut declarator, forbidden | Modifiers::GLOBAL, "a local variable")?;
            require!(declarator.placement.semantic.is_none(), at, "a local variable cannot have a semantic");
        } else if let Storage::Uniform(buffer) = storage {
            self.check_declarator(&mut declarator, forbidden, "a global variable")?;
            let is_placed = declarator.placement.packoffset.is_some();
            require!(!is_placed || buffer != BufferId::GLOBALS, at, "packoffset is only for the members of a buffer");
        } else {
            self.check_inner(&mut declarator, forbidden | Modifiers::UNIFORM | Modifiers::EXTERN, "a static variable")?;
        }

        if self.program.types.size(ty).has_objects && storage != Storage::Local {
            self.charge(ty, at)?;
            let types = &self.program.types;
            let kinds = || types.members(ty).map(|member| types.object_kind(member.ty));
            let is_mixed = kinds().any(|kind| kind.is_none());
            require!(
                !kinds().any(|kind| matches!(kind, Some(ObjectKind::Stream(_)))),
                at,
                "a stream must be a parameter"
            );
            require!(storage != Storage::GroupShared, at, "groupshared memory cannot hold objects");
            require!(storage != Storage::Static || !is_mixed, at, "a static variable cannot mix numbers and objects");
            let is_nested = self.element_kind(ty).is_none();
            require!(!is_nested || !kinds().any(|kind| kind == Some(STRING)), at, "a structure cannot hold a string");
        }
        declarator.name = self.qualify(declarator.name);
        self.add_variable(declarator, storage, is_counter)
    }

    fn add_variable(&mut self, declarator: Declarator, storage: Storage, is_counter: bool) -> Result<VariableId> {
        let Declarator { name, at, ty, modifiers, placement } = declarator;
        let id = VariableId(self.program.variables.len() as u32);
        let (initializer, is_assigned, is_indexed) = (None, false, false);
        let variable = Variable { name, at, ty, storage, modifiers, placement, initializer, is_assigned, is_indexed };
        self.program.variables.push(variable);
        if name != word::EMPTY {
            self.bind_variable(id, is_counter)?;
        }
        Ok(id)
    }

    /// Gives a variable its first value, from a list in braces or from a single expression.
    pub fn initialize(&mut self, id: VariableId, parts: Vec<ExprId>, braced: bool) -> Result<()> {
        let Variable { mut ty, at, storage, modifiers, .. } = self.program[id];
        if let Some(&array) = self.program.types.as_array(ty).filter(|array| array.length == 0) {
            let (given, each) = (self.count_components(&parts), u64::from(self.program.types.count(array.element)));
            require!(
                given > 0 && given.checked_rem(each) == Some(0),
                at,
                "{given} components make no whole number of elements"
            );
            ty = self.program.types.array(array.element, (given / each).try_into().unwrap_or(u32::MAX), None, at)?;
        }
        let value = if braced { self.construct(ty, parts, at)? } else { self.convert(parts[0], ty)? };
        require!(storage != Storage::GroupShared, at, "groupshared memory cannot have an initializer");
        require!(!modifiers.has(Modifiers::OUT), at, "an output cannot have a default value");
        if matches!(storage, Storage::Uniform(_)) || modifiers.has(Modifiers::IN) {
            require!(self.program[value].is_constant, self.program[value].at, "a default value must be a constant");
        }
        let variable = &mut self.program.variables[id.0 as usize];
        (variable.ty, variable.initializer) = (ty, Some(value));
        Ok(())
    }

    /// The rules for a variable that has no initializer.
    pub fn leave_uninitialized(&mut self, id: VariableId) -> Result<()> {
        let Variable { ty, at, storage, modifiers, .. } = self.program[id];
        if self.is_open_array(ty) {
            let is_resource = self.element_kind(ty).is_some_and(|kind| kind.set().is_some());
            let may_be_open = is_resource && matches!(storage, Storage::Uniform(_)) && self.settings.has_spaces();
            require!(may_be_open, at, "this array needs a length");
        }
        require!(storage != Storage::Local || !modifiers.has(Modifiers::CONST), at, "a constant needs a value");
        if storage == Storage::Static && modifiers.has(Modifiers::CONST) && ty.numeric().is_some() {
            self.program.variables[id.0 as usize].initializer = Some(self.add(ExprKind::Literal(0.0), ty, at));
        }
        Ok(())
    }

    /// Adds a function, or joins it with an earlier declaration. Its body comes later, if it `is_defined`.
    pub fn function(&mut self, new: Function, is_defined: bool) -> Result<FunctionId> {
        let (program, at) = (&self.program, new.at);
        let forbidden = Modifiers::GLOBAL | Modifiers::IN | Modifiers::OUT;
        require!(!new.modifiers.has(forbidden), at, "a function cannot have this modifier");
        require!(!new.result.is_void() || new.semantic.is_none(), at, "a void function cannot have a semantic");
        let mut defaults = new.parameters.iter().skip_while(|&&parameter| program[parameter].initializer.is_none());
        if let Some(&bare) = defaults.find(|&&parameter| program[parameter].initializer.is_none()) {
            fail!(program[bare].at, "this parameter follows one with a default value, and needs one too");
        }

        let overloads = self.scopes.functions(new.name);
        require!(overloads.len() < limits::OVERLOADS, Limit: at, "more than {} overloads", limits::OVERLOADS);
        let same = |(&a, &b): (&VariableId, &VariableId)| program.types.same(program[a].ty, program[b].ty);
        let earlier = overloads.iter().copied().find(|&other| {
            let parameters = &program[other].parameters;
            parameters.len() == new.parameters.len() && parameters.iter().zip(&new.parameters).all(same)
        });
        let Some(id) = earlier else {
            let id = FunctionId(program.functions.len() as u32);
            self.scopes.add_function(new.name, id);
            self.program.functions.push(new);
            return Ok(id);
        };
        let is_out = |parameter: &VariableId| program[*parameter].modifiers.has(Modifiers::OUT);
        let agrees = program.types.same(program[id].result, new.result)
            && program[id].parameters.iter().map(is_out).eq(new.parameters.iter().map(is_out));
        if !agrees || (is_defined && program[id].body.is_some()) {
            return Err(self.redefinition(new.name, at, program[id].at));
        }
        if is_defined {
            // The attributes stay those of the first declaration.
            let Function { parameters, semantic, .. } = new;
            let old = &mut self.program.functions[id.0 as usize];
            for (from, to) in old.parameters.iter().zip(&parameters) {
                let default = self.program.variables[from.0 as usize].initializer;
                let initializer = &mut self.program.variables[to.0 as usize].initializer;
                *initializer = initializer.or(default);
            }
            (old.parameters, old.semantic, old.at) = (parameters, semantic, at);
        }
        Ok(id)
    }

    /// Makes the parameters of a function visible in the present scope.
    pub fn bind_parameters(&mut self, function: FunctionId) -> Result<()> {
        let parameters = self.program[function].parameters.clone();
        parameters.into_iter().try_for_each(|parameter| match self.program[parameter].name {
            word::EMPTY => Ok(()),
            _ => self.bind_variable(parameter, false),
        })
    }

    /// Whether an effect's `compile` can give some function of this name `given` uniforms.
    pub fn takes_uniforms(&mut self, name: Name, given: usize, at: Position) -> Result<bool> {
        let (program, overloads) = (&self.program, self.scopes.functions(self.resolve(name)));
        let fits = overloads.iter().any(|&function| {
            let parameters = program[function].parameters.iter().map(|&parameter| &program[parameter]);
            let uniforms = parameters.filter(|parameter| parameter.modifiers.has(Modifiers::UNIFORM));
            let required = uniforms.clone().filter(|uniform| uniform.initializer.is_none()).count();
            (required..=uniforms.count()).contains(&given)
        });
        let work = overloads.iter().map(|&function| program[function].parameters.len()).sum();
        self.spend(work, at).map(|()| fits)
    }
}
