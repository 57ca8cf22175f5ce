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
}

impl Module<'_> {
    /// Stand-ins for types that results have but the table may lack. They precede the module's own.
    pub(super) const VOID: TypeId = TypeId(0);
    pub(super) const BOOL: TypeId = TypeId(1);
    const BUILT_IN: [Type; 2] = [Type::Void, Type::Int(1)];

    pub(super) fn add_built_in_types(&mut self) {
        self.types.extend(Self::BUILT_IN.map(|ty| Entry { ty, depth: 0, scalars: 1 }));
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
        let entry = |id: TypeId| self.types[id.0 as usize];
        let (depth, scalars) = match ty {
            Type::Pointer { to, .. } => (entry(to).depth + 1, 1),
            Type::Array { element, len } | Type::Vector { element, len } => {
                (entry(element).depth + 1, entry(element).scalars.saturating_mul(len))
            }
            Type::Struct { members, .. } => {
                self.types_in(members).map(entry).fold((1, 0), |sum: (u32, u32), member| {
                    (sum.0.max(member.depth + 1), sum.1.saturating_add(member.scalars))
                })
            }
            Type::Function { result, parameters } => {
                (self.types_in(parameters).chain([result]).map(|part| entry(part).depth + 1).max().unwrap_or(1), 0)
            }
            _ => (0, 1),
        };
        ensure!(depth <= MAX_DEPTH, Limit, "a type is nested more than {MAX_DEPTH} deep");
        self.types.push(Entry { ty, depth, scalars });
        Ok(TypeId(self.types.len() as u32 - 1))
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

    pub(crate) fn pointee(&self, pointer: TypeId) -> Result<(TypeId, u32)> {
        match self[pointer] {
            Type::Pointer { to, address_space } => Ok((to, address_space)),
            _ => bail!(Invalid, "an address is not a pointer"),
        }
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
