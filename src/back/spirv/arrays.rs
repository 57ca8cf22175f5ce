//! Arrays in private, shared and payload memory, and the barriers that order memory.

use rspirv::spirv::{MemorySemantics as Memory, Op as Spv, Scope, StorageClass as Class};

use super::entry::GROUP_STAGES;
use super::{Id, Writer};
use crate::ir::{Array, Atomic, Builtin, Inst, Op, Scalar, Storage, Type, barrier};
use crate::{Feature, Stage};

/// The storage class, and the stages that have it; none are listed if all do.
fn storage_class(storage: Storage) -> (Class, &'static [Stage]) {
    use Stage::*;
    match storage {
        Storage::Local | Storage::Constant => (Class::Private, &[]),
        Storage::Shared => (Class::Workgroup, GROUP_STAGES),
        Storage::TaskPayload => (Class::TaskPayloadWorkgroupEXT, &[Amplification, Mesh]),
        Storage::RayPayload => (Class::RayPayloadKHR, &[RayGeneration, ClosestHit, Miss]),
        Storage::IncomingRayPayload => (Class::IncomingRayPayloadKHR, &[AnyHit, ClosestHit, Miss]),
        Storage::HitAttribute => (Class::HitAttributeKHR, &[Intersection, AnyHit, ClosestHit]),
        Storage::CallableData => (Class::CallableDataKHR, &[RayGeneration, ClosestHit, Miss, Callable]),
        Storage::IncomingCallableData => (Class::IncomingCallableDataKHR, &[Callable]),
    }
}

/// Whether the variable is the element itself. That lets drivers keep it in a register, and suits barycentrics.
fn is_single(array: &Array) -> bool {
    array.len <= 1 && !array.spare && array.columns == 0
}

