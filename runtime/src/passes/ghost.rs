//! The proof that a lane may branch on its own bit.
//!
//! At a test of a mask, a lane whose bit is clear is dragged along the edge that the other lanes want: it is a *ghost*.
//! Running alone it would take the other edge. Both runs are interpreted abstractly, in block order, until they stand at
//! one block. Neither may have had an effect by then. A value on which they still differ is followed through the rest
//! of the program, along every edge that the wave might take, and must die before anything depends on it.
//!
//! A lane that is a ghost of one branch is covered at the branches inside by that proof, which tries both of their
//! edges. So each proof may take for granted what a lane running alone knows on arrival.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Level, Program, Uniformity};
use crate::Op;
use crate::ir::{Block, Exit, FALSE, Ir, Kind, TRUE};
use crate::machine::{Input, Value};
use crate::report::Obstacle;

/// All proofs together may visit each value about this often.
const VISITS_PER_VALUE: usize = 64;
/// How many terms of a mask are searched for what its bit being clear implies.
const MAX_TERMS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Abstract {
    /// What this value is, or would be, at the branch.
    Same(Value),
    Unknown,
    /// Unknown, and perhaps not the same in the two runs.
    Differs,
}

use Abstract::{Differs, Same, Unknown};

impl Abstract {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Differs, _) | (_, Differs) => Differs,
            _ => Unknown,
        }
    }
}

/// When a block is due. A back edge is due once the rest of its loop is done, an inner loop's first.
type Due = (Block, usize);
const FORWARD: usize = usize::MAX;

/// One abstract run.
#[derive(Default)]
struct Run {
    values: FxHashMap<Value, Abstract>,
    /// The blocks that it is about to enter, with an argument for each parameter.
    frontier: BTreeMap<Due, (Block, Vec<Abstract>)>,
    /// The arguments that each loop was last run with.
    loops: FxHashMap<Block, Vec<Abstract>>,
    lowest: Option<Block>,
    returned: bool,
    /// No difference is used after this.
    horizon: Due,
}

impl Run {
    fn starting_at(block: Block) -> Self {
        Self { frontier: BTreeMap::from([((block, FORWARD), (block, Vec::new()))]), ..Self::default() }
    }

    fn due(&self) -> Option<Due> {
        self.frontier.keys().next().copied()
    }
}

/// Which effects a run may have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Ghost,
    /// A lane that does not exist. No barrier waits for it.
    Absent,
    /// Both runs at once, after they have met.
    Joint,
}

/// What is known of booleans at the branch.
type Known<'k> = &'k dyn Fn(Value) -> Option<bool>;

