//! What a module declares for each Vulkan feature that it uses.

use rspirv::spirv::Capability as C;

use super::assembler::Assembler;
use crate::{Feature, Target, VulkanVersion};

/// The SPIR-V version for `target`, as the header has it.
pub(super) fn version(target: &Target) -> u32 {
    match target.vulkan {
        VulkanVersion::V1_1 if !target.features.contains(Feature::Spirv14) => 0x0001_0300,
        VulkanVersion::V1_1 => 0x0001_0400,
        VulkanVersion::V1_2 => 0x0001_0500,
        VulkanVersion::V1_3 | VulkanVersion::V1_4 => 0x0001_0600,
    }
}

/// Adds the capabilities and the extension of `feature`.
pub(super) fn declare(asm: &mut Assembler, feature: Feature) {
    for &capability in capabilities(feature) {
        asm.capability(capability);
    }
    if let Some((extension, core)) = extension(feature)
        && core.is_none_or(|minor| asm.version < 0x0001_0000 | minor << 8)
    {
        asm.extension(extension);
    }
    use Feature::*;
    match feature {
        SubgroupVote | SubgroupArithmetic | SubgroupBallot | SubgroupShuffle | SubgroupQuad => asm.need(SubgroupBasic),
        OutputLayer | OutputViewportIndex => asm.need(MultiViewport),
        MeshShader | TaskShader | RayQuery | RayTracingPipeline if asm.version < 0x0001_0500 => asm.need(Spirv14),
        _ => {}
    }
}

fn capabilities(feature: Feature) -> &'static [C] {
    use Feature::*;
    match feature {
        GeometryShader => &[C::Geometry],
        TessellationShader => &[C::Tessellation],
        SampleRateShading => &[C::SampleRateShading],
        MultiViewport => &[C::MultiViewport],
        ImageCubeArray => &[C::SampledCubeArray],
        ImageGatherExtended => &[C::ImageGatherExtended],
        StorageImageMultisample => &[C::StorageImageMultisample],
        ReadWithoutFormat | FormatFeatureFlags2 => &[C::StorageImageReadWithoutFormat],
        WriteWithoutFormat => &[C::StorageImageWriteWithoutFormat],
        UniformBufferIndexing => &[C::UniformBufferArrayDynamicIndexing],
        SampledImageIndexing => &[C::SampledImageArrayDynamicIndexing],
        StorageBufferIndexing => &[C::StorageBufferArrayDynamicIndexing],
        StorageImageIndexing => &[C::StorageImageArrayDynamicIndexing],
        UniformTexelBufferIndexing => &[C::UniformTexelBufferArrayDynamicIndexing],
        StorageTexelBufferIndexing => &[C::StorageTexelBufferArrayDynamicIndexing],
        UniformBufferNonUniform => &[C::ShaderNonUniform, C::UniformBufferArrayNonUniformIndexing],
        SampledImageNonUniform => &[C::ShaderNonUniform, C::SampledImageArrayNonUniformIndexing],
        StorageBufferNonUniform => &[C::ShaderNonUniform, C::StorageBufferArrayNonUniformIndexing],
        StorageImageNonUniform => &[C::ShaderNonUniform, C::StorageImageArrayNonUniformIndexing],
        UniformTexelBufferNonUniform => &[C::ShaderNonUniform, C::UniformTexelBufferArrayNonUniformIndexing],
        StorageTexelBufferNonUniform => &[C::ShaderNonUniform, C::StorageTexelBufferArrayNonUniformIndexing],
        RuntimeDescriptorArray => &[C::RuntimeDescriptorArray],
        ClipDistance => &[C::ClipDistance],
        CullDistance => &[C::CullDistance],
        Float16 => &[C::Float16],
        Float64 => &[C::Float64],
        Int16 => &[C::Int16],
        Int64 => &[C::Int64],
        StorageBuffer16 => &[C::StorageBuffer16BitAccess],
        BufferInt64Atomics | SharedInt64Atomics => &[C::Int64Atomics],
        ImageInt64Atomics => &[C::Int64Atomics, C::Int64ImageEXT],
        ResourceResidency => &[C::SparseResidency],
        ResourceMinLod => &[C::MinLod],
        Multiview => &[C::MultiView],
        DrawParameters => &[C::DrawParameters],
        // Not SPIR-V 1.5's own capabilities: their feature bits have no structure that a layer could add.
        OutputLayer | OutputViewportIndex => &[C::ShaderViewportIndexLayerEXT],
        SubgroupBasic => &[C::GroupNonUniform],
        SubgroupVote => &[C::GroupNonUniformVote],
        SubgroupArithmetic => &[C::GroupNonUniformArithmetic],
        SubgroupBallot => &[C::GroupNonUniformBallot],
        SubgroupShuffle => &[C::GroupNonUniformShuffle],
        SubgroupQuad => &[C::GroupNonUniformQuad],
        QuadControl => &[C::QuadControlKHR],
        SubgroupClock => &[C::ShaderClockKHR],
        InfNanPreserve16 | InfNanPreserve32 | InfNanPreserve64 => &[C::SignedZeroInfNanPreserve],
        DenormFlush32 => &[C::DenormFlushToZero],
        DenormPreserve16 | DenormPreserve32 | DenormPreserve64 => &[C::DenormPreserve],
        Demote => &[C::DemoteToHelperInvocation],
        IntegerDotProduct => &[C::DotProduct, C::DotProductInput4x8BitPacked],
        PixelInterlock => &[C::FragmentShaderPixelInterlockEXT],
        SampleInterlock => &[C::FragmentShaderSampleInterlockEXT],
        StencilExport => &[C::StencilExportEXT],
        Barycentrics => &[C::FragmentBarycentricKHR],
        PipelineShadingRate | PrimitiveShadingRate => &[C::FragmentShadingRateKHR],
        FullyCovered => &[C::FragmentFullyCoveredEXT],
        TransformFeedback => &[C::TransformFeedback],
        GeometryStreams => &[C::GeometryStreams],
        MeshShader | TaskShader => &[C::MeshShadingEXT],
        RayQuery => &[C::RayQueryKHR],
        RayTracingPipeline => &[C::RayTracingKHR],
        RayPrimitiveCulling => &[C::RayTraversalPrimitiveCullingKHR],
        ComputeDerivativeQuads => &[C::ComputeDerivativeGroupQuadsKHR],
        ComputeDerivativeLinear => &[C::ComputeDerivativeGroupLinearKHR],
        // The capability of `TessGeometryPointSize` depends on the stage.
        VertexPipelineStores
        | FragmentStores
        | SubgroupExtendedTypes
        | SubgroupSizeControl
        | MaximalReconvergence
        | DenormIndependence
        | ZeroInitializeWorkgroup
        | Spirv14
        | TessGeometryPointSize => &[],
    }
}

