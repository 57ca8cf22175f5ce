//! Remembers which subpasses have colour attachments. In the others, a pipeline's blend state may be a wild pointer.

use ash::vk;

use super::chain;
use super::tracking::{create_hook, destroy_hook};

/// The number of colour attachments in each subpass.
pub(super) struct RenderPass(Vec<u32>);

impl RenderPass {
    pub fn has_color(&self, subpass: u32) -> bool {
        self.0.get(subpass as usize).is_some_and(|&count| count > 0)
    }
}

create_hook! {
    create(vk::RenderPassCreateInfo) -> vk::RenderPass, create_pass,
    render_passes = |_, info| RenderPass(
        chain::array(info.p_subpasses, info.subpass_count).iter().map(|pass| pass.color_attachment_count).collect()
    )
}
create_hook! {
    create2(vk::RenderPassCreateInfo2) -> vk::RenderPass, create_pass2 or create_pass2_khr,
    render_passes = |_, info| RenderPass(
        chain::array(info.p_subpasses, info.subpass_count).iter().map(|pass| pass.color_attachment_count).collect()
    )
}
destroy_hook!(destroy(vk::RenderPass), destroy_pass, render_passes);
