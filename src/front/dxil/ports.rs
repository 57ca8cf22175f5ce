//! Signatures. Each row of a signature element becomes a port.

use super::Translator;
use super::memory::Pointer;
use super::operation::Call;
use super::system_values::builtin_of_element;
use super::values::Item;
use crate::Stage;
use crate::error::{Result, ensure, error};
use crate::format::bitcode::{Function, ValueId};
use crate::format::dxil::opcode::Opcode;
use crate::format::dxil::{Element, EntryPoint};
use crate::ir::{Builtin, Interpolation, Op, Port, PortId, Sampling, Scalar, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signature {
    Input,
    Output,
    Patch,
}

/// The ports of one element: a row each, one after the other.
#[derive(Clone, Copy)]
struct Rows {
    first: PortId,
    count: u32,
    signed: bool,
    /// A plain output with the same value, for a later stage that cannot read the system value.
    copy: Option<PortId>,
}

/// Stores to one port that have not been written yet. DXIL stores a component at a time, and we join them.
struct Pending {
    port: PortId,
    vertex: Value,
    components: [Value; 4],
}

#[derive(Default)]
pub(super) struct Ports {
    /// The elements of each [`Signature`].
    elements: [Vec<Rows>; 3],
    pending: Option<Pending>,
    /// A mesh shader's index output.
    pub indices: Option<PortId>,
    pub mesh_payload: Option<Pointer>,
}

impl Translator<'_> {
    pub(super) fn declare_signatures(&mut self, entry: &EntryPoint) -> Result<()> {
        let registers = |elements: &[Element], stream: u32| {
            let ends =
                elements.iter().filter(|element| element.stream == stream).filter_map(|e| Some(e.start?.0 + e.rows));
            ends.max().unwrap_or(0)
        };
        // Patch constants follow the control points, and each stream follows the one before.
        let patch_base = registers(if self.stage == Stage::Domain { &entry.inputs } else { &entry.outputs }, 0);
        let streams = if self.stage == Stage::Geometry {
            [0, 1, 2].map(|stream| registers(&entry.outputs, stream))
        } else {
            [0; 3]
        };
        let per_vertex = self.registers_read_per_vertex(&entry.inputs)?;

        self.ports = Ports::default();
        for (signature, elements) in
            [(Signature::Input, &entry.inputs), (Signature::Output, &entry.outputs), (Signature::Patch, &entry.patch)]
        {
            self.work.spend(elements.len() * elements.len() / 16)?;
            self.ports.elements[signature as usize].reserve(elements.len());
            for element in elements {
                ensure!(element.stream < 4, Invalid, "stream {} does not exist", element.stream);
                let mut port = self.port_for(element, signature)?;
                port.location += if signature == Signature::Patch {
                    patch_base
                } else {
                    streams[..element.stream as usize].iter().sum()
                };
                if signature == Signature::Input && port.builtin.is_none() && per_vertex & register_mask(element) != 0 {
                    (port.interpolation, port.sampling) = (Interpolation::PerVertex, Sampling::Center);
                }
                if matches!(port.builtin, Some(Builtin::ClipDistance | Builtin::CullDistance)) {
                    let is_before = |other: &&Element| {
                        (other.system_value, other.stream) == (element.system_value, element.stream)
                            && other.semantic_index < element.semantic_index
                    };
                    port.slot =
                        elements.iter().filter(is_before).map(|other| other.rows * other.columns).sum::<u32>().min(8)
                            as u8;
                }
                let rows = self.declare_rows(element, port);
                self.ports.elements[signature as usize].push(rows);
                self.b.check()?;
            }
        }
        Ok(())
    }

    /// A bit for each input register that `GetAttributeAtVertex` reads. Vulkan wants that of whole locations.
    fn registers_read_per_vertex(&mut self, inputs: &[Element]) -> Result<u64> {
        let module = self.module;
        let is_it = |function: &Function| module.bytes(function.name).starts_with(b"dx.op.attributeAtVertex");
        self.work.spend(module.functions.len())?;
        if self.stage != Stage::Pixel || !module.functions.iter().any(is_it) {
            return Ok(0);
        }
        self.work.spend(module.insts.len())?;
        let elements = self
            .calls_to(Opcode::AttributeAtVertex)
            .filter_map(|arguments| inputs.get(module.scalar(*arguments.first()?)? as usize));
        Ok(elements.fold(0, |mask, element| mask | register_mask(element)))
    }

    /// The port for an element's first row.
    fn port_for(&self, element: &Element, signature: Signature) -> Result<Port> {
        let output = signature == Signature::Output || signature == Signature::Patch && self.stage != Stage::Domain;
        let builtin = builtin_of_element(element, self.stage, output)?;
        let plain = if element.component.is_float() { Scalar::F32 } else { Scalar::I32 }.x(element.columns as usize);
        let (register, component) = element.start.unwrap_or_default();
        let (interpolation, sampling) = match element.interpolation {
            1 => (Interpolation::Flat, Sampling::Center),
            3 => (Interpolation::Perspective, Sampling::Centroid),
            4 => (Interpolation::NoPerspective, Sampling::Center),
            5 => (Interpolation::NoPerspective, Sampling::Centroid),
            6 => (Interpolation::Perspective, Sampling::Sample),
            7 => (Interpolation::NoPerspective, Sampling::Sample),
            _ => (Interpolation::Perspective, Sampling::Center),
        };
        let is_target = output && self.stage == Stage::Pixel;
        let can_be_captured = output && matches!(self.stage, Stage::Vertex | Stage::Domain | Stage::Geometry);
        Ok(Port {
            output,
            builtin,
            component: if builtin.is_some() { 0 } else { component as u8 },
            ty: match builtin {
                None | Some(Builtin::ClipDistance | Builtin::CullDistance) => plain,
                Some(builtin) => builtin.ty(),
            },
            signed: element.component.is_signed(),
            per_primitive: signature == Signature::Patch,
            interpolation,
            sampling,
            stream: element.stream as u8,
            semantic: if can_be_captured { self.module.string(element.semantic).into_owned() } else { String::new() },
            semantic_index: element.semantic_index,
            ..Port::input(if is_target { element.semantic_index.min(32) } else { register }, plain)
        })
    }

    fn declare_rows(&mut self, element: &Element, port: Port) -> Rows {
        let (first, signed) = (PortId(self.b.module.ports.len() as u32), port.signed);
        let is_array = port.builtin.is_some_and(|builtin| builtin.array_len().is_some());
        let row = |row: u32| Port {
            location: port.location + row,
            slot: if is_array { port.slot + (row * element.columns) as u8 } else { 0 },
            semantic_index: port.semantic_index.saturating_add(row),
            ..port.clone()
        };
        let later_rows: Vec<_> = (1..element.rows).map(row).collect();
        let passes_on = port.output && matches!(self.stage, Stage::Vertex | Stage::Domain);
        let copy = (passes_on
            && matches!(port.builtin, Some(Builtin::Layer | Builtin::Viewport | Builtin::ShadingRate)))
        .then(|| Port {
            component: element.start.unwrap_or_default().1 as u8,
            ..Port::output(port.location, Type::I32)
        });
        [port].into_iter().chain(later_rows).for_each(|port| _ = self.b.add_port(port));
        Rows { first, count: element.rows, signed, copy: copy.map(|port| self.b.add_port(port)) }
    }

    /// The element, row and column that an access starts with.
    fn locate(&mut self, call: &Call, signature: Signature) -> Result<(Rows, Value, usize)> {
        let [element, row, column] = call.args()?;
        let (element, column) = (self.immediate(element)?, self.immediate(column)? as usize);
        let rows = self.ports.elements[signature as usize].get(element as usize).copied();
        let rows = rows.filter(|rows| column < self.b.port(rows.first).ty.width());
        let rows = rows.ok_or_else(|| error!(Invalid, "signature element {element} has no column {column}"))?;
        Ok((rows, self.index(row)?, column))
    }

    pub(super) fn load_signature(&mut self, call: &Call) -> Result<Value> {
        use Opcode::*;
        let signature = match call.opcode {
            LoadOutputControlPoint => Signature::Output,
            LoadPatchConstant => Signature::Patch,
            _ => Signature::Input,
        };
        if signature != Signature::Input {
            self.flush_output();
        }
        let (rows, row, column) = self.locate(call, signature)?;
        let Port { interpolation, builtin, ty, .. } = *self.b.port(rows.first);
        let is_arrayed = matches!(self.stage, Stage::Geometry | Stage::Hull | Stage::Domain)
            && builtin != Some(Builtin::PrimitiveId);
        let is_interpolated = matches!(interpolation, Interpolation::Perspective | Interpolation::NoPerspective)
            && ty.scalar().is_float();
        let (op, operand) = match call.opcode {
            LoadInput | LoadOutputControlPoint if is_arrayed => (Op::LoadInput, self.index(call.arg(3)?)?),
            AttributeAtVertex => (Op::LoadInput, self.index(call.arg(3)?)?),
            _ if interpolation == Interpolation::PerVertex => (Op::LoadInput, self.b.u32(0)),
            EvalCentroid if is_interpolated => (Op::EvalCentroid, Value::NONE),
            EvalSampleIndex if is_interpolated => (Op::EvalSample, self.int(call.arg(3)?)?),
            EvalSnapped if is_interpolated => (Op::EvalOffset, self.snapped_offset(call.args_from(3)?)?),
            _ => (Op::LoadInput, Value::NONE),
        };
        let mut value = self.pick(row, rows.count as usize, |this, row| {
            let port = PortId(rows.first.0 + row as u32);
            let whole = if op == Op::LoadInput {
                this.b.load_port(port, operand)
            } else {
                this.b.emit(op, ty, port.0, [operand])
            };
            this.b.extract(whole, column)
        });
        let to = self.scalar(call.ty)?;
        if ty.scalar() == Scalar::Bool {
            value = self.b.reinterpret(value, Scalar::I32);
        }
        Ok(self.resize(value, to, rows.signed))
    }

    /// Four signed bits each, in sixteenths of a pixel.
    fn snapped_offset(&mut self, offsets: [ValueId; 2]) -> Result<Value> {
        let offsets = self.vector(&offsets, Scalar::I32)?;
        let sixteenths = self.extend(offsets, 4, true);
        let sixteenths = self.b.convert(Op::SToF, sixteenths, Scalar::F32);
        Ok(self.b.op_imm(Op::FMul, sixteenths, 0.0625f32.to_bits().into()))
    }

    pub(super) fn store_signature(&mut self, call: &Call) -> Result<Item> {
        let is_output = matches!(call.opcode, Opcode::StoreOutput | Opcode::StoreVertexOutput);
        let (rows, row, column) = self.locate(call, if is_output { Signature::Output } else { Signature::Patch })?;
        let value = self.widened(call.arg(3)?, rows.signed)?;
        let value = self.b.reinterpret(value, self.b.port(rows.first).ty.scalar());
        let vertex = match self.stage {
            Stage::Mesh => self.int(call.arg(4)?)?,
            Stage::Hull if is_output => self.b.system_value(Builtin::InvocationId),
            _ => Value::NONE,
        };
        if let Some(copy) = rows.copy {
            self.b.store_port(copy, vertex, value);
        }
        match self.b.module.constant(row) {
            Some(row) if row < rows.count.into() => {
                let port = PortId(rows.first.0 + row as u32);
                if self.ports.pending.as_ref().is_some_and(|pending| (pending.port, pending.vertex) != (port, vertex)) {
                    self.flush_output();
                }
                let empty = Pending { port, vertex, components: [Value::NONE; 4] };
                self.ports.pending.get_or_insert(empty).components[column] = value;
            }
            _ => {
                self.flush_output();
                for candidate in 0..rows.count {
                    let is_it = self.b.op_imm(Op::IEq, row, candidate.into());
                    self.b.begin_if(is_it);
                    self.b.store_port_component(PortId(rows.first.0 + candidate), vertex, column, value);
                    self.b.end();
                }
            }
        }
        Ok(Item::default())
    }

    /// Writes the stores that were held back. It is due before a branch and before anything that can observe outputs.
    pub(super) fn flush_output(&mut self) {
        let Some(Pending { port, vertex, components }) = self.ports.pending.take() else { return };
        let components = &components[..self.b.port(port).ty.width()];
        if components.iter().all(|component| component.is_some()) {
            let whole = self.b.construct(components);
            return self.b.store_port(port, vertex, whole);
        }
        for (column, &value) in components.iter().enumerate().filter(|(_, value)| value.is_some()) {
            self.b.store_port_component(port, vertex, column, value);
        }
    }

    /// The control-point phase of a hull shader that has none.
    pub(super) fn pass_control_point(&mut self) {
        let vertex = self.b.system_value(Builtin::InvocationId);
        let [inputs, outputs, _] = &self.ports.elements;
        for (input, output) in inputs.iter().zip(outputs) {
            for row in 0..input.count.min(output.count) {
                let value = self.b.load_port(PortId(input.first.0 + row), vertex);
                self.b.store_port(PortId(output.first.0 + row), vertex, value);
            }
        }
    }
}

fn register_mask(element: &Element) -> u64 {
    element.start.map_or(0, |(register, _)| ((1 << element.rows) - 1) << register)
}
