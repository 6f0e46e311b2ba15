//! Builds a body block by block, in order, folding and numbering values as they are made.
//!
//! Each edge carries a row of values. Where rows meet, a column whose values differ becomes a parameter. The graph is
//! reducible, so a block's dominator is known from its forward edges alone, and a numbered value is reused exactly
//! where it is available.

use rustc_hash::FxHashMap;

use super::numbering::Numbering;
use super::{Block, BlockData, Body, Exit, FALSE, Ir, Kind, MemoryOp, TRUE, ZERO, ZERO64};
use crate::error::FaultKind;
use crate::machine::{Input, Ops, Pc, Value};
use crate::{Class, Op, Type};

/// Rows are compared in runs of this many columns, since most of a register file is never written.
const RUN: usize = 32;

pub(crate) struct Builder<'a> {
    pub ir: &'a mut Ir,
    body: Body,
    current: Block,
    /// The path from the entry to the current block in the dominator tree.
    dominators: Vec<Block>,
    numbered: Numbering,
    /// The row that each block's forward jump carries, or that a branch hands to the block.
    rows: Vec<Vec<Value>>,
    /// For each open loop, the row that its header starts with.
    headers: FxHashMap<Block, Vec<Value>>,
    /// Conditions that a branch has decided, with the block from which that holds.
    decided: FxHashMap<Value, (bool, Block)>,
    /// The lane's bit of a mask, by the mask's two words.
    pub(super) lane_bits: FxHashMap<[Value; 2], Value>,
}

