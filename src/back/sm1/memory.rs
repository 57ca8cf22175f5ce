//! Constants and textures.

use super::code::{ALL, Operand, Place, Step, mask_of};
use super::select::Selector;
use crate::error::{Result, bail, ensure, error};
use crate::format::sm1::ctab::RegisterSet;
use crate::format::sm1::{Dst, File, Instruction, Opcode, Reg, Relative};
use crate::ir::{Inst, Level, Op, ResourceKind, Value};
use crate::options::SamplerDimension;

impl Selector<'_> {
    /// Makes a number of each `b#` and `i#`, which only flow control can read: one is tested, the other counted.
    pub fn copy_flow_constants(&mut self) -> Result<()> {
        let version = self.profile.version;
        for constant in &self.table.constants {
            let (file, open, close) = match constant.set {
                RegisterSet::Bool => (File::ConstBool, Opcode::If, Opcode::EndIf),
                RegisterSet::Int => (File::ConstInt, Opcode::Rep, Opcode::EndRep),
                _ => continue,
            };
            ensure!(
                !version.pixel || version.major >= 3,
                Unsupported,
                "{version} has no {}# registers",
                constant.set.prefix()
            );
            for index in constant.index..constant.index + constant.count {
                let copy = self.variable(1);
                self.copy(copy, 1, 0.0.into());
                self.flow_step(open, &[Operand::register(Reg::new(file, index), 4)]);
                self.code.steps.push(Step::new(Opcode::Add, copy.place, 1, &[copy, 1.0.into()]));
                self.flow_step(close, &[]);
                self.copies.push((constant.set.row(index.into()), copy));
            }
        }
        Ok(())
    }

    /// `value` as a computed part plus a constant.
    fn split_offset(&self, value: Value) -> (Value, u32) {
        let Inst { op, args: [a, b, ..], .. } = self.module[value];
        match (self.module.constant(value), self.module.constant(b).filter(|_| op == Op::IAdd)) {
            (Some(row), _) => (Value::NONE, row as u32),
            (None, Some(offset)) if (offset as i32) >= 0 => (a, offset as u32),
            _ => (value, 0),
        }
    }

    pub fn load_constant(&mut self, row: Value) -> Result<Operand> {
        let ((computed, first), version) = (self.split_offset(row), self.profile.version);
        if let Some(&(_, copy)) = self.copies.iter().find(|copy| copy.0 == first && !computed.is_some()) {
            return Ok(copy);
        }
        let is_float = RegisterSet::locate(first).0 == RegisterSet::Float;
        ensure!(is_float, Unsupported, "{version} cannot index b# or i# by a computed value");
        ensure!(first < self.profile.constants.into(), Limit, "{version} has no register c{first}");
        let reg = Reg::new(File::Const, first as u16);
        if !computed.is_some() {
            return Ok(Operand::register(reg, 4));
        }
        ensure!(!version.pixel, Unsupported, "{version} cannot index constants by a computed value");
        let index = self.operand(computed);
        let last = self.code.since_change(&[index]).find(|step| step.opcode == Opcode::MovA).map(|step| step.src[0]);
        if last != Some(index) {
            self.code.steps.push(Step::new(Opcode::MovA, Place::Register(Reg::ADDRESS, None), 1, &[index]));
        }
        Ok(self.whole_copy(Operand::new(Place::Register(reg, Some(Relative::Address(0))), 4)))
    }

    pub fn sample(&mut self, inst: &Inst) -> Result<Operand> {
        let (sample, version) = (self.module.sample(inst), self.profile.version);
        let texture =
            self.module.resource(sample.texture).ok_or_else(|| error!(Internal, "a sample has no texture"))?;
        let dimension = match texture.kind {
            ResourceKind::Texture1D | ResourceKind::Texture2D => SamplerDimension::D2,
            ResourceKind::TextureCube => SamplerDimension::Cube,
            ResourceKind::Texture3D => SamplerDimension::Volume,
            kind => bail!(Unsupported, "{version} cannot sample a {kind:?}"),
        };
        let is_plain = [sample.compare, sample.offset, sample.min_lod].iter().all(|operand| !operand.is_some());
        ensure!(is_plain, Unsupported, "{version} samples without comparison, offset or clamp");
        let reg = Reg::new(File::Sampler, texture.register.index as u16);
        if !self.ports.declarations.iter().any(|declaration| declaration.dst.reg == reg) {
            self.ports.declarations.push(Instruction::declare_sampler(Dst::new(reg, ALL), dimension));
        }

        let (at, width) = (self.operand(sample.coordinates), texture.kind.dimensions().max(2));
        let mut step = Step::new(Opcode::TexLd, self.code.temp(false), ALL, &[at, Operand::register(reg, 4)]);
        step.coordinates = mask_of(width);
        match sample.level {
            Level::Implicit if version.pixel => {}
            Level::Bias(w) | Level::Lod(w) => {
                let biased = matches!(sample.level, Level::Bias(_));
                ensure!(
                    if biased { version.pixel } else { version.major >= 3 },
                    Unsupported,
                    "{version} cannot choose this mip level"
                );
                (step.opcode, step.control) =
                    if biased { (Opcode::TexLd, Instruction::BIAS) } else { (Opcode::TexLdl, 0) };
                (step.src[0], step.coordinates) =
                    (self.join(&[at.splat(0), at.splat(1), at.splat(2), self.operand(w)]), ALL);
            }
            Level::Gradient(x, y) if self.profile.gradients => {
                (step.opcode, step.src[2], step.src[3]) = (Opcode::TexLdd, self.operand(x), self.operand(y));
            }
            _ => bail!(Unsupported, "{version} cannot sample a texture in this way"),
        }
        self.code.steps.push(step);
        Ok(Operand::new(step.dst, 4))
    }
}
