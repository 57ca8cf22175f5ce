//! Which resource an object stands for, and the record of which are used.

use std::collections::{BTreeMap, BTreeSet};

use super::Lower;
use super::memory::Memory;
use super::places::{Index, Place, Root};
use crate::front::hlsl::layout::MOST_BUFFER_BYTES;
use crate::front::hlsl::source::{Result, fail, fault, require};
use crate::front::hlsl::tree::{BufferId, ExprId, Modifiers, VariableId};
use crate::front::hlsl::types::{Access, Dimension, Object, ObjectKind, Packing, Scalar, Set, Type};
use crate::ir::{Lane, Resource, ResourceId, ResourceKind, Value};
use crate::{ComponentType, Register, RegisterClass};

/// What takes registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front::hlsl) enum Owner {
    Buffer(BufferId),
    /// A Direct3D 9 uniform that has no registers yet.
    Alone(VariableId),
    /// The objects of one set in a variable.
    Variable(VariableId, Set),
    /// The textures that SM4 needs for the samplers of `tex2D`.
    Split(VariableId),
    /// The samplers that Direct3D 9 needs for `texture.Sample(sampler)`: the sampler with its slot, then the textures.
    Combined(VariableId, u32, VariableId),
}

/// One resource of the IR. Its register is settled when it is known which are used.
#[derive(Clone, Copy)]
pub(in crate::front::hlsl) struct Group {
    pub owner: Owner,
    /// Which of the owner's registers it starts at, and which of the variable's components.
    pub slot: u32,
    pub component: u32,
    /// `None` for a `cbuffer` or a `tbuffer`.
    pub object: Option<Object>,
}

#[derive(Default)]
pub(in crate::front::hlsl) struct Usage {
    /// By [`ResourceId`].
    pub resources: Vec<Group>,
    /// Each read of a numeric uniform, with the row after the last that it can reach.
    pub reads: Vec<(Value, VariableId, u32)>,
}

/// An object that the application supplies.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub variable: VariableId,
    pub component: u32,
    /// What is added to the component when the shader runs.
    pub offset: Value,
    non_uniform: bool,
}

#[derive(Default)]
pub(super) struct Objects {
    /// An object's lane holds its place in this, plus one.
    references: Vec<Reference>,
    numbers: BTreeMap<(VariableId, u32, Value), u32>,
    resources: BTreeMap<(Owner, u32, bool), ResourceId>,
    /// What has been through `NonUniformResourceIndex`.
    pub non_uniform: BTreeSet<Value>,
    pub scratch: Vec<(Type, Memory)>,
    pub shared_bytes: u32,
}

fn texture_kind(dimension: Dimension) -> ResourceKind {
    match dimension {
        Dimension::Buffer => ResourceKind::TypedBuffer,
        Dimension::D1 => ResourceKind::Texture1D,
        Dimension::D1Array => ResourceKind::Texture1DArray,
        Dimension::D2 => ResourceKind::Texture2D,
        Dimension::D2Array => ResourceKind::Texture2DArray,
        Dimension::D2Ms => ResourceKind::Texture2DMs,
        Dimension::D2MsArray => ResourceKind::Texture2DMsArray,
        Dimension::D3 => ResourceKind::Texture3D,
        Dimension::Cube => ResourceKind::TextureCube,
        Dimension::CubeArray => ResourceKind::TextureCubeArray,
    }
}

