# Logic, shifts and bit fields.
encodings:
  LOP3_REG:
    extends: REG
    fields: {table: 28..=35, test: 36..=37, x: 38, extra: 48..=50}
  LOP3_CONST:
    extends: CONST
    fields: {table: 48..=55, x: 56}
    values: {test: 0, extra: PT}
  LOP3_IMM:
    extends: IMM
    fields: {table: 48..=55, x: 57}
    values: {test: 0, extra: PT}

  SHF_IMM:
    extends: REG
    fields: {rb: 20..=25, _sign: 56}
    operands:
      b: "Hex { code: rb }"

instructions:
  LOP:
    encoding: {ALU: 0x5c40}
    fields: {invert_a: 39, invert_b: 40, operation: 41..=42, x: 43, test: 44..=45, cc: 47, extra: 48..=50}
    operands: "extra: Out<bool>, d: Out<u32>, a: u32, b: u32"
    print: syntax([LOGIC[operation], on(x, ".X"), ZERO_TESTS[test]])
    does: |
      d = logic(operation, a, b);
      extra = zero_test(test, d);

  LOP32I:
    encoding: {IMM32: 0x0400}
    fields: {cc: 52, operation: 53..=54, invert_a: 55, invert_b: 56, x: 57}
    values: {unsigned_immediate: true}
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([LOGIC[operation], on(x, ".X")])
    does: d = logic(operation, a, b);

  # Bit `4a + 2b + c` of the table is the result.
  LOP3:
    encoding: {LOP3_REG: 0x5be0, LOP3_CONST: 0x0200, LOP3_IMM: 0x3c00}
    fields: {cc: 47}
    operands: "extra: Out<bool>, d: Out<u32>, a: u32, b: u32, c: u32, table: Hex<u32>"
    print: syntax([".LUT", on(x, ".X"), ZERO_TESTS[test]])
    does: |
      let (without_a, with_a) = (table & 15, table >> 4);
      d = if without_a == with_a {
          from_table(with_a, b, c)
      } else if without_a == 0 {
          a & from_table(with_a, b, c)
      } else if with_a == 15 {
          a | from_table(without_a, b, c)
      } else if without_a ^ with_a == 15 {
          a ^ from_table(without_a, b, c)
      } else {
          from_table(without_a, b, c) ^ a & from_table(without_a ^ with_a, b, c)
      };
      extra = zero_test(test, d);

  # A shift with `.X` is one word of a wider one. As with `LOP.X`, its zero flag then speaks for all the words so far.
  # No measurement backs that.
  SHL:
    encoding: {ALU: 0x5c48}
    fields: {wraps: 39, x: 43, cc: 47}
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([on(wraps, ".W"), on(x, ".X")])
    does: |
      d = if wraps || b < 32 { a << b } else { 0 };
    examples:
      - text: SHL.X R8.CC, R0, R2
        fields: {x: true, cc: true}
        given: {a: 0x80000000, b: 1, zero_flag: false}
        gives: {d: 0, zero_flag: false}
      - text: SHL.X R8.CC, R0, R2
        fields: {x: true, cc: true}
        given: {a: 0x80000000, b: 1, zero_flag: true}
        gives: {d: 0, zero_flag: true}

  SHR:
    encoding: {ALU: 0x5c28}
    fields: {wraps: 39, reverses: 40, is_top: 43, x: 44, cc: 47, signed: 48}
    valid: x || !is_top
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([on(!signed, ".U32"), on(wraps, ".W"), on(x, if is_top { ".XHI" } else { ".X" }), on(reverses, ".BREV")])
    does: |
      let a = if reverses { bit_reverse(a) } else { a };
      d = if signed { (a as i32 >> if wraps { b } else { min(b,
          31) }) as u32 } else if wraps || b < 32 { a >> b } else { 0 };

  # Shifts `c:a`. To the left it gives the high word; to the right the low one, or with `.HI` the high.
  SHF.{way}:
    for:
      way, register, short: {L: [0x5bf8, 0x36f8], R: [0x5cf8, 0x38f8]}
    encoding: {REG: register, SHF_IMM: short}
    fields: {reach: 37..=38, cc: 47, is_top: 48, x: 49, wraps: 50}
    valid: reach != 1
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([on(wraps, ".W"), ["", "", ".U64", ".S64"][reach], ["", ".HI", ".X", ".XHI"][2 * x as u32 + is_top as u32]])
    does: |
      let limit = if reach == 0 { 32 } else { 64 };
      let count = if wraps { b & limit - 1 } else { min(b, limit) };
      let fill = if reach == 3 { (c as i32 >> 31) as u32 } else { 0 };
      let (words, distance) = if way == L {
          ([0, 0, a, c], 96 - count)
      } else if is_top {
          ([c, fill, fill, fill], count)
      } else {
          ([a, c, fill, fill], count)
      };
      d = if way == L && limit == 32 && wraps {
          if count == 0 { c } else { funnel_shr(c, a, 32 - count) }
      } else if limit == 32 && wraps || distance < 32 {
          funnel_shr(words[1], words[0], distance)
      } else if distance < 64 {
          funnel_shr(words[2], words[1], distance)
      } else if distance < 96 {
          funnel_shr(words[3], words[2], distance)
      } else {
          words[3]
      };

  # `b` has the field's position in its low byte and its width in the next.
  BFE:
    encoding: {ALU: 0x5c00}
    fields: {reverses: 40, cc: 47, signed: 48}
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([on(!signed, ".U32"), on(reverses, ".BREV")])
    does: |
      let a = if reverses { bit_reverse(a) } else { a };
      let (start, width) = (b & 0xff, bits(b, 8, 8));
      d = if !signed {
          (if start < 32 { a >> start } else { 0 }) & low_bits(width)
      } else if width == 0 {
          0
      } else {
          let above = 32 - min(start + width, 32);
          ((a as i32) << above >> min(start + above, 31)) as u32
      };

  BFI:
    encoding: {ALU3: 0x5bf0}
    fields: {cc: 47}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    does: |
      let start = b & 0xff;
      let mask = if start < 32 { low_bits(bits(b, 8, 8)) << start } else { 0 };
      d = c & !mask | a << start & mask;

  FLO:
    encoding: {ALU: 0x5c30}
    fields: {invert_b: 40, as_shift: 41, cc: 47, signed: 48}
    values: {slot_b: 0}
    operands: "d: Out<u32>, b: u32"
    print: syntax([on(!signed, ".U32"), on(as_shift, ".SH")])
    does: |
      let significant = if signed { b ^ (b as i32 >> 31) as u32 } else { b };
      d = if as_shift && significant != 0 { 31 - find_msb(significant) } else { find_msb(significant) };

  POPC:
    encoding: {ALU: 0x5c08}
    fields: {invert_b: 40}
    values: {slot_b: 0}
    operands: "d: Out<u32>, b: u32"
    does: d = bit_count(b);

  # Each nibble of the selector picks a byte of `c:a`, or with its top bit that byte's sign. A mode is four selectors.
  PRMT:
    encoding: {ALU3: 0x5bc0}
    fields: {mode: 48..=51}
    valid: mode < 7
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([["", ".F4E", ".B4E", ".RC8", ".ECL", ".ECR", ".RC16"][mode]])
    does: |
      let selectors: [u64; 6] = [
          0x6543_5432_4321_3210, 0x0123_7012_6701_5670, 0x3333_2222_1111_0000,
          0x3333_3222_3211_3210, 0x3210_2210_1110_0000, 0x3232_1010_3232_1010,
      ];
      let pair = selectors[mode - 1];
      let selector = if mode == 0 { b } else { (if bit(b, 1) { high(pair) } else { low(pair) }) >> 16 * (b & 1) };
      let mut result = 0;
      for i in 0..4 {
          let byte = bits(if bit(selector, 4 * i + 2) { c } else { a }, 8 * bits(selector, 4 * i, 2), 8);
          result |= (if bit(selector, 4 * i + 3) { (byte >> 7) * 0xff } else { byte }) << 8 * i;
      }
      d = result;

functions: |
  const LOGIC: [&str; 4] = [".AND", ".OR", ".XOR", ".PASS_B"];
  const ZERO_TESTS: [&str; 4] = ["", ".T", ".Z", ".NZ"];

  fn logic<T>(operation: u32, a: T, b: T) -> T {
      match operation { 0 => a & b, 1 => a | b, 2 => a ^ b, _ => b }
  }

  fn zero_test(test: u32, value: u32) -> bool {
      let is_zero = if x { zero_flag & (value == 0) } else { value == 0 };
      match test { 0 => false, 1 => true, 2 => is_zero, _ => !is_zero }
  }

  /// The function whose value is bit `2a + b` of the table.
  fn from_table(table: u32, a: u32, b: u32) -> u32 {
      let inverts = bit(table, 0);
      let value = match if inverts { table ^ 15 } else { table } {
          0 => 0,
          2 => !a & b,
          4 => a & !b,
          6 => a ^ b,
          8 => a & b,
          10 => b,
          12 => a,
          _ => a | b,
      };
      inverted_if(inverts, value)
  }

  fn low_bits(count: u32) -> u32 {
      if count < 32 { (1 << count) - 1 } else { u32::MAX }
  }
