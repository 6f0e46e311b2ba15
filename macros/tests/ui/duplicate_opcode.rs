wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    #[instruction(encoding = REGISTER, op = 1)]
    fn sub(rd: Out<u32>, ra: u32, b: u32) {
        rd = ra - b;
    }
}

wavelift_macros::isa! {
    name: Two,
    encodings: {
        LONG: { match: { 31: 0 }, fields: { op: 0..=7 } },
        SHORT: { match: { 31: 1 }, fields: { op: 0..=3 }, brings: { LONG: op + 0x10 } },
    },

    #[instruction(encoding = SHORT, op = 1)]
    fn first() {}

    #[instruction(encoding = SHORT, op = 1)]
    fn same_short_form() {}

    #[instruction(encoding = LONG, op = 0x11)]
    fn same_long_form() {}
}

fn main() {}
