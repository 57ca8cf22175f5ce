//! HLSL's types. A value of any type is a flat list of components: scalars and objects, matrices row by row.

pub(super) mod builtin;
mod numeric;
mod objects;

use std::ops::Index;

pub(super) use numeric::{Major, Numeric, Scalar, Shape};
pub(super) use objects::{Access, Dimension, Object, ObjectKind, Set, Topology};

use super::limits;
use super::names::{Name, Names};
use super::source::{Position, Result, require};
use super::tree::{Modifiers, Semantic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Patch {
    Input,
    Output,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Array {
    pub element: Type,
    /// 0 if the declaration leaves it open.
    pub length: u32,
    /// A patch is a read-only array of control points.
    pub patch: Option<Patch>,
    size: Size,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub name: Name,
    pub at: Position,
    pub ty: Type,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    /// Where it starts in the structure.
    pub start: Size,
}

#[derive(Debug)]
pub(super) struct Struct {
    pub name: Option<Name>,
    pub fields: Vec<Field>,
    size: Size,
}

/// The ways in which numbers are laid out in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Packing {
    /// Without gaps, as in a structured buffer.
    Tight,
    /// In rows of 16 bytes that no vector straddles, as in a constant buffer.
    #[default]
    Rows,
    /// A register for each vector, as in Direct3D 9.
    Registers,
}

impl Packing {
    const ALL: [Self; 3] = [Self::Tight, Self::Rows, Self::Registers];

    /// The distance between elements of `size` bytes.
    pub(super) fn stride(self, size: u32) -> u32 {
        if self == Self::Tight { size } else { size.next_multiple_of(16) }
    }
}

/// How much of each kind of room a type takes, or how much lies before a part of one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub components: u32,
    /// Scalars, vectors, rows of matrices and objects.
    pub leaves: u32,
    /// By [`Packing`].
    pub bytes: [u32; 3],
    /// By [`Set`].
    pub slots: [u32; 4],
    pub has_objects: bool,
    pub has_doubles: bool,
    depth: u8,
}

impl Size {
    /// This size, grown by `times` elements of size `other`.
    fn plus(mut self, other: Self, times: u32) -> Self {
        self.components += other.components * times;
        self.leaves += other.leaves * times;
        for packing in Packing::ALL {
            self.bytes[packing as usize] += packing.stride(other.bytes[packing as usize]) * times;
        }
        self.slots = std::array::from_fn(|set| self.slots[set] + other.slots[set] * times);
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Void,
    /// Of `NULL`.
    Null,
    Numeric(Numeric),
    Array(ArrayId),
    Struct(StructId),
    Object(ObjectId),
}

impl From<Numeric> for Type {
    fn from(numeric: Numeric) -> Self {
        Self::Numeric(numeric)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Numeric(Numeric::scalar(scalar))
    }
}

impl Type {
    pub(super) fn numeric(self) -> Option<Numeric> {
        if let Self::Numeric(numeric) = self { Some(numeric) } else { None }
    }

    pub(super) fn is_void(self) -> bool {
        matches!(self, Self::Void)
    }
}

#[derive(Default)]
pub(super) struct Types {
    arrays: Vec<Array>,
    structs: Vec<Struct>,
    objects: Vec<Object>,
}

/// Declares handles into the vectors of `$owner`, which can then be indexed by them.
macro_rules! handles {
    ($owner:ty: $($handle:ident => $field:ident: $item:ty),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) struct $handle(pub u32);

        impl Index<$handle> for $owner {
            type Output = $item;

            #[inline]
            fn index(&self, handle: $handle) -> &$item {
                &self.$field[handle.0 as usize]
            }
        }
    )*};
}
pub(super) use handles;

handles!(Types: ArrayId => arrays: Array, StructId => structs: Struct, ObjectId => objects: Object);

/// The numeric type or object that a component belongs to.
#[derive(Clone, Copy)]
pub(super) struct Located {
    pub ty: Type,
    /// Which of that type's components it is.
    pub component: u32,
    /// What lies before that type.
    pub start: Size,
}

impl Located {
    /// The component's own offset.
    pub(super) fn offset(&self, packing: Packing) -> u32 {
        let inner = self.ty.numeric().map_or(0, |numeric| {
            let ((register, place), bytes) = (numeric.register_of(self.component), numeric.scalar.bytes());
            register * packing.stride(numeric.registers().1 * bytes) + place * bytes
        });
        self.start.bytes[packing as usize] + inner
    }
}

