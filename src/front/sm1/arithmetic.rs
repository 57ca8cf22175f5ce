//! The instructions that compute, and D3D9's rules for zero and infinity.

use super::registers::Outcome;
use super::{Lanes, Reader};
use crate::error::{Result, ensure};
use crate::format::sm1::{Instruction, Opcode, Reg, Src, Test};
use crate::ir::{Op, Scalar, Value, components};
use crate::options::Arithmetic;

pub(super) const X: u8 = 0b1;
pub(super) const XY: u8 = 0b11;
pub(super) const XYZ: u8 = 0b111;
pub(super) const XYZW: u8 = 0b1111;
const Y: u8 = 0b10;
/// What a scalar instruction reads where the swizzle does not replicate.
const W: u8 = 0b1000;

/// The largest exponent of `lit`.
const MAX_POWER: f32 = 127.9961;

impl Reader<'_> {
    pub(super) fn compute(&mut self, instruction: &Instruction) -> Result<Outcome> {
        use Opcode::*;
        let Instruction { opcode, ref src, .. } = *instruction;
        let mask = instruction.dst.mask
            & match opcode {
                SinCos | M3x2 | Bem => XY,
                Crs | M3x3 | M4x3 => XYZ,
                _ => XYZW,
            };
        if mask == 0 && opcode != TexKill {
            return Ok((Lanes::default(), 0));
        }
        let value = match opcode {
            Mov | MovA => return Ok((self.source_lanes(&src[0], mask)?, mask)),
            Add => self.plain::<2>(Op::FAdd, src, mask)?,
            Sub => self.plain::<2>(Op::FSub, src, mask)?,
            Min => self.plain::<2>(Op::FMin, src, mask)?,
            Max => self.plain::<2>(Op::FMax, src, mask)?,
            Abs => self.plain::<1>(Op::FAbs, src, mask)?,
            Frc => self.plain::<1>(Op::Frac, src, mask)?,
            Dsx => self.plain::<1>(Op::Ddx, src, mask)?,
            Dsy => self.plain::<1>(Op::Ddy, src, mask)?,
            Mul => self.sources(src, mask).map(|[a, b]| self.mul(a, b))?,
            Mad => self.sources(src, mask).map(|[a, b, c]| self.mad(a, b, c))?,
            Lrp => self.sources(src, mask).map(|[share, a, b]| self.mix(share, a, b))?,
            Dp3 => self.sources(src, XYZ).map(|[a, b]| self.dot(a, b))?,
            Dp4 => self.sources(src, XYZW).map(|[a, b]| self.dot(a, b))?,
            Dp2Add => {
                let terms = [self.sources(src, XY).map(|[a, b]| self.dot(a, b))?, self.source(&src[2], X)?];
                self.b.op(Op::FAdd, terms)
            }
            Rcp => {
                let reciprocal = self.plain::<1>(Op::Rcp, src, W)?;
                let reciprocal = self.limit(Op::FMin, reciprocal, f32::MAX);
                self.limit(Op::FMax, reciprocal, f32::MIN)
            }
            Rsq => self.plain::<1>(Op::FAbs, src, W).map(|a| self.rsq(a))?,
            ExpP if self.version.major == 1 => return Ok((self.exponent_parts(&src[0])?, mask)),
            Exp | ExpP => self.source(&src[0], W).map(|a| self.exp(a))?,
            Log | LogP => self.source(&src[0], W).map(|a| self.log(a))?,
            Pow => self.sources(src, X).map(|[base, exponent]| self.pow(base, exponent))?,
            Nrm => {
                let ([xyz], [vector]) = (self.sources(src, XYZ)?, self.sources(src, mask)?);
                let square = self.dot(xyz, xyz);
                let scale = self.rsq(square);
                let scale = self.b.splat(scale, self.b.ty(vector).width());
                self.mul(vector, scale)
            }
            Slt | Sge => {
                let holds = self.plain::<2>(if opcode == Slt { Op::FLt } else { Op::FGe }, src, mask)?;
                self.one_or_zero(holds)
            }
            Sgn => {
                let a = self.source(&src[0], mask)?;
                let zero = self.like(a, 0.0);
                let signs = [[zero, a], [a, zero]].map(|order| {
                    let holds = self.b.op(Op::FLt, order);
                    self.one_or_zero(holds)
                });
                self.b.op(Op::FSub, signs)
            }
            // Drivers do not test the condition of a colour `cnd` that is co-issued.
            Cnd if instruction.coissue && self.version.has_texture_stages() && mask != W => {
                self.source(&src[1], mask)?
            }
            Cmp | Cnd => {
                let [tested, a, b] = self.sources(src, mask)?;
                let (test, bound) = if opcode == Cmp { (Test::Ge, 0.0) } else { (Test::Gt, 0.5) };
                let bound = self.like(tested, bound);
                let holds = self.compare(test, tested, bound);
                self.b.select(holds, a, b)
            }
            SetP => self.test(instruction, mask)?,
            Crs => self.cross(src, mask)?,
            Lit => return Ok((self.lit(&src[0])?, mask)),
            Distance => {
                let (a, b) = (self.source_lanes(&src[0], XYZW)?, self.source_lanes(&src[1], XYZW)?);
                let (one, product) = (self.floats([1.0; 4]), self.sources(src, Y).map(|[a, b]| self.mul(a, b))?);
                return Ok(([one[0], self.b.lane(product, 0), a[2], b[3]], mask));
            }
            SinCos => {
                let (cos, sin) = (self.plain::<1>(Op::Cos, src, X)?, self.plain::<1>(Op::Sin, src, X)?);
                return Ok(([cos, sin, sin, sin].map(|value| self.b.lane(value, 0)), mask));
            }
            _ => {
                return match opcode.matrix_size() {
                    Some((width, _)) => Ok((self.transform(src, width, mask)?, mask)),
                    None => self.texture_instruction(instruction, mask),
                };
            }
        };
        Ok((self.unpack(value, mask), mask))
    }

    #[inline]
    fn sources<const N: usize>(&mut self, src: &[Src; 4], mask: u8) -> Result<[Value; N]> {
        let mut values = [Value::NONE; N];
        for (value, src) in values.iter_mut().zip(src) {
            *value = self.source(src, mask)?;
        }
        Ok(values)
    }

    fn plain<const N: usize>(&mut self, op: Op, src: &[Src; 4], mask: u8) -> Result<Value> {
        self.sources::<N>(src, mask).map(|values| self.b.op(op, values))
    }

    /// The comparison of a `setp`, an `if` or a `break`.
    pub(super) fn test(&mut self, instruction: &Instruction, mask: u8) -> Result<Value> {
        let test = Test::from_control(instruction.control).unwrap_or(Test::Ne);
        self.sources(&instruction.src, mask).map(|[a, b]| self.compare(test, a, b))
    }

    pub(super) fn compare(&mut self, test: Test, a: Value, b: Value) -> Value {
        match test {
            Test::Gt => self.b.op(Op::FLt, [b, a]),
            Test::Eq => self.b.op(Op::FEq, [a, b]),
            Test::Ge => self.b.op(Op::FGe, [a, b]),
            Test::Lt => self.b.op(Op::FLt, [a, b]),
            Test::Ne => self.b.op(Op::FNe, [a, b]),
            Test::Le => self.b.op(Op::FGe, [b, a]),
        }
    }

    fn one_or_zero(&mut self, condition: Value) -> Value {
        let (one, zero) = (self.like(condition, 1.0), self.like(condition, 0.0));
        self.b.select(condition, one, zero)
    }

    /// Whether a product must check for zero: IEEE's differs only where zero can meet infinity or NaN.
    #[inline]
    fn must_check(&self, a: Value, b: Value) -> bool {
        let is_ordinary = |value| {
            let parts = self.b.module.constants(value);
            parts.is_some_and(|parts| {
                parts[..self.b.ty(value).width()].iter().all(|&bits| f32::from_bits(bits as u32).is_normal())
            })
        };
        self.options.arithmetic == Arithmetic::Strict && a != b && !is_ordinary(a) && !is_ordinary(b)
    }

    pub(super) fn mul(&mut self, a: Value, b: Value) -> Value {
        self.b.op(if self.must_check(a, b) { Op::FMulZ } else { Op::FMul }, [a, b])
    }

    pub(super) fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.b.op(if self.must_check(a, b) { Op::FMadZ } else { Op::FMad }, [a, b, c])
    }

    pub(super) fn dot(&mut self, a: Value, b: Value) -> Value {
        self.b.op(if self.must_check(a, b) { Op::DotZ } else { Op::Dot }, [a, b])
    }

    /// `share` of `a` and the rest of `b`.
    pub(super) fn mix(&mut self, share: Value, a: Value, b: Value) -> Value {
        let difference = self.b.op(Op::FSub, [a, b]);
        self.mad(share, difference, b)
    }

    /// Fast arithmetic stops infinities where they arise.
    fn limit(&mut self, op: Op, value: Value, bound: f32) -> Value {
        if self.options.arithmetic == Arithmetic::Fast { self.with(op, value, bound) } else { value }
    }

    fn rsq(&mut self, a: Value) -> Value {
        let root = self.b.op(Op::Rsq, [a]);
        self.limit(Op::FMin, root, f32::MAX)
    }

    fn exp(&mut self, a: Value) -> Value {
        let power = self.b.op(Op::Exp2, [a]);
        self.limit(Op::FMin, power, f32::MAX)
    }

    fn log(&mut self, a: Value) -> Value {
        let magnitude = self.b.op(Op::FAbs, [a]);
        let logarithm = self.b.op(Op::Log2, [magnitude]);
        self.with(Op::FMax, logarithm, f32::MIN)
    }

    fn pow(&mut self, base: Value, exponent: Value) -> Value {
        let logarithm = self.log(base);
        let product = self.mul(logarithm, exponent);
        self.exp(product)
    }

    fn exponent_parts(&mut self, src: &Src) -> Result<Lanes> {
        let a = self.source(src, W)?;
        let whole = self.b.op(Op::Floor, [a]);
        let parts = [self.exp(whole), self.b.op(Op::Frac, [a]), self.exp(a), self.b.f32(1.0)];
        Ok(parts.map(|part| self.b.lane(part, 0)))
    }

    fn lit(&mut self, src: &Src) -> Result<Lanes> {
        let (diffuse, specular, power) = (self.source(src, X)?, self.source(src, Y)?, self.source(src, W)?);
        let (zero, one) = (self.b.f32(0.0), self.b.f32(1.0));
        let power = self.with(Op::FMax, power, -MAX_POWER);
        let power = self.with(Op::FMin, power, MAX_POWER);
        let highlight = self.pow(specular, power);
        let positive = [diffuse, specular].map(|value| self.compare(Test::Gt, value, zero));
        let is_lit = self.b.op(Op::And, positive);
        let parts = [one, self.b.op(Op::FMax, [diffuse, zero]), self.b.select(is_lit, highlight, zero), one];
        Ok(parts.map(|part| self.b.lane(part, 0)))
    }

    fn cross(&mut self, src: &[Src; 4], mask: u8) -> Result<Value> {
        let (a, b) = (self.source_lanes(&src[0], XYZ)?, self.source_lanes(&src[1], XYZ)?);
        let products = [[a, b], [b, a]].map(|[a, b]| {
            let next = self.pack([a[1], a[2], a[0], a[0]], mask, Scalar::F32);
            let previous = self.pack([b[2], b[0], b[1], b[1]], mask, Scalar::F32);
            self.mul(next, previous)
        });
        Ok(self.b.op(Op::FSub, products))
    }

    /// A matrix macro: a dot product of `width` components with each register from the second source on.
    fn transform(&mut self, src: &[Src; 4], width: u8, mask: u8) -> Result<Lanes> {
        let read = (1 << width) - 1;
        let (vector, mut lanes) = (self.source(&src[0], read)?, Lanes::default());
        for i in components(mask) {
            let reg = Reg::new(src[1].reg.file, src[1].reg.index + i as u16);
            ensure!(reg.exists(), Invalid, "there is no register {reg}");
            let product = self.source(&Src { reg, ..src[1] }, read).map(|row| self.dot(vector, row))?;
            lanes[i] = self.b.lane(product, 0);
        }
        Ok(lanes)
    }
}
