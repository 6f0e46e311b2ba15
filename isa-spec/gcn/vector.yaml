# The vector instructions that RDNA2 lacks.
instructions:
  V_{shift}:
    for:
      shift, code, T: {LSHR_B32: [0x15, u32], ASHR_I32: [0x17, i32], LSHL_B32: [0x19, u32]}
    encoding: {VOP2: code}
    operands: "vdst: Out<T>, src0: T, src1: u32"
    does: vdst = if shift == LSHL_B32 { src0 << src1 } else { src0 >> src1 };
    examples:
      - text: v_ashr_i32_e32 v8, v0, v2
        given: {src0: -16, src1: 34}
        gives: {vdst: -4}
      # It is skipped.
      - text: v_lshl_b32_e32 v8, v0, v2
        given: {vskip: 1, src0: 1, src1: 1, "vgpr[8]": 7}
        gives: {"vgpr[8]": 7}

  V_{long_shift}:
    for:
      long_shift, code, T: {LSHL_B64: [0x161, u64], LSHR_B64: [0x162, u64], ASHR_I64: [0x163, i64]}
    encoding: {VOP3: code}
    operands: "vdst: Out<T>, src0: T, src1: u32"
    does: vdst = if long_shift == LSHL_B64 { src0 << src1 } else { src0 >> src1 };
    examples:
      - text: v_lshl_b64 v[8:9], v[0:1], v2
        given: {src0: 3, src1: 95}
        gives: {vdst: 0x1_8000_0000}

  # An infinite result becomes the largest number of its sign, or in a legacy form the zero of its sign.
  V_{function}_{ty}:
    for:
      function, single, double, which, clamps:
        LOG_CLAMP: [0x26, 0, "Curve::Log", true]
        RCP_CLAMP: [0x28, 0x30, "Curve::Rcp", true]
        RCP_LEGACY: [0x29, 0, "Curve::Rcp", false]
        RSQ_CLAMP: [0x2c, 0x32, "Curve::Rsq", true]
        RSQ_LEGACY: [0x2d, 0, "Curve::Rsq", false]
      ty: [F32, F64]
    where: ty == F32 || double != 0
    encoding: {VOP1: "[single, double][ty]"}
    operands: "vdst: Out<ty>, src0: ty"
    does: |
      let result = if ty == F32 { single_curve(which, src0) } else { double_curve(which, src0) };
      let is_bounded = if function == LOG_CLAMP { sign_of(result) != 0 } else { true };
      let bound = if clamps { result.to_bits() - 1 } else { sign_of(result) };
      vdst = if is_infinite(result) & is_bounded { ty::from_bits(bound) } else { result };
    examples:
      - text: v_log_clamp_f32_e32 v8, v0
        given: {src0: 0.0}
        gives: {vdst: 0xff7fffff}
      - text: v_rcp_clamp_f32_e32 v8, v0
        given: {src0: -0.0}
        gives: {vdst: 0xff7fffff}
      - text: v_rcp_legacy_f32_e32 v8, v0
        given: {src0: -0.0}
        gives: {vdst: -0.0}
      - text: v_rcp_legacy_f32_e32 v8, v0
        given: {src0: 4.0}
        gives: {vdst: 0.25}
      - text: v_rsq_legacy_f32_e32 v8, v0
        given: {src0: 0.0}
        gives: {vdst: 0.0}
      - text: v_rsq_clamp_f64_e32 v[8:9], v[0:1]
        given: {src0: 0.0}
        gives: {vdst: 0x7fef_ffff_ffff_ffff}

  # They differ from the usual ones only in their last bits.
  V_{function}_LEGACY_F32:
    for:
      function, code, which: {LOG: [0x45, "Curve::Log"], EXP: [0x46, "Curve::Exp"]}
    encoding: {VOP1: code}
    operands: "vdst: Out<f32>, src0: f32"
    does: vdst = single_curve(which, src0);
    examples:
      - text: v_exp_legacy_f32_e32 v8, v0
        given: {src0: 0.0}
        gives: {vdst: 1.0}

  V_CVT_PKACCUM_U8_F32:
    encoding: {VOP2: 0x2c}
    without: [SDWA]
    operands: "vdst: InOut<u32>, src0: f32, #[extends] src1: u32"
    does: vdst = with_rounded_byte(vdst, src1, src0);
    examples:
      - text: v_cvt_pkaccum_u8_f32_e32 v8, v0, v2
        given: {vdst: 0x11223344, src0: 300.0, src1: 6}
        gives: {vdst: 0x11ff3344}

  V_MOV_FED_B32:
    encoding: {VOP1: 0x09}
    operands: "vdst: u32, src0: u32"
    refused: it tests the hardware, and no source says how

  # As the other unfused multiply-adds, it flushes denormals in any mode.
  V_MAD_F16:
    encoding: {VOP3: 0x341}
    only: Ps4Pro
    operands: "vdst: Out<f16>, src0: f16, src1: f16, src2: f16"
    does: vdst = flush(flush(flush(src0) * flush(src1)) + flush(src2));
    examples:
      # The product's 2^-20 is lost before the sum.
      - text: v_mad_f16 v8, v0, v2, v4
        given: {src0: 0x3c01, src1: 0x3c01, src2: 0xbc00}
        gives: {vdst: 0x1800}
      - text: v_mad_f16 v8, v0, v2, v4 op_sel:[1,0,0,1]
        fields: {selected_halves: 9}
        given: {"vgpr[0]": 0x4000_0000, src1: 0x4200, src2: 0x3c00, "vgpr[8]": 0x1234}
        gives: {"vgpr[8]": 0x4700_1234}

  V_{operation}_CO_U32:
    for: {operation: {ADD: 0x30f, SUB: 0x310, SUBREV: 0x319}}
    encoding: {VOP3B: operation}
    only: Ps4Pro
    operands: "vdst: Out<u32>, sdst: Out<bool>, src0: u32, src1: u32"
    does: (vdst, sdst) = carry_step(operation, src0, src1, false);

functions: |
  /// The angle that a sine or a cosine sees. A finite one past 256 turns counts as 0, as AMD's description of GCN3 has it.
  fn within_turns<T>(x: T) -> T {
      let limit = power_of_two::<T>(8).to_bits();
      if !fast_floats() && magnitude(x) - (limit + 1) < infinity::<T>() - (limit + 1) { zero::<T>() } else { x }
  }
