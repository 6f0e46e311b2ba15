//! wavelift's runtime: everything between a decoded instruction and a Vulkan dispatch. It knows no guest ISA.

pub mod access;
pub mod address_space;
mod atomics;
pub mod cache;
pub mod error;
pub mod extension;
pub mod float_controls;
pub mod footprint;
pub mod guest;
pub mod heap;
pub mod host;
mod ids;
pub mod image;
pub mod interpreter;
pub mod isa;
pub mod layout;
pub mod machine;
pub mod options;
pub mod page_table;
pub mod pass;
pub mod plan;
pub mod shader;
mod softfloat;
pub mod stage;
#[doc(hidden)]
pub mod stub;
pub mod variants;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use wavelift_primitives::{Class, Op, Type, evaluate};

mod cfg;
mod ir;
mod lift;
mod passes;
mod pipeline;
pub mod report;
mod spirv;
mod stored;
mod structure;

pub use pipeline::{control_flow_graph, translate};
pub use stored::FormatError;
