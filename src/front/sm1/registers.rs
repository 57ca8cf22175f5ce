//! Reading sources and writing destinations.

use super::{Lanes, Reader};
use crate::error::{Result, bail, ensure};
use crate::format::sm1::{Dst, File, Instruction, Modifier, Opcode, Reg, Relative, Src};
use crate::ir::{Builtin, Lane, Op, Scalar, Type, Value, Var, pick};

// Where each file starts among the registers.
const STAGES: usize = 32;
pub(super) const OUTPUTS: usize = STAGES + 8;
const ADDRESS: usize = OUTPUTS + 16;
const PREDICATE: usize = ADDRESS + 1;
/// Those from here on are never written.
pub(super) const INPUTS: usize = PREDICATE + 1;
const COORDINATES: usize = INPUTS + 16;
pub(super) const COUNT: usize = COORDINATES + 8;

/// What an instruction makes, and which components of it.
pub(super) type Outcome = (Lanes, u8);

/// The place of an input.
pub(super) fn input_slot(reg: Reg) -> usize {
    usize::from(reg.index) + if reg.file == File::Texture { COORDINATES } else { INPUTS }
}

/// The place of a register that can be written.
pub(super) fn slot(reg: Reg) -> Option<usize> {
    let first = match reg.file {
        File::Temp => 0,
        File::Texture => STAGES,
        File::Output | File::TexCoordOut | File::ColorOut => OUTPUTS,
        File::AttributeOut | File::DepthOut => OUTPUTS + 8,
        File::RasterOut => OUTPUTS + 10,
        File::Address => ADDRESS,
        File::Predicate => PREDICATE,
        _ => return None,
    };
    Some(first + usize::from(reg.index))
}

pub(super) fn scalar_of(slot: usize) -> Scalar {
    match slot {
        ADDRESS => Scalar::I32,
        PREDICATE => Scalar::Bool,
        _ => Scalar::F32,
    }
}

