//! Stage inputs and outputs.

use super::{Scalar, Type};
use crate::ComponentType;

/// A place in [`Module::ports`](super::Module::ports).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PortId(pub u32);

/// An input or output: a system value, or adjacent components of one location.
///
/// Ports that are not per patch take a vertex index as inputs of geometry, hull and domain shaders, and as outputs
/// of hull and mesh shaders. So do pixel shader inputs that are [`Interpolation::PerVertex`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    pub output: bool,
    pub builtin: Option<Builtin>,
    /// The location; for a render target, its number. A front end keeps patch constants and streams clear of the rest.
    pub location: u32,
    /// The first component in the location.
    pub component: u8,
    /// For a system value that is an array or a matrix, the first element or the column that this port covers.
    pub slot: u8,
    /// `f32` or `i32`, or the type that the system value has.
    pub ty: Type,
    /// The integers are signed, which matters for vertex attributes and render targets.
    pub signed: bool,
    /// It belongs to the patch or to a mesh's primitive.
    pub per_primitive: bool,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    pub stream: u8,
    /// For stream output and for writing signatures; may be empty otherwise.
    pub semantic: String,
    pub semantic_index: u32,
    /// The entry point that it belongs to, set by the builder.
    pub entry: usize,
}

impl Port {
    pub fn input(location: u32, ty: Type) -> Self {
        Self {
            output: false,
            builtin: None,
            location,
            component: 0,
            slot: 0,
            ty,
            signed: false,
            per_primitive: false,
            interpolation: Interpolation::Perspective,
            sampling: Sampling::Center,
            stream: 0,
            semantic: String::new(),
            semantic_index: 0,
            entry: 0,
        }
    }

    pub fn output(location: u32, ty: Type) -> Self {
        Self { output: true, ..Self::input(location, ty) }
    }

    pub fn builtin(builtin: Builtin, output: bool) -> Self {
        Self { output, builtin: Some(builtin), ..Self::input(0, builtin.ty()) }
    }

    pub fn component_type(&self) -> ComponentType {
        match (self.ty.scalar().is_float(), self.signed) {
            (true, _) => ComponentType::Float,
            (false, true) => ComponentType::Sint,
            (false, false) => ComponentType::Uint,
        }
    }
}

/// Integer inputs are flat whatever this says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interpolation {
    Perspective,
    NoPerspective,
    Flat,
    PerVertex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sampling {
    Center,
    Centroid,
    Sample,
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $name:ident: $scalar:ident $width:literal,)*) => {
        /// A system value, with Direct3D's meaning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Builtin {
            $($(#[$doc])* $name,)*
        }

        impl Builtin {
            /// The type of its ports. Those that are arrays may be wider.
            pub fn ty(self) -> Type {
                match self {
                    $(Self::$name => Scalar::$scalar.x($width),)*
                }
            }
        }
    };
}

builtins! {
    /// In a pixel shader: pixel centres at .5, and w, not 1/w.
    Position: F32 4,
    PointSize: F32 1,
    PointCoord: F32 2,
    /// An array of up to 8.
    ClipDistance: F32 1,
    /// An array of up to 8.
    CullDistance: F32 1,
    /// Without the draw's first vertex.
    VertexId: I32 1,
    /// Without the draw's first instance.
    InstanceId: I32 1,
    StartVertex: I32 1,
    StartInstance: I32 1,
    PrimitiveId: I32 1,
    /// An input of pixel shaders only, as `Viewport` is.
    Layer: I32 1,
    Viewport: I32 1,
    ViewId: I32 1,
    /// The geometry shader instance, or the hull shader's output control point.
    InvocationId: I32 1,
    DomainLocation: F32 3,
    /// An array of 4. For isolines: the density, then the detail.
    EdgeFactor: F32 1,
    /// An array of 2.
    InsideFactor: F32 1,
    IsFrontFace: Bool 1,
    SampleIndex: I32 1,
    Coverage: I32 1,
    InnerCoverage: Bool 1,
    IsHelperLane: Bool 1,
    /// Follows the port's interpolation and sampling.
    Barycentrics: F32 3,
    ShadingRate: I32 1,
    Depth: F32 1,
    DepthGreaterEqual: F32 1,
    DepthLessEqual: F32 1,
    StencilRef: I32 1,
    ThreadId: I32 3,
    GroupId: I32 3,
    ThreadInGroup: I32 3,
    ThreadInGroupFlat: I32 1,
    LaneIndex: I32 1,
    LaneCount: I32 1,
    /// Per primitive, as `TriangleIndices` and `CullPrimitive` are.
    LineIndices: I32 2,
    TriangleIndices: I32 3,
    CullPrimitive: Bool 1,
    RayLaunchIndex: I32 3,
    RayLaunchSize: I32 3,
    RayFlags: I32 1,
    RayTMin: F32 1,
    RayTCurrent: F32 1,
    RayWorldOrigin: F32 3,
    RayWorldDirection: F32 3,
    RayObjectOrigin: F32 3,
    RayObjectDirection: F32 3,
    /// A matrix of 4 columns, as `WorldToObject` is.
    ObjectToWorld: F32 3,
    WorldToObject: F32 3,
    HitKind: I32 1,
    HitInstanceIndex: I32 1,
    HitInstanceId: I32 1,
    HitGeometryIndex: I32 1,
}

impl Builtin {
    /// The most elements that it has, if it is an array.
    pub fn array_len(self) -> Option<usize> {
        match self {
            Self::ClipDistance | Self::CullDistance => Some(8),
            Self::EdgeFactor => Some(4),
            Self::InsideFactor => Some(2),
            _ => None,
        }
    }

    /// Whether it can change while the shader runs.
    pub fn is_volatile(self) -> bool {
        matches!(self, Self::IsHelperLane | Self::RayTCurrent)
    }
}
