//! Scalar instructions against bit-by-bit models written from the manual.

use crate::harness::{Case, Wave};

/// The sources `s[10:11]` and `s[12:13]`, the result `s[14:15]`, and SCC. EXEC starts as the second source.
#[derive(Clone, Copy)]
struct State {
    a: u64,
    b: u64,
    result: u64,
    scc: bool,
    exec: u64,
}

impl State {
    fn set(self, width: u32, value: u64) -> Self {
        Self { result: merge(self.result, width, value), ..self }
    }

    fn set_with_scc(self, width: u32, value: u64) -> Self {
        Self { scc: merge(0, width, value) != 0, ..self.set(width, value) }
    }
}

/// Replaces the low `width` bits.
fn merge(old: u64, width: u32, new: u64) -> u64 {
    from_bits(64, |index| bit(if index < width { new } else { old }, index))
}

fn bit(value: u64, index: u32) -> bool {
    value >> index & 1 != 0
}

fn from_bits(width: u32, bit: impl Fn(u32) -> bool) -> u64 {
    (0..width).map(|index| u64::from(bit(index)) << index).sum()
}

fn position(width: u32, found: impl Fn(u32) -> bool) -> u64 {
    (0..width).find(|&index| found(index)).map_or(u64::MAX, u64::from)
}

#[derive(Default)]
struct Table(Vec<(String, Model)>);

type Model = Box<dyn Fn(State) -> State>;

impl Table {
    fn row(&mut self, text: impl Into<String>, model: impl Fn(State) -> State + 'static) {
        self.0.push((text.into(), Box::new(model)));
    }

    fn check(self) {
        const EDGES: [u64; 8] = [0, 1, u64::MAX, 1 << 31, 1 << 63, 0xffff_8001, 0x8001, 0xffff_ffff << 32];
        let mut random = fastrand::Rng::with_seed(3);
        let mut sample = || if random.bool() { random.choice(EDGES).unwrap() } else { random.u64(..) & random.u64(..) };
        let inputs: Vec<_> = (0..48).map(|_| [sample(), sample(), sample(), sample() & 1]).collect();
        let mut text = String::from("v_mov_b32 v0, 0\ns_mov_b32 s4, 0\nnext:\ns_load_dwordx8 s[16:23], s[0:1], s4\n");
        for (instruction, _) in &self.0 {
            text += &format!(
                "s_mov_b64 s[10:11], s[16:17]\ns_mov_b64 s[12:13], s[18:19]\ns_mov_b64 s[14:15], s[20:21]\n\
                 s_mov_b64 exec, s[12:13]\ns_cmp_lg_u32 s22, 0\n{instruction}\n\
                 s_mov_b64 s[6:7], exec\ns_cselect_b32 s5, 1, 0\ns_mov_b64 exec, 1\n\
                 v_mov_b32 v1, s14\nv_mov_b32 v2, s15\nv_mov_b32 v3, s5\nv_xor_b32 v3, s6, v3\nv_mov_b32 v4, s7\n\
                 global_store_dwordx4 v0, v[1:4], s[2:3]\nv_add_nc_u32 v0, 16, v0\n"
            );
        }
        text += &format!("s_add_u32 s4, s4, 32\ns_cmp_lt_u32 s4, {}\ns_cbranch_scc1 next\ns_endpgm", 32 * inputs.len());
        let words = |value: u64| [value as u32, (value >> 32) as u32];
        let states = inputs.iter().map(|&[a, b, result, scc]| State { a, b, result, scc: scc != 0, exec: b });
        let states = states.flat_map(|state| self.0.iter().map(move |(_, model)| model(state)));
        let expected: Vec<_> =
            states.flat_map(|state| [state.result, state.exec ^ u64::from(state.scc)]).flat_map(words).collect();
        Case::assembly(Wave::Wave64, text)
            .pointer("in", inputs.as_flattened().iter().copied().flat_map(words))
            .pointer("out", vec![0; expected.len()])
            .expect("out", expected)
            .check_interpreter();
    }
}

