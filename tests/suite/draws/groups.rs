//! Draws that run as groups. What a topology gives is worked out here from the Vulkan specification's equations.

use wavelift::job::{Drawing, Outcome};
use wavelift::{Cache, GuestMemory, HostProfile, NamedHost, Options, Outlet, Role};

use super::jobs::Folder;
use super::*;

const OUTLETS: [Outlet; 2] = [Outlet::Mesh, Outlet::Buffers];
const OUT: u64 = 0x10_0000;
const OUT_BYTES: usize = 0x4_0000;
/// A raw descriptor of all of `OUT`.
const OUT_DATA: &str = "0x100000, 0, 0x40000, 0x31016fac";
const RESTART: u32 = u32::MAX;

/// Each lane's index in its wave, in v9.
const LANE: &str = "v_mbcnt_lo_u32_b32 v9, -1, 0\n v_mbcnt_hi_u32_b32 v9, -1, v9";

/// Asks for as many vertices and primitives as the group was given.
const ALLOCATE: &str = "
    s_bfe_u32 s20, s2, 0x9000c\n s_bfe_u32 s21, s2, 0x90016\n s_lshl_b32 m0, s21, 12\n s_or_b32 m0, m0, s20
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)";

/// Vertex n of a strip that covers a column of the target with each two triangles, with n + 1 as its parameter.
const COLUMNS: &str = "
    v_lshrrev_b32 v10, 1, v5\n v_and_b32 v11, 1, v5\n v_cvt_f32_u32 v10, v10\n v_cvt_f32_u32 v11, v11
    v_fma_f32 v10, v10, 0.5, -1.0\n v_fma_f32 v11, v11, 2.0, -1.0\n v_mov_b32 v12, 1.0\n v_lshrrev_b32 v13, 1, v5
    v_add_nc_u32 v13, 1, v13\n exp pos0 v10, v11, v12, v12 done\n exp param0 v13, v13, v13, v13\n s_endpgm";

/// A plain shader that streams out the word which `value` leaves in v11.
fn streaming(value: &str) -> String {
    format!(
        "{LANE}\n s_bfe_u32 s20, s4, 0x70010\n v_cmpx_gt_u32 s20, v9\n {value}\n v_add3_u32 v10, s5, s6, v9
         v_lshlrev_b32 v10, 2, v10\n buffer_store_dword v11, v10, s[0:3], 0 offen\n s_endpgm"
    )
}

/// The keys of that shader, with `SO_EN` and `SO_BASE0_EN`.
fn streams(first: u32, primitives: u32) -> String {
    format!(
        "code: vs.bin, wave: 64, user_data: [{OUT_DATA}], rsrc1: 0x3000000, rsrc2: 0x1108, \
         stream_out: {{offsets: [{first}, 0, 0, 0], primitives: {primitives}}}"
    )
}

/// Runs one draw to a target of 4 x 4 words. `in.bin` lies at 0x1000.
fn try_draw(folder: &Folder, draw: &str, options: &Options, budget: u64) -> Result<Outcome, wavelift::job::Error> {
    let text = format!(
        "memory: {{in: {{address: 0x1000, file: in.bin}}, out: {{address: {OUT}, size: {OUT_BYTES}}}}}
        targets: {{frame: {{format: r32_uint, size: [4, 4]}}}}
        draws: [{{colours: [frame], {draw}}}]"
    );
    folder.try_with(&device().with_scratch_budget(budget), options, &text)
}

#[track_caller]
fn draw(folder: &Folder, keys: &str, options: &Options, budget: u64) -> Outcome {
    try_draw(folder, keys, options, budget).unwrap_or_else(|error| panic!("{keys}: {error}"))
}

fn folder(shaders: &[(&str, &str)], words: impl IntoIterator<Item = u32>) -> Folder {
    let folder = Folder::new(shaders);
    folder.put("in", to_bytes(words.into_iter().chain([0])));
    folder
}

