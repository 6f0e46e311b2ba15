//! Memory accesses: loads from what is only read, anything on the lane's own rows, and exchanges between lanes.

use super::generate::{Flavour, Generator};
use super::launch::{
    INPUT_BYTES, LDS_GROUP_MAIL, LDS_ROW, LDS_SPILL, LDS_WAVE_MAIL, LINKS, MAIL, POINTERS, READABLE_DESCRIPTORS, ROW,
    SPARE_DESCRIPTORS, TALLY, TWIN,
};
use super::tree::{Need, Node};

/// A size of access: its bytes, then its names as a load and a store, outside DS and in it.
type Width = (u32, [&'static str; 2], [&'static str; 2]);

const WIDTHS: [Width; 12] = [
    (1, ["ubyte", "byte"], ["u8", "b8"]),
    (1, ["sbyte", "byte_d16_hi"], ["i8", "b8_d16_hi"]),
    (1, ["sbyte_d16_hi", "byte"], ["i8_d16_hi", "b8"]),
    (2, ["ushort", "short"], ["u16", "b16"]),
    (2, ["sshort", "short_d16_hi"], ["i16", "b16_d16_hi"]),
    (2, ["short_d16", "short"], ["u16_d16", "b16"]),
    (4, ["dword", "dword"], ["b32", "b32"]),
    (4, ["dword", "dword"], ["b32", "b32"]),
    (4, ["dword", "dword"], ["b32", "b32"]),
    (8, ["dwordx2", "dwordx2"], ["b64", "b64"]),
    (12, ["dwordx3", "dwordx3"], ["b96", "b96"]),
    (16, ["dwordx4", "dwordx4"], ["b128", "b128"]),
];

/// Atomics by their names outside DS and in it, where `#` stands for `_rtn`. The order of the first ten never matters.
const ATOMICS: [(&str, &str); 15] = [
    ("add", "add#_u"),
    ("sub", "sub#_u"),
    ("smin", "min#_i"),
    ("umin", "min#_u"),
    ("smax", "max#_i"),
    ("umax", "max#_u"),
    ("and", "and#_b"),
    ("or", "or#_b"),
    ("xor", "xor#_b"),
    ("add", "add#_u"),
    ("inc", "inc#_u"),
    ("dec", "dec#_u"),
    ("swap", "wrxchg#_b"),
    ("fmin", "min#_f"),
    ("cmpswap", "cmpst#_b"),
];

/// How an instruction reaches memory, once `setup` has run.
struct Route {
    setup: String,
    /// `buffer`, `global`, `flat`, `scratch` or `ds`.
    family: &'static str,
    /// The vector address, and what follows the data.
    address: &'static str,
    rest: String,
    flags: &'static str,
    needs: Vec<Need>,
}

impl Route {
    fn new(setup: String, family: &'static str, address: &'static str, rest: &str) -> Self {
        Self { setup, family, address, rest: rest.into(), flags: "", needs: Vec::new() }
    }

    fn needing(self, needs: &[Need]) -> Self {
        Self { needs: needs.to_vec(), ..self }
    }

    /// An instruction that gives `result`, takes `data`, or both.
    fn access(&self, name: &str, result: &str, data: &str, offset: u32) -> String {
        let Self { family, address, rest, flags, .. } = self;
        let operands = match *family {
            "buffer" => [if data.is_empty() { result } else { data }, address, "", rest],
            _ => [result, address, data, rest],
        };
        let operands: Vec<_> = operands.into_iter().filter(|operand| !operand.is_empty()).collect();
        format!("{family}_{name} {} offset:{offset} {flags}", operands.join(", "))
    }

    fn node(&self, text: &str) -> Node {
        Node::code(format!("{}; {text}", self.setup)).needing(&self.needs)
    }
}

fn registers(first: u32, bytes: u32) -> String {
    if bytes <= 4 { format!("v{first}") } else { format!("v[{first}:{}]", first + bytes / 4 - 1) }
}

