//! The HLSL front end.
//!
//! ```text
//! text ─ preprocess ─▶ tokens ─ parse, check ─▶ typed tree ─ lower ─▶ IR ─ registers ─▶ IR, signatures, reflection
//! ```

mod check;
mod intrinsics;
mod layout;
mod lexer;
mod limits;
mod lower;
mod methods;
mod names;
mod parse;
mod preprocess;
mod profile;
mod reflection;
mod registers;
mod root_signature;
mod semantics;
mod source;
mod tree;
mod types;

pub(crate) use limits::Depth;
pub(crate) use profile::Settings;

use crate::format::container::rdef::Definitions;
use crate::format::container::signature::Element;
use crate::format::sm1::ctab::ConstantTable;
use crate::ir::{Builder, Op};
use crate::passes::liveness::Liveness;
use crate::{Error, HlslOptions};
use layout::Layout;
use lower::{Attempts, Lowered};
use names::Names;
use source::{Diagnostic, Position, Result, Sources, fail};
use tree::{ExprKind, FunctionId, Program};

/// What the writer for the target needs besides the IR.
pub(crate) enum Tables {
    Spirv,
    D3d9(ConstantTable),
    Dxbc {
        /// Inputs, outputs and patch constants.
        signatures: [Vec<Element<'static>>; 3],
        definitions: Definitions,
        /// An `RTS0` chunk.
        root_signature: Option<Vec<u8>>,
    },
}

/// Builds the IR of the entry point that `options` name. Also returns the warnings.
pub(crate) fn translate(
    source: &[u8],
    options: &HlslOptions,
    settings: Settings,
    builder: &mut Builder,
    depth: Depth,
) -> crate::error::Result<(Tables, String)> {
    reporting(|sources, diagnostics| {
        let mut names = Names::default();
        let tokens = preprocess::preprocess(source, options, sources, &mut names, diagnostics, depth)?;
        let program = parse::parse(tokens, names, settings, diagnostics, depth)?;
        let has_errors = diagnostics.iter().any(|diagnostic| diagnostic.kind.is_some());
        if let Some(last) = diagnostics.pop_if(|_| has_errors) {
            return Err(last.into());
        }
        build(&program, options, settings, builder, diagnostics, depth)
    })
}

/// `source` with its directives carried out and its macros expanded.
pub(crate) fn expand(source: &[u8], options: &HlslOptions, depth: Depth) -> crate::error::Result<String> {
    let expanded = reporting(|sources, diagnostics| {
        let mut names = Names::default();
        let tokens = preprocess::preprocess(source, options, sources, &mut names, diagnostics, depth)?;
        preprocess::print(&tokens, &names)
    });
    expanded.map(|(text, _)| text)
}

/// Runs `job`, and makes its diagnostics into an error or, if they are only warnings, into text.
fn reporting<T>(
    job: impl FnOnce(&mut Sources, &mut Vec<Diagnostic>) -> Result<T>,
) -> crate::error::Result<(T, String)> {
    let (mut sources, mut diagnostics) = (Sources::default(), Vec::new());
    let value = job(&mut sources, &mut diagnostics).map_err(|error| diagnostics.push(*error));
    let text = sources.render(&diagnostics);
    match (value, diagnostics.iter().rev().find_map(|diagnostic| diagnostic.kind)) {
        (Ok(value), None) => Ok((value, text)),
        (_, kind) => Err(Error::new(kind.unwrap_or(crate::ErrorKind::Invalid), text)),
    }
}

fn build(
    program: &Program,
    options: &HlslOptions,
    settings: Settings,
    builder: &mut Builder,
    diagnostics: &mut Vec<Diagnostic>,
    depth: Depth,
) -> Result<Tables> {
    let Some(entry) = program.definition(&options.entry_point) else {
        fail!(Position(0), "the entry point '{}' is not defined", options.entry_point);
    };
    let mut layout = Layout::new(program, entry, settings)?;
    let (mut attempts, mut liveness) =
        (Attempts { depth, work: 0, unrolling: Default::default() }, Liveness::default());
    let mut lowered = lower::entry_point(program, entry, settings, &layout, builder, &mut attempts)?;
    let mut live = liveness.analyze(&builder.module);
    let mut rows = vec![0; program.variables.len()];
    for &(_, variable, end) in lowered.usage.reads.iter().filter(|(value, ..)| live[value.index()]) {
        rows[variable.0 as usize] = end.max(rows[variable.0 as usize]);
    }
    if layout.is_provisional && !lowered.usage.reads.is_empty() {
        layout.place_registers(program, &rows, settings.float_registers())?;
        lowered = lower::entry_point(program, entry, settings, &layout, builder, &mut attempts)?;
        live = liveness.analyze(&builder.module);
    }

    let (Lowered { usage, signatures }, module) = (lowered, &mut builder.module);
    let mut used = vec![false; module.resources.len()];
    for (inst, _) in module.insts.iter().zip(live).filter(|(inst, live)| inst.op == Op::Handle && **live) {
        used[inst.imm as usize] = true;
    }
    let allocator = registers::Allocator {
        program,
        layout: &layout,
        settings,
        render_targets: signatures.render_targets(),
        entry_at: program[entry].at,
    };
    let allocations = allocator.allocate(&usage.resources, &used, &mut module.resources)?;
    let mut reflector = reflection::Reflector {
        program,
        layout: &layout,
        settings,
        rows: &rows,
        diagnostics,
        depth,
        work: attempts.work,
    };
    Ok(if settings.for_spirv {
        Tables::Spirv
    } else if settings.is_d3d9() {
        Tables::D3d9(reflector.constant_table(&options.profile, &usage.resources, &allocations)?)
    } else {
        let resources = usage.resources.iter().copied().zip(&module.resources).zip(used);
        let resources: Vec<_> = resources.filter_map(|(resource, is_used)| is_used.then_some(resource)).collect();
        Tables::Dxbc {
            signatures: signatures.elements(&program.names),
            definitions: reflector.definitions(&resources, &allocations)?,
            root_signature: root_signature(program, entry)?,
        }
    })
}

fn root_signature(program: &Program, entry: FunctionId) -> Result<Option<Vec<u8>>> {
    let Some(attribute) = program.attribute(entry, "RootSignature") else { return Ok(None) };
    match attribute.arguments.first().map(|&argument| &program[argument].kind) {
        Some(&ExprKind::String(text)) => root_signature::compile(&program.names[text], attribute.at).map(Some),
        _ => fail!(attribute.at, "[RootSignature] takes a string"),
    }
}
