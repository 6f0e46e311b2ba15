//! Maxwell's lanes rejoin where the control stack says, and nowhere else. Votes and LDS show which lanes run together.

use crate::harness::{Case, pointer, to_words};

const ALWAYS: u64 = 7 << 16;
const IF_P0: u64 = 0;
const BRA: u64 = 0xe240_0000_0000_000f;
const SSY: u64 = 0xe290_0000_0000_0000;
const PBK: u64 = 0xe2a0_0000_0000_0000;
const CAL: u64 = 0xe260_0000_0000_0040;
const SYNC: u64 = 0xf0f8_0000_0000_000f;
const BRK: u64 = 0xe340_0000_0000_000f;
const RET: u64 = 0xe320_0000_0000_000f;
const EXIT: u64 = 0xe300_0000_0000_000f;
/// STG.E [R2], R1
const STORE: u64 = 0xeedc_2000_0000_0201;
/// ISCADD R1, R1, R5, 0x1
const NOTE: u64 = 0x5c18_0080_0057_0101;

/// Raw code. R0 is the thread's index, and R1 goes to its word of `out`.
pub(super) struct Program {
    /// Each with the label that it names.
    words: Vec<(u64, Option<usize>)>,
    labels: Vec<usize>,
}

impl Program {
    pub fn new() -> Self {
        let mut program = Self { words: Vec::new(), labels: Vec::new() };
        program.add(&[
            0xf0c8_0000_0217_0000, // S2R R0, SR_TID.X
            0x4c18_8104_0007_0002, // ISCADD R2.CC, R0, c[0x1][0x0], 0x2
            0x4c10_0804_0017_ff03, // IADD.X R3, RZ, c[0x1][0x4]
            0xef5c_0000_0007_ffff, // STS [RZ], RZ
        ]);
        program
    }

    pub fn add(&mut self, words: &[u64]) {
        self.words.extend(words.iter().map(|&word| (word, None)));
    }

    fn label(&mut self) -> usize {
        self.labels.push(self.words.len());
        self.labels.len() - 1
    }

    fn place(&mut self, label: usize) {
        self.labels[label] = self.words.len();
    }

    fn refer(&mut self, word: u64, label: usize) {
        self.words.push((word, Some(label)));
    }

    /// Adds an instruction whose target is yet to be placed.
    fn forward(&mut self, word: u64) -> usize {
        let label = self.label();
        self.refer(word, label);
        label
    }

    /// LOP.AND R`register`, R0, `mask`
    fn masked_index(&mut self, register: u64, mask: u64) {
        self.add(&[0x3847_0000_0007_0000 | mask << 20 | register]);
    }

    /// Sets P0 in the lanes whose index has a bit of `mask`.
    pub fn test(&mut self, mask: u64) {
        self.masked_index(4, mask);
        self.add(&[0x5b6b_0380_0ff7_0407]); // ISETP.NE.AND P0, PT, R4, RZ, PT
    }

    /// Takes 1 from a register, and sets P0 unless that leaves it negative.
    fn count_down(&mut self, register: u64) {
        self.add(&[0x1c0f_ffff_fff7_0000 | register << 8 | register, 0x5b6d_0380_0ff7_0007 | register << 8]);
    }

    /// Doubles R1, and adds the mask of the lanes that are here.
    fn vote(&mut self) {
        self.add(&[0x50d9_e380_0007_0005, NOTE]);
    }

    /// Doubles R1, and adds the number that the latest group to get to such a place left in LDS.
    fn exchange(&mut self) {
        let number = 0x0100_0000_0007_f006 | (self.words.len() as u64) << 20;
        self.add(&[0xef4c_0000_0007_ff05, NOTE, number, 0xef5c_0000_0007_ff06]);
    }

    pub fn case(mut self) -> Case {
        self.add(&[STORE | ALWAYS, EXIT | ALWAYS]);
        self.add(&[EXIT | ALWAYS; 2][..(3 - self.words.len() % 3) % 3]);
        let address = |index: usize| 8 * (index + index / 3 + 1) as u64;
        let resolve = |(index, &(word, label)): (usize, &(u64, Option<usize>))| {
            let distance = label.map_or(0, |label| address(self.labels[label]).wrapping_sub(address(index) + 8));
            let schedule = (index % 3 == 0).then_some(0x001f_8400_fc20_07e1);
            schedule.into_iter().chain([word | (distance & 0xff_ffff) << 20])
        };
        Case::maxwell(&Vec::from_iter(self.words.iter().enumerate().flat_map(resolve)))
            .region("out", Case::address(0), [0; 32])
            .region("pointers", 0x1000, pointer(Case::address(0)))
            .key("banks", "{1: pointers}")
            .key("lds", 4)
    }

