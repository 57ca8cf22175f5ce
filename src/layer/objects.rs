//! Shader objects (`VK_EXT_shader_object`).

use std::sync::Arc;

use ash::vk;

use super::chain::{self, Scratch};
use super::device::{Device, hook};
use super::layouts::Layout;
use super::repairs::{self, Facts, Stage};
use super::shaders::Refused;
use super::tracking::destroy_hook;
use super::{modules, names, stages};
use crate::cache::ShaderHash;

type Info = vk::ShaderCreateInfoEXT<'static>;

/// The one error, other than a lack of memory, that Vulkan allows here.
const REFUSED: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;

pub(super) unsafe extern "system" fn create(
    handle: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    allocator: *const vk::AllocationCallbacks,
    objects: *mut vk::ShaderEXT,
) -> vk::Result {
    hook(handle, REFUSED, |device| {
        let create = device.next.create_objects?;
        let originals = chain::array::<Info>(infos.cast(), count);
        if originals.iter().all(|info| payload(info).is_none()) {
            return Some(create(handle, count, infos, allocator, objects));
        }
        chain::clear_handles(objects, count);

        // Linked stages stand or fall together, and each of the others alone.
        let (linked, alone): (Vec<_>, Vec<_>) = (0..originals.len())
            .partition(|&place| originals[place].flags.contains(vk::ShaderCreateFlagsEXT::LINK_STAGE));
        let (mut infos, mut hashes) = (originals.to_vec(), vec![None; originals.len()]);
        let mut scratch = Scratch::default();
        let mut places: Vec<usize> = Vec::new();
        for unit in alone.chunks(1).chain([&linked[..]]) {
            if rewrite(device, unit, &mut infos, &mut hashes, &mut scratch).is_ok() {
                places.extend(unit);
            }
        }
        places.sort_unstable();

        let accepted: Vec<_> = places.iter().map(|&place| infos[place]).collect();
        let mut created = vec![vk::ShaderEXT::null(); accepted.len()];
        let result = match accepted.len() as u32 {
            0 => REFUSED,
            count => create(handle, count, accepted.as_ptr(), allocator, created.as_mut_ptr()),
        };
        for (&place, object) in places.iter().zip(created) {
            objects.add(place).write(object);
            if let Some(hash) = hashes[place].filter(|_| object != vk::ShaderEXT::null()) {
                names::name_object(device, object, hash);
                device.objects.insert(object, hash);
            }
        }
        Some(if places.len() == originals.len() || result.as_raw() < 0 { result } else { REFUSED })
    })
}

/// A driver's own binary may start with any word, so it is never looked at.
unsafe fn payload<'a>(info: &Info) -> Option<&'a [u8]> {
    (info.code_type == vk::ShaderCodeTypeEXT::SPIRV).then(|| modules::tagged(info.p_code.cast(), info.code_size))?
}

/// Rewrites the `infos` at the places in `unit`, and notes the hash of each that held bytecode.
unsafe fn rewrite(
    device: &Device,
    unit: &[usize],
    infos: &mut [Info],
    hashes: &mut [Option<ShaderHash>],
    scratch: &mut Scratch,
) -> Result<(), Refused> {
    let mut facts = Facts::new(None, vk::ShaderStageFlags::empty());
    let mut ours = Vec::new();
    for &place in unit {
        let info = &infos[place];
        facts.stages |= info.stage;
        let Some(payload) = payload(info) else { continue };
        let (shader, translated) = device.load(payload)?;
        let (name, size) = (stages::name(info.p_name), stages::required_size(info.p_next));
        ours.push(Stage::new(place, info.stage, name, size, Arc::new(shader), Some(translated)));
        // Linked stages have identical layouts. One that uses descriptor heaps has none.
        if info.flags.as_raw() & super::sys::SHADER_CREATE_DESCRIPTOR_HEAP == 0 {
            facts.layout = Some(Arc::new(Layout::new(device, chain::array(info.p_set_layouts, info.set_layout_count))));
        }
    }
    repairs::fit(&device.instance.translator, device.abilities()?, &facts, &mut ours)?;
    for stage in ours {
        let info = &mut infos[stage.index];
        hashes[stage.index] = Some(stage.shader.hash);
        if stage.new_subgroup_size.is_some() {
            info.flags &= !vk::ShaderCreateFlagsEXT::ALLOW_VARYING_SUBGROUP_SIZE;
        }
        stages::adjust(&stage, &mut info.p_next, &mut info.p_name, &mut info.p_specialization_info, scratch);
        let spirv = (*scratch.keep(stage.translated.ok_or(Refused)?)).spirv();
        (info.p_code, info.code_size) = (spirv.as_ptr().cast(), size_of_val(spirv));
    }
    Ok(())
}

destroy_hook!(destroy(vk::ShaderEXT), destroy_object, objects);
