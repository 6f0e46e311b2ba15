//! Turns branches that lanes take one by one into masks, so that the shader can be packed. This is if-conversion, with
//! loops.
//!
//! The wave runs every block in order, under the mask of the lanes that have arrived there. A block's *arrivals* are
//! that mask and an argument for each parameter. Each edge adds its lanes to the mask, and selects its arguments for
//! them:
//!
//! ```text
//! // before                            // after
//!     branch %1, b2, b3                %2: b32 = add %0, 1
//! block b2():                          %3: b32 = select %1, %0, %2
//!     jump b4(%0)                      %4 = Store .. <- %3 if true
//! block b3():
//!     %2: b32 = add %0, 1
//!     jump b4(%2)
//! block b4(%3):
//!     %4 = Store .. <- %3 if true
//! ```
//!
//! A loop repeats while any lane takes a back edge. So lanes rejoin as early as they can, and leave a loop together. A
//! block with much to do gets a branch on `any_lane` around it. This is the only pass that gives the program new
//! blocks.

use rustc_hash::FxHashMap;

use crate::ir::{
    Block, Builder, Edge, Exit, FALSE, Ir, Kind, MemoryOp, Nest, Nests, OutputOp, Program, TRUE, ValueMap,
};
use crate::model::ids::Table;
use crate::model::{Input, Ops, Pc, Value};
use crate::{Op, Type};

/// A block with fewer values than this, and no effect or access, costs less to run than to skip.
const WORTH_SKIPPING: usize = 12;

#[derive(Clone, Copy)]
enum Step {
    Open(Block),
    Run { block: Block, skippable: bool },
    Close(Block),
}

struct Lineariser<'a> {
    builder: Builder<'a>,
    program: &'a Program,
    map: ValueMap,
    /// For each block, the lanes that have arrived, and then an argument for each live parameter.
    arrivals: FxHashMap<Block, Vec<Value>>,
    /// The blocks that each loop's edges lead to, other than its own inner ones: its header comes first.
    carried: FxHashMap<Block, Vec<Block>>,
    /// The new header of each open loop.
    headers: Vec<Block>,
    /// Whether a value is used after the end of its block's own values.
    outlives: Table<Value, bool>,
}

pub(crate) fn linearise(ir: &mut Ir, program: &Program) -> Program {
    let (steps, carried) = schedule(ir, program);
    let outlives = outliving(ir, program);
    ir.switch_to_wave_branches(nests(ir.nests(), &steps));
    let (map, arrivals) = (ValueMap::new(&program.live), FxHashMap::default());
    let builder = Builder::new(ir, program.live.span().len());
    let mut pass = Lineariser { builder, program, map, arrivals, carried, headers: Vec::new(), outlives };
    pass.enter(Block::ENTRY);
    let lanes = pass.builder.input(Input::LaneExists);
    pass.arrivals.insert(Block::ENTRY, vec![lanes]);
    for step in steps {
        match step {
            Step::Open(header) => pass.open(header),
            Step::Run { block, skippable } => pass.run(block, skippable),
            Step::Close(header) => pass.close(header),
        }
    }
    if pass.builder.ir.stage().discards() {
        pass.builder.output(OutputOp::Keep, TRUE, FALSE);
    }
    pass.builder.leave(Exit::Return);
    let body = pass.builder.finish();
    Program::new(ir, body)
}

fn schedule(ir: &Ir, Program { body, live }: &Program) -> (Vec<Step>, FxHashMap<Block, Vec<Block>>) {
    let (mut steps, mut open, mut carried) = (Vec::new(), Vec::<Block>::new(), FxHashMap::<_, Vec<_>>::default());
    for (block, data) in body.reached() {
        while let Some(header) = open.pop_if(|header| ir.nests()[*header].end <= block) {
            steps.push(Step::Close(header));
        }
        if body.is_loop(block) {
            open.push(block);
            steps.push(Step::Open(block));
            carried.insert(block, vec![block]);
        }
        let is_costly = |value| ir.has_effect(value) || ir.memory_op(value).is_some();
        let skippable = live.values(block).len() >= WORTH_SKIPPING || live.values(block).any(is_costly);
        steps.push(Step::Run { block, skippable });
        for &to in data.exit.successors() {
            for header in open.iter().rev().take_while(|&&header| to < header || to >= ir.nests()[header].end) {
                let targets = carried.entry(*header).or_default();
                targets.extend((!targets.contains(&to)).then_some(to));
            }
        }
    }
    steps.extend(open.into_iter().rev().map(Step::Close));
    (steps, carried)
}

