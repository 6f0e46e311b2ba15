//! Choosing and opening a device.

use std::ffi::CStr;

use ash::vk;

use super::instance::{API_VERSION, Instance, Listener};
use crate::vulkan::error::During;
use crate::vulkan::{Device, Error, Requirements};

impl Device {
    /// Starts to choose a device, which will have one queue.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }
}

/// Opens a [`Device`].
#[derive(Default)]
pub struct DeviceBuilder {
    name: String,
    listener: Option<Listener>,
    extensions: Vec<&'static CStr>,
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

    /// Also enables a device extension for the caller's own shaders, if it is offered. It must need no other.
    pub fn extension(mut self, name: &'static CStr) -> Self {
        self.extensions.push(name);
        self
    }

    /// Opens the best device: a discrete GPU, else another GPU, else a software one.
    pub fn open(self) -> Result<Device, Error> {
        let instance = Instance::new(self.listener)?;
        let mut requirements = choose(&instance.raw, &self.name)?;
        let (physical, family) = (requirements.adapter.physical, requirements.queue_family());
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        // Every device has this feature.
        let features = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
        // SAFETY: the instance listed the device.
        let offered = unsafe { instance.raw.enumerate_device_extension_properties(physical) }.unwrap_or_default();
        let offered = offered.iter().filter_map(|extension| extension.extension_name_as_c_str().ok());
        let own = Vec::from_iter(offered.filter(|name| self.extensions.contains(name)).map(CStr::as_ptr));
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&features);
        let info = info.enabled_extension_names(&own);
        // SAFETY: `info` borrows all that it points to, and asks only for what the device offered.
        let raw = unsafe { instance.raw.create_device(physical, &requirements.enable(info), None) };
        let (raw, raw_instance) = (raw.during("vkCreateDevice")?, instance.raw.clone());
        let owned = OwnedDevice { raw: raw.clone(), _instance: instance };
        let device = Device::new(raw_instance, raw.clone(), requirements.adapter, Some(owned))?;
        // SAFETY: the device was created with one queue of this family, which nothing else has.
        Ok(unsafe { device.with_queue(family, raw.get_device_queue(family, 0)) })
    }
}

fn choose(instance: &ash::Instance, name: &str) -> Result<Requirements, Error> {
    use vk::PhysicalDeviceType as Kind;
    // SAFETY: the instance is alive.
    let physicals = unsafe { instance.enumerate_physical_devices() }
        .map_err(|result| Error::NoDevice(format!("the drivers list no device (VK_{result:?})")))?;
    let mut rejections = Vec::new();
    let mut usable = Vec::new();
    for physical in physicals {
        // SAFETY: the instance listed the device, and has this version.
        match unsafe { Requirements::new(instance, physical, API_VERSION) } {
            Ok(found) if found.adapter.name.to_lowercase().contains(name) => usable.push(found),
            Ok(found) => rejections.push(format!("{} is not named `{name}`", found.adapter.name)),
            Err(Error::NoDevice(why)) => rejections.push(why),
            Err(other) => return Err(other),
        }
    }
    let rank = |found: &Requirements| (found.adapter.kind != Kind::DISCRETE_GPU, found.adapter.kind == Kind::CPU);
    usable.into_iter().min_by_key(rank).ok_or_else(|| {
        Error::NoDevice(if rejections.is_empty() { "the drivers list no device".into() } else { rejections.join("; ") })
    })
}

/// A device that we opened.
pub(in crate::vulkan) struct OwnedDevice {
    raw: ash::Device,
    _instance: Instance,
}

impl Drop for OwnedDevice {
    fn drop(&mut self) {
        // SAFETY: every object of the device held a reference to it, so none is left.
        unsafe { self.raw.destroy_device(None) }
    }
}
