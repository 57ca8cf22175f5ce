//! Resource handles: by range id (SM6.0), by binding and from a heap (SM6.6), and from a library's globals.

use super::Translator;
use super::operation::Call;
use super::values::{Item, Kind};
use crate::error::{Result, bail, ensure, error};
use crate::format::bitcode::{Inst, Module, Type, ValueId, ValueKind};
use crate::format::dxil::opcode::Opcode;
use crate::format::dxil::{self, Shader, Shape};
use crate::ir::{Op, Resource, ResourceId, ResourceKind, Value};
use crate::{ComponentType, Register, RegisterClass};

/// The register space through which shaders call AMD's extensions.
const AGS_SPACE: u32 = 0x7fff_0ade;
/// The element type of the buffer through which they call NVIDIA's.
const NVAPI_TYPE: &str = "NvShaderExtnStruct";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Handle {
    /// `None` for a descriptor in a heap, until `annotateHandle` says what it is.
    resource: Option<ResourceId>,
    pub non_uniform: bool,
}

/// What a handle operand comes to.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub handle: Value,
    pub kind: ResourceKind,
    pub is_uav: bool,
    pub signed: bool,
}

pub(super) struct Resources {
    /// The IR's resource for each of the shader's, from its first use on.
    declared: Vec<Option<ResourceId>>,
    heap_views: Vec<(Shape, ResourceId)>,
    /// The raw buffers that stand for `tbuffer`s.
    texture_buffers: Vec<ResourceId>,
}

impl Resources {
    pub(super) fn new(shader: &Shader) -> Self {
        Self { declared: vec![None; shader.resources.len()], heap_views: Vec::new(), texture_buffers: Vec::new() }
    }
}

