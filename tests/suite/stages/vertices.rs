//! Vertex fetch, NGG, and what a vertex exports.

use wavelift::rdna2::VertexOutputs;

use super::*;

/// Loads a position through the first V# at s[6:7], and a colour for each instance through the second.
const FETCH: &str = "
    s_load_dwordx8 s[24:31], s[6:7], 0; v_add_nc_u32 v1, s16, v0
    buffer_load_format_xy v[10:11], v1, s[24:27], 0 idxen; buffer_load_format_xyzw v[14:17], v3, s[28:31], 0 idxen
    s_waitcnt vmcnt(0); s_setpc_b64 s[18:19]";
/// Moves each instance half the target to the right.
const PLACE: &str = "
    v_cvt_f32_u32 v4, v3; v_add_f32 v10, v4, v10; v_mov_b32 v12, 0; v_mov_b32 v13, 1.0
    exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v16, v17; s_endpgm";

/// Three instances of a strip over the left half. The colours end after the first.
fn fetching(mut draw: Draw, base_vertex: i32) -> Draw {
    let corners = [[9.0, 9.0], [-1.0, -1.0], [-1.0, 1.0], [0.0, -1.0], [0.0, 1.0]].map(bits);
    draw.data =
        [&records(32, 8, 5, 64)[..], &records(72, 4, 1, 56), corners.as_flattened(), &[0xff33_0066, !0]].concat();
    (draw.sources[2], draw.arguments) = (FETCH.into(), vec![CODE[2] as u32, 0, DATA as u32, 0, base_vertex as u32]);
    (draw.state.topology, draw.call.count, draw.call.instances) = (vk::PrimitiveTopology::TRIANGLE_STRIP, 4, 2);
    draw.call.first = (1 - base_vertex) as u32;
    draw
}

fn fetched(x: f32, _: f32) -> [f32; 4] {
    if x < 4.0 { [0.4, 0.0, 0.2, 1.0] } else { [0.0; 4] }
}

#[test]
fn a_fetch_shader_loads_through_buffers_or_vertex_attributes() {
    require!(Llvm, Vulkan);
    let main = format!("s_mov_b64 s[6:7], s[2:3]; s_mov_b32 s16, s4; s_swappc_b64 s[18:19], s[0:1]; {PLACE}");
    for (wave, attributes, base_vertex) in [(0, false, 1), (1, false, -2), (0, true, 0), (1, true, 1), (1, true, -2)] {
        let draw = fetching(Draw::new(WAVES[wave]), base_vertex);
        let drawn = draw.vertex(&main, |it| it.user_data(5).fetch_attributes(attributes)).run();
        drawn.assert_shows(fetched);
        let StageInterface::Vertex(interface) = &drawn.shaders[0].interface().stage else { unreachable!() };
        let found =
            interface.attributes.iter().map(|it| (it.location, it.stride, it.offset, it.words, it.per_instance));
        let expected = [(0, 8, 0, 2, false), (1, 4, 0, 1, true)];
        assert_eq!(Vec::from_iter(found), expected[..2 * usize::from(attributes)]);
        assert!(drawn.is_lane_local(0));
        assert_eq!(drawn.shaders[0].code_ranges(CODE[0]).last().unwrap().start, CODE[2]);
    }
}

/// A console's compiler puts the fetch in the shader. It adds the base vertex by `v_sad_u32`, and a bit picks each index.
#[test]
fn a_fetch_that_picks_its_indices_gives_attributes() {
    require!(Llvm, Vulkan);
    let pick = |bit| format!("s_bitcmp1_b32 s5, {bit}; s_cselect_b64 vcc, -1, 0; v_cndmask_b32 v1, v0, v3");
    let code = format!(
        "s_load_dwordx8 s[24:31], s[2:3], 0; v_sad_u32 v0, s4, 0, v0; s_waitcnt lgkmcnt(0)
        {}; buffer_load_format_xy v[10:11], v1, s[24:27], 0 idxen
        {}; buffer_load_format_xyzw v[14:17], v1, s[28:31], 0 idxen; s_waitcnt vmcnt(0); {PLACE}",
        pick(0),
        pick(1)
    );
    let mut draw = fetching(Draw::new(Wave::Wave64), 1);
    draw.arguments.push(0b10);
    let drawn = draw.vertex(&code, |it| it.user_data(6).fetch_attributes(true)).run();
    drawn.assert_shows(fetched);
    let StageInterface::Vertex(interface) = &drawn.shaders[0].interface().stage else { unreachable!() };
    let found = Vec::from_iter(interface.attributes.iter().map(|it| (it.stride, it.per_instance)));
    assert_eq!(found, [(8, false), (4, true)], "{}", drawn.shaders[0].report());
}

