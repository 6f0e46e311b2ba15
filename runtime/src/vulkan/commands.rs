//! A command buffer that is recorded once, submitted and waited for.

use std::time::Duration;

use ash::vk;

use super::buffer::Span;
use super::device::{Device, Owned};
use super::error::{During, Error};
use super::pipeline::Program;

/// The most that `vkCmdUpdateBuffer` takes.
const UPDATE_WORDS: usize = 1 << 14;

pub(super) struct Commands {
    device: Device,
    buffer: vk::CommandBuffer,
    _pool: Owned<vk::CommandPool>,
}

impl Commands {
    /// Begins after all that was submitted before.
    pub fn begin(device: &Device) -> Result<Self, Error> {
        let raw = device.raw();
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.shared.adapter.queue_family);
        // SAFETY: the family is the device's.
        let pool = device.own(unsafe { raw.create_command_pool(&info, None) }, "vkCreateCommandPool")?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
        // SAFETY: nothing else has the pool, which frees the buffer with itself.
        let buffer = unsafe { raw.allocate_command_buffers(&info) }.during("vkAllocateCommandBuffers")?[0];
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new.
        unsafe { raw.begin_command_buffer(buffer, &info) }.during("vkBeginCommandBuffer")?;
        let mut commands = Self { device: device.clone(), buffer, _pool: pool };
        commands.barrier();
        Ok(commands)
    }

    /// Orders all earlier work before all later work, and before the host's reads.
    pub fn barrier(&mut self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe { self.device.raw().cmd_pipeline_barrier(self.buffer, before, after, flags, &[barrier], &[], &[]) }
    }

    pub fn copy(&mut self, Span(from): Span, Span(to): Span) {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: from.range.min(to.range) };
        // SAFETY: the buffer is recording, and the bytes lie in both spans.
        unsafe { self.device.raw().cmd_copy_buffer(self.buffer, from.buffer, to.buffer, &[region]) }
    }

    /// Writes a few words at the start of a span.
    pub fn update(&mut self, Span(to): Span, words: &[u32]) {
        assert!(size_of_val(words) as u64 <= to.range, "the words fit the span");
        for (chunk, offset) in words.chunks(UPDATE_WORDS).zip((to.offset..).step_by(4 * UPDATE_WORDS)) {
            // SAFETY: the buffer is recording, and the bytes lie in the span.
            unsafe { self.device.raw().cmd_update_buffer(self.buffer, to.buffer, offset, &bytes_of(chunk)) }
        }
    }

    /// Binds a program, with one set for each of its layouts.
    pub fn bind(&mut self, program: &Program, sets: &[vk::DescriptorSet]) {
        let (raw, point) = (self.device.raw(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the buffer is recording, and the sets were made for this program.
        unsafe {
            raw.cmd_bind_pipeline(self.buffer, point, *program.pipeline);
            if !sets.is_empty() {
                raw.cmd_bind_descriptor_sets(self.buffer, point, *program.layout, 0, sets, &[]);
            }
        }
    }

    /// Sets all of a program's push constants.
    pub fn push(&mut self, program: &Program, words: &[u32]) {
        if !words.is_empty() {
            let stage = vk::ShaderStageFlags::COMPUTE;
            // SAFETY: the buffer is recording, and the layout has a range of this many words.
            unsafe { self.device.raw().cmd_push_constants(self.buffer, *program.layout, stage, 0, &bytes_of(words)) }
        }
    }

    pub fn dispatch(&mut self, [x, y, z]: [u32; 3]) {
        // SAFETY: a program is bound, and the counts were checked against the device's limits.
        unsafe { self.device.raw().cmd_dispatch(self.buffer, x, y, z) }
    }

    pub fn dispatch_indirect(&mut self, Span(counts): Span) {
        // SAFETY: a program is bound, and the span holds three words.
        unsafe { self.device.raw().cmd_dispatch_indirect(self.buffer, counts.buffer, counts.offset) }
    }

    /// Records `work` between the stopwatch's two timestamps.
    pub fn time(&mut self, Stopwatch(queries): &Stopwatch, work: impl FnOnce(&mut Self)) {
        let Some(queries) = queries else { return work(self) };
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the buffer is recording, and the pool has two timestamps.
        unsafe {
            self.device.raw().cmd_reset_query_pool(self.buffer, **queries, 0, 2);
            self.device.raw().cmd_write_timestamp(self.buffer, stage, **queries, 0);
        }
        work(self);
        // SAFETY: as above.
        unsafe { self.device.raw().cmd_write_timestamp(self.buffer, stage, **queries, 1) }
    }

    /// Runs the commands to their end.
    pub fn submit(mut self) -> Result<(), Error> {
        self.barrier();
        let raw = self.device.raw();
        // SAFETY: the buffer is recording.
        unsafe { raw.end_command_buffer(self.buffer) }.during("vkEndCommandBuffer")?;
        // SAFETY: a default fence needs nothing.
        let fence = self.device.own(unsafe { raw.create_fence(&Default::default(), None) }, "vkCreateFence")?;
        let buffers = [self.buffer];
        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        // SAFETY: the queue is locked for the call, and what the commands use outlives the wait.
        unsafe { raw.queue_submit(*self.device.shared.queue(), &[submit], *fence) }.during("vkQueueSubmit")?;
        // SAFETY: the fence was submitted.
        unsafe { raw.wait_for_fences(&[*fence], true, u64::MAX) }.during("vkWaitForFences")
    }
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A pair of timestamp queries, where the queue has them.
pub(super) struct Stopwatch(Option<Owned<vk::QueryPool>>);

impl Stopwatch {
    pub fn new(device: &Device) -> Result<Self, Error> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: `info` points to nothing.
        let create = || device.own(unsafe { device.raw().create_query_pool(&info, None) }, "vkCreateQueryPool");
        (device.shared.adapter.timestamp_bits > 0).then(create).transpose().map(Self)
    }

    /// The time between the timestamps, once their commands have run.
    pub fn elapsed(&self) -> Result<Option<Duration>, Error> {
        let Some(queries) = &self.0 else { return Ok(None) };
        let (mut ticks, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        // SAFETY: both queries were written, and `ticks` has room for them.
        unsafe { queries.device.raw.get_query_pool_results(**queries, 0, &mut ticks, flags) }
            .during("vkGetQueryPoolResults")?;
        let adapter = &queries.device.adapter;
        let ticks = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - adapter.timestamp_bits);
        Ok(Some(Duration::from_nanos((ticks as f64 * f64::from(adapter.limits.timestamp_period)) as u64)))
    }
}
