//! A host drops what a pixel's helpers write. So their quad writes and reports for them.

use wavelift::rdna2::PixelInput;

use super::*;
use crate::harness::{descriptor, pointer};

/// Covers the columns from 1 on, so that column 0 only helps. The shader finds its column in v0 and its mask in SA.
fn with_helpers(draw: Draw, code: &str, arguments: &[u32]) -> Draw {
    let vertex = format!("{CORNERS} v_add_f32 v10, 0x3e800000, v10; {EXPORTS}");
    let code = format!("s_mov_BW SA, EXEC; s_wqm_BW EXEC, EXEC; v_cvt_u32_f32 v0, v0; {code}; s_endpgm");
    let mut draw =
        draw.vertex(&vertex, |it| it).pixel(&code, |it| it.inputs(&[PixelInput::X]).user_data(arguments.len()));
    draw.arguments = arguments.into();
    draw
}

#[test]
fn a_fault_that_only_a_helper_meets_is_reported() {
    require!(Llvm, Vulkan);
    // Each pixel shows what its neighbour loaded, and odd columns alone are kept.
    let code = "v_lshlrev_b32 v1, 2, v0; global_load_dword v2, v1, s[0:1]; s_waitcnt vmcnt(0)
        v_mov_b32 v3, v2 quad_perm:[1,0,3,2]; s_mov_BW EXEC, SA; v_and_b32 v4, 1, v0; v_cmpx_eq_u32 1, v4
        exp mrt0 v3, v3, v3, v3 done vm";
    for mut draw in Draw::variants() {
        draw.data = bits([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]).into();
        let drawn = with_helpers(draw.clone(), code, &pointer(DATA)).run();
        drawn.assert_shows(|x, _| [if x as u32 % 2 == 1 { x.floor() } else { 0.0 }; 4]);
        with_helpers(draw, code, &pointer(DATA - 4)).assert_fails(&["unmapped", "0x3fffc", "global_load_dword"]);
    }
}

#[test]
fn a_helper_stores_only_in_whole_quad_mode() {
    require!(Llvm, Vulkan);
    let stores = [
        ("buffer_store_dword v0, v1, s[0:3], 0 offen", descriptor(DATA, 16).to_vec()),
        ("global_store_dword v1, v0, s[0:1]", pointer(DATA).to_vec()),
    ];
    for (index, mut draw) in Draw::variants().enumerate() {
        draw.data = vec![9; 8];
        let (store, arguments) = &stores[index % 2];
        let store = format!("v_lshlrev_b32 v1, 2, v0; {store}");
        assert_eq!(with_helpers(draw.clone(), &store, arguments).run().data[..4], [0, 1, 2, 3]);
        // The mask comes round a loop, and still shows that it holds no helper.
        let exact = format!(
            "s_mov_BW EXEC, SA; v_mov_b32 v2, v0; top:; {store}; v_add_nc_u32 v2, 1, v2; v_cmpx_gt_u32 4, v2
            s_cbranch_execnz top"
        );
        let drawn = with_helpers(draw, &exact, arguments).run();
        assert_eq!(drawn.data[..4], [9, 1, 2, 3]);
        assert_eq!(drawn.is_lane_local(1), index % 3 == 0);
    }
}

#[test]
fn a_helpers_atomic_takes_place_once_and_returns_to_it() {
    require!(Llvm, Vulkan);
    // Each lane adds 1 to a word of its own, and reads it back. The one pixel shows what its neighbours got.
    let code = "s_mov_BW SA, EXEC; s_wqm_BW EXEC, EXEC; v_cvt_u32_f32 v0, v0; v_cvt_u32_f32 v1, v1
        v_lshl_add_u32 v1, v1, 1, v0; v_lshlrev_b32 v1, 2, v1; v_mov_b32 v2, 1
        buffer_atomic_add v2, v1, s[0:3], 0 offen glc; buffer_load_dword v3, v1, s[0:3], 0 offen glc; s_waitcnt vmcnt(0)
        v_cvt_f32_u32 v4, v2 quad_perm:[1,0,3,2]; v_cvt_f32_u32 v5, v2 quad_perm:[2,3,0,1]
        v_cvt_f32_u32 v6, v2 quad_perm:[3,2,1,0]; v_cvt_f32_u32 v7, v3 quad_perm:[3,2,1,0]
        s_mov_BW EXEC, SA; exp mrt0 v4, v5, v6, v7 done vm; s_endpgm";
    for (mut draw, pixel) in Draw::variants().zip((0..4_u32).cycle()) {
        let [left, top] = [pixel % 2, pixel / 2].map(|place| ((place as f32 + 0.25) / 4.0 - 1.0).to_bits());
        let vertex = format!(
            "{CORNERS} v_mul_f32 v10, 0x3c400000, v14; v_mul_f32 v11, 0x3c400000, v15
            v_add_f32 v10, {left:#x}, v10; v_add_f32 v11, {top:#x}, v11; {EXPORTS}"
        );
        (draw.data, draw.arguments) = (vec![0, 10, 20, 30], descriptor(DATA, 16).into());
        let draw =
            draw.vertex(&vertex, |it| it).pixel(code, |it| it.inputs(&[PixelInput::X, PixelInput::Y]).user_data(4));
        let (drawn, [a, b, c]) = (draw.run(), [1, 2, 3].map(|distance| 10.0 * (pixel ^ distance) as f32));
        assert_eq!(drawn.data, [1, 11, 21, 31]);
        drawn.assert_shows(
            |x, y| if [x as u32, y as u32] == [pixel % 2, pixel / 2] { [a, b, c, c + 1.0] } else { [0.0; 4] },
        );
    }
}
