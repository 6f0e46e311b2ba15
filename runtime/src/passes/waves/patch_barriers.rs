//! Adds the barriers that a tessellation control shader needs on a host.
//!
//! On the guest a patch lies in one wave, whose lanes read one another's outputs in lockstep. So a barrier goes between
//! any two accesses that *conflict*: they may touch one word from two lanes, and one is a store.
//!
//! ```text
//! store_output Parameter(0) <- %1            store_output Parameter(0) <- %1
//! %2 = load_output Parameter(0) at 1    =>   PatchBarrier
//!                                            %2 = load_output Parameter(0) at 1
//! ```
//!
//! All lanes must reach a host's barrier. A *region* is a run of blocks that they may not all enter, and its barrier goes
//! before it. If a region conflicts with itself, the shader's branches become masks, so that every lane runs every
//! block. A loop then goes round while any lane wants to, which they tell each other through a word of the patch.
//!
//! Memory counts as one more word, in a shader that has a fence.

use rustc_hash::FxHashMap;

use super::linearise::linearise;
use crate::Op;
use crate::analysis::Uniformity;
use crate::ir::{
    Block, Builder, Edge, Exit, FALSE, Ir, Kind, OutputOp, Program, Rewrite, TRUE, ValueMap, ZERO, rebuild,
};
use crate::model::ids::Table;
use crate::model::stage::{MAX_PATCH_WORDS, Slot};
use crate::model::{Input, Ops, Space, Value};

/// The word in which the lanes vote. It follows all that a guest can use.
const VOTES: Slot = Slot::Patch(MAX_PATCH_WORDS);

/// A bit for each word of: a vertex's parameters, its position, the patch's parameters, and its levels with memory.
type Words = [u128; 4];
/// From this part of [`Words`] on, two lanes may store to one word.
const FIRST_SHARED: usize = 2;
const MEMORY: (usize, u8) = (3, 127);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Accesses {
    loads: Words,
    stores: Words,
}

impl Accesses {
    fn of(ir: &Ir, value: Value, has_fence: bool) -> Self {
        let place = |slot: Slot| match slot {
            Slot::Parameter(word) => (0, word),
            Slot::Position(word) => (1, word),
            Slot::Patch(word) => (2, word),
            level => (3, level.word()),
        };
        let mut accesses = Self::default();
        let (words, (part, bit)) = match (ir[value].kind, ir.memory_op(value)) {
            (Kind::Output(OutputOp::Store(slot)), _) => (&mut accesses.stores, place(slot)),
            (Kind::Output(OutputOp::LoadAt(slot)), _) => (&mut accesses.loads, place(slot)),
            (Kind::Output(OutputOp::Load(slot)), _) if slot.is_of_patch() => (&mut accesses.loads, place(slot)),
            (_, Some(op)) if has_fence && op.access.space != Space::Private => {
                (if op.writes() { &mut accesses.stores } else { &mut accesses.loads }, MEMORY)
            }
            _ => return accesses,
        };
        words[part] = 1 << bit;
        accesses
    }

    fn with(self, other: Self) -> Self {
        let join = |a: Words, b: Words| std::array::from_fn(|part| a[part] | b[part]);
        Self { loads: join(self.loads, other.loads), stores: join(self.stores, other.stores) }
    }

    fn conflicts_with(self, other: Self) -> bool {
        (0..self.loads.len()).any(|part| {
            let both_store = if part < FIRST_SHARED { 0 } else { self.stores[part] & other.stores[part] };
            self.loads[part] & other.stores[part] | self.stores[part] & other.loads[part] | both_store != 0
        })
    }
}

/// Where the barriers go.
#[derive(Default)]
struct Places {
    /// Sorted.
    before_values: Vec<Value>,
    /// Sorted too.
    after_blocks: Vec<Block>,
}

/// The program comes back only if it needs a barrier.
pub(crate) fn add_patch_barriers(ir: &mut Ir, program: &Program) -> Option<Program> {
    let uniformity = Uniformity::of(ir, program);
    match find_places(ir, program, |block| uniformity.is_common(block)) {
        Some(places) if places.before_values.is_empty() && places.after_blocks.is_empty() => None,
        Some(places) => Some(insert(ir, program, places, false)),
        None => {
            let masked = linearise(ir, program);
            let places = find_places(ir, &masked, |_| true).expect("it has no region");
            Some(insert(ir, &masked, places, true))
        }
    }
}

