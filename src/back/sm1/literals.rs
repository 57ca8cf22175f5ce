//! Packs literal numbers into the constant registers that the uniforms leave free.

use super::code::{ALL, Code, IDENTITY, Operand, Place, Step};
use super::profile::Profile;
use crate::error::{Result, bail};
use crate::format::sm1::ctab::{ConstantTable, RegisterSet};
use crate::format::sm1::{Dst, File, Instruction, Opcode, Reg};
use crate::ir::components;

/// The bits in each component of a register that is being filled.
type Row = [Option<u32>; 4];

/// Replaces the literals with registers, and gives their `def`s.
pub(super) fn place(code: &mut Code, profile: &Profile, table: &ConstantTable) -> Result<Vec<Instruction>> {
    let floats = || table.constants.iter().filter(|constant| constant.set == RegisterSet::Float);
    let is_free =
        |&index: &u16| floats().all(|constant| index.checked_sub(constant.index).is_none_or(|i| i >= constant.count));
    let free: Vec<_> = (0..profile.constants).filter(is_free).map(|index| Reg::new(File::Const, index)).collect();
    let mut pool = Pool { rows: Vec::new(), free: &free, profile };
    for step in &mut code.steps {
        let literals = (0..4).filter(|&i| step.src[i].numbers().is_some()).fold(0, |mask, i| mask | 1 << i);
        // An instruction reads one constant register for nothing, so its literals share one where they can.
        if literals != 0 && !pool.add(step, literals) && !components(literals).all(|i| pool.add(step, 1 << i)) {
            let Profile { constants, version, .. } = profile;
            bail!(Limit, "the shader needs more than the {constants} constant registers of {version}");
        }
    }
    let define = |(row, &reg): (&Row, _)| Instruction {
        literal: row.map(Option::unwrap_or_default),
        ..Instruction::new(Opcode::Def, Dst::new(reg, ALL), &[])
    };
    Ok(pool.rows.iter().zip(&free).map(define).collect())
}

struct Pool<'a> {
    rows: Vec<Row>,
    free: &'a [Reg],
    profile: &'a Profile,
}

impl Pool<'_> {
    /// Puts the `sources` of `step` in the one register that they add least to. False if none can take them all.
    fn add(&mut self, step: &mut Step, sources: u8) -> bool {
        let filled = |row: &Row| row.iter().flatten().count();
        let candidates = self.rows.iter().copied().chain([Row::default()]).zip(self.free).enumerate();
        let fits = candidates.filter_map(|(at, (old, &reg))| {
            let (mut row, mut operands) = (old, step.src);
            for i in components(sources) {
                operands[i] =
                    Operand { lanes: self.fit(&mut row, step, i)?, ..Operand::new(Place::Register(reg, None), 4) };
            }
            Some((filled(&row) - filled(&old), at, row, operands))
        });
        let Some((_, at, row, operands)) = fits.min_by_key(|fit| fit.0) else { return false };
        self.rows.resize(self.rows.len().max(at + 1), row);
        (self.rows[at], step.src) = (row, operands);
        true
    }

    /// Finds or makes room in `row` for source `i`, and gives its swizzle.
    fn fit(&self, row: &mut Row, step: &Step, i: usize) -> Option<[u8; 4]> {
        let (numbers, used) = (step.src[i].numbers()?.map(f32::to_bits), step.lanes_used(i));
        let in_order =
            !self.profile.any_swizzle && !step.src[i].is_splat(used) || step.opcode == Opcode::SinCos && i > 0;
        let mut lanes = IDENTITY;
        for lane in components(used) {
            let number = Some(numbers[lane]);
            let found = row.iter().position(|&held| held == number).or_else(|| row.iter().position(Option::is_none));
            let place =
                if in_order { Some(lane).filter(|_| row[lane].is_none() || row[lane] == number) } else { found }?;
            (row[place], lanes[lane]) = (number, place as u8);
        }
        Some(lanes)
    }
}
