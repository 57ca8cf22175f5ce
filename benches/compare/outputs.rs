//! The compute shaders among each translator's SPIR-V, and a device to give them to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ash::vk;

use crate::common::{self, Bind, Constants, Descriptor, Gpu, Layout, Owned, Setup};
use crate::descriptors::{Declaration, declarations};

#[derive(clap::Args)]
pub struct Outputs {
    /// What `translate --write` made. Any further folder in it is another translator's output
    folder: PathBuf,
    /// Only the files whose name contains this
    #[arg(long, default_value = "")]
    filter: String,
}

pub struct Shader {
    pub translator: String,
    spirv: Vec<u8>,
    pub declarations: BTreeMap<(u32, u32), Declaration>,
}

impl Outputs {
    /// Each compute shader's name and versions, dxlate's first.
    pub fn shaders(&self) -> impl Iterator<Item = (PathBuf, Vec<Shader>)> {
        let entries = self.folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", self.folder.display()));
        let mut translators: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        translators.sort_by_key(|name| (name != "dxlate", name.clone()));
        let ours = self.folder.join("dxlate");
        common::files(&ours, &["spv"]).into_iter().filter_map(move |path| {
            let name = path.strip_prefix(&ours).ok().filter(|name| name.to_string_lossy().contains(&self.filter))?;
            let mut versions = translators.iter().map(|translator| self.read(translator, name));
            let ours = versions.next()??;
            Some((name.to_owned(), [ours].into_iter().chain(versions.flatten()).collect()))
        })
    }

    fn read(&self, translator: &str, name: &Path) -> Option<Shader> {
        let spirv = fs::read(self.folder.join(translator).join(name)).ok()?;
        Some(Shader { translator: translator.into(), declarations: declarations(&spirv)?, spirv })
    }
}

/// A device without validation or driver caches. The layer is there to turn features on.
pub fn open_device() -> Gpu {
    // SAFETY: this is the only thread.
    unsafe {
        env::set_var("MESA_SHADER_CACHE_DISABLE", "true");
        env::set_var("__GL_SHADER_DISK_CACHE", "0");
    }
    Gpu::with(&Setup { validation: false, ..Setup::default() })
}

impl Shader {
    pub fn binds(&self, mut descriptor: impl FnMut((u32, u32), Declaration) -> Descriptor) -> Vec<Bind> {
        Vec::from_iter(self.declarations.iter().map(|(&(set, binding), &declaration)| {
            let element = (declaration.kind, descriptor((set, binding), declaration));
            Bind { set, binding, elements: vec![element; declaration.count as usize] }
        }))
    }

    pub fn pipeline<'a>(&self, gpu: &'a Gpu, layout: &Layout<'_>) -> Owned<'a, vk::Pipeline> {
        gpu.compute_pipeline(&gpu.module(&self.spirv).unwrap(), layout, &Constants::default()).unwrap()
    }
}
