//! Editing YAML and building is all it takes, shown on a scratch crate that has the project's own `build.rs`.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Prints an instruction, and what it leaves in memory when `r1` holds 6.
const MAIN: &str = r#"
use wavelift_runtime::guest::{*, AddressSpace};
use wavelift_runtime::isa::{Isa, Machine};
use wavelift_runtime::model::Pc;

include!(concat!(env!("OUT_DIR"), "/toy.rs"));

impl Sealed for Toy {}

impl Guest for Toy {
    fn isa(&self) -> &dyn Isa { self }
    fn shape(&self) -> Shape { Shape { wave: 32, workgroup: [32, 1, 1], shared_bytes: 0, private_bytes: 0 } }
    fn enter(&self, _: &mut dyn Machine) {}
    fn identify(&self, _: &mut dyn std::hash::Hasher) {}
}

fn main() {
    std::fs::write("out-dir", env!("OUT_DIR")).unwrap();
    let code = [0x8110_0006u32, 0x8921_0007, 0x8202_1000, 0x8300_0000];
    let Ok(instruction) = Toy::new().decode(&code[1..], Pc(0)) else { return print!("invalid") };
    let (mut text, mut memory, mut result) = (String::new(), AddressSpace::new(), [0]);
    Toy::new().disassemble(&instruction, Pc(0), &mut text);
    memory.map(0, code.iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap();
    memory.map(0x1000, vec![0; 128]).unwrap();
    wavelift_runtime::interpreter::run(&Toy::new(), 0, &[], [1; 3], &mut memory, &mut [], 100).unwrap();
    memory.read(0x1000, &mut result);
    print!("{text} gives {}", result[0]);
}
"#;

#[test]
fn editing_yaml_adds_and_changes_an_instruction() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch-spec");
    let spec = scratch.join("isa-spec/toy");
    _ = fs::remove_dir_all(&spec);
    fs::create_dir_all(&spec).unwrap();
    fs::create_dir_all(scratch.join("isa-spec/common")).unwrap();
    for guest in ["amd", "custom", "gcn", "maxwell", "rdna2"] {
        fs::create_dir_all(scratch.join("src").join(guest)).unwrap();
    }
    let manifest = format!(
        "package = {{ name = 'scratch', edition = '2024' }}\nworkspace = {{}}\nfeatures = {{ default = ['other', 'toy'], other = [], toy = [] }}\n\
         dependencies.wavelift-runtime.path = {:?}\nbuild-dependencies.wavelift-codegen.path = {:?}\n\
         build-dependencies.wavelift-primitives.path = {:?}\n\
         build-dependencies.proc-macro2 = '1'\nbuild-dependencies.quote = '1'\n",
        project.join("runtime"),
        project.join("codegen"),
        project.join("primitives"),
    );
    // With trybuild's folder, profile and way of building, the two compile the generator once between them.
    let own_manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    let profiles = &own_manifest[own_manifest.find("[profile").unwrap()..];
    fs::write(scratch.join("Cargo.toml"), manifest + profiles).unwrap();
    fs::write(scratch.join("src/main.rs"), MAIN).unwrap();
    fs::write(spec.join("toy.yaml"), include_str!("../specs/toy.yaml")).unwrap();
    fs::create_dir_all(scratch.join("isa-spec/other")).unwrap();
    fs::write(scratch.join("isa-spec/other/other.yaml"), "include: ../toy/toy.yaml").unwrap();
    for file in ["build.rs", "Cargo.lock"] {
        fs::copy(project.join(file), scratch.join(file)).unwrap();
    }
    let build_and_run = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--offline", "--target", "host-tuple", "--target-dir", "../../tests/trybuild"]);
        cargo.env("CARGO_INCREMENTAL", "0").env("RUSTFLAGS", "-Cdebuginfo=0 -Copt-level=0");
        let output = cargo.current_dir(&scratch).output().unwrap();
        String::from_utf8(if output.status.success() { output.stdout } else { output.stderr }).unwrap()
    };
    let describe = |meaning: &str| {
        let entry =
            "instructions:\n  MIX:\n    encoding: {IMMEDIATE: 9}\n    operands: 'rd: Out<u32>, ra: u32, b: u32'";
        fs::write(spec.join("new.yaml"), format!("{entry}\n    does: {meaning}\n")).unwrap();
    };

    assert_eq!(build_and_run(), "invalid");
    let other = Path::new(&fs::read_to_string(scratch.join("out-dir")).unwrap()).join("other.md");
    let generated = other.metadata().unwrap().modified().unwrap();
    describe("rd = ra * b;");
    assert_eq!(build_and_run(), "mix r2, r1, 7 gives 42");
    describe("rd = ra + b;");
    assert_eq!(build_and_run(), "mix r2, r1, 7 gives 13");
    assert_eq!(other.metadata().unwrap().modified().unwrap(), generated, "the other spec was generated again");
    describe("rd = ra + c;");
    let failure = build_and_run();
    assert!(failure.contains("unknown name `c`") && failure.contains("new.yaml:5:21"), "{failure}");
}
