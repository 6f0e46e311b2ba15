//! The Maxwell instruction set, generated from `isa-spec/maxwell`.

include!(concat!(env!("OUT_DIR"), "/maxwell.rs"));
