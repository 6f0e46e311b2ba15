//! Draws: targets, fixed-function state, the recorder and job files. Each picture is worked out from its geometry.

mod effects;
mod groups;
mod interpolation;
mod jobs;
mod lone_waves;
mod maxwell;
mod native;
mod pixel_state;
mod trace;
mod weak_hosts;

use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Batch, Clear, DrawCall, DrawState, Indices, Memory, Pass, Target};
use wavelift::{AddressSpace, BindingKind, Guest, StageInterface};

use crate::harness::{Wave, assert_mentions, assert_validation_is_clean, device, to_bytes, to_words};

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// One triangle over all of the viewport, at the depth in s0.
pub const WHOLE: &str = "
    v_and_b32 v4, 1, v0\n v_lshrrev_b32 v5, 1, v0\n v_cvt_f32_u32 v4, v4\n v_cvt_f32_u32 v5, v5
    v_fma_f32 v4, v4, 4.0, -1.0\n v_fma_f32 v5, v5, 4.0, -1.0\n v_mov_b32 v6, s0\n v_mov_b32 v7, 1.0
    exp pos0 v4, v5, v6, v7 done\n s_endpgm";

/// Each record of s[0:3] is a position and a colour.
pub const MESH: &str = "
    buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen\n buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 idxen offset:16
    s_waitcnt vmcnt(0)\n exp pos0 v4, v5, v6, v7 done\n exp param0 v8, v9, v10, v11\n s_endpgm";

/// The colour in s[0:3].
const CONSTANT: &str = "
    v_mov_b32 v0, s0\n v_mov_b32 v1, s1\n v_mov_b32 v2, s2\n v_mov_b32 v3, s3
    exp mrt0 v0, v1, v2, v3 done vm\n s_endpgm";

/// The colour in attribute 0.
pub const FLAT: &str = "
    s_mov_b32 m0, 0\n v_interp_mov_f32 v0, p0, attr0.x\n v_interp_mov_f32 v1, p0, attr0.y
    v_interp_mov_f32 v2, p0, attr0.z\n v_interp_mov_f32 v3, p0, attr0.w\n exp mrt0 v0, v1, v2, v3 done vm\n s_endpgm";

fn floats(values: &[f32]) -> Vec<u8> {
    to_bytes(values.iter().map(|value| value.to_bits()))
}

/// A T# of one level of 4 x 4 texels, whose rows are 256 bytes apart.
fn texture(address: u64, format: u32) -> [u32; 8] {
    [(address >> 8) as u32, format << 20 | 3 << 30, 3 << 14 | 1 << 31, 0xfac | 9 << 28, 0, 0, 0, 0]
}

/// A picture of 4 x 4 words.
fn picture(texel: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    (0..16).map(|index| texel(index % 4, index / 4)).collect()
}
