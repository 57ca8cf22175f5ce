//! The `RDEF` chunk.

use super::{CREATOR, Reflector, class};
use crate::format::container::rdef;
use crate::front::hlsl::Settings;
use crate::front::hlsl::lower::{Group, Owner};
use crate::front::hlsl::registers::Allocation;
use crate::front::hlsl::source::Result;
use crate::front::hlsl::tree::{BufferId, Modifiers};
use crate::front::hlsl::types::{Access, Object, ObjectKind, Packing, Scalar, Type};
use crate::ir::Resource;

const USER_PACKED: u32 = 1;
const USED: u32 = 2;

impl Reflector<'_> {
    /// `resources` are those that are used, with their registers.
    pub fn definitions(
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
}
