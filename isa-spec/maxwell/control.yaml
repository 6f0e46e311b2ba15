# Branches, the control stack, and barriers.
#
# SSY, PBK, PCNT, PLONGJMP and PRET each push a token with a target. SYNC, BRK, CONT, LONGJMP and RET send a lane to
# the newest token of their kind, where it waits for the other lanes that the token covers.
encodings:
  # A target is a distance from the next instruction, or the constant that holds one.
  JUMP:
    extends: PLAIN
    fields: {test: 0..=4 as FlagTest, from_constant: 5, limited: 6, distance: 20..=43 as i32, _unused: 51}
    operands: {target: Target}
  PUSH:
    extends: UNGUARDED
    fields: {from_constant: 5, distance: 20..=43 as i32, _unused: 51}
    operands: {target: Target}
  LEAVE:
    extends: PLAIN
    fields: {test: 0..=4 as FlagTest}

  BARRIER:
    extends: PLAIN
    fields: {count: 20..=31, mode: 32..=34, reduction: 35..=36, pc_in: 39..=42, short_count: 43, short_id: 44}
    operands:
      id: "Either { is_immediate: short_id, immediate: ra, code: ra }"
      count: "Either { is_immediate: short_count, immediate: count, code: count & 0xff, optional: mode & 1 == 0 }"
      vote: "Predicate { code: pc_in, optional: mode < 2 }"
    # The whole warp arrives if any lane's guard holds.
    does: if guard == PT || any_lane(predicate(guard)) { body() }

kinds:
  Target:
    parameters: "indexed: bool, absolute: bool"
    print: |
      let number = if absolute { (word(0) >> 20 | word(1) << 12) as i32 } else { distance };
      if from_constant {
          print!("c[{:#x}][", bits(distance as u32, 16, 5));
          let offset = distance as i16 as i32;
          if indexed && (ra != RZ || offset == 0) { print_address(ra, offset, 32) } else { print_signed(offset) }
          print!("]");
      } else if indexed {
          print_register(ra);
          if number != 0 { print!(" "); print_signed(number); }
      } else if absolute {
          print!("{number:#x}");
      } else {
          print_signed((position() + 8) as i32 + distance);
      }
    read: |
      if !from_constant {
          r[ra] as i32 + distance
      } else {
          let offset = distance as u32 & 0xffff;
          indexed_constant::<u32>(bits(distance as u32, 16, 5), if indexed { ra } else { RZ }, offset) as i32
      }

  Scoreboard:
    parameters: "code: u32"
    print: if limits { print!("SB{code}, {pending:#x}") }
    read: code

  Scoreboards:
    parameters: "code: u32"
    print: |
      for i in 0..6 {
          if bit(code, 5 - i) { print!("{}{}", if code >> 6 - i == 0 { "{" } else { "," }, 5 - i); }
      }
      if code != 0 { print!("}}"); }
    read: code

  BarrierState:
    parameters: "code: u32"
    print: if code == 0 { print!("{ra:#x}") } else if code == 1 && pd != PT { print_predicate(pd) }
    read: code

