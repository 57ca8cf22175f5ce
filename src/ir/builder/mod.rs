//! Makes IR: checks types, folds, shares equal values, and turns variables into SSA.
//!
//! No method returns an error. The first fault (operands of the wrong type, a limit) is kept, building goes on with
//! stand-in values, and [`Builder::check`] reports it. So a front end may pass on whatever its input says, and should
//! call `check` once an instruction to give the error an offset.
//!
//! A value may be used while the region (arm of an if, loop, block, case) that made it is open; constants anywhere.
//! Anything else travels through a [`Var`].

mod constants;
mod control;
mod expand;
mod fold;
mod io;
mod memory;
mod simplify;
#[cfg(test)]
mod tests;
mod variables;
mod vector;

pub(crate) use control::Label;
pub(crate) use memory::{Bounds, Level, Sample};
pub(crate) use variables::Var;

use super::{Effect, Entry, Flags, Form, Inst, Module, Op, Scalar, Type, Value};
use crate::error::{Error, Result, error};

/// The most instructions in a module, after inlining and unrolling.
const MAX_INSTRUCTIONS: usize = 1 << 21;

/// An instruction that an equal one may reuse while `scope` is open.
#[derive(Clone, Copy, Default)]
struct Shared {
    /// Part of its hash, which spares most misses a look at the instruction.
    tag: u32,
    value: Value,
    scope: u32,
}

/// Builds a [`Module`], and keeps its memory from one to the next.
#[derive(Default)]
pub(crate) struct Builder {
    /// The front end sets `stage`, `model` and `ray_queries`, and may amend declarations.
    pub module: Module,
    /// Given to the arithmetic that follows: [`Flags::PRECISE`], [`Flags::RELAXED`].
    pub flags: Flags,
    /// The input has been through an optimizer, so looking for repeated float arithmetic would not pay.
    pub optimized_input: bool,
    scalars: constants::Scalars,
    /// A two-way cache, not a full table: a miss costs one repeated instruction, and nothing ever grows.
    shared: Vec<[Shared; 2]>,
    /// For each scope so far, whether it is still open. Scope 0 holds the constants.
    open: Vec<bool>,
    scope: u32,
    reachable: bool,
    regions: control::Regions,
    variables: variables::Variables,
    fault: Option<Error>,
}

impl Builder {
    /// Starts an empty module, for about `input_bytes` of code.
    pub fn reset(&mut self, input_bytes: usize) {
        let Self {
            module,
            flags,
            optimized_input,
            scalars: _,
            shared,
            open,
            scope,
            reachable,
            regions,
            variables,
            fault,
        } = self;
        let Module {
            stage,
            model,
            entries,
            resources,
            arrays,
            ports,
            ray_queries,
            reads_any_format,
            insts,
            cases,
            literals,
            phi_inputs,
        } = module;
        (*stage, *model, *ray_queries, *reads_any_format) = Default::default();
        entries.clear();
        resources.clear();
        arrays.clear();
        ports.clear();
        insts.clear();
        insts.push(Inst::new(Op::Nop, Type::VOID, 0, []));
        cases.clear();
        literals.clear();
        phi_inputs.clear();
        shared.clear();
        shared.resize((input_bytes / 32).clamp(32, 2048).next_power_of_two(), Default::default());
        open.clear();
        open.push(true);
        regions.clear();
        variables.clear();
        (*flags, *optimized_input, *scope, *reachable, *fault) = Default::default();
    }

    /// A measure of the memory in use, in items of a few words.
    pub fn size(&self) -> usize {
        let constants: usize = self.module.arrays.iter().map(|array| array.initial.len()).sum();
        self.module.insts.len() + self.open.len() + constants + self.variables.size()
    }

    /// The first fault so far.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.fault.as_ref().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Records a fault, and gives a stand-in of type `ty`.
    #[cold]
    fn fail(&mut self, fault: Error, ty: Type) -> Value {
        self.fault.get_or_insert(fault);
        self.reachable = false;
        self.zero(ty)
    }

    #[cold]
    fn mistyped(&mut self, op: Op, args: &[Value]) -> Value {
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        self.fail(error!(Invalid, "{op:?} cannot take operands of the types {types:?}"), Type::I32)
    }

    /// Starts the code of an entry point, in which variables have lost their values. Its fields can be set later through [`entry`](Self::entry).
    pub fn begin_entry(&mut self, entry: Entry) {
        let start = self.module.insts.len();
        self.module.entries.push(Entry { code: start..start, ..entry });
        self.reachable = true;
        self.open_scope();
        self.variables.begin_entry(self.scope);
        self.regions.clear();
    }

    /// The entry point that was begun last.
    pub fn entry(&mut self) -> &mut Entry {
        self.module.entries.last_mut().expect("an entry point was begun")
    }

    /// Ends the entry point, returning if its end can be reached.
    pub fn end_entry(&mut self) -> Result<()> {
        if self.depth() != 0 {
            self.fail(error!(Invalid, "the shader ends inside an if, a loop or a switch"), Type::VOID);
        }
        self.ret();
        self.open[self.scope as usize] = false;
        self.entry().code.end = self.module.insts.len();
        self.check()
    }

