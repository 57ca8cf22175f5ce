//! Accesses to resources and arrays. A back end checks that the operands suit the resource.

use super::Builder;
use crate::RegisterClass;
use crate::error::error;
use crate::ir::{
    Array, ArrayId, Atomic, Flags, Inst, Module, Op, Resource, ResourceId, Scalar, Storage, Type, Usage, Value,
};

/// SPIR-V allows 65535 global variables, and a resource may need several.
const MAX_DECLARATIONS: usize = 1 << 13;
/// The most elements in an array. A constant one must also fit in one SPIR-V instruction.
const MAX_ARRAY_LEN: u32 = 1 << 20;
const MAX_INITIALIZED_LEN: u32 = 65_000;

/// Which mip level a [`Sample`] reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Level {
    /// From derivatives; level 0 in stages that have none.
    #[default]
    Implicit,
    Bias(Value),
    Lod(Value),
    Gradient(Value, Value),
    /// One channel of the four texels at level 0.
    Gather(u8),
}

/// The operands of [`Op::Sample`]. All are `f32` but `offset`; what is not needed stays `Value::NONE`.
///
/// The result is the resource's [`texel`](Resource::texel), or one `f32` for a comparison that is no gather.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    pub texture: Value,
    pub sampler: Value,
    pub coordinates: Value,
    pub level: Level,
    /// The reference for a depth comparison.
    pub compare: Value,
    /// In texels. A computed one is already cut to its bits and sign-extended.
    pub offset: Value,
    pub min_lod: Value,
    /// An [`Op::Resident`] may ask about it.
    pub sparse: bool,
}

impl Module {
    /// The operands of an [`Op::Sample`].
    pub fn sample(&self, inst: &Inst) -> Sample {
        let [texture, sampler, coordinates, rest] = inst.args;
        let [first, offset, compare, second, min_lod] = self.list(rest);
        let level = match inst.imm {
            0 => Level::Implicit,
            1 => Level::Bias(first),
            2 => Level::Lod(first),
            3 => Level::Gradient(first, second),
            channel => Level::Gather(channel as u8 & 3),
        };
        Sample {
            texture,
            sampler,
            coordinates,
            level,
            compare,
            offset,
            min_lod,
            sparse: inst.flags.contains(Flags::SPARSE),
        }
    }
}

/// Whether an array index needs checking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bounds {
    /// Out of range, a load gives 0 and a store is dropped.
    Checked,
    /// The shader promises that a computed index is in range, or the target has rules of its own.
    Trusted,
}

impl Builder {
    pub fn add_resource(&mut self, resource: Resource) -> ResourceId {
        if self.module.resources.len() == MAX_DECLARATIONS {
            self.fail(error!(Limit, "the shader has more than {MAX_DECLARATIONS} resources"), Type::VOID);
        }
        self.module.resources.push(resource);
        ResourceId(self.module.resources.len() as u32 - 1)
    }

    /// A resource, or the one `index` registers after its first. `index` may be `Value::NONE`.
    pub fn handle(&mut self, resource: ResourceId, index: Value, non_uniform: bool) -> Value {
        let Resource { count, heap, .. } = self.module.resources[resource.0 as usize];
        let index = if count == 1 && !heap { Value::NONE } else { index };
        let computed = index.is_some() && !self.module.is_constant(index);
        let flags = Flags::NON_UNIFORM.when(non_uniform && computed);
        let inst = Inst { flags, ..Inst::new(Op::Handle, Type::VOID, resource.0, [index]) };
        // Like a constant, a handle with no computed index may be used anywhere.
        self.share(inst, if computed { self.scope } else { 0 })
    }

    /// Notes a use of the resource behind `handle`.
    fn access(&mut self, handle: Value, note: impl FnOnce(&mut Usage)) -> Option<&mut Resource> {
        let Inst { op, imm, .. } = self.module[handle];
        if op != Op::Handle {
            self.fail(error!(Invalid, "an operand that must be a resource is none"), Type::VOID);
            return None;
        }
        let resource = &mut self.module.resources[imm as usize];
        note(&mut resource.usage);
        Some(resource)
    }

    /// Adds a read, which is pure unless the resource is a UAV.
    fn read(&mut self, inst: Inst) -> Value {
        let resource = self.access(inst.args[0], |usage| usage.read = true);
        if resource.is_some_and(|resource| resource.register.class != RegisterClass::Uav) {
            self.pure(inst)
        } else {
            self.add(inst)
        }
    }