/// The words that were stored, up to the last that is not 0.
fn stored(outcome: &Outcome) -> Vec<u32> {
    let mut bytes = vec![0; OUT_BYTES];
    outcome.memory().read(OUT, &mut bytes);
    let mut words = to_words(&bytes);
    words.truncate(words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
    words
}

fn pixels(outcome: &Outcome) -> Vec<u32> {
    to_words(outcome.pictures()[0].bytes())
}

fn roles(outcome: &Outcome) -> Vec<Role> {
    outcome.shaders().iter().map(|shader| shader.role()).collect()
}

fn through(outlet: Outlet) -> Options {
    Options::default().outlet(outlet)
}

/// The vertices of each primitive of one strip.
fn primitives(topology: &str, v: &[u32]) -> Vec<Vec<u32>> {
    let pick = |places: &[usize]| Vec::from_iter(places.iter().map(|&place| v[place]));
    let each = |size| v.chunks_exact(size).map(<[_]>::to_vec).collect();
    let (n, with_neighbours) = (v.len(), v.len().saturating_sub(4) / 2);
    match topology {
        "points" => each(1),
        "lines" => each(2),
        "triangles" => each(3),
        "lines_adjacency" => each(4),
        "triangles_adjacency" => each(6),
        "line_strip" => v.windows(2).map(<[_]>::to_vec).collect(),
        "line_strip_adjacency" => v.windows(4).map(<[_]>::to_vec).collect(),
        "triangle_strip" => (0..n.saturating_sub(2)).map(|i| pick(&[i, i + 1 + i % 2, i + 2 - i % 2])).collect(),
        "triangle_fan" => (0..n.saturating_sub(2)).map(|i| pick(&[i + 1, i + 2, 0])).collect(),
        "quads" => v.chunks_exact(4).flat_map(|q| [vec![q[0], q[1], q[2]], vec![q[0], q[2], q[3]]]).collect(),
        "quad_strip" => {
            v.windows(4).step_by(2).flat_map(|q| [vec![q[0], q[1], q[3]], vec![q[0], q[3], q[2]]]).collect()
        }
        _ => Vec::from_iter((0..with_neighbours).map(|i| {
            let (j, far) = (2 * i, if i + 1 == with_neighbours { 5 } else { 6 });
            match i {
                0 => pick(&[0, 1, 2, far, 4, 3]),
                _ if i % 2 == 0 => pick(&[j, j - 2, j + 2, j + far, j + 4, j + 3]),
                _ => pick(&[j, j + 3, j + 4, j + far, j + 2, j - 2]),
            }
        })),
    }
}

fn restarting(topology: &str, indices: &[u32]) -> Vec<Vec<u32>> {
    indices.split(|&index| index == RESTART).flat_map(|strip| primitives(topology, strip)).collect()
}

/// Indices from 1 to 61, in strips of many lengths, one of which spans several runs of 64.
fn indices(count: u32) -> Vec<u32> {
    let restarts = |at: u32| !(700..1000).contains(&at) && (at * at / 7).is_multiple_of(13);
    (0..count).map(|at| if restarts(at) { RESTART } else { 1 + at * 37 % 61 }).collect()
}

/// The ids of two instances, as the shaders here store them.
fn instanced(primitives: &[Vec<u32>], offset: u32, first_instance: u32) -> Vec<Vec<u32>> {
    let one =
        |instance: u32| primitives.iter().map(move |ids| ids.iter().map(|id| instance << 24 | (id + offset)).collect());
    (first_instance..first_instance + 2).flat_map(one).collect()
}

#[test]
fn stream_out_has_each_topologys_vertices_in_order() {
    require!(Llvm, Vulkan);
    let folder = folder(&[("vs", &streaming("v_lshl_or_b32 v11, v3, 24, v0"))], []);
    let topologies = ["points", "lines", "line_strip", "triangle_strip", "triangle_fan", "quads", "quad_strip"];
    for (topology, outlet) in topologies.into_iter().zip(OUTLETS.into_iter().cycle()) {
        let keys = format!(
            "vertex: {{{}}}, topology: {topology}, count: 51, first: 3, instances: 2, first_instance: 5",
            streams(2, 1000)
        );
        let expected = instanced(&primitives(topology, &Vec::from_iter(3..54)), 0, 5).concat();
        assert_eq!(
            stored(&draw(&folder, &keys, &through(outlet), 1 << 20)),
            [vec![0; 2], expected].concat(),
            "{topology}"
        );
    }
    // Only whole primitives go to a buffer that is nearly full.
    let keys = format!("vertex: {{{}}}, count: 90, first: 1", streams(0, 25));
    assert_eq!(stored(&draw(&folder, &keys, &Options::default(), 1 << 20)), Vec::from_iter(1..76));
}

#[test]
fn indices_restart_across_all_levels_of_sums_and_in_an_indirect_draw() {
    require!(Llvm, Vulkan);
    let (all, shader) = (indices(4400), streaming("v_lshl_or_b32 v11, v3, 24, v0"));
    let halves = all.chunks(2).map(|pair| pair[0] & 0xffff | pair[1] << 16);
    let folder = folder(&[("vs", &shader)], [4300, 2, 7, 100, 1].into_iter().chain(halves));
    let keys = format!("vertex: {{{}}}, restart: true, indices: {{address: 0x1014, bits: 16}}", streams(0, 1 << 20));

    let direct = format!(
        "{keys}, topology: triangle_strip, first: 7, count: 4300, vertex_offset: 100, instances: 2, first_instance: 1"
    );
    let expected = instanced(&restarting("triangle_strip", &all[7..4307]), 100, 1).concat();
    assert_eq!(stored(&draw(&folder, &direct, &through(Outlet::Mesh), 1 << 20)), expected);

    // The budget holds a few dozen groups.
    let indirect = format!("{keys}, topology: quad_strip, indirect: 0x1000, count: 4400, instances: 3");
    let expected = instanced(&restarting("quad_strip", &all[7..4307]), 100, 1).concat();
    assert_eq!(stored(&draw(&folder, &indirect, &through(Outlet::Buffers), 120 << 10)), expected);

    let refusal =
        try_draw(&folder, &indirect.replace("instances: 3", "instances: 1"), &through(Outlet::Buffers), 1 << 20);
    assert_mentions(refusal.err().unwrap(), &["indirect draw", "bound"]);
    assert_mentions(
        try_draw(&folder, &direct, &through(Outlet::Mesh), 1000).err().unwrap(),
        &["scratch", "budget is 1000"],
    );
}

/// A geometry shader that stores the ids of its six vertices, which come through LDS. s12 is an instance's primitives.
fn recording() -> String {
    let corner = |(number, register): (usize, u32)| {
        format!("v_bfe_u32 v12, v{register}, {}, 16\n ds_read_b32 v{}, v12\n", 16 * (number % 2), 20 + number)
    };
    let corners = String::from_iter([0, 0, 1, 1, 4, 4].into_iter().enumerate().map(corner));
    format!(
        "{LANE}\n s_bfe_u32 s20, s3, 0x40018\n v_lshl_add_u32 v10, s20, 6, v9\n v_lshlrev_b32 v10, 2, v10
         s_and_b32 s21, s3, 0xff\n v_cmpx_gt_u32 s21, v9\n v_lshl_or_b32 v11, v8, 24, v5\n ds_write_b32 v10, v11
         s_mov_b64 exec, -1\n s_barrier\n s_bfe_u32 s21, s3, 0x80008\n v_cmpx_gt_u32 s21, v9\n {corners}
         v_lshrrev_b32 v12, 24, v20\n v_mad_u32_u24 v12, v12, s12, v2\n v_mul_u32_u24 v12, 24, v12
         buffer_store_dwordx4 v[20:23], v12, s[8:11], 0 offen\n buffer_store_dwordx2 v[24:25], v12, s[8:11], 0 offen offset:16
         s_endpgm"
    )
}

#[test]
fn a_geometry_shader_finds_its_vertices_and_their_neighbours_in_shared_lanes() {
    require!(Llvm, Vulkan);
    let all = indices(1100);
    let folder = folder(&[("gs", &recording())], all.clone());
    let cases = [("triangle_strip_adjacency", true, 256), ("line_strip_adjacency", false, 5), ("triangles", true, 256)];
    for ((topology, restart, most), outlet) in cases.into_iter().zip(OUTLETS.into_iter().cycle()) {
        let (own, keys) = match restart {
            true => (restarting(topology, &all), "count: 1100, restart: true, indices: {address: 0x1000, bits: 32}"),
            false => (primitives(topology, &Vec::from_iter(1..41)), "count: 40, first: 1"),
        };
        let keys = format!(
            "vertex: {{code: gs.bin, wave: 64, user_data: [{OUT_DATA}, {}], vgt_shader_stages_en: 0x2030, lds: 512, \
             vgt_gs_onchip_cntl: 0x40080, vgt_gs_max_vert_out: 1, vgt_esgs_ring_itemsize: 4}}, topology: {topology}, instances: 2, {keys}",
            own.len()
        );
        let mut found = stored(&draw(&folder, &keys, &through(outlet).group_primitives(most), 1 << 20));
        found.resize(found.len().next_multiple_of(6), 0);
        let found = Vec::from_iter(found.chunks(6).map(|ids| ids[..own[0].len()].to_vec()));
        assert_eq!(found, instanced(&own, 0, 0), "{topology}");
    }
}

/// The keys of a draw of `COLUMNS`, whose primitives are packed.
const STRIP: &str = "
    vertex: {code: vs.bin, wave: 64, ngg: true, passthrough: true}, topology: triangle_strip, count: 10,
    pixel: {code: ps.bin, wave: 64, attributes: [{parameter: 0, flat: true}]}";

#[test]
fn only_a_shader_that_is_proved_to_hand_on_its_primitives_is_a_vertex_shader() {
    require!(Llvm, Vulkan);
    let null_if = |test: &str| {
        format!(
            "{test}\n v_or_b32 v14, 0x80000000, v0\n v_cndmask_b32 v0, v0, v14, vcc\n exp prim v0, off, off, off done"
        )
    };
    let cases = [
        ("exp prim v0, off, off, off done".into(), [1, 2, 3, 4], true),
        (null_if("v_lshrrev_b32 v14, 1, v2\n v_cmp_eq_u32 vcc, 2, v14"), [1, 2, 0, 4], false),
        // It hands on one primitive, whatever it is given.
        ("v_mov_b32 v0, 0x1b04805\n exp prim v0, off, off, off done".into(), [0; 4], false),
        (null_if("v_and_b32 v14, 0x1ff, v0\n v_cmp_ne_u32 vcc, 99, v14"), [0; 4], false),
        (String::new(), [0; 4], false),
    ];
    for (export, columns, is_plain) in cases {
        let shader = format!("{ALLOCATE}\n {export}\n {COLUMNS}");
        // With one primitive in a group, no made-up vertex is among its own.
        let (folder, options) = (folder(&[("vs", &shader), ("ps", FLAT)], []), Options::default().group_primitives(1));
        let outcome = draw(&folder, &STRIP.replace('\n', ""), &options, 1 << 20);
        assert_eq!(pixels(&outcome), picture(|x, _| columns[x as usize]), "{export}");
        assert_eq!(outcome.shaders()[0].interface().step.is_none(), is_plain, "{export}");
    }
}

#[test]
fn later_primitives_cover_earlier_ones_across_groups_and_batches() {
    require!(Llvm, Vulkan);
    // Each instance draws all columns in its own number, and those from 30 on are culled.
    let shader = format!(
        "{ALLOCATE}\n exp prim v0, off, off, off done\n v_cmp_gt_u32 vcc, 30, v8\n v_cndmask_b32 v5, 0, v5, vcc\n {}",
        COLUMNS.replace("v_add_nc_u32 v13, 1, v13", "v_lshl_add_u32 v13, v8, 4, v13")
    );
    let (folder, keys) = (folder(&[("vs", &shader), ("ps", FLAT)], []), STRIP.replace('\n', "") + ", instances: 40");
    for (outlet, most, budget) in [(Outlet::Mesh, 256, 0), (Outlet::Buffers, 7, 12 << 10)] {
        let has_mesh = device().profile().max_mesh_invocations > 0;
        let outcome =
            draw(&folder, &keys, &through(outlet).group_primitives(most), if has_mesh { budget } else { 1 << 20 });
        assert_eq!(pixels(&outcome), picture(|x, _| 29 << 4 | x));
        let expected: &[_] =
            if outlet == Outlet::Mesh && has_mesh { &[Role::Mesh] } else { &[Role::Compute, Role::Vertex] };
        assert_eq!(roles(&outcome), [expected, &[Role::Pixel]].concat());
    }
}

#[test]
fn a_program_in_two_halves_runs_and_comes_from_the_cache() {
    require!(Llvm, Vulkan);
    let second = format!("s_barrier\n ds_read_b32 v5, v9\n exp prim v0, off, off, off done\n {COLUMNS}");
    let first = format!("{LANE}\n v_lshlrev_b32 v9, 2, v9\n ds_write_b32 v9, v5\n {ALLOCATE}\n s_setpc_b64 s[6:7]");
    let folder = folder(&[("vs", &first), ("gs", &second), ("ps", FLAT)], []);
    let keys = STRIP.replace('\n', "").replace("ngg: true", "ngg: true, lds: 256, second_half: {code: gs.bin}");
    let outcome = draw(&folder, &keys, &through(Outlet::Buffers), 1 << 20);
    assert_eq!(pixels(&outcome), picture(|x, _| x + 1));

    let place = tempfile::tempdir().unwrap();
    let cache = Cache::new(place.path(), Cache::DEFAULT_MAX_BYTES);
    let job = Drawing::load(folder.job()).unwrap().with_cache(cache.clone());
    let [fresh, again] = [(); 2].map(|()| job.translate(device().profile(), &through(Outlet::Buffers)).unwrap());
    assert_eq!((cache.stats().hits, &fresh), (3, &again));
    assert_eq!(job.warnings().count(), 0);
}

#[test]
fn a_first_half_runs_alone_and_the_command_names_the_missing_key() {
    require!(Llvm, Vulkan);
    let first = "v_lshlrev_b32 v9, 2, v5\n v_add_nc_u32 v1, 7, v5\n s_and_b32 s20, s3, 0xff\n v_cmpx_gt_u32 s20, v10
                 buffer_store_dword v1, v9, s[8:11], 0 offen\n s_setpc_b64 s[6:7]";
    let folder = folder(&[("vs", &format!("{LANE}\n v_mov_b32 v10, v9\n {first}")), ("ps", FLAT)], []);
    let keys = format!(
        "vertex: {{code: vs.bin, wave: 64, ngg: true, user_data: [{OUT_DATA}]}}, count: 3, \
         pixel: {{code: ps.bin, wave: 64, attributes: [{{parameter: 0, flat: true}}]}}"
    );
    let outcome = draw(&folder, &keys, &Options::default(), 1 << 20);
    assert_eq!((stored(&outcome), pixels(&outcome)), (vec![7, 8, 9], vec![0; 16]));

    let mut command = crate::harness::wavelift();
    let output = command.arg("translate").arg(folder.job()).arg("-o").arg(folder.job().with_file_name("out"));
    let output = output.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_mentions(String::from_utf8(output.stderr).unwrap(), &["warning: draw 1", "second_half: {code: FILE}"]);
}

#[test]
fn buffers_are_the_default_only_where_mesh_shaders_are_slow() {
    require!(Llvm);
    let export = "exp prim v0, off, off, off done";
    let (handing_on, culling) = (format!("{ALLOCATE}\n {export}\n {COLUMNS}"), format!("{ALLOCATE}\n {COLUMNS}"));
    let (slow, buffers) = (NamedHost::Nvidia.profile(), &[Role::Compute, Role::Vertex][..]);
    let cases = [
        (&culling, &slow, Outlet::Auto, buffers),
        (&culling, &slow, Outlet::Mesh, &[Role::Mesh]),
        (&culling, &NamedHost::Radv.profile(), Outlet::Auto, &[Role::Mesh]),
        (&culling, &HostProfile::default(), Outlet::Auto, &[Role::Mesh]),
        (&handing_on, &slow, Outlet::Auto, &[Role::Vertex]),
    ];
    for (shader, host, outlet, expected) in cases {
        let folder = folder(&[("vs", shader), ("ps", FLAT)], []);
        let job = folder.write(&format!(
            "targets: {{frame: {{format: r32_uint, size: [4, 4]}}}}\ndraws: [{{colours: [frame], {}}}]",
            STRIP.replace('\n', "")
        ));
        let shaders = Drawing::load(job).unwrap().translate(host, &through(outlet)).unwrap().remove(0);
        assert_eq!(Vec::from_iter(shaders.iter().map(|shader| shader.role())), [expected, &[Role::Pixel]].concat());
    }
}

/// NVIDIA's driver counts such a barrier among the workgroup's, so the waves that skip it run ahead.
#[test]
fn a_mesh_shader_has_no_barrier_of_a_subgroup_where_that_would_be_widened() {
    require!(Llvm);
    let exchange = format!("{LANE}\n v_lshlrev_b32 v9, 2, v9\n ds_write_b32 v9, v5\n ds_read_b32 v5, v9 offset:4");
    let folder = folder(&[("vs", &format!("{ALLOCATE}\n {exchange}\n {COLUMNS}")), ("ps", FLAT)], []);
    let draw = STRIP.replace('\n', "").replace("code: vs.bin,", "code: vs.bin, rsrc1: 0, rsrc2: 0x100000,");
    let job = format!("targets: {{frame: {{format: r32_uint, size: [4, 4]}}}}\ndraws: [{{colours: [frame], {draw}}}]");
    let barriers = |host: NamedHost, outlet| {
        let shaders = Drawing::load(folder.write(&job)).unwrap().translate(&host.profile(), &through(outlet)).unwrap();
        crate::harness::disassemble(&shaders[0][0]).matches("OpMemoryBarrier").count()
    };
    assert_eq!(barriers(NamedHost::Nvidia, Outlet::Mesh), 1);
    assert_eq!([barriers(NamedHost::Nvidia, Outlet::Buffers), barriers(NamedHost::Radv, Outlet::Mesh)], [0, 0]);
}

#[test]
fn ngg_groups_reserve_their_room_in_the_order_of_the_draw() {
    require!(Llvm, Vulkan);
    // The first wave reserves a word for each of the group's points, and tells the others through LDS.
    let shader = format!(
        "{LANE}\n v_mov_b32 v12, 0\n s_bfe_u32 s22, s3, 0x40018\n s_cbranch_scc1 wait\n s_bfe_u32 s20, s2, 0x9000c
         v_mov_b32 v10, s20\n s_and_b32 m0, s2, 0xfff\n ds_ordered_count v11, v10 offset:0x300 gds\n s_waitcnt lgkmcnt(0)
         ds_write_b32 v12, v11\n wait: s_barrier\n ds_read_b32 v11, v12\n s_and_b32 s20, s3, 0xff\n v_cmpx_gt_u32 s20, v9
         v_lshl_add_u32 v10, s22, 6, v9\n v_add_lshl_u32 v10, v10, v11, 2\n v_lshl_or_b32 v13, v8, 24, v5
         buffer_store_dword v13, v10, s[8:11], 0 offen\n s_endpgm"
    );
    let folder = folder(&[("vs", &shader)], []);
    let keys = format!(
        "vertex: {{code: vs.bin, wave: 64, ngg: true, user_data: [{OUT_DATA}], lds: 4, vgt_gs_onchip_cntl: 0x40080}}, \
         topology: points, count: 700, instances: 2"
    );
    let expected = instanced(&primitives("points", &Vec::from_iter(0..700)), 0, 0).concat();
    // Groups of two waves in one batch, and then of one wave in several.
    for (most, budget) in [(256, 1 << 20), (50, 8 << 10)] {
        let outcome = draw(&folder, &keys, &Options::default().group_primitives(most), budget);
        assert_eq!((stored(&outcome), roles(&outcome)[0]), (expected.clone(), Role::Compute));
    }
}

#[test]
fn a_fast_launch_gives_each_group_one_vertex_and_many_lanes() {
    require!(Llvm, Vulkan);
    // The second wave's first two lanes make column v5 of four vertices, and give each triangle a parameter.
    let shader = format!(
        "{LANE}\n v_readfirstlane_b32 s22, v5\n s_bfe_u32 s20, s3, 0x40018\n s_cbranch_scc1 second
         s_mov_b32 m0, 0x42004\n s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)\n v_lshl_add_u32 v5, s22, 1, v9\n {COLUMNS}
         second: v_cmpx_gt_u32 2, v9\n v_mov_b32 v0, 0x100401\n v_mul_lo_u32 v0, v0, v9\n v_add_nc_u32 v0, 0x200400, v0
         exp prim v0, off, off, off done\n v_add_nc_u32 v1, 70, v5\n exp param1 v1, v1, v1, v1\n s_endpgm"
    );
    let folder = folder(&[("ms", &shader), ("ps", FLAT)], []);
    let keys = "vertex: {code: ms.bin, wave: 64, vgt_shader_stages_en: 0x82020, vgt_gs_max_vert_out: 4, ge_ngg_subgrp_cntl: 66, \
                vgt_gs_out_prim_type: 2, spi_vs_out_config: 0x100}, topology: points, first: 1, count: 2, \
                pixel: {code: ps.bin, wave: 64, attributes: [{parameter: 1, flat: true}]}";
    for outlet in OUTLETS {
        assert_eq!(pixels(&draw(&folder, keys, &through(outlet), 1 << 20)), picture(|x, _| [0, 71, 72, 0][x as usize]));
    }
}

