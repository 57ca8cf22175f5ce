//! What code reads and writes besides its ports: resources and arrays.

use super::{Scalar, Type};
use crate::{ComponentType, Register};

/// A place in [`Module::resources`](super::Module::resources).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ResourceId(pub u32);

/// A place in [`Module::arrays`](super::Module::arrays).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArrayId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ResourceKind {
    Sampler,
    ConstantBuffer,
    /// Also a `tbuffer`.
    RawBuffer,
    StructuredBuffer,
    TypedBuffer,
    Texture1D,
    Texture1DArray,
    Texture2D,
    Texture2DArray,
    Texture2DMs,
    Texture2DMsArray,
    Texture3D,
    TextureCube,
    TextureCubeArray,
    AccelerationStructure,
}

impl ResourceKind {
    pub fn is_texture(self) -> bool {
        (Self::Texture1D as u8..=Self::TextureCubeArray as u8).contains(&(self as u8))
    }

    pub fn is_untyped(self) -> bool {
        matches!(self, Self::RawBuffer | Self::StructuredBuffer)
    }

    pub fn is_layered(self) -> bool {
        matches!(self, Self::Texture1DArray | Self::Texture2DArray | Self::Texture2DMsArray | Self::TextureCubeArray)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Texture2DMs | Self::Texture2DMsArray)
    }

    pub fn is_cube(self) -> bool {
        matches!(self, Self::TextureCube | Self::TextureCubeArray)
    }

    /// The width of an offset or a gradient.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Texture2D | Self::Texture2DArray | Self::Texture2DMs | Self::Texture2DMsArray => 2,
            Self::Texture3D | Self::TextureCube | Self::TextureCubeArray => 3,
            _ => 1,
        }
    }

    /// The width of the coordinates, with the layer.
    pub fn coordinates(self) -> usize {
        self.dimensions() + usize::from(self.is_layered())
    }

    /// The width of [`Op::TextureSize`](super::Op::TextureSize).
    pub fn size_width(self) -> usize {
        self.coordinates() - usize::from(self.is_cube())
    }
}

/// How the code uses a resource. The builder keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    pub counter: bool,
    /// A constant buffer is read at a computed row.
    pub indexed: bool,
}

/// A range of registers, or one view of an SM6.6 heap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Resource {
    /// The first register. Of a heap's, only the class counts.
    pub register: Register,
    /// How many registers, or [`Resource::UNBOUNDED`].
    pub count: u32,
    pub heap: bool,
    pub kind: ResourceKind,
    /// Textures and typed buffers: the type of a texel's components.
    pub component_type: ComponentType,
    /// The texels are 64-bit integers.
    pub wide: bool,
    /// Structured buffers: bytes in an element. Constant buffers: bytes, which the builder raises to what is read.
    /// Multisampled textures: the declared samples, or 0.
    pub size: u32,
    /// A comparison sampler.
    pub comparison: bool,
    pub globally_coherent: bool,
    pub rasterizer_ordered: bool,
    pub usage: Usage,
}

impl Resource {
    pub const UNBOUNDED: u32 = u32::MAX;
    /// The most 16-byte rows in a constant buffer.
    pub const MAX_ROWS: u32 = 4096;

    /// One register of floats.
    pub fn new(register: Register, kind: ResourceKind) -> Self {
        Self {
            register,
            count: 1,
            heap: false,
            kind,
            component_type: ComponentType::Float,
            wide: false,
            size: 0,
            comparison: false,
            globally_coherent: false,
            rasterizer_ordered: false,
            usage: Usage::default(),
        }
    }

    /// How many registers, unless there is no bound.
    pub fn bounded_count(&self) -> Option<u32> {
        Some(self.count.max(1)).filter(|&count| count != Self::UNBOUNDED)
    }

    /// Whether Vulkan sees a multisampled image. To Direct3D, a `Texture2DMS` of one sample is one too.
    pub fn has_several_samples(&self) -> bool {
        self.kind.is_multisampled() && !(self.size == 1 && self.register.class == crate::RegisterClass::Srv)
    }

    /// The type that reading a texel gives and writing one takes.
    pub fn texel(&self) -> Type {
        match self.component_type {
            ComponentType::Float => Scalar::F32.x(4),
            _ if self.wide => Scalar::I64.x(4),
            _ => Scalar::I32.x(4),
        }
    }
}

/// Where an array lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// One copy for each thread.
    Local,
    /// Never written.
    Constant,
    /// One copy for the thread group.
    Shared,
    TaskPayload,
    RayPayload,
    IncomingRayPayload,
    /// A triangle's barycentrics are one `f32x2`.
    HitAttribute,
    CallableData,
    IncomingCallableData,
}

/// Memory that is reached by a computed index, or that other shaders see.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub storage: Storage,
    /// Any numeric type.
    pub element: Type,
    pub len: u32,
    /// Unless this is 0, each element is a row of so many scalars, and each access names a constant column.
    pub columns: u32,
    /// Local and constant arrays: the bits of each component in turn; those missing at the end are 0.
    /// A local array with none starts undefined.
    pub initial: Vec<u64>,
    /// Set by the builder: there is one more element, at `len`, where accesses out of range go.
    pub spare: bool,
}

impl Array {
    pub fn new(storage: Storage, element: Type, len: u32) -> Self {
        Self { storage, element, len, columns: 0, initial: Vec::new(), spare: false }
    }
}
