//! What must be known about a function before its code is written: its structure, and how its values are used.

use std::ops::Range;

use super::structure::{Block, Graph, Step, structurize};
use super::{Callee, Translator};
use crate::error::{Result, ensure};
use crate::format::bitcode::{Body, Inst, Op, ValueId, ValueKind};
use crate::format::dxil::opcode::Opcode;

#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    /// The step at which the region that defines the value has ended; 0 if it never does.
    visible_until: u32,
    /// Whether it is used after that, and so must be kept in variables.
    pub escapes: bool,
    /// For an aggregate, a bit for each member that is read.
    pub members: u8,
}

/// What a phi takes on one edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Incoming {
    pub edge: (u32, u32),
    /// The phi's number in the function.
    pub phi: u32,
    pub value: ValueId,
}

pub(super) struct Function {
    pub steps: Vec<Step>,
    /// Sorted.
    incoming: Vec<Incoming>,
    /// The number of each block's first phi, and then the count of all.
    first_phis: Vec<u32>,
}

impl Function {
    pub(super) fn incoming(&self, edge: (u32, u32)) -> impl Iterator<Item = &Incoming> {
        let first = self.incoming.partition_point(|incoming| incoming.edge < edge);
        self.incoming[first..].iter().take_while(move |incoming| incoming.edge == edge)
    }

    /// The numbers of the phis with which a block starts.
    pub(super) fn phis(&self, block: u32) -> Range<usize> {
        self.first_phis[block as usize] as usize..self.first_phis[block as usize + 1] as usize
    }

    pub(super) fn phi_count(&self) -> usize {
        self.first_phis.last().map_or(0, |&count| count as usize)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn analyse(&mut self, body: &Body) -> Result<Function> {
        let module = self.module;
        let starts = module.list(body.blocks);
        let blocks = || starts.windows(2).map(|bounds| &module.insts[bounds[0] as usize..bounds[1] as usize]);
        let mut function =
            Function { steps: Vec::new(), incoming: Vec::new(), first_phis: Vec::with_capacity(starts.len()) };
        let mut graph = Graph::with_capacity(starts.len());
        let mut phi = 0;
        for (to, insts) in (0..).zip(blocks()) {
            function.first_phis.push(phi);
            for inst in insts.iter().take_while(|inst| inst.op == Op::Phi) {
                ensure!(inst.result != Inst::NO_RESULT, Invalid, "a phi has no type");
                let pairs = module.literals(inst).iter().zip(module.operands(inst));
                function.incoming.extend(pairs.map(|(&from, &value)| Incoming { edge: (from, to), phi, value }));
                phi += 1;
            }
            let convergent = self.scan(insts);
            let branch = &insts[insts.len() - 1];
            graph.push(
                Block { switch: branch.op == Op::Switch, convergent, size: insts.len() as u32 },
                module.literals(branch),
            );
        }
        function.first_phis.push(phi);
        if let [_, _] = starts
            && module.literals(&module.insts[body.insts.end - 1]).is_empty()
        {
            function.steps.push(Step::Code(0));
            return Ok(function);
        }

        function.incoming.sort_unstable();
        function.steps = structurize(&graph)?;
        let lifetimes = lifetimes(&function.steps, starts.len() - 1);
        for &step in &function.steps {
            let Step::Code(block) = step else { continue };
            let (block, lifetime) = (block as usize, &lifetimes[block as usize]);
            for inst in &module.insts[starts[block] as usize..starts[block + 1] as usize] {
                // A phi uses its operands at the ends of other blocks.
                if inst.op != Op::Phi {
                    module.operands(inst).iter().for_each(|&operand| self.note_use(operand, lifetime.start));
                }
                if let Some(uses) = self.uses.get_mut(inst.result as usize) {
                    uses.visible_until = lifetime.end;
                }
            }
        }
        for incoming in &function.incoming {
            self.note_use(incoming.value, lifetimes[incoming.edge.0 as usize].start);
            self.uses[incoming.value as usize].members = u8::MAX;
        }
        Ok(function)
    }

    #[inline]
    fn note_use(&mut self, value: ValueId, step: u32) {
        let uses = &mut self.uses[value as usize];
        uses.escapes |= uses.visible_until.wrapping_sub(1) < step;
    }

    /// Notes which members of aggregates are read, and tells whether any instruction is convergent.
    fn scan(&mut self, insts: &[Inst]) -> bool {
        let module = self.module;
        let mut convergent = false;
        for inst in insts {
            match (inst.op, module.operands(inst)) {
                (Op::ExtractValue, &[aggregate]) => {
                    self.uses[aggregate as usize].members |=
                        1 << module.literals(inst).first().map_or(0, |&index| index & 7);
                }
                (Op::Select, &[_, a, b]) => {
                    (self.uses[a as usize].members, self.uses[b as usize].members) = (u8::MAX, u8::MAX)
                }
                (Op::Call, &[callee, ..]) => {
                    convergent |= match self.opcode(inst) {
                        Some(opcode) => is_convergent(opcode),
                        None => matches!(self.callee(callee), Some((_, Callee::Defined(..)))),
                    };
                }
                _ => {}
            }
        }
        convergent
    }

    #[inline]
    pub(super) fn callee(&self, value: ValueId) -> Option<(usize, &Callee)> {
        let ValueKind::Function(index) = self.module[value].kind else { return None };
        Some((index as usize, &self.callees[index as usize]))
    }

    /// The operation that `inst` is, if it calls one.
    #[inline]
    pub(super) fn opcode(&self, inst: &Inst) -> Option<Opcode> {
        let (Op::Call, &[callee, number, ..]) = (inst.op, self.module.operands(inst)) else { return None };
        let (_, Callee::Operation) = self.callee(callee)? else { return None };
        Opcode::decode(self.module.scalar(number)?)
    }

    /// The arguments of each call to `opcode` in the module.
    pub(super) fn calls_to(&self, opcode: Opcode) -> impl Iterator<Item = &'a [ValueId]> {
        let module = self.module;
        module
            .insts
            .iter()
            .filter(move |inst| self.opcode(inst) == Some(opcode))
            .map(|inst| &module.operands(inst)[2..])
    }
}

/// For each block, the steps from its code to the end of the region that holds it.
fn lifetimes(steps: &[Step], blocks: usize) -> Vec<Range<u32>> {
    let mut lifetimes = vec![0..0; blocks];
    // Going backwards, the end of each open region.
    let mut ends = Vec::new();
    for (at, step) in (0..steps.len() as u32).zip(steps).rev() {
        match *step {
            Step::Code(block) => lifetimes[block as usize] = at..ends.last().copied().unwrap_or(0),
            Step::End => ends.push(at),
            Step::Else | Step::Case { .. } => {
                ends.pop();
                ends.push(at);
            }
            Step::If { .. } | Step::Block | Step::Loop | Step::Switch(_) => _ = ends.pop(),
            _ => {}
        }
    }
    lifetimes
}

fn is_convergent(opcode: Opcode) -> bool {
    use Opcode::*;
    (WaveIsFirstLane..=QuadOp).contains(&opcode)
        || (DerivCoarseX..=DerivFineY).contains(&opcode)
        || matches!(opcode, WaveAllBitCount | WavePrefixBitCount | WaveMatch | WaveMultiPrefixOp)
        || matches!(opcode, WaveMultiPrefixBitCount | QuadVote | Sample | SampleBias | SampleCmp | SampleCmpBias)
        || matches!(opcode, CalculateLOD | Barrier | BarrierByMemoryType | BarrierByMemoryHandle)
        || matches!(opcode, SetMeshOutputCounts | DispatchMesh)
}
