//! LDS and whole-wave code in pixel shaders. Each result is the same however pixels are grouped into waves.

use wavelift::job::Drawing;
use wavelift::{HostProfile, Options};

use super::jobs::Folder;
use super::*;

/// Leaves the pixel's x and y in v4 and v5, its lane in v6 and four times that in v7, for the helpers too.
const START: &str = "
    s_mov_b64 s[10:11], exec\n s_wqm_b64 exec, exec\n v_and_b32 v4, 0xffff, v2\n v_lshrrev_b32 v5, 16, v2
    v_mbcnt_lo_u32_b32 v6, -1, 0\n v_mbcnt_hi_u32_b32 v6, -1, v6\n v_lshlrev_b32 v7, 2, v6\n";
const END: &str = "\n s_waitcnt lgkmcnt(0)\n s_mov_b64 exec, s[10:11]\n exp mrt0 v20, off, off, off done vm\n s_endpgm";

/// The scissor leaves helpers in the quads of the first row and column.
fn job(code: &str, keys: &str) -> (Folder, String) {
    let folder = Folder::new(&[("vs", WHOLE), ("ps", &format!("{START}{code}{END}"))]);
    let text = format!(
        "targets: {{frame: {{format: r32_uint, size: [4, 4]}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0]}}, colours: [frame], count: 3, scissors: [[1, 1, 3, 3]],
            pixel: {{code: ps.bin, inputs: [perspective_centre, fixed_position], {keys}}}}}]"
    );
    (folder, text)
}

#[track_caller]
fn check(code: &str, expected: impl Fn(u32, u32) -> u32) {
    let (folder, text) = job(code, "lds: 1024");
    assert_eq!(folder.run(&text), [picture(|x, y| if x.min(y) == 0 { 0 } else { expected(x, y) })]);
}

#[test]
fn words_that_a_lane_keeps_to_itself_cost_nothing() {
    require!(Llvm, Vulkan);
    let code = "s_mov_b32 m0, 0\n ds_write2st64_b32 v7, v4, v5 offset1:2\n v_cmpx_lt_u32 v4, v5\n ds_write_addtid_b32 v5
        s_mov_b64 exec, s[10:11]\n ds_read_b32 v8, v7\n ds_read_addtid_b32 v9 offset:512\n v_mad_u32_u24 v20, v8, 10, v9";
    check(code, |x, y| 10 * x.max(y) + y);
    let (folder, text) = job(code, "rsrc1: 0x2c0000, rsrc2: 0x200");
    let draws = Drawing::load(folder.write(&text)).unwrap().translate(&HostProfile::default(), &Options::default());
    let report = draws.as_ref().unwrap()[0][1].report();
    assert_eq!((report.packed, report.private_bytes), (None, 0));
}

#[test]
fn lanes_talk_through_lds() {
    require!(Llvm, Vulkan);
    let diagonal = "v_mad_u32_u24 v8, v4, 10, v5\n ds_write_b32 v7, v8\n v_xor_b32 v9, 12, v7\n ds_read_b32 v20, v9";
    check(diagonal, |x, y| 10 * (x ^ 1) + (y ^ 1));
    // Each quad has a counter, to which its lanes add in their order.
    let counter = "v_and_b32 v8, 0xf0, v7\n v_mov_b32 v9, 100\n ds_write_b32 v8, v9\n ds_add_rtn_u32 v10, v8, v4
        ds_read_b32 v11, v8\n v_mad_u32_u24 v20, v11, 1000, v10";
    check(counter, |x, y| {
        let quad = [x & !1, x | 1, x & !1, x | 1];
        1000 * (100 + quad.iter().sum::<u32>()) + 100 + quad[..(y % 2 * 2 + x % 2) as usize].iter().sum::<u32>()
    });
    // A byte of the lane's own word, at an address that it computes, and a word past the end.
    let bytes = "v_mov_b32 v8, 0x04030201\n ds_write_b32 v7, v8\n v_add_nc_u32 v9, v7, v4\n ds_write_b8 v9, v5
        ds_write_b32 v7, v8 offset:1024\n ds_read_b32 v10, v7\n ds_read_b32 v11, v7 offset:1024\n v_add_nc_u32 v20, v10, v11";
    check(bytes, |x, y| 0x0403_0201 & !(0xff << (8 * x)) | y << (8 * x));
}

#[test]
fn lanes_that_have_no_pixel_fill_a_table_and_run_a_loop() {
    require!(Llvm, Vulkan);
    let whole = "s_or_saveexec_b64 s[12:13], -1\n v_mbcnt_lo_u32_b32 v8, -1, 0\n v_mbcnt_hi_u32_b32 v8, -1, v8\n";
    let table = "v_lshlrev_b32 v9, 2, v8\n v_mul_u32_u24 v10, v8, v8\n ds_write_b32 v9, v10\n s_mov_b64 exec, s[12:13]
        v_mad_u32_u24 v9, v5, 16, v4\n v_lshlrev_b32 v9, 2, v9\n ds_read_b32 v20, v9";
    check(&format!("{whole}{table}"), |x, y| (16 * y + x).pow(2));
    let swapped = "v_mov_b32_dpp v8, v8 quad_perm:[2,3,0,1]\n".to_owned() + &table.replace("v9, 2, v8", "v9, 2, v21");
    check(&format!("{whole} v_mov_b32 v21, v8\n {swapped}"), |x, y| ((16 * y + x) ^ 2).pow(2));
    let sums = "s_mov_b32 s14, 0\n v_mov_b32 v9, 0\n again: v_mad_u32_u24 v9, v9, 3, v8\n s_add_u32 s14, s14, 1
        s_cmp_lt_u32 s14, 3\n s_cbranch_scc1 again\n v_readlane_b32 s15, v9, 63\n v_cmp_gt_u32 vcc, 130, v9
        s_bcnt1_i32_b64 s16, vcc\n s_mov_b64 exec, s[12:13]\n s_add_u32 s15, s15, s16\n v_add_nc_u32 v20, s15, v4";
    check(&format!("{whole}{sums}"), |x, _| 13 * 63 + 10 + x);
}

#[test]
fn lds_is_refused_where_the_launch_gives_none() {
    require!(Llvm);
    let (folder, text) = job("ds_read_b32 v20, v7", "");
    let draws = Drawing::load(folder.write(&text)).unwrap().translate(&HostProfile::default(), &Options::default());
    assert_mentions(draws.unwrap_err(), &["ds_read_b32", "LDS", "gives it none"]);
}
