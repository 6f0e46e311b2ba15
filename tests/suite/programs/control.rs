//! Control flow, in the shapes that LLVM and ACO give it and in some that only hand-written code has.

use super::generate::{Agreement, Generator, Place};
use super::tree::{Need, Node};

/// The registers of one level of nesting.
struct Level {
    masks: [String; 3],
    scalar_counter: String,
    vector_counter: String,
}

impl Place {
    fn first_scalar(self) -> u32 {
        40 + 6 * self.level
    }

    fn inside(self, agreement: Agreement) -> Self {
        Self { agreement: agreement.max(self.agreement), level: self.level + 1, ..self }
    }

    /// Inside a masked region, which may have saved the whole EXEC in its first mask.
    fn masked(self, saves_exec: bool) -> Self {
        Self { outer_exec: saves_exec.then(|| self.first_scalar()), ..self.inside(Agreement::Lane) }
    }
}

impl Generator {
    fn level(&self, place: Place) -> Level {
        let first = place.first_scalar();
        Level {
            masks: [0, 2, 4].map(|step| self.launch.mask(first + step)),
            scalar_counter: format!("s{first}"),
            vector_counter: format!("v{}", 24 + place.level),
        }
    }

    /// What precedes a comparison, and its name and operands. Many hold in few lanes, or in all or none of a wave.
    fn comparison(&self) -> (String, String, String) {
        let (a, b) = (self.vector(), self.vector());
        let (before, name, operands) = match self.random.below(6) {
            0 => (String::new(), "lt_u32", format!("{a}, {b}")),
            1 => (String::new(), "gt_i32", format!("{}, {a}", self.scalar())),
            2 => (
                String::new(),
                self.random.pick(&["gt_u32", "le_u32"]),
                format!("{}, v0", self.random.below(self.launch.lanes() + 1)),
            ),
            3 => (format!("v_and_b32 v12, {}, v0", self.random.pick(&[1, 8, 32, 64])), "ne_u32", "0, v12".into()),
            _ => {
                let field =
                    format!("v_bfe_u32 v12, {a}, {}, {}", self.random.below(26), self.random.pick(&[1, 2, 5, 6]));
                (field, self.random.pick(&["eq_u32", "eq_u32", "ne_u32"]), "0, v12".into())
            }
        };
        (before, name.into(), operands)
    }

    /// Sets VCC in some of the active lanes.
    pub fn condition(&self) -> String {
        let (before, name, operands) = self.comparison();
        let first = format!("{before}; v_cmp_{name} VCC, {operands}");
        if !self.random.one_in(5) {
            return first;
        }
        let ((before, name, operands), other) = (self.comparison(), self.launch.mask(34));
        let join = self.random.pick(&["and", "or", "xor", "andn2"]);
        format!("{first}; {before}; v_cmp_{name} {other}, {operands}; s_{join}_bW VCC, VCC, {other}")
    }

    /// Narrows EXEC.
    pub fn narrowing(&self) -> String {
        let (before, name, operands) = self.comparison();
        format!("{before}; v_cmpx_{name} {operands}")
    }

    /// A scalar, and who agrees on it.
    fn scalar_source(&self) -> (String, Agreement) {
        match self.random.below(3) {
            0 => (self.scalar(), Agreement::Wave),
            _ => (self.random.pick(&["s16", "s17", "s18"]).into(), Agreement::Workgroup),
        }
    }

    /// Branches on a bit of a scalar: by SCC, or through VCC as LLVM does.
    fn scalar_branch(&self, label: &str) -> (String, Agreement) {
        let (source, agreement) = self.scalar_source();
        let test = format!("s_bitcmp{}_b32 {source}, {}", self.random.below(2), self.random.pick(&[0, 0, 1, 7]));
        let mask = self.launch.mask(34);
        let branch = match self.random.below(4) {
            0 => format!("s_cselect_bW {mask}, -1, 0; s_and_bW VCC, EXEC, {mask}; s_cbranch_vccnz"),
            1 => format!("s_cselect_bW {mask}, -1, 0; s_andn2_bW VCC, EXEC, {mask}; s_cbranch_vccz"),
            _ => format!("s_cbranch_scc{}", self.random.below(2)),
        };
        (format!("{test}; {branch} {label}"), agreement)
    }

