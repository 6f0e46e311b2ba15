# Hardware registers and clocks. Their fields are those of Mesa's register tables.
#
# No host tells a shader where or when it runs, so ids and times are made up, the same on every run. A wave's slot
# follows from its workgroup's id, and its clock runs only when it reads it, sleeps or meets a barrier.
registers:
  priority: u32
  flat_scratch: "[u32; 2]"
  pops_packer: u32
  # Ticks of the 100 MHz clock since the launch.
  elapsed: "[u32; 2]"

instructions:
  S_GETREG_B32:
    encoding: {SOPK: 0x12}
    generations:
      Gcn:
        examples:
          - text: s_getreg_b32 s8, hwreg(HW_REG_MODE)
            given: {simm16: 0xf801, fork_depth: 3}
            gives: {sdst: 0x600001c0}
    operands: "sdst: Out<u32>, simm16: HardwareField<u32>"
    does: |
      let (register, low, width) = hardware_field(simm16);
      sdst = bits(hardware_register(register, u32::MAX >> 32 - width << low), low, width);
    examples:
      - text: s_getreg_b32 s8, hwreg(HW_REG_FLAT_SCR_LO, 4, 8)
        given: {simm16: 0x3914, "flat_scratch[0]": 0x1234}
        gives: {sdst: 0x23}
      # This bit of IB_STS2 is set in a wave64.
      - text: s_getreg_b32 s8, hwreg(28, 11, 1)
        given: {simm16: 0x2dc}
        gives: {sdst: 0}
      - text: s_getreg_b32 s8, hwreg(28, 11, 1)
        with: Wave64
        given: {simm16: 0x2dc}
        gives: {sdst: 1}

  S_SETREG_B32:
    encoding: {SOPK: 0x13}
    operands: "simm16: HardwareField<u32>, sdst: u32"
    does: set_hardware_field(simm16, sdst);

  S_SETREG_IMM32_B32:
    encoding: {SOPK: 0x15}
    generations:
      Gcn:
        examples:
          - text: s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 4), 5
            given: {simm16: 0x1f01, literal: 5}
            gives: {mode: 0x1c0, vskip: 1, fork_depth: 2}
    operands: "simm16: HardwareField<u32>, literal: Constant<u32>"
    does: set_hardware_field(simm16, literal);
    examples:
      - text: s_setreg_imm32_b32 hwreg(HW_REG_FLAT_SCR_LO, 4, 8), 0x123
        given: {simm16: 0x3914, literal: 0x123, "flat_scratch[0]": 0xf00f}
        gives: {"flat_scratch[0]": 0xf23f}

  S_SETPRIO:
    encoding: {SOPP: 0x0f}
    operands: "simm16: Small<u16>"
    does: priority = simm16 as u32 & 3;

  # It counts in 64 shader cycles.
  S_SLEEP:
    encoding: {SOPP: 0x0e}
    operands: "simm16: Small<u16>"
    does: pass_time(3 * (simm16 as u32 & 0x7f));

  S_{clock}:
    for:
      clock: {MEMTIME: 0x24, MEMREALTIME: 0x25}
    encoding: {SMEM: clock}
    generations: {Gcn: {where: clock == MEMTIME, encoding: {SMRD: 0x1e}}}
    operands: "sdata: Out<u64>"
    does: sdata = if clock == MEMTIME { read_cycles() } else { read_ticks() };

