# Memory through a buffer descriptor (V#), with no format. Out of range, a load gives 0 and a store is dropped.
instructions:
  BUFFER_LOAD_{size}:
    for:
      size, code, T, R:
        UBYTE: [0x08, u8, u32]
        SBYTE: [0x09, i8, u32]
        USHORT: [0x0a, u16, u32]
        SSHORT: [0x0b, i16, u32]
        DWORD: [0x0c, u32, u32]
        DWORDX2: [0x0d, "[u32; 2]", "[u32; 2]"]
        DWORDX4: [0x0e, "[u32; 4]", "[u32; 4]"]
        DWORDX3: [0x0f, "[u32; 3]", "[u32; 3]"]
        UBYTE_D16: [0x20, u8, u16]
        SBYTE_D16: [0x22, i8, u16]
        SHORT_D16: [0x24, u16, u16]
    encoding: {MUBUF: code}
    generations:
      Gcn:
        where: R != u16
        examples:
          # With no stride, the scalar offset counts against NUM_RECORDS, and only a word's start does.
          - text: buffer_load_dwordx2 v[8:9], off, s[4:7], s2 offset:4
            fields: {offset: 4}
            given: {srsrc: [0x1000, 0, 9, 0x27fac], soffset: 4, "global[0x1008]": [5, 6]}
            gives: {vdata: [5, 0]}
          # With one, the index and the offset in the record count, and the scalar offset does not.
          - text: buffer_load_dwordx2 v[8:9], v0, s[4:7], s2 idxen offset:4
            fields: {idxen: true, offset: 4}
            given: {srsrc: [0x1000, 0x80000, 2, 0x27fac], "vgpr[0]": 1, soffset: 16, "global[0x101c]": [7, 8]}
            gives: {vdata: [7, 0]}
          - text: buffer_load_dword v8, v0, s[4:7], s2 idxen
            fields: {idxen: true}
            given: {srsrc: [0x1000, 0x80000, 2, 0x27fac], "vgpr[0]": 2, vdata: 1, "global[0x1010]": 9}
            gives: {vdata: 0}
          - text: buffer_load_dword v8, off, s[4:7], s2 offset:32
            fields: {offset: 32}
            given: {srsrc: [0x1000, 0x80000, 2, 0x27fac], "global[0x1020]": 10}
            gives: {vdata: 10}
          # ADDR64 has no range.
          - text: buffer_load_dword v8, v[0:1], s[4:7], s2 addr64 offset:4
            fields: {addr64: true, offset: 4}
            given: {srsrc: [0x2000, 0, 0, 0xf000], vaddr: [-0x1000, -1], soffset: 0x20, "global[0x1024]": 11}
            gives: {vdata: 11}
          # Data format 0 disables a buffer.
          - text: buffer_load_dword v8, off, s[4:7], s2
            given: {srsrc: [0x1000, 0, 16, 0x7fac], vdata: 7, "global[0x1000]": 5}
            gives: {vdata: 0}
          # A console rounds the address down, and a PC does not.
          - text: buffer_load_ushort v8, off, s[4:7], s2
            given: {srsrc: [0x1028, 0, 16, 0x27fac], soffset: 1, "global[0x1028]": 0x44332211}
            gives: {vdata: 0x2211}
          - text: buffer_load_ushort v8, off, s[4:7], s2
            with: Gfx700
            given: {srsrc: [0x1028, 0, 16, 0x27fac], soffset: 1, "global[0x1028]": 0x44332211}
            gives: {vdata: 0x3322}
          # Elements of 8 bytes from 8 records lie together: the second of record 3 is at 64 + 24.
          - text: buffer_load_dword v8, v0, s[4:7], s2 idxen offset:12
            fields: {idxen: true, offset: 12}
            given: {srsrc: [0x1000, 0x80100000, 8, 0x127fac], "vgpr[0]": 3, "global[0x105c]": 12}
            gives: {vdata: 12}
    operands: "vdata: InOut<R>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let access = untyped_access::<T>(srsrc, vaddr, soffset);
      let loaded = extend_loaded::<R, T>(buffer_load::<T>(access));
      if access.is_buffer {
          if lds { deliver_to_lds(loaded); } else { vdata = loaded; }
      }
    examples:
      - text: buffer_load_dword v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0x31016fac], soffset: 4, "global[0x1004]": 5}
        gives: {vdata: 5}
      # A descriptor of TYPE 2 leaves the register alone, and one of FORMAT 0 gives 0 (both measured).
      - text: buffer_load_dword v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0xb1016fac], vdata: 7, "global[0x1000]": 5}
        gives: {vdata: 7}
      - text: buffer_load_dword v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0x31000fac], vdata: 7, "global[0x1000]": 5}
        gives: {vdata: 0}

  BUFFER_STORE_{size}:
    for:
      size, code, T:
        BYTE: [0x18, u8]
        SHORT: [0x1a, u16]
        DWORD: [0x1c, u32]
        DWORDX2: [0x1d, "[u32; 2]"]
        DWORDX4: [0x1e, "[u32; 4]"]
        DWORDX3: [0x1f, "[u32; 3]"]
    encoding: {MUBUF: code}
    operands: "vdata: T, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: buffer_store(srsrc, vaddr, soffset, vdata);
    examples:
      - text: buffer_store_short v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0x31016fac], soffset: 2, vdata: 0x1234}
        gives: {"global[0x1000]": 0x12340000}
      - text: buffer_store_dword v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0xb1016fac], vdata: 7, "global[0x1000]": 5}
        gives: {"global[0x1000]": 5}

  # A compare-and-swap takes the new value and then the one to compare. With `glc`, the old value replaces the first.
  BUFFER_ATOMIC_{name}{x}:
    for:
      name, code, operation, N:
        SWAP: [0x30, "AtomicOp::Exchange", 1]
        CMPSWAP: [0x31, "AtomicOp::CompareExchange", 2]
        ADD: [0x32, "AtomicOp::Add", 1]
        SUB: [0x33, "AtomicOp::Sub", 1]
        CSUB: [0x34, "AtomicOp::SaturatingSub", 1]
        SMIN: [0x35, "AtomicOp::SMin", 1]
        UMIN: [0x36, "AtomicOp::UMin", 1]
        SMAX: [0x37, "AtomicOp::SMax", 1]
        UMAX: [0x38, "AtomicOp::UMax", 1]
        AND: [0x39, "AtomicOp::And", 1]
        OR: [0x3a, "AtomicOp::Or", 1]
        XOR: [0x3b, "AtomicOp::Xor", 1]
        INC: [0x3c, "AtomicOp::Increment", 1]
        DEC: [0x3d, "AtomicOp::Decrement", 1]
        FCMPSWAP: [0x3e, "AtomicOp::FCompareExchange", 2]
        FMIN: [0x3f, "AtomicOp::FMin", 1]
        FMAX: [0x40, "AtomicOp::FMax", 1]
      x, wide, T: {"": [0, u32], _X2: [0x20, u64]}
    where: name != CSUB || wide == 0
    generations:
      Gcn: {where: name != CSUB}
      Rdna2: {valid: op != 0x34 || chip == Gfx1030}
    encoding: {MUBUF: code + wide}
    operands: "vdata: [T; N], vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32, returned: Out<T>"
    does: |
      let access = untyped_access::<T>(srsrc, vaddr, soffset);
      let old = buffer_update(access, operation, vdata[0], vdata[N - 1]);
      returned = if access.is_buffer { old } else { vdata[0] };
    examples:
      - text: buffer_atomic_add v8, off, s[4:7], s2 glc
        fields: {glc: true}
        given: {srsrc: [0x1000, 0, 16, 0x31016fac], vdata: 7, "global[0x1000]": 5}
        gives: {returned: 5, "global[0x1000]": 12}
      - text: buffer_atomic_add v8, off, s[4:7], s2 glc
        fields: {glc: true}
        given: {srsrc: [0x1000, 0, 16, 0xb1016fac], vdata: 7, "global[0x1000]": 5}
        gives: {returned: 7, "global[0x1000]": 5}

