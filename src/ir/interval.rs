//! Where a float can lie, by a short look at what made it. It spares the clamps of a conversion to an integer.

use super::{Flags, Inst, Module, Op, Scalar, Value};

/// How many instructions one question may look at.
const STEPS: u32 = 24;
/// Arithmetic on numbers up to this size cannot overflow, in whatever order a driver does it.
const MODEST: f64 = (1u64 << 32) as f64;

/// Every component is between `low` and `high`, or else NaN if `nan` allows that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
    pub nan: bool,
}

impl Interval {
    const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true };

    fn new(low: f64, high: f64) -> Self {
        Self { low, high, nan: false }
    }

    fn of(number: f32) -> Self {
        if number.is_nan() { Self::ANY } else { Self::new(number.into(), number.into()) }
    }

    fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    fn or(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high), nan: self.nan || other.nan }
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// As [`Op::FMax`]: where one operand is NaN, the other.
    fn max(self, other: Self) -> Self {
        let floor = |it: Self| if it.nan { self.low.min(other.low) } else { it.low };
        Self { low: floor(self).max(floor(other)), high: self.high.max(other.high), nan: self.nan && other.nan }
    }

    /// With room for rounding, and for a denormal that becomes zero.
    fn loosened(self) -> Self {
        let slack = self.size() * f64::from(8.0 * f32::EPSILON) + f64::from(f32::MIN_POSITIVE);
        Self { low: self.low - slack, high: self.high + slack, ..self }
    }

    /// For an `op` whose extremes lie at those of its operands.
    fn combine(self, other: Self, op: fn(f64, f64) -> f64) -> Self {
        if self.size().max(other.size()) > MODEST {
            return Self::ANY;
        }
        let (a, b) = (self.loosened(), other.loosened());
        let [p, q, r, s] = [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
        Self { low: p.min(q).min(r).min(s), high: p.max(q).max(r).max(s), nan: a.nan || b.nan }.loosened()
    }
}

impl Module {
    /// What is known of the float `value`.
    pub fn interval(&self, value: Value) -> Interval {
        self.search_interval(value, &mut { STEPS })
    }

    fn search_interval(&self, value: Value, steps: &mut u32) -> Interval {
        let Inst { op, ty, flags, args, .. } = self[value];
        if *steps == 0 || ty.scalar() != Scalar::F32 || flags.contains(Flags::RELAXED) {
            return Interval::ANY;
        }
        *steps -= 1;
        if let Some(parts) = self.constants(value) {
            let numbers = parts[..ty.width()].iter().map(|&bits| Interval::of(f32::from_bits(bits as u32)));
            return numbers.reduce(Interval::or).unwrap_or(Interval::ANY);
        }
        let mut operand = |i: usize| self.search_interval(args[i], steps);
        match op {
            Op::Saturate => Interval::new(0.0, 1.0),
            Op::UToF => Interval::new(0.0, self.upper_bound(args[0]) as f64).loosened(),
            Op::FNeg => operand(0).negated(),
            Op::FMax => operand(0).max(operand(1)),
            Op::FMin => operand(0).negated().max(operand(1).negated()).negated(),
            Op::FAdd => operand(0).combine(operand(1), |a, b| a + b),
            Op::FSub => operand(0).combine(operand(1), |a, b| a - b),
            Op::FMul => operand(0).combine(operand(1), |a, b| a * b),
            Op::FMad | Op::Fma => operand(0).combine(operand(1), |a, b| a * b).combine(operand(2), |a, b| a + b),
            Op::FAbs => {
                let signed = operand(0);
                Interval { low: 0.0, high: signed.size(), ..signed }
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => {
                let exact = operand(0);
                Interval { low: exact.low.floor(), high: exact.high.ceil(), ..exact }
            }
            Op::Select => operand(1).or(operand(2)),
            Op::Extract | Op::Shuffle | Op::Construct => {
                (0..4).filter(|&i| args[i].is_some()).map(operand).reduce(Interval::or).unwrap_or(Interval::ANY)
            }
            _ => Interval::ANY,
        }
    }
}
