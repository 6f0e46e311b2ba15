//! Images that share memory with buffers, pointers, the plan's words and each other, and descriptors that are stale.

use wavelift::vulkan::Memory;
use wavelift::{BindingKind, Dispatch, HostProfile, Shader};

use super::*;
use crate::harness::{WAVES, descriptor, device, pointer, to_words};
use crate::random::Random;

/// 64 x 2 words, 256 bytes into their region.
const IMAGE: u64 = (1 << 32) + 256;

fn plane() -> Texture {
    Texture { address: IMAGE, ..Texture::new(PLANE, R32_UINT, [64, 2, 1]) }
}

/// 64 lanes run `body`, in which `$` is a T# of `texture`, bound or picked. `s[4:7]` is a V# of its second row, `s[8:9]`
/// points at the word before the image, and `s[10:11]` at a table of the T#, another, and that pointer. The other is
/// in `s[24:31]`, and an S# of zeros in `s[32:35]`.
///
/// v1 is 4 times the lane, v2 the opposite lane, v3 is 0, v4 is 100 more than the lane, and v5 is 1. v6 goes to `out`.
fn sharing(wave: Wave, [texture, other]: [Texture; 2], is_picked: bool, body: &str) -> Case {
    let text = format!(
        "s_load_dwordx8 s[16:23], s[10:11], {}\n s_load_dwordx8 s[24:31], s[10:11], 32
        v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v2, WAVE - 1, v0\n v_add_nc_u32 v4, 100, v0\n v_mov_b32 v5, 1
        {}\n buffer_store_dword v6, v1, s[0:3], 0 offen\n s_endpgm",
        if is_picked { "s12" } else { "0" },
        body.replace('$', "s[16:23] dmask:1 dim:2D").replace("dim:", "dim:SQ_RSRC_IMG_").replace(';', "\n")
    );
    let table = [&texture.words()[..], &other.words(), &pointer(IMAGE - 4)].concat();
    let case = Case::assembly(wave, text).workgroup([64, 1, 1]).region("texels", IMAGE - 256, rows(|_| 7, |_| 0));
    let case = case.buffer("out", [0; 64]).user_data(descriptor(IMAGE + 256, 256)).user_data(pointer(IMAGE - 4));
    case.pointer("table", table)
}

fn rows(first: impl Fn(u32) -> u32, second: impl Fn(u32) -> u32) -> Vec<u32> {
    [0; 64].into_iter().chain((0..64).map(first)).chain((0..64).map(second)).collect()
}

/// A point sample of the opposite lane's texel in the second row.
const SAMPLE: &str = "v_cvt_f32_u32 v8, v2; v_mov_b32 v9, 1.0
    image_sample_lz v6, v[8:9], s[16:23], s[32:35] dmask:1 dim:2D unorm";
/// The pointer from the table, which the shader loads for each lane.
const UNTRACED: &str =
    "global_load_dwordx2 v[10:11], v3, s[10:11] offset:64; v_add_co_u32 v10, s[36:36+WAVE/64], v10, v1";

#[test]
fn each_way_of_reading_sees_each_way_of_writing() {
    let writes = [
        "image_store v4, [v0, v5], $".to_owned(),
        "buffer_store_dword v4, v1, s[4:7], 0 offen".to_owned(),
        "global_store_dword v1, v4, s[8:9] offset:260".to_owned(),
        format!("{UNTRACED}; global_store_dword v[10:11], v4, off offset:260"),
        "image_atomic_add v4, [v0, v5], $".to_owned(),
        "image_store v4, v0, s[24:31] dmask:1 dim:1D".to_owned(),
    ];
    let reads = [
        SAMPLE.to_owned(),
        "image_load v6, [v2, v5], $".to_owned(),
        "v_lshlrev_b32 v8, 2, v2; buffer_load_dword v6, v8, s[4:7], 0 offen".to_owned(),
        format!(
            "v_lshlrev_b32 v1, 2, v2; {UNTRACED}; global_load_dword v6, v[10:11], off offset:260; v_lshlrev_b32 v1, 2, v0"
        ),
    ];
    // The write, the read, and whether the T# is picked.
    #[rustfmt::skip]
    let pairs = [
        (0, 0, false), (0, 2, false), (4, 3, false), (1, 0, false), (2, 1, false), (3, 0, false), (5, 0, false),
        (0, 2, true), (1, 1, true), (5, 0, true),
    ];
    let second_row = Texture { address: IMAGE + 256, ..Texture::new(LINE, R32_FLOAT, [64, 1, 1]) };
    for ((write, read, is_picked), wave) in pairs.into_iter().zip(WAVES.into_iter().cycle()) {
        let body = format!("{}; {}", writes[write], reads[read]);
        let case = sharing(wave, [plane(), second_row], is_picked, &body).expect("texels", rows(|_| 7, |x| 100 + x));
        let last = crate::harness::lanes(wave) - 1;
        case.expect("out", (0..64).map(|lane| 100 + (lane ^ last))).check();
    }
}

