//! Arithmetic on operands: the instructions that exist, and what must be made of them.

use std::f32::consts::{PI, TAU};

use super::code::{ALL, IDENTITY, Operand, Place, Step, mask_of};
use super::select::Selector;
use crate::format::sm1::{Opcode, Test};

/// What `sincos` wants as its last two sources before shader model 3: the terms of a Taylor series.
const SERIES: [[f32; 4]; 2] =
    [[-1.0 / 645_120.0, -1.0 / 46_080.0, 1.0 / 384.0, 1.0 / 3840.0], [-1.0 / 48.0, -1.0 / 8.0, 1.0, 0.5]];

/// A `bool` in the forms that its users take.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Truth {
    /// 0 or 1.
    pub number: Operand,
    /// For `cmp`: it is true where this is at least 0, or with the flag where this is below 0.
    sign: Option<(Operand, bool)>,
    /// For `if` and `break`.
    comparison: Option<(Test, [Operand; 2])>,
}

impl From<Operand> for Truth {
    fn from(number: Operand) -> Self {
        Self { number, sign: None, comparison: None }
    }
}

impl Truth {
    pub fn swizzle(self, pick: impl Fn(usize) -> usize + Copy) -> Self {
        Self {
            number: self.number.swizzle(pick),
            sign: self.sign.map(|(sign, below)| (sign.swizzle(pick), below)),
            comparison: self.comparison.map(|(test, pair)| (test, pair.map(|operand| operand.swizzle(pick)))),
        }
    }

    pub fn sign(&self) -> (Operand, bool) {
        self.sign.unwrap_or((-self.number, true))
    }

    pub fn comparison(&self) -> (Test, [Operand; 2]) {
        self.comparison.unwrap_or((Test::Ne, [self.number, -self.number]))
    }
}

/// The result of `opcode` on one lane of literals, where every host gives the same.
fn fold(opcode: Opcode, [a, b, c]: [f32; 3]) -> Option<f32> {
    Some(match opcode {
        Opcode::Add => a + b,
        Opcode::Mul | Opcode::Mad => (if a == 0.0 || b == 0.0 { 0.0 } else { a * b }) + c,
        Opcode::Min => a.min(b),
        Opcode::Max => a.max(b),
        Opcode::Abs => a.abs(),
        Opcode::Frc => a - a.floor(),
        Opcode::Slt => f32::from(a < b),
        Opcode::Sge => f32::from(a >= b),
        Opcode::Cmp if a >= 0.0 => b,
        Opcode::Cmp => c,
        Opcode::Rcp => 1.0 / a,
        Opcode::Rsq => 1.0 / a.abs().sqrt(),
        Opcode::Dsx | Opcode::Dsy => 0.0,
        _ => return None,
    })
}