impl Lower<'_> {
    pub(super) fn object_lane(&mut self, variable: VariableId, component: u32, indices: &[Index]) -> Lane {
        let offset = indices.iter().fold(Value::NONE, |sum, index| self.add_scaled(sum, index.value, index.stride));
        let Objects { references, numbers, non_uniform, .. } = &mut self.objects;
        let number = *numbers.entry((variable, component, offset)).or_insert_with(|| {
            references.push(Reference { variable, component, offset, non_uniform: false });
            references.len() as u32
        });
        references[number as usize - 1].non_uniform |= indices.iter().any(|index| non_uniform.contains(&index.value));
        let number = self.b.u32(number);
        self.b.lane(number, 0)
    }

    pub(super) fn reference(&mut self, object: ExprId) -> Result<Reference> {
        let number = self.value(object)?;
        let Some(number) = self.b.module.constant(number) else {
            return Err(self.not_constant("it must be known while compiling which object this is"));
        };
        let found = number.checked_sub(1).and_then(|index| self.objects.references.get(index as usize));
        found.copied().ok_or_else(|| fault!(self.program[object].at, "this object was never given a value"))
    }

    /// The declared type of an object, and how many of its set come before it in its variable.
    pub(super) fn describe(&self, reference: Reference) -> Result<(Object, Set, u32)> {
        let found = self.program.types.locate(self.program[reference.variable].ty, reference.component);
        match self.program.types.as_object(found.ty).and_then(|object| Some((object, object.kind.set()?))) {
            Some((object, set)) => Ok((object, set, found.start.slots[set as usize])),
            None => fail!(self.at, "a '{}' cannot be used in a shader", self.program.spell(found.ty)),
        }
    }

    pub(super) fn handle_of(&mut self, object: ExprId) -> Result<Value> {
        let reference = self.reference(object)?;
        let (object, set, _) = self.describe(reference)?;
        require!(!self.settings.is_d3d9(), self.at, "shader model {} can only sample textures", self.settings.model);
        self.handle(Owner::Variable(reference.variable, set), reference, object)
    }

    /// The handle of the `object` that `owner` has for `reference`.
    pub(super) fn handle(&mut self, owner: Owner, reference: Reference, object: Object) -> Result<Value> {
        let (variable, (_, _, mut slot)) = (&self.program[reference.variable], self.describe(reference)?);
        let (element, mut count) = self.program.types.innermost(variable.ty);
        let (mut index, mut component) = (Value::NONE, reference.component);
        if self.settings.has_spaces() && matches!((element, variable.ty), (Type::Object(_), Type::Array(_))) {
            index = self.address(reference.offset, slot);
            (slot, component) = (0, 0);
        } else if reference.offset.is_some() {
            return Err(self
                .not_constant("the index of an object must be a constant, but for plain arrays in shader model 5.1"));
        } else {
            count = 1;
        }
        let mut resource = self.resource_for(object)?;
        resource.count = if count == 0 { Resource::UNBOUNDED } else { count };
        resource.globally_coherent = variable.modifiers.has(Modifiers::GLOBALLYCOHERENT);
        let kind = resource.kind;
        let id = self.declare_resource(Group { owner, slot, component, object: Some(object) }, resource);
        let name = &self.program.names[variable.name];
        // The textures that are made for an array of samplers are an array too.
        let mut others = self.objects.resources.range((owner, 0, false)..=(owner, u32::MAX, true));
        let shares_kind =
            others.next().map(|(_, &first)| first).filter(|_| matches!(owner, Owner::Split(_))).unwrap_or(id);
        require!(
            self.b.module.resources[shares_kind.0 as usize].kind == kind
                && self.b.module.resources[id.0 as usize].kind == kind,
            self.at,
            "'{name}' is sampled with two different dimensions"
        );
        Ok(self.b.handle(id, index, reference.non_uniform))
    }

    fn declare_resource(&mut self, group: Group, resource: Resource) -> ResourceId {
        let key = (group.owner, group.slot, resource.kind == ResourceKind::Sampler);
        *self.objects.resources.entry(key).or_insert_with(|| {
            self.usage.resources.push(group);
            self.b.add_resource(resource)
        })
    }

    pub(super) fn buffer_handle(&mut self, owner: Owner) -> Value {
        let (size, is_texture) = match owner {
            Owner::Buffer(buffer) => (self.layout.size(buffer), self.program[buffer].is_texture),
            _ => (0, false),
        };
        let id = self
            .declare_resource(Group { owner, slot: 0, component: 0, object: None }, self.row_buffer(is_texture, size));
        self.b.handle(id, Value::NONE, false)
    }

    fn resource_for(&self, object: Object) -> Result<Resource> {
        let types = &self.program.types;
        let class = match object.kind.set() {
            Some(Set::Sampler) => RegisterClass::Sampler,
            Some(Set::Uav) => RegisterClass::Uav,
            _ => RegisterClass::Srv,
        };
        let (kind, size) = match object.kind {
            ObjectKind::ConstantBuffer | ObjectKind::TextureBuffer => {
                let size = types.bytes(object.element, Packing::Rows).next_multiple_of(16);
                let (is_texture, most) = (object.kind == ObjectKind::TextureBuffer, MOST_BUFFER_BYTES);
                require!(is_texture || size <= most, self.at, "this buffer has more than {most} bytes");
                return Ok(self.row_buffer(is_texture, size));
            }
            ObjectKind::Typed(dimension, _) => (texture_kind(dimension), object.samples),
            ObjectKind::Raw(_) => (ResourceKind::RawBuffer, 0),
            ObjectKind::Structured(_) | ObjectKind::Append | ObjectKind::Consume => {
                (ResourceKind::StructuredBuffer, types.bytes(object.element, Packing::Tight))
            }
            _ => (ResourceKind::Sampler, 0),
        };
        if class == RegisterClass::Uav && (self.settings.stage != crate::Stage::Compute || !kind.is_untyped()) {
            self.require_model(5, 0, "this UAV")?;
        } else if kind == ResourceKind::TextureCubeArray || (kind.is_multisampled() && size == 0) {
            self.require_model(4, 1, "this kind of texture")?;
        }
        require!(
            kind != ResourceKind::StructuredBuffer || (1..=2048).contains(&size),
            self.at,
            "an element has 4 to 2048 bytes, not {size}"
        );
        let scalar = types.components(object.element).next().and_then(Type::numeric).filter(|_| !kind.is_untyped());
        Ok(Resource {
            component_type: match scalar.map_or(Scalar::Float, |numeric| numeric.scalar.storage()) {
                Scalar::Float => ComponentType::Float,
                Scalar::Int => ComponentType::Sint,
                _ => ComponentType::Uint,
            },
            size,
            comparison: object.kind == ObjectKind::ComparisonSampler,
            rasterizer_ordered: matches!(
                object.kind,
                ObjectKind::Typed(_, Access::Ordered)
                    | ObjectKind::Structured(Access::Ordered)
                    | ObjectKind::Raw(Access::Ordered)
            ),
            ..Resource::new(Register::new(class, 0, 0), kind)
        })
    }

    /// `resource[coordinates]`
    pub(super) fn contents(
        &mut self,
        object: ExprId,
        coordinates: Option<ExprId>,
        level: Option<ExprId>,
    ) -> Result<Place> {
        let resource = self.handle_of(object)?;
        let mut optional = |operand: Option<ExprId>| operand.map_or(Ok(Value::NONE), |operand| self.value(operand));
        let (coordinates, level) = (optional(coordinates)?, optional(level)?);
        Ok(self.contents_at(object, resource, coordinates, level))
    }

    pub(super) fn contents_at(&mut self, object: ExprId, resource: Value, coordinates: Value, level: Value) -> Place {
        let Some(object) = self.program.types.as_object(self.program[object].ty) else {
            return Place::whole(Root::Stack(0), Type::Void);
        };
        let root = match object.kind {
            ObjectKind::Typed(dimension, access) => {
                let has_level = access == Access::Read && dimension != Dimension::Buffer;
                Root::Texel {
                    resource,
                    coordinates,
                    level: if has_level && !level.is_some() { self.b.u32(0) } else { level },
                }
            }
            ObjectKind::ConstantBuffer | ObjectKind::TextureBuffer => Root::Memory(Memory::Rows(resource)),
            _ => Root::Memory(Memory::Buffer { resource, element: coordinates }),
        };
        Place::whole(root, object.element)
    }

    /// A `cbuffer` or a `tbuffer`.
    fn row_buffer(&self, is_texture: bool, size: u32) -> Resource {
        let new = |class, kind| Resource::new(Register::new(class, 0, 0), kind);
        match (is_texture && !self.settings.is_d3d9(), self.settings.for_spirv) {
            (false, _) => Resource { size, ..new(RegisterClass::ConstantBuffer, ResourceKind::ConstantBuffer) },
            (true, true) => new(RegisterClass::Srv, ResourceKind::RawBuffer),
            (true, false) => {
                Resource { component_type: ComponentType::Uint, ..new(RegisterClass::Srv, ResourceKind::TypedBuffer) }
            }
        }
    }
}
