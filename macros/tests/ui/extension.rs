wavelift_macros::isa! {
    built_in: { toy: ["../specs/toy.yaml"] },
    name: MINE,
    extends: toy,

    #[instruction(encoding = REGISTER, op = 1)]
    fn by_accident(rd: Out<u32>, ra: u32) { rd = ra; }

    #[instruction(encoding = IMMEDIATE, op = 3, match = { 0: 1 })]
    fn takes_some_words() {}

    #[instruction(encoding = IMMEDIATE, op = 9, overrides = STORE)]
    fn at_another_opcode() {}

    #[instruction(encoding = IMMEDIATE, op = 10, overrides = STOR)]
    fn misspelt() {}

    #[instruction(encoding = IMMEDIATE, op = 1, overrides = ADD)]
    fn in_one_form() {}

    #[instruction(encoding = REGISTER, op = 11)]
    fn bad_body(rd: Out<u32>) { rd = flags as u32; }

    #[instruction(encoding = REGISTER, op = 12)]
    fn too_wide_for_its_kind(rd: Out<u64>) { rd = 1; }
}

wavelift_macros::isa! {
    built_in: { toy: ["../specs/toy.yaml"] },
    name: GREEDY,
    extends: toy,
    registers: { extra: u32, first: r[0] },
    settings: { model: [Basic] },
}

wavelift_macros::isa! {
    built_in: { toy: ["../specs/toy.yaml"] },
    name: LOST,
    extends: rdna3,
}

#[wavelift_macros::instruction(encoding = REGISTER, op = 9)]
fn of_no_isa() {}

fn main() {}
