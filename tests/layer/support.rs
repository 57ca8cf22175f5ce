//! Shaders and set-ups that the layer's tests share.

use std::ffi::{CStr, CString};
use std::ptr;

use ash::{ext, khr, vk};

use crate::common::{self, Bind, Buffer, Constants, Draw, Failure, Gpu, Image, ImageInfo, Instance, Layout, Setup};

pub const VERTEX: vk::ShaderStageFlags = vk::ShaderStageFlags::VERTEX;
pub const PIXEL: vk::ShaderStageFlags = vk::ShaderStageFlags::FRAGMENT;
pub const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// A container that ends within its header.
pub const BROKEN: [u32; 3] = [u32::from_le_bytes(*b"DXBC"), 0, 0];

/// `listing` has `;` in place of line ends.
pub fn assemble(listing: &str) -> Vec<u8> {
    dxlate::assemble(&listing.replace(';', "\n")).unwrap()
}

/// A compute shader that writes `value` to the start of `u0`.
pub fn store(value: u32) -> Vec<u8> {
    assemble(&format!("cs_5_0; dcl_uav_raw u0; dcl_thread_group 1, 1, 1; store_raw u0.x, l(0), l({value}); ret"))
}

/// A vertex shader that covers the target with three vertices. `declarations` and `code` add to it.
pub fn triangle(declarations: &str, code: &str) -> Vec<u8> {
    assemble(&format!(
        "vs_5_0; dcl_input_sgv v7.x, vertex_id; dcl_output_siv o0.xyzw, position; {declarations}; dcl_temps 1
         and r0.xy, v7.xxxx, l(1, 2, 0, 0); utof r0.xy, r0.xyxx
         mad o0.xy, r0.xyxx, l(4.0, 2.0, 0.0, 0.0), l(-1.0, -1.0, 0.0, 0.0); mov o0.zw, l(0.0, 0.0, 0.0, 1.0)
         {code}; ret"
    ))
}

/// A vertex shader that puts every vertex in the middle.
pub fn point() -> Vec<u8> {
    assemble("vs_5_0; dcl_output_siv o0.xyzw, position; mov o0.xyzw, l(0.0, 0.0, 0.0, 1.0); ret")
}

/// A pixel shader that writes 1, 2, 3 and 4.
pub fn flat_color() -> Vec<u8> {
    assemble("ps_5_0; dcl_output o0.xyzw; mov o0.xyzw, l(1.0, 2.0, 3.0, 4.0); ret")
}

pub fn hash(bytecode: &[u8]) -> String {
    dxlate::cache::ShaderHash::of(bytecode).to_string()
}

/// A word for [`store`] to write, and a layout that has it at `binding`.
pub struct Word<'a> {
    pub layout: Layout<'a>,
    buffer: Buffer<'a>,
}

impl<'a> Word<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self::at(gpu, 384)
    }

    pub fn at(gpu: &'a Gpu, binding: u32) -> Self {
        let buffer = gpu.buffer(&[0; 4]);
        Self {
            layout: gpu.layout(&[Bind::one(0, binding, vk::DescriptorType::STORAGE_BUFFER, buffer.descriptor())]),
            buffer,
        }
    }

    /// Dispatches the shader that `bind` binds, and reads the word.
    pub fn after(&self, bind: impl FnOnce(vk::CommandBuffer)) -> u32 {
        let gpu = self.layout.raw.gpu;
        gpu.submit(|commands| {
            bind(commands);
            self.layout.bind(commands, vk::PipelineBindPoint::COMPUTE, &[]);
            unsafe { gpu.device.cmd_dispatch(commands, 1, 1, 1) }
        });
        common::words(&self.buffer.read())[0]
    }

    /// Runs `pipeline`, and then destroys it.
    pub fn after_pipeline(&self, pipeline: vk::Pipeline) -> u32 {
        let gpu = self.layout.raw.gpu;
        let pipeline = gpu.own(pipeline, ash::Device::destroy_pipeline);
        self.after(|commands| unsafe {
            gpu.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, *pipeline)
        })
    }

    pub fn after_code(&self, code: &[u8]) -> Result<u32, Failure> {
        let gpu = self.layout.raw.gpu;
        gpu.dispatch(&gpu.module(code)?, &self.layout, &Constants::default(), [1; 3])?;
        Ok(common::words(&self.buffer.read())[0])
    }
}

pub fn target(gpu: &Gpu) -> Image<'_> {
    gpu.image(ImageInfo::rgba32f(1, 1, vk::ImageUsageFlags::COLOR_ATTACHMENT), &[0; 16]).unwrap()
}

pub fn pixel(image: &Image) -> [f32; 4] {
    let words = common::words(&image.read());
    std::array::from_fn(|channel| f32::from_bits(words[channel]))
}

