# Buffer accesses that convert a format. MUBUF takes the format and the order of channels from the descriptor; MTBUF
# names the format and keeps the order. Channels that the format lacks repeat in MUBUF, and load as 0 in MTBUF.
# Channels that the instruction lacks are stored as 0. An element is in range as a whole or not at all, however few of
# its channels move. All of this is measured on gfx1035 or gfx1036.
instructions:
  BUFFER_LOAD_FORMAT_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MUBUF: N - 1}
    generations:
      Gcn:
        examples:
          # 8_8 with OpenGL's old signed fractions, (2n + 1) / 255.
          - text: buffer_load_format_xy v[8:9], off, s[4:7], s2
            given: {srsrc: [0x1000, 0, 16, 0x1efac], "global[0x1000]": 0x8019}
            gives: {vdata: [0x3e4ccccd, 0xbf800000]}
          # 2_10_10_10 with signed integers.
          - text: buffer_load_format_xyzw v[8:11], off, s[4:7], s2
            given: {srsrc: [0x1000, 0, 16, 0x4dfac], "global[0x1000]": 0xc00007ff}
            gives: {vdata: [-1, 1, 0, 3]}
    operands: "vdata: InOut<[u32; N]>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let (loaded, is_buffer) = typed_load::<u32, N>(srsrc, vaddr, soffset);
      if is_buffer {
          if lds { deliver_to_lds(loaded); } else { vdata = loaded; }
      }
    examples:
      # 8_8_8_8_UNORM.
      - text: buffer_load_format_xy v[8:9], off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0x31038fac], "global[0x1000]": 0xff00}
        gives: {vdata: [0, 0x3f800000]}
      - text: buffer_load_format_x v8, off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0xb1016fac], vdata: 7, "global[0x1000]": 5}
        gives: {vdata: 7}

  BUFFER_STORE_FORMAT_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MUBUF: N + 3}
    generations: {Gcn: {examples: ~}}
    operands: "vdata: [u32; N], vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: typed_store::<u32, N>(srsrc, vaddr, soffset, vdata);
    examples:
      # 2 and 0.25 as 8_8_8_8_UNORM.
      - text: buffer_store_format_xy v[8:9], off, s[4:7], s2
        given: {srsrc: [0x1000, 0, 16, 0x31038fac], vdata: [0x40000000, 0x3e800000], "global[0x1000]": -1}
        gives: {"global[0x1000]": 0x40ff}

  TBUFFER_LOAD_FORMAT_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MTBUF: N - 1}
    operands: "vdata: InOut<[u32; N]>, vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: |
      let (loaded, is_buffer) = typed_load::<u32, N>(srsrc, vaddr, soffset);
      if is_buffer { vdata = loaded; }

  TBUFFER_STORE_FORMAT_{channels}:
    for:
      channels, N: {X: [1], XY: [2], XYZ: [3], XYZW: [4]}
    encoding: {MTBUF: N + 3}
    generations:
      Gcn:
        examples:
          - text: tbuffer_store_format_xy v[8:9], off, s[4:7], s2 format:[BUF_DATA_FORMAT_16_16,BUF_NUM_FORMAT_FLOAT]
            fields: {19..=22: 5, 23..=25: 7}
            given: {srsrc: [0x1000, 0, 16, 0x27fac], vdata: [0x3f800000, 0xc0000000]}
            gives: {"global[0x1000]": 0xc0003c00}
    operands: "vdata: [u32; N], vaddr: [u32; 2], srsrc: [u32; 4], soffset: u32"
    does: typed_store::<u32, N>(srsrc, vaddr, soffset, vdata);

