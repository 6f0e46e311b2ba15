//! Descriptors that a shader picks while it runs, by the descriptor heap and by descriptor indexing.

use wavelift::heap::HeapLayout;
use wavelift::{BindingKind, Shader};

use super::*;
use crate::harness::{WAVES, Wave, assert_mentions, device, lanes};

/// Each workgroup runs `body` with its own T# in `s[20:27]` and S# in `s[28:31]`. The first of each is in `s[8:15]` and
/// `s[16:19]` too. v2 is the lane modulo 4, v3 is 0, and `v[4:7]` is stored to `out`.
fn picking(wave: Wave, table: &[(Texture, [u32; 4])], texels: Vec<u32>, body: &str) -> Case {
    let text = format!(
        "s_mul_i32 s32, s6, 48\n s_load_dwordx8 s[20:27], s[4:5], s32\n s_load_dwordx4 s[28:31], s[4:5], s32 offset:32
        s_load_dwordx8 s[8:15], s[4:5], 0\n s_load_dwordx4 s[16:19], s[4:5], 32
        v_mad_u32_u24 v1, s6, WAVE, v0\n v_lshlrev_b32 v1, 4, v1\n v_and_b32 v2, 3, v0\n v_mov_b32 v3, 0
        {}\n buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen\n s_endpgm",
        body.replace("dim:", "dim:SQ_RSRC_IMG_").replace(';', "\n")
    );
    let words = table.iter().flat_map(|(texture, sampler)| texture.words().into_iter().chain(*sampler));
    let case = Case::assembly(wave, text).groups([table.len() as u32, 1, 1]).region("texels", Case::address(0), texels);
    case.buffer("out", vec![0; 4 * table.len() * lanes(wave) as usize]).pointer("table", words)
}

fn binds(shader: &Shader, wanted: fn(BindingKind) -> bool) -> bool {
    shader.interface().bindings.iter().any(|binding| wanted(binding.kind))
}

#[test]
fn picked_and_bound_descriptors_work_in_one_module() {
    let plain = Texture::new(PLANE, RGBA8_UINT, [2, 1, 1]);
    let (wrap, clamp) = (sampler([0; 3], 0, 0, 0), sampler([2; 3], 0, 0, 0));
    let table = [
        (plain, wrap),
        (plain, clamp),
        (Texture { format: RGBA8_SINT, swizzle: 0x977, ..plain }, wrap),
        (Texture { format: R32_FLOAT, ..plain }, clamp),
        (Texture { kind: PLANE_ARRAY, size: [2, 1, 2], first_layer: 1, ..plain }, wrap),
        (Texture { kind: 0, ..plain }, wrap),
    ];
    let mut texels = vec![0; 128];
    (texels[0], texels[1], texels[64], texels[65]) = (0xff00_0033, 0x8080_00ff, 7, 8);
    // For each group, the first channel of its two texels.
    let firsts = [[0x33, 0xff], [0x33, 0xff], [u32::MAX, -128i32 as u32], [texels[0], texels[1]], [7, 8], [0, 0]];
    let body = "v_cvt_f32_u32 v8, v2; v_mov_b32 v9, 0
        image_sample_lz v4, v[8:9], s[20:27], s[28:31] dmask:1 dim:2D unorm
        image_sample_lz v5, v[8:9], s[8:15], s[28:31] dmask:1 dim:2D unorm
        image_sample_lz v6, v[8:9], s[20:27], s[16:19] dmask:1 dim:2D unorm
        image_sample_lz v10, v[8:9], s[8:15], s[16:19] dmask:1 dim:2D unorm; v_lshl_add_u32 v5, v10, 8, v5
        image_load v7, v[2:3], s[20:27] dmask:1 dim:2D";
    for wave in WAVES {
        let expected = firsts.iter().zip(table).flat_map(|(own, (_, sampler))| {
            (0..lanes(wave) as usize).flat_map(move |lane| {
                let (x, sampled) = (lane % 4, if sampler == wrap { lane % 2 } else { (lane % 4).min(1) });
                [own[sampled], firsts[0][sampled] | firsts[0][x % 2] << 8, own[x % 2], own.get(x).copied().unwrap_or(0)]
            })
        });
        for (case, has_heap) in by_both_models(picking(wave, &table, texels.clone(), body).expect("out", expected))
            .iter()
            .zip([true, false])
        {
            for shader in case.check() {
                let has_heap = has_heap && device().profile().descriptor_heap.is_some();
                assert_eq!(shader.interface().heap, has_heap.then(HeapLayout::default));
                assert_eq!(binds(&shader, BindingKind::is_array), !has_heap);
                assert!(
                    binds(&shader, |kind| kind == BindingKind::SampledImage(0))
                        && binds(&shader, |kind| kind == BindingKind::Sampler(0))
                );
            }
        }
    }
}

/// More images than one run can report, with a level for each lane.
fn many_written() -> Case {
    let texture = |index: u64| Texture {
        address: Case::address(0) + 512 * index,
        levels: 2,
        ..Texture::new(LINE, R32_UINT, [4, 1, 1])
    };
    let table = Vec::from_iter((0..150).map(|index| (texture(index), [0; 4])));
    let body = "v_mov_b32 v8, s6; v_and_b32 v9, 1, v0; v_add_nc_u32 v8, v8, v9; image_store_mip v8, [v3, v9], s[20:27] dmask:1 dim:1D
        v_mov_b32 v8, 1; image_atomic_add v8, v8, s[20:27] dmask:1 dim:1D";
    let texel = |word: u32| match word % 128 {
        0 => word / 128 + 1,
        64 => word / 128,
        65 => 32,
        _ => 0,
    };
    picking(Wave::Wave32, &table, vec![0; 150 * 128], body).expect("texels", (0..150 * 128).map(texel))
}

#[test]
fn picked_images_are_stored_to_and_updated() {
    by_both_models(many_written()).iter().for_each(|case| drop(case.check()));
}

#[test]
fn a_picked_descriptor_that_cannot_run_names_its_instruction() {
    let plain = Texture::new(PLANE, R32_UINT, [2, 1, 1]);
    let load = |texture| {
        picking(
            Wave::Wave32,
            &[(plain, [0; 4]), (texture, [0; 4])],
            vec![0; 64],
            "image_load v4, v[2:3], s[20:27] dmask:1 dim:2D",
        )
    };
    for case in by_both_models(load(Texture { tiling: 27, ..plain })) {
        case.check_fails(&["`image_load v4", "tiled (mode 27, 64KB_R_X)"]);
    }

    require!(Llvm, Vulkan);
    let volume = load(Texture { kind: VOLUME, ..plain });
    assert_mentions(
        volume.on_vulkan(&volume.load().unwrap()).unwrap().map(drop).unwrap_err(),
        &["`image_load v4", "cannot be emulated"],
    );
    let mut host = device().profile().clone();
    (host.descriptor_heap, host.descriptor_indexing) = (None, false);
    assert_mentions(
        load(plain).translate(&host).unwrap_err(),
        &["`image_load v4", "no descriptor heap or descriptor indexing"],
    );
}
