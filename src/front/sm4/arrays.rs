//! Registers with a computed number: `x#`, `icb`, and ranges of inputs and outputs.
//!
//! Drivers keep an indexed array in slow memory. So a short `x#` is variables and a choice among them, as a range of
//! outputs is, and `icb` leaves out its last components where they are all zero.

use super::Translator;
use super::declare::Declared;
use super::operand::{Packed, first, picks, written};
use crate::error::{Result, bail, ensure};
use crate::format::sm4::{File, Operand};
use crate::ir::{Array, Bounds, Lane, Op, Scalar, Storage, Value, Var};

/// The longest `x#` that is kept in variables.
const MAX_SHORT: u32 = 8;

impl Translator<'_> {
    pub(super) fn declare_indexable(&mut self) -> Result<()> {
        let [id, len, width] = self.literals()?;
        ensure!(len > 0 && (1..=4).contains(&width), Invalid, "x{id} has {len} elements of {width} components");
        let declared = if len <= MAX_SHORT {
            Declared::Registers(self.b.variables(4 * len as usize), len as usize)
        } else {
            Declared::Array(self.b.add_array(Array::new(Storage::Local, Scalar::F32.x(width as usize), len)), 0)
        };
        self.declared.insert(File::IndexableTemp, id, declared)
    }

    pub(super) fn declare_immediate_buffer(&mut self, words: &[u32]) -> Result<()> {
        let rows = || words.chunks(4);
        let width = rows().filter_map(|row| row.iter().rposition(|&word| word != 0)).max().unwrap_or(0) + 1;
        // Either type holds any bits; the likelier one saves a cast at each read.
        let floats = words.iter().all(|&word| word << 1 == 0 || f32::from_bits(word).is_normal());
        let element = if floats { Scalar::F32 } else { Scalar::I32 }.x(width);
        let initial = rows().flat_map(|row| row.iter().take(width)).map(|&word| word.into()).collect();
        let array = self.b.add_array(Array { initial, ..Array::new(Storage::Constant, element, rows().len() as u32) });
        self.declared.insert(File::ImmediateBuffer, 0, Declared::Array(array, 0))
    }

    /// The variable for `x#[0].x` and the number of registers, if `operand` names a short `x#`.
    pub(super) fn short_array(&self, operand: &Operand) -> Option<(Var, usize)> {
        let declared = (operand.file == File::IndexableTemp).then(|| self.declared.get(operand.file, operand.words[0]));
        if let Some(Ok(Declared::Registers(first, len))) = declared { Some((first, len)) } else { None }
    }

    /// The positions `mask` of an `x#` or of `icb`.
    pub(super) fn read_array(&mut self, source: &Operand, mask: u8) -> Result<Packed<Lane>> {
        let (is_temp, picks) = (source.file == File::IndexableTemp, picks(source.select, mask));
        let declared = self.declared.get(source.file, if is_temp { source.words[0] } else { 0 })?;
        let index = self.index(source, usize::from(is_temp))?;
        match declared {
            Declared::Array(array, _) => {
                let element = self.b.load_array(array, index, Bounds::Checked);
                let lanes = self.padded(element);
                Ok(picks.map(|component| lanes[component]))
            }
            Declared::Registers(first, len) => self.read_chosen(index, 0..len, picks, |this, register| {
                picks.map(|component| this.b.get_lane(first.nth(4 * register + component)))
            }),
            _ => bail!(Invalid, "{} is no array", source.file.name()),
        }
    }

    /// `lanes` has one for each of `components`.
    pub(super) fn write_array(
        &mut self,
        destination: &Operand,
        components: Packed<usize>,
        lanes: Packed<Lane>,
    ) -> Result<()> {
        let index = self.index(destination, 1)?;
        if let Some((first, len)) = self.short_array(destination) {
            return self.write_chosen(index, 0..len, first, components, lanes);
        }
        let (array, _) = self.declared.array(destination)?;
        let element = self.b.module.arrays[array.0 as usize].element;
        if written(destination) == first(element.width()) {
            let value = self.b.gather(&lanes, element.scalar());
            self.b.store_array(array, index, None, value, Bounds::Checked);
            return Ok(());
        }
        for (&component, &lane) in
            components.iter().zip(lanes.iter()).filter(|(component, _)| **component < element.width())
        {
            let value = self.b.scalar(lane, element.scalar());
            self.b.store_array(array, index, (element.width() > 1).then_some(component), value, Bounds::Checked);
        }
        Ok(())
    }

    /// Runs `visit` on each of `registers` that `index` may name, with the condition that it does.
    fn for_each_named(
        &mut self,
        index: Value,
        registers: impl Iterator<Item = usize>,
        mut visit: impl FnMut(&mut Self, usize, Value),
    ) -> Result<()> {
        let possible = self.b.module.constant(index).unwrap_or(0)..=self.b.upper_bound(index);
        for register in registers.filter(|&register| possible.contains(&(register as u64))) {
            self.spend(1)?;
            let is_it = self.b.op_imm(Op::IEq, index, register as u64);
            visit(self, register, is_it);
        }
        Ok(())
    }

    /// What `read` gives for the one of `registers` that `index` names, or else zero.
    pub(super) fn read_chosen(
        &mut self,
        index: Value,
        registers: impl Iterator<Item = usize>,
        picks: Packed<usize>,
        read: impl Fn(&mut Self, usize) -> Packed<Lane>,
    ) -> Result<Packed<Lane>> {
        let mut chosen = picks.map(|_| Lane::ZERO);
        self.for_each_named(index, registers, |this, register, is_it| {
            let lanes = read(this, register);
            chosen = this.choose(is_it, lanes, chosen);
        })?;
        Ok(chosen)
    }

    /// Writes the one of `registers` that `index` names, if any. Their variables start at `first`.
    pub(super) fn write_chosen(
        &mut self,
        index: Value,
        registers: impl Iterator<Item = usize>,
        first: Var,
        components: Packed<usize>,
        lanes: Packed<Lane>,
    ) -> Result<()> {
        self.for_each_named(index, registers, |this, register, is_it| {
            let vars = components.map(|component| first.nth(4 * register + component));
            let chosen = this.choose(is_it, lanes, vars.map(|var| this.b.get_lane(var)));
            vars.iter().zip(chosen.iter()).for_each(|(&var, &lane)| this.b.set_lane(var, lane));
        })
    }

    /// `condition ? a : b`, for any number of lanes.
    fn choose(&mut self, condition: Value, a: Packed<Lane>, b: Packed<Lane>) -> Packed<Lane> {
        if a.is_empty() || self.b.module.constant(condition) == Some(1) {
            return a;
        }
        let scalar = self.b.common_scalar(&a).or(self.b.common_scalar(&b));
        let scalar = if scalar == Some(Scalar::F32) { Scalar::F32 } else { Scalar::I32 };
        let (width, a, b) = (a.len(), self.b.gather(&a, scalar), self.b.gather(&b, scalar));
        let value = self.b.select(condition, a, b);
        self.first_lanes(value, width)
    }
}
