//! Random loads of LDS at the difference of two compared words, as in a scan. One that can leave LDS keeps its check.

use crate::harness::{Case, WAVES};
use crate::random::{Random, seeds};

const LANES: u32 = 128;
/// What the range check of a word compares its offset with.
const CHECK: &str = "0x1fd";

type Comparison = (&'static str, fn(u32, u32) -> bool);

const COMPARISONS: [Comparison; 6] = [
    ("ge_u32", |a, b| a >= b),
    ("gt_u32", |a, b| a > b),
    ("le_u32", |a, b| a <= b),
    ("lt_u32", |a, b| a < b),
    ("ge_i32", |a, b| a as i32 >= b as i32),
    ("ne_u32", |a, b| a != b),
];

#[test]
fn a_difference_is_taken_to_be_in_range_only_if_it_cannot_wrap() {
    require!(Llvm, Vulkan);
    let mut proved = 0;
    for seed in seeds(0, 24) {
        let random = Random::new(seed);
        let ((name, holds), is_swapped) = (random.pick(&COMPARISONS), random.one_in(2));
        let (step, ahead) = (random.pick(&[1, 37, 200, -3_i32 as u32]), random.pick(&[0, 0, 1]));
        let text = format!(
            "v_lshlrev_b32 v1, 2, v0\n v_add_nc_u32 v2, 100, v0\n ds_write_b32 v1, v2\n s_waitcnt 0\n s_barrier
            v_cmpx_{name} {}\n v_subrev_nc_u32 v3, s4, v0\n v_lshlrev_b32 v3, 2, v3\n ds_read_b32 v2, v3 offset:{}
            buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm",
            if is_swapped { "s4, v0" } else { "v0, s4" },
            4 * ahead
        );
        let read = |lane: u32| {
            let is_active = if is_swapped { holds(step, lane) } else { holds(lane, step) };
            is_active.then(|| lane.wrapping_sub(step).wrapping_add(ahead))
        };
        let expected = (0..LANES).map(|lane| read(lane).map_or(7, |word| if word < LANES { word + 100 } else { 0 }));
        let case = Case::assembly(random.pick(&WAVES), text).workgroup([LANES, 1, 1]).key("lds", 4 * LANES);
        let case = case.buffer("out", [7; LANES as usize]).user_data([step]).expect("out", expected);
        let is_checked = case.check()[0].report().ir.as_ref().unwrap().contains(CHECK);
        assert!(is_checked || (0..LANES).filter_map(read).all(|word| word < LANES), "seed {seed}");
        proved += u32::from(!is_checked);
    }
    assert!(proved > 0);
}
