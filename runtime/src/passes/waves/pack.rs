//! The packed lowering, which is always exact: one host subgroup runs one guest wave.
//!
//! With S invocations and W lanes, invocation `i` holds lanes `i`, `S + i`, `2S + i` and so on, one in each of its
//! *slots*. A value that varies is computed for each slot, and a uniform one once. For 64 lanes on 32 invocations:
//!
//! ```text
//! // before                 // after
//! %0: b32 = GroupId(0)      %0: b32 = GroupId(0)
//! %1: b32 = LocalId(0)      %1: b32 = Subgroup(Invocation)
//! %2: b32 = mul %0, %0      %2: b32 = and %1, 0x1f
//! %3: b32 = add %1, %2      %3: b32 = add %2, 0x20
//!                           %4: b32 = mul %0, %0
//!                           %5: b32 = add %2, %4
//!                           %6: b32 = add %3, %4
//! ```
//!
//! Ballots, votes and shuffles become subgroup operations over all slots. Branches are uniform, except in
//! `divergent_regions`, so all invocations take part in every subgroup operation. Where S exceeds W, the surplus
//! invocations compute along and have no effect.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::lane_index::{flipped_bits, lane_read};
use crate::analysis::reductions::{Reduction, reductions};
use crate::analysis::voteless_regions::lanes_of_region;
use crate::analysis::{Level, Uniformity, voteless_tests};
use crate::guest::Shape;
use crate::host::HostProfile;
use crate::ir::{
    Block, Builder, Edge, FALSE, Ir, Kind, MAX_VALUES, MemoryOp, OutputOp, Place, Program, Reach, Rewrite, SubgroupOp,
    TRUE, ValueMap, ZERO, rebuild,
};
use crate::model::{Cause, Input, Ops, Value};
use crate::{Class, Op};

struct Packer<'a> {
    /// One for each slot. A uniform value is in all of them.
    maps: Vec<ValueMap>,
    program: &'a Program,
    uniformity: &'a Uniformity,
    reductions: FxHashMap<Value, Reduction>,
    /// The lanes of each mask test that an invocation answers by itself.
    voteless: FxHashMap<Block, Value>,
    /// The [`flipped_bits`] of each shuffle's index.
    flips: FxHashMap<Value, Option<u32>>,
    subgroup: u32,
    wave: u32,
    /// Each invocation is a vertex or a pixel, which is the lane in its first slot.
    has_one_lane: bool,
}

/// With `has_budget`, all invocations of a wave make the same trips, so that they spend the loop budget together.
pub(crate) fn pack(ir: &mut Ir, program: &Program, host: &HostProfile, has_budget: bool) -> Result<Program, Cause> {
    let (subgroup, maps) = (host.subgroup_size, slot_maps(ir, program, host.subgroup_size)?);
    let (uniformity, wave) = (&Uniformity::of(ir, program), ir.shape().wave);
    let can_reduce = host.subgroup_arithmetic && !host.varying_subgroups && subgroup <= wave;
    let reductions = if can_reduce { reductions(ir, program, subgroup) } else { FxHashMap::default() };
    // A surplus invocation loads nothing, so it is no lane that the proof speaks for.
    let voteless = match subgroup <= wave {
        true => voteless_tests(ir, (program, uniformity), |value| reductions.contains_key(&value), !has_budget),
        false => FxHashMap::default(),
    };
    let body = rebuild(
        ir,
        &program.body,
        &program.live,
        &mut Packer {
            maps,
            program,
            uniformity,
            reductions,
            voteless,
            flips: FxHashMap::default(),
            subgroup,
            wave,
            has_one_lane: false,
        },
    );
    Ok(Program::new(ir, body))
}

/// Packs a wave into so many of the host's vertices or pixels, which take every branch together.
pub(crate) fn pack_in_group(ir: &mut Ir, program: &Program, subgroup: u32) -> Result<Program, Cause> {
    let (maps, uniformity, wave) = (slot_maps(ir, program, subgroup)?, &Uniformity::of(ir, program), ir.shape().wave);
    let (reductions, voteless, flips) = Default::default();
    let mut pass =
        Packer { maps, program, uniformity, reductions, voteless, flips, subgroup, wave, has_one_lane: true };
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    Ok(Program::new(ir, body))
}

