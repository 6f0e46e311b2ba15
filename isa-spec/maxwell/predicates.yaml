# Comparisons, and moves between predicates and registers. A comparison is joined with a predicate. It gives either a
# register of all ones (or 1.0 with `.BF`), or two predicates: one from the comparison and one from its negation.
instructions:
  ISETP:
    encoding: {ALU: 0x5b60}
    fields: {pe: 0..=2, pd: 3..=5, pc_in: 39..=42, x: 43, join: 45..=46, signed: 48, relation: 49..=51}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: u32, b: u32, pc_in: bool"
    print: syntax([INTEGER_RELATIONS[relation], on(!signed, ".U32"), on(x, ".X"), LOGIC[join]])
    does: (pd, pe) = both_ways(compare_integers(a, b), pc_in);
    examples:
      # The borrow makes the two sides equal.
      - text: ISETP.GT.U32.X.AND P0, P1, R0, R2, P2
        fields: {relation: 4, x: true}
        given: {a: 9, b: 8, pc_in: true, zero_flag: true, carry_flag: false}
        gives: {pd: false, pe: true}

  ISET:
    encoding: {ALU: 0x5b50}
    fields: {pc_in: 39..=42, x: 43, as_float: 44, join: 45..=46, cc: 47, signed: 48, relation: 49..=51}
    # The comparison has taken in the low words, so the flags are those of its result alone.
    values: {extends_flags: false}
    valid: join != 3
    operands: "d: Out<u32>, a: u32, b: u32, pc_in: bool"
    print: syntax([on(as_float, ".BF"), INTEGER_RELATIONS[relation], on(!signed, ".U32"), on(x, ".X"), LOGIC[join]])
    does: d = truth(compare_integers(a, b), pc_in);
    examples:
      - text: ISET.LE.X.AND R8.CC, R0, R2, P2
        fields: {relation: 3, signed: true, x: true, cc: true}
        given: {a: 5, b: 5, pc_in: true, zero_flag: false, carry_flag: true}
        gives: {d: 0, zero_flag: true, sign_flag: false}
      - text: ISET.LE.X.AND R8.CC, R0, R2, P2
        fields: {relation: 3, signed: true, x: true, cc: true}
        given: {a: 5, b: 5, pc_in: true, zero_flag: true, carry_flag: false}
        gives: {d: -1, zero_flag: false, sign_flag: true}

  ICMP:
    encoding: {ALU3: 0x5b40}
    fields: {signed: 48, relation: 49..=51}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([INTEGER_RELATIONS[relation], on(!signed, ".U32")])
    does: d = if compare_integers(c, 0) { a } else { b };

  FSETP:
    encoding: {ALU: 0x5bb0}
    fields:
      {pe: 0..=2, pd: 3..=5, neg_b: 6, abs_a: 7, pc_in: 39..=42, neg_a: 43, abs_b: 44, join: 45..=46, ftz: 47,
       relation: 48..=51}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: f32, b: f32, pc_in: bool"
    print: syntax([FLAG_TESTS[relation], DENORMALS[denormals], LOGIC[join]])
    does: (pd, pe) = both_ways(compare_floats(a, b), pc_in);
    examples:
      - text: FSETP.EQ.FTZ.AND P0, P1, R0, R2, P2
        fields: {relation: 2, ftz: true}
        given: {a: 0x1, b: 0.0, pc_in: true}
        gives: {pd: true, pe: false}
      - text: FSETP.EQ.AND P0, P1, R0, R2, P2
        fields: {relation: 2}
        given: {a: 0x1, b: 0.0, pc_in: true}
        gives: {pd: false, pe: true}

  DSETP:
    encoding: {ALU: 0x5b80}
    fields:
      {pe: 0..=2, pd: 3..=5, neg_b: 6, abs_a: 7, pc_in: 39..=42, neg_a: 43, abs_b: 44, join: 45..=46, relation: 48..=51}
    values: {slot_b: 0}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: f64, b: f64, pc_in: bool"
    print: syntax([FLAG_TESTS[relation], LOGIC[join]])
    does: (pd, pe) = both_ways(compare_floats(a, b), pc_in);

  FSET:
    encoding: {ALU: 0x5800}
    fields:
      {pc_in: 39..=42, neg_a: 43, abs_b: 44, join: 45..=46, cc: 47, relation: 48..=51, as_float: 52, neg_b: 53,
       abs_a: 54,
       ftz: 55}
    valid: join != 3
    operands: "d: Out<u32>, a: f32, b: f32, pc_in: bool"
    print: syntax([on(as_float, ".BF"), FLAG_TESTS[relation], DENORMALS[denormals], LOGIC[join]])
    does: d = truth(compare_floats(a, b), pc_in);

  DSET:
    encoding: {ALU: 0x5900}
    fields:
      {pc_in: 39..=42, neg_a: 43, abs_b: 44, join: 45..=46, cc: 47, relation: 48..=51, as_float: 52, neg_b: 53,
       abs_a: 54}
    values: {slot_b: 0}
    valid: join != 3
    operands: "d: Out<u32>, a: f64, b: f64, pc_in: bool"
    print: syntax([on(as_float, ".BF"), FLAG_TESTS[relation], LOGIC[join]])
    does: d = truth(compare_floats(a, b), pc_in);

  FCMP:
    encoding: {ALU3: 0x5ba0}
    fields: {ftz: 47, relation: 48..=51}
    operands: "d: Out<u32>, a: f32, b: f32, c: f32"
    print: syntax([if relation == 4 { "" } else { FLAG_TESTS[relation] }, DENORMALS[denormals]])
    does: d = (if compare_floats(c, 0.0) { a } else { b }).to_bits();

  # Its second result negates only `a`.
  PSETP:
    encoding: {PLAIN: 0x5090}
    fields:
      {pe: 0..=2, pd: 3..=5, a: 12..=15 as Predicate, operation: 24..=25, b: 29..=32 as Predicate, pc_in: 39..=42,
       join: 45..=46}
    valid: operation != 3 && join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: bool, b: bool, pc_in: bool"
    print: syntax([LOGIC[operation], LOGIC[join]])
    does: (pd, pe) = (logic(join, logic(operation, a, b), pc_in), logic(join, logic(operation, !a, b), pc_in));
    examples:
      - text: PSETP.AND.OR P0, P1, P3, P4, P2
        fields: {a: 3, b: 4, join: 1}
        given: {"p[3]": [true, false], pc_in: false}
        gives: {pd: false, pe: false}
      - text: PSETP.AND.OR P0, P1, P3, P4, P2
        fields: {a: 3, b: 4, join: 1}
        given: {"p[3]": [false, true], pc_in: false}
        gives: {pd: false, pe: true}

  PSET:
    encoding: {PLAIN: 0x5088}
    fields:
      {a: 12..=15 as Predicate, operation: 24..=25, b: 29..=32 as Predicate, pc_in: 39..=42, as_float: 44,
       join: 45..=46,
       cc: 47}
    valid: operation != 3 && join != 3
    operands: "d: Out<u32>, a: bool, b: bool, pc_in: bool"
    print: syntax([on(as_float, ".BF"), LOGIC[operation], LOGIC[join]])
    does: d = truth(logic(operation, a, b), pc_in);

  CSETP:
    encoding: {PLAIN: 0x50a0}
    fields: {pe: 0..=2, pd: 3..=5, test: 8..=12 as Flags, pc_in: 39..=42, join: 45..=46}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, test: bool, pc_in: bool"
    print: syntax([FLAG_TESTS[test], LOGIC[join]])
    does: (pd, pe) = both_ways(test, pc_in);

  CSET:
    encoding: {PLAIN: 0x5098}
    fields: {test: 8..=12 as Flags, pc_in: 39..=42, as_float: 44, join: 45..=46, cc: 47}
    valid: join != 3
    operands: "d: Out<u32>, test: bool, pc_in: bool"
    print: syntax([on(as_float, ".BF"), FLAG_TESTS[test], LOGIC[join]])
    does: d = truth(test, pc_in);

  # The predicates, or the flags, as the bits of one byte. `b` says which of them move.
  P2R:
    encoding: {ALU: 0x5ce8}
    fields: {flags: 40 as BitFile, byte: 41..=42}
    operands: "d: Out<u32>, flags: bool, a: u32, b: u32"
    print: syntax([BYTES[byte]])
    does: |
      let mut packed = 0;
      if flags {
          packed = zero_flag as u32 | (sign_flag as u32) << 1 | (carry_flag as u32) << 2 | (overflow_flag as u32) << 3;
      } else {
          for i in 0..PT { packed |= (p[i] as u32) << i; }
      }
      let mask = (b & 0xff) << 8 * byte;
      d = a & !mask | packed << 8 * byte & mask;

  R2P:
    encoding: {ALU: 0x5cf0}
    fields: {flags: 40 as BitFile, byte_a: 41..=42}
    values: {unsigned_immediate: true}
    operands: "flags: bool, a: u32, b: u32"
    does: |
      let packed = a >> 8 * byte_a;
      if flags {
          if bit(b, 0) { zero_flag = bit(packed, 0); }
          if bit(b, 1) { sign_flag = bit(packed, 1); }
          if bit(b, 2) { carry_flag = bit(packed, 2); }
          if bit(b, 3) { overflow_flag = bit(packed, 3); }
      } else {
          for i in 0..PT {
              if bit(b, i) { p[i] = bit(packed, i); }
          }
      }

