# What a host is told of a T#, apart from where its rows lie.
functions: |
  const fn is_line(kind: u32) -> bool { bit(0b0001_0001u32, kind) }

  const fn image_address(words: [u32; 8], low: u32) -> u64 { pack(low, field_of(words, T_SHARP.base_address_hi)) << 8 }

  const CHANNEL_SOURCES: [ChannelSource; 8] = [
      ChannelSource::Zero, ChannelSource::One, ChannelSource::Zero, ChannelSource::Zero,
      ChannelSource::X, ChannelSource::Y, ChannelSource::Z, ChannelSource::W,
  ];

  /// `top_level` is the image's last level, in view or not.
  fn describe_view(texture: Texture, top_level: u32, tiling: u32, tiling_name: &str) -> ImageDescription {
      let (words, has_samples) = (texture.words, texture.kind >= SHAPE_MULTISAMPLED);
      let first_layer = if has_layers(texture.kind) { field_of(words, T_SHARP.base_array) } else { 0 };
      let mut image = ImageDescription {
          exists: texture.exists,
          address: image_address(words, field_of(words, T_SHARP.base_address)),
          shape: if texture.kind == SHAPE_CUBE && texture.layers > 6 { SHAPE_CUBE_ARRAY } else { texture.kind },
          format: describe_format(texture.format),
          size: texture.size,
          total_levels: if has_samples { 1 } else { top_level + 1 },
          levels: [texture.first_level, if has_samples { 1 } else { field_of(words, T_SHARP.last_level) + 1 }],
          layers: [first_layer, if texture.layers == 0 { last_layer(words, texture.kind) + 1 } else { first_layer + texture.layers }],
          samples: texture.samples,
          min_lod: field_of(words, T_SHARP.min_lod),
          tiling,
          tiling_name,
          why_opaque: if has_samples {
              "hardware has no linear layout for samples"
          } else if flag_of(words, T_SHARP.compression_en) {
              "it has compression metadata"
          } else {
              ""
          },
          ..
      };
      let selectors = repeat_channels(field_of(words, T_SHARP.dst_sel), channels_in_format(texture.format));
      for i in 0..4 { image.swizzle[i] = CHANNEL_SOURCES[bits(selectors, 3 * i, 3)]; }
      image
  }
