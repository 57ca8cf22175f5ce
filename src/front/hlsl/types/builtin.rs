//! The names of the types that need no declaration.

use super::Access::{Ordered, Read, Write};
use super::Dimension::*;
use super::ObjectKind::{self, *};
use super::{Numeric, Patch, Scalar, Topology};

#[derive(Clone, Copy)]
pub(in crate::front::hlsl) enum Builtin {
    Numeric(Numeric),
    Object(ObjectKind),
    Patch(Patch),
}

pub(in crate::front::hlsl) const STRING: ObjectKind = Effect("string");

/// The first spelling of each is the one that messages use.
const OBJECTS: &[(&str, ObjectKind)] = &[
    ("SamplerState", Sampler(None)),
    ("sampler", Sampler(None)),
    ("sampler1D", Sampler(Some(D1))),
    ("sampler2D", Sampler(Some(D2))),
    ("sampler3D", Sampler(Some(D3))),
    ("samplerCUBE", Sampler(Some(Cube))),
    ("SamplerComparisonState", ComparisonSampler),
    ("Buffer", Typed(Buffer, Read)),
    ("Texture1D", Typed(D1, Read)),
    ("Texture1DArray", Typed(D1Array, Read)),
    ("Texture2D", Typed(D2, Read)),
    ("Texture2DArray", Typed(D2Array, Read)),
    ("Texture2DMS", Typed(D2Ms, Read)),
    ("Texture2DMSArray", Typed(D2MsArray, Read)),
    ("Texture3D", Typed(D3, Read)),
    ("TextureCube", Typed(Cube, Read)),
    ("TextureCubeArray", Typed(CubeArray, Read)),
    ("texture1D", Typed(D1, Read)),
    ("texture2D", Typed(D2, Read)),
    ("texture3D", Typed(D3, Read)),
    ("textureCUBE", Typed(Cube, Read)),
    ("RWBuffer", Typed(Buffer, Write)),
    ("RWTexture1D", Typed(D1, Write)),
    ("RWTexture1DArray", Typed(D1Array, Write)),
    ("RWTexture2D", Typed(D2, Write)),
    ("RWTexture2DArray", Typed(D2Array, Write)),
    ("RWTexture3D", Typed(D3, Write)),
    ("RasterizerOrderedBuffer", Typed(Buffer, Ordered)),
    ("RasterizerOrderedTexture1D", Typed(D1, Ordered)),
    ("RasterizerOrderedTexture1DArray", Typed(D1Array, Ordered)),
    ("RasterizerOrderedTexture2D", Typed(D2, Ordered)),
    ("RasterizerOrderedTexture2DArray", Typed(D2Array, Ordered)),
    ("RasterizerOrderedTexture3D", Typed(D3, Ordered)),
    ("StructuredBuffer", Structured(Read)),
    ("RWStructuredBuffer", Structured(Write)),
    ("RasterizerOrderedStructuredBuffer", Structured(Ordered)),
    ("AppendStructuredBuffer", Append),
    ("ConsumeStructuredBuffer", Consume),
    ("ByteAddressBuffer", Raw(Read)),
    ("RWByteAddressBuffer", Raw(Write)),
    ("RasterizerOrderedByteAddressBuffer", Raw(Ordered)),
    ("ConstantBuffer", ConstantBuffer),
    ("TextureBuffer", TextureBuffer),
    ("PointStream", Stream(Topology::Points)),
    ("LineStream", Stream(Topology::Lines)),
    ("TriangleStream", Stream(Topology::Triangles)),
    ("string", STRING),
    ("String", STRING),
    ("texture", Effect("texture")),
    ("PixelShader", Effect("PixelShader")),
    ("pixelshader", Effect("PixelShader")),
    ("VertexShader", Effect("VertexShader")),
    ("vertexshader", Effect("VertexShader")),
    ("GeometryShader", Effect("GeometryShader")),
    ("HullShader", Effect("HullShader")),
    ("DomainShader", Effect("DomainShader")),
    ("ComputeShader", Effect("ComputeShader")),
    ("BlendState", Effect("BlendState")),
    ("DepthStencilState", Effect("DepthStencilState")),
    ("RasterizerState", Effect("RasterizerState")),
    ("DepthStencilView", Effect("DepthStencilView")),
    ("RenderTargetView", Effect("RenderTargetView")),
];

pub(super) fn object_name(kind: ObjectKind) -> &'static str {
    OBJECTS.iter().find(|(_, other)| *other == kind).map_or("object", |(name, _)| name)
}

/// The type that `name` spells exactly.
pub(in crate::front::hlsl) fn find(name: &str) -> Option<Builtin> {
    match name {
        "InputPatch" => Some(Builtin::Patch(Patch::Input)),
        "OutputPatch" => Some(Builtin::Patch(Patch::Output)),
        _ => numeric(name)
            .map(Builtin::Numeric)
            .or_else(|| OBJECTS.iter().find(|(other, _)| *other == name).map(|&(_, kind)| Builtin::Object(kind))),
    }
}

/// A few old names are types in any case, unless the source gives them another meaning.
pub(in crate::front::hlsl) fn find_ignoring_case(name: &str) -> Option<Builtin> {
    const NAMES: [(&str, Builtin); 8] = [
        ("dword", Builtin::Numeric(Numeric::scalar(Scalar::Uint))),
        ("float", Builtin::Numeric(Numeric::scalar(Scalar::Float))),
        ("vector", Builtin::Numeric(Numeric::vector(Scalar::Float, 4))),
        ("matrix", Builtin::Numeric(Numeric::matrix(Scalar::Float, 4, 4))),
        ("string", Builtin::Object(STRING)),
        ("texture", Builtin::Object(Effect("texture"))),
        ("pixelshader", Builtin::Object(Effect("PixelShader"))),
        ("vertexshader", Builtin::Object(Effect("VertexShader"))),
    ];
    NAMES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|&(_, builtin)| builtin)
}

fn numeric(name: &str) -> Option<Numeric> {
    let mut scalars = Scalar::NAMES.into_iter().chain([(Scalar::Uint, "dword")]);
    let (scalar, size) = scalars.find_map(|(scalar, prefix)| Some((scalar, name.strip_prefix(prefix)?)))?;
    match *size.as_bytes() {
        [] => Some(Numeric::scalar(scalar)),
        [columns @ b'1'..=b'4'] => Some(Numeric::vector(scalar, columns - b'0')),
        [rows @ b'1'..=b'4', b'x', columns @ b'1'..=b'4'] => Some(Numeric::matrix(scalar, rows - b'0', columns - b'0')),
        _ => None,
    }
}