const WIDTHS: [(u32, [&str; 3]); 2] = [(32, ["s14", "s10", "s12"]), (64, ["s[14:15]", "s[10:11]", "s[12:13]"])];

#[test]
fn logic_and_exec() {
    let mut table = Table::default();
    // Each truth table is indexed by `2 * a + b`.
    let logic = [("and", 8), ("or", 14), ("xor", 6), ("andn2", 4), ("orn2", 13), ("nand", 7), ("nor", 1), ("xnor", 9)];
    for (name, truth) in logic.into_iter().chain([("andn1", 2), ("orn1", 11)]) {
        let apply = move |s: State| from_bits(64, |i| bit(truth, 2 * u32::from(bit(s.a, i)) + u32::from(bit(s.b, i))));
        for (width, [d, a, b]) in WIDTHS {
            let update = move |s: State| State { exec: merge(s.b, width, apply(s)), ..s.set_with_scc(width, apply(s)) };
            table.row(format!("s_{name}_saveexec_b{width} {d}, {a}"), move |s| update(s).set(width, s.b));
            if name.starts_with("andn") {
                table.row(format!("s_{name}_wrexec_b{width} {d}, {a}"), update);
            }
            if !name.ends_with('1') {
                table.row(format!("s_{name}_b{width} {d}, {a}, {b}"), move |s| s.set_with_scc(width, apply(s)));
            }
        }
    }
    table.check();
}

#[test]
fn bit_scans_and_masks() {
    let mut table = Table::default();
    for (width, [d, a, _]) in WIDTHS {
        let quad = |s: State, index: u32| s.a >> (4 * index) & 15 != 0;
        table.row(format!("s_wqm_b{width} {d}, {a}"), move |s| {
            s.set_with_scc(width, from_bits(width, |i| quad(s, i / 4)))
        });
        table.row(format!("s_quadmask_b{width} {d}, {a}"), move |s| {
            s.set_with_scc(width, from_bits(width / 4, |i| quad(s, i)))
        });
        table.row(format!("s_brev_b{width} {d}, {a}"), move |s| {
            s.set(width, from_bits(width, |i| bit(s.a, width - 1 - i)))
        });
        table.row(format!("s_flbit_i32_b{width} s14, {a}"), move |s| {
            s.set(32, position(width, |i| bit(s.a, width - 1 - i)))
        });
        table.row(format!("s_flbit_i32{} s14, {a}", if width == 64 { "_i64" } else { "" }), move |s| {
            s.set(32, position(width, |i| bit(s.a, width - 1 - i) != bit(s.a, width - 1)))
        });
        for (digit, value) in [(0, false), (1, true)] {
            table.row(format!("s_ff{digit}_i32_b{width} s14, {a}"), move |s| {
                s.set(32, position(width, |i| bit(s.a, i) == value))
            });
            table.row(format!("s_bcnt{digit}_i32_b{width} s14, {a}"), move |s| {
                s.set_with_scc(32, (0..width).filter(|&i| bit(s.a, i) == value).count() as u64)
            });
            table.row(format!("s_bitcmp{digit}_b{width} {a}, s12"), move |s| State {
                scc: bit(s.a, s.b as u32 % width) == value,
                ..s
            });
            table.row(format!("s_bitset{digit}_b{width} {d}, s10"), move |s| {
                s.set(width, from_bits(width, |i| if i == s.a as u32 % width { value } else { bit(s.result, i) }))
            });
        }
    }
    table.row("s_bitreplicate_b64_b32 s[14:15], s10", |s| s.set(64, from_bits(64, |i| bit(s.a, i / 2))));
    table.check();
}