pub(super) struct Prover<'a> {
    program: &'a Program,
    uniformity: &'a Uniformity,
    doomed: Vec<bool>,
    /// When each value is last used. It is filled in when first needed.
    last_use: Vec<Due>,
    visits_left: usize,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program, uniformity: &'a Uniformity) -> Self {
        let visits_left = VISITS_PER_VALUE * (program.live.span().len() + program.body.blocks.len());
        Self { program, uniformity, doomed: program.body.doomed(), last_use: Vec::new(), visits_left }
    }

    /// Proves that the mask never takes in a lane past the workgroup's end.
    pub fn absent_lanes_do_nothing(&mut self, ir: &Ir) -> Result<(), Obstacle> {
        let mut run = Run::starting_at(0);
        while run.due().is_some() {
            self.step(ir, &mut run, Role::Absent, &|_| None).map_err(|_| Obstacle::AbsentLanes)?;
        }
        Ok(())
    }

    /// Proves it for the branch that ends `block` and asks whether `lanes` holds in any lane.
    pub fn skipping_is_unseen(
        &mut self,
        ir: &Ir,
        block: Block,
        lanes: Value,
        known: Known<'_>,
    ) -> Result<(), Obstacle> {
        let Exit::Branch(_, arms) = self.program.body.blocks[block].exit else { return Ok(()) };
        let Some(assumed) = self.assume_ghost(ir, lanes, known) else { return Ok(()) };
        let known = &|value| assumed.iter().find(|fact| fact.0 == value).map(|fact| fact.1).or_else(|| known(value));
        if arms.iter().any(|&arm| self.doomed[arm]) {
            return Err(Obstacle::SkippedEffect);
        }
        let [mut dragged, mut alone] = arms.map(Run::starting_at);
        loop {
            let are_single = [&dragged, &alone].iter().all(|run| run.frontier.len() == 1 && !run.returned);
            let run = match (dragged.due(), alone.due()) {
                (None, None) => return Ok(()),
                (a, b) if a == b && are_single => break,
                (Some(a), Some(b)) if b < a => &mut alone,
                (None, _) => &mut alone,
                _ => &mut dragged,
            };
            self.step(ir, run, Role::Ghost, known)?;
        }
        let mut joint = self.merge(ir, dragged, alone, known);
        let carries_difference = |run: &Run| run.frontier.values().any(|(_, row)| row.contains(&Differs));
        while joint.due().is_some_and(|due| due <= joint.horizon || carries_difference(&joint)) {
            self.step(ir, &mut joint, Role::Joint, known)?;
        }
        Ok(())
    }

    /// What follows from `lanes` holding in some lane but not in this one, or `None` if that cannot be.
    fn assume_ghost(&self, ir: &Ir, lanes: Value, known: Known<'_>) -> Option<Vec<(Value, bool)>> {
        let mut facts = Vec::new();
        crate::ir::consequences(ir, lanes, true, |term, holds| {
            facts.extend((self.uniformity.get(term) < Level::Lane).then_some((term, holds)));
            false
        });
        let mut pending = vec![(lanes, false)];
        while let Some((term, holds)) = pending.pop().filter(|_| facts.len() < MAX_TERMS) {
            let fact = |value| facts.iter().find(|fact| fact.0 == value).map(|fact| fact.1).or_else(|| known(value));
            if fact(term) == Some(!holds) {
                return None;
            }
            let [a, b, _] = ir[term].operands;
            match (ir[term].kind, holds) {
                (Kind::Op(Op::Not), _) => pending.push((a, !holds)),
                (Kind::Op(Op::And), true) | (Kind::Op(Op::Or), false) => pending.extend([(a, holds), (b, holds)]),
                (Kind::Op(Op::And | Op::Or), _) if fact(a) == Some(!holds) => pending.push((b, holds)),
                (Kind::Op(Op::And | Op::Or), _) if fact(b) == Some(!holds) => pending.push((a, holds)),
                _ => {}
            }
            facts.push((term, holds));
        }
        Some(facts)
    }

    /// One run for two that stand at the same block.
    fn merge(&mut self, ir: &Ir, mut dragged: Run, mut alone: Run, known: Known<'_>) -> Run {
        let Program { body, live } = self.program;
        let compare = |a, b| if a == b && a != Unknown { a } else { Differs };
        let mut joint = Run::default();
        let (Some((due, (block, a))), Some((_, (_, b)))) = (dragged.frontier.pop_first(), alone.frontier.pop_first())
        else {
            return joint;
        };
        joint.frontier.insert(due, (block, a.into_iter().zip(b).map(|(a, b)| compare(a, b)).collect()));
        let lowest = dragged.lowest.into_iter().chain(alone.lowest).min().unwrap_or(block);
        let mut above = body.blocks[block].dominator;
        while above >= lowest && above != 0 {
            for value in live.values(&body.blocks[above]).filter(|_| block < ir.nests[above].end) {
                if dragged.values.contains_key(&value) || alone.values.contains_key(&value) {
                    let both = compare(read(ir, &dragged, value, known), read(ir, &alone, value, known));
                    self.write(ir, &mut joint, value, both);
                }
            }
            above = body.blocks[above].dominator;
        }
        joint
    }

    fn write(&mut self, ir: &Ir, run: &mut Run, value: Value, state: Abstract) {
        if state == Differs {
            if self.last_use.is_empty() {
                self.last_use = last_uses(ir, self.program);
            }
            run.horizon = run.horizon.max(self.last_use[value.index() - self.program.live.span().start]);
        }
        run.values.insert(value, state);
    }

    /// Runs the block that is due first.
    fn step(&mut self, ir: &Ir, run: &mut Run, role: Role, known: Known<'_>) -> Result<(), Obstacle> {
        let Program { body, live } = self.program;
        let Some(((_, rank), (block, mut row))) = run.frontier.pop_first() else { return Ok(()) };
        if ir.is_header(block) {
            if let Some(before) = run.loops.get(&block).filter(|_| rank != FORWARD) {
                row.iter_mut().zip(before).for_each(|(new, &old)| *new = new.join(old));
                if row == *before {
                    return Ok(());
                }
            }
            run.loops.insert(block, row.clone());
        }
        let data = &body.blocks[block];
        run.lowest = Some(run.lowest.map_or(block, |lowest| lowest.min(block)));
        self.visits_left = self.visits_left.checked_sub(data.values().count() + 1).ok_or(Obstacle::TooComplex)?;
        for value in live.values(data) {
            let state = match ir[value].kind {
                Kind::Param => row[body.position(ir, value).1],
                _ => self.interpret(ir, run, role, value, known)?,
            };
            self.write(ir, run, value, state);
        }
        let arms = match data.exit {
            Exit::Branch(condition, ref arms) => match read(ir, run, condition, known) {
                Same(TRUE) => &arms[..1],
                Same(FALSE) => &arms[1..],
                Differs => return Err(Obstacle::SkippedValue),
                _ => arms,
            },
            ref exit => exit.successors(),
        };
        run.returned |= data.exit == Exit::Return;
        for &to in arms.iter().filter(|&&to| !self.doomed[to]) {
            let edges = body.blocks[to].params.iter().zip(&data.arguments);
            let row =
                edges.map(|(&param, &v)| if live.contains(param) { read(ir, run, v, known) } else { Same(FALSE) });
            let row: Vec<_> = row.collect();
            let due = if to > block { (to, FORWARD) } else { (ir.nests[to].end, FORWARD - 2 - to) };
            let (_, waiting) = run.frontier.entry(due).or_insert_with(|| (to, row.clone()));
            waiting.iter_mut().zip(row).for_each(|(waiting, new)| *waiting = waiting.join(new));
        }
        Ok(())
    }

    fn interpret(&self, ir: &Ir, run: &Run, role: Role, value: Value, known: Known<'_>) -> Result<Abstract, Obstacle> {
        let inst = &ir[value];
        let read = |operand| read(ir, run, operand, known);
        let operands @ [a, b, c] = inst.operands.map(read);
        Ok(match (inst.kind, a, b) {
            (Kind::Memory(index), ..) => {
                let op = &ir.memory[index as usize];
                match role {
                    _ if read(op.when) == Same(FALSE) => {}
                    Role::Joint if op.operands().map(read).contains(&Differs) => return Err(Obstacle::SkippedValue),
                    Role::Ghost | Role::Absent if op.writes() => return Err(Obstacle::SkippedEffect),
                    _ => {}
                }
                Unknown
            }
            (Kind::Fault(..), Same(FALSE), _) => Unknown,
            (Kind::Fault(..), Differs, _) => return Err(Obstacle::SkippedValue),
            // The lanes that want this edge report a uniform fault themselves.
            (Kind::Fault(..), ..) if role != Role::Joint && self.uniformity.get(inst.operands[0]) == Level::Lane => {
                return Err(Obstacle::SkippedEffect);
            }
            (Kind::Barrier | Kind::Rendezvous, ..) if role == Role::Ghost => return Err(Obstacle::Barrier),
            (Kind::Input(Input::LaneExists), ..) => Same(if role == Role::Absent { FALSE } else { TRUE }),
            (Kind::Op(Op::Select), Same(TRUE), _) => b,
            (Kind::Op(Op::Select), Same(FALSE), _) => c,
            (Kind::Op(Op::Select), _, Same(_)) if b == c => b,
            (Kind::Op(Op::And), Same(FALSE), _) | (Kind::Op(Op::And), _, Same(FALSE)) => Same(FALSE),
            (Kind::Op(Op::Or | Op::AnyLane), Same(TRUE), _) | (Kind::Op(Op::Or), _, Same(TRUE)) => Same(TRUE),
            (Kind::Op(Op::And), Same(TRUE), other) | (Kind::Op(Op::And), other, Same(TRUE)) => other,
            (Kind::Op(Op::Or | Op::Xor), Same(FALSE), other) | (Kind::Op(Op::Or | Op::Xor), other, Same(FALSE)) => {
                other
            }
            (Kind::Op(Op::Not), Same(FALSE), _) => Same(TRUE),
            (Kind::Op(Op::Not), Same(TRUE), _) | (Kind::Op(Op::Xor), Same(TRUE), Same(TRUE)) => Same(FALSE),
            _ if operands.contains(&Differs) => Differs,
            (Kind::Op(op), ..) if op.class() == crate::Class::Wave && op != Op::LaneBit => Unknown,
            (Kind::Op(_) | Kind::Input(_) | Kind::List, ..) if operands == inst.operands.map(Same) => Same(value),
            _ => Unknown,
        })
    }
}

