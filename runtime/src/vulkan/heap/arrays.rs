//! The descriptor set that stands in for the heaps on a device with descriptor indexing.

use ash::vk;

use super::Content;
use crate::vulkan::commands::Commands;
use crate::vulkan::error::During;
use crate::vulkan::object::Owned;
use crate::vulkan::pipeline::Compiled;
use crate::vulkan::{Device, Error};

/// The arrays' types and lengths, in the order of their bindings.
fn arrays(device: &Device) -> Vec<vk::DescriptorPoolSize> {
    use vk::DescriptorType as Type;
    let types = [Type::SAMPLED_IMAGE, Type::STORAGE_IMAGE, Type::SAMPLER, Type::ACCELERATION_STRUCTURE_KHR];
    let length = |ty| if ty == Type::SAMPLER { super::SAMPLER_SLOTS } else { device.heap_slots };
    let present = types.into_iter().take(3 + usize::from(device.profile().ray_queries));
    present.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: length(ty) }).collect()
}

/// Each pipeline makes its own. They are alike, so the one set fits them all.
pub(in crate::vulkan) fn set_layout(device: &Device) -> Result<Owned<vk::DescriptorSetLayout>, Error> {
    use vk::DescriptorBindingFlags as Flags;
    let binding = |(array, number): (vk::DescriptorPoolSize, u32)| {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(array.ty);
        binding.descriptor_count(array.descriptor_count).stage_flags(vk::ShaderStageFlags::ALL)
    };
    let bindings: Vec<_> = arrays(device).into_iter().zip(0..).map(binding).collect();
    let flags =
        vec![Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING; bindings.len()];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
        .bindings(&bindings)
        .push_next(&mut flags);
    // SAFETY: `info` borrows all that it points to, and a profile with indexing has these features.
    device.own(unsafe { device.raw().create_descriptor_set_layout(&info, None) }, "vkCreateDescriptorSetLayout")
}

pub(super) struct Arrays {
    set: vk::DescriptorSet,
    pool: Owned<vk::DescriptorPool>,
    _layout: Owned<vk::DescriptorSetLayout>,
}

impl Arrays {
    pub fn new(device: &Device) -> Result<Self, Error> {
        let (layout, sizes) = (set_layout(device)?, arrays(device));
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        let info = vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(1).pool_sizes(&sizes);
        // SAFETY: `info` borrows all that it points to.
        let pool = device.own(unsafe { device.raw().create_descriptor_pool(&info, None) }, "vkCreateDescriptorPool")?;
        let layouts = [*layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
        // SAFETY: the pool was sized for this one set.
        let set = unsafe { device.raw().allocate_descriptor_sets(&info) }.during("vkAllocateDescriptorSets")?[0];
        Ok(Self { set, pool, _layout: layout })
    }

    /// # Safety
    /// The content is valid on the device, and no command in flight uses the slot.
    pub unsafe fn write(&self, slot: u32, content: Content<'_>) {
        let write = vk::WriteDescriptorSet::default().dst_set(self.set).dst_array_element(slot);
        let (image, scenes, mut scene_write);
        let write = match content {
            Content::Image(ty, view) => {
                image = [view.descriptor()];
                write
                    .dst_binding((ty == vk::DescriptorType::STORAGE_IMAGE).into())
                    .descriptor_type(ty)
                    .image_info(&image)
            }
            Content::Sampler(sampler) => {
                image = [sampler.descriptor()];
                write.dst_binding(2).descriptor_type(vk::DescriptorType::SAMPLER).image_info(&image)
            }
            Content::Scene(handle, _) => {
                scenes = [handle];
                scene_write =
                    vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&scenes);
                let write = write.dst_binding(3).descriptor_type(vk::DescriptorType::ACCELERATION_STRUCTURE_KHR);
                write.descriptor_count(1).push_next(&mut scene_write)
            }
            Content::Buffer(..) => unreachable!("buffers are bound in sets of their own"),
        };
        // SAFETY: the caller promises the content and the slot, and the binding may be updated while others are used.
        unsafe { self.pool.device.raw.update_descriptor_sets(&[write], &[]) }
    }

    pub fn bind(&self, commands: Commands<'_>, program: &Compiled, number: u32) {
        let point = program.point();
        // SAFETY: the buffer is recording, and the program's layout has a set like ours at this number.
        unsafe {
            commands.device.raw.cmd_bind_descriptor_sets(
                commands.buffer,
                point,
                program.layout(),
                number,
                &[self.set],
                &[],
            )
        }
    }
}
