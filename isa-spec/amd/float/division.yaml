# The steps of IEEE division, and of reducing a large angle.
instructions:
  # src0 is the denominator src1 or the numerator src2. The thresholds fit measured results, which the manual's do not.
  V_DIV_SCALE_{ty}:
    for:
      ty, code, far, tiny: {F32: [0x16d, 96, 23], F64: [0x16e, 768, 53]}
    encoding: {VOP3B: code}
    operands: "vdst: Out<ty>, sdst: Out<bool>, src0: ty, src1: ty, src2: ty"
    does: |
      let (x, denominator, numerator) = (float_input(src0), float_input(src1), float_input(src2));
      let gap = exponent_field(numerator) - exponent_field(denominator);
      let (overflows, underflows) = (gap >= far, gap <= -far);
      let huge = exponent_field(denominator) >= 2 * bias::<ty>() - 1;
      // Where the quotient may leave the range, only one side is scaled, and v_div_fmas makes up for it. Whatever is
      // not the denominator counts as the numerator (measured).
      let scales = if overflows | underflows {
          (x.to_bits() == denominator.to_bits()) != (underflows & !huge)
      } else {
          huge | is_tiny(denominator) | (exponent_field(numerator) <= tiny)
      };
      let n = if !scales { 0 } else if huge { -division_scale::<ty>() } else { division_scale::<ty>() };
      sdst = overflows | underflows;
      vdst = if is_zero(denominator) | is_zero(numerator) {
          invalid::<ty>()
      } else if !strict_floats() {
          x * power_of_two::<ty>(n)
      } else if not_a_number(x) {
          x
      } else {
          scaled(x, n)
      };
    examples:
      # 2^-40 / 2^70 may underflow, so all but the denominator grow by 2^64.
      - text: v_div_scale_f32 v8, s[8:9], v0, v2, v4
        with: Wave64
        floats: [fast, guest, strict]
        given: {src0: 1.0, src1: 0x62800000, src2: 0x2b800000}
        gives: {vdst: 0x5f800000, sdst: true}
      - text: v_div_scale_f32 v8, s[8:9], v0, v2, v4
        with: Wave64
        floats: [fast, guest, strict]
        given: {src0: 0x62800000, src1: 0x62800000, src2: 0x2b800000}
        gives: {vdst: 0x62800000, sdst: true}

  # The manual has one scale. Hardware takes its sign from src2, and flushes no operand (measured).
  V_DIV_FMAS_{ty}:
    for: {ty: {F32: 0x16f, F64: 0x170}}
    encoding: {VOP3: ty}
    values: {moves_bits: true}
    operands: "vdst: Out<ty>, src0: ty, src1: ty, src2: ty, vcc: bool"
    does: |
      let large = exponent_field(src2) > bias::<ty>();
      let n = if !vcc { 0 } else if large { division_scale::<ty>() } else { -division_scale::<ty>() };
      vdst = if fast_floats() {
          fused(src0, src1, src2) * power_of_two::<ty>(n)
      } else if host_computes::<ty>() {
          let unflushed = host_may_flush::<ty>() && is_denormal(src0) | is_denormal(src1) | is_denormal(src2);
          unless_rare(fused(src0, src1, src2), vcc | unflushed, exact_sum(src0, src1, src2, n))
      } else {
          exact_sum(src0, src1, src2, n)
      };
    examples:
      # 5 * 2^64.
      - text: v_div_fmas_f32 v8, v0, v2, v4
        given: {src0: 1.0, src1: 1.0, src2: 4.0, vcc: true}
        gives: {vdst: 0x60a00000}
      - text: v_div_fmas_f32 v8, v0, v2, v4
        given: {src0: 0x00400000, src1: 4.0, src2: 0.0, vcc: false}
        gives: {vdst: 0x01000000}

  # The quotient src0 is never flushed (measured). One that is no number has overflowed on the way.
  V_DIV_FIXUP_{ty}:
    for: {ty: {F32: 0x15f, F64: 0x160, F16: 0x35f}}
    encoding: {VOP3: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    values: {moves_bits: true}
    operands: "vdst: Out<ty>, src0: ty, src1: ty, src2: ty"
    does: |
      let (denominator, numerator) = (src1, src2);
      let infinite = is_zero(denominator) | is_infinite(numerator);
      let vanishes = is_zero(numerator) | is_infinite(denominator);
      let gap = exponent_field(numerator) - exponent_field(denominator);
      let underflows = ty != F16 && gap < -(bias::<ty>() + fraction_bits::<ty>() as i32);
      let sign = sign_of(denominator) ^ sign_of(numerator);
      let toward = if host_rounds::<ty>() { TO_NEAREST } else { direction::<ty>() };
      let away = toward != TO_NEAREST && toward == if sign != 0 { DOWNWARD } else { UPWARD };
      let size = if infinite {
          infinity::<ty>()
      } else if vanishes {
          0
      } else if underflows {
          (away && keeps_denormal_results::<ty>()) as ty::Bits
      } else {
          min(magnitude(src0), infinity::<ty>())
      };
      let quotient = ty::from_bits(sign | size);
      let quotient = if ty == F16 { limit_overflow(quotient, !infinite) } else { quotient };
      vdst = if unordered(numerator, denominator) | infinite & vanishes {
          unless_nan(numerator, unless_nan(denominator, invalid::<ty>()))
      } else {
          quotient
      };
    examples:
      # The quotient underflows: to nearest, upward, downward, and upward without denormals.
      - text: v_div_fixup_f32 v8, v0, v2, v4
        given: {mode: 0x1c0, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: 0.0}
      - text: v_div_fixup_f32 v8, v0, -v2, v4
        fields: {neg: 2}
        given: {mode: 0x1c0, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: -0.0}
      - text: v_div_fixup_f32 v8, v0, v2, v4
        given: {mode: 0x1f1, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: 0x1}
      - text: v_div_fixup_f32 v8, v0, -v2, v4
        fields: {neg: 2}
        given: {mode: 0x1f1, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: -0.0}
      - text: v_div_fixup_f32 v8, v0, v2, v4
        given: {mode: 0x1f2, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: 0.0}
      - text: v_div_fixup_f32 v8, v0, -v2, v4
        fields: {neg: 2}
        given: {mode: 0x1f2, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: 0x80000001}
      - text: v_div_fixup_f32 v8, v0, v2, v4
        given: {mode: 0x1c1, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: 0.0}
      - text: v_div_fixup_f32 v8, v0, -v2, v4
        fields: {neg: 2}
        given: {mode: 0x1c1, src0: 0.0, src1: 0x7e000000, src2: 0x01000000}
        gives: {vdst: -0.0}

  # The src1-th 53 bits of 2/pi that matter to an angle as large as src0.
  V_TRIG_PREOP_F64:
    encoding: {VOP3: 0x174}
    operands: "vdst: Out<f64>, src0: f64, #[extends] src1: u32"
    does: |
      let field = exponent_field(src0);
      let skipped = (src1 & 31) * 53 + max(field - 1077, 0) as u32;
      let (first, second) = (TWO_OVER_PI[skipped >> 6], TWO_OVER_PI[(skipped >> 6) + 1]);
      let piece = (first << skipped | second >> 1 >> !skipped) >> 11;
      let exponent = top_bit(piece) - 53 - skipped + if field >= 1968 { 128 } else { 0 };
      let control = TOWARD_ZERO | flush_control::<f64>();
      vdst = if piece == 0 { 0.0 } else { round_to_f64(piece << (55 - top_bit(piece)), exponent, control) };

functions: |
  const fn division_scale<T>() -> i32 {
      if T == f64 { 128 } else { 64 }
  }

  /// The first 1,201 bits after the point.
  const TWO_OVER_PI: [u64; 19] = [
      0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041, 0xfe51_63ab_debb_c561,
      0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e, 0xe882_35f5_2ebb_4484,
      0xe99c_7026_b45f_7e41, 0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b, 0x1ff8_97ff_de05_980f,
      0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7, 0x4f46_3f66_9e5f_ea2d, 0x7527_bac7_ebe5_f17b,
      0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_0000,
  ];