impl<'a> Builder<'a> {
    pub fn new(ir: &'a mut Ir, expected_values: usize) -> Self {
        let blocks = ir.nests.len();
        Self {
            numbered: Numbering::new(ir, expected_values),
            ir,
            body: Body { blocks: vec![BlockData::default(); blocks] },
            current: 0,
            dominators: Vec::new(),
            rows: vec![Vec::new(); blocks],
            headers: FxHashMap::default(),
            decided: FxHashMap::default(),
            lane_bits: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Body {
        self.body
    }

    pub fn current(&self) -> Block {
        self.current
    }

    /// Opens the next block and returns its row, or `None` if no edge reaches it.
    ///
    /// At a loop's header, `varies` says of each column and its entry value whether the loop changes it.
    pub fn begin(&mut self, block: Block, mut varies: impl FnMut(&Ir, usize, Value) -> bool) -> Option<Vec<Value>> {
        let predecessors = self.body.blocks[block].predecessors.clone();
        let start = self.ir.len() as u32;
        self.current = block;
        self.body.blocks[block].values = start..start;
        let Some(&first) = predecessors.first() else {
            return (block == 0).then(|| {
                self.dominators.push(0);
                Vec::new()
            });
        };
        self.find_dominator(&predecessors);
        if let Exit::Branch(condition, [taken, _]) = self.body.blocks[first].exit {
            if !self.ir.per_lane {
                self.decide(condition, taken == block);
            }
            return Some(std::mem::take(&mut self.rows[block]));
        }
        let mut row = std::mem::take(&mut self.rows[first]);
        let others: Vec<_> = predecessors[1..].iter().map(|&from| std::mem::take(&mut self.rows[from])).collect();
        let is_header = self.ir.is_header(block);
        let leaves_loop = predecessors.iter().any(|&from| self.ir.nests[from].end <= block);
        for (run, start) in row.chunks_mut(RUN).zip((0..).step_by(RUN)) {
            let columns = start..start + run.len();
            let agrees = others.iter().all(|other| other[columns.clone()] == *run);
            if agrees && !is_header && (!leaves_loop || *run == [ZERO; RUN]) {
                continue;
            }
            for (value, column) in run.iter_mut().zip(columns) {
                let carried = is_header && varies(self.ir, column, *value);
                let differs = !agrees && others.iter().any(|other| other[column] != *value);
                if carried || differs || leaves_loop && !self.is_available(*value) {
                    let incoming = std::iter::once(*value).chain(others.iter().map(|other| other[column]));
                    *value = self.merge(&predecessors, incoming, is_header);
                }
            }
        }
        if is_header {
            self.headers.insert(block, row.clone());
        }
        Some(row)
    }

    fn find_dominator(&mut self, predecessors: &[Block]) {
        let blocks = &mut self.body.blocks;
        // The latest predecessor is the deepest, so a chain of them is climbed only once.
        let common = predecessors.iter().rev().copied().reduce(|mut a, mut b| {
            while a != b {
                if a > b { a = blocks[a].dominator } else { b = blocks[b].dominator }
            }
            a
        });
        let dominator = common.unwrap_or(0);
        let depth = blocks[dominator].depth + 1;
        (blocks[self.current].dominator, blocks[self.current].depth) = (dominator, depth);
        self.dominators.resize(depth + 1, Block::MAX);
        let mut block = self.current;
        while self.dominators[blocks[block].depth] != block {
            self.dominators[blocks[block].depth] = block;
            block = blocks[block].dominator;
        }
    }

    fn merge(&mut self, from: &[Block], incoming: impl Iterator<Item = Value> + Clone, is_header: bool) -> Value {
        let mut values = incoming.clone();
        let first = values.next().unwrap_or(FALSE);
        let ty = self.ir[first].ty;
        if let (Type::Bool, false, &[a, b], Some(second)) = (ty, is_header, from, values.next())
            && self.is_available(first)
            && self.is_available(second)
            && let Some(condition) = self.chooser(a, b)
        {
            return self.op(Op::Select, &[condition, first, second]);
        }
        let param = self.emit(Kind::Param, ty, [FALSE; 3]);
        let params = &mut self.body.blocks[self.current].params;
        self.ir.insts[param.index()].low = Value(params.len() as u32);
        params.push(param);
        let (mut max, mut zeros) = (0, u8::MAX);
        for (&from, value) in from.iter().zip(incoming) {
            self.body.blocks[from].arguments.push(value);
            (max, zeros) = (max.max(self.ir[value].max), zeros.min(self.ir[value].zeros));
        }
        if !is_header {
            let inst = &mut self.ir.insts[param.index()];
            (inst.max, inst.zeros) = (max, zeros);
        }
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

    fn close(&mut self, exit: Exit) {
        let data = &mut self.body.blocks[self.current];
        (data.exit, data.values.end) = (exit, self.ir.insts.len() as u32);
        for &target in exit.successors() {
            self.body.blocks[target].predecessors.push(self.current);
        }
    }

    /// Ends the block with a jump. On a back edge, returns the columns that changed though they were said not to.
    pub fn jump(&mut self, target: Block, row: Vec<Value>) -> Vec<usize> {
        self.close(Exit::Jump(target));
        if target > self.current {
            self.rows[self.current] = row;
            return Vec::new();
        }
        let mut changed = Vec::new();
        let arguments = &mut self.body.blocks[self.current].arguments;
        for (column, (&start, &value)) in self.headers[&target].iter().zip(&row).enumerate() {
            if self.ir[start].block() == Some(target) {
                arguments.push(value);
            } else if start != value {
                changed.push(column);
            }
        }
        changed
    }

    /// Ends the block with a two-way branch, or with a jump if the condition is known.
    pub fn branch(&mut self, condition: Value, [taken, other]: [Block; 2], row: Vec<Value>) {
        let condition = self.resolve(condition);
        if let Some(bit) = self.ir.as_constant(condition) {
            self.jump(if bit != 0 { taken } else { other }, row);
            return;
        }
        self.rows[taken].clone_from(&row);
        self.rows[other] = row;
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
        let (decided, block) = (&mut self.decided, self.current);
        super::logic::consequences(self.ir, condition, holds, |value, holds| {
            decided.insert(value, (holds, block));
            false
        });
    }

    /// The value, or the constant that a branch above has decided it to be.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        if self.ir[value].ty != Type::Bool || value <= TRUE {
            return value;
        }
        let inverse = self.ir.operands_of(Op::Not, value).map(|[inverse, ..]| inverse);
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
    pub(super) fn is_available(&self, value: Value) -> bool {
        self.ir[value].block().is_none_or(|block| block == self.current || self.reaches_from(block))
    }

    /// Appends a value that is never shared.
    #[inline]
    pub fn emit(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        self.ir.push(kind, ty, operands, self.current as u32)
    }

    /// Finds or appends a pure value, with no folding.
    pub fn pure(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        if matches!(kind, Kind::Op(op) if op.class() == Class::Integer)
            && operands.iter().all(|&operand| self.ir[operand].is_floating())
            && self.ir.can_float()
        {
            return self.ir.float(kind, ty, operands);
        }
        let next = Value(self.ir.len() as u32);
        let entry = self.numbered.entry(self.ir, kind, operands);
        let found = *entry;
        if found == FALSE {
            *entry = next;
        } else if self.is_available(found) {
            return found;
        } else {
            *self.numbered.entry(self.ir, kind, operands) = next;
        }
        self.emit(kind, ty, operands)
    }

    pub fn input(&mut self, input: Input) -> Value {
        let shape = self.ir.shape;
        match input {
            Input::Argument(_) => self.ir.float(Kind::Input(input), Type::B32, [FALSE; 3]),
            Input::EntryAddress => self.ir.float(Kind::Input(input), Type::B64, [FALSE; 3]),
            Input::LaneExists if shape.lanes().is_multiple_of(shape.wave) => TRUE,
            Input::LaneExists => self.pure(Kind::Input(input), Type::Bool, [FALSE; 3]),
            Input::LocalId(axis) if shape.workgroup.get(usize::from(axis)).is_none_or(|&size| size == 1) => ZERO,
            Input::GroupId(3..) => ZERO,
            Input::WaveIndex if shape.waves() == 1 => ZERO,
            _ => self.pure(Kind::Input(input), Type::B32, [FALSE; 3]),
        }
    }

    /// Appends a memory operation and returns its results. One that no lane takes part in is dropped.
    pub fn memory(&mut self, op: MemoryOp) -> [Value; 4] {
        let ty = op.element_type();
        let mut results = [if ty == Type::B64 { ZERO64 } else { ZERO }; 4];
        if op.when == FALSE {
            return results;
        }
        self.ir.memory.push(op);
        let handle = self.emit(Kind::Memory(self.ir.memory.len() as u32 - 1), Type::Bool, [FALSE; 3]);
        if op.action != super::Action::Store {
            for element in 0..op.access.count {
                results[usize::from(element)] = self.emit(Kind::Element(element), ty, [handle, FALSE, FALSE]);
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

    pub fn word(&mut self, bits: u32) -> Value {
        self.ir.constant(Type::B32, bits.into())
    }

    /// Applies `op` to a value and a constant, which is 32 bits wide for a shift and else as wide as the value.
    pub fn op_with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let ty = op.operands()[1].fixed().unwrap_or(self.ir[value].ty);
        let constant = self.ir.constant(ty, bits);
        self.op(op, &[value, constant])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.op(Op::Not, &[value])
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::And, &[a, b])
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::Or, &[a, b])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.op(Op::Select, &[condition, a, b])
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

    #[inline]
    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.fold(op, std::array::from_fn(|index| operands.get(index).copied().unwrap_or(FALSE)))
    }
}
