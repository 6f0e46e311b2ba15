# Moves, special registers, and exchanges within a warp.
encodings:
  SHUFFLE:
    extends: PLAIN
    fields: {rb: 20..=27, short_b: 28, short_c: 29, mode: 30..=31, bounds: 34..=46, pd: 48..=50}
    values: {slot_b: 0}
    operands:
      b: "Either { is_immediate: short_b, immediate: rb & 31, code: rb }"
      c: "Either { is_immediate: short_c, immediate: bounds, code: bounds >> 5 }"

kinds:
  # The lanes of each quad that a move writes.
  QuadMask:
    parameters: "code: u32"
    print: if code != 15 { print!("{code:#x}") }
    read: code == 15 || bit(code, lane_index() & 3)

  SpecialRegister:
    parameters: "code: u32"
    print: |
      let name = match code {
          0..=63 => SPECIAL_REGISTERS[code],
          64 => "SR_GLOBALERRORSTATUS",
          66 => "SR_WARPERRORSTATUS",
          67 => "SR_WARPERRORSTATUSCLEAR",
          80..=83 => ["SR_CLOCKLO", "SR_CLOCKHI", "SR_GLOBALTIMERLO", "SR_GLOBALTIMERHI"][code - 80],
          96 => "SR_HWTASKID",
          97 => "SR_CIRCULARQUEUEENTRYINDEX",
          98 => "SR_CIRCULARQUEUEENTRYADDRESSLOW",
          99 => "SR_CIRCULARQUEUEENTRYADDRESSHIGH",
          _ => "",
      };
      match code {
          4..=11 => print!("SR_PM{}", code - 4),
          24..=27 => print!("SR_MACHINE_ID_{}", code - 24),
          72..=79 => print!("SR_PM_HI{}", code - 72),
          12..=14 | 43..=47 | 63 | 65 | 68..=71 | 84..=95 | 100..=255 => print!("SR{code}"),
          _ => print!("{name}"),
      }
    read: special_register(code)

instructions:
  MOV:
    encoding: {ALU: 0x5c98}
    fields: {lanes: 39..=42 as QuadMask}
    operands: "d: Out<u32>, b: u32, lanes: bool"
    does: if lanes { d = b; }

  MOV32I:
    encoding: {IMM32: 0x0100}
    fields: {lanes: 12..=15 as QuadMask}
    values: {unsigned_immediate: true}
    operands: "d: Out<u32>, b: u32, lanes: bool"
    does: if lanes { d = b; }

  SEL:
    encoding: {ALU: 0x5ca0}
    fields: {pc_in: 39..=42}
    operands: "d: Out<u32>, a: u32, b: u32, pc_in: bool"
    does: d = if pc_in { a } else { b };

  "{name}":
    for: {name: {S2R: 0xf0c8, CS2R: 0x50c8}}
    encoding: {PLAIN: name}
    fields: {source: 20..=27 as SpecialRegister}
    operands: "d: Out<u32>, source: u32"
    does: d = source;

  # `c` has the last lane in its low bits, and from bit 8 the bits of the lane index that name a segment.
  SHFL:
    encoding: {SHUFFLE: 0xef10}
    operands: "pd: Out<bool>, d: Out<u32>, a: u32, b: u32, c: u32"
    print: syntax([[".IDX", ".UP", ".DOWN", ".BFLY"][mode]])
    does: |
      let (lane, step, segment) = (lane_index(), b & 31, bits(c, 8, 5));
      let bound = lane & segment | c & 31 & !segment;
      let source = match mode { 0 => lane & segment | step & !segment, 1 => lane - step, 2 => lane + step,
          _ => lane ^ step };
      // A butterfly among the lanes that the bound leaves free stays inside it.
      let stays = mode == 3 && short_b && short_c && bounds == 0x1c03 && constant_or(step, 4) < 4;
      pd = stays || if mode == 1 { source as i32 >= bound as i32 } else { source <= bound };
      d = shuffle(a, if pd { source } else { lane });

  VOTE:
    encoding: {PLAIN: 0x50d8}
    fields: {pc_in: 39..=42, pd: 45..=47, mode: 48..=49}
    valid: mode != 3
    operands: "#[optional] d: Out<u32>, pd: Out<bool>, pc_in: bool"
    print: syntax([[".ALL", ".ANY", ".EQ"][mode]])
    does: |
      let (yes, no) = (predicate(guard) & pc_in, predicate(guard) & !pc_in);
      if rd != RZ { d = ballot_low(yes); }
      pd = match mode { 0 => !any_lane(no), 1 => any_lane(yes), _ => !(any_lane(yes) & any_lane(no)) };

