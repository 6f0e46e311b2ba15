//! Specs that are well formed but cannot be what their author meant, and their twins that are right.

use wavelift_codegen::{Errors, Spec};

const BASE: &str = r#"name: Toy
settings:
  model: [Basic, Deluxe]
registers:
  r: "[u32; 32]"
  flag: bool
values:
  second: rb + 1
kinds:
  Reg:
    parameters: "code: u32, shift: u32"
    read: fetch(code) << shift
    write: r[code] = value
  Pair:
    parameters: "bias: u32, index: u32"
    read: r[index] + r[index + 1] + bias
  Scaled:
    parameters: "code: u32"
    read: code * 4
encodings:
  SHORT:
    match: {30..=31: 1}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg, rb: 12..=15, rp: 8..=11, imm: 0..=7}
    values: {upper: rb + 16, negates: false}
    operands:
      b: "Reg { code: upper }"
      pair: "Pair { bias: imm, index: rp }"
      offset: "Scaled { code: imm }"
  BOTH:
    match: {30..=31: 2}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg, rb: 12..=15}
    operands: {b: "Reg { code: rb }"}
    brings: {LONG: op + 0x10}
  LONG:
    match: {30..=31: 0}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg, b: 8..=12 as Reg}
functions: |
  const NOWHERE: u32 = 15;
  fn fetch(number: u32) -> u32 { r[number] }
  fn sum(x: u32, y: u32) -> u32 { x + y }
  fn next_of_b() -> u32 { rb + 1 }
instructions:
  OTHER_{size}:
    for: {size: [BYTE, WORD]}
    encoding: {BOTH: 8 + size}
    does:
"#;

/// The base, with one more instruction.
fn spec(keys: &str, operands: &str, does: &str) -> String {
    let encoding = if keys.contains("encoding") { "" } else { "encoding: {SHORT: 1}" };
    format!("{BASE}  MINE:\n    {encoding}\n    {keys}\n    operands: \"{operands}\"\n    does: |\n      {does}\n")
}

fn generate(yaml: &str) -> Result<String, Errors> {
    Ok(Spec::new().add("toy.yaml", yaml).generate("runtime")?.code)
}

/// `§` marks where the one error must point. Returns its text.
#[track_caller]
fn refuses(marked: &str, parts: &[&str]) -> String {
    let errors = generate(&marked.replace('§', "")).map(drop).expect_err("the spec is bad");
    let text = errors.to_string();
    assert_eq!(Vec::from_iter(errors.iter().map(|error| error.bytes.start)), [marked.find('§').unwrap()], "{text}");
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
    text
}

#[track_caller]
fn accepts(yaml: &str) {
    generate(yaml).unwrap_or_else(|errors| panic!("{errors}"));
}

fn body(does: &str) -> String {
    spec("", "d: Out<u32>, a: u32, b: u32", does)
}

const NUMBER: &str = "is the number of a register here, not its value";

#[test]
fn a_registers_number_is_no_operand() {
    let help = "name the operand `b` in its place; for the number itself, write `rb: Number<u32>`";
    refuses(&spec("", "d: Out<u32>, a: u32, §rb: u32", "d = a + rb;"), &[NUMBER, help]);
    refuses(&spec("", "d: Out<u32>, §rb: u32", "d = (rb == 0) as u32;"), &[NUMBER]);
    refuses(&spec("", "d: Out<u32>, §upper: u32", "d = upper;"), &[NUMBER, "`b`"]);
    refuses(&spec("", "d: Out<u32>, §rp: u32", "d = rp;"), &[NUMBER, "`pair`"]);
    accepts(&spec("", "d: Out<u32>, a: u32, rb: Number<u32>", "d = a + rb;"));
    accepts(&spec("", "d: Out<u32>, rb: u32", "d = r[rb + 16];"));
    accepts(&spec("", "d: Out<u32>, a: u32, imm: u32", "d = a + imm;"));
}

