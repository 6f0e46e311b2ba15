//! wavelift's runtime: everything between a decoded instruction and a Vulkan dispatch. It knows no guest ISA.

pub mod access;
pub mod error;
pub mod guest;
pub mod host;
pub mod isa;
pub mod machine;
pub mod options;
pub mod plan;
pub mod shader;

pub use wavelift_primitives::{Class, Op, Type, evaluate};
