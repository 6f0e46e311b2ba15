# Scalar registers, inline constants and literals.
kinds:
  ScalarReg:
    parameters: "code: u32"
    valid: if code < 128 { scalar_valid(code, T::WORDS) } else { code != LITERAL && source_valid(code, 1) }
    print: if code < 128 { print_scalar(code, T::WORDS) } else { print_source::<u32>(code) }
    read: read_scalar::<T>(code)
    write: write_scalar(code, value)

  # Reads as the register's number, for relative addressing.
  ScalarNumber:
    parameters: "code: u32"
    valid: source_valid(code, T::WORDS)
    trailing: (code == LITERAL) as u32
    print: print_source::<T>(code)
    read: |
      if code >= 128 { refuse("only a register can be addressed relatively") }
      aligned(code, T::WORDS) as T

  # A register that the syntax leaves out.
  Implied:
    parameters: "code: u32"
    read: read_scalar::<T>(code)
    write: write_scalar(code, value)

  ScalarSource:
    parameters: "code: u32"
    valid: source_valid(code, T::WORDS)
    trailing: (code == LITERAL) as u32
    print: print_source::<T>(code)
    read: read_source::<T>(code)

  # A constant that always follows the instruction.
  Literal:
    trailing: 1
    print: print!("{:#x}", word(length - 1))
    read: resize::<T>(word(length - 1))

