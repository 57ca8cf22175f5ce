//! DXIL: the metadata of the program, with the names that DXC moves to the module in `STAT`.

use super::{Element, Member, Reflection, Resource, ResourceKind};
use crate::EntryPoint;
use crate::error::Result;
use crate::format::bitcode::{Module, Text};
use crate::format::dxil::{self, Layouts, Shader};
use crate::format::{Budget, Span};

/// Records may share names and types, so what they add up to needs a bound of its own.
const EXPANSION: Budget = Budget::new("the names add up to", 16 << 20, "bytes");

pub(super) fn read(bitcode: Span, statistics: Option<Span>) -> Result<Reflection> {
    let (module, shader) = open(bitcode)?;
    let mut reader = Reader { module: &module, native_16_bit: shader.native_16_bit, budget: EXPANSION };
    let mut reflection = Reflection { stage: shader.stage, model: shader.model, ..Reflection::default() };
    for entry in &shader.entry_points {
        let dxil::EntryPoint { stage, thread_group, wave_size, .. } = *entry;
        let name = dxil::exported_name(&reader.name(entry.name)?).to_owned();
        reflection.entry_points.push(EntryPoint { name, stage, thread_group, wave_size });
    }
    if let [entry] = &shader.entry_points[..] {
        reflection.inputs = reader.signature(&entry.inputs)?;
        reflection.outputs = reader.signature(&entry.outputs)?;
        reflection.patch_constants = reader.signature(&entry.patch)?;
    }

    let named = statistics.and_then(|bitcode| open(bitcode).ok());
    let named = named.as_ref().filter(|(_, named)| named.resources.len() == shader.resources.len());
    let (module, shader) = named.map_or((&module, &shader), |(module, shader)| (module, shader));
    reader.module = module;
    let layouts = Layouts::new(module, reader.native_16_bit);
    let resources = shader.resources.iter().map(|resource| reader.resource(resource, &layouts));
    reflection.resources = resources.collect::<Result<_>>()?;
    Ok(reflection)
}

fn open(bitcode: Span) -> Result<(Module, Shader)> {
    let module = Module::parse(bitcode)?;
    Shader::read(&module).map(|shader| (module, shader))
}

struct Reader<'m> {
    module: &'m Module<'m>,
    native_16_bit: bool,
    budget: Budget,
}

impl Reader<'_> {
    fn name(&mut self, text: Text) -> Result<String> {
        let name = self.module.string(text);
        self.budget.spend(name.len()).map(|()| name.into_owned())
    }

    /// An element with several rows gives one for each, as in a container's signature.
    fn signature(&mut self, elements: &[dxil::Element]) -> Result<Vec<Element>> {
        let rows = elements.iter().flat_map(|element| (0..element.rows).map(move |row| (element, row)));
        rows.map(|(element, row)| {
            Ok(Element {
                semantic: self.name(element.semantic)?,
                semantic_index: element.semantic_index.wrapping_add(row),
                stream: element.stream,
                register: element.start.map(|(first, _)| first + row),
                mask: ((1 << element.columns) - 1) << element.start.map_or(0, |(_, column)| column),
                component_type: element.component.name(self.native_16_bit),
                system_value: system_value(element.system_value),
            })
        })
        .collect()
    }

    fn member(&mut self, member: dxil::Member) -> Result<Member> {
        let dxil::Member { name, type_name, offset, size, elements } = member;
        self.budget.spend(size_of::<Member>() + name.len() + type_name.len())?;
        Ok(Member { name, type_name, elements, offset, size: Some(size), members: Vec::new() })
    }

    fn resource(&mut self, resource: &dxil::Resource, layouts: &Layouts) -> Result<Resource> {
        use ResourceKind::*;
        let shape = resource.shape;
        let kind = if resource.compares { SamplerComparisonState } else { KINDS[shape.kind as usize] };
        let has_members = matches!(kind, ConstantBuffer | TextureBuffer);
        let members = has_members.then(|| layouts.members(resource)).into_iter().flatten();
        let members = members.map(|member| self.member(member)).collect::<Result<_>>()?;
        Ok(Resource {
            name: Some(self.name(resource.name)?).filter(|name| !name.is_empty()),
            register: resource.register,
            count: resource.count,
            kind,
            component_type: (shape.component.0 != 0 && !has_members).then(|| shape.component.name(self.native_16_bit)),
            size: match kind {
                ConstantBuffer => shape.size.checked_next_multiple_of(16),
                StructuredBuffer => Some(shape.size),
                _ => None,
            },
            has_counter: shape.has_counter,
            members,
        })
    }
}

/// By [`dxil::ResourceKind`].
#[rustfmt::skip]
const KINDS: [ResourceKind; 18] = {
    use ResourceKind::*;
    [
        Texture1D, Texture2D, Texture2DMS, Texture3D, TextureCube, Texture1DArray, Texture2DArray, Texture2DMSArray,
        TextureCubeArray, Buffer, ByteAddressBuffer, StructuredBuffer, ConstantBuffer, SamplerState, TextureBuffer,
        RaytracingAccelerationStructure, FeedbackTexture2D, FeedbackTexture2DArray,
    ]
};

/// The `D3D_NAME` of a `DXIL::SemanticKind`. Tessellation factors have a name for each domain; these are a quad's.
fn system_value(kind: u32) -> u32 {
    #[rustfmt::skip]
    const NAMES: [u8; 31] =
        [0, 6, 8, 1, 4, 5, 2, 3, 0, 0, 7, 0, 10, 9, 66, 70, 64, 65, 68, 67, 69, 0, 0, 0, 0, 11, 12, 0, 23, 24, 25];
    NAMES.get(kind as usize).map_or(0, |&name| name.into())
}
