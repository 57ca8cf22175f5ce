//! What a physical device offers.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::vk;

use super::table::{Bit, GROUPS, Group};
use crate::layer::chain::{self, Scratch};
use crate::{Feature, Target, VulkanVersion};

pub(in crate::layer) struct Support<'a> {
    instance: &'a ash::Instance,
    physical: vk::PhysicalDevice,
    /// The lower of the application's and the device's.
    pub version: u32,
    extensions: Vec<vk::ExtensionProperties>,
    max_sets: u32,
    pub subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    float_controls: vk::PhysicalDeviceFloatControlsProperties<'static>,
    fully_covered: bool,
}

impl<'a> Support<'a> {
    /// `None` for a Vulkan 1.0 device.
    pub unsafe fn query(instance: &'a ash::Instance, physical: vk::PhysicalDevice, api_version: u32) -> Option<Self> {
        let properties = instance.get_physical_device_properties(physical);
        if properties.api_version < vk::API_VERSION_1_1 {
            return None;
        }
        let mut support = Self {
            instance,
            physical,
            version: api_version.max(vk::API_VERSION_1_1).min(properties.api_version),
            extensions: instance.enumerate_device_extension_properties(physical).unwrap_or_default(),
            max_sets: properties.limits.max_bound_descriptor_sets,
            subgroups: Default::default(),
            float_controls: Default::default(),
            fully_covered: false,
        };
        support.subgroups = support.properties(c"", vk::API_VERSION_1_1);
        support.float_controls = support.properties(ash::khr::shader_float_controls::NAME, vk::API_VERSION_1_2);
        let conservative: vk::PhysicalDeviceConservativeRasterizationPropertiesEXT =
            support.properties(ash::ext::conservative_rasterization::NAME, u32::MAX);
        support.fully_covered = conservative.fully_covered_fragment_shader_input_variable != 0;
        Some(support)
    }

    /// The properties that come with `extension` or with Vulkan `core`; zeros if the device has neither.
    pub unsafe fn properties<T>(&self, extension: &CStr, core: u32) -> T
    where
        T: Default + vk::ExtendsPhysicalDeviceProperties2,
    {
        let mut properties = T::default();
        if self.offers(extension, core) {
            let mut head = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
            self.instance.get_physical_device_properties2(self.physical, &mut head);
        }
        properties
    }

    fn offers(&self, extension: &CStr, core: u32) -> bool {
        self.version >= core || self.extensions.iter().any(|has| has.extension_name_as_c_str().ok() == Some(extension))
    }

    /// The bits of `group` that the device supports.
    pub(super) unsafe fn bits(&self, group: &Group) -> Vec<Bit> {
        if !group.extensions.iter().all(|&(name, core)| self.offers(name, core)) {
            return Vec::new();
        }
        let mut scratch = Scratch::default();
        let mut answers: *const c_void = ptr::null();
        if let Some(place) = group.bits[0].own {
            // The bits of a group share a structure, which is or follows the `VkPhysicalDeviceFeatures2`.
            _ = chain::writable(&mut answers, place.s_type, &mut scratch);
            _ = chain::writable(&mut answers, vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, &mut scratch);
            (self.instance.fp_v1_1().get_physical_device_features2)(self.physical, answers.cast_mut().cast());
        }
        let supported = |bit: &&Bit| bit.own.is_none_or(|place| place.read(answers) == Some(true));
        group.bits.iter().filter(supported).filter(|bit| bit.feature.is_none_or(|f| self.allows(f))).copied().collect()
    }

    /// Whether the device's properties admit `feature`.
    fn allows(&self, feature: Feature) -> bool {
        use vk::SubgroupFeatureFlags as Subgroup;
        let subgroup = |operations| self.subgroups.supported_operations.contains(operations);
        let floats = &self.float_controls;
        match feature {
            Feature::SubgroupBasic => subgroup(Subgroup::BASIC),
            Feature::SubgroupVote => subgroup(Subgroup::VOTE),
            Feature::SubgroupArithmetic => subgroup(Subgroup::ARITHMETIC),
            Feature::SubgroupBallot => subgroup(Subgroup::BALLOT),
            Feature::SubgroupShuffle => subgroup(Subgroup::SHUFFLE),
            Feature::SubgroupQuad => subgroup(Subgroup::QUAD),
            Feature::InfNanPreserve16 => floats.shader_signed_zero_inf_nan_preserve_float16 != 0,
            Feature::InfNanPreserve32 => floats.shader_signed_zero_inf_nan_preserve_float32 != 0,
            Feature::InfNanPreserve64 => floats.shader_signed_zero_inf_nan_preserve_float64 != 0,
            Feature::DenormFlush32 => floats.shader_denorm_flush_to_zero_float32 != 0,
            Feature::DenormPreserve16 => floats.shader_denorm_preserve_float16 != 0,
            Feature::DenormPreserve32 => floats.shader_denorm_preserve_float32 != 0,
            Feature::DenormPreserve64 => floats.shader_denorm_preserve_float64 != 0,
            Feature::DenormIndependence => {
                floats.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE
            }
            Feature::FullyCovered => self.fully_covered,
            _ => true,
        }
    }

    /// The device with every feature that it supports.
    pub unsafe fn target(&self) -> Target {
        let vulkan = match vk::api_version_minor(self.version) {
            1 => VulkanVersion::V1_1,
            2 => VulkanVersion::V1_2,
            // Vulkan 1.4 takes the same SPIR-V, so its applications share cache entries with those of 1.3.
            _ => VulkanVersion::V1_3,
        };
        let features = GROUPS.iter().flat_map(|group| self.bits(group)).filter_map(|bit| bit.feature).collect();
        Target { vulkan, features, max_sets: self.max_sets }
    }
}