instructions:
  # With `.U` it is taken only if every lane takes it.
  BRA:
    encoding: {JUMP: 0xe240}
    fields: {together: 7}
    operands: "test: bool, target: i32"
    print: syntax([on(together, ".U"), on(limited, ".LMT")])
    does: |
      if if together { !any_lane(!(predicate(guard) & test)) } else { test } {
          if from_constant { branch(next_pc + target as u64) } else { branch(next_pc + distance as u64) }
      }

  BRX:
    encoding: {JUMP: 0xe250}
    operands: "test: bool, #[indexed] target: i32"
    print: syntax([on(limited, ".LMT")])
    does: if test { branch(next_pc + target as u64) }

  CAL:
    encoding: {PUSH: 0xe260}
    fields: {counts: 6}
    operands: "target: i32"
    print: syntax([on(!counts, ".NOINC")])
    does: if from_constant { call(next_pc + target as u64) } else { call(next_pc + distance as u64) }

  PRET:
    encoding: {PUSH: 0xe270}
    fields: {counts: 6}
    operands: "target: i32"
    print: syntax([on(!counts, ".NOINC")])
    does: push_target(CALL_TOKEN);

  "{push}":
    for:
      push, code, token: {SSY: [0xe290, SYNC_TOKEN], PBK: [0xe2a0, BREAK_TOKEN], PCNT: [0xe2b0, CONTINUE_TOKEN],
                          PLONGJMP: [0xe280, LONG_JUMP_TOKEN]}
    encoding: {PUSH: code}
    operands: "target: i32"
    does: push_target(token);

  SYNC:
    encoding: {LEAVE: 0xf0f8}
    operands: "test: bool"
    does: if test { pop_token(SYNC_TOKEN) }

  "{pop}":
    for:
      pop, code, token: {BRK: [0xe340, BREAK_TOKEN], CONT: [0xe350, CONTINUE_TOKEN], RET: [0xe320, CALL_TOKEN],
                         LONGJMP: [0xe310, LONG_JUMP_TOKEN]}
    encoding: {LEAVE: code}
    fields: {_unused: 51}
    operands: "test: bool"
    does: if test { pop_token(token) }

  EXIT:
    encoding: {LEAVE: 0xe300}
    fields: {keeps: 5, _unused: 51}
    operands: "test: bool"
    print: syntax([on(keeps, ".KEEPREFCOUNT")])
    does: if test { exit() }

  # These four count from the start of the code segment.
  JMP:
    encoding: {JUMP: 0xe210}
    fields: {together: 7}
    operands: "test: bool, #[absolute] target: i32"
    print: syntax([on(together, ".U"), on(limited, ".LMT")])
    does: |
      if if together { !any_lane(!(predicate(guard) & test)) } else { test } { branch(absolute_target(target, RZ)) }

  JMX:
    encoding: {JUMP: 0xe200}
    operands: "test: bool, #[absolute] #[indexed] target: i32"
    print: syntax([on(limited, ".LMT")])
    does: if test { branch(absolute_target(target, ra)) }

  JCAL:
    encoding: {PUSH: 0xe220}
    fields: {counts: 6}
    operands: "#[absolute] target: i32"
    print: syntax([on(!counts, ".NOINC")])
    does: call(absolute_target(target, RZ))

  LEPC:
    encoding: {PLAIN: 0x50d0}
    operands: "d: Out<u32>"
    does: d = low(pc as u64 - code_segment());

  NOP:
    encoding: {PLAIN: 0x50b0}
    fields: {test: 8..=12 as FlagTest, triggers: 13, event: 20..=35 as Unusual}
    operands: "test: bool, event: u32"
    print: syntax([on(triggers, ".TRIG")])
    does:

  # Every instruction here completes before the next.
  DEPBAR:
    encoding: {PLAIN: 0xf0f0}
    fields: {boards: 0..=5 as Scoreboards, pending: 20..=25, board: 26..=28 as Scoreboard, limits: 29}
    valid: "!limits || board < 6"
    operands: "board: u32, boards: u32"
    print: syntax([on(limits, ".LE")])
    does:

  BPT:
    encoding: {UNGUARDED: 0xe3a0}
    fields: {mode: 6..=8, code: 20..=39 as Unusual, _unused: 51}
    valid: mode < 6
    operands: "code: u32"
    print: syntax([[".DRAIN_ILLEGAL", ".CAL", ".PAUSE", ".TRAP", ".INT", ".DRAIN"][mode]])
    does: fault(FaultKind::Trap); end();

  # With no count of threads it takes the whole workgroup, and its number does not matter.
  BAR:
    encoding: {BARRIER: 0xf0a8}
    valid: mode < 4 && (mode >= 2 || pc_in == PT) && (mode != 2 || reduction != 3)
    operands: "id: u32, count: u32, vote: bool"
    print: syntax([[".SYNC", ".ARV", [".RED.POPC", ".RED.AND", ".RED.OR"][reduction], ".SCAN"][mode]])
    does: |
      let has_count = if short_count { raw_field(count) != 0 } else { raw_field(count) & 0xff != RZ };
      if mode == 3 {
          refuse("no meaning is known for it");
      } else if has_count || mode == 1 {
          counted_step(id, count, vote);
      } else {
          level_clock();
          if mode == 2 { reduce_step(vote); } else { barrier(); }
      }

  BAR.SYNCALL:
    encoding: {UNGUARDED: 0xf0a8}
    match: {20..=27: 0xff, 32..=34: 4, 39..=42: 7}
    refused: it is for the trap handler

  B2R:
    encoding: {PLAIN: 0xf0b8}
    fields: {state: 32..=33 as BarrierState, pd: 45..=47}
    valid: state == 0 || state != 3 && ra == RZ
    operands: "d: Out<u32>, state: u32"
    print: syntax([["", ".RESULT", ".WARP"][state]])
    does: |
      if state != 1 { refuse("a barrier's state is for the trap handler"); }
      d = reduction_count;
      p[pd] = reduction_vote;

  R2B:
    encoding: {REG: 0xf0c0}
    fields: {id: 28..=31 as Hex, state: 32..=33}
    values: {slot_b: 0}
    valid: state != 3
    operands: "id: u32, b: u32"
    print: syntax([["", ".RESULT", ".WARP"][state]])
    refused: it is for the trap handler

  PEXIT:
    encoding: {PUSH: 0xe230}
    fields: {from_constant: ~}
    values: {from_constant: false}
    operands: "target: i32"
    refused: it is for the trap handler

  GET{state}:
    for: {state: {CRSPTR: 0xe2c0, LMEMBASE: 0xe2d0}}
    encoding: {UNGUARDED: state}
    fields: {_unused: 51}
    operands: "d: u32"
    refused: it is for the trap handler

  SET{state}:
    for: {state: {CRSPTR: 0xe2e0, LMEMBASE: 0xe2f0}}
    encoding: {UNGUARDED: state}
    fields: {_unused: 51}
    values: {slot_b: 0}
    operands: "a: u32"
    refused: it is for the trap handler

  RTT:
    encoding: {UNGUARDED: 0xe360}
    fields: {mode: 0..=1, _unused: 51}
    print: syntax([["", ".TERMINATE", ".FALLTHROUGH", ".PREEMPTED"][mode]])
    refused: it is for the trap handler

  IDE:
    encoding: {UNGUARDED: 0xe390}
    fields: {disables: 5, cycles: 20..=35 as Hex, _unused: 51}
    operands: "cycles: u32"
    print: syntax([on(!disables, ".EN")])
    refused: it is for the trap handler