#[test]
fn the_report_says_why_a_load_is_no_attribute() {
    require!(Llvm, Vulkan);
    let load = "buffer_load_dword v1, v0, s[0:3], 0 idxen";
    let later = Vec::from_iter((0..17).map(|row| format!("{load} offset:{}; v_add_f32 v2, v1, v2", 16 * row)));
    for (start, stride, code, ending) in [
        (0, 8, load.into(), "; a vertex attribute"),
        (0, 8, format!("{load}; buffer_store_dword v1, off, s[0:3], 0"), "because the shader writes memory"),
        (0, 8, "global_load_dword v1, v0, s[0:1]".into(), "does not decide its descriptor"),
        (0, 8, format!("v_xor_b32 v0, 1, v0; {load}"), "the vertex's or the instance's index"),
        (0, 8, load.replace("dword", "ushort"), "narrower than a word"),
        (0, 8, format!("{load} glc"), "; a vertex attribute"),
        (0, 2052, load.into(), "over 2048 bytes"),
        (0, 8, format!("{load} offset:8"), "does not end inside its record"),
        (0, 6, load.into(), "no multiple of 4"),
        (2, 8, load.into(), "no multiple of 4"),
        (0, 512, format!("v_mov_b32 v2, 0; {}; v_mov_b32 v1, v2", later.join(";")), "is left for it"),
    ] {
        let code = format!("{code}; exp pos0 v1, v1, v1, v1 done; s_endpgm");
        let draw = Draw::new(Wave::Wave32).vertex(&code, |it| it.user_data(4));
        let (memory, descriptor) = (draw.memory(), [DATA as u32 + start, stride << 16, 1, 0x1101_6fac]);
        let [asked, unasked] = [true, false].map(|fetches| {
            let launch = draw.vertex.clone().fetch_attributes(fetches).build().unwrap();
            let shader = draw.translate(&launch, &Dispatch::new(CODE[0], &descriptor, &memory), Layout::vertex());
            shader.unwrap().report().to_string()
        });
        assert!(asked.lines().rfind(|line| line.starts_with("read")).unwrap().ends_with(ending), "{code}\n{asked}");
        assert!(!unasked.contains("attribute"), "{unasked}");
    }
}

/// The first wave of a group asks for room for its vertices and primitives.
const ALLOCATE: &str = "
    s_mov_BW EXEC, -1; s_bfe_u32 s0, s3, 0x40018; s_cmp_lg_u32 s0, 0; s_cbranch_scc1 allocated
    s_bfe_u32 s0, s2, 0x90016; s_bfe_u32 s1, s2, 0x9000c; s_lshl_b32 s0, s0, 12; s_or_b32 m0, s1, s0
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    allocated:\n";
/// Packs the primitive's three indices into v0.
const PACK: &str = "
    v_lshrrev_b32 v2, 16, v0; v_and_b32 v0, 0xffff, v0; v_and_b32 v1, 0xffff, v1
    v_lshl_or_b32 v0, v2, 10, v0; v_lshl_or_b32 v0, v1, 20, v0\n";

/// Exports v0 in the lanes that have a primitive, and leaves EXEC to those that have a vertex.
fn by_comparing(wave: Wave) -> String {
    let high = if wave == Wave::Wave64 { "v_mbcnt_hi_u32_b32 v4, -1, v4" } else { "" };
    format!(
        "v_mbcnt_lo_u32_b32 v4, -1, 0; {high}; s_bfe_u32 s0, s3, 0x80008; v_cmp_gt_u32 VCC, s0, v4
        s_and_saveexec_BW SA, VCC; s_cbranch_execz exported; exp prim v0, off, off, off done
        exported: s_or_BW EXEC, EXEC, SA; s_and_b32 s0, s3, 0xff; v_cmpx_gt_u32 s0, v4; s_cbranch_execz end\n"
    )
}

#[test]
fn ngg_packs_and_exports_its_primitive() {
    require!(Llvm, Vulkan);
    for draw in Draw::variants() {
        let code =
            format!("{ALLOCATE}{PACK}{}v_mov_b32 v0, v5; {CORNERS}{EXPORTS}; end: s_endpgm", by_comparing(draw.wave));
        let (is_forced, drawn) =
            (draw.options != Draw::new(draw.wave).options, draw.vertex(&code, |it| it.ngg(true)).run());
        drawn.assert_shows(|x, y| [x, y, 0.5, 1.0]);
        assert_eq!(drawn.is_lane_local(0), !is_forced);
    }
}

