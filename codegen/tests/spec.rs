//! What the generator says of bad specs, and of good ones saved in other ways.

use std::collections::BTreeSet;

use wavelift_codegen::{Errors, Generated, Spec};

const GOOD: &str = r#"name: Toy
settings:
  model: [Basic, Deluxe]
registers:
  r: "[u32; 16]"
  flag: bool
kinds:
  Reg:
    parameters: "code: u32"
    print: print!("r{code}")
    read: r[code]
    write: r[code] = value
encodings:
  SHORT:
    match: {30..=31: 1}
    fields: {op: 24..=29, rd: 20..=23 as Reg, ra: 16..=19 as Reg, imm: 0..=15}
  LONG:
    match: {30..=31: 2}
    fields: {op: 24..=29, target: 0..=23}
instructions:
  ADD:  # with a comment: "quoted", [bracketed]
    encoding: {SHORT: 0x01}
    operands: "rd: Out<u32>, ra: u32, imm: u32"
    does: |
      // Größe: no column is counted in bytes.
      let sum = ra + imm;
      rd = twice(sum);
  TEST_{test}:
    for: {test: {EQ: 2, LT: 3}}
    encoding: {SHORT: test}
    operands: >-
      ra: u32,
      imm: u32
    does: "flag = match test { EQ => ra == imm, LT => ra < imm };"
  JUMP:
    encoding: {LONG: 0}
    operands: "target: u32"
    does: branch(next_pc + target)
functions: |
  fn twice(x: u32) -> u32 { x + x }
  fn unused(x: u32) -> bool { x == 0 }
"#;

fn generate(yaml: &str) -> Result<Generated, Errors> {
    Spec::new().add("toy.yaml", yaml).generate("runtime")
}

/// Replaces `old` with `new`, in which `§` marks where the one error must point.
#[track_caller]
fn refuses(old: &str, new: &str, message: &str, help: &str) {
    assert!(GOOD.contains(old), "the good spec lacks `{old}`");
    let marked = GOOD.replacen(old, new, 1);
    let before = marked.split('§').next().unwrap();
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let yaml = marked.replace('§', "");
    for yaml in [format!("\u{feff}{}", yaml.replace('\n', "\r\n")), yaml] {
        let errors = generate(&yaml).map(drop).expect_err("the spec is bad");
        let text = errors.to_string();
        assert_eq!(errors.iter().count(), 1, "{text}");
        for part in [&format!("toy.yaml:{line}:{column}\n"), message, &format!("help: {help}")] {
            assert!(text.contains(part), "`{part}` is not in:\n{text}");
        }
    }
}

#[test]
fn an_error_shows_its_line() {
    let errors = generate(&GOOD.replace("ra + imm", "ra + imn")).unwrap_err();
    let expected = "\
error: unknown name `imn`
  --> toy.yaml:26:22
   |
26 |       let sum = ra + imn;
   |                      ^^^
   = help: did you mean `imm`?";
    assert_eq!(errors.to_string().trim_end(), expected);
}

#[test]
fn unknown_keys() {
    refuses("settings:", "§setings:", "unknown key `setings`", "did you mean `settings`?");
    refuses("    read:", "    §reed:", "unknown key `reed`", "did you mean `read`?");
    refuses("    match: {30..=31: 2}", "    §Match: {30..=31: 2}", "unknown key `Match`", "did you mean `match`?");
    refuses("    does: branch", "    §dose: branch", "unknown key `dose`", "did you mean `does`?");
    refuses(
        "{SHORT: 0x01}",
        "{SHORT: 0x01}\n    §encoding: {SHORT: 9}",
        "appears twice",
        "the first is at toy.yaml:22:5",
    );
}

#[test]
fn bad_state() {
    let with = |state: &str| format!("state: {{{state}}}\nregisters:");
    refuses("registers:", &with("size: §u33"), "unknown type `u33`", "did you mean `u32`?");
    refuses("registers:", &with("size: §Pc"), "state cannot hold `Pc`", "use `bool`, integers");
    refuses("registers:", &with("size: '§[[u64; 1024]; 3]'"), "the state is too large", "it may have 4096 words");
    refuses("kinds:", "state: {§flag: bool}\nkinds:", "`flag` is defined twice", "the first is at toy.yaml:6:3");
    let uses = |code: &str| format!("{code}\nstate: {{size: u32}}");
    let (old, branch) = ("branch(next_pc + target)", "branch(next_pc + target)\n    print: §print!(\"{size}\")");
    refuses(old, &uses("§size = target"), "this cannot be assigned", "only registers");
    refuses(old, &uses(branch), "must be known at decode time", "it can depend only on fields and settings");
}