functions: |
  const SPECIAL_REGISTERS: [&str; 64] = [
      "SR_LANEID", "SR_CLOCK", "SR_VIRTCFG", "SR_VIRTID", "", "", "", "", "", "", "", "", "", "", "",
      "SR_ORDERING_TICKET",
      "SR_PRIM_TYPE", "SR_INVOCATION_ID", "SR_Y_DIRECTION", "SR_THREAD_KILL", "SM_SHADER_TYPE",
      "SR_DIRECTCBEWRITEADDRESSLOW", "SR_DIRECTCBEWRITEADDRESSHIGH", "SR_DIRECTCBEWRITEENABLED", "", "", "", "",
      "SR_AFFINITY", "SR_INVOCATION_INFO", "SR_WSCALEFACTOR_XY", "SR_WSCALEFACTOR_Z",
      "SR_TID", "SR_TID.X", "SR_TID.Y", "SR_TID.Z", "SR_CTA_PARAM", "SR_CTAID.X", "SR_CTAID.Y", "SR_CTAID.Z",
      "SR_NTID", "SR_CirQueueIncrMinusOne", "SR_NLATC", "", "", "", "", "",
      "SR_SWINLO", "SR_SWINSZ", "SR_SMEMSZ", "SR_SMEMBANKS", "SR_LWINLO", "SR_LWINSZ", "SR_LMEMLOSZ", "SR_LMEMHIOFF",
      "SR_EQMASK", "SR_LTMASK", "SR_LEMASK", "SR_GTMASK", "SR_GEMASK", "SR_REGALLOC", "SR_CTXADDR", "",
  ];

  fn group_lanes() -> u32 {
      group_size[0] * group_size[1] * group_size[2]
  }

  /// Time passes only where a shader looks, by about a microsecond, so that a wait on a clock ends and runs repeat.
  /// The step is odd, so that the low bits move too.
  fn read_clock() -> u64 {
      clock += 1;
      clock as u64 * 1021
  }

  /// Warps that meet have waited for each other, so each moves on to the next round time, about a millisecond apart.
  fn level_clock() {
      clock = (clock | 1023) + 1;
  }

  /// Performance counters stand still. The chip has one multiprocessor of 64 warps, on which a warp's slot is its
  /// index in its workgroup. Its other ids are 0, it reports no errors, and local memory has no gap.
  fn special_register(code: u32) -> u32 {
      let own = 1u32 << lane_index();
      match code {
          0 => if program_stage == ProgramStage::Control { invocation_id() } else { lane_index() },
          1 | 80 | 82 => low(read_clock()),
          81 | 83 => high(read_clock()),
          4..=11 | 55 | 72..=79 => 0,
          2 => 1 << 20 | 64 << 8 | WARP_SIZE,
          3 => wave_index() << 8 | lane_index(),
          15 | 24..=28 | 64 | 66 | 67 | 96 => 0,
          32 => {
              if group_size[2] > 64 { refuse("the packed thread id holds a workgroup's depth only up to 64"); }
              local_id(0) | local_id(1) << 16 | local_id(2) << 26
          }
          33..=35 => local_id(code - 33),
          37..=39 => group_id(code - 37),
          40 => group_lanes(),
          48 => shared_window,
          49 | 53 => WINDOW_MASK + 1,
          50 => shared_bytes,
          51 => 32,
          52 => local_window,
          54 => local_bytes,
          56 => own,
          57 => own - 1,
          58 => own | own - 1,
          59 => !(own | own - 1),
          60 => !(own - 1),
          61 => RZ,
          _ => stage_register(code),
      }
  }
