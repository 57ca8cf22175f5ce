//! The methods of textures, buffers and streams, and the `tex*` functions.

use super::intrinsics::Atomic;
use super::types::Scalar::{Double, Float, Int, Uint};
use super::types::{Access, Dimension, Numeric, Object, ObjectKind, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// Of any kind: the roles of the arguments tell which.
    Sample,
    SampleCmpLevelZero,
    /// `tex2D` and its kin, with the sampler as the object.
    Combined(Dimension, Lookup),
    /// Of this channel.
    Gather(u8),
    LevelOfDetail {
        clamped: bool,
    },
    SamplePosition,
    Dimensions {
        has_level: bool,
    },
    /// The `Length` property.
    Size,
    Load,
    Store,
    Interlocked(Atomic),
    IncrementCounter,
    DecrementCounter,
    Append,
    Consume,
    RestartStrip,
}

/// What the last coordinate of a `tex*` function means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    Plain,
    Bias,
    Level,
    Projected,
}

/// What an argument is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Sampler,
    Coordinates,
    Reference,
    Bias,
    /// A mip level or, in a multisampled texture, a sample.
    Level,
    GradientX,
    GradientY,
    Offset,
    Clamp,
    Value,
    /// An `out` parameter for the residency status.
    Status,
    /// Any other `out` parameter.
    Output,
}

pub(super) struct Form {
    pub method: Method,
    /// Samplers have `Void` here.
    pub parameters: Vec<(Role, Type)>,
    /// How many of them must be given.
    pub required: usize,
    pub result: Type,
}

impl Form {
    fn new(method: Method, required: &[(Role, Type)], optional: &[(Role, Type)], result: Type) -> Self {
        Self { method, parameters: [required, optional].concat(), required: required.len(), result }
    }
}

const UINT: Type = Type::Numeric(Numeric::scalar(Uint));
const STATUS: (Role, Type) = (Role::Status, UINT);
const OUTPUT: (Role, Type) = (Role::Output, UINT);

fn floats(width: u8) -> Type {
    Numeric::wide(Float, width).into()
}

fn ints(width: u8) -> Type {
    Numeric::wide(Int, width).into()
}

/// The `tex*` function of this name, for a call with `given` arguments after the sampler.
pub(super) fn find_combined(name: &str, given: usize) -> Option<Form> {
    let dimensions = [("1D", Dimension::D1), ("2D", Dimension::D2), ("3D", Dimension::D3), ("CUBE", Dimension::Cube)];
    let name = name.strip_prefix("tex")?;
    let (dimension, suffix) = dimensions.iter().find_map(|&(text, found)| Some((found, name.strip_prefix(text)?)))?;
    let point = floats(dimension.axes());
    let form =
        |lookup, parameters: &[_]| Some(Form::new(Method::Combined(dimension, lookup), parameters, &[], floats(4)));
    match suffix {
        "" if given < 2 => form(Lookup::Plain, &[(Role::Coordinates, point)]),
        "" | "grad" => {
            form(Lookup::Plain, &[(Role::Coordinates, point), (Role::GradientX, point), (Role::GradientY, point)])
        }
        "bias" => form(Lookup::Bias, &[(Role::Coordinates, floats(4))]),
        "lod" => form(Lookup::Level, &[(Role::Coordinates, floats(4))]),
        "proj" => form(Lookup::Projected, &[(Role::Coordinates, floats(4))]),
        _ => None,
    }
}

/// The method of this name, for a call with `given` arguments.
pub(super) fn find(object: Object, name: &str, given: usize) -> Option<Form> {
    let address = (Role::Coordinates, UINT);
    let value = (Role::Value, object.element);
    Some(match (object.kind, name) {
        (ObjectKind::Typed(dimension, access), _) => return find_typed(object, dimension, access, name, given),
        (ObjectKind::Raw(access), _) => return find_raw(access, name),
        (ObjectKind::Structured(_), "Load") => Form::new(Method::Load, &[address], &[STATUS], object.element),
        (ObjectKind::Structured(_) | ObjectKind::Append | ObjectKind::Consume, "GetDimensions") => {
            Form::new(Method::Dimensions { has_level: false }, &[OUTPUT, OUTPUT], &[], Type::Void)
        }
        (ObjectKind::Structured(Access::Write | Access::Ordered), "IncrementCounter") => {
            Form::new(Method::IncrementCounter, &[], &[], UINT)
        }
        (ObjectKind::Structured(Access::Write | Access::Ordered), "DecrementCounter") => {
            Form::new(Method::DecrementCounter, &[], &[], UINT)
        }
        (ObjectKind::Append | ObjectKind::Stream(_), "Append") => Form::new(Method::Append, &[value], &[], Type::Void),
        (ObjectKind::Consume, "Consume") => Form::new(Method::Consume, &[], &[], object.element),
        (ObjectKind::Stream(_), "RestartStrip") => Form::new(Method::RestartStrip, &[], &[], Type::Void),
        _ => return None,
    })
}

