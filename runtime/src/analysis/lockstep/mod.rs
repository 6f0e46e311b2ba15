//! Finds the accesses that may rely on a wave's lanes running in lockstep.
//!
//! A guest instruction completes for all lanes before the next starts, so lanes can talk through memory with no
//! barrier. Here each lane reads the word that its neighbour wrote:
//!
//! ```text
//! %1: b32 = shl %0, 2
//! %2 = Store 1x4 Shared[0, %1, 0] <- %0 if true  // in lockstep
//! %3: b32 = add %1, 4
//! %4 = Load 1x4 Shared[0, %3, 0] if true  // in lockstep
//! ```
//!
//! Such a shader cannot be lane-local, and memory lowering puts a `WaveBarrier` between the two. A pair of accesses is
//! cleared if any of these holds:
//!
//! - A barrier lies on every path between them: see `phases`.
//! - Neither writes, or both are atomics that commute and whose results are unused.
//! - They reach different spaces, or buffers or images that are apart.
//! - Their addresses show that no lane touches another's bytes or texel: see `linear`, `bitwise` and `enumerated`.
//!
//! Nothing is cleared in a phase in which one lane may signal for the others: see `signals`.

mod bitwise;
mod enumerated;
mod linear;
mod local_ranges;
pub(super) mod phases;
mod signals;
mod trips;

use self::bitwise::Bitwise;
use self::enumerated::{Apart, Enumerated, Pitch};
use self::linear::Sums;
pub(crate) use self::local_ranges::LocalRanges;
use self::phases::{Member, Phases};
use self::signals::Signals;
use super::{Traces, Uniformity};
use crate::ir::{Action, FALSE, Ir, Kind, MemoryOp, Program};
use crate::model::{AtomicOp, Pc, Space, Value};
use crate::shader::plan::ResourceId;
use crate::{Op, Type};

/// The most pairs that are compared between two barriers. The others are taken to conflict.
const MAX_PAIRS: usize = 1 << 12;
/// With more pairs than this, none is looked at.
const MAX_SCANNED: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Lockstep {
    /// The accesses that must keep their order across lanes, sorted.
    pub ordered: Vec<Value>,
    /// Pairs of them, in the order that they were found.
    pub pairs: Vec<[Pc; 2]>,
    /// The accesses of those pairs that conflict by their addresses, the earlier one first.
    pub conflicts: Vec<[Value; 2]>,
    /// The ranges that planned values were taken to lie in.
    pitches: Vec<Pitch>,
    /// Pairs of resources that were taken to be apart.
    pub disjoint: Vec<[ResourceId; 2]>,
    pub signals: Signals,
}

impl Lockstep {
    /// Planned booleans that the plan must find to hold.
    pub fn guards(&self, ir: &mut Ir) -> Vec<(Value, u64)> {
        let tests =
            self.pitches.iter().flat_map(|(pitch, range)| [(*pitch, *range.start(), 0), (*pitch, range.end() + 1, 1)]);
        let guards = tests.map(|(pitch, limit, is_below)| {
            let limit = ir.constant(Type::B32, limit.into());
            (ir.plan_only(Kind::Op(Op::ULt), Type::Bool, [pitch, limit, FALSE]), is_below)
        });
        guards.collect()
    }
}

/// The bits of a planned value in the dispatch being translated, if a guard may rely on them.
type Preview<'p> = &'p mut dyn FnMut(Value) -> Option<u64>;

struct Analysis<'a, 'p, U, F> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: U,
    traces: &'a Traces,
    are_apart: F,
    preview: Preview<'p>,
    /// They are set up when first needed.
    addresses: Option<(Sums<'a>, Bitwise<'a>, Enumerated<'a>)>,
    result: Lockstep,
}

/// `are_apart` says whether two resources may be taken not to overlap. Many programs never need their `uniformity`.
pub(crate) fn lockstep<'a>(
    ir: &'a Ir,
    program: &'a Program,
    (uniformity, traces): (impl Fn() -> &'a Uniformity, &'a Traces),
    are_apart: impl FnMut(ResourceId, ResourceId) -> bool,
    preview: Preview<'_>,
) -> Lockstep {
    let result = Lockstep::default();
    let mut analysis = Analysis { ir, program, uniformity, traces, are_apart, preview, addresses: None, result };
    let signals = Signals::of(ir, program, |write, read| analysis.share_memory(write, read));
    phases::members(ir, program).chunk_by(|a, b| a.group == b.group).for_each(|group| analysis.check(group, &signals));
    let mut result = Lockstep { signals, ..analysis.result };
    result.ordered.sort_unstable();
    result.ordered.dedup();
    result.disjoint.sort_unstable();
    result.disjoint.dedup();
    result
}

