//! A driver with subgroups of 16 to 64 lanes, a few features, and every command that takes shader code.

#![allow(unsafe_op_in_unsafe_fn)]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{iter, mem, ptr, slice};

use ash::vk::{self, Handle, StructureType as Type};

use super::Newer;

/// What the driver was asked to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    /// The `pNext` chain after the loader's node, with the first word of each structure, and the extensions.
    Device(Vec<(Type, u32)>, Vec<String>),
    Module(Vec<u32>),
    DestroyModule,
    Identifier(Vec<u32>),
    Object(Vec<u32>),
    Pipeline(Vec<SeenStage>),
    Name(String),
    Message(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenStage {
    pub inline_code: Vec<u32>,
    pub debug_name: Option<String>,
    pub subgroup_size: Option<u32>,
}

thread_local! {
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    static DEFERRED: Cell<*const c_void> = const { Cell::new(ptr::null()) };
}

pub fn take_calls() -> Vec<Call> {
    CALLS.take()
}

fn record(call: Call) -> vk::Result {
    CALLS.with_borrow_mut(|calls| calls.push(call));
    vk::Result::SUCCESS
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

unsafe fn nodes(chain: *const c_void) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
    let present = |node: *mut vk::BaseOutStructure<'static>| (!node.is_null()).then_some(node);
    iter::successors(present(chain.cast_mut().cast()), move |&node| present((*node).p_next))
}

unsafe fn find<'a, T: vk::TaggedStructure>(chain: *const c_void) -> Option<&'a mut T> {
    nodes(chain).find(|&node| (*node).s_type == T::STRUCTURE_TYPE).map(|node| &mut *node.cast())
}

unsafe fn text(string: *const c_char) -> String {
    CStr::from_ptr(string).to_str().unwrap().to_owned()
}

unsafe fn words(code: *const u32, size: usize) -> Vec<u32> {
    slice::from_raw_parts(code, size / 4).to_vec()
}

unsafe fn record_stages(first: *const vk::PipelineShaderStageCreateInfo, count: u32) {
    let stages = (0..count as usize).map(|index| (*first.add(index)).p_next).map(|chain| SeenStage {
        inline_code: find::<vk::ShaderModuleCreateInfo>(chain)
            .map_or(vec![], |info| words(info.p_code, info.code_size)),
        debug_name: find::<vk::DebugUtilsObjectNameInfoEXT>(chain).map(|info| text(info.p_object_name)),
        subgroup_size: find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(chain)
            .map(|info| info.required_subgroup_size),
    });
    _ = record(Call::Pipeline(stages.collect()));
}

/// Records a pipeline of any kind, and gives the size of its create-info.
unsafe fn record_pipeline(info: *const c_void) -> usize {
    macro_rules! with_stages {
        ($type:ident) => {{
            let info = &*info.cast::<vk::$type>();
            record_stages(info.p_stages, info.stage_count);
            size_of_val(info)
        }};
    }
    match *info.cast::<Type>() {
        Type::RAY_TRACING_PIPELINE_CREATE_INFO_KHR => with_stages!(RayTracingPipelineCreateInfoKHR),
        Type::RAY_TRACING_PIPELINE_CREATE_INFO_NV => with_stages!(RayTracingPipelineCreateInfoNV),
        Type::EXECUTION_GRAPH_PIPELINE_CREATE_INFO_AMDX => with_stages!(ExecutionGraphPipelineCreateInfoAMDX),
        Type::GRAPHICS_PIPELINE_CREATE_INFO => {
            let part = find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info).map(|library| library.flags);
            if part != Some(vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_OUTPUT_INTERFACE) {
                _ = with_stages!(GraphicsPipelineCreateInfo);
            }
            if let Some(groups) = find::<vk::GraphicsPipelineShaderGroupsCreateInfoNV>(info) {
                record_stages((*groups.p_groups).p_stages, (*groups.p_groups).stage_count);
            }
            size_of::<vk::GraphicsPipelineCreateInfo>()
        }
        _ => {
            record_stages(&(*info.cast::<vk::ComputePipelineCreateInfo>()).stage, 1);
            size_of::<vk::ComputePipelineCreateInfo>()
        }
    }
}

