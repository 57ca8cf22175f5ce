//! A control-flow graph, its dominators and its natural loops.

use crate::error::{Result, ensure};

pub(super) const NONE: u32 = u32::MAX;
const MAX_LOOP_DEPTH: u32 = 128;

/// What the structurizer must know about a basic block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    /// Whether it ends in a switch. If not, it has at most two successors: where true and false lead.
    pub switch: bool,
    /// Whether it has an operation whose result depends on which lanes run it together.
    pub convergent: bool,
    /// How many instructions it has.
    pub size: u32,
}

/// Block 0 is the entry.
#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(super) blocks: Vec<Block>,
    ends: Vec<u32>,
    successors: Vec<u32>,
}

impl Graph {
    pub(crate) fn with_capacity(blocks: usize) -> Self {
        Self {
            blocks: Vec::with_capacity(blocks),
            ends: Vec::with_capacity(blocks),
            successors: Vec::with_capacity(2 * blocks),
        }
    }

    pub(crate) fn push(&mut self, block: Block, targets: &[u32]) {
        let start = self.successors.len();
        self.successors.extend_from_slice(targets);
        if block.switch {
            self.successors[start..].sort_unstable();
        }
        let mut end = start;
        for index in start..self.successors.len() {
            if end == start || self.successors[index] != self.successors[end - 1] {
                self.successors[end] = self.successors[index];
                end += 1;
            }
        }
        self.successors.truncate(end);
        self.blocks.push(block);
        self.ends.push(end as u32);
    }

    /// Each appears once.
    pub(super) fn successors(&self, block: u32) -> &[u32] {
        let start = block.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.successors[start as usize..self.ends[block as usize] as usize]
    }

    /// The reachable blocks in reverse postorder.
    fn order(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = vec![false; self.blocks.len()];
        seen[0] = true;
        let mut path = vec![(0, self.successors(0))];
        while let Some((block, successors)) = path.last_mut() {
            match successors.split_off_last() {
                Some(&next) if !std::mem::replace(&mut seen[next as usize], true) => {
                    path.push((next, self.successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// Its place in reverse postorder. An edge that does not raise it is a back edge.
    pub rank: u32,
    pub dominator: u32,
    depth: u32,
    /// A distant dominator, for searches of logarithmic length (Myers' skew-binary jump pointers).
    jump: u32,
    pub forward_edges: u32,
    pub is_header: bool,
    /// The header of the innermost loop around it, not counting a loop that it heads.
    pub outer_loop: u32,
}

pub(super) struct Analysis {
    pub order: Vec<u32>,
    pub nodes: Vec<Node>,
}

impl std::ops::Index<u32> for Analysis {
    type Output = Node;

    fn index(&self, block: u32) -> &Node {
        &self.nodes[block as usize]
    }
}

impl Analysis {
    pub(super) fn new(graph: &Graph) -> Result<Self> {
        let blank = Node {
            rank: NONE,
            dominator: NONE,
            depth: 0,
            jump: 0,
            forward_edges: 0,
            is_header: false,
            outer_loop: NONE,
        };
        let mut analysis = Self { order: graph.order(), nodes: vec![blank; graph.blocks.len()] };
        for (rank, &block) in (0..).zip(&analysis.order) {
            analysis.nodes[block as usize].rank = rank;
        }
        if analysis.find_dominators(graph)? {
            analysis.find_loops(graph)?;
        }
        Ok(analysis)
    }

    /// One pass is enough in a reducible graph, where back edges change no dominator. Tells whether there are any.
    fn find_dominators(&mut self, graph: &Graph) -> Result<bool> {
        let mut has_loops = false;
        for rank in 0..self.order.len() {
            let block = self.order[rank];
            if rank > 0 {
                let dominator = self[block].dominator;
                let parent = self[dominator];
                let far = self[parent.jump];
                let even = parent.depth - far.depth == far.depth - self[far.jump].depth;
                let node = &mut self.nodes[block as usize];
                (node.depth, node.jump) = (parent.depth + 1, if even { far.jump } else { dominator });
            }
            for &target in graph.successors(block) {
                let mut node = self[target];
                if node.rank as usize <= rank {
                    let natural = self.common_dominator(block, target) == target;
                    ensure!(natural, Invalid, "the control flow is irreducible: a loop has two entries");
                    (node.is_header, has_loops) = (true, true);
                } else {
                    node.dominator =
                        if node.forward_edges == 0 { block } else { self.common_dominator(block, node.dominator) };
                    node.forward_edges += 1;
                }
                self.nodes[target as usize] = node;
            }
        }
        Ok(has_loops)
    }

    fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        if self[a].depth < self[b].depth {
            (a, b) = (b, a);
        }
        while self[a].depth > self[b].depth {
            a = if self[self[a].jump].depth >= self[b].depth { self[a].jump } else { self[a].dominator };
        }
        while a != b {
            let (x, y) = (self[a], self[b]);
            (a, b) = if x.jump == y.jump { (x.dominator, y.dominator) } else { (x.jump, y.jump) };
        }
        a
    }

    /// Walks back from each header's back edges, inner loops first, stepping over the loops already found.
    fn find_loops(&mut self, graph: &Graph) -> Result<()> {
        let mut edges: Vec<(u32, u32)> =
            self.order.iter().flat_map(|&from| graph.successors(from).iter().map(move |&to| (to, from))).collect();
        edges.sort_unstable();
        let predecessors = |block: u32| {
            let first = edges.partition_point(|edge| edge.0 < block);
            edges[first..].iter().take_while(move |edge| edge.0 == block).map(|edge| edge.1)
        };

        let mut work = Vec::new();
        for &header in self.order.iter().rev() {
            let nodes = &mut self.nodes;
            if nodes[header as usize].is_header {
                work.extend(
                    predecessors(header).filter(|&from| nodes[from as usize].rank >= nodes[header as usize].rank),
                );
            }
            while let Some(mut block) = work.pop() {
                let mut depth = 0;
                while nodes[block as usize].outer_loop != NONE {
                    block = nodes[block as usize].outer_loop;
                    depth += 1;
                }
                ensure!(depth < MAX_LOOP_DEPTH, Limit, "loops are nested more than {MAX_LOOP_DEPTH} deep");
                if block != header {
                    nodes[block as usize].outer_loop = header;
                    work.extend(predecessors(block));
                }
            }
        }
        Ok(())
    }

    /// The header of the outermost loop that is left on the way from `block`'s dominator to `block`.
    pub(super) fn loop_left(&self, block: u32) -> Option<u32> {
        let Node { dominator, outer_loop, .. } = self[block];
        let mut left = None;
        let mut header = if self[dominator].is_header { dominator } else { self[dominator].outer_loop };
        while header != outer_loop {
            left = Some(header);
            header = self[header].outer_loop;
        }
        left
    }
}
