//! Ports as registers, and the declarations of those that the code uses.

use super::temps::{destination, word};
use super::{Words, Writer};
use crate::Stage;
use crate::error::{Result, bail, error};
use crate::format::container::signature::Element;
use crate::format::sm4::{File, Opcode, Operand, Select, fields};
use crate::front::sm4::meanings::{INTERPOLATIONS, NAMES, SPECIAL_INPUTS, SPECIAL_OUTPUTS, TOPOLOGIES};
use crate::ir::{Builtin, Inst, Interpolation, Module, Op, Port, Sampling, components};

const INPUT: usize = 0;
const OUTPUT: usize = 1;
const PATCH: usize = 2;

pub(super) struct Io<'a> {
    pub signatures: [Vec<Element<'a>>; 3],
    /// For each port, the components that this phase reads or writes, counted from the port's first.
    used: Vec<u8>,
    in_fork_phase: bool,
}

impl<'a> Io<'a> {
    pub fn new(signatures: [Vec<Element<'a>>; 3]) -> Self {
        Self { signatures, used: Vec::new(), in_fork_phase: false }
    }

    pub fn start_phase(&mut self, module: &Module, is_fork_phase: bool) {
        (self.used, self.in_fork_phase) = (vec![0; module.ports.len()], is_fork_phase);
        let signatures = self.signatures.iter_mut().enumerate().filter(|_| !is_fork_phase);
        for (signature, elements) in signatures {
            let is_written = signature == OUTPUT || signature == PATCH && module.stage == Stage::Hull;
            elements.iter_mut().for_each(|element| element.usage_mask = if is_written { 15 } else { 0 });
        }
    }

    fn register_count(&self, signature: usize, stream: u32) -> u32 {
        let elements = self.signatures[signature].iter().filter(|element| element.stream == stream);
        elements.map(|element| element.register.wrapping_add(1)).max().unwrap_or(0)
    }

    /// Where a component of a port is: the signature, the element, and the component of its register.
    fn locate(&self, port: &Port, component: usize, stage: Stage) -> Result<(usize, usize, usize)> {
        let signature = if port.per_primitive { PATCH } else { usize::from(port.output) };
        let stream = u32::from(port.stream);
        let elements = self.signatures[signature].iter().enumerate().filter(|(_, element)| element.stream == stream);
        let mut places: Vec<_> = elements.flat_map(|(i, e)| components(e.mask).map(move |c| (i, e, c))).collect();
        places.sort_by_key(|&(_, element, component)| (element.register, component));
        let found = match port.builtin {
            Some(builtin) => {
                let is_factor = matches!(builtin, Builtin::EdgeFactor | Builtin::InsideFactor);
                let (slot, nth) = if is_factor { (port.slot, 0) } else { (0, usize::from(port.slot) + component) };
                places.into_iter().filter(|(_, element, _)| meaning(element) == Some((builtin, slot))).nth(nth)
            }
            None => {
                let first_location = match signature {
                    PATCH => self.register_count(if stage == Stage::Hull { OUTPUT } else { INPUT }, 0),
                    _ => (0..stream).map(|lower| self.register_count(OUTPUT, lower)).sum(),
                };
                let wanted = (port.location.wrapping_sub(first_location), usize::from(port.component) + component);
                places.into_iter().find(|&(_, element, component)| (element.register, component) == wanted)
            }
        };
        let (element, _, component) = found.ok_or_else(|| error!(Internal, "the signature lacks {port:?}"))?;
        Ok((signature, element, component))
    }
}

/// The system value that an element is, and its slot if it is a tessellation factor.
fn meaning(element: &Element) -> Option<(Builtin, u8)> {
    NAMES.meaning(fields::name_in_declaration(element))
}

/// The register of a system value that is not among the numbered ones.
fn own_register(port: &Port, stage: Stage) -> Option<Operand> {
    let files = if port.output { &SPECIAL_OUTPUTS[..] } else { &SPECIAL_INPUTS };
    let file = match files.iter().find(|&&(_, builtin)| Some(builtin) == port.builtin)?.0 {
        File::PrimitiveId if stage == Stage::Pixel => return None,
        File::GsInstanceId if stage == Stage::Hull => File::OutputControlPointId,
        file => file,
    };
    let is_scalar = port.output || matches!(file, File::PrimitiveId | File::OutputControlPointId);
    Some(Operand::register(file, &[], if is_scalar { Select::Scalar } else { Select::None }))
}

fn interpolation_mode(port: &Port) -> u32 {
    INTERPOLATIONS.code(match port.interpolation {
        _ if port.builtin == Some(Builtin::Position) => (Interpolation::NoPerspective, port.sampling),
        Interpolation::Perspective | Interpolation::NoPerspective if port.ty.scalar().is_float() => {
            (port.interpolation, port.sampling)
        }
        _ => (Interpolation::Flat, Sampling::Center),
    })
}

/// A declaration of some components of one register.
struct Declaration {
    stream: u8,
    register: Operand,
    /// Its signature, and its place there.
    element: Option<(usize, usize)>,
    mode: u32,
}

impl Writer<'_> {
    /// A component of a port, and its element. With a vertex index, that is 0.
    fn port_word(&self, port: &Port, component: usize) -> Result<(Operand, Option<(usize, usize)>)> {
        let stage = self.module.stage;
        if let Some(register) = own_register(port, stage) {
            return Ok((word(register, component), None));
        }
        let (signature, element, component) = self.io.locate(port, component, stage)?;
        let Element { register, min_precision, .. } = self.io.signatures[signature][element];
        let (file, has_vertex) = match (signature, stage) {
            (PATCH, Stage::Domain) => (File::PatchConstant, false),
            (OUTPUT, _) if self.io.in_fork_phase => (File::OutputControlPoint, true),
            (INPUT, Stage::Domain) => (File::InputControlPoint, true),
            (INPUT, _) if self.io.in_fork_phase => (File::InputControlPoint, true),
            (INPUT, _) => (File::Input, matches!(stage, Stage::Geometry | Stage::Hull)),
            _ => (File::Output, false),
        };
        let register = Operand::register(file, &[0, register][usize::from(!has_vertex)..], Select::None);
        Ok((word(Operand { precision: min_precision as u8, ..register }, component), Some((signature, element))))
    }

