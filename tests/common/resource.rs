//! Buffers, images and samplers. Every image stays in the general layout.

use std::slice;

use ash::vk::MemoryPropertyFlags as Memory;
use ash::{khr, vk};

use super::{Descriptor, Failure, Gpu, Owned};

/// A mapped buffer that can serve any purpose.
pub struct Buffer<'a> {
    view: Option<Owned<'a, vk::BufferView>>,
    pub raw: Owned<'a, vk::Buffer>,
    _memory: Owned<'a, vk::DeviceMemory>,
    data: *mut u8,
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub view_type: vk::ImageViewType,
    pub format: vk::Format,
    pub texel_size: usize,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    /// Transfers are always allowed.
    pub usage: vk::ImageUsageFlags,
}

pub struct Image<'a> {
    pub view: Owned<'a, vk::ImageView>,
    pub raw: Owned<'a, vk::Image>,
    _memory: Owned<'a, vk::DeviceMemory>,
    pub info: ImageInfo,
}

impl Gpu {
    fn memory(&self, needs: vk::MemoryRequirements, flags: Memory, preferred: Memory) -> Owned<'_, vk::DeviceMemory> {
        let properties = unsafe { self.instance.raw.get_physical_device_memory_properties(self.instance.physical) };
        let find = |flags| {
            (0..properties.memory_type_count).find(|&index| {
                needs.memory_type_bits >> index & 1 != 0
                    && properties.memory_types[index as usize].property_flags.contains(flags)
            })
        };
        let index = find(flags | preferred).or(find(flags)).unwrap();
        let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let mut address = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        if self.has(khr::acceleration_structure::NAME) {
            info = info.push_next(&mut address);
        }
        self.own(unsafe { self.device.allocate_memory(&info, None) }.unwrap(), ash::Device::free_memory)
    }

    pub fn buffer(&self, contents: &[u8]) -> Buffer<'_> {
        self.buffer_in(Memory::DEVICE_LOCAL, contents)
    }

    fn buffer_in(&self, preferred: Memory, contents: &[u8]) -> Buffer<'_> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER;
        usage |= Usage::UNIFORM_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
        usage |= Usage::STORAGE_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        if self.has(khr::acceleration_structure::NAME) {
            usage |= Usage::SHADER_DEVICE_ADDRESS | Usage::ACCELERATION_STRUCTURE_STORAGE_KHR;
            usage |= Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        }
        if self.has(ash::ext::transform_feedback::NAME) {
            usage |= Usage::TRANSFORM_FEEDBACK_BUFFER_EXT;
        }
        if self.has(khr::ray_tracing_pipeline::NAME) {
            usage |= Usage::SHADER_BINDING_TABLE_KHR;
        }
        let (device, size) = (&self.device, contents.len());
        unsafe {
            let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
            let raw = self.own(device.create_buffer(&info, None).unwrap(), ash::Device::destroy_buffer);
            let mappable = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
            let memory = self.memory(device.get_buffer_memory_requirements(*raw), mappable, preferred);
            device.bind_buffer_memory(*raw, *memory, 0).unwrap();
            let data = device.map_memory(*memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap().cast::<u8>();
            data.copy_from_nonoverlapping(contents.as_ptr(), size);
            Buffer { view: None, raw, _memory: memory, data, size }
        }
    }

    /// A buffer that can be bound as a texel buffer too.
    pub fn texel_buffer(&self, contents: &[u8], format: vk::Format) -> Buffer<'_> {
        let buffer = self.buffer(contents);
        let info = vk::BufferViewCreateInfo::default().buffer(*buffer.raw).format(format).range(vk::WHOLE_SIZE);
        let view = unsafe { self.device.create_buffer_view(&info, None) }.unwrap();
        Buffer { view: Some(self.own(view, ash::Device::destroy_buffer_view)), ..buffer }
    }

    /// An image with `contents`, level by level and then layer by layer, and zeros after them.
    pub fn image(&self, info: ImageInfo, contents: &[u8]) -> Result<Image<'_>, Failure> {
        use vk::ImageViewType as View;
        let (kind, flags) = match info.view_type {
            View::TYPE_1D | View::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, Default::default()),
            View::TYPE_3D => (vk::ImageType::TYPE_3D, Default::default()),
            View::CUBE | View::CUBE_ARRAY => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, Default::default()),
        };
        let usage = info.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let samples = vk::SampleCountFlags::from_raw(info.samples);
        let (device, instance) = (&self.device, &self.instance);
        unsafe {
            let (physical, tiling) = (instance.physical, vk::ImageTiling::OPTIMAL);
            let limits = instance.raw.get_physical_device_image_format_properties(
                physical,
                info.format,
                kind,
                tiling,
                usage,
                flags,
            );
            if !limits.is_ok_and(|limits| limits.sample_counts.contains(samples)) {
                let ImageInfo { format, samples, usage, .. } = info;
                return Err(Failure::Skip(format!(
                    "the device lacks {usage:?} {format:?} images of {samples} samples"
                )));
            }
            let create = vk::ImageCreateInfo::default()
                .flags(flags)
                .image_type(kind)
                .format(info.format)
                .extent(info.level_extent(0))
                .mip_levels(info.levels)
                .array_layers(info.layers)
                .samples(samples)
                .usage(usage);
            let raw = self.own(device.create_image(&create, None).unwrap(), ash::Device::destroy_image);
            let memory = self.memory(device.get_image_memory_requirements(*raw), Memory::empty(), Memory::DEVICE_LOCAL);
            device.bind_image_memory(*raw, *memory, 0).unwrap();
            let create = vk::ImageViewCreateInfo::default()
                .image(*raw)
                .view_type(info.view_type)
                .format(info.format)
                .subresource_range(info.range());
            let view = self.own(device.create_image_view(&create, None).unwrap(), ash::Device::destroy_image_view);
            let image = Image { view, raw, _memory: memory, info };

            let barriers = [vk::ImageMemoryBarrier::default()
                .image(*image.raw)
                .new_layout(vk::ImageLayout::GENERAL)
                .subresource_range(info.range())];
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            self.submit(|commands| {
                device.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &barriers);
            });
            if contents.is_empty() {
                image.clear([0.0; 4]);
            } else {
                image.upload(contents);
            }
            Ok(image)
        }
    }

    pub fn sampler(&self, info: &vk::SamplerCreateInfo<'_>) -> Owned<'_, vk::Sampler> {
        self.own(unsafe { self.device.create_sampler(info, None) }.unwrap(), ash::Device::destroy_sampler)
    }
}

