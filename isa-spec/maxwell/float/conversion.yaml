# Conversions. A size is the logarithm of its bytes, so a float's is 1 to 3. The source is read as 64 bits, of which
# its size picks some, and the result is written as one register or two.
instructions:
  F2F:
    encoding: {ALU: 0x5ca8}
    fields:
      {size_d: 8..=9, float_b: 10..=11, rounding: 39..=40, high_b: 41, integral: 42, ftz: 44, neg_b: 45, cc: 47,
       abs_b: 49, sat: 50}
    values: {slot_b: 0, spaced_constant: true, only_half_has_parts: true}
    valid: size_d != 0 && float_b != 0
    operands: "d: u32, b: u64"
    print: |
      let same = if integral { INTEGRAL[rounding] } else { on(rounding != 0, ".PASS") };
      let mode = if size_d == float_b { same } else { ROUNDINGS[rounding] };
      syntax([DENORMALS[denormals], FLOATS[size_d], FLOATS[float_b], mode, on(sat, ".SAT")])
    does: |
      match float_b {
          1 => float_to_float(float_source::<f16>(b, false)),
          2 => float_to_float(float_source::<f32>(b, if size_d == 2 { integral } else { rounding == 0 })),
          _ => float_to_float(float_source::<f64>(b, false)),
      }
    examples:
      # A denormal survives `.FTZ` on its way to 64 bits.
      - text: F2F.FTZ.F64.F32.RM R8, R2
        fields: {size_d: 3, float_b: 2, rounding: 1, ftz: true}
        floats: [guest, strict]
        given: {b: 0x123}
        gives: {"r[8]": [0, 0x37223000]}

  # It saturates. A NaN gives 0, or only the top bit if the result has 64 bits or is the 32 bits of an f64.
  F2I:
    encoding: {ALU: 0x5cb0}
    fields:
      {size_d: 8..=9, float_b: 10..=11, signed_d: 12, rounding: 39..=40, high_b: 41, ftz: 44, neg_b: 45, cc: 47,
       abs_b: 49}
    values: {slot_b: 0, spaced_constant: true}
    valid: size_d != 0 && float_b != 0
    operands: "d: u32, b: u64"
    print: |
      syntax([DENORMALS[denormals], integer_type(size_d, signed_d), FLOATS[float_b], on(rounding != 0,
          INTEGRAL[rounding])])
    does: |
      match float_b {
          1 => float_to_integer(half_to_single(float_source::<f16>(b, false))),
          2 => float_to_integer(float_source::<f32>(b, true)),
          _ => float_to_integer(float_source::<f64>(b, false)),
      }
    examples:
      - text: F2I.S16.F64 R8, R2
        fields: {size_d: 1, signed_d: true, float_b: 3}
        floats: [guest, strict]
        given: {b: 0x7ff8_0000_0000_0000, d: 7}
        gives: {d: 0}

  I2F:
    encoding: {ALU: 0x5cb8}
    fields:
      {size_d: 8..=9, size_b: 10..=11, signed_b: 13, rounding: 39..=40, byte_b: 41..=42, neg_b: 45, cc: 47, abs_b: 49}
    values: {slot_b: 0, spaced_constant: true}
    valid: size_d != 0 && (size_b != 1 || byte_b & 1 == 0)
    operands: "d: u32, b: u64"
    print: syntax([FLOATS[size_d], integer_type(size_b, signed_b), ROUNDINGS[rounding]])
    does: |
      let word = integer_source(low(b));
      let plain = !neg_b && !abs_b && size_b < 3;
      if plain && size_d == 2 && (size_b < 2 || !is_exact()) {
          write_result(if signed_b || size_b < 2 { i32_to_f32(word) } else { u32_to_f32(word) });
      } else if plain && size_d == 3 {
          write_result(if signed_b { i32_to_f64(word) } else { u32_to_f64(word) });
      } else if size_b == 3 || size_d == 3 {
          integer_to_float(if size_b == 3 { b } else { widened(word, signed_b) as u64 });
      } else {
          integer_to_float(word);
      }
    examples:
      # The negation of -128 wraps.
      - text: I2F.F32.S8 R8, -R2.B1
        fields: {size_d: 2, signed_b: true, byte_b: 1, neg_b: true}
        floats: [guest, strict]
        given: {b: 0x8000}
        gives: {d: 0xc3000000}
      # 5 * 2^32.
      - text: I2F.F32.U64 R8, 0x5
        form: IMM
        fields: {size_d: 2, size_b: 3}
        floats: [guest, strict]
        given: {b: 5}
        gives: {d: 0x50a00000}

  # Between signed types the modifiers wrap in the source's width, as I2F's do. ptxas relies on it for `abs.s16`.
  I2I:
    encoding: {ALU: 0x5ce0}
    fields:
      {size_d: 8..=9, size_b: 10..=11, signed_d: 12, signed_b: 13, byte_b: 41..=42, neg_b: 45, cc: 47, abs_b: 49,
       sat: 50}
    values: {slot_b: 0, spaced_constant: true}
    valid: size_d != 3 && size_b != 3 && (size_b != 1 || byte_b & 1 == 0)
    operands: "d: Out<u32>, b: u32"
    print: syntax([integer_type(size_d, signed_d), integer_type(size_b, signed_b), on(sat, ".SAT")])
    does: |
      let value = integer_source(b);
      d = if sat {
          clamped(integer_modifiers(widened(value, signed_b)), 8 << size_d, signed_d) as u32
      } else {
          let changed = integer_modifiers(value as i32) as u32;
          let wraps = (neg_b || abs_b) && signed_b && signed_d && size_b < 2;
          (if wraps { extract(changed, 0, 8 << size_b, true) } else { changed }) & low_bits(8 << size_d)
      };
    examples:
      - text: I2I.S32.S8 R8, |R2|
        fields: {size_d: 2, signed_d: true, signed_b: true, abs_b: true}
        given: {b: 0x80}
        gives: {d: -128}