    pub(super) fn load_port(&mut self, inst: &Inst) -> Result<Words> {
        let (port, argument) = (&self.module.ports[inst.imm as usize], self.words(inst.args[0]));
        self.io.used[inst.imm as usize] |= self.used();
        let mut words = components(self.used()).map(|i| Ok(self.port_word(port, i)?.0)).collect::<Result<Words>>()?;
        let Some(mut register) = words.first().copied() else { return Ok(self.spread(words)) };
        match inst.op {
            Op::LoadOutput if register.file == File::Output => bail!(Unsupported, "this phase cannot read its output"),
            Op::LoadInput | Op::LoadOutput if register.rank == 2 => {
                self.set_index(&mut register, 0, argument[0]);
                words
                    .iter_mut()
                    .for_each(|word| (word.words[0], word.relative) = (register.words[0], register.relative));
                if register.relative[0].is_some() {
                    words = self.gathered(&words);
                }
            }
            // The IR's booleans are masks.
            _ if register.file == File::InnerCoverage => {
                let bit = self.calculate(Opcode::And, &[&words, &[Operand::scalar(1)]]);
                words = self.calculate(Opcode::INeg, &[&bit]);
            }
            Op::LoadInput | Op::LoadOutput => {}
            _ => words = self.evaluate(inst.op, &words, &argument),
        }
        Ok(self.spread(words))
    }

    fn evaluate(&mut self, op: Op, input: &[Operand], argument: &[Operand]) -> Words {
        let result = self.allocate(input.len(), false);
        let target = destination(&result);
        let input = self.source(input, target.select.mask(), true);
        match op {
            Op::EvalCentroid => self.emit(Opcode::EvalCentroid, &[target, input]),
            Op::EvalSample => {
                let sample = self.source(argument, 1, false);
                self.emit(Opcode::EvalSampleIndex, &[target, input, sample])
            }
            _ => {
                let sixteenths = self.calculate(Opcode::Mul, &[argument, &[Operand::scalar(16f32.to_bits()); 2]]);
                let offset = self.calculate(Opcode::FtoI, &[&sixteenths]);
                let offset = self.vector(&offset, false);
                self.emit(Opcode::EvalSnapped, &[target, input, offset])
            }
        };
        result
    }

    pub(super) fn store_port(&mut self, inst: &Inst) -> Result<()> {
        let (port, [_, value, component, _]) = (&self.module.ports[inst.imm as usize], inst.args);
        let (first, from) = (self.module.constant(component).unwrap_or(0) as usize, self.words(value));
        let to = (first..first + from.len()).map(|i| Ok(self.port_word(port, i)?.0)).collect::<Result<Words>>()?;
        self.io.used[inst.imm as usize] |= ((1 << from.len()) - 1) << first;
        let output = destination(&to);
        let is_one_register = to.iter().all(|word| word.words == output.words);
        match self.sole_definition(&from) {
            Some(line) if is_one_register && line.operands[0].select.mask() == output.select.mask() => {
                line.operands[0] = output;
            }
            _ => self.copy(&to, &from),
        }
        Ok(())
    }