functions: |
  /// A register tuple prints without the low bits of its number.
  fn aligned(code: u32, words: u32) -> u32 {
      if words > 2 { code & !3 } else if words == 2 { code & !1 } else { code }
  }

  /// A tuple may run on into VCC, as descriptors do on hardware.
  fn scalar_valid(code: u32, words: u32) -> bool {
      if code == NULL { generation == Rdna2 } else { words == 1 || aligned(code, words) + words <= M0 || (code == EXEC && words == 2) }
  }

  fn source_valid(code: u32, words: u32) -> bool {
      match code {
          0..=127 => words <= 2 && scalar_valid(code, words),
          128..=208 | 240..=247 | 251..=253 | LITERAL => true,
          235..=239 => generation == Rdna2,
          248 => has_halves(),
          254 => words == 1,
          _ => code >= V0 && code + words <= V0 + 256,
      }
  }

  /// The guide demands alignment, and no measurement says what RDNA2 does without it.
  fn require_aligned(code: u32, words: u32) {
      if aligned(code, words) != code { refuse("a pair of SGPRs must start at an even one, and more at a multiple of 4"); }
  }

  fn read_scalar<T>(code: u32) -> T {
      let mut words = [0u32; T::WORDS];
      if code != NULL {
          require_aligned(code, T::WORDS);
          for i in 0..T::WORDS { words[i] = sgpr[code + i]; }
      }
      resize::<T>(words)
  }

  fn write_scalar<T>(code: u32, value: T) {
      let words = resize::<[u32; T::WORDS]>(value);
      if code != NULL {
          require_aligned(code, T::WORDS);
          for i in 0..T::WORDS { sgpr[code + i] = words[i]; }
      }
  }

  /// 0.5, 1, 2 and 4, each followed by its negative, and then 1 / 2π.
  const INLINE_F16: [u32; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
  const INLINE_F32: [u32; 9] = [
      0x3f00_0000, 0xbf00_0000, 0x3f80_0000, 0xbf80_0000, 0x4000_0000, 0xc000_0000, 0x4080_0000, 0xc080_0000,
      0x3e22_f983,
  ];
  const INLINE_F64: [u64; 9] = [
      0x3fe0 << 48, 0xbfe0 << 48, 0x3ff0 << 48, 0xbff0 << 48, 0x4000 << 48, 0xc000 << 48, 0x4010 << 48, 0xc010 << 48,
      0x3fc4_5f30_6dc9_c882,
  ];
  const INLINE_NAMES: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];

  /// The bits of a source that is neither a register nor a condition, for an operand of type `T`.
  fn constant_bits<T>(code: u32) -> u64 {
      let literal = word(length - 1);
      match code {
          128..=192 => (code - 128) as u64,
          193..=208 => 192 - code as u64,
          235 => pack(0, SHARED_APERTURE),
          236 => pack(!0, SHARED_APERTURE),
          237 => pack(0, PRIVATE_APERTURE),
          238 => pack(!0, PRIVATE_APERTURE),
          240..=248 => {
              if T::BITS == 64 {
                  INLINE_F64[code - 240]
              } else if T::Element == f16 && has_halves() {
                  INLINE_F16[code - 240] as u64
              } else {
                  INLINE_F32[code - 240] as u64
              }
          }
          _ => match T { f64 => pack(0, literal), i64 => literal as i32 as u64, _ => literal as u64 },
      }
  }

  /// The whole words of a scalar source, for an operand of type `T`.
  fn source_words<T>(code: u32) -> [u32; T::WORDS] {
      match code {
          0..=127 => read_scalar::<[u32; T::WORDS]>(code),
          239 | 251..=254 => resize::<[u32; T::WORDS]>(read_condition(code) as u32),
          _ => resize::<[u32; T::WORDS]>(constant_bits::<T>(code)),
      }
  }

  fn read_source<T>(code: u32) -> T {
      if T::BITS == 64 && code >= 128 && code != 239 && (code < 251 || code == LITERAL) {
          resize::<T>(constant_bits::<T>(code))
      } else {
          resize::<T>(source_words::<T>(code))
      }
  }

  fn read_condition(code: u32) -> bool {
      match code {
          251 => !any_lane(mask_bit(VCC)),
          252 => !any_lane(active),
          253 => scc,
          // The id of the last wave that left an ordered section. No wave is ever told to wait for one.
          239 => false,
          _ => {
              refuse("only a vector instruction can read `src_lds_direct`");
              false
          }
      }
  }

  fn print_range(prefix: &str, first: u32, words: u32) {
      if words == 1 { print!("{prefix}{first}") } else { print!("{prefix}[{first}:{}]", first + words - 1) }
  }

  const FIRST_TTMP: u32 = if generation == Gcn { 112 } else { 108 };

  fn print_scalar(code: u32, words: u32) {
      let first = aligned(code, words);
      match code {
          NULL => print!("null"),
          VCC if words == 2 => print!("vcc"),
          EXEC if words == 2 => print!("exec"),
          106 | 107 if words == 1 => print!("{}", ["vcc_lo", "vcc_hi"][code & 1]),
          104..=111 if generation == Gcn && words <= 2 => print!(
              "{}{}",
              ["flat_scratch", "vcc", "tba", "tma"][(code - 104) >> 1],
              if words == 2 { "" } else { ["_lo", "_hi"][code & 1] }
          ),
          0..=123 if code < FIRST_TTMP => print_range("s", first, words),
          108..=123 => print_range("ttmp", first - FIRST_TTMP, words),
          _ => print!("{}", ["m0", "", "exec_lo", "exec_hi"][code & 3]),
      }
  }

  /// A constant prints by its value, so a literal that equals an inline constant looks like one.
  fn print_constant<T>(value: u64) {
      let value = match T { f16 => value & 0xffff, _ if T::BITS == 64 => value, _ => value & 0xffff_ffff };
      let integer = match T { f16 => value as i16 as i64, _ if T::BITS == 64 => value as i64, _ => value as i32 as i64 };
      let mut name = 9;
      for i in 0..9 {
          if value == constant_bits::<T>(240 + i) && (i < 8 || has_halves()) { name = i; }
      }
      if integer >= -16 && integer <= 64 {
          print!("{integer}")
      } else if name == 8 && T::BITS == 64 {
          print!("0.15915494309189532")
      } else if name < 9 {
          print!("{}", INLINE_NAMES[name])
      } else {
          print!("{:#x}", match T { f64 => value >> 32, i16 | u16 => value & 0xffff, _ => value })
      }
  }

  fn print_source<T>(code: u32) {
      match code {
          0..=127 => print_scalar(code, T::WORDS),
          235..=239 => print!(
              "src_{}",
              ["shared_base", "shared_limit", "private_base", "private_limit", "pops_exiting_wave_id"][code - 235]
          ),
          251..=254 => print!("src_{}", ["vccz", "execz", "scc", "lds_direct"][code - 251]),
          256..=511 => print_range("v", code - V0, T::WORDS),
          240..=248 if T == i16 || T == u16 => print!("{:#x}", INLINE_F16[code - 240]),
          _ if T == i64 => print_constant::<u64>(constant_bits::<u64>(code)),
          _ => print_constant::<T>(constant_bits::<T>(code)),
      }
  }
