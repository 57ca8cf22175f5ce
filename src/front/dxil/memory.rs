//! Globals, `alloca` and what pointers do.
//!
//! Every object becomes one flat array of scalars, and a pointer is an index into it. An object of mixed types, or one
//! that other shaders see, is an array of words instead: two for a 64-bit scalar and one for any other.

use super::Translator;
use super::values::{Item, Kind};
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{CastOp, Global, Inst, Op as Llvm, RmwOp, Type as LlvmType, TypeId, ValueId, ValueKind};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Array, ArrayId, Atomic, Bounds, Op, Scalar, Storage, Type, Value, barrier};

/// Address spaces.
const GROUP_SHARED: u32 = 3;
const IMMEDIATE_CONSTANTS: u32 = 5;
const MAX_CONSTANT: usize = 1 << 16;
/// Longer copies are loops.
const MAX_UNROLLED_COPY: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pointer {
    pub array: ArrayId,
    /// Whether the array holds words, and not scalars of the object's own type.
    words: bool,
    pub bounds: Bounds,
}

/// A place in an array.
pub(super) type Address = (Pointer, Value);

impl Translator<'_> {
    pub(super) fn memory_instruction(&mut self, inst: &Inst) -> Result<Item> {
        Ok(match (inst.op, self.module.operands(inst)) {
            (Llvm::GetElementPtr { in_bounds }, &[base, ref indices @ ..]) => match self.item(base)? {
                Item { kind: Kind::Handle(handle), parts, .. } => self.index_resource(inst, handle, parts[0])?,
                _ => self.element_pointer(base, indices, in_bounds)?,
            },
            (Llvm::Load { .. }, &[pointer]) => match self.item(pointer)? {
                resource @ Item { kind: Kind::Handle(_), .. } => resource,
                _ => self.load(pointer, inst.ty)?.into(),
            },
            (Llvm::Store { .. }, &[pointer, value]) => {
                self.store(pointer, value)?;
                Item::default()
            }
            (Llvm::Alloca, &[count]) => {
                ensure!(self.module.scalar(count) == Some(1), Unsupported, "an alloca with a count");
                let pointer = self.allocate(Storage::Local, self.module.pointee(inst.ty)?.0, None)?;
                self.start_of(pointer)
            }
            (Llvm::AtomicRmw(op), &[pointer, value]) => self.read_modify_write(op, pointer, value)?.into(),
            (Llvm::CmpXchg, &[pointer, expected, value]) => {
                let [expected, value] = self.values([expected, value])?;
                let old = self.shared_atomic(Atomic::CompareExchange, pointer, [value, expected])?;
                Item::members(old, self.b.op(Op::IEq, [old, expected]))
            }
            (Llvm::Fence, _) => self.barrier(barrier::SHARED | barrier::UAV_DEVICE),
            _ => bail!(Invalid, "a malformed instruction"),
        })
    }

    pub(super) fn start_of(&mut self, pointer: Pointer) -> Item {
        Item::new(Kind::Pointer(pointer), self.b.u32(0))
    }

    pub(super) fn global(&mut self, id: ValueId, global: &Global) -> Result<Item> {
        if let Some(resource) = self.global_resource(id)? {
            return Ok(resource);
        }
        let storage = match global.address_space {
            GROUP_SHARED if self.is_task_payload(id)? => Storage::TaskPayload,
            GROUP_SHARED => Storage::Shared,
            0 if global.initializer.is_none() => {
                bail!(Unsupported, "the global {} is not defined in this module", self.module.string(global.name))
            }
            0 | IMMEDIATE_CONSTANTS if global.constant => Storage::Constant,
            0 => Storage::Local,
            space => bail!(Unsupported, "a global in address space {space}"),
        };
        let initializer =
            global.initializer.filter(|&id| global.address_space != GROUP_SHARED && !self.is_undefined(id));
        let pointer = self.allocate(storage, global.ty, initializer)?;
        Ok(self.start_of(pointer))
    }

    fn is_task_payload(&mut self, global: ValueId) -> Result<bool> {
        if self.stage != Stage::Amplification {
            return Ok(false);
        }
        self.work.spend(self.module.insts.len())?;
        Ok(self.calls_to(Opcode::DispatchMesh).any(|arguments| arguments.get(3) == Some(&global)))
    }

    /// Makes the array for an object of type `ty`.
    pub(super) fn allocate(&mut self, storage: Storage, ty: TypeId, initializer: Option<ValueId>) -> Result<Pointer> {
        let private = matches!(storage, Storage::Local | Storage::Constant | Storage::Shared);
        let uniform =
            self.module.uniform_scalar(ty).filter(|_| private).map(|scalar| self.scalar(scalar)).transpose()?;
        let element = match uniform {
            None | Some(Scalar::Bool) => Scalar::I32,
            Some(scalar) if storage == Storage::Shared && self.shares_integers() => scalar.integer(),
            Some(scalar) => scalar,
        };
        let words = uniform.is_none();
        let mut array = Array::new(storage, element.x(1), self.size_of(ty, words).max(1));
        if let Some(initializer) = initializer {
            self.flatten(initializer, ty, words, &mut array.initial)?;
            let zeros = array.initial.iter().rev().take_while(|&&bits| bits == 0).count();
            array.initial.resize((array.initial.len() - zeros).max(1), 0);
        }
        Ok(Pointer { array: self.b.add_array(array), words, bounds: Bounds::Checked })
    }

    pub(super) fn allocate_words(&mut self, storage: Storage, count: u32) -> Pointer {
        let array = self.b.add_array(Array::new(storage, Type::I32, count.max(1)));
        Pointer { array, words: true, bounds: Bounds::Checked }
    }

    /// Atomics take only integers, so DXC casts the pointer to use one on a float.
    fn shares_integers(&mut self) -> bool {
        let module = self.module;
        let casts_shared = |inst: &Inst| {
            inst.op == Llvm::Cast(CastOp::Bitcast) && module.pointer_to(inst.ty).is_some_and(|to| to.1 == GROUP_SHARED)
        };
        *self.shared_as_integers.get_or_insert_with(|| module.insts.iter().any(casts_shared))
    }

    pub(super) fn size_of(&self, ty: TypeId, words: bool) -> u32 {
        self.module.scalar_count(ty).saturating_add(if words { self.module.wide_scalar_count(ty) } else { 0 })
    }

    /// Appends the scalars of a constant. The depth is that of the type.
    fn flatten(&mut self, constant: ValueId, ty: TypeId, words: bool, bits: &mut Vec<u64>) -> Result<()> {
        let module = self.module;
        let end = bits.len() + self.size_of(ty, words) as usize;
        ensure!(end <= MAX_CONSTANT, Limit, "a constant has more than {MAX_CONSTANT} scalars");
        self.work.spend(1 + end - bits.len())?;
        let mut push = |translator: &Self, ty: TypeId, scalar: u64| -> Result<()> {
            let (widened, mask) = (translator.widen_bits(ty, scalar), translator.scalar(ty)?.mask());
            match words && mask == u64::MAX {
                true => bits.extend([widened & 0xffff_ffff, widened >> 32]),
                false => bits.push(widened & mask),
            }
            Ok(())
        };
        match module[constant].kind {
            ValueKind::Null | ValueKind::Undef => {}
            ValueKind::Bits(scalar) => push(self, ty, scalar)?,
            ValueKind::Data(data) => {
                let (element, data) = (module.member_type(ty, 0)?, module.data(data));
                data.iter()
                    .take(module.scalar_count(ty) as usize)
                    .try_for_each(|&scalar| push(self, element, scalar))?;
            }
            ValueKind::Aggregate(members) => {
                for (index, &member) in (0..).zip(module.list(members)) {
                    self.flatten(member, module.member_type(ty, index)?, words, bits)?;
                }
            }
            _ => bail!(Unsupported, "a global whose initial value is an address"),
        }
        bits.resize(end, 0);
        Ok(())
    }

    fn address(&mut self, id: ValueId) -> Result<Address> {
        match self.item(id)? {
            Item { kind: Kind::Pointer(pointer), parts, .. } => Ok((pointer, parts[0])),
            _ => bail!(Invalid, "an operand is not a pointer to memory"),
        }
    }

    /// Where a pointer points, and the type of what lies there.
    pub(super) fn object(&mut self, pointer: ValueId) -> Result<(Address, TypeId)> {
        Ok((self.address(pointer)?, self.module.pointee(self.module[pointer].ty)?.0))
    }

    pub(super) fn array(&self, pointer: Pointer) -> &Array {
        &self.b.module.arrays[pointer.array.0 as usize]
    }

    fn element_pointer(&mut self, base: ValueId, indices: &[ValueId], in_bounds: bool) -> Result<Item> {
        let module = self.module;
        let ((mut pointer, mut at), mut ty) = self.object(base)?;
        for (level, &index) in indices.iter().enumerate() {
            let offset = match module[ty] {
                LlvmType::Struct { members, .. } if level > 0 => {
                    let member = self.immediate(index)?;
                    ty = module.member_type(ty, member.into())?;
                    self.work.spend(member as usize)?;
                    let before = module.types_in(members).take(member as usize);
                    self.b.u32(before.fold(0, |sum, ty| self.size_of(ty, pointer.words).saturating_add(sum)))
                }
                _ => {
                    ty = if level > 0 { module.member_type(ty, 0)? } else { ty };
                    if module.scalar(index) == Some(0) {
                        continue;
                    }
                    let index = self.index(index)?;
                    self.b.op_imm(Op::IMul, index, self.size_of(ty, pointer.words).into())
                }
            };
            at = self.b.op(Op::IAdd, [at, offset]);
        }
        // Games overrun private arrays whatever the compiler promised, and get away with it on native drivers.
        let trusted = in_bounds && self.array(pointer).storage == Storage::Shared;
        pointer.bounds = if trusted { Bounds::Trusted } else { Bounds::Checked };
        Ok(Item::new(Kind::Pointer(pointer), at))
    }

    /// How many elements of the array one `scalar` takes.
    fn span_of(&self, pointer: Pointer, scalar: Scalar) -> Result<usize> {
        let fits = pointer.words || self.array(pointer).element.scalar().bits() == scalar.bits();
        ensure!(fits, Unsupported, "an access through a pointer that was cast to a type of another size");
        Ok(if pointer.words && scalar.bits() == 64 { 2 } else { 1 })
    }

    fn load(&mut self, pointer: ValueId, ty: TypeId) -> Result<Value> {
        let ((pointer, at), scalar) = (self.address(pointer)?, self.scalar(ty)?);
        let (span, width) = (self.span_of(pointer, scalar)?, self.module.scalar_count(ty) as usize);
        let mut parts = [Value::NONE; 4];
        for (component, part) in parts[..width].iter_mut().enumerate() {
            let low = self.load_element((pointer, at), component * span);
            *part = if span == 2 {
                let halves = [low, self.load_element((pointer, at), component * span + 1)];
                let both = self.b.construct(&halves);
                self.b.bitcast(both, scalar.x(1))
            } else {
                self.resize(low, scalar, false)
            };
        }
        Ok(self.b.construct(&parts[..width]))
    }

    fn store(&mut self, pointer: ValueId, value: ValueId) -> Result<()> {
        let (pointer, at) = self.address(pointer)?;
        ensure!(self.array(pointer).storage != Storage::Constant, Invalid, "a store to a constant");
        // SM6.6 marks the end of an object's life by storing an undefined or zero aggregate.
        let ty = self.module[value].ty;
        if matches!(self.module[ty], LlvmType::Array { .. } | LlvmType::Struct { .. }) {
            return self.store_aggregate((pointer, at), value);
        }
        let value = self.value(value)?;
        let (ty, element) = (self.b.ty(value), self.array(pointer).element.scalar());
        let span = self.span_of(pointer, ty.scalar())?;
        for component in 0..ty.width() {
            let part = self.b.extract(value, component);
            let elements =
                if span == 2 { self.b.bitcast(part, element.x(2)) } else { self.resize(part, element, false) };
            for half in 0..span {
                let element = self.b.extract(elements, half);
                self.store_element((pointer, at), component * span + half, element);
            }
        }
        Ok(())
    }

    fn store_aggregate(&mut self, address: Address, constant: ValueId) -> Result<()> {
        let mut bits = Vec::new();
        match self.module[constant].kind {
            ValueKind::Undef => {}
            ValueKind::Argument | ValueKind::Inst(_) => {
                bail!(Unsupported, "a store of a whole array, struct or resource")
            }
            _ => self.flatten(constant, self.module[constant].ty, address.0.words, &mut bits)?,
        }
        bits.into_iter().enumerate().try_for_each(|(offset, bits)| {
            let value = self.b.constant(self.array(address.0).element, bits);
            self.store_element(address, offset, value);
            self.b.check()
        })
    }

    fn offset(&mut self, at: Value, offset: usize) -> Value {
        if offset == 0 { at } else { self.b.op_imm(Op::IAdd, at, offset as u64) }
    }

    pub(super) fn load_element(&mut self, (pointer, at): Address, offset: usize) -> Value {
        let at = self.offset(at, offset);
        self.b.load_array(pointer.array, at, pointer.bounds)
    }

    pub(super) fn store_element(&mut self, (pointer, at): Address, offset: usize, value: Value) {
        let at = self.offset(at, offset);
        self.b.store_array(pointer.array, at, None, value, pointer.bounds);
    }

    /// Copies an object of type `ty`. One side at least is an array of words.
    pub(super) fn copy(&mut self, from: Address, to: Address, ty: TypeId) -> Result<()> {
        let count = self.size_of(ty, from.0.words && to.0.words);
        if count <= MAX_UNROLLED_COPY {
            (0..count).for_each(|index| {
                let index = self.b.u32(index);
                self.copy_element(from, to, index);
            });
        } else {
            let (counter, zero) = (self.b.variables(1), self.b.u32(0));
            self.b.set(counter, zero);
            let label = self.b.begin_loop([(counter, Scalar::I32)]);
            let index = self.b.get(counter, Type::I32);
            self.copy_element(from, to, index);
            let next = self.b.op_imm(Op::IAdd, index, 1);
            self.b.set(counter, next);
            let done = self.b.op_imm(Op::UGe, next, count.into());
            self.b.exit_if(done, label);
            self.b.end();
        }
        self.work.spend(count.min(MAX_UNROLLED_COPY) as usize)
    }

    fn copy_element(&mut self, from: Address, to: Address, index: Value) {
        let [source, target] = [from, to].map(|address| self.array(address.0).element.scalar());
        // A 64-bit element on one side is two words on the other.
        let [reads, writes] = [(source, target), (target, source)]
            .map(|(this, other)| 1 + usize::from(other.bits() == 64 && this.bits() != 64));
        let [from, to] = [(from, reads), (to, writes)].map(|((pointer, at), span)| {
            let offset = self.b.op_imm(Op::IMul, index, span as u64);
            (pointer, self.b.op(Op::IAdd, [at, offset]))
        });
        let parts = [0, 1].map(|half| if half < reads { self.load_element(from, half) } else { Value::NONE });
        let value = self.b.construct(&parts[..reads]);
        let value =
            if reads == writes { self.resize(value, target, false) } else { self.b.bitcast(value, target.x(writes)) };
        for half in 0..writes {
            let part = self.b.extract(value, half);
            self.store_element(to, half, part);
        }
    }

    fn read_modify_write(&mut self, op: RmwOp, pointer: ValueId, value: ValueId) -> Result<Value> {
        let value = self.value(value)?;
        let kind = match op {
            RmwOp::Exchange => Atomic::Exchange,
            RmwOp::Add | RmwOp::Sub => Atomic::Add,
            RmwOp::And => Atomic::And,
            RmwOp::Or => Atomic::Or,
            RmwOp::Xor => Atomic::Xor,
            RmwOp::Max => Atomic::SMax,
            RmwOp::Min => Atomic::SMin,
            RmwOp::UMax => Atomic::UMax,
            RmwOp::UMin => Atomic::UMin,
            RmwOp::Nand => bail!(Unsupported, "atomicrmw {}, which DXIL does not have", op.name()),
        };
        let value = if op == RmwOp::Sub { self.b.op(Op::INeg, [value]) } else { value };
        self.shared_atomic(kind, pointer, [value, Value::NONE])
    }

    fn shared_atomic(&mut self, kind: Atomic, pointer: ValueId, operands: [Value; 2]) -> Result<Value> {
        let (pointer, at) = self.address(pointer)?;
        let Array { storage, element, .. } = *self.array(pointer);
        ensure!(matches!(storage, Storage::Shared | Storage::TaskPayload), Invalid, "an atomic on private memory");
        let suits = |&operand: &Value| !operand.is_some() || self.b.ty(operand) == element;
        let suits = matches!(element.scalar(), Scalar::I32 | Scalar::I64) && operands.iter().all(suits);
        ensure!(suits, Unsupported, "an atomic on groupshared memory of another type");
        Ok(self.b.atomic_array(kind, pointer.array, at, operands, pointer.bounds))
    }
}
