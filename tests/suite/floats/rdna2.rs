//! RDNA2's instructions under each MODE.

use std::fmt::Write;

use super::Format::{F16, F32, F64};
use super::{Checked, FIRST_RESULT, Format, LANES, RECORD, assert_agree, forget_floats, records, seeded};
use crate::alu::host_fuses;
use crate::harness::{Case, Wave, to_words};

/// Instructions with the format of their results. `#` stands for the operands' format, D for the result, and A, B and C
/// for the operands. `=` marks a result of the operands' format, and a compare's is its mask.
const ARITHMETIC: &str = "= v_add_# D, A, B; = v_mul_# D, A, B; = v_fma_# D, A, B, C";
const ANY_FORMAT: &str = "= v_add_# D, -|A|, C clamp; = v_mul_# D, A, 1.0; = v_add_# D, A, B div:2; = v_min_# D, A, -B
    = v_max_# D, A, A; - v_cmp_lt_# vcc_lo, A, -B; - v_cmp_eq_# vcc_lo, 0, |A|; - v_cmp_class_# vcc_lo, -A, 0x90
    = v_floor_# D, -A; = v_fract_# D, A; = v_frexp_mant_# D, A; = v_ldexp_# D, A, -3; = v_div_fixup_# D, -A, B, C";
const HALVES: &str = "= v_pk_fma_f16 D, A, B, C; 32 v_cvt_f32_f16 D, A; = v_med3_f16 D, A, B, C
    = v_mul_f16 D, A, B & v_sub_f16 D, D, C";
const SINGLES: &str = "= v_sub_f32 D, A, C; = v_mul_legacy_f32 D, A, B; = v_med3_f32 D, A, B, C; 16 v_cvt_f16_f32 D, A
    16 v_cvt_pkrtz_f16_f32 D, A, B; 64 v_cvt_f64_f32 v[10:11], A; - v_cvt_flr_i32_f32 D, A; = v_cvt_f32_i32 D, A
    16 v_fma_mixlo_f16 D, A, B, C; = v_cmp_lt_u32 vcc_lo, A, B & v_div_fmas_f32 D, A, B, C; = v_cubetc_f32 D, A, -B, C";
const DOUBLES: &str = "32 v_cvt_f32_f64 v10, A";
/// What a driver is tempted to simplify.
const IDENTITIES: &str = "= v_add_# D, 0, A; = v_mul_# D, 0, A; = v_add_# D, A, -A; = v_mul_# D, A, -1.0";

pub fn instructions(format: Format, lists: &[&str]) -> Vec<Checked> {
    let fuses = host_fuses();
    let lines = lists.iter().flat_map(|list| list.split([';', '\n'])).map(str::trim);
    let checked = lines.filter(|line| fuses || format == F16 || !line.contains("fma")).map(|line| {
        let (result, text) = line.split_once(' ').unwrap();
        let mut text = text.replace('#', &format!("f{}", format.width()));
        for (name, first) in [('A', 4), ('B', 6), ('C', 8), ('D', 10)] {
            let register = if format == F64 { format!("v[{first}:{}]", first + 1) } else { format!("v{first}") };
            text = text.replace(name, &register);
        }
        let result = if result == "=" {
            Some(format)
        } else {
            Format::ALL.into_iter().find(|it| it.width().to_string() == result)
        };
        (text, result)
    });
    checked.collect()
}

fn everything(format: Format) -> Vec<Checked> {
    instructions(format, &[ARITHMETIC, ANY_FORMAT, [HALVES, SINGLES, DOUBLES][format as usize]])
}

