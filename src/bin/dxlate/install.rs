//! `dxlate install` and `dxlate uninstall`

use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::{fs, process};

use anyhow::{Context, Result};
use dxlate::xdg;

use crate::output::{note, say};
use crate::{files, library, loader};

#[derive(clap::Args)]
pub struct Args {
    /// Use DIR/lib and DIR/share, such as /usr/local for all users [default: ~/.local]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

/// Where an installation has its files.
pub struct Layout {
    pub library: PathBuf,
    data: PathBuf,
    /// Uninstalling removes empty folders below this one.
    root: PathBuf,
}

impl Layout {
    pub fn new(prefix: Option<&Path>) -> Result<Self> {
        let library = |prefix: &Path| prefix.join(library::LIB_DIR).join(library::FILE_NAME);
        if let Some(prefix) = prefix {
            let root = path::absolute(prefix)?;
            return Ok(Self { library: library(&root), data: root.join("share"), root });
        }
        let home = xdg::path_variable("HOME").zip(xdg::data_home());
        let (root, data) = home.context("HOME is not set; say where with --prefix")?;
        Ok(Self { library: library(&root.join(".local")), data, root })
    }

    /// Removes `file`, then those of its folders that are left empty. Gives whether it was there.
    fn remove(&self, file: &Path) -> Result<bool> {
        let was_there = match fs::remove_file(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            removed => removed.map(|()| true).with_context(|| format!("cannot remove {}", file.display()))?,
        };
        let top = if file.starts_with(&self.root) { &self.root } else { &self.data };
        if was_there {
            _ = file.ancestors().skip(1).take_while(|dir| dir != top).try_for_each(fs::remove_dir);
        }
        Ok(was_there)
    }
}

impl Args {
    pub fn install(self) -> Result<()> {
        let layout = Layout::new(self.prefix.as_deref())?;
        let manifests = [loader::manifest(&layout.library, true)?, loader::manifest(&layout.library, false)?];
        files::replace(&layout.library, &library_bytes(&layout)?)?;
        say!("installed {}", layout.library.display())?;
        for (manifest, implicit) in manifests.iter().zip([true, false]) {
            let path = loader::manifest_path(&layout.data, implicit);
            files::replace(&path, manifest.as_bytes())?;
            say!("installed {}", path.display())?;
        }
        if !loader::search_path().contains(&layout.data) {
            let dirs = loader::data_dirs();
            note!("the loader looks there only with XDG_DATA_DIRS=\"{}:{}\"", layout.data.display(), dirs.display());
        }
        say!("The layer is off until a program asks for it or runs with DXLATE_ENABLE=1.")
    }

    pub fn uninstall(self) -> Result<()> {
        let layout = Layout::new(self.prefix.as_deref())?;
        let [implicit, explicit] = [true, false].map(|implicit| loader::manifest_path(&layout.data, implicit));
        let mut removed = Vec::new();
        for file in [&implicit, &explicit, &layout.library] {
            removed.extend(layout.remove(file)?.then_some(file));
        }
        if removed.is_empty() {
            note!("nothing is installed in {}", layout.root.display());
        }
        removed.iter().try_for_each(|file| say!("removed {}", file.display()))
    }
}

fn library_bytes(layout: &Layout) -> Result<Vec<u8>> {
    if let Some(path) = library::beside_command() {
        return files::read(&path);
    }
    // Not in the shared temporary folder, where someone else could put a library first.
    let scratch = layout.library.with_extension(format!("build-{}", process::id()));
    let bytes = library::build(&scratch).and_then(|path| files::read(&path));
    _ = fs::remove_dir_all(scratch);
    bytes
}
