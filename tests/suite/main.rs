//! The integration tests, as one binary. `scripts/test` installs what they need.

#[macro_use]
mod harness;

mod alu;
mod barriers;
mod cache;
mod calls;
mod carry;
mod cli;
mod compiled;
mod control_flow;
mod debugging;
mod disassembly;
mod dispatch;
mod division;
mod draws;
mod embedding;
mod end_to_end;
mod examples;
mod floats;
mod gcn;
mod hardware;
mod hosts;
mod images;
mod interpreter;
mod jobs;
mod launch;
mod lds;
mod limits;
mod loader;
mod loop_budget;
mod macros;
mod maxwell;
mod memory;
#[path = "../native/mod.rs"]
mod native;
mod passes;
#[path = "../probes/mod.rs"]
mod probes;
mod programs;
mod random;
mod resources;
mod scalar;
mod scenes;
mod shortcuts;
mod snapshots;
mod stages;
mod strides;
mod tracing;
mod vector_rules;
mod waterfalls;
mod waves;
