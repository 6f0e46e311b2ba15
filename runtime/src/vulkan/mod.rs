//! Runs translated shaders on a Vulkan device.
//!
//! A [`Device`] gives the profile to translate for. [`Memory`] holds the guest's regions on it, a [`Pipeline`] holds
//! a shader, and a [`Batch`] records dispatches into one command buffer, each ordered after the one before.
//!
//! Every Vulkan object has one owner that destroys it and keeps the device alive. Submitting waits for the device, so
//! no object is in use when its owner drops.
#![allow(unsafe_code)]

mod batch;
mod buffer;
mod commands;
mod descriptors;
mod device;
mod error;
mod features;
mod grid;
mod instance;
mod memory;
pub mod native;
mod pipeline;

pub use batch::{Batch, Finished};
pub use device::{Device, DeviceBuilder};
pub use error::Error;
pub use memory::Memory;
pub use pipeline::Pipeline;
