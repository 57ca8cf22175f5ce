//! One pass over a file: the state that its sections build up.

use std::collections::BTreeMap;
use std::fs;

use dxlate::Options;

use crate::common::{Constants, Failure, Gpu, Image, State};
use crate::compile::{self, Compiler, Flags, Request, Source, Store};
use crate::draw::InputElement;
use crate::model::{Circumstances, Format, Model, Stage};
use crate::report::Check;
use crate::resource::{Description, Kind, Name, Resource};
use crate::supervise::Event;
use crate::text::{self, Result, Section, Words};
use crate::{Args, Run};

/// What the last `[require]` section says.
#[derive(Clone, Copy)]
pub struct Requirements {
    /// The lowest model allowed, which is the one that runs.
    pub model: Model,
    last_model: Model,
    pub flags: Flags,
    /// The expected values hold only where the driver promises which lanes run together.
    pub reconvergence: bool,
    /// The checks are for the other compiler, or for state that this format does not have.
    excluded: bool,
}

/// How the last draw or dispatch went, which decides what becomes of the probes after it.
#[derive(Clone)]
pub enum LastRun {
    /// It was not for this pass.
    Absent,
    Made {
        result: Result<(), Failure>,
        beyond_vkd3d: bool,
    },
}

pub struct Session<'a> {
    pub gpu: &'a Gpu,
    pub run: &'a Run,
    pub store: Store<'a>,
    pub required: Requirements,
    pub shaders: BTreeMap<Stage, Source>,
    pub resources: BTreeMap<Name, Result<Resource<'a>, Failure>>,
    pub input_layout: Vec<InputElement>,
    /// The push constants are the contents of `b0` too.
    pub constants: Constants,
    pub state: State,
    pub options: Options,
    pub stage_options: Vec<(Stage, String)>,
    pub last_run: LastRun,
    /// The texels of the image that was probed last.
    pub readback: Option<(Name, Vec<u8>)>,
    /// The last shader is one that must not compile, so there is nothing to test.
    refused: bool,
    lavapipe: bool,
}

impl Requirements {
    fn new(format: Format) -> Self {
        let (model, last_model) = format.models();
        Self { model, last_model, flags: Flags::default(), reconvergence: false, excluded: false }
    }

    fn read(&mut self, mut words: Words<'_>, run: &Run) -> Result<()> {
        if words.eat("shader model >=") {
            self.model = self.model.max(Model::parse(words.word()?)?);
        } else if words.eat("shader model <") {
            self.last_model = self.last_model.min(Model(Model::parse(words.word()?)?.0 - 1));
        } else {
            match words.word()? {
                "compiler" => {
                    let only = words.choose(&[("dxlate", Compiler::Dxlate), ("recorded", Compiler::Recorded)])?;
                    self.excluded |= only != run.compiler;
                }
                "options:" => {
                    let has = |option| words.clone().any(|word| word == option);
                    self.flags.row_major = has("row-major") && !has("column-major");
                    self.flags.backcompat = has("backcompat");
                }
                "native-16-bit" => self.flags.native_16_bit = true,
                "maximal-reconvergence" => self.reconvergence = true,
                "fog" => self.excluded |= run.format != Format::D3d9,
                "clip-planes" | "point-size" => self.excluded |= run.format == Format::Dxil,
                // The layer itself names a device feature that is missing.
                "depth-bounds"
                | "float64"
                | "format"
                | "geometry-shader"
                | "int64"
                | "rov"
                | "rt-vp-array-index"
                | "tessellation-shader"
                | "wave-ops" => {}
                other => return Err(format!("`{other}` is no requirement")),
            }
        }
        Ok(())
    }

    fn met(self) -> bool {
        self.model <= self.last_model && !self.excluded
    }
}

impl<'a> Session<'a> {
    pub fn run(gpu: &'a Gpu, args: &'a Args, run: &'a Run) {
        let mut session = Self {
            gpu,
            run,
            store: Store::new(args, run),
            required: Requirements::new(run.format),
            shaders: BTreeMap::new(),
            resources: BTreeMap::new(),
            input_layout: Vec::new(),
            constants: Constants::default(),
            state: State { half_pixel: run.format == Format::D3d9, ..State::default() },
            options: Options::default(),
            stage_options: Vec::new(),
            last_run: LastRun::Made { result: Ok(()), beyond_vkd3d: false },
            readback: None,
            refused: false,
            lavapipe: gpu.instance.device_name().starts_with("llvmpipe"),
        };
        let text = fs::read(&run.path).unwrap_or_else(|error| panic!("{}: {error}", run.path.display()));
        for section in text::sections(&String::from_utf8_lossy(&text)) {
            if let Err(error) = session.section(&section) {
                session.malformed(section.line, error);
            }
        }
        if args.record && run.compiler == Compiler::Recorded {
            session.store.prune(run.format);
        }
    }

    pub fn circumstances(&self) -> Circumstances {
        Circumstances { model: self.required.model, lavapipe: self.lavapipe }
    }

    /// Reports the result of `check`, or a crash in it.
    pub fn check(&mut self, check: Check, body: impl FnOnce(&mut Self) -> Result<(), Failure>) -> Result<(), Failure> {
        Event::Start(check.clone()).send();
        let result = body(self);
        Event::Finish(check.with(result.clone())).send();
        result
    }

