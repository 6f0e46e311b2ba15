//! Finds the accesses and the fences by which waves may synchronise with no barrier.
//!
//! A compiler marks many accesses as coherent, and waits for its stores before every barrier. Each costs a host far more
//! than the guest, and few are needed. A *signal* is an atomic or a coherent load whose result is used and that can see a
//! write of the shader, or such a write. A fence is needed only as the last before a signal's write, or the first after
//! its read. A barrier carries that fence's effect to and from the workgroup's other waves. So the fences beside barriers,
//! which every wave makes, give way to one just before the write.
//!
//! ```text
//! %3 = Store 1x4 Global[$0, %1, $2] <- %2 if true
//! %4: b1 = Fence                                       dropped
//! %5: b1 = Barrier
//! %7 = Atomic(Add) 1x4 Global[$3, 0, $5] <- 1 if %0    a signal, which gets a fence of its own
//! ```
//!
//! A read in a loop that keeps its address may wait for a write from outside the dispatch. Then everything is kept.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Exit, Ir, Kind, MemoryOp, Program};
use crate::model::ids::Table;
use crate::model::{Space, Value};

/// The most pairs of a read and a write that are compared. Past it, everything is kept.
const MAX_PAIRS: usize = 1 << 13;

/// The most telling signal that may have been read since the last fence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Since {
    Fence,
    Texel,
    SteeringTexel,
    Flag,
}

#[derive(Default)]
pub(crate) struct Signals {
    /// Whether every access and fence counts as one.
    is_everything: bool,
    /// Whether a signal is read in a loop, so that any fence may be the first after it.
    repeats: bool,
    /// The signals and the fences that they need, sorted.
    kept: Vec<Value>,
    /// The reads that may follow another with no fence between, sorted.
    unfenced: Vec<Value>,
    /// The writes that need a fence of their own, sorted.
    fenced: Vec<Value>,
    /// The fences that no access parts from a barrier, sorted.
    at_barriers: Vec<Value>,
}

impl Signals {
    /// `share_memory` says whether a read may see a write.
    pub fn of(
        ir: &Ir,
        program: &Program,
        mut share_memory: impl FnMut((Value, &MemoryOp), (Value, &MemoryOp)) -> bool,
    ) -> Self {
        let live = &program.live;
        let accesses = || live.non_arithmetic().filter_map(|value| Some((value, ir.memory_op(value)?)));
        let reads = accesses().filter(|&(value, op)| (op.access.coherent || op.writes()) && live.is_used(value));
        let (reads, mut signals) = (Vec::from_iter(reads), Self::default());
        if reads.is_empty() {
            return signals;
        }
        let writes = Vec::from_iter(accesses().filter(|(_, op)| op.writes() && op.access.space != Space::Private));
        let may_wait = |&(value, op): &(Value, &MemoryOp)| {
            let keeps_address = op.access.space == Space::Image || !ir.is_in_loop(op.offset);
            op.access.space != Space::Shared && ir.is_in_loop(value) && keeps_address
        };
        signals.is_everything = reads.len() * writes.len() > MAX_PAIRS || reads.iter().any(may_wait);
        let (mut seeing, mut seen) = (Vec::new(), Vec::new());
        for &read in reads.iter().filter(|_| !signals.is_everything) {
            let before = seen.len();
            seen.extend(writes.iter().filter(|&&write| share_memory(write, read)).map(|write| write.0));
            seeing.extend((seen.len() > before).then_some(read.0));
        }
        seen.sort_unstable();
        seen.dedup();
        signals.repeats = seeing.iter().any(|&read| ir.is_in_loop(read));
        let acquiring = match signals.repeats {
            true => live.non_arithmetic().filter(|&value| ir[value].kind == Kind::Fence).collect(),
            false => signals.acquiring_fences(ir, program, &seeing),
        };
        signals.at_barriers = fences_at_barriers(ir, program);
        let mut releasing = releasing_fences(ir, program, &seen);
        // Only the workgroup sees LDS, and a barrier releases all to it.
        let far = seen.iter().filter(|&&write| ir.memory_op(write).is_some_and(|op| op.access.space != Space::Shared));
        let far = Vec::from_iter(far.copied());
        if !far.iter().any(|&write| ir.is_in_loop(write)) {
            releasing.retain(|fence| signals.at_barriers.binary_search(fence).is_err());
            signals.fence_writes(ir, program, &far);
        }
        signals.kept = [&seeing[..], &seen, &acquiring, &releasing].concat();
        signals.kept.sort_unstable();
        signals
    }

    /// The first fences after the `reads`, which lie in no loop. A later read is ordered after a texel only if that steers
    /// something, and lies in an earlier block.
    fn acquiring_fences(&mut self, ir: &Ir, program @ Program { body, live }: &Program, reads: &[Value]) -> Vec<Value> {
        let is_texel =
            |read: Value| ir.memory_op(read).is_some_and(|op| op.access.space == Space::Image && !op.writes());
        let steering =
            if reads.iter().any(|&read| is_texel(read)) { steering_reads(ir, program) } else { FxHashSet::default() };
        let (mut fences, mut at_end) = (Vec::new(), Table::<Block, _>::filled(Since::Fence, body.blocks.len()));
        for (block, data) in body.reached() {
            let mut since = data.predecessors.iter().map(|&from| at_end[from]).fold(Since::Fence, Ord::max);
            for value in live.values(block) {
                if ir[value].kind == Kind::Fence {
                    fences.extend((since > Since::Fence).then_some(value));
                    since = Since::Fence;
                } else if reads.binary_search(&value).is_ok() {
                    self.unfenced.extend((since == Since::Flag).then_some(value));
                    let texel = if steering.contains(&value) { Since::SteeringTexel } else { Since::Texel };
                    since = since.max(if is_texel(value) { texel } else { Since::Flag });
                }
            }
            at_end[block] = if since == Since::SteeringTexel { Since::Flag } else { since };
        }
        fences
    }