    /// `leaves` are the instructions that the open tokens allow.
    fn random(&mut self, random: &mut fastrand::Rng, depth: u64, leaves: &[u64]) {
        for _ in 0..random.u32(1..4) {
            let (has_token, mask) = (random.u32(..4) != 0, random.u64(1..32));
            match random.u32(..if depth < 3 { 9 } else { 4 }) {
                0 | 1 => self.vote(),
                2 => self.exchange(),
                3 => {
                    self.test(1 << (mask % 5));
                    self.add(&[STORE | IF_P0, random.choice(leaves).unwrap() | IF_P0]);
                }
                4..=6 => {
                    let (inner, end) = (&[leaves, &[SYNC][..has_token.into()]].concat(), self.label());
                    has_token.then(|| self.refer(SSY, end));
                    self.test(mask);
                    let other = self.forward(BRA | IF_P0);
                    self.random(random, depth + 1, inner);
                    match random.u32(..3) {
                        0 => {}
                        _ if has_token => self.add(&[SYNC | ALWAYS]),
                        _ => self.refer(BRA | ALWAYS, end),
                    }
                    self.place(other);
                    self.random(random, depth + 1, inner);
                    self.add(&[SYNC | ALWAYS][..has_token.into()]);
                    self.place(end);
                }
                _ => {
                    let end = self.label();
                    has_token.then(|| self.refer(PBK, end));
                    self.masked_index(8 + depth, mask & 3);
                    let top = self.label();
                    self.random(random, depth + 1, &[leaves, &[BRK; 2][..2 * usize::from(has_token)]].concat());
                    self.count_down(8 + depth);
                    self.refer(BRA | IF_P0, top);
                    self.add(&[BRK | ALWAYS][..has_token.into()]);
                    self.place(end);
                }
            }
        }
    }
}

/// The lanes whose index agrees with that of `lane` under `mask`.
fn alike(lane: u32, mask: u32) -> u32 {
    (0..32).filter(|other| (other ^ lane) & mask == 0).map(|other| 1 << other).sum()
}

#[test]
fn paths_that_meet_before_the_token_stay_apart() {
    let mut program = Program::new();
    let end = program.forward(SSY);
    program.test(4);
    let meeting = program.forward(BRA | IF_P0);
    program.test(1);
    program.place(meeting);
    program.vote();
    program.add(&[SYNC | ALWAYS]);
    program.place(end);
    program.vote();
    program.case().expect("out", (0..32).map(|lane| (alike(lane, 4) << 1).wrapping_add(u32::MAX))).check();
}

#[test]
fn lanes_that_leave_a_loop_on_different_trips_stay_apart() {
    let mut program = Program::new();
    let end = program.forward(PBK);
    program.masked_index(8, 3);
    let top = program.label();
    program.count_down(8);
    program.refer(BRA | IF_P0, top);
    program.vote();
    program.add(&[BRK | ALWAYS]);
    program.place(end);
    program.case().expect("out", (0..32).map(|lane| alike(lane, 3))).check();
}

/// A function that calls itself until R8 is spent, and runs `after` once each call has returned.
fn recursion(start: impl FnOnce(&mut Program), after: impl FnOnce(&mut Program)) -> Case {
    let mut program = Program::new();
    start(&mut program);
    let (function, end) = (program.forward(CAL), program.forward(BRA | ALWAYS));
    program.place(function);
    program.count_down(8);
    program.add(&[RET | 8 << 16]);
    program.refer(CAL, function);
    after(&mut program);
    program.add(&[RET | ALWAYS]);
    program.place(end);
    program.case()
}

#[test]
fn lanes_rejoin_after_each_recursive_call() {
    let deeper = |level: u32| (0..32).filter(|lane| lane & 7 >= level).map(|lane| 1 << lane).sum::<u32>();
    let votes = |lane: u32| (1..=lane & 7).rev().fold(0_u32, |sum, level| (sum << 1).wrapping_add(deeper(level)));
    recursion(|program| program.masked_index(8, 7), Program::vote).expect("out", (0..32).map(votes)).check();
}

#[test]
fn recursion_past_its_limit_is_a_fault() {
    require!(Vulkan);
    // IADD32I R8, R0, extra; and IADD32I R1, R1, 0x1 after each call.
    let case = |extra: u64| {
        recursion(|it| it.add(&[0x1c00_0000_0007_0008 | extra << 20]), |it| it.add(&[0x1c00_0000_0017_0101]))
    };
    case(224).expect("out", (0..32).map(|lane| lane + 224)).check();
    let fault = case(225).on_vulkan(&case(225).load().unwrap()).unwrap().map(drop).unwrap_err();
    crate::harness::assert_mentions(fault, &["fault", "256 open recursive calls", "`CAL", "pc 0x"]);
}

/// The interpreter keeps a real stack, and shares nothing with the translator's analysis.
#[test]
fn random_programs_agree_with_the_interpreter() {
    let count = std::env::var("WAVELIFT_PROGRAMS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut program = Program::new();
        program.random(&mut fastrand::Rng::with_seed(seed), 0, &[EXIT]);
        program.vote();
        let case = program.case();
        let expected = case.load().unwrap().interpret(1 << 20).unwrap();
        println!("seed {seed}");
        case.expect("out", to_words(expected.region("out").unwrap())).check_vulkan();
    }
}
