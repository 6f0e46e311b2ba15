# The sampler (TSC): what a host is told of it, and what the shader does itself because no host's sampler does it.
descriptors:
  TSC:
    words: 8
    fields:
      # Three bits for each of three axes.
      wraps: 0..=8
      compare: 10..=12
      anisotropy: 20..=22
      magnify: 32..=34
      minify: 36..=37
      mip: 38..=39
      # 1 clamps at the edge of a cube's face, and 2 and 3 cross it.
      seams: 40..=41
      reduction: 42..=43
      # Levels of detail count 256ths, and the bias has a sign.
      lod_bias: 44..=56
      counts_texels: 57
      min_lod: 64..=75
      max_lod: 76..=87
      border_red: 128..=159
      border_green: 160..=191
      border_blue: 192..=223
      border_alpha: 224..=255
    sampler: describe_sampler(words)

functions: |
  const SEAMS_CLAMP: u32 = 1;
  const MIP_NEAREST: u32 = 2;
  const MIP_LINEAR: u32 = 3;
  /// `wraps` with every axis at its edge.
  const WRAPS_AT_EDGE: u32 = 0x92;

  /// The axis's mode, numbered as `WrapMode`.
  const fn wrap_of(sampler: [u32; 8], axis: u32) -> u32 {
      bits(0x5734_6210u32, 4 * field_of(sampler, field_part(TSC.wraps, 3 * axis, 3)), 3)
  }

  const fn magnifies_linearly(sampler: [u32; 8]) -> bool { field_of(sampler, TSC.magnify) == 2 }

  const fn minifies_linearly(sampler: [u32; 8]) -> bool { field_of(sampler, TSC.minify) >= 2 }

  const fn blends_levels(sampler: [u32; 8]) -> bool { field_of(sampler, TSC.mip) == MIP_LINEAR }

  const fn reduction_of(sampler: [u32; 8]) -> u32 { field_of(sampler, TSC.reduction) }

  const fn is_seamless(sampler: [u32; 8]) -> bool { field_of(sampler, TSC.seams) >= 2 }

  const fn signed_field(words: [u32; 8], field: DescriptorField) -> i32 { bits(word_with(words, field) as i32, field.low, field.width) }

  const fn border_of(sampler: [u32; 8]) -> [u32; 4] {
      [field_of(sampler, TSC.border_red), field_of(sampler, TSC.border_green), field_of(sampler, TSC.border_blue), field_of(sampler, TSC.border_alpha)]
  }

  fn describe_sampler(words: [u32; 8]) -> SamplerDescription {
      let modes = [
          WrapMode::Repeat, WrapMode::Mirror, WrapMode::Edge, WrapMode::MirrorThenEdge, WrapMode::HalfBorder,
          WrapMode::MirrorThenHalfBorder, WrapMode::Border, WrapMode::MirrorThenBorder,
      ];
      let filters = [TexelFilter::Nearest, TexelFilter::Linear];
      SamplerDescription {
          address: [modes[wrap_of(words, 0)], modes[wrap_of(words, 1)], modes[wrap_of(words, 2)]],
          magnify: filters[magnifies_linearly(words) as u32],
          minify: filters[minifies_linearly(words) as u32],
          has_mip: field_of(words, TSC.mip) >= MIP_NEAREST,
          mip: filters[blends_levels(words) as u32],
          anisotropy: if minifies_linearly(words) { [1u32, 2, 4, 6, 8, 10, 12, 16][field_of(words, TSC.anisotropy)] } else { 1 },
          bias: signed_field(words, TSC.lod_bias),
          min_lod: field_of(words, TSC.min_lod),
          max_lod: field_of(words, TSC.max_lod),
          compare: field_of(words, TSC.compare),
          reduction: [TexelReduction::Average, TexelReduction::Min, TexelReduction::Max][reduction_of(words)],
          border: BorderKind::Colour,
          border_colour: border_of(words),
          seamless: is_seamless(words),
          ..
      }
  }

  /// The handle's sampler as it acts on this texture, whose header has a bias of its own.
  fn open_sampler(handle: u32, texture: Texture) -> [u32; 8] {
      let index = if links_samplers { bits(handle, 0, INDEX_BITS) } else { handle >> INDEX_BITS };
      let mut sampler = pool_entry(SAMPLER_POOL, index, "its handle lies past the end of the pool of samplers");
      if specialize(reduction_of(sampler) == 3) { refuse("its sampler has a reserved reduction"); }
      let (field, added) = (TSC.lod_bias, signed_field(texture.words, TIC.lod_bias));
      if specialize(added != 0) {
          let bias = min(max(signed_field(sampler, field) + added, -4096), 4095);
          sampler[field.word] = sampler[field.word] & !field.mask | (bias as u32) << field.low & field.mask;
      }
      if texture.shape == SHAPE_CUBE && specialize(field_of(sampler, TSC.seams) == SEAMS_CLAMP) {
          sampler[TSC.wraps.word] = sampler[TSC.wraps.word] & !TSC.wraps.mask | WRAPS_AT_EDGE;
      }
      sampler
  }

  /// The sampler to give a host, and whether there is one that gives the same `channels`.
  ///
  /// A border is a result as it stands, as Mesa's drivers take it to be: the header's sources do not apply to it. A host
  /// swizzles its border, and leaves an opaque black one undefined under a swizzle.
  fn host_sampler(texture: Texture, sampler: [u32; 8], channels: u32, compares: bool, texels: u32) -> ([u32; 8], bool) {
      let (mut has_border, mut is_foreign, mut given, mut is_possible) = (false, false, sampler, true);
      for axis in 0..3 {
          has_border |= wrap_of(sampler, axis) >= WRAP_HALF_BORDER;
          is_foreign |= is_foreign_wrap(wrap_of(sampler, axis));
      }
      if specialize(has_border) {
          let (selectors, colour) = (if compares { CHANNELS_IN_ORDER } else { selectors_of(texture) }, border_of(sampler));
          let one = select_channel([0; 4], 1, texels);
          let (mut is_clear, mut is_white) = (true, true);
          let mut is_black = (selectors == CHANNELS_IN_ORDER) & !is_among(format_of(texture), REORDERED_FORMATS);
          for i in 0..4 {
              let selector = bits(selectors, 3 * i, 3);
              if bit(if compares { 1 } else { channels }, i) {
                  is_clear &= colour[i] == if selector == 1 { one } else { 0 };
                  is_white &= colour[i] == if selector == 0 { 0 } else { one };
                  is_black &= colour[i] == if i == 3 { one } else { 0 };
              }
          }
          is_possible = specialize(!is_foreign & (is_clear | is_white | is_black));
          let grey = if is_white & !is_clear { one } else { 0 };
          if is_possible {
              for i in 0..4 { given[TSC.border_red.word + i] = if i < 3 { grey } else if is_clear { 0 } else { one }; }
          }
      }
      (given, is_possible)
  }

  fn clamp_lod(sampler: [u32; 8], lod: f32, least: f32) -> f32 {
      let least = fmax(least, fixed_point(field_of(sampler, TSC.min_lod) as i32));
      fmin(fmax(lod, least), fixed_point(field_of(sampler, TSC.max_lod) as i32))
  }

  /// The level, counted from the first in view. It has a fraction only where levels blend.
  fn level_in_use(texture: Texture, sampler: [u32; 8], lod: f32, blends: bool) -> f32 {
      let least = fixed_point(field_of(texture.words, TIC.min_lod) as i32);
      let level = fmax(if field_of(sampler, TSC.mip) < MIP_NEAREST { 0.0 } else { lod }, least);
      let level = fmin(level, u32_to_f32(texture.levels - 1));
      if blends { level } else { fsub(ceil(fadd(level, 0.5)), 1.0) }
  }

  /// OpenGL's clamp reaches the border only under a linear filter.
  fn filter_rules(texture: Texture, sampler: [u32; 8], compares: bool, is_linear: bool) -> FilterRules {
      let mut wraps = [0u32; 3];
      for axis in 0..3 {
          let mode = specialize(wrap_of(sampler, axis));
          wraps[axis] = if mode & 6 == WRAP_HALF_BORDER && !is_linear { WRAP_EDGE | mode & 1 } else { mode };
      }
      FilterRules {
          wraps,
          is_seamless: texture.shape == SHAPE_CUBE && specialize(is_seamless(sampler)),
          compare: field_of(sampler, TSC.compare),
          reduction: specialize(reduction_of(sampler)),
          clamps_reference: compares && specialize(number_of(texture) == 0),
          is_raw: texture.by_texels,
          selectors: if compares { CHANNELS_IN_ORDER } else { selectors_of(texture) },
          border: clamped_border(specialize(number_of(texture)), border_of(sampler)),
      }
  }

  fn sample_level(texture: Texture, at: Texels, how: Filtering, place: Place, level: u32, minifies: bool) -> [u32; 4] {
      let (near, far) = (specialize(magnifies_linearly(how.sampler)), specialize(minifies_linearly(how.sampler)));
      let is_linear = at.texels == 0 && (near && far || (near || far) && far == minifies);
      filter_level(texture, at, how, filter_rules(texture, how.sampler, how.compares, is_linear), place, level, is_linear)
  }
