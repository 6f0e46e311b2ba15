//! Uniform values in vector registers, and near misses that only look uniform.

use super::generate::{Agreement, Flavour, Generator, Place};
use super::launch::{LDS_GROUP_MAIL, LDS_ROW};
use super::tree::{Need, Node};

impl Generator {
    pub fn uniform_value(&self, place: Place) -> Node {
        let in_step = self.features.barriers && place.agreement == Agreement::Workgroup;
        match self.random.below(8) {
            2 if in_step && self.features.ends && place.level < place.deepest => self.end_before_loop(place),
            0..=2 if in_step && place.level < place.deepest => self.vector_counted_loop(place),
            3 | 4 if in_step => self.flag(),
            0 | 3 => self.first_lane(),
            1 | 5 => self.in_both_arms(),
            _ => self.spill(place),
        }
    }

    fn misses(&self) -> bool {
        self.flavour != Flavour::Local && self.random.one_in(3)
    }

    /// An `if` and an `else`, each with or without its branch.
    fn arms(&self, first: &str, second: &str) -> String {
        let (saved, middle, end) = (self.launch.mask(32), self.label(), self.label());
        format!(
            "{}; s_and_saveexec_bW {saved}, VCC; {}; {first}; {middle}:; s_andn2_bW EXEC, {saved}, EXEC; {}; {second};
             {end}:; s_mov_bW EXEC, {saved}",
            self.condition(),
            self.skip(&middle),
            self.skip(&end)
        )
    }

    /// Writes one value in both arms, or two values, or one in only some lanes of an arm.
    fn in_both_arms(&self) -> Node {
        let target = self.vector();
        let write = |value| format!("v_{} {target}, {value}, {target}", ["add_nc_u32", "xor_b32"][value as usize % 2]);
        let second = match self.random.below(4) {
            0 => write(8),
            1 => format!("{}; {}", self.narrowing(), write(6)),
            _ => write(6),
        };
        Node::code(self.arms(&write(6), &second))
    }

    /// A loop round a barrier, whose count is set and stepped in both arms of an `if`.
    fn vector_counted_loop(&self, place: Place) -> Node {
        let (count, saved) = (format!("v{}", 24 + place.level), self.launch.mask(40 + 6 * place.level));
        let (top, end) = (self.label(), self.label());
        let (start, step) = (format!("v_and_b32_e64 {count}, 3, s16"), format!("v_add_nc_u32 {count}, -1, {count}"));
        let step = if self.random.one_in(2) { self.arms(&step, &step) } else { step };
        let text = format!(
            "{}; s_mov_bW {saved}, EXEC; {top}:; v_cmpx_ne_u32 0, {count}; s_cbranch_execz {end}; s_barrier; BODY
             {}; {step}; s_branch {top}; {end}:; s_mov_bW EXEC, {saved}",
            self.arms(&start, &start),
            self.absorb(&count)
        );
        // No lane may end in the body, since the saved mask would bring it back.
        let inside = Place { level: place.level + 1, agreement: Agreement::Lane, outer_exec: None, ..place };
        Node::nest(text, vec![[self.body(inside), vec![self.in_both_arms()]].concat()])
    }

    /// Ends the waves whose first lane is far into the dispatch, before a loop round a barrier.
    fn end_before_loop(&self, place: Place) -> Node {
        let (count, top, on) = (format!("s{}", 40 + 6 * place.level), self.label(), self.label());
        let limit = 1 + self.random.below(self.launch.groups * self.launch.lanes());
        let text = format!(
            "v_cmp_gt_u32 VCC, {limit}, v1; s_cbranch_vccnz {on}; s_endpgm; {on}:; s_and_b32 {count}, s16, 3;
             {top}:; s_barrier; BODY {}; s_sub_u32 {count}, {count}, 1; s_cbranch_scc0 {top}",
            self.absorb(&count)
        );
        Node::nest(text, vec![self.body(Place { level: place.level + 1, agreement: Agreement::Wave, ..place })])
    }

