//! Each bit of a T# and of an S#, by the names and places in Mesa's `gfx10-rsrc.json`.

use wavelift::rdna2::{Chip, Launch, decode_image, decode_sampler};
use wavelift::{AddressSpace, HostProfile, PERSISTENT_BYTES};

use self::Effect::{Harmless, Honoured, Refused};
use super::*;
use crate::harness::{assemble, descriptor, to_bytes};
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Honoured,
    /// It changes neither a result nor what the descriptor decodes to.
    Harmless,
    /// Where it could change a result, the instruction is refused with these words.
    Refused(&'static str),
}

/// The T#'s fields and then the S#'s, lowest first, each with its width.
#[rustfmt::skip]
const FIELDS: &[(&str, u32, Effect)] = &[
    ("BASE_ADDRESS", 40, Honoured), ("MIN_LOD", 12, Honoured), ("FORMAT", 9, Honoured), ("reserved", 1, Harmless),
    ("WIDTH", 14, Honoured), ("reserved", 2, Harmless), ("HEIGHT", 14, Honoured), ("reserved", 3, Harmless),
    ("RESOURCE_LEVEL", 1, Harmless), ("DST_SEL", 12, Honoured), ("BASE_LEVEL", 4, Honoured), ("LAST_LEVEL", 4, Honoured),
    ("SW_MODE", 5, Honoured), ("BC_SWIZZLE", 3, Honoured), ("TYPE", 4, Honoured), ("DEPTH or PITCH", 14, Honoured),
    ("reserved", 2, Harmless), ("BASE_ARRAY", 13, Honoured), ("reserved", 3, Harmless), ("ARRAY_PITCH", 1, Honoured),
    ("ARRAY_PITCH", 3, Harmless), ("MAX_MIP", 4, Honoured), ("MIN_LOD_WARN", 12, Honoured),
    ("PERF_MOD", 3, Harmless), ("CORNER_SAMPLES", 1, Refused("CORNER_SAMPLES")), ("reserved", 1, Harmless),
    ("LOD_HDW_CNT_EN", 1, Harmless), ("PRT_DEFAULT", 1, Harmless), ("reserved", 4, Harmless), ("BIG_PAGE", 1, Harmless),
    ("COUNTER_BANK_ID", 8, Harmless), ("LLC_NOALLOC", 2, Harmless), ("the form of the metadata", 11, Harmless),
    ("COMPRESSION_EN", 1, Refused("compression metadata")), ("the form and the address of the metadata", 42, Harmless),

    ("CLAMP", 9, Honoured), ("MAX_ANISO_RATIO", 3, Honoured), ("DEPTH_COMPARE_FUNC", 3, Honoured),
    ("FORCE_UNNORMALIZED", 1, Honoured), ("ANISO_THRESHOLD", 3, Harmless), ("MC_COORD_TRUNC", 1, Honoured),
    ("FORCE_DEGAMMA", 1, Honoured), ("ANISO_BIAS", 6, Harmless), ("TRUNC_COORD", 1, Honoured),
    ("DISABLE_CUBE_WRAP", 1, Honoured), ("FILTER_MODE", 2, Honoured), ("SKIP_DEGAMMA", 1, Honoured),
    ("MIN_LOD", 12, Honoured), ("MAX_LOD", 12, Honoured), ("PERF_MIP", 4, Harmless), ("PERF_Z", 4, Harmless),
    ("LOD_BIAS", 14, Honoured), ("LOD_BIAS_SEC", 6, Harmless), ("XY_MAG_FILTER", 1, Honoured),
    ("anisotropy of XY_MAG_FILTER", 1, Harmless), ("XY_MIN_FILTER", 2, Honoured), ("Z_FILTER", 2, Honoured),
    ("MIP_FILTER", 2, Honoured), ("MIP_POINT_PRECLAMP", 1, Refused("MIP_POINT_PRECLAMP")),
    ("ANISO_OVERRIDE", 1, Honoured), ("BLEND_ZERO_PRT", 1, Harmless), ("reserved", 1, Harmless),
    ("BORDER_COLOR_PTR", 12, Honoured), ("reserved", 18, Harmless), ("BORDER_COLOR_TYPE", 2, Honoured),
];

