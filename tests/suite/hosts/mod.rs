//! The faults of drivers.

use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass};
use wavelift::{HostProfile, Layout};

use crate::harness::{Case, Wave, at_subgroup_sizes, pointer};

mod amd;
mod cut_loops;
mod fields;
mod lacking;
mod named;

/// LLVM gives a loop that fills a tile this form. Lavapipe 26 drops its second iteration if it may unroll it.
#[test]
fn a_loop_whose_counter_wraps_before_its_first_test_runs_to_its_end() {
    let text = "
            v_lshlrev_b32 v3, 2, v0
            v_mov_b32 v2, 0
            v_subrev_nc_u32 v1, 32, v0
        again:
            v_add_nc_u32 v2, 1, v2
            v_add_nc_u32 v1, 32, v1
            v_cmpx_ge_u32 11, v1
            s_cbranch_execnz again
            s_mov_b32 exec_lo, -1
            buffer_store_dword v2, v3, s[0:3], 0 offen
            s_endpgm";
    let iterations = (0..32).map(|lane| if lane <= 11 { 2 } else { 1 });
    Case::assembly(Wave::Wave32, text).buffer("out", [0; 32]).expect("out", iterations).check();
}

/// Lavapipe's own rounding, where a subgroup of floats fills no register, takes ties away from zero, loses the sign of
/// zero, and leaves doubles past 2^24 as they are.
#[test]
fn floats_round_to_whole_numbers_rightly_on_wide_subgroups() {
    require!(Llvm, Vulkan);
    let sizes = [
        0.0,
        0.3,
        0.499_999_97,
        0.5,
        0.7,
        1.0,
        1.5,
        2.5,
        3.5,
        4_194_304.5,
        8_388_607.5,
        8_388_609.0,
        1e10 + 0.5,
        4_503_599_627_370_495.5,
        1e30,
        f64::INFINITY,
    ];
    let doubles = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    let singles = Vec::from_iter(doubles.iter().map(|&double| double as f32));
    let halves = |double: f64| [double.to_bits() as u32, (double.to_bits() >> 32) as u32];
    let mut text = "v_lshlrev_b32 v1, 2, v0\n v_lshlrev_b32 v2, 3, v0\n v_mul_u32_u24 v3, 48, v0
        buffer_load_dword v4, v1, s[0:3], 0 offen\n buffer_load_dwordx2 v[6:7], v2, s[4:7], 0 offen\n"
        .to_owned();
    for (name, offset) in ["floor", "ceil", "trunc", "rndne"].into_iter().zip((0..).step_by(12)) {
        text += &format!(
            "v_{name}_f32 v8, v4\n v_{name}_f64 v[9:10], v[6:7]
            buffer_store_dwordx3 v[8:10], v3, s[8:11], 0 offen offset:{offset}\n"
        );
    }
    let expected = singles.iter().zip(&doubles).flat_map(|(a, b)| {
        [
            (a.floor(), b.floor()),
            (a.ceil(), b.ceil()),
            (a.trunc(), b.trunc()),
            (a.round_ties_even(), b.round_ties_even()),
        ]
    });
    let case = Case::assembly(Wave::Wave32, text + "s_endpgm")
        .buffer("singles", singles.iter().map(|single| single.to_bits()))
        .buffer("doubles", doubles.iter().copied().flat_map(halves))
        .buffer("out", [0; 12 * 32])
        .expect("out", expected.flat_map(|(single, double)| [single.to_bits(), halves(double)[0], halves(double)[1]]));
    at_subgroup_sizes(&[8, 16], || drop(case.check_vulkan()));
}

/// Mesa builds these from f32 operations, and then gives +0 for 1 / -inf and for 1 / NaN.
#[test]
fn roots_and_reciprocals_of_special_doubles_are_right() {
    let inputs = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN, -4.0, -2_f64.powi(900)];
    let mut text = "v_lshlrev_b32 v1, 3, v0\n v_mul_u32_u24 v2, 24, v0
        buffer_load_dwordx2 v[4:5], v1, s[0:3], 0 offen\n"
        .to_owned();
    for (name, offset) in [("rcp", 0), ("rsq", 8), ("sqrt", 16)] {
        text += &format!(
            "v_{name}_f64 v[6:7], v[4:5]\n v_cmp_o_f64 vcc_lo, v[6:7], v[6:7]
            v_cndmask_b32 v6, -1, v6, vcc_lo\n v_cndmask_b32 v7, -1, v7, vcc_lo
            buffer_store_dwordx2 v[6:7], v2, s[4:7], 0 offen offset:{offset}\n"
        );
    }
    let results = inputs.into_iter().flat_map(|x| [1.0 / x, 1.0 / x.sqrt(), x.sqrt()]);
    let expected = results.flat_map(|y| pointer(if y.is_nan() { u64::MAX } else { y.to_bits() }));
    let case = Case::assembly(Wave::Wave32, text + "s_endpgm")
        .workgroup([8, 1, 1])
        .buffer("in", inputs.into_iter().flat_map(|x| pointer(x.to_bits())))
        .buffer("out", [0; 48])
        .expect("out", expected);
    case.check();
    case.key("float", "strict").check_vulkan();
}

#[test]
fn a_host_that_loads_for_no_invocation_reads_parameters_before_any_loop() {
    require!(Llvm, SpirvTools);
    let text = "
            v_lshlrev_b32 v1, 2, v0
        top:
            ds_read_b32 v2, v1
            v_add_nc_u32 v2, s0, v2
            ds_write_b32 v1, v2
            v_cmpx_gt_u32 100, v2
            s_cbranch_execnz top
            s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).key("lds", 128).user_data([1]);
    let case = case.options(|options| options.layout(Layout::default().push_constants(0..0)));
    for speculates in [false, true] {
        let mut host = HostProfile::default();
        host.speculates_uniform_loads = speculates;
        let module = rspirv::dr::load_words(case.translate(&host).unwrap().spirv()).unwrap();
        let is_buffer = |inst: &&rspirv::dr::Instruction| {
            inst.class.opcode == Op::Variable && inst.operands[0] == Operand::StorageClass(StorageClass::Uniform)
        };
        let buffer = Operand::IdRef(module.all_inst_iter().find(is_buffer).unwrap().result_id.unwrap());
        let mut from_loop = module.all_inst_iter().skip_while(|inst| inst.class.opcode != Op::LoopMerge);
        assert_eq!(from_loop.any(|inst| inst.operands.contains(&buffer)), !speculates);
    }
}
