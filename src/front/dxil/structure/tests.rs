//! Runs random graphs before and after structurizing, and compares the paths.

use super::{Block, Graph, MAX_CHAIN, Step, structurize};
use crate::ErrorKind;

const PATH_LENGTH: usize = 200;

fn graph(successors: &[&[u32]]) -> Graph {
    let mut graph = Graph::default();
    for targets in successors {
        graph.push(Block { switch: targets.len() > 2, convergent: false, size: 1 }, targets);
    }
    graph
}

/// Forward edges at random, then back edges to dominators: every reducible graph can come of that.
fn random_graph(random: &mut fastrand::Rng) -> Graph {
    let count = random.u32(1..40);
    let reach = random.u32(1..12);
    // Bit `d` of `dominators[b]` says that `d` dominates `b`.
    let mut dominators = vec![u64::MAX; count as usize];
    dominators[0] = 0;
    let mut graph = Graph::default();
    for block in 0..count {
        let reachable = dominators[block as usize] != u64::MAX;
        let own = dominators[block as usize] | 1 << block;
        let mut targets = Vec::new();
        for _ in 0..[0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 5][random.usize(..14)] {
            if block + 1 < count && random.u8(..5) != 0 {
                let target = random.u32(block + 1..count.min(block + 1 + reach));
                if reachable {
                    dominators[target as usize] &= own;
                }
                targets.push(target);
            } else {
                targets.extend(random.choice((0..=block).filter(|d| own >> d & 1 != 0).collect::<Vec<_>>()));
            }
        }
        // Now and then a switch into the midst of what follows, whose cases then fall through.
        if reachable && random.u8(..32) == 0 {
            for target in (block + 1..count).filter(|_| random.u8(..4) != 0) {
                dominators[target as usize] &= own;
                targets.push(target);
            }
        }
        let switch = targets.len() > 2 || random.u8(..10) == 0;
        graph.push(Block { switch, convergent: random.u8(..8) == 0, size: random.u32(..30) }, &targets);
    }
    graph
}

fn walk(graph: &Graph, mut path: Vec<u32>, random: &mut fastrand::Rng) -> Vec<u32> {
    while let (Some(&next), true) = (random.choice(graph.successors(path[path.len() - 1])), path.len() < PATH_LENGTH) {
        path.push(next);
    }
    path
}

/// The first step after `start`, in the region open there, that is the region's end or is `wanted`.
fn scan(steps: &[Step], start: usize, wanted: impl Fn(Step) -> bool) -> usize {
    let mut depth = 0;
    let found = steps[start + 1..].iter().position(|&step| {
        let found = depth == 0 && (wanted(step) || step == Step::End);
        match step {
            Step::If { .. } | Step::Block | Step::Loop | Step::Switch(_) => depth += 1,
            Step::End => depth -= 1,
            _ => {}
        }
        found
    });
    start + 1 + found.expect("every region ends")
}

fn end_of(steps: &[Step], start: usize) -> usize {
    scan(steps, start, |_| false)
}

/// Runs the steps, taking each branch the way that `path` does, and checks that they visit the same blocks.
fn replay(graph: &Graph, steps: &[Step], path: &[u32]) {
    let (mut at, mut visited, mut edge) = (0, 0, None);
    let encloses = |label: u32, at| (label as usize..end_of(steps, label as usize)).contains(&at);
    loop {
        match steps[at] {
            Step::Code(block) => {
                assert_eq!(block, path[visited]);
                assert_eq!(edge.take(), visited.checked_sub(1).map(|last| (path[last], block)));
                visited += 1;
                if visited == path.len() {
                    return;
                }
            }
            Step::Edge { from, to } => assert_eq!(edge.replace((from, to)), None),
            Step::If { block, when } => {
                assert_eq!(block, path[visited - 1]);
                if (graph.successors(block)[0] == path[visited]) != when {
                    at = scan(steps, at, |step| step == Step::Else);
                }
            }
            Step::Switch(block) => {
                assert_eq!(block, path[visited - 1]);
                let target = path[visited];
                let mut early = steps[..at].iter().rev().take_while(|step| matches!(step, Step::EarlyEdge { .. }));
                edge =
                    early.any(|&step| step == Step::EarlyEdge { from: block, to: target }).then_some((block, target));
                at = scan(steps, at, |step| matches!(step, Step::Case { target: own, .. } if own == target));
            }
            Step::Case { fallen_into: true, .. } | Step::EarlyEdge { .. } => {}
            Step::Else | Step::Case { .. } => at = end_of(steps, at),
            Step::Exit { label } => {
                assert!(matches!(steps[label as usize], Step::Block | Step::Loop | Step::Switch(_)));
                assert!(encloses(label, at));
                at = end_of(steps, label as usize);
            }
            Step::Continue { label } => {
                assert!(steps[label as usize] == Step::Loop && encloses(label, at));
                at = label as usize;
            }
            Step::End => assert!(!(0..at).any(|open| steps[open] == Step::Loop && end_of(steps, open) == at)),
            Step::Block | Step::Loop | Step::Nothing => {}
        }
        at += 1;
    }
}

