# The immediates of SOPP and SOPK that have a notation of their own.
kinds:
  Small:
    parameters: "code: u32"
    print: if code <= 64 { print!("{code}") } else { print!("{code:#x}") }
    read: code as T

  # A literal that prints like a source.
  Constant:
    trailing: 1
    print: print_constant::<T>(word(1) as u64)
    read: word(1)

  Version:
    parameters: "code: u32"
    print: |
      let (number, mut flags) = (code & 0xff, bit_count(code >> 13));
      if code & 0x1f00 != 0 {
          print!("{code:#x}");
      } else {
          print!("{}", ["", "", "(", "(("][flags]);
          match number {
              0 | 4 | 6 | 9 => print!("UC_VERSION_GFX{}", [7, 0, 0, 0, 10, 0, 11, 0, 0, 12][number]),
              _ => print!("{number}"),
          }
          for (position, flag) in [(13, "W64"), (14, "W32"), (15, "MDP")] {
              if bit(code, position) {
                  flags -= 1;
                  print!("|UC_VERSION_{flag}_BIT{}", if flags != 0 { ")" } else { "" });
              }
          }
      }
    read: code as T

  Counters:
    parameters: "code: u32"
    print: |
      print_counters([
          ("vmcnt", bits(code, 0, 4) | bits(code, 14, 2) << 4, 63),
          ("expcnt", bits(code, 4, 3), 7),
          ("lgkmcnt", bits(code, 8, 6), 63),
      ]);
    read: code as T

  Dependencies:
    parameters: "code: u32"
    print: |
      let hold = chip == Gfx1030;
      let counters = [
          ("depctr_sa_sdst", bits(code, 0, 1), 1),
          ("depctr_va_vdst", bits(code, 12, 4), 15),
          ("depctr_va_sdst", bits(code, 9, 3), 7),
          ("depctr_va_ssrc", bits(code, 8, 1), 1),
          ("depctr_va_vcc", bits(code, 1, 1), 1),
          ("depctr_vm_vsrc", bits(code, 2, 3), 7),
      ];
      if code & if hold { 0x60 } else { 0xe0 } != 0 {
          print!("{code:#x}");
      } else {
          if hold && (!bit(code, 7) || code == 0xff9f) {
              print!("depctr_hold_cnt({})", bits(code, 7, 1));
              if code != 0xff1f { print!(" ") }
          }
          if !hold || code != 0xff1f { print_counters(counters) }
      }
    read: code as T

  HardwareField:
    parameters: "code: u32"
    print: |
      let (register, low, width) = hardware_field(code);
      let named = match register {
          1..=3 | 5..=7 | 15..=21 | 23..=25 => true,
          22 => chip == Gfx1013,
          29 => chip == Gfx1030,
          _ => false,
      };
      if named { print!("hwreg(HW_REG_{}", HARDWARE_REGISTERS[register]) } else { print!("hwreg({register}") }
      if low != 0 || width != 32 { print!(", {low}, {width}") }
      print!(")");
    read: code

  Message:
    parameters: "code: u32"
    print: |
      let (message, operation, stream) = (bits(code, 0, 4), bits(code, 4, 3), bits(code, 8, 2));
      let name = MESSAGES[message];
      match (message, operation, stream) {
          (1 | 4..=11, 0, 0) => print!("sendmsg(MSG_{name})"),
          (3, 0, 0) => print!("sendmsg(MSG_{name}, GS_OP_NOP)"),
          (2 | 3, 1..=3, _) => print!("sendmsg(MSG_{name}, GS_OP_{}, {stream})", ["", "CUT", "EMIT", "EMIT_CUT"][operation]),
          (15, 1 | 2 | 4, 0) => {
              print!("sendmsg(MSG_{name}, SYSMSG_OP_{})", ["", "ECC_ERR_INTERRUPT", "REG_RD", "", "TTRACE_PC"][operation])
          }
          _ if code & !0x37f == 0 => print!("sendmsg({message}, {operation}, {stream})"),
          _ => print!("{code}"),
      }
    read: code as T

functions: |
  const HARDWARE_REGISTERS: [&str; 30] = [
      "", "MODE", "STATUS", "TRAPSTS", "", "GPR_ALLOC", "LDS_ALLOC", "IB_STS", "", "", "", "", "", "", "",
      "SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI", "FLAT_SCR_LO", "FLAT_SCR_HI", "XNACK_MASK", "HW_ID1",
      "HW_ID2", "POPS_PACKER", "", "", "", "SHADER_CYCLES",
  ];

  const MESSAGES: [&str; 16] = [
      "", "INTERRUPT", "GS", "GS_DONE", "SAVEWAVE", "STALL_WAVE_GEN", "HALT_WAVES", "ORDERED_PS_DONE",
      "EARLY_PRIM_DEALLOC", "GS_ALLOC_REQ", "GET_DOORBELL", "GET_DDID", "", "", "", "SYSMSG",
  ];

  /// Takes each counter's name, value and largest value. Those at their largest are left out, unless all are.
  const fn print_counters<const N: u32>(counters: [(&str, u32, u32); N]) {
      let mut waits = false;
      for (_, value, largest) in counters { waits |= value != largest; }
      let mut separator = "";
      for (name, value, largest) in counters {
          if value != largest || !waits {
              print!("{separator}{name}({value})");
              separator = " ";
          }
      }
  }
