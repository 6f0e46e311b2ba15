//! The control stack of a wave whose lanes branch one by one.
//!
//! The active lanes run in lockstep. A lane that parts from them waits on the stack: at a token, or in an entry of its
//! own for the target of a branch. Once no lane is active, entries are popped until one has lanes to resume. So the
//! lanes that a token covers rejoin at its target, and lanes rejoin nowhere else.

use crate::model::{Cause, FaultKind, Pc};

/// The most entries on one wave's stack.
const MAX_DEPTH: usize = 4096;

struct Entry {
    /// `None` for lanes that a branch left to run later.
    token: Option<u8>,
    target: Pc,
    waiting: u64,
}

#[derive(Default)]
pub(super) struct Paths {
    pub active: u64,
    stack: Vec<Entry>,
    /// The lanes that are active only so that their quads are whole.
    woken: u64,
}

impl Paths {
    pub fn restart(&mut self, lanes: u64) {
        (self.active, self.woken) = (lanes, 0);
        self.stack.clear();
    }

    /// Wakes the rest of each active lane's quad, or puts those lanes back.
    pub fn join_quads(&mut self, joins: bool) {
        const FIRST_OF_QUADS: u64 = u64::MAX / 15;
        self.active &= !std::mem::take(&mut self.woken);
        if joins {
            let quads = (0..4).fold(0, |any, lane| any | self.active >> lane) & FIRST_OF_QUADS;
            self.woken = (quads * 15) & !self.active;
            self.active |= self.woken;
        }
    }

    fn push(&mut self, token: Option<u8>, target: Pc, waiting: u64) -> Result<(), Cause> {
        if self.stack.len() == MAX_DEPTH {
            return Err(Cause::Limit { what: "entries on the control stack", limit: MAX_DEPTH as u64 });
        }
        self.stack.push(Entry { token, target, waiting });
        self.active &= !waiting;
        Ok(())
    }

    pub fn push_token(&mut self, kind: u8, target: Pc) -> Result<(), Cause> {
        self.push(Some(kind), target, 0)
    }

    /// Sends some of the active lanes to `target`, after the others.
    pub fn branch(&mut self, lanes: u64, target: Pc) -> Result<(), Cause> {
        self.push(None, target, lanes)
    }

    /// Makes some of the active lanes wait at the newest token of a kind.
    pub fn pop_token(&mut self, lanes: u64, kind: u8) -> Result<(), Cause> {
        if lanes != 0 {
            let entry = self.stack.iter_mut().rfind(|entry| entry.token == Some(kind));
            let entry = entry.ok_or(Cause::Fault { kind: FaultKind::BadJump, address: None })?;
            entry.waiting |= lanes;
            self.active &= !lanes;
        }
        Ok(())
    }

    /// Where to go on once no lane is active, or `None` if every lane has ended.
    pub fn resume(&mut self) -> Option<Pc> {
        loop {
            let entry = self.stack.pop()?;
            if entry.waiting != 0 {
                self.active = entry.waiting;
                return Some(entry.target);
            }
        }
    }
}
