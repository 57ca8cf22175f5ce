//! What a shader declares, in Direct3D's terms, and where that lands in Vulkan.
//!
//! Only headers and declarations are read, so a shader that cannot be translated can still be described.

mod dxil;
mod sm1;
mod sm4;
mod table;

use serde::Serialize;

use crate::error::{Result, bail};
use crate::format::container::Container;
use crate::format::container::requirements::Requirement;
use crate::format::container::signature::{self, SignatureKind};
use crate::format::{self, Tag};
use crate::root_signature::RootSignature;
use crate::{Binding, EntryPoint, Error, Features, Options, Register, RegisterClass, ShaderModel, Stage};

/// A description of a shader. It prints as a table, and serializes with the names of its fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The stage. [`Stage::Library`] for a library, and for a container that holds no code.
    pub stage: Stage,
    /// The shader model.
    pub model: ShaderModel,
    /// The entry points, with their thread group sizes.
    pub entry_points: Vec<EntryPoint>,
    /// The input signature.
    pub inputs: Vec<Element>,
    /// The output signature.
    pub outputs: Vec<Element>,
    /// Patch constants, or a mesh shader's per-primitive outputs.
    pub patch_constants: Vec<Element>,
    /// The resources that the code declares.
    pub resources: Vec<Resource>,
    /// The embedded root signature.
    pub root_signature: Option<RootSignature>,
    /// The flags of `SFI0`, by the names that they have after `D3D_SHADER_REQUIRES_`.
    pub requirements: Vec<&'static str>,
    /// The descriptors that the translated code uses.
    pub bindings: Vec<Binding>,
    /// How many bytes of push constants the translated code may read.
    pub push_constant_size: u32,
    /// The optional Vulkan features that the translated code uses.
    pub features: Features,
    /// Why the shader cannot be translated with the given options. The three fields above are then empty.
    pub refusal: Option<String>,
}

/// One row of a signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Element {
    /// The semantic, without its index.
    pub semantic: String,
    /// The semantic index.
    pub semantic_index: u32,
    /// The geometry shader stream.
    pub stream: u32,
    /// `None` for values such as depth, which have a register of their own.
    pub register: Option<u32>,
    /// A bit for each component, x lowest.
    pub mask: u8,
    /// The HLSL type of a component, such as `float` or `min16uint`.
    pub component_type: &'static str,
    /// A `D3D_NAME`; 0 unless it is a system value.
    pub system_value: u32,
}

/// A register, or an array of them, that the code declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resource {
    /// Its name in the source, unless that was stripped.
    pub name: Option<String>,
    /// Its first register. D3D9's `c#`, `i#` and `b#` are the constant buffers 0, 1 and 2.
    pub register: Register,
    /// How many registers it takes, or `None` if it is unbounded.
    pub count: Option<u32>,
    /// What it is. The register's class tells whether it can be written.
    pub kind: ResourceKind,
    /// The HLSL type of a texel's components, such as `float`.
    pub component_type: Option<&'static str>,
    /// In bytes, the size of a constant buffer or the stride of a structured buffer.
    pub size: Option<u32>,
    /// Whether it is a UAV with a counter.
    pub has_counter: bool,
    /// The members of a constant buffer, unless they were stripped.
    pub members: Vec<Member>,
}

/// The type of a [`Resource`], as HLSL names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ResourceKind {
    ConstantBuffer,
    TextureBuffer,
    SamplerState,
    SamplerComparisonState,
    Buffer,
    ByteAddressBuffer,
    StructuredBuffer,
    Texture1D,
    Texture1DArray,
    Texture2D,
    Texture2DArray,
    Texture2DMS,
    Texture2DMSArray,
    Texture3D,
    TextureCube,
    TextureCubeArray,
    FeedbackTexture2D,
    FeedbackTexture2DArray,
    RaytracingAccelerationStructure,
}

/// A variable in a constant buffer, or a member of a struct there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// The HLSL type of one element, such as `float4x4` or the name of a struct.
    pub type_name: String,
    /// The length of an array.
    pub elements: Option<u32>,
    /// In bytes, from the start of the buffer.
    pub offset: u32,
    /// In bytes, where the bytecode records it.
    pub size: Option<u32>,
    /// The members of a struct's first element, where the bytecode records them.
    pub members: Vec<Member>,
}

impl Resource {
    fn new(register: Register, kind: ResourceKind) -> Self {
        let (name, members) = (None, Vec::new());
        Self { name, register, count: Some(1), kind, component_type: None, size: None, has_counter: false, members }
    }

