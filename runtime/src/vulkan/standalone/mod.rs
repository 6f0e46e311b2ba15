//! A caller of the recorder, for programs with no Vulkan code of their own. It opens a device, keeps guest memory on
//! it, and waits for each submission.

mod batch;
mod draws;
mod images;
mod instance;
mod memory;
mod open;
mod own;
mod pass;
mod queue;
mod state;
mod surface;
mod target;

pub use batch::{Batch, Finished};
pub use memory::Memory;
pub use open::DeviceBuilder;
pub(super) use open::OwnedDevice;
pub use pass::{DrawPipeline, Pass};
pub(super) use queue::Queue;
pub use state::DrawState;
pub use target::{Clear, Target};