/// The extension of `feature`, and the minor version of SPIR-V that took it in.
fn extension(feature: Feature) -> Option<(&'static str, Option<u32>)> {
    use Feature::*;
    Some(match feature {
        UniformTexelBufferIndexing
        | StorageTexelBufferIndexing
        | UniformBufferNonUniform
        | SampledImageNonUniform
        | StorageBufferNonUniform
        | StorageImageNonUniform
        | UniformTexelBufferNonUniform
        | StorageTexelBufferNonUniform
        | RuntimeDescriptorArray => ("SPV_EXT_descriptor_indexing", Some(5)),
        InfNanPreserve16 | InfNanPreserve32 | InfNanPreserve64 | DenormFlush32 | DenormPreserve16
        | DenormPreserve32 | DenormPreserve64 => ("SPV_KHR_float_controls", Some(4)),
        Demote => ("SPV_EXT_demote_to_helper_invocation", Some(6)),
        IntegerDotProduct => ("SPV_KHR_integer_dot_product", Some(6)),
        ImageInt64Atomics => ("SPV_EXT_shader_image_int64", None),
        OutputLayer | OutputViewportIndex => ("SPV_EXT_shader_viewport_index_layer", None),
        MaximalReconvergence => ("SPV_KHR_maximal_reconvergence", None),
        QuadControl => ("SPV_KHR_quad_control", None),
        SubgroupClock => ("SPV_KHR_shader_clock", None),
        PixelInterlock | SampleInterlock => ("SPV_EXT_fragment_shader_interlock", None),
        StencilExport => ("SPV_EXT_shader_stencil_export", None),
        Barycentrics => ("SPV_KHR_fragment_shader_barycentric", None),
        PipelineShadingRate | PrimitiveShadingRate => ("SPV_KHR_fragment_shading_rate", None),
        FullyCovered => ("SPV_EXT_fragment_fully_covered", None),
        MeshShader | TaskShader => ("SPV_EXT_mesh_shader", None),
        RayQuery => ("SPV_KHR_ray_query", None),
        RayTracingPipeline => ("SPV_KHR_ray_tracing", None),
        ComputeDerivativeQuads | ComputeDerivativeLinear => ("SPV_KHR_compute_shader_derivatives", None),
        _ => return None,
    })
}