#[test]
fn bad_descriptors() {
    let refuses = |keys: &str, message, help| {
        refuses("kinds:", &format!("descriptors:\n  D: {{{keys}}}\nkinds:"), message, help);
    };
    refuses("words: §9", "a descriptor has 1 to 8 words", "give that number");
    refuses("words: 1, fields: {a: §30..=32}", "is not a range of bits", "write a bit as `3`");
    refuses("words: 2, fields: {a: §0..=39}", "a plain range of 1 to 32 bits", "split a wider one");
    refuses("words: 2, fields: {a: 0..=7, §b: 7}", "field `b` overlaps field `a` at bit 7", "a bit has one owner");
    refuses("words: 1, placement: §zero()", "only an image has a placement", "add the key `image`");
    refuses("words: 1, size: §zero()", "only an image has a size", "add the key `image`");
    refuses("words: 1, image: §zero::<SamplerDescription>()", "expected `ImageDescription`", "convert");
    let misspelt =
        "words: 1, fields: {size: 0..=7}, image: 'ImageDescription { samples: field_of(words, D.§sise), .. }'";
    refuses(misspelt, "has no field `sise`", "did you mean `size`?");
    for code in [
        "image: '§ImageDescription { exists: flag, .. }'",
        "image: zero(), placement: '§ImagePlacement { levels: lane_index(), .. }'",
        "image: zero(), size: '§[lane_index(), 1, 1]'",
    ] {
        refuses(&format!("words: 1, {code}"), "depends on more than the descriptor", "it can use integer arithmetic");
    }
}

#[test]
fn a_spec_without_descriptors_may_use_the_names_of_their_types() {
    assert!(generate(&format!("{GOOD}  enum TexelFilter {{ Box }}\n  const DescriptorField: u32 = 1;\n")).is_ok());
}

#[test]
fn unknown_names() {
    refuses("twice(sum)", "twice(§sun)", "unknown name `sun`", "did you mean `sum`?");
    refuses("twice(sum)", "§twise(sum)", "unknown function `twise`", "did you mean `twice`?");
    refuses("twice(sum)", "§bit_cont(sum)", "unknown function", "did you mean `bit_count`?");
    refuses("x == 0", "§y == 0", "unknown name `y`", "did you mean");
    refuses("{LONG: 0}", "{§LNOG: 0}", "unknown encoding `LNOG`", "did you mean `LONG`?");
    refuses("\"target: u32\"", "\"§targt: u32\"", "LONG has no operand `targt`", "did you mean `target`?");
    refuses("20..=23 as Reg", "20..=23 as §Regs", "unknown kind `Regs`", "did you mean `Reg`?");
    refuses("LT => ra", "§LE => ra", "no family has the key `LE`", "did you mean `LT`?");
    refuses("TEST_{test}", "§TEST_{tset}", "unknown `for` variable `tset`", "did you mean `test`?");
    refuses("{LONG: 0}", "{LONG: 0}\n    only: §Delux", "unknown setting value", "did you mean `Deluxe`?");
}

#[test]
fn unknown_types() {
    refuses("Out<u32>", "Out<§u23>", "unknown type `u23`", "did you mean `u32`?");
    refuses("      imm: u32", "      imm: §U32", "unknown type `U32`", "did you mean `u32`?");
    refuses("let sum", "let sum: §bol", "unknown type `bol`", "did you mean `bool`?");
}

#[test]
fn type_mismatches() {
    refuses("twice(sum)", "§sum == 1", "type mismatch: expected `u32`, found `bool`", "convert");
    refuses("twice(sum)", "twice(§sum as u64)", "type mismatch: expected `u32`, found `u64`", "convert");
    refuses("ra + imm", "§ra + imm as i32", "type mismatch: expected `u32`, found `i32`", "convert");
    refuses("ra + imm", "§ra as f32", "cannot cast `u32` to `f32`", "`as` makes integers");
    refuses("ra + imm", "fadd(§ra, 1.0f32)", "expected `f32` or `f64`", "convert");
    refuses("ra + imm", "§bit(flag, 1)", "not defined on `bool`", "convert");
    refuses("ra + imm", "§ra + 0x1_0000_0000", "does not fit in `u32`", "use a wider type");
    refuses("twice(sum)", "§twice(sum, 1)", "takes 1 arguments, not 2", "see its definition");
}

