# Pairs of f16. A source takes its two halves, one of them twice, or an f32 for both; a constant is always an f32.
# A result is the pair, or one half merged into its register, or the low half as an f32.
encodings:
  Halves:
    extends: PLAIN
    fields: {swizzle_a: 47..=48}
    values: {output: 0, rc: "bits(word(1), 7, 8)"}
    operands:
      d: HalfResult
      a: "HalfPair { code: ra, swizzle: swizzle_a, neg: neg_a, abs: abs_a, reused: reuse_a }"

  HalfRegister:
    extends: Halves
    fields: {rb: 20..=27, swizzle_b: 28..=29, neg_b: 31}
    operands:
      b: "HalfPair { code: rb, swizzle: swizzle_b, neg: neg_b, abs: abs_b, reused: reuse_b }"
      c: "HalfPair { code: rc, swizzle: swizzle_c, neg: neg_c, reused: reuse_c }"

  HalfConstant:
    extends: Halves
    fields: {word_offset: 20..=33 as i32, bank: 34..=38}
    operands:
      b: "HalfConstant { neg: neg_b, abs: abs_b }"
      c: "HalfPair { code: rc, swizzle: swizzle_c, neg: neg_c, reused: reuse_c }"

  # Each half of the immediate lacks its low 6 bits.
  HalfImmediate:
    extends: Halves
    fields: {immediate: [20..=38, 56]}
    operands:
      b: "HalfImmediate { code: immediate << 6 & 0xffc0 | immediate >> 10 << 22 }"
      c: "HalfPair { code: rc, swizzle: swizzle_c, neg: neg_c, reused: reuse_c }"

  HALF_IMM32:
    extends: Halves
    fields: {immediate: 20..=51, swizzle_a: 53..=54}
    operands:
      b: "HalfImmediate { code: immediate }"
      c: "HalfPair { code: rd, neg: neg_c, reused: reuse_c }"

  HADD2_REG: {extends: HalfRegister, fields: {abs_b: 30, sat: 32}}
  HADD2_CONST: {extends: HalfConstant, fields: {sat: 52, _unused: [51, 53], abs_b: 54, neg_b: 56}}
  HADD2_IMM: {extends: HalfImmediate, fields: {sat: 52, _unused: [51, 53..=54]}}

  HMUL2_REG: {extends: HalfRegister, fields: {abs_b: 30, sat: 32}}
  HMUL2_CONST: {extends: HalfConstant, fields: {neg_b: 43, sat: 52, abs_b: 54, _unused: [51, 53, 56]}}
  HMUL2_IMM: {extends: HalfImmediate, fields: {neg_a: 43, sat: 52, _unused: [51, 53..=54]}}

  HFMA2_REG: {extends: HalfRegister, fields: {neg_c: 30, sat: 32, swizzle_c: 35..=36, denormals: 37..=38}}
  HFMA2_CONST: {extends: HalfConstant, fields: {neg_c: 51, sat: 52, swizzle_c: 53..=54, neg_b: 56, denormals: 57..=58}}
  HFMA2_IMM: {extends: HalfImmediate, fields: {neg_c: 51, sat: 52, swizzle_c: 53..=54, denormals: 57..=58}}
  HFMA2_CONST_C:
    extends: HFMA2_CONST
    operands:
      b: "HalfPair { code: rc, swizzle: swizzle_c, neg: neg_b, reused: reuse_b }"
      c: "HalfConstant { neg: neg_c }"

  # `option` is `.BF` in HSET2, and `.H_AND` in HSETP2.
  HSET2_REG: {extends: HalfRegister, fields: {abs_b: 30, relation: 35..=38, option: 49, ftz: 50}}
  HSET2_CONST: {extends: HalfConstant, fields: {relation: 49..=52, option: 53, ftz: 54, neg_b: 56}}
  HSET2_IMM: {extends: HalfImmediate, fields: {relation: 49..=52, option: 53, ftz: 54}}

  HSETP2_REG: {extends: HalfRegister, fields: {abs_b: 30, relation: 35..=38, option: 49}}
  HSETP2_CONST: {extends: HalfConstant, fields: {relation: 49..=52, option: 53, abs_b: 54, neg_b: 56}}
  HSETP2_IMM: {extends: HalfImmediate, fields: {relation: 49..=52, option: 53, _unused: 54}}

kinds:
  HalfPair:
    parameters: "code: u32, swizzle: u32, neg: bool, abs: bool, reused: bool"
    print: |
      print!("{}{}", on(neg, "-"), on(abs, "|"));
      print_register(code);
      print!("{}{}{}", ["", ".F32", ".H0_H0", ".H1_H1"][swizzle], on(abs, "|"), on(reused, ".reuse"));
    read: half_pair(r[code], swizzle, neg, abs)

  HalfConstant:
    parameters: "neg: bool, abs: bool"
    print: print_constant(neg, abs, false, "")
    read: half_pair(constant_word(bank, (word_offset * 4) as u32 & 0xffff), 1, neg, abs)

  HalfImmediate:
    parameters: "code: u32"
    print: print_half(code >> 16); print!(", "); print_half(code);
    read: bitcast::<T>(code)

  HalfResult:
    print: print_register(rd)
    write: |
      let pair = [finished(value[0]), finished(value[1])];
      r[rd] = match output {
          0 => bitcast::<u32>(pair),
          1 => canonical(half_to_single(pair[0])).to_bits(),
          2 => r[rd] & 0xffff_0000 | pair[0].to_bits() as u32,
          _ => r[rd] & 0xffff | (pair[1].to_bits() as u32) << 16,
      };

