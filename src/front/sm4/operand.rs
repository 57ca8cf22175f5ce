//! Reading sources and writing destinations.

use super::Translator;
use super::meanings::SPECIAL_INPUTS;
use crate::error::{Result, bail, ensure};
use crate::format::sm4::{File, Operand, Select, fields};
use crate::ir::{Builtin, Lane, Op, Packing, Scalar, Value, Var, pick};

pub(super) const X: u8 = 1;
pub(super) const XYZW: u8 = 15;

/// The mask of the first `count` components.
pub(super) fn first(count: usize) -> u8 {
    (1 << count) - 1
}

/// Up to four things, one for each component of a mask.
#[derive(Clone, Copy, Default)]
pub(super) struct Packed<T> {
    items: [T; 4],
    len: usize,
}

impl<T: Copy + Default> Packed<T> {
    #[inline]
    pub fn map<U: Copy + Default>(&self, mut f: impl FnMut(T) -> U) -> Packed<U> {
        let mut items = [U::default(); 4];
        for (item, &own) in items.iter_mut().zip(self.iter()) {
            *item = f(own);
        }
        Packed { items, len: self.len }
    }
}

impl<T> std::ops::Deref for Packed<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

/// The components of a source that the positions in `mask` take.
#[inline]
pub(super) fn picks(select: Select, mask: u8) -> Packed<usize> {
    let packing = Packing::of(mask);
    Packed { items: packing.pack(select.swizzle()).map(usize::from), len: packing.len() }
}

/// The components that a destination writes.
#[inline]
pub(super) fn written(destination: &Operand) -> u8 {
    if destination.file == File::Null { 0 } else { destination.select.mask() }
}

pub(super) fn is_modified(source: &Operand) -> bool {
    source.negate || source.absolute
}

