//! The functions that need no declaration, and what they take and return.

use super::types::Scalar::{self, Bool, Double, Float, Int, Uint};
use crate::ShaderModel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Atomic {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
    CompareStore,
}

impl Atomic {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("Interlocked")? {
            "Add" => Self::Add,
            "And" => Self::And,
            "Or" => Self::Or,
            "Xor" => Self::Xor,
            "Min" => Self::Min,
            "Max" => Self::Max,
            "Exchange" => Self::Exchange,
            "CompareExchange" => Self::CompareExchange,
            "CompareStore" => Self::CompareStore,
            _ => return None,
        })
    }

    /// How many values it takes after the destination.
    pub(super) fn operands(self) -> usize {
        if matches!(self, Self::CompareExchange | Self::CompareStore) { 2 } else { 1 }
    }
}

/// The scalar type that the inputs are converted to.
#[derive(Clone, Copy)]
pub(super) enum Operands {
    /// Their common type, or `float` if that is no 32-bit floating-point type.
    Floats,
    /// As `Floats`, and doubles too.
    Reals,
    /// Their common type, `int` for `bool`.
    Numbers,
    /// `int` or `uint`.
    Integers,
    /// Any 32-bit number, as it is.
    Bits,
    Of(Scalar),
}

/// The shape that the inputs are converted to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Any,
    /// Their common shape, which must not be a matrix.
    Vector,
    Exactly(u8),
    /// Each intrinsic with this has a rule of its own.
    Special,
}

#[derive(Clone, Copy)]
pub(super) enum Returns {
    Same,
    /// The inputs' shape, of this scalar.
    Each(Scalar),
    /// A scalar of the inputs' type.
    One,
    Wide(Scalar, u8),
    Void,
}

#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub inputs: usize,
    /// `out` parameters after the inputs.
    pub outputs: usize,
    pub operands: Operands,
    pub extent: Extent,
    pub returns: Returns,
    /// The first shader model that has it.
    pub model: ShaderModel,
}

