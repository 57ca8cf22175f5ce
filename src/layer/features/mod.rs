//! Turning on the device features that translated shaders need, and telling the translator which it has.

mod support;
mod table;

use std::ffi::{CStr, c_void};
use std::ops::RangeInclusive;
use std::ptr;

use ash::vk;

pub(super) use self::support::Support;
use self::table::{Bit, Place};
use super::chain::{self, Scratch, UnknownStructure};
use super::instance::Instance;
use super::log::{debug, warning};
use super::shaders::Profile;
use crate::{Feature, Features};

/// What a logical device can do.
pub(super) struct Abilities {
    pub profile: Profile,
    pub subgroups: SubgroupSizes,
    /// The stages that must write a point size when they are the last to see a point.
    pub point_size_stages: vk::ShaderStageFlags,
}

pub(super) struct SubgroupSizes {
    /// What a shader may run with when nothing is asked for.
    pub possible: RangeInclusive<u32>,
    pub usual: u32,
    /// The stages in which a size can be asked for.
    pub settable: vk::ShaderStageFlags,
    pub max_per_group: u32,
}

/// What the application asked of `vkCreateDevice`, as far as it limits what the layer may add.
struct Request<'a> {
    extensions: Vec<&'a CStr>,
    robust_buffers: bool,
    robust_images: bool,
}

impl Request<'_> {
    fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }
}

/// Adds to `info` and `extensions` what the device supports and shaders may need.
pub(super) unsafe fn turn_on(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &mut vk::DeviceCreateInfo,
    extensions: &mut Vec<&CStr>,
    scratch: &mut Scratch,
) -> Option<Abilities> {
    let support = Support::query(&instance.below, physical, instance.api_version)?;
    let log = instance.translator.log.postponed();
    if let Some(&features) = info.p_enabled_features.as_ref() {
        // With this, every bit is in the chain.
        chain::prepend(&mut info.p_next, vk::PhysicalDeviceFeatures2::default().features(features), scratch);
        info.p_enabled_features = ptr::null();
    }

    let robust = instance.translator.settings.robustness;
    let mut request = Request { extensions: extensions.clone(), robust_buffers: robust, robust_images: robust };
    if let Some(reason) = robust_buffer_conflict(&support, &request, info.p_next).filter(|_| robust) {
        warning!(log, "robust buffer access stays off, because {reason}");
        request.robust_buffers = false;
    }

    let mut enabled = Features::NONE;
    for group in table::GROUPS {
        let bits = support.bits(group);
        let needed = || group.extensions.iter().filter(|&&(_, core)| support.version < core).map(|&(name, _)| name);
        if !bits.is_empty() && (group.harmless)(&request) {
            match bits.iter().try_for_each(|bit| bit.set(&mut info.p_next, scratch)) {
                Ok(()) => extensions.extend(needed().filter(|name| !extensions.contains(name)).collect::<Vec<_>>()),
                Err(cause) => {
                    let names: Features = bits.iter().filter_map(|bit| bit.feature).collect();
                    warning!(log, "some device features stay off, because {cause}: {names:?}");
                    // `robustBufferAccess2` is valid only on top of `robustBufferAccess`.
                    request.robust_buffers &= table::ROBUST_BUFFERS[0].is_on(info.p_next);
                }
            }
        }
        if needed().all(|name| extensions.contains(&name)) {
            let on = bits.iter().filter(|bit| bit.own.is_none() || bit.is_on(info.p_next));
            on.filter_map(|bit| bit.feature).for_each(|feature| enabled.insert(feature));
        }
    }

    let supported = support.target();
    debug!(log, "the device lacks {:?}", Features::ALL.difference(supported.features));
    debug!(log, "supported but off: {:?}", supported.features.difference(enabled));
    Some(Abilities {
        profile: Profile::new(&instance.translator.settings, supported, enabled),
        subgroups: subgroup_sizes(&support, enabled),
        point_size_stages: point_size_stages(info.p_next),
    })
}

