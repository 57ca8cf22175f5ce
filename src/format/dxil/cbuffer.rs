//! The members of a constant buffer, from `dx.typeAnnotations`. DXC keeps those in the `STAT` chunk's module.

use rustc_hash::FxHashMap;

use super::{Component, Resource};
use crate::format::bitcode::{Module, Node, Type, TypeId};

pub(crate) struct Member {
    pub name: String,
    /// The HLSL type of one element, such as `float4x4` or a struct's name.
    pub type_name: String,
    /// In bytes, from the start of the buffer.
    pub offset: u32,
    pub size: u32,
    /// The length of an array, all dimensions multiplied.
    pub elements: Option<u32>,
}

pub(crate) struct Layouts<'m> {
    module: &'m Module<'m>,
    /// For each struct, its size and then a record for each field.
    structs: FxHashMap<TypeId, Node<'m>>,
    native_16_bit: bool,
}

impl<'m> Layouts<'m> {
    pub(crate) fn new(module: &'m Module<'m>, native_16_bit: bool) -> Self {
        // The list that is tagged 0 goes on with pairs of a value of the type and its annotation.
        let list = module.named_metadata("dx.typeAnnotations").iter().find(|list| list.get(0).int() == Some(0));
        let pairs = list.into_iter().flat_map(|list| list.iter().skip(1).zip(list.iter().skip(2)).step_by(2));
        let structs = pairs.filter_map(|(value, annotation)| Some((module[value.value()?].ty, annotation))).collect();
        Self { module, structs, native_16_bit }
    }

    /// None if the module has no annotations.
    pub(crate) fn members(&self, buffer: &Resource) -> impl Iterator<Item = Member> {
        self.fields(buffer).into_iter().flatten().map(|(ty, field)| self.member(ty, field))
    }

    fn fields(&self, buffer: &Resource) -> Option<impl Iterator<Item = (TypeId, Node<'m>)>> {
        let module = self.module;
        let (ty, _) = module.strip_arrays(module.pointer_to(module[buffer.variable?].ty)?.0);
        let Type::Struct { members, .. } = module[ty] else { return None };
        Some(module.types_in(members).zip(self.structs.get(&ty)?.iter().skip(1)))
    }

    fn member(&self, ty: TypeId, field: Node) -> Member {
        const ROW_MAJOR: u32 = 1;
        let module = self.module;
        let (ty, mut elements) = module.strip_arrays(ty);
        let component = Component(field.tagged(7).int().unwrap_or(0) as u8);
        let name = component.name(self.native_16_bit);
        // Minimum precision takes 32 bits in memory.
        let bytes = if self.native_16_bit { component.bits() } else { component.bits().max(32) } / 8;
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
                let size = self.structs.get(&ty).and_then(|annotation| annotation.get(0).int());
                (name.trim_start_matches("hostlayout.").trim_start_matches("struct.").to_owned(), size.unwrap_or(0))
            }
            _ => (name.to_owned(), bytes),
        };
        Member {
            name: field.tagged(6).string().unwrap_or_default().into_owned(),
            type_name,
            offset: field.tagged(3).int().unwrap_or(0),
            size: span(size, elements.unwrap_or(1)),
            elements,
        }
    }
}

/// Each of `count` items starts a register, and the last is not padded.
fn span(size: u32, count: u32) -> u32 {
    size.div_ceil(16).saturating_mul(16).saturating_mul(count.saturating_sub(1)).saturating_add(size)
}
