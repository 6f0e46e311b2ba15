//! Tiled images whose texels a job gives in linear form.

use super::*;

#[test]
fn a_tiled_image_is_read_and_written_in_the_linear_form_that_a_job_gives() {
    let texture = Texture { levels: 2, tiling: 27, ..Texture::new(PLANE_ARRAY, R32_UINT, [4, 4, 2]) };
    let texels = Vec::from_iter(0..texture.word_count() as u32);
    // Lane n copies texel n of row 1 in layer 1 of level 0 to its result, and stores n to row n / 2 of level 1.
    let body = "v_mov_b32 v9, 1; image_load v4, [v0, v9, v9], s[0:7] dmask:1 dim:2D_ARRAY; v_and_b32 v10, 1, v0
        v_lshrrev_b32 v11, 1, v0; image_store_mip v0, [v10, v11, v9, v9], s[0:7] dmask:1 dim:2D_ARRAY";
    let mut written = texels.clone();
    (0..4).for_each(|lane| written[texture.row(1, lane / 2, 1) + lane as usize % 2] = lane);
    let read = (0..4).flat_map(|lane| [texture.row(0, 1, 1) as u32 + lane, 0, 0, 0]);
    let tiled = case(Wave::Wave32, texture, texels, &[0; 16], body);
    tiled.check_fails(&["tiled (mode 27", "`linear: true`"]);
    tiled.linear_texels().expect("out", read).expect("texels", written).check();
}
