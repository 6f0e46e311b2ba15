# Scalar memory. It ignores EXEC, and the low two bits of each term of an address.
instructions:
  S_LOAD_DWORD{x}:
    for:
      x, code, N: {"": [0, 1], X2: [1, 2], X4: [2, 4], X8: [3, 8], X16: [4, 16]}
    encoding: {SMEM: code}
    generations:
      Gcn:
        encoding: {SMRD: code}
        examples:
          # An offset in the instruction counts words, and one in a register counts bytes.
          - text: s_load_dword s8, s[4:5], 0x2
            fields: {is_immediate: true, place: 2}
            given: {sbase: 0x1000, "global[0x1008]": 5}
            gives: {sdata: 5}
          - text: s_load_dword s8, s[4:5], 0x103
            fields: {place: 255, 32..=63: 0x103}
            given: {sbase: 0xc00, "global[0x100c]": 6}
            gives: {sdata: 6}
          - text: s_load_dword s8, s[4:5], s2
            given: {sbase: 0x1000, soffset: 18, "global[0x1010]": 7}
            gives: {sdata: 7}
    operands: "sdata: Out<[u32; N]>, sbase: u64, soffset: u32"
    does: sdata = load_scalars::<N>(scalar_location(sbase, soffset));

  # Word 3 of the V# plays no part, and a stride only scales the range.
  S_BUFFER_LOAD_DWORD{x}:
    for:
      x, code, N: {"": [8, 1], X2: [9, 2], X4: [10, 4], X8: [11, 8], X16: [12, 16]}
    encoding: {SMEM: code}
    generations: {Gcn: {encoding: {SMRD: code}}}
    operands: "sdata: Out<[u32; N]>, sbase: [u32; 4], soffset: u32"
    does: sdata = load_scalars::<N>(scalar_buffer_location(sbase, soffset));

  S_{cache}_INV:
    for:
      cache: {GL1: 0x1f, DCACHE: 0x20}
    encoding: {SMEM: cache}
    generations: {Gcn: {name: "S_DCACHE_INV{part}", for: {part: {_VOL: 0x1d, "": 0x1f}}, encoding: {SMRD: part}}}
    does: fence();

functions: |
  fn scalar_location(sbase: u64, soffset: u32) -> Location {
      let base = pack(low(sbase) & !3, high(sbase)) + (offset & !3) as u64;
      Location { space: Space::Global, when: true, base, offset: soffset & !3, scalar: true, coherent: glc || dlc, .. }
  }

  fn scalar_buffer_location(sbase: [u32; 4], soffset: u32) -> Location {
      let layout = word_with(sbase, V_SHARP.stride) & BUFFER_LAYOUT_BITS;
      let stride = field_of(if leaves_open(true, layout, 0) == 0 { specialize(layout) } else { layout }, V_SHARP.stride);
      let records = field_of(sbase, V_SHARP.num_records);
      Location {
          space: Space::Global,
          when: true,
          base: pack(field_of(sbase, V_SHARP.base_address) & !3, buffer_base_high(sbase)),
          offset: (soffset + offset as u32) & !3,
          scalar: true,
          coherent: glc || dlc,
          windowed: true,
          checked: true,
          extent: if stride == 0 { records } else { bytes_of_records(records, stride) },
          descriptor: sbase,
          ..
      }
  }

  /// Loads up to four words at a time.
  fn load_scalars<const N: u32>(at: Location) -> [u32; N] {
      if N <= 4 {
          load::<[u32; N]>(at)
      } else {
          let mut words = [0u32; N];
          for part in 0..N / 4 {
              let quad = load::<[u32; 4]>(Location { offset: at.offset + 16 * part, ..at });
              for i in 0..4 { words[4 * part + i] = quad[i]; }
          }
          words
      }
  }