instructions:
  HADD2:
    encoding: {HADD2_REG: 0x5d10, HADD2_CONST: 0x7a80, HADD2_IMM: 0x7a00}
    fields: {ftz: 39, neg_a: 43, abs_a: 44, output: 49..=50}
    values: {slot_b: 4}
    operands: "d: Out<Pair>, a: Pair, b: Pair"
    print: half_syntax()
    does: d = [sum(a[0], b[0]), sum(a[1], b[1])];

  HADD2_32I:
    encoding: {HALF_IMM32: 0x2c00}
    fields: {sat: 52, ftz: 55, neg_a: 56}
    operands: "d: Out<Pair>, a: Pair, b: Pair"
    print: half_syntax()
    does: d = [sum(a[0], b[0]), sum(a[1], b[1])];

  HMUL2:
    encoding: {HMUL2_REG: 0x5d08, HMUL2_CONST: 0x7880, HMUL2_IMM: 0x7800}
    fields: {denormals: 39..=40, abs_a: 44, output: 49..=50}
    valid: denormals != 3
    operands: "d: Out<Pair>, a: Pair, b: Pair"
    print: half_syntax()
    does: d = [product(a[0], b[0], 0), product(a[1], b[1], 0)];

  HMUL2_32I:
    encoding: {HALF_IMM32: 0x2a00}
    fields: {sat: 52, denormals: 55..=56}
    valid: denormals != 3
    operands: "d: Out<Pair>, a: Pair, b: Pair"
    print: half_syntax()
    does: d = [product(a[0], b[0], 0), product(a[1], b[1], 0)];

  HFMA2:
    encoding: {HFMA2_REG: 0x5d00, HFMA2_CONST: 0x7080, HFMA2_IMM: 0x7000, HFMA2_CONST_C: 0x6080}
    fields: {output: 49..=50}
    valid: denormals != 3
    operands: "d: Out<Pair>, a: Pair, b: Pair, c: Pair"
    print: half_syntax()
    does: d = [fused(a[0], b[0], c[0]), fused(a[1], b[1], c[1])];

  HFMA2_32I:
    encoding: {HALF_IMM32: 0x2800}
    fields: {neg_c: 52, denormals: 55..=56}
    valid: denormals != 3
    operands: "d: Out<Pair>, a: Pair, b: Pair, c: Pair"
    print: half_syntax()
    does: d = [fused(a[0], b[0], c[0]), fused(a[1], b[1], c[1])];

  HSET2:
    encoding: {HSET2_REG: 0x5d18, HSET2_CONST: 0x7c80, HSET2_IMM: 0x7c00}
    fields: {pc_in: 39..=42, neg_a: 43, abs_a: 44, join: 45..=46}
    valid: join != 3
    operands: "d: Out<Pair>, a: Pair, b: Pair, pc_in: bool"
    print: syntax([on(option, ".BF"), FLAG_TESTS[relation], DENORMALS[denormals], LOGIC[join]])
    does: |
      let yes: u16 = if option { 0x3c00 } else { 0xffff };
      for i in 0..2 { d[i] = f16::from_bits(if logic(join, compare_floats(a[i], b[i]), pc_in) { yes } else { 0 }); }

  HSETP2:
    encoding: {HSETP2_REG: 0x5d20, HSETP2_CONST: 0x7e80, HSETP2_IMM: 0x7e00}
    fields: {pe: 0..=2, pd: 3..=5, ftz: 6, pc_in: 39..=42, neg_a: 43, abs_a: 44, join: 45..=46}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: Pair, b: Pair, pc_in: bool"
    print: syntax([FLAG_TESTS[relation], on(option, ".H_AND"), DENORMALS[denormals], LOGIC[join]])
    does: |
      let (lower, upper) = (compare_floats(a[0], b[0]), compare_floats(a[1], b[1]));
      (pd, pe) = if option {
          both_ways(lower & upper, pc_in)
      } else {
          (logic(join, lower, pc_in), logic(join, upper, pc_in))
      };

functions: |
  type Pair = [f16; 2];

  const fn half_syntax() {
      syntax([["", ".F32", ".MRG_H0", ".MRG_H1"][output], DENORMALS[denormals], on(sat, ".SAT")]);
  }

  fn half_pair(value: u32, swizzle: u32, neg: bool, abs: bool) -> Pair {
      let halves = bitcast::<Pair>(value);
      let [lower, upper] = match swizzle {
          0 => halves,
          1 if strict_floats() => [narrow::<f16>(widen_f32(f32::from_bits(value)), TOWARD_ZERO); 2],
          1 => [resize::<f16>(pack_f16(trunc_to_f16(f32::from_bits(value)))); 2],
          _ => [halves[swizzle - 2]; 2],
      };
      [signed_as(lower, neg, abs), signed_as(upper, neg, abs)]
  }
