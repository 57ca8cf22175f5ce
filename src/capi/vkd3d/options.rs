//! From the structures chained to a compile call to [`Options`].

use super::abi::{CompileInfo, Descriptors, FeedbackInfo, InterfaceInfo, OffsetInfo, TargetInfo};
use super::{CLASSES, parameters};
use crate::capi::boundary::{array, text};
use crate::error::{Result, ensure, error};
use crate::format::container::root_signature::visibility_number;
use crate::options::{
    BindingRule, Bindings, CombinedSampler, PipelineState, PushConstants, RuleFilter, Slot, StreamOutput,
};
use crate::{Feature, Options, Reflection, Register, RegisterClass, Stage, Target, VulkanVersion};

const OPTION_STORAGE_BUFFER_UAVS: u32 = 2;
const OPTION_READ_WITHOUT_FORMAT: u32 = 5;
const OPTION_LATE_POINT_SIZE: u32 = 6;
const OPTION_FEATURES: u32 = 10;

const VISIBLE_TO_COMPUTE: u32 = 1_000_000_000;
const ENVIRONMENT_OPENGL: u32 = 1;

pub(super) unsafe fn read(info: &CompileInfo, shader: &Reflection) -> Result<Options> {
    let mut options = Options::default();
    (options.bindings.texel_buffers, options.bindings.texel_counters) = (true, true);
    options.pipeline.point_size = match shader.stage {
        Stage::Vertex => true,
        Stage::Domain | Stage::Geometry => unsafe { info.option(OPTION_LATE_POINT_SIZE) != Some(0) },
        _ => false,
    };
    unsafe {
        parameters::read(info, shader, &mut options)?;
        if let Some(interface) = info.find() {
            read_interface(info, interface, shader, &mut options.bindings)?;
        }
        if let Some(target) = info.find() {
            read_target(target, &mut options.pipeline)?;
        }
        if let Some(feedback) = info.find() {
            options.pipeline.stream_output = stream_output(feedback);
        }
    }
    Ok(options)
}

/// Keeps only what concerns this shader, so that its cache entry serves every root signature that binds it alike.
unsafe fn read_interface(
    info: &CompileInfo,
    interface: &InterfaceInfo,
    shader: &Reflection,
    bindings: &mut Bindings,
) -> Result<()> {
    let own =
        if shader.stage == Stage::Compute { Ok(VISIBLE_TO_COMPUTE) } else { visibility_number(Some(shader.stage)) };
    let is_visible = |visibility: u32| visibility == 0 || own == Ok(visibility);
    let is_used = |first: Register, count: u32| shader.resources.iter().any(|resource| resource.overlaps(first, count));
    let offsets = unsafe { info.find::<OffsetInfo>() };
    let rule = |register, Descriptors { set, binding, count }, index: usize| {
        let list = |info: &OffsetInfo| if is_counter(register) { info.counters } else { info.bindings };
        let offset = offsets.and_then(|info| unsafe { array(list(info), index + 1) }.last());
        let dynamic = offset.map(|offset| offset.dynamic_index).filter(|&index| index != u32::MAX).zip(offsets);
        BindingRule {
            count,
            array_offset: offset.map(|offset| offset.fixed).or((count != 1).then_some(0)),
            dynamic_offset: dynamic.map(|(index, info)| info.table_offset.wrapping_add(index.wrapping_mul(4))),
            ..BindingRule::new(register, Slot::new(set, binding))
        }
    };

    let storage_uavs = unsafe { info.option(OPTION_STORAGE_BUFFER_UAVS) } == Some(1);
    for (index, binding) in unsafe { interface.bindings.get() }.iter().enumerate() {
        let class = CLASSES.get(binding.class as usize).copied();
        let class = class.ok_or_else(|| error!(Options, "descriptor type {} is unknown", binding.class))?;
        let register = Register::new(class, binding.space, binding.index);
        let filter = match (class, binding.flags & 3) {
            (RegisterClass::Srv | RegisterClass::Uav, 1) => RuleFilter::Buffers,
            (RegisterClass::Srv | RegisterClass::Uav, 2) => RuleFilter::Images,
            _ => RuleFilter::Any,
        };
        if is_visible(binding.visibility) && is_used(register, binding.descriptors.count) {
            let texel_buffer = (storage_uavs && class == RegisterClass::Uav).then_some(false);
            bindings.rules.push(BindingRule { filter, texel_buffer, ..rule(register, binding.descriptors, index) });
        }
    }
    for (index, counter) in unsafe { interface.counters.get() }.iter().enumerate() {
        let register = Register::new(RegisterClass::Counter, counter.space, counter.index);
        if is_visible(counter.visibility) && is_used(register, counter.descriptors.count) {
            ensure!(counter.offset == 0, Unsupported, "a byte offset for {register}");
            bindings.rules.push(rule(register, counter.descriptors, index));
        }
    }
    for buffer in unsafe { interface.push_constants.get() }.iter().filter(|buffer| is_visible(buffer.visibility)) {
        let register = Register::new(RegisterClass::ConstantBuffer, buffer.space, buffer.index);
        bindings
            .push_constants
            .extend(is_used(register, 1).then(|| PushConstants::new(register, buffer.offset, buffer.size)));
    }
    for pair in unsafe { interface.combined_samplers.get() }.iter().filter(|pair| is_visible(pair.visibility)) {
        let texture = Register::new(RegisterClass::Srv, pair.texture_space, pair.texture_index);
        let sampler = Register::new(RegisterClass::Sampler, pair.sampler_space, pair.sampler_index);
        bindings.combined_samplers.push(CombinedSampler {
            sampler: Some(sampler).filter(|sampler| sampler.index != u32::MAX),
            ..CombinedSampler::new(texture, Slot::new(pair.descriptors.set, pair.descriptors.binding))
        });
    }
    bindings.rules_only = interface.bindings.count != 0;
    Ok(())
}

