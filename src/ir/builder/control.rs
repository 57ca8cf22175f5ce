//! Structured control flow.
//!
//! Front ends may leave or continue any enclosing region. The IR, like SPIR-V and SM4, can leave only the innermost
//! one, so a deeper jump sets a flag and breaks, and the flag is tested after each region on the way:
//!
//! ```text
//! loop A { loop B { exit A } ... }     becomes     loop { loop { flag = true; break }  if flag { break } ... }
//! ```
//!
//! Code that cannot be reached is accepted and leaves nothing, and an `if` on a constant leaves only its live arm.

use super::Builder;
use super::variables::{Join, Var};
use crate::error::error;
use crate::ir::range::Limit;
use crate::ir::{Case, Inst, Lane, Op, Scalar, Type, Value};

/// SPIR-V allows 1023 levels; the rest is for those that a back end adds.
const MAX_DEPTH: usize = 1000;
/// What SPIR-V allows in one switch.
const MAX_CASES: usize = 16383;

/// An open loop, block or switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Exit,
    Continue,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Then,
    Else,
    Loop,
    Block,
    Switch,
}

#[derive(Default)]
struct Region {
    kind: Kind,
    /// The instruction whose `imm` awaits the end; none if the region leaves no instructions.
    opener: Value,
    /// The other arm of an if, or any case of a switch, can be reached.
    can_branch: bool,
    /// An if's.
    condition: Value,
    limits_start: usize,
    outer_scope: u32,
    trail_start: usize,
    exits: Join,
    /// A loop's variables, and what they hold on entry and at each continue, row after row.
    carried: Vec<Var>,
    carried_lanes: Vec<Lane>,
    /// A switch's numbers so far.
    literals: Vec<u32>,
    has_default: bool,
    /// The flags of the deep jumps that come here: one for `Exit`, one for `Continue`.
    flags: Option<Var>,
    /// Jumps to outer regions that broke out of this one.
    passing: Vec<(Label, Jump)>,
}

/// The stack of open regions. Closed ones stay above `depth` for their memory.
#[derive(Default)]
pub(super) struct Regions {
    stack: Vec<Region>,
    depth: usize,
    fall_through: Join,
    /// What the conditions on the way here say.
    limits: Vec<Limit>,
}

impl Regions {
    pub fn clear(&mut self) {
        self.depth = 0;
        self.stack.truncate(32);
        self.limits.clear();
    }
}

impl Builder {
    /// How many regions are open.
    pub fn depth(&self) -> usize {
        self.regions.depth
    }

    /// Whether code that is added now can run.
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    /// A number that the integer `value` does not exceed here, unsigned. It knows the last few conditions on the way.
    pub fn upper_bound(&self, value: Value) -> u64 {
        let limits = &self.regions.limits;
        self.module.upper_bound_within(value, &limits[limits.len().saturating_sub(4)..])
    }

    /// Notes that `condition` is `truth` for the rest of the current arm.
    fn assume(&mut self, condition: Value, truth: bool) {
        self.regions.limits.extend(self.module.limit(condition, truth));
    }

    fn control(&mut self, op: Op, imm: u32, operand: Value) -> Value {
        if self.reachable { self.push(Inst::new(op, Type::VOID, imm, [operand])) } else { Value::NONE }
    }

    fn open_region(&mut self, kind: Kind, opener: Value) -> Label {
        let depth = self.regions.depth;
        if depth == MAX_DEPTH {
            self.fail(error!(Limit, "control flow is nested more than {MAX_DEPTH} deep"), Type::VOID);
        }
        if depth == self.regions.stack.len() {
            self.regions.stack.push(Region::default());
        }
        let region = &mut self.regions.stack[depth];
        (region.kind, region.opener, region.can_branch) = (kind, opener, self.reachable);
        (region.outer_scope, region.trail_start) = (self.scope, self.variables.trail.len());
        (region.has_default, region.flags, region.limits_start) = (false, None, self.regions.limits.len());
        region.exits.clear();
        region.carried.clear();
        region.carried_lanes.clear();
        region.literals.clear();
        region.passing.clear();
        self.regions.depth += 1;
        self.open_scope();
        Label(depth as u32)
    }

    /// The place of the innermost region, if it is of one of `kinds`.
    fn innermost(&mut self, kinds: &[Kind], what: &str) -> Option<usize> {
        let found = self.regions.depth.checked_sub(1).filter(|&top| kinds.contains(&self.regions.stack[top].kind));
        if found.is_none() {
            self.fail(error!(Invalid, "{what} is out of place"), Type::VOID);
        }
        found
    }

    /// Adds an edge from here to the end of the region at `depth`.
    fn add_exit(&mut self, depth: usize) {
        if self.reachable {
            let region = &mut self.regions.stack[depth];
            region.exits.add_edge(&mut self.variables, region.trail_start);
            self.spend_edge_lanes(0);
        }
    }

    /// Closes the current arm of the region at `depth` and forgets what it wrote.
    fn close_arm(&mut self, depth: usize) {
        self.open[self.scope as usize] = false;
        self.variables.undo(self.regions.stack[depth].trail_start);
        self.regions.limits.truncate(self.regions.stack[depth].limits_start);
    }

