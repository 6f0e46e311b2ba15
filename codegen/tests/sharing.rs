//! Specs that include others, and generations that are built from the same files.

use std::fs;

use tempfile::TempDir;
use wavelift_codegen::{Generated, Spec};

const SHARED: &str = r#"generations: [Old, New]
registers:
  r: "[u32; 16]"
kinds:
  Reg:
    parameters: "code: u32"
    read: r[code]
    write: r[code] = value
encodings:
  ALU:
    match: {30..=31: 1}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg}
    generations: {Old: {match: {30..=31: 2}}}
instructions:
  ADD_CO:
    encoding: {ALU: 0x0f}
    generations:
      Old: {name: ADD_I32, encoding: {ALU: 0x25}}
    operands: "d: Out<u32>, a: u32"
    does: d = if generation == Old { a + 0x111 } else { a + 0x222 };
  SHIFT_{way}:
    for: {way: [LEFT, RIGHT]}
    where: generation == New || way == LEFT
    encoding: {ALU: "way + match generation { Old => 4, New => 8 }"}
    operands: "d: Out<u32>, a: u32"
    does: d = if way == LEFT { a << 1 } else { a >> 1 };
  FAST:
    encoding: {ALU: 1}
    only: Pro
    generations: {Old: {only: ~, refused: it is not known}}
    does:
  SWAP:
    encoding: {ALU: 2}
    generations: {Old: ~}
    does:
"#;
const OLD: &str = "name: Toy\ninclude: ../shared\ngeneration: Old\n";
const NEW: &str = "name: Toy\ninclude: [../shared/alu.yaml]\ngeneration: New\nsettings: {model: [Base, Pro]}\n";

/// Writes the files, and generates from the folder `spec`. Errors name paths from the files' root.
fn generate(files: &[(&str, &str)]) -> Result<Generated, String> {
    let root = TempDir::new().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let generated = Spec::new().read(&root.path().join("spec")).unwrap().generate("runtime");
    generated.map_err(|errors| errors.to_string().replace(&format!("{}/", root.path().display()), ""))
}

fn generation(own: &str, shared: &str) -> Result<Generated, String> {
    generate(&[("spec/toy.yaml", own), ("shared/alu.yaml", shared)])
}

#[track_caller]
fn assert_one_error(result: Result<Generated, String>, parts: &[&str]) {
    let errors = result.map(drop).expect_err("the spec is bad");
    assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
    for part in parts {
        assert!(errors.contains(part), "`{part}` is not in:\n{errors}");
    }
}

#[test]
fn each_generation_has_its_own_opcodes_and_mnemonics() {
    let rows = |own| {
        let page = generation(own, SHARED).unwrap().reference;
        page.lines().filter(|line| line.starts_with("| 0x")).map(str::to_owned).collect::<Vec<_>>()
    };
    let old = [
        "| 0x1 | `fast` |  | refused: it is not known |",
        "| 0x4 | `shift_left` |  | runs |",
        "| 0x25 | `add_i32` |  | runs |",
    ];
    assert_eq!(rows(OLD), old);
    let new = [
        "| 0x1 | `fast` |  | runs (Pro) |",
        "| 0x2 | `swap` |  | runs |",
        "| 0x8 | `shift_left` |  | runs |",
        "| 0x9 | `shift_right` |  | runs |",
        "| 0xf | `add_co` |  | runs |",
    ];
    assert_eq!(rows(NEW), new);
}

#[test]
fn a_setting_may_be_needed_by_part_of_a_family() {
    let shared = SHARED.replace("    where: generation == New || way == LEFT", "    only: {Pro: way == RIGHT}");
    let page = generation(NEW, &shared).unwrap().reference;
    assert!(page.contains("`shift_left` |  | runs |") && page.contains("`shift_right` |  | runs (Pro) |"), "{page}");
}

#[test]
fn a_condition_on_the_generation_is_decided_at_build_time() {
    // An arm that is not taken is not checked.
    let shared = SHARED.replace("a + 0x111", "only_in_the_old_spec(a)");
    generation(NEW, &shared).unwrap();
    assert_one_error(generation(OLD, &shared), &["unknown function `only_in_the_old_spec`"]);
}

#[test]
fn mistakes_about_generations_show_in_every_build() {
    for (old, new, message) in [
        ("Old: {name", "Older: {name", "unknown generation `Older`"),
        ("{name: ADD_I32", "{nme: ADD_I32", "unknown key `nme`"),
        ("{ALU: 0x25}", "{ALU: 0x25 +}", "expected an expression"),
        ("{name: ADD_I32", "{does: d = a;, name: ADD_I32", "a generation cannot replace `does`"),
        ("generation == Old", "generation == Olde", "did you mean `Old`?"),
        ("[Old, New]", "[Old, New, newer]", "starts with a capital letter"),
        ("[Old, New]", "[Old, New, Old]", "`Old` is defined twice"),
    ] {
        assert_one_error(generation(NEW, &SHARED.replace(old, new)), &[message, "shared/alu.yaml:"]);
    }
    assert_one_error(generation(&OLD.replace("Old", "Odl"), SHARED), &["did you mean `Old`?", "spec/toy.yaml:3:13"]);
    assert_one_error(generation(&OLD.replace("generation: Old", ""), SHARED), &["which generation it is"]);
}

#[test]
fn a_file_that_two_others_include_is_read_once() {
    let files = [("spec/a.yaml", "include: ../shared/./alu.yaml"), ("spec/b.yaml", OLD), ("shared/alu.yaml", SHARED)];
    assert_eq!(generate(&files).unwrap().reference, generation(OLD, SHARED).unwrap().reference);
}

#[test]
fn an_include_that_cannot_be_followed_is_shown_at_its_line() {
    let missing = generation(&OLD.replace("../shared", "../shred"), SHARED);
    assert_one_error(missing, &["cannot include shred: ", "spec/toy.yaml:2:10"]);

    let cycle = generation(OLD, &format!("\u{feff}include: ../spec\r\n{SHARED}"));
    assert_one_error(cycle, &["cycle: spec/toy.yaml -> shared/alu.yaml -> spec/toy.yaml", "shared/alu.yaml:1:10"]);

    let chain = Vec::from_iter((0..40).map(|link| (format!("{link}.yaml"), format!("include: {}.yaml", link + 1))));
    let files = chain.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let deep = generate(&Vec::from_iter(files.chain([("spec/toy.yaml", "include: ../0.yaml")])));
    assert_one_error(deep, &["nested more than 16 files deep", " 14.yaml:1:10"]);

    assert_one_error(generation("include: {a: b}", SHARED), &["expected text", "spec/toy.yaml:1:"]);
    let text = Spec::new().add("text", OLD).generate("runtime").map_err(|errors| errors.to_string());
    assert_one_error(text, &["only a file can include others", "text:2:10"]);
}
