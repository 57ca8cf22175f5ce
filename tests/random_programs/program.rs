//! Compute shaders made from a seed: flow control, integer and float arithmetic, and a local array.
//!
//! Every result is exact. Floats hold whole numbers of at most [`FLOAT_LIMIT`], so nothing is ever rounded.

use fastrand::Rng;

pub const THREADS: usize = 16;
/// Each thread loads these `uint4` registers at its start, and stores them at its end.
pub const INTEGERS: usize = 4;
/// These follow the integers. They start as [`Op::ToFloat`] of the first integers, and are stored too.
pub const FLOATS: usize = 2;
pub const ARRAY_LENGTH: u32 = 4;
pub const FLOAT_LIMIT: f32 = 1000.0;

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Register {
        index: usize,
        swizzle: [usize; 4],
    },
    /// Integers, or the bits of floats.
    Constant([u32; 4]),
}

/// True if the register's component has any of the bits.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub register: usize,
    pub component: usize,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Move,
    Add,
    Subtract,
    MultiplyAdd,
    /// By the divisor with its lowest bit set; likewise the remainder.
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinSigned,
    MaxUnsigned,
    /// Comparisons give all ones or zero.
    LessSigned,
    AtLeastUnsigned,
    Equal,
    Select,
    CountBits,
    ReverseBits,
    /// The low nine bits, less 256.
    ToFloat,
    ToInteger,
    /// The bits of the magnitude.
    FloatBits,
    FloatLess,
    FloatSelect,
    /// This and the two below are clamped to the limit.
    FloatSubtract,
    FloatMultiplyAdd,
    /// Of the first two components.
    FloatDot,
    FloatMax,
    /// Rounded down.
    FloatHalf,
}

/// Each op with the types of its result and operands: `i` or `f`.
#[rustfmt::skip]
const OPS: [(Op, &str); 30] = [
    (Op::Move, "ii"), (Op::Add, "iii"), (Op::Subtract, "iii"), (Op::MultiplyAdd, "iiii"), (Op::Divide, "iii"),
    (Op::Remainder, "iii"), (Op::And, "iii"), (Op::Or, "iii"), (Op::Xor, "iii"), (Op::ShiftLeft, "iii"),
    (Op::ShiftRight, "iii"), (Op::ShiftRightSigned, "iii"), (Op::MinSigned, "iii"), (Op::MaxUnsigned, "iii"),
    (Op::LessSigned, "iii"), (Op::AtLeastUnsigned, "iii"), (Op::Equal, "iii"), (Op::Select, "iiii"),
    (Op::CountBits, "ii"), (Op::ReverseBits, "ii"), (Op::ToFloat, "fi"), (Op::ToInteger, "if"), (Op::FloatBits, "if"),
    (Op::FloatLess, "iff"), (Op::FloatSelect, "fiff"), (Op::FloatSubtract, "fff"), (Op::FloatMultiplyAdd, "ffff"),
    (Op::FloatDot, "fff"), (Op::FloatMax, "fff"), (Op::FloatHalf, "ff"),
];

impl Op {
    pub fn takes_float(self, operand: usize) -> bool {
        OPS[self as usize].1.as_bytes()[1 + operand] == b'f'
    }
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// Writes the components in `mask`.
    Assign {
        op: Op,
        register: usize,
        mask: u8,
        sources: Vec<Source>,
    },
    /// The array's index, a switch's selector and a loop's count are a condition's bits, which are the lowest.
    Load {
        register: usize,
        index: Condition,
    },
    Store {
        register: usize,
        index: Condition,
    },
    If {
        condition: Condition,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop {
        count: Condition,
        body: Vec<Statement>,
    },
    /// The cases 0 and up; the last is the default.
    Switch {
        selector: Condition,
        cases: Vec<Vec<Statement>>,
    },
    Break(Condition),
    Continue(Condition),
    Return(Condition),
}

/// Which jumps may stand somewhere.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: u32,
    can_break: bool,
    can_continue: bool,
}

pub struct Generator(pub Rng);

impl Generator {
    pub fn program(&mut self) -> Vec<Statement> {
        self.block(12, Context::default())
    }

    fn block(&mut self, length: usize, context: Context) -> Vec<Statement> {
        (0..length).map(|_| self.statement(context)).collect()
    }

    fn inner(&mut self, context: Context) -> Vec<Statement> {
        let length = self.0.usize(..6);
        self.block(length, Context { depth: context.depth + 1, ..context })
    }

    fn statement(&mut self, context: Context) -> Statement {
        let (register, nests) = (self.0.usize(..INTEGERS), context.depth < 4);
        match self.0.u32(..24) {
            0 | 1 if nests => {
                let (then, otherwise) = (self.inner(context), self.inner(context));
                Statement::If { condition: self.condition(), then, otherwise }
            }
            2 | 3 if nests => {
                let body = self.inner(Context { can_break: true, can_continue: true, ..context });
                Statement::Loop { count: self.low_bits(3), body }
            }
            4 if nests => {
                // HLSL has no `continue` inside a switch.
                let context = Context { can_break: true, can_continue: false, ..context };
                Statement::Switch { selector: self.low_bits(3), cases: (0..3).map(|_| self.inner(context)).collect() }
            }
            5 | 6 if context.can_break => Statement::Break(self.condition()),
            7 | 8 if context.can_continue => Statement::Continue(self.condition()),
            9 if context.depth > 1 => Statement::Return(self.condition()),
            10 => Statement::Load { register, index: self.low_bits(ARRAY_LENGTH - 1) },
            11 => Statement::Store { register, index: self.low_bits(ARRAY_LENGTH - 1) },
            _ => self.assignment(),
        }
    }

    pub fn low_bits(&mut self, bits: u32) -> Condition {
        Condition { register: self.0.usize(..INTEGERS), component: self.0.usize(..4), bits }
    }

    pub fn condition(&mut self) -> Condition {
        let bit = self.0.u32(..4);
        self.low_bits(1 << bit)
    }

    fn assignment(&mut self) -> Statement {
        let (op, types) = self.0.choice(OPS).unwrap();
        let register = self.register(types.starts_with('f'));
        let sources = types[1..].chars().map(|kind| self.source(kind == 'f')).collect();
        Statement::Assign { op, register, mask: self.0.u8(1..16), sources }
    }

    fn register(&mut self, float: bool) -> usize {
        self.0.usize(if float { INTEGERS..INTEGERS + FLOATS } else { 0..INTEGERS })
    }

    fn source(&mut self, float: bool) -> Source {
        if self.0.u32(..4) != 0 {
            return Source::Register { index: self.register(float), swizzle: [(); 4].map(|()| self.0.usize(..4)) };
        }
        Source::Constant([(); 4].map(|()| match self.0.u32(..3) {
            _ if float => (self.0.i32(-3..=3) as f32).to_bits(),
            0 => self.0.u32(..),
            _ => self.0.choice([0, 1, 2, 31, 32, 0xff, 0x3f80_0000, 0x7fff_ffff, 0x8000_0000, !0]).unwrap(),
        }))
    }
}
