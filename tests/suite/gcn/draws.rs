//! Each stage of a draw, written as the console's compiler would. Each picture is worked out from its geometry.

use std::fs;

use wavelift::gcn::{HardwareStage, StageRegisters, VertexLaunch};
use wavelift::job::{Drawing, Error, Outcome};
use wavelift::{AddressSpace, Cache, Dispatch, HostProfile, Options, Outlet, Role, StageInterface};

use crate::harness::{
    Wave, assemble_for, assert_mentions, assert_validation_is_clean, device, to_bytes, to_words, validate,
};

/// Exports the corner of the target's cells at v10 and v11, and the word in v12.
const PLACE: &str = "
    v_mad_f32 v10, v10, 0.5, -1.0\n v_mad_f32 v11, v11, 0.5, -1.0\n v_mov_b32 v13, 1.0
    exp pos0 v10, v11, v13, v13 done\n exp param0 v12, v12, v12, v12\n s_endpgm";

const WHOLE_CELLS: &str = "v_cvt_f32_u32 v10, v10\n v_cvt_f32_u32 v11, v11";

const READ: &str = "s_mov_b32 m0, s0\n v_interp_mov_f32 v0, p0, attr0.x";
const WRITE: &str = "exp mrt0 v0, v0, v0, v0 done vm\n s_endpgm";
const PIXEL: &str = "pixel: {code: ps.bin, attributes: [{parameter: 0, flat: true}]}";

/// Ring descriptors may be empty.
const RING: &str = "user_data: [0, 0, 0, 0]";

fn code(text: &str) -> Vec<u8> {
    to_bytes(assemble_for("gfx700", Wave::Wave64, text))
}

/// Draws to a target of 4 x 4 words. The files named `fetch` and `data` lie at 0x1000 and 0x2000.
fn try_draw(files: &[(&str, Vec<u8>)], keys: &str, outlet: Outlet) -> Result<Outcome, Error> {
    let folder = tempfile::tempdir().unwrap();
    let defaults = [("ps", code(&format!("{READ}\n{WRITE}"))), ("fetch", vec![0; 4]), ("data", vec![0; 4])];
    for (name, bytes) in defaults.iter().chain(files) {
        fs::write(folder.path().join(format!("{name}.bin")), bytes).unwrap();
    }
    let job = format!(
        "isa: gcn\nmemory: {{fetch: {{address: 0x1000, file: fetch.bin}}, data: {{address: 0x2000, file: data.bin}}}}\n\
         targets: {{frame: {{format: r32_uint, size: [4, 4]}}}}\ndraws: [{{colours: [frame], {}}}]",
        keys.replace('\n', " ")
    );
    fs::write(folder.path().join("job.yaml"), job).unwrap();
    let outcome = Drawing::load(folder.path().join("job.yaml"))?.run(&device(), &Options::default().outlet(outlet));
    assert_validation_is_clean();
    outcome.inspect(|outcome| outcome.shaders().iter().for_each(|shader| validate(shader, device().profile())))
}

#[track_caller]
fn assert_draws(files: &[(&str, Vec<u8>)], keys: &str, outlet: Outlet, texel: impl Fn(u32, u32) -> u32) -> Outcome {
    let outcome = try_draw(files, keys, outlet).unwrap_or_else(|error| panic!("{error}"));
    let expected = Vec::from_iter((0..16).map(|index| texel(index % 4, index / 4)));
    assert_eq!(to_words(outcome.pictures()[0].bytes()), expected, "{outlet:?}");
    outcome
}

/// The V#s at s[2:3] give a corner for each vertex, and a word for each step of v1.
const FETCH: &str = "
    s_load_dwordx4 s[8:11], s[2:3], 0\n s_load_dwordx4 s[12:15], s[2:3], 4\n s_waitcnt lgkmcnt(0)
    buffer_load_format_xy v[10:11], v0, s[8:11], 0 idxen\n buffer_load_format_x v12, v1, s[12:15], 0 idxen
    s_waitcnt 0\n s_setpc_b64 s[0:1]";

/// Each instance moves on by a column.
fn fetching() -> Vec<u8> {
    code(&format!("s_swappc_b64 s[0:1], s[0:1]\n v_cvt_f32_u32 v3, v3\n v_add_f32 v10, v10, v3\n {PLACE}"))
}

