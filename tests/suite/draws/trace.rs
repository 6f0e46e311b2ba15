//! Pixels and vertices of a draw job on the interpreter, against what Vulkan draws.

use std::ops::ControlFlow;

use wavelift::Options;
use wavelift::interpreter::{Invocation, Slot};
use wavelift::job::{Drawing, Error, Subject};

use super::jobs::Folder;
use super::*;
use crate::harness::wavelift;

const STEP_LIMIT: u64 = 100_000;
/// What the targets are cleared to.
const BLANK: f32 = -7.0;

/// Attribute 0 with perspective, attribute 1 without, the depth times the facing, and attribute 2 flat.
const INPUTS: &str = "
    v_interp_p1_f32 v8, v0, attr0.x\n v_interp_p2_f32 v8, v1, attr0.x
    v_interp_p1_f32 v9, v2, attr1.y\n v_interp_p2_f32 v9, v3, attr1.y
    v_mul_f32 v10, v4, v5\n v_interp_mov_f32 v11, p0, attr2.z\n exp mrt0 v8, v9, v10, v11 done vm\n s_endpgm";

fn shade(job: &Drawing, draw: usize, memory: &AddressSpace, subject: Subject) -> Result<Invocation, Error> {
    let wave = job.wave(draw, subject, memory.clone(), STEP_LIMIT)?;
    let lane = wave.lane();
    Ok(wave.trace(|_| ControlFlow::Continue(()))?.lanes.swap_remove(lane))
}

/// Traces each pixel of the last draw, and compares it with the job's last colour target. Returns how many are covered.
#[track_caller]
fn compare(folder: &Folder, text: &str, draw: usize, side: u32, tolerance: f32) -> usize {
    let (picture, job) = (folder.run(text).pop().unwrap(), Drawing::load(folder.write(text)).unwrap());
    let memory = job.memory_before(draw, || Ok(device()), &Options::default()).unwrap();
    let is_covered = |&(texel, index): &(&[u32; 4], u32)| {
        let (place, drawn) = ([index % side, index / side], texel.map(f32::from_bits));
        let traced = match shade(&job, draw, &memory, Subject::Pixel { place, instance: None, triangle: None }) {
            Ok(lane) => [0, 1, 2, 3].map(|word| f32::from_bits(lane.outputs[&Slot::Colour(word)])),
            Err(error) if error.to_string().contains("no such triangle covers") => [BLANK; 4],
            Err(error) => panic!("{error}"),
        };
        let agree = traced.iter().zip(drawn).all(|(traced, drawn)| (traced - drawn).abs() < tolerance);
        assert!(agree, "at {place:?}: {traced:?}, and Vulkan has {drawn:?}\n{text}");
        drawn != [BLANK; 4]
    };
    picture.as_chunks().0.iter().zip(0..).filter(is_covered).count()
}

