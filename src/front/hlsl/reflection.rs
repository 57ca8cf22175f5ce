//! What bytecode tells about its uniforms: `RDEF` for DXBC, and the constant table for Direct3D 9.

use super::Settings;
use super::layout::Layout;
use super::limits::{self, Depth};
use super::lower::{self, Group, Owner};
use super::registers::Allocation;
use super::source::{Diagnostic, Result, require, warn};
use super::tree::{BufferId, Modifiers, Program, Storage, VariableId};
use super::types::{Access, Dimension, Numeric, Object, ObjectKind, Packing, Scalar, Shape, Type};
use crate::format::container::rdef;
use crate::format::sm1::ctab;
use crate::ir::Resource;

const CREATOR: &str = "dxlate HLSL compiler";
const USER_PACKED: u32 = 1;
const USED: u32 = 2;

pub(super) struct Reflector<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub settings: Settings,
    /// By variable: how many of its rows are read.
    pub rows: &'a [u32],
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub depth: Depth,
    pub work: usize,
}

/// `D3D_SHADER_VARIABLE_CLASS`, which Direct3D 9 shares.
fn class(numeric: Numeric) -> u16 {
    match numeric.shape {
        Shape::Scalar => 0,
        Shape::Vector => 1,
        Shape::Matrix => 2 + u16::from(numeric.is_column_major()),
    }
}

