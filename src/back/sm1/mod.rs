//! IR to the tokens of shader models 2 and 3, for the HLSL compiler.
//!
//! These machines have only floats, so an integer is a float with a whole value and a `bool` is 0 or 1. [`select`]
//! makes [`code::Step`]s on as many temporaries as it likes, and the passes in [`write`] fit them to the profile.
//!
//! The front end reads `c#`, `i#` and `b#` as float rows of one buffer and `s#` as the texture `t#`, and has checked
//! that they fit. It names every port by its semantic. It leaves no arrays, no switches, no `Continue`, no `Return` but
//! the last, and no loop that the profile cannot run.

mod allocate;
mod code;
mod flow;
mod io;
mod legalize;
mod literals;
mod math;
mod memory;
mod optimize;
mod profile;
mod select;

use crate::error::Result;
use crate::format::sm1::ctab::ConstantTable;
use crate::format::sm1::{Encoder, Version};
use crate::ir::Module;
use profile::Profile;

/// The token stream for `module`, whose needed instructions are marked in `live`.
pub(crate) fn write(module: &Module, live: &[bool], version: Version, table: &ConstantTable) -> Result<Vec<u8>> {
    let profile = Profile::new(version, &table.target);
    let (mut code, declarations) = select::select(module, live, &profile, table)?;
    optimize::remove_unused(&mut code);
    optimize::remove_moves(&mut code, &profile);
    if code.steps.len() > profile::MOST_SLOTS as usize {
        // It cannot fit, so spare the passes that only add to it.
        profile.check(&code)?;
    }
    let definitions = literals::place(&mut code, &profile, table)?;
    legalize::legalize(&mut code, &profile);
    profile.check(&code)?;
    let instructions = allocate::allocate(&code, &profile)?;

    let mut encoder = Encoder::new(version);
    encoder.constant_table(table)?;
    for instruction in definitions.iter().chain(&declarations).chain(&instructions) {
        encoder.push(instruction);
    }
    Ok(encoder.finish())
}
