//! The opcode table, shared by the decoder, the encoder, the disassembler and the assembler.

/// What the format says about one opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpcodeInfo {
    /// FXC's mnemonic, without suffixes.
    pub name: &'static str,
    /// How many of the leading operands are written.
    pub destinations: usize,
    /// A letter for each operand, destinations first: `f` float, `i` signed, `u` unsigned, `d` double, `b` a mask of
    /// all ones or zeros, `_` bits of any type, `r` a resource, sampler, stream, label or declared register.
    pub operands: &'static [u8],
}

macro_rules! opcodes {
    ($($opcode:ident $(= $code:literal)?, $name:literal, $destinations:literal, $sources:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub(crate) enum Opcode {
            $($opcode $(= $code)?,)*
        }

        static TABLE: [Option<(Opcode, OpcodeInfo)>; 256] = {
            let mut table = [None; 256];
            $(table[Opcode::$opcode as usize] = Some((Opcode::$opcode, OpcodeInfo {
                name: $name,
                destinations: $destinations.len(),
                operands: concat!($destinations, $sources).as_bytes(),
            }));)*
            table
        };
    };
}

opcodes! {
    Add, "add", "f", "ff";
    And, "and", "u", "uu";
    Break, "break", "", "";
    BreakC, "breakc", "", "u";
    Call, "call", "", "r";
    CallC, "callc", "", "ur";
    Case, "case", "", "i";
    Continue, "continue", "", "";
    ContinueC, "continuec", "", "u";
    Cut, "cut", "", "";
    Default, "default", "", "";
    DerivRtx, "deriv_rtx", "f", "f";
    DerivRty, "deriv_rty", "f", "f";
    Discard, "discard", "", "u";
    Div, "div", "f", "ff";
    Dp2, "dp2", "f", "ff";
    Dp3, "dp3", "f", "ff";
    Dp4, "dp4", "f", "ff";
    Else, "else", "", "";
    Emit, "emit", "", "";
    EmitThenCut, "emit_then_cut", "", "";
    EndIf, "endif", "", "";
    EndLoop, "endloop", "", "";
    EndSwitch, "endswitch", "", "";
    Eq, "eq", "b", "ff";
    Exp, "exp", "f", "f";
    Frc, "frc", "f", "f";
    FtoI, "ftoi", "i", "f";
    FtoU, "ftou", "u", "f";
    Ge, "ge", "b", "ff";
    IAdd, "iadd", "i", "ii";
    If, "if", "", "u";
    IEq, "ieq", "b", "ii";
    IGe, "ige", "b", "ii";
    ILt, "ilt", "b", "ii";
    IMad, "imad", "i", "iii";
    IMax, "imax", "i", "ii";
    IMin, "imin", "i", "ii";
    IMul, "imul", "ii", "ii";
    INe, "ine", "b", "ii";
    INeg, "ineg", "i", "i";
    IShl, "ishl", "i", "ii";
    IShr, "ishr", "i", "ii";
    ItoF, "itof", "f", "i";
    Label, "label", "", "r";
    Ld, "ld", "_", "ir";
    LdMs, "ldms", "_", "iri";
    Log, "log", "f", "f";
    Loop, "loop", "", "";
    Lt, "lt", "b", "ff";
    Mad, "mad", "f", "fff";
    Min, "min", "f", "ff";
    Max, "max", "f", "ff";
    CustomData, "customdata", "", "";
    Mov, "mov", "_", "_";
    MovC, "movc", "_", "u__";
    Mul, "mul", "f", "ff";
    Ne, "ne", "b", "ff";
    Nop, "nop", "", "";
    Not, "not", "u", "u";
    Or, "or", "u", "uu";
    ResInfo, "resinfo", "_", "ur";
    Ret, "ret", "", "";
    RetC, "retc", "", "u";
    RoundNe, "round_ne", "f", "f";
    RoundNi, "round_ni", "f", "f";
    RoundPi, "round_pi", "f", "f";
    RoundZ, "round_z", "f", "f";
    Rsq, "rsq", "f", "f";
    Sample, "sample", "_", "frr";
    SampleC, "sample_c", "_", "frrf";
    SampleCLz, "sample_c_lz", "_", "frrf";
    SampleL, "sample_l", "_", "frrf";
    SampleD, "sample_d", "_", "frrff";
    SampleB, "sample_b", "_", "frrf";
    Sqrt, "sqrt", "f", "f";
    Switch, "switch", "", "i";
    SinCos, "sincos", "ff", "f";
    UDiv, "udiv", "uu", "uu";
    ULt, "ult", "b", "uu";
    UGe, "uge", "b", "uu";
    UMul, "umul", "uu", "uu";
    UMad, "umad", "u", "uuu";
    UMax, "umax", "u", "uu";
    UMin, "umin", "u", "uu";
    UShr, "ushr", "u", "uu";
    UtoF, "utof", "f", "u";
    Xor, "xor", "u", "uu";
    DclResource, "dcl_resource", "", "r";
    DclConstantBuffer, "dcl_constantbuffer", "", "r";
    DclSampler, "dcl_sampler", "", "r";
    DclIndexRange, "dcl_indexrange", "", "r";
    DclOutputTopology, "dcl_outputtopology", "", "";
    DclInputPrimitive, "dcl_inputprimitive", "", "";
    DclMaxOut, "dcl_maxout", "", "";
    DclInput, "dcl_input", "", "r";
    DclInputSgv, "dcl_input_sgv", "", "r";
    DclInputSiv, "dcl_input_siv", "", "r";
    DclInputPs, "dcl_input_ps", "", "r";
    DclInputPsSgv, "dcl_input_ps_sgv", "", "r";
    DclInputPsSiv, "dcl_input_ps_siv", "", "r";
    DclOutput, "dcl_output", "", "r";
    DclOutputSgv, "dcl_output_sgv", "", "r";
    DclOutputSiv, "dcl_output_siv", "", "r";
    DclTemps, "dcl_temps", "", "";
    DclIndexableTemp, "dcl_indexableTemp", "", "";
    DclGlobalFlags, "dcl_globalFlags", "", "";

    Lod = 108, "lod", "f", "frr";
    Gather4, "gather4", "_", "frr";
    SamplePos, "samplepos", "f", "ru";
    SampleInfo, "sampleinfo", "_", "r";

    HsDecls = 113, "hs_decls", "", "";
    HsControlPointPhase, "hs_control_point_phase", "", "";
    HsForkPhase, "hs_fork_phase", "", "";
    HsJoinPhase, "hs_join_phase", "", "";
    EmitStream, "emit_stream", "", "r";
    CutStream, "cut_stream", "", "r";
    EmitThenCutStream, "emit_then_cut_stream", "", "r";
    FCall, "fcall", "", "r";
    BufInfo, "bufinfo", "u", "r";
    DerivRtxCoarse, "deriv_rtx_coarse", "f", "f";
    DerivRtxFine, "deriv_rtx_fine", "f", "f";
    DerivRtyCoarse, "deriv_rty_coarse", "f", "f";
    DerivRtyFine, "deriv_rty_fine", "f", "f";
    Gather4C, "gather4_c", "_", "frrf";
    Gather4Po, "gather4_po", "_", "firr";
    Gather4PoC, "gather4_po_c", "_", "firrf";
    Rcp, "rcp", "f", "f";
    F32toF16, "f32tof16", "u", "f";
    F16toF32, "f16tof32", "f", "u";
    UAddC, "uaddc", "uu", "uu";
    USubB, "usubb", "uu", "uu";
    CountBits, "countbits", "u", "u";
    FirstBitHi, "firstbit_hi", "u", "u";
    FirstBitLo, "firstbit_lo", "u", "u";
    FirstBitShi, "firstbit_shi", "u", "i";
    UBfe, "ubfe", "u", "uuu";
    IBfe, "ibfe", "i", "uui";
    Bfi, "bfi", "u", "uuuu";
    BfRev, "bfrev", "u", "u";
    SwapC, "swapc", "__", "u__";
    DclStream, "dcl_stream", "", "r";
    DclFunctionBody, "dcl_function_body", "", "";
    DclFunctionTable, "dcl_function_table", "", "";
    DclInterface, "dcl_interface", "", "";
    DclInputControlPointCount, "dcl_input_control_point_count", "", "";
    DclOutputControlPointCount, "dcl_output_control_point_count", "", "";
    DclTessDomain, "dcl_tessellator_domain", "", "";
    DclTessPartitioning, "dcl_tessellator_partitioning", "", "";
    DclTessOutputPrimitive, "dcl_tessellator_output_primitive", "", "";
    DclHsMaxTessFactor, "dcl_hs_max_tessfactor", "", "";
    DclHsForkInstanceCount, "dcl_hs_fork_phase_instance_count", "", "";
    DclHsJoinInstanceCount, "dcl_hs_join_phase_instance_count", "", "";
    DclThreadGroup, "dcl_thread_group", "", "";
    DclUavTyped, "dcl_uav_typed", "", "r";
    DclUavRaw, "dcl_uav_raw", "", "r";
    DclUavStructured, "dcl_uav_structured", "", "r";
    DclTgsmRaw, "dcl_tgsm_raw", "", "r";
    DclTgsmStructured, "dcl_tgsm_structured", "", "r";
    DclResourceRaw, "dcl_resource_raw", "", "r";
    DclResourceStructured, "dcl_resource_structured", "", "r";
    LdUavTyped, "ld_uav_typed", "_", "ir";
    StoreUavTyped, "store_uav_typed", "r", "i_";
    LdRaw, "ld_raw", "_", "ur";
    StoreRaw, "store_raw", "r", "u_";
    LdStructured, "ld_structured", "_", "uur";
    StoreStructured, "store_structured", "r", "uu_";
    AtomicAnd, "atomic_and", "r", "iu";
    AtomicOr, "atomic_or", "r", "iu";
    AtomicXor, "atomic_xor", "r", "iu";
    AtomicCmpStore, "atomic_cmp_store", "r", "iuu";
    AtomicIAdd, "atomic_iadd", "r", "ii";
    AtomicIMax, "atomic_imax", "r", "ii";
    AtomicIMin, "atomic_imin", "r", "ii";
    AtomicUMax, "atomic_umax", "r", "iu";
    AtomicUMin, "atomic_umin", "r", "iu";
    ImmAtomicAlloc, "imm_atomic_alloc", "ur", "";
    ImmAtomicConsume, "imm_atomic_consume", "ur", "";
    ImmAtomicIAdd, "imm_atomic_iadd", "ir", "ii";
    ImmAtomicAnd, "imm_atomic_and", "ur", "iu";
    ImmAtomicOr, "imm_atomic_or", "ur", "iu";
    ImmAtomicXor, "imm_atomic_xor", "ur", "iu";
    ImmAtomicExch, "imm_atomic_exch", "ur", "iu";
    ImmAtomicCmpExch, "imm_atomic_cmp_exch", "ur", "iuu";
    ImmAtomicIMax, "imm_atomic_imax", "ir", "ii";
    ImmAtomicIMin, "imm_atomic_imin", "ir", "ii";
    ImmAtomicUMax, "imm_atomic_umax", "ur", "iu";
    ImmAtomicUMin, "imm_atomic_umin", "ur", "iu";
    Sync, "sync", "", "";
    DAdd, "dadd", "d", "dd";
    DMax, "dmax", "d", "dd";
    DMin, "dmin", "d", "dd";
    DMul, "dmul", "d", "dd";
    DEq, "deq", "b", "dd";
    DGe, "dge", "b", "dd";
    DLt, "dlt", "b", "dd";
    DNe, "dne", "b", "dd";
    DMov, "dmov", "d", "d";
    DMovC, "dmovc", "d", "udd";
    DtoF, "dtof", "f", "d";
    FtoD, "ftod", "d", "f";
    EvalSnapped, "eval_snapped", "f", "ri";
    EvalSampleIndex, "eval_sample_index", "f", "ru";
    EvalCentroid, "eval_centroid", "f", "r";
    DclGsInstances, "dcl_gsinstances", "", "";
    Abort, "abort", "", "";
    DebugBreak, "debug_break", "", "";

    DDiv = 210, "ddiv", "d", "dd";
    DFma, "dfma", "d", "ddd";
    DRcp, "drcp", "d", "d";
    Msad, "msad", "u", "uuu";
    DtoI, "dtoi", "i", "d";
    DtoU, "dtou", "u", "d";
    ItoD, "itod", "d", "i";
    UtoD, "utod", "d", "u";

    Gather4S = 219, "gather4_s", "_u", "frr";
    Gather4CS, "gather4_c_s", "_u", "frrf";
    Gather4PoS, "gather4_po_s", "_u", "firr";
    Gather4PoCS, "gather4_po_c_s", "_u", "firrf";
    LdS, "ld_s", "_u", "ir";
    LdMsS, "ldms_s", "_u", "iri";
    LdUavTypedS, "ld_uav_typed_s", "_u", "ir";
    LdRawS, "ld_raw_s", "_u", "ur";
    LdStructuredS, "ld_structured_s", "_u", "uur";
    SampleLS, "sample_l_s", "_u", "frrf";
    SampleCLzS, "sample_c_lz_s", "_u", "frrf";
    SampleClS, "sample_cl_s", "_u", "frrf";
    SampleBClS, "sample_b_cl_s", "_u", "frrff";
    SampleDClS, "sample_d_cl_s", "_u", "frrfff";
    SampleCClS, "sample_c_cl_s", "_u", "frrff";
    CheckAccessFullyMapped, "check_access_fully_mapped", "b", "u";
}

impl Opcode {
    #[inline]
    pub(crate) fn lookup(code: u32) -> Option<&'static (Self, OpcodeInfo)> {
        TABLE.get(code as usize)?.as_ref()
    }

    #[inline]
    pub(crate) fn info(self) -> &'static OpcodeInfo {
        &Self::lookup(self as u32).expect("the table has a row for every opcode").1
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().flatten().map(|(opcode, _)| *opcode)
    }

    #[inline]
    pub(crate) fn is_declaration(self) -> bool {
        (Self::DclResource..=Self::DclGlobalFlags).contains(&self)
            || (Self::DclStream..=Self::DclResourceStructured).contains(&self)
            || matches!(self, Self::DclGsInstances | Self::CustomData)
    }

    /// Whether this declares a `t#`, `u#`, `s#` or `cb#`, which from SM5.1 on is a range followed by its space.
    pub(crate) fn declares_range(self) -> bool {
        (Self::DclResource..=Self::DclSampler).contains(&self)
            || (Self::DclUavTyped..=Self::DclUavStructured).contains(&self)
            || matches!(self, Self::DclResourceRaw | Self::DclResourceStructured)
    }

    /// Whether a system value's name follows the operand.
    pub(crate) fn names_system_value(self) -> bool {
        use Opcode::*;
        matches!(self, DclInputSgv | DclInputSiv | DclInputPsSgv | DclInputPsSiv | DclOutputSgv | DclOutputSiv)
    }

    /// Whether an extended opcode token is a length, for lists too long for the usual field.
    pub(super) fn has_long_form(self) -> bool {
        matches!(self, Self::DclFunctionTable | Self::DclInterface)
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.info().name)
    }
}