#[test]
fn neither_of_two_writes_is_lost() {
    let halves = Texture { format: RG32_UINT, size: [32, 2, 1], ..plane() };
    let others = [
        ("global_store_dword v1, v5, s[8:9] offset:260".to_owned(), false),
        (format!("{UNTRACED}; global_store_dword v[10:11], v5, off offset:260"), true),
        ("v_mov_b32 v8, 1; v_mov_b32 v9, 1; image_store v[8:9], [v0, v5], s[24:31] dmask:3 dim:2D".to_owned(), false),
    ];
    for (other, is_picked) in others {
        let case =
            sharing(Wave::Wave64, [plane(), halves], is_picked, &format!("{other}; image_store v4, [v0, v3], $"));
        case.expect("texels", rows(|x| 100 + x, |_| 1)).check();
    }
}

#[test]
fn a_read_does_not_see_a_later_write() {
    let later = ["image_store v4, [v0, v5], $", "buffer_store_dword v4, v1, s[4:7], 0 offen"];
    for (write, is_picked) in [(later[0], false), (later[1], false), (later[1], true)] {
        let case = sharing(Wave::Wave64, [plane(); 2], is_picked, &format!("{SAMPLE}; {write}"));
        case.expect("texels", rows(|_| 7, |x| 100 + x)).check();
    }
}

#[test]
fn a_scalar_load_sees_what_other_waves_wrote_to_an_image() {
    let loads = [("s_buffer_load_dword s40, s[4:7], 0", false), ("s_load_dword s40, s[8:9], 260", true)];
    for (load, is_picked) in loads {
        let body = format!("image_atomic_add v5, [v3, v5], $; s_barrier; {load}; v_mov_b32 v6, s40");
        let case = sharing(Wave::Wave32, [plane(); 2], is_picked, &body).expect("out", [64; 64]);
        case.expect("texels", rows(|_| 7, |x| if x == 0 { 64 } else { 0 })).check();
    }
}

#[test]
fn a_store_to_an_image_that_holds_the_code_is_reported() {
    let store = "image_store v4, [v0, v3], $";
    let case = sharing(Wave::Wave64, [Texture { address: 0x5000, size: [16, 1, 1], ..plane() }; 2], false, store);
    case.key("code_address", 0x5000).check_fails(&["`image_store", "own code"]);
}

#[test]
fn texels_in_guest_memory_lie_where_the_layout_says() {
    let layered = Texture { levels: 3, first_level: 1, first_layer: 1, ..Texture::new(PLANE_ARRAY, 11, [8, 4, 3]) };
    let volume = Texture { levels: 2, ..Texture::new(VOLUME, 75, [8, 4, 4]) };
    for (texture, dim, texel_words) in [(layered, "2D_ARRAY", 0), (volume, "3D", 4)] {
        let lanes = Vec::from_iter((0..8).map(|n| [0, 0, n & 1, n >> 1 & 1].map(|it| it + u32::from(n > 3) * 9)));
        let body = format!(
            "v_add_nc_u32 v8, 1, v0; image_store_mip v8, v[4:7], s[0:7] dmask:1 dim:{dim}
            buffer_load_dword v4, off, s[12:15], 0; v_mov_b32 v5, 0; v_mov_b32 v6, 0; v_mov_b32 v7, 0"
        );
        let mut texels = vec![7; texture.word_count()];
        let case = case(Wave::Wave32, texture, texels.clone(), lanes.as_flattened(), &body);
        for (&[_, _, slice, level], number) in lanes[..4].iter().zip(1..) {
            let word = texture.row(texture.first_level + level, 0, texture.first_layer + slice);
            texels[word..][..texel_words].fill(0);
            texels[word] = number;
        }
        let case = case.user_data(descriptor(texture.address, 4 * texels.len() as u32));
        let shaders = case.expect("out", [texels[0], 0, 0, 0].repeat(8)).expect("texels", texels).check();
        assert!(!shaders.iter().any(binds_an_image));
    }
}

