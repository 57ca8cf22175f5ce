//! What each name means at the present point in the source.

use super::Checker;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Diagnostic, Position, Result, fault, require};
use crate::front::hlsl::tree::{FunctionId, Modifiers, VariableId};
use crate::front::hlsl::types::builtin::{self, Builtin};
use crate::front::hlsl::types::{ObjectKind, Type};

#[derive(Clone, Copy)]
pub(in crate::front::hlsl) enum TypeName {
    Declared(Type, Modifiers),
    Builtin(Builtin),
}

#[derive(Clone, Copy)]
struct Declared<T> {
    what: T,
    /// How many scopes enclose it.
    level: u32,
    at: Position,
}

/// Variables and types have separate names: `Light Light;` is legal.
#[derive(Clone, Copy, Default)]
struct Meaning {
    variable: Option<Declared<VariableId>>,
    /// Whether that variable was declared by a `for`, which may be repeated in one scope.
    is_counter: bool,
    ty: Option<Declared<(Type, Modifiers)>>,
}

#[derive(Clone, Default)]
struct Entry {
    meaning: Meaning,
    functions: Vec<FunctionId>,
    /// Looked up on first use.
    builtin: Option<Option<Builtin>>,
}

pub(in crate::front::hlsl) struct Scopes {
    /// By name: an index into `entries`, whose first is blank.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    /// The meanings that the open scopes have hidden.
    hidden: Vec<(Name, Meaning)>,
    /// Where in `hidden` each open scope starts.
    starts: Vec<usize>,
}

impl Scopes {
    pub(super) fn new(names: usize) -> Self {
        Self { slots: vec![0; names], entries: vec![Entry::default()], hidden: Vec::new(), starts: Vec::new() }
    }

    pub fn level(&self) -> u32 {
        self.starts.len() as u32
    }

    pub fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn close(&mut self) {
        let Some(start) = self.starts.pop() else { return };
        for (name, meaning) in self.hidden.drain(start..).rev() {
            self.entries[self.slots[name.index()] as usize].meaning = meaning;
        }
    }

    fn get(&self, name: Name) -> &Entry {
        &self.entries[self.slots.get(name.index()).copied().unwrap_or(0) as usize]
    }

    fn entry(&mut self, name: Name) -> &mut Entry {
        if name.index() >= self.slots.len() {
            self.slots.resize(name.index() + 1, 0);
        }
        if self.slots[name.index()] == 0 {
            self.slots[name.index()] = self.entries.len() as u32;
            self.entries.push(Entry::default());
        }
        &mut self.entries[self.slots[name.index()] as usize]
    }

    fn redefine(&mut self, name: Name) -> &mut Meaning {
        self.hidden.push((name, self.get(name).meaning));
        &mut self.entry(name).meaning
    }

    pub(super) fn add_function(&mut self, name: Name, function: FunctionId) {
        self.entry(name).functions.push(function);
    }

    pub(super) fn functions(&self, name: Name) -> &[FunctionId] {
        &self.get(name).functions
    }

    pub(super) fn variable(&self, name: Name) -> Option<VariableId> {
        self.get(name).meaning.variable.map(|variable| variable.what)
    }
}