/// Reads the arguments of the deferred call only now.
pub fn finish_deferred() {
    unsafe { record_pipeline(DEFERRED.replace(ptr::null())) };
}

type Any = *const c_void;

/// Defines functions, and `lookup` to find them by their Vulkan names.
macro_rules! commands {
    ($($($name:literal)|+ => |$($argument:tt: $type:ty),*| $(-> $result:ty)? $body:block)*) => {
        unsafe fn lookup(name: *const c_char) -> vk::PFN_vkVoidFunction {
            match &*text(name) {
                $($($name)|+ => {
                    unsafe extern "system" fn command($($argument: $type),*) $(-> $result)? $body
                    mem::transmute::<*const (), vk::PFN_vkVoidFunction>(command as *const ())
                })*
                _ => None,
            }
        }
    };
}

pub unsafe extern "system" fn get_instance_proc_addr(_: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    lookup(name)
}

pub unsafe extern "system" fn get_device_proc_addr(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    lookup(name)
}

/// A dispatchable object starts with a pointer that no other instance or device has.
fn dispatchable() -> *mut usize {
    Box::into_raw(Box::new(unique() as usize))
}

commands! {
    "vkCreateInstance" => |_: Any, _: Any, instance: *mut *mut usize| -> vk::Result {
        *instance = dispatchable();
        vk::Result::SUCCESS
    }
    "vkCreateDevice" => |_: Any, info: &vk::DeviceCreateInfo, _: Any, device: *mut *mut usize| -> vk::Result {
        assert!(info.p_enabled_features.is_null());
        *device = dispatchable();
        let chain = nodes(info.p_next).filter(|&node| (*node).s_type != Type::LOADER_DEVICE_CREATE_INFO);
        let names = slice::from_raw_parts(info.pp_enabled_extension_names, info.enabled_extension_count as usize);
        record(Call::Device(
            chain.map(|node| ((*node).s_type, *node.add(1).cast::<u32>())).collect(),
            names.iter().map(|&name| text(name)).collect(),
        ))
    }
    "vkDestroyInstance" | "vkDestroyDevice" => |object: *mut usize, _: Any| { drop(Box::from_raw(object)) }
    "vkEnumerateDeviceExtensionProperties" => |_: Any, _: Any, count: &mut u32, list: *mut vk::ExtensionProperties|
        -> vk::Result
    {
        *count = 1;
        if !list.is_null() {
            *list = vk::ExtensionProperties::default().extension_name(ash::ext::robustness2::NAME).unwrap();
        }
        vk::Result::SUCCESS
    }
    "vkGetPhysicalDeviceProperties" => |_: Any, properties: *mut vk::PhysicalDeviceProperties| {
        let limits = vk::PhysicalDeviceLimits::default().max_bound_descriptor_sets(4);
        *properties = vk::PhysicalDeviceProperties::default().api_version(vk::API_VERSION_1_3).limits(limits);
    }
    "vkGetPhysicalDeviceProperties2" => |_: Any, chain: Any| {
        if let Some(subgroups) = find::<vk::PhysicalDeviceSubgroupProperties>(chain) {
            *subgroups = subgroups.subgroup_size(64).supported_operations(vk::SubgroupFeatureFlags::BASIC);
        }
        if let Some(sizes) = find::<vk::PhysicalDeviceSubgroupSizeControlProperties>(chain) {
            *sizes = sizes.min_subgroup_size(16).max_subgroup_size(64).max_compute_workgroup_subgroups(16);
            sizes.required_subgroup_size_stages = vk::ShaderStageFlags::COMPUTE;
        }
        if let Some(identifiers) = find::<vk::PhysicalDeviceShaderModuleIdentifierPropertiesEXT>(chain) {
            identifiers.shader_module_identifier_algorithm_uuid = [7; 16];
        }
    }
    "vkGetPhysicalDeviceFeatures2" => |_: Any, chain: Any| {
        let features = &mut find::<vk::PhysicalDeviceFeatures2>(chain).unwrap().features;
        *features = features.robust_buffer_access(true);
        if let Some(features) = find::<vk::PhysicalDeviceShaderFloat16Int8Features>(chain) {
            features.shader_float16 = vk::TRUE;
        }
        if let Some(features) = find::<vk::PhysicalDeviceSubgroupSizeControlFeatures>(chain) {
            features.subgroup_size_control = vk::TRUE;
        }
        if let Some(features) = find::<vk::PhysicalDeviceRobustness2FeaturesEXT>(chain) {
            features.robust_buffer_access2 = vk::TRUE;
        }
    }
    "vkSubmitDebugUtilsMessageEXT" => |_: Any, _: u32, _: u32, data: &vk::DebugUtilsMessengerCallbackDataEXT| {
        _ = record(Call::Message(text(data.p_message)));
    }
    "vkSetDebugUtilsObjectNameEXT" => |_: Any, info: &vk::DebugUtilsObjectNameInfoEXT| -> vk::Result {
        record(Call::Name(text(info.p_object_name)))
    }
    "vkCreateDescriptorSetLayout" | "vkCreatePipelineLayout" | "vkCreateRenderPass"
        => |_: Any, _: Any, _: Any, handle: *mut u64| -> vk::Result
    {
        *handle = unique();
        vk::Result::SUCCESS
    }
    // Vulkan lets equal objects share a handle.
    "vkCreateRenderPass2" => |_: Any, info: &vk::RenderPassCreateInfo2, _: Any, handle: *mut u64| -> vk::Result {
        *handle = u64::MAX - u64::from(info.subpass_count);
        vk::Result::SUCCESS
    }
    "vkDestroyDescriptorSetLayout" | "vkDestroyRenderPass" | "vkDestroyDeferredOperationKHR"
        => |_: Any, _: u64, _: Any| {}
    "vkCmdDraw" => |_: Any, _: u32, _: u32, _: u32, _: u32| {}
    "vkCreateShaderModule" => |_: Any, info: &vk::ShaderModuleCreateInfo, _: Any, module: *mut u64| -> vk::Result {
        *module = unique();
        record(Call::Module(words(info.p_code, info.code_size)))
    }
    "vkDestroyShaderModule" => |_: Any, _: u64, _: Any| { _ = record(Call::DestroyModule); }
    "vkGetShaderModuleCreateInfoIdentifierEXT"
        => |_: Any, info: &vk::ShaderModuleCreateInfo, identifier: &mut vk::ShaderModuleIdentifierEXT|
    {
        identifier.identifier_size = 4;
        _ = record(Call::Identifier(words(info.p_code, info.code_size)));
    }
    "vkCreateShadersEXT" => |_: Any, _: u32, info: &vk::ShaderCreateInfoEXT, _: Any, object: *mut u64| -> vk::Result {
        *object = unique();
        record(Call::Object(words(info.p_code.cast(), info.code_size)))
    }
    "vkCreateGraphicsPipelines" | "vkCreateComputePipelines" | "vkCreateRayTracingPipelinesNV"
        | "vkCreateExecutionGraphPipelinesAMDX"
        => |_: Any, _: u64, count: u32, first: Any, _: Any, pipelines: *mut u64| -> vk::Result
    {
        (0..count as usize).fold(first, |info, index| {
            *pipelines.add(index) = unique();
            info.byte_add(record_pipeline(info))
        });
        vk::Result::SUCCESS
    }
    "vkCreateRayTracingPipelinesKHR"
        => |_: Any, operation: vk::DeferredOperationKHR, _: u64, _: u32, info: Any, _: Any, _: Any| -> vk::Result
    {
        assert!(!operation.is_null());
        DEFERRED.set(info);
        vk::Result::OPERATION_DEFERRED_KHR
    }
    "vkGetPipelineIndirectMemoryRequirementsNV" => |_: Any, info: Any, _: Any| { record_pipeline(info); }
    "vkGetPipelineKeyKHR" => |_: Any, info: Option<&Newer<()>>, _: Any| -> vk::Result {
        _ = info.map(|info| record_pipeline(info.p_next));
        vk::Result::SUCCESS
    }
    "vkCreatePipelineBinariesKHR" => |_: Any, info: &Newer<BinarySources>, _: Any, _: Any| -> vk::Result {
        record_pipeline((*info.body.create_info).p_next);
        vk::Result::SUCCESS
    }
}

/// The members of `VkPipelineBinaryCreateInfoKHR`.
#[repr(C)]
pub struct BinarySources {
    pub keys_and_data: Any,
    pub pipeline: vk::Pipeline,
    pub create_info: *const Newer<()>,
}
