//! D3D9: the code says which registers are used, and the constant table what they are called.

use super::{Element, Member, Reflection, Resource, ResourceKind};
use crate::error::Result;
use crate::format::sm1::ctab::{Constant, RegisterSet, Type};
use crate::format::sm1::{self, File, Program, Signature};
use crate::options::SamplerDimension;
use crate::{Register, RegisterClass};

const REGISTER_SIZE: u32 = 16;

pub(super) fn read(bytecode: &[u8]) -> Result<Reflection> {
    let program = Program::parse(bytecode)?;
    let signature = Signature::scan(&program)?;
    let constants = program.constant_table().ok().flatten().unwrap_or_default().constants;
    let resources = buffers(&signature, &constants).chain(samplers(&signature, &constants)).collect();
    Ok(Reflection {
        inputs: signature.inputs.iter().map(element).collect(),
        outputs: signature.outputs.iter().map(element).collect(),
        resources,
        ..super::single(program.version.stage(), program.version.model())
    })
}

fn element(element: &sm1::Element) -> Element {
    Element {
        semantic: element.semantic.usage.name().to_uppercase(),
        semantic_index: element.semantic.index.into(),
        register: (!matches!(element.reg.file, File::RasterOut | File::DepthOut)).then_some(element.reg.index.into()),
        mask: element.mask,
        component_type: "float",
        ..Element::default()
    }
}

fn buffers(signature: &Signature, constants: &[Constant]) -> impl Iterator<Item = Resource> {
    let sets = [RegisterSet::Float, RegisterSet::Int, RegisterSet::Bool];
    (0..).zip(sets).zip(signature.constants).filter(|&(_, used)| used > 0).map(|((index, set), used)| {
        let mut members: Vec<_> = constants.iter().filter(|constant| constant.set == set).map(member).collect();
        members.sort_by_key(|member| member.offset);
        let ends = members.iter().map(|member| member.offset + member.size.unwrap_or(0));
        Resource {
            name: Some(format!("{}#", set.prefix())),
            size: Some(ends.fold(u32::from(used) * REGISTER_SIZE, u32::max)),
            members,
            ..Resource::new(Register::new(RegisterClass::ConstantBuffer, 0, index), ResourceKind::ConstantBuffer)
        }
    })
}

fn member(constant: &Constant) -> Member {
    let Type { elements, .. } = constant.ty;
    Member {
        name: constant.name.clone(),
        type_name: constant.ty.name(),
        elements: (elements > 1).then_some(elements.into()),
        offset: u32::from(constant.index) * REGISTER_SIZE,
        size: Some(u32::from(constant.count) * REGISTER_SIZE),
        members: Vec::new(),
    }
}

/// Each `s#` is a texture and a sampler.
fn samplers(signature: &Signature, constants: &[Constant]) -> impl Iterator<Item = Resource> {
    (0..16u16).filter(|index| signature.samplers >> index & 1 != 0).flat_map(|index| {
        let holds =
            |c: &&Constant| c.set == RegisterSet::Sampler && index.checked_sub(c.index).is_some_and(|i| i < c.count);
        let name = constants.iter().find(holds).map(|constant| constant.name.clone());
        let kind = match signature.dimensions[usize::from(index)].unwrap_or_default() {
            SamplerDimension::D2 => ResourceKind::Texture2D,
            SamplerDimension::Cube => ResourceKind::TextureCube,
            SamplerDimension::Volume => ResourceKind::Texture3D,
        };
        let part =
            |class, kind| Resource { name: name.clone(), ..Resource::new(Register::new(class, 0, index.into()), kind) };
        [
            Resource { component_type: Some("float"), ..part(RegisterClass::Srv, kind) },
            part(RegisterClass::Sampler, ResourceKind::SamplerState),
        ]
    })
}
