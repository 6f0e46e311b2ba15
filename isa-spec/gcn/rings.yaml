# How the stages before the rasteriser hand data on. Each is a dispatch of its own, so all that they share lies in their
# group's ring, in the draw's scratch. `src/gcn/group.rs` lays it out.
state:
  # The bytes of the LDS that an LS, an HS and a domain shader share. It starts the ring.
  ring_lds_bytes: u32
  # The bytes that each lane of an ES or a GS hands on.
  item_bytes: u32
  # The most vertices that a GS emits, or 0 in another stage.
  emit_room: u32
  # Where a GS has several streams, the bytes of all of them for 16 lanes, as a power of two. Otherwise 0.
  stream_block: u32

registers:
  # Where the items of the wave start in the scratch.
  items_start: u32
  # Where the lane notes how many vertices it has emitted, and then how long a strip each one ends.
  notes_start: u32
  emitted: u32
  strip_length: u32

functions: |
  /// The offset into its output ring that an ES or a GS is given.
  const ITEMS_BASE: u32 = RING_BASE + 0x10_0000;

  fn lds_in_ring(address: u32) -> Location {
      let coherent = shader_stage == ShaderStage::Hull;
      Location { space: Space::Draw, when: active && address < ring_lds_bytes, offset: ring_start + address, coherent, .. }
  }

  const fn is_item_offset(scalar_offset: u32) -> bool {
      item_bytes != 0 && scalar_offset - ITEMS_BASE < 64 * item_bytes
  }

  /// The words of an ES's 64 lanes are interleaved, and those of each 16 of a GS's. The next stage's code relies on that,
  /// so only the descriptor's base matters, which tells streams apart.
  const fn item_access(descriptor: [u32; 4], within: u32, scalar_offset: u32) -> BufferAccess {
      let lanes = if emit_room == 0 { 3u32 } else { 1 };
      BufferAccess {
          descriptor: with_records(descriptor, 64),
          control: 1 << V_SHARP.element_size.low | lanes << V_SHARP.index_stride.low,
          is_buffer: true,
          is_item: true,
          stride: item_bytes,
          swizzled: true,
          bounds: BOUNDS_INDEX_AND_OFFSET,
          index: lane_index(),
          within,
          scalar_offset: scalar_offset - ITEMS_BASE,
          ..
      }
  }

  fn item_location(access: BufferAccess, skip: u32) -> Location {
      let place = among_streams(access, buffer_offset(access, skip));
      let when = active && (access.scalar_offset == 0 || place < 64 * item_bytes);
      Location { space: Space::Draw, when, offset: items_start + place, .. }
  }

  /// The streams of a wave's 64 lanes follow one another from the ring's base, which is not known. So those of 16 lanes go
  /// round a block, in which they cannot meet.
  fn among_streams(access: BufferAccess, place: u32) -> u32 {
      let turn = field_of(access.descriptor, V_SHARP.base_address) >> 8 << 6;
      if stream_block == 0 { place } else { place & !(stream_block - 1) | place + turn & stream_block - 1 }
  }

  /// MSG_GS and MSG_GS_DONE have a bit to cut and one to emit. Only the first stream is drawn.
  fn send_geometry_message(message: u16) {
      if message & 14 != 2 || emit_room == 0 {
          refuse("of its messages, only a geometry shader's are supported");
      } else if bits(message, 8, 2) == 0 {
          let emits = active && emitted < emit_room;
          if bit(message, 5) {
              if emits { (emitted, strip_length) = (emitted + 1, strip_length + 1); }
              store(Location { space: Space::Draw, when: emits, offset: notes_start, .. }, emitted);
              store(Location { space: Space::Draw, when: emits, offset: notes_start + 4 * emitted, .. }, strip_length);
          }
          if bit(message, 4) && active { strip_length = 0; }
      }
  }
