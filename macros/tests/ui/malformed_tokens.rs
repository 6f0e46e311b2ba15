wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    registers: { accumulator },
}

fn main() {}
