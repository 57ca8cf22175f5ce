//! Reading and writing resources and arrays.

use super::declare::stride;
use super::temps::{destination, word};
use super::{Words, Writer};
use crate::error::{Result, bail, ensure, error};
use crate::format::sm4::{File, Opcode, Operand, Select, fields};
use crate::front::sm4::meanings::DIMENSIONS;
use crate::ir::{Atomic, Flags, Inst, Level, Op, Resource, Storage, Value, components};
use crate::{RegisterClass, ShaderModel};

#[derive(Clone, Copy)]
enum Memory {
    Handle(Value),
    /// An array in the thread group's memory.
    Shared(u32),
}

/// A read of a resource, short of its destination.
struct Read {
    opcode: Opcode,
    controls: u32,
    texel_offset: [i8; 3],
    memory: Memory,
    /// The operands before and after the resource's.
    before: Vec<Operand>,
    after: Vec<Operand>,
}

impl Read {
    fn new(opcode: Opcode, before: &[Operand], memory: Memory) -> Self {
        Self { opcode, controls: 0, texel_offset: [0; 3], memory, before: before.to_vec(), after: Vec::new() }
    }
}

/// The form of a read that also gives tiled-resource feedback, unless `opcode` is that already.
fn with_status(opcode: Opcode) -> Opcode {
    use Opcode::*;
    match opcode {
        Sample => SampleClS,
        SampleB => SampleBClS,
        SampleC => SampleCClS,
        SampleD => SampleDClS,
        SampleL => SampleLS,
        SampleCLz => SampleCLzS,
        Gather4 => Gather4S,
        Gather4C => Gather4CS,
        Gather4Po => Gather4PoS,
        Gather4PoC => Gather4PoCS,
        LdMs => LdMsS,
        LdUavTyped => LdUavTypedS,
        LdRaw => LdRawS,
        LdStructured => LdStructuredS,
        Ld => LdS,
        _ => opcode,
    }
}

/// The instruction that drops the old value, where there is one, and the instruction that gives it.
fn atomic_opcodes(kind: Atomic) -> (Option<Opcode>, Opcode) {
    use Opcode::*;
    match kind {
        Atomic::Add => (Some(AtomicIAdd), ImmAtomicIAdd),
        Atomic::And => (Some(AtomicAnd), ImmAtomicAnd),
        Atomic::Or => (Some(AtomicOr), ImmAtomicOr),
        Atomic::Xor => (Some(AtomicXor), ImmAtomicXor),
        Atomic::SMin => (Some(AtomicIMin), ImmAtomicIMin),
        Atomic::SMax => (Some(AtomicIMax), ImmAtomicIMax),
        Atomic::UMin => (Some(AtomicUMin), ImmAtomicUMin),
        Atomic::UMax => (Some(AtomicUMax), ImmAtomicUMax),
        Atomic::Exchange => (None, ImmAtomicExch),
        Atomic::CompareExchange => (Some(AtomicCmpStore), ImmAtomicCmpExch),
    }
}

