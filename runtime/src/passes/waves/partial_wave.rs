//! Runs a group of invocations as a partial wave, for a shader that is not lane-local and whose invocations the host makes.
//!
//! Each invocation is one lane, and the group takes every branch together. The other lanes are *missing*: they start
//! inactive, but whole-wave code may enable and read them. An invocation that reads one works its value out, from the
//! operations that lead to it. The group itself makes a recognised reduction or scan to which they add nothing.
//!
//! For a group of one invocation, which is lane 0:
//!
//! ```text
//! %v = select LaneExists, %x, 7
//! %a = shuffle %v, 0               =>    %a = %x
//! %b = shuffle %v, 5                     %b = 7
//! %m = ballot_low LaneExists             %m = 1
//! ```

use rustc_hash::FxHashMap;

use super::missing_lanes::{Held, MissingLanes};
use crate::analysis::quads::quad_pattern;
use crate::analysis::reductions::{Reduction, identity, reductions};
use crate::analysis::{Level, Uniformity};
use crate::ir::{
    Block, Builder, Edge, FALSE, Ir, Kind, MAX_VALUES, ONES, Program, Reach, Rewrite, SubgroupOp, TRUE, ValueMap, ZERO,
    ZERO64, rebuild,
};
use crate::model::{Cause, FaultKind, Input, Ops, Pc, Space, Value};
use crate::{Op, Type};

/// The longest chain of operations that is followed in a missing lane.
const MAX_DEPTH: u32 = 128;
/// The longest chain from a search for a set bit to the lane that it finds.
const MAX_SEARCH_DEPTH: u32 = 5;
/// The exchanges with the neighbours across and below.
const SWAPS: [u8; 2] = [0b10_11_00_01, 0b01_00_11_10];

/// The invocations that make a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    /// Each is lane 0 of its own.
    Lane,
    /// A quad is lanes 0 to 3.
    Quad,
    /// The lanes are numbered as in a subgroup of at most this size, in which any quad may be missing.
    Subgroup(u32),
}

/// What a read of a missing lane gives, if its value cannot be worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnknownLane {
    /// For a guest whose lanes branch one by one, since its missing lanes never run.
    Anything,
    Fault,
    /// A read of the first lane of some mask is still a fault, since that lane is hardly ever missing.
    Refusal,
}

struct PartialWave<'a> {
    map: ValueMap,
    group: Group,
    unknown: UnknownLane,
    uniformity: &'a Uniformity,
    missing: MissingLanes<'a>,
    reductions: FxHashMap<Value, Reduction>,
    /// Old values in missing lanes, as the block `known_in` has worked them out.
    known: FxHashMap<[Value; 2], Option<Value>>,
    known_in: Block,
    refusal: Option<(Pc, Cause)>,
}

pub(crate) fn partial_wave(
    ir: &mut Ir,
    program: &Program,
    group: Group,
    unknown: UnknownLane,
) -> Result<Program, (Pc, Cause)> {
    let uniformity = &Uniformity::of(ir, program);
    let least = match group {
        Group::Lane => 1,
        Group::Quad => 4,
        Group::Subgroup(_) => 0,
    };
    let missing = MissingLanes::of(ir, program, uniformity, least);
    let mut reductions = reductions(ir, program, ir.shape().wave);
    reductions.retain(|_, &mut Reduction { op, source, .. }| {
        matches!(missing.get(source), Held::Known(value) if ir.as_constant(value) == identity(op).map(u64::from))
    });
    let (map, known) = (ValueMap::new(&program.live), FxHashMap::default());
    let mut pass = PartialWave {
        map,
        group,
        unknown,
        uniformity,
        missing,
        reductions,
        known,
        known_in: Block::ENTRY,
        refusal: None,
    };
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    let program = Program::new(ir, body);
    let unknown = program.live.non_arithmetic().find(|&value| matches!(ir[value].kind, Kind::CrossLane(_)));
    let reason = "it needs a mask of lanes that have no invocation, and that cannot be worked out";
    pass.refusal.or(unknown.map(|value| (ir.pc_of(value), Cause::Refused(reason)))).map_or(Ok(program), Err)
}

/// Whether a lane's number comes from a search for a set bit, within so many steps.
fn is_searched(ir: &Ir, lane: Value, depth: u32) -> bool {
    match ir[lane].kind {
        Kind::Op(Op::FindLsb) => true,
        Kind::Op(_) => depth > 0 && ir[lane].operands.into_iter().any(|operand| is_searched(ir, operand, depth - 1)),
        _ => false,
    }
}

