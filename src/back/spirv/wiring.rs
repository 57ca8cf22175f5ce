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

/// Joins `len` adjacent lanes of a port to as many components or elements of a variable.
#[derive(Clone, Copy)]
pub(super) struct Wire {
    pub variable: usize,
    pub lane: u8,
    pub element: u8,
    pub len: u8,
}

impl Wire {
    /// Each lane with its element.
    pub fn strands(self) -> impl Iterator<Item = (usize, u8)> {
        (0..self.len).map(move |i| (usize::from(self.lane + i), self.element + i))
    }
}

/// How a port is reached.
#[derive(Clone)]
pub(super) struct Wires {
    /// Its part of [`Wiring::wires`].
    pub range: Range<usize>,
    /// Its variable, in the usual case that it is just that: of the same type, and no array. Else 0.
    pub direct: Id,
}

#[derive(Default)]
pub(super) struct Wiring {
    pub variables: Vec<Variable>,
    pub wires: Vec<Wire>,
    /// For each port that has been declared.
    ports: Vec<Option<Wires>>,
    /// For each location, the components that inputs use, and four bits higher those that outputs use.
    taken: Vec<u8>,
    pub point_size: Option<Id>,
}

impl Wiring {
    /// The location after the last output's.
    pub fn end_of_outputs(&self) -> u32 {
        self.taken.iter().rposition(|components| components >> 4 != 0).map_or(0, |last| last as u32 + 1)
    }

    /// Whether `wire` joins all of a `ty` to all of a vector.
    pub fn is_whole(&self, wire: Wire, ty: Type) -> bool {
        let variable = &self.variables[wire.variable];
        !matches!(variable.shape, Shape::Array(_)) && [wire.len.into(), variable.ty.width()] == [ty.width(); 2]
    }
}

impl Writer<'_> {
    /// Declares the outputs, and the inputs that have an effect even if they are not read.
    pub(super) fn declare_ports(&mut self) {
        let Wiring { variables, wires, ports, taken, point_size } = &mut *self.wiring;
        variables.clear();
        wires.clear();
        ports.clear();
        ports.resize(self.module.ports.len(), None);
        taken.clear();
        taken.resize(MAX_LOCATIONS as usize + 1, 0);
        *point_size = None;

        // One allocation each, where growing would take three.
        let located = self.module.ports.iter().filter(|port| port.builtin.is_none());
        let [inputs, outputs] =
            located.fold(
                [0; 2],
                |[inputs, outputs], port| {
                    if port.output { [inputs, outputs + 1] } else { [inputs + 1, outputs] }
                },
            );
        self.interface.inputs.reserve(inputs);
        self.interface.outputs.reserve(outputs);
        let (module, entry, pixel) = (self.module, self.state.index, self.entry.stage == Stage::Pixel);
        for (index, port) in module.ports.iter().enumerate().filter(|(_, port)| port.entry == entry) {
            let per_sample = pixel && (port.sampling == Sampling::Sample || port.builtin == Some(Builtin::SampleIndex));
            self.state.runs_per_sample |= per_sample;
            if port.output || per_sample {
                self.wires(index);
            }
        }
        let last_before_raster = matches!(self.entry.stage, Stage::Vertex | Stage::Domain | Stage::Geometry);
        let has_size = || self.wiring.variables.iter().any(|variable| variable.key == Key::Builtin(BuiltIn::PointSize));
        if self.options.pipeline.point_size && last_before_raster && !has_size() {
            let variable = self.builtin_variable(&Port::builtin(Builtin::PointSize, true), Builtin::PointSize);
            self.wiring.point_size = variable.map(|variable| self.wiring.variables[variable].id);
        }
        if last_before_raster && !self.options.pipeline.stream_output.is_empty() {
            self.check_stream_output();
        }
    }

    /// The wires of a port, which this declares if need be. A lane with none reads as zero and is not written.
    #[inline]
    pub(super) fn wires(&mut self, index: usize) -> Wires {
        self.wiring.ports[index].clone().unwrap_or_else(|| self.wire(index))
    }

    #[inline(never)]
    fn wire(&mut self, index: usize) -> Wires {
        let (port, start) = (&self.module.ports[index], self.wiring.wires.len());
        let (stage, pipeline) = (self.entry.stage, &self.options.pipeline);
        match port.builtin {
            Some(builtin) => self.wire_builtin(port, builtin),
            None if !self.can_have_location(port) => {}
            None if port.output && stage == Stage::Pixel => self.wire_target(port),
            None if !port.output && pipeline.previous_outputs.is_some() => self.wire_to_previous(port),
            None => self.wire_location(port),
        }
        if !pipeline.stream_output.is_empty() && matches!(stage, Stage::Vertex | Stage::Domain | Stage::Geometry) {
            self.wire_stream_output(port);
        }
        let mut wires = Wires { range: start..self.wiring.wires.len(), direct: 0 };
        if let [only] = self.wiring.wires[start..]
            && let Variable { id, ty, signed: false, shape: Shape::Plain, vertices: None, .. } =
                self.wiring.variables[only.variable]
            && ty == port.ty
            && usize::from(only.len) == ty.width()
        {
            wires.direct = id;
        }
        self.wiring.ports[index] = Some(wires.clone());
        wires
    }

    #[inline]
    fn wire_location(&mut self, port: &Port) {
        let variable = self.location_variable(port, self.varying(port));
        self.wiring.wires.push(Wire { variable, lane: 0, element: 0, len: port.ty.width() as u8 });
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

    pub(super) fn varying(&self, port: &Port) -> Varying {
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
            return self.wire_location(port);
        };
        let variable = self.shared_variable(port, Varying { component: 0, width: 4, ..self.varying(port) });
        for (element, component) in (0..).zip(swizzle) {
            let lane = component.checked_sub(port.component).filter(|&lane| usize::from(lane) < port.ty.width());
            self.wiring.wires.extend(lane.map(|lane| Wire { variable, lane, element, len: 1 }));
        }
    }

    fn wire_to_previous(&mut self, port: &Port) {
        let (own, stage) = (self.varying(port), self.entry.stage);
        let end = |varying: &Varying| varying.component.saturating_add(varying.width);
        let mut component = own.component;
        while component < end(&own) {
            let covers = |other: &&Varying| {
                let alike = other.per_primitive == own.per_primitive || stage == Stage::Pixel;
                let has_it = (other.component..end(other)).contains(&component) && end(other) <= 4;
                alike && other.location == port.location && has_it
            };
            let mut len = 1;
            if let Some(&source) = self.options.pipeline.previous_outputs.iter().flatten().find(covers) {
                let (variable, lane) = (self.shared_variable(port, source), component - own.component);
                len = end(&own).min(end(&source)) - component;
                self.wiring.wires.push(Wire { variable, lane, element: component - source.component, len });
            }
            component += len;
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

    pub(super) fn location_variable(&mut self, port: &Port, mut varying: Varying) -> usize {
        let Varying { location, component, width, component_type, per_primitive } = varying;
        let taken = &mut self.wiring.taken[location.min(MAX_LOCATIONS) as usize];
        let mask = ((1 << width) - 1) << (component + 4 * u8::from(port.output));
        let overlaps = *taken & mask != 0;
        *taken |= mask;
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

    #[inline(always)]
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
            self.wiring.wires.push(Wire { variable, lane: 0, element: first as u8, len: width as u8 });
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