    /// Compilers leave out the branch around a short region.
    pub fn skip(&self, label: &str) -> String {
        if self.random.one_in(4) { String::new() } else { format!("s_cbranch_execz {label}") }
    }

    fn nest(&self, text: String, place: Place) -> Node {
        let bodies = text.matches("BODY").map(|_| self.body(place)).collect();
        Node::nest(text, bodies)
    }

    pub fn control(&self, place: Place) -> Node {
        match self.random.below(14) {
            0 | 1 if self.features.jumps => self.irreducible(place),
            2 if self.features.jumps => self.jump_table(place),
            3 if self.features.ends && place.agreement != Agreement::Lane => self.early_end(),
            4 | 5 => self.scalar_if(place),
            6 => self.scalar_loop(place),
            7..=9 => self.masked_loop(place),
            _ => self.masked_if(place),
        }
    }

    fn masked_if(&self, place: Place) -> Node {
        let [saved, other, _] = self.level(place).masks;
        let (condition, middle, end) = (self.condition(), self.label(), self.label());
        let (skip_first, skip_last) = (self.skip(&middle), self.skip(&end));
        let restore = format!("{end}:; s_or_bW EXEC, EXEC, {saved}");
        let split =
            format!("{condition}; s_and_saveexec_bW {saved}, VCC; s_xor_bW {saved}, EXEC, {saved}; {skip_first}");
        let (text, saves_exec) = match self.random.below(7) {
            0 => (format!("{condition}; s_and_saveexec_bW {saved}, VCC; {skip_last}; BODY {restore}"), true),
            1 => (format!("s_mov_bW {saved}, EXEC; {}; {skip_last}; BODY {restore}", self.narrowing()), true),
            2 => (
                format!("{split}; BODY {middle}:; s_andn2_saveexec_bW {saved}, {saved}; {skip_last}; BODY {restore}"),
                false,
            ),
            3 => {
                let turn = format!("s_or_saveexec_bW {saved}, {saved}; s_xor_bW EXEC, EXEC, {saved}");
                (format!("{split}; BODY {middle}:; {turn}; {skip_last}; BODY {restore}"), false)
            }
            4 => {
                let text = format!(
                    "s_mov_bW {saved}, EXEC; {}; {skip_first}; BODY
                     {middle}:; s_andn2_bW EXEC, {saved}, EXEC; {skip_last}; BODY {end}:; s_mov_bW EXEC, {saved}",
                    self.narrowing()
                );
                (text, true)
            }
            5 => {
                let text = format!(
                    "{condition}; s_mov_bW {saved}, EXEC; s_and_bW {other}, {saved}, VCC; s_mov_bW EXEC, {other};
                     s_cbranch_execz {end}; s_branch {middle}; {middle}:; BODY {restore}"
                );
                (text, true)
            }
            _ => {
                let text = format!("s_and_saveexec_bW {saved}, {}; {skip_last}; BODY {restore}", self.mask_variable());
                return self.nest(text, place.masked(true)).needing(&[Need::Masks]);
            }
        };
        self.nest(text, place.masked(saves_exec))
    }