impl Translator<'_> {
    /// The positions `mask` of a source, with its modifiers, as a value of 32-bit `scalar`s or booleans.
    pub(super) fn read(&mut self, source: &Operand, mask: u8, scalar: Scalar) -> Result<Value> {
        if source.file != File::Temp || is_modified(source) {
            return self.read_any(source, mask, scalar);
        }
        Ok(self.b.read_register(self.temp(source)?, source.select.swizzle_bits(), mask, scalar))
    }

    // Apart, so that the usual case needs few registers.
    #[inline(never)]
    fn read_any(&mut self, source: &Operand, mask: u8, scalar: Scalar) -> Result<Value> {
        let numeric = if scalar == Scalar::Bool { Scalar::I32 } else { scalar };
        let value = if source.file == File::Immediate && source.select == Select::Scalar && mask.is_power_of_two() {
            self.b.constant(numeric.x(1), source.words[0].into())
        } else if source.file == File::Immediate {
            let packing = Packing::of(mask);
            let words = packing.pack(pick(source.words, source.select.swizzle()));
            self.b.constants(numeric, &words.map(u64::from)[..packing.len()])
        } else {
            let lanes = self.swizzled(source, mask)?;
            self.b.pack(lanes, mask, if is_modified(source) { numeric } else { scalar })
        };
        let value = if is_modified(source) { self.modify(source, value) } else { value };
        Ok(self.b.reinterpret(value, scalar))
    }

    /// Reads a source that has no type of its own, and on which modifiers are those of floats.
    pub(super) fn read_bits(&mut self, source: &Operand, mask: u8, scalar: Scalar) -> Result<Value> {
        let value = self.read(source, mask, if is_modified(source) { Scalar::F32 } else { scalar })?;
        Ok(self.b.reinterpret(value, scalar))
    }

    pub(super) fn read_int(&mut self, source: &Operand) -> Result<Value> {
        self.read(source, X, Scalar::I32)
    }

    pub(super) fn read_float(&mut self, source: &Operand) -> Result<Value> {
        self.read(source, X, Scalar::F32)
    }

    /// The one or two doubles in the positions `mask`.
    pub(super) fn read_doubles(&mut self, source: &Operand, mask: u8) -> Result<Value> {
        let lanes = self.lanes(source, mask)?;
        let words = self.b.gather(&lanes, Scalar::I32);
        let value = self.b.bitcast(words, Scalar::F64.x(lanes.len() / 2));
        Ok(self.modify(source, value))
    }

    pub(super) fn modify(&mut self, source: &Operand, mut value: Value) -> Value {
        let is_float = self.b.ty(value).scalar().is_float();
        if source.absolute && is_float {
            value = self.b.op(Op::FAbs, [value]);
        } else if source.absolute {
            let negated = self.b.op(Op::INeg, [value]);
            value = self.b.op(Op::SMax, [value, negated]);
        }
        if source.negate { self.b.op(if is_float { Op::FNeg } else { Op::INeg }, [value]) } else { value }
    }

    /// The bits in the positions `mask` of a source, before its modifiers.
    #[inline]
    pub(super) fn lanes(&mut self, source: &Operand, mask: u8) -> Result<Packed<Lane>> {
        let packing = Packing::of(mask);
        Ok(Packed { items: packing.pack(self.swizzled(source, mask)?), len: packing.len() })
    }

    /// The same, each in its position.
    #[inline(always)]
    fn swizzled(&mut self, source: &Operand, mask: u8) -> Result<[Lane; 4]> {
        if source.file == File::Temp {
            return Ok(pick(self.b.get_register(self.temp(source)?), source.select.swizzle()));
        }
        self.other_lanes(source, mask)
    }

    #[inline(never)]
    fn other_lanes(&mut self, source: &Operand, mask: u8) -> Result<[Lane; 4]> {
        let unpack = |lanes: Packed<Lane>| Packing::of(mask).unpack(lanes.items);
        let register = match source.file {
            File::Immediate64 if source.select == Select::Scalar => {
                return self.other_lanes(&Operand { select: Select::from_swizzle([0, 1, 0, 1]), ..*source }, mask);
            }
            File::Immediate | File::Immediate64 => {
                return Ok(unpack(picks(source.select, mask).map(|i| {
                    let constant = self.b.u32(source.words[i]);
                    self.b.lane(constant, 0)
                })));
            }
            File::Input | File::Output | File::InputControlPoint | File::OutputControlPoint | File::PatchConstant => {
                return self.read_io(source, picks(source.select, mask), None).map(unpack);
            }
            File::ConstantBuffer => {
                let buffer = self.handle(source)?;
                let row = self.index(source, 1 + usize::from(self.program.has_ranges()))?;
                self.b.load_constant(buffer, row)
            }
            File::IndexableTemp | File::ImmediateBuffer => return self.read_array(source, mask).map(unpack),
            File::This => self.instance_data(source)?,
            File::ForkInstanceId | File::JoinInstanceId if self.phase_instance.is_some() => self.phase_instance,
            File::CycleCounter => self.b.emit(Op::Clock, Scalar::I32.x(2), 0, []),
            File::InnerCoverage => {
                let covered = self.b.system_value(Builtin::InnerCoverage);
                let mask = self.b.reinterpret(covered, Scalar::I32);
                self.b.op_imm(Op::And, mask, 1)
            }
            file => match SPECIAL_INPUTS.iter().find(|&&(own, _)| own == file) {
                Some(&(_, builtin)) => self.b.system_value(builtin),
                None => bail!(Invalid, "{} cannot read the register {}", self.instruction.opcode, file.name()),
            },
        };
        Ok(pick(self.b.lanes(register), source.select.swizzle()))
    }

    /// The index `dimension` of an operand, with its computed part.
    pub(super) fn index(&mut self, operand: &Operand, dimension: usize) -> Result<Value> {
        ensure!(dimension < operand.rank.into(), Invalid, "the register {} lacks an index", operand.file.name());
        let constant = operand.words[dimension];
        let Some(relative) = operand.relative[dimension] else { return Ok(self.b.u32(constant)) };
        let computed = self.read_int(self.program.relative(relative))?;
        Ok(if constant == 0 { computed } else { self.b.op_imm(Op::IAdd, computed, constant.into()) })
    }

    /// The variable for the x of an `r#`.
    #[inline]
    pub(super) fn temp(&self, operand: &Operand) -> Result<Var> {
        let index = operand.words[0];
        ensure!(index < self.temp_count && operand.relative[0].is_none(), Invalid, "r{index} is not declared");
        Ok(self.temps.nth(4 * index as usize))
    }

    /// Writes the instruction's result, which has a component for each that `destination` writes, or one for all.
    #[inline]
    pub(super) fn write(&mut self, destination: &Operand, mut value: Value) -> Result<()> {
        let scalar = self.b.ty(value).scalar();
        if self.instruction.has(fields::SATURATE) && scalar.is_float() {
            value = self.b.op(Op::Saturate, [value]);
        }
        if scalar == Scalar::F64 {
            value = self.b.bitcast(value, Scalar::I32.x(2 * self.b.ty(value).width()));
        }
        self.store(destination, self.b.lanes(value))
    }

    /// Writes a result of any type. It is taken for floats if the instruction saturates.
    #[inline]
    pub(super) fn write_lanes(&mut self, destination: &Operand, lanes: &Packed<Lane>) -> Result<()> {
        if !self.instruction.has(fields::SATURATE) || lanes.is_empty() {
            return self.store(destination, lanes.items);
        }
        let value = self.b.gather(lanes, Scalar::F32);
        self.write(destination, value)
    }

    /// Writes what a resource gave, through the swizzle of its operand.
    pub(super) fn write_swizzled(&mut self, destination: &Operand, resource: &Operand, lanes: [Lane; 4]) -> Result<()> {
        self.write_lanes(destination, &picks(resource.select, written(destination)).map(|i| lanes[i]))
    }

    /// `lanes` starts with one for each component that `destination` writes.
    #[inline(always)]
    fn store(&mut self, destination: &Operand, lanes: [Lane; 4]) -> Result<()> {
        if destination.file != File::Temp {
            return self.store_elsewhere(destination, lanes);
        }
        let mask = destination.select.mask();
        self.b.set_register(self.temp(destination)?, Packing::of(mask).unpack(lanes), mask);
        Ok(())
    }

    #[inline(never)]
    fn store_elsewhere(&mut self, destination: &Operand, lanes: [Lane; 4]) -> Result<()> {
        let components = picks(Select::XYZW, written(destination));
        let lanes = Packed { items: lanes, len: components.len() };
        let register = match destination.file {
            File::Null => return Ok(()),
            File::IndexableTemp => return self.write_array(destination, components, lanes),
            File::Output if destination.relative[0].is_some() => {
                let (index, registers) = (self.index(destination, 0)?, self.io.candidates(self.io.output_bank));
                return self.write_chosen(index, registers, self.io.outputs(), components, lanes);
            }
            _ => self.io.output(destination)?,
        };
        for (&component, &lane) in components.iter().zip(lanes.iter()) {
            self.b.set_lane(register.nth(component), lane);
        }
        Ok(())
    }

    /// The first `len` components of `value`; its last stands for any past its width.
    #[inline]
    pub(super) fn first_lanes(&self, value: Value, len: usize) -> Packed<Lane> {
        Packed { items: self.b.lanes(value), len }
    }

    /// The low `bits` of each component, as a signed number.
    pub(super) fn sign_extend(&mut self, value: Value, bits: u64) -> Value {
        let shifted = self.b.op_imm(Op::Shl, value, 32 - bits);
        self.b.op_imm(Op::SShr, shifted, 32 - bits)
    }

    /// The four components of `value`; zero past its width.
    pub(super) fn padded(&self, value: Value) -> [Lane; 4] {
        let width = self.b.ty(value).width();
        std::array::from_fn(|i| if i < width { self.b.lane(value, i) } else { Lane::ZERO })
    }
}
