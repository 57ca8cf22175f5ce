//! Each pipeline option, executed.

use ash::{ext, vk};

use crate::common::{Bind, Constants, Draw, Geometry, Gpu, ImageInfo, Instance, Module, Setup, bytes, or_skip, skip};
use crate::{buffer, floats, module, translate};

/// Covers the target with one triangle. `code` may change the position in `r0`.
pub fn vertex_shader(declarations: &str, code: &str) -> String {
    format!(
        "vs_5_0
         dcl_input_sgv v0.x, vertex_id
         dcl_output_siv o0.xyzw, position
         {declarations}
         dcl_temps 1
         ieq r0.xy, v0.xxxx, l(1, 2, 0, 0)
         movc r0.xy, r0.xyxx, l(3.0, 3.0, 0, 0), l(-1.0, -1.0, 0, 0)
         mov r0.zw, l(0, 0, 0, 1.0)
         {code}
         mov o0.xyzw, r0.xyzw
         ret"
    )
}

pub const COLOUR: &str = "ps_5_0\ndcl_output o0.xyzw\nmov o0.xyzw, l(1.0, 2.0, 3.0, 4.0)\nret";
const DRAWN: [f32; 4] = [1.0, 2.0, 3.0, 4.0];

fn stages<'a>([vertex, pixel]: [&'a Module<'a>; 2]) -> Vec<(vk::ShaderStageFlags, &'a Module<'a>)> {
    vec![(vk::ShaderStageFlags::VERTEX, vertex), (vk::ShaderStageFlags::FRAGMENT, pixel)]
}

/// The top and the bottom pixel of a target that is one wide and two high.
pub fn draw(gpu: &Gpu, shaders: [&Module; 2], binds: &[Bind], change: impl FnOnce(&mut Draw)) -> [[f32; 4]; 2] {
    draw_with(gpu, shaders, binds, &Constants::default(), change)
}

fn draw_with(
    gpu: &Gpu,
    shaders: [&Module; 2],
    binds: &[Bind],
    constants: &Constants,
    change: impl FnOnce(&mut Draw),
) -> [[f32; 4]; 2] {
    let target = gpu.image(ImageInfo::rgba32f(1, 2, vk::ImageUsageFlags::COLOR_ATTACHMENT), &[]).unwrap();
    let mut draw = Draw { shaders: stages(shaders), targets: vec![Some(&target)], ..Draw::default() };
    change(&mut draw);
    gpu.draw(&draw, &gpu.layout(binds), constants).unwrap();
    floats(&target.read()).as_chunks().0.try_into().unwrap()
}

/// Translated here, so that the layer cannot do the option's work for it.
fn spirv<'a>(gpu: &'a Gpu, listing: &str, options: &str) -> Module<'a> {
    let options = format!("features=shaderDrawParameters; {options}");
    gpu.module(&bytes(&translate(listing, &options).unwrap().spirv)).unwrap()
}

fn pair<'a>(gpu: &'a Gpu, vertex: (&str, &str), pixel: (&str, &str)) -> [Module<'a>; 2] {
    [vertex, pixel].map(|(listing, options)| module(gpu, listing, options).expect("it needs no optional feature"))
}

#[test]
fn dual_source_blending() {
    let gpu = Gpu::new();
    let pixel = "ps_5_0\ndcl_output o0.xyzw\ndcl_output o1.xyzw\ndcl_output o2.xyzw
                 mov o0.xyzw, l(1.0, 1.0, 0.5, 0.5)\nmov o1.xyzw, l(0.5, 0.25, 0.5, 0.25)\nmov o2.xyzw, l(0)\nret";
    let shaders = [spirv(&gpu, &vertex_shader("", ""), ""), spirv(&gpu, pixel, "dual_source_blending")];
    assert_eq!(draw(&gpu, shaders.each_ref(), &[], |draw| draw.state.dual_source = true)[0], [0.5, 0.25, 0.25, 0.125]);
}

