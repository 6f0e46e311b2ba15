# Sampling, gathering and the query of a level of detail.
#
# An instruction with no level or slopes of its own takes them from its quad of four lanes, active or not. Where a host
# has no operand for an offset, a clamp or a gather's level, the shader picks the levels and samples each on its own.
instructions:
  IMAGE_{fetch}{compare}{lod}{offset}:
    for:
      fetch: {SAMPLE: 0x20, GATHER4: 0x40}
      compare: {"": 0, _C: 8}
      lod: {"": 0, _CL: 1, _L: 4, _B: 5, _B_CL: 6, _LZ: 7}
      offset: {"": 0, _O: 0x10}
    encoding: {MIMG: fetch + compare + lod + offset}
    values:
      extras: compare / 8 + offset / 0x10 + (lod == _B || lod == _B_CL) as u32
      sampled: true
      level: lod == _CL || lod == _L || lod == _B_CL
      data: if fetch == GATHER4 { ImageData::Gather } else { ImageData::Texel }
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      sample_image(srsrc, ssamp, SampleForm {
          gathers: fetch == GATHER4,
          compares: compare == _C,
          has_offset: offset == _O,
          has_bias: lod == _B || lod == _B_CL,
          has_clamp: lod == _CL || lod == _B_CL,
          detail: match lod { _L => Detail::Level, _LZ => Detail::Zero, _ => Detail::Quad },
          ..
      });

  IMAGE_SAMPLE{compare}_{slopes}{clamp}{offset}{precision}:
    for:
      compare: ["", _C]
      slopes, first, compare_step, offset_step: {D: [0x22, 8, 0x10], CD: [0x68, 2, 4]}
      clamp: ["", _CL]
      offset: ["", _O]
      precision: {"": 0, _G16: 0x80}
    encoding: {MIMG: first + compare * compare_step + clamp + offset * offset_step + precision}
    values:
      extras: compare + offset
      gradients: if precision == _G16 { Gradients::Halves } else { Gradients::Words }
      sampled: true
      level: clamp == _CL
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      sample_image(srsrc, ssamp, SampleForm {
          compares: compare == _C,
          has_offset: offset == _O,
          has_clamp: clamp == _CL,
          detail: if slopes == CD { Detail::CoarseSlopes } else { Detail::Slopes },
          half_slopes: precision == _G16,
          ..
      });

  # It gives the level that a sample would use, and the level of detail before it is clamped.
  IMAGE_GET_LOD:
    encoding: {MIMG: 0x60}
    values: {sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      let texture = open_texture(srsrc, false);
      let scale = coordinate_scale(texture, ssamp);
      let lod = fadd(level_of_detail(texture, quad_slopes(texture, read_place(texture, 0, scale, true))), sampler_bias(ssamp));
      let used = level_in_use(texture, ssamp, clamp_lod(ssamp, lod, 0.0), bits(ssamp[2], 26, 2) == MIP_LINEAR);
      write_channels(texture, if texture.exists { [used.to_bits(), lod.to_bits(), 0, 0] } else { [0; 4] }, dmask, 0);

  IMAGE_GATHER4H:
    encoding: {MIMG: 0x61}
    values: {data: "ImageData::Gather", sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    refused: no source says which four texels of a row it takes

functions: |
  const MIP_LINEAR: u32 = 2;

  /// Where the level of detail comes from. Coarse slopes are those of the quad's first lane.
  enum Detail { Quad, Level, Zero, Slopes, CoarseSlopes }

  struct SampleForm {
      gathers: bool, compares: bool, has_offset: bool, has_bias: bool, has_clamp: bool, half_slopes: bool, detail: Detail,
  }

  /// Normalised coordinates. On a cube they lie on one face.
  struct Place { position: [f32; 3], layer: f32, face: u32 }

  fn address_real(first: u32, index: u32, halves: bool, raw: bool) -> f32 {
      let item = address_item(first, index, halves, raw);
      f32::from_bits(if halves { widen_stored_half(item) } else { item })
  }

  const fn fixed_point(value: i32) -> f32 { fmul(i32_to_f32(value), 0.00390625) }

  fn sampler_bias(sampler: [u32; 4]) -> f32 { fixed_point(bits(sampler[2] as i32, 0, 14)) }

  /// FORCE_DEGAMMA makes the 8-bit UNORM formats and their compressed kin sRGB.
  fn with_degamma(image: [u32; 8], sampler: [u32; 4]) -> [u32; 8] {
      let mut words = image;
      if specialize(bit(sampler[0], 20)) {
          let format = bits(image[1], 20, 9);
          let encoded = match format { 1 => 128, 14 => 129, 56 => 130, 169 | 171 | 173 | 181 => format + 1, _ => format };
          words[1] ^= (format ^ encoded) << 20;
      }
      words
  }

  /// Whether coordinates count texels, and then what normalises each.
  fn coordinate_scale(texture: Texture, sampler: [u32; 4]) -> (bool, [f32; 3]) {
      let counts_texels = texture.shape != SHAPE_CUBE && (unorm || specialize(bit(sampler[0], 15)));
      (counts_texels, if counts_texels { texel_steps(texture, 0) } else { zero::<[f32; 3]>() })
  }

  fn texel_steps(texture: Texture, level: u32) -> [f32; 3] {
      let (size, mut steps) = (size_at(texture, level), zero::<[f32; 3]>());
      for axis in 0..3 { steps[axis] = fdiv(1.0, u32_to_f32(size[axis])); }
      steps
  }

  /// A cube's coordinates run from 1 to 2, and the third is the face plus 8 for each cube before it.
  fn read_place(texture: Texture, first: u32, scale: (bool, [f32; 3]), raw: bool) -> Place {
      let mut given = zero::<[f32; 3]>();
      for i in 0..3 { if i < coordinate_count() { given[i] = address_real(first, i, a16, raw); } }
      let layer = round_even(if texture.shape == SHAPE_LINE_ARRAY { given[1] } else { given[2] });
      if texture.shape == SHAPE_CUBE {
          let number = float_to_u32(fmax(layer, 0.0));
          Place { position: [fsub(given[0], 1.0), fsub(given[1], 1.0), 0.0], layer: u32_to_f32(number >> 3), face: number & 7 }
      } else {
          // The nudge is below a weight's precision, and keeps a whole coordinate in its texel through the rounding.
          for i in 0..3 { if scale.0 { given[i] = fmul(fadd(given[i], 0.0009765625), scale.1[i]); } }
          Place { position: given, layer: if has_layers(texture.kind) { layer } else { 0.0 }, face: 0 }
      }
  }

  fn cube_vector(face: u32, s: f32, t: f32, normal: f32) -> [f32; 3] {
      let normal = if bit(face, 0) { fneg(normal) } else { normal };
      match face >> 1 {
          0 => [normal, fneg(t), if bit(face, 0) { s } else { fneg(s) }],
          1 => [s, normal, if bit(face, 0) { fneg(t) } else { t }],
          _ => [if bit(face, 0) { fneg(s) } else { s }, fneg(t), normal],
      }
  }

  /// The position as a host takes it. A cube's is a direction, which ends on a cube of side 1.
  fn host_position(texture: Texture, place: Place) -> [f32; 3] {
      let [s, t, _] = place.position;
      if texture.shape == SHAPE_CUBE { cube_vector(place.face, fsub(s, 0.5), fsub(t, 0.5), 0.5) } else { place.position }
  }

  fn from_quad(value: f32, lane: u32) -> f32 {
      f32::from_bits(shuffle(value.to_bits(), lane_index() & !3 | lane))
  }

  fn quad_slopes(texture: Texture, place: Place) -> [f32; 6] {
      let (position, mut slopes) = (host_position(texture, place), zero::<[f32; 6]>());
      for i in 0..6 { slopes[i] = fsub(from_quad(position[i % 3], 1 + i / 3), from_quad(position[i % 3], 0)); }
      slopes
  }

  /// One direction's slopes. Halves start a register for each direction.
  fn read_slopes(texture: Texture, first: u32, form: SampleForm, scale: (bool, [f32; 3]), face: u32) -> [f32; 3] {
      let (coarse, mut slopes) = (form.detail == Detail::CoarseSlopes, zero::<[f32; 3]>());
      for axis in 0..3 {
          if axis < slope_axes() {
              let given = address_real(first, axis, form.half_slopes, coarse);
              let slope = if coarse { from_quad(given, 0) } else { given };
              slopes[axis] = if scale.0 { fmul(slope, scale.1[axis]) } else { slope };
          }
      }
      if texture.shape == SHAPE_CUBE { cube_vector(face, slopes[0], slopes[1], 0.0) } else { slopes }
  }

  const fn slope_axes() -> u32 { [1, 2, 3, 2, 1, 2, 2, 2][dim] }

  fn level_of_detail(texture: Texture, slopes: [f32; 6]) -> f32 {
      let (size, mut squares) = (size_at(texture, 0), zero::<[f32; 2]>());
      for i in 0..6 {
          let is_cube = texture.shape == SHAPE_CUBE;
          if i % 3 == 0 || is_cube || texture.shape == SHAPE_VOLUME || i % 3 == 1 && texture.shape & 3 != 0 {
              let texels = fmul(slopes[i], u32_to_f32(if is_cube { size[0] } else { size[i % 3] }));
              squares[i / 3] = fadd(squares[i / 3], fmul(texels, texels));
          }
      }
      fmul(log2(fmax(fmax(squares[0], squares[1]), 1e-30)), 0.5)
  }

  fn clamp_lod(sampler: [u32; 4], lod: f32, least: f32) -> f32 {
      let least = fmax(least, fixed_point(bits(sampler[1], 0, 12) as i32));
      fmin(fmax(lod, least), fixed_point(bits(sampler[1], 12, 12) as i32))
  }

  /// The level, counted from the T#'s first. It has a fraction only where levels blend.
  fn level_in_use(texture: Texture, sampler: [u32; 4], lod: f32, blends: bool) -> f32 {
      let least = fixed_point(bits(texture.words[1], 8, 12) as i32 - (texture.first_level << 8) as i32);
      let level = fmax(fmax(if bits(sampler[2], 26, 2) == 0 { 0.0 } else { lod }, least), 0.0);
      let level = fmin(level, u32_to_f32(texture.levels - 1));
      if blends { level } else { fsub(ceil(fadd(level, 0.5)), 1.0) }
  }

  /// The S# that reads the level that it is told to, with the same filters or with none.
  fn level_sampler(sampler: [u32; 4], filters: bool) -> [u32; 4] {
      [sampler[0] & !0xe00, 0xfff << 12, (if filters { sampler[2] & 0x50_0000 } else { 0 }) | 1 << 26, sampler[3]]
  }

  fn aimed(texture: Texture, at: Texels, place: Place, lod: f32) -> Texels {
      let position = bitcast::<[u32; 3]>(host_position(texture, place));
      Texels { position, layer: place.layer.to_bits(), level: lod.to_bits(), ..at }
  }

  /// The place, moved by a number of texels of a level.
  fn shifted(texture: Texture, place: Place, level: u32, offset: [i32; 3]) -> Place {
      let (steps, mut position) = (texel_steps(texture, level), place.position);
      for axis in 0..3 {
          if !surely(offset[axis] == 0) { position[axis] = fadd(position[axis], fmul(i32_to_f32(offset[axis]), steps[axis])); }
      }
      Place { position, ..place }
  }

  fn sample_by_levels(texture: Texture, at: Texels, how: Filtering, place: Place, lod: f32) -> [u32; 4] {
      let sampler = how.sampler;
      let level = level_in_use(texture, sampler, lod, at.texels == 0 && bits(sampler[2], 26, 2) == MIP_LINEAR);
      let (first, weight) = (float_to_u32(level), fsub(level, floor(level)));
      let plain = Filtering { sampler: level_sampler(sampler, true), compares: how.compares, reference: how.reference, .. };
      // A quarter of a level keeps the host on the same one, and picks its filter for a minified image.
      let nudge: f32 = if flt(0.0, lod) { 0.25 } else { 0.0 };
      let mut texel = image_sample(aimed(texture, at, shifted(texture, place, first, how.offset), fadd(floor(level), nudge)), plain);
      if flt(0.0, weight) {
          let next = shifted(texture, place, first + 1, how.offset);
          let other = image_sample(aimed(texture, at, next, fadd(floor(level), 1.25)), plain);
          for i in 0..4 {
              let (near, far) = (f32::from_bits(texel[i]), f32::from_bits(other[i]));
              texel[i] = match bits(sampler[0], 29, 2) {
                  1 => fmin(near, far),
                  2 => fmax(near, far),
                  _ => fadd(fmul(near, fsub(1.0, weight)), fmul(far, weight)),
              }.to_bits();
          }
      }
      texel
  }

  /// Four samples with no filter, each at the centre of a texel.
  fn gather_by_texels(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32) -> [u32; 4] {
      let (size, steps) = (size_at(texture, level), texel_steps(texture, level));
      let plain = Filtering { sampler: level_sampler(how.sampler, false), compares: how.compares, reference: how.reference, .. };
      let mut corners = [0u32; 4];
      for corner in 0..4 {
          let mut position = place.position;
          for axis in 0..2 {
              // Texels are chosen after the position is rounded to 8 bits of fraction.
              let first = floor(fsub(fmul(position[axis], u32_to_f32(size[axis])), 0.498046875));
              let centre: f32 = if bit([0b0110u32, 0b0011][axis], corner) { 1.5 } else { 0.5 };
              position[axis] = fmul(fadd(fadd(first, centre), i32_to_f32(how.offset[axis])), steps[axis]);
          }
          corners[corner] = image_sample(aimed(texture, at, Place { position, ..place }, u32_to_f32(level)), plain)[how.channel];
      }
      corners
  }

  /// The address is an offset, a bias, a reference, the slopes, the coordinates, and then a level or a clamp.
  fn sample_image(image: [u32; 8], sampler: [u32; 4], form: SampleForm) {
      let texture = open_texture(with_degamma(image, sampler), false);
      let is_cube = texture.shape == SHAPE_CUBE;
      refuse_if(texture.exists && texture.shape >= SHAPE_MULTISAMPLED, "a multisampled image cannot be sampled");
      refuse_if(texture.exists && form.compares && texture.shape == SHAPE_VOLUME, "no host compares a volume's depths");
      let given_slopes = form.detail == Detail::Slopes || form.detail == Detail::CoarseSlopes;
      let slope_words = if !given_slopes { 0 } else if form.half_slopes { (slope_axes() + 1) / 2 } else { slope_axes() };
      let first_slope = form.has_offset as u32 + form.has_bias as u32 + form.compares as u32;
      let first_coordinate = first_slope + 2 * slope_words;

      // The level of detail cannot matter with one level and one filter.
      let has_one_filter = form.gathers || bits(sampler[2], 20, 2) == bits(sampler[2], 22, 2) && !bit(sampler[2], 23);
      let is_flat = (form.detail == Detail::Quad || form.gathers && form.detail == Detail::Level)
          && surely(specialize(texture.levels == 1 && has_one_filter));
      let from_lanes = form.detail == Detail::Quad && !is_flat;
      let scale = coordinate_scale(texture, sampler);
      let place = read_place(texture, first_coordinate, scale, from_lanes);
      let has_last = form.has_clamp || form.detail == Detail::Level;
      let last = if has_last { address_real(first_coordinate, coordinate_count(), a16, false) } else { 0.0 };
      let lod = if form.detail == Detail::Level { last } else { 0.0 };

      let mut how = Filtering { sampler, compares: form.compares, has_slopes: given_slopes || from_lanes, .. };
      if form.compares { how.reference = address_real(first_slope - 1, 0, false, false); }
      if form.has_clamp && !is_flat { (how.has_min_lod, how.min_lod) = (true, last); }
      if from_lanes { (how.from_quad, how.slopes) = (true, quad_slopes(texture, place)); }
      for direction in 0..2 {
          if given_slopes {
              let slopes = read_slopes(texture, first_slope + direction * slope_words, form, scale, place.face);
              for axis in 0..3 { how.slopes[3 * direction + axis] = slopes[axis]; }
          }
      }
      if form.has_bias {
          how.bias = address_real(form.has_offset as u32, 0, a16, false);
          let factor = exp2(how.bias);
          for i in 0..6 { how.slopes[i] = fmul(how.slopes[i], factor); }
      }
      let mut host_offsets = true;
      for axis in 0..3 {
          if form.has_offset && axis < slope_axes() {
              let offset = bits(address_word(0, false) as i32, 8 * axis, 6);
              how.offset[axis] = offset;
              host_offsets = host_offsets && surely(offset == 0 || !is_cube && offset >= -8 && offset <= 7);
          }
      }

      let conversion = image_conversion(texture.words, ImageUse::Sample);
      let swizzles = form.compares || bit(conversion, 0);
      let selectors = if swizzles { selectors_of(texture) } else { CHANNELS_IN_ORDER };
      let texels = if form.compares { 0 } else { texel_type(texture.format) };
      let shape = if is_cube && !surely(specialize(texture.layers <= 6)) { SHAPE_CUBE_ARRAY } else { texture.shape };
      let at = texels_of(texture);
      let is_possible = texture.shape < SHAPE_MULTISAMPLED && !(form.compares && texture.shape == SHAPE_VOLUME);
      let at = Texels { when: at.when & is_possible, shape, texels, swizzled: !swizzles, ..at };
      let own_lod = if how.has_slopes { level_of_detail(texture, how.slopes) } else { lod };
      let own_lod = clamp_lod(sampler, fadd(own_lod, sampler_bias(sampler)), how.min_lod);

      if form.gathers {
          let selector = bits(selectors, 3 * find_lsb(dmask | 8), 3);
          how.channel = selector & 3;
          let is_base = is_flat || form.detail == Detail::Zero;
          let mut corners = if is_base && is_known(selector) && texture.shape & 1 != 0 && (host_offsets || !is_cube) {
              let moved = if host_offsets { place } else { shifted(texture, place, 0, how.offset) };
              image_gather(aimed(texture, at, moved, 0.0), Filtering { offset: if host_offsets { how.offset } else { [0; 3] }, ..how })
          } else {
              let level = if is_base { 0 } else { float_to_u32(level_in_use(texture, sampler, own_lod, false)) };
              gather_by_texels(texture, at, how, place, level)
          };
          if selector < 4 { corners = [select_channel([0; 4], selector, texels); 4]; }
          write_channels(texture, corners, 15, texels);
      } else {
          let texel = if host_offsets && (!how.has_min_lod || bit(conversion, 2)) {
              image_sample(aimed(texture, at, place, lod), how)
          } else {
              sample_by_levels(texture, at, how, place, own_lod)
          };
          write_channels(texture, swizzle_texel(texel, selectors, texels), dmask, texels);
      }
  }
