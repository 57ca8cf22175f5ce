//! The type table.

use std::ops::Index;

use super::stream::Block;
use super::{List, Module, Text, TypeId, malformed};
use crate::error::{Result, bail, ensure, error};

/// Keeps every walk over a type shallow.
const MAX_DEPTH: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Label,
    Metadata,
    Int(u32),
    Float(u32),
    Pointer { to: TypeId, address_space: u32 },
    Array { element: TypeId, len: u32 },
    Vector { element: TypeId, len: u32 },
    Struct { name: Option<Text>, members: List, packed: bool },
    Opaque(Text),
    Function { result: TypeId, parameters: List },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub ty: Type,
    depth: u32,
    /// How many scalars it holds, saturated.
    scalars: u32,
    wide_scalars: u32,
    uniform: Option<TypeId>,
}

impl Module<'_> {
    /// Stand-ins for types that results have but the table may lack. They precede the module's own.
    pub(super) const VOID: TypeId = TypeId(0);
    pub(super) const BOOL: TypeId = TypeId(1);
    const BUILT_IN: [Type; 2] = [Type::Void, Type::Int(1)];

    pub(super) fn add_built_in_types(&mut self) -> Result<()> {
        Self::BUILT_IN.into_iter().try_for_each(|ty| self.add_type(ty).map(drop))
    }

    pub(super) fn read_types(&mut self, block: Block) -> Result<()> {
        let mut name = Text::default();
        self.for_each_record(block, |module, code, record| {
            let ty = match (code, record) {
                (1, _) => return Ok(()),
                (2, _) => Type::Void,
                (3, _) => Type::Float(32),
                (4, _) => Type::Float(64),
                (5, _) => Type::Label,
                (6, _) => Type::Opaque(std::mem::take(&mut name)),
                (7, &[width @ 1..=64]) => Type::Int(width as u32),
                (8, &[to, space]) => Type::Pointer { to: module.type_id(to)?, address_space: space as u32 },
                (10, _) => Type::Float(16),
                (11, &[len, element]) => Type::Array { element: module.type_id(element)?, len: length(len)? },
                (12, &[len, element]) => Type::Vector { element: module.type_id(element)?, len: length(len)? },
                (16, _) => Type::Metadata,
                (18 | 20, &[packed, ref members @ ..]) => Type::Struct {
                    name: (code == 20).then(|| std::mem::take(&mut name)),
                    members: module.type_list(members)?,
                    packed: packed != 0,
                },
                (19, _) => {
                    name = module.intern(record);
                    return Ok(());
                }
                (21, &[_, result, ref parameters @ ..]) => {
                    Type::Function { result: module.type_id(result)?, parameters: module.type_list(parameters)? }
                }
                (7 | 13..=15 | 17, _) => bail!(Unsupported, "a scalar type that DXIL does not have"),
                _ => return Err(malformed("type")),
            };
            module.add_type(ty).map(drop)
        })
    }

    pub(super) fn add_type(&mut self, ty: Type) -> Result<TypeId> {
        let id = TypeId(self.types.len() as u32);
        let empty = Entry { ty, depth: 0, scalars: 0, wide_scalars: 0, uniform: None };
        let with = |sum: Entry, (part, count): (TypeId, u32)| {
            let part = self.types[part.0 as usize];
            Entry {
                ty,
                depth: sum.depth.max(part.depth + 1),
                scalars: sum.scalars.saturating_add(part.scalars.saturating_mul(count)),
                wide_scalars: sum.wide_scalars.saturating_add(part.wide_scalars.saturating_mul(count)),
                uniform: part.uniform.filter(|_| sum.scalars == 0 || sum.uniform == part.uniform),
            }
        };
        let entry = match ty {
            Type::Pointer { to, .. } => Entry { scalars: 1, uniform: Some(id), ..with(empty, (to, 0)) },
            Type::Array { element, len } | Type::Vector { element, len } => with(empty, (element, len)),
            Type::Struct { members, .. } => self.types_in(members).map(|member| (member, 1)).fold(empty, with),
            Type::Function { result, parameters } => {
                self.types_in(parameters).chain([result]).map(|part| (part, 0)).fold(empty, with)
            }
            Type::Int(bits) | Type::Float(bits) => {
                Entry { scalars: 1, wide_scalars: (bits > 32).into(), uniform: Some(id), ..empty }
            }
            _ => empty,
        };
        ensure!(entry.depth <= MAX_DEPTH, Limit, "a type is nested more than {MAX_DEPTH} deep");
        self.types.push(entry);
        Ok(id)
    }

    /// A type by the bitcode's number. DXIL has no recursive types, so none is named before its definition.
    #[inline]
    pub(super) fn type_id(&self, number: u64) -> Result<TypeId> {
        ensure!(number < (self.types.len() - Self::BUILT_IN.len()) as u64, Invalid, "type {number} is not defined");
        Ok(TypeId(number as u32 + Self::BUILT_IN.len() as u32))
    }

    fn type_list(&mut self, numbers: &[u64]) -> Result<List> {
        self.try_list(numbers, |module, number| Ok(module.type_id(number)?.0))
    }

    pub(crate) fn types_in(&self, list: List) -> impl ExactSizeIterator<Item = TypeId> {
        self.list(list).iter().map(|&id| TypeId(id))
    }

    /// How many scalars a value of this type holds, saturated.
    pub(crate) fn scalar_count(&self, ty: TypeId) -> u32 {
        self.types[ty.0 as usize].scalars
    }

    /// How many of those have more than 32 bits.
    pub(crate) fn wide_scalar_count(&self, ty: TypeId) -> u32 {
        self.types[ty.0 as usize].wide_scalars
    }

    /// The type of all its scalars, if they have the same.
    pub(crate) fn uniform_scalar(&self, ty: TypeId) -> Option<TypeId> {
        self.types[ty.0 as usize].uniform
    }

    /// The type of member `index` of an aggregate. Every index into an array has one.
    #[inline]
    pub(crate) fn member_type(&self, aggregate: TypeId, index: u64) -> Result<TypeId> {
        match self[aggregate] {
            Type::Array { element, .. } | Type::Vector { element, .. } => Ok(element),
            Type::Struct { members, .. } if index < members.len.into() => {
                Ok(TypeId(self.list(members)[index as usize]))
            }
            _ => bail!(Invalid, "a type has no member {index}"),
        }
    }

    /// The innermost element of an array, and all its dimensions multiplied. Another type is its own element.
    pub(crate) fn strip_arrays(&self, mut ty: TypeId) -> (TypeId, Option<u32>) {
        let mut count = None;
        while let Type::Array { element, len } = self[ty] {
            (ty, count) = (element, Some(len.saturating_mul(count.unwrap_or(1))));
        }
        (ty, count)
    }

    /// What a pointer type points to, and in which address space.
    #[inline]
    pub(crate) fn pointer_to(&self, ty: TypeId) -> Option<(TypeId, u32)> {
        if let Type::Pointer { to, address_space } = self[ty] { Some((to, address_space)) } else { None }
    }

    /// The same for a type that must be a pointer.
    #[inline]
    pub(crate) fn pointee(&self, pointer: TypeId) -> Result<(TypeId, u32)> {
        self.pointer_to(pointer).ok_or_else(|| error!(Invalid, "an address is not a pointer"))
    }
}

fn length(len: u64) -> Result<u32> {
    len.try_into().map_err(|_| error!(Limit, "an array has {len} elements"))
}

impl Index<TypeId> for Module<'_> {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize].ty
    }
}