#[test]
fn output_swizzles() {
    let gpu = Gpu::new();
    let shaders = pair(&gpu, (&vertex_shader("", ""), ""), (COLOUR, "output_swizzles=arrg"));
    assert_eq!(draw(&gpu, shaders.each_ref(), &[], |_| {})[0], [4.0, 1.0, 1.0, 2.0]);
}

#[test]
fn sample_count() {
    let gpu = Gpu::new();
    let pixel = "ps_5_0\ndcl_output o0.xyzw\nsampleinfo o0.xyzw, rasterizer.xxxx\nret";
    for (options, specialized, expected) in [("sample_count=4", None, 4.0), ("", None, 1.0), ("", Some(8), 8.0)] {
        let mut constants = Constants::default();
        specialized.into_iter().for_each(|count| constants.specialize(0, count));
        let shaders = pair(&gpu, (&vertex_shader("", ""), ""), (pixel, options));
        assert_eq!(draw_with(&gpu, shaders.each_ref(), &[], &constants, |_| {})[0][0], expected);
    }
}

#[test]
fn flip_y() {
    let gpu = Gpu::new();
    let upper_half = vertex_shader("", "add r0.y, r0.y, l(1.0)");
    for (options, expected) in [("", [DRAWN, [0.0; 4]]), ("flip_y", [[0.0; 4], DRAWN])] {
        assert_eq!(draw(&gpu, pair(&gpu, (&upper_half, options), (COLOUR, "")).each_ref(), &[], |_| {}), expected);
    }
}

#[test]
fn point_size() {
    let gpu = Gpu::new();
    let vertex = spirv(&gpu, &vertex_shader("", "mov r0.xy, l(0, 0.5, 0, 0)"), "point_size");
    let topology = vk::PrimitiveTopology::POINT_LIST;
    let point = Geometry::Vertices { topology, control_points: 0, vertices: 0..1, instances: 0..1 };
    assert_eq!(draw(&gpu, [&vertex, &spirv(&gpu, COLOUR, "")], &[], |draw| draw.geometry = point), [DRAWN, [0.0; 4]]);
}

#[test]
fn unclamped_depth() {
    let gpu = Gpu::new();
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let info = ImageInfo { format: vk::Format::D32_SFLOAT, texel_size: 4, ..ImageInfo::rgba32f(1, 1, usage) };
    let pixel = |depth: &str| {
        format!(
            "ps_5_0\ndcl_input_ps_siv linear noperspective v0.x, position\ndcl_output oDepth\nmul oDepth, v0.x, l({depth})\nret"
        )
    };
    // Vulkan leaves a depth outside 0..1 undefined, so that case is only looked at.
    for (options, factor, expected) in [("", "3.0", 1.0), ("unclamped_depth", "0.5", 0.25)] {
        let shaders = pair(&gpu, (&vertex_shader("", ""), ""), (&pixel(factor), options));
        let depth = gpu.image(info, &[]).unwrap();
        let draw = Draw { shaders: stages(shaders.each_ref()), depth: Some(&depth), ..Draw::default() };
        gpu.draw(&draw, &gpu.layout(&[]), &Constants::default()).unwrap();
        assert_eq!(floats(&depth.read()), [expected]);
    }
    let clamps = |options| crate::workarounds::listing(&pixel("3.0"), options).contains("Clamp");
    assert_eq!([clamps(""), clamps("unclamped_depth")], [true, false]);
}

#[test]
fn previous_outputs() {
    let gpu = Gpu::new();
    let vertex = vertex_shader("dcl_output o1.xy", "mov o1.xy, l(5.0, 6.0, 0, 0)");
    let pixel = "ps_5_0\ndcl_input_ps linear v1.xyz\ndcl_input_ps linear v2.x\ndcl_output o0.xyzw
                 add o0.xyz, v1.xyzx, l(1.0, 1.0, 1.0, 0)\nadd o0.w, v2.x, l(2.0)\nret";
    let shaders = [spirv(&gpu, &vertex, ""), spirv(&gpu, pixel, "previous_outputs=1 width=2")];
    assert_eq!(draw(&gpu, shaders.each_ref(), &[], |_| {})[0], [6.0, 7.0, 1.0, 2.0]);
}

