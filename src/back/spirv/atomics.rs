//! Atomics on buffers, images and shared memory, and the hidden counters.

use rspirv::spirv::{Op as Spv, Scope, StorageClass};

use super::descriptors::{Access, View};
use super::images::is_typed;
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Atomic, Inst, Op, Resource, Scalar, Type, Value};
use crate::{ComponentType, Feature};

impl Writer<'_> {
    /// A pointer for an atomic on the `ty` at `index`, in a storage buffer or a texel buffer.
    fn atomic_word(&mut self, access: &Access, ty: Type, index: Id) -> Id {
        if access.image == 0 {
            return self.word_pointer(access, ty, index);
        }
        let (ty, sample) = (self.asm.ty(ty), self.asm.u32(0));
        self.texel_pointer(access, ty, index, sample)
    }

    fn texel_pointer(&mut self, access: &Access, ty: Id, coordinates: Id, sample: Id) -> Id {
        let (image, pointer) = (self.point(access, access.ty, [0; 2]), self.asm.pointer(StorageClass::Image, ty));
        let pointer = self.asm.op_of(Spv::ImageTexelPointer, pointer, [image, coordinates, sample]);
        self.mark(access, pointer)
    }

    pub(super) fn update_counter(&mut self, inst: &Inst, resource: &Resource) -> Id {
        self.require(resource.kind.is_untyped(), "only a structured buffer has a counter");
        let (access, zero) = (self.access(inst.args[0], View::Counter), self.asm.u32(0));
        let operands = [self.atomic_word(&access, Type::I32, zero), self.asm.u32(Scope::Device as u32), zero];
        if inst.op == Op::IncrementCounter {
            return self.asm.op(Spv::AtomicIIncrement, Type::I32, operands);
        }
        let old = self.asm.op(Spv::AtomicIDecrement, Type::I32, operands);
        self.asm.add(old, u32::MAX)
    }

    pub(super) fn resource_atomic(&mut self, inst: &Inst, resource: &Resource) -> Id {
        let (Inst { ty, args: [handle, coordinates, sample, operands], .. }, kind) =
            (*inst, Atomic::from_imm(inst.imm));
        let operands = self.module.list(operands);
        if !resource.kind.is_untyped() {
            if is_typed(resource) && resource.component_type == ComponentType::Float && kind == Atomic::Exchange {
                return self
                    .fail(error!(Unsupported, "an atomic exchange on {}, which holds floats", resource.register));
            }
            let suits = |it: &Resource| is_typed(it) && it.texel().component() == ty;
            let Some(resource) = self.resource(handle, "changed by an atomic of this type", suits) else { return 0 };
            let signed = resource.component_type == ComponentType::Sint;
            let (access, texel) = (self.access(handle, View::Own), self.asm.ty_signed(ty, signed));
            let coordinates = self.typed(coordinates, Scalar::I32.x(resource.kind.coordinates()));
            let sample = self.index_or_zero(if resource.kind.is_multisampled() { sample } else { Value::NONE });
            let pointer = self.texel_pointer(&access, texel, coordinates, sample);
            return self.atomic(kind, ty, signed, pointer, Scope::Device, operands);
        }
        let Some(address) = self.address(inst, ty) else { return 0 };
        if ty.scalar() == Scalar::I64 {
            self.asm.need(Feature::BufferInt64Atomics);
            self.require(
                !address.element.is_some() || resource.size.is_multiple_of(8),
                "a 64-bit atomic is not aligned",
            );
            if address.texel {
                return self.fail(error!(
                    Options,
                    "{} takes 64-bit atomics, which a texel buffer of words cannot", resource.register
                ));
            }
        }
        let (access, index) =
            (self.access(handle, View::Words(ty.component())), self.index(address, ty.component().bytes(), 0));
        let index = self.nth(index, 0);
        let pointer = self.atomic_word(&access, ty, index);
        self.atomic(kind, ty, false, pointer, Scope::Device, operands)
    }

    /// A relaxed atomic through `pointer`. `operands` is the value and the comparand.
    pub(super) fn atomic(
        &mut self,
        kind: Atomic,
        ty: Type,
        signed: bool,
        pointer: Id,
        scope: Scope,
        operands: [Value; 2],
    ) -> Id {
        self.require(ty == Type::I32 || ty == Scalar::I64.x(1), "an atomic takes an integer of 32 or 64 bits");
        let (stored, scope, relaxed) = (self.asm.ty_signed(ty, signed), self.asm.u32(scope as u32), self.asm.u32(0));
        let mut operand = |value| {
            let id = self.typed(value, ty);
            if signed { self.asm.op_of(Spv::Bitcast, stored, [id]) } else { id }
        };
        let value = operand(operands[0]);
        let op = match kind {
            Atomic::Add => Spv::AtomicIAdd,
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
            Atomic::SMin => Spv::AtomicSMin,
            Atomic::SMax => Spv::AtomicSMax,
            Atomic::UMin => Spv::AtomicUMin,
            Atomic::UMax => Spv::AtomicUMax,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
        };
        let old = if kind == Atomic::CompareExchange {
            let comparand = operand(operands[1]);
            self.asm.op_of(op, stored, [pointer, scope, relaxed, relaxed, value, comparand])
        } else {
            self.asm.op_of(op, stored, [pointer, scope, relaxed, value])
        };
        if signed { self.asm.op(Spv::Bitcast, ty, [old]) } else { old }
    }
}