fn bit_of(builder: &mut Builder<'_>, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = builder.op_with(Op::ULt, lane, 32);
    let word = builder.select(is_low, low, high);
    let shifted = builder.op(Op::LShr, &[word, lane]);
    let bit = builder.op_with(Op::And, shifted, 1);
    builder.op(Op::ULt, &[ZERO, bit])
}

/// What lane `from`, which holds `value`, adds to the scan of lane `to`.
fn scanned(builder: &mut Builder<'_>, op: Op, reach: Reach, [from, to]: [Value; 2], value: Value) -> Value {
    let end = builder.op_with(Op::Add, to, (reach == Reach::Inclusive).into());
    let (counts, neutral) = (builder.op(Op::ULt, &[from, end]), builder.word(identity(op).unwrap_or(0)));
    builder.select(counts, value, neutral)
}

impl Group {
    pub(in crate::passes) fn own_lane(self, builder: &mut Builder<'_>) -> Value {
        let size = match self {
            Self::Lane => return ZERO,
            Self::Quad => 4,
            Self::Subgroup(size) => size,
        };
        let invocation = builder.subgroup_op(SubgroupOp::Invocation, FALSE, FALSE);
        builder.op_with(Op::And, invocation, (size - 1).into())
    }

    fn reduce(self, builder: &mut Builder<'_>, op: Op, own: Value) -> Value {
        match self {
            Self::Lane => own,
            Self::Quad => SWAPS.into_iter().fold(own, |part, swap| {
                let other = builder.subgroup_op(SubgroupOp::Quad(swap), part, FALSE);
                builder.op(op, &[part, other])
            }),
            Self::Subgroup(_) => builder.subgroup_op(SubgroupOp::Reduce(op, Reach::All), own, FALSE),
        }
    }

    /// What a reduction or a scan gives each invocation.
    fn combine(self, builder: &mut Builder<'_>, op: Op, reach: Reach, own: Value) -> Value {
        let count = match self {
            _ if reach == Reach::All => return self.reduce(builder, op, own),
            Self::Subgroup(_) => return builder.subgroup_op(SubgroupOp::Reduce(op, reach), own, FALSE),
            Self::Lane => 1,
            Self::Quad => 4,
        };
        let (lane, neutral) = (self.own_lane(builder), builder.word(identity(op).unwrap_or(0)));
        (0..count).fold(neutral, |part, other| {
            let other = builder.word(other);
            let theirs = self.exchange(builder, own, other);
            let term = scanned(builder, op, reach, [other, lane], theirs);
            builder.op(op, &[part, term])
        })
    }

    /// One word of the ballot among the invocations.
    pub(in crate::passes) fn ballot(self, builder: &mut Builder<'_>, holds: Value, half: u8) -> Value {
        match self {
            _ if holds == FALSE => ZERO,
            Self::Subgroup(size) if half == 0 || size > 32 => {
                builder.subgroup_op(SubgroupOp::Ballot(half), holds, FALSE)
            }
            _ if half == 1 => ZERO,
            Self::Quad if holds == TRUE => builder.word(0xf),
            _ => {
                let (one, lane) = (builder.word(1), self.own_lane(builder));
                let own = builder.op(Op::Shl, &[one, lane]);
                let own = builder.select(holds, own, ZERO);
                self.reduce(builder, Op::Or, own)
            }
        }
    }

    pub(in crate::passes) fn any(self, builder: &mut Builder<'_>, holds: Value) -> Value {
        match self {
            _ if holds <= TRUE => holds,
            Self::Lane => holds,
            Self::Quad => {
                let ballot = self.ballot(builder, holds, 0);
                builder.op(Op::ULt, &[ZERO, ballot])
            }
            Self::Subgroup(_) => builder.subgroup_op(SubgroupOp::Any, holds, FALSE),
        }
    }

    fn has_lane(self, builder: &mut Builder<'_>, lane: Value) -> Value {
        match self {
            Self::Lane => builder.op_with(Op::ULt, lane, 1),
            Self::Quad => builder.op_with(Op::ULt, lane, 4),
            Self::Subgroup(size) if builder.as_constant(lane).is_some_and(|lane| lane >= size.into()) => FALSE,
            Self::Subgroup(_) => {
                let present = [0, 1].map(|half| self.ballot(builder, TRUE, half));
                bit_of(builder, present, lane)
            }
        }
    }

