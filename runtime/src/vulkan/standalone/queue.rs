//! A command buffer that is recorded once, submitted and waited for.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ash::vk;

use crate::vulkan::commands::Commands;
use crate::vulkan::error::During;
use crate::vulkan::object::Owned;
use crate::vulkan::{Device, Error};

pub(in crate::vulkan) struct Queue {
    raw: Mutex<vk::Queue>,
    family: u32,
    timestamp_bits: u32,
    draws: bool,
}

impl Device {
    /// The same device, with a queue on which [`Memory`](super::Memory) and [`Batch`](super::Batch) submit and wait.
    /// A device that a builder opened has one. A [`Recorder`](crate::vulkan::Recorder) needs none.
    ///
    /// # Safety
    /// The queue is the device's, and of this family, which can run compute shaders, and for draws graphics. Nothing else uses it while a
    /// `Memory` or a `Batch` does. For draws with vertex attributes, the device has `robustBufferAccess` on.
    pub unsafe fn with_queue(mut self, family: u32, queue: vk::Queue) -> Self {
        // SAFETY: the physical device comes from the instance.
        let families = unsafe { self.instance().get_physical_device_queue_family_properties(self.physical()) };
        let timestamp_bits = families.get(family as usize).map_or(0, |family| family.timestamp_valid_bits);
        let draws = families.get(family as usize).is_some_and(|it| it.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        self.queue = Some(Arc::new(Queue { raw: Mutex::new(queue), family, timestamp_bits, draws }));
        self
    }

    pub(super) fn check_draws(&self) -> Result<(), Error> {
        match &self.queue {
            Some(queue) if !queue.draws => Err(Error::Unsupported("the device's queue has no graphics".into())),
            _ => Ok(()),
        }
    }
}

pub(super) struct Submission {
    device: Device,
    queue: Arc<Queue>,
    pub buffer: vk::CommandBuffer,
    _pool: Owned<vk::CommandPool>,
}

impl Submission {
    /// Begins after all that was submitted before.
    pub fn begin(device: &Device) -> Result<Self, Error> {
        let (raw, missing) = (device.raw(), "a wrapped device needs `Device::with_queue` to submit its own work");
        let queue = device.queue.clone().ok_or_else(|| Error::Invalid(missing.into()))?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(queue.family);
        // SAFETY: the family is the device's.
        let pool = device.own(unsafe { raw.create_command_pool(&info, None) }, "vkCreateCommandPool")?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
        // SAFETY: nothing else has the pool, which frees the buffer with itself.
        let buffer = unsafe { raw.allocate_command_buffers(&info) }.during("vkAllocateCommandBuffers")?[0];
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new.
        unsafe { raw.begin_command_buffer(buffer, &info) }.during("vkBeginCommandBuffer")?;
        let submission = Self { device: device.clone(), queue, buffer, _pool: pool };
        submission.commands().barrier();
        Ok(submission)
    }

    pub fn commands(&self) -> Commands<'_> {
        // SAFETY: the buffer is recording until `submit` takes it.
        unsafe { Commands::new(&self.device.shared, self.buffer) }
    }

    /// Writes a first timestamp. The caller keeps the result until the commands have run.
    pub fn start_stopwatch(&self) -> Result<Option<Stopwatch>, Error> {
        let (raw, bits) = (self.device.raw(), self.queue.timestamp_bits);
        if bits == 0 {
            return Ok(None);
        }
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: `info` points to nothing.
        let queries = self.device.own(unsafe { raw.create_query_pool(&info, None) }, "vkCreateQueryPool")?;
        // SAFETY: the buffer is recording, and the pool has two timestamps.
        unsafe {
            raw.cmd_reset_query_pool(self.buffer, *queries, 0, 2);
            raw.cmd_write_timestamp(self.buffer, vk::PipelineStageFlags::BOTTOM_OF_PIPE, *queries, 0);
        }
        Ok(Some(Stopwatch { queries, bits }))
    }

    pub fn stop(&self, stopwatch: &Stopwatch) {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the buffer is recording, and the pool has two timestamps.
        unsafe { self.device.raw().cmd_write_timestamp(self.buffer, stage, *stopwatch.queries, 1) }
    }

    /// Runs the commands to their end. After an error too, none of them is left running.
    pub fn submit(self) -> Result<(), Error> {
        self.commands().barrier();
        let raw = self.device.raw();
        // SAFETY: the buffer is recording.
        unsafe { raw.end_command_buffer(self.buffer) }.during("vkEndCommandBuffer")?;
        // SAFETY: a default fence needs nothing.
        let fence = self.device.own(unsafe { raw.create_fence(&Default::default(), None) }, "vkCreateFence")?;
        let buffers = [self.buffer];
        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        let queue = || self.queue.raw.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the queue is locked for the call, and what the commands use outlives the wait.
        unsafe { raw.queue_submit(*queue(), &[submit], *fence) }.during("vkQueueSubmit")?;
        // SAFETY: the fence was submitted.
        let waited = unsafe { raw.wait_for_fences(&[*fence], true, u64::MAX) };
        // SAFETY: the queue is locked for the call.
        waited.inspect_err(|_| _ = unsafe { raw.queue_wait_idle(*queue()) }).during("vkWaitForFences")
    }
}

/// A pair of timestamp queries.
pub(super) struct Stopwatch {
    queries: Owned<vk::QueryPool>,
    bits: u32,
}

impl Stopwatch {
    /// The time between the timestamps, once their commands have run.
    pub fn elapsed(&self) -> Result<Duration, Error> {
        let (mut ticks, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        let device = &self.queries.device;
        // SAFETY: both queries were written, and `ticks` has room for them.
        unsafe { device.raw.get_query_pool_results(*self.queries, 0, &mut ticks, flags) }
            .during("vkGetQueryPoolResults")?;
        let ticks = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - self.bits);
        Ok(Duration::from_nanos((ticks as f64 * f64::from(device.adapter.limits.timestamp_period)) as u64))
    }
}
