//! Repairs to what a stage reads from the one before it and writes for what comes after.

use ash::vk::ShaderStageFlags as Stages;

use super::{Draft, Facts, Stage};
use crate::layer::features::Abilities;
use crate::options::Semantic;
use crate::{ComponentType, Varying};

/// The stages that hand varyings on, in the order in which they run.
const ORDER: [Stages; 6] = [
    Stages::VERTEX,
    Stages::TESSELLATION_CONTROL,
    Stages::TESSELLATION_EVALUATION,
    Stages::GEOMETRY,
    Stages::MESH_EXT,
    Stages::FRAGMENT,
];

pub(super) fn position(stage: Stages) -> Option<usize> {
    ORDER.iter().position(|&other| other == stage)
}

fn is_d3d9(stage: &Stage) -> bool {
    stage.is_repairable() && stage.interface().model.major < 4
}

/// The table of varyings for a D3D9 pair whose semantics the default table does not cover.
pub(super) fn d3d9_varyings(stages: &[Stage]) -> Option<Vec<Option<Semantic>>> {
    let [vertex, pixel] = stages else { return None };
    let open = |stage: &Stage| is_d3d9(stage) && stage.shader.options().d3d9.varyings.is_none();
    (open(vertex) && open(pixel)).then(|| crate::link_d3d9(&vertex.shader.bytecode, &pixel.shader.bytecode).ok()?)?
}

/// Direct3D lets a stage read what was not written, or was written with another width or type. Vulkan does not.
pub(super) fn mend_inputs(stage: &Stage, earlier: &[Stage], facts: &Facts, draft: &mut Draft) {
    if draft.original.pipeline.previous_outputs.is_some() {
        return;
    }
    if stage.flag == Stages::VERTEX {
        if let Some(attributes) = &facts.attributes {
            mend_attributes(stage, attributes, draft);
        }
        return;
    }
    let before = &ORDER[..position(stage.flag).unwrap_or(0)];
    let Some(&flag) = before.iter().rfind(|&&flag| facts.stages.contains(flag)) else { return };
    let Some(previous) = earlier.iter().find(|other| other.flag == flag && other.is_repairable()) else { return };
    let (inputs, outputs) = (&stage.interface().inputs, &previous.interface().outputs);
    let by_semantic = is_d3d9(stage) && is_d3d9(previous);
    if !by_semantic && !inputs.iter().all(|input| outputs.contains(input)) {
        // Outputs that the stage does not read stay out of its cache key.
        let read = outputs.iter().filter(|output| inputs.iter().any(|input| input.location == output.location));
        draft.change("the previous stage's outputs").pipeline.previous_outputs = Some(read.copied().collect());
    }
}

fn mend_attributes(stage: &Stage, attributes: &[(u32, ComponentType)], draft: &mut Draft) {
    const REASON: &str = "the vertex attributes";
    let supplied = |input: &Varying| attributes.iter().find(|(location, _)| *location == input.location).map(|a| a.1);
    let inputs = &stage.interface().inputs;
    let mut mismatched = false;
    for input in inputs {
        match supplied(input) {
            Some(component_type) if component_type == input.component_type => {}
            // D3D9 converts integers to float, where later models take the bits as they are.
            Some(component_type) if is_d3d9(stage) && input.location < u16::BITS => {
                let (options, bit) = (&mut draft.change(REASON).d3d9, 1 << input.location);
                let with = |mask: u16, on: bool| if on { mask | bit } else { mask & !bit };
                options.unsigned_inputs = with(options.unsigned_inputs, component_type == ComponentType::Uint);
                options.signed_inputs = with(options.signed_inputs, component_type == ComponentType::Sint);
            }
            _ => mismatched = true,
        }
    }
    if mismatched {
        let attribute = |input: &Varying| {
            Some(Varying { location: input.location, width: 4, component_type: supplied(input)?, ..Default::default() })
        };
        let mut present: Vec<_> = inputs.iter().filter_map(attribute).collect();
        present.dedup();
        draft.change(REASON).pipeline.previous_outputs = Some(present);
    }
}

pub(super) fn mend_outputs(stage: &Stage, abilities: &Abilities, facts: &Facts, draft: &mut Draft) {
    let options = draft.original;
    let writes_second = || stage.interface().outputs.iter().any(|output| output.location > 0);
    if stage.flag == Stages::FRAGMENT && facts.dual_source && !options.pipeline.dual_source_blending && writes_second()
    {
        draft.change("dual-source blending").pipeline.dual_source_blending = true;
    }

    // What a geometry or domain shader emits is not in its interface, and a size does other primitives no harm.
    let last = [Stages::GEOMETRY, Stages::TESSELLATION_EVALUATION, Stages::VERTEX]
        .into_iter()
        .find(|&flag| facts.stages.contains(flag));
    let may_emit_points = last == Some(stage.flag) && (stage.flag != Stages::VERTEX || facts.points);
    if may_emit_points && abilities.point_size_stages.contains(stage.flag) && !options.pipeline.point_size {
        draft.change("drawing points").pipeline.point_size = true;
    }
}