/// `inner` at the end of a chain of early ways out, which all meet where its returns do. Also gives the path to it.
fn behind_a_chain(inner: &Graph) -> (Graph, Vec<u32>) {
    let (start, mut graph) = (2 * MAX_CHAIN, Graph::default());
    let end = start + inner.blocks.len() as u32;
    for link in (0..start).step_by(2) {
        graph.push(Block::default(), &[link + 1, link + 2]);
        graph.push(Block::default(), &[end]);
    }
    for (number, &block) in (0..).zip(&inner.blocks) {
        let targets = Vec::from_iter(inner.successors(number).iter().map(|target| start + target));
        graph.push(block, if targets.is_empty() { std::slice::from_ref(&end) } else { &targets });
    }
    graph.push(Block::default(), &[]);
    (graph, (0..=start).step_by(2).collect())
}

#[test]
fn random_reducible_graphs_keep_their_paths() {
    let mut fall_throughs = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = random_graph(&mut random);
        let (graph, start) = if seed % 8 == 0 { behind_a_chain(&graph) } else { (graph, vec![0]) };
        let steps = structurize(&graph).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for block in 0..graph.blocks.len() as u32 {
            assert!(steps.iter().filter(|&&step| step == Step::Code(block)).count() <= 1, "seed {seed} copies a block");
        }
        for _ in 0..6 {
            replay(&graph, &steps, &walk(&graph, start.clone(), &mut random));
        }
        fall_throughs += steps.iter().filter(|step| matches!(step, Step::EarlyEdge { .. })).count();
    }
    assert!(fall_throughs > 300, "{fall_throughs}");
}

fn outline(graph: &Graph) -> String {
    let words = structurize(graph).unwrap().into_iter().filter_map(|step| match step {
        Step::Code(block) => Some(block.to_string()),
        Step::Edge { .. } | Step::EarlyEdge { .. } | Step::Nothing => None,
        _ => format!("{step:?}").to_lowercase().split([' ', '(']).next().map(str::to_owned),
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_diamond_is_a_plain_if() {
    assert_eq!(outline(&graph(&[&[1, 2], &[3], &[3], &[]])), "0 if 1 else 2 end 3");
}

#[test]
fn a_guarded_loop_needs_only_a_break() {
    assert_eq!(outline(&graph(&[&[1, 2], &[1, 2], &[]])), "0 if loop 1 if exit end continue end else end 2");
}

#[test]
fn a_way_out_stays_in_its_loop_unless_lanes_must_meet_there() {
    let mut graph = graph(&[&[1], &[3, 2], &[1, 4], &[4], &[]]);
    assert_eq!(outline(&graph), "0 loop 1 if 3 exit end 2 if exit end continue end 4");
    graph.blocks[3].convergent = true;
    assert_eq!(outline(&graph), "0 block loop 1 if exit end 2 if exit end continue end 3 end 4");
}

#[test]
fn many_cases_fall_through_unless_lanes_must_meet() {
    let mut graph = graph(&[&[1, 2, 3, 4, 5, 6], &[2], &[3], &[4], &[5], &[6], &[]]);
    assert_eq!(outline(&graph), "0 switch case 1 case 2 case 3 case 4 case 5 case end 6");
    graph.blocks[5].convergent = true;
    assert_eq!(outline(&graph), "0 block switch case 1 case 2 case 3 case 4 case case exit end 5 end 6");
}

#[test]
fn a_loop_with_two_entries_is_refused() {
    let error = structurize(&graph(&[&[1, 2], &[2], &[1]])).unwrap_err();
    assert_eq!((error.kind(), error.message().contains("irreducible")), (ErrorKind::Invalid, true));
}

#[test]
fn a_long_ladder_needs_no_stack() {
    let count = 100_000;
    let mut graph = Graph::default();
    for block in 0..count {
        graph.push(Block::default(), &[block + 1, count]);
    }
    graph.push(Block::default(), &[]);
    let small_stack = std::thread::Builder::new().stack_size(64 << 10);
    let steps = small_stack.spawn(move || structurize(&graph)).unwrap().join().unwrap().unwrap();
    assert_eq!(steps.last(), Some(&Step::Code(count)));
}

/// Each return leaves all the loops, so walking out of them one by one would take billions of steps.
#[test]
fn many_ways_out_of_deep_loops_take_linear_time() {
    let (count, mut graph) = (60_000, Graph::default());
    let (returns, latches) = (count + 1, 2 * count + 1);
    (0..count).for_each(|header| graph.push(Block::default(), &[header + 1]));
    graph.push(Block { switch: true, ..Block::default() }, &Vec::from_iter(returns..=latches));
    (0..count).for_each(|_| graph.push(Block::default(), &[]));
    (0..count).for_each(|level| graph.push(Block::default(), &[count - 1 - level, latches + level + 1]));
    graph.push(Block::default(), &[]);
    assert_eq!(structurize(&graph).unwrap().iter().filter(|&&step| step == Step::Loop).count(), count as usize);
}
