//! Types and values.

use std::fmt;

use super::{Name, Printer};
use crate::format::bitcode::{List, Op, Type, TypeId, ValueId, ValueKind};

/// Constants can refer to themselves.
const MAX_DEPTH: u32 = 40;

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: TypeId) -> fmt::Result {
        let module = self.module;
        match module[ty] {
            Type::Void => write!(self.out, "void"),
            Type::Label => write!(self.out, "label"),
            Type::Metadata => write!(self.out, "metadata"),
            Type::Int(width) => write!(self.out, "i{width}"),
            Type::Float(16) => write!(self.out, "half"),
            Type::Float(32) => write!(self.out, "float"),
            Type::Float(_) => write!(self.out, "double"),
            Type::Pointer { to, address_space } => {
                self.ty(to)?;
                if address_space != 0 {
                    write!(self.out, " addrspace({address_space})")?;
                }
                write!(self.out, "*")
            }
            Type::Array { element, len } => self.list(&format!("[{len} x "), [element], "]", Self::ty),
            Type::Vector { element, len } => self.list(&format!("<{len} x "), [element], ">", Self::ty),
            Type::Struct { name: Some(name), .. } | Type::Opaque(name) => {
                write!(self.out, "%{}", Name(module.bytes(name)))
            }
            Type::Struct { members, packed, .. } => self.struct_type(members, packed),
            Type::Function { result, parameters } => {
                self.ty(result)?;
                self.list(" (", module.types_in(parameters), ")", Self::ty)
            }
        }
    }

    pub(super) fn struct_type(&mut self, members: List, packed: bool) -> fmt::Result {
        let (open, close) = if packed { ("<{ ", " }>") } else { ("{ ", " }") };
        self.list(open, self.module.types_in(members), close, Self::ty)
    }

    pub(super) fn typed_value(&mut self, id: ValueId, depth: u32) -> fmt::Result {
        self.ty(self.module[id].ty)?;
        write!(self.out, " ")?;
        self.value(id, depth)
    }

    pub(super) fn typed_values(&mut self, open: &str, ids: &[ValueId], close: &str, depth: u32) -> fmt::Result {
        self.list(open, ids, close, |printer, &id| printer.typed_value(id, depth))
    }

    pub(super) fn value(&mut self, id: ValueId, depth: u32) -> fmt::Result {
        let module = self.module;
        let ty = module[id].ty;
        let (open, close) = match module[ty] {
            Type::Array { .. } => ("[", "]"),
            Type::Vector { .. } => ("<", ">"),
            _ => ("{ ", " }"),
        };
        match module[id].kind {
            _ if depth > MAX_DEPTH => write!(self.out, "..."),
            ValueKind::Global(index) => self.global_name(index as usize),
            ValueKind::Function(index) => {
                write!(self.out, "@{}", Name(module.bytes(module.functions[index as usize].name)))
            }
            ValueKind::Undef => write!(self.out, "undef"),
            ValueKind::Null => match module[ty] {
                Type::Int(_) | Type::Float(_) => self.scalar(ty, 0),
                Type::Pointer { .. } => write!(self.out, "null"),
                _ => write!(self.out, "zeroinitializer"),
            },
            ValueKind::Bits(bits) => self.scalar(ty, bits),
            ValueKind::Aggregate(members) => self.typed_values(open, module.list(members), close, depth + 1),
            ValueKind::Data(data) => self.list(open, module.data(data), close, |printer, &bits| {
                let element = module.member_type(ty, 0).unwrap_or(ty);
                printer.ty(element)?;
                write!(printer.out, " ")?;
                printer.scalar(element, bits)
            }),
            ValueKind::Expression(index) => {
                let inst = &module.insts[index as usize];
                self.mnemonic(inst)?;
                write!(self.out, " (")?;
                match inst.op {
                    Op::GetElementPtr { .. } | Op::Cast(_) => self.operands(inst, depth + 1)?,
                    _ => self.typed_values("", module.operands(inst), "", depth + 1)?,
                }
                write!(self.out, ")")
            }
            ValueKind::Argument | ValueKind::Inst(_) => {
                write!(self.out, "%{}", self.locals.get(&id).map_or("unknown", String::as_str))
            }
        }
    }

    fn scalar(&mut self, ty: TypeId, bits: u64) -> fmt::Result {
        match self.module[ty] {
            Type::Int(1) => write!(self.out, "{}", bits != 0),
            Type::Int(width) => write!(self.out, "{}", (bits << (64 - width)) as i64 >> (64 - width)),
            Type::Float(16) => write!(self.out, "0xH{bits:04X}"),
            Type::Float(32) => self.float(f32::from_bits(bits as u32).into()),
            _ => self.float(f64::from_bits(bits)),
        }
    }

    /// In decimal where seven digits are exact, and otherwise as the bits of a double.
    fn float(&mut self, value: f64) -> fmt::Result {
        let decimal = format!("{value:.6e}");
        let parts =
            decimal.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
        match parts {
            Some((digits, exponent)) if decimal.parse() == Ok(value) => write!(self.out, "{digits}e{exponent:+03}"),
            _ => write!(self.out, "0x{:X}", value.to_bits()),
        }
    }
}
