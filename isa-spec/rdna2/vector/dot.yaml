# Dot products.
instructions:
  # The result is written as bits, because it ignores `clamp` (measured).
  V_DOT2_F32_F16:
    encoding: {VOP3P: 0x13}
    only: Gfx1030
    operands: "vdst: Out<u32>, src0: [f16; 2], src1: [f16; 2], src2: f32"
    does: vdst = half_dot(src0, src1, src2).to_bits();
    examples:
      # 1 * 3 + 2 * 4 + 1.
      - text: v_dot2_f32_f16 v8, v0, v2, v4 clamp
        fields: {clamp: true}
        floats: [fast, guest, strict]
        given: {src0: [0x3c00, 0x4000], src1: [0x4200, 0x4400], src2: 1.0}
        gives: {vdst: 0x41400000}

  V_DOT2C_F32_F16:
    encoding: {VOP2: 0x02}
    only: Gfx1030
    without: [E64, SDWA]
    operands: "vdst: InOut<f32>, src0: [f16; 2], src1: [f16; 2]"
    does: vdst = half_dot(src0, src1, vdst);
    examples:
      # 2^24 + 1 + 1, where each 1 alone would be lost.
      - text: v_dot2c_f32_f16 v8, v0, v2
        given: {src0: [0x3c00, 0x3c00], src1: [0x3c00, 0x3c00], vdst: 16777216.0}
        gives: {vdst: 16777218.0}

  V_DOT{shape}:
    for:
      shape, code, T, Factors, width:
        2_I32_I16: [0x14, i32, "[i16; 2]", 16]
        2_U32_U16: [0x15, u32, "[u16; 2]", 16]
        4_I32_I8: [0x16, i32, u32, 8]
        4_U32_U8: [0x17, u32, u32, 8]
        8_I32_I4: [0x18, i32, u32, 4]
        8_U32_U4: [0x19, u32, u32, 4]
    encoding: {VOP3P: code}
    only: Gfx1030
    operands: "vdst: Out<T>, src0: Factors, src1: Factors, src2: T"
    does: vdst = integer_dot(bitcast::<T>(src0), bitcast::<T>(src1), src2, width);

  V_DOT4C_I32_I8:
    encoding: {VOP2: 0x0d}
    only: Gfx1030
    without: [E64, SDWA]
    operands: "vdst: InOut<i32>, src0: i32, src1: i32"
    does: vdst = integer_dot(src0, src1, vdst, 8);

functions: |
  const fn integer_dot<T>(a: T, b: T, addend: T, width: u32) -> T {
      let (mut wrapped, mut exact) = (addend, addend as i64);
      for i in 0..32 / width {
          let product = bits(a, i * width, width) * bits(b, i * width, width);
          wrapped += product;
          if clamp { exact += product as i64; }
      }
      if clamp { saturate::<T, i64>(exact) } else { wrapped }
  }

  /// It rounds once, and quiets a NaN in any mode (measured). The products are exact, and what their sum and the next
  /// lose is added last, rounded to odd (Boldo and Melquiond).
  fn half_dot(a: [f16; 2], b: [f16; 2], addend: f32) -> f32 {
      let (a0, b0, a1, b1) = (single_input(a[0]), single_input(b[0]), single_input(a[1]), single_input(b[1]));
      let (products, first_loss) = sum_and_loss(fmul(a0, b0), fmul(a1, b1));
      let (head, second_loss) = sum_and_loss(products, normal_input(addend));
      let (tail, lost) = sum_and_loss(first_loss, second_loss);
      let odd = tail.to_bits() - ((tail.to_bits() ^ lost.to_bits()) >> 31) | 1;
      let tail = if magnitude(lost) != 0 { f32::from_bits(odd) } else { tail };
      let has_tail = is_finite(head) & (magnitude(first_loss) != 0);
      let (left, right) = if has_tail { (head, tail) } else { (products, addend) };
      let sum = left + right;
      if strict_floats() && not_a_number(sum) { quieted(first_nan(a0, b0, first_nan(a1, b1, addend))) } else { sum }
  }

  /// `a + b` to nearest, whatever MODE says, and what that lost. No denormal takes part.
  fn sum_and_loss(a: f32, b: f32) -> (f32, f32) {
      let (lesser, greater) = if magnitude(a) < magnitude(b) { (a, b) } else { (b, a) };
      let control = host_control::<f32>() & FLUSH_RESULT;
      let sum = ieee_add(greater, lesser, control);
      (sum, ieee_sub(lesser, ieee_sub(sum, greater, control), control))
  }