impl Reflector<'_> {
    fn name(&self, id: VariableId) -> String {
        let name = &self.program.names[self.program[id].name];
        if self.program[id].storage == Storage::Local && self.settings.is_d3d9() {
            format!("${name}")
        } else {
            name.to_owned()
        }
    }

    /// Types are written out in full at each use, so a short source can make a long table.
    fn spend(&mut self, ty: Type, id: VariableId) -> Result<()> {
        let (program, (inner, _)) = (self.program, self.program.types.innermost(ty));
        self.work += 8 + program.spell(inner).len() / 8;
        require!(self.work <= limits::WORK, Limit: program[id].at, "the uniforms have too many members");
        let Type::Struct(structure) = inner else { return Ok(()) };
        program.types[structure].fields.iter().try_for_each(|field| {
            self.work += program.names[field.name].len() / 8;
            self.spend(field.ty, id)
        })
    }

    /// A uniform's default value as its buffer would hold it, if it has one that can be computed.
    fn default(&mut self, id: VariableId) -> Result<Option<Vec<u8>>> {
        let (variable, types, packing) = (&self.program[id], &self.program.types, self.layout.packing);
        let Some(value) = variable.initializer else { return Ok(None) };
        let bits = match lower::constant(self.program, value, self.depth, &mut self.work) {
            Err(error) if error.kind == Some(crate::ErrorKind::Limit) => return Err(error),
            Err(error) => {
                warn(self.diagnostics, error.at, format_args!("the default value is left out: {}", error.message));
                return Ok(None);
            }
            Ok(bits) => bits,
        };
        let mut bytes = vec![0; types.bytes(variable.ty, packing) as usize];
        for (component, bits) in bits.into_iter().enumerate() {
            let found = types.locate(variable.ty, component as u32);
            let Some(scalar) = found.ty.numeric().map(|numeric| numeric.scalar.storage()) else { continue };
            let bits = match (scalar, self.settings.is_d3d9()) {
                (Scalar::Int, true) => (bits as i32 as f32).to_bits().into(),
                (Scalar::Uint | Scalar::Bool, true) => (bits as f32).to_bits().into(),
                (Scalar::Bool, false) => bits.wrapping_neg(),
                _ => bits,
            };
            let (offset, size) = (found.offset(packing) as usize, scalar.bytes() as usize);
            bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(Some(bytes))
    }

    /// `resources` are those that are used, with their registers.
    pub(super) fn definitions(
        &mut self,
        resources: &[(Group, &Resource)],
        allocations: &[Allocation],
    ) -> Result<rdef::Definitions> {
        let Settings { stage, model, .. } = self.settings;
        let mut definitions = rdef::Definitions { stage, model, creator: CREATOR.into(), ..Default::default() };
        let (mut listed, mut ids) = (Vec::new(), [0; 4]);
        for &(group, resource) in resources {
            let Some(allocation) = allocations.iter().find(|allocation| allocation.owner == group.owner) else {
                continue;
            };
            let entry = rdef::Resource {
                name: self.resource_name(group),
                register: resource.register.index,
                space: resource.register.space,
                count: if resource.count == Resource::UNBOUNDED { 0 } else { resource.count },
                id: ids[allocation.set as usize],
                ..self.resource(group, resource)
            };
            ids[allocation.set as usize] += 1;
            let is_placed = allocation.reservation.is_some() && (group.object.is_none() || !self.settings.has_spaces());
            let flags = entry.flags | if is_placed { USER_PACKED } else { 0 };
            listed.push((allocation.set, rdef::Resource { flags, ..entry }, group));
        }
        listed.sort_by_key(|(.., group)| (group.owner.label(self.program).at, group.slot));
        for (_, entry, group) in &listed {
            definitions.buffers.extend(self.buffer(*group, &entry.name)?);
        }
        definitions.buffers.sort_by_key(|buffer| buffer.kind == 3);
        listed.sort_by_key(|(set, entry, _)| (*set, entry.space, entry.register));
        definitions.resources = listed.into_iter().map(|(_, entry, _)| entry).collect();
        Ok(definitions)
    }

    /// The path to an object, such as `lights[1].shadow`.
    fn resource_name(&self, group: Group) -> String {
        let (program, types) = (self.program, &self.program.types);
        let id = match group.owner {
            Owner::Buffer(id) => return program.names[program[id].name].to_owned(),
            Owner::Alone(id) | Owner::Variable(id, _) | Owner::Split(id) | Owner::Combined(id, ..) => id,
        };
        let (mut name, mut ty, mut component) = (self.name(id), program[id].ty, group.component);
        if self.settings.has_spaces() && matches!(types.innermost(ty).0, Type::Object(_)) {
            return name;
        }
        loop {
            match ty {
                Type::Array(array) => {
                    ty = types[array].element;
                    name += &format!("[{}]", component / types.count(ty));
                    component %= types.count(ty);
                }
                Type::Struct(structure) => {
                    let Some(field) = types[structure].fields.iter().rfind(|it| it.start.components <= component)
                    else {
                        return name;
                    };
                    name += &format!(".{}", &program.names[field.name]);
                    (ty, component) = (field.ty, component - field.start.components);
                }
                _ => return name,
            }
        }
    }

    /// The fields that depend on the kind of resource, by the numbers of `d3dcommon.h`.
    fn resource(&self, group: Group, resource: &Resource) -> rdef::Resource {
        const MIXED: u32 = 6;
        let plain = |input_type| rdef::Resource { input_type, ..Default::default() };
        let untyped = |input_type| rdef::Resource {
            return_type: MIXED,
            dimension: 1,
            samples: resource.size,
            ..plain(input_type)
        };
        let Some(Object { kind, element, modifiers, samples }) = group.object else {
            return plain(matches!(group.owner, Owner::Buffer(id) if self.program[id].is_texture).into());
        };
        match kind {
            ObjectKind::Typed(dimension, access) => {
                let scalar =
                    self.program.types.components(element).next().and_then(Type::numeric).map(|it| it.scalar.storage());
                let words = self.program.types.bytes(element, Packing::Tight) / 4;
                rdef::Resource {
                    return_type: match scalar {
                        _ if modifiers.has(Modifiers::UNORM) => 1,
                        _ if modifiers.has(Modifiers::SNORM) => 2,
                        Some(Scalar::Int) => 3,
                        Some(Scalar::Float) => 5,
                        _ => 4,
                    },
                    dimension: dimension as u32 + 1,
                    samples: if dimension.is_multisampled() { samples } else { u32::MAX },
                    flags: (words - 1) << 2,
                    ..plain(if access == Access::Read { 2 } else { 4 })
                }
            }
            ObjectKind::ConstantBuffer => plain(0),
            ObjectKind::TextureBuffer => plain(1),
            ObjectKind::Structured(Access::Read) => untyped(5),
            ObjectKind::Structured(_) => untyped(if resource.usage.counter { 11 } else { 6 }),
            ObjectKind::Raw(access) => untyped(if access == Access::Read { 7 } else { 8 }),
            ObjectKind::Append => untyped(9),
            ObjectKind::Consume => untyped(10),
            _ => rdef::Resource { flags: 2 * u32::from(kind == ObjectKind::ComparisonSampler), ..plain(3) },
        }
    }

    fn buffer(&mut self, group: Group, name: &str) -> Result<Option<rdef::Buffer>> {
        let (kind, packing, member, id, element) = match (group.owner, group.object) {
            (Owner::Buffer(id), _) => return self.declared_buffer(id).map(Some),
            (Owner::Variable(id, _), Some(Object { kind, element, .. })) => match kind {
                ObjectKind::ConstantBuffer => (0, Packing::Rows, name, id, element),
                ObjectKind::TextureBuffer => (1, Packing::Rows, name, id, element),
                ObjectKind::Structured(_) | ObjectKind::Append | ObjectKind::Consume => {
                    (3, Packing::Tight, "$Element", id, element)
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.spend(element, id)?;
        let (size, ty) = (self.program.types.bytes(element, packing), self.rdef_type(element, packing));
        // FXC lists what each of an array of buffers holds as an array of one.
        let is_array = packing == Packing::Rows && matches!(self.program[id].ty, Type::Array(_));
        let ty = rdef::Type { elements: if is_array { 1 } else { ty.elements }, ..ty };
        let variables = vec![rdef::Variable { name: member.into(), offset: 0, size, flags: USED, ty, default: None }];
        Ok(Some(rdef::Buffer { name: name.into(), kind, size: packing.stride(size), flags: 0, variables }))
    }

    fn declared_buffer(&mut self, buffer: BufferId) -> Result<rdef::Buffer> {
        let (program, layout) = (self.program, self.layout);
        let variables = layout.members(buffer).iter().map(|&id| {
            self.spend(program[id].ty, id)?;
            Ok(rdef::Variable {
                name: self.name(id),
                offset: layout.offset(id),
                size: program.types.bytes(program[id].ty, Packing::Rows),
                flags: if self.rows[id.0 as usize] > 0 { USED } else { 0 },
                ty: self.rdef_type(program[id].ty, Packing::Rows),
                default: self.default(id)?,
            })
        });
        Ok(rdef::Buffer {
            variables: variables.collect::<Result<_>>()?,
            name: program.names[program[buffer].name].to_owned(),
            kind: program[buffer].is_texture.into(),
            size: layout.size(buffer),
            flags: 0,
        })
    }

    fn rdef_type(&self, ty: Type, packing: Packing) -> rdef::Type {
        let types = &self.program.types;
        let (inner, count) = types.innermost(ty);
        let named = rdef::Type {
            name: self.program.spell(inner),
            elements: if matches!(ty, Type::Array(_)) { count as u16 } else { 0 },
            ..Default::default()
        };
        match inner {
            Type::Numeric(numeric) => {
                let base = match numeric.scalar {
                    Scalar::Bool => 1,
                    Scalar::Min10Float => 53,
                    Scalar::Min16Float => 54,
                    Scalar::Min12Int => 55,
                    Scalar::Min16Int => 56,
                    Scalar::Min16Uint => 57,
                    Scalar::Int => 2,
                    Scalar::Uint => 19,
                    Scalar::Double => 39,
                    _ => 3,
                };
                rdef::Type {
                    class: class(numeric),
                    base,
                    rows: numeric.rows.into(),
                    columns: numeric.columns.into(),
                    ..named
                }
            }
            Type::Struct(id) => {
                let fields = types[id].fields.iter().filter(|field| types.bytes(field.ty, Packing::Tight) > 0);
                let members = fields.map(|field| rdef::Member {
                    name: self.program.names[field.name].to_owned(),
                    offset: field.start.bytes[packing as usize],
                    ty: self.rdef_type(field.ty, packing),
                });
                rdef::Type {
                    class: 5,
                    rows: 1,
                    columns: types.count(inner) as u16,
                    members: members.collect(),
                    ..named
                }
            }
            _ => named,
        }
    }

    pub(super) fn constant_table(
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
