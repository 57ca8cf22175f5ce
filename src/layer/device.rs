//! Devices.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem::transmute;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::chain::{self, Scratch};
use super::dispatch::{DeviceCommands, guard};
use super::features::{self, Abilities};
use super::instance::Instance;
use super::layouts::{Layout, SetLayout};
use super::log::{Log, error};
use super::registry::{DispatchKey, Registry};
use super::render_passes::RenderPass;
use super::shaders::{Refused, Shader, Translated};
use super::stages::Rewrite;
use super::{EXTENSION, sys};
use crate::cache::ShaderHash;

static DEVICES: Registry<Device> = Registry::new();

pub(super) struct Device {
    pub handle: vk::Device,
    pub instance: Arc<Instance>,
    pub next: DeviceCommands,
    /// `None` on a Vulkan 1.0 device, and while the layer is disabled.
    abilities: Option<Abilities>,
    /// The modules that were made from bytecode.
    pub modules: Registry<Shader>,
    /// The shader objects that were made from bytecode, kept for their debug names.
    pub objects: Registry<ShaderHash>,
    pub set_layouts: Registry<SetLayout>,
    pub layouts: Registry<Layout>,
    pub render_passes: Registry<RenderPass>,
    /// The arguments of the last call that each deferred operation was given.
    pub deferred: Mutex<BTreeMap<vk::DeferredOperationKHR, Rewrite>>,
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

impl Device {
    pub unsafe fn of(handle: vk::Device) -> Option<Arc<Self>> {
        DEVICES.get(DispatchKey::of(handle))
    }

    pub unsafe fn next_proc_addr(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        (self.get_proc_addr)(self.handle, name.as_ptr())
    }

    pub fn log(&self) -> &Log {
        &self.instance.translator.log
    }

    pub fn abilities(&self) -> Result<&Abilities, Refused> {
        self.abilities.as_ref().ok_or_else(|| {
            error!(self.log(), "refused a shader: translated code needs Vulkan 1.1, and this device has 1.0");
            Refused
        })
    }

    /// Translates a tagged payload for this device.
    pub fn load(&self, payload: &[u8]) -> Result<(Shader, Translated), Refused> {
        self.instance.translator.load(payload, &self.abilities()?.profile)
    }
}

/// Runs the body of a device-level hook, under [`guard`].
pub(super) unsafe fn hook<R>(handle: vk::Device, fallback: R, body: impl FnOnce(&Device) -> Option<R>) -> R {
    guard(fallback, || body(&*Device::of(handle)?))
}

pub(super) unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::Device,
) -> vk::Result {
    guard(vk::Result::ERROR_INITIALIZATION_FAILED, || {
        let instance = Instance::of(physical)?;
        let mut info = *info;
        let link: sys::DeviceLink = sys::take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
        let create = (link.get_instance_proc_addr)(instance.below.handle(), c"vkCreateDevice".as_ptr())?;
        let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create);

        let mut scratch = Scratch::default();
        let mut abilities = None;
        let mut extensions: Vec<_> =
            chain::strings(info.pp_enabled_extension_names, info.enabled_extension_count).collect();
        if instance.enabled {
            extensions.retain(|&name| name != EXTENSION);
            abilities = features::turn_on(&instance, physical, &mut info, &mut extensions, &mut scratch);
        } else if extensions.contains(&EXTENSION) {
            return Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT);
        }
        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let result = create(physical, &info.enabled_extension_names(&extensions), allocator, handle);
        if result != vk::Result::SUCCESS {
            return Some(result);
        }

        let handle = *handle;
        let mut next = DeviceCommands::load(|name| (link.get_device_proc_addr)(handle, name.as_ptr()));
        if next.set_name.is_none() && instance.debug_utils {
            // It belongs to an instance extension, so some layers give it out only by instance.
            next.set_name = DeviceCommands::load(|name| instance.next_proc_addr(name)).set_name;
        }
        let device = Device {
            handle,
            instance,
            next,
            abilities,
            modules: Registry::new(),
            objects: Registry::new(),
            set_layouts: Registry::new(),
            layouts: Registry::new(),
            render_passes: Registry::new(),
            deferred: Mutex::default(),
            get_proc_addr: link.get_device_proc_addr,
        };
        DEVICES.insert(DispatchKey::of(handle), device);
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy(handle: vk::Device, allocator: *const vk::AllocationCallbacks) {
    guard((), || {
        let device = DEVICES.remove(DispatchKey::of(handle))?;
        drop(std::mem::take(&mut *device.deferred.lock()));
        device.instance.translator.flush();
        device.next.destroy_device?(handle, allocator);
        Some(())
    });
}
