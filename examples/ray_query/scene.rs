//! The Vulkan code that an emulator has already: it builds an acceleration structure.
#![allow(unsafe_code)]

use std::error::Error;

use wavelift::vulkan::Device;
use wavelift::vulkan::ash::khr::acceleration_structure;
use wavelift::vulkan::ash::vk;

/// The unit square, as the triangle below its diagonal and the one above.
const SQUARE: [[f32; 3]; 6] = [[0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 0., 0.], [1., 1., 0.], [0., 1., 0.]];
/// The vertices, the instances, the two structures and the scratch space each get this much of one buffer.
const PART: u64 = 1 << 20;

/// Copies of one mesh.
pub struct Scene {
    device: Device,
    functions: acceleration_structure::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    pool: vk::CommandPool,
    /// The mesh, and then the scene.
    structures: Vec<vk::AccelerationStructureKHR>,
}

impl Scene {
    /// A square at each of these offsets. It is built on the first queue, which nothing else may be using.
    pub fn new(device: &Device, offsets: &[[f32; 3]]) -> Result<Self, Box<dyn Error>> {
        Self::of_mesh(device, &SQUARE, offsets)
    }

    /// The same for a list of triangles, each of three vertices.
    pub fn of_mesh(device: &Device, mesh: &[[f32; 3]], offsets: &[[f32; 3]]) -> Result<Self, Box<dyn Error>> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Property};
        if !device.profile().ray_queries {
            return Err(format!("{device} has no ray queries").into());
        }
        let (raw, functions) = (device.raw(), acceleration_structure::Device::new(device.instance(), device.raw()));
        let usage = Usage::ACCELERATION_STRUCTURE_STORAGE_KHR | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let info = vk::BufferCreateInfo::default().size(5 * PART).usage(usage | device.buffer_usage());
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        // SAFETY: the memory meets the buffer's requirements, and all that is written lies in its part.
        unsafe {
            let buffer = raw.create_buffer(&info, None)?;
            let needs = raw.get_buffer_memory_requirements(buffer);
            let types = device.instance().get_physical_device_memory_properties(device.physical()).memory_types;
            let is_mapped =
                |n: u32| types[n as usize].property_flags.contains(Property::HOST_VISIBLE | Property::HOST_COHERENT);
            let index = (0..32)
                .find(|&n| needs.memory_type_bits >> n & 1 == 1 && is_mapped(n))
                .ok_or("no memory can be mapped")?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            let memory = raw.allocate_memory(&info.push_next(&mut flags), None)?;
            raw.bind_buffer_memory(buffer, memory, 0)?;
            let pool = raw.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let mut scene = Self { device: device.clone(), functions, buffer, memory, pool, structures: Vec::new() };
            let bytes = raw.map_memory(memory, 0, 5 * PART, Default::default())?;
            let part = |index: u64| vk::DeviceOrHostAddressConstKHR {
                device_address: device.buffer_address(buffer) + index * PART,
            };

            assert!((3..=1536).contains(&mesh.len()), "the mesh has a triangle, and fits its part");
            bytes.cast::<[f32; 3]>().copy_from_nonoverlapping(mesh.as_ptr(), mesh.len());
            let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                .vertex_format(vk::Format::R32G32B32_SFLOAT)
                .vertex_data(part(0))
                .vertex_stride(12)
                .max_vertex(mesh.len() as u32 - 1)
                .index_type(vk::IndexType::NONE_KHR);
            scene.build(
                vk::GeometryTypeKHR::TRIANGLES,
                vk::AccelerationStructureGeometryDataKHR { triangles },
                mesh.len() as u32 / 3,
            )?;

            assert!(offsets.len() <= 256, "the scene fits its part");
            for (index, &[x, y, z]) in offsets.iter().enumerate() {
                let instance = vk::AccelerationStructureInstanceKHR {
                    transform: vk::TransformMatrixKHR { matrix: [1., 0., 0., x, 0., 1., 0., y, 0., 0., 1., z] },
                    instance_custom_index_and_mask: vk::Packed24_8::new(0, 0xff),
                    instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(0, 0),
                    acceleration_structure_reference: vk::AccelerationStructureReferenceKHR {
                        device_handle: scene.address(),
                    },
                };
                bytes.byte_add(PART as usize).cast::<vk::AccelerationStructureInstanceKHR>().add(index).write(instance);
            }
            let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(part(1));
            scene.build(
                vk::GeometryTypeKHR::INSTANCES,
                vk::AccelerationStructureGeometryDataKHR { instances },
                offsets.len() as u32,
            )?;
            Ok(scene)
        }
    }

    /// Builds the next structure, and waits for it.
    ///
    /// # Safety
    /// `data` is of this kind, and names `count` valid primitives.
    unsafe fn build(
        &mut self,
        kind: vk::GeometryTypeKHR,
        data: vk::AccelerationStructureGeometryDataKHR<'_>,
        count: u32,
    ) -> Result<(), vk::Result> {
        use vk::{AccelerationStructureTypeKHR as Level, AccessFlags as Access, PipelineStageFlags as Stage};
        let (raw, level) =
            (self.device.raw(), if self.structures.is_empty() { Level::BOTTOM_LEVEL } else { Level::TOP_LEVEL });
        let offset = (2 + self.structures.len() as u64) * PART;
        let info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(self.buffer).offset(offset).size(PART).ty(level);
        let geometries = [vk::AccelerationStructureGeometryKHR::default().geometry_type(kind).geometry(data)];
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
        let done = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        // SAFETY: the caller promises the geometry, which is far too small to outgrow its parts of the buffer.
        unsafe {
            self.structures.push(self.functions.create_acceleration_structure(&info, None)?);
            let scratch =
                vk::DeviceOrHostAddressKHR { device_address: self.device.buffer_address(self.buffer) + 4 * PART };
            let build = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
            let build = build.dst_acceleration_structure(self.handle()).scratch_data(scratch);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
            let (commands, queue) = (raw.allocate_command_buffers(&info)?, raw.get_device_queue(0, 0));
            raw.begin_command_buffer(commands[0], &Default::default())?;
            self.functions.cmd_build_acceleration_structures(commands[0], &[build], &[&[range]]);
            raw.cmd_pipeline_barrier(
                commands[0],
                Stage::ALL_COMMANDS,
                Stage::ALL_COMMANDS,
                Default::default(),
                &[done],
                &[],
                &[],
            );
            raw.end_command_buffer(commands[0])?;
            raw.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
            raw.queue_wait_idle(queue)
        }
    }

    /// The top-level structure.
    pub fn handle(&self) -> vk::AccelerationStructureKHR {
        self.structures[self.structures.len() - 1]
    }

    /// The device address of the top-level structure.
    pub fn address(&self) -> u64 {
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(self.handle());
        // SAFETY: the structure is the device's.
        unsafe { self.functions.get_acceleration_structure_device_address(&info) }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let raw = self.device.raw();
        // SAFETY: every submission that used the scene was waited for.
        unsafe {
            self.structures
                .iter()
                .for_each(|&structure| self.functions.destroy_acceleration_structure(structure, None));
            raw.destroy_command_pool(self.pool, None);
            raw.destroy_buffer(self.buffer, None);
            raw.free_memory(self.memory, None);
        }
    }
}
