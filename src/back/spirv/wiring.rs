//! Declares the variables of the stage's interface, and wires each lane of each port to its place in them.
//!
//! Usually a port is one whole variable. The same wires also serve the system values that are arrays in SPIR-V, inputs
//! that take the shape of the previous stage's outputs, swizzled render targets, and copies for stream output.

use std::ops::Range;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode as Mode, Op as Spv, StorageClass};

use super::builtins::{self, RAY_STAGES};
use super::{Id, Writer};
use crate::error::error;
use crate::ir::{Builtin, Interpolation, Port, Primitive, Sampling, Scalar, Type};
use crate::options::StreamOutput;
use crate::{ComponentType, Feature, Stage, Varying};

/// Four streams of 32 registers, and as many again for stream output.
const MAX_LOCATIONS: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A scalar or a vector.
    Plain,
    /// An array of so many scalars.
    Array(u32),
    /// Four columns.
    Matrix,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Builtin(BuiltIn),
    Location(u32, u8),
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: Id,
    key: Key,
    pub class: StorageClass,
    /// The type of the vector, or of one element or column.
    pub ty: Type,
    pub signed: bool,
    pub shape: Shape,
    /// The length of the outer array, with one element for each vertex or primitive.
    pub vertices: Option<u32>,
}

/// Joins a lane of a port to a component or an element of a variable.
#[derive(Clone, Copy)]
pub(super) struct Wire {
    pub lane: usize,
    pub variable: usize,
    pub element: usize,
}

#[derive(Default)]
pub(super) struct Wiring {
    pub variables: Vec<Variable>,
    pub wires: Vec<Wire>,
    /// Each port's part of `wires`, once it has been declared. Those of one variable are together.
    ports: Vec<Option<Range<usize>>>,
    /// For inputs and for outputs, the components in use at each location.
    taken: [Vec<u8>; 2],
    pub point_size: Option<Id>,
}

