//! The shader's inputs and outputs: from parameters to signatures and ports, and reading and writing them.

use super::{Lower, ir_scalar};
use crate::Stage;
use crate::front::hlsl::names::Name;
use crate::front::hlsl::semantics::{Bank, Listing, Meaning, Signatures, Varying};
use crate::front::hlsl::source::{Position, Result, fail, fault, require};
use crate::front::hlsl::tree::{Modifiers, Semantic};
use crate::front::hlsl::types::{Scalar, Type};
use crate::ir::{self, ALREADY_WHOLE, Builtin, Lane, Op, Port, PortId, Value};

const MOST_DISTANCES: u8 = 8;

/// Some components of a parameter or a result, and the varying that they are.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    varying: usize,
    first: u32,
    step: u32,
    width: u8,
    scalar: Scalar,
}

/// A parameter, a result or a part of one, whose components are to become varyings.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub name: Name,
    pub at: Position,
    pub ty: Type,
    pub semantic: Option<Semantic>,
    pub modifiers: Modifiers,
    pub bank: Bank,
    pub stream: u8,
    pub is_written: bool,
}

#[derive(Default)]
pub(super) struct Varyings {
    pub signatures: Signatures,
    /// For each varying its port, and the plain location that a few system values are copied to.
    ports: Vec<(PortId, Option<PortId>)>,
    pub streams: Vec<super::stages::Stream>,
}