fn slot_maps(ir: &Ir, program: &Program, subgroup: u32) -> Result<Vec<ValueMap>, Cause> {
    let slots = ir.shape().wave.div_ceil(subgroup);
    if program.live.all().len() * slots as usize > MAX_VALUES {
        return Err(Cause::Limit { what: "IR values", limit: MAX_VALUES as u64 });
    }
    Ok((0..slots).map(|_| ValueMap::new(&program.live)).collect())
}

/// The distance between the private memories of an invocation's slots. It is a multiple of every access.
pub(crate) fn private_stride(shape: Shape) -> u32 {
    shape.private_bytes.next_multiple_of(16)
}

fn is_everywhere(ir: &Ir, value: Value) -> bool {
    matches!(ir[value].kind, Kind::Subgroup(SubgroupOp::Reduce(_, Reach::All)))
}

/// `value` in another invocation.
fn exchange(builder: &mut Builder<'_>, value: Value, invocation: Value) -> Value {
    if is_everywhere(builder.ir, value) { value } else { builder.subgroup_op(SubgroupOp::Shuffle, value, invocation) }
}

/// `number / divisor`, exact for numbers and divisors up to 1,024.
fn divide(builder: &mut Builder<'_>, number: Value, divisor: u32) -> Value {
    if divisor.is_power_of_two() {
        return builder.op_with(Op::LShr, number, divisor.ilog2().into());
    }
    let scaled = builder.op_with(Op::Mul, number, (1_u64 << 22).div_ceil(divisor.into()));
    builder.op_with(Op::LShr, scaled, 22)
}

