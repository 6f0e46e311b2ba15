//! AMD RDNA2.

pub mod isa;
