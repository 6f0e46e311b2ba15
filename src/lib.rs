//! Translates guest GPU shaders to SPIR-V and runs them on Vulkan.

pub mod rdna2;
