//! The integration tests, as one binary. `scripts/test` installs what they need.

#[macro_use]
mod harness;

mod cli;
mod disassembly;
mod dispatch;
mod end_to_end;
mod jobs;
mod launch;
mod loader;
mod memory;
mod programs;
mod random;
mod resources;
mod snapshots;
