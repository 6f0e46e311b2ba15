//! Random loops that fill a tile of LDS. A shader may run lane-local only if no two lanes of a wave touch one word.
//!
//! A host's subgroups hide many such meetings, so the test works them out for itself, and translates only.

use std::collections::HashMap;

use wavelift::HostProfile;

use crate::harness::{Case, WAVES, Wave, lanes};
use crate::random::{Random, seeds};

#[derive(Debug)]
struct Tile {
    wave: Wave,
    workgroup: [u32; 2],
    /// The loop is `for (i = x + y * first_step; i < end; i += step)`.
    first_step: u32,
    end: u32,
    step: u32,
    /// Each trip stores at `(i / width * pitch + i % width) * 4 * words`, and loads from `ahead` words further on.
    width: u32,
    pitch: u32,
    words: u32,
    ahead: u32,
    tests_last: bool,
}

impl Tile {
    fn new(seed: u64) -> Self {
        let random = Random::new(seed);
        let workgroup @ [x, y] = random.pick(&[[64, 1], [8, 8], [16, 8], [32, 4]]);
        let or_near = |usual: u32| if random.one_in(6) { usual - 1 - random.below(3) } else { usual };
        let (width, words) = (random.pick(&[10, 18, 22]), 1 + random.below(3));
        Self {
            wave: random.pick(&WAVES),
            workgroup,
            first_step: or_near(x),
            end: 20 + random.below(400),
            step: if random.one_in(6) { 16 + random.below(64) } else { x * y },
            width,
            pitch: or_near(width + random.below(2)),
            words,
            ahead: if random.one_in(6) { random.below(500) } else { random.below(words) },
            tests_last: random.one_in(2),
        }
    }

    fn case(&self) -> Case {
        let Self { first_step, end, step, width, pitch, words, ahead, .. } = self;
        let test = format!("v_cmpx_gt_u32 {end}, v2");
        let (top, bottom) = match self.tests_last {
            true => (String::new(), format!("{test}\n s_cbranch_execnz top")),
            false => (format!("{test}\n s_cbranch_execz done"), "s_branch top".into()),
        };
        let text = format!(
            "   v_mad_u32_u24 v2, {}, {first_step}, v0
            top:
                {top}
                v_mul_hi_u32 v3, {}, v2
                v_mul_lo_u32 v4, {width}, v3
                v_sub_nc_u32 v4, v2, v4
                v_mad_u32_u24 v4, v3, {pitch}, v4
                v_mul_lo_u32 v4, {}, v4
                ds_read_b32 v5, v4 offset:{}
                ds_write_b32 v4, v5
                v_add_nc_u32 v2, {step}, v2
                {bottom}
            done:
                s_endpgm",
            if self.workgroup[1] == 1 { "0" } else { "v1" },
            u32::MAX / width + 1,
            4 * words,
            4 * ahead
        );
        Case::assembly(self.wave, text).workgroup([self.workgroup[0], self.workgroup[1], 1]).key("lds", 16384)
    }

    fn lanes_meet(&self) -> bool {
        let ([x, y], mut stores, mut accesses) = (self.workgroup, HashMap::<_, Vec<u32>>::new(), Vec::new());
        for lane in 0..x * y {
            let (first, wave) = (lane % x + lane / x * self.first_step, lane / lanes(self.wave));
            for i in
                (first..).step_by(self.step as usize).take_while(|&i| i < self.end || self.tests_last && i == first)
            {
                let word = (i / self.width * self.pitch + i % self.width) * self.words;
                stores.entry((wave, word)).or_default().push(lane);
                accesses.extend([((wave, word), lane), ((wave, word + self.ahead), lane)]);
            }
        }
        accesses.iter().any(|(word, lane)| stores.get(word).is_some_and(|by| by.iter().any(|other| other != lane)))
    }
}

#[test]
fn a_tile_is_filled_lane_local_exactly_if_no_lanes_meet() {
    require!(Llvm);
    for seed in seeds(0, 60) {
        let tile = Tile::new(seed);
        let packed = tile.case().translate(&HostProfile::default()).unwrap().report().packed;
        assert_eq!(packed.is_some(), tile.lanes_meet(), "seed {seed}: {tile:?} gave {packed:?}");
    }
}
