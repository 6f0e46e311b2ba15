# Flags that an instruction may put on an operand:
#   #[carries]    the body sets the carry and overflow flags, which a result otherwise clears
#   #[optional]   it is not printed when it is RZ or PT
kinds:
  Gpr:
    parameters: >-
      code: u32, neg: bool, abs: bool, invert: bool, part: &str, reused: bool, cc: bool, carries: bool, optional: bool
    print: |
      if !optional || code != RZ {
          print!("{}{}{}", on(neg, "-"), on(invert, "~"), on(abs, "|"));
          print_register(code);
          print!("{}{part}{}{}", on(cc, ".CC"), on(abs, "|"), on(reused, ".reuse"));
      }
    read: modified(read_registers::<T>(code), neg, abs, invert)
    write: |
      let value = if T::FLOAT { finished(value) } else { value };
      write_registers(code, value);
      if cc {
          set_result_flags(value, extends_flags);
          if !carries { set_carries(false, false); }
      }

  # A 64-bit source at an odd word takes that as its high word, over a low word of 0.
  Constant:
    parameters: "neg: bool, abs: bool, invert: bool, part: &str"
    print: print_constant(neg, abs, invert, part)
    read: |
      let offset = (word_offset * 4) as u32 & 0xffff;
      let value = if (T == f64 || float_b == 3 || size_b == 3) && offset & 4 != 0 {
          resize::<T>(pack(0, constant_word(bank, offset)))
      } else {
          read_constant::<T>(bank, offset)
      };
      modified(value, neg, abs, invert)

  # A short float has only its top 20 bits. A conversion's `float_b` says which float its source is.
  # A 64-bit integer takes the immediate as its high word.
  Immediate:
    parameters: "code: i32, short: bool"
    print: |
      if T == f64 || float_b == 3 {
          print_float::<f64>(pack(0, code << 12));
      } else if float_b == 1 {
          print_half(code as u32);
      } else if T == f32 || float_b == 2 {
          print_float::<f32>((if short { code << 12 } else { code }) as u32 as u64);
      } else if unsigned_immediate {
          print!("{:#x}", if short { code & 0xf_ffff } else { code });
      } else {
          print_signed(code);
      }
      print!("{}{}{}{part_b}", on(minus_b, ".NEG"), on(abs_b, ".ABS"), on(invert_b, ".INV"));
    read: |
      let raw = if T == f64 || float_b == 3 {
          pack(0, code << 12)
      } else if size_b == 3 {
          pack(0, code)
      } else if float_b == 1 {
          (code as u32 & 0xffff) as u64 * 0x1_0001
      } else if short && (T == f32 || float_b == 2) {
          (code << 12) as u64
      } else {
          code as u64
      };
      modified(resize::<T>(raw), minus_b, abs_b, invert_b)

  # A register, or an unsigned immediate.
  Either:
    parameters: "is_immediate: bool, immediate: u32, code: u32, optional: bool"
    print: |
      if !is_immediate { print_register(code) } else if !optional || immediate != 0 { print!("{immediate:#x}") }
    read: if is_immediate { immediate } else { r[code] }

  # It is not printed when it has its usual value.
  Unusual:
    parameters: "code: u32, usual: u32"
    print: if code != usual { print!("{code:#x}") }
    read: code

  Predicate:
    parameters: "code: u32, optional: bool"
    print: if !optional || code != PT { print_predicate(code) }
    read: predicate(code)
    write: p[code] = value

  # A test of the flags, which control instructions add to their guard.
  FlagTest:
    parameters: "code: u32"
    print: if code != ALWAYS { print!("CC{}", FLAG_TESTS[code]) }
    read: if code == ALWAYS { true } else { flags_hold(code) }

  Flags:
    parameters: "code: u32"
    print: print!("CC")
    read: flags_hold(code)

  Schedule:
    parameters: "code: u32"
    print: |
      print!("stall {}{}", bits(code, 0, 4), on(!bit(code, 4), " yield"));
      if bits(code, 5, 3) != 7 { print!(" write SB{}", bits(code, 5, 3)); }
      if bits(code, 8, 3) != 7 { print!(" read SB{}", bits(code, 8, 3)); }
      if bits(code, 11, 6) != 0 { print!(" wait {:#x}", bits(code, 11, 6)); }
    read: code

functions: |
  const fn modified<T>(value: T, neg: bool, abs: bool, invert: bool) -> T {
      if T::FLOAT { signed_as(value, neg, abs) } else if invert { !value } else { value }
  }

  fn print_register(code: u32) {
      if code == RZ { print!("RZ") } else { print!("R{code}") }
  }

  fn print_constant(neg: bool, abs: bool, invert: bool, part: &str) {
      print!("{}{}{}c[{bank:#x}]{}[", on(neg, "-"), on(invert, "~"), on(abs, "|"), on(spaced_constant && has_parts,
          " "));
      print_signed(word_offset * 4);
      print!("]{part}{}", on(abs, "|"));
  }

  fn print_predicate(code: u32) {
      print!("{}", on(code > PT, "!"));
      if code & PT == PT { print!("PT") } else { print!("P{}", code & PT) }
  }

  fn print_signed(number: i32) {
      print!("{}{:#x}", on(number < 0, "-"), abs(number));
  }

  fn print_half(code: u32) {
      print_float::<f16>((code & 0xffff) as u64);
  }

  fn print_float<T>(code: u64) {
      let (negative, size) = (bit(code, T::BITS - 1), code & sign_mask::<T>() as u64 - 1);
      if size >= infinity::<T>() as u64 {
          print!("{}{} ", if negative { "-" } else { "+" },
              if size == infinity::<T>() as u64 { "INF" } else { "QNAN" });
      } else if size == 0 {
          print!("{}", if negative { "-0.0 " } else { "0" });
      } else {
          let shift = if T == f64 { 0 } else { fraction_bits::<T>() - min(top_bit(size), fraction_bits::<T>()) };
          let rebias = ((1023 - bias::<T>()) as u32 - shift) as u64;
          let wide = (size << shift + 52 - fraction_bits::<T>()) + (rebias << 52);
          let number = f64::from_bits(wide | (negative as u64) << 63);
          if wide >= 1e9f64.to_bits() { print!("{number:.20e}") } else { print!("{number:.20g}") }
      }
  }
