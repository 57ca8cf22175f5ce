//! Instances, and what the layer adds to a physical device's answers.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, process, ptr};

use ash::vk;

use super::dispatch::{InstanceCommands, guard};
use super::log::{Log, Messenger, warning};
use super::registry::{DispatchKey, Registry};
use super::settings::{Settings, sources};
use super::shaders::Translator;
use super::{EXTENSION, chain, sys};

static INSTANCES: Registry<Instance> = Registry::new();

pub(super) struct Instance {
    /// False under `DXLATE_DISABLE`, which the loader ignores for a layer that is asked for by name.
    pub enabled: bool,
    /// The API version that the layers below were told.
    pub api_version: u32,
    pub debug_utils: bool,
    /// The next layer's core commands.
    pub below: ash::Instance,
    pub translator: Translator,
    next: InstanceCommands,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

impl Instance {
    /// The state of an instance, or of the instance that a physical device belongs to.
    pub unsafe fn of(handle: impl vk::Handle) -> Option<Arc<Self>> {
        INSTANCES.get(DispatchKey::of(handle))
    }

    pub unsafe fn next_proc_addr(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        (self.get_proc_addr)(self.below.handle(), name.as_ptr())
    }
}

pub(super) unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::Instance,
) -> vk::Result {
    guard(vk::Result::ERROR_INITIALIZATION_FAILED, || {
        let mut info = *info;
        let link: sys::InstanceLink = sys::take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)?;
        let get_proc_addr = link.get_instance_proc_addr;
        let create = get_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr())?;
        let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create);

        let enabled = env::var_os("DXLATE_DISABLE").is_none();
        let mut application = info.p_application_info.as_ref().copied().unwrap_or_default();
        if enabled && application.api_version < vk::API_VERSION_1_1 {
            // Translated code is SPIR-V 1.3 at least, and Vulkan 1.1 takes nothing away from 1.0.
            application.api_version = vk::API_VERSION_1_1;
            info.p_application_info = &application;
        }
        let result = create(&info, allocator, handle);
        if result != vk::Result::SUCCESS {
            return Some(result);
        }

        let handle = *handle;
        let next = |name: &CStr| get_proc_addr(handle, name.as_ptr());
        let debug_utils = chain::strings(info.pp_enabled_extension_names, info.enabled_extension_count)
            .any(|name| name == ash::ext::debug_utils::NAME);
        let (settings, complaints) =
            if enabled { Settings::load(sources::from_create_info(info.p_next)) } else { Default::default() };
        let log = Log::new(&settings, debug_utils.then(|| Messenger::load(handle, next)).flatten());
        complaints.iter().for_each(|complaint| warning!(log.postponed(), "{complaint}"));
        finish_at_exit();
        let instance = Instance {
            enabled,
            api_version: application.api_version,
            debug_utils,
            below: ash::Instance::load_with(|name| next(name).map_or(ptr::null(), |command| command as _), handle),
            translator: Translator::new(settings, log),
            next: InstanceCommands::load(next),
            get_proc_addr,
        };
        INSTANCES.insert(DispatchKey::of(handle), instance);
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    guard((), || {
        let instance = INSTANCES.remove(DispatchKey::of(handle))?;
        instance.translator.finish();
        instance.next.destroy_instance?(handle, allocator);
        Some(())
    });
}

/// Many programs exit without destroying their instance.
fn finish_at_exit() {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> std::ffi::c_int;
    }
    /// A forked child inherits the callback, along with locks that no thread of its own will release.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    extern "C" fn finish() {
        if OWNER.load(Ordering::Relaxed) == process::id() {
            guard((), || {
                INSTANCES.values().iter().for_each(|instance| instance.translator.finish());
                Some(())
            });
        }
    }
    if OWNER.swap(process::id(), Ordering::Relaxed) == 0 {
        atexit(finish);
    }
}

/// Lists the layer's extension exactly when the layer is on. Left to itself, the loader goes by how it was turned on.
pub(super) unsafe extern "system" fn enumerate_device_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    properties: *mut vk::ExtensionProperties,
) -> vk::Result {
    guard(vk::Result::ERROR_UNKNOWN, || {
        let instance = Instance::of(physical)?;
        let ours = vk::ExtensionProperties::default().spec_version(1).extension_name(EXTENSION).ok()?;
        let list = match layer.as_ref().map(|name| CStr::from_ptr(name).to_bytes()) {
            Some(name) if name == super::NAME.as_bytes() => vec![ours],
            None | Some([]) => match instance.below.enumerate_device_extension_properties(physical) {
                Ok(mut list) => {
                    list.retain(|extension| extension.extension_name_as_c_str().ok() != Some(EXTENSION));
                    list.extend(instance.enabled.then_some(ours));
                    list
                }
                Err(error) => return Some(error),
            },
            Some(_) => return Some(instance.next.enumerate_extensions?(physical, layer, count, properties)),
        };
        let mut given = list.len();
        if !properties.is_null() {
            given = given.min(*count as usize);
            ptr::copy_nonoverlapping(list.as_ptr(), properties, given);
        }
        *count = given as u32;
        Some(if given < list.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS })
    })
}

/// A module's identifier now depends on the translator too, so the UUID that vouches for stored ones must.
pub(super) unsafe extern "system" fn get_properties(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties2,
) {
    type Identifiers = vk::PhysicalDeviceShaderModuleIdentifierPropertiesEXT<'static>;
    guard((), || {
        let instance = Instance::of(physical)?;
        instance.next.get_properties.or(instance.next.get_properties_khr)?(physical, properties);
        let s_type = <Identifiers as vk::TaggedStructure>::STRUCTURE_TYPE;
        let node = chain::find_all(properties.cast(), s_type).next().filter(|_| instance.enabled)?;
        let uuid = &mut (*node.cast::<Identifiers>().cast_mut()).shader_module_identifier_algorithm_uuid;
        uuid.iter_mut().zip(instance.translator.identity()).for_each(|(byte, ours)| *byte ^= ours);
        Some(())
    });
}
