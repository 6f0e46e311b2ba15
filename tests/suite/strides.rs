//! Modules that serve any stride and any null descriptor, and what the interface says of a shader's buffers.

use wavelift::{
    AddressSpace, Bindings, Cache, Change, Dispatch, Guest, HostProfile, Mismatch, Options, Origin, Variants, gcn,
    instructions_used, rdna2, translate,
};

use crate::harness::{Case, Wave, assemble_for, descriptor, to_bytes};

const CODE: u64 = 0x1000;
const DATA: u64 = 0x10_0000;

/// Sums the first word of each lane's record of three buffers, and a word of the first, into s[12:15].
const SUM: &str = "
    s_buffer_load_dword s16, s[0:3], 0\n buffer_load_dword v1, v0, s[0:3], 0 idxen
    buffer_load_dword v2, v0, s[4:7], 0 idxen\n buffer_load_dword v3, v0, s[8:11], 0 idxen\n s_waitcnt 0
    v_xor_b32 v1, v1, v2\n v_xor_b32 v1, v1, v3\n v_xor_b32 v1, s16, v1\n v_lshlrev_b32 v0, 2, v0
    buffer_store_dword v1, v0, s[12:15], 0 offen\n s_endpgm";

/// Three buffers of 40 records and an output. A stride of `None` is a null descriptor.
fn user_data(is_gcn: bool, strides: [Option<u32>; 3]) -> Vec<u32> {
    let input = |(stride, place): (Option<u32>, u32)| {
        let last = if is_gcn { 0x2_7fac } else { 0x1101_6fac };
        stride.map_or([0; 4], |stride| [DATA as u32 + place * 0x4000, stride << 16, 40, last])
    };
    let mut output = descriptor(DATA + 0x1_0000, 256);
    output[3] = if is_gcn { 0x2_7fac } else { output[3] };
    strides.into_iter().zip(0..).flat_map(input).chain(output).collect()
}

fn memory(is_gcn: bool, code: &str) -> AddressSpace {
    let mut memory = AddressSpace::new();
    memory.map(CODE, to_bytes(assemble_for(if is_gcn { "gfx700" } else { "gfx1030" }, Wave::Wave64, code))).unwrap();
    memory.map(DATA, vec![0; 0x2_0000]).unwrap();
    memory
}

fn rdna2_launch() -> rdna2::Launch {
    rdna2::Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(16).build().unwrap()
}

fn strides() -> impl Iterator<Item = [Option<u32>; 3]> {
    (1..=64).map(|words| [Some(4 * words), Some(16), Some(260 - 4 * words)])
}

fn nulls() -> impl Iterator<Item = [Option<u32>; 3]> {
    (0..8).map(|mask| [0, 1, 2].map(|bit| (mask >> bit & 1 == 0).then_some(16)))
}

fn assert_few_variants<G: Guest + Clone + PartialEq>(is_gcn: bool, launch: &G) {
    let (memory, host, options) = (memory(is_gcn, SUM), HostProfile::default(), Options::default());
    let dispatches: [(Vec<_>, _); 3] =
        [(strides().collect(), 3), (nulls().collect(), 4), (strides().chain(nulls()).chain(strides()).collect(), 4)];
    for (all, most) in dispatches {
        let (variants, folder) = (Variants::new(host.clone(), Cache::off()), tempfile::tempdir().unwrap());
        let cache = Cache::new(folder.path(), 1 << 24);
        // The first dispatch comes again, and still finds the module that is specialised on it.
        for (&strides, number) in all.iter().chain(&all[..1]).zip(0..) {
            let data = user_data(is_gcn, strides);
            let dispatch = Dispatch::new(CODE, &data, &memory);
            let compile = |_: &_| Ok::<_, wavelift::Error>(());
            let variant = variants.find_or_translate(launch, &options, &dispatch, &mut Bindings::default(), compile);
            let found =
                [variant.unwrap().shader().clone(), cache.translate(launch, &dispatch, &host, &options).unwrap()];
            if number == all.len() {
                let specialised = translate(launch, &dispatch, &host, &options).unwrap();
                assert!(found.iter().all(|shader| shader.spirv() == specialised.spirv()));
            }
        }
        let counts = (variants.len(), cache.stats().misses);
        assert!(counts.0 <= most && counts.1 <= most as u64 + 1, "{counts:?} for {} dispatches", all.len());
    }
}

