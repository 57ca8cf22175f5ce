//! Checks what the builder takes on trust from a front end: that each value dominates its uses, and that every phi
//! has an input for each edge. It runs in debug builds and under the fuzzer.

use super::{Inst, Module, Op, Value};
use crate::error::{Result, ensure};

/// A basic block, as a place in `Verifier::dominators`.
type Block = usize;

struct Region {
    start: usize,
    header: Block,
    exits: Vec<Block>,
    continues: Vec<Block>,
}

struct Verifier<'a> {
    module: &'a Module,
    live: &'a [bool],
    /// The immediate dominator of each block, which was made before it.
    dominators: Vec<Block>,
    /// The block of each instruction so far.
    blocks: Vec<Option<Block>>,
}

/// Checks the instructions that `live` keeps.
pub(crate) fn verify(module: &Module, live: &[bool]) -> Result<()> {
    let mut verifier = Verifier { module, live, dominators: vec![0], blocks: vec![None; module.insts.len()] };
    module.entries.iter().try_for_each(|entry| verifier.entry(entry.code.clone()))
}

impl Verifier<'_> {
    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            (a, b) = (a.min(b), self.dominators[a.max(b)]);
        }
        a
    }

    /// A new block that `edges` lead to.
    fn join(&mut self, edges: &[Block]) -> Option<Block> {
        let dominator = edges.iter().copied().reduce(|a, b| self.common_dominator(a, b))?;
        self.dominators.push(dominator);
        Some(self.dominators.len() - 1)
    }

    fn available(&self, value: Value, user: usize, block: Block) -> Result<()> {
        let Inst { op, args, .. } = self.module[value];
        if matches!(op, Op::List | Op::Handle) {
            return args.into_iter().try_for_each(|arg| self.available(arg, user, block));
        }
        let dominates = |home| self.common_dominator(home, block) == home;
        let fine =
            !value.is_some() || self.module.is_constant(value) || self.blocks[value.index()].is_some_and(dominates);
        ensure!(fine, Internal, "%{} ({op:?}) does not dominate its use in %{user}", value.0);
        Ok(())
    }

    fn phis(&self, join: usize, edges: &[Block]) -> Result<()> {
        for phi in self.module.phis(join).filter(|phi| self.live[phi.index()]) {
            let inputs = self.module.phi_inputs(&self.module[phi]);
            ensure!(inputs.len() == edges.len(), Internal, "%{} has the wrong number of inputs", phi.0);
            inputs.iter().zip(edges).try_for_each(|(lane, &edge)| self.available(lane.value(), phi.index(), edge))?;
        }
        Ok(())
    }

    fn entry(&mut self, code: std::ops::Range<usize>) -> Result<()> {
        let insts = &self.module.insts;
        let mut regions: Vec<Region> = Vec::new();
        let mut current = self.join(&[0]);
        for at in code.filter(|&at| self.live[at]) {
            let inst = &insts[at];
            if matches!(inst.op, Op::Const | Op::ConstVector | Op::Handle | Op::List) {
                continue;
            }
            if let Some(block) = current {
                inst.args.into_iter().try_for_each(|arg| self.available(arg, at, block))?;
            }
            self.blocks[at] = current;
            let innermost = |ops: &[Op]| regions.iter().rposition(|region| ops.contains(&insts[region.start].op));
            let top = innermost(&[Op::If, Op::Loop, Op::Block, Op::Switch]);
            let (to_break, to_continue) = (innermost(&[Op::Loop, Op::Block, Op::Switch]), innermost(&[Op::Loop]));
            current = match (inst.op, current, top) {
                (Op::If | Op::Loop | Op::Block | Op::Switch, Some(header), _) => {
                    regions.push(Region { start: at, header, exits: Vec::new(), continues: vec![header] });
                    self.join(&[header]).filter(|_| inst.op != Op::Switch)
                }
                (Op::Else, _, Some(top)) => {
                    regions[top].exits.extend(current);
                    self.join(&[regions[top].header])
                }
                (Op::Case, _, Some(top)) => {
                    let edges: Vec<_> = [regions[top].header].into_iter().chain(current).collect();
                    self.phis(at, &edges)?;
                    self.join(&edges)
                }
                (Op::End, _, Some(top)) => self.end(regions.remove(top), at, current)?,
                (Op::Break | Op::Continue, Some(block), _) => {
                    match (inst.op, to_break, to_continue) {
                        (Op::Break, Some(target), _) => regions[target].exits.push(block),
                        (_, _, Some(target)) => regions[target].continues.push(block),
                        _ => crate::error::bail!(Internal, "%{at} has nothing to leave"),
                    }
                    None
                }
                (Op::Return | Op::DispatchMesh | Op::IgnoreHit | Op::AcceptHitAndEndSearch, Some(_), _) => None,
                (op, ..) => {
                    ensure!(current.is_some(), Internal, "%{at} ({op:?}) cannot be reached");
                    current
                }
            };
        }
        ensure!(regions.is_empty() && current.is_none(), Internal, "an entry point does not end");
        Ok(())
    }

    fn end(&mut self, mut region: Region, at: usize, current: Option<Block>) -> Result<Option<Block>> {
        let opener = &self.module.insts[region.start];
        if opener.op == Op::Loop {
            region.continues.extend(current);
            self.phis(region.start, &region.continues)?;
        } else {
            region.exits.extend(current);
        }
        if opener.op == Op::If && opener.imm as usize == at {
            region.exits.push(region.header);
        }
        self.phis(at, &region.exits)?;
        Ok(self.join(&region.exits))
    }
}
