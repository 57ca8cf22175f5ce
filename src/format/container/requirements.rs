//! `SFI0`: the optional Direct3D features that a shader says it requires.

use super::Container;

macro_rules! requirements {
    ($($variant:ident $name:literal)*) => {
        /// One flag of `SFI0`. Its value is the number of its bit.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Requirement {
            $($variant,)*
        }

        impl Requirement {
            /// Each flag, with the name that it has after `D3D_SHADER_REQUIRES_`.
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$variant, $name),)*];
        }
    };
}

requirements! {
    Doubles "DOUBLES"
    RawBuffersInSm4 "COMPUTE_SHADERS_PLUS_RAW_AND_STRUCTURED_BUFFERS_VIA_SHADER_4_X"
    UavsAtEveryStage "UAVS_AT_EVERY_STAGE"
    Uavs64 "64_UAVS"
    MinimumPrecision "MINIMUM_PRECISION"
    DoubleExtensions "11_1_DOUBLE_EXTENSIONS"
    ShaderExtensions "11_1_SHADER_EXTENSIONS"
    Level9Comparison "LEVEL_9_COMPARISON_FILTERING"
    TiledResources "TILED_RESOURCES"
    StencilRef "STENCIL_REF"
    InnerCoverage "INNER_COVERAGE"
    TypedUavLoadFormats "TYPED_UAV_LOAD_ADDITIONAL_FORMATS"
    Rovs "ROVS"
    LayerFromAnyStage "VIEWPORT_AND_RT_ARRAY_INDEX_FROM_ANY_SHADER_FEEDING_RASTERIZER"
    WaveOps "WAVE_OPS"
    Int64 "INT64_OPS"
    ViewId "VIEW_ID"
    Barycentrics "BARYCENTRICS"
    Native16Bit "NATIVE_16BIT_OPS"
    ShadingRate "SHADING_RATE"
    RayTracing11 "RAYTRACING_TIER_1_1"
    SamplerFeedback "SAMPLER_FEEDBACK"
    TypedAtomicInt64 "ATOMIC_INT64_ON_TYPED_RESOURCE"
    SharedAtomicInt64 "ATOMIC_INT64_ON_GROUP_SHARED"
    MeshDerivatives "DERIVATIVES_IN_MESH_AND_AMPLIFICATION_SHADERS"
    ResourceHeap "RESOURCE_DESCRIPTOR_HEAP_INDEXING"
    SamplerHeap "SAMPLER_DESCRIPTOR_HEAP_INDEXING"
    WaveMatrix "WAVE_MMA"
    HeapAtomicInt64 "ATOMIC_INT64_ON_DESCRIPTOR_HEAP_RESOURCE"
    AdvancedTextureOps "ADVANCED_TEXTURE_OPS"
    WritableMultisample "WRITEABLE_MSAA_TEXTURES"
    CompareGradientOrBias "SAMPLE_CMP_GRADIENT_OR_BIAS"
    ExtendedCommandInfo "EXTENDED_COMMAND_INFO"
}

impl Requirement {
    pub(crate) const fn bit(self) -> u64 {
        1 << self as u32
    }

    /// The names of the flags that are set in `bits`.
    pub(crate) fn names(bits: u64) -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().filter(move |(flag, _)| bits & flag.bit() != 0).map(|&(_, name)| name)
    }
}

impl Container<'_> {
    /// The [`Requirement::bit`]s. The chunk holds them as one little-endian number.
    pub(crate) fn requirements(self) -> u64 {
        let bytes = self.find(&[b"SFI0"]).and_then(|(_, chunk)| chunk.bytes.first_chunk());
        bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }
}
