# What a V# and an instruction say of an access to a buffer.
functions: |
  const BUFFER_CONTROL_BITS: u32 = field_union([V_SHARP.index_stride, V_SHARP.add_tid, V_SHARP.oob_select, V_SHARP.kind]).mask;

  /// A PS5 drops the low two address bits of an access to words, where a PC reads the exact bytes.
  ///
  /// Against the guide, an index takes the place of ADD_TID's lane, and nothing is swizzled without either (measured).
  const fn buffer_access(
      descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, control_bits: u32, words: bool,
  ) -> BufferAccess {
      let layout = word_with(descriptor, V_SHARP.stride) & BUFFER_LAYOUT_BITS;
      // RESOURCE_LEVEL's bit stands for a FORMAT of 0, so that other formats share a module.
      let given = word_with(descriptor, V_SHARP.kind);
      let whole = given & control_bits | masked_to(given, V_SHARP.format) - 1 & V_SHARP.resource_level.mask;
      let is_untyped = control_bits == BUFFER_CONTROL_BITS;
      let open = leaves_open(true, layout, if is_untyped { whole } else { 0 });
      let has_open_bounds = is_untyped && open == OPEN_NULLS;
      let layout = buffer_layout(layout, open);
      let (control, checks) = buffer_control(whole, has_open_bounds);
      if field_of(control, V_SHARP.kind) == 1 && active { refuse("the descriptor's TYPE is 1, on which the hardware faults"); }
      let is_empty = field_union([V_SHARP.resource_level, V_SHARP.kind]);
      BufferAccess {
          descriptor,
          control,
          is_buffer: field_of(control, V_SHARP.kind) == 0,
          has_open_bounds,
          stride: field_of(layout, V_SHARP.stride),
          swizzled: flag_of(layout, V_SHARP.swizzle_enable) && (idxen || flag_of(control, V_SHARP.add_tid)),
          bounds: if masked_to(checks, is_empty) == 0 { field_of(checks, V_SHARP.oob_select) } else { BOUNDS_EMPTY },
          index: if !idxen && flag_of(control, V_SHARP.add_tid) { lane_index() } else { address[0] },
          within: address[1] + offset,
          scalar_offset,
          dropped: if words && chip == Gfx1013 { 3 } else { 0 },
          ..
      }
  }
