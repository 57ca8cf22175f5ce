//! The constant table: the comment in which a compiler names the registers that it used.

use super::Version;
use crate::error::{Result, ensure, error};
use crate::format::{Budget, Span, type_name};

const HEADER_SIZE: u32 = 28;
const ROWS_PER_SET: u32 = 1024;
const MAX_DEPTH: usize = 32;
/// Entries may share types and names, so a small table can unfold into a huge one.
const EXPANSION: Budget = Budget::new("the constant table unfolds to", 4 << 20, "bytes");

/// `D3DXSHADER_CONSTANTTABLE`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ConstantTable {
    pub creator: String,
    /// The profile, such as `ps_2_b`.
    pub target: String,
    pub flags: u32,
    /// Compilers sort them by name.
    pub constants: Vec<Constant>,
}

/// `D3DXREGISTER_SET`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RegisterSet {
    Bool,
    Int,
    Float,
    Sampler,
}

impl RegisterSet {
    const ALL: [Self; 4] = [Self::Bool, Self::Int, Self::Float, Self::Sampler];

    /// Numbers all registers in one series, `c#` first, so that a compiler can address them as one buffer.
    pub(crate) fn row(self, index: u32) -> u32 {
        (Self::Float as u32 - self as u32) * ROWS_PER_SET + index
    }

    /// The reverse of [`row`](Self::row).
    pub(crate) fn locate(row: u32) -> (Self, u32) {
        let set = (row / ROWS_PER_SET).min(Self::Float as u32);
        (Self::ALL[Self::Float as usize - set as usize], row - set * ROWS_PER_SET)
    }

    pub(crate) fn prefix(self) -> char {
        ['b', 'i', 'c', 's'][self as usize]
    }
}

/// A uniform, in one register set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub name: String,
    pub set: RegisterSet,
    pub index: u16,
    /// How many registers the shader uses, which may be fewer than the type has.
    pub count: u16,
    /// Whether the source gave the register.
    pub reserved: bool,
    pub ty: Type,
    /// The initial value as the registers hold it: four words each, or one for `b#`. Empty if there is none.
    pub default: Vec<u32>,
}

/// `D3DXSHADER_TYPEINFO`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Type {
    /// `D3DXPARAMETER_CLASS`: scalar 0, vector 1, row-major matrix 2, column-major matrix 3, object 4, struct 5.
    pub class: u16,
    /// `D3DXPARAMETER_TYPE`, which indexes [`Self::BASE_NAMES`].
    pub base: u16,
    pub rows: u16,
    pub columns: u16,
    /// 1 for what is no array.
    pub elements: u16,
    pub members: Vec<(String, Type)>,
}

impl Type {
    #[rustfmt::skip]
    const BASE_NAMES: [&str; 15] = [
        "void", "bool", "int", "float", "string", "texture", "texture1D", "texture2D", "texture3D", "textureCUBE",
        "sampler", "sampler1D", "sampler2D", "sampler3D", "samplerCUBE",
    ];

    /// As HLSL writes it, without the array size.
    pub(crate) fn name(&self) -> String {
        let base = Self::BASE_NAMES.get(usize::from(self.base)).unwrap_or(&"object");
        if self.class == 5 { "struct".into() } else { type_name(base, self.class, self.rows, self.columns) }
    }
}

impl ConstantTable {
    pub(super) fn parse(data: Span) -> Result<Self> {
        let [_, creator, _, count, first, flags, target] = data.words(0, "the constant table")?;
        let mut reader = Reader { data, budget: EXPANSION };
        let constants = (0..count as usize).map(|i| reader.constant(first as usize + i * 20)).collect::<Result<_>>()?;
        Ok(Self { creator: reader.name(creator)?, target: reader.name(target)?, flags, constants })
    }

    pub(super) fn to_words(&self, version: Version) -> Vec<u32> {
        let mut writer = Writer(vec![0; 7 + 5 * self.constants.len()]);
        for (i, constant) in self.constants.iter().enumerate() {
            let entry = [
                writer.name(&constant.name),
                pair(constant.set as u16, constant.index),
                pair(constant.count, u16::from(constant.reserved) * (constant.index << 2 | 2)),
                writer.ty(&constant.ty),
                if constant.default.is_empty() { 0 } else { writer.append(&constant.default) },
            ];
            writer.0[7 + 5 * i..][..5].copy_from_slice(&entry);
        }
        let (target, creator) = (writer.name(&self.target), writer.name(&self.creator));
        let count = self.constants.len() as u32;
        let first = if count == 0 { 0 } else { HEADER_SIZE };
        writer.0[..7].copy_from_slice(&[HEADER_SIZE, creator, version.token(), count, first, self.flags, target]);
        writer.0
    }
}

