//! Finds the accesses that may rely on a wave's lanes running in lockstep.
//!
//! A guest instruction completes for all lanes before the next, so lanes can talk through memory with no barrier.
//! Two accesses do not rely on that if a barrier always parts them, if neither writes, if their buffers are apart, or
//! if their addresses are the same linear function of the lane, so that no lane touches another's bytes or texel.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Level, Program, Traces, Uniformity};
use crate::Op;
use crate::access::{AtomicOp, Space};
use crate::ir::{Action, Address, Ir, Kind, MemoryOp};
use crate::machine::{Input, Pc, Value};

/// The most terms of an address that are looked at.
const MAX_TERMS: usize = 48;
/// The most that the other varying terms of an address may add.
const MAX_SLACK: u32 = 1 << 24;
/// The most pairs that are compared between two barriers. Past it, every access there is taken to conflict.
const MAX_PAIRS: usize = 1 << 12;

#[derive(Default)]
pub(crate) struct Lockstep {
    /// The accesses that must keep their order across lanes, sorted.
    pub ordered: Vec<Value>,
    /// The first pair of them.
    pub example: Option<[Pc; 2]>,
    /// Pairs of resources that were taken to be apart.
    pub disjoint: Vec<[u16; 2]>,
    /// Whether the shader reads by an atomic or a coherent load, and so can synchronise at all.
    /// If not, its fences do nothing.
    pub needs_fences: bool,
}

/// Stands for the wave's index among an address's terms. The values below it stand for the local ids.
const WAVE_TERM: Value = Value(3);

/// `stride * lane + uniform terms + constant` and up to `slack` more, but for the top `unknown_bits` of its 32.
/// Lanes count through the workgroup, along the axes that vary within a wave.
#[derive(Default)]
struct Linear {
    stride: u32,
    terms: SmallVec<[(Value, u32); 6]>,
    constant: u32,
    slack: u32,
    unknown_bits: u32,
}

/// The top bits of a word that a multiple of `factor << zeros` may change.
fn bits_from(factor: u32, zeros: u8) -> u32 {
    u32::BITS.saturating_sub(factor.trailing_zeros() + u32::from(zeros))
}

/// Accesses that no barrier need come between.
#[derive(Default)]
struct Interval {
    accesses: Vec<Value>,
    is_cyclic: bool,
}

struct Analysis<'a, F> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    traces: &'a Traces,
    are_apart: F,
    addresses: FxHashMap<Value, Option<Linear>>,
    result: Lockstep,
}

/// `are_apart` says whether two resources may be assumed not to overlap.
pub(crate) fn lockstep(
    ir: &Ir,
    program: &Program,
    (uniformity, traces): (&Uniformity, &Traces),
    are_apart: impl FnMut(u16, u16) -> bool,
) -> Lockstep {
    let needs_fences = program.live.all().any(|value| {
        let acquires = |op: &MemoryOp| op.access.coherent || matches!(op.action, Action::Atomic(_));
        ir.memory_op(value).is_some_and(acquires) && program.live.is_used(value)
    });
    let result = Lockstep { needs_fences, ..Lockstep::default() };
    let mut analysis = Analysis { ir, program, uniformity, traces, are_apart, addresses: FxHashMap::default(), result };
    intervals(ir, program).iter().for_each(|interval| analysis.check(interval));
    let mut result = analysis.result;
    result.ordered.sort_unstable();
    result.ordered.dedup();
    result.disjoint.sort_unstable();
    result.disjoint.dedup();
    result
}

