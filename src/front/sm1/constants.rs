//! The registers `c#`, `i#` and `b#`: what the shader defines, and else what the buffers hold.

use super::{Lanes, Reader};
use crate::error::{Result, ensure, error};
use crate::format::sm1::{File, Instruction, Opcode, Reg, Version};
use crate::ir::{Array, ArrayId, Bounds, Op, Resource, ResourceKind, Scalar, Storage, Type, Value};
use crate::{Register, RegisterClass};

const MAX_ROWS: u32 = Resource::MAX_ROWS;
/// With more definitions than this, relative addressing looks them up in a table instead of comparing with each.
const MAX_COMPARED: usize = 4;

/// The `b#` of each file.
#[derive(Clone, Copy)]
enum Buffer {
    Floats,
    Integers,
    Booleans,
}

/// The registers that the shader defines, by [`Buffer`] and sorted by number.
#[derive(Default)]
pub(super) struct Definitions([Vec<(u16, [u32; 4])>; 3]);

pub(super) struct Constants<'a> {
    defined: &'a Definitions,
    /// The `c#` that were read last, by their low bits, if their values are valid in every region.
    known: [Option<(u16, Lanes)>; 16],
    handles: [Value; 3],
    table: Option<Table>,
}

/// The definitions from the first to the last.
#[derive(Clone, Copy)]
struct Table {
    first: u16,
    values: ArrayId,
    /// Nonzero where there is a definition.
    present: ArrayId,
}

impl<'a> Constants<'a> {
    pub(super) fn new(defined: &'a Definitions) -> Self {
        Self { defined, known: Default::default(), handles: Default::default(), table: None }
    }
}

impl Definitions {
    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    fn of(&self, buffer: Buffer) -> &[(u16, [u32; 4])] {
        &self.0[buffer as usize]
    }

    fn get(&self, buffer: Buffer, number: u16) -> Option<[u32; 4]> {
        let all = self.of(buffer);
        all.binary_search_by_key(&number, |row| row.0).ok().map(|at| all[at].1)
    }

