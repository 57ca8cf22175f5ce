//! The commands that create pipelines, in batches.

use std::ptr;

use ash::vk;

use super::device::{Device, hook};
use super::log::error;
use super::repairs::Facts;
use super::shaders::Refused;
use super::stages::{self, Rewrite};
use super::{chain, graphics};

/// The create-info of a kind of pipeline.
pub(super) trait PipelineInfo: Copy + 'static {
    /// An error that the command is allowed to return.
    const REFUSED: vk::Result;

    unsafe fn flags(&self) -> vk::PipelineCreateFlags;

    fn base_index(&mut self) -> &mut i32;

    /// Makes this copy fit for the driver.
    unsafe fn rewrite(&mut self, device: &Device, rewrite: &mut Rewrite) -> Result<(), Refused>;
}

macro_rules! pipeline_info {
    ($($type:ident, $refused:ident, $rewrite:expr;)*) => {$(
        impl PipelineInfo for vk::$type<'static> {
            const REFUSED: vk::Result = vk::Result::$refused;

            unsafe fn flags(&self) -> vk::PipelineCreateFlags {
                graphics::flags(self.flags, self.p_next)
            }

            fn base_index(&mut self) -> &mut i32 {
                &mut self.base_pipeline_index
            }

            unsafe fn rewrite(&mut self, device: &Device, rewrite: &mut Rewrite) -> Result<(), Refused> {
                let rewrite_self: unsafe fn(&mut Self, &Device, &mut Rewrite) -> Result<(), Refused> = $rewrite;
                rewrite_self(self, device, rewrite)
            }
        }
    )*};
}

pipeline_info! {
    GraphicsPipelineCreateInfo, ERROR_INVALID_SHADER_NV, rewrite_graphics;
    ComputePipelineCreateInfo, ERROR_INVALID_SHADER_NV, |info, device, rewrite| {
        let mut stage = ptr::from_ref(&info.stage);
        rewrite_plain(device, info.layout, &mut stage, 1, rewrite)?;
        info.stage = *stage;
        Ok(())
    };
    RayTracingPipelineCreateInfoKHR, ERROR_UNKNOWN, |info, device, rewrite| {
        rewrite_plain(device, info.layout, &mut info.p_stages, info.stage_count, rewrite)
    };
    RayTracingPipelineCreateInfoNV, ERROR_INVALID_SHADER_NV, |info, device, rewrite| {
        rewrite_plain(device, info.layout, &mut info.p_stages, info.stage_count, rewrite)
    };
    ExecutionGraphPipelineCreateInfoAMDX, ERROR_UNKNOWN, |info, device, rewrite| {
        rewrite_plain(device, info.layout, &mut info.p_stages, info.stage_count, rewrite)
    };
}

/// For pipelines in which only the layout bears on the shaders.
unsafe fn rewrite_plain(
    device: &Device,
    layout: vk::PipelineLayout,
    first: &mut *const vk::PipelineShaderStageCreateInfo<'static>,
    count: u32,
    rewrite: &mut Rewrite,
) -> Result<(), Refused> {
    stages::rewrite(device, first, count, |stages| Facts::new(device.layouts.get(layout), stages), rewrite)
}

unsafe fn rewrite_graphics(
    info: &mut vk::GraphicsPipelineCreateInfo<'static>,
    device: &Device,
    rewrite: &mut Rewrite,
) -> Result<(), Refused> {
    let original = *info;
    if graphics::has_stages(info) {
        let facts = |stages| graphics::facts(device, &original, stages);
        stages::rewrite(device, &mut info.p_stages, info.stage_count, facts, rewrite)?;
    }

    let Some(list) = chain::find::<vk::GraphicsPipelineShaderGroupsCreateInfoNV>(info.p_next) else { return Ok(()) };
    let before = chain::array(list.p_groups, list.group_count);
    let mut groups = before.to_vec();
    for group in &mut groups {
        let state = vk::GraphicsPipelineCreateInfo { p_vertex_input_state: group.p_vertex_input_state, ..original };
        let facts = |stages| graphics::facts(device, &state, stages);
        stages::rewrite(device, &mut group.p_stages, group.stage_count, facts, rewrite)?;
    }
    if groups.iter().zip(before).any(|(group, before)| group.p_stages != before.p_stages) {
        let s_type = vk::StructureType::GRAPHICS_PIPELINE_SHADER_GROUPS_CREATE_INFO_NV;
        let list = chain::writable(&mut info.p_next, s_type, &mut rewrite.scratch).map_err(|cause| {
            error!(device.log(), "refused a pipeline: {cause}");
            Refused
        })?;
        (*list.cast::<vk::GraphicsPipelineShaderGroupsCreateInfoNV>()).p_groups = rewrite.scratch.keep_all(groups);
    }
    Ok(())
}

