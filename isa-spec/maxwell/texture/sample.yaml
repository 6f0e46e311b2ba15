# What samples, gathers, loads and queries of a texture do.
#
# An instruction names a shape, and gives zeros for a header of another family. A shape and its array are one family
# (measured). Every texel is resident.
functions: |
  /// Where the level of detail comes from.
  enum Detail { Level, Quad, Slopes }

  /// The operands of a sample or a gather. `shape` is the instruction's own code.
  struct Lookup {
      shape: u32, position: [f32; 3], layer: u32,
      /// `lod` is the level of detail, or with `Quad` a bias.
      detail: Detail, has_bias: bool, lod: f32, slopes: [f32; 6],
      has_min_lod: bool, min_lod: f32,
      compares: bool, reference: f32,
      offset: [i32; 3],
      /// The channels that are read, or the one that a gather takes.
      mask: u32, gathers: bool,
  }

  /// What a host is asked for a `Lookup`.
  struct Request { texture: Texture, at: Texels, how: Filtering, by_hand: bool, swizzles: bool }

  /// The axes of a position, for an instruction's shape.
  const fn axes_of(shape: u32) -> u32 { [1, 2, 3, 3][shape >> 1] }

  const fn view_shape(shape: u32) -> u32 {
      [SHAPE_LINE, SHAPE_LINE_ARRAY, SHAPE_PLANE, SHAPE_PLANE_ARRAY, SHAPE_VOLUME, SHAPE_VOLUME, SHAPE_CUBE, SHAPE_CUBE][shape]
  }

  /// As many registers from `first` on as the shape has axes, and then zeros.
  fn read_position(shape: u32, first: u32) -> [u32; 3] {
      let mut position = [0u32; 3];
      for axis in 0..3 { if axis < axes_of(shape) { position[axis] = r[first + axis]; } }
      position
  }

  /// One signed field of `width` bits for each axis. A cube has no offsets.
  fn read_offsets(shape: u32, word: u32, step: u32, width: u32) -> [i32; 3] {
      let mut offset = [0i32; 3];
      for axis in 0..3 { if axis < [1, 2, 3, 0][shape >> 1] { offset[axis] = bits(word as i32, step * axis, width); } }
      offset
  }

  /// Outside pixel shaders only an instruction with `.NDV` takes slopes from its quad. The others take a level of detail
  /// of 0 and ignore their bias (measured).
  const fn implicit_detail(keeps_quad: bool) -> Detail { if program_stage == ProgramStage::Pixel || keeps_quad { Detail::Quad } else { Detail::Level } }

  /// The axis along which a direction is longest. Of equals, it is the last.
  fn major_axis(direction: [f32; 3]) -> u32 {
      let [x, y, z] = direction;
      if fle(fmax(fabs(x), fabs(y)), fabs(z)) { 2 } else { fle(fabs(x), fabs(y)) as u32 }
  }

  /// The lookup with a normalised position, and with the slopes that it takes from its quad.
  ///
  /// Compilers divide a cube's direction by its longest part, and the hardware takes that part to be 1 (measured).
  fn normalised(texture: Texture, sampler: [u32; 8], given: Lookup) -> Lookup {
      let in_texels = specialize(!flag_of(texture.words, TIC.is_normalised) | flag_of(sampler, TSC.counts_texels));
      let mut lookup = given;
      if texture.shape == SHAPE_CUBE {
          let major = major_axis(given.position);
          for axis in 0..3 {
              let part = given.position[axis];
              if major == axis { lookup.position[axis] = if flt(part, 0.0) { fmin(part, -1.0) } else { fmax(part, 1.0) }; }
          }
      } else if !surely(!in_texels) {
          // The nudge is below a weight's precision, and keeps a position on its side of an edge through the division.
          let nudge: f32 = if magnifies_linearly(sampler) && !given.gathers { 0.0 } else { 0.0009765625 };
          let steps = texel_steps(texture, 0);
          for axis in 0..3 {
              let scaled = fmul(fadd(given.position[axis], nudge), steps[axis]);
              lookup.position[axis] = f32::from_bits(seldom(given.position[axis].to_bits(), scaled.to_bits(), in_texels));
          }
          for i in 0..6 { if given.detail == Detail::Slopes && in_texels { lookup.slopes[i] = fmul(given.slopes[i], steps[i % 3]); } }
      }
      if given.detail == Detail::Quad {
          lookup.slopes = slopes_in_quad(lookup.position);
          for i in 0..6 { if given.has_bias { lookup.slopes[i] = fmul(lookup.slopes[i], exp2(given.lod)); } }
      }
      lookup
  }

  /// The parts of a vector along a face's s, t and normal.
  fn along_face(face: u32, vector: [f32; 3]) -> [f32; 3] {
      let ([x, y, z], is_far) = (vector, bit(face, 0));
      match face >> 1 {
          0 => [negated_if(!is_far, z), fneg(y), negated_if(is_far, x)],
          1 => [x, negated_if(is_far, z), negated_if(is_far, y)],
          _ => [negated_if(is_far, x), fneg(y), negated_if(is_far, z)],
      }
  }

  /// Where a lookup lies, and its level of detail with the sampler's bias and no clamp.
  fn locate(texture: Texture, sampler: [u32; 8], lookup: Lookup) -> (Place, f32) {
      let (mut place, mut slopes) = (Place { position: lookup.position, layer: u32_to_f32(lookup.layer), face: 0 }, lookup.slopes);
      if texture.shape == SHAPE_CUBE {
          let major = major_axis(lookup.position);
          place.face = 2 * major + flt(lookup.position[major], 0.0) as u32;
          let own = along_face(place.face, lookup.position);
          let changes = [along_face(place.face, [slopes[0], slopes[1], slopes[2]]), along_face(place.face, [slopes[3], slopes[4], slopes[5]])];
          (place.position, slopes) = (zero::<[f32; 3]>(), zero::<[f32; 6]>());
          for axis in 0..2 {
              let ratio = fdiv(own[axis], own[2]);
              place.position[axis] = fmin(fadd(fmul(ratio, 0.5), 0.5), 0.99999994);
              for i in 0..2 { slopes[3 * i + axis] = fdiv(fsub(changes[i][axis], fmul(ratio, changes[i][2])), fadd(own[2], own[2])); }
          }
      }
      let lod = if lookup.detail == Detail::Level { lookup.lod } else { level_of_detail(texture, slopes) };
      (place, fadd(lod, fixed_point(signed_field(sampler, TSC.lod_bias))))
  }

  fn open_sampled(handle: u32, shape: u32) -> Texture {
      let texture = open_texture(handle);
      let is_reached = family_of(texture.kind) == shape >> 1;
      if is_reached && has_samples(texture.kind) { refuse("a multisampled texture cannot be filtered"); }
      viewed_as(texture, view_shape(shape), is_reached && !has_samples(texture.kind))
  }

  /// Decides whether a host's sampler or the shader's own filter serves a lookup.
  fn prepare(texture: Texture, sampler: [u32; 8], lookup: Lookup) -> Request {
      let (conversion, compares) = (image_conversion(texture.words, ImageUse::Sample), lookup.compares);
      let (texels, swizzles) = (if compares { 0 } else { texel_type(texture) }, compares || bit(conversion, SHADER_SWIZZLES));
      let has_slopes = lookup.detail != Detail::Level;
      let at = Texels {
          shape: if lookup.shape == 7 { SHAPE_CUBE_ARRAY } else { texture.shape },
          texels,
          swizzled: !swizzles,
          position: bitcast::<[u32; 3]>(lookup.position),
          layer: u32_to_f32(lookup.layer).to_bits(),
          level: (if lookup.has_min_lod && !has_slopes { fmax(lookup.lod, lookup.min_lod) } else { lookup.lod }).to_bits(),
          ..texels_of(texture)
      };
      let (for_host, is_possible) = host_sampler(texture, sampler, lookup.mask, compares, texels);
      let lacks_sampler = makes_up_for(!is_possible, conversion);
      let how = Filtering {
          // A picked sampler is looked up as the pool has it, unless the shader has its own filter to fall back on.
          sampler: if is_known(is_possible) || bit(conversion, SHADER_FILTERS_PICKED) { for_host } else { sampler },
          compares, has_slopes, has_min_lod: lookup.has_min_lod && has_slopes, channel: find_lsb(lookup.mask) & 3,
          offset: lookup.offset, reference: lookup.reference, min_lod: lookup.min_lod, slopes: lookup.slopes,
          from_quad: lookup.detail == Detail::Quad, bias: if lookup.has_bias { lookup.lod } else { 0.0 },
      };
      let gaps = image_gaps(at, how);
      let is_raw = texture.by_texels || makes_up_for(specialize(lacks_view(texture)), conversion)
          || bit(gaps, LACKS_VIEW) && specialize(is_decodable(texture));
      let is_foreign = compares && texture.shape == SHAPE_VOLUME || how.has_min_lod && !bit(conversion, HOST_CLAMPS_LOD)
          || !lookup.gathers && !is_known(lookup.offset);
      let by_hand = is_raw || lacks_sampler || bit(gaps, LACKS_SAMPLER) || is_foreign;
      Request { texture: Texture { by_texels: is_raw, ..texture }, at, how, by_hand, swizzles }
  }

  /// The channels of a sample, and their type as in `Texels`. The header's sources apply to a comparison too (measured).
  fn sample_texture(handle: u32, given: Lookup) -> ([u32; 4], u32) {
      let (texture, mut channels, mut texels) = (open_sampled(handle, given.shape), [0u32; 4], 0);
      if texture.exists {
          let sampler = open_sampler(handle, texture);
          let lookup = normalised(texture, sampler, given);
          let request = prepare(texture, sampler, lookup);
          let (mut own, mut hosts) = ([0u32; 4], [0u32; 4]);
          if request.by_hand {
              let (place, lod) = locate(texture, sampler, lookup);
              let how = Filtering { sampler, ..request.how };
              own = sample_by_levels(request.texture, request.at, how, place, clamp_lod(sampler, lod, lookup.min_lod));
              if lookup.compares { own = swizzle_texel(own, selectors_of(texture), 0); }
          } else {
              hosts = image_sample(request.at, request.how);
              if request.swizzles { hosts = swizzle_texel(hosts, selectors_of(texture), request.at.texels); }
          }
          for i in 0..4 { channels[i] = seldom(hosts[i], own[i], request.by_hand); }
          texels = request.at.texels;
      }
      (channels, texels)
  }

  /// A comparison is gathered whichever channel the instruction names (measured).
  fn gather_once(request: Request, sampler: [u32; 8], place: Place, offset: [i32; 3]) -> [u32; 4] {
      let (texture, how) = (request.texture, Filtering { offset, ..request.how });
      let (mut own, mut hosts) = ([0u32; 4], [0u32; 4]);
      if request.by_hand {
          own = gather_level(texture, request.at, how, filter_rules(texture, sampler, how.compares, true), place, 0);
      } else {
          let (mut at, mut how) = (request.at, how);
          if !surely(min(offset[0], offset[1]) >= -8 && max(offset[0], offset[1]) <= 7) {
              (at.position, how.offset) = (bitcast::<[u32; 3]>(shifted(texture, place, 0, offset).position), [0; 3]);
          }
          let selector = if request.swizzles && !how.compares { bits(selectors_of(texture), 3 * how.channel, 3) } else { 4 + how.channel };
          hosts = [select_channel([0; 4], selector & 1, at.texels); 4];
          for channel in 0..4 { if selector == 4 + channel { hosts = image_gather(at, Filtering { channel, ..how }); } }
      }
      let mut corners = own;
      for i in 0..4 { corners[i] = seldom(hosts[i], own[i], request.by_hand); }
      corners
  }

  /// With `each_offset`, result `i` is the first texel of a footprint that has the offsets in half `i` of `offsets`.
  fn gather_texture(handle: u32, given: Lookup, each_offset: bool, offsets: [u32; 2]) -> ([u32; 4], u32) {
      let (texture, mut corners, mut texels) = (open_sampled(handle, given.shape), [0u32; 4], 0);
      if !bit(given.shape, 1) {
          refuse("only a plane or a cube can be gathered");
      } else if texture.exists {
          let sampler = open_sampler(handle, texture);
          let lookup = normalised(texture, sampler, Lookup { gathers: true, ..given });
          let (request, place) = (prepare(texture, sampler, lookup), locate(texture, sampler, lookup).0);
          if each_offset {
              for i in 0..4 { corners[i] = gather_once(request, sampler, place, read_offsets(given.shape, offsets[i / 2] >> i % 2 * 16, 8, 6))[3]; }
          } else {
              corners = gather_once(request, sampler, place, read_offsets(given.shape, offsets[0], 8, 6));
          }
          texels = request.at.texels;
      }
      (corners, texels)
  }

  /// The level of detail before it is clamped, and the level that a sample would use. Both count 256ths.
  fn query_lod(handle: u32, lookup: Lookup) -> [u32; 4] {
      let (texture, mut results) = (open_sampled(handle, lookup.shape), [0u32; 4]);
      if texture.exists {
          let sampler = open_sampler(handle, texture);
          let lod = locate(texture, sampler, normalised(texture, sampler, lookup)).1;
          let used = level_in_use(texture, sampler, clamp_lod(sampler, lod, 0.0), blends_levels(sampler));
          for i in 0..2 { results[i] = float_to_i32(round_even(fmul(fmin(fmax([lod, used][i], -128.0), 127.0), 256.0))) as u32; }
      }
      results
  }

  /// The operands of a load. `level` is the sample in a multisampled texture.
  struct Fetch { shape: u32, position: [u32; 3], layer: u32, level: u32, sample: u32, names_sample: bool, offset: [i32; 3], clamps: bool }

  /// A texel outside the image is zeros before the header's sources apply.
  fn load_texture(handle: u32, fetch: Fetch) -> ([u32; 4], u32) {
      let opened = open_texture(handle);
      let (is_reached, is_array) = (family_of(opened.kind) == fetch.shape >> 1, bit(fetch.shape, 0));
      // The view of a header that the shader picks has samples if the instruction names one.
      let multisampled = fetch.shape >> 1 == 1 && if is_known(opened.kind) { has_samples(opened.kind) } else { fetch.names_sample };
      let agrees = multisampled == has_samples(opened.kind);
      if is_reached && !agrees { refuse("the texture that it picks has samples and the instruction names none, or the reverse"); }
      let shape = if multisampled { SHAPE_MULTISAMPLED + is_array as u32 } else { view_shape(fetch.shape) };
      let (texture, texels) = (viewed_as(opened, shape, is_reached && agrees), texel_type(opened));
      let (size, mut position, mut channels) = (size_at(texture, fetch.level), fetch.position, [0u32; 4]);
      for axis in 0..3 {
          position[axis] += fetch.offset[axis] as u32;
          if fetch.clamps { position[axis] = min(max(position[axis] as i32, 0) as u32, size[axis] - 1); }
      }
      if fetch.shape >> 1 == 3 {
          refuse("a cube's texels cannot be loaded");
      } else if fetch.shape == 0 && texture.kind == SHAPE_BUFFER {
          channels = swizzle_texel(load_buffer_texel(texture, position[0]), selectors_of(texture), texels);
      } else if texture.exists {
          let layer = if fetch.clamps { min(fetch.layer, texture.layers - 1) } else { fetch.layer };
          let conversion = image_conversion(texture.words, ImageUse::Load);
          let is_there = (surely(fetch.level == 0) || fetch.level < texture.levels) & (layer < texture.layers)
              & (fetch.sample < if multisampled { sample_count(texture.words) } else { 1 })
              & is_inside(texture, position, size, conversion);
          let at = Texels { when: is_there, position, layer, level: fetch.level | fetch.sample, texels, ..texels_of(texture) };
          let is_raw = texture.by_texels || surely(specialize(lacks_view(texture)))
              || bit(image_gaps(at, zero::<Filtering>()), LACKS_VIEW) && specialize(is_decodable(texture));
          let texel = if is_raw { decode_texel(texture, image_load(Texels { raw: true, storable: true, ..at })) } else { image_load(at) };
          channels = swizzle_texel(texel, selectors_of(texture), texels);
      }
      (channels, texels)
  }

  /// Whether a position lies in a level of this size, or the host can be left to check that.
  fn is_inside(texture: Texture, position: [u32; 3], size: [u32; 3], conversion: u32) -> bool {
      surely(bit(conversion, HOST_CHECKS_RANGE) && !texture.by_texels)
          || (position[0] < size[0]) & (position[1] < size[1]) & (position[2] < size[2])
  }

  /// The size of a level, and the number of levels. An axis that the shape lacks has no size, and neither has a level
  /// past the last (measured).
  fn query_size(texture: Texture, level: u32) -> [u32; 4] {
      let (kind, [width, height, depth]) = (texture.kind, size_at(texture, level));
      let count = field_of(texture.words, TIC.depth) + 1;
      let second = match kind { SHAPE_LINE | SHAPE_BUFFER => 0, SHAPE_LINE_ARRAY => count, _ => height };
      let third = match kind { SHAPE_VOLUME => depth, SHAPE_PLANE_ARRAY | SHAPE_MULTISAMPLED_ARRAY | SHAPE_CUBE_ARRAY => count, _ => 0 };
      if !texture.exists {
          [0; 4]
      } else if kind == SHAPE_BUFFER {
          [texture.size[0], 0, 0, 1]
      } else if level < texture.levels {
          [width, second, third, texture.levels]
      } else {
          [0, 0, 0, texture.levels]
      }
  }

  /// The sources of a short form: one in each of `a` and `b` if that is all, and else two in each.
  fn short_sources(count: u32) -> [u32; 4] {
      if count <= 2 { [r[ra], r[rb], 0, 0] } else { [r[ra], r[ra + 1], r[rb], r[rb + 1]] }
  }

  /// The channels that a short form's `components` stand for.
  fn short_mask(code: u32, has_two_pairs: bool) -> u32 {
      if has_two_pairs { [7u32, 11, 13, 14, 15][code] } else { [1u32, 2, 4, 8, 3, 9, 10, 12][code] }
  }

  /// A short form writes two results from `d` on and two from `second` on, or with `halves` a pair to each.
  fn write_short(second: u32, results: ([u32; 4], u32), mask: u32, halves: bool) {
      let ((channels, texels), mut pairs) = (results, [0u32; 2]);
      for i in 0..4 {
          let place = bit_count(mask & (1 << i) - 1);
          if bit(mask, i) && halves {
              let half = if texels == 0 { round_to_loaded_half(channels[i]) } else { channels[i] & 0xffff };
              for pair in 0..2 { if place >> 1 == pair { pairs[pair] |= half << 16 * (place & 1); } }
          } else if bit(mask, i) {
              r[(if place < 2 { rd } else { second }) + (place & 1)] = channels[i];
          }
      }
      if halves { (r[rd], r[second]) = (pairs[0], pairs[1]); }
  }