    /// Whether it has one of the `count` registers from `first` on. A counter stands for its UAV.
    pub(crate) fn overlaps(&self, first: Register, count: u32) -> bool {
        let class = if first.class == RegisterClass::Counter { RegisterClass::Uav } else { first.class };
        let end = |start: u32, count: u32| u64::from(start) + u64::from(count);
        (class, first.space) == (self.register.class, self.register.space)
            && u64::from(first.index) < end(self.register.index, self.count.unwrap_or(u32::MAX))
            && u64::from(self.register.index) < end(first.index, count)
    }
}

impl Element {
    fn of(element: signature::Element) -> Self {
        const TYPES: [&str; 10] =
            ["unknown", "uint", "int", "float", "uint16_t", "int16_t", "half", "uint64_t", "int64_t", "double"];
        let component_type = match element.min_precision {
            1 => "min16float",
            2 => "min10float",
            4 => "min16int",
            5 => "min16uint",
            _ => TYPES.get(element.component_type as usize).unwrap_or(&TYPES[0]),
        };
        Self {
            semantic_index: element.semantic_index,
            stream: element.stream,
            register: (element.register != u32::MAX).then_some(element.register),
            mask: element.mask,
            component_type,
            system_value: element.system_value,
            semantic: element.semantic.into_owned(),
        }
    }
}

/// Describes bytecode, bare or in an [`envelope`](crate::envelope). `options` decide the Vulkan side.
///
/// It fails only where the declarations cannot be read: see [`Reflection::refusal`].
pub fn reflect(payload: &[u8], options: &Options) -> Result<Reflection, Error> {
    let mut reflection = declarations(crate::envelope::split(payload)?.0)?;
    match crate::translate(payload, options) {
        Ok(crate::Translation { interface, .. }) => {
            reflection.bindings = interface.bindings;
            reflection.push_constant_size = interface.push_constant_size;
            reflection.features = interface.features;
        }
        Err(error) => reflection.refusal = Some(error.to_string()),
    }
    Ok(reflection)
}

/// The name that the source gave to the resource in `register`, for messages.
#[cfg(feature = "layer")]
pub(crate) fn resource_name(bytecode: &[u8], register: Register) -> Option<String> {
    declarations(bytecode).ok()?.resources.into_iter().find(|resource| resource.overlaps(register, 1))?.name
}

/// The Direct3D side alone.
pub(crate) fn declarations(bytecode: &[u8]) -> Result<Reflection> {
    match Tag::of(bytecode) {
        Some(Tag::D3d9) => sm1::read(bytecode),
        Some(Tag::Bitcode) => dxil::read(format::Span::new(bytecode), None),
        Some(Tag::Container) => container(Container::parse(bytecode)?),
        Some(Tag::Envelope) | None => bail!(Invalid, "this is not D3D9, DXBC or DXIL bytecode"),
    }
}

/// Code runs without its names and its root signature, so where those cannot be read they are only left out.
fn container(container: Container) -> Result<Reflection> {
    let mut reflection = if let Some((_, chunk)) = container.find(&[b"DXIL"]) {
        let statistics = container.find(&[b"STAT"]).and_then(|(_, chunk)| format::dxil::bitcode(chunk).ok());
        dxil::read(format::dxil::bitcode(chunk)?, statistics)?
    } else if let Some((_, chunk)) = container.find(format::sm4::CHUNK_TAGS) {
        sm4::read(chunk, &container.definitions().ok().flatten().unwrap_or_default())?
    } else {
        return Ok(Reflection {
            stage: Stage::Library,
            root_signature: container.root_signature()?,
            ..Reflection::default()
        });
    };
    for (kind, elements) in [
        (SignatureKind::Input, &mut reflection.inputs),
        (SignatureKind::Output, &mut reflection.outputs),
        (SignatureKind::Patch, &mut reflection.patch_constants),
    ] {
        let rows = container.signature(kind)?;
        if !rows.is_empty() {
            *elements = rows.into_iter().map(Element::of).collect();
        }
    }
    Ok(Reflection {
        root_signature: container.root_signature().ok().flatten(),
        requirements: Requirement::names(container.requirements()).collect(),
        ..reflection
    })
}

/// The description of a shader that is no library, to which the rest is then added.
fn single(stage: Stage, model: ShaderModel) -> Reflection {
    let main = EntryPoint { name: "main".into(), stage, ..EntryPoint::default() };
    Reflection { stage, model, entry_points: vec![main], ..Reflection::default() }
}