#[test]
fn a_rectangle_gets_its_fourth_corner_whichever_three_are_given() {
    require!(Llvm, Vulkan);
    // A vertex's parameter is its place in pixels, which so is known at each centre.
    let read = "
        v_interp_p1_f32 v4, v0, attr0.x\n v_interp_p2_f32 v4, v1, attr0.x\n v_interp_p1_f32 v5, v0, attr0.y
        v_interp_p2_f32 v5, v1, attr0.y\n v_cvt_u32_f32 v4, v4\n v_cvt_u32_f32 v5, v5\n v_lshl_add_u32 v4, v5, 4, v4
        v_add_nc_u32 v4, 1, v4\n exp mrt0 v4, v4, v4, v4 done vm\n s_endpgm";
    let corners = [[0, 0], [2, 0], [0, 2], [2, 0], [4, 0], [4, 2], [2, 2], [0, 4], [2, 4]];
    let vertex = |[x, y]: [u8; 2]| {
        [x, y].map(|at| f32::from(at) / 2.0 - 1.0).into_iter().chain([0.5, 1.0, x.into(), y.into(), 0.0, 0.0])
    };
    let folder = folder(&[("vs", MESH), ("ps", read)], corners.into_iter().flat_map(vertex).map(f32::to_bits));
    let keys = "vertex: {code: vs.bin, wave: 64, user_data: [0x1000, 0x200000, 9, 0x11016fac]}, topology: rectangles, count: 9, \
                pixel: {code: ps.bin, wave: 64}";
    for outlet in OUTLETS {
        let expected = picture(|x, y| if x >= 2 && y >= 2 { 0 } else { (y << 4 | x) + 1 });
        assert_eq!(pixels(&draw(&folder, keys, &through(outlet), 1 << 20)), expected);
    }
}

