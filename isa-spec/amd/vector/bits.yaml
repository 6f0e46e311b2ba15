# Logic, shifts and bit fields of the vector ALU. Shift counts are taken modulo the width.
instructions:
  V_{operation}_B32:
    for: {operation: {AND: 0x1b, OR: 0x1c, XOR: 0x1d, XNOR: 0x1e}}
    encoding: {VOP2: operation}
    generations: {Gcn: {where: operation != XNOR}}
    operands: "vdst: Out<u32>, src0: u32, src1: u32"
    does: |
      vdst = match operation { AND => src0 & src1, OR => src0 | src1, XOR => src0 ^ src1, XNOR => !(src0 ^ src1) };

  V_{shift}:
    for:
      shift, code, T: {LSHRREV_B32: [0x16, u32], ASHRREV_I32: [0x18, i32], LSHLREV_B32: [0x1a, u32]}
    encoding: {VOP2: code}
    operands: "vdst: Out<T>, src0: u32, src1: T"
    does: vdst = if shift == LSHLREV_B32 { src1 << src0 } else { src1 >> src0 };

  V_{long_shift}:
    for:
      long_shift, code, T, Count, left:
        LSHLREV_B64: [0x2ff, u64, u32, true]
        LSHRREV_B64: [0x300, u64, u32, false]
        ASHRREV_I64: [0x301, i64, u32, false]
        LSHLREV_B16: [0x314, u16, u16, true]
        LSHRREV_B16: [0x307, u16, u16, false]
        ASHRREV_I16: [0x308, i16, u16, false]
    encoding: {VOP3: code}
    generations: {Gcn: {where: "T::BITS == 16", only: Ps4Pro}}
    operands: "vdst: Out<T>, src0: Count, src1: T"
    does: vdst = if left { src1 << src0 as u32 } else { src1 >> src0 as u32 };

  # The scans give all ones where they find nothing.
  V_{unary}:
    for: {unary: {NOT_B32: 0x37, BFREV_B32: 0x38, FFBH_U32: 0x39, FFBL_B32: 0x3a, FFBH_I32: 0x3b}}
    encoding: {VOP1: unary}
    operands: "vdst: Out<u32>, src0: u32"
    does: |
      vdst = match unary {
          NOT_B32 => !src0,
          BFREV_B32 => bit_reverse(src0),
          FFBH_U32 => first_bit_from_top(src0),
          FFBL_B32 => find_lsb(src0),
          FFBH_I32 => first_bit_from_top(src0 ^ (src0 as i32 >> 31) as u32),
      };

  V_{binary}_B32:
    for: {binary: {BFM: 0x363, BCNT_U32: 0x364, MBCNT_LO_U32: 0x365, MBCNT_HI_U32: 0x366}}
    encoding: {VOP3: binary}
    generations:
      Gcn:
        for: {binary: {BFM: 0x1e, BCNT_U32: 0x22, MBCNT_LO_U32: 0x23, MBCNT_HI_U32: 0x24}}
        encoding: {VOP2: binary}
    operands: "vdst: Out<u32>, src0: u32, src1: u32"
    does: |
      let (lane, upper) = (lane_index(), wave == Wave64 && lane_index() >= 32);
      vdst = match binary {
          BFM => (1 << src0) - 1 << src1,
          BCNT_U32 => bit_count(src0) + src1,
          MBCNT_LO_U32 => bit_count(if upper { src0 } else { src0 & (1 << lane) - 1 }) + src1,
          MBCNT_HI_U32 => if upper { bit_count(src0 & (1 << lane) - 1) + src1 } else { src1 },
      };

  V_{ternary}:
    for:
      ternary:
        BFI_B32: 0x14a
        XOR3_B32: 0x178
        PERM_B32: 0x344
        XAD_U32: 0x345
        LSHL_ADD_U32: 0x346
        ADD_LSHL_U32: 0x347
        ADD3_U32: 0x36d
        LSHL_OR_B32: 0x36f
        AND_OR_B32: 0x371
        OR3_B32: 0x372
    encoding: {VOP3: ternary}
    generations: {Gcn: {where: ternary != XOR3_B32, only: {Ps4Pro: ternary != BFI_B32}}}
    operands: "vdst: Out<u32>, src0: u32, src1: u32, src2: u32"
    does: |
      vdst = match ternary {
          BFI_B32 => (src1 ^ src2) & src0 ^ src2,
          XOR3_B32 => src0 ^ src1 ^ src2,
          PERM_B32 => permute_bytes(src0, src1, src2),
          XAD_U32 => (src0 ^ src1) + src2,
          LSHL_ADD_U32 => (src0 << src1) + src2,
          ADD_LSHL_U32 => src0 + src1 << src2,
          ADD3_U32 => src0 + src1 + src2,
          LSHL_OR_B32 => src0 << src1 | src2,
          AND_OR_B32 => src0 & src1 | src2,
          OR3_B32 => src0 | src1 | src2,
      };

  # The low two bits of op_sel pick the byte that holds the count, of which v_alignbyte uses two bits. Its top bit
  # moves the result up by a half (measured).
  V_ALIGN{unit}_B32:
    for:
      unit, code, scale: {BIT: [0x14e, 0], BYTE: [0x14f, 3]}
    encoding: {VOP3: code}
    generations:
      Gcn:
        examples:
          - text: v_alignbyte_b32 v8, v0, v2, v4
            given: {src0: 0x01234567, src1: 0x89abcdef, src2: 5}
            gives: {vdst: 0x6789abcd}
    operands: "vdst: Out<u32>, src0: u32, src1: u32, src2: u32"
    does: vdst = funnel_shr(src0, src1, src2 >> 8 * (op_sel & 3) << scale) << 16 * (op_sel >> 3);
    examples:
      - text: v_alignbit_b32 v8, v0, v2, v4
        fields: {op_sel: 1}
        given: {src0: 0x01234567, src1: 0x89abcdef, src2: 0x02010804}
        gives: {vdst: 0x6789abcd}
      - text: v_alignbit_b32 v8, v0, v2, v4
        fields: {op_sel: 8}
        given: {src0: 0x01234567, src1: 0x89abcdef, src2: 0x02010804}
        gives: {vdst: 0xbcde0000}
      - text: v_alignbyte_b32 v8, v0, v2, v4
        fields: {op_sel: 3}
        given: {src0: 0x01234567, src1: 0x89abcdef, src2: 0x02010804}
        gives: {vdst: 0x456789ab}

  # A field past the top stops there, and a signed one then extends the top bit (measured).
  V_BFE_{ty}:
    for: {ty: {U32: 0x148, I32: 0x149}}
    encoding: {VOP3: ty}
    operands: "vdst: Out<ty>, src0: ty, src1: u32, src2: u32"
    does: |
      let (field, spare) = (src0 >> src1, 0 - src2);
      vdst = if ty == U32 { field & (1 << src2) - 1 } else if src2 & 31 == 0 { 0 } else { field << spare >> spare };

functions: |
  fn first_bit_from_top(x: u32) -> u32 {
      if x == 0 { u32::MAX } else { 31 - find_msb(x) }
  }

  /// Selectors 0 to 7 take a byte, 8 to 11 spread the sign of byte 1, 3, 5 or 7, 12 is 0, and the rest are 0xff.
  fn permute_bytes(upper: u32, lower: u32, selectors: u32) -> u32 {
      let mut result = 0;
      for i in 0..4 {
          let selector = bits(selectors, 8 * i, 8);
          let byte = if selector < 8 {
              (if selector < 4 { lower } else { upper }) >> (selector * 8) & 0xff
          } else if selector < 12 {
              if bit(if selector < 10 { lower } else { upper }, selector * 16 + 15 & 31) { 0xff } else { 0 }
          } else if selector == 12 {
              0
          } else {
              0xff
          };
          result |= byte << (8 * i);
      }
      result
  }
