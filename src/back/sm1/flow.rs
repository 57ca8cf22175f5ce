//! Control flow. Most of it is flattened: both arms run, and a condition says whose writes count.
//!
//! Only loops, and large branches in the profiles that have them, become flow instructions. A phi is a variable that
//! each edge writes.

use std::ops::Range;

use super::code::{Operand, Place, Step, mask_of};
use super::math::Truth;
use super::select::Selector;
use crate::error::{Result, ensure};
use crate::format::sm1::ctab::RegisterSet;
use crate::format::sm1::{Dst, File, Instruction, Opcode, Reg, Test};
use crate::ir::{Effect, Inst, Lane, Level, Op, Scalar, Value};

/// The most that one `rep` can run.
const ITERATIONS: u32 = 255;
const MAX_LOOP_DEPTH: usize = 4;
/// Of 24 levels; the loops take up to three each.
const MAX_BRANCH_DEPTH: usize = 12;
/// An `if` with fewer ops than this costs more as a branch than flattened.
const MIN_BRANCH_SIZE: usize = 16;

/// Whether the code counts, given that it runs.
#[derive(Clone, Copy, Default)]
enum Active {
    #[default]
    Always,
    Where(Truth),
    Never,
}

/// Neighbouring phis that share a register.
#[derive(Clone)]
struct Group {
    phis: Vec<Value>,
    variable: Operand,
}

/// Where edges meet.
#[derive(Clone, Default)]
struct Join {
    groups: Vec<Group>,
    /// The temporaries of the groups.
    temps: Range<usize>,
    edges: usize,
}

struct Region {
    opener: Inst,
    /// It has flow instructions.
    real: bool,
    has_else: bool,
    outer: Active,
    /// The conditions of the edges to its end so far.
    arrivals: Vec<Active>,
    /// A flattened jump has passed through it.
    escaped: bool,
    end: Join,
    top: Join,
}

#[derive(Default)]
pub(super) struct Flow {
    active: Active,
    regions: Vec<Region>,
    /// The `i#` that holds [`ITERATIONS`].
    counter: Option<Reg>,
}

