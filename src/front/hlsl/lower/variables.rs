//! Where each variable lives, and its first value.

use super::Lower;
use super::memory::Memory;
use super::places::{Place, Root};
use crate::front::hlsl::source::{Result, fail};
use crate::front::hlsl::tree::{Storage, VariableId};
use crate::front::hlsl::types::Type;
use crate::ir::{self, Lane, Var};

/// Where a variable lives.
#[derive(Clone, Copy, Default)]
pub(super) enum Binding {
    #[default]
    Unbound,
    /// It is never assigned, and its lanes start here in [`Lower::values`].
    Values(usize),
    Variables(Var),
    Memory(Memory),
    /// A constant that is indexed: its lanes, and the same as an array.
    Table(usize, Memory),
}

impl Lower<'_> {
    pub(super) fn binding(&self, variable: VariableId) -> Binding {
        self.bindings.get(variable.0 as usize).copied().unwrap_or_default()
    }

    pub(super) fn set_binding(&mut self, variable: VariableId, binding: Binding) {
        if self.bindings.is_empty() {
            *self.work += self.program.variables.len() / 16;
            self.bindings.resize(self.program.variables.len(), Binding::Unbound);
        }
        self.bindings[variable.0 as usize] = binding;
    }

    pub(super) fn declare(&mut self, id: VariableId) -> Result<()> {
        let variable = &self.program[id];
        self.at = variable.at;
        if self.program.is_constant(id) {
            // It is the same in every call, and in a case of a switch that does not pass its declaration.
            let start = self.stack.len();
            if matches!(self.binding(id), Binding::Unbound) {
                self.unbound_place(id)?;
            }
            self.stack.truncate(start);
            return Ok(());
        }
        match variable.initializer {
            Some(value) => self.push_expression(value)?,
            None if variable.storage == Storage::Local && self.needs_memory(id) => return self.allocate(id).map(drop),
            None => self.push_zeros(id)?,
        }
        self.bind(id)
    }

    fn needs_memory(&self, id: VariableId) -> bool {
        let variable = &self.program[id];
        variable.is_assigned && variable.is_indexed && self.fits_in_memory(variable.ty)
    }

    pub(super) fn fits_in_memory(&self, ty: Type) -> bool {
        !self.settings.is_d3d9() && !self.program.types.size(ty).has_objects && self.count(ty) > 0
    }

    /// Finds room for a variable. There is no recursion, so it keeps that room in every call.
    fn allocate(&mut self, id: VariableId) -> Result<Binding> {
        let (variable, count) = (&self.program[id], self.count(self.program[id].ty));
        let binding = match self.binding(id) {
            Binding::Unbound if variable.storage == Storage::GroupShared => {
                Binding::Memory(self.shared_memory(variable.ty)?)
            }
            Binding::Unbound if self.needs_memory(id) => {
                self.spend(count)?;
                Binding::Memory(self.new_array(variable.ty, ir::Storage::Local))
            }
            Binding::Unbound if variable.is_assigned => Binding::Variables(self.b.variables(count)),
            Binding::Unbound => {
                self.values.resize(self.values.len() + count, Lane::ZERO);
                Binding::Values(self.values.len() - count)
            }
            bound => return Ok(bound),
        };
        self.set_binding(id, binding);
        Ok(binding)
    }

    /// Takes a variable's value off the stack.
    pub(super) fn bind(&mut self, id: VariableId) -> Result<()> {
        let ty = self.program[id].ty;
        let start = self.stack.len() - self.count(ty);
        match self.allocate(id)? {
            Binding::Values(first) => {
                self.values[first..][..self.stack.len() - start].copy_from_slice(&self.stack[start..])
            }
            _ => self.store(&self.variable_place(id))?,
        }
        self.stack.truncate(start);
        Ok(())
    }

    pub(super) fn variable_place(&self, id: VariableId) -> Place {
        let root =
            if let Binding::Memory(memory) = self.binding(id) { Root::Memory(memory) } else { Root::Variable(id) };
        Place::whole(root, self.program[id].ty)
    }

    pub(super) fn push_variable(&mut self, id: VariableId) -> Result<()> {
        self.spend(self.count(self.program[id].ty))?;
        self.load(&self.variable_place(id))
    }

    pub(super) fn push_uniform(&mut self, id: VariableId) -> Result<()> {
        self.spend(self.count(self.program[id].ty))?;
        self.load(&Place::whole(Root::Memory(Memory::Uniform(id)), self.program[id].ty))
    }

    /// A variable that no declaration has bound: a uniform, shared memory or a constant.
    pub(super) fn unbound_place(&mut self, id: VariableId) -> Result<Place> {
        let (variable, start) = (&self.program[id], self.stack.len());
        match (variable.storage, variable.initializer) {
            (Storage::Uniform(_), _) => return Ok(Place::whole(Root::Memory(Memory::Uniform(id)), variable.ty)),
            (Storage::GroupShared, _) => _ = self.allocate(id)?,
            (Storage::Local, _) if variable.is_assigned && !self.frames.is_empty() => _ = self.allocate(id)?,
            (_, Some(value)) if self.program.is_constant(id) => {
                self.push_expression(value)?;
                if !self.are_constant(&self.stack[start..]) {
                    return Ok(Place::whole(Root::Stack(start), variable.ty));
                }
                self.bind(id)?;
            }
            _ => fail!(self.at, "'{}' has no value yet", &self.program.names[variable.name]),
        }
        Ok(self.variable_place(id))
    }

    pub(super) fn are_constant(&self, lanes: &[Lane]) -> bool {
        lanes.iter().all(|&lane| self.b.lane_scalar(lane).is_none())
    }

    pub(super) fn push_zeros(&mut self, variable: VariableId) -> Result<()> {
        let count = self.count(self.program[variable].ty);
        self.spend(count)?;
        self.stack.resize(self.stack.len() + count, Lane::ZERO);
        Ok(())
    }

    /// Gives the global variables that are not mere constants their first values.
    pub(super) fn initialize_globals(&mut self) -> Result<()> {
        let program = self.program;
        for id in program.variable_ids() {
            match program[id].storage {
                Storage::Static if !program.is_constant(id) => self.declare(id)?,
                Storage::Uniform(_) if program[id].is_assigned => {
                    self.push_uniform(id)?;
                    self.bind(id)?;
                }
                _ => continue,
            }
            if program[id].is_assigned {
                self.statics.push(id);
            }
        }
        Ok(())
    }
}
