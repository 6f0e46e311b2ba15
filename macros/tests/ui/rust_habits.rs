wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],

    #[instruction(encoding = REGISTER, op = 4)]
    fn habits(rd: Out<u32>, ra: u32, b: u32) {
        rd = ra.wrapping_add(b);
        rd = ra.count_ones();
        rd = u32::from(ra == b);
        rd = r[b as usize];
        rd = (ra as f32).to_bits();
        rd = f32::from_bits(ra).abs().to_bits();
        rd = f32::INFINITY.to_bits();
        if ra & 1 { rd = 0; }
        if ra == 0 { return; }
        while rd < b { rd += 1; }
        assert!(b != 0);
    }
}

fn main() {}
