//! What the codes in declarations mean in the IR. The token writer reads the same tables the other way.

use crate::format::sm4::File;
use crate::ir::{Builtin, Domain, Interpolation, Partitioning, Primitive, ResourceKind, Sampling};

pub(crate) struct Table<T: 'static>(&'static [(u32, T)]);

impl<T: Copy + PartialEq> Table<T> {
    pub fn meaning(&self, code: u32) -> Option<T> {
        self.0.iter().find(|row| row.0 == code).map(|row| row.1)
    }

    /// The first code for `meaning`, or 0, which is every enumeration's "undefined".
    pub fn code(&self, meaning: T) -> u32 {
        self.0.iter().find(|row| row.1 == meaning).map_or(0, |row| row.0)
    }
}

pub(crate) const DIMENSIONS: Table<ResourceKind> = Table(&[
    (1, ResourceKind::TypedBuffer),
    (2, ResourceKind::Texture1D),
    (3, ResourceKind::Texture2D),
    (4, ResourceKind::Texture2DMs),
    (5, ResourceKind::Texture3D),
    (6, ResourceKind::TextureCube),
    (7, ResourceKind::Texture1DArray),
    (8, ResourceKind::Texture2DArray),
    (9, ResourceKind::Texture2DMsArray),
    (10, ResourceKind::TextureCubeArray),
    (11, ResourceKind::RawBuffer),
    (12, ResourceKind::StructuredBuffer),
]);

pub(crate) const INTERPOLATIONS: Table<(Interpolation, Sampling)> = Table(&[
    (1, (Interpolation::Flat, Sampling::Center)),
    (2, (Interpolation::Perspective, Sampling::Center)),
    (3, (Interpolation::Perspective, Sampling::Centroid)),
    (4, (Interpolation::NoPerspective, Sampling::Center)),
    (5, (Interpolation::NoPerspective, Sampling::Centroid)),
    (6, (Interpolation::Perspective, Sampling::Sample)),
    (7, (Interpolation::NoPerspective, Sampling::Sample)),
]);

/// Vulkan gives no patches to a geometry shader, but one that has the size of a primitive can be drawn as that.
pub(crate) const INPUT_PRIMITIVES: Table<Primitive> = Table(&[
    (1, Primitive::Points),
    (2, Primitive::Lines),
    (3, Primitive::Triangles),
    (6, Primitive::LinesAdjacency),
    (7, Primitive::TrianglesAdjacency),
    (PATCH + 1, Primitive::Points),
    (PATCH + 2, Primitive::Lines),
    (PATCH + 3, Primitive::Triangles),
    (PATCH + 4, Primitive::LinesAdjacency),
    (PATCH + 6, Primitive::TrianglesAdjacency),
]);
/// The input primitive of a patch is this plus its size.
pub(crate) const PATCH: u32 = 7;

pub(crate) const TOPOLOGIES: Table<Primitive> =
    Table(&[(1, Primitive::Points), (3, Primitive::Lines), (5, Primitive::Triangles)]);

pub(crate) const DOMAINS: Table<Domain> = Table(&[(1, Domain::Isolines), (2, Domain::Triangles), (3, Domain::Quads)]);

pub(crate) const PARTITIONINGS: Table<Partitioning> = Table(&[
    (1, Partitioning::Integer),
    (2, Partitioning::Pow2),
    (3, Partitioning::FractionalOdd),
    (4, Partitioning::FractionalEven),
]);

/// What the tessellator makes, and whether that winds counter-clockwise.
pub(crate) const TESSELLATOR_OUTPUTS: Table<(Primitive, bool)> = Table(&[
    (1, (Primitive::Points, false)),
    (2, (Primitive::Lines, false)),
    (3, (Primitive::Triangles, false)),
    (4, (Primitive::Triangles, true)),
]);

/// The names in `_sgv` and `_siv` declarations, with the slot of each tessellation factor.
pub(crate) const NAMES: Table<(Builtin, u8)> = Table(&[
    (1, (Builtin::Position, 0)),
    (2, (Builtin::ClipDistance, 0)),
    (3, (Builtin::CullDistance, 0)),
    (4, (Builtin::Layer, 0)),
    (5, (Builtin::Viewport, 0)),
    (6, (Builtin::VertexId, 0)),
    (7, (Builtin::PrimitiveId, 0)),
    (8, (Builtin::InstanceId, 0)),
    (9, (Builtin::IsFrontFace, 0)),
    (10, (Builtin::SampleIndex, 0)),
    // Quads
    (11, (Builtin::EdgeFactor, 0)),
    (12, (Builtin::EdgeFactor, 1)),
    (13, (Builtin::EdgeFactor, 2)),
    (14, (Builtin::EdgeFactor, 3)),
    (15, (Builtin::InsideFactor, 0)),
    (16, (Builtin::InsideFactor, 1)),
    // Triangles
    (17, (Builtin::EdgeFactor, 0)),
    (18, (Builtin::EdgeFactor, 1)),
    (19, (Builtin::EdgeFactor, 2)),
    (20, (Builtin::InsideFactor, 0)),
    // Isolines: the detail, then the density
    (21, (Builtin::EdgeFactor, 1)),
    (22, (Builtin::EdgeFactor, 0)),
]);

/// The inputs that are register files of their own.
pub(crate) const SPECIAL_INPUTS: [(File, Builtin); 10] = [
    (File::ThreadId, Builtin::ThreadId),
    (File::GroupId, Builtin::GroupId),
    (File::ThreadIdInGroup, Builtin::ThreadInGroup),
    (File::FlatThreadIdInGroup, Builtin::ThreadInGroupFlat),
    (File::PrimitiveId, Builtin::PrimitiveId),
    (File::GsInstanceId, Builtin::InvocationId),
    (File::OutputControlPointId, Builtin::InvocationId),
    (File::DomainPoint, Builtin::DomainLocation),
    (File::InputCoverage, Builtin::Coverage),
    (File::InnerCoverage, Builtin::InnerCoverage),
];

/// The outputs that are register files of their own.
pub(crate) const SPECIAL_OUTPUTS: [(File, Builtin); 5] = [
    (File::Depth, Builtin::Depth),
    (File::DepthGreaterEqual, Builtin::DepthGreaterEqual),
    (File::DepthLessEqual, Builtin::DepthLessEqual),
    (File::OutputCoverage, Builtin::Coverage),
    (File::StencilRef, Builtin::StencilRef),
];
