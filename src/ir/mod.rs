//! The one intermediate representation: SSA values in a flat stream with structured control flow.
//!
//! A front end drives a [`Builder`], which folds, shares equal values and makes the phis. A back end walks
//! [`Module::insts`] once, skipping what [`crate::passes::liveness`] found dead. Every op has Direct3D's meaning.
//!
//! ```text
//! %1 = Const i32 0
//! Loop                       phis stand directly after Loop, Case and End,
//!   %3 = Phi i32 %1, %8      with one input for each edge, in stream order
//!   %5 = UGe bool %3, 4
//!   If %5
//!     Break
//!   End
//!   %8 = IAdd i32 %3, 1
//! End                        falling off a loop's end continues it
//! ```

mod builder;
mod entry;
mod interval;
mod mask;
mod memory;
mod op;
mod port;
mod range;
mod text;
mod types;
mod verify;

pub(crate) use builder::{Bounds, Builder, Label, Level, Sample, Var};
pub(crate) use entry::*;
pub(crate) use interval::Interval;
pub(crate) use mask::{Packing, components, pick};
pub(crate) use memory::*;
pub(crate) use op::*;
pub(crate) use port::*;
pub(crate) use types::{Scalar, Type};
pub(crate) use verify::verify;

use crate::{ShaderModel, Stage};

/// The result of an instruction, named by the instruction's place in the stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(pub u32);

impl Value {
    /// An operand that is left out.
    pub const NONE: Self = Self(0);

    pub fn is_some(self) -> bool {
        self != Self::NONE
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One component of a value, seen as bits: what a variable holds and a phi takes.
///
/// Its user chooses the type. Scalars of one size convert by `Bitcast`, a `Bool` is 32 ones or zeros, and
/// anything but zero is true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lane(u32);

impl Lane {
    /// Zero, of any type. A variable holds it until it is set.
    pub const ZERO: Self = Self(0);

    fn new(value: Value, component: usize) -> Self {
        Self(value.0 << 2 | component as u32 & 3)
    }

    pub fn value(self) -> Value {
        Value(self.0 >> 2)
    }

    pub fn component(self) -> usize {
        self.0 as usize & 3
    }
}

/// Bits that qualify an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u8);

impl Flags {
    pub const NONE: Self = Self(0);
    /// Float arithmetic that may not be fused or reordered.
    pub const PRECISE: Self = Self(1);
    /// Arithmetic for which 16 bits would do.
    pub const RELAXED: Self = Self(2);
    /// A handle whose index may differ between lanes.
    pub const NON_UNIFORM: Self = Self(4);
    /// A texture read that an [`Op::Resident`] asks about.
    pub const SPARSE: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These flags if `condition` holds, else none.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An instruction. [`Op`] says what `imm` and `args` mean; unused `args` are [`Value::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub imm: u32,
    pub args: [Value; 4],
}

const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    #[inline]
    pub fn new<const N: usize>(op: Op, ty: Type, imm: u32, args: [Value; N]) -> Self {
        const { assert!(N <= 4) };
        let args = std::array::from_fn(|i| if i < N { args[i] } else { Value::NONE });
        Self { op, ty, flags: Flags::NONE, imm, args }
    }
}

/// The labels of one body of a switch.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// Where its numbers are in [`Module::literals`].
    pub literals: std::ops::Range<usize>,
    pub default: bool,
}

/// A shader or a library of them.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub stage: Stage,
    pub model: ShaderModel,
    pub entries: Vec<Entry>,
    pub resources: Vec<Resource>,
    pub arrays: Vec<Array>,
    pub ports: Vec<Port>,
    /// How many ray query objects there are.
    pub ray_queries: u32,
    /// Typed UAV loads may meet formats other than single 32-bit channels.
    pub reads_any_format: bool,
    /// The code of all entries. The first is a `Nop` that stands for [`Value::NONE`].
    pub insts: Vec<Inst>,
    pub cases: Vec<Case>,
    pub literals: Vec<u32>,
    /// For each phi, the number of its inputs and then the inputs.
    phi_inputs: Vec<Lane>,
}

impl std::ops::Index<Value> for Module {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl Module {
    /// The bits of a scalar constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::Const).then(|| u64::from(inst.imm) | u64::from(self[inst.args[0]].imm) << 32)
    }

    /// Whether `value` is a constant, scalar or vector. Constants belong to no region.
    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Const | Op::ConstVector)
    }

    /// The bits of each component of a constant; those past its width are 0.
    #[inline]
    pub fn constants(&self, value: Value) -> Option<[u64; 4]> {
        match self[value].op {
            Op::ConstVector => Some(self[value].args.map(|part| self.constant(part).unwrap_or(0))),
            _ => self.constant(value).map(|bits| [bits, 0, 0, 0]),
        }
    }

    /// The bits of a constant whose components are all equal.
    #[inline]
    pub fn uniform_constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        self.constant(if inst.op == Op::ConstVector && inst.imm != 0 { inst.args[0] } else { value })
    }

    /// The bits of a constant lane, as a `scalar`.
    #[inline]
    pub fn lane_constant(&self, lane: Lane, scalar: Scalar) -> Option<u64> {
        let bits = if lane == Lane::ZERO { 0 } else { self.constant(lane.value())? };
        Some(match (self[lane.value()].ty.scalar(), scalar) {
            (_, Scalar::Bool) => u64::from(bits != 0),
            (Scalar::Bool, _) => bits * scalar.mask(),
            _ => bits & scalar.mask(),
        })
    }

    /// A phi's input on each edge. For a loop the first is the entry, and the others are its continues.
    pub fn phi_inputs(&self, phi: &Inst) -> &[Lane] {
        let start = phi.imm as usize + 1;
        &self.phi_inputs[start..][..self.phi_inputs[start - 1].0 as usize]
    }

    /// The phis that follow the `Loop`, `Case` or `End` at `join`.
    pub fn phis(&self, join: usize) -> impl Iterator<Item = Value> + use<'_> {
        let after = self.insts[join + 1..].iter().zip(join as u32 + 1..);
        after.map_while(|(inst, at)| (inst.op == Op::Phi).then_some(Value(at)))
    }

    /// The place of the `End` of the region that opens at `start`.
    pub fn end_of(&self, start: usize) -> usize {
        let next = self.insts[start].imm as usize;
        if self.insts[next].op == Op::Else { self.insts[next].imm as usize } else { next }
    }

    /// The items that [`Builder::list`] was given.
    pub fn list<const N: usize>(&self, mut list: Value) -> [Value; N] {
        std::array::from_fn(|i| {
            if i > 0 && i % 3 == 0 {
                list = self[list].args[3];
            }
            self[list].args[i % 3]
        })
    }

    /// The resource behind an [`Op::Handle`].
    pub fn resource(&self, handle: Value) -> Option<&Resource> {
        self.resources.get(self[handle].imm as usize).filter(|_| self[handle].op == Op::Handle)
    }
}