/// Sets the pair of VGPRs from `target` to the pair of SGPRs from `base`, plus `offset`.
fn add_pointer(target: u32, base: u32, offset: &str) -> String {
    let (high, base_high) = (target + 1, base + 1);
    format!("v_add_co_u32 v{target}, VCC, s{base}, {offset}; v_add_co_ci_u32 v{high}, VCC, s{base_high}, 0, VCC")
}

/// Turns the pointer in a pair of VGPRs into `input + (pointer - input)`, which leads tracing astray.
fn by_way_of_input(low: u32) -> String {
    let high = low + 1;
    format!(
        "v_sub_co_u32 v22, VCC, v{low}, s12; v_subrev_co_ci_u32 v23, VCC, s13, v{high}, VCC;
         v_add_co_u32 v{low}, VCC, s12, v22; v_add_co_ci_u32 v{high}, VCC, s13, v23, VCC"
    )
}

impl Generator {
    pub fn memory(&self) -> Node {
        let width = self.random.pick(&WIDTHS);
        match self.random.below(12) {
            0 | 1 if self.features.pointers => self.change_pointer(),
            2 if self.features.descriptors => self.typed(),
            3 => self.contended_atomic(),
            4 => self.own_atomic(),
            5 | 6 => self.load(&self.readable(width.0), width, self.random.below(32) & self.alignment(width.0)),
            choice => {
                let (route, offset) = self.own_row(width.0, self.alignment(width.0), false);
                if choice.is_multiple_of(2) {
                    return self.load(&route, width, offset);
                }
                let name = if route.family == "ds" {
                    format!("write_{}", width.2[1])
                } else {
                    format!("store_{}", width.1[1])
                };
                route.node(&route.access(&name, "", &registers(4 + self.random.below(5), width.0), offset))
            }
        }
    }

    /// A mask for offsets.
    fn alignment(&self, bytes: u32) -> u32 {
        if self.features.unaligned && self.random.one_in(2) { !0 } else { !(bytes.min(4) - 1) }
    }

    fn absorb_loaded(&self, bytes: u32) -> String {
        (0..bytes.div_ceil(4)).map(|word| self.absorb(&format!("v{}", 16 + word)) + ";").collect()
    }

    fn load(&self, route: &Route, (bytes, plain, ds): Width, offset: u32) -> Node {
        let name = if route.family == "ds" { format!("read_{}", ds[0]) } else { format!("load_{}", plain[0]) };
        let kept = if name.contains("d16") { "v_mov_b32 v16, v1" } else { "" };
        let load = route.access(&name, &registers(16, bytes), "", offset);
        route.node(&format!("{kept}; {load}; {}", self.absorb_loaded(bytes)))
    }

    /// Loads one of a power of two of descriptors into s[28:31], by a constant or by data.
    fn fetch_descriptor(&self, first: u32, count: u32) -> String {
        if self.random.one_in(3) {
            format!(
                "s_and_b32 s26, {}, {}; s_load_dwordx4 s[28:31], s[8:9], s26 offset:{first}",
                self.scalar(),
                16 * (count - 1)
            )
        } else {
            format!("s_load_dwordx4 s[28:31], s[8:9], {}", first + 16 * self.random.below(count))
        }
    }

    /// Any record and offset of a readable descriptor, in range or not.
    fn readable_record(&self, alignment: u32) -> Route {
        let address =
            format!("v_and_b32 v12, 31, {}; v_and_b32 v13, {}, {}", self.vector(), 31 & alignment, self.vector());
        let (registers, mode) =
            self.random.pick(&[("v12", "idxen"), ("v13", "offen"), ("v[12:13]", "idxen offen"), ("off", "")]);
        let rest = |descriptor| format!("{descriptor}, {} {mode}", self.random.pick(&[0, 0, 16]));
        if self.random.one_in(3) {
            Route::new(address, "buffer", registers, &rest("s[100:103]")).needing(&[Need::Descriptor])
        } else {
            Route::new(
                format!("{}; {address}", self.fetch_descriptor(READABLE_DESCRIPTORS, 8)),
                "buffer",
                registers,
                &rest("s[28:31]"),
            )
        }
    }

