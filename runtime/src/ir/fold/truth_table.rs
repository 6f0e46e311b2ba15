//! Proves a logical operation equal to a boolean near it, by comparing truth tables.
//!
//! Guests restore masks with logic that no short list of rules would undo. Here `%5` is `%0` again:
//!
//! ```text
//! %2: b1 = and %0, %1
//! %3: b1 = not %1
//! %4: b1 = and %0, %3
//! %5: b1 = or %2, %4
//! ```
//!
//! To *open* a value is to replace it by its operands. Values are opened newest first, for as long as at most six
//! *unknowns* are left, so that a truth table fits into 64 bits. The result is the oldest value met whose table equals
//! the operation's, or is its inverse. `signatures` rules out most operations before any of this is done.

use super::logic::is_logic;
use super::signatures::apply;
use crate::Op;
use crate::ir::{FALSE, Ir, Kind, TRUE};
use crate::model::Value;

/// The columns of a truth table of six variables.
const VARIABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];
/// The most operations that are opened up to compare truth tables.
const MAX_OPENED: usize = 12;
/// The two constants, and the operands of those operations and of the first.
const MAX_NODES: usize = 2 + 3 * (1 + MAX_OPENED);

/// The booleans near an operation. Sets of them are bits, by their places here.
pub(in crate::ir) struct TruthTables<'a> {
    ir: &'a Ir,
    nodes: [Value; MAX_NODES],
    count: usize,
    unknowns: u64,
    /// The unknowns that could be opened.
    logic: u64,
    /// Those that have the operation's signature or its inverse.
    alike: u64,
    signature: u64,
}

/// The places in a set.
fn places(set: u64) -> impl Iterator<Item = usize> {
    let mut rest = set;
    std::iter::from_fn(move || {
        let place = (rest != 0).then_some(rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        place
    })
}

impl<'a> TruthTables<'a> {
    pub fn new(ir: &'a Ir, signature: u64) -> Self {
        let (mut nodes, alike) = ([FALSE; MAX_NODES], u64::from(signature == 0) | u64::from(signature == !0) << 1);
        nodes[1] = TRUE;
        Self { ir, nodes, count: 2, unknowns: 0, logic: 0, alike, signature }
    }

    /// The place of a value. Values are opened newest first, so an operand is never among the opened ones.
    #[inline(always)]
    fn add(&mut self, value: Value) -> u8 {
        if value <= TRUE {
            return value.0 as u8;
        } else if let Some(place) = places(self.unknowns).find(|&place| self.nodes[place] == value) {
            return place as u8;
        }
        let (inst, place) = (&self.ir[value], self.count);
        (self.nodes[place], self.count) = (value, place + 1);
        self.unknowns |= 1 << place;
        self.logic |= u64::from(is_logic(inst.kind)) << place;
        self.alike |= u64::from(inst.signature == self.signature || inst.signature == !self.signature) << place;
        place as u8
    }

    /// A constant or a nearby value that equals the operation, and whether it must be inverted for that.
    ///
    /// It opens up the newest operands until six unknowns are left, and compares truth tables.
    pub fn equal(mut self, op: Op, [a, b, c]: [Value; 3]) -> Option<(Value, bool)> {
        let (mut steps, mut count) = ([(0, op, [self.add(a), self.add(b), self.add(c)]); 1 + MAX_OPENED], 1);
        while count < steps.len() {
            let Some(newest) = places(self.logic).max_by_key(|&place| self.nodes[place]) else { break };
            let (inst, before) = (&self.ir[self.nodes[newest]], (self.unknowns, self.alike));
            let (Kind::Op(op), [a, b, c]) = (inst.kind, inst.operands) else { break };
            (self.unknowns, self.logic) = (self.unknowns ^ 1 << newest, self.logic ^ 1 << newest);
            steps[count] = (newest as u8, op, [self.add(a), self.add(b), self.add(c)]);
            if self.count - 2 - count > VARIABLES.len() {
                (self.unknowns, self.alike) = before;
                break;
            }
            count += 1;
        }
        if self.alike == 0 {
            return None;
        }
        let mut tables = [0; MAX_NODES];
        tables[1] = u64::MAX;
        places(self.unknowns).zip(VARIABLES).for_each(|(place, column)| tables[place] = column);
        let table_of = |tables: &[u64; MAX_NODES], op, [a, b, c]: [u8; 3]| {
            apply(op, [tables[usize::from(a)], tables[usize::from(b)], tables[usize::from(c)]])
        };
        for &(place, op, operands) in steps[1..count].iter().rev() {
            tables[usize::from(place)] = table_of(&tables, op, operands);
        }
        let table = table_of(&tables, op, steps[0].2);
        let oldest =
            |table| places(self.alike).filter(|&place| tables[place] == table).map(|place| self.nodes[place]).min();
        oldest(table).map(|value| (value, false)).or_else(|| Some((oldest(!table)?, true)))
    }
}
