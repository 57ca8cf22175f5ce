//! Names this build of the translator for the cache, keeps the layer loaded, and links the vkd3d stand-in.

#[path = "src/capi/vkd3d/build.rs"]
mod vkd3d;

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// These decide no translation's output.
const NOT_THE_TRANSLATOR: [&str; 3] = ["src/bin", "src/capi", "src/layer"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in sorted_entries("src")? {
        if !NOT_THE_TRANSLATOR.iter().any(|other| path == Path::new(other)) {
            println!("cargo::rerun-if-changed={}", path.display());
            hash_sources(&path, &mut hasher)?;
        }
    }
    println!("cargo::rustc-env=DXLATE_BUILD_ID={}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());

    // The loader unloads a layer with its last instance, after which threads and their destructors would run no code.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    vkd3d::build();
    Ok(())
}

fn hash_sources(path: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    if path.is_dir() {
        return sorted_entries(path)?.iter().try_for_each(|entry| hash_sources(entry, hasher));
    }
    hasher.write(&fs::read(path)?);
    Ok(())
}

fn sorted_entries(dir: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}
