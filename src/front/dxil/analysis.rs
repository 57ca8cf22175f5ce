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
    /// The last step after that which uses it, or 0.
    last_distant_use: u32,
    /// For an aggregate, a bit for each member that is read.
    pub members: u8,
}

impl Uses {
    /// Whether the value is used outside its region, and so must be kept in variables.
    #[inline]
    pub(super) fn escapes(self) -> bool {
        self.last_distant_use != 0
    }
}

/// What is kept in variables.
#[derive(Clone, Copy)]
pub(super) enum Kept {
    /// A value that escapes its region.
    Value(ValueId),
    /// The phis of a block.
    Phis(u32),
}

/// What a phi takes on one edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Incoming {
    pub edge: (u32, u32),
    /// The phi's number in the function.
    pub phi: u32,
    pub value: ValueId,
}

#[derive(Default)]
pub(super) struct Function {
    pub steps: Vec<Step>,
    /// Whether any step but the last ends the function.
    pub returns_early: bool,
    /// The last step that needs each set of variables, in order.
    pub expiries: Vec<(u32, Kept)>,
    /// Sorted.
    incoming: Vec<Incoming>,
    /// The number of each block's first phi, and then the count of all.
    first_phis: Vec<u32>,
}

impl Function {
    pub(super) fn incoming(&self, edge: (u32, u32)) -> impl Iterator<Item = &Incoming> {
        let all = if self.phis(edge.1).is_empty() { &[] } else { &self.incoming[..] };
        all[all.partition_point(|incoming| incoming.edge < edge)..]
            .iter()
            .take_while(move |incoming| incoming.edge == edge)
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
        let mut function = Function { first_phis: Vec::with_capacity(starts.len()), ..Function::default() };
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
        let returns =
            |step: &Step| matches!(*step, Step::Code(block) if module.literals(self.branch(starts, block)).is_empty());
        function.returns_early = function.steps[..function.steps.len() - 1].iter().any(returns);
        function.expiries = self.find_expiries(&function, starts);
        Ok(function)
    }

    /// The instruction that ends a block.
    pub(super) fn branch(&self, starts: &[u32], block: u32) -> &'a Inst {
        &self.module.insts[starts[block as usize + 1] as usize - 1]
    }

    /// Finds the values that escape their regions, and how long those and the phis need their variables.
    fn find_expiries(&mut self, function: &Function, starts: &[u32]) -> Vec<(u32, Kept)> {
        let module = self.module;
        let region_ends = region_ends(&function.steps, starts.len() - 1);
        let (mut expiries, mut escaping) = (Vec::new(), Vec::new());
        let mut note_use = |uses: &mut [Uses], value: ValueId, step: u32| {
            let uses = &mut uses[value as usize];
            if uses.visible_until.wrapping_sub(1) < step && std::mem::replace(&mut uses.last_distant_use, step) == 0 {
                escaping.push(value);
            }
        };
        for (at, &step) in (0..).zip(&function.steps) {
            match step {
                Step::Code(block) => {
                    let (phis, end) = (function.phis(block).len(), region_ends[block as usize]);
                    let insts = starts[block as usize] as usize..starts[block as usize + 1] as usize;
                    for (index, inst) in module.insts[insts].iter().enumerate() {
                        // A phi uses its operands on the edges.
                        if index >= phis {
                            module.operands(inst).iter().for_each(|&operand| note_use(&mut self.uses, operand, at));
                        }
                        if let Some(uses) = self.uses.get_mut(inst.result as usize) {
                            uses.visible_until = end;
                        }
                    }
                    if phis != 0 {
                        let is_header = at > 0 && function.steps[at as usize - 1] == Step::Loop;
                        expiries.push((if is_header { end } else { at }, Kept::Phis(block)));
                    }
                }
                Step::Edge { from, to } | Step::EarlyEdge { from, to } => {
                    function.incoming((from, to)).for_each(|incoming| note_use(&mut self.uses, incoming.value, at));
                }
                Step::If { block, .. } | Step::Switch(block) => {
                    let condition = module.operands(self.branch(starts, block))[0];
                    note_use(&mut self.uses, condition, at);
                }
                _ => {}
            }
        }
        expiries.extend(escaping.iter().map(|&value| (self.uses[value as usize].last_distant_use, Kept::Value(value))));
        expiries.sort_by_key(|expiry| expiry.0);
        expiries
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
                (Op::Select | Op::Phi | Op::Ret, operands) => self.pass_on(operands),
                (Op::Call, operands @ &[callee, ..]) => match self.opcode(inst) {
                    Some(opcode) => convergent |= is_convergent(opcode),
                    None if matches!(self.callee(callee), Some((_, Callee::Defined(..)))) => {
                        convergent = true;
                        self.pass_on(operands);
                    }
                    None => {}
                },
                _ => {}
            }
        }
        convergent
    }

    /// Any member may be read of an aggregate that goes on under another name.
    fn pass_on(&mut self, values: &[ValueId]) {
        values.iter().for_each(|&value| self.uses[value as usize].members = u8::MAX);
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

/// For each block, the step that ends the region around its code, or 0 outside all regions.
fn region_ends(steps: &[Step], blocks: usize) -> Vec<u32> {
    let mut region_ends = vec![0; blocks];
    // Going backwards, the end of each open region.
    let mut ends = Vec::new();
    for (at, step) in (0..steps.len() as u32).zip(steps).rev() {
        match *step {
            Step::Code(block) => region_ends[block as usize] = ends.last().copied().unwrap_or(0),
            Step::End => ends.push(at),
            Step::Else | Step::Case { .. } => {
                ends.pop();
                ends.push(at);
            }
            Step::If { .. } | Step::Block | Step::Loop | Step::Switch(_) => _ = ends.pop(),
            _ => {}
        }
    }
    region_ends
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
