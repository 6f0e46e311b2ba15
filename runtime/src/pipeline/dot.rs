//! Describes the recovered code: its graph in Graphviz's language, and the instructions that it uses.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Context;
use crate::front::cfg::{Barriers, Graph, Work};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::ir::Block;
use crate::model::Error;

/// The control-flow graph of the shader at `dispatch.entry`, for Graphviz's `dot`.
///
/// It is the graph that translation lifts: a callee appears once for each chain of calls, and an indirect jump has
/// the targets that were found. A shader that translation refuses still has one.
pub fn control_flow_graph(guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<String, Error> {
    let (host, options) = (HostProfile::default(), Options::default());
    let mut cx = Context::new(guest, dispatch, &host, &options)?;
    _ = cx.recover();
    let recovery = &mut cx.recovery;
    let graph = recovery.graph(Barriers::AsWritten, &[])?;
    let mut dot = String::from("digraph shader {\n  node [shape=box, fontname=monospace];\n");
    for (index, node) in graph.nodes.entries().filter(|&(index, _)| !passes_on(&graph, index)) {
        let (lines, style) = match &node.work {
            Work::Run { instructions, .. } => {
                let run = recovery.code.instructions[instructions.clone()].iter();
                (run.map(|one| format!("{}  {}", one.pc, guest.isa().line(&one.instruction, one.pc))).collect(), "")
            }
            Work::Refuse(pc, cause) => (vec![format!("{pc}  {cause}")], ", color=red"),
            Work::Miss(pc) => (vec![format!("{pc}  fault: jump to an unforeseen target")], ", color=red"),
            other => (vec![caption(other)], ", style=rounded"),
        };
        let label: Vec<_> = lines.iter().map(|line| quote(line)).collect();
        _ = writeln!(dot, "  n{index} [label={}{style}];", label.join(" +\n    "));
        for (arm, &next) in node.next.iter().enumerate() {
            let (to, is_back) = destination(&graph, index, next);
            let label = (node.next.len() == 2).then_some(if arm == 0 { "label=yes" } else { "label=no" });
            let attributes: Vec<_> = label.into_iter().chain(is_back.then_some("style=dashed")).collect();
            _ = writeln!(dot, "  n{index} -> n{to} [{}];", attributes.join(", "));
        }
    }
    Ok(dot + "}\n")
}

/// How often each mnemonic occurs in the shader at `dispatch.entry`, with its callees and all that its jumps reach.
///
/// It decodes the shader, so keep the answer. A shader that translation refuses still has one.
pub fn instructions_used(guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<BTreeMap<String, usize>, Error> {
    let (host, options) = (HostProfile::default(), Options::default());
    let mut cx = Context::new(guest, dispatch, &host, &options)?;
    _ = cx.recover();
    let mut counts = BTreeMap::new();
    for one in &cx.recovery.code.instructions {
        let line = guest.isa().line(&one.instruction, one.pc);
        // A guard may come before the mnemonic, and modifiers after it.
        let word = line.split_whitespace().find(|word| word.starts_with(char::is_alphabetic)).unwrap_or_default();
        *counts.entry(word.split(['.', ';']).next().unwrap_or(word).into()).or_default() += 1;
    }
    Ok(counts)
}

fn caption(work: &Work) -> String {
    match work {
        Work::Enter => "start".into(),
        Work::End => "end".into(),
        Work::Wait => "barrier".into(),
        Work::Match(pc) => format!("is the target {pc}?"),
        Work::Before(pc) => format!("is the target before {pc}?"),
        Work::Descend(_) => "are too many calls open?".into(),
        Work::Ascend => "choose the call to return to".into(),
        Work::Set(_, number) => format!("choose entry {number} of the loop"),
        Work::Below(_, number) => format!("is an entry below {number} chosen?"),
        _ => "loop".into(),
    }
}

/// Whether a node only parts an edge. A loop's header stays, so that an empty loop is still a cycle.
fn passes_on(graph: &Graph, node: Block) -> bool {
    let is_header = graph.nests[node].header == Some(node);
    matches!((&graph.nodes[node].work, &graph.nodes[node].next[..]), (Work::Nothing, [_])) && !is_header
}

/// The first shown node along an edge, and whether the way there closes a loop.
fn destination(graph: &Graph, mut from: Block, mut to: Block) -> (Block, bool) {
    while passes_on(graph, to) {
        (from, to) = (to, graph.nodes[to].next[0]);
    }
    (to, to <= from)
}

/// One left-aligned line of a label. Graphviz reads backslashes and HTML entities in it.
fn quote(line: &str) -> String {
    let text = line.replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{text}\\l\"")
}
