//! Grids, spilled LDS, and dispatches that feed each other in one command buffer.

use wavelift::rdna2::Launch;
use wavelift::vulkan::{Batch, Device, Error, Memory, Pipeline};
use wavelift::{AddressSpace, Dispatch, Groups, GuestMemory, Layout, LdsPlacement, Options, PERSISTENT_BYTES, Shader};

use crate::harness::{Case, WAVES, Wave, assemble, assert_mentions, assert_validation_is_clean};
use crate::harness::{descriptor, device, pointer, to_bytes, to_words, validate};

/// Each workgroup of a grid up to 8 x 8 x N swaps words through the end of 64 KiB of LDS, and adds them to its 64 words
/// of s[0:3]. Adding shows a workgroup that runs twice.
const SWAP_THROUGH_LDS: &str = "
    s_lshl3_add_u32 s7, s6, s5
    s_lshl3_add_u32 s7, s7, s4
    v_lshl_add_u32 v1, s7, 6, v0
    v_lshlrev_b32 v2, 2, v0
    ds_write_b32 v2, v1 offset:65280
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_xor_b32 v2, 252, v2
    ds_read_b32 v3, v2 offset:65280
    v_lshlrev_b32 v1, 2, v1
    s_waitcnt lgkmcnt(0)
    buffer_atomic_add v3, v1, s[0:3], 0 offen
    s_endpgm";
const SWAP_WORDS: usize = 64 * 8 * 8 * 3;

fn swapped([x, y, z]: [u32; 3]) -> Vec<u32> {
    let ran = |group: u32| group % 8 < x && group / 8 % 8 < y && group / 64 < z;
    (0..SWAP_WORDS as u32).map(|i| if ran(i / 64) { i ^ 63 } else { 0 }).collect()
}

fn swap(wave: Wave, counts: [u32; 3]) -> Case {
    Case::assembly(wave, SWAP_THROUGH_LDS)
        .workgroup([64, 1, 1])
        .groups(counts)
        .key("lds", 65536)
        .buffer("out", [0; SWAP_WORDS])
        .options(|options| options.lds(LdsPlacement::Buffer))
        .expect("out", swapped(counts))
}

#[test]
fn a_spilled_grid_is_split_by_the_budget() {
    for wave in WAVES {
        swap(wave, [7, 5, 3]).check();
        // Parts of single groups, of part of a row, of rows, and of planes.
        for slices in [1, 4, 20, 80] {
            swap(wave, [7, 5, 3]).device(move |device| device.with_spill_budget(slices * 66_000)).check_vulkan();
        }
    }
}

#[test]
fn a_spilled_grid_is_split_by_the_buffer_range() {
    swap(Wave::Wave64, [7, 5, 3]).profile(|host| host.max_buffer_range = 1 << 20).check_vulkan();
}

#[test]
fn what_cannot_be_split_is_refused_with_the_numbers() {
    require!(Llvm, Vulkan);
    let refusal = |case: Case| case.on_vulkan(&case.load().unwrap()).unwrap().unwrap_err();
    let starved = swap(Wave::Wave64, [1; 3]).device(|device| device.with_spill_budget(60_000));
    assert_mentions(refusal(starved), &["LDS takes 655", "the budget is 60000"]);
    assert_mentions(refusal(swap(Wave::Wave64, [u32::MAX; 3])), &["4294967295 x 4294967295", "limit of 65536"]);

    let plain = Case::assembly(Wave::Wave64, "s_endpgm");
    let parts = ["1 x 4294967295 x 1 workgroups", "limit of 65536"];
    assert_mentions(refusal(plain.clone().groups([1, u32::MAX, 1])), &parts);
    assert_mentions(refusal(plain.region("counts", 0x100, [1, u32::MAX, 1]).indirect(0x100)), &parts);
}

