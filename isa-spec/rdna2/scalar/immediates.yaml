# The immediates with a notation of their own that GCN lacks.
kinds:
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
