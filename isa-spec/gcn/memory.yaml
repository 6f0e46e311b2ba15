# Buffers as GFX7 checks and converts them, and the memory instructions that RDNA2 lacks.
instructions:
  BUFFER_WBINVL1{part}:
    for: {part: {_VOL: 0x70, "": 0x71}}
    encoding: {MUBUF: part}
    does: fence();

  # LLVM lacks it.
  DS_CONDXCHG32_RTN_B128:
    encoding: {DS: 0xfd}
    operands: "vdst: [u32; 4], addr: u32, data0: [u32; 4]"
    refused: no host has an atomic of 128 bits

functions: |
  const BUFFER_CONTROL_BITS: u32 = field_union([V_SHARP.element_size, V_SHARP.index_stride, V_SHARP.add_tid, V_SHARP.kind]).mask;
  const DATA_FORMAT: DescriptorField = field_part(V_SHARP.format, 3, 4);

  const fn buffer_access(
      descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, control_bits: u32, _words: bool,
  ) -> BufferAccess {
      let is_item = item_bytes != 0 && constant_or(is_item_offset(scalar_offset) as u32, 0) != 0;
      if !is_item && active && is_item_offset(scalar_offset) { refuse("translation cannot follow the ring's offset to it"); }
      if is_item { item_access(descriptor, address[1] + offset, scalar_offset) } else { described_access(descriptor, address, scalar_offset, control_bits) }
  }

  /// With no stride, the bytes are checked, with the scalar offset. With one, the index is, and then also the offset in
  /// its record if the index comes from anywhere. Nothing is checked under ADDR64. Data format 0 disables the buffer.
  const fn described_access(descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, control_bits: u32) -> BufferAccess {
      let layout = word_with(descriptor, V_SHARP.stride) & BUFFER_LAYOUT_BITS;
      // A spare bit stands for a data format of 0, so that other formats share a module.
      let (given, disabled) = (word_with(descriptor, V_SHARP.kind), V_SHARP.resource_level);
      let whole = given & control_bits | masked_to(given, DATA_FORMAT) - 1 & disabled.mask;
      let is_untyped = control_bits == BUFFER_CONTROL_BITS;
      let open = leaves_open(true, layout, if is_untyped { whole } else { 0 });
      let has_open_bounds = is_untyped && open == OPEN_NULLS;
      let layout = buffer_layout(layout, open);
      let (control, checks) = buffer_control(whole, has_open_bounds);
      let (stride, adds_lane) = (field_of(layout, V_SHARP.stride), flag_of(control, V_SHARP.add_tid));
      let bounds = if masked_to(checks, field_union([disabled, V_SHARP.kind])) != 0 {
          BOUNDS_EMPTY
      } else if addr64 {
          BOUNDS_ANY_RECORD
      } else if lacks_stride(stride, open != 0 && !has_open_bounds, is_untyped) {
          BOUNDS_RAW
      } else if idxen || adds_lane {
          BOUNDS_INDEX_AND_OFFSET
      } else {
          BOUNDS_ANY_RECORD
      };
      let access = BufferAccess { descriptor, control, is_buffer: field_of(control, V_SHARP.kind) == 0, bounds, has_open_bounds, scalar_offset, .. };
      if addr64 {
          BufferAccess { descriptor: with_records(descriptor, 1), within: offset, pointer: bitcast::<u64>(address), ..access }
      } else {
          BufferAccess {
              stride,
              swizzled: flag_of(layout, V_SHARP.swizzle_enable),
              index: if adds_lane { address[0] + lane_index() } else { address[0] },
              within: address[1] + offset,
              ..access
          }
      }
  }

  /// A stride of 0 decides the bounds. So where those are specialised and the stride is open, that much of it is too.
  const fn lacks_stride(stride: u32, settles: bool, is_untyped: bool) -> bool {
      if settles {
          let is_zero = (stride == 0) as u32;
          let _open = leaves_open(true, 0, if is_untyped { is_zero } else { 0 });
          specialize(is_zero) != 0
      } else {
          stride == 0
      }
  }

  const fn with_records(descriptor: [u32; 4], records: u32) -> [u32; 4] {
      let mut words = descriptor;
      words[V_SHARP.num_records.word] = records;
      words
  }

  /// An access that moves units of so many bytes. Each is in range if its first byte is, and a console aligns it.
  const fn in_units(access: BufferAccess, bytes: u32) -> BufferAccess {
      let (spare, mut records) = (bytes - 1, records_of(access));
      if spare != 0 && access.bounds == BOUNDS_RAW && specialize(records & spare != 0) {
          records = max(records, records + spare & !spare);
      }
      BufferAccess { descriptor: with_records(access.descriptor, records), dropped: if chip == Gfx700 { 0 } else { spare }, ..access }
  }

  fn pointed_location(access: BufferAccess, skip: u32) -> Location {
      let base = pack(field_of(access.descriptor, V_SHARP.base_address), buffer_base_high(access.descriptor));
      let address = base + access.scalar_offset as u64 + access.pointer + (access.within + skip) as u64;
      let base = if access.dropped == 0 { address } else { pack(low(address) & !access.dropped, high(address)) };
      Location { space: Space::Global, when: active, base, coherent: glc, .. }
  }

  /// A signed fraction with no zero, as old OpenGL has it. GFX7 swaps its number with that of floats.
  const NUMBER_SNORM_OGL: u32 = NUMBER_FLOAT + 1;

  /// The layouts come in the order of `FORMAT_RUNS`, from 1.
  fn paired_element(format: u32) -> ElementFormat {
      let (layout, number) = (format >> 3, format & 7);
      if active && layout > BUFFER_RUNS { refuse("the descriptor's format is not one that a buffer can have"); }
      ElementFormat { widths: ELEMENT_LAYOUTS[layout - 1].0, number: number ^ (number >= NUMBER_FLOAT) as u32 }
  }

  /// A fourth channel of two bits has no sign in any format. Mesa's shaders make up for that.
  fn fetch_channel(element: ElementFormat, words: [u32; 4], selector: u32) -> u32 {
      let width = channel_place(element, selector & 3).1;
      let is_short_alpha = selector == 7 && width == 2;
      let number = if !is_short_alpha { element.number } else if element.number < NUMBER_FLOAT { element.number & 6 } else { 0 };
      let channel = unpack_channel(ElementFormat { number, ..element }, words, selector);
      if number == NUMBER_SNORM_OGL && selector >= 4 && width - 1 < 31 {
          let whole = f32::from_bits(channel);
          divide_by_ones(fadd(fadd(whole, whole), 1.0), width).to_bits()
      } else {
          channel
      }
  }

  /// LLVM leaves out the layout 8 and the number UNORM.
  fn print_format_pair(format: u32) {
      let (layout, number) = (format >> 3, format & 7);
      let layouts = [
          "INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10", "8_8_8_8",
          "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15",
      ];
      if layout != 1 || number != 0 {
          print!(" format:[");
          if layout != 1 { print!("BUF_DATA_FORMAT_{}{}", layouts[layout], if number != 0 { "," } else { "" }) }
          if number != 0 {
              print!("BUF_NUM_FORMAT_{}", ["", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SNORM_OGL", "FLOAT"][number]);
          }
          print!("]");
      }
  }
