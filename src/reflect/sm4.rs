//! SM4 and SM5: the declarations say what is bound, and `RDEF` what it is called.

use rustc_hash::FxHashMap;

use super::{Member, Reflection, Resource, ResourceKind};
use crate::error::{Result, ensure};
use crate::format::container::rdef::{self, Definitions};
use crate::format::sm4::{Instruction, Opcode, Program, fields};
use crate::format::{self, Span};
use crate::{Register, RegisterClass};

const MAX_RESOURCES: usize = 4096;
/// The `D3D_SHADER_INPUT_TYPE` of a `tbuffer`.
const TEXTURE_BUFFER: u32 = 1;

pub(super) fn read(chunk: Span, definitions: &Definitions) -> Result<Reflection> {
    let mut program = Program::default();
    program.decode(chunk)?;
    let mut reflection = super::single(program.stage, program.model);
    // Instructions name a resource by its first index: the register, or from SM5.1 on the number of the range.
    let mut places = FxHashMap::<_, usize>::default();
    for instruction in &program.instructions {
        match instruction.opcode {
            Opcode::DclThreadGroup => {
                reflection.entry_points[0].thread_group = program.literals(instruction).first_chunk().copied()
            }
            Opcode::ImmAtomicAlloc | Opcode::ImmAtomicConsume => {
                let id = (RegisterClass::Uav, program.operands(instruction)[1].words[0]);
                if let Some(&place) = places.get(&id) {
                    reflection.resources[place].has_counter = true;
                }
            }
            opcode if opcode.declares_range() => {
                let place = reflection.resources.len();
                ensure!(place < MAX_RESOURCES, Limit, "more than {MAX_RESOURCES} resources are declared");
                let resource = resource(&program, instruction);
                places.insert((resource.register.class, program.operands(instruction)[0].words[0]), place);
                reflection.resources.push(resource);
            }
            _ => {}
        }
    }
    add_names(&mut reflection.resources, definitions);
    Ok(reflection)
}

fn resource(program: &Program, dcl: &Instruction) -> Resource {
    use {RegisterClass::*, ResourceKind as Kind};
    let (class, kind) = match dcl.opcode {
        Opcode::DclConstantBuffer => (ConstantBuffer, Kind::ConstantBuffer),
        Opcode::DclSampler if dcl.get(fields::SAMPLER_MODE) == 1 => (Sampler, Kind::SamplerComparisonState),
        Opcode::DclSampler => (Sampler, Kind::SamplerState),
        Opcode::DclResourceRaw => (Srv, Kind::ByteAddressBuffer),
        Opcode::DclResourceStructured => (Srv, Kind::StructuredBuffer),
        Opcode::DclUavRaw => (Uav, Kind::ByteAddressBuffer),
        Opcode::DclUavStructured => (Uav, Kind::StructuredBuffer),
        Opcode::DclUavTyped => (Uav, dimension(dcl)),
        _ => (Srv, dimension(dcl)),
    };
    let (literals, [id, lower, upper, _]) = (program.literals(dcl), program.operands(dcl)[0].words);
    let detail = literals.first().copied().unwrap_or(0);
    let (register, count, vectors) = if program.has_ranges() {
        let count = (upper != u32::MAX).then(|| upper.saturating_sub(lower) + 1);
        (Register::new(class, literals.last().copied().unwrap_or(0), lower), count, detail)
    } else {
        (Register::new(class, 0, id), Some(1), lower)
    };
    let is_typed = matches!(dcl.opcode, Opcode::DclResource | Opcode::DclUavTyped);
    let types = ["unorm float", "snorm float", "int", "uint", "float", "uint", "double"];
    Resource {
        count,
        component_type: types.get((detail as usize & 15).wrapping_sub(1)).copied().filter(|_| is_typed),
        size: match kind {
            Kind::ConstantBuffer => Some(vectors.saturating_mul(16)),
            Kind::StructuredBuffer => Some(detail),
            _ => None,
        },
        has_counter: dcl.opcode == Opcode::DclUavStructured && dcl.has(fields::HAS_COUNTER),
        ..Resource::new(register, kind)
    }
}

fn dimension(dcl: &Instruction) -> ResourceKind {
    use ResourceKind::*;
    match dcl.get(fields::DIMENSION) {
        2 => Texture1D,
        3 => Texture2D,
        4 => Texture2DMS,
        5 => Texture3D,
        6 => TextureCube,
        7 => Texture1DArray,
        8 => Texture2DArray,
        9 => Texture2DMSArray,
        10 => TextureCubeArray,
        _ => Buffer,
    }
}

fn add_names(resources: &mut [Resource], definitions: &Definitions) {
    // A buffer's members are given once, so that the result is no larger than `RDEF` expands to.
    let mut buffers: Vec<_> = definitions.buffers.iter().take(MAX_RESOURCES).collect();
    for resource in resources {
        let defines = |definition: &&rdef::Resource| defines(definition, resource.register);
        let Some(definition) = definitions.resources.iter().take(MAX_RESOURCES).find(defines) else { continue };
        resource.name = Some(definition.name.chars().take(1024).collect());
        if definition.input_type == TEXTURE_BUFFER {
            (resource.kind, resource.component_type) = (ResourceKind::TextureBuffer, None);
        }
        let index = buffers.iter().position(|buffer| buffer.name == definition.name);
        if let Some(index) = index.filter(|_| definition.input_type <= TEXTURE_BUFFER) {
            let buffer = buffers.remove(index);
            resource.size = Some(buffer.size);
            resource.members =
                buffer.variables.iter().map(|v| member(&v.name, &v.ty, v.offset, Some(v.size))).collect();
        }
    }
}

fn defines(definition: &rdef::Resource, register: Register) -> bool {
    let class = match definition.input_type {
        0 => RegisterClass::ConstantBuffer,
        3 => RegisterClass::Sampler,
        1 | 2 | 5 | 7 => RegisterClass::Srv,
        _ => RegisterClass::Uav,
    };
    let place = register.index.checked_sub(definition.register);
    (class, definition.space) == (register.class, register.space)
        && place.is_some_and(|place| place < definition.count.max(1))
}

fn member(name: &str, ty: &rdef::Type, offset: u32, size: Option<u32>) -> Member {
    Member {
        name: name.into(),
        type_name: type_name(ty),
        elements: (ty.elements != 0).then_some(ty.elements.into()),
        offset,
        size,
        members: ty.members.iter().map(|m| member(&m.name, &m.ty, offset.saturating_add(m.offset), None)).collect(),
    }
}

fn type_name(ty: &rdef::Type) -> String {
    let base = match ty.base {
        1 => "bool",
        2 => "int",
        3 => "float",
        19 => "uint",
        39 => "double",
        52 | 53 => "min10float",
        54 => "min16float",
        55 => "min12int",
        56 => "min16int",
        57 => "min16uint",
        _ if !ty.name.is_empty() => return ty.name.clone(),
        _ => return if ty.members.is_empty() { "object" } else { "struct" }.into(),
    };
    format::type_name(base, ty.class, ty.rows, ty.columns)
}
