//! Declares a variable for each way that a resource is used, and turns handles into pointers to them.

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::placement::{self, Placement, Policy};
use super::{Id, Writer};
use crate::error::{Result, error};
use crate::ir::{Flags, Module, Resource, ResourceKind as Kind, Scalar, Type, Value};
use crate::options::Slot;
use crate::{Binding, ComponentType, DescriptorType, Feature, Register, RegisterClass, Stage};

/// Games index past the size that they declare, and expect the data that is bound there.
const MAX_CONSTANT_ROWS: u32 = 4096;

/// A way to see a resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum View {
    /// As the image, sampler, constant buffer or scene that it is.
    Own,
    /// An untyped buffer as an array of this type. Where it is a texel buffer, the type is `i32`.
    Words(Type),
    Counter,
    Combined(Slot),
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    variable: Id,
    pub class: StorageClass,
    /// The type of one descriptor.
    pub ty: Id,
    /// The image type, where it is or has an image.
    pub image: Id,
    kind: DescriptorType,
    placement: Placement,
}

/// A descriptor with the index that a handle gives it.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub descriptor: Descriptor,
    index: Option<Id>,
    pub non_uniform: bool,
}

#[derive(Default)]
pub(super) struct Descriptors {
    /// Those of the current entry point, with their resources.
    declared: Vec<(u32, View, Descriptor)>,
    places: FxHashMap<(u32, View), usize>,
    /// The variable, and the offset at which its words start.
    push_constants: Option<(Id, u32)>,
    /// Those of all entry points, and whether each is a default.
    bindings: Vec<(Binding, bool)>,
}

impl Descriptors {
    pub fn reset(&mut self) {
        self.bindings.clear();
    }

    pub fn begin_entry(&mut self) {
        self.declared.clear();
        self.places.clear();
        self.push_constants = None;
    }

    /// Whether the entry point uses a rasteriser-ordered view.
    pub fn any_ordered(&self, module: &Module) -> bool {
        self.declared.iter().any(|&(resource, ..)| module.resources[resource as usize].rasterizer_ordered)
    }
}