/// A T# and an S#, with some bits set in their twelve words.
fn pair(texture: Texture, sampler: [u32; 4], set: &[(usize, u32)]) -> Vec<u32> {
    let mut words = [&texture.words()[..], &sampler].concat();
    set.iter().for_each(|&(word, bits)| words[word] |= bits);
    words
}

#[test]
fn each_bit_is_honoured_harmless_or_refused_by_name() {
    require!(Llvm);
    const OUT: u64 = 0x1000;
    let code = assemble(
        Wave::Wave32,
        "v_lshlrev_b32 v1, 5, v0\n buffer_load_dwordx4 v[4:7], v1, s[12:15], 0 offen
        image_sample_l v[8:11], v[4:7], s[0:7], s[8:11] dmask:15 dim:SQ_RSRC_IMG_3D lwe
        buffer_store_dwordx4 v[8:11], v1, s[12:15], 0 offen\n buffer_store_dword v12, v1, s[12:15], 0 offen offset:16
        s_endpgm",
    );
    let (random, mut memory) = (Random::new(5), AddressSpace::new());
    memory.map(0, to_bytes(code)).unwrap();
    memory.map(OUT, to_bytes((0..128).map(|_| (random.below(1 << 16) as f32 / 40_000.0 - 0.4).to_bits()))).unwrap();
    memory.map(Case::address(0), to_bytes((0..4096).map(|_| random.word()))).unwrap();
    let launch = Launch::builder(Wave::Wave32, [16, 1, 1]).user_data(16).build().unwrap();
    let observe = |words: &[u32]| {
        let (mut memory, user_data) = (memory.clone(), [words, &descriptor(OUT, 512)].concat());
        let persistent = &mut vec![0; PERSISTENT_BYTES as usize];
        let outcome = wavelift::interpret(&launch, 0, &user_data, [1; 3], &mut memory, persistent, 100);
        outcome.map(|_| memory.iter().find(|region| region.0 == OUT).unwrap().1.to_vec()).map_err(|it| it.to_string())
    };
    let decode = |words: &[u32]| {
        (decode_image(Chip::Gfx1030, *words.first_chunk().unwrap()), decode_sampler(*words.last_chunk().unwrap()))
    };
    let anisotropy = |words: &[u32]| {
        let (user_data, host) = ([words, &descriptor(OUT, 512)].concat(), HostProfile::default());
        let dispatch = wavelift::Dispatch::new(0, &user_data, &memory);
        let shader = wavelift::translate(&launch, &dispatch, &host, &Default::default()).unwrap();
        decode_sampler(shader.plan().evaluate(&dispatch).unwrap().samplers[0].descriptor).anisotropy
    };

    let plane = Texture::new(PLANE, RGBA8_UNORM, [4, 4, 1]);
    let volume = Texture { levels: 2, first_level: 1, ..Texture::new(VOLUME, 130, [4, 4, 4]) };
    let layers = Texture { levels: 2, ..Texture::new(PLANE_ARRAY, RGBA8_UNORM, [4, 4, 2]) };
    let bases = [
        pair(plane, sampler([6; 3], 3, 3, 1), &[(3, 1 << 25), (8, 1 << 9), (11, 1 << 30)]),
        pair(volume, sampler([0; 3], 1, 1, 0), &[(11, 3 << 30)]),
        pair(Texture { first_level: 0, ..volume }, sampler([0; 3], 0, 0, 0), &[]),
        pair(layers, sampler([0; 3], 0, 0, 1), &[(5, 4 << 20), (9, 0x80)]),
        pair(Texture { size: [4, 4, 0x2000], ..plane }, sampler([0; 3], 0, 0, 0), &[]),
    ];
    let before = bases.each_ref().map(|base| observe(base));
    assert!(before[..4].iter().all(Result::is_ok), "{before:?}");
    let bits = FIELDS.iter().flat_map(|&(name, width, effect)| (0..width).map(move |_| (name, effect)));
    assert_eq!(bits.clone().count(), 12 * 32);
    for (bit, (name, effect)) in bits.enumerate() {
        let mut trials = bases.iter().zip(&before).map(|(base, before)| {
            let mut flipped = base.clone();
            flipped[bit / 32] ^= 1 << (bit % 32);
            (base, before, flipped)
        });
        let is_so = match effect {
            Honoured if name == "ANISO_OVERRIDE" => {
                trials.take(1).all(|(base, _, flipped)| [anisotropy(base), anisotropy(&flipped)] == [2, 1])
            }
            Honoured => trials.any(|(base, before, flipped)| {
                decode(base) != decode(&flipped)
                    || Some(observe(&flipped)).is_some_and(|it| it.is_ok() && it != *before)
            }),
            Harmless => trials.take(4).all(|(base, before, it)| decode(base) == decode(&it) && observe(&it) == *before),
            Refused(words) => trials.any(|(.., flipped)| observe(&flipped).is_err_and(|why| why.contains(words))),
        };
        assert!(is_so, "bit {} of word {}, in {name}, is not {effect:?}", bit % 32, bit / 32);
    }
}

