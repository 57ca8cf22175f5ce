//! Textures and typed buffers: sampling, loads, stores and queries.

use super::Translator;
use super::operand::{XYZW, first, written};
use crate::error::Result;
use crate::format::sm4::{File, Opcode, Operand, fields};
use crate::ir::Scalar::{F32, I32};
use crate::ir::{self, Lane, Level, Op, Resource, ResourceKind, Type, Value};

const W: u8 = 0b1000;

/// Whether one of `destinations` takes tiled-resource feedback.
fn wants_status(destinations: &[Operand]) -> bool {
    destinations.get(1).is_some_and(|status| written(status) != 0)
}

impl Translator<'_> {
    /// The `_aoffimmi` offset, if there is one.
    fn texel_offset(&mut self, kind: ResourceKind) -> Value {
        let offset = self.instruction.texel_offset.map(|offset| offset as u64);
        let offset = &offset[..kind.dimensions()];
        let applies = kind.is_texture() && !kind.is_cube() && offset.iter().any(|&offset| offset != 0);
        if applies { self.b.constants(I32, offset) } else { Value::NONE }
    }

    fn write_texel(&mut self, destinations: &[Operand], resource: &Operand, texel: Value) -> Result<()> {
        self.write_swizzled(&destinations[0], resource, [0, 1, 2, 3].map(|i| self.b.lane(texel, i)))?;
        if wants_status(destinations) {
            let mapped = self.b.emit(Op::Resident, Type::BOOL, 0, [texel]);
            self.write(&destinations[1], mapped)?;
        }
        Ok(())
    }

    pub(super) fn sample(&mut self, operands: &[Operand]) -> Result<()> {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let (destinations, sources) = operands.split_at(opcode.info().destinations);
        let has_offset = matches!(opcode, Gather4Po | Gather4PoC | Gather4PoS | Gather4PoCS);
        let (address, rest) = sources.split_at(1 + usize::from(has_offset));
        let (texture, sampler, extras) = (&rest[0], &rest[1], &rest[2..]);

        let mut sample = ir::Sample {
            texture: self.handle(texture)?,
            sampler: self.handle(sampler)?,
            sparse: wants_status(destinations),
            ..ir::Sample::default()
        };
        let kind = self.kind(sample.texture);
        let dimensions = first(kind.dimensions());
        sample.coordinates = self.read(&address[0], first(kind.coordinates()), F32)?;
        sample.offset = if has_offset {
            let bits = self.read(&address[1], dimensions, I32)?;
            self.sign_extend(bits, 6)
        } else {
            self.texel_offset(kind)
        };
        sample.level = match opcode {
            Sample | SampleClS | SampleC | SampleCClS => Level::Implicit,
            SampleB | SampleBClS => Level::Bias(self.read_float(&extras[0])?),
            SampleL | SampleLS => Level::Lod(self.read_float(&extras[0])?),
            SampleCLz | SampleCLzS => Level::Lod(self.b.f32(0.0)),
            SampleD | SampleDClS => {
                Level::Gradient(self.read(&extras[0], dimensions, F32)?, self.read(&extras[1], dimensions, F32)?)
            }
            _ => Level::Gather(sampler.select.swizzle()[0]),
        };
        if let SampleC | SampleCClS | SampleCLz | SampleCLzS | Gather4C | Gather4CS | Gather4PoC | Gather4PoCS = opcode
        {
            sample.compare = self.read_float(&extras[0])?;
        }
        if let (SampleClS | SampleBClS | SampleCClS | SampleDClS, [.., clamp]) = (opcode, extras) {
            // FXC writes a clamp of 0 where the source has none, and a real one needs a device feature.
            let clamp = self.read_float(clamp)?;
            sample.min_lod = if self.b.module.constant(clamp) == Some(0) { Value::NONE } else { clamp };
        }
        let texel = self.b.sample(sample);
        self.write_texel(destinations, texture, texel)
    }

    pub(super) fn load_texel(&mut self, operands: &[Operand]) -> Result<()> {
        let (destinations, sources) = operands.split_at(self.instruction.opcode.info().destinations);
        let (address, operand) = (&sources[0], &sources[1]);
        let resource = self.handle(operand)?;
        let kind = self.kind(resource);
        let coordinates = self.read(address, first(kind.coordinates()), I32)?;
        let mip_or_sample = match sources.get(2) {
            _ if operand.file == File::Uav || !kind.is_texture() => Value::NONE,
            Some(sample) if kind.is_multisampled() => self.read_int(sample)?,
            None if !kind.is_multisampled() => self.read(address, W, I32)?,
            _ => self.b.u32(0),
        };
        let offset = self.texel_offset(kind);
        let texel = self.b.load_texel(resource, coordinates, mip_or_sample, offset, wants_status(destinations));
        self.write_texel(destinations, operand, texel)
    }

    pub(super) fn store_texel(&mut self, operands: &[Operand]) -> Result<()> {
        let resource = self.handle(&operands[0])?;
        let coordinates = self.read(&operands[1], first(self.kind(resource).coordinates()), I32)?;
        let scalar = self.b.module.resource(resource).map(Resource::texel).map_or(F32, Type::scalar);
        let texel = self.read_bits(&operands[2], XYZW, scalar)?;
        self.b.store_texel(resource, coordinates, Value::NONE, texel);
        Ok(())
    }

    pub(super) fn query(&mut self, operands: &[Operand]) -> Result<()> {
        let opcode = self.instruction.opcode;
        let operand = &operands[if matches!(opcode, Opcode::ResInfo | Opcode::Lod) { 2 } else { 1 }];
        let asks_rasterizer =
            operand.file == File::Rasterizer && matches!(opcode, Opcode::SampleInfo | Opcode::SamplePos);
        let resource = if asks_rasterizer { Value::NONE } else { self.handle(operand)? };
        let lanes = match opcode {
            Opcode::ResInfo => self.dimensions(resource, &operands[1], operand.file)?,
            Opcode::BufInfo => {
                let size = self.b.emit(Op::BufferSize, Type::I32, 0, [resource]);
                [self.b.lane(size, 0); 4]
            }
            Opcode::Lod => {
                let sampler = self.handle(&operands[3])?;
                let coordinates = self.read(&operands[1], first(self.kind(resource).dimensions()), F32)?;
                let levels = self.b.emit(Op::CalculateLod, F32.x(2), 0, [resource, sampler, coordinates]);
                self.padded(levels)
            }
            _ => {
                let mut result = self.b.emit(Op::SampleCount, Type::I32, 0, [resource]);
                if opcode == Opcode::SamplePos {
                    let sample = self.read_int(&operands[2])?;
                    result = self.b.emit(Op::SamplePosition, F32.x(2), 0, [result, sample]);
                } else if !self.instruction.has(fields::SAMPLE_INFO_UINT) {
                    result = self.b.convert(Op::UToF, result, F32);
                }
                self.padded(result)
            }
        };
        self.write_swizzled(&operands[0], operand, lanes)
    }

    /// What `resinfo` gives: the size, then the layers, and in w the mip count.
    fn dimensions(&mut self, texture: Value, mip: &Operand, file: File) -> Result<[Lane; 4]> {
        const RECIPROCAL: u32 = 1;
        const UINT: u32 = 2;
        let (kind, form) = (self.kind(texture), self.instruction.get(fields::RESINFO_TYPE));
        let mip = if file == File::Uav || kind.is_multisampled() { Value::NONE } else { self.read_int(mip)? };
        let mut values = [self.b.texture_size(texture, mip), self.b.emit(Op::MipCount, Type::I32, 0, [texture])];
        if form != UINT {
            values = values.map(|value| self.b.convert(Op::UToF, value, F32));
        }
        let [size, mips] = values;
        let mut lanes = self.padded(size);
        if form == RECIPROCAL {
            let (reciprocals, count) = (self.b.op(Op::Rcp, [size]), kind.size_width() - usize::from(kind.is_layered()));
            lanes[..count].copy_from_slice(&self.first_lanes(reciprocals, count));
        }
        lanes[3] = self.b.lane(mips, 0);
        Ok(lanes)
    }
}
