//! Instructions added to the built-in sets, and overridden in them.

use std::hash::{BuildHasher, RandomState};

use wavelift::job::Job;
use wavelift::rdna2::{self, Chip, Wave};
use wavelift::{AddressSpace, Groups, Guest, maxwell};

use super::everywhere;
use crate::harness::{WAVES, assert_mentions, lanes, to_bytes, to_words};

wavelift::isa! {
    name: PATCHES,
    extends: rdna2,

    /// It gets the long, SDWA and DPP forms from its encoding.
    #[instruction(encoding = VOP2, op = 0x15)]
    fn v_avg_u32(vdst: Out<u32>, src0: u32, src1: u32) {
        vdst = average(src0, src1);
    }

    fn average(a: u32, b: u32) -> u32 {
        ((a as u64 + b as u64) >> 1) as u32
    }

    /// `lane_count` is one of the spec's functions.
    #[instruction(encoding = SOP2, op = 0x00, overrides = S_ADD_U32)]
    fn s_add_lanes(sdst: Out<u32>, ssrc0: u32, ssrc1: u32) {
        sdst = ssrc0 + ssrc1 + lane_count();
    }

    #[instruction(encoding = SOP2, op = 0x01, overrides = s_sub_u32, only = Gfx1013, refused = "this game breaks it")]
    fn s_sub_u32(sdst: Out<u32>, ssrc0: u32, ssrc1: u32) {}

    #[instruction(encoding = VOP2, op = 0x1d, overrides = V_XOR_B32, without = [E64])]
    fn v_short_xor(vdst: Out<u32>, src0: u32, src1: u32) {
        vdst = src0 ^ src1;
    }
}

/// The same opcode as `v_avg_u32` has.
#[wavelift::instruction(isa = rdna2, encoding = VOP2, op = 0x15)]
pub fn v_twice(vdst: Out<u32>, src0: u32) {
    vdst = 2 * src0;
}

wavelift::isa! { extends: maxwell, include: ["maxwell.yaml"] }

const CODE: u64 = 0x1000;
const OUT: u64 = 0x2000;

fn builder(wave: Wave) -> rdna2::LaunchBuilder {
    rdna2::Launch::builder(wave, [lanes(wave), 1, 1]).user_data(2)
}

fn text(launch: rdna2::LaunchBuilder, code: &[u32]) -> Vec<String> {
    launch.build().unwrap().disassemble(code).map(|(_, text)| text).collect()
}

/// Runs `body` and stores v1.
pub fn job(launch: rdna2::LaunchBuilder, body: &[u32]) -> Job {
    // v_lshlrev_b32 v2, 2, v0; global_store_dword v2, v1, s[0:1]; s_endpgm
    let code = body.iter().copied().chain([0x3404_0082, 0xdc70_8000, 0x0000_0102, 0xbf81_0000]);
    let mut memory = AddressSpace::new();
    memory.map(CODE, to_bytes(code)).unwrap();
    memory.map(OUT, vec![0; 256]).unwrap();
    Job::new(launch.build().unwrap(), CODE, &[OUT as u32, 0], Groups::Direct([1; 3]), memory)
}

#[track_caller]
fn assert_stores(job: &Job, count: u32, expected: impl Fn(u32) -> u32) {
    for outcome in everywhere(job) {
        let found = to_words(outcome.region("0x2000").unwrap());
        assert_eq!(found[..count as usize], Vec::from_iter((0..count).map(&expected)));
    }
}

/// s_add_u32 s8, 3, 4; v_avg_u32 v1, s8, v0
pub const BODY: [u32; 2] = [0x8008_8483, 0x2a02_0008];

#[test]
fn added_and_overriding_instructions_run_on_both_back_ends() {
    for wave in WAVES {
        let sum = 7 + lanes(wave);
        assert_stores(&job(builder(wave).extension(PATCHES), &BODY), lanes(wave), |lane| (sum + lane) / 2);
    }
    assert_stores(&job(builder(Wave::Wave32).extension(V_TWICE), &BODY), 32, |_| 14);
    assert_mentions(job(builder(Wave::Wave32), &BODY).interpret(100).unwrap_err(), &["0x2a020008"]);
}