impl Translator<'_> {
    pub(super) fn create_handle(&mut self, call: &Call) -> Result<Item> {
        let module = self.module;
        match call.opcode {
            Opcode::CreateHandle => {
                let [class, id, index, non_uniform] = call.args()?;
                let (class, id) = (register_class(self.immediate(class)?.into())?, self.immediate(id)?);
                self.bound_handle(index, non_uniform, |resource| resource.id == id && resource.register.class == class)
            }
            Opcode::CreateHandleFromBinding => {
                let [binding, index, non_uniform] = call.args()?;
                let [Some(first), Some(space), Some(class)] = [0, 2, 3].map(|field| module.member(binding, field))
                else {
                    bail!(Invalid, "the binding of a handle is no constant");
                };
                let register = Register::new(register_class(class)?, space as u32, first as u32);
                self.bound_handle(index, non_uniform, |resource| resource.register == register)
            }
            Opcode::CreateHandleFromHeap => {
                let [index, _is_sampler, non_uniform] = call.args()?;
                let handle = Handle { resource: None, non_uniform: self.immediate(non_uniform)? != 0 };
                Ok(Item::new(Kind::Handle(handle), self.int(index)?))
            }
            Opcode::AnnotateHandle => {
                let [handle, properties] = call.args()?;
                let [Some(flags), Some(detail)] = [0, 1].map(|field| module.member(properties, field)) else {
                    bail!(Invalid, "the properties of a handle are no constant");
                };
                let (handle, index) = self.handle_item(handle)?;
                let resource = Some(self.annotate(handle, Shape::from_properties(flags as u32, detail as u32)?)?);
                Ok(Item::new(Kind::Handle(Handle { resource, ..handle }), index))
            }
            _ => self.item(call.arg(0)?),
        }
    }

    /// `register` counts from the start of the space.
    fn bound_handle(
        &mut self,
        register: ValueId,
        non_uniform: ValueId,
        is_it: impl Fn(&dxil::Resource) -> bool,
    ) -> Result<Item> {
        let place = self.find_resource(is_it)?.ok_or_else(|| error!(Invalid, "a handle names no declared resource"))?;
        let handle = Handle { resource: Some(self.declare(place)?), non_uniform: self.immediate(non_uniform)? != 0 };
        let declared = &self.shader.resources[place];
        let index = if declared.count == Some(1) {
            self.b.u32(0)
        } else {
            let register = self.int(register)?;
            self.b.op_imm(Op::ISub, register, declared.register.index.into())
        };
        Ok(Item::new(Kind::Handle(handle), index))
    }

    fn find_resource(&mut self, is_it: impl Fn(&dxil::Resource) -> bool) -> Result<Option<usize>> {
        self.work.spend(self.shader.resources.len() / 16)?;
        Ok(self.shader.resources.iter().position(is_it))
    }

    fn declare(&mut self, place: usize) -> Result<ResourceId> {
        if let Some(id) = self.resources.declared[place] {
            return Ok(id);
        }
        let declared = &self.shader.resources[place];
        ensure!(declared.register.space != AGS_SPACE, Unsupported, "AMD's vendor extensions (AGS)");
        ensure!(!is_nvapi(self.module, declared), Unsupported, "NVIDIA's vendor extensions (NVAPI)");
        ensure!(declared.count != Some(0), Invalid, "the resource at {} has no registers", declared.register);
        let count = declared.count.unwrap_or(Resource::UNBOUNDED);
        let id = self.add_resource(Resource { count, ..resource(declared.register, declared.shape)? }, declared.shape);
        self.resources.declared[place] = Some(id);
        Ok(id)
    }

    fn add_resource(&mut self, resource: Resource, shape: Shape) -> ResourceId {
        let id = self.b.add_resource(resource);
        if shape.kind == dxil::ResourceKind::TBuffer {
            self.resources.texture_buffers.push(id);
        }
        id
    }

    fn annotate(&mut self, handle: Handle, shape: Shape) -> Result<ResourceId> {
        match handle.resource {
            Some(id) if !self.b.module.resources[id.0 as usize].heap => {
                self.b.module.resources[id.0 as usize].globally_coherent |= shape.globally_coherent;
                Ok(id)
            }
            _ => self.heap_view(shape),
        }
    }

    fn heap_view(&mut self, shape: Shape) -> Result<ResourceId> {
        self.work.spend(self.resources.heap_views.len() / 16)?;
        if let Some(&(_, id)) = self.resources.heap_views.iter().find(|view| view.0 == shape) {
            return Ok(id);
        }
        let view = resource(Register::new(shape.class, 0, 0), shape)?;
        let id = self.add_resource(Resource { count: Resource::UNBOUNDED, heap: true, ..view }, shape);
        self.resources.heap_views.push((shape, id));
        Ok(id)
    }

    /// The handle that a library's global stands for, if it is a resource. Loading from the global changes nothing.
    pub(super) fn global_resource(&mut self, global: ValueId) -> Result<Option<Item>> {
        let module = self.module;
        // From SM6.6 on the global is a handle, and the metadata casts it to the resource's type.
        let uncast = |id: ValueId| match module[id].kind {
            ValueKind::Expression(cast) => module.operands(&module.insts[cast as usize])[0],
            _ => id,
        };
        let Some(place) = self.find_resource(|resource| resource.variable.map(uncast) == Some(global))? else {
            return Ok(None);
        };
        let handle = Handle { resource: Some(self.declare(place)?), non_uniform: false };
        Ok(Some(Item::new(Kind::Handle(handle), self.b.u32(0))))
    }

    /// `getelementptr` into a library's array of resources.
    pub(super) fn index_resource(&mut self, inst: &Inst, mut handle: Handle, mut at: Value) -> Result<Item> {
        let module = self.module;
        let operands = module.operands(inst);
        let mut ty = module.pointee(module[operands[0]].ty)?.0;
        for &index in operands.iter().skip(2) {
            ty = module.member_type(ty, 0)?;
            let index = self.index(index)?;
            let offset = self.b.op_imm(Op::IMul, index, module.strip_arrays(ty).1.unwrap_or(1).into());
            at = self.b.op(Op::IAdd, [at, offset]);
        }
        if let ValueKind::Inst(place) = module[inst.result].kind {
            let kind = module.metadata_kind("dx.nonuniform");
            handle.non_uniform |= module.attachments_of(place).any(|attachment| Some(attachment.kind) == kind);
        }
        Ok(Item::new(Kind::Handle(handle), at))
    }

    #[inline]
    fn handle_item(&mut self, id: ValueId) -> Result<(Handle, Value)> {
        match self.item(id)? {
            Item { kind: Kind::Handle(handle), parts, .. } => Ok((handle, parts[0])),
            _ => bail!(Invalid, "an operand is not a resource handle"),
        }
    }

    #[inline]
    pub(super) fn access(&mut self, id: ValueId) -> Result<Access> {
        let (Handle { resource, non_uniform }, index) = self.handle_item(id)?;
        let id = resource.ok_or_else(|| error!(Invalid, "a handle from a heap is used without an annotation"))?;
        let Resource { kind, register, component_type, .. } = self.b.module.resources[id.0 as usize];
        let (is_uav, signed) = (register.class == RegisterClass::Uav, component_type == ComponentType::Sint);
        Ok(Access { handle: self.b.handle(id, index, non_uniform), kind, is_uav, signed })
    }

    /// The same for a 64-bit atomic on texels. An annotation does not tell `uint64_t` from `uint2`, so only now is it
    /// known that a heap's descriptor has a 64-bit format.
    pub(super) fn wide_access(&mut self, id: ValueId) -> Result<Access> {
        let (mut access, (handle, index)) = (self.access(id)?, self.handle_item(id)?);
        if let Some(&(shape, _)) = self.resources.heap_views.iter().find(|view| Some(view.1) == handle.resource) {
            let view = self.heap_view(Shape { wide_atomics: true, ..shape })?;
            access.handle = self.b.handle(view, index, handle.non_uniform);
        }
        Ok(access)
    }

    pub(super) fn is_texture_buffer(&self, access: Access) -> bool {
        self.resources.texture_buffers.binary_search_by_key(&self.b.module[access.handle].imm, |id| id.0).is_ok()
    }
}

