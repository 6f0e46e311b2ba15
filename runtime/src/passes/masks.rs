//! Carries lane masks through joins and loops as booleans.
//!
//! Lifting sees a mask that reaches a block's parameters as two numbers. Where a lane's bit of them is asked for, the
//! block gets a boolean parameter beside them. The numbers die unless something reads the mask as a number too.

use rustc_hash::{FxHashMap, FxHashSet};

use super::guesses::Guesses;
use super::{Level, Program, Uniformity};
use crate::ir::{Block, Body, Builder, Edge, Ir, Kind, Rewrite, ValueMap, rebuild};
use crate::machine::{Ops, Value};
use crate::{Op, Type};

/// How many values are searched for a sign that a number is a mask.
const MAX_SEARCH: usize = 32;

type Words = [Value; 2];

struct Masks<'a> {
    map: ValueMap,
    /// The pairs of parameters that get a boolean, by block.
    carried: &'a FxHashMap<Block, Vec<Words>>,
    /// Comparisons of a whole mask with zero.
    tests: &'a FxHashMap<Value, Words>,
    program: &'a Program,
    guesses: &'a mut Guesses,
}

/// Returns `None` if there is nothing to do.
pub(crate) fn recover_masks(ir: &mut Ir, program: &Program) -> Option<Program> {
    if ir.per_lane {
        return None;
    }
    let mut tests: FxHashMap<_, _> =
        program.live.all().filter_map(|v| Some((v, tested_mask(ir, &program.body, v)?))).collect();
    if !tests.is_empty() {
        let uniformity = Uniformity::of(ir, program);
        tests.retain(|&test, _| uniformity.get(test) < Level::Lane);
    }
    let bits =
        program.live.all().filter_map(|value| ir.operands_of(Op::LaneBit, value)).map(|[low, high, _]| [low, high]);
    let mut pending: Vec<_> = bits.chain(tests.values().copied()).collect();
    pending.sort_unstable();
    let (mut seen, mut carried) = (FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
    while let Some(words) = pending.pop() {
        let [low, high] = words.map(|word| &ir[word]);
        if low.kind != high.kind || !seen.insert(words) {
            continue;
        }
        match (low.kind, low.block()) {
            (Kind::Param, Some(block)) if low.block() == high.block() => {
                carried.entry(block).or_default().push(words);
                let [lows, highs] = words.map(|word| program.body.incoming(ir, word));
                pending.extend(lows.zip(highs).map(Words::from));
            }
            (Kind::Op(op @ (Op::And | Op::Or | Op::Xor | Op::Not | Op::Select)), _) => {
                pending.extend((op.typed_operand()..op.operands().len()).map(|n| [low.operands[n], high.operands[n]]));
            }
            _ => {}
        }
    }
    if carried.is_empty() && tests.is_empty() {
        return None;
    }
    let mut guesses = Guesses::default();
    loop {
        let map = ValueMap::new(&program.live);
        let mut pass = Masks { map, carried: &carried, tests: &tests, program, guesses: &mut guesses };
        let body = rebuild(ir, &program.body, &program.live, &mut pass);
        if !guesses.is_spoilt() {
            return Some(Program::new(ir, body));
        }
        guesses.next_round();
    }
}

/// The words of the mask that `value` compares with zero.
fn tested_mask(ir: &Ir, body: &Body, value: Value) -> Option<Words> {
    let [number, ..] = ir.operands_of(Op::Eq, value).filter(|operands| ir.as_constant(operands[1]) == Some(0))?;
    let words = match (ir.shape.wave, ir[number].ty) {
        (32, Type::B32) => [number; 2],
        (64, Type::B64) => ir.operands_of(Op::Pack, number).map(|[low, high, _]| [low, high])?,
        _ => return None,
    };
    let mut sources = vec![words[0]];
    for index in 0..MAX_SEARCH {
        let source = *sources.get(index)?;
        match ir[source].kind {
            Kind::Op(Op::BallotLow) => return Some(words),
            Kind::Op(Op::And | Op::Or | Op::Xor | Op::Not | Op::Select) => {
                sources.extend(ir[source].operands.into_iter().filter(|&operand| ir[operand].ty == Type::B32));
            }
            Kind::Param => sources.extend(body.incoming(ir, source).take(MAX_SEARCH)),
            _ => {}
        }
    }
    None
}

impl Masks<'_> {
    fn lane_bit(&self, builder: &mut Builder<'_>, words: Words) -> Value {
        let [low, high] = words.map(|word| self.map.get(builder, word));
        let bit = builder.lane_bit(low, high);
        builder.resolve(bit)
    }
}

impl Rewrite for Masks<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        if builder.ir[old].kind == Kind::Op(Op::Eq)
            && let Some(&words) = self.tests.get(&old)
        {
            let bit = self.lane_bit(builder, words);
            let any = builder.op(Op::AnyLane, &[bit]);
            self.map.set(old, builder.not(any));
        } else {
            self.map.copy(builder, old);
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, row: &mut Vec<Value>) {
        self.map.push_arguments(builder, edge, row);
        let (body, arguments) = (&self.program.body, &edge.body.blocks[edge.from].arguments);
        for words in self.carried.get(&edge.to).into_iter().flatten() {
            let incoming = words.map(|param| arguments[body.position(builder.ir, param).1]);
            row.push(self.lane_bit(builder, incoming));
        }
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, block: Block, params: &[Value], row: &[Value]) {
        let bits = self.map.bind(params, row);
        for (words, &bit) in self.carried.get(&block).into_iter().flatten().zip(bits) {
            let words = words.map(|word| self.map.get(builder, word));
            builder.know_lane_bit(words, bit);
        }
    }

    fn guess_invariant(&self, ir: &Ir, header: Block, column: usize, entry: Value) -> bool {
        ir[entry].ty == Type::Bool && self.guesses.allows(header, column)
    }

    fn guessed_wrong(&mut self, header: Block, column: usize) {
        self.guesses.refute(header, column);
    }
}
