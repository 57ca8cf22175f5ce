//! The Vulkan descriptor type and the SPIR-V type for each view of a resource.

use rspirv::spirv::{Capability, Dim, ImageFormat, Op as Spv};

use super::descriptors::View;
use super::{Id, Writer};
use crate::ir::{Resource, ResourceKind as Kind, Scalar, Type};
use crate::{ComponentType, DescriptorType, Feature, RegisterClass};

impl Writer<'_> {
    /// The descriptor type, the SPIR-V type, and the image type if there is one.
    pub(super) fn descriptor_type(&mut self, resource: &Resource, view: View, texel: bool) -> (DescriptorType, Id, Id) {
        let uav = resource.register.class == RegisterClass::Uav;
        let texel_buffer = if uav { DescriptorType::StorageTexelBuffer } else { DescriptorType::UniformTexelBuffer };
        let (kind, ty) = match (view, resource.kind) {
            (View::Words(_) | View::Counter, _) if texel => {
                let format = if uav { ImageFormat::R32ui } else { ImageFormat::Unknown };
                let word = self.asm.ty(Type::I32);
                let image = self.image_type(word, Kind::TypedBuffer, false, uav, format);
                return (texel_buffer, image, image);
            }
            (View::Words(_) | View::Counter, _) => {
                let element = if let View::Words(element) = view { element } else { Type::I32 };
                let id = self.asm.ty(element);
                let array = self.asm.array(id, None, element.bytes());
                (DescriptorType::StorageBuffer, self.asm.block(array, 0))
            }
            (_, Kind::Sampler) => (DescriptorType::Sampler, self.asm.declare_type(Spv::TypeSampler, [])),
            (_, Kind::AccelerationStructure) => {
                (DescriptorType::AccelerationStructure, self.asm.declare_type(Spv::TypeAccelerationStructureKHR, []))
            }
            (_, Kind::ConstantBuffer) => {
                let declared = resource.size.div_ceil(16);
                // D3D9's register files have their true size.
                let rows = match resource.usage.indexed {
                    _ if self.module.model.major < 4 => declared.max(1),
                    // Games index past the size that they declare, and expect the data that is bound there.
                    true => Resource::MAX_ROWS,
                    false => declared.clamp(1, Resource::MAX_ROWS),
                };
                let row = self.asm.ty(Scalar::F32.x(4));
                let array = self.asm.array(row, Some(rows), 16);
                (DescriptorType::UniformBuffer, self.asm.block(array, 0))
            }
            _ => {
                let format = self.image_format(resource);
                let component =
                    self.asm.ty_signed(resource.texel().component(), resource.component_type == ComponentType::Sint);
                let image = self.image_type(component, resource.kind, resource.has_several_samples(), uav, format);
                return match (view, resource.kind) {
                    (View::Combined(_), _) => (
                        DescriptorType::CombinedImageSampler,
                        self.asm.declare_type(Spv::TypeSampledImage, [image]),
                        image,
                    ),
                    (_, Kind::TypedBuffer) => (texel_buffer, image, image),
                    _ => (if uav { DescriptorType::StorageImage } else { DescriptorType::SampledImage }, image, image),
                };
            }
        };
        (kind, ty, 0)
    }

    fn image_format(&mut self, resource: &Resource) -> ImageFormat {
        let usage = resource.usage;
        let wide = resource.texel().scalar() == Scalar::I64;
        if wide {
            self.asm.need(Feature::ImageInt64Atomics);
        }
        if resource.register.class != RegisterClass::Uav {
            return ImageFormat::Unknown;
        }
        // Without the flag for more formats, Direct3D too reads only single 32-bit channels.
        let reads_r32 = usage.read && !self.has(Feature::ReadWithoutFormat) && !self.module.reads_any_format;
        if !(usage.atomic || wide || reads_r32) {
            // Some devices read without a format only for some formats, which is all that the shader's flag asks.
            let by_format = !self.has(Feature::ReadWithoutFormat) && self.has(Feature::FormatFeatureFlags2);
            let read = if by_format { Feature::FormatFeatureFlags2 } else { Feature::ReadWithoutFormat };
            let needs = [(usage.read, read), (usage.written, Feature::WriteWithoutFormat)];
            needs.into_iter().filter(|need| need.0).for_each(|need| self.asm.need(need.1));
            return ImageFormat::Unknown;
        }
        match (resource.component_type, wide) {
            (ComponentType::Float, _) => ImageFormat::R32f,
            (ComponentType::Sint, false) => ImageFormat::R32i,
            (ComponentType::Sint, true) => ImageFormat::R64i,
            (_, false) => ImageFormat::R32ui,
            (_, true) => ImageFormat::R64ui,
        }
    }

    fn image_type(&mut self, component: Id, kind: Kind, multisampled: bool, storage: bool, format: ImageFormat) -> Id {
        let dim = match kind {
            Kind::TypedBuffer => Dim::DimBuffer,
            Kind::Texture1D | Kind::Texture1DArray => Dim::Dim1D,
            Kind::Texture3D => Dim::Dim3D,
            Kind::TextureCube | Kind::TextureCubeArray => Dim::DimCube,
            _ => Dim::Dim2D,
        };
        let layered = kind.is_layered();
        match (dim, storage) {
            (Dim::DimBuffer, false) => self.asm.capability(Capability::SampledBuffer),
            (Dim::DimBuffer, true) => self.asm.capability(Capability::ImageBuffer),
            (Dim::Dim1D, false) => self.asm.capability(Capability::Sampled1D),
            (Dim::Dim1D, true) => self.asm.capability(Capability::Image1D),
            (Dim::DimCube, true) => _ = self.require(false, "a UAV cannot be a cube"),
            (Dim::DimCube, false) if layered => self.asm.need(Feature::ImageCubeArray),
            (_, true) if multisampled => {
                self.asm.need(Feature::StorageImageMultisample);
                if layered {
                    self.asm.capability(Capability::ImageMSArray);
                }
            }
            _ => {}
        }
        let [layered, multisampled, sampled] = [layered.into(), multisampled.into(), 1 + u32::from(storage)];
        // The key is the operands and not the kind: a `Texture2DMS` of one sample has the type of a `Texture2D`.
        let shape = dim as u32 | layered << 16 | multisampled << 17;
        let (id, new) = self.asm.intern(Spv::TypeImage, [component, shape, sampled, format as u32]);
        if new {
            let operands = [id, component, dim as u32, 0, layered, multisampled, sampled, format as u32];
            self.asm.globals.put(Spv::TypeImage, operands);
        }
        id
    }
}
