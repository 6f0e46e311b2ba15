//! The cache across processes, through the `wavelift` command.

use std::fs;
use std::process::{Child, Command, Stdio};

use tempfile::{TempDir, tempdir};

use super::{files, storing};
use crate::harness::{Case, Wave, assert_mentions, to_words, wavelift};

const TRANSLATE: [&str; 5] = ["translate", "job.yaml", "--cache", "cache", "-o"];
const FOUND: &str = "cache: 1 found, 0 translated, 0 damaged, 0 not written";
const TRANSLATED: &str = "cache: 0 found, 1 translated, 0 damaged, 0 not written";

fn start(folder: &TempDir, command: &mut Command) -> Child {
    command.current_dir(folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// All that a command printed. It must succeed.
#[track_caller]
fn finish(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

fn translate(folder: &TempDir, output: &str) -> Child {
    start(folder, wavelift().args(TRANSLATE).arg(output))
}

fn job_folder() -> TempDir {
    let folder = tempdir().unwrap();
    Case::words(Wave::Wave64, &storing(1)).pointer("out", [0; 64]).write(folder.path());
    folder
}

#[test]
fn a_spilled_lds_shader_written_by_one_process_runs_in_another() {
    require!(Llvm, Vulkan);
    // Each lane leaves its group's number and its own at the top of 64 KiB, and takes those of its mirror image.
    let text = "
        v_lshl_add_u32 v1, s4, 8, v0
        v_lshlrev_b32 v2, 2, v0
        ds_write_b32 v2, v1 offset:64512
        s_barrier
        v_sub_nc_u32 v2, 1020, v2
        ds_read_b32 v2, v2 offset:64512
        v_lshlrev_b32 v1, 2, v1
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm";
    let case = Case::assembly(Wave::Wave64, text).workgroup([256, 1, 1]).key("lds", 65536);
    let folder = tempdir().unwrap();
    // The second process has other addresses and another grid.
    for (groups, code_address, verdict) in [(2, 0x1000, TRANSLATED), (5, 0x9000, FOUND)] {
        let case = case.clone().groups([groups, 1, 1]).key("code_address", code_address);
        case.buffer("out", vec![0; 256 * groups as usize]).write(folder.path());
        let flags = ["--cache=cache", "--backend=vulkan", "--max-shared=16384", "--report", "--validate"];
        let said = finish(start(&folder, wavelift().args(["run", "job.yaml", "--out", "out"]).args(flags)));
        assert_mentions(said, &[verdict, "bytes in a storage buffer"]);
        let expected: Vec<_> = (0..256 * groups).map(|index| index ^ 255).collect();
        assert_eq!(to_words(&fs::read(folder.path().join("out/out.bin")).unwrap()), expected);
    }
}

#[test]
fn the_command_caches_only_when_asked() {
    let folder = job_folder();
    let before = files(&folder).len();
    for flags in [&[][..], &["--cache", "cache", "--cache-limit", "0"]] {
        assert_eq!(finish(start(&folder, wavelift().args(["translate", "job.yaml", "-o", "out.spv"]).args(flags))), "");
        assert_eq!(files(&folder).len(), before + 1);
    }
}

#[test]
fn processes_may_fill_one_cache_at_once() {
    let folder = job_folder();
    let outputs = ["a.spv", "b.spv", "c.spv", "d.spv"];
    for child in outputs.map(|output| translate(&folder, output)) {
        assert_mentions(finish(child), &["0 damaged"]);
    }
    assert_mentions(finish(translate(&folder, "later.spv")), &[FOUND]);
    let module = |name| fs::read(folder.path().join(name)).unwrap();
    assert!(outputs.into_iter().all(|output| module(output) == module("later.spv")));
    assert_eq!(files(folder.path().join("cache")).len(), 1);
}

/// Translates where no file may pass 512 bytes. The write that tries is cut short, and raises `SIGXFSZ`.
#[cfg(unix)]
fn translate_without_room(folder: &TempDir, on_signal: &str) -> Child {
    let script = format!("trap {on_signal} XFSZ; ulimit -c 0; ulimit -f 1; exec \"$0\" \"$@\"");
    start(
        folder,
        Command::new("sh").args(["-c", &script]).arg(wavelift().get_program()).args(TRANSLATE).arg("/dev/null"),
    )
}

#[test]
#[cfg(unix)]
fn a_kill_during_a_write_leaves_no_entry_and_its_remains_are_evicted() {
    let folder = job_folder();
    assert_eq!(translate_without_room(&folder, "-").wait().unwrap().code(), None);
    let remains = files(folder.path().join("cache")).remove(0);
    assert_eq!(fs::metadata(&remains).unwrap().len(), 512);
    assert_mentions(finish(translate(&folder, "out.spv")), &[TRANSLATED]);
    assert_mentions(finish(translate(&folder, "out.spv")), &[FOUND]);

    wavelift::Cache::new(folder.path().join("cache"), 4096).store(b"name", b"bytes").unwrap();
    assert!(!remains.exists());
}

#[test]
#[cfg(unix)]
fn a_write_that_runs_out_of_room_is_no_failure_and_leaves_nothing() {
    let folder = job_folder();
    assert_mentions(finish(translate_without_room(&folder, "''")), &["1 translated, 0 damaged, 1 not written"]);
    assert!(files(folder.path().join("cache")).is_empty());
    assert_mentions(finish(translate(&folder, "out.spv")), &[TRANSLATED]);
}
