# Compares, and the instructions that choose among their operands. v_cmpx writes EXEC, and on GCN its mask too.
# GCN's v_cmps differs from v_cmp only in the exceptions that it signals.
instructions:
  V_CMP_{cond}_{ty}:
    for: &integer_compares
      ty: {I32: 0x80, I64: 0xa0, U32: 0xc0, U64: 0xe0, I16: 0x88, U16: 0xa8}
      cond: {F: 0, LT: 1, EQ: 2, LE: 3, GT: 4, NE: 5, GE: 6, T: 7}
    where: ty::BITS != 16 || cond != F && cond != T
    encoding: {VOPC: ty + cond}
    generations: {Gcn: {only: {Ps4Pro: "ty::BITS == 16"}}}
    operands: "sdst: Out<bool>, src0: ty, src1: ty"
    does: sdst = holds(cond, src0, src1);

  V_CMPX_{cond}_{ty}:
    for: *integer_compares
    where: ty::BITS != 16 || cond != F && cond != T
    encoding: {VOPC: 0x10 + ty + cond}
    generations:
      Gcn:
        only: {Ps4Pro: "ty::BITS == 16"}
        operands: "sdst: Out<bool>, exec: Out<bool>, src0: ty, src1: ty"
        examples:
          - text: v_cmpx_lt_i32_e32 vcc, v0, v2
            given: {exec: true, src0: 1, src1: -1}
            gives: {sdst: false, exec: false}
          - text: v_cmpx_lt_u32_e64 s[8:9], v0, v2
            form: VOPC_E64
            given: {exec: true, src0: 1, src1: -1}
            gives: {sdst: true, exec: true}
    operands: "exec: Out<bool>, src0: ty, src1: ty"
    does: |
      exec = holds(cond, src0, src1);
      if generation == Gcn { sdst = exec; }

  V_CMP{signal}_{test}_{ty}:
    for: &float_compares
      ty, first, second: {F32: [0x00, 0x00], F64: [0x20, 0x20], F16: [0xc8, 0xe0]}
      test: [F, LT, EQ, LE, GT, LG, GE, O, U, NGE, NLG, NGT, NLE, NEQ, NLT, TRU]
      signal: {"": 0, S: 0x40}
    where: signal != S || generation == Gcn && ty != F16
    encoding: {VOPC: "signal + test + if test < 8 { first } else { second }"}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    operands: "sdst: Out<bool>, src0: ty, src1: ty"
    does: sdst = holds(test, src0, src1);

  V_CMP{signal}X_{test}_{ty}:
    for: *float_compares
    where: signal != S || generation == Gcn && ty != F16
    encoding: {VOPC: "0x10 + signal + test + if test < 8 { first } else { second }"}
    generations:
      Gcn:
        only: {Ps4Pro: ty == F16}
        operands: "sdst: Out<bool>, exec: Out<bool>, src0: ty, src1: ty"
    operands: "exec: Out<bool>, src0: ty, src1: ty"
    does: |
      exec = holds(test, src0, src1);
      if generation == Gcn { sdst = exec; }

  V_CMP_CLASS_{ty}:
    for: {ty: {F32: 0x88, F16: 0x8f, F64: 0xa8}}
    encoding: {VOPC: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    values: {moves_bits: true}
    operands: "sdst: Out<bool>, src0: ty, src1: u32"
    does: sdst = bit(src1, float_class(src0));
    examples:
      # A negative denormal, which the modifier must not flush.
      - text: v_cmp_class_f32_e64 s[8:9], -v0, v2
        with: Wave64
        form: VOPC_E64
        fields: {neg: 1}
        floats: [fast, guest, strict]
        given: {src0: 0x1, src1: 0x10}
        gives: {sdst: true}

  V_CMPX_CLASS_{ty}:
    for: {ty: {F32: 0x98, F16: 0x9f, F64: 0xb8}}
    encoding: {VOPC: ty}
    generations:
      Gcn:
        only: {Ps4Pro: ty == F16}
        operands: "sdst: Out<bool>, exec: Out<bool>, src0: ty, src1: u32"
        examples: ~
    values: {moves_bits: true}
    operands: "exec: Out<bool>, src0: ty, src1: u32"
    does: |
      exec = bit(src1, float_class(src0));
      if generation == Gcn { sdst = exec; }
    examples:
      # A signalling NaN, which the modifier must not quiet.
      - text: v_cmpx_class_f32_e64 |v0|, v2
        form: VOPC_E64
        fields: {abs: 1}
        floats: [fast, guest, strict]
        given: {exec: true, src0: 0xff800001, src1: 0x2}
        gives: {exec: false}

  # The sources are floats only so that they take neg and abs.
  V_CNDMASK_B32:
    encoding: {VOP2: 0x01}
    generations: {Gcn: {encoding: {VOP2: 0x00}}}
    values: {moves_bits: true}
    operands: "vdst: Out<u32>, src0: f32, src1: f32, src2: bool"
    does: vdst = select(src2, src1, src0).to_bits();

  V_{which}_{ty}:
    for:
      ty, least, greatest:
        F32: [0x0f, 0x10]
        I32: [0x11, 0x12]
        U32: [0x13, 0x14]
        F16: [0x3a, 0x39]
      which: [MIN, MAX]
    encoding: {VOP2: "if which == MIN { least } else { greatest }"}
    generations: {Gcn: {only: {Ps4Pro: ty == F16}}}
    values: {sees_signalling: true}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: vdst = extreme(which == MAX, src0, src1);
    examples:
      - text: v_min_f16_e32 v8, v0, v2
        given: {src0: 0x0000, src1: 0x8000}
        gives: {vdst: 0x8000}
      # In IEEE mode a signalling NaN wins.
      - text: v_max_f32_e64 v8, -v0, v2
        form: VOP3
        fields: {neg: 1}
        floats: strict
        given: {mode: 0x3c0, src0: 0xff800001, src1: 1.0}
        gives: {vdst: 0x7fc00001}

  V_{end}_{ty}:
    for:
      ty, least, greatest: {F64: [0x166, 0x167], U16: [0x30b, 0x309], I16: [0x30c, 0x30a]}
      end: [MIN, MAX]
    encoding: {VOP3: "if end == MIN { least } else { greatest }"}
    generations: {Gcn: {only: {Ps4Pro: "ty::BITS == 16"}}}
    values: {sees_signalling: true}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: vdst = extreme(end == MAX, src0, src1);
    examples:
      - text: v_max_f64 v[8:9], v[0:1], v[2:3]
        given: {src0: 0x7ff8_0000_0000_0000, src1: 0x1}
        gives: {vdst: 0x1}

  V_{which}3_{ty}:
    for:
      which: {MIN: 0, MAX: 3, MED: 6}
      ty: {F32: 0x151, I32: 0x152, U32: 0x153, F16: 0x351, I16: 0x352, U16: 0x353}
    encoding: {VOP3: ty + which}
    generations: {Gcn: {only: {Ps4Pro: "ty::BITS == 16"}}}
    values: {sees_signalling: true}
    operands: "vdst: Out<ty>, src0: ty, src1: ty, src2: ty"
    does: |
      vdst = if which == MED {
          median(src0, src1, src2)
      } else {
          extreme(which == MAX, extreme(which == MAX, src0, src1), src2)
      };
    examples:
      - text: v_med3_f16 v8, v0, v2, v4
        given: {src0: 0x0000, src1: 0x8000, src2: 0x0000}
        gives: {vdst: 0x0000}

  # LLVM lacks these for gfx1013. A NaN gives src1, unquieted. Both are measured on a BC-250, on which the dot products
  # of gfx1030 only write 0.
  V_{which}_LEGACY_F32:
    for: {which: {MIN: 0x0d, MAX: 0x0e}}
    encoding: {VOP2: which}
    generations: {Rdna2: {only: Gfx1013}}
    values: {moves_bits: true}
    operands: "vdst: Out<f32>, src0: f32, src1: f32"
    does: vdst = float_input(select(if which == MIN { src0 < src1 } else { src0 >= src1 }, src0, src1));
    examples:
      - text: v_min_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 1.0, src1: 2.0}
        gives: {vdst: 1.0}
      - text: v_max_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 1.0, src1: 2.0}
        gives: {vdst: 2.0}
      - text: v_min_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 2.0, src1: 1.0}
        gives: {vdst: 1.0}
      - text: v_max_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 2.0, src1: 1.0}
        gives: {vdst: 2.0}
      - text: v_min_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0.0, src1: -0.0}
        gives: {vdst: -0.0}
      - text: v_max_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0.0, src1: -0.0}
        gives: {vdst: 0.0}
      - text: v_min_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0.0, src1: 0x7fc00000}
        gives: {vdst: 0x7fc00000}
      - text: v_max_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0.0, src1: 0x7fc00000}
        gives: {vdst: 0x7fc00000}
      - text: v_min_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0x7fc00000, src1: 1.0}
        gives: {vdst: 1.0}
      - text: v_max_legacy_f32_e32 v8, v0, v2
        floats: [fast, guest, strict]
        given: {src0: 0x7fc00000, src1: 1.0}
        gives: {vdst: 1.0}

functions: |
  /// Bits 0 to 3 of a condition accept less, equal, greater and unordered. So one of 8 or more is another's negation.
  const fn holds<T>(condition: u32, a: T, b: T) -> bool {
      let ordered = match if condition < 8 { condition } else { 15 - condition } {
          0 => false,
          1 => a < b,
          2 => a == b,
          3 => a <= b,
          4 => a > b,
          5 => if T::FLOAT { (a < b) | (a > b) } else { a != b },
          6 => a >= b,
          _ => if T::FLOAT { !unordered(a, b) } else { true },
      };
      if condition < 8 { ordered } else { !ordered }
  }

  /// 0 and 1 for the NaNs, then 2 to 9 from -inf to +inf. It sees a denormal in any mode (measured).
  fn float_class<T>(x: T) -> u32 {
      let size = if is_tiny(x) { (magnitude(x) != 0) as u32 } else if is_finite(x) { 2 } else { 3 };
      if not_a_number(x) { !is_signalling(x) as u32 } else if sign_of(x) != 0 { 5 - size } else { 6 + size }
  }
