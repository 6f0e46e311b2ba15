//! Guesses where a code pointer may come from, when its value cannot be worked out.
//!
//! Unoptimised code passes every pointer through scratch, and any code may keep pointers in memory. So the target is
//! followed back through copies, selects, phis and lanes, and from each load to the stores that may reach it. What the
//! dispatch decides there is a candidate. A load from global memory also reads a table, whose address is sought in the
//! same way. Where the place of an access is unknown, all stores may reach it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::formula::Formulas;
use super::targets::MAX_ENTRIES;
use crate::ir::{Action, Body, Ir, Kind, MemoryOp};
use crate::model::{ADDRESS_MASK, Input, Space, Value};
use crate::{Op, Type};

/// The most tables that lie between an address and a code pointer: an object, and its table of methods.
const MAX_TABLES: u8 = 3;
/// A table ends after this many entries in a row that point nowhere.
const MAX_GAP: usize = 4;
/// The most values that are tried for each half of a target, or of a table's address.
const MAX_WORDS: usize = 128;
/// The most halves of tables' addresses that are paired with each other.
const MAX_HALVES: usize = 32;
/// The most operations between a target and the values that it is put together from.
const MAX_ARITHMETIC: usize = 32;

/// A value on the way back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flow {
    value: Value,
    /// The one lane of it that is read.
    lane: Option<u64>,
    /// How many loads its address leads through. With none, it is a part of the target itself.
    tables: u8,
}

/// The stores that a load may see although their places are not known to meet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pool {
    space: Space,
    /// All of that space, and not only those at unknown places.
    is_whole: bool,
    tables: u8,
}

/// Where some values come from.
#[derive(Clone, Default)]
struct Sources {
    /// Planned values, each with its number of tables.
    values: Vec<(u8, Value)>,
    pools: Vec<Pool>,
}

/// A space, and a word's offset there if it is known.
type Slot = (Space, Option<u64>);

pub(super) struct Pointers<'s, 'a, 'p> {
    pub formulas: &'s mut Formulas<'a, 'p>,
    body: &'s Body,
    stores: FxHashMap<Slot, Vec<Value>>,
    /// Each is followed once, for all jumps and all lanes.
    pools: FxHashMap<Pool, Sources>,
    /// The latest roots whose tables were read, and the entries.
    latest: (Vec<(u8, Value)>, Vec<Value>),
    /// The planned values found in addresses, each with its number of tables.
    roots: Vec<(u8, Value)>,
    pub steps: usize,
}

impl<'s, 'a, 'p> Pointers<'s, 'a, 'p> {
    pub fn new(formulas: &'s mut Formulas<'a, 'p>, body: &'s Body) -> Self {
        let steps = formulas.ir.memory.len();
        let (stores, pools, latest, roots) = Default::default();
        let mut pointers = Self { formulas, body, stores, pools, latest, roots, steps };
        for index in pointers.formulas.ir.memory.ids() {
            let op = pointers.formulas.ir.memory[index];
            for element in (0..op.access.count).filter(|_| op.action == Action::Store && op.access.size == 4) {
                let slot = pointers.slot(&op, element);
                pointers.stores.entry(slot).or_default().push(op.data[usize::from(element)]);
            }
        }
        pointers
    }

    fn slot(&mut self, op: &MemoryOp, element: u8) -> Slot {
        let offset = self.formulas.bits(op.offset).filter(|_| op.access.space != Space::Global);
        (op.access.space, offset.map(|offset| offset + 4 * u64::from(element)))
    }

    /// Formulas that `target` may have, other than the entries of tables. Many lead nowhere.
    pub fn candidates(&mut self, target: Value) -> Vec<Value> {
        let (mut parts, mut found) = (Vec::new(), Vec::new());
        self.roots.clear();
        if self.find_parts(target, &mut parts, &mut { MAX_ARITHMETIC }).is_some() {
            let mut words: Vec<_> = parts.iter().map(|&part| self.sources(part, parts.len() == 1)).collect();
            if let (Some([_, high, _]), [_, highs]) = (self.formulas.ir.operands_of(Op::Pack, target), &mut words[..])
                && high == parts[1]
            {
                highs.retain(|&word| self.formulas.bits(word).is_some_and(|bits| bits <= ADDRESS_MASK >> 32));
            }
            for &first in words.first().into_iter().flatten() {
                for &second in words.get(1).map_or(&[first][..], Vec::as_slice) {
                    found.push(self.combine(target, &parts, [first, second]));
                }
            }
        }
        found
    }

