# Single and double precision.
instructions:
  FADD:
    encoding: {ALU: 0x5c58}
    fields: {rounding: 39..=40, ftz: 44, neg_b: 45, abs_a: 46, cc: 47, neg_a: 48, abs_b: 49, sat: 50}
    values: {slot_b: 4}
    operands: "d: Out<f32>, a: f32, b: f32"
    print: float_syntax()
    does: d = sum(a, b);
    examples:
      - text: FADD R8, R0, R2
        given: {a: 0x1, b: 0x2}
        gives: {d: 0x3}
      - text: FADD.FTZ R8, R0, R2
        fields: {ftz: true}
        given: {a: 0x00400000, b: 0x00400000}
        gives: {d: 0.0}
      - text: FADD.RZ R8, R0, R2
        fields: {rounding: 3}
        given: {a: 8388608.0, b: 1.75}
        gives: {d: 8388609.0}

  FADD32I:
    encoding: {IMM32: 0x0800}
    fields: {cc: 52, neg_b: 53, abs_a: 54, ftz: 55, neg_a: 56, abs_b: 57}
    operands: "d: Out<f32>, a: f32, b: f32"
    print: float_syntax()
    does: d = sum(a, b);

  FMUL:
    encoding: {ALU: 0x5c68}
    fields: {rounding: 39..=40, scale: 41..=43, denormals: 44..=45, cc: 47, neg_b: 48, sat: 50}
    valid: scale != 7 && denormals != 3
    operands: "d: Out<f32>, a: f32, b: f32"
    print: |
      let scales = ["", ".D2", ".D4", ".D8", ".M8", ".M4", ".M2"];
      syntax([DENORMALS[denormals], scales[scale], ROUNDINGS[rounding], on(sat, ".SAT")])
    does: d = product(a, b, [0i32, -1, -2, -3, 3, 2, 1][scale]);
    examples:
      - text: FMUL.M8 R8, R0, R2
        fields: {scale: 4}
        given: {a: 0x1, b: 2.0}
        gives: {d: 0x10}

  FMUL32I:
    encoding: {IMM32: 0x1e00}
    fields: {cc: 52, denormals: 53..=54, sat: 55}
    valid: denormals != 3
    operands: "d: Out<f32>, a: f32, b: f32"
    print: float_syntax()
    does: d = product(a, b, 0);

  FFMA:
    encoding: {ALU3: 0x5980}
    fields: {cc: 47, neg_b: 48, neg_c: 49, sat: 50, rounding: 51..=52, denormals: 53..=54}
    valid: denormals != 3
    operands: "d: Out<f32>, a: f32, b: f32, c: f32"
    print: float_syntax()
    does: d = fused(a, b, c);

  FFMA32I:
    encoding: {IMM32: 0x0c00}
    fields: {cc: 52, denormals: 53..=54, sat: 55, neg_a: 56, neg_c: 57}
    valid: denormals != 3
    operands: "d: Out<f32>, a: f32, b: f32, c: f32"
    print: float_syntax()
    does: d = fused(a, b, c);

  # The minimum if the predicate holds.
  FMNMX:
    encoding: {ALU: 0x5c60}
    fields: {pc_in: 39..=42, ftz: 44, neg_b: 45, abs_a: 46, cc: 47, neg_a: 48, abs_b: 49}
    operands: "d: Out<f32>, a: f32, b: f32, pc_in: bool"
    print: float_syntax()
    does: d = extreme(pc_in, a, b);

  # Each lane of a quad has its own signs, and the first lane's are the highest bits, as Mesa's derivatives need them.
  # Those are a sum with the neighbour's value, which a host takes in one step.
  FSWZADD:
    encoding: {REG: 0x50f8}
    fields: {signs: 28..=35 as QuadSigns, ndv: 38, rounding: 39..=40, ftz: 44, cc: 47}
    values: {slot_b: 4}
    operands: "d: Out<f32>, a: f32, b: f32, signs: u32"
    print: syntax([DENORMALS[denormals], ROUNDINGS[rounding], on(ndv, ".NDV")])
    does: |
      let own = bits(signs, 6 - 2 * (lane_index() & 3), 2);
      let (pattern, axis) = (raw_field(signs), (raw_field(signs) == 0xa5) as u32);
      let may_derive = program_stage == ProgramStage::Pixel && (pattern == 0x99 || pattern == 0xa5) && !is_exact();
      d = if may_derive && is_seen_as_neighbour(axis, a, b) {
          derivative(axis, b)
      } else {
          sum(if own == 3 { 0.0 } else { negated_if(own == 1, a) }, negated_if(own == 2, b))
      };

  DADD:
    encoding: {ALU: 0x5c70}
    fields: {rounding: 39..=40, neg_b: 45, abs_a: 46, cc: 47, neg_a: 48, abs_b: 49}
    values: {slot_b: 4}
    operands: "d: Out<f64>, a: f64, b: f64"
    print: float_syntax()
    does: d = sum(a, b);

  DMUL:
    encoding: {ALU: 0x5c80}
    fields: {rounding: 39..=40, cc: 47, neg_b: 48}
    operands: "d: Out<f64>, a: f64, b: f64"
    print: float_syntax()
    does: d = product(a, b, 0);

  DFMA:
    encoding: {ALU3: 0x5b70}
    fields: {cc: 47, neg_b: 48, neg_c: 49, rounding: 50..=51}
    operands: "d: Out<f64>, a: f64, b: f64, c: f64"
    print: float_syntax()
    does: d = fused(a, b, c);

  DMNMX:
    encoding: {ALU: 0x5c50}
    fields: {pc_in: 39..=42, neg_b: 45, abs_a: 46, cc: 47, neg_a: 48, abs_b: 49}
    values: {slot_b: 0}
    operands: "d: Out<f64>, a: f64, b: f64, pc_in: bool"
    does: d = extreme(pc_in, a, b);

  # Whether `a / b` needs more than a refined reciprocal: an operand, the quotient or the remainder is not normal.
  FCHK:
    encoding: {ALU: 0x5c88}
    fields: {pd: 3..=5, mode: 39..=44, neg_b: 45, abs_a: 46, neg_a: 48, abs_b: 49}
    valid: mode == 0
    operands: "pd: Out<bool>, a: f32, b: f32"
    print: syntax([".DIVIDE"])
    does: |
      let (upper, lower) = (exponent_field(a) - 127, exponent_field(b) - 127);
      pd = outside(upper, -102, 127) | outside(lower, -125, 124) | outside(upper - lower, -124, 126);

  # The hardware turns the operand into a fixed-point form that only MUFU reads. Here MUFU takes the float itself.
  RRO:
    encoding: {ALU: 0x5c90}
    fields: {exponential: 39, neg_b: 45, abs_b: 49}
    values: {ftz: true}
    operands: "d: Out<f32>, b: f32"
    print: syntax([if exponential { ".EX2" } else { ".SINCOS" }])
    does: d = b;

  # Approximations, whose last bits are not the hardware's. The 64H ones work on the high word of an f64.
  MUFU:
    encoding: {PLAIN: 0x5080}
    fields: {function: 20..=23, abs_a: 46, neg_a: 48, sat: 50}
    values: {slot_b: 0, ftz: true}
    valid: function <= 8
    operands: "d: Out<f32>, a: f32"
    print: |
      let names = [".COS", ".SIN", ".EX2", ".LG2", ".RCP", ".RSQ", ".RCP64H", ".RSQ64H", ".SQRT"];
      syntax([names[function], on(sat, ".SAT")])
    does: |
      d = if function == 6 || function == 7 {
          // A high word is no f32, so the host must not negate it as one.
          let word = read_registers::<u32>(ra);
          let word = (if abs_a { word & 0x7fff_ffff } else { word }) ^ (neg_a as u32) << 31;
          f32::from_bits(high_word_root(word, function == 7))
      } else if strict_floats() {
          canonical(flush(approximate(function, flush(a))))
      } else if fast_floats() {
          approximate(function, a)
      } else {
          ftz(approximate(function, ftz(a)))
      };
    examples:
      - text: MUFU.COS R8, R0
        given: {a: 1.5707964}
        gives: {d: 0.0}
      # A denormal is flushed.
      - text: MUFU.RSQ R8, R0
        fields: {function: 5}
        given: {a: 0x1}
        gives: {d: 0x7f800000}