#[test]
fn a_registers_number_is_no_data() {
    refuses(&body("d = a + §rb;"), &[NUMBER, "use the operand `b`; for the field itself, write `raw_field(rb)`"]);
    for does in [
        "d = sum(a, §rb) + b;",
        "let n = §upper; d = a << n;",
        "d = if §rb == 0 { a } else { 1 };",
        "d = [a, b][§rb];",
        "d = 0; if a == §rb { end() }",
        "r[a] = §rb; d = b;",
    ] {
        refuses(&body(does), &[NUMBER]);
    }
    let unlisted = |does| spec("", "d: Out<u32>", does);
    refuses(&unlisted("d = §a + 1;"), &[NUMBER, "list the operand `a`"]);
    refuses(&unlisted("d = 1; flag = §a < 5;"), &[NUMBER]);
    refuses(&spec("", "a: u32", "§d = a;"), &["cannot be assigned", "list the operand `d: Out<..>`"]);
    let in_some_forms = spec("encoding: {BOTH: 1}", "d: Out<u32>, b: u32", "d = §rb;");
    refuses(&in_some_forms, &["the form LONG has no `rb`", "whose value is the operand `b`"]);
}

#[test]
fn a_registers_number_is_followed_through_shared_code() {
    let found = "(found while checking MINE)";
    refuses(
        &body("d = a + next_of_b();").replace("{ rb + 1 }", "{ §rb + 1 }"),
        &[NUMBER, "pass the operand `b`", found],
    );
    refuses(&body("d = a + second;").replace("second: rb", "second: §rb"), &[NUMBER, found]);
    let guarded =
        body("d = a + b;").replace("    values: {upper", "    does: if §rp != 0 { body() }\n    values: {upper");
    refuses(&guarded, &[NUMBER, "`pair`"]);
}

/// `next_of_b` is first lowered where `rb` is a plain number.
#[test]
fn a_function_is_judged_for_each_encoding_that_calls_it() {
    let plain = "  PLAIN:\n    match: {30..=31: 3}\n    fields: {op: 24..=29, rb: 12..=15}\nfunctions:";
    let first = "instructions:\n  FIRST: {encoding: {PLAIN: 0}, does: 'r[0] = next_of_b();'}";
    let with = |does| body(does).replace("functions:", plain).replace("instructions:", first);
    accepts(&with("d = a + b;"));
    refuses(&with("d = a + next_of_b();").replace("{ rb + 1 }", "{ §rb + 1 }"), &[NUMBER, "checking MINE"]);
}

#[test]
fn a_number_may_be_used_as_one() {
    for does in [
        "d = r[rb];",
        "d = fetch(rb + 1);",
        "d = r[next_of_b()] + r[second];",
        "let first = rb * 2; d = r[first..32][r[0]];",
        "d = r[rb + r[0]];",
        "d = if rb == 0 { 0 } else { r[rb] };",
        "d = (rb == NOWHERE) as u32;",
        "d = match rb { NOWHERE => 1, _ => 0 };",
        "d = raw_field(rb) + raw_field(d);",
    ] {
        accepts(&spec("", "d: Out<u32>", does));
    }
    accepts(&body("d = if rb == 0 { a } else { b };"));
    refuses(&body("d = a + raw_field(§b);"), &["this is no field of the encoding"]);
}

#[test]
fn the_field_of_an_unused_operand() {
    let with = |does| spec("", "offset: u32", does);
    let message = "`imm` is the raw field from which the unused operand `offset` is decoded";
    refuses(&with("branch(pc + §imm);"), &[message]);
    accepts(&with("branch(pc + offset + (imm & 1));"));
    accepts(&with("branch(pc + raw_field(imm) * 4);"));
}

#[test]
fn an_operand_in_the_place_of_its_neighbour() {
    let marked = spec("", "d: Out<u32>, a: u32, §b: u32", "d = a * a; // not b");
    refuses(&marked, &["MINE never uses `b`, and uses `a` more than once", "`_ = b;`"]);
    accepts(&body("d = a * a; _ = b;"));
    accepts(&body("d = a;"));
    accepts(&spec("", "d: Out<u32>, a: u32, offset: u32", "d = a * a;"));
    refuses(&spec("for: {a: [ONE]}", "d: Out<u32>, §a: u32", "d = a;"), &["both an operand and a `for` variable"]);
}

#[test]
fn a_let_in_the_place_of_an_assignment() {
    refuses(&body("d = a + b; let §flag = d != 0;"), &["hides the register `flag`", "drop the `let`"]);
    refuses(&body("d = a; let §mut flag = false; flag = b != 0;"), &["hides the register `flag`"]);
    refuses(&body("d = a; if b != 0 { let §d = b; }"), &["hides the output `d`"]);
    accepts(&body("let flag = a == b; d = if flag == false { 1 } else { 2 };"));
    accepts(&body("d = { let d = a + b; d };"));
    accepts(&body("let a = a + b; d = a;"));
}

