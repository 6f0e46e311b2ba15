# Counters in GDS that waves update in the order of their launch.
functions: |
  /// The low byte of `offset` picks a counter, from the base in M0's high half. Bits 12 and 13 choose between a sum and an
  /// exchange. RDNA2's two bits above them ask for further counters, each for the next active lane.
  ///
  /// A wave keeps its turn until it ends or waits at a barrier. So M0's number for it, and the bits that hand the turn
  /// on early, change nothing.
  fn ordered_count(value: u32, kept: u32) -> u32 {
      if !gds { refuse("its counters lie in GDS, and it lacks the `gds` flag") }
      if bit(offset, 13) { refuse("of its operations, only the sum and the exchange are supported") }
      let operation = if bit(offset, 12) { AtomicOp::Exchange } else { AtomicOp::Add };
      let last = if generation == Gcn { 0 } else { bits(offset, 14, 2) };
      let (mut lanes, mut result) = (pack(exec_lo, if wave == Wave64 { exec_hi } else { 0 }), kept);
      let has_turn = has_launch_turn();
      for i in 0..4 {
          if i <= last {
              let lane = if low(lanes) != 0 { find_lsb(low(lanes)) } else { 32 + find_lsb(high(lanes)) };
              let theirs = shuffle(value, lane & 63);
              let operand = if lanes == 0 { 0 } else { theirs };
              let (when, place) = (has_turn && lane_index() == 0, (m0 >> 16 & !3) + (offset & 0xfc) + 4 * i);
              let counter = Location { space: Space::Persistent, when, offset: place, coherent: true, .. };
              let old = shuffle(atomic(counter, operation, operand, 0u32), 0);
              if has_turn && (i == 0 || lanes != 0 && lane_index() == lane) { result = old; }
              lanes &= lanes - 1;
          }
      }
      result
  }
