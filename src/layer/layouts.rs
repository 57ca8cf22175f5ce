//! Remembers descriptor set layouts and pipeline layouts, for pipelines to be checked against.

use std::sync::Arc;

use ash::vk;

use super::chain;
use super::device::{Device, hook};
use crate::options::Slot;

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    binding: u32,
    pub descriptor_type: vk::DescriptorType,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
}

/// In order of binding.
pub(super) struct SetLayout(Vec<Descriptor>);

/// A pipeline library may leave out the sets of other stages.
pub(super) struct Layout(Vec<Option<Arc<SetLayout>>>);

impl Layout {
    pub fn new(device: &Device, sets: &[vk::DescriptorSetLayout]) -> Self {
        Self(sets.iter().map(|&set| device.set_layouts.get(set)).collect())
    }

    /// Whether the layout leaves open what `set` holds.
    pub fn is_silent_on(&self, set: u32) -> bool {
        self.0.get(set as usize).is_some_and(Option::is_none)
    }

    pub fn get(&self, slot: Slot) -> Option<Descriptor> {
        let SetLayout(descriptors) = &**self.0.get(slot.set as usize)?.as_ref()?;
        let index = descriptors.binary_search_by_key(&slot.binding, |descriptor| descriptor.binding).ok()?;
        Some(descriptors[index])
    }
}

pub(super) unsafe extern "system" fn create_set(
    handle: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    layout: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let result = device.next.create_set_layout?(handle, info, allocator, layout);
        if result == vk::Result::SUCCESS {
            let mut descriptors: Vec<_> = chain::array((*info).p_bindings, (*info).binding_count)
                .iter()
                .filter(|binding| binding.descriptor_count > 0)
                .map(|binding| Descriptor {
                    binding: binding.binding,
                    descriptor_type: binding.descriptor_type,
                    count: binding.descriptor_count,
                    stages: binding.stage_flags,
                })
                .collect();
            descriptors.sort_unstable_by_key(|descriptor| descriptor.binding);
            device.set_layouts.insert(*layout, SetLayout(descriptors));
        }
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy_set(
    handle: vk::Device,
    layout: vk::DescriptorSetLayout,
    allocator: *const vk::AllocationCallbacks,
) {
    hook(handle, (), |device| {
        device.set_layouts.remove(layout);
        device.next.destroy_set_layout.map(|destroy| destroy(handle, layout, allocator))
    });
}

pub(super) unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::PipelineLayoutCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    layout: *mut vk::PipelineLayout,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let result = device.next.create_layout?(handle, info, allocator, layout);
        if result == vk::Result::SUCCESS {
            let sets = chain::array((*info).p_set_layouts, (*info).set_layout_count);
            device.layouts.insert(*layout, Layout::new(device, sets));
        }
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy(
    handle: vk::Device,
    layout: vk::PipelineLayout,
    allocator: *const vk::AllocationCallbacks,
) {
    hook(handle, (), |device| {
        device.layouts.remove(layout);
        device.next.destroy_layout.map(|destroy| destroy(handle, layout, allocator))
    });
}
