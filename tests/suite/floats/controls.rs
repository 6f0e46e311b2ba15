//! What modules declare for each host, and what obeying the guest's mode adds to them.

use rspirv::dr::{Module, Operand, load_words};
use rspirv::spirv::ExecutionMode::{
    self, DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve,
};
use rspirv::spirv::Op;
use wavelift::{Denormals, FloatMode, HostProfile};

use crate::harness::{Case, Wave, succeed, to_words, wavelift};

const SINGLES: &str = "v_fma_f32 v2, v2, v3, v4\n v_add_f32 v2, v2, v5\n";
const DOUBLES: &str = "v_mul_f64 v[2:3], v[2:3], v[4:5]\n";

fn case(mode: u32, body: &str) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 4, v0\n buffer_load_dwordx4 v[2:5], v1, s[0:3], 0 offen\n{body}
         buffer_store_dwordx4 v[2:5], v1, s[0:3], 0 offen\n s_endpgm"
    );
    Case::assembly(Wave::Wave32, text).key("mode", mode).buffer("x", [0; 128])
}

fn module(case: &Case, host: &HostProfile) -> Module {
    load_words(case.translate(host).unwrap().spirv()).unwrap()
}

/// The float controls of one width.
fn declared(module: &Module, width: u32) -> Vec<ExecutionMode> {
    let modes = module.execution_modes.iter().filter_map(|mode| match mode.operands[1..] {
        [Operand::ExecutionMode(mode), Operand::LiteralBit32(bits)] if bits == width => Some(mode),
        _ => None,
    });
    modes.collect()
}

fn code(module: &Module) -> Vec<Op> {
    module.functions.iter().flat_map(|function| function.all_inst_iter()).map(|inst| inst.class.opcode).collect()
}

fn with_every_control() -> HostProfile {
    let mut host = HostProfile::default();
    host.float16 = true;
    for width in [&mut host.singles, &mut host.doubles] {
        width.denormals = Denormals::Unknown;
        (width.can_preserve, width.can_flush, width.rounds_toward_zero) = (true, true, true);
    }
    host
}

#[test]
fn flushing_costs_nothing_on_a_host_that_flushes() {
    require!(Llvm, SpirvTools);
    let body = "v_fma_f32 v2, v2, -v3, |v4| clamp\n v_sub_f32 v3, 1.0, v2 mul:2\n v_max_f32 v4, v3, v5
        v_floor_f32 v5, v5\n v_rsq_f32 v3, v3\n v_mul_legacy_f32 v3, v3, v4\n v_cmp_lt_f32 vcc_lo, v3, v5
        v_cndmask_b32 v2, v2, v4, vcc_lo\n v_cvt_pkrtz_f16_f32 v4, v4, v2\n v_rcp_f32 v3, v3\n v_cvt_i32_f32 v5, v5";
    for host in [HostProfile::default(), with_every_control()] {
        let fast = case(0x1c0, body).options(|options| options.float(FloatMode::Fast));
        assert_eq!(code(&module(&case(0x1c0, body), &host)), code(&module(&fast, &host)));
    }
}

#[test]
fn a_host_with_controls_declares_the_guests_mode_and_adds_no_code() {
    require!(Llvm, SpirvTools);
    let (host, body) = (with_every_control(), [SINGLES, DOUBLES].concat());
    for (mode, singles, doubles) in [
        (0x1c0, [DenormFlushToZero, RoundingModeRTE], [DenormPreserve, RoundingModeRTE]),
        (0x130, [DenormPreserve, RoundingModeRTE], [DenormFlushToZero, RoundingModeRTE]),
        (0x1cf, [DenormFlushToZero, RoundingModeRTZ], [DenormPreserve, RoundingModeRTZ]),
    ] {
        let own = module(&case(mode, &body), &host);
        assert_eq!([&declared(&own, 32)[1..], &declared(&own, 64)[1..]], [singles, doubles], "MODE {mode:#x}");
        let fast = case(mode, &body).options(|options| options.float(FloatMode::Fast));
        assert_eq!(code(&own), code(&module(&fast, &host)), "MODE {mode:#x}");
    }
}

