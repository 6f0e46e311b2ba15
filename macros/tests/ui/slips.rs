wavelift_macros::isa! {
    include: ["../specs/toy.yaml"],
    encodings: {
        THREE: { extends: Guarded, match: { 30..=31: 3 }, fields: { rb: 0..=3 as Reg }, values: { negates: false } },
    },

    #[instruction(encoding = THREE, op = 0)]
    fn one_operand_twice(rd: Out<u32>, ra: u32, rb: u32) {
        rd = ra + ra;
    }

    #[instruction(encoding = THREE, op = 1)]
    fn hides_a_register(ra: u32) {
        let flag = ra != 0;
    }

    #[instruction(encoding = THREE, op = 2)]
    fn compares(ra: u32) {
        flag == (ra != 0);
    }

    #[instruction(encoding = THREE, op = 3)]
    fn binds(rd: Out<u32>, ra: u32, rb: u32) {
        rd = match ra { rb => 1, _ => 0 };
    }

    #[instruction(encoding = THREE, op = 4)]
    fn dead_arms(rd: Out<u32>, ra: u32) {
        rd = match ra { 1 => 5, 1 => 6, _ => 7, 2 => 8 };
    }

    #[instruction(encoding = THREE, op = 5)]
    fn counts_down(rd: InOut<u32>) {
        rd += 1;
        for i in 3..0 { rd += i }
    }

    #[instruction(encoding = THREE, op = 6, values = { negate: true })]
    fn misspelt_value(rd: Out<u32>, ra: u32) {
        rd = if negates { -ra } else { ra };
    }

    #[instruction(name = "shift_{way}", for = { way: { LEFT: 8, RIGHT: 9 } }, encoding = THREE, op = way)]
    fn foreign_key(rd: Out<u32>, ra: u32) {
        rd = if way == UP { ra << 1 } else { ra >> 1 };
    }

    #[instruction(name = "step_{ra}", for = { ra: { UP: 10 } }, encoding = THREE, op = ra)]
    fn variable_and_operand(rd: Out<u32>, ra: u32) {
        rd = ra;
    }

    #[instruction(encoding = THREE, op = 11)]
    fn field_twice(ra: u32) {
        store(Location { offset: ra, offset: 4, .. }, 0);
    }

    #[instruction(encoding = THREE, op = 12)]
    fn attribute_on_a_number(rd: Out<u32>, #[code] ra: u32) {
        rd = ra;
    }
}

fn main() {}
