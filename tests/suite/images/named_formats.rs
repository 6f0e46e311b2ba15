//! Hosts whose storage images must name their formats, or have no 64-bit atomics.

use super::*;

#[test]
fn a_storage_view_of_each_size_names_its_format() {
    const R8_UINT: u32 = 5;
    const R16_UINT: u32 = 11;
    const RGBA32_UINT: u32 = 75;
    let data = Vec::from_iter((1..=8).flat_map(|lane| [lane, lane + 10, lane + 20, lane + 30]));
    for (format, bytes, is_picked) in [
        (R8_UINT, 1, false),
        (R16_UINT, 2, false),
        (R32_UINT, 4, false),
        (RG32_UINT, 8, true),
        (RGBA32_UINT, 16, false),
    ] {
        let (texture, channels) = (Texture::new(LINE, format, [8, 1, 1]), (bytes / 4_usize).max(1));
        let (last, mask) = (3 + channels, (1 << channels) - 1);
        // The descriptor's last word is 0, which translation cannot tell once it has come from a lane.
        let pick = if is_picked { "v_readfirstlane_b32 s7, v4; s_lshr_b32 s7, s7, 8;" } else { "" };
        let body = format!(
            "{pick} v_xor_b32 v8, 7, v0; image_store v[4:{last}], v0, s[0:7] dmask:{mask} dim:1D
            image_load v[4:{last}], v8, s[0:7] dmask:{mask} dim:1D"
        );
        let stored =
            data.chunks(4).flat_map(|texel| crate::harness::to_bytes(texel.iter().copied()).into_iter().take(bytes));
        let texels = crate::harness::to_words(&Vec::from_iter(stored));
        let out = (0..32).map(|word| data[if word % 4 < channels { word ^ 28 } else { word }]);
        let case = case(Wave::Wave32, texture, vec![0; texels.len()], &data, &body)
            .expect("texels", texels)
            .expect("out", out);
        case.clone().profile(|host| host.storage_reads = false).check();
        if bytes == 2 {
            case.profile(|host| host.storage_images = false).check_vulkan();
        }
    }
}

#[test]
fn a_long_atomic_takes_a_lock() {
    let body = "v_mov_b32 v8, 0; image_atomic_add v[4:5], v8, s[0:7] dmask:3 dim:1D";
    let long =
        case(Wave::Wave64, Texture::new(LINE, RG32_UINT, [1, 1, 1]), vec![1, 2], &[1 << 31, 1, 0, 0].repeat(64), body);
    let shaders =
        long.groups([3, 1, 1]).profile(|host| host.image_atomics64 = false).expect("texels", [1, 290]).check();
    assert!(shaders.iter().all(|shader| shader.interface().locks_atomics));
}
