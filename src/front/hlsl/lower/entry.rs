//! The entry point: its parameters come from, and its results go to, the rest of the pipeline.

use super::Lower;
use super::varyings::{Item, Slot};
use crate::Stage;
use crate::front::hlsl::semantics::Bank;
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::{FunctionId, Modifiers, Variable, VariableId};
use crate::front::hlsl::types::{Patch, Type};
use crate::ir::{self, Builtin, Flags, Lane, Op, Value, barrier};

/// Where the value of a parameter comes from.
enum Source {
    Uniform,
    Varyings(Vec<Slot>),
    /// An array with the same varyings of each vertex.
    Vertices(Vec<Slot>),
}

/// How a function that the pipeline calls is wired to it.
struct Wiring {
    function: FunctionId,
    /// For each parameter.
    sources: Vec<Source>,
    result: Vec<Slot>,
    outputs: Vec<(VariableId, Vec<Slot>)>,
}

impl Lower<'_> {
    pub(super) fn entry_point(&mut self, function: FunctionId) -> Result<()> {
        let (program, stage) = (self.program, self.settings.stage);
        self.at = program[function].at;
        (self.b.module.stage, self.b.module.model) = (stage, self.settings.model);
        self.b.begin_entry(ir::Entry {
            name: program.names[program[function].name].to_owned(),
            stage,
            ..Default::default()
        });
        // Precision reaches back to all that feeds a value, so one `precise` makes the whole shader so.
        let is_precise = program.variables.iter().any(|variable| variable.modifiers.has(Modifiers::PRECISE))
            || program.functions.iter().any(|function| function.modifiers.has(Modifiers::PRECISE))
            || program.types.has_field_with(Modifiers::PRECISE);
        self.b.flags = Flags::PRECISE.when(is_precise);

        let patch_function = self.stage_attributes(function)?;
        let main = self.wire(function, Bank::Output)?;
        let patch = patch_function.map(|function| self.wire(function, Bank::Patch)).transpose()?;
        self.check_stage(function, patch_function)?;
        self.make_ports()?;
        match patch {
            None => self.run(&main, Value::NONE)?,
            Some(patch) => {
                // The block keeps the two phases from sharing values.
                self.b.begin_block();
                let point = self.b.system_value(Builtin::InvocationId);
                self.run(&main, point)?;
                self.b.end();
                self.b.emit(Op::Barrier, ir::Type::VOID, barrier::THREADS, []);
                let point = self.b.system_value(Builtin::InvocationId);
                let is_first = self.b.op_imm(Op::IEq, point, 0);
                self.b.begin_if(is_first);
                self.run(&patch, Value::NONE)?;
                self.b.end();
            }
        }
        _ = self.b.end_entry();
        self.check_builder()
    }

    pub(super) fn item(&self, parameter: VariableId, bank: Bank, is_written: bool) -> Item {
        let Variable { name, at, ty, modifiers, ref placement, .. } = self.program[parameter];
        Item { name, at, ty, semantic: placement.semantic, modifiers, bank, stream: 0, is_written }
    }

    /// `bank` is where the function's results go.
    fn wire(&mut self, function: FunctionId, bank: Bank) -> Result<Wiring> {
        let (program, stage) = (self.program, self.settings.stage);
        let declared = &program[function];
        let (name, at, ty, semantic, modifiers) =
            (declared.name, declared.at, declared.result, declared.semantic, declared.modifiers);
        require!(
            ty.is_void() || !matches!(stage, Stage::Geometry | Stage::Compute),
            at,
            "a {stage} shader must return void"
        );
        let result =
            self.declare_varyings(Item { name, at, ty, semantic, modifiers, bank, stream: 0, is_written: true })?;
        let (mut sources, mut outputs) = (Vec::new(), Vec::new());
        for &parameter in &declared.parameters {
            let Variable { at, modifiers, .. } = program[parameter];
            if self.declare_stream(parameter)? {
                sources.push(Source::Varyings(Vec::new()));
                continue;
            }
            sources.push(self.source(parameter, bank == Bank::Patch)?);
            if modifiers.has(Modifiers::OUT) {
                let can_output =
                    !matches!((stage, bank), (Stage::Geometry | Stage::Compute | Stage::Hull, Bank::Output));
                require!(can_output, at, "this function of a {stage} shader cannot have out parameters");
                outputs.push((parameter, self.declare_varyings(self.item(parameter, bank, true))?));
            }
        }
        Ok(Wiring { function, sources, result, outputs })
    }

    fn source(&mut self, parameter: VariableId, is_patch_function: bool) -> Result<Source> {
        let (Variable { at, ty, modifiers, .. }, stage) = (&self.program[parameter], self.settings.stage);
        let array = self.program.types.as_array(*ty);
        let patch = array.and_then(|array| array.patch);
        if modifiers.has(Modifiers::UNIFORM) {
            require!(!is_patch_function, *at, "a patch constant function cannot have uniform parameters");
            return Ok(Source::Uniform);
        } else if !modifiers.has(Modifiers::IN) {
            return Ok(Source::Varyings(Vec::new()));
        } else if patch.is_none() && !modifiers.has(Modifiers::PRIMITIVE) {
            let has_vertices = matches!(stage, Stage::Geometry | Stage::Hull | Stage::Domain);
            let bank = if has_vertices { Bank::Patch } else { Bank::Input };
            return self.declare_varyings(self.item(parameter, bank, false)).map(Source::Varyings);
        }
        let bank = match (stage, patch) {
            (Stage::Geometry, None | Some(Patch::Input)) | (Stage::Hull, Some(Patch::Input)) => Bank::Input,
            (Stage::Domain, Some(Patch::Output)) => Bank::Input,
            (Stage::Hull, Some(Patch::Output)) if is_patch_function => Bank::Output,
            _ => fail!(*at, "a {stage} shader cannot take this kind of patch or primitive"),
        };
        let Some(array) = array else { fail!(*at, "the vertices of a primitive must be an array") };
        self.count_vertices(parameter, array.length, bank)?;
        self.declare_varyings(Item { ty: array.element, ..self.item(parameter, bank, false) }).map(Source::Vertices)
    }

    /// Calls a function of the pipeline. `vertex` is the control point that it makes, if it is a hull shader.
    fn run(&mut self, wiring: &Wiring, vertex: Value) -> Result<()> {
        let program = self.program;
        self.statics.clear();
        self.initialize_globals()?;
        for (&parameter, source) in program[wiring.function].parameters.iter().zip(&wiring.sources) {
            let (ty, start) = (program[parameter].ty, self.stack.len());
            match source {
                Source::Uniform => self.push_uniform(parameter)?,
                Source::Varyings(slots) => {
                    self.push_zeros(parameter)?;
                    self.load_varyings(slots, start, Value::NONE);
                    for member in program.types.members(ty).filter(|member| matches!(member.ty, Type::Object(_))) {
                        let component = member.start.components;
                        self.stack[start + component as usize] = self.object_lane(parameter, component, &[]);
                    }
                }
                Source::Vertices(slots) => {
                    let length = program.types.as_array(ty).map_or(1, |array| array.length);
                    self.stack.resize(start + self.count(ty), Lane::ZERO);
                    for index in 0..length {
                        let vertex = self.b.u32(index);
                        self.load_varyings(slots, start + self.count(ty) / length as usize * index as usize, vertex);
                    }
                }
            }
        }
        self.at = program[wiring.function].at;
        self.inline(wiring.function)?;
        self.store_varyings(&wiring.result, 0, vertex);
        for (parameter, slots) in &wiring.outputs {
            self.stack.clear();
            self.push_variable(*parameter)?;
            self.store_varyings(slots, 0, vertex);
        }
        self.stack.clear();
        Ok(())
    }
}
