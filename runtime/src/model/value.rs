//! The handles that the lifter and the interpreter give to a stub, and the operations on them.

use super::groups::DrawWord;
use super::stage::{Interpolation, Slot};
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
    /// A word that the host gives each command of a draw that runs as groups. It is 0 on the interpreter.
    #[doc(hidden)]
    Draw(DrawWord),
}

impl Input {
    /// Whether the lane is a covered pixel.
    pub const COVERED: Self = Self::Stage(Slot::Covered, None);
    /// Stands for the vertices of a primitive that the host assembles. No host gives it, so no result may depend on it.
    #[doc(hidden)]
    pub const UNKNOWN_PRIMITIVE: Self = Self::Stage(Slot::PrimitiveIndex, Some(0));
}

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
