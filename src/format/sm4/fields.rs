//! The bit fields of an opcode token and the enumerations in declarations, with FXC's words for their values.

use super::Opcode;
use crate::format::container::signature::Element;

/// Some bits of an opcode token.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    shift: u32,
    bits: u32,
    /// The word for each value; empty for a value that goes unsaid.
    pub(super) names: &'static [&'static str],
}

impl Field {
    const fn new(shift: u32, bits: u32, names: &'static [&'static str]) -> Self {
        Self { shift, bits, names }
    }

    #[inline]
    pub(crate) const fn get(self, token: u32) -> u32 {
        token >> self.shift & ((1 << self.bits) - 1)
    }

    /// `value`, moved to its place in the token.
    pub(crate) const fn with(self, value: u32) -> u32 {
        (value & ((1 << self.bits) - 1)) << self.shift
    }
}

pub(crate) const SATURATE: Field = Field::new(13, 1, &["", "sat"]);
pub(crate) const NONZERO: Field = Field::new(18, 1, &["z", "nz"]);
/// A bit for each component of the destination.
pub(crate) const PRECISE: Field = Field::new(19, 4, &[]);
pub(crate) const RESINFO_TYPE: Field = Field::new(11, 2, &["", "rcpFloat", "uint"]);
pub(crate) const SAMPLE_INFO_UINT: Field = Field::new(11, 1, &["", "uint"]);

pub(crate) const SYNC_THREADS: Field = Field::new(11, 1, &["", "t"]);
pub(crate) const SYNC_SHARED: Field = Field::new(12, 1, &["", "g"]);
pub(crate) const SYNC_UAV_GROUP: Field = Field::new(13, 1, &["", "ugroup"]);
pub(crate) const SYNC_UAV_GLOBAL: Field = Field::new(14, 1, &["", "uglobal"]);

pub(crate) const REFACTORING_ALLOWED: Field = Field::new(11, 1, &["", "refactoringAllowed"]);
pub(crate) const DOUBLES: Field = Field::new(12, 1, &["", "enableDoublePrecisionFloatOps"]);
pub(crate) const EARLY_DEPTH_STENCIL: Field = Field::new(13, 1, &["", "forceEarlyDepthStencil"]);
pub(crate) const RAW_BUFFERS: Field = Field::new(14, 1, &["", "enableRawAndStructuredBuffers"]);
const SKIP_OPTIMIZATION: Field = Field::new(15, 1, &["", "skipOptimization"]);
pub(crate) const MIN_PRECISION: Field = Field::new(16, 1, &["", "enableMinimumPrecision"]);
pub(crate) const DOUBLE_EXTENSIONS: Field = Field::new(17, 1, &["", "enable11_1DoubleExtensions"]);
pub(crate) const SHADER_EXTENSIONS: Field = Field::new(18, 1, &["", "enable11_1ShaderExtensions"]);
const ALL_RESOURCES_BOUND: Field = Field::new(19, 1, &["", "allResourcesBound"]);

#[rustfmt::skip]
pub(crate) const DIMENSION: Field = Field::new(11, 5, &[
    "", "buffer", "texture1d", "texture2d", "texture2dms", "texture3d", "texturecube", "texture1darray",
    "texture2darray", "texture2dmsarray", "texturecubearray", "raw_buffer", "structured_buffer",
]);
pub(crate) const SAMPLE_COUNT: Field = Field::new(16, 7, &[]);
pub(crate) const GLOBALLY_COHERENT: Field = Field::new(16, 1, &["", "glc"]);
pub(crate) const RASTERIZER_ORDERED: Field = Field::new(17, 1, &["", "rov"]);
pub(crate) const HAS_COUNTER: Field = Field::new(23, 1, &["", "opc"]);
pub(crate) const SAMPLER_MODE: Field = Field::new(11, 4, &["mode_default", "mode_comparison", "mode_mono"]);
pub(crate) const DYNAMIC_INDEXED: Field = Field::new(11, 1, &["immediateIndexed", "dynamicIndexed"]);
const DYNAMIC_INTERFACE: Field = Field::new(11, 1, &["", "dynamicindexed"]);

#[rustfmt::skip]
pub(crate) const INTERPOLATION: Field = Field::new(11, 4, &[
    "", "constant", "linear", "linear centroid", "linear noperspective", "linear noperspective centroid",
    "linear sample", "linear noperspective sample",
]);
#[rustfmt::skip]
pub(crate) const INPUT_PRIMITIVE: Field = Field::new(11, 6, &[
    "", "point", "line", "triangle", "", "", "lineadj", "triangleadj", "patch1", "patch2", "patch3", "patch4", "patch5",
    "patch6", "patch7", "patch8", "patch9", "patch10", "patch11", "patch12", "patch13", "patch14", "patch15", "patch16",
    "patch17", "patch18", "patch19", "patch20", "patch21", "patch22", "patch23", "patch24", "patch25", "patch26",
    "patch27", "patch28", "patch29", "patch30", "patch31", "patch32",
]);
pub(crate) const OUTPUT_TOPOLOGY: Field =
    Field::new(11, 6, &["", "pointlist", "linelist", "linestrip", "trianglelist", "trianglestrip"]);
pub(crate) const CONTROL_POINTS: Field = Field::new(11, 6, &[]);
pub(crate) const TESS_DOMAIN: Field = Field::new(11, 2, &["", "domain_isoline", "domain_tri", "domain_quad"]);
#[rustfmt::skip]
pub(crate) const TESS_PARTITIONING: Field = Field::new(11, 3, &[
    "", "partitioning_integer", "partitioning_pow2", "partitioning_fractional_odd", "partitioning_fractional_even",
]);
pub(crate) const TESS_OUTPUT: Field =
    Field::new(11, 3, &["", "output_point", "output_line", "output_triangle_cw", "output_triangle_ccw"]);

