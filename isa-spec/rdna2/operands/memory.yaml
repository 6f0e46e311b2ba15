# Operands and modifiers of memory instructions.
kinds:
  ScalarOffset:
    parameters: "code: u32, offset: i32"
    print: |
      if code != NULL || offset == 0 { print_scalar(code, 1); }
      if offset != 0 {
          print!("{}{}{:#x}", if code == NULL { "" } else { " offset:" }, if offset < 0 { "-" } else { "" }, abs(offset));
      }
    read: read_scalar::<T>(code)

  BufferAddress:
    parameters: "code: u32, idxen: bool, offen: bool"
    valid: code < 255 || !(idxen && offen)
    print: print_address(code, idxen as u32 + offen as u32)
    read: |
      [
          if idxen { read_vgpr(code, false, Addressing::Direct) } else { 0 },
          if offen { read_vgpr(code + idxen as u32, false, Addressing::Direct) } else { 0 },
      ]

  FlatAddress:
    parameters: "code: u32, words: u32"
    valid: code + words <= 256
    print: print_address(code, words)
    read: |
      let mut address = [0u32; T::WORDS];
      for i in 0..T::WORDS {
          if i < words { address[i] = read_vgpr(code + i, false, Addressing::Direct); }
      }
      bitcast::<T>(address)

  FlatBase:
    parameters: "code: u32, off: bool"
    valid: off || scalar_valid(code, T::WORDS)
    print: if off { print!("off") } else { print_scalar(code, T::WORDS) }
    read: read_scalar::<T>(if off { NULL } else { code })

  Returned:
    parameters: "code: u32, glc: bool"
    valid: "!glc || code + T::WORDS <= 256"
    print: if glc { print_range("v", code, T::WORDS) }
    write: if glc { write_vector(code, value, false, false, Addressing::Direct) }

  ReturnedInPlace:
    parameters: "code: u32, glc: bool"
    write: if glc { write_vector(code, value, false, false, Addressing::Direct) }

functions: |
  fn print_address(code: u32, words: u32) {
      if words == 0 { print!("off") } else { print_range("v", code, words) }
  }

  fn print_number(name: &str, number: i32) {
      if number != 0 { print!(" {name}:{number}") }
  }

  fn print_cache_flags() {
      print_flag(glc, "glc");
      print_flag(slc, "slc");
      print_flag(dlc, "dlc");
  }

  fn print_buffer_modifiers() {
      print_flag(idxen, "idxen");
      print_flag(offen, "offen");
      print_number("offset", offset as i32);
      print_cache_flags();
  }

  fn print_buffer_format(format: u32) {
      print!(" format:{format}");
  }

  fn print_swizzle(pattern: u32) {
      print_number("offset", pattern as i32);
  }
