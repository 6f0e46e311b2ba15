# When the shader filters by itself, and by what rules. `isa-spec/images/filter.yaml` has the filter.
#
# It serves an image that the dispatch also writes, a multisampled one, of which the hardware reads sample 0 (measured),
# and all that Vulkan lacks.
functions: |
  const FILTERING_MODES: DescriptorField = field_union([
      S_SHARP.clamp_x, S_SHARP.clamp_y, S_SHARP.clamp_z, S_SHARP.depth_compare_func, S_SHARP.disable_cube_wrap, S_SHARP.filter_mode,
  ]);

  /// Two of the dispatch's arguments hold the address of its table of border colours, or 0.
  const BORDER_TABLE_ARGUMENT: u32 = 64;

  const fn border_table() -> u64 { pack(argument(BORDER_TABLE_ARGUMENT), argument(BORDER_TABLE_ARGUMENT + 1)) }

  const fn has_table_border(sampler: [u32; 4]) -> bool { has_border(sampler) & (border_type(sampler) == BORDER_TABLE) }

  /// Whether Vulkan has no such sampler. Without a table, a border from one is left to the emulator.
  fn lacks_sampler(sampler: [u32; 4]) -> bool {
      // Of the modes with a border, which are those from 4 on, Vulkan has only 6.
      let modes = word_with(sampler, BORDER_CLAMPS);
      let is_foreign = masked_to(modes & !(modes << 1 & !(modes << 2)), BORDER_CLAMPS) != 0;
      specialize(is_foreign | has_table_border(sampler) & (border_table() != 0))
  }

  /// The border as the channels in memory take it, by the T#'s BC_SWIZZLE. A channel that the format lacks keeps its default.
  fn border_texel(texture: Texture, sampler: [u32; 4], texels: u32) -> [u32; 4] {
      let (kind, one, element) = (border_type(sampler), select_channel([0; 4], 1, texels), image_element(texture));
      let grey = if kind == BORDER_WHITE { one } else { 0 };
      let mut colour = [grey, grey, grey, if kind == 0 { 0 } else { one }];
      if specialize(has_table_border(sampler)) {
          let has_table = specialize(border_table() != 0);
          refuse_if(texture.exists && !has_table, "its border colour lies in a table, which the dispatch does not give");
          let entry = load::<[u32; 4]>(Location {
              space: Space::Global, when: has_table && active && texture.exists, base: border_table(),
              offset: field_of(sampler, S_SHARP.border_color_ptr) << 4, windowed: true, checked: true, constant: true, extent: 16 << 12, ..
          });
          colour = if specialize(is_decodable(texture.format)) { clamped_border(element.number, entry) } else { entry };
      }
      let (order, mut texel) = (border_order(texture), [0, 0, 0, one]);
      for i in 0..4 {
          if bits(element.widths, 8 * i, 8) != 0 && (i < 3 || !has_shared_exponent(texture.format)) { texel[i] = colour[bits(order, 2 * i, 2)]; }
      }
      texel
  }

  fn filter_rules(texture: Texture, sampler: [u32; 4], texels: u32) -> FilterRules {
      let (modes, mut wraps) = (specialize(masked_to(sampler, FILTERING_MODES)), [0u32; 3]);
      for axis in 0..3 { wraps[axis] = field_of(modes, SAMPLER_CLAMPS[axis]); }
      FilterRules {
          wraps,
          is_seamless: !flag_of(modes, S_SHARP.disable_cube_wrap),
          compare: field_of(modes, S_SHARP.depth_compare_func),
          reduction: field_of(modes, S_SHARP.filter_mode),
          clamps_reference: specialize(texture.format) != 22,
          is_raw: texture.by_texels,
          selectors: CHANNELS_IN_ORDER,
          border: if masked_to(modes, BORDER_CLAMPS) != 0 { border_texel(texture, sampler, texels) } else { [0; 4] },
      }
  }
