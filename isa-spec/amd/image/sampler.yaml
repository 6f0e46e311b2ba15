# The S#: what a host is told of it, and what the shader does itself because no host's sampler does it.
# `docs/images.md` lists every field.
descriptors:
  S_SHARP:
    words: 4
    fields:
      clamp_x: 0..=2
      clamp_y: 3..=5
      clamp_z: 6..=8
      max_aniso_ratio: 9..=11
      depth_compare_func: 12..=14
      force_unnormalized: 15
      mc_coord_trunc: 19
      force_degamma: 20
      trunc_coord: 27
      disable_cube_wrap: 28
      filter_mode: 29..=30
      # GCN has neither this nor ANISO_OVERRIDE.
      skip_degamma: 31
      # Levels of detail count 256ths, and the bias has a sign.
      min_lod: 32..=43
      max_lod: 44..=55
      lod_bias: 64..=77
      xy_mag_filter: 84..=85
      xy_min_filter: 86..=87
      z_filter: 88..=89
      mip_filter: 90..=91
      mip_point_preclamp: 92
      aniso_override: 93
      border_color_ptr: 96..=107
      border_color_type: 126..=127
    sampler: describe_sampler(words)

functions: |
  const SAMPLER_CLAMPS: [DescriptorField; 3] = [S_SHARP.clamp_x, S_SHARP.clamp_y, S_SHARP.clamp_z];
  /// The bit of each clamp that gives its axis a border.
  const BORDER_CLAMPS: DescriptorField =
      field_union([field_part(S_SHARP.clamp_x, 2, 1), field_part(S_SHARP.clamp_y, 2, 1), field_part(S_SHARP.clamp_z, 2, 1)]);

  // The bits that make each filter linear, and the one that makes minifying anisotropic.
  const MAG_IS_LINEAR: DescriptorField = field_part(S_SHARP.xy_mag_filter, 0, 1);
  const MIN_IS_LINEAR: DescriptorField = field_part(S_SHARP.xy_min_filter, 0, 1);
  const XY_ARE_LINEAR: DescriptorField = field_union([MAG_IS_LINEAR, MIN_IS_LINEAR]);
  const Z_IS_LINEAR: DescriptorField = field_part(S_SHARP.z_filter, 1, 1);
  const MIN_IS_ANISOTROPIC: DescriptorField = field_part(S_SHARP.xy_min_filter, 1, 1);

  const MIP_POINT: u32 = 1;
  const MIP_LINEAR: u32 = 2;

  const BORDER_BLACK: u32 = 1;
  const BORDER_WHITE: u32 = 2;
  const BORDER_TABLE: u32 = 3;

  const WRAP_MODES: [WrapMode; 8] = [
      WrapMode::Repeat, WrapMode::Mirror, WrapMode::Edge, WrapMode::MirrorThenEdge, WrapMode::HalfBorder,
      WrapMode::MirrorThenHalfBorder, WrapMode::Border, WrapMode::MirrorThenBorder,
  ];

  fn describe_sampler(words: [u32; 4]) -> SamplerDescription {
      let (filters, mut address) = ([TexelFilter::Nearest, TexelFilter::Linear], zero::<[WrapMode; 3]>());
      for axis in 0..3 { address[axis] = WRAP_MODES[field_of(words, SAMPLER_CLAMPS[axis])]; }
      SamplerDescription {
          address,
          magnify: filters[field_of(words, MAG_IS_LINEAR)],
          minify: filters[field_of(words, MIN_IS_LINEAR)],
          has_mip: mip_filter(words) != 0,
          mip: filters[(mip_filter(words) == MIP_LINEAR) as u32],
          anisotropy: if flag_of(words, MIN_IS_ANISOTROPIC) { 1 << min(field_of(words, S_SHARP.max_aniso_ratio), 4) } else { 1 },
          bias: fixed_bias(words),
          min_lod: field_of(words, S_SHARP.min_lod),
          max_lod: field_of(words, S_SHARP.max_lod),
          compare: field_of(words, S_SHARP.depth_compare_func),
          reduction: [TexelReduction::Average, TexelReduction::Min, TexelReduction::Max][field_of(words, S_SHARP.filter_mode)],
          border: [BorderKind::Clear, BorderKind::Black, BorderKind::White, BorderKind::Table][border_type(words)],
          border_entry: field_of(words, S_SHARP.border_color_ptr),
          seamless: !flag_of(words, S_SHARP.disable_cube_wrap),
          ..
      }
  }

  /// A field of every generation, with one beside it that GCN lacks.
  const fn since_gcn(old: DescriptorField, new: DescriptorField) -> DescriptorField {
      if generation == Gcn { old } else { field_union([old, new]) }
  }

  const fn border_type(sampler: [u32; 4]) -> u32 { field_of(sampler, S_SHARP.border_color_type) }

  const fn fixed_bias(sampler: [u32; 4]) -> i32 {
      let field = S_SHARP.lod_bias;
      bits(word_with(sampler, field) as i32, field.low, field.width)
  }

  fn sampler_bias(sampler: [u32; 4]) -> f32 { fixed_point(fixed_bias(sampler)) }

  const fn mip_filter(sampler: [u32; 4]) -> u32 { field_of(sampler, S_SHARP.mip_filter) }

  const fn blends_levels(sampler: [u32; 4]) -> bool { mip_filter(sampler) == MIP_LINEAR }

  const fn reduction_of(sampler: [u32; 4]) -> u32 { field_of(sampler, S_SHARP.filter_mode) }

  const fn has_border(sampler: [u32; 4]) -> bool { masked_to(sampler, BORDER_CLAMPS) != 0 }

  const fn with_border(sampler: [u32; 4], border: u32) -> [u32; 4] {
      let mut words = sampler;
      words[S_SHARP.border_color_type.word] = border << S_SHARP.border_color_type.low;
      words
  }

  /// Two bits for each channel in memory: the channel of the border that it takes, by the T#'s BC_SWIZZLE. DST_SEL then
  /// applies as to a texel.
  fn border_order(texture: Texture) -> u32 {
      if generation == Gcn { 0xe4 } else { low(0xe4e4_b1c6_931b_9ce4u64 >> 8 * field_of(texture.words, T_SHARP.bc_swizzle)) & 0xff }
  }

  /// The channel in memory that takes the border's alpha.
  fn border_alpha(texture: Texture) -> u32 {
      if generation == Gcn { 3 } else { bits(0x3323_0013u32, 4 * field_of(texture.words, T_SHARP.bc_swizzle), 2) }
  }

  fn counts_texels(texture: Texture, sampler: [u32; 4]) -> bool {
      texture.shape != SHAPE_CUBE && (unorm || specialize(flag_of(sampler, S_SHARP.force_unnormalized)))
  }

  /// FORCE_DEGAMMA makes the 8-bit formats and their compressed kin sRGB. Without it, SKIP_DEGAMMA makes them UNORM
  /// (measured).
  fn with_degamma(image: [u32; 8], sampler: [u32; 4]) -> [u32; 8] {
      let (mut words, mut changed) = (image, word_with(image, T_SHARP.format));
      let flags = specialize(masked_to(sampler, since_gcn(S_SHARP.force_degamma, S_SHARP.skip_degamma)));
      if flags != 0 {
          let format = image_format(image);
          let plain = match format { 128 => 1, 129 => 14, 130 => 56, 170 | 172 | 174 | 182 => format - 1, _ => format };
          let encoded = match plain { 1 => 128, 14 => 129, 56 | 60 => 130, 169 | 171 | 173 | 181 => plain + 1, _ => plain };
          let is_unknown = specialize(flag_of(flags, S_SHARP.force_degamma) && encoded == plain && flag_of(image, field_part(T_SHARP.kind, 3, 1)));
          refuse_if(is_unknown, "its S# has FORCE_DEGAMMA, and its image's format has no sRGB form");
          changed = if generation == Gcn {
              with_srgb(changed)
          } else {
              changed ^ (format ^ if flag_of(flags, S_SHARP.force_degamma) { encoded } else { plain }) << T_SHARP.format.low
          };
      }
      words[T_SHARP.format.word] = seldom(word_with(image, T_SHARP.format), changed, flags != 0);
      words
  }

  /// The S# as it acts on this image. LOD_BIAS_SEC changes nothing (measured).
  fn effective_sampler(texture: Texture, given: [u32; 4], is_adjusted: bool) -> [u32; 4] {
      let mut sampler = given;
      // The `_a` forms keep hints of their own beside the border, which shaders compute as they run.
      let border = field_union([S_SHARP.border_color_ptr, S_SHARP.border_color_type]);
      if is_adjusted { sampler[border.word] = if specialize(has_border(given)) { masked_to(given, border) } else { 0 }; }
      // With FORCE_UNNORMALIZED, repeating clamps, and mirroring happens once (measured).
      if specialize(flag_of(given, S_SHARP.force_unnormalized)) {
          sampler[BORDER_CLAMPS.word] |= masked_to(!word_with(given, BORDER_CLAMPS), BORDER_CLAMPS) >> 1;
      }
      refuse_if(texture.exists && specialize(field_of(given, S_SHARP.filter_mode) == 3), "its S# has a reserved FILTER_MODE");
      let flags = specialize(masked_to(given, since_gcn(S_SHARP.mip_point_preclamp, S_SHARP.aniso_override)));
      let ratio = S_SHARP.max_aniso_ratio;
      if flag_of(flags, S_SHARP.aniso_override) && texture.levels == 1 { sampler[ratio.word] &= !ratio.mask; }
      if flag_of(flags, S_SHARP.mip_point_preclamp) {
          // Rounding before the clamp differs from rounding after it only where a limit would round up.
          let rounds_up = flag_of(given, field_part(S_SHARP.min_lod, 7, 1))
              || flag_of(given, field_part(S_SHARP.max_lod, 7, 1)) && field_of(given, field_part(S_SHARP.max_lod, 8, 4)) + 1 < texture.levels;
          let differs = specialize(texture.exists && mip_filter(given) == MIP_POINT && texture.levels > 1 && rounds_up);
          refuse_if(differs, "its S# has MIP_POINT_PRECLAMP, and a limit between two levels");
      }
      sampler
  }

  /// Whether a volume's Z_FILTER differs from its other filters. With none, it follows them.
  fn has_own_z_filter(texture: Texture, sampler: [u32; 4]) -> bool {
      texture.shape == SHAPE_VOLUME && {
          let filter = field_of(sampler, S_SHARP.z_filter);
          specialize(filter != 0 && masked_to(sampler, XY_ARE_LINEAR) != if filter == 1 { 0 } else { XY_ARE_LINEAR.mask })
      }
  }

  /// The normalised position at which a host takes the hardware's texels.
  ///
  /// The hardware rounds a position to 8 bits of a texel, or with TRUNC_COORD cuts it to them. MC_COORD_TRUNC then cuts
  /// a bilinear one to half a texel (measured). A host cuts for a point filter, and rounds for the others.
  fn host_rounded(texture: Texture, sampler: [u32; 4], given: [f32; 3], level: u32, gathers: bool) -> [f32; 3] {
      let filters = if gathers { XY_ARE_LINEAR.mask } else { masked_to(sampler, XY_ARE_LINEAR) };
      let (is_cut, in_texels) = (flag_of(sampler, S_SHARP.trunc_coord), counts_texels(texture, sampler));
      let (mut position, mut by_hand) = (given, given);
      let is_by_hand = in_texels || specialize(filters != 0 && masked_to(sampler, field_union([S_SHARP.mc_coord_trunc, S_SHARP.trunc_coord])) != 0);
      if is_by_hand {
          let level = if in_texels { 0 } else { level };
          let (size, steps) = (size_at(texture, level), texel_steps(texture, level));
          // The nudge is below a weight's precision, and keeps a position on its side of an edge through the division.
          let nudge: f32 = if gathers || filters != XY_ARE_LINEAR.mask { 0.0009765625 } else { 0.0 };
          for axis in 0..3 {
              let fine = fmul(if in_texels { given[axis] } else { fmul(given[axis], u32_to_f32(size[axis])) }, 256.0);
              let fine = if is_cut { floor(fine) } else { round_even(fine) };
              let is_halved = flag_of(sampler, S_SHARP.mc_coord_trunc) && flag_of(filters, MAG_IS_LINEAR);
              let texels = if is_halved { fmul(floor(fmul(fine, 0.0078125)), 0.5) } else { fmul(fine, 0.00390625) };
              by_hand[axis] = fmul(fadd(texels, nudge), steps[axis]);
          }
      } else if specialize(filters == 0 && !is_cut) {
          let steps = texel_steps(texture, level);
          for axis in 0..3 {
              let is_linear = axis == 2 && texture.shape == SHAPE_VOLUME && specialize(flag_of(sampler, Z_IS_LINEAR));
              if !is_linear { position[axis] = fadd(given[axis], fmul(steps[axis], 0.001953125)); }
          }
      }
      for axis in 0..3 { position[axis] = f32::from_bits(seldom(position[axis].to_bits(), by_hand[axis].to_bits(), is_by_hand)); }
      position
  }

  fn clamp_lod(sampler: [u32; 4], lod: f32, least: f32) -> f32 {
      let least = fmax(least, fixed_point(field_of(sampler, S_SHARP.min_lod) as i32));
      fmin(fmax(lod, least), fixed_point(field_of(sampler, S_SHARP.max_lod) as i32))
  }

  /// A point filter takes the next level from one half on (measured), where a host may wait until past it.
  fn past_the_tie(sampler: [u32; 4], lod: f32) -> f32 {
      if specialize(mip_filter(sampler) == MIP_POINT) && flt(0.25, fadd(lod, sampler_bias(sampler))) { fadd(lod, 0.001953125) } else { lod }
  }

  /// The level, counted from the T#'s first. It has a fraction only where levels blend.
  fn level_in_use(texture: Texture, sampler: [u32; 4], lod: f32, blends: bool) -> f32 {
      let least = fixed_point(field_of(texture.words, T_SHARP.min_lod) as i32 - (texture.first_level << 8) as i32);
      let level = fmax(fmax(if mip_filter(sampler) == 0 { 0.0 } else { lod }, least), 0.0);
      let level = fmin(level, u32_to_f32(texture.levels - 1));
      if blends { level } else { floor(fadd(level, 0.5)) }
  }

  /// Whether a level of detail of 0 is sure to take the first level.
  fn starts_at_first_level(texture: Texture, sampler: [u32; 4]) -> bool {
      let is_raised = mip_filter(sampler) != 0 && max(field_of(sampler, S_SHARP.min_lod) as i32, fixed_bias(sampler)) >= 128;
      specialize(texture.levels == 1 || !is_raised && field_of(texture.words, T_SHARP.min_lod) <= texture.first_level << 8)
  }

  /// The S# that reads the level that it is told to, with these bits of its two filters.
  fn level_sampler(sampler: [u32; 4], filters: u32) -> [u32; 4] {
      let modes = sampler[0] & !S_SHARP.max_aniso_ratio.mask;
      [modes, S_SHARP.max_lod.mask, masked_to(filters, XY_ARE_LINEAR) | MIP_POINT << S_SHARP.mip_filter.low, sampler[3]]
  }
