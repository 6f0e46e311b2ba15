//! The descriptor sets of one dispatch.

use std::slice;
use std::sync::Arc;

use ash::vk;

use super::buffer::Span;
use super::device::{Device, Owned};
use super::error::{During, Error};
use super::pipeline::Program;

pub(super) struct Descriptors {
    pub sets: Vec<vk::DescriptorSet>,
    _pool: Option<Owned<vk::DescriptorPool>>,
}

impl Descriptors {
    /// Puts one span in each of the program's slots, and refuses one that the device's profile could not bind.
    pub fn new(device: &Device, program: &Program, spans: &[Span]) -> Result<Self, Error> {
        if !Arc::ptr_eq(&device.shared, &program.pipeline.device) {
            return Err(Error::Invalid("the pipeline and the memory belong to different devices".into()));
        }
        if spans.is_empty() {
            return Ok(Self { sets: Vec::new(), _pool: None });
        }
        let alignment = u64::from(device.profile().buffer_alignment);
        for (slot, Span(span)) in program.slots.iter().zip(spans) {
            let most = match slot.ty {
                vk::DescriptorType::UNIFORM_BUFFER => device.shared.adapter.limits.max_uniform_buffer_range,
                _ => device.profile().max_buffer_range,
            };
            if span.range > most.into() || !span.offset.is_multiple_of(alignment) {
                return Err(Error::Unsupported(format!(
                    "binding {} of set {} takes {} bytes at offset {}, and the device binds at most {most} at a \
                     multiple of {alignment}",
                    slot.binding, slot.set, span.range, span.offset
                )));
            }
        }

        let raw = device.raw();
        let sizes: Vec<_> =
            program.slots.iter().map(|slot| vk::DescriptorPoolSize { ty: slot.ty, descriptor_count: 1 }).collect();
        let layouts: Vec<_> = program.set_layouts.iter().map(|layout| **layout).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
        // SAFETY: `info` borrows all that it points to.
        let pool = device.own(unsafe { raw.create_descriptor_pool(&info, None) }, "vkCreateDescriptorPool")?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
        // SAFETY: the pool was sized for these layouts, and frees the sets with itself.
        let sets = unsafe { raw.allocate_descriptor_sets(&info) }.during("vkAllocateDescriptorSets")?;
        let writes = program.slots.iter().zip(spans).map(|(slot, Span(span))| {
            let write = vk::WriteDescriptorSet::default().dst_set(sets[slot.set as usize]).dst_binding(slot.binding);
            write.descriptor_type(slot.ty).buffer_info(slice::from_ref(span))
        });
        // SAFETY: the sets are new, and the spans were checked against the limits.
        unsafe { raw.update_descriptor_sets(&writes.collect::<Vec<_>>(), &[]) };
        Ok(Self { sets, _pool: Some(pool) })
    }
}
