//! The commands that take a pipeline's create-info without creating the pipeline.

use std::ffi::c_void;

use ash::vk;

use super::chain;
use super::device::{Device, hook};
use super::pipelines::PipelineInfo;
use super::shaders::Refused;
use super::stages::Rewrite;
use super::sys::{PipelineBinaryCreateInfo, PipelineBinaryHandles, PipelineCreateInfo};

unsafe fn rewritten<Info: PipelineInfo>(
    device: &Device,
    original: *const Info,
    rewrite: &mut Rewrite,
) -> Result<*const Info, Refused> {
    let mut info = *original;
    info.rewrite(device, rewrite)?;
    Ok(rewrite.scratch.keep(info))
}

/// `VkPipelineCreateInfoKHR`, which may be null, with the pipeline under it rewritten.
unsafe fn rewritten_any(
    device: &Device,
    original: *const PipelineCreateInfo,
    rewrite: &mut Rewrite,
) -> Result<*const PipelineCreateInfo, Refused> {
    let Some(mut head) = original.as_ref().copied().filter(|head| !head.p_next.is_null()) else { return Ok(original) };
    let pipeline = head.p_next;
    head.p_next = match (*pipeline).s_type {
        vk::StructureType::GRAPHICS_PIPELINE_CREATE_INFO => {
            rewritten::<vk::GraphicsPipelineCreateInfo>(device, pipeline.cast(), rewrite)?.cast()
        }
        vk::StructureType::COMPUTE_PIPELINE_CREATE_INFO => {
            rewritten::<vk::ComputePipelineCreateInfo>(device, pipeline.cast(), rewrite)?.cast()
        }
        vk::StructureType::RAY_TRACING_PIPELINE_CREATE_INFO_KHR => {
            rewritten::<vk::RayTracingPipelineCreateInfoKHR>(device, pipeline.cast(), rewrite)?.cast()
        }
        vk::StructureType::EXECUTION_GRAPH_PIPELINE_CREATE_INFO_AMDX => {
            rewritten::<vk::ExecutionGraphPipelineCreateInfoAMDX>(device, pipeline.cast(), rewrite)?.cast()
        }
        _ => pipeline,
    };
    Ok(rewrite.scratch.keep(head))
}

pub(super) unsafe extern "system" fn get_pipeline_key(
    handle: vk::Device,
    info: *const PipelineCreateInfo,
    key: *mut c_void,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let mut rewrite = Rewrite::default();
        let info = rewritten_any(device, info, &mut rewrite).ok()?;
        Some(device.next.get_pipeline_key?(handle, info, key))
    })
}

pub(super) unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const PipelineBinaryCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handles: *mut PipelineBinaryHandles,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let (mut info, mut rewrite) = (*info, Rewrite::default());
        let Ok(pipeline) = rewritten_any(device, info.pipeline_create_info, &mut rewrite) else {
            chain::clear_handles((*handles).binaries, (*handles).count);
            return None;
        };
        info.pipeline_create_info = pipeline;
        Some(device.next.create_binaries?(handle, &info, allocator, handles))
    })
}

pub(super) unsafe extern "system" fn get_indirect_memory(
    handle: vk::Device,
    info: *const vk::ComputePipelineCreateInfo,
    requirements: *mut vk::MemoryRequirements2,
) {
    hook(handle, (), |device| {
        (*requirements).memory_requirements = vk::MemoryRequirements::default();
        let mut rewrite = Rewrite::default();
        let info = rewritten::<vk::ComputePipelineCreateInfo>(device, info.cast(), &mut rewrite).ok()?;
        device.next.get_indirect_memory.map(|get| get(handle, info, requirements))
    });
}
