//! Declarations of resources, arrays, subroutines and the stage's own state.

use super::{Translator, meanings};
use crate::error::{Result, bail, ensure, error};
use crate::format::sm4::{File, Instruction, Opcode, Operand, fields};
use crate::ir::{ArrayId, Resource, ResourceId, ResourceKind, Value, Var};
use crate::{ComponentType, Register, RegisterClass};

const MAX_DECLARATIONS: usize = 1 << 14;

/// What a register's number stands for.
#[derive(Clone, Copy)]
pub(super) enum Declared {
    /// With its handle, unless it is a range of several.
    Resource(ResourceId, Value),
    /// With the bytes in a structure, for a structured `g#`.
    Array(ArrayId, u32),
    /// A short `x#`: its first variable, and how many registers it has.
    Registers(Var, usize),
    /// The place of its first instruction.
    Routine(usize),
    /// A function table or an interface: its declaration has the list.
    List(usize),
}

/// Sorted by file and number.
#[derive(Default)]
pub(super) struct Declarations(Vec<(u64, Declared)>);

impl Declarations {
    #[inline]
    fn find(&self, file: File, id: u32) -> (u64, Result<usize, usize>) {
        let key = (file as u64) << 32 | u64::from(id);
        (key, self.0.binary_search_by_key(&key, |&(key, _)| key))
    }

    /// A later declaration wins, since each phase of a hull shader has its own.
    pub fn insert(&mut self, file: File, id: u32, declared: Declared) -> Result<()> {
        ensure!(self.0.len() < MAX_DECLARATIONS, Limit, "the shader has more than {MAX_DECLARATIONS} declarations");
        match self.find(file, id) {
            (_, Ok(at)) => self.0[at].1 = declared,
            (key, Err(at)) => self.0.insert(at, (key, declared)),
        }
        Ok(())
    }

    #[inline]
    pub fn get(&self, file: File, id: u32) -> Result<Declared> {
        let (_, found) = self.find(file, id);
        found.map(|at| self.0[at].1).map_err(|_| error!(Invalid, "{}{id} is not declared", file.name()))
    }

    pub fn array(&self, operand: &Operand) -> Result<(ArrayId, u32)> {
        let id = operand.words[0];
        match self.get(operand.file, id)? {
            Declared::Array(array, stride) => Ok((array, stride)),
            _ => bail!(Invalid, "{}{id} is no array", operand.file.name()),
        }
    }
}

/// A texture or typed buffer of a [`fields::DIMENSION`] and a return type token.
pub(super) fn typed_resource(register: Register, dimension: u32, return_types: u32) -> Result<Resource> {
    let Some(kind) = meanings::DIMENSIONS.meaning(dimension).filter(|kind| !kind.is_untyped()) else {
        bail!(Invalid, "{register} cannot have the dimension {dimension}")
    };
    let component_type = match return_types & 15 {
        1 | 2 | 5 => ComponentType::Float,
        3 => ComponentType::Sint,
        // Structures and doubles are read as their words.
        4 | 6..=8 => ComponentType::Uint,
        code => bail!(Invalid, "{register} cannot have the return type {code}"),
    };
    Ok(Resource { component_type, ..Resource::new(register, kind) })
}

