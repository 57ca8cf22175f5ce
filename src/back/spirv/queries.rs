//! Questions about resources: sizes, levels, samples and residency.

use rspirv::spirv::{Capability, Op as Spv};

use super::descriptors::View;
use super::images::can_be_sampled;
use super::{Id, Writer};
use crate::RegisterClass;
use crate::ir::{Inst, Op, Resource, ResourceKind as Kind, Scalar, Type, Value};

/// The standard patterns for 1, 2, 4, 8 and 16 samples, in sixteenths of a pixel from its centre.
/// The pattern for `n` starts at `n`, and the first entry serves what is out of range.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0],
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

fn has_mips(resource: &Resource) -> bool {
    !resource.has_several_samples() && resource.register.class != RegisterClass::Uav
}

impl Writer<'_> {
    pub(super) fn query_image<const N: usize>(&mut self, op: Spv, ty: Type, operands: [Id; N]) -> Id {
        self.asm.capability(Capability::ImageQuery);
        self.asm.op(op, ty, operands)
    }

    pub(super) fn query(&mut self, inst: &Inst) -> Id {
        let [first, second, third, _] = inst.args;
        match inst.op {
            Op::Resident => match self.state.residency.get(&first.index()) {
                Some(&code) => self.asm.op(Spv::ImageSparseTexelsResident, Type::BOOL, [code]),
                None => self
                    .fail(crate::error::error!(Unsupported, "residency is known only for textures and typed buffers")),
            },
            Op::SamplePosition => self.sample_position(first, second),
            Op::BufferSize => self.buffer_size(first),
            Op::SampleCount if !first.is_some() => match self.options.pipeline.sample_count {
                Some(count) => self.asm.u32(count),
                None => self.spec_constant(0, Type::I32, 1),
            },
            Op::CalculateLod if self.has_broken_quads() => self.asm.zero(Scalar::F32.x(2)),
            Op::CalculateLod => {
                let Some(resource) = self.resource(first, "asked for a level of detail", can_be_sampled) else {
                    return 0;
                };
                self.need_derivatives();
                let operands = [
                    self.sampled_image(first, resource, second),
                    self.typed(third, Scalar::F32.x(resource.kind.dimensions())),
                ];
                self.query_image(Spv::ImageQueryLod, Scalar::F32.x(2), operands)
            }
            _ => self.query_texture(inst),
        }
    }

    fn query_texture(&mut self, inst: &Inst) -> Id {
        let [handle, mip, ..] = inst.args;
        let Some(resource) = self.resource(handle, "asked about as a texture", |it| it.kind.is_texture()) else {
            return 0;
        };
        let image = self.image(handle, resource);
        let levels = |w: &mut Self| {
            if has_mips(resource) { w.query_image(Spv::ImageQueryLevels, Type::I32, [image]) } else { w.asm.u32(1) }
        };
        match inst.op {
            Op::SampleCount if resource.has_several_samples() => {
                return self.query_image(Spv::ImageQuerySamples, Type::I32, [image]);
            }
            // One mip or sample, unless nothing is bound.
            Op::SampleCount | Op::MipCount if inst.op == Op::SampleCount || !has_mips(resource) => {
                let ty = Scalar::I32.x(resource.kind.size_width());
                let size = self.size_at(resource, image, Value::NONE);
                let operands = [self.asm.extract(ty, size, 0), self.asm.u32(1)];
                return self.asm.glsl(rspirv::spirv::GlslStd450Op::UMin, Type::I32, operands);
            }
            Op::MipCount => return levels(self),
            _ => {}
        }
        let size = self.size_at(resource, image, mip);
        if !mip.is_some() || self.module.constant(mip) == Some(0) || !has_mips(resource) {
            return size;
        }
        let operands = [self.typed(mip, Type::I32), levels(self)];
        let exists = self.asm.op(Spv::ULessThan, Type::BOOL, operands);
        let exists = self.asm.construct(inst.ty.with(Scalar::Bool), &[exists; 4][..inst.ty.width()]);
        let zero = self.asm.zero(inst.ty);
        self.asm.op(Spv::Select, inst.ty, [exists, size, zero])
    }

    fn size_at(&mut self, resource: &Resource, image: Id, mip: Value) -> Id {
        let ty = Scalar::I32.x(resource.kind.size_width());
        if !has_mips(resource) {
            return self.query_image(Spv::ImageQuerySize, ty, [image]);
        }
        let mip = self.index_or_zero(mip);
        self.query_image(Spv::ImageQuerySizeLod, ty, [image, mip])
    }

    fn buffer_size(&mut self, handle: Value) -> Id {
        let suits = |it: &Resource| {
            matches!(it.kind, Kind::TypedBuffer | Kind::RawBuffer) || it.kind.is_untyped() && it.size != 0
        };
        let Some(resource) = self.resource(handle, "asked about as a buffer", suits) else { return 0 };
        if resource.kind == Kind::TypedBuffer {
            let image = self.image(handle, resource);
            return self.query_image(Spv::ImageQuerySize, Type::I32, [image]);
        }
        let texel = self.is_texel_buffer(resource, false);
        let halves = resource.kind == Kind::StructuredBuffer && !resource.size.is_multiple_of(4) && !texel;
        let unit = if halves { Scalar::I16.x(1) } else { Type::I32 };
        if halves {
            self.asm.need(crate::Feature::StorageBuffer16);
        }
        let access = self.access(handle, View::Words(unit));
        let units = if texel {
            let image = self.load_descriptor(&access);
            self.query_image(Spv::ImageQuerySize, Type::I32, [image])
        } else {
            let block = self.point(&access, access.ty, [0; 2]);
            self.asm.op(Spv::ArrayLength, Type::I32, [block, 0])
        };
        let bytes = self.asm.op_imm(Spv::IMul, Type::I32, units, unit.bytes().into());
        if resource.kind == Kind::RawBuffer {
            bytes
        } else {
            self.asm.op_imm(Spv::UDiv, Type::I32, bytes, resource.size.into())
        }
    }

    fn sample_position(&mut self, count: Value, sample: Value) -> Id {
        let ty = Scalar::F32.x(2);
        let (count, sample) = (self.typed(count, Type::I32), self.typed(sample, Type::I32));
        let (zero, most) = (self.asm.u32(0), self.asm.u32(16));
        let tests = [
            self.asm.op(Spv::ULessThan, Type::BOOL, [sample, count]),
            self.asm.op(Spv::ULessThanEqual, Type::BOOL, [count, most]),
        ];
        let valid = self.asm.op(Spv::LogicalAnd, Type::BOOL, tests);
        let place = self.asm.op(Spv::IAdd, Type::I32, [count, sample]);
        let place = self.asm.op(Spv::Select, Type::I32, [valid, place, zero]);

        let class = rspirv::spirv::StorageClass::Private;
        let element = self.asm.ty(ty);
        let table = self.state.sample_positions.unwrap_or_else(|| {
            let bits: Vec<u64> =
                SAMPLE_POSITIONS.as_flattened().iter().map(|&n| (f32::from(n) / 16.0).to_bits().into()).collect();
            let array = self.asm.array(element, Some(32), 0);
            let values = self.array_constant(array, ty, 32, &bits);
            self.asm.variable(class, array, Some(values))
        });
        self.state.sample_positions = Some(table);
        let pointer = self.asm.chain(class, element, table, [place]);
        self.asm.op(Spv::Load, ty, [pointer])
    }
}