functions: |
  const fn untyped_access<T>(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32) -> BufferAccess {
      let access = buffer_access(descriptor, address, scalar_offset, BUFFER_CONTROL_BITS, T::BITS >= 32);
      if generation == Gcn { in_units(access, min(T::BITS / 8, 4)) } else { access }
  }

  fn buffer_load<T>(access: BufferAccess) -> T {
      if is_scratch(access) {
          load::<T>(scratch_location(access))
      } else if is_in_ring(access) {
          load::<T>(ring_location(access, 0, T::BITS / 8))
      } else if T::WORDS > 1 && is_scattered(access, T::WORDS) {
          let mut words = [0u32; T::WORDS];
          for i in 0..T::WORDS {
              if is_in_range(access, 4 * i, 4) { words[i] = load::<u32>(buffer_location(access, 4 * i)); }
          }
          resize::<T>(words)
      } else if access.bounds == BOUNDS_RAW {
          load::<T>(raw_location(access))
      } else if is_in_records(access, 0, min(T::BITS / 8, 4)) {
          load::<T>(buffer_location(access, 0))
      } else {
          zero::<T>()
      }
  }

  fn buffer_store<T>(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, value: T) {
      let access = untyped_access::<T>(descriptor, address, scalar_offset);
      if is_scratch(access) {
          store(scratch_location(access), value);
      } else if is_in_ring(access) {
          store(ring_location(access, 0, T::BITS / 8), value);
      } else if T::WORDS > 1 && is_scattered(access, T::WORDS) {
          let words = resize::<[u32; T::WORDS]>(value);
          for i in 0..T::WORDS {
              if is_in_range(access, 4 * i, 4) { store(buffer_location(access, 4 * i), words[i]); }
          }
      } else if access.bounds == BOUNDS_RAW {
          store(raw_location(access), value);
      } else if is_in_records(access, 0, min(T::BITS / 8, 4)) {
          store(buffer_location(access, 0), value);
      }
  }

  fn buffer_update<T>(access: BufferAccess, operation: AtomicOp, a: T, b: T) -> T {
      if is_scratch(access) {
          update(scratch_location(access), operation, a, b)
      } else if is_in_ring(access) {
          if active { refuse("an atomic cannot reach the ring between two stages"); }
          zero::<T>()
      } else if access.bounds == BOUNDS_RAW {
          update(raw_location(access), operation, a, b)
      } else if is_in_records(access, 0, T::BITS / 8) {
          update(buffer_location(access, 0), operation, a, b)
      } else {
          zero::<T>()
      }
  }