    fn readable(&self, bytes: u32) -> Route {
        let alignment = self.alignment(bytes);
        let offset = |limit: u32| format!("v_and_b32 v12, {:#x}, {}", limit & alignment, self.vector());
        match self.random.below(8) {
            0..=2 if self.features.pointers => {
                let (family, rest) = self.random.pick(&[("global", "off"), ("global", "off"), ("flat", "")]);
                Route::new(String::new(), family, "v[40:41]", rest).needing(&[Need::Pointer])
            }
            3 | 4 if self.features.descriptors => self.readable_record(alignment),
            // This one runs on from `input` into `next`.
            5 => Route::new(offset(INPUT_BYTES.next_power_of_two() - 1), "global", "v12", "s[12:13]"),
            6 => Route::new(format!("{}; {}", offset(0xfff), add_pointer(12, 14, "v12")), "global", "v[12:13]", "off"),
            _ => Route::new(offset(self.random.pick(&[0xfff, 0x3fff, !0])), "buffer", "v12", "s[0:3], 0 offen"),
        }
    }

    fn spare_record(&self, within: &str) -> Route {
        let setup =
            format!("{}; v_mov_b32 v12, v1; v_mov_b32 v13, {within}", self.fetch_descriptor(SPARE_DESCRIPTORS, 4));
        Route::new(setup, "buffer", "v[12:13]", "s[28:31], 0 idxen offen")
    }

    /// A route to one of the lane's rows, and an offset at which `bytes` fit.
    fn own_row(&self, bytes: u32, alignment: u32, atomic: bool) -> (Route, u32) {
        let varying = if self.random.one_in(2) { 15 & alignment } else { 0 };
        let offset = self.random.below(ROW - bytes - varying + 1) & alignment;
        let within = format!("v_and_b32 v14, {varying}, {}", self.vector());
        let from = |row: &str| format!("{within}; v_add_nc_u32 v12, {row}, v14");
        let pointer = format!("{}; {}", from("v2"), add_pointer(12, 10, "v12"));
        let choose = |low: &str, high: &str| {
            format!(
                "v_mov_b32 v20, v12; {}; v_cndmask_b32 v12, v20, {low}, VCC; v_cndmask_b32 v13, v13, {high}, VCC",
                self.condition()
            )
        };
        let (features, fits_spare) = (&self.features, bytes <= 4 || !self.launch.is_swizzled);
        let route = match self.random.below(16) {
            0..=3 if features.lds => Route::new(from("v3"), "ds", "v12", "").needing(&[Need::Lds]),
            4 if features.lds && features.scratch && features.pointers => {
                let setup = format!(
                    "{pointer}; v_add_nc_u32 v15, v3, v14; s_mov_b64 s[26:27], src_shared_base; {};
                     s_mov_b64 s[26:27], src_private_base; {}",
                    choose("v15", "s27"),
                    choose("v14", "s27")
                );
                Route::new(setup, "flat", "v[12:13]", "").needing(&[Need::Lds, Need::Scratch])
            }
            5 | 6 if features.scratch && !atomic => {
                Route::new(within, "scratch", "v14", "off").needing(&[Need::Scratch])
            }
            7 | 8 if features.scratch && !atomic => {
                Route::new(within, "buffer", "v14", "s[96:99], 0 offen").needing(&[Need::Scratch])
            }
            // A swizzled row is not contiguous, so nothing there may cross a word.
            9 | 10 if features.descriptors && alignment != !0 && !(atomic && bytes == 8) && fits_spare => {
                let route = self.spare_record("v14");
                Route { setup: format!("{within}; {}", route.setup), ..route }
            }
            11 if features.pointers => {
                let twin =
                    format!("{}; s_load_dwordx2 s[26:27], s[8:9], {TWIN}; {}", from("v2"), add_pointer(22, 26, "v12"));
                Route::new(
                    format!("{twin}; {}; {}", add_pointer(12, 10, "v12"), choose("v22", "v23")),
                    "global",
                    "v[12:13]",
                    "off",
                )
            }
            12 if features.lds && self.flavour == Flavour::Wild => Route {
                flags: "gds",
                ..Route::new(format!("s_mov_b32 m0, 0x100f000; {}", from("v2")), "ds", "v12", "")
            },
            15 if features.pointers => {
                Route::new(format!("{pointer}; {}", by_way_of_input(12)), "global", "v[12:13]", "off")
            }
            13 => Route::new(pointer, "global", "v[12:13]", "off"),
            choice if choice.is_multiple_of(2) => Route::new(from("v2"), "global", "v12", "s[10:11]"),
            _ => Route::new(from("v2"), "buffer", "v12", "s[4:7], 0 offen"),
        };
        // Compilers mark many accesses as coherent that signal nothing.
        let is_coherent = !atomic && matches!(route.family, "buffer" | "global") && self.random.one_in(8);
        (if is_coherent { Route { flags: "glc", ..route } } else { route }, offset)
    }

