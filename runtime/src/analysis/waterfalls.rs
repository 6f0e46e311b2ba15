//! Proves that a loop is a *waterfall*: one that gives each lane the same result, whichever trip serves it.
//!
//! A guest's descriptors lie in scalar registers. To let lanes use different ones, a compiler reads the first active
//! lane's index, runs the body for the lanes that have the same, switches those off, and goes round until none is left:
//!
//! ```text
//! loop b2(%4, %5):                         %4 is the lanes that are still *active*
//!     %8: b32 = shuffle %1, %7             a *read*
//!     %9: b1 = eq %8, %1                   its *match*
//!     %10: b1 = and %4, %9
//!     %11 = Load 1x4 Global[$2, %8, 0] if true
//!     %12: b32 = Element(0) %11
//!     %13: b32 = select %10, %12, %5
//!     %15: b1 = and %4, (not %9)
//!     branch (any_lane %15), b3, b4
//! block b3():
//!     jump b2(%15, %13)
//! ```
//!
//! One trip is run abstractly, along every path that the wave may take, for each kind of lane.
//!
//! | lane | is | must |
//! | --- | --- | --- |
//! | waiting | active, and some match fails | go round with all that it carries unchanged, and make no access of its own |
//! | served | active, and every match holds | become inactive, and leave with the same results now as after further trips |
//! | done | inactive | keep all that it carries, and make no access of its own |
//!
//! The loop must write no memory, since its trips would order the writes. Nothing that changes from trip to trip may
//! cross lanes, but for the reads, and for a sample's position where each quad is served in one trip.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::quads::{are_same_in_quad, needs_quad};
use super::{Level, Uniformity};
use crate::ir::{Address, Block, Edge, Exit, FALSE, Ir, Kind, Program, TRUE};
use crate::model::Value;
use crate::{Class, Op, Type};

/// The most blocks in a waterfall, the most matches, and the most paths through it.
const MAX_BLOCKS: usize = 24;
const MAX_MATCHES: usize = 16;
const MAX_PATHS: usize = 8;
/// The most boolean parameters that are tried as the mask of active lanes.
const MAX_MASKS: usize = 4;
/// The most values that are visited to evaluate one.
const MAX_STEPS: u32 = 256;
/// How many masked writes may lie between what is read and what it is compared with.
const MAX_WRITES: u32 = 4;

pub(crate) struct Waterfall {
    pub header: Block,
    /// The parameter that says whether a lane is active.
    pub active: Value,
    /// Each read, with the value that it equals in a lane that is served.
    pub reads: Vec<(Value, Value)>,
    /// The values that may change from trip to trip.
    pub moving: FxHashSet<Value>,
    /// The blocks whose branches skip the body only in a trip that serves nobody, and would never end the loop.
    pub futile_skips: Vec<Block>,
    /// Whether the lanes of a quad are always served in one trip.
    pub serves_quads: bool,
}

/// Booleans with their values in some lane.
type Facts = SmallVec<[(Value, bool); 8]>;

/// The blocks of one trip, from the header on. The last one jumps to `to`.
#[derive(Clone)]
struct Path {
    blocks: SmallVec<[Block; 8]>,
    to: Block,
}

struct Candidate<'a> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    header: Block,
    moving: FxHashSet<Value>,
    reads: Vec<(Value, Value)>,
    matches: Vec<Value>,
    /// The loads and the faults.
    accesses: Vec<Value>,
    /// The parameters that a result, an access or a branch depends on, other than through a read.
    carried: Vec<Value>,
}

/// In the order of their headers. Most programs never need their `uniformity`.
pub(crate) fn waterfalls<'a>(
    ir: &'a Ir,
    program: &'a Program,
    uniformity: impl Fn() -> &'a Uniformity,
) -> Vec<Waterfall> {
    let header_of = |value: Value| {
        let [_, index, _] = ir.operands_of(Op::Shuffle, value)?;
        let header = ir.nests()[ir[value].block()?].header?;
        (ir[index].block()? >= header && program.body.is_loop(header)).then_some(header)
    };
    let mut headers = Vec::from_iter(program.live.non_arithmetic().filter_map(header_of));
    headers.sort_unstable();
    headers.dedup();
    headers.into_iter().filter_map(|header| Candidate::of(ir, program, &uniformity, header)?.prove()).collect()
}

