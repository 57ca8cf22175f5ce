//! Reads what the user has put in `DXLATE_REPLACE_DIR` in place of a shader.

use std::fs;
use std::path::{Path, PathBuf};

use rspirv::dr::Operand;
use rspirv::spirv::ExecutionModel;

use crate::cache::ShaderHash;
use crate::format::spirv;
use crate::reflect::{Reflection, declarations};
use crate::{EntryPoint, HlslOptions, Interface, Stage, Translation};

pub(super) enum Replacement {
    Bytecode(Vec<u8>),
    /// Of its interface only the entry points are known.
    Spirv(Translation),
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Of the files for `hash` that are not mere dumps of the original, the one that was changed last.
pub(super) fn find(dir: &Path, hash: ShaderHash, is_translation: impl Fn(&[u8]) -> bool) -> Option<PathBuf> {
    let edited = |extension| {
        let path = dir.join(format!("{hash}.{extension}"));
        let modified = path.metadata().ok()?.modified().ok()?;
        let is_dump = |contents: Vec<u8>| match extension {
            "spv" => is_translation(&contents),
            _ => ShaderHash::of(&contents) == hash,
        };
        (!fs::read(&path).is_ok_and(is_dump)).then_some((modified, path))
    };
    let files = ["d3dbc", "dxbc", "dxil", "spv", "hlsl"].into_iter().filter_map(edited);
    files.max_by_key(|&(modified, _)| modified).map(|(_, path)| path)
}

pub(super) fn read(path: &Path, original: &[u8]) -> Result<Replacement> {
    let contents = fs::read(path)?;
    let original = declarations(original);
    let replacement = match path.extension().and_then(|extension| extension.to_str()) {
        Some("spv") => Replacement::Spirv(read_spirv(&contents)?),
        Some("hlsl") => Replacement::Bytecode(compile(path, &contents, original.as_ref().map_err(Clone::clone)?)?),
        _ => Replacement::Bytecode(contents),
    };
    let stage = match &replacement {
        Replacement::Bytecode(bytecode) => declarations(bytecode)?.stage,
        Replacement::Spirv(translation) => translation.interface.stage,
    };
    match original.map(|original| original.stage) {
        Ok(wanted) if wanted != stage && wanted != Stage::Library => {
            Err(format!("it is a {stage} shader, and the original a {wanted} shader").into())
        }
        _ => Ok(replacement),
    }
}

/// Compiles for the highest model that binds resources as the original's does.
fn compile(path: &Path, source: &[u8], original: &Reflection) -> Result<Vec<u8>> {
    let prefix = match original.stage {
        Stage::Vertex => "vs",
        Stage::Hull => "hs",
        Stage::Domain => "ds",
        Stage::Geometry => "gs",
        Stage::Pixel => "ps",
        Stage::Compute => "cs",
        stage => return Err(format!("dxlate compiles no HLSL for a {stage} shader; use DXIL or SPIR-V").into()),
    };
    let model = match (original.model.major, original.model.minor) {
        (..=3, _) => "3_0",
        (4, _) | (5, 0) => "5_0",
        _ => "5_1",
    };
    let mut options = HlslOptions::new(format!("{prefix}_{model}"));
    options.path = Some(path.to_owned());
    let text = String::from_utf8_lossy(source);
    let is_named = |name: &str| text.split(|c: char| c != '_' && !c.is_alphanumeric()).any(|word| word == name);
    if let Some(recorded) = original.entry_points.first().filter(|entry| is_named(&entry.name)) {
        options.entry_point.clone_from(&recorded.name);
    }
    Ok(crate::compile_hlsl(source, &options)?.code)
}

/// Drivers trust their input, so a file must at least be a whole module with an entry point.
fn read_spirv(bytes: &[u8]) -> Result<Translation> {
    let (words, []) = bytes.as_chunks() else { return Err("it is not a whole number of words".into()) };
    let spirv: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let module = spirv::read(bytes, |module| module).map_err(|cause| format!("it is not SPIR-V: {cause}"))?;
    let defined = |id| module.functions.iter().any(|function| function.def_id() == Some(id));
    let entry_points = module.entry_points.iter().map(|entry| match &entry.operands[..] {
        [Operand::ExecutionModel(model), Operand::IdRef(id), Operand::LiteralString(name), ..] if defined(*id) => {
            Some(EntryPoint { name: name.clone(), stage: stage_of(*model)?, ..Default::default() })
        }
        _ => None,
    });
    let entry_points: Vec<_> = entry_points.flatten().collect();
    let stage = entry_points.first().ok_or("it has no entry point with a body")?.stage;
    Ok(Translation { spirv, interface: Interface { stage, entry_points, ..Default::default() } })
}

fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::Hull,
        ExecutionModel::TessellationEvaluation => Stage::Domain,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Pixel,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::TaskEXT => Stage::Amplification,
        ExecutionModel::MeshEXT => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::CallableKHR => Stage::Callable,
        _ => return None,
    })
}
