//! Arithmetic that keeps lanes apart, and the nodes that tell how they are grouped.

use super::generate::{Agreement, Flavour, Generator, Place};
use super::tree::{Need, Node};

impl Generator {
    fn operand(&self) -> String {
        match self.random.below(6) {
            0 => self.scalar(),
            1 => self.random.pick(&["0", "1", "-1", "7", "32", "v0", "v1", "s18"]).into(),
            _ => self.vector(),
        }
    }

    fn vector_arithmetic(&self) -> String {
        let (target, a, b) = (self.vector(), self.operand(), self.vector());
        match self.random.below(8) {
            0 => format!("v_mov_b32 {target}, {a}"),
            1 => format!("v_add_nc_u32 {target}, {:#x}, {target}", self.random.word()),
            2 => format!("{}; v_cndmask_b32 v13, {a}, {b}, VCC; {}", self.condition(), self.absorb("v13")),
            3 => format!("v_add_co_u32 {b}, VCC, {a}, {b}; v_add_co_ci_u32 {target}, VCC, 0, {target}, VCC"),
            4 => format!("v_alignbit_b32 {target}, {target}, {target}, {a}"),
            5 => {
                format!("v_{} {target}, {a}, {b}, {target}", self.random.pick(&["mad_u32_u24", "add3_u32", "xad_u32"]))
            }
            _ => {
                let name = self.random.pick(&["mul_lo_u32", "and_b32", "or_b32", "min_u32", "max_i32", "lshrrev_b32"]);
                format!("v_{name} v13, {a}, {b}; {}", self.absorb("v13"))
            }
        }
    }

    /// Sets `target` from the data scalars.
    fn scalar_arithmetic(&self, target: &str) -> String {
        let (a, b) = (self.scalar(), self.scalar());
        match self.random.below(4) {
            0 => format!("s_add_u32 {target}, {a}, {:#x}", self.random.word()),
            1 => format!("s_cmp_lt_u32 {a}, {b}; s_cselect_b32 {target}, {}, s17", self.scalar()),
            2 => format!("s_and_b32 s27, {a}, 0xffc; s_buffer_load_dword {target}, s[0:3], s27"),
            _ => format!(
                "s_{} {target}, {a}, {b}",
                self.random.pick(&["xor_b32", "sub_u32", "mul_i32", "lshl1_add_u32"])
            ),
        }
    }

    pub fn arithmetic(&self, place: Place) -> Node {
        let unmasked = place.agreement != Agreement::Lane;
        let (mask, target) = (self.mask_variable(), self.vector());
        let with_masks = |text: String| Node::code(text).needing(&[Need::Masks]);
        match self.random.below(12) {
            0 | 1 if unmasked => Node::code(self.scalar_arithmetic(&self.scalar())),
            0 => Node::code(format!("{}; {}", self.scalar_arithmetic("s26"), self.absorb("s26"))),
            // How LLVM merges a boolean that was computed under a mask.
            2 => with_masks(format!(
                "{}; s_andn2_bW {mask}, {mask}, EXEC; s_and_bW VCC, VCC, EXEC; s_or_bW {mask}, {mask}, VCC",
                self.condition()
            )),
            3 => with_masks(format!("v_cndmask_b32 {target}, {target}, {}, {mask}", self.vector())),
            // These hide what a skipped write would have told.
            5 if unmasked => Node::code(format!("s_mov_b32 {}, s17", self.scalar())),
            6 if unmasked => with_masks(format!("{}; s_mov_bW {mask}, VCC", self.condition())),
            4 if self.random.one_in(3) => {
                let access = if self.random.one_in(2) {
                    format!("v_movrels_b32 v13, v4; {}", self.absorb("v13"))
                } else {
                    format!("v_movreld_b32 v4, {target}")
                };
                Node::code(format!("s_and_b32 m0, {}, 7; {access}", self.scalar()))
            }
            _ => Node::code(self.vector_arithmetic()),
        }
    }

    /// A node whose result depends on which lanes share a wave.
    pub fn telling(&self, place: Place) -> Node {
        // The later kinds take more to notice.
        match self.random.below(if self.flavour == Flavour::Wild { 8 } else { 20 }) {
            0 | 1 => Node::code(self.cross_lane()),
            2 => self.mask_as_number(),
            3 | 8 => self.wave_exchange(),
            4 | 9..=12 => self.other_lanes(place),
            _ => self.unmasked_effect(),
        }
    }