impl Lower<'_> {
    pub(super) fn declare_varyings(&mut self, item: Item) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        self.spend(self.count(item.ty))?;
        self.flatten_item(item, 0, false, &mut slots)?;
        Ok(slots)
    }

    /// Returns how many semantic indices the item takes.
    fn flatten_item(&mut self, item: Item, first: u32, starts_register: bool, slots: &mut Vec<Slot>) -> Result<u32> {
        let types = &self.program.types;
        let after = |taken: u32| item.semantic.map(|semantic| Semantic { index: semantic.index + taken, ..semantic });
        let mut taken = 0;
        match item.ty {
            Type::Array(id) if types.count(item.ty) > 0 => {
                let (ty, each) = (types[id].element, types.count(types[id].element));
                for element in 0..types[id].length {
                    taken += self.flatten_item(
                        Item { ty, semantic: after(taken), ..item },
                        first + element * each,
                        true,
                        slots,
                    )?;
                }
            }
            Type::Struct(id) if types.count(item.ty) > 0 => {
                for (index, field) in types[id].fields.iter().enumerate() {
                    // An outer semantic overrides those inside.
                    let (semantic, modifiers) = (after(taken).or(field.semantic), item.modifiers | field.modifiers);
                    let inner = Item { name: field.name, at: field.at, ty: field.ty, semantic, modifiers, ..item };
                    taken += self.flatten_item(inner, first + field.start.components, index == 0, slots)?;
                }
            }
            Type::Numeric(numeric) => {
                let ((registers, width), columns) = (numeric.registers(), numeric.columns.into());
                let (distance, step) = if numeric.is_column_major() { (1, columns) } else { (columns, 1) };
                for register in 0..registers {
                    let (item, width) = (Item { semantic: after(register), ..item }, width as u8);
                    let varying = self.varying(item, numeric.scalar, width, starts_register || registers > 1)?;
                    slots.push(Slot {
                        varying,
                        first: first + register * distance,
                        step,
                        width,
                        scalar: numeric.scalar,
                    });
                }
                taken = registers;
            }
            Type::Object(_) => require!(!item.is_written, item.at, "an object cannot be an output of the shader"),
            _ => {}
        }
        Ok(taken)
    }

    fn varying(&mut self, item: Item, scalar: Scalar, width: u8, starts_register: bool) -> Result<usize> {
        let (names, Item { bank, stream, mut modifiers, .. }) = (&self.program.names, item);
        let Some(semantic) = item.semantic else { fail!(item.at, "'{}' needs a semantic", &names[item.name]) };
        let (text, at) = (&names[semantic.name], semantic.at);
        if semantic.is_centroid {
            modifiers |= Modifiers::CENTROID;
        }
        require!(scalar != Scalar::Double, item.at, "a double cannot be an input or an output of the shader");
        let (index, is_d3d9) = (semantic.index, self.settings.is_d3d9());
        let meaning = if is_d3d9 {
            Some(Meaning::PLAIN)
        } else {
            Meaning::of(text, index, bank, self.settings, self.b.entry().domain)
        };
        // An old name and a new one may be read side by side, but not both be written.
        let written_name = meaning.and_then(|meaning| meaning.renamed).unwrap_or(text);
        let is_same = |other: &Varying| {
            let is_alias = item.is_written && other.name(names).eq_ignore_ascii_case(written_name);
            (other.bank, other.stream, other.semantic.index) == (bank, stream, index)
                && (is_alias || names[other.semantic.name].eq_ignore_ascii_case(text))
        };
        if let Some(known) = self.varyings.signatures.varyings.iter().position(is_same) {
            let other = &mut self.varyings.signatures.varyings[known];
            let is_alike = other.width == width && other.scalar.is_float() == scalar.is_float();
            if item.is_written || !(is_alike || is_d3d9 || !other.has_register()) {
                let fault = fault!(at, "the semantic {text}{index} is used twice");
                return Err(fault.with_note(other.semantic.at, "the first use is here"));
            }
            other.width = other.width.max(width);
            return Ok(known);
        }

        let stage = self.settings.stage;
        // Outside the patch's own signature, only what the system generates has no vertex.
        let is_possible = |meaning: &Meaning| match (stage, bank, item.is_written) {
            (Stage::Geometry | Stage::Hull, Bank::Patch, false) => !matches!(meaning.listing, Listing::Packed(_)),
            (_, _, true) => meaning.listing != Listing::Absent,
            _ => true,
        };
        let Some(meaning) = meaning.filter(is_possible) else {
            fail!(
                at,
                "{text}{index} cannot be this {} of a {stage} shader",
                if item.is_written { "output" } else { "input" }
            );
        };
        let is_d3d9_scalar = match text.to_ascii_lowercase().as_str() {
            "fog" => self.settings.model.major < 3,
            name => matches!(name, "psize" | "depth" | "sv_depth"),
        };
        let most = match meaning.builtin {
            Some(builtin) if builtin.array_len().is_none() || meaning.is_factor() => builtin.ty().width() as u8,
            _ if is_d3d9 && item.is_written && is_d3d9_scalar => 1,
            _ => 4,
        };
        require!(width <= most, at, "{text} cannot have more than {most} components");
        let varying = Varying {
            semantic,
            meaning,
            bank,
            stream,
            scalar,
            width,
            modifiers,
            starts_register,
            register: 0,
            component: 0,
        };
        self.varyings.signatures.add(varying, self.settings)
    }

    /// Makes the ports, once all varyings are known. Locations are those that translating the bytecode would give.
    pub(super) fn make_ports(&mut self) -> Result<()> {
        let (signatures, stage) = (&self.varyings.signatures, self.settings.stage);
        for varying in &signatures.varyings {
            let first_location = match varying.bank {
                Bank::Patch => {
                    signatures.register_count(if stage == Stage::Hull { Bank::Output } else { Bank::Input }, 0)
                }
                bank => (0..varying.stream).map(|lower| signatures.register_count(bank, lower)).sum(),
            };
            let (interpolation, sampling) = varying.interpolation();
            let is_float = varying.scalar.is_float() || self.settings.is_d3d9();
            let plain = Port {
                output: varying.bank == Bank::Output
                    || (varying.bank == Bank::Patch && stage == Stage::Hull && varying.has_register()),
                component: varying.component,
                signed: varying.scalar.storage() == Scalar::Int && !is_float,
                per_primitive: varying.bank == Bank::Patch && varying.has_register(),
                interpolation,
                sampling,
                stream: varying.stream,
                semantic: varying.name(&self.program.names).to_owned(),
                semantic_index: varying.semantic.index,
                ..Port::input(
                    first_location.saturating_add(varying.register),
                    if is_float { ir::Scalar::F32 } else { ir::Scalar::I32 }.x(varying.width.into()),
                )
            };
            let Some(builtin) = varying.meaning.builtin else {
                self.varyings.ports.push((self.b.add_port(plain), None));
                continue;
            };
            let (ty, slot) = match builtin {
                Builtin::ClipDistance | Builtin::CullDistance => {
                    (ir::Scalar::F32.x(varying.width.into()), distances_before(signatures, varying)?)
                }
                _ => (builtin.ty(), varying.semantic.index as u8),
            };
            // The next stage may be one that Vulkan does not let read these.
            let is_copied =
                matches!(builtin, Builtin::Layer | Builtin::Viewport) && matches!(stage, Stage::Vertex | Stage::Domain);
            let copy = is_copied.then(|| self.b.add_port(plain.clone()));
            let port = Port { builtin: Some(builtin), ty, slot, location: 0, component: 0, signed: false, ..plain };
            self.varyings.ports.push((self.b.add_port(port), copy));
        }
        Ok(())
    }

    /// Reads inputs into the value that lies on the stack from `start` on.
    pub(super) fn load_varyings(&mut self, slots: &[Slot], start: usize, vertex: Value) {
        for slot in slots {
            let loaded = self.b.load_port(self.varyings.ports[slot.varying].0, vertex);
            let ty = self.b.ty(loaded);
            let value = match (ty.scalar(), ir_scalar(slot.scalar)) {
                (ir::Scalar::F32, _) if self.settings.is_d3d9() => self.d3d9_number(loaded, slot.scalar),
                (ir::Scalar::Bool, ir::Scalar::F32) => {
                    let (front, back) = (self.b.f32(1.0), self.b.f32(-1.0));
                    self.b.select(loaded, front, back)
                }
                (ir::Scalar::Bool, _) => loaded,
                (ir::Scalar::F32, _) => self.convert_value(loaded, Scalar::Float, slot.scalar),
                _ => self.convert_value(loaded, Scalar::Uint, slot.scalar),
            };
            for index in 0..u32::from(slot.width) {
                self.stack[start + (slot.first + index * slot.step) as usize] = self.b.lane(value, index as usize);
            }
        }
    }

    /// Direct3D 9 holds integers and booleans as floats.
    pub(super) fn d3d9_number(&mut self, value: Value, scalar: Scalar) -> Value {
        match ir_scalar(scalar) {
            ir::Scalar::I32 => self.b.emit(Op::FToS, self.b.ty(value).with(ir::Scalar::I32), ALREADY_WHOLE, [value]),
            _ => self.convert_value(value, Scalar::Float, scalar),
        }
    }

    /// Writes outputs from the value that lies on the stack from `start` on.
    pub(super) fn store_varyings(&mut self, slots: &[Slot], start: usize, vertex: Value) {
        for slot in slots {
            let (port, copy) = self.varyings.ports[slot.varying];
            let (width, ty) = (usize::from(slot.width), self.b.port(port).ty);
            let first = start + slot.first as usize;
            let lanes: [Lane; 4] =
                std::array::from_fn(|index| self.stack[first + index.min(width - 1) * slot.step as usize]);
            let value = self.b.gather(&lanes[..width], ir_scalar(slot.scalar));
            let (value, to) =
                if ty.scalar().is_float() { (value, Scalar::Float) } else { (self.storable(value), Scalar::Uint) };
            let value = self.convert_value(value, slot.scalar, to);
            if width == ty.width() {
                [port].into_iter().chain(copy).for_each(|port| self.b.store_port(port, vertex, value));
                continue;
            }
            // A position may be declared with fewer components than its port has.
            for component in 0..width {
                let part = self.b.extract(value, component);
                self.b.store_port_component(port, vertex, component, part);
            }
        }
    }
}

/// How many distances of its own kind lie before `varying`.
fn distances_before(signatures: &Signatures, varying: &Varying) -> Result<u8> {
    let distances = signatures.varyings.iter().filter(|other| {
        (other.bank, other.stream, other.meaning.listing) == (varying.bank, varying.stream, varying.meaning.listing)
    });
    let total: u32 = distances.clone().map(|other| u32::from(other.width)).sum();
    require!(
        total <= MOST_DISTANCES.into(),
        varying.semantic.at,
        "there can be only {MOST_DISTANCES} clip and cull distances"
    );
    let is_before = |other: &&Varying| {
        other.meaning.builtin == varying.meaning.builtin
            && (other.register, other.component) < (varying.register, varying.component)
    };
    Ok(distances.filter(is_before).map(|other| other.width).sum())
}
