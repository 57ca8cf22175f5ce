//! What D3D9's fixed-function stages do to a shader's results.

use std::f32::consts::LOG2_E;

use super::arithmetic::{XY, XYZ, XYZW};
use super::io::SPECULAR;
use super::{Lanes, Reader};
use crate::error::{Result, ensure};
use crate::format::sm1::Test;
use crate::format::sm1::linkage::{FOG, default_varyings};
use crate::front::d3d9_state;
use crate::ir::{Builtin, Lane, Op, Port, Scalar, Value};
use crate::options::{Comparison, DrawState, Fog, FogSource};

const MAX_ALPHA_BITS: u8 = 16;

impl Reader<'_> {
    /// `width` numbers of the [`DrawState`] block.
    pub(super) fn state(&mut self, first: usize, width: usize) -> Value {
        d3d9_state::numbers(self.b, self.options, first, width)
    }

    pub(super) fn store_position(&mut self, mut lanes: Lanes) {
        let position = self.pack(lanes, XYZW, Scalar::F32);
        d3d9_state::clip(self.b, self.options, position);
        if self.options.half_pixel_offset {
            // Clip space is two units wide, and its y points up.
            let (direction, size) = (self.floats([1.0, -1.0, 0.0, 0.0]), self.state(DrawState::VIEWPORT_SIZE, 2));
            let [direction, w, xy] = [direction, [lanes[3]; 4], lanes].map(|lanes| self.pack(lanes, XY, Scalar::F32));
            let half_pixel = self.b.op(Op::FDiv, [direction, size]);
            let moved = self.b.op(Op::FMad, [half_pixel, w, xy]);
            (lanes[0], lanes[1]) = (self.b.lane(moved, 0), self.b.lane(moved, 1));
        }
        let position = self.pack(lanes, XYZW, Scalar::F32);
        self.store(Port::builtin(Builtin::Position, true), position);
    }

    /// What a vertex shader sends as its fog, if that is not the default.
    pub(super) fn fog_value(&mut self, position: Lanes) -> Option<Lanes> {
        match self.options.fog_source {
            FogSource::Z => Some([position[2]; 4]),
            FogSource::W => Some([position[3]; 4]),
            FogSource::Output if self.options.fog == Fog::Off => self.output(FOG),
            FogSource::Output => self.output(FOG).or_else(|| self.output(SPECULAR).map(|specular| [specular[3]; 4])),
        }
    }

    pub(super) fn blend_fog(&mut self, lanes: Lanes) -> Result<Lanes> {
        if self.options.fog == Fog::Off {
            return Ok(lanes);
        }
        let default = default_varyings(&[])?;
        let fog = self.load_varying(self.options.varyings.as_deref().unwrap_or(&default), FOG, false)?;
        let distance = self.b.extract(fog, 0);
        let share = match self.options.fog {
            Fog::Off | Fog::Vertex => distance,
            Fog::Linear => {
                let (start, end) = (self.state(DrawState::FOG_START, 1), self.state(DrawState::FOG_END, 1));
                let lengths = [distance, start].map(|from| self.b.op(Op::FSub, [end, from]));
                self.b.op(Op::FDiv, lengths)
            }
            Fog::Exp | Fog::Exp2 => {
                let density = self.state(DrawState::FOG_DENSITY, 1);
                let depth = self.b.op(Op::FMul, [distance, density]);
                let depth = if self.options.fog == Fog::Exp2 { self.b.op(Op::FMul, [depth, depth]) } else { depth };
                let exponent = self.with(Op::FMul, depth, -LOG2_E);
                self.b.op(Op::Exp2, [exponent])
            }
        };
        let share = self.b.op(Op::Saturate, [share]);
        let (share, color, fog) =
            (self.b.splat(share, 3), self.pack(lanes, XYZ, Scalar::F32), self.state(DrawState::FOG_COLOR, 3));
        let blended = self.mix(share, color, fog);
        let [red, green, blue, _] = self.lanes(blended);
        Ok([red, green, blue, lanes[3]])
    }

    pub(super) fn test_alpha(&mut self, alpha: Lane) -> Result<()> {
        let test = match self.options.alpha_test {
            Comparison::Always => return Ok(()),
            Comparison::Never => None,
            Comparison::Less => Some(Test::Lt),
            Comparison::Equal => Some(Test::Eq),
            Comparison::LessEqual => Some(Test::Le),
            Comparison::Greater => Some(Test::Gt),
            Comparison::NotEqual => Some(Test::Ne),
            Comparison::GreaterEqual => Some(Test::Ge),
        };
        let bits = self.options.alpha_bits;
        ensure!(bits <= MAX_ALPHA_BITS, Options, "d3d9_alpha_bits is {bits}, more than {MAX_ALPHA_BITS}");
        let pair = [self.b.scalar(alpha, Scalar::F32), self.state(DrawState::ALPHA_REFERENCE, 1)];
        let [alpha, reference] = pair.map(|value| if bits == 0 { value } else { self.quantize(value, bits) });
        let passes = match test {
            Some(test) => self.compare(test, alpha, reference),
            None => self.b.bool(false),
        };
        let fails = self.b.op(Op::Not, [passes]);
        self.b.discard(fails);
        Ok(())
    }

    /// `value` as a normalized integer of `bits` bits would hold it.
    fn quantize(&mut self, value: Value, bits: u8) -> Value {
        let value = self.b.op(Op::Saturate, [value]);
        let scaled = self.with(Op::FMul, value, ((1 << bits) - 1) as f32);
        self.b.op(Op::RoundEven, [scaled])
    }
}
