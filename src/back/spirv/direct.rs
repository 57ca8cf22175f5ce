//! The ops that are one SPIR-V instruction with the same operands.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::assembler::GLSL;
use super::{Id, Writer};
use crate::ir::{Flags, Inst, Op, Scalar};

/// A core opcode, or `OpExtInst` with a `GLSL.std.450` instruction. Zero is neither.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    opcode: u16,
    extended: u16,
}

macro_rules! table {
    (core { $($op:ident $spirv:ident,)* } glsl { $($glsl_op:ident $glsl:ident,)* }) => {{
        let mut table = [Direct { opcode: 0, extended: 0 }; 256];
        $(table[Op::$op as usize].opcode = Spv::$spirv as u16;)*
        $(table[Op::$glsl_op as usize] = Direct { opcode: Spv::ExtInst as u16, extended: Glsl::$glsl as u16 };)*
        table
    }};
}

/// A table and not a `match`: which op comes next is what a processor predicts worst.
static NUMERIC: [Direct; 256] = table! {
    core {
        Bitcast Bitcast,
        Select Select,
        Construct CompositeConstruct,
        Any Any,
        All All,
        FAdd FAdd,
        FSub FSub,
        FMul FMul,
        FDiv FDiv,
        FRem FRem,
        Dot Dot,
        FNeg FNegate,
        FEq FOrdEqual,
        FNe FUnordNotEqual,
        FLt FOrdLessThan,
        FGe FOrdGreaterThanEqual,
        IsNan IsNan,
        IsInf IsInf,
        IAdd IAdd,
        ISub ISub,
        IMul IMul,
        INeg SNegate,
        SDiv SDiv,
        And BitwiseAnd,
        Or BitwiseOr,
        Xor BitwiseXor,
        Not Not,
        BitReverse BitReverse,
        BitCount BitCount,
        IEq IEqual,
        INe INotEqual,
        ULt ULessThan,
        UGe UGreaterThanEqual,
        SLt SLessThan,
        SGe SGreaterThanEqual,
        UToF ConvertUToF,
        SToF ConvertSToF,
        FConvert FConvert,
        UConvert UConvert,
        SConvert SConvert,
    }
    glsl {
        Fma Fma,
        FAbs FAbs,
        FMin NMin,
        FMax NMax,
        Sqrt Sqrt,
        Rsq InverseSqrt,
        Exp2 Exp2,
        Log2 Log2,
        Sin Sin,
        Cos Cos,
        Tan Tan,
        Asin Asin,
        Acos Acos,
        Atan Atan,
        Sinh Sinh,
        Cosh Cosh,
        Tanh Tanh,
        Frac Fract,
        RoundEven RoundEven,
        Floor Floor,
        Ceil Ceil,
        Trunc Trunc,
        UMin UMin,
        UMax UMax,
        SMin SMin,
        SMax SMax,
        FirstBitLow FindILsb,
    }
};

impl Writer<'_> {
    /// Writes `inst` if it is one instruction.
    #[inline(always)]
    pub(super) fn direct(&mut self, inst: &Inst) -> Option<Id> {
        let Direct { mut opcode, extended } = NUMERIC[inst.op as usize];
        if opcode == 0 {
            return None;
        }
        let [x, y, z, w] = inst.args;
        if self.module[x].ty.scalar() == Scalar::Bool {
            opcode = logical(inst.op).map_or(opcode, |op| op as u16);
        }
        let count = 1 + usize::from(y.is_some()) + usize::from(z.is_some()) + usize::from(w.is_some());
        let [a, b, c, d] = [self.id(x), self.id_if_any(y), self.id_if_any(z), self.id_if_any(w)];
        let (ty, id) = (self.asm.ty(inst.ty), self.asm.fresh());
        if extended == 0 {
            self.asm.code.put_first(opcode.into(), [ty, id, a, b, c, d], 2 + count);
        } else {
            self.asm.code.put_first(opcode.into(), [ty, id, GLSL, extended.into(), a, b, c], 4 + count);
        }
        if inst.flags != Flags::NONE {
            self.qualify(inst, id);
        }
        Some(id)
    }
}

/// The instruction for an op on booleans.
fn logical(op: Op) -> Option<Spv> {
    Some(match op {
        Op::And => Spv::LogicalAnd,
        Op::Or => Spv::LogicalOr,
        Op::Xor | Op::INe => Spv::LogicalNotEqual,
        Op::IEq => Spv::LogicalEqual,
        Op::Not => Spv::LogicalNot,
        _ => return None,
    })
}
