# The scalar memory instructions that the PS5's gfx1013 keeps from RDNA1. What it keeps from GCN is under `amd/`.
instructions:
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

functions: |
  /// Lane 0 writes for the wave, whatever EXEC holds.
  fn scalar_write_location<Base>(base: Base, scalar_offset: u32) -> Location {
      let at = if Base == u64 { scalar_location(base, scalar_offset) } else { scalar_buffer_location(base, scalar_offset) };
      Location { when: lane_index() == 0, scalar: false, ..at }
  }