#[test]
fn they_print_in_every_form() {
    let patched = builder(Wave::Wave64).extension(PATCHES);
    let code = [
        &BODY[..],
        &[0x2a02_00ff, 0x1234],
        &[0xd515_0001, 0x0002_0702],
        &[0x2a02_06fa, 0xff01_0102],
        &[0x3a02_0702],
        &[0xd51d_0001, 0x0002_0702],
        &[0xbf81_0000],
        &[0x2a02_00ff],
    ];
    let expected = [
        "s_add_lanes s8, 3, 4",
        "v_avg_u32_e32 v1, s8, v0",
        "v_avg_u32_e32 v1, 0x1234, v0",
        "v_avg_u32_e64 v1, v2, v3",
        "v_avg_u32_dpp v1, v2, v3 row_shl:1 row_mask:0xf bank_mask:0xf",
        "v_short_xor v1, v2, v3",
        "v_xor_b32_e64 v1, v2, v3",
        "s_endpgm",
        ".long 0x2a0200ff",
    ];
    assert_eq!(text(patched, &code.concat()), expected);
    assert_eq!(text(builder(Wave::Wave64), &BODY), ["s_add_u32 s8, 3, 4", ".long 0x2a020008"]);
}

#[test]
fn an_override_can_be_for_one_chip() {
    // s_sub_u32 s8, 9, 4; v_mov_b32 v1, s8
    let on = |chip| job(builder(Wave::Wave32).extension(PATCHES).chip(chip), &[0x8088_8489, 0x7e02_0208]);
    assert_eq!(on(Chip::Gfx1030).interpret(100).unwrap().region("0x2000").unwrap()[0], 5);
    assert_mentions(on(Chip::Gfx1013).interpret(100).unwrap_err(), &["this game breaks it", "s_sub_u32 s8, 9, 4"]);
}

#[test]
fn two_extensions_cannot_share_a_word() {
    let error = builder(Wave::Wave32).extension(PATCHES).extension(V_TWICE).build().unwrap_err();
    assert_mentions(error, &["`v_avg_u32` of PATCHES and `v_twice` of V_TWICE both match"]);
    assert_eq!(
        builder(Wave::Wave32).extension(PATCHES).extension(PATCHES).build(),
        builder(Wave::Wave32).extension(PATCHES).build()
    );
}

#[test]
fn a_launch_is_told_apart_by_its_extensions_and_crosses_threads() {
    let plain = builder(Wave::Wave32);
    let launches =
        [plain.clone().extension(PATCHES), plain.clone().extension(V_TWICE), plain].map(|one| one.build().unwrap());
    let hasher = RandomState::new();
    let marks = |launch: &rdna2::Launch| [launch.isa().fingerprint(), hasher.hash_one(launch).into()];
    let [a, b, c] = std::thread::scope(|scope| scope.spawn(|| launches.each_ref().map(marks)).join().unwrap());
    assert!((0..2).all(|index| a[index] != b[index] && a[index] != c[index] && b[index] != c[index]));
}

#[test]
fn maxwell_is_extended_from_yaml() {
    // `SPARE` matches this word too, which stays a scheduling word because of its place.
    const SCHEDULE: u64 = 0x001f_8400_fc20_07e1;
    let code = [
        SCHEDULE,
        0xf0c8_0000_0217_0000,
        0x5c08_0000_0007_0001,
        0x38d0_0000_00a7_0101,
        SCHEDULE,
        0x3848_0000_0027_0002,
        0xeedc_0002_0007_0201,
        0xe300_0000_0007_000f,
        SCHEDULE,
        SCHEDULE,
    ];
    let launch = maxwell::Launch::builder([32, 1, 1]).extension(SWITCH).build().unwrap();
    let text: Vec<_> = launch.disassemble(&code).collect();
    assert_eq!(text[2..4], ["POPC R1, R0 ;", "IAVG R1, R1, 0xa ;"]);
    assert!(text[8].starts_with("// scheduling") && text[9] == "SPARE ;", "{text:?}");

    let mut memory = AddressSpace::new();
    memory.map(CODE, code.iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap();
    memory.map(OUT, vec![0; 128]).unwrap();
    let job = Job::new(launch, CODE, &[], Groups::Direct([1; 3]), memory);
    assert_stores(&job, 32, |lane| (100 + lane.count_ones() + 10) / 2);
}

#[test]
fn the_cache_tells_added_instructions_apart() {
    let folder = tempfile::tempdir().unwrap();
    let cache = wavelift::Cache::new(folder.path(), 1 << 20);
    let translate = |extension| {
        let job = job(builder(Wave::Wave32).extension(extension), &BODY).with_cache(cache.clone());
        job.translate(&Default::default(), &job.options()).unwrap()
    };
    let shaders = [PATCHES, V_TWICE, PATCHES, V_TWICE].map(translate);
    assert!(shaders[0] != shaders[1] && shaders[..2] == shaders[2..]);
    assert_eq!((cache.stats().misses, cache.stats().hits), (2, 2));
}
