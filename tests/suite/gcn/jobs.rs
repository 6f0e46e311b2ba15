//! Launches from registers, the console's record, captures and the command line.

use std::fs;

use wavelift::gcn::{Launch, ShaderRecord};
use wavelift::job::{Capture, Job};
use wavelift::{AddressSpace, Dispatch, Groups};

use super::{descriptor, each_lane};
use crate::harness::{Case, Wave, assert_mentions, to_bytes, wavelift};

/// `s_mov_b32 vcc_hi, 3`, `buffer_store_dword v0, off, s[0:3], 0` and `s_endpgm`, and the record at byte 32.
const DUMP: [u32; 15] = [
    0xbeeb_03ff,
    3,
    0xe070_0000,
    0x8000_0000,
    0xbf81_0000,
    0,
    0,
    0,
    0x5362_724f,
    0x0772_6468,
    20 << 8 | 4 << 2,
    0,
    0x89ab_cdef,
    0x0123_4567,
    0xfeed,
];

#[test]
fn the_record_is_found_by_its_pointer_or_by_search() {
    let record = ShaderRecord::parse(&to_bytes(DUMP)).unwrap();
    assert_eq!((record.version, record.kind, record.code_bytes), (7, 4, 20));
    assert_eq!((record.hash, record.crc), (0x0123_4567_89ab_cdef, 0xfeed));

    let mut memory = AddressSpace::new();
    memory.map(0x1000, to_bytes(DUMP)).unwrap();
    assert_eq!([0x1000, 0x1008].map(|entry| ShaderRecord::read(&memory, entry)), [Some(record); 2]);
    assert_eq!(ShaderRecord::parse(&to_bytes(DUMP)[..59]), None);
    assert_eq!(ShaderRecord::parse(&to_bytes([0xbeeb_03ff, u32::MAX])), None);
}

#[test]
fn disasm_stops_where_the_code_ends() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, to_bytes(DUMP)).unwrap();
    let output = wavelift().args(["disasm", "--isa", "gcn"]).arg(file.path()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_mentions(&text, &["shader 0x0123456789abcdef", "buffer_store_dword v0, off, s[0:3], 0"]);
    assert!(text.lines().last().unwrap().starts_with("s_endpgm"), "{text}");
}

/// Four words of user data, the group's y, the TG_SIZE word and two local ids.
#[test]
fn registers_say_what_a_wave_starts_with() {
    let code = "v_mbcnt_lo_u32_b32 v0, -1, 0\nv_mbcnt_hi_u32_b32 v0, -1, v0\nv_or_b32 v1, s5, v1";
    let case = each_lane(code, |lane| 0x8000_0001 | (lane / 8)).workgroup([8, 8, 1]);
    case.key("rsrc1", 0xc_0000).key("rsrc2", 4 << 1 | 1 << 8 | 1 << 10 | 1 << 11).check();
}

#[test]
fn what_gfx7_lacks_is_refused() {
    let refusal = |builder: wavelift::gcn::LaunchBuilder| builder.build().unwrap_err();
    assert_mentions(refusal(Launch::builder([64, 1, 1]).user_data(17)), &["at most 16"]);
    assert_mentions(
        refusal(Launch::builder([64, 1, 1]).program_resources(1 << 26, 0)),
        &["bit 26 of COMPUTE_PGM_RSRC1"],
    );
    let case = Case::words(Wave::Wave64, &DUMP).gcn();
    assert_mentions(case.key("chip", "gfx1030").load().err().unwrap(), &["ps4, ps4pro or gfx700"]);
    assert_mentions(Case::words(Wave::Wave32, &DUMP).gcn().load().err().unwrap(), &["`wave` is 64"]);
}

#[test]
fn a_capture_replays() {
    let (mut memory, folder) = (AddressSpace::new(), tempfile::tempdir().unwrap());
    memory.map(0x1000, to_bytes(DUMP)).unwrap();
    memory.map(0x2000, vec![0xff; 4]).unwrap();
    let launch = Launch::builder([1, 1, 1]).chip(wavelift::gcn::Chip::Ps4Pro).user_data(4).build().unwrap();
    let arguments = descriptor(0x2000, 4);
    let dispatch = Dispatch::new(0x1000, &arguments, &memory);
    let captured = Capture::new(&launch, &dispatch, Groups::Direct([1; 3])).write(&folder).unwrap();
    assert_mentions(fs::read_to_string(&captured.path).unwrap(), &["isa: gcn", "chip: ps4pro"]);
    assert_eq!(Job::load(captured.path).unwrap().interpret(10).unwrap().region("m1").unwrap(), [0; 4]);
}

#[wavelift::instruction(isa = gcn, encoding = SOP2, op = 0x37)]
fn s_avg_u32(sdst: Out<u32>, ssrc0: u32, ssrc1: u32) {
    sdst = ((ssrc0 as u64 + ssrc1 as u64) >> 1) as u32;
}

#[test]
fn an_extension_adds_an_instruction() {
    // s_avg_u32 s4, -1, 7; v_mov_b32 v0, s4
    let code = [0x9b84_87c1, 0x7e00_0204, DUMP[2], DUMP[3], DUMP[4]];
    let mut memory = AddressSpace::new();
    memory.map(0x1000, to_bytes(code)).unwrap();
    memory.map(0x2000, vec![0; 4]).unwrap();
    let launch = Launch::builder([1, 1, 1]).extension(S_AVG_U32).user_data(4).build().unwrap();
    assert_eq!(launch.disassemble(&code).next().unwrap().1, "s_avg_u32 s4, -1, 7");
    let job = Job::new(launch, 0x1000, &descriptor(0x2000, 4), Groups::Direct([1; 3]), memory);
    assert_eq!(job.interpret(100).unwrap().region("0x2000").unwrap(), to_bytes([0x8000_0003]));
}
