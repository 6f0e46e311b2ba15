# What loads, stores and atomics of a surface do. A surface is the first level in view of a texture header.
#
# A formatted access (`.P`) converts texels, and ignores sRGB. A raw one (`.D`) sees a row as bytes: x counts accesses of
# its size, or with `.BA` bytes. A buffer is plain guest memory, and needs no view.
functions: |
  const DIMENSION_BUFFER: u32 = 1;
  const CLAMP_NEAREST: u32 = 1;
  const CLAMP_TRAP: u32 = 2;
  const OTHER_SIZE: &str = "no host reaches texels of its surface's size by such an access";

  /// The place that an instruction names. `x` counts its accesses, and `at` has all but that.
  struct SurfacePlace { texture: Texture, is_buffer: bool, texel_bytes: u32, x: u32, at: Texels }

  /// A header that the dispatch decides may have any shape, along whose other axes the place is 0. One that the shader
  /// picks must have the instruction's, or its array. `bytes` is the size of a raw access, and 0 for a formatted one.
  fn find_surface(bytes: u32, counts_bytes: bool) -> SurfacePlace {
      let opened = open_texture(handle_of(bound, bits(word(1), 4, 13), bits(word(1), 7, 8)));
      let named = [SHAPE_LINE, SHAPE_BUFFER, SHAPE_LINE_ARRAY, SHAPE_PLANE, SHAPE_PLANE_ARRAY, SHAPE_VOLUME][dimension];
      let own = if family_of(opened.kind) == 3 { SHAPE_PLANE_ARRAY } else { opened.kind };
      let is_bound = is_known(own) && (family_of(own) != family_of(named) || has_samples(own));
      let shape = if is_bound { own } else { named };
      let is_reached = is_bound || family_of(own) == family_of(named) && !has_samples(own);
      if opened.exists && !is_reached { refuse("the surface that it picks is not of the shape that it names"); }
      let is_plain = specialize(if shape == SHAPE_BUFFER { widths_of(format_of(opened)) != 0 } else { is_decodable(opened) });
      if opened.exists && !is_plain { refuse("a surface cannot have its header's format"); }

      // An image that the shader picks has texels of a raw access's own size.
      let own_bytes = element_bytes(element_of(opened));
      let is_assumed = bytes != 0 && shape != SHAPE_BUFFER && !is_known(own_bytes);
      let fits = !is_assumed || own_bytes == bytes;
      if opened.exists && !fits { refuse(OTHER_SIZE); }
      let (texture, texel_bytes) = (viewed_as(opened, shape, is_reached && is_plain && fits), if is_assumed { bytes } else { own_bytes });

      // The samples of a texel lie side by side, as a larger image.
      let grid = if has_samples(shape) { specialize(sample_grid(texture.words)) } else { 0 };
      let (size, shift) = (size_at(texture, 0), find_lsb(bytes));
      let row = size[0] << (grid & 3);
      let ends = [if bytes == 0 || surely(texel_bytes == bytes) { row } else { row * texel_bytes >> shift }, size[1] << (grid >> 2), size[2], texture.layers];
      let mut place = [
          if counts_bytes { (r[ra] as i32 >> shift) as u32 } else { r[ra] },
          if dimension >= 3 { r[ra + 1] } else { 0 },
          if dimension == 5 { r[ra + 2] } else { 0 },
          match dimension { 2 => r[ra + 1] & 0xffff, 4 => r[ra + 2] & 0xffff, _ => 0 },
      ];
      for axis in 0..4 { if clamp == CLAMP_NEAREST { place[axis] = min(max(place[axis] as i32, 0) as u32, ends[axis] - 1); } }
      let [x, y, z, layer] = place;
      let is_there = (x < ends[0]) & (y < ends[1]) & (z < ends[2]) & (layer < ends[3]);
      if clamp == CLAMP_TRAP && texture.exists && !is_there { fault(FaultKind::Trap); }
      let at = Texels {
          when: texture.exists && is_there, position: [0, y, z], layer, raw: true, storable: true, coherent: cache & 1 == 1, ..texels_of(texture)
      };
      SurfacePlace { texture, is_buffer: shape == SHAPE_BUFFER, texel_bytes, x, at }
  }

  /// A texel of the place's row.
  fn texel_of(place: SurfacePlace, x: u32) -> Texels {
      let (at, y) = (place.at, place.at.position[1]);
      if has_samples(at.shape) {
          let grid = specialize(sample_grid(place.texture.words));
          let (cell, cells) = (x & low_bits(grid & 3) | (y & low_bits(grid >> 2)) << 2, specialize(sample_cells(place.texture.words)));
          let mut sample = 0;
          for i in 1..16 { if i < 1 << (grid & 3) + (grid >> 2) && low(cells >> 4 * i) & 15 == cell { sample = i; } }
          Texels { position: [x >> (grid & 3), y >> (grid >> 2), 0], level: sample, ..at }
      } else {
          Texels { position: [x, y, at.position[2]], ..at }
      }
  }

  /// Element `x` of a buffer, whose elements have this many bytes.
  const fn in_buffer(texture: Texture, when: bool, x: u32, bytes: u32) -> Location {
      Location {
          space: Space::Global, when, base: address_of(texture), offset: x * bytes, windowed: true, checked: true, formatted: true,
          extent: texture.size[0] * element_bytes(element_of(texture)), coherent: cache & 1 == 1, ..
      }
  }

  /// The bits of an element, with zeros after them and for the lanes that take no part.
  fn load_element(texture: Texture, when: bool, x: u32, bytes: u32) -> [u32; 4] {
      let at = in_buffer(texture, when, x, bytes);
      let words = match bytes {
          1 => [load::<u8>(at) as u32, 0, 0, 0],
          2 => [load::<u16>(at) as u32, 0, 0, 0],
          4 => [load::<u32>(at), 0, 0, 0],
          8 => resize::<[u32; 4]>(load::<[u32; 2]>(at)),
          12 => resize::<[u32; 4]>(load::<[u32; 3]>(at)),
          _ => load::<[u32; 4]>(at),
      };
      if when { words } else { [0; 4] }
  }

  fn store_element(texture: Texture, when: bool, x: u32, bytes: u32, words: [u32; 4]) {
      let at = in_buffer(texture, when, x, bytes);
      match bytes {
          1 => store(at, words[0] as u8),
          2 => store(at, words[0] as u16),
          4 => store(at, words[0]),
          8 => store(at, resize::<[u32; 2]>(words)),
          12 => store(at, resize::<[u32; 3]>(words)),
          _ => store(at, words),
      }
  }

  fn load_buffer_texel(texture: Texture, x: u32) -> [u32; 4] {
      let bytes = element_bytes(element_of(texture));
      if bytes == 0 { refuse("a buffer cannot have its header's format"); }
      decode_texel(texture, load_element(texture, bytes != 0 && x < texture.size[0], x, bytes))
  }

  /// Whether the shader converts a formatted access. Otherwise the host's view does.
  fn converts(place: SurfacePlace, usage: ImageUse) -> bool {
      let is_odd = is_among(format_of(place.texture), DEPTH_STENCIL_FORMATS | REORDERED_FORMATS | VIEWLESS_FORMATS | 1u64 << FORMAT_SHARED_EXPONENT);
      place.is_buffer || place.texture.by_texels || bit(image_conversion(place.texture.words, usage), SHADER_CONVERTS)
          || specialize(is_odd | is_srgb(place.texture))
  }

  fn load_formatted() -> [u32; 4] {
      let (place, mut channels) = (find_surface(0, false), [0u32; 4]);
      let mut texture = place.texture;
      texture.words[TIC.is_srgb.word] &= !TIC.is_srgb.mask;
      if texture.exists {
          let texel = if place.is_buffer {
              decode_texel(texture, load_element(texture, place.at.when, place.x, place.texel_bytes))
          } else if converts(place, ImageUse::Load) {
              decode_texel(texture, image_load(texel_of(place, place.x)))
          } else {
              image_load(Texels { raw: false, texels: texel_type(texture), ..texel_of(place, place.x) })
          };
          channels = swizzle_texel(texel, selectors_of(texture), texel_type(texture));
      }
      channels
  }

  /// A channel in memory takes the first register that would load it, and is 0 if there is none.
  fn store_formatted(mask: u32) {
      let place = find_surface(0, false);
      let (texture, mut channels) = (place.texture, [0u32; 4]);
      let is_possible = specialize(!is_among(format_of(texture), DEPTH_STENCIL_FORMATS | 1u64 << FORMAT_SHARED_EXPONENT));
      if texture.exists && !is_possible { refuse("a store cannot convert to its surface's format"); }
      if texture.exists && is_possible {
          let (element, selectors) = (element_of(texture), selectors_of(texture));
          for from_last in 0..4 {
              let i = 3 - from_last;
              for channel in 0..4 {
                  if bit(mask, i) && bits(selectors, 3 * i, 3) == 4 + channel { channels[channel] = r[rd + bit_count(mask & (1 << i) - 1)]; }
              }
          }
          if place.is_buffer {
              store_element(texture, place.at.when, place.x, place.texel_bytes, pack_channels(element, channels));
          } else if converts(place, ImageUse::Store) {
              image_store(texel_of(place, place.x), pack_channels(element, channels));
          } else {
              image_store(Texels { raw: false, texels: texel_type(texture), ..texel_of(place, place.x) }, saturated_channels(element, channels));
          }
      }
  }

  const fn raw_bytes() -> u32 { [1u32, 1, 2, 2, 4, 8, 16, 16][size] }

  /// An access may take part of a texel, or several.
  fn load_raw() -> [u32; 4] {
      let (bytes, place, mut words) = (raw_bytes(), find_surface(raw_bytes(), bit(format, 3)), [0u32; 4]);
      let (own, start) = (place.texel_bytes, place.x * raw_bytes());
      if !place.texture.exists {
      } else if place.is_buffer {
          words = load_element(place.texture, place.at.when, place.x, bytes);
      } else if own == bytes {
          words = image_load(texel_of(place, place.x));
      } else if own > bytes {
          let (texel, within) = (image_load(texel_of(place, start >> find_lsb(own))), start & own - 1);
          words = [texel[within >> 2] >> 8 * (within & 3), texel[within >> 2 | 1], 0, 0];
      } else {
          for i in 0..16 {
              if i * own < bytes {
                  let texel = image_load(texel_of(place, (start >> find_lsb(own)) + i));
                  for word in 0..4 {
                      if i * own >> 2 == word { words[word] |= texel[0] << 8 * (i * own & 3); }
                      if own == 8 && 2 * i + 1 == word { words[word] = texel[1]; }
                  }
              }
          }
      }
      words[0] = match size { 0 => words[0] & 0xff, 1 => words[0] as i8 as u32, 2 => words[0] & 0xffff, 3 => words[0] as i16 as u32, _ => words[0] };
      words
  }

  /// Other lanes may be writing the rest of a texel, so a part of one is changed by atomics.
  fn store_raw() {
      let (bytes, place, words) = (raw_bytes(), find_surface(raw_bytes(), bit(format, 3)), read_registers::<[u32; 4]>(rd));
      let (own, start) = (place.texel_bytes, place.x * raw_bytes());
      let first = words[0] & low_bits(8 * bytes);
      if !place.texture.exists {
      } else if place.is_buffer {
          store_element(place.texture, place.at.when, place.x, bytes, words);
      } else if own == bytes {
          image_store(texel_of(place, place.x), [first, if bytes > 4 { words[1] } else { 0 }, if bytes > 8 { words[2] } else { 0 }, if bytes > 8 { words[3] } else { 0 }]);
      } else if own < bytes {
          for i in 0..16 {
              let part = words[i * own >> 2] >> 8 * (i * own & 3) & low_bits(8 * own);
              if i * own < bytes { image_store(texel_of(place, (start >> find_lsb(own)) + i), [part, if own == 8 { words[2 * i + 1] } else { 0 }, 0, 0]); }
          }
      } else if own == 4 || own == 8 {
          let (at, shift) = (texel_of(place, start >> find_lsb(own)), 8 * (start & own - 1));
          image_atomic(at, AtomicOp::And, own == 8, !((low_bits(8 * bytes) as u64) << shift), 0);
          image_atomic(at, AtomicOp::Or, own == 8, (first as u64) << shift, 0);
      } else {
          refuse(OTHER_SIZE);
      }
  }

  /// The kinds after those of `ATOM` take their sign from the header, as a formatted atomic does. A swap compares with
  /// `source`, and stores what follows it.
  fn update_surface(operation: u32, swaps: bool, source: u32, result: u32) {
      let given = if raw { kind } else { 6 };
      let is_long = given == 2 || given == 5 || given == 7;
      let bytes = if is_long { 8u32 } else { 4 };
      let place = find_surface(bytes, raw && counts_bytes);
      let is_signed = given >= 6 && (operation == 1 || operation == 2) && specialize(number_of(place.texture) == NUMBER_SINT);
      if place.texture.exists && !place.is_buffer && place.texel_bytes != bytes {
          refuse(OTHER_SIZE);
      } else {
          let old = if is_signed {
              update_place(place, operation, if is_long { 5 } else { 1 }, swaps, source)
          } else {
              update_place(place, operation, if given < 6 { given } else if is_long { 2 } else { 0 }, swaps, source)
          };
          r[result] = low(old);
          if is_long { r[result + 1] = high(old); }
      }
  }

  fn update_place(place: SurfacePlace, operation: u32, kind: u32, swaps: bool, source: u32) -> u64 {
      let (is_long, when) = (kind == 2 || kind == 5, place.at.when);
      let chosen = if swaps { AtomicOp::CompareExchange } else { atomic_operation(operation, kind) };
      let first = if swaps { source + 1 + is_long as u32 } else if kind_has(kind, operation) { source } else { RZ };
      let (a, b) = (read_registers::<u64>(first), if swaps { read_registers::<u64>(source) } else { 0 });
      let old = if !place.is_buffer {
          image_atomic(texel_of(place, place.x), chosen, is_long, a, b)
      } else if is_long {
          atomic(in_buffer(place.texture, when, place.x, 8), chosen, a, b)
      } else {
          atomic(in_buffer(place.texture, when, place.x, 4), chosen, low(a), low(b)) as u64
      };
      if when { old } else { 0 }
  }