impl<'a> Writer<'a> {
    fn resource(&self, handle: Value) -> Result<&'a Resource> {
        self.module.resource(handle).ok_or_else(|| error!(Internal, "an operand that must be a resource is none"))
    }

    /// The register of a handle; without one, the rasteriser.
    fn register(&mut self, handle: Value) -> Result<Operand> {
        if !handle.is_some() {
            return Ok(Operand::register(File::Rasterizer, &[], Select::None));
        }
        let (inst, resource) = (&self.module[handle], self.resource(handle)?);
        let mut register = self.storage.register(inst.imm as usize, resource, self.program.has_ranges());
        if let Some(&index) = self.values[handle.index()].first() {
            let dimension = usize::from(register.rank) - 1;
            self.set_index(&mut register, dimension, index);
        }
        Ok(Operand { non_uniform: inst.flags.contains(Flags::NON_UNIFORM), ..register })
    }

    fn memory(&mut self, memory: Memory) -> Result<Operand> {
        match memory {
            Memory::Handle(handle) => self.register(handle),
            Memory::Shared(array) => Ok(self.storage.array(array as usize)),
        }
    }

    fn integer(&mut self, value: Value) -> Operand {
        self.source(&self.words(value), 1, false)
    }

    fn float(&mut self, value: Value) -> Operand {
        self.source(&self.words(value), 1, true)
    }

    pub(super) fn access(&mut self, inst: &Inst) -> Result<Words> {
        let [handle, a, b, c] = inst.args;
        let texture = Memory::Handle(handle);
        let read = match inst.op {
            Op::Handle => return Ok(self.words(handle)),
            Op::LoadConstant => return self.load_constant(handle, a),
            Op::LoadBuffer | Op::StoreBuffer => return self.access_buffer(inst),
            Op::LoadArray | Op::StoreArray => return self.access_array(inst),
            Op::Atomic | Op::AtomicArray => return self.atomic(inst),
            Op::Resident => {
                let status = self.values[handle.index()][self.module[handle].ty.width()..].to_vec();
                return Ok(self.calculate(Opcode::CheckAccessFullyMapped, &[&status]));
            }
            Op::IncrementCounter | Op::DecrementCounter => {
                let opcode =
                    if inst.op == Op::IncrementCounter { Opcode::ImmAtomicAlloc } else { Opcode::ImmAtomicConsume };
                let (result, buffer) = (self.allocate(1, false), self.register(handle)?);
                self.emit(opcode, &[destination(&result), buffer]);
                return Ok(result);
            }
            Op::StoreTexel => {
                let texture = Operand { select: Select::Mask(15), ..self.register(handle)? };
                let operands = [texture, self.vector(&self.words(a), false), self.vector(&self.words(c), false)];
                self.emit(Opcode::StoreUavTyped, &operands);
                return Ok(Words::new());
            }
            Op::LoadTexel => self.load_texel(inst)?,
            Op::Sample => self.sample(inst)?,
            Op::CalculateLod => {
                let after = vec![self.register(a)?];
                Read { after, ..Read::new(Opcode::Lod, &[self.vector(&self.words(b), true)], texture) }
            }
            Op::TextureSize | Op::MipCount => {
                let mip = if a.is_some() { self.integer(a) } else { Operand::scalar(0) };
                Read { controls: fields::RESINFO_TYPE.with(2), ..Read::new(Opcode::ResInfo, &[mip], texture) }
            }
            Op::SampleCount => {
                Read { controls: fields::SAMPLE_INFO_UINT.with(1), ..Read::new(Opcode::SampleInfo, &[], texture) }
            }
            Op::SamplePosition => {
                let count = &self.module[handle];
                ensure!(count.op == Op::SampleCount, Internal, "a sample position is not that of a texture");
                let texture = Memory::Handle(count.args[0]);
                Read { after: vec![self.integer(a)], ..Read::new(Opcode::SamplePos, &[], texture) }
            }
            _ => Read::new(Opcode::BufInfo, &[], texture),
        };
        // `resinfo` gives the count of mip levels in w.
        self.read(read, if inst.op == Op::MipCount { 0b1000 } else { self.used() })
    }

    /// Reads the components `mask` as those of the result that are used, and then the feedback if the IR asks for it.
    fn read(&mut self, read: Read, mask: u8) -> Result<Words> {
        let wants_status = self.module.insts[self.now].flags.contains(Flags::SPARSE);
        let (result, status) =
            (self.allocate(components(mask).count(), false), self.allocate(wants_status.into(), false));
        let destinations = [destination(&result), destination(&status)];
        let mut swizzle = [components(mask).next().unwrap_or(0) as u8; 4];
        components(destinations[0].select.mask())
            .zip(components(mask))
            .for_each(|(position, pick)| swizzle[position] = pick as u8);
        let register = Operand { select: Select::from_swizzle(swizzle), ..self.memory(read.memory)? };

        let opcode = if wants_status { with_status(read.opcode) } else { read.opcode };
        let operands = [&destinations[..opcode.info().destinations], &read.before, &[register], &read.after].concat();
        let is_described = self.module.model == ShaderModel::new(5, 0)
            && !matches!(read.opcode, Opcode::Lod | Opcode::SampleInfo | Opcode::SamplePos);
        let resource = match read.memory {
            Memory::Handle(handle) if is_described => self.module.resource(handle),
            _ => None,
        };
        let description =
            resource.map(|resource| (DIMENSIONS.code(resource.kind), stride(resource), self.return_types(resource)));
        let instruction = self.push(opcode, read.controls, &operands, &[]);
        instruction.texel_offset = read.texel_offset;
        if let Some((dimension, stride, return_types)) = description {
            instruction.describe_resource(dimension, stride, return_types);
        }
        Ok([self.spread(result), status].concat())
    }

    fn load_constant(&mut self, buffer: Value, row: Value) -> Result<Words> {
        let mut register = self.register(buffer)?;
        let dimension = usize::from(register.rank);
        register.rank += 1;
        self.set_index(&mut register, dimension, self.words(row)[0]);
        Ok(self.load_register(register, register.relative == [None; 3]))
    }

    /// The used components of a register. One that `is_stable` can be read where they are used.
    fn load_register(&mut self, register: Operand, is_stable: bool) -> Words {
        let words = components(self.used()).map(|i| word(register, i)).collect::<Words>();
        let words = if is_stable { words } else { self.gathered(&words) };
        self.spread(words)
    }

    /// Loads the used words of the result, or stores `value`, at an address in a buffer or in shared memory.
    fn access_words(
        &mut self,
        memory: Memory,
        element: Option<Operand>,
        offset: Operand,
        value: Value,
    ) -> Result<Words> {
        let address: Vec<Operand> = element.into_iter().chain([offset]).collect();
        if !value.is_some() {
            let opcode = if element.is_some() { Opcode::LdStructured } else { Opcode::LdRaw };
            return self.read(Read::new(opcode, &address, memory), self.used());
        }
        let words = self.words(value);
        let register = Operand { select: Select::Mask((1 << words.len()) - 1), ..self.memory(memory)? };
        let source = self.source(&words, register.select.mask(), false);
        let opcode = if element.is_some() { Opcode::StoreStructured } else { Opcode::StoreRaw };
        self.emit(opcode, &[&[register], &address[..], &[source]].concat());
        Ok(Words::new())
    }

    fn access_buffer(&mut self, inst: &Inst) -> Result<Words> {
        let [buffer, element, offset, value] = inst.args;
        let (element, offset) = (element.is_some().then(|| self.integer(element)), self.integer(offset));
        self.access_words(Memory::Handle(buffer), element, offset, value)
    }

    fn access_array(&mut self, inst: &Inst) -> Result<Words> {
        let (array, [index, value, component, _]) = (&self.module.arrays[inst.imm as usize], inst.args);
        let first = self.module.constant(component).unwrap_or(0) as usize;
        if array.storage == Storage::Shared {
            let (element, offset) = (self.integer(index), Operand::scalar(4 * first as u32));
            return self.access_words(Memory::Shared(inst.imm), Some(element), offset, value);
        }
        let mut register = self.storage.array(inst.imm as usize);
        let dimension = usize::from(register.rank) - 1;
        self.set_index(&mut register, dimension, self.words(index)[0]);
        if inst.op == Op::LoadArray {
            return Ok(self.load_register(register, false));
        }
        let from = self.words(value);
        self.copy(&(first..first + from.len()).map(|i| word(register, i)).collect::<Words>(), &from);
        Ok(Words::new())
    }

    fn atomic(&mut self, inst: &Inst) -> Result<Words> {
        let [first, second, third, fourth] = inst.args;
        let (kind, memory, address, [value, comparand]) = if inst.op == Op::Atomic {
            let address = [self.words(second), self.words(third)].concat();
            (inst.imm, self.register(first)?, address, self.module.list(fourth))
        } else {
            let address = vec![self.words(first)[0], Operand::scalar(0)];
            (self.module[fourth].imm, self.storage.array(inst.imm as usize), address, [second, third])
        };
        let address = if address.len() == 1 { self.source(&address, 1, false) } else { self.vector(&address, false) };
        let mut operands = vec![Operand { select: Select::None, ..memory }, address];
        operands.extend([comparand, value].into_iter().filter(|arg| arg.is_some()).map(|arg| self.integer(arg)));
        match atomic_opcodes(Atomic::from_imm(kind)) {
            (Some(opcode), _) if self.used() == 0 => {
                self.emit(opcode, &operands);
                Ok(Words::new())
            }
            (_, opcode) => {
                let old = self.allocate(1, false);
                operands.insert(0, destination(&old));
                self.emit(opcode, &operands);
                Ok(old)
            }
        }
    }

    /// `offset` as an `_aoffimmi`, if it is a small enough constant.
    fn texel_offset(&self, offset: Value) -> Option<[i8; 3]> {
        let [u, v, w, _] = if offset.is_some() { self.module.constants(offset)? } else { [0; 4] };
        let offset = [u, v, w].map(|bits| bits as i32);
        offset.iter().all(|offset| (-8..8).contains(offset)).then(|| offset.map(|offset| offset as i8))
    }

    fn load_texel(&mut self, inst: &Inst) -> Result<Read> {
        let [handle, coordinates, mip_or_sample, offset] = inst.args;
        let (resource, mut address) = (self.resource(handle)?, self.words(coordinates));
        let Some(texel_offset) = self.texel_offset(offset) else { bail!(Internal, "a load has a computed offset") };
        let last = self.words(mip_or_sample).first().copied().unwrap_or(Operand::scalar(0));
        let mut after = Vec::new();
        let opcode = if resource.register.class == RegisterClass::Uav {
            Opcode::LdUavTyped
        } else if resource.kind.is_multisampled() {
            after.push(self.source(&[last], 1, false));
            Opcode::LdMs
        } else {
            if resource.kind.is_texture() {
                address.resize(4, last);
            }
            Opcode::Ld
        };

        let read = Read::new(opcode, &[self.vector(&address, false)], Memory::Handle(handle));
        Ok(Read { texel_offset, after, ..read })
    }

    fn sample(&mut self, inst: &Inst) -> Result<Read> {
        use Opcode::*;
        let sample = self.module.sample(inst);
        let (compares, texel_offset) = (sample.compare.is_some(), self.texel_offset(sample.offset));
        let mut before = vec![self.vector(&self.words(sample.coordinates), true)];
        let mut after = vec![self.register(sample.sampler)?];
        after.extend(compares.then(|| self.float(sample.compare)));
        let is_level_zero = |lod| self.module.constant(lod) == Some(0);
        let mut opcode = match (sample.level, compares, texel_offset) {
            (Level::Gather(_), false, Some(_)) => Gather4,
            (Level::Gather(_), true, Some(_)) => Gather4C,
            (Level::Gather(_), false, None) => Gather4Po,
            (Level::Gather(_), true, None) => Gather4PoC,
            (.., None) => bail!(Unsupported, "a texel offset must be a constant from -8 to 7"),
            (Level::Implicit, false, _) => Sample,
            (Level::Implicit, true, _) => SampleC,
            (Level::Lod(lod), true, _) if is_level_zero(lod) => SampleCLz,
            (_, true, _) => bail!(Unsupported, "SM5 compares only at level 0 or at the implicit level"),
            (Level::Bias(_), ..) => SampleB,
            (Level::Lod(_), ..) => SampleL,
            (Level::Gradient(..), ..) => SampleD,
        };
        match sample.level {
            Level::Bias(level) | Level::Lod(level) if !compares => after.push(self.float(level)),
            Level::Gradient(x, y) => after.extend([x, y].map(|gradient| self.vector(&self.words(gradient), true))),
            Level::Gather(channel) => {
                after[0].select = Select::One(channel);
                before.extend(texel_offset.is_none().then(|| self.vector(&self.words(sample.offset), false)));
            }
            _ => {}
        }
        if sample.sparse || sample.min_lod.is_some() {
            opcode = with_status(opcode);
            if matches!(opcode, SampleClS | SampleBClS | SampleCClS | SampleDClS) {
                after.push(if sample.min_lod.is_some() { self.float(sample.min_lod) } else { Operand::scalar(0) });
            }
        }
        let read = Read::new(opcode, &before, Memory::Handle(sample.texture));
        Ok(Read { texel_offset: texel_offset.unwrap_or_default(), after, ..read })
    }
}
