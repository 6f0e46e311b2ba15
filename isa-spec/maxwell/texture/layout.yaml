# Where a header's image lies in memory, and what a host is told of it.
#
# A block-linear image is made of GOBs of 64 bytes by 8 rows, and a block is a column of them. Each level halves the
# block's height and depth while it still fits. A layer holds its levels from the largest down, and ends with a block.
functions: |
  const BLOCK_HEIGHT: DescriptorField = field_part(TIC.tiling, 3, 3);
  const BLOCK_DEPTH: DescriptorField = field_part(TIC.tiling, 6, 3);
  /// Blocks of more than one GOB's width, the spacing of a sparse image's tiles, and GOBs with depth.
  const RARE_TILING: u32 = 0x3c07;
  const GOB_BYTES: u32 = 512;

  /// The bits that a layout's alignment leaves over hold other things.
  fn address_of(texture: Texture) -> u64 {
      let spare = if texture.kind == SHAPE_BUFFER { 0u32 } else if is_in_blocks(texture.words) { GOB_BYTES - 1 } else { 31 };
      pack(field_of(texture.words, TIC.address) & !spare, field_of(texture.words, TIC.address_high))
  }

  const fn pitch_of(texture: Texture) -> u32 { field_of(texture.words, TIC.tiling) << 5 }

  const fn whole_units(count: u32, unit: u32) -> u32 { (count + unit - 1) / unit }

  /// The logarithm of a block's GOBs along an axis on which a level has `count` of them.
  const fn fitted(most: u32, count: u32) -> u32 { min(most, find_msb(count - 1) + 1) }

  /// The bytes in a row of a level, the logarithms of a block's height and depth, and the bytes in the level.
  fn block_level(texture: Texture, element: [u32; 3], level: u32) -> (u32, [u32; 2], u64) {
      let (size, grid) = (size_at(Texture { first_level: 0, ..texture }, level), sample_grid(texture.words));
      let across = whole_units(whole_units(size[0] << (grid & 3), element[1]) * element[0], 64);
      let down = whole_units(whole_units(size[1] << (grid >> 2), element[2]), 8);
      let block = [fitted(field_of(texture.words, BLOCK_HEIGHT), down), fitted(field_of(texture.words, BLOCK_DEPTH), size[2])];
      let blocks = across as u64 * whole_units(down, 1 << block[0]) as u64 * whole_units(size[2], 1 << block[1]) as u64;
      (64 * across, block, blocks * (GOB_BYTES << block[0] + block[1]) as u64)
  }

  fn describe_image(words: [u32; 8]) -> ImageDescription {
      let texture = texture_of(words);
      let (element, selectors) = (element_size(format_of(texture)), selectors_of(texture));
      let (in_blocks, least) = (is_in_blocks(words), field_of(words, TIC.min_lod));
      let row_bytes = whole_units(texture.size[0], element[1]) * element[0];
      let pitch = if texture.kind == SHAPE_BUFFER { row_bytes } else { pitch_of(texture) };
      let mut image = ImageDescription {
          exists: texture.kind != KIND_NULL,
          address: address_of(texture),
          shape: texture.kind,
          format: describe_format(texture),
          size: texture.size,
          total_levels: last_level_of(words) + 1,
          levels: [texture.first_level, texture.first_level + texture.levels],
          layers: [0, texture.layers],
          samples: if has_samples(texture.kind) { sample_count(words) } else { 1 },
          min_lod: if least == 0 || !in_blocks { 0 } else { least + (texture.first_level << 8) },
          why_opaque: if texture.kind == KIND_MALFORMED {
              "its header is malformed"
          } else if !in_blocks && pitch < row_bytes {
              "its pitch is less than a row"
          } else {
              ""
          },
          tiling: field_of(words, TIC.tiling),
          tiling_name: if texture.exists && in_blocks && field_of(words, TIC.tiling) & RARE_TILING != 0 { "sparse or wide blocks" } else { "" },
          is_in_blocks: in_blocks,
          sample_cells: sample_cells(words),
          ..
      };
      let sources = [ChannelSource::X, ChannelSource::Y, ChannelSource::Z, ChannelSource::W];
      for i in 0..4 {
          let selector = bits(selectors, 3 * i, 3);
          image.swizzle[i] = if selector >= 4 { sources[selector & 3] } else if selector == 1 { ChannelSource::One } else { ChannelSource::Zero };
      }
      if in_blocks {
          let (mut layer_bytes, mut offsets, mut rows, mut blocks) = (0u64, [0u64; 16], [0u32; 16], zero::<[[u32; 2]; 16]>());
          for level in 0..16 {
              let (row, block, bytes) = block_level(texture, element, level);
              (offsets[level], rows[level], blocks[level]) = (layer_bytes, row, block);
              if level < image.total_levels { layer_bytes += bytes; }
          }
          let spare = (GOB_BYTES << blocks[0][0] + blocks[0][1]) as u64 - 1;
          let slice_bytes = if texture.layers > 1 { layer_bytes + spare & !spare } else { layer_bytes };
          image = ImageDescription { slice_bytes, level_offsets: offsets, row_bytes: rows, blocks, ..image };
      } else {
          image.slice_bytes = pitch as u64 * whole_units(texture.size[1], element[2]) as u64;
          image.row_bytes[0] = pitch;
      }
      image
  }

  /// A compressed block counts as no smaller than it is, so that the bytes are never too many.
  fn place_image(words: [u32; 8]) -> ImagePlacement {
      let texture = texture_of(words);
      let [texel_bytes, block_width, _] = element_size(specialize(format_of(texture)));
      let (is_pitched, side_bits) = (specialize(!is_in_blocks(words)), find_msb(2 * block_width - 1));
      let [columns, rows] = [(texture.size[0] - 1 >> side_bits) + 1, (texture.size[1] - 1 >> side_bits) + 1];
      let slices = texture.size[2] * texture.layers;
      let bytes = if is_pitched {
          pitch_of(texture) as u64 * (rows - 1) as u64 + (columns * texel_bytes) as u64
      } else {
          (columns * texel_bytes) as u64 * rows as u64 * slices as u64
      };
      // Cubes are layers of planes.
      let family = if family_of(texture.kind) == 3 { 1 } else { family_of(texture.kind) };
      let layout = field_of(words, TIC.tiling) | texel_bytes << 16 | side_bits << 21 | family << 24 | (is_pitched as u32) << 27;
      ImagePlacement {
          address: address_of(texture),
          geometry: pack(field_of(words, TIC.width) | texture.size[1] - 1 << 16, layout | field_of(words, TIC.sample_mode) << 28),
          levels: (1u32 << texture.levels) - 1 << texture.first_level,
          slices: [0, slices],
          start: address_of(texture),
          bytes,
          is_addressable: is_pitched & is_decodable(texture) & (high(bytes) == 0),
          texel_bytes,
          row_bytes: pitch_of(texture),
          ..
      }
  }
