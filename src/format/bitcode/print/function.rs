//! Functions and instructions.

use std::collections::HashMap;
use std::fmt;

use super::{Name, Printer, linkage};
use crate::format::bitcode::stream::Entry;
use crate::format::bitcode::{BinaryOp, Body, Function, Inst, Op, Type, ValueId};

const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const ORDERINGS: [&str; 7] = ["", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

const VALUE_NAME: u32 = 1;
const BLOCK_NAME: u32 = 2;

impl Printer<'_> {
    pub(super) fn function(&mut self, function: &Function) -> fmt::Result {
        let module = self.module;
        let Type::Function { result, parameters } = module[function.ty] else { return Ok(()) };
        if let Some(body) = &function.body {
            self.name_locals(body, module.list(parameters).len() as u32);
        }
        let keyword = if function.body.is_some() { "define" } else { "declare" };
        write!(self.out, "\n{keyword} {}", linkage(function.linkage))?;
        self.ty(result)?;
        write!(self.out, " @{}", Name(module.bytes(function.name)))?;
        self.list("(", (0..).zip(module.types_in(parameters)), ")", |printer, (index, ty)| {
            printer.ty(ty)?;
            printer.attributes(function.attributes, index + 1)?;
            let Some(body) = &function.body else { return Ok(()) };
            write!(printer.out, " ")?;
            printer.value(body.values.start + index, 0)
        })?;
        self.attribute_set(function.attributes)?;

        let Some(body) = &function.body else { return writeln!(self.out) };
        writeln!(self.out, " {{")?;
        for (block, bounds) in module.list(body.blocks).windows(2).enumerate() {
            match (self.labels[block].parse::<u32>().is_ok(), block) {
                (true, 0) => {}
                (true, _) => writeln!(self.out, "\n; <label>:{}", self.labels[block])?,
                (false, _) => writeln!(self.out, "\n{}:", self.labels[block])?,
            }
            (bounds[0]..bounds[1]).try_for_each(|index| self.instruction(index))?;
        }
        writeln!(self.out, "}}")
    }

    /// What the symbol table does not name is numbered in the order of its definition.
    fn name_locals(&mut self, body: &Body, arguments: u32) {
        let module = self.module;
        let mut symbols = self.symbols(body);
        let mut numbers = 0u32..;
        let mut name = |code, number: u32| {
            symbols.remove(&(code, number.into())).unwrap_or_else(|| numbers.next().unwrap_or_default().to_string())
        };
        let number = |id: ValueId| id - body.values.start + module.shared_values;
        self.locals =
            body.values.clone().take(arguments as usize).map(|id| (id, name(VALUE_NAME, number(id)))).collect();
        self.labels.clear();
        for (block, bounds) in (0..).zip(module.list(body.blocks).windows(2)) {
            self.labels.push(name(BLOCK_NAME, block));
            let results = module.insts[bounds[0] as usize..bounds[1] as usize].iter().map(|inst| inst.result);
            self.locals
                .extend(results.filter(|&id| id != Inst::NO_RESULT).map(|id| (id, name(VALUE_NAME, number(id)))));
        }
    }

    /// The function's symbol table, as far as it can be read: names are only a help.
    fn symbols(&self, body: &Body) -> HashMap<(u32, u64), String> {
        let mut symbols = HashMap::new();
        let Some(mut reader) = body.symbols.map(|block| self.module.stream.enter(block)) else { return symbols };
        while let Ok(Entry::Record(code)) = reader.next() {
            if let [number, name @ ..] = reader.record() {
                let name: Vec<u8> = name.iter().map(|&character| character as u8).collect();
                symbols.insert((code, *number), Name(&name).to_string());
            }
        }
        symbols
    }

    fn attribute_set(&mut self, set: u32) -> fmt::Result {
        set.checked_sub(1).map_or(Ok(()), |index| write!(self.out, " #{index}"))
    }

    fn instruction(&mut self, index: u32) -> fmt::Result {
        let module = self.module;
        let inst = &module.insts[index as usize];
        write!(self.out, "  ")?;
        if inst.result != Inst::NO_RESULT {
            self.value(inst.result, 0)?;
            write!(self.out, " = ")?;
        }
        self.mnemonic(inst)?;
        if !matches!(inst.op, Op::Unreachable | Op::Fence) {
            write!(self.out, " ")?;
            self.operands(inst, 0)?;
        }
        let ordering = ORDERINGS.get(usize::from(inst.flags)).unwrap_or(&"");
        match inst.op {
            Op::Alloca | Op::Load { .. } | Op::Store { .. } => self.alignment(inst.flags)?,
            Op::AtomicRmw(_) | Op::Fence => write!(self.out, " {ordering}")?,
            Op::CmpXchg => write!(self.out, " {ordering} {ordering}")?,
            _ => {}
        }
        for attachment in module.attachments_of(index) {
            let kind = module.metadata_kinds.iter().find(|kind| kind.0 == attachment.kind);
            write!(self.out, ", !{} ", Name(kind.map_or(&[], |kind| module.bytes(kind.1))))?;
            self.metadata(attachment.node as usize)?;
        }
        match (self.comment)(inst) {
            Some(comment) => writeln!(self.out, "  ; {comment}"),
            None => writeln!(self.out),
        }
    }

    /// The keyword and its flags.
    pub(super) fn mnemonic(&mut self, inst: &Inst) -> fmt::Result {
        let is_float = self.is_float(inst.ty);
        let (keyword, flag_names): (&str, &[&str]) = match inst.op {
            Op::Binary(op) if is_float => {
                write!(self.out, "f{}", if op == BinaryOp::Sub { "sub" } else { op.name().trim_start_matches('s') })?;
                return self.fast_math(inst.flags);
            }
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)) => {
                (op.name(), &["nuw", "nsw"])
            }
            Op::Binary(op) => (op.name(), &["exact"]),
            Op::Compare(predicate @ 32..) => {
                return write!(self.out, "icmp {}", INTEGER_PREDICATES[usize::from(predicate - 32)]);
            }
            Op::Compare(predicate) => {
                write!(self.out, "fcmp")?;
                self.fast_math(inst.flags)?;
                return write!(self.out, " {}", FLOAT_PREDICATES[usize::from(predicate)]);
            }
            Op::AtomicRmw(op) => return write!(self.out, "atomicrmw {}", op.name()),
            op => (plain_keyword(op), &[]),
        };
        write!(self.out, "{keyword}")?;
        self.flags(inst.flags, flag_names)
    }

    fn fast_math(&mut self, flags: u8) -> fmt::Result {
        self.flags(if flags & 1 != 0 { 1 } else { flags }, &["fast", "nnan", "ninf", "nsz", "arcp"])
    }

    fn flags(&mut self, flags: u8, names: &[&str]) -> fmt::Result {
        (0..).zip(names).filter(|(bit, _)| flags >> bit & 1 != 0).try_for_each(|(_, name)| write!(self.out, " {name}"))
    }

    pub(super) fn operands(&mut self, inst: &Inst, depth: u32) -> fmt::Result {
        let module = self.module;
        let (operands, literals) = (module.operands(inst), module.literals(inst));
        let pointee = |ty| module.pointee(ty).map_or(ty, |pointee| pointee.0);
        match (inst.op, operands) {
            (Op::Binary(_) | Op::Compare(_), &[left, right]) => {
                self.typed_value(left, depth)?;
                write!(self.out, ", ")?;
                self.value(right, depth)
            }
            (Op::Cast(_), _) => {
                self.typed_values("", operands, " to ", depth)?;
                self.ty(inst.ty)
            }
            (Op::GetElementPtr { .. } | Op::Load { .. }, &[pointer, ..]) => {
                self.ty(pointee(module[pointer].ty))?;
                self.typed_values(", ", operands, "", depth)
            }
            (Op::Alloca, &[count]) => {
                self.ty(pointee(inst.ty))?;
                if module.scalar(count) == Some(1) { Ok(()) } else { self.typed_values(", ", operands, "", depth) }
            }
            (Op::Phi, _) => {
                self.ty(inst.ty)?;
                self.list(" ", operands.iter().zip(literals), "", |printer, (&value, &block)| {
                    write!(printer.out, "[ ")?;
                    printer.value(value, depth)?;
                    write!(printer.out, ", %{} ]", printer.labels[block as usize])
                })
            }
            (Op::Call, [callee, arguments @ ..]) => {
                self.ty(inst.ty)?;
                write!(self.out, " ")?;
                self.value(*callee, depth)?;
                self.typed_values("(", arguments, ")", depth)?;
                self.attribute_set(literals[0])
            }
            (Op::Store { .. }, &[pointer, value]) => self.typed_values("", &[value, pointer], "", depth),
            (Op::Ret, []) => write!(self.out, "void"),
            (Op::Br, _) => {
                self.typed_values("", operands, if operands.is_empty() { "" } else { ", " }, depth)?;
                self.list("", literals, "", |printer, &block| printer.label(block))
            }
            (Op::Switch, [selector, cases @ ..]) => {
                self.typed_values("", &[*selector], ", ", depth)?;
                self.label(literals[0])?;
                write!(self.out, " [")?;
                for (&case, &block) in cases.iter().zip(&literals[1..]) {
                    self.typed_values("\n    ", &[case], ", ", depth)?;
                    self.label(block)?;
                }
                write!(self.out, "\n  ]")
            }
            (Op::ExtractValue | Op::InsertValue, _) => {
                self.typed_values("", operands, "", depth)?;
                literals.iter().try_for_each(|index| write!(self.out, ", {index}"))
            }
            _ => self.typed_values("", operands, "", depth),
        }
    }

    fn label(&mut self, block: u32) -> fmt::Result {
        write!(self.out, "label %{}", self.labels[block as usize])
    }
}

fn plain_keyword(op: Op) -> &'static str {
    match op {
        Op::Binary(op) => op.name(),
        Op::Cast(op) => op.name(),
        Op::Compare(_) => "cmp",
        Op::Select => "select",
        Op::GetElementPtr { in_bounds: true } => "getelementptr inbounds",
        Op::GetElementPtr { .. } => "getelementptr",
        Op::ExtractValue => "extractvalue",
        Op::InsertValue => "insertvalue",
        Op::ExtractElement => "extractelement",
        Op::InsertElement => "insertelement",
        Op::Shuffle => "shufflevector",
        Op::Phi => "phi",
        Op::Alloca => "alloca",
        Op::Load { volatile: true } => "load volatile",
        Op::Load { .. } => "load",
        Op::Store { volatile: true } => "store volatile",
        Op::Store { .. } => "store",
        Op::AtomicRmw(_) => "atomicrmw",
        Op::CmpXchg => "cmpxchg",
        Op::Fence => "fence",
        Op::Call => "call",
        Op::Ret => "ret",
        Op::Br => "br",
        Op::Switch => "switch",
        Op::Unreachable => "unreachable",
    }
}
