//! Folds what the builder leaves to the device but HLSL expects to be a constant, such as `pow(2, 8)`.
//!
//! The series use only operations that IEEE 754 defines exactly, so every host gives the same bytecode.

use std::f64::consts::{FRAC_PI_2, LN_2, TAU};

use super::Lower;
use crate::ir::{Op, Scalar, Value};

const TERMS: u32 = 40;

fn exp2(x: f64) -> f64 {
    let whole = x.floor().clamp(-200.0, 200.0);
    let rest = (x - x.floor()) * LN_2;
    let series = (1..TERMS).rev().fold(1.0, |sum, n| 1.0 + sum * rest / f64::from(n));
    series * f64::from_bits(((whole as i64 + 1023) as u64) << 52)
}

fn log2(x: f64) -> f64 {
    let (exponent, mantissa) =
        ((x.to_bits() >> 52) as f64 - 1023.0, f64::from_bits(x.to_bits() << 12 >> 12 | 1023 << 52));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = (0..TERMS).rev().fold(0.0, |sum, n| 1.0 / f64::from(2 * n + 1) + sum * ratio * ratio);
    exponent + 2.0 * ratio * series / LN_2
}

fn sin(x: f64) -> f64 {
    let x = x - TAU * (x / TAU).round();
    x * (1..TERMS).rev().fold(1.0, |sum, n| 1.0 - sum * x * x / f64::from(2 * n * (2 * n + 1)))
}

fn evaluate(op: Op, [a, b]: [f64; 2]) -> Option<f64> {
    let result = match op {
        Op::Exp2 => exp2(a),
        Op::Log2 if a > 0.0 && a.is_finite() => log2(a),
        Op::Sin if a.abs() < 1e6 => sin(a),
        Op::Cos if a.abs() < 1e6 => sin(a + FRAC_PI_2),
        Op::Rsq => 1.0 / a.sqrt(),
        Op::Frac => a - a.floor(),
        // By way of the rounded quotient, as the shader would.
        Op::FRem => f64::from((a as f32 / b as f32).fract()) * b,
        Op::FNeg => -a,
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Ddx | Op::Ddy | Op::DdxCoarse | Op::DdyCoarse | Op::DdxFine | Op::DdyFine => 0.0,
        _ => return None,
    };
    (!result.is_nan()).then_some(result)
}

fn scan_bits(op: Op, bits: u32) -> Option<u32> {
    let or_none = |position: u32| if position == 32 { u32::MAX } else { position };
    Some(match op {
        Op::BitReverse => bits.reverse_bits(),
        Op::FirstBitLow => or_none(bits.trailing_zeros()),
        Op::SFirstBitHigh if bits >> 31 != 0 => or_none(bits.leading_ones()),
        Op::SFirstBitHigh | Op::UFirstBitHigh => or_none(bits.leading_zeros()),
        _ => return None,
    })
}

impl Lower<'_> {
    /// The components of a floating-point constant.
    fn floats(&self, value: Value) -> Option<[f64; 4]> {
        let bits = self.b.module.constants(value)?;
        match self.b.ty(value).scalar() {
            Scalar::F32 => Some(bits.map(|bits| f32::from_bits(bits as u32).into())),
            Scalar::F64 => Some(bits.map(f64::from_bits)),
            _ => None,
        }
    }

    fn float_constant(&mut self, scalar: Scalar, parts: &[f64]) -> Value {
        let bits = |part: f64| if scalar == Scalar::F64 { part.to_bits() } else { (part as f32).to_bits().into() };
        let bits: [u64; 4] = std::array::from_fn(|index| parts.get(index).copied().map_or(0, bits));
        self.b.constants(scalar, &bits[..parts.len()])
    }

    /// The builder's `op`, folding more.
    pub(super) fn op<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        let value = self.b.op(op, operands);
        if self.b.module.is_constant(operands[0]) && !self.b.module.is_constant(value) {
            return self.fold(op, operands[0], operands[N - 1]).unwrap_or(value);
        }
        value
    }

    fn fold(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        if self.b.ty(a).scalar() == Scalar::I32 {
            let parts = self.b.module.constants(a)?.into_iter().take(self.b.ty(a).width());
            let parts: Option<Vec<u64>> = parts.map(|bits| scan_bits(op, bits as u32).map(u64::from)).collect();
            return Some(self.b.constants(Scalar::I32, &parts?));
        }
        let (ty, a, b) = (self.b.ty(a), self.floats(a)?, self.floats(b)?);
        let mut parts = [0.0; 4];
        for index in 0..ty.width() {
            parts[index] = evaluate(op, [a[index], b[index]])?;
        }
        Some(self.float_constant(ty.scalar(), &parts[..ty.width()]))
    }

    /// `a` to the power of `b`, if both are constants.
    pub(super) fn fold_power(&mut self, a: Value, b: Value) -> Option<Value> {
        let (width, a, b) = (self.b.ty(a).width(), self.floats(a)?, self.floats(b)?);
        let mut parts = [0.0; 4];
        for index in 0..width {
            parts[index] = evaluate(Op::Exp2, [evaluate(Op::Log2, [a[index]; 2])? * b[index]; 2])?;
        }
        Some(self.float_constant(Scalar::F32, &parts[..width]))
    }

    /// A conversion of a constant from or to a double.
    pub(super) fn fold_conversion(&mut self, op: Op, value: Value, to: Scalar) -> Option<Value> {
        let (from, bits) = (self.b.ty(value), self.b.module.constants(value)?);
        let width = from.width();
        let parts = match op {
            _ if from.scalar() != Scalar::F64 && to != Scalar::F64 => return None,
            Op::SToF => bits.map(|bits| (bits as i32).into()),
            Op::UToF => bits.map(|bits| bits as f64),
            _ => self.floats(value)?,
        };
        Some(match op {
            Op::FToS => self.b.constants(to, &parts.map(|part| part as i32 as u64)[..width]),
            Op::FToU => self.b.constants(to, &parts.map(|part| (part as u32).into())[..width]),
            _ => self.float_constant(to, &parts[..width]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_the_host() {
        for x in [0.001f64, 0.5, 1.0, 1.999, 3.0, 10.0, 100.25] {
            assert!((exp2(x) / x.exp2() - 1.0).abs() < 1e-13 && (exp2(-x) / (-x).exp2() - 1.0).abs() < 1e-13);
            assert!((log2(x) - x.log2()).abs() < 1e-13);
            assert!((sin(x) - x.sin()).abs() < 1e-13);
        }
    }
}
