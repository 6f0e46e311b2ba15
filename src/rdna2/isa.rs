//! The RDNA2 instruction set, generated from `isa-spec/rdna2`.

include!(concat!(env!("OUT_DIR"), "/rdna2.rs"));
