# The conversions of buffer elements and texels. Stores saturate, and store a NaN as 0 where the format has none.
#
# Saturation and the rounding of normalised numbers are measured on RDNA2. Small floats are truncated, as Direct3D
# demands, and a scaled format is stored as a normalised one: both are measured on later chips only.
functions: |
  // The kinds of number, in the order that the codes of one layout run through them.
  const NUMBER_SNORM: u32 = TexelNumber::Snorm as u32;
  const NUMBER_UINT: u32 = TexelNumber::Uint as u32;
  const NUMBER_SINT: u32 = TexelNumber::Sint as u32;
  const NUMBER_FLOAT: u32 = TexelNumber::Float as u32;

  struct ElementFormat {
      /// The bits in each channel: one byte each, x lowest.
      widths: u32,
      /// 0 to 6: UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT.
      number: u32,
  }

  fn element_format(code: u32) -> ElementFormat {
      if active && code > LAST_BUFFER_FORMAT { refuse("the descriptor's format is not one that a buffer can have"); }
      element_layout(code)
  }

  /// Code 0 has no channels.
  fn element_layout(code: u32) -> ElementFormat {
      let mut widths = 0;
      let mut origin = 0;
      for i in 0..BUFFER_RUNS {
          let (layout, first, unorm) = ELEMENT_LAYOUTS[i];
          if code >= first {
              widths = layout;
              origin = unorm;
          }
      }
      ElementFormat { widths, number: code - origin }
  }

  fn element_bytes(element: ElementFormat) -> u32 {
      bytes_of_widths(element.widths)
  }

  fn channel_count(element: ElementFormat) -> u32 {
      (find_msb(element.widths | 1) >> 3) + 1
  }

  /// DST_SEL for a load. A format of `count` channels repeats them, as XXXX, XYXY or XYZX (measured).
  fn repeat_channels(selectors: u32, count: u32) -> u32 {
      let channels = selectors >> 2 & 0x249;
      match count {
          1 => selectors & !(3 * channels),
          2 => selectors & !(2 * channels),
          3 => selectors & !(3 * (channels & selectors & selectors >> 1)),
          _ => selectors,
      }
  }

  /// A channel's first bit and its width.
  fn channel_place(element: ElementFormat, channel: u32) -> (u32, u32) {
      (bits(element.widths * 0x0101_0100, 8 * channel, 8), bits(element.widths, 8 * channel, 8))
  }

  fn holds_integers(element: ElementFormat) -> bool {
      element.number & 6 == NUMBER_UINT
  }

  /// The register that a DST_SEL selector makes of an element: 0, 1, or from 4 on a channel.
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

  /// A 32-bit float is truncated to a half, and the other formats are rounded.
  fn channel_to_half(element: ElementFormat, channel: u32) -> u16 {
      let half = if holds_integers(element) {
          channel
      } else if bit(element.widths, 5) {
          channel >> 16 & 0x8000 | narrow_magnitude(channel, 10, false)
      } else {
          round_to_loaded_half(channel)
      };
      half as u16
  }

  fn channel_from_half(element: ElementFormat, value: u16) -> u32 {
      if element.number == NUMBER_SINT {
          value as i16 as u32
      } else if element.number == NUMBER_UINT {
          value as u32
      } else {
          widen_stored_half(value as u32)
      }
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
          _ => 0x3780_0080,
      };
      fmul(fadd(x, fmul(x, f32::from_bits(reciprocal))), f32::from_bits((127 - n) << 23))
  }

  /// Formats ignore MODE: they keep denormals and the bits of a NaN.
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
