//! The one form that loads, stores and atomics share, whatever the memory space.

use super::Value;

/// A guest address has 48 bits; the upper 16 of a pointer are ignored.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// A kind of guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Guest memory, at `base + offset`. An unmapped access is a fault.
    Global,
    /// The workgroup's memory, at `offset`.
    Shared,
    /// The lane's own memory, at `offset`.
    Private,
    /// A small memory that all workgroups share and that outlasts the dispatch, at `offset`.
    Persistent,
    /// Images and acceleration structures, which only [`Machine::unit`](crate::isa::Machine::unit) reaches.
    Image,
    /// The scratch of a draw that runs as groups, at `offset`. An access there is aligned and in range. It is empty on the
    /// interpreter.
    Draw,
    /// The same for that draw's indices.
    Indices,
}

/// The size of [`Space::Persistent`].
pub const PERSISTENT_BYTES: u32 = 1 << 16;

/// What is fixed about an access.
///
/// Its elements lie one after another, at any alignment. Each is checked on its own against the end of its space, or
/// of a [checked](Window::checked) window: one that is not wholly inside reads 0 and is not written. In
/// [`Space::Private`] that is a fault too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The memory that it reaches.
    pub space: Space,
    /// Bytes in an element: 1, 2 or 4, and 4 or 8 for an atomic.
    pub size: u8,
    /// Elements: 1 to 4 where `size` is 4, else 1.
    pub count: u8,
    /// A load that the wave makes once. Its location is the same in every lane.
    pub scalar: bool,
    /// It goes past the caches, to where other workgroups see it.
    pub coherent: bool,
    /// A global access with no window drops the low bits of its base, down to a multiple of its whole size.
    pub aligns: bool,
}

impl Access {
    /// The bytes in all of its elements.
    pub fn bytes(self) -> u32 {
        u32::from(self.size) * u32::from(self.count)
    }

    /// The bits of a base that it uses.
    pub(crate) fn base_mask(self) -> u64 {
        if self.aligns { !u64::from(self.bytes().next_power_of_two() - 1) } else { u64::MAX }
    }
}

/// Where an access goes.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// The lanes that take part.
    pub when: Value,
    /// A 64-bit address. Only [`Space::Global`] reads it.
    pub base: Value,
    /// An unsigned 32-bit offset. Later elements do not wrap around.
    pub offset: Value,
    /// The descriptor behind `base`, for a global access that has one.
    pub window: Option<Window>,
}

/// The range that a buffer descriptor opens.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Its 32-bit size in bytes, from `base`.
    pub extent: Value,
    /// Whether elements past the extent are out of range. Otherwise the extent only says how much is worth binding.
    pub checked: bool,
    /// Whether the access converts a format. It is only reported.
    pub formatted: bool,
    /// Whether it holds constants that no shader writes, and is best bound as a uniform buffer.
    pub constant: bool,
    /// The raw descriptor. It is only reported.
    pub descriptor: [Value; 4],
}

/// What an atomic makes of the `old` value, given its operands `a` and `b`.
///
/// The float operations take options in `b`, as wide as `a`: bit 0 keeps denormal inputs, bit 1 denormal results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    /// `a`.
    Exchange,
    /// `a` if `old == b`.
    CompareExchange,
    /// `old + a`.
    Add,
    /// `old - a`.
    Sub,
    /// `a - old`.
    ReverseSub,
    /// `old - a`, or 0 if that would borrow.
    SaturatingSub,
    /// `old - a` if `old >= a`, else `old + b`.
    Wrap,
    /// 0 if `old >= a`, else `old + 1`.
    Increment,
    /// `a` if `old == 0 || old > a`, else `old - 1`.
    Decrement,
    /// The signed minimum.
    SMin,
    /// The signed maximum.
    SMax,
    /// The unsigned minimum.
    UMin,
    /// The unsigned maximum.
    UMax,
    /// `old & a`.
    And,
    /// `old | a`.
    Or,
    /// `old ^ a`.
    Xor,
    /// `old & !a | b`.
    MaskedOr,
    /// The float sum, to nearest even.
    FAdd,
    /// The float minimum.
    FMin,
    /// The float maximum.
    FMax,
    /// `a` if `old` and `b` are equal as floats.
    FCompareExchange,
    /// The same, with denormals compared as zeros.
    FCompareExchangeFlushed,
    /// [`FAdd`](Self::FAdd) on each 16-bit half of a word.
    PackedHalfAdd,
    /// [`FMin`](Self::FMin) on each 16-bit half of a word.
    PackedHalfMin,
    /// [`FMax`](Self::FMax) on each 16-bit half of a word.
    PackedHalfMax,
}
