//! An instruction set whose lanes branch alone, in a workgroup that is no whole number of waves.

use wavelift::custom::Launch;
use wavelift::job::Job;
use wavelift::{AddressSpace, Groups};

use super::{DATA, everywhere};
use crate::harness::to_words;

wavelift::isa! {
    name: Marking,
    branches: per_lane,
    registers: { array: u32 },
    launch: { array = argument(0); },
    encodings: { ONLY: { match: { 8..=31: 0 }, fields: { op: 0..=7 } } },

    #[instruction(encoding = ONLY, op = 0)]
    fn mark() {
        let at = Location { space: Space::Global, when: lane_exists(), base: pack(array, 0), offset: 4 * local_id(0), .. };
        store(at, local_id(0) + 1);
        end();
    }
}

#[test]
fn a_lane_that_runs_alone_may_ask_whether_it_exists() {
    let mut memory = AddressSpace::new();
    memory.map(0, vec![0; 4]).unwrap();
    memory.map(DATA, vec![0; 4 * 64]).unwrap();
    let launch = Launch::builder(Marking::new(), 32, [40, 1, 1]).build().unwrap();
    for outcome in everywhere(&Job::new(launch, 0, &[DATA as u32], Groups::Direct([1; 3]), memory)) {
        let words = to_words(outcome.region(&format!("{DATA:#x}")).unwrap());
        assert_eq!(words, Vec::from_iter((1..=40).chain([0; 24])));
    }
}
