//! The values that one instruction computes.
//!
//! A value is one number for the whole wave, or a row with a number for each lane. Rows come from a pool that is reused
//! by every instruction. A boolean that agrees across the wave is kept as one number, so stubs skip untaken arms.
//! Where lanes branch one by one, ballots and that agreement take in only the active lanes.

use wavelift_primitives::evaluate_lanes;

use crate::model::{Ops, Value};
use crate::{Class, Op, Type, evaluate};

/// The most lanes in a wave.
pub(super) const MAX_LANES: usize = 64;

#[derive(Clone, Copy)]
enum Held {
    Uniform(u64),
    /// Where the row starts in the pool.
    Row(usize),
}

pub(super) struct Values {
    width: usize,
    active: u64,
    held: Vec<(Type, Held)>,
    pool: Vec<u64>,
    used: usize,
}

impl Values {
    pub fn new(width: usize) -> Self {
        Self { width, active: 0, held: Vec::new(), pool: Vec::new(), used: 0 }
    }

    /// Lanes in the wave.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Starts an instruction that runs in these lanes.
    pub fn clear(&mut self, active: u64) {
        self.active = active & u64::MAX >> (64 - self.width);
        self.held.clear();
        self.used = 0;
    }

    pub fn lane(&self, value: Value, lane: usize) -> u64 {
        match self.held[value.index()].1 {
            Held::Uniform(bits) => bits,
            Held::Row(start) => self.pool[start + lane],
        }
    }

    /// One bit for each lane in which a boolean holds.
    pub fn ballot(&self, value: Value) -> u64 {
        match self.held[value.index()].1 {
            Held::Uniform(holds) => holds * self.active,
            Held::Row(start) => self.row_ballot(start),
        }
    }

    fn row_ballot(&self, start: usize) -> u64 {
        self.pool[start..start + self.width].iter().rfold(0, |mask, bit| mask << 1 | bit) & self.active
    }

    /// `new` in the active lanes, and `old` in the others.
    pub fn merge(&self, new: Value, old: &mut [u64]) {
        for lane in (0..self.width).filter(|lane| self.active >> lane & 1 != 0) {
            old[lane] = self.lane(new, lane);
        }
    }

    pub fn all_active(&self) -> bool {
        self.active.count_ones() as usize == self.width
    }

    /// Copies a value's lanes to the start of `lanes`.
    pub fn copy_to(&self, value: Value, lanes: &mut [u64]) {
        match self.held[value.index()].1 {
            Held::Uniform(bits) => lanes[..self.width].fill(bits),
            Held::Row(start) => lanes[..self.width].copy_from_slice(&self.pool[start..start + self.width]),
        }
    }

    /// The value whose lanes are the start of `lanes`.
    pub fn row(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let start = self.allocate();
        self.pool[start..self.used].copy_from_slice(&lanes[..self.width]);
        self.finish(ty, start)
    }

    pub fn each_lane(&mut self, ty: Type, compute: impl Fn(&Self, usize) -> u64) -> Value {
        let start = self.allocate();
        for lane in 0..self.width {
            self.pool[start + lane] = compute(self, lane);
        }
        self.finish(ty, start)
    }

    fn push(&mut self, ty: Type, held: Held) -> Value {
        self.held.push((ty, held));
        Value(self.held.len() as u32 - 1)
    }

    fn allocate(&mut self) -> usize {
        self.used += self.width;
        if self.pool.len() < self.used {
            self.pool.resize(self.used, 0);
        }
        self.used - self.width
    }

    fn finish(&mut self, ty: Type, start: usize) -> Value {
        let agreed = (ty == Type::Bool).then(|| self.row_ballot(start)).filter(|&set| set == 0 || set == self.active);
        self.push(ty, agreed.map_or(Held::Row(start), |set| Held::Uniform((set != 0).into())))
    }

    /// Where a row with the value starts.
    fn spread(&mut self, value: Value) -> usize {
        match self.held[value.index()].1 {
            Held::Row(start) => start,
            Held::Uniform(bits) => {
                let start = self.allocate();
                self.pool[start..self.used].fill(bits);
                start
            }
        }
    }

    fn across_lanes(&mut self, op: Op, operands: &[Value]) -> Value {
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        match op {
            Op::BallotLow => self.constant(Type::B32, self.ballot(first)),
            Op::BallotHigh => self.constant(Type::B32, self.ballot(first) >> 32),
            Op::AnyLane => self.constant(Type::Bool, (self.ballot(first) != 0).into()),
            Op::LaneBit => match (self.as_constant(first), self.as_constant(operands[self.width / 64])) {
                (Some(low @ (0 | 0xffff_ffff)), Some(high)) if low == high => self.constant(Type::Bool, low),
                _ => self.each_lane(Type::Bool, |all, lane| all.lane(operands[lane / 32], lane) >> (lane % 32) & 1),
            },
            Op::Shuffle => match self.as_constant(last) {
                Some(source) => self.constant(Type::B32, self.lane(first, source as usize % self.width)),
                None => {
                    self.each_lane(Type::B32, |all, lane| all.lane(first, all.lane(last, lane) as usize % all.width))
                }
            },
            _ => unreachable!("{op:?} is not a wave operation"),
        }
    }
}

impl Ops for Values {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.push(ty, Held::Uniform(bits & ty.ones()))
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        match self.held[value.index()].1 {
            Held::Uniform(bits) => Some(bits),
            Held::Row(_) => None,
        }
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        match (op, self.as_constant(operands[0])) {
            (Op::Assume, _) | (Op::Select, Some(1)) => return operands[1],
            (Op::Select, Some(_)) => return operands[2],
            _ if op.class() == Class::Wave => return self.across_lanes(op, operands),
            _ => {}
        }
        let ty = self.held[operands[op.typed_operand()].index()].0;
        let (mut bits, mut uniform) = ([0; 3], true);
        for (index, &operand) in operands.iter().enumerate() {
            let (found, held) = self.held[operand.index()];
            debug_assert_eq!(found, op.operands()[index].fixed().unwrap_or(ty), "operand {index} of {op:?}");
            match held {
                Held::Uniform(value) => bits[index] = value,
                Held::Row(_) => uniform = false,
            }
        }
        if uniform && let Some(result) = evaluate(op, ty, bits) {
            return self.push(op.result_type(ty), Held::Uniform(result));
        }
        let mut starts = [0; 3];
        for (start, &operand) in starts.iter_mut().zip(operands) {
            *start = self.spread(operand);
        }
        let start = self.allocate();
        let (earlier, results) = self.pool[..self.used].split_at_mut(start);
        evaluate_lanes(op, ty, [&earlier[starts[0]..], &earlier[starts[1]..], &earlier[starts[2]..]], results);
        self.finish(op.result_type(ty), start)
    }
}
