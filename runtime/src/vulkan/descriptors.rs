//! Descriptor sets.
//!
//! A dispatch lists its descriptors in one array, in the order of its program's slots, and each set has a template that
//! picks out its own. One set is pushed where the device can. The others come from pools that a frame recycles.

use ash::vk;
use smallvec::SmallVec;

use super::buffer::Span;
use super::commands::Commands;
use super::device::Device;
use super::error::{During, Error};
use super::heap;
use super::object::Owned;
use super::pipeline::Compiled;
use crate::model::{Binding, BindingKind};
use crate::shader::Interface;

/// The sets in a pool, and the descriptors of each type.
const POOL_SETS: u32 = 256;
const POOL_DESCRIPTORS: u32 = 16 * POOL_SETS;

/// Where a descriptor goes. Slots in a row with one set and binding are the elements of an array.
pub(super) struct Slot {
    pub set: u32,
    pub binding: u32,
    pub ty: vk::DescriptorType,
    pub stages: vk::ShaderStageFlags,
}

impl Slot {
    /// Those of a shader, which leave out the heap's arrays.
    pub fn all(interface: &Interface, stages: vk::ShaderStageFlags) -> impl Iterator<Item = Self> {
        let single = interface.bindings.iter().filter(|binding| !binding.kind.is_array());
        single.map(move |&Binding { set, binding, kind }| Self { set, binding, ty: descriptor_type(kind), stages })
    }

    /// The slots of each binding.
    fn runs(slots: &[Self]) -> impl Iterator<Item = &[Self]> {
        slots.chunk_by(|a, b| (a.set, a.binding) == (b.set, b.binding))
    }
}

pub(super) fn descriptor_type(kind: BindingKind) -> vk::DescriptorType {
    vk::DescriptorType::from_raw(kind.descriptor_type() as i32)
}

/// One descriptor, as a template reads it. Its slot's type says which member it is.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Descriptor {
    pub buffer: vk::DescriptorBufferInfo,
    pub image: vk::DescriptorImageInfo,
}

impl Descriptor {
    /// Refuses a span that the device's profile could not bind.
    #[inline]
    pub fn buffer(device: &Device, ty: vk::DescriptorType, Span(span): Span) -> Result<Self, Error> {
        let (profile, limits) = (device.profile(), &device.shared.adapter.limits);
        let (most, alignment) = match ty {
            vk::DescriptorType::UNIFORM_BUFFER => {
                (limits.max_uniform_buffer_range, limits.min_uniform_buffer_offset_alignment)
            }
            _ => (profile.max_buffer_range, profile.buffer_alignment.into()),
        };
        if span.range > most.into() || span.offset & alignment.wrapping_sub(1) != 0 {
            return Err(Error::Unsupported(format!(
                "a binding takes {} bytes at offset {}, and the device binds at most {most} at a multiple of {alignment}",
                span.range, span.offset
            )));
        }
        Ok(Self { buffer: span })
    }
}

/// How many descriptors there are of each type.
type Sizes = SmallVec<[vk::DescriptorPoolSize; 8]>;

fn count_of(sizes: &mut Sizes, ty: vk::DescriptorType) -> &mut u32 {
    let index = sizes.iter().position(|size| size.ty == ty).unwrap_or_else(|| {
        sizes.push(vk::DescriptorPoolSize { ty, descriptor_count: 0 });
        sizes.len() - 1
    });
    &mut sizes[index].descriptor_count
}

/// One set of a program.
pub(super) struct SetLayout {
    number: u32,
    layout: Owned<vk::DescriptorSetLayout>,
    sizes: Sizes,
    is_pushed: bool,
    /// An empty set has none, and is never bound.
    template: Option<Owned<vk::DescriptorUpdateTemplate>>,
}

impl SetLayout {
    /// Every set up to the last that has a slot or the heap's arrays.
    pub fn all(device: &Device, slots: &[Slot], arrays: Option<u32>) -> Result<Vec<Self>, Error> {
        let of_set = |number| slots.iter().filter(move |slot| slot.set == number);
        let total = |number| of_set(number).count() as u32;
        let numbers = 0..slots.iter().map(|slot| slot.set).chain(arrays).max().map_or(0, |last| last + 1);
        let can_push = |&number: &u32| (1..=device.shared.adapter.max_push_descriptors).contains(&total(number));
        let pushed = numbers.clone().filter(can_push).max_by_key(|&number| total(number));
        let create = |number| {
            let (mut sizes, mut bindings) = (Sizes::new(), Vec::new());
            if arrays == Some(number) {
                return Ok(Self {
                    number,
                    layout: heap::arrays::set_layout(device)?,
                    sizes,
                    is_pushed: false,
                    template: None,
                });
            }
            for run in Slot::runs(slots).filter(|run| run[0].set == number) {
                let (slot, count) = (&run[0], run.len() as u32);
                *count_of(&mut sizes, slot.ty) += count;
                let binding = vk::DescriptorSetLayoutBinding::default().binding(slot.binding).descriptor_type(slot.ty);
                bindings.push(binding.descriptor_count(count).stage_flags(slot.stages));
            }
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let is_pushed = pushed == Some(number);
            if is_pushed {
                info = info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
            }
            // SAFETY: `info` borrows all that it points to.
            let layout = unsafe { device.raw().create_descriptor_set_layout(&info, None) };
            Ok(Self {
                number,
                layout: device.own(layout, "vkCreateDescriptorSetLayout")?,
                sizes,
                is_pushed,
                template: None,
            })
        };
        numbers.map(create).collect()
    }

    pub fn raw(&self) -> vk::DescriptorSetLayout {
        *self.layout
    }

