//! Declarations of resources, arrays and the stage's own state.

use std::collections::BTreeMap;

use super::Writer;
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
    /// The resources to declare, with the rows that are read if it is a constant buffer.
    pub declared: BTreeMap<usize, u32>,
    /// The first element of each live array.
    arrays: Vec<Option<Operand>>,
    immediate_buffer: Vec<u32>,
}

impl Storage {
    pub fn new(module: &Module, live: &[bool]) -> Result<Self> {
        let mut storage = Self {
            range_ids: vec![0; module.resources.len()],
            declared: BTreeMap::new(),
            arrays: vec![None; module.arrays.len()],
            immediate_buffer: Vec::new(),
        };
        let mut counts = [0; 2];
        for inst in module.insts.iter().zip(live).filter_map(|(inst, live)| live.then_some(inst)) {
            match inst.op {
                Op::Handle => _ = storage.declared.entry(inst.imm as usize).or_default(),
                Op::LoadConstant => {
                    let rows = storage.declared.entry(module[inst.args[0]].imm as usize).or_default();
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
        for &resource in storage.declared.keys() {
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
        let first_row = if array.storage == ir::Storage::Constant { self.immediate_buffer.len() as u32 / 4 } else { 0 };
        ensure!(first_row + array.len <= MAX_ROWS, Limit, "indexed arrays have more than {MAX_ROWS} elements");
        match array.storage {
            ir::Storage::Local => Ok(Operand::register(File::IndexableTemp, &[next(locals), 0], Select::None)),
            ir::Storage::Constant => {
                for element in array.initial.chunks(array.element.width()) {
                    self.immediate_buffer.extend(element.iter().map(|&bits| bits as u32).chain([0; 3]).take(4));
                }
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

    pub(super) fn declare_locals(&mut self) -> Result<()> {
        if self.temps.count() > 0 {
            self.push(Opcode::DclTemps, 0, &[], &[self.temps.count() as u32]);
        }
        let mut total = 0;
        for (array, register) in self.local_arrays() {
            total += array.len;
            ensure!(total <= MAX_ROWS, Limit, "indexed arrays have more than {MAX_ROWS} elements");
            self.push(Opcode::DclIndexableTemp, 0, &[], &[register.words[0], array.len, 4]);
        }
        Ok(())
    }

    /// Declares what all phases share.
    pub(super) fn declare_shader(&mut self, entry: &Entry) {
        self.declare_state(entry);
        if !self.storage.immediate_buffer.is_empty() {
            let words = std::mem::take(&mut self.storage.immediate_buffer);
            self.push(Opcode::CustomData, fields::CUSTOM_CLASS.with(fields::IMMEDIATE_BUFFER_CLASS), &[], &words);
        }
        let mut resources: Vec<_> = self.storage.declared.iter().map(|(&index, &rows)| (index, rows)).collect();
        let order = [RegisterClass::ConstantBuffer, RegisterClass::Sampler, RegisterClass::Srv, RegisterClass::Uav];
        resources.sort_by_key(|&(index, _)| {
            let register = self.module.resources[index].register;
            let class = order.iter().position(|&class| class == register.class);
            (class, if self.program.has_ranges() { 0 } else { register.index })
        });
        resources.into_iter().for_each(|(index, rows)| self.declare_resource(index, rows));
        for (index, array) in self.module.arrays.iter().enumerate() {
            let register = self.storage.array(index);
            if register.file == File::Shared {
                self.push(Opcode::DclTgsmStructured, 0, &[register], &[array.element.bytes(), array.len]);
            }
        }
    }

    fn declare_resource(&mut self, index: usize, rows: u32) {
        use Opcode::*;
        let (resource, has_ranges) = (&self.module.resources[index], self.program.has_ranges());
        let mut register = self.storage.register(index, resource, has_ranges);
        if has_ranges {
            let first = resource.register.index;
            let last =
                if resource.count == Resource::UNBOUNDED { u32::MAX } else { first.saturating_add(resource.count - 1) };
            (register.words[2], register.rank, register.select) = (last, 3, Select::XYZW);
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
