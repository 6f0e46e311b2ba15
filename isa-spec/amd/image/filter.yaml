# Filtering in the shader, over raw loads. It serves an image that the dispatch also writes, since a host's sampler sees
# none of those writes, and a multisampled one, of which the hardware reads sample 0 (measured).
functions: |
  const FILTERING_MODES: DescriptorField = field_union([
      S_SHARP.clamp_x, S_SHARP.clamp_y, S_SHARP.clamp_z, S_SHARP.depth_compare_func, S_SHARP.disable_cube_wrap, S_SHARP.filter_mode,
  ]);

  /// The texel that a whole position stands for along one axis, and whether the border takes its place.
  fn wrap_texel(mode: u32, place: f32, size: f32) -> (f32, bool) {
      let mut at = place;
      if mode < 2 {
          let period = if mode == 1 { fadd(size, size) } else { size };
          at = fsub(at, fmul(floor(fdiv(fadd(at, 0.5), period)), period));
          if mode == 1 && fle(size, at) { at = fsub(fsub(period, 1.0), at); }
      } else if bit(mode, 0) && flt(at, 0.0) {
          at = fsub(-1.0, at);
      }
      let inside = fmin(fmax(at, 0.0), fsub(size, 1.0));
      (inside, mode >= 4 && !feq(inside, at))
  }

  /// The face and the texel that a whole position on a face stands for. One past an edge lies on the next face.
  fn across_edge(face: u32, x: f32, y: f32, size: f32) -> (u32, [f32; 2]) {
      let (step, mut place, mut is_outside) = (fdiv(1.0, size), [x, y], false);
      for i in 0..2 {
          is_outside = is_outside || flt(place[i], 0.0) || fle(size, place[i]);
          place[i] = fmin(fmax(fsub(fmul(fadd(fadd(place[i], place[i]), 1.0), step), 1.0), -1.0), 1.0);
      }
      let [a, b, c] = cube_vector(face, place[0], place[1], fsub(1.0, fmin(step, 0.5)));
      // Along the axis that the position left, the direction is 1 long.
      let (next, mut place) = if fle(fmax(fabs(a), fabs(b)), fabs(c)) {
          (4 + flt(c, 0.0) as u32, [fmul(a, c), fneg(b)])
      } else if fle(fabs(a), fabs(b)) {
          (2 + flt(b, 0.0) as u32, [a, fmul(c, b)])
      } else {
          (flt(a, 0.0) as u32, [fneg(fmul(c, a)), fneg(b)])
      };
      for i in 0..2 { place[i] = fmin(fmax(floor(fmul(fadd(place[i], 1.0), fmul(size, 0.5))), 0.0), fsub(size, 1.0)); }
      if is_outside { (next, place) } else { (face, [x, y]) }
  }

  const fn filtered_axes(shape: u32) -> u32 { if shape == SHAPE_VOLUME { 3 } else if shape & 3 == 0 { 1 } else { 2 } }

  /// One texel of a footprint, after its border and its comparison. `place` holds whole numbers.
  fn footprint_texel(texture: Texture, at: Texels, how: Filtering, place: Place, size: [f32; 3]) -> [u32; 4] {
      let (modes, is_cube) = (word_with(how.sampler, FILTERING_MODES), texture.shape == SHAPE_CUBE);
      let (mut whole, mut face, mut is_border) = (zero::<[f32; 3]>(), place.face, false);
      if is_cube && !flag_of(modes, S_SHARP.disable_cube_wrap) {
          let (next, [x, y]) = across_edge(face, place.position[0], place.position[1], size[0]);
          (face, whole) = (next, [x, y, 0.0]);
      } else {
          for axis in 0..3 {
              if axis < filtered_axes(texture.shape) {
                  let (inside, is_outside) = wrap_texel(field_of(modes, SAMPLER_CLAMPS[axis]), place.position[axis], size[axis]);
                  (whole[axis], is_border) = (inside, is_border || is_outside);
              }
          }
      }
      let layer = float_to_u32(fmin(fmax(place.layer, 0.0), 8192.0));
      let layer = if is_cube { 6 * min(layer, max(texture.layers * 10923 >> 16, 1) - 1) + face } else { layer };
      let words = image_load(Texels {
          when: at.when && !is_border && texture.layers != 0,
          position: [float_to_u32(whole[0]), float_to_u32(whole[1]), float_to_u32(whole[2])],
          layer: min(layer, texture.layers - 1),
          ..at
      });
      let mut texel = decode_texel(texture, words);
      if is_border {
          let (border, widths) = (border_type(how.sampler), image_element(texture).widths);
          for i in 0..4 {
              let is_one = border == BORDER_WHITE || border == BORDER_BLACK && i == border_alpha(texture);
              if bits(widths, 8 * i, 8) != 0 && (i < 3 || !has_shared_exponent(texture.format)) { texel[i] = select_channel([0; 4], is_one as u32, at.texels); }
          }
      }
      if how.compares {
          let depth = f32::from_bits(texel[0]);
          let reference = if specialize(texture.format) == 22 { how.reference } else { fmin(fmax(how.reference, 0.0), 1.0) };
          let needed = if flt(reference, depth) { 1u32 } else if feq(reference, depth) { 2 } else if flt(depth, reference) { 4 } else { 5 };
          texel = [if field_of(modes, S_SHARP.depth_compare_func) & needed == needed { 0x3f80_0000 } else { 0 }; 4];
      }
      texel
  }

  /// What a host's sampler gives for one level, with weights of 8 bits.
  fn filter_level(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32, is_linear: bool) -> [u32; 4] {
      let modes = specialize(masked_to(how.sampler, FILTERING_MODES));
      let how = Filtering { sampler: [modes, 0, 0, how.sampler[3]], ..how };
      refuse_if(texture.exists && specialize(has_border(how.sampler) && border_type(how.sampler) == 3), "its border colour lies in a table");
      let (axes, is_cube) = (filtered_axes(texture.shape), texture.shape == SHAPE_CUBE);
      let shape = if is_cube { SHAPE_PLANE_ARRAY } else { texture.shape };
      let at = Texels { shape, level, raw: true, storable: true, ..at };
      let (mut size, mut first, mut fraction) = (zero::<[f32; 3]>(), zero::<[f32; 3]>(), zero::<[f32; 3]>());
      for axis in 0..3 {
          size[axis] = u32_to_f32(size_at(texture, level)[axis]);
          let mut texels = fmul(place.position[axis], size[axis]);
          let mode = field_of(modes, SAMPLER_CLAMPS[axis]);
          if !is_cube && mode & 6 == 4 { texels = fmin(fmax(texels, if mode == 5 { fneg(size[axis]) } else { 0.0 }), size[axis]); }
          if is_linear { texels = fsub(fmul(round_even(fmul(texels, 256.0)), 0.00390625), 0.5); }
          first[axis] = floor(texels);
          if is_linear { fraction[axis] = fsub(texels, first[axis]); }
      }

      // Where three faces of a cube meet, they share the weight of the texel that is missing.
      let (mut weights, mut missing) = (zero::<[f32; 8]>(), zero::<f32>());
      let (mut places, mut is_missing) = (zero::<[[f32; 3]; 8]>(), [false; 8]);
      for corner in 0..8 {
          if corner < 1 << axes {
              weights[corner] = 1.0;
              is_missing[corner] = is_cube && !flag_of(modes, S_SHARP.disable_cube_wrap) && is_linear;
              for axis in 0..3 {
                  if axis < axes {
                      let whole = if bit(corner, axis) { fadd(first[axis], 1.0) } else { first[axis] };
                      places[corner][axis] = whole;
                      weights[corner] = fmul(weights[corner], if bit(corner, axis) { fraction[axis] } else { fsub(1.0, fraction[axis]) });
                      is_missing[corner] = is_missing[corner] && (flt(whole, 0.0) || fle(size[axis], whole));
                  }
              }
              if is_missing[corner] { missing = fmul(weights[corner], 0.33333334); }
          }
      }

      let (mut texel, mut is_first) = ([0u32; 4], true);
      for corner in 0..8 {
          if corner < 1 << axes && (corner == 0 || is_linear) {
              let weight = if is_missing[corner] { 0.0 } else if is_cube { fadd(weights[corner], missing) } else { weights[corner] };
              if !is_linear || flt(0.0, weight) {
                  let tap = footprint_texel(texture, at, how, Place { position: places[corner], ..place }, size);
                  for i in 0..4 {
                      let (sum, value) = (f32::from_bits(texel[i]), f32::from_bits(tap[i]));
                      texel[i] = if !is_linear || feq(weight, 1.0) {
                          tap[i]
                      } else {
                          match field_of(modes, S_SHARP.filter_mode) {
                              1 => if is_first { value } else { fmin(sum, value) },
                              2 => if is_first { value } else { fmax(sum, value) },
                              _ => fadd(sum, fmul(value, weight)),
                          }.to_bits()
                      };
                  }
                  is_first = false;
              }
          }
      }
      texel
  }
