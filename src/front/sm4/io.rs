//! Input and output registers.
//!
//! Each signature element becomes a port. Inputs are loaded where they are read. Outputs are variables, stored to
//! their ports when the shader returns or emits. A register with a computed number is a choice among those in range.

use super::Translator;
use super::meanings::{INTERPOLATIONS, NAMES, SPECIAL_OUTPUTS};
use super::operand::{Packed, picks, written};
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::container::Container;
use crate::format::container::signature::{Element, SignatureKind};
use crate::format::sm4::{File, Opcode, Operand, fields};
use crate::front::d3d9_state;
use crate::ir::{Builder, Builtin, Interpolation, Lane, Op, Port, PortId, Sampling, Scalar, Type, Value, Var};

pub(super) const REGISTERS: usize = 32;
const STREAMS: usize = 4;
const MAX_DISTANCES: u32 = 8;

/// A set of numbered registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    Input,
    Patch,
    /// Those of one stream.
    Output(u8),
}

impl Bank {
    fn index(self) -> usize {
        match self {
            Self::Input => 0,
            Self::Patch => 1,
            Self::Output(stream) => 2 + usize::from(stream),
        }
    }
}

/// One component of a register: its port, and its place in the port.
type Cell = Option<(u16, u8)>;

pub(super) struct Io<'a> {
    /// The input, patch constant and output signatures.
    signatures: [Vec<Element<'a>>; 3],
    cells: [[[Cell; 4]; REGISTERS]; 2 + STREAMS],
    /// For each bank, a bit for each register in a `dcl_indexrange`.
    indexable: [u32; 2 + STREAMS],
    /// Each output port, with the variable for its first component.
    stores: Vec<(Bank, PortId, Var)>,
    /// The variables of `o#`, then those of the special outputs.
    output_vars: Var,
    patch_vars: Var,
    /// What `o#` means here.
    pub output_bank: Bank,
    /// The hull shader has no control point phase, so `vocp` is `vicp`.
    pub passes_through: bool,
}

impl<'a> Io<'a> {
    pub fn new(container: Container<'a>, stage: Stage, b: &mut Builder) -> Result<Self> {
        let [inputs, patch, outputs] =
            [SignatureKind::Input, SignatureKind::Patch, SignatureKind::Output].map(|kind| container.signature(kind));
        let mut signatures = [inputs?, patch?, outputs?];
        for elements in &mut signatures {
            elements.retain(|element| element.register != u32::MAX && element.mask != 0);
            for Element { register, stream, semantic, .. } in elements {
                let streams = if stage == Stage::Geometry { STREAMS } else { 1 };
                let exists = (*register as usize) < REGISTERS && (*stream as usize) < streams;
                ensure!(exists, Invalid, "{semantic:?} is in register {register} of stream {stream}");
            }
        }
        Ok(Self {
            signatures,
            cells: [[[None; 4]; REGISTERS]; 2 + STREAMS],
            indexable: [0; 2 + STREAMS],
            stores: Vec::new(),
            output_vars: b.variables(4 * (REGISTERS + SPECIAL_OUTPUTS.len())),
            patch_vars: b.variables(if stage == Stage::Hull { 4 * REGISTERS } else { 0 }),
            output_bank: Bank::Output(0),
            passes_through: false,
        })
    }

    fn elements(&self, bank: Bank) -> impl Iterator<Item = &Element<'a>> {
        let stream = if let Bank::Output(stream) = bank { stream.into() } else { 0 };
        self.signatures[bank.index().min(2)].iter().filter(move |element| element.stream == stream)
    }

    /// The first element that has some of the components `mask` of `register`.
    fn element_at(&self, bank: Bank, register: usize, mask: u8) -> Option<Element<'a>> {
        self.elements(bank).find(|element| element.register as usize == register && element.mask & mask != 0).cloned()
    }

    fn register_count(&self, bank: Bank) -> u32 {
        self.elements(bank).map(|element| element.register + 1).max().unwrap_or(0)
    }

    fn vars(&self, bank: Bank) -> Var {
        if bank == Bank::Patch { self.patch_vars } else { self.output_vars }
    }

    /// The variable for `o0.x`.
    pub fn outputs(&self) -> Var {
        self.vars(self.output_bank)
    }

    /// The variable for the x of an output whose number is a constant.
    pub fn output(&self, operand: &Operand) -> Result<Var> {
        if operand.file == File::Output {
            return Ok(self.outputs().nth(4 * register_number(operand)?));
        }
        match SPECIAL_OUTPUTS.iter().position(|&(file, _)| file == operand.file) {
            Some(special) => Ok(self.output_vars.nth(4 * (REGISTERS + special))),
            None => bail!(Invalid, "the register {} cannot be written", operand.file.name()),
        }
    }

    fn bank(&self, file: File) -> Option<Bank> {
        match file {
            File::Input | File::InputControlPoint => Some(Bank::Input),
            File::OutputControlPoint => Some(if self.passes_through { Bank::Input } else { Bank::Output(0) }),
            File::PatchConstant => Some(Bank::Patch),
            File::Output => Some(self.output_bank),
            _ => None,
        }
    }

    pub fn select_stream(&mut self, stream: &Operand) -> Result<()> {
        self.output_bank = Bank::Output(stream_number(stream)?);
        Ok(())
    }

    /// The registers that a computed number may name.
    fn candidates(&self, bank: Bank) -> impl Iterator<Item = usize> + use<> {
        let bits = match bank {
            Bank::Output(_) => self.indexable[2..].iter().fold(0, |all, bits| all | bits),
            _ => self.indexable[bank.index()],
        };
        (0..REGISTERS).filter(move |register| bits == 0 || bits >> register & 1 != 0)
    }
}

