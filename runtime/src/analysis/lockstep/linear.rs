//! Proves that lanes keep to their own bytes, where each address is a linear function of the lane's index.
//!
//! An address is taken apart into `stride * lane + uniform terms + constant`. If two have the same stride and the same
//! terms, the difference of their constants shows whether two different lanes of a wave can overlap:
//!
//! ```text
//! // the IR                               // the address
//! %0: b32 = LocalId(0)
//! %1: b32 = shl %0, 3
//! %2 = Store 1x4 Shared[0, %1, 0] ..      8 * lane
//! %3: b32 = add %1, 4
//! %4 = Load 1x4 Shared[0, %3, 0] ..       8 * lane + 4
//! ```
//!
//! These never meet. With `shl %0, 2`, each lane would read its neighbour's word.
//!
//! A term that is not understood still leaves something. If it is small, it widens the access by its upper bound, the
//! *slack*. If it is a multiple of a power of two, as a loop's stride often is, the addresses are compared modulo that
//! power. A pointer that moves only by such steps, as that of a stack with a column for each lane does, counts as the
//! value that it started from.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Op;
use crate::analysis::{Level, Uniformity};
use crate::ir::{Address, Ir, Kind, MemoryOp, Program};
use crate::model::{Input, Value};

/// The most terms of an address that are looked at.
const MAX_TERMS: usize = 48;
/// The most that the other varying terms of an address may add.
const MAX_SLACK: u32 = 1 << 30;

/// Stands for the wave's index among an address's terms. The values below it stand for the local ids.
const WAVE_TERM: Value = Value(3);

/// `stride * lane + uniform terms + constant` and up to `slack` more, but for the top `unknown_bits` of its 32.
/// Lanes count through the workgroup, along the axes that vary within a wave.
#[derive(Clone, Default)]
struct Linear {
    stride: u32,
    terms: SmallVec<[(Value, u32); 6]>,
    constant: u32,
    slack: u32,
    unknown_bits: u32,
    /// The top bits that the slack may change.
    slack_bits: u32,
}

impl Linear {
    /// The same address, known by the bits that its slack leaves alone and not by the slack's size.
    fn modular(&self) -> Self {
        Self { slack: 0, unknown_bits: self.unknown_bits.max(self.slack_bits), ..self.clone() }
    }
}

/// The top bits of a word that a multiple of `factor << zeros` may change.
fn bits_from(factor: u32, zeros: u8) -> u32 {
    u32::BITS.saturating_sub(factor.trailing_zeros() + u32::from(zeros))
}

pub(super) struct Sums<'a> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    /// By base and offset.
    addresses: FxHashMap<[Value; 2], Option<Linear>>,
}

impl<'a> Sums<'a> {
    pub fn new(ir: &'a Ir, program: &'a Program, uniformity: &'a Uniformity) -> Self {
        Self { ir, program, uniformity, addresses: FxHashMap::default() }
    }

    /// Whether a lane of a wave may touch another's bytes.
    pub fn may_meet(&mut self, [a, b]: [&MemoryOp; 2], is_cyclic: bool) -> bool {
        for op in [a, b] {
            if !self.addresses.contains_key(&[op.base, op.offset]) {
                self.addresses.insert([op.base, op.offset], self.linear(op));
            }
        }
        let (Some(x), Some(y)) = (&self.addresses[&[a.base, a.offset]], &self.addresses[&[b.base, b.offset]]) else {
            return true;
        };
        self.may_overlap([(x, a), (y, b)], is_cyclic)
            && (x.slack + y.slack == 0 || self.may_overlap([(&x.modular(), a), (&y.modular(), b)], is_cyclic))
    }

    fn may_overlap(&self, [(x, a), (y, b)]: [(&Linear, &MemoryOp); 2], is_cyclic: bool) -> bool {
        // A term that may differ between the two leaves only the bits below it to go by.
        let sides = if x.terms == y.terms && !is_cyclic { 0 } else { 2 };
        let differing = [(x, y), (y, x)].into_iter().take(sides).flat_map(|(own, other)| {
            own.terms.iter().filter(|&term| {
                let count = |sum: &Linear| sum.terms.iter().filter(|&known| known == term).count();
                count(own) != count(other) || is_cyclic && self.ir.is_in_loop(term.0)
            })
        });
        let zeros = |term: Value| if term <= WAVE_TERM { 0 } else { self.ir[term].zeros };
        let unknown = differing.map(|&(term, factor)| bits_from(factor, zeros(term)));
        let known = u32::MAX.checked_shr(unknown.fold(x.unknown_bits.max(y.unknown_bits), u32::max)).unwrap_or(0);
        if x.stride != y.stride {
            // They may still lie in different arrays.
            let last_lane = u64::from(self.ir.shape().lanes() - 1);
            let reaches = |from: &Linear, op: &MemoryOp, to: &Linear| {
                let span = u64::from(from.stride) * last_lane + u64::from(from.slack + op.access.bytes());
                u64::from(to.constant.wrapping_sub(from.constant) & known) < span
            };
            return reaches(x, a, y) || reaches(y, b, x);
        }
        let reach = i64::from(self.ir.shape().wave.min(self.ir.shape().lanes()));
        let (gap, after, before) =
            (y.constant.wrapping_sub(x.constant), a.access.bytes() + x.slack, b.access.bytes() + y.slack);
        let meets = |lanes_apart: i64| {
            let gap = gap.wrapping_add(x.stride.wrapping_mul(lanes_apart as u32));
            lanes_apart != 0
                && lanes_apart.abs() < reach
                && (gap & known < after || gap.wrapping_neg() & known < before)
        };
        // Where the wave spans less than half of what is known, the nearest lanes on each side decide.
        let (stride, half) = (i64::from(x.stride as i32), i64::from(known / 2));
        if stride == 0 || stride.abs() * reach + i64::from(after.max(before)) >= half {
            return (1 - reach..reach).any(meets);
        }
        let centred = i64::from(gap & known) - if i64::from(gap & known) > half { i64::from(known) + 1 } else { 0 };
        let nearest = (-centred / stride).clamp(1 - reach, reach - 1);
        (nearest - 1..=nearest + 1).any(meets)
    }

