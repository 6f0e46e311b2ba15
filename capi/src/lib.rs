//! wavelift's C API. `include/wavelift.h` and `csharp/Wavelift.cs` are generated from this crate. The header's opening
//! comment has the rules that every function's caller keeps. Each `unsafe` block here rests on those rules.
//!
//! Every function runs inside [`error::guard`]. Whatever the caller fills is plain integers and pointers, so that no
//! value of it is invalid. A struct has no padding, so a field that is added later never lies inside an older size.
#![allow(unsafe_code, clippy::missing_safety_doc)]
#![allow(unnameable_types, reason = "the header names them")]

mod abi;
mod blocks;
mod cache;
mod capture;
mod device;
mod draw;
mod error;
mod extensions;
mod floats;
mod frames;
mod gcn;
mod groups;
mod guest;
mod host;
mod images;
mod launch;
mod listing;
mod maxwell_stages;
mod options;
mod plan;
mod recipes;
mod recorder;
mod schedule;
mod shader;
mod stage_options;
mod stages;
#[cfg(test)]
mod tests;
mod textures;
mod variants;
