//! Functions, blocks, branches and phis. Every call is inlined.

use std::rc::Rc;

use super::analysis::{Function, Kept};
use super::structure::Step;
use super::values::Item;
use super::{Callee, Translator};
use crate::error::{Result, bail, ensure, error};
use crate::format::bitcode::{Inst, Op, ValueId, ValueKind};
use crate::format::dxil::exported_name;
use crate::ir::{self, Label, Scalar, Type};

/// Each level takes native stack. DXC inlines all but `[noinline]` functions, and HLSL has no recursion.
const MAX_CALL_DEPTH: u32 = 12;

/// One inlining of a function.
struct Frame<'a> {
    function: Rc<Function>,
    /// Where each block starts among the module's instructions.
    starts: &'a [u32],
    /// For each step that has opened a loop, block or switch, its label.
    labels: Vec<Option<Label>>,
    /// For each phi, and last for the result, the variables that carry it.
    merges: Vec<Item>,
    /// Those whose last case has not begun.
    switches: Vec<Switch>,
    /// The region that a return leaves, unless the only return ends the function.
    exit: Option<Label>,
}

struct Switch {
    label: Label,
    /// A target and a number each, sorted.
    cases: Vec<(u32, u32)>,
    default: u32,
}

impl<'a> Translator<'a> {
    /// Writes the code of a function, and gives its result.
    pub(super) fn inline(&mut self, index: usize, arguments: &[Item]) -> Result<Item> {
        let mut frame = self.enter(index, arguments)?;
        let function = frame.function.clone();
        let mut expiries = function.expiries.iter().peekable();
        for (at, &step) in function.steps.iter().enumerate() {
            match step {
                Step::Code(block) => self.block(&mut frame, block)?,
                _ => self.step(&mut frame, at, step)?,
            }
            while let Some(&(_, kept)) = expiries.next_if(|expiry| expiry.0 as usize <= at) {
                self.expire(&frame, kept);
            }
        }
        if frame.exit.is_some() {
            self.b.end();
        }
        self.call_depth -= 1;
        Ok(self.take_for_good(frame.merges[function.phi_count()]))
    }

    fn expire(&mut self, frame: &Frame, kept: Kept) {
        match kept {
            Kept::Phis(block) => frame.merges[frame.function.phis(block)].iter().for_each(|&phi| self.release(phi)),
            Kept::Value(id) => {
                let item = self.items[id as usize];
                self.forget(item);
                self.release(item);
            }
        }
    }

    fn enter(&mut self, index: usize, arguments: &[Item]) -> Result<Frame<'a>> {
        let module = self.module;
        let Callee::Defined(body, analysis) = &self.callees[index] else {
            let name = module.string(module.functions[index].name);
            bail!(Unsupported, "the function {} is not defined in this module", exported_name(&name));
        };
        let (body, analysis) = (body.clone(), analysis.clone());
        let function = match analysis {
            Some(function) => {
                self.items[body.values.start as usize..body.values.end as usize].fill(Item::default());
                function
            }
            None => Rc::new(self.analyse(&body)?),
        };
        self.callees[index] = Callee::Defined(body.clone(), Some(function.clone()));
        self.call_depth += 1;
        ensure!(self.call_depth <= MAX_CALL_DEPTH, Limit, "calls are nested more than {MAX_CALL_DEPTH} deep");
        self.work.spend(body.values.len() + body.insts.len() + module.operand_count(&body) + function.steps.len())?;

        let parameters = body.values.clone().take_while(|&id| matches!(module[id].kind, ValueKind::Argument));
        parameters.zip(arguments).for_each(|(id, &argument)| self.items[id as usize] = argument);