impl Buffer<'_> {
    pub fn read(&self) -> Vec<u8> {
        unsafe { slice::from_raw_parts(self.data, self.size) }.to_vec()
    }

    pub fn descriptor(&self) -> Descriptor {
        Descriptor {
            buffer: *self.raw,
            texels: self.view.as_deref().copied().unwrap_or_default(),
            ..Default::default()
        }
    }
}

impl ImageInfo {
    /// A 2D image of four floats a texel.
    pub fn rgba32f(width: u32, height: u32, usage: vk::ImageUsageFlags) -> Self {
        let (view_type, format) = (vk::ImageViewType::TYPE_2D, vk::Format::R32G32B32A32_SFLOAT);
        Self { view_type, format, texel_size: 16, extent: [width, height, 1], layers: 1, levels: 1, samples: 1, usage }
    }

    pub fn aspects(&self) -> vk::ImageAspectFlags {
        match self.format {
            vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
            vk::Format::D32_SFLOAT_S8_UINT => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspects())
            .level_count(self.levels)
            .layer_count(self.layers)
    }

    /// All layers of one level, without stencil.
    fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        let aspect = self.aspects() & !vk::ImageAspectFlags::STENCIL;
        vk::ImageSubresourceLayers::default().aspect_mask(aspect).mip_level(level).layer_count(self.layers)
    }

    fn level_extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.extent.map(|size| (size >> level).max(1));
        vk::Extent3D { width, height, depth }
    }

    fn level_size(&self, level: u32) -> usize {
        let extent = self.level_extent(level);
        (extent.width * extent.height * extent.depth * self.layers) as usize * self.texel_size
    }
}

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl Image<'_> {
    pub fn descriptor(&self) -> Descriptor {
        Descriptor { image: *self.view, ..Default::default() }
    }

    fn upload(&self, contents: &[u8]) {
        let (gpu, mut size) = (self.raw.gpu, 0);
        let regions = Vec::from_iter((0..self.info.levels).map(|level| {
            let offset = size as u64;
            size += self.info.level_size(level);
            vk::BufferImageCopy::default()
                .buffer_offset(offset)
                .image_subresource(self.info.level(level))
                .image_extent(self.info.level_extent(level))
        }));
        let mut padded = contents.to_vec();
        padded.resize(size, 0);
        let staging = gpu.buffer(&padded);
        gpu.submit(|commands| unsafe {
            gpu.device.cmd_copy_buffer_to_image(commands, *staging.raw, *self.raw, GENERAL, &regions);
        });
    }

    /// A depth image takes the first value, and its stencil 0.
    pub fn clear(&self, float32: [f32; 4]) {
        let (gpu, ranges) = (self.raw.gpu, [self.info.range()]);
        gpu.submit(|commands| unsafe {
            if self.info.aspects() == vk::ImageAspectFlags::COLOR {
                gpu.device.cmd_clear_color_image(
                    commands,
                    *self.raw,
                    GENERAL,
                    &vk::ClearColorValue { float32 },
                    &ranges,
                );
            } else {
                let value = vk::ClearDepthStencilValue { depth: float32[0], stencil: 0 };
                gpu.device.cmd_clear_depth_stencil_image(commands, *self.raw, GENERAL, &value, &ranges);
            }
        });
    }

    /// Copies level 0, resolving it if only `self` has several samples.
    pub fn copy_to(&self, other: &Image<'_>) {
        let (gpu, level, extent) = (self.raw.gpu, self.info.level(0), self.info.level_extent(0));
        gpu.submit(|commands| unsafe {
            if self.info.samples == other.info.samples {
                let region = vk::ImageCopy::default().src_subresource(level).dst_subresource(level).extent(extent);
                gpu.device.cmd_copy_image(commands, *self.raw, GENERAL, *other.raw, GENERAL, &[region]);
            } else {
                let region = vk::ImageResolve::default().src_subresource(level).dst_subresource(level).extent(extent);
                gpu.device.cmd_resolve_image(commands, *self.raw, GENERAL, *other.raw, GENERAL, &[region]);
            }
        });
    }

    /// The texels of level 0, layer by layer. Samples are resolved.
    pub fn read(&self) -> Vec<u8> {
        if self.info.samples > 1 {
            let resolved = self.raw.gpu.image(ImageInfo { samples: 1, ..self.info }, &[]).unwrap();
            self.copy_to(&resolved);
            return resolved.read();
        }
        self.download(self.info.level(0), self.info.level_size(0))
    }

    /// A byte a texel.
    pub fn read_stencil(&self) -> Vec<u8> {
        let stencil = self.info.level(0).aspect_mask(vk::ImageAspectFlags::STENCIL);
        self.download(stencil, self.info.level_size(0) / self.info.texel_size)
    }

    fn download(&self, part: vk::ImageSubresourceLayers, size: usize) -> Vec<u8> {
        let gpu = self.raw.gpu;
        // Reading a GPU's own memory takes seconds for each large image.
        let staging = gpu.buffer_in(Memory::HOST_CACHED, &vec![0; size]);
        let region = vk::BufferImageCopy::default().image_subresource(part).image_extent(self.info.level_extent(0));
        gpu.submit(|commands| unsafe {
            gpu.device.cmd_copy_image_to_buffer(commands, *self.raw, GENERAL, *staging.raw, &[region]);
        });
        staging.read()
    }
}
