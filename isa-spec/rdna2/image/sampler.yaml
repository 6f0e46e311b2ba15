# What the shader does of an S# itself, because no host's sampler does it. `docs/images.md` lists every field.
functions: |
  const MIP_POINT: u32 = 1;
  const MIP_LINEAR: u32 = 2;

  const BORDER_BLACK: u32 = 1;
  const BORDER_WHITE: u32 = 2;

  const fn fixed_point(value: i32) -> f32 { fmul(i32_to_f32(value), 0.00390625) }

  fn sampler_bias(sampler: [u32; 4]) -> f32 { fixed_point(bits(sampler[2] as i32, 0, 14)) }

  const fn mip_filter(sampler: [u32; 4]) -> u32 { bits(sampler[2], 26, 2) }

  const fn has_border(sampler: [u32; 4]) -> bool { sampler[0] & 0x124 != 0 }

  const fn with_border(sampler: [u32; 4], border: u32) -> [u32; 4] { [sampler[0], sampler[1], sampler[2], border << 30] }

  /// The channel in memory that takes the border's alpha, by the T#'s BC_SWIZZLE. DST_SEL then applies as to a texel.
  fn border_alpha(texture: Texture) -> u32 { bits(0x3323_0013u32, 4 * bits(texture.words[3], 25, 3), 2) }

  fn counts_texels(texture: Texture, sampler: [u32; 4]) -> bool {
      texture.shape != SHAPE_CUBE && (unorm || specialize(bit(sampler[0], 15)))
  }

  /// FORCE_DEGAMMA makes the 8-bit formats and their compressed kin sRGB. Without it, SKIP_DEGAMMA makes them UNORM
  /// (measured).
  fn with_degamma(image: [u32; 8], sampler: [u32; 4]) -> [u32; 8] {
      let (mut words, mut changed, flags) = (image, image[1], specialize(sampler[0] & 0x8010_0000));
      if flags != 0 {
          let format = bits(image[1], 20, 9);
          let plain = match format { 128 => 1, 129 => 14, 130 => 56, 170 | 172 | 174 | 182 => format - 1, _ => format };
          let encoded = match plain { 1 => 128, 14 => 129, 56 | 60 => 130, 169 | 171 | 173 | 181 => plain + 1, _ => plain };
          let is_unknown = specialize(bit(flags, 20) && encoded == plain && bit(image[3], 31));
          refuse_if(is_unknown, "its S# has FORCE_DEGAMMA, and its image's format has no sRGB form");
          changed ^= (format ^ if bit(flags, 20) { encoded } else { plain }) << 20;
      }
      words[1] = seldom(image[1], changed, flags != 0);
      words
  }

  /// The S# as it acts on this image. LOD_BIAS_SEC changes nothing (measured).
  fn effective_sampler(texture: Texture, given: [u32; 4], is_adjusted: bool) -> [u32; 4] {
      let mut sampler = given;
      // The `_a` forms keep hints of their own beside the border, which shaders compute as they run.
      if is_adjusted { sampler[3] = if specialize(has_border(given)) { given[3] & 0xc000_0fff } else { 0 }; }
      // With FORCE_UNNORMALIZED, repeating clamps, and mirroring happens once (measured).
      if specialize(bit(given[0], 15)) { sampler[0] |= (!given[0] & 0x124) >> 1; }
      refuse_if(texture.exists && specialize(bits(given[0], 29, 2) == 3), "its S# has a reserved FILTER_MODE");
      let flags = specialize(given[2] & 0x3000_0000);
      if bit(flags, 29) && texture.levels == 1 { sampler[0] &= !0xe00; }
      if bit(flags, 28) {
          // Rounding before the clamp differs from rounding after it only where a limit would round up.
          let rounds_up = bit(given[1], 7) || bit(given[1], 19) && bits(given[1], 20, 4) + 1 < texture.levels;
          let differs = specialize(texture.exists && mip_filter(given) == MIP_POINT && texture.levels > 1 && rounds_up);
          refuse_if(differs, "its S# has MIP_POINT_PRECLAMP, and a limit between two levels");
      }
      sampler
  }

  /// Whether a volume's Z_FILTER differs from its other filters. With none, it follows them.
  fn has_own_z_filter(texture: Texture, sampler: [u32; 4]) -> bool {
      texture.shape == SHAPE_VOLUME && {
          let filter = bits(sampler[2], 24, 2);
          specialize(filter != 0 && sampler[2] & 0x50_0000 != if filter == 1 { 0 } else { 0x50_0000 })
      }
  }

  fn texel_steps(texture: Texture, level: u32) -> [f32; 3] {
      let (size, mut steps) = (size_at(texture, level), zero::<[f32; 3]>());
      for axis in 0..3 { steps[axis] = fdiv(1.0, u32_to_f32(size[axis])); }
      steps
  }

  /// The normalised position at which a host takes the hardware's texels.
  ///
  /// The hardware rounds a position to 8 bits of a texel, or with TRUNC_COORD cuts it to them. MC_COORD_TRUNC then cuts
  /// a bilinear one to half a texel (measured). A host cuts for a point filter, and rounds for the others.
  fn host_rounded(texture: Texture, sampler: [u32; 4], given: [f32; 3], level: u32, gathers: bool) -> [f32; 3] {
      let filters = if gathers { 0x50_0000 } else { sampler[2] & 0x50_0000 };
      let (is_cut, in_texels) = (bit(sampler[0], 27), counts_texels(texture, sampler));
      let (mut position, mut by_hand) = (given, given);
      let is_by_hand = in_texels || specialize(filters != 0 && sampler[0] & 0x808_0000 != 0);
      if is_by_hand {
          let level = if in_texels { 0 } else { level };
          let (size, steps) = (size_at(texture, level), texel_steps(texture, level));
          // The nudge is below a weight's precision, and keeps a position on its side of an edge through the division.
          let nudge: f32 = if gathers || filters != 0x50_0000 { 0.0009765625 } else { 0.0 };
          for axis in 0..3 {
              let fine = fmul(if in_texels { given[axis] } else { fmul(given[axis], u32_to_f32(size[axis])) }, 256.0);
              let fine = if is_cut { floor(fine) } else { round_even(fine) };
              let texels = if bit(sampler[0], 19) && bit(filters, 20) { fmul(floor(fmul(fine, 0.0078125)), 0.5) } else { fmul(fine, 0.00390625) };
              by_hand[axis] = fmul(fadd(texels, nudge), steps[axis]);
          }
      } else if specialize(filters == 0 && !is_cut) {
          let steps = texel_steps(texture, level);
          for axis in 0..3 {
              let is_linear = axis == 2 && texture.shape == SHAPE_VOLUME && specialize(bit(sampler[2], 25));
              if !is_linear { position[axis] = fadd(given[axis], fmul(steps[axis], 0.001953125)); }
          }
      }
      for axis in 0..3 { position[axis] = f32::from_bits(seldom(position[axis].to_bits(), by_hand[axis].to_bits(), is_by_hand)); }
      position
  }

  fn clamp_lod(sampler: [u32; 4], lod: f32, least: f32) -> f32 {
      let least = fmax(least, fixed_point(bits(sampler[1], 0, 12) as i32));
      fmin(fmax(lod, least), fixed_point(bits(sampler[1], 12, 12) as i32))
  }

  /// A point filter takes the next level from one half on (measured), where a host may wait until past it.
  fn past_the_tie(sampler: [u32; 4], lod: f32) -> f32 {
      if specialize(mip_filter(sampler) == MIP_POINT) && flt(0.25, fadd(lod, sampler_bias(sampler))) { fadd(lod, 0.001953125) } else { lod }
  }

  /// The level, counted from the T#'s first. It has a fraction only where levels blend.
  fn level_in_use(texture: Texture, sampler: [u32; 4], lod: f32, blends: bool) -> f32 {
      let least = fixed_point(bits(texture.words[1], 8, 12) as i32 - (texture.first_level << 8) as i32);
      let level = fmax(fmax(if mip_filter(sampler) == 0 { 0.0 } else { lod }, least), 0.0);
      let level = fmin(level, u32_to_f32(texture.levels - 1));
      if blends { level } else { floor(fadd(level, 0.5)) }
  }

  /// Whether a level of detail of 0 is sure to take the first level.
  fn starts_at_first_level(texture: Texture, sampler: [u32; 4]) -> bool {
      let is_raised = mip_filter(sampler) != 0 && max(bits(sampler[1], 0, 12) as i32, bits(sampler[2] as i32, 0, 14)) >= 128;
      specialize(texture.levels == 1 || !is_raised && bits(texture.words[1], 8, 12) <= texture.first_level << 8)
  }

  /// The S# that reads the level that it is told to, with these bits of its two filters.
  fn level_sampler(sampler: [u32; 4], filters: u32) -> [u32; 4] {
      [sampler[0] & !0xe00, 0xfff << 12, filters & 0x50_0000 | MIP_POINT << 26, sampler[3]]
  }