    /// The `f32x4` at a 16-byte `row` of a constant buffer.
    pub fn load_constant(&mut self, buffer: Value, row: Value) -> Value {
        let (ty, known) = (Scalar::F32.x(4), self.module.constant(row));
        if known.is_some_and(|row| row >= Resource::MAX_ROWS.into()) {
            return self.zero(ty);
        }
        if let Some(resource) = self.access(buffer, |usage| usage.indexed |= known.is_none()) {
            resource.size = resource.size.max(known.map_or(0, |row| (row as u32 + 1) * 16));
        }
        self.emit(Op::LoadConstant, ty, 0, [buffer, row])
    }

    /// See [`Op::LoadBuffer`]; `element` is for structured buffers only.
    pub fn load_buffer(&mut self, buffer: Value, element: Value, byte_offset: Value, ty: Type) -> Value {
        self.read(Inst::new(Op::LoadBuffer, ty, 0, [buffer, element, byte_offset]))
    }

    pub fn store_buffer(&mut self, buffer: Value, element: Value, byte_offset: Value, value: Value) {
        self.access(buffer, |usage| usage.written = true);
        self.emit(Op::StoreBuffer, Type::VOID, 0, [buffer, element, byte_offset, value]);
    }

    fn texel_type(&self, handle: Value) -> Type {
        self.module.resource(handle).map_or(Scalar::F32.x(4), Resource::texel)
    }

    /// See [`Op::LoadTexel`]. All operands are `i32`.
    pub fn load_texel(
        &mut self,
        resource: Value,
        coordinates: Value,
        mip_or_sample: Value,
        offset: Value,
        sparse: bool,
    ) -> Value {
        let inst =
            Inst::new(Op::LoadTexel, self.texel_type(resource), 0, [resource, coordinates, mip_or_sample, offset]);
        self.read(Inst { flags: Flags::SPARSE.when(sparse), ..inst })
    }

    /// See [`Op::StoreTexel`]. `value` is reinterpreted as the resource's texel.
    pub fn store_texel(&mut self, resource: Value, coordinates: Value, sample: Value, value: Value) {
        self.access(resource, |usage| usage.written = true);
        let value = self.reinterpret(value, self.texel_type(resource).scalar());
        self.emit(Op::StoreTexel, Type::VOID, 0, [resource, coordinates, sample, value]);
    }

    /// See [`Op::Atomic`]. `address` is `[coordinates, sample?]` or `[element?, byte offset]`.
    pub fn atomic(
        &mut self,
        kind: Atomic,
        resource: Value,
        address: [Value; 2],
        value: Value,
        comparand: Value,
    ) -> Value {
        self.access(resource, |usage| (usage.read, usage.written, usage.atomic) = (true, true, true));
        let operands = self.list(&[value, comparand]);
        self.emit(Op::Atomic, self.ty(value), kind as u32, [resource, address[0], address[1], operands])
    }

    /// [`Op::IncrementCounter`] or [`Op::DecrementCounter`].
    pub fn update_counter(&mut self, resource: Value, increment: bool) -> Value {
        self.access(resource, |usage| usage.counter = true);
        self.emit(if increment { Op::IncrementCounter } else { Op::DecrementCounter }, Type::I32, 0, [resource])
    }

    pub fn sample(&mut self, sample: Sample) -> Value {
        let Sample { texture, sampler, coordinates, level, compare, offset, min_lod, sparse } = sample;
        let (imm, first, second) = match level {
            Level::Implicit => (0, Value::NONE, Value::NONE),
            Level::Bias(bias) => (1, bias, Value::NONE),
            Level::Lod(lod) => (2, lod, Value::NONE),
            Level::Gradient(x, y) => (3, x, y),
            Level::Gather(channel) => (4 + u32::from(channel & 3), Value::NONE, Value::NONE),
        };
        let offset = if self.module.uniform_constant(offset) == Some(0) { Value::NONE } else { offset };
        let rest = self.list(&[first, offset, compare, second, min_lod]);
        let ty = if compare.is_some() && imm < 4 { Type::F32 } else { self.texel_type(texture) };
        self.access(texture, |usage| usage.read = true);
        let inst = Inst::new(Op::Sample, ty, imm, [texture, sampler, coordinates, rest]);
        self.add(Inst { flags: Flags::SPARSE.when(sparse), ..inst })
    }

    /// See [`Op::TextureSize`].
    pub fn texture_size(&mut self, texture: Value, mip: Value) -> Value {
        let width = self.module.resource(texture).map_or(1, |resource| resource.kind.size_width());
        self.emit(Op::TextureSize, Scalar::I32.x(width), 0, [texture, mip])
    }

