//! Declarations of resources, arrays and the stage's own state.

use std::collections::BTreeMap;

use super::temps::word;
use super::{Words, Writer};
use crate::error::{Result, bail, ensure};
use crate::format::container::rdef;
use crate::format::sm4::{File, Opcode, Operand, Select, fields};
use crate::front::sm4::meanings;
use crate::ir::{self, Array, Entry, Module, Op, Resource, ResourceKind};
use crate::{ComponentType, RegisterClass, Stage};

/// What Direct3D allows in the immediate constant buffer, and in the indexable temps together.
const MAX_ROWS: u32 = 4096;
/// `D3D_SIT_UAV_RWSTRUCTURED_WITH_COUNTER`
const WITH_COUNTER: u32 = 11;

/// Where the live resources and arrays are.
pub(super) struct Storage {
    /// For each resource, its number among the live ones of its class.
    range_ids: Vec<u32>,
    /// The resources to declare and their registers, with the rows that are read if it is a constant buffer.
    pub declared: BTreeMap<(usize, u32), u32>,
    /// The first element of each live array.
    arrays: Vec<Option<Operand>>,
    immediate_buffer: Vec<u32>,
}

fn rows(array: &Array) -> u32 {
    array.len + u32::from(array.spare)
}

/// The words of each element of an array that has initial values.
fn initial_rows(array: &Array) -> impl Iterator<Item = Vec<u32>> {
    let (width, size) = (array.element.width(), array.element.component().bytes() as usize / 4);
    let word = move |row: usize, i: usize| {
        array.initial.get(row * width + i / size).map_or(0, |bits| bits >> (32 * (i % size)))
    };
    (0..rows(array) as usize).map(move |row| (0..width * size).map(|i| word(row, i) as u32).collect())
}

impl Storage {
    pub fn new(module: &Module, live: &[bool]) -> Result<Self> {
        let mut storage = Self {
            range_ids: vec![0; module.resources.len()],
            declared: BTreeMap::new(),
            arrays: vec![None; module.arrays.len()],
            immediate_buffer: Vec::new(),
        };
        let has_ranges = module.model.minor == 1 && module.model.major == 5;
        let key = |handle: &ir::Inst| {
            let index = if has_ranges { 0 } else { module.constant(handle.args[0]).unwrap_or(0) };
            (handle.imm as usize, module.resources[handle.imm as usize].register.index.wrapping_add(index as u32))
        };
        let mut counts = [0; 2];
        for inst in module.insts.iter().zip(live).filter_map(|(inst, live)| live.then_some(inst)) {
            match inst.op {
                Op::Handle => _ = storage.declared.entry(key(inst)).or_default(),
                Op::LoadConstant => {
                    let rows = storage.declared.entry(key(&module[inst.args[0]])).or_default();
                    *rows = (*rows).max(module.constant(inst.args[1]).map_or(u32::MAX, |row| row as u32 + 1));
                }
                Op::LoadArray | Op::StoreArray | Op::AtomicArray if storage.arrays[inst.imm as usize].is_none() => {
                    let place = storage.place(&module.arrays[inst.imm as usize], &mut counts)?;
                    storage.arrays[inst.imm as usize] = Some(place);
                }
                _ => {}
            }
        }
        let mut next_ids = [0; 5];
        for &(resource, _) in storage.declared.keys() {
            let next = &mut next_ids[module.resources[resource].register.class as usize];
            storage.range_ids[resource] = std::mem::replace(next, *next + 1);
        }
        Ok(storage)
    }

    /// `counts` are the `x#` and the `g#` so far.
    fn place(&mut self, array: &Array, [locals, shared]: &mut [u32; 2]) -> Result<Operand> {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        if array.storage == ir::Storage::Shared {
            return Ok(Operand::register(File::Shared, &[next(shared)], Select::None));
        }
        ensure!(
            array.element.bytes() <= 16,
            Unsupported,
            "an indexed array cannot have elements of {:?}",
            array.element
        );
        let first_row = if array.storage == ir::Storage::Constant { self.immediate_buffer.len() as u32 / 4 } else { 0 };
        ensure!(first_row + rows(array) <= MAX_ROWS, Limit, "indexed arrays have more than {MAX_ROWS} elements");
        match array.storage {
            ir::Storage::Local => Ok(Operand::register(File::IndexableTemp, &[next(locals), 0], Select::None)),
            ir::Storage::Constant => {
                self.immediate_buffer.extend(initial_rows(array).flat_map(|row| row.into_iter().chain([0; 3]).take(4)));
                Ok(Operand::register(File::ImmediateBuffer, &[first_row], Select::None))
            }
            storage => bail!(Unsupported, "SM4 and SM5 have no {storage:?} memory"),
        }
    }

    pub fn array(&self, array: usize) -> Operand {
        self.arrays[array].unwrap_or(Operand::NULL)
    }

