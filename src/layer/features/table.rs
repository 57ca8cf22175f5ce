//! Where Vulkan keeps each feature that translated code may need, and when the layer may turn it on.

use std::ffi::CStr;
use std::mem::offset_of;

use ash::vk::PhysicalDeviceVulkan13Features as Core13;
use ash::vk::{self, API_VERSION_1_2 as V1_2, API_VERSION_1_3 as V1_3, TaggedStructure};
use ash::vk::{PhysicalDeviceVulkan11Features as Core11, PhysicalDeviceVulkan12Features as Core12};
use ash::{ext, khr};

use super::Request;
use crate::Feature;

/// A `VkBool32` in a feature structure.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub s_type: vk::StructureType,
    pub offset: usize,
}

/// One ability of a device. With no place of its own, its extensions and the device's properties decide.
#[derive(Clone, Copy)]
pub(super) struct Bit {
    /// `None` for what the translator takes for granted.
    pub feature: Option<Feature>,
    pub own: Option<Place>,
    /// The same bit in a `VkPhysicalDeviceVulkan1xFeatures`, which excludes the structure of `own`.
    pub core: Option<Place>,
}

/// Bits that come with the same extensions.
pub(super) struct Group {
    /// Each with the Vulkan version that no longer needs it.
    pub extensions: &'static [(&'static CStr, u32)],
    pub bits: &'static [Bit],
    /// Whether turning them on leaves the application's own use of Vulkan valid.
    pub harmless: fn(&Request) -> bool,
}

const NEVER: u32 = u32::MAX;

macro_rules! place {
    ($structure:ty, $($field:ident).+) => {
        Some(Place { s_type: <$structure>::STRUCTURE_TYPE, offset: offset_of!($structure, $($field).+) })
    };
}

macro_rules! feature {
    () => {
        None
    };
    ($feature:ident) => {
        Some(Feature::$feature)
    };
}

/// `bits!(Structure { field => Feature, })`, with `or CoreStructure` for what Vulkan has promoted.
macro_rules! bits {
    (Vulkan10 { $($field:ident $(=> $feature:ident)?),* $(,)? }) => {
        &[$(Bit { feature: feature!($($feature)?), own: place!(vk::PhysicalDeviceFeatures2, features.$field), core: None },)*]
    };
    ($own:ident { $($field:ident $(=> $feature:ident)?),* $(,)? }) => {
        &[$(Bit { feature: feature!($($feature)?), own: place!(vk::$own, $field), core: None },)*]
    };
    ($own:ident or $core:ident { $($field:ident $(=> $feature:ident)?),* $(,)? }) => {
        &[$(Bit { feature: feature!($($feature)?), own: place!(vk::$own, $field), core: place!($core, $field) },)*]
    };
    ($($feature:ident),*) => {
        &[$(Bit { feature: Some(Feature::$feature), own: None, core: None },)*]
    };
}

const fn group(extensions: &'static [(&'static CStr, u32)], bits: &'static [Bit]) -> Group {
    Group { extensions, bits, harmless: |_| true }
}

impl Group {
    const fn when(self, harmless: fn(&Request) -> bool) -> Self {
        Self { harmless, ..self }
    }
}

/// With shader objects, each enabled stage must be bound and each enabled state set before a draw.
fn uses_pipelines(request: &Request) -> bool {
    !request.has(ext::shader_object::NAME)
}

