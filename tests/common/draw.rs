//! Graphics pipelines and draws, with Direct3D's conventions for the viewport and the front face.

use std::ops::Range;

use ash::{ext, vk};

use super::pipeline::{first, stage};
use super::{Constants, Failure, Gpu, Image, ImageInfo, Layout, Module, Owned};

/// Everything about one draw but its descriptors and constants.
#[derive(Default)]
pub struct Draw<'a> {
    pub shaders: Vec<(vk::ShaderStageFlags, &'a Module<'a>)>,
    pub geometry: Geometry,
    pub inputs: Vec<VertexInput>,
    /// By attachment index.
    pub targets: Vec<Option<&'a Image<'a>>>,
    /// Stencil, if it has any, is replaced by the reference value.
    pub depth: Option<&'a Image<'a>>,
    /// Stands for the attachments' size and sample count when there is no attachment.
    pub size: Option<ImageInfo>,
    pub state: State,
}

#[derive(Clone, Debug)]
pub enum Geometry {
    Vertices { topology: vk::PrimitiveTopology, control_points: u32, vertices: Range<u32>, instances: Range<u32> },
    MeshTasks([u32; 3]),
}

/// One attribute, with a vertex binding of its own.
#[derive(Clone, Copy, Debug)]
pub struct VertexInput {
    pub location: u32,
    pub format: vk::Format,
    pub buffer: vk::Buffer,
    pub offset: u32,
    pub stride: u32,
}

/// Fixed-function state.
#[derive(Clone, Debug)]
pub struct State {
    /// Left, top, width and height. Without any, the whole target.
    pub viewports: Vec<[f32; 4]>,
    /// Moves the viewports for D3D9's pixel centres.
    pub half_pixel: bool,
    pub cull: vk::CullModeFlags,
    pub depth_test: vk::CompareOp,
    pub depth_bounds: Option<[f32; 2]>,
    pub sample_mask: u32,
    pub view_mask: u32,
    /// Writes the product of the two sources.
    pub dual_source: bool,
}

impl Default for Geometry {
    /// One triangle.
    fn default() -> Self {
        let topology = vk::PrimitiveTopology::TRIANGLE_LIST;
        Self::Vertices { topology, control_points: 0, vertices: 0..3, instances: 0..1 }
    }
}

impl Default for State {
    fn default() -> Self {
        Self {
            viewports: Vec::new(),
            half_pixel: false,
            cull: vk::CullModeFlags::NONE,
            depth_test: vk::CompareOp::ALWAYS,
            depth_bounds: None,
            sample_mask: !0,
            view_mask: 0,
            dual_source: false,
        }
    }
}

impl Draw<'_> {
    fn attachments(&self) -> impl Iterator<Item = ImageInfo> {
        let mut images = self.targets.iter().chain([&self.depth]).flatten().map(|image| image.info);
        images.next().or(self.size).into_iter().chain(images)
    }

    fn area(&self) -> vk::Rect2D {
        let least = |axis: usize| self.attachments().map(|image| image.extent[axis]).min().unwrap_or(1);
        vk::Extent2D { width: least(0), height: least(1) }.into()
    }

    fn stencil(&self) -> Option<&Image<'_>> {
        self.depth.filter(|image| image.info.aspects().contains(vk::ImageAspectFlags::STENCIL))
    }

    fn viewports(&self) -> Vec<vk::Viewport> {
        let shift = if self.state.half_pixel { 0.5 } else { 0.0 };
        let whole = [[0.0, 0.0, self.area().extent.width as f32, self.area().extent.height as f32]];
        let viewports = if self.state.viewports.is_empty() { &whole } else { &self.state.viewports[..] };
        Vec::from_iter(viewports.iter().map(|&[left, top, width, height]| vk::Viewport {
            x: left + shift,
            y: top + height + shift,
            width,
            height: -height,
            min_depth: 0.0,
            max_depth: 1.0,
        }))
    }

    fn depth_stencil_state(&self) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
        let replace = vk::StencilOpState::default().pass_op(vk::StencilOp::REPLACE).write_mask(0xff);
        let replace = replace.compare_op(vk::CompareOp::ALWAYS);
        let [min, max] = self.state.depth_bounds.unwrap_or_default();
        vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(self.depth.is_some())
            .depth_write_enable(self.depth.is_some())
            .depth_compare_op(self.state.depth_test)
            .depth_bounds_test_enable(self.state.depth_bounds.is_some())
            .min_depth_bounds(min)
            .max_depth_bounds(max)
            .stencil_test_enable(self.stencil().is_some())
            .front(replace)
            .back(replace)
    }

    fn blend_state(&self) -> vk::PipelineColorBlendAttachmentState {
        let write = vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        if !self.state.dual_source {
            return write;
        }
        write
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA)
    }
}