#[test]
fn many_strides_and_null_descriptors_share_a_few_variants() {
    require!(Llvm);
    assert_few_variants(false, &rdna2_launch());
    assert_few_variants(true, &gcn::Launch::builder([64, 1, 1]).user_data(16).build().unwrap());
}

#[test]
fn an_open_module_reads_what_each_descriptor_holds() {
    // Each byte holds a function of its place.
    let byte = |place: u32| (place * 7 + (place >> 8)) as u8;
    let word = |place: u32| u32::from_le_bytes([0, 1, 2, 3].map(|within| byte(place + within)));
    for is_gcn in [false, true] {
        for strides in [[Some(4), Some(24), Some(256)], [None, Some(8), None], [Some(12), None, Some(20)]] {
            let record = |lane: u32, buffer: usize| {
                strides[buffer].filter(|_| lane < 40).map_or(0, |stride| word(0x4000 * buffer as u32 + lane * stride))
            };
            let sums = (0..64).map(|lane| record(0, 0) ^ record(lane, 0) ^ record(lane, 1) ^ record(lane, 2));
            let case = Case::assembly(Wave::Wave64, SUM).user_data(user_data(is_gcn, strides));
            let case = case.region("in", DATA, (0..0x3000).map(|index| word(4 * index)));
            let case = case.region("out", DATA + 0x1_0000, [0; 64]).expect("out", sums);
            let case = if is_gcn { case.gcn() } else { case };
            case.clone().options(|options| options.open_strides(true)).check();
            case.options(|options| options.open_nulls(true)).check_vulkan();
        }
    }
}

#[test]
fn a_mismatch_names_the_stride_and_two_of_them_open_it() {
    require!(Llvm);
    let (memory, options) = (memory(false, SUM), Options::default());
    let [first, other] = [16, 24].map(|stride| user_data(false, [Some(16), Some(stride), Some(16)]));
    let shader = translate(&rdna2_launch(), &Dispatch::new(CODE, &first, &memory), &HostProfile::default(), &options);
    let mismatch = shader.unwrap().plan().evaluate(&Dispatch::new(CODE, &other, &memory)).unwrap_err();
    let origins = [Some(Origin::Argument(5)), None, None];
    assert_eq!(mismatch.change, Change::Value { expected: 16 << 16, found: 24 << 16, origins });
    assert_eq!(Mismatch::next_options(&[mismatch], &options), options);
    assert_eq!(Mismatch::next_options(&[mismatch; 2], &options), options.open_strides(true));
}

#[test]
fn the_interface_gives_extents_and_the_code_its_instructions() {
    require!(Llvm);
    let code = "
        v_lshlrev_b32 v1, 2, v0\n buffer_load_dwordx2 v[2:3], v1, s[12:15], 0 offen offset:8\n s_waitcnt 0
        buffer_store_dword v2, v3, s[0:3], 0 idxen offset:4\n buffer_store_dword v2, v3, s[0:3], 0 idxen offset:20\n s_endpgm";
    let (memory, data) = (memory(false, code), user_data(false, [Some(32); 3]));
    let dispatch = Dispatch::new(CODE, &data, &memory);
    let shader = translate(&rdna2_launch(), &dispatch, &HostProfile::default(), &Options::default()).unwrap();
    let resources = shader.plan().evaluate(&dispatch).unwrap().resources;
    let extents = resources.iter().zip(&shader.interface().extents);
    let mut extents = Vec::from_iter(extents.map(|(resource, it)| (resource.range.start, it.bytes, it.record_bytes)));
    extents.sort_unstable();
    // The last lane's two words start at 4 * 63 + 8.
    assert_eq!(extents, [(DATA, None, 24), (DATA + 0x1_0000, Some(268), 16)]);

    let used = instructions_used(&rdna2_launch(), &dispatch).unwrap();
    let used = Vec::from_iter(used.iter().map(|(name, count)| format!("{count} {name}")));
    assert_eq!(
        used.join(", "),
        "1 buffer_load_dwordx2, 2 buffer_store_dword, 1 s_endpgm, 1 s_waitcnt, 1 v_lshlrev_b32_e32"
    );
}
