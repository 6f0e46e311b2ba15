# Conversions to, from and between floats.
instructions:
  V_CVT_F32_{from}:
    for: {from: {I32: 0x05, U32: 0x06}}
    encoding: {VOP1: from}
    operands: "vdst: Out<f32>, src0: from"
    does: |
      vdst = if !host_rounds::<f32>() && direction::<f32>() != TO_NEAREST {
          // Each half converts exactly.
          narrow_to_f32(fma_to_odd(i32_to_f32(src0 >> 16), 65536.0, i32_to_f32(src0 & 0xffff)), direction::<f32>())
      } else if from == I32 {
          i32_to_f32(src0)
      } else {
          u32_to_f32(src0)
      };
    examples:
      # Upward.
      - text: v_cvt_f32_u32_e32 v8, v0
        given: {mode: 0x1c1, src0: 16777217}
        gives: {vdst: 16777218.0}

  V_CVT_F64_{from}:
    for: {from: {I32: 0x04, U32: 0x16}}
    encoding: {VOP1: from}
    operands: "vdst: Out<f64>, src0: from"
    does: vdst = if from == I32 { i32_to_f64(src0) } else { u32_to_f64(src0) };

  V_CVT_F16_{from}:
    for: {from: {U16: 0x50, I16: 0x51}}
    encoding: {VOP1: from}
    generations: {Gcn: {only: Ps4Pro}}
    operands: "vdst: Out<f16>, src0: from"
    does: vdst = single_to_half(i32_to_f32(src0 as i32));

  V_CVT_F32_UBYTE{n}:
    for: {n: {"0": 0, "1": 1, "2": 2, "3": 3}}
    encoding: {VOP1: 0x11 + n}
    operands: "vdst: Out<f32>, src0: u32"
    does: vdst = u32_to_f32(bits(src0, 8 * n, 8));

  V_CVT_OFF_F32_I4:
    encoding: {VOP1: 0x0e}
    operands: "vdst: Out<f32>, src0: i32"
    does: vdst = fmul(i32_to_f32(bits(src0, 0, 4)), 0.0625);

  # These saturate, and a NaN gives 0.
  V_CVT_{types}:
    for:
      types, code, To, From:
        I32_F64: [0x03, i32, f64]
        U32_F64: [0x15, u32, f64]
        U32_F32: [0x07, u32, f32]
        I32_F32: [0x08, i32, f32]
        U16_F16: [0x52, u16, f16]
        I16_F16: [0x53, i16, f16]
    encoding: {VOP1: code}
    generations: {Gcn: {only: {Ps4Pro: From == f16}}}
    operands: "vdst: Out<To>, src0: From"
    does: |
      vdst = match To {
          i32 => float_to_i32(src0) as i32,
          u32 => float_to_u32(src0),
          _ => saturate::<To, i32>(float_to_i32(f16_to_f32(src0)) as i32),
      };

  # rpi is floor(x + 0.5) with no rounding of the sum. A NaN saturates by its sign (both measured).
  V_CVT_{how}_I32_F32:
    for: {how: {RPI: 0x0c, FLR: 0x0d}}
    encoding: {VOP1: how}
    values: {moves_bits: true}
    operands: "vdst: Out<i32>, src0: f32"
    does: |
      let x = normal_input(src0);
      let rounds_up = how == RPI && fle(0.5, fsub(x, floor(x)));
      let saturated = if sign_of(x) != 0 { i32::MIN } else { i32::MAX };
      vdst = if not_a_number(x) { saturated } else { float_to_i32(floor(x)) as i32 + rounds_up as i32 };

  # Narrowing quiets a NaN in any mode (measured).
  V_CVT_F16_F32:
    encoding: {VOP1: 0x0a}
    generations:
      Gcn:
        operands: "#[whole] vdst: Out<f16>, src0: f32"
        examples:
          - text: v_cvt_f16_f32_e32 v8, v0
            floats: [fast, guest, strict]
            given: {src0: 1.0, "vgpr[8]": 0xabcd1234}
            gives: {"vgpr[8]": 0x3c00}
          # 2^-15 is kept, although MODE flushes every denormal.
          - text: v_cvt_f16_f32_e32 v8, v0
            given: {mode: 0x100, src0: 0x38000000}
            gives: {vdst: 0x0200}
    operands: "vdst: Out<f16>, src0: f32"
    does: vdst = single_to_half(if host_rounds::<f16>() { src0 } else { float_input(src0) });
    examples:
      # FP16_OVFL limits it, and the high half stays.
      - text: v_cvt_f16_f32_e32 v8, v0
        floats: [fast, guest, strict]
        given: {mode: 0x8001c0, src0: 0x7f000000, "vgpr[8]": 0xabcd1234}
        gives: {"vgpr[8]": 0xabcd7bff}

  V_CVT_F32_F64:
    encoding: {VOP1: 0x0f}
    operands: "vdst: Out<f32>, src0: f64"
    does: |
      vdst = if host_rounds::<f32>() {
          double_to_single(src0, host_control::<f32>())
      } else {
          narrow_to_f32(float_input(src0), rounding_control::<f32>())
      };
    examples:
      - text: v_cvt_f32_f64_e32 v8, v[0:1]
        given: {mode: 0x1f0, src0: 0x36a0_0000_0000_0000}
        gives: {vdst: 0x1}

  V_CVT_F32_F16:
    encoding: {VOP1: 0x0b}
    operands: "vdst: Out<f32>, src0: f16"
    does: vdst = unless_nan(single_input(src0), single_input(src0));

  V_CVT_F64_F32:
    encoding: {VOP1: 0x10}
    operands: "vdst: Out<f64>, src0: f32"
    does: |
      vdst = if strict_floats() {
          widen_f32(unless_nan(src0, float_input(src0)))
      } else if host_may_flush::<f32>() {
          f32_to_f64(normal_input(src0))
      } else {
          single_to_double(float_input(src0))
      };
    examples:
      - text: v_cvt_f64_f32_e32 v[8:9], v0
        given: {mode: 0x1f0, src0: 0x1}
        gives: {vdst: 0x36a0_0000_0000_0000}
      - text: v_cvt_f64_f32_e32 v[8:9], v0
        given: {src0: 0x1}
        gives: {vdst: 0.0}

  V_CVT_PKRTZ_F16_F32:
    encoding: {VOP2: 0x2f}
    generations:
      Gcn:
        examples:
          - text: v_cvt_pkrtz_f16_f32_e32 v8, v0, v2
            given: {mode: 0x100, src0: 0x38000000, src1: 0x3f801fff}
            gives: {vdst: [0x0200, 0x3c00]}
    operands: "vdst: Out<[f16; 2]>, src0: f32, src1: f32"
    does: vdst = [truncate_to_half(src0), truncate_to_half(src1)];
    examples:
      # 2^-15, as MODE keeps or flushes f16 denormals.
      - text: v_cvt_pkrtz_f16_f32_e32 v8, v0, v2
        given: {src0: 0x38000000, src1: 1.0}
        gives: {vdst: [0x0200, 0x3c00]}
      - text: v_cvt_pkrtz_f16_f32_e32 v8, v0, v2
        given: {mode: 0x100, src0: 0x38000000, src1: 1.0}
        gives: {vdst: [0x0000, 0x3c00]}

  # It quiets a NaN in IEEE mode (measured).
  V_PACK_B32_F16:
    encoding: {VOP3: 0x311}
    generations: {Gcn: ~}
    operands: "vdst: Out<[f16; 2]>, src0: f16, src1: f16"
    does: vdst = [unless_nan(src0, float_input(src0)), unless_nan(src1, float_input(src1))];
    examples:
      - text: v_pack_b32_f16 v8, v0, v2
        floats: strict
        given: {mode: 0x3c0, src0: 0x7c01, src1: 0x3c00}
        gives: {vdst: [0x7e01, 0x3c00]}

  V_CVT_NORM_{to}_F16:
    for: {to: {I16: 0x63, U16: 0x64}}
    encoding: {VOP1: to}
    generations: {Gcn: ~}
    operands: "vdst: Out<to>, src0: f16"
    does: vdst = to_norm::<to>(single_input(src0));

  V_CVT_PKNORM_{to}_{from}:
    for: {to: {I16: 0, U16: 1}, from: {F16: 0x312, F32: 0x368}}
    encoding: {VOP3: from + to}
    generations:
      Gcn:
        where: from == F32
        encoding: {VOP2: 0x2d + to}
        examples:
          - text: v_cvt_pknorm_i16_f32_e32 v8, v0, v2
            given: {src0: -2.0, src1: 1.0}
            gives: {vdst: [0x8001, 0x7fff]}
    operands: "vdst: Out<[to; 2]>, src0: from, src1: from"
    does: vdst = [to_norm::<to>(norm_input(src0)), to_norm::<to>(norm_input(src1))];
    examples:
      - text: v_cvt_pknorm_u16_f32 v8, v0, v2
        given: {mode: 0x1f0, src0: 0x007fffff, src1: 1.0}
        gives: {vdst: [0, 0xffff]}

  # It rounds by MODE where the manual truncates (measured).
  V_CVT_PK_U8_F32:
    encoding: {VOP3: 0x15e}
    operands: "vdst: Out<u32>, src0: f32, #[extends] src1: u32, #[extends] src2: u32"
    does: vdst = with_rounded_byte(src2, src1, src0);