/// One lane samples at each of these places, with these bits set in the descriptors.
fn sampled(texture: Texture, filters: [u32; 4], set: &[(usize, u32)], texels: Vec<u32>, places: &[[f32; 3]]) -> Case {
    let lanes = Vec::from_iter(places.iter().flat_map(|&[x, y, z]| reals([x, y, z, 0.0])));
    let body = "image_sample_lz v[4:7], v[4:6], s[12:19], s[20:23] dmask:15 dim:3D";
    case(Wave::Wave32, texture, texels, &lanes, body).user_data(pair(texture, filters, set))
}

/// Of a format with one channel.
fn greys<const N: usize>(values: [f32; N]) -> impl Iterator<Item = u32> {
    values.into_iter().flat_map(|value| [value.to_bits(); 4])
}

#[test]
fn positions_are_rounded_or_cut_as_the_s_sharp_says() {
    let (line, texels) = (Texture::new(LINE, R32_FLOAT, [4, 1, 1]), reals([0.0, 1.0, 2.0, 3.0]));
    let sample = |filter, set, x: [f32; 2]| {
        sampled(line, sampler([0; 3], filter, filter, 0), &[(8, set)], texels.into(), &x.map(|x| [x, 0.0, 0.0]))
    };
    // A thousandth and a hundredth of a texel before the second.
    let near_edge = [0.999 / 4.0, 0.99 / 4.0];
    sample(0, 0, near_edge).expect("out", greys([1.0, 0.0])).check();
    sample(0, 1 << 27, near_edge).expect("out", greys([0.0, 0.0])).check();
    sample(1, 1 << 19, [1.25 / 4.0, 1.75 / 4.0]).expect("out", greys([0.5, 1.0])).check();
    sample(0, 1 << 15, [2.0, 5.5]).expect("out", greys([2.0, 3.0])).check();
}

#[test]
fn a_volume_has_a_filter_of_its_own_along_z() {
    let volume = Texture::new(VOLUME, R32_FLOAT, [2, 1, 2]);
    let mut texels = vec![0; 128];
    [texels[0], texels[1], texels[64], texels[65]] = reals([0.0, 4.0, 16.0, 20.0]);
    for (filter, along_z, value) in [(1, 1, 1.0), (0, 2, 4.0), (1, 0, 5.0)] {
        let case =
            sampled(volume, sampler([2; 3], filter, filter, 0), &[(10, along_z << 24)], texels.clone(), &[[0.375; 3]]);
        case.expect("out", greys([value])).check();
    }
}

