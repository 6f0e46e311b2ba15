//! A device, whoever created it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::{ext, khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use super::adapter::Adapter;
use super::error::Error;
use super::features::Requirements;
use super::heap::extension::Functions;
use super::standalone::{OwnedDevice, Queue};
use crate::host::HostProfile;
use crate::shader::schedule::Schedule;

const DEFAULT_SPILL_BUDGET: u64 = 256 << 20;
const DEFAULT_HEAP_SLOTS: u32 = 1 << 14;
/// With its bindings, a heap this large still fits the least that any device allows.
const MAX_HEAP_SLOTS: u32 = 200_000;

/// What every object of one device shares.
pub(super) struct Shared {
    pub raw: ash::Device,
    pub instance: ash::Instance,
    pub adapter: Adapter,
    /// Callable only if the adapter can push descriptors.
    pub push_descriptors: khr::push_descriptor::Device,
    /// Callable only if the adapter has transform feedback.
    pub feedback: ext::transform_feedback::Device,
    /// Callable only if the adapter has mesh shaders.
    pub mesh: ext::mesh_shader::Device,
    pub heap_functions: Option<Functions>,
    /// Before Vulkan 1.2, device addresses come from an extension.
    addresses: Option<khr::buffer_device_address::Device>,
    allocator: Mutex<Allocator>,
    /// The device, if we opened it. It comes last, so that it outlives the allocator's memory.
    _owned: Option<OwnedDevice>,
}

impl Shared {
    pub fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A Vulkan device: the caller's, or one that a [builder](Self::builder) opened. Clones share it, across threads too.
#[derive(Clone)]
pub struct Device {
    pub(super) shared: Arc<Shared>,
    profile: HostProfile,
    pub(super) spill_budget: u64,
    pub(super) scratch_budget: u64,
    pub(super) heap_slots: u32,
    pub(super) queue: Option<Arc<Queue>>,
}

impl Device {
    /// Uses the caller's device. It stays the caller's to destroy, and none of its queues is touched.
    ///
    /// # Safety
    /// `device` was created from `instance`, on the physical device of `requirements` and with all that they want.
    /// Both outlive the result, its clones, and all that is made from them.
    pub unsafe fn wrap(
        instance: &ash::Instance,
        device: &ash::Device,
        requirements: &Requirements,
    ) -> Result<Self, Error> {
        Self::new(instance.clone(), device.clone(), requirements.adapter.clone(), None)
    }