impl Translator<'_> {
    /// Takes in the declarations and labels among `code`.
    pub(super) fn declare_all(&mut self, code: std::ops::Range<usize>) -> Result<()> {
        let program = self.program;
        for (at, instruction) in code.clone().zip(&program.instructions[code]) {
            if instruction.opcode.is_declaration() || instruction.opcode == Opcode::Label {
                self.instruction = instruction;
                let done = self.declare(at, instruction).and_then(|()| self.b.check());
                done.map_err(|error| error.at(instruction.offset as usize))?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, at: usize, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let opcode = instruction.opcode;
        match (opcode, self.program.operands(instruction)) {
            (_, [register]) if opcode.declares_range() => self.declare_resource(register),
            (_, [register]) if (DclInput..=DclOutputSiv).contains(&opcode) => self.declare_io(register),
            (DclIndexRange, [register]) => self.declare_index_range(register),
            (DclStream, [stream]) => self.io.select_stream(stream),
            (Label, [label]) => self.declared.insert(label.file, label.words[0], Declared::Routine(at + 1)),
            (DclFunctionTable | DclInterface, _) => {
                let ([id], file) =
                    (self.literals()?, if opcode == DclInterface { File::Interface } else { File::FunctionTable });
                self.declared.insert(file, id, Declared::List(at))
            }
            (DclIndexableTemp, _) => self.declare_indexable(),
            (DclTgsmRaw, [register]) => self.declare_shared(register, self.literals::<1>()?[0], 0),
            (DclTgsmStructured, [register]) => {
                let [stride, count] = self.literals()?;
                self.declare_shared(register, stride.saturating_mul(count), stride)
            }
            (CustomData, _) if instruction.get(fields::CUSTOM_CLASS) == fields::IMMEDIATE_BUFFER_CLASS => {
                self.declare_immediate_buffer(self.program.literals(instruction))
            }
            _ => self.declare_state(instruction),
        }
    }

    fn declare_resource(&mut self, operand: &Operand) -> Result<()> {
        use Opcode::*;
        let (instruction, has_ranges) = (self.instruction, self.program.has_ranges());
        let (file, class) = match instruction.opcode {
            DclConstantBuffer => (File::ConstantBuffer, RegisterClass::ConstantBuffer),
            DclSampler => (File::Sampler, RegisterClass::Sampler),
            DclUavTyped | DclUavRaw | DclUavStructured => (File::Uav, RegisterClass::Uav),
            _ => (File::Resource, RegisterClass::Srv),
        };
        ensure!(operand.file == file, Invalid, "{} names a {} register", instruction.opcode, operand.file.name());
        let [id, first, last, _] = operand.words;
        let (register, count) = match self.program.literals(instruction).last() {
            _ if !has_ranges => (Register::new(class, 0, id), 1),
            Some(&space) if last == u32::MAX => (Register::new(class, space, first), Resource::UNBOUNDED),
            Some(&space) if first <= last => (Register::new(class, space, first), last - first + 1),
            _ => bail!(Invalid, "{}{id} has no space, or a range that ends before it starts", file.name()),
        };
        let of_kind = |kind, size| Resource { size, ..Resource::new(register, kind) };
        let mut resource = match instruction.opcode {
            DclConstantBuffer => {
                let rows = if has_ranges { self.literals::<1>()?[0] } else { operand.words[1] };
                of_kind(ResourceKind::ConstantBuffer, 16 * rows.min(Resource::MAX_ROWS))
            }
            DclSampler => {
                Resource { comparison: instruction.get(fields::SAMPLER_MODE) == 1, ..of_kind(ResourceKind::Sampler, 0) }
            }
            DclResourceRaw | DclUavRaw => of_kind(ResourceKind::RawBuffer, 0),
            DclResourceStructured | DclUavStructured => {
                of_kind(ResourceKind::StructuredBuffer, self.literals::<1>()?[0])
            }
            _ => typed_resource(register, instruction.get(fields::DIMENSION), self.literals::<1>()?[0])?,
        };
        resource.count = count;
        if class == RegisterClass::Uav {
            resource.globally_coherent = instruction.has(fields::GLOBALLY_COHERENT);
            resource.rasterizer_ordered = instruction.has(fields::RASTERIZER_ORDERED);
        } else if resource.kind.is_multisampled() {
            resource.size = instruction.get(fields::SAMPLE_COUNT);
        }
        let resource = self.b.add_resource(resource);
        let handle = if count == 1 { self.b.handle(resource, Value::NONE, false) } else { Value::NONE };
        self.declared.insert(file, id, Declared::Resource(resource, handle))
    }

    fn declare_state(&mut self, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let opcode = instruction.opcode;
        let bad = || error!(Invalid, "{opcode} has a value that does not exist");
        match opcode {
            DclGlobalFlags => {
                self.precise = !instruction.has(fields::REFACTORING_ALLOWED);
                self.b.entry().early_depth_stencil = instruction.has(fields::EARLY_DEPTH_STENCIL);
            }
            DclThreadGroup => self.b.entry().thread_group = self.literals()?,
            DclMaxOut => [self.b.entry().output_vertices] = self.literals()?,
            DclGsInstances => [self.b.entry().instances] = self.literals()?,
            DclHsMaxTessFactor => self.b.entry().max_tess_factor = Some(f32::from_bits(self.literals::<1>()?[0])),
            DclInputControlPointCount => self.b.entry().input_vertices = instruction.get(fields::CONTROL_POINTS),
            DclOutputControlPointCount => self.b.entry().output_vertices = instruction.get(fields::CONTROL_POINTS),
            DclInputPrimitive => {
                let code = instruction.get(fields::INPUT_PRIMITIVE);
                let primitive = meanings::INPUT_PRIMITIVES.meaning(code).ok_or_else(|| {
                    match code.saturating_sub(meanings::PATCH) {
                        size @ 1..=32 => error!(Unsupported, "a geometry shader that takes patches of {size} points"),
                        _ => bad(),
                    }
                })?;
                let entry = self.b.entry();
                (entry.input_primitive, entry.input_vertices) = (primitive, primitive.vertices());
            }
            DclOutputTopology => {
                let topology = meanings::TOPOLOGIES.meaning(instruction.get(fields::OUTPUT_TOPOLOGY));
                self.b.entry().output_primitive = topology.ok_or_else(bad)?;
            }
            DclTessDomain => {
                let domain = meanings::DOMAINS.meaning(instruction.get(fields::TESS_DOMAIN));
                self.b.entry().domain = Some(domain.ok_or_else(bad)?);
            }
            DclTessPartitioning => {
                let partitioning = meanings::PARTITIONINGS.meaning(instruction.get(fields::TESS_PARTITIONING));
                self.b.entry().partitioning = Some(partitioning.ok_or_else(bad)?);
            }
            DclTessOutputPrimitive => {
                let (output, entry) = (instruction.get(fields::TESS_OUTPUT), self.b.entry());
                (entry.output_primitive, entry.counter_clockwise) =
                    meanings::TESSELLATOR_OUTPUTS.meaning(output).ok_or_else(bad)?;
            }
            // Temps and phase instances are counted beforehand, and a function body has its label.
            _ => {}
        }
        Ok(())
    }
}