fn is_counter(register: Register) -> bool {
    register.class == RegisterClass::Counter
}

unsafe fn read_target(target: &TargetInfo, pipeline: &mut PipelineState) -> Result<()> {
    ensure!(target.environment != ENVIRONMENT_OPENGL, Unsupported, "SPIR-V for OpenGL");
    let entry_point = unsafe { text(target.entry_point) };
    ensure!(entry_point.is_none_or(|name| name == "main"), Unsupported, "an entry point not called main");
    pipeline.dual_source_blending = target.dual_source_blending != 0;
    pipeline.output_swizzles = unsafe { target.swizzles.get() }.iter().map(|swizzle| swizzle.to_le_bytes()).collect();
    while pipeline.output_swizzles.pop_if(|swizzle| *swizzle == [0, 1, 2, 3]).is_some() {}
    Ok(())
}

/// Elements are packed in order, those without a semantic being gaps. A buffer without a stride is as long as they are.
unsafe fn stream_output(feedback: &FeedbackInfo) -> Vec<StreamOutput> {
    let mut ends = [0u32; 256];
    let mut outputs = Vec::new();
    for element in unsafe { feedback.elements.get() } {
        let end = &mut ends[usize::from(element.buffer)];
        outputs.extend(unsafe { text(element.semantic) }.map(|semantic| StreamOutput {
            stream: element.stream,
            semantic: semantic.into(),
            semantic_index: element.semantic_index,
            first_component: element.first_component,
            components: element.components,
            buffer: element.buffer.into(),
            offset: *end,
            stride: 0,
        }));
        *end = end.saturating_add(4 * u32::from(element.components));
    }
    let strides = unsafe { feedback.strides.get() };
    for output in &mut outputs {
        output.stride = *strides.get(output.buffer as usize).unwrap_or(&ends[output.buffer as usize]);
    }
    outputs
}

/// Without the layer, all that is known of the device is what the caller says, and that it has the Vulkan 1.0 features
/// that the shader needs.
pub(super) unsafe fn target(info: &CompileInfo) -> Target {
    use Feature::*;
    #[rustfmt::skip]
    const ASSUMED: &[Feature] = &[
        GeometryShader, TessellationShader, SampleRateShading, MultiViewport, ImageCubeArray, VertexPipelineStores,
        FragmentStores, ImageGatherExtended, StorageImageMultisample, WriteWithoutFormat, UniformBufferIndexing,
        SampledImageIndexing, StorageBufferIndexing, StorageImageIndexing, ClipDistance, CullDistance,
        ResourceResidency, ResourceMinLod, DrawParameters, TransformFeedback, GeometryStreams,
    ];
    /// By the bits of `vkd3d_shader_compile_option_feature_flags`.
    const BY_FLAG: [&[Feature]; 4] = [
        &[Int64],
        &[Float64],
        &[SubgroupBasic, SubgroupVote, SubgroupArithmetic, SubgroupBallot, SubgroupShuffle, SubgroupQuad],
        &[ZeroInitializeWorkgroup],
    ];
    /// By `vkd3d_shader_spirv_extension`.
    #[rustfmt::skip]
    const BY_EXTENSION: [&[Feature]; 6] = [
        &[],
        &[Demote],
        &[
            RuntimeDescriptorArray, UniformTexelBufferIndexing, StorageTexelBufferIndexing, UniformBufferNonUniform,
            SampledImageNonUniform, StorageBufferNonUniform, StorageImageNonUniform, UniformTexelBufferNonUniform,
            StorageTexelBufferNonUniform,
        ],
        &[StencilExport],
        &[OutputLayer, OutputViewportIndex],
        &[PixelInterlock, SampleInterlock],
    ];
    let (flags, read_without_format, extensions) = unsafe {
        let extensions = info.find::<TargetInfo>().map_or(&[][..], |target| target.extensions.get());
        (info.option(OPTION_FEATURES).unwrap_or(0), info.option(OPTION_READ_WITHOUT_FORMAT) == Some(1), extensions)
    };
    let by_flag = BY_FLAG.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0).map(|(_, features)| features);
    let by_extension = extensions.iter().filter_map(|&extension| BY_EXTENSION.get(extension as usize));
    let listed = by_flag.chain(by_extension).copied().flatten().chain(ASSUMED).copied();
    let features = listed.chain(read_without_format.then_some(ReadWithoutFormat)).collect();
    Target { vulkan: VulkanVersion::V1_1, features, ..Target::default() }
}
