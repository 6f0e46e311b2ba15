//! Runs translated shaders on a Vulkan device.
//!
//! [`Requirements`] say what to enable on a device, a [`Device`] wraps it, a [`Pipeline`] or a
//! [`GraphicsPipeline`] holds shaders, and a [`Recorder`] writes dispatches and draws into the caller's command buffers.
//! Nothing there submits or waits.
//! `standalone` is one such caller, for programs that have no Vulkan code of their own.
//!
//! Every Vulkan object has one owner that destroys it. A [`Frame`] shares or owns all of ours that its commands use.
#![allow(unsafe_code)]

mod adapter;
mod buffer;
mod commands;
mod descriptors;
mod device;
mod draw;
mod error;
mod features;
mod floats;
mod frame;
mod graphics;
mod grid;
mod groups;
mod heap;
mod object;
mod pipeline;
mod pipeline_cache;
mod recorder;
mod standalone;
mod textures;

pub use self::device::Device;
pub use self::error::Error;
pub use self::features::Requirements;
pub use self::frame::{Fault, Feedback, Frame};
pub use self::graphics::GraphicsPipeline;
pub use self::groups::ScheduledDraw;
pub use self::heap::Heap;
pub use self::pipeline::Pipeline;
pub use self::pipeline_cache::PipelineCache;
pub use self::recorder::{GuestBuffers, Recorder};
pub use self::standalone::{
    Batch, Clear, DeviceBuilder, DrawPipeline, DrawState, Finished, Memory, Pass, Target, VertexStream,
};
pub use self::textures::{HostSampler, HostView, Textures, sampler_info, view_info};
pub use crate::guest::{DrawCall, Indices};
pub use ash;
