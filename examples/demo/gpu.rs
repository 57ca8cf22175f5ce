//! The set-up that any Vulkan program needs to draw off screen.

use std::cell::RefCell;
use std::ops::Deref;

use ash::{Device, vk};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Destroy<T> = unsafe fn(&Device, T, Option<&vk::AllocationCallbacks<'_>>);
type Cleanup = Box<dyn FnOnce(&Device)>;

/// A device, and everything made on it.
pub struct Gpu {
    device: Device,
    family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
    cleanups: RefCell<Vec<Cleanup>>,
    instance: ash::Instance,
    _loader: libloading::Library,
}

pub struct HostBuffer {
    pub buffer: vk::Buffer,
    pub mapped: *mut u8,
}

/// An image, and a pass that draws to it and leaves it ready to be copied.
pub struct RenderTarget {
    pub image: vk::Image,
    pub pass: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
}

impl Gpu {
    pub unsafe fn new() -> Result<Self> {
        unsafe {
            let loader = libloading::Library::new("libvulkan.so.1")?;
            let get_instance_proc_addr = *loader.get("vkGetInstanceProcAddr")?;
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;

            let physical = *instance.enumerate_physical_devices()?.first().ok_or("there is no Vulkan device")?;
            println!("drawing on {:?}", instance.get_physical_device_properties(physical).device_name_as_c_str()?);
            // Without the layer, a driver would take the bytecode for SPIR-V and might crash.
            let extensions = instance.enumerate_device_extension_properties(physical)?;
            if !extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(c"VK_DXLATE_d3d_bytecode"))
            {
                return Err("the layer is off: start this with `dxlate run`".into());
            }

            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
            let family = family.ok_or("the device cannot draw")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let device =
                instance.create_device(physical, &vk::DeviceCreateInfo::default().queue_create_infos(&queues), None)?;
            let memory = instance.get_physical_device_memory_properties(physical);
            Ok(Self { device, family, memory, cleanups: RefCell::default(), instance, _loader: loader })
        }
    }

    /// Has `object` destroyed with the device.
    pub fn own<T: Copy + 'static>(&self, object: T, destroy: Destroy<T>) -> T {
        self.cleanups.borrow_mut().push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    unsafe fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let found =
            types.find(|(index, kind)| needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(flags));
        let (index, _) = found.ok_or("the device has no suitable memory")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        Ok(self.own(unsafe { self.allocate_memory(&info, None)? }, Device::free_memory))
    }

    pub unsafe fn host_buffer(&self, size: usize, usage: vk::BufferUsageFlags) -> Result<HostBuffer> {
        unsafe {
            let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
            let buffer = self.own(self.create_buffer(&info, None)?, Device::destroy_buffer);
            let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = self.allocate(self.get_buffer_memory_requirements(buffer), flags)?;
            self.bind_buffer_memory(buffer, memory, 0)?;
            Ok(HostBuffer { buffer, mapped: self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast() })
        }
    }

    /// A layout and a descriptor set with one uniform buffer, for the fragment stage.
    pub unsafe fn uniform_set(
        &self,
        binding: u32,
        buffer: vk::Buffer,
    ) -> Result<(vk::PipelineLayout, vk::DescriptorSet)> {
        unsafe {
            let ty = vk::DescriptorType::UNIFORM_BUFFER;
            let slot = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_type(ty);
            let slots = [slot.descriptor_count(1).stage_flags(vk::ShaderStageFlags::FRAGMENT)];
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
            let sets =
                [self.own(self.create_descriptor_set_layout(&info, None)?, Device::destroy_descriptor_set_layout)];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let layout = self.own(self.create_pipeline_layout(&info, None)?, Device::destroy_pipeline_layout);

            let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.own(self.create_descriptor_pool(&info, None)?, Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets);
            let set = self.allocate_descriptor_sets(&info)?[0];
            let buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(ty);
            self.update_descriptor_sets(&[write.buffer_info(&buffers)], &[]);
            Ok((layout, set))
        }
    }

    pub unsafe fn render_target(&self, size: vk::Extent2D, format: vk::Format) -> Result<RenderTarget> {
        unsafe {
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(format)
                .extent(size.into())
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
            let image = self.own(self.create_image(&info, None)?, Device::destroy_image);
            let memory =
                self.allocate(self.get_image_memory_requirements(image), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            self.bind_image_memory(image, memory, 0)?;
            let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let info = info.format(format).subresource_range(range.level_count(1).layer_count(1));
            let views = [self.own(self.create_image_view(&info, None)?, Device::destroy_image_view)];

            let attachments = [vk::AttachmentDescription::default()
                .format(format)
                .samples(vk::SampleCountFlags::TYPE_1)
                .load_op(vk::AttachmentLoadOp::DONT_CARE)
                .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                .final_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL)];
            let colors = [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL }];
            let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
            let before_copy = [vk::SubpassDependency::default()
                .dst_subpass(vk::SUBPASS_EXTERNAL)
                .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
                .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
                .dst_stage_mask(vk::PipelineStageFlags::TRANSFER)
                .dst_access_mask(vk::AccessFlags::TRANSFER_READ)];
            let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
            let pass =
                self.own(self.create_render_pass(&info.dependencies(&before_copy), None)?, Device::destroy_render_pass);
            let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
            let info = info.width(size.width).height(size.height).layers(1);
            let framebuffer = self.own(self.create_framebuffer(&info, None)?, Device::destroy_framebuffer);
            Ok(RenderTarget { image, pass, framebuffer })
        }
    }

    /// Runs what `record` records, and waits until the host can read what it copied.
    pub unsafe fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = self.own(self.create_command_pool(&info, None)?, Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = self.allocate_command_buffers(&info)?[0];
            self.begin_command_buffer(commands, &Default::default())?;
            record(commands);
            let barrier = vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::TRANSFER_WRITE);
            let barriers = [barrier.dst_access_mask(vk::AccessFlags::HOST_READ)];
            let (from, to) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::HOST);
            self.cmd_pipeline_barrier(commands, from, to, Default::default(), &barriers, &[], &[]);
            self.end_command_buffer(commands)?;

            let queue = self.get_device_queue(self.family, 0);
            self.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], vk::Fence::null())?;
            Ok(self.queue_wait_idle(queue)?)
        }
    }
}

impl Deref for Gpu {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.cleanups.take().into_iter().rev().for_each(|cleanup| cleanup(&self.device));
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
