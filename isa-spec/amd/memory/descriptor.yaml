# Addresses and range checks of a buffer descriptor (V#).
#
# The bits that change the code are specialised on, so where the dispatch decides them only one arm remains. Where it
# does not, the same functions decode the descriptor in the shader.
#
# `tfe` writes its status word only for a page that is not resident, and an access to an unmapped page is a fault here.
descriptors:
  V_SHARP:
    words: 4
    fields:
      base_address: 0..=31
      base_address_hi: 32..=47
      stride: 48..=61
      swizzle_enable: 63
      num_records: 64..=95
      dst_sel: 96..=107
      # GCN's has a kind of number in its low three bits, and a layout above them.
      format: 108..=114
      element_size: 115..=116
      index_stride: 117..=118
      add_tid: 119
      # These two are RDNA2's. GCN has hints for its caches there, and only GCN has ELEMENT_SIZE.
      resource_level: 120
      oob_select: 124..=125
      kind: 126..=127

functions: |
  const BUFFER_LAYOUT_BITS: u32 = V_SHARP.stride.mask | V_SHARP.swizzle_enable.mask;
  const BUFFER_FORMAT_BITS: u32 = V_SHARP.dst_sel.mask | V_SHARP.format.mask;

  /// What `leaves_open` gives where null descriptors are open, and strides with them.
  const OPEN_NULLS: u32 = 3;
  /// The bits of the control word in which a null descriptor differs from a plain one.
  const BUFFER_CHECK_BITS: u32 = V_SHARP.resource_level.mask | V_SHARP.oob_select.mask;

  /// The mark of a wave's offset that survives in a scalar offset. The other is bit 0.
  const RING_MARK: u32 = 1 << 30;

  // What is checked, numbered as in OOB_SELECT: the index and the offset, the index, that there are records at all, or the byte.
  const BOUNDS_INDEX_AND_OFFSET: u32 = 0;
  const BOUNDS_ANY_RECORD: u32 = 2;
  const BOUNDS_RAW: u32 = 3;
  /// Nothing is in range of a descriptor whose FORMAT is 0, or whose TYPE is not (measured).
  const BOUNDS_EMPTY: u32 = 4;

  struct BufferAccess {
      descriptor: [u32; 4],
      /// The specialised bits of its last word.
      control: u32,
      /// If not, an instruction leaves even its registers as they were (measured).
      is_buffer: bool,
      stride: u32,
      swizzled: bool,
      bounds: u32,
      index: u32,
      /// The offset inside the record.
      within: u32,
      scalar_offset: u32,
      /// The low address bits to drop.
      dropped: u32,
      /// What GCN adds to the base under ADDR64.
      pointer: u64,
      /// It is to what one of GCN's ES and GS hands on.
      is_item: bool,
      /// Its bounds are decided as the shader runs.
      has_open_bounds: bool,
  }

  /// Specialises on the stride and on swizzling. Of an open stride, the module knows only whether it is in whole words.
  const fn buffer_layout(layout: u32, open: u32) -> u32 {
      if open == 0 || specialize(flag_of(layout, V_SHARP.swizzle_enable)) {
          specialize(layout)
      } else {
          let (stride, bytes) = (masked_to(layout, V_SHARP.stride), field_part(V_SHARP.stride, 0, 2).mask);
          if specialize(stride & bytes == 0) { stride & !bytes } else { stride }
      }
  }

  /// The specialised bits of a control word, and the word with those that say how the range is checked.
  const fn buffer_control(control: u32, is_open: bool) -> (u32, u32) {
      if is_open {
          let known = specialize(control & !BUFFER_CHECK_BITS);
          (known, known | control & BUFFER_CHECK_BITS)
      } else {
          let known = specialize(control);
          (known, known)
      }
  }

  /// A PS4 has addresses of 40 bits, and keeps the memory's type above them.
  const fn buffer_base_high(descriptor: [u32; 4]) -> u32 {
      let high = field_of(descriptor, V_SHARP.base_address_hi);
      if generation == Gcn && chip != Gfx700 { high & 0xff } else { high }
  }

  const fn is_to_item(access: BufferAccess) -> bool { generation == Gcn && access.is_item }

  const fn records_of(access: BufferAccess) -> u32 { field_of(access.descriptor, V_SHARP.num_records) }

  fn bytes_of_records(records: u32, stride: u32) -> u32 {
      if umul_high(records, stride) == 0 { records * stride } else { u32::MAX }
  }

  /// Whether an access is to scratch, which is each lane's own memory and lies in no ring.
  ///
  /// Its descriptor is swizzled by lane. Either the base is 0, as a loader makes it, or the shader has added the wave's
  /// offset to the base or passes it as the scalar offset. That offset has two marks that no real base or offset has.
  fn is_scratch(access: BufferAccess) -> bool {
      !idxen && !is_to_item(access) && access.swizzled && access.bounds != BOUNDS_EMPTY && {
          let base_bits = field_of(access.descriptor, V_SHARP.base_address) | field_of(access.descriptor, V_SHARP.base_address_hi);
          let has_marked_base = field_of(access.descriptor, V_SHARP.base_address) & ring_offset & 1 != 0;
          specialize((base_bits == 0 || has_marked_base) as u32) != 0
              || ring_offset == u32::MAX
              || specialize(access.scalar_offset & ring_offset & RING_MARK) != 0
      }
  }

  /// The scalar offset counts the bytes of the whole wave.
  fn scratch_location(access: BufferAccess) -> Location {
      let frame = (access.scalar_offset & !(ring_offset & RING_MARK)) >> if wave == Wave64 { 6 } else { 5 };
      scratch_at(frame + access.within)
  }

  /// The first of the ring offsets that a launch gives. No buffer of a console is that large.
  const RING_BASE: u32 = 0xb5a0_0000;

  /// Whether an access is to the ring between two stages, which lies in the draw's scratch. Its descriptor may be empty.
  fn is_in_ring(access: BufferAccess) -> bool {
      ring_bytes != 0
          && !is_to_item(access)
          && (surely(access.scalar_offset - RING_BASE < ring_bytes) || !idxen && buffer_offset(access, 0) - RING_BASE < ring_bytes)
  }

  /// Only a hull shader's ring changes while it runs.
  fn ring_location(access: BufferAccess, skip: u32, bytes: u32) -> Location {
      let place = buffer_offset(access, skip) - RING_BASE;
      Location {
          space: Space::Draw,
          when: active && place <= ring_bytes - bytes,
          offset: ring_start + if generation == Gcn && emit_room == 0 { among_streams(access, place) } else { place },
          coherent: glc && shader_stage == ShaderStage::Hull,
          ..
      }
  }

  /// The distance from the base of the byte that lies `skip` bytes into the access.
  /// Swizzling interleaves the elements of 8, 16, 32 or 64 records.
  fn buffer_offset(access: BufferAccess, skip: u32) -> u32 {
      let place = if access.swizzled {
          let (within, after) = if generation == Rdna2 && idxen { (access.within, skip) } else { (access.within + skip, 0) };
          let shift = 3 + field_of(access.control, V_SHARP.index_stride);
          let element = if generation == Gcn { 2 << field_of(access.control, V_SHARP.element_size) } else { 4u32 };
          let row = (access.index >> shift) * access.stride + (within & !(element - 1));
          (row << shift) + (access.index & ((1 << shift) - 1)) * element + (within & (element - 1)) + after
      } else {
          access.index * access.stride + (access.within + skip)
      };
      let place = place + access.scalar_offset;
      if access.dropped == 0 {
          place
      } else {
          let excess = field_of(access.descriptor, V_SHARP.base_address) & access.dropped;
          (place + if generation == Gcn { specialize(excess) } else { excess }) & !access.dropped
      }
  }

  /// The range check of every mode but the raw one.
  fn is_in_records(access: BufferAccess, skip: u32, bytes: u32) -> bool {
      let records = records_of(access);
      if access.bounds == BOUNDS_INDEX_AND_OFFSET {
          (access.stride == 0 || access.index < records) && access.within + skip < record_limit(access, bytes)
      } else if access.bounds == BOUNDS_ANY_RECORD {
          records != 0
      } else {
          access.bounds != BOUNDS_EMPTY && access.index < records
      }
  }

  /// The first offset at which `bytes` do not fit in a record. Against the guide, their end counts too (measured).
  /// With no stride, NUM_RECORDS is the record's size, as in AMD's simulator rocjitsu. GCN keeps to its guide.
  fn record_limit(access: BufferAccess, bytes: u32) -> u32 {
      let size = if access.stride == 0 { records_of(access) } else { access.stride };
      if generation == Gcn { size } else { max(size, bytes - 1) - (bytes - 1) + access.dropped & !access.dropped }
  }

  fn is_in_range(access: BufferAccess, skip: u32, bytes: u32) -> bool {
      if access.bounds == BOUNDS_RAW {
          let records = records_of(access);
          if generation == Gcn {
              buffer_offset(access, skip) < records
          } else {
              records >= bytes && buffer_offset(access, skip) <= records - bytes
          }
      } else {
          is_in_records(access, skip, bytes)
      }
  }

  /// With an index, RDNA2 swizzles only the first word of an access, and the rest follow it (measured).
  fn is_interleaved(access: BufferAccess) -> bool {
      (generation == Gcn || !idxen) && access.swizzled
  }

  /// Whether the words of an access lie apart, or on both sides of their record's end.
  fn is_scattered(access: BufferAccess, words: u32) -> bool {
      is_interleaved(access)
          || access.bounds == BOUNDS_INDEX_AND_OFFSET
              && access.within < record_limit(access, 4)
              && access.within + 4 * (words - 1) >= record_limit(access, 4)
  }

  /// The bytes that an access in range is likely to stay inside.
  fn buffer_extent(access: BufferAccess) -> u32 {
      let records = records_of(access);
      if access.bounds == BOUNDS_RAW || access.bounds == BOUNDS_INDEX_AND_OFFSET && access.stride == 0 || records == 0 {
          records
      } else if access.bounds == BOUNDS_ANY_RECORD || access.stride == 0 {
          u32::MAX
      } else if access.swizzled {
          let last_block = (8 << field_of(access.control, V_SHARP.index_stride)) - 1;
          bytes_of_records(max(records, (records + last_block) & !last_block), access.stride)
      } else {
          bytes_of_records(records, access.stride)
      }
  }

  /// A location whose range the caller checks.
  fn buffer_location(access: BufferAccess, skip: u32) -> Location {
      if generation == Gcn && access.is_item {
          item_location(access, skip)
      } else if generation == Gcn && addr64 {
          pointed_location(access, skip)
      } else {
          windowed_location(access, skip)
      }
  }

  const fn windowed_location(access: BufferAccess, skip: u32) -> Location {
      Location {
          space: Space::Global,
          when: active,
          base: pack(field_of(access.descriptor, V_SHARP.base_address) & !access.dropped, buffer_base_high(access.descriptor)),
          offset: buffer_offset(access, skip),
          coherent: glc || dlc,
          windowed: true,
          extent: buffer_extent(access),
          descriptor: access.descriptor,
          ..
      }
  }

  fn raw_location(access: BufferAccess) -> Location {
      // With one extent, the arms for all bounds share a resource.
      let extent = if access.has_open_bounds { buffer_extent(access) } else { records_of(access) };
      Location { checked: true, extent, ..buffer_location(access, 0) }
  }
