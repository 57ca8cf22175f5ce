//! Turns any reducible control-flow graph into nested regions, without copying a block.
//!
//! This is Ramsey's method ("Beyond Relooper", 2022). A block with one way in is written where its predecessor jumps
//! to it. A block where paths meet *follows* its dominator: the dominator's branch is wrapped in a region, and
//! whatever wants to go there leaves that region.
//!
//! ```text
//! a: br c, b      a; block { if { b; if { d; exit } }  c }  e
//! b: br c, d      (c and e follow a, which dominates both)
//! c: br e
//! d: br e
//! ```
//!
//! Three changes serve the GPU, where lanes come together again at the end of a region:
//! - A block outside a loop follows that loop, so the lanes wait for each other before running it. Only a short way
//!   out with no convergent operation stays inside, as `if (c) { x = y; break; }` would.
//! - A jump to what comes next anyway is no exit, and a region that nothing exits is dropped, so a plain `if` and
//!   `else` stay plain.
//! - The innermost loop or switch that ends at the target serves as the label, so most exits are a plain `break`.
//!
//! Each follower is one more region, and a jump through many regions is dear. So three more keep code shallow that
//! was flat in the source:
//! - In a [long chain](MAX_CHAIN) of early returns, each further one is an exit.
//! - Only a few ways out of a loop follow it.
//! - The cases of a switch fall through, if many would otherwise follow it.
//!
//! The weak spot is that a graph cannot say whether a wave operation stood before a `break` or after the loop. DXC
//! says "before" with a back edge that is never taken (`dx.break`), so the graph must be built with that edge in it.

mod graph;
mod place;
#[cfg(test)]
mod tests;

use graph::{Analysis, NONE};
pub(super) use graph::{Block, Graph};
use place::{Place, place_blocks};

use crate::error::Result;

/// How many `if`s that all end at one place may nest.
const MAX_CHAIN: u32 = 32;

/// One step of the structured program. Numbers are basic blocks; a label is the index of the step that opens a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The instructions of a block, without its branch. If the block has no successor, the function ends here.
    Code(u32),
    /// Control is about to pass from one block to another: the place to assign phis.
    Edge {
        from: u32,
        to: u32,
    },
    /// The same, before a switch that may pass control to a case which another falls into.
    EarlyEdge {
        from: u32,
        to: u32,
    },
    /// Opens a region that is entered if the condition of `block`'s branch equals `when`.
    If {
        block: u32,
        when: bool,
    },
    Else,
    /// Opens a region that only serves to be exited.
    Block,
    /// Opens a loop. Its end is never reached: every path exits, continues or returns.
    Loop,
    /// Opens the switch that ends this block.
    Switch(u32),
    /// Starts the case for all values that lead to `target`. The end of the case before it leaves the switch,
    /// unless that falls in.
    Case {
        target: u32,
        fallen_into: bool,
        last: bool,
    },
    /// Closes the innermost region.
    End,
    Exit {
        label: u32,
    },
    Continue {
        label: u32,
    },
    /// Stands where a region turned out to be needless.
    Nothing,
}

pub(super) fn structurize(graph: &Graph) -> Result<Vec<Step>> {
    let analysis = Analysis::new(graph)?;
    let mut writer = Writer {
        graph,
        places: place_blocks(graph, &analysis),
        analysis,
        steps: Vec::with_capacity(6 * graph.blocks.len()),
        tasks: vec![Task::Tree { block: 0, next: NONE }],
    };
    while let Some(task) = writer.tasks.pop() {
        writer.run(task);
    }
    Ok(writer.steps)
}

/// Work that is put off, in place of recursion. `next` is the block that comes after the code, or [`NONE`].
enum Task {
    /// A block and all that is placed with it.
    Tree {
        block: u32,
        next: u32,
    },
    Jump {
        from: u32,
        to: u32,
        next: u32,
    },
    Case {
        switch: u32,
        target: u32,
        last: bool,
        next: u32,
    },
    Step(Step),
    /// Closes an `if` whose arms both go on to `next`.
    EndIf {
        next: u32,
    },
    /// Closes the region before a follower, if anything exits it.
    EndBlock {
        label: u32,
    },
    /// Closes a loop or switch that served as the label for `target`.
    EndLabel {
        target: u32,
        outer_label: u32,
    },
}

struct Writer<'a> {
    graph: &'a Graph,
    analysis: Analysis,
    places: Vec<Place>,
    steps: Vec<Step>,
    tasks: Vec<Task>,
}

