//! Builds a body in SSA form, block by block and in order. It folds and numbers values as they are made.
//!
//! The caller has some numbered *variables*, such as the guest's registers. Each edge carries their *defs*: the current
//! value of each variable. Where edges meet, a variable whose defs differ becomes a block parameter:
//!
//! ```text
//! // the caller's edges        // the body
//! b2 to b4 with [%0, %1]       jump b4(%1)
//! b3 to b4 with [%0, %2]       jump b4(%2)
//! b4 starts with [%0, %3]      block b4(%3):
//! ```
//!
//! A loop's header comes before its back edges, so the caller says which variables the loop changes. The graph is
//! reducible, so a block's dominator is known from its forward edges alone. A numbered value is reused exactly where it
//! is available. Below a branch, its condition is known as a constant.

use rustc_hash::FxHashMap;

use super::numbering::Numbering;
use super::{Block, BlockData, Body, Exit, FALSE, Inst, Ir, Kind, MemoryOp, OutputOp, SubgroupOp, TRUE, ZERO, ZERO64};
use crate::model::ids::{IdRange, Table};
use crate::model::{FaultKind, Input, Ops, Pc, Value};
use crate::{Class, Op, Type};

/// Defs are compared in runs of this many variables, since most agree.
const RUN: usize = 8;

pub(crate) struct Builder<'a> {
    pub ir: &'a mut Ir,
    body: Body,
    current: Block,
    /// The path from the entry to the current block in the dominator tree.
    dominators: Vec<Block>,
    numbered: Numbering,
    /// The defs that each block's forward jump carries, or that a branch hands to the block.
    edge_defs: Table<Block, Vec<Value>>,
    /// Vectors to use again.
    spare_defs: Vec<Vec<Value>>,
    /// Shorter defs are filled up with [`ZERO`] to this width.
    pub width: usize,
    /// Whether whole-quad masks fold into shuffles. No pass may ask for that once shuffles have been lowered.
    pub folds_quads: bool,
    /// The variables that become the current block's parameters, each with its value on the first edge.
    merged: Vec<(usize, Value)>,
    /// The open loops, each with the defs that its header starts with.
    headers: Vec<(Block, Vec<Value>)>,
    /// Conditions that a branch has decided, with the block from which that holds.
    decided: FxHashMap<Value, (bool, Block)>,
    /// The lane's bit of a mask, by the mask's two words.
    pub(super) lane_bits: FxHashMap<[Value; 2], Value>,
    /// Booleans that hold in all of a quad or in none of it.
    pub(super) quad_masks: Vec<Value>,
    /// The latest of those that the current block asked for.
    pub(super) latest_bit: ([Value; 2], Value),
}

impl<'a> Builder<'a> {
    pub fn new(ir: &'a mut Ir, expected_values: usize) -> Self {
        let blocks = ir.nests.len();
        let mut body = Body {
            blocks: Table::default(),
            lists: Vec::with_capacity(16 * blocks),
            effects: Vec::with_capacity(expected_values / 8),
        };
        body.blocks.resize_with(blocks, BlockData::default);
        Self {
            numbered: Numbering::new(expected_values),
            ir,
            body,
            current: Block::ENTRY,
            dominators: Vec::with_capacity(blocks.min(256)),
            edge_defs: std::iter::repeat_with(Vec::new).take(blocks).collect(),
            spare_defs: Vec::with_capacity(8),
            width: 0,
            folds_quads: false,
            merged: Vec::with_capacity(32),
            headers: Vec::new(),
            decided: FxHashMap::with_capacity_and_hasher(blocks.min(1024), Default::default()),
            quad_masks: Vec::new(),
            lane_bits: FxHashMap::default(),
            latest_bit: ([ZERO; 2], FALSE),
        }
    }

    pub fn finish(self) -> Body {
        self.body
    }

    pub fn current(&self) -> Block {
        self.current
    }

