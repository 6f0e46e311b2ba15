# Memory by address. GLOBAL reaches guest memory and SCRATCH the lane's own; FLAT picks one of them, or LDS, by the
# aperture in the address's high word.
instructions:
  "{segment}_LOAD_{size}":
    for:
      segment, Address: {FLAT: [u64], GLOBAL: [u64], SCRATCH: [u32]}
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
    encoding: {"{segment}": code}
    generations:
      Gcn:
        where: segment == FLAT && R != u16
        examples:
          - text: flat_load_sbyte v8, v[0:1]
            given: {addr: 0x1001, "global[0x1000]": 0x8000}
            gives: {vdst: -128}
          - text: flat_load_dword v8, v[0:1]
            given: {addr: 0x8000_0000_0000_0010, "shared[16]": 5}
            gives: {vdst: 5}
    operands: "vdst: Out<R>, addr: Address, saddr: Address"
    does: |
      let loaded = extend_loaded::<R, T>(flat_load::<T>(segment, addr as u64, saddr as u64));
      if lds { deliver_to_lds(loaded); } else { vdst = loaded; }

  "{segment}_STORE_{size}":
    for:
      segment, Address: {FLAT: [u64], GLOBAL: [u64], SCRATCH: [u32]}
      size, code, T:
        BYTE: [0x18, u8]
        SHORT: [0x1a, u16]
        DWORD: [0x1c, u32]
        DWORDX2: [0x1d, "[u32; 2]"]
        DWORDX4: [0x1e, "[u32; 4]"]
        DWORDX3: [0x1f, "[u32; 3]"]
    encoding: {"{segment}": code}
    generations: {Gcn: {where: segment == FLAT}}
    operands: "addr: Address, data: T, saddr: Address"
    does: flat_store(segment, addr as u64, saddr as u64, data);

  # A compare-and-swap takes the new value and then the one to compare.
  "{segment}_ATOMIC_{name}{x}":
    for:
      segment: [FLAT, GLOBAL]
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
    where: name != CSUB || (segment == GLOBAL && wide == 0)
    generations:
      Gcn: {where: segment == FLAT && name != CSUB}
      Rdna2: {valid: op != 0x34 || chip == Gfx1030}
    encoding: {"{segment}": code + wide}
    operands: "returned: Out<T>, addr: u64, data: [T; N], saddr: u64"
    does: returned = flat_update(segment, addr, saddr, operation, data[0], data[N - 1]);

functions: |
  fn global_location(pointer: u64, lane_offset: u32) -> Location {
      let base = pointer + offset as u64;
      Location { space: Space::Global, when: active, base, offset: lane_offset, coherent: glc || dlc, .. }
  }

  fn scratch_at(byte: u32) -> Location {
      if lacks_scratch { refuse("the launch has no scratch") }
      Location { space: Space::Private, when: active, offset: byte, .. }
  }

  /// Where a GLOBAL or SCRATCH instruction goes.
  const fn segment_location(segment: Key, vector: u64, scalar: u64) -> Location {
      if segment == SCRATCH {
          scratch_at(low(vector) + low(scalar) + offset as u32)
      } else if has_saddr {
          global_location(scalar, low(vector))
      } else {
          global_location(vector, 0)
      }
  }

  /// Where a FLAT instruction goes if its address lies in a space. Its offset is unsigned, and has 11 bits.
  const fn aperture_location(space: Space, address: u64) -> Location {
      let address = address + (offset & 0x7ff) as u64;
      if space == Space::Global {
          Location { space, when: active, base: address, coherent: glc || dlc, .. }
      } else {
          Location { space, when: active, offset: low(address), .. }
      }
  }

  /// A workgroup has LDS, and so has a wave whose launch gives it some.
  fn reaches_lds(address: u64) -> bool {
      let is_inside = !lacks_apertures && high(address) == SHARED_APERTURE;
      let is_group = shader_stage == ShaderStage::Compute || shader_stage == ShaderStage::Group || shader_stage == ShaderStage::Hull;
      let has_lds = is_group || lds_bytes != 0;
      if !has_lds && active && is_inside { fault(FaultKind::Unsupported) }
      has_lds && is_inside
  }

  fn flat_load<T>(segment: Key, vector: u64, scalar: u64) -> T {
      if segment != FLAT {
          load::<T>(segment_location(segment, vector, scalar))
      } else if reaches_lds(vector) {
          load::<T>(aperture_location(Space::Shared, vector))
      } else if !lacks_apertures && high(vector) == PRIVATE_APERTURE {
          load::<T>(aperture_location(Space::Private, vector))
      } else {
          load::<T>(aperture_location(Space::Global, vector))
      }
  }

  fn flat_store<T>(segment: Key, vector: u64, scalar: u64, value: T) {
      if segment != FLAT {
          store(segment_location(segment, vector, scalar), value);
      } else if reaches_lds(vector) {
          store(aperture_location(Space::Shared, vector), value);
      } else if !lacks_apertures && high(vector) == PRIVATE_APERTURE {
          store(aperture_location(Space::Private, vector), value);
      } else {
          store(aperture_location(Space::Global, vector), value);
      }
  }

  fn flat_update<T>(segment: Key, vector: u64, scalar: u64, operation: AtomicOp, a: T, b: T) -> T {
      if segment != FLAT {
          update(segment_location(segment, vector, scalar), operation, a, b)
      } else if reaches_lds(vector) {
          update(aperture_location(Space::Shared, vector), operation, a, b)
      } else if !lacks_apertures && high(vector) == PRIVATE_APERTURE {
          update(aperture_location(Space::Private, vector), operation, a, b)
      } else {
          update(aperture_location(Space::Global, vector), operation, a, b)
      }
  }
