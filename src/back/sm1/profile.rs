//! What each profile has room for.

use super::code::{Code, Step};
use crate::error::{Result, ensure};

use crate::format::sm1::{Opcode, Version};

/// What shader model 3 allows.
pub(super) const MOST_SLOTS: u32 = 32768;
/// The longest chain of texture reads in ps_2_0 and ps_2_b: one, and three that depend on the one before.
const MAX_READ_CHAIN: u32 = 4;

pub(super) struct Profile {
    pub version: Version,
    pub temps: usize,
    pub constants: u16,
    slots: u32,
    /// Branches and loops on computed values.
    pub branches: bool,
    pub gradients: bool,
    /// Any swizzle is allowed, and any chain of texture reads.
    pub any_swizzle: bool,
}

impl Profile {
    /// `target` tells ps_2_a from ps_2_b, which have one version token.
    pub fn new(version: Version, target: &str) -> Self {
        let (temps, constants, slots, branches, gradients) = match (version.pixel, version.major, version.minor) {
            (false, 2, 0) => (12, 256, 256, false, false),
            (false, 2, 1) => (13, 256, 256, true, false),
            (false, ..) => (32, 256, MOST_SLOTS, true, false),
            (true, 2, 0) => (12, 32, 64, false, false),
            (true, 2, 1) if target.ends_with('b') => (32, 32, 512, false, false),
            (true, 2, 1) => (22, 32, 512, false, true),
            (true, ..) => (32, 224, MOST_SLOTS, true, true),
        };
        Self { version, temps, constants, slots, branches, gradients, any_swizzle: gradients || !version.pixel }
    }

    pub fn has_saturate(&self) -> bool {
        self.version.pixel || self.version.major >= 3
    }

    pub fn is_ps_2(&self) -> bool {
        self.version.pixel && self.version.major == 2
    }

    pub fn check(&self, code: &Code) -> Result<()> {
        let version = self.version;
        let is_texture = |step: &&Step| step.samples() || step.opcode == Opcode::TexKill;
        let mut slots: u32 = code.steps.iter().map(|step| slots(step.opcode)).sum();
        if self.is_ps_2() && version.minor == 0 {
            let textures = code.steps.iter().filter(is_texture).count() as u32;
            ensure!(textures <= 32, Limit, "the shader needs {textures} texture instructions, and {version} has 32");
            slots -= textures;
        }
        ensure!(
            slots <= self.slots,
            Limit,
            "the shader needs {slots} instruction slots, and {version} has {}",
            self.slots
        );

        let mut chains = vec![0; code.variable.len()];
        for step in code.steps.iter().filter(|_| !self.any_swizzle) {
            let chain = step.temps_read().map(|(temp, _)| chains[temp]).max().unwrap_or(0) + u32::from(step.samples());
            ensure!(
                chain <= MAX_READ_CHAIN,
                Limit,
                "texture reads depend on each other more deeply than {version} allows"
            );
            step.temp_written().into_iter().for_each(|temp| chains[temp] = chain.max(chains[temp]));
        }
        Ok(())
    }
}

fn slots(opcode: Opcode) -> u32 {
    use Opcode::*;
    match opcode {
        SinCos => 8,
        If | IfC | BreakC | Rep | TexLdd => 3,
        Dsx | Dsy | TexLdl | EndRep => 2,
        _ => 1,
    }
}
