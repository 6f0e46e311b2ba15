wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    #[instruction(encoding = REGISTER, op = 1)]
    fn sub(rd: Out<u32>, ra: u32, b: u32) {
        rd = ra - b;
    }
}

fn main() {}
