//! Gives the resources that a shader uses their registers, as FXC does.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Settings;
use super::layout::Layout;
use super::lower::{Group, Owner};
use super::names::Name;
use super::source::{Diagnostic, Position, Result, fail, fault, require};
use super::tree::{BufferId, Placement, Program, Reservation, VariableId};
use super::types::Set;
use crate::Stage;
use crate::ir::Resource;

/// A declaration, for messages.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub name: Name,
    pub at: Position,
}

impl Label {
    pub(super) fn of(program: &Program, id: VariableId) -> Self {
        Self { name: program[id].name, at: program[id].at }
    }
}

pub(super) fn overlap(program: &Program, label: Label, other: Label) -> Box<Diagnostic> {
    let fault = fault!(label.at, "'{}' overlaps '{}'", &program.names[label.name], &program.names[other.name]);
    fault.with_note(other.at, "which is declared here")
}

/// The registers of one letter that are taken.
#[derive(Default)]
pub(super) struct Ranges {
    /// In space 0: the end of each run, by its start.
    taken: BTreeMap<u32, u32>,
    /// What is reserved and also used: by space and start, the end and whose it is.
    used: BTreeMap<(u32, u32), (u32, Label)>,
}

impl Ranges {
    fn take(&mut self, mut start: u32, mut end: u32) {
        while let Some((&other, &other_end)) =
            self.taken.range(..=end).next_back().filter(|(_, other_end)| **other_end >= start)
        {
            (start, end) = (start.min(other), end.max(other_end));
            self.taken.remove(&other);
        }
        self.taken.insert(start, end);
    }

    /// Holds `size` registers, of which the shader uses the first `used`.
    pub(super) fn reserve(
        &mut self,
        program: &Program,
        reservation: Reservation,
        size: u32,
        used: u32,
        label: Label,
    ) -> Result<()> {
        let Reservation { index, space, .. } = reservation;
        if space == 0 {
            self.take(index, index.saturating_add(size));
        }
        if used > 0 {
            let end = index.saturating_add(used);
            let last = self.used.range((space, 0)..(space, end)).next_back();
            if let Some((_, &(_, other))) = last.filter(|(_, (other_end, _))| *other_end > index) {
                return Err(overlap(program, label, other));
            }
            self.used.insert((space, index), (end, label));
        }
        Ok(())
    }

    /// Takes the first `size` free registers from `start` on.
    pub(super) fn allocate(&mut self, mut start: u32, size: u32) -> u32 {
        for (&other, &end) in &self.taken {
            if other >= start.saturating_add(size) {
                break;
            }
            start = start.max(end);
        }
        self.take(start, start.saturating_add(size));
        start
    }
}

/// The registers of one [`Owner`].
#[derive(Clone, Copy)]
pub(super) struct Allocation {
    pub owner: Owner,
    pub set: Set,
    /// Up to the last that is used.
    pub count: u32,
    pub reservation: Option<Reservation>,
    pub register: u32,
    /// The number of its first resource that is used.
    pub first_use: usize,
}

impl Owner {
    pub(super) fn label(self, program: &Program) -> Label {
        match self {
            Self::Buffer(id) => Label { name: program[id].name, at: program[id].at },
            Self::Alone(id) | Self::Variable(id, _) | Self::Split(id) | Self::Combined(id, ..) => {
                Label::of(program, id)
            }
        }
    }

    fn placement(self, program: &Program) -> &Placement {
        match self {
            Self::Buffer(id) => &program[id].placement,
            Self::Alone(id) | Self::Variable(id, _) | Self::Split(id) | Self::Combined(id, ..) => {
                &program[id].placement
            }
        }
    }
}

/// What an allocation needs to know about the shader.
#[derive(Clone, Copy)]
pub(super) struct Allocator<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub settings: Settings,
    pub render_targets: u32,
    pub entry_at: Position,
}

