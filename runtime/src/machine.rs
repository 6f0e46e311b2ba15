//! What an instruction's generated stub talks to. The lifter builds IR behind it, and the interpreter computes.

use crate::access::{Access, AtomicOp, Location};
use crate::error::FaultKind;
pub use crate::image::access::UnitCall;
use crate::stage::{Interpolation, Slot, StageOp};
use crate::{Op, Type};

/// A handle to a value, which may differ from lane to lane. It is valid until the stub that made it returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A register, numbered through the ISA's [files](crate::isa::Isa::registers) in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u16);

/// A place in guest code, in bytes from the entry point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc(pub i64);

impl std::fmt::Display for Pc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{:#06x}", if self.0 < 0 { '-' } else { '+' }, self.0.unsigned_abs())
    }
}

/// A value that a wave starts with. All are 32 bits wide unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Input {
    /// One of the dispatch's [arguments](crate::guest::Dispatch::arguments); 0 past their end.
    Argument(u16),
    /// The 64-bit guest address of the entry point.
    EntryAddress,
    /// The workgroup's id along axis 0, 1 or 2.
    GroupId(u8),
    /// The wave's index in its workgroup.
    WaveIndex,
    /// The lane's index in its wave.
    LaneIndex,
    /// The lane's id in its workgroup along axis 0, 1 or 2. Lanes fill waves in x-major order.
    /// A lane that does not exist has the ids of the workgroup's last lane.
    LocalId(u8),
    /// A boolean: false in the lanes of a partial wave that lie past the workgroup's end.
    LaneExists,
    /// How many lanes of a wave exist where the host picks the invocations, as a constant. They are its first.
    LaneCount,
    /// An input of the stage: the lane's own, or that of a vertex of its primitive. Some [slots](Slot) are booleans.
    Stage(Slot, Option<u8>),
    /// A word of the parameters, as the host interpolates it.
    Interpolated(u8, Interpolation),
}

impl Input {
    /// Whether the lane is a covered pixel.
    pub const COVERED: Self = Self::Stage(Slot::Covered, None);
}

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

/// Pure computation.
pub trait Ops {
    /// A constant. Bits beyond the type's width are dropped.
    fn constant(&mut self, ty: Type, bits: u64) -> Value;

    /// The value's bits, if they are known now and the same in every lane. Stubs use it to skip an untaken arm,
    /// and must mean the same whichever way it answers.
    fn as_constant(&self, value: Value) -> Option<u64>;

    /// Applies a primitive to as many operands as it takes.
    fn op(&mut self, op: Op, operands: &[Value]) -> Value;

    /// The same, with the default value for each operand that it does not take.
    fn apply(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        self.op(op, &[a, b, c][..op.operands().len()])
    }
}

/// One wave of a guest. Nothing here knows of an execution mask: a spec applies its own, with [`Op::Select`] on
/// writes, [`Op::Assume`] on reads and a condition on everything else.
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
