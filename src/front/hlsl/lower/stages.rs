//! The attributes and rules of each stage.

use super::Lower;

use super::varyings::{Item, Slot};
use crate::Stage;
use crate::front::hlsl::semantics::Bank;
use crate::front::hlsl::source::{Result, fail, fault, require};
use crate::front::hlsl::tree::{ExprId, ExprKind, FunctionId, Modifiers, Variable, VariableId};
use crate::front::hlsl::types::{Object, ObjectKind, Patch, Scalar, Shape, Topology};
use crate::ir::{self, Domain, Op, Partitioning, Primitive, Value};

/// What a geometry shader may write in all.
const MOST_OUTPUT_COMPONENTS: u32 = 1024;

const PRIMITIVES: [(Modifiers, Primitive); 5] = [
    (Modifiers::POINT, Primitive::Points),
    (Modifiers::LINE, Primitive::Lines),
    (Modifiers::TRIANGLE, Primitive::Triangles),
    (Modifiers::LINEADJ, Primitive::LinesAdjacency),
    (Modifiers::TRIANGLEADJ, Primitive::TrianglesAdjacency),
];

/// An output stream of a geometry shader.
pub(super) struct Stream {
    parameter: VariableId,
    topology: Topology,
    slots: Vec<Slot>,
    is_used: bool,
}

impl<'a> Lower<'a> {
    /// The arguments of an attribute that the stage needs.
    fn required<const N: usize>(&self, function: FunctionId, name: &str) -> Result<[ExprId; N]> {
        let Some(attribute) = self.program.attribute(function, name) else {
            fail!(self.program[function].at, "a {} shader needs the attribute [{name}]", self.settings.stage);
        };
        attribute.arguments[..].try_into().map_err(|_| fault!(attribute.at, "[{name}] takes {N} arguments"))
    }

    fn whole_number(&mut self, argument: ExprId, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let is_integer =
            self.program[argument].ty.numeric().is_some_and(|it| it.shape == Shape::Scalar && it.scalar.is_integer());
        let value = if is_integer { self.value(argument)? } else { Value::NONE };
        let number = self.b.module.constant(value).map(|bits| bits as u32).filter(|number| range.contains(number));
        number.ok_or_else(|| {
            fault!(self.program[argument].at, "expected a constant integer from {} to {}", range.start(), range.end())
        })
    }

