# The shader's own filter, over loads of single texels. It does what no host's sampler can: it sees the dispatch's own
# writes, reads formats that have no view, and has every address mode and any border colour.
functions: |
  // Address modes, numbered as `WrapMode`. The odd ones mirror.
  const WRAP_EDGE: u32 = WrapMode::Edge as u32;
  const WRAP_HALF_BORDER: u32 = WrapMode::HalfBorder as u32;
  const WRAP_BORDER: u32 = WrapMode::Border as u32;

  /// What a sampler does within one level.
  struct FilterRules {
      wraps: [u32; 3],
      is_seamless: bool,
      /// As in `SamplerDescription`.
      compare: u32, reduction: u32,
      /// Whether a reference is clamped to the range of a normalised depth.
      clamps_reference: bool,
      /// Whether texels are loaded raw and decoded. Otherwise the host's view converts them.
      is_raw: bool,
      /// They apply to each texel, and not to the border.
      selectors: u32,
      border: [u32; 4],
  }

  /// Whether Vulkan has no such address mode: one of the two with half a border, or one mirror image and then the border.
  const fn is_foreign_wrap(mode: u32) -> bool { bit(0b1011_0000u32, mode) }

  /// A border keeps to the range of a normalised format, as Vulkan's own colours do.
  fn clamped_border(number: u32, given: [u32; 4]) -> [u32; 4] {
      let (least, mut colour) = (if number == NUMBER_SNORM { -1.0f32 } else { 0.0 }, given);
      for i in 0..4 { if number <= NUMBER_SNORM { colour[i] = fmin(fmax(f32::from_bits(given[i]), least), 1.0).to_bits(); } }
      colour
  }

  /// The texel that a whole position stands for along one axis, and whether the border takes its place.
  fn wrap_texel(mode: u32, place: f32, size: f32) -> (f32, bool) {
      let mut at = place;
      if mode < WRAP_EDGE {
          let period = if mode == 1 { fadd(size, size) } else { size };
          at = fsub(at, fmul(floor(fdiv(fadd(at, 0.5), period)), period));
          if mode == 1 && fle(size, at) { at = fsub(fsub(period, 1.0), at); }
      } else if bit(mode, 0) && flt(at, 0.0) {
          at = fsub(-1.0, at);
      }
      let inside = fmin(fmax(at, 0.0), fsub(size, 1.0));
      (inside, mode >= WRAP_HALF_BORDER && !feq(inside, at))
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

  /// The texels of a level that lie around a place: the first, and the weight of the next along each axis.
  struct Footprint { size: [f32; 3], first: [f32; 3], fraction: [f32; 3] }

  /// Weights have 8 bits.
  fn footprint_of(texture: Texture, rules: FilterRules, place: Place, offset: [i32; 3], level: u32, is_linear: bool) -> Footprint {
      let (mut size, mut first, mut fraction) = (zero::<[f32; 3]>(), zero::<[f32; 3]>(), zero::<[f32; 3]>());
      for axis in 0..3 {
          size[axis] = u32_to_f32(size_at(texture, level)[axis]);
          let (mut texels, mode) = (fmul(place.position[axis], size[axis]), rules.wraps[axis]);
          if !surely(offset[axis] == 0) { texels = fadd(texels, i32_to_f32(offset[axis])); }
          if texture.shape != SHAPE_CUBE && mode & 6 == WRAP_HALF_BORDER {
              texels = fmin(fmax(texels, if bit(mode, 0) { fneg(size[axis]) } else { 0.0 }), size[axis]);
          }
          if is_linear { texels = fsub(fmul(round_even(fmul(texels, 256.0)), 0.00390625), 0.5); }
          first[axis] = floor(texels);
          if is_linear { fraction[axis] = fsub(texels, first[axis]); }
      }
      Footprint { size, first, fraction }
  }

  /// One texel of a footprint, after its border and its comparison. `place` holds whole numbers.
  fn footprint_texel(texture: Texture, at: Texels, how: Filtering, rules: FilterRules, place: Place, size: [f32; 3]) -> [u32; 4] {
      let is_cube = texture.shape == SHAPE_CUBE;
      let (mut whole, mut face, mut is_border) = (zero::<[f32; 3]>(), place.face, false);
      if is_cube && rules.is_seamless {
          let (next, [x, y]) = across_edge(face, place.position[0], place.position[1], size[0]);
          (face, whole) = (next, [x, y, 0.0]);
      } else {
          for axis in 0..3 {
              if axis < filtered_axes(texture.shape) {
                  let (inside, is_outside) = wrap_texel(rules.wraps[axis], place.position[axis], size[axis]);
                  (whole[axis], is_border) = (inside, is_border || is_outside);
              }
          }
      }
      let layer = float_to_u32(fmin(fmax(place.layer, 0.0), 16384.0));
      let layer = if is_cube { 6 * min(layer, max(texture.layers * 10923 >> 16, 1) - 1) + face } else { layer };
      let at = Texels {
          when: at.when && !is_border && texture.layers != 0,
          shape: if is_cube { SHAPE_PLANE_ARRAY } else { texture.shape },
          position: [float_to_u32(whole[0]), float_to_u32(whole[1]), float_to_u32(whole[2])],
          layer: min(layer, texture.layers - 1),
          ..at
      };
      let loaded = if rules.is_raw { decode_texel(texture, image_load(Texels { raw: true, storable: true, ..at })) } else { image_load(at) };
      let mut texel = if is_border { rules.border } else { swizzle_texel(loaded, rules.selectors, at.texels) };
      if how.compares {
          let depth = f32::from_bits(texel[0]);
          let reference = if rules.clamps_reference { fmin(fmax(how.reference, 0.0), 1.0) } else { how.reference };
          let needed = if flt(reference, depth) { 1u32 } else if feq(reference, depth) { 2 } else if flt(depth, reference) { 4 } else { 5 };
          texel = [if rules.compare & needed == needed { 0x3f80_0000 } else { 0 }; 4];
      }
      texel
  }

  /// What a host's gather gives for one level.
  fn gather_level(texture: Texture, at: Texels, how: Filtering, rules: FilterRules, place: Place, level: u32) -> [u32; 4] {
      let (footprint, mut corners) = (footprint_of(texture, rules, place, how.offset, level, true), [0u32; 4]);
      for corner in 0..4 {
          let mut position = footprint.first;
          for axis in 0..2 { if bit([0b0110u32, 0b0011][axis], corner) { position[axis] = fadd(position[axis], 1.0); } }
          corners[corner] = footprint_texel(texture, Texels { level, ..at }, how, rules, Place { position, ..place }, footprint.size)[how.channel];
      }
      corners
  }

  /// What a host's sampler gives for one level.
  fn filter_level(texture: Texture, at: Texels, how: Filtering, rules: FilterRules, place: Place, level: u32, is_linear: bool) -> [u32; 4] {
      let (axes, is_cube) = (filtered_axes(texture.shape), texture.shape == SHAPE_CUBE);
      let footprint = footprint_of(texture, rules, place, how.offset, level, is_linear);
      let (size, first, fraction) = (footprint.size, footprint.first, footprint.fraction);

      // Where three faces of a cube meet, they share the weight of the texel that is missing.
      let (mut weights, mut missing) = (zero::<[f32; 8]>(), zero::<f32>());
      let (mut places, mut is_missing) = (zero::<[[f32; 3]; 8]>(), [false; 8]);
      for corner in 0..8 {
          if corner < 1 << axes {
              weights[corner] = 1.0;
              is_missing[corner] = is_cube && rules.is_seamless && is_linear;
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
                  let tap = footprint_texel(texture, Texels { level, ..at }, how, rules, Place { position: places[corner], ..place }, size);
                  for i in 0..4 {
                      let (sum, value) = (f32::from_bits(texel[i]), f32::from_bits(tap[i]));
                      texel[i] = if !is_linear || feq(weight, 1.0) {
                          tap[i]
                      } else {
                          match rules.reduction {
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
