//! The parts of values that expressions name, and reading and writing them.

use super::memory::Memory;
use super::variables::Binding;
use super::{Lower, ir_scalar};
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::{ExprId, ExprKind, VariableId};
use crate::front::hlsl::types::{Shape, Type};
use crate::ir::{self, Lane, Op, Value};

/// Up to this many elements are chosen between by comparisons; more are copied to an array.
const MOST_SELECTS: u32 = 4;

/// Inputs are never copied, so that they can still be told by their vertex or be evaluated anew.
const MOST_INPUTS: u32 = 32;

#[derive(Clone, Copy)]
pub(super) enum Root {
    /// A value without a name, from here on in the stack.
    Stack(usize),
    Variable(VariableId),
    Memory(Memory),
    Texel {
        resource: Value,
        coordinates: Value,
        level: Value,
    },
}

/// An index that is not known until the shader runs.
#[derive(Clone, Copy)]
pub(super) struct Index {
    pub value: Value,
    /// Components from one element to the next.
    pub stride: u32,
    /// 0 if the array has no bound.
    pub length: u32,
}

/// Some components of a root, as they would be with every unknown index at 0.
#[derive(Clone)]
pub(super) struct Place {
    pub root: Root,
    pub root_type: Type,
    pub ty: Type,
    pub first: u32,
    /// The components from `first` on that a swizzle or a cast takes.
    pub picks: Option<[u8; 16]>,
    pub indices: Vec<Index>,
}

impl Place {
    pub(super) fn whole(root: Root, ty: Type) -> Self {
        Self { root, root_type: ty, ty, first: 0, picks: None, indices: Vec::new() }
    }

    /// Which of the root's components the place's `index`th is.
    pub(super) fn component(&self, index: usize) -> u32 {
        self.first + self.picks.map_or(index as u32, |picks| picks[index].into())
    }

    /// The place whose `index`th component is this one's `pick(index)`th.
    fn picking(self, pick: impl Fn(usize) -> usize) -> Self {
        let through = |index: usize| self.picks.map_or(index as u8, |old| old[index % old.len()]);
        Self { picks: Some(std::array::from_fn(|index| through(pick(index)))), ..self }
    }

    /// The place with its `which`th unknown index known to be `element`.
    fn with_index(&self, which: usize, element: u32) -> Self {
        let mut place = self.clone();
        place.first += element * place.indices.remove(which).stride;
        place
    }
}

