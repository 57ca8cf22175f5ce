//! The op table: each op's typing rule, its effect and its meaning.

use super::Scalar;

/// What an op does besides making its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing. Equal instructions are shared, and unused ones go.
    Pure,
    /// Reads its neighbours in the quad. Treated as pure: an earlier equal one had at least these lanes.
    Derivative,
    /// Reads what may change. Never shared.
    Read,
    /// Depends on which lanes are active. Never shared.
    Convergent,
    /// Changes memory or the flow of control. Never removed.
    Write,
    /// Makes the lane a helper. Never removed.
    Demote,
}

/// A set of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(u8);

impl Class {
    pub fn contains(self, scalar: Scalar) -> bool {
        self.0 >> scalar as u8 & 1 != 0
    }
}

const BOOL: Class = Class(0b10);
const INT: Class = Class(0b1_1100);
const I32: Class = Class(0b1000);
const BITS: Class = Class(BOOL.0 | INT.0);
const FLOAT: Class = Class(0b1110_0000);
const F32: Class = Class(0b100_0000);
/// 16 and 32 bits: there are no transcendental functions of doubles.
const REAL: Class = Class(0b110_0000);
const ANY: Class = Class(0b1111_1110);

/// How an op is typed. In all but `Custom`, the operands have one type, of the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// So many operands, and a result of their type.
    Same(u8, Class),
    /// So many operands, and a result of their width and this scalar.
    To(u8, Class, Scalar),
    /// So many operands, and a result that is one of their components.
    Reduce(u8, Class),
    /// One operand, and a result of its width in the second class: see [`Builder::convert`](super::Builder::convert).
    Convert(Class, Class),
    /// As its description says.
    Custom,
}

