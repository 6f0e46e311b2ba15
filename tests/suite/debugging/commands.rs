//! `check`, `trace`, `graph`, `translate` of a folder, and `--json`.

use std::fs;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::cli::{EXAMPLE, exits};
use crate::harness::{Case, Wave, assert_mentions, wavelift};

/// Asserts the exit status, and returns standard output whatever that is.
#[track_caller]
fn printed(status: i32, folder: &TempDir, arguments: &[&str]) -> String {
    let output = wavelift().args(arguments).current_dir(folder).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn document(status: i32, folder: &TempDir, arguments: &[&str]) -> Value {
    serde_json::from_str(&printed(status, folder, &[arguments, &["--json"]].concat())).unwrap()
}

#[test]
fn check_shows_the_first_difference_and_its_writer() {
    require!(Llvm, Vulkan);
    // From lane 40 on, the sum 1 + 2^-30 rounds up. Fast floats round it to nearest.
    let source = "
        v_cmp_le_u32 vcc_lo, 40, v0
        v_cndmask_b32 v1, 0, s4, vcc_lo
        v_add_f32 v1, 1.0, v1
        v_lshlrev_b32 v0, 2, v0
        buffer_store_dword v1, v0, s[0:3], 0 offen
        s_endpgm";
    let (case, folder) = (Case::assembly(Wave::Wave32, source).workgroup([64, 1, 1]), tempdir().unwrap());
    case.buffer("sums", [5; 64]).user_data([0x3080_0000]).key("mode", 0x1c1).write(folder.path());
    assert_mentions(printed(0, &folder, &["check", "job.yaml", "--validate"]), &["they agree"]);

    let fast = ["check", "job.yaml", "--float", "fast"];
    let parts =
        ["0x1000000a0, word 40 of `sums`", "in all: 24", "0x3f800001", "wave 1 at pc", "`buffer_store_dword v1"];
    assert_mentions(printed(1, &folder, &fast), &parts);
    let found = document(1, &folder, &fast);
    let words = ["initial", "interpreter", "device"].map(|key| &found["difference"][key]);
    assert_eq!((&found["agree"], words), (&json!(false), [&json!(5), &json!(0x3f80_0001), &json!(0x3f80_0000)]));
}

#[test]
fn check_says_which_back_end_fails() {
    require!(Vulkan);
    let folder = tempdir().unwrap();
    let said = exits(1, &folder, wavelift().args(["check", EXAMPLE, "--step-limit", "3"]));
    assert_mentions(said, &["only the interpreter fails", "limit of 3"]);
    Case::words(Wave::Wave32, &[u32::MAX]).write(folder.path());
    assert_mentions(exits(1, &folder, wavelift().args(["check", "job.yaml"])), &["both fail alike", "0xffffffff"]);
}

#[test]
fn trace_shows_the_chosen_group_wave_and_lane() {
    let folder = tempdir().unwrap();
    // v_add_nc_u32 v1, s0, v0; s_endpgm
    Case::words(Wave::Wave32, &[0x4a02_0000, 0xbf81_0000]).workgroup([64, 1, 1]).groups([4, 1, 1]).write(folder.path());
    assert_eq!(printed(0, &folder, &["trace", "job.yaml"]).matches("s_endpgm").count(), 8);
    // The later groups would pass the limit.
    let said = printed(0, &folder, &["trace", "job.yaml", "--group=2", "--wave=1", "--lane=3", "--step-limit=13"]);
    let steps = Vec::from_iter(said.lines().filter(|line| !line.starts_with(' ')));
    assert_eq!(
        steps,
        ["group 2,0,0 wave 1  +0x0000  v_add_nc_u32_e32 v1, s0, v0", "group 2,0,0 wave 1  +0x0004  s_endpgm"]
    );
    assert_mentions(said, &["    read  vgpr[0] = 00000023\n", "    wrote vgpr[1] = 00000025\n"]);
    for (filter, why) in [("--group=0,1", "4 x 1 x 1"), ("--wave=2", "0 to 1"), ("--lane=32", "0 to 31")] {
        assert_mentions(exits(1, &folder, wavelift().args(["trace", "job.yaml", filter])), &[why]);
    }
}

#[test]
fn graph_and_debug_info_are_written() {
    let folder = tempdir().unwrap();
    printed(0, &folder, &["graph", EXAMPLE, "-o", "shader.dot"]);
    let dot = fs::read_to_string(folder.path().join("shader.dot")).unwrap();
    assert!(dot.starts_with("digraph") && dot.contains("s_endpgm") && dot == printed(0, &folder, &["graph", EXAMPLE]));
    printed(0, &folder, &["translate", EXAMPLE, "-o", "shader.spv", "--debug-info"]);
    assert_mentions(String::from_utf8_lossy(&fs::read(folder.path().join("shader.spv")).unwrap()), &["s_endpgm"]);
}

#[test]
fn a_folder_ends_with_its_refusals_by_cause() {
    let folder = tempdir().unwrap();
    // s_endpgm; v_interp_mov_f32; v_interp_p1_f32
    let (good, mov, p1) = (0xbf81_0000, 0xc802_0000, 0xc800_0000);
    let dumps =
        [("a", good), ("b/deep", good), ("c", mov), ("d", p1), ("e", mov), ("f", u32::MAX), ("g", u32::MAX - 1)];
    for (name, word) in dumps {
        let dump = folder.path().join("dumps").join(name);
        fs::create_dir_all(&dump).unwrap();
        Case::words(Wave::Wave32, &[word, good]).write(&dump);
    }
    fs::write(folder.path().join("dumps/broken.YML"), "isa: rdna2").unwrap();

    let said = printed(1, &folder, &["translate", "dumps", "-o", "out", "-j", "3"]);
    let (refusals, table) = said.split_once("2 of 8 jobs translated\n\n").expect(&said);
    assert_eq!(refusals.lines().count(), 6);
    let rows = Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    assert!(rows[0].starts_with("3 ") && rows[0].ends_with(" v_interp_mov_f32_e32, v_interp_p1_f32_e32"), "{said}");
    assert_eq!(rows[1..], ["2 a word is not a valid instruction", "1 the job cannot be loaded"]);
    printed(0, &folder, &["translate", "dumps/b/deep/job.yaml", "-o", "alone.spv"]);
    let [alone, among] = ["alone.spv", "out/b/deep/job.spv"].map(|path| fs::read(folder.path().join(path)).unwrap());
    assert!(alone == among && !folder.path().join("out/c").exists());

    let found = document(1, &folder, &["translate", "dumps"]);
    assert_eq!(found, document(1, &folder, &["translate", "dumps", "-j", "1"]));
    assert_eq!([&found["translated"], &found["refused"], &found["jobs"][0]["report"]["instructions"]], [2, 6, 1]);
    assert_eq!(found["refusals"][1]["jobs"].as_array().unwrap().len(), 2);
    assert_eq!(printed(0, &folder, &["translate", "dumps/b"]), "1 of 1 jobs translated\n");
    assert_mentions(exits(1, &folder, wavelift().args(["translate", "out"])), &["holds no `.yaml` job file"]);
}

#[test]
fn json_is_all_that_is_printed_even_after_a_failure() {
    let folder = tempdir().unwrap();
    let report = &document(0, &folder, &["translate", EXAMPLE, "--waves=packed", "--report", "--ir"])["report"];
    assert!(
        report["packed"] == "requested" && report["ir"].is_string() && report["accesses"][0]["writes"].is_boolean()
    );
    let ran = document(0, &folder, &["run", EXAMPLE, "--out", "out", "--backend=interp"]);
    let written = json!([{"file": "out/steps.bin", "bytes": 256, "changed": 63}]);
    assert_eq!(ran, json!({"device": null, "reports": [], "written": written}));

    // s_nop 0, and then no instruction
    Case::words(Wave::Wave32, &[0xbf80_0000, u32::MAX]).write(folder.path());
    let error = &document(1, &folder, &["translate", "job.yaml"])["error"];
    assert_eq!((&error["cause"], &error["site"]["offset"]), (&json!("a word is not a valid instruction"), &json!(4)));
    assert_eq!(
        document(1, &folder, &["run", "absent.yaml", "--out", "out"])["error"]["cause"],
        "the job cannot be loaded"
    );
}

#[test]
fn translate_prints_the_ir_after_a_pass_and_the_time_of_each() {
    let folder = tempdir().unwrap();
    let after = |pass| printed(0, &folder, &["translate", EXAMPLE, "--ir-after", pass]);
    assert_mentions(after("LIFT"), &["// lift: changed\n", "Global["]);
    assert!(!after("lower-memory").contains("Global["));
    assert_mentions(after("interpolate"), &["// interpolate: skipped\n"]);
    assert_eq!(printed(2, &folder, &["translate", EXAMPLE, "--ir-after", "nonesuch"]), "");

    let times = printed(0, &folder, &["translate", EXAMPLE, "--time-passes"]);
    let names = times.lines().filter_map(|line| line.split(' ').next());
    assert!(names.eq(wavelift::Pass::ALL.iter().map(|pass| pass.name())), "{times}");
}
