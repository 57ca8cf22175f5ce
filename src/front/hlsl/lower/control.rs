//! Statements and calls.

use super::Lower;
use super::variables::Binding;

use crate::Stage;
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::{
    Case, Effects, ExprId, FunctionId, Hint, If, Modifiers, Region, Statement, Variable, VariableId,
};
use crate::ir::{self, Label, Op, Value, Var};

/// Direct3D lets control flow nest only 24 or 64 deep. From here on, depth is saved where it can be.
const DEEP: usize = 12;

/// A call that is being inlined.
pub(super) struct Frame {
    function: FunctionId,
    exit: Label,
    result: Var,
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub exit: Label,
    /// The end of the loop's body.
    pub next: Option<Label>,
    /// The number of a loop that could be unrolled and is not.
    pub kept: Option<usize>,
}

impl Lower<'_> {
    pub(super) fn call(&mut self, function: FunctionId, arguments: &[ExprId]) -> Result<()> {
        let program = self.program;
        let mut outputs = Vec::new();
        for (&parameter, &argument) in program[function].parameters.iter().zip(arguments) {
            let Variable { ty, modifiers, .. } = program[parameter];
            if !modifiers.has(Modifiers::OUT) {
                self.push_expression(argument)?;
                continue;
            }
            let place = self.target(argument)?;
            if modifiers.has(Modifiers::IN) {
                self.spend(self.count(ty))?;
                self.load(&place)?;
                self.convert(place.ty, program[argument].ty);
                self.convert(program[argument].ty, ty);
            } else {
                self.push_zeros(parameter)?;
            }
            outputs.push((parameter, argument, place));
        }
        self.inline(function)?;
        for (parameter, argument, place) in outputs {
            let start = self.stack.len();
            self.push_variable(parameter)?;
            self.convert(program[parameter].ty, program[argument].ty);
            self.convert(program[argument].ty, place.ty);
            self.store(&place)?;
            self.stack.truncate(start);
        }
        Ok(())
    }

    /// Replaces the values of the parameters, on the stack, by the result.
    pub(super) fn inline(&mut self, id: FunctionId) -> Result<()> {
        let (program, function) = (self.program, &self.program[id]);
        let name = &program.names[function.name];
        let Some(body) = &function.body else { fail!(self.at, "'{name}' is declared but never defined") };
        require!(
            self.frames.iter().all(|frame| frame.function != id),
            self.at,
            "'{name}' calls itself, which HLSL does not allow"
        );
        for &parameter in function.parameters.iter().rev() {
            self.bind(parameter)?;
        }
        let count = self.count(function.result);
        let (result, exit) = (self.b.variables(count), self.b.begin_block());
        self.frames.push(Frame { function: id, exit, result });
        self.statements(body, true)?;
        self.frames.pop();
        self.b.end();
        for var in (0..count).map(|index| result.nth(index)) {
            self.stack.push(self.b.get_lane(var));
            self.b.forget(var);
        }
        Ok(())
    }

    /// `is_last` says that the function ends where `code` does, so that a `return` there needs no jump.
    pub(super) fn statements(&mut self, code: &[Statement], is_last: bool) -> Result<()> {
        for (index, statement) in code.iter().enumerate() {
            if !self.b.is_reachable() {
                break;
            }
            self.spend(1)?;
            self.nested(|this| this.statement(statement, is_last && index + 1 == code.len()))?;
        }
        self.check_builder()
    }

    fn statement(&mut self, statement: &Statement, is_last: bool) -> Result<()> {
        match statement {
            Statement::Expression(expression) => self.discard_value(*expression)?,
            Statement::Declare(variable) => self.declare(*variable)?,
            Statement::If(branch) => self.conditional(branch, is_last)?,
            Statement::Loop(repetition) => self.repetition(repetition)?,
            Statement::Switch(selector, cases) => self.switch(*selector, cases)?,
            Statement::Break | Statement::Continue => {
                if let Some(&Target { exit, next, .. }) = self.targets.last() {
                    self.b.exit(next.filter(|_| matches!(statement, Statement::Continue)).unwrap_or(exit));
                }
            }
            Statement::Return(value) => self.leave(*value, is_last)?,
            Statement::Discard(at) => {
                self.at = *at;
                self.require_stage(Stage::Pixel, "discard")?;
                let always = self.b.bool(true);
                self.b.discard(always);
            }
        }
        Ok(())
    }

    pub(super) fn discard_value(&mut self, expression: ExprId) -> Result<()> {
        let start = self.stack.len();
        self.push_expression(expression)?;
        self.stack.truncate(start);
        Ok(())
    }

    fn leave(&mut self, value: Option<ExprId>, is_last: bool) -> Result<()> {
        let start = self.stack.len();
        value.map(|value| self.push_expression(value)).transpose()?;
        let Some(&Frame { exit, result, .. }) = self.frames.last() else { return Ok(()) };
        for (index, lane) in self.stack.drain(start..).enumerate() {
            self.b.set_lane(result.nth(index), lane);
        }
        if !is_last {
            self.b.exit(exit);
        }
        Ok(())
    }

    fn conditional(&mut self, branch: &If, is_last: bool) -> Result<()> {
        let condition = self.value(branch.condition)?;
        if let Some(known) = self.b.module.constant(condition) {
            return self.statements(if known != 0 { &branch.then } else { &branch.otherwise }, is_last);
        }
        // A derivative needs the whole quad, so as in FXC both arms run if nothing in them forbids it.
        let effects = branch.region.effects;
        if effects.has(Effects::GRADIENT)
            && !effects.has(Effects::MEMORY | Effects::EXIT)
            && branch.hint != Hint::Keep
            && !self.is_uniform(condition, 6)
        {
            let assigned = self.assigned_in(&branch.region)?;
            if assigned.iter().all(|&variable| matches!(self.binding(variable), Binding::Variables(_))) {
                return self.flatten(branch, condition, &assigned);
            }
        }
        if self.b.depth() >= DEEP && matches!(branch.otherwise[..], [Statement::If(_)]) {
            return self.chain(branch, condition);
        }
        self.b.begin_if(condition);
        self.statements(&branch.then, is_last)?;
        if !branch.otherwise.is_empty() {
            self.b.begin_else();
            self.statements(&branch.otherwise, is_last)?;
        }
        self.b.end();
        Ok(())
    }

    /// An `else if` chain as one `if` after another, so that it nests no deeper however long it is.
    fn chain(&mut self, mut branch: &If, mut condition: Value) -> Result<()> {
        let exit = self.b.begin_block();
        loop {
            self.b.begin_if(condition);
            self.statements(&branch.then, false)?;
            self.b.exit(exit);
            self.b.end();
            let ([Statement::If(next)], true) = (&branch.otherwise[..], self.b.is_reachable()) else { break };
            (branch, condition) = (next, self.value(next.condition)?);
        }
        self.statements(&branch.otherwise, false)?;
        self.b.end();
        Ok(())
    }

    /// Whether `value` plainly comes from constants and constant buffers alone.
    fn is_uniform(&self, value: Value, depth: u32) -> bool {
        let inst = &self.b.module[value];
        !value.is_some()
            || self.b.module.is_constant(value)
            || (depth > 0
                && inst.op.effect() == ir::Effect::Pure
                && !matches!(inst.op, Op::LoadInput | Op::EvalCentroid | Op::EvalSample | Op::EvalOffset)
                && inst.args.iter().all(|&operand| self.is_uniform(operand, depth - 1)))
    }

    fn flatten(&mut self, branch: &If, condition: Value, assigned: &[VariableId]) -> Result<()> {
        let start = self.stack.len();
        assigned.iter().try_for_each(|&variable| self.push_variable(variable))?;
        self.statements(&branch.then, false)?;
        let before = self.stack.split_off(start);
        assigned.iter().try_for_each(|&variable| self.push_variable(variable))?;
        self.stack.extend(before);
        assigned.iter().rev().try_for_each(|&variable| self.bind(variable))?;
        self.statements(&branch.otherwise, false)?;
        for &variable in assigned.iter().rev() {
            self.push_variable(variable)?;
            self.choose(condition, self.program[variable].ty);
            self.bind(variable)?;
        }
        Ok(())
    }

    /// The variables from outside `region` that it may write to.
    pub(super) fn assigned_in(&mut self, region: &Region) -> Result<Vec<VariableId>> {
        let mut variables = self.program.assignments[region.assignments.clone()].to_vec();
        variables.retain(|variable| variable.0 < region.outer_variables);
        if region.effects.has(Effects::CALL) {
            variables.extend(&self.statics);
        } else {
            variables.extend(self.statics.iter().filter(|variable| variable.0 >= region.outer_variables));
        }
        self.spend(region.assignments.len() + self.statics.len())?;
        variables.sort_unstable();
        variables.dedup();
        Ok(variables)
    }

    fn switch(&mut self, selector: ExprId, cases: &[Case]) -> Result<()> {
        let selector = self.value(selector)?;
        self.spend(cases.iter().map(|case| case.values.len()).sum())?;
        let is_chain = self.settings.is_d3d9() || self.b.module.is_constant(selector);
        let exit = if is_chain { self.b.begin_block() } else { self.b.begin_switch(selector) };
        self.targets.push(Target { exit, next: None, kept: None });
        if is_chain {
            for case in cases.iter().filter(|case| !case.is_default) {
                let matches = case.values.iter().fold(self.b.bool(false), |any, &value| {
                    let is_it = self.b.op_imm(Op::IEq, selector, value.into());
                    self.b.op(Op::Or, [any, is_it])
                });
                self.b.begin_if(matches);
                self.statements(&case.body, false)?;
                self.b.end();
            }
            cases.iter().filter(|case| case.is_default).try_for_each(|case| self.statements(&case.body, false))?;
        } else {
            for case in cases {
                self.b.begin_case(&case.values, case.is_default);
                self.statements(&case.body, false)?;
                // No path gets here, but after a deep jump the builder cannot tell.
                self.b.exit(exit);
            }
        }
        self.targets.pop();
        self.b.end();
        Ok(())
    }
}