impl<'a> Writer<'a> {
    pub(super) fn policy(&self) -> Policy<'a> {
        Policy { bindings: &self.options.bindings, stage: self.entry.stage, model: self.module.model }
    }

    /// The resource behind `handle`, if `suits` says that `what` can be done with it.
    pub(super) fn resource(
        &mut self,
        handle: Value,
        what: &str,
        suits: impl FnOnce(&Resource) -> bool,
    ) -> Option<&'a Resource> {
        let resource = self.module.resource(handle);
        match resource {
            Some(resource) if suits(resource) => return Some(resource),
            Some(Resource { register, kind, .. }) => {
                self.fail(error!(Invalid, "{register}, a {kind:?}, cannot be {what}"))
            }
            None => self.fail(error!(Invalid, "something that is no resource is {what}")),
        };
        None
    }

    /// Whether an untyped buffer, or its counter, is bound as a texel buffer.
    pub(super) fn is_texel_buffer(&self, resource: &Resource, counter: bool) -> bool {
        self.policy().place(resource, counter).is_ok_and(|placement| placement.texel)
    }

    /// The descriptor that `handle`, which has been checked, names.
    pub(super) fn access(&mut self, handle: Value, view: View) -> Access {
        let inst = &self.module[handle];
        let descriptor = match self.descriptors.places.get(&(inst.imm, view)) {
            Some(&place) => self.descriptors.declared[place].2,
            None => self.declare_descriptor(inst.imm, view),
        };
        let Placement { first, count, dynamic_offset, .. } = descriptor.placement;
        if count == Some(1) {
            return Access { descriptor, index: None, non_uniform: false };
        }
        let index = inst.args[0];
        let known = if index.is_some() { self.module.constant(index) } else { Some(0) };
        let mut id = match known {
            Some(known) => {
                self.asm.u32(first.wrapping_add(known as u32).min(count.map_or(i32::MAX as u32, |count| count - 1)))
            }
            None => {
                let index = self.typed(index, Type::I32);
                self.asm.add(index, first)
            }
        };
        if let Some(offset) = dynamic_offset {
            let offset = self.push_constant(offset, None);
            id = self.asm.op(Spv::IAdd, Type::I32, [id, offset]);
        }
        let forced = self.options.workarounds.force_non_uniform && known.is_none();
        let non_uniform = forced || inst.flags.contains(Flags::NON_UNIFORM);
        let [dynamic, varying] = indexing_features(descriptor.kind);
        if known.is_none() || dynamic_offset.is_some() {
            dynamic.into_iter().for_each(|feature| self.asm.need(feature));
        }
        let mut access = Access { descriptor, index: Some(id), non_uniform };
        if non_uniform {
            self.asm.need(varying.unwrap_or(Feature::StorageBufferNonUniform));
            let copy = self.asm.op(Spv::CopyObject, Type::I32, [id]);
            access.index = Some(self.mark(&access, copy));
        }
        access
    }

    /// Marks `id` non-uniform if `access` is.
    pub(super) fn mark(&mut self, access: &Access, id: Id) -> Id {
        if access.non_uniform {
            self.asm.decorate(id, Decoration::NonUniform);
        }
        id
    }

    /// A pointer to the `pointee` that `indices` reach within the descriptor.
    pub(super) fn point<const N: usize>(&mut self, access: &Access, pointee: Id, indices: [Id; N]) -> Id {
        let Descriptor { variable, class, .. } = access.descriptor;
        let pointer = self.asm.chain(class, pointee, variable, access.index.into_iter().chain(indices));
        self.mark(access, pointer)
    }

    /// Loads an image, a sampler or a scene.
    pub(super) fn load_descriptor(&mut self, access: &Access) -> Id {
        let pointer = self.point(access, access.descriptor.ty, []);
        let loaded = self.asm.op_of(Spv::Load, access.descriptor.ty, [pointer]);
        self.mark(access, loaded)
    }

    /// The word of push constants at `byte_offset`, plus `words` if given.
    pub(super) fn push_constant(&mut self, byte_offset: u32, words: Option<Id>) -> Id {
        let word = self.asm.ty(Type::I32);
        let (variable, start) = self.descriptors.push_constants.unwrap_or_else(|| {
            let range = self.policy().push_constant_range(&self.module.resources);
            self.interface.push_constant_size = self.interface.push_constant_size.max(range.end);
            let array = self.asm.array(word, Some((range.len() as u32).div_ceil(4).max(1)), 4);
            let block = self.asm.block(array, range.start);
            (self.asm.variable(StorageClass::PushConstant, block, None), range.start)
        });
        self.descriptors.push_constants = Some((variable, start));
        let first = byte_offset.saturating_sub(start) / 4;
        let indices =
            [self.asm.u32(0), if let Some(words) = words { self.asm.add(words, first) } else { self.asm.u32(first) }];
        let pointer = self.asm.chain(StorageClass::PushConstant, word, variable, indices);
        self.asm.op(Spv::Load, Type::I32, [pointer])
    }

    fn declare_descriptor(&mut self, index: u32, view: View) -> Descriptor {
        let resource = &self.module.resources[index as usize];
        let count = Some(resource.count.max(1)).filter(|&count| count != Resource::UNBOUNDED);
        let given = |slot| Placement { slot, first: 0, count, dynamic_offset: None, texel: false, is_default: false };
        let placement = match view {
            View::Combined(slot) => given(slot),
            _ => self.policy().place(resource, view == View::Counter).unwrap_or_else(|fault| {
                self.fail(fault);
                given(Slot::new(0, 0))
            }),
        };
        let (kind, ty, image) = self.descriptor_type(resource, view, placement.texel);
        let class = match kind {
            DescriptorType::UniformBuffer => StorageClass::Uniform,
            DescriptorType::StorageBuffer => StorageClass::StorageBuffer,
            _ => StorageClass::UniformConstant,
        };
        if placement.count.is_none() {
            self.asm.need(Feature::RuntimeDescriptorArray);
        }
        let whole = if placement.count == Some(1) { ty } else { self.asm.array(ty, placement.count, 0) };
        let variable = self.asm.variable(class, whole, None);
        let Slot { set, binding } = placement.slot;
        self.asm.decorate_with(variable, Decoration::DescriptorSet, set);
        self.asm.decorate_with(variable, Decoration::Binding, binding);

        let class_of_view = if view == View::Counter { RegisterClass::Counter } else { resource.register.class };
        let summary = Binding {
            register: Register { class: class_of_view, ..resource.register },
            heap: resource.heap,
            set,
            binding,
            count: placement.count,
            descriptor_type: kind,
            untyped: matches!(view, View::Words(_) | View::Counter),
        };
        let descriptor = Descriptor { variable, class, ty, image, kind, placement };
        self.descriptors.bindings.push((summary, placement.is_default));
        self.descriptors.places.insert((index, view), self.descriptors.declared.len());
        self.descriptors.declared.push((index, view, descriptor));
        descriptor
    }

    /// The descriptor type, the SPIR-V type, and the image type if there is one.
    fn descriptor_type(&mut self, resource: &Resource, view: View, texel: bool) -> (DescriptorType, Id, Id) {
        let uav = resource.register.class == RegisterClass::Uav;
        let texel_buffer = if uav { DescriptorType::StorageTexelBuffer } else { DescriptorType::UniformTexelBuffer };
        let (kind, ty) = match (view, resource.kind) {
            (View::Words(_) | View::Counter, _) if texel => {
                let format = if uav { ImageFormat::R32ui } else { ImageFormat::Unknown };
                let word = self.asm.ty(Type::I32);
                let image = self.image_type(word, Kind::TypedBuffer, false, uav, format);
                return (texel_buffer, image, image);
            }
            (View::Words(_) | View::Counter, _) => {
                let element = if let View::Words(element) = view { element } else { Type::I32 };
                let id = self.asm.ty(element);
                let array = self.asm.array(id, None, element.bytes());
                (DescriptorType::StorageBuffer, self.asm.block(array, 0))
            }
            (_, Kind::Sampler) => (DescriptorType::Sampler, self.asm.declare_type(Spv::TypeSampler, [])),
            (_, Kind::AccelerationStructure) => {
                (DescriptorType::AccelerationStructure, self.asm.declare_type(Spv::TypeAccelerationStructureKHR, []))
            }
            (_, Kind::ConstantBuffer) => {
                let declared = resource.size.div_ceil(16);
                // D3D9's register files have their true size.
                let rows = match resource.usage.indexed {
                    _ if self.module.model.major < 4 => declared.max(1),
                    true => MAX_CONSTANT_ROWS,
                    false => declared.clamp(1, MAX_CONSTANT_ROWS),
                };
                let row = self.asm.ty(Scalar::F32.x(4));
                let array = self.asm.array(row, Some(rows), 16);
                (DescriptorType::UniformBuffer, self.asm.block(array, 0))
            }
            _ => {
                let format = self.image_format(resource);
                let component =
                    self.asm.ty_signed(resource.texel().component(), resource.component_type == ComponentType::Sint);
                let image = self.image_type(component, resource.kind, resource.has_several_samples(), uav, format);
                return match (view, resource.kind) {
                    (View::Combined(_), _) => (
                        DescriptorType::CombinedImageSampler,
                        self.asm.declare_type(Spv::TypeSampledImage, [image]),
                        image,
                    ),
                    (_, Kind::TypedBuffer) => (texel_buffer, image, image),
                    _ => (if uav { DescriptorType::StorageImage } else { DescriptorType::SampledImage }, image, image),
                };
            }
        };
        (kind, ty, 0)
    }

    fn image_format(&mut self, resource: &Resource) -> ImageFormat {
        let usage = resource.usage;
        let wide = resource.texel().scalar() == Scalar::I64;
        if wide {
            self.asm.need(Feature::ImageInt64Atomics);
        }
        if resource.register.class != RegisterClass::Uav {
            return ImageFormat::Unknown;
        }
        // Without the flag for more formats, Direct3D too reads only single 32-bit channels.
        let reads_r32 = usage.read && !self.has(Feature::ReadWithoutFormat) && !self.module.reads_any_format;
        if !(usage.atomic || wide || reads_r32) {
            // Some devices read without a format only for some formats, which is all that the shader's flag asks.
            let by_format = !self.has(Feature::ReadWithoutFormat) && self.has(Feature::FormatFeatureFlags2);
            let read = if by_format { Feature::FormatFeatureFlags2 } else { Feature::ReadWithoutFormat };
            let needs = [(usage.read, read), (usage.written, Feature::WriteWithoutFormat)];
            needs.into_iter().filter(|need| need.0).for_each(|need| self.asm.need(need.1));
            return ImageFormat::Unknown;
        }
        match (resource.component_type, wide) {
            (ComponentType::Float, _) => ImageFormat::R32f,
            (ComponentType::Sint, false) => ImageFormat::R32i,
            (ComponentType::Sint, true) => ImageFormat::R64i,
            (_, false) => ImageFormat::R32ui,
            (_, true) => ImageFormat::R64ui,
        }
    }

    fn image_type(&mut self, component: Id, kind: Kind, multisampled: bool, storage: bool, format: ImageFormat) -> Id {
        let dim = match kind {
            Kind::TypedBuffer => Dim::DimBuffer,
            Kind::Texture1D | Kind::Texture1DArray => Dim::Dim1D,
            Kind::Texture3D => Dim::Dim3D,
            Kind::TextureCube | Kind::TextureCubeArray => Dim::DimCube,
            _ => Dim::Dim2D,
        };
        let layered = kind.is_layered();
        match (dim, storage) {
            (Dim::DimBuffer, false) => self.asm.capability(Capability::SampledBuffer),
            (Dim::DimBuffer, true) => self.asm.capability(Capability::ImageBuffer),
            (Dim::Dim1D, false) => self.asm.capability(Capability::Sampled1D),
            (Dim::Dim1D, true) => self.asm.capability(Capability::Image1D),
            (Dim::DimCube, true) => _ = self.require(false, "a UAV cannot be a cube"),
            (Dim::DimCube, false) if layered => self.asm.need(Feature::ImageCubeArray),
            (_, true) if multisampled => {
                self.asm.need(Feature::StorageImageMultisample);
                if layered {
                    self.asm.capability(Capability::ImageMSArray);
                }
            }
            _ => {}
        }
        let (id, new) = self.asm.intern(Spv::TypeImage, [component, kind as u32, storage.into(), format as u32]);
        if new {
            let sampled = 1 + u32::from(storage);
            self.asm.globals.put(
                Spv::TypeImage,
                [id, component, dim as u32, 0, layered.into(), multisampled.into(), sampled, format as u32],
            );
        }
        id
    }

    /// Says how the entry point's storage descriptors are used, now that all its code has been seen.
    pub(super) fn qualify_uavs(&mut self) {
        self.descriptors.declared.sort_by_key(|declared| declared.0);
        let (asm, stage) = (&mut *self.asm, self.entry.stage);
        for views in self.descriptors.declared.chunk_by(|a, b| a.0 == b.0) {
            let resource = &self.module.resources[views[0].0 as usize];
            let aliased = views.iter().filter(|view| view.1 != View::Counter).count() > 1;
            for &(_, view, Descriptor { variable, kind, .. }) in views {
                if !matches!(
                    kind,
                    DescriptorType::StorageBuffer | DescriptorType::StorageImage | DescriptorType::StorageTexelBuffer
                ) {
                    continue;
                }
                let (usage, counter) = (resource.usage, view == View::Counter);
                // After a barrier a group sees its own UAV writes, whether or not they are globally coherent.
                let shared = self.state.orders_uavs && usage.read && usage.written;
                let qualifiers = [
                    (!counter && !usage.written, Decoration::NonWritable),
                    (
                        !counter && !usage.read && usage.written && kind != DescriptorType::StorageBuffer,
                        Decoration::NonReadable,
                    ),
                    (
                        !counter && (shared || resource.globally_coherent || resource.rasterizer_ordered),
                        Decoration::Coherent,
                    ),
                    (!counter && usage.written && aliased, Decoration::Aliased),
                ];
                qualifiers.into_iter().filter(|it| it.0).for_each(|it| asm.decorate(variable, it.1));
                match stage {
                    _ if !counter && !usage.written => {}
                    Stage::Pixel => asm.need(Feature::FragmentStores),
                    Stage::Vertex | Stage::Hull | Stage::Domain | Stage::Geometry => {
                        asm.need(Feature::VertexPipelineStores)
                    }
                    _ => {}
                }
            }
        }
    }

    /// Checks the bindings of all entry points together, and puts them in the interface.
    pub(super) fn list_bindings(&mut self) -> Result<()> {
        let bindings = &mut self.descriptors.bindings;
        bindings.sort_unstable_by_key(|(it, _)| {
            (it.set, it.binding, it.register, it.descriptor_type as u8, it.count, it.untyped, it.heap)
        });
        bindings.dedup();
        placement::check(bindings, self.options.target.max_sets)?;
        self.interface.bindings = bindings.drain(..).map(|(binding, _)| binding).collect();
        Ok(())
    }
}

/// What indexing an array of descriptors needs: with a uniform index, and with any.
fn indexing_features(kind: DescriptorType) -> [Option<Feature>; 2] {
    use Feature::*;
    match kind {
        DescriptorType::UniformBuffer => [UniformBufferIndexing, UniformBufferNonUniform],
        DescriptorType::StorageBuffer => [StorageBufferIndexing, StorageBufferNonUniform],
        DescriptorType::StorageImage => [StorageImageIndexing, StorageImageNonUniform],
        DescriptorType::UniformTexelBuffer => [UniformTexelBufferIndexing, UniformTexelBufferNonUniform],
        DescriptorType::StorageTexelBuffer => [StorageTexelBufferIndexing, StorageTexelBufferNonUniform],
        DescriptorType::AccelerationStructure => return [None; 2],
        _ => [SampledImageIndexing, SampledImageNonUniform],
    }
    .map(Some)
}
