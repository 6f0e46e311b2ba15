//! The GCN instruction set, generated from `isa-spec/gcn`.

include!(concat!(env!("OUT_DIR"), "/gcn.rs"));
