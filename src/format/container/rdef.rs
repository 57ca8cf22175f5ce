//! `RDEF`: the names, types and layouts of the resources of an SM4 or SM5 shader.
//!
//! Numbers keep the values of the `D3D_*` enums that `d3dcommon.h` declares.

use super::Container;
use super::write::Writer;
use crate::error::{Result, ensure};
use crate::format::{Budget, Span};
use crate::{ShaderModel, Stage};

const MAX_TYPE_DEPTH: u32 = 32;
/// Records may point at one another any number of times, so what they add up to needs a bound of its own.
const EXPANSION: Budget = Budget::new("RDEF expands to", 16 << 20, "bytes");

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Definitions {
    pub stage: Stage,
    pub model: ShaderModel,
    /// `D3DCOMPILE_*` flags.
    pub flags: u32,
    pub creator: String,
    pub resources: Vec<Resource>,
    /// Constant and texture buffers, and the elements of structured buffers, each named as its resource is.
    pub buffers: Vec<Buffer>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resource {
    pub name: String,
    /// `D3D_SHADER_INPUT_TYPE`
    pub input_type: u32,
    /// `D3D_RESOURCE_RETURN_TYPE`
    pub return_type: u32,
    /// `D3D_SRV_DIMENSION`
    pub dimension: u32,
    /// The stride of a structured buffer, the sample count of a multisampled texture, `u32::MAX` for other typed views.
    pub samples: u32,
    pub register: u32,
    /// 0 for an unbounded array.
    pub count: u32,
    /// `D3D_SHADER_INPUT_FLAGS`: 1 user-packed, 2 comparison sampler, and the components less one in bits 2 and 3.
    pub flags: u32,
    /// Stored from SM5.1 on.
    pub space: u32,
    /// The range's number in the code, stored from SM5.1 on.
    pub id: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Buffer {
    pub name: String,
    /// `D3D_CBUFFER_TYPE`: 0 cbuffer, 1 tbuffer, 2 interface pointers, 3 the element of a structured buffer.
    pub kind: u32,
    pub size: u32,
    pub flags: u32,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variable {
    pub name: String,
    pub offset: u32,
    pub size: u32,
    /// `D3D_SHADER_VARIABLE_FLAGS`: 1 user-packed, 2 used.
    pub flags: u32,
    pub ty: Type,
    /// The `size` bytes of its initializer.
    pub default: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Type {
    /// Stored from SM5 on.
    pub name: String,
    /// `D3D_SHADER_VARIABLE_CLASS`: 0 scalar, 1 vector, 2 row-major matrix, 3 column-major, 4 object, 5 struct.
    pub class: u16,
    /// `D3D_SHADER_VARIABLE_TYPE`: 0 void, 1 bool, 2 int, 3 float, 19 uint, 39 double.
    pub base: u16,
    pub rows: u16,
    pub columns: u16,
    /// 0 unless it is an array.
    pub elements: u16,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: String,
    /// In bytes, from the start of the struct.
    pub offset: u32,
    pub ty: Type,
}

const PROGRAM_TYPES: [(Stage, u32); 6] = [
    (Stage::Vertex, 0xfffe),
    (Stage::Pixel, 0xffff),
    (Stage::Geometry, 0x4753),
    (Stage::Hull, 0x4853),
    (Stage::Domain, 0x4453),
    (Stage::Compute, 0x4353),
];

/// How many words the records have that grew with the shader model.
#[derive(Clone, Copy)]
struct Sizes {
    resource: usize,
    variable: usize,
    ty: usize,
}

impl Sizes {
    const BUFFER: usize = 6;
    const MEMBER: usize = 3;

    fn of(model: ShaderModel) -> Self {
        match (model.major, model.minor) {
            (..=4, _) => Self { resource: 8, variable: 6, ty: 4 },
            (5, 0) => Self { resource: 8, variable: 10, ty: 9 },
            _ => Self { resource: 10, variable: 10, ty: 9 },
        }
    }
}

impl Container<'_> {
    /// The contents of `RDEF`, unless it was stripped.
    pub(crate) fn definitions(self) -> Result<Option<Definitions>> {
        self.find(&[b"RDEF"]).map(|(_, chunk)| Definitions::parse(chunk)).transpose()
    }
}

impl Definitions {
    fn parse(chunk: Span) -> Result<Self> {
        let [buffer_count, buffers, resource_count, resources, version, flags, creator] =
            chunk.words(0, "the RDEF header")?;
        let model = ShaderModel::new((version >> 8) as u8, version as u8);
        let sizes = Sizes::of(model);
        let mut reader = Reader { chunk, sizes, budget: EXPANSION };
        Ok(Self {
            stage: PROGRAM_TYPES.iter().find(|row| row.1 == version >> 16).map_or(Stage::Library, |row| row.0),
            model,
            flags,
            creator: reader.string(creator)?,
            resources: reader.table(resources, resource_count, sizes.resource, Reader::resource)?,
            buffers: reader.table(buffers, buffer_count, Sizes::BUFFER, Reader::buffer)?,
        })
    }

    /// The contents of an `RDEF` chunk.
    pub(crate) fn write(&self) -> Vec<u8> {
        let sizes = Sizes::of(self.model);
        let mut out = Writer::default();
        out.reserve(7);
        if self.model.major >= 5 {
            let tag = if self.model.minor == 0 { *b"RD11" } else { *b"\x13\x13D%" };
            out.push(&[u32::from_le_bytes(tag)]);
            out.push(
                &[15, Sizes::BUFFER, sizes.resource, sizes.variable, sizes.ty, Sizes::MEMBER, 0].map(|n| 4 * n as u32),
            );
        }
        let resources = out.push_table(&self.resources, sizes.resource, |out, r| {
            let name = out.push_string(&r.name);
            [name, r.input_type, r.return_type, r.dimension, r.samples, r.register, r.count, r.flags, r.space, r.id]
        });
        let buffers = out.push_table(&self.buffers, Sizes::BUFFER, |out, buffer| {
            let name = out.push_string(&buffer.name);
            let variables = out.push_table(&buffer.variables, sizes.variable, |out, v| v.write(out, sizes));
            [name, buffer.variables.len() as u32, variables, buffer.size, buffer.flags, buffer.kind]
        });
        let program = PROGRAM_TYPES.iter().find(|row| row.0 == self.stage).map_or(0, |row| row.1);
        let version = program << 16 | u32::from(self.model.major) << 8 | u32::from(self.model.minor);
        let creator = out.push_string(&self.creator);
        let buffers = if self.buffers.is_empty() { 0 } else { buffers };
        out.set(0, &[self.buffers.len() as u32, buffers, self.resources.len() as u32, resources]);
        out.set(16, &[version, self.flags, creator]);
        out.0
    }
}

impl Variable {
    fn write(&self, out: &mut Writer, sizes: Sizes) -> [u32; 10] {
        let (name, ty) = (out.push_string(&self.name), self.ty.write(out, sizes));
        let default = self.default.as_ref().map_or(0, |bytes| out.push_bytes(bytes));
        // The last four words say that it holds no textures and no samplers.
        [name, self.offset, self.size, self.flags, ty, default, u32::MAX, 0, u32::MAX, 0]
    }
}

impl Type {
    fn write(&self, out: &mut Writer, sizes: Sizes) -> u32 {
        let pair = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
        let name = if sizes.ty > 4 { out.push_string(&self.name) } else { 0 };
        let members = out.push_table(&self.members, Sizes::MEMBER, |out, member| {
            [out.push_string(&member.name), member.ty.write(out, sizes), member.offset]
        });
        let members = if self.members.is_empty() { 0 } else { members };
        let counts = pair(self.elements, self.members.len() as u16);
        let words = [pair(self.class, self.base), pair(self.rows, self.columns), counts, members, 0, 0, 0, 0, name];
        out.push(&words[..sizes.ty])
    }
}

struct Reader<'a> {
    chunk: Span<'a>,
    sizes: Sizes,
    budget: Budget,
}

impl Reader<'_> {
    fn string(&mut self, at: u32) -> Result<String> {
        let string = self.chunk.string(at as usize, "a name in RDEF")?.into_owned();
        self.budget.spend(string.len()).map(|()| string)
    }

    /// A record of `size` words. Those that it lacks read as 0.
    fn record<const N: usize>(&mut self, at: usize, size: usize) -> Result<[u32; N]> {
        self.budget.spend(4 * size)?;
        let (words, _) = self.chunk.slice(at, 4 * size, "a record in RDEF")?.bytes.as_chunks();
        Ok(std::array::from_fn(|i| words.get(i).map_or(0, |&word| u32::from_le_bytes(word))))
    }

    fn table<T, const N: usize>(
        &mut self,
        at: u32,
        count: u32,
        size: usize,
        item: impl Fn(&mut Self, [u32; N]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read = |index| self.record(at as usize + 4 * size * index, size).and_then(|words| item(self, words));
        (0..count as usize).map(read).collect()
    }

    fn resource(&mut self, words: [u32; 10]) -> Result<Resource> {
        let [name, input_type, return_type, dimension, samples, register, count, flags, space, id] = words;
        let name = self.string(name)?;
        Ok(Resource { name, input_type, return_type, dimension, samples, register, count, flags, space, id })
    }

    fn buffer(&mut self, [name, count, variables, size, flags, kind]: [u32; 6]) -> Result<Buffer> {
        let variables = self.table(variables, count, self.sizes.variable, Self::variable)?;
        Ok(Buffer { name: self.string(name)?, kind, size, flags, variables })
    }

    fn variable(&mut self, [name, offset, size, flags, ty, default]: [u32; 6]) -> Result<Variable> {
        let default = (default != 0).then(|| self.chunk.slice(default as usize, size as usize, "a default value"));
        let default = default.transpose()?.map(|span| span.bytes.to_vec());
        self.budget.spend(default.as_ref().map_or(0, Vec::len))?;
        Ok(Variable { name: self.string(name)?, offset, size, flags, ty: self.ty(ty, 0)?, default })
    }

    fn ty(&mut self, at: u32, depth: u32) -> Result<Type> {
        ensure!(depth <= MAX_TYPE_DEPTH, Limit, "a type in RDEF nests deeper than {MAX_TYPE_DEPTH}");
        let [class, shape, counts, members, _, _, _, _, name] = self.record(at as usize, self.sizes.ty)?;
        let members = self.table(members, counts >> 16, Sizes::MEMBER, |reader, [name, ty, offset]| {
            Ok(Member { name: reader.string(name)?, offset, ty: reader.ty(ty, depth + 1)? })
        })?;
        Ok(Type {
            name: if name == 0 { String::new() } else { self.string(name)? },
            class: class as u16,
            base: (class >> 16) as u16,
            rows: shape as u16,
            columns: (shape >> 16) as u16,
            elements: counts as u16,
            members,
        })
    }
}