functions: |
  const X00Y: u32 = 0xa04;
  const Y00X: u32 = 0x805;

  const fn typed_access(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32) -> BufferAccess {
      if names_format {
          let access = buffer_access(descriptor, address, scalar_offset, BUFFER_CONTROL_BITS, false);
          BufferAccess { control: access.control | format << V_SHARP.format.low | CHANNELS_IN_ORDER, ..access }
      } else {
          buffer_access(descriptor, address, scalar_offset, BUFFER_CONTROL_BITS | BUFFER_FORMAT_BITS, false)
      }
  }

  /// What is no buffer's descriptor has no format to refuse.
  fn typed_element(access: BufferAccess) -> ElementFormat {
      let format = if access.is_buffer { field_of(access.control, V_SHARP.format) } else { 0 };
      if generation == Gcn { paired_element(format) } else { element_format(format) }
  }

  fn typed_location(access: BufferAccess, skip: u32) -> Location {
      Location { formatted: true, ..buffer_location(access, skip) }
  }

  /// Loads `N` channels, as words or as halves, and says whether the registers take them.
  fn typed_load<T, const N: u32>(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32) -> ([T; N], bool) {
      let access = typed_access(descriptor, address, scalar_offset);
      let element = typed_element(access);
      let words = load_element(access, element_bytes(element));
      let selectors = if names_format { access.control } else { repeat_channels(access.control, channel_count(element)) };
      let mut channels = zero::<[T; N]>();
      for i in 0..N {
          let selector = bits(selectors, 3 * i, 3);
          let channel = if generation == Gcn { fetch_channel(element, words, selector) } else { unpack_channel(element, words, selector) };
          channels[i] = if T == u16 { channel_to_half(element, channel) } else { channel };
      }
      (channels, access.is_buffer)
  }

  /// A channel in memory takes the first register that would load it. But where DST_SEL goes on past the channels of a
  /// pair, the second comes from W (measured for images, and for buffers on later chips).
  fn typed_store<T, const N: u32>(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, values: [T; N]) {
      let access = typed_access(descriptor, address, scalar_offset);
      let element = typed_element(access);
      let is_pair_from_ends = N == 4 && !names_format && channel_count(element) == 2 && bit(access.control, 8);
      let selectors = if !is_pair_from_ends { access.control } else if access.control & 7 == 4 { X00Y } else { Y00X };
      let mut channels = [0u32; 4];
      for from_last in 0..N {
          let value = values[N - 1 - from_last];
          let word = if T == u16 { channel_from_half(element, value) } else { value };
          let selector = bits(selectors, 3 * (N - 1 - from_last), 3);
          for channel in 0..4 {
              if selector == 4 + channel { channels[channel] = word; }
          }
      }
      store_element(access, element_bytes(element), pack_channels(element, channels));
  }

  fn load_element(access: BufferAccess, bytes: u32) -> [u32; 4] {
      let at = typed_location(access, 0);
      let mut words = [0u32; 4];
      if bytes >= 4 && is_in_ring(access) {
          for i in 0..4 {
              if 4 * i < bytes { words[i] = load::<u32>(ring_location(access, 4 * i, 4)); }
          }
      } else if is_in_range(access, 0, bytes) {
          if bytes == 1 {
              words[0] = load::<u8>(at) as u32;
          } else if bytes == 2 {
              words[0] = load::<u16>(at) as u32;
          } else if bytes == 8 && !is_interleaved(access) {
              words = resize::<[u32; 4]>(load::<[u32; 2]>(at));
          } else if bytes == 16 && !is_interleaved(access) {
              words = load::<[u32; 4]>(at);
          } else {
              for i in 0..4 {
                  if 4 * i < bytes { words[i] = load::<u32>(typed_location(access, 4 * i)); }
              }
          }
      }
      words
  }

  fn store_element(access: BufferAccess, bytes: u32, words: [u32; 4]) {
      let at = typed_location(access, 0);
      if bytes >= 4 && is_in_ring(access) {
          for i in 0..4 {
              if 4 * i < bytes { store(ring_location(access, 4 * i, 4), words[i]); }
          }
      } else if is_in_range(access, 0, bytes) {
          if bytes == 1 {
              store(at, words[0] as u8);
          } else if bytes == 2 {
              store(at, words[0] as u16);
          } else if bytes == 8 && !is_interleaved(access) {
              store(at, [words[0], words[1]]);
          } else if bytes == 16 && !is_interleaved(access) {
              store(at, words);
          } else {
              for i in 0..4 {
                  if 4 * i < bytes { store(typed_location(access, 4 * i), words[i]); }
              }
          }
      }
  }
