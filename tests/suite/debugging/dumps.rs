//! The command on a shader that has no job file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::tempdir;

use crate::harness::{Case, Wave, assert_mentions, pointer, succeed, to_bytes, to_words, wavelift};

pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
const END: u32 = 0xbf81_0000;
/// `v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm`, in both generations.
pub const FILL: [u32; 4] = [0x3402_0082, 0xe070_1000, 0x8000_0001, END];
/// `exp pos0 v0, v0, v0, v0 done; s_endpgm`
const POSITION: [u32; 3] = [0xf800_08cf, 0, END];
/// `exp mrt0 v0, v0, v0, v0 done vm; s_endpgm`
const COLOUR: [u32; 3] = [0xf800_180f, 0, END];

/// Runs in `folder`, asserts the exit status, and returns all that was printed.
#[track_caller]
pub fn says(status: i32, folder: &Path, arguments: &str) -> String {
    let output = wavelift().current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}\n{said}");
    said
}

/// `EXIT`, after a header with these words unless they are none.
fn maxwell(words: &[(usize, u32)]) -> Vec<u32> {
    let mut header = vec![0; if words.is_empty() { 0 } else { 20 }];
    words.iter().for_each(|&(place, word)| header[place] = word);
    [header, [0x001f_8000_fc00_07e0, 0xe300_0000_0007_000f].map(pointer).concat()].concat()
}

/// A dump of each stage of each guest, after those two names.
fn dumps() -> Vec<(&'static str, &'static str, Vec<u32>)> {
    let mut dumps = vec![
        ("rdna2", "mesh", POSITION.into()),
        ("rdna2", "geometry", POSITION.into()),
        ("maxwell", "compute", maxwell(&[])),
        ("maxwell", "vertex", maxwell(&[(0, 0x461)])),
        ("maxwell", "control", maxwell(&[(0, 0x861), (1, 6 << 24), (2, 3 << 24)])),
        ("maxwell", "evaluation", maxwell(&[(0, 0xc61)])),
        ("maxwell", "geometry", maxwell(&[(0, 0x1061), (3, 7 << 24), (4, 3)])),
        ("maxwell", "pixel", maxwell(&[(0, 0x1462), (18, 15)])),
    ];
    for isa in ["rdna2", "gcn"] {
        let stages = [("compute", &FILL[..]), ("vertex", &POSITION), ("control", &[END]), ("evaluation", &POSITION)];
        dumps.extend(stages.into_iter().chain([("pixel", &COLOUR[..])]).map(|(stage, code)| (isa, stage, code.into())));
    }
    dumps.push(("gcn", "geometry", vec![END]));
    dumps.retain(|dump| dump.0 != "gcn" || cfg!(feature = "gcn"));
    dumps
}

/// Writes a starter job for each stage of each guest, and returns their names and paths.
pub fn starters(folder: &Path) -> Vec<(String, PathBuf)> {
    let write = |(isa, stage, code): (&str, &str, Vec<u32>)| {
        let name = format!("{isa}-{stage}");
        fs::write(folder.join("dump"), to_bytes(code)).unwrap();
        says(0, folder, &format!("init dump --isa {isa} --stage {stage} --out {name}"));
        (name.clone(), folder.join(name).join("job.yaml"))
    };
    dumps().into_iter().map(write).collect()
}

#[test]
fn a_dump_that_exports_v0_as_its_primitive_is_taken_to_pass_it_through() {
    let folder = tempdir().unwrap();
    // `exp prim v0, off, off, off done`, and then a position from v5.
    fs::write(folder.path().join("dump"), to_bytes([0xf800_0941, 0, 0xf800_08cf, 0x0505_0505, END])).unwrap();
    assert_mentions(says(0, folder.path(), "translate dump --isa rdna2 -o m.spv"), &["passthrough: true"]);
}

#[test]
fn every_stage_of_every_guest_translates_and_has_a_graph() {
    require!(SpirvTools);
    for (isa, stage, code) in dumps() {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("dump"), to_bytes(code)).unwrap();
        let said = says(0, folder.path(), &format!("translate dump --isa {isa} --stage {stage} -o m.spv"));
        let written = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("wrote ")));
        assert!(said.starts_with("assumed ") && !written.is_empty(), "{said}");
        for file in written {
            succeed(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(folder.path().join(file)));
        }
        let said = says(0, folder.path(), &format!("graph dump --isa {isa} --stage {stage}"));
        assert_mentions(said, &["digraph", if isa == "maxwell" { "EXIT" } else { "s_endpgm" }]);
    }
}