/// Fails if a region conflicts with itself.
fn find_places(ir: &Ir, Program { body, live }: &Program, is_common: impl Fn(Block) -> bool) -> Option<Places> {
    let has_fence = live.non_arithmetic().any(|value| ir[value].kind == Kind::Fence);
    let accesses = |block| live.values(block).map(|value| (value, Accesses::of(ir, value, has_fence)));
    let none = || Table::<Block, _>::filled(Accesses::default(), body.blocks.len());

    // What each loop does, and what each block's whole region does.
    let (mut loops, mut regions) = (none(), none());
    for (block, _) in body.reached().rev() {
        let nest = ir.nests()[block];
        let Some(header) = nest.header else { continue };
        loops[header] = accesses(block).fold(loops[header], |all, (_, own)| all.with(own));
        if let Some(outer) = nest.outer.filter(|_| block == header) {
            loops[outer] = loops[outer].with(loops[header]);
        }
    }
    let blocks = Vec::from_iter(body.reached().map(|(block, _)| block));
    for region in blocks.split(|&block| is_common(block)) {
        let mut all = Accesses::default();
        for &block in region {
            all = if body.is_loop(block) { all.with(loops[block]) } else { all };
            for (_, own) in accesses(block) {
                all = Some(all.with(own)).filter(|_| !all.conflicts_with(own))?;
            }
        }
        region.iter().for_each(|&block| regions[block] = all);
    }

    // What may have been done since the latest barrier, as each block starts.
    let (mut places, mut pending) = (Places::default(), none());
    for (block, data) in body.reached() {
        let mut done = pending[block].with(regions[block]);
        if is_common(block) {
            done = if body.is_loop(block) { done.with(loops[block]) } else { done };
            for (value, own) in accesses(block) {
                let waits = done.conflicts_with(own);
                places.before_values.extend(waits.then_some(value));
                done = if waits { own } else { done.with(own) };
            }
            if data.exit.successors().iter().any(|&to| done.conflicts_with(regions[to])) {
                places.after_blocks.push(block);
                done = Accesses::default();
            }
        }
        data.exit.successors().iter().for_each(|&to| pending[to] = pending[to].with(done));
    }
    Some(places)
}

fn insert(ir: &mut Ir, program: &Program, places: Places, is_masked: bool) -> Program {
    let mut pass =
        Insertion { map: ValueMap::new(&program.live), program, places, is_masked, loaded: FxHashMap::default() };
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    Program::new(ir, body)
}

struct Insertion<'a> {
    map: ValueMap,
    program: &'a Program,
    places: Places,
    /// Whether the program's branches are those of `linearise`.
    is_masked: bool,
    /// The latest load of each of the patch's words, while no store to it has followed.
    loaded: FxHashMap<Slot, Value>,
}

fn wait(builder: &mut Builder<'_>) {
    builder.output(OutputOp::PatchBarrier, TRUE, FALSE);
}

/// Whether a boolean holds in any lane of the patch.
fn vote(builder: &mut Builder<'_>, holds: Value) -> Value {
    let one = builder.word(1);
    for (lanes, word) in [(TRUE, ZERO), (holds, one)] {
        wait(builder);
        builder.output(OutputOp::Store(VOTES), lanes, word);
    }
    wait(builder);
    let votes = builder.output(OutputOp::Load(VOTES), TRUE, FALSE);
    builder.op(Op::Eq, &[votes, one])
}

impl Insertion<'_> {
    fn end_block(&self, builder: &mut Builder<'_>) {
        if self.places.after_blocks.binary_search(&builder.current()).is_ok() {
            wait(builder);
        }
    }

    /// Of the lanes that store to one word at once, any may win. One that only writes back what it has just loaded
    /// stays out, so that a compiler's read-modify-write of a vector keeps what each lane changes.
    fn store(&mut self, builder: &mut Builder<'_>, slot: Slot, [when, word, _]: [Value; 3]) {
        let held = self.loaded.remove(&slot).filter(|&load| builder.ir[load].block() == Some(builder.current()));
        let (mut when, mut word) = (self.map.get(builder, when), self.map.get(builder, word));
        if let Some([condition, a, b]) = builder.ir.operands_of(Op::Select, word) {
            if held == Some(b) {
                (when, word) = (builder.and(when, condition), a);
            } else if held == Some(a) {
                (when, word) = (builder.select(condition, FALSE, when), b);
            }
        }
        builder.output(OutputOp::Store(slot), when, word);
    }
}

impl Rewrite for Insertion<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        if self.places.before_values.binary_search(&old).is_ok() {
            wait(builder);
        }
        let inst = builder.ir[old];
        match inst.kind {
            // `condition` answers the tests of masks, and a block that no lane wants does no harm.
            Kind::Input(Input::LaneExists) | Kind::Op(Op::AnyLane) if self.is_masked => self.map.set(old, TRUE),
            Kind::Output(OutputOp::Store(slot)) if slot.is_of_patch() => self.store(builder, slot, inst.operands),
            Kind::Output(OutputOp::Load(slot)) => {
                self.map.copy(builder, old);
                self.loaded.insert(slot, self.map.get(builder, old));
            }
            _ => self.map.copy(builder, old),
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.end_block(builder);
        self.map.push_arguments(builder, edge, defs);
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.end_block(builder);
        let (blocks, current) = (&self.program.body.blocks, builder.current());
        let goes_back = |&arm: &Block| matches!(blocks[arm].exit, Exit::Jump(to) if to <= current);
        match builder.ir.operands_of(Op::AnyLane, old) {
            Some([lanes, ..]) if self.is_masked && blocks[current].exit.successors().iter().any(goes_back) => {
                let holds = self.map.get(builder, lanes);
                vote(builder, holds)
            }
            _ => self.map.get(builder, old),
        }
    }
}
