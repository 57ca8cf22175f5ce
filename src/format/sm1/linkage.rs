//! Which location carries which semantic from the vertex shader to the pixel shader.

use super::{Element, Program, Signature};
use crate::error::{Result, ensure, error};
use crate::options::{Semantic, Usage};

pub(crate) const POSITION: Semantic = Semantic::new(Usage::Position, 0);
pub(crate) const POINT_SIZE: Semantic = Semantic::new(Usage::PointSize, 0);
pub(crate) const FOG: Semantic = Semantic::new(Usage::Fog, 0);

/// A vertex shader fills the locations below this one whether it writes them or not.
const ALWAYS_WRITTEN: usize = 11;
/// Semantics without a location of their own share those from here on.
const FIRST_SHARED: usize = 24;
const LOCATIONS: usize = 28;

/// The published table.
fn own_location(Semantic { usage, index }: Semantic) -> Option<usize> {
    let index = usize::from(index);
    match (usage, index) {
        (Usage::TexCoord, 0..8) => Some(index),
        (Usage::Color, 0..2) => Some(8 + index),
        (Usage::Fog, 0) => Some(10),
        (Usage::Normal, 0) => Some(11),
        (Usage::Tangent, 0) => Some(12),
        (Usage::Binormal, 0) => Some(13),
        (Usage::TexCoord, 8..16) => Some(6 + index),
        (Usage::Color, 2..4) => Some(20 + index),
        _ => None,
    }
}

/// The semantic at each location, for a shader that is translated alone.
pub(crate) fn default_varyings(elements: &[Element]) -> Result<[Option<Semantic>; LOCATIONS]> {
    const ALWAYS: [Option<Semantic>; LOCATIONS] = {
        let (mut table, mut at) = ([None; LOCATIONS], 0);
        while at < ALWAYS_WRITTEN as u8 {
            table[at as usize] = Some(match at {
                ..8 => Semantic::new(Usage::TexCoord, at),
                8 | 9 => Semantic::new(Usage::Color, at - 8),
                _ => FOG,
            });
            at += 1;
        }
        table
    };
    let (mut table, mut others) = (ALWAYS, Vec::new());
    for semantic in elements.iter().map(|element| element.semantic).filter(|&s| s != POSITION && s != POINT_SIZE) {
        match own_location(semantic) {
            Some(location) => table[location] = Some(semantic),
            None => others.push(semantic),
        }
    }
    // Sorted, so that two shaders with the same semantics agree whatever their registers.
    others.sort_unstable();
    others.dedup();
    for semantic in others {
        let shared =
            FIRST_SHARED + (semantic.usage as usize + usize::from(semantic.index)) % (LOCATIONS - FIRST_SHARED);
        let free = [shared].into_iter().chain((ALWAYS_WRITTEN..LOCATIONS).rev()).find(|&at| table[at].is_none());
        table[free.ok_or_else(|| error!(Limit, "no location is left for the semantic {semantic}"))?] = Some(semantic);
    }
    Ok(table)
}

/// A table for this pair, or `None` if the default ones already give the pixel shader all that it reads.
pub(crate) fn link(vertex: &Program, pixel: &Program) -> Result<Option<Vec<Option<Semantic>>>> {
    let (first, second) = (vertex.version, pixel.version);
    ensure!(!first.pixel && second.pixel, Options, "{first} and {second} are not a vertex and a pixel shader");
    let inputs = Signature::scan(pixel)?.inputs;
    let (written, read) = (default_varyings(&Signature::scan(vertex)?.outputs)?, default_varyings(&inputs)?);
    if read.iter().zip(written).all(|(&read, written)| read.is_none() || read == written) {
        return Ok(None);
    }
    let mut table: Vec<_> = inputs.iter().map(|input| input.semantic).chain([FOG]).map(Some).collect();
    table.sort_unstable();
    table.dedup();
    Ok(Some(table))
}
