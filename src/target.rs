//! The Vulkan version and features that translated code may use.

use serde::{Deserialize, Serialize};

/// The device that the SPIR-V is for. The default is Vulkan 1.3 with every optional feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The lower of the application's and the device's API version.
    pub vulkan: VulkanVersion,
    /// The features that are enabled on the device.
    pub features: Features,
    /// `maxBoundDescriptorSets`.
    pub max_sets: u32,
}

impl Default for Target {
    fn default() -> Self {
        Self { vulkan: VulkanVersion::V1_3, features: Features::ALL, max_sets: u32::MAX }
    }
}

impl Target {
    /// What this and `limit` both allow.
    pub(crate) fn within(self, limit: Self) -> Self {
        Self {
            vulkan: self.vulkan.min(limit.vulkan),
            features: Features(self.features.0 & limit.features.0),
            max_sets: self.max_sets.min(limit.max_sets),
        }
    }
}

/// A Vulkan API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum VulkanVersion {
    /// SPIR-V 1.3, or 1.4 with [`Feature::Spirv14`].
    V1_1,
    /// SPIR-V 1.5.
    V1_2,
    /// SPIR-V 1.6.
    V1_3,
    /// SPIR-V 1.6.
    V1_4,
}

macro_rules! features {
    ($($feature:ident $name:literal)*) => {
        /// An optional ability of a Vulkan device: a feature bit, a property or an extension.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = concat!("`", $name, "`")] $feature,)*
        }

        impl Feature {
            const LIST: &[(Feature, &str)] = &[$((Feature::$feature, $name),)*];
        }
    };
}