/// `&` joins the instructions that make one result.
pub fn case(format: Format, mode: u32, instructions: &[Checked]) -> Case {
    let mut text = format!(
        "v_mul_u32_u24 v1, {}, v0\n buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen
         buffer_load_dwordx2 v[8:9], v1, s[0:3], 0 offen offset:16\n",
        8 * RECORD
    );
    assert!(FIRST_RESULT + instructions.len() <= RECORD);
    for (index, (instruction, _)) in (FIRST_RESULT..).zip(instructions) {
        writeln!(text, "v_mov_b32 v10, 0\n v_mov_b32 v11, 0\n{}", instruction.replace('&', "\n")).unwrap();
        if instruction.starts_with("v_cmp") && !instruction.contains('&') {
            text += "v_cndmask_b32 v10, 0, 1, vcc_lo\n";
        }
        writeln!(text, "buffer_store_dwordx2 v[10:11], v1, s[0:3], 0 offen offset:{}", 8 * index).unwrap();
    }
    let words = records(&mut seeded(), format);
    Case::assembly(Wave::Wave32, text + "s_endpgm").workgroup([LANES, 1, 1]).key("mode", mode).buffer("records", words)
}

#[test]
fn flushing_and_keeping_modes_are_obeyed() {
    require!(Llvm, Vulkan);
    for format in Format::ALL {
        let instructions = everything(format);
        for mode in [0x100, 0x3f0] {
            assert_agree(&format!("{format:?}-{mode:x}"), &case(format, mode, &instructions), &instructions);
        }
    }
}

/// The operands are made so small that their difference is often a denormal, which is flushed before it is compared.
#[test]
fn a_flushed_difference_is_compared_as_zero() {
    require!(Llvm, Vulkan);
    let tiny = "v_and_b32 v12, 0x1ffffff, A & v_or_b32 v12, 0x800000, v12 & v_and_b32 v13, 0x1ffffff, B & v_or_b32 v13, 0x800000, v13";
    let tests = ["lt", "le", "eq", "gt", "ge"].map(|name| {
        format!("- {tiny} & v_sub_f32 v12, v12, v13 & v_cmp_{name}_f32 vcc_lo, 0, v12 & v_cndmask_b32 D, 0, 1, vcc_lo")
    });
    for (index, test) in tests.iter().enumerate() {
        let checked = instructions(F32, &[test]);
        assert_agree(&format!("F32-differences-{index}"), &case(F32, 0x1c0, &checked), &checked);
    }
}

#[test]
fn halves_keep_their_selectors_and_modifiers_on_any_host() {
    require!(Llvm, Vulkan);
    let pairs = "= v_pk_add_f16 D, A, B; = v_pk_mul_f16 D, A, B; = v_pk_min_f16 D, A, B; = v_pk_max_f16 D, A, 0
        = v_pk_add_f16 D, A, C op_sel:[1,0] op_sel_hi:[0,0] neg_lo:[0,1]; = v_pk_mul_f16 D, A, 1.0 neg_hi:[1,0] clamp
        = v_pk_fma_f16 D, A, B, C op_sel:[0,1,1] neg_lo:[1,0,0] neg_hi:[1,0,1]; = v_pk_fma_f16 D, A, B, C
        = v_pk_mul_f16 D, A, B & v_pk_add_f16 D, D, C & v_pk_max_f16 D, D, A op_sel:[1,0]; = v_pk_add_f16 D, A, 0
        = v_fma_f16 D, -|A|, B, C op_sel:[1,0,1,1]; = v_max_f16 D, |A|, -B; = v_med3_f16 D, A, B, C
        = v_mul_f16 D, A, 0; = v_sub_f16 D, A, A; = v_min_f16 D, A, B & v_mul_f16 D, D, C";
    let instructions = instructions(F16, &[pairs]);
    assert_agree("F16-pairs", &case(F16, 0x1c0, &instructions), &instructions);
    assert_agree("bare-F16-pairs", &case(F16, 0x1c0, &instructions).profile(forget_floats), &instructions);
}

#[test]
fn they_are_obeyed_on_a_host_that_promises_nothing() {
    require!(Llvm, Vulkan);
    for (format, mode) in [(F32, 0x3c0), (F32, 0x0f0), (F16, 0x80_01c0), (F64, 0x100)] {
        let instructions = everything(format);
        let case = case(format, mode, &instructions).profile(forget_floats);
        assert_agree(&format!("bare-{format:?}-{mode:x}"), &case, &instructions);
    }
}

