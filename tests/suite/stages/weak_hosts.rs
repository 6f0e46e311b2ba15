//! Vertex shaders on hosts that lack stores in that stage.

use super::*;

#[test]
fn a_vertex_shader_that_only_loads_needs_no_stores() {
    require!(Llvm, Vulkan);
    let chase = "v_mov_b32 v1, 0; global_load_dwordx2 v[2:3], v1, s[0:1]; s_waitcnt vmcnt(0); global_load_dword v14, v[2:3], off;";
    let mut draw = Draw::new(Wave::Wave32).vertex(&format!("{CORNERS}{chase}{EXPORTS}"), |it| it.user_data(2));
    (draw.arguments, draw.data) = (vec![DATA as u32, 0], vec![DATA as u32 + 8, 0, 7_f32.to_bits()]);
    (draw.host.vertex_stores, draw.options) = (false, draw.options.loop_budget(Some(1 << 20)));
    let drawn = draw.run();
    drawn.assert_shows(|_, y| [7.0, y, 0.5, 1.0]);
    assert!(drawn.shaders[0].report().unreported_faults && !drawn.shaders[1].report().unreported_faults);

    let store = format!("{CORNERS} global_store_dword v0, v0, s[0:1]; {EXPORTS}");
    draw.vertex(&store, |it| it).assert_fails(&["cannot write memory"]);
}
