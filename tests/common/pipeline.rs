//! Shader modules and compute pipelines.

use ash::vk;

use super::{Failure, Gpu, Layout, Owned};

pub type Module<'a> = Owned<'a, vk::ShaderModule>;

/// The values that reach a shader without a descriptor.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    pub push: Vec<u8>,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
}

impl Constants {
    pub fn specialize(&mut self, constant_id: u32, value: u32) {
        self.entries.retain(|entry| entry.constant_id != constant_id);
        self.entries.push(vk::SpecializationMapEntry { constant_id, offset: self.values.len() as u32, size: 4 });
        self.values.extend(value.to_le_bytes());
    }

    pub fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(&self.values)
    }
}

impl Gpu {
    /// Hands `code`, bytecode or SPIR-V, to `vkCreateShaderModule`.
    pub fn module(&self, code: &[u8]) -> Result<Module<'_>, Failure> {
        let words = super::words(code);
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        self.checked(|| unsafe { self.device.create_shader_module(&info, None) }, ash::Device::destroy_shader_module)
    }

    /// Creates an object. A refusal carries the layer's log, and a complaint of the validation layer is a failure.
    pub fn checked<T: Copy>(
        &self,
        create: impl FnOnce() -> ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> Result<Owned<'_, T>, Failure> {
        let created = create().map(|handle| self.own(handle, destroy));
        self.instance.validate()?;
        created.map_err(|result| {
            let mut log = self.instance.take_log();
            log.retain(|message| message.severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR);
            let text = log.iter().fold(format!("{result:?}"), |text, message| text + ": " + &message.text);
            if text.contains("missing Vulkan feature") { Failure::Skip(text) } else { Failure::Error(text) }
        })
    }

    pub fn compute_pipeline(
        &self,
        module: &Module<'_>,
        layout: &Layout<'_>,
        constants: &Constants,
    ) -> Result<Owned<'_, vk::Pipeline>, Failure> {
        let specialization = constants.specialization();
        let stage = stage(vk::ShaderStageFlags::COMPUTE, module, &specialization);
        let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(*layout.raw)];
        let create = || first(unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None) });
        self.checked(create, ash::Device::destroy_pipeline)
    }

    /// Builds a compute pipeline and runs it to the end.
    pub fn dispatch(
        &self,
        module: &Module<'_>,
        layout: &Layout<'_>,
        constants: &Constants,
        [x, y, z]: [u32; 3],
    ) -> Result<(), Failure> {
        let pipeline = self.compute_pipeline(module, layout, constants)?;
        self.submit(|commands| unsafe {
            self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, *pipeline);
            layout.bind(commands, vk::PipelineBindPoint::COMPUTE, &constants.push);
            self.device.cmd_dispatch(commands, x, y, z);
        });
        Ok(self.instance.validate()?)
    }
}

pub(super) fn stage<'a>(
    stage: vk::ShaderStageFlags,
    module: &Module<'_>,
    specialization: &'a vk::SpecializationInfo<'a>,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    let info = vk::PipelineShaderStageCreateInfo::default();
    info.stage(stage).module(**module).name(c"main").specialization_info(specialization)
}

/// The result of a batch of one.
pub(super) fn first<T: Copy>(batch: Result<Vec<T>, (Vec<T>, vk::Result)>) -> Result<T, vk::Result> {
    batch.map(|created| created[0]).map_err(|failed| failed.1)
}
