# What the PS5's gfx1013 keeps from RDNA1 and GCN. Its unfused multiply-adds are with the other float instructions.
instructions:
  V_MUL_LO_I32:
    encoding: {VOP3: 0x16b}
    only: Gfx1013
    operands: "vdst: Out<i32>, src0: i32, src1: i32"
    does: vdst = src0 * src1;

  # GCN's, which LLVM lacks for this chip. A NaN gives src1, unquieted. Both are measured on a BC-250, on which the dot
  # products of gfx1030 only write 0.
  V_{which}_LEGACY_F32:
    for: {which: {MIN: 0x0d, MAX: 0x0e}}
    encoding: {VOP2: which}
    only: Gfx1013
    values: {moves_bits: true}
    operands: "vdst: Out<f32>, src0: f32, src1: f32"
    does: vdst = float_input(select(if which == MIN { src0 < src1 } else { src0 >= src1 }, src0, src1));

  S_{through}STORE_DWORD{x}:
    for:
      through, code, Base: {"": [0x10, u64], BUFFER_: [0x18, "[u32; 4]"]}
      x: ["", X2, X4]
    encoding: {SMEM: code + x}
    only: Gfx1013
    operands: "sdata: [u32; 1 << x], sbase: Base, soffset: u32"
    does: store(scalar_write_location(sbase, soffset), sdata);

  # A compare-and-swap takes the new value and then the one to compare. With `glc`, the old value replaces the first.
  S_{through}ATOMIC_{name}{x}:
    for:
      through, first, Base: {"": [0x80, u64], BUFFER_: [0x40, "[u32; 4]"]}
      name, code, operation, N:
        SWAP: [0x0, "AtomicOp::Exchange", 1]
        CMPSWAP: [0x1, "AtomicOp::CompareExchange", 2]
        ADD: [0x2, "AtomicOp::Add", 1]
        SUB: [0x3, "AtomicOp::Sub", 1]
        SMIN: [0x4, "AtomicOp::SMin", 1]
        UMIN: [0x5, "AtomicOp::UMin", 1]
        SMAX: [0x6, "AtomicOp::SMax", 1]
        UMAX: [0x7, "AtomicOp::UMax", 1]
        AND: [0x8, "AtomicOp::And", 1]
        OR: [0x9, "AtomicOp::Or", 1]
        XOR: [0xa, "AtomicOp::Xor", 1]
        INC: [0xb, "AtomicOp::Increment", 1]
        DEC: [0xc, "AtomicOp::Decrement", 1]
      x, wide, T: {"": [0, u32], _X2: [0x20, u64]}
    encoding: {SMEM: first + code + wide}
    only: Gfx1013
    operands: "sdata: InOut<[T; N]>, sbase: Base, soffset: u32"
    does: |
      let old = atomic(scalar_write_location(sbase, soffset), operation, sdata[0], sdata[N - 1]);
      if glc {
          let mut words = bitcast::<[u32; T::WORDS]>(old);
          for i in 0..T::WORDS { words[i] = shuffle(words[i], 0); }
          sdata[0] = bitcast::<T>(words);
      }

  S_SCRATCH_{direction}_DWORD{x}:
    for: {direction: {LOAD: 0x05, STORE: 0x15}, x: ["", X2, X4]}
    encoding: {SMEM: direction + x}
    only: Gfx1013
    operands: "sdata: [u32; 1 << x], sbase: u64, soffset: u32"
    refused: it depends on how hardware interleaves the lanes' scratch memory

  S_DCACHE_WB:
    encoding: {SMEM: 0x21}
    only: Gfx1013
    does: fence();

  # It only allows written data to be lost.
  S_DCACHE_DISCARD{x}:
    for: {x: ["", _X2]}
    encoding: {SMEM: 0x28 + x}
    only: Gfx1013
    operands: "sbase: u64, soffset: u32"
    does:

  S_GET_WAVEID_IN_WORKGROUP:
    encoding: {SMEM: 0x2a}
    only: Gfx1013
    operands: "sdata: Out<u32>"
    does: sdata = wave_index();

  DS_{name}_SRC2_{letter}{width}:
    for:
      name, code, operation:
        ADD: [0x80, "AtomicOp::Add"]
        SUB: [0x81, "AtomicOp::Sub"]
        RSUB: [0x82, "AtomicOp::ReverseSub"]
        INC: [0x83, "AtomicOp::Increment"]
        DEC: [0x84, "AtomicOp::Decrement"]
        AND: [0x89, "AtomicOp::And"]
        OR: [0x8a, "AtomicOp::Or"]
        XOR: [0x8b, "AtomicOp::Xor"]
        WRITE: [0x8d, "AtomicOp::Exchange"]
      letter: [U, B]
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    where: (letter == B) == (code >= 0x89)
    encoding: {DS: code + wide}
    only: Gfx1013
    operands: "addr: u32"
    does: update_from_share::<T>(addr, operation);

  DS_{extreme}_SRC2_{letter}{width}:
    for:
      extreme: [MIN, MAX]
      letter, code, least, greatest:
        I: [0x85, "AtomicOp::SMin", "AtomicOp::SMax"]
        U: [0x87, "AtomicOp::UMin", "AtomicOp::UMax"]
        F: [0x92, "AtomicOp::FMin", "AtomicOp::FMax"]
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    encoding: {DS: code + extreme + wide}
    only: Gfx1013
    operands: "addr: u32"
    does: update_from_share::<T>(addr, if extreme == MIN { least } else { greatest });

  DS_ADD_SRC2_F32:
    encoding: {DS: 0x95}
    only: Gfx1013
    operands: "addr: u32"
    does: update_from_share::<u32>(addr, AtomicOp::FAdd);

functions: |
  /// Lane 0 writes for the wave, whatever EXEC holds.
  fn scalar_write_location<Base>(base: Base, scalar_offset: u32) -> Location {
      let at = if Base == u64 { scalar_location(base, scalar_offset) } else { scalar_buffer_location(base, scalar_offset) };
      Location { when: lane_index() == 0, scalar: false, ..at }
  }

  /// The operand lies a signed number of words from the address. The top bit of the offset says whether that number is
  /// the rest of the offset, or the address register's top 15 bits.
  fn update_from_share<T>(register: u32, operation: AtomicOp) {
      let (address, distance) = if bit(offset, 15) {
          (bits(register, 0, 17), register as i32 >> 17)
      } else {
          (register, bits(offset as i32, 0, 15))
      };
      share_update(address, operation, share_load::<T>(address + 4 * distance as u32), zero::<T>());
  }
