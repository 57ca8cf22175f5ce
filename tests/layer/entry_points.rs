//! Each way in which code reaches a real driver.

use std::ptr;

use ash::{ext, khr, vk};

use crate::common::{self, Constants, Draw, Gpu, Layout, Setup, words};
use crate::support::*;

#[test]
fn a_module_of_bytecode_runs() {
    assert_eq!(Word::new(&Gpu::new()).after_code(&store(7)), Ok(7));
}

#[test]
fn every_api_version_gets_spirv_that_it_can_take() {
    for api_version in
        [0, vk::API_VERSION_1_0, vk::API_VERSION_1_1, vk::API_VERSION_1_2, vk::make_api_version(0, 1, 4, 0)]
    {
        let gpu = Gpu::with(&Setup { api_version, ..Default::default() });
        assert_eq!(Word::new(&gpu).after_code(&store(7)), Ok(7), "{api_version:#x}");
    }
}

#[test]
fn spirv_runs_as_it_is() {
    let spirv = dxlate::translate(&store(7), &"vulkan=1.1;features=none".parse().unwrap()).unwrap().spirv;
    let gpu = gpu_with_settings(&[("log", "info"), ("uav_shift", "5")]);
    assert_eq!(Word::new(&gpu).after_code(&common::bytes(&spirv)), Ok(7));
    assert!(gpu.instance.take_log().iter().all(|message| message.id != "dxlate"));
}

#[test]
fn bad_bytecode_is_refused_with_its_hash_and_the_cause() {
    let broken = common::bytes(&BROKEN);
    let text = refusal(Gpu::new().module(&broken));
    assert_contains(&text, &format!("ERROR_INVALID_SHADER_NV: dxlate: {}: invalid input: ", hash(&broken)));
    assert_contains(&text, "at byte offset");
}

#[test]
fn a_shader_for_another_stage_is_refused() {
    assert_contains(
        &refusal(Word::new(&Gpu::new()).after_code(&flat_color())),
        "a pixel shader was given for the stage COMPUTE",
    );
}

#[test]
fn a_shader_answers_to_whatever_its_entry_point_was_called() {
    let gpu = Gpu::new();
    let (word, module) = (Word::new(&gpu), gpu.module(&store(7)).unwrap());
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).module(*module).name(c"CSMain");
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(*word.layout.raw);
    let pipelines = unsafe { gpu.device.create_compute_pipelines(Default::default(), &[info], None) }.unwrap();
    assert_eq!(word.after_pipeline(pipelines[0]), 7);
}

/// Creates a compute pipeline from each code, chained to its stage, and runs those that come out.
fn run_batch(gpu: &Gpu, batch: &[(&[u32], vk::PipelineCreateFlags, i32)]) -> (vk::Result, Vec<Option<u32>>) {
    let word = Word::new(gpu);
    let codes: Vec<_> = batch.iter().map(|entry| code(entry.0)).collect();
    let infos = Vec::from_iter(batch.iter().zip(&codes).map(|(&(_, flags, base), code)| {
        let info = vk::ComputePipelineCreateInfo::default().stage(inline_stage(COMPUTE, code));
        info.layout(*word.layout.raw).flags(flags).base_pipeline_index(base)
    }));
    let mut pipelines = vec![vk::Handle::from_raw(0xbad); infos.len()];
    let create = gpu.device.fp_v1_0().create_compute_pipelines;
    let (device, count) = (gpu.device.handle(), infos.len() as u32);
    let result =
        unsafe { create(device, Default::default(), count, infos.as_ptr(), ptr::null(), pipelines.as_mut_ptr()) };
    for ((info, code), entry) in infos.iter().zip(&codes).zip(batch) {
        assert_eq!(
            (info.stage.p_next, code.p_code),
            (ptr::from_ref(code).cast(), entry.0.as_ptr()),
            "it was written to"
        );
    }
    let run = |pipeline| (pipeline != vk::Pipeline::null()).then(|| word.after_pipeline(pipeline));
    (result, pipelines.into_iter().map(run).collect())
}

#[test]
fn batches_of_inline_code_fail_as_the_specification_says() {
    use vk::PipelineCreateFlags as Flags;
    let Some(gpu) = gpu_with_extensions(&[khr::maintenance5::NAME]) else { return };
    let [one, two] = [1, 2].map(|value| words(&store(value)));
    let (none, refused) = (Flags::empty(), vk::Result::ERROR_INVALID_SHADER_NV);

    assert_eq!(run_batch(&gpu, &[(&one, none, -1), (&two, none, -1)]), (vk::Result::SUCCESS, vec![Some(1), Some(2)]));
    assert_eq!(run_batch(&gpu, &[(&BROKEN, none, -1)]), (refused, vec![None]));
    let early = [(&one[..], none, -1), (&BROKEN, Flags::EARLY_RETURN_ON_FAILURE, -1), (&two, none, -1)];
    assert_eq!(run_batch(&gpu, &early), (refused, vec![Some(1), None, None]));
    let derived = [(&BROKEN[..], none, -1), (&one, Flags::ALLOW_DERIVATIVES, -1), (&two, Flags::DERIVATIVE, 1)];
    assert_eq!(run_batch(&gpu, &derived), (refused, vec![None, Some(1), Some(2)]));
}

