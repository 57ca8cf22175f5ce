//! The table of keys. Envelopes store these names and spellings, so a row may be added but never changed.

use super::value::{Field, Parsed, Record, Value, choice, field, not_allowed, record, values_of};
use super::{Key, Values};
use crate::options::{BindingRule, CombinedSampler, PushConstants, RuleFilter, Slot, StreamOutput};
use crate::{ComponentType, Register, RegisterClass, Varying, VulkanVersion};

macro_rules! key {
    ($name:literal $($path:ident).+, $help:literal) => {
        Key { field: field!($name $($path).+), help: $help }
    };
}

#[rustfmt::skip]
pub(super) static KEYS: &[Key] = &[
    key!("vulkan" target.vulkan, "The Vulkan version that the output is for."),
    key!("features" target.features, "The optional Vulkan features that the output may use."),
    key!("max_sets" target.max_sets, "How many descriptor sets the device can bind."),

    Key { field: BINDINGS, help: "Whether the default set is the register space, or the stage as in D3D10 and 11." },
    key!("srv_shift" bindings.shifts.srv, "What the default binding adds to the number of a t register."),
    key!("sampler_shift" bindings.shifts.sampler, "What the default binding adds to the number of an s register."),
    key!("cbv_shift" bindings.shifts.constant_buffer, "What the default binding adds to the number of a b register."),
    key!("uav_shift" bindings.shifts.uav, "What the default binding adds to the number of a u register."),
    key!("counter_shift" bindings.shifts.counter, "What the binding of a counter adds to the number of its u register."),
    key!("texel_buffers" bindings.texel_buffers, "Makes raw and structured buffers R32_UINT texel buffers."),
    key!("texel_counters" bindings.texel_counters, "Makes counters R32_UINT storage texel buffers."),
    key!("bind" bindings.rules, "Binds ranges of registers. The first rule that covers a register wins."),
    key!("bind_only" bindings.rules_only, "Refuses a register that no rule covers, instead of giving it the default."),
    key!("push_constants" bindings.push_constants, "Puts constant buffers in push constants."),
    key!("combined_samplers" bindings.combined_samplers, "Binds textures together with their samplers."),
    key!("resource_heap" bindings.heaps.resources, "Where ResourceDescriptorHeap is."),
    key!("sampler_heap" bindings.heaps.samplers, "Where SamplerDescriptorHeap is."),
    key!("counter_heap" bindings.heaps.counters, "Where the counters of ResourceDescriptorHeap are."),
    key!("root_signature" root_signature, "Derives the bindings from a root signature."),

    key!("dual_source_blending" pipeline.dual_source_blending, "Sends SV_Target1 to the second source of attachment 0."),
    key!("output_swizzles" pipeline.output_swizzles, "For each render target, the components that its channels take."),
    key!("sample_count" pipeline.sample_count, "The rasteriser's sample count; none reads specialization constant 0."),
    key!("flip_y" pipeline.flip_y, "Negates the y of the output position."),
    key!("point_size" pipeline.point_size, "Writes a point size of 1."),
    key!("unclamped_depth" pipeline.unclamped_depth, "Leaves a written depth as it is, instead of clamping it to 0..1."),
    key!("stream_output" pipeline.stream_output, "The outputs to capture with transform feedback."),
    key!("previous_outputs" pipeline.previous_outputs, "What the previous stage writes; other inputs read zero."),

    key!("invariant_position" workarounds.invariant_position, "Marks the output position Invariant."),
    key!("force_non_uniform" workarounds.force_non_uniform, "Treats every computed descriptor index as non-uniform."),
    key!("add_barriers" workarounds.add_barriers, "Adds a subgroup barrier after each groupshared or UAV write."),
    key!("zero_memory" workarounds.zero_memory, "Zeroes groupshared memory and local arrays at the start."),
    key!("relaxed_precision" workarounds.relaxed_precision, "Lets the driver compute min16float values in 16 bits."),

    key!("d3d9_arithmetic" d3d9.arithmetic, "Whether every multiplication keeps zero times anything at zero."),
    key!("d3d9_varyings" d3d9.varyings, "The semantic at each location between the stages."),
    key!("d3d9_unsigned_inputs" d3d9.unsigned_inputs, "A bit for each attribute that has a UINT format."),
    key!("d3d9_signed_inputs" d3d9.signed_inputs, "A bit for each attribute that has a SINT format."),
    key!("d3d9_float_constants" d3d9.float_constants, "How many c registers relative addressing reaches."),
    key!("d3d9_samplers" d3d9.samplers, "What is bound to each s register."),
    key!("d3d9_alpha_test" d3d9.alpha_test, "The comparison of the alpha test."),
    key!("d3d9_alpha_bits" d3d9.alpha_bits, "The bits that the alpha test rounds to; 0 compares floats."),
    key!("d3d9_fog" d3d9.fog, "The fog formula."),
    key!("d3d9_fog_source" d3d9.fog_source, "What the vertex shader sends to the fog formula."),
    key!("d3d9_clip_plane_mask" d3d9.clip_planes, "A bit for each user clip plane that is on."),
    key!("d3d9_flat_shading" d3d9.flat_shading, "Does not interpolate colour inputs."),
    key!("d3d9_write_point_size" d3d9.point_size, "Writes a point size if the shader does not, and clamps it."),
    key!("d3d9_point_sprite" d3d9.point_sprite, "Makes texture coordinates the position within the point."),
    key!("d3d9_half_pixel_offset" d3d9.half_pixel_offset, "Moves geometry right and down by half a pixel."),
    key!("d3d9_state_source" d3d9.state_source, "Where the shader finds the numbers of the draw state."),
    key!("d3d9_alpha_reference" d3d9.state.alpha_reference, "D3DRS_ALPHAREF, divided by 255."),
    key!("d3d9_fog_start" d3d9.state.fog_start, "D3DRS_FOGSTART."),
    key!("d3d9_fog_end" d3d9.state.fog_end, "D3DRS_FOGEND."),
    key!("d3d9_fog_density" d3d9.state.fog_density, "D3DRS_FOGDENSITY."),
    key!("d3d9_fog_color" d3d9.state.fog_color, "D3DRS_FOGCOLOR: red, green, blue."),
    key!("d3d9_point_size" d3d9.state.point_size, "D3DRS_POINTSIZE."),
    key!("d3d9_point_size_min" d3d9.state.point_size_min, "D3DRS_POINTSIZE_MIN."),
    key!("d3d9_point_size_max" d3d9.state.point_size_max, "D3DRS_POINTSIZE_MAX."),
    key!("d3d9_viewport_size" d3d9.state.viewport_size, "The viewport's width and height, for the half-pixel offset."),
    key!("d3d9_clip_planes" d3d9.state.clip_planes, "The user clip planes, in clip space."),
    key!("d3d9_bump_matrices" d3d9.state.bump_matrices, "D3DTSS_BUMPENVMAT00 to 11 of each texture stage."),
    key!("d3d9_bump_luminance" d3d9.state.bump_luminance, "D3DTSS_BUMPENVLSCALE and LOFFSET of each texture stage."),
];

