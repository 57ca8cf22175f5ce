//! vkd3d's commands for D3D9 state, as options.

use dxlate::options::{Comparison, D3d9Options, Fog, FogSource};

use crate::resource;
use crate::text::{Result, Words};

/// Whether `words` was such a command.
pub fn set_state(options: &mut D3d9Options, mut words: Words<'_>) -> Result<bool> {
    let state = &mut options.state;
    match words.word()? {
        "alpha" if words.eat("test") => {
            use Comparison::*;
            let in_vulkan_order = [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always];
            options.alpha_test = in_vulkan_order[resource::comparison(&mut words)?.as_raw() as usize];
            options.alpha_bits = 0;
            state.alpha_reference = words.float().unwrap_or_default();
        }
        "shade" if words.eat("mode") => options.flat_shading = words.eat("flat"),
        "point-sprite" => options.point_sprite = words.eat("on"),
        "point-size" => {
            options.point_size = true;
            [state.point_size, state.point_size_min, state.point_size_max] = words.array(Words::float)?;
        }
        "clip-plane" => {
            let index = words.uint()?;
            options.clip_planes &= !(1 << index);
            if !words.eat("disable") {
                options.clip_planes |= 1 << index;
                state.clip_planes[index as usize] = words.array(Words::float)?;
            }
        }
        "fog-colour" => state.fog_color = words.array(Words::float)?,
        "fog" => {
            let modes = [
                ("disable", Fog::Off),
                ("none", Fog::Vertex),
                ("linear", Fog::Linear),
                ("exp", Fog::Exp),
                ("exp2", Fog::Exp2),
            ];
            options.fog = words.choose(&modes)?;
            let sources = [("ortho", FogSource::Z), ("non-ortho", FogSource::W)];
            options.fog_source = words.choose(&sources).unwrap_or_default();
            match options.fog {
                Fog::Linear => [state.fog_start, state.fog_end] = words.array(Words::float)?,
                Fog::Exp | Fog::Exp2 => state.fog_density = words.float()?,
                _ => {}
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}
