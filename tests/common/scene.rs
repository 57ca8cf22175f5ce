//! Acceleration structures, for ray queries.

use ash::{khr, vk};

use super::{Buffer, Descriptor, Failure, Gpu};

/// The part of `VkAccelerationStructureInstanceKHR` that comes before the address.
pub type Placement = [u32; 14];

/// Instances of one opaque geometry.
pub struct Scene<'a> {
    functions: khr::acceleration_structure::Device,
    /// The bottom level, then the top.
    levels: Vec<(vk::AccelerationStructureKHR, Buffer<'a>)>,
}

impl Gpu {
    /// `floats` has nine for each triangle, or six for each box.
    pub fn scene(
        &self,
        kind: vk::GeometryTypeKHR,
        floats: &[u8],
        placements: &[Placement],
    ) -> Result<Scene<'_>, Failure> {
        self.require(khr::acceleration_structure::NAME)?;
        let functions = khr::acceleration_structure::Device::new(&self.instance.raw, &self.device);
        let mut scene = Scene { functions, levels: Vec::new() };

        let (points, buffer) = (floats.len() as u32 / 12, self.buffer(floats));
        let data = vk::DeviceOrHostAddressConstKHR { device_address: buffer.address() };
        let (count, geometry) = if kind == vk::GeometryTypeKHR::TRIANGLES {
            let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                .vertex_format(vk::Format::R32G32B32_SFLOAT)
                .vertex_data(data)
                .vertex_stride(12)
                .max_vertex(points - 1)
                .index_type(vk::IndexType::NONE_KHR);
            (points / 3, vk::AccelerationStructureGeometryDataKHR { triangles })
        } else {
            let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(data).stride(24);
            (points / 2, vk::AccelerationStructureGeometryDataKHR { aabbs })
        };
        let geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(kind).geometry(geometry);
        let geometry = geometry.flags(vk::GeometryFlagsKHR::OPAQUE);
        let bottom = scene.build(self, vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometry, count);

        let instance = |placement: &Placement| [super::bytes(placement), bottom.to_le_bytes().into()].concat();
        let buffer = self.buffer(&Vec::from_iter(placements.iter().flat_map(instance)));
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(vk::DeviceOrHostAddressConstKHR { device_address: buffer.address() });
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        scene.build(self, vk::AccelerationStructureTypeKHR::TOP_LEVEL, geometry, placements.len() as u32);
        Ok(scene)
    }
}

impl Buffer<'_> {
    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(*self.raw);
        unsafe { self.raw.gpu.device.get_buffer_device_address(&info) }
    }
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

            let device_address = scratch.address().next_multiple_of(SCRATCH_ALIGNMENT);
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