#[test]
fn a_grid_past_the_devices_limit_runs_in_parts() {
    // Each workgroup of one lane adds its id along one axis, and 1, to the words of its id's last four bits.
    for (axis, counts) in [(0, [70_000, 1, 1]), (1, [2, 66_000, 1]), (2, [1, 1, 131_073])] {
        let text = format!(
            "v_mov_b32 v1, s{id}\n v_mov_b32 v2, 1\n v_and_b32 v0, 15, v1\n v_lshlrev_b32 v0, 3, v0
            buffer_atomic_add v1, v0, s[0:3], 0 offen\n buffer_atomic_add v2, v0, s[0:3], 0 offen offset:4\n s_endpgm",
            id = 4 + axis
        );
        let copies = counts.iter().product::<u32>() / counts[axis];
        let ids = |low| (low..counts[axis]).step_by(16);
        let sums = (0..16).flat_map(|low| [ids(low).sum(), ids(low).count() as u32].map(|sum: u32| sum * copies));
        let case = Case::assembly(Wave::Wave32, text).workgroup([1; 3]).buffer("sums", [0; 32]).expect("sums", sums);
        match axis {
            0 => case.groups(counts),
            1 => case.groups(counts).options(|options| options.layout(Layout::default().push_constants(0..4))),
            _ => case.region("counts", 0x100, counts).indirect(0x100),
        }
        .check_vulkan();
    }
}

#[test]
fn an_empty_grid_runs_nothing() {
    swap(Wave::Wave32, [3, 0, 1]).check();
    swap(Wave::Wave32, [3, 0, 1]).region("counts", 0x100, [3, 0, 1]).indirect(0x100).check();
}

#[test]
fn indirect_counts_may_straddle_regions_but_must_be_mapped() {
    let case = swap(Wave::Wave32, [2, 3, 2]).region("xy", 0x100, [9, 2, 3]).indirect(0x104);
    case.check_fails(&["indirect group counts at 0x104"]);
    case.region("z", 0x10c, [2]).check();
}

/// One of several dispatches, of workgroups of 64 lanes.
struct Step {
    code: &'static str,
    lds: u32,
    user_data: Vec<u32>,
    groups: Groups,
    options: Options,
}

fn step(code: &'static str, user_data: &[&[u32]]) -> Step {
    Step { code, lds: 0, user_data: user_data.concat(), groups: Groups::Direct([1; 3]), options: Options::default() }
}

fn swap_step(out: u64, groups: Groups) -> Step {
    let options = Options::default().lds(LdsPlacement::Buffer).indirect(matches!(groups, Groups::Indirect(_)));
    Step { lds: 65536, groups, options, ..step(SWAP_THROUGH_LDS, &[&descriptor(out, 4 * SWAP_WORDS as u32)]) }
}

/// Stores s[4:7] at the start of s[0:3].
const STORE_FOUR: &str = "
    v_mov_b32 v0, s4\n v_mov_b32 v1, s5\n v_mov_b32 v2, s6\n v_mov_b32 v3, s7
    buffer_store_dwordx4 v[0:3], off, s[0:3], 0
    s_endpgm";

const A: u64 = 0x1_0000_0000;
const B: u64 = 0x2_0000_0000;
const TABLE: u64 = 0x3_0000_0000;

/// Guest memory on a device, with the code of some steps.
struct Sequence {
    device: Device,
    memory: Memory,
    steps: Vec<(Step, Launch, u64)>,
}

impl Sequence {
    fn new(device: Device, wave: Wave, regions: &[(u64, &[u32])], steps: impl IntoIterator<Item = Step>) -> Self {
        let mut memory = AddressSpace::new();
        for &(address, words) in regions {
            memory.map(address, to_bytes(words.iter().copied())).unwrap();
        }
        let steps = steps.into_iter().zip((0x1000..).step_by(0x1000)).map(|(step, entry)| {
            memory.map(entry, to_bytes(assemble(wave, step.code))).unwrap();
            let launch = Launch::builder(wave, [64, 1, 1]).user_data(step.user_data.len()).lds(step.lds);
            (step, launch.build().unwrap(), entry)
        });
        let steps = steps.collect();
        Self { memory: Memory::new(&device, memory).unwrap(), device, steps }
    }

    /// Records every step in one command buffer, each translated against what is final by then. Returns their faults.
    fn run(&mut self) -> Result<Vec<Result<(), wavelift::Error>>, Error> {
        let pipelines: Vec<_> = self.steps.iter().map(|_| std::cell::OnceCell::new()).collect();
        let mut batch = Batch::new(&mut self.memory)?;
        for ((step, launch, entry), pipeline) in self.steps.iter().zip(&pipelines) {
            let dispatch = Dispatch::new(*entry, &step.user_data, batch.memory());
            let shader: Shader = wavelift::translate(launch, &dispatch, self.device.profile(), &step.options).unwrap();
            validate(&shader, self.device.profile());
            let bindings = shader.plan().evaluate(&dispatch).unwrap();
            batch.dispatch(
                pipeline.get_or_init(|| Pipeline::new(&self.device, &shader).unwrap()),
                &bindings,
                step.groups,
            )?;
        }
        let finished = batch.submit()?;
        assert_validation_is_clean();
        let faults = finished.iter().zip(&self.steps).map(|(finished, (step, launch, entry))| {
            finished.check(launch, &Dispatch::new(*entry, &step.user_data, &self.memory))
        });
        Ok(faults.collect())
    }