fn pair(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

fn halves(word: u32) -> (u16, u16) {
    (word as u16, (word >> 16) as u16)
}

struct Reader<'a> {
    data: Span<'a>,
    budget: Budget,
}

impl Reader<'_> {
    fn name(&mut self, at: u32) -> Result<String> {
        let name = self.data.string(at as usize, "a name in the constant table")?;
        self.budget.spend(name.len() + size_of::<Constant>())?;
        Ok(name.into_owned())
    }

    fn constant(&mut self, at: usize) -> Result<Constant> {
        let [name, register, size, ty, default] = self.data.words(at, "a constant")?;
        let ((set, index), (count, reserved)) = (halves(register), halves(size));
        let set = *RegisterSet::ALL
            .get(usize::from(set))
            .ok_or_else(|| error!(Invalid, "unknown register set {set}").at(self.data.offset + at))?;
        let len = if default == 0 { 0 } else { usize::from(count) * if set == RegisterSet::Bool { 4 } else { 16 } };
        self.budget.spend(len)?;
        let words = self.data.slice(default as usize, len, "a default value")?.bytes.as_chunks().0;
        let default = words.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Constant {
            name: self.name(name)?,
            set,
            index,
            count,
            reserved: reserved != 0,
            ty: self.ty(ty, 0)?,
            default,
        })
    }

    fn ty(&mut self, at: u32, depth: usize) -> Result<Type> {
        ensure!(depth < MAX_DEPTH, Limit, "structs in the constant table nest more than {MAX_DEPTH} deep");
        let [kind, shape, counts, first] = self.data.words(at as usize, "a type")?;
        let ((class, base), (rows, columns), (elements, count)) = (halves(kind), halves(shape), halves(counts));
        let member = |i| {
            let [name, ty] = self.data.words(first as usize + i * 8, "a struct member")?;
            Ok((self.name(name)?, self.ty(ty, depth + 1)?))
        };
        let members = (0..usize::from(count)).map(member).collect::<Result<_>>()?;
        Ok(Type { class, base, rows, columns, elements, members })
    }
}

/// Each method returns the byte offset of what it wrote.
struct Writer(Vec<u32>);

impl Writer {
    fn append(&mut self, words: &[u32]) -> u32 {
        let at = self.0.len() as u32 * 4;
        self.0.extend(words);
        at
    }

    fn name(&mut self, name: &str) -> u32 {
        let mut bytes = name.as_bytes().to_vec();
        bytes.resize((name.len() + 1).next_multiple_of(4), 0);
        self.append(&bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>())
    }

    fn ty(&mut self, ty: &Type) -> u32 {
        let members: Vec<_> = ty.members.iter().flat_map(|(name, ty)| [self.name(name), self.ty(ty)]).collect();
        let first = if members.is_empty() { 0 } else { self.append(&members) };
        let counts = pair(ty.elements, ty.members.len() as u16);
        self.append(&[pair(ty.class, ty.base), pair(ty.rows, ty.columns), counts, first])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use crate::format::sm1::{Encoder, Program};

    fn table() -> ConstantTable {
        let vector = Type { class: 1, base: 3, rows: 1, columns: 3, elements: 1, members: Vec::new() };
        let light =
            Type { class: 5, base: 0, elements: 2, members: vec![("colour".into(), vector)], ..Type::default() };
        let (name, set, default) = ("lights".into(), RegisterSet::Float, (1..=8).collect());
        let constants = vec![Constant { name, set, index: 4, count: 2, reserved: true, ty: light, default }];
        ConstantTable { creator: "test".into(), target: "ps_3_0".into(), flags: 0x100, constants }
    }

    fn shader() -> Vec<u8> {
        let mut encoder = Encoder::new(Version { pixel: true, major: 3, minor: 0 });
        encoder.constant_table(&table()).unwrap();
        encoder.finish()
    }

    #[test]
    fn a_written_table_reads_back() {
        assert_eq!(Program::parse(&shader()).unwrap().constant_table().unwrap(), Some(table()));
    }

    #[test]
    fn a_struct_that_holds_itself_is_refused() {
        let mut shader = shader();
        let [ty] = Span::new(&shader[12..]).words(28 + 12, "").unwrap();
        // The member list ends just before the struct's own record.
        shader[12 + ty as usize - 4..][..4].copy_from_slice(&ty.to_le_bytes());
        assert_eq!(Program::parse(&shader).unwrap().constant_table().unwrap_err().kind(), ErrorKind::Limit);
    }
}
