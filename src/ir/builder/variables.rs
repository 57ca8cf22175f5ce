//! Variables, and their merging into phis.
//!
//! A variable is one lane. Writes are logged on a trail; an edge out of a region records what the trail says has
//! changed, and closing the region undoes the trail and merges the edges. The cost follows what was written, not the
//! number of variables.

use super::Builder;
use crate::error::error;
use crate::ir::mask::packed_swizzle;
use crate::ir::{Inst, Lane, Op, Packing, Scalar, Type, Value, components};

/// The most lanes that all the edges of a module may carry.
const MAX_EDGE_LANES: usize = 1 << 24;

/// A mutable scalar. It reads as zero until it is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(pub u32);

impl Var {
    /// The `n`th of the variables that were made together.
    pub fn nth(self, n: usize) -> Self {
        Self(self.0 + n as u32)
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    lane: Lane,
    /// The scope that last put it on the trail.
    logged: u32,
}

#[derive(Default)]
pub(super) struct Variables {
    slots: Vec<Slot>,
    pub trail: Vec<(Var, Lane, u32)>,
    /// During a merge, 1 + each changed variable's place in `changed`.
    places: Vec<u32>,
    changed: Vec<Var>,
    /// During a merge, each changed variable's lane on every edge.
    columns: Vec<Lane>,
    edge_lanes: usize,
    /// The first variable of the current entry point, and its outermost scope.
    entry: (usize, u32),
}

impl Variables {
    pub fn clear(&mut self) {
        let Self { slots, trail, places, changed, columns, edge_lanes, entry } = self;
        slots.clear();
        trail.clear();
        places.clear();
        changed.clear();
        columns.clear();
        (*edge_lanes, *entry) = Default::default();
    }

    /// Empties all variables. Those made from now on count as logged in `scope`, which has no merge to come.
    pub fn begin_entry(&mut self, scope: u32) {
        self.undo(0);
        self.slots[self.entry.0..].fill(Slot::default());
        self.entry = (self.slots.len(), scope);
    }

    pub fn size(&self) -> usize {
        self.slots.len().saturating_add(self.edge_lanes / 4)
    }

    /// Gives variables the values that they had when the trail was `length` long.
    pub fn undo(&mut self, length: usize) {
        for (var, lane, logged) in self.trail.drain(length..).rev() {
            self.slots[var.0 as usize] = Slot { lane, logged };
        }
    }
}

/// The edges that meet at one point.
#[derive(Default)]
pub(super) struct Join {
    pub edges: u32,
    /// A variable, an edge, and what the variable holds on it.
    changes: Vec<(Var, u32, Lane)>,
}

impl Join {
    pub fn clear(&mut self) {
        self.edges = 0;
        self.changes.clear();
    }

    /// Adds an edge from here, in a region whose part of the trail starts at `trail_start`.
    pub fn add_edge(&mut self, variables: &mut Variables, trail_start: usize) {
        let changed = &variables.trail[trail_start..];
        variables.edge_lanes += changed.len();
        if variables.edge_lanes <= MAX_EDGE_LANES {
            self.changes
                .extend(changed.iter().map(|&(var, ..)| (var, self.edges, variables.slots[var.0 as usize].lane)));
        }
        self.edges += 1;
    }
}

impl Builder {
    /// Makes `count` variables and gives the first: see [`Var::nth`]. The caller bounds `count`.
    pub fn variables(&mut self, count: usize) -> Var {
        let first = self.variables.slots.len();
        self.variables.slots.resize(first + count, Slot { lane: Lane::ZERO, logged: self.variables.entry.1 });
        Var(first as u32)
    }

    #[inline]
    pub fn get_lane(&self, var: Var) -> Lane {
        self.variables.slots[var.0 as usize].lane
    }

    /// A move costs no instruction: `b.set_lane(to, b.get_lane(from))`.
    #[inline]
    pub fn set_lane(&mut self, var: Var, lane: Lane) {
        let slot = &mut self.variables.slots[var.0 as usize];
        if slot.logged != self.scope {
            self.variables.trail.push((var, slot.lane, slot.logged));
        }
        *slot = Slot { lane, logged: self.scope };
    }

    /// What a register of four variables holds.
    #[inline(always)]
    pub fn get_register(&self, first: Var) -> [Lane; 4] {
        let slots = &self.variables.slots[first.0 as usize..][..4];
        [slots[0].lane, slots[1].lane, slots[2].lane, slots[3].lane]
    }

    /// The positions `mask` of a swizzled register, as a value of `scalar`s. `swizzle` has two bits a position.
    #[inline(always)]
    pub fn read_register(&mut self, first: Var, swizzle: u8, mask: u8, scalar: Scalar) -> Value {
        let (slots, picks) = (&self.variables.slots[first.0 as usize..][..4], packed_swizzle(swizzle, mask));
        let lane = |i: u8| slots[usize::from(picks >> (2 * i) & 3)].lane;
        self.packed([lane(0), lane(1), lane(2), lane(3)], Packing::of(mask).len(), scalar)
    }

