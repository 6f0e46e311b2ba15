//! What an instruction's generated stub talks to. The lifter builds IR behind it, and the interpreter computes.

use crate::model::image::access::UnitCall;
use crate::model::stage::StageOp;
use crate::model::{Access, AtomicOp, FaultKind, Input, Location, Ops, Pc, Register, Value};

/// Where control goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A place that the instruction spells out.
    Direct(Pc),
    /// A 64-bit guest address, the same in every lane.
    Address(Value),
}

/// The kind of the token that [`Machine::call`] pushes.
pub const CALL_TOKEN: u8 = 0;

/// One wave of a guest. Nothing here knows of an execution mask: a spec applies its own, with [`Select`](crate::Op::Select) on
/// writes, [`Assume`](crate::Op::Assume) on reads and a condition on everything else.
///
/// Control moves once the stub returns. A stub calls at most one of `branch`, `call`, `end` and the
/// two for tokens.
pub trait Machine: Ops {
    /// Whether floats must be bit-exact.
    fn strict_floats(&self) -> bool;

    /// Whether floats may ignore the guest's rounding direction and denormal mode.
    fn fast_floats(&self) -> bool {
        !self.strict_floats()
    }

    /// Whether `fma` is fused, or a quotient is never too large.
    fn tame_reciprocals(&self) -> bool {
        true
    }

    /// Whether the host has `Op::PairAdd` and `Op::PairMul`.
    fn host_halves(&self) -> bool {
        false
    }

    /// Whether it also has `Op::PairFma`, fused, and `Op::PairMin` and `Op::PairMax`.
    fn host_fuses_halves(&self) -> bool {
        false
    }

    /// Whether it takes note only of control and of which registers are written. Stubs may then skip arithmetic.
    fn skims(&self) -> bool {
        false
    }

    /// Reads a launch value.
    fn input(&mut self, input: Input) -> Value;

    /// Reads a register in every lane. One that nothing has written holds 0.
    fn read(&mut self, register: Register) -> Value;

    /// Writes a register in every lane.
    fn write(&mut self, register: Register, value: Value);

    /// Reads register `first + index`, or 0 unless `index < count`. The index is the same in every lane.
    fn read_indexed(&mut self, first: Register, count: u16, index: Value) -> Value;

    /// Writes register `first + index` in the lanes where `when` holds, and nothing unless `index < count`.
    fn write_indexed(&mut self, first: Register, count: u16, index: Value, when: Value, value: Value);

    /// Returns `value`, as a constant if the dispatch decides it. The module then serves only dispatches that agree,
    /// so this is for a few descriptor bits, never for an address or a size.
    fn specialize(&mut self, value: Value) -> Value;

    /// Loads `access.count` elements, zero-extended. They are unspecified in lanes where `at.when` is false.
    fn load(&mut self, access: Access, at: Location) -> [Value; 4];

    /// Stores the low `access.size` bytes of each of `access.count` 32-bit values.
    fn store(&mut self, access: Access, at: Location, data: &[Value]);

    /// Updates one element of 4 or 8 bytes and returns what it held. An operation that takes one operand ignores the
    /// second. A misaligned address is a fault.
    fn atomic(&mut self, access: Access, at: Location, op: AtomicOp, operands: [Value; 2]) -> Value;

    /// Calls the texture unit, the ray unit or the stage with the scalars of a built-in function's arguments.
    fn unit(&mut self, call: UnitCall, operands: &[Value]) -> [Value; 4];

    /// Works on the stage's inputs and outputs in the lanes where `when` holds. A stage that has no such operation
    /// refuses it there. The result is a word, which is unspecified in the other lanes.
    fn stage_op(&mut self, when: Value, op: StageOp) -> Value;

    /// Waits for every wave of the workgroup that has not ended, and makes their writes visible. It does so if `when`
    /// holds, which is the same in every lane. Unless that is always, the stub may move control only by a direct branch
    /// under the same condition, which comes first.
    fn barrier(&mut self, when: Value);

    /// Orders this wave's global accesses as other workgroups see them: an acquire and a release.
    fn fence(&mut self);

    /// Goes to `target` if `when` holds, which is the same in every lane.
    fn branch(&mut self, when: Value, target: Target);

    /// Goes to `target`, which is expected to come back to the next instruction. The stub saves the link itself.
    fn call(&mut self, target: Target);

    /// Pushes a token of this kind on the control stack, which leads to `target`.
    fn push_token(&mut self, kind: u8, target: Pc);

    /// If `when` holds, drops the newest token of this kind and those above it, and goes to its target.
    fn pop_token(&mut self, when: Value, kind: u8);

    /// Ends the wave if `when` holds, which is the same in every lane.
    fn end(&mut self, when: Value);

    /// Reports a fault if `when` holds in any lane.
    fn fault(&mut self, when: Value, kind: FaultKind);

    /// Says that this instruction cannot run, and why.
    fn refuse(&mut self, reason: &'static str);

    /// The same, for the lanes where `when` holds.
    fn refuse_when(&mut self, when: Value, _reason: &'static str) {
        self.fault(when, FaultKind::Unsupported);
    }
}