/// Cuts blocks at their barriers, and joins the pieces that an edge connects.
fn intervals(ir: &Ir, Program { body, live }: &Program) -> Vec<Interval> {
    fn find(parents: &mut [usize], mut piece: usize) -> usize {
        while parents[piece] != piece {
            (parents[piece], piece) = (parents[parents[piece]], parents[parents[piece]]);
        }
        piece
    }
    let mut parents: Vec<_> = (0..body.blocks.len()).collect();
    let (mut members, mut back_edges) = (Vec::new(), Vec::new());
    for (block, data) in body.reached() {
        let mut piece = block;
        for value in live.values(data) {
            match ir[value].kind {
                Kind::Barrier | Kind::Rendezvous => {
                    piece = parents.len();
                    parents.push(piece);
                }
                Kind::Memory(index) if ir.memory[index as usize].access.space == Space::Private => {}
                Kind::Memory(_) | Kind::Fence => members.push((piece, value)),
                _ => {}
            }
        }
        for &to in data.exit.successors() {
            let root = find(&mut parents, to);
            parents[root] = find(&mut parents, piece);
            back_edges.extend((to <= block).then_some(piece));
        }
    }
    let mut intervals: Vec<Interval> = Vec::new();
    intervals.resize_with(parents.len(), Interval::default);
    members.into_iter().for_each(|(piece, value)| intervals[find(&mut parents, piece)].accesses.push(value));
    back_edges.into_iter().for_each(|piece| intervals[find(&mut parents, piece)].is_cyclic = true);
    intervals
}

