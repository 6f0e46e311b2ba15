# Shapes, positions and levels of detail, for a spec that samples images.
#
# The spec that includes this folder defines:
#   Texture                                    a struct with `shape`, `levels` and `layers`. A cube's shape is SHAPE_CUBE.
#   size_at(texture, level)                    the texels along each axis
#   decode_texel(texture, words)               the channels of a raw texel
#   blends_levels(sampler), reduction_of(sampler)
#   level_in_use(texture, sampler, lod, blends)
#   sample_level(texture, at, how, place, level, minifies)
functions: |
  const SHAPE_LINE: u32 = 0;
  const SHAPE_PLANE: u32 = 1;
  const SHAPE_VOLUME: u32 = 2;
  const SHAPE_CUBE: u32 = 3;
  const SHAPE_LINE_ARRAY: u32 = 4;
  const SHAPE_PLANE_ARRAY: u32 = 5;
  const SHAPE_MULTISAMPLED: u32 = 6;
  const SHAPE_MULTISAMPLED_ARRAY: u32 = 7;
  const SHAPE_CUBE_ARRAY: u32 = 8;
  const SHAPE_BUFFER: u32 = 9;

  // The bits of what `image_conversion` answers.
  const SHADER_SWIZZLES: u32 = 0;
  const SHADER_CONVERTS: u32 = 1;
  const HOST_CLAMPS_LOD: u32 = 2;
  const HOST_CHECKS_RANGE: u32 = 3;
  const SHADER_FILTERS_PICKED: u32 = 4;

  // The bits of what `image_gaps` answers.
  const LACKS_VIEW: u32 = 0;
  const LACKS_SAMPLER: u32 = 1;

  /// Normalised coordinates. On a cube they lie on one face.
  struct Place { position: [f32; 3], layer: f32, face: u32 }

  /// True only if the translator can tell.
  const fn surely(holds: bool) -> bool {
      if is_known(holds) { holds } else { false }
  }

  /// `usual`, or `rare` where `holds`. A shader that picks its descriptors works the second out only there.
  const fn seldom(usual: u32, rare: u32, holds: bool) -> u32 {
      if is_known(holds) { if holds { rare } else { usual } } else { rarely(usual, rare, holds) }
  }

  /// Whether the shader makes up for what Vulkan `lacks`. For a descriptor that it picks that takes a second path, which
  /// it has only if asked. Without one the descriptor is missing from the heap, which is a fault.
  const fn makes_up_for(lacks: bool, conversion: u32) -> bool {
      (is_known(lacks) || bit(conversion, SHADER_FILTERS_PICKED)) && lacks
  }

  /// A number that counts 256ths.
  const fn fixed_point(value: i32) -> f32 { fmul(i32_to_f32(value), 0.00390625) }

  fn texel_steps(texture: Texture, level: u32) -> [f32; 3] {
      let (size, mut steps) = (size_at(texture, level), zero::<[f32; 3]>());
      for axis in 0..3 { steps[axis] = fdiv(1.0, u32_to_f32(size[axis])); }
      steps
  }

  /// The place, moved by a number of texels of a level.
  fn shifted(texture: Texture, place: Place, level: u32, offset: [i32; 3]) -> Place {
      let (steps, mut position) = (texel_steps(texture, level), place.position);
      for axis in 0..3 {
          if !surely(offset[axis] == 0) { position[axis] = fadd(position[axis], fmul(i32_to_f32(offset[axis]), steps[axis])); }
      }
      Place { position, ..place }
  }

  /// The vector that has these parts along a face's own axes.
  fn cube_vector(face: u32, s: f32, t: f32, normal: f32) -> [f32; 3] {
      let normal = if bit(face, 0) { fneg(normal) } else { normal };
      match face >> 1 {
          0 => [normal, fneg(t), if bit(face, 0) { s } else { fneg(s) }],
          1 => [s, normal, if bit(face, 0) { fneg(t) } else { t }],
          _ => [if bit(face, 0) { fneg(s) } else { s }, fneg(t), normal],
      }
  }

  fn from_quad(value: f32, lane: u32) -> f32 {
      f32::from_bits(shuffle(value.to_bits(), lane_index() & !3 | lane))
  }

  /// How a position changes from the first lane of a quad to the next along x, and then along y.
  fn slopes_in_quad(position: [f32; 3]) -> [f32; 6] {
      let mut slopes = zero::<[f32; 6]>();
      for i in 0..6 { slopes[i] = fsub(from_quad(position[i % 3], 1 + i / 3), from_quad(position[i % 3], 0)); }
      slopes
  }

  /// A cube's slopes are those of a point on a cube of side 1.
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

  /// Samples one level, or two and blends them. `lod` has been clamped.
  fn sample_by_levels(texture: Texture, at: Texels, how: Filtering, place: Place, lod: f32) -> [u32; 4] {
      let (sampler, has_levels) = (how.sampler, !surely(specialize(texture.levels == 1)));
      let blends = has_levels && at.texels == 0 && specialize(blends_levels(sampler));
      let level = if has_levels { level_in_use(texture, sampler, lod, blends) } else { 0.0 };
      let (first, weight) = (if has_levels { float_to_u32(level) } else { 0 }, fsub(level, floor(level)));
      let mut texel = sample_level(texture, at, how, place, first, flt(0.0, lod));
      if blends && flt(0.0, weight) {
          let other = sample_level(texture, at, how, place, first + 1, flt(0.0, lod));
          for i in 0..4 {
              let (near, far) = (f32::from_bits(texel[i]), f32::from_bits(other[i]));
              texel[i] = match reduction_of(sampler) {
                  1 => fmin(near, far),
                  2 => fmax(near, far),
                  _ => fadd(fmul(near, fsub(1.0, weight)), fmul(far, weight)),
              }.to_bits();
          }
      }
      texel
  }
