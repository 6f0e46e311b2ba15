# Forks and joins, and the skipping of vector instructions.
registers:
  # Two fields of MODE. They lie apart from it, so that its float modes stay known.
  vskip: u32
  fork_depth: u32

instructions:
  S_SETVSKIP:
    encoding: {SOPC: 0x10}
    operands: "ssrc0: u32, ssrc1: u32"
    does: vskip = ssrc0 >> ssrc1 & 1;
    examples:
      - text: s_setvskip s0, s2
        given: {ssrc0: 4, ssrc1: 34}
        gives: {vskip: 1}

  S_CBRANCH_I_FORK:
    encoding: {SOPK: 0x11}
    operands: "sdst: u64, simm16: u16"
    does: fork(sdst, relative_target(simm16));

  S_CBRANCH_G_FORK:
    encoding: {SOP2: 0x2b}
    operands: "ssrc0: u64, ssrc1: u64"
    does: fork(ssrc0, ssrc1);

  # Its operand is the depth from before the fork. If the stack is deeper, the side that waits there runs next.
  S_CBRANCH_JOIN:
    encoding: {SOP1: 0x32}
    operands: "ssrc0: u32"
    does: |
      let (resumes, top) = (fork_depth != ssrc0, fork_depth - 1 & 7);
      let mut entry = [0u32; 4];
      for place in 0..FORK_ENTRIES {
          for i in 0..4 { if top == place { entry[i] = sgpr[4 * place + i]; } }
      }
      if resumes {
          (fork_depth, exec_lo, exec_hi) = (top, entry[0], entry[1]);
          branch(pack(entry[2], entry[3]));
      }

  # LLVM lacks these, and no compiler emits them.
  S_MOV_{test}_B32:
    for: {test: {REGRD: 0x33, FED: 0x35}}
    encoding: {SOP1: test}
    operands: "sdst: u32, ssrc0: u32"
    refused: it tests the hardware, and no source says how

  S_GETREG_REGRD_B32:
    encoding: {SOPK: 0x14}
    operands: "sdst: u32, simm16: HardwareField<u32>"
    refused: it tests the hardware, and no source says how

functions: |
  /// Each takes four SGPRs, from s0 on: a mask and an address.
  const FORK_ENTRIES: u32 = 8;

  /// The lanes of `mask` go to `target`. If there are others too, the smaller side runs first, and on a tie the taken one.
  const fn fork<T>(mask: u64, target: T) {
      let (taken, others) = (exec_mask() & mask, exec_mask() & !mask);
      let splits = (taken != 0) & (others != 0);
      let falls_first = count_lanes(others) < count_lanes(taken);
      let (there, after): (u64, u64) = (target, next_pc);
      let (first, waiting, resumption) = if falls_first { (others, taken, there) } else { (taken, others, after) };
      let entry = bitcast::<[u32; 4]>([waiting, resumption]);
      for place in 0..FORK_ENTRIES {
          for i in 0..4 { if splits & (fork_depth == place) { sgpr[4 * place + i] = entry[i]; } }
      }
      if splits { (fork_depth, exec_lo, exec_hi) = (fork_depth + 1 & 7, low(first), high(first)); }
      if (others == 0) | splits & !falls_first { branch(target) }
  }

  fn count_lanes(mask: u64) -> u32 {
      bit_count(low(mask)) + bit_count(high(mask))
  }

  /// Replaces the bits of MODE under `mask` with those of `field`.
  fn set_mode_field(mask: u32, field: u32) {
      mode = mode & !mask | field & 0x0fff_ffff;
      if bit(mask, 28) { vskip = bits(field, 28, 1); }
      if mask >> 29 != 0 { fork_depth = fork_depth & !(mask >> 29) | field >> 29; }
  }
