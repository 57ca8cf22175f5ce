//! Sampling, reading and writing textures and typed buffers.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, ImageOperands as With, Op as Spv};

use super::descriptors::View;
use super::{Id, Writer};
use crate::ir::{Flags, Inst, Level, Resource, ResourceKind as Kind, Sample, Scalar, Type, Value};
use crate::{ComponentType, Feature, RegisterClass};

/// The operands of an image instruction, in SPIR-V's order.
#[derive(Default)]
struct Operands {
    words: [Id; 10],
    len: usize,
    /// Where the mask of optional operands is, once there is one.
    mask: Option<usize>,
}

impl Operands {
    fn push(&mut self, word: u32) {
        self.words[self.len] = word;
        self.len += 1;
    }

    fn optional(&mut self, which: With, id: Id) {
        let mask = *self.mask.get_or_insert(self.len);
        self.len = self.len.max(mask + 1);
        self.words[mask] |= which.bits();
        self.push(id);
    }

    fn all(&self) -> impl Iterator<Item = Id> {
        self.words[..self.len].iter().copied()
    }
}

pub(super) fn is_typed(resource: &Resource) -> bool {
    resource.kind.is_texture() || resource.kind == Kind::TypedBuffer
}

pub(super) fn can_be_sampled(resource: &Resource) -> bool {
    resource.kind.is_texture() && !resource.kind.is_multisampled() && resource.register.class == RegisterClass::Srv
}