    /// Opens the next block and returns its defs, or `None` if no edge reaches it.
    ///
    /// At a loop's header, `varies` says of each variable and its entry value whether the loop changes it.
    #[inline(never)]
    pub fn begin(&mut self, block: Block, mut varies: impl FnMut(&Ir, usize, Value) -> bool) -> Option<Vec<Value>> {
        let start = self.ir.insts.next_id();
        (self.current, self.latest_bit) = (block, ([ZERO; 2], FALSE));
        let data = &mut self.body.blocks[block];
        data.values = IdRange::new(start, start);
        let &[first, ref others @ ..] = &data.predecessors[..] else {
            return (block == Block::ENTRY).then(|| {
                self.dominators.push(Block::ENTRY);
                Vec::new()
            });
        };
        let is_plain = others.is_empty() && !self.ir.is_header(block) && block < self.ir.nests[first].end;
        self.find_dominator();
        let carrier = match self.body.blocks[first].exit {
            Exit::Branch(condition, [taken, _]) => {
                if !self.ir.per_lane() {
                    self.decide(condition, taken == block);
                }
                block
            }
            _ => first,
        };
        let mut defs = std::mem::take(&mut self.edge_defs[carrier]);
        if defs.len() < self.width {
            defs.resize(self.width, ZERO);
        }
        if !is_plain && carrier == first {
            self.merge_defs(&mut defs, &mut varies);
        }
        Some(defs)
    }

    /// Makes the current block's parameters. `defs` come from its first predecessor.
    #[inline(never)]
    fn merge_defs(&mut self, defs: &mut [Value], varies: &mut impl FnMut(&Ir, usize, Value) -> bool) {
        let block = self.current;
        let from = std::mem::take(&mut self.body.blocks[block].predecessors);
        from[1..].iter().for_each(|&other| self.edge_defs[other].resize(defs.len(), ZERO));
        let is_header = self.ir.is_header(block);
        let leaves_loop = from.iter().any(|&from| self.ir.nests[from].end <= block);
        let first_param = self.body.lists.len();
        self.merged.clear();
        for (run, start) in defs.chunks_mut(RUN).zip((0..).step_by(RUN)) {
            let mut differing = 0_u32;
            for &other in &from[1..] {
                let theirs = &self.edge_defs[other][start..start + run.len()];
                if theirs.first_chunk::<RUN>().is_none_or(|whole| Some(whole) != run.first_chunk()) {
                    differing |= theirs.iter().zip(&*run).rev().fold(0, |bits, (a, b)| bits << 1 | u32::from(a != b));
                }
            }
            if is_header || leaves_loop {
                for (index, &value) in run.iter().enumerate() {
                    let is_carried = is_header && varies(self.ir, start + index, value);
                    differing |= u32::from(is_carried || leaves_loop && !self.is_available(value)) << index;
                }
            }
            while differing != 0 {
                let index = differing.trailing_zeros() as usize;
                run[index] = self.merge(&from, start + index, run[index], is_header);
                differing &= differing - 1;
            }
        }
        let Body { blocks, lists, .. } = &mut self.body;
        blocks[block].params = first_param as u32..lists.len() as u32;
        for (index, &from) in from.iter().enumerate() {
            let (start, theirs) = (lists.len() as u32, std::mem::take(&mut self.edge_defs[from]));
            lists
                .extend(self.merged.iter().map(|&(variable, first)| if index == 0 { first } else { theirs[variable] }));
            blocks[from].arguments = start..lists.len() as u32;
            if theirs.capacity() > 0 {
                self.spare_defs.push(theirs);
            }
        }
        blocks[block].predecessors = from;
        if is_header {
            while self.headers.pop_if(|(header, _)| self.ir.nests[*header].end <= block).is_some() {}
            self.headers.push((block, defs.to_vec()));
        }
    }

    /// An empty vector for defs.
    pub fn new_defs(&mut self) -> Vec<Value> {
        let mut defs = self.spare_defs.pop().unwrap_or_else(|| Vec::with_capacity(2 * self.width + 16));
        defs.clear();
        defs
    }

    fn find_dominator(&mut self) {
        let blocks = &mut self.body.blocks;
        // The latest predecessor is the deepest, so a chain of them is climbed only once.
        let common = blocks[self.current].predecessors.iter().rev().copied().reduce(|mut a, mut b| {
            while a != b {
                if a > b { a = blocks[a].dominator } else { b = blocks[b].dominator }
            }
            a
        });
        let dominator = common.unwrap_or(Block::ENTRY);
        let depth = blocks[dominator].depth + 1;
        (blocks[self.current].dominator, blocks[self.current].depth) = (dominator, depth);
        self.dominators.truncate(depth);
        self.dominators.resize(depth, Block::MAX);
        self.dominators.push(self.current);
        let mut block = dominator;
        for known in self.dominators[..depth].iter_mut().rev() {
            if *known == block {
                break;
            }
            (*known, block) = (block, blocks[block].dominator);
        }
    }

