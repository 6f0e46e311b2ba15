# The T#, and where its image lies in memory. The linear layouts are those of AMD's addrlib for GFX7, as shadPS4 has
# them for the PS4: a level holds all its slices, and the levels follow each other from the largest down.
descriptors:
  T_SHARP:
    words: 8
    fields:
      # The address counts 256 bytes, sizes are one less than they are, and levels of detail count 256ths.
      base_address: 0..=31
      base_address_hi: 32..=37
      min_lod: 40..=51
      # A data format in six bits, and a number format above it.
      format: 52..=61
      width: 64..=77
      height: 78..=91
      dst_sel: 96..=107
      base_level: 108..=111
      last_level: 112..=115
      tiling_index: 116..=120
      pow2_pad: 121
      kind: 124..=127
      # A cube's counts whole cubes.
      depth: 128..=140
      pitch: 141..=154
      base_array: 160..=172
      last_array: 173..=185
      min_lod_warn: 192..=203
      compression_en: 213
    image: describe_image(words)
    placement: place_image(words, level)
    size: size_at(texture_of(words), level)

functions: |
  const LINEAR_ALIGNED: u32 = 8;
  const LINEAR_GENERAL: u32 = 31;

  /// What the PS4's tiling table holds.
  const TILING_NAMES: [&str; 32] = [
      "depth 2D thin 64", "depth 2D thin 128", "depth 2D thin 256", "depth 2D thin 512", "depth 2D thin 1K",
      "depth 1D thin", "depth 2D thin PRT 256", "depth 2D thin PRT 1K", "", "display 1D thin", "display 2D thin",
      "display thin PRT", "display 2D thin PRT", "1D thin", "2D thin", "3D thin", "thin PRT", "2D thin PRT",
      "3D thin PRT", "1D thick", "2D thick", "3D thick", "thick PRT", "2D thick PRT", "3D thick PRT", "2D extra thick",
      "3D extra thick", "reserved", "reserved", "reserved", "reserved", "",
  ];

  /// The layers, faces or depths that the first level has in memory.
  fn total_slices(words: [u32; 8], kind: u32) -> u32 {
      let count = field_of(words, T_SHARP.depth) + 1;
      if kind == SHAPE_CUBE { 6 * count } else if has_layers(kind) || kind == SHAPE_VOLUME { count } else { 1 }
  }

  const fn last_layer(words: [u32; 8], kind: u32) -> u32 { min(field_of(words, T_SHARP.last_array), total_slices(words, kind) - 1) }

  /// A level's bytes in a row, its bytes in a slice, and its slices.
  fn linear_level(words: [u32; 8], kind: u32, level: u32) -> (u32, u64, u32) {
      let class = element_class(image_format(words));
      let (bytes, side_bits) = (bits(class, 0, 5), bits(class, 5, 2));
      let last_column = max(field_of(words, T_SHARP.pitch), field_of(words, T_SHARP.width));
      let last = [last_column, if is_line(kind) { 0 } else { field_of(words, T_SHARP.height) }];
      let slices = total_slices(words, kind);
      let mut size = [0, 0, if kind == SHAPE_VOLUME { max(slices >> level, 1) } else { slices }];
      for axis in 0..2 { size[axis] = (max(last[axis] + 1 >> level, 1) - 1 >> side_bits) + 1; }
      if specialize(flag_of(words, T_SHARP.pow2_pad)) {
          for axis in 0..3 { size[axis] = 1 << find_msb(2 * size[axis] - 1); }
      }
      // A row has a multiple of 8 elements and of 64 bytes, and grows until a slice has one of 64 and of 256.
      let (row_unit, slice_unit) = (max(64 >> find_msb(bytes), 8), max(256 >> find_msb(bytes), 64));
      let unit = if field_of(words, T_SHARP.tiling_index) == LINEAR_GENERAL { 1 } else { max(slice_unit >> find_lsb(size[1]), row_unit) };
      let row_bytes = (size[0] + unit - 1 & 0 - unit) * bytes;
      (row_bytes, row_bytes as u64 * size[1] as u64, size[2])
  }

  fn place_image(words: [u32; 8], level: u32) -> ImagePlacement {
      let kind = specialize(field_of(words, T_SHARP.kind)) & 7;
      let (has_samples, tiling) = (kind >= SHAPE_MULTISAMPLED, field_of(words, T_SHARP.tiling_index));
      let is_linear = specialize(tiling == LINEAR_ALIGNED || tiling == LINEAR_GENERAL) && !has_samples;
      let (first_level, last_level) = (field_of(words, T_SHARP.base_level), field_of(words, T_SHARP.last_level));
      let (class, texture) = (element_class(image_format(words)), texture_of(words));
      let first_slice = if has_layers(kind) { field_of(words, T_SHARP.base_array) } else { 0 };
      let slice_end = if kind == SHAPE_VOLUME { texture.size[2] } else { first_slice + texture.layers };

      // The bytes before the first level in view, before `level`, and up to the end of the last slice in view.
      let (top, mut before) = (if is_linear { specialize(last_level) } else { 0 }, [0u64; 3]);
      let (level, ends) = (first_level + level, [first_level, first_level + level, top]);
      for larger in 0..15 {
          if larger < top {
              let (_, slice_bytes, slices) = linear_level(words, kind, larger);
              for i in 0..3 { if larger < ends[i] { before[i] += slice_bytes * slices as u64; } }
          }
      }
      let (_, last_slice_bytes, last_slices) = linear_level(words, kind, top);
      let end = before[2] + last_slice_bytes * min(slice_end, last_slices) as u64;
      let skipped = if is_linear { min(before[0] + linear_level(words, kind, first_level).1 * first_slice as u64, end) } else { 0 };
      let bytes = (end - skipped) << if has_samples { last_level & 7 } else { 0 };
      let (row_bytes, slice_bytes, _) = linear_level(words, kind, level);

      // A line, a plane, a volume or samples, and all that moves a row. The last level is the host image's too. There is no
      // room left for the pitch, so it is mixed in.
      let family = bits(0xf464u32, kind << 1, 2) | field_of(words, T_SHARP.pow2_pad) << 2;
      let layout = bits(class, 0, 7) | tiling << 7 | family << 12 | total_slices(words, kind) << 15;
      let size = field_of(words, T_SHARP.width) | field_of(words, T_SHARP.height) << 14 | last_level << 28;
      let address = image_address(words, field_of(words, T_SHARP.base_address));
      ImagePlacement {
          address,
          geometry: pack(size, layout) ^ field_of(words, T_SHARP.pitch) as u64 * 0x9e37_79b9_7f4a_7c15,
          levels: if has_samples { 1 } else { (2u32 << last_level) - 1 & u32::MAX << first_level },
          slices: [first_slice, slice_end],
          start: address + skipped,
          bytes,
          is_addressable: is_linear & (field_of(words, T_SHARP.compression_en) == 0) & (DECODABLE_CLASS - 1 < class) & (high(bytes) == 0),
          texel_bytes: bits(class, 0, 5),
          slice_bytes: low(slice_bytes),
          row_bytes,
          level_offset: low(before[1] + slice_bytes * first_slice as u64 - skipped),
      }
  }

  fn describe_image(words: [u32; 8]) -> ImageDescription {
      let (texture, tiling) = (texture_of(words), field_of(words, T_SHARP.tiling_index));
      let mut image = describe_view(texture, field_of(words, T_SHARP.last_level), tiling, TILING_NAMES[tiling]);
      image.format.code = field_of(words, T_SHARP.format);
      let mut offset = 0u64;
      for level in 0..16 {
          let (row_bytes, slice_bytes, slices) = linear_level(words, texture.kind, level);
          (image.level_offsets[level], image.row_bytes[level], image.level_slice_bytes[level]) = (offset, row_bytes, slice_bytes);
          offset += slice_bytes * slices as u64;
      }
      image
  }
