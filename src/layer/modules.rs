//! Shader modules.

use std::slice;

use ash::vk;

use super::device::{Device, hook};
use super::names::name_object;
use super::shaders::Translated;
use super::tracking::destroy_hook;
use crate::cache::ShaderHash;

/// The one error, other than a lack of memory, that Vulkan allows here.
const REFUSED: vk::Result = vk::Result::ERROR_INVALID_SHADER_NV;

/// The code, if it is for the layer to translate.
pub(super) unsafe fn tagged<'a>(code: *const u8, size: usize) -> Option<&'a [u8]> {
    (!code.is_null()).then(|| slice::from_raw_parts(code, size)).filter(|code| crate::is_bytecode(code))
}

pub(super) unsafe fn payload<'a>(info: &vk::ShaderModuleCreateInfo) -> Option<&'a [u8]> {
    tagged(info.p_code.cast(), info.code_size)
}

pub(super) unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    hook(handle, REFUSED, |device| {
        let create = device.next.create_module?;
        let Some(payload) = payload(&*info) else { return Some(create(handle, info, allocator, module)) };
        *module = vk::ShaderModule::null();
        let (shader, translated) = device.load(payload).ok()?;
        let result = create(handle, &(*info).code(translated.spirv()), allocator, module);
        if result == vk::Result::SUCCESS {
            name_object(device, *module, shader.hash);
            device.modules.insert(*module, shader);
        }
        Some(result)
    })
}

destroy_hook!(destroy(vk::ShaderModule), destroy_module, modules);

/// Gives the identifier that a module made from `info` would have.
pub(super) unsafe extern "system" fn get_identifier(
    handle: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    identifier: *mut vk::ShaderModuleIdentifierEXT,
) {
    hook(handle, (), |device| {
        let get = device.next.get_identifier?;
        let Some(payload) = payload(&*info) else {
            get(handle, info, identifier);
            return Some(());
        };
        (*identifier).identifier_size = 0;
        let (_, translated) = device.load(payload).ok()?;
        get(handle, &(*info).code(translated.spirv()), identifier);
        Some(())
    });
}

/// A module of the layer's own, which stands in for one of the application's while a pipeline is created.
pub(super) struct StandIn {
    pub module: vk::ShaderModule,
    device: vk::Device,
    destroy: Option<vk::PFN_vkDestroyShaderModule>,
}

impl StandIn {
    /// It must be dropped before `device` is destroyed.
    pub unsafe fn new(device: &Device, hash: ShaderHash, translated: &Translated) -> Result<Self, vk::Result> {
        let create = device.next.create_module.ok_or(vk::Result::ERROR_UNKNOWN)?;
        let info = vk::ShaderModuleCreateInfo::default().code(translated.spirv());
        let mut module = vk::ShaderModule::null();
        create(device.handle, &info, std::ptr::null(), &mut module).result()?;
        name_object(device, module, hash);
        Ok(Self { module, device: device.handle, destroy: device.next.destroy_module })
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: promised to `new`.
            unsafe { destroy(self.device, self.module, std::ptr::null()) }
        }
    }
}
