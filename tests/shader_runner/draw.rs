//! The `draw` command, and vertex attributes.

use ash::{ext, vk};
use dxlate::ComponentType;
use dxlate::options::Semantic;

use crate::bind::Shader;
use crate::common::{self, Buffer, Draw, Failure, Geometry, VertexInput};
use crate::model::Stage;
use crate::resource::{self, Description, Kind, Name};
use crate::session::Session;
use crate::text::{Result, Words};

/// A line of `[input layout]`.
pub struct InputElement {
    slot: u32,
    format: vk::Format,
    size: u32,
    semantic: String,
    index: u32,
}

impl InputElement {
    pub fn read(mut words: Words<'_>) -> Result<Self> {
        let (slot, (format, size)) = (words.uint()?, resource::format(&mut words)?);
        Ok(Self { slot, format, size: size as u32, semantic: words.word()?.into(), index: words.uint_or(0)? })
    }

    /// The input register that has this semantic. It is read from the bytecode here, independently of dxlate.
    fn register(&self, bytecode: &[u8]) -> Option<u32> {
        let words = common::words(bytecode);
        if self.semantic == "v" {
            Some(self.index)
        } else if bytecode.starts_with(b"DXBC") {
            let mut chunks = words[8..][..words[7] as usize].iter().map(|&offset| &bytecode[offset as usize..]);
            let chunk = chunks.find(|chunk| chunk.starts_with(b"ISG"))?;
            let (size, skip) = if chunk[3] == b'1' { (8, 1) } else { (6, 0) };
            let (chunk, words) = (&chunk[8..], common::words(&chunk[8..]));
            let mut rows = words[2..].chunks(size).take(words[0] as usize).map(|row| &row[skip..]);
            let name = |offset: u32| chunk[offset as usize..].split(|&byte| byte == 0).next().unwrap();
            let row =
                rows.find(|row| name(row[0]).eq_ignore_ascii_case(self.semantic.as_bytes()) && row[1] == self.index);
            Some(row?[4])
        } else {
            const DCL: u32 = 0x1f;
            const INPUT_REGISTER: u32 = 0x9000_0000;
            let name = self.semantic.to_lowercase();
            let usage = Semantic::from_name(name.trim_start_matches("sv_"))?.usage as u32;
            let dcl = words.windows(3).find(|dcl| {
                dcl[0] & 0x8000_ffff == DCL
                    && dcl[1] == 1 << 31 | self.index << 16 | usage
                    && dcl[2] & 0xf000_1800 == INPUT_REGISTER
            });
            // D3D8 shaders declare nothing, and have the position in v0.
            dcl.map(|dcl| dcl[2] & 0x7ff).or((name == "position").then_some(0))
        }
    }
}