        Ok(Frame {
            starts: module.list(body.blocks),
            labels: Vec::new(),
            merges: vec![Item::default(); function.phi_count() + 1],
            switches: Vec::new(),
            exit: function.returns_early.then(|| self.b.begin_block()),
            function,
        })
    }

    #[inline(never)]
    fn step(&mut self, frame: &mut Frame, at: usize, step: Step) -> Result<()> {
        let label = |frame: &Frame, at: u32| {
            frame.labels.get(at as usize).copied().flatten().ok_or_else(|| error!(Internal, "a jump has no label"))
        };
        let mut opened = None;
        match step {
            Step::Edge { from, to } | Step::EarlyEdge { from, to } => {
                for incoming in frame.function.incoming((from, to)) {
                    self.merge(&mut frame.merges[incoming.phi as usize], incoming.value)?;
                }
            }
            Step::If { block, when } => {
                let branch = self.branch(frame.starts, block);
                let condition = self.typed(self.module.operands(branch)[0], Type::BOOL)?;
                let condition = if when { condition } else { self.b.op(ir::Op::Not, [condition]) };
                self.b.begin_if(condition);
            }
            // An arm with nothing in it is left out.
            Step::Else => match frame.function.steps[at + 1..] {
                [Step::Edge { to, .. }, Step::End, ..] if frame.function.phis(to).is_empty() => {}
                _ => self.b.begin_else(),
            },
            Step::Block => opened = Some(self.b.begin_block()),
            Step::Loop => {
                let Some(&Step::Code(header)) = frame.function.steps.get(at + 1) else {
                    bail!(Internal, "an empty loop")
                };
                let phis = &frame.merges[frame.function.phis(header)];
                let defined = phis.iter().all(|phi| phi.home.is_some());
                ensure!(defined, Unsupported, "a pointer or resource that is undefined when a loop starts");
                let carried: Vec<_> = phis.iter().flat_map(|&phi| self.variables_of(phi)).collect();
                opened = Some(self.b.begin_loop(carried));
            }
            Step::Switch(block) => opened = Some(self.switch(frame, block)?),
            Step::Case { target, fallen_into, last } => self.case(frame, target, fallen_into, last),
            Step::End => self.b.end(),
            Step::Exit { label: at } => self.b.exit(label(frame, at)?),
            Step::Continue { label: at } => self.b.continue_loop(label(frame, at)?),
            Step::Code(_) | Step::Nothing => {}
        }
        if opened.is_some() {
            frame.labels.resize(frame.function.steps.len(), None);
            frame.labels[at] = opened;
        }
        self.b.check()
    }

    fn switch(&mut self, frame: &mut Frame, block: u32) -> Result<Label> {
        let module = self.module;
        let branch = self.branch(frame.starts, block);
        let (operands, targets) = (module.operands(branch), module.literals(branch));
        let mut selector = self.extended(operands[0], false)?;
        let numbers =
            operands[1..].iter().map(|&id| module.scalar(id).ok_or_else(|| error!(Invalid, "a case is no constant")));
        let mut numbers: Vec<u64> = numbers.collect::<Result<_>>()?;
        if self.b.ty(selector).scalar() == Scalar::I64 {
            // The IR switches on 32 bits, so each wide number is replaced by its place in the list.
            let wide = std::mem::replace(&mut selector, self.b.u32(0));
            for (place, number) in (1..).zip(&mut numbers) {
                let (is_it, chosen) = (self.b.op_imm(ir::Op::IEq, wide, *number), self.b.u32(place));
                (selector, *number) = (self.b.select(is_it, chosen, selector), place.into());
            }
        }
        let mut cases: Vec<_> =
            targets[1..].iter().zip(numbers).map(|(&target, number)| (target, number as u32)).collect();
        cases.sort_unstable();
        let selector = self.b.convert(ir::Op::UConvert, selector, Scalar::I32);
        let label = self.b.begin_switch(selector);
        frame.switches.push(Switch { label, cases, default: targets[0] });
        Ok(label)
    }

    fn case(&mut self, frame: &mut Frame, target: u32, fallen_into: bool, last: bool) {
        let Some(Switch { label, cases, default }) = frame.switches.last() else { return };
        if !fallen_into {
            self.b.exit(*label);
        }
        let cases = cases[cases.partition_point(|case| case.0 < target)..].iter().take_while(|case| case.0 == target);
        self.b.begin_case(&cases.map(|case| case.1).collect::<Vec<_>>(), target == *default);
        if last {
            frame.switches.pop();
        }
    }

    /// Gives `value` to the phi or result that `merge` carries.
    fn merge(&mut self, merge: &mut Item, value: ValueId) -> Result<()> {
        if self.is_undefined(value) && self.scalar(self.module[value].ty).is_err() {
            return Ok(());
        }
        let item = self.item(value)?.chosen();
        if merge.home.is_some() {
            self.check_alike(*merge, item)?;
        }
        *merge = Item { home: merge.home, ..item };
        self.save(merge);
        Ok(())
    }

    fn block(&mut self, frame: &mut Frame, block: u32) -> Result<()> {
        let module = self.module;
        let (start, end) = (frame.starts[block as usize] as usize, frame.starts[block as usize + 1] as usize - 1);
        let phis = frame.function.phis(block);
        for (inst, &merge) in module.insts[start..].iter().zip(&frame.merges[phis.clone()]) {
            let item = self.take(merge);
            self.define(inst.result, item);
        }
        for (index, inst) in (start + phis.len()..end).zip(&module.insts[start + phis.len()..end]) {
            let item = if inst.op == Op::Call { self.call(index as u32, inst) } else { self.instruction(inst) };
            match item.and_then(|item| self.b.check().map(|()| item)) {
                Ok(item) => self.define(inst.result, item),
                Err(error) => return Err(error.at(inst.offset as usize)),
            }
        }
        self.flush_output();

        let branch = &module.insts[end];
        if let (Op::Ret, &[result]) = (branch.op, module.operands(branch)) {
            self.merge(&mut frame.merges[frame.function.phi_count()], result)?;
        }
        if let (Op::Ret | Op::Unreachable, Some(exit)) = (branch.op, frame.exit) {
            self.b.exit(exit);
        }
        Ok(())
    }

    #[inline]
    fn call(&mut self, index: u32, inst: &'a Inst) -> Result<Item> {
        let operands = self.module.operands(inst);
        match self.callee(operands[0]) {
            Some((_, Callee::Operation)) => self.operation(index, inst),
            Some((_, Callee::Hint)) => Ok(Item::default()),
            Some((function, _)) => {
                self.flush_output();
                let arguments: Vec<_> = operands[1..].iter().map(|&id| self.item(id)).collect::<Result<_>>()?;
                self.inline(function, &arguments)
            }
            None => bail!(Unsupported, "a call through a pointer"),
        }
    }
}
