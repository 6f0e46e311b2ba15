//! A plain vertex shader runs as groups where the host's vertex stage lacks what it needs.

use wavelift::{HostProfile, Options};

use super::jobs::Folder;
use super::*;

/// Vertex n lies on line n / 2 of a strip that covers the target, and the distance of that line from 2.5 culls it.
const STRIP: &str = "
    v_lshrrev_b32 v13, 1, v0\n v_and_b32 v11, 1, v0\n v_cvt_f32_u32 v10, v13\n v_cvt_f32_u32 v11, v11
    v_add_f32 v14, -2.5, v10\n v_fma_f32 v10, v10, 0.5, -1.0\n v_fma_f32 v11, v11, 2.0, -1.0\n v_mov_b32 v12, 1.0
    exp pos0 v10, v11, v12, v12\n exp pos1 v12, v14, v12, v12 done\n exp param0 v13, v13, v13, v13";

fn run(vertex: &str, weaken: fn(&mut HostProfile)) -> Vec<u32> {
    let (folder, mut host) =
        (Folder::new(&[("vs", &format!("{vertex}\n s_endpgm")), ("ps", FLAT)]), device().profile().clone());
    let text = "
        memory: {out: {address: 0x1000, size: 40}}
        targets: {frame: {format: r32_uint, size: [4, 4]}}
        draws: [{colours: [frame], topology: triangle_strip, count: 10, \
            vertex: {code: vs.bin, wave: 64, user_data: [0x1000, 0, 40, 0x31016fac], outputs: {cull_distances: 3}}, \
            pixel: {code: ps.bin, wave: 64, attributes: [{parameter: 0, flat: true}]}}]";
    weaken(&mut host);
    let device = device().with_profile(host).unwrap();
    let outcome = folder.try_with(&device, &Options::default(), text).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(to_words(outcome.pictures()[0].bytes()), picture(|x, _| [0, 0, 2, 3][x as usize]));
    assert!(outcome.shaders()[0].interface().step.is_some());
    to_words(outcome.region("out").unwrap())
}

#[test]
fn groups_cull_for_a_host_with_no_cull_distances() {
    require!(Llvm, Vulkan);
    run(STRIP, |host| host.cull_distances = false);
    run(STRIP, |host| {
        (host.cull_distances, host.max_mesh_invocations, host.int64) = (false, 0, false);
        (host.varying_subgroups, host.subgroup_size, host.memory_model, host.descriptor_heap) = (true, 4, false, None);
    });
}

#[test]
fn groups_store_for_a_host_with_no_stores_in_the_vertex_stage() {
    require!(Llvm, Vulkan);
    let vertex = format!("{STRIP}\n v_lshlrev_b32 v1, 2, v0\n buffer_store_dword v13, v1, s[0:3], 0 offen");
    assert_eq!(run(&vertex, |host| host.vertex_stores = false), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
}
