//! Resources, as the metadata declares them and as SM6.6's `annotateHandle` describes them.

use super::{Component, ints};
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{Node, Text, ValueId};
use crate::{Register, RegisterClass};

const MAX_RESOURCES: usize = 4096;

/// By `DXIL::ResourceClass`.
pub(crate) const CLASSES: [RegisterClass; 4] =
    [RegisterClass::Srv, RegisterClass::Uav, RegisterClass::ConstantBuffer, RegisterClass::Sampler];

/// `DXIL::ResourceKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ResourceKind {
    Texture1D,
    Texture2D,
    Texture2DMS,
    Texture3D,
    TextureCube,
    Texture1DArray,
    Texture2DArray,
    Texture2DMSArray,
    TextureCubeArray,
    TypedBuffer,
    RawBuffer,
    StructuredBuffer,
    CBuffer,
    Sampler,
    TBuffer,
    AccelerationStructure,
    FeedbackTexture2D,
    FeedbackTexture2DArray,
}

impl ResourceKind {
    fn decode(number: u32) -> Result<Self> {
        use ResourceKind::*;
        #[rustfmt::skip]
        const ALL: [ResourceKind; 18] = [
            Texture1D, Texture2D, Texture2DMS, Texture3D, TextureCube, Texture1DArray, Texture2DArray, Texture2DMSArray,
            TextureCubeArray, TypedBuffer, RawBuffer, StructuredBuffer, CBuffer, Sampler, TBuffer,
            AccelerationStructure, FeedbackTexture2D, FeedbackTexture2DArray,
        ];
        match ALL.get((number as usize).wrapping_sub(1)) {
            Some(&kind) => Ok(kind),
            None => bail!(Invalid, "resource kind {number} does not exist"),
        }
    }
}

/// The type of a resource, apart from where it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub class: RegisterClass,
    pub kind: ResourceKind,
    /// The type of a texel's components.
    pub component: Component,
    /// In bytes, a structured buffer's stride or a constant buffer's size. A multisampled texture's samples, or 0.
    pub size: u32,
    pub has_counter: bool,
    pub globally_coherent: bool,
    pub rasterizer_ordered: bool,
    /// Whether the shader uses 64-bit atomics on it. Annotations do not say.
    pub wide_atomics: bool,
}

impl Shape {
    fn new(class: RegisterClass, kind: ResourceKind) -> Self {
        Self {
            class,
            kind,
            component: Component::default(),
            size: 0,
            has_counter: false,
            globally_coherent: false,
            rasterizer_ordered: false,
            wide_atomics: false,
        }
    }

    /// From the two words of a `dx.types.ResourceProperties`.
    pub(crate) fn from_properties(flags: u32, detail: u32) -> Result<Self> {
        let flag = |bit: u32| flags >> bit & 1 != 0;
        let kind = ResourceKind::decode(flags & 0xff)?;
        let class = match kind {
            ResourceKind::CBuffer => RegisterClass::ConstantBuffer,
            ResourceKind::Sampler => RegisterClass::Sampler,
            _ if flag(12) => RegisterClass::Uav,
            _ => RegisterClass::Srv,
        };
        let mut shape = Self { rasterizer_ordered: flag(13), globally_coherent: flag(14), ..Self::new(class, kind) };
        match kind {
            ResourceKind::StructuredBuffer => (shape.size, shape.has_counter) = (detail, flag(15)),
            ResourceKind::CBuffer | ResourceKind::TBuffer => shape.size = detail,
            _ => (shape.component, shape.size) = (Component(detail as u8), detail >> 16 & 0xff),
        }
        Ok(shape)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resource {
    /// Its number among the resources of its class.
    pub id: u32,
    pub name: Text,
    /// A global in a library. Elsewhere an undefined pointer, of use only for its type.
    pub variable: Option<ValueId>,
    /// Its first register.
    pub register: Register,
    /// How many registers it takes; `None` if it is unbounded.
    pub count: Option<u32>,
    pub shape: Shape,
    /// Whether it is a `SamplerComparisonState`.
    pub compares: bool,
}

pub(super) fn read_all(lists: Node) -> Result<Vec<Resource>> {
    let count = lists.iter().take(CLASSES.len()).map(|list| list.iter().len()).sum();
    ensure!(count <= MAX_RESOURCES, Limit, "more than {MAX_RESOURCES} resources are declared");
    let mut resources = Vec::with_capacity(count);
    for (list, class) in lists.iter().zip(CLASSES) {
        for node in list.iter() {
            resources.push(read(node, class)?);
        }
    }
    Ok(resources)
}

fn read(node: Node, class: RegisterClass) -> Result<Resource> {
    let what = "a resource";
    let [id] = ints(node, 0, what)?;
    let [space, index, count, detail] = ints(node, 3, what)?;
    let shape = match class {
        RegisterClass::ConstantBuffer => Shape { size: detail, ..Shape::new(class, ResourceKind::CBuffer) },
        RegisterClass::Sampler => Shape::new(class, ResourceKind::Sampler),
        _ => {
            let is_uav = class == RegisterClass::Uav;
            let tags = node.get(if is_uav { 10 } else { 8 });
            let flags = if is_uav { ints(node, 7, what)? } else { [0; 3] };
            let [globally_coherent, has_counter, rasterizer_ordered] = flags.map(|flag| flag != 0);
            Shape {
                class,
                kind: ResourceKind::decode(detail)?,
                component: Component(tags.tagged(0).int().unwrap_or(0) as u8),
                size: tags.tagged(1).int().or_else(|| node.get(7).int().filter(|_| !is_uav)).unwrap_or(0),
                has_counter,
                globally_coherent,
                rasterizer_ordered,
                wide_atomics: tags.tagged(3).int() == Some(1),
            }
        }
    };
    Ok(Resource {
        id,
        name: node.get(2).text().unwrap_or_default(),
        variable: node.get(1).value(),
        register: Register::new(class, space, index),
        count: (count != u32::MAX).then_some(count),
        shape,
        compares: class == RegisterClass::Sampler && detail == 1,
    })
}
