//! Value numbering: finds the value that already has a kind and operands, or a constant's bits.
//!
//! The table is open, and holds only ids: each key is read from the arena. That halves the cost of making a value.

use super::{FALSE, Inst, Kind};
use crate::model::{Input, Value};

#[derive(Default)]
pub(super) struct Numbering {
    /// A power of two of them, at most half in use. [`FALSE`] marks an empty one.
    slots: Vec<Value>,
    room: usize,
}

const SPREAD: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f];

#[inline(always)]
fn hash_of_operation(kind: Kind, [a, b, c]: [Value; 3]) -> u64 {
    let tag = match kind {
        Kind::Op(op) => op as u64,
        Kind::Input(Input::Argument(index)) => index.into(),
        Kind::ResourceSize(resource) | Kind::ResourcePadding(resource) => u32::from(resource).into(),
        _ => 0,
    };
    let words = [u64::from(b.0) << 32 | u64::from(a.0), tag << 32 | u64::from(c.0)];
    words[0].wrapping_mul(SPREAD[0]).wrapping_add(words[1].wrapping_mul(SPREAD[1]))
}

#[inline(always)]
fn hash_of_constant(bits: u64) -> u64 {
    (bits ^ bits >> 32).wrapping_mul(SPREAD[0])
}

impl Numbering {
    pub fn new(expected_values: usize) -> Self {
        let room = expected_values.max(32).next_power_of_two();
        Self { slots: vec![FALSE; 2 * room], room }
    }

    /// Forgets every value, and keeps the table's memory.
    pub fn restart(&mut self, expected_values: usize) {
        self.room = expected_values.next_power_of_two();
        self.slots.clear();
        self.slots.resize(2 * self.room, FALSE);
    }

    /// Where the latest such value is kept. If that holds [`FALSE`], the caller may store one.
    #[inline(always)]
    pub fn operation(&mut self, insts: &[Inst], kind: Kind, operands: [Value; 3]) -> &mut Value {
        self.entry(insts, hash_of_operation(kind, operands), |inst| {
            let [a, b, c] = inst.operands;
            (a, b, c) == (operands[0], operands[1], operands[2])
                && match (inst.kind, kind) {
                    (Kind::Op(own), Kind::Op(op)) => own == op,
                    (own, kind) => own == kind,
                }
        })
    }

    /// The same for a constant.
    #[inline(always)]
    pub fn constant(&mut self, insts: &[Inst], ty: crate::Type, bits: u64) -> &mut Value {
        self.entry(insts, hash_of_constant(bits), |inst| inst.max == bits && inst.ty == ty && inst.is_constant())
    }

    #[inline(always)]
    fn entry(&mut self, insts: &[Inst], hash: u64, is_same: impl Fn(&Inst) -> bool) -> &mut Value {
        if self.room == 0 {
            self.grow(insts);
        }
        let mask = self.slots.len() - 1;
        let mut index = (hash >> 32) as usize & mask;
        loop {
            match self.slots[index] {
                FALSE => break self.room -= 1,
                found if is_same(&insts[found.index()]) => break,
                _ => index = (index + 1) & mask,
            }
        }
        &mut self.slots[index]
    }

    #[cold]
    fn grow(&mut self, insts: &[Inst]) {
        let old = std::mem::replace(self, Self::new(self.slots.len() * 2));
        for value in old.slots.into_iter().filter(|&value| value != FALSE) {
            let inst = &insts[value.index()];
            let hash = if inst.is_constant() {
                hash_of_constant(inst.max)
            } else {
                hash_of_operation(inst.kind, inst.operands)
            };
            *self.entry(insts, hash, |_| false) = value;
        }
    }
}
