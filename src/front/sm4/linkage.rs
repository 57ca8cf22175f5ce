//! Class linkage. What Direct3D sets with `*SetShader` is read from resources at the end of the registers:
//!
//! - `b14` has two rows for each interface slot: its `this[]` register, then its function table's number in x.
//! - An instance names its data by register number, which indexes the arrays at `b15`, `t127` and `s16`.

use super::declare::{Declared, typed_resource};
use super::{Translator, meanings};
use crate::error::{Result, bail, error};
use crate::format::sm4::{File, Operand};
use crate::ir::{Op, Resource, ResourceId, ResourceKind, Scalar, Usage, Value};
use crate::{Register, RegisterClass};

const SLOTS: Register = Register::new(RegisterClass::ConstantBuffer, 0, 14);
/// Where each array starts, and how many registers of its class Direct3D 11 has.
const CONSTANT_BUFFERS: (Register, u32) = (Register::new(RegisterClass::ConstantBuffer, 0, 15), 14);
const TEXTURES: (Register, u32) = (Register::new(RegisterClass::Srv, 0, 127), 128);
const SAMPLERS: (Register, u32) = (Register::new(RegisterClass::Sampler, 0, 16), 16);

impl<'a> Translator<'a> {
    /// The resource that equals `wanted`, which is declared at its first use.
    fn linked(&mut self, wanted: Resource) -> Result<ResourceId> {
        self.spend(self.b.module.resources.len())?;
        // The builder raises the size of a constant buffer.
        let size = |own: &Resource| if own.kind == ResourceKind::ConstantBuffer { 0 } else { own.size };
        let is_it = |own: &Resource| Resource { usage: Usage::default(), size: size(own), ..own.clone() } == wanted;
        let found = self.b.module.resources.iter().position(is_it);
        Ok(found.map_or_else(|| self.b.add_resource(wanted), |at| ResourceId(at as u32)))
    }

    fn slot_row(&mut self, slot: Value, row: u64) -> Result<Value> {
        let table = self.linked(Resource::new(SLOTS, ResourceKind::ConstantBuffer))?;
        let table = self.b.handle(table, Value::NONE, false);
        let first = self.b.op_imm(Op::IMul, slot, 2);
        let row = self.b.op_imm(Op::IAdd, first, row);
        Ok(self.b.load_constant(table, row))
    }

    /// A `this[]` register.
    pub(super) fn instance_data(&mut self, operand: &Operand) -> Result<Value> {
        let slot = self.index(operand, 0)?;
        self.slot_row(slot, 0)
    }

    /// A resource whose register number is computed. It has no declaration; the instruction says what it is.
    pub(super) fn instance_resource(&mut self, operand: &Operand) -> Result<Value> {
        let (register, count) = match operand.file {
            File::ConstantBuffer => CONSTANT_BUFFERS,
            File::Sampler => SAMPLERS,
            File::Resource => TEXTURES,
            file => bail!(Invalid, "the number of a {} register cannot be computed", file.name()),
        };
        let (dimension, stride, return_types) = self.instruction.described_resource();
        let resource = match (operand.file, meanings::DIMENSIONS.meaning(dimension)) {
            (File::ConstantBuffer, _) => Resource::new(register, ResourceKind::ConstantBuffer),
            (File::Sampler, _) => Resource::new(register, ResourceKind::Sampler),
            (_, Some(kind)) if kind.is_untyped() => Resource { size: stride, ..Resource::new(register, kind) },
            _ => typed_resource(register, dimension, return_types)?,
        };
        let resource = self.linked(Resource { count, ..resource })?;
        let index = self.index(operand, 0)?;
        let index = self.b.op_imm(Op::UMin, index, (count - 1).into());
        Ok(self.b.handle(resource, index, false))
    }

    /// The members of a function table or an interface, which follow `header` other words.
    fn members(&self, file: File, id: u32, header: usize) -> Result<&'a [u32]> {
        let program = self.program;
        let members = match self.declared.get(file, id)? {
            Declared::List(at) => program.literals(&program.instructions[at]).get(header..),
            _ => None,
        };
        members.ok_or_else(|| error!(Invalid, "{}{id} has no list", file.name()))
    }

    /// `fcall`: a switch over the tables that the interface may have. An unknown table calls nothing.
    pub(super) fn call_interface(&mut self, interface: &Operand) -> Result<()> {
        let ([site], id) = (self.literals()?, interface.words[0]);
        let element = self.index(interface, 1)?;
        let slot = self.b.op_imm(Op::IAdd, element, id.into());
        let row = self.slot_row(slot, 1)?;
        let chosen = self.b.scalar(self.b.lane(row, 0), Scalar::I32);
        let switch = self.b.begin_switch(chosen);
        for &table in self.members(File::Interface, id, 3)? {
            self.spend(1)?;
            let Some(&body) = self.members(File::FunctionTable, table, 2)?.get(site as usize) else {
                bail!(Invalid, "ft{table} has no function {site}")
            };
            self.b.begin_case(&[table], false);
            self.call_label(File::FunctionBody, body)?;
            self.b.exit(switch);
        }
        self.b.end();
        Ok(())
    }
}
