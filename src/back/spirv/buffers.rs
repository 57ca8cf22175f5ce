//! Reading and writing constant, raw and structured buffers.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::descriptors::{Access, View};
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Inst, Op, Resource, ResourceKind as Kind, Scalar, Type, Value};
use crate::options::PushConstants;
use crate::{Feature, RegisterClass};

/// A place in an untyped buffer.
#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    handle: Value,
    resource: &'a Resource,
    pub element: Value,
    offset: Value,
    pub texel: bool,
}

/// A place as an index into an array of some type: `computed` + `known`.
#[derive(Clone, Copy)]
pub(super) struct Index {
    computed: Option<Id>,
    known: u32,
}

impl<'a> Writer<'a> {
    pub(super) fn load_constant(&mut self, inst: &Inst) -> Id {
        let [handle, row, ..] = inst.args;
        let Some(resource) = self.resource(handle, "read as constants", |it| it.kind == Kind::ConstantBuffer) else {
            return 0;
        };
        if let Some(push) = self.policy().push_constants(resource) {
            return self.load_pushed_row(push, row);
        }
        let access = self.access(handle, View::Own);
        let (ty, indices) = (self.asm.ty(inst.ty), [self.asm.u32(0), self.typed(row, Type::I32)]);
        let pointer = self.point(&access, ty, indices);
        self.asm.op_of(Spv::Load, ty, [pointer])
    }

    fn load_pushed_row(&mut self, push: &PushConstants, row: Value) -> Id {
        let (words, zero) = (push.size / 4, self.asm.u32(0));
        let parts = match self.module.constant(row) {
            _ if words == 0 => [zero; 4],
            Some(row) => [0, 1, 2, 3].map(|i| match u32::try_from(4 * row + i) {
                Ok(word) if word < words => self.push_constant(push.offset.saturating_add(4 * word), None),
                _ => zero,
            }),
            None => {
                let (row, last) = (self.typed(row, Type::I32), self.asm.u32(words - 1));
                let row = self.asm.glsl(Glsl::UMin, Type::I32, [row, last]);
                let first = self.asm.op_imm(Spv::IMul, Type::I32, row, 4);
                [0, 1, 2, 3].map(|i| {
                    let word = self.asm.add(first, i);
                    let clamped = self.asm.glsl(Glsl::UMin, Type::I32, [word, last]);
                    let value = self.push_constant(push.offset, Some(clamped));
                    let within = self.asm.op(Spv::IEqual, Type::BOOL, [word, clamped]);
                    self.asm.op(Spv::Select, Type::I32, [within, value, zero])
                })
            }
        };
        let row = self.asm.construct(Scalar::I32.x(4), &parts);
        self.asm.op(Spv::Bitcast, Scalar::F32.x(4), [row])
    }

