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

  # The PS5's shaders use these. KytyPS5 names them, and runs each as the opcode 0x80 lower, as AnyPS5 does.
  IMAGE_SAMPLE{compare}{lod}{offset}_A:
    for:
      compare: {"": 0, _C: 8}
      lod: {"": 0, _CL: 1, _B: 5, _B_CL: 6}
      offset: {"": 0, _O: 0x10}
    encoding: {MIMG: 0xa0 + compare + lod + offset}
    generations:
      Gcn: ~
      Rdna2: {only: Gfx1013}
    values:
      extras: compare / 8 + offset / 0x10 + (lod == _B || lod == _B_CL) as u32
      sampled: true
      level: lod == _CL || lod == _B_CL
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      sample_image(srsrc, ssamp, SampleForm {
          compares: compare == _C,
          has_offset: offset == _O,
          has_bias: lod == _B || lod == _B_CL,
          has_clamp: lod == _CL || lod == _B_CL,
          is_adjusted: true,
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
    generations: {Gcn: {where: precision != _G16}}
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
      let place = read_place(texture, ssamp, 0, 0, false, true);
      let lod = fadd(level_of_detail(texture, slopes_in_quad(host_position(texture, place))), sampler_bias(ssamp));
      let used = level_in_use(texture, ssamp, clamp_lod(ssamp, lod, 0.0), mip_filter(ssamp) == MIP_LINEAR);
      write_channels(texture, if texture.exists { [used.to_bits(), lod.to_bits(), 0, 0] } else { [0; 4] }, dmask, 0);

functions: |
  /// Where the level of detail comes from. Coarse slopes are those of the quad's first lane.
  enum Detail { Quad, Level, Zero, Slopes, CoarseSlopes }

  struct SampleForm {
      gathers: bool, compares: bool, has_offset: bool, has_bias: bool, has_clamp: bool, half_slopes: bool, detail: Detail,
      in_row: bool, is_adjusted: bool,
  }

  fn address_real(first: u32, index: u32, halves: bool, raw: bool) -> f32 {
      let item = address_item(first, index, halves, raw);
      f32::from_bits(if halves { widen_stored_half(item) } else { item })
  }

  /// Whether coordinates count texels, and then what normalises each.
  fn coordinate_scale(texture: Texture, sampler: [u32; 4]) -> (bool, [f32; 3]) {
      let in_texels = counts_texels(texture, sampler);
      (in_texels, if in_texels { texel_steps(texture, 0) } else { zero::<[f32; 3]>() })
  }

  /// A cube's coordinates run from 1 to 2, and are clamped to that (measured). The third is the face plus 8 for each
  /// cube before it. Below 0 it keeps its face, in the first cube: Mesa clamps a negative layer only before GFX9.
  fn read_place(texture: Texture, sampler: [u32; 4], first: u32, level: u32, gathers: bool, raw: bool) -> Place {
      let mut given = zero::<[f32; 3]>();
      for i in 0..3 { if i < coordinate_count() - (dim >= SHAPE_MULTISAMPLED) as u32 { given[i] = address_real(first, i, a16, raw); } }
      let layer = round_even(if texture.shape == SHAPE_LINE_ARRAY { given[1] } else { given[2] });
      if texture.shape == SHAPE_CUBE {
          let number = float_to_i32(layer) as i32;
          let mut position = host_rounded(texture, sampler, [fsub(given[0], 1.0), fsub(given[1], 1.0), 0.0], level, gathers);
          // On an edge itself, a host could take either face.
          for i in 0..2 { position[i] = fmin(fmax(position[i], 2.3841858e-7), 0.99999976); }
          Place { position: [position[0], position[1], 0.0], layer: u32_to_f32((max(number, 0) as u32) >> 3), face: number as u32 & 7 }
      } else {
          let position = host_rounded(texture, sampler, given, level, gathers);
          Place { position, layer: if has_layers(texture.kind) { layer } else { 0.0 }, face: 0 }
      }
  }

  /// The position as a host takes it. A cube's is a direction, which ends on a cube of side 1.
  fn host_position(texture: Texture, place: Place) -> [f32; 3] {
      let [s, t, _] = place.position;
      if texture.shape == SHAPE_CUBE { cube_vector(place.face, fsub(s, 0.5), fsub(t, 0.5), 0.5) } else { place.position }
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

  fn aimed(texture: Texture, at: Texels, place: Place, lod: f32) -> Texels {
      let position = bitcast::<[u32; 3]>(host_position(texture, place));
      Texels { position, layer: place.layer.to_bits(), level: lod.to_bits(), ..at }
  }

  fn sample_level(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32, minifies: bool) -> [u32; 4] {
      read_level(texture, at, how, shifted(texture, place, level, how.offset), level, true, minifies)
  }

  /// One level, with the S#'s filters or with none.
  fn read_level(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32, filters: bool, minifies: bool) -> [u32; 4] {
      let (mut place, mut linear) = (place, if filters && at.texels == 0 { masked_to(how.sampler, XY_ARE_LINEAR) } else { 0 });
      if filters && has_own_z_filter(texture, how.sampler) {
          // A linear filter at the centre of a texel is a point filter.
          let (size, steps) = (size_at(texture, level), texel_steps(texture, level));
          for axis in 0..3 {
              let is_linear = if axis == 2 { flag_of(how.sampler, Z_IS_LINEAR) } else { bit(linear, if minifies { MIN_IS_LINEAR.low } else { MAG_IS_LINEAR.low }) };
              if !is_linear {
                  place.position[axis] = fmul(fadd(floor(fmul(place.position[axis], u32_to_f32(size[axis]))), 0.5), steps[axis]);
              }
          }
          if at.texels == 0 { linear = XY_ARE_LINEAR.mask; }
      }
      let plain = Filtering { sampler: level_sampler(how.sampler, linear), compares: how.compares, reference: how.reference, .. };
      if texture.by_hand {
          let (linear, rules) = (specialize(linear), filter_rules(texture, how.sampler, at.texels));
          filter_level(texture, at, plain, rules, place, level, linear == XY_ARE_LINEAR.mask || linear != 0 && flag_of(linear, MIN_IS_LINEAR) == minifies)
      } else {
          // A quarter of a level keeps the host on the same one, and picks its filter for a minified image.
          image_sample(aimed(texture, at, place, fadd(u32_to_f32(level), if minifies { 0.25 } else { 0.0 })), plain)
      }
  }

  /// Four samples with no filter, each at the centre of a texel.
  fn gather_by_texels(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32, in_row: bool) -> [u32; 4] {
      let (size, steps) = (size_at(texture, level), texel_steps(texture, level));
      let mut corners = [0u32; 4];
      for corner in 0..4 {
          let mut position = place.position;
          for axis in 0..2 {
              // Texels are chosen after the position is rounded to 8 bits of fraction.
              let start: f32 = if in_row && axis == 1 { -0.001953125 } else { 0.498046875 };
              let first = floor(fsub(fmul(position[axis], u32_to_f32(size[axis])), start));
              let next = if in_row { [corner as i32 - 1, 0][axis] } else { bit([0b0110u32, 0b0011][axis], corner) as i32 };
              position[axis] = fmul(fadd(fadd(first, 0.5), i32_to_f32(next + how.offset[axis])), steps[axis]);
          }
          corners[corner] = read_level(texture, at, how, Place { position, ..place }, level, false, false)[how.channel];
      }
      corners
  }

  /// What an instruction asks for, besides its `Filtering`.
  struct Request {
      form: SampleForm,
      place: Place,
      /// The level of detail for a host, and the one that the shader has worked out and clamped.
      lod: f32,
      own_lod: f32,
      /// Whether a gather is sure to take the first level.
      is_base: bool,
      /// Whether a host takes the offsets, and whether it can make the whole sample.
      host_offsets: bool,
      host_samples: bool,
      /// The DST_SEL selectors that are left to the shader.
      selectors: u32,
  }

  /// The four results of a sample or a gather.
  fn fetch(texture: Texture, at: Texels, how: Filtering, request: Request) -> [u32; 4] {
      let (place, for_host) = (request.place, !texture.by_hand);
      if request.form.gathers {
          let selector = bits(request.selectors, 3 * find_lsb(dmask | 8), 3);
          let how = Filtering { channel: selector & 3, ..how };
          let has_gather = !request.form.in_row && texture.shape & 1 != 0;
          let corners = if for_host && has_gather && (request.host_offsets || texture.shape != SHAPE_CUBE) && request.is_base {
              let moved = if request.host_offsets { place } else { shifted(texture, place, 0, how.offset) };
              let (offset, mut gathered) = (if request.host_offsets { how.offset } else { [0; 3] }, [0u32; 4]);
              for channel in 0..4 {
                  if how.channel == channel { gathered = image_gather(aimed(texture, at, moved, 0.0), Filtering { offset, channel, ..how }); }
              }
              gathered
          } else {
              let level = if request.is_base { 0 } else { float_to_u32(level_in_use(texture, how.sampler, request.own_lod, false)) };
              if for_host || !has_gather {
                  gather_by_texels(texture, at, how, place, level, request.form.in_row)
              } else {
                  gather_level(texture, at, how, filter_rules(texture, how.sampler, at.texels), place, level)
              }
          };
          if selector < 4 { [select_channel([0; 4], selector, at.texels); 4] } else { corners }
      } else {
          let texel = if for_host && request.host_samples {
              image_sample(aimed(texture, at, place, request.lod), how)
          } else {
              sample_by_levels(texture, at, how, place, request.own_lod)
          };
          swizzle_texel(texel, request.selectors, at.texels)
      }
  }

  /// The same by a host's sampler, whose opaque black border is undefined under a view that swizzles. Each channel then
  /// comes from a fetch with a clear border, or from one with a white border.
  fn fetch_by_host(texture: Texture, at: Texels, how: Filtering, request: Request, swizzles: bool) -> [u32; 4] {
      let at = Texels { swizzled: !swizzles, ..at };
      let request = Request { selectors: if swizzles { selectors_of(texture) } else { CHANNELS_IN_ORDER }, ..request };
      // A host has the formats of 16 packed bits only in another order, and so under a swizzle.
      let splits = specialize(has_border(how.sampler) && border_type(how.sampler) == BORDER_BLACK) && !surely(
          specialize(border_alpha(texture) == 3 && texture.format - 133 >= 4) && (swizzles || selectors_of(texture) == CHANNELS_IN_ORDER)
      );
      let sampler = if splits { with_border(how.sampler, 0) } else { how.sampler };
      let clear = fetch(texture, at, Filtering { sampler, ..how }, request);
      let mut channels = clear;
      if splits {
          let white = fetch(texture, at, Filtering { sampler: with_border(how.sampler, BORDER_WHITE), ..how }, request);
          let (selectors, alpha) = (selectors_of(texture), specialize(border_alpha(texture)));
          for i in 0..4 {
              let selector = bits(selectors, 3 * if request.form.gathers { find_lsb(dmask | 8) } else { i }, 3);
              if if how.compares { alpha == 0 } else { selector == 4 + alpha } { channels[i] = white[i]; }
          }
      }
      channels
  }

  /// The address is an offset, a bias, a reference, the slopes, the coordinates, and then a level or a clamp.
  fn sample_image(image: [u32; 8], given_sampler: [u32; 4], form: SampleForm) {
      let texture = open_texture(with_degamma(image, given_sampler), false);
      let sampler = effective_sampler(texture, given_sampler, form.is_adjusted);
      let (is_cube, has_samples) = (texture.shape == SHAPE_CUBE, texture.shape >= SHAPE_MULTISAMPLED);
      let by_texels = texture.by_texels || has_samples && specialize(is_decodable(texture.format));
      let is_possible = !(has_samples && !by_texels) && !(form.compares && texture.shape == SHAPE_VOLUME);
      refuse_if(texture.exists && has_samples && !by_texels, "a multisampled image of this format cannot be sampled");
      refuse_if(texture.exists && form.compares && texture.shape == SHAPE_VOLUME, "no host compares a volume's depths");
      refuse_if(generation == Rdna2 && texture.exists && specialize(flag_of(texture.words, T_SHARP.corner_samples)), "its T# has CORNER_SAMPLES");
      refuse_if(texture.exists && specialize(texture.first_slice != 0), "it samples a range of a volume's slices");
      let given_slopes = form.detail == Detail::Slopes || form.detail == Detail::CoarseSlopes;
      let slope_words = if !given_slopes { 0 } else if form.half_slopes { (slope_axes() + 1) / 2 } else { slope_axes() };
      let first_slope = form.has_offset as u32 + form.has_bias as u32 + form.compares as u32;
      let first_coordinate = first_slope + 2 * slope_words;

      // The level of detail cannot matter with one level and one filter.
      let has_one_filter = form.gathers
          || field_of(sampler, S_SHARP.xy_mag_filter) == field_of(sampler, S_SHARP.xy_min_filter) && !flag_of(sampler, MIN_IS_ANISOTROPIC);
      let is_flat = (form.detail == Detail::Quad || form.gathers && form.detail == Detail::Level)
          && surely(specialize(texture.levels == 1 && has_one_filter));
      let from_lanes = form.detail == Detail::Quad && !is_flat;
      let has_last = form.has_clamp || form.detail == Detail::Level;
      let last = if has_last { address_real(first_coordinate, coordinate_count(), a16, false) } else { 0.0 };
      let (mut lod, mut level) = (zero::<f32>(), 0);
      if form.detail == Detail::Level {
          lod = past_the_tie(sampler, last);
          let clamped = clamp_lod(sampler, fadd(lod, sampler_bias(sampler)), 0.0);
          level = float_to_u32(level_in_use(texture, sampler, clamped, mip_filter(sampler) == MIP_LINEAR));
      }
      let place = read_place(texture, sampler, first_coordinate, level, form.gathers, from_lanes);
      let place = if generation == Gcn && form.gathers { gathered_place(texture, place, level) } else { place };

      let mut how = Filtering { sampler, compares: form.compares, has_slopes: given_slopes || from_lanes, .. };
      if form.compares { how.reference = address_real(first_slope - 1, 0, false, false); }
      if form.has_clamp && !is_flat { (how.has_min_lod, how.min_lod) = (true, last); }
      if from_lanes { (how.from_quad, how.slopes) = (true, slopes_in_quad(host_position(texture, place))); }
      for direction in 0..2 {
          if given_slopes {
              let slopes = read_slopes(texture, first_slope + direction * slope_words, form, coordinate_scale(texture, sampler), place.face);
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
      let texels = if form.compares { 0 } else { texel_type(texture.format) };
      let shape = if is_cube && !surely(specialize(texture.layers <= 6)) { SHAPE_CUBE_ARRAY } else { texture.shape };
      // A comparison gives 0 on each colour format but those that depths have (measured).
      let format = texture.format;
      let is_colour = form.compares && specialize((format - 1 < LAST_BUFFER_FORMAT || is_plain_srgb(format)) && format != 7 && format != 22);
      let at = texels_of(texture);
      let at = Texels { when: at.when & is_possible & !is_colour, shape, texels, ..at };
      let wanted_lod = fadd(if how.has_slopes { level_of_detail(texture, how.slopes) } else { lod }, sampler_bias(sampler));
      let request = Request {
          form,
          place,
          lod,
          own_lod: clamp_lod(sampler, wanted_lod, how.min_lod),
          is_base: form.gathers && (is_flat || form.detail == Detail::Zero && starts_at_first_level(texture, sampler)),
          host_offsets,
          host_samples: host_offsets && (!how.has_min_lod || bit(conversion, HOST_CLAMPS_LOD)) && !has_own_z_filter(texture, sampler),
          selectors: CHANNELS_IN_ORDER,
      };
      let (mut own, mut channels) = ([0u32; 4], [0u32; 4]);
      let swizzles = form.compares || bit(conversion, SHADER_SWIZZLES);
      let gaps = image_gaps(Texels { swizzled: !swizzles, ..at }, how);
      let is_raw = by_texels || makes_up_for(lacks_view(format), conversion) || bit(gaps, LACKS_VIEW) && specialize(is_decodable(format));
      let by_hand = is_raw || !has_samples && (makes_up_for(lacks_sampler(sampler), conversion) || bit(gaps, LACKS_SAMPLER));
      if by_hand {
          own = fetch(Texture { by_texels: is_raw, by_hand: true, ..texture }, at, how, Request { selectors: selectors_of(texture), ..request });
      } else {
          let at = Texels { when: at.when && !has_samples, ..at };
          channels = fetch_by_host(texture, at, how, request, swizzles);
      }
      for i in 0..4 { channels[i] = seldom(channels[i], own[i], by_hand); }
      let mask = if form.gathers { 15 } else { dmask };
      write_channels(texture, channels, mask, texels);

      // With `lwe`, a level of detail below MIN_LOD_WARN sets the register after the data. Else it is left alone.
      if lwe && specialize(texture.exists && field_of(texture.words, T_SHARP.min_lod_warn) != 0) {
          let limit = fixed_point(field_of(texture.words, T_SHARP.min_lod_warn) as i32 - (texture.first_level << 8) as i32);
          let count = max(bit_count(mask), 1);
          if flt(fmax(wanted_lod, 0.0), limit) {
              write_vgpr(vdata + if d16 { (count + 1) / 2 } else { count }, 1, false, Addressing::Direct);
          }
      }
  }
