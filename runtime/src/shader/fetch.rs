//! Why a vertex shader's load stayed a buffer load.

use serde::{Deserialize, Serialize};

/// Why a load did not become a vertex attribute, in a shader whose launch asks for those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FetchObstacle {
    /// The shader writes memory, which a host's vertex fetch would not see.
    #[error("the shader writes memory")]
    Writes,
    /// It goes through a pointer, or through a descriptor that the shader picks as it runs.
    #[error("the dispatch does not decide its descriptor")]
    Descriptor,
    /// It loads a byte or half a word.
    #[error("it is narrower than a word")]
    Narrow,
    /// It goes past the caches.
    #[error("it is coherent")]
    Coherent,
    /// Its offset is not a stride times the vertex's or the instance's index, plus what the dispatch decides.
    #[error("its record is not picked by the vertex's or the instance's index")]
    Index,
    /// Its stride is over 2,048 bytes, which is all that every host has.
    #[error("its stride is over 2048 bytes")]
    Stride,
    /// It does not end inside its record.
    #[error("it does not end inside its record")]
    PastRecord,
    /// Its buffer, its stride or its offset is no multiple of 4.
    #[error("its buffer, stride or offset is no multiple of 4")]
    Misaligned,
    /// The shader has as many attributes or buffers as the host can bind.
    #[error("no attribute or buffer is left for it")]
    NoRoom,
}
