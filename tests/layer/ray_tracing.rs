//! A ray-tracing pipeline from a DXIL library.

use std::ffi::CStr;

use ash::{khr, vk};

use crate::child::Child;
use crate::common::{self, Bind, Gpu, Layout, words};
use crate::support::*;

const LIBRARY: &[u8] = include_bytes!("shaders/rays.dxil");

fn gpu() -> Option<Gpu> {
    gpu_with_extensions(&[
        khr::acceleration_structure::NAME,
        khr::deferred_host_operations::NAME,
        khr::maintenance5::NAME,
        khr::ray_tracing_pipeline::NAME,
    ])
}

/// The miss shader is chained to its stage, and the others come from a module.
fn create(gpu: &Gpu, layout: &Layout, miss: &CStr, deferred: bool) -> Result<vk::Pipeline, vk::Result> {
    use vk::{RayTracingShaderGroupTypeKHR as Group, ShaderStageFlags as Stages};
    let (module, library) = (gpu.module(LIBRARY).unwrap(), words(LIBRARY));
    let (from_module, inline) = (vk::PipelineShaderStageCreateInfo::default().module(*module), code(&library));
    let stages = [
        from_module.stage(Stages::RAYGEN_KHR).name(c"shoot"),
        inline_stage(Stages::MISS_KHR, &inline).name(miss),
        from_module.stage(Stages::CLOSEST_HIT_KHR).name(c"surface"),
    ];
    let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let groups =
        [group.general_shader(0), group.general_shader(1), group.ty(Group::TRIANGLES_HIT_GROUP).closest_hit_shader(2)];
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).groups(&groups);
    let info = info.max_pipeline_ray_recursion_depth(1).layout(*layout.raw);

    let operations = khr::deferred_host_operations::Device::new(&gpu.instance.raw, &gpu.device);
    let create =
        khr::ray_tracing_pipeline::Device::new(&gpu.instance.raw, &gpu.device).fp().create_ray_tracing_pipelines_khr;
    let mut pipeline = vk::Pipeline::null();
    unsafe {
        let operation = if deferred { operations.create_deferred_operation(None)? } else { Default::default() };
        let mut result =
            create(gpu.device.handle(), operation, Default::default(), 1, &info, std::ptr::null(), &mut pipeline);
        if result == vk::Result::OPERATION_DEFERRED_KHR {
            while operations.deferred_operation_join(operation) == Err(vk::Result::THREAD_IDLE_KHR) {}
            result = operations.get_deferred_operation_result(operation).err().unwrap_or_default();
        }
        operations.destroy_deferred_operation(operation, None);
        if result.as_raw() < 0 { Err(result) } else { Ok(pipeline) }
    }
}

fn trace(gpu: &Gpu, layout: &Layout, pipeline: vk::Pipeline, rays: u32) {
    /// The most that a device may ask of the alignment of a table, and the size of a handle on all of them.
    const ALIGNMENT: usize = 64;
    const HANDLE: usize = 32;
    let functions = khr::ray_tracing_pipeline::Device::new(&gpu.instance.raw, &gpu.device);
    unsafe {
        let handles = functions.get_ray_tracing_shader_group_handles(pipeline, 0, 3, 3 * HANDLE).unwrap();
        let table = gpu.buffer(
            &handles.chunks(HANDLE).flat_map(|handle| [handle, &[0; ALIGNMENT - HANDLE]].concat()).collect::<Vec<_>>(),
        );
        let start = gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(*table.raw));
        let [generation, miss, hit] = [0, 1, 2].map(|group| vk::StridedDeviceAddressRegionKHR {
            device_address: start + group * ALIGNMENT as u64,
            stride: HANDLE as u64,
            size: HANDLE as u64,
        });
        gpu.submit(|commands| {
            gpu.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::RAY_TRACING_KHR, pipeline);
            layout.bind(commands, vk::PipelineBindPoint::RAY_TRACING_KHR, &[]);
            functions.cmd_trace_rays(commands, &generation, &miss, &hit, &Default::default(), rays, 1, 1);
        });
    }
}

/// How far two rays get, with a pipeline created at once and with a deferred one.
fn distances() -> String {
    let gpu = gpu().unwrap();
    let triangle = [-1.0, -1.0, 5.0, 3.0, -1.0, 5.0, -1.0, 3.0, 5.0].map(f32::to_bits);
    let (one, mask) = (1f32.to_bits(), 1 << 24);
    let unmoved = [one, 0, 0, 0, 0, one, 0, 0, 0, 0, one, 0, mask, 0];
    let scene = gpu.scene(vk::GeometryTypeKHR::TRIANGLES, &common::bytes(&triangle), &[unmoved]).unwrap();
    let runs = [false, true].map(|deferred| {
        let distances = gpu.buffer(&[0; 8]);
        let layout = gpu.layout(&[
            Bind::one(0, 0, vk::DescriptorType::ACCELERATION_STRUCTURE_KHR, scene.descriptor()),
            Bind::one(0, 384, vk::DescriptorType::STORAGE_BUFFER, distances.descriptor()),
        ]);
        let pipeline = gpu.own(create(&gpu, &layout, c"sky", deferred).unwrap(), ash::Device::destroy_pipeline);
        trace(&gpu, &layout, *pipeline, 2);
        Vec::from_iter(words(&distances.read()).into_iter().map(f32::from_bits))
    });
    format!("{runs:?}")
}

#[test]
fn rays_hit_and_miss_whether_or_not_creation_is_deferred() {
    let child = Child::new(distances);
    if gpu().is_some() {
        // The validation layer fails to wrap the handle of a pipeline that the driver chose not to defer.
        let output = child.run(&[("VK_KHRONOS_VALIDATION_UNIQUE_HANDLES", "false")]);
        assert_eq!(output.answer, "[[5.0, -1.0], [5.0, -1.0]]");
    }
}

#[test]
fn an_unknown_entry_point_is_refused_with_the_names_there_are() {
    let Some(gpu) = gpu() else { return };
    assert_eq!(create(&gpu, &gpu.layout(&[]), c"main", true), Err(vk::Result::ERROR_UNKNOWN));
    let log = gpu.instance.take_log();
    assert_contains(&log.last().unwrap().text, "no entry point \"main\" for the stage MISS_KHR; it has [\"sky\"]");
}

#[test]
fn an_application_that_has_not_enabled_ray_tracing_is_told_so() {
    let Some(gpu) = gpu_with_extensions(&[]) else { return };
    assert_contains(&refusal(gpu.module(LIBRARY)), "missing Vulkan feature");
}
