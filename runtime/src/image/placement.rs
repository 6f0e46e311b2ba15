//! Where an image lies in guest memory, as values that a plan or a shader computes from its descriptor.

use crate::machine::{Ops, Value};

/// Arithmetic on a descriptor's words, which may leave out what the dispatch does not need.
pub trait Specializer: Ops {
    /// The value, as a constant if the dispatch decides it. The module then serves only dispatches that agree.
    fn settle(&mut self, value: Value) -> Value;
}

/// Works out the placement of a descriptor's image, and of one level of it, counted from the descriptor's first.
pub type Place = fn(&mut dyn Specializer, [Value; 8], Value) -> Placement;

/// Where an image lies. A slice is a layer, or one depth of a volume. Values are 32 bits wide unless noted.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Placement {
    /// 64 bits: the address of the whole image.
    pub address: Value,
    /// 64 bits that are equal where two descriptors of one address are views of one host image.
    pub geometry: Value,
    /// A bit for each level in view.
    pub levels: Value,
    /// The first slice in view, and one past the last.
    pub slices: [Value; 2],
    /// 64 bits: the first byte of those slices, or of the whole image if it is tiled.
    pub start: Value,
    /// 64 bits: the bytes from there. A tiled image counts only the texels of its first level.
    pub bytes: Value,
    /// A boolean: the image lies row after row in under 4 GiB, and the guest's stubs can decode its texels. The
    /// remaining fields hold only then.
    pub is_addressable: Value,
    /// The bytes in a texel: 1, 2, 4, 8 or 16.
    pub texel_bytes: Value,
    /// The bytes from one row of the level to the next.
    pub row_bytes: Value,
    /// The bytes from one slice to the next.
    pub slice_bytes: Value,
    /// The level's offset in a slice.
    pub level_offset: Value,
}
