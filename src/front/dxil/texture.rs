//! Sampling, loading, storing and measuring textures.

use super::Translator;
use super::handle::Access;
use super::operation::Call;
use super::values::Item;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::ValueId;
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Level, Op, Sample, Scalar, Type, Value};

/// The member of a `dx.types.ResRet` that says whether the texels were mapped.
const STATUS: u8 = 1 << 4;

impl Translator<'_> {
    /// As many of `ids` as the resource has coordinates.
    pub(super) fn coordinates(&mut self, resource: Access, ids: &[ValueId], scalar: Scalar) -> Result<Value> {
        let Some(ids) = ids.get(..resource.kind.coordinates()) else {
            bail!(Invalid, "this operation cannot take a {:?}", resource.kind);
        };
        self.vector(ids, scalar)
    }

    /// The texel offset, of which `bits` count.
    fn texel_offset(&mut self, texture: Access, ids: &[ValueId], bits: u32) -> Result<Value> {
        let ids = &ids[..texture.kind.dimensions().min(ids.len())];
        if texture.kind.is_cube() || ids.iter().all(|&id| self.module.scalar(id) == Some(0)) {
            return Ok(Value::NONE);
        }
        let offset = self.vector(ids, Scalar::I32)?;
        Ok(self.extend(offset, bits, true))
    }

    /// What all sampling operations start with: a texture, a sampler and four coordinates.
    fn sample_of(&mut self, call: &Call) -> Result<(Access, Sample)> {
        let [texture, sampler, coordinates @ ..] = call.args::<6>()?;
        let (texture, sampler) = (self.access(texture)?, self.access(sampler)?.handle);
        let coordinates = self.coordinates(texture, &coordinates, Scalar::F32)?;
        let sparse = call.members & STATUS != 0;
        Ok((texture, Sample { texture: texture.handle, sampler, coordinates, sparse, ..Sample::default() }))
    }

    fn float(&mut self, call: &Call, index: usize) -> Result<Value> {
        self.typed(call.arg(index)?, Type::F32)
    }

    pub(super) fn sample(&mut self, call: &Call) -> Result<Item> {
        use Opcode::*;
        let (texture, mut sample) = self.sample_of(call)?;
        sample.offset = self.texel_offset(texture, &call.args_from::<3>(6)?, 4)?;
        let mut next = 9;
        if matches!(call.opcode, SampleCmp | SampleCmpLevelZero | SampleCmpLevel | SampleCmpGrad | SampleCmpBias) {
            sample.compare = self.float(call, next)?;
            next += 1;
        }
        let clamp;
        (sample.level, clamp) = match call.opcode {
            SampleLevel | SampleCmpLevel => (Level::Lod(self.float(call, next)?), None),
            SampleCmpLevelZero => (Level::Lod(self.b.f32(0.0)), None),
            SampleBias | SampleCmpBias => (Level::Bias(self.float(call, next)?), Some(next + 1)),
            SampleGrad | SampleCmpGrad => {
                let (gradients, width) = (call.args_from::<6>(next)?, texture.kind.dimensions());
                let x = self.vector(&gradients[..width], Scalar::F32)?;
                (Level::Gradient(x, self.vector(&gradients[3..3 + width], Scalar::F32)?), Some(next + 6))
            }
            _ => (Level::Implicit, Some(next)),
        };
        if let Some(clamp) = clamp
            && self.module.scalar(call.arg(clamp)?) != Some(0)
        {
            sample.min_lod = self.float(call, clamp)?;
        }
        let mut texel = self.b.sample(sample);
        let status = self.status(texel, sample.sparse);
        if sample.compare.is_some() && call.members & 0b1110 != 0 {
            texel = self.b.splat(texel, 4);
        }
        Ok(Item::members(texel, status))
    }

    pub(super) fn gather(&mut self, call: &Call) -> Result<Item> {
        let (texture, mut sample) = self.sample_of(call)?;
        sample.offset = self.texel_offset(texture, &call.args_from::<2>(6)?, 6)?;
        let channel = if call.opcode == Opcode::TextureGatherRaw { 0 } else { self.immediate(call.arg(8)?)? };
        sample.level = Level::Gather(channel as u8);
        if call.opcode == Opcode::TextureGatherCmp {
            sample.compare = self.float(call, 9)?;
        }
        let mut texels = self.b.sample(sample);
        let status = self.status(texels, sample.sparse);
        if self.scalar(self.module.member_type(call.ty, 0)?)? == Scalar::I64 {
            let high = self.b.sample(Sample { level: Level::Gather(1), sparse: false, ..sample });
            let [low, high] = [texels, high].map(|words| self.b.convert(Op::UConvert, words, Scalar::I64));
            let high = self.b.op_imm(Op::Shl, high, 32);
            texels = self.b.op(Op::Or, [low, high]);
        }
        Ok(Item::members(texels, status))
    }

    fn status(&mut self, read: Value, sparse: bool) -> Value {
        if !sparse {
            return Value::NONE;
        }
        let resident = self.b.emit(Op::Resident, Type::BOOL, 0, [read]);
        self.b.reinterpret(resident, Scalar::I32)
    }

    pub(super) fn load_texture(&mut self, call: &Call) -> Result<Item> {
        let [texture, level, coordinates @ ..] = call.args::<5>()?;
        let texture = self.access(texture)?;
        let coordinates = self.coordinates(texture, &coordinates, Scalar::I32)?;
        let level = if texture.is_uav && !texture.kind.is_multisampled() { Value::NONE } else { self.int(level)? };
        let offset = self.texel_offset(texture, &call.args_from::<3>(5)?, 4)?;
        let sparse = call.members & STATUS != 0;
        let texel = self.b.load_texel(texture.handle, coordinates, level, offset, sparse);
        Ok(Item::members(self.split_wide_texel(texel), self.status(texel, sparse)))
    }

    /// A texel's component as a native `half`. Direct3D rounds toward zero, so that a finite value stays finite.
    pub(super) fn half_of_texel(&mut self, component: Value) -> Value {
        if self.b.ty(component) != Type::F32 {
            return self.resize(component, Scalar::F16, false);
        }
        let bits = self.b.op(Op::F32ToF16, [component]);
        let halves = self.b.bitcast(bits, Scalar::F16.x(2));
        self.b.extract(halves, 0)
    }

    /// DXIL loads and stores a 64-bit texel as two words.
    pub(super) fn split_wide_texel(&mut self, texel: Value) -> Value {
        if self.b.ty(texel).scalar() != Scalar::I64 {
            return texel;
        }
        let wide = self.b.extract(texel, 0);
        self.b.bitcast(wide, Scalar::I32.x(2))
    }

    pub(super) fn store_texture(&mut self, call: &Call) -> Result<Item> {
        let [texture, coordinates @ ..] = call.args::<4>()?;
        let texture = self.access(texture)?;
        let coordinates = self.coordinates(texture, &coordinates, Scalar::I32)?;
        let sample = match call.opcode {
            Opcode::TextureStoreSample => self.int(call.arg(9)?)?,
            _ if texture.kind.is_multisampled() => self.b.u32(0),
            _ => Value::NONE,
        };
        self.store_texel(texture, coordinates, sample, call.args_from(4)?)
    }

    pub(super) fn store_texel(
        &mut self,
        resource: Access,
        coordinates: Value,
        sample: Value,
        values: [ValueId; 4],
    ) -> Result<Item> {
        let mut parts = [Value::NONE; 4];
        for (part, id) in parts.iter_mut().zip(values) {
            *part = self.widened(id, resource.signed)?;
        }
        if self.b.module.resource(resource.handle).is_some_and(|resource| resource.wide) {
            let words = self.b.construct(&parts[..2]);
            parts = [self.b.bitcast(words, Scalar::I64.x(1)); 4];
        }
        let texel = self.b.construct(&parts);
        self.b.store_texel(resource.handle, coordinates, sample, texel);
        Ok(Item::default())
    }

    pub(super) fn dimensions(&mut self, call: &Call) -> Result<Item> {
        let [resource, level] = call.args()?;
        let Access { handle, kind, is_uav, .. } = self.access(resource)?;
        if !kind.is_texture() {
            return Ok(Item::members(self.b.emit(Op::BufferSize, Type::I32, 0, [handle]), Value::NONE));
        }
        let level = if is_uav || kind.is_multisampled() { Value::NONE } else { self.int(level)? };
        let last = if kind.is_multisampled() { Op::SampleCount } else { Op::MipCount };
        Ok(Item::members(self.b.texture_size(handle, level), self.b.emit(last, Type::I32, 0, [handle])))
    }

    pub(super) fn calculate_lod(&mut self, call: &Call) -> Result<Value> {
        let [texture, sampler, coordinates @ .., clamped] = call.args::<6>()?;
        let (texture, sampler) = (self.access(texture)?, self.access(sampler)?);
        let coordinates = self.vector(&coordinates[..texture.kind.dimensions()], Scalar::F32)?;
        let levels = self.b.emit(Op::CalculateLod, Scalar::F32.x(2), 0, [texture.handle, sampler.handle, coordinates]);
        Ok(self.b.extract(levels, usize::from(self.immediate(clamped)? == 0)))
    }

    /// How many samples a texture or the render target has, or where one lies.
    pub(super) fn sample_pattern(&mut self, call: &Call) -> Result<Item> {
        let of_texture = call.opcode == Opcode::Texture2DMSGetSamplePosition;
        let mut texture = Value::NONE;
        if of_texture {
            let access = self.access(call.arg(0)?)?;
            ensure!(access.kind.is_multisampled(), Invalid, "a {:?} has no sample positions", access.kind);
            texture = access.handle;
        }
        let count = self.b.emit(Op::SampleCount, Type::I32, 0, [texture]);
        if call.opcode == Opcode::RenderTargetGetSampleCount {
            return Ok(count.into());
        }
        let sample = self.int(call.arg(of_texture.into())?)?;
        Ok(Item::members(self.b.emit(Op::SamplePosition, Scalar::F32.x(2), 0, [count, sample]), Value::NONE))
    }
}
