//! Decides where each block is written: at the jump to it, after a branch or a loop, or as the next case.

use std::iter::successors;

use super::graph::{Analysis, Graph, NONE};

/// The most instructions on a way out of a loop that is kept inside the loop.
const SHORT_EXIT: u32 = 48;
/// Past this many followers, ways out of a loop stay inside unless paths meet at them.
const MAX_LOOP_FOLLOWERS: u32 = 8;
/// With more followers than this, the cases of a switch fall through.
const MAX_SWITCH_FOLLOWERS: usize = 4;
/// The cost of code that has a convergent operation.
const CONVERGENT: u32 = u32::MAX;

/// Where a block goes. Lists of followers start with the last, whose region is the outermost.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// Whether it is reached by leaving a region.
    pub follows: bool,
    /// Whether it starts a way out of a loop that is kept inside.
    pub stays_in_loop: bool,
    /// Whether it is a case that another falls into, and not on a list.
    pub fallen_into: bool,
    pub falls_into: Option<u32>,
    /// How many blocks it dominates.
    pub size: u32,
    pub after_branch: u32,
    pub after_loop: u32,
    loop_followers: u32,
    /// The next on the list that this block is on.
    pub previous: u32,
    /// The innermost open region whose end leads here.
    pub exit_label: u32,
    pub loop_label: u32,
    /// How many open `if`s end here. The entry block counts those that end nowhere.
    pub chain: u32,
}

pub(super) fn place_blocks(graph: &Graph, analysis: &Analysis) -> Vec<Place> {
    let blank = Place {
        follows: false,
        stays_in_loop: false,
        fallen_into: false,
        falls_into: None,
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
        graph.blocks.iter().map(|b| if b.convergent { CONVERGENT } else { b.size.max(1) }).collect();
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
    for &switch in analysis.order.iter().filter(|&&block| graph.blocks[block as usize].switch) {
        fall_through(graph, analysis, switch, &costs, &mut places);
    }
    places
}

/// Takes the followers of `switch` that are its cases, and that just one other case leads to, off its list.
fn fall_through(graph: &Graph, analysis: &Analysis, switch: u32, costs: &[u32], places: &mut [Place]) {
    let listed = |block: u32| (block != NONE).then_some(block);
    let followers = successors(listed(places[switch as usize].after_branch), |&f| listed(places[f as usize].previous));
    let followers = Vec::from_iter(followers);
    if followers.len() <= MAX_SWITCH_FOLLOWERS {
        return;
    }
    let mut list = NONE;
    for &block in followers.iter().rev() {
        // Lanes need not meet where a case falls in. They must at the last follower, and for a convergent operation.
        let may_stay_apart = block != followers[0] && costs[block as usize] != CONVERGENT;
        let is_case = graph.successors(switch).binary_search(&block).is_ok();
        let can_fall = |&case: &u32| {
            let Place { follows, fallen_into, falls_into, .. } = places[case as usize];
            (!follows || fallen_into) && falls_into.is_none()
        };
        match analysis.sole_sibling_before(block).filter(|case| may_stay_apart && is_case && can_fall(case)) {
            Some(case) => (places[case as usize].falls_into, places[block as usize].fallen_into) = (Some(block), true),
            None => places[block as usize].previous = std::mem::replace(&mut list, block),
        }
    }
    places[switch as usize].after_branch = list;
}
