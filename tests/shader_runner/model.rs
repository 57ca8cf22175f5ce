//! Shader models and stages, and the conditions that name them.

use std::fmt;

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::text::{Result, Words};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    D3d9,
    Dxbc,
    Dxil,
}

/// A shader model: 51 is 5.1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Model(pub u8);

impl Format {
    /// The lowest and the highest model that HLSL is compiled for.
    pub fn models(self) -> (Model, Model) {
        match self {
            Self::D3d9 => (Model(20), Model(30)),
            Self::Dxbc => (Model(40), Model(51)),
            Self::Dxil => (Model(60), Model(69)),
        }
    }
}

impl fmt::Display for Format {
    /// The extension of its files.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["d3dbc", "dxbc", "dxil"][*self as usize])
    }
}

impl Model {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self((crate::text::float::<f32>(text)? * 10.0).round() as u8))
    }

    pub fn format(self) -> Format {
        match self.0 {
            ..40 => Format::D3d9,
            40..60 => Format::Dxbc,
            60.. => Format::Dxil,
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

/// What a condition is tested against.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub model: Model,
    pub lavapipe: bool,
}

impl Circumstances {
    /// Reads a condition such as `(sm<4 | sm>=6 & !llvmpipe)`. An absent one holds.
    pub fn test(self, words: &mut Words<'_>) -> Result<bool> {
        if !words.rest().starts_with('(') {
            return Ok(true);
        }
        let mut any = false;
        for conjunction in words.group()?.rest().split('|') {
            any |=
                conjunction.split('&').try_fold(true, |all, term| self.term(term.trim()).map(|holds| all && holds))?;
        }
        Ok(any)
    }

    fn term(self, term: &str) -> Result<bool> {
        Ok(if let Some(term) = term.strip_prefix('!') {
            !self.term(term)?
        } else if let Some(model) = term.strip_prefix("sm>=") {
            self.model >= Model::parse(model)?
        } else if let Some(model) = term.strip_prefix("sm<") {
            self.model < Model::parse(model)?
        } else {
            // vkd3d runs SM6 through its D3D12 library, and the rest on Vulkan directly.
            let runner = if self.model.format() == Format::Dxil { "d3d12" } else { "vulkan" };
            term == runner || term == "llvmpipe" && self.lavapipe
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage {
    /// As in a profile.
    pub prefix: &'static str,
    name: &'static str,
    pub flag: vk::ShaderStageFlags,
    pub first_model: Model,
}

impl Stage {
    pub const VERTEX: Self = Self::new("vs", "vertex", vk::ShaderStageFlags::VERTEX, 20);
    pub const HULL: Self = Self::new("hs", "hull", vk::ShaderStageFlags::TESSELLATION_CONTROL, 50);
    pub const DOMAIN: Self = Self::new("ds", "domain", vk::ShaderStageFlags::TESSELLATION_EVALUATION, 50);
    pub const GEOMETRY: Self = Self::new("gs", "geometry", vk::ShaderStageFlags::GEOMETRY, 40);
    pub const PIXEL: Self = Self::new("ps", "pixel", vk::ShaderStageFlags::FRAGMENT, 20);
    pub const COMPUTE: Self = Self::new("cs", "compute", vk::ShaderStageFlags::COMPUTE, 40);
    pub const AMPLIFICATION: Self = Self::new("as", "amplification", vk::ShaderStageFlags::TASK_EXT, 65);
    pub const MESH: Self = Self::new("ms", "mesh", vk::ShaderStageFlags::MESH_EXT, 65);
    const ALL: [Self; 8] = [
        Self::VERTEX,
        Self::HULL,
        Self::DOMAIN,
        Self::GEOMETRY,
        Self::PIXEL,
        Self::COMPUTE,
        Self::AMPLIFICATION,
        Self::MESH,
    ];

    const fn new(prefix: &'static str, name: &'static str, flag: vk::ShaderStageFlags, first_model: u8) -> Self {
        Self { prefix, name, flag, first_model: Model(first_model) }
    }

    /// Reads `ps` or `pixel`.
    pub fn read(words: &mut Words<'_>) -> Result<Self> {
        let stage = Self::ALL.into_iter().find(|stage| words.eat(stage.prefix) || words.eat(stage.name));
        stage.ok_or_else(|| format!("`{}` names no stage", words.rest()))
    }

    pub fn profile(self, model: Model) -> String {
        format!("{}_{}_{}", self.prefix, model.0 / 10, model.0 % 10)
    }
}
