//! Loads, stores and atomics in the IR. All spaces share one form, before lowering and after it.

use super::ZERO;
use crate::Type;
use crate::model::ids::id;
use crate::model::{Access, AtomicOp, Pc, Value};
use crate::shader::plan::ResourceId;

id! {
    /// A memory operation in [`Ir::memory`](super::Ir::memory).
    pub(crate) struct MemoryId(u32);
}

id! {
    /// An operation of the texture or ray unit in [`Ir::units`](super::Ir::units).
    pub(crate) struct UnitId(u32);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store,
    Atomic(AtomicOp),
}

/// What a memory operation addresses.
///
/// At every place but `Guest` and `Paged`, an operation that takes place is in range or left to a robust host, and its
/// offset counts elements, or whole accesses if it is wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// The guest's space, as lifted.
    Guest,
    /// The guest address in `base`, through the page table. `extent` is the number of bytes to move, and a load
    /// gives 0 for the rest. An `offset` other than 0 says that the access breaks an assumption.
    Paged,
    Resource(ResourceId),
    /// A resource that is bound as a uniform buffer.
    Constants(ResourceId),
    Shared,
    Private,
    Persistent,
    Draw,
    Indices,
    Unit(UnitId),
}

/// What a descriptor adds to a memory operation, besides operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WindowKind {
    pub checked: bool,
    pub formatted: bool,
    pub constant: bool,
}

/// A load, a store or an atomic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryOp {
    pub action: Action,
    pub access: Access,
    pub place: Place,
    pub window: Option<WindowKind>,
    /// The offset is a multiple of the whole access, so that it can be one wide host access.
    pub wide: bool,
    pub pc: Pc,
    pub when: Value,
    pub base: Value,
    pub offset: Value,
    pub extent: Value,
    pub data: [Value; 4],
    /// Planned, or [`ZERO`].
    pub descriptor: [Value; 4],
}

impl MemoryOp {
    pub fn operands(&self) -> [Value; 8] {
        let [a, b, c, d] = self.data;
        [self.when, self.base, self.offset, self.extent, a, b, c, d]
    }

    #[inline]
    pub fn map(self, mut map: impl FnMut(Value) -> Value) -> Self {
        let (when, base, offset, extent) = (map(self.when), map(self.base), map(self.offset), map(self.extent));
        let [a, b, c, d] = self.data;
        let data = if self.writes() { [map(a), map(b), map(c), map(d)] } else { self.data };
        Self { when, base, offset, extent, data, ..self }
    }

    /// The same operation on one of its elements, which lies at `offset`.
    pub fn element(self, index: usize, offset: Value) -> Self {
        let data = if self.action == Action::Store { [self.data[index], ZERO, ZERO, ZERO] } else { self.data };
        Self { access: Access { count: 1, ..self.access }, offset, data, ..self }
    }

    pub fn writes(&self) -> bool {
        self.action != Action::Load
    }

    pub fn element_type(&self) -> Type {
        if self.access.size == 8 { Type::B64 } else { Type::B32 }
    }
}
