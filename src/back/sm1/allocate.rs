//! Gives temporaries their registers, by linear scan over components.
//!
//! A temporary of one component can go to any, because every profile can repeat one. A wider one keeps its own, and
//! shares a register with others that fit around it.

use super::code::{ALL, Code, Operand, Place, Shape, Step};
use super::profile::Profile;
use crate::error::{Result, error};
use crate::format::sm1::{Dst, File, Instruction, Modifier, Opcode, Reg, Src, Swizzle};
use crate::ir::components;

#[derive(Clone, Copy, Default)]
struct Temp {
    first: Option<usize>,
    /// From this step on, its components may be written with something else.
    last: usize,
    mask: u8,
    /// An instruction wants its components where they are.
    rigid: bool,
    register: u16,
    /// The component that it was moved to.
    moved: Option<u8>,
}

pub(super) fn allocate(code: &Code, profile: &Profile) -> Result<Vec<Instruction>> {
    let mut temps = lifetimes(code);
    let mut order: Vec<_> = temps.iter_mut().filter(|temp| temp.first.is_some()).collect();
    order.sort_by_key(|temp| temp.first);
    let mut busy_until = vec![[0; 4]; profile.temps];
    for temp in order {
        let movable = temp.mask.count_ones() == 1 && !temp.rigid;
        // From w down, which leaves the components that vectors use.
        let masks = if movable { &[8, 4, 2, 1][..] } else { &[temp.mask] };
        let mut places = (0..profile.temps).flat_map(|register| masks.iter().map(move |&mask| (register, mask)));
        let (register, mask) = places
            .find(|&(register, mask)| components(mask).all(|i| Some(busy_until[register][i]) <= temp.first))
            .ok_or_else(|| {
                let Profile { temps, version, .. } = profile;
                error!(Limit, "the shader needs more than the {temps} temporary registers of {version}")
            })?;
        components(mask).for_each(|i| busy_until[register][i] = temp.last);
        (temp.register, temp.moved) = (register as u16, movable.then_some(mask.trailing_zeros() as u8));
    }
    Ok(code
        .steps
        .iter()
        .map(|step| instruction(step, &temps))
        .filter(|instruction| !does_nothing(instruction))
        .collect())
}

fn lifetimes(code: &Code) -> Vec<Temp> {
    let mut temps = vec![Temp::default(); code.variable.len()];
    let mut loops = Vec::new();
    for (at, step) in code.steps.iter().enumerate() {
        // The destination of `sincos` may not be its source.
        let lingers = step.opcode == Opcode::SinCos;
        let reads = step.temps_read().map(|(temp, mask)| (temp, mask, at + usize::from(lingers), step.samples()));
        let write = step.temp_written().map(|temp| (temp, step.mask, at + 1, step.shape() == Shape::Rigid));
        for (temp, mask, last, rigid) in reads.chain(write) {
            let temp = &mut temps[temp];
            temp.first.get_or_insert(at);
            (temp.last, temp.mask, temp.rigid) = (temp.last.max(last), temp.mask | mask, temp.rigid || rigid);
        }
        match step.opcode {
            Opcode::Rep => loops.push(at),
            Opcode::EndRep => {
                // What enters a loop is needed again by each iteration.
                let start = loops.pop();
                for (temp, _) in code.steps[start.unwrap_or(0)..at].iter().flat_map(Step::temps_read) {
                    if temps[temp].first < start {
                        temps[temp].last = at;
                    }
                }
            }
            _ => {}
        }
    }
    temps
}

fn instruction(step: &Step, temps: &[Temp]) -> Instruction {
    let locate = |place| match place {
        Place::Temp(temp) => (Reg::new(File::Temp, temps[temp].register), None, temps[temp].moved),
        Place::Register(reg, relative) => (reg, relative, None),
        Place::None | Place::Literal(_) => Default::default(),
    };
    let (reg, _, moved) = locate(step.dst);
    let flags = if step.saturate { Dst::SATURATE } else { 0 };
    let mut dst = Dst { flags, ..Dst::new(reg, moved.map_or(step.mask, |component| 1 << component)) };
    let src = step.src.map(|Operand { place, lanes, abs, negate }| {
        let (reg, relative, moved) = locate(place);
        let modifier = [Modifier::None, Modifier::Neg, Modifier::Abs, Modifier::AbsNeg]
            [usize::from(abs) * 2 + usize::from(negate)];
        Src { reg, relative, modifier, swizzle: moved.map_or(Swizzle::new(lanes), Swizzle::splat) }
    });
    if step.opcode == Opcode::TexKill {
        dst = Dst::new(src[0].reg, ALL);
    }
    Instruction { control: step.control, ..Instruction::new(step.opcode, dst, &src) }
}

fn does_nothing(&Instruction { opcode, dst, src: [src, ..], .. }: &Instruction) -> bool {
    let in_place = src.reg == dst.reg && components(dst.mask).all(|i| usize::from(src.swizzle.get(i as u8)) == i);
    opcode == Opcode::Mov && in_place && dst.flags == 0 && src.modifier == Modifier::None
}
