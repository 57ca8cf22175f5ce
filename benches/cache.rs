//! Times `vkCreateShaderModule` through the layer with no cache, a cold one, a warm one and a very full one, and
//! what the layer adds to a module of SPIR-V.
//!
//! `cargo bench --bench cache -- FOLDER`, where FOLDER holds .d3dbc, .dxbc or .dxil files.

#[path = "../tests/common/mod.rs"]
mod common;

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use ash::vk;
use dxlate::cache::{DEFAULT_SIZE_LIMIT, Entry, Key, Recipe, Record, ShaderHash, Store};
use tempfile::TempDir;

use common::{Gpu, Setup};

const ROUNDS: usize = 7;

/// The times of one run of a program that creates modules.
struct Run {
    start_up: Duration,
    creating: Duration,
    /// Destroying the device waits for the cache's writes.
    closing: Duration,
}

fn run(shaders: &[Vec<u32>], cache: Option<&Path>) -> Run {
    run_with(shaders, cache, true)
}

fn run_with(shaders: &[Vec<u32>], cache: Option<&Path>, layer: bool) -> Run {
    // SAFETY: between instances, this is the only thread.
    unsafe {
        env::set_var("DXLATE_LOG", "off");
        env::set_var("DXLATE_CACHE", if cache.is_some() { "1" } else { "0" });
        env::set_var("DXLATE_CACHE_DIR", cache.unwrap_or("".as_ref()));
    }
    let start = Instant::now();
    let gpu = Gpu::with(&Setup { layer, validation: false, ..Setup::default() });
    let opened = Instant::now();
    for code in shaders {
        let module =
            unsafe { gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) };
        unsafe { gpu.device.destroy_shader_module(module.unwrap_or_default(), None) };
    }
    let created = Instant::now();
    drop(gpu);
    Run { start_up: opened - start, creating: created - opened, closing: created.elapsed() }
}

/// The least time that `part` of any of `runs` took, in milliseconds.
fn best(runs: &[Run], part: impl Fn(&Run) -> Duration) -> f64 {
    runs.iter().map(part).min().unwrap_or_default().as_secs_f64() * 1e3
}

fn compare_with_no_cache(title: &str, shaders: &[Vec<u32>]) {
    let (mut off, mut cold, mut warm, mut dirs) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let dir = TempDir::new().unwrap();
        off.push(run(shaders, None));
        cold.push(run(shaders, Some(dir.path())));
        warm.push(run(shaders, Some(dir.path())));
        dirs.push(dir); // Deleting files now would slow the next round's writes.
    }
    let base = best(&off, |run| run.creating);
    let written = best(&cold, |run| run.creating + run.closing) - best(&off, |run| run.closing);
    let [cold, written, warm] = [best(&cold, |run| run.creating), written, best(&warm, |run| run.creating)]
        .map(|time| format!("{time:8.1} ({:.2})", time / base));
    println!("{title:6} {:7} {base:9.1} {cold} {written} {warm}", shaders.len());
}

fn compare_sizes(shaders: &[Vec<u32>]) {
    let dirs = [TempDir::new().unwrap(), TempDir::new().unwrap()];
    let (store, recipe) = (Store::new(dirs[1].path().into(), DEFAULT_SIZE_LIMIT), Recipe::new(Default::default()));
    for number in shaders.len()..100_000 {
        let key = Key::new(&ShaderHash::of(&number.to_le_bytes()), &recipe);
        store.put(&Entry::new(key, &[0; 5], &Record::default()).unwrap()).unwrap();
    }
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..=4 * ROUNDS {
        runs.iter_mut().zip(&dirs).for_each(|(runs, dir)| runs.push(run(shaders, Some(dir.path()))));
    }
    for (runs, count) in runs.iter().zip([shaders.len(), 100_000]) {
        let hit = best(runs, |run| run.creating) * 1e3 / shaders.len() as f64;
        println!("{count:6} entries: start-up {:.2} ms, a hit {hit:.1} µs", best(runs, |run| run.start_up));
    }
}

/// The module is tiny, so that the driver's own work does not hide the layer's.
fn compare_with_no_layer() {
    let bytecode = dxlate::assemble("cs_5_0\ndcl_thread_group 1, 1, 1\nret").unwrap();
    let spirv = dxlate::translate(&bytecode, &"features=none".parse().unwrap()).unwrap().spirv;
    let modules = vec![spirv; 100_000];
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        runs.iter_mut().zip([false, true]).for_each(|(runs, layer)| runs.push(run_with(&modules, None, layer)));
    }
    let [without, with] = runs.map(|runs| best(&runs, |run| run.creating) * 1e6 / modules.len() as f64);
    println!("A module of SPIR-V, created and destroyed: {without:.0} ns without the layer, {with:.0} ns with it");
}

fn main() {
    let Some(folder) = env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        return println!("SKIPPED: name a folder of bytecode, as in `cargo bench --bench cache -- FOLDER`");
    };
    // A second copy of a shader would hit in a cold cache.
    let load = |extensions: &[&str]| {
        let (files, mut seen) = (common::files(folder.as_ref(), extensions), HashSet::new());
        let shaders = files.iter().map(|path| common::words(&fs::read(path).unwrap()));
        shaders.filter(|code| seen.insert(code.clone())).collect::<Vec<_>>()
    };
    println!("Milliseconds, the best of {ROUNDS}, and in brackets against no cache");
    println!("format shaders  no cache            cold   until written            warm");
    let formats = ["d3dbc", "dxbc", "dxil"];
    let all = load(&formats);
    for (title, shaders) in formats.map(|format| (format, load(&[format]))).iter().chain([&("all", all.clone())]) {
        if !shaders.is_empty() {
            compare_with_no_cache(title, shaders);
        }
    }
    compare_sizes(&all.iter().step_by(all.len().div_ceil(100).max(1)).cloned().collect::<Vec<_>>());
    compare_with_no_layer();
}
