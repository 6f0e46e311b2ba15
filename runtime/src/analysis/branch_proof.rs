//! Proves that a lane may branch on its own bit of a mask, where the guest branches on `any_lane` of it.
//!
//! The two differ only for an *inactive* lane: one whose bit is clear while another lane's is set. In its wave it
//! follows the others along the first edge, and alone it would take the second. Say that both branches below test
//! `any_lane %1`, and that b2 jumps to `b4(0)`:
//!
//! ```text
//! // proved                            // not proved
//! block b3():                          block b3():
//!     %3: b32 = mul %0, %0                 %3: b32 = mul %0, %0
//!     %4: b32 = select %1, %3, 0           jump b4(%3)
//!     jump b4(%4)                      block b4(%4):
//! block b4(%5):                            %5 = Store .. <- %4 if true
//!     %6 = Store .. <- %5 if true
//! ```
//!
//! On the left the write is masked, so the inactive lane stores 0 either way. On the right it is a scalar write, which
//! the lane sees only in its wave.
//!
//! The proof interprets both runs abstractly, in block order, with `%1` false:
//!
//! 1. Each run advances until both stand at one block. Neither may have had an effect by then.
//! 2. A value on which they still differ is followed along every edge that the wave might take. It must die before a
//!    store, a fault or a branch depends on it.
//!
//! A proof tries both edges of the branches nested inside its own, so it covers the lanes that are inactive there
//! already. Each proof may therefore assume all that a lane running alone knows on arrival. The same interpreter shows
//! that a *missing* lane, past the workgroup's end, has no effect. All proofs share a budget that is linear in the size
//! of the program.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::quads::needs_quad;
use super::{Level, Uniformity};
use crate::ir::{Block, Exit, FALSE, Ir, Kind, Live, Program, TRUE};
use crate::model::ids::{Id, IdRange, SpanTable, Table};
use crate::model::{Input, Value};
use crate::shader::Obstacle;
use crate::{Op, Type};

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

/// How a run codes [`Unknown`].
const UNKNOWN: u32 = 1;

/// One abstract run.
#[derive(Default)]
struct Run {
    /// The state of each value that it has computed, as `set` codes it, or 0.
    states: SpanTable<u32>,
    /// The blocks that it has run, and any others whose values have a state.
    visited: Vec<Block>,
    /// The blocks that it is about to enter, last first, with an argument for each parameter.
    frontier: Vec<(Due, Block, Vec<Abstract>)>,
    /// The arguments that each loop was last run with.
    loops: FxHashMap<Block, Vec<Abstract>>,
    returned: bool,
    /// No difference is used after this.
    horizon: Due,
}

impl Run {
    /// Forgets all, and waits to enter a block.
    fn restart(&mut self, live: &Live, entry: (Due, Block, Vec<Abstract>)) {
        if self.states.span().is_empty() {
            self.states = SpanTable::filled(0, live.span());
        }
        for block in self.visited.drain(..) {
            if let (Some(first), Some(last)) = (live.values(block).next(), live.values(block).next_back()) {
                self.states.part(IdRange::new(first, Value(last.0 + 1))).fill(0);
            }
        }
        self.frontier.clear();
        self.frontier.push(entry);
        self.loops.clear();
        (self.returned, self.horizon) = (false, Due::default());
    }

    /// Makes the arithmetic at the start of `values` unknown, and returns the rest.
    #[inline(never)]
    fn skip_arithmetic<'v>(&mut self, ir: &Ir, values: &'v [Value]) -> &'v [Value] {
        let mut states = self.states.borrowed();
        for (count, &value) in values.iter().enumerate() {
            if !is_arithmetic(ir, value) {
                return &values[count..];
            }
            states[value] = UNKNOWN;
        }
        &[]
    }

    fn due(&self) -> Option<Due> {
        self.frontier.last().map(|entry| entry.0)
    }

    #[inline(always)]
    fn get(&self, value: Value) -> Option<Abstract> {
        match *self.states.get(value)? {
            0 => None,
            UNKNOWN => Some(Unknown),
            2 => Some(Differs),
            code => Some(Same(Value(code - 3))),
        }
    }

    #[inline(always)]
    fn set(&mut self, value: Value, state: Abstract) {
        self.states[value] = match state {
            Unknown => UNKNOWN,
            Differs => 2,
            Same(value) => value.0 + 3,
        };
    }
}

