# What image instructions share: the T#, the address registers and the result registers. Each generation has its own
# `T_SHARP`, with `image_format` and `last_layer` to read it.
#
# DIM says which registers are coordinates, and the T#'s type what they mean. `docs/images.md` lists every field of
# a T# and an S#. A rule marked "measured" is from the AnyPS5 project's runs on RDNA2 hardware.
#
# `tfe` writes its status word only for a texel that is not resident (measured), and every texel is.
include: ../../images

functions: |
  struct Texture {
      words: [u32; 8],
      exists: bool,
      /// The T#'s type, less 8.
      kind: u32,
      /// The type of the host's view: the same, or where the shader picks the T#, the one that DIM suggests.
      shape: u32,
      format: u32,
      /// The size of level 0.
      size: [u32; 3],
      first_level: u32,
      levels: u32,
      layers: u32,
      samples: u32,
      /// The first of a volume's slices that is in view.
      first_slice: u32,
      /// Whether a read takes raw texels, which the shader decodes and filters.
      by_texels: bool,
      /// Whether the shader filters, over raw texels or over those of the host's view.
      by_hand: bool,
  }

  /// A stale descriptor may hold anything, so it is refused only for the lanes that use it.
  const fn refuse_if(holds: bool, why: &str) {
      if holds && active { refuse(why); }
  }

  fn decode_texture(given: [u32; 8]) -> Texture {
      let mut words = given;
      for i in 4..8 { if r128 { words[i] = 0; } }
      texture_of(words)
  }

  fn texture_of(words: [u32; 8]) -> Texture {
      let code = specialize(field_of(words, T_SHARP.kind));
      let kind = code & 7;
      let (first_level, last_level) = (field_of(words, T_SHARP.base_level), field_of(words, T_SHARP.last_level));
      let last = field_of(words, T_SHARP.depth);
      let multisampled = kind >= SHAPE_MULTISAMPLED;
      let width = field_of(words, T_SHARP.width) + 1;
      let height = if kind & 3 == 0 { 1 } else { field_of(words, T_SHARP.height) + 1 };
      let is_sliced = generation == Rdna2 && kind == SHAPE_VOLUME && flag_of(words, IS_SLICE_RANGE);
      let depth = if kind != SHAPE_VOLUME { 1 } else if is_sliced { (last + 1) << first_level } else { last + 1 };
      let first_layer = field_of(words, T_SHARP.base_array);
      // A cube whose DEPTH is its BASE_ARRAY has six faces all the same (measured).
      let last = last_layer(words, kind);
      let layers = if kind == SHAPE_CUBE && last == first_layer { 6 } else { max(last + 1, first_layer) - first_layer };
      Texture {
          words,
          exists: code >= 8,
          kind,
          shape: kind,
          format: image_format(words),
          size: [width, height, depth],
          first_level: if multisampled { 0 } else { first_level },
          levels: if multisampled { 1 } else { max(last_level + 1, first_level) - first_level },
          layers: if has_layers(kind) { layers } else { 1 },
          samples: if multisampled { 1 << last_level } else { 1 },
          first_slice: if is_sliced { first_layer } else { 0 },
          by_texels: false,
          by_hand: false,
      }
  }

  const fn has_layers(kind: u32) -> bool { bit(0b1011_1000u32, kind) }

  /// The texels of a cube are those of its layers.
  fn open_texture(words: [u32; 8], by_texel: bool) -> Texture {
      let texture = decode_texture(words);
      let kind = if by_texel && texture.kind == SHAPE_CUBE { SHAPE_PLANE_ARRAY } else { texture.kind };
      let shape = if is_known(kind) { kind } else if by_texel && dim == SHAPE_CUBE { SHAPE_PLANE_ARRAY } else { dim };
      // A type and its array share a digit.
      let [own, viewed] = [bits(0x6610_3210, 4 * kind, 4), bits(0x6610_3210, 4 * shape, 4)];
      refuse_if(texture.exists && own != viewed, "the T# that it picks is not of the type that DIM names");
      let is_single = texture.exists && !has_layers(kind) && kind != SHAPE_VOLUME;
      refuse_if(specialize(is_single && masked_to(texture.words, T_SHARP.base_array) != 0), "its T# has a BASE_ARRAY, and is no array");
      let texture = Texture { exists: texture.exists & (own == viewed), kind, shape, ..texture };
      Texture { by_texels: image_by_texels(texels_of(texture)) != 0 && specialize(is_decodable(texture.format)), ..texture }
  }

  fn size_at(texture: Texture, level: u32) -> [u32; 3] {
      let mut size = texture.size;
      for axis in 0..3 { size[axis] = max(size[axis] >> (texture.first_level + level), 1); }
      size
  }

  /// 0 for floats, 1 for unsigned integers and 2 for signed ones. Among those of a buffer, each SINT follows its UINT.
  fn texel_type(format: u32) -> u32 {
      let unsigned = if format < 64 { FORMAT_SETS[3][0] } else if format < 128 { FORMAT_SETS[3][1] } else { FORMAT_SETS[3][2] };
      let is_plain = format < 128;
      specialize(if format < 192 && bit(unsigned, format) { 1u32 } else if is_plain && bit(unsigned << 1, format) { 2 } else { 0 })
  }

  fn texels_of(texture: Texture) -> Texels {
      Texels {
          when: active && texture.exists,
          descriptor: texture.words,
          identity: field_of(texture.words, T_SHARP.base_address) ^ word_with(texture.words, T_SHARP.base_address_hi) << 24,
          shape: texture.shape,
          levels: texture.levels,
          coherent: glc || dlc,
          ..
      }
  }

  /// DST_SEL for a read. Channels repeat as in a buffer's format (measured for 5_6_5).
  fn selectors_of(texture: Texture) -> u32 {
      let format = if surely(specialize(!is_decodable(texture.format))) { 0 } else { specialize(texture.format) };
      let channels = channels_in_format(format);
      if texture.exists { specialize(repeat_channels(field_of(texture.words, T_SHARP.dst_sel), channels)) } else { 0 }
  }

  /// With NSA, each register after the first has a byte of the words that follow.
  fn address_word(index: u32, raw: bool) -> u32 {
      if nsa != 0 && index > 4 * nsa { refuse("its NSA words name too few registers"); }
      let number = if nsa == 0 || index == 0 {
          vaddr + index
      } else {
          bits(word(2 + (index - 1) / 4), (index - 1) % 4 * 8, 8)
      };
      let word = read_vgpr(number, raw, Addressing::Direct);
      if raw { for_quad(word) } else { word }
  }

  /// One of the words, or of the halves, that start at address register `first`.
  fn address_item(first: u32, index: u32, halves: bool, raw: bool) -> u32 {
      if halves { bits(address_word(first + index / 2, raw), index % 2 * 16, 16) } else { address_word(first + index, raw) }
  }

  const fn coordinate_count() -> u32 { [1, 2, 3, 3, 2, 3, 3, 4][dim] }

  /// The registers, or their halves, hold the channels that `mask` names one after another.
  fn write_channels(texture: Texture, channels: [u32; 4], mask: u32, texels: u32) {
      let is_wide = d16 && specialize(holds_wide_floats(texture.format));
      let element = ElementFormat { widths: if is_wide { 32 } else { 0 }, number: if texels == 0 { 0 } else { NUMBER_UINT } };
      for i in 0..4 {
          let place = bit_count(mask & ((1 << i) - 1));
          if bit(max(mask, 1), i) {
              let value = if mask == 0 { 0 } else { channels[i] };
              if d16 {
                  write_vector(vdata + place / 2, channel_to_half(element, value), bit(place, 0), false, Addressing::Direct);
              } else {
                  write_vgpr(vdata + place, value, false, Addressing::Direct);
              }
          }
      }
  }
