//! The Vulkan code that an emulator has already. Only `Gpu::new` knows of wavelift.

use std::error::Error;

use wavelift::vulkan::Requirements;
use wavelift::vulkan::ash::prelude::VkResult;
use wavelift::vulkan::ash::{self, vk};

pub const API_VERSION: u32 = vk::API_VERSION_1_3;

/// A device with one queue.
pub struct Gpu {
    pub device: ash::Device,
    pub queue: vk::Queue,
    pool: vk::CommandPool,
    /// Counts the submissions that have run.
    timeline: vk::Semaphore,
    submitted: u64,
}

/// A command buffer that is on its way.
pub struct Submission {
    commands: vk::CommandBuffer,
    number: u64,
}

impl Gpu {
    /// Creates a device with the emulator's features and with wavelift's.
    pub fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        requirements: &mut Requirements,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let family = requirements.queue_family();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let mut features = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut rendering = vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let info = info.push_next(&mut features).push_next(&mut rendering);
        let mut counting = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: each structure borrows all that it points to.
        unsafe {
            let device = instance.create_device(physical, &requirements.enable(info), None)?;
            let pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
            let timeline =
                device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut counting), None)?;
            Ok(Self { queue: device.get_device_queue(family, 0), device, pool, timeline, submitted: 0 })
        }
    }

    /// A command buffer that is recording.
    pub fn begin(&mut self) -> VkResult<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: nothing else is using the pool.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?[0];
            self.device.begin_command_buffer(commands, &once).map(|()| commands)
        }
    }

    /// Orders earlier dispatches before later ones, and before the host's reads.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::SHADER_WRITE)
            .dst_access_mask(Access::SHADER_READ | Access::SHADER_WRITE | Access::UNIFORM_READ | Access::HOST_READ);
        let (before, after) = (Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER | Stage::HOST);
        // SAFETY: the buffer is recording.
        unsafe { self.device.cmd_pipeline_barrier(commands, before, after, Default::default(), &[barrier], &[], &[]) }
    }

    pub fn submit(&mut self, commands: vk::CommandBuffer) -> VkResult<Submission> {
        self.submitted += 1;
        let (buffers, semaphores, values) = ([commands], [self.timeline], [self.submitted]);
        let mut signal = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default().command_buffers(&buffers).signal_semaphores(&semaphores);
        // SAFETY: the buffer is recording, and nothing else is using the queue.
        unsafe {
            self.device.end_command_buffer(commands)?;
            self.device.queue_submit(self.queue, &[info.push_next(&mut signal)], vk::Fence::null())?;
        }
        Ok(Submission { commands, number: self.submitted })
    }

    pub fn wait(&mut self, Submission { commands, number }: Submission) -> VkResult<()> {
        let (semaphores, values) = ([self.timeline], [number]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the buffer is freed only once it has run.
        unsafe {
            self.device.wait_semaphores(&info, u64::MAX)?;
            self.device.free_command_buffers(self.pool, &[commands]);
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: all else that was made from the device has gone before it.
        unsafe {
            self.device.destroy_semaphore(self.timeline, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
        }
    }
}
