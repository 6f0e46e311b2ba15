//! The lane-local lowering: one host invocation runs one lane, as in an ordinary shader.
//!
//! A guest runs both sides of an `if` under a mask, and skips a side only if no lane wants it. Here each lane branches
//! on its own bit of that mask. The bit is then known below the branch, so masked writes fold to plain ones:
//!
//! ```text
//! // before                            // after
//!     %1: b1 = ult %0, 4                   %1: b1 = ult %0, 4
//!     %2: b1 = any_lane %1                 branch %1, b3, b2
//!     branch %2, b3, b2                block b2():
//! block b2():                              jump b4(%0)
//!     jump b4(%0)                      block b3():
//! block b3():                              %2: b32 = mul %0, %0
//!     %3: b32 = mul %0, %0                 jump b4(%2)
//!     %4: b32 = select %1, %3, %0
//!     jump b4(%4)
//! ```
//!
//! The result is kept only if `branch_proof` shows for each such branch that no lane can tell the difference, and if no
//! live value still depends on other lanes. `lockstep` then checks that lanes do not talk through memory.

use crate::analysis::branch_proof::Prover;
use crate::analysis::quads::{needs_quad, quad_pattern};
use crate::analysis::{Level, Uniformity};
use crate::ir::{Block, Body, Builder, FALSE, Ir, Kind, Program, Rewrite, SubgroupOp, TRUE, ValueMap, rebuild};
use crate::model::{Input, Pc, Value};
use crate::passes::loop_invariants::LoopInvariants;
use crate::shader::Obstacle;
use crate::{Class, Op};

/// A shuffle may be live only through a masked write that the rewrite folds. With more than this, it is not tried.
const MAX_STALE_SHUFFLES: usize = 3;

struct Alone<'a> {
    map: ValueMap,
    uniformity: &'a Uniformity,
    prover: &'a mut Prover<'a>,
    invariants: LoopInvariants,
    /// The mask tests whose proofs failed, each with its block and its condition.
    failures: Vec<(Obstacle, Block, Value)>,
    /// Whether to go on past obstacles, and keep what leads to each.
    is_thorough: bool,
    ignores_helpers: bool,
}

/// Returns `None` for a program that runs lane by lane as it is.
pub(crate) fn lane_local(ir: &mut Ir, program: &Program, uniformity: &Uniformity) -> Result<Option<Program>, Obstacle> {
    let involves_wave = |value| involves_wave(ir, value);
    let is_whole = ir.per_lane() || ir.shape().lanes().is_multiple_of(ir.shape().wave);
    let ignores_helpers = ignores_helpers(ir, program);
    // A guest whose lanes branch alone may still ask whether one exists, and only the rewrite answers that.
    let asks_existence = |value| matches!(ir[value].kind, Kind::Input(Input::LaneExists));
    let may_ask = ir.per_lane() && !ir.shape().lanes().is_multiple_of(ir.shape().wave);
    let needs_rewrite =
        !is_whole || ignores_helpers && !ir.per_lane() || may_ask && program.live.non_arithmetic().any(asks_existence);
    match program.live.non_arithmetic().any(involves_wave) {
        false if !needs_rewrite => return Ok(None),
        true if ir.per_lane() && program.live.non_arithmetic().any(|value| crosses_quads(ir, value)) => {
            return Err(Obstacle::CrossLane);
        }
        _ => {}
    }
    let exchanges =
        |value| ir.operands_of(Op::Shuffle, value).is_some_and(|[read, ..]| uniformity.get(read) == Level::Lane);
    if !ir.stage().has_quads()
        && program.live.non_arithmetic().filter(|&value| exchanges(value)).nth(MAX_STALE_SHUFFLES).is_some()
    {
        return Err(Obstacle::CrossLane);
    }
    if counts_lanes(ir, program, uniformity) {
        return Err(Obstacle::MaskAsNumber);
    }
    let mut prover = Prover::new(program, uniformity);
    if !is_whole {
        prover.missing_lanes_do_nothing(ir)?;
    }
    let mut pass = Alone::new(program, uniformity, &mut prover, ignores_helpers);
    let body = pass.rewrite(ir, program);
    if let Some(&(obstacle, ..)) = pass.failures.first() {
        return Err(obstacle);
    }
    let alone = Program::new(ir, body);
    let crossing = alone.live.non_arithmetic().find_map(|value| match ir[value].kind {
        Kind::CrossLane(Op::Shuffle) => Some(Obstacle::CrossLane),
        Kind::CrossLane(_) => Some(Obstacle::MaskAsNumber),
        _ => None,
    });
    crossing.map_or(Ok(Some(alone)), Err)
}