    fn typed(&self) -> Node {
        let channels = 1 + self.random.below(4);
        let (d16, bytes) = if self.random.one_in(4) { ("d16_", 4 * channels.div_ceil(2)) } else { ("", 4 * channels) };
        let name = format!("format_{d16}{}", &"xyzw"[..channels as usize]);
        // An element may have up to four words.
        let storing = self.random.one_in(2) && !self.launch.is_swizzled;
        let is_spare = storing || self.random.one_in(3) && !self.launch.is_swizzled;
        let mut route = if is_spare { self.spare_record("4") } else { self.readable_record(!3) };
        let prefix = self.random.pick(&["", "", "t"]);
        if prefix == "t" {
            let (descriptor, after) = route.rest.split_once(", ").expect("a buffer route has a scalar offset");
            route.rest =
                format!("{descriptor}, {}", after.replacen(' ', &format!(" format:{} ", 1 + self.random.below(77)), 1));
        }
        let offset = 4 * self.random.below(4);
        route.node(&if storing {
            format!(
                "{prefix}{}",
                route.access(&format!("store_{name}"), "", &registers(4 + self.random.below(5), bytes), offset)
            )
        } else {
            let load = route.access(&format!("load_{name}"), &registers(16, bytes), "", offset);
            format!("v_mov_b32 v16, v1; v_mov_b32 v17, v0; {prefix}{load}; {}", self.absorb_loaded(bytes))
        })
    }

    fn atomic_name(route: &Route, (plain, ds): (&str, &str), bytes: u32, returns: bool) -> String {
        if route.family == "ds" {
            format!("{}{}", ds.replace('#', if returns { "_rtn" } else { "" }), 8 * bytes)
        } else {
            format!("atomic_{plain}{}", if bytes == 8 { "_x2" } else { "" })
        }
    }

    fn own_atomic(&self) -> Node {
        let (bytes, names) = (self.random.pick(&[4, 4, 8]), self.random.pick(&ATOMICS));
        let (route, offset) = self.own_row(bytes, !(bytes - 1), true);
        let is_ds = route.family == "ds";
        let data = match names.0 {
            "cmpswap" if is_ds => format!("{}, {}", registers(16, bytes), registers(18, bytes)),
            "cmpswap" => registers(16, 2 * bytes),
            _ => registers(16, bytes),
        };
        let fill: String = (16..20).map(|number| format!("v_mov_b32 v{number}, {};", self.vector())).collect();
        let update = route.access(&Self::atomic_name(&route, names, bytes, true), &registers(16, bytes), &data, offset);
        route.node(&format!("{fill} {update} {}; {}", if is_ds { "" } else { "glc" }, self.absorb_loaded(bytes)))
    }