#[test]
fn a_traced_pixel_is_what_vulkan_draws() {
    require!(Llvm, Vulkan);
    let vertex = MESH.replace("s_endpgm", "exp param1 v8, v9, v10, v11\n exp param2 v8, v9, v10, v11\n s_endpgm");
    let folder = Folder::new(&[("vs", &vertex), ("ps", INPUTS)]);
    // x and y in pixels, then depth and w. Some edges pass through centres, and the last vertex is behind the eye.
    let corners = [
        [0.5, 0.5, 0.25, 1.0],
        [0.5, 6.5, 0.5, 2.0],
        [6.5, 0.5, 0.75, 4.0],
        [7.25, 7.75, 0.125, 0.5],
        [1.0, 8.0, 0.9375, 1.0],
        [1.25, -5.0, 0.625, 2.0],
        [-3.0, 4.125, 1.5, -1.0],
    ];
    let record = |([x, y, z, w], number): ([f32; 4], u8)| {
        let number = f32::from(number);
        floats(&[(x / 4.0 - 1.0) * w, (y / 4.0 - 1.0) * w, z * w, w, number, number * number / 4.0, number, 1.0])
    };
    folder.put("mesh", corners.into_iter().zip(0..).flat_map(record).collect());
    folder.put("indices", [0u16, 1, 2, 3, 0xffff, 4, 3, 5].map(u16::to_le_bytes).concat());
    folder.put("behind", to_bytes([0, 6, 1]));
    for keys in [
        "count: 3",
        "count: 6, depth: z, depth_test: less",
        "count: 6, topology: triangle_strip",
        "count: 6, topology: triangle_strip, cull: back, depth: z, depth_test: less",
        "count: 5, topology: triangle_fan, front: clockwise, scissors: [[1, 2, 5, 5]]",
        "count: 8, topology: triangle_strip, restart: true, indices: {address: 0x2000, bits: 16}",
        "count: 3, viewports: [{area: [2, 8, 4, -8], depths: [0.75, 0.25]}]",
        "count: 3, indices: {address: 0x3000, bits: 32}",
    ] {
        let text = format!(
            "memory: {{mesh: {{address: 0x1000, file: mesh.bin}}, indices: {{address: 0x2000, file: indices.bin}},
                behind: {{address: 0x3000, file: behind.bin}}}}
        targets: {{z: {{format: d32_float, size: [8, 8]}}, frame: {{format: rgba32_float, size: [8, 8], clear: [-7, -7, -7, -7]}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0x1000, 0x200000, 8, 0x11016fac]}}, colours: [frame], {keys},
                pixel: {{code: ps.bin, inputs: [perspective_centre, linear_centre, z, front_face],
                attributes: [{{parameter: 0}}, {{parameter: 1}}, {{parameter: 2, flat: true}}]}}}}]"
        );
        let covered = compare(&folder, &text, 1, 8, 0.02);
        assert!((4..64).contains(&covered), "{keys}: {covered}");
    }
}

#[test]
fn a_traced_sample_takes_its_gradients_from_the_quad_and_sees_earlier_draws() {
    require!(Llvm, Vulkan);
    let sample = "
        s_mov_b64 s[20:21], exec\n s_wqm_b64 exec, exec\n v_mul_f32 v2, s12, v2\n v_mul_f32 v3, s12, v3
        s_mov_b64 exec, s[20:21]\n image_sample v[4:7], v[2:3], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
        s_waitcnt vmcnt(0)\n exp mrt0 v4, v5, v6, v7 done vm\n s_endpgm";
    let folder = Folder::new(&[("vs", MESH), ("whole", WHOLE), ("flat", FLAT), ("sample", sample)]);
    folder.mesh(&[(0.0, 0.0, true), (0.0, 4.0, true), (3.0, 0.0, true)]);
    // The sampler magnifies to the nearest texel and minifies linearly, so the gradients show in the colour.
    for scale in [0.125_f32, 0.3125] {
        let words = texture(0x1_0000, 56).into_iter().chain([0, 0xfff << 12, 1 << 22, 0, scale.to_bits()]);
        let text = format!(
            "memory: {{mesh: {{address: 0x1000, file: mesh.bin}}, texels: {{address: 0x10000, size: 1024}}}}
        targets:
          first: {{format: rgba8_unorm, size: [4, 4], clear: [1, 0, 0, 0], store: {{address: 0x10000, row_bytes: 256}}}}
          frame: {{format: rgba32_float, size: [4, 4], clear: [-7, -7, -7, -7]}}
        draws:
          - {{vertex: {{code: vs.bin, user_data: [0x1000, 0x200000, 8, 0x11016fac]}}, colours: [first], count: 3,
              pixel: {{code: flat.bin, attributes: [{{parameter: 0, flat: true}}]}}}}
          - {{vertex: {{code: whole.bin, user_data: [0]}}, colours: [frame], count: 3, scissors: [[1, 0, 3, 3]],
              pixel: {{code: sample.bin, inputs: [perspective_centre, x, y], user_data: {:?}}}}}",
            Vec::from_iter(words)
        );
        assert_eq!(compare(&folder, &text, 2, 4, 0.01), 9);
    }
}