/// Rewrites a program as if it could run lane-local, and adds to `obstacles` all that says it cannot.
pub(crate) fn lane_local_regardless(
    ir: &mut Ir,
    program: &Program,
    uniformity: &Uniformity,
    obstacles: &mut Vec<(Obstacle, Option<Pc>)>,
) -> Program {
    let mut prover = Prover::new(program, uniformity);
    if !ir.per_lane() && !ir.shape().lanes().is_multiple_of(ir.shape().wave) {
        obstacles.extend(prover.missing_lanes_do_nothing(ir).err().map(|obstacle| (obstacle, None)));
    }
    let mut pass =
        Alone { is_thorough: true, ..Alone::new(program, uniformity, &mut prover, ignores_helpers(ir, program)) };
    let body = pass.rewrite(ir, program);
    let pc_of_test = |block, condition| ir.origins()?.of_branch(block, condition);
    if ir.per_lane() {
        let crossing = program.live.non_arithmetic().filter(|&value| crosses_quads(ir, value));
        obstacles.extend(crossing.map(|value| (Obstacle::CrossLane, Some(ir.pc_of(value)))));
        return Program::new(ir, body);
    }
    obstacles.extend(pass.failures.iter().map(|&(obstacle, block, test)| (obstacle, pc_of_test(block, test))));
    let alone = Program::new(ir, body);
    let is_mask = |value: Value| matches!(ir[value].kind, Kind::CrossLane(op) if op != Op::Shuffle);
    for value in alone.live.all() {
        let mut note = |obstacle, value| obstacles.push((obstacle, Some(ir.pc_of(value))));
        match ir[value].kind {
            Kind::CrossLane(Op::Shuffle) => note(Obstacle::CrossLane, value),
            Kind::Param => alone
                .body
                .incoming(ir, value)
                .filter(|&v| is_mask(v))
                .for_each(|mask| note(Obstacle::MaskAsNumber, mask)),
            _ => ir.for_each_operand(value, |operand| {
                if is_mask(operand) {
                    note(Obstacle::MaskAsNumber, value);
                }
            }),
        }
    }
    alone
}

pub(super) fn involves_wave(ir: &Ir, value: Value) -> bool {
    match ir[value].kind {
        Kind::Op(op) => op.class() == Class::Wave && op != Op::LaneBit,
        kind => kind == Kind::Converged,
    }
}

/// Whether it involves the wave, and is no exchange within a pixel's quad.
fn crosses_quads(ir: &Ir, value: Value) -> bool {
    let index = ir.operands_of(Op::Shuffle, value).filter(|_| ir.stage().has_quads());
    involves_wave(ir, value) && index.is_none_or(|[_, index, _]| quad_pattern(ir, index).is_none())
}

/// A pixel's helpers are like any lane, unless they serve a quad or must keep from writing.
fn ignores_helpers(ir: &Ir, program: &Program) -> bool {
    let involves_helpers = |value| {
        needs_quad(ir, value)
            || ir.operands_of(Op::Shuffle, value).is_some()
            || ir.memory_op(value).is_some_and(|op| op.writes())
    };
    ir.stage().has_quads() && !program.live.non_arithmetic().any(involves_helpers)
}

