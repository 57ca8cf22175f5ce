//! A module in the textual notation of LLVM 3.7.

mod function;
mod value;

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::{Attribute, Global, Inst, Metadata, Module, Type, TypeId, ValueId};

/// The attribute keywords, from code 1 on.
const ATTRIBUTES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null \
    convergent safestack argmemonly";

struct Printer<'m> {
    module: &'m Module<'m>,
    out: &'m mut dyn Write,
    /// Gives the remark that follows an instruction.
    comment: &'m dyn Fn(&Inst) -> Option<String>,
    /// The names of the current function's arguments, results and blocks, without the `%`.
    locals: HashMap<ValueId, String>,
    labels: Vec<String>,
    /// The number of each piece of metadata that is a node.
    node_numbers: Vec<u32>,
}

impl Module<'_> {
    /// Prints the module with the bodies that have been read.
    pub(crate) fn print(&self, out: &mut dyn Write, comment: &dyn Fn(&Inst) -> Option<String>) -> fmt::Result {
        let node_numbers = self.metadata.iter().scan(0, |next, metadata| {
            let is_node = matches!(metadata, Metadata::Tuple { .. } | Metadata::Debug(_));
            Some(std::mem::replace(next, *next + u32::from(is_node)))
        });
        let node_numbers = node_numbers.collect();
        Printer { module: self, out, comment, locals: HashMap::new(), labels: Vec::new(), node_numbers }.module()
    }
}

impl Printer<'_> {
    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(self.out, "target datalayout = {}", Quoted(module.bytes(module.data_layout)))?;
        writeln!(self.out, "target triple = {}\n", Quoted(module.bytes(module.triple)))?;
        for entry in &module.types {
            match entry.ty {
                Type::Struct { name: Some(name), members, packed } => {
                    write!(self.out, "%{} = type ", Name(module.bytes(name)))?;
                    self.struct_type(members, packed)?;
                    writeln!(self.out)?;
                }
                Type::Opaque(name) => writeln!(self.out, "%{} = type opaque", Name(module.bytes(name)))?,
                _ => {}
            }
        }
        if !module.globals.is_empty() {
            writeln!(self.out)?;
        }
        module.globals.iter().enumerate().try_for_each(|(index, global)| self.global(index, global))?;
        module.functions.iter().try_for_each(|function| self.function(function))?;

        writeln!(self.out)?;
        for set in 1..=module.attribute_sets.len() as u32 {
            write!(self.out, "attributes #{} = {{", set - 1)?;
            self.attributes(set, u32::MAX)?;
            writeln!(self.out, " }}")?;
        }
        self.all_metadata()
    }

    fn global(&mut self, index: usize, global: &Global) -> fmt::Result {
        self.global_name(index)?;
        let external = global.linkage == 0 && global.initializer.is_none();
        write!(self.out, " = {}", if external { "external " } else { linkage(global.linkage) })?;
        if global.unnamed_address {
            write!(self.out, "unnamed_addr ")?;
        }
        if global.address_space != 0 {
            write!(self.out, "addrspace({}) ", global.address_space)?;
        }
        write!(self.out, "{} ", if global.constant { "constant" } else { "global" })?;
        match global.initializer {
            Some(initializer) => self.typed_value(initializer, 0)?,
            None => self.ty(global.ty)?,
        }
        self.alignment(global.align)?;
        writeln!(self.out)
    }

    fn global_name(&mut self, index: usize) -> fmt::Result {
        match self.module.bytes(self.module.globals[index].name) {
            [] => write!(self.out, "@{index}"),
            name => write!(self.out, "@{}", Name(name)),
        }
    }

    fn alignment(&mut self, encoded: u8) -> fmt::Result {
        if (1..32).contains(&encoded) { write!(self.out, ", align {}", 1u32 << (encoded - 1)) } else { Ok(()) }
    }

    fn attributes(&mut self, set: u32, place: u32) -> fmt::Result {
        let module = self.module;
        module.attributes_at(set, place).try_for_each(|attribute| match attribute {
            Attribute::Known(code, value) => {
                let keyword = ATTRIBUTES.split(' ').nth((code as usize).wrapping_sub(1)).unwrap_or("unknown");
                write!(self.out, " {keyword}")?;
                value.map_or(Ok(()), |value| write!(self.out, "({value})"))
            }
            Attribute::Named(key, value) => {
                write!(self.out, " {}={}", Quoted(module.bytes(key)), Quoted(module.bytes(value)))
            }
        })
    }

    fn all_metadata(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(self.out)?;
        for &(name, operands) in &module.named_metadata {
            write!(self.out, "!{} = ", Name(module.bytes(name)))?;
            self.tuple(module.list(operands))?;
        }
        writeln!(self.out)?;
        for (index, metadata) in module.metadata.iter().enumerate() {
            let number = self.node_numbers[index];
            match *metadata {
                Metadata::Tuple { operands, distinct } => {
                    write!(self.out, "!{number} = {}", if distinct { "distinct " } else { "" })?;
                    self.tuple(module.list(operands))?;
                }
                Metadata::Debug(code) => writeln!(self.out, "!{number} = !{{}}  ; debug record {code}, left out")?,
                _ => {}
            }
        }
        Ok(())
    }

    fn tuple(&mut self, operands: &[u32]) -> fmt::Result {
        self.list("!{", operands, "}\n", |printer, &operand| printer.metadata((operand as usize).wrapping_sub(1)))
    }

    fn metadata(&mut self, index: usize) -> fmt::Result {
        match self.module.metadata.get(index) {
            None => write!(self.out, "null"),
            Some(&Metadata::String(text)) => write!(self.out, "!{}", Quoted(self.module.bytes(text))),
            Some(&Metadata::Value(value)) => self.typed_value(value, 0),
            Some(_) => write!(self.out, "!{}", self.node_numbers[index]),
        }
    }

    /// Prints items between brackets, with commas.
    fn list<T>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = T>,
        close: &str,
        mut print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        self.out.write_str(open)?;
        for (index, item) in items.into_iter().enumerate() {
            self.out.write_str(if index == 0 { "" } else { ", " })?;
            print(self, item)?;
        }
        self.out.write_str(close)
    }

    fn is_float(&self, ty: TypeId) -> bool {
        let scalar = if let Type::Vector { element, .. } = self.module[ty] { element } else { ty };
        matches!(self.module[scalar], Type::Float(_))
    }
}

fn linkage(code: u8) -> &'static str {
    match code {
        2 => "appending ",
        3 => "internal ",
        9 => "private ",
        1 | 16 => "weak ",
        10 | 17 => "weak_odr ",
        4 | 18 => "linkonce ",
        11 | 19 => "linkonce_odr ",
        _ => "",
    }
}

/// A string in quotes, with LLVM's escapes.
struct Quoted<'a>(&'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:02X}"),
        })?;
        f.write_char('"')
    }
}

/// An identifier, in quotes if it needs them.
struct Name<'a>(&'a [u8]);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.0.first().is_some_and(|first| !first.is_ascii_digit())
            && self.0.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte));
        if plain { self.0.escape_ascii().fmt(f) } else { Quoted(self.0).fmt(f) }
    }
}
