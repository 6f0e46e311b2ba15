//! How a shader uses a buffer or an image.

use serde::{Deserialize, Serialize};

/// What a shader does with a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
