//! Which components of each value are used, and until when.

use std::ops::Range;

use crate::ir::{Effect, Form, Inst, Module, Op, Value};

/// Set beside the bits of the components, since an instruction may be needed for none of them.
const NEEDED: u8 = 16;
const ALL: u8 = 15;

#[derive(Default)]
pub(super) struct Usage {
    demand: Vec<u8>,
    last_use: Vec<u32>,
}

/// Calls `visit` with each operand of `inst`, and the components of it that make the components `mask` of the result.
fn operands(module: &Module, inst: &Inst, mask: u8, visit: &mut impl FnMut(Value, u8)) {
    let components = (0..4).filter(|i| mask >> i & 1 != 0);
    let [a, ..] = inst.args;
    match (inst.op, inst.op.form()) {
        (Op::Construct | Op::ConstVector, _) => components.for_each(|i| visit(inst.args[i], 1)),
        (Op::Extract, _) => visit(a, 1 << inst.imm),
        (Op::Shuffle, _) => components.map(|i| inst.imm >> (8 * i)).for_each(|pick| {
            visit(inst.args[pick as usize >> 2 & 1], 1 << (pick & 3));
        }),
        (Op::Phi, _) => module.phi_inputs(inst).iter().for_each(|lane| visit(lane.value(), 1 << lane.component())),
        (Op::Resident, _) => visit(a, 0),
        // The instruction names the texture, not its sample count.
        (Op::SamplePosition, _) => [module[a].args[0], inst.args[1]].into_iter().for_each(|arg| visit(arg, ALL)),
        (Op::Bitcast, _) => visit(a, if module[a].ty.width() == inst.ty.width() { mask } else { ALL }),
        (Op::Select, _) | (_, Form::Same(..) | Form::To(..) | Form::Convert(..)) => {
            inst.args.into_iter().for_each(|arg| visit(arg, mask));
        }
        _ => inst.args.into_iter().for_each(|arg| match module[arg].op {
            Op::List => operands(module, &module[arg], ALL, visit),
            _ => visit(arg, ALL),
        }),
    }
}

impl Usage {
    /// What the effects in `part` need.
    pub fn of(module: &Module, part: Range<usize>) -> Self {
        let mut usage = Self { demand: vec![0; module.insts.len()], last_use: vec![0; module.insts.len()] };
        usage.find_demand(module, part.clone());
        usage.find_last_uses(module, part.end);
        usage
    }

    fn find_demand(&mut self, module: &Module, part: Range<usize>) {
        let has_effect = |&at: &usize| matches!(module.insts[at].op.effect(), Effect::Write | Effect::Demote);
        let mut pending: Vec<usize> = part.filter(has_effect).collect();
        pending.iter().for_each(|&at| self.demand[at] = NEEDED);
        while let Some(at) = pending.pop() {
            operands(module, &module.insts[at], self.components(at), &mut |value, mask| {
                let demand = &mut self.demand[value.index()];
                let raised = *demand | NEEDED | mask & ((1 << module[value].ty.width()) - 1);
                if std::mem::replace(demand, raised) != raised {
                    pending.push(value.index());
                }
            });
        }
    }

    fn find_last_uses(&mut self, module: &Module, end: usize) {
        let mut loops: Vec<Range<usize>> = Vec::new();
        let mut header = 0..0;
        for (at, inst) in module.insts[..end].iter().enumerate() {
            loops.pop_if(|innermost| innermost.end < at);
            if !self.is_needed(at) {
                continue;
            }
            if inst.op == Op::Loop {
                loops.push(at..module.end_of(at));
                header = at + 1..at + 1 + module.phis(at).count();
            }
            // The phis of a loop are written, and their inputs read, as late as its end.
            let used_at = loops.last().filter(|_| header.contains(&at)).map_or(at, |innermost| innermost.end);
            self.last_use[at] = self.last_use[at].max(used_at as u32);
            operands(module, inst, self.components(at), &mut |value, _| {
                // What a loop takes from outside must last for all its iterations.
                let outermost = loops.get(loops.partition_point(|open| open.start < value.index()));
                let last_use = &mut self.last_use[value.index()];
                *last_use = (*last_use).max(outermost.map_or(used_at, |open| open.end) as u32);
            });
        }
    }

    pub fn is_needed(&self, at: usize) -> bool {
        self.demand[at] != 0
    }

    /// A bit for each component that is used.
    pub fn components(&self, at: usize) -> u8 {
        self.demand[at] & ALL
    }

    pub fn last_use(&self, at: usize) -> usize {
        self.last_use[at] as usize
    }
}
