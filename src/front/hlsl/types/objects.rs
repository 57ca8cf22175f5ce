//! The types of textures, buffers, samplers and streams.

use super::Type;
use crate::front::hlsl::tree::Modifiers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum Dimension {
    Buffer,
    D1,
    D1Array,
    D2,
    D2Array,
    D2Ms,
    D2MsArray,
    D3,
    Cube,
    CubeArray,
}

impl Dimension {
    /// How many coordinates name a point, the layer aside.
    pub fn axes(self) -> u8 {
        match self {
            Self::Buffer | Self::D1 | Self::D1Array => 1,
            Self::D2 | Self::D2Array | Self::D2Ms | Self::D2MsArray => 2,
            Self::D3 | Self::Cube | Self::CubeArray => 3,
        }
    }

    pub fn coordinates(self) -> u8 {
        self.axes() + u8::from(matches!(self, Self::D1Array | Self::D2Array | Self::D2MsArray | Self::CubeArray))
    }

    /// How many numbers make up a size.
    pub fn extents(self) -> u8 {
        self.coordinates() - u8::from(self.is_cube())
    }

    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Ms | Self::D2MsArray)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum Access {
    Read,
    Write,
    /// Writable, in rasteriser order.
    Ordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum Topology {
    Points,
    Lines,
    Triangles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum ObjectKind {
    /// With a dimension if it is a `sampler2D` or the like.
    Sampler(Option<Dimension>),
    ComparisonSampler,
    Typed(Dimension, Access),
    Structured(Access),
    Raw(Access),
    Append,
    Consume,
    ConstantBuffer,
    TextureBuffer,
    Stream(Topology),
    /// What only effects use, such as `BlendState`, by its usual spelling.
    Effect(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(in crate::front::hlsl) struct Object {
    pub kind: ObjectKind,
    /// The template argument.
    pub element: Type,
    /// `unorm` and `snorm`.
    pub modifiers: Modifiers,
    pub samples: u32,
}

/// The registers that an object can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front::hlsl) enum Set {
    Sampler,
    Texture,
    Uav,
    ConstantBuffer,
}

impl Set {
    pub const ALL: [Self; 4] = [Self::Sampler, Self::Texture, Self::Uav, Self::ConstantBuffer];

    pub fn letter(self) -> u8 {
        b"stub"[self as usize]
    }
}

impl ObjectKind {
    pub fn set(self) -> Option<Set> {
        Some(match self {
            Self::Sampler(_) | Self::ComparisonSampler => Set::Sampler,
            Self::Typed(_, Access::Read) | Self::Structured(Access::Read) | Self::Raw(Access::Read) => Set::Texture,
            Self::TextureBuffer => Set::Texture,
            Self::Typed(..) | Self::Structured(_) | Self::Raw(_) | Self::Append | Self::Consume => Set::Uav,
            Self::ConstantBuffer => Set::ConstantBuffer,
            Self::Stream(_) | Self::Effect(_) => return None,
        })
    }
}
