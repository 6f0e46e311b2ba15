//! Carries lane masks through joins and loops as booleans.
//!
//! A *mask* is a number with a bit for each lane of a wave, such as EXEC. A ballot makes one from a boolean, and
//! `lane_bit` reads a lane's own bit. The builder cancels the two when one feeds the other, but it cannot see through a
//! block parameter. So where a parameter's lane bit is read, this pass adds a boolean parameter beside it:
//!
//! ```text
//! // before                           // after
//!     %3: b32 = ballot_low %1             jump b4(%1)
//!     jump b4(%3)                     block b3():
//! block b3():                             jump b4(%2)
//!     %4: b32 = ballot_low %2         block b4(%3):
//!     jump b4(%4)                         %4: b32 = select %3, %0, 0
//! block b4(%5):
//!     %6: b1 = lane_bit %5, %5
//!     %7: b32 = select %6, %0, 0
//! ```
//!
//! The old parameter and its ballots die, unless something also reads the mask as a number. A comparison of a whole
//! mask with zero becomes `any_lane`. In a loop, the new booleans are first assumed not to change: see
//! `loop_invariants`.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::{Level, Uniformity};
use crate::ir::{Block, Body, Builder, Edge, Ir, Kind, ONES, Program, Rewrite, ValueMap, rebuild};
use crate::model::ids::Table;
use crate::model::{Ops, Value};
use crate::passes::loop_invariants::LoopInvariants;
use crate::{Class, Op, Type};

/// How many values are searched for a sign that a number is a mask.
const MAX_SEARCH: usize = 32;

type Words = [Value; 2];

/// The pairs of a block's parameters that get a boolean.
type Carried = SmallVec<[Words; 2]>;

struct Masks<'a> {
    map: ValueMap,
    carried: &'a Table<Block, Carried>,
    /// Comparisons of a whole mask with zero.
    tests: &'a FxHashMap<Value, Words>,
    program: &'a Program,
    invariants: &'a mut LoopInvariants,
}

/// Returns `None` if there is nothing to do.
pub(crate) fn recover_masks(ir: &mut Ir, program: &Program) -> Option<Program> {
    if ir.per_lane() {
        return None;
    }
    let (mut tests, mut uniformity) = (FxHashMap::default(), None);
    for test in program.live.all().filter(|&value| matches!(ir[value].kind, Kind::Op(Op::Eq))) {
        if let Some((words, is_plain)) = tested_mask(ir, &program.body, test)
            && (is_plain || uniformity.get_or_insert_with(|| Uniformity::of(ir, program)).get(test) < Level::Lane)
        {
            tests.insert(test, words);
        }
    }
    let bits = program
        .live
        .non_arithmetic()
        .filter_map(|value| ir.operands_of(Op::LaneBit, value))
        .map(|[low, high, _]| [low, high]);
    let mut pending = Vec::with_capacity(64);
    pending.extend(bits.chain(tests.values().copied()));
    pending.sort_unstable();
    let mut seen = FxHashSet::with_capacity_and_hasher(8 * pending.len(), Default::default());
    let mut carried = Table::filled(Carried::new(), program.body.blocks.len());
    while let Some(words) = pending.pop() {
        let [low, high] = words.map(|word| &ir[word]);
        let has_sources = low.is_param() || matches!(low.kind, Kind::Op(op) if op.class() == Class::Integer);
        if !has_sources || low.kind != high.kind || !seen.insert(words) {
            continue;
        }
        match (low.kind, low.block()) {
            (Kind::Param, Some(block)) if low.block() == high.block() => {
                carried[block].push(words);
                let [lows, highs] = words.map(|word| program.body.incoming(ir, word));
                pending.extend(lows.zip(highs).map(Words::from));
            }
            (Kind::Op(op @ (Op::And | Op::Or | Op::Xor | Op::Not | Op::Select | Op::WholeQuads)), _) => {
                pending.extend((op.typed_operand()..op.operands().len()).map(|n| [low.operands[n], high.operands[n]]));
            }
            _ => {}
        }
    }
    if carried.iter().all(Carried::is_empty) && tests.is_empty() {
        return None;
    }
    let mut invariants = LoopInvariants::default();
    for header in carried.ids().filter(|&block| program.body.is_loop(block)) {
        let params = program.body.params(header).iter().filter(|&&param| program.live.contains(param));
        let variables = (params.count()..).zip(&carried[header]);
        variables
            .filter(|(_, words)| surely_varies(ir, &program.body, words[0]))
            .for_each(|(variable, _)| invariants.refute(header, variable));
    }
    invariants.trust_the_rest();
    loop {
        let map = ValueMap::new(&program.live);
        let mut pass = Masks { map, carried: &carried, tests: &tests, program, invariants: &mut invariants };
        let body = rebuild(ir, &program.body, &program.live, &mut pass);
        if !invariants.is_refuted() {
            return Some(Program::new(ir, body));
        }
        invariants.next_round();
    }
}

