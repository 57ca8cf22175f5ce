//! Fits a shader's descriptors to the pipeline layout, and says what is wrong where they cannot be.

use ash::vk;

use super::{Draft, Stage};
use crate::layer::layouts::{Descriptor, Layout};
use crate::options::{BindingRule, Bindings, CombinedSampler, Slot};
use crate::{Binding, DescriptorType, RegisterClass};

fn slot(binding: &Binding) -> Slot {
    Slot::new(binding.set, binding.binding)
}

/// The type by which a shader reaches a descriptor of the layout.
fn shader_type(descriptor: Descriptor) -> Option<DescriptorType> {
    use vk::DescriptorType as Vk;
    Some(match descriptor.descriptor_type {
        Vk::SAMPLER => DescriptorType::Sampler,
        Vk::COMBINED_IMAGE_SAMPLER => DescriptorType::CombinedImageSampler,
        Vk::SAMPLED_IMAGE => DescriptorType::SampledImage,
        Vk::STORAGE_IMAGE => DescriptorType::StorageImage,
        Vk::UNIFORM_TEXEL_BUFFER => DescriptorType::UniformTexelBuffer,
        Vk::STORAGE_TEXEL_BUFFER => DescriptorType::StorageTexelBuffer,
        Vk::UNIFORM_BUFFER | Vk::UNIFORM_BUFFER_DYNAMIC | Vk::INLINE_UNIFORM_BLOCK => DescriptorType::UniformBuffer,
        Vk::STORAGE_BUFFER | Vk::STORAGE_BUFFER_DYNAMIC => DescriptorType::StorageBuffer,
        Vk::ACCELERATION_STRUCTURE_KHR | Vk::ACCELERATION_STRUCTURE_NV => DescriptorType::AccelerationStructure,
        _ => return None,
    })
}

/// A mutable descriptor, or one of a type newer than the layer, is given the benefit of the doubt.
fn serves(descriptor: Descriptor, needed: DescriptorType) -> bool {
    shader_type(descriptor).is_none_or(|has| {
        let is_half = matches!(needed, DescriptorType::Sampler | DescriptorType::SampledImage);
        has == needed || (has == DescriptorType::CombinedImageSampler && is_half)
    })
}

pub(super) fn mend(stage: &Stage, layout: &Layout, draft: &mut Draft) {
    let bindings = &stage.interface().bindings;
    let lacks_a_sampler = bindings.iter().any(|binding| {
        binding.descriptor_type == DescriptorType::Sampler
            && !layout.get(slot(binding)).is_some_and(|descriptor| serves(descriptor, DescriptorType::Sampler))
    });
    for binding in bindings.iter().filter(|binding| !binding.heap) {
        let Some(has) = layout.get(slot(binding)).and_then(shader_type) else { continue };
        if has == binding.descriptor_type {
            continue;
        }
        let texel_type = match binding.register.class {
            RegisterClass::Srv => DescriptorType::UniformTexelBuffer,
            _ => DescriptorType::StorageTexelBuffer,
        };
        if binding.untyped && (has == texel_type || has == DescriptorType::StorageBuffer) {
            set_texel_buffer(&mut draft.change("the layout's buffer types").bindings, binding, has == texel_type);
        } else if lacks_a_sampler
            && (has, binding.descriptor_type) == (DescriptorType::CombinedImageSampler, DescriptorType::SampledImage)
        {
            let combined = CombinedSampler::new(binding.register, slot(binding));
            draft.change("the layout's combined samplers").bindings.combined_samplers.push(combined);
        }
    }
}

/// Changes the type of `binding` alone, and leaves it where it is.
fn set_texel_buffer(bindings: &mut Bindings, binding: &Binding, texel_buffer: bool) {
    let register = binding.register;
    let mut narrowed: Vec<_> = (bindings.rules.iter())
        .filter(|rule| (rule.register.class, rule.register.space) == (register.class, register.space))
        .filter_map(|rule| {
            let place = register.index.checked_sub(rule.register.index).filter(|&place| place < rule.count)?;
            let mut rule = BindingRule { register, count: 1, ..rule.clone() };
            match &mut rule.array_offset {
                Some(offset) => *offset = offset.saturating_add(place),
                None => rule.slot.binding = rule.slot.binding.saturating_add(place),
            }
            Some(rule)
        })
        .collect();
    // Those rules may all be for other stages, and then the default is what holds.
    narrowed.push(BindingRule::new(register, slot(binding)));
    narrowed.iter_mut().for_each(|rule| rule.texel_buffer = Some(texel_buffer));
    bindings.rules.splice(0..0, narrowed);
}

/// Fails if the layout cannot serve the stage.
pub(super) fn check(stage: &Stage, layout: &Layout) -> Result<(), String> {
    let interface = stage.interface();
    // A library's bindings are those of all its entry points, and the layout need serve only those in use.
    let all_used = interface.entry_points.len() == 1;
    for binding in interface.bindings.iter().filter(|binding| all_used && !layout.is_silent_on(binding.set)) {
        let needed = binding.descriptor_type;
        let (needs, has) = match layout.get(slot(binding)) {
            None => (one(needed), "has nothing there".to_owned()),
            Some(descriptor) if !serves(descriptor, needed) => {
                (one(needed), format!("has {}", shader_type(descriptor).map(one).unwrap_or_default()))
            }
            Some(descriptor) if !descriptor.stages.contains(stage.flag) => {
                (one(needed), format!("has one, but only for the stages {:?}", descriptor.stages))
            }
            Some(descriptor) => match binding.count {
                Some(count) if count > descriptor.count => {
                    (format!("{count} {needed}s"), format!("has {}", descriptor.count))
                }
                _ => continue,
            },
        };
        let Binding { set, binding: number, .. } = binding;
        let (kind, resource) = (interface.entry_points[0].stage, describe(stage, binding));
        return Err(format!("{kind} shader {resource} needs {needs} at set {set}, binding {number}; the layout {has}"));
    }
    Ok(())
}

fn one(descriptor_type: DescriptorType) -> String {
    let article = if descriptor_type == DescriptorType::AccelerationStructure { "an" } else { "a" };
    format!("{article} {descriptor_type}")
}

/// The register, with the name that the HLSL gave it if the bytecode still has that.
fn describe(stage: &Stage, binding: &Binding) -> String {
    if binding.heap {
        let sampler = binding.register.class == RegisterClass::Sampler;
        return if sampler { "SamplerDescriptorHeap" } else { "ResourceDescriptorHeap" }.to_owned();
    }
    match crate::reflect::resource_name(&stage.shader.bytecode, binding.register) {
        Some(name) => format!("{} ({name})", binding.register),
        None => binding.register.to_string(),
    }
}