/// The corners of a column as 8_8 USCALED, and four words.
fn vertices() -> Vec<u8> {
    let descriptors = [0x2020, 2 << 16, 4, 0x1_a22c, 0x2028, 4 << 16, 4, 0x2_4204];
    to_bytes(descriptors.into_iter().chain([0x0400_0000, 0x0401_0001, 7, 8, 9, 10]))
}

#[test]
fn a_fetch_shader_reads_at_the_step_rate() {
    require!(Llvm, Vulkan);
    let files = [("vs", fetching()), ("fetch", code(FETCH)), ("data", vertices())];
    // Only a rate of 1 is the host's own.
    for (rate, fetches, attributes) in [(3, false, 0), (1, true, 1)] {
        let keys = format!(
            "count: 4, instances: 4, topology: triangle_strip, state: {{vgt_instance_step_rate_0: {rate}}}, {PIXEL},
            vertex: {{code: vs.bin, user_data: [0x1000, 0, 0x2000, 0], fetch_attributes: {fetches}}}"
        );
        let outcome = assert_draws(&files, &keys, Outlet::Auto, |x, _| 7 + x / rate);
        let StageInterface::Vertex(vertex) = &outcome.shaders()[0].interface().stage else {
            panic!("it is no vertex shader")
        };
        assert_eq!(vertex.attributes.iter().filter(|attribute| attribute.per_instance).count(), attributes);
    }
}

#[test]
fn a_fetch_shader_may_move_and_may_not_change() {
    require!(Llvm);
    const ENTRY: u64 = 0x10_0000;
    let (changed, placed) = (FETCH.replace("v12, v1,", "v12, v3,"), format!("s_getpc_b64 s[20:21]\n {FETCH}"));
    let mut memory = AddressSpace::new();
    for (address, text) in [(0x1000, FETCH), (0x3000, FETCH), (0x4000, &changed), (0x5000, &placed), (0x6000, &placed)]
    {
        memory.map(address, code(text)).unwrap();
    }
    memory.map(0x2000, vertices()).unwrap();
    memory.map(ENTRY, fetching()).unwrap();
    let (launch, folder) =
        (VertexLaunch::builder(HardwareStage::Vs).user_data(4).build().unwrap(), tempfile::tempdir().unwrap());
    let cache = Cache::new(folder.path(), 1 << 20);
    for (first, second, serves) in [(0x1000, 0x3000, true), (0x1000, 0x4000, false), (0x5000, 0x6000, false)] {
        let arguments = [first, second].map(|fetch| [fetch, 0, 0x2000, 0]);
        let [first, second] = arguments.each_ref().map(|arguments| Dispatch::new(ENTRY, arguments, &memory));
        let translate =
            |dispatch| cache.translate(&launch, dispatch, &HostProfile::default(), &Options::default()).unwrap();
        let (shader, hits) = (translate(&first), cache.stats().hits);
        assert_eq!(shader.plan().evaluate(&second).is_ok(), serves);
        assert_eq!(shader.code_ranges(ENTRY).count(), if arguments[0][0] == 0x1000 { 1 } else { 2 });
        translate(&second);
        assert_eq!(cache.stats().hits - hits, u64::from(serves));
    }
}

/// Three corners of a rectangle that leaves out the last column, with the primitive's id plus 5.
fn rectangle() -> Vec<u8> {
    let corners = "v_and_b32 v10, 1, v0\n v_mul_u32_u24 v10, 3, v10\n v_and_b32 v11, 2, v0\n v_lshlrev_b32 v11, 1, v11";
    code(&format!("{corners}\n v_add_i32 v12, vcc, 5, v2\n {WHOLE_CELLS}\n {PLACE}"))
}

