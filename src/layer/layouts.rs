//! Remembers descriptor set layouts and pipeline layouts, for pipelines to be checked against.

use std::sync::Arc;

use ash::vk;

use super::chain;
use super::device::Device;
use super::tracking::{create_hook, destroy_hook};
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

impl SetLayout {
    fn new(bindings: &[vk::DescriptorSetLayoutBinding]) -> Self {
        let mut descriptors: Vec<_> = bindings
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
        Self(descriptors)
    }
}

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

create_hook! {
    create_set(vk::DescriptorSetLayoutCreateInfo) -> vk::DescriptorSetLayout, create_set_layout,
    set_layouts = |_, info| SetLayout::new(chain::array(info.p_bindings, info.binding_count))
}
destroy_hook!(destroy_set(vk::DescriptorSetLayout), destroy_set_layout, set_layouts);

create_hook! {
    create(vk::PipelineLayoutCreateInfo) -> vk::PipelineLayout, create_layout,
    layouts = |device, info| Layout::new(device, chain::array(info.p_set_layouts, info.set_layout_count))
}
destroy_hook!(destroy(vk::PipelineLayout), destroy_layout, layouts);