impl Writer<'_> {
    /// A constant of the array type `ty`. What `bits` lacks is zero.
    pub(super) fn array_constant(&mut self, ty: Id, element: Type, len: u32, bits: &[u64]) -> Id {
        if bits.iter().all(|&bits| bits == 0) {
            return self.asm.null(ty);
        }
        let elements: Vec<Id> = (0..len as usize).map(|index| self.element_constant(element, bits, index)).collect();
        let id = self.asm.fresh();
        self.asm.globals.put_all(Spv::ConstantComposite, [ty, id], elements);
        id
    }

    fn element_constant(&mut self, element: Type, bits: &[u64], index: usize) -> Id {
        let (ty, width) = (self.asm.ty(element), element.width());
        let bits = |i| bits.get(index * width + i).copied().unwrap_or(0);
        let parts: [Id; 4] =
            std::array::from_fn(|i| if i < width { self.asm.constant(element.component(), bits(i)) } else { 0 });
        if width == 1 { parts[0] } else { self.asm.composite(ty, &parts[..width]) }
    }

    fn element_type(&mut self, array: &Array) -> Id {
        let ty = self.asm.ty(array.element);
        if array.columns == 0 { ty } else { self.asm.array(ty, Some(array.columns), 0) }
    }

    pub(super) fn array_variable(&mut self, index: usize) -> Id {
        self.state.arrays.resize(self.module.arrays.len(), 0);
        if self.state.arrays[index] != 0 {
            return self.state.arrays[index];
        }
        let array = &self.module.arrays[index];
        let (class, stages) = storage_class(array.storage);
        if !stages.is_empty() {
            self.require_stage(stages, array.storage);
        }
        let is_unique = matches!(
            array.storage,
            Storage::TaskPayload | Storage::IncomingRayPayload | Storage::HitAttribute | Storage::IncomingCallableData
        );
        let twice = is_unique && self.declared_array(array.storage).is_some();
        self.require(
            !twice && array.element.scalar() != Scalar::Void,
            "a shader has two payloads, or an array of nothing",
        );

        let (element, len) = (self.element_type(array), array.len + u32::from(array.spare));
        let ty = if is_single(array) { element } else { self.asm.array(element, Some(len), 0) };
        let zeroed = self.options.workarounds.zero_memory;
        let given = &array.initial[..array.initial.len().min(array.len as usize * array.element.width())];
        let initializer = match array.storage {
            Storage::Local if given.is_empty() && !zeroed => None,
            Storage::Local | Storage::Constant if is_single(array) => {
                Some(self.element_constant(array.element, given, 0))
            }
            Storage::Local | Storage::Constant => Some(self.array_constant(ty, array.element, len, given)),
            Storage::Shared if zeroed && self.try_feature(Feature::ZeroInitializeWorkgroup) => Some(self.asm.null(ty)),
            _ => None,
        };
        self.state.arrays[index] = self.asm.variable(class, ty, initializer);
        self.state.arrays[index]
    }

    fn declared_array(&self, storage: Storage) -> Option<Id> {
        let mut declared = self.state.arrays.iter().zip(&self.module.arrays).filter(|&(&id, _)| id != 0);
        declared.find(|(_, array)| array.storage == storage).map(|(&id, _)| id)
    }

    /// The entry point's one array in `storage`, if it has one.
    pub(super) fn only_array(&mut self, storage: Storage) -> Option<Id> {
        let only = || {
            self.module
                .arrays
                .iter()
                .position(|array| array.storage == storage)
                .filter(|_| self.module.entries.len() == 1)
        };
        self.declared_array(storage).or(only().map(|index| self.array_variable(index)).filter(|_| self.fault.is_none()))
    }

    pub(super) fn access_array(&mut self, inst: &Inst) -> Id {
        let (array, [index, value, third, fourth]) = (&self.module.arrays[inst.imm as usize], inst.args);
        let (variable, class) = (self.array_variable(inst.imm as usize), storage_class(array.storage).0);
        let index = if is_single(array) { 0 } else { self.typed(index, Type::I32) };
        let component = self.module.constant(third).filter(|_| inst.op != Op::AtomicArray);
        let components = u64::from(array.columns).max(array.element.width() as u64);
        self.require(component.map_or(array.columns == 0, |it| it < components), "an array has no such component");
        let ty = if component.is_some() { array.element.component() } else { array.element };
        let component = component.filter(|_| components > 1).map_or(0, |component| self.asm.u32(component as u32));
        let pointee = self.asm.ty(ty);
        let pointer = self.asm.chain(class, pointee, variable, [index, component]);
        if inst.op == Op::LoadArray {
            return self.asm.op_of(Spv::Load, pointee, [pointer]);
        }

        let read_only = matches!(
            (array.storage, self.entry.stage),
            (Storage::Constant, _)
                | (Storage::TaskPayload, Stage::Mesh)
                | (Storage::HitAttribute, Stage::AnyHit | Stage::ClosestHit)
        );
        self.require(!read_only, "the shader writes to memory that is read-only");
        let is_shared = matches!(array.storage, Storage::Shared | Storage::TaskPayload);
        let result = if inst.op == Op::StoreArray {
            let value = self.typed(value, ty);
            self.asm.code.put(Spv::Store, [pointer, value]);
            0
        } else {
            self.require(is_shared, "an atomic needs shared memory or a UAV");
            if ty.scalar() == Scalar::I64 {
                self.asm.need(Feature::SharedInt64Atomics);
            }
            let kind = Atomic::from_imm(self.module.constant(fourth).unwrap_or(0) as u32);
            self.atomic(kind, ty, false, pointer, Scope::Workgroup, [value, third])
        };
        if is_shared {
            self.lockstep_barrier();
        }
        result
    }

    /// Zeroes shared memory, where that is asked for and the device cannot do it.
    pub(super) fn clear_shared_memory(&mut self) {
        if !self.options.workarounds.zero_memory
            || self.has(Feature::ZeroInitializeWorkgroup)
            || !GROUP_STAGES.contains(&self.entry.stage)
        {
            return;
        }
        let threads = self.entry.thread_group.into_iter().fold(1, u32::wrapping_mul);
        for (index, array) in
            self.module.arrays.iter().enumerate().filter(|(_, array)| array.storage == Storage::Shared)
        {
            let (variable, first) = (self.array_variable(index), self.system_value(Builtin::ThreadInGroupFlat));
            let ty = self.element_type(array);
            let zero = self.asm.null(ty);
            self.count_up(first, array.len, threads, |w, place| {
                let pointer = w.asm.chain(Class::Workgroup, ty, variable, [if is_single(array) { 0 } else { place }]);
                w.asm.code.put(Spv::Store, [pointer, zero]);
            });
            self.barrier(barrier::THREADS | barrier::SHARED);
        }
    }

    pub(super) fn barrier(&mut self, bits: u32) -> Id {
        let in_group = GROUP_STAGES.contains(&self.entry.stage);
        let has = |bit| bits & bit != 0;
        let mut memory = Memory::RELAXED;
        memory.set(Memory::WORKGROUP_MEMORY, has(barrier::SHARED) && in_group);
        memory.set(Memory::UNIFORM_MEMORY | Memory::IMAGE_MEMORY, has(barrier::UAV_GROUP | barrier::UAV_DEVICE));
        self.state.orders_uavs |= memory.contains(Memory::UNIFORM_MEMORY);
        let scope = match memory {
            Memory::RELAXED => Scope::Invocation,
            _ if has(barrier::UAV_DEVICE) || !in_group => Scope::Device,
            _ => Scope::Workgroup,
        };
        memory.set(Memory::ACQUIRE_RELEASE, memory != Memory::RELAXED);
        let [group, scope, semantics] =
            [Scope::Workgroup as u32, scope as u32, memory.bits()].map(|word| self.asm.u32(word));
        if has(barrier::THREADS) {
            self.require(in_group || self.entry.stage == Stage::Hull, "only a thread group can wait at a barrier");
            self.asm.code.put(Spv::ControlBarrier, [group, scope, semantics]);
        } else if memory != Memory::RELAXED {
            self.asm.code.put(Spv::MemoryBarrier, [scope, semantics]);
        }
        0
    }

    /// The workaround for shaders that expect a wave to see its own writes at once.
    pub(super) fn lockstep_barrier(&mut self) {
        if self.options.workarounds.add_barriers && GROUP_STAGES.contains(&self.entry.stage) {
            let memory =
                Memory::ACQUIRE_RELEASE | Memory::WORKGROUP_MEMORY | Memory::UNIFORM_MEMORY | Memory::IMAGE_MEMORY;
            let operands =
                [Scope::Subgroup as u32, Scope::Workgroup as u32, memory.bits()].map(|word| self.asm.u32(word));
            self.asm.code.put(Spv::ControlBarrier, operands);
            self.state.orders_uavs = true;
        }
    }
}