impl Reader<'_> {
    pub(super) fn var(&self, slot: usize, component: usize) -> Var {
        self.registers.nth(4 * slot + component)
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Lanes {
        self.b.get_register(self.var(slot, 0))
    }

    #[inline]
    pub(super) fn set(&mut self, slot: usize, lanes: Lanes, mask: u8) {
        self.b.set_register(self.var(slot, 0), lanes, mask);
    }

    /// A source's components in `mask`, swizzled and modified.
    pub(super) fn source(&mut self, src: &Src, mask: u8) -> Result<Value> {
        if (src.reg.file, src.modifier, src.relative) == (File::Temp, Modifier::None, None) {
            return Ok(self.b.read_register(self.var(src.reg.index.into(), 0), src.swizzle.0, mask, Scalar::F32));
        }
        self.any_source(src, mask)
    }

    #[inline(never)]
    fn any_source(&mut self, src: &Src, mask: u8) -> Result<Value> {
        let lanes = self.swizzled(src)?;
        let value = self.pack(lanes, mask, Scalar::F32);
        if src.modifier == Modifier::None { Ok(value) } else { self.modify(value, src.modifier, lanes) }
    }

    /// The same as lanes, which for a plain source takes no instruction.
    pub(super) fn source_lanes(&mut self, src: &Src, mask: u8) -> Result<Lanes> {
        if src.modifier == Modifier::None {
            return self.swizzled(src);
        }
        let value = self.source(src, mask)?;
        Ok(self.unpack(value, mask))
    }

    #[inline(always)]
    fn swizzled(&mut self, src: &Src) -> Result<Lanes> {
        Ok(pick(self.register(src.reg, src.relative)?, src.swizzle.lanes()))
    }

    fn modify(&mut self, value: Value, modifier: Modifier, whole: Lanes) -> Result<Value> {
        use Modifier::*;
        let changed = match modifier {
            None | Neg => value,
            Abs | AbsNeg => self.b.op(Op::FAbs, [value]),
            Bias | BiasNeg => self.with(Op::FSub, value, 0.5),
            Double | DoubleNeg => self.b.op(Op::FAdd, [value, value]),
            Sign | SignNeg => {
                let doubled = self.b.op(Op::FAdd, [value, value]);
                self.with(Op::FSub, doubled, 1.0)
            }
            Complement => {
                let one = self.like(value, 1.0);
                self.b.op(Op::FSub, [one, value])
            }
            DivideZ | DivideW => self.divide(value, whole[if modifier == DivideZ { 2 } else { 3 }]),
            Not => bail!(Invalid, "only a condition can have the modifier !"),
        };
        let negated = matches!(modifier, Neg | AbsNeg | BiasNeg | DoubleNeg | SignNeg);
        Ok(if negated { self.b.op(Op::FNeg, [changed]) } else { changed })
    }

    pub(super) fn divide(&mut self, value: Value, divisor: Lane) -> Value {
        let divisor = self.b.gather(&[divisor; 4][..self.b.ty(value).width()], Scalar::F32);
        self.b.op(Op::FDiv, [value, divisor])
    }

    #[inline(always)]
    pub(super) fn register(&mut self, reg: Reg, relative: Option<Relative>) -> Result<Lanes> {
        Ok(match (reg.file, relative) {
            (File::Temp, None) => self.get(reg.index.into()),
            (File::Const, None) => self.float_constant(reg)?,
            (File::Texture, None) if self.version.has_texture_stages() => self.get(STAGES + usize::from(reg.index)),
            (File::Input | File::Texture, None) => self.get(input_slot(reg)),
            _ => self.rare_register(reg, relative)?,
        })
    }

    #[inline(never)]
    fn rare_register(&mut self, reg: Reg, relative: Option<Relative>) -> Result<Lanes> {
        Ok(match (reg.file, relative) {
            (File::Const, Some(relative)) => {
                let index = self.index(reg, relative);
                self.relative_constant(index)?
            }
            (File::Input, Some(relative)) => {
                let index = self.index(reg, relative);
                let count = self.signature.inputs.iter().map(|input| usize::from(input.reg.index) + 1).max();
                let values: Vec<_> =
                    (0..count.unwrap_or(1)).map(|i| self.pack(self.get(INPUTS + i), 0xf, Scalar::F32)).collect();
                let value = self.b.choose(index, &values);
                self.lanes(value)
            }
            (_, Some(_)) => bail!(Invalid, "{reg} cannot be addressed relatively"),
            (File::Misc, _) if reg == Reg::PIXEL => self.pixel_position(),
            (File::Misc, _) => {
                let (front, one, minus_one) =
                    (self.b.system_value(Builtin::IsFrontFace), self.b.f32(1.0), self.b.f32(-1.0));
                let face = self.b.select(front, one, minus_one);
                self.lanes(face)
            }
            (File::Loop | File::Address | File::ConstInt, _) => {
                let integers = self.integers(reg)?;
                let value = self.b.convert(Op::SToF, integers, Scalar::F32);
                self.lanes(value)
            }
            _ => bail!(Invalid, "{reg} cannot be read as a number"),
        })
    }

    fn integers(&mut self, reg: Reg) -> Result<Value> {
        let lanes = match reg.file {
            File::Loop => return Ok(self.loop_counter()),
            File::Address => self.get(ADDRESS),
            _ => self.integer_constant(reg)?,
        };
        Ok(self.b.gather(&lanes, Scalar::I32))
    }

    fn index(&mut self, reg: Reg, relative: Relative) -> Value {
        let offset = match relative {
            Relative::Address(component) => self.b.get(self.var(ADDRESS, component.into()), Type::I32),
            Relative::Loop => self.loop_counter(),
        };
        self.b.op_imm(Op::IAdd, offset, reg.index.into())
    }

    /// The components in `mask` of `p0` or `b#`.
    pub(super) fn condition(&mut self, src: &Src, mask: u8) -> Result<Value> {
        let lanes = match src.reg.file {
            File::Predicate => src.swizzle.lanes().map(|i| self.get(PREDICATE)[usize::from(i)]),
            File::ConstBool => [self.integer_constant(src.reg)?[0]; 4],
            _ => bail!(Invalid, "{} is no condition", src.reg),
        };
        let value = self.pack(lanes, mask, Scalar::Bool);
        Ok(if src.modifier == Modifier::Not { self.b.op(Op::Not, [value]) } else { value })
    }

    #[inline(always)]
    pub(super) fn write(&mut self, instruction: &Instruction, (lanes, mask): Outcome) -> Result<()> {
        let Instruction { opcode, dst: Dst { reg, flags, shift, relative, .. }, predicate, .. } = *instruction;
        let is_plain = flags & Dst::SATURATE == 0 && shift == 0 && relative.is_none() && predicate.is_none();
        match slot(reg) {
            Some(slot @ (..STAGES | OUTPUTS..ADDRESS)) if is_plain && opcode != Opcode::SetP => {
                self.set(slot, lanes, mask);
                Ok(())
            }
            _ => self.any_write(instruction, lanes, mask),
        }
    }

    #[inline(never)]
    fn any_write(&mut self, instruction: &Instruction, lanes: Lanes, mask: u8) -> Result<()> {
        let Dst { reg, flags, shift, relative, .. } = instruction.dst;
        if mask == 0 {
            return Ok(());
        }
        let writable = reg.file != File::Texture || self.version.has_texture_stages();
        let Some(slot) = slot(reg).filter(|_| writable) else { bail!(Invalid, "{reg} cannot be written") };
        let sets_predicate = instruction.opcode == Opcode::SetP;
        ensure!(
            sets_predicate == (slot == PREDICATE),
            Invalid,
            "{} cannot write {reg}",
            instruction.opcode.name(self.version)
        );
        let mut value = self.pack(lanes, mask, if sets_predicate { Scalar::Bool } else { Scalar::F32 });
        if shift != 0 {
            value = self.with(Op::FMul, value, f32::from_bits(((127 + i32::from(shift)) << 23).cast_unsigned()));
        }
        if flags & Dst::SATURATE != 0 {
            value = self.b.op(Op::Saturate, [value]);
        }
        if slot == ADDRESS {
            let whole = self.b.op(if self.version.major == 1 { Op::Floor } else { Op::RoundEven }, [value]);
            value = self.b.convert(Op::FToS, whole, Scalar::I32);
        }
        let predicate = instruction.predicate.map(|predicate| self.condition(&predicate, mask)).transpose()?;
        let Some(relative) = relative else {
            let value = self.or_old(predicate, value, slot, mask);
            self.set(slot, self.unpack(value, mask), mask);
            return Ok(());
        };
        ensure!(reg.file == File::Output, Invalid, "{reg} cannot be addressed relatively");
        let index = self.index(reg, relative);
        for output in &self.signature.outputs {
            let slot = OUTPUTS + usize::from(output.reg.index);
            let (value, chosen) =
                (self.or_old(predicate, value, slot, mask), self.b.op_imm(Op::IEq, index, output.reg.index.into()));
            let value = self.or_old(Some(chosen), value, slot, mask);
            self.set(slot, self.unpack(value, mask), mask);
        }
        Ok(())
    }

    /// `value` where `condition` holds, and else what the register has.
    fn or_old(&mut self, condition: Option<Value>, value: Value, slot: usize, mask: u8) -> Value {
        let Some(condition) = condition else { return value };
        let old = self.pack(self.get(slot), mask, scalar_of(slot));
        self.b.select(condition, value, old)
    }
}