/// Whether `source` is `value`, or masked writes of which that is one.
fn may_hold(ir: &Ir, source: Value, value: Value, depth: u32) -> bool {
    source == value
        || ir
            .operands_of(Op::Select, source)
            .is_some_and(|[_, arms @ ..]| depth > 0 && arms.into_iter().any(|arm| may_hold(ir, arm, value, depth - 1)))
}

impl<'a> Candidate<'a> {
    /// `None` if the loop has no match, or holds what no waterfall may.
    fn of(ir: &'a Ir, program: &'a Program, uniformity: &impl Fn() -> &'a Uniformity, header: Block) -> Option<Self> {
        let (Program { body, live }, blocks) = (program, ir.loop_blocks(header));
        if blocks.len() > MAX_BLOCKS || blocks.clone().skip(1).any(|block| body.is_loop(block)) {
            return None;
        }
        let (mut moving, mut accesses, mut comparisons) = (FxHashSet::default(), Vec::new(), Vec::new());
        for value in blocks.flat_map(|block| live.values(block)) {
            let mut moves = ir[value].is_param();
            ir.for_each_operand(value, |operand| moves |= moving.contains(&operand));
            moving.extend(moves.then_some(value));
            match (ir[value].kind, ir.memory_op(value)) {
                (_, Some(op)) if op.writes() || op.access.coherent => return None,
                (Kind::Memory(_) | Kind::Fault(_), _) => accesses.push(value),
                (Kind::Op(Op::Eq), _) if moves => comparisons.push(value),
                _ if ir.has_effect(value) => return None,
                _ => {}
            }
        }
        let (mut reads, mut matches) = (Vec::new(), Vec::new());
        for comparison in comparisons {
            let [a, b, _] = ir[comparison].operands;
            let sides: SmallVec<[_; 2]> = match [a, b].map(|side| ir.operands_of(Op::Pack, side)) {
                [Some(x), Some(y)] => [[x[0], y[0]], [x[1], y[1]]].into(),
                _ => [[a, b]][..].into(),
            };
            let as_read = |[read, own]: [Value; 2]| {
                let [source, ..] = ir.operands_of(Op::Shuffle, read).filter(|_| moving.contains(&read))?;
                may_hold(ir, source, own, MAX_WRITES).then_some((read, own))
            };
            let as_pair = |[x, y]: [Value; 2]| as_read([x, y]).or_else(|| as_read([y, x]));
            let pairs: Option<SmallVec<[_; 2]>> = sides.into_iter().filter(|[x, y]| x != y).map(as_pair).collect();
            if let Some(pairs) = pairs {
                reads.extend(pairs);
                matches.push(comparison);
            }
        }
        if !(1..=MAX_MATCHES).contains(&matches.len()) {
            return None;
        }
        let uniformity = uniformity();
        Some(Self { ir, program, uniformity, header, moving, reads, matches, accesses, carried: Vec::new() })
    }

    fn prove(mut self) -> Option<Waterfall> {
        let moves_in_quad;
        (self.carried, moves_in_quad) = self.find_carried()?;
        let masks = self.carried.iter().copied().filter(|&param| self.ir[param].ty == Type::Bool);
        let (active, futile_skips) = masks.take(MAX_MASKS).find_map(|mask| Some((mask, self.prove_with(mask)?)))?;
        let keys = Vec::from_iter(self.reads.iter().map(|read| read.1).chain(self.entries(active)));
        let serves_quads = self.ir.stage().has_quads() && are_same_in_quad(self.ir, keys);
        let Self { header, reads, moving, .. } = self;
        (serves_quads || !moves_in_quad).then_some(Waterfall {
            header,
            active,
            reads,
            moving,
            futile_skips,
            serves_quads,
        })
    }

    /// What a parameter of the header may start as.
    fn entries(&self, param: Value) -> impl Iterator<Item = Value> {
        let body = &self.program.body;
        let edges = body.blocks[self.header].predecessors.iter().zip(body.incoming(self.ir, param));
        edges.filter(|(from, _)| **from < self.header).map(|(_, argument)| argument)
    }

