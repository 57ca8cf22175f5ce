//! Which SPIR-V built-in stands for each system value, in which stages, and at what cost in features.

use rspirv::spirv::BuiltIn;

use crate::Feature;
use crate::Stage::{self, *};
use crate::ir::{Builtin, Interpolation, Port};

const GROUP: &[Stage] = super::entry::GROUP_STAGES;
const BEFORE_RASTER: &[Stage] = &[Vertex, Hull, Domain, Geometry, Mesh];
const LAST_BEFORE_RASTER: &[Stage] = &[Vertex, Domain, Geometry, Mesh];
const AFTER_VERTEX: &[Stage] = &[Hull, Domain, Geometry, Pixel];
const HIT: &[Stage] = &[Intersection, AnyHit, ClosestHit];
const TRAVERSAL: &[Stage] = &[Intersection, AnyHit, ClosestHit, Miss];
pub(super) const RAY_STAGES: &[Stage] = &[RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable];

/// The built-in for `port` in `stage`, and the feature that it needs; `None` if the stage has no such port.
pub(super) fn describe(builtin: Builtin, port: &Port, stage: Stage) -> Option<(BuiltIn, Option<Feature>)> {
    let own = [stage];
    let (inputs, outputs, spirv): (&[Stage], &[Stage], _) = match builtin {
        Builtin::Position if stage == Pixel => (&own, &[], BuiltIn::FragCoord),
        Builtin::Position => (AFTER_VERTEX, BEFORE_RASTER, BuiltIn::Position),
        Builtin::PointSize => (&[Hull, Domain, Geometry], BEFORE_RASTER, BuiltIn::PointSize),
        Builtin::PointCoord => (&[Pixel], &[], BuiltIn::PointCoord),
        Builtin::ClipDistance => (AFTER_VERTEX, BEFORE_RASTER, BuiltIn::ClipDistance),
        Builtin::CullDistance => (AFTER_VERTEX, BEFORE_RASTER, BuiltIn::CullDistance),
        Builtin::VertexId => (&[Vertex], &[], BuiltIn::VertexIndex),
        Builtin::InstanceId => (&[Vertex], &[], BuiltIn::InstanceIndex),
        Builtin::StartVertex => (&[Vertex], &[], BuiltIn::BaseVertex),
        Builtin::StartInstance => (&[Vertex], &[], BuiltIn::BaseInstance),
        Builtin::PrimitiveId if HIT.contains(&stage) => (HIT, &[], BuiltIn::PrimitiveId),
        Builtin::PrimitiveId => (AFTER_VERTEX, &[Geometry, Mesh], BuiltIn::PrimitiveId),
        Builtin::Layer => (&[Pixel], LAST_BEFORE_RASTER, BuiltIn::Layer),
        Builtin::Viewport => (&[Pixel], LAST_BEFORE_RASTER, BuiltIn::ViewportIndex),
        Builtin::ViewId => (&[Vertex, Hull, Domain, Geometry, Pixel, Mesh], &[], BuiltIn::ViewIndex),
        Builtin::InvocationId => (&[Hull, Geometry], &[], BuiltIn::InvocationId),
        Builtin::DomainLocation => (&[Domain], &[], BuiltIn::TessCoord),
        Builtin::EdgeFactor => (&[Domain], &[Hull], BuiltIn::TessLevelOuter),
        Builtin::InsideFactor => (&[Domain], &[Hull], BuiltIn::TessLevelInner),
        Builtin::IsFrontFace => (&[Pixel], &[], BuiltIn::FrontFacing),
        Builtin::SampleIndex => (&[Pixel], &[], BuiltIn::SampleId),
        Builtin::Coverage => (&[Pixel], &[Pixel], BuiltIn::SampleMask),
        Builtin::InnerCoverage => (&[Pixel], &[], BuiltIn::FullyCoveredEXT),
        Builtin::IsHelperLane => (&[Pixel], &[], BuiltIn::HelperInvocation),
        Builtin::Barycentrics if port.interpolation == Interpolation::NoPerspective => {
            (&[Pixel], &[], BuiltIn::BaryCoordNoPerspKHR)
        }
        Builtin::Barycentrics => (&[Pixel], &[], BuiltIn::BaryCoordKHR),
        Builtin::ShadingRate if stage == Pixel => (&own, &[], BuiltIn::ShadingRateKHR),
        Builtin::ShadingRate => (&[], &[Vertex, Geometry, Mesh], BuiltIn::PrimitiveShadingRateKHR),
        Builtin::Depth | Builtin::DepthGreaterEqual | Builtin::DepthLessEqual => (&[], &[Pixel], BuiltIn::FragDepth),
        Builtin::StencilRef => (&[], &[Pixel], BuiltIn::FragStencilRefEXT),
        Builtin::ThreadId => (GROUP, &[], BuiltIn::GlobalInvocationId),
        Builtin::GroupId => (GROUP, &[], BuiltIn::WorkgroupId),
        Builtin::ThreadInGroup => (GROUP, &[], BuiltIn::LocalInvocationId),
        Builtin::ThreadInGroupFlat => (GROUP, &[], BuiltIn::LocalInvocationIndex),
        Builtin::LaneIndex => (&own, &[], BuiltIn::SubgroupLocalInvocationId),
        Builtin::LaneCount => (&own, &[], BuiltIn::SubgroupSize),
        Builtin::LineIndices => (&[], &[Mesh], BuiltIn::PrimitiveLineIndicesEXT),
        Builtin::TriangleIndices => (&[], &[Mesh], BuiltIn::PrimitiveTriangleIndicesEXT),
        Builtin::CullPrimitive => (&[], &[Mesh], BuiltIn::CullPrimitiveEXT),
        Builtin::RayLaunchIndex => (RAY_STAGES, &[], BuiltIn::LaunchIdKHR),
        Builtin::RayLaunchSize => (RAY_STAGES, &[], BuiltIn::LaunchSizeKHR),
        Builtin::RayFlags => (TRAVERSAL, &[], BuiltIn::IncomingRayFlagsKHR),
        Builtin::RayTMin => (TRAVERSAL, &[], BuiltIn::RayTminKHR),
        Builtin::RayTCurrent => (TRAVERSAL, &[], BuiltIn::RayTmaxKHR),
        Builtin::RayWorldOrigin => (TRAVERSAL, &[], BuiltIn::WorldRayOriginKHR),
        Builtin::RayWorldDirection => (TRAVERSAL, &[], BuiltIn::WorldRayDirectionKHR),
        Builtin::RayObjectOrigin => (HIT, &[], BuiltIn::ObjectRayOriginKHR),
        Builtin::RayObjectDirection => (HIT, &[], BuiltIn::ObjectRayDirectionKHR),
        Builtin::ObjectToWorld => (HIT, &[], BuiltIn::ObjectToWorldKHR),
        Builtin::WorldToObject => (HIT, &[], BuiltIn::WorldToObjectKHR),
        Builtin::HitKind => (&[AnyHit, ClosestHit], &[], BuiltIn::HitKindKHR),
        Builtin::HitInstanceIndex => (HIT, &[], BuiltIn::InstanceId),
        Builtin::HitInstanceId => (HIT, &[], BuiltIn::InstanceCustomIndexKHR),
        Builtin::HitGeometryIndex => (HIT, &[], BuiltIn::RayGeometryIndexKHR),
    };
    (if port.output { outputs } else { inputs }).contains(&stage).then(|| (spirv, feature(spirv, stage)))
}