    /// Each lane goes round one to four times, unless it breaks out.
    fn masked_loop(&self, place: Place) -> Node {
        let Level { masks: [done, saved, leaving], vector_counter: count, .. } = self.level(place);
        let (top, flow, end) = (self.label(), self.label(), self.label());
        let start = format!("v_bfe_u32 {count}, {}, {}, 2", self.vector(), self.random.below(30));
        let last = format!("v_cmp_eq_u32 VCC, 0, {count}; v_add_nc_u32 {count}, -1, {count}");
        let retire = |lanes: &str| format!("s_or_bW {done}, {lanes}, {done}; s_andn2_bW EXEC, EXEC, {done}");
        let (enter, latch) = (format!("{start}; s_mov_bW {done}, 0; {top}:"), retire("VCC"));
        let leave = format!("s_cbranch_execnz {top}; {end}:; s_or_bW EXEC, EXEC, {done}");
        let condition = self.condition();
        let text = match self.random.below(5) {
            0 => format!("{enter}; BODY {last}; {latch}; {leave}"),
            1 => format!("{enter}; BODY {condition}; {latch}; s_cbranch_execz {end}; BODY {last}; {latch}; {leave}"),
            2 => format!(
                "{enter}; BODY {condition}; s_mov_bW {leaving}, -1; s_and_saveexec_bW {saved}, VCC; s_cbranch_execz {flow};
                 BODY {last}; s_orn2_bW {leaving}, VCC, EXEC;
                 {flow}:; s_or_bW EXEC, EXEC, {saved}; s_and_bW {leaving}, EXEC, {leaving}; {}; {leave}",
                retire(&leaving)
            ),
            3 => format!(
                "{start}; s_mov_bW {done}, EXEC; {top}:; BODY
                 {condition}; s_and_saveexec_bW {saved}, VCC; s_cbranch_execz {flow}; BODY
                 s_andn2_bW {saved}, {saved}, EXEC; s_cbranch_scc0 {end};
                 {flow}:; s_mov_bW EXEC, {saved}; {last}; s_andn2_bW EXEC, EXEC, VCC; s_cbranch_scc1 {top};
                 {end}:; s_mov_bW EXEC, {done}"
            ),
            _ => format!(
                "{start}; s_mov_bW {done}, EXEC; {top}:; v_cmpx_ne_u32 0, {count}; s_cbranch_execz {end}; BODY
                 v_add_nc_u32 {count}, -1, {count}; s_branch {top}; {end}:; s_mov_bW EXEC, {done}"
            ),
        };
        self.nest(text, place.masked(false))
    }

    fn scalar_if(&self, place: Place) -> Node {
        let (other, end) = (self.label(), self.label());
        let (branch, agreement) = self.scalar_branch(&other);
        let text = if self.random.one_in(2) {
            format!("{branch}; BODY {other}:")
        } else {
            format!("{branch}; BODY s_branch {end}; {other}:; BODY {end}:")
        };
        self.nest(text, place.inside(agreement))
    }

    /// Sets a counter to at most 3, and gives the code that goes back to `top` until it is spent.
    fn countdown(&self, place: Place, top: &str) -> (String, String, Agreement) {
        let count = self.level(place).scalar_counter;
        let (source, agreement) = self.scalar_source();
        let start = match self.random.below(3) {
            0 => format!("s_mov_b32 {count}, 2"),
            _ => format!("s_and_b32 {count}, {source}, 3"),
        };
        let latch = format!("{}; s_sub_u32 {count}, {count}, 1; s_cbranch_scc0 {top}", self.absorb(&count));
        (start, latch, agreement)
    }

    fn scalar_loop(&self, place: Place) -> Node {
        let (top, end) = (self.label(), self.label());
        let (start, latch, counted) = self.countdown(place, &top);
        let (exit, broken) = self.scalar_branch(&end);
        if self.random.one_in(2) {
            self.nest(format!("{start}; {top}:; BODY {latch}"), place.inside(counted))
        } else {
            self.nest(format!("{start}; {top}:; BODY {exit}; BODY {latch}; {end}:"), place.inside(counted.max(broken)))
        }
    }

    /// A loop with two or three entries.
    fn irreducible(&self, place: Place) -> Node {
        let (top, middle, bottom) = (self.label(), self.label(), self.label());
        let (start, latch, counted) = self.countdown(place, &top);
        let (first, one) = self.scalar_branch(&middle);
        let (second, another) = self.scalar_branch(&bottom);
        let second = if self.random.one_in(2) { &second } else { "" };
        let text = format!("{start}; {first}; {second}; {top}:; BODY {middle}:; BODY {bottom}:; {latch}");
        self.nest(text, place.inside(counted.max(one).max(another)))
    }

