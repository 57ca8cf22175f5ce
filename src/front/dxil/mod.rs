//! The DXIL front end, for shader models 6.0 to 6.8.
//!
//! Each function is [analysed](analysis) and [structurized](structure) once, and then written into the IR wherever it
//! is called. LLVM's own instructions are in [`arithmetic`] and [`memory`]; [`operation`] hands out the `dx.op` calls.

mod analysis;
mod arithmetic;
mod buffer;
mod entry;
mod flow;
mod handle;
mod math;
mod memory;
mod operation;
mod ports;
mod ray_pipeline;
mod ray_query;
mod structure;
mod system_values;
mod texture;
mod values;
mod variables;
mod wave;

use std::rc::Rc;

use crate::error::{Result, ensure};
use crate::format::bitcode::{Body, Module};
use crate::format::dxil::Shader;
use crate::format::{Budget, Span};
use crate::ir::{ArrayId, Builder};
use crate::{ShaderModel, Stage};

/// Bounds inlining, and searches through what the input declares.
const WORK: Budget = Budget::new("the shader takes", 1 << 24, "steps to translate");

/// Builds the IR of `bitcode` in `b`, which has been reset.
pub(crate) fn translate(bitcode: Span, b: &mut Builder) -> Result<()> {
    let mut module = Module::parse(bitcode)?;
    let shader = Shader::read(&module).map_err(|error| error.at(bitcode.offset))?;
    ensure!(shader.model.major == 6, Invalid, "DXIL does not have shader model {}", shader.model);
    ensure!(!shader.entry_points.iter().any(|entry| entry.is_node), Unsupported, "work graphs");
    ensure!(shader.model <= ShaderModel::new(6, 9), Unsupported, "shader model {}", shader.model);
    ensure!(!shader.entry_points.is_empty(), Unsupported, "a library without entry points, which must be linked first");
    let callees = (0..module.functions.len()).map(|index| Callee::read(&mut module, index)).collect::<Result<_>>()?;

    (b.module.stage, b.module.model) = (shader.stage, shader.model);
    let mut translator = Translator {
        module: &module,
        shader: &shader,
        b,
        stage: shader.stage,
        callees,
        items: vec![Default::default(); module.values.len()],
        uses: vec![Default::default(); module.values.len()],
        precise_kind: module.metadata_kind("dx.precise"),
        resources: handle::Resources::new(&shader),
        ports: Default::default(),
        spare: Default::default(),
        hit_attributes: None,
        query_flags: Vec::new(),
        shared_as_integers: None,
        excludes_helpers: false,
        call_depth: 0,
        work: WORK,
    };
    shader
        .entry_points
        .iter()
        .try_for_each(|entry| translator.entry_point(entry))
        .map_err(|error| error.at(bitcode.offset))
}

/// What a call to a function means.
enum Callee {
    /// A `dx.op` function.
    Operation,
    /// A hint for LLVM's optimiser or debugger.
    Hint,
    /// A function that only linking could supply.
    Missing,
    /// The analysis is made at the first call.
    Defined(Body, Option<Rc<analysis::Function>>),
}

impl Callee {
    fn read(module: &mut Module, index: usize) -> Result<Self> {
        let function = &module.functions[index];
        let is = |prefix: &str| module.bytes(function.name).starts_with(prefix.as_bytes());
        Ok(if function.is_defined() {
            Self::Defined(module.read_body(index)?, None)
        } else if is("dx.op.") {
            Self::Operation
        } else if ["llvm.lifetime.", "llvm.dbg.", "llvm.donothing", "dx.noop"].into_iter().any(is) {
            Self::Hint
        } else {
            Self::Missing
        })
    }
}

struct Translator<'a> {
    module: &'a Module<'a>,
    shader: &'a Shader,
    b: &'a mut Builder,
    /// That of the current entry point.
    stage: Stage,
    /// For each function of the module.
    callees: Vec<Callee>,
    /// For each value of the module, what stands for it in the IR.
    items: Vec<values::Item>,
    uses: Vec<analysis::Uses>,
    precise_kind: Option<u32>,
    resources: handle::Resources,
    ports: ports::Ports,
    spare: variables::Spare,
    /// The current entry point's, in pairs of words, since a triangle's are an `f32x2`.
    hit_attributes: Option<ArrayId>,
    /// For each ray query object, the flags that its type adds to every ray.
    query_flags: Vec<u32>,
    /// Whether groupshared floats are kept as integers for the sake of atomics, once that has been looked up.
    shared_as_integers: Option<bool>,
    /// Whether wave operations must leave helper lanes out.
    excludes_helpers: bool,
    call_depth: u32,
    work: Budget,
}
