//! A ray pipeline made of the entry points of one library.

use ash::{khr, vk};
use dxlate::{Options, Stage};

use crate::common::{self, Bind, Gpu};

const LIBRARY: &[u8] = include_bytes!("rays.dxil");

#[test]
fn entry_points_go_by_their_exported_names() {
    let translated = dxlate::translate(LIBRARY, &Options::default()).unwrap().interface.entry_points;
    let mut found: Vec<_> = translated.iter().map(|entry| (entry.name.as_str(), entry.stage)).collect();
    found.sort_by_key(|entry| entry.0);
    let expected = [
        ("Generate", Stage::RayGeneration),
        ("Hit", Stage::ClosestHit),
        ("Intersect", Stage::Intersection),
        ("Miss", Stage::Miss),
        ("Reverse", Stage::Callable),
        ("SkipTheNearest", Stage::AnyHit),
    ];
    assert_eq!(found, expected);
    assert_eq!(dxlate::reflect(LIBRARY, &Options::default()).unwrap().entry_points, translated);
}

#[test]
fn rays_hit_miss_and_call() {
    let gpu = Gpu::new();
    let Some(()) = common::or_skip(gpu.require(khr::ray_tracing_pipeline::NAME)) else { return };
    let functions = khr::ray_tracing_pipeline::Device::new(&gpu.instance.raw, &gpu.device);

    let corners = [[0, 0, 2], [4, 0, 2], [0, 4, 2], [0, 0, 5], [8, 0, 5], [0, 8, 5]];
    let corners: Vec<_> = corners.as_flattened().iter().map(|&coordinate| (coordinate as f32).to_bits()).collect();
    let (one, mask_and_id) = (1f32.to_bits(), 1 << 24 | 7);
    let placement = [one, 0, 0, 0, 0, one, 0, 0, 0, 0, one, 0, mask_and_id, 0];
    let scene = gpu.scene(vk::GeometryTypeKHR::TRIANGLES, &common::bytes(&corners), &[placement]).unwrap();
    let result = gpu.buffer(&[0; 48]);
    let layout = gpu.layout(&[
        Bind::one(0, 0, vk::DescriptorType::ACCELERATION_STRUCTURE_KHR, scene.descriptor()),
        Bind::one(0, 384, vk::DescriptorType::STORAGE_BUFFER, result.descriptor()),
    ]);

    let module = gpu.module(LIBRARY).unwrap();
    let stages = [
        (vk::ShaderStageFlags::RAYGEN_KHR, c"Generate"),
        (vk::ShaderStageFlags::MISS_KHR, c"Miss"),
        (vk::ShaderStageFlags::CALLABLE_KHR, c"Reverse"),
        (vk::ShaderStageFlags::CLOSEST_HIT_KHR, c"Hit"),
        (vk::ShaderStageFlags::ANY_HIT_KHR, c"SkipTheNearest"),
        (vk::ShaderStageFlags::INTERSECTION_KHR, c"Intersect"),
    ]
    .map(|(stage, name)| vk::PipelineShaderStageCreateInfo::default().stage(stage).module(*module).name(name));
    let none = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let groups = [
        none.general_shader(0),
        none.general_shader(1),
        none.ty(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP).closest_hit_shader(3).any_hit_shader(4),
        none.general_shader(2),
        none.ty(vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP).intersection_shader(5),
    ];
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).groups(&groups).layout(*layout.raw);
    let infos = [info.max_pipeline_ray_recursion_depth(1)];
    let create =
        || unsafe { functions.create_ray_tracing_pipelines(Default::default(), Default::default(), &infos, None) };
    let first = || create().map(|pipelines| pipelines[0]).map_err(|failed| failed.1);
    let pipeline = gpu.checked(first, ash::Device::destroy_pipeline).unwrap();

    // Every device has handles of 32 bytes, and takes tables that start at a multiple of 64.
    let tables = [0, 1, 2, 3].map(|group| {
        let mut handle = unsafe { functions.get_ray_tracing_shader_group_handles(*pipeline, group, 1, 32) }.unwrap();
        handle.resize(64, 0);
        gpu.buffer(&handle)
    });
    let [generate, miss, hit, call] = tables.each_ref().map(|table| vk::StridedDeviceAddressRegionKHR {
        device_address: table.address(),
        stride: 32,
        size: 32,
    });
    gpu.submit(|commands| unsafe {
        gpu.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::RAY_TRACING_KHR, *pipeline);
        layout.bind(commands, vk::PipelineBindPoint::RAY_TRACING_KHR, &[]);
        functions.cmd_trace_rays(commands, &generate, &miss, &hit, &call, 3, 1, 1);
    });
    assert_eq!(common::words(&result.read()), [175, 25_125, 1, 78, 175, 25_625, 1, 79, 10, 0, 0, 80]);
}
