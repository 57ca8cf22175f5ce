//! Makes a port of each signature element, and notes which components of which register it has.

use super::Translator;
use super::io::{Bank, Cell, STREAMS, register_number};
use super::meanings::{INTERPOLATIONS, NAMES, SPECIAL_OUTPUTS};
use crate::Stage;
use crate::error::{Result, ensure};
use crate::format::container::signature::Element;
use crate::format::sm4::{Opcode, Operand, fields};
use crate::front::d3d9_state;
use crate::ir::{Builtin, Interpolation, Port, Sampling, Scalar};

const MAX_DISTANCES: u32 = 8;

/// The system value that an element is at this place, and its slot. Elsewhere it is an ordinary value, passed along.
fn builtin(element: &Element, stage: Stage, bank: Bank) -> Option<(Builtin, u8)> {
    use Stage::*;
    let (builtin, slot) = NAMES.meaning(fields::name_in_declaration(element))?;
    let (is_input, is_output) = (bank == Bank::Input, matches!(bank, Bank::Output(_)));
    let applies = match builtin {
        Builtin::VertexId | Builtin::InstanceId => is_input && stage == Vertex,
        Builtin::IsFrontFace | Builtin::SampleIndex => is_input && stage == Pixel,
        Builtin::PrimitiveId => is_input && stage == Pixel || is_output && stage == Geometry,
        Builtin::Layer | Builtin::Viewport => {
            is_input && stage == Pixel || is_output && matches!(stage, Vertex | Domain | Geometry)
        }
        Builtin::EdgeFactor | Builtin::InsideFactor => bank == Bank::Patch,
        _ => is_input && stage != Vertex || is_output && stage != Pixel,
    };
    applies.then_some((builtin, slot))
}

