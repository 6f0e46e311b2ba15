# Loads and stores of half a register.
instructions:
  DS_READ_{ty}_D16_HI:
    for:
      ty: {U8: 0xa3, I8: 0xa5, U16: 0xa7}
    encoding: {DS: ty}
    operands: "#[high] vdst: Out<u16>, addr: u32"
    does: vdst = share_load::<ty>(addr + offset) as u16;

  DS_WRITE_{ty}_D16_HI:
    for:
      ty: {B8: 0xa0, B16: 0xa1}
    encoding: {DS: ty}
    operands: "addr: u32, #[high] data0: ty"
    does: share_store(addr + offset, data0);

  BUFFER_LOAD_{size}_D16_HI:
    for:
      size, code, T: {UBYTE: [0x21, u8], SBYTE: [0x23, i8], SHORT: [0x25, u16]}
    encoding: {MUBUF: code}
    operands: "#[high] vdata: InOut<u16>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let access = untyped_access::<T>(srsrc, vaddr, soffset);
      let loaded = buffer_load::<T>(access) as u16;
      if access.is_buffer {
          if lds { deliver_to_lds(loaded); } else { vdata = loaded; }
      }

  BUFFER_STORE_{size}_D16_HI:
    for:
      size, code, T: {BYTE: [0x19, u8], SHORT: [0x1b, u16]}
    encoding: {MUBUF: code}
    operands: "#[high] vdata: T, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: buffer_store(srsrc, vaddr, soffset, vdata);

  "{segment}_LOAD_{size}_D16_HI":
    for:
      segment, Address: {FLAT: [u64], GLOBAL: [u64], SCRATCH: [u32]}
      size, code, T: {UBYTE: [0x21, u8], SBYTE: [0x23, i8], SHORT: [0x25, u16]}
    encoding: {"{segment}": code}
    operands: "#[high] vdst: Out<u16>, addr: Address, saddr: Address"
    does: |
      let loaded = flat_load::<T>(segment, addr as u64, saddr as u64) as u16;
      if lds { deliver_to_lds(loaded); } else { vdst = loaded; }

  "{segment}_STORE_{size}_D16_HI":
    for:
      segment, Address: {FLAT: [u64], GLOBAL: [u64], SCRATCH: [u32]}
      size, code, T: {BYTE: [0x19, u8], SHORT: [0x1b, u16]}
    encoding: {"{segment}": code}
    operands: "addr: Address, #[high] data: T, saddr: Address"
    does: flat_store(segment, addr as u64, saddr as u64, data);

  BUFFER_LOAD_FORMAT_D16_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MUBUF: 0x80 + N - 1}
    operands: "vdata: InOut<[u16; (N + 1) / 2 * 2]>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let (loaded, is_buffer) = typed_load::<u16, N>(srsrc, vaddr, soffset);
      for i in 0..N { vdata[i] = select(is_buffer, loaded[i], vdata[i]); }

  BUFFER_STORE_FORMAT_D16_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MUBUF: 0x80 + N + 3}
    operands: "vdata: [u16; (N + 1) / 2 * 2], vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: typed_store::<u16, N>(srsrc, vaddr, soffset, resize::<[u16; N]>(vdata));

  BUFFER_LOAD_FORMAT_D16_HI_X:
    encoding: {MUBUF: 0x26}
    operands: "#[high] vdata: InOut<u16>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let (loaded, is_buffer) = typed_load::<u16, 1>(srsrc, vaddr, soffset);
      if is_buffer { vdata = loaded[0]; }

  BUFFER_STORE_FORMAT_D16_HI_X:
    encoding: {MUBUF: 0x27}
    operands: "#[high] vdata: u16, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: typed_store::<u16, 1>(srsrc, vaddr, soffset, [vdata]);

  TBUFFER_LOAD_FORMAT_D16_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MTBUF: 0x08 + N - 1}
    operands: "vdata: InOut<[u16; (N + 1) / 2 * 2]>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let (loaded, is_buffer) = typed_load::<u16, N>(srsrc, vaddr, soffset);
      for i in 0..N { vdata[i] = select(is_buffer, loaded[i], vdata[i]); }

  TBUFFER_STORE_FORMAT_D16_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MTBUF: 0x08 + N + 3}
    operands: "vdata: [u16; (N + 1) / 2 * 2], vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: typed_store::<u16, N>(srsrc, vaddr, soffset, resize::<[u16; N]>(vdata));