#[test]
fn values_that_go_nowhere() {
    refuses(&body("d = a; §flag == (b != 0);"), &["computed and never used", "an assignment has one `=`"]);
    refuses(&body("d = a; §d + b;"), &["computed and never used"]);
    refuses(&body("d = a; §d.min(b);"), &["computed and never used"]);
    refuses(&body("d = a; §umax(d, b);"), &["computed and never used"]);
    let at = "Location { space: Space::Global, when: true, offset: a, ..}";
    accepts(&body(&format!("d = 0; atomic({at}, AtomicOp::Add, b, 0);")));
    refuses(&body(&format!("d = load::<u32>({});", at.replace("..", "§offset: b, .."))), &["given twice"]);
    refuses(&body("d = a; for i in §3..0 { d += b; }"), &["this loop never runs"]);
}

#[test]
fn arms_that_are_never_taken() {
    let binds = "is a new variable here, and matches every value";
    refuses(&body("d = match a { §b => 1, _ => 0 };"), &[binds, "`_ if x == b =>`"]);
    refuses(&body("d = match model { §basic => a, Deluxe => b };"), &[binds, "did you mean `Basic`?"]);
    refuses(&body("d = match a { §_ => 1, 0 => b };"), &["no later arm is reached"]);
    refuses(&body("d = match a { 1 | 2 => 1, §0x2 => b, _ => 0 };"), &["an earlier arm takes this value"]);
    accepts(&body("d = match a { 1 if b == 0 => 1, 1 => 2, n if n > 9 => 3, n => n };"));
}

#[test]
fn keys_of_another_family() {
    let family = |does| spec("for: {way: [_UP, _DOWN]}\n    encoding: {SHORT: way}", "d: Out<u32>", does);
    let message = "this `for` variable has no key `BYTE`";
    refuses(&family("d = (way == §BYTE) as u32;"), &[message, "expected one of `_DOWN`, `_UP`"]);
    refuses(&family("d = match way { §BYTE => 1, _ => 0 };"), &[message]);
    refuses(&family("d = (§way == \"UP\") as u32;"), &["no family has the key `UP`", "did you mean `_UP`?"]);
    refuses(&family("d = match way { _UP => 1, §_DWN => 0 };"), &["matches every value", "did you mean `_DOWN`?"]);
    accepts(&family("d = match way { _UP => 1, _DOWN => 0, BYTE => 2 } + (way == \"_UP\") as u32;"));
}

#[test]
fn changes_that_change_nothing() {
    let with = |keys, operands| spec(keys, operands, "d = if negates { -a } else { a };");
    let misspelt = ["nothing reads `negate`", "did you mean `negates`?"];
    refuses(&with("values: {§negate: true}", "d: Out<u32>, a: u32"), &misspelt);
    refuses(&with("fields: {imm: ~, §negate: 0}", "d: Out<u32>, a: u32"), &misspelt);
    refuses(&with("", "d: Out<u32>, #[§shift] a: u32"), &["an attribute sets only a `bool`"]);
    accepts(&with("fields: {imm: ~, negates: 0, spare: 1}", "d: Out<u32>, a: u32"));
}

#[test]
fn a_duplicate_opcode_names_both_entries_as_they_are_written() {
    let entry = "note: this is the entry of OTHER_WORD\n  --> toy.yaml:43:3\n   |\n43 |   OTHER_{size}:";
    refuses(&spec("encoding: {BOTH: §9}", "", ""), &["MINE and OTHER_WORD are both 0x9 in BOTH\n", entry]);
    let message = "MINE is 0x19 in LONG, and OTHER_WORD is 0x9 in BOTH, which brings 0x19 in LONG";
    refuses(&spec("encoding: {LONG: §0x19}", "", ""), &[message, entry]);
}