/// Leaves each patch's vertex id off chip, and s8 as all of its factors, which lie s9 bytes apart. The first outer factor
/// of patch 2 is 0. Neither ring has a descriptor, and one is reached through the vector offset.
fn hull() -> String {
    let factor = |word| {
        format!(
            "s_cmp_gt_u32 s9, {0}\n s_cbranch_scc0 done\n buffer_store_dword v7, v6, s[12:15], s4 offen offset:{0}\n",
            4 * word
        )
    };
    format!(
        "{LANE}\n s_bfe_u32 s20, s3, 0x80008\n v_cmpx_gt_u32 s20, v9\n v_and_b32 v1, 0xff, v1\n v_lshl_add_u32 v6, v1, 2, s2
         buffer_store_dword v2, v6, s[12:15], 0 offen\n v_mul_u32_u24 v6, s9, v1\n v_mov_b32 v7, s8\n v_cmp_ne_u32 vcc, 2, v0
         v_cndmask_b32 v8, 0, v7, vcc\n buffer_store_dword v8, v6, s[12:15], s4 offen\n {} done: s_endpgm",
        String::from_iter((1..6).map(factor))
    )
}

/// The keys of that shader, for groups of two patches of one point.
fn control(parameters: u32, level: f32, more: &str) -> String {
    format!(
        "topology: patches, patch: 1, control: {{code: hs.bin, wave: 64, vgt_ls_hs_config: 0x4102, vgt_tf_param: {parameters}, \
         user_data: [{}, {}]{more}}}",
        level.to_bits(),
        [8, 16, 24][parameters as usize & 3]
    )
}