impl<F: FnMut(u16, u16) -> bool> Analysis<'_, F> {
    fn check(&mut self, interval: &Interval) {
        let ir = self.ir;
        let accesses: Vec<_> = interval.accesses.iter().filter_map(|&v| Some((v, ir.memory_op(v)?))).collect();
        let writes = accesses.iter().filter(|(_, op)| op.writes());
        // One lane may publish, or wait for, what other lanes write or read anywhere.
        let synchronises = self.result.needs_fences
            && (accesses.len() < interval.accesses.len() || accesses.iter().any(|(_, op)| op.access.coherent));
        let is_hopeless = synchronises && accesses.len() > 1 || writes.clone().count() * accesses.len() > MAX_PAIRS;
        if is_hopeless {
            self.result.ordered.extend(accesses.iter().map(|access| access.0));
            self.result.example.get_or_insert([accesses[0].1.pc, accesses[1].1.pc]);
            return;
        }
        for &write in writes {
            for &other in &accesses {
                let repeats = interval.is_cyclic && self.is_in_loop(write.0);
                let is_new_pair = !other.1.writes() || other.0 > write.0 || other.0 == write.0 && repeats;
                if is_new_pair && self.conflict(write, other, interval.is_cyclic) {
                    self.result.ordered.extend([write.0, other.0]);
                    self.result.example.get_or_insert([write.1.pc.min(other.1.pc), write.1.pc.max(other.1.pc)]);
                }
            }
        }
    }

    fn is_in_loop(&self, value: Value) -> bool {
        self.ir[value].block().is_some_and(|block| self.ir.nests[block].header.is_some())
    }

    fn conflict(&mut self, a: (Value, &MemoryOp), b: (Value, &MemoryOp), is_cyclic: bool) -> bool {
        use AtomicOp::{Add, And, Or, SMax, SMin, Sub, UMax, UMin, Xor};
        let commute = matches!(a.1.action, Action::Atomic(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax))
            && (a.1.action, a.1.access.size) == (b.1.action, b.1.access.size)
            && !self.program.live.is_used(a.0)
            && !self.program.live.is_used(b.0);
        if a.1.access.space != b.1.access.space || commute {
            return false;
        }
        if a.1.access.space == Space::Image {
            let images = self.ir.image_op(a.1).zip(self.ir.image_op(b.1));
            return images.is_some_and(|(write, other)| self.traces.images.may_meet(write, other))
                && !self.keep_to_own_texel([a.1, b.1], is_cyclic);
        }
        let (these, those) = (self.traces.of(a.0), self.traces.of(b.0));
        let pairs = || these.iter().flat_map(|&x| those.iter().map(move |&y| [x.min(y), x.max(y)]));
        if pairs().next().is_some() && pairs().all(|[x, y]| x != y && (self.are_apart)(x, y)) {
            self.result.disjoint.extend(pairs());
            return false;
        }
        for (value, op) in [a, b] {
            if !self.addresses.contains_key(&value) {
                self.addresses.insert(value, self.linear(op));
            }
        }
        let (Some(x), Some(y)) = (&self.addresses[&a.0], &self.addresses[&b.0]) else { return true };
        // A term that may differ between the two leaves only the bits below it to go by.
        let differing = [(x, y), (y, x)].into_iter().flat_map(|(own, other)| {
            own.terms.iter().filter(|&term| {
                let count = |sum: &Linear| sum.terms.iter().filter(|&known| known == term).count();
                count(own) != count(other) || is_cyclic && self.is_in_loop(term.0)
            })
        });
        let zeros = |term: Value| if term <= WAVE_TERM { 0 } else { self.ir[term].zeros };
        let unknown = differing.map(|&(term, factor)| bits_from(factor, zeros(term)));
        let known = u32::MAX.checked_shr(unknown.fold(x.unknown_bits.max(y.unknown_bits), u32::max)).unwrap_or(0);
        if x.stride != y.stride {
            // They may still lie in different arrays.
            let last_lane = u64::from(self.ir.shape.lanes() - 1);
            let reaches = |from: &Linear, op: &MemoryOp, to: &Linear| {
                let span = u64::from(from.stride) * last_lane + u64::from(from.slack + op.access.bytes());
                u64::from(to.constant.wrapping_sub(from.constant) & known) < span
            };
            return reaches(x, a.1, y) || reaches(y, b.1, x);
        }
        let reach = self.ir.shape.wave.min(self.ir.shape.lanes()) as i32;
        (1 - reach..reach).filter(|&lanes_apart| lanes_apart != 0).any(|lanes_apart| {
            let gap = y.constant.wrapping_sub(x.constant).wrapping_add(x.stride.wrapping_mul(lanes_apart as u32));
            gap & known < a.1.access.bytes() + x.slack || gap.wrapping_neg() & known < b.1.access.bytes() + y.slack
        })
    }

    /// Whether two image accesses have one position, in which no two lanes of a wave agree.
    fn keep_to_own_texel(&self, ops: [&MemoryOp; 2], is_cyclic: bool) -> bool {
        let [position, other] = ops.map(|op| Address::of(self.ir, op).position);
        let follows = |axis: usize, coordinate: Value| {
            self.sum(&[coordinate]).is_some_and(|(sum, axes)| {
                let is_steady = !is_cyclic || !sum.terms.iter().any(|term| self.is_in_loop(term.0));
                let is_alone = (0..3).all(|other| (axes[other] != 0) == (other == axis));
                let is_known = sum.stride == 0 && sum.unknown_bits == 0;
                is_steady && is_alone && is_known && sum.slack < axes[axis] && axes[axis] < MAX_SLACK >> 4
            })
        };
        let ([x, y, z], wave) = (self.ir.shape.workgroup, self.ir.shape.wave);
        let mut steps = [(x, 1), (y, x), (z, x * y)].into_iter().enumerate();
        position == other
            && steps.all(|(axis, (size, step))| {
                size == 1 || step.is_multiple_of(wave) || position.iter().any(|&coordinate| follows(axis, coordinate))
            })
    }

    /// The low 32 bits of the values' sum, with the factor of each local id beside it. Its stride leaves those out.
    fn sum(&self, values: &[Value]) -> Option<(Linear, [u32; 3])> {
        let ir = self.ir;
        let (mut sum, mut axes) = (Linear::default(), [0_u32; 3]);
        let mut pending: SmallVec<[(Value, u32); 8]> = values.iter().map(|&value| (value, 1)).collect();
        let ([x, y, z], wave) = (ir.shape.workgroup, ir.shape.wave);
        let counts_all_axes = [(y, x), (z, x * y)].iter().all(|&(size, step)| size == 1 || !step.is_multiple_of(wave));
        let mut waves = 0_u32;
        for _ in 0..MAX_TERMS {
            let Some((value, factor)) = pending.pop() else { break };
            let [a, b, _] = ir[value].operands;
            let constant = ir.as_constant(b);
            match (ir[value].kind, constant) {
                (Kind::Constant, _) => {
                    sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(ir[value].max as u32))
                }
                (Kind::Input(Input::LocalId(axis)), _) => {
                    axes[usize::from(axis)] = axes[usize::from(axis)].wrapping_add(factor);
                }
                (Kind::Input(Input::LaneIndex), _) => {
                    sum.stride = sum.stride.wrapping_add(factor);
                    waves = waves.wrapping_sub(if ir.shape.waves() > 1 { factor.wrapping_mul(wave) } else { 0 });
                }
                (Kind::Input(Input::WaveIndex), _) if counts_all_axes => waves = waves.wrapping_add(factor),
                (Kind::Op(Op::Add), _) => pending.extend([(a, factor), (b, factor)]),
                (Kind::Op(Op::Or | Op::Xor), _) if ir.possible_bits(a) & ir.possible_bits(b) == 0 => {
                    pending.extend([(a, factor), (b, factor)])
                }
                (Kind::Op(Op::Sub), _) => pending.extend([(a, factor), (b, factor.wrapping_neg())]),
                (Kind::Op(Op::Pack | Op::Low | Op::SignExtend), _) => pending.push((a, factor)),
                (Kind::Op(Op::Shl), Some(count)) => pending.push((a, factor.checked_shl(count as u32).unwrap_or(0))),
                (Kind::Op(Op::Mul), Some(by)) => pending.push((a, factor.wrapping_mul(by as u32))),
                _ if self.uniformity.get(value) < Level::Lane => sum.terms.push((value, factor)),
                (Kind::Param, _) if let Some((start, zeros)) = self.induction(value) => {
                    pending.push((start, factor));
                    sum.unknown_bits = sum.unknown_bits.max(bits_from(factor, zeros));
                }
                _ => match ir[value].max.saturating_mul(factor.into()).saturating_add(sum.slack.into()) {
                    slack if slack <= MAX_SLACK.into() => sum.slack = slack as u32,
                    _ => sum.unknown_bits = sum.unknown_bits.max(bits_from(factor, ir[value].zeros)),
                },
            }
        }
        sum.terms.extend((waves != 0).then_some((WAVE_TERM, waves)));
        pending.is_empty().then_some((sum, axes))
    }

    /// Where a loop's parameter starts, and how many low bits each trip leaves alone.
    fn induction(&self, param: Value) -> Option<(Value, u8)> {
        let (ir, body) = (self.ir, &self.program.body);
        let header = ir[param].block()?;
        let &[entry, latch] = &body.blocks[header].predecessors[..] else { return None };
        let mut incoming = body.incoming(ir, param);
        let (start, next) = (incoming.next()?, incoming.next()?);
        let [a, b, _] = ir.operands_of(Op::Add, next).filter(|_| entry < header && latch >= header)?;
        let (_, step) = [(a, b), (b, a)].into_iter().find(|&(own, _)| own == param)?;
        Some((start, ir[step].zeros))
    }

    /// The low 32 bits of an address. Addresses that differ there do not meet.
    fn linear(&self, op: &MemoryOp) -> Option<Linear> {
        let (ir, (mut sum, axes)) = (self.ir, self.sum(&[op.base, op.offset])?);
        let [x, y, z] = ir.shape.workgroup;
        let steps = [(x, 1), (y, x), (z, x * y)];
        let stride = steps.iter().position(|step| step.0 > 1).map_or(0, |axis| axes[axis]);
        // An axis that is constant over each wave is a uniform term, however it is scaled.
        for (axis, (size, step)) in steps.into_iter().enumerate() {
            if step.is_multiple_of(ir.shape.wave) {
                sum.terms.push((Value(axis as u32), axes[axis]));
            } else if size > 1 && axes[axis] != stride.wrapping_mul(step) {
                return None;
            }
        }
        sum.stride = sum.stride.wrapping_add(stride);
        Some(sum)
    }
}