fn draw_and_destroy(gpu: &Gpu, layout: &Layout, pipeline: vk::Pipeline) -> [f32; 4] {
    let (pipeline, target) = (gpu.own(pipeline, ash::Device::destroy_pipeline), target(gpu));
    let draw = Draw { targets: vec![Some(&target)], ..Default::default() };
    gpu.draw_with(*pipeline, &draw, layout, &Constants::default()).unwrap();
    pixel(&target)
}

fn create(gpu: &Gpu, info: vk::GraphicsPipelineCreateInfo) -> vk::Pipeline {
    unsafe { gpu.device.create_graphics_pipelines(Default::default(), &[info], None) }.unwrap()[0]
}

/// Two shaders that hand 5, 6, 7 and 8 from one to the other.
fn linked_pair() -> [Vec<u32>; 2] {
    let vs = triangle("dcl_output o1.xyzw", "mov o1.xyzw, l(5.0, 6.0, 7.0, 8.0)");
    let ps = assemble("ps_5_0; dcl_input_ps constant v1.xyzw; dcl_output o0.xyzw; mov o0.xyzw, v1.xyzw; ret");
    [words(&vs), words(&ps)]
}

#[test]
fn graphics_stages_take_inline_code() {
    let Some(gpu) = gpu_with_extensions(&[khr::maintenance5::NAME]) else { return };
    let (layout, [vs, ps]) = (gpu.layout(&[]), linked_pair());
    let (vs, ps) = (code(&vs), code(&ps));
    let stages = [inline_stage(PIXEL, &ps), inline_stage(VERTEX, &vs)];
    let pipeline = with_graphics_state(*layout.raw, |info| create(&gpu, info.stages(&stages)));
    assert_eq!(draw_and_destroy(&gpu, &layout, pipeline), [5.0, 6.0, 7.0, 8.0]);
}

#[test]
fn stages_from_separate_pipeline_libraries_link() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
    let Some(gpu) = gpu_with_extensions(&[khr::pipeline_library::NAME, ext::graphics_pipeline_library::NAME]) else {
        return;
    };
    let (layout, [vs, ps]) = (gpu.layout(&[]), linked_pair());
    let (vs, ps) = (code(&vs), code(&ps));
    let parts = [
        (Parts::VERTEX_INPUT_INTERFACE, vec![]),
        (Parts::PRE_RASTERIZATION_SHADERS, vec![inline_stage(VERTEX, &vs)]),
        (Parts::FRAGMENT_SHADER, vec![inline_stage(PIXEL, &ps)]),
        (Parts::FRAGMENT_OUTPUT_INTERFACE, vec![]),
    ];
    let libraries = parts.map(|(part, stages)| {
        let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let library = with_graphics_state(*layout.raw, |mut info| {
            if part.flags != Parts::FRAGMENT_OUTPUT_INTERFACE {
                // Older validation layers misread attachment formats in the other parts.
                info.p_next = ptr::null();
            }
            create(&gpu, info.stages(&stages).flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut part))
        });
        gpu.own(library, ash::Device::destroy_pipeline)
    });
    let handles = libraries.each_ref().map(|library| **library);
    let mut link = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
    let pipeline = create(&gpu, vk::GraphicsPipelineCreateInfo::default().layout(*layout.raw).push_next(&mut link));
    assert_eq!(draw_and_destroy(&gpu, &layout, pipeline), [5.0, 6.0, 7.0, 8.0]);
}

#[test]
fn shader_objects_run_and_fail_one_by_one() {
    let Some(gpu) = gpu_with_extensions(&[ext::shader_object::NAME]) else { return };
    let (objects, word) = (ext::shader_object::Device::new(&gpu.instance.raw, &gpu.device), Word::new(&gpu));
    let (good, sets) = (words(&store(7)), [*word.layout.set_layouts[0]]);
    let push = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(128)];
    let infos = [&BROKEN[..], &good].map(|code| {
        vk::ShaderCreateInfoEXT { p_code: code.as_ptr().cast(), code_size: size_of_val(code), ..Default::default() }
            .stage(COMPUTE)
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .name(c"main")
            .set_layouts(&sets)
            .push_constant_ranges(&push)
    });
    unsafe {
        let (created, result) = objects.create_shaders(&infos, None).unwrap_err();
        assert_eq!((created[0], result), (vk::ShaderEXT::null(), vk::Result::ERROR_INITIALIZATION_FAILED));
        assert_eq!(word.after(|commands| objects.cmd_bind_shaders(commands, &[COMPUTE], &created[1..])), 7);
        objects.destroy_shader(created[1], None);
    }
}

#[test]
fn linked_shader_objects_are_fitted_to_each_other() {
    let Some(gpu) = gpu_with_extensions(&[ext::shader_object::NAME]) else { return };
    let objects = ext::shader_object::Device::new(&gpu.instance.raw, &gpu.device);
    let ([_, ps], vs) = (linked_pair(), words(&triangle("", "")));
    let infos = [(VERTEX, PIXEL, &vs), (PIXEL, Default::default(), &ps)].map(|(stage, next_stage, code)| {
        vk::ShaderCreateInfoEXT { p_code: code.as_ptr().cast(), code_size: 4 * code.len(), ..Default::default() }
            .flags(vk::ShaderCreateFlagsEXT::LINK_STAGE)
            .stage(stage)
            .next_stage(next_stage)
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .name(c"main")
    });
    let created = unsafe { objects.create_shaders(&infos, None) }.unwrap();
    created.into_iter().for_each(|object| unsafe { objects.destroy_shader(object, None) });
    // Validation would object to an input that nothing writes.
    assert_eq!(gpu.instance.validate(), Ok(()));
}