impl Types {
    pub(super) fn array(&mut self, element: Type, length: u32, patch: Option<Patch>, at: Position) -> Result<Type> {
        let each = self.size(element);
        check_size(u64::from(each.components.max(1)) * u64::from(length), each.depth + 1, at)?;
        // The last element has no padding after it.
        let size = Size { depth: each.depth + 1, ..each.plus(each, length.saturating_sub(1)) };
        self.arrays.push(Array { element, length, patch, size });
        Ok(Type::Array(ArrayId(self.arrays.len() as u32 - 1)))
    }

    pub(super) fn structure(&mut self, name: Option<Name>, mut fields: Vec<Field>, at: Position) -> Result<Type> {
        let mut size = Size::default();
        for field in &mut fields {
            let own = self.size(field.ty);
            check_size(u64::from(size.components + own.components), own.depth + 1, at)?;
            size.bytes = Packing::ALL.map(|packing| self.align(size.bytes[packing as usize], field.ty, packing));
            field.start = size;
            size = Size {
                bytes: std::array::from_fn(|packing| size.bytes[packing] + own.bytes[packing]),
                has_objects: size.has_objects | own.has_objects,
                has_doubles: size.has_doubles | own.has_doubles,
                depth: size.depth.max(own.depth + 1),
                ..size.plus(own, 1)
            };
        }
        if size.has_doubles {
            size.bytes[Packing::Tight as usize] = size.bytes[Packing::Tight as usize].next_multiple_of(8);
        }
        self.structs.push(Struct { name, fields, size });
        Ok(Type::Struct(StructId(self.structs.len() as u32 - 1)))
    }

    pub(super) fn object(&mut self, object: Object) -> Type {
        self.objects.push(object);
        Type::Object(ObjectId(self.objects.len() as u32 - 1))
    }

    pub(super) fn has_field_with(&self, modifiers: Modifiers) -> bool {
        self.structs.iter().flat_map(|structure| &structure.fields).any(|field| field.modifiers.has(modifiers))
    }

    pub(super) fn as_object(&self, ty: Type) -> Option<Object> {
        if let Type::Object(id) = ty { Some(self[id]) } else { None }
    }

    pub(super) fn object_kind(&self, ty: Type) -> Option<ObjectKind> {
        self.as_object(ty).map(|object| object.kind)
    }

    pub(super) fn as_array(&self, ty: Type) -> Option<&Array> {
        if let Type::Array(id) = ty { Some(&self[id]) } else { None }
    }

    /// What remains of `ty` without its array dimensions, and how many of that it holds.
    pub(super) fn innermost(&self, mut ty: Type) -> (Type, u32) {
        let mut count = 1u32;
        while let Some(array) = self.as_array(ty) {
            (ty, count) = (array.element, count.saturating_mul(array.length));
        }
        (ty, count)
    }

    #[inline]
    pub(super) fn count(&self, ty: Type) -> u32 {
        if let Type::Numeric(numeric) = ty { numeric.count() } else { self.size(ty).components }
    }

    pub(super) fn bytes(&self, ty: Type, packing: Packing) -> u32 {
        self.size(ty).bytes[packing as usize]
    }

    pub(super) fn size(&self, ty: Type) -> Size {
        let object = Size { components: 1, leaves: 1, has_objects: true, ..Size::default() };
        match ty {
            Type::Void => Size::default(),
            Type::Null => object,
            Type::Numeric(numeric) => {
                let (registers, width) = numeric.registers();
                let bytes = width * numeric.scalar.bytes();
                Size {
                    components: numeric.count(),
                    leaves: numeric.rows.into(),
                    bytes: Packing::ALL.map(|packing| (registers - 1) * packing.stride(bytes) + bytes),
                    has_doubles: numeric.scalar == Scalar::Double,
                    ..Size::default()
                }
            }
            Type::Array(id) => self[id].size,
            Type::Struct(id) => self[id].size,
            Type::Object(id) => Size { slots: Set::ALL.map(|set| (self[id].kind.set() == Some(set)).into()), ..object },
        }
    }

