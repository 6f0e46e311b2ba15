//! The Vulkan instance, and the validation layer's messages. The loader is opened at run time.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};

use crate::vulkan::adapter::API_MINOR;
use crate::vulkan::error::{During, Error};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

pub(super) const API_VERSION: u32 = vk::make_api_version(0, 1, API_MINOR, 0);

pub(super) type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub(super) struct Instance {
    pub raw: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed again so that the layer can hold a thin pointer to it.
    listener: Option<Box<Listener>>,
    _loader: ash::Entry,
}

impl Instance {
    /// With a listener, the validation layer is on, with its synchronisation checks.
    pub fn new(listener: Option<Listener>) -> Result<Self, Error> {
        // SAFETY: this runs the system loader's initialisers, and `_loader` outlives every call into it.
        let loader = unsafe { ash::Entry::load() }
            .map_err(|error| Error::NoDevice(format!("the Vulkan loader cannot be opened ({error})")))?;
        let application = vk::ApplicationInfo::default().engine_name(c"wavelift").api_version(API_VERSION);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let mut extensions = Vec::new();
        let mut checks = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if listener.is_some() {
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layers).push_next(&mut checks);
        }
        // The loader hides a portability driver, such as MoltenVK, from an instance that does not ask for it.
        // SAFETY: the loader is open.
        let offered = unsafe { loader.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        if offered.iter().any(|offered| offered.extension_name_as_c_str() == Ok(khr::portability_enumeration::NAME)) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: `info` borrows all that it points to.
        let raw = unsafe { loader.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidationLayer,
            _ => Error::NoDevice(format!("no Vulkan 1.1 driver starts (VK_{result:?})")),
        })?;

        let utils = listener.is_some().then(|| ext::debug_utils::Instance::new(&loader, &raw));
        let mut instance = Self { raw, messenger: None, listener: listener.map(Box::new), _loader: loader };
        if let (Some(utils), Some(listener)) = (utils, &instance.listener) {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Kind::VALIDATION)
                .pfn_user_callback(Some(forward))
                .user_data(std::ptr::from_ref::<Listener>(listener).cast_mut().cast());
            // SAFETY: the listener stays where it is until after the messenger is destroyed.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
            instance.messenger = Some((utils, messenger.during("vkCreateDebugUtilsMessengerEXT")?));
        }
        Ok(instance)
    }
}

unsafe extern "system" fn forward(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    listener: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `Instance::new` gave it.
    let (message, listener) = unsafe { ((*data).message_as_c_str(), &*listener.cast::<Listener>()) };
    listener(&message.unwrap_or_default().to_string_lossy());
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device owns its instance, and is destroyed first.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
