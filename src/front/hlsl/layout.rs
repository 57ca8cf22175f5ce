//! Where each numeric uniform lies: in a constant buffer or, for Direct3D 9, in the `c#` registers.

use std::cmp::Reverse;

use super::Settings;
use super::registers::{Label, Ranges, overlap};
use super::source::{Result, fail, require};
use super::tree::{BufferId, FunctionId, Modifiers, Program, Reservation, Storage, VariableId};
use super::types::{Packing, Scalar, Shape, Type};
use crate::format::sm1::ctab::RegisterSet;

pub(super) const MOST_BUFFER_BYTES: u32 = 64 << 10;

#[derive(Default)]
pub(super) struct Layout {
    pub packing: Packing,
    /// Direct3D 9 gives a uniform only the registers that are used, so it takes a first pass to place them.
    pub is_provisional: bool,
    /// By variable, in bytes.
    offsets: Vec<u32>,
    /// By buffer: the uniforms that hold numbers, and their total size.
    buffers: Vec<(Vec<VariableId>, u32)>,
    /// All that the application supplies, objects too, in order.
    pub uniforms: Vec<VariableId>,
}

impl Layout {
    pub(super) fn new(program: &Program, entry: FunctionId, settings: Settings) -> Result<Self> {
        let globals = program.variable_ids().filter(|&id| matches!(program[id].storage, Storage::Uniform(_)));
        let parameters = program[entry].parameters.iter().copied();
        let mut layout = Self {
            packing: if settings.is_d3d9() { Packing::Registers } else { Packing::Rows },
            is_provisional: settings.is_d3d9(),
            offsets: vec![0; program.variables.len()],
            buffers: vec![(Vec::new(), 0); program.buffers.len()],
            uniforms: globals.chain(parameters).collect(),
        };
        let mut styles = vec![None; program.buffers.len()];
        for index in 0..layout.uniforms.len() {
            let id = layout.uniforms[index];
            let (variable, buffer) = (&program[id], layout.buffer(program, id));
            if buffer > BufferId::PARAMETERS {
                let is_manual = variable.placement.packoffset.is_some()
                    || variable.placement.reservations.iter().any(|reservation| reservation.letter != b'c');
                let is_like_others = *styles[buffer.0 as usize].get_or_insert(is_manual) == is_manual;
                require!(is_like_others, variable.at, "either all members of a buffer are placed by hand, or none");
            }
            let is_uniform = variable.storage != Storage::Local || variable.modifiers.has(Modifiers::UNIFORM);
            if is_uniform && program.types.bytes(variable.ty, Packing::Tight) > 0 {
                layout.buffers[buffer.0 as usize].0.push(id);
            }
        }
        if !settings.is_d3d9() {
            (0..program.buffers.len() as u32).try_for_each(|buffer| layout.pack(program, BufferId(buffer)))?;
        }
        Ok(layout)
    }

    pub(super) fn buffer(&self, program: &Program, id: VariableId) -> BufferId {
        match program[id].storage {
            _ if self.packing == Packing::Registers => BufferId::GLOBALS,
            Storage::Uniform(buffer) => buffer,
            _ => BufferId::PARAMETERS,
        }
    }

    pub(super) fn offset(&self, id: VariableId) -> u32 {
        self.offsets.get(id.0 as usize).copied().unwrap_or(0)
    }

    pub(super) fn members(&self, buffer: BufferId) -> &[VariableId] {
        &self.buffers[buffer.0 as usize].0
    }

    pub(super) fn size(&self, buffer: BufferId) -> u32 {
        self.buffers[buffer.0 as usize].1.next_multiple_of(16)
    }

    /// The offset that the source asks for.
    fn stated_offset(program: &Program, id: VariableId) -> Option<u32> {
        let is_global = program[id].storage == Storage::Uniform(BufferId::GLOBALS);
        let register = program[id].placement.reservation(b'c').filter(|_| is_global);
        program[id].placement.packoffset.or(register.map(|register| register.index.min(MOST_BUFFER_BYTES) * 16))
    }

