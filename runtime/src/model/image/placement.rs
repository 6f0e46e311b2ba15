//! Where an image lies in guest memory, as values that a plan or a shader computes from its descriptor.

use crate::model::{Ops, Value};

/// Arithmetic on a descriptor's words, which may leave out what the dispatch does not need.
pub trait Specializer: Ops {
    /// The value, as a constant if the dispatch decides it. The module then serves only dispatches that agree.
    fn settle(&mut self, value: Value) -> Value;
}

/// The `ImagePlacement` of `codegen/src/descriptors.yaml`, which gives each field's type and meaning.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Placement {
    pub address: Value,
    pub geometry: Value,
    pub levels: Value,
    pub slices: [Value; 2],
    pub start: Value,
    pub bytes: Value,
    pub is_addressable: Value,
    pub texel_bytes: Value,
    pub row_bytes: Value,
    pub slice_bytes: Value,
    pub level_offset: Value,
}
