//! Entry points and the state that each stage declares.

use crate::{Stage, WaveSize};

/// An entry point. Fields of other stages keep their defaults.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    /// The name that the container records; may be empty.
    pub name: String,
    pub stage: Stage,
    /// Its part of [`Module::insts`](super::Module::insts), set by the builder.
    pub code: std::ops::Range<usize>,
    pub thread_group: [u32; 3],
    pub wave_size: Option<WaveSize>,
    pub denormals: Denormals,
    pub early_depth_stencil: bool,
    /// Pixel shaders: helper lanes must run, in whole quads.
    pub full_quads: bool,
    /// Geometry shaders: what comes in.
    pub input_primitive: Primitive,
    /// Geometry and mesh shaders and the tessellator: points, lines or triangles.
    pub output_primitive: Primitive,
    /// Geometry, hull and domain shaders: how many vertices come in.
    pub input_vertices: u32,
    /// A hull shader's control points; the most that a geometry or mesh shader makes.
    pub output_vertices: u32,
    /// The most that a mesh shader makes.
    pub output_primitives: u32,
    /// Geometry shader instances; 0 counts as 1.
    pub instances: u32,
    pub domain: Option<Domain>,
    pub partitioning: Option<Partitioning>,
    /// The tessellator's triangles are counter-clockwise.
    pub counter_clockwise: bool,
    /// Hull shaders: factors are clamped to this, or to 64.
    pub max_tess_factor: Option<f32>,
}

/// What 32-bit arithmetic does with denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Denormals {
    #[default]
    Any,
    Flush,
    Preserve,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Primitive {
    Points,
    Lines,
    #[default]
    Triangles,
    LinesAdjacency,
    TrianglesAdjacency,
}

impl Primitive {
    pub fn vertices(self) -> u32 {
        [1, 2, 3, 4, 6][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partitioning {
    Integer,
    Pow2,
    FractionalOdd,
    FractionalEven,
}