/// The constant part of an operand's last index.
fn register_number(operand: &Operand) -> Result<usize> {
    let number = operand.words[usize::from(operand.rank.saturating_sub(1))] as usize;
    ensure!(number < REGISTERS, Invalid, "{}{number} is past the last register", operand.file.name());
    Ok(number)
}

fn stream_number(stream: &Operand) -> Result<u8> {
    ensure!((stream.words[0] as usize) < STREAMS, Invalid, "there is no stream m{}", stream.words[0]);
    Ok(stream.words[0] as u8)
}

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

impl<'a> Translator<'a> {
    /// Makes ports for all that the next stage may expect, declared or not.
    pub(super) fn bind_outputs(&mut self) -> Result<()> {
        match self.program.stage {
            Stage::Vertex => {
                self.bind_all(Bank::Output(0))?;
                d3d9_state::check_later_model(self.b, self.d3d9)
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
        let elements: Vec<_> = self.io.elements(bank).cloned().collect();
        elements.iter().try_for_each(|element| self.bind(bank, element, 0))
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
            semantic: if output && stage != Stage::Pixel { element.semantic.to_string() } else { String::new() },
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
        let is_sprite = self.d3d9.point_sprite && stage == Stage::Pixel && !output;
        if is_sprite && scalar == Scalar::F32 && element.semantic.eq_ignore_ascii_case("texcoord") {
            port = Port::builtin(Builtin::PointCoord, false);
            components.end = components.end.min(first + 2);
        }
        let id = self.b.add_port(port);
        for component in components {
            self.io.cells[bank.index()][register][component] = Some((id.0 as u16, (component - first) as u8));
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

    /// The components `picks` of an input or output. `evaluation` is an `Eval` op with its operand.
    pub(super) fn read_io(
        &mut self,
        source: &Operand,
        picks: Packed<usize>,
        evaluation: Option<(Op, Value)>,
    ) -> Result<Packed<Lane>> {
        let stage = self.program.stage;
        let has_vertex = match (source.file, stage) {
            (File::Input | File::InputControlPoint, Stage::Geometry | Stage::Hull | Stage::Domain) => true,
            (File::OutputControlPoint, Stage::Hull) => true,
            (File::Input | File::Output, _) | (File::PatchConstant, Stage::Hull | Stage::Domain) => false,
            (file, _) => bail!(Invalid, "a {stage} shader cannot read the register {}", file.name()),
        };
        let bank = self.io.bank(source.file).unwrap_or(Bank::Input);
        let mut vertex = Value::NONE;
        if has_vertex {
            let entry = self.b.entry();
            let count = if bank == Bank::Input { entry.input_vertices } else { entry.output_vertices };
            let index = self.index(source, 0)?;
            vertex = self.b.op_imm(Op::UMin, index, count.saturating_sub(1).into());
        }
        let in_variables = source.file == File::Output || bank == Bank::Patch && stage == Stage::Hull;
        let read_register = |this: &mut Self, register: usize| {
            let mut loaded = (None, Value::NONE);
            picks.map(|component| match this.io.cells[bank.index()][register][component] {
                _ if in_variables => this.b.get_lane(this.io.vars(bank).nth(4 * register + component)),
                Some((port, place)) => {
                    if loaded.0 != Some(port) {
                        loaded = (Some(port), this.load(PortId(port.into()), vertex, evaluation));
                    }
                    this.b.lane(loaded.1, place.into())
                }
                None => Lane::ZERO,
            })
        };

        let dimension = usize::from(has_vertex);
        if source.relative[dimension].is_none() {
            return Ok(read_register(self, register_number(source)?));
        }
        let index = self.index(source, dimension)?;
        self.spend(REGISTERS)?;
        let mut chosen = picks.map(|_| Lane::ZERO);
        for register in self.io.candidates(bank) {
            let is_it = self.b.op_imm(Op::IEq, index, register as u64);
            if self.b.module.constant(is_it) != Some(0) {
                let lanes = read_register(self, register);
                chosen = self.choose(is_it, &lanes, &chosen);
            }
        }
        Ok(chosen)
    }

    fn load(&mut self, id: PortId, vertex: Value, evaluation: Option<(Op, Value)>) -> Value {
        let port = self.b.port(id);
        let varies = port.builtin.is_none() && port.interpolation != Interpolation::Flat && port.ty.scalar().is_float();
        match evaluation {
            Some((op, operand)) if varies => self.b.emit(op, port.ty, id.0, [operand]),
            _ => self.b.load_port(id, vertex),
        }
    }

    /// `condition ? a : b`, for one or more lanes.
    fn choose(&mut self, condition: Value, a: &[Lane], b: &[Lane]) -> Packed<Lane> {
        let scalar = if self.b.common_scalar(a) == Some(Scalar::F32) { Scalar::F32 } else { Scalar::I32 };
        let (width, a, b) = (a.len(), self.b.gather(a, scalar), self.b.gather(b, scalar));
        let value = self.b.select(condition, a, b);
        self.first_lanes(value, width)
    }

    pub(super) fn store_indexed_output(
        &mut self,
        destination: &Operand,
        components: &[usize],
        lanes: &[Lane],
    ) -> Result<()> {
        let index = self.index(destination, 0)?;
        self.spend(REGISTERS)?;
        for register in self.io.candidates(self.io.output_bank) {
            let is_it = self.b.op_imm(Op::IEq, index, register as u64);
            if self.b.module.constant(is_it) == Some(0) {
                continue;
            }
            for (&component, &lane) in components.iter().zip(lanes) {
                let var = self.io.outputs().nth(4 * register + component);
                let chosen = self.choose(is_it, &[lane], &[self.b.get_lane(var)]);
                self.b.set_lane(var, chosen[0]);
            }
        }
        Ok(())
    }

    pub(super) fn evaluate(&mut self, operands: &[Operand]) -> Result<()> {
        let (opcode, destination, input) = (self.instruction.opcode, &operands[0], &operands[1]);
        let is_varying = self.program.stage == Stage::Pixel && input.file == File::Input;
        ensure!(is_varying, Invalid, "{opcode} needs an input of a pixel shader");
        let evaluation = match opcode {
            Opcode::EvalCentroid => (Op::EvalCentroid, Value::NONE),
            Opcode::EvalSampleIndex => (Op::EvalSample, self.read_int(&operands[2])?),
            _ => {
                let bits = self.read(&operands[2], 0b11, Scalar::I32)?;
                let sixteenths = self.sign_extend(bits, 4);
                let sixteenths = self.b.convert(Op::SToF, sixteenths, Scalar::F32);
                (Op::EvalOffset, self.b.op_imm(Op::FMul, sixteenths, 0.0625f32.to_bits().into()))
            }
        };
        if written(destination) == 0 {
            return Ok(());
        }
        let lanes = self.read_io(input, picks(input.select, written(destination)), Some(evaluation))?;
        let value = self.b.gather(&lanes, Scalar::F32);
        let value = self.modify(input, value);
        self.write(destination, value)
    }

    /// Stores the variables of a bank to its ports.
    pub(super) fn flush(&mut self, bank: Bank, vertex: Value) {
        if !self.b.is_reachable() {
            return;
        }
        for &(_, port, var) in self.io.stores.iter().filter(|&&(own, ..)| own == bank) {
            let value = self.b.get(var, self.b.port(port).ty);
            self.b.store_port(port, vertex, value);
            if self.program.stage == Stage::Vertex && self.b.port(port).builtin == Some(Builtin::Position) {
                d3d9_state::clip(self.b, self.d3d9, value);
                d3d9_state::size_points(self.b, self.d3d9, None);
            }
        }
    }

    /// Sets every output register to the input register of that number, at `vertex`.
    pub(super) fn copy_inputs(&mut self, vertex: Value) {
        for (i, cell) in self.io.cells[Bank::Input.index()].as_flattened().iter().enumerate() {
            let Some((port, place)) = *cell else { continue };
            let value = self.b.load_port(PortId(port.into()), vertex);
            self.b.set_lane(self.io.output_vars.nth(i), self.b.lane(value, place.into()));
        }
    }

    /// Ends any shader but a hull shader.
    pub(super) fn finish(&mut self) {
        if self.program.stage != Stage::Geometry {
            self.flush(Bank::Output(0), Value::NONE);
        }
        self.b.ret();
    }

    pub(super) fn emit_or_cut(&mut self, operands: &[Operand]) -> Result<()> {
        let opcode = self.instruction.opcode;
        ensure!(self.program.stage == Stage::Geometry, Invalid, "{opcode} is for geometry shaders");
        let stream = operands.first().map_or(Ok(0), stream_number)?;
        if !matches!(opcode, Opcode::Cut | Opcode::CutStream) {
            self.flush(Bank::Output(stream), Value::NONE);
            self.b.emit(Op::EmitVertex, Type::VOID, stream.into(), []);
        }
        if !matches!(opcode, Opcode::Emit | Opcode::EmitStream) {
            self.b.emit(Op::CutStrip, Type::VOID, stream.into(), []);
        }
        Ok(())
    }
}