impl Session<'_> {
    pub fn declare_default_target(&mut self) {
        if [Kind::Rtv, Kind::Dsv].iter().all(|&kind| !self.resources.contains_key(&Name::new(kind, 0))) {
            self.declare(Name::new(Kind::Rtv, 0), Description::new(Kind::Rtv));
        }
    }

    /// Reads what follows `draw`, and gives the stages that take part.
    pub fn prepare_draw(&mut self, mut words: Words<'_>) -> Result<(Geometry, Vec<Stage>)> {
        use vk::PrimitiveTopology as Topology;
        let mut stages = vec![Stage::VERTEX, Stage::HULL, Stage::DOMAIN, Stage::GEOMETRY, Stage::PIXEL];
        let geometry = if words.eat("quad") {
            let triangle = common::bytes(&[-2.0, -2.0, -2.0, 4.0, 4.0, -2.0].map(f32::to_bits));
            self.declare(Name::new(Kind::Vb, 0), Description::new(Kind::Vb).with_data(&triangle));
            self.input_layout = vec![InputElement::read(Words::new("0 r32g32-float position"))?];
            Geometry::default()
        } else if words.eat("mesh") {
            stages = vec![Stage::MESH, Stage::AMPLIFICATION, Stage::PIXEL];
            Geometry::MeshTasks(words.array(Words::uint)?)
        } else {
            let control_points = if words.rest().contains("patch") { words.uint()? } else { 0 };
            let topology = words.choose(&[
                ("control point patch list", Topology::PATCH_LIST),
                ("line list adjacency", Topology::LINE_LIST_WITH_ADJACENCY),
                ("triangle list adjacency", Topology::TRIANGLE_LIST_WITH_ADJACENCY),
                ("point list", Topology::POINT_LIST),
                ("line list", Topology::LINE_LIST),
                ("line strip", Topology::LINE_STRIP),
                ("triangle list", Topology::TRIANGLE_LIST),
                ("triangle strip", Topology::TRIANGLE_STRIP),
            ])?;
            let (count, instance_count) = (words.uint()?, words.uint_or(1)?);
            let (vertex, instance) = (words.uint_or(0)?, words.uint_or(0)?);
            let (vertices, instances) = (vertex..vertex + count, instance..instance + instance_count);
            Geometry::Vertices { topology, control_points, vertices, instances }
        };
        let first = stages[0];
        stages.retain(|stage| *stage == first || self.shaders.contains_key(stage));
        Ok((geometry, stages))
    }

    pub fn draw(&mut self, geometry: Geometry, stages: &[Stage]) -> Result<(), Failure> {
        let shaders = self.shaders(stages)?;
        self.declare_default_target();
        let layout = self.layout(&shaders)?;
        let zeros = self.gpu.buffer(&[0; 16]);
        let inputs = match geometry {
            Geometry::Vertices { .. } => self.vertex_inputs(&shaders[0], &zeros)?,
            Geometry::MeshTasks(_) => self.gpu.require(ext::mesh_shader::NAME).map(|()| Vec::new())?,
        };

        let mut draw = Draw { geometry, inputs, state: self.state.clone(), ..Draw::default() };
        draw.shaders = shaders.iter().map(|shader| (shader.stage.flag, &shader.module)).collect();
        // Direct3D leaves a target alone if the shader does not write it, where Vulkan makes it undefined.
        let outputs =
            shaders.iter().find(|shader| shader.stage == Stage::PIXEL).map(|shader| &shader.interface.outputs);
        for &name in self.resources.keys() {
            if name.kind == Kind::Dsv {
                draw.depth = Some(self.image(name)?);
            } else if name.kind == Kind::Rtv
                && outputs.into_iter().flatten().any(|output| output.location == name.index)
            {
                draw.targets.resize(name.index as usize, None);
                draw.targets.push(Some(self.image(name)?));
            }
        }
        draw.size = self.image(Name::new(Kind::Rtv, 0)).ok().map(|image| image.info);
        self.gpu.draw(&draw, &layout, &self.constants)
    }

    /// The attributes that the shader reads. Those that the input layout lacks read `zeros`.
    fn vertex_inputs(&self, shader: &Shader<'_>, zeros: &Buffer<'_>) -> Result<Vec<VertexInput>, Failure> {
        let bytecode = dxlate::envelope::split(&shader.payload).map_err(|error| error.to_string())?.0;
        let mut inputs: Vec<VertexInput> = Vec::new();
        for input in &shader.interface.inputs {
            let location = input.location;
            if inputs.iter().any(|input| input.location == location) {
                continue;
            }
            let found = self.input_layout.iter().position(|element| element.register(bytecode) == Some(location));
            inputs.push(if let Some(index) = found {
                let InputElement { slot, format, .. } = self.input_layout[index];
                let size = |elements: &[InputElement]| {
                    elements.iter().filter(|element| element.slot == slot).map(|element| element.size).sum()
                };
                let (offset, stride) = (size(&self.input_layout[..index]), size(&self.input_layout));
                let buffer = self.resource(Name::new(Kind::Vb, slot))?.descriptor().buffer;
                VertexInput { location, format, buffer, offset, stride }
            } else {
                let format = match input.component_type {
                    ComponentType::Uint => vk::Format::R32G32B32A32_UINT,
                    ComponentType::Sint => vk::Format::R32G32B32A32_SINT,
                    _ => vk::Format::R32G32B32A32_SFLOAT,
                };
                VertexInput { location, format, buffer: *zeros.raw, offset: 0, stride: 0 }
            });
        }
        Ok(inputs)
    }
}
