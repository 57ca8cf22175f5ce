//! Reading and writing what is laid out in memory: constant buffers, arrays and structured buffers.

use super::objects::Owner;
use super::places::{Index, Place, Root};
use super::{Lower, ir_scalar};
use crate::Stage;
use crate::front::hlsl::intrinsics::Atomic;
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::{ExprId, VariableId};
use crate::front::hlsl::types::{Packing, Scalar, Type};
use crate::ir::{self, ArrayId, Bounds, Lane, Op, Value};

/// What Direct3D 11 gives a thread group.
const SHARED_BYTES: u32 = 32 << 10;

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Uniform(VariableId),
    /// A `ConstantBuffer<T>` or a `TextureBuffer<T>`.
    Rows(Value),
    /// An element of the array holds one vector of the variable, or else one word.
    Array {
        array: ArrayId,
        by_vector: bool,
    },
    Buffer {
        resource: Value,
        element: Value,
    },
}

impl Memory {
    /// How many words are reached at once, and so what an index can step by.
    fn unit(self) -> u32 {
        if matches!(self, Self::Buffer { .. } | Self::Array { by_vector: false, .. }) { 1 } else { 4 }
    }
}

/// Components that lie side by side in memory and have one type.
#[derive(Clone, Copy)]
struct Run {
    /// The first one's place in the value, and the distance to the next.
    index: usize,
    step: usize,
    width: usize,
    word: u32,
    ty: Type,
}

