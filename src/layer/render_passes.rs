//! Remembers which subpasses have colour attachments. In the others, a pipeline's blend state may be a wild pointer.

use ash::vk;

use super::chain;
use super::device::hook;

/// The number of colour attachments in each subpass.
pub(super) struct RenderPass(Vec<u32>);

impl RenderPass {
    pub fn has_color(&self, subpass: u32) -> bool {
        self.0.get(subpass as usize).is_some_and(|&count| count > 0)
    }
}

pub(super) unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::RenderPassCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let result = device.next.create_pass?(handle, info, allocator, pass);
        if result == vk::Result::SUCCESS {
            let subpasses = chain::array((*info).p_subpasses, (*info).subpass_count);
            device
                .render_passes
                .insert(*pass, RenderPass(subpasses.iter().map(|s| s.color_attachment_count).collect()));
        }
        Some(result)
    })
}

pub(super) unsafe extern "system" fn create2(
    handle: vk::Device,
    info: *const vk::RenderPassCreateInfo2,
    allocator: *const vk::AllocationCallbacks,
    pass: *mut vk::RenderPass,
) -> vk::Result {
    hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
        let result = device.next.create_pass2.or(device.next.create_pass2_khr)?(handle, info, allocator, pass);
        if result == vk::Result::SUCCESS {
            let subpasses = chain::array((*info).p_subpasses, (*info).subpass_count);
            device
                .render_passes
                .insert(*pass, RenderPass(subpasses.iter().map(|s| s.color_attachment_count).collect()));
        }
        Some(result)
    })
}

pub(super) unsafe extern "system" fn destroy(
    handle: vk::Device,
    pass: vk::RenderPass,
    allocator: *const vk::AllocationCallbacks,
) {
    hook(handle, (), |device| {
        device.render_passes.remove(pass);
        device.next.destroy_pass.map(|destroy| destroy(handle, pass, allocator))
    });
}
