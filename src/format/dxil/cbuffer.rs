//! The members of a constant buffer, from `dx.typeAnnotations`. DXC keeps those in the `STAT` chunk's module.

use super::{Component, Resource};
use crate::format::bitcode::{Module, Node, Type, TypeId};

const MAX_MEMBERS: usize = 4096;
const MAX_ANNOTATED_TYPES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: String,
    /// The HLSL type of one element, such as `float4x4` or a struct's name.
    pub type_name: String,
    /// In bytes, from the start of the buffer.
    pub offset: u32,
    pub size: u32,
    /// The length of an array, all dimensions multiplied; 0 if it is none.
    pub elements: u32,
    pub used: bool,
}

/// None if the module has no annotations.
pub(crate) fn members(module: &Module, resource: &Resource) -> Vec<Member> {
    let pointee = resource.variable.and_then(|variable| module.pointee(module[variable].ty).ok());
    let Some((ty, _)) = pointee.map(|(ty, _)| strip_arrays(module, ty)) else { return Vec::new() };
    let Type::Struct { members, .. } = module[ty] else { return Vec::new() };
    let fields = annotation(module, ty).into_iter().flat_map(|annotation| annotation.iter().skip(1));
    let members = module.types_in(members).zip(fields).take(MAX_MEMBERS);
    members.map(|(ty, field)| member(module, ty, field)).collect()
}

/// The size of a struct, then a record for each field.
fn annotation<'m>(module: &'m Module, ty: TypeId) -> Option<Node<'m>> {
    let structs =
        module.named_metadata("dx.typeAnnotations").iter().take(2).find(|list| list.get(0).int() == Some(0))?;
    let is_wanted = |&index: &usize| structs.get(index).value().is_some_and(|value| module[value].ty == ty);
    let index = (1..structs.iter().len()).step_by(2).take(MAX_ANNOTATED_TYPES).find(is_wanted)?;
    Some(structs.get(index + 1))
}

fn strip_arrays(module: &Module, mut ty: TypeId) -> (TypeId, Option<u32>) {
    let mut count = None;
    while let Type::Array { element, len } = module[ty] {
        (ty, count) = (element, Some(len.saturating_mul(count.unwrap_or(1))));
    }
    (ty, count)
}

fn member(module: &Module, ty: TypeId, field: Node) -> Member {
    const ROW_MAJOR: u32 = 1;
    let (ty, mut elements) = strip_arrays(module, ty);
    let component = Component(field.tagged(7).int().unwrap_or(0) as u8);
    let (name, bytes) = (component.name(), component.bits() / 8);
    let matrix = super::ints(field.tagged(2), 0, "a matrix").ok();
    let (type_name, size) = match (matrix, module[ty]) {
        (Some([rows @ 1..=4, columns @ 1..=4, order]), stored) => {
            let (vectors, width) = if order == ROW_MAJOR { (rows, columns) } else { (columns, rows) };
            // A matrix is either a class of its own or one more dimension of the array.
            if !matches!(stored, Type::Struct { .. }) {
                elements = elements.map(|count| count / vectors).filter(|&count| count > 1);
            }
            (format!("{name}{rows}x{columns}"), span(width * bytes, vectors))
        }
        (_, Type::Vector { len, .. }) => (format!("{name}{len}"), len.saturating_mul(bytes)),
        (_, Type::Struct { name, .. }) => {
            let name = module.string(name.unwrap_or_default());
            let size = annotation(module, ty).and_then(|annotation| annotation.get(0).int());
            (name.trim_start_matches("hostlayout.").trim_start_matches("struct.").to_owned(), size.unwrap_or(0))
        }
        _ => (name.to_owned(), bytes),
    };
    Member {
        name: field.tagged(6).string().unwrap_or_default().into_owned(),
        type_name,
        offset: field.tagged(3).int().unwrap_or(0),
        size: span(size, elements.unwrap_or(1)),
        elements: elements.unwrap_or(0),
        used: field.tagged(9).int() == Some(1),
    }
}

/// Each of `count` items starts a register, and the last is not padded.
fn span(size: u32, count: u32) -> u32 {
    size.div_ceil(16).saturating_mul(16).saturating_mul(count.saturating_sub(1)).saturating_add(size)
}