    fn cross_lane(&self) -> String {
        let (source, scalar, lane) = (self.vector(), self.scalar(), self.random.below(self.launch.wave));
        let (saved, lanes, top) = (self.launch.mask(32), self.launch.mask(34), self.label());
        let moved = match self.random.below(10) {
            0 => return format!("v_readfirstlane_b32 {scalar}, {source}"),
            1 => return format!("v_writelane_b32 {source}, {scalar}, {lane}"),
            2 => format!(
                "v_readlane_b32 s26, {source}, {}; v_mov_b32 v13, s26",
                self.random.pick(&[&scalar, &lane.to_string()])
            ),
            3 | 4 => {
                let control = self.random.pick(&[
                    "quad_perm:[2,0,3,1]",
                    "row_shr:1",
                    "row_shl:5",
                    "row_ror:9",
                    "row_mirror",
                    "row_xmask:6",
                    "row_share:3",
                ]);
                let flag = self.random.pick(&["", "bound_ctrl:1", "fi:1"]);
                let (rows, banks) = (self.random.pick(&[15, 15, 10]), self.random.pick(&[15, 15, 6]));
                format!(
                    "v_mov_b32 v13, v1; v_add_nc_u32_dpp v13, {source}, v13 {control} row_mask:{rows} bank_mask:{banks} {flag}"
                )
            }
            5 => format!(
                "v_mov_b32 v13, v1; v_permlane{}16_b32 v13, {source}, {scalar}, s16",
                self.random.pick(&["", "x"])
            ),
            6 => format!("ds_swizzle_b32 v13, {source} offset:{}", self.random.below(1 << 16)),
            7 => format!("ds_{}permute_b32 v13, {}, {source}", self.random.pick(&["", "b"]), self.vector()),
            8 => format!("v_mov_b32 v13, v1; v_mov_b32_dpp v13, {source} dpp8:[7,0,3,3,1,6,2,5]"),
            // A waterfall loop, which serves one distinct value in each round.
            _ => format!(
                "v_and_b32 v12, 3, {source}; s_mov_bW {saved}, EXEC; s_mov_b32 s27, 0;
                 {top}:; v_readfirstlane_b32 s26, v12; v_cmp_eq_u32 VCC, s26, v12; s_and_saveexec_bW {lanes}, VCC;
                 s_lshl2_add_u32 s27, s27, s26; v_mov_b32 v13, s27;
                 s_xor_bW EXEC, EXEC, {lanes}; s_cbranch_execnz {top}; s_mov_bW EXEC, {saved}"
            ),
        };
        format!("{moved}; {}", self.absorb("v13"))
    }

    fn mask_as_number(&self) -> Node {
        let variable = self.mask_variable();
        let mask = self.random.pick(&["VCC", "VCC", "EXEC", &variable]);
        let used = match self.random.below(7) {
            0 => format!("s_bcnt1_i32_bW s26, {mask}; v_mov_b32 v13, s26"),
            1 => format!("s_ff1_i32_bW s26, {mask}; v_mov_b32 v13, s26"),
            2 => format!("s_mov_bW VCC, {mask}; v_mov_b32 v13, vcc_lo"),
            3 if self.launch.wave == 64 => {
                "v_mbcnt_lo_u32_b32 v13, vcc_lo, 0; v_mbcnt_hi_u32_b32 v13, vcc_hi, v13".into()
            }
            3 => "v_mbcnt_lo_u32_b32 v13, vcc_lo, 0".into(),
            4 => format!("s_and_bW VCC, {mask}, EXEC; s_cselect_b32 s26, s16, s17; v_mov_b32 v13, s26"),
            _ => {
                let change = self.random.pick(&[
                    "s_lshl_bW VCC, #, 1",
                    "s_brev_bW VCC, #",
                    "s_wqm_bW VCC, #",
                    "s_mov_b32 vcc_lo, s16",
                    "s_mov_bW VCC, 0x5a0ff0a5",
                ]);
                format!("{}; v_cndmask_b32 v13, v0, v4, VCC", change.replace('#', mask))
            }
        };
        Node::code(format!("{}; {used}; {}", self.condition(), self.absorb("v13"))).needing(&[Need::Masks])
    }

    /// Computes in other lanes than those that are active here. They touch no memory.
    fn other_lanes(&self, place: Place) -> Node {
        let saved = self.launch.mask(32);
        let widen = match (self.random.below(5), place.outer_exec) {
            (4, _) => "s_and_b32 exec_lo, exec_lo, s17".into(),
            (0, _) => "s_mov_bW EXEC, -1".into(),
            (1, _) => "s_not_bW EXEC, EXEC".into(),
            (2, _) | (_, None) => "s_wqm_bW EXEC, EXEC".into(),
            (_, Some(outer)) => format!("s_mov_bW EXEC, {}", self.launch.mask(outer)),
        };
        Node::code(format!("s_mov_bW {saved}, EXEC; {widen}; {}; s_mov_bW EXEC, {saved}", self.vector_arithmetic()))
    }

    /// An effect that EXEC does not hold back, so that an inactive lane sees whether a branch skipped it.
    fn unmasked_effect(&self) -> Node {
        let (label, scalar, mask, condition) = (self.label(), self.scalar(), self.mask_variable(), self.condition());
        let saved = self.launch.mask(32);
        let effect = match self.random.below(4) {
            0 => return Node::code(format!("{condition}; s_mov_bW {mask}, VCC")).needing(&[Need::Masks]),
            1 => format!("s_add_u32 {scalar}, {scalar}, 1"),
            _ => self.scalar_arithmetic(&scalar),
        };
        Node::code(match self.random.below(8) {
            0 => format!("{condition}; s_cbranch_vccz {label}; {}; {label}:", self.vector_arithmetic()),
            1 => format!("{condition}; s_cbranch_vccnz {label}; {effect}; {label}:"),
            2 => format!(
                "{condition}; s_and_saveexec_bW {saved}, VCC; s_cbranch_execz {label}; {effect}; {label}:; s_mov_bW EXEC, {saved}"
            ),
            3 if self.features.ends => format!("{condition}; s_cbranch_vccnz {label}; s_endpgm; {label}:"),
            _ => effect,
        })
    }
}