    /// Sets the components `mask` of a register of four variables.
    #[inline(always)]
    pub fn set_register(&mut self, first: Var, lanes: [Lane; 4], mask: u8) {
        let slots = &mut self.variables.slots[first.0 as usize..][..4];
        let unlogged = (0..4).fold(0, |bits, i| bits | u8::from(slots[i].logged != self.scope) << i);
        if unlogged & mask != 0 {
            return self.log_and_set(first, lanes, mask);
        }
        for (i, slot) in slots.iter_mut().enumerate() {
            slot.lane = std::hint::select_unpredictable(mask >> i & 1 != 0, lanes[i], slot.lane);
        }
    }

    #[inline(never)]
    fn log_and_set(&mut self, first: Var, lanes: [Lane; 4], mask: u8) {
        components(mask).for_each(|i| self.set_lane(first.nth(i), lanes[i]));
    }

    /// What `var` and the variables after it hold, as a `ty`.
    #[inline]
    pub fn get(&mut self, var: Var, ty: Type) -> Value {
        let lanes: [Lane; 4] =
            std::array::from_fn(|i| if i < ty.width() { self.get_lane(var.nth(i)) } else { Lane::ZERO });
        self.gather(&lanes[..ty.width()], ty.scalar())
    }

    /// Puts the components of `value` in `var` and the variables after it.
    #[inline]
    pub fn set(&mut self, var: Var, value: Value) {
        for i in 0..self.ty(value).width() {
            self.set_lane(var.nth(i), self.lane(value, i));
        }
    }

    /// Says that `var` will not be read before it is set again, which saves merging it.
    pub fn forget(&mut self, var: Var) {
        self.set_lane(var, Lane::ZERO);
    }

    /// Counts `lanes` more on edges; false if that is over the limit.
    pub(super) fn spend_edge_lanes(&mut self, lanes: usize) -> bool {
        self.variables.edge_lanes = self.variables.edge_lanes.saturating_add(lanes);
        let within = self.variables.edge_lanes <= MAX_EDGE_LANES;
        if !within && self.fault.is_none() {
            self.fault = Some(error!(Limit, "the shader's branches carry more than {MAX_EDGE_LANES} values"));
        }
        within
    }

    /// Sets each variable to what the edges of `join` bring. The trail has been undone to the region's start.
    pub(super) fn merge(&mut self, join: &Join) {
        if join.changes.is_empty() {
            return;
        }
        let edges = join.edges as usize;
        self.variables.places.resize(self.variables.slots.len(), 0);
        let mut changed = std::mem::take(&mut self.variables.changed);
        let mut columns = std::mem::take(&mut self.variables.columns);
        for &(var, edge, lane) in &join.changes {
            let index = var.0 as usize;
            if self.variables.places[index] == 0 {
                if !self.spend_edge_lanes(edges) {
                    break;
                }
                changed.push(var);
                columns.resize(columns.len() + edges, self.get_lane(var));
                self.variables.places[index] = changed.len() as u32;
            }
            columns[(self.variables.places[index] as usize - 1) * edges + edge as usize] = lane;
        }
        for (var, column) in changed.drain(..).zip(columns.chunks(edges.max(1))) {
            self.variables.places[var.0 as usize] = 0;
            // A value that every edge brings dominates them all, and so the join.
            let same = column.iter().all(|&lane| lane == column[0]);
            let lane = if same { column[0] } else { self.phi(column) };
            if lane != self.get_lane(var) {
                self.set_lane(var, lane);
            }
        }
        columns.clear();
        (self.variables.changed, self.variables.columns) = (changed, columns);
    }

    fn phi(&mut self, inputs: &[Lane]) -> Lane {
        let scalar = self.common_scalar(inputs).unwrap_or_else(|| {
            let mut scalars =
                inputs.iter().filter(|&&lane| lane != Lane::ZERO).map(|lane| self.ty(lane.value()).scalar());
            let first = scalars.next().unwrap_or(Scalar::I32);
            if scalars.all(|scalar| scalar == first) { first } else { first.integer() }
        });
        let imm = self.store_phi_inputs(inputs.iter().copied());
        Lane::new(self.push(Inst::new(Op::Phi, scalar.x(1), imm, [])), 0)
    }

    pub(super) fn store_phi_inputs(&mut self, inputs: impl ExactSizeIterator<Item = Lane>) -> u32 {
        let start = self.module.phi_inputs.len();
        self.module.phi_inputs.push(Lane(inputs.len() as u32));
        self.module.phi_inputs.extend(inputs);
        start as u32
    }
}