#[test]
fn a_pixel_has_its_own_words_of_lds() {
    require!(Llvm, Vulkan);
    let spill = format!(
        "{READ}\n v_mbcnt_hi_u32_b32 v4, -1, 0\n v_mbcnt_lo_u32_b32 v4, -1, v4\n v_lshlrev_b32 v4, 2, v4\n v_cvt_u32_f32 v2, v2
        s_mov_b32 m0, 0x10000\n ds_write2st64_b32 v4, v0, v2 offset1:1\n ds_read_b32 v0, v4\n ds_read_b32 v1, v4 offset:256
        v_mad_u32_u24 v0, v1, 16, v0\n {WRITE}"
    );
    let keys = "count: 3, topology: rectangles, vertex: {code: vs.bin}, state: {vgt_primitiveid_en: 1},
        pixel: {code: ps.bin, attributes: [{parameter: 0, flat: true}], inputs: [perspective_centre, x], rsrc1: 0, rsrc2: 0x100}";
    let files = [("vs", rectangle()), ("ps", code(&spill))];
    let outcome = assert_draws(&files, keys, Outlet::Auto, |x, _| if x < 3 { 16 * x + 5 } else { 0 });
    assert!(outcome.shaders().last().unwrap().report().packed.is_none());
}

/// Each patch of one point fills the column of its id with that id plus 10, but the third has no levels.
#[test]
fn tessellation_shares_lds_on_the_chip() {
    require!(Llvm, Vulkan);
    let local = "s_mov_b32 m0, -1\n v_lshlrev_b32 v1, 4, v1\n ds_write_b32 v1, v0\n s_endpgm";
    let hull = "
        s_mov_b32 m0, -1\n v_and_b32 v2, 0xff, v1\n v_bfe_u32 v3, v1, 8, 5\n v_lshlrev_b32 v4, 4, v2\n ds_read_b32 v5, v4
        v_lshlrev_b32 v6, 2, v3\n v_add_i32 v6, vcc, v4, v6\n v_add_i32 v7, vcc, 9, v3\n v_add_i32 v7, vcc, v0, v7
        ds_write_b32 v6, v7 offset:256\n ds_read_b32 v7, v4 offset:260\n v_cmpx_eq_u32 vcc, 0, v3\n ds_write_b32 v4, v7 offset:4
        v_cmp_ne_u32 vcc, 2, v5\n v_cndmask_b32 v8, 0, 1.0, vcc\n v_mul_u32_u24 v2, 24, v2
        .irp word, 0, 4, 8, 12, 16, 20\n buffer_store_dword v8, v2, s[0:3], s4 offen offset:\\word glc\n .endr\n s_endpgm";
    let domain = format!(
        "s_mov_b32 m0, -1\n v_lshlrev_b32 v2, 4, v2\n ds_read2_b32 v[4:5], v2 offset1:1\n v_cvt_f32_u32 v4, v4
        v_add_f32 v10, v4, v0\n v_mul_f32 v11, 4.0, v1\n v_mov_b32 v12, v5\n {PLACE}"
    );
    let files = [("ls", code(local)), ("hs", code(hull)), ("ds", code(&domain))];
    let keys = format!(
        "count: 4, topology: patches, patch: 1, vertex: {{code: ls.bin, rsrc1: 0x1000000, rsrc2: 0x80}}, {PIXEL},
        control: {{code: hs.bin, {RING}}}, evaluation: {{code: ds.bin}},
        state: {{vgt_ls_hs_config: 0x8103, vgt_tf_param: 0x42, vgt_hos_max_tess_level: 0x40000000}}"
    );
    for outlet in [Outlet::Auto, Outlet::Buffers] {
        let outcome = assert_draws(&files, &keys, outlet, |x, _| if x == 2 { 0 } else { 10 + x });
        let before_pixels = outcome.shaders().iter().rev().nth(1).unwrap().role();
        assert_eq!(before_pixels, if outlet == Outlet::Auto { Role::Evaluation } else { Role::Vertex });
    }
}

