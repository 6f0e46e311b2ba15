# Addresses and range checks of a buffer descriptor (V#).
#
#   word 0   the base's low word
#   word 1   0..=15 the base's high bits; 16..=29 STRIDE; 31 SWIZZLE_ENABLE
#   word 2   NUM_RECORDS
#   word 3   0..=11 DST_SEL; 12..=18 FORMAT; 21..=22 INDEX_STRIDE; 23 ADD_TID; 28..=29 OOB_SELECT; 30..=31 TYPE
#
# The bits that change the code are specialised on, so where the dispatch decides them only one arm remains. Where it
# does not, the same functions decode the descriptor in the shader.
#
# `tfe` writes its status word only for a page that is not resident, and an access to an unmapped page is a fault here.
functions: |
  const BUFFER_LAYOUT_BITS: u32 = 0xbfff_0000;
  const BUFFER_CONTROL_BITS: u32 = 0xf0e0_0000;
  const BUFFER_FORMAT_BITS: u32 = 0x0007_ffff;

  /// The mark of a wave's offset that survives in a scalar offset. The other is bit 0.
  const RING_MARK: u32 = 1 << 30;

  // What OOB_SELECT checks: the index and the offset, the index, that there are records at all, or the byte.
  const BOUNDS_INDEX_AND_OFFSET: u32 = 0;
  const BOUNDS_ANY_RECORD: u32 = 2;
  const BOUNDS_RAW: u32 = 3;
  /// Nothing is in range of a descriptor whose FORMAT is 0, or whose TYPE is not (measured).
  const BOUNDS_EMPTY: u32 = 4;

  struct BufferAccess {
      descriptor: [u32; 4],
      /// The specialised bits of word 3.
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
  }

  /// A PS5 drops the low two address bits of an access to words, where a PC reads the exact bytes.
  ///
  /// Against the guide, an index takes the place of ADD_TID's lane, and nothing is swizzled without either (measured).
  const fn buffer_access(
      descriptor: [u32; 4], address: [u32; 2], scalar_offset: u32, control_bits: u32, words: bool,
  ) -> BufferAccess {
      let layout = specialize(descriptor[1] & BUFFER_LAYOUT_BITS);
      // RESOURCE_LEVEL's bit stands for a FORMAT of 0, so that other formats share a module.
      let control = specialize(descriptor[3] & control_bits | (descriptor[3] & 0x7_f000) - 1 & 1 << 24);
      if control >> 30 == 1 && active { refuse("the descriptor's TYPE is 1, on which the hardware faults"); }
      BufferAccess {
          descriptor,
          control,
          is_buffer: control >> 30 == 0,
          stride: bits(layout, 16, 14),
          swizzled: bit(layout, 31) && (idxen || bit(control, 23)),
          bounds: if control & 0xc100_0000 == 0 { bits(control, 28, 2) } else { BOUNDS_EMPTY },
          index: if !idxen && bit(control, 23) { lane_index() } else { address[0] },
          within: address[1] + offset,
          scalar_offset,
          dropped: if words && chip == Gfx1013 { 3 } else { 0 },
      }
  }

  fn bytes_of_records(records: u32, stride: u32) -> u32 {
      if umul_high(records, stride) == 0 { records * stride } else { u32::MAX }
  }

  /// Whether an access is to scratch, which is each lane's own memory and lies in no ring.
  ///
  /// Its descriptor is swizzled by lane. Either the base is 0, as a loader makes it, or the shader has added the wave's
  /// offset to the base or passes it as the scalar offset. That offset has two marks that no real base or offset has.
  fn is_scratch(access: BufferAccess) -> bool {
      is_interleaved(access) && access.bounds != BOUNDS_EMPTY && {
          let base_bits = access.descriptor[0] | access.descriptor[1] & 0xffff;
          let has_marked_base = access.descriptor[0] & ring_offset & 1 != 0;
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

  /// The distance from the base of the byte that lies `skip` bytes into the access.
  /// Swizzling interleaves the words of 8, 16, 32 or 64 records.
  fn buffer_offset(access: BufferAccess, skip: u32) -> u32 {
      let place = if access.swizzled {
          let (within, after) = if idxen { (access.within, skip) } else { (access.within + skip, 0) };
          let shift = 3 + bits(access.control, 21, 2);
          let row = (access.index >> shift) * access.stride + (within & !3);
          (row << shift) + (access.index & ((1 << shift) - 1)) * 4 + (within & 3) + after
      } else {
          access.index * access.stride + (access.within + skip)
      };
      let place = place + access.scalar_offset;
      if access.dropped == 0 { place } else { (place + (access.descriptor[0] & access.dropped)) & !access.dropped }
  }

  /// The range check of every mode but the raw one.
  fn is_in_records(access: BufferAccess, skip: u32, bytes: u32) -> bool {
      let records = access.descriptor[2];
      if access.bounds == BOUNDS_INDEX_AND_OFFSET {
          (access.stride == 0 || access.index < records) && access.within + skip < record_limit(access, bytes)
      } else if access.bounds == BOUNDS_ANY_RECORD {
          records != 0
      } else {
          access.bounds != BOUNDS_EMPTY && access.index < records
      }
  }

  /// The first offset at which `bytes` do not fit in a record. Against the guide, their end counts too (measured).
  /// With no stride, NUM_RECORDS is the record's size, as in AMD's simulator rocjitsu.
  fn record_limit(access: BufferAccess, bytes: u32) -> u32 {
      let size = if access.stride == 0 { access.descriptor[2] } else { access.stride };
      max(size, bytes - 1) - (bytes - 1) + access.dropped & !access.dropped
  }

  fn is_in_range(access: BufferAccess, skip: u32, bytes: u32) -> bool {
      if access.bounds == BOUNDS_RAW {
          let records = access.descriptor[2];
          records >= bytes && buffer_offset(access, skip) <= records - bytes
      } else {
          is_in_records(access, skip, bytes)
      }
  }

  /// With an index, only the first word of an access is swizzled, and the rest follow it (measured).
  fn is_interleaved(access: BufferAccess) -> bool {
      !idxen && access.swizzled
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
      let records = access.descriptor[2];
      if access.bounds == BOUNDS_RAW || access.bounds == BOUNDS_INDEX_AND_OFFSET && access.stride == 0 || records == 0 {
          records
      } else if access.bounds == BOUNDS_ANY_RECORD || access.stride == 0 {
          u32::MAX
      } else if access.swizzled {
          let last_block = (8 << bits(access.control, 21, 2)) - 1;
          bytes_of_records(max(records, (records + last_block) & !last_block), access.stride)
      } else {
          bytes_of_records(records, access.stride)
      }
  }

  /// A location whose range the caller checks.
  fn buffer_location(access: BufferAccess, skip: u32) -> Location {
      Location {
          space: Space::Global,
          when: active,
          base: pack(access.descriptor[0] & !access.dropped, access.descriptor[1] & 0xffff),
          offset: buffer_offset(access, skip),
          coherent: glc || dlc,
          windowed: true,
          extent: buffer_extent(access),
          descriptor: access.descriptor,
          ..
      }
  }

  fn raw_location(access: BufferAccess) -> Location {
      Location { checked: true, extent: access.descriptor[2], ..buffer_location(access, 0) }
  }