macro_rules! intrinsics {
    ($(($inputs:literal + $outputs:literal, $operands:expr, $extent:expr, $returns:expr, $major:literal)
        $($name:literal $variant:ident)+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Intrinsic {
            $($($variant,)+)*
            Interlocked(Atomic),
        }

        pub(super) fn find(name: &str) -> Option<(Intrinsic, Signature)> {
            use {Extent::*, Operands::*, Returns::*};
            match name {
                $($($name => Some((Intrinsic::$variant, Signature {
                    inputs: $inputs,
                    outputs: $outputs,
                    operands: $operands,
                    extent: $extent,
                    returns: $returns,
                    model: ShaderModel::new($major, 0),
                })),)+)*
                _ => None,
            }
        }
    };
}

intrinsics! {
    (1 + 0, Floats, Any, Same, 1)
        "acos" Acos "asin" Asin "atan" Atan "ceil" Ceil "cos" Cos "cosh" Cosh "degrees" Degrees "exp" Exp "exp2" Exp2
        "floor" Floor "frac" Frac "log" Log "log10" Log10 "log2" Log2 "radians" Radians "round" Round "rsqrt" Rsqrt
        "sin" Sin "sinh" Sinh "sqrt" Sqrt "tan" Tan "tanh" Tanh "trunc" Trunc "ddx" Ddx "ddy" Ddy "fwidth" Fwidth;
    (1 + 0, Floats, Any, Same, 5)
        "ddx_coarse" DdxCoarse "ddx_fine" DdxFine "ddy_coarse" DdyCoarse "ddy_fine" DdyFine
        "EvaluateAttributeCentroid" EvaluateCentroid "EvaluateAttributeAtCentroid" EvaluateAtCentroid;
    (2 + 0, Floats, Special, Same, 5)
        "EvaluateAttributeAtSample" EvaluateAtSample "EvaluateAttributeSnapped" EvaluateSnapped;
    (1 + 0, Reals, Any, Same, 1) "saturate" Saturate "rcp" Rcp;
    (2 + 0, Floats, Any, Same, 1) "atan2" Atan2 "fmod" Fmod "ldexp" Ldexp "pow" Pow "step" Step;
    (3 + 0, Floats, Any, Same, 1) "lerp" Lerp "smoothstep" Smoothstep;
    (1 + 1, Floats, Any, Same, 1) "modf" Modf "frexp" Frexp;
    (1 + 2, Floats, Any, Void, 1) "sincos" Sincos;
    (1 + 0, Floats, Any, Each(Bool), 1) "isfinite" IsFinite "isinf" IsInf "isnan" IsNan;
    (1 + 0, Floats, Any, Void, 1) "clip" Clip;
    (1 + 0, Numbers, Any, Same, 1) "abs" Abs;
    (1 + 0, Numbers, Any, Each(Int), 1) "sign" Sign;
    (2 + 0, Numbers, Any, Same, 1) "max" Max "min" Min;
    (3 + 0, Numbers, Any, Same, 1) "clamp" Clamp "mad" Mad;
    (3 + 0, Of(Double), Any, Same, 5) "fma" Fma;
    (1 + 0, Of(Bool), Any, Wide(Bool, 1), 1) "all" All "any" Any;

    (2 + 0, Numbers, Vector, One, 1) "dot" Dot;
    (1 + 0, Floats, Vector, One, 1) "length" Length "noise" Noise;
    (2 + 0, Floats, Vector, One, 1) "distance" Distance;
    (1 + 0, Floats, Vector, Same, 1) "normalize" Normalize;
    (2 + 0, Floats, Vector, Same, 1) "reflect" Reflect;
    (3 + 0, Floats, Vector, Same, 1) "faceforward" FaceForward;
    (3 + 0, Floats, Special, Same, 1) "refract" Refract;
    (2 + 0, Floats, Exactly(3), Same, 1) "cross" Cross;
    (2 + 0, Numbers, Exactly(4), Same, 1) "dst" Dst;
    (3 + 0, Floats, Exactly(1), Wide(Float, 4), 1) "lit" Lit;
    (1 + 0, Floats, Exactly(4), Each(Int), 1) "D3DCOLORtoUBYTE4" ColorToUbyte4;
    (2 + 0, Numbers, Special, Same, 1) "mul" Mul;
    (1 + 0, Floats, Special, One, 1) "determinant" Determinant;
    (1 + 0, Numbers, Special, Same, 1) "transpose" Transpose;

    (1 + 0, Bits, Any, Each(Float), 4) "asfloat" AsFloat;
    (1 + 0, Bits, Any, Each(Int), 4) "asint" AsInt;
    (1 + 0, Bits, Any, Each(Uint), 4) "asuint" AsUint;
    (1 + 2, Of(Double), Any, Void, 5) "asuint of a double" SplitDouble;
    (2 + 0, Of(Uint), Any, Each(Double), 5) "asdouble" AsDouble;
    (1 + 0, Of(Uint), Any, Each(Float), 4) "f16tof32" F16ToF32;
    (1 + 0, Of(Float), Any, Each(Uint), 4) "f32tof16" F32ToF16;
    (1 + 0, Integers, Any, Each(Uint), 5) "countbits" CountBits;
    (1 + 0, Integers, Any, Same, 5) "firstbithigh" FirstBitHigh "firstbitlow" FirstBitLow "reversebits" ReverseBits;
    (1 + 0, Integers, Exactly(1), Same, 5) "NonUniformResourceIndex" NonUniform;
    (3 + 0, Of(Uint), Special, Wide(Uint, 4), 5) "msad4" Msad4;
    (1 + 0, Of(Uint), Exactly(1), Wide(Bool, 1), 5) "CheckAccessFullyMapped" CheckAccess;

    (0 + 0, Bits, Any, Wide(Uint, 1), 4) "GetRenderTargetSampleCount" TargetSampleCount;
    (1 + 0, Of(Int), Exactly(1), Wide(Float, 2), 4) "GetRenderTargetSamplePosition" TargetSamplePosition;
    (0 + 0, Bits, Any, Void, 4)
        "AllMemoryBarrier" AllBarrier "AllMemoryBarrierWithGroupSync" AllBarrierSync
        "DeviceMemoryBarrier" DeviceBarrier "DeviceMemoryBarrierWithGroupSync" DeviceBarrierSync
        "GroupMemoryBarrier" GroupBarrier "GroupMemoryBarrierWithGroupSync" GroupBarrierSync;
}
