//! A YAML spec, with instructions added in Rust.

use wavelift::__private::runtime::isa::Effects;
use wavelift::__private::runtime::model::Pc;
use wavelift::Cause;
use wavelift::custom::{Isa, Launch, Register};

use super::{LANES, run};
use crate::harness::assert_mentions;

wavelift::isa! {
    include: ["../../../macros/tests/specs/toy.yaml"],
    settings: { model: [Basic, Deluxe] },

    #[instruction(encoding = IMMEDIATE, op = 4)]
    fn lane(rd: Out<u32>) {
        rd = lane_index();
    }

    /// A family, in two encodings.
    #[instruction(name = "TEST_{test}", for = { test: { BELOW: 5, ABOVE: 6 } }, encoding = { REGISTER: test, IMMEDIATE: test })]
    fn test(ra: u32, b: u32) {
        flag = holds(test, ra, b);
    }

    fn holds(test: Key, a: u32, b: u32) -> bool {
        match test { BELOW => a < b, ABOVE => a > b }
    }

    #[instruction(encoding = IMMEDIATE, op = 7, only = Deluxe, refused = "it \"brews\" {coffee}\\")]
    fn brew() {}
}

const GUARDED: u32 = 1 << 29;

fn immediate(op: u32, rd: u32, ra: u32, b: u32) -> u32 {
    2 << 30 | op << 24 | rd << 20 | ra << 16 | b
}

fn register(op: u32, rd: u32, ra: u32, rb: u32) -> u32 {
    1 << 30 | op << 24 | rd << 20 | ra << 16 | rb
}

fn program() -> [u32; 7] {
    [
        immediate(4, 1, 0, 0),
        immediate(5, 0, 1, 10),
        immediate(1, 1, 1, 100) | GUARDED,
        register(1, 2, 1, 1),
        immediate(6, 0, 2, 40),
        immediate(2, 0, 2, 0x1000) | GUARDED,
        immediate(3, 0, 0, 0),
    ]
}

#[test]
fn it_prints() {
    let toy = Toy::new(Model::Basic);
    let text = program().map(|word| {
        let mut text = String::new();
        toy.disassemble(&toy.decode(&[word], Pc(0)).unwrap(), Pc(0), &mut text);
        text
    });
    let expected = [
        "lane r1",
        "test_below r1, 10",
        "@flag add r1, r1, 100",
        "add r2, r1, r1",
        "test_above r2, 40",
        "@flag store r2, 0x1000",
        "stop",
    ];
    assert_eq!(text, expected);
}

#[test]
fn a_guard_holds_back_writes_and_stores() {
    let doubled = (0..LANES as u32).map(|lane| 2 * if lane < 10 { lane + 100 } else { lane });
    let expected: Vec<_> = doubled.map(|value| if value > 40 { value } else { 7 }).collect();
    assert_eq!(run(Toy::new(Model::Basic), &program(), &[7; LANES]).unwrap(), expected);
}

#[test]
fn effects_come_from_the_body_and_the_encoding() {
    let toy = Toy::new(Model::Basic);
    let [lane, test, .., store, stop] = program().map(|word| toy.effects(&toy.decode(&[word], Pc(0)).unwrap()));
    let (registers, flag, none) = (1, 2, Effects::default());
    assert_eq!(lane, Effects { reads: flag, writes: registers, ..none });
    assert_eq!(test, Effects { reads: registers | flag, writes: flag, ..none });
    assert_eq!(store, Effects { reads: registers | flag, stores: true, ..none });
    assert_eq!(stop, Effects { reads: flag, control: true, ..none });
    assert_eq!((Toy::R, Toy::FLAG), (Register(0), Register(16)));
}

#[test]
fn settings_choose_instructions_and_reasons_stay_text() {
    let brew = immediate(7, 0, 0, 0);
    let causes = Model::ALL.iter().map(|&model| run(Toy::new(model), &[brew], &[0]).unwrap_err().cause().clone());
    let expected = [Cause::InvalidInstruction { word: brew }, Cause::Refused("it \"brews\" {coffee}\\")];
    assert_eq!(causes.collect::<Vec<_>>(), expected);
}

#[test]
fn presets_stay_inside_their_file() {
    let build =
        |first, values: &[u32]| Launch::builder(Toy::new(Model::Basic), 32, [1; 3]).registers(first, values).build();
    build(Toy::R, &[1; 16]).unwrap();
    assert_mentions(build(Toy::R, &[1; 17]).unwrap_err(), &["17 values", "room for 16"]);
    assert_mentions(build(Register(17), &[1]).unwrap_err(), &["room for 0"]);
}

#[test]
fn the_fingerprint_covers_the_settings() {
    assert_ne!(Toy::new(Model::Basic).fingerprint(), Toy::new(Model::Deluxe).fingerprint());
}