    /// The value of a variable that is `first` on the first edge.
    fn merge(&mut self, from: &[Block], variable: usize, first: Value, is_header: bool) -> Value {
        let Inst { ty, mut max, mut zeros, .. } = self.ir[first];
        if let (Type::Bool, false, &[a, b]) = (ty, is_header, from)
            && let second = self.edge_defs[b][variable]
            && self.is_available(first)
            && self.is_available(second)
            && let Some(condition) = self.chooser(a, b)
        {
            return self.select(condition, first, second);
        }
        let param = self.ir.push(Kind::Param, ty, [FALSE; 3], self.current.into());
        if !is_header {
            for &other in &from[1..] {
                let inst = &self.ir[self.edge_defs[other][variable]];
                (max, zeros) = (max.max(inst.max), zeros.min(inst.zeros));
            }
        }
        let inst = &mut self.ir.insts[param];
        inst.low = Value(self.merged.len() as u32);
        if !is_header {
            (inst.max, inst.zeros) = (max, zeros);
        }
        self.merged.push((variable, first));
        self.body.lists.push(param);
        param
    }

    /// The condition under which control came through `a` and not `b`, if the dominator's branch settles that.
    fn chooser(&mut self, a: Block, b: Block) -> Option<Value> {
        let blocks = &self.body.blocks;
        let dominator = blocks[self.current].dominator;
        let Exit::Branch(condition, arms) = blocks[dominator].exit else { return None };
        let arm_of = |block| std::iter::successors(Some(block), |&b: &Block| Some(blocks[b].dominator)).take(32);
        let [a, b] = [a, b].map(|block| arm_of(block).find(|arm| arms.contains(arm)));
        // A mask test that only a branch uses can become the lane's own.
        let tests_mask = self.ir.operands_of(Op::AnyLane, condition).is_some();
        if a? == b? || tests_mask || self.ir.nests[dominator].end <= self.current {
            return None;
        }
        Some(if a? == arms[0] { condition } else { self.not(condition) })
    }

    #[inline]
    fn close(&mut self, exit: Exit) {
        let data = &mut self.body.blocks[self.current];
        (data.exit, data.values.end) = (exit, self.ir.insts.next_id());
        for &target in exit.successors() {
            self.body.blocks[target].predecessors.push(self.current);
        }
    }

    /// Ends the block with a jump. On a back edge, returns the variables that changed though they were said not to.
    pub fn jump(&mut self, target: Block, defs: Vec<Value>) -> Vec<usize> {
        self.close(Exit::Jump(target));
        if target > self.current {
            self.edge_defs[self.current] = defs;
            return Vec::new();
        }
        let (mut changed, lists) = (Vec::new(), &mut self.body.lists);
        let first_argument = lists.len() as u32;
        let entered = self.headers.iter().rev().find(|open| open.0 == target).map_or(&[][..], |open| &open.1);
        for (variable, &value) in defs.iter().enumerate() {
            let start = entered.get(variable).copied().unwrap_or(ZERO);
            if self.ir[start].block == u32::from(target) {
                lists.push(value);
            } else if start != value {
                changed.push(variable);
            }
        }
        self.body.blocks[self.current].arguments = first_argument..lists.len() as u32;
        self.spare_defs.push(defs);
        changed
    }

    /// Ends the block with a two-way branch, or with a jump if the condition is known.
    pub fn branch(&mut self, condition: Value, [taken, other]: [Block; 2], defs: Vec<Value>) {
        let condition = self.resolve(condition);
        if let Some(bit) = self.ir.as_constant(condition) {
            self.jump(if bit != 0 { taken } else { other }, defs);
            return;
        }
        if !defs.is_empty() {
            self.edge_defs[taken] = self.new_defs();
            self.edge_defs[taken].extend_from_slice(&defs);
        }
        self.edge_defs[other] = defs;
        self.close(match self.ir.operands_of(Op::Not, condition) {
            Some([inverse, ..]) => Exit::Branch(inverse, [other, taken]),
            None => Exit::Branch(condition, [taken, other]),
        });
    }