impl Lower<'_> {
    fn bounds(&self) -> Bounds {
        if self.settings.for_spirv { Bounds::Checked } else { Bounds::Trusted }
    }

    fn array_for(&self, ty: Type, storage: ir::Storage) -> (ir::Array, bool) {
        let types = &self.program.types;
        let element = types.innermost(ty).0;
        let members = || types.members(element).filter_map(|member| member.ty.numeric());
        let is_float = members().all(|numeric| ir_scalar(numeric) == ir::Scalar::F32);
        // Atomics need words, and shared memory must not grow.
        let by_vector = match storage {
            ir::Storage::Shared => is_float && element.numeric().is_some(),
            _ => members().all(|numeric| numeric.scalar != Scalar::Double),
        };
        let scalar = if is_float { ir::Scalar::F32 } else { ir::Scalar::I32 };
        let (width, len) = match by_vector {
            true => (members().map(|numeric| numeric.columns).max().unwrap_or(1), types.size(ty).leaves),
            false => (1, types.bytes(ty, Packing::Tight) / 4),
        };
        (ir::Array::new(storage, scalar.x(width.into()), len), by_vector)
    }

    pub(super) fn new_array(&mut self, ty: Type, storage: ir::Storage) -> Memory {
        let (array, by_vector) = self.array_for(ty, storage);
        Memory::Array { array: self.b.add_array(array), by_vector }
    }

    /// An array to copy a value to for one read.
    pub(super) fn scratch_array(&mut self, ty: Type) -> Memory {
        let known = self.objects.scratch.iter().find(|(other, _)| self.program.types.same(*other, ty));
        known.map(|&(_, memory)| memory).unwrap_or_else(|| {
            let memory = self.new_array(ty, ir::Storage::Local);
            self.objects.scratch.push((ty, memory));
            memory
        })
    }

    pub(super) fn shared_memory(&mut self, ty: Type) -> Result<Memory> {
        self.require_stage(Stage::Compute, "groupshared memory")?;
        self.objects.shared_bytes += self.program.types.bytes(ty, Packing::Tight);
        require!(
            self.objects.shared_bytes <= SHARED_BYTES,
            self.at,
            "there are only {SHARED_BYTES} bytes of groupshared memory"
        );
        Ok(self.new_array(ty, ir::Storage::Shared))
    }

    /// An array of the constants on the stack from `start` on.
    pub(super) fn constant_array(&mut self, ty: Type, start: usize) -> Memory {
        let (mut array, by_vector) = self.array_for(ty, ir::Storage::Constant);
        let width = array.element.width() as u32;
        array.initial = vec![0; (array.len * width) as usize];
        for (component, &lane) in self.stack[start..].iter().enumerate() {
            let (word, ty) = self.locate(Memory::Array { array: ArrayId(0), by_vector }, ty, component as u32);
            let at = if by_vector { word / 4 * width + word % 4 } else { word } as usize;
            let bits = self.b.module.lane_constant(lane, ir_scalar(ty)).unwrap_or(0);
            array.initial[at] = bits & u64::from(u32::MAX);
            if ir_scalar(ty) == ir::Scalar::F64 {
                array.initial[at + 1] = bits >> 32;
            }
        }
        let is_same = |other: &ir::Array| other.element == array.element && other.initial == array.initial;
        let known = self.b.module.arrays.iter().position(is_same).map(|index| ArrayId(index as u32));
        Memory::Array { array: known.unwrap_or_else(|| self.b.add_array(array)), by_vector }
    }

    /// The word at which a component of a `root` lies, and the numeric type or object that it is part of.
    fn locate(&self, memory: Memory, root: Type, component: u32) -> (u32, Type) {
        let found = self.program.types.locate(root, component);
        let word = match memory {
            Memory::Uniform(id) => (self.layout.offset(id) + found.offset(self.layout.packing)) / 4,
            Memory::Rows(_) => found.offset(Packing::Rows) / 4,
            Memory::Array { by_vector: true, .. } => {
                let columns = found.ty.numeric().map_or(1, |numeric| numeric.columns.into());
                (found.start.leaves + found.component / columns) * 4 + found.component % columns
            }
            _ => found.offset(Packing::Tight) / 4,
        };
        (word, found.ty)
    }

    /// Words from one element to the next.
    fn stride(&self, memory: Memory, place: &Place, index: Index) -> u32 {
        let [first, next] = [0, index.stride].map(|step| self.locate(memory, place.root_type, place.first + step).0);
        next - first
    }

    fn has_numbers(&self, ty: Type) -> bool {
        self.program.types.bytes(ty, Packing::Tight) > 0
    }

    /// The first unknown index of `place` that no address can express.
    pub(super) fn first_unaddressable(&self, place: &Place) -> Option<usize> {
        if place.indices.is_empty() || self.count(place.ty) == 0 {
            return None;
        }
        let can_index_constants = !self.settings.is_d3d9() || self.settings.stage == Stage::Vertex;
        match place.root {
            Root::Memory(Memory::Uniform(_)) if !self.has_numbers(place.ty) => None,
            Root::Memory(memory) if can_index_constants && !self.program.types.size(place.ty).has_objects => {
                place.indices.iter().position(|&index| !self.stride(memory, place, index).is_multiple_of(memory.unit()))
            }
            _ => Some(0),
        }
    }

    /// What the unknown indices add to an address, in bytes for a buffer and otherwise in rows or elements.
    fn displacement(&mut self, memory: Memory, place: &Place) -> Value {
        if place.indices.is_empty() || !self.has_numbers(place.ty) {
            return Value::NONE;
        }
        place.indices.iter().fold(Value::NONE, |sum, &index| {
            let words = self.stride(memory, place, index);
            let stride = if matches!(memory, Memory::Buffer { .. }) { words * 4 } else { words / memory.unit() };
            self.add_scaled(sum, index.value, stride)
        })
    }

    /// `sum + index * stride`, where `sum` may be none.
    pub(super) fn add_scaled(&mut self, sum: Value, index: Value, stride: u32) -> Value {
        let term = self.b.op_imm(Op::IMul, index, stride.into());
        if sum.is_some() { self.b.op(Op::IAdd, [sum, term]) } else { term }
    }

    /// `displacement + offset`, where `displacement` may be none.
    pub(super) fn address(&mut self, displacement: Value, offset: u32) -> Value {
        if displacement.is_some() { self.b.op_imm(Op::IAdd, displacement, offset.into()) } else { self.b.u32(offset) }
    }

    fn runs(&self, memory: Memory, place: &Place) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        for index in 0..self.count(place.ty) {
            let (word, ty) = self.locate(memory, place.root_type, place.component(index));
            let words = if ir_scalar(ty) == ir::Scalar::F64 { 2 } else { 1 };
            let most = if matches!(memory, Memory::Array { by_vector: false, .. }) { 1 } else { 4 / words };
            // In a column-major matrix the run to go on with is not the last one.
            let continued = runs.iter_mut().rev().take(4).find(|run| {
                word == run.word + (run.width * words) as u32
                    && run.width < most
                    && word % memory.unit() >= run.word % memory.unit() + u32::from(memory.unit() > 1)
                    && ir_scalar(run.ty) == ir_scalar(ty)
                    && ty.numeric().and(run.ty.numeric()).is_some()
                    && (run.width == 1 || index == run.index + run.width * run.step)
            });
            match continued {
                Some(run) => (run.step, run.width) = ((index - run.index) / run.width, run.width + 1),
                None => runs.push(Run { index, step: 1, width: 1, word, ty }),
            }
        }
        runs
    }

    pub(super) fn load_memory(&mut self, memory: Memory, place: &Place) -> Result<()> {
        let start = self.stack.len();
        self.stack.resize(start + self.count(place.ty), Lane::ZERO);
        let displacement = self.displacement(memory, place);
        for run in self.runs(memory, place) {
            if let (Memory::Uniform(id), Type::Object(_)) = (memory, run.ty) {
                self.stack[start + run.index] = self.object_lane(id, place.component(run.index), &place.indices);
                continue;
            }
            let is_double = ir_scalar(run.ty) == ir::Scalar::F64;
            let words =
                self.load_words(memory, place, displacement, run.word, run.width << usize::from(is_double), run.ty)?;
            for index in 0..run.width {
                self.stack[start + run.index + index * run.step] =
                    if is_double { self.join_double([words[2 * index], words[2 * index + 1]]) } else { words[index] };
            }
        }
        Ok(())
    }

    fn load_words(
        &mut self,
        memory: Memory,
        place: &Place,
        displacement: Value,
        word: u32,
        count: usize,
        ty: Type,
    ) -> Result<[Lane; 4]> {
        let scalar = if ir_scalar(ty) == ir::Scalar::F32 { ir::Scalar::F32 } else { ir::Scalar::I32 };
        let value = match memory {
            Memory::Uniform(id) => {
                let (buffer, row) = (self.buffer_of(id), self.address(displacement, word / 4));
                let value = self.load_row(buffer, row);
                let reach: u32 =
                    place.indices.iter().map(|&index| (index.length - 1) * self.stride(memory, place, index)).sum();
                self.usage.reads.push((value, id, (word + reach) / 4 + 1));
                match ty.numeric() {
                    Some(numeric) if self.settings.is_d3d9() => self.d3d9_number(value, numeric.scalar),
                    _ => value,
                }
            }
            Memory::Rows(buffer) => {
                let row = self.address(displacement, word / 4);
                self.load_row(buffer, row)
            }
            Memory::Array { array, by_vector: true } => {
                let index = self.address(displacement, word / 4);
                self.b.load_array(array, index, self.bounds())
            }
            Memory::Array { array, by_vector: false } => {
                let mut lanes = [Lane::ZERO; 4];
                for (offset, lane) in (word..).zip(&mut lanes[..count]) {
                    let index = self.address(displacement, offset);
                    let value = self.b.load_array(array, index, self.bounds());
                    *lane = self.b.lane(value, 0);
                }
                return Ok(lanes);
            }
            Memory::Buffer { resource, element } => {
                let offset = self.address(displacement, word * 4);
                self.b.load_buffer(resource, element, offset, scalar.x(count))
            }
        };
        Ok(std::array::from_fn(|index| self.b.lane(value, (word % memory.unit()) as usize + index)))
    }

    fn buffer_of(&mut self, id: VariableId) -> Value {
        let owner = match self.layout.buffer(self.program, id) {
            // Each uniform by itself, so that what is used of it shows.
            _ if self.layout.is_provisional => Owner::Alone(id),
            buffer => Owner::Buffer(buffer),
        };
        self.buffer_handle(owner)
    }

    fn load_row(&mut self, buffer: Value, row: Value) -> Value {
        if self.b.module.resource(buffer).is_some_and(|resource| resource.kind == ir::ResourceKind::ConstantBuffer) {
            return self.b.load_constant(buffer, row);
        }
        if !self.settings.for_spirv {
            return self.b.load_texel(buffer, row, Value::NONE, Value::NONE, false);
        }
        let offset = self.b.op_imm(Op::IMul, row, 16);
        self.b.load_buffer(buffer, Value::NONE, offset, ir::Scalar::I32.x(4))
    }

    /// The double whose low and high words these are.
    pub(super) fn join_double(&mut self, words: [Lane; 2]) -> Lane {
        let words = self.b.gather(&words, ir::Scalar::I32);
        let double = self.b.bitcast(words, ir::Scalar::F64.x(1));
        self.b.lane(double, 0)
    }

    /// `value` as memory holds it: true is all ones, and a double is two words.
    pub(super) fn storable(&mut self, value: Value) -> Value {
        match self.b.ty(value).scalar() {
            ir::Scalar::Bool => self.b.reinterpret(value, ir::Scalar::I32),
            ir::Scalar::F64 => self.b.bitcast(value, ir::Scalar::I32.x(2 * self.b.ty(value).width())),
            _ => value,
        }
    }

    pub(super) fn store_memory(&mut self, memory: Memory, place: &Place) {
        let start = self.stack.len() - self.count(place.ty);
        let displacement = self.displacement(memory, place);
        for Run { index, step, width, word, ty } in self.runs(memory, place) {
            let lanes: [Lane; 4] = std::array::from_fn(|lane| self.stack[start + index + lane.min(width - 1) * step]);
            let value = self.b.gather(&lanes[..width], ir_scalar(ty));
            let value = self.storable(value);
            match memory {
                Memory::Buffer { resource, element } => {
                    let offset = self.address(displacement, word * 4);
                    self.b.store_buffer(resource, element, offset, value);
                }
                Memory::Array { array, .. } => self.store_words(array, memory.unit(), displacement, word, value),
                Memory::Uniform(_) | Memory::Rows(_) => {}
            }
        }
    }

    fn store_words(&mut self, array: ArrayId, unit: u32, displacement: Value, first: u32, value: Value) {
        let (width, element) = (self.b.ty(value).width(), self.b.module.arrays[array.0 as usize].element);
        if width == element.width() {
            let index = self.address(displacement, first / unit);
            return self.b.store_array(array, index, None, value, self.bounds());
        }
        for (word, component) in (first..).zip(0..width) {
            let (index, part) = (self.address(displacement, word / unit), self.b.extract(value, component));
            self.b.store_array(array, index, (unit > 1).then_some((word % unit) as usize), part, self.bounds());
        }
    }

    pub(super) fn is_signed(&self, expression: ExprId) -> bool {
        self.program[expression].ty.numeric().is_some_and(|numeric| numeric.scalar == Scalar::Int)
    }

    /// `InterlockedAdd(destination, value, original)` and its kin.
    pub(super) fn interlocked(&mut self, atomic: Atomic, arguments: &[ExprId]) -> Result<()> {
        let start = self.stack.len();
        let place = self.place(arguments[0])?;
        let mut operands = [Value::NONE; 2];
        // The comparand is written first, and the IR has it last.
        for index in 0..atomic.operands() {
            let value = self.value(arguments[1 + index])?;
            operands[atomic.operands() - 1 - index] = self.b.reinterpret(value, ir::Scalar::I32);
        }
        let kind = atomic_kind(atomic, self.is_signed(arguments[0]));
        let old = match place.root {
            Root::Texel { .. } if ir_scalar(place.ty).is_float() => {
                fail!(Unsupported: self.at, "an atomic operation on floats in a typed UAV is not supported")
            }
            Root::Texel { resource, coordinates, level } if self.count(place.root_type) == 1 => {
                self.b.atomic(kind, resource, [coordinates, level], operands[0], operands[1])
            }
            Root::Memory(memory) if self.first_unaddressable(&place).is_none() => {
                let (displacement, (word, _)) =
                    (self.displacement(memory, &place), self.locate(memory, place.root_type, place.component(0)));
                match memory {
                    Memory::Buffer { resource, element } => {
                        let offset = self.address(displacement, word * 4);
                        self.b.atomic(kind, resource, [element, offset], operands[0], operands[1])
                    }
                    Memory::Array { array, .. } if self.b.module.arrays[array.0 as usize].element == ir::Type::I32 => {
                        let index = self.address(displacement, word);
                        self.b.atomic_array(kind, array, index, operands, self.bounds())
                    }
                    _ => fail!(Unsupported: self.at, "an atomic operation on groupshared floats is not supported"),
                }
            }
            _ => fail!(self.at, "an atomic operation needs a resource with one component"),
        };
        self.stack.truncate(start);
        let Some(&original) = arguments.get(1 + atomic.operands()) else { return Ok(()) };
        self.push(old);
        self.output(original, place.ty)
    }
}

pub(super) fn atomic_kind(atomic: Atomic, is_signed: bool) -> ir::Atomic {
    match (atomic, is_signed) {
        (Atomic::Add, _) => ir::Atomic::Add,
        (Atomic::And, _) => ir::Atomic::And,
        (Atomic::Or, _) => ir::Atomic::Or,
        (Atomic::Xor, _) => ir::Atomic::Xor,
        (Atomic::Min, true) => ir::Atomic::SMin,
        (Atomic::Min, false) => ir::Atomic::UMin,
        (Atomic::Max, true) => ir::Atomic::SMax,
        (Atomic::Max, false) => ir::Atomic::UMax,
        (Atomic::Exchange, _) => ir::Atomic::Exchange,
        (Atomic::CompareExchange | Atomic::CompareStore, _) => ir::Atomic::CompareExchange,
    }
}
