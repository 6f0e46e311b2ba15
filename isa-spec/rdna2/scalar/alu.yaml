# Scalar arithmetic and logic that GCN lacks.
instructions:
  S_MOVRELSD_2_B32:
    encoding: {SOP1: 0x49}
    operands: "sdst: ScalarNumber<u32>, ssrc0: ScalarNumber<u32>"
    does: write_relative_sgprs(sdst, bits(m0, 16, 10), read_relative_sgprs::<u32>(ssrc0, bits(m0, 0, 10)));

  S_PACK_{halves}_B32_B16:
    for: {halves: {LL: 0x32, LH: 0x33, HH: 0x34}}
    encoding: {SOP2: halves}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: |
      let low = if halves == HH { ssrc0 >> 16 } else { ssrc0 & 0xffff };
      sdst = low | if halves == LL { ssrc1 << 16 } else { ssrc1 & 0xffff_0000 };

  # Bits that the shift drops count as a carry.
  S_LSHL{n}_ADD_U32:
    for: {n: {1: 1, 2: 2, 3: 3, 4: 4}}
    encoding: {SOP2: 0x2d + n}
    operands: "sdst: Out<u32>, ssrc0: u32, ssrc1: u32"
    does: |
      sdst = (ssrc0 << n) + ssrc1;
      scc = (ssrc0 >> 32 - n != 0) | carry(ssrc0 << n, ssrc1, false);

  S_MUL_HI_{ty}:
    for: {ty: {U32: 0x35, I32: 0x36}}
    encoding: {SOP2: ty}
    operands: "sdst: Out<u32>, ssrc0: ty, ssrc1: ty"
    does: sdst = if ty::SIGNED { smul_high(ssrc0, ssrc1) } else { umul_high(ssrc0, ssrc1) };

  S_{logic}_WREXEC_{ty}:
    for: {logic: [ANDN1, ANDN2], ty: {B32: 0x46, B64: 0x39}}
    encoding: {SOP1: ty + logic}
    operands: "sdst: Out<ty>, ssrc0: ty, exec: InOut<ty>"
    does: |
      exec = note_nonzero(scalar_logic(logic, ssrc0, exec));
      sdst = exec;

  S_BITREPLICATE_B64_B32:
    encoding: {SOP1: 0x3b}
    operands: "sdst: Out<u64>, ssrc0: u32"
    does: sdst = pack(double_bits(ssrc0 & 0xffff), double_bits(ssrc0 >> 16));

functions: |
  /// Each of 16 bits twice.
  fn double_bits(half: u32) -> u32 {
      let mut x = half;
      for (shift, mask) in [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)] {
          x = (x | x << shift) & mask;
      }
      x * 3
  }
