# The T#, and where its image lies in memory. The linear layout is that of AMD's addrlib for gfx10:
# a slice holds its levels from the smallest up, each with its size in elements rounded up.
descriptors:
  T_SHARP:
    words: 8
    fields:
      # The address counts 256 bytes, sizes are one less than they are, and levels of detail count 256ths.
      base_address: 0..=31
      base_address_hi: 32..=39
      min_lod: 40..=51
      format: 52..=60
      width: 62..=75
      height: 78..=91
      dst_sel: 96..=107
      base_level: 108..=111
      last_level: 112..=115
      sw_mode: 116..=120
      bc_swizzle: 121..=123
      kind: 124..=127
      depth: 128..=140
      pitch_msb: 141
      base_array: 144..=156
      array_pitch: 160..=163
      max_mip: 164..=167
      min_lod_warn: 168..=179
      corner_samples: 183
      compression_en: 213
    image: describe_image(words)
    placement: place_image(words, level)
    size: size_at(texture_of(words), level)

functions: |
  /// With this bit, a volume's T# is a range of the slices of its first level.
  const IS_SLICE_RANGE: DescriptorField = field_part(T_SHARP.array_pitch, 0, 1);

  const fn image_format(words: [u32; 8]) -> u32 { field_of(words, T_SHARP.format) }

  const fn last_layer(words: [u32; 8], _kind: u32) -> u32 { field_of(words, T_SHARP.depth) }

  /// A linear image's rows start at multiples of 256 bytes. Sizes are counted in those, so that a slice's fits a word.
  const ROW_UNIT_BITS: u32 = 8;

  const TILING_NAMES: [&str; 32] = [
      "", "256B_S", "256B_D", "256B_R", "4KB_Z", "4KB_S", "4KB_D", "4KB_R", "64KB_Z", "64KB_S", "64KB_D", "64KB_R",
      "reserved", "reserved", "reserved", "reserved", "64KB_Z_T", "64KB_S_T", "64KB_D_T", "64KB_R_T", "4KB_Z_X",
      "4KB_S_X", "4KB_D_X", "4KB_R_X", "64KB_Z_X", "64KB_S_X", "64KB_D_X", "64KB_R_X", "VAR_Z_X", "reserved",
      "reserved", "VAR_R_X",
  ];

  /// What decides the size of each level.
  struct LinearRows {
      /// The last texel of level 0 along x and y.
      last: [u32; 2],
      /// The last column that the pitch leaves room for.
      last_column: u32,
      /// See `element_class`.
      class: u32,
      bytes: u32,
      side_bits: u32,
  }

  /// On gfx1030, a plain image with one level may have a pitch where an array has its last layer.
  fn linear_rows(words: [u32; 8], kind: u32) -> LinearRows {
      let last = [field_of(words, T_SHARP.width), if is_line(kind) { 0 } else { field_of(words, T_SHARP.height) }];
      let class = element_class(field_of(words, T_SHARP.format));
      let (bytes, side_bits) = (bits(class, 0, 5), bits(class, 5, 2));
      let has_pitch = chip == Gfx1030 && (field_of(words, T_SHARP.max_mip) == 0) & bit(0b11u32, kind);
      let last_column = if has_pitch { field_of(words, field_union([T_SHARP.depth, T_SHARP.pitch_msb])) } else { 0 };
      LinearRows { last, last_column, class, bytes, side_bits }
  }

  const fn elements_along(rows: LinearRows, axis: u32, level: u32) -> u32 { (rows.last[axis] >> rows.side_bits + level) + 1 }

  fn row_units(rows: LinearRows, level: u32) -> u32 {
      max(elements_along(rows, 0, level), rows.last_column + 1) * rows.bytes + ((1 << ROW_UNIT_BITS) - 1) >> ROW_UNIT_BITS
  }

  fn level_units(rows: LinearRows, level: u32) -> u32 { row_units(rows, level) * elements_along(rows, 1, level) }

  fn place_image(words: [u32; 8], level: u32) -> ImagePlacement {
      let kind = specialize(field_of(words, T_SHARP.kind)) & 7;
      let (is_volume, has_samples) = (kind == SHAPE_VOLUME, kind >= SHAPE_MULTISAMPLED);
      let (first_level, last_level) = (field_of(words, T_SHARP.base_level), field_of(words, T_SHARP.last_level));
      let (top_level, tiling) = (field_of(words, T_SHARP.max_mip), field_of(words, T_SHARP.sw_mode));
      let is_linear = specialize(tiling == 0);
      let rows = linear_rows(words, kind);

      let level = first_level + level;
      let (mut slice_units, mut units_before) = (level_units(rows, 0), 0u32);
      if !surely(!is_linear) && !surely(specialize(top_level == 0)) {
          for smaller in 1..16 {
              let units = if top_level < smaller { 0 } else { level_units(rows, smaller) };
              slice_units += units;
              units_before += if level < smaller { units } else { 0 };
          }
      }

      let first_slice = if has_layers(kind) { field_of(words, T_SHARP.base_array) } else { 0 };
      let last_slice = field_of(words, T_SHARP.depth);
      let slice_end = last_slice + if kind == SHAPE_CUBE && last_slice == first_slice { 6 } else { 1 };
      let slice_end = max(if has_layers(kind) || is_volume { slice_end } else { 1 }, first_slice);
      let slice_bytes = (slice_units as u64) << ROW_UNIT_BITS;
      let linear_bytes = slice_bytes * (slice_end - first_slice) as u64;
      let base = field_of(words, T_SHARP.base_address);
      let address = image_address(words, base);
      let (start, bytes) = if is_linear {
          (address + slice_bytes * first_slice as u64, linear_bytes)
      } else {
          // The modes from 16 on keep a choice of pipes and banks in the bits of the address that lie inside a tile.
          let inside_tile: u32 = if tiling >> 2 == 5 { 0xf } else if tiling < 16 { 0 } else { 0xff };
          let elements = elements_along(rows, 0, 0) * elements_along(rows, 1, 0);
          let depth_bytes = rows.bytes * slice_end << if has_samples { last_level & 7 } else { 0 };
          (image_address(words, base & !inside_tile), elements as u64 * depth_bytes as u64)
      };

      // A line, a plane, a volume or samples; and for a linear image, the rest of its layout.
      let family = bits(0xf464u32, kind << 1, 2);
      let depth = if is_volume { slice_end << first_level * field_of(words, IS_SLICE_RANGE) } else { rows.last_column };
      let layout = bits(rows.class, 0, 7) | family << 7 | tiling << 9 | (if is_linear { top_level | depth << 4 } else { 0 }) << 14;
      ImagePlacement {
          address,
          geometry: pack(rows.last[0] | rows.last[1] << 14, layout),
          levels: if has_samples { 1 } else { (2u32 << last_level) - 1 & u32::MAX << first_level },
          slices: [first_slice, slice_end],
          start,
          bytes,
          is_addressable: is_linear & !has_samples & (field_of(words, T_SHARP.compression_en) == 0)
              & (DECODABLE_CLASS - 1 < rows.class) & (last_level < top_level + 1) & (high(linear_bytes) == 0),
          texel_bytes: rows.bytes,
          slice_bytes: slice_units << ROW_UNIT_BITS,
          row_bytes: row_units(rows, level) << ROW_UNIT_BITS,
          level_offset: units_before << ROW_UNIT_BITS,
      }
  }

  fn describe_image(words: [u32; 8]) -> ImageDescription {
      let texture = texture_of(words);
      let tiling = field_of(words, T_SHARP.sw_mode);
      let image = describe_view(texture, field_of(words, T_SHARP.max_mip), tiling, TILING_NAMES[tiling]);
      let rows = linear_rows(words, texture.kind);
      let (mut slice_bytes, mut offsets, mut pitches) = (0u64, [0u64; 16], [0u32; 16]);
      for from_last in 0..16 {
          let level = 15 - from_last;
          let (pitch, bytes) = if level < image.total_levels { linear_level(rows, level) } else { (0, 0) };
          (offsets[level], pitches[level]) = (slice_bytes, pitch);
          slice_bytes += bytes;
      }
      ImageDescription { slice_bytes, level_offsets: offsets, row_bytes: pitches, ..image }
  }

  /// The bytes in a level's row, and in all its rows. A row of 12-byte texels is a whole number of them.
  fn linear_level(rows: LinearRows, level: u32) -> (u32, u64) {
      let units = row_units(rows, level);
      let pitch = (if rows.bytes == 12 { (units + 2) / 3 * 3 } else { units }) << ROW_UNIT_BITS;
      (pitch, pitch as u64 * elements_along(rows, 1, level) as u64)
  }
