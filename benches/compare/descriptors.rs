//! The descriptors that a compute shader declares, read from any translator's SPIR-V.

use std::collections::{BTreeMap, HashMap};

use ash::vk;
use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Decoration, Dim, ExecutionModel, ImageFormat, Op, StorageClass};

/// The length that stands for a runtime array's.
const RUNTIME_LENGTH: u32 = 16;

#[derive(Clone, Copy)]
pub struct Declaration {
    pub kind: vk::DescriptorType,
    pub count: u32,
    /// Of an image: a view and a format, with its texel size, that the shader can use.
    pub view_type: vk::ImageViewType,
    pub format: (vk::Format, usize),
}

/// The instructions before the first function. rspirv's own loader refuses some that peers write.
#[derive(Default)]
struct Head(Vec<Instruction>);

impl Consumer for Head {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode == Op::Function {
            return ParseAction::Stop;
        }
        self.0.push(instruction);
        ParseAction::Continue
    }
}

/// By set and binding. `None` for another stage, or where types alias at one binding.
pub fn declarations(spirv: &[u8]) -> Option<BTreeMap<(u32, u32), Declaration>> {
    let mut head = Head::default();
    _ = rspirv::binary::parse_bytes(spirv, &mut head);
    let of = |op| head.0.iter().filter(move |instruction| instruction.class.opcode == op);
    if of(Op::EntryPoint).next()?.operands[0] != Operand::ExecutionModel(ExecutionModel::GLCompute) {
        return None;
    }
    let globals: HashMap<_, _> = head.0.iter().filter_map(|global| Some((global.result_id?, global))).collect();
    let decoration = |id, decoration| {
        let head = [Operand::IdRef(id), Operand::Decoration(decoration)];
        of(Op::Decorate).find_map(|annotation| annotation.operands.strip_prefix(&head))
    };
    let operand = |instruction: &Instruction, index: usize| globals[&instruction.operands[index].unwrap_id_ref()];

    let mut declarations = BTreeMap::new();
    for (&id, variable) in &globals {
        let number = |name| Some(decoration(id, name)?[0].unwrap_literal_bit32());
        let Some(slot) = number(Decoration::DescriptorSet).zip(number(Decoration::Binding)) else { continue };
        let pointee = operand(globals[&variable.result_type?], 1);
        let (element, count) = match pointee.class.opcode {
            Op::TypeArray => (operand(pointee, 0), operand(pointee, 1).operands[0].unwrap_literal_bit32()),
            Op::TypeRuntimeArray => (operand(pointee, 0), RUNTIME_LENGTH),
            _ => (pointee, 1),
        };
        let plain =
            |kind| Declaration { kind, count, view_type: Default::default(), format: (vk::Format::R32_UINT, 4) };
        let is_storage = variable.operands[0] == Operand::StorageClass(StorageClass::StorageBuffer)
            || decoration(element.result_id?, Decoration::BufferBlock).is_some();
        let declaration = match element.class.opcode {
            Op::TypeImage => image(element, operand(element, 0), count),
            Op::TypeSampler => plain(vk::DescriptorType::SAMPLER),
            Op::TypeStruct if is_storage => plain(vk::DescriptorType::STORAGE_BUFFER),
            Op::TypeStruct => plain(vk::DescriptorType::UNIFORM_BUFFER),
            _ => plain(vk::DescriptorType::ACCELERATION_STRUCTURE_KHR),
        };
        if declarations.insert(slot, declaration).is_some_and(|other| other.kind != declaration.kind) {
            return None;
        }
    }
    Some(declarations)
}

fn image(image: &Instruction, scalar: &Instruction, count: u32) -> Declaration {
    use vk::{DescriptorType as Type, ImageViewType as View};
    let dim = image.operands[1].unwrap_dim();
    let [arrayed, sampled] = [3, 5].map(|index| image.operands[index].unwrap_literal_bit32() == 1);
    let kind = match (dim, sampled) {
        (Dim::DimBuffer, true) => Type::UNIFORM_TEXEL_BUFFER,
        (Dim::DimBuffer, false) => Type::STORAGE_TEXEL_BUFFER,
        (_, true) => Type::SAMPLED_IMAGE,
        (_, false) => Type::STORAGE_IMAGE,
    };
    let view_type = match dim {
        Dim::Dim1D => [View::TYPE_1D, View::TYPE_1D_ARRAY],
        Dim::Dim3D => [View::TYPE_3D; 2],
        Dim::DimCube => [View::CUBE, View::CUBE_ARRAY],
        _ => [View::TYPE_2D, View::TYPE_2D_ARRAY],
    }[usize::from(arrayed)];
    let format = match (scalar.class.opcode, image.operands[6].unwrap_image_format()) {
        (_, ImageFormat::R32f) => (vk::Format::R32_SFLOAT, 4),
        (Op::TypeFloat, _) => (vk::Format::R32G32B32A32_SFLOAT, 16),
        _ if scalar.operands[1] == Operand::LiteralBit32(1) => (vk::Format::R32_SINT, 4),
        _ => (vk::Format::R32_UINT, 4),
    };
    Declaration { kind, count, view_type, format }
}
