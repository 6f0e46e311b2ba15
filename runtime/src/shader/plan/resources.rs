//! The indices of a shader's resources, and sets of them.

use serde::{Deserialize, Serialize};

use crate::model::ids::id;

id! {
    /// A resource of a shader: its index in [`Bindings::resources`](super::Bindings::resources).
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    pub(crate) struct ResourceId(u16);
}

/// A set of the resources of a shader that is being translated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ResourceSet(u128);

impl ResourceSet {
    pub const CAPACITY: u32 = u128::BITS;
    pub const ALL: Self = Self(u128::MAX);

    #[inline]
    pub fn contains(self, resource: ResourceId) -> bool {
        self.0 >> resource.0 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, resource: ResourceId) {
        self.0 |= 1 << resource.0;
    }

    #[inline]
    pub fn remove(&mut self, resource: ResourceId) {
        self.0 &= !(1 << resource.0);
    }
}
