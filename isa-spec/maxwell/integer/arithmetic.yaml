# Sums and products. The adder negates a side by inverting it and carrying one in; with `.X` the flag is carried in
# instead, so a chain of instructions subtracts wide numbers.
encodings:
  IADD3_REG:
    extends: REG
    fields: {half_c: 31..=32, half_b: 33..=34, half_a: 35..=36, shift: 37..=38}
    values: {part_a: "HALVES[half_a]", part_b: "HALVES[half_b]", part_c: "HALVES[half_c]"}
    valid: half_a != 3 && half_b != 3 && half_c != 3 && shift != 3
  IADD3_CONST:
    extends: CONST
    values: {half_a: 0, half_b: 0, half_c: 0, shift: 0}
  IADD3_IMM:
    extends: IMM
    values: {half_a: 0, half_b: 0, half_c: 0, shift: 0, unsigned_immediate: true}

  LEA_HI_REG:
    extends: REG
    fields: {shift: 28..=32, neg_a: 37, x: 38}
  LEA_HI_CONST:
    extends: CONST
    fields: {shift: 51..=55, neg_a: 56, x: 57}

  XMAD_REG:
    extends: REG
    fields: {high_b: 35, psl: 36, mrg: 37, x: 38, addend: 50..=52}
  XMAD_IMM:
    extends: PLAIN
    fields: {immediate: 20..=35, psl: 36, mrg: 37, x: 38, rc: 39..=46, addend: 50..=52, _sign: 56}
    operands:
      b: "Immediate { code: if signed_b { immediate as i16 as i32 } else { immediate as i32 } }"
      c: "Gpr { code: rc, reused: reuse_c }"
  XMAD_CONST:
    extends: CONST
    fields: {addend: 50..=51, high_b: 52, x: 54, psl: 55, mrg: 56}
    values: {spaced_constant: true}
  XMAD_CONST_C:
    extends: CONST_C
    fields: {addend: 50..=51, high_b: 52, x: 54}
    values: {psl: false, mrg: false}

