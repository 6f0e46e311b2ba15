wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    encodings: {
        LONG: { match: { 30..=31: 3 }, fields: { op: 24..=29, target: 0..=24 } },
    },
}

fn main() {}