    /// A value as a lane has it. It is anything for a missing one.
    pub(in crate::passes) fn exchange(self, builder: &mut Builder<'_>, own: Value, lane: Value) -> Value {
        match self {
            _ if builder.ir[own].is_planned() => own,
            Self::Lane => own,
            Self::Quad => (0..4).fold(own, |others, number| {
                let is_meant = builder.op_with(Op::Eq, lane, number.into());
                let theirs = builder.subgroup_op(SubgroupOp::Quad(number * 0x55), own, FALSE);
                builder.select(is_meant, theirs, others)
            }),
            Self::Subgroup(size) => {
                let invocation = builder.op_with(Op::And, lane, (size - 1).into());
                builder.subgroup_op(SubgroupOp::Shuffle, own, invocation)
            }
        }
    }
}

impl PartialWave<'_> {
    fn varies(&self, old: Value) -> bool {
        self.uniformity.get(old) == Level::Lane
    }

    fn is_everywhere(&self, old: Value) -> bool {
        self.reductions.get(&old).is_some_and(|reduction| reduction.reach == Reach::All)
    }

    /// An old value in a missing lane, if that can be worked out.
    fn in_missing(&mut self, builder: &mut Builder<'_>, old: Value, lane: Value, depth: u32) -> Option<Value> {
        let inst = builder.ir[old];
        match self.missing.get(old) {
            Held::Known(uniform) => return Some(self.map.get(builder, uniform)),
            _ if self.is_everywhere(old) => return Some(self.map.get(builder, old)),
            _ if builder.ir[lane].is_constant()
                && let Some(&Reduction { op, source, reach }) = self.reductions.get(&old) =>
            {
                let own_lane = self.group.own_lane(builder);
                let term = scanned(builder, op, reach, [own_lane, lane], self.map.get(builder, source));
                return Some(self.group.reduce(builder, op, term));
            }
            Held::Junk if !matches!(inst.kind, Kind::Op(_)) || depth == 0 => return Some(builder.constant(inst.ty, 0)),
            _ if depth == 0 || builder.ir.len() > MAX_VALUES => return None,
            _ => {}
        }
        if std::mem::replace(&mut self.known_in, builder.current()) != builder.current() {
            self.known.clear();
        }
        if let Some(&known) = self.known.get(&[old, lane]) {
            return known;
        }
        let result = self.work_out(builder, (inst.kind, inst.operands), lane, depth - 1);
        self.known.insert([old, lane], result);
        result
    }

    fn work_out(
        &mut self,
        builder: &mut Builder<'_>,
        (kind, [a, b, c]): (Kind, [Value; 3]),
        lane: Value,
        depth: u32,
    ) -> Option<Value> {
        let op = match kind {
            Kind::Input(Input::LaneIndex) => return Some(lane),
            Kind::Op(op) => op,
            _ => return None,
        };
        if op == Op::Shuffle {
            let index = self.in_missing(builder, b, lane, depth)?;
            return self.read(builder, a, index, depth).ok();
        }
        let first = self.in_missing(builder, a, lane, depth)?;
        if op == Op::Select && first <= TRUE {
            return self.in_missing(builder, if first == TRUE { b } else { c }, lane, depth);
        }
        let (second, third) = (self.in_missing(builder, b, lane, depth)?, self.in_missing(builder, c, lane, depth)?);
        Some(if op == Op::LaneBit {
            bit_of(builder, [first, second], lane)
        } else {
            builder.apply(op, first, second, third)
        })
    }

    /// An old value in any lane. Failing that, it gives what a present lane has, and whether the lane is one.
    fn read(&mut self, builder: &mut Builder<'_>, old: Value, index: Value, depth: u32) -> Result<Value, [Value; 2]> {
        let own = self.map.get(builder, old);
        if !self.varies(old) || self.is_everywhere(old) {
            return Ok(own);
        }
        let lane = builder.op_with(Op::And, index, (builder.ir.shape().wave - 1).into());
        let (is_present, theirs) = (self.group.has_lane(builder, lane), self.group.exchange(builder, own, lane));
        if is_present == TRUE || self.missing.get(old) == Held::Junk {
            return Ok(theirs);
        }
        let worked_out = self.in_missing(builder, old, lane, depth).ok_or([theirs, is_present])?;
        Ok(builder.select(is_present, theirs, worked_out))
    }

    fn shuffle(&mut self, builder: &mut Builder<'_>, old: Value, [source, index]: [Value; 2]) -> Value {
        if self.group != Group::Lane
            && self.varies(source)
            && let Some(pattern) = quad_pattern(builder.ir, index)
        {
            return builder.subgroup_op(SubgroupOp::Quad(pattern), self.map.get(builder, source), FALSE);
        }
        self.read(builder, source, self.map.get(builder, index), MAX_DEPTH).unwrap_or_else(|[theirs, is_present]| {
            let is_missing = if self.unknown == UnknownLane::Anything { FALSE } else { builder.not(is_present) };
            let pc = builder.ir.pc_of(old);
            if self.unknown == UnknownLane::Refusal && !is_searched(builder.ir, index, MAX_SEARCH_DEPTH) {
                self.refusal.get_or_insert((pc, Cause::Refused("it may read a lane that has no invocation")));
            }
            builder.fault(is_missing, FaultKind::AbsentLane, pc, ZERO64);
            theirs
        })
    }

    fn ballot(&mut self, builder: &mut Builder<'_>, lanes: Value, half: u8) -> Value {
        let own = self.map.get(builder, lanes);
        if !self.varies(lanes) {
            return builder.select(own, ONES, ZERO);
        }
        let others = match self.missing.get(lanes) {
            Held::Known(holds) => Some(builder.select(self.map.get(builder, holds), ONES, ZERO)),
            _ => (0..32).try_fold(ZERO, |word, bit| {
                let [lane, flag] = [32 * u32::from(half) + bit, 1 << bit].map(|bits| builder.word(bits));
                let holds = self.in_missing(builder, lanes, lane, MAX_DEPTH)?;
                let flag = builder.select(holds, flag, ZERO);
                Some(builder.or(word, flag))
            }),
        };
        let Some(others) = others else { return builder.emit(Kind::CrossLane(Op::BallotLow), Type::B32, [FALSE; 3]) };
        let present = self.group.ballot(builder, TRUE, half);
        let missing = builder.not(present);
        let parts = [self.group.ballot(builder, own, half), builder.and(others, missing)];
        builder.op(Op::Or, &parts)
    }

    fn any(&mut self, builder: &mut Builder<'_>, lanes: Value) -> Value {
        let own = self.map.get(builder, lanes);
        if !self.varies(lanes) {
            return own;
        } else if self.missing.get(lanes) == Held::Known(FALSE) {
            return self.group.any(builder, own);
        }
        let halves = 0..(builder.ir.shape().wave / 32) as u8;
        let all = halves.fold(ZERO, |all, half| {
            let word = self.ballot(builder, lanes, half);
            builder.or(all, word)
        });
        builder.op(Op::ULt, &[ZERO, all])
    }
}

