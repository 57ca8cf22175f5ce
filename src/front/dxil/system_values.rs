//! System values: those in a signature, and those that an operation reads.

use super::Translator;
use super::operation::Call;
use crate::Stage;
use crate::error::{Result, bail};
use crate::format::dxil::Element;
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Builtin, Value};

impl Translator<'_> {
    /// The system values that have an operation of their own.
    pub(super) fn system_value(&mut self, call: &Call) -> Result<Value> {
        let builtin = builtin_of_operation(call.opcode)?;
        let whole = match builtin {
            Builtin::ObjectToWorld | Builtin::WorldToObject => {
                let column = self.index(call.arg(1)?)?;
                self.pick(column, 4, |this, column| this.b.system_column(builtin, column as u8))
            }
            _ => self.b.system_value(builtin),
        };
        if builtin.ty().width() > 1 {
            let component = self.index(call.arg(0)?)?;
            return Ok(self.component_at(whole, component));
        }
        Ok(if builtin == Builtin::InnerCoverage { self.extend(whole, 1, false) } else { whole })
    }
}

/// What a system value is to Vulkan in this place. Between stages that cannot see it, it is a plain value.
pub(super) fn builtin_of_element(element: &Element, stage: Stage, output: bool) -> Result<Option<Builtin>> {
    let (is_attribute, is_pixel_input) = (stage == Stage::Vertex && !output, stage == Stage::Pixel && !output);
    let meets_rasterizer = is_pixel_input || output && stage != Stage::Hull;
    let (builtin, applies) = match element.system_value {
        0 | 16 => return Ok(None),
        1 => (Builtin::VertexId, is_attribute),
        2 => (Builtin::InstanceId, is_attribute),
        3 => (Builtin::Position, !is_attribute),
        4 => (Builtin::Layer, meets_rasterizer),
        5 => (Builtin::Viewport, meets_rasterizer),
        6 => (Builtin::ClipDistance, !is_attribute),
        7 => (Builtin::CullDistance, !is_attribute),
        10 if output => (Builtin::PrimitiveId, matches!(stage, Stage::Geometry | Stage::Mesh)),
        10 => (Builtin::PrimitiveId, is_pixel_input || element.start.is_none()),
        12 => (Builtin::SampleIndex, is_pixel_input),
        13 => (Builtin::IsFrontFace, is_pixel_input),
        14 => (Builtin::Coverage, true),
        15 => (Builtin::InnerCoverage, true),
        17 => (Builtin::Depth, true),
        18 => (Builtin::DepthLessEqual, true),
        19 => (Builtin::DepthGreaterEqual, true),
        20 => (Builtin::StencilRef, true),
        25 => (Builtin::EdgeFactor, true),
        26 => (Builtin::InsideFactor, true),
        28 => (Builtin::Barycentrics, true),
        29 => (Builtin::ShadingRate, meets_rasterizer),
        30 => (Builtin::CullPrimitive, stage == Stage::Mesh),
        number => bail!(Invalid, "system value {number} cannot be in a signature"),
    };
    Ok(applies.then_some(builtin))
}

fn builtin_of_operation(opcode: Opcode) -> Result<Builtin> {
    Ok(match opcode {
        Opcode::SampleIndex => Builtin::SampleIndex,
        Opcode::Coverage => Builtin::Coverage,
        Opcode::InnerCoverage => Builtin::InnerCoverage,
        Opcode::ThreadId => Builtin::ThreadId,
        Opcode::GroupId => Builtin::GroupId,
        Opcode::ThreadIdInGroup => Builtin::ThreadInGroup,
        Opcode::FlattenedThreadIdInGroup => Builtin::ThreadInGroupFlat,
        Opcode::GSInstanceID | Opcode::OutputControlPointID => Builtin::InvocationId,
        Opcode::DomainLocation => Builtin::DomainLocation,
        Opcode::PrimitiveID | Opcode::PrimitiveIndex => Builtin::PrimitiveId,
        Opcode::WaveGetLaneIndex => Builtin::LaneIndex,
        Opcode::WaveGetLaneCount => Builtin::LaneCount,
        Opcode::ViewID => Builtin::ViewId,
        Opcode::IsHelperLane => Builtin::IsHelperLane,
        Opcode::StartVertexLocation => Builtin::StartVertex,
        Opcode::StartInstanceLocation => Builtin::StartInstance,
        Opcode::InstanceID => Builtin::HitInstanceId,
        Opcode::InstanceIndex => Builtin::HitInstanceIndex,
        Opcode::GeometryIndex => Builtin::HitGeometryIndex,
        Opcode::HitKind => Builtin::HitKind,
        Opcode::RayFlags => Builtin::RayFlags,
        Opcode::DispatchRaysIndex => Builtin::RayLaunchIndex,
        Opcode::DispatchRaysDimensions => Builtin::RayLaunchSize,
        Opcode::WorldRayOrigin => Builtin::RayWorldOrigin,
        Opcode::WorldRayDirection => Builtin::RayWorldDirection,
        Opcode::ObjectRayOrigin => Builtin::RayObjectOrigin,
        Opcode::ObjectRayDirection => Builtin::RayObjectDirection,
        Opcode::ObjectToWorld => Builtin::ObjectToWorld,
        Opcode::WorldToObject => Builtin::WorldToObject,
        Opcode::RayTMin => Builtin::RayTMin,
        Opcode::RayTCurrent => Builtin::RayTCurrent,
        _ => bail!(Unsupported, "dx.op {opcode:?}"),
    })
}