impl Writer<'_> {
    fn run(&mut self, task: Task) {
        match task {
            Task::Tree { block, mut next } => {
                if self.analysis[block].is_header {
                    next = self.open_followers(self.places[block as usize].after_loop, next);
                    self.places[block as usize].loop_label = self.steps.len() as u32;
                    self.open_label(Step::Loop, next);
                    next = NONE;
                }
                self.steps.push(Step::Code(block));
                next = self.open_followers(self.places[block as usize].after_branch, next);
                self.branch(block, next);
            }
            Task::Jump { from, to, next } => self.jump(from, to, next),
            Task::Case { switch, target, last, next } => self.case(switch, target, last, next),
            Task::Step(step) => self.steps.push(step),
            Task::EndIf { next } => {
                self.steps.push(Step::End);
                *self.chain(next) -= 1;
            }
            Task::EndBlock { label } => {
                if self.steps[label as usize] == Step::Block {
                    self.steps.push(Step::End);
                }
            }
            Task::EndLabel { target, outer_label } => {
                self.steps.push(Step::End);
                if let Some(place) = self.places.get_mut(target as usize) {
                    place.exit_label = outer_label;
                }
            }
        }
    }

    /// Opens a region for each block on a list, and gives the block that comes after the innermost.
    fn open_followers(&mut self, mut follower: u32, mut next: u32) -> u32 {
        while follower != NONE {
            self.tasks.push(Task::Tree { block: follower, next });
            self.open_block(follower);
            (next, follower) = (follower, self.places[follower as usize].previous);
        }
        next
    }

    /// Opens a region whose end leads to `target`. It is nothing until something exits it.
    fn open_block(&mut self, target: u32) {
        let label = self.steps.len() as u32;
        self.steps.push(Step::Nothing);
        self.tasks.push(Task::EndBlock { label });
        self.places[target as usize].exit_label = label;
    }

    fn open_label(&mut self, step: Step, target: u32) {
        let label = self.steps.len() as u32;
        self.steps.push(step);
        let place = self.places.get_mut(target as usize);
        let outer_label = place.map_or(NONE, |place| std::mem::replace(&mut place.exit_label, label));
        self.tasks.push(Task::EndLabel { target, outer_label });
    }

    fn branch(&mut self, block: u32, next: u32) {
        let jump = |to| Task::Jump { from: block, to, next };
        match *self.graph.successors(block) {
            [] => {}
            [to] => self.tasks.push(jump(to)),
            [yes, no] if !self.graph.blocks[block as usize].switch => {
                if let Some(when) = self.leaving_arm(block, [yes, no], next) {
                    // An arm that does not come back needs no `else`, which keeps the nesting shallow.
                    let (inside, after) = if when { (yes, no) } else { (no, yes) };
                    let leave = Task::Jump { from: block, to: inside, next: NONE };
                    self.steps.push(Step::If { block, when });
                    self.tasks.extend([jump(after), Task::Step(Step::End), leave]);
                } else {
                    *self.chain(next) += 1;
                    self.steps.push(Step::If { block, when: true });
                    self.tasks.extend([Task::EndIf { next }, jump(no), Task::Step(Step::Else), jump(yes)]);
                }
            }
            _ => self.switch(block, next),
        }
    }

    fn switch(&mut self, switch: u32, next: u32) {
        let mut order = Vec::new();
        for &target in self.graph.successors(switch) {
            if self.links(switch, target).0 {
                self.steps.push(Step::EarlyEdge { from: switch, to: target });
            } else {
                order.extend(std::iter::successors(Some(target), |&case| self.links(switch, case).1));
            }
        }
        self.open_label(Step::Switch(switch), next);
        let cases = order.into_iter().rev().enumerate();
        self.tasks.extend(cases.map(|(index, target)| Task::Case { switch, target, last: index == 0, next }));
    }

    /// Whether another case falls into that for `target`, and which it falls into itself.
    fn links(&self, switch: u32, target: u32) -> (bool, Option<u32>) {
        let Place { fallen_into, falls_into, .. } = self.places[target as usize];
        if self.analysis[target].dominator == switch { (fallen_into, falls_into) } else { (false, None) }
    }

    fn case(&mut self, switch: u32, target: u32, last: bool, mut next: u32) {
        let (fallen_into, falls_into) = self.links(switch, target);
        self.steps.push(Step::Case { target, fallen_into, last });
        if let Some(following) = falls_into {
            self.open_block(following);
            next = following;
        }
        if fallen_into {
            self.tasks.push(Task::Tree { block: target, next });
        } else {
            self.jump(switch, target, next);
        }
    }

    fn chain(&mut self, next: u32) -> &mut u32 {
        &mut self.places[if next == NONE { 0 } else { next as usize }].chain
    }

    /// The value of the condition for the arm that is to end in a jump, unless both go on to `next`.
    fn leaving_arm(&mut self, block: u32, arms: [u32; 2], next: u32) -> Option<bool> {
        let [yes, no] = arms.map(|to| self.leaves(block, to, next));
        if yes != 0 || no != 0 {
            return Some(yes >= no);
        }
        // With the smaller arm inside, the depth grows only by the logarithm of the size.
        let [yes, no] = arms.map(|to| if to == next { 0 } else { self.places[to as usize].size });
        (*self.chain(next) >= MAX_CHAIN).then_some(yes <= no)
    }

    /// 0 if the edge may come to `next`; otherwise, the higher, the better it suits the inside of an `if`.
    fn leaves(&self, from: u32, to: u32, next: u32) -> u8 {
        let place = &self.places[to as usize];
        if self.is_back_edge(from, to) {
            1
        } else if place.follows && to != next || place.stays_in_loop {
            2
        } else {
            0
        }
    }

    fn is_back_edge(&self, from: u32, to: u32) -> bool {
        self.analysis[to].rank <= self.analysis[from].rank
    }

    fn jump(&mut self, from: u32, to: u32, next: u32) {
        self.steps.push(Step::Edge { from, to });
        let Place { follows, exit_label: label, loop_label, .. } = self.places[to as usize];
        if self.is_back_edge(from, to) {
            self.steps.push(Step::Continue { label: loop_label });
        } else if !follows {
            self.tasks.push(Task::Tree { block: to, next });
        } else if to != next {
            if self.steps[label as usize] == Step::Nothing {
                self.steps[label as usize] = Step::Block;
            }
            self.steps.push(Step::Exit { label });
        }
    }
}
