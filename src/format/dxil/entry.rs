//! Entry points: their signatures and the state of their stage.

use super::{Component, ints};
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{Module, Node, Text, ValueKind};
use crate::format::{Budget, check_name};
use crate::{Stage, WaveSize};

const MAX_ENTRY_POINTS: usize = 4096;
/// Four streams of 32 registers with four elements each.
const MAX_ELEMENTS: usize = 512;
/// Entry points may share their signatures.
const ALL_ELEMENTS: Budget = Budget::new("the signatures have", 1 << 17, "elements in all");

/// An element of a signature. Instructions name it by its position in the list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub semantic: Text,
    /// That of its first row.
    pub semantic_index: u32,
    pub component: Component,
    /// A `DXIL::SemanticKind`; 0 for no system value.
    pub system_value: u32,
    /// A `DXIL::InterpolationMode`.
    pub interpolation: u32,
    pub rows: u32,
    pub columns: u32,
    /// Its first register and component, unless it is a system value outside the registers.
    pub start: Option<(u32, u32)>,
    pub stream: u32,
}

/// Enumerations keep the numbers of `DxilConstants.h`, which are those of SM5's declarations.
#[derive(Clone, Debug, Default)]
pub(crate) struct EntryPoint {
    pub name: Text,
    /// An index into [`Module::functions`]. A hull shader that passes its control points through may have none.
    pub function: Option<usize>,
    /// [`Stage::Compute`] for a work graph's node.
    pub stage: Stage,
    pub is_node: bool,
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
    /// Patch constants, or a mesh shader's per-primitive outputs.
    pub patch: Vec<Element>,
    pub early_depth_stencil: bool,
    pub thread_group: Option<[u32; 3]>,
    pub wave_size: Option<WaveSize>,
    pub input_primitive: u32,
    pub output_topology: u32,
    pub max_vertices: u32,
    pub max_primitives: u32,
    pub instances: u32,
    pub input_control_points: u32,
    pub output_control_points: u32,
    pub domain: u32,
    pub partitioning: u32,
    pub max_tess_factor: f32,
    pub patch_function: Option<usize>,
}

pub(super) fn read_all(module: &Module, records: Node, stage: Stage) -> Result<Vec<EntryPoint>> {
    ensure!(records.iter().len() <= MAX_ENTRY_POINTS, Limit, "more than {MAX_ENTRY_POINTS} entry points");
    let mut budget = ALL_ELEMENTS;
    let read = |record| {
        let entry = EntryPoint::read(module, record, stage)?;
        budget.spend(entry.inputs.len() + entry.outputs.len() + entry.patch.len()).map(|()| entry)
    };
    // A library's first record has no function. It holds what the entry points share.
    records.iter().filter(|record| stage != Stage::Library || !record.get(0).is_null()).map(read).collect()
}

impl EntryPoint {
    fn read(module: &Module, record: Node, stage: Stage) -> Result<Self> {
        const EARLY_DEPTH_STENCIL: u64 = 1 << 3;
        const NODE: u32 = 15;
        let (signatures, properties) = (record.get(2), record.get(4));
        let kind = properties.tagged(8).int().filter(|_| stage == Stage::Library);
        let mut entry = Self {
            name: name(module, record.get(1))?,
            function: if stage == Stage::Hull && record.get(0).is_null() {
                None
            } else {
                Some(function(module, record.get(0))?)
            },
            stage: kind.map_or(Ok(stage), stage_of_kind)?,
            is_node: kind == Some(NODE),
            inputs: signature(module, signatures.get(0))?,
            outputs: signature(module, signatures.get(1))?,
            patch: signature(module, signatures.get(2))?,
            early_depth_stencil: properties.tagged(0).bits().unwrap_or(0) & EARLY_DEPTH_STENCIL != 0,
            wave_size: wave_size(properties),
            ..Self::default()
        };
        entry.read_stage_state(module, properties)?;
        Ok(entry)
    }

