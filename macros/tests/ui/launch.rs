wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],
    launch: { r[0] = lane_index(); end(); },

    #[instruction(encoding = IMMEDIATE, op = 9, overrides = STOP)]
    fn outside_an_extension() {}
}

fn main() {}
