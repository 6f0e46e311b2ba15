//! Runs translated shaders on a Vulkan device.
//!
//! [`Requirements`] say what to enable on a device, a [`Device`] wraps it, a [`Pipeline`] holds a shader, and a
//! [`Recorder`] writes dispatches into the caller's command buffers. Nothing there submits or waits.
//! `standalone` is one such caller, for programs that have no Vulkan code of their own.
//!
//! Every Vulkan object has one owner that destroys it. A [`Frame`] shares or owns all of ours that its commands use.
#![allow(unsafe_code)]

mod adapter;
mod buffer;
mod commands;
mod descriptors;
mod device;
mod error;
mod features;
mod frame;
mod grid;
mod heap;
mod object;
mod pipeline;
mod pipeline_cache;
mod recorder;
mod standalone;
mod textures;

pub use ash;
pub use device::Device;
pub use error::Error;
pub use features::Requirements;
pub use frame::{Fault, Feedback, Frame};
pub use heap::Heap;
pub use pipeline::Pipeline;
pub use pipeline_cache::PipelineCache;
pub use recorder::{GuestBuffers, Recorder};
pub use standalone::{Batch, DeviceBuilder, Finished, Memory, native};
pub use textures::{HostSampler, HostView, Textures, sampler_info, view_info};