    /// Four ways to three cases, through offsets among the code or through a row of branches.
    fn jump_table(&self, place: Place) -> Node {
        let (source, agreement) = self.scalar_source();
        let [here, table, a, b, c, end] = [(); 6].map(|()| self.label());
        let cases = [&a, &b, &c, self.random.pick(&[&a, &end])];
        let add = |offset: &str| format!("s_add_u32 s26, s26, {offset}; s_addc_u32 s27, s27, 0");
        let (entries, jump) = if self.random.one_in(2) {
            let fetch = format!("s_load_dword s28, s[26:27], s28; s_waitcnt lgkmcnt(0); {}", add("s28"));
            (cases.map(|case| format!(".long {case} - {table}")), fetch)
        } else {
            (cases.map(|case| format!("s_branch {case}")), add("s28"))
        };
        let text = format!(
            "s_and_b32 s28, {source}, 3; s_lshl_b32 s28, s28, 2; s_getpc_b64 s[26:27]; {here}:; {}; {jump};
             s_setpc_b64 s[26:27]; {table}:; {}; {a}:; BODY s_branch {end}; {b}:; BODY {c}:; BODY {end}:",
            add(&format!("{table} - {here}")),
            entries.join(";")
        );
        self.nest(text, place.inside(agreement))
    }

    /// Ends some lanes for good, or the wave. A wave that goes on has an active lane.
    fn early_end(&self) -> Node {
        let label = self.label();
        let mark = format!("global_store_dword v2, {}, s[10:11]", self.vector());
        let test = if self.random.one_in(2) {
            format!("{}; s_cbranch_execnz {label}", self.narrowing())
        } else {
            self.scalar_branch(&label).0
        };
        Node::code(format!("{mark}; {test}; s_endpgm; {label}:"))
    }

    /// The link is always s[88:89].
    pub fn call(&self, place: Place) -> Node {
        let choices = (super::generate::FUNCTIONS - place.callable) as u32;
        let callee = || format!("F{}", place.callable as u32 + self.random.below(choices));
        let here = self.label();
        let add = |offset: String| {
            format!("s_add_u32 s26, s26, {offset}; s_addc_u32 s27, s27, 0; s_swappc_b64 s[88:89], s[26:27]")
        };
        Node::code(match self.random.below(3) {
            0 => format!("s_call_b64 s[88:89], {}", callee()),
            1 => format!("s_getpc_b64 s[26:27]; {here}:; {}", add(format!("{} - {here}", callee()))),
            _ => format!(
                "s_getpc_b64 s[26:27]; {here}:; s_mov_b32 s28, {} - {here}; s_bitcmp1_b32 {}, 0;
                 s_cmov_b32 s28, {} - {here}; {}",
                callee(),
                self.scalar_source().0,
                callee(),
                add("s28".into())
            ),
        })
    }

    /// The text around a function's body. One that may call saves its link in SGPRs, or in lanes of a VGPR.
    pub fn function_frame(&self, index: usize) -> String {
        let (pair, lane) = (format!("s[{}:{}]", 90 + 2 * index, 91 + 2 * index), 2 * index);
        let (save, restore) = if index + 1 == super::generate::FUNCTIONS {
            Default::default()
        } else if self.random.one_in(2) {
            (format!("s_mov_b64 {pair}, s[88:89]"), format!("s_mov_b64 s[88:89], {pair}"))
        } else {
            (
                format!("v_writelane_b32 v42, s88, {lane}; v_writelane_b32 v42, s89, {}", lane + 1),
                format!("v_readlane_b32 s88, v42, {lane}; v_readlane_b32 s89, v42, {}", lane + 1),
            )
        };
        format!("; F{index}:; {save}; BODY {restore}; s_setpc_b64 s[88:89]")
    }
}