#[test]
fn the_code_and_the_header_tell_the_stage() {
    let folder = tempdir().unwrap();
    for (file, isa, parts) in [
        ("frame.vs.bin", "rdna2", &["stage: vertex", "wave: 64", "ngg: false"][..]),
        (
            "frame.ps.bin",
            "rdna2",
            &["stage: pixel", "exports: [float16]", "{parameter: 2}, {parameter: 3, flat: true}]"],
        ),
        ("maxwell/frag.bin", "maxwell", &["handle_bank: 2", "targets"]),
    ] {
        fs::copy(format!("{EXAMPLES}/frame/{file}"), folder.path().join("dump")).unwrap();
        assert_mentions(says(0, folder.path(), &format!("translate dump --isa {isa}")), parts);
    }
    let said = says(0, folder.path(), "disasm dump --isa maxwell");
    assert!(said.starts_with("// the code of a pixel shader") && !said.contains(".quad"), "{said}");
    let said = says(1, folder.path(), "translate dump --isa maxwell --stage compute");
    assert_mentions(said, &["has the header of a pixel shader"]);
    fs::write(folder.path().join("job.yaml"), "{isa: maxwell, code: dump, workgroup: [1, 1, 1], groups: [1, 1, 1]}")
        .unwrap();
    assert_mentions(says(1, folder.path(), "translate job.yaml"), &["starts with the header of a pixel shader"]);
}

#[test]
fn unknown_descriptors_take_the_general_path_and_null_ones_have_no_effect() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("dump"), to_bytes(FILL)).unwrap();
    let translate = |flags: &str| says(0, folder.path(), &format!("translate dump --isa rdna2 --report {flags}"));
    let unknown = translate("--workgroup 8,4 --wave 32 --key local_ids=1");
    assert_mentions(&unknown, &["assumed user_data: 16 words that are not known", "write at entry +0x4"]);
    assert!(
        ["no effect", "assumed workgroup", "assumed wave", "assumed local_ids"].iter().all(|it| !unknown.contains(it))
    );
    assert_mentions(translate("--user-data 0,0,0,0"), &["warning: the shader has no effect"]);
    assert!(!translate("--user-data 0x1000,0,256,0x31016fac").contains("no effect"));
    assert_mentions(translate("--rsrc1 0 --rsrc2 0x88"), &["user_data: 4 words"]);
    assert_mentions(says(1, folder.path(), "translate dump --isa rdna2 --key lsd=4"), &["did you mean `lds`?"]);

    let general = Case::words(Wave::Wave64, &FILL).buffer("out", [7; 40]).options(|options| options.specialise(false));
    general.expect("out", 0..40).check();
}

#[test]
#[cfg(feature = "gcn")]
fn a_fetch_shader_is_stood_in_for_or_given() {
    let folder = tempdir().unwrap();
    // s_swappc_b64 s[0:1], s[2:3]; and v_mov_b32 v0, 1.0; s_setpc_b64 s[0:1]
    fs::write(folder.path().join("dump"), to_bytes([&[0xbe80_2102], &POSITION[..]].concat())).unwrap();
    fs::write(folder.path().join("fetch"), to_bytes([0x7e00_02f2, 0xbe80_2000])).unwrap();
    let said = says(0, folder.path(), "translate dump --isa gcn --report");
    assert_mentions(said, &["assumed fetch shader", "instructions: 4"]);
    assert_mentions(
        says(0, folder.path(), "translate dump --isa gcn --report --fetch-shader fetch"),
        &["instructions: 5"],
    );
}

