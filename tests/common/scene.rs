//! Acceleration structures, for ray queries.

use ash::{khr, vk};

use super::{Buffer, Descriptor, Failure, Gpu};

/// One untransformed instance, with the ID 7 and the mask 1, of one geometry of opaque triangles.
pub struct Scene<'a> {
    functions: khr::acceleration_structure::Device,
    /// The bottom level, then the top.
    levels: Vec<(vk::AccelerationStructureKHR, Buffer<'a>)>,
}

impl Gpu {
    /// `vertices` has nine floats a triangle.
    pub fn scene(&self, vertices: &[u8]) -> Result<Scene<'_>, Failure> {
        self.require(khr::acceleration_structure::NAME)?;
        let functions = khr::acceleration_structure::Device::new(&self.instance.raw, &self.device);
        let mut scene = Scene { functions, levels: Vec::new() };

        let (count, vertices) = (vertices.len() as u32 / 36, self.buffer(vertices));
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(vk::DeviceOrHostAddressConstKHR { device_address: address(&vertices) })
            .vertex_stride(12)
            .max_vertex(count * 3 - 1)
            .index_type(vk::IndexType::NONE_KHR);
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
            .flags(vk::GeometryFlagsKHR::OPAQUE);
        let bottom = scene.build(self, vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometry, count);

        let one = 1f32.to_bits();
        let transform = [one, 0, 0, 0, 0, one, 0, 0, 0, 0, one, 0];
        let rest = [1 << 24 | 7, 0, bottom as u32, (bottom >> 32) as u32];
        let instance = self.buffer(&super::bytes(&[&transform[..], &rest].concat()));
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(vk::DeviceOrHostAddressConstKHR { device_address: address(&instance) });
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        scene.build(self, vk::AccelerationStructureTypeKHR::TOP_LEVEL, geometry, 1);
        Ok(scene)
    }
}

fn address(buffer: &Buffer<'_>) -> u64 {
    let info = vk::BufferDeviceAddressInfo::default().buffer(*buffer.raw);
    unsafe { buffer.raw.gpu.device.get_buffer_device_address(&info) }
}

impl<'a> Scene<'a> {
    /// Adds a level and gives its address.
    fn build(
        &mut self,
        gpu: &'a Gpu,
        level: vk::AccelerationStructureTypeKHR,
        geometry: vk::AccelerationStructureGeometryKHR<'_>,
        count: u32,
    ) -> u64 {
        const SCRATCH_ALIGNMENT: u64 = 256;
        let (functions, geometries) = (&self.functions, [geometry]);
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
        let (mut sizes, place) = (Default::default(), vk::AccelerationStructureBuildTypeKHR::DEVICE);
        unsafe {
            functions.get_acceleration_structure_build_sizes(place, &info, &[count], &mut sizes);
            let size = sizes.acceleration_structure_size;
            let storage = gpu.buffer(&vec![0; size as usize]);
            let scratch = gpu.buffer(&vec![0; (sizes.build_scratch_size + SCRATCH_ALIGNMENT) as usize]);
            let create = vk::AccelerationStructureCreateInfoKHR::default().buffer(*storage.raw).size(size).ty(level);
            let structure = functions.create_acceleration_structure(&create, None).unwrap();
            self.levels.push((structure, storage));

            let device_address = address(&scratch).next_multiple_of(SCRATCH_ALIGNMENT);
            let info =
                info.dst_acceleration_structure(structure).scratch_data(vk::DeviceOrHostAddressKHR { device_address });
            let ranges = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
            gpu.submit(|commands| functions.cmd_build_acceleration_structures(commands, &[info], &[&ranges]));
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(structure);
            functions.get_acceleration_structure_device_address(&info)
        }
    }

    pub fn descriptor(&self) -> Descriptor {
        Descriptor { scene: self.levels[1].0, ..Default::default() }
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        for (structure, _) in &self.levels {
            unsafe { self.functions.destroy_acceleration_structure(*structure, None) }
        }
    }
}