impl Selector<'_> {
    /// An instruction that works lane by lane. Lanes that are the same in every source are computed once.
    pub fn apply<const N: usize>(&mut self, opcode: Opcode, sources: [Operand; N]) -> Operand {
        let literal = |lane: usize| {
            let mut numbers = [0.0; 3];
            for (number, source) in numbers.iter_mut().zip(&sources) {
                *number = source.numbers()?[lane];
            }
            fold(opcode, numbers)
        };
        if let [Some(x), Some(y), Some(z), Some(w)] = [0, 1, 2, 3].map(literal) {
            return [x, y, z, w].into();
        }
        let differs = |lane: &usize| sources.iter().any(|source| source.lanes[*lane] != source.lanes[lane - 1]);
        let width = (1..4).rfind(differs).unwrap_or(0) + 1;
        self.emit(opcode, width, &sources)
    }

    pub fn emit(&mut self, opcode: Opcode, width: usize, sources: &[Operand]) -> Operand {
        let step = Step::new(opcode, Place::None, mask_of(width), sources);
        let is_equal = |other: &&Step| (other.opcode, other.mask, other.src) == (opcode, step.mask, step.src);
        // Different ops often expand to the same instructions. A move is made for its own sake.
        let earlier = self.code.since_change(sources).find(is_equal).filter(|_| opcode != Opcode::Mov);
        let dst = earlier.map(|earlier| earlier.dst).unwrap_or_else(|| {
            let dst = self.code.temp(false);
            self.code.steps.push(Step { dst, ..step });
            dst
        });
        Operand::new(dst, width)
    }

    /// Calls `scalar` once for each different lane of `a`.
    fn by_lane<T: Copy>(&mut self, a: Operand, mut scalar: impl FnMut(&mut Self, Operand) -> T) -> [T; 4] {
        let mut results = [None; 4];
        a.lanes.map(|lane| {
            *results[usize::from(lane)].get_or_insert_with(|| scalar(self, Operand { lanes: [lane; 4], ..a }))
        })
    }

    /// An instruction that takes one number, on each lane.
    pub fn each(&mut self, opcode: Opcode, a: Operand) -> Operand {
        let parts = self.by_lane(a, |this, lane| this.apply(opcode, [lane]));
        self.join(&parts)
    }

    /// One to four scalars as a vector: a swizzle if they are in one place, and else a move from each place.
    pub fn join(&mut self, parts: &[Operand]) -> Operand {
        let width = (1..parts.len()).rfind(|&i| parts[i] != parts[i - 1]).unwrap_or(0) + 1;
        let part = |i: usize| parts[i.min(width - 1)];
        let together = |i, j| part(i).goes_with(&part(j)) || part(i).numbers().and(part(j).numbers()).is_some();
        let group = |first: usize| {
            let member = |i| part(if together(first, i) { i } else { first });
            match part(first).numbers() {
                Some(_) => std::array::from_fn(|i| member(i).numbers().unwrap_or_default()[0]).into(),
                None => Operand { lanes: std::array::from_fn(|i| member(i).lanes[0]), ..part(first) },
            }
        };
        if (1..width).all(|i| together(0, i)) {
            return group(0);
        }
        let dst = self.code.temp(false);
        for first in (0..width).filter(|&i| (0..i).all(|j| !together(i, j))) {
            let mask = (first..width).filter(|&i| together(first, i)).fold(0, |mask, i| mask | 1 << i);
            self.code.steps.push(Step::new(Opcode::Mov, dst, mask, &[group(first)]));
        }
        Operand::new(dst, width)
    }

    pub fn add(&mut self, a: Operand, b: impl Into<Operand>) -> Operand {
        match b.into() {
            b if b.is(0.0) => a,
            b if a.is(0.0) => b,
            b => self.apply(Opcode::Add, [a, b]),
        }
    }

    /// The product, if it takes no instruction.
    fn free_product(a: Operand, b: Operand) -> Option<Operand> {
        [(a, b), (b, a)].into_iter().find_map(|(a, b)| match b {
            _ if b.is(0.0) => Some(b),
            _ if b.is(1.0) => Some(a),
            _ => b.is(-1.0).then(|| -a),
        })
    }

    pub fn mul(&mut self, a: Operand, b: impl Into<Operand>) -> Operand {
        let b = b.into();
        Self::free_product(a, b).unwrap_or_else(|| self.apply(Opcode::Mul, [a, b]))
    }

    pub fn mad(&mut self, a: Operand, b: impl Into<Operand>, c: impl Into<Operand>) -> Operand {
        let (b, c) = (b.into(), c.into());
        if c.is(0.0) || Self::free_product(a, b).is_some() || a.numbers().and(b.numbers()).is_some() {
            let product = self.mul(a, b);
            return self.add(product, c);
        }
        self.apply(Opcode::Mad, [a, b, c])
    }

    pub fn divide(&mut self, a: Operand, b: Operand) -> Operand {
        let reciprocal = self.each(Opcode::Rcp, b);
        self.mul(a, reciprocal)
    }

    pub fn sqrt(&mut self, a: Operand) -> Operand {
        if let Some(numbers) = a.numbers() {
            return numbers.map(|number| number.abs().sqrt()).into();
        }
        let inverse = self.each(Opcode::Rsq, a);
        self.each(Opcode::Rcp, inverse)
    }

    pub fn abs(&mut self, a: Operand) -> Operand {
        if self.profile.version.major >= 3 && a.numbers().is_none() {
            return Operand { abs: true, negate: false, ..a };
        }
        self.apply(Opcode::Abs, [a])
    }

    pub fn saturate(&mut self, a: Operand) -> Operand {
        if !self.profile.has_saturate() || a.numbers().is_some() {
            let positive = self.apply(Opcode::Max, [a, 0.0.into()]);
            return self.apply(Opcode::Min, [positive, 1.0.into()]);
        }
        let (at, result) = (self.code.steps.len(), self.apply(Opcode::Mov, [a]));
        self.code.steps[at].saturate = true;
        result
    }

    pub fn dot(&mut self, a: Operand, b: Operand, width: usize) -> Operand {
        let folds = a.numbers().and(b.numbers()).is_some();
        if folds || width < 3 {
            return (0..width).fold(0.0.into(), |sum, i| self.mad(a.splat(i), b.splat(i), sum));
        }
        self.emit(if width == 3 { Opcode::Dp3 } else { Opcode::Dp4 }, 1, &[a, b])
    }

    pub fn floor(&mut self, a: Operand) -> Operand {
        let fraction = self.apply(Opcode::Frc, [a]);
        self.add(a, -fraction)
    }

    /// `magnitude`, negated where `sign` is below 0.
    fn with_sign(&mut self, magnitude: Operand, sign: Operand) -> Operand {
        let positive = self.compare(Test::Ge, sign, 0.0.into());
        self.choose(positive, magnitude, -magnitude)
    }

    pub fn truncate(&mut self, a: Operand) -> Operand {
        let magnitude = self.abs(a);
        let whole = self.floor(magnitude);
        self.with_sign(whole, a)
    }

    /// `a / b`, rounded toward zero. `rcp` is not exact, so integers have a `margin` added to the dividend's size.
    pub fn quotient(&mut self, a: Operand, b: Operand, margin: f32) -> Operand {
        let (dividend, divisor, sign) = (self.abs(a), self.abs(b), self.mul(a, b));
        let dividend = self.add(dividend, margin);
        let ratio = self.divide(dividend, divisor);
        let whole = self.floor(ratio);
        self.with_sign(whole, if b.numbers().is_some_and(|b| b.iter().all(|&b| b > 0.0)) { a } else { sign })
    }

    /// The cosine and the sine.
    pub fn sin_cos(&mut self, angle: Operand) -> [Operand; 2] {
        let turns = self.mad(angle, 1.0 / TAU, 0.5);
        let turn = self.apply(Opcode::Frc, [turns]);
        let reduced = self.mad(turn, TAU, -PI);
        let count = if self.profile.version.major < 3 { 3 } else { 1 };
        let pairs = self.by_lane(reduced, |this, lane| {
            this.emit(Opcode::SinCos, 2, &[lane, SERIES[0].into(), SERIES[1].into()][..count])
        });
        [0, 1].map(|lane| self.join(&pairs.map(|pair| pair.splat(lane))))
    }

    /// `test` is `Eq`, `Ne`, `Lt` or `Ge`.
    pub fn compare(&mut self, test: Test, a: Operand, b: Operand) -> Truth {
        // The other components of a register are often compared with the same number, and cost nothing more.
        if matches!(a.place, Place::Register(..)) && a.is_splat(ALL) && b.numbers().is_some() && b.is_splat(ALL) {
            return self.compare(test, Operand { lanes: IDENTITY, ..a }, b).swizzle(|_| a.lanes[0].into());
        }
        let (below, mut pair, mut sign) = (matches!(test, Test::Lt | Test::Ne), [a, b], self.add(a, -b));
        if matches!(test, Test::Eq | Test::Ne) {
            // Shader model 2 squares the difference, as Microsoft's compiler does, so a tiny one counts as none.
            sign = -if self.profile.version.major < 3 { self.mul(sign, sign) } else { self.abs(sign) };
            pair = [sign, 0.0.into()];
        }
        let number = match self.profile.version.pixel {
            true => self.apply(Opcode::Cmp, [sign, f32::from(!below).into(), f32::from(below).into()]),
            false => self.apply(if below { Opcode::Slt } else { Opcode::Sge }, pair),
        };
        Truth { number, sign: Some((sign, below)), comparison: Some((test, [a, b])) }
    }

    pub fn not(&mut self, truth: Truth) -> Truth {
        let (sign, below) = truth.sign();
        let number = match self.profile.version.pixel {
            true => self.apply(Opcode::Cmp, [sign, f32::from(below).into(), f32::from(!below).into()]),
            false => self.add(-truth.number, 1.0),
        };
        let (test, pair) = truth.comparison();
        // The codes of opposite tests add up to 7.
        let comparison = Test::from_control(7 - test as u8).map(|test| (test, pair));
        Truth { number, sign: Some((sign, !below)), comparison }
    }

    /// `truth ? a : b`
    pub fn choose(&mut self, truth: Truth, a: Operand, b: Operand) -> Operand {
        if truth.number.is(1.0) || truth.number.is(0.0) {
            return if truth.number.is(1.0) { a } else { b };
        }
        if self.profile.version.pixel {
            let (sign, below) = truth.sign();
            return self.apply(Opcode::Cmp, if below { [sign, b, a] } else { [sign, a, b] });
        }
        // Exact whatever `a` and `b` are, because zero times anything is zero.
        let opposite = self.not(truth).number;
        let rest = self.mul(opposite, b);
        self.mad(truth.number, a, rest)
    }

    /// `a` in a temporary of its own, in all four components.
    pub fn whole_copy(&mut self, a: Operand) -> Operand {
        self.emit(Opcode::Mov, 4, &[a])
    }
}