#[test]
fn a_jump_table_needs_its_bank_and_an_instruction_tells_its_chip() {
    let folder = tempdir().unwrap();
    // MOV R0, c[0x1][0x0]; BRX R0 -0x18; EXIT
    let code = [0x001f_8000_fc00_07e0, 0x4c98_0784_0007_0000, 0xe250_0fff_fe87_000f, 0xe300_0000_0007_000f];
    fs::write(folder.path().join("dump"), to_bytes(code.map(pointer).concat())).unwrap();
    fs::write(folder.path().join("table"), to_bytes([0x18])).unwrap();
    assert_mentions(says(1, folder.path(), "translate dump --isa maxwell"), &["(--bank)", "targets of this jump"]);
    says(0, folder.path(), "translate dump --isa maxwell --bank 1=table");
    // v_mad_f32 v0, v0, v0, v0, which GFX10.3 dropped
    fs::write(folder.path().join("dump"), to_bytes([0xd541_0000, 0x0402_0100, END])).unwrap();
    assert_mentions(says(0, folder.path(), "translate dump --isa rdna2"), &["assumed chip: gfx1013"]);
}

#[test]
fn further_position_exports_tell_the_outputs() {
    let folder = tempdir().unwrap();
    // exp pos0; exp pos1 v0, off, v0, off; exp pos2 v0, v0, v0, off done
    fs::write(folder.path().join("dump"), to_bytes([0xf800_00cf, 0, 0xf800_00d5, 0, 0xf800_08e7, 0, END])).unwrap();
    let said = says(0, folder.path(), "translate dump --isa rdna2");
    assert_mentions(said, &["assumed outputs: {point_size: true, layer: true, clip_distances: 0x7}"]);
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    let folder = tempdir().unwrap();
    let wide = "\u{feff}bf810000\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (b"0x34020082, 0xBF810000,\r\n".to_vec(), "hex text"),
        (b"82 00 02 34 00 00 81 bf\n".to_vec(), "hex text"),
        (wide, "hex text"),
        (b"v_mov_b32 v0, 0\ns_endpgm".to_vec(), "assembly text"),
        (b"#version 450\nvoid main() {}\n".to_vec(), "source text"),
        (to_bytes([0x0723_0203, 0x1_0500]), "a SPIR-V module"),
        (b"\x7fELF\x02\x01\x01\0".to_vec(), "an ELF file"),
        (to_bytes(FILL.map(u32::swap_bytes)), "highest byte of each word first"),
        (to_bytes(maxwell(&[])), "give `--isa maxwell`"),
        ([&to_bytes(FILL)[..], b"OrbShdr\0"].concat(), "give `--isa gcn`"),
        (to_bytes(FILL)[..12].into(), "cut short"),
        (vec![0; 64], "all zeros"),
        (vec![], "is empty"),
    ] {
        fs::write(folder.path().join("dump"), bytes).unwrap();
        assert_mentions(says(1, folder.path(), "translate dump --isa rdna2"), &[cause]);
    }
    fs::write(folder.path().join("dump"), to_bytes(FILL)).unwrap();
    assert_mentions(says(1, folder.path(), "translate dump"), &["`--isa rdna2`"]);
    fs::write(folder.path().join("dump"), "bf810000").unwrap();
    fs::write(folder.path().join("job.yaml"), "{isa: rdna2, code: dump, workgroup: [1, 1, 1], groups: [1, 1, 1]}")
        .unwrap();
    assert_mentions(says(1, folder.path(), "translate job.yaml"), &["hex text"]);
}

#[test]
fn a_starter_job_runs_once_it_is_filled_in_and_run_says_what_it_wrote() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("dump"), to_bytes(FILL)).unwrap();
    says(0, folder.path(), "init dump --isa rdna2 --user-sgprs 4 --out new");
    assert_mentions(says(1, folder.path(), "init dump --isa rdna2 --out new"), &["exists already"]);
    let run = || says(0, folder.path(), "run new/job.yaml --out out --backend interp");
    assert_mentions(run(), &["wrote nothing"]);
    assert_mentions(says(0, folder.path(), "translate new/job.yaml"), &["has no effect"]);

    let path = folder.path().join("new/job.yaml");
    let text = fs::read_to_string(&path).unwrap().replace("[0, 0, 0, 0]", "[0x10000000, 0, 40, 0x31016fac]");
    fs::write(
        path,
        text.replace("# data: {address: 0x10000000, file: data.bin}", "data: {address: 0x10000000, size: 40}"),
    )
    .unwrap();
    assert_mentions(run(), &["data.bin: 40 bytes, of which 9 changed"]);
    assert_eq!(to_words(&fs::read(folder.path().join("out/data.bin")).unwrap()), Vec::from_iter(0..10));
}