    /// Serves the lanes one value at a time. In a near miss, a lane can tell which trip served it, or who else it did.
    pub fn waterfall(&self) -> Node {
        let [outer, saved, own] = [30, 32, 34].map(|first| self.launch.mask(first));
        let (top, next, end) = (self.label(), self.label(), self.label());
        let [before, inside, after] = match self.misses().then(|| self.random.below(5)) {
            Some(0) => ["", "s_add_u32 s27, s27, s28; s_add_u32 s28, s28, 1", ""],
            Some(1) => ["", "s_bcnt1_i32_bW s27, EXEC", ""],
            Some(2) => ["v_add_nc_u32 v13, 1, v13", "", ""],
            Some(3) => ["v_mov_b32 v14, v0; v_readfirstlane_b32 s29, v14", "s_add_u32 s27, s27, s29", ""],
            Some(_) => ["", "", "v_add_nc_u32 v13, s26, v13"],
            None => [""; 3],
        };
        let body = format!("s_buffer_load_dword s27, s[0:3], s26; {inside}; v_xor_b32 v13, s27, v13");
        let trip = if self.random.one_in(2) {
            format!(
                "v_cmp_eq_u32 VCC, s26, v12; s_and_saveexec_bW {saved}, VCC; {body}; s_xor_bW EXEC, EXEC, {saved};
                 s_cbranch_execnz {top}"
            )
        } else {
            format!(
                "s_mov_bW {saved}, EXEC; v_cmpx_eq_u32 s26, v12; s_cbranch_execz {next}; {body}; s_mov_bW {own}, EXEC;
                 s_andn2_bW {saved}, {saved}, {own}; s_cbranch_scc0 {end}_served; {next}:; s_mov_bW EXEC, {saved};
                 s_branch {top}; {end}_served:"
            )
        };
        Node::code(format!(
            "s_mov_bW {outer}, EXEC; s_cbranch_execz {end}; v_and_b32 v12, 28, {}; v_mov_b32 v13, v1; s_mov_b32 s28, 0;
             {top}:; v_readfirstlane_b32 s26, v12; {before}; {trip}; s_mov_bW EXEC, {outer}; {after}; {}; {end}:",
            self.vector(),
            self.absorb("v13")
        ))
    }

    /// Reads the first lane of what was written under the mask, or under a narrower one.
    fn first_lane(&self) -> Node {
        let (saved, inner, end) = (self.launch.mask(32), self.launch.mask(30), self.label());
        let mut write = match self.random.below(3) {
            0 => format!("v_mul_lo_u32 v13, {}, s17", self.scalar()),
            1 => format!("buffer_load_dword v13, off, s[0:3], 0 offset:{}", 4 * self.random.below(64)),
            _ => format!("v_and_b32_e64 v12, 60, {}; buffer_load_dword v13, v12, s[0:3], 0 offen", self.scalar()),
        };
        if self.misses() {
            write = format!("s_mov_bW {inner}, EXEC; {}; {write}; s_mov_bW EXEC, {inner}", self.narrowing());
        }
        // Without the branch the mask may be empty, and a scalar keeps what the first lane held.
        let (skip, kept) = match self.misses() {
            true => (String::new(), format!("s_mov_b32 {}, s26", self.scalar())),
            false => (format!("s_cbranch_execz {end}"), String::new()),
        };
        let read = self.random.pick(&[
            "v_readfirstlane_b32 s26, v13",
            "v_cmp_lt_i32 VCC, 0, v13; s_and_bW VCC, VCC, EXEC; s_cselect_b32 s26, s16, s17",
        ]);
        Node::code(format!(
            "s_mov_bW {saved}, EXEC; v_mov_b32 v13, v1; {}; {skip}; {write}; {read}; {kept}; {};
             {end}:; s_mov_bW EXEC, {saved}",
            self.narrowing(),
            self.absorb("s26")
        ))
    }

    /// One lane's word of LDS decides whether the workgroup goes on to another barrier.
    fn flag(&self) -> Node {
        let (lane, end) = (self.random.below(self.launch.lanes()), self.label());
        let text = format!(
            "ds_write_b32 v3, {} offset:{LDS_GROUP_MAIL}; s_barrier; v_mov_b32 v12, {}; ds_read_b32 v13, v12;
             v_readfirstlane_b32 s26, v13; s_bitcmp1_b32 s26, 2; s_cbranch_scc1 {end}; s_barrier; {}; {end}:; s_barrier",
            self.vector(),
            lane * LDS_ROW + LDS_GROUP_MAIL,
            self.absorb("s26")
        );
        Node::code(text).needing(&[Need::Lds])
    }

    /// Spills a scalar to a lane of v43, or reloads one.
    fn spill(&self, place: Place) -> Node {
        let lane = self.random.pick(&[0, 1, 17]);
        let reload = format!("v_readlane_b32 s26, v43, {lane}; {}", self.absorb("s26"));
        if place.agreement == Agreement::Lane && !self.misses() || place.level >= place.deepest {
            return Node::code(reload);
        }
        let spoil = if self.misses() { format!("v_mov_b32 v43, {}", self.vector()) } else { String::new() };
        let text = format!("{spoil}; v_writelane_b32 v43, {}, {lane}; BODY {reload}", self.scalar());
        Node::nest(text, vec![vec![self.control(place)]])
    }
}