/// The pipelines of a call that may go to the driver.
struct Batch<Info> {
    infos: Vec<Info>,
    /// Where each stands in the application's arrays.
    places: Vec<usize>,
    /// Whether none was refused.
    is_whole: bool,
    /// The application's array. Those refused stay null.
    pipelines: *mut vk::Pipeline,
    rewrite: Rewrite,
}

impl<Info: PipelineInfo> Batch<Info> {
    unsafe fn new(device: &Device, originals: &[Info], pipelines: *mut vk::Pipeline) -> Self {
        chain::clear_handles(pipelines, originals.len() as u32);
        let (infos, places, rewrite) = Default::default();
        let mut batch = Self { infos, places, is_whole: false, pipelines, rewrite };
        for (place, mut info) in originals.iter().copied().enumerate() {
            if batch.find_base(&mut info) && info.rewrite(device, &mut batch.rewrite).is_ok() {
                batch.infos.push(info);
                batch.places.push(place);
            } else if info.flags().contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                break;
            }
        }
        batch.is_whole = batch.infos.len() == originals.len();
        batch
    }

    /// Renumbers a derivative's base. One whose base was refused fails with it.
    unsafe fn find_base(&self, info: &mut Info) -> bool {
        let derives = info.flags().contains(vk::PipelineCreateFlags::DERIVATIVE);
        let Some(base) = usize::try_from(*info.base_index()).ok().filter(|_| derives) else { return true };
        self.places.binary_search(&base).map(|index| *info.base_index() = index as i32).is_ok()
    }

    /// Has `next` create the batch, and gives the application its handles.
    unsafe fn create(&self, next: impl FnOnce(u32, *const Info, *mut vk::Pipeline) -> vk::Result) -> vk::Result {
        let count = self.infos.len() as u32;
        if self.is_whole {
            return next(count, self.infos.as_ptr(), self.pipelines);
        }
        let mut created = vec![vk::Pipeline::null(); self.infos.len()];
        let result = if count == 0 { Info::REFUSED } else { next(count, self.infos.as_ptr(), created.as_mut_ptr()) };
        self.places.iter().zip(created).for_each(|(&place, pipeline)| self.pipelines.add(place).write(pipeline));
        if result.as_raw() < 0 { result } else { Info::REFUSED }
    }
}

macro_rules! create_hooks {
    ($($command:ident: $type:ident;)*) => {$(
        pub(super) unsafe extern "system" fn $command(
            handle: vk::Device,
            cache: vk::PipelineCache,
            count: u32,
            infos: *const vk::$type,
            allocator: *const vk::AllocationCallbacks,
            pipelines: *mut vk::Pipeline,
        ) -> vk::Result {
            hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
                let create = device.next.$command?;
                let batch = Batch::<vk::$type>::new(device, chain::array(infos.cast(), count), pipelines);
                Some(batch.create(|count, infos, out| create(handle, cache, count, infos, allocator, out)))
            })
        }
    )*};
}

create_hooks! {
    create_graphics: GraphicsPipelineCreateInfo;
    create_compute: ComputePipelineCreateInfo;
    create_ray_tracing_nv: RayTracingPipelineCreateInfoNV;
    create_graphs: ExecutionGraphPipelineCreateInfoAMDX;
}

pub(super) unsafe extern "system" fn create_ray_tracing(
    handle: vk::Device,
    operation: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let create = device.next.create_ray_tracing?;
        let batch =
            Batch::<vk::RayTracingPipelineCreateInfoKHR>::new(device, chain::array(infos.cast(), count), pipelines);
        // A refusal must be returned now, so what is left of such a batch is created now.
        let operation = if batch.is_whole { operation } else { vk::DeferredOperationKHR::null() };
        let result = batch.create(|count, infos, out| create(handle, operation, cache, count, infos, allocator, out));
        if result == vk::Result::OPERATION_DEFERRED_KHR {
            // The driver may read the arguments until the operation completes, which it has by its next use.
            let Batch { infos, mut rewrite, .. } = batch;
            rewrite.scratch.keep(infos);
            let earlier = device.deferred.lock().insert(operation, rewrite);
            drop(earlier);
        }
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy_deferred(
    handle: vk::Device,
    operation: vk::DeferredOperationKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    hook(handle, (), |device| {
        let _arguments = device.deferred.lock().remove(&operation);
        device.next.destroy_deferred.map(|destroy| destroy(handle, operation, allocator))
    });
}
