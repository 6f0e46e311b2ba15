//! What the emulator's own Vulkan code draws with: a target, and a buffer that wavelift uses as scratch.

use wavelift::vulkan::Device;
use wavelift::vulkan::ash::vk;

use crate::Result;

pub const SIDE: u32 = 4;
pub const SCRATCH_BYTES: u64 = 1 << 20;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const SIZE: vk::Extent2D = vk::Extent2D { width: SIDE, height: SIDE };
const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub struct Screen {
    device: Device,
    image: vk::Image,
    view: vk::ImageView,
    pub scratch: vk::Buffer,
    allocations: [vk::DeviceMemory; 2],
}

impl Screen {
    pub fn new(device: &Device) -> Result<Self> {
        let raw = device.raw();
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(FORMAT).extent(SIZE.into());
        let info = info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1).usage(usage);
        // SAFETY: each allocation meets the requirements of what it is bound to.
        unsafe {
            let allocate = |needs: vk::MemoryRequirements| {
                let info = vk::MemoryAllocateInfo::default().memory_type_index(needs.memory_type_bits.trailing_zeros());
                let mut flags = vk::MemoryAllocateFlagsInfo::default();
                if device.scratch_usage().contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS) {
                    flags = flags.flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
                }
                raw.allocate_memory(&info.allocation_size(needs.size).push_next(&mut flags), None)
            };
            let image = raw.create_image(&info, None)?;
            let scratch = raw.create_buffer(
                &vk::BufferCreateInfo::default().size(SCRATCH_BYTES).usage(device.scratch_usage()),
                None,
            )?;
            let allocations = [
                allocate(raw.get_image_memory_requirements(image))?,
                allocate(raw.get_buffer_memory_requirements(scratch))?,
            ];
            raw.bind_image_memory(image, allocations[0], 0)?;
            raw.bind_buffer_memory(scratch, allocations[1], 0)?;
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let view = raw.create_image_view(&info.format(FORMAT).subresource_range(WHOLE), None)?;
            Ok(Self { device: device.clone(), image, view, scratch, allocations })
        }
    }

    /// Gives `create` the fixed-function state of a pipeline that draws here.
    pub fn describe<T>(
        &self,
        topology: vk::PrimitiveTopology,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo<'_>) -> T,
    ) -> T {
        let (viewports, scissors) =
            ([vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)], [SIZE.into()]);
        let blends = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        create(
            vk::GraphicsPipelineCreateInfo::default()
                .input_assembly_state(&vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology))
                .viewport_state(
                    &vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors),
                )
                .rasterization_state(&vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0))
                .multisample_state(
                    &vk::PipelineMultisampleStateCreateInfo::default()
                        .rasterization_samples(vk::SampleCountFlags::TYPE_1),
                )
                .color_blend_state(&vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends))
                .push_next(&mut vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT])),
        )
    }

    /// Orders all earlier work before all later work, and brings the image from a layout to the general one.
    fn barrier(&self, commands: vk::CommandBuffer, from: vk::ImageLayout) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (written, used) = (Access::MEMORY_WRITE, Access::MEMORY_READ | Access::MEMORY_WRITE);
        let memory = vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(used | Access::HOST_READ);
        let image = vk::ImageMemoryBarrier::default().src_access_mask(written).dst_access_mask(used);
        let image =
            image.old_layout(from).new_layout(vk::ImageLayout::GENERAL).image(self.image).subresource_range(WHOLE);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        // SAFETY: the buffer is recording.
        unsafe {
            self.device.raw().cmd_pipeline_barrier(
                commands,
                before,
                after,
                Default::default(),
                &[memory],
                &[],
                &[image],
            )
        }
    }

    /// Runs `draw` inside a render pass. The first clears the target.
    pub fn render<T>(&self, commands: vk::CommandBuffer, is_first: bool, draw: impl FnOnce() -> T) -> T {
        self.barrier(commands, if is_first { vk::ImageLayout::UNDEFINED } else { vk::ImageLayout::GENERAL });
        let load = if is_first { vk::AttachmentLoadOp::CLEAR } else { vk::AttachmentLoadOp::LOAD };
        let targets = [vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(load)];
        let info = vk::RenderingInfo::default().render_area(SIZE.into()).layer_count(1).color_attachments(&targets);
        // SAFETY: the buffer is recording, and the image is in that layout.
        unsafe { self.device.raw().cmd_begin_rendering(commands, &info) };
        let result = draw();
        // SAFETY: the pass was begun.
        unsafe { self.device.raw().cmd_end_rendering(commands) };
        result
    }

    pub fn copy_to(&self, commands: vk::CommandBuffer, (buffer, offset): (vk::Buffer, u64)) {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR).layer_count(1);
        let region =
            vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(layers).image_extent(SIZE.into());
        self.barrier(commands, vk::ImageLayout::GENERAL);
        // SAFETY: the buffer is recording, and the texels fit.
        unsafe {
            self.device.raw().cmd_copy_image_to_buffer(
                commands,
                self.image,
                vk::ImageLayout::GENERAL,
                buffer,
                &[region],
            )
        };
        self.barrier(commands, vk::ImageLayout::GENERAL);
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let raw = self.device.raw();
        // SAFETY: guest memory, which goes first, has waited for the device.
        unsafe {
            raw.destroy_image_view(self.view, None);
            raw.destroy_image(self.image, None);
            raw.destroy_buffer(self.scratch, None);
            self.allocations.into_iter().for_each(|allocation| raw.free_memory(allocation, None));
        }
    }
}
