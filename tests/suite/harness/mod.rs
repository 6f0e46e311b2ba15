//! Builds guest programs, and runs them on the interpreter and on Vulkan.
//!
//! A test that needs a missing tool or device ends early and is listed by name. With `CI=true` it fails instead.

/// Ends the test unless the host has each of these [`Need`]s.
macro_rules! require {
    ($($need:ident),+) => {
        if !($($crate::harness::Need::$need.is_met())&&+) {
            return;
        }
    };
}

#[path = "../../../tools/amd-host/host/mod.rs"]
pub mod amd;
mod case;
mod gpu;
mod tools;

pub use case::{Case, descriptor, pointer};
pub use gpu::{assert_validation_is_clean, at_subgroup_sizes, device, own_device, run_job};
pub use tools::{
    Need, assemble, assemble_for, compile, compile_glsl, compile_glsl_stage, compile_ptx, compile_with_aco,
    disassemble, succeed, validate, wavelift,
};
pub use wavelift::rdna2::Wave;

/// Both wave sizes.
pub const WAVES: [Wave; 2] = [Wave::Wave32, Wave::Wave64];

/// The lanes in a wave.
pub fn lanes(wave: Wave) -> u32 {
    if wave == Wave::Wave32 { 32 } else { 64 }
}

pub fn to_bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Asserts that a message holds each of these parts.
#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is missing from: {message}");
    }
}

/// Whether a shader with no barriers of its own runs lane-local, and was given none.
pub fn has_independent_lanes(shader: &wavelift::Shader) -> bool {
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let has_barrier = module.all_inst_iter().any(|inst| inst.class.opcode == rspirv::spirv::Op::ControlBarrier);
    shader.report().packed.is_none() && !has_barrier
}
