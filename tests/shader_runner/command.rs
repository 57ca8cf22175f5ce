//! The lines of a `[test]` section.

use ash::vk;

use crate::common::{self, Failure};
use crate::compile::{Compiler, Source};
use crate::model::Stage;
use crate::probe::Probe;
use crate::report::Check;
use crate::resource::{self, Kind, Name, Resource};
use crate::session::{LastRun, Session};
use crate::text::{Result, Scalar, Words};

impl Session<'_> {
    pub fn command(&mut self, line: usize, mut words: Words<'_>) -> Result<()> {
        let mut beyond_vkd3d = false;
        while let Ok(is_condition) = words.choose(&[("if", true), ("todo", false), ("bug", false)]) {
            match (is_condition, self.circumstances().test(&mut words)?) {
                (true, false) => return Ok(()),
                (false, true) => beyond_vkd3d = true,
                _ => {}
            }
        }

        let check = Check::new(line, self.required.model, beyond_vkd3d);
        if words.eat("dispatch") {
            let groups = words.array(Words::uint)?;
            self.execute(check, &[Stage::COMPUTE], |session| session.dispatch(groups));
        } else if words.eat("draw") {
            let (geometry, stages) = self.prepare_draw(words)?;
            self.execute(check, &stages, |session| session.draw(geometry, &stages));
        } else if words.eat("refused") {
            let stage = Stage::read(&mut words)?;
            self.execute(check, &[stage], |session| session.expect_refusal(stage, words.rest()));
        } else if words.eat("probe") {
            let probe = Probe::read(words)?;
            if let LastRun::Made { result, beyond_vkd3d: run_beyond } = self.last_run.clone() {
                let check = Check::new(line, self.required.model, beyond_vkd3d || run_beyond);
                _ = self.check(check, |session| match result {
                    Ok(()) => session.probe(&probe),
                    Err(Failure::Skip(_)) => Err(Failure::Skip(String::new())),
                    Err(Failure::Error(_)) => Err(Failure::Error(String::new())),
                });
            }
        } else if !crate::d3d9::set_state(&mut self.options.d3d9, words)? {
            self.readback = None;
            match self.set_state(words) {
                Err(Failure::Error(error)) => return Err(error),
                // The draw that needs the resource reports the skip.
                Ok(()) | Err(Failure::Skip(_)) => {}
            }
        }
        Ok(())
    }

    /// Makes a check that uses the shaders of `stages`, unless they belong to another pass.
    fn execute(&mut self, check: Check, stages: &[Stage], body: impl FnOnce(&mut Self) -> Result<(), Failure>) {
        let (mut has_hlsl, mut fits) = (false, true);
        for (stage, source) in self.shaders.iter().filter(|shader| stages.contains(shader.0)) {
            has_hlsl |= matches!(source, Source::Hlsl(_));
            fits &= match source {
                Source::Hlsl(_) => stage.first_model.format() as u8 <= self.run.format as u8,
                Source::Bytecode(format, _) => *format == self.run.format,
            };
        }
        self.readback = None;
        self.last_run = if fits && (has_hlsl || self.run.compiler == Compiler::Recorded) {
            LastRun::Made { beyond_vkd3d: check.beyond_vkd3d, result: self.check(check, body) }
        } else {
            LastRun::Absent
        };
    }

    fn expect_refusal(&mut self, stage: Stage, text: &str) -> Result<(), Failure> {
        match self.gpu.module(&self.payload(stage)?) {
            Ok(_) => Err(format!("the shader was accepted, and not refused with `{text}`").into()),
            Err(refusal) if refusal.to_string().contains(text) => Ok(()),
            Err(refusal) => Err(refusal),
        }
    }

    fn set_state(&mut self, mut words: Words<'_>) -> Result<(), Failure> {
        let (state, line) = (&mut self.state, words.rest());
        match words.word()? {
            "uniform" => self.set_uniform(words)?,
            "option" => self.set_option(words)?,
            "specialize" => {
                let (id, value) = (words.uint()?, words.word()?);
                let value = Words::new(value).uint().or(Words::new(value).float().map(f32::to_bits))?;
                self.constants.specialize(id, value);
            }
            "print" => {
                let contents = match self.resource(Name::read(&mut words)?)? {
                    Resource::Buffer { buffer, .. } => buffer.read(),
                    Resource::Image(image) => image.read(),
                    _ => Vec::new(),
                };
                println!("{}: {line}: {:x?}", self.run.path.display(), common::words(&contents));
            }
            "remove" => _ = self.shaders.remove(&Stage::read(&mut words)?),
            "clear" => {
                let name = Name::read(&mut words)?;
                let value = if name.kind == Kind::Dsv { [words.float()?; 4] } else { words.array(Words::float)? };
                self.declare_default_target();
                self.image(name)?.clear(value);
            }
            "copy" => self.image(Name::read(&mut words)?)?.copy_to(self.image(Name::read(&mut words)?)?),
            "depth" => state.depth_test = resource::comparison(&mut words)?,
            "depth-bounds" => state.depth_bounds = Some(words.array(Words::float)?),
            "sample" if words.eat("mask") => state.sample_mask = words.uint()?,
            "view" if words.eat("mask") => state.view_mask = words.uint()?,
            "blend" => state.dual_source = words.choose(&[("dual-source", true), ("off", false)])?,
            "cull" => {
                use vk::CullModeFlags as Cull;
                state.cull = words.choose(&[("back", Cull::BACK), ("front", Cull::FRONT), ("none", Cull::NONE)])?;
            }
            "viewport" => {
                let (index, viewport) = (words.uint()? as usize, words.group()?.array(Words::float)?);
                state.viewports.resize(state.viewports.len().max(index + 1), viewport);
                state.viewports[index] = viewport;
            }
            other => return Err(format!("`{other}` is no command").into()),
        }
        Ok(())
    }

    fn set_uniform(&mut self, mut words: Words<'_>) -> Result<()> {
        let offset = words.uint()? as usize * 4;
        let scalar = Words::new(words.word()?.trim_end_matches(['1', '2', '3', '4'])).choose(&[
            ("float", Scalar::F32),
            ("double", Scalar::F64),
            ("int", Scalar::Integer(4)),
            ("uint", Scalar::Integer(4)),
            ("int64_t", Scalar::Integer(8)),
            ("uint64_t", Scalar::Integer(8)),
        ])?;
        let (values, uniforms) = (scalar.encode(words)?, &mut self.constants.push);
        uniforms.resize(uniforms.len().max(offset + values.len()), 0);
        uniforms[offset..][..values.len()].copy_from_slice(&values);
        Ok(())
    }

    fn set_option(&mut self, mut words: Words<'_>) -> Result<()> {
        if words.eat("reset") {
            (self.options, self.stage_options) = Default::default();
        } else if let Ok(stage) = Stage::read(&mut words) {
            self.stage_options.push((stage, words.rest().into()));
        } else {
            self.options.apply(words.rest()).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}
