//! The entry points that lavapipe lacks, and what only the driver's side can show.

use std::ffi::{CStr, c_void};
use std::ptr::{self, null};

use ash::vk::{self, Handle};

use crate::common::words;
use crate::mock::{BinarySources, Call, Mock, Newer, SeenStage, finish_deferred, take_calls};
use crate::support::*;

/// What the driver gets for a module of `bytecode`.
fn spirv(mock: &Mock, bytecode: &[u32]) -> Vec<u32> {
    _ = mock.stage(COMPUTE, bytecode);
    let Call::Module(spirv) = take_calls().remove(0) else { panic!("no module was created") };
    assert_eq!(spirv[0], 0x0723_0203);
    spirv
}

/// What the driver gets for a pipeline with `bytecode` chained to its one stage.
fn translated(mock: &Mock, bytecode: &[u32]) -> Call {
    let debug_name = Some(format!("dxlate {}", hash(&crate::common::bytes(bytecode))));
    Call::Pipeline(vec![SeenStage { inline_code: spirv(mock, bytecode), debug_name, subgroup_size: None }])
}

#[track_caller]
fn assert_only_logged(text: &str) {
    let calls = take_calls();
    assert!(matches!(&calls[..], [Call::Message(message)] if message.contains(text)), "{calls:?}");
}

/// Calls one of the `vkCreate*Pipelines` that have no deferred operation.
fn create<Info>(mock: &Mock, name: &CStr, info: &Info) -> vk::Result {
    type Create = unsafe extern "system" fn(vk::Device, u64, u32, *const c_void, *const c_void, &mut u64) -> vk::Result;
    unsafe { mock.command::<Create>(name)(mock.device.handle(), 0, 1, ptr::from_ref(info).cast(), null(), &mut 0) }
}

fn compute<'a>(stage: vk::PipelineShaderStageCreateInfo<'a>) -> vk::ComputePipelineCreateInfo<'a> {
    vk::ComputePipelineCreateInfo::default().stage(stage)
}

#[test]
fn untagged_code_and_driver_binaries_are_not_touched() {
    let mock = Mock::new(&[]);
    let untagged = [0x0723_0203, 1, 2];
    assert_eq!(spirv(&mock, &untagged), untagged);
    let info = vk::ShaderCreateInfoEXT { p_code: BROKEN.as_ptr().cast(), code_size: 12, ..Default::default() };
    let info = info.code_type(vk::ShaderCodeTypeEXT::BINARY);
    unsafe { ash::ext::shader_object::Device::new(&mock.instance, &mock.device).create_shaders(&[info], None) }
        .unwrap();
    assert_eq!(take_calls(), [Call::Object(BROKEN.to_vec())]);
}

#[test]
fn the_hash_is_in_a_modules_name_whatever_the_application_calls_it() {
    let (mock, hash) = (Mock::new(&[]), hash(&store(7)));
    let module = mock.stage(COMPUTE, &words(&store(7))).module;
    let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(module).object_name(c"blur");
    unsafe { ash::ext::debug_utils::Device::new(&mock.instance, &mock.device).set_debug_utils_object_name(&name) }
        .unwrap();
    assert_eq!(take_calls()[1..], [format!("dxlate {hash}"), format!("blur (dxlate {hash})")].map(Call::Name));
}

#[test]
fn an_identifier_is_that_of_the_translation() {
    let (mock, bytecode) = (Mock::new(&[]), words(&store(7)));
    let get: vk::PFN_vkGetShaderModuleCreateInfoIdentifierEXT =
        unsafe { mock.command(c"vkGetShaderModuleCreateInfoIdentifierEXT") };
    let mut identifier = vk::ShaderModuleIdentifierEXT::default();
    unsafe { get(mock.device.handle(), &code(&bytecode), &mut identifier) };
    assert_eq!((take_calls(), identifier.identifier_size), (vec![Call::Identifier(spirv(&mock, &bytecode))], 4));
    unsafe { get(mock.device.handle(), &code(&BROKEN), &mut identifier) };
    assert_eq!(identifier.identifier_size, 0);
    assert_only_logged("invalid input");
}

