//! Finds which writes a read may have to see. Any other write races with the read on the guest too.
//!
//! A read must see the writes before it in the code, and those in a loop around it. After a barrier it must also see
//! each write that another wave may have made before any barrier. After an *acquire*, which is an atomic or a coherent
//! load whose result is used, it must see all writes. A read's *horizon* is the last point whose writes count.
//!
//! ```text
//! // the read need not see the write      // it must, on the next trip
//! block b1():                             loop b1():
//!     %2 = Load 4x4 ..                        %2 = Load 4x4 ..
//!     %4 = Store 4x4 ..                       %4 = Store 4x4 ..
//!     return                                  jump b1()
//! ```

use crate::ir::{Action, Block, FALSE, Ir, Kind, Program};
use crate::model::Value;

/// A place in the order of the blocks.
pub(crate) type Point = (Block, Value);

const END: Point = (Block::MAX, FALSE);

pub(crate) struct Precedence {
    first_barrier: Point,
    last_barrier: Point,
    first_acquire: Point,
}

fn point(ir: &Ir, value: Value) -> Point {
    (ir[value].block().unwrap_or(Block::ENTRY), value)
}

impl Precedence {
    pub fn of(ir: &Ir, Program { live, .. }: &Program) -> Self {
        let mut order = Self { first_barrier: END, last_barrier: (Block::ENTRY, FALSE), first_acquire: END };
        for value in live.non_arithmetic() {
            if matches!(ir[value].kind, Kind::Barrier | Kind::Rendezvous) {
                order.first_barrier = order.first_barrier.min(Self::earliest(ir, value));
                order.last_barrier = point(ir, value);
            } else if let Some(op) = ir.memory_op(value)
                && (op.access.coherent || matches!(op.action, Action::Atomic(_)))
                && live.is_used(value)
            {
                order.first_acquire = order.first_acquire.min(Self::earliest(ir, value));
            }
        }
        order
    }

    /// Whether some read may have to see every write.
    pub fn acquires(&self) -> bool {
        self.first_acquire != END
    }

    /// The first point that can come after a value.
    pub fn earliest(ir: &Ir, value: Value) -> Point {
        let own = point(ir, value);
        let outermost = std::iter::successors(ir.nests()[own.0].header, |&header| ir.nests()[header].outer).last();
        outermost.map_or(own, |header| (header, FALSE))
    }

    /// A read may have to see each write whose [`earliest`](Self::earliest) point is no later than this.
    pub fn horizon(&self, ir: &Ir, read: Value) -> Point {
        match point(ir, read) {
            own if self.first_acquire <= own => END,
            own if self.first_barrier <= own => own.max(self.last_barrier),
            own => own,
        }
    }
}
