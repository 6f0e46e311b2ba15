//! Lists all that keeps a shader from running lane-local.
//!
//! Translation stops at the first obstacle, and most often does not know which instruction a value comes from. So the
//! list is made afterwards, from a program that is lifted again. Each obstacle is noted and then taken to be gone.

use rustc_hash::FxHashSet;

use super::context::Context;
use super::strategy::{Strategy, Waves};
use super::{memory, simplify, waves};
use crate::analysis::quads::parted_quads;
use crate::analysis::{self, Uniformity};
use crate::model::Pc;
use crate::passes;
use crate::shader::{Obstacle, ObstacleReport};

/// In the order of the code. `first` is the one at which translation stopped.
pub(super) fn list(cx: &mut Context<'_>, first: Obstacle) -> Vec<ObstacleReport> {
    cx.strategy = Strategy {
        waves: Waves::LaneLocal,
        segments: None,
        scheduled_contexts: None,
        keeps_origins: true,
        ..cx.strategy.clone()
    };
    let mut found = cx.settle(simplify).map_or_else(|_| Vec::new(), |()| find(cx));
    let mut seen = FxHashSet::default();
    found.retain(|&finding| seen.insert(finding));
    // A read of the first active lane is one obstacle, though it also searches the mask.
    found.retain(|&(obstacle, pc)| obstacle != Obstacle::MaskAsNumber || !seen.contains(&(Obstacle::CrossLane, pc)));
    found.sort_by_key(|&(_, pc)| pc);
    if !found.iter().any(|&(obstacle, _)| obstacle == first) {
        found.insert(0, (first, None));
    }
    found.into_iter().map(|(obstacle, pc)| ObstacleReport { obstacle, offset: pc.map(|pc| pc.0) }).collect()
}

fn find(cx: &mut Context<'_>) -> Vec<(Obstacle, Option<Pc>)> {
    let mut found = Vec::new();
    if cx.ir.stage().has_barriers() {
        cx.polls = analysis::polls(&cx.ir, &cx.program, cx.uniformity());
        let blocking = cx.polls.iter().filter(|poll| poll.is_fixed || !cx.host.concurrent_subgroups);
        found.extend(blocking.map(|poll| (Obstacle::Poll, Some(poll.pc))));
        if waves::splits_barrier(cx) && !waves::keep_ended_waves(cx) {
            let barriers = cx.uniformity().split_barriers(&cx.ir, &cx.program);
            found.extend(barriers.map(|barrier| (Obstacle::Barrier, Some(cx.ir.pc_of(barrier)))));
        }
    }
    let Context { ir, program, preview, host, options, .. } = cx;
    let alone = passes::lane_local_regardless(ir, program, &Uniformity::of(ir, program), &mut found);
    let uniformity = Uniformity::of(ir, &alone);
    found.extend(uniformity.split_barriers(ir, &alone).map(|barrier| (Obstacle::Barrier, Some(ir.pc_of(barrier)))));
    if !ir.stage().fills_waves() {
        found.extend(parted_quads(ir, &alone).map(|value| (Obstacle::Quad, Some(ir.pc_of(value)))));
        return found;
    }
    let traces = memory::traces(ir, &alone, preview, host, options);
    let are_apart = memory::are_apart(ir, &traces, preview, options);
    let mut pairs =
        analysis::lockstep(ir, &alone, (|| &uniformity, &traces), are_apart, &mut |value| preview.value(ir, value))
            .pairs;
    pairs.sort_unstable();
    found.extend(pairs.into_iter().map(|pcs| (Obstacle::Lockstep(pcs.map(|pc| pc.0)), Some(pcs[0]))));
    found
}
