wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],
    kinds: { Words: { parameters: (code: u32), read: code * 4 } },
    encodings: {
        UPPER: {
            extends: Guarded,
            match: { 30..=31: 3 },
            fields: { vsrc1: 8..=10, imm: 0..=7 },
            operands: { src1: "Reg { code: 8 + vsrc1 }", offset: "Words { code: imm }" },
        },
    },

    #[instruction(encoding = UPPER, op = 0)]
    fn listed(rd: Out<u32>, ra: u32, vsrc1: u32) {
        rd = ra + vsrc1;
    }

    #[instruction(encoding = UPPER, op = 1)]
    fn named_in_the_body(rd: Out<u32>, ra: u32, src1: u32) {
        rd = ra + vsrc1;
    }

    #[instruction(encoding = UPPER, op = 2)]
    fn not_listed(rd: Out<u32>) {
        rd = ra + 1;
    }

    #[instruction(encoding = UPPER, op = 3)]
    fn not_scaled(offset: u32) {
        branch(pc + imm);
    }

    #[instruction(encoding = UPPER, op = 4)]
    fn no_field(rd: Out<u32>, src1: u32) {
        rd = raw_field(src1);
    }
}

fn main() {}
