//! Input and output registers.
//!
//! Inputs are loaded where they are read. Outputs are variables, stored to
//! their ports when the shader returns or emits.

use std::num::NonZeroU16;

use super::Translator;
use super::meanings::SPECIAL_OUTPUTS;
use super::operand::{Packed, picks, written};
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::container::Container;
use crate::format::container::signature::{Element, SignatureKind};
use crate::format::sm4::{File, Opcode, Operand};
use crate::front::d3d9_state;
use crate::ir::{Builder, Builtin, Interpolation, Lane, Op, PortId, Scalar, Type, Value, Var};

pub(super) const REGISTERS: usize = 32;
pub(super) const STREAMS: usize = 4;

/// A set of numbered registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    Input,
    Patch,
    /// Those of one stream.
    Output(u8),
}

impl Bank {
    pub fn index(self) -> usize {
        match self {
            Self::Input => 0,
            Self::Patch => 1,
            Self::Output(stream) => 2 + usize::from(stream),
        }
    }

    /// Its place in [`Io::signatures`].
    pub fn signature(self) -> usize {
        self.index().min(2)
    }

    pub fn stream(self) -> u32 {
        if let Self::Output(stream) = self { stream.into() } else { 0 }
    }
}

/// One component of a register: its port, and its place in the port. It is small because there are 768.
#[derive(Clone, Copy)]
pub(super) struct Cell(NonZeroU16);

impl Cell {
    pub fn new(port: PortId, place: usize) -> Self {
        Self(NonZeroU16::MIN.saturating_add((port.0 as u16) << 2 | place as u16))
    }

    fn split(self) -> (PortId, usize) {
        let bits = self.0.get() - 1;
        (PortId((bits >> 2).into()), usize::from(bits & 3))
    }
}

pub(super) struct Io<'a> {
    /// The input, patch constant and output signatures.
    pub signatures: [Vec<Element<'a>>; 3],
    pub cells: [[[Option<Cell>; 4]; REGISTERS]; 2 + STREAMS],
    /// For each bank, a bit for each register in a `dcl_indexrange`.
    pub indexable: [u32; 2 + STREAMS],
    /// Each output port, with the variable for its first component.
    pub stores: Vec<(Bank, PortId, Var)>,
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

    pub fn elements(&self, bank: Bank) -> impl Iterator<Item = &Element<'a>> {
        self.signatures[bank.signature()].iter().filter(move |element| element.stream == bank.stream())
    }

    /// The first element that has some of the components `mask` of `register`.
    pub fn element_at(&self, bank: Bank, register: usize, mask: u8) -> Option<Element<'a>> {
        self.elements(bank).find(|element| element.register as usize == register && element.mask & mask != 0).cloned()
    }

    pub fn register_count(&self, bank: Bank) -> u32 {
        self.elements(bank).map(|element| element.register + 1).max().unwrap_or(0)
    }

    pub fn vars(&self, bank: Bank) -> Var {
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

    pub fn bank(&self, file: File) -> Option<Bank> {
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
    pub fn candidates(&self, bank: Bank) -> impl Iterator<Item = usize> + use<> {
        let bits = match bank {
            Bank::Output(_) => self.indexable[2..].iter().fold(0, |all, bits| all | bits),
            _ => self.indexable[bank.index()],
        };
        (0..REGISTERS).filter(move |register| bits == 0 || bits >> register & 1 != 0)
    }
}

/// The constant part of an operand's last index.
pub(super) fn register_number(operand: &Operand) -> Result<usize> {
    let number = operand.words[usize::from(operand.rank.saturating_sub(1))] as usize;
    ensure!(number < REGISTERS, Invalid, "{}{number} is past the last register", operand.file.name());
    Ok(number)
}

fn stream_number(stream: &Operand) -> Result<u8> {
    ensure!((stream.words[0] as usize) < STREAMS, Invalid, "there is no stream m{}", stream.words[0]);
    Ok(stream.words[0] as u8)
}

impl Translator<'_> {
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
            picks.map(|component| match this.io.cells[bank.index()][register][component].map(Cell::split) {
                _ if in_variables => this.b.get_lane(this.io.vars(bank).nth(4 * register + component)),
                Some((port, place)) => {
                    if loaded.0 != Some(port) {
                        loaded = (Some(port), this.load(port, vertex, evaluation));
                    }
                    this.b.lane(loaded.1, place)
                }
                None => Lane::ZERO,
            })
        };

        let dimension = usize::from(has_vertex);
        if source.relative[dimension].is_none() {
            return Ok(read_register(self, register_number(source)?));
        }
        let index = self.index(source, dimension)?;
        self.read_chosen(index, self.io.candidates(bank), picks, read_register)
    }

    fn load(&mut self, id: PortId, vertex: Value, evaluation: Option<(Op, Value)>) -> Value {
        let port = self.b.port(id);
        let varies = port.builtin.is_none() && port.interpolation != Interpolation::Flat && port.ty.scalar().is_float();
        match evaluation {
            Some((op, operand)) if varies => self.b.emit(op, port.ty, id.0, [operand]),
            _ => self.b.load_port(id, vertex),
        }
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
                d3d9_state::clip(self.b, &self.options.d3d9, value);
                d3d9_state::size_points(self.b, &self.options.d3d9, None);
            }
        }
    }

    /// Sets every output register to the input register of that number, at `vertex`.
    pub(super) fn copy_inputs(&mut self, vertex: Value) {
        for (i, cell) in self.io.cells[Bank::Input.index()].as_flattened().iter().enumerate() {
            let Some((port, place)) = cell.map(Cell::split) else { continue };
            let value = self.b.load_port(port, vertex);
            self.b.set_lane(self.io.output_vars.nth(i), self.b.lane(value, place));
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