/// Each hint is put in the place of the habit, and must then build.
#[test]
fn habits_of_rust_get_code_that_builds() {
    let integers = "wrapping_add wrapping_sub wrapping_mul wrapping_neg wrapping_shl wrapping_shr overflowing_add \
        overflowing_sub overflowing_mul checked_add widening_mul saturating_add saturating_sub saturating_mul abs_diff \
        clamp count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones ilog2 is_power_of_two \
        reverse_bits rotate_left rotate_right swap_bytes to_le_bytes pow midpoint cast_signed";
    let floats = "mul_add recip fract round exp ln powf copysign is_sign_negative";
    let calls = |names: &'static str, ty| names.split(' ').map(move |name| (ty, format!("a.§{name}(b)")));
    let others = [
        ("u32", "u32::§wrapping_add(a, b)"),
        ("i32", "a.§signum()"),
        ("i32", "a.§unsigned_abs()"),
        ("f32", "a.§min(b)"),
        ("f32", "§max(a, 0.0)"),
        ("f32", "a.§abs()"),
        ("u32", "§a as f32"),
        ("i32", "§a as f64"),
        ("u32", "§a as bool"),
        ("f32", "§a as i32"),
        ("f32", "§a as f64"),
        ("f32", "§a as f16"),
        ("f32", "f32::§INFINITY"),
    ];
    for (ty, habit) in
        calls(integers, "u32").chain(calls(floats, "f32")).chain(others.map(|(ty, code)| (ty, code.into())))
    {
        let with = |code: &str| {
            spec("", "", &format!("let [a, b, c] = bitcast::<[{ty}; 3]>([r[0], r[1], r[2]]); _ = {code};"))
        };
        let text = refuses(&with(&habit), &["write `"]);
        accepts(&with(text.split("write `").nth(1).unwrap().split('`').next().unwrap()));
    }
}

#[test]
fn a_floats_constants_get_their_bits() {
    let singles = [("INFINITY", f32::INFINITY), ("NAN", f32::NAN), ("MIN", f32::MIN), ("EPSILON", f32::EPSILON)];
    let doubles = [("NEG_INFINITY", f64::NEG_INFINITY), ("MAX", f64::MAX), ("MIN_POSITIVE", f64::MIN_POSITIVE)];
    let singles = singles.map(|(name, value)| ("f32", name, u64::from(value.to_bits())));
    for (ty, name, bits) in singles.into_iter().chain(doubles.map(|(name, value)| ("f64", name, value.to_bits()))) {
        refuses(&spec("", "", &format!("_ = {ty}::§{name};")), &[&format!("`{ty}::from_bits({bits:#x})`")]);
    }
}

#[test]
fn syntax_of_rust_gets_a_hint() {
    for (does, help) in [
        ("if a == 0 { §return; } d = b;", "put the rest in an `else`"),
        ("d = a; §while d < b { d += 1; }", "for i in 0..32"),
        ("d = a; for i in 0..4 { if b == i { §break; } }", "let mut done"),
        ("d = a; for i in (0..4).§rev() { d += b; }", "loop over a range"),
        ("let f = §|x| x + b; d = a;", "define a `fn`"),
        ("d = sum(§&a, b);", "no references"),
        ("d = §*a + b;", "no references"),
        ("d = r[a as §usize] + b;", "drop the cast"),
        ("d = (a as §u128 * b as u64) as u32;", "at most 64 bits"),
        ("d = u32::§from(a == b);", "convert integers with `as`"),
        ("d = std::cmp::§min(a, b);", "write `min(..)`"),
        ("d = §std::u32::MAX;", "there are no modules"),
        ("d = a; §assert!(b != 0);", "refuse("),
        ("d = if §a & 1 { b } else { 0 };", "`a != 0`"),
        ("d = (§u32_to_f32(a) * 2).to_bits() + b;", "a float has a point"),
    ] {
        refuses(&body(does), &[help]);
    }
    accepts(&body("let mut x = a.min(u32::MAX - 1); x += f32::from_bits(b).to_bits(); d = x;"));
}

#[test]
fn generated_code_names_its_lines_and_keeps_their_text_in_comments() {
    let code = generate(&body("let x = a + b; // \u{202e} \"*/ \\\n      d = x ^ 1;")).unwrap();
    let stub = code.split("\n\n").find(|item| item.contains("fn mine_0(")).unwrap();
    let expected = r#"// toy.yaml:47: MINE:
pub(super) fn mine_0(x: &mut Stub) {
    // toy.yaml:50: operands: "d: Out<u32>, a: u32, b: u32"
    let v1 = read_a_0(x);
    let v2 = read_b_0(x);
    // toy.yaml:52: let x = a + b; //   "*/ \\
    let v3 = x.op2(Op::Add, v1, v2);
    // toy.yaml:53: d = x ^ 1;
    let v4 = x.op_word(Op::Xor, v3, 1u64);
    // toy.yaml:50: operands: "d: Out<u32>, a: u32, b: u32"
    write_d_0(x, v4);
}"#;
    assert_eq!(stub, expected);
    syn::parse_file(&code).unwrap();
}