impl Rewrite for PartialWave<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.map.push_arguments(builder, edge, defs);
        // Where a region is skipped, its mask selects no lane. What the other arm held may be costly, and dies here.
        for argument in defs {
            if let Some([lanes, _, kept]) = builder.ir.operands_of(Op::Select, *argument)
                && builder.resolve(lanes) == FALSE
            {
                *argument = kept;
            }
        }
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = builder.ir[old];
        let [a, b, _] = inst.operands;
        let new = match inst.kind {
            Kind::Input(Input::LaneExists) => TRUE,
            Kind::Input(Input::LaneIndex) => self.group.own_lane(builder),
            Kind::Op(_) if let Some(&Reduction { op, source, reach }) = self.reductions.get(&old) => {
                self.group.combine(builder, op, reach, self.map.get(builder, source))
            }
            Kind::Op(Op::BallotLow) => self.ballot(builder, a, 0),
            Kind::Op(Op::BallotHigh) => self.ballot(builder, a, 1),
            Kind::Op(Op::AnyLane) => self.any(builder, a),
            Kind::Op(Op::Shuffle) => self.shuffle(builder, old, [a, b]),
            Kind::Op(Op::LaneBit) => {
                let (words, lane) = ([a, b].map(|word| self.map.get(builder, word)), self.group.own_lane(builder));
                bit_of(builder, words, lane)
            }
            // Another wave may write between two invocations' reads.
            Kind::Element(element)
                if !self.varies(old) && builder.ir.memory_op(a).is_some_and(|op| op.access.coherent) =>
            {
                match (self.group, self.map.results[usize::from(element)]) {
                    (Group::Subgroup(_), own) => builder.subgroup_op(SubgroupOp::First, own, FALSE),
                    (group, own) => group.exchange(builder, own, ZERO),
                }
            }
            _ => {
                let write = builder.ir.memory_op(old).filter(|op| op.writes() && op.access.space != Space::Private);
                if let Some(op) = write.filter(|op| self.missing.get(op.when) != Held::Known(FALSE)) {
                    let cause = Cause::Refused("lanes that have no invocation may take part in its write");
                    self.refusal.get_or_insert((op.pc, cause));
                }
                return self.map.copy(builder, old);
            }
        };
        self.map.set(old, new);
    }
}