functions: |
  const HW_REG_MODE: u32 = 1;
  const HW_REG_STATUS: u32 = 2;
  const HW_REG_TRAPSTS: u32 = 3;
  const HW_REG_HW_ID: u32 = 4;
  const HW_REG_GPR_ALLOC: u32 = 5;
  const HW_REG_LDS_ALLOC: u32 = 6;
  const HW_REG_SH_MEM_BASES: u32 = 15;
  const HW_REG_FLAT_SCR_LO: u32 = 20;
  const HW_REG_FLAT_SCR_HI: u32 = 21;
  const HW_REG_HW_ID1: u32 = 23;
  const HW_REG_HW_ID2: u32 = 24;
  const HW_REG_POPS_PACKER: u32 = 25;
  const HW_REG_IB_STS2: u32 = 28;
  const HW_REG_SHADER_CYCLES: u32 = 29;

  /// A hardware register's number, and a field's lowest bit and width.
  const fn hardware_field(code: u32) -> (u32, u32, u32) {
      (bits(code, 0, 6), bits(code, 6, 5), bits(code, 11, 5) + 1)
  }

  const fn require_hardware_register(register: u32) {
      if generation == Gcn && register > 7 { refuse("no hardware register has this number") }
  }

  /// Only the bits in `wanted` need be right.
  fn hardware_register(register: u32, wanted: u32) -> u32 {
      require_hardware_register(register);
      match register {
          HW_REG_MODE => if generation == Gcn { mode | vskip << 28 | fork_depth << 29 } else { mode },
          HW_REG_STATUS => wave_status(wanted),
          HW_REG_HW_ID | HW_REG_HW_ID1 | HW_REG_HW_ID2 => hardware_id(register),
          // Every wave has all 256 VGPRs, which count in fours less one. LDS comes in 512 bytes, and counts in 256.
          HW_REG_GPR_ALLOC => 63 << 8,
          HW_REG_LDS_ALLOC => (lds_bytes + 511) >> 9 << 13,
          HW_REG_SH_MEM_BASES => SHARED_APERTURE | PRIVATE_APERTURE >> 16,
          HW_REG_FLAT_SCR_LO => flat_scratch[0],
          HW_REG_FLAT_SCR_HI => flat_scratch[1],
          HW_REG_POPS_PACKER => pops_packer,
          HW_REG_IB_STS2 => ((wave == Wave64) as u32) << 11,
          HW_REG_SHADER_CYCLES => low(read_cycles()) & 0xf_ffff,
          // IB_STS counts accesses in flight. The trap handler's addresses and XNACK_MASK follow.
          7 | 16..=19 | 22 => 0,
          HW_REG_TRAPSTS => {
              refuse("TRAPSTS records the exceptions of float arithmetic, which are not tracked");
              0
          }
          _ => {
              refuse("no hardware register has this number");
              0
          }
      }
  }

  fn set_hardware_field(code: u32, value: u32) {
      let (register, low, width) = hardware_field(code);
      let mask = u32::MAX >> 32 - width << low;
      let field = value << low & mask;
      require_hardware_register(register);
      match register {
          HW_REG_MODE => if generation == Gcn { set_mode_field(mask, field) } else { mode = mode & !mask | field },
          // Each lane has its own scratch memory, wherever the shader believes it to lie.
          HW_REG_FLAT_SCR_LO => flat_scratch[0] = flat_scratch[0] & !mask | field,
          HW_REG_FLAT_SCR_HI => flat_scratch[1] = flat_scratch[1] & !mask | field,
          HW_REG_POPS_PACKER => pops_packer = (pops_packer & !mask | field) & 7,
          // The rest are read-only outside a trap handler, or steer only traps and scheduling.
          2..=7 | 15..=19 | 22..=24 | 26 | 28 | 29 => {}
          _ => refuse("no hardware register has this number"),
      }
  }

  /// SCC, USER_PRIO, TRAP_EN, EXPORT_RDY, EXECZ, VCCZ, IN_TG and VALID. A mask is tested only if that is asked for.
  fn wave_status(wanted: u32) -> u32 {
      let mut status = scc as u32 | priority << 3 | trap_handler << 6 | ((shader_stage != ShaderStage::Compute) as u32) << 8;
      if bit(wanted, 9) { status |= (!any_lane(active) as u32) << 9; }
      if bit(wanted, 10) { status |= (!any_lane(mask_bit(VCC)) as u32) << 10; }
      status | ((last_wave != 0) as u32) << 11 | 1 << 16
  }

  /// Slots are dealt out in turn: to 4 SIMDs of 16 waves in a WGP, 4 WGPs in an array, 2 arrays in an engine, and 2
  /// engines, or 4 on gfx1030. A workgroup takes a power of two of them, and so lies in one WGP.
  fn hardware_id(register: u32) -> u32 {
      let computes = shader_stage == ShaderStage::Compute;
      let spread = find_msb(2 * last_wave + 1);
      let slot = if computes { (group_id(0) + 32 * group_id(1) + 256 * group_id(2)) << spread | wave_index() } else { 0 };
      let (simd, wave_id, wgp, array) = (slot & 3, bits(slot, 2, 4), bits(slot, 6, 2), bits(slot, 8, 1));
      let engine = slot >> 9 & if generation == Gcn || chip == Gfx1013 { 1 } else { 3 };
      let (group, micro_engine, address_space) = ((slot & 63) >> spread, computes as u32, 1);
      match register {
          HW_REG_HW_ID1 => wave_id | simd << 8 | wgp << 10 | array << 16 | engine << 18,
          HW_REG_HW_ID2 => micro_engine << 8 | (group & 31) << 16 | address_space << 24,
          _ => {
              let place = wave_id | simd << 4 | wgp << 8 | array << 12 | engine << 13;
              place | (group & 15) << 16 | address_space << 20 | micro_engine << 30
          }
      }
  }

  fn pass_time(ticks: u32) {
      elapsed[1] += carry(elapsed[0], ticks, false) as u32;
      elapsed[0] += ticks;
  }

  /// A read takes about a microsecond. The step is odd, so that the low bits move too.
  fn read_ticks() -> u64 {
      pass_time(101);
      0x100_0000 + pack(elapsed[0], elapsed[1])
  }

  /// The shader clock of a PS5 runs 22.35 times as fast (measured).
  fn read_cycles() -> u64 {
      read_ticks() * 179 >> 3
  }

  /// Waves that meet have waited for each other, so each moves on to the next round time.
  fn meet_clocks() {
      pass_time(0x1_0000 - (elapsed[0] & 0xffff));
  }
