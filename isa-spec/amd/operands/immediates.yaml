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

  Counters:
    parameters: "code: u32"
    print: |
      let most = if generation == Gcn { 15 } else { 63 };
      print_counters([
          ("vmcnt", (bits(code, 0, 4) | bits(code, 14, 2) << 4) & most, most),
          ("expcnt", bits(code, 4, 3), 7),
          ("lgkmcnt", bits(code, 8, 6) & most, most),
      ]);
    read: code as T

  HardwareField:
    parameters: "code: u32"
    print: |
      let (register, low, width) = hardware_field(code);
      let named = match register {
          1..=3 | 5..=7 => true,
          4 => generation == Gcn,
          15..=21 | 23..=25 => generation == Rdna2,
          22 => generation == Rdna2 && chip == Gfx1013,
          29 => generation == Rdna2 && chip == Gfx1030,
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
          (1 | 4..=11, 0, 0) if generation == Rdna2 || message == 1 => print!("sendmsg(MSG_{name})"),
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
      "", "MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS", "", "", "", "", "", "", "",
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
