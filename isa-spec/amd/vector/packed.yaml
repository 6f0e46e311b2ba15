# Arithmetic on pairs of 16-bit values, and multiply-adds of mixed precision, which GCN does not fuse.
instructions:
  # v_pk_mul_lo_u16 ignores `clamp` (measured).
  V_PK_{name}:
    for:
      name, code, T, operation:
        MUL_LO_U16: [0x01, u16, "Pairwise::Multiply"]
        ADD_I16: [0x02, i16, "Pairwise::Add"]
        SUB_I16: [0x03, i16, "Pairwise::Subtract"]
        LSHLREV_B16: [0x04, u16, "Pairwise::ShiftLeft"]
        LSHRREV_B16: [0x05, u16, "Pairwise::ShiftRight"]
        ASHRREV_I16: [0x06, i16, "Pairwise::ShiftRight"]
        MAX_I16: [0x07, i16, "Pairwise::Max"]
        MIN_I16: [0x08, i16, "Pairwise::Min"]
        ADD_U16: [0x0a, u16, "Pairwise::Add"]
        SUB_U16: [0x0b, u16, "Pairwise::Subtract"]
        MAX_U16: [0x0c, u16, "Pairwise::Max"]
        MIN_U16: [0x0d, u16, "Pairwise::Min"]
        ADD_F16: [0x0f, f16, "Pairwise::Add"]
        MUL_F16: [0x10, f16, "Pairwise::Multiply"]
        MIN_F16: [0x11, f16, "Pairwise::Min"]
        MAX_F16: [0x12, f16, "Pairwise::Max"]
    encoding: {VOP3P: code}
    generations: {Gcn: {only: Ps4Pro}}
    operands: "vdst: Out<[T; 2]>, src0: [T; 2], src1: [T; 2]"
    does: |
      let is_extreme = operation == Pairwise::Min || operation == Pairwise::Max;
      if in_host_halves::<T>(is_extreme) && !(is_extreme && sees_signalling_nans()) {
          let (a, b) = (bitcast::<u32>(src0), bitcast::<u32>(src1));
          vdst = bitcast::<[T; 2]>(match operation {
              Pairwise::Add => pair_add(a, b),
              Pairwise::Multiply => pair_mul(a, b),
              _ => pair_extreme(operation == Pairwise::Max, a, b),
          });
      } else {
          for i in 0..2 {
              let (a, b) = (src0[i], src1[i]);
              vdst[i] = match operation {
                  Pairwise::Add => if T::FLOAT { a + b } else { clamped_sum(a, b) },
                  Pairwise::Subtract => clamped_difference(a, b),
                  Pairwise::Multiply => a * b,
                  Pairwise::ShiftLeft => b << a as u32,
                  Pairwise::ShiftRight => b >> a as u32,
                  Pairwise::Min => extreme(false, a, b),
                  Pairwise::Max => extreme(true, a, b),
              };
          }
      }
    examples:
      - text: v_pk_add_u16 v8, v0, v2 neg_lo:[1,0] neg_hi:[1,0]
        fields: {neg_lo: 1, neg_hi: 1}
        given: {src0: [0x7fff, 0x7fff], src1: [9, 5]}
        gives: {vdst: [8, 4]}
      # FP16_OVFL limits an overflow, and spares an infinite operand.
      - text: v_pk_add_f16 v8, v0, v2
        floats: [fast, guest, strict]
        given: {mode: 0x8001c0, src0: [0xfbff, 0x7c00], src1: [0xfbff, 0x7c00]}
        gives: {vdst: [0xfbff, 0x7c00]}

  V_PK_{multiply_add}:
    for:
      multiply_add, code, T: {MAD_I16: [0x00, i16], MAD_U16: [0x09, u16], FMA_F16: [0x0e, f16]}
    encoding: {VOP3P: code}
    generations: {Gcn: {only: Ps4Pro}}
    operands: "vdst: Out<[T; 2]>, src0: [T; 2], src1: [T; 2], src2: [T; 2]"
    does: |
      if T::FLOAT {
          vdst = fused_pair(src0, src1, src2);
      } else {
          for i in 0..2 { vdst[i] = clamped_product(src0[i], src1[i], src2[i]); }
      }

  V_FMA_MIX_F32:
    encoding: {VOP3P: 0x20}
    generations: {Gcn: {name: V_MAD_MIX_F32, only: Ps4Pro}}
    values: {mix: true}
    operands: "vdst: Out<f32>, src0: f32, src1: f32, src2: f32"
    does: vdst = if generation == Gcn { unfused(src0, src1, src2) } else { fused(src0, src1, src2) };

  V_FMA_MIXLO_F16:
    encoding: {VOP3P: 0x21}
    generations: {Gcn: {name: V_MAD_MIXLO_F16, only: Ps4Pro, examples: ~}}
    values: {mix: true}
    operands: "vdst: Out<f16>, src0: f32, src1: f32, src2: f32"
    does: vdst = mixed_to_half(src0, src1, src2);
    examples:
      # Just short of a tie: to nearest, downward, and flushed (all measured).
      - text: v_fma_mixlo_f16 v8, v0, v2, v4
        fields: {op_sel_hi: 0}
        given: {src0: -1.5, src1: 0x33800000, src2: 0x00800000}
        gives: {vdst: 0x8001}
      - text: v_fma_mixlo_f16 v8, v0, v2, v4
        fields: {op_sel_hi: 0}
        given: {mode: 0x1c8, src0: -1.5, src1: 0x33800000, src2: 0x00800000}
        gives: {vdst: 0x8002}
      - text: v_fma_mixlo_f16 v8, v0, v2, v4
        fields: {op_sel_hi: 0}
        given: {mode: 0x100, src0: -1.5, src1: 0x33800000, src2: 0x00800000}
        gives: {vdst: 0x8000}

  V_FMA_MIXHI_F16:
    encoding: {VOP3P: 0x22}
    generations: {Gcn: {name: V_MAD_MIXHI_F16, only: Ps4Pro}}
    values: {mix: true}
    operands: "#[high] vdst: Out<f16>, src0: f32, src1: f32, src2: f32"
    does: vdst = mixed_to_half(src0, src1, src2);