    /// Whether two image accesses have one position, in which no two lanes of a wave agree.
    pub fn keep_to_own_texel(&self, ops: [&MemoryOp; 2], is_cyclic: bool) -> bool {
        let [position, other] = ops.map(|op| Address::of(self.ir, op).position);
        let follows = |axis: usize, coordinate: Value| {
            self.sum(&[coordinate]).is_some_and(|(sum, axes)| {
                let is_steady = !is_cyclic || !sum.terms.iter().any(|term| self.ir.is_in_loop(term.0));
                let is_alone = (0..3).all(|other| (axes[other] != 0) == (other == axis));
                let is_known = sum.stride == 0 && sum.unknown_bits == 0;
                is_steady && is_alone && is_known && sum.slack < axes[axis] && axes[axis] < 1 << 20
            })
        };
        let ([x, y, z], wave) = (self.ir.shape().workgroup, self.ir.shape().wave);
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
        let ([x, y, z], wave) = (ir.shape().workgroup, ir.shape().wave);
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
                    waves = waves.wrapping_sub(if ir.shape().waves() > 1 { factor.wrapping_mul(wave) } else { 0 });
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
                    slack if slack <= MAX_SLACK.into() => {
                        (sum.slack, sum.slack_bits) =
                            (slack as u32, sum.slack_bits.max(bits_from(factor, ir[value].zeros)));
                    }
                    _ if let Some((start, zeros)) = self.origin(value) => {
                        pending.push((start, factor));
                        sum.unknown_bits = sum.unknown_bits.max(bits_from(factor, zeros));
                    }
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

    /// The one value that a pointer starts from on every path, and how many low bits its steps leave alone. So it is
    /// with a stack that has a column for each lane.
    fn origin(&self, pointer: Value) -> Option<(Value, u8)> {
        let (ir, mut start, mut zeros) = (self.ir, None, u8::MAX);
        let (mut passed, mut next) = (SmallVec::<[Value; 16]>::from_slice(&[pointer]), 0);
        while let Some(&value) = passed.get(next) {
            let [a, b, c] = ir[value].operands;
            let sources: SmallVec<[Value; 4]> = match ir[value].kind {
                Kind::Param => self.program.body.incoming(ir, value).collect(),
                Kind::Op(Op::Select) => [b, c].into_iter().collect(),
                Kind::Op(Op::Add | Op::Sub) if ir[b].is_constant() => {
                    zeros = zeros.min(ir[b].zeros);
                    [a].into_iter().collect()
                }
                _ if start.replace(value).is_none() => SmallVec::new(),
                _ => return None,
            };
            for source in sources {
                if !passed.contains(&source) {
                    passed.push(source);
                }
            }
            next = (passed.len() <= MAX_TERMS).then_some(next + 1)?;
        }
        // A start that comes after a parameter could be that of an earlier trip.
        let start = start
            .filter(|&start| start != pointer && passed.iter().all(|&own| own >= start || ir[start].is_planned()))?;
        (zeros > ir[pointer].zeros).then_some((start, zeros))
    }

    /// The low 32 bits of an address. Addresses that differ there do not meet.
    fn linear(&self, op: &MemoryOp) -> Option<Linear> {
        let (ir, (mut sum, axes)) = (self.ir, self.sum(&[op.base, op.offset])?);
        let [x, y, z] = ir.shape().workgroup;
        let steps = [(x, 1), (y, x), (z, x * y)];
        let stride = steps.iter().position(|step| step.0 > 1).map_or(0, |axis| axes[axis]);
        // An axis that is constant over each wave is a uniform term, however it is scaled.
        for (axis, (size, step)) in steps.into_iter().enumerate() {
            if step.is_multiple_of(ir.shape().wave) {
                sum.terms.push((Value(axis as u32), axes[axis]));
            } else if size > 1 && axes[axis] != stride.wrapping_mul(step) {
                let excess = axes[axis].wrapping_sub(stride.wrapping_mul(step));
                sum.unknown_bits = sum.unknown_bits.max(bits_from(excess, 0));
            }
        }
        sum.stride = sum.stride.wrapping_add(stride);
        Some(sum)
    }
}