/// Whether a loop narrows a mask, gathers lanes in it, or blends a boolean into it. It is then not assumed invariant.
fn surely_varies(ir: &Ir, body: &Body, param: Value) -> bool {
    let mut incoming = body.incoming(ir, param);
    let (Some(first), Some(last)) = (incoming.next(), incoming.last()) else { return false };
    let [a, b, _] = ir[last].operands;
    let is_cleared = |part: Value| {
        ir.operands_of(Op::And, part)
            .is_some_and(|terms| terms.iter().any(|&term| ir.operands_of(Op::Not, term).is_some()))
    };
    match ir[last].kind {
        _ if last == param || last == first => false,
        _ if ir[first].is_planned() && first != ONES => true,
        Kind::Op(Op::And | Op::Xor) => true,
        Kind::Op(Op::Or) => is_cleared(a) && b != param || is_cleared(b) && a != param,
        _ => false,
    }
}

/// The words of the mask that `value` compares with zero, and whether they are plainly the same in every lane.
fn tested_mask(ir: &Ir, body: &Body, value: Value) -> Option<(Words, bool)> {
    let [number, ..] = ir.operands_of(Op::Eq, value).filter(|operands| ir.as_constant(operands[1]) == Some(0))?;
    let words = match (ir.shape().wave, ir[number].ty) {
        (32, Type::B32) => [number; 2],
        (64, Type::B64) => ir.operands_of(Op::Pack, number).map(|[low, high, _]| [low, high])?,
        _ => return None,
    };
    let (mut sources, mut next) = (SmallVec::<[Value; MAX_SEARCH]>::from_slice(&words), 0);
    let (mut is_mask, mut is_plain) = (false, true);
    while let Some(&source) = sources.get(next) {
        next += 1;
        let follow = |operand: Value| {
            if ir[operand].ty == Type::B32 && !ir[operand].is_planned() && !sources.contains(&operand) {
                is_plain &= sources.len() < MAX_SEARCH;
                sources.extend((sources.len() < MAX_SEARCH).then_some(operand));
            }
        };
        match ir[source].kind {
            Kind::Op(Op::BallotLow | Op::BallotHigh) => is_mask = true,
            Kind::Op(op @ (Op::And | Op::Or | Op::Xor | Op::Not | Op::Select | Op::WholeQuads)) => {
                ir[source].operands.into_iter().for_each(follow);
                is_plain &= op != Op::Select;
            }
            Kind::Param => {
                body.incoming(ir, source).take(MAX_SEARCH).for_each(follow);
                is_plain &= body.incoming(ir, source).nth(MAX_SEARCH).is_none();
            }
            _ => is_plain &= ir[source].is_planned(),
        }
        if is_mask && !is_plain {
            break;
        }
    }
    is_mask.then_some((words, is_plain))
}

impl Masks<'_> {
    fn lane_bit(&self, builder: &mut Builder<'_>, words: Words) -> Value {
        let bit = builder.lane_bit(self.map.get(builder, words[0]), self.map.get(builder, words[1]));
        builder.resolve(bit)
    }
}

impl Rewrite for Masks<'_> {
    const KEEPS_ARITHMETIC: bool = true;
    const FOLDS_QUADS: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    #[inline(always)]
    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        if matches!(builder.ir[old].kind, Kind::Op(Op::Eq))
            && let Some(&words) = self.tests.get(&old)
        {
            let bit = self.lane_bit(builder, words);
            let any = builder.op(Op::AnyLane, &[bit]);
            self.map.set(old, builder.not(any));
        } else {
            self.map.copy(builder, old);
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.map.push_arguments(builder, edge, defs);
        let (body, arguments) = (&self.program.body, edge.body.arguments(edge.from));
        for words in &self.carried[edge.to] {
            let incoming = words.map(|param| arguments[body.position(builder.ir, param).1]);
            defs.push(self.lane_bit(builder, incoming));
        }
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, block: Block, params: &[Value], defs: &[Value]) {
        let bits = self.map.bind(builder, params, defs);
        for (words, &bit) in self.carried[block].iter().zip(bits) {
            let words = words.map(|word| self.map.get(builder, word));
            builder.know_lane_bit(words, bit);
        }
    }

    fn assume_invariant(&self, ir: &Ir, header: Block, variable: usize, entry: Value) -> bool {
        ir[entry].ty == Type::Bool && self.invariants.allows(header, variable)
    }

    fn refute_invariant(&mut self, header: Block, variable: usize) {
        self.invariants.refute(header, variable);
    }
}
