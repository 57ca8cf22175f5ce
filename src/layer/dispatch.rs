//! The loader's way in: negotiation, and which commands the layer hooks.
//!
//! Any other command resolves to the next layer's own function, and so costs nothing.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::device::Device;
use super::instance::Instance;
use super::{binaries, device, instance, layouts, modules, names, objects, pipelines, render_passes, sys};

/// Runs the body of an entry point. If it panics or gives `None`, the application gets `fallback`.
pub(super) fn guard<R>(fallback: R, body: impl FnOnce() -> Option<R>) -> R {
    catch_unwind(AssertUnwindSafe(body)).ok().flatten().unwrap_or(fallback)
}

/// `hook` as the loader takes it, once the compiler has checked it against the command's type.
macro_rules! erased {
    ($hook:path, $type:ty) => {
        transmute::<$type, vk::PFN_vkVoidFunction>($hook)
    };
}

/// Makes a table of the next layer's functions, and the look-up of the hooks that stand in for them.
macro_rules! commands {
    ($table:ident { $($name:literal $field:ident: $type:ty => $hook:path,)* }) => {
        pub(super) struct $table {
            $(pub $field: Option<$type>,)*
        }

        impl $table {
            pub unsafe fn load(next: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Self {
                Self { $($field: transmute::<vk::PFN_vkVoidFunction, Option<$type>>(next($name)),)* }
            }

            unsafe fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
                $(if name == $name {
                    return erased!($hook, $type);
                })*
                None
            }
        }
    };
}

commands!(InstanceCommands {
    c"vkDestroyInstance" destroy_instance: vk::PFN_vkDestroyInstance => instance::destroy,
    c"vkEnumerateDeviceExtensionProperties" enumerate_extensions: vk::PFN_vkEnumerateDeviceExtensionProperties
        => instance::enumerate_device_extensions,
    c"vkGetPhysicalDeviceProperties2" get_properties: vk::PFN_vkGetPhysicalDeviceProperties2
        => instance::get_properties,
    c"vkGetPhysicalDeviceProperties2KHR" get_properties_khr: vk::PFN_vkGetPhysicalDeviceProperties2
        => instance::get_properties,
});

commands!(DeviceCommands {
    c"vkDestroyDevice" destroy_device: vk::PFN_vkDestroyDevice => device::destroy,

    c"vkCreateShaderModule" create_module: vk::PFN_vkCreateShaderModule => modules::create,
    c"vkDestroyShaderModule" destroy_module: vk::PFN_vkDestroyShaderModule => modules::destroy,
    c"vkGetShaderModuleCreateInfoIdentifierEXT" get_identifier: vk::PFN_vkGetShaderModuleCreateInfoIdentifierEXT
        => modules::get_identifier,
    c"vkSetDebugUtilsObjectNameEXT" set_name: vk::PFN_vkSetDebugUtilsObjectNameEXT => names::set_name,
    c"vkCreateShadersEXT" create_objects: vk::PFN_vkCreateShadersEXT => objects::create,
    c"vkDestroyShaderEXT" destroy_object: vk::PFN_vkDestroyShaderEXT => objects::destroy,

    c"vkCreateGraphicsPipelines" create_graphics: vk::PFN_vkCreateGraphicsPipelines => pipelines::create_graphics,
    c"vkCreateComputePipelines" create_compute: vk::PFN_vkCreateComputePipelines => pipelines::create_compute,
    c"vkCreateRayTracingPipelinesKHR" create_ray_tracing: vk::PFN_vkCreateRayTracingPipelinesKHR
        => pipelines::create_ray_tracing,
    c"vkCreateRayTracingPipelinesNV" create_ray_tracing_nv: vk::PFN_vkCreateRayTracingPipelinesNV
        => pipelines::create_ray_tracing_nv,
    c"vkCreateExecutionGraphPipelinesAMDX" create_graphs: vk::PFN_vkCreateExecutionGraphPipelinesAMDX
        => pipelines::create_graphs,
    c"vkDestroyDeferredOperationKHR" destroy_deferred: vk::PFN_vkDestroyDeferredOperationKHR
        => pipelines::destroy_deferred,

    c"vkGetPipelineKeyKHR" get_pipeline_key: sys::GetPipelineKey => binaries::get_pipeline_key,
    c"vkCreatePipelineBinariesKHR" create_binaries: sys::CreatePipelineBinaries => binaries::create,
    c"vkGetPipelineIndirectMemoryRequirementsNV" get_indirect_memory: vk::PFN_vkGetPipelineIndirectMemoryRequirementsNV
        => binaries::get_indirect_memory,

    c"vkCreateDescriptorSetLayout" create_set_layout: vk::PFN_vkCreateDescriptorSetLayout => layouts::create_set,
    c"vkDestroyDescriptorSetLayout" destroy_set_layout: vk::PFN_vkDestroyDescriptorSetLayout => layouts::destroy_set,
    c"vkCreatePipelineLayout" create_layout: vk::PFN_vkCreatePipelineLayout => layouts::create,
    c"vkDestroyPipelineLayout" destroy_layout: vk::PFN_vkDestroyPipelineLayout => layouts::destroy,
    c"vkCreateRenderPass" create_pass: vk::PFN_vkCreateRenderPass => render_passes::create,
    c"vkCreateRenderPass2" create_pass2: vk::PFN_vkCreateRenderPass2 => render_passes::create2,
    c"vkCreateRenderPass2KHR" create_pass2_khr: vk::PFN_vkCreateRenderPass2 => render_passes::create2,
    c"vkDestroyRenderPass" destroy_pass: vk::PFN_vkDestroyRenderPass => render_passes::destroy,
});

/// The layer's one export.
///
/// # Safety
/// `negotiation` is null or points to a `VkNegotiateLayerInterface`.
#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
pub unsafe extern "system" fn negotiate(negotiation: *mut sys::Negotiation) -> vk::Result {
    const VERSION: u32 = 2;
    let Some(negotiation) = negotiation.as_mut().filter(|offer| offer.version >= VERSION) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    negotiation.version = VERSION;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

unsafe extern "system" fn get_instance_proc_addr(handle: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    guard(None, || {
        let name = CStr::from_ptr(name.as_ref()?);
        Some(match name.to_bytes() {
            b"vkGetInstanceProcAddr" => erased!(get_instance_proc_addr, vk::PFN_vkGetInstanceProcAddr),
            b"vkGetDeviceProcAddr" => erased!(get_device_proc_addr, vk::PFN_vkGetDeviceProcAddr),
            b"vkCreateInstance" => erased!(instance::create, vk::PFN_vkCreateInstance),
            b"vkCreateDevice" => erased!(device::create, vk::PFN_vkCreateDevice),
            _ => {
                let instance = Instance::of(handle)?;
                let next = instance.next_proc_addr(name)?;
                InstanceCommands::hook(name).or_else(|| device_hook(&instance, name)).or(Some(next))
            }
        })
    })
}

unsafe extern "system" fn get_device_proc_addr(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    guard(None, || {
        let name = CStr::from_ptr(name.as_ref()?);
        if name == c"vkGetDeviceProcAddr" {
            return Some(erased!(get_device_proc_addr, vk::PFN_vkGetDeviceProcAddr));
        }
        let device = Device::of(handle)?;
        let next = device.next_proc_addr(name)?;
        Some(device_hook(&device.instance, name).or(Some(next)))
    })
}

unsafe fn device_hook(instance: &Instance, name: &CStr) -> vk::PFN_vkVoidFunction {
    DeviceCommands::hook(name).filter(|_| instance.enabled || name == c"vkDestroyDevice")
}
