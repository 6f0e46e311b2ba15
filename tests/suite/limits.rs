//! Past each limit on a shader's size, translation is refused by name.

use wavelift::job::Error;
use wavelift::{Cause, HostProfile};

use crate::harness::{Case, Wave, assemble, assert_mentions, descriptor};

const INSTRUCTIONS: usize = 262_144;
const BLOCKS: usize = 262_144;
const CALL_DEPTH: usize = 32;

#[track_caller]
fn assert_refused(case: Case, what: &'static str, most: usize) -> wavelift::Error {
    let Err(Error::Shader(error)) = case.translate(&HostProfile::default()) else { panic!("not refused") };
    assert_eq!(error.cause(), &Cause::Limit { what, limit: most as u64 });
    error
}

fn repeated(text: &str, count: usize) -> Case {
    let [body, end] = [text, "s_endpgm"].map(|text| assemble(Wave::Wave32, text));
    Case::words(Wave::Wave32, &[body.repeat(count), end].concat())
}

/// `depth` open calls at the deepest. Each function makes its call `times` times, and the last has `length` instructions.
fn calls(depth: usize, times: usize, length: usize) -> Case {
    let link = |level: usize| format!("s[{}:{}]", 8 + 2 * level, 9 + 2 * level);
    let function = |level| {
        let body = match level == depth {
            true => "s_nop 0\n".repeat(length),
            false => format!("s_call_b64 {}, f{}\n", link(level + 1), level + 1).repeat(times),
        };
        let end = if level == 0 { "s_endpgm".into() } else { format!("s_setpc_b64 {}", link(level)) };
        format!("f{level}: {body}{end}\n")
    };
    Case::assembly(Wave::Wave32, String::from_iter((0..=depth).map(function)))
}

#[test]
fn long_code_is_refused() {
    require!(Llvm);
    assert_refused(repeated("s_nop 0", INSTRUCTIONS), "instructions", INSTRUCTIONS);
}

#[test]
fn many_blocks_are_refused() {
    require!(Llvm);
    let call = "s_call_b64 s[8:9], 1\n s_branch 1\n s_setpc_b64 s[8:9]";
    assert_refused(repeated(call, BLOCKS / 4), "blocks with calls inlined", BLOCKS);
}

#[test]
fn calls_nest_up_to_their_limit() {
    require!(Llvm, SpirvTools);
    calls(CALL_DEPTH, 1, 0).translate(&HostProfile::default()).unwrap();
    let error = assert_refused(calls(CALL_DEPTH + 1, 1, 0), "nested calls", CALL_DEPTH);
    assert_mentions(error, &["pc 0x", "s_call_b64"]);
}

#[test]
fn short_code_that_inlines_to_too_much_is_refused() {
    require!(Llvm);
    assert_refused(calls(9, 2, 512), "instructions with calls inlined", INSTRUCTIONS);
    assert_refused(calls(30, 2, 0), "blocks with calls inlined", BLOCKS);
}

#[test]
fn a_job_with_too_much_memory_is_refused_before_any_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let path = Case::words(Wave::Wave32, &[0]).region("small", 0x1000, [0]).write(folder.path());
    let job = std::fs::read_to_string(&path).unwrap() + "  large: {address: 0x1000000000, size: 0x200000000}\n";
    std::fs::write(&path, job).unwrap();
    assert_mentions(wavelift::job::Job::load(path).map(drop).unwrap_err(), &["`large`", "limit of 8589934592 bytes"]);
}

#[test]
fn more_descriptors_than_bindings_leave_the_others_exact_and_the_shader_lane_local() {
    require!(Llvm, SpirvTools);
    let load = |n| format!("s_load_dwordx4 s[8:11], s[4:5], {n} * 16\n buffer_load_dword v2, v1, s[8:11], 0 offen\n");
    let sum = String::from_iter((0..140).map(|n| load(n) + "v_add_nc_u32 v3, v2, v3\n"));
    let text = format!("v_lshlrev_b32 v1, 2, v0\n{sum} buffer_store_dword v3, v1, s[0:3], 0 offen\n s_endpgm");
    let case = Case::assembly(Wave::Wave32, text)
        .buffer("out", [0; 32])
        .pointer("table", (0..140).flat_map(|n| descriptor(0x1000 + 128 * n, 128)))
        .region("buffers", 0x1000, vec![0; 140 * 32]);
    let shader = case.translate(&HostProfile::default()).unwrap();
    assert_eq!(shader.report().to_string().matches("proved inside").count(), 128);
    assert_eq!(shader.report().packed, None);
    // The plan notices when the last of them is the buffer that is written.
    let aliased = (0..140).flat_map(|n| descriptor(if n < 139 { 0x1000 + 128 * n } else { Case::address(0) + 4 }, 128));
    let moved = Case::assembly(Wave::Wave32, "s_endpgm").buffer("out", [0; 32]).pointer("table", aliased);
    let job = moved.region("buffers", 0x1000, vec![0; 140 * 32]).load().unwrap();
    assert!(shader.plan().evaluate(&case.load().unwrap().dispatch()).is_ok());
    assert!(shader.plan().evaluate(&job.dispatch()).is_err());
}

#[test]
fn more_uniform_values_than_parameters_are_computed_by_the_shader() {
    require!(Llvm, SpirvTools);
    let step = "s_mul_i32 s4, s4, s5\n v_xad_u32 v0, s4, v0, v0\n";
    let text = step.repeat(4200) + "buffer_store_dword v0, off, s[0:3], 0\n s_endpgm";
    Case::assembly(Wave::Wave32, text).buffer("out", [0]).user_data([3, 5]).translate(&HostProfile::default()).unwrap();
}

#[test]
fn barriers_by_the_thousand_can_be_resumed() {
    require!(Llvm, SpirvTools);
    let skip = "v_readfirstlane_b32 s6, v0\n s_cmp_eq_u32 s6, 0\n s_cbranch_scc1 done\n";
    let case = Case::assembly(Wave::Wave32, format!("{skip}{} done: s_barrier\n s_endpgm", "s_barrier\n".repeat(1100)));
    assert!(case.workgroup([64, 1, 1]).translate(&HostProfile::default()).unwrap().report().resumable);
}