fn read(ir: &Ir, run: &Run, value: Value, known: Known<'_>) -> Abstract {
    let at_branch = || {
        let bit = (ir[value].ty == crate::Type::Bool && value > TRUE).then(|| known(value)).flatten();
        Same(bit.map_or(value, |holds| Value(holds.into())))
    };
    if ir[value].is_floating() { at_branch() } else { run.values.get(&value).copied().unwrap_or_else(at_branch) }
}

fn last_uses(ir: &Ir, Program { body, live }: &Program) -> Vec<Due> {
    let mut last = vec![(0, 0); live.span().len()];
    for (block, data) in body.reached() {
        let mut note = |used: Value| {
            let Some(defined) = ir[used].block() else { return };
            // A use in a loop that the definition lies outside of comes again on every trip.
            let mut due = (block, FORWARD);
            let mut header = ir.nests[block].header;
            while let Some(inner) = header.filter(|&inner| inner > defined) {
                (due, header) = ((ir.nests[inner].end, FORWARD - 1), ir.nests[inner].outer);
            }
            let last = &mut last[used.index() - live.span().start];
            *last = due.max(*last);
        };
        live.values(data).for_each(|value| ir.for_each_operand(value, &mut note));
        data.arguments.iter().copied().for_each(&mut note);
        if let Exit::Branch(condition, _) = data.exit {
            note(condition);
        }
    }
    last
}
