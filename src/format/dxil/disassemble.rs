//! A listing in LLVM's notation, under a summary of what the metadata means.

use std::fmt::{self, Write};

use super::opcode::Opcode;
use super::{Element, Shader, bitcode};
use crate::error::{Result, error};
use crate::format::bitcode::{Inst, Module, Op, ValueKind};
use crate::format::container::Container;
use crate::format::{Span, Tag};

/// Types and constants can share their parts, so a small module could ask for an endless listing.
const MAX_LISTING: usize = 64 << 20;

/// `payload` is a container or bare bitcode.
pub(crate) fn disassemble(payload: &[u8]) -> Result<String> {
    let mut module = Module::parse(find_bitcode(payload)?)?;
    for index in 0..module.functions.len() {
        if module.functions[index].is_defined() {
            module.read_body(index)?;
        }
    }
    let mut listing = Listing(String::new());
    // A module with faulty metadata is the one that most needs looking at, so it only loses its summary.
    let summary = Shader::read(&module).map_or(Ok(()), |shader| summarize(&module, &shader, &mut listing));
    summary
        .and_then(|()| module.print(&mut listing, &|inst| opcode(&module, inst).map(|opcode| format!("{opcode:?}"))))
        .map_err(|fmt::Error| error!(Limit, "the listing is longer than {} MiB", MAX_LISTING >> 20))?;
    Ok(listing.0)
}

/// A container of debug information has only the `ILDB` copy of the program.
fn find_bitcode(payload: &[u8]) -> Result<Span<'_>> {
    if Tag::of(payload) != Some(Tag::Container) {
        return Ok(Span::new(payload));
    }
    let container = Container::parse(payload)?;
    let found = container.find(&[b"DXIL"]).or_else(|| container.find(&[b"ILDB"]));
    bitcode(found.ok_or_else(|| error!(Invalid, "the container has no DXIL chunk"))?.1)
}

struct Listing(String);

impl Write for Listing {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_LISTING { Err(fmt::Error) } else { Ok(()) }
    }
}

fn opcode(module: &Module, inst: &Inst) -> Option<Opcode> {
    let (Op::Call, &[callee, number, ..]) = (inst.op, module.operands(inst)) else { return None };
    let ValueKind::Function(callee) = module[callee].kind else { return None };
    let is_operation = module.bytes(module.functions[callee as usize].name).starts_with(b"dx.op.");
    Opcode::decode(module.scalar(number)?).filter(|_| is_operation)
}

fn summarize(module: &Module, shader: &Shader, out: &mut Listing) -> fmt::Result {
    writeln!(out, "; {} shader, model {}", shader.stage, shader.model)?;
    for entry in &shader.entry_points {
        writeln!(out, ";\n; Entry point {} ({})", module.string(entry.name).escape_debug(), entry.stage)?;
        if let Some([x, y, z]) = entry.thread_group {
            writeln!(out, ";   numthreads({x}, {y}, {z})")?;
        }
        for (direction, elements) in [("in", &entry.inputs), ("out", &entry.outputs), ("patch", &entry.patch)] {
            elements.iter().enumerate().try_for_each(|(id, element)| {
                write!(out, ";   {direction:5} {id:2}  ")?;
                summarize_element(module, shader, element, out)
            })?;
        }
    }
    if !shader.resources.is_empty() {
        writeln!(out, ";\n; Resources")?;
    }
    for resource in &shader.resources {
        let count = resource.count.map_or("unbounded".to_owned(), |count| count.to_string());
        let (register, kind) = (resource.register.to_string(), format!("{:?}", resource.shape.kind));
        let name = module.string(resource.name);
        let line = format!(";   {:3}  {register:12} {kind:22} count {count:4} {}", resource.id, name.escape_debug());
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}

fn summarize_element(module: &Module, shader: &Shader, element: &Element, out: &mut Listing) -> fmt::Result {
    let semantic = format!("{}{}", module.string(element.semantic).escape_debug(), element.semantic_index);
    write!(out, "{semantic:24} {}{}", element.component.name(shader.native_16_bit), element.columns)?;
    if element.rows > 1 {
        write!(out, "[{}]", element.rows)?;
    }
    if let Some((row, column)) = element.start {
        write!(out, "  register {row}.{}", &"xyzw"[column as usize..][..element.columns as usize])?;
    }
    writeln!(out)
}
