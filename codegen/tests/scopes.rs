//! A spec may use any name that the prelude has, and an extension any that its spec has. What lies under it keeps its own.

use std::path::Path;

use wavelift_codegen::Spec;

const TOY: &str = r#"name: Toy
registers: {r: "[u32; 16]"}
kinds:
  Reg: {parameters: "code: u32", read: "resize::<T>(r[code])", write: "r[code] = resize::<u32>(value)"}
encodings:
  ALU:
    match: {30..=31: 1}
    fields: {op: 24..=29, d: 20..=23 as Reg, a: 16..=19 as Reg}
"#;

fn with_prelude() -> Spec {
    let mut spec = Spec::new();
    spec.read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../isa-spec/common")).unwrap().make_prelude();
    spec
}

fn instruction(name: &str, op: u32, operands: &str, body: &str) -> String {
    format!(
        "instructions:\n  {name}:\n    encoding: {{ALU: {op}}}\n    operands: '{operands}'\n    does: |\n      {body}\n"
    )
}

/// The code, without what depends on the spec's text alone.
#[track_caller]
fn code(spec: &Spec) -> Vec<String> {
    let code = spec.generate("runtime").unwrap_or_else(|errors| panic!("{errors}")).code;
    let is_code = |line: &&str| !line.trim_start().starts_with("//") && !line.contains("FINGERPRINT");
    code.lines().filter(is_code).map(str::to_owned).collect()
}

fn has_number(code: &[String], number: u32) -> bool {
    code.iter().any(|line| line.contains(&number.to_string()) || line.contains(&format!("{number:#x}")))
}

#[test]
fn a_spec_may_use_the_names_of_the_prelude_and_of_built_in_functions() {
    let own = "functions: |
  enum StageInput { Left, Right }
  struct Location { x: u32 }
  const FLUSH_RESULT: bool = true;
  const IMAGE_DESCRIPTOR_WORDS: bool = true;
  struct DescriptorField { on: bool }
  fn magnitude(a: u32, b: u32) -> u32 { a ^ b }
  fn stage_operation(input: StageInput) -> u32 { if input == StageInput::Left { 71234 } else { 0 } }
  fn interpolate() -> u32 { stage_operation(StageInput::Left) }
  fn fmul(at: Location) -> u32 { at.x }
";
    // These go through the prelude's own `magnitude`, `FLUSH_RESULT`, `fmul` and `stage_operation`.
    let body = "d = host_product(flush(a), a, 4); discard(is_tiny(a));";
    let uses_prelude = instruction("A", 0, "d: Out<f32>, a: f32", body);
    let mut spec = with_prelude();
    spec.add("toy", TOY).add("a", &uses_prelude);
    assert_eq!(code(spec.clone().add("own", own)).len(), code(&spec).len());

    let uses_own = instruction("B", 1, "d: Out<u32>, a: u32", "d = magnitude(interpolate(), fmul(Location { x: a }));");
    assert!(has_number(&code(spec.add("own", own).add("b", &uses_own)), 71234));
}

#[test]
fn the_prelude_calls_a_specs_own_version_of_a_replaceable_function() {
    let mut spec = with_prelude();
    spec.add("toy", TOY).add("a", &instruction("A", 0, "d: Out<f32>, a: f32", "d = exact_fma(a, a, a, false, 0, 0);"));
    spec.add("own", "functions: 'fn narrow<T>(x: f64, control: u32) -> T { resize::<T>(low(x) ^ 71234) }'");
    assert!(has_number(&code(&spec), 71234));
}

#[test]
fn an_extension_may_use_the_names_of_its_spec() {
    let base = "values: {bias_value: 'r[1] ^ 71111'}
functions: |
  const STEP: u32 = 72222;
  fn scale(x: u32) -> u32 { x * 73333 }
  fn all(x: u32) -> u32 { scale(x) + STEP + bias_value }
";
    let own = "name: MORE
values: {bias_value: 'r[2] ^ 81111'}
kinds:
  Reg: {parameters: 'code: u32', read: 'r[code] ^ 84444'}
functions: |
  const STEP: u32 = 82222;
  fn scale(x: u32) -> u32 { x * 83333 }
";
    let found = |operands, body| {
        let mut spec = with_prelude();
        spec.add("toy", TOY).add("base", base).start_extension("Extension").add("own", own);
        let code = code(spec.add("a", &instruction("A", 0, operands, body)));
        [71111, 72222, 73333, 81111, 82222, 83333, 84444].map(|number| u8::from(has_number(&code, number)))
    };
    assert_eq!(found("d: Out<u32>, a: u32", "d = all(a);"), [1, 1, 1, 0, 0, 0, 0]);
    assert_eq!(found("d: Out<u32>, a: Reg<u32>", "d = scale(a) + STEP + bias_value;"), [0, 0, 0, 1, 1, 1, 1]);
    assert_eq!(found("d: Out<u32>, a: u32", "d = all(a) ^ scale(a) ^ STEP ^ bias_value;"), [1, 1, 1, 1, 1, 1, 0]);
}

#[test]
fn only_values_that_are_computed_at_run_time_count_against_the_limit() {
    let spec = |value: &str| {
        let values: String =
            (0..9).map(|index| format!("  v{index}: {}\n", value.replace('N', &index.to_string()))).collect();
        let sum = instruction("A", 0, "d: Out<u32>", "d = v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7 + v8;");
        Spec::new().add("toy", TOY).add("values", &format!("values:\n{values}")).add("a", &sum).generate("runtime")
    };
    spec("N + 1").unwrap();
    let errors = spec("r[N]").unwrap_err().to_string();
    assert!(errors.contains("too many top-level values") && errors.contains("values:10:7"), "{errors}");
}
