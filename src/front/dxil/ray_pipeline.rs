//! The stages of a ray pipeline.
//!
//! DXIL passes payloads and attributes as pointers to ordinary memory, and Vulkan keeps them in storage of their own,
//! so they are copied around each call.

use super::Translator;
use super::memory::{Address, Pointer};
use super::operation::Call;
use super::values::Item;
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{TypeId, ValueId};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Array, ArrayId, Bounds, Op, Scalar, Storage, Type, Value};

/// Direct3D allows 32 bytes of attributes, and here a 16-bit scalar takes a word.
const MAX_ATTRIBUTE_WORDS: u32 = 16;

impl Translator<'_> {
    /// What an entry point of a ray pipeline is called with. `types` are those that its parameters point to.
    pub(super) fn ray_arguments(&mut self, types: &[TypeId]) -> Result<Vec<Item>> {
        let storage =
            if self.stage == Stage::Callable { Storage::IncomingCallableData } else { Storage::IncomingRayPayload };
        match (self.stage, types) {
            (Stage::Miss | Stage::Callable, &[payload]) => {
                let payload = self.allocate(storage, payload, None)?;
                Ok(vec![self.start_of(payload)])
            }
            (Stage::AnyHit | Stage::ClosestHit, &[payload, attributes]) => {
                let (payload, attributes) = (self.allocate(storage, payload, None)?, self.read_attributes(attributes)?);
                Ok(vec![self.start_of(payload), self.start_of(attributes)])
            }
            (_, []) => Ok(Vec::new()),
            (stage, _) => bail!(Invalid, "a {stage} shader has {} parameters", types.len()),
        }
    }

    /// The attribute array with room for a `ty`, and a local array of that many words.
    fn attributes(&mut self, ty: TypeId) -> Result<(ArrayId, Address, usize)> {
        let words = self.size_of(ty, true);
        ensure!(words <= MAX_ATTRIBUTE_WORDS, Invalid, "hit attributes are larger than 32 bytes");
        let empty = || Array::new(Storage::HitAttribute, Scalar::F32.x(2), 1);
        let id = *self.hit_attributes.get_or_insert_with(|| self.b.add_array(empty()));
        let array = &mut self.b.module.arrays[id.0 as usize];
        array.len = array.len.max(words.div_ceil(2));
        Ok((id, (self.allocate_words(Storage::Local, words), self.b.u32(0)), words as usize))
    }

    fn read_attributes(&mut self, ty: TypeId) -> Result<Pointer> {
        let (attributes, local, words) = self.attributes(ty)?;
        for word in 0..words {
            let index = self.b.u32(word as u32 / 2);
            let pair = self.b.load_array(attributes, index, Bounds::Checked);
            let value = self.b.extract(pair, word % 2);
            self.store_element(local, word, value);
        }
        Ok(local.0)
    }

    fn write_attributes(&mut self, pointer: ValueId) -> Result<()> {
        let (source, ty) = self.object(pointer)?;
        let (attributes, local, words) = self.attributes(ty)?;
        self.copy(source, local, ty)?;
        for word in 0..words {
            let (index, value) = (self.b.u32(word as u32 / 2), self.load_element(local, word));
            self.b.store_array(attributes, index, Some(word % 2), value, Bounds::Checked);
        }
        Ok(())
    }

    /// The origin, the least t, the direction and the greatest t, from the eight arguments at `start`.
    pub(super) fn ray(&mut self, call: &Call, start: usize) -> Result<[Value; 4]> {
        let ids = call.args_from::<8>(start)?;
        let (origin, direction) = (self.vector(&ids[..3], Scalar::F32)?, self.vector(&ids[4..7], Scalar::F32)?);
        Ok([origin, self.typed(ids[3], Type::F32)?, direction, self.typed(ids[7], Type::F32)?])
    }

    pub(super) fn ray_pipeline(&mut self, call: &Call) -> Result<Item> {
        match call.opcode {
            Opcode::TraceRay => {
                let scene = self.access(call.arg(0)?)?.handle;
                let mut operands =
                    call.args_from::<5>(1)?.into_iter().map(|id| self.int(id)).collect::<Result<Vec<_>>>()?;
                operands.extend(self.ray(call, 6)?);
                let operands = self.b.list(&operands);
                self.call_with_payload(Op::TraceRay, Storage::RayPayload, call.arg(14)?, [scene, operands])?;
            }
            Opcode::CallShader => {
                let shader = self.int(call.arg(0)?)?;
                self.call_with_payload(Op::CallShader, Storage::CallableData, call.arg(1)?, [shader, Value::NONE])?;
            }
            Opcode::ReportHit => {
                let [t, kind, attributes] = call.args()?;
                let operands = [self.typed(t, Type::F32)?, self.int(kind)?];
                self.write_attributes(attributes)?;
                return Ok(self.b.emit(Op::ReportHit, Type::BOOL, 0, operands).into());
            }
            Opcode::IgnoreHit => _ = self.b.emit(Op::IgnoreHit, Type::VOID, 0, []),
            _ => _ = self.b.emit(Op::AcceptHitAndEndSearch, Type::VOID, 0, []),
        }
        Ok(Item::default())
    }

    fn call_with_payload(&mut self, op: Op, storage: Storage, pointer: ValueId, operands: [Value; 2]) -> Result<()> {
        let (own, ty) = self.object(pointer)?;
        let passed = (self.allocate(storage, ty, None)?, self.b.u32(0));
        self.copy(own, passed, ty)?;
        self.b.emit(op, Type::VOID, passed.0.array.0, operands);
        self.copy(passed, own, ty)
    }
}
