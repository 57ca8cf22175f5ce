//! Pipeline layouts, with their descriptor sets filled in.

use ash::vk;

use super::{Gpu, Owned};

/// The least `maxPushConstantsSize` of any device.
const PUSH_CONSTANT_SIZE: u32 = 128;

/// What may be bound; the descriptor type says which handles count. The default is a null descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor {
    pub buffer: vk::Buffer,
    pub texels: vk::BufferView,
    pub image: vk::ImageView,
    pub sampler: vk::Sampler,
    pub scene: vk::AccelerationStructureKHR,
}

/// One binding and its contents. Elements of different types make it mutable.
#[derive(Clone, Debug)]
pub struct Bind {
    pub set: u32,
    pub binding: u32,
    pub elements: Vec<(vk::DescriptorType, Descriptor)>,
}

pub struct Layout<'a> {
    pub raw: Owned<'a, vk::PipelineLayout>,
    pub set_layouts: Vec<Owned<'a, vk::DescriptorSetLayout>>,
    sets: Vec<vk::DescriptorSet>,
    _pool: Option<Owned<'a, vk::DescriptorPool>>,
}

impl Bind {
    pub fn one(set: u32, binding: u32, kind: vk::DescriptorType, descriptor: Descriptor) -> Self {
        Self { set, binding, elements: vec![(kind, descriptor)] }
    }

    fn types(&self) -> Vec<vk::DescriptorType> {
        let mut types: Vec<_> = self.elements.iter().map(|element| element.0).collect();
        types.sort();
        types.dedup();
        types
    }

    fn layout_type(&self) -> vk::DescriptorType {
        if let [only] = self.types()[..] { only } else { vk::DescriptorType::MUTABLE_EXT }
    }
}

impl Gpu {
    /// A layout with `binds` and 128 bytes of push constants, all visible to every stage.
    pub fn layout(&self, binds: &[Bind]) -> Layout<'_> {
        let layout = self.bare_layout(binds);
        if binds.is_empty() {
            return layout;
        }
        let sizes = Vec::from_iter(binds.iter().map(|bind| vk::DescriptorPoolSize {
            ty: bind.layout_type(),
            descriptor_count: bind.elements.len() as u32,
        }));
        let handles: Vec<_> = layout.set_layouts.iter().map(|layout| **layout).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(handles.len() as u32).pool_sizes(&sizes);
        let pool = unsafe { self.device.create_descriptor_pool(&info, None) }.unwrap();
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&handles);
        let sets = unsafe { self.device.allocate_descriptor_sets(&info) }.unwrap();
        for bind in binds {
            for (index, &(kind, descriptor)) in (0..).zip(&bind.elements) {
                let place =
                    vk::WriteDescriptorSet::default().dst_set(sets[bind.set as usize]).dst_binding(bind.binding);
                self.write(place.dst_array_element(index).descriptor_type(kind), descriptor);
            }
        }
        Layout { sets, _pool: Some(self.own(pool, ash::Device::destroy_descriptor_pool)), ..layout }
    }

    /// A [`layout`](Self::layout) without descriptor sets: enough to create pipelines.
    pub fn bare_layout(&self, binds: &[Bind]) -> Layout<'_> {
        let set_count = binds.iter().map(|bind| bind.set + 1).max().unwrap_or(0);
        let set_layouts = Vec::from_iter(
            (0..set_count).map(|set| self.set_layout(&Vec::from_iter(binds.iter().filter(|bind| bind.set == set)))),
        );
        let handles: Vec<_> = set_layouts.iter().map(|layout| **layout).collect();
        let push = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(PUSH_CONSTANT_SIZE)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(&push);
        let raw = unsafe { self.device.create_pipeline_layout(&info, None) }.unwrap();
        Layout { raw: self.own(raw, ash::Device::destroy_pipeline_layout), set_layouts, sets: Vec::new(), _pool: None }
    }

    fn set_layout(&self, binds: &[&Bind]) -> Owned<'_, vk::DescriptorSetLayout> {
        let bindings = Vec::from_iter(binds.iter().map(|bind| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(bind.binding)
                .descriptor_type(bind.layout_type())
                .descriptor_count(bind.elements.len() as u32)
                .stage_flags(vk::ShaderStageFlags::ALL)
        }));
        let types: Vec<_> = binds.iter().map(|bind| bind.types()).collect();
        let lists = Vec::from_iter(types.iter().map(|types| {
            vk::MutableDescriptorTypeListEXT::default().descriptor_types(if types.len() > 1 { types } else { &[] })
        }));
        let mut mutable = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if types.iter().any(|types| types.len() > 1) {
            info = info.push_next(&mut mutable);
        }
        let layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }.unwrap();
        self.own(layout, ash::Device::destroy_descriptor_set_layout)
    }

    fn write(&self, place: vk::WriteDescriptorSet<'_>, descriptor: Descriptor) {
        use vk::DescriptorType as Type;
        let Descriptor { buffer, texels, image, sampler, scene } = descriptor;
        let (texels, scenes) = ([texels], [scene]);
        let buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
        let images = [vk::DescriptorImageInfo { sampler, image_view: image, image_layout: vk::ImageLayout::GENERAL }];
        let mut scenes = vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&scenes);
        let write = match place.descriptor_type {
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => place.buffer_info(&buffers),
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => place.texel_buffer_view(&texels),
            Type::ACCELERATION_STRUCTURE_KHR => place.push_next(&mut scenes).descriptor_count(1),
            _ => place.image_info(&images),
        };
        unsafe { self.device.update_descriptor_sets(&[write], &[]) }
    }
}

impl Layout<'_> {
    /// Binds the descriptor sets, and as much of `push` as fits.
    pub fn bind(&self, commands: vk::CommandBuffer, point: vk::PipelineBindPoint, push: &[u8]) {
        let device = &self.raw.gpu.device;
        let mut push = push.to_vec();
        push.resize(PUSH_CONSTANT_SIZE as usize, 0);
        unsafe {
            device.cmd_push_constants(commands, *self.raw, vk::ShaderStageFlags::ALL, 0, &push);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, *self.raw, 0, &self.sets, &[]);
            }
        }
    }
}

/// The Vulkan type for one of dxlate's.
pub fn descriptor_type(kind: dxlate::DescriptorType) -> vk::DescriptorType {
    use dxlate::DescriptorType as Ours;
    match kind {
        Ours::Sampler => vk::DescriptorType::SAMPLER,
        Ours::CombinedImageSampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        Ours::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        Ours::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        Ours::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        Ours::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        Ours::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        Ours::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        Ours::AccelerationStructure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
        other => panic!("the harness does not know {other}"),
    }
}