features! {
    GeometryShader "geometryShader"
    TessellationShader "tessellationShader"
    SampleRateShading "sampleRateShading"
    MultiViewport "multiViewport"
    ImageCubeArray "imageCubeArray"
    VertexPipelineStores "vertexPipelineStoresAndAtomics"
    FragmentStores "fragmentStoresAndAtomics"
    ImageGatherExtended "shaderImageGatherExtended"
    StorageImageMultisample "shaderStorageImageMultisample"
    ReadWithoutFormat "shaderStorageImageReadWithoutFormat"
    WriteWithoutFormat "shaderStorageImageWriteWithoutFormat"
    UniformBufferIndexing "shaderUniformBufferArrayDynamicIndexing"
    SampledImageIndexing "shaderSampledImageArrayDynamicIndexing"
    StorageBufferIndexing "shaderStorageBufferArrayDynamicIndexing"
    StorageImageIndexing "shaderStorageImageArrayDynamicIndexing"
    UniformTexelBufferIndexing "shaderUniformTexelBufferArrayDynamicIndexing"
    StorageTexelBufferIndexing "shaderStorageTexelBufferArrayDynamicIndexing"
    UniformBufferNonUniform "shaderUniformBufferArrayNonUniformIndexing"
    SampledImageNonUniform "shaderSampledImageArrayNonUniformIndexing"
    StorageBufferNonUniform "shaderStorageBufferArrayNonUniformIndexing"
    StorageImageNonUniform "shaderStorageImageArrayNonUniformIndexing"
    UniformTexelBufferNonUniform "shaderUniformTexelBufferArrayNonUniformIndexing"
    StorageTexelBufferNonUniform "shaderStorageTexelBufferArrayNonUniformIndexing"
    RuntimeDescriptorArray "runtimeDescriptorArray"
    ClipDistance "shaderClipDistance"
    CullDistance "shaderCullDistance"
    Float16 "shaderFloat16"
    Float64 "shaderFloat64"
    Int16 "shaderInt16"
    Int64 "shaderInt64"
    StorageBuffer16 "storageBuffer16BitAccess"
    BufferInt64Atomics "shaderBufferInt64Atomics"
    SharedInt64Atomics "shaderSharedInt64Atomics"
    ImageInt64Atomics "shaderImageInt64Atomics"
    ResourceResidency "shaderResourceResidency"
    ResourceMinLod "shaderResourceMinLod"
    Multiview "multiview"
    DrawParameters "shaderDrawParameters"
    OutputLayer "shaderOutputLayer"
    OutputViewportIndex "shaderOutputViewportIndex"
    SubgroupBasic "VK_SUBGROUP_FEATURE_BASIC_BIT"
    SubgroupVote "VK_SUBGROUP_FEATURE_VOTE_BIT"
    SubgroupArithmetic "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"
    SubgroupBallot "VK_SUBGROUP_FEATURE_BALLOT_BIT"
    SubgroupShuffle "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"
    SubgroupQuad "VK_SUBGROUP_FEATURE_QUAD_BIT"
    SubgroupExtendedTypes "shaderSubgroupExtendedTypes"
    SubgroupSizeControl "subgroupSizeControl"
    MaximalReconvergence "shaderMaximalReconvergence"
    QuadControl "shaderQuadControl"
    SubgroupClock "shaderSubgroupClock"
    InfNanPreserve16 "shaderSignedZeroInfNanPreserveFloat16"
    InfNanPreserve32 "shaderSignedZeroInfNanPreserveFloat32"
    InfNanPreserve64 "shaderSignedZeroInfNanPreserveFloat64"
    DenormFlush32 "shaderDenormFlushToZeroFloat32"
    DenormPreserve16 "shaderDenormPreserveFloat16"
    DenormPreserve32 "shaderDenormPreserveFloat32"
    DenormPreserve64 "shaderDenormPreserveFloat64"
    DenormIndependence "denormBehaviorIndependence"
    Demote "shaderDemoteToHelperInvocation"
    IntegerDotProduct "shaderIntegerDotProduct"
    ZeroInitializeWorkgroup "shaderZeroInitializeWorkgroupMemory"
    PixelInterlock "fragmentShaderPixelInterlock"
    SampleInterlock "fragmentShaderSampleInterlock"
    StencilExport "VK_EXT_shader_stencil_export"
    Barycentrics "fragmentShaderBarycentric"
    PipelineShadingRate "pipelineFragmentShadingRate"
    PrimitiveShadingRate "primitiveFragmentShadingRate"
    FullyCovered "fullyCoveredFragmentShaderInputVariable"
    TransformFeedback "transformFeedback"
    GeometryStreams "geometryStreams"
    MeshShader "meshShader"
    TaskShader "taskShader"
    RayQuery "rayQuery"
    RayTracingPipeline "rayTracingPipeline"
    RayPrimitiveCulling "rayTraversalPrimitiveCulling"
    ComputeDerivativeQuads "computeDerivativeGroupQuads"
    ComputeDerivativeLinear "computeDerivativeGroupLinear"
    TessGeometryPointSize "shaderTessellationAndGeometryPointSize"
    Spirv14 "VK_KHR_spirv_1_4"
    FormatFeatureFlags2 "VK_KHR_format_feature_flags2"
}

impl Feature {
    /// The name that the Vulkan specification gives it.
    pub fn name(self) -> &'static str {
        Self::LIST[self as usize].1
    }

    /// The feature with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::LIST.iter().find(|row| row.1 == name).map(|row| row.0)
    }
}

/// A set of [`Feature`]s. It is serialized as a list of names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(pub(crate) u128);

impl Features {
    /// No optional feature.
    pub const NONE: Self = Self(0);
    /// Every feature that this version of dxlate knows.
    pub const ALL: Self = Self((1 << Feature::LIST.len()) - 1);

    /// Whether the set has `feature`.
    pub fn contains(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    /// Adds `feature`.
    pub fn insert(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u32;
    }

    /// Takes `feature` out.
    pub fn remove(&mut self, feature: Feature) {
        self.0 &= !(1 << feature as u32);
    }

    /// The features of this set that `other` lacks.
    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::LIST.iter().map(|row| row.0).filter(move |&feature| self.contains(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter().map(Feature::name)).finish()
    }
}

impl Serialize for Features {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(Feature::name))
    }
}

impl<'de> Deserialize<'de> for Features {
    /// Names from a newer version are passed over, so that what it stored can still be listed.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.iter().filter_map(|name| Feature::from_name(name)).collect())
    }
}
