//! Loads that share one walk of the page table.

use rspirv::spirv::Op;
use wavelift::HostProfile;

use crate::harness::{Case, Wave};

/// Each lane adds up words from `count` loads of one, two and four words, at an offset that it reads. Most lanes' last
/// loads leave the first region for the next.
fn sums(count: u32) -> (Case, Vec<u32>) {
    let load = |index: u32| {
        let (form, registers) = [("", "v4"), ("x2", "v[3:4]"), ("x4", "v[4:7]")][index as usize % 3];
        format!("global_load_dword{form} {registers}, v2, s[4:5] offset:{}\nv_add_nc_u32 v8, v4, v8\n", 16 * index)
    };
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0\nbuffer_load_dword v2, v1, s[0:3], 0 offen\nv_mov_b32 v8, 0\n{}
        buffer_store_dword v8, v1, s[0:3], 0 offen\ns_endpgm",
        String::from_iter((0..count).map(load))
    );
    let word = |index: u32| index * index + 1;
    let sum = |lane: u32| (0..count).map(|index| word(lane + 4 * index + u32::from(index % 3 == 1))).sum();
    let case = Case::assembly(Wave::Wave32, text).buffer("out", (0..32).map(|lane| 4 * lane));
    let case = case.pointer("near", (0..32).map(word)).region("far", Case::address(1) + 128, (32..256).map(word));
    (case, (0..32).map(sum).collect())
}

#[test]
fn each_load_gets_its_own_words() {
    for (count, tracing) in [(5, true), (20, false)] {
        let (case, expected) = sums(count);
        case.options(move |options| options.tracing(tracing)).expect("out", expected).check();
    }
}

#[test]
fn a_fault_names_the_load_that_met_it() {
    let text = "
        v_lshlrev_b32 v1, 2, v0
        buffer_load_dword v2, v1, s[0:3], 0 offen
        global_load_dword v3, v2, s[4:5]
        global_load_ushort v4, v2, s[4:5] offset:2000
        global_load_dwordx2 v[5:6], v2, s[4:5] offset:2040
        v_add3_u32 v3, v3, v4, v5
        buffer_store_dword v3, v1, s[0:3], 0 offen
        s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).buffer("out", [0; 32]).pointer("words", [0; 4]);
    case.check_fails(&["unmapped", "global_load_ushort"]);
}

/// A driver's time to compile grows with the calls that it inlines.
#[test]
fn few_calls_serve_many_loads() {
    require!(Llvm, SpirvTools);
    let shader = sums(48).0.translate(&HostProfile::default()).unwrap();
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let calls = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::FunctionCall).count();
    assert!((1..12).contains(&calls), "{calls} calls");
}