macro_rules! ops {
    ($($(#[$doc:meta])* $name:ident: $effect:ident $form:expr;)*) => {
        /// An operation. `name(a, b)` in a description lists [`Inst::args`](super::Inst::args); `?` marks one that may
        /// be left out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Op {
            $($(#[$doc])* $name,)*
        }

        impl Op {
            #[inline]
            pub const fn effect(self) -> Effect {
                const EFFECTS: &[Effect] = &[$(Effect::$effect,)*];
                EFFECTS[self as usize]
            }

            #[inline]
            pub const fn form(self) -> Form {
                use {Form::*, Scalar::Bool};
                const FORMS: &[Form] = &[$($form,)*];
                FORMS[self as usize]
            }
        }
    };
}

ops! {
    /// Nothing.
    Nop: Pure Custom;
    /// A scalar with the bits `imm`. For 64 bits, the operand is an `i32` constant with the upper half.
    Const: Pure Custom;
    /// A vector of scalar constants. `imm` is 1 if they are one and the same.
    ConstVector: Pure Custom;
    /// `(default)`: the `bool`, `i32` or `f32` specialization constant `imm`. Number 0 is the sample count.
    SpecConstant: Pure Custom;
    /// Three operands of another instruction, and the rest of the list.
    List: Read Custom;
    /// The lane of the edge that was taken: see [`Module::phi_inputs`](super::Module::phi_inputs).
    Phi: Read Custom;

    /// A vector of scalars.
    Construct: Pure Custom;
    /// `(vector)`: its component `imm`.
    Extract: Pure Custom;
    /// `(a, b?)`: component `i` is chosen by byte `i` of `imm`: 0 to 3 from `a`, 4 to 7 from `b`.
    Shuffle: Pure Custom;
    /// The same bits as another type of that size. Lower components are lower bits.
    Bitcast: Pure Custom;
    /// All ones for true, else zero.
    Mask: Pure To(1, BOOL, Scalar::I32);
    /// `(condition, a, b)`, component by component.
    Select: Pure Custom;
    /// Whether any component is true.
    Any: Pure Reduce(1, BOOL);
    /// Whether every component is true.
    All: Pure Reduce(1, BOOL);

    FAdd: Pure Same(2, FLOAT);
    FSub: Pure Same(2, FLOAT);
    FMul: Pure Same(2, FLOAT);
    FDiv: Pure Same(2, FLOAT);
    /// The remainder, with the sign of the dividend.
    FRem: Pure Same(2, FLOAT);
    /// `a * b + c`, fused or not; not fused when precise.
    FMad: Pure Same(3, FLOAT);
    /// `a * b + c` as one operation.
    Fma: Pure Same(3, FLOAT);
    Dot: Pure Reduce(2, FLOAT);
    /// D3D9's product: zero times anything is zero, infinity and NaN too.
    FMulZ: Pure Same(2, F32);
    /// `FMad` with D3D9's product.
    FMadZ: Pure Same(3, F32);
    /// `Dot` with D3D9's product.
    DotZ: Pure Reduce(2, F32);
    FNeg: Pure Same(1, FLOAT);
    FAbs: Pure Same(1, FLOAT);
    /// Clamps to 0..1; NaN gives 0.
    Saturate: Pure Same(1, FLOAT);
    /// If one operand is NaN, the other.
    FMin: Pure Same(2, FLOAT);
    /// If one operand is NaN, the other.
    FMax: Pure Same(2, FLOAT);
    Rcp: Pure Same(1, FLOAT);
    Sqrt: Pure Same(1, FLOAT);
    Rsq: Pure Same(1, FLOAT);
    Exp2: Pure Same(1, REAL);
    Log2: Pure Same(1, REAL);
    Sin: Pure Same(1, REAL);
    Cos: Pure Same(1, REAL);
    Tan: Pure Same(1, REAL);
    Asin: Pure Same(1, REAL);
    Acos: Pure Same(1, REAL);
    Atan: Pure Same(1, REAL);
    Sinh: Pure Same(1, REAL);
    Cosh: Pure Same(1, REAL);
    Tanh: Pure Same(1, REAL);
    /// `a - floor(a)`.
    Frac: Pure Same(1, FLOAT);
    RoundEven: Pure Same(1, FLOAT);
    Floor: Pure Same(1, FLOAT);
    Ceil: Pure Same(1, FLOAT);
    Trunc: Pure Same(1, FLOAT);
    /// False for NaN.
    FEq: Pure To(2, FLOAT, Bool);
    /// True for NaN.
    FNe: Pure To(2, FLOAT, Bool);
    /// False for NaN.
    FLt: Pure To(2, FLOAT, Bool);
    /// False for NaN.
    FGe: Pure To(2, FLOAT, Bool);
    IsNan: Pure To(1, FLOAT, Bool);
    IsInf: Pure To(1, FLOAT, Bool);

    /// Wraps, as all integer arithmetic does.
    IAdd: Pure Same(2, INT);
    ISub: Pure Same(2, INT);
    IMul: Pure Same(2, INT);
    INeg: Pure Same(1, INT);
    /// The upper half of the unsigned product.
    UMulHi: Pure Same(2, I32);
    /// The upper half of the signed product.
    SMulHi: Pure Same(2, I32);
    /// All ones when dividing by 0.
    UDiv: Pure Same(2, INT);
    /// All ones when dividing by 0.
    URem: Pure Same(2, INT);
    /// Rounds toward zero. Undefined when dividing by 0.
    SDiv: Pure Same(2, INT);
    /// Has the sign of the dividend. Undefined when dividing by 0.
    SRem: Pure Same(2, INT);
    UMin: Pure Same(2, INT);
    UMax: Pure Same(2, INT);
    SMin: Pure Same(2, INT);
    SMax: Pure Same(2, INT);
    And: Pure Same(2, BITS);
    Or: Pure Same(2, BITS);
    Xor: Pure Same(2, BITS);
    Not: Pure Same(1, BITS);
    /// Shift counts are taken modulo the size.
    Shl: Pure Same(2, INT);
    UShr: Pure Same(2, INT);
    SShr: Pure Same(2, INT);
    BitReverse: Pure Same(1, INT);
    BitCount: Pure To(1, INT, Scalar::I32);
    /// The place of the lowest one, or all ones.
    FirstBitLow: Pure To(1, INT, Scalar::I32);
    /// The place of the highest one, counted from the top, or all ones.
    UFirstBitHigh: Pure To(1, INT, Scalar::I32);
    /// The place of the highest bit that differs from the sign, counted from the top, or all ones.
    SFirstBitHigh: Pure To(1, INT, Scalar::I32);
    /// `(value, offset, width)`. Offset and width use 5 bits, and a field is cut at bit 31.
    UBitExtract: Pure Same(3, I32);
    /// The same, extending the sign.
    SBitExtract: Pure Same(3, I32);
    /// `(base, field, offset, width)`, with the same rules.
    BitInsert: Pure Same(4, I32);
    /// `(reference, source, sum)`: adds the absolute differences of the bytes whose reference is not 0.
    Msad: Pure Same(3, I32);
    /// The dot product of four unsigned bytes. Scalars only.
    Dot4U8: Pure Same(2, I32);
    /// The dot product of four signed bytes. Scalars only.
    Dot4S8: Pure Same(2, I32);
    IEq: Pure To(2, BITS, Bool);
    INe: Pure To(2, BITS, Bool);
    ULt: Pure To(2, INT, Bool);
    UGe: Pure To(2, INT, Bool);
    SLt: Pure To(2, INT, Bool);
    SGe: Pure To(2, INT, Bool);

    /// Rounds toward zero and saturates; NaN gives 0.
    FToU: Pure Convert(FLOAT, INT);
    /// The same. `imm` may be [`ALREADY_WHOLE`].
    FToS: Pure Convert(FLOAT, INT);
    UToF: Pure Convert(INT, FLOAT);
    SToF: Pure Convert(INT, FLOAT);
    FConvert: Pure Convert(FLOAT, FLOAT);
    /// Truncates, or extends with zeros.
    UConvert: Pure Convert(INT, INT);
    /// Truncates, or extends the sign.
    SConvert: Pure Convert(INT, INT);
    /// The bits of a half, rounded toward zero, in the low 16 bits. A finite value stays finite.
    F32ToF16: Pure To(1, F32, Scalar::I32);
    /// The value of the half in the low 16 bits.
    F16ToF32: Pure To(1, I32, Scalar::F32);

    /// Coarse or fine, as the device likes.
    Ddx: Derivative Same(1, REAL);
    Ddy: Derivative Same(1, REAL);
    DdxCoarse: Derivative Same(1, REAL);
    DdyCoarse: Derivative Same(1, REAL);
    DdxFine: Derivative Same(1, REAL);
    DdyFine: Derivative Same(1, REAL);

    /// `(vertex?)`: the input port `imm`.
    LoadInput: Pure Custom;
    /// The input port `imm` at the centroid.
    EvalCentroid: Pure Custom;
    /// `(sample)`: the input port `imm` at a sample.
    EvalSample: Pure Custom;
    /// `(offset)`: the input port `imm` at an `f32x2` offset, in pixels, from the centre.
    EvalOffset: Pure Custom;
    /// `(vertex?)`: the output port `imm` of a hull shader.
    LoadOutput: Read Custom;
    /// `(vertex?, value, component?)`: writes the output port `imm`, or one constant component of it.
    StoreOutput: Write Custom;
    /// Ends a vertex on stream `imm`. Those past the entry's maximum are dropped.
    EmitVertex: Write Custom;
    /// Ends a strip on stream `imm`.
    CutStrip: Write Custom;
    /// `(vertices, primitives)`.
    SetMeshOutputs: Write Custom;
    /// `(x, y, z)`: launches mesh groups with the task payload array, if there is one, and ends the shader.
    DispatchMesh: Write Custom;

    /// `(index?)`: the resource `imm`. The index counts from its first register.
    Handle: Pure Custom;
    /// `(buffer, row)`: an `f32x4` of a constant buffer.
    LoadConstant: Pure Custom;
    /// `(buffer, element?, byte offset)`: any numeric type from a raw or structured buffer; 0 out of range.
    LoadBuffer: Read Custom;
    /// `(buffer, element?, byte offset, value)`: dropped out of range.
    StoreBuffer: Write Custom;
    /// `(resource, coordinates, mip or sample?, offset?)`: four components of a texture or typed buffer.
    LoadTexel: Read Custom;
    /// `(resource, coordinates, sample?, value)`, with four components.
    StoreTexel: Write Custom;
    /// `(resource, coordinates or element?, byte offset or sample?, [value, comparand?])`: the [`Atomic`] `imm`.
    /// The result is the old value.
    Atomic: Write Custom;
    /// `(resource)`: adds 1 to the hidden counter and gives the old value.
    IncrementCounter: Write Custom;
    /// `(resource)`: takes 1 from the hidden counter and gives the new value.
    DecrementCounter: Write Custom;
    /// See [`Module::sample`](super::Module::sample).
    Sample: Derivative Custom;
    /// `(read)`: whether all that a sparse `Sample` or `LoadTexel` touched was mapped.
    Resident: Pure Custom;
    /// `(texture, sampler, coordinates without a layer)`: the clamped and the unclamped level, as `f32x2`.
    CalculateLod: Derivative Custom;
    /// `(texture, mip?)`: an `i32` for each dimension (two for a cube), then the layers. 0 for a mip out of range.
    TextureSize: Pure Custom;
    /// `(texture)`: 1 for a UAV or a multisampled texture.
    MipCount: Pure Custom;
    /// `(texture?)`: without a texture, the rasteriser's.
    SampleCount: Pure Custom;
    /// `(count, sample)`: the `f32x2` offset from the centre in the standard pattern, or 0 out of range.
    SamplePosition: Pure Custom;
    /// `(buffer)`: in texels, structures or bytes.
    BufferSize: Pure Custom;

    /// `(index, _, column?)`: an element of the array `imm`. The index is in range.
    LoadArray: Read Custom;
    /// `(index, value, component?)`: writes an element of the array `imm`, or one constant component or column of it.
    StoreArray: Write Custom;
    /// `(index, value, comparand?, kind)` on the shared array `imm`; `kind` is an [`Atomic`] as a constant.
    AtomicArray: Write Custom;
    /// Orders what the [`barrier`] bits in `imm` name.
    Barrier: Write Custom;
    /// `(condition)`: the lane goes on as a helper and writes nothing more.
    Discard: Demote Custom;
    /// The subgroup's clock, as `i32x2`.
    Clock: Read Custom;

    /// True in the lowest active lane. Helper lanes are active in all `Wave` and `Quad` ops.
    WaveIsFirst: Convergent Custom;
    WaveAny: Convergent Same(1, BOOL);
    WaveAll: Convergent Same(1, BOOL);
    /// For a scalar.
    WaveAllEqual: Convergent To(1, ANY, Bool);
    /// `(bool)`: a bit for each lane, as `i32x4`.
    WaveBallot: Convergent Custom;
    /// `(ballot)`: how many lanes of the wave it has.
    BallotCount: Pure Custom;
    /// `(ballot)`: how many lanes below this one it has.
    BallotCountBelow: Pure Custom;
    /// `(ballot)`: its lowest lane.
    BallotFirst: Pure Custom;
    WaveReadFirst: Convergent Same(1, ANY);
    /// `(value, lane)`.
    WaveReadAt: Convergent Custom;
    /// `(value)`: the [`Reduction`] `imm` over the active lanes.
    WaveReduce: Convergent Custom;
    /// `(value)`: the [`Reduction`] `imm` over the active lanes below this one.
    WavePrefix: Convergent Custom;
    /// `(value, lane in the quad)`.
    QuadReadAt: Convergent Custom;
    /// `(value)`: from the neighbour across x (`imm` 0), y (1) or the diagonal (2).
    QuadSwap: Convergent Custom;
    QuadAny: Convergent Same(1, BOOL);
    QuadAll: Convergent Same(1, BOOL);

    /// `(scene, [flags, mask, record offset, record stride, miss index, origin, t min, direction, t max])`, with the
    /// payload array `imm`. Origin and direction are `f32x3`.
    TraceRay: Write Custom;
    /// `(t, kind)`: whether the hit, whose attributes are in the hit attribute array, was accepted.
    ReportHit: Write Custom;
    /// `(shader index)`, with the callable data array `imm`.
    CallShader: Write Custom;
    /// Ends an any-hit shader.
    IgnoreHit: Write Custom;
    /// Ends an any-hit shader.
    AcceptHitAndEndSearch: Write Custom;
    /// `(query, scene, [flags, mask, origin, t min, direction, t max])`. A query is an `i32` below `ray_queries`.
    RayQueryStart: Write Custom;
    /// `(query)`: whether there is a candidate.
    RayQueryProceed: Write Custom;
    /// `(query)`.
    RayQueryAbort: Write Custom;
    /// `(query, t?)`: commits the candidate triangle, or the procedural primitive at `t`.
    RayQueryCommit: Write Custom;
    /// `(query, committed, column?)`: the [`RayProperty`] `imm`. `committed` is a constant `bool`, `column` an `i32`.
    RayQueryGet: Read Custom;

    /// `(condition)`. `imm` is the place of its `Else`, or else of its `End`.
    /// Without an `Else`, the edge that skips the body is the last of the `End`.
    If: Write Custom;
    /// `imm` is the place of its `End`, as for `Loop`, `Block` and `Switch`.
    Else: Write Custom;
    Loop: Write Custom;
    /// A region that runs once and that `Break` can leave.
    Block: Write Custom;
    /// `(i32)`. It always has a default. Falling off its last body leaves it.
    Switch: Write Custom;
    /// Starts a body for the [`Case`](super::Case) `imm`. Its edges: from the switch, then from the body before.
    Case: Write Custom;
    End: Write Custom;
    /// Leaves the innermost loop, block or switch.
    Break: Write Custom;
    /// Goes to the top of the innermost loop.
    Continue: Write Custom;
    Return: Write Custom;
}

/// The `imm` of an [`Op::FToS`] whose operand is one of the integers that Direct3D 9 holds as floats.
pub(crate) const ALREADY_WHOLE: u32 = 1;

/// The bits of [`Op::Barrier`].
pub(crate) mod barrier {
    /// Waits for all threads of the group or patch.
    pub const THREADS: u32 = 1;
    pub const SHARED: u32 = 2;
    /// UAV accesses, as the group sees them.
    pub const UAV_GROUP: u32 = 4;
    /// UAV accesses, as the device sees them.
    pub const UAV_DEVICE: u32 = 8;
}

/// An enum that travels in [`Inst::imm`](super::Inst::imm).
macro_rules! immediates {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub fn from_imm(imm: u32) -> Self {
                [$(Self::$variant,)*][imm as usize]
            }
        }
    };
}

immediates! {
    /// An atomic operation on an `i32` or `i64`.
    Atomic { Add, And, Or, Xor, SMin, SMax, UMin, UMax, Exchange, CompareExchange, }
}

immediates! {
    /// How lanes are combined. `Sum`, `Product`, `Min` and `Max` take floats and signed integers.
    Reduction { Sum, Product, Min, Max, UMin, UMax, And, Or, Xor, }
}

immediates! {
    /// What a ray query can be asked. Transforms give one `f32x3` column of four.
    RayProperty {
        /// Committed: nothing 0, triangle 1, procedural 2. Candidate: triangle 0, procedural 1.
        Type,
        Flags,
        TMin,
        WorldOrigin,
        WorldDirection,
        T,
        InstanceIndex,
        InstanceId,
        RecordOffset,
        GeometryIndex,
        PrimitiveIndex,
        Barycentrics,
        FrontFace,
        CandidateIsOpaque,
        ObjectOrigin,
        ObjectDirection,
        ObjectToWorld,
        WorldToObject,
    }
}

impl RayProperty {
    pub fn ty(self) -> super::Type {
        match self {
            Self::TMin | Self::T => Scalar::F32.x(1),
            Self::Barycentrics => Scalar::F32.x(2),
            Self::FrontFace | Self::CandidateIsOpaque => Scalar::Bool.x(1),
            Self::WorldOrigin | Self::WorldDirection | Self::ObjectOrigin | Self::ObjectDirection => Scalar::F32.x(3),
            Self::ObjectToWorld | Self::WorldToObject => Scalar::F32.x(3),
            _ => Scalar::I32.x(1),
        }
    }
}
