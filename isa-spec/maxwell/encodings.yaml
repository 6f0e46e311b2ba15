# An instruction has 64 bits, and its opcode is written as the top 16. Most arithmetic has three forms, which differ in
# operand `b`: a register, a constant or an immediate. Their operands are:
#   d           the result
#   a, b, c     the sources
#   pd, pe      predicate results; `extra` is one that is not printed when it is PT
#   pc_in       a predicate source
#
# A modifier is off unless the instruction gives it a field: `fields: {neg_a: 48}`. Float operands apply their own.
# An integer body applies `neg_a`, `neg_b` and `neg_c` itself, because they enter its carry.
encodings:
  # The first of every four words holds the stalls, dependencies and register reuse of the other three.
  SCHEDULE:
    words: 2
    fields: {prefix: 48..=63, first: 0..=20, second: 21..=41, third: 42..=62, _last: 63}
    valid: position() & 31 == 0

  # A disassembler may put the instruction's 21 bits of the scheduling word after its own 64. They are for
  # printing alone: while it is decoded, the next instruction lies there.
  Word:
    words: 2
    fields: {prefix: 48..=63, _spare: 48..=50, reuse: 81..=83}
    valid: position() & 31 != 0 && position() & 7 == 0
    values:
      guard: PT
      rd: bits(word(0), 0, 8)
      ra: bits(word(0), 8, 8)
      neg_a: false
      neg_b: false
      neg_c: false
      abs_a: false
      abs_b: false
      invert_a: false
      invert_b: false
      # Saturate; write the flags; continue a wider operation from the flags.
      sat: false
      cc: false
      x: false
      extends_flags: x
      # 1 flushes denormals, and 2 also makes zero times anything zero.
      ftz: false
      denormals: ftz as u32
      rounding: 0
      # Negating both sides of an integer sum means "plus one" instead.
      has_plus_one: false
      plus_one: has_plus_one && neg_a && (neg_b || neg_c)
      minus_a: neg_a && !plus_one
      minus_b: neg_b && !plus_one
      minus_c: neg_c && !plus_one
      # What follows an operand's name.
      byte_a: 0
      byte_b: 0
      size_b: 0
      float_b: 0
      high_a: false
      high_b: false
      part_a: if high_a { ".H1" } else { BYTES[byte_a] }
      only_half_has_parts: false
      has_parts: "!only_half_has_parts || float_b == 1"
      shows_high_b: high_b && has_parts || size_b == 1 && byte_b == 2
      part_b: if shows_high_b { ".H1" } else { BYTES[byte_b] }
      part_c: '""'
      # Which bit of `reuse` goes with `b`, or 0 in a unit that has no reuse cache.
      slot_b: 2
      reuse_a: slot_b != 0 && reuse & 1 != 0
      reuse_b: reuse & slot_b != 0
      reuse_c: slot_b != 0 && reuse & 4 != 0
      unsigned_immediate: false
      spaced_constant: false
    operands:
      d: "Gpr { code: rd, cc }"
      a: "Gpr { code: ra, neg: minus_a, abs: abs_a, invert: invert_a, part: part_a, reused: reuse_a }"
      pd: "Predicate { code: pd }"
      pe: "Predicate { code: pe }"
      extra: "Predicate { code: extra, optional: true }"
      pc_in: "Predicate { code: pc_in }"
    print: syntax([""])

  UNGUARDED:
    extends: Word

  PLAIN:
    extends: Word
    fields: {guard: 16..=19}
    does: if predicate(guard) { body() }

  REG:
    extends: PLAIN
    fields: {rb: 20..=27}
    values: {rc: "bits(word(1), 7, 8)"}
    operands:
      b: "Gpr { code: rb, neg: minus_b, abs: abs_b, invert: invert_b, part: part_b, reused: reuse_b }"
      c: "Gpr { code: rc, neg: minus_c, part: part_c, reused: reuse_c }"

  ConstantBits:
    extends: PLAIN
    fields: {word_offset: 20..=33 as i32, bank: 34..=38}
    values: {rc: "bits(word(1), 7, 8)"}

  CONST:
    extends: ConstantBits
    operands:
      b: "Constant { neg: minus_b, abs: abs_b, invert: invert_b, part: part_b }"
      c: "Gpr { code: rc, neg: minus_c, part: part_c, reused: reuse_c }"

  # `c` is the constant, and `b` takes its register.
  CONST_C:
    extends: ConstantBits
    operands:
      b: "Gpr { code: rc, neg: minus_b, part: part_b, reused: reuse_b }"
      c: "Constant { neg: minus_c }"

  IMM:
    extends: PLAIN
    fields: {immediate: [20..=38, 56 as i32]}
    values: {rc: "bits(word(1), 7, 8)"}
    operands:
      b: "Immediate { code: immediate, short: true }"
      c: "Gpr { code: rc, neg: minus_c, part: part_c, reused: reuse_c }"

  # `b` has all 32 bits, and `c` is the result's register.
  IMM32:
    extends: PLAIN
    fields: {immediate: 20..=51 as i32}
    operands:
      b: "Immediate { code: immediate }"
      c: "Gpr { code: rd, neg: minus_c, reused: reuse_c }"

  ALU:
    extends: REG
    brings: {CONST: op - 0x1000, IMM: 0x3000 | (op & 0x700) << 1 | op & 0xff}

  ALU3:
    extends: ALU
    brings: {CONST_C: op - 0x800}

instructions:
  # Results do not depend on it in code that the hardware runs correctly.
  SCHEDULING:
    encoding: {SCHEDULE: 0}
    operands: "first: Schedule<u32>, second: Schedule<u32>, third: Schedule<u32>"
    print: print!("// scheduling:"); operands();
    does:

functions: |
  const BYTES: [&str; 4] = ["", ".B1", ".B2", ".B3"];

  /// The guard, the name with its suffixes, and the operands.
  const fn syntax<const N: u32>(suffixes: [&str; N]) {
      head(suffixes);
      operands();
  }

  const fn head<const N: u32>(suffixes: [&str; N]) {
      print_guard(guard);
      spelled_name();
      for i in 0..N { print!("{}", suffixes[i]); }
  }

  fn print_guard(code: u32) {
      if code != PT {
          print!("@");
          print_predicate(code);
          print!(" ");
      }
  }

  const fn on(set: bool, text: &str) -> &str {
      if set { text } else { "" }
  }