#[test]
fn each_domain_and_spacing_gives_its_primitives_patch_by_patch() {
    require!(Llvm, Vulkan);
    let domain = streaming("v_lshlrev_b32 v2, 2, v2\n buffer_load_dword v11, v2, s[12:15], s7 offen");
    let folder = folder(&[("hs", &hull()), ("vs", &domain)], []);
    // The parameters, the level, the limits, the budget, and the vertices of all of a patch's primitives.
    let cases = [
        (0x42, 3.0, "", 1 << 24, 3 * 18),
        (0x46, 3.0, ", levels: [0, 4]", 12 << 12, 3 * 32),
        (0x4a, 9.0, ", levels: [0, 3.5]", 1 << 20, 3 * 50),
        (0x6d, 1.0, ", levels: [2, 2]", 1 << 20, 3 * 6),
        (0x20, 3.0, ", levels: [0, 3]", 1 << 20, 2 * 9),
        (0x01, 3.0, ", levels: [0, 3]", 1 << 20, 12),
    ];
    for ((parameters, level, limits, budget, vertices), outlet) in cases.into_iter().zip(OUTLETS.into_iter().cycle()) {
        let keys = format!(
            "{}, evaluation: {{{}}}, first: 10, count: 7",
            control(parameters, level, limits),
            streams(0, 1 << 20)
        );
        let expected = Vec::from_iter([10, 11, 13, 14, 15, 16].into_iter().flat_map(|id| [id].repeat(vertices)));
        assert_eq!(stored(&draw(&folder, &keys, &through(outlet), budget)), expected, "{parameters:#x}");
    }
}

