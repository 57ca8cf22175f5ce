//! Everything, other than the bytecode, that decides what a translation gives.

mod bindings;
mod d3d9;
mod text;

pub use bindings::{BindingRule, Bindings, CombinedSampler, HeapBindings, PushConstants, RuleFilter, Shifts, Slot};
pub use d3d9::*;
pub use text::{Key, Values};

use crate::{Target, Varying};

/// How to translate. Start from `Options::default()` and change fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The Vulkan version and features that the output may use.
    pub target: Target,
    /// Where registers are bound.
    pub bindings: Bindings,
    /// A root signature that gives further bindings, after the explicit ones and in place of the default.
    pub root_signature: RootSignatureSource,
    /// Pipeline state that Vulkan wants in the shader.
    pub pipeline: PipelineState,
    /// The state that D3D9 keeps outside the bytecode.
    pub d3d9: D3d9Options,
    /// Departures from the rules, for shaders that break them.
    pub workarounds: Workarounds,
}

/// Where the root signature is that the bindings follow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RootSignatureSource {
    /// None is followed, even if the shader has one.
    #[default]
    None,
    /// In the shader's own container.
    Embedded,
    /// In this container, as `D3D12SerializeVersionedRootSignature` writes it, or in this bare `RTS0` chunk.
    Serialized(Vec<u8>),
}

/// State that Direct3D keeps in the pipeline and Vulkan wants in the shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineState {
    /// Sends `SV_Target1` to the second source of attachment 0, and drops further targets.
    pub dual_source_blending: bool,
    /// For render target `i`, the output component (0 to 3) that each of its channels takes. Missing: unchanged.
    pub output_swizzles: Vec<[u8; 4]>,
    /// The rasteriser's sample count. When unknown, the shader reads specialization constant 0, which defaults to 1.
    pub sample_count: Option<u32>,
    /// Negates the y of this shader's output position, for applications that do not flip the viewport.
    pub flip_y: bool,
    /// Writes a point size of 1, which Vulkan needs before `maintenance5` to draw points.
    pub point_size: bool,
    /// Leaves a written depth as it is, where the default clamps it to 0..1.
    pub unclamped_depth: bool,
    /// The outputs to capture with transform feedback.
    pub stream_output: Vec<StreamOutput>,
    /// What the previous stage writes. Inputs then take its widths and types, and read zero where it has none.
    pub previous_outputs: Option<Vec<Varying>>,
}

/// One output that is captured to a transform feedback buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamOutput {
    /// The geometry shader stream.
    pub stream: u32,
    /// The semantic name, without its index. Case does not matter.
    pub semantic: String,
    /// The semantic index.
    pub semantic_index: u32,
    /// The first component to capture, counted from the element's own first.
    pub first_component: u8,
    /// How many components to capture.
    pub components: u8,
    /// The transform feedback buffer.
    pub buffer: u32,
    /// The byte offset within a vertex.
    pub offset: u32,
    /// The buffer's bytes per vertex.
    pub stride: u32,
}

/// Departures from the rules that real games need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workarounds {
    /// Marks the output position `Invariant`, so that passes agree on depth. On by default.
    pub invariant_position: bool,
    /// Treats every computed descriptor index as non-uniform.
    pub force_non_uniform: bool,
    /// Adds a subgroup barrier after each write to groupshared or UAV memory, for shaders that assume lockstep.
    pub add_barriers: bool,
    /// Zeroes groupshared memory and local arrays before the shader starts.
    pub zero_memory: bool,
    /// Lets the driver compute `min16float` values in 16 bits. By default they have 32.
    pub relaxed_precision: bool,
}

impl Default for Workarounds {
    fn default() -> Self {
        Self {
            invariant_position: true,
            force_non_uniform: false,
            add_barriers: false,
            zero_memory: false,
            relaxed_precision: false,
        }
    }
}
