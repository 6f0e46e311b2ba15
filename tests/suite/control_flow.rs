//! Graphs that no structured source would give, against a walk of the same graph.

mod nesting;
mod refusals;
mod rejoin;

use std::fmt::Write;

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

#[test]
fn long_graphs_are_flattened() {
    for seed in 0..6 {
        // Most branches stay near, so that constructs nest. The even graphs have no loop.
        let near = |block: usize| {
            let (step, goes_back) = (1 + (mix(seed, block as u32) >> 8) as usize % 60, block % 5 == 4 && seed % 2 == 1);
            if goes_back { block.saturating_sub(step) } else { (block + step).min(70) }
        };
        graph_case(&Vec::from_iter((0..70).map(|block| [block + 1, near(block)]))).check();
    }
}

/// NVIDIA's compiler crashes on a loop's boolean phi whose next value was computed before the loop.
#[test]
fn a_boolean_may_come_round_a_loop_from_before_it() {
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
    Case::assembly(Wave::Wave32, text).buffer("out", [0; 32]).expect("out", expected).check();
}