kinds:
  BitFile:
    parameters: "code: bool"
    print: print!("{}", if code { "CC" } else { "PR" })
    read: code

functions: |
  const INTEGER_RELATIONS: [&str; 8] = [".F", ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE", ".T"];

  fn less_than(a: u32, b: u32, signed: bool) -> bool {
      if signed { (a as i32) < b as i32 } else { a < b }
  }

  fn related(relation: u32, less: bool, equal: bool) -> bool {
      match relation {
          0 => false,
          1 => less,
          2 => equal,
          3 => less | equal,
          4 => !(less | equal),
          5 => !equal,
          6 => !less,
          _ => true,
      }
  }

  /// With `.X` these are high words, and the flags are those of the low words' difference. The two sides are equal
  /// if that was zero, and `a - b` less the borrow is too.
  fn compare_integers(a: u32, b: u32) -> bool {
      if x {
          let less = if a == b { !carry_flag } else { less_than(a, b, signed) };
          related(relation, less, zero_flag & (a - b == !carry_flag as u32))
      } else if relation == 3 || relation == 4 {
          less_than(b, a, signed) == (relation == 4)
      } else {
          related(relation, less_than(a, b, signed), a == b)
      }
  }

  /// Each relation from 8 up holds for NaNs, and is the negation of one below 8.
  fn compare_floats<T>(a: T, b: T) -> bool {
      let holds = match if relation < 8 { relation } else { 15 - relation } {
          0 => false,
          1 => a < b,
          2 => a == b,
          3 => a <= b,
          4 => a > b,
          5 => (a < b) | (a > b),
          6 => a >= b,
          _ => !unordered(a, b),
      };
      if relation < 8 { holds } else { !holds }
  }

  fn both_ways(holds: bool, other: bool) -> (bool, bool) {
      (logic(join, holds, other), logic(join, !holds, other))
  }

  fn truth(holds: bool, other: bool) -> u32 {
      if !logic(join, holds, other) { 0 } else if as_float { 1f32.to_bits() } else { u32::MAX }
  }
