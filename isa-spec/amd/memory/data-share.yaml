# The data shares: LDS, or GDS with the `gds` flag. Out of range, a read gives 0 and a write is dropped.
# GCN rounds each address down to the access's size, and M0 limits its LDS too (CLRX's guide).
instructions:
  DS_READ_{size}:
    for:
      size, code, T, R:
        B32: [0x36, u32, u32]
        I8: [0x39, i8, u32]
        U8: [0x3a, u8, u32]
        I16: [0x3b, i16, u32]
        U16: [0x3c, u16, u32]
        B64: [0x76, "[u32; 2]", "[u32; 2]"]
        B96: [0xfe, "[u32; 3]", "[u32; 3]"]
        B128: [0xff, "[u32; 4]", "[u32; 4]"]
        U8_D16: [0xa2, u8, u16]
        I8_D16: [0xa4, i8, u16]
        U16_D16: [0xa6, u16, u16]
    encoding: {DS: code}
    generations:
      Gcn:
        where: R != u16
        examples:
          - text: ds_read_b64 v[8:9], v0 offset:20
            fields: {offset0: 20}
            given: {addr: -7, "shared[8]": [1, 2]}
            gives: {vdst: [1, 2]}
          - text: ds_read_b64 v[8:9], v0
            given: {m0: 20, addr: 16, "shared[16]": [3, 4]}
            gives: {vdst: [3, 0]}
    operands: "vdst: Out<R>, addr: u32"
    does: vdst = extend_loaded::<R, T>(share_load::<T>(addr + offset));

  DS_WRITE_{size}:
    for:
      size, code, T:
        B32: [0x0d, u32]
        B8: [0x1e, u8]
        B16: [0x1f, u16]
        B64: [0x4d, "[u32; 2]"]
        B96: [0xde, "[u32; 3]"]
        B128: [0xdf, "[u32; 4]"]
    encoding: {DS: code}
    generations:
      Gcn:
        examples:
          - text: ds_write_b32 v0, v2
            given: {m0: 24, addr: 24, data0: 1, "shared[24]": 5}
            gives: {"shared[24]": 5}
    operands: "addr: u32, data0: T"
    does: share_store(addr + offset, data0);

  # The paired forms count their offsets in elements, or in 64 elements. With equal offsets, only DATA0 is written.
  DS_READ2{st}_B{width}:
    for:
      st, form, step: {"": [0, 1], ST64: [1, 64]}
      width, code, N: {"32": [0x37, 1], "64": [0x77, 2]}
    encoding: {DS: code + form}
    values: {paired: true}
    operands: "vdst: Out<[u32; 2 * N]>, addr: u32"
    does: |
      let first = share_load::<[u32; N]>(addr + offset0 * 4 * N * step);
      let second = share_load::<[u32; N]>(addr + offset1 * 4 * N * step);
      for i in 0..N {
          vdst[i] = first[i];
          vdst[N + i] = second[i];
      }

  DS_WRITE2{st}_B{width}:
    for:
      st, form, step: {"": [0, 1], ST64: [1, 64]}
      width, code, N: {"32": [0x0e, 1], "64": [0x4e, 2]}
    encoding: {DS: code + form}
    values: {paired: true}
    operands: "addr: u32, data0: [u32; N], data1: [u32; N]"
    does: |
      share_store(addr + offset0 * 4 * N * step, data0);
      if offset1 != offset0 { share_store(addr + offset1 * 4 * N * step, data1); }
    examples:
      - text: ds_write2_b32 v0, v2, v4 offset0:1 offset1:1
        fields: {offset0: 1, offset1: 1}
        given: {addr: 8, data0: 11, data1: 22}
        gives: {"shared[8]": [0, 11, 0]}

  # An atomic's opcode is 0x20 higher if it returns the old value, and 0x40 higher for 64 bits.
  DS_{name}{rtn}_{letter}{width}:
    for:
      name, code, operation:
        ADD: [0x00, "AtomicOp::Add"]
        SUB: [0x01, "AtomicOp::Sub"]
        RSUB: [0x02, "AtomicOp::ReverseSub"]
        INC: [0x03, "AtomicOp::Increment"]
        DEC: [0x04, "AtomicOp::Decrement"]
        AND: [0x09, "AtomicOp::And"]
        OR: [0x0a, "AtomicOp::Or"]
        XOR: [0x0b, "AtomicOp::Xor"]
      letter: [U, B]
      rtn: {"": 0, _RTN: 0x20}
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    where: (letter == B) == (code >= 0x09)
    encoding: {DS: code + rtn + wide}
    values: {returns: rtn != 0}
    operands: "returned: Out<T>, addr: u32, data0: T"
    does: returned = share_update(addr + offset, operation, data0, 0 as T);

  DS_{extreme}{rtn}_{letter}{width}:
    for:
      extreme: [MIN, MAX]
      letter, code, least, greatest:
        I: [0x05, "AtomicOp::SMin", "AtomicOp::SMax"]
        U: [0x07, "AtomicOp::UMin", "AtomicOp::UMax"]
        F: [0x12, "AtomicOp::FMin", "AtomicOp::FMax"]
      rtn: {"": 0, _RTN: 0x20}
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    encoding: {DS: code + extreme + rtn + wide}
    values: {returns: rtn != 0}
    operands: "returned: Out<T>, addr: u32, data0: T"
    does: returned = share_update(addr + offset, if extreme == MIN { least } else { greatest }, data0, 0 as T);

  DS_ADD{rtn}_F32:
    for:
      rtn: {"": 0x15, _RTN: 0x55}
    encoding: {DS: rtn}
    generations: {Gcn: ~}
    values: {returns: rtn == 0x55}
    operands: "returned: Out<u32>, addr: u32, data0: u32"
    does: returned = share_update(addr + offset, AtomicOp::FAdd, data0, 0u32);

  DS_MSKOR{rtn}_{ty}:
    for:
      rtn: {"": 0, _RTN: 0x20}
      ty: {B32: 0x0c, B64: 0x4c}
    encoding: {DS: ty + rtn}
    values: {returns: rtn != 0}
    operands: "returned: Out<ty>, addr: u32, data0: ty, data1: ty"
    does: returned = share_update(addr + offset, AtomicOp::MaskedOr, data0, data1);

  # Unlike the other compare-and-swaps, these take the value to compare first.
  DS_CMPST{rtn}_{letter}{width}:
    for:
      letter, code, operation: {B: [0x10, "AtomicOp::CompareExchange"], F: [0x11, "AtomicOp::FCompareExchange"]}
      rtn: {"": 0, _RTN: 0x20}
      width, wide, T: {"32": [0, u32], "64": [0x40, u64]}
    encoding: {DS: code + rtn + wide}
    values: {returns: rtn != 0}
    operands: "returned: Out<T>, addr: u32, data0: T, data1: T"
    does: returned = share_update(addr + offset, operation, data1, data0);

  DS_WRAP_RTN_B32:
    encoding: {DS: 0x34}
    operands: "vdst: Out<u32>, addr: u32, data0: u32, data1: u32"
    does: vdst = share_update(addr + offset, AtomicOp::Wrap, data0, data1);

  DS_WRXCHG_RTN_{ty}:
    for:
      ty: {B32: 0x2d, B64: 0x6d}
    encoding: {DS: ty}
    operands: "vdst: Out<ty>, addr: u32, data0: ty"
    does: vdst = share_update(addr + offset, AtomicOp::Exchange, data0, 0 as ty);

  DS_WRXCHG2{st}_RTN_{ty}:
    for:
      st, form, step: {"": [0, 1], ST64: [1, 64]}
      ty: {B32: 0x2e, B64: 0x6e}
    encoding: {DS: ty + form}
    values: {paired: true}
    operands: "vdst: Out<[ty; 2]>, addr: u32, data0: ty, data1: ty"
    does: |
      let unit = ty::BITS / 8 * step;
      vdst[0] = share_update(addr + offset0 * unit, AtomicOp::Exchange, data0, 0 as ty);
      vdst[1] = share_update(addr + offset1 * unit, AtomicOp::Exchange, data1, 0 as ty);

  # Each word of the data whose top bit is set is stored without that bit. The guide rounds the address down, but
  # hardware faults if it is misaligned (measured).
  DS_CONDXCHG32_RTN_B64:
    encoding: {DS: 0x7e}
    operands: "vdst: Out<u64>, addr: u32, data0: [i32; 2]"
    does: |
      let replaced = bitcast::<u64>([data0[0] >> 31, data0[1] >> 31]);
      let stored = bitcast::<u64>(data0) & replaced & 0x7fff_ffff_7fff_ffff;
      vdst = share_update((addr + offset) & 0xffff, AtomicOp::MaskedOr, replaced, stored);
    examples:
      - text: ds_condxchg32_rtn_b64 v[8:9], v0, v[2:3]
        given: {addr: 8, data0: [5, 0x80000006], "shared[8]": [1, 2]}
        gives: {vdst: 0x2_0000_0001, "shared[8]": [1, 6]}

  # One atomic moves a counter by the number of active lanes, and all of them get its old value. In LDS, M0 plays no
  # part (measured).
  DS_{name}:
    for:
      name, code, operation: {CONSUME: [0x3d, "AtomicOp::Sub"], APPEND: [0x3e, "AtomicOp::Add"]}
    encoding: {DS: code}
    operands: "vdst: Out<u32>"
    does: |
      let leader = first_active_lane();
      let lanes = bit_count(exec_lo) + if wave == Wave64 { bit_count(exec_hi) } else { 0 };
      let counter = share_location(offset);
      let old = atomic(Location { when: active && lane_index() == leader, ..counter }, operation, lanes, 0u32);
      vdst = shuffle(old, leader);
    examples:
      - text: ds_append v8 offset:32
        fields: {offset0: 32}
        given: {m0: 0xffff, "shared[32]": 70}
        gives: {vdst: 70, "shared[32]": 71}

  DS_NOP:
    encoding: {DS: 0x14}
    does:

  DS_ORDERED_COUNT:
    encoding: {DS: 0x3f}
    operands: "vdst: InOut<u32>, addr: u32"
    does: vdst = ordered_count(addr, vdst);

  DS_GWS_{signal}:
    for:
      signal: {SEMA_RELEASE_ALL: 0x18, SEMA_V: 0x1a, SEMA_P: 0x1c}
    encoding: {DS: signal}
    refused: global wave sync makes workgroups wait for each other, and a host promises no progress among them

  DS_GWS_{counted}:
    for:
      counted: {INIT: 0x19, SEMA_BR: 0x1b, BARRIER: 0x1d}
    encoding: {DS: counted}
    operands: "addr: u32"
    refused: global wave sync makes workgroups wait for each other, and a host promises no progress among them

