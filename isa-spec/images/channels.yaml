# The conversions between a texel's bits and its channels. Stores saturate, and store a NaN as 0 where the format has none.
#
# Saturation and the rounding of normalised numbers are measured on RDNA2. Small floats are truncated, as Direct3D
# demands, and a scaled format is stored as a normalised one: both are measured on later AMD chips only.
#
# A *selector* has three bits, and says where a channel of a result comes from: 0, 1, or from 4 on a channel in memory.
functions: |
  const NUMBER_SNORM: u32 = TexelNumber::Snorm as u32;
  const NUMBER_UINT: u32 = TexelNumber::Uint as u32;
  const NUMBER_SINT: u32 = TexelNumber::Sint as u32;
  const NUMBER_FLOAT: u32 = TexelNumber::Float as u32;

  /// The four selectors that change nothing.
  const CHANNELS_IN_ORDER: u32 = 0xfac;

  struct ElementFormat {
      /// The bits in each channel: one byte each, x lowest.
      widths: u32,
      /// 0 to 6: UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT.
      number: u32,
  }

  /// The bytes in a texel of these widths.
  const fn bytes_of_widths(widths: u32) -> u32 { widths * 0x0101_0101 >> 27 }

  fn element_bytes(element: ElementFormat) -> u32 {
      bytes_of_widths(element.widths)
  }

  /// A channel's first bit and its width.
  fn channel_place(element: ElementFormat, channel: u32) -> (u32, u32) {
      (bits(element.widths * 0x0101_0100, 8 * channel, 8), bits(element.widths, 8 * channel, 8))
  }

  fn holds_integers(element: ElementFormat) -> bool {
      element.number & 6 == NUMBER_UINT
  }

  /// The register that a selector makes of an element.
  fn unpack_channel(element: ElementFormat, words: [u32; 4], selector: u32) -> u32 {
      let (first, width) = channel_place(element, selector & 3);
      if selector == 1 {
          if holds_integers(element) { 1 } else { 0x3f80_0000 }
      } else if selector < 4 || width == 0 {
          0
      } else {
          let signed = bit(element.number, 0);
          let top = words[first >> 5] << (32 - first - width);
          let field = if signed { (top as i32 >> (32 - width)) as u32 } else { top >> (32 - width) };
          if holds_integers(element) || width == 32 {
              field
          } else if element.number == NUMBER_FLOAT {
              widen_stored_half(if width == 16 { field } else { field << (15 - width) })
          } else if element.number > NUMBER_SNORM {
              i32_to_f32(field).to_bits()
          } else if signed {
              divide_by_ones(i32_to_f32(max(field as i32, 1 - (1i32 << (width - 1)))), width - 1).to_bits()
          } else {
              divide_by_ones(i32_to_f32(field), width).to_bits()
          }
      }
  }

  fn pack_channels(element: ElementFormat, channels: [u32; 4]) -> [u32; 4] {
      let mut words = [0u32; 4];
      for channel in 0..4 {
          let (first, width) = channel_place(element, channel);
          let field = if width == 0 { 0 } else { encode_channel(element, channels[channel], width) };
          for i in 0..channel + 1 {
              if first >> 5 == i { words[i] |= field << first; }
          }
      }
      words
  }

  fn encode_channel(element: ElementFormat, value: u32, width: u32) -> u32 {
      let ones = u32::MAX >> (32 - width);
      let signed = bit(element.number, 0);
      if width == 32 {
          value
      } else if element.number == NUMBER_FLOAT {
          let magnitude = narrow_magnitude(value, min(width - 5, 10), false);
          if width == 16 {
              value >> 16 & 0x8000 | magnitude
          } else if value >= 0x8000_0000 && value <= 0xff80_0000 {
              0
          } else {
              magnitude
          }
      } else if element.number == NUMBER_UINT {
          min(value, ones)
      } else if element.number == NUMBER_SINT {
          min(max(value as i32, !(ones >> 1) as i32), (ones >> 1) as i32) as u32 & ones
      } else if signed {
          let size = multiply_by_ones(value & 0x7fff_ffff, width - 1);
          (if bit(value, 31) { 0 - size } else { size }) & ones
      } else {
          multiply_by_ones(value, width)
      }
  }

  /// The integer nearest to `x * (2^n - 1)`, for the bits of an `x` that saturates to [0, 1]. A half rounds up.
  /// That is `x * 2^n` rounded, or one less. No step is inexact where it matters, so nothing is rounded twice.
  fn multiply_by_ones(value: u32, n: u32) -> u32 {
      let x = f32::from_bits(if value > 0x7f80_0000 { 0 } else { min(value, 0x3f80_0000) });
      let scaled = fmul(x, f32::from_bits((127 + n) << 23));
      let nearest = round_even(scaled);
      float_to_u32(nearest) - flt(fadd(fsub(scaled, nearest), 0.5), x) as u32
  }

  /// `x / (2^n - 1)`, as `(x + x / (2^n - 1)) / 2^n`. For every integer that a channel holds it is correctly rounded,
  /// whether or not the host fuses the sum.
  fn divide_by_ones(x: f32, n: u32) -> f32 {
      let reciprocal: u32 = match n {
          1 => 0x3f80_0000,
          2 => 0x3eaa_aaab,
          4 => 0x3d88_8889,
          5 => 0x3d04_2108,
          6 => 0x3c82_0821,
          7 => 0x3c01_0204,
          8 => 0x3b80_8081,
          9 => 0x3b00_4020,
          10 => 0x3a80_2008,
          11 => 0x3a00_1002,
          15 => 0x3800_0100,
          24 => 0x3380_0001,
          _ => 0x3780_0080,
      };
      fmul(fadd(x, fmul(x, f32::from_bits(reciprocal))), f32::from_bits((127 - n) << 23))
  }

  /// Formats ignore the float mode: they keep denormals and the bits of a NaN.
  fn widen_stored_half(half: u32) -> u32 {
      (if strict_floats() { widen_f16(half) } else { f16_to_f32(half) }).to_bits()
  }

  fn round_to_loaded_half(value: u32) -> u32 {
      if strict_floats() {
          value >> 16 & 0x8000 | narrow_magnitude(value, 10, true)
      } else {
          f32_to_f16(f32::from_bits(value))
      }
  }

  /// The magnitude of an f32, as a float with five exponent bits. It rounds to nearest even, or else toward zero.
  fn narrow_magnitude(value: u32, fraction_bits: u32, nearest: bool) -> u32 {
      let magnitude = value & 0x7fff_ffff;
      let infinity = 31 << fraction_bits;
      let exponent = min(magnitude >> 23, 113);
      let significand = if exponent == 113 { magnitude - (112 << 23) } else { magnitude & 0x7f_ffff | 0x80_0000 };
      let shift = min(23 - fraction_bits + 113 - exponent, 25);
      if magnitude > 0x7f80_0000 {
          infinity | max((magnitude & 0x7f_ffff) >> shift, 1)
      } else if nearest {
          min((significand + (1 << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift, infinity)
      } else {
          min(significand >> shift, infinity - (magnitude != 0x7f80_0000) as u32)
      }
  }

  /// What one selector makes of a texel. `texels` is as in `Texels`.
  fn select_channel(texel: [u32; 4], selector: u32, texels: u32) -> u32 {
      if selector >= 4 { texel[selector & 3] } else if selector != 1 { 0 } else if texels == 0 { 0x3f80_0000 } else { 1 }
  }

  fn swizzle_texel(texel: [u32; 4], selectors: u32, texels: u32) -> [u32; 4] {
      let mut channels = texel;
      for i in 0..4 { channels[i] = select_channel(texel, bits(selectors, 3 * i, 3), texels); }
      channels
  }

  /// The channels of a raw texel, as a host gives them: a missing fourth is 1. The element's number is UNORM for sRGB,
  /// and USCALED under a shared exponent.
  fn decode_channels(element: ElementFormat, is_srgb: bool, shares_exponent: bool, words: [u32; 4]) -> [u32; 4] {
      let mut channels = [0u32; 4];
      for i in 0..3 {
          channels[i] = unpack_channel(element, words, 4 + i);
          let real = f32::from_bits(channels[i]);
          if is_srgb {
              let curve = exp2(fmul(log2(fmul(fadd(real, 0.055), 0.94786730)), 2.4));
              channels[i] = (if fle(real, 0.04045) { fmul(real, 0.07739938) } else if fle(1.0, real) { real } else { curve }).to_bits();
          } else if shares_exponent {
              channels[i] = fmul(real, f32::from_bits(((words[0] >> 27) + 103) << 23)).to_bits();
          }
      }
      channels[3] = unpack_channel(element, words, if element.widths >> 24 == 0 || shares_exponent { 1 } else { 7 });
      channels
  }

  /// Channels for a store that the host converts, since a host need not saturate integers.
  fn saturated_channels(element: ElementFormat, given: [u32; 4]) -> [u32; 4] {
      let mut channels = given;
      for channel in 0..4 {
          let width = max(channel_place(element, channel).1, 1);
          let field = encode_channel(element, channels[channel], width);
          if element.number == NUMBER_UINT { channels[channel] = field; }
          if element.number == NUMBER_SINT { channels[channel] = bits(field as i32, 0, width) as u32; }
      }
      channels
  }