    fn malformed(&self, line: usize, error: String) {
        Event::Finish(Check::new(line, self.required.model, false).failed(error)).send();
    }

    fn each_line(&mut self, section: &Section<'_>, mut read: impl FnMut(&mut Self, usize, Words<'_>) -> Result<()>) {
        for (line, words) in section.lines() {
            if let Err(error) = read(self, line, words) {
                self.malformed(line, error);
            }
        }
    }

    fn section(&mut self, section: &Section<'_>) -> Result<()> {
        let mut header = Words::new(section.header);
        if header.eat("require") {
            self.required = Requirements::new(self.run.format);
            self.each_line(section, |session, _, words| session.required.read(words, session.run));
        } else if section.header.contains(" shader") {
            self.shader(header, section)?;
        } else if header.eat("input layout") {
            self.input_layout = section.lines().map(|line| InputElement::read(line.1)).collect::<Result<_>>()?;
        } else if !self.required.met() || header.eat("effect") {
        } else if header.eat("test") {
            if !self.refused {
                self.each_line(section, Self::command);
            }
        } else if header.eat("preproc") {
            if (self.run.format, self.run.compiler) == (Format::Dxbc, Compiler::Dxlate) {
                let check = Check::new(section.line, self.required.model, false);
                _ = self.check(check, |_| Ok(compile::check_preprocessor(&section.source(), header.eat("fail"))?));
            }
        } else {
            let name = Name::read(&mut header)?;
            let mut description = Description::new(name.kind);
            self.each_line(section, |_, _, words| description.read(words));
            self.declare(name, description);
        }
        Ok(())
    }

    fn shader(&mut self, mut header: Words<'_>, section: &Section<'_>) -> Result<()> {
        let stage = Stage::read(&mut header)?;
        header.eat("shader");
        let hex = |format| Source::hex(format, section.lines().map(|line| line.1));
        let source = match header.clone().next() {
            Some("asm" | "d3dbc-asm") => Source::assembly(&section.source()),
            Some("d3dbc-hex") => hex(Format::D3d9),
            Some("dxbc-tpf-hex") => hex(Format::Dxbc),
            Some("dxbc-dxil-hex") => hex(Format::Dxil),
            _ => Source::Hlsl(section.source()),
        };
        self.refused = matches!(source, Source::Hlsl(_)) && self.read_marks(header, self.required.model)?.0;
        if let (Source::Hlsl(source), Compiler::Dxlate, true) = (&source, self.run.compiler, self.required.met()) {
            self.check_compilation(source, stage, header, section.line)?;
        }
        self.shaders.insert(stage, source);
        Ok(())
    }

    /// Whether a shader's header says, for `model`, that it must be refused, and that vkd3d gets it wrong.
    fn read_marks(&self, mut marks: Words<'_>, model: Model) -> Result<(bool, bool)> {
        let mut found = [false; 2];
        while !marks.is_empty() {
            let mark = marks.choose(&[("fail", 0), ("notimpl", 0), ("todo", 1)])?;
            found[mark] |= Circumstances { model, ..self.circumstances() }.test(&mut marks)?;
        }
        Ok(found.into())
    }

    /// Compiles for the lowest model, and on both sides of each model at which the expected result changes.
    fn check_compilation(&mut self, source: &str, stage: Stage, marks: Words<'_>, line: usize) -> Result<()> {
        let Requirements { model: lowest, last_model, flags, .. } = self.required;
        let mut cases = Vec::new();
        for model in [20, 30, 40, 41, 50, 51].map(Model) {
            let (refused, beyond_vkd3d) = self.read_marks(marks, model)?;
            if (lowest.max(stage.first_model)..=last_model).contains(&model) {
                cases.push((model, refused, beyond_vkd3d));
            }
        }
        for (index, &(model, refused, beyond_vkd3d)) in cases.iter().enumerate() {
            if index == 0 || cases[index - 1..].iter().take(3).any(|neighbour| neighbour.1 != refused) {
                let request = Request { source, stage, model, flags };
                _ = self.check(Check::new(line, model, beyond_vkd3d), |_| match (request.with_dxlate(), refused) {
                    (Ok(_), true) => Err(Failure::Error("the shader compiles, and should not".into())),
                    (Err(error), _) if !refused || error.contains("bug in dxlate") => Err(error.into()),
                    _ => Ok(()),
                });
            }
        }
        Ok(())
    }

    pub fn declare(&mut self, name: Name, description: Description) {
        let counter = Name { kind: Kind::Counter, ..name };
        if description.has_counter() {
            self.resources.insert(counter, Ok(Resource::raw_buffer(self.gpu, &description.counter.to_le_bytes(), 4)));
        } else if name.kind == Kind::Uav {
            self.resources.remove(&counter);
        }
        self.resources.insert(name, description.create(self.gpu));
        self.readback = None;
    }

    pub fn resource(&self, name: Name) -> Result<&Resource<'a>, Failure> {
        let resource =
            self.resources.get(&name).ok_or_else(|| format!("{:?} {} is not declared", name.kind, name.index))?;
        resource.as_ref().map_err(Failure::clone)
    }

    pub fn image(&self, name: Name) -> Result<&Image<'a>, Failure> {
        match self.resource(name)? {
            Resource::Image(image) => Ok(image),
            _ => Err(format!("{:?} {} is no image", name.kind, name.index).into()),
        }
    }
}