    /// Checks the first three operands of `inst`, which moves a `ty`.
    pub(super) fn address(&mut self, inst: &Inst, ty: Type) -> Option<Address<'a>> {
        let [handle, element, offset, _] = inst.args;
        let unit = (ty.scalar().bits() / 8).min(4);
        let suits = |it: &Resource| match it.kind {
            Kind::StructuredBuffer => element.is_some() && it.size != 0 && it.size.is_multiple_of(unit),
            kind => kind == Kind::RawBuffer && !element.is_some(),
        };
        let resource = self.resource(handle, "addressed in this way", suits)?;
        let numeric = self.require(ty.scalar().is_float() || ty.scalar().is_integer(), "a buffer holds only numbers");
        let texel = self.is_texel_buffer(resource, false);
        if unit == 2 && !texel {
            self.asm.need(Feature::StorageBuffer16);
        }
        numeric.then_some(Address { handle, resource, element, offset, texel })
    }

    /// `address` + `extra` bytes, in an array whose elements have `size` bytes.
    pub(super) fn index(&mut self, address: Address, size: u32, extra: u32) -> Index {
        let mut index = Index { computed: None, known: extra / size };
        let terms = [(address.element, address.resource.size / size, 0), (address.offset, 1, size.ilog2())];
        for (i, (value, factor, shift)) in terms.into_iter().enumerate().filter(|(_, term)| term.0.is_some()) {
            if let Some(known) = self.module.constant(value) {
                index.known = index.known.saturating_add((known as u32 >> shift).saturating_mul(factor));
                continue;
            }
            let mut term = self.typed(value, Type::I32);
            if i == 0 {
                term = self.limit_element(address, term);
            }
            if factor != 1 {
                term = self.asm.op_imm(Spv::IMul, Type::I32, term, factor.into());
            } else if shift != 0 {
                term = self.asm.op_imm(Spv::ShiftRightLogical, Type::I32, term, shift.into());
            }
            index.computed = Some(index.computed.map_or(term, |sum| self.asm.op(Spv::IAdd, Type::I32, [sum, term])));
        }
        // Far out of range, but still positive as a signed index and short of wrapping as a byte offset.
        index.known = index.known.min(u32::MAX / size - 8);
        index
    }

    /// Keeps a huge element number out of range: drivers compute byte offsets in 32 bits, which would wrap.
    fn limit_element(&mut self, address: Address, element: Id) -> Id {
        let last = (u32::MAX / address.resource.size).saturating_sub(1);
        if self.module.upper_bound(address.element) <= last.into() {
            return element;
        }
        self.recall([address.element, address.handle], |w| {
            let last = w.asm.u32(last);
            w.asm.glsl(Glsl::UMin, Type::I32, [element, last])
        })
    }

    pub(super) fn nth(&mut self, index: Index, n: usize) -> Id {
        let known = index.known + n as u32;
        if let Some(computed) = index.computed { self.asm.add(computed, known) } else { self.asm.u32(known) }
    }

    pub(super) fn word_pointer(&mut self, access: &Access, ty: Type, index: Id) -> Id {
        let (ty, zero) = (self.asm.ty(ty), self.asm.u32(0));
        self.point(access, ty, [zero, index])
    }

    /// The widest vector of integers in which the `ty` at `address` + `extra` can be moved.
    ///
    /// Only structured buffers have one: in a raw buffer each word is in or out of range by itself.
    fn chunk(&self, address: Address, ty: Type, extra: u32, may_overshoot: bool) -> Type {
        let offset = if address.offset.is_some() { self.module.constant(address.offset) } else { Some(0) };
        let Some(offset) = offset.filter(|_| address.element.is_some() && !address.texel) else {
            return ty.component();
        };
        let aligned = |chunk: &Type| (address.resource.size | offset as u32 | extra).is_multiple_of(chunk.bytes());
        let covers = |chunk: &Type| {
            ty.width().is_multiple_of(chunk.width()) || may_overshoot && [ty.width(), chunk.width()] == [3, 4]
        };
        [4, 2].map(|width| ty.scalar().x(width)).into_iter().filter(aligned).find(covers).unwrap_or(ty.component())
    }

    pub(super) fn load_buffer(&mut self, inst: &Inst) -> Id {
        let ty = inst.ty;
        let Some(address) = self.address(inst, ty) else { return 0 };
        if ty.scalar().bits() < 64 {
            let integers = ty.with(ty.scalar().integer());
            let bits = self.load_integers(address, integers, 0);
            return self.reinterpret(bits, integers, ty.scalar());
        }
        let mut parts = [0; 4];
        for (i, part) in parts[..ty.width()].iter_mut().enumerate() {
            let pair = self.load_integers(address, Scalar::I32.x(2), 8 * i as u32);
            *part = self.asm.op(Spv::Bitcast, ty.component(), [pair]);
        }
        self.asm.construct(ty, &parts[..ty.width()])
    }

    fn load_integers(&mut self, address: Address, ty: Type, extra: u32) -> Id {
        let chunk = self.chunk(address, ty, extra, true);
        let access = self.access(address.handle, View::Words(if address.texel { Type::I32 } else { chunk }));
        let index = self.index(address, chunk.bytes(), extra);
        let image = if address.texel { self.load_descriptor(&access) } else { 0 };
        let (mut parts, count) = ([0; 4], ty.width().div_ceil(chunk.width()));
        for (i, part) in parts[..count].iter_mut().enumerate() {
            let index = self.nth(index, i);
            *part = if address.texel {
                self.fetch_word(address.resource, image, index, chunk)
            } else {
                let pointer = self.word_pointer(&access, chunk, index);
                self.asm.op(Spv::Load, chunk, [pointer])
            };
        }
        if chunk.width() > ty.width() {
            return self.asm.op(Spv::VectorShuffle, ty, [parts[0], parts[0], 0, 1, 2]);
        }
        self.asm.construct(ty, &parts[..count])
    }

    /// The `i32` or `i16` at `index` in a texel buffer of words.
    fn fetch_word(&mut self, resource: &Resource, image: Id, index: Id, ty: Type) -> Id {
        let op = if resource.register.class == RegisterClass::Uav { Spv::ImageRead } else { Spv::ImageFetch };
        let place = if ty == Type::I32 { index } else { self.asm.op_imm(Spv::ShiftRightLogical, Type::I32, index, 1) };
        let texel = self.asm.op(op, Scalar::I32.x(4), [image, place]);
        let word = self.asm.extract(Scalar::I32.x(4), texel, 0);
        if ty == Type::I32 {
            return word;
        }
        let (halves, which) = (
            self.asm.op(Spv::Bitcast, ty.scalar().x(2), [word]),
            self.asm.op_imm(Spv::BitwiseAnd, Type::I32, index, 1),
        );
        self.asm.op(Spv::VectorExtractDynamic, ty, [halves, which])
    }

    fn store_buffer(&mut self, inst: &Inst) -> Id {
        let ty = self.module[inst.args[3]].ty;
        let Some(address) = self.address(inst, ty) else { return 0 };
        let value = self.id(inst.args[3]);
        if ty.scalar().bits() < 64 {
            let bits = self.reinterpret(value, ty, ty.scalar().integer());
            self.store_integers(address, ty.with(ty.scalar().integer()), 0, bits);
            return 0;
        }
        for i in 0..ty.width() {
            let part = self.asm.extract(ty, value, i);
            let pair = self.asm.op(Spv::Bitcast, Scalar::I32.x(2), [part]);
            self.store_integers(address, Scalar::I32.x(2), 8 * i as u32, pair);
        }
        0
    }

    fn store_integers(&mut self, address: Address, ty: Type, extra: u32, value: Id) {
        if address.texel && ty.scalar() != Scalar::I32 {
            self.fail(error!(
                Options,
                "{} takes 16-bit stores, which a texel buffer cannot", address.resource.register
            ));
        }
        let chunk = self.chunk(address, ty, extra, false);
        let access = self.access(address.handle, View::Words(chunk));
        let index = self.index(address, chunk.bytes(), extra);
        let image = if address.texel { self.load_descriptor(&access) } else { 0 };
        for i in 0..ty.width() / chunk.width() {
            let part = match chunk.width() {
                width if width == ty.width() => value,
                1 => self.asm.extract(ty, value, i),
                _ => self.asm.op(Spv::VectorShuffle, chunk, [value, value, 2 * i as u32, 2 * i as u32 + 1]),
            };
            let index = self.nth(index, i);
            if address.texel {
                let texel = self.asm.construct(Scalar::I32.x(4), &[part; 4]);
                self.asm.code.put(Spv::ImageWrite, [image, index, texel]);
            } else {
                let pointer = self.word_pointer(&access, chunk, index);
                self.asm.code.put(Spv::Store, [pointer, part]);
            }
        }
    }

    /// Any change to a UAV.
    pub(super) fn write_resource(&mut self, inst: &Inst) -> Id {
        let Some(resource) = self.resource(inst.args[0], "written", |it| it.register.class == RegisterClass::Uav)
        else {
            return 0;
        };
        let write = |w: &mut Self| match inst.op {
            Op::StoreBuffer => w.store_buffer(inst),
            Op::StoreTexel => w.store_texel(inst),
            Op::Atomic => w.resource_atomic(inst, resource),
            _ => w.update_counter(inst, resource),
        };
        let result = match self.state.discarded {
            Some(discarded) => {
                let discarded = self.asm.op(Spv::Load, Type::BOOL, [discarded]);
                let alive = self.asm.op(Spv::LogicalNot, Type::BOOL, [discarded]);
                self.when(alive, inst.ty, write)
            }
            None => write(self),
        };
        self.lockstep_barrier();
        result
    }
}