impl Allocator<'_> {
    fn set_of(&self, owner: Owner) -> Set {
        match owner {
            Owner::Buffer(id) if self.program[id].is_texture => Set::Texture,
            Owner::Buffer(_) | Owner::Alone(_) => Set::ConstantBuffer,
            Owner::Variable(_, set) => set,
            Owner::Split(_) => Set::Texture,
            Owner::Combined(..) => Set::Sampler,
        }
    }

    /// How many registers a declaration has.
    fn size(&self, owner: Owner) -> u32 {
        let types = &self.program.types;
        match owner {
            Owner::Variable(id, _) if types.innermost(self.program[id].ty).1 == 0 => Resource::UNBOUNDED,
            Owner::Variable(id, set) => types.size(self.program[id].ty).slots[set as usize],
            _ => 1,
        }
    }

    fn reservation(&self, owner: Owner) -> Result<Option<Reservation>> {
        let (placement, letter) = (owner.placement(self.program), self.set_of(owner).letter());
        Ok(match (owner, placement.reservation(letter), placement.reservations.first()) {
            (Owner::Split(_), None, _) => placement.reservation(b's'),
            (Owner::Combined(_, slot, _), Some(sampler), _) => {
                Some(Reservation { index: sampler.index.saturating_add(slot), ..sampler })
            }
            (Owner::Variable(..), None, Some(wrong)) => {
                let Label { name, at } = owner.label(self.program);
                let fault =
                    fault!(wrong.at, "'{}' needs a '{}' register", &self.program.names[name], char::from(letter));
                return Err(fault.with_note(at, "it is declared here"));
            }
            (_, found, _) => found,
        })
    }

    /// Places the `groups` that are `used`, and writes their registers into the `resources` of the same numbers.
    pub(super) fn allocate(
        &self,
        groups: &[Group],
        used: &[bool],
        resources: &mut [Resource],
    ) -> Result<Vec<Allocation>> {
        let is_d3d9 = self.settings.is_d3d9();
        let mut owners = BTreeMap::new();
        for (number, group) in groups.iter().enumerate().filter(|&(number, _)| used[number]) {
            let (owner, set) = (group.owner, self.set_of(group.owner));
            if is_d3d9 && group.object.is_none() {
                continue;
            } else if let Owner::Buffer(buffer) = owner {
                self.layout.check_used(self.program, buffer)?;
            }
            let new = Allocation {
                owner,
                set,
                count: 0,
                reservation: self.reservation(owner)?,
                register: 0,
                first_use: number,
            };
            let allocation = owners.entry(owner).or_insert(new);
            allocation.count = allocation.count.max(group.slot.saturating_add(resources[number].count));
        }

        let mut ranges = Set::ALL.map(|_| Ranges::default());
        self.hold_unused(&owners, &mut ranges)?;
        let mut allocations: Vec<_> = owners.values().copied().collect();
        allocations.sort_by_key(|allocation| self.order(allocation));
        for allocation in &mut allocations {
            self.place(allocation, &mut ranges[allocation.set as usize])?;
            owners.insert(allocation.owner, *allocation);
        }
        for (group, resource) in groups.iter().zip(resources) {
            if let Some(allocation) = owners.get(&group.owner) {
                resource.register.index = allocation.register.saturating_add(group.slot);
                resource.register.space = allocation.reservation.map_or(0, |reservation| reservation.space);
            }
        }
        Ok(allocations)
    }

    /// A reservation holds even when its object is not used.
    fn hold_unused(&self, used: &BTreeMap<Owner, Allocation>, ranges: &mut [Ranges; 4]) -> Result<()> {
        let reserving = self.layout.uniforms.iter().filter(|&&id| !self.program[id].placement.reservations.is_empty());
        let variables = reserving.flat_map(|&id| Set::ALL.map(|set| Owner::Variable(id, set)));
        let buffers = (0..self.program.buffers.len() as u32).map(|id| Owner::Buffer(BufferId(id)));
        for owner in variables.chain(buffers).filter(|owner| !used.contains_key(owner)) {
            let (placement, set) = (owner.placement(self.program), self.set_of(owner));
            if let Some(reservation) = placement.reservation(set.letter()).filter(|_| self.size(owner) > 0) {
                ranges[set as usize].reserve(
                    self.program,
                    reservation,
                    self.size(owner),
                    0,
                    owner.label(self.program),
                )?;
            }
        }
        Ok(())
    }

    /// Reservations come first. Then, what the compiler has made up and all of Direct3D 9 goes by size, and the rest
    /// in the order of declaration.
    fn order(&self, allocation: &Allocation) -> impl Ord + use<> {
        let is_made_up = matches!(allocation.owner, Owner::Split(_) | Owner::Combined(..));
        let size = if is_made_up || self.settings.is_d3d9() { allocation.count } else { 0 };
        let first_use = if matches!(allocation.owner, Owner::Split(_)) { allocation.first_use } else { 0 };
        let is_unbounded = allocation.count == Resource::UNBOUNDED;
        // Buffers and `ConstantBuffer`s are interleaved as they stand in the source.
        let at =
            if allocation.set == Set::ConstantBuffer { allocation.owner.label(self.program).at } else { Position(0) };
        (allocation.reservation.is_none(), is_unbounded, Reverse(size), !is_made_up, first_use, at)
    }

    fn place(&self, allocation: &mut Allocation, ranges: &mut Ranges) -> Result<()> {
        let Allocation { owner, set, count, reservation, .. } = *allocation;
        let label @ Label { name, at } = owner.label(self.program);
        let (name, letter) = (&self.program.names[name], char::from(set.letter()));
        // Samplers give up those at their end that are not used.
        let size = if set == Set::Sampler && reservation.is_none() { count } else { self.size(owner).max(count) };
        // Before register spaces, UAVs and render targets are numbered together.
        let first = if set == Set::Uav && !self.settings.has_spaces() { self.render_targets } else { 0 };
        allocation.register = match reservation {
            Some(reservation) if reservation.index < first => {
                let fault = fault!(reservation.at, "'{name}' must come after the render targets, at u{first} or later");
                return Err(fault.with_note(self.entry_at, "the render targets are this function's outputs"));
            }
            Some(reservation) => {
                ranges.reserve(self.program, reservation, size, count, label).map(|()| reservation.index)?
            }
            None => ranges.allocate(first, size),
        };
        let available = match set {
            _ if self.settings.has_spaces() => u32::MAX,
            Set::Sampler if self.settings.is_d3d9() && self.settings.stage == Stage::Vertex => 4,
            Set::Sampler => 16,
            Set::Texture => 128,
            Set::Uav if self.settings.model.major < 5 => 1,
            Set::Uav => 64,
            Set::ConstantBuffer => 14,
        };
        let end = allocation.register.checked_add(if count == Resource::UNBOUNDED { 1 } else { count });
        require!(end.is_some(), at, "there is no '{letter}' register left for '{name}'");
        if end > Some(available) {
            fail!(at, "'{name}' does not fit in {letter}0 to {letter}{}", available - 1);
        }
        Ok(())
    }
}
