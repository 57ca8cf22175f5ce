//! The `probe` command: compares memory with expected values.

use std::ops::Range;

use crate::common::Failure;
use crate::resource::{Kind, Name, Resource};
use crate::session::Session;
use crate::text::{Result, Scalar, Words};

pub struct Probe {
    name: Name,
    stencil: bool,
    columns: Range<usize>,
    rows: Range<usize>,
    layer: usize,
    scalar: Scalar,
    expected: Vec<u8>,
    ulps: u64,
}

impl Probe {
    pub fn read(mut words: Words<'_>) -> Result<Self> {
        let stencil = words.eat("stencil");
        let default = Name::new(if stencil { Kind::Dsv } else { Kind::Rtv }, 0);
        let name = if words.rest().starts_with('(') { default } else { Name::read(&mut words)? };
        let place: Vec<_> = words.group()?.uints()?.into_iter().map(|number| number as usize).collect();
        let (columns, rows, layer) = match place[..] {
            [x] => (x..x + 1, 0..1, 0),
            [x, y] => (x..x + 1, y..y + 1, 0),
            [x, y, layer] => (x..x + 1, y..y + 1, layer),
            [left, top, right, bottom] => (left..right, top..bottom, 0),
            _ => return Err("a place has one to four numbers".into()),
        };
        let scalar = match words.word()? {
            "f32" | "rgba" => Scalar::F32,
            "f64" => Scalar::F64,
            "u8" => Scalar::Integer(1),
            "u16" | "i16" => Scalar::Integer(2),
            "u32" | "i32" => Scalar::Integer(4),
            "u64" | "i64" => Scalar::Integer(8),
            other => return Err(format!("`{other}` is no type")),
        };
        let expected = scalar.encode(words.group()?)?;
        Ok(Self { name, stencil, columns, rows, layer, scalar, expected, ulps: words.uint_or(0)?.into() })
    }

    fn values(&self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes
            .chunks(self.scalar.size())
            .map(|value| value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn matches(&self, actual: u64, expected: u64) -> bool {
        let is_nan = match self.scalar {
            Scalar::Integer(_) => return actual == expected,
            Scalar::F32 => |bits| f32::from_bits(bits as u32).is_nan(),
            Scalar::F64 => |bits| f64::from_bits(bits).is_nan(),
        };
        // Floats in their order, with both zeros at 0.
        let sign = 1 << (8 * self.scalar.size() - 1);
        let rank = |bits: u64| if bits & sign == 0 { bits as i64 } else { -((bits ^ sign) as i64) };
        is_nan(actual) && is_nan(expected) || rank(actual).abs_diff(rank(expected)) <= self.ulps
    }

    fn show(&self, bytes: &[u8]) -> String {
        let values = self.values(bytes).map(|bits| match self.scalar {
            Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
            Scalar::Integer(_) if bits > 9999 => format!("{bits:#x}"),
            Scalar::Integer(_) => bits.to_string(),
        });
        values.collect::<Vec<_>>().join(", ")
    }

    fn compare(&self, data: &[u8], element_size: usize, [width, height]: [usize; 2]) -> Result<()> {
        for y in self.rows.clone() {
            for x in self.columns.clone() {
                let start = ((self.layer * height + y) * width + x) * element_size;
                let actual = data.get(start..start + self.expected.len()).ok_or("the probe is out of bounds")?;
                let close = || self.values(actual).zip(self.values(&self.expected)).all(|(a, e)| self.matches(a, e));
                if actual != self.expected && !close() {
                    return Err(format!(
                        "got ({}), expected ({}) at ({x}, {y})",
                        self.show(actual),
                        self.show(&self.expected)
                    ));
                }
            }
        }
        Ok(())
    }
}

impl Session<'_> {
    pub fn probe(&mut self, probe: &Probe) -> Result<(), Failure> {
        if let Resource::Buffer { buffer, element_size, .. } = self.resource(probe.name)? {
            // An element that is larger than the values is probed in parts of their size.
            let step = probe.expected.len().next_power_of_two().min(*element_size).max(probe.scalar.size());
            return Ok(probe.compare(&buffer.read(), step, [0, 0])?);
        }
        let readback = self.readback.take().filter(|readback| readback.0 == probe.name);
        let image = self.image(probe.name)?;
        let size = [image.info.extent[0] as usize, image.info.extent[1] as usize];
        if probe.stencil {
            return Ok(probe.compare(&image.read_stencil(), 1, size)?);
        }
        let texels = readback.map_or_else(|| image.read(), |readback| readback.1);
        let result = probe.compare(&texels, image.info.texel_size, size);
        self.readback = Some((probe.name, texels));
        Ok(result?)
    }
}