    /// Each operation has three cells to itself, of which the last takes 64 bits.
    fn contended_atomic(&self) -> Node {
        let (operation, bytes) = (self.random.below(10), self.random.pick(&[4, 4, 8]));
        let cell = format!("v_and_b32 v12, {}, {}", if bytes == 8 { 0 } else { 12 }, self.vector());
        let offset = 24 * operation + if bytes == 8 { 16 } else { 0 };
        let (route, offset) = if self.features.lds && self.random.one_in(2) {
            (Route::new(cell, "ds", "v12", "").needing(&[Need::Tally]), self.launch.lds_tally() + offset)
        } else {
            (
                Route::new(format!("{cell}; s_load_dwordx2 s[26:27], s[8:9], {TALLY}"), "global", "v12", "s[26:27]"),
                offset,
            )
        };
        let name = Self::atomic_name(&route, ATOMICS[operation as usize], bytes, false);
        route.node(&route.access(&name, "", &registers(4 + self.random.below(7), bytes), offset))
    }

    /// Moves the pointer in v[40:41], or changes the descriptor in s[100:103].
    fn change_pointer(&self) -> Node {
        let offset = format!("v_and_b32 v14, 0xffc, {}; v_add_nc_u32 v14, 0x100, v14", self.vector());
        let fresh = |target| format!("{offset}; {}", add_pointer(target, self.random.pick(&[12, 14]), "v14"));
        let index = format!("v_and_b32 v12, 0x38, {}", self.vector());
        // Some lanes overwrite the slot before it is read back.
        let spill = |write: &dyn Fn(&str) -> String, read: String| {
            let saved = self.launch.mask(32);
            let overwrite = format!(
                "{}; s_mov_bW {saved}, EXEC; {}; {}; s_mov_bW EXEC, {saved}",
                fresh(22),
                self.narrowing(),
                write("v[22:23]")
            );
            format!("{}; {}; {read}", write("v[40:41]"), if self.random.one_in(2) { &overwrite } else { "" })
        };
        let (text, need) = match self.random.below(10) {
            0 | 1 if self.features.lds => {
                let write = |data: &str| format!("ds_write_b64 v3, {data} offset:{LDS_SPILL}");
                (spill(&write, format!("ds_read_b64 v[40:41], v3 offset:{LDS_SPILL}")), Need::Lds)
            }
            2 | 3 if self.features.scratch => {
                let write = |data: &str| format!("buffer_store_dwordx2 {data}, off, s[96:99], 0 offset:{ROW}");
                (spill(&write, format!("scratch_load_dwordx2 v[40:41], off, off offset:{ROW}")), Need::Scratch)
            }
            // This writes scalars whatever EXEC is.
            4 if self.features.descriptors && self.flavour == Flavour::Wild => {
                let fetch = self.fetch_descriptor(READABLE_DESCRIPTORS, 8);
                let test = format!("s_bitcmp1_b32 {}, 2", self.scalar());
                (
                    format!("{fetch}; {test}; s_cmov_b64 s[100:101], s[28:29]; s_cmov_b64 s[102:103], s[30:31]"),
                    Need::Descriptor,
                )
            }
            choice => {
                let text = match choice % 5 {
                    0 => format!(
                        "{index}; global_load_dwordx2 v[12:13], v12, s[8:9] offset:{LINKS}; global_load_dwordx2 v[40:41], v[12:13], off"
                    ),
                    1 => format!(
                        "s_load_dwordx2 s[26:27], s[8:9], {}; v_mov_b32 v40, s26; v_mov_b32 v41, s27",
                        POINTERS + 8 * self.random.below(8)
                    ),
                    2 => format!(
                        "{}; {}; v_cndmask_b32 v40, v40, v22, VCC; v_cndmask_b32 v41, v41, v23, VCC",
                        fresh(22),
                        self.condition()
                    ),
                    3 => by_way_of_input(40),
                    _ => fresh(40),
                };
                (text, Need::Pointer)
            }
        };
        Node::code(text).needing(&[Need::Pointer, need])
    }

