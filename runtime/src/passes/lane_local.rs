//! The lane-local lowering: each lane runs alone, and branches on its own bit where the guest tests a mask.
//!
//! Below such a branch the lane's bit is known, so the merges of masked writes fold away and masked regions become
//! ordinary ones. The result is kept only if `ghost` proves, for each branch, that a lane cannot tell the difference,
//! and if no value that crosses lanes is left. Whether memory accesses rely on lockstep is `lockstep`'s question.

use super::ghost::Prover;
use super::guesses::Guesses;
use super::{Level, Program, Uniformity};
use crate::ir::{Block, Builder, Ir, Kind, Rewrite, TRUE, ValueMap, rebuild};
use crate::machine::{Input, Value};
use crate::report::Obstacle;
use crate::{Class, Op};

struct Alone<'a> {
    map: ValueMap,
    uniformity: &'a Uniformity,
    prover: &'a mut Prover<'a>,
    guesses: Guesses,
    obstacle: Option<Obstacle>,
}

/// Returns `None` for a program that runs lane by lane as it is.
pub(crate) fn lane_local(ir: &mut Ir, program: &Program, uniformity: &Uniformity) -> Result<Option<Program>, Obstacle> {
    let involves_wave = |value| match ir[value].kind {
        Kind::Op(op) => op.class() == Class::Wave && op != Op::LaneBit,
        kind => kind == Kind::Converged,
    };
    let is_whole = ir.per_lane || ir.shape.lanes().is_multiple_of(ir.shape.wave);
    match program.live.all().any(involves_wave) {
        false if is_whole => return Ok(None),
        true if ir.per_lane => return Err(Obstacle::CrossLane),
        _ => {}
    }
    let mut prover = Prover::new(program, uniformity);
    if !is_whole {
        prover.absent_lanes_do_nothing(ir)?;
    }
    let map = ValueMap::new(&program.live);
    let mut pass = Alone { map, uniformity, prover: &mut prover, guesses: Guesses::default(), obstacle: None };
    let body = loop {
        let body = rebuild(ir, &program.body, &program.live, &mut pass);
        if !pass.guesses.is_spoilt() {
            break body;
        }
        pass.guesses.next_round();
        (pass.map, pass.obstacle) = (ValueMap::new(&program.live), None);
    };
    let alone = Program::new(ir, body);
    let crossing = alone.live.all().find_map(|value| match ir[value].kind {
        Kind::CrossLane(Op::Shuffle) => Some(Obstacle::CrossLane),
        Kind::CrossLane(_) => Some(Obstacle::MaskAsNumber),
        _ => None,
    });
    crossing.or(pass.obstacle).map_or(Ok(Some(alone)), Err)
}

impl Rewrite for Alone<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = builder.ir[old];
        let new = match inst.kind {
            Kind::Input(Input::LaneExists) => TRUE,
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
        if self.obstacle.is_none() && !self.guesses.is_spoilt() {
            let known = |value| builder.ir.as_constant(self.map.get(builder, value)).map(|bit| bit != 0);
            self.obstacle = self.prover.skipping_is_unseen(builder.ir, builder.current(), lanes, &known).err();
        }
        self.map.get(builder, lanes)
    }

    fn guess_invariant(&self, _: &Ir, header: Block, column: usize, entry: Value) -> bool {
        entry <= TRUE && self.guesses.allows(header, column)
    }

    fn guessed_wrong(&mut self, header: Block, column: usize) {
        self.guesses.refute(header, column);
    }
}