    pub fn make_template(
        &mut self,
        device: &Device,
        slots: &[Slot],
        layout: vk::PipelineLayout,
        point: vk::PipelineBindPoint,
    ) -> Result<(), Error> {
        use vk::DescriptorUpdateTemplateType as Kind;
        let (stride, mut offset, mut entries) = (size_of::<Descriptor>(), 0, Vec::new());
        for run in Slot::runs(slots) {
            let (slot, count) = (&run[0], run.len() as u32);
            let entry = vk::DescriptorUpdateTemplateEntry::default().dst_binding(slot.binding).descriptor_type(slot.ty);
            entries.extend(
                (slot.set == self.number).then_some(entry.descriptor_count(count).offset(offset).stride(stride)),
            );
            offset += stride * run.len();
        }
        if entries.is_empty() {
            return Ok(());
        }
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(if self.is_pushed { Kind::PUSH_DESCRIPTORS_KHR } else { Kind::DESCRIPTOR_SET })
            .descriptor_set_layout(*self.layout)
            .pipeline_bind_point(point)
            .pipeline_layout(layout)
            .set(self.number);
        // SAFETY: `info` borrows all that it points to, and the layout has this set.
        let template = unsafe { device.raw().create_descriptor_update_template(&info, None) };
        self.template = Some(device.own(template, "vkCreateDescriptorUpdateTemplate")?);
        Ok(())
    }
}

/// A pool, with what it holds when new and what is left of that. Not every driver says when it runs out.
struct Pool {
    raw: Owned<vk::DescriptorPool>,
    capacity: Sizes,
    left: Sizes,
    sets_left: u32,
}

impl Pool {
    /// A pool for buffers, and for whatever else `needed` has.
    fn new(device: &Device, needed: &Sizes) -> Result<Self, Error> {
        let mut capacity = needed.clone();
        count_of(&mut capacity, vk::DescriptorType::STORAGE_BUFFER);
        count_of(&mut capacity, vk::DescriptorType::UNIFORM_BUFFER);
        capacity.iter_mut().for_each(|size| size.descriptor_count = size.descriptor_count.max(POOL_DESCRIPTORS));
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&capacity);
        // SAFETY: `info` borrows all that it points to.
        let raw = device.own(unsafe { device.raw().create_descriptor_pool(&info, None) }, "vkCreateDescriptorPool")?;
        Ok(Self { raw, left: capacity.clone(), capacity, sets_left: POOL_SETS })
    }

    fn has_room(&self, needed: &Sizes) -> bool {
        let has = |need: &vk::DescriptorPoolSize| {
            self.left.iter().any(|left| left.ty == need.ty && left.descriptor_count >= need.descriptor_count)
        };
        self.sets_left > 0 && needed.iter().all(has)
    }
}

/// The descriptor sets of one frame.
#[derive(Default)]
pub(super) struct Pools {
    pools: Vec<Pool>,
    /// Those before this one have no set left.
    first: usize,
}

impl Pools {
    /// Binds a program with its descriptors: one for each slot, of the slot's type.
    pub fn bind(
        &mut self,
        device: &Device,
        commands: Commands<'_>,
        program: &Compiled,
        descriptors: &[Descriptor],
    ) -> Result<(), Error> {
        let (raw, buffer, layout, data) =
            (device.raw(), commands.buffer, program.layout(), descriptors.as_ptr().cast());
        // SAFETY: the buffer is recording.
        unsafe { raw.cmd_bind_pipeline(buffer, program.point(), *program.pipeline) };
        for set in &program.sets {
            let Some(&template) = set.template.as_deref() else { continue };
            if set.is_pushed {
                let extension = &device.shared.push_descriptors;
                // SAFETY: the buffer is recording, and the template was made for this layout and these descriptors.
                unsafe { extension.cmd_push_descriptor_set_with_template(buffer, template, layout, set.number, data) };
            } else {
                let allocated = self.allocate(device, set)?;
                // SAFETY: as above, and the set is new.
                unsafe {
                    raw.update_descriptor_set_with_template(allocated, template, data);
                    raw.cmd_bind_descriptor_sets(buffer, program.point(), layout, set.number, &[allocated], &[]);
                }
            }
        }
        Ok(())
    }

    fn allocate(&mut self, device: &Device, set: &SetLayout) -> Result<vk::DescriptorSet, Error> {
        self.first += self.pools[self.first..].iter().take_while(|pool| pool.sets_left == 0).count();
        let index = match self.pools[self.first..].iter().position(|pool| pool.has_room(&set.sizes)) {
            Some(index) => self.first + index,
            None => {
                self.pools.push(Pool::new(device, &set.sizes)?);
                self.pools.len() - 1
            }
        };
        let (pool, layouts, mut allocated) = (&mut self.pools[index], [set.raw()], vk::DescriptorSet::null());
        pool.sets_left -= 1;
        set.sizes.iter().for_each(|size| *count_of(&mut pool.left, size.ty) -= size.descriptor_count);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool.raw).set_layouts(&layouts);
        let raw = device.raw();
        // SAFETY: the pool has room, and one set is asked for. ash's wrapper would allocate a vector.
        let result = unsafe { (raw.fp_v1_0().allocate_descriptor_sets)(raw.handle(), &info, &mut allocated) };
        result.result_with_success(allocated).during("vkAllocateDescriptorSets")
    }

    /// Frees every set, once no command uses any.
    pub fn reset(&mut self) {
        for pool in self.pools.iter_mut().filter(|pool| pool.sets_left < POOL_SETS) {
            // SAFETY: the sets are idle. This call has no way to fail.
            _ = unsafe { pool.raw.device.raw.reset_descriptor_pool(*pool.raw, vk::DescriptorPoolResetFlags::empty()) };
            (pool.left, pool.sets_left) = (pool.capacity.clone(), POOL_SETS);
        }
        self.first = 0;
    }
}
