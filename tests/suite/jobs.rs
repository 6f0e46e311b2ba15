//! Job files, good and bad.

use std::fs;

use wavelift::job::{Error, Job};

use crate::harness::{assert_mentions, to_bytes};

const START: &str = "isa: rdna2\ncode: code.bin\nworkgroup: [1, 1, 1]\ngroups: [1, 1, 1]\n";

/// Loads a job beside `code.bin`, which is `s_endpgm`, and the five bytes of `five.bin`.
fn load(text: impl AsRef<[u8]>) -> Result<Job, Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("code.bin"), to_bytes([0xbf81_0000])).unwrap();
    fs::write(folder.path().join("five.bin"), b"12345").unwrap();
    fs::write(folder.path().join("job.yaml"), text).unwrap();
    Job::load(folder.path().join("job.yaml"))
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, parts: &[&str]) {
    assert_mentions(load(text).err().expect(parts[0]), parts);
}

#[test]
fn regions_come_back_at_their_own_sizes() {
    let memory = "memory:
        odd: {address: 0x1000, file: five.bin}
        longer: {address: 0x1008, file: five.bin, size: 7}
        none: {address: 0x1010, size: 0}
        zeros: {address: 0x800000000, size: 2}";
    let outcome = load(format!("{START}{memory}")).unwrap().interpret(10).unwrap();
    let expected: [(_, &[u8]); 4] = [("odd", b"12345"), ("longer", b"12345\0\0"), ("none", b""), ("zeros", b"\0\0")];
    assert_eq!(outcome.regions().collect::<Vec<_>>(), expected);
}

#[test]
fn a_file_as_users_save_it_means_the_same() {
    let clean =
        format!("{START}float: strict\nchip: gfx1013\nuser_data: [16]\nmemory:\n  a: {{address: 4096, size: 4}}\n");
    let meaning = |job: Job| (job.options(), job.groups(), job.dispatch().arguments.to_vec(), job.memory().clone());
    for text in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n\n# a comment\n{}", clean.replace('\n', "  \n\n")),
        clean.replace("rdna2", "RDNA2").replace("strict", "Strict").replace("gfx", "GFX"),
        clean.replace("16", "0x10").replace("4096", "0x1000"),
    ] {
        assert_eq!(meaning(load(&text).unwrap()), meaning(load(&clean).unwrap()), "{text}");
    }
}

#[test]
fn a_wrong_key_or_value_is_refused_with_its_line() {
    for (line, part) in [
        ("wrokgroup: 1", "unknown key `wrokgroup` at line 5; did you mean `workgroup`?"),
        ("LDS: 4", "did you mean `lds`?"),
        ("user-data: []", "did you mean `user_data`?"),
        ("memory: {a: {address: 0, sise: 4}}", "memory.a: unknown key `sise` at line 5; did you mean `size`?"),
        ("args: [{u16: 1}]", "unknown key `u16`"),
        ("args: [{pointer: a}]", "did you mean `ptr`? The keys here are: ptr, offset, u32"),
        ("```", "is a Markdown fence"),
        ("\tlds: 4", "is indented with a tab"),
        ("lds: \u{a0}4", "no-break"),
        ("float: exact", "`guest`, `fast`, `strict`"),
        ("user_data: [0x100000000]", "expected u32"),
        ("lds: -4", "expected u32"),
        ("memory: {a: {size: 4}}", "missing field `address`"),
    ] {
        assert_refused(format!("{START}{line}\n"), &[part, "job.yaml", "line 5"]);
    }
    assert_refused(START.replace("groups: [1, 1, 1]", "groups: 4"), &["[x, y, z] or {indirect: ADDRESS}", "line 4"]);
    assert_refused(START.replace("groups: [1, 1, 1]", "groups: [1, 1, 1, 1]"), &["invalid length 4", "line 4"]);
    assert_refused(START.replace("groups: [1, 1, 1]", "groups: {indirekt: 0}"), &["line 4; did you mean `indirect`?"]);
    assert_refused(START.replace("isa: ", "isa:\u{a0}"), &["line 1 has a no-break"]);
    assert_refused(START.replace("code: ", "code:\u{a0}"), &["line 2 has a no-break"]);
    assert_refused(format!("{START}banks: {{1: a, 0x1: b}}"), &["bank 1 twice"]);
    assert_refused(format!("{START}isa: rdna2"), &["duplicate field `isa`"]);
    assert_refused("", &["4 keys are missing: `isa`; `code`"]);
    assert_refused(b"\xff\xfei\0", &["UTF-8"]);
}