const SPIRV_1_4: (&CStr, u32) = (khr::spirv_1_4::NAME, V1_2);
const FLOAT_CONTROLS: (&CStr, u32) = (khr::shader_float_controls::NAME, V1_2);
const RECONVERGENCE: (&CStr, u32) = (khr::shader_maximal_reconvergence::NAME, NEVER);
const ROBUSTNESS_2: (&CStr, u32) = (ext::robustness2::NAME, NEVER);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    group(&[], bits!(Vulkan10 {
        sample_rate_shading => SampleRateShading,
        multi_viewport => MultiViewport,
        shader_tessellation_and_geometry_point_size => TessGeometryPointSize,
        image_cube_array => ImageCubeArray,
        vertex_pipeline_stores_and_atomics => VertexPipelineStores,
        fragment_stores_and_atomics => FragmentStores,
        shader_image_gather_extended => ImageGatherExtended,
        shader_storage_image_extended_formats,
        shader_storage_image_multisample => StorageImageMultisample,
        shader_storage_image_read_without_format => ReadWithoutFormat,
        shader_storage_image_write_without_format => WriteWithoutFormat,
        shader_uniform_buffer_array_dynamic_indexing => UniformBufferIndexing,
        shader_sampled_image_array_dynamic_indexing => SampledImageIndexing,
        shader_storage_buffer_array_dynamic_indexing => StorageBufferIndexing,
        shader_storage_image_array_dynamic_indexing => StorageImageIndexing,
        shader_clip_distance => ClipDistance,
        shader_cull_distance => CullDistance,
        shader_float64 => Float64,
        shader_int16 => Int16,
        shader_int64 => Int64,
        shader_resource_residency => ResourceResidency,
        shader_resource_min_lod => ResourceMinLod,
    })),
    group(&[], bits!(Vulkan10 {
        geometry_shader => GeometryShader,
        tessellation_shader => TessellationShader,
    })).when(uses_pipelines),

    // Direct3D reads 0 out of bounds, and drops such writes.
    group(&[], ROBUST_BUFFERS).when(|request| request.robust_buffers),
    group(&[ROBUSTNESS_2], bits!(PhysicalDeviceRobustness2FeaturesEXT { robust_buffer_access2, }))
        .when(|request| request.robust_buffers),
    group(&[ROBUSTNESS_2], bits!(PhysicalDeviceRobustness2FeaturesEXT { robust_image_access2, }))
        .when(|request| request.robust_images),
    group(&[(ext::image_robustness::NAME, V1_3)], bits!(PhysicalDeviceImageRobustnessFeatures or Core13 {
        robust_image_access,
    })).when(|request| request.robust_images),

    // Vulkan 1.1
    group(&[], bits!(PhysicalDevice16BitStorageFeatures or Core11 { storage_buffer16_bit_access => StorageBuffer16, })),
    group(&[], bits!(PhysicalDeviceMultiviewFeatures or Core11 { multiview => Multiview, })),
    group(&[], bits!(PhysicalDeviceShaderDrawParametersFeatures or Core11 {
        shader_draw_parameters => DrawParameters,
    })),
    group(&[], bits!(SubgroupBasic, SubgroupVote, SubgroupArithmetic, SubgroupBallot, SubgroupShuffle, SubgroupQuad)),

    // Vulkan 1.2
    group(&[FLOAT_CONTROLS, SPIRV_1_4], bits!(Spirv14)),
    group(&[FLOAT_CONTROLS], bits!(
        InfNanPreserve16, InfNanPreserve32, InfNanPreserve64,
        DenormFlush32, DenormPreserve16, DenormPreserve32, DenormPreserve64, DenormIndependence
    )),
    group(&[(ext::descriptor_indexing::NAME, V1_2)], bits!(PhysicalDeviceDescriptorIndexingFeatures or Core12 {
        shader_uniform_texel_buffer_array_dynamic_indexing => UniformTexelBufferIndexing,
        shader_storage_texel_buffer_array_dynamic_indexing => StorageTexelBufferIndexing,
        shader_uniform_buffer_array_non_uniform_indexing => UniformBufferNonUniform,
        shader_sampled_image_array_non_uniform_indexing => SampledImageNonUniform,
        shader_storage_buffer_array_non_uniform_indexing => StorageBufferNonUniform,
        shader_storage_image_array_non_uniform_indexing => StorageImageNonUniform,
        shader_uniform_texel_buffer_array_non_uniform_indexing => UniformTexelBufferNonUniform,
        shader_storage_texel_buffer_array_non_uniform_indexing => StorageTexelBufferNonUniform,
        runtime_descriptor_array => RuntimeDescriptorArray,
    })),
    group(&[(khr::shader_float16_int8::NAME, V1_2)], bits!(PhysicalDeviceShaderFloat16Int8Features or Core12 {
        shader_float16 => Float16,
    })),
    group(&[(khr::shader_atomic_int64::NAME, V1_2)], bits!(PhysicalDeviceShaderAtomicInt64Features or Core12 {
        shader_buffer_int64_atomics => BufferInt64Atomics,
        shader_shared_int64_atomics => SharedInt64Atomics,
    })),
    group(&[(khr::shader_subgroup_extended_types::NAME, V1_2)],
        bits!(PhysicalDeviceShaderSubgroupExtendedTypesFeatures or Core12 {
            shader_subgroup_extended_types => SubgroupExtendedTypes,
        })),
    group(&[(ext::scalar_block_layout::NAME, V1_2)], bits!(PhysicalDeviceScalarBlockLayoutFeatures or Core12 {
        scalar_block_layout,
    })),
    group(&[(khr::uniform_buffer_standard_layout::NAME, V1_2)],
        bits!(PhysicalDeviceUniformBufferStandardLayoutFeatures or Core12 { uniform_buffer_standard_layout, })),
    // These two have no structure of their own, so the extension is the only way that is always open.
    group(&[(ext::shader_viewport_index_layer::NAME, NEVER)], &[
        Bit { feature: feature!(OutputLayer), own: None, core: place!(Core12, shader_output_layer) },
        Bit { feature: feature!(OutputViewportIndex), own: None, core: place!(Core12, shader_output_viewport_index) },
    ]),

    // Vulkan 1.3
    group(&[(khr::format_feature_flags2::NAME, V1_3)], bits!(FormatFeatureFlags2, WriteWithoutFormat)),
    group(&[(khr::maintenance4::NAME, V1_3)], bits!(PhysicalDeviceMaintenance4Features or Core13 { maintenance4, })),
    group(&[(ext::subgroup_size_control::NAME, V1_3)], bits!(PhysicalDeviceSubgroupSizeControlFeatures or Core13 {
        subgroup_size_control => SubgroupSizeControl,
    })),
    group(&[(ext::shader_demote_to_helper_invocation::NAME, V1_3)],
        bits!(PhysicalDeviceShaderDemoteToHelperInvocationFeatures or Core13 {
            shader_demote_to_helper_invocation => Demote,
        })),
    group(&[(khr::shader_integer_dot_product::NAME, V1_3)],
        bits!(PhysicalDeviceShaderIntegerDotProductFeatures or Core13 {
            shader_integer_dot_product => IntegerDotProduct,
        })),
    group(&[(khr::zero_initialize_workgroup_memory::NAME, V1_3)],
        bits!(PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures or Core13 {
            shader_zero_initialize_workgroup_memory => ZeroInitializeWorkgroup,
        })),

    // Extensions
    group(&[(ext::shader_image_atomic_int64::NAME, NEVER)], bits!(PhysicalDeviceShaderImageAtomicInt64FeaturesEXT {
        shader_image_int64_atomics => ImageInt64Atomics,
    })),
    group(&[RECONVERGENCE], bits!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR {
        shader_maximal_reconvergence => MaximalReconvergence,
    })),
    group(&[(khr::vulkan_memory_model::NAME, V1_2), RECONVERGENCE, (khr::shader_quad_control::NAME, NEVER)],
        bits!(PhysicalDeviceShaderQuadControlFeaturesKHR { shader_quad_control => QuadControl, })),
    group(&[(khr::shader_clock::NAME, NEVER)], bits!(PhysicalDeviceShaderClockFeaturesKHR {
        shader_subgroup_clock => SubgroupClock,
    })),
    group(&[(ext::fragment_shader_interlock::NAME, NEVER)], bits!(PhysicalDeviceFragmentShaderInterlockFeaturesEXT {
        fragment_shader_pixel_interlock => PixelInterlock,
        fragment_shader_sample_interlock => SampleInterlock,
    })),
    group(&[(ext::shader_stencil_export::NAME, NEVER)], bits!(StencilExport)),
    group(&[(khr::fragment_shader_barycentric::NAME, NEVER)], bits!(PhysicalDeviceFragmentShaderBarycentricFeaturesKHR {
        fragment_shader_barycentric => Barycentrics,
    })),
    // The structure is that of the NV extension, which the KHR one took over.
    group(&[(c"VK_KHR_compute_shader_derivatives", NEVER)], bits!(PhysicalDeviceComputeShaderDerivativesFeaturesNV {
        compute_derivative_group_quads => ComputeDerivativeQuads,
        compute_derivative_group_linear => ComputeDerivativeLinear,
    })),
    group(&[(ext::conservative_rasterization::NAME, NEVER)], bits!(FullyCovered)).when(uses_pipelines),
    group(&[(ext::transform_feedback::NAME, NEVER)], bits!(PhysicalDeviceTransformFeedbackFeaturesEXT {
        transform_feedback => TransformFeedback,
        geometry_streams => GeometryStreams,
    })).when(uses_pipelines),
    group(&[(khr::create_renderpass2::NAME, V1_2), (khr::fragment_shading_rate::NAME, NEVER)],
        bits!(PhysicalDeviceFragmentShadingRateFeaturesKHR {
            pipeline_fragment_shading_rate => PipelineShadingRate,
            primitive_fragment_shading_rate => PrimitiveShadingRate,
        })).when(|request| {
            let rivals = [ext::fragment_density_map::NAME, ash::nv::shading_rate_image::NAME];
            uses_pipelines(request) && !rivals.into_iter().any(|rival| request.has(rival))
        }),

    // Only an application that calls these extensions can use them, and they may cost a driver memory and time.
    group(&[(ext::mesh_shader::NAME, NEVER)], bits!(PhysicalDeviceMeshShaderFeaturesEXT {
        mesh_shader => MeshShader,
        task_shader => TaskShader,
    })).when(|request| request.has(ext::mesh_shader::NAME) && uses_pipelines(request)),
    group(&[FLOAT_CONTROLS, SPIRV_1_4, (khr::ray_query::NAME, NEVER)], bits!(PhysicalDeviceRayQueryFeaturesKHR {
        ray_query => RayQuery,
    })).when(|request| request.has(khr::acceleration_structure::NAME)),
    group(&[FLOAT_CONTROLS, SPIRV_1_4, (khr::ray_tracing_pipeline::NAME, NEVER)],
        bits!(PhysicalDeviceRayTracingPipelineFeaturesKHR {
            ray_tracing_pipeline => RayTracingPipeline,
            ray_traversal_primitive_culling => RayPrimitiveCulling,
        })).when(|request| request.has(khr::acceleration_structure::NAME)),
];