instructions:
  IADD:
    encoding: {ALU: 0x5c10}
    fields: {x: 43, cc: 47, neg_b: 48, neg_a: 49, sat: 50}
    values: {has_plus_one: true}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32"
    print: syntax([on(plus_one, ".PO"), on(sat, ".SAT"), on(x, ".X")])
    does: d = adder(a, b, minus_b);

  IADD32I:
    encoding: {IMM32: 0x1c00}
    fields: {cc: 52, x: 53, sat: 54, neg_b: 55, neg_a: 56}
    values: {has_plus_one: true}
    valid: neg_a || !neg_b
    operands: "#[carries] d: Out<u32>, a: u32, b: u32"
    print: syntax([on(plus_one, ".PO"), on(sat, ".SAT"), on(x, ".X")])
    does: d = adder(a, b, false);

  # The carry of `a + b` goes to the overflow flag, and that of adding `c` to the carry flag. `.X` takes in both.
  IADD3:
    encoding: {IADD3_REG: 0x5cc0, IADD3_CONST: 0x4cc0, IADD3_IMM: 0x38c0}
    fields: {cc: 47, x: 48, neg_c: 49, neg_b: 50, neg_a: 51}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([["", ".RS", ".LS"][shift], on(x, ".X")])
    does: |
      let a = inverted_if(neg_a, half_of(a, half_a));
      let b = inverted_if(neg_b, half_of(b, half_b));
      let c = inverted_if(neg_c, half_of(c, half_c));
      // Each negation carries in a one. Where the second sum has room for it, it takes one of the first's two.
      let (both, has_room) = (neg_a && neg_b, !neg_c && shift == 0);
      let (first_in, second_in) = if x { (overflow_flag, carry_flag) } else { (neg_a || neg_b, neg_c || both && has_room) };
      let (pair, carried) = (add_with_carry(a, b, first_in), carry(a, b, first_in));
      let (pair, carried) = if both && !has_room && !x {
          (pair + 1, carried | (pair == u32::MAX))
      } else {
          (pair, carried)
      };
      let (pair, carried) = match shift {
          1 => (funnel_shr(carried as u32, pair, 16), false),
          2 => (pair << 16, false),
          _ => (pair, carried),
      };
      d = add_with_carry(pair, c, second_in);
      if cc { set_carries(carry(pair, c, second_in), carried); }
    examples:
      - text: IADD3 R8.CC, R0, R2, R4
        fields: {cc: true}
        given: {a: 2, b: 0xffffffff, c: 3}
        gives: {d: 4, overflow_flag: true, carry_flag: false}
      - text: IADD3 R8.CC, R0, R2, R4
        fields: {cc: true}
        given: {a: 2, b: 3, c: 0xffffffff}
        gives: {d: 4, overflow_flag: false, carry_flag: true}
      - text: IADD3.X R8, R0, R2, R4
        fields: {x: true}
        given: {a: 1, b: 2, c: 4, overflow_flag: true, carry_flag: true}
        gives: {d: 9}

  ISCADD:
    encoding: {ALU: 0x5c18}
    fields: {shift: 39..=43, cc: 47, neg_b: 48, neg_a: 49}
    values: {has_plus_one: true}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, shift: Hex<u32>"
    print: syntax([on(plus_one, ".PO")])
    does: d = adder(a << shift, b, minus_b);

  ISCADD32I:
    encoding: {IMM32: 0x1400}
    fields: {cc: 52, shift: 53..=57}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, shift: Hex<u32>"
    does: d = adder(a << shift, b, false);

  # The predicate tells LD and ST that the address is not in the shared window. They look at the address instead.
  LEA:
    encoding: {ALU: 0x5bd0}
    fields: {shift: 39..=43 as Unusual, neg_a: 45, x: 46, cc: 47, extra: 48..=50}
    operands: "extra: Out<bool>, #[carries] d: Out<u32>, a: u32, b: u32, shift: u32"
    print: syntax([on(x, ".X")])
    does: |
      d = adder(a << shift, b, false);
      let shared = d & !WINDOW_MASK == shared_window;
      if cc { overflow_flag = shared; }
      extra = !shared;

  LEA.HI:
    encoding: {LEA_HI_REG: 0x5bd8, LEA_HI_CONST: 0x1800}
    fields: {cc: 47, extra: 48..=50}
    operands: "extra: Out<bool>, #[carries] d: Out<u32>, a: u32, b: u32, c: u32, shift: Unusual<u32>"
    print: syntax([on(x, ".X")])
    does: |
      let shared = overflow_flag;
      d = adder(if shift == 0 { c } else { funnel_shr(c, a, 32 - shift) }, b, false);
      extra = !(shared & (d == 0));

  # A product of two halves, plus a word.
  XMAD:
    encoding: {XMAD_REG: 0x5b00, XMAD_CONST: 0x4e00, XMAD_IMM: 0x3600, XMAD_CONST_C: 0x5100}
    fields: {cc: 47, signed_a: 48, signed_b: 49, high_a: 53}
    valid: addend <= 4
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, c: u32"
    print: |
      let types = ["", ".S16.U16", ".U16.S16", ".S16.S16"][signed_a as u32 + 2 * signed_b as u32];
      syntax([types, on(psl, ".PSL"), ["", ".CLO", ".CHI", ".CSFU", ".CBCC"][addend], on(mrg, ".MRG"), on(x, ".X")])
    does: |
      let product = extract(a, 16 * high_a as u32, 16, signed_a) * extract(b, 16 * high_b as u32, 16, signed_b);
      let c = match addend {
          1 => c & 0xffff,
          2 => c >> 16,
          3 => c - cross_term_borrow(a, b, signed_a) - cross_term_borrow(b, a, signed_b),
          4 => c + (b << 16),
          _ => c,
      };
      let sum = adder(if psl { product << 16 } else { product }, c, false);
      d = if mrg { sum & 0xffff | b << 16 } else { sum };

  IMUL:
    encoding: {ALU: 0x5c38}
    fields: {upper: 39, signed_a: 40, signed_b: 41, cc: 47}
    values: {slot_b: 0}
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([factor_types(), on(upper, ".HI")])
    does: d = product_word(a, b);

  IMUL32I:
    encoding: {IMM32: 0x1f00}
    fields: {cc: 52, upper: 53, signed_a: 54, signed_b: 55}
    values: {slot_b: 0}
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([factor_types(), on(upper, ".HI")])
    does: d = product_word(a, b);

  IMAD:
    encoding: {ALU3: 0x5a00}
    fields: {cc: 47, signed_a: 48, x: 49, sat: 50, neg_c: 51, neg_a: 52, signed_b: 53, upper: 54}
    values: {has_plus_one: true, slot_b: 0}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([factor_types(), on(upper, ".HI"), on(plus_one, ".PO"), on(sat, ".SAT"), on(x, ".X")])
    does: d = adder(product_word(a, b), c, minus_c);

  IMAD32I:
    encoding: {IMM32: 0x1000}
    fields: {cc: 52, upper: 53, signed_a: 54, neg_c: 55, neg_a: 56, signed_b: 57}
    values: {has_plus_one: true, slot_b: 0}
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([factor_types(), on(upper, ".HI"), on(plus_one, ".PO")])
    does: d = adder(product_word(a, b), c, minus_c);

  # A multiply-add of 16-bit, 24-bit and 32-bit parts.
  IMADSP:
    encoding: {ALU3: 0x5a80}
    fields: {cc: 47, signed_a: 48, width_a: 49..=50, width_c: 51..=52, signed_b: 53, narrow_b: 54}
    values: {slot_b: 0}
    valid: width_c != 3
    operands: "#[carries] d: Out<u32>, a: u32, b: u32, c: u32"
    print: |
      let (letters, parts) = ([".U", ".S"], ["32", "24", "16H0", "16H1"]);
      syntax([
          letters[signed_a as u32], parts[width_a], letters[signed_b as u32], parts[1 + narrow_b as u32],
          letters[(signed_a || signed_b) as u32], parts[width_c],
      ])
    does: |
      let widths = [32u32, 24, 16, 16];
      let a = extract(a, 16 * (width_a == 3) as u32, widths[width_a], signed_a);
      let b = extract(b, 0, widths[1 + narrow_b as u32], signed_b);
      d = adder(a * b, extract(c, 0, widths[width_c], signed_a || signed_b), false);

  # The minimum if the predicate holds. Wide numbers go from XHI down, and the flags say which side won, if either has.
  IMNMX:
    encoding: {ALU: 0x5c20}
    fields: {pc_in: 39..=42, stage: 43..=44, cc: 47, signed: 48}
    operands: "d: u32, a: u32, b: u32, pc_in: bool"
    print: syntax([on(!signed, ".U32"), ["", ".XLO", ".XMED", ".XHI"][stage]])
    does: |
      let continues = stage == 1 || stage == 2;
      let (less, equal) = if continues {
          (if zero_flag { a < b } else { sign_flag }, zero_flag & (a == b))
      } else {
          (less_than(a, b, signed), a == b)
      };
      r[rd] = if continues {
          if less == pc_in { a } else { b }
      } else if signed {
          (if pc_in { min(a as i32, b as i32) } else { max(a as i32, b as i32) }) as u32
      } else if pc_in {
          min(a, b)
      } else {
          max(a, b)
      };
      if cc {
          set_result_flags(r[rd], false);
          set_carries(false, false);
          if stage != 0 { (zero_flag, sign_flag) = (equal, less); }
      }

