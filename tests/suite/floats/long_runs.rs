//! Shaders with hundreds of operations that keep denormals, which share a few branches to an exact path.

use rspirv::spirv::Op;
use wavelift::HostProfile;

use super::{Checked, FIRST_RESULT, Format, LANES, RECORD, assert_agree, forget_floats, records, seeded};
use crate::alu::host_fuses;
use crate::harness::{Case, Wave};

fn case(chains: &[Checked]) -> Case {
    let mut text = format!(
        "v_mul_u32_u24 v1, 8 * {RECORD}, v0\n buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen
         buffer_load_dword v8, v1, s[0:3], 0 offen offset:16\n"
    );
    for (index, (chain, _)) in (FIRST_RESULT..).zip(chains) {
        text +=
            &format!("{}\n buffer_store_dword v10, v1, s[0:3], 0 offen offset:8 * {index}\n", chain.replace('&', "\n"));
    }
    let case = Case::assembly(Wave::Wave32, text + "s_endpgm").workgroup([LANES, 1, 1]).key("mode", 0x1f0);
    case.buffer("records", records(&mut seeded(), Format::F32))
}

/// Each chain starts from the operands in v4, v6 and v8, and leaves its result in v10.
fn chains(count: usize, length: usize, fuses: bool) -> Vec<Checked> {
    let steps = [
        "v_add_f32 D, A, B",
        "v_sub_f32 D, A, |B|",
        "v_mul_f32 D, -A, B",
        "v_mul_f32 D, 0.5, A",
        "v_max_f32 D, A, B",
        "v_cmp_lt_f32 vcc_lo, A, B & v_cndmask_b32 D, B, C, vcc_lo",
        "v_fma_f32 D, A, B, C",
        "v_fma_f32 D, A, 4.0, -C",
    ];
    let (steps, random) = (&steps[..if fuses { 8 } else { 6 }], &mut seeded());
    let chain = |_| {
        let mut text = String::from("v_mov_b32 v10, v4 & v_mov_b32 v12, v8");
        for index in 0..length {
            let mut step = steps[random.usize(..steps.len())].replace('D', ["v12", "v10"][index % 2]);
            step = step.replace('A', ["v10", "v12"][index % 2]);
            for name in ['B', 'C'] {
                step = step.replace(name, ["v4", "v6", "v8", "v10", "v12"][random.usize(..5)]);
            }
            text += &format!(" & {step}");
        }
        (text, Some(Format::F32))
    };
    (0..count).map(chain).collect()
}

#[test]
fn denormals_are_kept_through_them() {
    require!(Llvm, Vulkan);
    let mut all = chains(10, 16, host_fuses());
    all.extend(chains(1, 200, host_fuses()));
    let case = case(&all);
    assert_agree("F32-long", &case, &all);
    assert_agree("bare-F32-long", &case.profile(forget_floats), &all);
}

/// Only the first addend of a chain is looked at. The factors are scaled to lie round the least that needs no exact
/// path, and each second fma takes the last product away again, which leaves only its rounding error.
#[test]
fn a_chain_of_fmas_keeps_what_cancellation_leaves() {
    require!(Llvm, Vulkan);
    let chain = |exponent: i32| {
        let scaled = |to: &str, from: &str| format!("v_and_or_b32 {to}, {from}, s20, s21");
        let steps = "v_fma_f32 v10, v12, v13, v10 & v_fma_f32 v10, -v12, v13, v10";
        let bits = 2_f32.powi(exponent).to_bits();
        let start = format!("s_mov_b32 s20, 0x80ffffff & s_mov_b32 s21, {bits:#x} & v_mov_b32 v10, 0");
        let text = [start, scaled("v12", "v4"), scaled("v13", "v6"), [steps; 6].join(" & ")].join(" & ");
        (text, Some(Format::F32))
    };
    if host_fuses() {
        let all = [-39, -41, -43, -51, -63].map(chain);
        assert_agree("F32-chains", &case(&all), &all);
    }
}

/// A driver's time to compile grows with the calls that it inlines.
#[test]
fn few_calls_serve_many_operations() {
    require!(Llvm, SpirvTools);
    let shader = case(&chains(1, 1500, true)).translate(&HostProfile::default()).unwrap();
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let calls = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::FunctionCall).count();
    assert!((1..50).contains(&calls), "{calls} calls");
}