    pub(super) fn add(&mut self, instruction: &Instruction, version: Version) -> Result<()> {
        let (reg, mut value) = (instruction.dst.reg, instruction.literal);
        let buffer = match (instruction.opcode, reg.file) {
            (Opcode::Def, File::Const) => Buffer::Floats,
            (Opcode::DefI, File::ConstInt) => Buffer::Integers,
            (Opcode::DefB, File::ConstBool) => Buffer::Booleans,
            (opcode, _) => {
                return Err(error!(Invalid, "{} cannot define {reg}", opcode.name(version)).at(instruction.offset));
            }
        };
        if version.is_ps_1() && reg.file == File::Const {
            value = value.map(|bits| f32::from_bits(bits).clamp(-1.0, 1.0).to_bits());
        }
        let all = &mut self.0[buffer as usize];
        match all.binary_search_by_key(&reg.index, |row| row.0) {
            Ok(at) => all[at].1 = value,
            Err(at) => all.insert(at, (reg.index, value)),
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn handle(&mut self, buffer: Buffer) -> Value {
        let handle = &mut self.constants.handles[buffer as usize];
        if !handle.is_some() {
            let register = Register::new(RegisterClass::ConstantBuffer, 0, buffer as u32);
            let resource = self.b.add_resource(Resource::new(register, ResourceKind::ConstantBuffer));
            *handle = self.b.handle(resource, Value::NONE, false);
        }
        *handle
    }

    fn load_row(&mut self, buffer: Buffer, row: u32) -> Value {
        let (handle, row) = (self.handle(buffer), self.b.u32(row));
        self.b.load_constant(handle, row)
    }

    fn definition(&mut self, buffer: Buffer, reg: Reg, ty: Type) -> Option<Lanes> {
        let words = self.constants.defined.get(buffer, reg.index)?;
        Some(words.map(|word| {
            let value = self.b.constant(ty, word.into());
            self.b.lane(value, 0)
        }))
    }

    #[inline(always)]
    pub(super) fn float_constant(&mut self, reg: Reg) -> Result<Lanes> {
        let slot = usize::from(reg.index) % self.constants.known.len();
        match self.constants.known[slot] {
            Some((index, lanes)) if index == reg.index => Ok(lanes),
            _ => self.new_float_constant(reg, slot),
        }
    }

    #[inline(never)]
    fn new_float_constant(&mut self, reg: Reg, slot: usize) -> Result<Lanes> {
        if let Some(lanes) = self.definition(Buffer::Floats, reg, Type::F32) {
            self.constants.known[slot] = Some((reg.index, lanes));
            return Ok(lanes);
        }
        ensure!(u32::from(reg.index) < MAX_ROWS, Limit, "{reg} is past the {MAX_ROWS} registers of a constant buffer");
        let mut value = self.load_row(Buffer::Floats, reg.index.into());
        if self.version.is_ps_1() {
            value = self.with(Op::FMax, value, -1.0);
            value = self.with(Op::FMin, value, 1.0);
        }
        let lanes = self.lanes(value);
        if self.b.depth() == 0 {
            self.constants.known[slot] = Some((reg.index, lanes));
        }
        Ok(lanes)
    }

    /// An `i#` or a `b#`.
    pub(super) fn integer_constant(&mut self, reg: Reg) -> Result<Lanes> {
        ensure!(matches!(reg.file, File::ConstInt | File::ConstBool), Invalid, "{reg} is no integer constant");
        let buffer = if reg.file == File::ConstInt { Buffer::Integers } else { Buffer::Booleans };
        Ok(self.definition(buffer, reg, Type::I32).unwrap_or_else(|| {
            let value = self.load_row(buffer, reg.index.into());
            self.lanes(value)
        }))
    }

    pub(super) fn relative_constant(&mut self, index: Value) -> Result<Lanes> {
        let count = self.options.float_constants;
        ensure!((1..=MAX_ROWS).contains(&count), Options, "d3d9_float_constants is {count}, and not 1 to {MAX_ROWS}");
        let (handle, row) = (self.handle(Buffer::Floats), self.b.op_imm(Op::UMin, index, (count - 1).into()));
        let (loaded, zero) = (self.b.load_constant(handle, row), self.b.zero(Scalar::F32.x(4)));
        let in_range = self.b.op(Op::IEq, [row, index]);
        let mut value = self.b.select(in_range, loaded, zero);

        let defined = self.constants.defined.of(Buffer::Floats);
        if defined.len() <= MAX_COMPARED {
            for &(number, words) in defined {
                let is_it = self.b.op_imm(Op::IEq, index, number.into());
                let definition = self.b.constants(Scalar::F32, &words.map(u64::from));
                value = self.b.select(is_it, definition, value);
            }
        } else {
            let Table { first, values, present } = self.table();
            let index = self.b.op_imm(Op::ISub, index, first.into());
            let [definition, present] = [values, present].map(|array| self.b.load_array(array, index, Bounds::Checked));
            let present = self.b.reinterpret(present, Scalar::Bool);
            value = self.b.select(present, definition, value);
        }
        Ok(self.lanes(value))
    }

    fn table(&mut self) -> Table {
        *self.constants.table.get_or_insert_with(|| {
            let defined = self.constants.defined.of(Buffer::Floats);
            let [first, last] = [defined.first(), defined.last()].map(|row| row.map_or(0, |row| row.0));
            let rows = || (first..=last).map(|number| self.constants.defined.get(Buffer::Floats, number));
            let mut add = |element, initial| {
                self.b.add_array(Array { initial, ..Array::new(Storage::Constant, element, (last - first + 1).into()) })
            };
            let values = add(Scalar::F32.x(4), rows().flat_map(|row| row.unwrap_or_default().map(u64::from)).collect());
            Table { first, values, present: add(Type::I32, rows().map(|row| row.is_some().into()).collect()) }
        })
    }
}
