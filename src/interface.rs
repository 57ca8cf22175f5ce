//! What a translated module expects of the Vulkan pipeline around it.

use serde::{Deserialize, Serialize};

use crate::{Features, Register, ShaderModel, Stage};

/// The Vulkan side of a translated shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Interface {
    /// The stage, or [`Stage::Library`].
    pub stage: Stage,
    /// The shader model of the bytecode.
    pub model: ShaderModel,
    /// The entry points. A module that is no library has one, which also answers to `main`.
    pub entry_points: Vec<EntryPoint>,
    /// The descriptors that the code uses.
    pub bindings: Vec<Binding>,
    /// How many bytes of push constants the code may read, from offset 0.
    pub push_constant_size: u32,
    /// Inputs that have a location.
    pub inputs: Vec<Varying>,
    /// Outputs that have a location.
    pub outputs: Vec<Varying>,
    /// The optional Vulkan features that the SPIR-V uses.
    pub features: Features,
}

/// One entry point of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name for `pName`.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// `[numthreads]`, in the stages that have it.
    pub thread_group: Option<[u32; 3]>,
    /// `[WaveSize]`, which the pipeline must honour with a required subgroup size.
    pub wave_size: Option<WaveSize>,
}

/// The subgroup sizes that a shader accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WaveSize {
    /// The smallest.
    pub min: u32,
    /// The largest.
    pub max: u32,
    /// The one to take where the device has a choice.
    pub preferred: Option<u32>,
}

/// A Vulkan descriptor type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    AccelerationStructure,
}

impl std::fmt::Display for DescriptorType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Sampler => "sampler",
            Self::CombinedImageSampler => "combined image sampler",
            Self::SampledImage => "sampled image",
            Self::StorageImage => "storage image",
            Self::UniformTexelBuffer => "uniform texel buffer",
            Self::StorageTexelBuffer => "storage texel buffer",
            Self::UniformBuffer => "uniform buffer",
            Self::StorageBuffer => "storage buffer",
            Self::AccelerationStructure => "acceleration structure",
        })
    }
}

/// Where a Direct3D resource is bound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// Its first register. For an SM6.6 heap only the class has a meaning.
    pub register: Register,
    /// Whether it is reached through an SM6.6 descriptor heap.
    pub heap: bool,
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// How many descriptors the binding must hold, or `None` for a runtime array.
    pub count: Option<u32>,
    /// The descriptor type that the layout must have there.
    pub descriptor_type: DescriptorType,
    /// Whether it is a raw or structured buffer or a counter, which a storage buffer or a texel buffer can serve.
    pub untyped: bool,
}

/// The numeric type of a [`Varying`]. All are 32 bits wide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ComponentType {
    #[default]
    Float,
    Uint,
    Sint,
}

/// A stage input or output that has a location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// Its `Location`.
    pub location: u32,
    /// Its first `Component`.
    pub component: u8,
    /// How many components it has, 1 to 4.
    pub width: u8,
    /// The type of each.
    pub component_type: ComponentType,
    /// Whether it belongs to a patch or a mesh primitive and not to a vertex.
    pub per_primitive: bool,
}