    /// The first offset from `offset` on at which a `ty` may start.
    pub(super) fn align(&self, offset: u32, ty: Type, packing: Packing) -> u32 {
        let size = self.size(ty);
        let offset = offset.next_multiple_of(if size.has_doubles { 8 } else { 4 });
        let starts_row = match (packing, ty) {
            (Packing::Tight, _) | (_, Type::Object(_)) => false,
            (Packing::Rows, Type::Numeric(_)) => offset % 16 + size.bytes[packing as usize] > 16,
            _ => true,
        };
        if starts_row { offset.next_multiple_of(16) } else { offset }
    }

    pub(super) fn locate(&self, mut ty: Type, mut component: u32) -> Located {
        let mut start = Size::default();
        loop {
            match ty {
                Type::Array(id) => {
                    ty = self[id].element;
                    let each = self.size(ty);
                    start = start.plus(each, component / each.components.max(1));
                    component %= each.components.max(1);
                }
                Type::Struct(id) if !self[id].fields.is_empty() => {
                    let fields = &self[id].fields;
                    let field = &fields[fields.partition_point(|field| field.start.components <= component) - 1];
                    let bytes = std::array::from_fn(|packing| start.bytes[packing] + field.start.bytes[packing]);
                    start = Size { bytes, ..start.plus(field.start, 1) };
                    (ty, component) = (field.ty, component - field.start.components);
                }
                _ => return Located { ty, component, start },
            }
        }
    }

    /// The numeric types and objects that make up `ty`, in order.
    pub(super) fn members(&self, ty: Type) -> impl Iterator<Item = Located> {
        let (count, mut next) = (self.count(ty), 0);
        std::iter::from_fn(move || {
            let member = (next < count).then(|| self.locate(ty, next))?;
            next += self.count(member.ty);
            Some(member)
        })
    }

    /// The type of each component.
    pub(super) fn components(&self, ty: Type) -> impl Iterator<Item = Type> {
        self.members(ty).flat_map(|member| match member.ty {
            Type::Numeric(numeric) => std::iter::repeat_n(numeric.scalar.into(), numeric.count() as usize),
            other => std::iter::repeat_n(other, 1),
        })
    }

    /// Whether the types are the same, majority aside.
    pub(super) fn same(&self, a: Type, b: Type) -> bool {
        match (a, b) {
            (Type::Numeric(a), Type::Numeric(b)) => {
                (a.scalar, a.shape, a.rows, a.columns) == (b.scalar, b.shape, b.rows, b.columns)
            }
            (Type::Array(a), Type::Array(b)) => {
                self[a].length == self[b].length && self.same(self[a].element, self[b].element)
            }
            (Type::Struct(a), Type::Struct(b)) => a == b,
            (Type::Object(a), Type::Object(b)) => {
                let (a, b) = (self[a], self[b]);
                a.kind == b.kind && a.samples == b.samples && self.same(a.element, b.element)
            }
            (Type::Void, Type::Void) | (Type::Null, Type::Null) => true,
            _ => false,
        }
    }

    /// The type as the source would spell it.
    pub(super) fn spell(&self, ty: Type, names: &Names) -> String {
        match ty {
            Type::Void => "void".to_owned(),
            Type::Null => "NULL".to_owned(),
            Type::Numeric(Numeric { scalar, shape, rows, columns, .. }) => {
                match (Scalar::NAMES[scalar as usize].1, shape) {
                    (name, Shape::Scalar) => name.to_owned(),
                    (name, Shape::Vector) => format!("{name}{columns}"),
                    (name, Shape::Matrix) => format!("{name}{rows}x{columns}"),
                }
            }
            Type::Array(_) => {
                let arrays = std::iter::successors(self.as_array(ty), |array| self.as_array(array.element));
                arrays.fold(self.spell(self.innermost(ty).0, names), |text, array| format!("{text}[{}]", array.length))
            }
            Type::Struct(id) => self[id].name.map_or("<unnamed>", |name| &names[name]).to_owned(),
            Type::Object(id) => match (builtin::object_name(self[id].kind), self[id].element) {
                (name, Type::Void) => name.to_owned(),
                (name, element) => format!("{name}<{}>", self.spell(element, names)),
            },
        }
    }
}

fn check_size(components: u64, depth: u8, at: Position) -> Result<()> {
    let (most, deepest) = (limits::COMPONENTS, limits::TYPE_DEPTH);
    require!(components <= most.into(), Limit: at, "this type has more than {most} components");
    require!(depth <= deepest, Limit: at, "this type nests more than {deepest} levels deep");
    Ok(())
}
