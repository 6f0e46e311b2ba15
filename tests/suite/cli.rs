//! The `wavelift` command.

use std::fs;
use std::process::Command;

use tempfile::{TempDir, tempdir};

use crate::harness::{Case, Wave, assemble, assert_mentions, to_bytes, to_words, wavelift};

pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/collatz/job.yaml");

/// Runs in `folder`, asserts the exit status, and returns the output: standard error, if the command failed.
#[track_caller]
pub fn exits(status: i32, folder: &TempDir, command: &mut Command) -> String {
    let output = command.current_dir(folder).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}{error}");
    if status == 0 { out } else { error }
}

/// The command on a machine whose Vulkan loader finds no driver.
fn without_drivers(folder: &TempDir) -> Command {
    let (mut command, absent) = (wavelift(), folder.path().join("absent.json"));
    command.env("VK_DRIVER_FILES", &absent).env("VK_ICD_FILENAMES", &absent);
    command
}

#[track_caller]
fn assert_example_ran(folder: &TempDir) {
    let next = |&n: &u32| (n != 1).then_some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let expected: Vec<_> = (1..=64).map(|n| std::iter::successors(Some(n), next).count() as u32 - 1).collect();
    assert_eq!(to_words(&fs::read(folder.path().join("out/steps.bin")).unwrap()), expected);
}

#[test]
fn the_example_s_code_is_its_source() {
    require!(Llvm);
    let code = assemble(Wave::Wave64, include_str!("../../examples/collatz/code.s"));
    assert_eq!(to_bytes(code), include_bytes!("../../examples/collatz/code.bin"));
}

#[test]
fn run_takes_vulkan_and_names_the_device() {
    require!(Vulkan);
    let folder = tempdir().unwrap();
    let said = exits(0, &folder, wavelift().args(["run", EXAMPLE, "--out", "out", "--validate"]));
    assert_mentions(said, &[&format!("back end: Vulkan on {}", crate::harness::device())]);
    assert_example_ran(&folder);

    let folder = tempdir().unwrap();
    let forced = ["--waves", "packed", "--no-tracing", "--lds", "buffer", "--spirv-version", "1.3", "--validate"];
    exits(0, &folder, wavelift().args(["run", EXAMPLE, "--out", "out"]).args(forced));
    assert_example_ran(&folder);

    let said = exits(1, &folder, wavelift().args(["run", EXAMPLE, "--out", "out", "--max-shared", "1000000000"]));
    assert_mentions(said, &["max_shared_bytes is 1000000000, but the device's is"]);
    let said =
        exits(1, &folder, wavelift().args(["run", EXAMPLE, "--out", "out", "--backend=vulkan", "--device=Voodoo"]));
    assert_mentions(said, &["is not named `voodoo`"]);
}

#[test]
fn without_a_device_only_auto_falls_back() {
    let folder = tempdir().unwrap();
    let said =
        exits(1, &folder, without_drivers(&folder).args(["run", EXAMPLE, "--out", "out", "--backend", "vulkan"]));
    assert_mentions(said, &["no usable Vulkan device"]);
    assert!(!folder.path().join("out").exists());

    let said =
        exits(0, &folder, without_drivers(&folder).args(["run", EXAMPLE, "--out", "out", "--print", "steps:u32"]));
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_mentions(
        said,
        &["back end: interpreter, since there is no usable Vulkan device", "0] 0 1 7 2 5 8 16 3 steps["],
    );
    assert_example_ran(&folder);
}

#[test]
fn translate_needs_no_device_and_follows_its_options() {
    let folder = tempdir().unwrap();
    let translate = |flags: &[&str]| {
        let said = exits(0, &folder, without_drivers(&folder).args(["translate", EXAMPLE, "-o", "m.spv"]).args(flags));
        (said, to_words(&fs::read(folder.path().join("m.spv")).unwrap()))
    };
    let job = wavelift::job::Job::load(EXAMPLE).unwrap();
    let shader = job.translate(&Default::default(), &job.options().keep_ir(true)).unwrap();
    assert_eq!(translate(&[]), (String::new(), shader.spirv().to_vec()));
    assert_eq!(translate(&["--report"]).0.trim(), shader.report().to_string().trim());
    assert_eq!(translate(&["--ir"]).0.trim(), shader.report().ir.as_ref().unwrap().trim());
    assert_eq!(translate(&["--spirv-version", "1.3"]).1[..2], [0x0723_0203, 0x0001_0300]);
    assert_ne!(translate(&["--no-tracing"]).1, shader.spirv());
    assert_ne!(translate(&["--waves", "packed", "--subgroup", "8"]).1, translate(&["--waves", "packed"]).1);
}

#[test]
fn disasm_goes_on_past_an_invalid_word() {
    let folder = tempdir().unwrap();
    // The last word lacks its literal.
    fs::write(folder.path().join("code"), to_bytes([0xb805_0003, 0xffff_ffff, 0x7d82_0501, 0xbe80_03ff])).unwrap();
    for (wave, mask) in [("32", "vcc_lo"), ("64", "vcc")] {
        let said = exits(0, &folder, wavelift().args(["disasm", "--isa", "rdna2", "--wave", wave, "code"]));
        let lines: Vec<_> = said.lines().map(|line| line.split("//").next().unwrap().trim()).collect();
        let compare = format!("v_cmp_lt_u32_e32 {mask}, v1, v2");
        assert_eq!(lines, ["s_mulk_i32 s5, 0x3", ".long 0xffffffff", &compare, ".long 0xbe8003ff"]);
    }
    fs::write(folder.path().join("code"), b"12345").unwrap();
    assert_mentions(exits(1, &folder, wavelift().args(["disasm", "--isa", "rdna2", "code"])), &["5 bytes"]);
}

#[test]
fn a_refusal_is_one_line_with_the_pc() {
    let folder = tempdir().unwrap();
    // s_nop 0, then no instruction.
    Case::words(Wave::Wave64, &[0xbf80_0000, 0xffff_ffff]).key("code_address", 0x4000).write(folder.path());
    for flags in [&["run", "--backend", "interp", "--out"][..], &["translate", "-o"]] {
        let said = exits(1, &folder, wavelift().args(flags).args(["out", "job.yaml"]));
        assert_mentions(&said, &["pc 0x4004", "0xffffffff is not a valid instruction"]);
        assert_eq!(said.lines().count(), 1);
    }
    assert_mentions(exits(1, &folder, wavelift().args(["run", "absent.yaml", "--out", "out"])), &["absent.yaml"]);
}

#[test]
fn an_endless_guest_meets_the_step_limit() {
    let folder = tempdir().unwrap();
    // s_branch to itself.
    Case::words(Wave::Wave64, &[0xbf82_ffff]).write(folder.path());
    let flags = ["run", "job.yaml", "--out", "out", "--backend", "interp", "--step-limit", "5000"];
    assert_mentions(exits(1, &folder, wavelift().args(flags)), &["limit of 5000"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = tempdir().unwrap();
    for flags in [
        &[][..],
        &["run", EXAMPLE],
        &["run", EXAMPLE, "--out", "out", "--backend", "metal"],
        &["run", EXAMPLE, "--out", "out", "--print", "steps:text"],
        &["translate", EXAMPLE, "-o", "out", "--subgroup", "24"],
        &["translate", EXAMPLE, "-o", "out", "--spirv-version", "1.2"],
        &["disasm", "--isa", "rdna2", "--wave", "16", EXAMPLE],
    ] {
        exits(2, &folder, wavelift().args(flags));
    }
}