functions: |
  const SYNC_TOKEN: u32 = 1;
  const BREAK_TOKEN: u32 = 2;
  const CONTINUE_TOKEN: u32 = 3;
  const LONG_JUMP_TOKEN: u32 = 4;

  /// Two of the dispatch's arguments hold its address, with bit 0 set.
  fn code_segment() -> u64 {
      let address = pack(argument(SAMPLER_POOL + 3), argument(SAMPLER_POOL + 4));
      if specialize(!bit(address, 0)) { refuse("it counts from the code segment, which the dispatch does not give"); }
      address & !1
  }

  /// `from_bank` is the operand, which is the target only if a constant holds it.
  fn absolute_target(from_bank: i32, index: u32) -> u64 {
      code_segment() + (if from_constant { from_bank as u32 } else { r[index] + (word(0) >> 20 | word(1) << 12) }) as u64
  }

  const fn push_target(token: u32) {
      if from_constant {
          refuse("a token's target must be in the instruction")
      } else {
          push_token(token, next_pc + distance as u64)
      }
  }

  /// A reducing barrier waits five times, and borrows the first word of shared memory between the first and the last.
  /// Every lane whose guard holds adds its vote to that word, and also counts itself in the upper half.
  fn reduce_step(vote: bool) {
      let (step, borrowed) = (reduction_step, Location { space: Space::Shared, when: true, .. });
      let seen = load::<u32>(Location { when: (step == 1) | (step == 3), ..borrowed });
      if step == 1 { reduction_start = seen; }
      if (step == 2) & predicate(guard) { atomic(borrowed, AtomicOp::Add, 0x1_0000 + vote as u32, 0); }
      if step == 3 {
          let (votes, lanes) = (seen - reduction_start & 0xffff, seen - reduction_start >> 16);
          reduction_vote = if reduction == 1 { votes == lanes } else { votes != 0 };
          reduction_count = if reduction == 0 { votes } else { 0 - reduction_vote as u32 };
      }
      if step == 4 { store(borrowed, reduction_start); }
      reduction_step = if step == 5 { 0 } else { step + 1 };
      if step != 5 {
          branch(pc);
          barrier();
      }
  }

  /// A barrier with a count keeps its state in a reserved word of LDS: from the lowest bit, the votes so far, the warps
  /// that have arrived, the votes when it last opened, and how often it has opened.
  const BARRIER_VOTE_BITS: u32 = 11;
  const BARRIER_WARPS: u32 = 11;
  const BARRIER_RESULT: u32 = 16;
  const BARRIER_OPENINGS: u32 = 27;

  /// One trip of such a barrier. A warp's first lane tries to add the warp to the word, and then all wait for it to open.
  fn counted_step(id: u32, count: u32, vote: bool) {
      let at = Location { space: Space::Shared, when: true, offset: reserved_lds(true) + 4 * (id & 15), coherent: true, .. };
      let (first, was_waiting) = (find_lsb(ballot_low(true)), barrier_is_waiting);
      fence();
      let seen = shuffle(load::<u32>(at), first);
      fence();
      // `AND` counts the lanes that say no.
      let own_votes = if mode == 2 { bit_count(ballot_low(predicate(guard) & (vote ^ (reduction == 1)))) } else { 0 };
      let (votes, warps) = (bits(seen, 0, BARRIER_VOTE_BITS) + own_votes, bits(seen, BARRIER_WARPS, 5) + 1);
      let (openings, threads) = (seen >> BARRIER_OPENINGS, if count == 0 { group_lanes() } else { min(count, 1024) });
      let opened = openings + 1 << BARRIER_OPENINGS | votes << BARRIER_RESULT;
      let next = if warps * WARP_SIZE >= threads { opened } else { seen + own_votes + (1 << BARRIER_WARPS) };
      let tries = !was_waiting & (lane_index() == first);
      let has_arrived = any_lane(tries & (atomic(Location { when: tries, ..at }, AtomicOp::CompareExchange, next, seen) == seen));
      let is_done = if mode == 1 { has_arrived } else { was_waiting & (openings != barrier_openings) };
      if has_arrived { barrier_openings = openings; }
      barrier_is_waiting = (was_waiting | has_arrived) & !is_done;
      if mode == 2 {
          let result = bits(seen, BARRIER_RESULT, BARRIER_VOTE_BITS);
          reduction_vote = (result != 0) ^ (reduction == 1);
          reduction_count = if reduction == 0 { result } else { 0 - reduction_vote as u32 };
      }
      if !is_done { branch(pc); }
  }
