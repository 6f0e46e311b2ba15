# Integer arithmetic of the vector ALU. With `clamp`, the exact result saturates, but on GCN only one of 16 bits.
instructions:
  V_{operation}_NC_{ty}:
    for:
      ty, sum, difference: {U16: [0x303, 0x304], I16: [0x30d, 0x30e], I32: [0x37f, 0x376]}
      operation: [ADD, SUB]
    encoding: {VOP3: "if operation == ADD { sum } else { difference }"}
    generations: {Gcn: {where: ty != I32, only: Ps4Pro}}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: vdst = if operation == ADD { clamped_sum(src0, src1) } else { clamped_difference(src0, src1) };

  V_{operation}_CO_U32:
    for: {operation: {ADD: 0x30f, SUB: 0x310, SUBREV: 0x319}}
    encoding: {VOP3B: operation}
    generations:
      Gcn:
        name: "V_{operation}_I32"
        for: {operation: {ADD: 0x25, SUB: 0x26, SUBREV: 0x27}}
        encoding: {VOP2: operation}
        examples:
          # The carry is that of unsigned numbers, whatever the name says.
          - text: v_add_i32_e32 v8, vcc, v0, v2
            given: {src0: 0x7fffffff, src1: 1}
            gives: {vdst: 0x80000000, sdst: false}
          - text: v_subrev_i32_e64 v8, s[8:9], v0, v2
            form: VOP3B
            given: {src0: 2, src1: 1}
            gives: {vdst: -1, sdst: true}
    operands: "vdst: Out<u32>, sdst: Out<bool>, src0: u32, src1: u32"
    does: |
      let (result, out) = carry_step(operation, src0, src1, false);
      vdst = result;
      sdst = out;

  V_{operation}_CO_CI_U32:
    for: {operation: {ADD: 0x28, SUB: 0x29, SUBREV: 0x2a}}
    encoding: {VOP2: operation}
    generations:
      Gcn:
        name: "V_{spelled}_U32"
        for: {operation: [ADD, SUB, SUBREV], spelled: [ADDC, SUBB, SUBBREV]}
        where: operation - spelled == 0
        encoding: {VOP2: 0x28 + operation}
        examples:
          - text: v_subbrev_u32_e32 v8, vcc, v0, v2, vcc
            given: {src0: 2, src1: 5, src2: true}
            gives: {vdst: 2, sdst: false}
    operands: "vdst: Out<u32>, sdst: Out<bool>, src0: u32, src1: u32, src2: bool"
    does: |
      let (result, out) = carry_step(operation, src0, src1, src2);
      vdst = result;
      sdst = out;

  V_MUL_{types}:
    for:
      types, code, T: {I32_I24: [0x09, i32], U32_U24: [0x0b, u32]}
    encoding: {VOP2: code}
    operands: "vdst: Out<T>, src0: T, src1: T"
    does: vdst = clamped_product(bits(src0, 0, 24), bits(src1, 0, 24), 0 as T);

  V_MUL_HI_{types}:
    for:
      types, code, T: {I32_I24: [0x0a, i32], U32_U24: [0x0c, u32]}
    encoding: {VOP2: code}
    operands: "vdst: Out<T>, src0: T, src1: T"
    does: vdst = high_product(bits(src0, 0, 24), bits(src1, 0, 24));

  V_MUL_HI_{ty}:
    for: {ty: {U32: 0x16a, I32: 0x16c}}
    encoding: {VOP3: ty}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: vdst = high_product(src0, src1);

  V_MUL_LO_{ty}:
    for: {ty: {U32: 0x169, U16: 0x305}}
    encoding: {VOP3: ty}
    generations: {Gcn: {only: {Ps4Pro: ty == U16}}}
    operands: "vdst: Out<ty>, src0: ty, src1: ty"
    does: vdst = src0 * src1;

  V_MAD_{types}:
    for:
      types, code, T, Factor, width:
        I32_I24: [0x142, i32, i32, 24]
        U32_U24: [0x143, u32, u32, 24]
        U16: [0x340, u16, u16, 16]
        I16: [0x35e, i16, i16, 16]
        U32_U16: [0x373, u32, u16, 16]
        I32_I16: [0x375, i32, i16, 16]
    encoding: {VOP3: code}
    generations:
      Gcn:
        only: {Ps4Pro: width == 16}
        examples:
          - text: v_mad_u32_u24 v8, v0, v2, v4 clamp
            fields: {clamp: true}
            given: {src0: 2, src1: 3, src2: -1}
            gives: {vdst: 5}
    operands: "vdst: Out<T>, src0: Factor, src1: Factor, src2: T"
    does: |
      let (a, b) = if width == 24 { (bits(src0, 0, 24), bits(src1, 0, 24)) } else { (src0 as T, src1 as T) };
      vdst = clamped_product(a, b, src2);

  # The mask is bit 64 of the exact result.
  V_MAD_{wide}:
    for:
      wide, code, T, Factor: {U64_U32: [0x176, u64, u32], I64_I32: [0x177, i64, i32]}
    encoding: {VOP3B: code}
    operands: "vdst: Out<T>, sdst: Out<bool>, src0: Factor, src1: Factor, src2: T"
    does: |
      let product = src0 as T * src1 as T;
      let sum = product + src2;
      let overflows = if T::SIGNED { (sum < src2) != (product < 0) } else { sum < src2 };
      sdst = if T::SIGNED { (sum < 0) != overflows } else { overflows };
      vdst = if clamp && overflows { if T::SIGNED && src2 < 0 { T::MIN } else { T::MAX } } else { sum };

  V_CVT_PK_{types}:
    for:
      types, code, To, From: {U16_U32: [0x36a, u16, u32], I16_I32: [0x36b, i16, i32]}
    encoding: {VOP3: code}
    generations: {Gcn: {encoding: {VOP2: 0x30 + types}}}
    operands: "vdst: Out<[To; 2]>, src0: From, src1: From"
    does: vdst = [saturate::<To, From>(src0), saturate::<To, From>(src1)];

  # The average of each pair of bytes, rounded up where src2's byte is odd.
  V_LERP_U8:
    encoding: {VOP3: 0x14d}
    operands: "vdst: Out<u32>, src0: u32, src1: u32, src2: u32"
    does: |
      let differing = src0 ^ src1;
      vdst = (src0 & src1) + (differing >> 1 & 0x7f7f_7f7f) + (differing & src2 & 0x0101_0101);

  V_{sum}:
    for:
      sum, code, width:
        SAD_U8: [0x15a, 8]
        SAD_HI_U8: [0x15b, 8]
        SAD_U16: [0x15c, 16]
        SAD_U32: [0x15d, 32]
        MSAD_U8: [0x171, 8]
    encoding: {VOP3: code}
    operands: "vdst: Out<u32>, src0: u32, src1: u32, src2: u32"
    does: |
      let total = absolute_differences(src0, src1, width, sum == MSAD_U8);
      vdst = clamped_sum(if sum == SAD_HI_U8 { total << 16 } else { total }, src2);

  # Four sums, of the windows of src0 that start at its first four bytes.
  V_{sums}_U8:
    for:
      sums, code, T, Whole:
        QSAD_PK_U16: [0x172, u16, u64]
        MQSAD_PK_U16: [0x173, u16, u64]
        MQSAD_U32: [0x175, u32, "[u32; 4]"]
    encoding: {VOP3: code}
    operands: "vdst: Out<Whole>, src0: u64, src1: u32, src2: Whole"
    does: |
      let mut totals = bitcast::<[T; 4]>(src2);
      for i in 0..4 {
          let total = absolute_differences(low(src0 >> (8 * i)), src1, 8, sums != QSAD_PK_U16);
          totals[i] = clamped_sum(total as T, totals[i]);
      }
      vdst = bitcast::<Whole>(totals);

  V_MUL_LO_I32:
    encoding: {VOP3: 0x16b}
    generations: {Rdna2: {only: Gfx1013}}
    operands: "vdst: Out<i32>, src0: i32, src1: i32"
    does: vdst = src0 * src1;

