//! The arguments of a draw.

/// The vertices and instances of a draw, as `vkCmdDraw` and `vkCmdDrawIndexed` take them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DrawCall {
    /// How many vertices, or indices.
    pub count: u32,
    /// How many instances.
    pub instances: u32,
    /// The first vertex, or the place of the first index.
    pub first: u32,
    /// The first instance.
    pub first_instance: u32,
    /// What is added to each index.
    pub vertex_offset: i32,
    /// The indices, if it has any.
    pub indices: Option<Indices>,
    /// The guest address of a `VkDrawIndirectCommand` or a `VkDrawIndexedIndirectCommand`, which the device reads in
    /// place of the first five fields. `count` and `instances` are then the most that it may ask for, and `count`
    /// indices are mapped.
    pub indirect: Option<u64>,
}

/// The guest address of a draw's indices, by their type. They lie in one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Indices {
    /// 16 bits each.
    U16(u64),
    /// 32 bits each.
    U32(u64),
}

impl Indices {
    /// Their address, and the bytes in each.
    pub fn layout(self) -> (u64, u8) {
        match self {
            Self::U16(address) => (address, 2),
            Self::U32(address) => (address, 4),
        }
    }
}

impl DrawCall {
    /// One instance of vertices that count from 0.
    pub fn new(count: u32) -> Self {
        Self { count, instances: 1, first: 0, first_instance: 0, vertex_offset: 0, indices: None, indirect: None }
    }
}