impl Checker<'_> {
    /// The full name of something that is declared here as `name`.
    pub fn qualify(&mut self, name: Name) -> Name {
        match self.namespaces.last() {
            Some(&outer) if self.scopes.level() == 0 => {
                let text = format!("{}::{}", self.text(outer), self.text(name));
                self.program.names.intern(&text)
            }
            _ => name,
        }
    }

    /// The full name of what `name` refers to here.
    pub(super) fn resolve(&self, name: Name) -> Name {
        if let Some(global) = self.text(name).strip_prefix("::") {
            return self.program.names.find(global).unwrap_or(name);
        }
        let Meaning { variable, ty, .. } = self.scopes.get(name).meaning;
        if self.namespaces.is_empty() || variable.is_some_and(|it| it.level > 0) || ty.is_some_and(|it| it.level > 0) {
            return name;
        }
        let inside = |&outer: &Name| self.program.names.find(&format!("{}::{}", self.text(outer), self.text(name)));
        let is_declared = |&full: &Name| {
            let Entry { meaning, functions, .. } = self.scopes.get(full);
            meaning.variable.is_some() || meaning.ty.is_some() || !functions.is_empty()
        };
        self.namespaces.iter().rev().filter_map(inside).find(is_declared).unwrap_or(name)
    }

    fn builtin_type(&mut self, name: Name) -> Option<Builtin> {
        *self.scopes.entry(name).builtin.get_or_insert_with(|| builtin::find(&self.program.names[name]))
    }

    pub fn find_type(&mut self, name: Name) -> Option<TypeName> {
        let name = self.resolve(name);
        let Meaning { variable, ty, .. } = self.scopes.get(name).meaning;
        match ty {
            Some(Declared { what: (ty, modifiers), .. }) => Some(TypeName::Declared(ty, modifiers)),
            None => {
                let loosely = |this: &Self| builtin::find_ignoring_case(this.text(name));
                self.builtin_type(name).or_else(|| variable.is_none().then(|| loosely(self))?).map(TypeName::Builtin)
            }
        }
    }

    /// Whether `name` means a variable here, though it may be the name of a type too.
    pub fn is_variable(&self, name: Name) -> bool {
        let Meaning { variable, ty, .. } = self.scopes.get(self.resolve(name)).meaning;
        variable.is_some_and(|variable| ty.is_none_or(|ty| variable.level >= ty.level))
    }

    /// Whether `name` means a local variable here.
    pub(super) fn is_local(&self, name: Name) -> bool {
        self.scopes.get(name).meaning.variable.is_some_and(|variable| variable.level > 0)
    }

    pub fn check_name(&mut self, name: Name, at: Position) -> Result<()> {
        let is_object = match self.builtin_type(name) {
            Some(Builtin::Object(ObjectKind::ConstantBuffer | ObjectKind::TextureBuffer)) => self.settings.has_spaces(),
            other => matches!(other, Some(Builtin::Object(_) | Builtin::Patch(_))),
        };
        let is_reserved = name.is_reserved() || is_object || name == word::PASS || self.is_technique(name);
        require!(!is_reserved, at, "'{}' is a keyword, and cannot be a name", self.text(name));
        Ok(())
    }

    pub fn is_technique(&self, name: Name) -> bool {
        self.text(name).eq_ignore_ascii_case("technique") || matches!(self.text(name), "technique10" | "technique11")
    }

    pub(super) fn bind_variable(&mut self, id: VariableId, is_counter: bool) -> Result<()> {
        let (name, at, level) = (self.program[id].name, self.program[id].at, self.scopes.level());
        let old = self.scopes.get(name).meaning;
        if let Some(other) = old.variable.filter(|other| other.level == level && !is_counter && !old.is_counter) {
            return Err(self.redefinition(name, at, other.at));
        }
        let variable = Some(Declared { what: id, level, at });
        *self.scopes.redefine(name) = Meaning { variable, is_counter, ..old };
        Ok(())
    }

    pub fn bind_type(&mut self, name: Name, ty: Type, modifiers: Modifiers, at: Position) -> Result<()> {
        self.check_name(name, at)?;
        let (name, level) = (self.qualify(name), self.scopes.level());
        require!(level > 0 || self.builtin_type(name).is_none(), at, "'{}' is a built-in type", self.text(name));
        if let Some(other) = self.scopes.get(name).meaning.ty.filter(|other| other.level == level) {
            return Err(self.redefinition(name, at, other.at));
        }
        self.scopes.redefine(name).ty = Some(Declared { what: (ty, modifiers), level, at });
        Ok(())
    }

    pub fn redefinition(&self, name: Name, at: Position, other: Position) -> Box<Diagnostic> {
        fault!(at, "'{}' is already defined", self.text(name)).with_note(other, "the first definition is here")
    }
}
