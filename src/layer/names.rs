//! Debug names that carry a shader's hash, so that a frame debugger shows it.

use std::ffi::{CStr, CString, c_char, c_void};

use ash::vk::{self, Handle};

use super::chain::{self, Scratch, UnknownStructure};
use super::device::{Device, hook};
use crate::cache::ShaderHash;

/// `dxlate HASH`, after the application's own name if there is one.
unsafe fn debug_name(hash: ShaderHash, own: *const c_char) -> CString {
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

pub(super) unsafe fn name_inline_code(
    chain: &mut *const c_void,
    hash: ShaderHash,
    scratch: &mut Scratch,
) -> Result<(), UnknownStructure> {
    let node = chain::writable(chain, vk::StructureType::DEBUG_UTILS_OBJECT_NAME_INFO_EXT, scratch)?;
    let node = &mut *node.cast::<vk::DebugUtilsObjectNameInfoEXT>();
    node.object_type = vk::ObjectType::SHADER_MODULE;
    node.p_object_name = (*scratch.keep(debug_name(hash, node.p_object_name))).as_ptr();
    Ok(())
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