    /// Finds the `writes` whose last fence may be one beside a barrier.
    fn fence_writes(&mut self, ir: &Ir, Program { body, live }: &Program, writes: &[Value]) {
        let mut owed = Table::<Block, _>::filled(false, body.blocks.len());
        for (block, data) in body.reached() {
            let at_start = data
                .predecessors
                .iter()
                .any(|&from| if from < block { owed[from] } else { self.has_fence_in(ir, block) });
            owed[block] = live.values(block).fold(at_start, |is_owed, value| match ir[value].kind {
                Kind::Fence => is_owed || self.at_barriers.binary_search(&value).is_ok(),
                Kind::Memory(_) if is_owed && writes.binary_search(&value).is_ok() => {
                    self.fenced.push(value);
                    false
                }
                _ => is_owed,
            });
        }
    }

    /// Whether a loop holds a fence beside a barrier.
    fn has_fence_in(&self, ir: &Ir, header: Block) -> bool {
        let first = self.at_barriers.partition_point(|&fence| ir[fence].block() < Some(header));
        self.at_barriers.get(first).is_some_and(|&fence| ir[fence].block() < Some(ir.nests()[header].end))
    }

    pub fn needs_own_fence(&self, write: Value) -> bool {
        self.fenced.binary_search(&write).is_ok()
    }

    /// Whether a coherent access must be ordered after a signal by itself.
    pub fn is_unfenced(&self, access: Value) -> bool {
        self.is_everything || self.repeats || self.unfenced.binary_search(&access).is_ok()
    }

    pub fn exist(&self) -> bool {
        self.is_everything || !self.kept.is_empty()
    }

    /// Whether an access must stay coherent, or a fence must stay.
    pub fn keeps(&self, value: Value) -> bool {
        self.is_everything || self.kept.binary_search(&value).is_ok()
    }

    /// Whether one lane's access or fence may stand for what the wave's other lanes do before it or after it.
    pub(super) fn speaks_for_wave(&self, ir: &Ir, value: Value) -> bool {
        self.keeps(value)
            && ir
                .memory_op(value)
                .map_or_else(|| self.at_barriers.binary_search(&value).is_err(), |op| op.access.coherent)
    }
}

/// The last fences before the `writes`.
fn releasing_fences(ir: &Ir, Program { body, live }: &Program, writes: &[Value]) -> Vec<Value> {
    let (mut fences, mut open) = (Vec::new(), Table::<Block, _>::filled(false, body.blocks.len()));
    for (block, data) in body.reached().rev() {
        let at_end = data.exit.successors().iter().any(|&to| if to > block { open[to] } else { !writes.is_empty() });
        open[block] = live.values(block).rev().fold(at_end, |is_open, value| match ir[value].kind {
            Kind::Fence => {
                fences.extend(is_open.then_some(value));
                false
            }
            Kind::Memory(_) => is_open || writes.binary_search(&value).is_ok(),
            _ => is_open,
        });
    }
    fences
}

fn fences_at_barriers(ir: &Ir, program: &Program) -> Vec<Value> {
    let is_ordering = |value: Value| matches!(ir[value].kind, Kind::Fence | Kind::Barrier);
    let events = program.live.non_arithmetic().filter(|&value| is_ordering(value) || ir.memory_op(value).is_some());
    let events = Vec::from_iter(events);
    let runs = events.chunk_by(|&a, &b| is_ordering(a) && is_ordering(b) && ir[a].block() == ir[b].block());
    let beside = runs.filter(|run| run.iter().any(|&value| ir[value].kind == Kind::Barrier)).flatten();
    beside.copied().filter(|&value| ir[value].kind == Kind::Fence).collect()
}

/// The accesses on whose results it depends whether or where another is made, in this wave or, through LDS, in another.
fn steering_reads(ir: &Ir, Program { body, live }: &Program) -> FxHashSet<Value> {
    let conditions =
        body.reached().filter_map(|(_, data)| if let Exit::Branch(test, _) = data.exit { Some(test) } else { None });
    let (mut pending, mut found) = (Vec::from_iter(conditions), FxHashSet::default());
    for op in live.non_arithmetic().filter_map(|value| ir.memory_op(value)) {
        let is_read_back = matches!(op.access.space, Space::Shared | Space::Private);
        pending.extend(&op.operands()[..if is_read_back { 8 } else { 4 }]);
    }
    while let Some(value) = pending.pop() {
        match ir[value].kind {
            _ if ir[value].is_planned() || !found.insert(value) => {}
            Kind::Param => pending.extend(body.incoming(ir, value)),
            _ => ir.for_each_operand(value, |operand| pending.push(operand)),
        }
    }
    found
}