impl<'a, U: Fn() -> &'a Uniformity, F: FnMut(ResourceId, ResourceId) -> bool> Analysis<'a, '_, U, F> {
    fn check(&mut self, group: &[Member], signals: &Signals) {
        let ir = self.ir;
        let accesses = group.iter().filter_map(|member| Some((member, ir.memory_op(member.value)?)));
        let writes = accesses.clone().filter(|(_, op)| op.writes());
        // One lane may publish, or wait for, what other lanes write or read anywhere.
        let is_crowded = writes.clone().count() * accesses.clone().count() > MAX_SCANNED;
        let signalling = group.iter().filter(|member| is_crowded || signals.speaks_for_wave(ir, member.value));
        let signalled = signalling.fold(Phases::default(), |all, member| all.join(member.phases));
        let is_signalled = |member: &Member| member.phases.meet(signalled);
        let all = accesses.clone().filter(|(member, _)| is_signalled(member));
        if let [Some((_, first)), Some((_, second))] = [0, 1].map(|index| all.clone().nth(index)) {
            self.result.ordered.extend(all.map(|(member, _)| member.value));
            self.result.pairs.push([first.pc, second.pc]);
        }
        let mut compared = 0;
        for (write, store) in writes.filter(|_| !is_crowded) {
            for (other, op) in accesses.clone().filter(|(other, _)| write.phases.meet(other.phases)) {
                let is_cyclic = write.phases.are_cyclic(other.phases);
                let repeats = other.value == write.value && is_cyclic && ir.is_in_loop(write.value);
                let is_new_pair = !op.writes() || other.value > write.value || repeats;
                let is_ordered = other.value != write.value && is_signalled(write) && is_signalled(other);
                if !is_new_pair || is_ordered {
                    continue;
                }
                compared += 1;
                if compared > MAX_PAIRS || self.conflict((write.value, store), (other.value, op), is_cyclic) {
                    self.result.ordered.extend([write.value, other.value]);
                    self.result.pairs.push([store.pc.min(op.pc), store.pc.max(op.pc)]);
                    self.result.conflicts.push([write.value.min(other.value), write.value.max(other.value)]);
                }
            }
        }
    }

    /// Whether a write and another access may reach the same buffer, image or space.
    fn share_memory(&mut self, (write, store): (Value, &MemoryOp), (other, op): (Value, &MemoryOp)) -> bool {
        if store.access.space != op.access.space || self.traces.unwritten.binary_search(&other).is_ok() {
            return false;
        } else if op.access.space == Space::Image {
            let images = self.ir.image_op(store).zip(self.ir.image_op(op));
            return images.is_some_and(|(written, image)| self.traces.images.may_meet(written, (other, image)));
        } else if op.access.space != Space::Global {
            return true;
        }
        let (these, those) = (self.traces.of(write), self.traces.of(other));
        let pairs = || these.iter().flat_map(|&x| those.iter().map(move |&y| [x.min(y), x.max(y)]));
        let are_apart = pairs().next().is_some() && pairs().all(|[x, y]| x != y && (self.are_apart)(x, y));
        self.result.disjoint.extend(pairs().filter(|_| are_apart));
        !are_apart
    }

    fn addresses(&mut self) -> &mut (Sums<'a>, Bitwise<'a>, Enumerated<'a>) {
        self.addresses.get_or_insert_with(|| {
            let (ir, program, uniformity) = (self.ir, self.program, (self.uniformity)());
            (
                Sums::new(ir, program, uniformity),
                Bitwise::new(ir, program, uniformity),
                Enumerated::new(ir, program, uniformity),
            )
        })
    }

    fn are_listed_apart(&mut self, accesses: [(Value, &MemoryOp); 2], is_cyclic: bool) -> bool {
        let (pitch, range) = match self.addresses().2.keep_apart(accesses, is_cyclic) {
            Some(Apart::With(pitch)) => pitch,
            apart => return apart.is_some(),
        };
        let fits = (self.preview)(pitch).is_some_and(|bits| range.contains(&(bits as u32)));
        match self.result.pitches.iter_mut().find(|known| known.0 == pitch) {
            _ if !fits => {}
            Some((_, known)) => *known = *known.start().max(range.start())..=*known.end().min(range.end()),
            None => self.result.pitches.push((pitch, range)),
        }
        fits
    }

    fn conflict(&mut self, a: (Value, &MemoryOp), b: (Value, &MemoryOp), is_cyclic: bool) -> bool {
        use AtomicOp::{Add, And, Or, SMax, SMin, Sub, UMax, UMin, Xor};
        let commute = matches!(a.1.action, Action::Atomic(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax))
            && (a.1.action, a.1.access.size) == (b.1.action, b.1.access.size)
            && !self.program.live.is_used(a.0)
            && !self.program.live.is_used(b.0);
        if commute || !self.share_memory(a, b) {
            return false;
        } else if a.1.access.space == Space::Image {
            return !self.addresses().0.keep_to_own_texel([a.1, b.1], is_cyclic)
                && !self.are_listed_apart([a, b], is_cyclic);
        }
        let (ir, (sums, bitwise, _)) = (self.ir, self.addresses());
        sums.may_meet([a.1, b.1], is_cyclic)
            && !bitwise.keep_apart([a, b], |value| !is_cyclic || !ir.is_in_loop(value))
            && !self.are_listed_apart([a, b], is_cyclic)
    }
}