impl Selector<'_> {
    pub fn control(&mut self, at: usize, inst: &Inst) -> Result<()> {
        match inst.op {
            Op::Else => self.begin_else(),
            Op::End => self.end(),
            Op::Break => self.leave(),
            _ => self.begin(at, inst)?,
        }
        Ok(())
    }

    /// Writes the components `mask` of `variable` if the code counts.
    pub fn assign(&mut self, variable: Operand, mask: u8, value: Operand) {
        let value = match self.flow.active {
            Active::Always => value,
            Active::Where(truth) => self.choose(truth, value, variable),
            Active::Never => return,
        };
        self.copy(variable, mask, value);
    }

    pub fn copy(&mut self, variable: Operand, mask: u8, value: Operand) {
        self.code.steps.push(Step::new(Opcode::Mov, variable.place, mask, &[value]));
    }

    pub fn discard(&mut self, condition: Value) {
        let inst = self.module[condition];
        let truth = self.values[if inst.op == Op::Any { inst.args[0] } else { condition }.index()];
        let negative = match self.both(self.flow.active, truth) {
            Active::Where(truth) if truth.sign().1 => truth.sign().0,
            Active::Where(truth) => -truth.number,
            _ => return,
        };
        let tested = self.whole_copy(negative);
        self.code.steps.push(Step::new(Opcode::TexKill, Place::None, 0, &[tested]));
    }

    fn both(&mut self, active: Active, truth: Truth) -> Active {
        match active {
            Active::Always => Active::Where(truth),
            Active::Where(outer) => Active::Where(self.choose(truth, outer.number, 0.0.into()).into()),
            Active::Never => Active::Never,
        }
    }

    /// For conditions that never hold together.
    fn either(&mut self, a: Active, b: Active) -> Active {
        match (a, b) {
            (Active::Never, other) | (other, Active::Never) => other,
            (Active::Where(a), Active::Where(b)) => Active::Where(self.add(a.number, b.number).into()),
            _ => Active::Always,
        }
    }

    pub fn flow_step(&mut self, opcode: Opcode, sources: &[Operand]) {
        self.code.steps.push(Step::new(opcode, Place::None, 0, sources));
    }

    /// An `if` or a `break` on `active`.
    fn test_step(&mut self, opcode: Opcode, active: Active) {
        let (test, pair) = match active {
            Active::Where(truth) => truth.comparison(),
            Active::Always => (Test::Eq, [0.0.into(); 2]),
            Active::Never => (Test::Ne, [0.0.into(); 2]),
        };
        self.code.steps.push(Step { control: test as u8, ..Step::new(opcode, Place::None, 0, &pair) });
    }

    /// Gives a variable to the phis after `at`. Those that each edge takes from one value share it.
    fn join_at(&mut self, at: usize) -> Join {
        let (module, live) = (self.module, self.live);
        let source = |lane: &Lane| Some(lane.value()).filter(|&value| value.is_some() && !module.is_constant(value));
        let sources = |phi: Value| module.phi_inputs(&module[phi]).iter().map(source);
        let phis: Vec<_> = module.phis(at).filter(|phi| live[phi.index()]).collect();
        let alike = |&a: &Value, &b: &Value| {
            let same = |(a, b): (Option<Value>, Option<Value>)| {
                a == b || [a, b].iter().all(|v| v.is_some_and(|v| module[v].op == Op::Phi))
            };
            sources(a).zip(sources(b)).all(same)
        };
        let first = self.code.variable.len();
        let groups = phis.chunk_by(alike).flat_map(|run| run.chunks(4)).map(|phis| {
            let variable = self.variable(phis.len());
            for (i, phi) in phis.iter().enumerate() {
                self.values[phi.index()] = variable.splat(i).into();
            }
            Group { phis: phis.to_vec(), variable }
        });
        Join { groups: groups.collect(), temps: first..self.code.variable.len(), edges: 0 }
    }

    /// Takes the next edge into `join`. Unless `guarded`, a later edge overwrites it where this one does not count.
    fn take_edge(&mut self, join: &mut Join, guarded: bool) {
        let mut values = Vec::new();
        for Group { phis, variable } in &join.groups {
            let input =
                |&phi: &Value| (self.module.phi_inputs(&self.module[phi])[join.edges], self.module[phi].ty.scalar());
            let inputs: Vec<(Lane, Scalar)> = phis.iter().map(input).collect();
            let parts: Vec<_> = inputs.into_iter().map(|(lane, scalar)| self.lane(lane, scalar)).collect();
            let value = self.join(&parts);
            // One phi may feed another of the same join, so all are read before any is written.
            let is_phi =
                value.place != variable.place && matches!(value.place, Place::Temp(temp) if join.temps.contains(&temp));
            values.push(if is_phi { self.apply(Opcode::Mov, [value]) } else { value });
        }
        for (group, value) in join.groups.iter().zip(values) {
            let write = if guarded { Self::assign } else { Self::copy };
            write(self, group.variable, mask_of(group.phis.len()), value);
        }
        join.edges += 1;
    }

    /// Whether the `if` at `at` should be a real branch. Derivatives and flattened jumps cannot be in one.
    fn is_worth_branching(&self, at: usize) -> bool {
        if !self.profile.branches || self.flow.regions.len() >= MAX_BRANCH_DEPTH {
            return false;
        }
        let body = (at..self.module.end_of(at)).filter(|&at| self.live[at]).map(|at| &self.module.insts[at]);
        let needs_quad = |inst: &Inst| match inst.op {
            Op::Sample => matches!(self.module.sample(inst).level, Level::Implicit | Level::Bias(_)),
            op => op.effect() == Effect::Derivative,
        };
        let mut size = 0;
        for inst in body {
            if needs_quad(inst) || inst.op == Op::Break {
                return false;
            }
            size += usize::from(!matches!(
                inst.op,
                Op::Const | Op::ConstVector | Op::Extract | Op::Shuffle | Op::LoadConstant
            ));
        }
        size >= MIN_BRANCH_SIZE
    }

    fn begin(&mut self, at: usize, opener: &Inst) -> Result<()> {
        let (outer, end) = (self.flow.active, self.join_at(self.module.end_of(at)));
        let (top, arrivals) = (Join::default(), Vec::new());
        let mut region =
            Region { opener: *opener, real: false, has_else: false, outer, arrivals, escaped: false, end, top };
        match opener.op {
            Op::If => {
                region.real = matches!(outer, Active::Always) && self.is_worth_branching(at);
                self.flow.active = self.both(outer, self.values[opener.args[0].index()]);
                if region.real {
                    self.test_step(Opcode::IfC, self.flow.active);
                    self.flow.active = Active::Always;
                }
            }
            Op::Loop => self.begin_loop(at, &mut region)?,
            _ => {}
        }
        self.flow.regions.push(region);
        Ok(())
    }

    fn begin_loop(&mut self, at: usize, region: &mut Region) -> Result<()> {
        let version = self.profile.version;

        let depth = self.flow.regions.iter().filter(|region| region.opener.op == Op::Loop).count();
        ensure!(depth < MAX_LOOP_DEPTH, Limit, "{version} nests at most {MAX_LOOP_DEPTH} loops");
        if self.flow.counter.is_none() {
            let taken = self.table.constants.iter().filter(|constant| constant.set == RegisterSet::Int);
            let reg =
                Reg::new(File::ConstInt, taken.map(|taken| taken.index.saturating_add(taken.count)).max().unwrap_or(0));
            ensure!(reg.index < 16, Limit, "no integer constant is left for a loop");
            let definition = Instruction::new(Opcode::DefI, Dst::new(reg, 0xf), &[]);
            self.ports.declarations.insert(0, Instruction { literal: [ITERATIONS, 0, 0, 0], ..definition });
            self.flow.counter = Some(reg);
        }
        (region.real, region.top) = (true, self.join_at(at));
        self.take_edge(&mut region.top, false);
        if !matches!(region.outer, Active::Always) {
            self.test_step(Opcode::IfC, region.outer);
        }
        self.flow_step(Opcode::Rep, &[Operand::register(self.flow.counter.unwrap_or_default(), 4)]);
        self.flow.active = Active::Always;
        Ok(())
    }

    /// Adds an edge from here to the end of `region`, unless this point cannot be reached.
    fn arrive(&mut self, region: &mut Region) {
        if !matches!(self.flow.active, Active::Never) {
            let guarded = region.end.edges > 0 && !region.real;
            self.take_edge(&mut region.end, guarded);
            region.arrivals.push(self.flow.active);
        }
    }

    fn begin_else(&mut self) {
        let Some(mut region) = self.flow.regions.pop() else { return };
        self.arrive(&mut region);
        self.flow.active = if region.real {
            self.flow_step(Opcode::Else, &[]);
            Active::Always
        } else {
            let opposite = self.not(self.values[region.opener.args[0].index()]);
            self.both(region.outer, opposite)
        };
        self.flow.regions.push(Region { has_else: true, ..region });
    }

    fn end(&mut self) {
        if self.flow.regions.last().is_some_and(|region| region.opener.op == Op::If && !region.has_else) {
            self.begin_else();
        }
        let Some(mut region) = self.flow.regions.pop() else { return };
        if region.opener.op == Op::Loop {
            if !matches!(self.flow.active, Active::Never) {
                self.take_edge(&mut region.top, true);
            }
            self.flow_step(Opcode::EndRep, &[]);
        } else {
            self.arrive(&mut region);
        }
        if region.real && (region.opener.op == Op::If || !matches!(region.outer, Active::Always)) {
            self.flow_step(Opcode::EndIf, &[]);
        }
        self.flow.active = match region.arrivals.is_empty() || region.escaped {
            true => region.arrivals.into_iter().fold(Active::Never, |all, one| self.either(all, one)),
            false => region.outer,
        };
    }

    /// A `break`.
    fn leave(&mut self) {
        let mut regions = std::mem::take(&mut self.flow.regions);
        if let Some(target) = regions.iter().rposition(|region| region.opener.op != Op::If) {
            self.arrive(&mut regions[target]);
            if regions[target].real {
                self.test_step(Opcode::BreakC, self.flow.active);
            } else {
                regions[target + 1..].iter_mut().for_each(|region| region.escaped = true);
            }
        }
        (self.flow.regions, self.flow.active) = (regions, Active::Never);
    }
}
