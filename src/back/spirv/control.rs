//! Regions become blocks, and the IR's edges become the operands of `OpPhi`.

use rspirv::spirv::{Op as Spv, StorageClass};

use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Inst, Op, Type, Value};
use crate::{Feature, Stage};

/// The most parents that fit in one `OpPhi`.
const MAX_EDGES: usize = 32_000;

/// A block that several edges may reach.
#[derive(Clone, Copy, Default)]
struct Join {
    label: Id,
    /// The instruction that its phis follow.
    at: usize,
    /// How many of them are live.
    phis: usize,
    /// Where its rows start in `Flow::rows`.
    start: usize,
    /// The number of the next edge.
    edges: usize,
}

#[derive(Clone, Copy)]
struct Region {
    op: Op,
    merge: Join,
    /// A loop's continue block.
    repeat: Join,
    /// An if's other arm; a loop's header; the block of a switch.
    other: Id,
    /// Where a loop's header phis are in the code.
    header_words: usize,
}

#[derive(Default)]
pub(super) struct Flow {
    /// The open block, or 0 after a branch.
    block: Id,
    regions: Vec<Region>,
    /// For each edge of each open join that has phis: the block it comes from, then an id for each phi.
    rows: Vec<Id>,
    /// Results that can be used again, by a hash of their keys, with the block that has them.
    recent: [([Value; 2], Id, Id); 16],
}

impl Flow {
    pub fn reset(&mut self) {
        self.regions.clear();
        self.rows.clear();
        self.recent = Default::default();
    }
}

impl<'a> Writer<'a> {
    pub(super) fn label(&mut self, label: Id) {
        self.asm.code.put(Spv::Label, [label]);
        self.flow.block = label;
    }

    /// Ends the open block with `op`.
    pub(super) fn terminate<const N: usize>(&mut self, op: Spv, operands: [u32; N]) -> Id {
        self.asm.code.put(op, operands);
        self.flow.block = 0;
        0
    }

    /// What `make` gave for `key` a short while ago in this block, or else what it gives now.
    #[inline]
    pub(super) fn recall(&mut self, key: [Value; 2], make: impl FnOnce(&mut Self) -> Id) -> Id {
        let slot = (key[0].index() + 7 * key[1].index()) % self.flow.recent.len();
        let (known, block, mut id) = self.flow.recent[slot];
        if (known, block) != (key, self.flow.block) {
            id = make(self);
            self.flow.recent[slot] = (key, self.flow.block, id);
        }
        id
    }

    /// Runs `body` if `condition` holds. The result is the body's, or else zero.
    pub(super) fn when(&mut self, condition: Id, ty: Type, body: impl FnOnce(&mut Self) -> Id) -> Id {
        let (from, inside, merge) = (self.flow.block, self.asm.fresh(), self.asm.fresh());
        self.asm.code.put(Spv::SelectionMerge, [merge, 0]);
        self.terminate(Spv::BranchConditional, [condition, inside, merge]);
        self.label(inside);
        let (result, last) = (body(self), self.flow.block);
        if last != 0 {
            self.terminate(Spv::Branch, [merge]);
        }
        self.label(merge);
        if ty == Type::VOID {
            return 0;
        }
        let zero = self.asm.zero(ty);
        self.asm.op(Spv::Phi, ty, [result, last, zero, from])
    }

    /// Runs `body` with an index that goes from `first` to below `end` in steps of `step`.
    pub(super) fn count_up(&mut self, first: Id, end: u32, step: u32, body: impl FnOnce(&mut Self, Id)) {
        let (from, [header, inside, merge, next]) = (self.flow.block, [(); 4].map(|()| self.asm.fresh()));
        let (int, end, step) = (self.asm.ty(Type::I32), self.asm.u32(end), self.asm.u32(step));
        self.terminate(Spv::Branch, [header]);
        self.label(header);
        let index = self.asm.op(Spv::Phi, Type::I32, [first, from, next, inside]);
        let more = self.asm.op(Spv::ULessThan, Type::BOOL, [index, end]);
        self.asm.code.put(Spv::LoopMerge, [merge, inside, 0]);
        self.terminate(Spv::BranchConditional, [more, inside, merge]);
        self.label(inside);
        body(self, index);
        self.asm.code.put(Spv::IAdd, [int, next, index, step]);
        self.terminate(Spv::Branch, [header]);
        self.label(merge);
    }

