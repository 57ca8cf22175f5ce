//! What `ash` lacks: the loader's interface to layers, and Vulkan after 1.3.281.

use std::ffi::c_void;

use ash::vk;

pub(super) const VULKAN_1_4_FEATURES: vk::StructureType = vk::StructureType::from_raw(55);
pub(super) const BINDING_MAPPING_INFO: vk::StructureType = vk::StructureType::from_raw(1_000_135_006);
pub(super) const SHADER_CREATE_DESCRIPTOR_HEAP: u32 = 0x400;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
#[allow(missing_docs)]
pub struct Negotiation {
    pub s_type: u32,
    pub p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
pub(super) struct LoaderInfo<Link> {
    header: vk::BaseInStructure<'static>,
    function: u32,
    /// One member of a union: valid when `function` is [`LINK_INFO`].
    link: *const Linked<Link>,
}

const LINK_INFO: u32 = 0;

#[repr(C)]
struct Linked<Link> {
    next: *const Self,
    link: Link,
}

/// `VkLayerInstanceLink`, as far as the layer reads it.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct InstanceLink {
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

/// `VkLayerDeviceLink`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct DeviceLink {
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

/// Takes the way to the next layer from the loader's node in `chain`, and leaves the one after it there.
pub(super) unsafe fn take_link<Link: Copy>(chain: *const c_void, s_type: vk::StructureType) -> Option<Link> {
    let mut infos = super::chain::find_all(chain, s_type).map(|node| node.cast::<LoaderInfo<Link>>().cast_mut());
    let info = infos.find(|&info| (*info).function == LINK_INFO)?;
    let linked = (*info).link.as_ref()?;
    (*info).link = linked.next;
    Some(linked.link)
}

/// `VkPipelineCreateInfoKHR`, whose `pNext` is the create-info of a pipeline.
pub(super) type PipelineCreateInfo = vk::BaseInStructure<'static>;

/// `VkPipelineBinaryCreateInfoKHR`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct PipelineBinaryCreateInfo {
    header: vk::BaseInStructure<'static>,
    keys_and_data: *const c_void,
    pipeline: vk::Pipeline,
    pub pipeline_create_info: *const PipelineCreateInfo,
}

/// `VkPipelineBinaryHandlesInfoKHR`.
#[repr(C)]
pub(super) struct PipelineBinaryHandles {
    header: vk::BaseInStructure<'static>,
    pub count: u32,
    pub binaries: *mut u64,
}

pub(super) type GetPipelineKey =
    unsafe extern "system" fn(vk::Device, *const PipelineCreateInfo, *mut c_void) -> vk::Result;

pub(super) type CreatePipelineBinaries = unsafe extern "system" fn(
    vk::Device,
    *const PipelineBinaryCreateInfo,
    *const vk::AllocationCallbacks,
    *mut PipelineBinaryHandles,
) -> vk::Result;