#[test]
fn overlapping_fields() {
    refuses("imm: 0..=15", "§imm: 0..=16", "field `imm` of SHORT overlaps field `ra` at bit 16", "a bit has one owner");
    refuses("{op: 24..=29, target", "{§op: 24..=30, target", "overlaps the bits in `match` at bit 30", "a bit has");
}

#[test]
fn overlapping_encodings() {
    let (old, new) = ("  LONG:\n    match: {30..=31: 2}\n    fields: {op: 24..=29", "LONG:\n    match: {29..=31: 3}\n");
    let message = "encodings LONG and SHORT overlap: both match 0x60000000";
    let help = "if LONG takes over part of SHORT, give it `carved_from: SHORT`";
    refuses(old, &format!("  §{new}    fields: {{op: 24..=28"), message, help);
    generate(&GOOD.replace(old, &format!("  {new}    carved_from: SHORT\n    fields: {{op: 24..=28"))).unwrap();
}

#[test]
fn duplicate_opcodes() {
    let message = "duplicate opcode: TEST_EQ and ADD are both 0x1 in SHORT";
    let old = "{EQ: 2, LT: 3}}\n    encoding: {SHORT: test}";
    refuses(old, "{EQ: 1, LT: 3}}\n    encoding: {SHORT: §test}", message, "change one opcode");
    let apart = GOOD.replace("{SHORT: 0x01}", "{SHORT: 2}\n    only: Basic");
    generate(&apart).unwrap_err();
    generate(&apart.replace("{SHORT: test}", "{SHORT: test}\n    only: Deluxe")).unwrap();
}

#[test]
fn opcodes_too_wide() {
    refuses(
        "0x01}",
        "§0x40}",
        "opcode 0x40 of ADD is too wide for SHORT",
        "its field `op` has 6 bits, so the largest is 0x3f",
    );
}

#[test]
fn outputs_never_written() {
    let old = "\"target: u32\"";
    refuses(
        "    operands: >-\n      ra: u32,",
        "    operands: >-\n      §rd: Out<u32>, ra: u32,",
        "never writes its output `rd`",
        "assign it",
    );
    refuses("ra + imm", "ra + §rd", "`rd` is read before it is written", "declare it `InOut`");
    refuses("rd = twice", "§ra = twice", "this cannot be assigned", "only registers");
    refuses(old, "\"§target: Out<u32>\"", "cannot be written", "drop `Out`");
}

#[test]
fn values_that_come_too_late() {
    refuses("let sum", "for i in 0..§imm {} let sum", "must be known at build time", "it can depend only on literals");
    refuses("ra + imm", "§ra / imm", "must be known at decode time", "it can depend only on fields");
    refuses("print!(\"r{code}\")", "§print!(\"r{}\", r[code])", "must be known at decode time", "it can");
}

#[test]
fn what_would_never_end() {
    refuses("x + x", "§twice(x)", "defined in terms of itself", "use a `for` loop");
    refuses("let sum", "for i in §0..1000000 {} let sum", "this loop is too long", "it can have 1024 turns");
    refuses("  LONG:\n", "  LONG:\n    extends: §LONG\n", "LONG extends itself", "break the cycle");
}

#[test]
fn bad_syntax() {
    refuses("ra + imm;", "ra + §;", "expected an expression", "this is read as Rust syntax");
    refuses("branch(next_pc + target)", "let to§: u64 = 1;", "this is not valid YAML", "code that holds `: `");
    refuses("target: 0..=23", "target: §23..=0", "is not a range of bits", "write a bit as");
    refuses("match test { EQ => ra == imm,", "match §test {", "does not cover `EQ`", "add an arm");
    refuses("name: Toy", "name: §Toy; fn main() {}", "cannot be a name", "use ASCII letters");
}

