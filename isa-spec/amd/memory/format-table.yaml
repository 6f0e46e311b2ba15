# What each FORMAT of a T# or a V# holds. `FORMAT_RUNS` is the one table; the rest is worked out from it at build time.
functions: |
  /// The first code and the last, their packing, the widths of their channels as in `ElementFormat`, and the number of
  /// the first. The codes of one layout of channels run on through `TexelNumber`.
  const FORMAT_RUNS: [(u32, u32, TexelPacking, u32, TexelNumber); 40] = [
      (1, 6, TexelPacking::Channels, 0x0000_0008, TexelNumber::Unorm),
      (7, 13, TexelPacking::Channels, 0x0000_0010, TexelNumber::Unorm),
      (14, 19, TexelPacking::Channels, 0x0000_0808, TexelNumber::Unorm),
      (20, 22, TexelPacking::Channels, 0x0000_0020, TexelNumber::Uint),
      (23, 29, TexelPacking::Channels, 0x0000_1010, TexelNumber::Unorm),
      (30, 36, TexelPacking::Channels, 0x000a_0b0b, TexelNumber::Unorm),
      (37, 43, TexelPacking::Channels, 0x000b_0b0a, TexelNumber::Unorm),
      (44, 49, TexelPacking::Channels, 0x0a0a_0a02, TexelNumber::Unorm),
      (50, 55, TexelPacking::Channels, 0x020a_0a0a, TexelNumber::Unorm),
      (56, 61, TexelPacking::Channels, 0x0808_0808, TexelNumber::Unorm),
      (62, 64, TexelPacking::Channels, 0x0000_2020, TexelNumber::Uint),
      (65, 71, TexelPacking::Channels, 0x1010_1010, TexelNumber::Unorm),
      (72, 74, TexelPacking::Channels, 0x0020_2020, TexelNumber::Uint),
      (75, 77, TexelPacking::Channels, 0x2020_2020, TexelNumber::Uint),
      // Only an image has those from here on.
      (128, 128, TexelPacking::Channels, 0x0000_0008, TexelNumber::Srgb),
      (129, 129, TexelPacking::Channels, 0x0000_0808, TexelNumber::Srgb),
      (130, 130, TexelPacking::Channels, 0x0808_0808, TexelNumber::Srgb),
      (132, 132, TexelPacking::SharedExponent, 0x0509_0909, TexelNumber::Uscaled),
      (133, 133, TexelPacking::Channels, 0x0005_0605, TexelNumber::Unorm),
      (134, 134, TexelPacking::Channels, 0x0105_0505, TexelNumber::Unorm),
      (135, 135, TexelPacking::Channels, 0x0505_0501, TexelNumber::Unorm),
      (136, 136, TexelPacking::Channels, 0x0404_0404, TexelNumber::Unorm),
      (137, 137, TexelPacking::Channels, 0x0000_0404, TexelNumber::Unorm),
      // Stencil beside depth, and FMASK. Only an emulator's own view reads them.
      (142, 142, TexelPacking::Other, 0, TexelNumber::Uint),
      (144, 145, TexelPacking::Other, 0, TexelNumber::Uint),
      (156, 168, TexelPacking::Other, 0, TexelNumber::Uint),
      (169, 169, TexelPacking::Bc1, 0, TexelNumber::Unorm),
      (170, 170, TexelPacking::Bc1, 0, TexelNumber::Srgb),
      (171, 171, TexelPacking::Bc2, 0, TexelNumber::Unorm),
      (172, 172, TexelPacking::Bc2, 0, TexelNumber::Srgb),
      (173, 173, TexelPacking::Bc3, 0, TexelNumber::Unorm),
      (174, 174, TexelPacking::Bc3, 0, TexelNumber::Srgb),
      (175, 175, TexelPacking::Bc4, 0, TexelNumber::Unorm),
      (176, 176, TexelPacking::Bc4, 0, TexelNumber::Snorm),
      (177, 177, TexelPacking::Bc5, 0, TexelNumber::Unorm),
      (178, 178, TexelPacking::Bc5, 0, TexelNumber::Snorm),
      (179, 179, TexelPacking::Bc6, 0, TexelNumber::Ufloat),
      (180, 180, TexelPacking::Bc6, 0, TexelNumber::Float),
      (181, 181, TexelPacking::Bc7, 0, TexelNumber::Unorm),
      (182, 182, TexelPacking::Bc7, 0, TexelNumber::Srgb),
  ];

  /// The runs that a buffer can have, and those whose texels are channels or a shared exponent.
  const BUFFER_RUNS: u32 = 14;
  const PLAIN_RUNS: u32 = 23;
  const LAST_BUFFER_FORMAT: u32 = FORMAT_RUNS[BUFFER_RUNS - 1].1;

  const TEXEL_NUMBERS: [TexelNumber; 9] = [
      TexelNumber::Unorm, TexelNumber::Snorm, TexelNumber::Uscaled, TexelNumber::Sscaled, TexelNumber::Uint,
      TexelNumber::Sint, TexelNumber::Float, TexelNumber::Ufloat, TexelNumber::Srgb,
  ];

  fn describe_format(code: u32) -> FormatDescription {
      let mut format = FormatDescription { code, .. };
      for (first, last, packing, widths, number) in FORMAT_RUNS {
          if packing != TexelPacking::Other && code - first <= last - first {
              let number = if first == last { number } else { TEXEL_NUMBERS[number as u32 + code - first] };
              format = FormatDescription { packing, widths, number, code };
          }
      }
      format
  }

  /// Each layout of a buffer: its widths, its first code, and the code that its UNORM has or would have.
  const ELEMENT_LAYOUTS: [(u32, u32, u32); BUFFER_RUNS] = {
      let mut layouts = [(0u32, 0u32, 0u32); BUFFER_RUNS];
      for i in 0..BUFFER_RUNS {
          let (first, _, _, widths, number) = FORMAT_RUNS[i];
          layouts[i] = (widths, first, first - number as u32);
      }
      layouts
  };

  /// A bit for each code, 64 to a word: the formats that have one, two and three channels, and unsigned integers.
  const FORMAT_SETS: [[u64; 3]; 4] = {
      let mut sets = [[0u64; 3]; 4];
      for (first, last, packing, widths, number) in FORMAT_RUNS {
          let is_plain = packing == TexelPacking::Channels;
          for code in first..=last {
              if is_plain && widths >> 24 == 0 { sets[find_msb(widths) >> 3][code / 64] |= 1u64 << code; }
              if number as u32 + (if is_plain { code - first } else { 0 }) == NUMBER_UINT { sets[3][code / 64] |= 1u64 << code; }
          }
      }
      sets
  };

  /// A format whose texels are not plain channels counts four.
  const fn channels_in_format(format: u32) -> u32 {
      let [ones, twos, threes, _] = FORMAT_SETS;
      let [one, two, three]: [u64; 3] = match format >> 6 {
          0 => [ones[0], twos[0], threes[0]],
          1 => [ones[1], twos[1], threes[1]],
          2 => [ones[2], twos[2], threes[2]],
          _ => [0; 3],
      };
      if bit(one, format) { 1 } else if bit(two, format) { 2 } else { 4 - bit(three, format) as u32 }
  }

  enum FormatFamily { Convertible, Srgb, SharedExponent }

  /// The test takes one comparison for each stretch of codes.
  const fn is_in_family(format: u32, family: FormatFamily) -> bool {
      let (mut found, mut start, mut count) = (false, 0u32, 0u32);
      for i in 0..=PLAIN_RUNS {
          let (first, last, packing, widths, number) = FORMAT_RUNS[i];
          let is_member = match family {
              FormatFamily::Convertible => packing == TexelPacking::Channels && number != TexelNumber::Srgb && bytes_of_widths(widths) != 12,
              FormatFamily::Srgb => packing == TexelPacking::Channels && number == TexelNumber::Srgb,
              FormatFamily::SharedExponent => packing == TexelPacking::SharedExponent,
          };
          if count != 0 && !(is_member && first == start + count) {
              found = found || if count == 1 { format == start } else { format - start < count };
              count = 0;
          }
          if is_member { (start, count) = (first - count, count + last + 1 - first); }
      }
      found
  }

  /// Whether the shader can convert the format's texels.
  fn is_convertible(format: u32) -> bool { is_in_family(format, FormatFamily::Convertible) }

  fn is_plain_srgb(format: u32) -> bool { is_in_family(format, FormatFamily::Srgb) }

  fn has_shared_exponent(format: u32) -> bool { is_in_family(format, FormatFamily::SharedExponent) }

  /// Whether it can read them. That adds sRGB and the shared exponent.
  fn is_decodable(format: u32) -> bool { is_convertible(format) || is_plain_srgb(format) || has_shared_exponent(format) }

  /// A bit for each code of a format that Vulkan has no view of, or one that few hosts can sample.
  const VIEWLESS_FORMATS: [u64; 3] = {
      let mut set = [0u64; 3];
      for (first, last, packing, widths, first_number) in FORMAT_RUNS {
          for code in first..=last {
              let number = TEXEL_NUMBERS[first_number as u32 + code - first];
              let is_rare = number == TexelNumber::Uscaled || number == TexelNumber::Sscaled || number == TexelNumber::Srgb && widths >> 16 == 0;
              let is_missing = widths == 0x000b_0b0a || widths == 0x0a0a_0a02 || widths == 0x0404 || widths == 0x000a_0b0b && number != TexelNumber::Float;
              if packing == TexelPacking::Channels && (is_rare || is_missing) { set[code / 64] |= 1u64 << code; }
          }
      }
      set
  };

  fn lacks_view(format: u32) -> bool {
      let [low_codes, middle_codes, high_codes] = VIEWLESS_FORMATS;
      specialize((format < 192) & bit(if format < 64 { low_codes } else if format < 128 { middle_codes } else { high_codes }, format))
  }

  /// Each run of 32-bit channels ends in its floats.
  fn holds_wide_floats(format: u32) -> bool {
      let mut found = false;
      for (_, last, _, widths, _) in FORMAT_RUNS { if widths & 0xff == 32 { found = found || format == last; } }
      found
  }

  const DECODABLE_CLASS: u32 = 1 << 7;

  /// The bytes in an element, at bit 5 the logarithm of its side, and `DECODABLE_CLASS`. An unknown format has one byte.
  fn element_class(format: u32) -> u32 {
      let (mut class, mut latest, mut end) = (1u32, 1u32, 0u32);
      for (first, last, packing, widths, _) in FORMAT_RUNS {
          let bytes = bytes_of_widths(widths);
          let own: u32 = match packing {
              TexelPacking::Other => 1,
              TexelPacking::Channels | TexelPacking::SharedExponent => if bytes == 12 { bytes } else { bytes | DECODABLE_CLASS },
              TexelPacking::Bc1 | TexelPacking::Bc4 => 8 | 2 << 5,
              _ => 16 | 2 << 5,
          };
          for (start, next) in [(end, if first == end { latest } else { 1 }), (first, own)] {
              if next != latest { (class, latest) = (if format < start { class } else { next }, next); }
          }
          end = last + 1;
      }
      if format < end { class } else { 1 }
  }