const BINDINGS: Field<crate::Options> = Field {
    name: "bindings",
    values: |_| Sets::values(),
    read: |options, text| Sets::parse(text).map(|sets| options.bindings.per_stage = sets == Sets::PerStage),
    write: |options, out| (if options.bindings.per_stage { Sets::PerStage } else { Sets::Shared }).write(out),
    equal: |a, b| a.bindings.per_stage == b.bindings.per_stage,
};

#[derive(PartialEq)]
enum Sets {
    Shared,
    PerStage,
}

choice!(Sets { "shared" Shared "per-stage" PerStage });
choice!(VulkanVersion { "1.1" V1_1 "1.2" V1_2 "1.3" V1_3 "1.4" V1_4 });
choice!(RuleFilter { "any" Any "buffers" Buffers "images" Images });
choice!(ComponentType { "float" Float "uint" Uint "sint" Sint });

const T0: Register = Register::new(RegisterClass::Srv, 0, 0);

record!(BindingRule = BindingRule::new(T0, Slot::new(0, 0)),
    "register" register, "set" slot.set, "binding" slot.binding;
    "count" count, "stage" stage, "for" filter, "array_offset" array_offset, "dynamic_offset" dynamic_offset,
    "texel_buffer" texel_buffer);
record!(PushConstants = PushConstants::new(T0, 0, 0),
    "register" register, "size" size;
    "offset" offset, "stage" stage);
record!(CombinedSampler = CombinedSampler::new(T0, Slot::new(0, 0)),
    "texture" texture, "set" slot.set, "binding" slot.binding;
    "sampler" sampler, "stage" stage);
record!(StreamOutput = StreamOutput::default(),
    "semantic" semantic, "components" components, "stride" stride;
    "index" semantic_index, "first_component" first_component, "stream" stream, "buffer" buffer, "offset" offset);
record!(Varying = Varying::default(),
    "location" location, "width" width;
    "component" component, "type" component_type, "per_primitive" per_primitive);