functions: |
  const HALVES: [&str; 3] = ["", ".H0", ".H1"];

  fn inverted_if(invert: bool, value: u32) -> u32 {
      if invert { !value } else { value }
  }

  fn overflows(a: u32, b: u32, sum: u32) -> bool {
      (((a ^ sum) & (b ^ sum)) as i32) < 0
  }

  /// `a + b` under the instruction's modifiers. It sets the carry and overflow flags.
  fn adder(a: u32, b: u32, subtract: bool) -> u32 {
      let (left, right) = (inverted_if(minus_a, a), inverted_if(subtract, b));
      let carried = if x { carry_flag } else { minus_a || subtract || plus_one };
      let sum = if x || plus_one {
          add_with_carry(left, right, carried)
      } else if minus_a {
          b - a
      } else if subtract {
          a - b
      } else {
          a + b
      };
      if cc { set_carries(carry(left, right, carried), overflows(left, right, sum)); }
      if sat && overflows(left, right, sum) { (left >> 31) + 0x7fff_ffff } else { sum }
  }

  fn extract(value: u32, low: u32, width: u32, signed: bool) -> u32 {
      if width == 32 {
          value
      } else if signed {
          ((value as i32) << (32 - low - width) >> (32 - width)) as u32
      } else if low + width == 32 {
          value >> low
      } else {
          value >> low & (1 << width) - 1
      }
  }

  fn half_of(value: u32, which: u32) -> u32 {
      match which { 1 => value & 0xffff, 2 => value >> 16, _ => value }
  }

  /// In the high word of a signed product, IADD3.RS adds the cross terms as if they were unsigned. This takes back
  /// what that adds for the term of `upper`'s high half and `lower`'s low half, if it is negative.
  fn cross_term_borrow(upper: u32, lower: u32, signed: bool) -> u32 {
      if signed && ((upper as i32) < 0) & (lower & 0xffff != 0) { 0x1_0000 } else { 0 }
  }

  fn factor_types() -> &str {
      [".U32.U32", ".S32.U32", ".U32.S32", ""][signed_a as u32 + 2 * signed_b as u32]
  }

  fn product_word(a: u32, b: u32) -> u32 {
      if !upper {
          a * b
      } else if signed_a && signed_b {
          smul_high(a, b)
      } else if signed_a {
          umul_high(a, b) - ((a as i32 >> 31) as u32 & b)
      } else if signed_b {
          umul_high(a, b) - ((b as i32 >> 31) as u32 & a)
      } else {
          umul_high(a, b)
      }
  }
