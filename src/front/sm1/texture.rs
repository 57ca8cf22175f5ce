//! Sampling, `texkill`, and the texture addressing instructions of ps_1_x.

use super::arithmetic::{X, XY, XYZ, XYZW};
use super::registers::{Outcome, input_slot, slot};
use super::{Lanes, Reader};
use crate::error::{Result, bail, ensure};
use crate::format::sm1::{File, Instruction, Opcode, Reg, Src};
use crate::ir::{Lane, Level, Op, Resource, ResourceKind, Sample, Scalar, Value};
use crate::options::{DrawState, SamplerDimension};
use crate::{Register, RegisterClass};

/// How many texture stages there are, with a bump matrix and a set of coordinates each.
const STAGES: u16 = 8;

impl Reader<'_> {
    pub(super) fn texture_instruction(&mut self, instruction: &Instruction, mask: u8) -> Result<Outcome> {
        let Instruction { opcode, dst, ref src, .. } = *instruction;
        if opcode == Opcode::TexKill {
            return self.kill(instruction).map(|()| (Lanes::default(), 0));
        }
        if self.version.major >= 2 {
            return Ok((self.load(instruction)?, mask));
        }
        let (stage, stages) = (dst.reg.index, self.version.has_texture_stages());
        let fits = stage < STAGES && dst.reg.file == if stages { File::Texture } else { File::Temp };
        ensure!(fits, Invalid, "{} cannot write {}", opcode.name(self.version), dst.reg);
        let lanes = match opcode {
            Opcode::TexDepth => return self.depth(self.get(stage.into())),
            Opcode::TexM3x2Depth => return self.product(instruction, 2).and_then(|lanes| self.depth(lanes)),
            Opcode::Bem => {
                let (base, delta) = (self.source_lanes(&src[0], XY)?, self.source_lanes(&src[1], XY)?);
                self.bump(stage, base, delta)
            }
            _ if stages => self.stage_instruction(instruction)?,
            Opcode::TexCrd => self.source_lanes(&src[0], mask)?,
            _ => self.source_lanes(&src[0], XYZW).and_then(|at| self.sample(stage, at, Level::Implicit))?,
        };
        Ok((lanes, mask))
    }

    fn kill(&mut self, instruction: &Instruction) -> Result<()> {
        let dst = instruction.dst;
        let mask = if self.version.major == 1 { XYZ } else { dst.mask };
        let lanes = if dst.reg.file == File::Texture {
            self.coordinates(dst.reg.index)
        } else {
            self.register(dst.reg, dst.relative)?
        };
        if mask != 0 {
            let value = self.pack(lanes, mask, Scalar::F32);
            let mut negative = self.with(Op::FLt, value, 0.0);
            if let Some(predicate) = &instruction.predicate {
                let predicate = self.condition(predicate, mask)?;
                negative = self.b.op(Op::And, [negative, predicate]);
            }
            let any = self.b.op(Op::Any, [negative]);
            self.b.discard(any);
        }
        Ok(())
    }

    /// `texld` and its kin from shader model 2 on.
    fn load(&mut self, instruction: &Instruction) -> Result<Lanes> {
        let [coordinates, Src { reg, swizzle, .. }, ddx, ddy] = instruction.src;
        ensure!(reg.file == File::Sampler, Invalid, "{reg} is not a sampler");
        let mut at = self.source_lanes(&coordinates, XYZW)?;
        let level = match (instruction.opcode, instruction.control) {
            (Opcode::TexLdl, _) => Level::Lod(self.b.scalar(at[3], Scalar::F32)),
            (Opcode::TexLdd, _) => {
                let mask = (1 << self.texture_kind(reg.index).dimensions()) - 1;
                Level::Gradient(self.source(&ddx, mask)?, self.source(&ddy, mask)?)
            }
            (_, Instruction::BIAS) => Level::Bias(self.b.scalar(at[3], Scalar::F32)),
            (_, Instruction::PROJECT) => {
                at = self.project(at);
                Level::Implicit
            }
            _ => Level::Implicit,
        };
        let texel = self.sample(reg.index, at, level)?;
        Ok(swizzle.lanes().map(|i| texel[usize::from(i)]))
    }

    /// An instruction of ps_1_0 to ps_1_3, whose destination names its coordinates and its sampler.
    fn stage_instruction(&mut self, instruction: &Instruction) -> Result<Lanes> {
        use Opcode::*;
        let (opcode, stage) = (instruction.opcode, instruction.dst.reg.index);
        let own = self.coordinates(stage);
        let projected = if self.options.samplers[usize::from(stage)].projected { self.project(own) } else { own };
        let source = self.source_lanes(&instruction.src[0], XYZW)?;
        let at = match opcode {
            TexCrd => {
                let lanes = self.saturate(own, XYZ);
                return Ok(self.with_w_of_one(lanes));
            }
            TexDp3 | TexM3x2Pad | TexM3x3Pad => return self.product(instruction, 1).map(|lanes| [lanes[0]; 4]),
            TexM3x3 => return self.product(instruction, 3).map(|lanes| self.with_w_of_one(lanes)),
            TexBem | TexBemL => self.bump(stage, projected, source),
            TexReg2Ar => [source[3], source[0], Lane::ZERO, Lane::ZERO],
            TexReg2Gb => [source[1], source[2], Lane::ZERO, Lane::ZERO],
            TexReg2Rgb => source,
            TexDp3Tex => self.product(instruction, 1)?,
            TexM3x2Tex => self.product(instruction, 2)?,
            TexM3x3Tex => self.product(instruction, 3)?,
            TexM3x3Spec | TexM3x3VSpec => {
                let normal = self.product(instruction, 3)?;
                let eye = match opcode {
                    TexM3x3Spec => self.source_lanes(&instruction.src[1], XYZ)?,
                    _ => [2, 1, 0, 0].map(|back| self.coordinates(stage - back)[3]),
                };
                self.reflect(eye, normal)
            }
            _ => projected,
        };
        let texel = self.sample(stage, at, Level::Implicit)?;
        if opcode != TexBemL {
            return Ok(texel);
        }
        let [scale, offset] = [0, 1].map(|i| self.state(DrawState::BUMP_LUMINANCE + 2 * usize::from(stage) + i, 1));
        let luminance = self.b.scalar(source[2], Scalar::F32);
        let luminance = self.mad(luminance, scale, offset);
        let luminance = self.b.op(Op::Saturate, [luminance]);
        let (texel, luminance) = (self.pack(texel, XYZW, Scalar::F32), self.b.splat(luminance, 4));
        let lit = self.mul(texel, luminance);
        Ok(self.lanes(lit))
    }

    fn coordinates(&self, stage: u16) -> Lanes {
        self.get(input_slot(Reg::new(File::Texture, stage)))
    }

    fn with_w_of_one(&mut self, [x, y, z, _]: Lanes) -> Lanes {
        [x, y, z, self.floats([1.0; 4])[3]]
    }

    fn project(&mut self, at: Lanes) -> Lanes {
        let value = self.pack(at, XYZW, Scalar::F32);
        let value = self.divide(value, at[3]);
        self.lanes(value)
    }

    /// The product of a matrix of `rows` rows and the source. The stages before this one hold all but its last row.
    fn product(&mut self, instruction: &Instruction, rows: u16) -> Result<Lanes> {
        let reg = instruction.dst.reg;
        ensure!(reg.index + 1 >= rows, Invalid, "{reg} has too few stages before it for a matrix of {rows} rows");
        let (row, vector) =
            (self.pack(self.coordinates(reg.index), XYZ, Scalar::F32), self.source(&instruction.src[0], XYZ)?);
        let (last, mut lanes) = (self.dot(row, vector), Lanes::default());
        for (lane, stage) in lanes.iter_mut().zip(reg.index + 1 - rows..reg.index) {
            *lane = self.get(slot(Reg::new(File::Texture, stage)).unwrap_or_default())[0];
        }
        lanes[usize::from(rows) - 1] = self.b.lane(last, 0);
        Ok(lanes)
    }

    /// `2 n (n . e) / (n . n) - e`
    fn reflect(&mut self, eye: Lanes, normal: Lanes) -> Lanes {
        let [eye, normal] = [eye, normal].map(|lanes| self.pack(lanes, XYZ, Scalar::F32));
        let dots = [self.dot(normal, eye), self.dot(normal, normal)];
        let ratio = self.b.op(Op::FDiv, dots);
        let ratio = self.with(Op::FMul, ratio, 2.0);
        let (ratio, back) = (self.b.splat(ratio, 3), self.b.op(Op::FNeg, [eye]));
        let reflected = self.mad(normal, ratio, back);
        self.lanes(reflected)
    }

    /// Moves x and y of `base` by the stage's bump matrix times `delta`.
    fn bump(&mut self, stage: u16, base: Lanes, delta: Lanes) -> Lanes {
        let mut moved = self.pack(base, XY, Scalar::F32);
        for (i, &lane) in delta[..2].iter().enumerate() {
            let row = self.state(DrawState::BUMP_MATRICES + 4 * usize::from(stage) + 2 * i, 2);
            let factor = self.b.gather(&[lane; 2], Scalar::F32);
            moved = self.mad(row, factor, moved);
        }
        [self.b.lane(moved, 0), self.b.lane(moved, 1), base[2], base[3]]
    }

    /// Makes x / y the depth, or 1 where y is 0.
    fn depth(&mut self, lanes: Lanes) -> Result<Outcome> {
        let [z, w] = [0, 1].map(|i| self.b.scalar(lanes[i], Scalar::F32));
        let (at_infinity, one, ratio) = (self.with(Op::FEq, w, 0.0), self.b.f32(1.0), self.b.op(Op::FDiv, [z, w]));
        let depth = self.b.select(at_infinity, one, ratio);
        self.set(slot(Reg::DEPTH).unwrap_or_default(), self.lanes(depth), X);
        Ok((Lanes::default(), 0))
    }

    fn texture_kind(&self, sampler: u16) -> ResourceKind {
        let sampler = usize::from(sampler);
        match self.signature.dimensions[sampler].unwrap_or(self.options.samplers[sampler].dimension) {
            SamplerDimension::D2 => ResourceKind::Texture2D,
            SamplerDimension::Cube => ResourceKind::TextureCube,
            SamplerDimension::Volume => ResourceKind::Texture3D,
        }
    }

    fn sample(&mut self, number: u16, at: Lanes, level: Level) -> Result<Lanes> {
        let (state, kind) = (self.options.samplers[usize::from(number)], self.texture_kind(number));
        if state.unbound {
            return Ok(self.with_w_of_one(Lanes::default()));
        }
        let handles = &mut self.handles[usize::from(number)];
        if !handles[0].is_some() {
            *handles =
                [(RegisterClass::Srv, kind), (RegisterClass::Sampler, ResourceKind::Sampler)].map(|(class, kind)| {
                    let comparison = state.depth_compare && class == RegisterClass::Sampler;
                    let resource =
                        Resource { comparison, ..Resource::new(Register::new(class, 0, number.into()), kind) };
                    let resource = self.b.add_resource(resource);
                    self.b.handle(resource, Value::NONE, false)
                });
        }
        let ([texture, sampler], width) = (*handles, kind.dimensions());
        let compare = match (state.depth_compare, kind) {
            (false, _) => Value::NONE,
            (true, ResourceKind::Texture3D) => bail!(Options, "s{number} is a volume, which cannot have depth_compare"),
            (true, _) => self.b.scalar(at[width], Scalar::F32),
        };
        let coordinates = self.b.gather(&at[..width], Scalar::F32);
        let texel = self.b.sample(Sample { texture, sampler, coordinates, level, compare, ..Sample::default() });
        Ok(self.lanes(texel))
    }
}