fn register_class(number: u64) -> Result<RegisterClass> {
    let class = usize::try_from(number).ok().and_then(|number| dxil::CLASSES.get(number).copied());
    class.ok_or_else(|| error!(Invalid, "resource class {number} does not exist"))
}

fn is_nvapi(module: &Module, resource: &dxil::Resource) -> bool {
    let pointee =
        resource.variable.filter(|_| resource.shape.has_counter).and_then(|id| module.pointer_to(module[id].ty));
    let Some(Type::Struct { name: Some(name), .. }) = pointee.map(|(ty, _)| module[ty]) else { return false };
    module.string(name).contains(NVAPI_TYPE)
}

fn resource(register: Register, shape: Shape) -> Result<Resource> {
    use dxil::ResourceKind as Dxil;
    let kind = match shape.kind {
        Dxil::Texture1D => ResourceKind::Texture1D,
        Dxil::Texture2D => ResourceKind::Texture2D,
        Dxil::Texture2DMS => ResourceKind::Texture2DMs,
        Dxil::Texture3D => ResourceKind::Texture3D,
        Dxil::TextureCube => ResourceKind::TextureCube,
        Dxil::Texture1DArray => ResourceKind::Texture1DArray,
        Dxil::Texture2DArray => ResourceKind::Texture2DArray,
        Dxil::Texture2DMSArray => ResourceKind::Texture2DMsArray,
        Dxil::TextureCubeArray => ResourceKind::TextureCubeArray,
        Dxil::TypedBuffer => ResourceKind::TypedBuffer,
        Dxil::RawBuffer | Dxil::TBuffer => ResourceKind::RawBuffer,
        Dxil::StructuredBuffer => ResourceKind::StructuredBuffer,
        Dxil::CBuffer => ResourceKind::ConstantBuffer,
        Dxil::Sampler => ResourceKind::Sampler,
        Dxil::AccelerationStructure => ResourceKind::AccelerationStructure,
        Dxil::FeedbackTexture2D | Dxil::FeedbackTexture2DArray => bail!(Unsupported, "sampler feedback"),
    };
    let component = shape.component;
    // Without atomics a 64-bit texel is two unsigned words.
    let component_type = match component.bits() {
        64 if !shape.wide_atomics => ComponentType::Uint,
        _ if component.is_float() => ComponentType::Float,
        _ if component.is_signed() => ComponentType::Sint,
        _ => ComponentType::Uint,
    };
    Ok(Resource {
        component_type,
        wide: shape.wide_atomics && !kind.is_untyped(),
        size: shape.size,
        globally_coherent: shape.globally_coherent,
        rasterizer_ordered: shape.rasterizer_ordered,
        ..Resource::new(register, kind)
    })
}