fn feature(builtin: BuiltIn, stage: Stage) -> Option<Feature> {
    Some(match (builtin, stage) {
        (BuiltIn::PointSize, Hull | Domain | Geometry) => Feature::TessGeometryPointSize,
        (BuiltIn::ClipDistance, _) => Feature::ClipDistance,
        (BuiltIn::CullDistance, _) => Feature::CullDistance,
        (BuiltIn::BaseVertex | BuiltIn::BaseInstance, _) => Feature::DrawParameters,
        (BuiltIn::PrimitiveId | BuiltIn::Layer, Pixel) => Feature::GeometryShader,
        (BuiltIn::Layer, Vertex | Domain) => Feature::OutputLayer,
        (BuiltIn::ViewportIndex, Vertex | Domain) => Feature::OutputViewportIndex,
        (BuiltIn::ViewportIndex, _) => Feature::MultiViewport,
        (BuiltIn::ViewIndex, _) => Feature::Multiview,
        (BuiltIn::SampleId, _) => Feature::SampleRateShading,
        (BuiltIn::FullyCoveredEXT, _) => Feature::FullyCovered,
        (BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR, _) => Feature::Barycentrics,
        (BuiltIn::ShadingRateKHR, _) => Feature::PipelineShadingRate,
        (BuiltIn::PrimitiveShadingRateKHR, _) => Feature::PrimitiveShadingRate,
        (BuiltIn::FragStencilRefEXT, _) => Feature::StencilExport,
        (BuiltIn::SubgroupLocalInvocationId | BuiltIn::SubgroupSize, _) => Feature::SubgroupBasic,
        _ => return None,
    })
}
