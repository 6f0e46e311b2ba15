//! Why the Vulkan layer could not do as asked.

use ash::prelude::VkResult;
use ash::vk;

use crate::guest::{Dispatch, Guest};
use crate::model::{Cause, Pc};

/// Why the Vulkan layer could not do as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no loader, no driver, or no device with the required features.
    #[error("no usable Vulkan device: {0}")]
    NoDevice(String),
    /// Validation was asked for, and its layer is not installed.
    #[error("the Vulkan validation layer is not installed")]
    NoValidationLayer,
    /// The device was lost.
    #[error("the Vulkan device was lost; a shader that runs too long can cause this")]
    DeviceLost,
    /// An allocation failed.
    #[error("the Vulkan device is out of memory for {0}")]
    OutOfMemory(String),
    /// The request is beyond the device or its profile.
    #[error("{0}")]
    Unsupported(String),
    /// The request contradicts itself, or the memory that it names.
    #[error("{0}")]
    Invalid(String),
    /// An image or a sampler cannot be served.
    #[error("{cause}")]
    Image {
        /// The first instruction that uses it, in bytes from the entry point, if that is known.
        offset: Option<i64>,
        /// Why not.
        cause: String,
    },
    /// Another Vulkan call failed.
    #[error("{call} failed with {result}")]
    Call {
        /// The function.
        call: &'static str,
        /// The name of its result code.
        result: String,
    },
}

impl Error {
    /// A refusal of an image, as an error that names the guest's instruction.
    pub fn at_instruction(&self, guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Option<crate::model::Error> {
        let Self::Image { offset: Some(offset), cause } = self else { return None };
        Some(dispatch.error_at(guest.isa(), Pc(*offset), Cause::Image(cause.clone())))
    }
}

/// Turns a Vulkan result into ours.
pub(super) trait During<T> {
    fn during(self, call: &'static str) -> Result<T, Error>;
}

impl<T> During<T> for VkResult<T> {
    fn during(self, call: &'static str) -> Result<T, Error> {
        self.map_err(|result| match result {
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                Error::OutOfMemory(call.into())
            }
            _ => Error::Call { call, result: format!("VK_{result:?}") },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_become_errors_that_name_their_cause() {
        let error = |result| VkResult::<()>::Err(result).during("vkQueueSubmit").unwrap_err();
        assert_eq!(error(vk::Result::ERROR_DEVICE_LOST), Error::DeviceLost);
        assert_eq!(error(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), Error::OutOfMemory("vkQueueSubmit".into()));
        assert_eq!(error(vk::Result::ERROR_UNKNOWN).to_string(), "vkQueueSubmit failed with VK_ERROR_UNKNOWN");
    }
}
