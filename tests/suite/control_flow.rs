//! Graphs that no structured source would give, against a walk of the same graph, and the limits on nesting.

use std::fmt::Write;

use rspirv::spirv::Op;
use wavelift::{Cause, HostProfile};

use crate::harness::{Case, Wave};

const GROUPS: u32 = 8;
const TRIPS: u32 = 40;

fn mix(state: u32, salt: u32) -> u32 {
    (state ^ salt).wrapping_mul(0x9e37_79b1).wrapping_add(0x1234_5677)
}

/// Each block mixes its number into a state, whose top bit picks one of its two successors. Successor `blocks` ends.
fn graph_case(successors: &[[usize; 2]]) -> Case {
    let mut text = format!("s_mov_b32 s10, s4\n s_mov_b32 s11, {TRIPS}\n");
    for (block, [set, clear]) in successors.iter().enumerate() {
        let end = successors.len();
        writeln!(text, "b{block}: s_xor_b32 s10, s10, {block}\n s_mul_i32 s10, s10, 0x9e3779b1").unwrap();
        writeln!(text, "s_add_u32 s10, s10, 0x12345677\n s_sub_u32 s11, s11, 1\n s_cbranch_scc1 b{end}").unwrap();
        writeln!(text, "s_bitcmp1_b32 s10, 31\n s_cbranch_scc1 b{set}\n s_branch b{clear}").unwrap();
    }
    writeln!(text, "b{}: v_mov_b32 v1, s10\n v_lshlrev_b32 v0, 2, s4", successors.len()).unwrap();
    let walk = |mut state: u32| {
        let mut block = 0;
        for _ in 0..=TRIPS {
            let Some(next) = successors.get(block) else { break };
            state = mix(state, block as u32);
            block = next[usize::from(state >> 31 == 0)];
        }
        state
    };
    Case::assembly(Wave::Wave32, text + "buffer_store_dword v1, v0, s[0:3], 0 offen\n s_endpgm")
        .workgroup([1, 1, 1])
        .groups([GROUPS, 1, 1])
        .buffer("out", (0..GROUPS).map(|_| 0))
        .expect("out", (0..GROUPS).map(walk))
}

#[test]
fn any_graph_is_accepted() {
    require!(Llvm, SpirvTools, Vulkan);
    let mut irreducible = 0;
    for seed in 0..16 {
        let blocks = 3 + seed as usize;
        let pick = |salt: usize| (mix(mix(seed, 7), mix(salt as u32, 9)) >> 8) as usize % (blocks + 1);
        let successors: Vec<_> = (0..blocks).map(|block| [block + 1, pick(block)]).collect();
        let shuffled: Vec<_> = (0..blocks).map(|block| [pick(2 * block + 50), pick(2 * block + 51)]).collect();
        for graph in [successors, shuffled] {
            irreducible += graph_case(&graph).check().iter().filter(|shader| shader.report().irreducible).count();
        }
    }
    assert!((4..28).contains(&irreducible), "{irreducible} of 32 graphs were irreducible");
}

/// `depth` constructs, one inside another, around a store.
fn nest(depth: usize, open: impl Fn(usize) -> String, close: impl Fn(usize) -> String) -> Case {
    let (opens, closes): (String, String) = ((0..depth).map(open).collect(), (0..depth).rev().map(close).collect());
    let store = "buffer_store_dword v1, v0, s[0:3], 0 offen\n";
    Case::assembly(Wave::Wave32, format!("{opens}{store}{closes}{store}s_endpgm")).buffer("out", [0; 32])
}

#[test]
fn deep_nests_translate_up_to_their_limits() {
    require!(Llvm, SpirvTools);
    let ifs = |depth| {
        let open = |n| format!("s_cmp_eq_u32 s4, {n}\n s_cbranch_scc1 e{n}\n");
        nest(depth, open, |n| format!("e{n}: v_mul_lo_u32 v1, v1, v0\n v_add_nc_u32 v1, {n}, v1\n"))
    };
    let loops = |depth| {
        let close = |n| format!("s_sub_u32 s4, s4, 1\n s_bitcmp1_b32 s4, 3\n s_cbranch_scc1 h{n}\n");
        nest(depth, |n| format!("h{n}: v_add_nc_u32 v1, v0, v1\n"), close)
    };
    let host = HostProfile::default();
    for case in [ifs(256), loops(64)] {
        case.translate(&host).unwrap();
    }
    for (case, what) in [(ifs(1100), "nested ifs and loops"), (loops(401), "nested loops")] {
        let wavelift::job::Error::Shader(error) = case.translate(&host).unwrap_err() else { panic!("not refused") };
        assert!(matches!(error.cause(), Cause::Limit { what: found, .. } if *found == what), "{error}");
    }
}

/// NVIDIA's compiler crashes on a loop's boolean phi whose next value was computed before the loop.
#[test]
fn no_boolean_comes_round_a_loop_from_before_it() {
    require!(Llvm, SpirvTools);
    let text = "
            v_cmp_gt_u32 s10, 3, v0
            v_cmp_gt_u32 s11, 9, v0
            s_mov_b32 s12, 1
        top:
            v_cndmask_b32 v2, 0, 1, s10
            v_lshl_add_u32 v1, v1, 4, v2
            s_mov_b32 s10, s11
            s_sub_u32 s12, s12, 1
            s_cbranch_scc0 top
            v_lshlrev_b32 v0, 2, v0
            buffer_store_dword v1, v0, s[0:3], 0 offen
            s_endpgm";
    let expected = (0..32).map(|lane| u32::from(lane < 3) << 4 | u32::from(lane < 9));
    let case = Case::assembly(Wave::Wave32, text).buffer("out", [0; 32]).expect("out", expected);
    case.check();
    let module = rspirv::dr::load_words(case.translate(&HostProfile::default()).unwrap().spirv()).unwrap();
    let code: Vec<_> = module.all_inst_iter().collect();
    let position = |id| code.iter().position(|instruction| instruction.result_id == Some(id)).unwrap();
    let is_boolean_phi = |&index: &usize| {
        code[index].class.opcode == Op::Phi
            && code[position(code[index].result_type.unwrap())].class.opcode == Op::TypeBool
    };
    let phis: Vec<_> = (0..code.len()).filter(is_boolean_phi).collect();
    assert!(!phis.is_empty() && phis.iter().all(|&phi| position(code[phi].operands[2].unwrap_id_ref()) > phi));
}

#[test]
fn a_run_of_early_exits_stays_flat() {
    require!(Llvm, SpirvTools);
    let exit = |n| format!("s_cmp_eq_u32 s4, {n}\n s_cbranch_scc1 done\n");
    let text = (0..1500).map(exit).collect::<String>() + "buffer_store_dword v0, off, s[0:3], 0\n done: s_endpgm";
    let shader = Case::assembly(Wave::Wave32, text).buffer("out", [0]).translate(&HostProfile::default()).unwrap();
    assert_eq!(shader.report().instructions, 3002);
}
