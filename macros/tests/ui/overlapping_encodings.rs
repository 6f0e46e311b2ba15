wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    encodings: {
        LONG: { match: { 28..=31: 0b0111 }, fields: { op: 24..=27 } },
    },
}

fn main() {}