functions: |
  const fn with_rounded_byte(word: u32, place: u32, x: f32) -> u32 {
      let byte = min(float_to_u32(host_round(normal_input(x), direction::<f32>())), 255);
      word & !(0xff << (place * 8)) | byte << (place * 8)
  }

  fn truncate_to_half(x: f32) -> f16 {
      if strict_floats() {
          narrow::<f16>(widen_f32(float_input(x)), TOWARD_ZERO | flush_control::<f16>())
      } else {
          let flushes = !fast_floats() && !keeps_denormal_results::<f16>() && magnitude(x) < 0x3880_0000;
          resize::<f16>(pack_f16(if flushes { f32::from_bits(sign_of(x)) } else { trunc_to_f16(x) }))
      }
  }

  /// A denormal f32 gives 0 whether or not it is flushed.
  const fn norm_input<T>(x: T) -> f32 {
      if T == f16 { single_input(x) } else { x }
  }

  /// -1 and below give 0x8001, and a NaN gives 0 (measured).
  fn to_norm<T>(x: f32) -> T {
      let (least, scale): (f32, f32) = if T::SIGNED { (-1.0, 32767.0) } else { (0.0, 65535.0) };
      let x = if not_a_number(x) { 0.0 } else { fmin(fmax(x, least), 1.0) };
      // Adding 1.5 * 2^23 rounds the product to an integer, which is left in the low bits.
      let sum = if strict_floats() {
          narrow_to_f32(fma_to_odd(x, scale, 12582912.0), TO_NEAREST)
      } else {
          fma(x, scale, 12582912.0)
      };
      sum.to_bits() as T
  }