#[inline(always)]
fn is_arithmetic(ir: &Ir, value: Value) -> bool {
    matches!(ir[value].kind, Kind::Op(op) if op != Op::Select) && ir[value].ty != Type::Bool
}

fn entering(block: Block) -> (Due, Block, Vec<Abstract>) {
    ((block, FORWARD), block, Vec::new())
}

/// Which effects a run may have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Inactive,
    /// The same lane, running alone. No other lane need go its way.
    Alone,
    /// A lane that does not exist. No barrier waits for it.
    Missing,
    /// Both runs at once, after they have met.
    Joint,
}

/// What is known of booleans at the branch.
type Known<'k> = &'k dyn Fn(Value) -> Option<bool>;

pub(crate) struct Prover<'a> {
    program: &'a Program,
    uniformity: &'a Uniformity,
    /// Whether the rest of the program still runs as a wave, in which other lanes may read this one's values.
    is_packed: bool,
    must_trap: Table<Block, bool>,
    /// When each value is last used. It is filled in when first needed.
    last_use: Option<SpanTable<Due>>,
    visits_left: usize,
    /// Their room serves one proof after another.
    runs: [Run; 2],
    /// Vectors to use again.
    spare_defs: Vec<Vec<Abstract>>,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program, uniformity: &'a Uniformity) -> Self {
        let visits_left = VISITS_PER_VALUE * (program.live.span().len() + program.body.blocks.len());
        Self {
            program,
            uniformity,
            is_packed: false,
            must_trap: program.body.must_trap(),
            last_use: None,
            visits_left,
            runs: Default::default(),
            spare_defs: Vec::new(),
        }
    }

    /// One for some regions of a packed shader, whose memory has been lowered.
    pub fn packed(program: &'a Program, uniformity: &'a Uniformity) -> Self {
        Self { is_packed: true, ..Self::new(program, uniformity) }
    }

    /// Proves that the mask never takes in a lane past the workgroup's end.
    pub fn missing_lanes_do_nothing(&mut self, ir: &Ir) -> Result<(), Obstacle> {
        let mut run = Run::default();
        run.restart(&self.program.live, entering(Block::ENTRY));
        while run.due().is_some() {
            self.step(ir, &mut run, (Role::Missing, true), &|_| None).map_err(|_| Obstacle::AbsentLanes)?;
        }
        Ok(())
    }

    /// Proves it for the branch that ends `block` and asks whether `lanes` holds in any lane.
    pub fn may_branch_alone(&mut self, ir: &Ir, block: Block, lanes: Value, known: Known<'_>) -> Result<(), Obstacle> {
        let Exit::Branch(_, arms) = self.program.body.blocks[block].exit else { return Ok(()) };
        let Some(assumed) = self.assume_inactive(ir, lanes, known) else { return Ok(()) };
        let known = &|value| assumed.iter().find(|fact| fact.0 == value).map(|fact| fact.1).or_else(|| known(value));
        // A lane that wants an edge which traps reports the fault itself.
        match arms.map(|arm| self.must_trap[arm]) {
            [_, true] => return Err(Obstacle::SkippedEffect),
            [true, _] => return Ok(()),
            _ => {}
        }
        let mut runs = std::mem::take(&mut self.runs);
        runs.iter_mut().zip(arms).for_each(|(run, arm)| run.restart(&self.program.live, entering(arm)));
        let result = self.compare(ir, &mut runs, known);
        self.runs = runs;
        result
    }

    fn compare(&mut self, ir: &Ir, [in_wave, alone]: &mut [Run; 2], known: Known<'_>) -> Result<(), Obstacle> {
        loop {
            let are_single = [&in_wave, &alone].iter().all(|run| run.frontier.len() == 1 && !run.returned);
            // Arithmetic in a block that only the inactive lane runs can agree with nothing.
            let (run, role, is_apart) = match (in_wave.due(), alone.due()) {
                (None, None) => return Ok(()),
                (a, b) if a == b && are_single => break,
                (Some(a), Some(b)) if b < a => (&mut *alone, Role::Alone, false),
                (None, _) => (&mut *alone, Role::Alone, false),
                (a, b) => (&mut *in_wave, Role::Inactive, a != b),
            };
            self.step(ir, run, (role, is_apart), known)?;
        }
        self.merge(ir, in_wave, alone, known);
        let joint = alone;
        let carries_difference = |run: &Run| run.frontier.iter().any(|(.., defs)| defs.contains(&Differs));
        while joint.due().is_some_and(|due| due <= joint.horizon || carries_difference(joint)) {
            self.step(ir, joint, (Role::Joint, false), known)?;
        }
        Ok(())
    }

    /// What follows from `lanes` holding in some lane but not in this one, or `None` if that cannot be.
    fn assume_inactive(&self, ir: &Ir, lanes: Value, known: Known<'_>) -> Option<SmallVec<[(Value, bool); 16]>> {
        let mut facts = SmallVec::<[_; 16]>::new();
        crate::ir::consequences(ir, lanes, true, |term, holds| {
            facts.extend((self.uniformity.get(term) < Level::Lane).then_some((term, holds)));
            false
        });
        let mut pending = SmallVec::<[_; 8]>::from_slice(&[(lanes, false)]);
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

    /// Turns `alone` into one run for two that stand at the same block.
    fn merge(&mut self, ir: &Ir, in_wave: &mut Run, alone: &mut Run, known: Known<'_>) {
        let Program { body, live } = self.program;
        let compare = |a, b| match (a, b) {
            (Same(x), Same(y)) if x == y => a,
            (Same(x), Same(y))
                if let arm = chosen(ir, x, known)
                    && arm == chosen(ir, y, known) =>
            {
                Same(arm)
            }
            _ => Differs,
        };
        let (Some((due, block, mut defs)), Some((.., other))) = (in_wave.frontier.pop(), alone.frontier.pop()) else {
            return;
        };
        defs.iter_mut().zip(other).for_each(|(own, other)| *own = compare(*own, other));
        let lowest = in_wave.visited.iter().chain(&alone.visited).min().copied().unwrap_or(block);
        let (mut above, mut shared) = (body.blocks[block].dominator, Vec::new());
        while above >= lowest && above != Block::ENTRY {
            for value in live.values(above).filter(|_| block < ir.nests()[above].end) {
                if in_wave.get(value).or(alone.get(value)).is_some() {
                    shared.push((
                        above,
                        value,
                        compare(read(ir, in_wave, value, known), read(ir, alone, value, known)),
                    ));
                }
            }
            above = body.blocks[above].dominator;
        }
        alone.restart(live, (due, block, defs));
        for (above, value, both) in shared {
            alone.visited.extend((alone.visited.last() != Some(&above)).then_some(above));
            self.write(ir, alone, value, both);
        }
    }

    #[inline(always)]
    fn write(&mut self, ir: &Ir, run: &mut Run, value: Value, state: Abstract) {
        if state == Differs {
            let last_use = self.last_use.get_or_insert_with(|| last_uses(ir, self.program));
            run.horizon = run.horizon.max(last_use[value]);
        }
        run.set(value, state);
    }

    /// Runs the block that is due first. With `skips_arithmetic`, only booleans and selects are followed.
    fn step(
        &mut self,
        ir: &Ir,
        run: &mut Run,
        (role, skips_arithmetic): (Role, bool),
        known: Known<'_>,
    ) -> Result<(), Obstacle> {
        let Program { body, live } = self.program;
        let Some(((_, rank), block, mut defs)) = run.frontier.pop() else { return Ok(()) };
        if ir.is_header(block) {
            if let Some(before) = run.loops.get(&block).filter(|_| rank != FORWARD) {
                defs.iter_mut().zip(before).for_each(|(new, &old)| *new = new.join(old));
                if defs == *before {
                    return Ok(());
                }
            }
            run.loops.insert(block, defs.clone());
        }
        let data = &body.blocks[block];
        run.visited.push(block);
        let visits = 1 + live.values(block).len() + body.arguments(block).len() + run.frontier.len() / 8;
        self.visits_left = self.visits_left.checked_sub(visits).ok_or(Obstacle::TooComplex)?;
        let mut values = live.run(block);
        loop {
            if skips_arithmetic && values.first().is_some_and(|&value| is_arithmetic(ir, value)) {
                values = run.skip_arithmetic(ir, values);
            }
            let Some(&value) = values.split_off_first() else { break };
            let state = match ir[value].kind {
                Kind::Param => defs[body.position(ir, value).1],
                _ => self.interpret(ir, run, role, value, known)?,
            };
            self.write(ir, run, value, state);
        }
        self.spare_defs.extend((defs.capacity() > 0).then_some(defs));
        let arms = match data.exit {
            Exit::Branch(condition, ref arms) => match read(ir, run, condition, known) {
                Same(TRUE) => &arms[..1],
                Same(FALSE) => &arms[1..],
                Differs => return Err(Obstacle::SkippedValue),
                _ => arms,
            },
            ref exit => exit.successors(),
        };
        if role == Role::Alone && arms.iter().any(|&to| self.must_trap[to]) {
            return Err(Obstacle::SkippedEffect);
        }
        run.returned |= matches!(data.exit, Exit::Return);
        for &to in arms.iter().filter(|&&to| !self.must_trap[to]) {
            let edges = body.params(to).iter().zip(body.arguments(block));
            let mut defs = if edges.len() == 0 { Vec::new() } else { self.spare_defs.pop().unwrap_or_default() };
            defs.clear();
            defs.resize(edges.len(), Same(FALSE));
            for (state, (&param, &argument)) in defs.iter_mut().zip(edges) {
                if live.contains(param) {
                    *state = read(ir, run, argument, known);
                }
            }
            let due = if to > block { (to, FORWARD) } else { (ir.nests()[to].end, FORWARD - 2 - to.to_index()) };
            match run.frontier.binary_search_by(|entry| due.cmp(&entry.0)) {
                Ok(index) => run.frontier[index].2.iter_mut().zip(defs).for_each(|(old, new)| *old = old.join(new)),
                Err(index) => run.frontier.insert(index, (due, to, defs)),
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn interpret(&self, ir: &Ir, run: &Run, role: Role, value: Value, known: Known<'_>) -> Result<Abstract, Obstacle> {
        let inst = &ir[value];
        let read = |operand| if operand == FALSE { Same(FALSE) } else { read(ir, run, operand, known) };
        let operands @ [a, b, c] = [read(inst.operands[0]), read(inst.operands[1]), read(inst.operands[2])];
        Ok(match (inst.kind, a, b) {
            (Kind::Memory(index), ..) => {
                let op = &ir.memory[index];
                match role {
                    // Other lanes of the quad read the position.
                    Role::Joint if needs_quad(ir, value) && read(op.base) == Differs => {
                        return Err(Obstacle::SkippedValue);
                    }
                    _ if read(op.when) == Same(FALSE) => {}
                    Role::Joint if op.operands().map(read).contains(&Differs) => return Err(Obstacle::SkippedValue),
                    Role::Inactive | Role::Alone | Role::Missing if op.writes() => return Err(Obstacle::SkippedEffect),
                    _ => {}
                }
                Unknown
            }
            (Kind::Fault(..) | Kind::Miss | Kind::Output(_), Same(FALSE), _) => Unknown,
            (Kind::Miss, ..) if role != Role::Joint || operands.contains(&Differs) => {
                return Err(Obstacle::SkippedEffect);
            }
            (Kind::Op(op), ..)
                if self.is_packed
                    && op.class() == crate::Class::Wave
                    && op != Op::LaneBit
                    && operands.contains(&Differs) =>
            {
                return Err(Obstacle::SkippedValue);
            }
            (Kind::Rendezvous | Kind::AnyInGroup, ..) if operands.contains(&Differs) => {
                return Err(Obstacle::SkippedValue);
            }
            (Kind::AnyInGroup, ..)
                if role == Role::Missing
                    && a != Same(FALSE)
                    && self.uniformity.get(inst.operands[0]) == Level::Lane =>
            {
                return Err(Obstacle::SkippedEffect);
            }
            (Kind::Output(_), ..) if role != Role::Joint => return Err(Obstacle::SkippedEffect),
            (Kind::Output(_) | Kind::Op(Op::Shuffle), Differs, _) | (Kind::Output(_), _, Differs) => {
                return Err(Obstacle::SkippedValue);
            }
            (Kind::Fault(..), Differs, _) => return Err(Obstacle::SkippedValue),
            (Kind::Fault(..), ..) if role == Role::Alone => return Err(Obstacle::SkippedEffect),
            // The lanes that want this edge report a uniform fault themselves.
            (Kind::Fault(..), ..) if role != Role::Joint && self.uniformity.get(inst.operands[0]) == Level::Lane => {
                return Err(Obstacle::SkippedEffect);
            }
            (Kind::Barrier | Kind::Rendezvous | Kind::AnyInGroup, ..)
                if matches!(role, Role::Inactive | Role::Alone) =>
            {
                return Err(Obstacle::Barrier);
            }
            (Kind::Input(Input::LaneExists), ..) if !self.is_packed => {
                Same(if role == Role::Missing { FALSE } else { TRUE })
            }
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

#[inline(always)]
fn read(ir: &Ir, run: &Run, value: Value, known: Known<'_>) -> Abstract {
    let at_branch = || {
        let bit = (value > TRUE && ir[value].ty == Type::Bool).then(|| known(value)).flatten();
        Same(bit.map_or(value, |holds| Value(holds.into())))
    };
    run.get(value).unwrap_or_else(at_branch)
}

/// What a value is at the branch, past the selects that are decided there.
fn chosen(ir: &Ir, value: Value, known: Known<'_>) -> Value {
    let arms = std::iter::successors(Some(value), |&value| {
        let [condition, a, b] = ir.operands_of(Op::Select, value)?;
        Some(if known(condition)? { a } else { b })
    });
    arms.take(MAX_TERMS).last().unwrap_or(value)
}

fn last_uses(ir: &Ir, Program { body, live }: &Program) -> SpanTable<Due> {
    let mut last = SpanTable::filled(Due::default(), live.span());
    for (block, data) in body.reached() {
        let mut note = |used: Value| {
            let Some(defined) = ir[used].block() else { return };
            // A use in a loop that the definition lies outside of comes again on every trip.
            let mut due = (block, FORWARD);
            let mut header = ir.nests()[block].header;
            while let Some(inner) = header.filter(|&inner| inner > defined) {
                (due, header) = ((ir.nests()[inner].end, FORWARD - 1), ir.nests()[inner].outer);
            }
            let last = &mut last[used];
            *last = due.max(*last);
        };
        live.values(block).for_each(|value| ir.for_each_operand(value, &mut note));
        body.arguments(block).iter().copied().for_each(&mut note);
        if let Exit::Branch(condition, _) = data.exit {
            note(condition);
        }
    }
    last
}
