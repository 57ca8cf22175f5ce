//! Finds the instructions that matter. It runs last, and changes nothing: a back end skips what it calls dead.

use crate::ir::{Effect, Module, Op, Value};

/// Which instructions have an effect, or feed one that has.
#[derive(Default)]
pub(crate) struct Liveness {
    live: Vec<bool>,
    pending: Vec<Value>,
}

impl Liveness {
    /// For each instruction, whether it is needed.
    pub fn analyze(&mut self, module: &Module) -> &[bool] {
        self.live.clear();
        self.live.resize(module.insts.len(), false);
        // Operands come before their users, so one backward sweep finds all but what loops carry.
        for (at, inst) in module.insts.iter().enumerate().rev() {
            if !self.live[at] && !matches!(inst.op.effect(), Effect::Write | Effect::Demote) {
                continue;
            }
            self.live[at] = true;
            for arg in inst.args {
                self.live[arg.index()] = true;
            }
            if inst.op == Op::Phi {
                self.pending.extend(module.phi_inputs(inst).iter().map(|lane| lane.value()));
                self.revive(module, at);
            }
        }
        &self.live
    }

    /// Marks the pending values, and what those that the sweep has passed depend on.
    fn revive(&mut self, module: &Module, sweep: usize) {
        while let Some(value) = self.pending.pop() {
            if std::mem::replace(&mut self.live[value.index()], true) || value.index() < sweep {
                continue;
            }
            let inst = &module[value];
            self.pending.extend(inst.args);
            if inst.op == Op::Phi {
                self.pending.extend(module.phi_inputs(inst).iter().map(|lane| lane.value()));
            }
        }
    }
}
