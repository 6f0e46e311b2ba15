//! What the host offers, and what the caller chooses.

mod fields;
mod float_controls;
mod heap_layout;
mod layout;
mod named;
mod options;
mod pass;
mod profile;

pub use self::fields::FieldError;
pub use self::float_controls::*;
pub use self::heap_layout::*;
pub use self::layout::*;
pub use self::named::*;
pub(crate) use self::options::Looseness;
pub use self::options::*;
pub use self::pass::*;
pub use self::profile::*;