    pub fn add_array(&mut self, array: Array) -> ArrayId {
        let initialized = array.storage == Storage::Constant || !array.initial.is_empty();
        let limit = if initialized { MAX_INITIALIZED_LEN } else { MAX_ARRAY_LEN };
        if array.len > limit {
            self.fail(error!(Limit, "an array has {} elements, more than {limit}", array.len), Type::VOID);
        } else if self.module.arrays.len() == MAX_DECLARATIONS {
            self.fail(error!(Limit, "the shader has more than {MAX_DECLARATIONS} arrays"), Type::VOID);
        }
        self.module.arrays.push(array);
        ArrayId(self.module.arrays.len() as u32 - 1)
    }

    /// Whether `index` is within the array: a constant where that is known or promised.
    fn in_range(&mut self, array: ArrayId, index: Value, bounds: Bounds) -> Value {
        let len = u64::from(self.module.arrays[array.0 as usize].len);
        let promised = bounds == Bounds::Trusted && !self.module.is_constant(index);
        if len == 0 || promised || self.upper_bound(index) < len {
            self.bool(len != 0)
        } else {
            self.op_imm(Op::ULt, index, len)
        }
    }

    /// `index`, or else a harmless one: the spare element where the array can have one.
    fn clamp_index(&mut self, array: ArrayId, index: Value) -> Value {
        let array = &mut self.module.arrays[array.0 as usize];
        array.spare = matches!(array.storage, Storage::Local | Storage::Constant);
        let last = array.len - u32::from(!array.spare);
        self.op_imm(Op::UMin, index, last.into())
    }

    pub fn load_array(&mut self, array: ArrayId, index: Value, bounds: Bounds) -> Value {
        let Array { storage, element, ref initial, .. } = self.module.arrays[array.0 as usize];
        if let (Storage::Constant, Some(index)) = (storage, self.module.constant(index)) {
            let at = |i: u64| usize::try_from(index.saturating_mul(element.width() as u64).saturating_add(i)).ok();
            let bits = [0, 1, 2, 3].map(|i| at(i).and_then(|at| initial.get(at).copied()).unwrap_or(0));
            return self.constants(element.scalar(), &bits[..element.width()]);
        }
        let in_range = self.in_range(array, index, bounds);
        let index = match self.module.constant(in_range) {
            Some(0) => return self.zero(element),
            Some(_) => index,
            None => self.clamp_index(array, index),
        };
        let inst = Inst::new(Op::LoadArray, element, array.0, [index]);
        if storage == Storage::Constant {
            return self.pure(inst); // Its spare element is zero.
        }
        let (value, zero) = (self.add(inst), self.zero(element));
        self.select(in_range, value, zero)
    }

    /// Writes an element, or one `component` of it. `value` is reinterpreted as the array's type.
    pub fn store_array(
        &mut self,
        array: ArrayId,
        index: Value,
        component: Option<usize>,
        value: Value,
        bounds: Bounds,
    ) {
        let Array { storage, element, .. } = self.module.arrays[array.0 as usize];
        let value = self.reinterpret(value, element.scalar());
        let component = component.map_or(Value::NONE, |component| self.u32(component as u32));
        let in_range = self.in_range(array, index, bounds);
        let known = self.module.constant(in_range);
        if known == Some(1) || known.is_none() && storage == Storage::Local {
            let index = if known.is_none() { self.clamp_index(array, index) } else { index };
            self.emit(Op::StoreArray, Type::VOID, array.0, [index, value, component]);
        } else {
            self.begin_if(in_range);
            self.emit(Op::StoreArray, Type::VOID, array.0, [index, value, component]);
            self.end();
        }
    }

    /// An atomic on shared memory. `operands` is `[value, comparand?]`.
    pub fn atomic_array(
        &mut self,
        kind: Atomic,
        array: ArrayId,
        index: Value,
        operands: [Value; 2],
        bounds: Bounds,
    ) -> Value {
        let (ty, old, kind) = (self.ty(operands[0]), self.variables(4), self.u32(kind as u32));
        let in_range = self.in_range(array, index, bounds);
        self.begin_if(in_range);
        let value = self.emit(Op::AtomicArray, ty, array.0, [index, operands[0], operands[1], kind]);
        self.set(old, value);
        self.end();
        let value = self.get(old, ty);
        self.forget(old);
        value
    }
}