functions: |
  fn saturate<To, From>(x: From) -> To {
      let capped = min(x, To::MAX as From);
      (if From::SIGNED { max(capped, To::MIN as From) } else { capped }) as To
  }

  const fn saturates<T>() -> bool {
      (generation == Rdna2 || T::BITS == 16) && clamp
  }

  fn clamped_sum<T>(a: T, b: T) -> T {
      if !saturates::<T>() { a + b } else if T::SIGNED { saturate::<T, i64>(a as i64 + b as i64) } else { min(a, !b) + b }
  }

  fn clamped_difference<T>(a: T, b: T) -> T {
      if !saturates::<T>() { a - b } else if T::SIGNED { saturate::<T, i64>(a as i64 - b as i64) } else { max(a, b) - b }
  }

  /// `a * b + c`, for factors of at most 24 bits.
  fn clamped_product<T>(a: T, b: T, c: T) -> T {
      if saturates::<T>() { saturate::<T, i64>(a as i64 * b as i64 + c as i64) } else { a * b + c }
  }

  fn high_product<T>(a: T, b: T) -> T {
      (if T::SIGNED { smul_high(a, b) } else { umul_high(a, b) }) as T
  }

  /// A sum and its carry, or a difference and its borrow.
  const fn carry_step(operation: Key, src0: u32, src1: u32, incoming: bool) -> (u32, bool) {
      if operation == ADD {
          let out = carry(src0, src1, incoming);
          (if saturates::<u32>() && out { u32::MAX } else { add_with_carry(src0, src1, incoming) }, out)
      } else {
          let (a, b) = if operation == SUB { (src0, src1) } else { (src1, src0) };
          let out = if incoming { a <= b } else { a < b };
          (if saturates::<u32>() && out { 0 } else { a - b - incoming as u32 }, out)
      }
  }

  /// A masked sum leaves out the places where `reference` is 0.
  const fn absolute_differences(x: u32, reference: u32, width: u32, masked: bool) -> u32 {
      let mut total = 0;
      for i in 0..32 / width {
          let (a, b) = (bits(x, i * width, width), bits(reference, i * width, width));
          total += if masked && b == 0 { 0 } else { max(a, b) - min(a, b) };
      }
      total
  }
