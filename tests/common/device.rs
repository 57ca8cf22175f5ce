//! The device, its queue, and ownership of its objects.

use std::ffi::CStr;
use std::ops::Deref;
use std::sync::Mutex;

use ash::{ext, khr, vk};

use super::{Failure, Instance, Setup};

/// A device with one queue. It turns on only what the harness's own calls need: shader features are the layer's job.
pub struct Gpu {
    pub device: ash::Device,
    pub features: vk::PhysicalDeviceFeatures,
    extensions: Vec<&'static CStr>,
    family: u32,
    queue: Mutex<vk::Queue>,
    pub instance: Instance,
}

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

/// A handle that is destroyed when dropped.
pub struct Owned<'a, T: Copy> {
    pub gpu: &'a Gpu,
    handle: T,
    destroy: Destroy<T>,
}

impl<T: Copy> Deref for Owned<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Copy> Drop for Owned<'_, T> {
    fn drop(&mut self) {
        unsafe { (self.destroy)(&self.gpu.device, self.handle, None) }
    }
}

impl Gpu {
    pub fn new() -> Self {
        Self::with(&Setup::default())
    }

    pub fn with(setup: &Setup) -> Self {
        let instance = Instance::new(setup);
        let supported = unsafe { instance.raw.get_physical_device_features(instance.physical) };
        let features = vk::PhysicalDeviceFeatures {
            depth_bounds: supported.depth_bounds,
            dual_src_blend: supported.dual_src_blend,
            geometry_shader: supported.geometry_shader,
            image_cube_array: supported.image_cube_array,
            independent_blend: supported.independent_blend,
            large_points: supported.large_points,
            multi_viewport: supported.multi_viewport,
            tessellation_shader: supported.tessellation_shader,
            ..Default::default()
        };
        let mut info = vk::DeviceCreateInfo::default().enabled_features(&features);
        if instance.api_version < vk::API_VERSION_1_3 {
            return Self::from_info(instance, info, Vec::new());
        }

        let known = unsafe { instance.raw.enumerate_device_extension_properties(instance.physical) }.unwrap();
        let mut extensions = vec![
            ext::mesh_shader::NAME,
            ext::mutable_descriptor_type::NAME,
            ext::robustness2::NAME,
            khr::acceleration_structure::NAME,
            khr::deferred_host_operations::NAME,
            khr::ray_tracing_pipeline::NAME,
            khr::shader_maximal_reconvergence::NAME,
        ];
        extensions.retain(|&name| known.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name)));

        let mut supported = vk::PhysicalDeviceVulkan12Features::default();
        let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut supported);
        unsafe { instance.raw.get_physical_device_features2(instance.physical, &mut query) };
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features {
            buffer_device_address: supported.buffer_device_address,
            sampler_mirror_clamp_to_edge: supported.sampler_mirror_clamp_to_edge,
            ..Default::default()
        };
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
        let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true).task_shader(true);
        let mut mutable = vk::PhysicalDeviceMutableDescriptorTypeFeaturesEXT::default().mutable_descriptor_type(true);
        let mut null = vk::PhysicalDeviceRobustness2FeaturesEXT::default().null_descriptor(true);
        let mut scenes = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default().acceleration_structure(true);
        let mut rays = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default().ray_tracing_pipeline(true);
        info = info.push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
        let optional: [(_, &mut dyn vk::ExtendsDeviceCreateInfo); 5] = [
            (ext::mesh_shader::NAME, &mut mesh),
            (ext::mutable_descriptor_type::NAME, &mut mutable),
            (ext::robustness2::NAME, &mut null),
            (khr::acceleration_structure::NAME, &mut scenes),
            (khr::ray_tracing_pipeline::NAME, &mut rays),
        ];
        for (name, features) in optional {
            if extensions.contains(&name) {
                info = info.push_next(features);
            }
        }
        Self::from_info(instance, info, extensions)
    }

    /// A device with the caller's features and `pNext` chain. The queue and `extensions` are filled in.
    pub fn from_info(instance: Instance, info: vk::DeviceCreateInfo<'_>, extensions: Vec<&'static CStr>) -> Self {
        unsafe {
            let families = instance.raw.get_physical_device_queue_family_properties(instance.physical);
            let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families.iter().position(|family| family.queue_flags.contains(wanted)).unwrap() as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
            let features = info.p_enabled_features.as_ref().copied().unwrap_or_default();
            let info = info.queue_create_infos(&queues).enabled_extension_names(&names);
            let device = instance.raw.create_device(instance.physical, &info, None).expect("vkCreateDevice");
            let queue = Mutex::new(device.get_device_queue(family, 0));
            Self { device, features, extensions, family, queue, instance }
        }
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// A skip, unless the harness has turned `extension` on.
    pub fn require(&self, extension: &CStr) -> Result<(), Failure> {
        let lack = || Failure::Skip(format!("the device lacks {}", extension.to_string_lossy()));
        self.has(extension).then_some(()).ok_or_else(lack)
    }

    pub fn own<T: Copy>(&self, handle: T, destroy: Destroy<T>) -> Owned<'_, T> {
        Owned { gpu: self, handle, destroy }
    }

    /// Records commands, runs them and waits. They see all earlier writes, and the host sees theirs.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) {
        let device = &self.device;
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = self.own(device.create_command_pool(&info, None).unwrap(), ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).unwrap();
            device.begin_command_buffer(commands[0], &Default::default()).unwrap();
            record(commands[0]);
            self.barrier(commands[0]);
            device.end_command_buffer(commands[0]).unwrap();

            let queue = self.queue.lock().unwrap();
            let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
            device.queue_submit(*queue, &submits, vk::Fence::null()).expect("vkQueueSubmit");
            device.queue_wait_idle(*queue).expect("vkQueueWaitIdle");
        }
    }

    /// Orders everything before with everything after.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let barriers = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)];
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let after = before | vk::PipelineStageFlags::HOST;
        unsafe { self.device.cmd_pipeline_barrier(commands, before, after, Default::default(), &barriers, &[], &[]) }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe { self.device.destroy_device(None) }
    }
}