    fn open_scope(&mut self) {
        self.scope = self.open.len() as u32;
        self.open.push(true);
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.module[value].ty
    }

    #[inline(always)]
    fn push(&mut self, inst: Inst) -> Value {
        let at = self.module.insts.len();
        if at == self.module.insts.capacity() {
            self.grow();
        }
        self.module.insts.push(inst);
        Value(at as u32)
    }

    #[cold]
    fn grow(&mut self) {
        let len = self.module.insts.len();
        if len >= MAX_INSTRUCTIONS {
            self.fault.get_or_insert_with(|| error!(Limit, "the shader has more than {MAX_INSTRUCTIONS} instructions"));
        }
        self.module.insts.reserve_exact((len + 1).next_power_of_two().max(256) - len);
    }

    /// Gives an equal instruction that is in scope, or adds this one to `scope`.
    #[inline(always)]
    fn share(&mut self, inst: Inst, scope: u32) -> Value {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let [a, b, c, d] = inst.args.map(|arg| arg.0);
        let head = pair(inst.imm, inst.op as u32 | (inst.ty.index() as u32) << 8);
        let hash = head
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add((pair(a, b) ^ pair(c, d).rotate_left(16)).wrapping_mul(0xd6e8_feb8_6659_fd93));
        let (set, tag) = ((hash >> 52) as usize & (self.shared.len() - 1), (hash >> 20) as u32);
        let ways = &mut self.shared[set];
        let way = &ways[usize::from(ways[0].tag != tag)];
        if way.tag == tag && self.module[way.value] == inst && self.open[way.scope as usize] {
            return way.value;
        }
        *ways = [Shared { tag, value: Value(self.module.insts.len() as u32), scope }, ways[0]];
        self.push(inst)
    }

    #[inline(always)]
    fn pure(&mut self, inst: Inst) -> Value {
        self.share(inst, self.scope)
    }

    /// Adds any instruction but control flow, as it is. For the `Custom` ops that have no method of their own.
    #[inline]
    pub fn emit<const N: usize>(&mut self, op: Op, ty: Type, imm: u32, args: [Value; N]) -> Value {
        self.add(Inst::new(op, ty, imm, args))
    }

    #[inline]
    fn add(&mut self, inst: Inst) -> Value {
        match inst.op.effect() {
            Effect::Pure | Effect::Derivative => self.pure(inst),
            _ if !self.reachable => self.zero(inst.ty),
            _ => {
                use Op::{AcceptHitAndEndSearch, DispatchMesh, IgnoreHit, Return};
                self.reachable = !matches!(inst.op, Return | DispatchMesh | IgnoreHit | AcceptHitAndEndSearch);
                self.push(inst)
            }
        }
    }

    /// Packs operands for an op that has more than four: written `[a, b]` in its description.
    pub fn list(&mut self, items: &[Value]) -> Value {
        items.chunks(3).rev().fold(Value::NONE, |rest, chunk| {
            let item = |i| chunk.get(i).copied().unwrap_or_default();
            let args = [item(0), item(1), item(2), rest];
            if args == [Value::NONE; 4] { rest } else { self.push(Inst::new(Op::List, Type::VOID, 0, args)) }
        })
    }

    /// An op of the form `Same`, `To` or `Reduce`: `b.op(Op::FAdd, [x, y])`.
    pub fn op<const N: usize>(&mut self, op: Op, args: [Value; N]) -> Value {
        let (mut inst, count) = (Inst::new(op, Type::VOID, 0, args), N);
        let operand = self.ty(inst.args[0]);
        let (expected, class, ty) = match inst.op.form() {
            Form::Same(count, class) => (count, class, operand),
            Form::To(count, class, scalar) => (count, class, operand.with(scalar)),
            Form::Reduce(count, class) => (count, class, operand.component()),
            Form::Convert(..) | Form::Custom => return self.mistyped(inst.op, &inst.args[..count]),
        };
        let alike = inst.args[1..count].iter().all(|&arg| self.ty(arg) == operand);
        if !alike || usize::from(expected) != count || !class.contains(operand.scalar()) {
            return self.mistyped(inst.op, &inst.args[..count]);
        }
        inst.ty = ty;
        inst.flags = self.flags.when(ty.scalar().is_float());
        match self.simplify(&mut inst, count) {
            Some(simpler) => simpler,
            None if self.optimized_input && count > 1 && operand.scalar().is_float() => self.push(inst),
            None => self.add(inst),
        }
    }

    /// `a op bits`, with the constant in every component.
    pub fn op_imm(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.op(op, [a, b])
    }

    /// An op of the form `Convert`. A change of size to the same size is nothing.
    pub fn convert(&mut self, op: Op, value: Value, to: Scalar) -> Value {
        let from = self.ty(value);
        if !matches!(op.form(), Form::Convert(a, b) if a.contains(from.scalar()) && b.contains(to)) {
            return self.mistyped(op, &[value]);
        }
        if from.scalar() == to {
            return value;
        }
        let inst = Inst::new(op, from.with(to), 0, [value]);
        self.fold(&inst, 1).or_else(|| self.convert_choice(inst)).unwrap_or_else(|| self.pure(inst))
    }
}