impl Packer<'_> {
    fn varies(&self, old: Value) -> bool {
        self.uniformity.get(old) == Level::Lane
    }

    fn slots(&self, builder: &Builder<'_>, old: Value) -> SmallVec<[Value; 8]> {
        self.maps.iter().map(|map| map.get(builder, old)).collect()
    }

    fn lane(&self, builder: &mut Builder<'_>, slot: usize) -> Value {
        let invocation = builder.subgroup_op(SubgroupOp::Invocation, FALSE, FALSE);
        let invocation = builder.op_with(Op::And, invocation, (self.subgroup.min(self.wave) - 1).into());
        builder.op_with(Op::Add, invocation, u64::from(self.subgroup) * slot as u64)
    }

    /// `condition`, in the invocations that hold a lane.
    fn in_wave(&self, builder: &mut Builder<'_>, condition: Value) -> Value {
        if self.subgroup <= self.wave {
            return condition;
        }
        let invocation = builder.subgroup_op(SubgroupOp::Invocation, FALSE, FALSE);
        let holds_lane = builder.op_with(Op::ULt, invocation, self.wave.into());
        builder.and(condition, holds_lane)
    }

    fn input(&self, builder: &mut Builder<'_>, input: Input, slot: usize) -> Value {
        let (shape, lane) = (builder.ir.shape(), self.lane(builder, slot));
        let wave = builder.input(Input::WaveIndex);
        let first = builder.op_with(Op::Mul, wave, self.wave.into());
        let index = builder.op(Op::Add, &[first, lane]);
        match input {
            Input::LaneExists => builder.op_with(Op::ULt, index, shape.lanes().into()),
            Input::LocalId(axis) => {
                let (below, size) = (&shape.workgroup[..axis.into()], shape.workgroup[usize::from(axis)]);
                let index = builder.op_with(Op::UMin, index, (shape.lanes() - 1).into());
                let lines = divide(builder, index, below.iter().product());
                if size.is_power_of_two() {
                    return builder.op_with(Op::And, lines, (size - 1).into());
                }
                let planes = divide(builder, lines, size);
                let passed = builder.op_with(Op::Mul, planes, size.into());
                builder.op(Op::Sub, &[lines, passed])
            }
            _ => lane,
        }
    }

    fn ballot(&self, builder: &mut Builder<'_>, old: Value, word: u32) -> Value {
        let slots = self.slots(builder, old);
        if !self.varies(old) {
            return builder.select(slots[0], crate::ir::ONES, ZERO);
        }
        if self.subgroup > 32 {
            return builder.subgroup_op(SubgroupOp::Ballot(word as u8), slots[0], FALSE);
        }
        let parts = slots.chunks(32 / self.subgroup as usize).nth(word as usize).unwrap_or_default();
        parts.iter().zip(0..).fold(ZERO, |mask, (&lanes, index)| {
            let part = builder.subgroup_op(SubgroupOp::Ballot(0), lanes, FALSE);
            let placed = builder.op_with(Op::Shl, part, index * u64::from(self.subgroup));
            builder.or(mask, placed)
        })
    }

    /// Whether a condition holds in any of the invocation's own lanes.
    fn in_any_slot(&self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.maps.iter().fold(FALSE, |some, map| builder.or(some, map.get(builder, old)))
    }

    fn any(&self, builder: &mut Builder<'_>, old: Value) -> Value {
        let some = self.in_any_slot(builder, old);
        if !self.varies(old) || some <= TRUE {
            return some;
        }
        let some = self.in_wave(builder, some);
        builder.subgroup_op(SubgroupOp::Any, some, FALSE)
    }

    /// What one slot of a shuffle gets.
    fn shuffle(&mut self, builder: &mut Builder<'_>, [source, index]: [Value; 2], slot: usize) -> Value {
        let sources = self.slots(builder, source);
        if !self.varies(source) {
            return sources[0];
        } else if let Some(bits) = *self.flips.entry(index).or_insert_with(|| flipped_bits(builder.ir, index)) {
            let (source, across) = (sources[slot ^ (bits / self.subgroup) as usize], bits % self.subgroup);
            let stays = across == 0 || is_everywhere(builder.ir, source);
            return if stays { source } else { builder.subgroup_op(SubgroupOp::Across(across as u8), source, FALSE) };
        }
        let lane = self.maps[slot].get(builder, index);
        let lane = builder.op_with(Op::And, lane, (self.wave - 1).into());
        let invocation = builder.op_with(Op::And, lane, (self.subgroup - 1).into());
        let from_slot = builder.op_with(Op::LShr, lane, self.subgroup.ilog2().into());
        let own_lanes = (0..self.subgroup).map(|invocation| slot as u32 * self.subgroup + invocation);
        let read_slot = |lane| Some(1 << (lane_read(builder.ir, index, lane)? / self.subgroup));
        let possible: u64 = match sources.len() {
            1 => 1,
            _ => own_lanes.map(read_slot).try_fold(0, |all, one: Option<u64>| Some(all | one?)).unwrap_or(u64::MAX),
        };
        // With a uniform index every invocation wants the same slot, which can be picked before the exchange.
        let picks_first = !self.varies(index);
        let mut result = None;
        for (number, &source) in sources.iter().enumerate().filter(|(number, _)| possible >> number & 1 != 0) {
            let value = if picks_first { source } else { exchange(builder, source, invocation) };
            let is_meant = builder.op_with(Op::Eq, from_slot, number as u64);
            result = Some(result.map_or(value, |others| builder.select(is_meant, value, others)));
        }
        let result = result.unwrap_or(ZERO);
        if picks_first { exchange(builder, result, invocation) } else { result }
    }

    fn in_slot(&mut self, builder: &mut Builder<'_>, old: Value, slot: usize) {
        let inst = builder.ir[old];
        let [a, b, _] = inst.operands;
        let new = match inst.kind {
            Kind::Input(Input::LaneExists) if self.has_one_lane => Value((slot == 0).into()),
            Kind::Input(Input::COVERED) if self.has_one_lane && slot > 0 => FALSE,
            Kind::Output(_) if self.has_one_lane && slot > 0 => ZERO,
            Kind::Input(input @ (Input::LaneIndex | Input::LocalId(_) | Input::LaneExists)) => {
                self.input(builder, input, slot)
            }
            Kind::Op(_)
                if let Some(&Reduction { op, source, reach }) = self.reductions.get(&old)
                    && self.varies(source) =>
            {
                let own = self.maps[slot].get(builder, source);
                builder.subgroup_op(SubgroupOp::Reduce(op, reach), own, FALSE)
            }
            Kind::Op(Op::BallotLow) => self.ballot(builder, a, 0),
            Kind::Op(Op::BallotHigh) => self.ballot(builder, a, 1),
            Kind::Op(Op::AnyLane) => self.any(builder, a),
            Kind::Op(Op::Shuffle) => self.shuffle(builder, [a, b], slot),
            Kind::Op(Op::LaneBit) => {
                let (lane, [low, high]) =
                    (self.lane(builder, slot), [a, b].map(|word| self.maps[slot].get(builder, word)));
                let is_high = slot as u32 * self.subgroup >= 32;
                let is_low = if is_high { FALSE } else { builder.op_with(Op::ULt, lane, 32) };
                let word = builder.select(is_low, low, high);
                let shifted = builder.op(Op::LShr, &[word, lane]);
                let bit = builder.op_with(Op::And, shifted, 1);
                builder.op(Op::ULt, &[ZERO, bit])
            }
            Kind::Memory(index) if self.varies(old) => {
                let mut op = builder.ir.memory[index].map(|operand| self.maps[slot].get(builder, operand));
                if op.place == Place::Private {
                    let unit = if op.wide { op.access.bytes() } else { op.access.size.into() };
                    let start = slot as u32 * private_stride(builder.ir.shape());
                    op.offset = builder.op_with(Op::Add, op.offset, (start / unit).into());
                }
                let when = self.in_wave(builder, op.when);
                self.maps[slot].results = builder.memory(MemoryOp { when, ..op });
                return;
            }
            Kind::Element(element)
                if !self.varies(old) && builder.ir.memory_op(a).is_some_and(|op| op.access.coherent) =>
            {
                // Another workgroup may write between two invocations' reads.
                builder.subgroup_op(SubgroupOp::First, self.maps[slot].results[usize::from(element)], FALSE)
            }
            Kind::AnyInGroup => {
                let some = self.in_any_slot(builder, a);
                let some = self.in_wave(builder, some);
                builder.remake(old, [some, b, FALSE])
            }
            // One report serves all slots.
            Kind::Miss if !self.varies(b) && !self.varies(inst.operands[2]) => {
                if slot > 0 {
                    return;
                }
                let when = self.in_any_slot(builder, a);
                let [_, bits, words] = inst.operands.map(|operand| self.maps[0].get(builder, operand));
                builder.remake(old, [when, bits, words])
            }
            Kind::Output(OutputOp::Store(output)) if !self.has_one_lane => {
                let [when, word] = [a, b].map(|operand| self.maps[slot].get(builder, operand));
                builder.output(OutputOp::StoreOfLane(output, slot as u8), when, word)
            }
            Kind::Fault(..) if slot > 0 => return,
            Kind::Fault(..) => {
                let slots = self.slots(builder, a).into_iter().zip(self.slots(builder, b)).rev();
                let first = slots.reduce(|(later, other), (when, address)| {
                    (builder.or(when, later), builder.select(when, address, other))
                });
                let ((when, address), pc) =
                    (first.unwrap_or((FALSE, ZERO)), self.maps[0].get(builder, inst.operands[2]));
                let when = self.in_wave(builder, when);
                builder.remake(old, [when, address, pc])
            }
            _ => return self.maps[slot].copy(builder, old),
        };
        self.maps[slot].set(old, new);
    }
}