impl Lower<'_> {
    pub(super) fn push_place(&mut self, expression: ExprId) -> Result<()> {
        let start = self.stack.len();
        let place = self.place(expression)?;
        let end = self.stack.len();
        self.load(&place)?;
        if end > start {
            self.stack.drain(start..end);
        }
        Ok(())
    }

    /// What `expression` names. Its root may be left on the stack.
    pub(super) fn place(&mut self, expression: ExprId) -> Result<Place> {
        let program = self.program;
        let ty = program[expression].ty;
        let mut part_of = |base| self.nested(|this| this.place(base)).map(|place| Place { ty, ..place });
        Ok(match program[expression].kind {
            ExprKind::Field(base, first) => {
                let place = part_of(base)?;
                Place { first: place.first + first, ..place }
            }
            ExprKind::Swizzle(base, picks) => part_of(base)?.picking(|index| picks[index % 4].into()),
            ExprKind::Convert(base) if program.is_view(expression) => {
                let [from, to] = [program[base].ty, ty]
                    .map(|ty| ty.numeric().filter(|it| it.shape == Shape::Matrix).map(|it| usize::from(it.columns)));
                part_of(base)?.picking(|index| from.zip(to).map_or(index, |(from, to)| index / to * from + index % to))
            }
            ExprKind::Variable(id) if matches!(self.binding(id), Binding::Unbound) => self.unbound_place(id)?,
            ExprKind::Variable(id) => self.variable_place(id),
            ExprKind::Contents { resource, coordinates, level } => self.contents(resource, coordinates, level)?,
            ExprKind::Index(base, index) => self.nested(|this| this.element(base, index, ty))?,
            _ => self.temporary(ty, |this| this.push_expression(expression))?,
        })
    }

    fn temporary(&mut self, ty: Type, push: impl FnOnce(&mut Self) -> Result<()>) -> Result<Place> {
        let start = self.stack.len();
        push(self).map(|()| Place::whole(Root::Stack(start), ty))
    }

    fn element(&mut self, base: ExprId, index: ExprId, ty: Type) -> Result<Place> {
        // As in FXC, the index is computed first.
        let value = self.value(index)?;
        let mut place = self.place(base)?;
        let (length, stride) = match place.ty {
            Type::Numeric(numeric) if numeric.shape == Shape::Matrix => (numeric.rows.into(), self.count(ty) as u32),
            Type::Array(id) => (self.program.types[id].length, self.count(ty) as u32),
            vector => (self.count(vector) as u32, 1),
        };
        match self.b.module.constant(value).filter(|_| length > 0) {
            Some(known) => {
                let at = self.program[index].at;
                require!(known < length.into(), at, "the index {} is outside 0 to {}", known as i32, length - 1);
                let skipped = known as u32 * stride;
                match place.picks {
                    Some(_) => place = place.picking(|index| skipped as usize + index),
                    None => place.first += skipped,
                }
            }
            None => {
                if place.picks.is_some() {
                    place = self.temporary(place.ty, |this| this.load(&place))?;
                }
                place.indices.extend((length != 1 && stride > 0).then_some(Index { value, stride, length }));
            }
        }
        Ok(Place { ty, ..place })
    }

    /// Puts what `place` holds on the stack.
    pub(super) fn load(&mut self, place: &Place) -> Result<()> {
        let count = self.count(place.ty);
        if let Some(which) = self.first_unaddressable(place) {
            return self.nested(|this| this.load_indexed(place, which));
        }
        let components = (0..count).map(|index| place.component(index) as usize);
        match place.root {
            Root::Stack(start) => components.for_each(|component| self.stack.push(self.stack[start + component])),
            Root::Variable(id) => match self.binding(id) {
                Binding::Variables(first) => {
                    self.stack.extend(components.map(|component| self.b.get_lane(first.nth(component))))
                }
                Binding::Values(first) | Binding::Table(first, _) => {
                    self.stack.extend(components.map(|component| self.values[first + component]));
                }
                _ => self.stack.resize(self.stack.len() + count, Lane::ZERO),
            },
            Root::Memory(memory) => return self.load_memory(memory, place),
            Root::Texel { resource, coordinates, level } => {
                let (texel, start) =
                    (self.b.load_texel(resource, coordinates, level, Value::NONE, false), self.stack.len());
                self.push_texel(texel, place.root_type);
                components.for_each(|component| self.stack.push(self.stack[start + component]));
                self.stack.drain(start..self.stack.len() - count);
            }
        }
        Ok(())
    }

    fn load_indexed(&mut self, place: &Place, which: usize) -> Result<()> {
        let Index { value, length, .. } = place.indices[which];
        if let Some(memory) = self.as_array(place, length)? {
            return self.load(&Place { root: Root::Memory(memory), ..place.clone() });
        }
        let (start, count) = (self.stack.len(), self.count(place.ty));
        self.spend(length as usize * count)?;
        (0..length).try_for_each(|element| self.load(&place.with_index(which, element)))?;
        if self.index_vertices(start, count, value) {
            return Ok(());
        }
        for element in (0..length.saturating_sub(1)).rev() {
            let is_it = self.b.op_imm(Op::IEq, value, element.into());
            self.choose(is_it, place.ty);
        }
        Ok(())
    }

    /// If the elements on the stack are the same inputs of each vertex in turn, replaces them by those of `vertex`.
    fn index_vertices(&mut self, start: usize, count: usize, vertex: Value) -> bool {
        let module = &self.b.module;
        let is_of_vertex = |(index, &lane): (usize, &Lane)| {
            let (model, inst) = (self.stack[start + index % count], &module[lane.value()]);
            matches!(inst.op, Op::LoadInput | Op::LoadOutput)
                && (inst.imm, lane.component()) == (module[model.value()].imm, model.component())
                && module.constant(inst.args[0]) == Some((index / count) as u64)
        };
        if count == 0 || !self.stack[start..].iter().enumerate().all(is_of_vertex) {
            return false;
        }
        self.stack.truncate(start + count);
        for index in start..start + count {
            let lane = self.stack[index];
            let value = self.b.load_port(ir::PortId(self.b.module[lane.value()].imm), vertex);
            self.stack[index] = self.b.lane(value, lane.component());
        }
        true
    }

    /// The root of `place` copied to an array, where that is better than choosing among `length` elements.
    fn as_array(&mut self, place: &Place, length: u32) -> Result<Option<Memory>> {
        let (ty, start) = (place.root_type, self.stack.len());
        let binding = if let Root::Variable(id) = place.root { Some((id, self.binding(id))) } else { None };
        let is_short = place.indices.len() == 1 && length <= MOST_SELECTS;
        match (place.root, binding) {
            _ if is_short => return Ok(None),
            (_, Some((_, Binding::Table(_, memory)))) => return Ok(Some(memory)),
            (Root::Stack(_) | Root::Variable(_), _) if self.fits_in_memory(ty) => {}
            _ => return Ok(None),
        }
        self.spend(self.count(ty))?;
        self.load(&Place::whole(place.root, ty))?;
        let first = &self.b.module[self.stack[start].value()];
        let memory = if matches!(first.op, Op::LoadInput | Op::LoadOutput) && length <= MOST_INPUTS {
            None
        } else if self.are_constant(&self.stack[start..]) {
            let memory = self.constant_array(ty, start);
            if let Some((id, Binding::Values(first))) = binding.filter(|&(id, _)| self.program.is_constant(id)) {
                self.set_binding(id, Binding::Table(first, memory));
            }
            Some(memory)
        } else {
            let memory = self.scratch_array(ty);
            self.store(&Place::whole(Root::Memory(memory), ty))?;
            Some(memory)
        };
        self.stack.truncate(start);
        Ok(memory)
    }

    /// Writes the value on the stack to `place`, and leaves it there.
    pub(super) fn store(&mut self, place: &Place) -> Result<()> {
        let count = self.count(place.ty);
        let start = self.stack.len() - count;
        if let Some(which) = self.first_unaddressable(place) {
            return self.nested(|this| this.store_indexed(place, which));
        }
        match place.root {
            Root::Variable(id) => {
                let Binding::Variables(first) = self.binding(id) else { fail!(self.at, "this cannot be written to") };
                for index in 0..count {
                    self.b.set_lane(first.nth(place.component(index) as usize), self.stack[start + index]);
                }
            }
            Root::Memory(memory @ (Memory::Array { .. } | Memory::Buffer { .. })) => self.store_memory(memory, place),
            Root::Texel { resource, coordinates, level } => {
                require!(
                    count == self.count(place.root_type),
                    self.at,
                    "a store to a typed UAV must write every component"
                );
                let mut lanes = [self.stack[start]; 4];
                (0..count).for_each(|index| lanes[place.component(index) as usize] = self.stack[start + index]);
                let texel = self.make_texel(lanes, place.root_type);
                self.b.store_texel(resource, coordinates, level, texel);
            }
            _ => fail!(self.at, "this cannot be written to"),
        }
        Ok(())
    }

    fn store_indexed(&mut self, place: &Place, which: usize) -> Result<()> {
        let (Index { value, length, .. }, end) = (place.indices[which], self.stack.len());
        let count = self.count(place.ty);
        self.spend(length as usize * count)?;
        for element in 0..length {
            let (place, is_it) = (place.with_index(which, element), self.b.op_imm(Op::IEq, value, element.into()));
            if matches!(place.root, Root::Variable(_)) {
                self.stack.extend_from_within(end - count..);
                self.load(&place)?;
                self.choose(is_it, place.ty);
                self.store(&place)?;
                self.stack.truncate(end);
            } else {
                self.b.begin_if(is_it);
                self.store(&place)?;
                self.b.end();
            }
        }
        Ok(())
    }

    /// Puts the components of `ty` that `texel` holds on the stack.
    pub(super) fn push_texel(&mut self, texel: Value, ty: Type) {
        for index in 0..self.count(ty) {
            let lane = match ir_scalar(ty) {
                ir::Scalar::F64 => self.join_double([0, 1].map(|half| self.b.lane(texel, 2 * index + half))),
                _ => self.b.lane(texel, index),
            };
            self.stack.push(lane);
        }
    }

    fn make_texel(&mut self, lanes: [Lane; 4], ty: Type) -> Value {
        let width = if ir_scalar(ty) == ir::Scalar::F64 { 2 } else { 4 };
        let value = self.b.gather(&lanes[..width], ir_scalar(ty));
        self.storable(value)
    }
}