    pub(super) fn new(
        instance: ash::Instance,
        raw: ash::Device,
        adapter: Adapter,
        owned: Option<OwnedDevice>,
    ) -> Result<Self, Error> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: raw.clone(),
            physical_device: adapter.physical,
            debug_settings: Default::default(),
            buffer_device_address: adapter.profile.device_addresses,
            allocation_sizes: AllocationSizes::new(16 << 20, 4 << 20).with_max_device_memblock_size(256 << 20),
        });
        let allocator = Mutex::new(allocator.map_err(|error| Error::OutOfMemory(format!("its allocator ({error})")))?);
        let addresses = (adapter.api_minor < 2).then(|| khr::buffer_device_address::Device::new(&instance, &raw));
        let push_descriptors = khr::push_descriptor::Device::new(&instance, &raw);
        let feedback = ext::transform_feedback::Device::new(&instance, &raw);
        let mesh = ext::mesh_shader::Device::new(&instance, &raw);
        let heap_functions = adapter.profile.descriptor_heap.and_then(|_| Functions::load(&instance, raw.handle()));
        let profile = adapter.profile.clone();
        let shared = Shared {
            raw,
            instance,
            adapter,
            push_descriptors,
            feedback,
            mesh,
            heap_functions,
            addresses,
            allocator,
            _owned: owned,
        };
        Ok(Self {
            shared: Arc::new(shared),
            profile,
            spill_budget: DEFAULT_SPILL_BUDGET,
            scratch_budget: Schedule::DEFAULT_BUDGET,
            heap_slots: DEFAULT_HEAP_SLOTS,
            queue: None,
        })
    }

    /// The profile to translate for.
    pub fn profile(&self) -> &HostProfile {
        &self.profile
    }

    /// The same device, held to a weaker profile. This forces the translator's fallbacks.
    pub fn with_profile(self, profile: HostProfile) -> Result<Self, Error> {
        let real = &self.shared.adapter.profile;
        macro_rules! check {
            ($relation:tt $($field:ident)*) => {$(
                let fits = profile.$field $relation real.$field;
                if !fits {
                    let (field, asked, has) = (stringify!($field), profile.$field, real.$field);
                    return Err(Error::Unsupported(format!("the profile's {field} is {asked}, but the device's is {has}")));
                }
            )*};
        }
        if profile.varying_subgroups {
            check!(<= subgroup_size);
        } else {
            check!(== subgroup_size varying_subgroups);
        }
        check!(== lockstep_subgroups);
        check!(>= loses_loop_values rough_float_edges widens_mesh_barriers);
        check!(<= int64 memory_model subgroup_operations storage_reads cull_distances);
        check!(>= buffer_alignment speculates_uniform_loads splits_long_logic);
        check!(<= spirv_minor max_invocations max_shared_bytes max_buffer_range max_uniform_range max_buffers);
        check!(<= device_addresses float64 orders_zeros tame_reciprocals honours_aliasing);
        check!(<= buffer_atomics64 shared_atomics64 narrow_storage explicit_layout preserves_special_floats);
        check!(<= max_images max_samplers storage_images multisampled_storage image_atomics64 cube_arrays min_lod);
        check!(<= descriptor_indexing ray_queries subgroup_arithmetic robust_buffers);
        check!(<= pixel_quads vertex_stores pixel_stores barycentrics stencil_export vertex_layers pixel_layers);
        check!(<= clip_distances sample_shading dual_source_blend);
        check!(<= concurrent_subgroups uniform_control_flow widest_rounded_float max_vertex_outputs max_pixel_inputs);
        check!(<= max_mesh_invocations max_mesh_size max_mesh_shared_bytes max_mesh_output_bytes);
        check!(<= max_mesh_components max_mesh_layers max_groups);
        // Either value of `slow_mesh_shaders` is safe on any device.
        check!(>= cuts_loops_short unrolls_wrongly misjudges_ranges drops_special_doubles);
        check!(<= float16 fuses_halves keeps_half_denormals robust_images precise_logarithm saturates_conversions);
        if profile.float16 {
            check!(== implicit_half_controls);
        }
        let doubles = profile.float64.then_some((profile.doubles, real.doubles));
        for (asked, has) in doubles.into_iter().chain([(profile.singles, real.singles)]) {
            if !has.covers(asked) {
                return Err(Error::Unsupported(format!("the profile has {asked:?}, but the device has {has:?}")));
            }
        }
        if profile.pixel_subgroup_size != 0 {
            check!(== pixel_subgroup_size);
        }
        if profile.descriptor_heap.is_some() && profile.descriptor_heap != real.descriptor_heap {
            let (asked, has) = (profile.descriptor_heap, real.descriptor_heap);
            return Err(Error::Unsupported(format!(
                "the profile's descriptor_heap is {asked:?}, but the device's is {has:?}"
            )));
        }
        Ok(Self { profile, ..self })
    }

    /// The same device, with a limit on the buffer that holds spilled LDS. The default is 256 MiB. A grid that needs
    /// more runs in parts.
    pub fn with_spill_budget(self, bytes: u64) -> Self {
        Self { spill_budget: bytes, ..self }
    }

    /// The same device, with a limit on the scratch of each draw that runs as groups. The default is 256 MiB. A draw that
    /// needs more runs in batches. Set it before making a pipeline.
    pub fn with_scratch_budget(self, bytes: u64) -> Self {
        Self { scratch_budget: bytes, ..self }
    }

    /// The same device, whose [heaps](super::Heap) hold this many images and acceleration structures: 16,384 by
    /// default, and from 1 to 200,000. Set it before making a pipeline or a heap.
    pub fn with_heap_slots(self, slots: u32) -> Self {
        Self { heap_slots: slots.clamp(1, MAX_HEAP_SLOTS), ..self }
    }

    /// A limit of this driver that makes some right shaders end in a fault, for the user to see.
    pub fn warning(&self) -> Option<&'static str> {
        self.profile.cuts_loops_short.then_some("this driver ends a shader's loops after 65,535 trips in all")
    }

    /// The shader stages that it has.
    pub fn stages(&self) -> vk::ShaderStageFlags {
        self.shared.adapter.drawing.stages
    }

    /// Whether it has transform feedback, and a geometry shader's further streams.
    pub fn has_feedback(&self) -> bool {
        self.shared.adapter.drawing.feedback
    }

    /// The device itself.
    pub fn raw(&self) -> &ash::Device {
        &self.shared.raw
    }

    /// The instance that it comes from.
    pub fn instance(&self) -> &ash::Instance {
        &self.shared.instance
    }

    /// The physical device that it runs on.
    pub fn physical(&self) -> vk::PhysicalDevice {
        self.shared.adapter.physical
    }

    /// The uses that a buffer of guest memory must allow. If they include `SHADER_DEVICE_ADDRESS`, its memory needs
    /// `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
    pub fn buffer_usage(&self) -> vk::BufferUsageFlags {
        use vk::BufferUsageFlags as Usage;
        let has_addresses = self.shared.adapter.profile.device_addresses;
        let addressed = if has_addresses { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() };
        Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | addressed
    }

    /// The uses that a draw's scratch must allow. Its memory is as for [`buffer_usage`](Self::buffer_usage).
    pub fn scratch_usage(&self) -> vk::BufferUsageFlags {
        use vk::BufferUsageFlags as Usage;
        let captured = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        let usage = self.buffer_usage() | Usage::INDIRECT_BUFFER | Usage::TRANSFER_DST;
        if self.shared.adapter.profile.transform_feedback { usage | captured } else { usage }
    }

    /// Where shaders find a buffer, for the [page table](crate::shader::page_table::PageTable). It is 0 on a device that has no
    /// addresses, where the table's own are not used.
    ///
    /// # Safety
    /// The buffer comes from this device, has the [usage](Self::buffer_usage), and is bound to memory.
    pub unsafe fn buffer_address(&self, buffer: vk::Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the caller promises all that the call needs.
        unsafe {
            match &self.shared.addresses {
                _ if !self.shared.adapter.profile.device_addresses => 0,
                Some(extension) => extension.get_buffer_device_address(&info),
                None => self.raw().get_buffer_device_address(&info),
            }
        }
    }
}

/// The device's name, driver and subgroup size.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Adapter { name, driver, .. } = &self.shared.adapter;
        write!(f, "{name}, driver {driver}, subgroups of {}", self.profile.subgroup_size)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