pub(super) const ROBUST_BUFFERS: &[Bit] = bits!(Vulkan10 { robust_buffer_access });

// The layer reads these, but never sets them.
pub(super) const WRITTEN_POINT_SIZE: &[Bit] = bits!(Vulkan10 { shader_tessellation_and_geometry_point_size });
pub(super) const DEFAULT_POINT_SIZE: &[Bit] = &[Bit {
    feature: None,
    own: place!(vk::PhysicalDeviceMaintenance5FeaturesKHR, maintenance5),
    core: Some(Place {
        s_type: crate::layer::sys::VULKAN_1_4_FEATURES,
        offset: size_of::<vk::BaseInStructure>() + 4 * 15,
    }),
}];
pub(super) const BUFFER_UPDATE_AFTER_BIND: &[Bit] = bits!(PhysicalDeviceDescriptorIndexingFeatures or Core12 {
    descriptor_binding_uniform_buffer_update_after_bind,
    descriptor_binding_storage_buffer_update_after_bind,
    descriptor_binding_uniform_texel_buffer_update_after_bind,
    descriptor_binding_storage_texel_buffer_update_after_bind,
});

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Features;
    use crate::layer::sizes::size_of_structure;

    fn bits() -> impl Iterator<Item = &'static Bit> {
        GROUPS.iter().flat_map(|group| group.bits)
    }

    #[test]
    fn every_feature_has_a_row() {
        assert_eq!(Features::ALL.difference(bits().filter_map(|bit| bit.feature).collect()), Features::NONE);
    }

    #[test]
    fn every_place_lies_in_a_structure_of_known_size() {
        for place in bits().chain(DEFAULT_POINT_SIZE).flat_map(|bit| [bit.own, bit.core]).flatten() {
            assert!(size_of_structure(place.s_type) >= Some(place.offset + 4), "{:?}", place.s_type);
        }
    }
}