#[test]
fn an_impossible_job_is_refused_with_its_cause() {
    for (line, part) in [
        ("wave: 16", "32 or 64, not 16"),
        ("entry: main", "`entry` is for code objects"),
        ("rsrc1: 0", "go together"),
        ("rsrc1: 0\nrsrc2: 0\nmode: 0", "`mode` is set by `rsrc1` and `rsrc2`"),
        ("rsrc1: 0\nrsrc2: 4", "takes 2 words of user data, and `user_data` has 0"),
        ("code_address: 2", "the code: a region's address and size must be multiples of 4"),
        ("code_address: 4\nmemory: {a: {address: 0, size: 8}}", "the code at 0x4 overlaps region `a` at 0x0"),
        ("memory: {a: {address: 0, size: 5}, b: {address: 4, size: 4}}", "region `b` at 0x4 overlaps region `a`"),
        ("memory: {a: {address: 0xfffffffffffc, size: 8}}", "48-bit"),
        ("memory: {a: {address: 0}}", "`a` needs a `file` or a `size`"),
        ("memory: {a: {address: 0, file: five.bin, size: 4}}", "a size of 4, and its file has 5 bytes"),
        ("memory: {a: {address: 0, file: absent.bin}}", "absent.bin"),
        ("memory: {a: {address: 0, file: .}}", "is not a regular file"),
        ("memory: {a: {address: 0, size: 4}, A: {address: 4, size: 4}}", "two regions are named `A`"),
    ] {
        assert_refused(format!("{START}{line}\n"), &[part]);
    }
    assert_refused(START.replace("code.bin", "five.bin"), &["five.bin has 5 bytes"]);
    let indirect = load(START.replace("groups: [1, 1, 1]", "groups: {indirect: 0xfffffffffffffffc}")).unwrap();
    assert_mentions(indirect.interpret(10).unwrap_err(), &["indirect group counts at 0xfffffffffffffffc"]);
}

#[test]
fn a_region_name_must_be_a_plain_file_name() {
    for name in ["../up", "/root", "a/b", "a\\b", "c:d", "..", ".hidden", "", "a b", &"n".repeat(65)] {
        assert_refused(format!("{START}memory: {{'{name}': {{address: 0, size: 4}}}}"), &["becomes a file name"]);
    }
}

#[test]
fn limits_are_stated() {
    assert_refused(format!("{START}memory: {{a: {{address: 0, size: 0xffffffffffffffff}}}}"), &["8589934592 bytes"]);
    assert_refused(format!("{START}#{}", " ".repeat(256 << 10)), &["over the limit of 262144"]);
    assert_refused(format!("{START}args: {}", "[".repeat(100_000)), &["at most 8192 brackets"]);
    let aliases = |count| format!("{START}user_data: [&one 1{}]", ", *one".repeat(count));
    assert_eq!(load(aliases(3)).unwrap().dispatch().arguments, [1; 4]);
    assert_refused(aliases(129), &["at most 128 aliases"]);
    let regions: String = (0..4097).map(|n| format!("  r{n}: {{address: {}, size: 4}}\n", 4 * n)).collect();
    assert_refused(format!("{START}memory:\n{regions}"), &["at most 4096 regions"]);
}
