# The formats of buffer elements. `isa-spec/images/channels.yaml` converts their channels.
functions: |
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
