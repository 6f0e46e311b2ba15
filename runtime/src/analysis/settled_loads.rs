//! Finds the loads that give all lanes one value if they ask for one address, because nothing writes there meanwhile.
//!
//! ```text
//! %2 = Store 1x4 Shared[0, 0, 0] <- %1 if %0
//! %3: b1 = Barrier
//! %4 = Load 1x4 Shared[0, 0, 0] if true      // uniform in the workgroup
//! ```
//!
//! Only its workgroup writes LDS. If all waves meet at the same barriers, they are always in the same phase, and a
//! word stands still through a phase in which no write can reach it. That the waves do meet may rest on such a load in turn. This
//! is no circle, since the load lies in an earlier phase than the barrier that it leads to. If some barrier is split
//! after all, the shader becomes resumable, and then all its code lies in one phase.
//!
//! A buffer that the shader never writes stands still too, and an image is like a buffer that it does write. Otherwise a wave still gets one value from one instruction.
//! Lanes that run alone get the same, since `lockstep` finds their wave's own stores, and another wave's would be a
//! race. Code that means to race uses atomics or coherent loads, and then nothing is assumed.

use std::ops::Range;

use super::Level;
use super::lockstep::phases::{self, Phases};
use crate::Op;
use crate::ir::{Action, Ir, MemoryOp, Place, Program, Source};
use crate::model::{Space, Value};

/// The most writes between two barriers whose bytes are told apart.
const MAX_WRITES: usize = 64;

pub(crate) struct SettledLoads {
    /// The loads from LDS that share no phase with a write to their bytes, sorted.
    shared: Vec<Value>,
    global: Level,
}

impl SettledLoads {
    /// Whether an access is of a kind that can be settled.
    ///
    /// A lowered load is not, so packing still exchanges its value where the guest does. Nor is one that a lane's own
    /// branch may depend on, since that branch must stay the lane's own until then.
    pub fn may_hold(ir: &Ir, op: &MemoryOp) -> bool {
        let is_unlowered = match ir.image_op(op) {
            Some(image) => image.image == Source::Dispatch,
            None => op.place == Place::Guest && matches!(op.access.space, Space::Shared | Space::Global),
        };
        is_unlowered
            && op.action == Action::Load
            && !op.access.coherent
            && ir.stage().picks_invocations()
            && !ir.per_lane()
    }

    pub fn of(ir: &Ir, program: &Program) -> Self {
        let (mut shared, mut global) = (Vec::new(), Level::Workgroup);
        for group in phases::members(ir, program).chunk_by(|a, b| a.group == b.group) {
            let accesses = group.iter().filter_map(|member| Some((member, ir.memory_op(member.value)?)));
            let mut written: Vec<(Phases, Range<u64>)> = Vec::new();
            for (member, op) in accesses.clone() {
                match (op.access.space, op.action) {
                    (_, Action::Load) => {}
                    (Space::Shared, _) if written.len() < MAX_WRITES => written.push((member.phases, bytes(ir, op))),
                    (Space::Shared, _) => written[0] = (written[0].0.join(member.phases), 0..u64::MAX),
                    (Space::Global, Action::Atomic(_)) => global = Level::Lane,
                    _ => global = global.max(Level::Wave),
                }
            }
            let settled = accesses.filter(|(own, op)| {
                let is_disturbed = |read: Range<u64>| {
                    written.iter().any(|(phases, bytes)| {
                        own.phases.meet(*phases) && bytes.start < read.end && read.start < bytes.end
                    })
                };
                op.access.space == Space::Shared && !is_disturbed(bytes(ir, op))
            });
            shared.extend(settled.map(|(member, _)| member.value));
        }
        shared.sort_unstable();
        Self { shared, global }
    }

    /// The widest group of lanes that get one value from an access, if they agree on its operands.
    pub fn level(&self, ir: &Ir, access: Value) -> Level {
        match ir.memory_op(access).filter(|op| Self::may_hold(ir, op)).map(|op| op.access.space) {
            Some(Space::Global) => self.global,
            Some(Space::Image) => self.global.max(Level::Wave),
            Some(_) if self.shared.binary_search(&access).is_ok() => Level::Workgroup,
            _ => Level::Lane,
        }
    }
}

/// The bytes of LDS that an access stays in.
fn bytes(ir: &Ir, op: &MemoryOp) -> Range<u64> {
    let (most, size) = (ir[op.offset].max, u64::from(op.access.bytes()));
    let least = match ir.operands_of(Op::Add, op.offset) {
        Some([a, b, _]) if ir[a].max + ir[b].max <= u32::MAX.into() => ir.as_constant(b),
        _ => ir.as_constant(op.offset),
    };
    if most + size > u32::MAX.into() { 0..u64::MAX } else { least.unwrap_or(0)..most + size }
}