#[test]
fn no_operation_is_simplified_away() {
    require!(Llvm, Vulkan);
    let singles = "= v_sub_f32 D, A, A; = v_sub_f32 D, 0, A; = v_mul_f32 D, A, B & v_add_f32 D, D, C";
    for (format, own) in [(F16, "= v_sub_f16 D, A, A"), (F32, singles), (F64, "= v_max_f64 D, A, 0")] {
        let instructions = instructions(format, &[IDENTITIES, own]);
        assert_agree(&format!("{format:?}-identities"), &case(format, 0x1c0, &instructions), &instructions);
    }
}

/// A host may have a control for this, if the whole shader asks for it.
#[test]
fn a_shader_that_only_truncates_is_obeyed() {
    require!(Llvm, Vulkan);
    for (format, mode) in [(F32, 0x10f), (F32, 0x1ff), (F64, 0x1ff)] {
        let instructions = instructions(format, &[ARITHMETIC]);
        assert_agree(&format!("{format:?}-{mode:x}"), &case(format, mode, &instructions), &instructions);
    }
}

#[test]
fn every_mode_is_obeyed_where_the_shader_sets_it() {
    require!(Llvm, Vulkan);
    for format in Format::ALL {
        let (arithmetic, first) = (instructions(format, &[ARITHMETIC]), seeded().usize(..3));
        let under = |(mode, (text, result)): (usize, &Checked)| {
            (format!("s_round_mode {} & s_denorm_mode {} & {text}", mode % 4 * 5, mode / 4 * 5), *result)
        };
        let instructions = Vec::from_iter((0..16).zip(arithmetic.iter().cycle().skip(first)).map(under));
        assert_agree(&format!("{format:?}-changing"), &case(format, 0x1c0, &instructions), &instructions);
    }
}

#[test]
fn a_mode_from_data_or_from_an_earlier_trip_is_obeyed() {
    require!(Llvm, Vulkan);
    let from_data = "= v_readfirstlane_b32 s8, B & s_setreg_b32 hwreg(1, 0, 8), s8 & v_mul_f32 D, A, C";
    let in_loop = "= s_setreg_imm32_b32 hwreg(1, 0, 8), 0xc0 & s_mov_b32 s8, 1 & again: v_add_f32 D, A, C \
        & s_denorm_mode 15 & s_sub_u32 s8, s8, 1 & s_cbranch_scc0 again";
    let instructions = instructions(F32, &[from_data, in_loop]);
    assert_agree("F32-unknown", &case(F32, 0x1c0, &instructions), &instructions);
}

/// Hosts promise only an absolute error for these, which near a zero would leave no bit right.
#[test]
fn sines_and_logarithms_are_close_near_their_zeros() {
    require!(Llvm, Vulkan);
    let near = |centre: f32| (-3..=3).map(move |step: i32| centre + (step.pow(5) as f32) / 1_048_576.0);
    let operands = Vec::from_iter([0.0, 0.25, 0.5, 1.0, -2.75].into_iter().flat_map(near));
    let turn = |quarters: f64| {
        (quarters.fract() != 0.0 || quarters % 2.0 != 0.0).then(|| (quarters * std::f64::consts::FRAC_PI_2).sin())
    };
    let functions: [(_, &dyn Fn(f64) -> f64); 3] = [
        ("sin", &|x| turn(4.0 * x).unwrap_or(0.0)),
        ("cos", &|x| turn(4.0 * x + 1.0).unwrap_or(0.0)),
        ("log", &f64::log2),
    ];
    for (name, function) in functions {
        let operands = Vec::from_iter(operands.iter().copied().filter(|&x| name != "log" || x > 0.0));
        let text = format!(
            "v_lshlrev_b32 v1, 2, v0\n buffer_load_dword v2, v1, s[0:3], 0 offen\n v_{name}_f32 v2, v2
             buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
        );
        let case = Case::assembly(Wave::Wave32, text).workgroup([operands.len() as u32, 1, 1]);
        let case = case.buffer("x", operands.iter().map(|x| x.to_bits()));
        let outcome = case.on_vulkan(&case.load().unwrap()).unwrap().unwrap();
        for (x, bits) in operands.iter().zip(to_words(outcome.region("x").unwrap())) {
            let (expected, found) = (function((*x).into()), f64::from(f32::from_bits(bits)));
            assert!((found - expected).abs() <= expected.abs() * 1e-6, "{name} of {x} is {found}, not {expected}");
        }
    }
}

