//! Direct3D's vocabulary for a shader as a whole, shared by every part of the crate.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A pipeline stage, by its Direct3D name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    #[default]
    Vertex,
    Pixel,
    Geometry,
    Hull,
    Domain,
    Compute,
    Mesh,
    Amplification,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    /// A module whose entry points each have a stage of their own.
    Library,
}

impl Stage {
    pub(crate) const NAMES: [(Self, &str); 15] = [
        (Self::Vertex, "vertex"),
        (Self::Pixel, "pixel"),
        (Self::Geometry, "geometry"),
        (Self::Hull, "hull"),
        (Self::Domain, "domain"),
        (Self::Compute, "compute"),
        (Self::Mesh, "mesh"),
        (Self::Amplification, "amplification"),
        (Self::RayGeneration, "ray-generation"),
        (Self::Intersection, "intersection"),
        (Self::AnyHit, "any-hit"),
        (Self::ClosestHit, "closest-hit"),
        (Self::Miss, "miss"),
        (Self::Callable, "callable"),
        (Self::Library, "library"),
    ];
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

/// A shader model, such as 5.1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShaderModel {
    /// 1 to 3 for D3D9, 4 and 5 for DXBC, 6 for DXIL.
    pub major: u8,
    /// The number after the point.
    pub minor: u8,
}

impl ShaderModel {
    /// The model `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }
}

impl fmt::Display for ShaderModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// The set of registers that a resource lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RegisterClass {
    /// `t#`
    Srv,
    /// `s#`
    Sampler,
    /// `b#`
    ConstantBuffer,
    /// `u#`
    Uav,
    /// The hidden counter of `u#`.
    Counter,
}

/// A Direct3D register, such as `t3, space1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Register {
    /// The letter.
    pub class: RegisterClass,
    /// The register space; 0 before SM5.1.
    pub space: u32,
    /// The number after the letter.
    pub index: u32,
}

impl Register {
    /// The register `index` of `class` in `space`.
    pub const fn new(class: RegisterClass, space: u32, index: u32) -> Self {
        Self { class, space, index }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.class {
            RegisterClass::Srv => "t",
            RegisterClass::Sampler => "s",
            RegisterClass::ConstantBuffer => "b",
            RegisterClass::Uav => "u",
            RegisterClass::Counter => "the counter of u",
        };
        write!(f, "{prefix}{}", self.index)?;
        if self.space != 0 {
            write!(f, ", space{}", self.space)?;
        }
        Ok(())
    }
}
