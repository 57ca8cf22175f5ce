//! Takes out what selection made in case it was wanted, and the moves that put values together.

use super::code::{Code, IDENTITY, Place, REACH, Shape, Step};
use super::profile::Profile;
use crate::format::sm1::{File, Opcode, Reg};
use crate::ir::components;

/// Drops the components, and then the instructions, that nothing reads.
pub(super) fn remove_unused(code: &mut Code) {
    let mut needed = vec![0u8; code.variable.len()];
    let (mut address_needed, mut depth) = (false, 0);
    for at in (0..code.steps.len()).rev() {
        match code.steps[at].opcode {
            Opcode::EndIf => depth += 1,
            Opcode::If | Opcode::IfC | Opcode::Rep => depth -= 1,
            Opcode::EndRep => {
                depth += 1;
                // The next iteration may read any variable that the loop reads.
                let reads = loop_ending(&code.steps[..at]).iter().flat_map(Step::temps_read);
                reads.filter(|&(temp, _)| code.variable[temp]).for_each(|(temp, mask)| needed[temp] |= mask);
            }
            _ => {}
        }
        let step = &mut code.steps[at];
        let mut wanted = step.opcode != Opcode::MovA || std::mem::take(&mut address_needed);
        if let Some(temp) = step.temp_written() {
            wanted = step.mask & needed[temp] != 0;
            if !step.samples() {
                step.mask &= needed[temp];
            }
            if depth == 0 {
                needed[temp] &= !step.mask;
            }
        }
        if wanted {
            step.temps_read().for_each(|(temp, mask)| needed[temp] |= mask);
            address_needed |= step.src.iter().any(|src| matches!(src.place, Place::Register(_, Some(_))));
        } else {
            *step = Step::default();
        }
    }
    code.steps.retain(|step| step.opcode != Opcode::Nop);
    // An `else` may have nothing left to do.
    code.steps.dedup_by(|next, step| {
        let is_empty = (step.opcode, next.opcode) == (Opcode::Else, Opcode::EndIf);
        if is_empty {
            *step = *next;
        }
        is_empty
    });
}

/// The body of the loop that is open at the end of `steps`.
fn loop_ending(steps: &[Step]) -> &[Step] {
    let mut depth = 1;
    let start = steps.iter().rposition(|step| {
        depth += i32::from(step.opcode == Opcode::EndRep) - i32::from(step.opcode == Opcode::Rep);
        depth == 0
    });
    &steps[start.unwrap_or(0)..]
}

/// Where only a move reads a temporary, makes the instructions that write it write the move's destination.
pub(super) fn remove_moves(code: &mut Code, profile: &Profile) {
    let (mut reads, mut writes) = (vec![0; code.variable.len()], vec![0; code.variable.len()]);
    for step in &code.steps {
        step.temps_read().for_each(|(temp, _)| reads[temp] += 1);
        step.temp_written().into_iter().for_each(|temp| writes[temp] += 1);
    }
    for at in (0..code.steps.len()).rev() {
        let (before, [mov, ..]) = code.steps.split_at_mut(at) else { continue };
        let (Opcode::Mov, Place::Temp(temp)) = (mov.opcode, mov.src[0].place) else { continue };
        if reads[temp] != 1 || !mov.src[0].is_plain() || !takes_any_instruction(mov.dst, profile) {
            continue;
        }
        if let Some(writers) = writers(before, mov, writes[temp]) {
            writers.iter().for_each(|&writer| retarget(&mut before[writer], mov));
            mov.temp_written().into_iter().for_each(|dst| writes[dst] += writers.len() - 1);
            *mov = Step::default();
        }
    }
    code.steps.retain(|step| step.opcode != Opcode::Nop && (step.mask != 0 || step.dst == Place::None));
}

fn takes_any_instruction(place: Place, profile: &Profile) -> bool {
    let Place::Register(reg, _) = place else { return true };
    let is_scalar = [Reg::DEPTH, Reg::FOG, Reg::POINT_SIZE].contains(&reg);
    !(is_scalar || reg.file == File::ColorOut && profile.is_ps_2())
}

/// The places of the `count` steps that write the source of `mov`, if they all can write its destination instead.
fn writers(before: &[Step], mov: &Step, count: usize) -> Option<Vec<usize>> {
    let mut writers = Vec::new();
    // The components of the destination whose old values must last until the move.
    let mut kept = 0;
    for (at, step) in before.iter().enumerate().rev().take(REACH).take_while(|(_, step)| !step.is_flow()) {
        if step.dst == mov.src[0].place {
            let fits = step.shape() != Shape::Rigid || step.samples() && mov.mask == step.mask && is_plain_copy(mov);
            if !fits || moved_mask(step, mov) & kept != 0 {
                return None;
            }
            writers.push(at);
            if writers.len() == count {
                return Some(writers);
            }
        } else if step.dst == mov.dst {
            kept |= step.mask;
        }
        kept |=
            step.temps_read().filter(|&(temp, _)| Place::Temp(temp) == mov.dst).fold(0, |all, (_, mask)| all | mask);
    }
    None
}

fn is_plain_copy(mov: &Step) -> bool {
    mov.src[0].lanes == IDENTITY && !mov.saturate && mov.temp_written().is_some()
}

/// The components of the move's destination that come from `step`.
fn moved_mask(step: &Step, mov: &Step) -> u8 {
    components(mov.mask).filter(|&i| step.mask >> mov.src[0].lanes[i] & 1 != 0).fold(0, |mask, i| mask | 1 << i)
}

fn retarget(step: &mut Step, mov: &Step) {
    if step.shape() == Shape::Parallel {
        step.src = step.src.map(|src| src.swizzle(|i| mov.src[0].lanes[i].into()));
    }
    (step.mask, step.dst) = (moved_mask(step, mov), mov.dst);
    step.saturate |= mov.saturate;
}
