//! The resource plan: what the host works out for each dispatch.

use std::ops::Range;

use crate::guest::Dispatch;

/// How to find a shader's parameters and buffers for a dispatch.
#[derive(Clone, Debug, Default)]
pub struct Plan {}

/// The dispatch differs from what the shader was specialised for, and needs a translation of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this translation does not fit the dispatch")]
#[non_exhaustive]
pub struct Mismatch;

/// An evaluated plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bindings {
    /// The contents of the parameter buffer, a multiple of 16 bytes.
    pub parameters: Vec<u32>,
    /// The guest buffers, in the order of their indices.
    pub resources: Vec<Resource>,
}

/// A range of guest memory to bind as a storage buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// The guest addresses, within one region. If it is empty, bind any buffer of 16 bytes or more.
    pub range: Range<u64>,
    /// The binding starts this many bytes before the range, so that its offset in the host buffer is aligned.
    pub padding: u32,
    /// What the shader does there.
    pub usage: Usage,
    /// The guest's descriptor, unless the resource comes from a bare pointer.
    pub descriptor: Option<[u32; 4]>,
}

/// What a shader does with a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// It loads, or updates atomically.
    pub read: bool,
    /// It stores, or updates atomically.
    pub written: bool,
    /// It updates atomically.
    pub atomic: bool,
    /// It converts a format.
    pub formatted: bool,
}

impl Plan {
    /// Works out the parameters and buffers of a dispatch.
    pub fn evaluate(&self, _dispatch: &Dispatch<'_>) -> Result<Bindings, Mismatch> {
        Err(Mismatch)
    }
}
