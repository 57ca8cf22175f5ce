//! Reads the state of a graphics pipeline that bears on its shaders.
//!
//! Vulkan lets an application leave a wild pointer wherever state is ignored, so each is followed only when it counts.

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts, ShaderStageFlags as Stages};

use super::chain;
use super::device::Device;
use super::repairs::Facts;
use crate::ComponentType;

/// The flags of any kind of pipeline: a `VkPipelineCreateFlags2CreateInfo` overrides the member.
pub(super) unsafe fn flags(member: vk::PipelineCreateFlags, next: *const std::ffi::c_void) -> vk::PipelineCreateFlags {
    let wide = chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(next);
    wide.map_or(member, |wide| vk::PipelineCreateFlags::from_raw(wide.flags.as_raw() as u32))
}

/// The parts of a pipeline whose state `info` itself holds.
unsafe fn parts(info: &vk::GraphicsPipelineCreateInfo) -> Parts {
    if let Some(library) = chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
        return library.flags;
    }
    let links = chain::find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next).is_some_and(|link| link.library_count > 0);
    if links || flags(info.flags, info.p_next).contains(vk::PipelineCreateFlags::LIBRARY_KHR) {
        return Parts::empty();
    }
    Parts::VERTEX_INPUT_INTERFACE
        | Parts::PRE_RASTERIZATION_SHADERS
        | Parts::FRAGMENT_SHADER
        | Parts::FRAGMENT_OUTPUT_INTERFACE
}

pub(super) unsafe fn has_stages(info: &vk::GraphicsPipelineCreateInfo) -> bool {
    parts(info).intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER)
}

pub(super) unsafe fn facts(device: &Device, info: &vk::GraphicsPipelineCreateInfo, stages: Stages) -> Facts {
    let parts = parts(info);
    let dynamic_states = info
        .p_dynamic_state
        .as_ref()
        .map_or(&[][..], |list| chain::array(list.p_dynamic_states, list.dynamic_state_count));
    let fixed = |state| !dynamic_states.contains(&state);
    let mut facts = Facts::new(device.layouts.get(info.layout), stages);

    if parts.contains(Parts::VERTEX_INPUT_INTERFACE) && stages.contains(Stages::VERTEX) {
        if fixed(DynamicState::VERTEX_INPUT_EXT) {
            facts.attributes = info.p_vertex_input_state.as_ref().map(|input| {
                let attributes =
                    chain::array(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
                attributes.iter().map(|attribute| (attribute.location, component_type(attribute.format))).collect()
            });
        }
        // A dynamic topology stays in the class of this one.
        let assembly = info.p_input_assembly_state.as_ref();
        facts.points = assembly.is_some_and(|assembly| assembly.topology == vk::PrimitiveTopology::POINT_LIST);
    }

    let discards = parts.contains(Parts::PRE_RASTERIZATION_SHADERS)
        && fixed(DynamicState::RASTERIZER_DISCARD_ENABLE)
        && info.p_rasterization_state.as_ref().is_some_and(|state| state.rasterizer_discard_enable != 0);
    if discards || !stages.contains(Stages::FRAGMENT) {
        return facts;
    }
    if fixed(DynamicState::RASTERIZATION_SAMPLES_EXT) {
        facts.samples = info.p_multisample_state.as_ref().map(|state| state.rasterization_samples.as_raw());
    }
    if parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE)
        && fixed(DynamicState::COLOR_BLEND_EQUATION_EXT)
        && has_color(device, info)
        && let Some(blend) = info.p_color_blend_state.as_ref()
        && let Some(first) = chain::array(blend.p_attachments, blend.attachment_count).first()
    {
        let may_blend = first.blend_enable != 0 || !fixed(DynamicState::COLOR_BLEND_ENABLE_EXT);
        facts.dual_source = may_blend && reads_second_source(first);
    }
    facts
}

unsafe fn has_color(device: &Device, info: &vk::GraphicsPipelineCreateInfo) -> bool {
    if info.render_pass != vk::RenderPass::null() {
        return device.render_passes.get(info.render_pass).is_some_and(|pass| pass.has_color(info.subpass));
    }
    chain::find::<vk::PipelineRenderingCreateInfo>(info.p_next).is_some_and(|info| info.color_attachment_count > 0)
}

fn reads_second_source(blend: &vk::PipelineColorBlendAttachmentState) -> bool {
    let second_source = vk::BlendFactor::SRC1_COLOR..=vk::BlendFactor::ONE_MINUS_SRC1_ALPHA;
    [
        blend.src_color_blend_factor,
        blend.dst_color_blend_factor,
        blend.src_alpha_blend_factor,
        blend.dst_alpha_blend_factor,
    ]
    .iter()
    .any(|factor| second_source.contains(factor))
}

fn component_type(format: vk::Format) -> ComponentType {
    use vk::Format as F;
    #[rustfmt::skip]
    const UNSIGNED: [vk::Format; 17] = [
        F::R8_UINT, F::R8G8_UINT, F::R8G8B8_UINT, F::B8G8R8_UINT, F::R8G8B8A8_UINT, F::B8G8R8A8_UINT,
        F::A8B8G8R8_UINT_PACK32, F::A2R10G10B10_UINT_PACK32, F::A2B10G10R10_UINT_PACK32,
        F::R16_UINT, F::R16G16_UINT, F::R16G16B16_UINT, F::R16G16B16A16_UINT,
        F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT,
    ];
    // Each `SINT` format follows its `UINT` twin.
    if UNSIGNED.contains(&format) {
        ComponentType::Uint
    } else if UNSIGNED.iter().any(|twin| twin.as_raw() + 1 == format.as_raw()) {
        ComponentType::Sint
    } else {
        ComponentType::Float
    }
}
