# Scalar logic, shifts and bit fields, and the instructions that update EXEC.
instructions:
  S_{logic}_{ty}:
    for:
      logic: {AND: 0x0e, OR: 0x10, XOR: 0x12, ANDN2: 0x14, ORN2: 0x16, NAND: 0x18, NOR: 0x1a, XNOR: 0x1c}
      ty: [B32, B64]
    encoding: {SOP2: logic + ty}
    operands: "sdst: Out<ty>, ssrc0: ty, ssrc1: ty"
    does: sdst = note_nonzero(scalar_logic(logic, ssrc0, ssrc1));

  S_{logic}_SAVEEXEC_{ty}:
    for:
      logic, narrow, wide:
        AND: [0x3c, 0x24]
        OR: [0x3d, 0x25]
        XOR: [0x3e, 0x26]
        ANDN2: [0x3f, 0x27]
        ORN2: [0x40, 0x28]
        NAND: [0x41, 0x29]
        NOR: [0x42, 0x2a]
        XNOR: [0x43, 0x2b]
        ANDN1: [0x44, 0x37]
        ORN1: [0x45, 0x38]
      ty: [B32, B64]
    encoding: {SOP1: "[narrow, wide][ty]"}
    generations: {Gcn: {where: ty == B64 && wide < 0x2c}}
    operands: "sdst: Out<ty>, ssrc0: ty, exec: InOut<ty>"
    does: |
      sdst = exec;
      exec = note_nonzero(scalar_logic(logic, ssrc0, exec));

  S_NOT_{ty}:
    for: {ty: {B32: 0x07, B64: 0x08}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ty"
    does: sdst = note_nonzero(!ssrc0);

  S_WQM_{ty}:
    for: {ty: {B32: 0x09, B64: 0x0a}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ty"
    does: |
      let mut words = bitcast::<[u32; ty::WORDS]>(ssrc0);
      for i in 0..ty::WORDS { words[i] = whole_quads(words[i]); }
      sdst = note_nonzero(bitcast::<ty>(words));

  S_QUADMASK_{ty}:
    for: {ty: {B32: 0x2c, B64: 0x2d}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ty"
    does: |
      let [low, high] = resize::<[u32; 2]>(ssrc0);
      sdst = note_nonzero(gather_quads(low) | gather_quads(high) << 8) as ty;

  S_BREV_{ty}:
    for: {ty: {B32: 0x0b, B64: 0x0c}}
    encoding: {SOP1: ty}
    operands: "sdst: Out<ty>, ssrc0: ty"
    does: |
      sdst = if ty == B32 { bit_reverse(ssrc0) } else { pack(bit_reverse(high(ssrc0)), bit_reverse(low(ssrc0))) };

  S_BCNT{value}_I32_{ty}:
    for: {value: [0, 1], ty: {B32: 0x0d, B64: 0x0e}}
    encoding: {SOP1: ty + 2 * value}
    operands: "sdst: Out<u32>, ssrc0: ty"
    does: |
      let x = if value == 1 { ssrc0 } else { !ssrc0 };
      sdst = note_nonzero(if ty == B32 { bit_count(x) } else { bit_count(low(x)) + bit_count(high(x)) });

  S_FF{value}_I32_{ty}:
    for: {value: [0, 1], ty: {B32: 0x11, B64: 0x12}}
    encoding: {SOP1: ty + 2 * value}
    operands: "sdst: Out<u32>, ssrc0: ty"
    does: |
      let x = if value == 1 { ssrc0 } else { !ssrc0 };
      // All ones, for "none", is the largest answer and survives the `|`.
      sdst = if ty == B32 { find_lsb(x) } else { min(find_lsb(low(x)), find_lsb(high(x)) | 32) };

  S_FLBIT_I32{suffix}:
    for:
      suffix, code, T: {_B32: [0x15, u32], _B64: [0x16, u64], "": [0x17, i32], _I64: [0x18, i64]}
    encoding: {SOP1: code}
    operands: "sdst: Out<u32>, ssrc0: T"
    does: |
      let x = if T::SIGNED { ssrc0 ^ ssrc0 >> T::BITS - 1 } else { ssrc0 };
      sdst = if T::BITS == 32 { first_from_top(x as u32) } else { min(first_from_top(high(x)), first_from_top(low(x)) | 32) };

  S_BITSET{value}_{ty}:
    for: {value: [0, 1], ty: {B32: 0x1b, B64: 0x1c}}
    encoding: {SOP1: ty + 2 * value}
    operands: "sdst: InOut<ty>, ssrc0: u32"
    does: if value == 1 { sdst |= 1 << ssrc0 } else { sdst &= !(1 << ssrc0) }

  S_BITCMP{value}_{ty}:
    for: {value: [0, 1], ty: {B32: 0x0c, B64: 0x0e}}
    encoding: {SOPC: ty + value}
    operands: "ssrc0: ty, ssrc1: u32"
    does: scc = ssrc0 >> ssrc1 & 1 == value;

  S_LSHL_{ty}:
    for: {ty: {B32: 0x1e, B64: 0x1f}}
    encoding: {SOP2: ty}
    operands: "sdst: Out<ty>, ssrc0: ty, ssrc1: u32"
    does: sdst = note_nonzero(ssrc0 << ssrc1);

  S_{shift}:
    for:
      shift, code, T: {LSHR_B32: [0x20, u32], LSHR_B64: [0x21, u64], ASHR_I32: [0x22, i32], ASHR_I64: [0x23, i64]}
    encoding: {SOP2: code}
    operands: "sdst: Out<T>, ssrc0: T, ssrc1: u32"
    does: sdst = note_nonzero(ssrc0 >> ssrc1);

  S_BFM_{ty}:
    for: {ty: {B32: 0x24, B64: 0x25}}
    encoding: {SOP2: ty}
    operands: "sdst: Out<ty>, ssrc0: u32, ssrc1: u32"
    does: sdst = ((1 << ssrc0) - 1) << ssrc1;

  # The width has 7 bits, and a field stops at the top bit.
  S_BFE_{ty}:
    for: {ty: {U32: 0x27, I32: 0x28, U64: 0x29, I64: 0x2a}}
    encoding: {SOP2: ty}
    operands: "sdst: Out<ty>, ssrc0: ty, ssrc1: u32"
    does: |
      let width = min(bits(ssrc1, 16, 7), ty::BITS);
      sdst = note_nonzero(if width == 0 { 0 } else { bits(ssrc0, ssrc1, width) });

functions: |
  const fn scalar_logic<T>(logic: Key, a: T, b: T) -> T {
      match logic {
          AND => a & b,
          OR => a | b,
          XOR => a ^ b,
          ANDN1 => !a & b,
          ANDN2 => a & !b,
          ORN1 => !a | b,
          ORN2 => a | !b,
          NAND => !(a & b),
          NOR => !(a | b),
          XNOR => !(a ^ b),
      }
  }

  /// Bit 0 of each group of four bits says whether any of them is set.
  fn live_quads<T>(x: T) -> T {
      let pairs = x | x >> 1;
      (pairs | pairs >> 2) & T::MAX / 15
  }

  /// One bit for each of a word's eight quads.
  fn gather_quads(word: u32) -> u32 {
      let mut x = live_quads(word);
      for (shift, mask) in [(3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)] { x = (x | x >> shift) & mask; }
      x
  }

  /// The number of zeros above the highest set bit, or all ones if there is none.
  fn first_from_top(x: u32) -> u32 {
      select(x == 0, !0, 31 - find_msb(x))
  }