impl Translator<'_> {
    /// Makes ports for all that the next stage may expect, declared or not.
    pub(super) fn bind_outputs(&mut self) -> Result<()> {
        match self.program.stage {
            Stage::Vertex => {
                self.bind_all(Bank::Output(0))?;
                d3d9_state::check_later_model(self.b, &self.options.d3d9)
            }
            Stage::Domain => self.bind_all(Bank::Output(0)),
            Stage::Geometry => (0..STREAMS as u8).try_for_each(|stream| self.bind_all(Bank::Output(stream))),
            Stage::Hull => {
                [Bank::Input, Bank::Output(0), Bank::Patch].into_iter().try_for_each(|bank| self.bind_all(bank))
            }
            _ => Ok(()),
        }
    }

    fn bind_all(&mut self, bank: Bank) -> Result<()> {
        for at in 0..self.io.signatures[bank.signature()].len() {
            let element = self.io.signatures[bank.signature()][at].clone();
            if element.stream == bank.stream() {
                self.bind(bank, &element, 0)?;
            }
        }
        Ok(())
    }

    /// Where a bank's registers start among the locations, which all banks on one side share.
    fn first_location(&self, bank: Bank) -> u32 {
        match bank {
            Bank::Input => 0,
            Bank::Patch if self.program.stage == Stage::Hull => self.io.register_count(Bank::Output(0)),
            Bank::Patch => self.io.register_count(Bank::Input),
            Bank::Output(stream) => (0..stream).map(|lower| self.io.register_count(Bank::Output(lower))).sum(),
        }
    }

    /// Makes the port for an element. `mode` is a [`fields::INTERPOLATION`].
    fn bind(&mut self, bank: Bank, element: &Element, mode: u32) -> Result<()> {
        let (stage, register) = (self.program.stage, element.register as usize);
        let mut components = element.mask.trailing_zeros() as usize..element.mask.ilog2() as usize + 1;
        let is_free = self.io.cells[bank.index()][register][components.clone()].iter().all(Option::is_none);
        ensure!(is_free, Invalid, "two signature elements overlap in register {register}");

        let output = matches!(bank, Bank::Output(_)) || bank == Bank::Patch && stage == Stage::Hull;
        let scalar = if matches!(element.component_type, 1 | 2) { Scalar::I32 } else { Scalar::F32 };
        let (interpolation, sampling) =
            INTERPOLATIONS.meaning(mode).unwrap_or((Interpolation::Perspective, Sampling::Center));
        let mut port = Port {
            output,
            component: components.start as u8,
            signed: element.component_type == 2,
            per_primitive: bank == Bank::Patch,
            interpolation,
            sampling,
            stream: element.stream as u8,
            // Only stream output asks for names.
            semantic: if output && !self.options.pipeline.stream_output.is_empty() {
                element.semantic.to_string()
            } else {
                String::new()
            },
            semantic_index: element.semantic_index,
            ..Port::input(self.first_location(bank) + element.register, scalar.x(components.len()))
        };
        let register_var = self.io.vars(bank).nth(4 * register);
        let mut first = components.start;
        if let Some((builtin, mut slot)) = builtin(element, stage, bank) {
            if matches!(builtin, Builtin::Layer | Builtin::Viewport) && matches!(stage, Stage::Vertex | Stage::Domain) {
                // The next stage may be one that Vulkan does not let read these.
                self.io.stores.push((bank, self.b.add_port(port.clone()), register_var.nth(first)));
            }
            port.ty = builtin.ty();
            match builtin {
                Builtin::Position => first = 0,
                Builtin::ClipDistance | Builtin::CullDistance => {
                    port.ty = Scalar::F32.x(components.len());
                    slot = self.distances_before(bank, element);
                }
                _ => components.end = first + 1,
            }
            let fits = usize::from(slot) + components.len() <= builtin.array_len().unwrap_or(4);
            ensure!(fits, Invalid, "the signature has too many of {builtin:?}");
            port = Port { builtin: Some(builtin), slot, location: 0, component: 0, signed: false, ..port };
        }
        let is_sprite = self.options.d3d9.point_sprite && stage == Stage::Pixel && !output;
        if is_sprite && scalar == Scalar::F32 && element.semantic.eq_ignore_ascii_case("texcoord") {
            port = Port::builtin(Builtin::PointCoord, false);
            components.end = components.end.min(first + 2);
        }
        let id = self.b.add_port(port);
        for component in components {
            self.io.cells[bank.index()][register][component] = Some(Cell::new(id, component - first));
        }
        if output {
            self.io.stores.push((bank, id, register_var.nth(first)));
        }
        Ok(())
    }

    /// How many clip distances, or cull distances, lie before `element`.
    fn distances_before(&self, bank: Bank, element: &Element) -> u8 {
        let place = |element: &Element| (element.register, element.mask.trailing_zeros());
        let before = |other: &&Element| other.system_value == element.system_value && place(other) < place(element);
        self.io.elements(bank).filter(before).map(|other| other.mask.count_ones()).sum::<u32>().min(MAX_DISTANCES) as u8
    }

    pub(super) fn declare_io(&mut self, operand: &Operand) -> Result<()> {
        let instruction = self.instruction;
        if let Some(&(_, builtin)) = SPECIAL_OUTPUTS.iter().find(|&&(file, _)| file == operand.file) {
            let var = self.io.output(operand)?;
            if self.io.stores.iter().all(|&(.., stored)| stored != var) {
                self.io.stores.push((Bank::Output(0), self.b.add_port(Port::builtin(builtin, true)), var));
            }
        }
        let Some(bank) = self.io.bank(operand.file) else { return Ok(()) };
        let register = register_number(operand)?;
        let has_mode = (Opcode::DclInputPs..=Opcode::DclInputPsSiv).contains(&instruction.opcode);
        let mode = if has_mode { instruction.get(fields::INTERPOLATION) } else { 0 };
        let name = if instruction.opcode.names_system_value() { self.literals::<1>()?[0] } else { 0 };
        // Components that the signature leaves out link to nothing: they read 0, and what is written to them is lost.
        let mut rest = operand.select.mask();
        while let Some(mut element) = self.io.element_at(bank, register, rest) {
            rest &= !element.mask;
            if name != 0 && element.system_value == 0 {
                (element.system_value, element.semantic_index) = fields::name_in_signature(name);
            }
            if self.io.cells[bank.index()][register][element.mask.trailing_zeros() as usize].is_none() {
                self.bind(bank, &element, mode)?;
            }
        }
        ensure!(
            rest == 0 || rest != operand.select.mask(),
            Invalid,
            "{}{register} is not in the signature",
            operand.file.name()
        );
        Ok(())
    }

    pub(super) fn declare_index_range(&mut self, operand: &Operand) -> Result<()> {
        let (first, [count]) = (register_number(operand)?, self.literals()?);
        if let Some(bank) = self.io.bank(operand.file) {
            self.io.indexable[bank.index()] |= !u32::MAX.unbounded_shl(count) << first;
        }
        Ok(())
    }
}
