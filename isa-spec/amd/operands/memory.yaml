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
      print_flag(generation == Gcn && addr64, "addr64");
      print_number("offset", offset as i32);
      print_cache_flags();
  }

  /// A format is a layout with a kind of number. The default, 8_UNORM, is left out.
  fn print_buffer_format(format: u32) {
      let (layout, first, numbers) = match format {
          1..=6 => ("8", 1, 0),
          7..=13 => ("16", 7, 0),
          14..=19 => ("8_8", 14, 0),
          20..=22 => ("32", 20, 4),
          23..=29 => ("16_16", 23, 0),
          30..=36 => ("10_11_11", 30, 0),
          37..=43 => ("11_11_10", 37, 0),
          44..=49 => ("10_10_10_2", 44, 0),
          50..=55 => ("2_10_10_10", 50, 0),
          56..=61 => ("8_8_8_8", 56, 0),
          62..=64 => ("32_32", 62, 4),
          65..=71 => ("16_16_16_16", 65, 0),
          72..=74 => ("32_32_32", 72, 4),
          _ => ("32_32_32_32", 75, 4),
      };
      let number = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"][format - first + numbers];
      match format {
          0 => print!(" format:[BUF_FMT_INVALID]"),
          1 => {}
          2..=77 => print!(" format:[BUF_FMT_{layout}_{number}]"),
          _ => print!(" format:{format}"),
      }
  }

  fn print_swizzle(pattern: u32) {
      let (keep, set, flip) = (bits(pattern, 0, 5), bits(pattern, 5, 5), bits(pattern, 10, 5));
      let group = 32 - keep;
      if pattern >> 8 == 0x80 {
          print!(" offset:swizzle(QUAD_PERM");
          for i in 0..4 { print!(",{}", bits(pattern, 2 * i, 2)); }
          print!(")");
      } else if pattern == 0 || bit(pattern, 15) {
          print_number("offset", pattern as i32);
      } else if keep == 31 && set == 0 && bit_count(flip) == 1 {
          print!(" offset:swizzle(SWAP,{flip})");
      } else if keep == 31 && set == 0 && flip != 0 && bit_count(flip + 1) == 1 {
          print!(" offset:swizzle(REVERSE,{})", flip + 1);
      } else if group > 1 && bit_count(group) == 1 && set < group && flip == 0 {
          print!(" offset:swizzle(BROADCAST,{group},{set})");
      } else {
          // What each bit of the lane's number becomes, if it was 0 and if it was 1.
          let (from_zero, from_one) = (set ^ flip, (keep | set) ^ flip);
          print!(" offset:swizzle(BITMASK_PERM,\"");
          for i in 0..5 { print!("{}", ["0", "p", "i", "1"][bits(from_zero, 4 - i, 1) * 2 + bits(from_one, 4 - i, 1)]); }
          print!("\")");
      }
  }
