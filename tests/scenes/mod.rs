//! Scenes of a GLSL vertex shader and a fragment shader each, drawn as they are and by way of RDNA2 and wavelift.
//!
//! The tests and the benchmarks both include this module, and supply it with their own few helpers.

pub mod catalogue;
pub mod compile;
mod driver;
mod meshes;
mod picture;
mod render;
mod textures;

pub use catalogue::SCENES;
pub use picture::Picture;
pub use render::{Studio, Way};

use self::catalogue::Scene;
use super::{GLSL, Result, WAVES, bytes, tool, words};
