# DS instructions that move a register between lanes and touch no memory. Each half of a wave64 keeps to itself, and
# an inactive lane gives 0.
instructions:
  DS_SWIZZLE_B32:
    encoding: {DS: 0x35}
    values: {swizzle: true}
    operands: "vdst: Out<u32>, addr: u32"
    does: vdst = pull_within_half(addr, swizzle_source(offset, lane_index() & 31));

functions: |
  fn pull_within_half(word: u32, source: u32) -> u32 {
      shuffle(select(active, word, 0), lane_index() & 32 | source & 31)
  }

  /// The four modes are FFT, rotate, quad permute, and masks for and, or and xor. GCN has only the last two.
  fn swizzle_source(pattern: u32, lane: u32) -> u32 {
      let kept = pattern & 31;
      if generation == Rdna2 && pattern >= 0xe000 {
          bit_reverse(lane) >> 27 >> bit_count(kept) | lane & kept
      } else if generation == Rdna2 && pattern >= 0xc000 {
          let distance = bits(pattern, 5, 5);
          lane & kept | (if bit(pattern, 10) { lane - distance } else { lane + distance }) & !kept
      } else if pattern >= 0x8000 {
          lane & !3 | pattern >> (2 * (lane & 3)) & 3
      } else {
          (lane & kept | bits(pattern, 5, 5)) ^ bits(pattern, 10, 5)
      }
  }
