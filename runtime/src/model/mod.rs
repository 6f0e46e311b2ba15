//! Plain data that every other layer speaks of.

mod access;
mod binding;
mod error;
pub mod groups;
mod heap_key;
pub(crate) mod ids;
pub mod image;
pub mod stage;
mod usage;
mod value;

pub use self::access::*;
pub use self::binding::*;
pub use self::error::*;
pub use self::heap_key::*;
pub use self::usage::*;
pub use self::value::*;
