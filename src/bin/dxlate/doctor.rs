//! `dxlate doctor`

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use dxlate::cache::Store;
use dxlate::layer::NAME;
use dxlate::layer::survey::{Device, Order, Vulkan};
use dxlate::{Feature, Target};

use crate::output::{counted, say, size};
use crate::{library, loader, run};

#[derive(clap::Args)]
pub struct Args {
    /// The part that needs Vulkan, which runs in a process of its own with the layer on
    #[arg(long, hide = true)]
    trial: bool,
}

/// What some shaders of each model need beyond the earlier ones. The others run without it.
const MODELS: &[(&str, &[Feature])] = {
    use Feature::*;
    &[
        ("1.1 to 3.0", &[]),
        ("4.0", &[GeometryShader, ClipDistance, CullDistance, MultiViewport, DrawParameters]),
        ("4.1", &[ImageCubeArray, SampleRateShading]),
        ("5.0", &[TessellationShader, FragmentStores, ImageGatherExtended, WriteWithoutFormat, Float64]),
        (
            "5.1",
            &[RuntimeDescriptorArray, SampledImageNonUniform, StorageBufferNonUniform, PixelInterlock, StencilExport],
        ),
        ("6.0", &[SubgroupVote, SubgroupArithmetic, SubgroupBallot, SubgroupShuffle, SubgroupQuad, Int64]),
        ("6.1", &[Multiview, Barycentrics]),
        ("6.2", &[Float16, Int16, StorageBuffer16]),
        ("6.3", &[RayTracingPipeline]),
        ("6.4", &[PipelineShadingRate, PrimitiveShadingRate]),
        ("6.5", &[MeshShader, TaskShader, RayQuery]),
        ("6.6 and up", &[BufferInt64Atomics, ImageInt64Atomics, ComputeDerivativeQuads, SubgroupSizeControl]),
    ]
};

/// Prints findings, and counts those that need mending.
#[derive(Default)]
struct Report {
    problems: usize,
}

impl Report {
    fn good(&self, finding: &str) -> Result<()> {
        say!("ok       {finding}")
    }

    fn note(&self, finding: &str) -> Result<()> {
        say!("note     {finding}")
    }

    fn problem(&mut self, finding: &str, cure: &str) -> Result<()> {
        self.problems += 1;
        say!("PROBLEM  {finding}\n         To mend: {cure}")
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut report = Report::default();
        if self.trial {
            trial(&mut report)?;
            std::process::exit(report.problems.min(1) as i32);
        }
        let installed = manifests(&mut report)?;
        settings(&mut report)?;

        let mut command = Command::new(env::current_exe()?);
        command
            .args(["doctor", "--trial"])
            .env("DXLATE_CACHE", "0")
            .env_remove("DXLATE_DISABLE")
            .env_remove("DXLATE_DUMP_DIR");
        if !installed && library::beside_command().is_some() {
            run::with_layer(&mut command, false)?;
        } else if !env::var("VK_INSTANCE_LAYERS").is_ok_and(|layers| layers.contains(NAME)) {
            command.env("DXLATE_ENABLE", "1");
        }
        let status = command.status().context("cannot run the trial")?;
        match status.code() {
            Some(code) => report.problems += usize::from(code != 0),
            None => report
                .problem(&format!("the trial crashed ({status})"), "VK_LOADER_DEBUG=all shows in which library")?,
        }
        ensure!(report.problems == 0, "something needs mending; see above");
        Ok(())
    }
}

/// Reports on the manifests in the loader's search path, and gives whether there is one.
fn manifests(report: &mut Report) -> Result<bool> {
    let mut paths: Vec<PathBuf> = loader::search_path().iter().map(|dir| loader::manifest_path(dir, true)).collect();
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| path.is_file() && seen.insert(path.canonicalize().ok()));
    for path in &paths {
        let (path, library) = (path.display(), named_library(path));
        match library {
            None => report.problem(&format!("the manifest {path} is damaged"), "run `dxlate install` again")?,
            Some(library) if !library.is_file() => {
                let finding = format!("the manifest {path} names {}, which is missing", library.display());
                report.problem(&finding, "run `dxlate install` again, or remove the manifest")?;
            }
            Some(library) if !library::is_this_build(&library) => {
                let finding = format!("{} is another build than this command", library.display());
                report.problem(&finding, "run `dxlate install` again")?;
            }
            Some(library) => report.good(&format!("{} is installed, by {path}", library.display()))?,
        }
    }
    match paths.len() {
        0 => report.note("the layer is not installed, so only `dxlate run` finds it; `dxlate install` changes that")?,
        1 => {}
        _ => report.note("the layer is installed more than once, and loaders differ in which they take")?,
    }
    Ok(!paths.is_empty())
}

