//! What the layer mends at pipeline creation, without being told.

use ash::vk::{self, DescriptorType as Type};

use crate::common::{self, Bind, Constants, Descriptor, Draw, Geometry, Gpu, Image, ImageInfo, VertexInput, words};
use crate::support::*;

const ALBEDO: &[u8] = include_bytes!("shaders/albedo.dxbc");

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Why the layer says that it has translated shaders again.
fn reasons(gpu: &Gpu) -> Vec<String> {
    let log = gpu.instance.take_log();
    log.iter().filter_map(|message| Some(message.text.split_once("repaired for ")?.1.to_owned())).collect()
}

#[test]
fn a_second_output_becomes_the_second_blend_source() {
    let gpu = Gpu::new();
    let ps = assemble(
        "ps_5_0; dcl_output o0.xyzw; dcl_output o1.xyzw
         mov o0.xyzw, l(1.0, 0.5, 0.5, 1.0); mov o1.xyzw, l(0.5, 0.5, 0.25, 0.75); ret",
    );
    let blended = render(&gpu, [&triangle("", ""), &ps], &[], |draw| draw.state.dual_source = true);
    assert_eq!(blended, Ok([0.5, 0.25, 0.125, 0.75]));
}

#[test]
fn inputs_take_the_width_and_type_of_outputs_and_are_zero_without_one() {
    let gpu = gpu_with_settings(&[("log", "info")]);
    let vs = triangle("dcl_output o1.xy", "mov o1.xy, l(5.0, 6.0, 0.0, 0.0)");
    let wider = "ps_5_0; dcl_input_ps linear v1.xyz; dcl_input_ps linear v2.x; dcl_output o0.xyzw
                 mov o0.xyz, v1.xyzx; add o0.w, v2.x, l(1.0); ret";
    assert_eq!(render(&gpu, [&vs, &assemble(wider)], &[], |_| ()), Ok([5.0, 6.0, 0.0, 1.0]));
    assert_eq!(reasons(&gpu), ["the previous stage's outputs"]);

    let unsigned = "// Input signature:
        //
        // Name                 Index   Mask Register SysValue  Format   Used
        // -------------------- ----- ------ -------- -------- ------- ------
        // BITS                     0   x           1     NONE    uint   x
        //
        ps_5_0; dcl_input_ps constant v1.x; dcl_output o0.xyzw; mov o0.xyzw, v1.xxxx; ret";
    assert_eq!(render(&gpu, [&vs, &assemble(unsigned)], &[], |_| ()), Ok([5.0; 4]));
    assert_eq!(reasons(&gpu), ["the previous stage's outputs"]);
}

#[test]
fn shaders_that_fit_are_translated_once() {
    let gpu = gpu_with_settings(&[("log", "info")]);
    let vs = triangle("dcl_output o1.xy; dcl_output o2.x", "mov o1.xy, l(5.0, 6.0, 0.0, 0.0); mov o2.x, l(1.0)");
    let ps = assemble("ps_5_0; dcl_input_ps linear v1.xy; dcl_output o0.xyzw; mov o0.xyzw, v1.xyxy; ret");
    assert_eq!(render(&gpu, [&vs, &ps], &[], |_| ()), Ok([5.0, 6.0, 5.0, 6.0]));
    assert_eq!(reasons(&gpu), [""; 0]);
}

fn attribute(location: u32, format: vk::Format, buffer: &common::Buffer, stride: u32) -> VertexInput {
    VertexInput { location, format, buffer: *buffer.raw, offset: 0, stride }
}

#[test]
fn attributes_may_be_missing_or_of_another_type() {
    let gpu = Gpu::new();
    let vs = triangle("dcl_input v0.x; dcl_input v1.x; dcl_output o1.xy", "mov o1.x, v0.x; add o1.y, v1.x, l(1.0)");
    let ps = assemble("ps_5_0; dcl_input_ps constant v1.xy; dcl_output o0.xyzw; mov o0.xyzw, v1.xyxy; ret");
    let data = gpu.buffer(&floats(&[5.0; 3]));
    let drawn = render(&gpu, [&vs, &ps], &[], |draw| draw.inputs = vec![attribute(0, vk::Format::R32_UINT, &data, 4)]);
    assert_eq!(drawn, Ok([5.0, 1.0, 5.0, 1.0]));
}

#[test]
fn d3d9_links_by_any_semantic_and_converts_integer_attributes() {
    let gpu = gpu_with_settings(&[("log", "info")]);
    let vs = "vs_3_0; dcl_position v0; dcl_blendindices v1; dcl_position o0; dcl_normal3 o1; mov o0, v0; mov o1, v1";
    let ps = "ps_3_0; dcl_normal3 v0; dcl_tangent5 v1; add oC0, v0, v1";
    let positions = gpu.buffer(&floats(&[-1.0, -1.0, 3.0, -1.0, -1.0, 3.0]));
    let indices = gpu.buffer(&[1, 2, 4, 8].repeat(3));
    let inputs = vec![
        attribute(0, vk::Format::R32G32_SFLOAT, &positions, 8),
        attribute(1, vk::Format::R8G8B8A8_UINT, &indices, 4),
    ];
    assert_eq!(
        render(&gpu, [&assemble(vs), &assemble(ps)], &[], |draw| draw.inputs = inputs),
        Ok([1.0, 2.0, 4.0, 8.0])
    );
    assert_eq!(
        reasons(&gpu),
        ["the vertex attributes and the semantics of its neighbour", "the semantics of its neighbour"]
    );
}

#[test]
fn points_get_a_size() {
    let topology = vk::PrimitiveTopology::POINT_LIST;
    let one = Geometry::Vertices { topology, control_points: 0, vertices: 0..1, instances: 0..1 };
    assert_eq!(
        render(&Gpu::new(), [&point(), &flat_color()], &[], |draw| draw.geometry = one),
        Ok([1.0, 2.0, 3.0, 4.0])
    );
}