    fn read_stage_state(&mut self, module: &Module, properties: Node) -> Result<()> {
        let what = "the state of a stage";
        match self.stage {
            Stage::Geometry => {
                [self.input_primitive, self.max_vertices, _, self.output_topology, self.instances] =
                    ints(properties.tagged(1), 0, what)?;
            }
            Stage::Domain => [self.domain, self.input_control_points] = ints(properties.tagged(2), 0, what)?,
            Stage::Hull => {
                let state = properties.tagged(3);
                let [inputs, outputs, domain, partitioning, topology, factor] = ints(state, 1, what)?;
                self.patch_function = Some(function(module, state.get(0))?);
                (self.input_control_points, self.output_control_points) = (inputs, outputs);
                (self.domain, self.partitioning, self.output_topology) = (domain, partitioning, topology);
                self.max_tess_factor = f32::from_bits(factor);
            }
            Stage::Compute if self.is_node => self.thread_group = ints(properties.tagged(4), 0, what).ok(),
            Stage::Compute => self.thread_group = Some(ints(properties.tagged(4), 0, what)?),
            Stage::Mesh => {
                let state = properties.tagged(9);
                self.thread_group = Some(ints(state.get(0), 0, what)?);
                [self.max_vertices, self.max_primitives, self.output_topology] = ints(state, 1, what)?;
            }
            Stage::Amplification => self.thread_group = Some(ints(properties.tagged(10).get(0), 0, what)?),
            Stage::Library => bail!(Invalid, "an entry point of a library has no stage"),
            _ => {}
        }
        Ok(())
    }
}

/// A library's functions have C++'s mangled names, such as `\x01?main@@YAXXZ`.
pub(crate) fn exported_name(name: &str) -> &str {
    name.strip_prefix("\u{1}?").and_then(|mangled| mangled.split('@').next()).unwrap_or(name)
}

fn name(module: &Module, node: Node) -> Result<Text> {
    let name = node.text().unwrap_or_default();
    check_name(module.bytes(name)).map(|()| name)
}

fn function(module: &Module, node: Node) -> Result<usize> {
    match node.value().map(|value| module[value].kind) {
        Some(ValueKind::Function(index)) => Ok(index as usize),
        _ => bail!(Invalid, "an entry point names no function"),
    }
}

fn stage_of_kind(kind: u32) -> Result<Stage> {
    Ok(match kind {
        0 => Stage::Pixel,
        1 => Stage::Vertex,
        2 => Stage::Geometry,
        3 => Stage::Hull,
        4 => Stage::Domain,
        5 | 15 => Stage::Compute,
        7 => Stage::RayGeneration,
        8 => Stage::Intersection,
        9 => Stage::AnyHit,
        10 => Stage::ClosestHit,
        11 => Stage::Miss,
        12 => Stage::Callable,
        13 => Stage::Mesh,
        14 => Stage::Amplification,
        _ => bail!(Unsupported, "shader kind {kind}"),
    })
}

fn wave_size(properties: Node) -> Option<WaveSize> {
    let sizes = [properties.tagged(23), properties.tagged(11)].into_iter().find(|sizes| !sizes.is_null())?;
    let size = |index| sizes.get(index).int().filter(|&size| size != 0);
    let min = size(0)?;
    Some(WaveSize { min, max: size(1).unwrap_or(min), preferred: size(2) })
}

fn signature(module: &Module, list: Node) -> Result<Vec<Element>> {
    ensure!(list.iter().len() <= MAX_ELEMENTS, Limit, "a signature has more than {MAX_ELEMENTS} elements");
    let mut elements = Vec::with_capacity(list.iter().len());
    for node in list.iter() {
        let what = "a signature element";
        let [component, system_value] = ints(node, 2, what)?;
        let [interpolation, rows, columns, row, column] = ints(node, 5, what)?;
        let start = (row != u32::MAX).then_some((row, column));
        let (row, column) = start.unwrap_or_default();
        let fits = |start: u32, len: u32, limit: u32| len > 0 && start.saturating_add(len) <= limit;
        ensure!(
            fits(row, rows, 32) && fits(column, columns, 4),
            Invalid,
            "a signature element lies outside the registers"
        );
        elements.push(Element {
            semantic: name(module, node.get(1))?,
            semantic_index: node.get(4).get(0).int().unwrap_or(0),
            component: Component(component as u8),
            system_value,
            interpolation,
            rows,
            columns,
            start,
            stream: node.get(10).tagged(0).int().unwrap_or(0),
        });
    }
    Ok(elements)
}
