# Operands of the vector ALU. A source's `code` is below 256 for a scalar, and 256 + n for vn.
#
# Flags that an instruction may put on an operand:
#   #[raw]       read it in inactive lanes too, as a cross-lane source needs; write it in every lane
#   #[high]      a 16-bit value lies in the register's high half
#   #[relative]  add M0 to the register's number; #[relative_low] and #[relative_high] add its bits 0..=9 and 16..=25
#   #[extends]   an integer source beside float ones, whose `neg` bit prints as `sext`
#   #[signed]    a source of plain bits whose top bit obeys neg and abs, as a float's does
#   #[exact]     a float result that takes no omod or clamp
#   #[whole]     a 16-bit result that clears the high half of its register
kinds:
  # A VGPR by its plain number, as results and memory operands have it. With `status`, one more register is named.
  VectorReg:
    parameters: >-
      code: u32, high: bool, omod: u32, clamp: bool, raw: bool, exact: bool, hidden: bool, status: bool,
      whole: bool, relative: bool, relative_low: bool, relative_high: bool
    valid: hidden || code + T::WORDS + status as u32 <= 256
    print: if !hidden { print_range("v", code, T::WORDS + status as u32) }
    read: half::<T>(read_vector::<T>(V0 + code, raw, addressing(relative, relative_low, relative_high)), high)
    write: |
      let value = if exact { value } else { modify_result(value, omod, clamp) };
      if whole && !high {
          write_vgpr(code, resize::<u32>(value), raw, Addressing::Direct);
      } else {
          write_vector(code, value, high, raw, addressing(relative, relative_low, relative_high));
      }

  Source:
    parameters: >-
      code: u32, neg: bool, abs: bool, high: bool, raw: bool, extends: bool, signed: bool,
      relative: bool, relative_low: bool, relative_high: bool
    valid: source_valid(code, source_width::<T>())
    trailing: (code == LITERAL) as u32
    print: |
      if T == bool {
          print_mask(code)
      } else if signed {
          print_modified::<f32>(code, neg, abs, false, false)
      } else if generation == Gcn && !T::Element::FLOAT && (abs || neg && !extends) {
          print_signed::<T>(code, neg, abs)
      } else {
          print_modified::<T>(code, neg, abs, neg && extends, extends)
      }
    read: |
      if T == bool {
          assume(active, read_mask(code))
      } else {
          let words = read_vector::<T>(code, raw, addressing(relative, relative_low, relative_high));
          modify_operand(half::<T>(words, high), neg, abs, signed)
      }
    write: |
      if code < V0 { refuse("its source is written too, so it must be a VGPR") }
      write_vector(code - V0, value, false, raw, addressing(relative, relative_low, relative_high));

  # A lane mask, as `bool`: one SGPR in wave32 and a pair in wave64. Inactive lanes get 0.
  Mask:
    parameters: "code: u32, hidden: bool"
    valid: hidden || source_valid(code, source_width::<bool>()) && code < V0 && code != LITERAL
    print: if !hidden { print_mask(code) }
    read: assume(active, read_mask(code))
    write: write_mask(code, value)

  # neg flips the top bit of an integer half too: PS5 games write -1 as -0x7fff.
  PackedSource:
    parameters: "code: u32, select_low: bool, select_high: bool, neg_low: bool, neg_high: bool, mix: bool"
    valid: source_valid(code, 1)
    trailing: (code == LITERAL) as u32
    print: |
      if mix { print_modified::<f16>(code, neg_low, neg_high, false, false) } else { print_source::<T>(code) }
    read: |
      if T::LEN == 2 {
          let halves = bitcast::<T>(read_vector::<T>(code, false, Addressing::Direct));
          [
              modify_operand(halves[select_low as u32], neg_low, false, true),
              modify_operand(halves[select_high as u32], neg_high, false, true),
          ]
      } else if T == f32 && mix && select_high {
          let narrow = half::<f16>(read_vector::<f16>(code, false, Addressing::Direct), select_low);
          modify_source(widen_mix_source(narrow), neg_low, neg_high)
      } else {
          modify_source(bitcast::<T>(read_vector::<T>(code, false, Addressing::Direct)), neg_low, mix && neg_high)
      }