#[test]
fn every_other_command_that_takes_a_stage_translates_it_or_refuses() {
    type Any = *const c_void;
    let (mock, good) = (Mock::new(&[]), words(&store(7)));
    let device = mock.device.handle();
    type Command<'a> = &'a dyn Fn(&[vk::PipelineShaderStageCreateInfo]) -> vk::Result;
    let commands: [(_, Command); 5] = [
        (vk::Result::ERROR_INVALID_SHADER_NV, &|stages| {
            create(
                &mock,
                c"vkCreateRayTracingPipelinesNV",
                &vk::RayTracingPipelineCreateInfoNV::default().stages(stages),
            )
        }),
        (vk::Result::ERROR_UNKNOWN, &|stages| {
            let info = vk::ExecutionGraphPipelineCreateInfoAMDX::default().stages(stages);
            create(&mock, c"vkCreateExecutionGraphPipelinesAMDX", &info)
        }),
        (vk::Result::ERROR_UNKNOWN, &|stages| unsafe {
            let get: unsafe extern "system" fn(vk::Device, &Newer<()>, Any) -> vk::Result =
                mock.command(c"vkGetPipelineKeyKHR");
            let pipeline = compute(stages[0]);
            get(device, &Newer { s_type: 1_000_483_007, p_next: ptr::from_ref(&pipeline).cast(), body: () }, null())
        }),
        (vk::Result::ERROR_UNKNOWN, &|stages| unsafe {
            type Handles = Newer<[usize; 2]>;
            let create: unsafe extern "system" fn(vk::Device, &Newer<BinarySources>, Any, &mut Handles) -> vk::Result =
                mock.command(c"vkCreatePipelineBinariesKHR");
            let pipeline = compute(stages[0]);
            let head = Newer { s_type: 1_000_483_007, p_next: ptr::from_ref(&pipeline).cast(), body: () };
            let body = BinarySources { keys_and_data: null(), pipeline: vk::Pipeline::null(), create_info: &head };
            let mut handles = Newer { s_type: 1_000_483_009, p_next: null(), body: [0; 2] };
            create(device, &Newer { s_type: 1_000_483_001, p_next: null(), body }, null(), &mut handles)
        }),
        (vk::Result::SUCCESS, &|stages| unsafe {
            let get: vk::PFN_vkGetPipelineIndirectMemoryRequirementsNV =
                mock.command(c"vkGetPipelineIndirectMemoryRequirementsNV");
            get(device, &compute(stages[0]), &mut Default::default());
            vk::Result::SUCCESS
        }),
    ];
    for (refused, command) in commands {
        assert_eq!(command(&[inline_stage(COMPUTE, &code(&good))]), vk::Result::SUCCESS);
        assert_eq!(take_calls(), [translated(&mock, &good)]);
        assert_eq!(command(&[inline_stage(COMPUTE, &code(&BROKEN))]), refused);
        assert_only_logged("invalid input");
    }
}

#[test]
fn the_stages_of_shader_groups_are_translated() {
    let (mock, bytecode) = (Mock::new(&[]), words(&point()));
    let inline = code(&bytecode);
    let stages = [inline_stage(VERTEX, &inline)];
    let groups = [vk::GraphicsShaderGroupCreateInfoNV::default().stages(&stages)];
    let mut groups = vk::GraphicsPipelineShaderGroupsCreateInfoNV::default().groups(&groups);
    let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages).push_next(&mut groups);
    assert_eq!(create(&mock, c"vkCreateGraphicsPipelines", &info), vk::Result::SUCCESS);
    assert_eq!(take_calls(), vec![translated(&mock, &bytecode); 2]);
}

#[test]
fn a_deferred_call_keeps_its_arguments_until_the_operation_is_destroyed() {
    let (mock, bytecode) = (Mock::new(&[]), words(&store(7)));
    let (expected, inline) = (translated(&mock, &bytecode), code(&bytecode));
    let texels = mock.layout(vk::DescriptorType::STORAGE_TEXEL_BUFFER, COMPUTE);
    let functions = ash::khr::ray_tracing_pipeline::Device::new(&mock.instance, &mock.device);
    let operation = vk::DeferredOperationKHR::from_raw(5);
    let defer = |stage, layout| {
        let stages = [stage];
        let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).layout(layout);
        let (create, mut pipeline) = (functions.fp().create_ray_tracing_pipelines_khr, vk::Pipeline::null());
        let result =
            unsafe { create(mock.device.handle(), operation, Default::default(), 1, &info, null(), &mut pipeline) };
        assert_eq!(result, vk::Result::OPERATION_DEFERRED_KHR);
        // Freed memory would be used again by this.
        spirv(&mock, &words(&store(8)));
        finish_deferred();
        take_calls()
    };
    assert_eq!(defer(inline_stage(COMPUTE, &inline), Default::default()), [expected]);

    // The module that stands in for a repaired one lives as long.
    let stage = mock.stage(COMPUTE, &bytecode);
    assert!(!defer(stage, texels).contains(&Call::DestroyModule));
    let operations = ash::khr::deferred_host_operations::Device::new(&mock.instance, &mock.device);
    unsafe { operations.destroy_deferred_operation(operation, None) };
    assert_eq!(take_calls(), [Call::DestroyModule]);
}