impl<'a> Alone<'a> {
    fn new(program: &Program, uniformity: &'a Uniformity, prover: &'a mut Prover<'a>, ignores_helpers: bool) -> Self {
        let (map, invariants) = (ValueMap::new(&program.live), LoopInvariants::default());
        Self { map, uniformity, prover, invariants, failures: Vec::new(), is_thorough: false, ignores_helpers }
    }

    /// The body is unfinished if the pass has given up.
    fn rewrite(&mut self, ir: &mut Ir, program: &Program) -> Body {
        loop {
            let body = rebuild(ir, &program.body, &program.live, self);
            if self.has_given_up() || !self.invariants.is_refuted() {
                return body;
            }
            self.invariants.next_round();
            self.failures.clear();
            self.map = ValueMap::new(&program.live);
        }
    }
}

/// Whether the bits of a ballot are counted, or searched for the first. That is not worth a try.
fn counts_lanes(ir: &Ir, Program { live, .. }: &Program, uniformity: &Uniformity) -> bool {
    let is_ballot = |value: Value| {
        ir.operands_of(Op::BallotLow, value).is_some_and(|[lanes, ..]| uniformity.get(lanes) == Level::Lane)
    };
    let is_mask = |value| {
        is_ballot(value) || ir.operands_of(Op::And, value).is_some_and(|terms| terms.into_iter().any(is_ballot))
    };
    let counts = |value: Value| matches!(ir[value].kind, Kind::Op(Op::BitCount | Op::FindLsb));
    live.non_arithmetic().any(is_ballot) && live.all().any(|value| counts(value) && is_mask(ir[value].operands[0]))
}

impl Rewrite for Alone<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    #[inline(always)]
    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = &builder.ir[old];
        let new = match inst.kind {
            Kind::Input(Input::LaneExists) => TRUE,
            Kind::Input(Input::COVERED) if self.ignores_helpers => TRUE,
            Kind::Op(Op::Shuffle)
                if builder.ir.stage().has_quads()
                    && let Some(pattern) = quad_pattern(builder.ir, inst.operands[1]) =>
            {
                builder.subgroup_op(SubgroupOp::Quad(pattern), self.map.get(builder, inst.operands[0]), FALSE)
            }
            Kind::Op(op) if op.class() == Class::Wave && op != Op::LaneBit => {
                let operand = self.map.get(builder, inst.operands[0]);
                match op {
                    _ if self.uniformity.get(inst.operands[0]) == Level::Lane => {
                        let (ty, operands) = (inst.ty, inst.operands);
                        let kept =
                            operands.map(|own| if self.is_thorough { self.map.get(builder, own) } else { FALSE });
                        builder.emit(Kind::CrossLane(op), ty, kept)
                    }
                    Op::AnyLane | Op::Shuffle => operand,
                    _ => builder.select(operand, crate::ir::ONES, crate::ir::ZERO),
                }
            }
            _ => return self.map.copy(builder, old),
        };
        self.map.set(old, new);
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        let tested = builder.ir.operands_of(Op::AnyLane, old).map(|[lanes, ..]| lanes);
        let Some(lanes) = tested.filter(|&lanes| self.uniformity.get(lanes) == Level::Lane) else {
            return self.map.get(builder, old);
        };
        if !self.invariants.is_refuted() {
            let known = |value| builder.ir.as_constant(self.map.get(builder, value)).map(|bit| bit != 0);
            let failure = self.prover.may_branch_alone(builder.ir, builder.current(), lanes, &known).err();
            self.failures.extend(failure.map(|obstacle| (obstacle, builder.current(), old)));
        }
        self.map.get(builder, lanes)
    }

    fn has_given_up(&self) -> bool {
        !self.is_thorough && !self.failures.is_empty()
    }

    fn assume_invariant(&self, _: &Ir, header: Block, variable: usize, entry: Value) -> bool {
        entry <= TRUE && self.invariants.allows(header, variable)
    }

    fn refute_invariant(&mut self, header: Block, variable: usize) {
        self.invariants.refute(header, variable);
    }
}