    pub fn is_mapped(&mut self, formula: Value) -> bool {
        let memory = self.formulas.preview.dispatch.memory;
        self.formulas.bits(formula).is_some_and(|at| at <= ADDRESS_MASK && at % 4 == 0 && memory.region(at).is_some())
    }

    /// Finds the one or two values that arithmetic makes the target from.
    fn find_parts(&self, value: Value, parts: &mut Vec<Value>, steps_left: &mut usize) -> Option<()> {
        let inst = &self.formulas.ir[value];
        match inst.kind {
            _ if inst.is_planned() || parts.contains(&value) => {}
            Kind::Op(op) if !matches!(op, Op::Select | Op::Shuffle | Op::Assume) => {
                *steps_left = steps_left.checked_sub(1)?;
                inst.operands.iter().try_for_each(|&operand| self.find_parts(operand, parts, steps_left))?;
            }
            _ => parts.push(value),
        }
        (parts.len() <= 2).then_some(())
    }

    fn combine(&mut self, value: Value, parts: &[Value], words: [Value; 2]) -> Value {
        let inst = self.formulas.ir[value];
        self.steps += 1;
        match (parts.iter().position(|&part| part == value), inst.kind) {
            (Some(index), _) => words[index],
            (None, Kind::Op(op)) if !inst.is_planned() => {
                let operands = inst.operands.map(|operand| self.combine(operand, parts, words));
                self.formulas.apply(op, operands)
            }
            _ => value,
        }
    }

    /// The planned values that may be copied to `value`. Those that lead to tables go to `roots`.
    /// If it `is_whole`, it may be an offset in the code, so that any constant counts.
    fn sources(&mut self, value: Value, is_whole: bool) -> Vec<Value> {
        let Sources { mut values, mut pools } = self.follow(vec![Flow { value, lane: None, tables: 0 }], true);
        let mut seen = FxHashSet::default();
        while let Some(pool) = pools.pop() {
            if seen.insert(pool) {
                let pooled = self.pool(pool);
                self.steps += pooled.values.len() / 8;
                let counts =
                    |&(tables, value): &(u8, Value)| is_whole && tables == 0 || !self.formulas.ir[value].is_constant();
                values.extend(pooled.values.into_iter().filter(counts));
                pools.extend(pooled.pools);
            }
        }
        self.roots.extend(values.iter().filter(|source| source.0 > 0));
        self.distinct(values.into_iter().filter(|source| source.0 == 0).map(|source| source.1).collect())
    }

    fn pool(&mut self, pool: Pool) -> Sources {
        if !self.pools.contains_key(&pool) {
            let slots =
                self.stores.iter().filter(|(slot, _)| slot.0 == pool.space && (pool.is_whole || slot.1.is_none()));
            let stored =
                slots.flat_map(|(_, values)| values).map(|&value| Flow { value, lane: None, tables: pool.tables });
            let sources = self.follow(stored.collect(), false);
            self.pools.insert(pool, sources);
        }
        self.pools[&pool].clone()
    }

