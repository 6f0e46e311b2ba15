//! What the generator makes of an entry's examples, and says of bad ones.

use wavelift_codegen::Spec;

const SPEC: &str = r#"name: Toy
settings: {model: [Basic, Deluxe]}
registers: {r: "[u32; 16]", flag: bool}
kinds:
  Reg: {parameters: "code: u32", read: "resize::<T>(r[code])", write: "r[code] = resize::<u32>(value)"}
encodings:
  SHORT:
    match: {30..=31: 1}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg, b: 12..=15 as Reg, twice: 11, imm: 0..=7}
example_setup:
  operands:
    SHORT:
      d: {in: "r[8]", d: 8}
      a: {in: "r[2]", a: 2}
instructions:
  SCALE_{ty}:
    for: {ty: {U32: 1, F32: 2}}
    encoding: {SHORT: ty}
    only: Deluxe
    operands: "d: Out<ty>, a: ty, b: u32, imm: u32"
    does: d = a;
    examples:
      - text: scale_f32 7
        fields: {twice: true}
        given: {a: 1.5, imm: 7, flag: true}
        gives: {d: 0x3fc00000, "shared[4]": 0}
"#;

#[test]
fn an_example_becomes_words_and_stays_out_of_the_code() {
    let generated = Spec::new().add("toy.yaml", SPEC).generate("runtime").unwrap();
    let table = generated.examples.replace([' ', '\n'], "");
    let (instruction, value) = (1 << 30 | 2 << 24 | 8 << 20 | 2 << 16 | 1 << 11 | 7, 1.5f32.to_bits());
    for part in [
        "toy.yaml:23:15".into(),
        "Toy::new(Model::Deluxe)".into(),
        format!("words:[{instruction}u32,0u32,"),
        format!("Register(2u16),bits:{value}u32"),
        format!("Register(8u16),bits:{}u32", !value),
        format!("end:&[Word{{name:\"d\",cell:Cell::Register(8u16),bits:{value}u32"),
    ] {
        assert!(table.contains(&part), "`{part}` is not in {table}");
    }
    let bare = Spec::new().add("toy.yaml", SPEC.split("    examples:").next().unwrap()).generate("runtime").unwrap();
    let differing = bare.code.lines().zip(generated.code.lines()).filter(|(a, b)| a != b);
    assert_eq!(bare.code.lines().count(), generated.code.lines().count());
    assert_eq!(differing.count(), 1, "only the fingerprint may differ");
}

/// `§` marks where the one error must point.
#[test]
fn a_bad_example_is_an_error_at_its_line() {
    for (old, new, message) in [
        ("gives:", "§gvies:", "did you mean `gives`?"),
        ("text: scale_f32 7\n        fields", "§fields", "has no `text`"),
        ("scale_f32", "§scale_f64", "names no member of SCALE_{ty}"),
        ("twice: true", "§twise: true", "did you mean `twice`?"),
        ("twice: true", "twice: §2", "at most 1 bits"),
        ("scale_f32 7\n        fields: {twice: true", "§scale_f32 7\n        fields: {op: 1", "change its opcode"),
        ("fields: {twice: true}", "form: §LONG", "has no form `LONG`"),
        ("fields: {twice: true}", "with: §Basic", "SCALE_F32 does not exist with `Basic`"),
        ("fields: {twice: true}", "floats: §strikt", "did you mean `strict`?"),
        ("a: 1.5", "a: §2", "write its bits in hexadecimal"),
        ("a: 1.5", "a: §0x1_0000_0000", "is no value of type `f32`"),
        ("a: 1.5", "§a: [1.5, 2.5]", "does not take 2 values"),
        ("a: 1.5", "§b: 1", "no register holds `b`"),
        ("imm: 7", "imm: §256", "at most 8 bits"),
        ("flag: true", "§flags: true", "did you mean `flag`?"),
        ("flag: true", "flag: §2", "write `true` or `false`"),
        ("flag: true", "\"§r[16]\": 1", "`r` has 16 registers"),
        ("flag: true", "\"§r[15]\": [1, 2]", "runs past the last register"),
        ("shared[4]", "§shared[5]", "a multiple of 4 in 0x0..0x100"),
        ("    SHORT:\n      d:", "    §SHROT:\n      d:", "did you mean `SHORT`?"),
        ("a: {in: \"r[2]\", ", "§a: {", "does not say where the operand lies"),
    ] {
        assert_refused(&SPEC.replacen(old, new, 1), message);
    }
    let marked = SPEC.replace("scale_f32", "§scale_f32");
    assert_refused(marked.split("        gives").next().unwrap(), "expects no result");
    assert_refused(&marked.replace("does: d = a;", "refused: never"), "has no result");
    let in_macro = Spec::new().add("toy.yaml", SPEC).tokens("runtime").unwrap_err().to_string();
    assert!(in_macro.contains("nothing would run this example") && in_macro.contains("toy.yaml:23:15"), "{in_macro}");
}

#[track_caller]
fn assert_refused(marked: &str, message: &str) {
    let (before, _) = marked.split_once('§').expect("the spec lacks what was to be replaced");
    let place = format!("toy.yaml:{}:{}\n", before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    let errors =
        Spec::new().add("toy.yaml", &marked.replace('§', "")).generate("runtime").map(drop).expect_err(message);
    let text = errors.to_string();
    assert!(errors.iter().count() == 1 && text.contains(message) && text.contains(&place), "{place}{message}:\n{text}");
}