    fn pack(&mut self, program: &Program, buffer: BufferId) -> Result<()> {
        let (members, size) = &mut self.buffers[buffer.0 as usize];
        let (placed, free): (Vec<VariableId>, Vec<_>) =
            members.iter().partition(|&&id| Self::stated_offset(program, id).is_some());
        for id in placed.into_iter().chain(free) {
            let (ty, stated) = (program[id].ty, Self::stated_offset(program, id));
            let offset = stated.unwrap_or_else(|| program.types.align(*size, ty, Packing::Rows));
            let is_matrix = matches!(ty, Type::Numeric(numeric) if numeric.shape == Shape::Matrix);
            let is_aligned =
                program.types.align(offset, ty, Packing::Rows) == offset && !(is_matrix && offset % 16 != 0);
            require!(
                stated.is_none() || is_aligned,
                program[id].at,
                "at this offset the variable would straddle a register"
            );
            self.offsets[id.0 as usize] = offset;
            // Past the limit only the fact matters.
            *size = (*size).max(offset + program.types.bytes(ty, Packing::Rows)).min(1 << 30);
        }
        Ok(())
    }

    /// The rules for a buffer that the shader reads.
    pub(super) fn check_used(&self, program: &Program, buffer: BufferId) -> Result<()> {
        let mut members = self.members(buffer).to_vec();
        members.sort_by_key(|&id| self.offset(id));
        for pair in members.windows(2) {
            if self.offset(pair[0]) + program.types.bytes(program[pair[0]].ty, Packing::Rows) > self.offset(pair[1]) {
                return Err(overlap(program, Label::of(program, pair[1]), Label::of(program, pair[0])));
            }
        }
        let (size, name) = (self.size(buffer), &program.names[program[buffer].name]);
        let at = members.last().map_or(program[buffer].at, |&last| program[last].at);
        require!(
            size <= MOST_BUFFER_BYTES || program[buffer].is_texture,
            at,
            "'{name}' has more than {MOST_BUFFER_BYTES} bytes"
        );
        Ok(())
    }

    /// Gives each Direct3D 9 uniform its registers. `rows` tells, by variable, how many it uses.
    pub(super) fn place_registers(&mut self, program: &Program, rows: &[u32], available: u32) -> Result<()> {
        let mut members = self.members(BufferId::GLOBALS).to_vec();
        let mut taken = Ranges::default();
        members.sort_by_key(|&id| (program[id].placement.reservation(b'c').is_none(), Reverse(rows[id.0 as usize])));
        for id in members {
            let (variable, used) = (&program[id], rows[id.0 as usize]);
            let (name, label) = (&program.names[variable.name], Label::of(program, id));
            let register = match (variable.placement.reservation(b'c'), variable.placement.reservations.first()) {
                (Some(reservation), _) => {
                    let whole = program.types.bytes(variable.ty, Packing::Registers).div_ceil(16);
                    taken.reserve(program, reservation, whole, used, label)?;
                    reservation.index
                }
                _ if used == 0 => continue,
                (None, Some(other)) if matches!(other.letter, b'b' | b'i') => {
                    let is_bool = other.letter == b'b';
                    let (set, scalar) =
                        if is_bool { (RegisterSet::Bool, Scalar::Bool) } else { (RegisterSet::Int, Scalar::Int) };
                    let element = program.types.innermost(variable.ty).0.numeric();
                    let fits = element.is_some_and(|it| it.scalar == scalar && it.rows * it.columns == 1);
                    require!(fits, other.at, "'{name}' needs a 'c' register: b# holds one bool, and i# one int");
                    require!(
                        other.index.saturating_add(used) <= 16,
                        other.at,
                        "'{name}' does not fit in the 16 registers"
                    );
                    let reservation = Reservation { index: set.row(other.index), ..*other };
                    taken.reserve(program, reservation, used, used, label)?;
                    self.offsets[id.0 as usize] = reservation.index * 16;
                    continue;
                }
                (None, Some(other)) => fail!(other.at, "'{name}' needs a 'c' register"),
                (None, None) => taken.allocate(0, used),
            };
            require!(
                used == 0 || register.saturating_add(used) <= available,
                variable.at,
                "'{name}' does not fit in the {available} constant registers"
            );
            self.offsets[id.0 as usize] = register.saturating_mul(16).min(1 << 30);
        }
        self.is_provisional = false;
        Ok(())
    }
}