    /// Follows values back as far as the places of loads and stores are known.
    fn follow(&mut self, mut pending: Vec<Flow>, tells_lanes: bool) -> Sources {
        let (mut seen, mut sources) = (FxHashSet::default(), Sources::default());
        while let Some(flow) = pending.pop().filter(|_| self.steps <= super::MAX_WORK) {
            let inst = self.formulas.ir[flow.value];
            if inst.ty == Type::Bool || !seen.insert(flow) {
                continue;
            }
            self.steps += 1;
            let (ir, to, [a, b, c]) = (&*self.formulas.ir, |value| Flow { value, ..flow }, inst.operands);
            match inst.kind {
                _ if inst.is_planned() => sources.values.push((flow.tables, flow.value)),
                Kind::Param => pending.extend(self.body.incoming(ir, flow.value).map(to)),
                Kind::Op(Op::Select) => match tested_lane(ir, a).zip(flow.lane) {
                    Some((tested, read)) => pending.push(to(if tested == read { b } else { c })),
                    None => pending.extend([b, c].map(to)),
                },
                Kind::Op(Op::Shuffle) => {
                    pending.push(Flow { lane: ir.as_constant(b).filter(|_| tells_lanes), ..to(a) })
                }
                Kind::Op(op) if op == Op::Assume || flow.tables > 0 => pending.extend([a, b, c].map(to)),
                Kind::Element(element) if let Some(&op) = ir.memory_op(a) => {
                    let (space, offset) = self.slot(&op, element);
                    let stored = offset.and(self.stores.get(&(space, offset))).map_or(&[][..], Vec::as_slice);
                    self.steps += stored.len() / 8;
                    pending.extend(stored.iter().copied().map(to));
                    let pool = Pool { space, is_whole: offset.is_none(), tables: flow.tables };
                    if !sources.pools.contains(&pool) {
                        sources.pools.push(pool);
                    }
                    if space == Space::Global && flow.tables < MAX_TABLES {
                        pending.push(Flow { lane: None, tables: flow.tables + 1, ..to(op.base) });
                    }
                }
                _ => {}
            }
        }
        sources
    }

    /// Keeps one of the values that always have the same bits. Those that derive from the entry point come first.
    fn distinct(&mut self, mut words: Vec<Value>) -> Vec<Value> {
        words.sort_by_cached_key(|&word| (!self.formulas.origin(word).entry, word));
        words.dedup();
        let mut seen = FxHashSet::default();
        words.retain(|&word| {
            let origin = self.formulas.origin(word);
            self.formulas.bits(word).is_some_and(|bits| origin.data || seen.insert((bits, origin.entry)))
        });
        words.truncate(MAX_WORDS);
        words
    }

    /// The entries of the tables that the latest target may come from.
    pub fn table_entries(&mut self) -> Vec<Value> {
        self.roots.sort_unstable();
        self.roots.dedup();
        if self.latest.0 != self.roots {
            self.latest = (self.roots.clone(), self.read_tables());
        }
        self.latest.1.clone()
    }

    /// The halves of a root's address may have come apart, so each pair of words is tried.
    fn read_tables(&mut self) -> Vec<Value> {
        let mut addresses = Vec::new();
        for tables in (1..=MAX_TABLES).rev() {
            let roots = self.roots.iter().filter(|root| root.0 == tables).map(|root| root.1).collect();
            let roots = self.distinct(roots);
            let (mut words, longs): (Vec<_>, Vec<_>) =
                roots.iter().partition(|&&root| self.formulas.ir[root].ty == Type::B32);
            addresses.extend(longs);
            words.truncate(MAX_HALVES);
            for &low in &words {
                let highs = words.iter().filter(|&&high| high != low);
                addresses.extend(highs.map(|&high| self.formulas.binary(Op::Pack, low, high)));
            }
            self.steps += addresses.len();
            addresses.retain(|&address| self.is_mapped(address));
            addresses = self.distinct(addresses).into_iter().flat_map(|table| self.read_table(table)).collect();
        }
        addresses
    }

    /// The entries from `start` on, with those after the last that point nowhere.
    fn read_table(&mut self, start: Value) -> Vec<Value> {
        let (mut entries, mut gap) = (Vec::new(), 0);
        while gap < MAX_GAP && (entries.len() as u64) < MAX_ENTRIES && self.steps <= super::MAX_WORK {
            self.steps += 4;
            let [Some(low), Some(high)] = [0, 4].map(|half| {
                let address = self.formulas.with(Op::Add, start, 8 * entries.len() as u64 + half);
                self.formulas.load(address, 4)
            }) else {
                break;
            };
            let entry = self.formulas.binary(Op::Pack, low, high);
            gap = if self.is_mapped(entry) { 0 } else { gap + 1 };
            entries.push(entry);
        }
        entries
    }
}

/// The lane in which alone a condition holds.
fn tested_lane(ir: &Ir, condition: Value) -> Option<u64> {
    let [a, b, _] = ir.operands_of(Op::Eq, condition)?;
    ir.as_constant(b).filter(|_| ir[a].kind == Kind::Input(Input::LaneIndex))
}