fn binds_an_image(shader: &Shader) -> bool {
    let is_image = |kind| matches!(kind, BindingKind::SampledImage(_) | BindingKind::StorageImage(_));
    shader.interface().bindings.iter().any(|binding| is_image(binding.kind))
}

fn binds_a_sampler(shader: &Shader) -> bool {
    shader.interface().bindings.iter().any(|binding| matches!(binding.kind, BindingKind::Sampler(_)))
}

/// The shader's own filter against the interpreter's, which follows Vulkan's equations and shares no code with it.
#[test]
fn a_written_image_is_filtered_as_any_other() {
    require!(Llvm, Vulkan);
    let random = Random::new(11);
    let (linear, plain) = (|modes| sampler(modes, 1, 1, 2), Texture::new(PLANE, RGBA8_UNORM, [8, 8, 1]));
    let mut bordered = linear([6, 1, 0]);
    bordered[3] = 1 << 30;
    let samples = [
        (Texture { levels: 3, ..plain }, linear([0, 2, 0]), "sample_l v[4:7], v[4:6]", "15 dim:2D"),
        (Texture { format: 130, swizzle: 0xf2e, ..plain }, bordered, "sample_lz v[4:7], v[4:5]", "15 dim:2D"),
        (Texture::new(VOLUME, 50, [8, 8, 2]), linear([3, 0, 1]), "sample_lz v[4:7], v[4:6]", "15 dim:3D"),
        (Texture::new(CUBE, RGBA8_UNORM, [8, 8, 6]), linear([2; 3]), "sample_lz v[4:7], v[10:12]", "15 dim:CUBE"),
        (Texture::new(PLANE_ARRAY, 23, [8, 8, 2]), linear([1; 3]), "gather4_lz v[4:7], v[4:6]", "2 dim:2D_ARRAY"),
        (Texture { format: 7, ..plain }, linear([2; 3]), "sample_c_lz v4, v[4:6]", "1 dim:2D"),
    ];
    for (texture, filters, sample, modifiers) in samples {
        let body = format!(
            "v_and_b32 v8, 7, v0; v_lshrrev_b32 v9, 3, v0; v_mov_b32 v10, 0; v_mul_lo_u32 v13, 0x9e3779b1, v0
            image_store_pck v13, v[8:10], s[0:7] dmask:1 dim:3D
            .irp n, 0, 1; v_fract_f32 v1\\n, v[4+\\n]; v_add_f32 v1\\n, 1.0, v1\\n; .endr
            v_and_b32 v12, 7, v0; v_min_u32 v12, 5, v12; v_cvt_f32_u32 v12, v12
            image_{sample}, s[0:7], s[12:15] dmask:{modifiers}"
        );
        let lanes = Vec::from_iter((0..256).map(|_| ((2 * random.below(256) + 1) as f32 / 256.0 - 0.5).to_bits()));
        let texels = (0..texture.word_count()).map(|_| random.word()).collect();
        let case = case(Wave::Wave64, texture, texels, &lanes, &body).user_data(filters);
        let job = case.load().unwrap();
        let [ours, hosts] = [job.interpret(1000), case.on_vulkan(&job).unwrap()].map(Result::unwrap);
        assert!(!hosts.shaders().iter().any(binds_a_sampler));
        let [ours, hosts] = [ours, hosts].map(|outcome| to_words(outcome.region("out").unwrap()));
        for (index, (a, b)) in
            ours.into_iter().zip(hosts).map(|(a, b)| (f32::from_bits(a), f32::from_bits(b))).enumerate()
        {
            assert!((a - b).abs() < 1e-4, "word {index} of `{sample}` {modifiers}: {a} and {b}");
        }
    }
}