    fn string(&self, function: FunctionId, name: &str) -> Result<&'a str> {
        let [argument] = self.required(function, name)?;
        match self.program[argument].kind {
            ExprKind::String(text) => Ok(&self.program.names[text]),
            _ => fail!(self.program[argument].at, "expected a string"),
        }
    }

    fn choice<T: Copy>(&self, function: FunctionId, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let text = self.string(function, name)?;
        choices.iter().find(|(other, _)| other.eq_ignore_ascii_case(text)).map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            fault!(self.program[function].at, "[{name}] must be one of {}, not \"{text}\"", names.join(", "))
        })
    }

    /// Reads the attributes of the entry point. Returns a hull shader's patch constant function.
    pub(super) fn stage_attributes(&mut self, function: FunctionId) -> Result<Option<FunctionId>> {
        match self.settings.stage {
            Stage::Pixel => {
                self.b.entry().early_depth_stencil = self.program.attribute(function, "earlydepthstencil").is_some()
            }
            Stage::Compute => {
                let [x, y, z] = self.required(function, "numthreads")?;
                let (most, depth) = if self.settings.model.major < 5 { (768, 1) } else { (1024, 64) };
                let size = [
                    self.whole_number(x, 1..=most)?,
                    self.whole_number(y, 1..=most)?,
                    self.whole_number(z, 1..=depth)?,
                ];
                require!(
                    size.iter().product::<u32>() <= most,
                    self.program[x].at,
                    "a group has at most {most} threads"
                );
                self.b.entry().thread_group = size;
            }
            Stage::Geometry => {
                let [count] = self.required(function, "maxvertexcount")?;
                self.b.entry().output_vertices = self.whole_number(count, 1..=MOST_OUTPUT_COMPONENTS)?;
                self.b.entry().output_primitive = Primitive::Points;
                if self.program.attribute(function, "instance").is_some() {
                    let [count] = self.required(function, "instance")?;
                    self.b.entry().instances = self.whole_number(count, 1..=32)?;
                }
            }
            Stage::Hull | Stage::Domain => {
                let domains = [("isoline", Domain::Isolines), ("tri", Domain::Triangles), ("quad", Domain::Quads)];
                self.b.entry().domain = Some(self.choice(function, "domain", &domains)?);
                return (self.settings.stage == Stage::Hull).then(|| self.hull_attributes(function)).transpose();
            }
            _ => {}
        }
        Ok(None)
    }

    fn hull_attributes(&mut self, function: FunctionId) -> Result<FunctionId> {
        let (program, at) = (self.program, self.at);
        let [count] = self.required(function, "outputcontrolpoints")?;
        self.b.entry().output_vertices = self.whole_number(count, 0..=32)?;
        let partitioning = self.choice(
            function,
            "partitioning",
            &[
                ("integer", Partitioning::Integer),
                ("pow2", Partitioning::Pow2),
                ("fractional_odd", Partitioning::FractionalOdd),
                ("fractional_even", Partitioning::FractionalEven),
            ],
        )?;
        let (primitive, counter_clockwise) = self.choice(
            function,
            "outputtopology",
            &[
                ("point", (Primitive::Points, false)),
                ("line", (Primitive::Lines, false)),
                ("triangle_cw", (Primitive::Triangles, false)),
                ("triangle_ccw", (Primitive::Triangles, true)),
            ],
        )?;
        if self.program.attribute(function, "maxtessfactor").is_some() {
            let [most] = self.required(function, "maxtessfactor")?;
            let Some(numeric) = program[most].ty.numeric() else { fail!(program[most].at, "expected a number") };
            self.push_expression(most)?;
            self.convert(numeric.into(), Scalar::Float.into());
            let value = self.pop(Scalar::Float.into());
            let factor = self.b.module.constant(value).map(|bits| f32::from_bits(bits as u32));
            require!(
                factor.is_some_and(|it| (1.0..=64.0).contains(&it)),
                program[most].at,
                "expected a constant from 1 to 64"
            );
            self.b.entry().max_tess_factor = factor;
        }
        let entry = self.b.entry();
        (entry.partitioning, entry.output_primitive, entry.counter_clockwise) =
            (Some(partitioning), primitive, counter_clockwise);
        let fits = primitive == Primitive::Points
            || (primitive == Primitive::Lines) == (entry.domain == Some(Domain::Isolines));
        require!(fits, at, "the output topology does not suit the domain");

        let name = self.string(function, "patchconstantfunc")?;
        let Some(found) = program.definition(name) else {
            fail!(at, "the patch constant function '{name}' is not defined")
        };
        require!(found != function, at, "the patch constant function cannot be the entry point");
        Ok(found)
    }

    /// Notes that a parameter has `count` vertices.
    pub(super) fn count_vertices(&mut self, parameter: VariableId, count: u32, bank: Bank) -> Result<()> {
        let (Variable { at, modifiers, .. }, stage) = (&self.program[parameter], self.settings.stage);
        let is_patch =
            self.program.types.as_array(self.program[parameter].ty).is_some_and(|array| array.patch.is_some());
        if is_patch {
            self.require_model(5, 0, "a patch")?;
        }
        require!(count <= 32, *at, "a patch has at most 32 control points");
        let entry = self.b.entry();
        let known = if bank == Bank::Output { &mut entry.output_vertices } else { &mut entry.input_vertices };
        require!(
            *known == count || (*known == 0 && bank == Bank::Input),
            *at,
            "expected {known} vertices, not {count}"
        );
        *known = count;
        if stage == Stage::Geometry {
            let stated = PRIMITIVES.iter().find(|(modifier, _)| modifiers.has(*modifier));
            require!(
                stated.is_none_or(|(_, it)| it.vertices() == count),
                *at,
                "this primitive does not have {count} vertices"
            );
            let by_count = PRIMITIVES.iter().find(|(_, primitive)| primitive.vertices() == count);
            entry.input_primitive = by_count.map_or(Primitive::Points, |&(_, primitive)| primitive);
        }
        Ok(())
    }

    fn stream_count(&self) -> usize {
        if self.settings.model.major < 5 { 1 } else { 4 }
    }

    /// Declares the outputs of a parameter if it is a stream, and tells whether it is.
    pub(super) fn declare_stream(&mut self, parameter: VariableId) -> Result<bool> {
        let Variable { at, ty, modifiers, .. } = self.program[parameter];
        let types = &self.program.types;
        self.spend(self.count(ty))?;
        let found = types.members(ty).find_map(|member| match types.as_object(member.ty)? {
            Object { kind: ObjectKind::Stream(topology), element, .. } => Some((topology, element)),
            _ => None,
        });
        let Some((topology, element)) = found else { return Ok(false) };
        self.require_stage(Stage::Geometry, "a stream")?;
        require!(modifiers.has(Modifiers::IN) && modifiers.has(Modifiers::OUT), at, "a stream must be inout");
        require!(types.count(ty) == 1, at, "a parameter can hold one stream, and nothing else");
        let stream = self.varyings.streams.len();
        let item = Item { ty: element, stream: stream as u8, ..self.item(parameter, Bank::Output, true) };
        let slots = if stream < self.stream_count() { self.declare_varyings(item)? } else { Vec::new() };
        self.varyings.streams.push(Stream { parameter, topology, slots, is_used: false });
        Ok(true)
    }

    /// Emits the vertex that lies on the stack from `vertex` on, or else ends the strip.
    pub(super) fn write_to_stream(&mut self, parameter: VariableId, vertex: Option<usize>) -> Result<()> {
        let (count, streams) = (self.stream_count(), &mut self.varyings.streams);

        let Some(index) = streams.iter().take(count).position(|stream| stream.parameter == parameter) else {
            fail!(self.at, "this profile has no stream after number {}", count - 1)
        };
        streams[index].is_used = true;
        let used = || streams.iter().filter(|stream| stream.is_used);
        require!(
            used().count() == 1 || used().all(|it| it.topology == Topology::Points),
            self.at,
            "several streams must all be of points"
        );
        self.b.entry().output_primitive = match streams[index].topology {
            Topology::Points => Primitive::Points,
            Topology::Lines => Primitive::Lines,
            Topology::Triangles => Primitive::Triangles,
        };
        if let Some(start) = vertex {
            let slots = streams[index].slots.clone();
            self.store_varyings(&slots, start, Value::NONE);
        }
        self.b.emit(if vertex.is_some() { Op::EmitVertex } else { Op::CutStrip }, ir::Type::VOID, index as u32, []);
        Ok(())
    }

    /// The rules that need all inputs and outputs to be known.
    pub(super) fn check_stage(&mut self, main: FunctionId, patch_function: Option<FunctionId>) -> Result<()> {
        let (program, at, varyings) = (self.program, self.at, &self.varyings.signatures.varyings);
        let patches = |function: FunctionId, kind: Patch| {
            let arrays = program[function].parameters.iter().filter_map(|&it| program.types.as_array(program[it].ty));
            arrays.filter(move |array| array.patch == Some(kind))
        };
        let entry = self.b.entry();
        if self.settings.stage == Stage::Geometry {
            require!(entry.input_vertices > 0, at, "a geometry shader needs a primitive as its input");
            let mut masks = [0u8; 32];
            varyings
                .iter()
                .filter(|it| it.bank == Bank::Output)
                .for_each(|it| masks[it.register as usize] |= it.mask());
            let total = entry.output_vertices * masks.iter().map(|mask| mask.count_ones()).sum::<u32>();
            require!(
                total <= MOST_OUTPUT_COMPONENTS,
                at,
                "the shader may write {total} components, more than {MOST_OUTPUT_COMPONENTS}"
            );
            return Ok(());
        }
        for function in [main].into_iter().chain(patch_function) {
            let is_single = [Patch::Input, Patch::Output].into_iter().all(|kind| patches(function, kind).count() <= 1);
            require!(is_single, program[function].at, "a function can take only one patch of each kind");
        }
        if let Some(function) = patch_function {
            let at = program[function].at;
            let mut inputs = patches(main, Patch::Input).zip(patches(function, Patch::Input));
            require!(
                inputs.all(|(a, b)| program.types.same(a.element, b.element)),
                at,
                "the input patch is not the entry point's"
            );
            let mut outputs = patches(function, Patch::Output);
            require!(
                outputs.all(|it| program.types.same(it.element, program[main].result)),
                at,
                "the output patch is not of the entry point's result"
            );
            entry.input_vertices = entry.input_vertices.max(1);
            let factors = varyings.iter().filter(|varying| varying.meaning.is_factor());
            let wanted = entry.domain.map_or(0, |domain| [2, 4, 6][domain as usize]);
            require!(factors.count() == wanted, at, "this domain needs {wanted} tessellation factors");
        }
        Ok(())
    }
}