functions: |
  const FLOATS: [&str; 4] = ["", ".F16", ".F32", ".F64"];
  const INTEGRAL: [&str; 4] = [".ROUND", ".FLOOR", ".CEIL", ".TRUNC"];

  fn integer_type(size: u32, signed: bool) -> &str {
      if signed { [".S8", ".S16", ".S32", ".S64"][size] } else { [".U8", ".U16", ".U32", ".U64"][size] }
  }

  fn write_result<T>(value: T) {
      let value = if T::FLOAT { finished(value) } else { value };
      write_registers(rd, value);
      if cc {
          set_result_flags(value, false);
          set_carries(false, false);
      }
  }

  fn integer_source(value: u32) -> u32 {
      if size_b < 2 { extract(value, 8 * byte_b, 8 << size_b, signed_b) } else { value }
  }

  fn integer_modifiers<T>(value: T) -> T {
      let value = if abs_b && signed_b { abs(value) } else { value };
      if neg_b { -value } else { value }
  }

  /// `.FTZ` concerns only f32, and is ignored if either side has 64 bits. A host that rounds the value may flush it.
  fn float_source<T>(raw: u64, host_rounds: bool) -> T {
      let value = if T == f64 {
          bitcast::<T>(raw)
      } else {
          resize::<T>(if T == f16 && high_b { low(raw) >> 16 } else { low(raw) })
      };
      if T != f32 || !flushes_source::<T>() {
          unflushed_sign(value, neg_b, abs_b)
      } else if host_rounds && !strict_floats() && !fast_floats() {
          signed_as(ftz(value), neg_b, abs_b)
      } else {
          signed_as(operand(value), neg_b, abs_b)
      }
  }

  fn flushes_source<T>() -> bool {
      T == f32 && size_d != 3 && denormals != 0
  }

  /// The host sees no denormal where it matters which way one rounds.
  fn to_integral<T>(value: T) -> T {
      let denormal = !fast_floats() && !flushes_source::<T>() && is_denormal(value);
      let safe = if denormal { T::from_bits(value.to_bits() | smallest_normal::<T>()) } else { value };
      let whole = host_round(host_widen(safe), direction());
      let rounded = if T == f16 { resize::<f16>(pack_f16(whole)) } else { whole };
      if strict_floats() && !not_a_number(value) { T::from_bits(rounded.to_bits() | sign_of(value)) } else { rounded }
  }

  fn float_to_float<T>(value: T) {
      if size_d == float_b {
          let result = if integral { to_integral(value) } else { value };
          write_result(if T != f64 { canonical(result) } else if not_a_number(value) {
              quieted(value)
          } else {
              result
          });
      } else if !is_exact() && (T != f64 || size_d == 2) {
          let single = if T == f64 { double_to_single(value, TO_NEAREST) } else { host_widen(value) };
          match size_d {
              1 => write_result(host_narrow::<f16>(single)),
              2 => write_result(single),
              _ => write_result(if T == f16 { f32_to_f64(single) } else { single_to_double(single) }),
          }
      } else {
          let wide = if T == f64 { value } else if T == f32 { widen_f32(value) } else { widen_f32(widen_f16(value)) };
          match size_d {
              1 => write_result(canonical(narrow::<f16>(wide, direction()))),
              2 if T == f16 => write_result(canonical(narrow::<f32>(wide, TO_NEAREST))),
              2 => write_result(narrow::<f32>(wide, direction())),
              _ => write_result(if not_a_number(wide) { quieted(wide) } else { wide }),
          }
      }
  }

  fn float_to_integer<T>(value: T) {
      let whole = if direction() == TOWARD_ZERO { value } else { to_integral(value) };
      if size_d == 3 {
          write_result(if not_a_number(value) { 1 << 63 } else { truncate_to_long(whole) });
      } else {
          let word = if signed_d { float_to_i32(whole) } else { float_to_u32(whole) };
          let word = if size_d == 2 {
              word
          } else if signed_d {
              min(max(word as i32, -0x8000), 0x7fff) as u32
          } else {
              min(word, 0xffff)
          };
          write_result(if T == f64 && size_d == 2 && not_a_number(value) { 1u32 << 31 } else { word });
      }
  }

  fn truncate_to_long<T>(value: T) -> u64 {
      let (negative, power) = (sign_of(value) != 0, exponent_field(value) - bias::<T>());
      let normalized = (value.to_bits() as u64) << 63 - fraction_bits::<T>() | 1 << 63;
      let size = if power < 0 { 0 } else { normalized >> (63 - power) as u32 };
      if !signed_d {
          if negative { 0 } else if power > 63 { u64::MAX } else { size }
      } else if power > 62 {
          if negative { 1 << 63 } else { u64::MAX >> 1 }
      } else if negative {
          0 - size
      } else {
          size
      }
  }

  /// The modifiers wrap in the source's width, so they leave the least integer negative.
  fn integer_to_float<B>(value: B) {
      let below_zero = signed_b && (value as B::Signed) < 0;
      let size = if below_zero { 0 - value } else { value };
      let is_least = below_zero & (size == (1 as B) << (8 << size_b) - 1);
      let negative = if neg_b || abs_b { is_least | ((!abs_b && below_zero) != neg_b) } else { below_zero };
      match size_d {
          1 => write_result(rounded_magnitude::<f16, B>(negative, size)),
          2 => write_result(rounded_magnitude::<f32, B>(negative, size)),
          _ => write_result(rounded_magnitude::<f64, u64>(negative, size as u64)),
      }
  }

  /// The float nearest to a signed magnitude, in the instruction's direction. Only an f16 can overflow.
  fn rounded_magnitude<T, B>(negative: bool, size: B) -> T {
      let (top, precision) = (top_bit(size), fraction_bits::<T>() + 1);
      let normalized = size << B::BITS - 1 - top;
      let (kept, rest) = (normalized >> B::BITS - precision, normalized << precision);
      let outward = match direction() { 0 => true, 1 => !negative, 2 => negative, _ => false };
      let up = if rounding == 0 { rest | kept & 1 > (1 as B) << B::BITS - 1 } else { outward & (rest != 0) };
      let field = ((top + bias::<T>() as u32 - 1) as B) << precision - 1;
      let rounded = field + kept + up as B;
      let rounded = if T == f16 { min(rounded, infinity::<T>() as B - !outward as B) } else { rounded };
      if size == 0 { zero::<T>() } else { negated_if(negative, T::from_bits(rounded as T::Bits)) }
  }
