//! How Direct3D registers map to Vulkan descriptors.

use crate::{Register, Stage};

/// Where registers are bound. The first of these that covers a register wins: `push_constants`,
/// `combined_samplers`, `rules`, then the default of set = space and binding = register + shift.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bindings {
    /// What the default adds to a register's number.
    pub shifts: Shifts,
    /// Makes the default set the stage: vertex and compute 0, pixel 1, geometry 2, hull 3, domain 4.
    pub per_stage: bool,
    /// Makes raw and structured buffers `R32_UINT` texel buffers.
    pub texel_buffers: bool,
    /// Makes counters `R32_UINT` storage texel buffers.
    pub texel_counters: bool,
    /// Explicit bindings.
    pub rules: Vec<BindingRule>,
    /// Refuses a register that nothing covers, instead of giving it the default.
    pub rules_only: bool,
    /// Constant buffers that live in push constants.
    pub push_constants: Vec<PushConstants>,
    /// Textures that share a descriptor with a sampler.
    pub combined_samplers: Vec<CombinedSampler>,
    /// Where the SM6.6 descriptor heaps are.
    pub heaps: HeapBindings,
}

/// What the default binding adds to the number of a register of each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Shifts {
    pub srv: u32,
    pub sampler: u32,
    pub constant_buffer: u32,
    pub uav: u32,
    pub counter: u32,
}

impl Default for Shifts {
    fn default() -> Self {
        Self { srv: 0, sampler: 128, constant_buffer: 256, uav: 384, counter: 512 }
    }
}

/// A descriptor set and a binding in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
}

impl Slot {
    /// `binding` in `set`.
    pub const fn new(set: u32, binding: u32) -> Self {
        Self { set, binding }
    }
}

/// Which resources in its registers a [`BindingRule`] takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleFilter {
    /// All of them.
    #[default]
    Any,
    /// Buffers of every kind, typed ones too, and acceleration structures.
    Buffers,
    /// Textures.
    Images,
}

/// Binds a range of registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingRule {
    /// The first register.
    pub register: Register,
    /// How many registers it covers; `u32::MAX` for all that follow.
    pub count: u32,
    /// The one stage it is for, or `None` for all.
    pub stage: Option<Stage>,
    /// The kind of resource it is for.
    pub filter: RuleFilter,
    /// Where the first register is bound.
    pub slot: Slot,
    /// With `Some(n)` the binding is one descriptor array, and the first register is its element `n`.
    /// With `None` a resource has the binding `slot.binding` + its register's place in the range.
    pub array_offset: Option<u32>,
    /// The byte offset of a push constant word that is added to the array element at run time.
    pub dynamic_offset: Option<u32>,
    /// Whether raw and structured buffers and counters are texel buffers here; `None` follows [`Bindings`].
    pub texel_buffer: Option<bool>,
}

impl BindingRule {
    /// Binds one register, in every stage.
    pub fn new(register: Register, slot: Slot) -> Self {
        Self {
            register,
            count: 1,
            stage: None,
            filter: RuleFilter::Any,
            slot,
            array_offset: None,
            dynamic_offset: None,
            texel_buffer: None,
        }
    }
}

/// Puts a constant buffer in push constants. Reads past `size` give 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushConstants {
    /// The `b#` register.
    pub register: Register,
    /// The one stage it is for, or `None` for all.
    pub stage: Option<Stage>,
    /// The byte offset in the push constants, a multiple of 4.
    pub offset: u32,
    /// The size in bytes, a multiple of 4.
    pub size: u32,
}

impl PushConstants {
    /// Puts `register` at `offset`, in every stage.
    pub fn new(register: Register, offset: u32, size: u32) -> Self {
        Self { register, stage: None, offset, size }
    }
}

/// Binds a texture and a sampler as one combined image sampler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CombinedSampler {
    /// The `t#` register.
    pub texture: Register,
    /// The `s#` register, or `None` for whichever sampler the shader uses with the texture.
    pub sampler: Option<Register>,
    /// The one stage it is for, or `None` for all.
    pub stage: Option<Stage>,
    /// Where the pair is bound.
    pub slot: Slot,
}

impl CombinedSampler {
    /// Binds `texture`, with any sampler, in every stage.
    pub fn new(texture: Register, slot: Slot) -> Self {
        Self { texture, sampler: None, stage: None, slot }
    }
}

/// The runtime arrays behind `ResourceDescriptorHeap` and `SamplerDescriptorHeap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct HeapBindings {
    pub resources: Slot,
    pub samplers: Slot,
    pub counters: Slot,
}

impl Default for HeapBindings {
    fn default() -> Self {
        Self { resources: Slot::new(0, 1000), samplers: Slot::new(0, 1001), counters: Slot::new(0, 1002) }
    }
}