#[test]
fn a_pixel_shader_learns_the_sample_count() {
    let gpu = Gpu::new();
    let count = gpu.buffer(&[0; 4]);
    let layout = gpu.layout(&[Bind::one(0, 384, Type::STORAGE_BUFFER, count.descriptor())]);
    let ps = "ps_5_0; dcl_uav_raw u0; dcl_temps 1; sampleinfo_uint r0.x, rasterizer.x; store_raw u0.x, l(0), r0.x; ret";
    let (vs, ps) = (gpu.module(&triangle("", "")).unwrap(), gpu.module(&assemble(ps)).unwrap());
    let size = Some(ImageInfo { samples: 4, ..ImageInfo::rgba32f(1, 1, Default::default()) });
    let draw = Draw { shaders: vec![(VERTEX, &vs), (PIXEL, &ps)], size, ..Default::default() };
    gpu.draw(&draw, &layout, &Constants::default()).unwrap();
    assert_eq!(words(&count.read()), [4]);
}

/// Copies a word from `t0` to the element of `u0` that its counter gives, and 9 to `u1`.
fn copy_by_counter() -> Vec<u8> {
    assemble(
        "cs_5_0; dcl_resource_raw t0; dcl_uav_structured u0, 4; dcl_uav_raw u1; dcl_temps 1; dcl_thread_group 1, 1, 1
         ld_raw r0.x, l(4), t0.xxxx; imm_atomic_alloc r0.y, u0; store_structured u0.x, r0.y, l(0), r0.x
         store_raw u1.x, l(0), l(9); ret",
    )
}

#[test]
fn each_buffer_is_a_texel_buffer_where_the_layout_has_one() {
    let rules = [("bind", "u0 count=2 set=0 binding=20")];
    for (settings, uav) in [(&[][..], 384), (&[("texel_buffers", "true")], 384), (&rules, 20)] {
        let gpu = gpu_with_settings(settings);
        let [source, copies, counter, plain] =
            [[3, 7], [0, 0], [1, 0], [0, 0]].map(|data| gpu.texel_buffer(&common::bytes(&data), vk::Format::R32_UINT));
        let layout = gpu.layout(&[
            Bind::one(0, 0, Type::UNIFORM_TEXEL_BUFFER, source.descriptor()),
            Bind::one(0, uav, Type::STORAGE_TEXEL_BUFFER, copies.descriptor()),
            Bind::one(0, uav + 1, Type::STORAGE_BUFFER, plain.descriptor()),
            Bind::one(0, 512, Type::STORAGE_TEXEL_BUFFER, counter.descriptor()),
        ]);
        gpu.dispatch(&gpu.module(&copy_by_counter()).unwrap(), &layout, &Constants::default(), [1; 3]).unwrap();
        assert_eq!(
            [&copies, &counter, &plain].map(|buffer| words(&buffer.read())),
            [[0, 7], [2, 0], [9, 0]],
            "{settings:?}"
        );
    }
}

fn texture(gpu: &Gpu) -> Image<'_> {
    gpu.image(ImageInfo::rgba32f(1, 1, vk::ImageUsageFlags::SAMPLED), &floats(&[4.0, 3.0, 2.0, 1.0])).unwrap()
}

#[test]
fn a_texture_takes_its_sampler_from_a_combined_descriptor() {
    let gpu = Gpu::new();
    let (texture, sampler) = (texture(&gpu), gpu.sampler(&Default::default()));
    let combined =
        Bind::one(0, 3, Type::COMBINED_IMAGE_SAMPLER, Descriptor { sampler: *sampler, ..texture.descriptor() });
    assert_eq!(render(&gpu, [&triangle("", ""), ALBEDO], &[combined], |_| ()), Ok([4.0, 3.0, 2.0, 1.0]));
}

#[test]
fn a_layout_that_cannot_serve_the_shader_is_named() {
    let gpu = Gpu::new();
    let (buffer, texture, sampler) = (gpu.buffer(&[0; 4]), texture(&gpu), gpu.sampler(&Default::default()));
    let sampler = Bind::one(0, 128, Type::SAMPLER, Descriptor { sampler: *sampler, ..Default::default() });
    let refused = |binds: &[Bind]| refusal(render(&gpu, [&triangle("", ""), ALBEDO], binds, |_| ()));
    assert_eq!(
        refused(&[Bind::one(0, 3, Type::STORAGE_BUFFER, buffer.descriptor()), sampler]),
        format!(
            "ERROR_INVALID_SHADER_NV: dxlate: {}: pixel shader t3 (gAlbedo) needs a sampled image at set 0, binding 3; \
             the layout has a storage buffer",
            hash(ALBEDO)
        )
    );
    assert_contains(
        &refused(&[Bind::one(0, 3, Type::SAMPLED_IMAGE, texture.descriptor())]),
        "s0 (gSampler) needs a sampler at set 0, binding 128; the layout has nothing there",
    );
}

#[test]
fn wave_size_is_honoured_or_refused() {
    let gpu = Gpu::new();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
    unsafe { gpu.instance.raw.get_physical_device_properties2(gpu.instance.physical, &mut properties) };
    for (lanes, code) in [(8, &include_bytes!("shaders/lanes8.dxil")[..]), (32, include_bytes!("shaders/lanes32.dxil"))]
    {
        let outcome = Word::new(&gpu).after_code(code);
        if (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&lanes) {
            assert_eq!(outcome, Ok(lanes));
        } else {
            assert_contains(&refusal(outcome), &format!("the compute shader needs waves of {lanes} lanes"));
        }
    }
}