#[test]
fn compares_and_immediates() {
    let mut table = Table::default();
    // Whether each holds for less, equal and greater.
    for (name, truth) in [("eq", 2), ("lg", 5), ("gt", 4), ("ge", 6), ("lt", 1), ("le", 3)] {
        let compare = move |s: State, a: i64, b: i64| State { scc: bit(truth, (a.cmp(&b) as i32 + 1) as u32), ..s };
        let (signed, unsigned) = (|x: u64| i64::from(x as i32), |x: u64| i64::from(x as u32));
        table.row(format!("s_cmp_{name}_i32 s10, s12"), move |s| compare(s, signed(s.a), signed(s.b)));
        table.row(format!("s_cmp_{name}_u32 s10, s12"), move |s| compare(s, unsigned(s.a), unsigned(s.b)));
        table.row(format!("s_cmpk_{name}_i32 s10, 0x8001"), move |s| compare(s, signed(s.a), -0x7fff));
        table.row(format!("s_cmpk_{name}_u32 s10, 0x8001"), move |s| compare(s, unsigned(s.a), 0x8001));
    }
    table.row("s_cmp_eq_u64 s[10:11], s[12:13]", |s| State { scc: s.a == s.b, ..s });
    table.row("s_cmovk_i32 s14, 0x8001", |s| if s.scc { s.set(32, 0xffff_8001) } else { s });
    table.row("s_addk_i32 s14, 0x8001", |s| {
        let (sum, scc) = (s.result as i32).overflowing_add(-0x7fff);
        State { scc, ..s.set(32, sum as u64) }
    });
    table.row("s_abs_i32 s14, s10", |s| s.set_with_scc(32, (s.a as i32).unsigned_abs().into()));
    table.row("s_sext_i32_i8 s14, s10", |s| s.set(32, s.a as i8 as u64));
    table.row("s_sext_i32_i16 s14, s10", |s| s.set(32, s.a as i16 as u64));
    table.check();
}

#[test]
fn relative_registers_mode_and_subvector_loops() {
    let mut table = Table::default();
    table.row("s_mov_b32 m0, 2\ns_movrels_b64 s[14:15], s[10:11]", |s| s.set(64, s.b));
    table.row("s_mov_b32 m0, 4\ns_movreld_b64 s[10:11], s[10:11]", |s| s.set(64, s.a));
    table.row("s_mov_b32 m0, 0x40003\ns_movrelsd_2_b32 s10, s10", |s| s.set(32, s.b >> 32));
    table.row("s_round_mode 6\ns_denorm_mode 9\ns_getreg_b32 s14, hwreg(HW_REG_MODE, 1, 7)", |s| s.set(32, 0x96 >> 1));
    table.row(
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), 0x1ff\ns_setreg_b32 hwreg(HW_REG_MODE, 2, 3), s10\n\
         s_getreg_b32 s14, hwreg(HW_REG_MODE, 0, 8)",
        |s| s.set(32, 0xe3 | (s.a & 7) << 2),
    );
    // The body runs for each half that has active lanes, and EXEC is whole again afterwards.
    table.row(
        "s_mov_b64 s[14:15], 0\ns_subvector_loop_begin s8, 2f\n1: s_bcnt1_i32_b64 s9, exec\ns_add_u32 s14, s14, s9\n\
         s_add_u32 s15, s15, 1\ns_subvector_loop_end s8, 1b\n2: s_cmp_eq_u32 0, 0",
        |s| {
            let passes = u64::from(s.b as u32 != 0) + u64::from(s.b >> 32 != 0);
            State { scc: true, ..s.set(64, passes << 32 | u64::from(s.b.count_ones())) }
        },
    );
    table.check();
}

#[test]
fn gfx1013_scalar_stores_and_atomics_happen_once_a_wave() {
    let code = [
        0xbefe_0480, // s_mov_b64 exec, 0
        0xbe84_0385, // s_mov_b32 s4, 5
        0xf609_0100, // s_atomic_add s4, s[0:1], 0x0 glc
        0xfa00_0000,
        0xf440_0100, // s_store_dword s4, s[0:1], 0x4
        0xfa00_0004,
        0xbf81_0000, // s_endpgm
    ];
    Case::words(Wave::Wave64, &code).key("chip", "gfx1013").pointer("data", [30, 0]).expect("data", [35, 30]).check();
}
