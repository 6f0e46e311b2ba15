//! Value numbering: finds the value that already has a kind and operands.
//!
//! Most values have one or two users, so each value lists its first few, and only the rest are hashed.

use rustc_hash::FxHashMap;

use super::{FALSE, Ir, Kind};
use crate::machine::Value;

/// How many users a value lists.
const LISTED: usize = 4;

pub(super) struct Numbering {
    /// The arena index of the body's first value.
    first: usize,
    /// For each value of the body, those whose newest operand it is. [`FALSE`] ends a list.
    users: Vec<[Value; LISTED]>,
    others: FxHashMap<(Kind, [Value; 3]), Value>,
}

impl Numbering {
    pub fn new(ir: &Ir, expected_values: usize) -> Self {
        Self { first: ir.len(), users: vec![[FALSE; LISTED]; expected_values], others: FxHashMap::default() }
    }

    /// Where the latest such value is kept. It holds [`FALSE`] until the caller stores one.
    #[inline]
    pub fn entry(&mut self, ir: &Ir, kind: Kind, operands: [Value; 3]) -> &mut Value {
        let own = |operand: Value| if ir[operand].is_floating() { FALSE } else { operand };
        let newest = own(operands[0]).max(own(operands[1])).max(own(operands[2]));
        if let Some(index) = newest.index().checked_sub(self.first) {
            if index >= self.users.len() {
                self.users.resize(2 * index + 1, [FALSE; LISTED]);
            }
            let fits = |user: Value| user == FALSE || ir[user].operands == operands && ir[user].kind == kind;
            if let Some(user) = self.users[index].iter_mut().find(|user| fits(**user)) {
                return user;
            }
        }
        self.others.entry((kind, operands)).or_insert(FALSE)
    }
}