/// The one pixel that the two shaders draw, once `change` has had its say.
pub fn render(
    gpu: &Gpu,
    [vs, ps]: [&[u8]; 2],
    binds: &[Bind],
    change: impl FnOnce(&mut Draw),
) -> Result<[f32; 4], Failure> {
    let (vs, ps, target) = (gpu.module(vs)?, gpu.module(ps)?, target(gpu));
    let mut draw =
        Draw { shaders: vec![(VERTEX, &vs), (PIXEL, &ps)], targets: vec![Some(&target)], ..Default::default() };
    change(&mut draw);
    gpu.draw(&draw, &gpu.layout(binds), &Constants::default())?;
    Ok(pixel(&target))
}

/// The text of a refusal.
#[track_caller]
pub fn refusal<T>(result: Result<T, Failure>) -> String {
    result.err().expect("it was not refused").to_string()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// A stage whose code is chained to it.
pub fn inline_stage<'a>(
    stage: vk::ShaderStageFlags,
    code: &'a vk::ShaderModuleCreateInfo<'a>,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    let info = vk::PipelineShaderStageCreateInfo { p_next: ptr::from_ref(code).cast(), ..Default::default() };
    info.stage(stage).name(c"main")
}

pub fn code(words: &[u32]) -> vk::ShaderModuleCreateInfo<'_> {
    vk::ShaderModuleCreateInfo::default().code(words)
}

/// Calls `create` with a chain that holds `settings`, each in a `VkLayerSettingsCreateInfoEXT` of its own.
pub fn with_settings<T>(settings: &[(&str, &str)], create: impl FnOnce(*const std::ffi::c_void) -> T) -> T {
    fn chain<T>(
        next: *const std::ffi::c_void,
        settings: &[(&str, &str)],
        create: impl FnOnce(*const std::ffi::c_void) -> T,
    ) -> T {
        let [(name, value), rest @ ..] = settings else { return create(next) };
        let [name, value] = [name, value].map(|text| CString::new(*text).unwrap());
        let values = [value.as_ptr()];
        let setting = [vk::LayerSettingEXT { value_count: 1, p_values: values.as_ptr().cast(), ..Default::default() }
            .layer_name(c"VK_LAYER_DXLATE_translate")
            .setting_name(&name)
            .ty(vk::LayerSettingTypeEXT::STRING)];
        let info = vk::LayerSettingsCreateInfoEXT { p_next: next, ..Default::default() }.settings(&setting);
        chain(ptr::from_ref(&info).cast(), rest, create)
    }
    chain(ptr::null(), settings, create)
}

pub fn gpu_with_settings(settings: &[(&str, &str)]) -> Gpu {
    with_settings(settings, |instance_next| Gpu::with(&Setup { instance_next, ..Default::default() }))
}

/// A device with `extensions` and their features, or `None` after a loud skip.
pub fn gpu_with_extensions(extensions: &[&'static CStr]) -> Option<Gpu> {
    let instance = Instance::new(&Setup::default());
    let known = unsafe { instance.raw.enumerate_device_extension_properties(instance.physical) }.unwrap();
    let lacks = |&&name: &&&CStr| known.iter().all(|extension| extension.extension_name_as_c_str() != Ok(name));
    if let Some(name) = extensions.iter().find(lacks) {
        common::skip(format_args!("the device lacks {}", name.to_string_lossy()));
        return None;
    }
    let mut rendering =
        vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true).pipeline_creation_cache_control(true);
    let mut addresses = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
    let mut inline = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
    let mut objects = vk::PhysicalDeviceShaderObjectFeaturesEXT::default().shader_object(true);
    let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default().graphics_pipeline_library(true);
    let mut scenes = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default().acceleration_structure(true);
    let mut rays = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default().ray_tracing_pipeline(true);
    let optional: [(_, &mut dyn vk::ExtendsDeviceCreateInfo); 5] = [
        (khr::maintenance5::NAME, &mut inline),
        (ext::shader_object::NAME, &mut objects),
        (ext::graphics_pipeline_library::NAME, &mut libraries),
        (khr::acceleration_structure::NAME, &mut scenes),
        (khr::ray_tracing_pipeline::NAME, &mut rays),
    ];
    let base = vk::DeviceCreateInfo::default().push_next(&mut rendering).push_next(&mut addresses);
    let wanted = optional.into_iter().filter(|(name, _)| extensions.contains(name));
    let info = wanted.fold(base, |info, (_, features)| info.push_next(features));
    Some(Gpu::from_info(instance, info, extensions.to_vec()))
}

/// Calls `create` with all the state, but for the stages, that drawing a triangle to [`target`] needs.
pub fn with_graphics_state<T>(
    layout: vk::PipelineLayout,
    create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> T,
) -> T {
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports = [vk::Viewport::default().width(1.0).height(1.0)];
    let scissors = [vk::Extent2D { width: 1, height: 1 }.into()];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default();
    let blends = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let mut rendering =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[vk::Format::R32G32B32A32_SFLOAT]);
    create(
        vk::GraphicsPipelineCreateInfo::default()
            .push_next(&mut rendering)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout),
    )
}