/// Compilers keep denormals for the length of a division.
#[test]
fn a_loop_that_restores_the_mode_keeps_the_hosts_arithmetic() {
    require!(Llvm, SpirvTools);
    let body = |change: &str| {
        format!("s_mov_b32 s8, 9\n again: {SINGLES}{change}\n s_sub_u32 s8, s8, 1\n s_cbranch_scc0 again")
    };
    let [plain, restoring] = ["", "s_denorm_mode 15\n s_denorm_mode 12"]
        .map(|change| module(&case(0x1c0, &body(change)), &HostProfile::default()));
    assert_eq!(code(&restoring), code(&plain));
}

#[test]
fn each_width_declares_what_it_has() {
    require!(Llvm, SpirvTools);
    let mut host = HostProfile::default();
    (host.spirv_minor, host.drops_special_doubles) = (3, true);
    for float in [FloatMode::Guest, FloatMode::Fast, FloatMode::Strict] {
        let case = case(0x1c0, "v_cvt_f32_u32 v2, v2\n v_cvt_f64_u32 v[4:5], v4").options(move |it| it.float(float));
        let module = module(&case, &host);
        assert_eq!(declared(&module, 32), [SignedZeroInfNanPreserve, RoundingModeRTE], "{float:?}");
        assert_eq!(declared(&module, 64), [RoundingModeRTE], "{float:?}");
    }
}

/// That is how NVIDIA's driver behaves.
#[test]
fn a_host_that_keeps_denormals_when_told_to_round_is_told_only_for_that() {
    require!(Llvm, SpirvTools);
    let mut host = HostProfile::default();
    host.singles.denormals = Denormals::FlushedInArithmetic;
    let [flushing, keeping] = [0x1c0, 0x1f0].map(|mode| module(&case(mode, SINGLES), &host));
    assert_eq!(declared(&flushing, 32), [SignedZeroInfNanPreserve]);
    assert_eq!(declared(&keeping, 32), [SignedZeroInfNanPreserve, RoundingModeRTE]);
    // The fma has a branch to an exact routine, and the sum has none.
    assert_eq!(code(&keeping).iter().filter(|&&op| op == Op::FunctionCall).count(), 1);

    // Its comparisons flush too, so tiny operands are compared as integers.
    let comparing = |mode| case(mode, "v_cmp_lt_f32 vcc_lo, v2, v3\n v_cndmask_b32 v2, v4, v5, vcc_lo");
    let has_integers = [0x1c0, 0x1f0].map(|mode| code(&module(&comparing(mode), &host)).contains(&Op::SLessThan));
    assert_eq!(has_integers, [false, true]);
    // Very many fmas keep their denormals with no branch.
    let long = case(0x1f0, &SINGLES.repeat(2100));
    assert!(!long.translate(&host).unwrap().report().host_denormals);
    assert!(!code(&module(&long, &host)).contains(&Op::FunctionCall));
}

#[test]
fn a_shader_too_long_to_keep_its_denormals_says_so() {
    require!(Llvm, SpirvTools);
    for (host, pairs, expected) in
        [(HostProfile::default(), 8, false), (HostProfile::default(), 1100, true), (with_every_control(), 1100, false)]
    {
        let shader = case(0x1f0, &SINGLES.repeat(pairs)).translate(&host).unwrap();
        assert_eq!(shader.report().host_denormals, expected);
        assert_eq!(shader.report().to_string().contains("may flush denormals"), expected);
    }
}

#[test]
fn the_command_keeps_the_denormals_of_a_shader_of_any_length() {
    require!(Llvm, Vulkan);
    // Each fma and each sum adds the least denormal.
    let body = format!("v_mov_b32 v3, 1.0\n v_mov_b32 v4, 1\n v_mov_b32 v5, 1\n {}", SINGLES.repeat(1100));
    let folder = tempfile::tempdir().unwrap();
    succeed(wavelift().args(["run", "--out"]).args([folder.path(), &case(0x1f0, &body).write(folder.path())]));
    assert_eq!(to_words(&std::fs::read(folder.path().join("x.bin")).unwrap())[0], 2200);
}