    /// Ends the block with a return or a trap.
    pub fn leave(&mut self, exit: Exit) {
        self.close(exit);
    }

    fn decide(&mut self, condition: Value, holds: bool) {
        let mut facts = smallvec::SmallVec::<[(Value, bool); 8]>::new();
        super::fold::logic::consequences(self.ir, condition, holds, |value, holds| {
            facts.push((value, holds));
            false
        });
        for &(value, holds) in &facts {
            self.ir.insts[value].is_decided = true;
            self.decided.insert(value, (holds, self.current));
        }
    }

    /// The value, or the constant that a branch above has decided it to be.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        if value <= TRUE || self.ir[value].ty != Type::Bool { value } else { self.resolve_boolean(value) }
    }

    fn resolve_boolean(&self, value: Value) -> Value {
        let inverse = self.ir.operands_of(Op::Not, value).map(|[inverse, ..]| inverse);
        if !self.ir[inverse.unwrap_or(value)].is_decided {
            return value;
        }
        match self.decided.get(&inverse.unwrap_or(value)) {
            Some(&(holds, block)) if self.reaches_from(block) => Value((holds != inverse.is_some()).into()),
            _ => value,
        }
    }

    #[inline]
    fn reaches_from(&self, block: Block) -> bool {
        self.dominators.get(self.body.blocks[block].depth) == Some(&block) && self.current < self.ir.nests[block].end
    }

    /// Whether the current block may use the value.
    #[inline]
    pub fn is_available(&self, value: Value) -> bool {
        self.ir[value].block().is_none_or(|block| block == self.current || self.reaches_from(block))
    }

    /// Appends a value that is never shared.
    pub fn emit(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        let value = self.ir.push(kind, ty, operands, self.current.into());
        if self.ir.has_effect(value) {
            self.body.effects.push(value);
        }
        value
    }

    /// Appends a pure value that is known to be like no other here.
    #[inline(always)]
    pub(super) fn append(&mut self, kind: Kind, ty: Type, operands: [Value; 3], (max, zeros): (u64, u8)) -> Value {
        let block = self.current.into();
        self.ir.append(Inst { kind, ty, zeros, is_decided: false, block, operands, low: FALSE, max, signature: 0 })
    }

    /// Finds or appends a pure value other than an integer primitive.
    pub fn pure(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        self.find(kind, operands).unwrap_or_else(|| self.ir.push(kind, ty, operands, self.current.into()))
    }

    pub fn subgroup_op(&mut self, op: SubgroupOp, a: Value, b: Value) -> Value {
        self.pure(Kind::Subgroup(op), if op == SubgroupOp::Any { Type::Bool } else { Type::B32 }, [a, b, FALSE])
    }

    /// Finds or appends an integer primitive, with no folding.
    pub(super) fn integer(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        let (ir, kind, operands) = (&mut *self.ir, Kind::Op(op), [a, b, c]);
        if ir[a].is_planned() && ir[b].is_planned() && ir[c].is_planned() && ir.can_plan() {
            return ir.planned(kind, ty, operands);
        }
        self.find(kind, operands).unwrap_or_else(|| self.ir.push(kind, ty, operands, self.current.into()))
    }

    /// Such a value, if one is available. If not, the caller must append it next.
    #[inline(always)]
    pub(super) fn find(&mut self, kind: Kind, operands: [Value; 3]) -> Option<Value> {
        let next = self.ir.insts.next_id();
        let entry = self.numbered.operation(&self.ir.insts, kind, operands);
        if *entry == FALSE {
            *entry = next;
            return None;
        }
        let found = *entry;
        if self.is_available(found) {
            return Some(found);
        }
        self.renumber(found);
        None
    }

    /// Lets the next value stand for one that is not available.
    #[cold]
    fn renumber(&mut self, old: Value) {
        let Inst { kind, operands, .. } = self.ir[old];
        *self.numbered.operation(&self.ir.insts, kind, operands) = self.ir.insts.next_id();
    }

    pub fn input(&mut self, input: Input) -> Value {
        let shape = self.ir.shape();
        match input {
            Input::Argument(_) => self.ir.planned(Kind::Input(input), Type::B32, [FALSE; 3]),
            Input::EntryAddress => self.ir.planned(Kind::Input(input), Type::B64, [FALSE; 3]),
            Input::LaneExists if shape.lanes().is_multiple_of(shape.wave) && !self.ir.is_partial() => TRUE,
            Input::LaneExists => self.pure(Kind::Input(input), Type::Bool, [FALSE; 3]),
            Input::Stage(slot, _) if slot.is_boolean() => self.pure(Kind::Input(input), Type::Bool, [FALSE; 3]),
            Input::LocalId(axis) if shape.workgroup.get(usize::from(axis)).is_none_or(|&size| size == 1) => ZERO,
            Input::GroupId(3..) => ZERO,
            Input::WaveIndex if shape.waves() == 1 => ZERO,
            _ => self.pure(Kind::Input(input), Type::B32, [FALSE; 3]),
        }
    }

    /// Appends an operation on the stage's outputs. One that no lane takes part in is dropped.
    pub fn output(&mut self, op: OutputOp, when: Value, word: Value) -> Value {
        match op {
            _ if when == FALSE && op != OutputOp::Keep => ZERO,
            OutputOp::Load(_) | OutputOp::LoadAt(_) => self.emit(Kind::Output(op), Type::B32, [when, word, FALSE]),
            _ => self.emit(Kind::Output(op), Type::Bool, [when, word, FALSE]),
        }
    }

    /// Appends a memory operation and returns its results. One that no lane takes part in is dropped.
    pub fn memory(&mut self, op: MemoryOp) -> [Value; 4] {
        let ty = op.element_type();
        let mut results = [if ty == Type::B64 { ZERO64 } else { ZERO }; 4];
        if op.when == FALSE {
            return results;
        }
        let index = self.ir.memory.push(op);
        let handle = self.append(Kind::Memory(index), Type::Bool, [FALSE; 3], (1, 0));
        if op.writes() {
            self.body.effects.push(handle);
        }
        if op.action != super::Action::Store {
            let bounds = (ty.ones() & u64::MAX >> (64 - 8 * op.access.size), 0);
            for element in 0..op.access.count {
                results[usize::from(element)] = self.append(Kind::Element(element), ty, [handle, FALSE, FALSE], bounds);
            }
        }
        results
    }

    pub fn fault(&mut self, when: Value, kind: FaultKind, pc: Pc, address: Value) {
        if when != FALSE {
            let pc = self.ir.constant(Type::B64, pc.0 as u64);
            self.emit(Kind::Fault(kind), Type::Bool, [when, address, pc]);
        }
    }

    #[inline]
    pub fn word(&mut self, bits: u32) -> Value {
        self.ir.constant(Type::B32, bits.into())
    }

    /// Applies `op` to a value and a constant, which is 32 bits wide for a shift and else as wide as the value.
    pub fn op_with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let ty = if matches!(op, Op::Shl | Op::LShr | Op::AShr) { Type::B32 } else { self.ir[value].ty };
        let constant = self.ir.constant(ty, bits);
        self.apply(op, value, constant, FALSE)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.apply(Op::Not, value, FALSE, FALSE)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.apply(Op::And, a, b, FALSE)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.apply(Op::Or, a, b, FALSE)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.apply(Op::Select, condition, a, b)
    }
}

impl Ops for Builder<'_> {
    #[inline]
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.ir.constant(ty, bits)
    }

    #[inline]
    fn as_constant(&self, value: Value) -> Option<u64> {
        self.ir.as_constant(value)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let operand = |index: usize| operands.get(index).copied().unwrap_or(FALSE);
        self.apply(op, operand(0), operand(1), operand(2))
    }

    #[inline(always)]
    fn apply(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        match (op, a) {
            (Op::Assume | Op::Select, TRUE) => b,
            (Op::Assume, _) => self.assume(a, b),
            (Op::Select, FALSE) => c,
            (Op::Select, _) => self.fold_select(a, b, c),
            (Op::LaneBit, _) => self.lane_bit(a, b),
            _ if op.class() == Class::Integer => self.fold_integer(op, a, b, c),
            _ => self.fold_other(op, a, b, c),
        }
    }
}
