//! Plays the loader above the layer, and a driver below it that records what it is given.

mod driver;

use std::ffi::{CStr, c_void};
use std::mem::{transmute, transmute_copy};
use std::ptr;

use ash::vk;

pub use self::driver::{BinarySources, Call, SeenStage, finish_deferred, take_calls};
use crate::support::{code, with_settings};

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
struct Link {
    next: *const Link,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    get_other_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    link: *const Link,
}

fn with_link<T>(s_type: vk::StructureType, p_next: *const c_void, create: impl FnOnce(*const c_void) -> T) -> T {
    let link = Link {
        next: ptr::null(),
        get_instance_proc_addr: driver::get_instance_proc_addr,
        get_other_proc_addr: driver::get_device_proc_addr,
    };
    let mut info = LoaderInfo { s_type, p_next, function: 0, link: &link };
    let created = create(ptr::from_mut(&mut info).cast());
    assert!(info.link.is_null(), "the layer must advance the link");
    created
}

/// An instance and a device, through the layer.
pub struct Mock {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
}

impl Mock {
    pub fn new(settings: &[(&str, &str)]) -> Self {
        let mock = Self::with(settings, Default::default());
        take_calls();
        mock
    }

    pub fn with(settings: &[(&str, &str)], device_info: vk::DeviceCreateInfo) -> Self {
        let mut negotiation = dxlate::layer::Negotiation {
            s_type: 1,
            p_next: ptr::null_mut(),
            version: 5,
            get_instance_proc_addr: None,
            get_device_proc_addr: None,
            get_physical_device_proc_addr: None,
        };
        unsafe {
            assert_eq!((dxlate::layer::negotiate(&mut negotiation), negotiation.version), (vk::Result::SUCCESS, 2));
            let get_instance_proc_addr = negotiation.get_instance_proc_addr.unwrap();
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
            let info = info.enabled_extension_names(&extensions);
            let instance = with_settings(&[settings, &[("cache", "false"), ("log", "off")]].concat(), |settings| {
                with_link(vk::StructureType::LOADER_INSTANCE_CREATE_INFO, settings, |p_next| {
                    entry.create_instance(&vk::InstanceCreateInfo { p_next, ..info }, None).unwrap()
                })
            });
            // A physical device shares its instance's dispatch pointer.
            let physical = transmute::<vk::Instance, vk::PhysicalDevice>(instance.handle());
            let device = with_link(vk::StructureType::LOADER_DEVICE_CREATE_INFO, device_info.p_next, |p_next| {
                instance.create_device(physical, &vk::DeviceCreateInfo { p_next, ..device_info }, None).unwrap()
            });
            Self { instance, physical, device }
        }
    }

    pub fn find(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        unsafe { self.instance.get_device_proc_addr(self.device.handle(), name.as_ptr()) }
    }

    /// Whether the application would call the driver's function itself.
    pub fn bypasses_layer(&self, name: &CStr) -> bool {
        let below = unsafe { driver::get_device_proc_addr(self.device.handle(), name.as_ptr()) };
        self.find(name).map(|command| command as usize) == below.map(|command| command as usize)
    }

    /// `Command` must be the type of the command `name`.
    pub unsafe fn command<Command>(&self, name: &CStr) -> Command {
        unsafe { transmute_copy(&self.find(name).unwrap()) }
    }

    /// A stage with a module of `words`.
    pub fn stage(&self, stage: vk::ShaderStageFlags, words: &[u32]) -> vk::PipelineShaderStageCreateInfo<'static> {
        let module = unsafe { self.device.create_shader_module(&code(words), None) }.unwrap();
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
    }

    /// A layout with one descriptor, at the binding of `u0`. Its set layout is gone by the time it is used.
    pub fn layout(&self, descriptor_type: vk::DescriptorType, stages: vk::ShaderStageFlags) -> vk::PipelineLayout {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(384).descriptor_count(1);
        let bindings = [binding.descriptor_type(descriptor_type).stage_flags(stages)];
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [self.device.create_descriptor_set_layout(&info, None).unwrap()];
            let layout =
                self.device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None);
            self.device.destroy_descriptor_set_layout(sets[0], None);
            layout.unwrap()
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
        take_calls();
    }
}

/// A structure from a Vulkan newer than `ash`.
#[repr(C)]
pub struct Newer<T> {
    pub s_type: i32,
    pub p_next: *const c_void,
    pub body: T,
}
