//! An ordinary Vulkan program, but for one thing: its shader modules are Direct3D bytecode.
//!
//! It draws the left half of a picture with DXBC and the right half with DXIL. It does not link dxlate or name the
//! layer, so start it with `dxlate run -- demo OUT.png`, as `scripts/demo` does.

mod gpu;

use std::fs::File;
use std::io::BufWriter;

use ash::vk;

use gpu::{Gpu, Result};

const SIZE: vk::Extent2D = vk::Extent2D { width: 1280, height: 640 };
const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// The vertex and the pixel shader of each half, as their compilers wrote them.
const HALVES: [[&[u8]; 2]; 2] = [
    [include_bytes!("scene.vs.dxbc"), include_bytes!("scene.ps.dxbc")],
    [include_bytes!("scene.vs.dxil"), include_bytes!("scene.ps.dxil")],
];

/// `register(b0)` is binding 256 of set 0.
const FRAME_BINDING: u32 = 256;

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("demo.png".into());
    // SAFETY: the calls follow the Vulkan specification, and `Gpu` destroys each object after its last use.
    let pixels = unsafe { render(&Gpu::new()?)? };

    let mut encoder = png::Encoder::new(BufWriter::new(File::create(&path)?), SIZE.width, SIZE.height);
    encoder.set_color(png::ColorType::Rgb);
    let rgb: Vec<u8> = pixels.chunks(4).flat_map(|rgba| &rgba[..3]).copied().collect();
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb)?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}

/// The only unusual call in the program: `code` is not SPIR-V.
unsafe fn shader_module(gpu: &Gpu, bytecode: &[u8]) -> Result<vk::ShaderModule> {
    let mut code = vec![0; bytecode.len().div_ceil(4)];
    for (word, bytes) in code.iter_mut().zip(bytecode.chunks(4)) {
        *word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    }
    let module = unsafe { gpu.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)? };
    Ok(gpu.own(module, ash::Device::destroy_shader_module))
}

unsafe fn pipeline(
    gpu: &Gpu,
    [vertex, pixel]: [&[u8]; 2],
    layout: vk::PipelineLayout,
    pass: vk::RenderPass,
    scissor: vk::Rect2D,
) -> Result<vk::Pipeline> {
    let stage = |stage, module| vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main");
    let stages = [
        stage(vk::ShaderStageFlags::VERTEX, unsafe { shader_module(gpu, vertex)? }),
        stage(vk::ShaderStageFlags::FRAGMENT, unsafe { shader_module(gpu, pixel)? }),
    ];
    // A negative height makes y point up, as in Direct3D.
    let (width, height) = (SIZE.width as f32, SIZE.height as f32);
    let viewports = [vk::Viewport { x: 0.0, y: height, width, height: -height, min_depth: 0.0, max_depth: 1.0 }];
    let scissors = [scissor];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let targets = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass);
    let pipelines = unsafe { gpu.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(gpu.own(pipelines.map_err(|(_, error)| error)?[0], ash::Device::destroy_pipeline))
}

unsafe fn render(gpu: &Gpu) -> Result<Vec<u8>> {
    unsafe {
        let frame = gpu.host_buffer(16, vk::BufferUsageFlags::UNIFORM_BUFFER)?;
        frame.mapped.cast::<[f32; 2]>().write([SIZE.width as f32, SIZE.height as f32]);
        let (layout, set) = gpu.uniform_set(FRAME_BINDING, frame.buffer)?;
        let target = gpu.render_target(SIZE, FORMAT)?;
        let byte_count = 4 * (SIZE.width * SIZE.height) as usize;
        let readback = gpu.host_buffer(byte_count, vk::BufferUsageFlags::TRANSFER_DST)?;

        let extent = vk::Extent2D { width: SIZE.width / 2, ..SIZE };
        let mut pipelines = Vec::new();
        for (shaders, x) in HALVES.into_iter().zip([0, extent.width as i32]) {
            let scissor = vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent };
            pipelines.push(pipeline(gpu, shaders, layout, target.pass, scissor)?);
        }

        gpu.submit(|commands| {
            let begin = vk::RenderPassBeginInfo::default().render_pass(target.pass).framebuffer(target.framebuffer);
            gpu.cmd_begin_render_pass(commands, &begin.render_area(SIZE.into()), vk::SubpassContents::INLINE);
            gpu.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::GRAPHICS, layout, 0, &[set], &[]);
            for pipeline in pipelines {
                gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                gpu.cmd_draw(commands, 3, 1, 0, 0);
            }
            gpu.cmd_end_render_pass(commands);

            let color = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            let region = vk::BufferImageCopy::default().image_subresource(color).image_extent(SIZE.into());
            let layout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
            gpu.cmd_copy_image_to_buffer(commands, target.image, layout, readback.buffer, &[region]);
        })?;
        Ok(std::slice::from_raw_parts(readback.mapped, byte_count).to_vec())
    }
}