#[test]
fn pointers_that_vulkan_says_to_ignore_are_not_followed() {
    let mock = Mock::new(&[]);
    let mut output = vk::GraphicsPipelineLibraryCreateInfoEXT::default()
        .flags(vk::GraphicsPipelineLibraryFlagsEXT::FRAGMENT_OUTPUT_INTERFACE);
    let library = vk::GraphicsPipelineCreateInfo { stage_count: 2, p_stages: ptr::dangling(), ..Default::default() };
    assert_eq!(create(&mock, c"vkCreateGraphicsPipelines", &library.push_next(&mut output)), vk::Result::SUCCESS);

    let stages = [mock.stage(VERTEX, &words(&point())), mock.stage(PIXEL, &words(&flat_color()))];
    let subpasses = [vk::SubpassDescription::default()];
    let depth_only =
        unsafe { mock.device.create_render_pass(&vk::RenderPassCreateInfo::default().subpasses(&subpasses), None) };
    for pass in [depth_only.unwrap(), vk::RenderPass::null()] {
        let info = vk::GraphicsPipelineCreateInfo { p_color_blend_state: ptr::dangling(), ..Default::default() };
        assert_eq!(
            create(&mock, c"vkCreateGraphicsPipelines", &info.stages(&stages).render_pass(pass)),
            vk::Result::SUCCESS
        );
    }
}

#[test]
fn dual_source_blending_is_seen_in_a_render_pass_whose_twin_was_destroyed() {
    let mock = Mock::new(&[("log", "info")]);
    let ps = assemble("ps_5_0; dcl_output o0.xyzw; dcl_output o1.xyzw; mov o0.xyzw, l(1.0); mov o1.xyzw, l(0.5); ret");
    let stages = [mock.stage(VERTEX, &words(&point())), mock.stage(PIXEL, &words(&ps))];
    let colors = [vk::AttachmentReference2::default()];
    let subpasses = [vk::SubpassDescription2::default(), vk::SubpassDescription2::default().color_attachments(&colors)];
    let info = vk::RenderPassCreateInfo2::default().subpasses(&subpasses);
    let [pass, twin] = [(); 2].map(|()| unsafe { mock.device.create_render_pass2(&info, None) }.unwrap());
    assert_eq!(pass, twin);
    unsafe { mock.device.destroy_render_pass(twin, None) };
    let blend = vk::PipelineColorBlendAttachmentState::default().blend_enable(true);
    let blends = [blend.dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC1_ALPHA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages).color_blend_state(&blend);
    assert_eq!(create(&mock, c"vkCreateGraphicsPipelines", &info.render_pass(pass).subpass(1)), vk::Result::SUCCESS);
    assert_contains(&format!("{:?}", take_calls()), "repaired for dual-source blending");
}

#[test]
fn inline_code_behind_an_unknown_structure_is_refused() {
    let (mock, bytecode) = (Mock::new(&[]), words(&store(7)));
    let inline = code(&bytecode);
    let unknown = Newer { s_type: 1_999_999_000, p_next: ptr::from_ref(&inline).cast(), body: () };
    let stage =
        vk::PipelineShaderStageCreateInfo { p_next: ptr::from_ref(&unknown).cast(), ..inline_stage(COMPUTE, &inline) };
    assert_eq!(create(&mock, c"vkCreateComputePipelines", &compute(stage)), vk::Result::ERROR_INVALID_SHADER_NV);
    assert_only_logged("a structure of type 1999999000");
}

#[test]
fn a_descriptor_that_the_stage_cannot_see_is_refused_unless_repairs_are_off() {
    let outcome = |settings| {
        let mock = Mock::new(settings);
        let info = compute(mock.stage(COMPUTE, &words(&store(7))))
            .layout(mock.layout(vk::DescriptorType::STORAGE_BUFFER, PIXEL));
        (create(&mock, c"vkCreateComputePipelines", &info), format!("{:?}", take_calls()))
    };
    assert_contains(&outcome(&[]).1, "the layout has one, but only for the stages FRAGMENT");
    assert_eq!(outcome(&[("repairs", "false")]).0, vk::Result::SUCCESS);
}

#[test]
fn wave_size_becomes_a_required_subgroup_size() {
    let mock = Mock::new(&[]);
    let stage = mock.stage(COMPUTE, &words(include_bytes!("shaders/lanes32.dxil")));
    take_calls();
    assert_eq!(create(&mock, c"vkCreateComputePipelines", &compute(stage)), vk::Result::SUCCESS);
    assert_eq!(take_calls(), [Call::Pipeline(vec![SeenStage { subgroup_size: Some(32), ..Default::default() }])]);

    let mut other = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(64);
    let result = create(&mock, c"vkCreateComputePipelines", &compute(stage.push_next(&mut other)));
    assert_eq!(result, vk::Result::ERROR_INVALID_SHADER_NV);
    assert_only_logged("needs waves of 32 lanes; the pipeline requires 64");
}