/// A power's logarithm is the host's own, whose error Vulkan bounds.
#[test]
fn series_and_small_powers_are_close_everywhere() {
    require!(Llvm, Vulkan);
    let operands = Vec::from_iter((1..=LANES).map(|step| step as f32 * 0.001_37 + 0.000_1));
    type Function = fn(f64) -> f64;
    let functions: [(_, Function, _); 4] = [
        ("v_sin_f32 v2, -v2", |x| (-x * std::f64::consts::TAU).sin(), 4e-7),
        ("v_cos_f32 v2, v2", |x| (x * std::f64::consts::TAU).cos(), 4e-7),
        ("v_log_f32 v2, v2", f64::log2, 3e-6),
        ("v_log_f32 v2, v2\n v_mul_f32 v2, 0.5, v2\n v_exp_f32 v2, v2", f64::sqrt, 2e-6),
    ];
    for (code, function, error) in functions {
        let text = format!(
            "v_lshlrev_b32 v1, 2, v0\n buffer_load_dword v2, v1, s[0:3], 0 offen\n {code}
             buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
        );
        let case = Case::assembly(Wave::Wave32, text).workgroup([LANES, 1, 1]);
        let case = case.buffer("x", operands.iter().map(|x| x.to_bits()));
        let outcome = case.on_vulkan(&case.load().unwrap()).unwrap().unwrap();
        for (x, bits) in operands.iter().zip(to_words(outcome.region("x").unwrap())) {
            let (expected, found) = (function((*x).into()), f64::from(f32::from_bits(bits)));
            assert!((found - expected).abs() <= expected.abs() * error, "`{code}` of {x} is {found}, not {expected}");
        }
    }
}

#[test]
fn a_dot_product_rounds_once_and_ignores_clamp() {
    // Two pairs of halves, the addend, and the result to nearest and toward zero.
    let rows: [[u32; 5]; 6] = [
        // 2^24 + 1 + 2^-48, and 2^24 + 3 - 2^-48.
        [0x0001_3c00, 0x0001_3c00, 0x4b80_0000, 0x4b80_0001, 0x4b80_0000],
        [0x8001_3c00, 0x0001_3c00, 0x4b80_0001, 0x4b80_0001, 0x4b80_0001],
        // A product of 2^30 cancels the other, or the addend.
        [0xf800_7800, 0x7800_7800, 0x3f80_0001, 0x3f80_0001, 0x3f80_0001],
        [0x7800_0001, 0x7800_0001, 0xce80_0000, 0x2780_0000, 0x2780_0000],
        // 2^30 - 2^-48 + 2^-100, and an infinite product.
        [0x7800_8001, 0x7800_0001, 0x0d80_0000, 0x4e80_0000, 0x4e7f_ffff],
        [0x3c00_7c00, 0x3c00_3c00, 0x3f80_0000, 0x7f80_0000, 0x7f80_0000],
    ];
    let text = "v_mul_u32_u24 v1, 20, v0\n buffer_load_dwordx3 v[4:6], v1, s[0:3], 0 offen
                v_dot2_f32_f16 v7, v4, v5, v6 clamp\n v_dot2c_f32_f16 v6, v4, v5
                v_lshlrev_b32 v1, 3, v0\n buffer_store_dwordx2 v[6:7], v1, s[4:7], 0 offen\n s_endpgm";
    for (mode, column) in [(0x1c0, 3), (0x1cf, 4)] {
        let case = Case::assembly(Wave::Wave32, text).workgroup([6, 1, 1]).key("mode", mode);
        let results = rows.iter().flat_map(|row| [row[column]; 2]);
        case.buffer("in", rows.concat()).buffer("out", [0; 12]).expect("out", results).check();
    }
}
