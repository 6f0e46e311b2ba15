//! Runs other tests again with AMD as their host: ACO compiles each module, and the interpreter runs its code.

use std::env;
use std::process::Command;

use crate::harness::{amd, assert_mentions};

fn pass_through_aco(subgroup_size: u32, tests: &[&str]) {
    require!(Llvm, SpirvTools, Aco);
    let mut command = Command::new(env::current_exe().unwrap());
    amd::choose(&mut command).env("WAVELIFT_AMD_SUBGROUP", subgroup_size.to_string());
    let output = command.args(["--exact", "--test-threads=1"]).args(tests).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_mentions(said, &["RADV", &format!("ok. {} passed", tests.len())]);
}

#[test]
fn kernels_run_on_amd() {
    let kernels = ["kernels_run_on_both_back_ends", "kernels_run_untraced_with_lds_in_a_buffer"];
    let names = kernels.map(|name| format!("end_to_end::{name}"));
    pass_through_aco(32, &[&names[0], &names[1], "end_to_end::one_flipped_expected_bit_fails"]);
}

/// Mesa 22 gets loops of these kernels wrong, unless the module keeps it from unrolling them and bounding their words.
#[test]
fn random_kernels_run_on_amd() {
    require!(Cuda);
    pass_through_aco(32, &["compiled::maxwell_agrees_with_the_host_on_vulkan"]);
}

#[test]
fn kernels_run_on_amd_with_subgroups_of_64() {
    pass_through_aco(64, &["end_to_end::kernels_run_on_both_back_ends"]);
}

/// RADV has every float control, which lavapipe lacks.
#[test]
fn floats_obey_their_mode_on_amd() {
    let tests = ["flushing_and_keeping_modes_are_obeyed", "a_shader_that_only_truncates_is_obeyed"];
    let names = tests.map(|name| format!("floats::rdna2::{name}"));
    pass_through_aco(32, &[&names[0], &names[1], "hosts::roots_and_reciprocals_of_special_doubles_are_right"]);
}

/// RADV fuses f16, which lavapipe is not known to.
#[test]
fn halves_are_the_hosts_own_on_amd() {
    pass_through_aco(32, &["floats::rdna2::halves_keep_their_selectors_and_modifiers_on_any_host"]);
}
