# The part of the prelude for `descriptors:`. The runtime has each description under the same names.
functions: |
  /// Bits of a descriptor. `low` counts from the start of its word, and `mask` has those that lie in that word.
  struct DescriptorField { word: u32, low: u32, width: u32, mask: u32 }

  /// `words` is a descriptor, or the one word of it that holds the field.
  const fn word_with<T>(words: T, field: DescriptorField) -> u32 { if T == u32 { words } else { words[field.word] } }

  const fn field_of<T>(words: T, field: DescriptorField) -> u32 {
      let (word, end) = (word_with(words, field), field.low + field.width);
      if end < 32 {
          bits(word, field.low, field.width)
      } else if end == 32 {
          word >> field.low
      } else {
          word >> field.low | bits(words[field.word + 1], 0, end - 32) << 32 - field.low
      }
  }

  const fn flag_of<T>(words: T, field: DescriptorField) -> bool { bit(word_with(words, field), field.low) }

  /// The field's bits, left where they are.
  const fn masked_to<T>(words: T, field: DescriptorField) -> u32 { word_with(words, field) & field.mask }

  /// Some bits of a field, counted from its lowest.
  const fn field_part(field: DescriptorField, low: u32, width: u32) -> DescriptorField {
      DescriptorField { low: field.low + low, width, mask: u32::MAX >> 32 - width << field.low + low, ..field }
  }

  /// Fields of one word as one, from the first to the last. Its mask leaves out what lies between them.
  const fn field_union<const N: u32>(fields: [DescriptorField; N]) -> DescriptorField {
      let mut all = DescriptorField { width: fields[N - 1].low + fields[N - 1].width - fields[0].low, ..fields[0] };
      for field in fields { all.mask |= field.mask; }
      all
  }

  enum TexelPacking {
      Other, Channels, SharedExponent, Bc1, Bc2, Bc3, Bc4, Bc5, Bc6, Bc7, Etc2Rgb, Etc2RgbA1, Etc2Rgba, EacR, EacRg, Astc,
      Depth, Stencil,
  }

  enum TexelNumber { Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float, Ufloat, Srgb }

  enum ChannelSource { Zero, One, X, Y, Z, W }

  struct FormatDescription {
      packing: TexelPacking,
      /// With `Channels`, the bits in each: one byte each, the first lowest. `Depth` and `Stencil` are one of two such
      /// channels, of which stencil has 8 bits. With `Astc`, a block's width and height.
      widths: u32,
      number: TexelNumber,
      /// With `Other`, the guest's own code.
      code: u32,
  }

  struct ImageDescription {
      /// If not, the descriptor is null.
      exists: bool,
      address: u64,
      /// As in `Texels`.
      shape: u32,
      format: FormatDescription,
      size: [u32; 3],
      total_levels: u32,
      /// The first in view, and one past the last.
      levels: [u32; 2], layers: [u32; 2],
      samples: u32,
      swizzle: [ChannelSource; 4],
      /// In 256ths.
      min_lod: u32,
      /// An image with a name for its tiling is tiled, and one with a reason is opaque. Any other is linear.
      tiling: u32, tiling_name: &str, why_opaque: &str,
      /// For a linear image: the bytes in a slice, and for each level its offset there and the bytes in a row.
      slice_bytes: u64, level_offsets: [u64; 16], row_bytes: [u32; 16],
      /// Where each level holds all its slices, `slice_bytes` is 0, and these are the bytes in a slice of each.
      level_slice_bytes: [u64; 16],
      /// A block-linear image has those too, and for each level the logarithms of a block's GOBs along y and z.
      is_in_blocks: bool, blocks: [[u32; 2]; 16],
      /// For each of its samples, four bits: the x of its place among those of its texel, and from bit 2 the y.
      sample_cells: u64,
  }

  enum WrapMode { Repeat, Mirror, Edge, MirrorThenEdge, HalfBorder, MirrorThenHalfBorder, Border, MirrorThenBorder }

  enum TexelFilter { Nearest, Linear }

  enum TexelReduction { Average, Min, Max }

  enum BorderKind { Clear, Black, White, Table, Colour }

  struct SamplerDescription {
      address: [WrapMode; 3],
      magnify: TexelFilter, minify: TexelFilter,
      /// If not, only the first level is used.
      has_mip: bool, mip: TexelFilter,
      anisotropy: u32,
      /// In 256ths.
      bias: i32, min_lod: u32, max_lod: u32,
      /// As `VkCompareOp`.
      compare: u32,
      reduction: TexelReduction,
      border: BorderKind,
      /// With `Table`, the entry. With `Colour`, the bits of its channels.
      border_entry: u32, border_colour: [u32; 4],
      seamless: bool,
  }

  /// Where an image lies, and one level of it. A slice is a layer, or one depth of a volume.
  struct ImagePlacement {
      /// That of the whole image.
      address: u64,
      /// Equal where two descriptors of one address are views of one host image.
      geometry: u64,
      /// A bit for each level in view.
      levels: u32,
      /// The first slice in view, and one past the last.
      slices: [u32; 2],
      /// The bytes of those slices. A tiled image counts from its start, for the texels of its first level.
      start: u64, bytes: u64,
      /// It lies row after row in under 4 GiB, and the spec can decode its texels. The rest holds only then.
      is_addressable: bool,
      /// A texel has 1, 2, 4, 8 or 16 bytes.
      texel_bytes: u32, row_bytes: u32, slice_bytes: u32, level_offset: u32,
  }
