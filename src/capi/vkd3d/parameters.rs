//! Shader parameters: the sample count, and the D3D9 state that vkd3d-shader's callers pass the same way.

use std::f32::consts::LN_2;

use super::abi::{CompileInfo, ParameterInfo, TargetInfo};
use crate::capi::boundary::array;
use crate::error::{Result, bail, ensure, error};
use crate::options::{Comparison, D3d9Options, Fog, FogSource};
use crate::{Options, Reflection, Stage};

const IMMEDIATE: u32 = 1;
const SPECIALIZATION: u32 = 2;

const SAMPLE_COUNT: u32 = 1;
const ALPHA_TEST: u32 = 2;
const ALPHA_REFERENCE: u32 = 3;
const FLAT_SHADING: u32 = 4;
const CLIP_PLANE_MASK: u32 = 5;
const FIRST_CLIP_PLANE: u32 = 6;
const POINT_SIZE: u32 = 14;
const POINT_SIZE_MIN: u32 = 15;
const POINT_SIZE_MAX: u32 = 16;
const POINT_SPRITE: u32 = 17;
const FOG_MODE: u32 = 18;
const FOG_COLOR: u32 = 19;
const FOG_END: u32 = 20;
const FOG_SCALE: u32 = 21;
const FOG_SOURCE: u32 = 22;

pub(super) unsafe fn read(info: &CompileInfo, shader: &Reflection, options: &mut Options) -> Result<()> {
    let mut d3d9 = D3d9Options { alpha_bits: 0, ..D3d9Options::default() };
    for (name, kind, value) in unsafe { list(info) } {
        match (name, kind, value[0]) {
            (SAMPLE_COUNT, IMMEDIATE, count) => options.pipeline.sample_count = Some(count),
            (SAMPLE_COUNT, SPECIALIZATION, 0) => options.pipeline.sample_count = None,
            (_, IMMEDIATE, _) => set(&mut d3d9, name, value, shader.stage)?,
            _ => bail!(Unsupported, "shader parameter {name} of type {kind}"),
        }
    }
    if shader.model.major >= 4 {
        let is_off = match shader.stage {
            Stage::Pixel => {
                (d3d9.alpha_test, d3d9.fog) == (Comparison::Always, Fog::Off)
                    && !d3d9.flat_shading
                    && !d3d9.point_sprite
            }
            _ => d3d9.clip_planes == 0 && d3d9.state.point_size == 1.0,
        };
        ensure!(is_off, Unsupported, "D3D9 state for shader model {}", shader.model);
        return Ok(());
    }
    // The formulas of the ABI have one scale, and powers of 2 where D3D9's have powers of e.
    let scale = d3d9.state.fog_density;
    d3d9.state.fog_start = d3d9.state.fog_end - scale.recip();
    d3d9.state.fog_density = scale * if d3d9.fog == Fog::Exp2 { LN_2.sqrt() } else { LN_2 };
    options.d3d9 = d3d9;
    Ok(())
}

/// The name, kind and value of each. The newer structure replaces the older.
unsafe fn list(info: &CompileInfo) -> Vec<(u32, u32, [u32; 4])> {
    unsafe {
        if let Some(info) = info.find::<ParameterInfo>() {
            return info.parameters.get().iter().map(|p| (p.name, p.kind, p.value.words)).collect();
        }
        let older = info.find::<TargetInfo>().map(|target| array(target.parameters, target.parameter_count as usize));
        older.unwrap_or_default().iter().map(|p| (p.name, p.kind, [p.value, 0, 0, 0])).collect()
    }
}

fn set(d3d9: &mut D3d9Options, name: u32, value: [u32; 4], stage: Stage) -> Result<()> {
    use Comparison::*;
    let (word, vector @ [x, y, z, _]) = (value[0], value.map(f32::from_bits));
    let unknown = || error!(Options, "shader parameter {name} cannot be {word}");
    let state = &mut d3d9.state;
    match name {
        ALPHA_TEST => {
            let all = [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always];
            d3d9.alpha_test = all.into_iter().find(|&test| test as u32 == word).ok_or_else(unknown)?;
        }
        ALPHA_REFERENCE => state.alpha_reference = x,
        FLAT_SHADING => d3d9.flat_shading = word != 0,
        CLIP_PLANE_MASK => d3d9.clip_planes = word as u8,
        FIRST_CLIP_PLANE..POINT_SIZE => state.clip_planes[(name - FIRST_CLIP_PLANE) as usize] = vector,
        POINT_SIZE => (d3d9.point_size, state.point_size) = (true, x),
        POINT_SIZE_MIN => state.point_size_min = x,
        POINT_SIZE_MAX => state.point_size_max = x,
        POINT_SPRITE => d3d9.point_sprite = word != 0,
        FOG_MODE if stage == Stage::Pixel => {
            d3d9.fog = *[Fog::Off, Fog::Exp, Fog::Exp2, Fog::Linear].get(word as usize).ok_or_else(unknown)?;
        }
        FOG_SOURCE if stage == Stage::Vertex => match word {
            0 => {}
            // Falling back on the second colour is what a vertex shader does while fog is on.
            1 => d3d9.fog = Fog::Vertex,
            2 => d3d9.fog_source = FogSource::Z,
            3 => d3d9.fog_source = FogSource::W,
            _ => return Err(unknown()),
        },
        FOG_MODE | FOG_SOURCE => {}
        FOG_COLOR => state.fog_color = [x, y, z],
        FOG_END => state.fog_end = x,
        FOG_SCALE => state.fog_density = x,
        _ => bail!(Unsupported, "shader parameter {name}"),
    }
    Ok(())
}