    /// Adds an `Else` or `End`, and points `opener` at it.
    fn link(&mut self, opener: Value, op: Op) -> Value {
        if !opener.is_some() {
            return Value::NONE;
        }
        let next = self.push(Inst::new(op, Type::VOID, 0, []));
        self.module.insts[opener.index()].imm = next.0;
        next
    }

    pub fn begin_if(&mut self, condition: Value) {
        if self.ty(condition) != Type::BOOL {
            self.mistyped(Op::If, &[condition]);
        }
        let known = self.module.constant(condition).map(|bits| bits != 0);
        let opener = if known.is_none() { self.control(Op::If, 0, condition) } else { Value::NONE };
        let Label(depth) = self.open_region(Kind::Then, opener);
        let region = &mut self.regions.stack[depth as usize];
        region.can_branch &= known != Some(true);
        region.condition = condition;
        self.reachable &= known != Some(false);
        self.assume(condition, true);
    }

    pub fn begin_else(&mut self) {
        let Some(depth) = self.innermost(&[Kind::Then], "an else") else { return };
        self.add_exit(depth);
        self.close_arm(depth);
        let opener = self.link(self.regions.stack[depth].opener, Op::Else);
        let region = &mut self.regions.stack[depth];
        (region.kind, region.opener, self.reachable) = (Kind::Else, opener, region.can_branch);
        self.open_scope();
        self.assume(self.regions.stack[depth].condition, false);
    }

    /// Starts a loop. `carried` lists, once each, the variables whose new values the next iteration may read, with the
    /// type that their phis should have. Any other variable has at the top of each iteration what it had before the loop.
    pub fn begin_loop(&mut self, carried: impl IntoIterator<Item = (Var, Scalar)>) -> Label {
        let opener = self.control(Op::Loop, 0, Value::NONE);
        let reused = self.regions.stack.get_mut(self.regions.depth);
        let (mut vars, mut lanes) = reused
            .map(|old| (std::mem::take(&mut old.carried), std::mem::take(&mut old.carried_lanes)))
            .unwrap_or_default();
        vars.clear();
        lanes.clear();
        for (var, scalar) in carried.into_iter().filter(|_| opener.is_some()) {
            vars.push(var);
            lanes.push(self.get_lane(var));
            let phi = self.push(Inst::new(Op::Phi, scalar.x(1), 0, []));
            self.set_lane(var, Lane::new(phi, 0));
        }
        let label = self.open_region(Kind::Loop, opener);
        let region = &mut self.regions.stack[label.0 as usize];
        (region.carried, region.carried_lanes) = (vars, lanes);
        label
    }

    /// Starts a region that runs once. It costs nothing unless a jump leaves it.
    pub fn begin_block(&mut self) -> Label {
        let opener = self.control(Op::Block, 0, Value::NONE);
        self.open_region(Kind::Block, opener)
    }

    /// Starts a switch on an `i32`. Code before its first case cannot be reached.
    pub fn begin_switch(&mut self, selector: Value) -> Label {
        if self.ty(selector) != Type::I32 {
            self.mistyped(Op::Switch, &[selector]);
        }
        let opener = self.control(Op::Switch, 0, selector);
        let label = self.open_region(Kind::Switch, opener);
        self.reachable = false;
        label
    }

    /// Starts the body for `literals`, and for all other numbers if `default`. The body before it may fall through.
    pub fn begin_case(&mut self, literals: &[u32], default: bool) {
        let Some(depth) = self.innermost(&[Kind::Switch], "a case") else { return };
        let region = &mut self.regions.stack[depth];
        let twice = default && region.has_default;
        region.has_default |= default;
        region.literals.extend(literals);
        let (trail_start, can_branch) = (region.trail_start, region.can_branch);

        let mut join = std::mem::take(&mut self.regions.fall_through);
        join.clear();
        join.edges = 1;
        if self.reachable {
            join.add_edge(&mut self.variables, trail_start);
        }
        self.close_arm(depth);
        self.open_scope();
        self.reachable = can_branch;
        let start = self.module.literals.len();
        self.module.literals.extend(literals);
        self.control(Op::Case, self.module.cases.len() as u32, Value::NONE);
        self.module.cases.push(Case { literals: start..start + literals.len(), default });
        self.merge(&join);
        self.regions.fall_through = join;
        if twice || literals.is_empty() && !default {
            self.fail(error!(Invalid, "a switch has two defaults, or a case without a number"), Type::VOID);
        }
    }