kinds:
  QuadSigns:
    parameters: "code: u32"
    print: for i in 0..4 { print!("{}", ["PP", "NP", "PN", "ZP"][bits(code, 6 - 2 * i, 2)]); }
    read: code

functions: |
  const fn float_syntax() {
      syntax([DENORMALS[denormals], ROUNDINGS[rounding], on(sat, ".SAT")]);
  }

  fn outside(value: i32, least: i32, most: i32) -> bool {
      (value - least) as u32 > (most - least) as u32
  }

  /// The hardware's angles have 23 bits to a quarter turn, so the float nearest to pi/2 has a cosine of exactly 0.
  fn stepped(cosine: f32) -> f32 {
      if flt(fabs(cosine), power_of_two::<f32>(-23)) { 0.0 } else { cosine }
  }

  fn approximate(function: u32, a: f32) -> f32 {
      match function {
          0 => stepped(cos(a)),
          1 => sin(a),
          2 => exp2(a),
          3 => log2(a),
          4 => if strict_floats() { rounded_reciprocal(a) } else { modest_reciprocal(a) },
          5 => rsqrt(a),
          _ => sqrt(a),
      }
  }

  /// The host sees only an f32 near 1, so its f64 functions and its denormals do not matter.
  fn high_word_root(word: u32, square_root: bool) -> u32 {
      let (sign, field) = (word & 0x8000_0000, bits(word, 20, 11) as i32);
      let power = if square_root { field - 1023 >> 1 } else { field - 1023 };
      let odd = square_root && field & 1 == 0;
      let near_one = f32::from_bits((127 + odd as u32) << 23 | bits(word, 0, 20) << 3);
      let root = if square_root { rsqrt(near_one) } else { fdiv(1.0, near_one) };
      let size = (root.to_bits() >> 3) as i32 + (1023 - 127 - power << 20);
      if word & 0x7fff_ffff > 0x7ff0_0000 || square_root && (sign != 0) & (field != 0) {
          0x7fff_ffff
      } else if field == 0 {
          sign | 0x7ff0_0000
      } else if (field == 0x7ff) | (size < 0x10_0000) {
          sign
      } else {
          sign | size as u32
      }
  }
