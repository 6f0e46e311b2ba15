//! MODE in vertex and pixel shaders.

use super::*;

/// The integer in `register`, read as a denormal, times 2^149: that integer as a float if denormals are kept, else 0.
fn scaled(register: &str, denormals: u32) -> String {
    format!(
        "s_denorm_mode {denormals}; v_mul_f32 {register}, 0x7e800000, {register}
         v_mul_f32 {register}, 0x4b000000, {register}; s_denorm_mode 12\n"
    )
}

#[test]
fn both_stages_keep_or_flush_denormals_as_they_are_told() {
    require!(Llvm, Vulkan);
    let vertex = format!(
        "{CORNERS} v_or_b32 v16, 3, v0; v_mov_b32 v17, v16\n{}{}
         exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v16, v17; s_endpgm",
        scaled("v16", 15),
        scaled("v17", 12)
    );
    let own = format!("v_cvt_u32_f32 v2, v2; v_cvt_u32_f32 v3, v3\n{}{} exp", scaled("v2", 15), scaled("v3", 12));
    let draw = Draw::new(Wave::Wave32).vertex(&vertex, |it| it).pixel(&SHOW.replace("exp", &own), |it| it);
    draw.run().assert_shows(|x, _| [x.floor(), 0.0, 3.0, 0.0]);
}
