//! A quick "no" for the questions that `logic` asks about booleans.
//!
//! A boolean's *signature* is its value in 64 made-up cases. An unknown gets pseudo-random bits, and logic applies to
//! them bitwise. With four cases:
//!
//! ```text
//! // the IR                // signature
//! %2: b1 = ult %0, 4       0110
//! %3: b1 = eq %1, 0        1100
//! %4: b1 = and %2, %3      0100
//! %5: b1 = or %4, %2       0110
//! ```
//!
//! Booleans that logic makes equal have equal signatures. So `%4`, whose signature is new, equals no earlier value and
//! needs no search. `%5` may equal `%2`, and an exact rule must decide that.

use crate::Op;
use crate::ir::{Inst, Kind};
use crate::model::{Input, Value};

const COVERED: u64 = 0x5bd1_e995_c6a4_a793;

/// A logical operation on columns of cases.
#[inline]
pub(in crate::ir) fn apply(op: Op, [a, b, c]: [u64; 3]) -> u64 {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        _ => a & b | !a & c,
    }
}

/// The signature of the next boolean.
pub(in crate::ir) fn of(insts: &[Inst], kind: Kind, [a, b, c]: [Value; 3]) -> u64 {
    let signature = |value: Value| insts[value.index()].signature;
    let arbitrary = || {
        let spread = (insts.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let spread = (spread ^ spread >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        spread ^ spread >> 32
    };
    match kind {
        Kind::Op(op @ (Op::And | Op::Or | Op::Xor | Op::Not | Op::Select)) => {
            apply(op, [signature(a), signature(b), signature(c)])
        }
        // What holds in no lane does not hold in this one.
        Kind::Op(Op::AnyLane) => signature(a) | arbitrary(),
        // A covered pixel exists.
        Kind::Input(Input::LaneExists) => arbitrary() | COVERED,
        Kind::Input(Input::COVERED) => COVERED,
        _ => arbitrary(),
    }
}

/// The signatures made so far, with their inverses. It may hold others too.
#[derive(Default)]
pub(in crate::ir) struct Seen(Vec<u64>);

impl Seen {
    pub fn restart(&mut self, expected_values: usize) {
        self.0.clear();
        self.0.resize((expected_values / 32).next_power_of_two().max(64), 0);
    }

    #[inline]
    fn place(&self, signature: u64) -> (usize, u64) {
        let either = signature.min(!signature);
        let hash = (either ^ either >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 32) as usize & (self.0.len() - 1), 1 << (hash >> 58))
    }

    #[inline]
    pub fn insert(&mut self, signature: u64) {
        let (word, bit) = self.place(signature);
        self.0[word] |= bit;
    }

    #[inline]
    pub fn may_hold(&self, signature: u64) -> bool {
        let (word, bit) = self.place(signature);
        self.0[word] & bit != 0
    }
}
