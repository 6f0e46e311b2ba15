# Data-parallel primitives: the first source comes from another lane. `dpp` is the instruction's second word.
kinds:
  DppSource:
    parameters: >-
      code: u32, dpp: u32, eight: bool, fetch_inactive: bool, neg: bool, abs: bool, signed: bool,
      relative: bool, relative_low: bool
    fit: T::BITS <= 32
    print: |
      if signed {
          print_modified::<f32>(V0 + code, neg, abs, false, false)
      } else {
          print_modified::<T>(V0 + code, neg, abs, false, false)
      }
    read: |
      let word = read_vgpr(code, true, addressing(relative, relative_low, false));
      modify_operand(resize::<T>(dpp_fetch(word, dpp, eight, fetch_inactive)), neg, abs, signed)

  DppResult:
    parameters: "code: u32, dpp: u32, eight: bool, whole: bool, relative: bool, relative_high: bool"
    fit: T::BITS <= 32
    print: print!("v{code}")
    read: resize::<T>(read_vgpr(code, false, Addressing::Direct))
    write: |
      let value = if whole { resize::<u32>(value) } else { value };
      if eight || dpp_enabled(dpp) { write_vector(code, value, false, false, addressing(relative, false, relative_high)) }

  # A lane that DPP disables gets 0, as an inactive one does.
  DppMask:
    parameters: "code: u32, dpp: u32, eight: bool, hidden: bool"
    print: if !hidden { print_mask(code) }
    write: write_mask(code, value & (eight || dpp_enabled(dpp)))

functions: |
  /// The lane that a DPP16 control names, and whether it lies in the row.
  fn dpp_lane(control: u32) -> (u32, bool) {
      let (lane, n) = (lane_index(), control & 15);
      match control >> 4 {
          0x00..=0x0f => (lane & !3 | bits(control, (lane & 3) * 2, 2), true),
          0x10 => (lane + n, (lane & 15) + n < 16),
          0x11 => (lane - n, (lane & 15) >= n),
          0x12 => (lane & !15 | (lane - n) & 15, true),
          0x14 => (lane ^ if n == 0 { 15 } else { 7 }, true),
          0x15 => (lane & !15 | n, true),
          _ => (lane ^ n, true),
      }
  }

  fn dpp_control_valid(control: u32) -> bool {
      match control {
          0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
          0x150..=0x16f => generation == Rdna2,
          _ => false,
      }
  }

  /// A source that is outside the row, or inactive without FI, reads 0.
  fn dpp_fetch(word: u32, dpp: u32, eight: bool, fetch_inactive: bool) -> u32 {
      let (lane, inside) = if eight {
          (lane_index() & !7 | bits(dpp >> 8, (lane_index() & 7) * 3, 3), true)
      } else {
          dpp_lane(bits(dpp, 8, 9))
      };
      let word = if !eight && bits(dpp, 8, 9) <= 0xff { for_quad(word) } else { word };
      select(inside & (fetch_inactive || lane_is_active(lane)), shuffle(word, lane), 0)
  }

  /// Whether a DPP16 lane writes: its row and bank are on, and it has a source or BOUND_CTRL is set.
  fn dpp_enabled(dpp: u32) -> bool {
      let (rows, banks) = (bits(dpp, 28, 4), bits(dpp, 24, 4));
      let mut enabled = true;
      if rows != 15 { enabled &= bit(rows, lane_index() >> 4); }
      if banks != 15 { enabled &= bit(banks, bits(lane_index(), 2, 2)); }
      if !bit(dpp, 19) {
          let (lane, inside) = dpp_lane(bits(dpp, 8, 9));
          enabled &= inside & (bit(dpp, 18) || lane_is_active(lane));
      }
      enabled
  }

  fn print_dpp16(dpp: u32) {
      let control = bits(dpp, 8, 9);
      match control {
          0..=0xff => print!(
              " quad_perm:[{},{},{},{}]",
              control & 3, bits(control, 2, 2), bits(control, 4, 2), bits(control, 6, 2)
          ),
          0x140 => print!(" row_mirror"),
          0x141 => print!(" row_half_mirror"),
          _ => print!(" row_{}:{}", ["shl", "shr", "ror", "", "", "share", "xmask"][bits(control, 4, 3)], control & 15),
      }
      print!(" row_mask:{:#x} bank_mask:{:#x}", bits(dpp, 28, 4), bits(dpp, 24, 4));
      print_flag(bit(dpp, 19), "bound_ctrl:1");
      print_flag(bit(dpp, 18), "fi:1");
  }

  fn print_dpp8(dpp: u32, fetch_inactive: bool) {
      print!(" dpp8:[{}", bits(dpp, 8, 3));
      for i in 1..8 { print!(",{}", bits(dpp, 8 + 3 * i, 3)); }
      print!("]");
      print_flag(fetch_inactive, "fi:1");
  }
