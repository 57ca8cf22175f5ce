//! The IR as text, for people. It is not a stable format.

use std::fmt::{self, Display, Formatter};

use super::{Flags, Inst, Module, Op, Scalar, Value};

impl Module {
    /// The module as text, with the instructions that `live` keeps.
    pub fn display<'a>(&'a self, live: &'a [bool]) -> impl Display + 'a {
        Text { module: self, live }
    }
}

struct Text<'a> {
    module: &'a Module,
    live: &'a [bool],
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let module = self.module;
        for (i, resource) in module.resources.iter().enumerate() {
            writeln!(
                f,
                "resource #{i}: {:?} {}, count {}, size {}",
                resource.kind, resource.register, resource.count, resource.size
            )?;
        }
        for (i, array) in module.arrays.iter().enumerate() {
            writeln!(f, "array #{i}: {:?} {:?}[{}]", array.storage, array.element, array.len)?;
        }
        for (i, port) in module.ports.iter().enumerate() {
            write!(f, "{} #{i}: {:?} ", if port.output { "output" } else { "input" }, port.ty)?;
            match port.builtin {
                Some(builtin) => writeln!(f, "{builtin:?}")?,
                None => writeln!(f, "location {}, component {}", port.location, port.component)?,
            }
        }
        for entry in &module.entries {
            writeln!(f, "\n{} shader {:?}, model {}", entry.stage, entry.name, module.model)?;
            let mut depth = 1usize;
            for at in entry.code.clone().filter(|&at| self.live[at]) {
                let inst = &module.insts[at];
                if matches!(inst.op, Op::Const | Op::ConstVector | Op::List) {
                    continue;
                }
                depth -= usize::from(matches!(inst.op, Op::Else | Op::Case | Op::End));
                write!(f, "{:1$}", "", 2 * depth)?;
                depth +=
                    usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop | Op::Block | Op::Switch | Op::Case));
                self.instruction(f, at, inst)?;
            }
        }
        Ok(())
    }
}

impl Text<'_> {
    fn instruction(&self, f: &mut Formatter<'_>, at: usize, inst: &Inst) -> fmt::Result {
        match (inst.op, inst.ty.scalar()) {
            (Op::Handle, _) => write!(f, "%{at} = Handle")?,
            (op, Scalar::Void) => write!(f, "{op:?}")?,
            (op, _) => write!(f, "%{at} = {op:?} {:?}", inst.ty)?,
        }
        for (flag, name) in
            [(Flags::PRECISE, "precise"), (Flags::RELAXED, "relaxed"), (Flags::NON_UNIFORM, "non-uniform")]
        {
            if inst.flags.contains(flag) {
                write!(f, " {name}")?;
            }
        }
        match inst.op {
            Op::Phi => self.module.phi_inputs(inst).iter().try_for_each(|lane| {
                self.operands(f, &[lane.value()], "0")?;
                let is_vector = self.module[lane.value()].ty.width() > 1;
                if is_vector { write!(f, ".{}", ['x', 'y', 'z', 'w'][lane.component()]) } else { Ok(()) }
            })?,
            Op::Case => {
                let case = &self.module.cases[inst.imm as usize];
                write!(
                    f,
                    " {:?}{}",
                    &self.module.literals[case.literals.clone()],
                    if case.default { " default" } else { "" }
                )?;
            }
            Op::If | Op::Else | Op::Loop | Op::Block | Op::Switch => {}
            Op::Shuffle => write!(f, " {:?}", &inst.imm.to_le_bytes()[..inst.ty.width()])?,
            Op::Handle | Op::Extract | Op::LoadInput | Op::StoreOutput | Op::LoadArray | Op::StoreArray => {
                write!(f, " #{}", inst.imm)?
            }
            _ if inst.imm != 0 => write!(f, " #{}", inst.imm)?,
            _ => {}
        }
        self.operands(f, given(&inst.args), "_")?;
        writeln!(f)
    }

    fn operands(&self, f: &mut Formatter<'_>, values: &[Value], missing: &str) -> fmt::Result {
        values.iter().try_for_each(|&value| {
            let inst = &self.module[value];
            match (inst.op, inst.ty.scalar(), self.module.constant(value)) {
                (Op::Nop, ..) => write!(f, " {missing}"),
                (Op::ConstVector | Op::List, ..) => {
                    f.write_str(" [")?;
                    self.operands(f, given(&inst.args), "_")?;
                    f.write_str(" ]")
                }
                (_, Scalar::F32, Some(bits)) => write!(f, " {:?}", f32::from_bits(bits as u32)),
                (_, Scalar::F64, Some(bits)) => write!(f, " {:?}", f64::from_bits(bits)),
                (_, _, Some(bits @ ..0x1_0000)) => write!(f, " {bits}"),
                (_, _, Some(bits)) => write!(f, " {bits:#x}"),
                _ => write!(f, " %{}", value.0),
            }
        })
    }
}

/// `args` without those left out at the end.
fn given(args: &[Value]) -> &[Value] {
    &args[..args.iter().rposition(|arg| arg.is_some()).map_or(0, |last| last + 1)]
}