#[test]
fn a_module_serves_only_dispatches_that_share_as_its_own_did() {
    require!(Llvm, SpirvTools);
    let at = |address| Texture { address, ..plane() };
    let level = |first_level, last| Texture { levels: 2, first_level, last_level: Some(last), ..plane() };
    let through_buffer = "image_store v4, [v0, v5], $; buffer_load_dword v6, v1, s[4:7], 0 offen";
    let through_other = &format!("image_store v4, [v0, v5], s[24:31] dmask:1 dim:2D; {SAMPLE}");
    type IsFast = fn(&Shader) -> bool;
    let variants: [(&str, _, _, IsFast); 3] = [
        (through_buffer, [at(IMAGE - 256); 2], [plane(); 2], binds_an_image),
        (through_other, [plane(), at(IMAGE + 0x1000)], [plane(); 2], binds_a_sampler),
        (through_other, [level(0, 0), level(1, 1)], [level(0, 1), level(1, 1)], binds_a_sampler),
    ];
    for (body, apart, shared, is_fast) in variants {
        let cases = [apart, shared].map(|textures| sharing(Wave::Wave64, textures, false, body));
        for (own, case) in cases.iter().enumerate() {
            let shader = case.translate(&HostProfile::default()).unwrap();
            assert_eq!(is_fast(&shader), own == 0, "{body}");
            let serves = |case: &Case| shader.plan().evaluate(&case.load().unwrap().dispatch()).is_ok();
            assert!(serves(case));
            assert!(!serves(&cases[1 - own]), "{own} of {body}");
        }
    }
}

#[test]
fn a_stale_descriptor_is_a_fault_only_where_a_lane_uses_it() {
    let stale = [
        (Texture { address: 0x77 << 32, ..plane() }, "mapped"),
        (Texture { tiling: 9, ..plane() }, "tiled (mode 9, 64KB_S)"),
        (Texture { format: 400, ..plane() }, "unknown format"),
        (Texture { first_layer: 3, ..plane() }, "BASE_ARRAY"),
    ];
    let under = |word: u32| {
        let zero = "buffer_load_dword v7, v1, s[0:3], 0 offen";
        format!("{zero}; v_cmpx_eq_u32 {word}, v7; {SAMPLE}; s_mov_b64 exec, -1")
    };
    for (texture, cause) in stale {
        sharing(Wave::Wave64, [texture; 2], false, &under(1)).check();
        sharing(Wave::Wave64, [texture; 2], false, &under(0)).check_fails(&["`image_sample_lz", cause]);
    }

    require!(Llvm, Vulkan);
    let jobs = [stale[0].0, plane()].map(|texture| sharing(Wave::Wave64, [texture; 2], false, SAMPLE).load().unwrap());
    let device = device();
    let memory = |job: &wavelift::job::Job| {
        Memory::new(&device, job.memory().clone()).unwrap().with_images(job.guest().descriptors())
    };
    let (memories, Dispatch { entry, arguments, .. }) = (jobs.each_ref().map(memory), jobs[0].dispatch());
    let dispatches = memories.each_ref().map(|memory| Dispatch::new(entry, arguments, memory));
    for (own, dispatch) in dispatches.iter().enumerate() {
        let shader = wavelift::translate(jobs[0].guest(), dispatch, device.profile(), &jobs[0].options()).unwrap();
        let bindings = shader.plan().evaluate(dispatch).unwrap();
        assert_eq!((bindings.images.len(), bindings.unserved.len()), (own, 1 - own));
        assert!(shader.plan().evaluate(&dispatches[1 - own]).is_err());
    }
}

#[test]
fn two_hundred_images_are_bound() {
    require!(Llvm, SpirvTools);
    let text = ".set at, 0\n .rept 200\n s_load_dwordx8 s[8:15], s[4:5], at\n .set at, at + 32
        image_load v2, [v0, v1], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D\n v_add_nc_u32 v3, v2, v3\n .endr
        buffer_store_dword v3, off, s[0:3], 0\n s_endpgm";
    let table = (0..200).flat_map(|index| Texture { address: IMAGE + 512 * index, ..plane() }.words());
    let case = Case::assembly(Wave::Wave32, text).buffer("out", [0]).pointer("table", table);
    let shader = case.translate(&HostProfile::default()).unwrap();
    assert_eq!(shader.plan().evaluate(&case.load().unwrap().dispatch()).unwrap().images.len(), 200);
}
