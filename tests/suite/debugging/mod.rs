//! The tools for someone who debugs a game.

mod capture;
mod commands;
mod draws;
pub mod dumps;
mod lines;
mod schema;

use std::ops::ControlFlow;

use wavelift::job::Job;
use wavelift::{AddressSpace, Cause, Groups, control_flow_graph, custom};

use crate::harness::{Case, Wave, assert_mentions, to_bytes};

/// Each step as its text, with the registers that it read and those that it wrote.
type Steps = Vec<(String, [Vec<(String, Vec<u32>)>; 2])>;

fn steps(job: &Job) -> Steps {
    let mut steps = Steps::new();
    _ = job.trace(1000, |step| {
        let uses = [Vec::from_iter(step.reads()), Vec::from_iter(step.writes())];
        let uses = uses.map(|uses| uses.into_iter().map(|used| (used.name, used.lanes.to_vec())).collect());
        steps.push((step.site().instruction.unwrap(), uses));
        ControlFlow::Continue(())
    });
    steps
}

#[test]
fn a_trace_has_what_each_instruction_read_and_wrote() {
    require!(Llvm);
    let source =
        "s_add_u32 s0, s0, -1\n s_mov_b32 exec_lo, 3\n v_add_nc_u32 v0, s0, v0\n global_store_dword v0, v0, s[4:5]";
    let steps = steps(&Case::assembly(Wave::Wave32, source).user_data([8]).load().unwrap());
    let named = |name: &str, lanes: &[u32]| (name.to_owned(), lanes.to_vec());
    assert_eq!(steps[0].0, "s_add_u32 s0, s0, -1");
    assert_eq!(steps[0].1[0], [named("sgpr[0]", &[8])]);
    assert!([named("sgpr[0]", &[7]), named("scc", &[1])].iter().all(|write| steps[0].1[1].contains(write)));
    assert_eq!(steps[1].1, [vec![], vec![named("exec_lo", &[3])]]);

    let ids = Vec::from_iter(0..32);
    let [reads, writes] = &steps[2].1;
    assert!(reads.contains(&named("vgpr[0]", &ids)) && reads.contains(&named("exec_lo", &[3])), "{reads:?}");
    assert_eq!(*writes, [named("vgpr[0]", &[&[7, 8], &ids[2..]].concat())]);
    // The store faults, and is shown all the same.
    assert!(steps.len() == 4 && steps[3].0.starts_with("global_store_dword"));
}

#[test]
fn a_trace_follows_lanes_that_part_and_can_be_stopped() {
    let job = crate::macros::example::job(crate::macros::example::launch(60).unwrap()).unwrap();
    let mut stores = Vec::new();
    let result = job.trace(100_000, |step| {
        if step.site().offset == 20 {
            stores.push((step.wave(), step.lanes()));
        }
        if step.group() == [0; 3] { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert_mentions(result.unwrap_err(), &["entry + 0x0", "stopped"]);
    // Each of the workgroup's 40 lanes stores once.
    let stored = |wave| stores.iter().filter(|store| store.0 == wave).map(|store| store.1).sum::<u64>();
    assert!(stores.len() > 2 && [stored(0), stored(1)] == [0xffff_ffff, 0xff], "{stores:x?}");
}

/// The graph's edges, with each node named by the first word of its label.
fn edges(dot: &str) -> Vec<String> {
    let name = |node: &str| {
        let label = dot.split_once(&format!("  {node} [label=\"")).unwrap().1;
        label.split([' ', '\\']).next().unwrap()
    };
    let edges = dot.lines().filter_map(|line| line.trim().split_once(" -> ")).map(|(from, rest)| {
        let (to, attributes) = rest.split_once(' ').unwrap();
        format!("{} {} {}", name(from), name(to), attributes.trim_matches(['[', ']', ';'])).trim_end().to_owned()
    });
    let mut edges = Vec::from_iter(edges);
    edges.sort();
    edges
}

#[test]
fn the_graph_has_the_loop_the_skip_and_the_refusal() {
    require!(Llvm);
    let source = "s_cmp_eq_u32 s0, 0\n s_cbranch_scc1 2f\n 1: s_sub_u32 s0, s0, 1\n s_cbranch_scc0 1b\n s_endpgm\n 2: .long 0xffffffff";
    let job = Case::assembly(Wave::Wave32, source).load().unwrap();
    let dot = control_flow_graph(job.guest(), &job.dispatch()).unwrap();
    let expected = [
        "+0x0000 +0x0008 label=no",
        "+0x0000 +0x0014 label=yes",
        "+0x0008 +0x0008 label=yes, style=dashed",
        "+0x0008 +0x0010 label=no",
        "+0x0010 end",
        "start +0x0000",
    ];
    assert_eq!(edges(&dot), expected, "{dot}");
    assert_mentions(dot, &["+0x0008  s_sub_u32 s0, s0, 1\\l", "0xffffffff is not a valid instruction\\l\", color=red"]);
}

wavelift::isa! {
    name: Awkward,
    encodings: { ONLY: { match: { 31: 0 }, fields: { op: 0..=7 } } },

    #[instruction(encoding = ONLY, op = 0, print = print!("a\"]; b -> c \\N &lt; é\n\0z"))]
    fn awkward() {
        end();
    }
}

fn awkward_job() -> Job {
    let mut memory = AddressSpace::new();
    memory.map(0, to_bytes([0])).unwrap();
    let launch = custom::Launch::builder(Awkward::new(), 32, [1; 3]).build().unwrap();
    Job::new(launch, 0, &[], Groups::Direct([1; 3]), memory)
}

#[test]
fn guest_text_stays_text_in_the_graph() {
    let job = awkward_job();
    let dot = control_flow_graph(job.guest(), &job.dispatch()).unwrap();
    assert_mentions(dot, &[r#"[label="+0x0000  a\"]; b -> c \\N &amp;lt; é  z\l"];"#]);

    let nowhere = wavelift::Dispatch::new(0x100, &[], job.memory());
    assert_mentions(
        control_flow_graph(job.guest(), &nowhere).unwrap(),
        &[&Cause::NoCode { address: 0x100 }.to_string()],
    );
}
