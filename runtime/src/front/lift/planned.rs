//! The loads that the host makes for the shader, when it evaluates the plan.

use super::Lifter;
use crate::ir::{Block, FALSE, Kind, MemoryOp, TRUE, ZERO, ZERO64};
use crate::model::{Access, Ops, Pc, Space, Value};
use crate::{Op, Type};

/// The most unreadable words that a plan keeps an eye on.
const MAX_AWAITED: u32 = 16;

/// Which loads the host makes even though a store may come before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LateLoads {
    None,
    /// Those of constants, for which the guest promises no shader's writes.
    Constants,
    All,
}

#[derive(Default)]
pub(super) struct Planning {
    has_late_words: bool,
    /// The last of those loads, or the last barrier or fence, by which a store reaches another wave's.
    latest: (Block, Pc),
    /// Each global write, after the first point that it may come before.
    writes: Vec<((Block, Pc), Pc)>,
    awaited: u32,
}

impl Planning {
    pub fn early_writes(self) -> Option<Vec<Pc>> {
        self.has_late_words.then(|| {
            let mut pcs =
                Vec::from_iter(self.writes.iter().filter(|write| write.0 <= self.latest).map(|write| write.1));
            pcs.sort_unstable();
            pcs
        })
    }
}

impl Lifter<'_, '_> {
    fn point(&self) -> (Block, Pc) {
        (self.builder.current(), self.site.pc)
    }

    /// Notes a barrier, a fence or a late load. One that `may_wait` sees stores from anywhere in the code.
    pub(super) fn synchronise(&mut self, may_wait: bool) {
        let point = if may_wait { (Block::MAX, self.site.pc) } else { self.point() };
        (self.after_store, self.planning.latest) = (true, self.planning.latest.max(point));
    }

    /// Notes a store or an atomic.
    pub(super) fn note_write(&mut self, space: Space) {
        if space == Space::Global {
            let (nests, point) = (self.builder.ir.nests(), self.point());
            let outermost = std::iter::successors(nests[point.0].header, |&header| nests[header].outer).last();
            self.planning.writes.push((outermost.map_or(point, |header| (header, Pc(i64::MIN))), self.site.pc));
            self.after_store = true;
        }
    }

    /// Has the host make a scalar load, if the dispatch alone decides it and the memory is there and final.
    pub(super) fn load_in_plan(&mut self, op: &MemoryOp) -> Option<[Value; 4]> {
        let Access { space: Space::Global, size: 4, scalar, coherent: false, count, aligns } = op.access else {
            return None;
        };
        let is_constant = op.window.is_some_and(|window| window.constant);
        let needed = if is_constant { LateLoads::Constants } else { LateLoads::All };
        let builder = &mut self.builder;
        // The lanes that skip a load of a constant may be given it all the same.
        let op =
            &MemoryOp { when: if is_constant && !builder.ir[op.when].is_planned() { TRUE } else { op.when }, ..*op };
        // With no scalar cache in the way, a loop sees what other waves store, wherever in the code they do.
        let may_poll = !scalar && !is_constant && builder.ir.nests()[builder.current()].header.is_some();
        let after_store = self.after_store || may_poll;
        // A guest whose lanes branch alone has no scalar unit, so any of its loads may stand for one.
        if !(scalar || builder.ir.per_lane())
            || after_store && self.settings.late_loads < needed
            || !op.operands().iter().all(|&operand| builder.ir[operand].is_planned())
        {
            return None;
        }
        let mut words = [ZERO; 4];
        let base = if aligns { builder.op_with(Op::And, op.base, op.access.base_mask()) } else { op.base };
        let (start, first) = builder.as_constant(op.offset).map(|first| (base, first)).unwrap_or_else(|| {
            let offset = builder.op(Op::Pack, &[op.offset, ZERO]);
            (builder.op(Op::Add, &[base, offset]), 0)
        });
        for (index, word) in words.iter_mut().enumerate().take(count.into()) {
            let mut when = op.when;
            if op.window.is_some_and(|window| window.checked) {
                let inside = crate::ir::expand::ranges::fits(builder, op.offset, 4 * (index as u32 + 1), op.extent);
                when = builder.and(when, inside);
            }
            if !(builder.ir[when].is_planned() && builder.ir[start].is_planned() && builder.ir.can_plan()) {
                return None;
            }
            let address = match builder.constant(Type::B64, first + 4 * index as u64) {
                ZERO64 => start,
                distance => builder.ir.planned(Kind::Op(Op::Add), Type::B64, [start, distance, FALSE]),
            };
            *word = builder.ir.plan_load(when, address, after_store);
            if self.preview.value(builder.ir, *word).is_none() {
                self.wait_for(address);
                return None;
            }
        }
        if after_store && !is_constant {
            self.planning.has_late_words = true;
            self.synchronise(may_poll);
        }
        Some(words)
    }

    /// Lets the shader serve only while this word cannot be read, so that it then gives way to a faster one.
    fn wait_for(&mut self, address: Value) {
        let guard = (self.builder.ir.planned(Kind::IsReadable, Type::Bool, [address, FALSE, FALSE]), 0);
        if self.planning.awaited < MAX_AWAITED && !self.guards.contains(&guard) {
            self.planning.awaited += 1;
            self.guards.push(guard);
        }
    }
}