#[test]
fn degamma_is_forced_or_skipped() {
    let sample =
        |format, set| sampled(Texture::new(LINE, format, [1; 3]), [0; 4], &[(8, set)], vec![0xff00_33ff], &[[0.0; 3]]);
    sample(130, 1 << 31).expect("out", reals([1.0, 0.2, 0.0, 1.0])).check_interpreter();
    let decoded = ((0.2f64 + 0.055) / 1.055).powf(2.4) as f32;
    for format in [RGBA8_UNORM, RGBA8_UINT, 130] {
        sample(format, 1 << 20).expect("out", reals([1.0, decoded, 0.0, 1.0])).check_interpreter();
    }
    sample(R32_FLOAT, 1 << 20).check_fails(&["`image_sample_lz", "FORCE_DEGAMMA"]);
}

/// Vulkan leaves an opaque black border undefined under a view that swizzles, so no such pair may be bound.
#[test]
fn a_black_border_follows_bc_swizzle_and_dst_sel() {
    let reversed = 7 | 6 << 3 | 5 << 6 | 4 << 9;
    for (swizzle, border_swizzle, colour) in [
        (0xfac, 0, [0.0, 0.0, 0.0, 1.0]),
        (reversed, 0, [1.0, 0.0, 0.0, 0.0]),
        (reversed, 2, [0.0, 0.0, 0.0, 1.0]),
        (0xfac, 5, [0.0, 0.0, 1.0, 0.0]),
    ] {
        let texture = Texture { swizzle, ..Texture::new(LINE, RGBA8_UNORM, [1; 3]) };
        let set = [(3, border_swizzle << 25), (11, 1 << 30)];
        let case = sampled(texture, sampler([6; 3], 0, 0, 0), &set, vec![u32::MAX], &[[2.0; 3], [0.5; 3]]);
        for shader in case.clone().expect("out", [reals(colour), reals([1.0; 4])].concat()).check() {
            let bindings = shader.plan().evaluate(&case.load().unwrap().dispatch()).unwrap();
            assert_eq!(
                bindings.samplers.iter().any(|it| it.descriptor[3] >> 30 == 1),
                (swizzle, border_swizzle) == (0xfac, 0)
            );
        }
    }
}

#[test]
fn a_picked_s_sharp_has_its_black_border_and_its_cut() {
    let texture = Texture { swizzle: 7 | 6 << 3 | 5 << 6 | 4 << 9, ..Texture::new(LINE, RGBA8_UNORM, [2, 1, 1]) };
    let body = "s_load_dwordx4 s[16:19], s[12:13], s14; image_sample_lz v[4:7], v4, s[0:7], s[16:19] dmask:15 dim:1D";
    let lanes = [2.0, 0.4999].map(|x| reals([x; 4]));
    for (set, near_edge) in [(0, 1.0), (1 << 27, 0.0)] {
        let case = case(Wave::Wave32, texture, vec![0, u32::MAX], lanes.as_flattened(), body);
        let case = case.pointer("table", [0x1b6 | set, 0, 0, 1 << 30]);
        case.expect("out", [reals([1.0, 0.0, 0.0, 0.0]), reals([near_edge; 4])].concat()).check();
    }
}

#[test]
fn a_comparison_with_a_colour_gives_zero() {
    for (format, passes) in [(RGBA8_UNORM, 0.0), (13, 0.0), (7, 1.0), (R32_FLOAT, 1.0f32)] {
        let body = "image_sample_c_lz v4, v[4:6], s[0:7], s[12:15] dmask:1 dim:2D";
        let case = case(Wave::Wave32, Texture::new(PLANE, format, [1; 3]), vec![0x3f00_3c7f], &[0; 4], body);
        case.user_data(sampler([2; 3], 0, 0, 0)).expect("out", [passes.to_bits(), 0, 0, 0]).check();
    }
}