    /// The code that posts a word for other lanes, and the code that reads the word of lane v13.
    fn mail(&self, lds_offset: u32) -> (String, String, &'static [Need]) {
        let (data, absorb) = (self.vector(), self.absorb("v16"));
        if self.random.one_in(3) || !self.has_lds {
            let (pointer, offset) = (format!("s_load_dwordx2 s[28:29], s[8:9], {MAIL}"), lds_offset - LDS_WAVE_MAIL);
            let post = format!(
                "{pointer}; v_lshlrev_b32 v14, 3, v1;
                 global_store_dword v14, {data}, s[28:29] offset:{offset}; s_waitcnt_vscnt null, 0"
            );
            let read = format!(
                "{pointer}; v_sub_nc_u32 v14, v1, v0; v_add_lshl_u32 v14, v14, v13, 3;
                 global_load_dword v16, v14, s[28:29] offset:{offset}; {absorb}"
            );
            (post, read, &[])
        } else {
            let read = format!("v_mul_u32_u24 v14, {LDS_ROW}, v13; ds_read_b32 v16, v14 offset:{lds_offset}; {absorb}");
            (format!("ds_write_b32 v3, {data} offset:{lds_offset}"), read, &[Need::Lds])
        }
    }

    /// Sets v13 to a lane of the workgroup that differs from this one only in the bits of `reach`.
    fn partner(&self, reach: u32) -> String {
        let flip = if self.random.one_in(2) { self.vector() } else { (1 + self.random.below(63)).to_string() };
        let lanes = self.launch.lanes();
        let clamp =
            if lanes.is_multiple_of(reach + 1) { String::new() } else { format!("v_min_u32 v13, {}, v13", lanes - 1) };
        format!("v_and_b32 v13, {reach}, {flip}; v_xor_b32 v13, v13, v0; {clamp}")
    }

    /// Lanes of a wave talk through memory with no barrier.
    pub fn wave_exchange(&self) -> Node {
        // The counter is the first lane's word. No register moves it, so other waves would race for it.
        if self.random.one_in(6) && self.has_lds && self.launch.workgroup.iter().product::<u32>() <= self.launch.wave {
            let name = self.random.pick(&["append", "consume"]);
            return Node::code(format!("ds_{name} v16 offset:{LDS_WAVE_MAIL}; {}", self.absorb("v16")))
                .needing(&[Need::Lds]);
        }
        let (post, read, needs) = self.mail(LDS_WAVE_MAIL);
        let (first, second) = if self.random.one_in(4) { (read, post) } else { (post, read) };
        Node::code(format!("{}; {first}; {second}", self.partner(self.launch.wave - 1))).needing(needs)
    }

    /// All waves that have not ended talk between two barriers. They may meet at different instructions.
    pub fn workgroup_exchange(&self) -> Node {
        let (post, read, needs) = self.mail(LDS_GROUP_MAIL);
        let exchange = format!("{post}; s_barrier; buffer_gl0_inv; {read}; s_barrier");
        let partner = self.partner(255);
        let text = if self.flavour == Flavour::Wild && self.random.one_in(2) {
            let (other, end) = (self.label(), self.label());
            format!(
                "{partner}; v_readfirstlane_b32 s26, {}; s_bitcmp1_b32 s26, 3; s_cbranch_scc1 {other};
                 {exchange}; s_branch {end}; {other}:; {exchange}; {}; {end}:",
                self.vector(),
                self.absorb("v1")
            )
        } else {
            format!("{partner}; {exchange}")
        };
        Node::code(text).needing(needs)
    }
}
