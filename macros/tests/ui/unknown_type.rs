wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    #[instruction(encoding = REGISTER, op = 4)]
    fn sub(rd: Out<u33>, ra: u32, b: u32) {
        rd = ra - b;
    }
}

fn main() {}
