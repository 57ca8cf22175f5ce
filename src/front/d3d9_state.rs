//! The numbers of D3D9's state, and its clip planes and point size, which also serve vertex shaders of model 4 and 5.

use crate::error::{Result, ensure};
use crate::ir::{Builder, Builtin, Lane, Op, Port, Resource, ResourceId, ResourceKind, Scalar, Type, Value};
use crate::options::{D3d9Options, DrawState, StateSource};
use crate::{Register, RegisterClass};

const FIRST_SPECIALIZATION: usize = 100;
const BLOCK: Register = Register::new(RegisterClass::ConstantBuffer, 0, 3);

/// `width` numbers of the [`DrawState`] block.
pub(super) fn numbers(b: &mut Builder, options: &D3d9Options, first: usize, width: usize) -> Value {
    let (block, mut lanes) = (options.state.to_block(), [Lane::ZERO; 4]);
    for (lane, at) in lanes.iter_mut().zip(first..first + width) {
        let fixed = b.f32(block[at]);
        let value = match options.state_source {
            StateSource::Fixed => fixed,
            StateSource::Specialization => {
                b.emit(Op::SpecConstant, Type::F32, (FIRST_SPECIALIZATION + at) as u32, [fixed])
            }
            StateSource::Buffer => {
                let known = b.module.resources.iter().position(|resource| resource.register == BLOCK);
                let resource = known.map_or_else(
                    || b.add_resource(Resource::new(BLOCK, ResourceKind::ConstantBuffer)),
                    |at| ResourceId(at as u32),
                );
                let (handle, row) = (b.handle(resource, Value::NONE, false), b.u32(at as u32 / 4));
                b.load_constant(handle, row)
            }
        };
        *lane = b.lane(value, at % 4);
    }
    b.gather(&lanes[..width], Scalar::F32)
}

/// Refuses the state that would take what is a later model's own. The shader's outputs have been declared.
pub(super) fn check_later_model(b: &Builder, options: &D3d9Options) -> Result<()> {
    let has_distances = || {
        b.module.ports.iter().any(|port| matches!(port.builtin, Some(Builtin::ClipDistance | Builtin::CullDistance)))
    };
    ensure!(
        options.clip_planes == 0 || !has_distances(),
        Options,
        "d3d9_clip_plane_mask is set, and the shader has clip or cull distances"
    );
    let reads_block = options.state_source == StateSource::Buffer && (options.clip_planes != 0 || options.point_size);
    ensure!(!reads_block, Options, "d3d9_state_source=buffer serves only shader models 1 to 3");
    Ok(())
}

/// Writes the distance from `position` to each plane that is on.
pub(super) fn clip(b: &mut Builder, options: &D3d9Options, position: Value) {
    let planes = (0..8).filter(|plane| options.clip_planes >> plane & 1 != 0);
    for (slot, plane) in (0..).zip(planes) {
        let plane = numbers(b, options, DrawState::CLIP_PLANES + 4 * plane, 4);
        let distance = b.op(Op::Dot, [position, plane]);
        store(b, Builtin::ClipDistance, slot, distance);
    }
}

/// Writes the point size that the shader has `written`, or else the state's if the options ask for one.
pub(super) fn size_points(b: &mut Builder, options: &D3d9Options, written: Option<Value>) {
    let mut size = match written {
        Some(size) => size,
        None if options.point_size => numbers(b, options, DrawState::POINT_SIZE, 1),
        None => return,
    };
    if options.point_size {
        for (op, bound) in [(Op::FMax, DrawState::POINT_SIZE_MIN), (Op::FMin, DrawState::POINT_SIZE_MAX)] {
            let bound = numbers(b, options, bound, 1);
            size = b.op(op, [size, bound]);
        }
    }
    store(b, Builtin::PointSize, 0, size);
}

/// A shader that returns in several places stores to the same port in each.
fn store(b: &mut Builder, builtin: Builtin, slot: u8, value: Value) {
    let port = b.find_or_add_port(Port { slot, ..Port::builtin(builtin, true) });
    b.store_port(port, Value::NONE, value);
}