/// Why robust buffer access would break what the application has asked for, if it would.
unsafe fn robust_buffer_conflict(support: &Support, request: &Request, chain: *const c_void) -> Option<&'static str> {
    if any_on(table::ROBUST_BUFFERS, chain) {
        return None;
    }
    let indexing: vk::PhysicalDeviceDescriptorIndexingProperties =
        support.properties(ash::ext::descriptor_indexing::NAME, vk::API_VERSION_1_2);
    if indexing.robust_buffer_access_update_after_bind == 0 && any_on(table::BUFFER_UPDATE_AFTER_BIND, chain) {
        return Some("this device cannot combine it with the application's update-after-bind descriptors");
    }
    let extension = Some(ash::ext::descriptor_buffer::NAME).filter(|name| request.has(name))?;
    let sizes: vk::PhysicalDeviceDescriptorBufferPropertiesEXT = support.properties(extension, u32::MAX);
    let differs = sizes.robust_uniform_buffer_descriptor_size != sizes.uniform_buffer_descriptor_size
        || sizes.robust_storage_buffer_descriptor_size != sizes.storage_buffer_descriptor_size
        || sizes.robust_uniform_texel_buffer_descriptor_size != sizes.uniform_texel_buffer_descriptor_size
        || sizes.robust_storage_texel_buffer_descriptor_size != sizes.storage_texel_buffer_descriptor_size;
    differs.then_some("it would change the size of descriptors in the application's descriptor buffers")
}

unsafe fn subgroup_sizes(support: &Support, enabled: Features) -> SubgroupSizes {
    let usual = support.subgroups.subgroup_size;
    if !enabled.contains(Feature::SubgroupSizeControl) {
        let settable = vk::ShaderStageFlags::empty();
        return SubgroupSizes { possible: usual..=usual, usual, settable, max_per_group: u32::MAX };
    }
    let control: vk::PhysicalDeviceSubgroupSizeControlProperties =
        support.properties(ash::ext::subgroup_size_control::NAME, vk::API_VERSION_1_3);
    SubgroupSizes {
        possible: control.min_subgroup_size..=control.max_subgroup_size,
        usual,
        settable: control.required_subgroup_size_stages,
        max_per_group: control.max_compute_workgroup_subgroups,
    }
}

unsafe fn point_size_stages(chain: *const c_void) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Stages;
    if any_on(table::DEFAULT_POINT_SIZE, chain) {
        Stages::empty()
    } else if any_on(table::WRITTEN_POINT_SIZE, chain) {
        Stages::VERTEX | Stages::TESSELLATION_EVALUATION | Stages::GEOMETRY
    } else {
        Stages::VERTEX
    }
}

unsafe fn any_on(bits: &[Bit], chain: *const c_void) -> bool {
    bits.iter().any(|bit| bit.is_on(chain))
}

impl Place {
    /// `None` if the chain lacks the structure.
    unsafe fn read(self, chain: *const c_void) -> Option<bool> {
        chain::find_all(chain, self.s_type).next().map(|node| *node.add(self.offset).cast::<vk::Bool32>() != 0)
    }
}

impl Bit {
    /// A `Vulkan1xFeatures` is used if the application has one, but never added: it would exclude its other structures.
    unsafe fn place(&self, chain: *const c_void) -> Option<Place> {
        self.core.filter(|place| place.read(chain).is_some()).or(self.own)
    }

    unsafe fn is_on(&self, chain: *const c_void) -> bool {
        self.place(chain).is_some_and(|place| place.read(chain) == Some(true))
    }

    unsafe fn set(&self, chain: &mut *const c_void, scratch: &mut Scratch) -> Result<(), UnknownStructure> {
        if let Some(place) = self.place(*chain).filter(|_| !self.is_on(*chain)) {
            *chain::writable(chain, place.s_type, scratch)?.add(place.offset).cast::<vk::Bool32>() = vk::TRUE;
        }
        Ok(())
    }
}
