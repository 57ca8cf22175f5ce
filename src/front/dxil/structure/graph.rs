//! A control-flow graph, its dominators and its natural loops.

use crate::error::{Result, ensure};

pub(super) const NONE: u32 = u32::MAX;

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
    /// Where paths meet, the common dominator of all predecessors but the first.
    later_edges: u32,
    depth: u32,
    /// A distant dominator, for searches of logarithmic length (Myers' skew-binary jump pointers).
    jump: u32,
    pub forward_edges: u32,
    pub is_header: bool,
    /// The header of the outermost loop that is left on the way here from the dominator.
    pub loop_left: Option<u32>,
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
            later_edges: NONE,
            depth: 0,
            jump: 0,
            forward_edges: 0,
            is_header: false,
            loop_left: None,
        };
        let mut analysis = Self { order: graph.order(), nodes: vec![blank; graph.blocks.len()] };
        for (rank, &block) in (0..).zip(&analysis.order) {
            analysis.nodes[block as usize].rank = rank;
        }
        if analysis.find_dominators(graph)? {
            analysis.find_loops(graph);
        }
        Ok(analysis)
    }

    /// One pass is enough in a reducible graph, where back edges change no dominator. Tells whether there are any.
    fn find_dominators(&mut self, graph: &Graph) -> Result<bool> {
        let mut has_loops = false;
        for rank in 0..self.order.len() {
            let block = self.order[rank];
            if rank > 0 {
                // So far `dominator` holds the first predecessor.
                let Node { dominator: first, later_edges, .. } = self[block];
                let dominator = if later_edges == NONE { first } else { self.common_dominator(first, later_edges) };
                let parent = self[dominator];
                let far = self[parent.jump];
                let even = parent.depth - far.depth == far.depth - self[far.jump].depth;
                let node = &mut self.nodes[block as usize];
                node.dominator = dominator;
                (node.depth, node.jump) = (parent.depth + 1, if even { far.jump } else { dominator });
            }
            for &target in graph.successors(block) {
                let mut node = self[target];
                if node.rank as usize <= rank {
                    let natural = self.common_dominator(block, target) == target;
                    ensure!(natural, Invalid, "the control flow is irreducible: a loop has two entries");
                    (node.is_header, has_loops) = (true, true);
                } else {
                    match node.forward_edges {
                        0 => node.dominator = block,
                        1 => node.later_edges = block,
                        _ => node.later_edges = self.common_dominator(block, node.later_edges),
                    }
                    node.forward_edges += 1;
                }
                self.nodes[target as usize] = node;
            }
        }
        Ok(has_loops)
    }

    /// The dominator of `block` that is `depth` deep in the tree, or `block` if that is no deeper.
    fn ancestor(&self, mut block: u32, depth: u32) -> u32 {
        while self[block].depth > depth {
            let Node { jump, dominator, .. } = self[block];
            block = if self[jump].depth >= depth { jump } else { dominator };
        }
        block
    }

    /// Paths meet at `block`, and the first comes straight from its dominator. This is the sibling that dominates all
    /// the others, if there is one.
    pub(super) fn sole_sibling_before(&self, block: u32) -> Option<u32> {
        let Node { dominator, later_edges, depth, .. } = self[block];
        Some(self.ancestor(later_edges, depth)).filter(|&sibling| sibling != dominator)
    }

    fn common_dominator(&self, a: u32, b: u32) -> u32 {
        let (mut a, mut b) = (self.ancestor(a, self[b].depth), self.ancestor(b, self[a].depth));
        while a != b {
            let (x, y) = (self[a], self[b]);
            (a, b) = if x.jump == y.jump { (x.dominator, y.dominator) } else { (x.jump, y.jump) };
        }
        a
    }

    /// Walks back from each header's back edges, inner loops first, stepping over the loops already found.
    fn find_loops(&mut self, graph: &Graph) {
        let mut edges: Vec<(u32, u32)> =
            self.order.iter().flat_map(|&from| graph.successors(from).iter().map(move |&to| (to, from))).collect();
        edges.sort_unstable();
        let predecessors = |block: u32| {
            let first = edges.partition_point(|edge| edge.0 < block);
            edges[first..].iter().take_while(move |edge| edge.0 == block).map(|edge| edge.1)
        };

        let mut loops = Loops((0..self.nodes.len() as u32).collect());
        let mut placed = vec![false; self.nodes.len()];
        let (mut work, mut members) = (Vec::new(), Vec::new());
        for rank in (0..self.order.len()).rev() {
            let header = self.order[rank];
            if !self[header].is_header {
                continue;
            }
            work.extend(predecessors(header).filter(|&from| self[from].rank as usize >= rank));
            while let Some(block) = work.pop() {
                let block = loops.outermost(block);
                if block != header && !std::mem::replace(&mut placed[block as usize], true) {
                    members.push(block);
                    work.extend(predecessors(block));
                }
            }
            members.iter().for_each(|&block| self.note_loop_left(block, header, &mut loops));
            members.drain(..).for_each(|block| loops.0[block as usize] = header);
        }
        for rank in 1..self.order.len() {
            if !placed[self.order[rank] as usize] {
                self.note_loop_left(self.order[rank], NONE, &mut loops);
            }
        }
    }

    /// `block` lies directly in the loop `around`, and `loops` has all the loops inside that one.
    fn note_loop_left(&mut self, block: u32, around: u32, loops: &mut Loops) {
        let header = loops.outermost(self[block].dominator);
        self.nodes[block as usize].loop_left = (header != around && self[header].is_header).then_some(header);
    }
}

/// The loops found so far, as disjoint sets: each block points at the header of a loop around it, or at itself.
struct Loops(Vec<u32>);

impl Loops {
    /// The header of the outermost loop around `block`, or else `block`.
    fn outermost(&mut self, mut block: u32) -> u32 {
        while self.0[block as usize] != block {
            let further = self.0[self.0[block as usize] as usize];
            self.0[block as usize] = further;
            block = further;
        }
        block
    }
}