    /// The first register of the resource `index`.
    pub fn register(&self, index: usize, resource: &Resource, has_ranges: bool) -> Operand {
        let file = match resource.register.class {
            RegisterClass::ConstantBuffer => File::ConstantBuffer,
            RegisterClass::Sampler => File::Sampler,
            RegisterClass::Srv => File::Resource,
            _ => File::Uav,
        };
        let indices = [self.range_ids[index], resource.register.index];
        Operand::register(file, &indices[usize::from(!has_ranges)..], Select::None)
    }
}

pub(super) fn stride(resource: &Resource) -> u32 {
    if resource.kind == ResourceKind::StructuredBuffer { resource.size } else { 0 }
}

impl<'a> Writer<'a> {
    /// What `RDEF` says of a `t#` or `u#`.
    pub(super) fn definition(&self, resource: &Resource) -> Option<&'a rdef::Resource> {
        let register = resource.register;
        self.definitions.resources.iter().find(|defined| {
            let class = match defined.input_type {
                1 | 2 | 5 | 7 => RegisterClass::Srv,
                0 | 3 => return false,
                _ => RegisterClass::Uav,
            };
            (class, defined.space, defined.register) == (register.class, register.space, register.index)
        })
    }

    /// A return type token.
    pub(super) fn return_types(&self, resource: &Resource) -> u32 {
        const MIXED: u32 = 6;
        let code = match (resource.component_type, self.definition(resource).map(|defined| defined.return_type)) {
            _ if resource.kind.is_untyped() => MIXED,
            (ComponentType::Float, Some(normalized @ (1 | 2))) => normalized,
            (ComponentType::Float, _) => 5,
            (ComponentType::Sint, _) => 3,
            (ComponentType::Uint, _) => 4,
        };
        code * 0x1111
    }

    /// The local arrays that this phase uses.
    fn local_arrays(&self) -> Vec<(&'a Array, Operand)> {
        let insts = self.module.insts.iter().enumerate().filter(|&(at, _)| self.usage.is_needed(at));
        let mut used: Vec<_> =
            insts.filter(|(_, i)| matches!(i.op, Op::LoadArray | Op::StoreArray)).map(|(_, i)| i.imm).collect();
        used.sort_unstable();
        used.dedup();
        let arrays =
            used.into_iter().map(|array| (&self.module.arrays[array as usize], self.storage.array(array as usize)));
        arrays.filter(|(array, _)| array.storage == ir::Storage::Local).collect()
    }

    pub(super) fn initialize_arrays(&mut self) -> Result<()> {
        let arrays = self.local_arrays();
        let total: u64 = arrays.iter().map(|(array, _)| u64::from(rows(array))).sum();
        ensure!(total <= MAX_ROWS.into(), Limit, "indexed arrays have more than {MAX_ROWS} elements");
        for (array, mut register) in arrays.into_iter().filter(|(array, _)| !array.initial.is_empty()) {
            for row in initial_rows(array) {
                let to: Words = (0..row.len()).map(|i| word(register, i)).collect();
                self.copy(&to, &row.into_iter().map(Operand::scalar).collect::<Words>());
                register.words[1] += 1;
            }
        }
        Ok(())
    }

    pub(super) fn declare_locals(&mut self) {
        if self.temps.count() > 0 {
            self.push(Opcode::DclTemps, 0, &[], &[self.temps.count() as u32]);
        }
        for (array, register) in self.local_arrays() {
            self.push(Opcode::DclIndexableTemp, 0, &[], &[register.words[0], rows(array), 4]);
        }
    }

    /// Declares what all phases share.
    pub(super) fn declare_shader(&mut self, entry: &Entry) -> Result<()> {
        self.declare_state(entry);
        if !self.storage.immediate_buffer.is_empty() {
            let words = std::mem::take(&mut self.storage.immediate_buffer);
            self.push(Opcode::CustomData, fields::CUSTOM_CLASS.with(fields::IMMEDIATE_BUFFER_CLASS), &[], &words);
        }
        let mut resources: Vec<_> =
            self.storage.declared.iter().map(|(&(index, register), &rows)| (index, register, rows)).collect();
        let order = [RegisterClass::ConstantBuffer, RegisterClass::Sampler, RegisterClass::Srv, RegisterClass::Uav];
        resources.sort_by_key(|&(index, register, _)| {
            let class = order.iter().position(|&class| class == self.module.resources[index].register.class);
            (class, if self.program.has_ranges() { 0 } else { register })
        });
        resources.into_iter().try_for_each(|(index, register, rows)| self.declare_resource(index, register, rows))?;
        for (index, array) in self.module.arrays.iter().enumerate() {
            let register = self.storage.array(index);
            if register.file == File::Shared {
                self.push(Opcode::DclTgsmStructured, 0, &[register], &[array.element.bytes(), array.len]);
            }
        }
        Ok(())
    }

    fn declare_resource(&mut self, index: usize, first: u32, rows: u32) -> Result<()> {
        use Opcode::*;
        let (resource, has_ranges) = (&self.module.resources[index], self.program.has_ranges());
        ensure!(!resource.heap && !resource.wide, Unsupported, "{} needs shader model 6.6", resource.register);
        ensure!(
            has_ranges || resource.register.space == 0,
            Unsupported,
            "{} needs shader model 5.1",
            resource.register
        );
        let mut register = self.storage.register(index, resource, has_ranges);
        if has_ranges {
            let last =
                if resource.count == Resource::UNBOUNDED { u32::MAX } else { first.saturating_add(resource.count - 1) };
            (register.words[2], register.rank, register.select) = (last, 3, Select::XYZW);
        } else {
            register.words[0] = first;
        }

        let is_uav = resource.register.class == RegisterClass::Uav;
        let mut literals = Vec::new();
        let (opcodes, mut controls) = match resource.kind {
            ResourceKind::Sampler => ([DclSampler; 2], fields::SAMPLER_MODE.with(resource.comparison.into())),
            ResourceKind::ConstantBuffer => {
                let is_indexed = rows == u32::MAX;
                let rows = if is_indexed { resource.size.div_ceil(16) } else { rows };
                if has_ranges {
                    literals.push(rows);
                } else {
                    (register.words[1], register.rank, register.select) = (rows, 2, Select::XYZW);
                }
                ([DclConstantBuffer; 2], fields::DYNAMIC_INDEXED.with(is_indexed.into()))
            }
            ResourceKind::RawBuffer => ([DclResourceRaw, DclUavRaw], 0),
            ResourceKind::StructuredBuffer => {
                literals.push(resource.size);
                let has_counter = self.definition(resource).is_some_and(|defined| defined.input_type == WITH_COUNTER);
                ([DclResourceStructured, DclUavStructured], fields::HAS_COUNTER.with(has_counter.into()))
            }
            ResourceKind::AccelerationStructure => bail!(Unsupported, "{} needs shader model 6.3", resource.register),
            kind => {
                literals.push(self.return_types(resource));
                let samples = if kind.is_multisampled() { resource.size } else { 0 };
                (
                    [DclResource, DclUavTyped],
                    fields::DIMENSION.with(meanings::DIMENSIONS.code(kind)) | fields::SAMPLE_COUNT.with(samples),
                )
            }
        };
        if is_uav {
            controls |= fields::GLOBALLY_COHERENT.with(resource.globally_coherent.into())
                | fields::RASTERIZER_ORDERED.with(resource.rasterizer_ordered.into());
        }
        literals.extend(has_ranges.then_some(resource.register.space));
        self.push(opcodes[usize::from(is_uav)], controls, &[register], &literals);
        Ok(())
    }

    fn declare_state(&mut self, entry: &Entry) {
        use Opcode::*;
        let mut declare = |opcode, controls, literals: &[u32]| _ = self.push(opcode, controls, &[], literals);
        let input_points = fields::CONTROL_POINTS.with(entry.input_vertices);
        let domain = fields::TESS_DOMAIN.with(entry.domain.map_or(0, |domain| meanings::DOMAINS.code(domain)));
        match entry.stage {
            Stage::Compute => declare(DclThreadGroup, 0, &entry.thread_group),
            Stage::Geometry => {
                let primitive = match entry.input_primitive.vertices() == entry.input_vertices {
                    true => meanings::INPUT_PRIMITIVES.code(entry.input_primitive),
                    false => meanings::PATCH + entry.input_vertices,
                };
                declare(DclInputPrimitive, fields::INPUT_PRIMITIVE.with(primitive), &[]);
                if entry.instances > 1 || entry.instances == 1 && self.module.model.major >= 5 {
                    self.push(DclGsInstances, 0, &[], &[entry.instances]);
                }
            }
            Stage::Domain => {
                declare(DclInputControlPointCount, input_points, &[]);
                declare(DclTessDomain, domain, &[]);
            }
            Stage::Hull => {
                let winds_back = entry.counter_clockwise && entry.output_primitive == ir::Primitive::Triangles;
                let output = meanings::TESSELLATOR_OUTPUTS.code((entry.output_primitive, winds_back));
                let partitioning = entry.partitioning.map_or(0, |kind| meanings::PARTITIONINGS.code(kind));
                declare(HsDecls, 0, &[]);
                declare(DclInputControlPointCount, input_points, &[]);
                declare(DclOutputControlPointCount, fields::CONTROL_POINTS.with(entry.output_vertices), &[]);
                declare(DclTessDomain, domain, &[]);
                declare(DclTessPartitioning, fields::TESS_PARTITIONING.with(partitioning), &[]);
                declare(DclTessOutputPrimitive, fields::TESS_OUTPUT.with(output), &[]);
                if let Some(factor) = entry.max_tess_factor {
                    declare(DclHsMaxTessFactor, 0, &[factor.to_bits()]);
                }
            }
            _ => {}
        }
    }
}
