//! Capturing a dispatch from an emulator's memory, and replaying it.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use tempfile::tempdir;
use wavelift::job::{Capture, Extensions, Job, Outcome};
use wavelift::rdna2::{Chip, Launch, Wave};
use wavelift::{AddressSpace, Dispatch, FloatMode, Groups, Guest, GuestMemory, PERSISTENT_BYTES, Region, maxwell};

use crate::harness::{assemble, assert_mentions, pointer, to_bytes, to_words};
use crate::macros::everywhere;
use crate::macros::extensions::{BODY, PATCHES};

const CODE: u64 = 0x10_0100;
const ONE: Groups = Groups::Direct([1; 3]);

/// A terabyte that is zeros but for `contents`, in regions of one size.
struct Vast {
    contents: AddressSpace,
    region_bytes: u64,
    pending: Range<u64>,
}

const VAST_BYTES: u64 = 1 << 40;

impl Vast {
    fn new(contents: impl IntoIterator<Item = (u64, Vec<u32>)>) -> Self {
        let mut memory = Self { contents: AddressSpace::new(), region_bytes: VAST_BYTES, pending: 0..0 };
        contents.into_iter().for_each(|(address, words)| memory.contents.map(address, to_bytes(words)).unwrap());
        memory
    }
}

impl GuestMemory for Vast {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let end = (address + bytes.len() as u64).min(VAST_BYTES).max(address);
        bytes.fill(0);
        for (start, held) in self.contents.iter() {
            for at in start.max(address)..end.min(start + held.len() as u64) {
                bytes[(at - address) as usize] = held[(at - start) as usize];
            }
        }
        (end - address) as usize
    }

    fn region(&self, address: u64) -> Option<Region> {
        let start = address / self.region_bytes * self.region_bytes;
        (address < VAST_BYTES).then(|| Region::new(start..start + self.region_bytes, 0))
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        range.end <= self.pending.start || self.pending.end <= range.start
    }
}

fn replay(capture: Capture<'_>) -> Job {
    let folder = tempdir().unwrap();
    let captured = capture.write(folder.path().join("a dump")).unwrap();
    assert_eq!(captured.stopped, None);
    Job::load(captured.path).unwrap()
}

fn words_at(outcome: &Outcome, address: u64, count: usize) -> Vec<u32> {
    let mut bytes = vec![0; 4 * count];
    assert_eq!(outcome.memory().read(address, &mut bytes), bytes.len());
    to_words(&bytes)
}

fn identity(guest: &dyn Guest) -> u64 {
    let mut state = DefaultHasher::new();
    guest.identify(&mut state);
    state.finish()
}

fn launch(user_data: usize) -> Launch {
    Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(user_data).build().unwrap()
}

#[test]
fn untraced_accesses_and_code_that_does_not_run_are_captured() {
    require!(Llvm);
    // Each lane doubles the word that its own pointer leads to. Only s2 = 1 calls the function, a megabyte away.
    let source = "
        s_cmp_eq_u32 s2, 1
        s_cbranch_scc0 1f
        s_getpc_b64 s[4:5]
        s_add_u32 s4, s4, 0x100000 - 12
        s_addc_u32 s5, s5, 0
        s_swappc_b64 s[6:7], s[4:5]
    1:  v_lshlrev_b32 v1, 3, v0
        global_load_dwordx2 v[2:3], v1, s[0:1]
        global_load_dword v4, v[2:3], off
        v_add_nc_u32 v4, v4, v4
        global_store_dword v[2:3], v4, off
        s_endpgm";
    // Each word straddles two chunks.
    let target = |lane: u64| (lane + 2) * (1 << 33) - 2;
    let targets = (0..32).map(|lane| (target(lane) - 2, vec![(lane as u32 + 1) << 16, 1]));
    let table = (0x5000_0000, (0..32).flat_map(|lane| pointer(target(lane))).collect());
    let code =
        [(CODE, source), (CODE + 0x10_0000, "s_setpc_b64 s[6:7]")].map(|(at, text)| (at, assemble(Wave::Wave32, text)));
    let memory = Vast::new(targets.chain([table]).chain(code));

    let job = replay(Capture::new(&launch(3), &Dispatch::new(CODE, &[0x5000_0000, 0, 0], &memory), ONE));
    assert!(job.memory().iter().map(|(_, bytes)| bytes.len()).sum::<usize>() < 32 << 20);
    for outcome in everywhere(&job) {
        (0..32).for_each(|lane| assert_eq!(words_at(&outcome, target(lane), 1), [2 * (0x1_0001 + lane as u32)]));
    }
}