#[test]
fn ngg_passes_a_packed_primitive_through_and_calls_a_fetch_shader() {
    require!(Llvm, Vulkan);
    let code = format!(
        "{ALLOCATE} s_barrier; s_bfe_u32 s0, s3, 0x80008; s_sub_i32 s0, 0, s0; s_lshr_BW EXEC, -1, s0
        exp prim v0, off, off, off done; s_sub_i32 s0, 0, s3; s_lshr_BW EXEC, -1, s0
        v_mov_b32 v0, v5; v_mov_b32 v3, v8; s_mov_b64 s[6:7], s[10:11]; s_mov_b32 s16, s12; s_swappc_b64 s[18:19], s[8:9]; {PLACE}"
    );
    for draw in Draw::variants() {
        fetching(draw, 1).vertex(&code, |it| it.stages(0x200_2000).user_data(5)).run().assert_shows(fetched);
    }
}

#[test]
fn ngg_exports_its_primitive_last_and_loops_over_its_lanes() {
    require!(Llvm, Vulkan);
    for wave in WAVES {
        // Each vertex gets 16 times its x by a scalar load, one value of the index after another.
        let code = format!(
            "{ALLOCATE}{PACK} v_mov_b32 v9, v0; s_and_b32 s0, s3, 0xff; s_bfm_BW EXEC, s0, 0; s_cmp_eq_u32 s0, {lanes}; s_cmov_BW EXEC, -1
            v_mov_b32 v0, v5; {CORNERS} s_mov_BW SA, EXEC
            again: v_readfirstlane_b32 s0, v5; v_cmp_eq_u32 VCC, s0, v5; s_and_saveexec_BW SB, VCC
            s_lshl_b32 s0, s0, 2; s_load_dword s0, s[8:9], s0; v_mov_b32 v14, s0; s_xor_BW EXEC, EXEC, SB; s_cbranch_execnz again
            s_mov_BW EXEC, SA; exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v12, v13; exp prim v9, off, off, off done; s_endpgm",
            lanes = if wave == Wave::Wave32 { 32 } else { 64 },
        );
        let mut draw = Draw::new(wave).vertex(&code, |it| it.ngg(true).user_data(2));
        (draw.arguments, draw.data) = (vec![DATA as u32, 0], bits([1.0, 33.0, 1.0, 0.0]).into());
        draw.options = draw.options.waves(WaveLowering::Packed);
        let drawn = draw.run();
        drawn.assert_shows(|x, y| [1.0 + 2.0 * x, y, 0.5, 1.0]);
        assert!(!drawn.is_lane_local(0));
    }
}

#[test]
fn ngg_that_culls_or_changes_its_primitives_is_refused() {
    require!(Llvm, Vulkan);
    let export = "exp prim v0, off, off, off done";
    for (code, cause) in [
        (format!("{ALLOCATE}{PACK} v_lshl_or_b32 v0, v5, 31, v0; {export}"), "changes its primitives"),
        (format!("{ALLOCATE}{PACK} v_xor_b32 v0, 1, v0; {export}"), "changes its primitives"),
        (format!("{ALLOCATE}{export}"), "its launch lacks `passthrough`"),
        (format!("{ALLOCATE}{PACK} v_cmpx_eq_u32 1, v5; {export}"), "the shader drops primitives"),
        ("s_mov_b32 m0, 0x1003; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)".into(), "count of vertices or primitives"),
    ] {
        let code = format!("{code}; s_mov_BW EXEC, -1; v_mov_b32 v0, v5; {CORNERS}{EXPORTS}");
        Draw::new(Wave::Wave64).vertex(&code, |it| it.ngg(true)).assert_fails(&[cause]);
    }
}