fn outliving(ir: &Ir, Program { body, live }: &Program) -> Table<Value, bool> {
    let mut outlives = Table::filled(false, ir.len());
    for (block, data) in body.reached() {
        for value in live.values(block) {
            ir.for_each_operand(value, |used| outlives[used] |= ir[used].block() != Some(block));
        }
        let condition = if let Exit::Branch(condition, _) = data.exit { condition } else { FALSE };
        body.arguments(block).iter().chain([&condition]).for_each(|&used| outlives[used] = true);
    }
    outlives
}

/// The new blocks: a header for each loop, two arms and a merge for each skip, and two edges and an exit for each latch.
fn nests(old: &Nests, steps: &[Step]) -> Nests {
    let (mut nests, mut open) = (Nests::default(), Vec::new());
    let add = |nests: &mut Nests, open: &[Block], count| {
        let nest =
            Nest { header: open.last().copied(), end: Block::MAX, outer: open.iter().rev().nth(1).copied(), pc: Pc(0) };
        nests.extend(std::iter::repeat_n(nest, count));
    };
    add(&mut nests, &open, 1);
    for step in steps {
        match step {
            &Step::Open(header) => {
                let new = nests.next_id();
                open.push(new);
                add(&mut nests, &open, 1);
                nests[new].pc = old[header].pc;
            }
            Step::Run { skippable, .. } => add(&mut nests, &open, 3 * usize::from(*skippable)),
            Step::Close(_) => {
                add(&mut nests, &open, 2);
                open.pop();
                add(&mut nests, &open, 1);
            }
        }
    }
    Nest::find_ends(&mut nests);
    nests
}

