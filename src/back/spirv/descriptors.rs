//! Declares a variable for each way that a resource is used, and turns handles into pointers to them.

use rspirv::spirv::{Decoration, Op as Spv, StorageClass};

use super::placement::{self, Placement, Policy};
use super::{Id, Writer};
use crate::error::{Result, error};
use crate::ir::{Flags, Module, Resource, Type, Value};
use crate::options::Slot;
use crate::{Binding, DescriptorType, Feature, Register, RegisterClass, Stage};

/// A way to see a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// As the image, sampler, constant buffer or scene that it is.
    Own,
    /// An untyped buffer as an array of this type. Where it is a texel buffer, the type is `i32`.
    Words(Type),
    Counter,
    Combined(Slot),
}

/// A descriptor, with the index that a handle gives it.
#[derive(Clone, Copy)]
pub(super) struct Access {
    variable: Id,
    class: StorageClass,
    /// The type of one descriptor.
    pub ty: Id,
    /// The image type, where it is or has an image.
    pub image: Id,
    /// 0 unless the variable is an array.
    index: Id,
    pub non_uniform: bool,
}

/// The variable for one view of a resource.
#[derive(Clone, Copy)]
struct Descriptor {
    view: View,
    access: Access,
    kind: DescriptorType,
    placement: Placement,
    /// The place of the resource's view that was declared before this one.
    previous: Option<usize>,
}

#[derive(Default)]
pub(super) struct Descriptors {
    /// Those of the current entry point.
    declared: Vec<Descriptor>,
    /// For each resource, the place of its latest view.
    latest: Vec<Option<usize>>,
    /// The variable, and the offset at which its words start.
    push_constants: Option<(Id, u32)>,
    /// Those of all entry points, and whether each is a default.
    bindings: Vec<(Binding, bool)>,
}

impl Descriptors {
    pub fn reset(&mut self) {
        self.bindings.clear();
    }

    pub fn begin_entry(&mut self, resources: usize) {
        self.declared.clear();
        self.latest.clear();
        self.latest.resize(resources, None);
        self.push_constants = None;
    }

    /// The views of a resource that have been declared.
    fn views(&self, resource: usize) -> impl Iterator<Item = &Descriptor> {
        let at = |place: Option<usize>| Some(&self.declared[place?]);
        std::iter::successors(at(self.latest[resource]), move |view| at(view.previous))
    }

    /// Whether the entry point uses a rasteriser-ordered view.
    pub fn any_ordered(&self, module: &Module) -> bool {
        module.resources.iter().zip(&self.latest).any(|(resource, view)| resource.rasterizer_ordered && view.is_some())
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
    #[inline]
    pub(super) fn access(&mut self, handle: Value, view: View) -> Access {
        match self.descriptors.latest[self.module[handle].imm as usize].map(|at| &self.descriptors.declared[at]) {
            Some(known) if known.view == view && known.placement.count == Some(1) => known.access,
            _ => self.any_access(handle, view),
        }
    }

    fn any_access(&mut self, handle: Value, view: View) -> Access {
        let (inst, resource) = (&self.module[handle], self.module[handle].imm as usize);
        let known = self.descriptors.views(resource).find(|known| known.view == view).copied();
        let Descriptor { mut access, kind, placement, .. } =
            known.unwrap_or_else(|| self.declare_descriptor(resource, view));
        let Placement { first, count, dynamic_offset, .. } = placement;
        if count == Some(1) {
            return access;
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
        let [dynamic, varying] = indexing_features(kind);
        if known.is_none() || dynamic_offset.is_some() {
            dynamic.into_iter().for_each(|feature| self.asm.need(feature));
        }
        (access.index, access.non_uniform) = (id, non_uniform);
        if non_uniform {
            self.asm.need(varying.unwrap_or(Feature::StorageBufferNonUniform));
            let copy = self.asm.op(Spv::CopyObject, Type::I32, [id]);
            access.index = self.mark(&access, copy);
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

    /// A pointer to the `pointee` that up to two indices reach within the descriptor. 0 stands for none.
    #[inline]
    pub(super) fn point(&mut self, access: &Access, pointee: Id, [outer, inner]: [Id; 2]) -> Id {
        let pointer = self.asm.chain(access.class, pointee, access.variable, [access.index, outer, inner]);
        self.mark(access, pointer)
    }

    /// Loads an image, a sampler or a scene.
    pub(super) fn load_descriptor(&mut self, access: &Access) -> Id {
        let pointer = self.point(access, access.ty, [0; 2]);
        let loaded = self.asm.op_of(Spv::Load, access.ty, [pointer]);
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

    fn declare_descriptor(&mut self, index: usize, view: View) -> Descriptor {
        let resource = &self.module.resources[index];
        let count = resource.bounded_count();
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
        let Descriptors { declared, latest, bindings, .. } = &mut *self.descriptors;
        bindings.push((summary, placement.is_default));
        let access = Access { variable, class, ty, image, index: 0, non_uniform: false };
        declared.push(Descriptor { view, access, kind, placement, previous: latest[index].replace(declared.len()) });
        declared[declared.len() - 1]
    }

    /// Says how the entry point's storage descriptors are used, now that all its code has been seen.
    pub(super) fn qualify_uavs(&mut self) {
        use DescriptorType::{StorageBuffer, StorageImage, StorageTexelBuffer};
        let (asm, stage) = (&mut *self.asm, self.entry.stage);
        for (index, resource) in self.module.resources.iter().enumerate() {
            let (views, usage) = (|| self.descriptors.views(index), resource.usage);
            for storage in views().filter(|it| matches!(it.kind, StorageBuffer | StorageImage | StorageTexelBuffer)) {
                let counter = storage.view == View::Counter;
                match stage {
                    _ if !counter && !usage.written => {}
                    Stage::Pixel => asm.need(Feature::FragmentStores),
                    Stage::Vertex | Stage::Hull | Stage::Domain | Stage::Geometry => {
                        asm.need(Feature::VertexPipelineStores)
                    }
                    _ => {}
                }
                let aliased = views().filter(|it| it.view != View::Counter).count() > 1;
                // After a barrier a group sees its own UAV writes, whether or not they are globally coherent.
                let shared = self.state.orders_uavs && usage.read && usage.written;
                let qualifiers = [
                    (!usage.written, Decoration::NonWritable),
                    (!usage.read && usage.written && storage.kind != StorageBuffer, Decoration::NonReadable),
                    (shared || resource.globally_coherent || resource.rasterizer_ordered, Decoration::Coherent),
                    (usage.written && aliased, Decoration::Aliased),
                ];
                for (_, qualifier) in qualifiers.into_iter().filter(|it| it.0 && !counter) {
                    asm.decorate(storage.access.variable, qualifier);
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
