//! Loops, and the choice of which to unroll.

use super::control::Target;
use super::variables::Binding;
use super::{Lower, ir_scalar};
use crate::ErrorKind;
use crate::front::hlsl::limits;
use crate::front::hlsl::source::{Diagnostic, Result, fail, fault};
use crate::front::hlsl::tree::{Hint, Loop};
use crate::ir::{Label, Op};

/// How often the condition of a loop may be unknown before unrolling it is given up.
const UNKNOWN_CONDITIONS: u32 = 64;

/// What earlier attempts have found out about each loop.
#[derive(Default)]
pub(in crate::front::hlsl) struct Unrolling {
    decisions: Vec<Option<bool>>,
    has_changed: bool,
}

impl Unrolling {
    fn decision(&self, number: usize) -> Option<bool> {
        self.decisions.get(number).copied().flatten()
    }

    fn decide(&mut self, number: usize, unroll: bool) {
        self.decisions.resize(self.decisions.len().max(number + 1), None);
        (self.decisions[number], self.has_changed) = (Some(unroll), true);
    }

    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }
}

impl Lower<'_> {
    /// The error for something that is no constant, and a request to try again with a loop around it unrolled.
    pub(super) fn not_constant(&mut self, message: &str) -> Box<Diagnostic> {
        if let Some(number) = self.targets.iter().rev().find_map(|target| target.kept) {
            self.unrolling.decide(number, true);
        }
        fault!(self.at, "{message}")
    }

    pub(super) fn repetition(&mut self, repetition: &Loop) -> Result<()> {
        let wanted = !self.settings.has_loops()
            || repetition.hint == Hint::Remove
            || (self.settings.is_d3d9() && repetition.hint == Hint::None);
        let decision = self.unrolling.decision(repetition.number);
        if decision.unwrap_or(wanted) {
            return self.unroll(repetition);
        }

        let mut carried = Vec::new();
        for variable in self.assigned_in(&repetition.region)? {
            if let Binding::Variables(first) = self.binding(variable) {
                let components = self.program.types.components(self.program[variable].ty).enumerate();
                carried.extend(components.map(|(index, ty)| (first.nth(index), ir_scalar(ty))));
            }
        }
        self.spend(carried.len())?;
        let exit = self.b.begin_loop(carried);
        let kept = (decision.is_none() && repetition.hint == Hint::None).then_some(repetition.number);
        self.targets.push(Target { exit, next: None, kept });
        if repetition.tests_first {
            self.test(repetition, exit)?;
        }
        self.iteration(repetition)?;
        if !repetition.tests_first {
            self.test(repetition, exit)?;
        }
        self.targets.pop();
        self.b.end();
        Ok(())
    }

    /// Leaves the loop unless its condition holds. Gives the condition if it is known.
    fn test(&mut self, repetition: &Loop, exit: Label) -> Result<Option<bool>> {
        let Some(condition) = repetition.condition.filter(|_| self.b.is_reachable()) else { return Ok(Some(true)) };
        let condition = self.value(condition)?;
        let known = self.b.module.constant(condition).map(|bits| bits != 0);
        if known.is_none() || (known == Some(false) && self.targets.last().is_some_and(|target| target.exit == exit)) {
            let is_done = self.op(Op::Not, [condition]);
            self.b.exit_if(is_done, exit);
        }
        Ok(known)
    }

    fn iteration(&mut self, repetition: &Loop) -> Result<()> {
        if let Some(target) = self.targets.last_mut().filter(|_| repetition.has_continue) {
            target.next = Some(self.b.begin_block());
        }
        self.statements(&repetition.body, false)?;
        if repetition.has_continue {
            self.b.end();
        }
        repetition.step.filter(|_| self.b.is_reachable()).map_or(Ok(()), |step| self.discard_value(step))
    }

    fn unroll(&mut self, repetition: &Loop) -> Result<()> {
        let (exit, mut unknown) = (self.b.begin_block(), 0);
        let Err(error) = self.each_iteration(repetition, exit, &mut unknown) else {
            self.b.end();
            return Ok(());
        };
        // The fault may be that of an iteration which never runs, such as an index past the end of an array.
        let is_guess = unknown > 0 && repetition.most_iterations.is_none() && self.settings.has_loops();
        if is_guess && error.kind == Some(ErrorKind::Invalid) && !self.unrolling.has_changed {
            self.unrolling.decide(repetition.number, false);
        }
        Err(error)
    }

    /// `unknown` counts the iterations whose condition is not known until the shader runs.
    fn each_iteration(&mut self, repetition: &Loop, exit: Label, unknown: &mut u32) -> Result<()> {
        let mut iterations = 0;
        while self.b.is_reachable() && repetition.most_iterations != Some(iterations) {
            let known =
                if repetition.tests_first || iterations > 0 { self.test(repetition, exit)? } else { Some(true) };
            if known == Some(false) {
                break;
            }
            iterations += 1;
            *unknown += u32::from(known.is_none());
            if repetition.most_iterations.is_none() && (iterations > limits::UNROLL || *unknown > UNKNOWN_CONDITIONS) {
                let must_unroll = !self.settings.has_loops() || (repetition.hint == Hint::Remove && *unknown == 0);
                if !must_unroll {
                    self.unrolling.decide(repetition.number, false);
                }
                let (at, most) = (repetition.at, limits::UNROLL);
                fail!(Limit: at, "this loop must be unrolled, and is not known to end within {most} iterations");
            }
            self.spend(1)?;
            self.targets.push(Target { exit, next: None, kept: None });
            self.iteration(repetition)?;
            self.targets.pop();
        }
        Ok(())
    }
}