    #[track_caller]
    fn run_clean(&mut self) {
        self.run().unwrap().into_iter().for_each(Result::unwrap);
    }

    fn words(&mut self, address: u64, count: usize) -> Vec<u32> {
        let mut bytes = vec![0; 4 * count];
        assert_eq!(self.memory.download().unwrap().read(address, &mut bytes), 4 * count);
        to_words(&bytes)
    }
}

#[test]
fn a_spilled_indirect_dispatch_takes_counts_that_an_earlier_one_wrote() {
    require!(Llvm, Vulkan);
    // With a pool smaller than the grid, and a larger one.
    for (wave, budget) in [(Wave::Wave32, 200_000), (Wave::Wave64, 200_000), (Wave::Wave64, 10 << 20)] {
        let steps =
            [step(STORE_FOUR, &[&descriptor(TABLE, 16), &[0, 7, 5, 3]]), swap_step(A, Groups::Indirect(TABLE + 4))];
        let regions = [(A, &[0; SWAP_WORDS][..]), (TABLE, &[1; 4])];
        let mut sequence = Sequence::new(device().with_spill_budget(budget), wave, &regions, steps);
        sequence.run_clean();
        assert!(sequence.words(A, SWAP_WORDS) == swapped([7, 5, 3]));
    }
}

#[test]
fn a_plain_indirect_dispatch_takes_counts_that_an_earlier_one_wrote() {
    require!(Llvm, Vulkan);
    let count = step("v_mov_b32 v0, 1\nbuffer_atomic_add v0, off, s[0:3], 0\ns_endpgm", &[&descriptor(A, 4)]);
    let steps =
        [step(STORE_FOUR, &[&descriptor(TABLE, 16), &[7, 5, 3, 0]]), Step { groups: Groups::Indirect(TABLE), ..count }];
    // The old counts are beyond any device, and must not be judged.
    let mut sequence = Sequence::new(device(), Wave::Wave64, &[(A, &[0]), (TABLE, &[u32::MAX; 4])], steps);
    sequence.run_clean();
    assert_eq!(sequence.words(A, 1), [7 * 5 * 3 * 64]);
}

#[test]
fn a_spilled_shader_must_be_translated_for_indirect_counts() {
    require!(Llvm, Vulkan);
    let steps = [Step { groups: Groups::Indirect(TABLE), ..swap_step(A, Groups::Direct([1; 3])) }];
    let mut sequence = Sequence::new(device(), Wave::Wave64, &[(A, &[0; SWAP_WORDS]), (TABLE, &[1; 3])], steps);
    assert_mentions(sequence.run().unwrap_err(), &["Options::indirect(true)"]);
}

#[test]
fn spilled_dispatches_share_a_buffer_that_grows_under_them() {
    require!(Llvm, Vulkan);
    let grids = [[2, 1, 1], [8, 4, 2], [3, 3, 1]];
    let outs = [A, B, TABLE];
    let steps = outs.into_iter().zip(grids).map(|(out, counts)| swap_step(out, Groups::Direct(counts)));
    let mut sequence = Sequence::new(device(), Wave::Wave32, &outs.map(|out| (out, &[0; SWAP_WORDS][..])), steps);
    sequence.run_clean();
    for (out, counts) in outs.into_iter().zip(grids) {
        assert!(sequence.words(out, SWAP_WORDS) == swapped(counts), "{counts:?}");
    }
}