fn named_library(manifest: &Path) -> Option<PathBuf> {
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(manifest).ok()?).ok()?;
    Some(manifest.parent()?.join(json["layer"]["library_path"].as_str()?))
}

fn settings(report: &mut Report) -> Result<()> {
    if env::var_os("DXLATE_DISABLE").is_some() {
        report
            .problem("DXLATE_DISABLE is set, which turns the layer off whatever its value", "unset DXLATE_DISABLE")?;
    }
    if env::var_os("DXLATE_ENABLE").is_some_and(|value| value != "1" && value != "0") {
        report.problem("the loader passes over this value of DXLATE_ENABLE", "set DXLATE_ENABLE=1")?;
    }
    let (settings, complaints) = dxlate::layer::Settings::from_environment();
    complaints.iter().try_for_each(|complaint| report.problem(complaint, "correct that setting"))?;

    let config = settings.cache_config();
    for dir in config.read_only.iter().filter(|dir| !dir.is_dir()) {
        report
            .problem(&format!("the read-only cache {} is missing", dir.display()), "correct DXLATE_CACHE_READ_ONLY")?;
    }
    let Some(dir) = config.dir else {
        return report.note("there is no cache: it is turned off, or neither HOME nor DXLATE_CACHE_DIR is set");
    };
    let writable = || {
        let nearest = dir.ancestors().find(|dir| dir.exists()).unwrap_or(".".as_ref());
        let probe = nearest.join(format!(".dxlate-doctor-{}", std::process::id()));
        std::fs::write(&probe, "?").and(std::fs::remove_file(&probe))
    };
    match writable().and_then(|()| Store::new(dir.clone(), config.size_limit).files()) {
        Ok(files) => {
            let (used, limit) = (size(files.iter().map(|file| file.disk_size).sum()), size(config.size_limit));
            report.good(&format!(
                "the cache is {}: {}, {used} of {limit}",
                dir.display(),
                counted(files.len(), "entry")
            ))
        }
        Err(error) => report.problem(
            &format!("the cache {} cannot be used: {error}", dir.display()),
            "set DXLATE_CACHE_DIR to another folder",
        ),
    }
}

fn trial(report: &mut Report) -> Result<()> {
    let vulkan = match Vulkan::open(true) {
        Ok(vulkan) => vulkan,
        Err(error) => {
            return report.problem(&error, "install the loader and a driver (libvulkan1, mesa-vulkan-drivers)");
        }
    };
    report.good(&format!("the Vulkan loader is version {}", vulkan.loader_version()))?;
    let devices = vulkan.devices();
    if devices.is_empty() {
        return report
            .problem("there is no Vulkan device", "install your GPU's driver, or lavapipe (mesa-vulkan-drivers)");
    }
    let Some(device) = devices.iter().find(|device| device.has_layer) else {
        let cure = "run `dxlate install`, and unset VK_IMPLICIT_LAYER_PATH and VK_LOADER_LAYERS_DISABLE; \
                    VK_LOADER_DEBUG=layer shows where the loader looks";
        report.problem("the loader does not load the layer", cure)?;
        return devices.iter().enumerate().try_for_each(|(index, device)| describe(report, index, device));
    };
    report.good(&format!("the loader finds and loads {NAME}"))?;
    match vulkan.try_shader(device) {
        Ok(Order::NoValidation) => report.good("a trial shader translates; the validation layer is not installed")?,
        Ok(Order::AboveValidation) => report.good("a trial shader translates, and the layer sits above validation")?,
        Ok(Order::BelowValidation) => report.problem(
            "the layer sits below validation, which takes bytecode for bad SPIR-V",
            "set DXLATE_ENABLE=1, and take dxlate out of VK_INSTANCE_LAYERS",
        )?,
        Err(error) => report.problem(&format!("a trial shader fails: {error}"), "DXLATE_LOG=debug says why")?,
    }
    devices.iter().enumerate().try_for_each(|(index, device)| describe(report, index, device))
}

fn describe(report: &Report, index: usize, device: &Device) -> Result<()> {
    let title = format!("device {index} is {}, with Vulkan {}", device.name, device.version);
    let Some(target) = device.target(Target::default().vulkan) else {
        return report.note(&format!("{title}; dxlate needs 1.1"));
    };
    report.good(&title)?;
    MODELS.iter().try_for_each(|(model, needs)| {
        let lacks: Vec<_> =
            needs.iter().filter(|&&need| !target.features.contains(need)).map(|need| need.name()).collect();
        let but =
            if lacks.is_empty() { String::new() } else { format!(", except shaders that need {}", lacks.join(", ")) };
        say!("           shader model {model}: runs{but}")
    })
}
