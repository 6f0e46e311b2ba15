wavelift_macros::isa! {
    include: ["../specs/toy.yaml", "../specs/misspelt.yaml"],
}

fn main() {}
