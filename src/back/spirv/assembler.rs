//! SPIR-V words, by section, with types and constants interned.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::ir::{Scalar, Type};
use crate::{Feature, Features};

/// A result id. 0 is none.
pub(super) type Id = u32;

/// The id of the `GLSL.std.450` import.
pub(super) const GLSL: Id = 1;

/// One section of a module.
#[derive(Default)]
pub(super) struct Words(pub Vec<u32>);

impl Words {
    #[inline]
    pub fn put<const N: usize>(&mut self, op: Op, operands: [u32; N]) {
        self.put_parts(op, operands, []);
    }

    /// Sizes that are known at compile time make this a few stores, where a slice would call `memcpy`.
    #[inline(always)]
    fn put_parts<const M: usize, const N: usize>(&mut self, op: Op, head: [u32; M], tail: [u32; N]) {
        let mut words = [0; 16];
        words[0] = ((1 + M + N) as u32) << 16 | op as u32;
        words[1..][..M].copy_from_slice(&head);
        words[1 + M..][..N].copy_from_slice(&tail);
        self.0.extend_from_slice(&words[..1 + M + N]);
    }

    /// An instruction of the first `len` of `operands`. It takes no branch on `len`.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, op: u32, operands: [u32; N], len: usize) {
        let start = self.0.len();
        self.put(Op::Nop, operands);
        self.0[start] = (1 + len as u32) << 16 | op;
        self.0.truncate(start + 1 + len);
    }

    /// An instruction of any length.
    pub fn put_all<const N: usize>(&mut self, op: Op, head: [u32; N], tail: impl IntoIterator<Item = u32>) {
        let start = self.0.len();
        self.put(op, head);
        self.0.extend(tail);
        self.0[start] = ((self.0.len() - start) as u32) << 16 | op as u32;
    }
}

/// The words of a literal string.
pub(super) fn string(text: &str) -> impl Iterator<Item = u32> + use<'_> {
    let (words, rest) = text.as_bytes().as_chunks();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    words.iter().map(|&word| u32::from_le_bytes(word)).chain([last])
}

#[derive(Default)]
pub(super) struct Assembler {
    /// As in the header: `0x0001_0600` is 1.6.
    pub version: u32,
    next_id: Id,
    /// The features that what has been written needs.
    pub features: Features,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    pub entry_points: Words,
    pub modes: Words,
    pub annotations: Words,
    pub globals: Words,
    pub code: Words,
    /// The variables that the current entry point lists.
    pub interface: Vec<Id>,
    types: [Id; Type::COUNT],
    /// Other types and composite constants, by opcode and operands.
    interned: FxHashMap<(u64, u64, u64), Id>,
    recent_pointers: [([u32; 2], Id); 16],
    zeros: [Id; Type::COUNT],
    small_integers: [[Id; 32]; 2],
    /// The other constants with equal components that the writer has asked for.
    splats: FxHashMap<(Type, u64), Id>,
}

impl Assembler {
    pub fn reset(&mut self, new_version: u32) {
        let Self {
            version,
            next_id,
            features,
            capabilities,
            extensions,
            entry_points,
            modes,
            annotations,
            globals,
            code,
            interface,
            types,
            interned,
            recent_pointers,
            zeros,
            small_integers,
            splats,
        } = self;
        (*version, *next_id, *features) = (new_version, GLSL + 1, Features::NONE);
        capabilities.clear();
        capabilities.push(Capability::Shader);
        extensions.clear();
        for section in [entry_points, modes, annotations, globals, code] {
            section.0.clear();
        }
        interface.clear();
        (*types, *recent_pointers, *zeros, *small_integers) = Default::default();
        interned.clear();
        splats.clear();
    }

    /// Joins the sections.
    pub fn finish(&self) -> Vec<u32> {
        let sections = [&self.entry_points, &self.modes, &self.annotations, &self.globals, &self.code];
        let preamble = 16 + 2 * self.capabilities.len() + 12 * self.extensions.len();
        let mut module =
            Words(Vec::with_capacity(preamble + sections.iter().map(|section| section.0.len()).sum::<usize>()));
        module.0.extend([rspirv::spirv::MAGIC_NUMBER, self.version, 0, self.next_id, 0]);
        for &capability in &self.capabilities {
            module.put(Op::Capability, [capability as u32]);
        }
        for extension in &self.extensions {
            module.put_all(Op::Extension, [], string(extension));
        }
        module.put_all(Op::ExtInstImport, [GLSL], string("GLSL.std.450"));
        module.put(Op::MemoryModel, [0, 1]); // Logical, GLSL450
        for section in sections {
            module.0.extend_from_slice(&section.0);
        }
        module.0
    }

