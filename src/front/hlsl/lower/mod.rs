//! From the checked program to IR, by running it: calls are inlined, and loops unrolled, as they are met.
//!
//! A value is a run of [`Lane`]s on a stack, one for each component, so moving data about costs no instructions.
//! An object is a lane too: a constant that says which one it is. The builder's constant folding then resolves
//! objects that pass through variables, parameters and branches.

mod arithmetic;
mod control;
mod entry;
mod expressions;
mod fold;
mod intrinsics;
mod loops;
mod math;
mod memory;
mod methods;
mod objects;
mod places;
mod stages;

mod variables;
mod varyings;

pub(super) use loops::Unrolling;
pub(super) use objects::{Group, Owner, Usage};

use super::Settings;
use super::layout::Layout;
use super::limits::{self, Depth};
use super::semantics::Signatures;
use super::source::{Diagnostic, Position, Result, fail, require};
use super::tree::{ExprId, FunctionId, Program, VariableId};
use super::types::{Scalar, Type};
use crate::ir::{self, Builder, Lane, Value};
use crate::{ShaderModel, Stage};

use control::{Frame, Target};
use variables::Binding;

struct Lower<'a> {
    program: &'a Program,
    settings: Settings,
    layout: &'a Layout,
    b: &'a mut Builder,
    depth: Depth,
    work: &'a mut usize,
    /// The expression that is being lowered.
    at: Position,
    stack: Vec<Lane>,
    /// By variable; as long as it needs to be.
    bindings: Vec<Binding>,
    /// What the variables hold that are never assigned.
    values: Vec<Lane>,
    /// The global variables that a call may change.
    statics: Vec<VariableId>,
    frames: Vec<Frame>,
    targets: Vec<Target>,
    unrolling: &'a mut Unrolling,
    objects: objects::Objects,
    varyings: varyings::Varyings,
    usage: Usage,
}

/// What the back ends need besides the IR.
pub(super) struct Lowered {
    pub usage: Usage,
    pub signatures: Signatures,
}

/// What lasts from one attempt at lowering to the next.
pub(super) struct Attempts {
    pub depth: Depth,
    pub work: usize,
    pub unrolling: Unrolling,
}

/// Builds the IR of `function`. It starts over whenever it learns that a loop must, or cannot, be unrolled.
pub(super) fn entry_point(
    program: &Program,
    function: FunctionId,
    settings: Settings,
    layout: &Layout,
    b: &mut Builder,
    attempts: &mut Attempts,
) -> Result<Lowered> {
    loop {
        b.reset(program.expressions.len() * 16);
        let mut lower = Lower::new(program, settings, layout, b, attempts);
        let result = lower.entry_point(function);
        let Lower { usage, varyings, .. } = lower;
        if !attempts.unrolling.take_change() {
            return result.map(|()| Lowered { usage, signatures: varyings.signatures });
        }
        attempts.work += program.variables.len();
    }
}

/// The bits of each component of a constant expression.
pub(super) fn constant(program: &Program, expression: ExprId, depth: Depth, work: &mut usize) -> Result<Vec<u64>> {
    let settings =
        Settings { stage: Stage::Pixel, model: ShaderModel::new(5, 0), backwards_compatible: false, for_spirv: true };
    let (mut b, layout) = (Builder::default(), Layout::default());
    let mut attempts = Attempts { depth, work: *work, unrolling: Unrolling::default() };
    b.reset(0);
    b.begin_entry(ir::Entry::default());
    let mut lower = Lower::new(program, settings, &layout, &mut b, &mut attempts);
    lower.push_expression(expression)?;
    let components = lower.stack.iter().zip(program.types.components(program[expression].ty));
    let bits = components.map(|(&lane, ty)| lower.b.module.lane_constant(lane, ir_scalar(ty))).collect();
    *work = attempts.work;
    match bits {
        Some(bits) => Ok(bits),
        None => fail!(program[expression].at, "this cannot be computed while compiling"),
    }
}

/// How the components of `ty` are held. An object is held as its number.
fn ir_scalar(ty: impl Into<Type>) -> ir::Scalar {
    match ty.into().numeric().map(|numeric| numeric.scalar.storage()) {
        Some(Scalar::Bool) => ir::Scalar::Bool,
        Some(Scalar::Float) => ir::Scalar::F32,
        Some(Scalar::Double) => ir::Scalar::F64,
        _ => ir::Scalar::I32,
    }
}

impl<'a> Lower<'a> {
    fn new(
        program: &'a Program,
        settings: Settings,
        layout: &'a Layout,
        b: &'a mut Builder,
        attempts: &'a mut Attempts,
    ) -> Self {
        Self {
            program,
            settings,
            layout,
            b,
            depth: attempts.depth,
            work: &mut attempts.work,
            at: Position(0),
            stack: Vec::with_capacity(128),
            bindings: Vec::new(),
            values: Vec::new(),
            statics: Vec::new(),
            frames: Vec::new(),
            targets: Vec::new(),
            unrolling: &mut attempts.unrolling,
            objects: Default::default(),
            varyings: Default::default(),
            usage: Usage::default(),
        }
    }

    fn spend(&mut self, scalars: usize) -> Result<()> {
        *self.work += scalars;
        let most = limits::WORK;
        let fits = *self.work <= most;
        require!(fits, Limit: self.at, "inlined and unrolled, the shader handles more than {most} scalars");
        // The builder goes on past its own limits, and one statement can be very long.
        self.check_builder()
    }

    fn check_builder(&self) -> Result<()> {
        self.b
            .check()
            .map_err(|error| Diagnostic::new(Some(error.kind()), self.at, format_args!("{}", error.message())))
    }

    /// Runs `lower` one level deeper.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        self.depth = outer.deeper(self.at)?;
        let result = lower(self);
        self.depth = outer;
        result
    }

    fn count(&self, ty: Type) -> usize {
        self.program.types.count(ty) as usize
    }

    fn push(&mut self, value: Value) {
        for component in 0..self.b.ty(value).width() {
            self.stack.push(self.b.lane(value, component));
        }
    }

    /// The `width` lanes from `start` on, as a vector.
    fn vector(&mut self, start: usize, width: usize, scalar: ir::Scalar) -> Value {
        self.b.gather(&self.stack[start..start + width], scalar)
    }

    /// Takes a scalar or vector off the stack.
    fn pop(&mut self, ty: Type) -> Value {
        let start = self.stack.len() - self.count(ty);
        let value = self.b.gather(&self.stack[start..], ir_scalar(ty));
        self.stack.truncate(start);
        value
    }

    /// The value of a scalar or vector expression.
    fn value(&mut self, expression: ExprId) -> Result<Value> {
        self.push_expression(expression)?;
        Ok(self.pop(self.program[expression].ty))
    }

    fn require_stage(&self, stage: Stage, what: &str) -> Result<()> {
        require!(self.settings.stage == stage, self.at, "{what} is only for {stage} shaders");
        Ok(())
    }

    fn require_model(&self, major: u8, minor: u8, what: &str) -> Result<()> {
        require!(
            self.settings.model >= ShaderModel::new(major, minor),
            self.at,
            "{what} needs shader model {major}.{minor}"
        );
        Ok(())
    }
}
