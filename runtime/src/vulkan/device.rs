//! Choosing and opening a device.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::prelude::VkResult;
use ash::{khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use super::error::{During, Error};
use super::features::{Adapter, Candidate};
use super::instance::{Instance, Listener};
use crate::host::HostProfile;

const DEFAULT_SPILL_BUDGET: u64 = 256 << 20;

/// Opens a [`Device`].
#[derive(Default)]
pub struct DeviceBuilder {
    name: String,
    listener: Option<Listener>,
}

impl DeviceBuilder {
    /// Considers only devices whose name contains `part`, in any letter case.
    pub fn name(self, part: &str) -> Self {
        Self { name: part.to_lowercase(), ..self }
    }

    /// Turns on the Khronos validation layer, and passes its warnings and errors to `listener`, which must not panic.
    pub fn validation(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Opens the best device: a discrete GPU, else another GPU, else a software one.
    pub fn open(self) -> Result<Device, Error> {
        let instance = Instance::new(self.listener)?;
        let mut candidate = choose(&instance.raw, &self.name)?;
        let raw = candidate.create_device(&instance.raw)?;
        let adapter = candidate.adapter;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.clone(),
            physical_device: adapter.physical,
            debug_settings: Default::default(),
            buffer_device_address: adapter.profile.device_addresses,
            allocation_sizes: AllocationSizes::new(16 << 20, 4 << 20).with_max_device_memblock_size(256 << 20),
        })
        .map_err(|error| {
            // SAFETY: nothing has been made from the device.
            unsafe { raw.destroy_device(None) };
            Error::OutOfMemory(format!("its allocator ({error})"))
        })?;
        // SAFETY: the device was created with one queue of this family.
        let queue = Mutex::new(unsafe { raw.get_device_queue(adapter.queue_family, 0) });
        let profile = adapter.profile.clone();
        let allocator = ManuallyDrop::new(Mutex::new(allocator));
        let addresses = (adapter.api_minor < 2).then(|| khr::buffer_device_address::Device::new(&instance.raw, &raw));
        let shared = Arc::new(Shared { raw, adapter, addresses, queue, allocator, _instance: instance });
        Ok(Device { shared, profile, spill_budget: DEFAULT_SPILL_BUDGET })
    }
}

fn choose(instance: &ash::Instance, name: &str) -> Result<Candidate, Error> {
    use vk::PhysicalDeviceType as Kind;
    // SAFETY: the instance is alive.
    let physicals = unsafe { instance.enumerate_physical_devices() }
        .map_err(|result| Error::NoDevice(format!("the drivers list no device (VK_{result:?})")))?;
    let mut rejections = Vec::new();
    let usable = physicals.into_iter().filter_map(|physical| {
        let candidate = Candidate::examine(instance, physical).and_then(|candidate| match &candidate.adapter.name {
            found if found.to_lowercase().contains(name) => Ok(candidate),
            found => Err(format!("{found} is not named `{name}`")),
        });
        candidate.map_err(|why| rejections.push(why)).ok()
    });
    let best = usable.min_by_key(|found| (found.adapter.kind != Kind::DISCRETE_GPU, found.adapter.kind == Kind::CPU));
    best.ok_or_else(|| {
        Error::NoDevice(if rejections.is_empty() { "the drivers list no device".into() } else { rejections.join("; ") })
    })
}

/// What every object of one device shares.
pub(super) struct Shared {
    pub raw: ash::Device,
    pub adapter: Adapter,
    /// Before Vulkan 1.2, device addresses come from an extension.
    addresses: Option<khr::buffer_device_address::Device>,
    queue: Mutex<vk::Queue>,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    _instance: Instance,
}

impl Shared {
    /// # Safety
    /// As for `vkGetBufferDeviceAddress`.
    pub unsafe fn buffer_address(&self, info: &vk::BufferDeviceAddressInfo<'_>) -> u64 {
        // SAFETY: the caller promises all that the call needs.
        unsafe {
            match &self.addresses {
                Some(extension) => extension.get_buffer_device_address(info),
                None => self.raw.get_buffer_device_address(info),
            }
        }
    }

    pub fn queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: every object of the device held a reference to it, so only the allocator's memory is left.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}

/// A Vulkan device with one compute queue. Clones share it.
#[derive(Clone)]
pub struct Device {
    pub(super) shared: Arc<Shared>,
    profile: HostProfile,
    pub(super) spill_budget: u64,
}

impl Device {
    /// Starts to choose a device.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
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
        check!(== subgroup_size lockstep_subgroups);
        check!(>= buffer_alignment);
        check!(<= spirv_minor max_invocations max_shared_bytes max_buffer_range max_uniform_range max_buffers);
        check!(<= device_addresses float64 tame_reciprocals honours_aliasing);
        check!(<= buffer_atomics64 shared_atomics64 narrow_storage explicit_layout preserves_special_floats);
        Ok(Self { profile, ..self })
    }

    /// The same device, with a limit on the buffer that holds spilled LDS. The default is 256 MiB. A grid that needs
    /// more runs in parts.
    pub fn with_spill_budget(self, bytes: u64) -> Self {
        Self { spill_budget: bytes, ..self }
    }

    /// A fault of this driver that can make results wrong, for the user to see.
    pub fn warning(&self) -> Option<&'static str> {
        let Adapter { name, driver, .. } = &self.shared.adapter;
        let mesa: u32 = driver.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()?;
        (name.starts_with("llvmpipe") && mesa < 26).then_some(
            "old lavapipe silently ends a shader's loops after 65,535 iterations in all, and does not fuse \
             multiply-adds (seen in version 22); version 26 has neither fault",
        )
    }

    /// Takes charge of a newly created object.
    pub(super) fn own<T: Destroy>(&self, created: VkResult<T>, call: &'static str) -> Result<Owned<T>, Error> {
        Ok(Owned { handle: created.during(call)?, device: self.shared.clone() })
    }

    pub(super) fn raw(&self) -> &ash::Device {
        &self.shared.raw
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

/// A kind of Vulkan object.
pub(super) trait Destroy: Copy {
    /// # Safety
    /// The object comes from `device`, is idle, and is not used again.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroy {
    ($($handle:ident $function:ident,)*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller promises all that the call needs.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroy! {
    Buffer destroy_buffer,
    CommandPool destroy_command_pool,
    DescriptorPool destroy_descriptor_pool,
    DescriptorSetLayout destroy_descriptor_set_layout,
    Fence destroy_fence,
    Pipeline destroy_pipeline,
    PipelineLayout destroy_pipeline_layout,
    QueryPool destroy_query_pool,
    ShaderModule destroy_shader_module,
}

/// The one owner of a Vulkan object.
pub(super) struct Owned<T: Destroy> {
    handle: T,
    pub device: Arc<Shared>,
}

impl<T: Destroy> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and submitting waits until the device has finished with the object.
        unsafe { self.handle.destroy(&self.device.raw) }
    }
}