impl Gpu {
    pub fn graphics_pipeline(
        &self,
        draw: &Draw<'_>,
        layout: &Layout<'_>,
        constants: &Constants,
    ) -> Result<Owned<'_, vk::Pipeline>, Failure> {
        if draw.state.depth_bounds.is_some() && self.features.depth_bounds == vk::FALSE {
            return Err(Failure::Skip("the device lacks depthBounds".into()));
        }
        let specialization = constants.specialization();
        let stages: Vec<_> = draw.shaders.iter().map(|&(flag, module)| stage(flag, module, &specialization)).collect();

        let (bindings, attributes): (Vec<_>, Vec<_>) = (0..)
            .zip(&draw.inputs)
            .map(|(binding, &VertexInput { location, format, offset, stride, .. })| {
                let description = vk::VertexInputBindingDescription::default().binding(binding).stride(stride);
                (description, vk::VertexInputAttributeDescription { location, binding, format, offset })
            })
            .unzip();
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let (topology, control_points) = match draw.geometry {
            Geometry::Vertices { topology, control_points, .. } => (topology, control_points),
            Geometry::MeshTasks(_) => Default::default(),
        };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(control_points);

        let viewports = draw.viewports();
        let scissors = vec![draw.area(); viewports.len()];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .cull_mode(draw.state.cull)
            .front_face(vk::FrontFace::CLOCKWISE)
            .line_width(1.0);
        let samples = draw.attachments().next().map_or(1, |image| image.samples);
        let sample_mask = [draw.state.sample_mask];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(samples))
            .sample_mask(&sample_mask);
        let depth_stencil = draw.depth_stencil_state();
        let blends =
            Vec::from_iter(draw.targets.iter().map(|image| image.map_or(Default::default(), |_| draw.blend_state())));
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);

        let format = |image: Option<&Image<'_>>| image.map_or(vk::Format::UNDEFINED, |image| image.info.format);
        let formats: Vec<_> = draw.targets.iter().map(|&image| format(image)).collect();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(draw.state.view_mask)
            .color_attachment_formats(&formats)
            .depth_attachment_format(format(draw.depth))
            .stencil_attachment_format(format(draw.stencil()));

        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .push_next(&mut rendering)
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&blend)
            .layout(*layout.raw);
        if control_points != 0 {
            info = info.tessellation_state(&tessellation);
        }
        let create = || first(unsafe { self.device.create_graphics_pipelines(Default::default(), &[info], None) });
        self.checked(create, ash::Device::destroy_pipeline)
    }

    /// Builds a graphics pipeline and runs the draw to the end.
    pub fn draw(&self, draw: &Draw<'_>, layout: &Layout<'_>, constants: &Constants) -> Result<(), Failure> {
        self.draw_with(*self.graphics_pipeline(draw, layout, constants)?, draw, layout, constants)
    }

    /// Runs the draw with a pipeline that the caller has made for it.
    pub fn draw_with(
        &self,
        pipeline: vk::Pipeline,
        draw: &Draw<'_>,
        layout: &Layout<'_>,
        constants: &Constants,
    ) -> Result<(), Failure> {
        let attachment = |image: Option<&Image<'_>>| {
            let view = image.map_or(vk::ImageView::null(), |image| *image.view);
            vk::RenderingAttachmentInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)
        };
        let colors: Vec<_> = draw.targets.iter().map(|&image| attachment(image)).collect();
        let (depth, stencil) = (attachment(draw.depth), attachment(draw.stencil()));
        let rendering = vk::RenderingInfo::default()
            .render_area(draw.area())
            .layer_count(draw.attachments().map(|image| image.layers).min().unwrap_or(1))
            .view_mask(draw.state.view_mask)
            .color_attachments(&colors)
            .depth_attachment(&depth)
            .stencil_attachment(&stencil);

        let device = &self.device;
        self.submit(|commands| unsafe {
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            layout.bind(commands, vk::PipelineBindPoint::GRAPHICS, &constants.push);
            for (binding, input) in (0..).zip(&draw.inputs) {
                device.cmd_bind_vertex_buffers(commands, binding, &[input.buffer], &[0]);
            }
            match &draw.geometry {
                Geometry::Vertices { vertices, instances, .. } => {
                    let (count, instance_count) = (vertices.len() as u32, instances.len() as u32);
                    device.cmd_draw(commands, count, instance_count, vertices.start, instances.start);
                }
                &Geometry::MeshTasks([x, y, z]) => {
                    ext::mesh_shader::Device::new(&self.instance.raw, device).cmd_draw_mesh_tasks(commands, x, y, z);
                }
            }
            device.cmd_end_rendering(commands);
        });
        Ok(self.instance.validate()?)
    }
}