fn find_raw(access: Access, name: &str) -> Option<Form> {
    let address = (Role::Coordinates, UINT);
    let words = |prefix| match name.strip_prefix(prefix)?.as_bytes() {
        [] => Some(UINT),
        [digit @ b'2'..=b'4'] => Some(Numeric::vector(Uint, digit - b'0').into()),
        _ => None,
    };
    if name == "GetDimensions" {
        Some(Form::new(Method::Dimensions { has_level: false }, &[OUTPUT], &[], Type::Void))
    } else if let Some(words) = words("Load") {
        Some(Form::new(Method::Load, &[address], &[STATUS], words))
    } else if access == Access::Read {
        None
    } else if let Some(words) = words("Store") {
        Some(Form::new(Method::Store, &[address, (Role::Value, words)], &[], Type::Void))
    } else {
        let atomic = Atomic::named(name)?;
        let required = &[address, (Role::Value, UINT), (Role::Value, UINT)][..=atomic.operands()];
        let original: &[_] = if atomic == Atomic::CompareStore { &[] } else { &[OUTPUT] };
        Some(Form::new(Method::Interlocked(atomic), required, original, Type::Void))
    }
}

fn find_typed(object: Object, dimension: Dimension, access: Access, name: &str, given: usize) -> Option<Form> {
    let (axes, coordinates) = (dimension.axes(), dimension.coordinates());
    let has_levels = access == Access::Read && dimension != Dimension::Buffer && !dimension.is_multisampled();
    let offset = (Role::Offset, ints(axes));
    let texel = (Role::Coordinates, ints(coordinates + u8::from(has_levels)));
    let sample = (Role::Level, ints(1));
    Some(match name {
        "Load" if dimension.is_cube() => return None,
        "Load" if has_levels => Form::new(Method::Load, &[texel], &[offset, STATUS], object.element),
        "Load" if dimension.is_multisampled() => {
            Form::new(Method::Load, &[texel, sample], &[offset, STATUS], object.element)
        }
        "Load" => Form::new(Method::Load, &[texel], &[STATUS], object.element),
        "GetSamplePosition" if dimension.is_multisampled() => {
            Form::new(Method::SamplePosition, &[sample], &[], floats(2))
        }
        "GetDimensions" => {
            let count = usize::from(dimension.extents() + u8::from(dimension.is_multisampled()));
            let has_level = has_levels && given > count;
            let with_level = [(Role::Level, UINT), OUTPUT, OUTPUT, OUTPUT, OUTPUT];
            let parameters = if has_level { &with_level[..count + 2] } else { &with_level[1..=count] };
            Form::new(Method::Dimensions { has_level }, parameters, &[], Type::Void)
        }
        _ if has_levels => return find_sampling(object.element, dimension, name, given),
        _ => return None,
    })
}

fn find_sampling(element: Type, dimension: Dimension, name: &str, given: usize) -> Option<Form> {
    let (sampler, point) = ((Role::Sampler, Type::Void), (Role::Coordinates, floats(dimension.coordinates())));
    let axes = floats(dimension.axes());
    let [reference, bias, level, clamp] =
        [Role::Reference, Role::Bias, Role::Level, Role::Clamp].map(|role| (role, floats(1)));
    let offset = (Role::Offset, ints(dimension.axes()));
    // Cubes have no offsets.
    let skip = usize::from(dimension.is_cube());
    let (clamped, unclamped) = (&[offset, clamp, STATUS][skip..], &[offset, STATUS][skip..]);
    let scalar = element.numeric().map(|numeric| numeric.scalar.storage());
    let can_compare = dimension != Dimension::D3 && scalar == Some(Float);
    Some(match name {
        "Sample" => Form::new(Method::Sample, &[sampler, point], clamped, element),
        "SampleBias" => Form::new(Method::Sample, &[sampler, point, bias], clamped, element),
        "SampleLevel" => Form::new(Method::Sample, &[sampler, point, level], unclamped, element),
        "SampleGrad" => {
            let required = [sampler, point, (Role::GradientX, axes), (Role::GradientY, axes)];
            Form::new(Method::Sample, &required, clamped, element)
        }
        "SampleCmp" if can_compare => Form::new(Method::Sample, &[sampler, point, reference], clamped, floats(1)),
        "SampleCmpLevelZero" if can_compare => {
            Form::new(Method::SampleCmpLevelZero, &[sampler, point, reference], unclamped, floats(1))
        }
        "CalculateLevelOfDetail" | "CalculateLevelOfDetailUnclamped" => {
            let method = Method::LevelOfDetail { clamped: !name.ends_with("Unclamped") };
            Form::new(method, &[sampler, (Role::Coordinates, axes)], &[], floats(1))
        }
        _ if matches!(dimension, Dimension::D1 | Dimension::D1Array | Dimension::D3) || scalar == Some(Double) => {
            return None;
        }
        _ => {
            let name = name.strip_prefix("Gather")?;
            let (color, required) = match name.strip_prefix("Cmp") {
                Some(color) if can_compare => (color, &[sampler, point, reference][..]),
                _ => (name, &[sampler, point][..]),
            };
            let channel = ["", "Red", "Green", "Blue", "Alpha"].iter().position(|&other| other == color)?;
            let (method, result) = (Method::Gather(channel.saturating_sub(1) as u8), element.numeric()?.scalar);
            let result = Numeric::vector(result, 4).into();
            if channel > 0 && skip == 0 && given > required.len() + 2 {
                Form::new(method, &[required, &[offset; 4]].concat(), &[STATUS], result)
            } else {
                Form::new(method, required, unclamped, result)
            }
        }
    })
}