#[test]
fn an_ngg_wave_that_is_partly_filled_hands_on_its_primitives() {
    require!(Llvm);
    let code = "
        s_bfe_u32 s0, s2, 0x9000c\n s_bfe_u32 s1, s2, 0x90016\n s_lshl_b32 s1, s1, 12\n s_or_b32 m0, s0, s1
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)\n v_mov_b32 v9, v0\n exp prim v9, off, off, off done
        exp param0 v5, v8, off, off\n s_endpgm";
    let folder = Folder::new(&[("vs", code)]);
    let job = "targets: {frame: {format: r8_uint, size: [1, 1]}}
        draws: [{vertex: {code: vs.bin, wave: 64, ngg: true, passthrough: true}, colours: [frame], count: 70, instances: 2}]";
    let job = Drawing::load(folder.write(job)).unwrap();
    let memory = job.memory_before(1, || unreachable!("nothing writes"), &Options::default()).unwrap();
    let lane = shade(&job, 1, &memory, Subject::Vertex { place: 67, instance: 1 }).unwrap();
    assert_eq!(lane.outputs, [(Slot::Parameter(0), 67), (Slot::Parameter(1), 1)].into());
}

#[test]
fn the_command_traces_and_graphs_each_stage_of_a_draw() {
    require!(Llvm);
    let folder = Folder::new(&[("vs", WHOLE), ("ps", CONSTANT)]);
    let job = folder.write(
        "targets: {frame: {format: rgba8_unorm, size: [4, 4]}}
        draws:
          - {vertex: {code: vs.bin, user_data: [0]}, count: 3, colours: [frame], topology: points}
          - {vertex: {code: vs.bin, user_data: [0]}, count: 3, instances: 2, colours: [frame], scissors: [[0, 0, 2, 4]],
             pixel: {code: ps.bin, user_data: [0x3f000000, 0, 0, 0]}}",
    );
    for (line, status, said) in [
        (
            "trace --vertex 1",
            0,
            &["draw 1, instance 0: lane 1 of 3", "wrote vgpr[4] = 40400000", "Position(0) = 40400000  3.0"][..],
        ),
        (
            "trace --draw 2 --pixel 1,3",
            0,
            &["instance 1, triangle 0: lane 3 of 4", "+0x0000  v_mov_b32", "Colour(0) = 3f000000  0.5"],
        ),
        ("trace --draw 2 --stage pixel --pixel 1,3 --instance 0 --lane 0", 0, &["instance 0, triangle 0: lane 0 of 4"]),
        ("graph", 0, &["digraph", "exp pos0"]),
        ("graph --draw 2 --stage pixel", 0, &["digraph", "exp mrt0"]),
        ("graph --stage pixel", 1, &["draw 1 has no pixel shader"]),
        ("trace --draw 3", 1, &["the draws 1 to 2"]),
        ("graph --draw 0", 1, &["the draws 1 to 2"]),
        ("trace --vertex 3", 1, &["draw 1", "3 vertices"]),
        ("trace --pixel 0,0", 1, &["no pixel shader"]),
        ("trace --draw 2 --pixel 2,0", 1, &["no such triangle covers the centre of pixel 2,0"]),
        ("trace --draw 2 --pixel 0,0 --triangle 1", 1, &["no such triangle"]),
        ("trace --draw 2 --pixel 4,0", 1, &["4 x 4 pixels"]),
        ("trace --draw 2 --pixel 0,0 --lane 4", 1, &["lanes 0 to 3"]),
        ("trace --draw 2 --pixel 0,0 --step-limit 15", 1, &["draw 2, vertex shader", "interpreted instructions"]),
        ("trace --draw 2 --stage pixel", 1, &["--pixel X,Y"]),
        ("trace --group 0", 1, &["--group is for a job that dispatches"]),
    ] {
        let output = wavelift().args(line.split(' ')).arg(&job).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {text}");
        assert_mentions(text, said);
    }
}