impl Lineariser<'_> {
    fn enter(&mut self, block: Block) -> Vec<Value> {
        self.builder.begin(block, |_, _, _| true).unwrap_or_default()
    }

    fn zero_like(&mut self, old: Value) -> Value {
        self.builder.constant(self.builder.ir[old].ty, 0)
    }

    fn live_params(&self, block: Block) -> Vec<Value> {
        self.program.body.params(block).iter().copied().filter(|&param| self.program.live.contains(param)).collect()
    }

    fn take_arrivals(&mut self, block: Block) -> Vec<Value> {
        self.arrivals.remove(&block).unwrap_or_else(|| {
            std::iter::once(FALSE).chain(self.live_params(block)).map(|value| self.zero_like(value)).collect()
        })
    }

    fn take_defs(&mut self, targets: &[Block]) -> Vec<Value> {
        targets.iter().flat_map(|&target| self.take_arrivals(target)).collect()
    }

    fn put_defs(&mut self, targets: &[Block], mut defs: &[Value]) {
        for &target in targets {
            let own;
            (own, defs) = defs.split_at(1 + self.live_params(target).len());
            self.arrivals.insert(target, own.to_vec());
        }
    }

    fn open(&mut self, header: Block) {
        let (targets, new_header) = (self.carried[&header].clone(), self.builder.current().plus(1));
        let defs = self.take_defs(&targets);
        self.builder.jump(new_header, defs);
        let defs = self.enter(new_header);
        self.put_defs(&targets, &defs);
        self.headers.push(new_header);
    }

    fn close(&mut self, header: Block) {
        let targets = self.carried[&header].clone();
        let (defs, new_header) = (self.take_defs(&targets), self.headers.pop().unwrap_or(Block::ENTRY));
        let leaving = defs[1 + self.live_params(header).len()..].to_vec();
        let again = self.builder.op(Op::AnyLane, &[defs[0]]);
        let after = self.fork(again, [(new_header, defs), (self.builder.current().plus(3), leaving)], |_, _| {});
        self.put_defs(&targets[1..], &after);
    }

    /// Branches to two new blocks, each of which jumps on with its defs, and enters the block after them.
    /// `fill` fills the first.
    fn fork(
        &mut self,
        condition: Value,
        jumps: [(Block, Vec<Value>); 2],
        fill: impl FnOnce(&mut Self, &mut Vec<Value>),
    ) -> Vec<Value> {
        let first = self.builder.current().plus(1);
        self.builder.branch(condition, [first, first.plus(1)], Vec::new());
        let mut fill = Some(fill);
        for (arm, (target, mut defs)) in [first, first.plus(1)].into_iter().zip(jumps) {
            let fill = fill.take();
            if self.builder.begin(arm, |_, _, _| true).is_some() {
                fill.into_iter().for_each(|fill| fill(self, &mut defs));
                self.builder.jump(target, defs);
            }
        }
        self.enter(first.plus(2))
    }

    fn run(&mut self, block: Block, skippable: bool) {
        let Program { body, live } = self.program;
        let (data, arrived) = (&body.blocks[block], self.take_arrivals(block));
        let lanes = arrived[0];
        self.map.bind(&self.builder, &self.live_params(block), &arrived[1..]);
        if skippable {
            let is_result = |value: &Value| self.outlives[*value] && self.builder.ir[*value].kind != Kind::Param;
            let results: Vec<_> = live.values(block).filter(is_result).collect();
            let zeros = results.iter().map(|&result| self.zero_like(result)).collect();
            let (any, merge) = (self.builder.op(Op::AnyLane, &[lanes]), self.builder.current().plus(3));
            let defs = self.fork(any, [(merge, Vec::new()), (merge, zeros)], |pass, defs| {
                pass.values(block, lanes);
                defs.extend(results.iter().map(|&result| pass.map.get(&pass.builder, result)));
            });
            self.map.bind(&self.builder, &results, &defs);
        } else {
            self.values(block, lanes);
        }
        match data.exit {
            Exit::Jump(to) => self.take_edge(Edge { body, live, from: block, to }, lanes),
            Exit::Branch(condition, arms) => {
                let taken = self.map.get(&self.builder, condition);
                for (arm, holds) in arms.into_iter().zip([taken, self.builder.not(taken)]) {
                    self.arrivals.insert(arm, vec![self.builder.and(lanes, holds)]);
                }
            }
            Exit::Return | Exit::Trap | Exit::Unreached => {}
        }
    }

    fn take_edge(&mut self, edge: Edge<'_>, lanes: Value) {
        let mut defs = vec![lanes];
        self.map.push_arguments(&self.builder, edge, &mut defs);
        if let Some(earlier) = self.arrivals.remove(&edge.to) {
            defs[0] = self.builder.or(earlier[0], lanes);
            defs.iter_mut().zip(earlier).skip(1).for_each(|(new, old)| *new = self.builder.select(lanes, *new, old));
        }
        self.arrivals.insert(edge.to, defs);
    }

    fn values(&mut self, block: Block, lanes: Value) {
        let (builder, map) = (&mut self.builder, &mut self.map);
        for old in self.program.live.values(block) {
            builder.ir.inherit(old);
            let inst = builder.ir[old];
            match inst.kind {
                Kind::Param => {}
                Kind::Converged => map.set(old, lanes),
                Kind::Memory(index) => {
                    let op = builder.ir.memory[index].map(|operand| map.get(builder, operand));
                    let when = builder.and(lanes, op.when);
                    map.results = builder.memory(MemoryOp { when, ..op });
                }
                Kind::Fault(..) => {
                    let [when, address, pc] = inst.operands.map(|operand| map.get(builder, operand));
                    let when = builder.and(lanes, when);
                    builder.remake(old, [when, address, pc]);
                }
                // A pixel that ends early is only marked, since its invocation still takes part in the wave's votes.
                Kind::Output(OutputOp::Keep) => {
                    let is_dropped = builder.select(map.get(builder, inst.operands[0]), FALSE, lanes);
                    builder.output(OutputOp::Discard, is_dropped, FALSE);
                }
                Kind::Output(_) => {
                    let [when, word, vertex] = inst.operands.map(|operand| map.get(builder, operand));
                    let when = builder.and(lanes, when);
                    map.set(old, builder.remake(old, [when, word, vertex]));
                }
                Kind::AnyInGroup => {
                    let holds = builder.and(lanes, map.get(builder, inst.operands[0]));
                    map.set(old, builder.remake(old, [holds, inst.operands[1], FALSE]));
                }
                Kind::Rendezvous => {
                    let goes_on = builder.not(map.get(builder, inst.operands[0]));
                    let goes_on = builder.and(lanes, goes_on);
                    let any = builder.op(Op::AnyLane, &[goes_on]);
                    let has_ended = builder.not(any);
                    let pauses = builder.and(lanes, map.get(builder, inst.operands[1]));
                    let pauses = builder.op(Op::AnyLane, &[pauses]);
                    map.set(old, builder.emit(Kind::Rendezvous, Type::Bool, [has_ended, pauses, FALSE]));
                }
                _ => map.copy(builder, old),
            }
        }
    }
}