/// A point with id n fills every other cell of column n above row n, as a strip for each. The second instance of the
/// geometry shader starts in row 1.
#[test]
fn a_geometry_shader_emits_and_cuts_strips() {
    require!(Llvm, Vulkan);
    let export = "
        v_add_i32 v1, vcc, 10, v0\n buffer_store_dword v0, off, s[0:3], s4 glc slc
        buffer_store_dword v1, off, s[0:3], s4 offset:4 glc slc\n s_endpgm";
    let geometry = "
        v_lshlrev_b32 v0, 2, v0\n s_movk_i32 s8, 256\n buffer_load_dword v10, v0, s[0:3], 0 offen glc slc
        buffer_load_dword v11, v0, s[0:3], s8 offen glc slc\n v_mad_u32_u24 v11, v7, 16, v11\n v_mov_b32 v13, 0
        again: v_cmpx_lt_u32 vcc, v7, v10\n s_cbranch_execz done
        .irp corner, 0, 1, 2, 3\n v_add_i32 v14, vcc, \\corner >> 1, v10\n v_add_i32 v15, vcc, \\corner & 1, v7
        buffer_store_dword v14, v13, s[0:3], s4 offen glc slc\n buffer_store_dword v15, v13, s[0:3], s4 offen offset:32 glc slc
        buffer_store_dword v11, v13, s[0:3], s4 offen offset:64 glc slc\n v_add_i32 v13, vcc, 4, v13
        s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)\n .endr
        s_sendmsg sendmsg(MSG_GS, GS_OP_CUT, 0)\n v_add_i32 v7, vcc, 2, v7\n s_branch again
        done: s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)\n s_endpgm";
    let copy = format!(
        "v_lshlrev_b32 v0, 2, v0\n buffer_load_dword v10, v0, s[0:3], 0 offen glc slc
        buffer_load_dword v11, v0, s[0:3], 0 offen offset:512 glc slc
        buffer_load_dword v12, v0, s[0:3], 0 offen offset:1024 glc slc\n {WHOLE_CELLS}\n {PLACE}"
    );
    let files = [("es", code(export)), ("gs", code(geometry)), ("copy", code(&copy))];
    // With 40 instances, each is a group. All but the first three emit nothing.
    for (outlet, instances) in [(Outlet::Auto, 1), (Outlet::Buffers, 2), (Outlet::Buffers, 40)] {
        let keys = format!(
            "count: 4, topology: points, cull: back, vertex: {{code: es.bin, {RING}}}, {PIXEL},
            geometry: {{code: gs.bin, {RING}, copy: {{code: copy.bin, {RING}}}}},
            state: {{vgt_esgs_ring_itemsize: 2, vgt_gs_vert_itemsize: 3, vgt_gs_max_vert_out: 8, vgt_gs_out_prim_type: 2,
            vgt_gs_instance_cnt: {}}}",
            instances << 2 | 1
        );
        let latest = |y: u32| (0..instances).rfind(|&instance| instance <= y && (y - instance).is_multiple_of(2));
        assert_draws(&files, &keys, outlet, |x, y| {
            latest(y).filter(|_| y < x).map_or(0, |instance| 10 + x + 16 * instance)
        });
    }
}

#[test]
fn stages_that_do_not_fit_are_refused() {
    use HardwareStage::*;
    let mut registers = StageRegisters::default();
    (registers.vgt_shader_stages_en, registers.vgt_gs_max_vert_out) = (0xb0, 4);
    let builder = |stage, registers| VertexLaunch::builder(stage).registers(registers);
    let changed = |change: fn(&mut StageRegisters)| {
        let mut registers = registers;
        change(&mut registers);
        builder(Gs, registers)
    };
    for (builder, part) in [
        (builder(Hs, registers), "does not enable"),
        (builder(Es, registers), "assembly"),
        (builder(Vs, registers).program_resources(0, 0x1100), "stream-out after a geometry shader"),
        (changed(|it| it.vgt_shader_stages_en = 0x30), "do not go together"),
        (changed(|it| it.vgt_gs_mode = 3 << 21), "ONCHIP"),
        (changed(|it| it.vgt_gs_max_vert_out = 257), "from 1 to 256"),
    ] {
        assert_mentions(builder.build().unwrap_err(), &[part]);
    }

    let mut memory = AddressSpace::new();
    memory.map(0, to_bytes([0xbf81_0000])).unwrap();
    let [export, geometry, copy] =
        [Es, Gs, Vs].map(|stage| builder(stage, registers).assembly(Default::default()).build().unwrap());
    let other = changed(|it| it.vgt_gs_max_vert_out = 9).build().unwrap();
    for (stages, part) in [
        (vec![&export, &geometry], "no stage after it"),
        (vec![&geometry, &copy], "no stage before it"),
        (vec![&export, &other, &copy], "groups differ"),
    ] {
        let stages = Vec::from_iter(stages.into_iter().map(|stage| (stage as _, Dispatch::new(0, &[], &memory))));
        assert_mentions(
            Cache::off().translate_draw(&stages, &HostProfile::default(), &Options::default()).unwrap_err(),
            &[part],
        );
    }
}
