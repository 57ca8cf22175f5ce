//! Rewrites the shader stages of a pipeline, of whatever kind, so that the driver sees only SPIR-V.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Arc;

use ash::vk;

use super::chain::{self, Scratch};
use super::device::Device;
use super::modules::{self, StandIn};
use super::names::name_inline_code;
use super::repairs::{self, Facts, Stage};
use super::shaders::Refused;

/// The specialization constant from which translated code reads the rasteriser's sample count.
const SAMPLE_COUNT_ID: u32 = 0;

/// Owns what the layer's copies of a call's arguments refer to.
#[derive(Default)]
pub(super) struct Rewrite {
    pub scratch: Scratch,
    stand_ins: Vec<StandIn>,
}

type Info = vk::PipelineShaderStageCreateInfo<'static>;

/// Points `first` at a rewritten copy of the `count` stages there, if any holds bytecode or a module made from it.
///
/// `facts` is given the stages that are present, and is not called for a pipeline of SPIR-V alone.
pub(super) unsafe fn rewrite(
    device: &Device,
    first: &mut *const Info,
    count: u32,
    facts: impl FnOnce(vk::ShaderStageFlags) -> Facts,
    rewrite: &mut Rewrite,
) -> Result<(), Refused> {
    let infos = chain::array(*first, count);
    let mut stages = Vec::new();
    for (index, info) in infos.iter().enumerate() {
        let (shader, translated) = if info.module != vk::ShaderModule::null() {
            let Some(shader) = device.modules.get(info.module) else { continue };
            (shader, None)
        } else {
            let Some(payload) = chain::find(info.p_next).and_then(|inline| modules::payload(inline)) else { continue };
            let (shader, translated) = device.load(payload)?;
            (Arc::new(shader), Some(translated))
        };
        stages.push(Stage::new(index, info.stage, name(info.p_name), required_size(info.p_next), shader, translated));
    }
    if stages.is_empty() {
        return Ok(());
    }

    let facts = facts(infos.iter().fold(vk::ShaderStageFlags::empty(), |present, info| present | info.stage));
    repairs::fit(&device.instance.translator, device.abilities()?, &facts, &mut stages)?;
    let mut infos = infos.to_vec();
    for stage in stages {
        let hash = stage.shader.hash;
        install(device, stage, &mut infos, rewrite).map_err(|cause| device.instance.translator.refuse(hash, cause))?;
    }
    *first = rewrite.scratch.keep_all(infos);
    Ok(())
}

pub(super) unsafe fn name(pointer: *const c_char) -> String {
    pointer.as_ref().map(|name| CStr::from_ptr(name).to_string_lossy().into_owned()).unwrap_or_default()
}

pub(super) unsafe fn required_size(chain: *const c_void) -> Option<u32> {
    chain::find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(chain).map(|info| info.required_subgroup_size)
}

unsafe fn install(
    device: &Device,
    stage: Stage,
    infos: &mut [Info],
    Rewrite { scratch, stand_ins }: &mut Rewrite,
) -> Result<(), Box<dyn std::error::Error>> {
    let info = &mut infos[stage.index];
    if stage.new_subgroup_size.is_some() {
        info.flags &= !vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE;
    }
    adjust(&stage, &mut info.p_next, &mut info.p_name, &mut info.p_specialization_info, scratch);
    let Some(translated) = stage.translated else { return Ok(()) };
    if info.module != vk::ShaderModule::null() {
        let stand_in = StandIn::new(device, stage.shader.hash, &translated)?;
        info.module = stand_in.module;
        stand_ins.push(stand_in);
        return Ok(());
    }
    let inline = chain::writable(&mut info.p_next, vk::StructureType::SHADER_MODULE_CREATE_INFO, scratch)?;
    let inline = &mut *inline.cast::<vk::ShaderModuleCreateInfo>();
    *inline = inline.code((*scratch.keep(translated)).spirv());
    if device.instance.debug_utils {
        // The code is in place, so a chain that cannot take a name as well is no fault.
        _ = name_inline_code(&mut info.p_next, stage.shader.hash, scratch);
    }
    Ok(())
}

/// Makes the changes, other than to the code, that pipeline stages and shader objects have in common.
pub(super) unsafe fn adjust(
    stage: &Stage,
    chain: &mut *const c_void,
    name: &mut *const c_char,
    specialization: &mut *const vk::SpecializationInfo<'static>,
    scratch: &mut Scratch,
) {
    *name = (*scratch.keep(CString::new(stage.name.as_str()).unwrap_or_default())).as_ptr();
    if let Some(size) = stage.new_subgroup_size {
        let node = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
        chain::prepend(chain, node, scratch);
    }
    if let Some(samples) = stage.sample_count {
        let own = specialization.as_ref().copied().unwrap_or_default();
        let mut entries = chain::array(own.p_map_entries, own.map_entry_count).to_vec();
        if entries.iter().all(|entry| entry.constant_id != SAMPLE_COUNT_ID) {
            let mut data = chain::array(own.p_data.cast::<u8>(), own.data_size as u32).to_vec();
            data.resize(data.len().next_multiple_of(4), 0);
            entries.push(vk::SpecializationMapEntry {
                constant_id: SAMPLE_COUNT_ID,
                offset: data.len() as u32,
                size: 4,
            });
            data.extend(samples.to_ne_bytes());
            let (entries, data) = (&*scratch.keep(entries), &*scratch.keep(data));
            *specialization = scratch.keep(own.map_entries(entries).data(data));
        }
    }
}
