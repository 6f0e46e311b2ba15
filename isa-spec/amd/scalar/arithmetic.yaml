# Scalar arithmetic, compares and moves. Scalar code ignores EXEC.
instructions:
  S_MOV_{ty}:
    for: {ty: {B32: 0x03, B64: 0x04}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ty"
    does: sdst = ssrc0;

  S_CMOV_{ty}:
    for: {ty: {B32: 0x05, B64: 0x06}}
    encoding: {SOP1: ty}
    operands: "sdst: InOut<ty>, ssrc0: ty"
    does: sdst = select(scc, ssrc0, sdst);

  S_CSELECT_{ty}:
    for: {ty: {B32: 0x0a, B64: 0x0b}}
    encoding: {SOP2: ty}
    operands: "sdst: Out<ty>, ssrc0: ty, ssrc1: ty"
    does: sdst = select(scc, ssrc0, ssrc1);

  S_MOVK_I32:
    encoding: {SOPK: 0x00}
    operands: "sdst: Out<i32>, simm16: Hex<i16>"
    does: sdst = simm16 as i32;

  S_CMOVK_I32:
    encoding: {SOPK: 0x02}
    operands: "sdst: InOut<i32>, simm16: Hex<i16>"
    does: sdst = select(scc, simm16 as i32, sdst);

  S_MOVRELS_{ty}:
    for: {ty: {B32: 0x2e, B64: 0x2f}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ScalarNumber<ty>"
    does: sdst = read_relative_sgprs::<ty>(ssrc0 as u32, m0);
    examples:
      - text: s_movrels_b64 s[8:9], s[0:1]
        given: {m0: 5, "sgpr[4]": [1, 2, 3]}
        gives: {sdst: 0x2_0000_0001}

  S_MOVRELD_{ty}:
    for: {ty: {B32: 0x30, B64: 0x31}}
    encoding: {SOP1: ty}
    operands: "sdst: ScalarNumber<ty>, ssrc0: ty"
    does: write_relative_sgprs(sdst as u32, m0, ssrc0);
    examples:
      - text: s_movreld_b64 s[8:9], s[0:1]
        given: {m0: 5, ssrc0: 0x2_0000_0001}
        gives: {"sgpr[12]": [1, 2, 0]}

  S_SEXT_I32_{ty}:
    for: {ty: {I8: 0x19, I16: 0x1a}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<i32>, ssrc0: u32"
    does: sdst = ssrc0 as ty as i32;

  S_ADD_U32:
    encoding: {SOP2: 0x00}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: (sdst, scc) = (ssrc0 + ssrc1, carry(ssrc0, ssrc1, false));

  S_ADDC_U32:
    encoding: {SOP2: 0x04}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: (sdst, scc) = (add_with_carry(ssrc0, ssrc1, scc), carry(ssrc0, ssrc1, scc));

  S_SUB_U32:
    encoding: {SOP2: 0x01}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: (sdst, scc) = (ssrc0 - ssrc1, ssrc0 < ssrc1);

  S_SUBB_U32:
    encoding: {SOP2: 0x05}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: (sdst, scc) = (add_with_carry(ssrc0, !ssrc1, !scc), !carry(ssrc0, !ssrc1, !scc));

  S_ADD_I32:
    encoding: {SOP2: 0x02}
    operands: "sdst: Out<i32>, ssrc0: i32, ssrc1: i32"
    does: sdst = add_signed_scalars(ssrc0, ssrc1);

  S_ADDK_I32:
    encoding: {SOPK: 0x0f}
    operands: "sdst: InOut<i32>, simm16: Hex<i16>"
    does: sdst = add_signed_scalars(sdst, simm16 as i32);

  S_SUB_I32:
    encoding: {SOP2: 0x03}
    operands: "sdst: Out<i32>, ssrc0: i32, ssrc1: i32"
    does: |
      sdst = ssrc0 - ssrc1;
      scc = (ssrc0 ^ ssrc1) & (ssrc0 ^ sdst) < 0;

  S_MUL_I32:
    encoding: {SOP2: 0x26}
    operands: "sdst: Out<i32>, ssrc0: i32, ssrc1: i32"
    does: sdst = ssrc0 * ssrc1;

  S_MULK_I32:
    encoding: {SOPK: 0x10}
    operands: "sdst: InOut<i32>, simm16: Hex<i16>"
    does: sdst *= simm16 as i32;

  S_{pick}_{ty}:
    for: {pick: {MIN: 0x06, MAX: 0x08}, ty: [I32, U32]}
    encoding: {SOP2: pick + ty}
    operands: "sdst: Out<ty>, ssrc0: ty, ssrc1: ty"
    does: |
      (sdst, scc) = if pick == MIN { (min(ssrc0, ssrc1), ssrc0 < ssrc1) } else { (max(ssrc0, ssrc1), ssrc0 > ssrc1) };

  S_ABS_I32:
    encoding: {SOP1: 0x34}
    operands: "sdst: Out<i32>, ssrc0: i32"
    does: sdst = note_nonzero(abs(ssrc0));

  # The difference wraps before its magnitude is taken.
  S_ABSDIFF_I32:
    encoding: {SOP2: 0x2c}
    operands: "sdst: Out<i32>, ssrc0: i32, ssrc1: i32"
    does: sdst = note_nonzero(abs(ssrc0 - ssrc1));

  S_CMP_{test}_{ty}:
    for: {ty: {I32: 0x00, U32: 0x06, U64: 0x12}, test: [EQ, LG, GT, GE, LT, LE]}
    where: ty != U64 || generation == Rdna2 && test < 2
    encoding: {SOPC: ty + test}
    operands: "ssrc0: ty, ssrc1: ty"
    does: scc = compare_scalars(test, ssrc0, ssrc1);

  S_CMPK_{test}_{ty}:
    for:
      ty, code, Half: {I32: [0x03, i16], U32: [0x09, u16]}
      test: [EQ, LG, GT, GE, LT, LE]
    encoding: {SOPK: code + test}
    operands: "sdst: ty, simm16: Hex<Half>"
    does: scc = compare_scalars(test, sdst, simm16 as ty);

functions: |
  /// Sets SCC to whether a result is not zero.
  fn note_nonzero<T>(result: T) -> T {
      scc = result != 0;
      result
  }

  /// Sets SCC on overflow.
  fn add_signed_scalars(a: i32, b: i32) -> i32 {
      let sum = a + b;
      scc = (a ^ sum) & (b ^ sum) < 0;
      sum
  }

  const fn compare_scalars<T>(test: Key, a: T, b: T) -> bool {
      match test { EQ => a == b, LG => a != b, GT => a > b, GE => a >= b, LT => a < b, LE => a <= b }
  }

  /// Relative addressing reaches the SGPRs and VCC from one of them, and only itself from another register.
  const fn relative_sgpr_end(first: u32, words: u32) -> u32 {
      max(first + words, VCC + 2)
  }

  /// Out of range, a read gives s0. A pair ignores the low bit of its offset (measured).
  fn read_relative_sgprs<T>(first: u32, offset: u32) -> T {
      let (end, offset) = (relative_sgpr_end(first, T::WORDS), aligned(offset, T::WORDS));
      let mut words = [0u32; T::WORDS];
      for i in 0..T::WORDS {
          words[i] = if offset < end - first - i { sgpr[first + i..end][offset] } else { sgpr[i] };
      }
      bitcast::<T>(words)
  }

  fn write_relative_sgprs<T>(first: u32, offset: u32, value: T) {
      let (words, offset) = (bitcast::<[u32; T::WORDS]>(value), aligned(offset, T::WORDS));
      if first != NULL {
          for i in 0..T::WORDS { sgpr[first + i..relative_sgpr_end(first, T::WORDS)][offset] = words[i]; }
      }
  }