#[test]
fn stream_output() {
    let instance = Instance::new(&Setup::default());
    let name = ext::transform_feedback::NAME;
    let extensions = unsafe { instance.raw.enumerate_device_extension_properties(instance.physical) }.unwrap();
    if !extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name)) {
        return skip("the device lacks VK_EXT_transform_feedback");
    }
    let mut feedback = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default().transform_feedback(true);
    let mut rendering = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
    let info = vk::DeviceCreateInfo::default().push_next(&mut feedback).push_next(&mut rendering);
    let gpu = Gpu::from_info(instance, info, vec![name]);

    let vertex = vertex_shader("dcl_output o1.xyzw", "mov o1.xyzw, l(5.0, 6.0, 7.0, 8.0)");
    let options = "stream_output=texcoord index=1 first_component=1 components=2 stride=20
                   stream_output=SV_Position components=2 offset=12 stride=20
                   stream_output=TEXCOORD index=1 first_component=3 components=1 buffer=1 stride=4";
    let Some(vertex) = module(&gpu, &vertex, options) else { return };
    let size = Some(ImageInfo::rgba32f(1, 1, Default::default()));
    let draw = Draw { shaders: vec![(vk::ShaderStageFlags::VERTEX, &vertex)], size, ..Draw::default() };
    let Some(pipeline) = or_skip(gpu.graphics_pipeline(&draw, &gpu.layout(&[]), &Constants::default())) else { return };

    let captured = [15, 3].map(|length| buffer(&gpu, &vec![0; length]));
    let functions = ext::transform_feedback::Device::new(&gpu.instance.raw, &gpu.device);
    let (functions, device) = (functions.fp(), &gpu.device);
    gpu.submit(|commands| unsafe {
        let (buffers, offsets) = (captured.each_ref().map(|buffer| *buffer.raw), [0; 2]);
        let area = vk::Extent2D { width: 1, height: 1 }.into();
        device.cmd_begin_rendering(commands, &vk::RenderingInfo::default().render_area(area).layer_count(1));
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, *pipeline);
        (functions.cmd_bind_transform_feedback_buffers_ext)(
            commands,
            0,
            2,
            buffers.as_ptr(),
            offsets.as_ptr(),
            std::ptr::null(),
        );
        (functions.cmd_begin_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
        device.cmd_draw(commands, 3, 1, 0, 0);
        (functions.cmd_end_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), std::ptr::null());
        device.cmd_end_rendering(commands);
    });
    let vertices = [[6.0, 7.0, 0.0, -1.0, -1.0], [6.0, 7.0, 0.0, 3.0, -1.0], [6.0, 7.0, 0.0, -1.0, 3.0]];
    assert_eq!(floats(&captured[0].read()), vertices.as_flattened());
    assert_eq!(floats(&captured[1].read()), [8.0; 3]);
}

#[test]
fn state_that_cannot_serve_is_refused() {
    let vertex = vertex_shader("dcl_output o1.xy", "mov o1.xy, l(0)");
    for options in [
        "stream_output=COLOR components=1 stride=4",
        "stream_output=TEXCOORD index=1 components=3 stride=12",
        "stream_output=TEXCOORD index=1 components=255 first_component=255 stride=12",
        "stream_output=TEXCOORD index=1 components=1 offset=2 stride=8",
        "stream_output=TEXCOORD index=1 components=2 stride=4",
        "stream_output=TEXCOORD index=1 components=2 stride=16; SV_Position components=1 offset=4 stride=16",
        "stream_output=TEXCOORD index=1 components=2 stride=16; SV_Position components=1 offset=8 stride=12",
    ] {
        assert_eq!(
            translate(&vertex, options).map(drop).map_err(|e| e.kind()),
            Err(dxlate::ErrorKind::Options),
            "{options}"
        );
    }
}