    /// Ends the innermost region.
    pub fn end(&mut self) {
        let any = [Kind::Then, Kind::Else, Kind::Loop, Kind::Block, Kind::Switch];
        let Some(depth) = self.innermost(&any, "the end of an if, a loop or a switch") else { return };
        match self.regions.stack[depth].kind {
            Kind::Loop => self.finish_loop(depth),
            Kind::Switch => self.finish_switch(depth),
            Kind::Block if self.regions.stack[depth].exits.edges == 0 => {
                let opener = std::mem::take(&mut self.regions.stack[depth].opener);
                self.module.insts[opener.index()].op = Op::Nop;
                self.add_exit(depth);
            }
            _ => self.add_exit(depth),
        }
        self.close_arm(depth);

        let region = &mut self.regions.stack[depth];
        let skipped = (region.kind == Kind::Then && region.exits.edges == 0).then_some(region.condition);
        region.exits.edges += u32::from(region.kind == Kind::Then && region.can_branch);
        let (exits, passing) = (std::mem::take(&mut region.exits), std::mem::take(&mut region.passing));
        let opener = region.opener;
        (self.scope, self.reachable, self.regions.depth) = (region.outer_scope, exits.edges > 0, depth);
        self.link(opener, Op::End);
        self.merge(&exits);
        self.regions.stack[depth].exits = exits;
        skipped.into_iter().for_each(|condition| self.assume(condition, false));
        for (label, jump) in passing {
            self.resume(label, jump);
        }
    }

    fn finish_loop(&mut self, depth: usize) {
        self.add_back_edge(depth);
        let region = &mut self.regions.stack[depth];
        let (lanes, count, first_phi) =
            (std::mem::take(&mut region.carried_lanes), region.carried.len(), region.opener.index() + 1);
        for i in 0..count {
            self.module.insts[first_phi + i].imm = self.store_phi_inputs(lanes[i..].iter().step_by(count).copied());
        }
        self.regions.stack[depth].carried_lanes = lanes;
    }

    fn add_back_edge(&mut self, depth: usize) {
        let count = self.regions.stack[depth].carried.len();
        if self.reachable && self.spend_edge_lanes(count) {
            for i in 0..count {
                let lane = self.get_lane(self.regions.stack[depth].carried[i]);
                self.regions.stack[depth].carried_lanes.push(lane);
            }
        }
    }

    fn finish_switch(&mut self, depth: usize) {
        if !self.regions.stack[depth].has_default {
            self.exit(Label(depth as u32));
            self.begin_case(&[], true);
        }
        self.add_exit(depth);
        let literals = &mut self.regions.stack[depth].literals;
        literals.sort_unstable();
        if let Some(&[twice, _]) = literals.windows(2).find(|pair| pair[0] == pair[1]) {
            self.fail(error!(Invalid, "a switch has two cases for {twice}"), Type::VOID);
        } else if literals.len() > MAX_CASES {
            self.fail(error!(Limit, "a switch has more than {MAX_CASES} cases"), Type::VOID);
        }
    }

    /// Goes to the end of `label`.
    pub fn exit(&mut self, label: Label) {
        self.jump(label, Jump::Exit);
    }

    /// Goes to the top of the loop `label`.
    pub fn continue_loop(&mut self, label: Label) {
        self.jump(label, Jump::Continue);
    }

    /// `if condition { exit(label) }`
    pub fn exit_if(&mut self, condition: Value, label: Label) {
        self.begin_if(condition);
        self.exit(label);
        self.end();
    }

    /// Ends the shader.
    pub fn ret(&mut self) {
        self.emit(Op::Return, Type::VOID, 0, []);
    }

    fn jump(&mut self, label: Label, jump: Jump) {
        let target = label.0 as usize;
        let open = &self.regions.stack[..self.regions.depth];
        let can_leave = |region: &Region| matches!(region.kind, Kind::Loop | Kind::Block | Kind::Switch);
        let can_continue = |region: &Region| region.kind == Kind::Loop;
        let is_target = if jump == Jump::Exit { can_leave } else { can_continue };
        if !open.get(target).is_some_and(is_target) {
            self.fail(error!(Invalid, "a break or continue is outside its loop"), Type::VOID);
        }
        if !self.reachable {
            return;
        }
        let open = &self.regions.stack[..self.regions.depth];
        let direct = open.iter().rposition(is_target) == Some(target);
        let innermost = open.iter().rposition(can_leave).unwrap_or(target);
        if direct && jump == Jump::Continue {
            self.add_back_edge(target);
            self.control(Op::Continue, 0, Value::NONE);
        } else {
            if !direct {
                let (flag, yes) = (self.flag(label, jump), self.bool(true));
                self.set(flag, yes);
                let passing = &mut self.regions.stack[innermost].passing;
                if !passing.contains(&(label, jump)) {
                    passing.push((label, jump));
                }
            }
            self.add_exit(innermost);
            self.control(Op::Break, 0, Value::NONE);
        }
        self.reachable = false;
    }

    fn flag(&mut self, label: Label, jump: Jump) -> Var {
        let flags = self.regions.stack[label.0 as usize].flags.unwrap_or_else(|| self.variables(2));
        self.regions.stack[label.0 as usize].flags = Some(flags);
        flags.nth(jump as usize)
    }

    /// Goes on with a deep jump, if it is what left the region that has just ended.
    fn resume(&mut self, label: Label, jump: Jump) {
        let flag = self.flag(label, jump);
        let jumping = self.get(flag, Type::BOOL);
        self.forget(flag);
        self.begin_if(jumping);
        self.jump(label, jump);
        self.end();
    }
}
