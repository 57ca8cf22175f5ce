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
//! Two more keep code shallow that was flat in the source. In a [long chain](MAX_CHAIN) of early returns each further
//! one becomes an exit, and only [a few](MAX_LOOP_FOLLOWERS) ways out of a loop follow it.
//!
//! The weak spot is that a graph cannot say whether a wave operation stood before a `break` or after the loop. DXC
//! says "before" with a back edge that is never taken (`dx.break`), so the graph must be built with that edge in it.

mod graph;
#[cfg(test)]
mod tests;

use graph::{Analysis, NONE};
pub(super) use graph::{Block, Graph};

use crate::error::Result;

/// The most instructions on a way out of a loop that is kept inside the loop.
const SHORT_EXIT: u32 = 48;
/// Each follower is a region around the loop. Past this many, ways out stay inside unless paths meet at them.
const MAX_LOOP_FOLLOWERS: u32 = 8;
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
    /// Starts the case for all values that lead to `target`. The end of a case leaves the switch.
    Case {
        target: u32,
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

/// Where a block goes. Lists of followers start with the last, whose region is the outermost.
#[derive(Clone, Copy)]
struct Place {
    /// Whether it is on some block's list, and so is reached by leaving a region.
    follows: bool,
    /// Whether it starts a way out of a loop that is kept inside.
    stays_in_loop: bool,
    /// How many blocks it dominates.
    size: u32,
    after_branch: u32,
    after_loop: u32,
    loop_followers: u32,
    /// The next on the list that this block is on.
    previous: u32,
    /// The innermost open region whose end leads here.
    exit_label: u32,
    loop_label: u32,
    /// How many open `if`s end here. The entry block counts those that end nowhere.
    chain: u32,
}

fn place_blocks(graph: &Graph, analysis: &Analysis) -> Vec<Place> {
    let blank = Place {
        follows: false,
        stays_in_loop: false,
        size: 1,
        after_branch: NONE,
        after_loop: NONE,
        loop_followers: 0,
        previous: NONE,
        exit_label: NONE,
        loop_label: NONE,
        chain: 0,
    };
    let mut places = vec![blank; graph.blocks.len()];
    // What it would cost to keep each block, with all that it dominates, inside a loop.
    let mut costs: Vec<u32> =
        graph.blocks.iter().map(|b| if b.convergent { u32::MAX } else { b.size.max(1) }).collect();
    // For each loop, its dearest exit. One follows it in any case, to give its `break` somewhere to go.
    let mut main_exits = vec![(0, NONE); costs.len()];
    for &block in analysis.order[1..].iter().rev() {
        let (node, cost) = (analysis[block], costs[block as usize]);
        costs[node.dominator as usize] = costs[node.dominator as usize].saturating_add(cost);
        places[node.dominator as usize].size += places[block as usize].size;
        if let Some(header) = node.loop_left {
            let cost = if node.forward_edges > 1 { u32::MAX } else { cost };
            main_exits[header as usize] = main_exits[header as usize].max((cost, block));
        }
    }

    for &block in &analysis.order[1..] {
        let node = analysis[block];
        let is_merge = node.forward_edges > 1;
        let list = match node.loop_left {
            Some(header) => {
                let Place { after_loop, loop_followers, .. } = &mut places[header as usize];
                let is_dear = costs[block as usize] > SHORT_EXIT && *loop_followers < MAX_LOOP_FOLLOWERS;
                if !(is_merge || is_dear || main_exits[header as usize].1 == block) {
                    places[block as usize].stays_in_loop = true;
                    continue;
                }
                *loop_followers += 1;
                after_loop
            }
            None if is_merge => &mut places[node.dominator as usize].after_branch,
            None => continue,
        };
        let previous = std::mem::replace(list, block);
        let place = &mut places[block as usize];
        (place.follows, place.previous) = (true, previous);
    }
    places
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
            let label = self.steps.len() as u32;
            self.steps.push(Step::Nothing);
            self.tasks.extend([Task::Tree { block: follower, next }, Task::EndBlock { label }]);
            let place = &mut self.places[follower as usize];
            place.exit_label = label;
            (next, follower) = (follower, place.previous);
        }
        next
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
            ref targets => {
                self.open_label(Step::Switch(block), next);
                for (index, &target) in targets.iter().rev().enumerate() {
                    self.tasks.extend([jump(target), Task::Step(Step::Case { target, last: index == 0 })]);
                }
            }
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