    /// One more than the highest id so far.
    pub fn bound(&self) -> Id {
        self.next_id
    }

    #[inline]
    pub fn fresh(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn extension(&mut self, name: &'static str) {
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    /// Records that the module needs `feature`, and declares what goes with it.
    pub fn need(&mut self, feature: Feature) {
        if !self.features.contains(feature) {
            self.features.insert(feature);
            super::features::declare(self, feature);
        }
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration) {
        self.annotations.put(Op::Decorate, [target, decoration as u32]);
    }

    pub fn decorate_with(&mut self, target: Id, decoration: Decoration, value: u32) {
        self.annotations.put(Op::Decorate, [target, decoration as u32, value]);
    }

    /// The id for `key`, and whether it is new and so awaits its declaration.
    pub fn intern<const N: usize>(&mut self, op: Op, key: [u32; N]) -> (Id, bool) {
        const { assert!(N <= 5) };
        let word = |i| key.get(i).map_or(0, |&word| u64::from(word));
        self.intern_packed((op as u64 | word(0) << 32, word(1) | word(2) << 32, word(3) | word(4) << 32))
    }

    fn intern_packed(&mut self, key: (u64, u64, u64)) -> (Id, bool) {
        let id = *self.interned.entry(key).or_insert(self.next_id);
        let new = id == self.next_id;
        self.next_id += u32::from(new);
        (id, new)
    }

    /// A type that its operands describe fully.
    pub fn declare_type<const N: usize>(&mut self, op: Op, operands: [u32; N]) -> Id {
        let (id, new) = self.intern(op, operands);
        if new {
            self.globals.put_parts(op, [id], operands);
        }
        id
    }

    /// An IR type. Integers are unsigned.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> Id {
        match self.types[ty.index()] {
            0 => self.new_type(ty),
            id => id,
        }
    }

    #[inline(never)]
    fn new_type(&mut self, ty: Type) -> Id {
        let scalar = ty.scalar();
        let component = if ty.width() > 1 { self.ty(ty.component()) } else { 0 };
        let id = self.fresh();
        self.types[ty.index()] = id;
        match scalar {
            _ if component != 0 => self.globals.put(Op::TypeVector, [id, component, ty.width() as u32]),
            Scalar::Void => self.globals.put(Op::TypeVoid, [id]),
            Scalar::Bool => self.globals.put(Op::TypeBool, [id]),
            Scalar::I16 | Scalar::I32 | Scalar::I64 => self.globals.put(Op::TypeInt, [id, scalar.bits(), 0]),
            Scalar::F16 | Scalar::F32 | Scalar::F64 => self.globals.put(Op::TypeFloat, [id, scalar.bits()]),
        }
        match scalar {
            Scalar::I16 => self.need(Feature::Int16),
            Scalar::I64 => self.need(Feature::Int64),
            Scalar::F16 => self.need(Feature::Float16),
            Scalar::F64 => self.need(Feature::Float64),
            _ => {}
        }
        id
    }

    /// Whether `scalar` has been used.
    pub fn has_type(&self, scalar: Scalar) -> bool {
        self.types[scalar.x(1).index()] != 0
    }

    /// `ty`, or with `signed` its signed twin, which only interfaces need.
    #[inline]
    pub fn ty_signed(&mut self, ty: Type, signed: bool) -> Id {
        let unsigned = self.ty(ty);
        if signed && ty.scalar().is_integer() { self.signed_type(ty) } else { unsigned }
    }

    fn signed_type(&mut self, ty: Type) -> Id {
        let component = self.declare_type(Op::TypeInt, [ty.scalar().bits(), 1]);
        if ty.width() == 1 { component } else { self.declare_type(Op::TypeVector, [component, ty.width() as u32]) }
    }

    #[inline]
    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        // Every access needs one, and a shader has few.
        let slot = (pointee as usize * 5 + class as usize) % self.recent_pointers.len();
        if self.recent_pointers[slot].0 != [class as u32, pointee] {
            let key = [class as u32, pointee];
            self.recent_pointers[slot] = (key, self.declare_type(Op::TypePointer, key));
        }
        self.recent_pointers[slot].1
    }

