//! Calls of the methods of textures, buffers and streams.

use super::Lower;
use super::memory::atomic_kind;
use super::objects::{Owner, Reference};
use crate::Stage;
use crate::front::hlsl::methods::{Lookup, Method, Role};
use crate::front::hlsl::source::{Result, require};
use crate::front::hlsl::tree::ExprId;
use crate::front::hlsl::types::{Access, Dimension, Numeric, Object, ObjectKind, Scalar, Set, Type};
use crate::ir::{self, Flags, Level, Op, ResourceKind, Sample, Value};

/// The values of a call's arguments, but for samplers and outputs.
struct Operands(Vec<(Role, Value)>);

impl Operands {
    fn all(&self, role: Role) -> impl Iterator<Item = Value> {
        self.0.iter().filter(move |(other, _)| *other == role).map(|&(_, value)| value)
    }

    fn get(&self, role: Role) -> Value {
        self.all(role).next().unwrap_or_default()
    }
}

fn argument(arguments: &[(Role, ExprId)], role: Role) -> Option<ExprId> {
    arguments.iter().find(|(other, _)| *other == role).map(|&(_, argument)| argument)
}

impl Lower<'_> {
    pub(super) fn method(
        &mut self,
        method: Method,
        object: ExprId,
        arguments: &[(Role, ExprId)],
        result: Type,
    ) -> Result<()> {
        if matches!(method, Method::Append | Method::RestartStrip) {
            return self.append(object, argument(arguments, Role::Value));
        }
        let [resource, sampler] = match (method, argument(arguments, Role::Sampler)) {
            (Method::Combined(dimension, _), _) => self.split_sampler(object, dimension)?,
            (_, Some(sampler)) if self.settings.is_d3d9() => self.combined_sampler(object, sampler)?,
            (_, sampler) => {
                [self.handle_of(object)?, sampler.map_or(Ok(Value::NONE), |sampler| self.handle_of(sampler))?]
            }
        };
        let inputs = arguments.iter().filter(|(role, _)| !matches!(role, Role::Sampler | Role::Status | Role::Output));
        let operands = Operands(inputs.map(|&(role, input)| Ok((role, self.value(input)?))).collect::<Result<_>>()?);
        let status = argument(arguments, Role::Status);

        let start = self.stack.len();
        let read = match method {
            Method::Sample | Method::SampleCmpLevelZero | Method::Combined(..) | Method::Gather(_) => {
                self.sample(method, [resource, sampler], &operands, status.is_some(), result)?
            }
            Method::Load => self.load_method(object, resource, &operands, status.is_some(), result)?,
            _ => self.other_method(method, object, [resource, sampler], arguments, &operands).map(|()| Value::NONE)?,
        };
        if let Some(status) = status {
            let is_mapped =
                if read.is_some() { self.b.emit(Op::Resident, ir::Type::BOOL, 0, [read]) } else { self.b.bool(true) };
            self.push(is_mapped);
            self.output(status, Scalar::Bool.into())?;
        }
        let outputs = arguments.iter().filter(|(role, _)| *role == Role::Output);
        self.stack.truncate(start + self.count(result) + outputs.clone().count());
        outputs.rev().try_for_each(|&(_, output)| self.output(output, Scalar::Uint.into()))
    }

    /// The texture and the sampler behind `tex2D(sampler, ...)`.
    fn split_sampler(&mut self, sampler: ExprId, dimension: Dimension) -> Result<[Value; 2]> {
        let is_allowed = self.settings.is_d3d9() || (self.settings.backwards_compatible && !self.settings.has_spaces());
        require!(
            is_allowed,
            self.at,
            "in shader models 4.0 to 5.0 this needs backwards compatibility (-Gec), and 5.1 lacks it"
        );
        let reference = self.reference(sampler)?;
        let (object, _, _) = self.describe(reference)?;
        let own = Owner::Variable(reference.variable, Set::Sampler);
        // A 1D texture of Direct3D 9 is a 2D one with a single row.
        let dimension = if dimension == Dimension::D1 { Dimension::D2 } else { dimension };
        let element = Numeric::vector(Scalar::Float, 4).into();
        let texture = Object { kind: ObjectKind::Typed(dimension, Access::Read), element, ..object };
        self.pair(
            if self.settings.is_d3d9() { own } else { Owner::Split(reference.variable) },
            own,
            reference,
            [texture, object],
        )
    }

    fn combined_sampler(&mut self, texture: ExprId, sampler: ExprId) -> Result<[Value; 2]> {
        let (texture, sampler) = (self.reference(texture)?, self.reference(sampler)?);
        let ((object, ..), (state, _, slot)) = (self.describe(texture)?, self.describe(sampler)?);
        if sampler.offset.is_some() {
            return Err(self.not_constant("the index of a sampler must be a constant"));
        }
        let is_float = object.element.numeric().is_some_and(|numeric| numeric.scalar.storage() == Scalar::Float);
        require!(is_float, self.at, "shader model {} can only sample textures of floats", self.settings.model);
        let owner = Owner::Combined(sampler.variable, slot, texture.variable);
        self.pair(owner, owner, texture, [object, state])
    }

    fn pair(
        &mut self,
        of_texture: Owner,
        of_sampler: Owner,
        reference: Reference,
        objects: [Object; 2],
    ) -> Result<[Value; 2]> {
        Ok([self.handle(of_texture, reference, objects[0])?, self.handle(of_sampler, reference, objects[1])?])
    }

    fn kind_of(&self, resource: Value) -> ResourceKind {
        self.b.module.resource(resource).map_or(ResourceKind::Texture2D, |resource| resource.kind)
    }

    /// A texel offset, which only a gather can compute.
    fn offset(&mut self, offset: Value, is_gather: bool) -> Result<Value> {
        let is_small = |bits: &u64| (-8..8).contains(&(*bits as i32));
        match self.b.module.constants(offset) {
            _ if !offset.is_some() => Ok(offset),
            Some(parts) if parts.iter().all(is_small) => Ok(offset),
            _ if is_gather && self.settings.model.major >= 5 => {
                let raised = self.b.op_imm(Op::Shl, offset, 26);
                Ok(self.b.op_imm(Op::SShr, raised, 26))
            }
            _ => Err(self.not_constant("an offset must be a constant from -8 to 7")),
        }
    }

    fn sample(
        &mut self,
        method: Method,
        [texture, sampler]: [Value; 2],
        operands: &Operands,
        sparse: bool,
        result: Type,
    ) -> Result<Value> {
        let [bias, lod, mut across, mut down] =
            [Role::Bias, Role::Level, Role::GradientX, Role::GradientY].map(|role| operands.get(role));
        let mut coordinates = operands.get(Role::Coordinates);
        let mut level = match method {
            Method::Gather(channel) => Level::Gather(channel),
            Method::SampleCmpLevelZero => Level::Lod(self.b.f32(0.0)),
            _ if bias.is_some() => Level::Bias(bias),
            _ if lod.is_some() => Level::Lod(lod),
            _ => Level::Implicit,
        };
        if let Method::Combined(dimension, lookup) = method {
            let (axes, last) = (usize::from(dimension.axes()), self.b.extract(coordinates, 3));
            coordinates = self.b.swizzle(coordinates, &[0, 1, 2][..axes]);
            match lookup {
                Lookup::Plain => {}
                Lookup::Bias => level = Level::Bias(last),
                Lookup::Level => level = Level::Lod(last),
                Lookup::Projected => {
                    let divisor = self.b.splat(last, axes);
                    coordinates = self.op(Op::FDiv, [coordinates, divisor]);
                }
            }
            if dimension == Dimension::D1 {
                [coordinates, across, down] = [(coordinates, 0.5), (across, 0.0), (down, 0.0)].map(|(x, y)| {
                    let y = self.b.f32(y);
                    if x.is_some() { self.b.construct(&[x, y]) } else { x }
                });
            }
        }
        if across.is_some() {
            level = Level::Gradient(across, down);
        }
        let compare = operands.get(Role::Reference);
        match level {
            Level::Implicit | Level::Bias(_) => {
                self.require_stage(Stage::Pixel, "sampling without a level or gradients")?
            }
            Level::Gather(0) if !compare.is_some() => self.require_model(4, 1, "Gather")?,
            Level::Gather(_) => self.require_model(5, 0, "this form of Gather")?,
            _ => {}
        }

        let is_gather = matches!(level, Level::Gather(_));
        let offset = self.offset(operands.get(Role::Offset), is_gather)?;
        let sample = Sample {
            texture,
            sampler,
            coordinates,
            level,
            compare,
            offset,
            min_lod: operands.get(Role::Clamp),
            sparse,
        };
        let (texel, start) = (self.b.sample(sample), self.stack.len());
        self.push_texel(texel, result);
        // With four offsets, each component is of a gather of its own.
        for (index, offset) in operands.all(Role::Offset).enumerate().skip(1) {
            let offset = self.offset(offset, true)?;
            let texel = self.b.sample(Sample { offset, sparse: false, ..sample });
            self.stack[start + index] = self.b.lane(texel, index);
        }
        Ok(texel)
    }

    /// Gives the instruction that a residency status is about, if there is one.
    fn load_method(
        &mut self,
        object: ExprId,
        resource: Value,
        operands: &Operands,
        sparse: bool,
        result: Type,
    ) -> Result<Value> {
        let (kind, address) = (self.kind_of(resource), operands.get(Role::Coordinates));
        let start = self.stack.len();
        match kind {
            ResourceKind::RawBuffer => {
                let words = self.b.load_buffer(resource, Value::NONE, address, ir::Scalar::I32.x(self.count(result)));
                self.push(words);
            }
            ResourceKind::StructuredBuffer => {
                let place = self.contents_at(object, resource, address, Value::NONE);
                self.load(&place)?;
            }
            _ => {
                let has_level = self.b.ty(address).width() > kind.coordinates();
                let level =
                    if has_level { self.b.extract(address, kind.coordinates()) } else { operands.get(Role::Level) };
                let coordinates = self.b.swizzle(address, &[0, 1, 2][..kind.coordinates()]);
                let offset = self.offset(operands.get(Role::Offset), false)?;
                let offset = if self.b.module.uniform_constant(offset) == Some(0) { Value::NONE } else { offset };
                let texel = self.b.load_texel(resource, coordinates, level, offset, sparse);
                self.push_texel(texel, result);
                return Ok(texel);
            }
        }
        // Vulkan cannot ask whether a storage buffer is resident.
        let first = self.stack[start].value();
        if !sparse || self.settings.for_spirv || self.b.module[first].op != Op::LoadBuffer {
            return Ok(Value::NONE);
        }
        self.b.module.insts[first.index()].flags = Flags::SPARSE;
        Ok(first)
    }

    /// Pushes the result, or the outputs.
    fn other_method(
        &mut self,
        method: Method,
        object: ExprId,
        [resource, sampler]: [Value; 2],
        arguments: &[(Role, ExprId)],
        operands: &Operands,
    ) -> Result<()> {
        let (address, level) = (operands.get(Role::Coordinates), operands.get(Role::Level));
        let value = match method {
            Method::LevelOfDetail { clamped } => {
                self.require_stage(Stage::Pixel, "CalculateLevelOfDetail")?;
                self.require_model(4, 1, "CalculateLevelOfDetail")?;
                let both = self.b.emit(Op::CalculateLod, ir::Scalar::F32.x(2), 0, [resource, sampler, address]);
                self.b.extract(both, usize::from(!clamped))
            }
            Method::SamplePosition => self.sample_position(resource, level)?,
            Method::Store => {
                self.b.store_buffer(resource, Value::NONE, address, operands.get(Role::Value));
                return Ok(());
            }
            Method::Interlocked(atomic) => {
                let value = operands.all(Role::Value).last().unwrap_or_default();
                let comparand = if atomic.operands() == 2 { operands.get(Role::Value) } else { Value::NONE };
                let is_signed = argument(arguments, Role::Value).is_some_and(|value| self.is_signed(value));
                self.b.atomic(atomic_kind(atomic, is_signed), resource, [Value::NONE, address], value, comparand)
            }
            Method::IncrementCounter | Method::DecrementCounter => {
                self.b.update_counter(resource, method == Method::IncrementCounter)
            }
            Method::Consume => {
                let index = self.b.update_counter(resource, false);
                let place = self.contents_at(object, resource, index, Value::NONE);
                return self.load(&place);
            }
            _ => return self.dimensions(resource, level),
        };
        self.push(value);
        Ok(())
    }

    fn dimensions(&mut self, resource: Value, level: Value) -> Result<()> {
        let Some(&ir::Resource { kind, size, register, .. }) = self.b.module.resource(resource) else { return Ok(()) };
        let (extent, last) = if kind.is_texture() {
            let has_levels = register.class == crate::RegisterClass::Srv && !kind.is_multisampled();
            let mip = if has_levels && !level.is_some() { self.b.u32(0) } else { level };
            let last = match kind.is_multisampled() {
                true if size > 0 => self.b.u32(size),
                true => self.b.emit(Op::SampleCount, ir::Type::I32, 0, [resource]),
                false => self.b.emit(Op::MipCount, ir::Type::I32, 0, [resource]),
            };
            (self.b.texture_size(resource, mip), last)
        } else {
            (self.b.emit(Op::BufferSize, ir::Type::I32, 0, [resource]), self.b.u32(size))
        };
        self.push(extent);
        self.push(last);
        Ok(())
    }

    fn append(&mut self, object: ExprId, value: Option<ExprId>) -> Result<()> {
        let start = self.stack.len();
        value.map(|value| self.push_expression(value)).transpose()?;
        if self.program.types.object_kind(self.program[object].ty) == Some(ObjectKind::Append) {
            let resource = self.handle_of(object)?;
            let index = self.b.update_counter(resource, true);
            let place = self.contents_at(object, resource, index, Value::NONE);
            self.store(&place)?;
        } else {
            let stream = self.reference(object)?;
            self.write_to_stream(stream.variable, value.map(|_| start))?;
        }
        self.stack.truncate(start);
        Ok(())
    }
}
