//! From bytecode to IR to SPIR-V, on memory that each thread keeps between shaders.

use std::cell::Cell;

use crate::back::spirv;
use crate::error::{Result, ensure, error};
use crate::format::Tag;
use crate::format::container::Container;
use crate::format::container::requirements::Requirement;
use crate::ir::{self, Builder, Module};
use crate::passes::liveness::Liveness;
use crate::{Options, Translation};

/// The most bytecode in one shader. Debug builds of large shaders reach a few megabytes.
const MAX_BYTECODE: usize = 64 << 20;
/// After a larger input, or a larger module, a thread gives its memory back.
const MAX_KEPT_INPUT: usize = 512 << 10;
const MAX_KEPT_ITEMS: usize = 1 << 17;

/// The IR of one shader, and the memory that makes it.
#[derive(Default)]
pub(crate) struct Compiler {
    pub builder: Builder,
    liveness: Liveness,
    spirv: spirv::Memory,
    sm1: crate::front::sm1::Memory,
    sm4: crate::format::sm4::Program,
}

impl Compiler {
    /// Runs `job` with this thread's compiler, emptied for about `input_bytes` of code.
    pub fn with<T>(input_bytes: usize, job: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static KEPT: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
        }
        // Taken out while in use, so that a panic leaves nothing half done behind.
        let mut compiler = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
        compiler.builder.reset(input_bytes);
        let result = job(&mut compiler);
        if input_bytes <= MAX_KEPT_INPUT && compiler.builder.size().max(compiler.spirv.size()) <= MAX_KEPT_ITEMS {
            _ = KEPT.try_with(|kept| kept.set(Some(compiler)));
        }
        result
    }

    /// Runs the front end that `bytecode` calls for.
    pub fn read(&mut self, bytecode: &[u8], options: &Options) -> Result<()> {
        ensure!(bytecode.len() <= MAX_BYTECODE, Limit, "the bytecode is larger than {} MiB", MAX_BYTECODE >> 20);
        self.builder.optimized_input = true;
        let read = self.run_front_end(bytecode, options);
        if bytecode.len() > MAX_KEPT_INPUT {
            // The decoded tokens would be given back anyway; doing it before the back end runs lowers the peak.
            (self.sm1, self.sm4) = Default::default();
        }
        read
    }

    fn run_front_end(&mut self, bytecode: &[u8], options: &Options) -> Result<()> {
        match Tag::of(bytecode) {
            Some(Tag::D3d9) => crate::front::sm1::translate(bytecode, &mut self.sm1, &options.d3d9, &mut self.builder),
            Some(Tag::Bitcode) => crate::front::dxil::translate(crate::format::Span::new(bytecode), &mut self.builder),
            Some(Tag::Container) => {
                let container = Container::parse(bytecode)?;
                self.builder.module.reads_any_format =
                    container.requirements() & Requirement::TypedUavLoadFormats.bit() != 0;
                if let Some((_, program)) = container.find(&[b"DXIL"]) {
                    crate::front::dxil::translate(crate::format::dxil::bitcode(program)?, &mut self.builder)
                } else {
                    crate::front::sm4::translate(container, &mut self.sm4, options, &mut self.builder)
                }
            }
            _ if bytecode.is_empty() => Err(error!(Invalid, "the input is empty").at(0)),
            _ => Err(error!(Invalid, "this is no Direct3D bytecode: it starts with no DXBC, D3D9 or DXIL tag").at(0)),
        }
    }

    /// The finished module, and which of its instructions are needed.
    pub fn finish(&mut self) -> Result<(&Module, &[bool])> {
        finish(&self.builder, &mut self.liveness)
    }

    /// Writes what was built as SPIR-V.
    pub fn spirv(&mut self, options: &Options) -> Result<Translation> {
        let (module, live) = finish(&self.builder, &mut self.liveness)?;
        spirv::write(module, live, options, &mut self.spirv)
    }

    /// What was built, as text.
    pub fn text(&mut self) -> Result<String> {
        self.builder.check()?;
        let module = &self.builder.module;
        Ok(module.display(self.liveness.analyze(module)).to_string())
    }
}

fn finish<'a>(builder: &'a Builder, liveness: &'a mut Liveness) -> Result<(&'a Module, &'a [bool])> {
    builder.check()?;
    let live = liveness.analyze(&builder.module);
    if cfg!(debug_assertions) {
        ir::verify(&builder.module, live)?;
    }
    Ok((&builder.module, live))
}
