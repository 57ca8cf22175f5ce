//! Adds the moves that a profile's rules for operands call for.

use super::code::{ALL, Code, IDENTITY, Operand, Place, Shape, Step};
use super::profile::Profile;
use crate::format::sm1::{File, Opcode, Reg};
use crate::ir::components;

/// What ps_2_0 allows besides repeating one component.
const SWIZZLES: [[u8; 4]; 4] = [IDENTITY, [1, 2, 0, 3], [2, 0, 1, 3], [3, 2, 1, 0]];

pub(super) fn legalize(code: &mut Code, profile: &Profile) {
    let steps = std::mem::take(&mut code.steps);
    let mut legalizer = Legalizer { code, profile };
    steps.into_iter().for_each(|step| legalizer.add(step));
}

struct Legalizer<'a> {
    code: &'a mut Code,
    profile: &'a Profile,
}

impl Legalizer<'_> {
    fn add(&mut self, mut step: Step) {
        let is_color = matches!(step.dst, Place::Register(Reg { file: File::ColorOut, .. }, _));
        for i in 0..4 {
            let (src, used) = (step.src[i], step.lanes_used(i));
            let file = if let Place::Register(reg, _) = src.place { reg.file } else { File::Temp };
            let unchanged = src.is_plain() && components(used).all(|lane| src.lanes[lane] == IDENTITY[lane]);
            // Of the constants and of each kind of input, an instruction can read only one register.
            let is_second = step.src[..i].iter().any(|other| match other.place {
                Place::Register(reg, _) => reg.file == file && other.place != src.place,
                _ => false,
            });
            let must_copy = match step.opcode {
                _ if src.place == Place::None || matches!(file, File::Sampler | File::ConstInt | File::ConstBool) => {
                    false
                }
                Opcode::SinCos => i == 0 && file == File::Const && self.profile.version.major < 3,
                Opcode::TexKill => !unchanged,
                _ if step.samples() && self.profile.is_ps_2() => {
                    !unchanged || is_second || !matches!(file, File::Temp | File::Texture)
                }
                _ if step.samples() => !src.is_plain() || is_second || file == File::Const,
                _ if is_color && self.profile.is_ps_2() => !unchanged,
                _ => is_second || step.shape() != Shape::Parallel && self.swizzle(&src, used).is_none(),
            };
            if must_copy {
                step.src[i] = self.copy(src, used);
            }
        }
        self.split(step);
    }

    /// The lanes `used` of `src` in a temporary.
    fn copy(&mut self, src: Operand, used: u8) -> Operand {
        let temp = self.code.temp(false);
        self.split(Step::new(Opcode::Mov, temp, used, &[src]));
        Operand::new(temp, 4)
    }

    /// A swizzle of the profile that agrees with `src` in the lanes `used`.
    fn swizzle(&self, src: &Operand, used: u8) -> Option<[u8; 4]> {
        let agrees = |lanes: &[u8; 4]| components(used).all(|lane| lanes[lane] == src.lanes[lane]);
        let splat = [src.lanes[used.trailing_zeros() as usize % 4]; 4];
        [splat].into_iter().chain(SWIZZLES).find(agrees).or(self.profile.any_swizzle.then_some(src.lanes))
    }

    fn is_legal(&self, step: &Step, mask: u8) -> bool {
        step.shape() != Shape::Parallel || step.src.iter().all(|src| self.swizzle(src, mask).is_some())
    }

    /// Adds `step`, as several with smaller masks if no swizzle serves all of its components.
    fn split(&mut self, step: Step) {
        if self.is_legal(&step, step.mask) {
            return self.push(step);
        }
        // The first part must not change what the second reads.
        let dst = if step.src.iter().any(|src| src.place == step.dst) { self.code.temp(false) } else { step.dst };
        let mut left = step.mask;
        while let Some(mask) = (1..=ALL)
            .filter(|&mask| mask & !left == 0 && self.is_legal(&step, mask))
            .max_by_key(|mask| mask.count_ones())
        {
            self.push(Step { dst, mask, ..step });
            left &= !mask;
        }
        if dst != step.dst {
            self.push(Step::new(Opcode::Mov, step.dst, step.mask, &[Operand::new(dst, 4)]));
        }
    }

    /// Adds `step`, whose unused lanes are chosen to make its swizzles legal.
    fn push(&mut self, mut step: Step) {
        for i in 0..4 {
            let lanes = self.swizzle(&step.src[i], step.lanes_used(i));
            step.src[i].lanes = match step.src[i].place {
                Place::Register(Reg { file: File::Sampler | File::ConstInt | File::ConstBool, .. }, _) => IDENTITY,
                _ => lanes.unwrap_or(IDENTITY),
            };
        }
        self.code.steps.push(step);
    }
}
