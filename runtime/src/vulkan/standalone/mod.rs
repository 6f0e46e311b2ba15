//! A caller of the recorder, for programs with no Vulkan code of their own. It opens a device, keeps guest memory on
//! it, and waits for each submission.

mod batch;
mod blocks;
mod draws;
mod feedback;
mod images;
mod instance;
mod memory;
mod open;
mod own;
mod pass;
mod queue;
mod state;
mod suits;
mod surface;
mod target;
mod vertices;

pub use self::batch::{Batch, Finished};
pub use self::memory::Memory;
pub use self::open::DeviceBuilder;
pub(super) use self::open::OwnedDevice;
pub use self::pass::{DrawPipeline, Pass};
pub(super) use self::queue::Queue;
pub use self::state::DrawState;
pub use self::target::{Clear, Target};
pub use self::vertices::VertexStream;