functions: |
  enum Pairwise { Add, Subtract, Multiply, ShiftLeft, ShiftRight, Min, Max }

  const fn mixed_to_half(a: f32, b: f32, c: f32) -> f16 {
      if generation == Gcn { single_to_half(unfused(a, b, c)) } else { fused_to_half(a, b, c) }
  }

  fn fused_pair(a: [f16; 2], b: [f16; 2], c: [f16; 2]) -> [f16; 2] {
      if in_host_halves::<f16>(true) {
          bitcast::<[f16; 2]>(pair_fma(bitcast::<u32>(a), bitcast::<u32>(b), bitcast::<u32>(c)))
      } else {
          [fused(a[0], b[0], c[0]), fused(a[1], b[1], c[1])]
      }
  }

  /// It rounds once, by the f16 fields of MODE, and quiets a NaN in any mode (measured).
  fn fused_to_half(a: f32, b: f32, c: f32) -> f16 {
      if fast_floats() {
          single_to_half(fma(a, b, c))
      } else if host_reads::<f32>() && host_rounds::<f16>() {
          // Rounding to f32 first does harm only where it ends halfway between two halves, or overflows.
          let sum = host_fma(a, b, c, host_control::<f32>() & FLUSH_RESULT);
          let is_small = magnitude(sum) - 0x3300_0000 < 0x3880_0000 - 0x3300_0000;
          let may_tie = sum.to_bits() & if is_small { 0xfff } else { 0x1fff } == if is_small { 0 } else { 0x1000 };
          let exact = if host_may_flush::<f32>() && surely(!bit(mode, 23)) {
              single_to_half(off_the_tie(sum, flush(a), flush(b), flush(c)))
          } else {
              exactly_to_half(a, b, c)
          };
          unless_rare(single_to_half(sum), may_tie | (bit(mode, 23) && is_infinite(sum)), exact)
      } else {
          exactly_to_half(a, b, c)
      }
  }

  /// The f32 next to `sum` on the side of `a * b + c`, which `sum` is rounded from, or `sum` if that is exact. The error
  /// of the fma is found as Boldo and Muller do. With `sum` at least 2^-25, only a product that `c` absorbs can underflow.
  fn off_the_tie(sum: f32, a: f32, b: f32, c: f32) -> f32 {
      let product = fmul(a, b);
      let (small, least) = two_sum(c, fma(a, b, fneg(product)));
      let (large, middle) = two_sum(product, small);
      let error = fadd(fadd(fsub(large, sum), middle), least);
      let is_absorbed = feq(sum, c);
      let side = if is_absorbed { a.to_bits() ^ b.to_bits() } else { error.to_bits() };
      let is_inexact = if is_absorbed { min(magnitude(a), magnitude(b)) != 0 } else { flt(0.0, fabs(error)) };
      if is_inexact && is_finite(sum) { f32::from_bits(sum.to_bits() - ((sum.to_bits() ^ side) >> 31) | 1) } else { sum }
  }

  fn exactly_to_half(a: f32, b: f32, c: f32) -> f16 {
      let (a, b, c) = (float_input(a), float_input(b), float_input(c));
      let sum = sum_to_odd(a, b, c, direction::<f16>() == DOWNWARD);
      let sum = if strict_floats() && not_a_number(sum) { widen_f32(first_nan(a, b, c)) } else { sum };
      narrow::<f16>(sum, rounding_control::<f16>())
  }