#[test]
fn one_build_reports_every_error() {
    let slips = [("ra + imm", "ra + imn"), ("does: branch", "dose: branch"), ("x == 0", "x"), ("LT: 3", "LT: 99")];
    let yaml = slips.iter().fold(GOOD.to_owned(), |yaml, (old, new)| yaml.replace(old, new));
    assert_eq!(generate(&yaml).unwrap_err().iter().count(), slips.len());
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    refuses("name: Toy", "§```yaml\nname: Toy", "not valid YAML", "remove the Markdown fence");
    refuses("  model:", "§\tmodel:", "not valid YAML", "indent with spaces");
    refuses("name: Toy\nsettings:", "name:\u{a0}Toy\nsettings§:", "not valid YAML", "line 1 has a no-break space");
    refuses("name: Toy", "name§:", "a value is missing", "give one");
    refuses("    does: branch", "    §Does: branch", "unknown key `Does`", "did you mean `does`?");
}

#[test]
fn line_ends_and_file_order_change_nothing() {
    // Functions are grouped by file, and comments name it.
    let stubs = |generated: Generated| {
        let is_code = |line: &&str| !line.trim().starts_with("//") && !line.contains("const FINGERPRINT");
        let code = generated.code.lines().filter(is_code).collect::<Vec<_>>().join("\n");
        code.split("pub(super) fn").map(|item| item.trim_end_matches(['}', '\n']).to_owned()).collect::<BTreeSet<_>>()
    };
    let clean = stubs(generate(GOOD).unwrap());
    assert_eq!(stubs(generate(&format!("\u{feff}\r\n{}", GOOD.replace('\n', "\r\n"))).unwrap()), clean);
    let (first, second) = GOOD.split_at(GOOD.find("instructions:").unwrap());
    let split = Spec::new().add("b", second).add("empty", "# nothing\n").add("a", first).generate("runtime");
    assert_eq!(stubs(split.unwrap()), clean);
}

/// A slip of any one character gives errors or code, and never a panic.
#[test]
fn typing_slips_never_panic() {
    let mut refused = 0;
    for (index, (at, character)) in GOOD.char_indices().enumerate() {
        let slip = ["", "0", "é", "(", ":", "-", "\"", "[", "_", "\n", "{", "."][index % 12];
        refused += usize::from(generate(&[&GOOD[..at], slip, &GOOD[at + character.len_utf8()..]].concat()).is_err());
    }
    assert!(refused > GOOD.len() / 2);
}

/// The hint for an unknown key lists the known ones.
#[test]
fn the_schema_has_the_keys_that_the_parser_has() {
    let schema = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../isa-spec/schema.json")).unwrap();
    let schema: serde_json::Value = serde_json::from_slice(&schema).unwrap();
    for (pointer, yaml) in [
        ("", "zzzzzzzzzzzz: 0"),
        ("/$defs/descriptor", "descriptors: {X: {zzzzzzzzzzzz: 0}}"),
        ("/$defs/kind", "kinds: {X: {zzzzzzzzzzzz: 0}}"),
        ("/$defs/encoding", "encodings: {X: {zzzzzzzzzzzz: 0}}"),
        ("/properties/example_setup", "example_setup: {zzzzzzzzzzzz: 0}"),
        ("/$defs/example", "{name: X, instructions: {X: {encoding: {E: 0}, does: ~, examples: [{zzzzzzzzzzzz: 0}]}}}"),
        ("/$defs/instruction", "{name: X, instructions: {X: {zzzzzzzzzzzz: 0}}}"),
    ] {
        let errors = generate(yaml).unwrap_err();
        let parsed: BTreeSet<_> = errors.iter().next().unwrap().help.split('`').skip(1).step_by(2).collect();
        let described = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
        assert_eq!(described.keys().map(String::as_str).collect::<BTreeSet<_>>(), parsed);
    }
}

#[test]
fn the_fingerprint_follows_the_text_and_not_its_name_or_line_ends() {
    let fingerprint = |name: &str, yaml: &str| {
        let code = Spec::new().add(name, yaml).generate("runtime").unwrap().code;
        code.lines().find(|line| line.contains("const FINGERPRINT")).unwrap().to_owned()
    };
    let good = fingerprint("toy.yaml", GOOD);
    assert_eq!(good, fingerprint("elsewhere\\toy.yaml", &format!("\u{feff}{}", GOOD.replace('\n', "\r\n"))));
    let edits = [("ra + imm", "ra - imm"), ("0x01", "0x11"), ("with a comment", "with a remark")];
    let edited = edits.map(|(old, new)| fingerprint("toy.yaml", &GOOD.replace(old, new)));
    assert_eq!(BTreeSet::from_iter(edited.into_iter().chain([good])).len(), 4);
}
