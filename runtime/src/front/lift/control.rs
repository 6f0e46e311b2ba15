//! Lifts the nodes that recovery adds, whose registers follow the guest's.

use super::Lifter;
use crate::front::cfg::{Graph, Scheduling, Selector, Work};
use crate::guest::refusal::{self, MAX_RECURSION};
use crate::ir::{FALSE, Kind, ONES, TRUE, ZERO};
use crate::isa::RegisterFile;
use crate::isa::probe::RegisterSet;
use crate::model::{ADDRESS_MASK, Cause, FaultKind, Input, Ops, Pc, Value};
use crate::{Op, Type};

/// In a rank, the open recursive calls lie above the tokens, and those above the size of a group.
const SIZE_BITS: u32 = 7;
const TOKEN_BITS: u32 = 10;

/// The numbers of the registers that recovery adds.
#[derive(Clone, Copy)]
pub(super) struct AddedRegisters {
    /// That of the first selector, and so the number of the guest's registers.
    pub first: usize,
    /// The latest indirect target's offset from the entry point.
    pub target: usize,
    /// For a scheduled lane, the size of its group while it runs and its rank while it waits.
    rank: usize,
    /// How many recursive calls are open. Their numbers follow, in one long shift register.
    calls: usize,
    return_bits: u32,
}

impl AddedRegisters {
    pub fn new(files: &[RegisterFile], graph: &Graph) -> Self {
        let first = files.iter().map(|file| usize::from(file.count)).sum();
        let target = first + Selector::Continuation as usize + 1;
        Self { first, target, rank: target + 1, calls: target + 2, return_bits: graph.return_bits }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.end() - self.first
    }

    /// The register after the last.
    pub fn end(&self) -> usize {
        self.stack().end
    }

    pub fn selector(&self, selector: Selector) -> usize {
        self.first + selector as usize
    }

    fn stack(&self) -> std::ops::Range<usize> {
        self.calls + 1..self.calls + 1 + MAX_RECURSION / 32 * self.return_bits as usize
    }

    /// Adds those that a node writes, or that must outlast it.
    pub fn add_written(&self, work: &Work, written: &mut RegisterSet) {
        match *work {
            Work::Set(selector, _) => written.insert(self.selector(selector)),
            Work::Schedule(_) => [self.rank, self.target].into_iter().for_each(|register| written.insert(register)),
            Work::Descend(_) | Work::Ascend => {
                let scalars = [self.calls, self.selector(Selector::Entry)];
                self.stack().chain(scalars).for_each(|register| written.insert(register));
            }
            _ => {}
        }
    }
}

impl Lifter<'_, '_> {
    /// Compares the latest indirect target with a place.
    pub(super) fn compare_target(&mut self, op: Op, pc: Pc) {
        let target = self.registers.get(self.added.target);
        self.condition = self.builder.op_with(op, target, pc.0 as u64 & ADDRESS_MASK);
    }

    /// The lanes where `when` holds have reached what cannot run. If every wave must, the shader is refused.
    pub(super) fn reach_refusal(&mut self, when: Value, pc: Pc, cause: &Cause) {
        let when = self.in_case(when);
        let when = self.builder.resolve(when);
        if when == TRUE && !self.has_branched {
            self.refusal.get_or_insert_with(|| (pc, cause.clone()));
        }
        // A resumable wave must go on to the rendezvous.
        self.has_trapped |= when == TRUE && !self.settings.resumable;
        let code = self.builder.constant(Type::B64, refusal::encode(cause, self.preview.dispatch));
        self.builder.fault(when, FaultKind::Unsupported, pc, code);
    }

    pub(super) fn descend(&mut self, number: u32) {
        let AddedRegisters { calls, return_bits, .. } = self.added;
        let open = self.registers.get(calls);
        self.condition = self.builder.op_with(Op::Eq, open, MAX_RECURSION as u64);
        self.registers.set(calls, self.builder.op_with(Op::Add, open, 1));
        let mut carry = self.builder.word(number);
        for register in self.added.stack() {
            let word = self.registers.get(register);
            let shifted = self.builder.op_with(Op::Shl, word, return_bits.into());
            self.registers.set(register, self.builder.op(Op::Or, &[shifted, carry]));
            carry = self.builder.op_with(Op::LShr, word, (32 - return_bits).into());
        }
    }

    pub(super) fn ascend(&mut self) {
        let AddedRegisters { calls, return_bits, .. } = self.added;
        self.registers.set(calls, self.builder.op_with(Op::Sub, self.registers.get(calls), 1));
        let mut carry = ZERO;
        for register in self.added.stack().rev() {
            let word = self.registers.get(register);
            let shifted = self.builder.op_with(Op::LShr, word, return_bits.into());
            self.registers.set(register, self.builder.op(Op::Or, &[shifted, carry]));
            carry = self.builder.op_with(Op::Shl, word, (32 - return_bits).into());
        }
        let number = self.builder.op_with(Op::LShr, carry, (32 - return_bits).into());
        self.registers.set(self.added.selector(Selector::Entry), number);
    }

    pub(super) fn schedule(&mut self, step: Scheduling) {
        let own = self.registers.get(self.added.rank);
        let rank = match step {
            Scheduling::Count => self.count_lanes(),
            Scheduling::Part(tokens) => self.rank(tokens, own),
            Scheduling::Rejoin(tokens) => self.rank(tokens, ZERO),
            Scheduling::Leave => ONES,
            Scheduling::Wait(_) => {
                let highest = self.highest(own);
                self.condition = self.builder.op(Op::Eq, &[own, highest]);
                return;
            }
        };
        self.registers.set(self.added.rank, rank);
    }

    fn rank(&mut self, tokens: u32, size: Value) -> Value {
        let calls = self.registers.get(self.added.calls);
        let calls = self.builder.op_with(Op::Shl, calls, (TOKEN_BITS + SIZE_BITS).into());
        let first = self.builder.op_with(Op::Add, calls, ((tokens + 1) << SIZE_BITS).into());
        self.builder.op(Op::Sub, &[first, size])
    }

    fn count_lanes(&mut self) -> Value {
        let here = self.builder.emit(Kind::Converged, Type::Bool, [FALSE; 3]);
        let words = self.builder.ir.shape().wave as usize / 32;
        [Op::BallotLow, Op::BallotHigh].into_iter().take(words).fold(ZERO, |sum, ballot| {
            let lanes = self.builder.op(ballot, &[here]);
            let count = self.builder.op(Op::BitCount, &[lanes]);
            self.builder.op(Op::Add, &[sum, count])
        })
    }

    /// The greatest value among the lanes that are here, by a butterfly that the others take part in with 0.
    fn highest(&mut self, value: Value) -> Value {
        let builder = &mut self.builder;
        let (here, lane) = (builder.emit(Kind::Converged, Type::Bool, [FALSE; 3]), builder.input(Input::LaneIndex));
        (0..builder.ir.shape().wave.ilog2()).fold(builder.select(here, value, ZERO), |highest, step| {
            let partner = builder.op_with(Op::Xor, lane, 1 << step);
            let theirs = builder.op(Op::Shuffle, &[highest, partner]);
            builder.op(Op::UMax, &[highest, theirs])
        })
    }
}
