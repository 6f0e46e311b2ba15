# Sub-dword addressing. A selector names byte 0 to 3, word 0 or 1, or the dword.
kinds:
  SdwaSource:
    parameters: >-
      code: u32, select: u32, sext: bool, neg: bool, abs: bool, extends: bool, signed: bool,
      relative: bool, relative_low: bool
    fit: T::BITS <= 32
    valid: select < 7 && source_valid(code, 1) && code != LITERAL
    print: |
      if signed && (neg || abs) {
          print_modified::<f32>(code, neg, abs, false, false)
      } else {
          print_modified::<T>(code, neg, abs, sext, extends)
      }
    read: |
      let [word] = read_vector::<T>(code, false, addressing(relative, relative_low, false));
      modify_operand(resize::<T>(sdwa_extract(word, select, sext)), neg, abs, signed)

  SdwaResult:
    parameters: >-
      code: u32, select: u32, unused: u32, omod: u32, clamp: bool, exact: bool, whole: bool,
      relative: bool, relative_high: bool
    fit: T::BITS <= 32
    valid: select < 7
    print: print!("v{code}")
    read: resize::<T>(read_vgpr(code, false, Addressing::Direct))
    write: |
      let value = if exact { value } else { modify_result(value, omod, clamp) };
      sdwa_write(code, resize::<u32>(value), select, unused, addressing(relative, false, relative_high));

functions: |
  /// The lowest bit and the width of what a selector names.
  fn sdwa_field(select: u32) -> (u32, u32) {
      match select { 0..=3 => (select * 8, 8), 4 | 5 => ((select - 4) * 16, 16), _ => (0, 32) }
  }

  fn sdwa_extract(word: u32, select: u32, sext: bool) -> u32 {
      let (low, width) = sdwa_field(select);
      if width == 32 { word } else if sext { bits(word as i32, low, width) as u32 } else { bits(word, low, width) }
  }

  fn sdwa_write(number: u32, result: u32, select: u32, unused: u32, addressing: Addressing) {
      let (low, width) = sdwa_field(select);
      let mask = !0u32 >> (32 - width) << low;
      let word = match unused {
          _ if width == 32 => result,
          0 => result << low & mask,
          1 => (bits(result as i32, 0, width) as u32) << low,
          _ => result << low & mask | read_vgpr(number, false, addressing) & !mask,
      };
      write_vgpr(number, word, false, addressing);
  }

  fn print_selector(name: &str, select: u32) {
      print!(" {name}_sel:{}", ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][select]);
  }

  fn print_sdwa_result(select: u32, unused: u32) {
      print_selector("dst", select);
      print!(" dst_unused:UNUSED_{}", ["PAD", "SEXT", "PRESERVE", "PAD"][unused]);
  }