impl Rewrite for Packer<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.maps[0]
    }

    #[inline(always)]
    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let is_plain = match builder.ir[old].kind {
            Kind::Op(op) => {
                op.class() == Class::HostFloat || op.class() == Class::Integer && !self.reductions.contains_key(&old)
            }
            _ => false,
        };
        // Each lane has outputs of its own, even where all store the same.
        let is_export = matches!(builder.ir[old].kind, Kind::Output(OutputOp::Store(_)));
        let width = if is_export { self.maps.len() } else { self.width(old) };
        for slot in 0..width {
            if is_plain { self.maps[slot].copy(builder, old) } else { self.in_slot(builder, old, slot) }
        }
        let (own, others) = self.maps.split_at_mut(width);
        others.iter_mut().for_each(|other| other.share(old, &own[0]));
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        let block = builder.current();
        let of_one_block =
            || lanes_of_region(builder.ir, self.program, block, |value| self.reductions.contains_key(&value));
        match self.voteless.get(&block).copied().or_else(of_one_block).filter(|_| !self.has_one_lane) {
            Some(lanes) => self.in_any_slot(builder, lanes),
            None => self.maps[0].get(builder, old),
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        for (param, argument) in edge.live_arguments() {
            defs.extend(self.maps[..self.width(param)].iter().map(|map| map.get(builder, argument)));
        }
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, _: Block, params: &[Value], mut defs: &[Value]) {
        for &param in params {
            let own;
            (own, defs) = defs.split_at(self.width(param));
            self.maps
                .iter_mut()
                .zip(own.iter().cycle())
                .for_each(|(map, &new)| _ = map.bind(builder, &[param], &[new]));
        }
    }

    fn width(&self, param: Value) -> usize {
        if self.varies(param) { self.maps.len() } else { 1 }
    }
}
