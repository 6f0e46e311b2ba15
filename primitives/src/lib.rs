//! The primitive operations that every instruction's meaning is built from, and their one evaluator.
//!
//! The generator checks specs against this table, and the runtime folds, interprets and emits from it.

mod effects;
mod eval;
mod exact;
mod op;

pub use effects::Effects;
pub use eval::evaluate;
pub use op::{Class, Op, Slot, Type, evaluate_lanes};

/// This crate's source, from which the runtime works out the version in its cache keys.
#[doc(hidden)]
pub const SOURCE: [&str; 4] =
    [include_str!("eval.rs"), include_str!("exact.rs"), include_str!("lib.rs"), include_str!("op.rs")];

#[test]
fn the_source_is_listed_whole() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = file.unwrap().path();
        assert!(SOURCE.contains(&&*std::fs::read_to_string(&path).unwrap()), "{}", path.display());
    }
}