functions: |
  enum OpSel { Hidden, Halves, Lanes }

  enum Addressing { Direct, Relative, RelativeLow, RelativeHigh }

  const fn addressing(relative: bool, low: bool, high: bool) -> Addressing {
      if relative {
          Addressing::Relative
      } else if low {
          Addressing::RelativeLow
      } else if high {
          Addressing::RelativeHigh
      } else {
          Addressing::Direct
      }
  }

  fn relative_offset(addressing: Addressing) -> u32 {
      match addressing {
          Addressing::RelativeLow => bits(m0, 0, 10),
          Addressing::RelativeHigh => bits(m0, 16, 10),
          _ => m0,
      }
  }

  const fn source_width<T>() -> u32 {
      if T == bool { lane_count() / 32 } else { T::WORDS }
  }

  /// The whole words of any source. Past the last register, a relative read gives v0.
  fn read_vector<T>(code: u32, raw: bool, addressing: Addressing) -> [u32; T::WORDS] {
      if code == LDS_DIRECT {
          resize::<[u32; T::WORDS]>(read_lds_direct())
      } else if code < V0 {
          source_words::<T>(code)
      } else {
          let mut words = [0u32; T::WORDS];
          for i in 0..T::WORDS { words[i] = read_vgpr(code - V0 + i, raw, addressing); }
          words
      }
  }

  fn read_vgpr(number: u32, raw: bool, addressing: Addressing) -> u32 {
      let word = if addressing == Addressing::Direct {
          vgpr[number]
      } else {
          let offset = relative_offset(addressing);
          if offset < 256 - number { vgpr[number..256][offset] } else { vgpr[0] }
      };
      if raw { word } else { assume(active, word) }
  }

  fn write_vgpr(number: u32, word: u32, raw: bool, addressing: Addressing) {
      if addressing != Addressing::Direct {
          if raw || active { vgpr[number..256][relative_offset(addressing)] = word; }
      } else if raw {
          vgpr[number] = word;
      } else {
          vgpr[number] = select(active, word, vgpr[number]);
      }
  }

  /// A 16-bit value keeps the other half of its register.
  fn write_vector<T>(number: u32, value: T, high: bool, raw: bool, addressing: Addressing) {
      let mut words = resize::<[u32; T::WORDS]>(value);
      if T::BITS == 16 {
          let old = read_vgpr(number, raw, addressing);
          words[0] = if high { old & 0xffff | words[0] << 16 } else { old & 0xffff_0000 | words[0] };
      }
      for i in 0..T::WORDS { write_vgpr(number + i, words[i], raw, addressing); }
  }

  const fn half<T>(words: [u32; T::WORDS], high: bool) -> T {
      if T::BITS <= 16 { resize::<T>(if high { words[0] >> 16 } else { words[0] }) } else { bitcast::<T>(words) }
  }

  fn read_mask(code: u32) -> bool {
      if code < 128 && code != NULL {
          mask_bit(code)
      } else if wave == Wave64 {
          let words = source_words::<u64>(code);
          lane_bit(words[0], words[1])
      } else {
          lane_bit(read_source::<u32>(code), 0)
      }
  }

  const fn modify_source<T>(x: T, neg: bool, abs: bool) -> T {
      if T::FLOAT { input_modifiers(x, neg, abs) } else { x }
  }

  /// On GCN the modifiers reach the top bit of any integer (shadPS4's tests, from a PS4 Pro).
  const fn modify_operand<T>(x: T, neg: bool, abs: bool, signed: bool) -> T {
      if T::FLOAT || !(signed || generation == Gcn && T::LEN == 1) {
          modify_source(x, neg, abs)
      } else {
          let sign = (1 as T) << T::BITS - 1;
          let x = if abs { x & !sign } else { x };
          if neg { x ^ sign } else { x }
      }
  }

  /// An integer result saturates in its instruction's body, which alone knows the exact value.
  const fn modify_result<T>(x: T, omod: u32, clamp: bool) -> T {
      if T::FLOAT {
          if omod != 0 || clamp { output_modifiers(x, omod, clamp) } else { x }
      } else if T::Element == f16 {
          if clamp { [output_modifiers(x[0], 0, true), output_modifiers(x[1], 0, true)] } else { x }
      } else {
          x
      }
  }

  fn print_mask(code: u32) {
      if wave == Wave64 { print_source::<u64>(code) } else { print_source::<u32>(code) }
  }

  fn print_modified<T>(code: u32, neg: bool, abs: bool, sext: bool, extends: bool) {
      let constant = match code { 128..=208 | 240..=248 | LITERAL => true, _ => false };
      let (before, after) = if !T::Element::FLOAT {
          if sext { ("sext(", ")") } else { ("", "") }
      } else if abs {
          (if neg { "-|" } else { "|" }, "|")
      } else if neg && constant {
          ("neg(", ")")
      } else {
          (if neg { "-" } else { "" }, "")
      };
      print!("{before}");
      if extends && T::BITS == 16 { print_source::<f16>(code) } else { print_source::<T>(code) }
      print!("{after}");
  }

  fn print_flag(set: bool, name: &str) {
      if set { print!(" {name}") }
  }

  fn print_output_modifiers(clamp: bool, omod: u32) {
      print_flag(clamp, "clamp");
      print_flag(omod != 0, ["", "mul:2", "mul:4", "div:2"][omod]);
  }

  /// Prints the low `count` bits as a list, unless each of them is `usual`.
  fn print_bit_list(name: &str, list: u32, count: u32, usual: bool) {
      let all = (1 << count) - 1;
      if list & all != if usual { all } else { 0 } {
          print!(" {name}:[{}", list & 1);
          for i in 1..4 {
              if i < count { print!(",{}", bits(list, i, 1)); }
          }
          print!("]");
      }
  }
