//! Fits translated shaders to the pipeline that they are put in, without being told.
//!
//! Each repair looks at what a module expects and at what the pipeline has. Where they differ it changes the options,
//! and the shader is translated again, through the same cache.

mod descriptors;
mod linkage;
mod waves;

use std::sync::Arc;

use ash::vk::ShaderStageFlags as Stages;

use super::features::Abilities;
use super::layouts::Layout;
use super::log::info;
use super::shaders::{Origin, Refused, Shader, Translated, Translator};
use crate::{ComponentType, EntryPoint, Interface, Options, Stage as D3dStage};

/// What is known of a pipeline. A library or a shader object shows only part of it.
pub(super) struct Facts {
    pub layout: Option<Arc<Layout>>,
    /// The stages that are created together, those of SPIR-V among them.
    pub stages: Stages,
    /// The location and type of each vertex attribute.
    pub attributes: Option<Vec<(u32, ComponentType)>>,
    pub points: bool,
    pub samples: Option<u32>,
    pub dual_source: bool,
}

impl Facts {
    pub fn new(layout: Option<Arc<Layout>>, stages: Stages) -> Self {
        Self { layout, stages, attributes: None, points: false, samples: None, dual_source: false }
    }
}

/// A stage that came as bytecode, and what is to be changed in its create-info.
pub(super) struct Stage {
    /// Its place in the application's array.
    pub index: usize,
    flag: Stages,
    /// The name of the entry point.
    pub name: String,
    /// The subgroup size that the application requires.
    subgroup_size: Option<u32>,
    pub new_subgroup_size: Option<u32>,
    pub sample_count: Option<u32>,
    pub shader: Arc<Shader>,
    /// The code for the driver, unless that is the module which it already has.
    pub translated: Option<Translated>,
}

impl Stage {
    pub fn new(
        index: usize,
        flag: Stages,
        name: String,
        subgroup_size: Option<u32>,
        shader: Arc<Shader>,
        translated: Option<Translated>,
    ) -> Self {
        Self { index, flag, name, subgroup_size, new_subgroup_size: None, sample_count: None, shader, translated }
    }

    fn interface(&self) -> &Interface {
        self.translated.as_ref().map_or_else(|| self.shader.interface(), Translated::interface)
    }

    /// SPIR-V from the user is taken as it is.
    fn is_repairable(&self) -> bool {
        self.shader.origin != Origin::ReplacedSpirv
    }

    /// The entry point that the application means. Outside a library there is only one, whatever it is called.
    fn entry_point(&self) -> Result<&EntryPoint, String> {
        let interface = self.interface();
        let mut candidates = interface.entry_points.iter().filter(|entry| flag_of(entry.stage) == self.flag);
        let named = candidates.clone().find(|entry| entry.name == self.name);
        if interface.stage == D3dStage::Library {
            return named.ok_or_else(|| {
                let names: Vec<_> = candidates.map(|entry| &entry.name).collect();
                format!(
                    "the library has no entry point {:?} for the stage {:?}; it has {names:?}",
                    self.name, self.flag
                )
            });
        }
        let wrong_stage = || format!("a {} shader was given for the stage {:?}", interface.stage, self.flag);
        named.or_else(|| candidates.next()).ok_or_else(wrong_stage)
    }
}

fn flag_of(stage: D3dStage) -> Stages {
    match stage {
        D3dStage::Vertex => Stages::VERTEX,
        D3dStage::Hull => Stages::TESSELLATION_CONTROL,
        D3dStage::Domain => Stages::TESSELLATION_EVALUATION,
        D3dStage::Geometry => Stages::GEOMETRY,
        D3dStage::Pixel => Stages::FRAGMENT,
        D3dStage::Compute => Stages::COMPUTE,
        D3dStage::Amplification => Stages::TASK_EXT,
        D3dStage::Mesh => Stages::MESH_EXT,
        D3dStage::RayGeneration => Stages::RAYGEN_KHR,
        D3dStage::Intersection => Stages::INTERSECTION_KHR,
        D3dStage::AnyHit => Stages::ANY_HIT_KHR,
        D3dStage::ClosestHit => Stages::CLOSEST_HIT_KHR,
        D3dStage::Miss => Stages::MISS_KHR,
        D3dStage::Callable => Stages::CALLABLE_KHR,
        D3dStage::Library => Stages::empty(),
    }
}

/// A shader's options, copied when the first repair changes them.
struct Draft<'a> {
    original: &'a Options,
    changed: Option<Options>,
    reasons: Vec<&'static str>,
}

impl Draft<'_> {
    fn change(&mut self, reason: &'static str) -> &mut Options {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        self.changed.get_or_insert_with(|| self.original.clone())
    }
}

pub(super) fn fit(
    translator: &Translator,
    abilities: &Abilities,
    facts: &Facts,
    stages: &mut [Stage],
) -> Result<(), Refused> {
    // A stage is fitted to what the one before it has become.
    stages.sort_by_key(|stage| linkage::position(stage.flag));
    let d3d9_varyings = linkage::d3d9_varyings(stages);
    for index in 0..stages.len() {
        let (earlier, [stage, ..]) = stages.split_at_mut(index) else { break };
        let shader = Arc::clone(&stage.shader);
        let refuse = |cause| translator.refuse(shader.hash, cause);
        let entry = stage.entry_point().map_err(refuse)?.clone();
        if stage.name != "main" || !stage.is_repairable() {
            stage.name.clone_from(&entry.name);
        }
        if !translator.settings.repairs || !stage.is_repairable() {
            continue;
        }

        let mut draft = Draft { original: shader.options(), changed: None, reasons: Vec::new() };
        linkage::mend_inputs(stage, earlier, facts, &mut draft);
        linkage::mend_outputs(stage, abilities, facts, &mut draft);
        if let Some(varyings) = &d3d9_varyings {
            draft.change("the semantics of its neighbour").d3d9.varyings = Some(varyings.clone());
        }
        if let Some(layout) = &facts.layout {
            descriptors::mend(stage, layout, &mut draft);
        }
        if let Some(options) = draft.changed {
            info!(translator.log, "{}: repaired for {}", shader.hash, draft.reasons.join(" and "));
            stage.translated = Some(translator.reload(&shader, options, &abilities.profile)?);
        }

        if let Some(layout) = &facts.layout {
            descriptors::check(stage, layout).map_err(refuse)?;
        }
        stage.new_subgroup_size = waves::choose(&entry, stage, &abilities.subgroups).map_err(refuse)?;
        stage.sample_count = facts.samples.filter(|&samples| samples > 1 && stage.flag == Stages::FRAGMENT);
    }
    Ok(())
}
