//! Ownership of Vulkan objects.

use std::ops::Deref;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::device::{Device, Shared};
use super::error::{During, Error};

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
    DescriptorUpdateTemplate destroy_descriptor_update_template,
    Fence destroy_fence,
    Framebuffer destroy_framebuffer,
    Image destroy_image,
    ImageView destroy_image_view,
    Pipeline destroy_pipeline,
    PipelineCache destroy_pipeline_cache,
    PipelineLayout destroy_pipeline_layout,
    QueryPool destroy_query_pool,
    RenderPass destroy_render_pass,
    Sampler destroy_sampler,
    ShaderModule destroy_shader_module,
}

/// The one owner of a Vulkan object.
pub(super) struct Owned<T: Destroy> {
    handle: T,
    pub device: Arc<Shared>,
}

impl Device {
    /// Takes charge of a newly created object.
    pub(super) fn own<T: Destroy>(&self, created: VkResult<T>, call: &'static str) -> Result<Owned<T>, Error> {
        Ok(Owned { handle: created.during(call)?, device: self.shared.clone() })
    }
}

impl<T: Destroy> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a frame keeps it until the device has finished with the object.
        unsafe { self.handle.destroy(&self.device.raw) }
    }
}
