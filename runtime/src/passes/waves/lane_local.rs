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
use crate::ir::{Block, Builder, FALSE, Ir, Kind, Program, Rewrite, SubgroupOp, TRUE, ValueMap, rebuild};
use crate::model::{Input, Value};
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
    obstacle: Option<Obstacle>,
    ignores_helpers: bool,
}

/// Returns `None` for a program that runs lane by lane as it is.
pub(crate) fn lane_local(ir: &mut Ir, program: &Program, uniformity: &Uniformity) -> Result<Option<Program>, Obstacle> {
    let involves_wave = |value| match ir[value].kind {
        Kind::Op(op) => op.class() == Class::Wave && op != Op::LaneBit,
        kind => kind == Kind::Converged,
    };
    let is_whole = ir.per_lane() || ir.shape().lanes().is_multiple_of(ir.shape().wave);
    // A pixel's helpers are like any lane, unless they serve a quad or must keep from writing.
    let involves_helpers = |value| {
        needs_quad(ir, value)
            || ir.operands_of(Op::Shuffle, value).is_some()
            || ir.memory_op(value).is_some_and(|op| op.writes())
    };
    let ignores_helpers = ir.stage().has_quads() && !program.live.non_arithmetic().any(involves_helpers);
    // A guest whose lanes branch alone may still ask whether one exists, and only the rewrite answers that.
    let asks_existence = |value| matches!(ir[value].kind, Kind::Input(Input::LaneExists));
    let may_ask = ir.per_lane() && !ir.shape().lanes().is_multiple_of(ir.shape().wave);
    let needs_rewrite = !is_whole || ignores_helpers || may_ask && program.live.non_arithmetic().any(asks_existence);
    match program.live.non_arithmetic().any(involves_wave) {
        false if !needs_rewrite => return Ok(None),
        true if ir.per_lane() => return Err(Obstacle::CrossLane),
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
    let map = ValueMap::new(&program.live);
    let mut pass = Alone {
        map,
        uniformity,
        prover: &mut prover,
        invariants: LoopInvariants::default(),
        obstacle: None,
        ignores_helpers,
    };
    let body = loop {
        let body = rebuild(ir, &program.body, &program.live, &mut pass);
        if let Some(obstacle) = pass.obstacle {
            return Err(obstacle);
        } else if !pass.invariants.is_refuted() {
            break body;
        }
        pass.invariants.next_round();
        pass.map = ValueMap::new(&program.live);
    };
    let alone = Program::new(ir, body);
    let crossing = alone.live.non_arithmetic().find_map(|value| match ir[value].kind {
        Kind::CrossLane(Op::Shuffle) => Some(Obstacle::CrossLane),
        Kind::CrossLane(_) => Some(Obstacle::MaskAsNumber),
        _ => None,
    });
    crossing.map_or(Ok(Some(alone)), Err)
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
                        builder.emit(Kind::CrossLane(op), inst.ty, [crate::ir::FALSE; 3])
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
            self.obstacle = self.prover.may_branch_alone(builder.ir, builder.current(), lanes, &known).err();
        }
        self.map.get(builder, lanes)
    }

    fn has_given_up(&self) -> bool {
        self.obstacle.is_some()
    }

    fn assume_invariant(&self, _: &Ir, header: Block, variable: usize, entry: Value) -> bool {
        entry <= TRUE && self.invariants.allows(header, variable)
    }

    fn refute_invariant(&mut self, header: Block, variable: usize) {
        self.invariants.refute(header, variable);
    }
}