#[test]
fn distances_clip_and_cull_and_a_vertex_picks_its_layer_and_viewport() {
    require!(Llvm, Vulkan);
    // Instance 0 goes to layer 1, instance 1 to viewport 1 of layer 0, and instance 2 is culled.
    let code = format!(
        "{CORNERS} v_sub_nc_u32 v4, 1, v3; v_and_b32 v4, 1, v4; v_and_b32 v5, 1, v3; v_lshl_or_b32 v4, v5, 16, v4
        v_sub_f32 v5, 6.0, v14; v_add_f32 v6, -2.0, v15; v_cvt_f32_u32 v7, v3; v_sub_f32 v8, 1.5, v7; v_mov_b32 v9, -1.0
        exp pos0 v10, v11, v12, v13; exp pos1 off, off, v4, off; exp pos2 v9, v5, v8, v9; exp pos3 v9, v9, v9, v6 done
        exp param0 v14, v15, v7, v13; s_endpgm"
    );
    let mut outputs = VertexOutputs::default();
    (outputs.layer, outputs.viewport, outputs.clip_distances, outputs.cull_distances) = (true, true, 0x82, 0x06);
    let typed = VertexLaunch::builder(Wave::Wave32).outputs(outputs).build();
    assert_eq!(typed, VertexLaunch::builder(Wave::Wave32).output_control(0xec_0682).build());
    for wave in WAVES {
        let mut draw = Draw::new(wave).vertex(&code, |it| it.outputs(outputs));
        let viewport = |width| vk::Viewport { width, height: 8.0, max_depth: 1.0, ..Default::default() };
        (draw.layers, draw.call.instances, draw.state.viewports) = (2, 3, vec![viewport(8.0), viewport(4.0)]);
        draw.run().assert_shows(|x, y| {
            let shown = if y < 8.0 { [2.0 * x, y, 1.0, 1.0] } else { [x, y - 8.0, 0.0, 1.0] };
            if shown[0] < 6.0 && shown[1] > 2.0 { shown } else { [0.0; 4] }
        });
        draw.host.vertex_layers = false;
        draw.assert_fails(&["layers and viewports", "exp pos1"]);
    }
}

#[test]
fn points_take_the_size_that_is_exported_or_the_one_of_the_launch() {
    require!(Llvm, Vulkan);
    let point =
        "v_mov_b32 v1, 0; v_mov_b32 v2, 1.0; v_mov_b32 v4, 4.0; exp pos0 v1, v1, v1, v2; exp param0 v2, v2, v2, v2";
    for (export, control, size) in [("exp pos1 v4, off, off, off done", 0x21_0000, 4.0), ("", 0, 2.0)] {
        let code = format!("{point}; {export}; s_endpgm");
        let mut draw = Draw::new(Wave::Wave32).vertex(&code, |it| it.output_control(control).point_size(2.0));
        (draw.state.topology, draw.call.count) = (vk::PrimitiveTopology::POINT_LIST, 1);
        draw.run().assert_shows(|x, y| [f32::from((x - 4.0).abs().max((y - 4.0).abs()) < size / 2.0); 4]);
    }
}

#[test]
fn a_vertex_has_a_primitive_id_only_in_a_list() {
    require!(Llvm, Vulkan);
    // Each triangle covers the target, and shows its id.
    let with = |read: &str| {
        format!(
            "{read}; v_mul_hi_u32 v1, 0x55555556, v0; v_mul_u32_u24 v1, 3, v1; v_sub_nc_u32 v0, v0, v1; {CORNERS}
            exp pos0 v10, v11, v12, v13 done; exp param0 v4, v4, v4, v4; s_endpgm"
        )
    };
    let (reads, masked) = ("v_cvt_f32_u32 v4, v2", "v_cmp_gt_u32 VCC, s0, v0; v_cndmask_b32 v4, v2, 2.0, VCC");
    for mut draw in Draw::variants().step_by(2) {
        (draw.call.count, draw.arguments) = (15, vec![15]);
        draw.clone().vertex(&with(reads), |it| it.list(3)).run().assert_shows(|_, _| [4.0; 4]);
        draw.clone().vertex(&with(reads), |it| it).assert_fails(&["primitive id", "exp param0"]);
        // Half of it is left over, and not read.
        let halves = with("v_cvt_f16_f32 v2, 2.0; v_cvt_f32_f16 v4, v2");
        draw.clone().vertex(&halves, |it| it).run().assert_shows(|_, _| [2.0; 4]);
        draw = draw.vertex(&with(masked), |it| it.user_data(1));
        draw.run().assert_shows(|_, _| [2.0; 4]);
        draw.arguments = vec![14];
        draw.assert_fails(&["fault", "primitive id", "exp param0"]);
    }
    let ngg = Draw::new(Wave::Wave32).vertex(&with(reads), |it| it.ngg(true).list(3));
    ngg.assert_fails(&["primitive id"]);
}

#[test]
fn a_vertex_updates_a_buffer_on_a_host_that_ignores_aliasing() {
    require!(Llvm, Vulkan);
    let code = format!(
        "v_lshlrev_b32 v1, 2, v0; buffer_load_dword v2, v1, s[0:3], 0 offen; v_or_b32 v2, 1, v2
        buffer_store_dword v2, v1, s[0:3], 0 offen; {CORNERS}{EXPORTS}"
    );
    let mut draw = Draw::new(Wave::Wave32).vertex(&code, |it| it.user_data(4));
    (draw.arguments, draw.host.honours_aliasing) = (crate::harness::descriptor(DATA, 16).into(), false);
    assert_eq!(draw.run().data, [1, 1, 1, 0]);
}