functions: |
  /// M0 opens a range of GDS: its high half is the base and its low half the size.
  fn share_location(address: u32) -> Location {
      if generation == Gcn && !gds && ring_lds_bytes != 0 {
          lds_in_ring(address)
      } else {
          Location {
              space: if gds { Space::Persistent } else { Space::Shared },
              when: active,
              offset: if gds { (m0 >> 16) + address } else { address },
              coherent: gds,
              ..
          }
      }
  }

  /// Whether M0 may end the memory early.
  const fn is_limited() -> bool {
      gds || generation == Gcn && !surely(bit(m0, 16))
  }

  fn in_gds_range(address: u32) -> bool {
      address < (m0 & 0xffff) || generation == Gcn && !gds && bit(m0, 16)
  }

  const fn share_address<T>(address: u32) -> u32 {
      if generation == Gcn { address & !(if T::BITS == 96 { 15 } else { T::BITS / 8 - 1 }) as u32 } else { address }
  }

  fn gds_load<T>(address: u32) -> T {
      if in_gds_range(address) { load::<T>(share_location(address)) } else { zero::<T>() }
  }

  fn gds_store<T>(address: u32, value: T) {
      if in_gds_range(address) { store(share_location(address), value); }
  }

  const LDS_DIRECT: u32 = 254;

  /// What a vector instruction reads as `src_lds_direct`, the same in every lane. The low half of M0 is its address,
  /// the next two bits are the logarithm of its size, and the one above them extends its sign.
  fn read_lds_direct() -> u32 {
      let at = Location { space: Space::Shared, when: true, offset: m0 & 0xfffc, .. };
      let (word, size) = (shuffle(load::<u32>(at), 0), bits(m0, 16, 2));
      let (first, width) = (8 * (m0 & 3), 8 << size);
      if size >= 2 { word } else if bit(m0, 18) { bits(word as i32, first, width) as u32 } else { bits(word, first, width) }
  }

  fn share_load<T>(address: u32) -> T {
      let address = share_address::<T>(address);
      if !is_limited() {
          load::<T>(share_location(address))
      } else if T::BITS <= 32 {
          gds_load::<T>(address)
      } else {
          let mut words = [0u32; T::WORDS];
          for i in 0..T::WORDS { words[i] = gds_load::<u32>(address + 4 * i); }
          bitcast::<T>(words)
      }
  }

  fn share_store<T>(address: u32, value: T) {
      let address = share_address::<T>(address);
      if !is_limited() {
          store(share_location(address), value);
      } else if T::BITS <= 32 {
          gds_store(address, value);
      } else {
          let words = bitcast::<[u32; T::WORDS]>(value);
          for i in 0..T::WORDS { gds_store(address + 4 * i, words[i]); }
      }
  }

  fn share_update<T>(address: u32, operation: AtomicOp, a: T, b: T) -> T {
      let address = share_address::<T>(address);
      if !is_limited() || in_gds_range(address) { update(share_location(address), operation, a, b) } else { zero::<T>() }
  }