pub(crate) const CUSTOM_CLASS: Field = Field::new(11, 21, &[]);
/// The [`CUSTOM_CLASS`] of an immediate constant buffer.
pub(crate) const IMMEDIATE_BUFFER_CLASS: u32 = 3;

/// By the code of each four-bit field of a return type token.
pub(super) const RETURN_TYPES: [&str; 10] =
    ["unknown", "unorm", "snorm", "sint", "uint", "float", "mixed", "double", "continued", "unused"];

/// By the code in an operand or a signature.
pub(super) const PRECISIONS: [&str; 6] = ["", "min16f", "min2_8f", "", "min16i", "min16u"];

/// By the code that follows the operand of an `_sgv` or `_siv` declaration.
#[rustfmt::skip]
pub(super) const SYSTEM_VALUES: [&str; 23] = [
    "undefined", "position", "clip_distance", "cull_distance", "rendertarget_array_index", "viewport_array_index",
    "vertex_id", "primitive_id", "instance_id", "is_front_face", "sampleIndex", "finalQuadUeq0EdgeTessFactor",
    "finalQuadVeq0EdgeTessFactor", "finalQuadUeq1EdgeTessFactor", "finalQuadVeq1EdgeTessFactor",
    "finalQuadUInsideTessFactor", "finalQuadVInsideTessFactor", "finalTriUeq0EdgeTessFactor",
    "finalTriVeq0EdgeTessFactor", "finalTriWeq0EdgeTessFactor", "finalTriInsideTessFactor", "finalLineDetailTessFactor",
    "finalLineDensityTessFactor",
];

/// The `D3D_NAME` and the semantic index of each tessellation factor, in the order of [`SYSTEM_VALUES`].
const FACTORS: [(u32, u32); 12] =
    [(11, 0), (11, 1), (11, 2), (11, 3), (12, 0), (12, 1), (13, 0), (13, 1), (13, 2), (14, 0), (15, 1), (16, 0)];
/// Below this, declarations and signatures number the system values alike.
const FIRST_FACTOR: u32 = 11;

/// The `D3D_NAME` and the semantic index that a signature has for the name in a declaration.
pub(crate) fn name_in_signature(name: u32) -> (u32, u32) {
    name.checked_sub(FIRST_FACTOR).and_then(|factor| FACTORS.get(factor as usize).copied()).unwrap_or((name, 0))
}

/// The name that a declaration gives to a signature element; 0 if it has none.
pub(crate) fn name_in_declaration(element: &Element) -> u32 {
    let Element { system_value, semantic_index, .. } = *element;
    let mut factors = (FIRST_FACTOR..).zip(FACTORS).filter(|(_, factor)| factor.0 == system_value);
    // A factor that is alone of its kind needs no index.
    let factor = factors.clone().find(|(_, factor)| factor.1 == semantic_index).or(factors.next());
    if system_value < FIRST_FACTOR { system_value } else { factor.map_or(0, |(name, _)| name) }
}

impl Opcode {
    /// Whether the token has the [`SATURATE`] and [`PRECISE`] fields.
    pub(super) fn has_result(self) -> bool {
        self.info().destinations > 0
    }

    /// The fields that are written as `_word` after the mnemonic.
    pub(super) fn suffixes(self) -> &'static [Field] {
        use Opcode::*;
        match self {
            BreakC | CallC | ContinueC | Discard | If | RetC => &[NONZERO],
            ResInfo => &[RESINFO_TYPE, SATURATE],
            SampleInfo => &[SAMPLE_INFO_UINT, SATURATE],
            Sync => &[SYNC_UAV_GLOBAL, SYNC_UAV_GROUP, SYNC_SHARED, SYNC_THREADS],
            DclResource => &[DIMENSION],
            DclUavTyped => &[DIMENSION, GLOBALLY_COHERENT, RASTERIZER_ORDERED],
            DclUavRaw | DclUavStructured => &[GLOBALLY_COHERENT, RASTERIZER_ORDERED, HAS_COUNTER],
            DclInterface => &[DYNAMIC_INTERFACE],
            _ if self.has_result() => &[SATURATE],
            _ => &[],
        }
    }

    /// The fields that are written as words among the operands.
    pub(super) fn keywords(self) -> &'static [Field] {
        use Opcode::*;
        match self {
            DclConstantBuffer => &[DYNAMIC_INDEXED],
            DclSampler => &[SAMPLER_MODE],
            DclInputPs | DclInputPsSgv | DclInputPsSiv => &[INTERPOLATION],
            DclInputPrimitive => &[INPUT_PRIMITIVE],
            DclOutputTopology => &[OUTPUT_TOPOLOGY],
            DclTessDomain => &[TESS_DOMAIN],
            DclTessPartitioning => &[TESS_PARTITIONING],
            DclTessOutputPrimitive => &[TESS_OUTPUT],
            DclGlobalFlags => &[
                REFACTORING_ALLOWED,
                DOUBLES,
                EARLY_DEPTH_STENCIL,
                RAW_BUFFERS,
                SKIP_OPTIMIZATION,
                MIN_PRECISION,
                DOUBLE_EXTENSIONS,
                SHADER_EXTENSIONS,
                ALL_RESOURCES_BOUND,
            ],
            _ => &[],
        }
    }
}