#[test]
fn the_whole_launch_state_comes_back() {
    let memory = Vast::new([(CODE, vec![0xbf81_0000])]);
    let builder = Launch::builder(Wave::Wave32, [3, 5, 7]).chip(Chip::Gfx1013).user_data(32).lds(100).scratch(36);
    let launch =
        builder.group_ids([false, true, false]).local_ids(2).tg_size(true).scratch_offset(true).mode(0x80_0203);
    let (launch, arguments) = (launch.build().unwrap(), Vec::from_iter((0..32).map(|word| !word)));
    let dispatch = Dispatch::new(CODE, &arguments, &memory);
    let job = replay(Capture::new(&launch, &dispatch, Groups::Direct([2, 1, 3])).float(FloatMode::Strict));
    assert_eq!(identity(job.guest()), identity(&launch));
    assert_eq!((job.dispatch().entry, job.dispatch().arguments), (CODE, &arguments[..]));
    assert_eq!((job.groups(), job.options()), (Groups::Direct([2, 1, 3]), job.options().float(FloatMode::Strict)));
}

#[test]
fn maxwell_is_captured_with_banks_that_overlap_and_an_indirect_grid() {
    // MOV R0, c[0x1][0x0]; MOV R1, c[0x2][0x0]; STG [R0], R1; EXIT
    let schedule = 0x001f_8000_fc00_07e0;
    let code = [
        schedule,
        0x4c98_0784_0007_0000,
        0x4c98_0788_0007_0001,
        0xeedc_0000_0007_0001,
        schedule,
        0xe300_0000_0007_000f,
    ];
    let code = (CODE, code.into_iter().flat_map(pointer).collect());
    let mut memory = Vast::new([code, (0x20_0000, vec![0x30_0000, 77]), (0x40_0000, vec![1; 3])]);
    memory.region_bytes = 1 << 16;
    let builder = maxwell::Launch::builder([32, 1, 1]).lds(8).local(16).lds_window(1 << 24).local_window(2 << 24);
    let (launch, banks) = (builder.build().unwrap(), [(1, 0x20_0000..0x20_0008), (2, 0x20_0004..0x20_0008)]);
    let arguments = maxwell::arguments(banks).unwrap();

    let job = replay(Capture::new(&launch, &Dispatch::new(CODE, &arguments, &memory), Groups::Indirect(0x40_0000)));
    assert_eq!((identity(job.guest()), job.dispatch().arguments), (identity(&launch), &arguments[..]));
    everywhere(&job).iter().for_each(|outcome| assert_eq!(words_at(outcome, 0x30_0000, 2), [77, 0]));
}

#[test]
fn gds_is_captured() {
    require!(Llvm);
    let source = "s_mov_b32 m0, 256\n v_lshlrev_b32 v0, 2, v0\n ds_read_b32 v1, v0 gds\n global_store_dword v0, v1, s[0:1]\n s_endpgm";
    let mut memory = Vast::new([(CODE, assemble(Wave::Wave32, source))]);
    memory.region_bytes = 1 << 16;
    let gds = to_bytes(100..100 + PERSISTENT_BYTES / 4).try_into().unwrap();
    let job = replay(Capture::new(&launch(2), &Dispatch::new(CODE, &[0x1000, 0], &memory), ONE).gds(&gds));
    everywhere(&job).iter().for_each(|outcome| assert_eq!(words_at(outcome, 0x1000, 32), Vec::from_iter(100..132)));
}

