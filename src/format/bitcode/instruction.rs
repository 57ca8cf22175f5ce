//! Instructions as they are stored.

use super::{Body, List, Module, TypeId, ValueId};
use crate::error::{Result, bail, error};

macro_rules! opcodes {
    ($(#[$doc:meta])* $name:ident, $what:literal: $($variant:ident $text:literal)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($variant,)*
        }

        impl $name {
            #[inline]
            pub(super) fn decode(code: u64) -> Result<Self> {
                let known = usize::try_from(code).ok().and_then(|code| [$(Self::$variant,)*].get(code).copied());
                known.ok_or_else(|| error!(Invalid, "{} {code} does not exist", $what))
            }

            pub(crate) fn name(self) -> &'static str {
                [$($text,)*][self as usize]
            }
        }
    };
}

opcodes! {
    /// On floats, `Add`, `Sub`, `Mul`, `SDiv` and `SRem` stand for `fadd` and its kin.
    BinaryOp, "binary operator":
    Add "add" Sub "sub" Mul "mul" UDiv "udiv" SDiv "sdiv" URem "urem" SRem "srem"
    Shl "shl" LShr "lshr" AShr "ashr" And "and" Or "or" Xor "xor"
}

opcodes! {
    CastOp, "cast":
    Trunc "trunc" ZExt "zext" SExt "sext" FpToUi "fptoui" FpToSi "fptosi" UiToFp "uitofp" SiToFp "sitofp"
    FpTrunc "fptrunc" FpExt "fpext" PtrToInt "ptrtoint" IntToPtr "inttoptr" Bitcast "bitcast"
    AddrSpaceCast "addrspacecast"
}

opcodes! {
    RmwOp, "atomic operation":
    Exchange "xchg" Add "add" Sub "sub" And "and" Nand "nand" Or "or" Xor "xor"
    Max "max" Min "min" UMax "umax" UMin "umin"
}

/// What an instruction does, with its operands and, after a semicolon, its literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Binary(BinaryOp),
    Cast(CastOp),
    /// LLVM's predicate: 0 to 15 for floats, 32 to 41 for integers.
    Compare(u8),
    /// Condition, value if true, value if false.
    Select,
    /// Pointer, indices.
    GetElementPtr {
        in_bounds: bool,
    },
    /// Aggregate; indices.
    ExtractValue,
    /// Aggregate, value; indices.
    InsertValue,
    /// Vector, index.
    ExtractElement,
    /// Vector, value, index.
    InsertElement,
    /// Two vectors and a constant mask.
    Shuffle,
    /// Values; the block that each comes from.
    Phi,
    /// Count.
    Alloca,
    /// Pointer.
    Load {
        volatile: bool,
    },
    /// Pointer, value.
    Store {
        volatile: bool,
    },
    /// Pointer, value.
    AtomicRmw(RmwOp),
    /// Pointer, expected value, new value.
    CmpXchg,
    Fence,
    /// Callee, arguments (none for debug intrinsics); attribute set.
    Call,
    /// A value or none.
    Ret,
    /// Nothing; target. Or condition; target if true, target if false.
    Br,
    /// Selector, case constants; default target, case targets.
    Switch,
    Unreachable,
}

impl Op {
    pub(super) fn compare(predicate: u64) -> Result<Self> {
        match predicate {
            0..=15 | 32..=41 => Ok(Self::Compare(predicate as u8)),
            _ => bail!(Invalid, "comparison {predicate} does not exist"),
        }
    }

    pub(crate) fn is_terminator(self) -> bool {
        matches!(self, Self::Ret | Self::Br | Self::Switch | Self::Unreachable)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    /// The fast-math or wrap flags of arithmetic, the ordering of an atomic, or an alignment as globals store it.
    pub flags: u8,
    pub ty: TypeId,
    /// [`Inst::NO_RESULT`] if the type is void.
    pub result: ValueId,
    pub(super) operands: List,
    /// How many literals follow the operands in the pool.
    pub(super) literals: u32,
    /// Where its record lies in the input.
    pub offset: u32,
}

impl Inst {
    pub(crate) const NO_RESULT: ValueId = ValueId::MAX;
}

impl Module<'_> {
    #[inline]
    pub(crate) fn operands(&self, inst: &Inst) -> &[ValueId] {
        self.list(inst.operands)
    }

    /// How many operands and literals a function's instructions have.
    pub(crate) fn operand_count(&self, body: &Body) -> usize {
        (body.blocks.start - self.insts[body.insts.start].operands.start) as usize
    }

    /// The block numbers or member indices of an instruction.
    #[inline]
    pub(crate) fn literals(&self, inst: &Inst) -> &[u32] {
        self.list(List { start: inst.operands.start + inst.operands.len, len: inst.literals })
    }
}