    /// An array of `len` or a runtime array, with a `stride` unless that is 0.
    pub fn array(&mut self, element: Id, len: Option<u32>, stride: u32) -> Id {
        let len = len.map(|len| self.u32(len));
        let (id, new) = self.intern(Op::TypeArray, [element, len.unwrap_or(0), stride]);
        if new {
            match len {
                Some(len) => self.globals.put(Op::TypeArray, [id, element, len]),
                None => self.globals.put(Op::TypeRuntimeArray, [id, element]),
            }
            if stride != 0 {
                self.decorate_with(id, Decoration::ArrayStride, stride);
            }
        }
        id
    }

    /// A block of one member at `offset`.
    pub fn block(&mut self, member: Id, offset: u32) -> Id {
        let (id, new) = self.intern(Op::MemberDecorate, [member, offset]);
        if new {
            self.globals.put(Op::TypeStruct, [id, member]);
            self.decorate(id, Decoration::Block);
            self.annotations.put(Op::MemberDecorate, [id, 0, Decoration::Offset as u32, offset]);
        }
        id
    }

    /// A global variable of the current entry point.
    #[inline]
    pub fn variable(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.fresh());
        let operands = [pointer, id, class as u32, initializer.unwrap_or(0)];
        self.globals.put_first(Op::Variable as u32, operands, 3 + usize::from(initializer.is_some()));
        if self.version >= 0x0001_0400 || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.interface.push(id);
        }
        id
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> Id {
        match self.small_integers.as_flattened().get(value as usize) {
            Some(&id) if id != 0 => id,
            _ => self.constant(Type::I32, value.into()),
        }
    }

    #[inline]
    pub fn zero(&mut self, ty: Type) -> Id {
        match self.zeros[ty.index()] {
            0 => self.constant(ty, 0),
            id => id,
        }
    }

    /// A constant with `bits` in every component.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let bits = bits & ty.scalar().mask();
        let known = *self.constant_slot(ty, bits);
        if known != 0 {
            return known;
        }
        let id = if ty.width() == 1 {
            self.new_scalar(ty, bits)
        } else {
            let component = self.constant(ty.component(), bits);
            self.new_vector(ty, [component; 4])
        };
        *self.constant_slot(ty, bits) = id;
        id
    }

    #[inline(always)]
    fn constant_slot(&mut self, ty: Type, bits: u64) -> &mut Id {
        match (ty, bits) {
            (Type::I32, ..64) => &mut self.small_integers.as_flattened_mut()[bits as usize],
            (_, 0) => &mut self.zeros[ty.index()],
            _ => self.splats.entry((ty, bits)).or_default(),
        }
    }

    /// Declares a scalar without looking for an equal one: SPIR-V allows that for constants.
    pub fn new_scalar(&mut self, ty: Type, bits: u64) -> Id {
        let (scalar, ty, id) = (ty.scalar(), self.ty(ty), self.fresh());
        match scalar {
            Scalar::Bool => self.globals.put(if bits != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, [ty, id]),
            Scalar::I64 | Scalar::F64 => self.globals.put(Op::Constant, [ty, id, bits as u32, (bits >> 32) as u32]),
            _ => self.globals.put(Op::Constant, [ty, id, bits as u32]),
        }
        id
    }

    /// The same for a vector, of as many of `parts` as it is wide.
    pub fn new_vector(&mut self, ty: Type, [x, y, z, w]: [Id; 4]) -> Id {
        let operands = [self.ty(ty), self.fresh(), x, y, z, w];
        self.globals.put_first(Op::ConstantComposite as u32, operands, 2 + ty.width());
        operands[1]
    }

    /// A constant of the signed twin of `ty`, which has 32 bits.
    pub fn signed_constant(&mut self, ty: Type, parts: [u64; 4]) -> Id {
        let (component, whole) = (self.signed_type(Type::I32), self.signed_type(ty));
        let mut ids = [0; 4];
        for (id, bits) in ids[..ty.width()].iter_mut().zip(parts) {
            let new;
            (*id, new) = self.intern(Op::Constant, [component, bits as u32]);
            if new {
                self.globals.put(Op::Constant, [component, *id, bits as u32]);
            }
        }
        if ty.width() == 1 { ids[0] } else { self.composite(whole, &ids[..ty.width()]) }
    }

    /// A float constant in every component. For halves, `value` is 0 or a power of two that is normal.
    pub fn float(&mut self, ty: Type, value: f64) -> Id {
        let single = u64::from((value as f32).to_bits());
        let bits = match ty.scalar() {
            Scalar::F64 => value.to_bits(),
            Scalar::F16 => (single >> 13).saturating_sub((127 - 15) << 10),
            _ => single,
        };
        self.constant(ty, bits)
    }

    /// A constant vector of the type `ty`.
    pub fn composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        let part = |i| parts.get(i).copied().unwrap_or(0);
        let (id, new) = self.intern(Op::ConstantComposite, [ty, part(0), part(1), part(2), part(3)]);
        if new {
            self.globals.put_all(Op::ConstantComposite, [ty, id], parts.iter().copied());
        }
        id
    }

    pub fn null(&mut self, ty: Id) -> Id {
        let (id, new) = self.intern(Op::ConstantNull, [ty]);
        if new {
            self.globals.put(Op::ConstantNull, [ty, id]);
        }
        id
    }

    /// An instruction with a result of an IR type.
    #[inline]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Type, operands: [u32; N]) -> Id {
        let ty = self.ty(ty);
        self.op_of(op, ty, operands)
    }

    /// An instruction with a result of any type.
    #[inline]
    pub fn op_of<const N: usize>(&mut self, op: Op, ty: Id, operands: [u32; N]) -> Id {
        let id = self.fresh();
        self.code.put_parts(op, [ty, id], operands);
        id
    }

    /// An instruction with a result and any number of operands.
    pub fn op_all(&mut self, op: Op, ty: Id, operands: impl IntoIterator<Item = u32>) -> Id {
        let id = self.fresh();
        self.code.put_all(op, [ty, id], operands);
        id
    }

    #[inline]
    pub fn glsl<const N: usize>(&mut self, op: GlslStd450Op, ty: Type, operands: [Id; N]) -> Id {
        let (ty, id) = (self.ty(ty), self.fresh());
        self.code.put_parts(Op::ExtInst, [ty, id, GLSL, op as u32], operands);
        id
    }

    /// `a op bits`, on values of the type `ty`.
    pub fn op_imm(&mut self, op: Op, ty: Type, a: Id, bits: u64) -> Id {
        let b = self.constant(ty, bits);
        self.op(op, ty, [a, b])
    }

    /// `a + n` for an `i32`.
    pub fn add(&mut self, a: Id, n: u32) -> Id {
        if n == 0 { a } else { self.op_imm(Op::IAdd, Type::I32, a, n.into()) }
    }

    /// A component of a value of the type `ty`, which may be a scalar.
    pub fn extract(&mut self, ty: Type, value: Id, component: usize) -> Id {
        if ty.width() == 1 { value } else { self.op(Op::CompositeExtract, ty.component(), [value, component as u32]) }
    }

    /// A value of the type `ty`, which may be a scalar, from the components that `part` makes.
    pub fn build(&mut self, ty: Type, mut part: impl FnMut(&mut Self, usize) -> Id) -> Id {
        let parts: [Id; 4] = std::array::from_fn(|i| if i < ty.width() { part(self, i) } else { 0 });
        self.construct(ty, &parts[..ty.width()])
    }

    /// A vector from its pieces, or the only piece.
    pub fn construct(&mut self, ty: Type, parts: &[Id]) -> Id {
        if let [only] = *parts {
            return only;
        }
        let (ty, id, part) = (self.ty(ty), self.fresh(), |i| parts.get(i).copied().unwrap_or(0));
        self.code.put_first(
            Op::CompositeConstruct as u32,
            [ty, id, part(0), part(1), part(2), part(3)],
            2 + parts.len(),
        );
        id
    }

    /// A pointer into `base`. Indices that are 0, and so no id, are left out.
    #[inline]
    pub fn chain<const N: usize>(&mut self, class: StorageClass, pointee: Id, base: Id, indices: [Id; N]) -> Id {
        const { assert!(N <= 3) };
        let (mut operands, mut len) = ([0, 0, base, 0, 0, 0], 3);
        for index in indices {
            operands[len] = index;
            len += usize::from(index != 0);
        }
        if len == 3 {
            return base;
        }
        (operands[0], operands[1]) = (self.pointer(class, pointee), self.fresh());
        self.code.put_first(Op::AccessChain as u32, operands, len);
        operands[1]
    }
}
