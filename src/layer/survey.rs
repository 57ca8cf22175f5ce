//! Vulkan as an application sees it, for the command: which devices there are, and whether the layer works on them.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;

use super::EXTENSION;
use super::features::Support;
use crate::{Target, VulkanVersion};

const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";
/// `vs_3_0`, `dcl_position v0`, `dcl_position o0`, `mov o0, v0`
#[rustfmt::skip]
const TRIAL_SHADER: [u32; 11] = [
    0xfffe_0300, 0x0200_001f, 0x8000_0000, 0x900f_0000, 0x0200_001f, 0x8000_0000, 0xe00f_0000, 0x0200_0001,
    0xe00f_0000, 0x90e4_0000, 0x0000_ffff,
];

/// An instance of the system's loader.
pub struct Vulkan {
    instance: ash::Instance,
    entry: ash::Entry,
    validated: bool,
    _loader: libloading::Library,
}

/// A physical device.
pub struct Device<'a> {
    /// What the driver calls it.
    pub name: String,
    /// Its API version.
    pub version: String,
    /// Whether the layer is on.
    pub has_layer: bool,
    vulkan: &'a Vulkan,
    handle: vk::PhysicalDevice,
}

/// Where the layer sits in the chain.
#[allow(missing_docs)]
pub enum Order {
    NoValidation,
    AboveValidation,
    BelowValidation,
}

impl Vulkan {
    /// Creates an instance, with the validation layer if that is both wanted and installed.
    pub fn open(validate: bool) -> Result<Self, String> {
        // SAFETY: this is the Vulkan loader, used as specified, and it stays loaded as long as the instance lives.
        unsafe {
            let missing = |_| "the Vulkan loader, libvulkan.so.1, cannot be loaded".to_owned();
            let loader = libloading::Library::new("libvulkan.so.1").map_err(missing)?;
            let get_instance_proc_addr = *loader.get("vkGetInstanceProcAddr").map_err(missing)?;
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });

            let layers = entry.enumerate_instance_layer_properties().unwrap_or_default();
            let validated = validate && layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION));
            let (layers, extensions) = ([VALIDATION.as_ptr()], [ash::ext::debug_utils::NAME.as_ptr()]);
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let mut info = vk::InstanceCreateInfo::default().application_info(&application);
            if validated {
                info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
            }
            let instance = entry.create_instance(&info, None);
            let instance = instance.map_err(|error| format!("no Vulkan driver can be started: {error:?}"))?;
            Ok(Self { instance, entry, validated, _loader: loader })
        }
    }

    /// The loader's version, such as 1.3.239.
    pub fn loader_version(&self) -> String {
        version_text(
            unsafe { self.entry.try_enumerate_instance_version() }.ok().flatten().unwrap_or(vk::API_VERSION_1_0),
        )
    }

    /// The devices, in the order in which applications see them.
    pub fn devices(&self) -> Vec<Device<'_>> {
        let describe = |handle| {
            let properties = unsafe { self.instance.get_physical_device_properties(handle) };
            let extensions = unsafe { self.instance.enumerate_device_extension_properties(handle) }.unwrap_or_default();
            Device {
                name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
                version: version_text(properties.api_version),
                has_layer: extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(EXTENSION)),
                vulkan: self,
                handle,
            }
        };
        unsafe { self.instance.enumerate_physical_devices() }.unwrap_or_default().into_iter().map(describe).collect()
    }

    /// Hands bytecode to a device that has the layer, and sees whether validation gets it untranslated.
    pub fn try_shader(&self, device: &Device) -> Result<Order, vk::Result> {
        static COMPLAINED: AtomicBool = AtomicBool::new(false);
        unsafe extern "system" fn complain(
            _: vk::DebugUtilsMessageSeverityFlagsEXT,
            _: vk::DebugUtilsMessageTypeFlagsEXT,
            _: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
            _: *mut c_void,
        ) -> vk::Bool32 {
            COMPLAINED.store(true, Ordering::Relaxed);
            vk::FALSE
        }

        assert!(device.has_layer);
        // SAFETY: the layer is on, so no driver gets the bytecode. Each object is destroyed after its last use.
        unsafe {
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = self.instance.create_device(device.handle, &info, None)?;
            let utils = ash::ext::debug_utils::Instance::new(&self.entry, &self.instance);
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(complain));
            let messenger = self.validated.then(|| utils.create_debug_utils_messenger(&info, None).ok()).flatten();

            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&TRIAL_SHADER), None);
            device.destroy_shader_module(module.unwrap_or_default(), None);
            device.destroy_device(None);
            let Some(messenger) = messenger else { return module.map(|_| Order::NoValidation) };
            utils.destroy_debug_utils_messenger(messenger, None);
            if COMPLAINED.load(Ordering::Relaxed) {
                Ok(Order::BelowValidation)
            } else {
                module.map(|_| Order::AboveValidation)
            }
        }
    }
}

impl Device<'_> {
    /// What the layer translates for on this device, for an application that asks for `version`.
    pub fn target(&self, version: VulkanVersion) -> Option<Target> {
        let version = match version {
            VulkanVersion::V1_1 => vk::API_VERSION_1_1,
            VulkanVersion::V1_2 => vk::API_VERSION_1_2,
            VulkanVersion::V1_3 | VulkanVersion::V1_4 => vk::API_VERSION_1_3,
        };
        // SAFETY: the device is of this instance, which was created for Vulkan 1.3.
        unsafe { Some(Support::query(&self.vulkan.instance, self.handle, version)?.target()) }
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        unsafe { self.instance.destroy_instance(None) };
    }
}

fn version_text(version: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version))
}