    fn live_phis(&self, at: usize) -> impl Iterator<Item = Value> + use<'a> {
        let live = self.live;
        self.module.phis(at).filter(move |phi| live[phi.index()])
    }

    fn open_join(&mut self, at: usize) -> Join {
        let phis = self.live_phis(at).count();
        let start = self.flow.rows.len();
        if let Some(phi) = self.live_phis(at).next() {
            let edges = self.module.phi_inputs(&self.module[phi]).len();
            if edges > MAX_EDGES {
                self.fail(error!(Limit, "more than {MAX_EDGES} branches meet at one place"));
            }
            self.flow.rows.resize(start + edges * (phis + 1), 0);
        }
        Join { label: self.asm.fresh(), at, phis, start, edges: 0 }
    }

    /// Makes, in the open block, what the phis of `join` take on the edge `edge`.
    fn prepare_edge(&mut self, join: Join, edge: usize) {
        if join.phis == 0 {
            return;
        }
        let row = join.start + edge * (join.phis + 1);
        self.flow.rows[row] = self.flow.block;
        for (i, phi) in self.live_phis(join.at).enumerate() {
            let phi = &self.module[phi];
            self.flow.rows[row + 1 + i] = self.lane(self.module.phi_inputs(phi)[edge], phi.ty.scalar());
        }
    }

    /// Goes from the open block, if there is one, to the merge or the continue block of the region at `depth`.
    fn branch_to(&mut self, depth: usize, repeat: bool) {
        if self.flow.block != 0 {
            let label = self.take_edge(depth, repeat);
            self.terminate(Spv::Branch, [label]);
        }
    }

    fn take_edge(&mut self, depth: usize, repeat: bool) -> Id {
        let region = &mut self.flow.regions[depth];
        let join = if repeat { &mut region.repeat } else { &mut region.merge };
        join.edges += 1;
        let join = *join;
        self.prepare_edge(join, join.edges - 1);
        join.label
    }

    /// Writes the `i`th phi of `join`, over `edges`.
    fn phi(&mut self, join: Join, i: usize, ty: Type, edges: std::ops::Range<usize>) -> Id {
        let (ty, rows) = (self.asm.ty(ty), &self.flow.rows[join.start..]);
        let parent = |edge| [rows[edge * (join.phis + 1) + 1 + i], rows[edge * (join.phis + 1)]];
        self.asm.op_all(Spv::Phi, ty, edges.flat_map(parent))
    }

    /// The region that a `Break` or `Continue` goes to.
    fn target(&self, jump: Op) -> usize {
        let is_target = |region: &Region| region.op == Op::Loop || jump == Op::Break && region.op != Op::If;
        self.flow.regions.iter().rposition(is_target).unwrap_or(0)
    }

    pub(super) fn control(&mut self, at: usize, inst: &Inst) -> Id {
        let top = self.flow.regions.len().wrapping_sub(1);
        match inst.op {
            // Edges are where a little IR can make much SPIR-V.
            _ if !self.check_size() => {}
            Op::If | Op::Loop | Op::Block | Op::Switch => self.open_region(at, inst),
            Op::Else => {
                self.branch_to(top, false);
                self.label(self.flow.regions[top].other);
            }
            Op::Case => self.case(at, self.flow.regions[top].other),
            Op::End => self.close_region(top),
            Op::Break | Op::Continue => self.branch_to(self.target(inst.op), inst.op == Op::Continue),
            _ => _ = self.terminate(Spv::Return, []),
        }
        0
    }

    fn open_region(&mut self, at: usize, inst: &Inst) {
        let end = self.module.end_of(at);
        let merge = self.open_join(end);
        let mut region =
            Region { op: inst.op, merge, repeat: Join::default(), other: self.flow.block, header_words: 0 };
        let mut first = self.asm.fresh();
        match inst.op {
            Op::If => {
                let condition = self.id(inst.args[0]);
                region.other = if inst.imm as usize == end { merge.label } else { self.asm.fresh() };
                if let Some(phi) = self.live_phis(end).next().filter(|_| region.other == merge.label) {
                    self.prepare_edge(merge, self.module.phi_inputs(&self.module[phi]).len() - 1);
                }
                self.asm.code.put(Spv::SelectionMerge, [merge.label, 0]);
                self.terminate(Spv::BranchConditional, [condition, first, region.other]);
            }
            Op::Loop => {
                region.repeat = Join { edges: 1, ..self.open_join(at) };
                region.other = self.asm.fresh();
                self.loop_header(&mut region);
                self.terminate(Spv::Branch, [first]);
            }
            Op::Block => {
                let zero = self.asm.u32(0);
                self.asm.code.put(Spv::SelectionMerge, [merge.label, 0]);
                self.terminate(Spv::Switch, [zero, first]);
            }
            _ => {
                self.switch(at, end, merge.label);
                first = 0;
            }
        }
        self.flow.regions.push(region);
        if first != 0 {
            self.label(first);
        }
    }

    fn loop_header(&mut self, region: &mut Region) {
        let (repeat, from) = (region.repeat, self.flow.block);
        self.prepare_edge(repeat, 0);
        self.terminate(Spv::Branch, [region.other]);
        self.label(region.other);
        region.header_words = self.asm.code.0.len();
        for (i, phi) in self.live_phis(repeat.at).enumerate() {
            // The value that comes round is patched in when the loop ends.
            let initial = self.flow.rows[repeat.start + 1 + i];
            self.ids[phi.index()] = self.asm.op(Spv::Phi, self.module[phi].ty, [initial, from, initial, repeat.label]);
        }
        self.asm.code.put(Spv::LoopMerge, [region.merge.label, repeat.label, 0]);
    }

    fn switch(&mut self, at: usize, end: usize, merge: Id) {
        let (module, mut default, mut targets) = (self.module, merge, Vec::new());
        let mut next = at + 1;
        while next < end {
            match module.insts[next].op {
                Op::If | Op::Loop | Op::Block | Op::Switch => next = module.end_of(next),
                Op::Case => {
                    let (case, label) = (&module.cases[module.insts[next].imm as usize], self.asm.fresh());
                    self.ids[next] = label;
                    targets.extend(module.literals[case.literals.clone()].iter().flat_map(|&literal| [literal, label]));
                    if case.default {
                        default = label;
                    }
                    // Until its case is reached, a phi's id is that of its input from here.
                    for phi in self.live_phis(next) {
                        self.ids[phi.index()] = self.lane(module.phi_inputs(&module[phi])[0], module[phi].ty.scalar());
                    }
                }
                _ => {}
            }
            next += 1;
        }
        let selector = self.id(module.insts[at].args[0]);
        self.asm.code.put(Spv::SelectionMerge, [merge, 0]);
        self.asm.code.put_all(Spv::Switch, [selector, default], targets);
        self.flow.block = 0;
    }

    fn case(&mut self, at: usize, switch: Id) {
        let join = Join { label: self.ids[at], ..self.open_join(at) };
        let before = self.flow.block;
        if before != 0 {
            self.prepare_edge(join, 1);
            self.terminate(Spv::Branch, [join.label]);
        }
        self.label(join.label);
        for (i, phi) in self.live_phis(at).enumerate() {
            let operands = [self.ids[phi.index()], switch, self.flow.rows[join.start + join.phis + 2 + i], before];
            self.ids[phi.index()] = self.asm.op(Spv::Phi, self.module[phi].ty, operands);
        }
        self.flow.rows.truncate(join.start);
    }

    fn close_region(&mut self, top: usize) {
        self.branch_to(top, self.flow.regions[top].op == Op::Loop);
        let Region { op, merge, repeat, other, header_words } = self.flow.regions.remove(top);
        if op == Op::Loop {
            self.label(repeat.label);
            for (i, phi) in self.live_phis(repeat.at).enumerate().filter(|_| repeat.edges > 1) {
                self.asm.code.0[header_words + 7 * i + 5] = match repeat.edges {
                    2 => self.flow.rows[repeat.start + repeat.phis + 2 + i],
                    edges => self.phi(repeat, i, self.module[phi].ty, 1..edges),
                };
            }
            self.terminate(Spv::Branch, [other]);
        }
        let edges = merge.edges + usize::from(other == merge.label);
        self.label(merge.label);
        for (i, phi) in self.live_phis(merge.at).enumerate() {
            self.ids[phi.index()] = self.phi(merge, i, self.module[phi].ty, 0..edges);
        }
        self.flow.rows.truncate(merge.start);
        if edges == 0 {
            self.terminate(Spv::Unreachable, []);
        }
    }

    pub(super) fn discard(&mut self, inst: &Inst) -> Id {
        self.require_stage(&[Stage::Pixel], Op::Discard);
        let condition = self.typed(inst.args[0], Type::BOOL);
        if let Some(discarded) = self.state.discarded {
            let before = self.asm.op(Spv::Load, Type::BOOL, [discarded]);
            let now = self.asm.op(Spv::LogicalOr, Type::BOOL, [before, condition]);
            self.asm.code.put(Spv::Store, [discarded, now]);
            return 0;
        }
        self.asm.need(Feature::Demote);
        let demote = |w: &mut Self| {
            if let Some(demoted) = w.state.demoted {
                let yes = w.asm.constant(Type::BOOL, 1);
                w.asm.code.put(Spv::Store, [demoted, yes]);
            }
            w.asm.code.put(Spv::DemoteToHelperInvocation, []);
            0
        };
        if self.module.is_constant(inst.args[0]) { demote(self) } else { self.when(condition, Type::VOID, demote) }
    }

    /// A private variable that starts as zero.
    pub(super) fn private_zero(&mut self, ty: Type) -> Id {
        let (zero, ty) = (self.asm.zero(ty), self.asm.ty(ty));
        self.asm.variable(StorageClass::Private, ty, Some(zero))
    }
}
