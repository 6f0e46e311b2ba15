//! Point sprites, ordered shading and conservative depth.

use rspirv::binary::Disassemble;
use wavelift::job::Drawing;
use wavelift::{HostProfile, Options};

use super::jobs::Folder;
use super::*;

/// The text of the first draw's pixel module.
fn pixel_module(folder: &Folder, text: &str) -> String {
    let draws = Drawing::load(folder.write(text)).unwrap().translate(&HostProfile::default(), &Options::default());
    rspirv::dr::load_words(draws.unwrap()[0].last().unwrap().spirv()).unwrap().disassemble()
}

#[test]
fn a_sprite_has_its_coordinate_from_either_edge() {
    require!(Llvm, Vulkan);
    let read = |(to, channel)| {
        format!("v_interp_p1_f32 v{to}, v0, attr0.{channel}\n v_interp_p2_f32 v{to}, v1, attr0.{channel}\n")
    };
    let code =
        [(4, 'x'), (5, 'y'), (6, 'z'), (7, 'w')].map(read).concat() + "exp mrt0 v4, v5, v6, v7 done vm\n s_endpgm";
    let folder = Folder::new(&[("vs", MESH), ("ps", &code)]);
    folder.mesh(&[(2.0, 2.0, false)]);
    let job = |keys: &str, topology: &str| {
        format!(
            "memory: {{mesh: {{address: 0x1000, file: mesh.bin}}}}
        targets: {{frame: {{format: rgba32_float, size: [4, 4]}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0x1000, 0x200000, 1, 0x11016fac], point_size: 4}}, colours: [frame],
            count: 1, topology: {topology}, pixel: {{code: ps.bin, {keys}}}}}]"
        )
    };
    for (keys, rises) in
        [("spi_ps_input_cntl: [0x20020]", false), ("attributes: [{sprite: true}], sprites_rise: true", true)]
    {
        for (texel, index) in folder.run(&job(keys, "points"))[0].chunks(4).zip(0..) {
            let [s, t] = [index % 4, index / 4].map(|at| (at as f32 + 0.5) / 4.0);
            let wanted = [s, if rises { 1.0 - t } else { t }, 0.0, 1.0];
            let is_near =
                texel.iter().zip(wanted).all(|(&found, wanted)| (f32::from_bits(found) - wanted).abs() < 1e-3);
            assert!(is_near, "{keys}: {texel:x?}, not {wanted:?}");
        }
    }
    // The bit means nothing to other primitives.
    assert!(!pixel_module(&folder, &job("spi_ps_input_cntl: [0x20000]", "triangles")).contains("PointCoord"));
}

#[test]
fn ordered_pixels_update_memory_in_the_order_of_their_primitives() {
    require!(Llvm, Vulkan);
    // As compilers have it: a wave that overlaps an earlier one waits for that to leave. s5 says whether it does.
    let code = "s_bitcmp1_b32 s5, 31\n s_cbranch_scc0 enter\n s_setreg_b32 hwreg(HW_REG_POPS_PACKER, 0, 3), s5
        wait: s_cmp_lt_u32 s5, src_pops_exiting_wave_id\n s_cbranch_scc1 enter\n s_sleep 3\n s_branch wait
        enter: v_and_b32 v4, 0xffff, v2\n v_lshrrev_b32 v5, 16, v2\n v_lshl_add_u32 v4, v5, 2, v4\n v_lshlrev_b32 v4, 2, v4
        buffer_load_dword v5, v4, s[0:3], 0 offen glc dlc\n v_interp_mov_f32 v6, p0, attr0.x\n s_waitcnt vmcnt(0)
        v_mad_u32_u24 v5, v5, 10, v6\n buffer_store_dword v5, v4, s[0:3], 0 offen glc\n s_waitcnt_vscnt null, 0
        s_sendmsg sendmsg(MSG_ORDERED_PS_DONE)\n exp mrt0 v5, off, off, off done vm\n s_endpgm";
    let numbered = WHOLE.replace("s_endpgm", "v_add_nc_u32 v3, 1, v3\n exp param0 v3, v3, v3, v3\n s_endpgm");
    let folder = Folder::new(&[("vs", &numbered), ("ps", code)]);
    let text = "memory: {sums: {address: 0x1000, size: 64}}
        targets: {frame: {format: r32_uint, size: [4, 4]}}
        draws: [{vertex: {code: vs.bin, user_data: [0]}, colours: [frame], count: 3, instances: 5,
            pixel: {code: ps.bin, inputs: [perspective_centre, fixed_position], db_shader_control: 0x10000,
                rsrc1: 0x2c0000, rsrc2: 0x2000008, user_data: [0x1000, 0, 64, 0x31016fac]}}]";
    assert_mentions(pixel_module(&folder, text), &["PixelInterlockOrderedEXT", "OpBeginInvocationInterlockEXT"]);
    if device().profile().pixel_interlock {
        assert_eq!(folder.run(text), [[12345; 16]]);
    }
}

#[test]
fn a_promise_about_the_exported_depth_reaches_the_host() {
    require!(Llvm, Vulkan);
    let code = "v_add_f32 v2, s0, v2\n exp mrtz v2, off, off, off done vm\n s_endpgm";
    let folder = Folder::new(&[("vs", WHOLE), ("ps", code)]);
    for (promise, step, modes) in [(0, 0.25_f32, [false; 2]), (1, -0.25, [true, false]), (2, 0.25, [false, true])] {
        let text = format!(
            "targets: {{depths: {{format: d32_float, size: [4, 4], clear: [1]}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0x3f000000]}}, depth: depths, depth_test: less, count: 3,
            pixel: {{code: ps.bin, inputs: [perspective_centre, z], db_shader_control: {}, user_data: [{}]}}}}]",
            1 | promise << 13,
            step.to_bits()
        );
        let module = pixel_module(&folder, &text);
        assert_eq!(["DepthLess", "DepthGreater"].map(|mode| module.contains(mode)), modes);
        assert_eq!(folder.run(&text), [[(0.5 + step).to_bits(); 16]]);
    }
}