impl Writer<'_> {
    /// Declares the outputs, and the inputs that have an effect even if they are not read.
    pub(super) fn declare_ports(&mut self) {
        let Wiring { variables, wires, ports, taken, point_size } = &mut *self.wiring;
        variables.clear();
        wires.clear();
        ports.clear();
        ports.resize(self.module.ports.len(), None);
        taken.iter_mut().for_each(Vec::clear);
        *point_size = None;

        self.interface.outputs.reserve(self.module.ports.iter().filter(|port| port.output).count().min(32));
        let (module, entry, pixel) = (self.module, self.state.index, self.entry.stage == Stage::Pixel);
        for (index, port) in module.ports.iter().enumerate().filter(|(_, port)| port.entry == entry) {
            let per_sample = pixel && (port.sampling == Sampling::Sample || port.builtin == Some(Builtin::SampleIndex));
            self.state.runs_per_sample |= per_sample;
            if port.output || per_sample {
                self.wires(index);
            }
        }
        let last_before_raster = matches!(self.entry.stage, Stage::Vertex | Stage::Domain | Stage::Geometry);
        let has_size = self.wiring.variables.iter().any(|variable| variable.key == Key::Builtin(BuiltIn::PointSize));
        if self.options.pipeline.point_size && last_before_raster && !has_size {
            let variable = self.builtin_variable(&Port::builtin(Builtin::PointSize, true), Builtin::PointSize);
            self.wiring.point_size = variable.map(|variable| self.wiring.variables[variable].id);
        }
        if last_before_raster {
            self.check_stream_output();
        }
    }

    /// The wires of a port, which this declares if need be. A lane with none reads as zero and is not written.
    pub(super) fn wires(&mut self, index: usize) -> Range<usize> {
        if let Some(wires) = &self.wiring.ports[index] {
            return wires.clone();
        }
        let (port, start) = (&self.module.ports[index], self.wiring.wires.len());
        match port.builtin {
            Some(builtin) => self.wire_builtin(port, builtin),
            None if !self.can_have_location(port) => {}
            None if port.output && self.entry.stage == Stage::Pixel => self.wire_target(port),
            None if !port.output && self.options.pipeline.previous_outputs.is_some() => self.wire_to_previous(port),
            None => {
                let variable = self.location_variable(port, self.varying(port));
                self.connect(variable, (0..port.ty.width()).map(|lane| (lane, lane)));
            }
        }
        if port.output && matches!(self.entry.stage, Stage::Vertex | Stage::Domain | Stage::Geometry) {
            self.wire_stream_output(port);
        }
        self.wiring.ports[index] = Some(start..self.wiring.wires.len());
        start..self.wiring.wires.len()
    }

    fn connect(&mut self, variable: usize, pairs: impl IntoIterator<Item = (usize, usize)>) {
        self.wiring.wires.extend(pairs.into_iter().map(|(lane, element)| Wire { lane, variable, element }));
    }

    fn can_have_location(&mut self, port: &Port) -> bool {
        let stage = self.entry.stage;
        let graphics = matches!(stage, Stage::Vertex | Stage::Hull | Stage::Domain | Stage::Geometry | Stage::Pixel);
        let fits = usize::from(port.component) + port.ty.width() <= 4 && port.location < MAX_LOCATIONS / 2;
        self.require(graphics || stage == Stage::Mesh && port.output, "this stage has no such inputs or outputs")
            && self.require(
                fits && matches!(port.ty.scalar(), Scalar::F32 | Scalar::I32),
                "an input or output does not fit its register",
            )
    }

    fn varying(&self, port: &Port) -> Varying {
        let patch =
            matches!((self.entry.stage, port.output), (Stage::Hull | Stage::Mesh, true) | (Stage::Domain, false));
        Varying {
            location: port.location,
            component: port.component,
            width: port.ty.width() as u8,
            component_type: port.component_type(),
            per_primitive: port.per_primitive && patch,
        }
    }

    fn wire_target(&mut self, port: &Port) {
        let pipeline = &self.options.pipeline;
        if pipeline.dual_source_blending && port.location > 1 {
            return;
        }
        let attachment = if pipeline.dual_source_blending { 0 } else { port.location as usize };
        let Some(&swizzle) = pipeline.output_swizzles.get(attachment).filter(|&&swizzle| swizzle != [0, 1, 2, 3])
        else {
            let variable = self.location_variable(port, self.varying(port));
            return self.connect(variable, (0..port.ty.width()).map(|lane| (lane, lane)));
        };
        let variable = self.shared_variable(port, Varying { component: 0, width: 4, ..self.varying(port) });
        let lane = |channel: usize| usize::from(swizzle[channel]).checked_sub(port.component.into());
        self.connect(
            variable,
            (0..4).filter_map(|channel| Some((lane(channel).filter(|&lane| lane < port.ty.width())?, channel))),
        );
    }

    fn wire_to_previous(&mut self, port: &Port) {
        let (own, stage) = (self.varying(port), self.entry.stage);
        for lane in 0..port.ty.width() {
            let component = port.component + lane as u8;
            let covers = |other: &&Varying| {
                let alike = other.per_primitive == own.per_primitive || stage == Stage::Pixel;
                let end = other.component.saturating_add(other.width);
                alike && other.location == port.location && (other.component..end).contains(&component) && end <= 4
            };
            if let Some(&source) = self.options.pipeline.previous_outputs.iter().flatten().find(covers) {
                let variable = self.shared_variable(port, source);
                self.connect(variable, [(lane, usize::from(component - source.component))]);
            }
        }
    }

    fn wire_stream_output(&mut self, port: &Port) {
        let options = self.options;
        for capture in options.pipeline.stream_output.iter().filter(|capture| captures(capture, port)) {
            let (first, width) = (usize::from(capture.first_component), capture.components);
            if width == 0 || first + usize::from(width) > port.ty.width() || capture.offset % 4 != 0 {
                self.fail(error!(
                    Options,
                    "stream output asks for components that {:?} does not have, or is not aligned", port.semantic
                ));
                continue;
            }
            // A copy of its own, past the shader's locations, can have any components and be captured twice.
            let own = self.module.ports.iter().filter(|port| port.output && port.builtin.is_none());
            let first_free = own.map(|port| port.location.saturating_add(1)).max().unwrap_or(0);
            let location = first_free.max(self.wiring.taken[1].len() as u32);
            let variable =
                self.location_variable(port, Varying { location, component: 0, width, ..self.varying(port) });
            self.connect(variable, (0..width.into()).map(|element| (first + element, element)));
            let id = self.wiring.variables[variable].id;
            self.asm.need(Feature::TransformFeedback);
            self.mode(Mode::Xfb, []);
            self.asm.decorate_with(id, Decoration::XfbBuffer, capture.buffer);
            self.asm.decorate_with(id, Decoration::XfbStride, capture.stride);
            self.asm.decorate_with(id, Decoration::Offset, capture.offset);
        }
    }

    fn check_stream_output(&mut self) {
        let (module, options) = (self.module, self.options);
        let mut all = options.pipeline.stream_output.iter();
        if let Some(lost) = all.find(|capture| !module.ports.iter().any(|port| captures(capture, port))) {
            let (name, index, stream) = (&lost.semantic, lost.semantic_index, lost.stream);
            self.fail(error!(
                Options,
                "stream output names {name:?} {index} in stream {stream}, which the shader does not write"
            ));
        }
        let all = &options.pipeline.stream_output;
        let end = |capture: &StreamOutput| u64::from(capture.offset) + 4 * u64::from(capture.components);
        let clash = |a: &StreamOutput, b: &StreamOutput| {
            let overlap = u64::from(a.offset.max(b.offset)) < end(a).min(end(b));
            a.buffer == b.buffer && (overlap || (a.stride, a.stream) != (b.stride, b.stream))
        };
        let misfit = all.iter().enumerate().find(|&(index, capture)| {
            let fits = capture.stride % 4 == 0 && end(capture) <= capture.stride.into();
            !fits || all[..index].iter().any(|earlier| clash(earlier, capture))
        });
        if let Some((_, StreamOutput { semantic, buffer, .. })) = misfit {
            self.fail(error!(
                Options,
                "stream output of {semantic:?} does not fit in buffer {buffer}: \
                 a buffer has one stream and one stride, a multiple of 4, and its elements may not overlap"
            ));
        }
    }

    /// The length of the array over vertices that a port at this end of the stage has.
    fn vertex_count(&self, output: bool, per_primitive: bool) -> Option<u32> {
        let count = match (self.entry.stage, output, per_primitive) {
            (Stage::Mesh, true, true) => self.entry.output_primitives,
            (Stage::Mesh | Stage::Hull, true, false) => self.entry.output_vertices,
            (Stage::Hull | Stage::Domain, false, false) => self.entry.input_vertices,
            (Stage::Geometry, false, false) => self.entry.input_primitive.vertices(),
            _ => return None,
        };
        Some(count.max(1))
    }

    fn find(&self, key: Key, output: bool) -> Option<usize> {
        self.wiring
            .variables
            .iter()
            .position(|variable| variable.key == key && (variable.class == StorageClass::Output) == output)
    }

    fn shared_variable(&mut self, port: &Port, varying: Varying) -> usize {
        self.find(Key::Location(varying.location, varying.component), port.output)
            .unwrap_or_else(|| self.location_variable(port, varying))
    }

    fn location_variable(&mut self, port: &Port, mut varying: Varying) -> usize {
        let Varying { location, component, width, component_type, per_primitive } = varying;
        let taken = &mut self.wiring.taken[usize::from(port.output)];
        let place = location.min(MAX_LOCATIONS) as usize;
        taken.resize(taken.len().max(place + 1), 0);
        let mask = ((1 << width) - 1) << component;
        let overlaps = taken[place] & mask != 0;
        taken[place] |= mask;
        self.require(!overlaps, "two inputs or two outputs share a component of one register");

        let stage = self.entry.stage;
        let per_vertex = stage == Stage::Pixel && !port.output && port.interpolation == Interpolation::PerVertex;
        let variable = Variable {
            id: 0,
            key: Key::Location(location, component),
            class: if port.output { StorageClass::Output } else { StorageClass::Input },
            ty: if component_type == ComponentType::Float { Scalar::F32 } else { Scalar::I32 }.x(width.into()),
            signed: component_type == ComponentType::Sint,
            shape: Shape::Plain,
            vertices: if per_vertex { Some(3) } else { self.vertex_count(port.output, per_primitive) },
        };
        let id = self.add_variable(port, variable);
        if stage == Stage::Pixel && port.output && self.options.pipeline.dual_source_blending {
            self.asm.decorate_with(id, Decoration::Index, location);
            varying.location = 0;
        }
        self.asm.decorate_with(id, Decoration::Location, varying.location);
        if component != 0 {
            self.asm.decorate_with(id, Decoration::Component, component.into());
        }
        match (per_primitive, stage) {
            (true, Stage::Hull | Stage::Domain) => self.asm.decorate(id, Decoration::Patch),
            (true, Stage::Mesh | Stage::Pixel) => {
                self.asm.need(Feature::MeshShader);
                self.asm.decorate(id, Decoration::PerPrimitiveEXT);
            }
            _ => {}
        }
        if stage == Stage::Pixel && !port.output {
            self.interpolate(id, port, variable.ty);
        }
        if port.output { &mut self.interface.outputs } else { &mut self.interface.inputs }.push(varying);
        self.wiring.variables.len() - 1
    }

    fn interpolate(&mut self, id: Id, port: &Port, ty: Type) {
        match port.interpolation {
            Interpolation::PerVertex => {
                self.asm.need(Feature::Barycentrics);
                return self.asm.decorate(id, Decoration::PerVertexKHR);
            }
            _ if !ty.scalar().is_float() => self.asm.decorate(id, Decoration::Flat),
            Interpolation::Flat => self.asm.decorate(id, Decoration::Flat),
            Interpolation::NoPerspective => self.asm.decorate(id, Decoration::NoPerspective),
            Interpolation::Perspective => {}
        }
        self.sampling(id, port.sampling);
    }

    fn sampling(&mut self, id: Id, sampling: Sampling) {
        match sampling {
            Sampling::Center => {}
            Sampling::Centroid => self.asm.decorate(id, Decoration::Centroid),
            Sampling::Sample => {
                self.asm.need(Feature::SampleRateShading);
                self.asm.decorate(id, Decoration::Sample);
            }
        }
    }

    fn add_variable(&mut self, port: &Port, variable: Variable) -> Id {
        let mut ty = self.asm.ty_signed(variable.ty, variable.signed);
        ty = match variable.shape {
            Shape::Plain => ty,
            Shape::Array(len) => self.asm.array(ty, Some(len), 0),
            Shape::Matrix => self.asm.declare_type(Spv::TypeMatrix, [ty, 4]),
        };
        if variable.vertices.is_some() {
            ty = self.asm.array(ty, variable.vertices, 0);
        }
        let id = self.asm.variable(variable.class, ty, None);
        if port.output && port.stream != 0 && self.entry.stage == Stage::Geometry {
            self.asm.need(Feature::GeometryStreams);
            self.asm.decorate_with(id, Decoration::Stream, port.stream.into());
        }
        self.wiring.variables.push(Variable { id, ..variable });
        id
    }

    fn wire_builtin(&mut self, port: &Port, builtin: Builtin) {
        let (first, width) = (usize::from(port.slot), port.ty.width());
        let is_matrix = matches!(builtin, Builtin::ObjectToWorld | Builtin::WorldToObject);
        let (first, len) = match builtin.array_len() {
            Some(len) => (first, len),
            None if is_matrix => (0, if first < 4 { 3 } else { 0 }),
            None => (port.component.into(), builtin.ty().width()),
        };
        if self.require(
            first + width <= len && port.ty.scalar() == builtin.ty().scalar(),
            "a system value has the wrong type or size",
        ) && let Some(variable) = self.builtin_variable(port, builtin)
        {
            self.connect(variable, (0..width).map(|lane| (lane, first + lane)));
        }
    }

    pub(super) fn builtin_variable(&mut self, port: &Port, builtin: Builtin) -> Option<usize> {
        let stage = self.entry.stage;
        let Some((spirv, feature)) = builtins::describe(builtin, port, stage) else {
            self.fail(error!(
                Invalid,
                "a {stage} shader has no {builtin:?} {}",
                if port.output { "output" } else { "input" }
            ));
            return None;
        };
        if let found @ Some(_) = self.find(Key::Builtin(spirv), port.output) {
            return found;
        }
        feature.into_iter().for_each(|feature| self.asm.need(feature));
        let of_vertex =
            matches!(builtin, Builtin::Position | Builtin::PointSize | Builtin::ClipDistance | Builtin::CullDistance);
        let alike =
            |other: &&Port| (other.builtin, other.output, other.entry) == (port.builtin, port.output, port.entry);
        let shape = match builtin {
            Builtin::ClipDistance | Builtin::CullDistance => {
                let ends =
                    self.module.ports.iter().filter(alike).map(|other| u32::from(other.slot) + other.ty.width() as u32);
                Shape::Array(ends.max().unwrap_or(1))
            }
            Builtin::Coverage => Shape::Array(1),
            Builtin::ObjectToWorld | Builtin::WorldToObject => Shape::Matrix,
            _ => builtin.array_len().map_or(Shape::Plain, |len| Shape::Array(len as u32)),
        };
        let variable = Variable {
            id: 0,
            key: Key::Builtin(spirv),
            class: if port.output { StorageClass::Output } else { StorageClass::Input },
            ty: builtin.ty(),
            signed: false,
            shape,
            vertices: self.vertex_count(port.output, !of_vertex),
        };
        let id = self.add_variable(port, variable);
        self.asm.decorate_with(id, Decoration::BuiltIn, spirv as u32);
        self.qualify_builtin(id, port, builtin, of_vertex);
        Some(self.wiring.variables.len() - 1)
    }

    fn qualify_builtin(&mut self, id: Id, port: &Port, builtin: Builtin, of_vertex: bool) {
        use Builtin::*;
        let stage = self.entry.stage;
        match (builtin, stage) {
            (Position, Stage::Pixel) if port.sampling == Sampling::Sample => self.sampling(id, port.sampling),
            (Barycentrics, _) => self.sampling(id, port.sampling),
            (Position, _) if port.output && self.options.workarounds.invariant_position => {
                self.asm.decorate(id, Decoration::Invariant)
            }
            (PointSize, Stage::Geometry) => self.asm.capability(Capability::GeometryPointSize),
            (PointSize, Stage::Hull | Stage::Domain) => self.asm.capability(Capability::TessellationPointSize),
            (EdgeFactor | InsideFactor, _) => self.asm.decorate(id, Decoration::Patch),
            (Depth | DepthGreaterEqual | DepthLessEqual, _) => {
                self.mode(Mode::DepthReplacing, []);
                if builtin != Depth {
                    self.mode(if builtin == DepthLessEqual { Mode::DepthLess } else { Mode::DepthGreater }, []);
                }
            }
            (StencilRef, _) => self.mode(Mode::StencilRefReplacingEXT, []),
            (LineIndices | TriangleIndices, _) => {
                let agrees = (builtin == LineIndices) == (self.entry.output_primitive == Primitive::Lines);
                self.require(agrees, "a mesh shader's indices do not suit its topology");
            }
            (_, Stage::Mesh) if port.output && !of_vertex => self.asm.decorate(id, Decoration::PerPrimitiveEXT),
            (RayTCurrent, Stage::Intersection) => self.asm.decorate(id, Decoration::Volatile),

            (LaneIndex | LaneCount, _) if RAY_STAGES.contains(&stage) => self.asm.decorate(id, Decoration::Volatile),
            (_, Stage::Pixel) if !port.output && builtin.ty().scalar().is_integer() => {
                self.asm.decorate(id, Decoration::Flat)
            }
            _ => {}
        }
    }
}

fn captures(capture: &StreamOutput, port: &Port) -> bool {
    port.output
        && (capture.stream, capture.semantic_index) == (port.stream.into(), port.semantic_index)
        && capture.semantic.eq_ignore_ascii_case(&port.semantic)
}
