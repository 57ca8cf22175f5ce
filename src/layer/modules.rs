//! Shader modules, and the debug names that carry a shader's hash.

use std::ffi::{CStr, CString};
use std::slice;

use ash::vk::{self, Handle};

use super::device::{Device, hook};
use super::shaders::Translated;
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

pub(super) unsafe extern "system" fn destroy(
    handle: vk::Device,
    module: vk::ShaderModule,
    allocator: *const vk::AllocationCallbacks,
) {
    hook(handle, (), |device| {
        device.modules.remove(module);
        device.next.destroy_module.map(|destroy| destroy(handle, module, allocator))
    });
}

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

/// `dxlate HASH`, after the application's own name if there is one.
pub(super) unsafe fn debug_name(hash: ShaderHash, own: *const std::ffi::c_char) -> CString {
    let name = match own.as_ref().map(|own| CStr::from_ptr(own)).filter(|own| !own.is_empty()) {
        Some(own) => [own.to_bytes(), format!(" (dxlate {hash})").as_bytes()].concat(),
        None => format!("dxlate {hash}").into(),
    };
    CString::new(name).unwrap_or_default()
}

pub(super) unsafe fn name_object(device: &Device, object: impl Handle, hash: ShaderHash) {
    if let Some(set_name) = device.next.set_name.filter(|_| device.instance.debug_utils) {
        let name = debug_name(hash, std::ptr::null());
        // A name that could not be set is no reason to fail the object.
        _ = set_name(
            device.handle,
            &vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name),
        );
    }
}

/// Keeps the hash in the name when the application gives one of its own.
pub(super) unsafe extern "system" fn set_name(
    handle: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT,
) -> vk::Result {
    hook(handle, vk::Result::SUCCESS, |device| {
        let object = (*info).object_handle;
        let hash = match (*info).object_type {
            vk::ObjectType::SHADER_MODULE => {
                device.modules.get(vk::ShaderModule::from_raw(object)).map(|ours| ours.hash)
            }
            vk::ObjectType::SHADER_EXT => device.objects.get(vk::ShaderEXT::from_raw(object)).map(|hash| *hash),
            _ => None,
        };
        let name = hash.map(|hash| debug_name(hash, (*info).p_object_name));
        Some(device.next.set_name?(handle, &name.as_ref().map_or(*info, |name| (*info).object_name(name))))
    })
}
