# DS instructions that move a register between lanes and touch no memory. Each half of a wave64 keeps to itself, and
# an inactive lane gives 0.
instructions:
  DS_SWIZZLE_B32:
    encoding: {DS: 0x35}
    values: {swizzle: true}
    operands: "vdst: Out<u32>, addr: u32"
    does: vdst = pull_within_half(addr, swizzle_source(offset, lane_index() & 31));

  DS_BPERMUTE_B32:
    encoding: {DS: 0xb3}
    operands: "vdst: Out<u32>, addr: u32, data0: u32"
    does: vdst = pull_within_half(data0, (addr + offset) >> 2);

  # A lane finds those that push to it from one ballot for each bit of their targets. The highest of them wins.
  DS_PERMUTE_B32:
    encoding: {DS: 0xb2}
    operands: "vdst: Out<u32>, addr: u32, data0: u32"
    does: |
      let mut pushers = ballot_of_half(active);
      for i in 0..5 {
          let ones = ballot_of_half(active & bit(addr + offset, 2 + i));
          pushers &= if bit(lane_index(), i) { ones } else { !ones };
      }
      let pushed = pull_within_half(data0, find_msb(pushers));
      vdst = if pushers == 0 { 0 } else { pushed };

functions: |
  fn pull_within_half(word: u32, source: u32) -> u32 {
      shuffle(select(active, word, 0), lane_index() & 32 | source & 31)
  }

  fn ballot_of_half(hit: bool) -> u32 {
      if wave == Wave64 { select(lane_index() < 32, ballot_low(hit), ballot_high(hit)) } else { ballot_low(hit) }
  }

  /// The four modes are FFT, rotate, quad permute, and masks for and, or and xor.
  fn swizzle_source(pattern: u32, lane: u32) -> u32 {
      let kept = pattern & 31;
      if pattern >= 0xe000 {
          bit_reverse(lane) >> 27 >> bit_count(kept) | lane & kept
      } else if pattern >= 0xc000 {
          let distance = bits(pattern, 5, 5);
          lane & kept | (if bit(pattern, 10) { lane - distance } else { lane + distance }) & !kept
      } else if pattern >= 0x8000 {
          lane & !3 | pattern >> (2 * (lane & 3)) & 3
      } else {
          (lane & kept | bits(pattern, 5, 5)) ^ bits(pattern, 10, 5)
      }
  }
