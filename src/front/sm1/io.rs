//! Inputs and outputs: from ports to registers before the code, and back after it.

use super::arithmetic::XYZW;
use super::registers::{input_slot, slot};
use super::{Lanes, Reader};
use crate::error::{Result, bail, ensure};
use crate::format::sm1::linkage::{FOG, POINT_SIZE, POSITION, default_varyings};
use crate::format::sm1::{Element, File};
use crate::front::d3d9_state;
use crate::ir::{Builtin, Interpolation, Lane, Op, Port, Sampling, Scalar, Type, Value, components};
use crate::options::{Semantic, Usage};

pub(super) const DIFFUSE: Semantic = Semantic::new(Usage::Color, 0);
pub(super) const SPECULAR: Semantic = Semantic::new(Usage::Color, 1);
const VECTOR: Type = Scalar::F32.x(4);
/// No device has more locations.
const MAX_VARYINGS: usize = 64;

impl Reader<'_> {
    pub(super) fn load_inputs(&mut self) -> Result<()> {
        let given = self.options.varyings.as_ref().map_or(0, Vec::len);
        ensure!(given <= MAX_VARYINGS, Options, "d3d9_varyings has {given} locations, more than {MAX_VARYINGS}");
        if !self.version.pixel {
            self.load_attributes();
            return Ok(());
        }
        let default = default_varyings(&self.signature.inputs)?;
        let table = self.options.varyings.as_deref().unwrap_or(&default);
        for input in &self.signature.inputs {
            let lanes = match input.semantic {
                POSITION => self.pixel_position(),
                POINT_SIZE => Lanes::default(),
                Semantic { usage: Usage::TexCoord, .. } if self.options.point_sprite => {
                    let within = self.b.system_value(Builtin::PointCoord);
                    [self.b.lane(within, 0), self.b.lane(within, 1), Lane::ZERO, Lane::ZERO]
                }
                semantic => self.load_varying(table, semantic, input.centroid).map(|value| self.lanes(value))?,
            };
            self.load_element(input, lanes);
        }
        Ok(())
    }

    /// Components that no declaration covers come along, since drivers give them too.
    fn load_element(&mut self, input: &Element, lanes: Lanes) {
        let others = self.signature.inputs.iter().filter(|other| other.reg == input.reg);
        let declared = others.fold(0, |mask, other| mask | other.mask);
        self.set(input_slot(input.reg), lanes, input.mask | XYZW & !declared);
    }

    fn load_attributes(&mut self) {
        let mut loaded = 0u16;
        for &Element { reg, .. } in &self.signature.inputs {
            let bit = 1 << reg.index;
            if loaded & bit != 0 {
                continue;
            }
            loaded |= bit;
            let signed = self.options.signed_inputs & bit != 0;
            let integer = signed || self.options.unsigned_inputs & bit != 0;
            let ty = if integer { Scalar::I32.x(4) } else { VECTOR };
            let port = self.b.add_port(Port { signed, ..Port::input(reg.index.into(), ty) });
            let mut value = self.b.load_port(port, Value::NONE);
            if integer {
                value = self.b.convert(if signed { Op::SToF } else { Op::UToF }, value, Scalar::F32);
            }
            self.set(input_slot(reg), self.lanes(value), XYZW);
        }
    }

    pub(super) fn load_varying(
        &mut self,
        table: &[Option<Semantic>],
        semantic: Semantic,
        centroid: bool,
    ) -> Result<Value> {
        let location = table.iter().position(|&entry| entry == Some(semantic));
        let Some(location) = location.map(|location| location as u32) else {
            bail!(Options, "the shader reads {semantic}, which d3d9_varyings lacks");
        };
        let is_color = semantic.usage == Usage::Color;
        let mut port = Port::input(location, VECTOR);
        if is_color && self.options.flat_shading {
            port.interpolation = Interpolation::Flat;
        } else if is_color || centroid {
            port.sampling = Sampling::Centroid;
        }
        let port = self.b.find_or_add_port(port);
        Ok(self.b.load_port(port, Value::NONE))
    }

    /// `vPos`, which has pixel centres at whole numbers.
    pub(super) fn pixel_position(&mut self) -> Lanes {
        let position = self.b.system_value(Builtin::Position);
        let (lanes, xy) = (self.lanes(position), self.b.swizzle(position, &[0, 1]));
        let xy = self.with(Op::FSub, xy, 0.5);
        [self.b.lane(xy, 0), self.b.lane(xy, 1), lanes[2], lanes[3]]
    }

    pub(super) fn store_outputs(&mut self) -> Result<()> {
        if self.version.pixel { self.store_targets() } else { self.store_vertex() }
    }

    fn store_targets(&mut self) -> Result<()> {
        for &Element { reg, semantic, mask, .. } in &self.signature.outputs {
            let in_r0 = self.version.is_ps_1() && reg.file == File::ColorOut;
            let lanes = self.get(slot(reg).filter(|_| !in_r0).unwrap_or(0));
            if reg.file == File::DepthOut {
                let depth = self.b.scalar(first_lane(lanes, mask), Scalar::F32);
                self.store(Port::builtin(Builtin::Depth, true), depth);
            } else {
                let lanes = if in_r0 { self.saturate(lanes, XYZW) } else { lanes };
                let lanes = if semantic == DIFFUSE { self.blend_fog(lanes)? } else { lanes };
                let color = self.pack(lanes, XYZW, Scalar::F32);
                self.store(Port::output(reg.index.into(), VECTOR), color);
                if semantic == DIFFUSE {
                    self.test_alpha(lanes[3])?;
                }
            }
        }
        Ok(())
    }

    fn store_vertex(&mut self) -> Result<()> {
        let position = self.output(POSITION).unwrap_or_default();
        self.store_position(position);
        let size = self.output(POINT_SIZE).map(|lanes| self.b.scalar(lanes[0], Scalar::F32));
        d3d9_state::size_points(self.b, self.options, size);

        let default = default_varyings(&self.signature.outputs)?;
        let zero = self.b.zero(VECTOR);
        for (location, &semantic) in (0..).zip(self.options.varyings.as_deref().unwrap_or(&default)) {
            let Some(semantic) = semantic else { continue };
            let lanes = if semantic == FOG { self.fog_value(position) } else { self.output(semantic) };
            let value = match lanes.unwrap_or_else(|| self.unwritten(semantic)) {
                lanes if lanes == Lanes::default() => zero,
                lanes => self.pack(lanes, XYZW, Scalar::F32),
            };
            self.store(Port::output(location, VECTOR), value);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, port: Port, value: Value) {
        let port = self.b.add_port(port);
        self.b.store_port(port, Value::NONE, value);
    }

    fn unwritten(&mut self, semantic: Semantic) -> Lanes {
        match semantic {
            DIFFUSE | FOG => self.floats([1.0; 4]),
            SPECULAR => self.floats([0.0, 0.0, 0.0, 1.0]),
            _ => Lanes::default(),
        }
    }

    /// What a vertex shader gives for `semantic`, if it has that output.
    #[inline]
    pub(super) fn output(&mut self, semantic: Semantic) -> Option<Lanes> {
        let first = self.signature.outputs.iter().position(|output| output.semantic == semantic)?;
        self.gather_output(semantic, &self.signature.outputs[first..])
    }

    fn gather_output(&mut self, semantic: Semantic, outputs: &[Element]) -> Option<Lanes> {
        let mut found = None;
        for &Element { reg, mask, .. } in outputs.iter().filter(|output| output.semantic == semantic) {
            let mut written = self.get(slot(reg)?);
            if self.version.major < 3 && matches!(semantic.usage, Usage::Color | Usage::Fog) && mask != 0 {
                written = self.saturate(written, mask);
            }
            let mut lanes = found.unwrap_or_else(|| self.unwritten(semantic));
            components(mask).for_each(|i| lanes[i] = written[i]);
            if semantic == FOG || semantic == POINT_SIZE {
                lanes[0] = first_lane(written, mask);
            }
            found = Some(lanes);
        }
        found
    }
}

/// Where a scalar is in its register.
fn first_lane(lanes: Lanes, mask: u8) -> Lane {
    lanes[components(mask).next().unwrap_or(0)]
}
