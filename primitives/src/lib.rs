//! The primitive operations that every instruction's meaning is built from, and their one evaluator.
//!
//! The generator checks specs against this table, and the runtime folds, interprets and emits from it.

mod effects;
mod eval;
mod exact;
mod op;
#[doc(hidden)]
pub mod source;

pub use effects::Effects;
pub use eval::evaluate;
pub use op::{Class, Op, Slot, Type, evaluate_lanes};

/// Changes whenever this crate's source does.
#[doc(hidden)]
pub const SOURCE_VERSION: &str = env!("WAVELIFT_SOURCE_VERSION");