    /// What this phase uses, inputs first. Also notes it in the signatures.
    fn used_registers(&mut self) -> Result<Vec<Declaration>> {
        let mut declarations: Vec<Declaration> = Vec::new();
        for (index, port) in self.module.ports.iter().enumerate() {
            for component in components(self.io.used[index]) {
                let (word, element) = self.port_word(port, component)?;
                let (register, bit) = (Operand { select: Select::Mask(0), ..word }, word.select.mask());
                let same = |other: &Declaration| other.element == element && other.register.file == register.file;
                let at = declarations.iter().position(same).unwrap_or_else(|| {
                    declarations.push(Declaration {
                        stream: port.stream,
                        register,
                        element,
                        mode: interpolation_mode(port),
                    });
                    declarations.len() - 1
                });
                let select = &mut declarations[at].register.select;
                *select = if port.builtin.is_some() && element.is_none() && port.ty.width() == 1 {
                    Select::Scalar
                } else {
                    Select::Mask(select.mask() | bit)
                };
                match element.map(|(signature, element)| &mut self.io.signatures[signature][element].usage_mask) {
                    Some(never_written) if port.output => *never_written &= !bit,
                    Some(read) => *read |= bit,
                    None => {}
                }
            }
        }
        for element in self.io.signatures[OUTPUT].iter_mut().filter(|element| element.register == u32::MAX) {
            element.usage_mask = 0b1110;
        }
        declarations.sort_by_key(|Declaration { stream, register, .. }| {
            let number = register.words[usize::from(register.rank.saturating_sub(1))];
            (is_output(register.file), *stream, register.file as u8, number, register.select.mask().trailing_zeros())
        });
        Ok(declarations)
    }

    pub(super) fn declare_io(&mut self) -> Result<()> {
        let declarations = self.used_registers()?;
        let (inputs, outputs) = declarations.split_at(declarations.partition_point(|d| !is_output(d.register.file)));
        inputs.iter().for_each(|input| self.declare_register(input));
        if self.module.stage != Stage::Geometry {
            outputs.iter().for_each(|output| self.declare_register(output));
            return Ok(());
        }
        let emits = self.module.insts.iter().filter(|inst| matches!(inst.op, Op::EmitVertex | Op::CutStrip));
        let last = emits.map(|inst| inst.imm).chain(outputs.iter().map(|output| output.stream.into())).max();
        for stream in 0..=last.unwrap_or(0) {
            if self.module.model.major >= 5 {
                self.emit(Opcode::DclStream, &[Operand::register(File::Stream, &[stream], Select::None)]);
            }
            let topology = TOPOLOGIES.code(self.module.entries[0].output_primitive);
            self.push(Opcode::DclOutputTopology, fields::OUTPUT_TOPOLOGY.with(topology), &[], &[]);
            let own = outputs.iter().filter(|output| u32::from(output.stream) == stream);
            own.for_each(|output| self.declare_register(output));
        }
        self.push(Opcode::DclMaxOut, 0, &[], &[self.module.entries[0].output_vertices]);
        Ok(())
    }

    fn declare_register(&mut self, declaration: &Declaration) {
        use Opcode::*;
        let (entry, stage, mut register) = (&self.module.entries[0], self.module.stage, declaration.register);
        let element = declaration.element.map(|(signature, element)| &self.io.signatures[signature][element]);
        let name = element.map_or(0, fields::name_in_declaration);
        let is_generated = element.and_then(meaning).is_some_and(|(builtin, _)| {
            use Builtin::*;
            matches!(builtin, VertexId | InstanceId | PrimitiveId | IsFrontFace | SampleIndex)
        });
        if register.rank == 2 {
            let is_output = register.file == File::OutputControlPoint;
            register.words[0] = if is_output { entry.output_vertices } else { entry.input_vertices };
        }
        // Between the stages of tessellation, a control point's system values are ordinary ones.
        let is_control_point =
            stage == Stage::Hull && !self.io.in_fork_phase || stage != Stage::Geometry && register.rank == 2;
        let opcodes = match register.file {
            file if is_output(file) => [DclOutput, DclOutputSgv, DclOutputSiv],
            File::Input if stage == Stage::Pixel => [DclInputPs, DclInputPsSgv, DclInputPsSiv],
            _ => [DclInput, DclInputSgv, DclInputSiv],
        };
        let mode = if opcodes[0] == DclInputPs { fields::INTERPOLATION.with(declaration.mode) } else { 0 };
        if is_control_point || name == 0 {
            self.push(opcodes[0], mode, &[register], &[]);
        } else {
            self.push(opcodes[if is_generated { 1 } else { 2 }], mode, &[register], &[name]);
        }
    }
}

fn is_output(file: File) -> bool {
    file == File::Output || SPECIAL_OUTPUTS.iter().any(|&(own, _)| own == file)
}