#[test]
fn images_are_captured_whole_however_they_are_found() {
    require!(Llvm);
    // The first image comes from the user data, and the second from an address that only the running shader knows.
    let source = "
        v_mov_b32 v1, 0
        image_load v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D unorm
        v_readfirstlane_b32 s16, v2
        s_load_dwordx8 s[16:23], s[8:9], s16
        image_load v3, v[0:1], s[16:23] dmask:1 dim:SQ_RSRC_IMG_2D unorm
        v_lshlrev_b32 v0, 2, v0
        global_store_dword v0, v3, s[8:9] offset:256
        s_endpgm";
    // 256 x 256 linear texels of 32_UINT, which fill four chunks.
    let image =
        |address: u32| [address >> 8, 20 << 20 | 3 << 30, 63 | 255 << 14 | 1 << 31, 0x9000_0fac, 0, 0x40_0000, 0, 0];
    let (first, second, table) = (0x100_0000, 0x200_0000, 0x300_0000);
    let texels = [(first.into(), vec![64]), (second.into(), Vec::from_iter(500..532))];
    let others = [(CODE, assemble(Wave::Wave32, source)), (table + 64, image(second).into())];
    let mut memory = Vast::new(texels.into_iter().chain(others));
    memory.region_bytes = 1 << 20;

    let arguments = [&image(first)[..], &pointer(table)].concat();
    let job = replay(Capture::new(&launch(10), &Dispatch::new(CODE, &arguments, &memory), ONE));
    everywhere(&job)
        .iter()
        .for_each(|outcome| assert_eq!(words_at(outcome, table + 256, 32), Vec::from_iter(500..532)));
}

#[test]
fn more_regions_than_a_job_has_room_for_are_joined() {
    require!(Llvm);
    let source =
        "v_lshl_add_u32 v1, s2, 5, v0\n v_lshlrev_b32 v2, 6, v1\n global_store_dword v2, v1, s[0:1]\n s_endpgm";
    let mut memory = Vast::new([(CODE, assemble(Wave::Wave32, source))]);
    memory.region_bytes = 64;
    let dispatch = Dispatch::new(CODE, &[0x100_0000, 0], &memory);
    let outcome = replay(Capture::new(&launch(2), &dispatch, Groups::Direct([160, 1, 1]))).interpret(1000).unwrap();
    assert!(words_at(&outcome, 0x100_0000, 16 * 5120).into_iter().step_by(16).eq(0..5120));
}

#[test]
fn a_job_names_only_the_extensions_that_it_uses() {
    let launch = Launch::builder(Wave::Wave32, [32, 1, 1]).extension(PATCHES).build().unwrap();
    let memory = Vast::new([(CODE, [&BODY[..], &[0xbf81_0000]].concat())]);
    replay(Capture::new(&launch, &Dispatch::new(CODE + 8, &[], &memory), ONE));

    let folder = tempdir().unwrap();
    let path = Capture::new(&launch, &Dispatch::new(CODE, &[], &memory), ONE).write(&folder).unwrap().path;
    assert_mentions(Job::load(&path).map(drop).unwrap_err(), &["needs the extension \"PATCHES\""]);
    let job = Job::load_with(&path, &Extensions::default().rdna2(PATCHES)).unwrap();
    assert_eq!(identity(job.guest()), identity(&launch));
    assert_eq!(fs::read(folder.path().join("code.bin")).unwrap().len(), 12);
}

#[test]
fn a_dispatch_that_fails_is_captured_and_fails_alike() {
    // global_store_dword v0, v0, s[0:1], past the end of memory; a word that is no instruction; s_branch to itself
    for code in [vec![0xdc70_8000, 0], vec![u32::MAX], vec![0xbf82_ffff]] {
        let (memory, folder) = (Vast::new([(CODE, code)]), tempdir().unwrap());
        let dispatch = Dispatch::new(CODE, &[0, 1 << 8], &memory);
        let captured = Capture::new(&launch(2), &dispatch, ONE).step_limit(50).write(&folder).unwrap();
        let replayed = Job::load(captured.path).unwrap().interpret(50).unwrap_err();
        assert_eq!(replayed.to_string(), captured.stopped.unwrap().to_string());
    }
}

#[test]
fn what_cannot_replay_is_not_captured() {
    let (mut memory, folder) = (Vast::new([(CODE, vec![0xbf81_0000])]), tempdir().unwrap());
    memory.pending = CODE + 64..CODE + 68;
    for (entry, why) in [(CODE, "the GPU may still write"), (VAST_BYTES, "no readable, aligned code")] {
        let error = Capture::new(&launch(0), &Dispatch::new(entry, &[], &memory), ONE).write(&folder).unwrap_err();
        assert_mentions(error, &["cannot capture", why]);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