    fn edge(&self, from: Block, to: Block) -> Edge<'a> {
        Edge { body: &self.program.body, live: &self.program.live, from, to }
    }

    /// With whether a sample takes its gradients from a position that moves. `None` if the loop has several exits, or if
    /// anything else that it must compute depends on other lanes.
    fn find_carried(&self) -> Option<(Vec<Value>, bool)> {
        let (ir, body, blocks) = (self.ir, &self.program.body, self.ir.loop_blocks(self.header));
        let (mut pending, mut exits) = (self.accesses.clone(), 0);
        for block in blocks.clone() {
            match body.blocks[block].exit {
                Exit::Branch(condition, _) => pending.push(ir.operands_of(Op::AnyLane, condition)?[0]),
                Exit::Jump(to) if !blocks.contains(to) => {
                    exits += 1;
                    pending.extend(self.edge(block, to).live_arguments().map(|(_, argument)| argument));
                }
                Exit::Jump(_) | Exit::Unreached => {}
                Exit::Return | Exit::Trap => return None,
            }
        }
        let (mut seen, mut carried, mut moves_in_quad) = (FxHashSet::default(), Vec::new(), false);
        let moves = |values: &[Value]| values.iter().any(|value| self.moving.contains(value));
        while let Some(value) = pending.pop() {
            if !self.moving.contains(&value) || !seen.insert(value) {
                continue;
            }
            moves_in_quad |=
                ir.memory_op(value).is_some_and(|op| needs_quad(ir, value) && moves(&Address::of(ir, op).position));
            match ir[value].kind {
                _ if let Some(&(_, own)) = self.reads.iter().find(|read| read.0 == value) => pending.push(own),
                Kind::Op(op) if op.class() == Class::Wave => return None,
                Kind::Param => {
                    carried.extend((ir[value].block() == Some(self.header)).then_some(value));
                    pending.extend(body.incoming(ir, value));
                }
                _ => ir.for_each_operand(value, |operand| pending.push(operand)),
            }
        }
        carried.sort_unstable();
        (exits == 1).then_some((carried, moves_in_quad))
    }

    /// Proves it with `active` as the mask of active lanes, and returns the futile skips.
    fn prove_with(&self, active: Value) -> Option<Vec<Block>> {
        let goes_round = |path: &&Path| path.to == self.header;
        let before = self.facts_before_serving(active);
        for &failed in &self.matches {
            let waiting = Facts::from_iter(before.iter().copied().chain([(failed, false)]));
            if !self.paths(&waiting)?.iter().all(|path| goes_round(&path) && self.is_idle(&waiting, path)) {
                return None;
            }
        }

        let done = Facts::from_slice(&[(active, false)]);
        let idle = self.paths(&done).filter(|paths| paths.iter().all(|path| self.is_idle(&done, path)))?;
        let exits = Vec::from_iter(idle.iter().filter(|path| !goes_round(path)));
        let results = self.results(&done, exits.first()?);
        if exits.iter().any(|exit| self.results(&done, exit) != results) {
            return None;
        }

        let served = Facts::from_iter(before.into_iter().chain(self.matches.iter().map(|&own| (own, true))));
        let paths = self.paths(&served).filter(|paths| paths.len() <= 2)?;
        let (round, exit) = (paths.iter().find(goes_round)?, paths.iter().find(|path| !goes_round(path)));
        let later = results.iter().map(|&result| match self.carried.contains(&result) {
            true => Some(self.next(&served, round, result)),
            false => (!self.moving.contains(&result)).then_some(result),
        });
        let later: Vec<_> = later.collect::<Option<_>>()?;
        let is_served = self.next(&served, round, active) == FALSE
            && paths.iter().all(|path| self.accesses.iter().all(|&access| self.passes(path, access)))
            && exit.map_or(paths.len() == 1, |exit| self.results(&served, exit) == later);

        let is_futile = |&block: &Block| match self.program.body.blocks[block].exit {
            Exit::Branch(_, [_, skip]) => !exits.iter().copied().chain(&paths).any(|path| path.blocks.contains(&skip)),
            _ => false,
        };
        is_served.then(|| round.blocks.iter().copied().filter(is_futile).collect())
    }

    /// Until a lane is served, it is active and its other booleans are as they started.
    fn facts_before_serving(&self, active: Value) -> Facts {
        let start = |&param: &Value| {
            let mut entries = self.entries(param);
            let first = entries.next().filter(|&first| first <= TRUE && param != active)?;
            entries.all(|other| other == first).then_some((param, first == TRUE))
        };
        self.carried.iter().filter_map(start).chain([(active, true)]).collect()
    }

    /// The paths that a wave with such a lane may take.
    fn paths(&self, facts: &Facts) -> Option<Vec<Path>> {
        let (inner, mut paths) = (self.header.plus(1)..self.ir.nests()[self.header].end, Vec::new());
        let mut pending = vec![Path { blocks: SmallVec::new(), to: self.header }];
        while let Some(mut path) = pending.pop() {
            if !path.blocks.is_empty() && !inner.contains(&path.to) {
                paths.push(path);
                continue;
            }
            path.blocks.push(path.to);
            let exit = &self.program.body.blocks[path.to].exit;
            let arms = match exit {
                Exit::Branch(any, arms) if self.value(facts, &path, self.ir[*any].operands[0]) == TRUE => &arms[..1],
                _ => exit.successors(),
            };
            pending.extend(arms.iter().map(|&to| Path { to, ..path.clone() }));
            if paths.len() + pending.len() > MAX_PATHS {
                return None;
            }
        }
        Some(paths)
    }

    fn passes(&self, path: &Path, value: Value) -> bool {
        self.ir[value].block().is_some_and(|block| path.blocks.contains(&block))
    }

    /// Whether a lane makes no access but its wave's, and keeps what it carries.
    fn is_idle(&self, facts: &Facts, path: &Path) -> bool {
        let is_spared = |&access: &Value| {
            let when = self.ir.memory_op(access).map_or(self.ir[access].operands[0], |op| op.when);
            !self.passes(path, access)
                || self.uniformity.get(access) != Level::Lane
                || self.value(facts, path, when) == FALSE
        };
        let is_kept = |&param: &Value| self.next(facts, path, param) == self.value(facts, path, param);
        self.accesses.iter().all(is_spared) && (path.to != self.header || self.carried.iter().all(is_kept))
    }

    /// What a path that goes round hands to a parameter.
    fn next(&self, facts: &Facts, path: &Path, param: Value) -> Value {
        let (body, last) = (&self.program.body, path.blocks[path.blocks.len() - 1]);
        self.value(facts, path, body.arguments(last)[body.position(self.ir, param).1])
    }

    /// What a path that leaves the loop hands on.
    fn results(&self, facts: &Facts, path: &Path) -> Vec<Value> {
        let edge = self.edge(path.blocks[path.blocks.len() - 1], path.to);
        edge.live_arguments().map(|(_, argument)| self.value(facts, path, argument)).collect()
    }

    /// The simplest value that `value` is known to equal in such a lane.
    fn value(&self, facts: &Facts, path: &Path, value: Value) -> Value {
        self.evaluate((facts, path), value, &mut { MAX_STEPS })
    }

    fn evaluate(&self, trip @ (facts, path): (&Facts, &Path), value: Value, steps: &mut u32) -> Value {
        if let Some(&(_, holds)) = facts.iter().find(|fact| fact.0 == value) {
            return Value(holds.into());
        } else if *steps == 0 || !self.moving.contains(&value) {
            return value;
        }
        *steps -= 1;
        let (inst, body) = (&self.ir[value], &self.program.body);
        let ([a, b, c], mut of) = (inst.operands, |operand| self.evaluate(trip, operand, steps));
        match inst.kind {
            Kind::Param => {
                let (block, position) = body.position(self.ir, value);
                let edge = path.blocks.windows(2).find(|edge| edge[1] == block);
                edge.map_or(value, |edge| of(body.arguments(edge[0])[position]))
            }
            Kind::Op(Op::Select) => match of(a) {
                TRUE => of(b),
                FALSE => of(c),
                _ => Some(of(b)).filter(|&both| both == of(c)).unwrap_or(value),
            },
            Kind::Op(op @ (Op::And | Op::Or | Op::Xor | Op::Not)) if inst.ty == Type::Bool => {
                match (op, of(a), of(b)) {
                    (Op::Not, FALSE, _) | (Op::Or, TRUE, _) | (Op::Or, _, TRUE) => TRUE,
                    (Op::Not, TRUE, _) | (Op::And, FALSE, _) | (Op::And, _, FALSE) | (Op::Xor, TRUE, TRUE) => FALSE,
                    (Op::And, TRUE, other) | (Op::And, other, TRUE) => other,
                    (Op::Or | Op::Xor, FALSE, other) | (Op::Or | Op::Xor, other, FALSE) => other,
                    _ => value,
                }
            }
            _ => value,
        }
    }
}