#[test]
fn gds_lasts_between_dispatches_and_batches() {
    require!(Llvm, Vulkan);
    // M0 gives the window: 256 bytes at 0.
    let add = "s_movk_i32 m0, 256\nv_lshlrev_b32 v1, 2, v0\nds_add_u32 v1, v0 gds\ns_endpgm";
    let read = "
        s_movk_i32 m0, 256\n v_lshlrev_b32 v1, 2, v0\n ds_read_b32 v2, v1 gds\n s_waitcnt lgkmcnt(0)
        buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm";
    for wave in WAVES {
        let steps = [Step { groups: Groups::Direct([3, 1, 1]), ..step(add, &[]) }, step(read, &[&descriptor(A, 256)])];
        let mut sequence = Sequence::new(device(), wave, &[(A, &[0; 64])], steps);
        sequence.memory.upload_persistent(&[1; PERSISTENT_BYTES as usize]).unwrap();
        for round in 1..=2 {
            let expected: Vec<_> = (0..64).map(|lane| 0x0101_0101 + 3 * round * lane).collect();
            sequence.run_clean();
            assert_eq!(sequence.words(A, 64), expected);
            let persistent = to_words(sequence.memory.download_persistent().unwrap());
            assert_eq!((&persistent[..64], persistent[64]), (&expected[..], 0x0101_0101));
        }
    }
}

#[test]
fn a_descriptor_table_may_come_from_an_earlier_dispatch() {
    require!(Llvm, Vulkan);
    let through_table = "
        s_load_dwordx4 s[4:7], s[0:1], 0\n v_lshlrev_b32 v1, 2, v0\n s_waitcnt lgkmcnt(0)
        buffer_store_dword v0, v1, s[4:7], 0 offen\n s_endpgm";
    for (wave, tracing) in [(Wave::Wave32, true), (Wave::Wave64, true), (Wave::Wave64, false)] {
        // The table starts with a descriptor of A. The first step puts one of half of B there.
        let write = step(STORE_FOUR, &[&descriptor(TABLE, 16), &descriptor(B, 128)]);
        let steps =
            [Step { options: Options::default().tracing(tracing), ..write }, step(through_table, &[&pointer(TABLE)])];
        let regions = [(A, &[99; 64][..]), (B, &[99; 64]), (TABLE, &descriptor(A, 256))];
        let mut sequence = Sequence::new(device(), wave, &regions, steps);
        sequence.run_clean();
        assert_eq!(sequence.words(A, 64), [99; 64]);
        assert_eq!(sequence.words(B, 64), (0..32).chain([99; 32]).collect::<Vec<_>>());
    }
}

#[test]
fn written_memory_is_not_final_until_it_is_downloaded() {
    require!(Llvm, Vulkan);
    let mut profile = device().profile().clone();
    profile.device_addresses = false;
    let (device, steps) =
        (device().with_profile(profile).unwrap(), [step(STORE_FOUR, &[&descriptor(A + 16, 16), &[1; 4]])]);
    let mut sequence = Sequence::new(device, Wave::Wave64, &[(A, &[0; 16]), (B, &[0])], steps);
    sequence.run_clean();
    let ranges = [A..A + 16, A + 28..A + 36, A - 8..B + 8, A + 32..A + 64, B..B + 4];
    assert_eq!(ranges.map(|range| sequence.memory.is_final(range)), [true, false, false, true, true]);
    assert_eq!(sequence.words(A + 12, 2), [0, 1]);
    assert!(sequence.memory.is_final(A..B));
}

#[test]
fn a_fault_belongs_to_its_own_dispatch() {
    require!(Llvm, Vulkan);
    let store = |address| step("v_mov_b32 v0, 0\nglobal_store_dword v0, v0, s[0:1]\ns_endpgm", &[&pointer(address)]);
    let faults = Sequence::new(device(), Wave::Wave64, &[(A, &[1])], [A, B, A].map(store)).run().unwrap();
    assert_eq!(faults.iter().map(Result::is_err).collect::<Vec<_>>(), [false, true, false]);
    assert_mentions(faults[1].as_ref().unwrap_err(), &["pc 0x2004", "global_store_dword", "at 0x200000000"]);
}

#[test]
fn a_device_closes_with_nothing_left_over() {
    require!(Llvm, Vulkan);
    let (sender, messages) = std::sync::mpsc::channel();
    let listener = move |message: &str| drop(sender.send(message.to_string()));
    let device = Device::builder().validation(listener).open().unwrap();
    Sequence::new(device, Wave::Wave64, &[(A, &[0; SWAP_WORDS])], [swap_step(A, Groups::Direct([2; 3]))]).run_clean();
    // The listener goes with the device, after the layer has reported any object that was not destroyed.
    assert_eq!(messages.try_recv(), Err(std::sync::mpsc::TryRecvError::Disconnected));
}
