# Float arithmetic of the vector ALU. The rules that it shares are under float/.
instructions:
  V_{operation}_{ty}:
    for:
      operation, single, half: {ADD: [0x03, 0x32], SUB: [0x04, 0x33], SUBREV: [0x05, 0x34], MUL: [0x08, 0x35]}
      ty: [F32, F16]
    encoding: {VOP2: "if ty == F32 { single } else { half }"}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: |
      vdst = match operation { ADD => src0 + src1, SUB => src0 - src1, SUBREV => src1 - src0, MUL => src0 * src1 };
    examples:
      # MODE keeps denormals, and then rounds downward.
      - text: v_mul_f32_e32 v8, v0, v2
        given: {mode: 0x1f0, src0: 0x1, src1: 0x7e800000}
        gives: {vdst: 0x34000000}
      - text: v_add_f32_e32 v8, v0, v2
        given: {mode: 0x1c2, src0: 8388608.0, src1: 1.75}
        gives: {vdst: 8388609.0}
      # Whether a result is flushed is decided after rounding (measured).
      - text: v_mul_f32_e32 v8, v0, v2
        floats: strict
        given: {src0: 0x3f7ffffe, src1: 0x00800001}
        gives: {vdst: 0x00800000}
      - text: v_mul_f32_e32 v8, v0, v2
        floats: strict
        given: {src0: 0x3f7fffff, src1: 0x00800000}
        gives: {vdst: 0.0}

  V_{operation}_F64:
    for: {operation: {ADD: 0x164, MUL: 0x165}}
    encoding: {VOP3: operation}
    operands: "vdst: Out<f64>, src0: f64, src1: f64"
    does: vdst = if operation == ADD { src0 + src1 } else { src0 * src1 };
    examples:
      # 2^-1074 * 2^1000.
      - text: v_mul_f64 v[8:9], v[0:1], v[2:3]
        given: {src0: 0x1, src1: 0x7e70_0000_0000_0000}
        gives: {vdst: 0x3b50_0000_0000_0000}

  V_FMA_{ty}:
    for: {ty: {F32: 0x14b, F64: 0x14c, F16: 0x34b}}
    encoding: {VOP3: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty, src1: ty, src2: ty"
    does: vdst = fused(src0, src1, src2);
    examples:
      # It keeps the product's 2^-46.
      - text: v_fma_f32 v8, v0, v2, v4
        floats: strict
        given: {src0: 0x3f800001, src1: 0x3f800001, src2: 0xbf800002}
        gives: {vdst: 0x28800000}
      # It is tiny only before rounding, so it is not flushed (measured).
      - text: v_fma_f16 v8, v0, v2, v4
        floats: strict
        given: {mode: 0x140, src0: 0x0400, src1: 0x0400, src2: 0x8400}
        gives: {vdst: 0x8400}

  V_MUL_LEGACY_F32:
    encoding: {VOP2: 0x07}
    operands: "vdst: Out<f32>, src0: f32, src1: f32"
    does: vdst = legacy_product(src0, src1);

  V_MULLIT_F32:
    encoding: {VOP3: 0x150}
    operands: "vdst: Out<f32>, src0: f32, src1: f32, src2: f32"
    does: |
      let lowest = f32::from_bits(0xff7f_ffff);
      vdst = if (src1 > lowest) & (src2 > 0.0) { legacy_product(src0, src1) } else { lowest };

  V_{how}_{ty}:
    for:
      how, single, double, half, toward:
        TRUNC: [0x21, 0x17, 0x5d, TOWARD_ZERO]
        CEIL: [0x22, 0x18, 0x5c, UPWARD]
        RNDNE: [0x23, 0x19, 0x5e, TO_NEAREST]
        FLOOR: [0x24, 0x1a, 0x5b, DOWNWARD]
      ty: [F32, F64, F16]
    encoding: {VOP1: "match ty { F32 => single, F64 => double, F16 => half }"}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty"
    does: vdst = round_to_integer(src0, toward);
    examples:
      # MODE keeps a denormal operand (measured).
      - text: v_floor_f32_e32 v8, v0
        given: {mode: 0x1d0, src0: 0x80000001}
        gives: {vdst: -1.0}

  # It stays below 1 where the difference rounds up (measured).
  V_FRACT_{ty}:
    for: {ty: {F32: 0x20, F64: 0x3e, F16: 0x5f}}
    encoding: {VOP1: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty"
    does: |
      let (part, one) = (src0 - round_to_integer(src0, DOWNWARD), power_of_two::<ty>(0));
      vdst = if part == one { ty::from_bits(one.to_bits() - 1) } else { part };

  V_FREXP_MANT_{ty}:
    for: {ty: {F32: 0x40, F64: 0x3d, F16: 0x59}}
    encoding: {VOP1: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "vdst: Out<ty>, src0: ty"
    does: |
      let (mantissa, _) = split_exponent(float_input(src0));
      vdst = unless_nan(src0, mantissa);

  V_FREXP_EXP_{types}:
    for:
      types, code, To, From: {I32_F32: [0x3f, i32, f32], I32_F64: [0x3c, i32, f64], I16_F16: [0x5a, i16, f16]}
    encoding: {VOP1: code}
    generations: {Gcn: {only: {Ps4Pro: From == f16}}}
    operands: "vdst: Out<To>, src0: From"
    does: |
      let (_, exponent) = split_exponent(float_input(src0));
      vdst = exponent as To;

  V_LDEXP_{ty}:
    for: {ty: {F32: 0x362, F64: 0x168}}
    encoding: {VOP3: ty}
    generations:
      Gcn:
        for: {ty: [F32, F64], form: [VOP2, VOP3]}
        where: (ty == F32) == (form == VOP2)
        encoding: {"{form}": "[0x2b, 0x168][ty]"}
        examples:
          - text: v_ldexp_f32_e32 v8, v0, v2
            given: {src0: 1.5, src1: -2}
            gives: {vdst: 0.375}
    operands: "vdst: Out<ty>, src0: ty, #[extends] src1: i32"
    does: vdst = unless_nan(src0, scaled(float_input(src0), src1));
    examples:
      # MODE keeps denormal operands, and flushes results (measured).
      - text: v_ldexp_f32 v8, v0, v2
        given: {mode: 0x1d0, src0: 0x3fffffff, src1: -127}
        gives: {vdst: 0.0}

  V_LDEXP_F16:
    encoding: {VOP2: 0x3b}
    generations: {Gcn: {only: Ps4Pro}}
    operands: "vdst: Out<f16>, src0: f16, #[extends] src1: i16"
    does: vdst = unless_nan(src0, scaled(float_input(src0), src1 as i32));

  # A direction's cube face, its two coordinates there, and twice its major axis.
  # A coordinate is never flushed, a zero axis gives +0, and omod ignores the denormal mode (all measured).
  V_CUBE{part}_F32:
    for: {part: {ID: 0x144, SC: 0x145, TC: 0x146, MA: 0x147}}
    encoding: {VOP3: part}
    values: {moves_bits: true}
    operands: "#[exact] vdst: Out<f32>, src0: f32, src1: f32, src2: f32"
    does: |
      let (x, y, z) = (src0, src1, src2);
      let (width, height, depth) = (compared_size(x), compared_size(y), compared_size(z));
      let along_z = (depth >= width) & (depth >= height);
      let along_y = !along_z & (height >= width);
      let major = if along_z { z } else if along_y { y } else { x };
      let backward = major < 0.0;
      let result = match part {
          ID => u32_to_f32((if along_z { 4 } else if along_y { 2 } else { 0 }) + backward as u32),
          SC => if along_y { x } else { negated_if(backward, if along_z { x } else { -z }) },
          TC => if along_y { negated_if(backward, z) } else { -y },
          MA => if is_zero(major) { 0.0 } else { major + major },
      };
      let result = unless_nan(result, result);
      vdst = output_modifiers(if omod != 0 && !ieee_mode() { apply_omod(result, omod) } else { result }, 0, clamp);
    examples:
      - text: v_cubesc_f32 v8, v0, v2, v4
        given: {src0: 0x5, src1: 0x6, src2: 2.0}
        gives: {vdst: 0x5}
      - text: v_cubetc_f32 v8, -v0, v2, v4
        fields: {neg: 1}
        given: {src0: 0x5, src1: 0x6, src2: 2.0}
        gives: {vdst: 0x80000006}
      - text: v_cubema_f32 v8, v0, v2, v4
        given: {src0: -0.0, src1: -0.0, src2: -0.0}
        gives: {vdst: 0.0}
      - text: v_cubema_f32 v8, v0, v2, v4
        given: {src0: 0x80000001, src1: 0x80000001, src2: 0x80000001}
        gives: {vdst: 0.0}

  # The unfused multiply-adds, which of RDNA2's chips only the PS5's has.
  V_MAD{legacy}_F32:
    for: {legacy: {_LEGACY: 0x140, "": 0x141}}
    encoding: {VOP3: legacy}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "vdst: Out<f32>, src0: f32, src1: f32, src2: f32"
    does: |
      let (a, b) = if legacy == _LEGACY { unfused_legacy_factors(src0, src1) } else { (src0, src1) };
      vdst = unfused(a, b, src2);
    examples:
      # The product's 2^-46 is lost before the sum.
      - text: v_mad_f32 v8, v0, v2, v4
        given: {src0: 0x3f800001, src1: 0x3f800001, src2: 0xbf800002}
        gives: {vdst: 0.0}
      # Denormals are flushed although MODE keeps them.
      - text: v_mad_f32 v8, v0, v2, v4
        given: {mode: 0x1f0, src0: 0x3f7fffff, src1: 0x00800000, src2: 0.0}
        gives: {vdst: 0.0}
      - text: v_mad_legacy_f32 v8, v0, v2, v4
        given: {mode: 0x1f0, src0: 0x1, src1: 0x7f800000, src2: 2.0}
        gives: {vdst: 2.0}

  V_MAC{legacy}_F32:
    for: {legacy: {_LEGACY: 0x06, "": 0x1f}}
    encoding: {VOP2: legacy}
    generations: {Rdna2: {only: Gfx1013}}
    without: [SDWA]
    operands: "vdst: InOut<f32>, src0: f32, src1: f32"
    does: |
      let (a, b) = if legacy == _LEGACY { unfused_legacy_factors(src0, src1) } else { (src0, src1) };
      vdst = unfused(a, b, vdst);
    examples:
      - text: v_mac_legacy_f32_e32 v8, v0, v2
        given: {mode: 0x1f0, src0: 0x7f800000, src1: 0x80000001, vdst: 3.0}
        gives: {vdst: 3.0}

  V_MADMK_F32:
    encoding: {VOP2: 0x20}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "vdst: Out<f32>, src0: f32, k: f32, src1: f32"
    does: vdst = unfused(src0, k, src1);

  V_MADAK_F32:
    encoding: {VOP2: 0x21}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "vdst: Out<f32>, src0: f32, src1: f32, k: f32"
    does: vdst = unfused(src0, src1, k);

functions: |
  fn compared_size(x: f32) -> f32 {
      if host_may_flush::<f32>() { fabs(x) } else { float_abs(x) }
  }
