//! The constant table of Direct3D 9.

use super::{CREATOR, Reflector, class};
use crate::format::sm1::ctab;
use crate::front::hlsl::lower::{Group, Owner};
use crate::front::hlsl::registers::Allocation;
use crate::front::hlsl::source::Result;
use crate::front::hlsl::tree::BufferId;
use crate::front::hlsl::types::{Dimension, ObjectKind, Type};

impl Reflector<'_> {
    pub fn constant_table(
        &mut self,
        profile: &str,
        groups: &[Group],
        allocations: &[Allocation],
    ) -> Result<ctab::ConstantTable> {
        let (program, mut constants) = (self.program, Vec::new());
        for &id in self.layout.members(BufferId::GLOBALS).iter().filter(|id| self.rows[id.0 as usize] > 0) {
            let count = self.rows[id.0 as usize];
            self.spend(program[id].ty, id)?;
            let (set, index) = ctab::RegisterSet::locate(self.layout.offset(id) / 16);
            let default = self.default(id)?.map(|mut bytes| {
                bytes.resize(count as usize * 16, 0);
                let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
                match set {
                    ctab::RegisterSet::Bool => words.step_by(4).map(|word| u32::from(word != 0)).collect(),
                    ctab::RegisterSet::Int => {
                        words.step_by(4).flat_map(|word| [f32::from_bits(word) as u32, 0, 1, 0]).collect()
                    }
                    _ => words.collect(),
                }
            });
            constants.push(ctab::Constant {
                name: self.name(id),
                set,
                index: index as u16,
                count: count as u16,
                reserved: !program[id].placement.reservations.is_empty(),
                ty: self.ctab_type(program[id].ty, None),
                default: default.unwrap_or_default(),
            });
        }
        for allocation in allocations {
            let dimension = match groups[allocation.first_use].object.map(|object| object.kind) {
                Some(ObjectKind::Typed(dimension, _)) => Some(dimension),
                _ => None,
            };
            let (name, id) = match allocation.owner {
                Owner::Combined(sampler, _, texture) => {
                    (format!("{}+{}", self.name(sampler), self.name(texture)), texture)
                }
                Owner::Variable(id, _) => (self.name(id), id),
                _ => continue,
            };
            self.spend(program[id].ty, id)?;
            constants.push(ctab::Constant {
                name,
                set: ctab::RegisterSet::Sampler,
                index: allocation.register as u16,
                count: allocation.count as u16,
                reserved: allocation.reservation.is_some(),
                ty: self.ctab_type(program[id].ty, dimension),
                default: Vec::new(),
            });
        }
        constants.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(ctab::ConstantTable { creator: CREATOR.into(), target: profile.into(), flags: 0, constants })
    }

    /// `sampled` is the dimension that a sampler without one is used with.
    fn ctab_type(&self, ty: Type, sampled: Option<Dimension>) -> ctab::Type {
        let types = &self.program.types;
        let (inner, count) = types.innermost(ty);
        let single = ctab::Type { rows: 1, columns: 1, elements: count as u16, ..Default::default() };
        match inner {
            Type::Numeric(numeric) => {
                let base = if numeric.scalar.is_float() { 3 } else { 1 + u16::from(numeric.scalar.is_integer()) };
                ctab::Type {
                    class: class(numeric),
                    base,
                    rows: numeric.rows.into(),
                    columns: numeric.columns.into(),
                    ..single
                }
            }
            Type::Struct(id) => {
                let fields = types[id].fields.iter().filter(|field| types.count(field.ty) > 0);
                let members =
                    fields.map(|field| (self.program.names[field.name].to_owned(), self.ctab_type(field.ty, sampled)));
                ctab::Type { class: 5, columns: types.count(inner) as u16, members: members.collect(), ..single }
            }
            _ => {
                let declared = match types.object_kind(inner) {
                    Some(ObjectKind::Sampler(dimension)) => dimension,
                    _ => None,
                };
                let dimensions = [Dimension::D1, Dimension::D2, Dimension::D3, Dimension::Cube];
                let offset = dimensions.iter().position(|&dimension| Some(dimension) == declared.or(sampled));
                ctab::Type { class: 4, base: offset.map_or(10, |offset| 11 + offset as u16), ..single }
            }
        }
    }
}
