//! wavelift's runtime: everything between a decoded instruction and a Vulkan dispatch. It knows no guest ISA.
//!
//! Each module is a layer, and imports only those before it here: `model`, `isa`, `guest`, `host`, `shader`, `ir`,
//! `planning`, `front`, `analysis`, `passes`, `spirv`, `pipeline`, `interpreter`, `cache`, `vulkan`.

mod analysis;
pub mod cache;
mod front;
pub mod guest;
pub mod host;
pub mod interpreter;
mod ir;
pub mod isa;
pub mod model;
mod passes;
mod pipeline;
mod planning;
pub mod shader;
mod spirv;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use wavelift_primitives::{Class, Op, Type, evaluate};

pub use self::pipeline::{control_flow_graph, instructions_used, translate};