impl Writer<'_> {
    /// The image that `handle` names.
    pub(super) fn image(&mut self, handle: Value, resource: &Resource) -> Id {
        self.recall([Value::NONE, handle], |w| {
            let combined = w.policy().combined(resource, None);
            let access = w.access(handle, combined.map_or(View::Own, View::Combined));
            let loaded = w.load_descriptor(&access);
            if combined.is_none() {
                return loaded;
            }
            let image = w.asm.op_of(Spv::Image, access.image, [loaded]);
            w.mark(&access, image)
        })
    }

    pub(super) fn sampled_image(&mut self, texture: Value, resource: &Resource, sampler: Value) -> Id {
        let Some(state) = self.resource(sampler, "used as a sampler", |it| it.kind == Kind::Sampler) else { return 0 };
        self.recall([texture, sampler], |w| {
            if let Some(slot) = w.policy().combined(resource, Some(state)) {
                let access = w.access(texture, View::Combined(slot));
                return w.load_descriptor(&access);
            }
            let accesses = [texture, sampler].map(|handle| w.access(handle, View::Own));
            let parts = accesses.map(|access| w.load_descriptor(&access));
            let ty = w.asm.declare_type(Spv::TypeSampledImage, [accesses[0].image]);
            let id = w.asm.op_of(Spv::SampledImage, ty, parts);
            if accesses.iter().any(|access| access.non_uniform) {
                w.asm.decorate(id, Decoration::NonUniform);
            }
            id
        })
    }

    /// Writes the read at `at` with the first of `ops`, or with the second if it is sparse.
    fn read_image(&mut self, at: usize, resource: &Resource, ops: [Spv; 2], operands: &Operands) -> Id {
        let inst = &self.module.insts[at];
        let signed = resource.component_type == ComponentType::Sint;
        let ty = self.asm.ty_signed(inst.ty, signed);
        let texel = if inst.flags.contains(Flags::SPARSE) {
            self.asm.need(Feature::ResourceResidency);
            let word = self.asm.ty(Type::I32);
            let pair = self.asm.declare_type(Spv::TypeStruct, [word, ty]);
            let pair = self.asm.op_all(ops[1], pair, operands.all());
            self.state.residency.insert(at, self.asm.op_of(Spv::CompositeExtract, word, [pair, 0]));
            self.asm.op_of(Spv::CompositeExtract, ty, [pair, 1])
        } else {
            self.asm.op_all(ops[0], ty, operands.all())
        };
        if signed { self.asm.op(Spv::Bitcast, inst.ty, [texel]) } else { texel }
    }

    /// `part`, of the texture's dimensions, with a zero for the layer if it has one.
    fn with_layer(&mut self, kind: Kind, scalar: Scalar, part: Id) -> Id {
        if !kind.is_layered() {
            return part;
        }
        let zero = self.asm.zero(scalar.x(1));
        self.asm.construct(scalar.x(kind.coordinates()), &[part, zero])
    }

    pub(super) fn load_texel(&mut self, at: usize, inst: &Inst) -> Id {
        let [handle, coordinates, level, offset] = inst.args;
        let Some(resource) = self.resource(handle, "read by texel", |it| is_typed(it) && !it.kind.is_cube()) else {
            return 0;
        };
        let (kind, uav) = (resource.kind, resource.register.class == RegisterClass::Uav);
        let ty = Scalar::I32.x(kind.coordinates());
        let mut coordinates = self.typed(coordinates, ty);
        if offset.is_some() && self.module.uniform_constant(offset) != Some(0) {
            let offset = self.typed(offset, Scalar::I32.x(kind.dimensions()));
            let offset = self.with_layer(kind, Scalar::I32, offset);
            coordinates = self.asm.op(Spv::IAdd, ty, [coordinates, offset]);
        }
        let mut operands = Operands::default();
        operands.push(self.image(handle, resource));
        operands.push(coordinates);
        if resource.has_several_samples() {
            operands.optional(With::SAMPLE, self.index_or_zero(level));
        } else if kind.is_texture() && !uav {
            operands.optional(With::LOD, self.index_or_zero(level));
        }
        let ops = if uav { [Spv::ImageRead, Spv::ImageSparseRead] } else { [Spv::ImageFetch, Spv::ImageSparseFetch] };
        self.read_image(at, resource, ops, &operands)
    }

    pub(super) fn store_texel(&mut self, inst: &Inst) -> Id {
        let [handle, coordinates, sample, value] = inst.args;
        let Some(resource) = self.resource(handle, "written by texel", is_typed) else { return 0 };
        let mut value = self.typed(value, resource.texel());
        if resource.component_type == ComponentType::Sint {
            let signed = self.asm.ty_signed(resource.texel(), true);
            value = self.asm.op_of(Spv::Bitcast, signed, [value]);
        }
        let head =
            [self.image(handle, resource), self.typed(coordinates, Scalar::I32.x(resource.kind.coordinates())), value];
        let sample = resource.kind.is_multisampled().then(|| [With::SAMPLE.bits(), self.index_or_zero(sample)]);
        self.asm.code.put_all(Spv::ImageWrite, head, sample.into_iter().flatten());
        0
    }

    pub(super) fn sample(&mut self, at: usize, inst: &Inst) -> Id {
        let sample = self.module.sample(inst);
        let (compares, gathers) = (sample.compare.is_some(), matches!(sample.level, Level::Gather(_)));
        let suits = |it: &Resource| {
            can_be_sampled(it)
                && !(compares && (it.kind == Kind::Texture3D || it.component_type != ComponentType::Float))
                && !(gathers && it.kind.dimensions() != 2 && !it.kind.is_cube())
                && !(sample.offset.is_some() && it.kind.is_cube())
        };
        let Some(resource) = self.resource(sample.texture, "sampled in this way", suits) else { return 0 };
        let kind = resource.kind;
        let image = self.sampled_image(sample.texture, resource, sample.sampler);
        let mut coordinates = self.typed(sample.coordinates, Scalar::F32.x(kind.coordinates()));
        let offset_type = Scalar::I32.x(kind.dimensions());
        let constant_offset =
            self.module.constants(sample.offset).filter(|_| self.module[sample.offset].ty == offset_type);
        if sample.offset.is_some() && constant_offset.is_none() && !gathers {
            coordinates = self.offset_coordinates(&sample, resource, image, coordinates);
        }

        let mut operands = Operands::default();
        operands.push(image);
        operands.push(coordinates);
        match sample.level {
            _ if compares => operands.push(self.typed(sample.compare, Type::F32)),
            Level::Gather(channel) => operands.push(self.asm.u32(channel.into())),
            _ => {}
        }
        let (explicit, min_lod) = self.level(&sample, kind, &mut operands);
        if let Some(parts) = constant_offset {
            operands.optional(With::CONST_OFFSET, self.asm.signed_constant(offset_type, parts));
        } else if sample.offset.is_some() && gathers {
            self.asm.need(Feature::ImageGatherExtended);
            let (offset, signed) = (self.typed(sample.offset, offset_type), self.asm.ty_signed(offset_type, true));
            operands.optional(With::OFFSET, self.asm.op_of(Spv::Bitcast, signed, [offset]));
        }
        if let Some(min_lod) = min_lod {
            self.asm.need(Feature::ResourceMinLod);
            operands.optional(With::MIN_LOD, min_lod);
        }
        let ops = match (gathers, compares, explicit) {
            (true, false, _) => [Spv::ImageGather, Spv::ImageSparseGather],
            (true, true, _) => [Spv::ImageDrefGather, Spv::ImageSparseDrefGather],
            (false, false, false) => [Spv::ImageSampleImplicitLod, Spv::ImageSparseSampleImplicitLod],
            (false, false, true) => [Spv::ImageSampleExplicitLod, Spv::ImageSparseSampleExplicitLod],
            (false, true, false) => [Spv::ImageSampleDrefImplicitLod, Spv::ImageSparseSampleDrefImplicitLod],
            (false, true, true) => [Spv::ImageSampleDrefExplicitLod, Spv::ImageSparseSampleDrefExplicitLod],
        };
        self.read_image(at, resource, ops, &operands)
    }

    /// Adds the operands that choose the level. Gives whether it is explicit, and the clamp that is still to add.
    fn level(&mut self, sample: &Sample, kind: Kind, operands: &mut Operands) -> (bool, Option<Id>) {
        let min_lod = sample.min_lod.is_some().then(|| self.typed(sample.min_lod, Type::F32));
        let mut lod = match (sample.level, self.has_derivatives()) {
            (Level::Gather(_), _) => return (false, None),
            (Level::Gradient(x, y), _) => {
                let [x, y] = [x, y].map(|gradient| self.typed(gradient, Scalar::F32.x(kind.dimensions())));
                operands.optional(With::GRAD, x);
                operands.push(y);
                return (true, min_lod);
            }
            (Level::Implicit | Level::Bias(_), true) => {
                self.need_derivatives();
                if let Level::Bias(bias) = sample.level {
                    operands.optional(With::BIAS, self.typed(bias, Type::F32));
                }
                return (false, min_lod);
            }
            (Level::Implicit, false) => self.asm.zero(Type::F32),
            (Level::Lod(lod) | Level::Bias(lod), _) => self.typed(lod, Type::F32),
        };
        if let Some(min_lod) = min_lod {
            lod = self.asm.glsl(Glsl::NMax, Type::F32, [lod, min_lod]);
        }
        operands.optional(With::LOD, lod);
        (true, None)
    }

    /// Moves the coordinates by a computed offset, in texels of the nearest level: Vulkan has those only for gathers.
    fn offset_coordinates(&mut self, sample: &Sample, resource: &Resource, sampled: Id, coordinates: Id) -> Id {
        let kind = resource.kind;
        let (floats, integers) = (Scalar::F32.x(kind.dimensions()), Scalar::I32.x(kind.dimensions()));
        let image = self.image(sample.texture, resource);
        let size_at = |w: &mut Self, level: Id| {
            let all = Scalar::I32.x(kind.size_width());
            let size = w.query_image(Spv::ImageQuerySizeLod, all, [image, level]);
            let size = w.asm.build(integers, |asm, i| asm.extract(all, size, i));
            w.asm.op(Spv::ConvertUToF, floats, [size])
        };
        let mut lod = match sample.level {
            Level::Gradient(x, y) => {
                let zero = self.asm.u32(0);
                let size = size_at(self, zero);
                let lengths = [x, y].map(|gradient| {
                    let gradient = self.typed(gradient, floats);
                    let texels = self.asm.op(Spv::FMul, floats, [gradient, size]);
                    self.asm.glsl(Glsl::Length, Type::F32, [texels])
                });
                let longest = self.asm.glsl(Glsl::NMax, Type::F32, lengths);
                self.asm.glsl(Glsl::Log2, Type::F32, [longest])
            }
            Level::Implicit | Level::Bias(_) if self.has_derivatives() => {
                let levels = self.query_image(Spv::ImageQueryLod, Scalar::F32.x(2), [sampled, coordinates]);
                self.asm.extract(Scalar::F32.x(2), levels, 1)
            }
            _ => self.asm.zero(Type::F32),
        };
        if let Level::Lod(more) | Level::Bias(more) = sample.level {
            let more = self.typed(more, Type::F32);
            lod = self.asm.op(Spv::FAdd, Type::F32, [lod, more]);
        }
        let (count, nearest) = (
            self.query_image(Spv::ImageQueryLevels, Type::I32, [image]),
            self.asm.glsl(Glsl::RoundEven, Type::F32, [lod]),
        );
        let last = self.asm.add(count, u32::MAX);
        let limits = [nearest, self.asm.zero(Type::F32), self.asm.op(Spv::ConvertUToF, Type::F32, [last])];
        let level = self.asm.glsl(Glsl::NClamp, Type::F32, limits);
        let level = self.asm.op(Spv::ConvertFToU, Type::I32, [level]);

        let (size, offset) = (size_at(self, level), self.typed(sample.offset, integers));
        let offset = self.asm.op(Spv::ConvertSToF, floats, [offset]);
        let step = self.asm.op(Spv::FDiv, floats, [offset, size]);
        let step = self.with_layer(kind, Scalar::F32, step);
        self.asm.op(Spv::FAdd, Scalar::F32.x(kind.coordinates()), [coordinates, step])
    }
}