#[test]
fn a_domain_shader_draws_alike_as_an_evaluation_shader_and_as_groups() {
    require!(Llvm, Vulkan);
    // Patch n covers column n. The triangles go round as asked, or they would be culled.
    let domain = format!(
        "{ALLOCATE}\n exp prim v0, off, off, off done\n v_lshlrev_b32 v7, 2, v7\n buffer_load_dword v13, v7, s[12:15], s4 offen
         v_cvt_f32_u32 v10, v13\n v_add_f32 v10, v10, v5\n v_fma_f32 v10, v10, 0.5, -1.0\n v_fma_f32 v11, v6, 2.0, -1.0
         v_mov_b32 v12, 1.0\n v_add3_u32 v13, v13, v8, 1\n exp pos0 v10, v11, v12, v12 done\n exp param0 v13, v13, v13, v13\n s_endpgm"
    );
    let folder = folder(&[("hs", &hull()), ("ds", &domain), ("ps", FLAT)], [4, 1, 0, 0]);
    let keys = format!(
        "{}, evaluation: {{code: ds.bin, wave: 64, ngg: true, passthrough: true}}, cull: back, count: 4, \
         pixel: {{code: ps.bin, wave: 64, attributes: [{{parameter: 0, flat: true}}]}}",
        control(0x62, 5.0, ", levels: [0, 16]")
    );
    // In the last, one patch's worst case takes several batches.
    let cases = [
        (Outlet::Auto, ", indirect: 0x1000", 1 << 20),
        (Outlet::Mesh, "", 1 << 20),
        (Outlet::Buffers, ", indirect: 0x1000", 72 << 10),
    ];
    for (outlet, more, budget) in cases {
        let outcome = draw(&folder, &(keys.clone() + more), &through(outlet), budget);
        assert_eq!(pixels(&outcome), picture(|x, _| [1, 3, 0, 7][x as usize]), "{outlet:?}");
        let last = roles(&outcome).into_iter().rev().nth(1);
        assert_eq!(last == Some(Role::Evaluation), outlet == Outlet::Auto);
    }
}
