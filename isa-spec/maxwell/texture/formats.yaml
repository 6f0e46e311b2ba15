# What the format, the numbers and the sources of a texture header mean. A format's name in `clb197tex.h` lists its
# channels from the highest bit down, except where underscores part them.
functions: |
  const FORMAT_SHARED_EXPONENT: u32 = 0x20;

  /// The formats whose texels are channels, with their widths as in `ElementFormat`.
  const PLAIN_FORMATS: [(u32, u32); 29] = [
      (0x01, 0x2020_2020), (0x02, 0x0020_2020), (0x03, 0x1010_1010), (0x04, 0x0000_2020), (0x07, 0x0808_0808),
      (0x08, 0x0808_0808), (0x09, 0x020a_0a0a), (0x0c, 0x0000_1010), (0x0f, 0x0000_0020), (0x12, 0x0404_0404),
      (0x13, 0x0505_0501), (0x14, 0x0105_0505), (0x15, 0x0005_0605), (0x16, 0x0006_0505), (0x18, 0x0000_0808),
      (0x1b, 0x0000_0010), (0x1d, 0x0000_0008), (0x1e, 0x0000_0404), (FORMAT_SHARED_EXPONENT, 0x0509_0909), (0x21, 0x000a_0b0b),
      // Depth alone.
      (0x2f, 0x0000_0020), (0x3a, 0x0000_0010),
      // Depth beside stencil.
      (0x05, 0x0018_0820), (0x0d, 0x0000_0818), (0x0e, 0x0000_1808), (0x29, 0x0000_1808), (0x2a, 0x0000_0818),
      (0x2b, 0x0000_0818), (0x30, 0x0018_0820),
  ];

  /// The compressed formats, with the bytes in a block and its width and height.
  const BLOCK_FORMATS: [(u32, TexelPacking, u32, u32, u32); 27] = [
      (0x24, TexelPacking::Bc1, 8, 4, 4), (0x25, TexelPacking::Bc2, 16, 4, 4), (0x26, TexelPacking::Bc3, 16, 4, 4),
      (0x27, TexelPacking::Bc4, 8, 4, 4), (0x28, TexelPacking::Bc5, 16, 4, 4), (0x10, TexelPacking::Bc6, 16, 4, 4),
      (0x11, TexelPacking::Bc6, 16, 4, 4), (0x17, TexelPacking::Bc7, 16, 4, 4),
      (0x06, TexelPacking::Etc2Rgb, 8, 4, 4), (0x0a, TexelPacking::Etc2RgbA1, 8, 4, 4), (0x0b, TexelPacking::Etc2Rgba, 16, 4, 4),
      (0x19, TexelPacking::EacR, 8, 4, 4), (0x1a, TexelPacking::EacRg, 16, 4, 4),
      (0x40, TexelPacking::Astc, 16, 4, 4), (0x50, TexelPacking::Astc, 16, 5, 4), (0x41, TexelPacking::Astc, 16, 5, 5),
      (0x51, TexelPacking::Astc, 16, 6, 5), (0x42, TexelPacking::Astc, 16, 6, 6), (0x55, TexelPacking::Astc, 16, 8, 5),
      (0x52, TexelPacking::Astc, 16, 8, 6), (0x44, TexelPacking::Astc, 16, 8, 8), (0x56, TexelPacking::Astc, 16, 10, 5),
      (0x57, TexelPacking::Astc, 16, 10, 6), (0x53, TexelPacking::Astc, 16, 10, 8), (0x45, TexelPacking::Astc, 16, 10, 10),
      (0x54, TexelPacking::Astc, 16, 12, 10), (0x46, TexelPacking::Astc, 16, 12, 12),
  ];
  const FORMAT_BC6_UNSIGNED: u32 = 0x11;

  /// A bit for each format below 64.
  const fn format_set<const N: u32>(codes: [u32; N]) -> u64 {
      let mut set = 0u64;
      for code in codes { set |= 1u64 << code; }
      set
  }

  const fn is_among(format: u32, set: u64) -> bool { (format < 64) & bit(set, format) }

  /// Those that the shader can decode from a raw view, which has no texels of 12 bytes.
  const DECODABLE_FORMATS: u64 = {
      let mut set = 0u64;
      for (code, widths) in PLAIN_FORMATS { if bytes_of_widths(widths) != 12 { set |= 1u64 << code; } }
      set
  };
  const DEPTH_STENCIL_FORMATS: u64 = format_set([0x05, 0x0d, 0x0e, 0x29, 0x2a, 0x2b, 0x30]);
  const NARROW_SRGB_FORMATS: u64 = format_set([0x18, 0x1d]);
  /// With ASTC, those that have an sRGB form.
  const SRGB_FORMATS: u64 = NARROW_SRGB_FORMATS | format_set([0x06, 0x07, 0x08, 0x0a, 0x0b, 0x17, 0x24, 0x25, 0x26]);
  const VIEWLESS_FORMATS: u64 = format_set([0x16, 0x1e]);
  /// A host has these only in another order, and so under a swizzle.
  const REORDERED_FORMATS: u64 = format_set([0x12, 0x13, 0x14, 0x15]);

  const fn format_of(texture: Texture) -> u32 { field_of(texture.words, TIC.format) }

  const fn is_decodable(texture: Texture) -> bool { is_among(format_of(texture), DECODABLE_FORMATS) }

  /// 0 for a format that has no plain channels.
  fn widths_of(format: u32) -> u32 {
      let mut found = 0;
      for (code, widths) in PLAIN_FORMATS { if format == code { found = widths; } }
      found
  }

  /// A view of depth beside stencil reads one of them: the one that its first source names. That counts as its only channel.
  const fn reads_second(texture: Texture) -> bool {
      is_among(format_of(texture), DEPTH_STENCIL_FORMATS) & (field_of(texture.words, field_part(TIC.sources, 0, 3)) == 3)
  }

  /// The `TexelNumber` of the first channel in view, which stands for all.
  fn number_of(texture: Texture) -> u32 {
      let code = bits(field_of(texture.words, TIC.numbers), if reads_second(texture) { 3 } else { 0 }, 3);
      bits(0x6014_5010u32, 4 * code, 4)
  }

  const fn is_srgb(texture: Texture) -> bool {
      flag_of(texture.words, TIC.is_srgb) & (number_of(texture) == 0) & ((format_of(texture) >= 64) | bit(SRGB_FORMATS, format_of(texture)))
  }

  /// Whether Vulkan has no view that converts the format, or only one that few hosts offer.
  const fn lacks_view(texture: Texture) -> bool {
      is_among(format_of(texture), if flag_of(texture.words, TIC.is_srgb) { VIEWLESS_FORMATS | NARROW_SRGB_FORMATS } else { VIEWLESS_FORMATS })
  }

  /// As `texels` in `Texels`.
  fn texel_type(texture: Texture) -> u32 {
      let number = number_of(texture);
      specialize(if number & 6 == NUMBER_UINT { number - NUMBER_UINT + 1 } else { 0 })
  }

  fn element_of(texture: Texture) -> ElementFormat {
      let format = specialize(format_of(texture));
      let number = if format == FORMAT_SHARED_EXPONENT { TexelNumber::Uscaled as u32 } else { specialize(number_of(texture)) };
      ElementFormat { widths: widths_of(format), number }
  }

  /// The four sources as selectors.
  fn selectors_of(texture: Texture) -> u32 {
      let table = if is_among(format_of(texture), DEPTH_STENCIL_FORMATS) { 0x1144_4400u32 } else { 0x1176_5400 };
      let mut selectors = 0;
      for i in 0..4 { selectors |= bits(table, 4 * field_of(texture.words, field_part(TIC.sources, 3 * i, 3)), 3) << 3 * i; }
      specialize(selectors)
  }

  fn decode_texel(texture: Texture, words: [u32; 4]) -> [u32; 4] {
      let shares_exponent = specialize(format_of(texture)) == FORMAT_SHARED_EXPONENT;
      let mut channels = decode_channels(element_of(texture), specialize(is_srgb(texture)), shares_exponent, words);
      if specialize(reads_second(texture)) { channels[0] = channels[1]; }
      channels
  }

  /// The bytes in a texel or a block, and its width and height. A format that is not known has one byte.
  fn element_size(format: u32) -> [u32; 3] {
      let mut size = [max(bytes_of_widths(widths_of(format)), 1), 1, 1];
      for (code, _, bytes, width, height) in BLOCK_FORMATS { if format == code { size = [bytes, width, height]; } }
      size
  }

  fn describe_format(texture: Texture) -> FormatDescription {
      let numbers = [
          TexelNumber::Unorm, TexelNumber::Snorm, TexelNumber::Uscaled, TexelNumber::Sscaled, TexelNumber::Uint,
          TexelNumber::Sint, TexelNumber::Float,
      ];
      let (code, widths) = (format_of(texture), widths_of(format_of(texture)));
      let number = if is_srgb(texture) { TexelNumber::Srgb } else { numbers[number_of(texture)] };
      let packing = if widths == 0 {
          TexelPacking::Other
      } else if code == FORMAT_SHARED_EXPONENT {
          TexelPacking::SharedExponent
      } else if is_among(code, DEPTH_STENCIL_FORMATS) {
          // Stencil has 8 bits.
          if bits(widths, if reads_second(texture) { 8 } else { 0 }, 8) == 8 { TexelPacking::Stencil } else { TexelPacking::Depth }
      } else {
          TexelPacking::Channels
      };
      let mut format = FormatDescription { packing, widths, number, code };
      for (own, packing, _, width, height) in BLOCK_FORMATS {
          let number = if own == FORMAT_BC6_UNSIGNED { TexelNumber::Ufloat } else { number };
          if code == own { format = FormatDescription { packing, widths: width | height << 8, number, code }; }
      }
      format
  }
